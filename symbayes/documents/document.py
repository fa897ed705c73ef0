"""`Document`: prose, results and figures, read as blocks and written out in any format."""

from __future__ import annotations

import datetime
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import NamedTuple, get_args

from flint import fmpq

from symbayes.data.reading import read_scalar, shown
from symbayes.derivation.tree import Detail, Prose
from symbayes.documents import files
from symbayes.documents.blocks import (
    CONCLUSION,
    Heading,
    Markup,
    Paragraph,
    styled,
)
from symbayes.documents.formats import markdown, text
from symbayes.documents.formats.order import FORMATS
from symbayes.documents.given_data import in_full
from symbayes.documents.items import Reader, conclusions
from symbayes.documents.keys import keys
from symbayes.documents.manuscript import Layout, Manuscript
from symbayes.documents.prose import paragraphs, read_prose, read_text
from symbayes.documents.questions import MOST_PARTS, Content, Exercise, grouped
from symbayes.errors import DocumentError, InputError, InputTypeError
from symbayes.printing.number_style import Numbers, NumberStyle
from symbayes.results.printable import Printable

_MOST_MARKS = 10**6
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
    content: tuple[Content, ...] = ()
    numbers: Numbers = "auto"
    digits: int | None = None
    derived: frozenset[str] = frozenset()
    """What a handout has derived, as a `Ledger` holds it."""
    closing: Closing = Closing()  # noqa: RUF009
    author: str = field(default="", kw_only=True)
    date: str | datetime.date = field(default="", kw_only=True)
    student: str = field(default="", kw_only=True)
    """Whose paper it is, in an exam."""
    nested: tuple[tuple[str, frozenset[str]], ...] = field(default=(), kw_only=True)
    """The title of each handout inside it, and what that has derived."""

    def __post_init__(self) -> None:
        read_text(self.title, "A title")
        read_text(self.author, "An author")
        if not isinstance(self.date, datetime.date):
            read_text(self.date, "A date that is not a datetime.date")
        NumberStyle(self.numbers, self.digits)

    @property
    def _reader(self) -> Reader:
        return Reader(NumberStyle(self.numbers, self.digits), self.derived, self.nested)

    @property
    def _manuscript(self) -> Manuscript:
        date = self.date
        written = date if isinstance(date, str) else in_full(date)
        return Manuscript(self.title, self.author, written, self.student, self.content)

    def _with(self, blocks: Iterable[Content]) -> Document:
        end = len(self.content) - self.closing.size
        return replace(self, content=(*self.content[:end], *blocks, *self.content[end:]))

    def _concluded(self) -> Document:
        """With the conclusion fixed after the last result, so that what is added follows it."""
        start, end = self.closing.worked, len(self.content) - self.closing.size
        content = (*self.content[:start], *self.content[end:], *self.content[start:end])
        return replace(self, content=content, closing=Closing())

    def section(self, title: object) -> Document:
        """With a new section, or in slides a new frame."""
        words = read_prose(title)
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
        """With a result, a derivation, a table, a distribution, a matplotlib figure or axes,
        another document, or a list of those. A result is derived at `detail`, or only stated if
        that is None."""
        if isinstance(item, Document):
            return self._nesting(item, read_prose(caption))
        if isinstance(item, list | tuple) and any(isinstance(part, Document) for part in item):
            start = self._with(paragraphs(caption))
            return reduce(partial(Document.add, detail=detail), item, start)
        longer = self._with(self._reader.blocks(item, detail, read_prose(caption)))
        if not self.closing.size:
            return longer
        answers = tuple(styled([*conclusions(item)], self._reader.style))
        closing = Closing(self.closing.size + len(answers), len(longer.content) - self.closing.size)
        return replace(longer, content=(*longer.content, *answers), closing=closing)

    def _nesting(self, other: Document, caption: Prose) -> Document:
        """The other's title is a section, or a subsection of one that is open."""
        outer = self._concluded()
        sections = [b for b in outer.content if isinstance(b, Heading) and not b.level]
        depth = int(bool(sections) and not sections[-1].nested)
        title = [Heading((other.title,), depth=depth, titles=True, nested=True)] * bool(other.title)
        inner = (
            replace(b, depth=b.depth + depth + len(title), nested=True)
            if isinstance(b, Heading)
            else b
            for b in other.content
        )
        longer = outer._with([*title, *[Paragraph(caption)] * bool(caption), *inner])
        own = [(other.title, other.derived)] * bool(other.derived)
        return replace(longer, nested=(*self.nested, *own, *other.nested))

    def question(
        self,
        prose: object,
        answer: object = (),
        *,
        marks: object = None,
        detail: Detail | None = "normal",
    ) -> Document:
        """With a numbered question. The answer is text or anything that `add` takes, and is only
        in the version with solutions. The `marks` of its parts are totalled."""
        return self._concluded()._with([self._exercise(prose, answer, marks, detail)])

    def part(
        self,
        prose: object,
        answer: object = (),
        *,
        marks: object = None,
        detail: Detail | None = "normal",
    ) -> Document:
        """With a part (a), (b), … of the last question. Its working cites the earlier parts."""
        if not (questions := grouped(self.content)):
            raise InputError("A part belongs to a question. Call .question(...) first.")
        if len(questions[-1]) > MOST_PARTS:
            raise InputError(f"A question has at most {MOST_PARTS} parts. Start another.")
        return self._with([replace(self._exercise(prose, answer, marks, detail), part=True)])

    def _exercise(
        self, prose: object, answer: object, marks: object, detail: Detail | None
    ) -> Exercise:
        answer = () if answer is None else answer
        solution = self._reader._replace(as_answer=True).blocks(answer, detail)
        return Exercise(tuple(paragraphs(prose)), tuple(solution), keys(answer), _read_marks(marks))

    def with_solutions(self) -> Document:
        """The version in which each question is followed by its answer."""
        if all(block.solved for block in self.content if isinstance(block, Exercise)):
            return self
        title = f"{self.title}: solutions" if self.title else "Solutions"
        solved = (replace(b, solved=True) if isinstance(b, Exercise) else b for b in self.content)
        return replace(self, title=title, content=tuple(solved))

    def save(
        self, path: str | os.PathLike[str], *, layout: Layout = "article", solutions: bool = False
    ) -> Path:
        """Write .tex, .md (GitHub) or .qmd (Quarto) with the figures beside it; or one .pdf,
        one .html page, or a Moodle question bank in .xml.

        `layout` is "article", "slides" (Beamer) or "fragment" (for \\input). If the saving fails,
        an existing file is left as it was. Gives the path.
        """
        target = read_path(path, layout)
        chosen = self.with_solutions() if solutions else self
        files.save(target, chosen._sources(target, layout))
        return target

    def _sources(self, target: Path, layout: Layout) -> files.Sources:
        write = FORMATS[files.source_path(target).suffix.lower()]
        return lambda path: write(self._manuscript, path, layout)

    def to_text(self) -> str:
        """Text for a terminal, without figures or answers."""
        return text.whole(self._manuscript)

    def to_markdown(self) -> str:
        """Markdown for Jupyter, with the figures embedded, and without answers."""
        return markdown.embedded(self._manuscript)

    def _ipython_display_(self) -> None:
        """Each figure is an output of its own: a notebook's PDF export drops embedded ones."""
        from IPython.display import display

        for output in markdown.outputs(self._manuscript):
            display(output, raw=True)


