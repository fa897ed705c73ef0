"""Independent continuous parameters that are compared with each other, as the arms of a trial are.

The largest is at most t only if each is, so P(max ≤ t) = Π Fⱼ(t). However many arms there are, the
chance that one is best and the mean of the best are then integrals over t alone.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias, TypeVar, cast

from flint import arb, fmpq, fmpq_poly

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import compare, sign
from symbayes.algebra.factors import SolvedIntegral, indicator
from symbayes.algebra.kernel import ONE, ZERO, Factor, Kernel, as_kernel, power, total
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.sorting import outermost, sorted_values
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import HALF, Poly, Scalar, Symbol, as_integer, univariate, variable
from symbayes.integration.engine import ENGINE, integrate, marginalise
from symbayes.integration.independence import independent_parts
from symbayes.integration.rule import Integrand, Named
from symbayes.integration.univariate import Piece, Univariate
from symbayes.numerics.marginals.marginal import Hill
from symbayes.numerics.range_map import RangeMap
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared, record
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail

Side: TypeAlias = Literal[-1, 0, 1]
"""Of a variable x at t: P(x ≤ t) for −1, its density for 0, and P(x > t) for 1."""

Value = TypeVar("Value", Kernel, fmpq_poly)

_QUADRATURE = replace(ENGINE, multivariate=(), univariate=(), rewrites=())
_SHORT_CDF = 6  # the degree of a polynomial that says more than the name of a beta's cdf
_HILL_BITS = 96
_MOST_DEGREE = 10**4  # of a polynomial whose integral is still offered as a fraction
_QUICK_DEGREE = 3000  # up to which that fraction costs less than quadrature


class Affine(NamedTuple):
    """slope·u + shift; a constant has no u."""

    u: Symbol | None
    slope: fmpq
    shift: Scalar

    @property
    def value(self) -> Scalar:
        return self.shift if self.u is None else self.slope * variable(self.u) + self.shift

    def inverse(self, t: Scalar) -> Scalar:
        return (t - self.shift) / self.slope


def independent_laws(terms: Sequence[Term], held: Iterable[Symbol]) -> dict[Symbol, list[Term]]:
    """The density of each variable; `UnsolvedError` unless they are independent, with formulas."""
    wanted, laws = frozenset(held), {}
    if all(term.symbols == term.region.variables for term in terms):
        for part in independent_parts(terms) or ():
            if len(own := wanted & part[0].region.variables) == 1:
                (u,) = own
                if all(isinstance(term.region.axes[u], Interval) for term in part):
                    found = [cell for term in marginalise(part, own)[0] for cell in cells(term)]
                    if all(len(c.region.axes) == 1 and not c.region.conditions for c in found):
                        laws[u] = found
    if laws.keys() != wanted:
        raise UnsolvedError("These parameters are not independent, with a formula for each.")
    return {u: [cell * integrate(law).kernel.flat ** -1 for cell in law] for u, law in laws.items()}


@record
class Arm:
    """The distribution of an affine function of one variable, as functions of t."""

    quantity: Affine
    law: Sequence[Term]
    """That of the variable itself."""
    t: Symbol

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Arm) and self._fields == other._fields

    def __hash__(self) -> int:
        return hash(self.quantity)

    def __getstate__(self) -> dict[str, object]:
        """FLINT's polynomials do not pickle."""
        return {name: x for name, x in vars(self).items() if name != "_polynomial"}

    @property
    def _fields(self) -> object:
        return self.quantity, [*self.law], self.t

    @cached_property
    def _density(self) -> list[Term]:
        line = self.quantity
        assert line.u is not None
        at, found = {line.u: line.inverse(variable(self.t))}, []
        for cell in self.law:
            axis = cell.region.axes[line.u]
            ends = [
                e if e is None else line.slope * e + line.shift for e in (axis.lower, axis.upper)
            ]
            region = Region({self.t: Interval(*ends[:: 1 if line.slope > 0 else -1])})
            found.append(Term(cell.kernel.subs(at) / abs(line.slope), region))
        return found

    @cached_property
    def support(self) -> Interval:
        if self.quantity.u is None:
            return Interval(self.quantity.shift, self.quantity.shift)
        axes = [term.region.axes[self.t] for term in self._density]
        return Interval(*(outermost((_end(a, side) for a in axes), side) for side in (-1, 1)))

    @cached_property
    def pieces(self) -> dict[Side, tuple[Piece, ...]]:
        """Each function within the support."""
        if self.quantity.u is None:
            return {-1: (), 0: (), 1: ()}
        terms: dict[Side, list[Term]] = {-1: self._tail(-1), 0: self._density, 1: self._tail(1)}
        return {side: Univariate(self.t, tuple(own)).pieces for side, own in terms.items()}

    @cached_property
    def components(self) -> list[tuple[Kernel, Arm]]:
        """Each with its weight, if it is a mixture of distributions that share one range."""
        if not self.law[1:] or any(cell.region != self.law[0].region for cell in self.law):
            return []
        weights = [integrate([cell]).kernel.flat for cell in self.law]
        if not all(w.closed and sign(w) > 0 for w in weights):
            return []
        pairs = zip(weights, self.law, strict=True)
        return [(w, Arm(self.quantity, [cell * w**-1], self.t)) for w, cell in pairs]

    def beyond(self, side: int, at: Scalar) -> list[Term]:
        """The integrals that define a tail."""
        cut = [Condition((self.quantity.value - at) * side)]
        return [Term(cell.kernel, cell.region.where(cut)) for cell in self.law]

    def _tail(self, side: int) -> list[Term]:
        if self.components:
            return [term * w for w, arm in self.components for term in arm._tail(side)]
        if (found := self._named_tail(side)) is not None:
            return found
        found = []
        assert self.quantity.u is not None
        for term in self.beyond(side, variable(self.t)):
            both = Term(term.kernel, term.region.along(self.t, self.support))
            if (move := ENGINE.line_move(both, self.quantity.u)) is None:
                raise UnsolvedError(f"The cdf of {self.quantity.u} has no formula.")
            found += (rest * move.factor for rest in move.remainder or ())
        return found

    @cached_property
    def _family(self) -> Named | None:
        """That of its variable, apart from any truncation; not where its cdf is a short formula."""
        (cell, *others), u = self.law, self.quantity.u
        assert u is not None
        own = Integrand(
            cell.kernel.flat.split(frozenset({u}))[0], u, cell.region.axes[u], cell.region
        )
        named = None if others else next((s.named for s in ENGINE.solutions(own) if s.named), None)
        if named is None or any(named.arguments.get(shape) == 1 for shape in ("a", "b", "shape")):
            return None
        if named.family == "Cauchy":
            return Named("StudentT", {"df": fmpq(1), **named.arguments})
        return named if named.family in _TAILS else None

    def _named_tail(self, side: int) -> list[Term] | None:
        """As one special function, where the rules would write out a sum whose terms cancel."""
        if (named := self._family) is None or self.degree <= _SHORT_CDF:
            return None
        line, (axis,) = self.quantity, self.law[0].region.axes.values()
        tail, x = partial(_TAILS[named.family], **named.arguments), line.inverse(variable(self.t))
        way = side if line.slope > 0 else -side

        def share(way: int, end: int) -> Kernel:
            return (
                as_kernel(int(way != end))
                if (at := _end(axis, end)) is None
                else tail(way, at).flat
            )

        whole = share(-1, -1) == ZERO and share(1, 1) == ZERO
        if whole:
            found = tail(way, x)
        else:  # differences of the smaller tail keep their digits
            own = 1 if compare(share(-1, -1), HALF) > 0 else -1
            found = (tail(own, x) - share(own, way)) / (share(own, -way) - share(own, way))
        return [Term(found, Region({self.t: self.support}))]

    def _outside(self, span: Interval) -> int:
        """−1 for a span below the support, 1 for one above it, and else 0."""
        for side in (-1, 1):
            near, edge = _end(span, -side), _end(self.support, side)
            if near is not None and edge is not None and balls.sign(near - edge) != -side:
                return side
        return 0

    def on(self, span: Interval, side: Side) -> Kernel:
        """A function on a span, within which its formula does not change."""
        if outside := self._outside(span):
            return ONE if side == -outside else ZERO
        return total(k for p in self.pieces[side] if _holds(p, span) for k in p.kernels)

    def everywhere(self, side: Side) -> Kernel:
        """The same function on the whole line, with indicators."""
        if side not in self._everywhere:
            ranges = ((s, Region({self.t: s}).facts()) for s in spans([self]))
            self._everywhere[side] = total(self.on(s, side) * indicator(c) for s, c in ranges)
        return self._everywhere[side]

    @cached_property
    def _everywhere(self) -> dict[Side, Kernel]:
        return {}

    def inside(self, side: Side) -> Kernel:
        """The same function on the support."""
        own = self.pieces[side]
        return self.everywhere(side) if own[1:] else total(own[0].kernels)

    @cached_property
    def mean(self) -> Kernel | None:
        """None if it has no formula, or is a constant."""
        with suppress(UnsolvedError, DivergenceError):
            if self.quantity.u is not None:
                found = integrate(term * variable(self.t) for term in self._density).kernel.flat
                return found if found.closed and not found.symbols else None
        return None

    @cached_property
    def hill(self) -> Hill:
        """Its mean and standard deviation, or where it has none, a place in its range."""
        t = variable(self.t)
        with suppress(UnsolvedError, DivergenceError), balls.working(_HILL_BITS):
            moments = (integrate(term * t**k for term in self._density).kernel for k in (1, 2))
            mean, square = (moment.ball() for moment in moments)
            spread = (square - mean * mean).sqrt()
            if spread > 0:
                return Hill(balls.midpoint(mean + spread / 7), balls.midpoint(spread))
        with balls.working(_HILL_BITS):
            domain = RangeMap(self.support.lower, self.support.upper)
            near, far = (arb(domain.at(arb(s))) for s in (1 / 7, 1 / 2))
            return Hill(balls.midpoint(near), balls.midpoint(abs(far - near)))

    def at(self, side: int, point: Scalar) -> Kernel:
        return integrate(self.beyond(side, point)).kernel

    @cached_property
    def degree(self) -> float:
        """Of its cdf, if that is a rational polynomial on each of some rational ranges."""
        if self.components:
            highest = max(arm.degree for _, arm in self.components)
            weights = (w.exact for w, _ in self.components)
            rational = highest <= _MOST_DEGREE and all(isinstance(w, fmpq) for w in weights)
            return highest if rational else math.inf
        most = 0
        for term in self._density:
            axis, kernel = term.region.axes[self.t], term.kernel.split(frozenset({self.t}))[0]
            if kernel.exponent or not all(isinstance(_end(axis, s), fmpq) for s in (-1, 1)):
                return math.inf
            degree = 1
            for base, e in kernel.powers.items():
                p = univariate(base, self.t) if isinstance(base, Poly) else None
                if p is None or (n := as_integer(e) or 0) < 1:
                    return math.inf
                degree += n * p.degree()
            most = max(most, degree)
        return most if len(self._density) == 1 else math.inf

    @cached_property
    def _polynomial(self) -> fmpq_poly:
        if self.components:
            parts = (arm._polynomial * cast(fmpq, w.exact) for w, arm in self.components)
            return sum(parts, fmpq_poly())
        (term,) = self._density
        powers = term.kernel.split(frozenset({self.t}))[0].powers.items()
        factors = (univariate(b, self.t) ** as_integer(e) for b, e in powers)  # type: ignore[arg-type, operator]
        rising = math.prod(factors, start=fmpq_poly([1])).integral()
        lower, upper = _rational_ends(self.support)
        return (rising - rising(lower)) / (rising(upper) - rising(lower))

    def polynomial_on(self, span: Interval, side: Side) -> fmpq_poly:
        """`on`, multiplied out, for an arm of finite degree."""
        if outside := self._outside(span):
            return fmpq_poly([int(side == -outside)])
        cdf = self._polynomial
        return cdf.derivative() if side == 0 else cdf if side < 0 else 1 - cdf


