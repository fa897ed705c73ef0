"""`Document`: prose, results and figures, read as blocks and written out in any format."""

from __future__ import annotations

import base64
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

import sympy
from flint import fmpq

from symbayes.data.reading import read_expression, shown
from symbayes.derivation.display import settled, show
from symbayes.derivation.formulas import show_expression
from symbayes.derivation.tree import Decimal, Detail, Equation, Label, Node, Prose, Step
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.queries.information import InformationMatrix
from symbayes.documents import files, networks, writers
from symbayes.documents.blocks import (
    CONCLUSION,
    Block,
    Drawing,
    Exercise,
    Heading,
    Markup,
    NumberedSteps,
    Paragraph,
    Picture,
    Snapshot,
    styled,
    version,
    worked,
)
from symbayes.documents.citing import Ledger
from symbayes.documents.wording import equal_to, valued
from symbayes.documents.writers import Layout
from symbayes.errors import DocumentError, InputError, InputTypeError, SymbayesError
from symbayes.inference.joint import Joint
from symbayes.inference.laplace import LaplaceApproximation
from symbayes.inference.model import Model
from symbayes.printing.decimals import DIGITS
from symbayes.printing.number_style import Numbers, NumberStyle
from symbayes.results.decision import Decision
from symbayes.results.derivation import Derivation
from symbayes.results.estimates import Estimates
from symbayes.results.printable import Passage, Printable
from symbayes.results.result import Bounds, Result
from symbayes.results.tables import Summary

if TYPE_CHECKING:
    from symbayes.plotting.figures import Medium

_SUFFIXES = (".tex", ".md", ".qmd", ".pdf")
_LONGEST_TYPED = 10**60  # a longer whole number is abbreviated
_DISPLAY = re.compile(
    r"\\\[(?P<a>.*)\\\]|\$\$(?P<b>.*)\$\$"
    r"|\\begin\{(?P<kind>equation|align)\*?\}(?P<c>.*)\\end\{(?P=kind)\*?\}",
    re.DOTALL,
)


class Closing(NamedTuple):
    """The `size` blocks of a conclusion, which stay last, and where the last result ended."""

    size: int = 0
    worked: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Document(Printable):
    """Lecture notes. Each method returns a new document, and leaves this one as it was.

    Text prints as it was typed, whatever its characters; only `.latex` takes markup. `numbers` and
    `digits` say how the results that are added write their numbers.

    >>> sheet = Document("Quiz").question("What is 50% of 4?", answer="Two.")
    >>> "Two" in str(sheet), "Two" in str(sheet.with_solutions())
    (False, True)
    """

    title: str = ""
    content: tuple[Block | Exercise, ...] = ()
    numbers: Numbers = "auto"
    digits: int | None = None
    derived: frozenset[str] = frozenset()
    """What a handout has derived, as a `Ledger` holds it."""
    closing: Closing = Closing()  # noqa: RUF009

    def __post_init__(self) -> None:
        read_text(self.title, "A title")
        NumberStyle(self.numbers, self.digits)

    @property
    def _reader(self) -> _Reader:
        return _Reader(NumberStyle(self.numbers, self.digits), self.derived)

    def _with(self, blocks: Iterable[Block | Exercise]) -> Document:
        end = len(self.content) - self.closing.size
        return replace(self, content=(*self.content[:end], *blocks, *self.content[end:]))

    def _concluded(self) -> Document:
        """With the conclusion fixed after the last result, so that what is added follows it."""
        start, end = self.closing.worked, len(self.content) - self.closing.size
        content = (*self.content[:start], *self.content[end:], *self.content[start:end])
        return replace(self, content=content, closing=Closing())

    def section(self, title: object) -> Document:
        """With a new section, or in slides a new frame."""
        words = _read_prose(title)
        if self.closing.size and words == CONCLUSION.words:  # the user's words join it
            return replace(self, closing=Closing())
        return self._with([Heading(words)])

    def text(self, *prose: object) -> Document:
        """With prose: text, with any SymPy expressions and results among it. A blank line starts
        a new paragraph."""
        return self._with(paragraphs(prose))

    def latex(self, source: str) -> Document:
        """With raw LaTeX, which is neither escaped nor checked."""
        return self._with([_raw_latex(read_text(source, "Raw LaTeX"))])

    def add(
        self, item: object, *, detail: Detail | None = "normal", caption: object = ()
    ) -> Document:
        """With a result, a derivation, a table, a distribution, a matplotlib figure or axes, or a
        list of those. A result is derived at `detail`, or only stated if that is None."""
        longer = self._with(self._reader.blocks(item, detail, _read_prose(caption)))
        if not self.closing.size:
            return longer
        answers = tuple(styled([*_answers(item)], self._reader.style))
        closing = Closing(self.closing.size + len(answers), len(longer.content) - self.closing.size)
        return replace(longer, content=(*longer.content, *answers), closing=closing)

    def question(
        self, prose: object, answer: object = (), *, detail: Detail | None = "normal"
    ) -> Document:
        """With a numbered question. The answer is text or anything that `add` takes, and is only
        in the version with solutions."""
        solution = self._reader.blocks(() if answer is None else answer, detail)
        return self._concluded()._with([Exercise(tuple(paragraphs(prose)), tuple(solution))])

    def with_solutions(self) -> Document:
        """The version in which each question is followed by its answer."""
        if not any(isinstance(block, Exercise) for block in self.content):
            return self
        title = f"{self.title}: solutions" if self.title else "Solutions"
        return replace(self, title=title, content=tuple(version(self.content, solutions=True)))

    def save(
        self, path: str | os.PathLike[str], *, layout: Layout = "article", solutions: bool = False
    ) -> Path:
        """Write .tex, .md (GitHub) or .qmd (Quarto) with the figures beside it, or .pdf.

        `layout` is "article", "slides" (Beamer) or "fragment" (for \\input). If the saving fails,
        an existing file is left as it was. Gives the path.
        """
        target = read_path(path, layout)
        chosen = self.with_solutions() if solutions else self
        suffix = target.suffix.lower()
        printed: Medium = "slide" if layout == "slides" else "page"
        drawn = chosen._drawn("screen" if suffix in (".md", ".qmd") else printed)
        sources = partial(_files, chosen.title, *drawn, layout)
        try:
            if suffix == ".pdf":
                files.write_pdf(target, sources)
            else:
                files.write(target, sources(target))
        except DocumentError:
            raise
        except OSError as error:
            raise DocumentError(
                f"{target} could not be written: {error.strerror}. Choose a place that you can "
                "write to, and close any program that holds the file."
            ) from error
        return target

    def _drawn(self, medium: Medium) -> tuple[list[Block], dict[int, bytes]]:
        """The blocks, and the image of each picture by its id."""
        blocks, images = [], {}
        for block in version(self.content, solutions=False):
            try:
                if isinstance(block, Picture):
                    images[id(block)] = block.image(medium)
            except SymbayesError as error:
                warnings.warn(f"A figure is left out. {error}", stacklevel=3)
            else:
                blocks.append(block)
        return blocks, images

    def to_text(self) -> str:
        """Text for a terminal, without figures or answers."""
        return writers.as_text(self.title, list(version(self.content, solutions=False)))

    def to_markdown(self) -> str:
        """Markdown for Jupyter, with the figures embedded, and without answers."""
        blocks, images = self._drawn("screen")

        def embedded(picture: Picture) -> str:
            return f"data:image/png;base64,{base64.b64encode(images[id(picture)]).decode()}"

        return writers.as_markdown(self.title, blocks, embedded)

    def _ipython_display_(self) -> None:
        """Each figure is an output of its own: a notebook's PDF export drops embedded ones."""
        from IPython.display import display

        for output in writers.as_outputs(self.title, *self._drawn("screen")):
            display(output, raw=True)


