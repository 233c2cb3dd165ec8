"""Checks on times, outcomes and settings, shared by the whole pipeline."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, some


def parse_times(column: pd.Series, ids: Any, where: str) -> np.ndarray:
    """A column of timestamps or ISO text as local times, none of them missing."""
    remedy = "Give dates or times such as '2015-03-02' or '2015-03-02 14:30', with no time zone."
    what = f"Column {column.name!r} of {where}"
    if len(column) and pd.api.types.is_numeric_dtype(column):
        raise InputError(f"{what} holds numbers or nothing, not times. {remedy}")
    parsed = column
    if not pd.api.types.is_datetime64_any_dtype(column):
        try:
            parsed = pd.to_datetime(column.astype("string"), format="ISO8601", errors="coerce")
        except ValueError as error:
            raise InputError(f"{what} mixes time zones. {remedy}") from error
    if not pd.api.types.is_datetime64_dtype(parsed):
        raise InputError(f"{what} has a time zone. Use local time: .dt.tz_localize(None).")
    times = parsed.to_numpy()
    if (bad := np.isnat(times)).any():
        raise InputError(
            f"{what} has missing or unreadable times ({some(column[bad].unique())}) for deliveries "
            f"{some(pd.unique(np.asarray(ids)[bad]))}. {remedy}"
        )
    return times


def parse_numbers(column: pd.Series, ids: Any, where: str) -> np.ndarray:
    """A column as floats, in which a missing value is NaN."""
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~np.isfinite(numbers) & column.notna().to_numpy()).any():
        raise InputError(
            f"Column {column.name!r} of {where} has values that are not finite numbers "
            f"({some(column[bad].unique())}) for deliveries "
            f"{some(pd.unique(np.asarray(ids)[bad]))}. Convert them, or leave them empty."
        )
    return numbers


def aligned(values: Any, index: pd.Index, name: str) -> np.ndarray:
    """One value per delivery: a Series is matched by id, anything else by position."""
    if isinstance(values, pd.Series) and not values.index.equals(index):
        if not values.index.is_unique:
            raise InputError(f"The index of {name} repeats. Index it by delivery id.")
        values = values.reindex(index)
    array = np.asarray(values)
    if array.shape != (len(index),):
        raise InputError(f"{name} must have {len(index):,} values, but has shape {array.shape}.")
    if (missing := pd.isna(array)).any():
        raise InputError(
            f"{name} has no value for deliveries {some(index[missing])}. "
            "Supply one, or leave those deliveries out."
        )
    return array


def outcome(y: Any, index: pd.Index, name: str = "y") -> np.ndarray:
    """An outcome as booleans, with both cases and controls."""
    values = aligned(y, index, name)
    found = set(pd.unique(values))
    if found != {0, 1}:
        raise InputError(
            f"{name} must hold both cases (1 or True) and controls (0 or False), and nothing "
            f"else. It holds {some(pd.unique(values))}."
        )
    return values.astype(bool)


def index_of(*columns: Any) -> pd.Index:
    """The ids of the first Series, or positions if there is none."""
    ids = (column.index for column in columns if isinstance(column, pd.Series))
    return next(ids, pd.RangeIndex(len(columns[0])))


def mother_numbers(mothers: Any, index: pd.Index) -> np.ndarray:
    """Each delivery's mother, numbered from 0."""
    if mothers is None:
        raise InputError("Pass mothers=, such as records.mothers, to keep each mother together.")
    return pd.factorize(aligned(mothers, index, "mothers"), sort=True)[0]
