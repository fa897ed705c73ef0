"""Ticks whose labels do not collide."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, ScalarFormatter

_A_DIGIT = 0.64  # of the size of the type
_MOST_DIGITS = 6  # that the labels share, past which they are written as one offset


class SpacedLocator(MaxNLocator):
    """As many round values as have room for their labels, whatever size the axes are drawn at."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        axis: Any = self.axis
        digit = _A_DIGIT * axis.majorTicks[0].label1.get_size() * axis.figure.dpi / 72
        for bins in range(8, 0, -1):
            self.set_params(nbins=bins)
            ticks = super().tick_values(vmin, vmax)
            labels = axis.get_major_formatter().format_ticks(ticks)
            longest = max(sum(c.isdigit() or c in ".−" for c in label) for label in labels)
            spacing = axis.axes.bbox.width * (ticks[1] - ticks[0]) / abs(vmax - vmin)
            if (longest + 1) * digit <= spacing:
                break
        return ticks


def space_out(ax: Axes, whole: bool) -> None:
    """Tick a linear horizontal axis, at whole numbers only if `whole`."""
    if ax.get_xscale() != "linear":
        return
    ax.xaxis.set_major_locator(SpacedLocator(steps=[1, 2, 5, 10], integer=whole))
    lower, upper = ax.get_xlim()
    decade = math.ceil(math.log10(abs(upper - lower)))
    narrow = abs(upper) > 10.0 ** (decade + _MOST_DIGITS)
    formatter = ScalarFormatter(useOffset=round(upper, -decade - 1) if narrow else False)
    formatter.set_powerlimits((-5, 7))
    ax.xaxis.set_major_formatter(formatter)
