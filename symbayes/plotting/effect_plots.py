"""Estimates with their intervals, one to a row."""

from collections.abc import Sequence

from flint import fmpq
from matplotlib.axes import Axes

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel
from symbayes.plotting import style
from symbayes.plotting.lettering import as_typed
from symbayes.plotting.measuring import folded

_LETTERS, _ROW_INCHES = 36, 0.24


def intervals(rows: Sequence[tuple[str, Sequence[Kernel]]], mass: fmpq, ax: Axes | None) -> Axes:
    """Each row has a user's words, and a median and the two ends of an interval of this mass."""
    ax = style.canvas(ax, (style.FIGURE[0], max(2.4, 1.2 + _ROW_INCHES * len(rows))))
    numbers = ([float(enclosure(value, 12)) for value in values] for _, values in rows)
    middles, lowers, uppers = zip(*numbers, strict=True)
    places, colour = range(len(rows)), style.POSTERIOR.colour
    ax.axvline(0, color=style.GUIDE.colour, linestyle="--", linewidth=0.8)
    ax.hlines(places, lowers, uppers, color=colour, linewidth=2)
    ax.plot(middles, places, "o", color=colour)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    style.finish(ax, "effect", "", f"Posterior medians and {float(100 * mass):g}% intervals")
    ax.yaxis.set_ticks(places, [folded(words, _LETTERS, 1)[0] for words, _ in rows])
    ax.yaxis.set_gid(style.TYPED)
    ax.yaxis.set_ticklabels([as_typed(label) for label in ax.yaxis.get_ticklabels()])
    return ax
