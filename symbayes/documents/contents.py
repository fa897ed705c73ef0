"""What a user hands to a document, as blocks."""

import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import sympy
from flint import fmpq

from symbayes.data.reading import read_expression
from symbayes.derivation.display import settled, show
from symbayes.derivation.formulas import show_expression
from symbayes.derivation.tree import Decimal, Detail, Equation, Node, Prose
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.likelihood import Likelihood
from symbayes.documents.blocks import Block, Paragraph, Source, worked
from symbayes.documents.pictures import Drawing, Snapshot
from symbayes.errors import InputTypeError
from symbayes.inference.model import Model
from symbayes.results.derivation import Derivation
from symbayes.results.result import Bounds, Result
from symbayes.results.tables import Summary

_LONGEST_TYPED = 10**60  # a longer whole number is abbreviated
_DISPLAY = re.compile(
    r"\\\[(?P<a>.*)\\\]|\$\$(?P<b>.*)\$\$"
    r"|\\begin\{(?P<kind>equation|align)\*?\}(?P<c>.*)\\end\{(?P=kind)\*?\}",
    re.DOTALL,
)


def read_text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise InputTypeError(f"{what} is text, and this is a {type(value).__name__}.")
    return value


def read_prose(words: Any) -> Prose:
    """Text, or a sequence of text, SymPy expressions and results."""
    pieces = words if isinstance(words, list | tuple) else [words]
    return tuple(word for piece in pieces for word in _words(piece))


def _words(piece: Any) -> Prose:
    if isinstance(piece, str):
        return (piece,)
    if isinstance(piece, Result):
        value = settled(piece.kernel)[0]
        return ("about ", value) if isinstance(value, Decimal) else (value,)
    if isinstance(piece, sympy.Basic):
        return (show_expression(read_expression(piece, strict=False)),)
    if isinstance(piece, int | float):
        long = isinstance(piece, int) and abs(piece) > _LONGEST_TYPED
        return (show(fmpq(int(piece))) if long else str(piece),)
    raise InputTypeError(
        f"Prose is made of text, numbers, SymPy expressions and results, and this is a "
        f"{type(piece).__name__}. Put a table or a figure in with .add()."
    )


def paragraphs(words: Any) -> Iterator[Paragraph]:
    """Prose, divided at its blank lines."""
    found: list[list[str | Node]] = [[]]
    for word in read_prose(words):
        first, *others = re.split(r"\n\s*\n", word) if isinstance(word, str) else [word]
        found[-1].append(first)
        found += ([other] for other in others)
    for paragraph in found:
        if any(not isinstance(word, str) or word.strip() for word in paragraph):
            yield Paragraph(tuple(paragraph))


def raw_latex(source: str) -> Source:
    """In Markdown, one displayed formula stays a formula, and anything else shows as source."""
    found = _DISPLAY.fullmatch(source.strip())
    body = (found["a"] or found["b"] or found["c"] or "").strip() if found else ""
    if found is None or re.search(r"\$\$|(?<!\\)\\\[|\\begin\{(equation|align)\*?\}", body):
        fence = "`" * max([2, *map(len, re.findall("`+", source))]) + "`"
        return Source(source, f"{fence}latex\n{source}\n{fence}")
    if found["kind"] == "align":
        body = f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"
    return Source(source, re.sub(r"\n\s*\n", "\n", body), is_formula=True)


def blocks_of(item: Any, detail: Detail | None, caption: Prose = ()) -> Sequence[Block]:
    """`caption` goes under a figure, and before anything else."""
    if figure := _figure_of(item):
        return [Snapshot.of(figure, caption)]
    return [*[Paragraph(caption)] * bool(caption), *_blocks(item, detail)]


def _figure_of(item: Any) -> Any:
    if "matplotlib.figure" not in sys.modules:
        return None
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

    return item.figure.figure if isinstance(item, Axes | FigureBase) else None


def _blocks(item: Any, detail: Detail | None) -> Iterator[Block]:
    match item:
        case Result() if detail is not None and item.derivation.steps:
            yield from worked(item.derivation.steps, detail)
        case Result():
            yield item.statement()
            yield from [Paragraph(item.note())] if item.note() else []
        case Derivation():
            yield from worked(item.steps, detail or "brief")
        case Summary():
            yield item.table
        case Distribution():
            yield from _distribution(item)
        case Likelihood():
            yield item.statement()
        case Model():
            yield Paragraph(item.description())
        case Bounds():
            yield from (end.statement() for end in item)
        case list() | tuple():
            yield from (block for part in item for block in blocks_of(part, detail))
        case str() | int() | float():
            yield from paragraphs(item)
        case sympy.Basic():
            yield Equation((show_expression(read_expression(item, strict=False)),))
        case _:
            raise InputTypeError(
                f"A {type(item).__name__} cannot go into a document. Add a result, a derivation, "
                "a table such as .summary(), a distribution, or a matplotlib figure."
            )


def _distribution(distribution: Distribution) -> Iterator[Block]:
    role = f"The {distribution.role or 'distribution'} is "
    yield Paragraph((role, *distribution.description(), "."))
    yield from filter(None, [distribution.table()])
    if len(distribution.variables) == 1 and not distribution.parameters and distribution.proper:
        yield Drawing((), (distribution.plot,))
