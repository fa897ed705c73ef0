"""Blocks as text for a terminal."""

from collections.abc import Sequence

from symbayes.derivation.tree import Equation, Table
from symbayes.documents.blocks import Block, Code, Heading, Markup, NumberedSteps, Paragraph
from symbayes.documents.manuscript import Manuscript
from symbayes.printing import markdown, text

_RULES = "=-."


def whole(manuscript: Manuscript) -> str:
    return "\n\n".join(filter(None, (opening(manuscript), passage(manuscript.blocks()))))


def opening(manuscript: Manuscript) -> str:
    title = [_text(Heading((manuscript.title,)))] * bool(manuscript.title)
    return "\n".join([*title, *(text.paragraph((line,)) for line in manuscript.byline)])


def passage(blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_text, blocks))


def _text(block: Block) -> str:
    match block:
        case Heading():
            lines = text.wrapped(block.inline)
            rule = _RULES[min(block.level, len(_RULES) - 1)]
            return "\n".join([*lines, rule * max(map(len, lines), default=0)])
        case Paragraph():
            return text.paragraph(block.inline)
        case Equation():
            return text.display(block)
        case Table():
            return text.table(block)
        case NumberedSteps(steps):
            return text.steps(steps, "full")
        case Code(lines):
            return "\n".join(f"    {line}" for line in lines)
        case Markup(source, formula):
            return source if formula is None else markdown.formula(formula)
    return text.paragraph(("[figure] ", *block.caption))
