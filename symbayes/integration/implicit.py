"""x = g(u, v, …) where its density has no formula: each area and each height is an integral.

An area is P(g ≤ t) in the variables themselves, so it needs no inverse of g.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from statistics import NormalDist
from typing import TYPE_CHECKING

import sympy
from flint import arb, fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.expressions import cases
from symbayes.algebra.kernel import Factor, Kernel, Total, Values, power
from symbayes.algebra.regions import Interval, Points, Region
from symbayes.algebra.sorting import outermost
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, DivisionError, SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import tidy
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import Poly, Scalar, Symbol, as_integer, symbols_of, to_sympy, variable
from symbayes.integration import unimodality
from symbayes.integration.engine import ENGINE, Engine, integrate, listing
from symbayes.integration.inversion import one_logarithm
from symbayes.integration.marginals import (
    UnevaluatedMarginal,
    marginal_cells,
    projection,
    with_x_free,
)
from symbayes.integration.pushforward import is_implicit, pushforward, sources
from symbayes.integration.rules.continuous.beta import BetaKernel
from symbayes.integration.rules.multivariate.dirichlet import Proportions
from symbayes.integration.rules.multivariate.simplices import Shares, without_last
from symbayes.numerics.marginals.chords import Chords
from symbayes.numerics.marginals.marginal import Hill, Marginal, marginal_in
from symbayes.numerics.range_map import RangeMap
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from symbayes.integration.summed import Summed

_QUADRATURE = replace(ENGINE, multivariate=(), univariate=(), rewrites=())
"""For a height, whose closed form would be a long polynomial at a long fraction."""


class _BetaTail(BetaKernel):
    gives_way = False


_TAILS = replace(ENGINE, univariate=(_BetaTail, *ENGINE.univariate), rewrites=())
"""For those of a high degree, which would be long polynomials."""

_SPARE_BITS = 22  # that a quadrature forgoes of its working precision
_ROUGH_BITS = 12  # enough for a plot
_GUESS_BITS = 24
_HIGH_DEGREE, _MOST_SPECIAL = 40, 2


def _function(x: Symbol, term: Term) -> tuple[Scalar, Term]:
    """The value of x, and the distribution of the other variables."""
    axis = term.region.axes[x]
    assert isinstance(axis, Points)
    rest = Term(term.kernel * axis.weights[0], term.region.without(frozenset({x})))
    return axis.values[0], rest


def area(
    x: Symbol, term: Term, lower: Scalar | None, upper: Scalar | None, engine: Engine = ENGINE
) -> Kernel:
    """The probability that x lies between two numbers."""
    value, source = _function(x, term)
    g = tidy(one_logarithm(value, source.region))
    ends = ((sympy.Ge, lower), (sympy.Le, upper))
    cuts = [op(g, to_sympy(end), evaluate=False) for op, end in ends if end is not None]
    found = (sum(case, ()) for case in itertools.product(*map(cases, cuts)))
    return engine.integrate(Term(source.kernel, source.region.where(c)) for c in found).kernel


def parts_of(x: Symbol, term: Term) -> list[Term]:
    """Its cells in x alone: a formula or a mixture of families if there is one, else one part."""
    if not is_implicit(x, term):
        return [*marginal_cells(x, pushforward(x, term))]
    term = _in_proportions(x, term)
    if (moved := solved(x, [term])) is not None:
        parts = [*marginal_cells(x, moved)]
        costly = (part.kernel for part in parts if part.kernel.costly)
        tangled = any(is_tangled(x, part.kernel) for part in parts)
        if not tangled and all((m := marginal_in(k, x)) and m.is_mixture for k in costly):
            return parts
    return [_implicit_part(x, cell) for cell in cells(term)]


def _in_proportions(x: Symbol, term: Term) -> Term:
    """Over fewer variables, if x is a function of the proportions within two groups of shares."""
    value, source = _function(x, term)
    for shares in Shares.each(source):
        rule = Proportions.of(shares, value := one_logarithm(value, source.region))
        clashes = rule and any(x in symbols_of(image) for image in rule.images.values())
        if rule and rule.groups[1:] and len(rule.remainder) == 1 and not clashes:
            (new,), axis = rule.remainder, Points((substitute(value, rule.images),), (fmpq(1),))
            return Term(new.kernel, new.region.along(x, axis))
    return term


def concave_part(x: Symbol, terms: Sequence[Term]) -> Term | None:
    """Its density as one integral, whatever formula it has, if that is proved to have one peak."""
    found = [cell for term in terms for cell in cells(term)]
    if len(found) != 1 or not is_implicit(x, found[0]):
        return None
    return (
        _implicit_part(x, found[0]) if unimodality.concave_scale(*_function(x, found[0])) else None
    )


def solved(x: Symbol, terms: Sequence[Term]) -> list[Term] | None:
    """The terms after the change of variable to x, if a closed form is worth seeking in them."""
    moved = [new for term in terms for new in pushforward(x, term)]
    return None if any(sources(x, term) or _is_long(x, term) for term in moved) else moved


def _is_long(x: Symbol, term: Term) -> bool:
    """Whether a closed form would multiply out high powers of several sums."""
    sums = (
        abs(as_integer(e) or 0)
        for base, e in term.kernel.powers.items()
        if isinstance(base, Poly) and len(base.terms) > 1 and base.free_symbols - {x}
    )
    return sum(sorted(sums)[:-1]) > _HIGH_DEGREE


def is_tangled(x: Symbol, kernel: Kernel) -> bool:
    """Whether a closed form adds up many special functions, which cancel and show no shape."""

    def count(k: Kernel) -> int:
        """In a sum, a function counts for more beside a long polynomial."""
        bases = (b for b in k.flat.powers if isinstance(b, Factor) and x in b.symbols)
        return sum(sum(map(weighed, b.parts)) if isinstance(b, Total) else 1 for b in bases)

    def weighed(part: Kernel) -> int:
        sums = (b for b in part.flat.powers if isinstance(b, Poly) and x in b.free_symbols)
        return count(part) * max((len(b.terms) - 1 or 1 for b in sums), default=1)

    return count(kernel) > _MOST_SPECIAL


def _implicit_part(x: Symbol, term: Term) -> Term:
    for shares in term.region.simplices:
        last = min(reversed(shares), key=sources(x, term).__contains__)
        term = without_last(term, shares, last) or term
    varying, constant = term.kernel.split(term.region.variables)
    term = Term(varying, term.region)
    branches = tuple(pushforward(x, term))
    if any(sources(x, branch) for branch in branches):
        branches = ()
    ranges = [*filter(None, (projection(x, branch.region) for branch in branches))]
    tight = bool(ranges) and len(ranges) == len(branches)
    span = Interval()
    if tight:
        lowers, uppers = zip(*((a.lower, a.upper) for a in ranges), strict=True)
        span = Interval(outermost(lowers, -1), outermost(uppers, 1))
    return Term(
        constant * ImplicitDensity(term, x, tight, 0, branches, (span.lower, span.upper)),
        Region({x: span}),
    )


@record
class ImplicitDensity(UnevaluatedMarginal):
    """In the `term`, x has one value. The `branches` are its change of variable, if it has one."""

    branches: tuple[Term, ...] = ()
    ends: tuple[Scalar | None, ...] = ()

    @property
    def terms(self) -> tuple[Term, ...]:
        self.require_inverse()
        return tuple(with_x_free(self.x, branch) for branch in self.branches)

    def require_inverse(self) -> None:
        if not self.branches:
            raise UnsolvedError(
                f"{self.x.name} is a function of {listing(sources(self.x, self.term))} that could "
                "not be inverted, as its density needs. Use .cdf, .quantile, .interval or .sample."
            )

    def at(self, value: Scalar) -> list[Term]:
        """The integrals that make up the height at a number."""
        return [*filter(None, (term.subs({self.x: value}) for term in self.terms))]

    def subs(self, values: Values) -> Kernel:
        if self.x not in values or symbols_of(values[self.x]):
            return super().subs(values)
        return _for_digits(self.at(values[self.x]))

    @cached_property
    def marginal(self) -> Marginal:
        return _Pointwise(self)

    def derivative(self, x: Symbol) -> None:
        """Its limits move with x."""


def _for_digits(terms: Sequence[Term]) -> Kernel:
    if all(len(term.region.axes) <= 2 for term in terms):
        with suppress(UnsolvedError):
            return _QUADRATURE.integrate(terms).kernel
    return integrate(terms).kernel


class _Pointwise(Marginal):
    def __init__(self, density: ImplicitDensity) -> None:
        self.factor = density
        self.value, self.source = _function(density.x, density.term)
        self.is_planar = len(self.source.region.axes) > 2
        self._area, self._height = cache(self._area), cache(self._height)  # type: ignore[method-assign]

    def _area(self, t: fmpq | None) -> Kernel:
        posed = self.factor.x, self.factor.term, None, t
        degree = sum(abs(as_integer(e) or 0) for e in self.source.kernel.powers.values())
        if t is not None and degree > _HIGH_DEGREE:
            with suppress(UnsolvedError):
                return area(*posed, _TAILS)
        try:
            return area(*posed)
        except UnsolvedError:
            if not self.is_planar:
                raise
        raise UnsolvedError(
            f"The distribution of this function of {listing(symbols_of(self.value))} is an "
            "integral in too many dimensions to certify. Use .mean(), .std() or .sample(), or ask "
            "about a product or a ratio of the parameters."
        )

    @cached_property
    def _summed(self) -> Summed | None:
        from symbayes.integration.summed import Summed  # slow to import

        return Summed.of(self.value, self.source)

    def below(self, x: arb | None, bits: int) -> arb:
        with balls.working(bits + _SPARE_BITS):
            if x is None or x.is_exact():
                t = None if x is None else balls.midpoint(x)
                share = self._summed.below(t, bits) if t is not None and self._summed else None
                found: arb = (
                    self._area(t).ball() if share is None else share * self.below(None, bits)
                )
                return found
        with balls.working(balls.precision() + 2 * bits):
            ends = x.lower(), x.upper()
        return self.below(ends[0], bits).union(self.below(ends[1], bits))

    def _height(self, t: fmpq) -> Kernel:
        return self.factor.subs({self.factor.x: t})

    def height(self, t: fmpq, bits: int) -> arb:
        try:
            with balls.working(bits + _SPARE_BITS):
                if self._summed and (share := self._summed.density(t, bits)) is not None:
                    return share * self.below(None, bits)
                found: arb = self._height(t).ball()
        except (DivisionError, DivergenceError, UnsolvedError):
            return arb.nan()
        return found

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        t = balls.midpoint(x) if isinstance(x, arb) and x.is_exact() else x
        unknown = [arb.nan()] * order
        if isinstance(t, arb):
            return [self._chords.on(t, bits) if self._chords else arb.nan(), *unknown]
        slope = [self.slope(t, bits)] if order and self._chords else []
        return [self.height(t, bits), *(slope + unknown)[:order]]

    def slope(self, x: fmpq, bits: int) -> arb:
        inside = x not in self.factor.ends  # no chord lies beyond an end
        return self._chords.slope(x, bits) if self._chords and inside else arb.nan()

    @cached_property
    def _chords(self) -> Chords | None:
        shape = unimodality.concave_scale(self.value, self.source)
        return shape and Chords(self.height, shape.origin, self.hill.width)

    @property
    def log_concave(self) -> bool:  # type: ignore[override]
        """On some scale, which is all that the search for its peak needs."""
        return self._chords is not None

    @cached_property
    def centre(self) -> Scalar | None:  # type: ignore[override]
        middle = unimodality.mirror(self.value, self.source)
        if middle is not None and self._chords and self._chords.origin is None:
            return middle
        return unimodality.symmetric_peak(self.value, self.source)

    def estimate(self, x: float) -> arb:
        self.factor.require_inverse()
        if self.is_planar and (heights := self._on_grid) is not None:
            return arb(heights(x)).exp()
        found = self.height(balls.midpoint(arb(x)), _ROUGH_BITS)
        # Far out in a tail the ball may be vast, and its midpoint would pass for a peak.
        return arb() if found.is_finite() and found.contains(0) else found.mid()

    @cached_property
    def _on_grid(self) -> Callable[[float], float] | None:
        from symbayes.numerics.floating.importance import log_section

        return log_section(self.factor.x, self.factor.branches, self.source)

    @cached_property
    def _hills(self) -> dict[Symbol, tuple[arb, arb]]:
        """The mean and the standard deviation of each variable, or else some place in its range."""
        found = {}
        for u in symbols_of(self.value):
            axis = self.source.region.axes[u]
            try:
                moments = (ENGINE.integrate([self.source * power(variable(u), k)]) for k in (1, 2))
                mean, square = (
                    enclosure(m.kernel / self._area(None), 2 * _GUESS_BITS) for m in moments
                )
                found[u] = mean.mid(), abs(square - mean**2).mid().sqrt().mid()
            except SymbayesError:
                domain = RangeMap(axis.lower, axis.upper)
                near, far = (arb(domain.at(arb(t))) for t in (1 / 7, 1 / 2))
                found[u] = near, abs(far - near)
        return found

    def _at_score(self, z: float) -> arb:
        """g where the variables are z standard deviations out, the way that g rises fastest."""
        with balls.working(2 * _GUESS_BITS):
            means = {u: mean for u, (mean, _) in self._hills.items()}
            pulls = {
                u: balls.ball(derivative(self.value, u), means) * sd
                for u, (_, sd) in self._hills.items()
            }
            norm = sum((pull**2 for pull in pulls.values()), arb()).sqrt()
            moved = {u: means[u] + self._hills[u][1] * pulls[u] / norm * z for u in means}
            found: arb = balls.ball(self.value, moved).mid()
            return found

    @cached_property
    def hill(self) -> Hill:
        with balls.working(_GUESS_BITS):
            centre, width = self._at_score(0), (self._at_score(1 / 8) - self._at_score(-1 / 8)) * 4
            if not (centre.is_finite() and width > 0):
                return Hill(fmpq(1, 7), fmpq(1))
            return Hill(balls.midpoint(centre + width / 64), balls.midpoint(width))

    def near_quantile(self, q: fmpq, domain: RangeMap, bits: int) -> arb | None:
        share = float(q)
        if not 0 < share < 1:
            return None
        with balls.working(2 * _GUESS_BITS):
            return self._at_score(NormalDist().inv_cdf(share)) + arb(0, self.hill.width / 16)
