"""The Hurwitz zeta function, and the digamma function with its derivatives."""

import math
import operator

import sympy
from flint import arb, fmpq

from symbayes.algebra.factors import Function
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.factoring import tidy
from symbayes.exact.functions import FUNCTIONS
from symbayes.exact.scalars import Scalar, apply, as_integer, from_sympy, to_sympy, variable
from symbayes.runtime.records import record

_MOST_WRITTEN_DIGITS = 10**5  # of a partial sum that is taken out of the function
_MOST_EVALUATED_ORDER = 100  # of a ζ(s) that SymPy may turn into a power of π


def _steps(s: Scalar, a: Scalar) -> int | None:
    """How far a lies above 1/2 or 1, if so many reciprocal s-th powers are worth adding up."""
    order, twice = as_integer(s) or 0, as_integer(a * 2) or 0
    short = 0 < order <= _MOST_EVALUATED_ORDER and 0 < order * twice <= 2 * _MOST_WRITTEN_DIGITS
    return (twice - 1) // 2 if short else None


def _head(s: int, a: Scalar, count: int) -> Scalar:
    """Σ (a − j)^(−s), for j from 1 to count."""
    return balanced(operator.add, ((a - j) ** -s for j in range(1, count + 1)), fmpq())


@record
class Zeta(Function):
    """ζ(s, a) = Σ (a + j)^(−s) over j ≥ 0, continued to all s but 1; a is above zero."""

    name = "zeta"
    s: Scalar
    a: Scalar

    @property
    def positive(self) -> bool:
        return self.above_zero(self.s - 1, self.a)

    def ball(self, at: Point) -> Ball:
        s, a = (balls.ball(x, at) for x in self.arguments)
        # Arb's own has no bound on a wide ball of large s, and does not return at s = 2⁸⁰.
        if isinstance(s, arb) and isinstance(a, arb) and s > 1:
            return _euler_maclaurin(s, a)
        return FUNCTIONS[self.name].ball(s, a)

    def digits(self) -> float:
        return 10 + (_steps(self.s, self.a) or 0) * (as_integer(self.s) or 0)

    def exact(self) -> Scalar:
        s, a = self.s, self.a
        order, count = as_integer(s), _steps(s, a)
        if order and count is not None and a == count + 1:
            return apply(sympy.zeta, s) - _head(order, a, count)
        if order is not None and order <= 0:
            return apply(sympy.bernoulli, 1 - s, a) / (s - 1)
        return variable(sympy.zeta(to_sympy(s), to_sympy(a), evaluate=False))


def _euler_maclaurin(s: arb, a: arb) -> arb:
    """ζ(s, a) for s > 1, by direct terms and then the Euler–Maclaurin formula (DLMF 25.11.43).
    As x^(−s) is completely monotone, the rest lies between 0 and the first term left out."""
    bits, found = balls.precision(), arb()
    while not a > s + bits:
        term = a**-s
        if not term.is_finite() or a.rad() > 1 or s.rad() > 1:
            return arb("nan")
        rest = term * (1 + a / (s - 1))
        if rest.mid() < found.mid() * arb(2) ** -bits:
            return found + rest.union(0)
        found, a = found + term, a + 1
    found += a**-s * (a / (s - 1) + fmpq(1, 2))
    factor = s * a ** (-s - 1) / 2
    for j in range(2, bits, 2):
        found += factor * fmpq.bernoulli(j)
        factor *= (s + j - 1) * (s + j) / (a * a * (j + 1) * (j + 2))
    return found + (factor * fmpq.bernoulli(j + 2)).union(0)


@record
class Polygamma(Function):
    """The derivative of log Γ(a) of one more than this order: ψ(a) for order 0."""

    name = "polygamma"
    order: fmpq
    a: Scalar

    def ball(self, at: Point) -> Ball:
        return FUNCTIONS[self.name].ball(arb(self.order), balls.ball(self.a, at))

    def digits(self) -> float:
        return 10 + 2 * (_steps(self.order + 1, self.a) or 0) * (int(self.order) + 1)

    def exact(self) -> Scalar:
        n, count = int(self.order), _steps(self.order + 1, self.a)
        if count is None:
            return variable(sympy.polygamma(n, tidy(self.a), evaluate=False))
        known = sympy.expand_log(sympy.polygamma(n, to_sympy(self.a - count)))
        scale = math.factorial(n) * (-1 if n % 2 else 1)
        return from_sympy(known) + _head(n + 1, self.a, count) * scale
