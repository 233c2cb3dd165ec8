"""The check on size that the generators share."""

import numpy as np

from ..errors import InputError


def require_count(value: object, name: str, least: int, most: int) -> None:
    """Raise unless a size is a whole number in its range."""
    if not isinstance(value, int | np.integer) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
