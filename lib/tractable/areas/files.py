"""Opening the files that users name."""

import os
from pathlib import Path

from ..errors import InputError

MAX_MEGABYTES = 100


def existing_file(path: str | os.PathLike) -> Path:
    """The path of a file on this computer."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. The working folder is {Path.cwd()}.")
    return path


def check_megabytes(size: int, path: Path) -> None:
    """Refuse text of so many bytes that reading it cell by cell could exhaust memory."""
    if size > MAX_MEGABYTES * 1e6:
        raise InputError(
            f"{path.name!r} holds {size / 1e6:,.0f} MB, and the limit is {MAX_MEGABYTES} MB. "
            "Export fewer columns, or save the table as Parquet."
        )


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, less any byte-order mark. A guess at the encoding could garble names."""
    check_megabytes(path.stat().st_size, path)
    encoding = encoding or "UTF-8"
    not_text = (
        f"{path.name!r} is not plain text in {encoding}. Save it as UTF-8, or name its encoding: "
        'Excel on Windows writes encoding="cp1252" for CSV and "utf-16" for Unicode Text. '
        "If it is not text, unpack it or give it its format's extension."
    )
    try:
        text = path.read_text(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(not_text) from error
    if "\0" in text:  # Binary files and UTF-16 can decode without an error.
        raise InputError(not_text)
    if not text:
        raise InputError(f"{path.name!r} is empty.")
    return text
