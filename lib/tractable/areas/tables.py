"""Reading a table of areas from the files that agencies and spreadsheets write."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from ..errors import InputError, require_columns, some
from .cells import as_text, convert, decimal_mark
from .files import existing_file, read_text
from .headers import respelled
from .ids import as_ids
from .sheets import find_table, text_rows, workbook_rows

Intervals = Mapping[str, tuple[float, float]]


def read_table(
    path: str | os.PathLike,
    id: str | Sequence[str] | None = None,
    *,
    suppressed: Mapping[str, Intervals] | None = None,
    missing: str | Collection[str] = (),
    text: str | Collection[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel (.xlsx) or Parquet table, with its ids as text.

    Titles above the header, empty rows, rows labeled "Total" and notes under the last row are
    passed over. Numbers may have thousands separators or a decimal comma, and 5% is read as 0.05.
    Codes with leading zeros stay text. A word among numbers, such as "Suppressed", is an error
    until you say what it means. Files other than Parquet may hold up to 100 MB, unpacked.

    A column named in ``id``, ``suppressed`` or ``text`` is found in any letter case, and comes back
    spelled as you named it.

    Args:
        path: The file.
        id: The column, or columns, of ids.
        suppressed: For a column of counts, the inclusive bounds that each marker stands for:
            ``{"Deaths": {"Suppressed": (1, 9)}}``. Those cells become missing, and their bounds
            go in new columns for ``tr.fit(..., censored=("Deaths_lower", "Deaths_upper"))``.
        missing: Markers of a value about which nothing is known, besides an empty cell, NA, N/A,
            NaN and NULL.
        text: Columns to keep as they are written.
        decimal: ``"."`` or ``","``, for a file whose numbers do not show which it uses.
        sheet: The sheet to read, from a workbook in which several have the id column.
        encoding: For text that is not UTF-8, such as ``"cp1252"`` from Excel on Windows.

    Raises:
        InputError: If the file is malformed or ambiguous. The message gives the line and the cell.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    ids, text = _listed(id or ()), _listed(text)
    suppressed = suppressed or {}
    _check_intervals(suppressed)
    table, delimiter = _read_cells(existing_file(path), ids[0] if ids else None, sheet, encoding)
    named = [*ids, *text, *suppressed]
    table.columns = respelled(table.columns, named)
    require_columns(table, named, "the file")

    measured = [name for name in table if name not in ids + text]
    for name in ids:
        table[name] = _read_ids(table[name])
    for name in text:
        table[name] = as_text(table[name])
    for name, intervals in suppressed.items():
        _split_suppressed(table, name, intervals)
    if markers := _listed(missing):
        for name in measured:
            _blank(table, name, markers)

    untyped = [name for name in measured if table[name].dtype == object]
    decimal = decimal or decimal_mark(table[untyped], delimiter)
    strays = {}
    for name in untyped:
        table[name], strays[name] = convert(table[name], decimal)
    _refuse_strays({name: words for name, words in strays.items() if len(words)})
    return table.reset_index(drop=True)


def _listed(names: str | Collection[str]) -> list[str]:
    return list(names) if pd.api.types.is_list_like(names) else [str(names)]


def _read_cells(
    path: Path, id: str | None, sheet: str | None, encoding: str | None
) -> tuple[pd.DataFrame, str | None]:
    """A file's cells by line, with the columns that still need a type as objects."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"):
        return find_table(workbook_rows(path, sheet, id), id), None
    if suffix not in (".parquet", ".pq"):
        rows, delimiter = text_rows(read_text(path, encoding), id)
        return find_table(rows, id, delimiter), delimiter

    try:
        table = pd.read_parquet(path)
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot read {path.name!r} as Parquet: {error}") from error
    table = table.reset_index([name for name in table.index.names if name and name not in table])
    for name, column in table.items():
        if pd.api.types.infer_dtype(column) in ("string", "decimal"):
            table[name] = column.astype(object).where(column.notna(), "")
    return table.set_axis(range(1, len(table) + 1)), None


def _read_ids(cells: pd.Series) -> pd.Index:
    ids = as_ids(cells)
    if len(rounded := ids[ids.str.fullmatch(r"\d[.,]\d+[Ee]\+\d+|\d[Ee]\+\d+")]):
        raise InputError(
            f"A spreadsheet has rounded the ids in {cells.name!r} to {some(rounded.unique())}. "
            "Export them again, with the column formatted as text."
        )
    return ids


def _check_intervals(suppressed: Mapping[str, Intervals]) -> None:
    try:
        ordered = all(
            float(lower) <= float(upper)
            for intervals in suppressed.values()
            for lower, upper in intervals.values()
        )
    except (AttributeError, TypeError, ValueError):
        ordered = False
    if not ordered:
        raise InputError(
            "suppressed= gives, for each column, the lower and upper bound of each marker, as in "
            f"{{'Deaths': {{'Suppressed': (1, 9)}}}}. It is {suppressed!r}."
        )


def _split_suppressed(table: pd.DataFrame, name: str, intervals: Intervals) -> None:
    written = _written(table[name])
    for side, end in enumerate(["lower", "upper"]):
        if (column := f"{name}_{end}") in table:
            raise InputError(
                f"The bounds of {name!r} need the name {column!r}. Rename that column."
            )
        bounds = dict(
            zip(_written(intervals), (ends[side] for ends in intervals.values()), strict=True)
        )
        table.insert(
            table.columns.get_loc(name) + 1 + side, column, written.map(bounds).astype(float)
        )
    _blank(table, name, intervals)


def _blank(table: pd.DataFrame, name: str, markers: Iterable) -> None:
    if (marked := _written(table[name]).isin(_written(markers))).any():
        table[name] = table[name].astype(object).mask(marked | table[name].isna(), "")


def _written(cells: Iterable) -> pd.Series:
    """Cells or markers as text, so that a code such as -999 matches however it is stored."""
    column = cells if isinstance(cells, pd.Series) else pd.Series(list(cells), dtype=object)
    return column.astype(str).str.removesuffix(".0")


def _refuse_strays(strays: dict[str, pd.Series]) -> None:
    if not strays:
        return
    found = "; ".join(
        f"{name!r} has {some(words.unique(), 3)} (first on line {words.index[0]})"
        for name, words in strays.items()
    )
    name, words = next(iter(strays.items()))
    word = str(words.iloc[0])
    raise InputError(
        f"Some columns of numbers have cells that are not plain numbers: {found}. Correct them or "
        "say what they mean. For a withheld count, give the bounds that the source states: "
        f"suppressed={{{name!r}: {{{word!r}: (lower, upper)}}}}. If nothing is known of the value, "
        f"pass missing=[{word!r}]. To keep a column as it is written, pass text=[{name!r}]."
    )
