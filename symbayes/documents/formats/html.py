"""Blocks as HTML: a passage for another page, or a whole page that needs no other file."""

import html as markup
from collections.abc import Mapping, Sequence

from symbayes.derivation.tree import Equation, Table
from symbayes.documents.blocks import Block, Code, Heading, Markup, NumberedSteps, Paragraph
from symbayes.printing import html, text
from symbayes.printing.html import Spelling

_DEEPEST_HEADING = 6


def passage(
    blocks: Sequence[Block], spelling: Spelling, addresses: Mapping[int, str], top: int = 2
) -> str:
    """The `addresses` of images are by their pictures' ids. A section has the heading h`top`."""
    return "\n".join(_html(block, spelling, addresses, top) for block in blocks)


def _html(block: Block, spelling: Spelling, addresses: Mapping[int, str], top: int) -> str:
    match block:
        case Heading():
            tag = f"h{min(block.level + top, _DEEPEST_HEADING)}"
            return f"<{tag}>{html.prose(block.inline, spelling)}</{tag}>"
        case Paragraph():
            return f"<p>{html.prose(block.inline, spelling)}</p>"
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
    address = markup.escape(addresses[id(block)])
    described = html.escape(" ".join(text.wrapped(block.caption)) or "A figure")
    caption = f"<figcaption>{html.prose(block.caption, spelling)}</figcaption>"
    image = f'<img src="{address}" alt="{described}" style="max-width:100%"/>'
    return f"<figure>{image}{caption * bool(block.caption)}</figure>"


def _preformatted(source: str) -> str:
    return f"<pre>{markup.escape(source)}</pre>"
