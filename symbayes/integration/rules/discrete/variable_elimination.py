"""Finite variables that are tied together are summed out one at a time, in small tables."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Self

from flint import fmpq

from symbayes.algebra.factors import Indicator
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, product
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.regions import FEW_CASES, Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.compact import compact
from symbayes.derivation.formulas import elided, listed
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Leaf, Step, step
from symbayes.errors import LimitError
from symbayes.exact.scalars import NO_SYMBOLS, Symbol
from symbayes.integration.rule import JointProblem, MultivariateRule
from symbayes.integration.rules.expansion import Linearity
from symbayes.numerics.series.finite import finite_sizes
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from symbayes.numerics.elimination.contraction import Contraction

_MOST_KEPT = 10**4  # cells of the table that is left
_MOST_FILLED = 2000  # cells of one factor in all the variables; a sum over a column is then quicker
_FEW_TIED = 4  # finite variables beside continuous ones, that are left to be taken value by value


@record
class VariableElimination(MultivariateRule):
    """Σₓ Σᵧ f(x) g(x, y) h(y, z) = Σᵧ (Σₓ f(x) g(x, y)) h(y, z), a variable at a time."""

    only_for = "sums"

    table: Contraction
    rest: Term

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        term = problem.term
        if len(term.region.point_symbols) > 1:
            from symbayes.numerics.elimination.moving_points import with_fixed_points

            term = with_fixed_points(term)
        region = term.region
        sizes = finite_sizes(region.axes)
        if len(sizes) < 2:
            return None
        from symbayes.numerics.elimination.contraction import contract
        from symbayes.numerics.elimination.pieces import atoms

        factors = list(atoms(term.kernel))
        moving = [
            a.symbols | {x} for x, a in region.axes.items() if isinstance(a, Points) and a.symbols
        ]
        ties = [held for held, _ in factors] + [c.symbols for c in region.conditions] + moving
        if all(sum(map(sizes.__contains__, held)) < 2 for held in ties):
            return None  # each is a short sum of its own, and their product is best left as one
        summed = frozenset(sizes) - _boundary(region, factors, sizes, problem.wanted)
        met = summed.union(*(held for held in ties if not summed.isdisjoint(held)), *moving)
        axes = {x: axis for x, axis in region.axes.items() if x in met and x in sizes}
        keep, own = tuple(x for x in axes if x not in summed), frozenset(axes)
        if not summed or math.prod(sizes[x] for x in keep) > _MOST_KEPT:
            return None
        inside: list[Kernel] = []
        outside: list[Kernel] = []
        for held, f in factors:
            (inside if (held and held <= own) or not summed.isdisjoint(held) else outside).append(f)
        tests = tuple(c for c in region.conditions if not summed.isdisjoint(c.symbols))
        posed = Term(product(inside) if outside else term.kernel, Region(axes, tests))
        try:
            table = contract(posed, keep)
        except LimitError:
            if len(sizes) <= _FEW_TIED or problem.solution(Linearity):
                return None
            raise
        if table is None or _gains_nothing(table, len(axes)):
            return None
        return cls(table, Term(product(outside), region.without(summed)))

    @property
    def is_small(self) -> bool:
        return math.prod(finite_sizes(self.table.term.region.axes).values()) <= FEW_CASES

    @property
    def is_bulk(self) -> bool:
        return not self.is_small

    @property
    def _is_final(self) -> bool:
        return not self.rest.region.axes and not self.rest.region.conditions

    @cached_property
    def value(self) -> Kernel:
        return self.rest.kernel * self.table.cells[0] if self._is_final else ONE

    @cached_property
    def remainder(self) -> tuple[Term, ...] | None:
        if self._is_final:
            return None
        keep, levels, cells = self.table.keep, self.table.levels, self.table.cells
        region, fractions = self.rest.region, [c for c in cells if isinstance(c, fmpq)]
        if not keep:
            return (self.rest * cells[0],)
        if len(keep) == 1 and len(fractions) == len(cells) and min(fractions) >= 0:
            live = [pair for pair in zip(levels[0], fractions, strict=True) if pair[1]]
            axis = live and Points(*zip(*live, strict=True))
            return (Term(self.rest.kernel, region.along(keep[0], axis)),) if axis else ()
        for x, values in zip(keep, levels, strict=True):  # their weights are in the table now
            if isinstance(region.axes[x], Points):
                region = region.along(x, Points.unweighted(values))
        return (Term(self.rest.kernel * as_kernel(Lookup(keep, levels, cells)), region),)

    def steps(self) -> Iterator[Step]:
        summed = [x for x in self.table.term.region.axes if x not in self.table.keep]
        reason = ("Sum out ", *listed(elided(summed, Leaf, 6)), ", one at a time.")
        if self._is_final:
            yield step(reason, show_integral([self.table.term * self.rest]), compact(self.value))
        else:
            yield step(reason)


def _boundary(
    region: Region,
    factors: list[tuple[frozenset[Symbol], Kernel]],
    sizes: Mapping[Symbol, int],
    wanted: frozenset[Symbol],
) -> frozenset[Symbol]:
    """The variables that must stay: those that are wanted, and those that a table cannot part from
    a continuous one. Where the latter are many, formulas go into the cells instead."""
    finite, others = frozenset(sizes), region.variables.difference(sizes)
    fixed = [c.symbols for c in region.conditions if not c.symbols <= finite]
    tied = [held for held, _ in factors if not others.isdisjoint(held)]
    for x, axis in region.axes.items():
        if isinstance(axis, Points) and (x in others or not others.isdisjoint(axis.symbols)):
            (fixed if x in others else tied).append(axis.symbols | {x})
    fixed += (
        held
        for held, f in factors
        if not held <= finite and (not f.closed or any(isinstance(b, Indicator) for b in f.powers))
    )
    beside = finite & NO_SYMBOLS.union(*tied)
    return finite & wanted.union(*fixed, beside if len(beside) <= _FEW_TIED else ())


def _gains_nothing(table: Contraction, count: int) -> bool:
    """Whether one large factor holds all the variables."""
    pieces = table.graph.pieces
    return any(
        p.is_long and len(p.scope) >= count and math.prod(p.shape) > _MOST_FILLED for p in pieces
    )
