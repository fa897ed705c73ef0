"""Data beside what a model makes of them, from plain values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from symbayes.numerics.floating.logarithms import Array
from symbayes.plotting import lettering, marks, style

_DATA = style.Pen("#222222", "-", 3)
_BINS = style.Pen("#C8C8C8", "-")
_DISTINCT_POINTS = 60  # more are drawn smaller
_NUMBERED_GROUPS = 20
_FEWEST_BINNED = 20  # observations; fewer are drawn one by one


class Band(NamedTuple):
    """A fitted value at each place, and the ends of an interval around it."""

    places: Array
    middle: Array
    lower: Array
    upper: Array


def _points(ax: Axes, x: Array, y: Array, label: str | None, marker: str = "o") -> None:
    few = len(x) <= _DISTINCT_POINTS
    ax.plot(
        x,
        y,
        marker,
        color=_DATA.colour,
        markersize=4 if few else 2.5,
        alpha=min(1, max(0.1, 300 / len(x))),
        label=label,
        zorder=_DATA.layer,
    )


def _intervals(ax: Axes, band: Band, label: str | None = None) -> None:
    few = len(band.places) <= _NUMBERED_GROUPS
    colour = style.POSTERIOR.colour
    ax.vlines(band.places, band.lower, band.upper, color=colour, linewidth=1.6 if few else 0.8)
    ax.plot(band.places, band.middle, "o", color=colour, markersize=4 if few else 2, label=label)


def fitted_curve(x: Array, y: Array, band: Band, names: Sequence[str], ax: Axes | None) -> Axes:
    """The data, and their fitted mean in its band."""
    ax = style.canvas(ax)
    colour = style.POSTERIOR.colour
    ax.fill_between(band.places, band.lower, band.upper, color=colour, alpha=0.2, linewidth=0)
    marks.curve(ax, band.places, band.middle, style.POSTERIOR)
    _points(ax, x, y, None)
    return style.finish(ax, names[0], names[1])


def fitted_values(y: Array, fitted: Array, name: str, ax: Axes) -> Axes:
    """Each observation against its fitted mean, with the line on which they would be equal."""
    ax = style.canvas(ax)
    _points(ax, fitted, y, None)
    ax.axline((fitted[0], fitted[0]), slope=1, color=style.POSTERIOR.colour)
    return style.finish(ax, f"fitted mean of {name}", f"observed {name}")


def predictive(
    data: Array, counts: Array, x: Array, heights: Array, discrete: bool, name: str, ax: Axes
) -> Axes:
    """The distribution of a new observation, beside the data."""
    ax = style.canvas(ax)
    size = counts.sum()
    if size == 1:
        marks.bars(ax, x, heights, style.POSTERIOR, "predictive")
        ax.plot(
            data,
            [0],
            "^",
            clip_on=False,
            zorder=3,
            color=style.EMPHASIS.colour,
            label="the value observed",
        )
    elif discrete and len(x) <= _DISTINCT_POINTS:
        values, places = np.unique(data, return_inverse=True)
        marks.bars(ax, values, np.bincount(places, counts) / size, _BINS, "data")
        ax.plot(x, heights, "o-", color=style.POSTERIOR.colour, ms=3, lw=1, label="predictive")
    elif size < _FEWEST_BINNED:
        marks.curve(ax, x, heights, style.POSTERIOR, "predictive")
        marks.shade(ax, x, heights, style.POSTERIOR)
        ax.plot(
            data,
            0 * data,
            "o",
            color=_DATA.colour,
            ms=4,
            alpha=0.7,
            label="data",
            clip_on=False,
            zorder=3,
        )
    else:
        bins = min(int(1.5 * np.sqrt(size)) + 1, 40)
        ax.hist(data, bins, weights=counts, density=True, color=_BINS.colour, label="data")
        marks.curve(ax, x, heights, style.POSTERIOR, "predictive")
    ax.set_ylim(bottom=0)
    return style.finish(ax, name, "probability" if discrete else "density", whole=discrete)


def shrinkage(observed: Array | None, band: Band, names: Sequence[str], ax: Axes) -> Axes:
    """Each group's interval, with its own estimate beside it."""
    ax = style.canvas(ax)
    few = len(band.places) <= _NUMBERED_GROUPS
    _intervals(ax, band, "posterior")
    if observed is not None:
        _points(ax, band.places - 0.22 * few, observed, "own estimate", "x")
    style.finish(ax, names[0], names[1], whole=True)
    if len(band.places) <= _NUMBERED_GROUPS // 2:
        ax.set_xticks(band.places)
    return ax


def forest(band: Band, names: Sequence[str], meaning: str, ax: Axes | None) -> Axes:
    """An interval for each name, from the top down, beside a line at zero."""
    ax = style.canvas(ax, (style.FIGURE[0], max(2.2, 1 + 0.3 * len(names))))
    ax.axvline(0, color=style.GUIDE.colour, linestyle=style.GUIDE.dash, linewidth=0.8)
    ax.hlines(band.places, band.lower, band.upper, color=style.POSTERIOR.colour, linewidth=1.6)
    ax.plot(band.middle, band.places, "o", color=style.POSTERIOR.colour, markersize=4)
    ax.set_yticks(band.places, names)
    lettering.ticks_as_typed(ax.yaxis)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return style.finish(ax, meaning, "")
