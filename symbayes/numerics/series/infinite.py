"""Certified digits of infinite series: a partial sum, and a ball that holds the remainder."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy
from flint import arb, arb_poly, fmpq, fmpq_poly

from symbayes import limits
from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import ZERO, Base, Factor, GammaFunction, Kernel
from symbayes.algebra.regions import Condition, Integers, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, DivisionError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.scalars import Expr, Scalar, Symbol, as_integer, to_sympy, variable
from symbayes.numerics.series.decay import Decay
from symbayes.numerics.series.terms import height, refuse_poles, summed
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail

_FEASIBLE_BITS = 128  # that half the allowed fibres must give, leaving the rest for more digits
_MOST_TELESCOPE_ORDER = 204  # past it, more terms cost less than a longer antidifference


@record
class CertifiedSeries(Factor):
    """The sum of a term over k ≥ `lower`, and its integral over any other axis.

    A subclass's `ball` is the sum before some K, plus a ball that holds the remainder from K on.
    """

    term: Term
    k: Symbol
    lower: int

    @property
    def closed(self) -> bool:
        return False

    @property
    def remark(self) -> str:
        return "No closed form is known for this series."

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining sum, for the floating-point check."""
        return (self.term,)

    def exact(self) -> Scalar:
        return unevaluated_sum(self.term)

    def _require(self, stop: int, most: int, remedy: str) -> None:
        limits.require(stop - self.lower, most, "terms of a series", remedy)


