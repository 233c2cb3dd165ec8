"""Draws of the linear predictor for the rows of a table, a few rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from ..areas.ids import as_ids
from ..arrays import Array, Numbers
from ..errors import InputError, require_columns
from ..models.blocks import Block
from ..models.columns import refuse_rows
from ..models.effects import IID, Spatial
from ..models.model import Model

NUMBERS_AT_ONCE = 100_000  # about what the processor's cache holds


def pooled(values: xr.DataArray) -> Array:
    """One row per quantity and one column per draw, chain after chain."""
    return values.to_numpy().reshape(values.sizes["chain"] * values.sizes["draw"], -1).T


@dataclass
class Rows:
    """The fitted rows or new ones, with the draws that their linear predictors need.

    Attributes:
        effects: For each effect, its draws (values by draws) and each row's position among them.
        k: Draws of the family's own parameter, as a column.
    """

    model: Model
    table: pd.DataFrame
    covariates: Array
    coefficients: Array
    effects: list[tuple[Array, Array]]
    k: Numbers

    @classmethod
    def of(
        cls,
        model: Model,
        draws: dict[str, Array],
        table: pd.DataFrame | None,
        rng: np.random.Generator,
    ) -> "Rows":
        """``draws`` are ``pooled``; ``rng`` draws independent effects for levels that are new."""
        parameter = model.family.parameter
        k = draws[parameter].T if parameter else 1.0
        if table is None:
            effects = [(draws[block.name], block.positions) for block in model.blocks]
            return cls(model, model.table, model.design.matrix, draws["coef"], effects, k)
        if not isinstance(table, pd.DataFrame) or not len(table):
            raise InputError("The new rows must be a DataFrame with at least one row.")
        effects = [_effect_for(block, draws, table, rng) for block in model.blocks]
        return cls(model, table, model.design.for_rows(table), draws["coef"], effects, k)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def draws(self) -> int:
        return self.coefficients.shape[1]

    def chunks(self, rows: Array | None = None) -> Iterator[tuple[Array, Array]]:
        """Positions of rows, and their linear predictors as rows by draws."""
        rows = np.arange(len(self)) if rows is None else rows
        step = max(NUMBERS_AT_ONCE // self.draws, 1)
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            eta = self.covariates[chunk] @ self.coefficients
            for values, positions in self.effects:
                at = positions[chunk]
                eta += values[at] if at.min() >= 0 else values[at] * (at >= 0)[:, None]
            yield chunk, eta


def _effect_for(
    block: Block, draws: dict[str, Array], table: pd.DataFrame, rng: np.random.Generator
) -> tuple[Array, Array]:
    applies, positions = block.applies(table), np.full(len(table), -1)
    values = draws[block.name]
    if applies.any():
        values, positions[applies] = _with_new_levels(block, draws, table[applies], rng)
    return values, positions


def _with_new_levels(
    block: Block, draws: dict[str, Array], table: pd.DataFrame, rng: np.random.Generator
) -> tuple[Array, Array]:
    effect, values = block.effect, draws[block.name]
    if isinstance(effect, Spatial):
        require_columns(table, [effect.column])
        effect.graph.locate(table[effect.column], allow_unobserved=True)
    positions = block.find(table)
    new, columns = positions < 0, [d.column for d in block.dimensions if d.column]
    if not new.any():
        return values, positions
    if not isinstance(effect, IID) or effect.ar1:
        remedy = "To forecast, fit with those rows in the table and their outcomes empty."
        for levels in block.dimensions:
            problem = f"The value of {levels.column!r} was not fitted"
            refuse_rows(levels.find(table) < 0, table, problem, remedy)
    # Rows that share a new level share its effect.
    keys = [as_ids(table[column][new]) for column in columns] or [np.arange(new.sum())]
    codes, levels = pd.MultiIndex.from_arrays(keys).factorize()
    fresh = draws[f"{block.name}_sigma"] * rng.standard_normal((len(levels), values.shape[1]))
    used, positions[~new] = np.unique(positions[~new], return_inverse=True)
    positions[new] = len(used) + codes
    return np.vstack([values[used], fresh]), positions