def read_path(path: object, layout: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f'Save to a path such as "notes.tex", not to {shown(path)}.')
    target = Path(path).expanduser()
    suffix = target.suffix.lower()
    if suffix not in _SUFFIXES or "\0" in str(target):
        raise InputError(f"Cannot save as {shown(target.name)}. End the name in .tex, .md or .pdf.")
    if layout not in get_args(Layout):
        raise InputError(
            f'The layout must be "article", "fragment" or "slides", not {shown(layout)}.'
        )
    if layout != "article" and suffix != ".tex" and (layout, suffix) != ("slides", ".pdf"):
        raise InputError(f'The layout "{layout}" cannot be saved as {suffix}. Save it as .tex.')
    if target.is_dir():
        raise DocumentError(f"{target} is a folder. Give the name of a file.")
    return target


def _files(
    title: str, blocks: list[Block], images: dict[int, bytes], layout: Layout, path: Path
) -> files.Files:
    tex = path.suffix.lower() == ".tex"
    prefix, kind = files.figure_prefix(path), "pdf" if tex else "png"
    names = {key: f"{prefix}{number}.{kind}" for number, key in enumerate(images, 1)}

    def file_of(picture: Picture) -> str:
        return names[id(picture)]

    if tex:
        source = writers.as_latex(title, blocks, layout, file_of)
    else:
        source = writers.as_markdown(title, blocks, file_of, path.suffix.lower())
    return {names[key]: image for key, image in images.items()} | {path.name: source.encode()}


def read_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputTypeError(f"{what} is text, and this is a {type(value).__name__}.")
    return value


def _read_prose(words: object) -> Prose:
    """Text, or a sequence of text, SymPy expressions and results."""
    pieces = words if isinstance(words, list | tuple) else [words]
    return tuple(word for piece in pieces for word in _words(piece))


def _words(piece: object) -> Prose:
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


def paragraphs(words: object) -> Iterator[Paragraph]:
    """Prose, divided at its blank lines."""
    found: list[list[str | Node]] = [[]]
    for word in _read_prose(words):
        first, *others = re.split(r"\n\s*\n", word) if isinstance(word, str) else [word]
        found[-1].append(first)
        found += ([other] for other in others)
    for paragraph in found:
        if any(not isinstance(word, str) or word.strip() for word in paragraph):
            yield Paragraph(tuple(paragraph))


