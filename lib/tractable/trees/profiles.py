"""The checked table that every tree is fitted to."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError, require_columns, require_count, some

MAX_LEVELS = 1000

Categories: TypeAlias = Hashable | Sequence[Hashable] | pd.Index


@dataclass(frozen=True)
class Profiles:
    """Predictors as level numbers, counts and the prior, with their labels."""

    index: pd.Index
    levels: dict[Hashable, pd.Index]
    categories: pd.Index
    codes: np.ndarray
    counts: np.ndarray
    alpha: np.ndarray

    @property
    def names(self) -> pd.Index:
        return pd.Index(list(self.levels), name="predictor")

    @property
    def n_levels(self) -> np.ndarray:
        return np.array([len(levels) for levels in self.levels.values()])

    def smooth(self, counts: np.ndarray) -> np.ndarray:
        """The posterior mean probabilities for each row of counts."""
        posterior = counts + self.alpha
        return posterior / posterior.sum(axis=-1, keepdims=True)

    def select(self, categories: Categories) -> np.ndarray:
        """Which columns of the counts make up an event."""
        wanted = pd.Index(categories if pd.api.types.is_list_like(categories) else [categories])
        if len(unknown := wanted[~wanted.isin(self.categories)]):
            raise InputError(
                f"There is no category {some(unknown)}. Choose from {some(self.categories, 20)}."
            )
        chosen = self.categories.isin(wanted)
        if chosen.all() or not chosen.any():
            raise InputError("A risk needs some of the categories, but not all of them.")
        return chosen

    def depth_limit(self, max_depth: int | None) -> int:
        """The user's limit on depth, or the greatest depth that the predictors allow."""
        deepest = int((self.n_levels - 1).sum())
        if max_depth is None:
            return deepest
        require_count(max_depth, "max_depth", least=0)
        return min(int(max_depth), deepest)


def read_profiles(predictors: pd.DataFrame, counts: pd.DataFrame, alpha: ArrayLike) -> Profiles:
    """Check the three arguments that every fitting function takes."""
    levels = find_levels(predictors)
    values = read_counts(counts)
    if not counts.index.equals(predictors.index):
        raise InputError(
            f"The predictors ({len(predictors):,} rows) and the counts ({len(counts):,} rows) must "
            "have the same index in the same order. Try counts.loc[predictors.index]."
        )
    codes, prior = encode(predictors, levels), _read_alpha(alpha, counts.columns)
    return Profiles(predictors.index, levels, counts.columns, codes, values, prior)


def find_levels(predictors: pd.DataFrame) -> dict[Hashable, pd.Index]:
    """The values that each predictor takes, in order."""
    _require_table(predictors, "predictors")
    levels = {}
    for name, column in predictors.items():
        values = pd.Index(np.asarray(pd.factorize(column, sort=True)[1]))
        if len(values) > MAX_LEVELS or (values.dtype.kind == "f" and np.any(values % 1 != 0)):
            raise InputError(
                f"Predictor {name!r} looks continuous: it has {len(values):,} values "
                f"({some(values, 3)}). Use labels or whole numbers, at most {MAX_LEVELS:,} "
                "different ones; pandas.cut makes them."
            )
        levels[name] = values
    return levels


def encode(predictors: pd.DataFrame, levels: dict[Hashable, pd.Index]) -> np.ndarray:
    """The level number of each row on each predictor."""
    if not isinstance(predictors, pd.DataFrame):
        raise InputError("The predictors must be a DataFrame. For one profile use .loc[[label]].")
    require_columns(predictors, list(levels), "the predictors")  # type: ignore[arg-type]
    codes = np.empty((len(predictors), len(levels)), dtype=np.int16)
    for j, (name, known) in enumerate(levels.items()):
        positions, values = pd.factorize(predictors[name])
        if (positions < 0).any():
            raise InputError(
                f"Predictor {name!r} is missing in rows {some(predictors.index[positions < 0])}. "
                "Drop them, or give missing values a level of their own."
            )
        number = {level: k for k, level in enumerate(known)}
        if unseen := [value for value in values if value not in number]:
            raise InputError(
                f"Predictor {name!r} has the unseen level {some(unseen)}; the tree knows "
                f"{some(known, 12)}. Recode it, or refit with data that include it."
            )
        codes[:, j] = np.array([number[value] for value in values], dtype=np.int16)[positions]
    return codes


def read_counts(counts: pd.DataFrame) -> np.ndarray:
    """The counts as an array of floats, each a whole number and none negative."""
    _require_table(counts, "counts")
    if counts.shape[1] < 2:
        raise InputError("The counts need a column for each category, and at least two.")
    for name, column in counts.items():
        if not pd.api.types.is_numeric_dtype(column):
            raise InputError(f"Column {name!r} of the counts is not numeric. Drop or convert it.")
        values = column.to_numpy(dtype=float, na_value=np.nan)
        bad = ~np.isfinite(values) | (values < 0) | (values != np.round(values))
        if bad.any():
            raise InputError(
                f"Column {name!r} of the counts has {some(values[bad])} in rows "
                f"{some(counts.index[bad])}. Counts must be whole numbers, zero or more."
            )
    return np.array(counts.to_numpy(dtype=float), order="C")


def _require_table(table: pd.DataFrame, what: str) -> None:
    if not isinstance(table, pd.DataFrame) or table.empty:
        raise InputError(f"The {what} must be a DataFrame with at least one row and one column.")
    require_columns(table, table.columns, f"the {what}")


def _read_alpha(alpha: ArrayLike, categories: pd.Index) -> np.ndarray:
    try:
        values = np.array(alpha, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("alpha must be a number, or one number per category.") from error
    if values.ndim == 0:
        values = np.full(len(categories), values)
    if values.shape != (len(categories),):
        raise InputError(
            f"alpha has shape {values.shape}, but the counts have {len(categories)} categories. "
            "Give one value per column of the counts."
        )
    if isinstance(alpha, pd.Series) and not isinstance(alpha.index, pd.RangeIndex):
        if len(absent := categories[~categories.isin(alpha.index)]):
            raise InputError(
                f"alpha has no entry labeled {some(absent)}. Label it like the columns of the "
                "counts, or pass alpha.to_numpy() to match by position."
            )
        values = values[alpha.index.get_indexer(categories)]
    if (bad := ~(np.isfinite(values) & (values > 0))).any():
        raise InputError(
            f"alpha must be positive and finite, but is {some(values[bad])} for category "
            f"{some(categories[bad])}. Give an empty category a small positive value."
        )
    return values
