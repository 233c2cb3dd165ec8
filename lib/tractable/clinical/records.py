"""Checked medical records, cut in two at the moment of delivery."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, require_columns, require_share, some
from .checks import parse_numbers, parse_times
from .summaries import series_order

CODED = ("diagnoses", "procedures")
MEASURED = ("labs", "vitals")
LOOK_BACK_HOURS = 243 * 24
MIDNIGHTS_BEYOND_CHANCE = 100
HOUR = np.timedelta64(1, "h")


class Records:
    """A table of deliveries and long tables of their events.

    Every event table has the columns ``delivery_id``, ``time`` and ``code``. Labs and vitals also
    have ``value``, and so may medications (the dose). Times are local, as timestamps or ISO text.

    A date with no time of day is moved to the end of that day, so that a code from the day of
    delivery cannot pass for a warning. An event stamped at midnight is read as a date too, since
    pandas and most databases store both alike. Stamp one that truly happened then as 00:00:01.

    Args:
        deliveries: One row each, with ``delivery_id``, ``mother_id``, ``pregnancy_start``,
            ``admitted`` and ``delivered``. `risk_factors` needs further columns.
        diagnoses: Diagnosis codes.
        procedures: Procedure codes.
        medications: Drugs given.
        labs: Laboratory results. Rows with no value are dropped.
        vitals: Vital signs and other bedside measurements. Rows with no value are dropped.

    Attributes:
        deliveries: The deliveries, indexed by id.
        before: For each table, the events from eight months before pregnancy up to, and not
            including, the moment of delivery. Features read only these. The columns are ``row``
            (position in ``deliveries``), ``code``, ``hours`` (from delivery), ``value``,
            ``in_hospital`` (at or after admission) and ``date_only`` (read as a date).
        after: The events at or after delivery, in the same form. Labels read these.
    """

    def __init__(
        self,
        deliveries: pd.DataFrame,
        *,
        diagnoses: pd.DataFrame | None = None,
        procedures: pd.DataFrame | None = None,
        medications: pd.DataFrame | None = None,
        labs: pd.DataFrame | None = None,
        vitals: pd.DataFrame | None = None,
    ) -> None:
        self.deliveries = _read_deliveries(deliveries)
        self.before: dict[str, pd.DataFrame] = {}
        self.after: dict[str, pd.DataFrame] = {}
        tables = [diagnoses, procedures, medications, labs, vitals]
        for kind, table in zip([*CODED, "medications", *MEASURED], tables, strict=True):
            if table is None:
                table = pd.DataFrame(columns=["delivery_id", "time", "code", "value"])
            self.before[kind], self.after[kind] = self._read_events(table, kind)

    def __len__(self) -> int:
        return len(self.deliveries)

    def __repr__(self) -> str:
        before, after = (sum(map(len, side.values())) for side in (self.before, self.after))
        return (
            f"Records: {len(self):,} deliveries to {self.mothers.nunique():,} mothers\n"
            f"{before:,} events before delivery and {after:,} after"
        )

    @property
    def ids(self) -> pd.Index:
        """The delivery ids."""
        return self.deliveries.index

    @property
    def mothers(self) -> pd.Series:
        """Each delivery's mother."""
        return self.deliveries["mother_id"]

    def hours_since(self, column: str) -> np.ndarray:
        """Hours from ``"pregnancy_start"`` or ``"admitted"`` to each delivery."""
        return (self.deliveries["delivered"] - self.deliveries[column]).to_numpy() / HOUR

    def subset(self, ids: Any) -> "Records":
        """The records of some deliveries, in their present order."""
        if len(unknown := pd.Index(ids).difference(self.ids)):
            raise InputError(f"There are no deliveries {some(unknown)}. Pass ids from .ids.")
        keep = self.ids.isin(ids)
        new_row = (np.cumsum(keep) - 1).astype(np.int32)

        def kept(events: pd.DataFrame) -> pd.DataFrame:
            events = events[keep[events["row"]]].reset_index(drop=True)
            return events.assign(row=new_row[events["row"]])

        part = copy(self)
        part.deliveries = self.deliveries[keep]
        part.before = {kind: kept(events) for kind, events in self.before.items()}
        part.after = {kind: kept(events) for kind, events in self.after.items()}
        return part

    def split(self, test_share: float = 0.2, *, seed: int = 0) -> tuple["Records", "Records"]:
        """Training and test records, with all of a mother's deliveries on one side."""
        require_share(test_share, "test_share")
        number, mothers = pd.factorize(self.mothers, sort=True)
        place = np.random.default_rng(seed).permutation(len(mothers))
        in_test = place[number] < round(test_share * len(mothers))
        if in_test.all() or not in_test.any():
            raise InputError(f"{len(mothers)} mothers are too few for a share of {test_share}.")
        return self.subset(self.ids[~in_test]), self.subset(self.ids[in_test])

    def _read_events(self, table: pd.DataFrame, kind: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        has_values = kind in MEASURED or (kind == "medications" and "value" in table)
        require_columns(table, ["delivery_id", "time", "code", *["value"] * has_values], kind)
        ids = table["delivery_id"]
        row = self.ids.get_indexer(ids).astype(np.int32)
        if (row < 0).any():
            raise InputError(
                f"Column 'delivery_id' of {kind} names unknown deliveries: "
                f"{some(ids[row < 0].unique())}. Add them to deliveries, drop their events, or "
                f"give both columns one type (they are {ids.dtype} and {self.ids.dtype})."
            )
        code = _read_codes(table, kind)
        time = parse_times(table["time"], ids, kind)
        if (date_only := _at_midnight(time)).any():
            time = np.where(date_only, time + (24 * HOUR - np.timedelta64(1, "us")), time)
        hours = (time - self.deliveries["delivered"].to_numpy()[row]) / HOUR
        value = (
            parse_numbers(table["value"], ids, kind) if has_values else np.full(len(row), np.nan)
        )
        in_hospital = hours >= -self.hours_since("admitted")[row]
        usable = hours >= -(self.hours_since("pregnancy_start") + LOOK_BACK_HOURS)[row]
        if kind in MEASURED:
            usable &= ~np.isnan(value)
        columns = {
            "row": row,
            "code": code,
            "hours": hours,
            "value": value,
            "in_hospital": in_hospital,
            "date_only": date_only,
        }

        def side(wanted: np.ndarray) -> pd.DataFrame:
            order = series_order(np.flatnonzero(wanted), code.codes, in_hospital, row)
            return pd.DataFrame({name: v.take(order) for name, v in columns.items()}, copy=False)

        return side(usable & (hours < 0)), side(usable & (hours >= 0))


def _read_codes(table: pd.DataFrame, kind: str) -> pd.Categorical:
    """Codes as text in alphabetical order, whatever type and order they came in."""
    given = pd.Categorical(table["code"])
    if (missing := given.isna()).any():
        raise InputError(
            f"Column 'code' of {kind} is empty for deliveries "
            f"{some(table['delivery_id'][missing].unique())}. Fill or drop those rows."
        )
    numbers, names = pd.factorize(given.categories.astype(str), sort=True)
    return pd.Categorical.from_codes(numbers.astype(given.codes.dtype)[given.codes], names)


def _read_deliveries(table: pd.DataFrame) -> pd.DataFrame:
    times = ["pregnancy_start", "admitted", "delivered"]
    require_columns(table, ["delivery_id", "mother_id", *times], "deliveries")
    if table.empty:
        raise InputError("The table of deliveries has no rows.")
    table = table.set_index("delivery_id")
    ids = table.index

    def refuse(bad: Any, problem: str) -> None:
        if bad.any():
            raise InputError(f"In deliveries, {problem}: see {some(ids[bad])}. Mend those rows.")

    refuse(ids.isna() | ids.duplicated(), "column 'delivery_id' is empty or repeats")
    refuse(table["mother_id"].isna(), "column 'mother_id' is empty")
    written = table["delivered"]
    for column in times:
        table[column] = parse_times(table[column], ids, "deliveries")
    refuse(
        _lacks_time_of_day(written, table["delivered"].to_numpy()),
        "column 'delivered' has a date but no time of day",
    )
    refuse(table["admitted"] > table["delivered"], "'admitted' is later than 'delivered'")
    refuse(
        table["pregnancy_start"] >= table["admitted"], "'pregnancy_start' is not before 'admitted'"
    )
    return table


def _lacks_time_of_day(written: pd.Series, delivered: np.ndarray) -> np.ndarray:
    """Which deliveries have only a date. A birth can fall at midnight, but not every birth."""
    at_midnight = _at_midnight(delivered)
    if len(delivered) >= MIDNIGHTS_BEYOND_CHANCE and at_midnight.all():
        return at_midnight
    if pd.api.types.is_datetime64_any_dtype(written):
        return np.zeros(len(delivered), bool)
    return (written.astype("string").str.strip().str.len() <= len("2015-03-02")).to_numpy(bool)


def _at_midnight(times: np.ndarray) -> np.ndarray:
    return times == times.astype("datetime64[D]")
