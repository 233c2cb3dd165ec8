"""Finding the table in a text file or a workbook, among titles, totals and notes."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any

import pandas as pd

from ..errors import InputError, require_columns, some
from .files import check_megabytes
from .headers import matching, respelled
from .ids import plain

Rows = dict[int, list[Any]]  # The rows that are not blank, by their line in the file.

_HEAD = 200  # Rows in which to look for the header and the delimiter.
_PROSE = re.compile(r"^[#*†‡(\[]|^--|^(notes?|sources?)\b|:(\s|$)|(\S+\s+){4}", re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?", re.IGNORECASE)


def text_rows(text: str, id: str | None) -> tuple[Rows, str]:
    """The rows of delimited text, and its delimiter."""

    def split(delimiter: str, limit: int | None = None) -> Rows:
        reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
        try:
            return _tidy((reader.line_num, row) for row in islice(reader, limit))
        except csv.Error as error:
            raise InputError(
                f"Line {reader.line_num} cannot be read ({error}). Look above it for a quotation "
                "mark that is never closed."
            ) from error

    def merit(delimiter: str) -> tuple[bool, int]:
        rows = [row for row in split(delimiter, _HEAD).values() if len(row) > 1]
        named = any(matching(row, id) for row in rows)
        return named, max(Counter(map(len, rows)).values(), default=0)

    # A tie goes to the first, since commas also turn up inside cells.
    delimiter = max("\t;|,", key=merit)
    return split(delimiter), delimiter


def workbook_rows(path: Path, sheet: str | None, id: str | None) -> Rows:
    """The rows of the named sheet, or of the only one that can be meant."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_megabytes(sum(member.file_size for member in archive.infolist()), path)
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise InputError(
            f"Cannot read {path.name!r} as an Excel workbook. Save it as .xlsx, without a "
            "password, or as CSV."
        ) from error
    # pandas gives NaN for a formula that failed, which is not the same as an empty cell.
    found = {
        name: _tidy(enumerate(cells.where(cells.notna(), "#ERROR").to_numpy().tolist(), start=1))
        for name, cells in sheets.items()
    }
    names = [name for name, rows in found.items() if rows]
    if sheet is None:
        names = (
            [name for name in names if any(id in row for row in found[name].values())]
            or [name for name in names if any(matching(row, id) for row in found[name].values())]
            or names
        )
        if len(names) < 2:
            return found[names[0]] if names else {}
    if sheet not in found:
        raise InputError(f"{path.name!r} has the sheets {some(names, 12)}. Choose one with sheet=.")
    return found[sheet]


def find_table(rows: Rows, id: str | None, delimiter: str | None = None) -> pd.DataFrame:
    """The cells under the header, as objects, indexed by their line in the file."""
    if not rows:
        raise InputError("The file is empty.")
    start = _header_line(rows, id)
    header = rows[start]
    names = [" ".join(str(cell).split()) or f"Unnamed: {k}" for k, cell in enumerate(header)]
    names = respelled(names[: _extent(header)], [id])
    require_columns(pd.DataFrame(columns=names), [*names, *([id] if id else [])], "the file")
    key = names.index(id) if id else 0

    body = {line: row for line, row in rows.items() if line > start and row != header}
    first_id = next((str(row[key]) for row in body.values() if key < len(row)), "")
    coded = " " not in first_id and any(map(str.isdigit, first_id))
    while body and _is_note(body[next(reversed(body))], key, len(names), coded):
        body.popitem()
    body = {line: row for line, row in body.items() if not _is_total(row, key, names)}
    if not body:
        raise InputError(f"There are no rows under the header on line {start}.")
    _check_widths(body, header, delimiter)

    cells = [row[: len(names)] for row in body.values()]
    table = pd.DataFrame(cells, list(body), names, dtype=object)
    unused = [name for k, name in enumerate(names) if header[k] == "" and (table[name] == "").all()]
    return table.drop(columns=unused)


def _tidy(numbered: Iterable[tuple[int, list[Any]]]) -> Rows:
    rows = ((line, list(map(_bare, row))) for line, row in numbered)
    return {line: row for line, row in rows if row.count("") < len(row)}


def _bare(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    cell = plain(cell)
    # Exports write ="01001" so that a spreadsheet keeps the zero.
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _extent(row: list[Any]) -> int:
    return max(k for k, cell in enumerate(row, start=1) if cell != "")


def _header_line(rows: Rows, id: str | None) -> int:
    """The first row that holds the id's name and is as wide as the table, or as near as may be."""
    head = dict(islice(rows.items(), _HEAD))
    width = mode([n for n in map(_extent, head.values()) if n > 1] or [1])
    named = [line for line, row in head.items() if matching(row, id)]
    if named:
        return next((line for line in named if _extent(head[line]) >= width), named[0])
    return next(line for line, row in head.items() if len(row) - row.count("") > width / 2)


def _is_note(row: list[Any], key: int, width: int, coded: bool) -> bool:
    """Whether a last row is a remark, and not an area whose other cells are empty."""
    first, *others = (cell for cell in row if cell != "")
    if not isinstance(first, str) or not re.search(r"[^\d\s.,]", first):
        return False
    if others:  # A remark that its own commas have split.
        numbers = any(not re.search(r"[^\d\s.,]", str(cell)) for cell in others)
        return bool(_PROSE.search(first)) and (len(row) != width or not numbers) and key == 0
    in_id_column = row.index(first) == key and len(row) >= width
    return not in_id_column or bool(_PROSE.search(first)) or (coded and " " in first)


def _is_total(row: list[Any], key: int, names: list[str]) -> bool:
    # Elsewhere "Total" may be a category. CDC WONDER marks its subtotals under "Notes".
    id = row[key] if key < len(row) else ""
    marks = row if id == "" else [id, row[0]] if names[0].casefold() == "notes" else [id]
    return any(_TOTAL.fullmatch(str(cell)) for cell in marks)


def _check_widths(body: Rows, header: list[Any], delimiter: str | None) -> None:
    width, longest = _extent(header), max(len(header), mode(map(len, body.values())))
    for line, row in body.items():
        if not width <= len(row) <= longest or any(cell != "" for cell in row[width:]):
            raise InputError(
                f"Line {line} does not fit the header, which names {width} columns. Its cells are "
                f"{some((str(cell)[:30] for cell in row), 12)}. Give each column a name and each "
                "row a cell for it, and put quotation marks around cells that hold the delimiter."
            )
        last = row[width - 1]
        if delimiter and "\n" in last and last.count(delimiter) >= width - 1:
            raise InputError(
                f"A quotation mark before {last[:20]!r} is not closed, and swallows the rows down "
                f"to line {line}. Close or remove it."
            )
