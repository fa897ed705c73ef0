"""What a document is made of. An `Equation` and a `Table` of the display tree are blocks too."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from symbayes.derivation.parts import Part
from symbayes.derivation.tree import Detail, Equation, Node, Prose, Step, Table
from symbayes.printing import layout, text
from symbayes.printing.number_style import NumberStyle
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symbayes.plotting.figures import Inches, Medium

Panel: TypeAlias = Callable[..., object]
"""What draws on the axes given as `ax=`. It must pickle: a method, or a `partial` of one."""

PAGE_WIDTH = 7.4
"""The inches of a figure that fills the line."""

PAGE_SCALE = 0.825
"""The printed size of a figure, over the size that it states."""

_ONE_PANEL, _ROW_HEIGHT = 5.2, 2.6  # inches
_PLACES = ("On the left, ", "In the middle, ", "On the right, ")
_MODEL_ROWS = 20  # half a page

T = TypeVar("T")


class CaptionedPanel(NamedTuple):
    """The words are a phrase with a capital and no full stop. A `remark` is a sentence, which
    panels may share. A `wide` panel has a figure to itself. Panels of one `scale` are aligned.
    """

    panel: Panel
    words: Prose
    remark: str = ""
    wide: bool = False
    scale: str = ""


@record
class Drawing:
    """One panel, or a few side by side; if `aligned`, on one scale where that hides neither.
    A diagram has no axes, and `inches` of its own."""

    caption: Prose
    panels: tuple[Panel, ...]
    aligned: bool = False
    numbered: bool = False
    wide: bool = False
    inches: Inches | None = None

    @property
    def size(self) -> Inches:
        if self.inches:
            return self.inches
        return PAGE_WIDTH if self.wide or len(self.panels) > 1 else _ONE_PANEL, _ROW_HEIGHT

    def image(self, medium: Medium) -> bytes:
        from symbayes.plotting.figures import diagram_image, row_image

        if self.inches:
            return diagram_image(self.panels[0], self.inches, medium)
        return row_image(self.panels, self.size, self.aligned, medium)


@record
class Snapshot:
    """A figure as it was when it was added, whatever happens to it afterwards."""

    caption: Prose
    images: Mapping[Medium, bytes]
    size: Inches

    def image(self, medium: Medium) -> bytes:
        return self.images[medium]


@record
class Heading:
    """A section, or if `minor` an unnumbered part of one. If `run_in`, it may share a slide.

    A document inside another has its sections `nested` at some `depth`, under a heading that
    `titles` it.
    """

    words: Prose
    minor: bool = False
    run_in: bool = False
    depth: int = 0
    titles: bool = False
    marks: str = ""
    nested: bool = False

    @property
    def level(self) -> int:
        """0 for a section."""
        return self.depth + self.minor

    @property
    def inline(self) -> Prose:
        """With its marks, for a format that has no margin."""
        return (*self.words, *[f" ({self.marks})"] * bool(self.marks))


@record
class Paragraph:
    """The first of a question's part has a `label`, such as (a), and the last has its `marks`."""

    words: Prose
    label: str = ""
    marks: str = ""

    @property
    def inline(self) -> Prose:
        """With those, for a format that has no margins."""
        marks = [" " * bool(self.words) + f"[{self.marks}]"] * bool(self.marks)
        return (*[f"{self.label} "] * bool(self.label), *self.words, *marks)


@record
class NumberedSteps:
    """Numbered steps, already cut to their level of detail."""

    steps: tuple[Step, ...]
    start: int = 1


@record
class Markup:
    """LaTeX that is passed on untouched. Other formats show its source, unless it is one display,
    whose `formula` they set."""

    latex: str
    formula: str | None = None


@record
class Code:
    """Short lines of Python, in ASCII."""

    lines: tuple[str, ...]


Picture: TypeAlias = Drawing | Snapshot
Block: TypeAlias = Heading | Paragraph | Equation | Table | NumberedSteps | Markup | Code | Picture