def _raw_latex(source: str) -> Markup:
    """In Markdown, one displayed formula stays a formula, and anything else shows as source."""
    found = _DISPLAY.fullmatch(source.strip())
    body = (found["a"] or found["b"] or found["c"] or "").strip() if found else ""
    if found is None or re.search(r"\$\$|(?<!\\)\\\[|\\begin\{(equation|align)\*?\}", body):
        fence = "`" * max([2, *map(len, re.findall("`+", source))]) + "`"
        return Markup(source, f"{fence}latex\n{source}\n{fence}")
    if found["kind"] == "align":
        body = f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"
    return Markup(source, re.sub(r"\n\s*\n", "\n", body), is_formula=True)


class _Reader(NamedTuple):
    """Turns what a user adds into blocks."""

    style: NumberStyle
    derived: frozenset[str]

    def blocks(self, item: object, detail: Detail | None, caption: Prose = ()) -> Sequence[Block]:
        """`caption` goes under a figure, and before anything else."""
        if "matplotlib.figure" in sys.modules:  # or else it can be no figure
            from symbayes.plotting.figures import snapshot

            if taken := snapshot(item):
                return [Snapshot(caption, *taken)]
        return [*[Paragraph(caption)] * bool(caption), *self._blocks(item, detail)]

    def _worked(self, steps: Sequence[Step], detail: Detail) -> list[Block]:
        if not self.derived:
            return [*styled([*worked(steps, detail)], self.style.following(steps))]
        # All the steps are written, so that the new ones keep clear of the letters of the old.
        blocks = [NumberedSteps(tuple(steps)), *worked(Ledger(self.derived).enter(steps), detail)]
        return [*styled(blocks, self.style.following(steps))][1:]

    def _blocks(self, item: object, detail: Detail | None) -> Iterator[Block]:
        match item:
            case Result():
                working = () if detail is None else self._worked(item.derivation.steps, detail)
                yield from working or [self.style.answer(item.statement())]
                yield from [Paragraph(item.note())] if item.note() and not working else []
            case Derivation():
                yield from self._worked(item.steps, detail or "brief")
            case Decision() | Estimates() if detail is not None:
                yield from self._worked(item.derivation.steps, detail)
            case Decision():
                yield from styled([item.table, *map(Paragraph, item.remarks())], self.style)
            case Estimates():
                yield from self._blocks(item.results(), None)
            case InformationMatrix() | LaplaceApproximation():
                yield from self._worked(item.derivation.steps, detail) if detail else ()
                stated = (Paragraph(b) if isinstance(b, tuple) else b for b in item._blocks() if b)
                yield from styled([*stated], self.style)
            case Summary():
                yield from styled([item.table], self.style)
            case Distribution():
                yield from styled([*_distribution(item)], self.style)
            case Likelihood():
                yield from styled([item.statement()], self.style)
            case Model():
                yield from styled([Paragraph(item.description())], self.style)
            case Bounds():
                yield from (self.style.answer(end.statement()) for end in item)
            case list() | tuple():
                yield from (block for part in item for block in self.blocks(part, detail))
            case str() | int() | float():
                yield from paragraphs(item)
            case sympy.Basic():
                yield Equation((show_expression(read_expression(item, strict=False)),))
            case Passage():
                yield from (
                    Paragraph(b) if isinstance(b, tuple) else b for b in item._styled(self.style)
                )
            case _:
                raise InputTypeError(
                    f"A {type(item).__name__} cannot go into a document. Add a result, a "
                    "derivation, a table such as .summary(), a distribution, or a matplotlib "
                    "figure."
                )


def _answers(item: object) -> Iterator[Paragraph]:
    """A sentence of the conclusion for each number that has a name."""
    if isinstance(item, Bounds):
        if not any(end.symbolic for end in item):
            lower, upper = (valued(end.kernel, DIGITS, exact=False) for end in item)
            yield Paragraph(("The interval found above runs from ", *lower, " to ", *upper, "."))
    elif isinstance(item, Decision):
        yield Paragraph(item.remarks()[0])
    elif isinstance(item, list | tuple):
        yield from (sentence for part in item for sentence in _answers(part))
    elif isinstance(item, Result) and isinstance(item.label, Label) and not item.symbolic:
        event, given = item.label.arguments[:-2], item.label.arguments[-2:]
        if item.label.head == "P" and given == (" | ", "data"):
            chance = valued(item.kernel, DIGITS)
            yield Paragraph(("The posterior probability that ", *event, " is ", *chance, "."))
        else:
            yield Paragraph(
                ("We also found that ", item.label, *equal_to(item.kernel, DIGITS), ".")
            )


def _distribution(distribution: Distribution) -> Iterator[Block]:
    stated = distribution.stated if isinstance(distribution, Joint) else None
    if stated and networks.has_tables(stated):
        yield from networks.stated(stated)
        return
    subject = distribution.subject() or (distribution.role or "distribution",)
    yield Paragraph(("The ", *subject, " is ", *distribution.description(), "."))
    yield from filter(None, [distribution.table()])
    if len(distribution.variables) == 1 and not distribution.parameters and distribution.proper:
        yield Drawing((), (distribution.plot,))