def _read_marks(marks: object) -> fmpq | None:
    if marks is None:
        return None
    found = None if isinstance(marks, bool) else read_scalar(marks, "the marks")
    if not (isinstance(found, fmpq) and 0 <= found <= _MOST_MARKS and (100 * found).q == 1):
        raise InputError(f"The marks are {shown(marks)}. Give a number from 0, such as 3 or 1.5.")
    return found


def read_path(path: object, layout: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f'Save to a path such as "notes.tex", not to {shown(path)}.')
    target = Path(path).expanduser()
    suffix = target.suffix.lower()
    if suffix not in (*FORMATS, ".pdf") or "\0" in str(target):
        raise InputError(
            f"Cannot save as {shown(target.name)}. End the name in {', '.join(FORMATS)} or .pdf."
        )
    if layout not in get_args(Layout):
        raise InputError(
            f'The layout must be "article", "fragment" or "slides", not {shown(layout)}.'
        )
    if layout != "article" and suffix != ".tex" and (layout, suffix) != ("slides", ".pdf"):
        raise InputError(f'The layout "{layout}" cannot be saved as {suffix}. Save it as .tex.')
    if target.is_dir():
        raise DocumentError(f"{target} is a folder. Give the name of a file.")
    return target


def _raw_latex(source: str) -> Markup:
    """With its formula, if it is one display."""
    found = _DISPLAY.fullmatch(source.strip())
    body = (found["a"] or found["b"] or found["c"] or "").strip() if found else ""
    if found is None or re.search(r"\$\$|(?<!\\)\\\[|\\begin\{(equation|align)\*?\}", body):
        return Markup(source)
    if found["kind"] == "align":
        body = f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"
    return Markup(source, re.sub(r"\n\s*\n", "\n", body))
