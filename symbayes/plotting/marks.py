"""Curves, shading, bars and spikes, drawn from plain values."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from symbayes.numerics.floating.logarithms import Array
from symbayes.plotting.style import GUIDE, LITERAL, Pen, power_of_ten

_DISTINCT_BARS = 150  # more would blur into a silhouette


def curve(ax: Axes, x: Array, y: Array, pen: Pen, label: str | None = None) -> None:
    ax.plot(
        x, y, color=pen.colour, linestyle=pen.dash, linewidth=1.8, label=label, zorder=pen.layer
    )


def shade(
    ax: Axes, x: Array, y: Array, pen: Pen, label: str | None = None, opacity: float = 0.25
) -> None:
    ax.fill_between(x, y, color=pen.colour, alpha=opacity, linewidth=0, label=label)


def too_thin(x: Array, gap: float) -> bool:
    """Whether bars of this width, at values in order, would be hard to see."""
    return bool(x[-1] - x[0] > gap * _DISTINCT_BARS)


def _with_zeros(x: Array, y: Array, gap: float) -> tuple[Array, Array]:
    """Values in order, with a height of zero on both sides of each hole between them."""
    points = [(x[0], y[0])]
    for before, after, height in zip(x, x[1:], y[1:], strict=False):
        points += [(before + gap, 0), (after - gap, 0)] * int(after - before > 1.99 * gap)
        points.append((after, height))
    places, heights = zip(*points, strict=True)
    return np.array(places), np.array(heights)


def bars(
    ax: Axes,
    x: Array,
    y: Array,
    pen: Pen,
    label: str | None = None,
    gap: float = 1,
    slot: tuple[int, int] = (0, 1),
    complete: bool = True,
) -> None:
    """Bars for values at least `gap` apart, in the i-th of n slots that share each value. If the
    values are not `complete`, each stands for those that were left out around it."""
    i, n = slot
    if len(x) * n > _DISTINCT_BARS or too_thin(x, gap):
        if complete:
            x, y = _with_zeros(x, y, gap)
        ax.plot(
            x,
            y,
            color=pen.colour,
            linestyle=pen.dash,
            drawstyle="steps-mid",
            label=label,
            zorder=pen.layer,
        )
        ax.fill_between(x, y, step="mid", color=pen.colour, alpha=0.25, linewidth=0)
        return
    width = 0.8 * gap / n
    ax.bar(x + (i - (n - 1) / 2) * width, y, width, color=pen.colour, label=label)


def spikes(
    ax: Axes,
    x: Array,
    heights: Array,
    pen: Pen,
    label: str | None = None,
    notes: Sequence[str] = (),
    side: int = 1,
) -> None:
    """Upright lines with a dot on top, and a note to the left (−1) or the right of each dot."""
    ax.vlines(x, 0, heights, color=pen.colour, linewidth=2.2, zorder=3)
    ax.plot(x, heights, "o", color=pen.colour, label=label, zorder=4, clip_on=False)
    for place, height, note in zip(x, heights, notes, strict=False):
        ax.annotate(
            note,
            (place, height),
            (6 * side, 3),
            textcoords="offset points",
            horizontalalignment="left" if side > 0 else "right",
            fontsize="small",
            bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
            **LITERAL,
        )


def point(ax: Axes, x: float, y: float, pen: Pen, label: str | None, marker: str = "o") -> None:
    """A marked point, with a line down to the axis."""
    ax.plot([x, x], [0, y], color=pen.colour, linestyle="--", linewidth=1)
    ax.plot([x], [y], marker, color=pen.colour, label=label, zorder=4, clip_on=False)


def powers_of_ten(ax: Axes, x: Sequence[float], logs: Sequence[float], pen: Pen) -> None:
    """A ratio, given by its common logarithm so that 10^400 is no trouble, with a line at 1."""
    marker = "o" if len(x) <= 40 else None
    ax.plot(x, logs, color=pen.colour, linewidth=1.8, marker=marker, markersize=4)
    ax.axhline(0, color=GUIDE.colour, linestyle=GUIDE.dash, linewidth=1)
    low, high = ax.get_ylim()
    if high - low > 3:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        steps = (
            (1, 3) if high - low > 1.5 else (1, 2, 5) if high - low > 0.8 else (1, 1.5, 2, 3, 5, 7)
        )
        low, high = ax.set_ylim(min(low, -0.2), max(high, 0.2))
        ticks = [k + math.log10(s) for k in range(math.floor(low), math.ceil(high)) for s in steps]
        ax.yaxis.set_major_locator(FixedLocator(ticks))
    ax.yaxis.set_major_formatter(FuncFormatter(_tick))


def _tick(log: float, _: object) -> str:
    return f"{10**log:.6g}" if abs(log) < 3.5 else power_of_ten(round(log))


def logarithmic_above(ax: Axes, exponent: int) -> None:
    """A vertical axis that is linear near 0, and logarithmic from this power of ten."""
    top = ax.get_ylim()[1]
    ax.set_yscale("asinh", linear_width=10.0**exponent)
    ax.set_ylim(0, 2 * top)
    powers = range(exponent, math.floor(math.log10(2 * top)) + 1)
    powers = powers[:: len(powers) // 7 + 1]
    ax.set_yticks([0, *(10.0**k for k in powers)], ["0", *(_tick(k, None) for k in powers)])
    ax.set_yticks([], minor=True)


def make_room(ax: Axes, height: float) -> None:
    """Let the vertical axis run from 0 to a little above this height, or above what it shows."""
    shown = 0 if ax.get_autoscaley_on() else ax.get_ylim()[1]
    ax.set_ylim(0, max(shown, 1.1 * height) or 1)
