"""The one style. It is set on each artist, so the user's matplotlib settings stay as they are."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypedDict

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from symbayes.errors import InputTypeError


class Pen(NamedTuple):
    """A colour of Okabe and Ito's colour-blind-safe palette, and a dash that survives in grey."""

    colour: str
    dash: str
    layer: float = 2


PRIOR = Pen("#E69F00", "--")
LIKELIHOOD = Pen("#009E73", ":", 2.5)  # on top, as it may coincide with the posterior
POSTERIOR = Pen("#0072B2", "-")
EMPHASIS = Pen("#D55E00", "-")
EVENT = Pen("#EAAF80", "-")  # a tint of EMPHASIS, to cover other shading and not blend with it
GUIDE = Pen("#555555", "--")

FIGURE = 6, 3.7
"""The inches of a new figure."""
TYPED = "as typed"
"""The id of an artist whose words are a user's, and are never set as mathematics."""

_LEGEND_LINE = 1.6  # times the size of its type
_DIGIT_WIDTH = 0.64  # times the size of its type
_WIDTHS = {".": 1, "−": 2, "-": 2}  # in digits; a minus, marked up or not, needs air
_MOST_TICKS = 12
_SHARED_DIGITS = 6  # of the labels of ticks, past which they are written as one offset


class _TextOptions(TypedDict):
    parse_math: bool
    usetex: bool


LITERAL = _TextOptions(parse_math=False, usetex=False)
"""Keeps a user's text as it was typed, dollar signs included."""


def canvas(ax: Axes | None, inches: tuple[float, float] = FIGURE) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=inches, layout="constrained")[1]
    if not hasattr(ax, "spines"):
        raise InputTypeError(
            f"ax must be one matplotlib Axes, not a {type(ax).__name__}. Give it as ax=axes[0], "
            "and give other arguments by name."
        )
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def finish(
    ax: Axes,
    x_label: str,
    y_label: str,
    title: str = "",
    *,
    whole: bool = False,
    values: Sequence[float] = (),
    across: bool = False,
) -> Axes:
    """Label the axes, and give a legend to whatever has a name. Ticks are at the `values` if they
    have room, and else at `whole` numbers if asked. The legend may run `across` in one line."""
    _space_ticks(ax, whole, values)
    ax.set_xlabel(x_label, **LITERAL)
    ax.set_ylabel(y_label + " (log scale)" * (ax.get_yscale() == "asinh"), **LITERAL)
    if title:
        entitle(ax, title)
    if ax.get_legend_handles_labels()[0]:
        line: dict[str, Any] = {"ncols": 3, "loc": "upper right", "columnspacing": 1}
        options = line | {"handlelength": 1} if across else {}
        entries = ax.legend(frameon=False, fontsize="small", borderaxespad=0, **options).get_texts()
        for entry in entries:
            entry.set(**LITERAL)
        # The legend gets a band of its own, above everything that is drawn.
        points = float(entries[0].get_fontsize()) * _LEGEND_LINE * (1 if across else len(entries))
        share = min(points * ax.figure.dpi / 72 / ax.bbox.height, 0.5)
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(ax.get_ylim())
        ax.set_ylim(*scale.inverted().transform([low, low + (high - low) / (1 - share)]))
    return ax


def entitle(ax: Axes, title: str) -> None:
    ax.set_title(title, fontsize="medium", y=1, **LITERAL)  # finding a place would be slow


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def scaled(noun: str, log_top: float) -> tuple[str, float]:
    """An axis label and the logarithm of the power of ten that brings heights into view."""
    exponent = math.floor(log_top / math.log(10)) if math.isfinite(log_top) else 0
    if abs(exponent) <= 4:
        return noun, 0
    return f"{noun} (units of {power_of_ten(exponent)})", exponent * math.log(10)


class _SpacedLocator(MaxNLocator):
    """As many round values as have room for their labels, whatever size the axes are drawn at."""

    preferred: Sequence[float] = ()

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        axis = self.axis
        assert isinstance(axis, Axis)
        digit = (
            _DIGIT_WIDTH
            * float(axis.get_major_ticks(1)[0].label1.get_fontsize())
            * axis.figure.dpi
            / 72
        )

        def have_room(ticks: Sequence[float]) -> bool:
            labels = axis.get_major_formatter().format_ticks(list(ticks))
            widths = (sum(_WIDTHS.get(c, c.isdigit()) for c in label) for label in labels)
            spacing = axis.axes.bbox.width * min(b - a for a, b in pairwise(ticks))
            return bool((max(widths) + 1) * digit <= spacing / abs(vmax - vmin))

        if 1 < len(self.preferred) <= _MOST_TICKS and have_room(self.preferred):
            return self.preferred
        for bins in range(8, 0, -1):
            self.set_params(nbins=bins)
            if have_room(ticks := super().tick_values(vmin, vmax)):
                break
        return ticks


def _space_ticks(ax: Axes, whole: bool, values: Sequence[float]) -> None:
    """Tick a linear horizontal axis, at whole numbers only if `whole`."""
    if ax.get_xscale() != "linear":
        return
    locator = _SpacedLocator(steps=[1, 2, 5, 10], integer=whole)
    locator.preferred = values
    ax.xaxis.set_major_locator(locator)
    lower, upper = ax.get_xlim()
    decade = math.ceil(math.log10(abs(upper - lower)))
    narrow = abs(upper) > 10.0 ** (decade + _SHARED_DIGITS)
    formatter = ScalarFormatter(useOffset=round(upper, -decade - 1) if narrow else False)
    formatter.set_powerlimits((-5, 7))
    ax.xaxis.set_major_formatter(formatter)
