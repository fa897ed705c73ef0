"""Where slides end, and what a last page must hold, from estimates of the blocks' heights."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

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
)
from symbayes.printing import latex, text

SLIDE_WIDTH = 74
"""In digits."""

# Heights are in points, on a slide.
_ROOM, _LINE, _GAP = 212, 12, 4
_DISPLAY_GAPS, _PLAIN_ROW, _TALL_ROW = 9, 15, 28
_TABLE_RULES, _FIGURE_GAPS, _TEXT_WIDTH, _TALLEST_FIGURE = 36, 14, 398, 148
_SPARSE = 64  # a slide with less looks empty
_LEAST_ENDING, _MOST_ENDING = 130, 420  # of what is kept together at the end of an article
_LETTERS_A_LINE = 86
_LINES_A_TABLE = 11  # besides its header and its totals
_DISPLAY_END = re.compile(r"\n\\(?:\]|end\{(?:align|gather)\*\})")
_TALL = re.compile(r"\\(?:frac|int|sum|prod|binom)(?![a-z])")
# What a slide costs, beside the square of its empty share.
_RUN_IN, _CARRIED_ON, _NEARLY_EMPTY = 0.25, 0.1, 1


class Slide(NamedTuple):
    heading: Prose
    blocks: list[Block]
    carried_on: bool


def _lines(words: Prose, letters: int = _LETTERS_A_LINE) -> int:
    return math.ceil(len(text.prose(words)) / letters)


def _row_lines(row: Sequence[Prose] | None) -> int:
    return max((_lines(cell, SLIDE_WIDTH * 2 // 3) for cell in row or ()), default=1) or 1


def _displayed(chains: Sequence[Equation]) -> float:
    total = 0.0
    for shown in _DISPLAY_END.split(latex.displays(chains, SLIDE_WIDTH - 5))[:-1]:
        total += _DISPLAY_GAPS
        for row in shown.split("\\\\\n"):
            inner = max(matrix.count("\\\\") for matrix in row.split(r"\begin"))
            total += max(_TALL_ROW if _TALL.search(row) else _PLAIN_ROW, _PLAIN_ROW + _LINE * inner)
    return total


def height(block: Block) -> float:
    """About how tall a block is on a slide."""
    match block:
        case Heading():
            return 2 * _LINE
        case Paragraph(words):
            return _LINE * _lines(words) + _GAP
        case Equation():
            return _displayed([block])
        case Table():
            return _TABLE_RULES + _LINE * (sum(map(_row_lines, block.rows)) + bool(block.footer))
        case NumberedSteps(steps):
            reasons = (_LINE * _lines(s.reason, _LETTERS_A_LINE - 6) + _GAP for s in steps)
            tables = (height(s.table) for s in steps if s.table)
            return sum(reasons) + sum(tables) + sum(_displayed(s.equations) for s in steps)
        case Code(lines):
            return _LINE * (len(lines) + 3)
        case Markup():
            return _LINE * (block.latex.count("\n") + 2)
    across, up = block.size
    drawn = min(up * _TEXT_WIDTH / max(across, PAGE_WIDTH), _TALLEST_FIGURE)
    return drawn + _FIGURE_GAPS + _LINE * _lines(block.caption)


def _divided(block: Block) -> Iterator[Block]:
    """Each step by itself, and each table in parts that fit a slide."""
    if isinstance(block, Table):
        lines = [*map(_row_lines, block.rows)]
        most = math.ceil(sum(lines) / (math.ceil(sum(lines) / _LINES_A_TABLE) or 1))
        start = used = 0
        for i, own in enumerate(lines):
            if used and used + own > most:
                yield Table(block.header, block.rows[start:i], keys=block.keys)
                start, used = i, 0
            used += own
        yield replace(block, rows=block.rows[start:])
    elif isinstance(block, NumberedSteps):
        for number, step in enumerate(block.steps, block.start):
            yield NumberedSteps((replace(step, table=None),), number)
            yield from () if step.table is None else _divided(step.table)
    else:
        yield block


def _leads_to(block: Block, following: Block) -> bool:
    """Whether a break between them would part some words from what they introduce."""
    introduces = isinstance(block, Paragraph | NumberedSteps)
    if isinstance(block, Equation):
        return isinstance(following, Equation)
    return isinstance(block, Heading) or (introduces and isinstance(following, Equation | Table))


def _figures_first(blocks: Sequence[Block]) -> list[Block]:
    """A figure fills a slide. A numbered one goes before a table that it follows, which can
    then share a slide with the last words."""
    found: list[Block] = []
    for block in blocks:
        movable = isinstance(block, Drawing) and block.numbered
        after_table = [type(b) for b in found[-2:]] == [Paragraph, Table]
        found.insert(len(found) - 2 * (movable and after_table), block)
    return found


def _is_title(block: Block) -> bool:
    return isinstance(block, Heading) and block.titles


def slides(title: str, blocks: Sequence[Block]) -> list[Slide]:
    """The blocks spread evenly over slides, by dynamic programming. A heading starts a slide,
    unless it may be `run_in` and that spares a nearly empty one."""
    parts = [part for block in _figures_first(blocks) for part in _divided(block)]
    heights = [*map(height, parts)]
    best: list[tuple[float, int]] = [(0, 0)]  # the cost of the first n parts, and its last break
    for end in range(1, len(parts) + 1):
        options, used, cost = [], 0.0, 0.0
        parted = end < len(parts) and _leads_to(parts[end - 1], parts[end])
        for start in reversed(range(end)):
            first = parts[start]
            heading = first if isinstance(first, Heading) else None
            own = used if heading else used + heights[start]
            alone = start + 1 + bool(heading) >= end  # too tall, perhaps, but TeX carries it over
            if own > _ROOM and not alone:
                break
            slack = max(1 - own / _ROOM, 0) ** 2 + _NEARLY_EMPTY * (own < _SPARSE)
            slack += _CARRIED_ON * (not heading) + 3 * _NEARLY_EMPTY * parted
            options.append((best[start][0] + cost + slack, start))
            if heading and (not heading.run_in or (start and _is_title(parts[start - 1]))):
                break
            used, cost = used + heights[start], cost + _RUN_IN * bool(heading)
        best.append(min(options))
    ends = [len(parts)]
    while ends[0]:
        ends.insert(0, best[ends[0]][1])
    found: list[Slide] = []
    words: Prose = (title,) if title else ()
    for start, end in pairwise(ends):
        first = parts[start]
        if isinstance(first, Heading):
            # A heading straight above another needs no slide, unless a document starts there.
            below = parts[end] if start + 1 == end < len(parts) else None
            if not isinstance(below, Heading) or first.titles or below.titles:
                found.append(Slide(first.inline, _merged(parts[start + 1 : end]), False))
        else:
            found.append(Slide(words, _merged(parts[start:end]), bool(found and words)))
        words = next((b.words for b in reversed(parts[:end]) if isinstance(b, Heading)), words)
    return found


def _merged(parts: Sequence[Block]) -> list[Block]:
    """With steps that follow one another in one list again."""
    found: list[Block] = []
    for part in parts:
        last = found[-1] if found else None
        if isinstance(part, NumberedSteps) and isinstance(last, NumberedSteps) and part.start > 1:
            found[-1] = NumberedSteps(last.steps + part.steps, last.start)
        else:
            found.append(part)
    return found


def is_short(blocks: Sequence[Block]) -> bool:
    """Whether they may be kept on one page."""
    return sum(map(height, blocks)) <= _MOST_ENDING


def ending(blocks: Sequence[Block]) -> tuple[list[Block], list[Block]]:
    """All but the last blocks, and those, which stay together so that no page has just a line."""
    parts: list[Block] = []
    for block in blocks:
        parts += _each_step(block) if isinstance(block, NumberedSteps) else [block]
    start, used = len(parts), 0.0
    while start and used + (own := height(parts[start - 1])) <= _MOST_ENDING:
        if used >= _LEAST_ENDING and not _leads_to(parts[start - 1], parts[start]):
            break
        start, used = start - 1, used + own
    return _merged(parts[:start]), _merged(parts[start:])


def _each_step(block: NumberedSteps) -> list[NumberedSteps]:
    return [NumberedSteps((step,), number) for number, step in enumerate(block.steps, block.start)]
