"""Where a figure is drawn."""

from typing import Any

from spikesym._support import import_extra


def given_or_new(ax: Any, size: tuple[float, float], rows: int = 1) -> Any:
    """The user's axes, or else those of a new figure of this size in inches."""
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot")
    return pyplot.subplots(rows, figsize=size, sharex=True, layout="constrained")[1]