CONCLUSION = Heading(("Conclusion",), run_in=True)


def say(*words: str | Node) -> Paragraph:
    return Paragraph(words)


def titled(panel: Panel, title: str = "") -> Panel:
    """The panel under another title, or under none where a caption says what it is."""
    return partial(_titled, panel, title)


def _titled(panel: Panel, title: str, ax: Axes) -> None:
    from symbayes.plotting.style import entitle

    panel(ax=ax)
    entitle(ax, title)


def figures(panels: Sequence[CaptionedPanel]) -> Iterator[Drawing]:
    """Figures of two panels, or of three where that leaves none alone."""
    for p in panels:
        caption: Prose = (*p.words, f". {p.remark}".strip())
        yield from [Drawing(caption, (p.panel,), wide=True)] * p.wide
    panels = [p for p in panels if not p.wide]
    first = 3 if len(panels) % 2 else 0
    pairs = zip(panels[first::2], panels[first + 1 :: 2], strict=True)
    for row in filter(None, [panels[:first], *pairs]):
        caption = (*row[0].words, ".")
        if len(row) > 1:
            placed = zip(_PLACES if len(row) == 3 else _PLACES[::2], row, strict=True)
            caption = tuple(w for at, p in placed for w in (" ", at, *_lowered(p.words), "."))[1:]
        remarks = dict.fromkeys(f" {p.remark}" for p in row if p.remark)
        aligned = {p.scale for p in row} == {row[0].scale} != {""}
        yield Drawing((*caption, *remarks), tuple(p.panel for p in row), aligned)


def _lowered(words: Prose) -> Prose:
    first, *rest = words
    return (first[0].lower() + first[1:] if isinstance(first, str) else first, *rest)


def shortened(rows: Sequence[T]) -> Sequence[T | None]:
    """The rows of a table of models, with None for those that are left out."""
    return rows if len(rows) <= _MODEL_ROWS else (*rows[: _MODEL_ROWS - 4], None, *rows[-3:])


COLUMN_GAP = 2.4  # in digits


def column_width(cells: Sequence[Prose]) -> float:
    return max(len(text.prose(cell)) for cell in cells) + COLUMN_GAP


def side_by_side(header: Sequence[Prose], rows: Sequence[Sequence[Prose]], blocks: int) -> Table:
    """A long table in at most so many blocks, with an empty column between each two."""
    down = math.ceil(len(rows) / blocks)
    lines = ([header] * math.ceil(len(rows) / down), *(rows[i::down] for i in range(down)))
    top, *body = (tuple(cell for row in line for cell in ((), *row))[1:] for line in lines)
    return Table(top, tuple(body))


def worked(steps: Iterable[Step], detail: Detail, numbered: bool = True) -> Iterator[Block]:
    """The steps at a level of detail, under their headings. A lone step needs no number."""
    for heading, part in layout.parts(tuple(steps), detail):
        if heading:
            yield Heading(heading, minor=True)
        if numbered and len(part) > 1:
            yield NumberedSteps(tuple(part))
            continue
        for step in part:
            yield Paragraph(step.reason)
            yield from step.equations
            yield from filter(None, [step.table])


def styled(blocks: Sequence[Block], style: NumberStyle) -> Iterator[Block]:
    """Blocks that are read together, with their numbers as they are printed."""
    written: Iterator[Any] = iter(style.written([p for block in blocks for p in _parts(block)]))
    for block in blocks:
        own = tuple(next(written) for _ in _parts(block))
        match block:
            case Paragraph():
                yield replace(block, words=own[0])
            case Equation():
                yield from own[0].equations
            case Table():
                yield own[0]
            case NumberedSteps():
                yield replace(block, steps=own)
            case _:
                yield block


def _parts(block: Block) -> Sequence[Part]:
    match block:
        case Paragraph(words):
            return [words]
        case Equation():
            return [Step((), (block,))]  # as a step's, it is dropped if only one side is left
        case Table():
            return [block]
        case NumberedSteps(steps):
            return steps
    return ()
