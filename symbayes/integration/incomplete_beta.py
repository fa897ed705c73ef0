"""The regularised incomplete beta function: certified at any size, and exact where it can be."""

import math
from dataclasses import dataclass

import sympy
from flint import acb, fmpq, fmpz
from sympy.functions.special.beta_functions import betainc_regularized

from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import ONE, ZERO, Kernel, as_kernel, gamma, power, product
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, PI, Scalar, apply, as_integer, digits_of, symbols_of
from symbayes.exact.sums import ratio_series

_MOST_IRRATIONAL_TERMS = 60


@dataclass(frozen=True)
class BetaCdf(Function):
    """I_x(a, b) = ∫₀ˣ t^(a−1) (1 − t)^(b−1) dt / B(a, b), for 0 ≤ x ≤ 1 and a, b > 0."""

    name = "beta_cdf"
    x: Scalar
    a: Scalar
    b: Scalar

    @property
    def positive(self) -> bool:
        return not self.symbols and self.x != 0

    def unfold(self) -> Kernel | None:
        if self.x == 0 or self.x == 1:
            return ONE if self.x == 1 else ZERO
        if self.b == 1:
            return power(self.x, self.a)
        return as_kernel(HALF) if self.x == HALF and self.a == self.b else None

    def ball(self, at: Point) -> Ball:
        x, a, b = (balls.ball(s, at) for s in self.arguments)
        if any(isinstance(z, acb) for z in (x, a, b)):
            if not (x.real > 0 and x.real < 1):  # the branch cuts start at 0 and at 1
                return acb("nan")
            x = acb(x)
        if (x * (a + b) - a).real.mid() > 0:  # Arb is reliable below the mean
            return 1 - (1 - x).beta_lower(b, a, regularized=True)
        return x.beta_lower(a, b, regularized=True)

    def _terms(self) -> int | None:
        """The length of the finite sum that gives an elementary form, if there is one."""
        whole = [n for n in map(as_integer, (self.a, self.b)) if n is not None]
        halves = [as_integer(s - HALF) for s in (self.a, self.b)]
        if not whole and None in halves:
            return None
        count = min(whole) if whole else sum(filter(None, halves))
        rational = all(isinstance(s, fmpq) for s in self.arguments)
        return count if rational or count <= _MOST_IRRATIONAL_TERMS else None

    def digits(self) -> float:
        count = self._terms()
        if count is None or symbols_of(self.a + self.b):
            return 10
        size = min(balls.floor(self.a + self.b), 10**18)
        fractional = as_integer(self.a) is None or as_integer(self.b) is None
        growth = (1 + digits_of(self.a) + digits_of(self.b)) * count if fractional else 0
        return size * (digits_of(self.x) + math.log10(2)) + growth

    def exact(self) -> Scalar:
        x, a, b, count = self.x, self.a, self.b, self._terms()
        if count is None:
            return apply(betainc_regularized, a, b, fmpq(), x)
        if b == count and as_integer(b) is not None:
            return _rise(x, a, fmpq(), count)
        if a == count and as_integer(a) is not None:
            return 1 - _rise(1 - x, b, fmpq(), count)
        arcsine = 2 * apply(sympy.asin, real_power(x, HALF)) / PI  # I_x(1/2, 1/2)
        steps_a, steps_b = balls.floor(a), balls.floor(b)
        return arcsine - _rise(1 - x, HALF, HALF, steps_a) + _rise(x, a, HALF, steps_b)


def _rise(x: Scalar, a: Scalar, b: fmpq, count: int) -> Scalar:
    """I_x(a, b + count) − I_x(a, b), where I_x(a, 0) = 0: a finite hypergeometric sum."""
    first = product((power(x, a), power(1 - x, b), gamma(a + b), gamma(a, -1), gamma(b + 1, -1)))
    if not (isinstance(x, fmpq) and isinstance(a, fmpq)):
        series: Scalar = fmpq()
        for j in reversed(range(count)):
            series = 1 + series * (a + b + j) * (1 - x) / (b + 1 + j)
        return first.exact * series
    above, below, y = a + b, b + 1, 1 - x
    p0, p1 = int(above.p * below.q * y.p), int(above.q * below.q * y.p)
    q0, q1 = int(below.p * above.q * y.q), int(below.q * above.q * y.q)
    top, bottom = ratio_series(lambda j: (p0 + p1 * j, q0 + q1 * j), count)
    if b == 0 and a.q == 1:  # the terms are binomial, so the factorial divides out with no gcd
        top, bottom = top // fmpz.fac_ui(count - 1), y.q ** (count - 1)
    return first.exact * fmpq(top, bottom)
