"""Blocks as LaTeX: an article, a fragment or slides."""

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeAlias

from symbayes.derivation.tree import Equation, Prose, Table
from symbayes.documents.blocks import (
    PAGE_SCALE,
    PAGE_WIDTH,
    Block,
    Code,
    Drawing,
    Heading,
    Markup,
    NumberedSteps,
    Paragraph,
    Picture,
)
from symbayes.documents.files import Files
from symbayes.documents.formats import narrowing, pagination
from symbayes.documents.manuscript import Layout, Manuscript, drawn, figure_names
from symbayes.documents.questions import Run, runs
from symbayes.printing import latex

Names: TypeAlias = Mapping[int, str]
"""The file of each picture, by its id; and by the negative of that, its file for a column."""


class Page(NamedTuple):
    width: int  # in digits
    sections: tuple[str, ...]  # the command for each level of heading
    tallest_figure: float  # as a share of the height of the text
    narrow: int | None = None  # a second width, for a column

    def fitted(self, write: Callable[[float], str]) -> str:
        return latex.either(write, self.width, self.narrow)


_SECTIONS = (r"\section", r"\subsection", r"\subsubsection", r"\paragraph")
_ARTICLE_PAGE = Page(78, _SECTIONS, 0.45)
_FRAGMENT_PAGE = Page(latex.ARTICLE, _SECTIONS[1:], 0.45, latex.COLUMN)
_SLIDE_PAGE = Page(pagination.SLIDE_WIDTH, (), 0.6)
_MATHS_OR_LONG_WORD = re.compile(r"(?P<maths>(?<!\\)\$(?:\\.|[^$\\])*\$)|(?:\\[$_&]|[^\s$\\]){40,}")

# Indented, in smaller type under a rule. That type leaves the line as many digits wide.
_SOLUTION = r"""\begingroup\csname @beginparpenalty\endcsname=10000
\begin{{list}}{{}}{{\leftmargin={indent}}}\small
\item \textit{{{title}}}\enspace\hrulefill\par\nopagebreak"""

_ARTICLE_PREAMBLE = r"""\documentclass[11pt,a4paper]{article}
\usepackage[textwidth=15.5cm,vmargin=2.4cm]{geometry}
\usepackage{amsmath,booktabs,graphicx,parskip}
\sloppy
\binoppenalty=3000 \relpenalty=3000
\clubpenalty=10000 \widowpenalty=10000
\makeatletter
\@beginparpenalty=10000
\makeatother
\renewcommand{\arraystretch}{1.15}
\setlength{\jot}{7pt}
\allowdisplaybreaks[1]"""

_SLIDES_PREAMBLE = r"""\documentclass[10pt,aspectratio=169,t]{beamer}
\usepackage{amsmath,booktabs}
\usefonttheme[onlymath]{serif}
\setbeamertemplate{navigation symbols}{}
\setbeamertemplate{footline}{\hfill\insertframenumber\hspace{1em}\vspace{1ex}}
\setbeamertemplate{frametitle continuation}[from second]
\addtobeamertemplate{frametitle}{}{\vspace{1ex}}
\setlength{\splitmaxdepth}{2pt} % so that a table's whole height counts towards a frame's
\setlength{\parskip}{1ex}
\sloppy
\allowdisplaybreaks"""


def files(manuscript: Manuscript, path: Path, layout: Layout) -> Files:
    """A .tex file, with its figures beside it."""
    found = [*runs(manuscript.content)]
    every = (block for run in found for block in run.blocks)
    blocks, images = drawn(every, "slide" if layout == "slides" else "page")
    kept = set(map(id, blocks))
    found = [run._replace(blocks=[b for b in run.blocks if id(b) in kept]) for run in found]
    if layout == "fragment":  # shrunk to a column, the type of a wide panel could not be read
        wide = (b for b in blocks if isinstance(b, Drawing) and b.wide)
        images |= {-id(b): replace(b, wide=False).image("page") for b in wide}
    names = figure_names(images, path, ".pdf")
    write = {"article": _article, "fragment": _fragment, "slides": _slides}[layout]
    source = "\n\n".join(write(manuscript, found, names)) + "\n"
    return {names[key]: image for key, image in images.items()} | {path.name: source.encode()}


def _fragment(manuscript: Manuscript, found: Sequence[Run], names: Names) -> Iterator[str]:
    yield r"% Needs \usepackage{amsmath,booktabs,graphicx} in the preamble."
    yield rf"\begingroup\sloppy{latex.IF_NARROW}\allowdisplaybreaks[1]\fi"
    yield from [rf"\section{{{latex.escape(manuscript.title)}}}"] * bool(manuscript.title)
    if manuscript.byline:
        yield rf"\noindent\textit{{{latex.escape(', '.join(manuscript.byline))}}}"
    yield from _runs(found, _FRAGMENT_PAGE, names)
    yield r"\endgroup"


