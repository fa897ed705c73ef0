"""A finite variable that is tied to others is taken one value at a time."""

import math
from collections.abc import Iterator
from typing import Self

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.kernel import base_symbols
from symbayes.algebra.regions import FEW_CASES, Points
from symbayes.algebra.signs import coefficients_in, may_vanish
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import Poly, Symbol, from_sympy, symbols_of, variable
from symbayes.integration.rule import JointProblem, MultivariateRule
from symbayes.integration.rules.discrete.finite import finite_points
from symbayes.integration.rules.multivariate.hierarchy import Hierarchy
from symbayes.numerics.series.terms import pole_is_divergence
from symbayes.runtime.records import record

_MANY_VALUES = 200  # more share one formula, if there is one


@record
class Enumeration(MultivariateRule):
    """∫ Σ w(x) f(x, y) dy = Σ w(x) ∫ f(x, y) dy."""

    term: Term
    x: Symbol
    points: Points

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        term, keep = problem.term, problem.keep
        axes = term.region.axes.items()
        finite = [(x, p) for x, axis in axes if x not in keep and (p := finite_points(axis))]
        if not finite:
            return None
        sizes = {x: len(points.values) for x, points in finite}
        # A hierarchy adds, where enumeration would multiply.
        if math.prod(sizes.values()) > FEW_CASES and problem.solution(Hierarchy):
            return None
        links = [c.symbols for c in term.region.conditions]
        for link in (*links, *map(base_symbols, term.kernel.powers)):
            cases = math.prod(sorted(sizes.get(x, 1) for x in link)[:-1])
            limits.require(cases, limits.CASES, "cases", "Tie fewer finite parameters together.")
        x, points = min(finite, key=lambda pair: len(pair[1].values))
        # One formula for all of many values is quicker, where nothing else needs them apart.
        tied = points.symbols or term.region.conditions or term.region.simplices or keep
        smooth = len(term.region.axes) == len(finite) + 1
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


def _degenerates(term: Term) -> bool:
    """Whether a sum under a root, a division or a logarithm loses a term at some of the values.

    A formula for its integral may divide by that term's coefficient, or take its logarithm.
    """
    powers = {base: e for base, e in term.kernel.powers.items() if isinstance(base, Poly)}
    sums = [base for base, e in powers.items() if isinstance(e, fmpq) and (e < 0 or e.q > 1)]
    logs = (g for base in powers for g in base.generators if isinstance(g, sympy.log))
    smooth = frozenset(x for x, axis in term.region.axes.items() if not finite_points(axis))
    return any(
        may_vanish(c, term.region)
        for s in (*sums, *(from_sympy(g.args[0]) for g in logs))
        if symbols_of(s) & smooth
        for c in coefficients_in(s, smooth)
    )
