"""Finding the columns that a user names in a file, whatever their letter case."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import InputError, some


def matching(cells: Iterable[Any], name: str | None) -> list[str]:
    """The cells that spell a name in any letter case."""
    if not isinstance(name, str):
        return []
    return [cell for cell in cells if isinstance(cell, str) and cell.casefold() == name.casefold()]


def respelled(header: Iterable[Any], names: Sequence[str | None]) -> list[Any]:
    """A file's header with the named columns spelled as they were asked for.

    A column that is spelled so already is the one meant, whatever the others are called.
    """
    columns = list(header)
    for name in names:
        found = [] if name in columns else matching(columns, name)
        if len(found) > 1:
            raise InputError(
                f"The columns {some(found)} differ only in letter case, so {name!r} could mean "
                "either. Spell it as the file does."
            )
        if found and found[0] not in names:
            columns[columns.index(found[0])] = name
    return columns
