"""Blocks as HTML: a passage for another page, or a whole page that needs no other file."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from symbayes.derivation.tree import Equation, Table
from symbayes.documents.blocks import (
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
from symbayes.documents.manuscript import Layout, Manuscript, data_addresses, drawn
from symbayes.documents.questions import runs
from symbayes.printing import html, text
from symbayes.printing.html import Spelling
from symbayes.printing.mathml import MathML

_DEEPEST_HEADING = 6
_NUMBERED_LEVELS = 3  # as in LaTeX's article
_PIXELS_AN_INCH = 96

_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>"""

# Only a font with a MATH table can stretch a bracket. Each system has one of these.
_STYLE = """<style>
html { color: #111; background: #fff; -webkit-text-size-adjust: 100%; text-size-adjust: 100% }
body {
  max-width: 42em; margin: 2em auto; padding: 0 1rem; overflow-wrap: break-word;
  font: 1.1rem/1.45 "STIX Two Text", Cambria, "Latin Modern Roman", serif;
}
math {
  font-family: "STIX Two Math", "Cambria Math", "Latin Modern Math", "Noto Sans Math",
    "DejaVu Math TeX Gyre", math;
}
header { margin-bottom: 2em; text-align: center }
h1, h2, h3, h4, h5, h6 { margin: 1.1em 0 .2em; line-height: 1.25; break-after: avoid }
h1 { margin-top: 0; font-size: 1.7em; font-weight: normal }
h2 { font-size: 1.35em }
h3 { font-size: 1.15em }
h4, h5, h6 { margin-top: .7em; font-size: 1em }
h5, h6 { font-style: italic }
p { margin: .2em 0 }
ol { margin: .4em 0; padding-left: 1.8em }
p, h2, h3, h4, h5, h6, figcaption, pre, .chain { padding-block: .25em; overflow: auto hidden }
pre, code { font-size: .85em }
pre { padding: .6em; background: #f5f5f5 }
.whole { white-space: nowrap }
.section-number { margin-right: .5em }
.part { margin-top: 1em; padding-left: 1.8em }
.solution { margin: .5em 0; padding-left: .8em; border-left: 2px solid #bbb }
.solution > :first-child { margin: 0; font-size: 1em; font-style: italic; font-weight: normal }
.part-label { float: left; margin-left: -1.8em }
.marks { float: right; margin-left: 1em; font-size: 1.1rem; font-weight: normal }
.chain {
  display: flex; flex-wrap: wrap; align-items: baseline;
  width: fit-content; max-width: 100%; margin: 0 auto;
}
.chain span { display: inline-block }
.chain math { padding-block: .25em }
.indent-1 { padding-left: 1em }
.indent-2 { padding-left: 2em }
mover[accent=true] > :last-child { margin-bottom: .1em }
menclose[notation=box] { padding: .25em; border: 1px solid }
table { margin: .6em auto; border-block: 1.5px solid; border-collapse: collapse }
th, td { padding: .15em .6em; vertical-align: baseline }
th { border-bottom: 1px solid; font-weight: normal }
tfoot td { border-top: 1px solid }
figure { margin: 1em 0; text-align: center; break-inside: avoid }
figcaption { font-size: .9em }
@media screen and (max-width: 30em) {
  body, .marks { font-size: 1rem }
  body { margin-block: 1em; padding: 0 .75rem }
  ol { padding-left: 1.5em }
  .solution { padding-left: .4em }
  table { font-size: .9em }
  th, td { padding-inline: .4em }
  .chain, .scrolling { /* a phone hides its scroll bars, so shade an edge that has more beyond it */
    background: linear-gradient(#fff, #fff) right / 1em 100% no-repeat local,
      linear-gradient(to left, #bbb, #fff) right / .7em 100% no-repeat;
  }
}
@page { margin: 2.2cm }
@media print {
  body, .marks { font-size: 10.5pt }
  body { max-width: none; margin: 0; padding: 0 }
  body * { overflow: visible !important }
  p, h2, h3, h4, h5, h6 { display: flow-root }
  pre { white-space: pre-wrap }
  tr, .chain span { break-inside: avoid }
  tfoot { display: table-row-group }
  p:has(+ .chain, + .scrolling) { break-after: avoid }
}
</style>"""


