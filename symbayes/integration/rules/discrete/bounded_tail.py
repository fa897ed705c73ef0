"""An endless sum with no closed form: its first terms, and a rigorous bound on the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Self

import sympy
from flint import arb, arb_poly, fmpq, fmpq_poly

from symbayes import limits
from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import Base, Factor, Kernel, as_kernel
from symbayes.algebra.regions import Integers, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal
from symbayes.derivation.tree import Step, step
from symbayes.errors import DivergenceError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import Scalar, Symbol, as_integer, variable
from symbayes.integration.rule import Integrand, LineRule
from symbayes.numerics.series.decay import Decay
from symbayes.numerics.series.terms import height, refuse_poles, summed
from symbayes.runtime.records import record
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail

_REMEDY = "Give the count an upper limit, or a prior whose tail falls faster."


@record
class BoundedTail(LineRule):
    """Σ t(k) = the terms before K, and a rest that is known as closely as the digits need."""

    integrand: Integrand
    series: _Series

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis, kernel, k = integrand.axis, integrand.kernel, integrand.x
        if not isinstance(axis, Integers) or axis.upper is not None or kernel.symbols - {k}:
            return None
        ceiling = _without_shares(kernel)
        lower, decay = as_integer(axis.lower), Decay.of(ceiling, k)
        if lower is None or decay is None:
            return None
        if ceiling is not kernel and (decay.diverges or not decay.geometric):
            return None
        if decay.diverges:
            raise DivergenceError(f"the sum over {k} diverges at infinity")
        if not decay.geometric and decay.ratio is None:
            return None
        series = _Series(kernel, k, lower, decay)
        refuse_poles(kernel, k, range(lower, next(series.stops())))
        return cls(integrand, series)

    @property
    def value(self) -> Kernel:
        return as_kernel(self.series)

    def steps(self) -> Iterator[Step]:
        rest = (
            "each term is at most a fixed fraction of the one before, so a geometric series "
            "bounds the rest"
            if self.series.decay.geometric
            else "the terms are, within a known error, the differences of a sequence that tends "
            "to 0, so the rest telescopes"
        )
        reason = (
            f"No closed form is known for this sum. Add its first terms. Far enough out, {rest}; "
            "that certifies the digits."
        )
        yield step(reason, self.integrand.posed(), decimal(self.value))


def _without_shares(kernel: Kernel) -> Kernel:
    """A bound on the terms: a distribution function among their factors is at most 1."""
    shares: dict[Base, Scalar] = {
        base: e
        for base, e in kernel.powers.items()
        if isinstance(base, BetaCdf | GammaCdf | GammaTail) and (as_integer(e) or 0) > 0
    }
    return kernel / Kernel(fmpq(1), shares) if shares else kernel


@record
class _Series(Factor):
    kernel: Kernel
    k: Symbol
    lower: int
    decay: Decay

    @property
    def closed(self) -> bool:
        return False

    @property
    def remark(self) -> str:
        return "No closed form is known for this series."

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining sum, for the floating-point check."""
        return (Term(self.kernel, Region({self.k: Integers(fmpq(self.lower), None)})),)

    def exact(self) -> Scalar:
        return variable(sympy.Sum(expression(self.kernel), (self.k, self.lower, sympy.oo)))

    def ball(self, at: Point) -> Ball:
        stop, rest = self._bounded() if self.decay.geometric else self._telescoped()
        return summed(self.kernel, self.k, range(self.lower, stop), None) + rest

    def _term(self, k: int) -> arb:
        found: arb = height(self.kernel, self.k, fmpq(k)).ball()
        return found

    def stops(self) -> Iterator[int]:
        stop = max(self.lower, self.decay.regular)
        while True:
            limits.require(stop - self.lower, limits.SERIES_TERMS, "terms of a series", _REMEDY)
            yield stop
            stop += 4 + (stop - self.lower) // 8

    def _bounded(self) -> tuple[int, arb]:
        largest, ceiling = arb(), _without_shares(self.kernel)
        for stop in self.stops():
            term = height(ceiling, self.k, fmpq(stop)).ball().abs_upper()
            ratio = self.decay.most_ratio(stop)
            largest = max(largest, term if ceiling is self.kernel else self._term(stop).abs_upper())
            if ratio < 1 and not term / (1 - ratio) > largest * arb(2) ** -balls.precision():
                break
        rest = term / (1 - ratio)
        return stop, rest.union(-rest)

    def _telescoped(self) -> tuple[int, arb]:
        """With R(k) − r(k) R(k + 1) = 1 + ε(k), the rest times 1 + ε is R(K) t(K)."""
        ratio, bits = self.decay.ratio, balls.precision()
        assert ratio is not None
        inverse, error, under = _antidifference(*ratio, 4 + min(bits // 6, 200))
        for stop in self.stops():
            x = arb(1) / stop
            low = 2 * abs(under[0]) - _majorant(under)(x)
            if low > 0 and (epsilon := _majorant(error)(x) / low) < arb(2) ** -bits:
                break
        rest = arb(inverse(fmpq(1, stop)) * stop) * self._term(stop)
        return stop, rest / (1 + epsilon.union(-epsilon))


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
