"""Collects simulated events and lays them out as long tables."""

from collections import defaultdict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

WEEK = 7 * 24


def repeat_rows(counts: ArrayLike) -> np.ndarray:
    """Each delivery's row number, once for each of its events."""
    times = np.asarray(counts, dtype=int)
    return np.repeat(np.arange(len(times)), times)


class EventLog:
    """Events, each timed in hours from the moment of its delivery."""

    def __init__(self, cohort: pd.DataFrame) -> None:
        self._ids = cohort["delivery_id"].to_numpy()
        self._delivered = cohort["delivered"].to_numpy("datetime64[m]")
        self._pieces: dict[str, list[tuple[np.ndarray, ...]]] = defaultdict(list)
        self._codes: dict[str, dict[str, int]] = defaultdict(dict)

    def add(
        self,
        kind: str,
        code: str | pd.Categorical,
        rows: np.ndarray,
        hours: ArrayLike,
        value: ArrayLike = np.nan,
        date_only: ArrayLike = False,
    ) -> None:
        """Record one event for each entry of ``rows``, under one code or a code for each."""
        known = self._codes[kind]
        names, which = ([code], 0) if isinstance(code, str) else (code.categories, code.codes)
        numbers = np.array([known.setdefault(name, len(known)) for name in names], np.int16)
        # Rounding down keeps an event that precedes delivery strictly before it.
        time = self._delivered[rows] + np.floor(np.multiply(hours, 60)).astype("timedelta64[m]")
        if np.any(date_only):
            time = np.where(date_only, time.astype("datetime64[D]"), time)
        self._pieces[kind].append(np.broadcast_arrays(rows, time, numbers[which], value))

    def table(self, kind: str, *, with_values: bool) -> pd.DataFrame:
        """All events of one kind, in order of delivery and time."""
        rows, time, code, value = map(np.concatenate, zip(*self._pieces[kind], strict=True))
        order = np.argsort((rows << 32) + time.view(np.int64), kind="stable")
        columns = {
            "delivery_id": self._ids[rows[order]],
            "time": time[order].astype("datetime64[s]"),
            "code": pd.Categorical.from_codes(code[order], list(self._codes[kind])),
        }
        return pd.DataFrame(columns | ({"value": value[order]} if with_values else {}))
