"""The rows of a message as cells, each of which the verifier holds to the message."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.lookups import Cell
from symbayes.derivation.compact import column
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
from symbayes.exact.scalars import digits_of
from symbayes.explanation.in_numbers.bayes_table import entries
from symbayes.explanation.lessons.networks.potentials import (
    Case,
    Message,
    Potential,
    added,
    cases,
    size,
)

Column: TypeAlias = tuple[Prose, Sequence[Prose]]
"""A heading and the cells below it."""

_MOST_MULTIPLIED = 6  # entries in the arithmetic of one row
_SHORT_FORMULA = 6  # digits of an entry in letters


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


def _entry(cell: Cell) -> Node:
    return entries([as_kernel(cell)])[0]


def _is_short(cell: Cell) -> bool:
    formula = not isinstance(cell, fmpq) and cell.flat.symbols
    return not formula or (
        as_kernel(cell).closed and digits_of(as_kernel(cell).exact) <= _SHORT_FORMULA
    )


def arithmetic(message: Message, rows: Sequence[Case]) -> list[Node]:
    """The sum of products behind each row, if a line can hold it."""
    if not 1 < len(message.factors) * size(message.summed) <= _MOST_MULTIPLIED:
        return []
    multiplied = partial(Product, dotted=True) if message.factors[1:] else product_of
    found = []
    for row in rows:
        terms = [[f.at({**row, **c}) for f in message.factors] for c in cases(message.summed)]
        if not all(_is_short(cell) for term in terms for cell in term):
            return []
        written = sum_of([multiplied(tuple(map(_entry, term))) for term in terms])
        found.append(held(written, message.node_at(row)))
    return found


def worked(message: Message, rows: Sequence[Case]) -> list[Prose]:
    """The cells, each after its arithmetic if that is short."""
    cells, terms = values(message, rows), arithmetic(message, rows)
    return [(a, " = ", *b) for a, b in zip(terms, cells, strict=True)] if terms else cells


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
    return Table(header, tuple(None if row is None else next(lines) for row in rows), footer)
