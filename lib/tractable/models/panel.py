"""Checks that a table of counts by area, or by area and period, has no gap and no repeat."""

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError, some
from .blocks import Block
from .columns import refuse_rows
from .effects import Spatial


def _cell_names(block: Block, positions: Array) -> list[str]:
    """Names such as "06001 in 2015"."""
    indices = np.unravel_index(positions, block.shape)
    labels = [d.labels[index] for d, index in zip(block.dimensions, indices, strict=True)]
    return [" in ".join(map(str, cell)) for cell in zip(*reversed(labels), strict=True)]


def require_no_gaps(block: Block) -> None:
    effect = block.effect
    if isinstance(effect, Spatial) and effect.period and not effect.allow_unobserved:
        gaps = np.setdiff1d(np.arange(np.prod(block.shape)), block.positions)
        if gaps.size:
            raise InputError(
                f"The table has no row for {effect.column} {some(_cell_names(block, gaps))}. Add "
                f"rows with an empty outcome, or give {type(effect).__name__} "
                "allow_unobserved=True."
            )


def require_no_repeats(block: Block, keys: Array, table: pd.DataFrame) -> None:
    """Where nearly every cell has one row, a second row with the same keys is a slip.

    Tables with several rows in most cells (strata, patients) pass.
    """
    rows_per_cell = np.bincount(block.positions + 1)[1:]
    if isinstance(block.effect, Spatial) and np.mean(rows_per_cell[rows_per_cell > 0] == 1) > 0.7:
        repeated = pd.DataFrame(keys).duplicated(keep=False).to_numpy() & (block.positions >= 0)
        cells = _cell_names(block, np.unique(block.positions[repeated]))
        refuse_rows(
            repeated,
            table,
            f"Most areas have one row, but {block.effect.column} {some(cells)} is repeated",
            "Drop the duplicates, or add the rows together if they are different people.",
        )


def require_no_copies(id_column: str, keys: Array, outcomes: Array) -> None:
    """A table in which every row stands twice, as after a careless merge, is no new evidence."""
    rows = pd.DataFrame(np.column_stack([keys, outcomes]))
    copies = rows.duplicated(keep=False).all() and len(np.unique(outcomes[:, 0])) > 2
    if copies and rows.duplicated().sum() == pd.DataFrame(keys).duplicated().sum():
        raise InputError(
            f"Every row of the table is repeated, with the same {id_column}, covariates "
            "and outcome. Drop the duplicates, which a merge may have made."
        )
