"""Reading a table's columns, with errors that name the rows at fault."""

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError, require_columns, some


def refuse_rows(bad: Array, table: pd.DataFrame, problem: str, remedy: str) -> None:
    """Raise if any row is bad. Rows are named by the table's index."""
    if bad.any():
        rows = "rows" if bad.sum() > 1 else "row"
        raise InputError(f"{problem} in {rows} {some(table.index[bad])}. {remedy}")


def numbers(table: pd.DataFrame, column: str, remedy: str = "Correct those cells.") -> Array:
    """A column as floats, NaN where it is empty. Text that is not a number is an error."""
    require_columns(table, [column])
    cells = table[column]
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    text = np.isnan(values) & cells.notna().to_numpy()
    refuse_rows(text, table, f"Column {column!r} holds text ({some(cells[text].unique())})", remedy)
    return values
