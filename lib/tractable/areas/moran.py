"""Moran's I, the usual measure of how alike neighbors are."""

import numpy as np
import pandas as pd

from ..errors import InputError, require_count, some
from .graph import Graph


def morans_i(
    values: pd.Series, graph: Graph, *, permutations: int = 999, seed: int | None = None
) -> pd.Series:
    """Moran's I with row-standardized weights, and a permutation test of clustering.

    Areas that have no value, or no neighbor with a value, are left out.

    Args:
        values: Numbers indexed by area id.
        graph: The neighbors.
        permutations: How many times to shuffle the values among the areas.
        seed: Makes the shuffles repeatable.

    Returns:
        ``I``; its ``expected`` value without spatial pattern; the one-sided ``p_value``, which is
        small when neighbors are more alike than chance makes them; and the number of ``areas``.
    """
    from esda import Moran
    from libpysal.weights import WSP

    values = graph.align(values)
    if not pd.api.types.is_numeric_dtype(values):
        raise InputError(f"Moran's I needs numbers, but the values are {some(values.dropna())}.")
    values = values.astype(float).dropna()
    if len(infinite := values.index[np.isinf(values)]):
        raise InputError(f"The values are infinite for {some(infinite)}. Drop or correct them.")
    require_count(permutations, "permutations", 1)
    if len(values):
        values = values.drop(graph.subset(values.index).islands)
    if len(values) < 4 or values.nunique() == 1:
        raise InputError("Moran's I needs values that vary, in at least four areas with neighbors.")

    weights = WSP(graph.subset(values.index).adjacency).to_W(silence_warnings=True)
    moran = Moran(values.to_numpy(), weights, transformation="r", permutations=0)

    # esda shuffles with NumPy's global generator, which a seed given here should not disturb.
    rng, z = np.random.default_rng(seed), moran.z / np.linalg.norm(moran.z)
    shuffles = (rng.permutation(z) for _ in range(permutations))
    as_large = sum(s @ (weights.sparse @ s) >= moran.I - 1e-12 for s in shuffles)
    p_value = (as_large + 1) / (permutations + 1)
    return pd.Series(
        {"I": moran.I, "expected": moran.EI, "p_value": p_value, "areas": len(values)},
        name=values.name,
    )