def _article(manuscript: Manuscript, found: Sequence[Run], names: Names) -> Iterator[str]:
    yield from (_ARTICLE_PREAMBLE, r"\begin{document}")
    lines = [rf"  {{\LARGE {latex.escape(manuscript.title)}\par}}"] * bool(manuscript.title)
    lines += (rf"  {{\large {latex.escape(line)}\par}}" for line in manuscript.byline)
    yield from ["\n".join([r"\begin{center}", *lines, r"\end{center}"])] * bool(lines)
    yield from _runs(found, _ARTICLE_PAGE, names)
    yield r"\end{document}"


def _slides(manuscript: Manuscript, found: Sequence[Run], names: Names) -> Iterator[str]:
    yield _SLIDES_PREAMBLE
    title, author, date, student, _ = manuscript
    fields = {"title": title, "subtitle": student, "author": author, "date": date}
    yield "\n".join(
        rf"\{name}{{\texorpdfstring{{{latex.escape(words)}}}{{}}}}" if words else rf"\{name}{{}}"
        for name, words in fields.items()
    )
    yield from (r"\begin{document}", "\\begin{frame}[c,plain]\n  \\titlepage\n\\end{frame}")
    blocks: list[Block] = []
    solved = False
    for run in found:  # a part that follows a solution has a slide of its own
        if solved and run.kind == "prompt" and run.place and run.place.part:
            blocks.append(Heading((f"Question {run.place}",), minor=True))
        blocks += run.blocks
        solved = run.kind == "solution" or (solved and run.kind == "notes")
    yield from _frames(title, blocks, names)
    yield r"\end{document}"


def _runs(found: Sequence[Run], page: Page, names: Names) -> Iterator[str]:
    """A prompt stays whole, and with its first part or its solution. The last page of an article
    has more than a line."""
    for run, after in zip_longest(found, [run.kind for run in found[1:]]):
        last = page is _ARTICLE_PAGE and after in (None, "total")
        write = partial(_ending, tied=bool(after)) if last else _body
        if run.kind == "solution":
            title, *rest = run.blocks
            assert isinstance(title, Heading)
            indent = rf"{latex.IF_NARROW} 0pt\else\leftmargini\fi" if page.narrow else "2.5em"
            yield _SOLUTION.format(indent=indent, title=latex.prose(title.words))
            yield from write(rest, page._replace(sections=()), names)
            yield r"\end{list}\endgroup" + "\n\\medskip" * (not last)
        elif run.kind in ("stem", "prompt") and pagination.is_short(run.blocks):
            start = int(not (run.place and run.place.part))  # a page may end before a heading
            yield from _body(run.blocks[:start], page, names)
            tied = run.kind == "stem" or after in ("solution", "total")
            yield from _together(run.blocks[start:], page, names, tied)
        else:
            yield from write(run.blocks, page, names)


def _ending(blocks: Sequence[Block], page: Page, names: Names, tied: bool) -> list[str]:
    first, last = pagination.ending(blocks)
    return [*_body(first, page, names), *_together(last, page, names, tied)]


def _together(blocks: Sequence[Block], page: Page, names: Names, tied: bool) -> list[str]:
    """On one page, and if `tied`, on that of what follows."""
    kept = "\n\n\\nopagebreak\n".join(_body(blocks, page, names))
    end = r"\par\end{samepage}" + r"\nopagebreak" * tied
    return [f"\\begin{{samepage}}\n{kept}\n{end}"] * bool(kept)


def _body(blocks: Sequence[Block], page: Page, names: Names) -> list[str]:
    pieces: list[str] = []
    last: Block | None = None
    for kind, group in groupby(blocks, type):
        run = list(group)
        chains = [block for block in run if isinstance(block, Equation)]
        written = [page.fitted(partial(latex.displays, chains))] if chains else []
        written = written or [_latex(block, page, names) for block in run]
        # A blank line before a display would start a paragraph, and leave a gap.
        if chains and isinstance(last, Paragraph) and not last.label:
            pieces[-1] += "\n" + written.pop()
        elif kind is Table and isinstance(last, Equation):
            written[0] = "\\medskip\n" + written[0]
        pieces += written
        last = run[-1]
    return pieces


def _latex(block: Block, page: Page, names: Names) -> str:
    match block:
        case Heading():
            return _heading(block, page)
        case Paragraph():
            return latex.either(partial(_paragraph, block), latex.SLIDE, page.narrow)
        case Equation():
            return page.fitted(partial(latex.display, block))
        case Table():
            return page.fitted(lambda width: latex.table(narrowing.refolded(block, width), width))
        case NumberedSteps(steps, start):
            return latex.numbered(steps, page.width, start, page.narrow)
        case Markup():
            return block.latex
        case Code(lines):
            listing = "\n".join([r"\begin{verbatim}", *lines, r"\end{verbatim}"])
            smaller = rf"\begingroup{latex.IF_NARROW}\scriptsize\fi"
            return f"{smaller}\n{listing}\n\\endgroup" if page.narrow else listing
    return page.fitted(partial(_figure, block, page, names))


