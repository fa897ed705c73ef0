"""A document's figures: recipes that are drawn on saving, and snapshots of a user's own."""

from __future__ import annotations

import io
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from symbayes.derivation.tree import Prose
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

Format: TypeAlias = Literal["pdf", "png"]
Panel: TypeAlias = Callable[..., Any]
"""What draws on the axes given as `ax=`. It must pickle: a method, or a `partial` of one."""

PAGE_WIDTH = 7.4
"""The inches of a figure that fills the line. On the page, its words shrink a little."""

_ONE_PANEL = 5.2
_ROW_HEIGHT = 2.75
_LEFT, _RIGHT, _BELOW, _ABOVE = 0.45, 0.15, 0.5, 0.3  # inches around each panel
_UP = 1 - (_BELOW + _ABOVE) / _ROW_HEIGHT
_A_DIGIT = 0.085
_TICKS_BELOW, _LABEL = 0.29, 0.27  # inches: of the lower ticks, and of the upright label
_DOTS_AN_INCH = 110
_UNDATED = {"pdf": {"CreationDate": None}, "png": {}}
_DRAWING = threading.Lock()  # matplotlib has one parser for all mathematical text


@record
class Picture:
    caption: Prose

    @property
    def size(self) -> tuple[float, float]:
        """Width and height, in inches."""
        raise NotImplementedError

    def image(self, kind: Format) -> bytes:
        raise NotImplementedError


@record
class Drawing(Picture):
    """One panel, or two side by side; if `aligned`, on one scale where that hides neither."""

    panels: tuple[Panel, ...]
    aligned: bool = False

    @property
    def size(self) -> tuple[float, float]:
        return PAGE_WIDTH if len(self.panels) > 1 else _ONE_PANEL, _ROW_HEIGHT

    def image(self, kind: Format) -> bytes:
        from matplotlib.figure import Figure

        share = self.size[0] / len(self.panels)
        with _DRAWING:
            figure = Figure(self.size)
            figure.set_layout_engine("none")  # an engine costs several times the drawing
            for i, panel in enumerate(self.panels):
                ax = figure.add_axes((0, 0, 0.75 / len(self.panels), _UP))
                panel(ax=ax)
                _fit(ax, i * share, share, self.size)
            if self.aligned:
                _align(figure.axes)
            return _saved(figure, kind, figure.bbox_inches)


def _fit(ax: Axes, start: float, share: float, size: tuple[float, float]) -> None:
    """Place a panel in its share of the inches, with room for the labels of its ticks."""
    left = _LEFT + min(_label_width(ax.yaxis), 8 * _A_DIGIT)
    (width, height), across = size, share - left - _RIGHT
    ax.set_position(((start + left) / width, _BELOW / height, across / width, _UP))
    # Left to itself, matplotlib would lay out every tick again to place these.
    ax.xaxis.set_label_coords(0.5, -_TICKS_BELOW / (_UP * height))
    ax.yaxis.set_label_coords((_LABEL - left) / across, 0.5)


def _label_width(axis: Axis) -> float:
    labels = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
    return _A_DIGIT * max(map(len, labels), default=0)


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


@record
class Snapshot(Picture):
    """A figure as it was when it was added, whatever happens to it afterwards."""

    images: Mapping[Format, bytes]
    inches: tuple[float, float]

    @classmethod
    def of(cls, figure: Figure, caption: Prose) -> Snapshot:
        with _DRAWING:
            figure.draw_without_rendering()
            box = figure.get_tightbbox().padded(0.05)
            images: dict[Format, bytes] = {k: _saved(figure, k, box) for k in ("pdf", "png")}
        return cls(caption, images, (box.width, box.height))

    @property
    def size(self) -> tuple[float, float]:
        return self.inches

    def image(self, kind: Format) -> bytes:
        return self.images[kind]


def _saved(figure: Figure, kind: Format, box: Any) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=kind, dpi=_DOTS_AN_INCH, bbox_inches=box, metadata=_UNDATED[kind])
    return stream.getvalue()
