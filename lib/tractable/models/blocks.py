"""An effect laid over one table: its block of the latent vector, in space and time."""

from collections.abc import Mapping
from math import prod

import numpy as np
import pandas as pd
from scipy import sparse, stats

from ..arrays import Array, Numbers
from ..errors import InputError
from .columns import numbers, refuse_rows
from .effects import BYM2, Effect, Mixed
from .levels import Levels, even_timeline, periods
from .priors import Hyperparameter


class Block:
    """The unknowns of one effect, ordered by period, then part, then level.

    Attributes:
        reported: The names of the effect, and of its first part if that is kept too.
        dimensions: The periods, if the effect has them, and the effect's own levels.
        positions: Each row's position among the effect's values, flattened; −1 for none.
        matrices: The fixed matrices whose weighted sum is the block's prior precision.
        constraints: Rows c with c·u = 0.
    """

    def __init__(self, effect: Effect, table: pd.DataFrame, unit: float) -> None:
        self.effect = effect
        self.name = effect.name or type(effect).__name__.lower()
        self.reported = [self.name]
        if isinstance(effect, BYM2) and effect.keep_spatial:
            self.reported.append(f"{self.name}_spatial")
        applies = self.applies(table)
        if not applies.any():
            raise InputError(f"Column {effect.where!r} is never true, so {self.name} has no rows.")
        own = table[applies]
        levels, structure = effect.build(own)
        self.dimensions = [
            levels if effect.column else Levels(None, pd.Index(applies.nonzero()[0]))
        ]
        if effect.period:
            self.dimensions.insert(
                0, (even_timeline if effect.ar1 else periods)(own, effect.period)
            )
        self.shape = tuple(len(dimension) for dimension in self.dimensions)
        self.copies = prod(self.shape[:-1])
        self.size = prod(self.shape) * effect.parts
        self.positions = np.full(len(table), -1)
        self.positions[applies] = self.find(own) if effect.column else np.arange(len(own))
        self.hyperparameters = self._hyperparameters(unit)

        each = sparse.eye_array(self.copies)
        links = [each]
        if effect.ar1:
            # Σₜ (uₜ − a·uₜ₋₁)' Q (uₜ − a·uₜ₋₁), collected by powers of a.
            lag = sparse.eye_array(self.copies, k=-1)
            links += [-(lag + lag.T), lag.T @ lag]
        self.matrices = [sparse.kron(t, s, "coo") for t in links for s in structure.matrices]
        self.constraints = sparse.coo_array((0, self.size))
        if structure.constraints is not None:
            self.constraints = sparse.kron(each, structure.constraints, "coo")

    def _hyperparameters(self, unit: float) -> list[Hyperparameter]:
        effect, name = self.effect, self.name
        on_precision = effect.precision is not None
        scale = effect.precision if on_precision else effect.sigma
        scale = stats.halfnorm(scale=unit) if scale is None else scale
        found = [Hyperparameter(f"{name}_sigma", scale, 0.4 * unit, on_precision=on_precision)]
        if isinstance(effect, Mixed):
            rho = type(effect).default_rho() if effect.rho is None else effect.rho
            found.append(Hyperparameter(f"{name}_rho", rho, 0.5, (0, 1)))
        if effect.ar1:
            rho = stats.uniform() if effect.rho_time is None else effect.rho_time
            found.append(Hyperparameter(f"{name}_rho_time", rho, 0.5, (-1, 1)))
        return found

    def applies(self, table: pd.DataFrame) -> Array:
        """Which rows have this effect."""
        column = self.effect.where
        if column is None:
            return np.ones(len(table), bool)
        flags = numbers(table, column)
        problem = f"Column {column!r} is neither true nor false"
        refuse_rows(~np.isin(flags, (0, 1)), table, problem, "where= needs one or the other.")
        return flags == 1

    def find(self, table: pd.DataFrame) -> Array:
        """The positions for another table's rows; −1 where a label is new."""
        found = np.array([dimension.find(table) for dimension in self.dimensions])
        flat = np.ravel_multi_index(tuple(found), self.shape, mode="clip")
        return np.where((found < 0).any(axis=0), -1, flat)

    def slots(self) -> Array:
        """For each part (rows) and each value of the effect (columns), its unknown."""
        layout = np.arange(self.size).reshape(self.copies, self.effect.parts, -1)
        return layout.swapaxes(0, 1).reshape(self.effect.parts, -1)

    def precision(self, values: Mapping[str, Array]) -> tuple[list[Array], Numbers]:
        """The weights of ``matrices``, and the log-determinant of their sum up to a constant."""
        sigma = values[f"{self.name}_sigma"]
        rho = values.get(f"{self.name}_rho", np.empty(0))
        powers: list[Numbers] = [1.0]
        if self.effect.ar1:
            powers += [values[f"{self.name}_rho_time"] ** power for power in (1, 2)]
        weights = [a * w / sigma**2 for a in powers for w in self.effect.weights(rho)]
        rank = self.size - self.constraints.shape[0]
        return weights, self.copies * self.effect.log_determinant(rho) - 2 * rank * np.log(sigma)
