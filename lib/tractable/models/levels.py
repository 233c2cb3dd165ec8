"""The levels of an effect (areas, groups, periods or rows), and which one each row has."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..areas.ids import as_ids
from ..arrays import Array
from ..errors import InputError, require_columns, some
from .columns import numbers, refuse_rows


@dataclass(frozen=True)
class Levels:
    """The labels along one dimension of an effect. Without a column, they are the rows."""

    column: str | None
    labels: pd.Index

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, table: pd.DataFrame) -> Array:
        """Each row's position among the labels, or −1 for a label that is new."""
        if self.column is None:
            return np.full(len(table), -1)
        codes, seen = pd.factorize(_complete(table, self.column))
        return as_ids(self.labels.to_series()).get_indexer(as_ids(seen.to_series()))[codes]


def _complete(table: pd.DataFrame, column: str) -> pd.Series:
    require_columns(table, [column])
    empty = table[column].isna().to_numpy()
    refuse_rows(empty, table, f"Column {column!r} is empty", "Fill it in, or drop those rows.")
    return table[column]


def groups(table: pd.DataFrame, column: str) -> Levels:
    """The distinct values of a column, read as ids."""
    return Levels(column, as_ids(_complete(table, column)).unique().sort_values())


def periods(table: pd.DataFrame, column: str) -> Levels:
    """The distinct values of a column; numbers and dates keep their type and their order."""
    values = _complete(table, column)
    if values.dtype.kind in "iufM":
        return Levels(column, pd.Index(values.unique()).sort_values())
    return groups(table, column)


def timeline(table: pd.DataFrame, column: str) -> tuple[Levels, Array]:
    """The distinct values of a column in order, and the gaps between them."""
    levels = periods(table, column)
    times = np.empty(len(levels))
    times[levels.find(table)] = _as_times(table, column)
    order = np.argsort(times)
    gaps = np.diff(times[order])
    if len(levels) < 2:
        raise InputError(f"Column {column!r} has a single value; a trend needs at least two.")
    if not gaps.all():
        twins = levels.labels[order][np.argmin(gaps) + np.arange(2)]
        raise InputError(f"Column {column!r} spells one period in two ways: {some(twins)}.")
    return Levels(column, levels.labels[order]), gaps


def _as_times(table: pd.DataFrame, column: str) -> Array:
    values = table[column]
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        return values.cat.codes.to_numpy(float)
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.array.asi8.astype(float)
    if values.dtype.kind == "M":
        dates = values.dt.tz_localize(None).dt
        # Months and years differ in length, yet their first or last days are evenly spaced.
        if (dates.day.nunique() == 1 or dates.is_month_end.all()) and dates.time.nunique() == 1:
            return (12 * dates.year + dates.month).to_numpy(float)
        return (values.dt.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    return numbers(table, column, "Use numbers, dates or an ordered Categorical, to fix the order.")


def even_timeline(table: pd.DataFrame, column: str) -> Levels:
    """The periods of an autoregression, which takes one equal step from each to the next."""
    levels, gaps = timeline(table, column)
    for before in np.flatnonzero(~np.isclose(gaps, gaps.min(), rtol=1e-3, atol=0)):
        start, end = levels.labels[before : before + 2]
        refuse_rows(
            levels.find(table) == before + 1,
            table,
            f"The periods in {column!r} are unevenly spaced: a gap follows {start}, before {end}",
            "Add rows with an empty outcome for the periods that are absent.",
        )
    return levels
