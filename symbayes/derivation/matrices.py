"""Matrix algebra as nodes, and its exact value.

Sums and products of matrices are the tree's own. The other operations are the `Call`s below, of
which "entry" takes a row and perhaps a column, counted from 1, and "diag" takes a vector.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from flint import fmpq

from symbayes.algebra.rows import Frame
from symbayes.derivation.arithmetic import scalar_of
from symbayes.derivation.formulas import number, show_scalar
from symbayes.derivation.tree import (
    Annotated,
    Call,
    Fraction,
    Group,
    Matrix,
    Minor,
    Negative,
    Node,
    Product,
    Sum,
    rebuilt,
    subnodes,
)
from symbayes.errors import DivisionError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Scalar, add, as_constant, as_integer, symbols_of, variable
from symbayes.runtime.progress import progress

OPERATIONS = ("transpose", "inverse", "det", "diag", "entry")
_0, _1 = fmpq(0), fmpq(1)


def transpose(node: Node) -> Node:
    return Call("transpose", (node,))


def inverse(node: Node) -> Node:
    return Call("inverse", (node,))


def determinant(node: Node) -> Node:
    return Call("det", (node,))


def entry(node: Node, *place: int) -> Node:
    """The entry at some indices, counted from 0."""
    return Call("entry", (node, *(number(i + 1) for i in place)))


def vector(entries: Iterable[Node]) -> Matrix:
    return Matrix(tuple(entries), 1)


def diagonal(entries: Iterable[Node]) -> Node:
    return Call("diag", (vector(entries),))


def holds_matrix(node: Node) -> bool:
    return isinstance(node, Matrix) or any(map(holds_matrix, subnodes(node)))


class Array(NamedTuple):
    """A matrix of scalars. A row maps columns to entries, and may leave out those that are 0."""

    rows: Sequence[dict[int, Scalar]]
    width: int

    def at(self, i: int, j: int = 0) -> Scalar:
        return self.rows[i].get(j, _0)

    def node(self) -> Matrix:
        cells = (show_scalar(row.get(j, _0)) for row in self.rows for j in range(self.width))
        return Matrix(tuple(cells), self.width)

    def reduced(self) -> Array:
        """In lowest terms, and with each irrational entry as one number."""
        return Array(
            [{j: as_constant(cancel(value)) for j, value in row.items()} for row in self.rows],
            self.width,
        )

    def transposed(self) -> Array:
        columns: list[dict[int, Scalar]] = [{} for _ in range(self.width)]
        for i, row in enumerate(self.rows):
            for j, value in row.items():
                columns[j][i] = value
        return Array(columns, len(self.rows))

    def scaled(self, c: Scalar) -> Array:
        return Array([{j: c * value for j, value in row.items()} for row in self.rows], self.width)

    def plus(self, other: Array) -> Array:
        if self.width != other.width:
            raise ValueError("These matrices cannot be added.")
        pairs = zip(self.rows, other.rows, strict=True)
        return Array(
            [{j: a.get(j, _0) + b.get(j, _0) for j in a | b} for a, b in pairs], self.width
        )

    def times(self, other: Array) -> Array:
        if self.width != len(other.rows):
            raise ValueError("These matrices cannot be multiplied.")
        rows = []
        for row in progress(self.rows, "rows"):
            terms: dict[int, list[Scalar]] = defaultdict(list)
            for k, a in row.items():
                for j, b in other.rows[k].items():
                    terms[j].append(a * b)
            rows.append({j: add(parts) for j, parts in terms.items()})
        return Array(rows, other.width)

    def eliminated(self) -> tuple[Array, Scalar]:
        """The inverse and the determinant, by Gauss–Jordan elimination."""
        n = self.width
        if all(row.keys() == {i} for i, row in enumerate(self.rows)):
            values = [row[i] for i, row in enumerate(self.rows)]
            return Array([{i: 1 / v} for i, v in enumerate(values)], n), math.prod(values, start=_1)
        rows = [
            [self.at(i, j) for j in range(n)] + [fmpq(i == j) for j in range(n)] for i in range(n)
        ]
        volume: Scalar = _1
        for j in progress(range(n), "columns"):
            if (i := next((i for i in range(j, n) if rows[i][j] != 0), None)) is None:
                raise DivisionError("The matrix has no inverse.")
            rows[i], rows[j] = rows[j], rows[i]
            volume = cancel(volume * rows[j][j] * (1 if i == j else -1))
            pivot = rows[j] = [cancel(value / rows[j][j]) for value in rows[j]]
            for row in (row for row in rows if row is not pivot):
                row[:] = [cancel(a - row[j] * b) for a, b in zip(row, pivot, strict=True)]
        return Array([dict(enumerate(row[n:])) for row in rows], n), volume


class MatrixAlgebra:
    """Works out the matrices in nodes. What has one row and one column is a scalar."""

    def __init__(self) -> None:
        self._known: dict[Node, Array | Node] = {}

    def value(self, node: Node) -> Array | Node:
        """A matrix, or else the node with no matrix left in it."""
        if node not in self._known:
            found = self._worked_out(node) if holds_matrix(node) else node
            if isinstance(found, Array) and found.width == len(found.rows) == 1:
                found = show_scalar(found.at(0))
            self._known[node] = found
        return self._known[node]

    def array(self, node: Node) -> Array:
        found = self.value(node)
        return found if isinstance(found, Array) else Array([{0: scalar_of(found)}], 1)

    def _worked_out(self, node: Node) -> Array | Node:
        match node:
            case Matrix():
                return _written_out(node)
            case Call(name, (operand, *place)) if name in OPERATIONS:
                return _operated(name, self.array(operand), place)
        parts = [self.value(part) for part in subnodes(node)]
        scalars = [part for part in parts if isinstance(part, Node)]
        arrays = [part for part in parts if isinstance(part, Array)]
        if not arrays:
            following = iter(scalars)
            return rebuilt(node, lambda _: next(following))
        match node:
            case Group() | Minor() | Annotated():
                return arrays[0]
            case Negative():
                return arrays[0].scaled(-_1)
            case Sum() if not scalars:
                return reduce(Array.plus, arrays)
            case Product():
                found = reduce(Array.times, arrays)
                return reduce(Array.scaled, map(scalar_of, scalars), found)
            case Fraction() if isinstance(parts[1], Node):
                return arrays[0].scaled(1 / scalar_of(parts[1]))
        raise ValueError(f"A {type(node).__name__} of matrices has no value.")


def _written_out(node: Matrix) -> Array:
    cells, width = [*map(scalar_of, node.entries)], node.width
    if node.frame is None:
        starts = range(0, len(cells), width)
        return Array([dict(enumerate(cells[i : i + width])) for i in starts], width)
    rows: list[dict[int, Scalar]] = []
    counts = [_1] * len(node.frame) if node.frame.counts is None else node.frame.counts
    columns = (_column(cell, node.frame) for cell in cells)
    for count, *row in zip(counts, *columns, strict=True):
        rows += [dict(enumerate(row))] * (as_integer(count) or 0)
    return Array(rows, width)


def _column(cell: Scalar, frame: Frame) -> Sequence[Scalar]:
    """What a cell is in each row."""
    if not symbols_of(cell):
        return [cell] * len(frame)
    own = next((column for x, column in frame.columns.items() if variable(x) == cell), None)
    return own or [substitute(cell, row) for row, _ in frame.rows()]


def _operated(name: str, a: Array, place: Sequence[Node]) -> Array | Node:
    if name == "transpose":
        return a.transposed()
    if name == "diag":
        return Array([{i: a.at(i)} for i in range(len(a.rows))], len(a.rows))
    if name == "entry":
        return show_scalar(a.at(*((as_integer(scalar_of(i)) or 0) - 1 for i in place)))
    inverted, volume = a.eliminated()
    return inverted if name == "inverse" else show_scalar(volume)
