"""A finite variable that is tied to others is taken one value at a time."""

import math
from collections.abc import Iterator
from typing import Self

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.kernel import base_symbols
from symbayes.algebra.regions import FEW_CASES, Axis, Integers, Points
from symbayes.algebra.signs import coefficients_in, may_vanish, sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import Poly, Symbol, from_sympy, symbols_of, variable
from symbayes.integration.rule import Integrand, JointProblem, MultivariateRule
from symbayes.integration.rules.discrete.finite import finite_points
from symbayes.integration.rules.multivariate.hierarchy import Hierarchy
from symbayes.numerics.series.finite import finite_range
from symbayes.numerics.series.terms import pole_is_divergence
from symbayes.runtime.records import record

_MANY_VALUES = 200  # more share one formula, if there is one


@record
class Enumeration(MultivariateRule):
    """∫ Σ w(x) f(x, y) dy = Σ w(x) ∫ f(x, y) dy."""

    only_for = "sums"

    term: Term
    x: Symbol
    points: Points

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        term, keep = problem.term, problem.keep
        axes = term.region.axes.items()
        sizes = {x: n for x, axis in axes if x not in keep and (n := _size(axis)) is not None}
        if not sizes:
            return None
        # A hierarchy adds, where enumeration would multiply.
        if math.prod(sizes.values()) > FEW_CASES and problem.solution(Hierarchy):
            return None
        if min(sizes.values()) > FEW_CASES and _is_one_sum(problem):
            return None
        links = [c.symbols for c in term.region.conditions]
        for link in (*links, *map(base_symbols, term.kernel.powers)):
            cases = math.prod(sorted(sizes.get(x, 1) for x in link)[:-1])
            limits.require(cases, limits.CASES, "cases", "Tie fewer finite parameters together.")
        x = min(sizes, key=sizes.__getitem__)
        points = finite_points(term.region.axes[x])
        assert points is not None
        # One formula for all of many values is quicker, where nothing else needs them apart.
        tied = points.symbols or term.region.conditions or term.region.simplices or keep
        smooth = len(term.region.axes) == len(sizes) + 1
        shared = (
            len(points.values) > _MANY_VALUES and smooth and not tied and not _degenerates(term)
        )
        return None if shared else cls(term, x, points)

    @property
    def remainder(self) -> tuple[Term, ...]:
        terms = []
        for value, weight in zip(self.points.values, self.points.weights, strict=True):
            with pole_is_divergence(self.x, value):
                term = self.term.subs({self.x: value})
            terms += [] if term is None else [term * weight]
        return tuple(terms)

    def steps(self) -> Iterator[Step]:
        x, (first, *others) = show(variable(self.x)), self.points.values
        if others:
            yield step(("Take each value of ", x, " in turn, with its weight."))
        else:
            yield step(("All the weight of ", x, " is at ", quoted(first), ", so put that in."))


def _size(axis: Axis) -> int | None:
    values = axis.values if isinstance(axis, Points) else finite_range(axis)
    return None if values is None else len(values)


def _is_one_sum(problem: JointProblem) -> bool:
    """Whether there is one count, or two that an equality makes one, and each other variable has a
    formula for its integral, alone. One sum is then left, which is far quicker than its cases."""
    term, region = problem.term, problem.term.region
    counts = {x for x, axis in region.axes.items() if axis.discrete}
    others = region.variables - counts
    if problem.keep or region.simplices or term.symbols != region.variables:
        return False
    if (len(counts), len(region.conditions)) != (2, 1) and (
        len(counts) > 1 or region.conditions or len(others) < 2
    ):
        return False
    for tie in region.conditions:
        slopes = (tie.scalar.slopes if isinstance(tie.scalar, Poly) else None) or {}
        if tie.relation != "==" or slopes.keys() != counts or {*map(abs, slopes.values())} != {1}:
            return False
    links = (*map(base_symbols, term.kernel.powers), symbols_of(term.kernel.exponent))
    if any(len(link & others) > 1 for link in links):
        return False
    if not all(isinstance(region.axes[x], Integers) for x in counts) or _degenerates(term):
        return False
    alone = (
        Integrand(term.kernel.split(frozenset({y}))[0], y, region.axes[y], region) for y in others
    )
    return all(
        (found := next(problem.engine.solutions(one), None))
        and all(
            sign_on(c.scalar, region) == 1 and not may_vanish(c.scalar, region)
            for c in found.conditions
        )
        for one in alone
    )


def _degenerates(term: Term) -> bool:
    """Whether a sum under a root, a division or a logarithm loses a term at some of the values.

    A formula for its integral may divide by that term's coefficient, or take its logarithm.
    """
    powers = {base: e for base, e in term.kernel.powers.items() if isinstance(base, Poly)}
    sums = [base for base, e in powers.items() if isinstance(e, fmpq) and (e < 0 or e.q > 1)]
    logs = (g for base in powers for g in base.generators if isinstance(g, sympy.log))
    smooth = frozenset(x for x, axis in term.region.axes.items() if _size(axis) is None)
    return any(
        may_vanish(c, term.region)
        for s in (*sums, *(from_sympy(g.args[0]) for g in logs))
        if symbols_of(s) & smooth
        for c in coefficients_in(s, smooth)
    )
