"""Long mixtures of one family, which keep one formula for all their components."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Self

from flint import fmpq

from symbayes.algebra.cells import factorised
from symbayes.algebra.factors import Choose
from symbayes.algebra.kernel import (
    Base,
    Factor,
    GammaFunction,
    Kernel,
    Total,
    as_kernel,
    base_symbols,
    power,
)
from symbayes.algebra.regions import UNIT_INTERVAL, Integers, Interval, Points, Region
from symbayes.algebra.signs import may_vanish, sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import answering
from symbayes.derivation.display import show
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import Step, step
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Poly, Symbol, as_integer, variable
from symbayes.integration.rule import (
    Integrand,
    JointProblem,
    MultivariateRule,
    Solution,
    Solver,
    fresh,
)
from symbayes.integration.rules.discrete.finite import finite_points
from symbayes.integration.rules.multivariate.enumeration import Enumeration
from symbayes.numerics.series.finite import finite_range
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from symbayes.numerics.marginals.counted import CountedMixture

_FEW_COMPONENTS = 32  # are quick one by one, and then each has its own formula


@record
class BinomialTerms(MultivariateRule):
    """∬ f (u + v)ⁿ = Σ C(n, k) ∬ f uᵏ vⁿ⁻ᵏ, where one formula in k gives each of those."""

    opened: _Opened
    integrals: tuple[tuple[Integrand, Solution], ...]
    summand: Kernel

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        term = problem.term
        if problem.keep or not _is_box(term) or (opened := _opened(term)) is None:
            return None
        kernel, integrals = opened.term.kernel, []
        for x in term.region.axes:
            if (found := _integrated(kernel, x, opened.term.region, problem.engine)) is None:
                return None
            kernel = found.value
            integrals.append((found.integrand, found.rule))
        special = (b for b in kernel.flat.powers if isinstance(b, Factor) and b.symbols)
        plain = all(isinstance(base, GammaFunction) for base in special)
        return cls(opened, tuple(integrals), kernel) if plain else None

    @property
    def remainder(self) -> tuple[Term, ...]:
        return (Term(self.summand, Region({self.opened.k: self.opened.counts})),)

    def steps(self) -> Iterator[Step]:
        _, k, counts, whole, part = self.opened
        reason = "Expand the power by the binomial theorem. In each term the integrals separate."
        yield step(reason, show(whole), show_over(show(part), k, counts))
        for integrand, rule in self.integrals:
            yield from answering(rule.steps(), integrand.posed(), rule.value)


def is_long_mixture(term: Term, x: Symbol, engine: Solver) -> bool:
    """Whether x has a mixture with finitely many components. A series may have a closed form."""
    axes = term.region.axes.values()
    series = any(axis.discrete and None in (axis.lower, axis.upper) for axis in axes)
    return not series and long_mixture(term, x, engine) is not None


def components(term: Term, x: Symbol, engine: Solver) -> tuple[Term, ...]:
    """A long mixture over a count as a term for each value; any other term as it is."""
    if is_long_mixture(term, x, engine):
        (k,) = term.region.variables - {x}
        if points := finite_points(term.region.axes[k]):
            return Enumeration(term, k, points).remainder
    return (term,)


def long_mixture(term: Term, x: Symbol, engine: Solver) -> CountedMixture | None:
    """The marginal of x, if a count or the terms of a long power give it many components."""
    if not _is_box(term) or not isinstance(own := term.region.axes[x], Interval):
        return None
    (k,), kernel = term.region.variables - {x}, term.kernel
    if isinstance(counts := term.region.axes[k], Interval):
        opened = _opened(term)
        found = opened and _integrated(opened.term.kernel, k, opened.term.region, engine)
        if not opened or not found:
            return None
        kernel, k, counts = found.value, opened.k, opened.counts
    values = counts.values if isinstance(counts, Points) else finite_range(counts)
    if values is not None and len(values) <= _FEW_COMPONENTS:
        return None
    if isinstance(counts, Points) and not all(isinstance(v, fmpq) for v in counts.values):
        return None
    found = _integrated(kernel, x, Region({x: own, k: counts}), engine)
    if not found or not found.rule.named:
        return None
    from symbayes.integration.conditionals import conditional_of  # slow to import
    from symbayes.numerics.marginals.counted import CountedMixture

    weights, kind = Term(found.value, Region({k: counts})), conditional_of(found.rule.named, own)
    return kind and CountedMixture(x, kernel, weights, kind({}, weights.region), engine.value)


def _is_box(term: Term) -> bool:
    region = term.region
    if len(region.axes) != 2 or region.conditions or region.simplices or region.point_symbols:
        return False
    return term.symbols == region.variables


class _Integrated(NamedTuple):
    integrand: Integrand
    rule: Solution
    value: Kernel
    """With the factors that do not hold the variable."""


def _integrated(kernel: Kernel, x: Symbol, region: Region, engine: Solver) -> _Integrated | None:
    """None, unless one formula holds throughout the region."""
    inner, outer = kernel.split(frozenset({x}))
    integrand = Integrand(inner, x, region.axes[x], region, marginal=True)
    rule = next(engine.solutions(integrand), None)
    if rule is None or not rule.value.closed:
        return None
    demands = (c.scalar for c in rule.conditions)
    proved = all(sign_on(s, region) == 1 and not may_vanish(s, region) for s in demands)
    return _Integrated(integrand, rule, outer * rule.value) if proved else None


class _Opened(NamedTuple):
    """A term in which the `whole` power (u + v)ⁿ has become its `part` C(n, k) uᵏ vⁿ⁻ᵏ."""

    term: Term
    k: Symbol
    counts: Integers
    whole: Kernel
    part: Kernel


def _opened(term: Term) -> _Opened | None:
    """If one long power is all that ties two continuous variables."""
    ties = [base for base in term.kernel.powers if len(base_symbols(base)) > 1]
    n = as_integer(term.kernel.powers[ties[0]]) if len(ties) == 1 else None
    if n is None or n < _FEW_COMPONENTS or any(a.discrete for a in term.region.axes.values()):
        return None
    if (pair := _summands(ties[0], term.region)) is None:
        return None
    (k,), counts = fresh(term, "k"), Integers(fmpq(), fmpq(n))
    (u, v), i = pair, variable(k)
    part = power(Choose(fmpq(n), i), 1) * u**i * v ** (n - i)
    opened = Term(term.kernel.rewritten([(ties[0], part)]), term.region.along(k, counts))
    return _Opened(opened, k, counts, power(ties[0], n), part)


def _summands(base: Base, region: Region) -> tuple[Kernel, Kernel] | None:
    """Two products of positive factors in one variable each. A line in a weight w is read as
    w times its value at 1, plus 1 − w times its value at 0."""
    pairs = [base.parts] if isinstance(base, Total) and len(base.parts) == 2 else []
    for w, axis in region.axes.items():
        if isinstance(base, Poly) and axis == UNIT_INTERVAL and (line := linear(base, w)):
            ends = as_kernel(line[0] + line[1]), as_kernel(line[0])
            pairs.append((ends[0] * variable(w), ends[1] * (1 - variable(w))))
    for pair in pairs:
        u, v = (factorised(part.flat, region) for part in pair)
        if _is_separated(u, region) and _is_separated(v, region):
            return u, v
    return None


def _is_separated(kernel: Kernel, region: Region) -> bool:
    return kernel.coefficient > 0 and all(
        len(base_symbols(b)) < 2
        and (sign_on(b, region) == 1 if isinstance(b, Poly) else as_kernel(b).positive)
        for b in kernel.powers
    )
