"""Blocks as Markdown, as a notebook's outputs, and as text for a terminal."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence

from symbayes.derivation.tree import Equation, Table
from symbayes.documents.blocks import Block, Heading, Paragraph, Source, Working
from symbayes.documents.pictures import Picture
from symbayes.documents.typeset import FileOf
from symbayes.printing import markdown, text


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
        case Working(steps):
            return markdown.steps(steps, "full", github)
        case Source(_, source, is_formula):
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
        case Working(steps):
            return text.steps(steps, "full")
        case Source(_, source, is_formula):
            return markdown.formula(source) if is_formula else source
    return "\n".join(text.wrapped(("[figure] ", *block.caption)))