def _beta_tail(side: int, x: Scalar, a: Scalar, b: Scalar) -> Kernel:
    return as_kernel(BetaCdf(x, a, b) if side < 0 else BetaCdf(1 - x, b, a))


def _gamma_tail(side: int, x: Scalar, shape: Scalar, rate: Scalar) -> Kernel:
    return as_kernel((GammaCdf if side < 0 else GammaTail)(shape, rate * x))


def _student_tail(side: int, x: Scalar, df: Scalar, location: Scalar, scale: Scalar) -> Kernel:
    w, gap = cancel(df * scale * scale), (x - location) * side
    far = as_kernel(BetaCdf(cancel(w / (w + gap * gap)), df / 2, HALF)) / 2
    return indicator((Condition(gap),)) * far + indicator((Condition(-gap, ">"),)) * (1 - far)


_TAILS: dict[str, Callable[..., Kernel]] = {
    "Beta": _beta_tail,
    "Gamma": _gamma_tail,
    "StudentT": _student_tail,
}


def _end(axis: object, side: int) -> Scalar | None:
    assert isinstance(axis, Interval | Piece)
    return axis.upper if side > 0 else axis.lower


def _rational_ends(span: Interval) -> tuple[fmpq, fmpq]:
    assert isinstance(span.lower, fmpq) and isinstance(span.upper, fmpq)
    return span.lower, span.upper


