"""Folds and resamples that keep each mother's deliveries together, and running them."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from joblib import Parallel
from tqdm import tqdm

from ..errors import InputError, require_count


def mother_folds(mother: np.ndarray, y: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each delivery's fold. Mothers are dealt out in turn, those with a case first."""
    require_count(folds, "folds", 2, 1000)
    has_case = np.bincount(mother, y) > 0
    if (fewest := min(has_case.sum(), (~has_case).sum())) < folds:
        raise InputError(
            f"{folds} folds need as many mothers with a case and as many without, but one group "
            f"has {fewest}. Use fewer folds or more deliveries."
        )
    shuffle = np.random.default_rng(seed).random(len(has_case))
    return (np.argsort(np.lexsort((shuffle, ~has_case))) % folds)[mother]


def mother_bootstrap(mother: np.ndarray, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """For each resample of mothers, how many times it holds each delivery."""
    require_count(resamples, "resamples", 2, 100_000)
    rng, count = np.random.default_rng(seed), mother.max() + 1
    for _ in range(resamples):
        yield np.bincount(rng.integers(count, size=count), minlength=count)[mother]


def run(tasks: list[Any], n_jobs: int, progress: bool, label: str) -> list[Any]:
    """The results of ``joblib.delayed`` tasks, in order."""
    # LightGBM releases the GIL, so threads give the speed of processes without copying the data.
    results = Parallel(n_jobs, prefer="threads", return_as="generator")(tasks)
    layout = "{desc}: {n}/{total} |{bar:20}| {elapsed}"
    return list(
        tqdm(results, label, len(tasks), file=sys.stdout, disable=not progress, bar_format=layout)
    )
