"""Potentials: the named tables over a few finite variables that a lesson multiplies and sums."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq

from symbayes.algebra.evaluation import short_fraction
from symbayes.algebra.kernel import Kernel, as_kernel, product, total
from symbayes.algebra.lookups import Cell, Lookup
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.formulas import between, product_of
from symbayes.derivation.tree import Equation, Label, Leaf, Node, Over, Tabulated
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import Scalar, Symbol, variable
from symbayes.numerics.elimination.contraction import contract
from symbayes.numerics.elimination.tables import Array, objects
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

Levels: TypeAlias = Mapping[Symbol, tuple[Scalar, ...]]
Case: TypeAlias = Mapping[Symbol, Scalar]

_FEW_LEVELS = 12


def cases(levels: Levels) -> Iterator[dict[Symbol, Scalar]]:
    """Each joint value, in the order of a table's cells."""
    return (dict(zip(levels, row, strict=True)) for row in itertools.product(*levels.values()))


def size(levels: Levels) -> int:
    return math.prod(map(len, levels.values()))


def as_cell(kernel: Cell) -> Cell:
    if isinstance(kernel, fmpq):
        return kernel
    if not kernel.powers and not kernel.exponent:
        return kernel.coefficient
    flat = kernel.flat
    value = None if flat.symbols or flat.exponent else short_fraction(kernel)
    return fmpq() if not flat.coefficient else kernel if value is None else value


def added(cells: Iterable[Cell]) -> Kernel:
    found = list(cells)
    fractions = [c for c in found if isinstance(c, fmpq)]
    if len(fractions) == len(found):
        return as_kernel(sum(fractions, fmpq()))
    whole = total(map(as_kernel, found))
    return as_kernel(whole.exact) if whole.flat.symbols and whole.closed else whole


def named(head: str, subscript: str, variables: Iterable[Symbol]) -> Label:
    """f₁(a, b)."""
    return Label(head, subscript, between(", ", map(Leaf, variables)))


class Potential:
    """A number for each joint value of some variables. With a `child`, it is the distribution of
    that variable given the rest."""

    def __init__(
        self, label: Label, levels: Levels, cells: Sequence[Cell], child: Symbol | None = None
    ) -> None:
        self.label, self.levels, self.child = label, levels, child
        self.cells = objects(cells, [*map(len, levels.values())])
        self.is_rational = all(type(cell) is fmpq for cell in cells)

    @property
    def sources(self) -> list[Potential]:
        """The stated tables that it is made from."""
        return [self]

    @cached_property
    def lookup(self) -> Lookup:
        levels = self.levels
        return Lookup(tuple(levels), tuple(levels.values()), tuple(self.cells.flat), self.child)

    @cached_property
    def node(self) -> Tabulated:
        return Tabulated(self.label, self.lookup, tuple(map(variable, self.levels)))

    def node_at(self, case: Case) -> Tabulated:
        return replaced(self.node, keys=tuple(case[x] for x in self.levels))

    @cached_property
    def _places(self) -> dict[Symbol, Callable[[Scalar], int]]:
        """A search is the quicker among a few levels, which compare by identity."""
        return {
            x: {v: i for i, v in enumerate(own)}.__getitem__ if own[_FEW_LEVELS:] else own.index
            for x, own in self.levels.items()
        }

    def at(self, case: Case) -> Cell:
        cell: Cell = self.cells[tuple(place(case[x]) for x, place in self._places.items())]
        return cell

    def within(self, allowed: Levels, label: Label) -> Potential:
        """Only the allowed levels. A variable that is left with one is fixed, and is no axis."""
        cells, levels = self.cells, dict[Symbol, tuple[Scalar, ...]]()
        for axis, (x, own) in enumerate(self.levels.items()):
            kept = allowed.get(x, own)
            cells = cells.take([*map(self._places[x], kept)], axis) if kept is not own else cells
            levels |= {x: kept} if kept[1:] else {}
        return Potential(label, levels, cells.ravel().tolist(), self.child)


class Message(Potential):
    """The product of some `factors`, summed over the variables that are not among its `levels`."""

    def __init__(self, label: Label, factors: Sequence[Potential], levels: Levels) -> None:
        self.label, self.levels, self.child, self.factors = label, levels, None, factors
        self.summed = {x: own for f in factors for x, own in f.levels.items() if x not in levels}
        self.is_rational = all(f.is_rational for f in factors)
        if self.is_rational:  # at once, so that a long chain makes no deep recursion
            self.cells = self._in_fractions()

    def _in_fractions(self) -> Array:
        axes = {**self.levels, **self.summed}
        shape = [*map(len, axes.values())]
        places = dict(zip(axes, np.indices(shape, sparse=True), strict=True))
        whole: Any = np.full(shape, fmpq(1), object)
        for f in self.factors:
            whole = whole * f.cells[tuple(places[x] for x in f.levels)]
        rows: Array = np.reshape(whole, (size(self.levels), -1)).sum(axis=1)
        return rows.reshape(shape[: len(self.levels)])

    @cached_property
    def cells(self) -> Array:  # type: ignore[override]
        """Other numbers come from the stated tables, since sums of sums would be slow to round."""
        found: Sequence[Kernel | fmpq] = [
            product(as_kernel(f.at(case)) for f in self.factors)
            for case in (() if self.summed else cases(self.levels))
        ]
        if self.summed:
            sources = self.sources
            levels = {x: own for f in sources for x, own in f.levels.items()}
            axes = {x: Points.unweighted(own) for x, own in levels.items()}
            whole = product(as_kernel(f.lookup if f.levels else f.at({})) for f in sources)
            if (table := contract(Term(whole, Region(axes)), tuple(self.levels))) is None:
                raise UnsolvedError("A table has a pole.")
            orders = dict(zip(self.levels, table.levels, strict=True))
            cells = Potential(self.label, orders, table.cells)
            found = [*map(cells.at, cases(self.levels))]
        shape = [*map(len, self.levels.values())]
        return objects([c if as_kernel(c).flat.coefficient else fmpq() for c in found], shape)

    @property
    def sources(self) -> list[Potential]:
        found, waiting = [], list(self.factors)
        while waiting:
            if isinstance(f := waiting.pop(), Message):
                waiting += f.factors
            else:
                found.append(f)
        return found

    @property
    def formula(self) -> Node:
        """The factors that hold no summed variable stand in front."""
        inside = [f.node for f in self.factors if not self.summed.keys().isdisjoint(f.levels)]
        front = [f.node for f in self.factors if self.summed.keys().isdisjoint(f.levels)]
        sums = [Over(product_of(inside), tuple(self.summed), discrete=True)] if inside else []
        return product_of([*front, *sums])

    @property
    def definition(self) -> Equation:
        return Equation((self.node, self.formula))
