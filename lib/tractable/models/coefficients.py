"""The coefficients' normal prior, on centered covariates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError, some
from .priors import require_distribution

DEFAULT_WIDTH = 2.5


class Coefficients:
    """The samplers work with γ, the coefficients of centered covariates; β = ``to_user`` γ.

    By default the linear predictor at the covariates' means is normal around the data's overall
    level, and a change of one standard deviation in a covariate is normal around zero, both with
    a standard deviation of 2.5 units. A prior that the user gives applies to β itself.

    Attributes:
        centers: What is subtracted from each column.
        mean, precision: The prior of γ.
        root: R, with R'R = ``precision``.
        stated: The mean and standard deviation of each term's prior, for display.
        centered_intercept: Whether the intercept's prior is at the covariates' means.
    """

    def __init__(
        self, matrix: Array, terms: list[str], prior: Any, level: float, unit: float
    ) -> None:
        intercept = np.array([term == "Intercept" for term in terms])
        constant = np.ptp(matrix, axis=0) == 0
        means = np.where(constant, matrix[0], matrix.mean(axis=0))
        self.centers = means * ~intercept * intercept.any()
        self.to_user = np.eye(len(terms)) - np.outer(intercept, self.centers)
        self.start = level * intercept

        spread = np.where(constant, 1, matrix.std(axis=0))
        self.stated = np.column_stack([self.start, DEFAULT_WIDTH * unit / spread])
        if not intercept.any():
            # The other terms must then carry the overall level, however far that is from zero.
            self.stated[:, 1] += abs(level) / np.hypot(means, spread * ~constant).clip(1e-300)
        given = _by_term(prior, terms)
        for term, normal in given.items():
            self.stated[terms.index(term)] = normal.mean(), normal.std()
        self.centered_intercept = "Intercept" not in given
        to_stated = np.eye(len(terms)) if self.centered_intercept else self.to_user
        from_stated = 2 * np.eye(len(terms)) - to_stated  # (I − N)⁻¹ = I + N, since N² = 0
        self.mean = from_stated @ self.stated[:, 0]
        self.root = to_stated / self.stated[:, 1:]
        self.precision = self.root.T @ self.root


def _by_term(prior: Any, terms: list[str]) -> dict[str, Any]:
    if prior is None:
        return {}
    given = dict(prior) if isinstance(prior, Mapping) else dict.fromkeys(terms, prior)
    if unknown := [term for term in given if term not in terms]:
        raise InputError(f"coef_prior names {some(unknown)}, but the terms are {some(terms, 20)}.")
    for normal in given.values():
        require_distribution(normal, "the coefficients", "stats.norm(0, 5)")
        if normal.dist.name != "norm":
            raise InputError(f"coef_prior must be normal (stats.norm), not {normal.dist.name}.")
    return given
