"""Blocks as LaTeX (an article, a fragment or slides), Markdown, a notebook's outputs and text."""

import base64
import json
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from symbayes.derivation.tree import Equation, Prose, Table
from symbayes.documents import pagination
from symbayes.documents.blocks import (
    PAGE_WIDTH,
    Block,
    Drawing,
    Heading,
    Markup,
    NumberedSteps,
    Paragraph,
    Picture,
)
from symbayes.printing import latex, markdown, text

Layout: TypeAlias = Literal["article", "fragment", "slides"]
FileOf: TypeAlias = Callable[[Picture], str]
"""Gives the name or the address under which a picture is found."""


class Page(NamedTuple):
    width: int  # in digits
    section: str
    minor: str
    tallest_figure: float  # as a share of the height of the text


_ARTICLE_PAGE = Page(78, r"\section", r"\subsection*", 0.45)
_FRAGMENT_PAGE = Page(latex.ARTICLE, r"\subsection", r"\subsubsection*", 0.45)
_RUN_IN = r"\smallskip\structure"
_SLIDE_PAGE = Page(pagination.SLIDE_WIDTH, _RUN_IN, _RUN_IN, 0.6)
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


def as_latex(title: str, blocks: Sequence[Block], layout: Layout, file_of: FileOf) -> str:
    """The whole of a .tex file."""
    name = latex.escape(title)
    if layout == "fragment":
        opening = [
            r"% Needs \usepackage{amsmath,booktabs,graphicx} in the preamble.",
            r"\begingroup\sloppy",
            *[rf"\section{{{name}}}"] * bool(name),
        ]
        return _joined([*opening, *_body(blocks, _FRAGMENT_PAGE, file_of), r"\endgroup"])
    if layout == "article":
        opening = [_ARTICLE_PREAMBLE, r"\begin{document}"]
        opening += [f"\\begin{{center}}\n  \\LARGE {name}\n\\end{{center}}"] * bool(name)
        return _joined([*opening, *_article(blocks, file_of), r"\end{document}"])
    opening = [
        _SLIDES_PREAMBLE,
        f"\\title{{\\texorpdfstring{{{name}}}{{}}}}\n\\author{{}}\n\\date{{}}",
        r"\begin{document}",
        "\\begin{frame}[c,plain]\n  \\titlepage\n\\end{frame}",
    ]
    return _joined([*opening, *_frames(title, blocks, file_of), r"\end{document}"])


def _joined(pieces: Sequence[str]) -> str:
    return "\n\n".join(pieces) + "\n"


def _article(blocks: Sequence[Block], file_of: FileOf) -> list[str]:
    first, last = pagination.ending(blocks)
    pieces = _body(first, _ARTICLE_PAGE, file_of)
    kept = "\n\n\\nopagebreak\n".join(_body(last, _ARTICLE_PAGE, file_of))
    return pieces + [f"\\begin{{samepage}}\n{kept}\n\\end{{samepage}}"] * bool(kept)


def _body(blocks: Sequence[Block], page: Page, file_of: FileOf) -> list[str]:
    pieces: list[str] = []
    last: Block | None = None
    for kind, group in groupby(blocks, type):
        run = list(group)
        chains = [block for block in run if isinstance(block, Equation)]
        written = [latex.displays(chains, page.width)] if chains else []
        written = written or [_latex(block, page, file_of) for block in run]
        # A blank line before a display would start a paragraph, and leave a gap.
        if chains and isinstance(last, Paragraph):
            pieces[-1] += "\n" + written.pop()
        elif kind is Table and isinstance(last, Equation):
            written[0] = "\\medskip\n" + written[0]
        pieces += written
        last = run[-1]
    return pieces


def _latex(block: Block, page: Page, file_of: FileOf) -> str:
    match block:
        case Heading(words, minor):
            written = latex.prose(words)
            bold = r"\boldmath " if "$" in written else ""
            return f"{page.minor if minor else page.section}{{{bold}{written}}}"
        case Paragraph(words):
            return _lines(words)
        case Equation():
            return latex.display(block, page.width)
        case Table():
            return latex.table(block, page.width)
        case NumberedSteps(steps, start):
            return latex.numbered(steps, page.width, start)
        case Markup():
            return block.latex
    return _figure(block, page, file_of(block))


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


def _frames(title: str, blocks: Sequence[Block], file_of: FileOf) -> Iterator[str]:
    """TeX carries on a frame that is fuller than it was thought to be."""
    for heading, content, carried_on in pagination.slides(title, blocks):
        fragile = ",fragile" if any(isinstance(block, Markup) for block in content) else ""
        opening = f"\\begin{{frame}}[allowframebreaks=1{fragile}]\n"
        opening += f"\\frametitle{{{latex.prose(heading)}{' (cont.)' * carried_on}}}"
        yield "\n\n".join([opening, *_body(content, _SLIDE_PAGE, file_of), r"\end{frame}"])


def as_markdown(title: str, blocks: Sequence[Block], file_of: FileOf, suffix: str = "") -> str:
    """For GitHub if the file's suffix is .md, for Quarto if it is .qmd, and else for Jupyter."""
    words = markdown.escape(title)
    front_matter = f"---\ntitle: {json.dumps(words, ensure_ascii=False)}\n---"
    in_front = suffix == ".qmd" and "{{<" not in title  # there, Quarto runs even escaped shortcodes
    pieces = [front_matter if in_front else f"# {words}"] * bool(title)
    return "\n\n".join(pieces + [_markdown(b, file_of, suffix == ".md") for b in blocks]) + "\n"


def _markdown(block: Block, file_of: FileOf, github: bool) -> str:
    match block:
        case Heading(words, minor):
            return f"{'###' if minor else '##'} {markdown.prose(words, github)}"
        case Paragraph(words):
            return markdown.prose(words, github).strip()
        case Equation():
            return markdown.display(block, github)
        case Table():
            return markdown.table(block, github)
        case NumberedSteps(steps):
            return markdown.steps(steps, "full", github)
        case Markup(_, source, is_formula):
            return markdown.formula(source, github) if is_formula else source
    # Quarto prints an image's description as a caption and GitHub hides it, so it stands apart.
    return f"![]({file_of(block)})\n\n{markdown.prose(block.caption, github)}".strip()


def as_outputs(
    title: str, blocks: Sequence[Block], images: Mapping[int, bytes]
) -> Iterator[dict[str, str]]:
    """The figures and the passages between them, each by its media types."""
    passage: list[Block] = []
    for block in (*blocks, None):
        if block is not None and not isinstance(block, Picture):
            passage.append(block)
            continue
        if title or passage:
            written = as_markdown(title, passage, file_of=str)
            yield {"text/markdown": written, "text/plain": as_text(title, passage)}
        if block is not None:
            image = base64.b64encode(images[id(block)]).decode()
            yield {"image/png": image, "text/plain": "[figure]"}
            title, passage = "", [Paragraph(block.caption)] if block.caption else []


def as_text(title: str, blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_text, [*[Heading((title,))] * bool(title), *blocks]))


def _text(block: Block) -> str:
    match block:
        case Heading(words, minor):
            lines = text.wrapped(words)
            return "\n".join([*lines, ("-" if minor else "=") * max(map(len, lines), default=0)])
        case Paragraph(words):
            return "\n".join(text.wrapped(words))
        case Equation():
            return text.display(block)
        case Table():
            return text.table(block)
        case NumberedSteps(steps):
            return text.steps(steps, "full")
        case Markup(_, source, is_formula):
            return markdown.formula(source) if is_formula else source
    return "\n".join(text.wrapped(("[figure] ", *block.caption)))
