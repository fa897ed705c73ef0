"""Blocks as Markdown, and as text for a terminal."""

from collections.abc import Sequence

from symbayes.notes.blocks import Block, Heading, Paragraph, Source, Working
from symbayes.notes.typeset import FileOf
from symbayes.render import markdown, text
from symbayes.steps.tree import Equation, Table


def as_markdown(title: str, blocks: Sequence[Block], file_of: FileOf) -> str:
    pieces = [f"# {markdown.escape(title)}"] * bool(title)
    return "\n\n".join(pieces + [_markdown(block, file_of) for block in blocks]) + "\n"


def _markdown(block: Block, file_of: FileOf) -> str:
    match block:
        case Heading(words, minor):
            return f"{'###' if minor else '##'} {markdown.prose(words)}"
        case Paragraph(words):
            return markdown.prose(words).strip()
        case Equation():
            return markdown.display(block)
        case Table():
            return markdown.table(block)
        case Working(steps):
            return markdown.steps(steps, "full")
        case Source():
            return block.markdown
    # Quarto prints an image's description as a caption and GitHub hides it, so it stands apart.
    return f"![]({file_of(block)})\n\n{markdown.prose(block.caption)}".strip()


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
        case Working(steps):
            return text.steps(steps, "full")
        case Source():
            return block.markdown
    return "\n".join(text.wrapped(("[figure] ", *block.caption)))