@record
class RatioSeries(CertifiedSeries):
    """Σ t(k), whose remainder is bounded through the ratio r(k) = t(k + 1)/t(k)."""

    decay: Decay

    @classmethod
    def of(cls, kernel: Kernel, k: Symbol, lower: int) -> RatioSeries | None:
        """None if its remainder cannot be bounded; `DivergenceError` if it is shown to diverge."""
        majorant = _without_probabilities(kernel)
        if (decay := Decay.of(majorant, k)) is None:
            return None
        if majorant is not kernel and (decay.diverges or not decay.geometric):
            return None
        if decay.diverges:
            raise DivergenceError(f"the sum over {k} diverges at infinity")
        if not decay.geometric and decay.ratio is None:
            return None
        series = cls(Term(kernel, Region({k: Integers(fmpq(lower))})), k, lower, decay)
        refuse_poles(kernel, k, range(lower, next(series._stops())))
        return series

    def ball(self, at: Point) -> arb:
        stop, rest = self._geometric_tail() if self.decay.geometric else self._telescoped_tail()
        return summed(self.term.kernel, self.k, range(self.lower, stop), None) + rest

    def _at(self, k: int) -> arb:
        return height(self.term.kernel, self.k, fmpq(k)).ball()

    def _stops(self) -> Iterator[int]:
        stop = max(self.lower, self.decay.regular)
        remedy = "Give the count an upper limit, or a prior whose tail falls faster."
        while True:
            self._require(stop, limits.SERIES_TERMS, remedy)
            yield stop
            stop += 4 + (stop - self.lower) // 8

    def _geometric_tail(self) -> tuple[int, arb]:
        """K and the remainder. If |r(k)| ≤ ρ < 1 from K on, it is at most |t(K)|/(1 − ρ)."""
        largest, majorant = arb(), _without_probabilities(self.term.kernel)
        for stop in self._stops():
            first = height(majorant, self.k, fmpq(stop)).ball().abs_upper()
            ratio = self.decay.most_ratio(stop)
            own = first if majorant is self.term.kernel else self._at(stop).abs_upper()
            largest = max(largest, own)
            if ratio < 1 and not first / (1 - ratio) > largest * arb(2) ** -balls.precision():
                break
        rest = first / (1 - ratio)
        return stop, rest.union(-rest)

    def _telescoped_tail(self) -> tuple[int, arb]:
        """K and the remainder, by Kummer's transformation, where r is rational and tends to 1.

        If R(k) − r(k) R(k + 1) = 1 + ε(k), then Σ t(k) (1 + ε(k)) from K on telescopes to
        R(K) t(K). The terms keep one sign, so the remainder is that over 1 ± max |ε|. As ε is a
        ratio of polynomials in 1/k, their majorants at 1/K bound it for every k ≥ K.
        """
        ratio, bits = self.decay.ratio, balls.precision()
        assert ratio is not None
        inverse, error, under = _antidifference(*ratio, min(4 + bits // 6, _MOST_TELESCOPE_ORDER))
        for stop in self._stops():
            x = arb(1) / stop
            low = 2 * abs(under[0]) - _majorant(under)(x)
            if low > 0 and (epsilon := _majorant(error)(x) / low) < arb(2) ** -bits:
                break
        rest = arb(inverse(fmpq(1, stop)) * stop) * self._at(stop)
        return stop, rest / (1 + epsilon.union(-epsilon))


@record
class DominatedSeries(CertifiedSeries):
    """Σₖ ∫ f over a region whose conditions tie k to another variable: a fibre for each k.

    If f `keeps_sign` without the conditions, then dropping them can only increase the size of a
    remainder. That bound, and each fibre, is a value that `integrate` finds.
    """

    integrate: Callable[[Term], Kernel]

    def is_feasible(self) -> bool:
        """Whether the first terms have values, and the rest falls fast enough for digits."""
        try:
            self._fibre(self.lower + 1)
            whole, rest = (
                self._bound(self.lower),
                self._bound(self.lower + limits.SERIES_INTEGRALS // 2),
            )
        except (UnsolvedError, DivergenceError, DivisionError):
            return False
        with balls.working(64):
            return bool(abs(rest.ball()) < abs(whole.ball()) * arb(2) ** -_FEASIBLE_BITS)

    @cached_property
    def _fibres(self) -> dict[int, Kernel]:
        return {}

    def _fibre(self, k: int) -> Kernel:
        if k not in self._fibres:
            fibre = self.term.subs({self.k: fmpq(k)})
            self._fibres[k] = ZERO if fibre is None else self.integrate(fibre).flat
        return self._fibres[k]

    def _bound(self, start: int) -> Kernel:
        region = replace(self.term.region, conditions=()).along(self.k, Integers(fmpq(start)))
        return self.integrate(Term(self.term.kernel, region))

    def ball(self, at: Point) -> arb:
        found, stop, tiny = arb(), self.lower, arb(2) ** -balls.precision()
        # The region may be empty, and no count of terms gives a zero any relative accuracy.
        unseen = self._bound(self.lower).ball().abs_lower() * tiny
        while True:
            start, stop = stop, stop + 8 + (stop - self.lower) // 3
            self._require(
                stop,
                limits.SERIES_INTEGRALS,
                "Give the count an upper limit, or ask for fewer digits.",
            )
            found += sum(self._fibre(k).ball() for k in progress(range(start, stop), "terms"))
            rest = self._bound(stop).ball().abs_upper()
            if rest <= max(found.rad(), tiny * (unseen if found.is_zero() else found.abs_lower())):
                return found + rest.union(-rest)


def keeps_sign(kernel: Kernel, region: Region) -> bool:
    """Whether each factor is proved to have one sign throughout the region."""
    return all(_keeps_sign(base, e, region) for base, e in kernel.flat.powers.items())


def _keeps_sign(base: Base, e: Scalar, region: Region) -> bool:
    n = as_integer(e)
    if n is not None and n % 2 == 0:
        return True
    if isinstance(base, Factor):
        return (
            sign_on(base.argument, region) == 1
            if isinstance(base, GammaFunction)
            else base.positive
        )
    return sign_on(base, region) in ((1,) if n is None else (1, -1))


def unevaluated_sum(term: Term) -> Scalar:
    """SymPy's sums over a term's counts, around its integrals over any other axes."""
    found = expression(term.kernel) * math.prod(map(_indicator, term.region.conditions))
    axes = term.region.axes.items()
    for x, axis in sorted(axes, key=lambda item: (item[1].discrete, item[1].upper is None)):
        ends = ((axis.lower, -sympy.oo), (axis.upper, sympy.oo))
        span = (x, *(far if end is None else to_sympy(end) for end, far in ends))
        found = (sympy.Sum if axis.discrete else sympy.Integral)(found, span)
    return variable(found)


def _indicator(condition: Condition) -> Expr:
    """SymPy would take a `Piecewise` outside the integral that binds its symbols."""
    s = to_sympy(condition.scalar)
    if condition.relation == "==":
        return sympy.KroneckerDelta(s, 0)
    return sympy.Heaviside(s, int(condition.accepts(0)))


def _without_probabilities(kernel: Kernel) -> Kernel:
    """A majorant of the terms: a distribution function among their factors is at most 1."""
    cdfs: dict[Base, Scalar] = {
        base: e
        for base, e in kernel.powers.items()
        if isinstance(base, BetaCdf | GammaCdf | GammaTail) and (as_integer(e) or 0) > 0
    }
    return kernel / Kernel(fmpq(1), cdfs) if cdfs else kernel


def _majorant(p: fmpq_poly) -> arb_poly:
    return arb_poly([arb(abs(c)) for c in p.coeffs()])


def _antidifference(
    above: fmpq_poly, below: fmpq_poly, order: int
) -> tuple[fmpq_poly, fmpq_poly, fmpq_poly]:
    """In powers of x = 1/k: S with R = k·S, then the numerator and the denominator of ε.

    The ratio of the terms is r = above/below, in powers of x too.
    """
    x = fmpq_poly([0, 1])
    common = (1 + x) ** order
    under = below * common
    error, series, lowered = -under, [], common * (1 + x)
    for i in range(order):  # R gains c·x^(i − 1), which cancels the x^i of ε
        image = (under - above * lowered).left_shift(i).right_shift(1)
        series.append(-error[i] / image[i])
        error += image * series[-1]
        lowered //= 1 + x
    return fmpq_poly(series), error, under
