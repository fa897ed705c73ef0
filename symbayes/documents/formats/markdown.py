"""Blocks as Markdown: for GitHub, for Quarto, and as the outputs of a notebook."""

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from symbayes.derivation.tree import Equation, Table
from symbayes.documents.blocks import (
    Block,
    Code,
    Heading,
    Markup,
    NumberedSteps,
    Paragraph,
    Picture,
)
from symbayes.documents.files import Files
from symbayes.documents.formats import text
from symbayes.documents.manuscript import Layout, Manuscript, data_addresses, drawn, figure_names
from symbayes.printing import markdown

_DEEPEST_HEADING = 6


def files(manuscript: Manuscript, path: Path, layout: Layout) -> Files:
    """For GitHub if the suffix is .md, and else for Quarto. The figures go beside it."""
    github = path.suffix.lower() == ".md"
    blocks, images = drawn(manuscript.blocks(), "screen")
    names = figure_names(images, path, ".png")
    opening = _opening(manuscript) if github else _front_matter(manuscript)
    source = _joined(opening, blocks, names, github)
    return {names[key]: image for key, image in images.items()} | {path.name: source.encode()}


def embedded(manuscript: Manuscript) -> str:
    """For Jupyter, with the figures inside."""
    blocks, images = drawn(manuscript.blocks(), "screen")
    return _joined(_opening(manuscript), blocks, data_addresses(images))


def outputs(manuscript: Manuscript) -> Iterator[dict[str, str]]:
    """The figures and the passages between them, each by its media types."""
    blocks, images = drawn(manuscript.blocks(), "screen")
    opening, plain = _opening(manuscript), text.opening(manuscript)
    passage: list[Block] = []
    for block in (*blocks, None):
        if block is not None and not isinstance(block, Picture):
            passage.append(block)
            continue
        if opening or passage:
            plain = "\n\n".join(filter(None, (plain, text.passage(passage))))
            yield {"text/markdown": _joined(opening, passage, {}), "text/plain": plain}
        if block is not None:
            image = base64.b64encode(images[id(block)]).decode()
            yield {"image/png": image, "text/plain": "[figure]"}
            opening, plain, passage = [], "", [Paragraph(block.caption)] if block.caption else []


def _opening(manuscript: Manuscript) -> list[str]:
    title = [f"# {markdown.escape(manuscript.title)}"] * bool(manuscript.title)
    return [*title, *map(markdown.escape, manuscript.byline)]


def _front_matter(manuscript: Manuscript) -> list[str]:
    title, author, date, student, _ = manuscript
    # Quarto reads any date as a day of the calendar, so it would lose one such as "Week 3".
    day = date if _is_day(date) else ""
    subtitle = ", ".join(filter(None, (student, date * (not day))))
    fields = {"title": title, "subtitle": subtitle, "author": author, "date": day}
    if any("{{<" in words for words in fields.values()):  # there, Quarto runs even escaped ones
        return _opening(manuscript)
    lines = [
        f"{name}: {json.dumps(markdown.escape(words), ensure_ascii=False)}"
        for name, words in fields.items()
        if words
    ]
    lines += [f'date-format: "[{day}]"'] * bool(day)
    return ["\n".join(["---", *lines, "---"])] * bool(lines)


def _is_day(date: str) -> bool:
    for form in ("%Y-%m-%d", "%d %B %Y", "%B %d, %Y"):
        with suppress(ValueError):
            return bool(datetime.strptime(date, form)) and date.isprintable()
    return False


def _joined(
    opening: Sequence[str],
    blocks: Sequence[Block],
    addresses: Mapping[int, str],
    github: bool = False,
) -> str:
    return "\n\n".join([*opening, *(_markdown(b, addresses, github) for b in blocks)]) + "\n"


def _markdown(block: Block, addresses: Mapping[int, str], github: bool) -> str:
    match block:
        case Heading():
            marks = "#" * min(block.level + 2, _DEEPEST_HEADING)
            return f"{marks} {markdown.prose(block.inline, github)}"
        case Paragraph(label=label):
            words = markdown.prose(Paragraph(block.words, marks=block.marks).inline, github)
            return f"{f'**{label}** ' * bool(label)}{words.strip()}".strip()
        case Equation():
            return markdown.display(block, github)
        case Table():
            return markdown.table(block, github)
        case NumberedSteps(steps):
            return markdown.steps(steps, "full", github)
        case Code(lines):
            return _fenced("\n".join(lines), "python")
        case Markup(source, formula):
            return (
                _fenced(source, "latex") if formula is None else markdown.formula(formula, github)
            )
    # Quarto prints an image's description as a caption and GitHub hides it, so it stands apart.
    return f"![]({addresses[id(block)]})\n\n{markdown.prose(block.caption, github)}".strip()


def _fenced(source: str, language: str) -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", source))]) + "`"
    return f"{fence}{language}\n{source}\n{fence}"