def files(manuscript: Manuscript, path: Path, layout: Layout) -> Files:
    """One page, with its figures inside."""
    found = [*runs(manuscript.content)]
    blocks, images = drawn((block for run in found for block in run.blocks), "screen")
    addresses = data_addresses(images)
    name = ", ".join(filter(None, (manuscript.title, manuscript.student))) or path.stem
    opening = [f"<h1>{html.escape(manuscript.title)}</h1>"] * bool(manuscript.title)
    opening += (f"<p>{html.escape(line)}</p>" for line in manuscript.byline)
    lines = [_HEAD, f"<title>{html.escape(name)}</title>", _STYLE, "</head>", "<body>"]
    lines += ["<header>", *opening, "</header>"] * bool(opening)
    lines.append("<main>")
    spelling, kept, numbers = MathML(), set(map(id, blocks)), _numbers(blocks)
    for run in found:
        shown = (block for block in run.blocks if id(block) in kept)
        body = [_html(block, spelling, addresses, number=next(numbers)) for block in shown]
        lines += ['<div class="solution">', *body, "</div>"] if run.kind == "solution" else body
    return {path.name: "\n".join([*lines, "</main></body></html>\n"]).encode()}


def passage(
    blocks: Sequence[Block], spelling: Spelling, addresses: Mapping[int, str], top: int = 2
) -> str:
    """The `addresses` of images are by their pictures' ids. A section has the heading h`top`."""
    return "\n".join(_html(block, spelling, addresses, top) for block in blocks)


def _numbers(blocks: Sequence[Block]) -> Iterator[str]:
    """For each block, the number that it has as a section or as a figure, or nothing."""
    sections: list[int] = []
    figures = itertools.count(1)
    for block in blocks:
        if isinstance(block, Heading) and not block.minor and block.level < _NUMBERED_LEVELS:
            *outer, own = (sections + [0] * _NUMBERED_LEVELS)[: block.level + 1]
            sections = [*outer, own + 1]
            yield ".".join(map(str, sections))
        else:
            yield str(next(figures)) if isinstance(block, Drawing) and block.numbered else ""


def _html(
    block: Block, spelling: Spelling, addresses: Mapping[int, str], top: int = 2, number: str = ""
) -> str:
    match block:
        case Heading():
            tag = f"h{min(block.level + top, _DEEPEST_HEADING)}"
            words = _span("section-number", number), html.prose(block.words, spelling)
            return f"<{tag}>{_spaced(*words, _marks(block))}</{tag}>"
        case Paragraph(label=label):
            words = _span("part-label", label), html.prose(block.words, spelling)
            opening = '<p class="part">' if label else "<p>"
            return f"{opening}{_spaced(*words, _marks(block))}</p>"
        case Equation():
            return spelling.chain(block)
        case Table():
            return html.table(block, spelling)
        case NumberedSteps(steps, start):
            return html.numbered(steps, spelling, start)
        case Code(lines):
            return _preformatted("\n".join(lines))
        case Markup(source, formula):
            return _preformatted(source) if formula is None else spelling.display(formula)
    return _figure(block, spelling, addresses[id(block)], number)


def _span(kind: str, words: str) -> str:
    return f'<span class="{kind}">{html.escape(words)}</span>' * bool(words)


def _marks(block: Heading | Paragraph) -> str:
    return _span("marks", f"[{block.marks}]" * bool(block.marks))


def _spaced(*pieces: str) -> str:
    return " ".join(filter(None, pieces))


def _preformatted(source: str) -> str:
    return f"<pre>{html.verbatim(source)}</pre>"


def _figure(picture: Picture, spelling: Spelling, address: str, number: str) -> str:
    described = html.escape(" ".join(text.wrapped(picture.caption)) or "A figure")
    size = f'width="{picture.size[0] * _PIXELS_AN_INCH:.0f}" style="max-width:100%"'
    image = f'<img src="{html.escape(address)}" alt="{described}" {size}/>'
    caption = _spaced(f"Figure {number}." * bool(number), html.prose(picture.caption, spelling))
    return f"<figure>{image}{f'<figcaption>{caption}</figcaption>' * bool(caption)}</figure>"
