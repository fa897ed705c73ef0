"""`Document`: prose, results and figures, written out in any format from one source."""

from __future__ import annotations

import base64
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from symbayes.data.reading import shown
from symbayes.derivation.tree import Detail
from symbayes.documents import contents, files, plain, typeset
from symbayes.documents.blocks import Block, Heading, Question, version
from symbayes.documents.pictures import Format, Picture
from symbayes.documents.typeset import Layout
from symbayes.errors import DocumentError, InputError, InputTypeError, SymbayesError
from symbayes.results.printable import Printable

_SUFFIXES = (".tex", ".md", ".qmd", ".pdf")


@dataclass(frozen=True, eq=False, repr=False)
class Document(Printable):
    """Lecture notes. Each method returns a new document, and leaves this one as it was.

    Text prints as it was typed, whatever its characters; only `.latex` takes markup.

    >>> sheet = Document("Quiz").question("What is 50% of 4?", answer="Two.")
    >>> "Two" in str(sheet), "Two" in str(sheet.with_solutions())
    (False, True)
    """

    title: str = ""
    content: tuple[Block | Question, ...] = ()

    def __post_init__(self) -> None:
        contents.read_text(self.title, "A title")

    def _with(self, blocks: Iterable[Block | Question]) -> Document:
        return replace(self, content=(*self.content, *blocks))

    def section(self, title: Any) -> Document:
        """With a new section, or in slides a new frame."""
        return self._with([Heading(contents.read_prose(title))])

    def text(self, *prose: Any) -> Document:
        """With prose: text, with any SymPy expressions and results among it. A blank line starts
        a new paragraph."""
        return self._with(contents.paragraphs(prose))

    def latex(self, source: str) -> Document:
        """With raw LaTeX, which is neither escaped nor checked."""
        return self._with([contents.raw_latex(contents.read_text(source, "Raw LaTeX"))])

    def add(self, item: Any, *, detail: Detail | None = "normal", caption: Any = ()) -> Document:
        """With a result, a derivation, a table, a distribution, a matplotlib figure or axes, or a
        list of those. A result is derived at `detail`, or only stated if that is None."""
        return self._with(contents.blocks_of(item, detail, contents.read_prose(caption)))

    def question(
        self, prose: Any, answer: Any = (), *, detail: Detail | None = "normal"
    ) -> Document:
        """With a numbered question. The answer is text or anything that `add` takes, and is only
        in the version with solutions."""
        solution = contents.blocks_of(() if answer is None else answer, detail)
        return self._with([Question(tuple(contents.paragraphs(prose)), tuple(solution))])

    def with_solutions(self) -> Document:
        """The version in which each question is followed by its answer."""
        if not any(isinstance(block, Question) for block in self.content):
            return self
        title = f"{self.title}: solutions" if self.title else "Solutions"
        return Document(title, tuple(version(self.content, solutions=True)))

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
        drawn = chosen._drawn("png" if suffix in (".md", ".qmd") else "pdf")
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

    def _drawn(self, kind: Format) -> tuple[list[Block], dict[int, bytes]]:
        """The blocks, and the image of each picture by its id."""
        blocks, images = [], {}
        for block in version(self.content, solutions=False):
            try:
                if isinstance(block, Picture):
                    images[id(block)] = block.image(kind)
            except SymbayesError as error:
                warnings.warn(f"A figure is left out. {error}", stacklevel=3)
            else:
                blocks.append(block)
        return blocks, images

    def to_text(self) -> str:
        """Text for a terminal, without figures or answers."""
        return plain.as_text(self.title, list(version(self.content, solutions=False)))

    def to_markdown(self) -> str:
        """Markdown for Jupyter, with the figures embedded, and without answers."""
        blocks, images = self._drawn("png")

        def embedded(picture: Picture) -> str:
            return f"data:image/png;base64,{base64.b64encode(images[id(picture)]).decode()}"

        return plain.as_markdown(self.title, blocks, embedded)

    def _ipython_display_(self) -> None:
        """Each figure is an output of its own: a notebook's PDF export drops embedded ones."""
        from IPython.display import display

        for output in plain.as_outputs(self.title, *self._drawn("png")):
            display(output, raw=True)


def read_path(path: Any, layout: Any) -> Path:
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
        source = typeset.source(title, blocks, layout, file_of)
    else:
        source = plain.as_markdown(title, blocks, file_of, path.suffix.lower())
    return {names[key]: image for key, image in images.items()} | {path.name: source.encode()}
