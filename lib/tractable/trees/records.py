"""From one row per birth to one row per profile."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError, require_count, some
from .profiles import encode, find_levels, read_counts

MAX_CELLS = 20_000_000


def cut_points(weights: ArrayLike, *, threshold: float = 2500, bins: int = 10) -> np.ndarray:
    """Upper edges that cut the weights up to a threshold into bins of about equal size.

    Each edge is an observed weight, except the last, which is the threshold.
    Tied weights make the bins uneven.
    """
    require_count(bins, "bins", least=1)
    values = _read_weights(weights)
    low = values[values <= threshold]
    if len(low) < bins:
        raise InputError(f"Only {len(low)} weights are at most {threshold}. Use fewer bins.")
    edges = np.append(np.quantile(low, np.arange(1, bins) / bins, method="inverted_cdf"), threshold)
    if (np.diff(edges) == 0).any():
        raise InputError(f"Ties leave fewer than {bins} distinct cut points. Use fewer bins.")
    return edges


def categorize(weights: ArrayLike, cuts: Sequence[float] | np.ndarray) -> pd.Series:
    """The category of each weight. Bins are closed on the right, and both ends are open."""
    edges = np.asarray(cuts, dtype=float)
    if edges.ndim != 1 or not len(edges) or not (np.diff(edges, prepend=-np.inf) > 0).all():
        raise InputError("The cut points must be a list of numbers in increasing order.")
    text = [np.format_float_positional(edge, trim="-") for edge in edges]
    labels = [f"≤{text[0]}", *(f"{a}–{b}" for a, b in pairwise(text)), f">{text[-1]}"]
    categories = pd.Categorical.from_codes(np.searchsorted(edges, _read_weights(weights)), labels)
    return pd.Series(categories, index=pd.Series(weights).index, name="category")


def tabulate(records: pd.DataFrame, category: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Count the records by profile and category.

    Args:
        records: One row per record, and one column per predictor.
        category: The outcome of each record, with the same index.

    Returns:
        The predictors and the counts, each with a row for every combination of levels, empty
        or not. Profiles are numbered from 1, and the first predictor varies fastest.
    """
    levels = find_levels(records)
    if not isinstance(category, pd.Series) or not category.index.equals(records.index):
        raise InputError("The category must be a Series with the same index as the records.")
    if category.isna().any():
        missing = some(category.index[category.isna()])
        raise InputError(f"The category is missing in rows {missing}. Drop them.")
    outcome = pd.Categorical(category)
    shape = [len(values) for values in levels.values()]
    n_profiles, n_categories = prod(shape), len(outcome.categories)
    if n_profiles * n_categories > MAX_CELLS:
        raise InputError(
            f"{n_profiles:,} profiles by {n_categories:,} categories is more than {MAX_CELLS:,} "
            "cells. Use pandas.crosstab to count only the profiles that occur."
        )
    profile = encode(records, levels) @ np.cumprod([1, *shape[:-1]], dtype=np.int32)
    cells = np.bincount(profile * n_categories + outcome.codes, minlength=n_profiles * n_categories)
    index = pd.RangeIndex(1, n_profiles + 1, name="profile")
    codes = np.unravel_index(np.arange(n_profiles), shape, order="F")
    predictors = {name: levels[name][k] for name, k in zip(levels, codes, strict=True)}
    counts = pd.DataFrame(cells.reshape(n_profiles, -1), index, outcome.categories)
    return pd.DataFrame(predictors, index), counts


def prior(counts: pd.DataFrame, *, strength: float = 1) -> pd.Series:
    """A Dirichlet prior with the category shares of earlier counts.

    Args:
        counts: Counts from other data than those to be fitted, such as the year before.
            A category without any counts is given half of one, to keep the prior proper.
        strength: The sum of the prior's parameters: the number of records that it is worth.
    """
    if not 0 < strength < np.inf:
        raise InputError(f"strength must be positive and finite, not {strength!r}.")
    totals = np.maximum(read_counts(counts).sum(axis=0), 0.5)
    return pd.Series(strength * totals / totals.sum(), counts.columns, name="alpha")


def _read_weights(weights: ArrayLike) -> np.ndarray:
    if np.ndim(weights) != 1:
        raise InputError("The weights must be one column of numbers, such as records['grams'].")
    column = pd.Series(weights)
    values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := ~(np.isfinite(values) & (values > 0))).any():
        raise InputError(
            f"Weights must be positive numbers, but rows {some(column.index[bad])} have "
            f"{some(column[bad])}. Drop the records whose weight is unknown."
        )
    return values
