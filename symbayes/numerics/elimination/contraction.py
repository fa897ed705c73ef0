"""A term's sum over its finite variables, or over all but some, as a lazy table."""

from __future__ import annotations

import itertools
import math
from contextlib import suppress
from typing import Any

from flint import arb, fmpq

from symbayes.algebra.kernel import Factor, as_kernel
from symbayes.algebra.lookups import Cell
from symbayes.algebra.regions import Condition
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, DivisionError, LimitError
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.scalars import (
    Scalar,
    Symbol,
    variable,
)
from symbayes.numerics.elimination.factor_graph import FactorGraph
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_MUCH_WORK = 10**6  # cells, past which another shape for the totals is worth planning
_QUICK_WORK = 10**8  # cells times digits, of an exact sum that costs little more than its digits


def contract(term: Term, keep: tuple[Symbol, ...] = ()) -> Contraction | None:
    """None if a factor has a pole at some values, which another factor may yet rule out."""
    found = Contraction(term, keep)
    try:
        found.graph.refuse_poles()
    except (DivisionError, DivergenceError):
        return None
    found.graph.buckets  # noqa: B018 (so that a plan that is too large is refused now)
    return found


@record
class Contraction:
    """The sum of a term over all its axes but those to `keep`, at each joint value of those."""

    term: Term
    keep: tuple[Symbol, ...]

    def __getstate__(self) -> dict[str, Any]:
        return {"term": self.term, "keep": self.keep}

    @cached_property
    def graph(self) -> FactorGraph:
        found = FactorGraph(self.term, self.keep)
        if len(found.variables.links) > 2 and found.work > _MUCH_WORK:
            with suppress(LimitError):
                chained = FactorGraph(self.term, self.keep, chained=True)
                return chained if chained.work < found.work else found
        return found

    @cached_property
    def levels(self) -> tuple[tuple[Scalar, ...], ...]:
        return tuple(tuple(self.graph.variables.values(x)) for x in self.keep)

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        """Row by row. They wait to be asked for, unless they are short fractions or formulas."""
        graph = self.graph
        symbolic = any(p.kernel.symbols.difference(p.scope) for p in graph.relevant)
        if symbolic or (graph.is_rational and graph.work * graph.digits < _QUICK_WORK):
            return tuple(s if isinstance(s, fmpq) else as_kernel(s) for s in graph.exact)
        return tuple(as_kernel(TableCell(self, i)) for i in range(math.prod(map(len, self.levels))))

    def balls(self) -> list[arb]:
        """Kept for as long as their precision is enough, as the cells are asked for in turn."""
        state = vars(self)
        if state.get("_balls", (0,))[0] < balls.precision():
            state["_balls"] = balls.precision(), self.graph.balls({}, {})
        found: list[arb] = state["_balls"][1]
        return found


@record
class TableCell(Factor):
    """One cell of a contraction, which finds all its cells at once."""

    table: Contraction
    place: int

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining sum, for the floating-point check."""
        table, region = self.table, self.table.term.region
        row = next(itertools.islice(itertools.product(*table.levels), self.place, None))
        equal = [Condition(variable(x) - v, "==") for x, v in zip(table.keep, row, strict=True)]
        return (Term(table.term.kernel, region.where(equal)),)

    @property
    def closed(self) -> bool:
        return self.table.term.kernel.closed

    def ball(self, at: Point) -> arb:
        return self.table.balls()[self.place]

    def exact(self) -> Scalar:
        return self.table.graph.exact[self.place]

    def digits(self) -> float:
        return self.table.graph.digits
