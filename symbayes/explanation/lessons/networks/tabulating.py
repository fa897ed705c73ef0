"""The rows of a message as cells, each of which the verifier holds to the message."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.lookups import Cell
from symbayes.derivation.compact import column, in_decimals
from symbayes.derivation.formulas import product_of, sum_of
from symbayes.derivation.tree import (
    IT,
    Claimed,
    Equation,
    Fraction,
    Leaf,
    Node,
    Over,
    Product,
    Prose,
    Table,
)
from symbayes.exact.categories import label_of
from symbayes.explanation.in_numbers.bayes_table import entries
from symbayes.explanation.lessons.networks.potentials import (
    Case,
    Message,
    Potential,
    added,
    cases,
    size,
)
from symbayes.printing.constants import is_long

Column: TypeAlias = tuple[Prose, Sequence[Prose]]
"""A heading and the cells below it."""

_MOST_MULTIPLIED = 12  # entries in the arithmetic of one row
_MOST_SCANNED = 100  # cells of a table, for one that is long
_LINE, _ROUNDED = 75, 10  # characters in the line of a table, and in a rounded number


def held(shown: Node, formula: Node) -> Node:
    return Claimed(shown, Equation((Leaf(IT), formula)))


def _held_column(values: Sequence[Kernel], formulas: Sequence[Node]) -> list[Prose]:
    return [(held(*pair),) for pair in zip(entries(values), formulas, strict=True)]


def values(table: Potential, rows: Sequence[Case]) -> list[Prose]:
    return _held_column([as_kernel(table.at(row)) for row in rows], [*map(table.node_at, rows)])


def total(table: Potential) -> tuple[Kernel, Node]:
    """The sum of all its cells, and the formula of that."""
    return added(table.cells.flat), Over(table.node, tuple(table.levels), discrete=True)


def total_cell(table: Potential) -> Prose:
    value, formula = total(table)
    return _held_column([value], [formula])[0]


def shares(table: Potential, rows: Sequence[Case]) -> list[Prose]:
    """The cells over their total."""
    whole, formula = total(table)
    found = [as_kernel(table.at(row)) / whole for row in rows]
    return _held_column(found, [Fraction(table.node_at(row), formula) for row in rows])


def quoted_from(table: Potential, values: Sequence[Kernel]) -> list[Node]:
    """Some of its cells, or sums of them: in decimals, if its column is."""
    fractions = (c for c in table.cells.flat if isinstance(c, fmpq))
    if not any(map(is_long, itertools.islice(fractions, _MOST_SCANNED))):
        return entries(values)
    return [node for value in values for node in in_decimals(value) if isinstance(node, Node)]


def _entries(factors: Sequence[Potential], cells: Sequence[Cell]) -> tuple[Node, ...]:
    return tuple(quoted_from(f, [as_kernel(c)])[0] for f, c in zip(factors, cells, strict=True))


def _width(cell: Cell) -> int:
    """About as many characters as it is printed in."""
    if isinstance(cell, fmpq):
        places = next((k for k in range(_ROUNDED - 2) if 10**k % cell.q == 0), None)
        if places is not None:
            return min(len(str(cell.floor())) + bool(places) + places, _ROUNDED)
        return min(len(str(cell)), _ROUNDED) if cell.height_bits() < 64 else _ROUNDED
    if not cell.flat.symbols:
        return _ROUNDED
    return len(str(cell.exact)) + 2 if cell.closed else _LINE


def arithmetic(message: Message, rows: Sequence[Case], room: int = _LINE) -> list[Node]:
    """The sum of products behind each row, if so much `room` in a line can hold it."""
    if not 1 < len(message.factors) * size(message.summed) <= _MOST_MULTIPLIED:
        return []
    multiplied = partial(Product, dotted=True) if message.factors[1:] else product_of
    found = []
    for row in rows:
        terms = [[f.at({**row, **c}) for f in message.factors] for c in cases(message.summed)]
        if (
            sum(_width(cell) + 3 for term in terms for cell in term) + _width(message.at(row))
            > room
        ):
            return []
        written = sum_of([multiplied(_entries(message.factors, term)) for term in terms])
        found.append(held(written, message.node_at(row)))
    return found


def worked(message: Message, rows: Sequence[Case], beside: int = 0) -> list[Prose]:
    """The cells, each after its arithmetic if that fits, with so many columns `beside` it."""
    keys = (
        [x.name, "total", *(label_of(v) or "" for v in own)] for x, own in message.levels.items()
    )
    room = _LINE - beside * (_ROUNDED + 2) - sum(max(map(len, texts)) + 2 for texts in keys)
    cells, terms = values(message, rows), arithmetic(message, rows, room)
    return [(a, " = ", *b) for a, b in zip(terms, cells, strict=True)] if terms else cells


def unwritten(message: Message, cells: Sequence[Prose]) -> tuple[Node, ...]:
    """The stated tables that some `worked` cells rest on, if they do not show their entries."""
    return () if cells[0][1:] else tuple(f.node for f in message.factors if f.child)


def table_of(
    rows: Sequence[Case | None],
    columns: Sequence[Column],
    totals: Sequence[Prose] = (),
) -> Table:
    """The variables' values, and then some headed columns. The `totals` go under the last ones."""
    shown = [*filter(None, rows)]
    keys = [((Leaf(x),), column([as_kernel(row[x]) for row in shown])) for x in shown[0]]
    header, cells = zip(*keys, *columns, strict=True)
    lines = zip(*cells, strict=True)
    footer = (("total",), *[()] * (len(header) - len(totals) - 1), *totals) if totals else ()
    return Table(
        header, tuple(None if row is None else next(lines) for row in rows), footer, len(keys)
    )
