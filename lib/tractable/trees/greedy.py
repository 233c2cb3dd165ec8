"""A tree grown one best split at a time."""

import pandas as pd
from numpy.typing import ArrayLike

from ..interrupts import interruptible
from .kernels import search
from .profiles import read_profiles
from .tree import Tree


@interruptible()
def grow(
    predictors: pd.DataFrame,
    counts: pd.DataFrame,
    alpha: ArrayLike,
    *,
    max_depth: int | None = None,
) -> Tree:
    """Split each node where the marginal likelihood gains most, until no split gains.

    Ties go to the earlier column. Levels have no order, and a split divides them in two. With
    up to 12 levels in a node every division is tried. With more, the levels are sorted by each
    category's share in turn and every cut is tried. A level with no counts in a node follows the
    first branch. The gain takes no account of how many divisions were tried, so a predictor
    with many levels is sometimes split by chance; the prior of ``average`` does allow for that.

    Args:
        predictors: One row per profile, and one binary or categorical column per predictor.
        counts: The same rows, and one column per category of the outcome.
        alpha: The Dirichlet prior of every leaf: a positive value per category, or one value
            for each of them. A labeled Series is matched to the columns of the counts by name.
        max_depth: The most splits between the root and a leaf. By default there is no limit.
    """
    table = read_profiles(predictors, counts, alpha)
    limit = table.depth_limit(max_depth)
    predictor, second, _, _ = search(table.codes, table.n_levels, table.counts, table.alpha, limit)
    return Tree(table, predictor, second)
