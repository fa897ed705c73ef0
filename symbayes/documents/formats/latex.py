"""Blocks as LaTeX: an article, a fragment or slides."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeAlias

from symbayes.derivation.tree import Equation, Prose, Table
from symbayes.documents.blocks import (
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
from symbayes.documents.formats import pagination
from symbayes.documents.manuscript import Layout, Manuscript, drawn, figure_names
from symbayes.printing import latex

Names: TypeAlias = Mapping[int, str]
"""The file of each picture, by its id."""


class Page(NamedTuple):
    width: int  # in digits
    sections: tuple[str, ...]  # the command for each level of heading
    tallest_figure: float  # as a share of the height of the text


_SECTIONS = (r"\section", r"\subsection", r"\subsubsection", r"\paragraph")
_ARTICLE_PAGE = Page(78, _SECTIONS, 0.45)
_FRAGMENT_PAGE = Page(latex.ARTICLE, _SECTIONS[1:], 0.45)
_SLIDE_PAGE = Page(pagination.SLIDE_WIDTH, (), 0.6)
_MATHS_OR_LONG_WORD = re.compile(r"(?P<maths>(?<!\\)\$(?:\\.|[^$\\])*\$)|(?:\\[$_&]|[^\s$\\]){40,}")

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
    blocks, images = drawn(manuscript.blocks(), "slide" if layout == "slides" else "page")
    names = figure_names(images, path, ".pdf")
    write = {"article": _article, "fragment": _fragment, "slides": _slides}[layout]
    source = "\n\n".join(write(manuscript, blocks, names)) + "\n"
    return {names[key]: image for key, image in images.items()} | {path.name: source.encode()}


def _fragment(manuscript: Manuscript, blocks: Sequence[Block], names: Names) -> Iterator[str]:
    yield r"% Needs \usepackage{amsmath,booktabs,graphicx} in the preamble."
    yield r"\begingroup\sloppy"
    yield from [rf"\section{{{latex.escape(manuscript.title)}}}"] * bool(manuscript.title)
    if manuscript.byline:
        yield rf"\noindent\textit{{{latex.escape(', '.join(manuscript.byline))}}}"
    yield from _body(blocks, _FRAGMENT_PAGE, names)
    yield r"\endgroup"


def _article(manuscript: Manuscript, blocks: Sequence[Block], names: Names) -> Iterator[str]:
    yield from (_ARTICLE_PREAMBLE, r"\begin{document}")
    lines = [rf"  {{\LARGE {latex.escape(manuscript.title)}\par}}"] * bool(manuscript.title)
    lines += (rf"  {{\large {latex.escape(line)}\par}}" for line in manuscript.byline)
    yield from ["\n".join([r"\begin{center}", *lines, r"\end{center}"])] * bool(lines)
    first, last = pagination.ending(blocks)
    yield from _body(first, _ARTICLE_PAGE, names)
    if kept := "\n\n\\nopagebreak\n".join(_body(last, _ARTICLE_PAGE, names)):
        yield f"\\begin{{samepage}}\n{kept}\n\\end{{samepage}}"
    yield r"\end{document}"


def _slides(manuscript: Manuscript, blocks: Sequence[Block], names: Names) -> Iterator[str]:
    yield _SLIDES_PREAMBLE
    title, author, date, student, _ = manuscript
    fields = {"title": title, "subtitle": student, "author": author, "date": date}
    yield "\n".join(
        rf"\{name}{{\texorpdfstring{{{latex.escape(words)}}}{{}}}}" if words else rf"\{name}{{}}"
        for name, words in fields.items()
    )
    yield from (r"\begin{document}", "\\begin{frame}[c,plain]\n  \\titlepage\n\\end{frame}")
    yield from _frames(title, blocks, names)
    yield r"\end{document}"


def _body(blocks: Sequence[Block], page: Page, names: Names) -> list[str]:
    pieces: list[str] = []
    last: Block | None = None
    for kind, group in groupby(blocks, type):
        run = list(group)
        chains = [block for block in run if isinstance(block, Equation)]
        written = [latex.displays(chains, page.width)] if chains else []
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
            return _paragraph(block)
        case Equation():
            return latex.display(block, page.width)
        case Table():
            return latex.table(block, page.width)
        case NumberedSteps(steps, start):
            return latex.numbered(steps, page.width, start)
        case Markup():
            return block.latex
        case Code(lines):
            return "\n".join([r"\begin{verbatim}", *lines, r"\end{verbatim}"])
    return _figure(block, page, names[id(block)])


def _heading(heading: Heading, page: Page) -> str:
    written = latex.prose(heading.words if page.sections else heading.inline)
    written = r"\boldmath " * ("$" in written) + written
    if not page.sections:
        return rf"\smallskip\structure{{{written}}}"
    command = page.sections[min(heading.level, len(page.sections) - 1)]
    marks = rf"\hfill\textnormal{{\normalsize [{heading.marks}]}}" * bool(heading.marks)
    # LaTeX runs a paragraph's heading into the text, and so into a list's first number.
    apart = r"\leavevmode\par\nopagebreak" * (command == _SECTIONS[-1])
    return f"{command}{'*' * heading.minor}{{{written}{marks}}}{apart}"


def _paragraph(paragraph: Paragraph) -> str:
    body = _lines(paragraph.words)
    if paragraph.marks:  # at the right of the last line, or of one more if that is full
        body += (
            rf"\hspace*{{\fill}}\nolinebreak[3]\hspace*{{\fill}}\mbox{{\quad[{paragraph.marks}]}}"
        )
    if not paragraph.label:
        return body
    return f"\\begin{{itemize}}\n  \\item[{paragraph.label}] {body}\n\\end{{itemize}}"


def _lines(words: Prose) -> str:
    return latex.wrapped(_MATHS_OR_LONG_WORD.sub(_breakable, latex.prose(words)))


def _breakable(found: re.Match[str]) -> str:
    """A long word, such as a web address, may break after its punctuation."""
    return found[0] if found["maths"] else re.sub(r"[/_.=]|\\&", r"\g<0>\\allowbreak{}", found[0])


def _figure(picture: Picture, page: Page, name: str) -> str:
    share = picture.size[0] / PAGE_WIDTH
    width = f"{share:.2g}" if share < 1 else ""
    size = rf"width={width}\linewidth,height={page.tallest_figure}\textheight,keepaspectratio"
    body = rf"\includegraphics[{size}]{{{name}}}"
    numbered = isinstance(picture, Drawing) and picture.numbered and page is not _SLIDE_PAGE
    if picture.caption:
        number = "\\refstepcounter{figure}\\figurename~\\thefigure. " * numbered
        body += " \\\\*[2pt]\n\\parbox{0.95\\linewidth}{\\centering\\small\n"
        body += f"{number}{_lines(picture.caption)}\\strut}}"
    body = textwrap.indent(body, "  ")
    # It does not float, or it could land in the middle of the next working.
    return f"\\begin{{center}}\n{body}\n\\end{{center}}"


def _frames(title: str, blocks: Sequence[Block], names: Names) -> Iterator[str]:
    """TeX carries on a frame that is fuller than it was thought to be."""
    for heading, content, carried_on in pagination.slides(title, blocks):
        fragile = ",fragile" if any(isinstance(block, Markup | Code) for block in content) else ""
        opening = f"\\begin{{frame}}[allowframebreaks=1{fragile}]\n"
        opening += f"\\frametitle{{{latex.prose(heading)}{' (cont.)' * carried_on}}}"
        yield "\n\n".join([opening, *_body(content, _SLIDE_PAGE, names), r"\end{frame}"])