def _holds(piece: Piece, span: Interval) -> bool:
    pairs = ((side, _end(piece, side), _end(span, side)) for side in (-1, 1))
    return all(a is None or (b is not None and balls.sign(a - b) != -s) for s, a, b in pairs)


def spans(arms: Iterable[Arm], *cuts: Scalar) -> list[Interval]:
    """The line, cut wherever a formula changes."""
    ranges = (r for a in arms for own in ([a.support], *a.pieces.values()) for r in own)
    ends = (end for r in ranges for side in (-1, 1) if (end := _end(r, side)) is not None)
    return [Interval(a, b) for a, b in pairwise([None, *sorted_values([*ends, *cuts]), None])]


Factors: TypeAlias = tuple[tuple[Arm, Side], ...]


@compared
class CdfProduct:
    """Π of some arms' functions, times 1 − Π of the tails that are `not_all`, if there are any."""

    factors: Factors
    not_all: Factors = ()
    power: int = 1
    """Its integral is against the differential of this power of t."""

    @property
    def arms(self) -> list[Arm]:
        return [arm for arm, _ in self.factors + self.not_all]

    def fold(self, function: Callable[[Arm, Side], Value], one: Value) -> Value:
        """1 − F₁F₂ is taken as S₁ + F₁S₂ with S = 1 − F, in which nothing cancels. Many arms go
        by halves, so that the formula stays short and long polynomials meet only at the end."""

        def every(pairs: Factors) -> Value:
            if half := len(pairs) // 2:
                return every(pairs[:half]) * every(pairs[half:])
            return function(*pairs[0]) if pairs else one

        def not_every(pairs: Factors) -> Value:
            if half := len(pairs) // 2:
                return not_every(pairs[:half]) + every(pairs[:half]) * not_every(pairs[half:])
            return function(pairs[0][0], _opposite(pairs[0][1])) if pairs else one

        return not_every(self.not_all) * every(self.factors)

    def on(self, span: Interval) -> Kernel:
        return self.fold(lambda arm, side: arm.on(span, side), ONE)

    def at(self, point: Scalar) -> Kernel:
        """At a number, if it holds only tails."""
        return self.fold(lambda arm, side: arm.at(side, point), ONE)

    def terms(self, over: Interval) -> tuple[Term, ...]:
        """Its integral over a range, without the parts on which it vanishes."""
        cuts = (end for end in (over.lower, over.upper) if end is not None)
        inside = (
            s for s in spans(self.arms, *cuts) if _holds(Piece(over.lower, over.upper, ()), s)
        )
        t = self.arms[0].t
        weight = power(variable(t), self.power - 1) * self.power
        found = (Term(self.on(span) * weight, Region({t: span})) for span in inside)
        return tuple(term for term in found if term.kernel.coefficient)

    @lru_cache(maxsize=4)  # noqa: B019  (the actions of a decision share one, with its digits)
    def integral(self, over: Interval) -> Kernel:
        """As a fraction if it is one of moderate length, and else by quadrature."""
        terms = self.terms(over)
        constant = [term for term in terms if not term.kernel.symbols]
        flat = integrate(constant).kernel
        varying = tuple(term for term in terms if term.kernel.symbols)
        degree = sum(arm.degree for arm in self.arms if arm.quantity.u is not None)
        axes = [axis for term in varying for axis in term.region.axes.values()]
        if degree <= _MOST_DEGREE and all(
            isinstance(_end(a, s), fmpq) for a in axes for s in (-1, 1)
        ):
            area = as_kernel(_PolynomialArea(varying, self, int(degree)))
        else:
            area = _QUADRATURE.integrate(varying).kernel
        return as_kernel(SolvedIntegral(terms, flat.flat + area.flat))


def _opposite(side: Side) -> Side:
    return -1 if side > 0 else 1


@record
class _PolynomialArea(Factor):
    terms: tuple[Term, ...]
    integrand: CdfProduct
    degree: int

    def ball(self, at: Point) -> Ball:
        if self.degree > _QUICK_DEGREE and "exact_once" not in vars(self):
            with suppress(UnsolvedError):
                return _QUADRATURE.integrate(self.terms).kernel.ball()
        return balls.ball(self.exact_once)

    def digits(self) -> float:
        return self.degree * len(self.terms) * 2

    def exact(self) -> Scalar:
        return sum(self._areas(), fmpq())

    def _areas(self) -> Iterator[fmpq]:
        for term in self.terms:
            (span,) = term.region.axes.values()
            assert isinstance(span, Interval)
            curve = self.integrand.fold(lambda a, s: a.polynomial_on(span, s), fmpq_poly([1]))  # noqa: B023
            n = self.integrand.power
            rising = (curve.left_shift(n - 1) * n).integral()
            lower, upper = _rational_ends(span)
            yield rising(upper) - rising(lower)
