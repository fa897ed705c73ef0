"""What a document is made of. An `Equation` and a `Table` of the display tree are blocks too."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from symbayes.derivation.tree import Detail, Equation, Node, Prose, Step, Table
from symbayes.documents.pictures import Picture
from symbayes.printing import layout
from symbayes.runtime.records import record

T = TypeVar("T")

_MOST_ROWS = 20


@record
class Heading:
    """A section, or if `minor` an unnumbered part of one."""

    words: Prose
    minor: bool = False


@record
class Paragraph:
    words: Prose


@record
class Working:
    """Numbered steps, already cut to their level of detail."""

    steps: tuple[Step, ...]


@record
class Source:
    """Markup that is passed on untouched."""

    latex: str
    markdown: str
    is_formula: bool = False
    """Whether `markdown` is mathematics that is still to be displayed."""


Block: TypeAlias = Heading | Paragraph | Equation | Table | Working | Source | Picture


@record
class Question:
    """No writer knows this block: `version` opens it, and drops the answer for a student."""

    prompt: tuple[Block, ...]
    answer: tuple[Block, ...]


def say(*words: str | Node) -> Paragraph:
    return Paragraph(words)


def shortened(rows: Sequence[T]) -> Sequence[T | None]:
    """The rows of a table of models, with None for those that are left out."""
    return rows if len(rows) <= _MOST_ROWS else (*rows[: _MOST_ROWS - 4], None, *rows[-3:])


def code(*lines: str) -> Source:
    """Short lines of Python, in ASCII."""
    body = "\n".join(lines)
    return Source(f"\\begin{{verbatim}}\n{body}\n\\end{{verbatim}}", f"```python\n{body}\n```")


def worked(steps: Iterable[Step], detail: Detail) -> Iterator[Block]:
    """The steps at a level of detail, under their headings. A lone step needs no number."""
    for heading, part in layout.parts(tuple(steps), detail):
        if heading:
            yield Heading(heading, minor=True)
        if len(part) > 1:
            yield Working(tuple(part))
        else:
            yield Paragraph(part[0].reason)
            yield from part[0].equations
            yield from filter(None, [part[0].table])


def version(content: Sequence[Block | Question], solutions: bool) -> Iterator[Block]:
    """The blocks of one version, with the questions numbered."""
    number = 0
    for block in content:
        if not isinstance(block, Question):
            yield block
            continue
        number += 1
        yield Heading((f"Question {number}",), minor=True)
        yield from block.prompt
        if solutions and block.answer:
            yield Heading((f"Solution {number}",), minor=True)
            yield from block.answer
