"""Bars over labels, in their stated order. It imports NumPy, so it is imported on use."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import ZERO
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Scalar
from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.logarithms import Array, log_constant
from symbayes.plotting import style
from symbayes.plotting.lettering import ticks_as_typed
from symbayes.plotting.measuring import folded, width_of

_TYPE, _ROW = 10, 10.5  # points: of a label, and the least between two labels in a column
_LETTERS, _MOST_ROWS = 22, 40


class Series(NamedTuple):
    """The logarithm of a height for each label. A series that is `over` covers the one before."""

    logs: Array
    pen: style.Pen
    name: str | None = None
    over: bool = False


def labels_of(dist: Univariate) -> Sequence[Scalar]:
    """Its values, if they are labels."""
    points = dist.points()
    return points.values if points and points.labelled else ()


def log_heights(dist: Univariate, values: Sequence[Scalar]) -> Array:
    points = dist.points()
    places = {value: i for i, value in enumerate(points.values)} if points else {}
    masses = (
        dist.probability_of(points, places[v]) if points and v in places else ZERO for v in values
    )
    return np.array([float(log_constant(m).log) if sign(m) else -math.inf for m in masses])


def bars(
    values: Sequence[Scalar],
    series: Sequence[Series],
    names: tuple[str, str],
    title: str,
    ax: Axes | None,
) -> Axes:
    """Upright if the labels fit side by side, and else lying. `names` are those of the variable
    and of the heights. Of more labels than have room, those with the longest bars are shown."""
    words = [folded(label_of(value) or "", _LETTERS, 1)[0] for value in values]
    needed = len(words) * _TYPE * (max(map(width_of, words)) + 0.5)
    rows = min(len(words), _MOST_ROWS) * (needed > 0.85 * 72 * style.FIGURE[0])
    ax = style.canvas(ax, (style.FIGURE[0], max(style.FIGURE[1], 1.5 + 0.2 * rows)))
    width, height = (72 * side / ax.figure.dpi for side in ax.bbox.size)
    upright, (name, noun) = not rows and needed <= 1.1 * width, names
    room = len(words) if upright else max(int(height / _ROW) - bool(series[-1].name), 2)
    kept = np.sort(np.argsort(-series[-1 - series[-1].over].logs, kind="stable")[:room])
    name += f" (top {room} of {len(words):,})" * (room < len(words))
    log_top = max(own.logs.max() for own in series)
    noun, log_scale = style.scaled(noun, log_top)
    places, slots = np.arange(len(kept)), sum(not own.over for own in series)
    for i, own in enumerate(series):
        offset = (i - own.over - (slots - 1) / 2) * 0.8 / slots
        heights, draw = np.exp(own.logs[kept] - log_scale), ax.bar if upright else ax.barh
        draw(places + offset, heights, 0.8 / slots, color=own.pen.colour, label=own.name)
    if not upright:
        ax.set_ylim(len(kept) - 0.4, -0.6)
        ax.spines["left"].set_bounds(-0.6, len(kept) - 0.4)  # clear of a wide legend
    style.finish(ax, *((name, noun) if upright else (noun, name)), title, across=True)
    axis = ax.xaxis if upright else ax.yaxis
    axis.set_ticks(places, [words[i] for i in kept])
    ticks_as_typed(axis)
    return ax
