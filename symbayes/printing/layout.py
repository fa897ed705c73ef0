"""The layout that formats share: which steps are printed, lines of a chain, parts of a table."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, get_args

from symbayes.data.reading import shown
from symbayes.derivation.tree import Detail, Equation, Minor, Node, Prose, Step, Table
from symbayes.errors import InputError
from symbayes.printing.boxes import Box, Unbroken, filled, glued
from symbayes.printing.constants import spelt
from symbayes.printing.notation import Notation

_LEVELS = get_args(Detail)
_SPACING = re.compile(r"[ ·*]|\\cdot\b|\\,")
_NARROWEST = 12  # of a column of labels that wrap
_LIKEWISE: Prose = ("In the same way,",)  # for a reason that has just been given

SLACK = 10
"""What a line keeps free for the relation, an indent and the brackets around a broken sum."""


class HeadedSteps(NamedTuple):
    """Steps under one heading, which may be empty. They are numbered from 1."""

    heading: Prose
    steps: list[Step]


def parts(steps: Sequence[Step], detail: Detail) -> list[HeadedSteps]:
    """The steps that are printed at a level of detail, with only the sides that are."""
    if not isinstance(detail, str) or detail not in _LEVELS:
        raise InputError(f'The detail must be "brief", "normal" or "full", not {shown(detail)}.')
    levels = _LEVELS[: _LEVELS.index(detail) + 1]
    found = [HeadedSteps((), [])]
    last: Prose = ()
    for step in steps:
        if step.heading:
            found.append(HeadedSteps(step.heading, []))
        chains = step.equations if detail == "full" else _without_minor(step.equations)
        if step.detail in levels and (step.reason or chains or step.table):
            again = last and step.reason == last and chains and not step.heading
            found[-1].steps.append(Step(_LIKEWISE if again else step.reason, chains, step.table))
            last = step.reason
    return [part for part in found if part.steps]


def _without_minor(chains: Sequence[Equation]) -> tuple[Equation, ...]:
    kept = []
    for chain in chains:
        sides = tuple(side for side in chain.sides if not isinstance(side, Minor))
        if len(sides) >= min(2, len(chain.sides)):
            kept.append(Equation(sides, chain.up_to_constant_in, equalities=chain.equalities))
    return tuple(kept)


def sides(chain: Node | Equation, notation: Notation) -> list[Box]:
    """The sides, each but the first after its relation, less any that was already written."""
    if not isinstance(chain, Equation):
        return [notation.side(chain)]
    written: dict[str, Box] = {}
    for box in map(notation.side, chain.sides):
        written.setdefault(_SPACING.sub("", box.text), box)
    boxes = list(written.values())
    related = boxes[:1]
    for i, (last, box) in enumerate(pairwise(boxes)):
        rounded = box.rounded or last.rounded
        proportional = chain.up_to_constant_in and i >= chain.equalities
        relation = " ∝ " if proportional else " ≈ " if rounded else " = "
        related.append(glued(notation.mark(relation), box))
    return related


class AlignedLine(NamedTuple):
    """One line of a chain. Lines are aligned between `left` and `right`."""

    left: str
    right: str
    indent: int  # deeper for a line that carries on a side, or follows a wide first side


def lines(chain: Equation, notation: Notation) -> list[AlignedLine]:
    """A chain broken first at its relations, and then within the sides that are still too wide."""
    width = notation.room + SLACK
    first, *others = sides(chain, notation)
    # Brackets and scripts add to what they hold, so a deep side needs narrower pieces.
    while notation.room > 2 * SLACK and max(map(_widest, (first, *others))) > width - 4:
        notation = notation.narrowed(notation.room * 0.8)
        first, *others = sides(chain, notation)
    if sum(box.width for box in (first, *others)) <= width:
        return [AlignedLine(first.text, "".join(box.text for box in others), 0)]
    widest = max(map(_widest, others), default=width)
    hanging = first.width <= min(width / 3, width - widest - 2)
    room = width - first.width if hanging else width - 2
    found = [] if hanging else _carried(filled(first.runs, width, width - 4), 0, 2)
    base, free = int(not hanging), 0.0
    for box in others:
        if box.width <= free and box.width <= width / 3:
            found[-1] = found[-1]._replace(right=found[-1].right + box.text)
            free -= box.width
        else:
            runs = filled(box.runs, room, room - 2)
            found += _carried(runs, base, base + 1)
            free = room - box.width if len(runs) == 1 else 0
    if hanging:
        found[0] = found[0]._replace(left=first.text)
    return found


def _widest(box: Box) -> float:
    return max(run.width for run in box.runs) if box.breaks else box.width


def _carried(runs: Sequence[Unbroken], first: int, rest: int) -> list[AlignedLine]:
    return [AlignedLine("", run.text, rest if i else first) for i, run in enumerate(runs)]


def table_rows(table: Table) -> list[tuple[Prose, ...]]:
    """The header, the rows and the footer, all of one length. Rows left out are a row of ⋮."""
    rows = [table.header, *table.rows, table.footer]
    count = max(len(row or ()) for row in rows)
    return [(("⋮",),) * count if row is None else row + ((),) * (count - len(row)) for row in rows]


def is_words(table: Table, column: int) -> bool:
    """Whether a column is set to the left, as words are, and not to the right."""
    cells = (row[column] for row in table.rows if row is not None and column < len(row))
    firsts = (w for cell in cells for w in cell[:1])
    return any(w[:1].isalpha() if isinstance(w, str) else spelt(w) is not w for w in firsts)


def column_widths(
    rows: Sequence[Sequence[Prose]], measure: Callable[[Prose], float], room: float, gap: float
) -> list[float]:
    """What each column asks for. Long labels wrap, as far as the table needs that to fit."""

    def least(cell: Prose) -> float:
        label = spelt(cell[0]) if len(cell) == 1 and isinstance(cell[0], Node) else None
        words: list[Prose] = [(word,) for word in label.split()] if isinstance(label, str) else []
        return max(map(measure, words or [cell]))

    columns = [*zip(*rows, strict=True)]
    asked = [max(map(measure, column)) for column in columns]
    room -= gap * (len(asked) - 1)
    if sum(asked) <= room:
        return asked
    floors = [max(map(least, column)) for column in columns]
    for cap in range(int(room), _NARROWEST - 1, -1):
        found = [min(own, max(cap, floor)) for own, floor in zip(asked, floors, strict=True)]
        if sum(found) <= room or cap == _NARROWEST:
            return found
    return asked


def panels(
    widths: Sequence[float], room: float, gap: float, keys: int = 1
) -> Iterator[dict[int, float]]:
    """Columns and their widths, for tables that fit and that each repeat the `keys`, or the
    first column if those would take half the room.

    A column that is given less than it asks for must wrap its cells.
    """
    widest = max(widths[1:], default=0)
    first = min(widths[0], max(room - widest - gap, room / 3))
    repeated = {0: first}
    if sum(widths) + gap * (len(widths) - 1) > room >= 2 * (sum(widths[:keys]) + gap * keys):
        repeated = dict(enumerate(widths[:keys]))
    panel = dict(repeated)
    for column, asked in [*enumerate(widths)][len(repeated) :]:
        width = min(asked, room - sum(repeated.values()) - gap * len(repeated))
        if sum(panel.values()) + gap * len(panel) + width > room + 1e-6:
            yield panel
            panel = dict(repeated)
        panel[column] = width
    yield panel
