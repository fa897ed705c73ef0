"""The one style. It is set on each artist, so the user's matplotlib settings stay as they are."""

from typing import Any, NamedTuple

from matplotlib.axes import Axes

from symbayes.errors import InputTypeError
from symbayes.plotting.ticks import space_out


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

_LEGEND_LINE = 1.5  # times the size of its type

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keeps a user's text as it was typed, dollar signs included."""


def canvas(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6, 3.7), layout="constrained")[1]
    if not hasattr(ax, "spines"):
        raise InputTypeError(
            f"ax must be one matplotlib Axes, not a {type(ax).__name__}. Give it as ax=axes[0], "
            "and give other arguments by name."
        )
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def finish(ax: Axes, x_label: str, y_label: str, title: str = "", *, whole: bool = False) -> Axes:
    """Label the axes, at `whole` numbers if asked, and give a legend to whatever has a name."""
    space_out(ax, whole)
    ax.set_xlabel(x_label, **LITERAL)
    ax.set_ylabel(y_label + " (log scale)" * (ax.get_yscale() == "asinh"), **LITERAL)
    if title:
        entitle(ax, title)
    if ax.get_legend_handles_labels()[0]:
        entries = ax.legend(frameon=False, fontsize="small", borderaxespad=0).get_texts()
        for entry in entries:
            entry.set(**LITERAL)
        # The legend gets a band of its own, above everything that is drawn.
        points = float(entries[0].get_fontsize()) * _LEGEND_LINE * len(entries)
        share = min(points * ax.figure.dpi / 72 / ax.bbox.height, 0.5)
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(ax.get_ylim())
        ax.set_ylim(*scale.inverted().transform([low, low + (high - low) / (1 - share)]))
    return ax


def entitle(ax: Axes, title: str) -> None:
    ax.set_title(title, fontsize="medium", y=1, **LITERAL)  # finding a place would be slow


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
