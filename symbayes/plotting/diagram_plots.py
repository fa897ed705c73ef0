"""The drawing of a diagram. It imports matplotlib, so it is imported on use."""

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from symbayes.plotting import style
from symbayes.plotting.diagrams import PADDING, TYPE, Diagram
from symbayes.plotting.lettering import as_typed
from symbayes.plotting.measuring import width_of

_LARGEST = 1.2  # times its size on a page
_INK = {"edgecolor": style.GUIDE.colour, "linewidth": 0.8, "clip_on": False}


def draw(diagram: Diagram, ax: Axes | None) -> Axes:
    """In the middle of the axes, as large as they have room for."""
    width, height = diagram.size
    if ax is None:
        ax = style.canvas(None, (_LARGEST * width / 72, _LARGEST * height / 72))
        ax.set_position((0, 0, 1, 1))
    style.canvas(ax).set_axis_off()
    room = [side * 72 / ax.figure.dpi for side in ax.bbox.size]
    scale = min(room[0] / width, room[1] / height, _LARGEST)
    across, down = (
        ((low + high - whole / scale) / 2, (low + high + whole / scale) / 2)
        for (low, high), whole in zip(diagram.bounds, room, strict=True)
    )
    ax.set(xlim=across, ylim=down[::-1])
    for corners in diagram.arrows:
        arrow = FancyArrowPatch(path=Path(corners), arrowstyle="-|>", mutation_scale=8 * scale)
        ax.add_artist(arrow).set(facecolor=style.GUIDE.colour, **_INK)
    for vertex, (x, y) in diagram.boxes:
        wide, high = vertex.size
        if vertex.boxed:
            box = FancyBboxPatch((x - wide / 2, y - high / 2), wide, high)
            box.set_boxstyle("round", pad=0, rounding_size=PADDING)
            ax.add_artist(box).set(facecolor=style.EVENT.colour, fill=vertex.shaded, **_INK)
        words = ax.text(x, y, "\n".join(vertex.lines), ha="center", va="center")
        words.set(fontsize=TYPE * scale, **style.LITERAL)
        if not vertex.symbol:  # code points take more room than the characters did
            needed = TYPE * max(map(width_of, as_typed(words).split("\n")))
            words.set_fontsize(TYPE * scale * min(1, (wide - PADDING) / (needed or 1)))
    return ax
