"""Whole figures as images: panels set side by side, and a user's own figure."""

import io
import math
import threading
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, FigureBase
from matplotlib.transforms import BboxBase

from symbayes.plotting.lettering import ROMAN, SANS, letter
from symbayes.plotting.measuring import width_of
from symbayes.plotting.style import TYPED

Medium: TypeAlias = Literal["page", "slide", "screen"]
"""Where a figure goes: as a PDF into an article or onto a slide, or as a PNG into Markdown."""
Inches: TypeAlias = tuple[float, float]

# In TeX's type, a figure is drawn at the size at which it is printed.
_PRINTED = {"page": (ROMAN, 0.825), "slide": (SANS, 0.745)}
_LEFT, _RIGHT, _BELOW, _ABOVE = 0.4, 0.15, 0.45, 0.24  # inches around each panel
_DIGIT_INCHES, _EM_INCHES, _TITLE = 0.08, 0.135, 0.16
_TICKS_BELOW, _LABEL = 0.27, 0.22  # inches: of the lower ticks, and of the upright label
_DOTS_AN_INCH = 110
_UNDATED = {"pdf": {"CreationDate": None}, "png": {}}
_DRAWING = threading.Lock()  # matplotlib has one parser for all mathematical text


def row_image(
    panels: Sequence[Callable[..., object]], size: Inches, aligned: bool, medium: Medium
) -> bytes:
    """Panels side by side; if `aligned`, on one scale where that hides none. Each draws on the
    axes given as `ax=`."""
    face, scale = _PRINTED.get(medium, (None, 1))
    size = size[0] * scale, size[1] * scale
    share, up = size[0] / len(panels), 1 - (_BELOW + _ABOVE) / size[1]
    with _DRAWING:
        figure = Figure(size)
        figure.set_layout_engine("none")  # an engine costs several times the drawing
        for panel in panels:
            ax = figure.add_axes((0, 0, 0.75 / len(panels), up))
            panel(ax=ax)
        if not any(ax.get_title() for ax in figure.axes):
            up += _TITLE / size[1]
        for i, ax in enumerate(figure.axes):
            _fit(ax, i * share, share, up, size)
        if aligned:
            _align(figure.axes)
        if face:
            for ax in figure.axes:
                letter(ax, face)
        return _saved(figure, medium, figure.bbox_inches)


def diagram_image(panel: Callable[..., object], size: Inches, medium: Medium) -> bytes:
    """One panel that has no axes, and fills the figure."""
    face, scale = _PRINTED.get(medium, (None, 1))
    with _DRAWING:
        figure = Figure((size[0] * scale, size[1] * scale))
        figure.set_layout_engine("none")
        panel(ax=(ax := figure.add_axes((0, 0, 1, 1))))
        if face:
            letter(ax, face)
        return _saved(figure, medium, figure.bbox_inches)


def snapshot(item: object) -> tuple[dict[Medium, bytes], Inches] | None:
    """The cropped images and the size of the figure that an item is or lies in, if there is one."""
    if not isinstance(item, Axes | FigureBase):
        return None
    figure = item.figure.figure
    with _DRAWING:
        figure.draw_without_rendering()
        box = figure.get_tightbbox().padded(0.05)
        pdf, png = _saved(figure, "page", box), _saved(figure, "screen", box)
        return {"page": pdf, "slide": pdf, "screen": png}, (box.width, box.height)


def _fit(ax: Axes, start: float, share: float, up: float, size: Inches) -> None:
    """Place a panel in its share of the inches, with room for the labels of its ticks."""
    most = share / 2 if ax.yaxis.get_gid() == TYPED else 8 * _DIGIT_INCHES
    left = _LEFT + min(_label_width(ax.yaxis), most)
    (width, height), across = size, share - left - _RIGHT
    ax.set_position(((start + left) / width, _BELOW / height, across / width, up))
    # Left to itself, matplotlib would lay out every tick again to place these.
    ax.xaxis.set_label_coords(0.5, -_TICKS_BELOW / (up * height))
    ax.yaxis.set_label_coords((_LABEL - left) / across, 0.5)


def _label_width(axis: Axis) -> float:
    labels = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
    if axis.get_gid() == TYPED:
        return _EM_INCHES * max(map(width_of, labels), default=0)
    return _DIGIT_INCHES * max(map(len, labels), default=0)


def _align(axes: Sequence[Axes]) -> None:
    """One range for all. A lone spike shows in any range, so only its place counts."""
    spikes = [ax.dataLim.x0 for ax in axes if not ax.dataLim.width]
    ranges = [ax.get_xlim() for ax in axes if ax.dataLim.width]
    narrowest = min((right - left for left, right in ranges), default=math.inf)
    ends = [end for pair in ranges or [ax.get_xlim() for ax in axes] for end in pair]
    margin = 0.02 * (max(ends) - min(ends))
    ends += [place + side * margin for place in spikes for side in (-1, 1)]
    if max(ends) - min(ends) < 4 * narrowest:
        for ax in axes:
            ax.set_xlim(min(ends), max(ends))
    if all(ax.get_autoscaley_on() for ax in axes):  # data, as a density sets its own height
        heights = [end for ax in axes for end in ax.get_ylim()]
        for ax in axes:
            ax.set_ylim(min(heights), max(heights))


def _saved(figure: Figure, medium: Medium, box: BboxBase) -> bytes:
    stream, kind = io.BytesIO(), "pdf" if medium in _PRINTED else "png"
    figure.savefig(stream, format=kind, dpi=_DOTS_AN_INCH, bbox_inches=box, metadata=_UNDATED[kind])
    return stream.getvalue()
