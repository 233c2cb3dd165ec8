"""The look that every figure shares."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

NO_DATA = "#c8c8c8"
GUIDE = "#666666"
SYNTHETIC = "Synthetic data"


def use_style() -> None:
    """Give all later matplotlib figures the book's look."""
    plt.style.use(Path(__file__).with_name("book.mplstyle"))


def axes_or_new(ax: Axes | None, **figure_options: Any) -> Axes:
    """The given axes, or those of a new figure."""
    return plt.subplots(layout="constrained", **figure_options)[1] if ax is None else ax


def mark_synthetic(target: Axes | Figure) -> None:
    """Say on the face of a figure that its data are synthetic."""
    figure = target.figure
    if not any(text.get_text() == SYNTHETIC for text in figure.texts):
        # As a figure-level label it gets room of its own from the layout.
        figure.supxlabel(SYNTHETIC, x=0.995, ha="right", size=8.5, style="italic", color=GUIDE)


def synthetic_figure(rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """``plt.subplots`` for a figure that is marked as showing synthetic data."""
    figure, axes = plt.subplots(rows, columns, **options)
    mark_synthetic(figure)
    return figure, axes
