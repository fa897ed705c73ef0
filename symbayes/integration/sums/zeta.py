"""p-series, Σ polynomial(k) / (k + c)^s, by the Hurwitz zeta function."""

import math
import operator
from collections.abc import Iterator
from typing import Self

import sympy
from flint import acb, arb, fmpq

from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, total
from symbayes.algebra.regions import Condition, Integers
from symbayes.errors import DivergenceError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.factoring import cancel
from symbayes.exact.lazy import cached_property
from symbayes.exact.records import record
from symbayes.exact.scalars import Scalar, apply, as_integer, to_sympy, variable
from symbayes.exact.sums import balanced
from symbayes.integration.rule import Integrand, LineRule, letters
from symbayes.integration.sums.hypergeometric import MOST_DEGREE, assumed_positive
from symbayes.steps.display import show, show_value
from symbayes.steps.posing import show_over
from symbayes.steps.tree import Prose, Step, equation, step

_0, _1 = fmpq(0), fmpq(1)
_LONG = 200  # a finite range with fewer terms is added up as it stands
_MOST_WRITTEN_DIGITS = 10**5  # of a partial sum that is taken out of ζ(s, a)
_MOST_EVALUATED_ORDER = 100  # of a ζ(s) that SymPy may turn into a power of π
_MOST_SHOWN = 4


def _head(s: Scalar, a: Scalar) -> tuple[int, int] | None:
    """(s, a), if Σ k^(−s) over k < a is a fraction worth writing out."""
    order, start = as_integer(s), as_integer(a)
    if order is None or start is None or not 0 < order <= _MOST_EVALUATED_ORDER:
        return None
    return (order, start) if order * start <= _MOST_WRITTEN_DIGITS else None


def _harmonic(order: int, start: int) -> fmpq:
    return balanced(operator.add, (fmpq(1, k**order) for k in range(1, start)), _0)


@record
class Zeta(Function):
    """ζ(s, a) = Σ (a + j)^(−s) over j ≥ 0, continued to all s but 1; a is above zero."""

    name = "zeta"
    s: Scalar
    a: Scalar

    @property
    def positive(self) -> bool:
        return isinstance(self.s, fmpq) and self.s > 1

    def ball(self, at: Point) -> Ball:
        s, a = (balls.ball(x, at) for x in self.arguments)
        if isinstance(s + a, acb):
            return acb(s).zeta(acb(a)) if a.real > 0 else acb("nan")
        # Arb aims at an absolute error, which says nothing of a tiny value.
        return _euler_maclaurin(s, a) if s > 1 else s.zeta(a)

    def digits(self) -> float:
        return math.prod(_head(self.s, self.a) or (10,))

    def exact(self) -> Scalar:
        s, a = self.s, self.a
        if (head := _head(s, a)) is not None:
            return apply(sympy.zeta, s) - _harmonic(*head)
        if (order := as_integer(s)) is not None and order <= 0:
            return apply(sympy.bernoulli, 1 - s, a) / (s - 1)
        return variable(sympy.zeta(to_sympy(s), to_sympy(a), evaluate=False))


def _euler_maclaurin(s: arb, a: arb) -> arb:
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
    return found + (factor * fmpq.bernoulli(j + 2)).union(0)  # at most the first term left out


@record
class Digamma(Function):
    """ψ(a) = Γ′(a)/Γ(a), which rises by 1/a from a to a + 1."""

    name = "digamma"
    a: Scalar

    def ball(self, at: Point) -> Ball:
        return balls.ball(self.a, at).digamma()

    def digits(self) -> float:
        return math.prod(_head(_1, self.a) or (10,))

    def exact(self) -> Scalar:
        if (head := _head(_1, self.a)) is not None:
            return _harmonic(*head) - variable(sympy.EulerGamma)
        return variable(sympy.polygamma(0, to_sympy(self.a), evaluate=False))


@record
class PowerSum(LineRule):
    """Σ u^(−s) from u = a on is ζ(s, a). A term is scale × polynomial × u^(−s), u = k + shift."""

    integrand: Integrand
    scale: Kernel
    polynomial: Kernel
    s: Scalar
    shift: Scalar
    first: Scalar
    stop: Scalar | None
    assumed: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis = integrand.axis
        if not isinstance(axis, Integers) or axis.lower is None or integrand.kernel.exponent != 0:
            return None
        count = None if axis.upper is None else as_integer(axis.upper - axis.lower)
        if count is not None and count < _LONG and isinstance(axis.lower, fmpq):
            return None
        for f in integrand.linears:
            polynomial = integrand.polynomial(f.base)
            if polynomial is None or integrand.degree(polynomial) > MOST_DEGREE:
                continue
            first = axis.lower - f.root
            assumed = assumed_positive(integrand, first, f.slope)
            if assumed is None or (as_integer(f.exponent) or -1) >= 0:
                continue
            if axis.upper is None:
                margin = -f.exponent - integrand.degree(polynomial) - 1
                if (converges := assumed_positive(integrand, margin)) is None:
                    raise DivergenceError(f"the sum over {integrand.x} diverges at infinity")
                assumed += converges
            stop = None if axis.upper is None else axis.upper + 1 - f.root
            scale = power(f.slope, f.exponent)
            return cls(integrand, scale, polynomial, -f.exponent, -f.root, first, stop, assumed)
        return None

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.assumed

    @cached_property
    def coefficients(self) -> dict[int, Scalar]:
        """Those of the polynomial, in powers of u."""
        x = self.integrand.x
        return self.integrand.expanded(self.polynomial.subs({x: variable(x) - self.shift}))

    def _sum(self, s: Scalar) -> Kernel:
        if self.stop is None:
            return as_kernel(Zeta(s, self.first))
        if s == 1:
            return as_kernel(Digamma(self.stop)) - Digamma(self.first)
        return as_kernel(Zeta(s, self.first)) - Zeta(s, self.stop)

    @cached_property
    def value(self) -> Kernel:
        parts = (self._sum(self.s - m) * cancel(c) for m, c in self.coefficients.items())
        return self.scale * total(parts)

    def steps(self) -> Iterator[Step]:
        j, s, a, n = letters(self.integrand, "j", "s", "a", "n")
        index, orders = j.lone_generator, [self.s - m for m in self.coefficients]
        positive = tuple(Condition(x, ">").expression() for x in (s - 1, a, n))
        end = None if self.stop is None else n - 1
        if any(order != 1 for order in orders):
            posed = show_over(show(power(a + j, -s)), index, Integers(_0, end))
            tails = as_kernel(Zeta(s, a)) - (0 if end is None else Zeta(s, a + n))
            reason = "A sum of powers is given by the Hurwitz zeta function."
            yield Step((reason,), (equation(posed, show(tails)),), assuming=positive)
        if 1 in orders:
            posed = show_over(show(power(a + j, -1)), index, Integers(_0, end))
            rise = show(as_kernel(Digamma(a + n)) - Digamma(a))
            reason = "A sum of reciprocals is a rise in the digamma function."
            yield Step((reason,), (equation(posed, rise),), assuming=positive)
        base = show(variable(self.integrand.x) + self.shift)
        words: Prose = ("Put the numbers in.",)
        if self.polynomial != ONE:
            words = ("Write the polynomial in powers of ", base, ", and sum each term so.")
        written = [show(self.value)] * (len(orders) <= _MOST_SHOWN)
        yield step(words, self.integrand.posed(), *written, show_value(self.value))