def _heading(heading: Heading, page: Page) -> str:
    written = latex.prose(heading.words if page.sections else heading.inline)
    written = r"\boldmath " * ("$" in written) + written
    if page is _SLIDE_PAGE:
        return rf"\smallskip\structure{{{written}}}"
    if not page.sections:
        return rf"\medskip\textbf{{{written}}}\par\nopagebreak"
    command = page.sections[min(heading.level, len(page.sections) - 1)]
    marks = rf"\hfill\textnormal{{\normalsize [{heading.marks}]}}" * bool(heading.marks)
    if command == _SECTIONS[-1]:  # which LaTeX would run into the text, or a list's first number
        return rf"{command}{'*' * heading.minor}{{{written}}}\leavevmode{marks}\par\nopagebreak"
    return f"{command}{'*' * heading.minor}{{{written}{marks}}}"


def _paragraph(paragraph: Paragraph, width: float) -> str:
    body = _lines(paragraph.words, width)
    if paragraph.marks:  # at the right of the last line, or of one more if that is full
        body += (
            rf"\hspace*{{\fill}}\nolinebreak[3]\hspace*{{\fill}}\mbox{{\quad[{paragraph.marks}]}}"
        )
    if not paragraph.label:
        return body
    return f"\\begin{{itemize}}\n  \\item[{paragraph.label}] {body}\n\\end{{itemize}}"


def _lines(words: Prose, width: float) -> str:
    return latex.wrapped(_MATHS_OR_LONG_WORD.sub(_breakable, latex.prose(words, width)))


def _breakable(found: re.Match[str]) -> str:
    """A long word, such as a web address, may break after its punctuation."""
    return found[0] if found["maths"] else re.sub(r"[/_.=]|\\&", r"\g<0>\\allowbreak{}", found[0])


def _figure(picture: Picture, page: Page, names: Names, width: float) -> str:
    narrow, caption = width == page.narrow, picture.caption
    name = names.get(-id(picture) if narrow else id(picture), names[id(picture)])
    count = len(picture.panels) if narrow and isinstance(picture, Drawing) else 1
    share = picture.size[0] / PAGE_WIDTH * (2 if narrow else 1) / count
    across = f"{share:.2g}" if share < 1 else ""
    size = rf"width={across}\linewidth,height={page.tallest_figure}\textheight,keepaspectratio"
    body = rf"\includegraphics[{size}]{{{name}}}"
    if count > 1:  # each panel is cut from the one image, and they are stacked
        wide, high = (side * PAGE_SCALE * 72 for side in picture.size)
        ends = pairwise(wide * i / count for i in range(count + 1))
        views = (f"viewport={left:.1f} 0 {right:.1f} {high:.1f},clip" for left, right in ends)
        body = " \\\\*\n".join(rf"\includegraphics[{view},{size}]{{{name}}}" for view in views)
        caption = narrowing.stacked(caption)
    numbered = isinstance(picture, Drawing) and picture.numbered and page is not _SLIDE_PAGE
    if caption:
        number = "\\refstepcounter{figure}\\figurename~\\thefigure. " * numbered
        body += " \\\\*[2pt]\n\\parbox{0.95\\linewidth}{\\centering\\small\n"
        body += f"{number}{_lines(caption, min(width, latex.SLIDE))}\\strut}}"
    body = textwrap.indent(body, "  ")
    # It does not float, or it could land in the middle of the next working.
    return f"\\begin{{center}}\n{body}\n\\end{{center}}"


def _frames(title: str, blocks: Sequence[Block], names: Names) -> Iterator[str]:
    """TeX carries on a frame that is fuller than it was thought to be."""
    for heading, content, carried_on in pagination.slides(title, blocks):
        if not content and heading:  # the title of what follows
            words = rf"\centering\Large\structure{{{latex.prose(heading)}}}"
            yield f"\\begin{{frame}}[c]\n{words}\n\\end{{frame}}"
            continue
        fragile = ",fragile" if any(isinstance(block, Markup | Code) for block in content) else ""
        opening = f"\\begin{{frame}}[allowframebreaks=1{fragile}]\n"
        opening += f"\\frametitle{{{latex.prose(heading)}{' (cont.)' * carried_on}}}"
        yield "\n\n".join([opening, *_body(content, _SLIDE_PAGE, names), r"\end{frame}"])
