"""The logarithmic series Σ z^u / u, and those with a higher power of u below."""

from collections.abc import Iterator
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import short_fraction
from symbayes.algebra.kernel import Factor, Kernel, power
from symbayes.algebra.regions import Integers
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import aside
from symbayes.derivation.display import decimal, show
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import Call, Negative, Node, Quantity, Step, Sum, step
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import Scalar, apply, as_integer, digits_of, to_sympy, variable
from symbayes.integration.rule import Integrand, UnivariateRule
from symbayes.integration.rules.discrete.bounded_tail import BoundedTail
from symbayes.runtime.records import record

_MOST_HEAD_DIGITS = 20_000  # of the first terms, which are taken from the whole series
_MOST_CANCELLED_DIGITS = 500  # in that difference


@record
class _PolylogTail(Factor):
    """Σ z^u / u^s from u = first on. Its digits come from `summed`, where nothing cancels."""

    z: fmpq
    s: int
    first: int
    summed: Kernel

    @property
    def positive(self) -> bool:
        return True

    @property
    def terms(self) -> tuple[Term, ...]:
        """The series itself, for the floating-point check."""
        return (Term(self.summed),)

    def ball(self, at: Point) -> Ball:
        return self.summed.ball()

    def digits(self) -> float:
        return self.first * (digits_of(self.z) + self.s)

    def exact(self) -> Scalar:
        head = sum((self.z**u / u**self.s for u in range(1, self.first)), fmpq())
        if self.s == 1:
            return apply(sympy.log, 1 / (1 - self.z)) - head
        return variable(sympy.polylog(self.s, to_sympy(self.z), evaluate=False)) - head

    def node(self) -> Node:
        return Quantity(decimal(self.summed), self.summed)


@record
class LogarithmicSeries(UnivariateRule):
    """Σ z^u / u = −log(1 − z) over u ≥ 1, and Σ z^u / u^s is the polylogarithm."""

    only_for = "sums"

    integrand: Integrand
    scale: Kernel
    rest: _PolylogTail

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        x, axis = integrand.x, integrand.axis
        if not isinstance(axis, Integers) or axis.upper is not None or axis.lower is None:
            return None
        if len(integrand.linears) != 1 or integrand.kernel.symbols != {x}:
            return None
        (f,) = integrand.linears
        s, first = as_integer(-f.exponent) or 0, as_integer(axis.lower - f.root) or 0
        geometric = integrand.kernel / power(f.base, f.exponent)
        if s < 1 or first < 1 or not all(isinstance(b, fmpq) for b in geometric.powers):
            return None
        ratio = geometric.subs({x: variable(x) + 1}) / geometric
        z = None if ratio.symbols else short_fraction(ratio)
        if z is None or not 0 < z < 1 or (series := BoundedTail.match(integrand)) is None:
            return None
        scale = geometric.subs({x: f.root}) * power(f.slope, f.exponent)
        rest = _PolylogTail(z, s, first, series.value / scale)
        lost = first * (digits_of(fmpq(z.q)) - digits_of(fmpq(z.p)))
        fits = rest.digits() < _MOST_HEAD_DIGITS and lost < _MOST_CANCELLED_DIGITS
        return cls(integrand, scale, rest) if fits else None

    @property
    def value(self) -> Kernel:
        return self.scale * self.rest

    def steps(self) -> Iterator[Step]:
        z, s, first = self.rest.z, self.rest.s, self.rest.first
        (u,) = local("logarithmic series", "u")

        def over(lower: int, upper: int | None) -> Node:
            axis = Integers(fmpq(lower), None if upper is None else fmpq(upper))
            return show_over(show(power(z, u) * power(u, -s)), u.lone_generator, axis)

        whole: Node = Call("polylog", (show(s), show(z)))
        reason = "Summed from 1, this series defines the polylogarithm."
        if s == 1:
            whole = Negative(Call("log", (Sum((show(1), show(-z))),)))
            reason = "Summed from 1, this is the series for the logarithm."
        yield aside(step(reason, over(1, None), whole))
        if first > 1:
            less = Sum((whole, Negative(over(1, first - 1))))
            yield step("Take away the terms that are not there.", over(first, None), less)
        yield step("That gives the sum that was wanted.", self.integrand.posed(), show(self.value))
