"""The logarithm of a kernel with its gradient and Hessian, by forward differentiation in balls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from typing import NamedTuple

import sympy
from flint import arb, arb_mat, fmpq

from symbayes.algebra.kernel import Factor, GammaFunction, Kernel
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.fold import ScalarFold
from symbayes.exact.scalars import Expr, Poly, Scalar, Symbol, constant_term, from_sympy
from symbayes.runtime.progress import tick

_T = sympy.Dummy("t")


class Jet(NamedTuple):
    """A value, the column of its first derivatives, and the matrix of its second."""

    value: arb
    gradient: arb_mat
    hessian: arb_mat

    def plus(self, other: Jet) -> Jet:
        (u, g, h), (v, k, m) = self, other
        return Jet(u + v, g + k, h + m)

    def scaled(self, c: arb) -> Jet:
        return Jet(self.value * c, self.gradient * c, self.hessian * c)

    def times(self, other: Jet) -> Jet:
        (u, g, h), (v, k, m) = self, other
        cross = g * k.transpose()
        return Jet(u * v, g * v + k * u, h * v + m * u + cross + cross.transpose())

    def through(self, value: arb, slope: arb, bend: arb) -> Jet:
        """The chain rule, for a function with this value and these two derivatives."""
        g = self.gradient
        return Jet(value, g * slope, self.hessian * slope + (g * bend) * g.transpose())

    def log(self) -> Jet:
        """Of the absolute value."""
        slope = 1 / self.value
        return self.through(abs(self.value).log(), slope, -slope * slope)

    def exp(self) -> Jet:
        value = self.value.exp()
        return self.through(value, value, value)


def log_jet(kernel: Kernel, at: Mapping[Symbol, arb]) -> Jet:
    """log |kernel| at the working precision, less the factors that hold no variable."""
    tick()
    varying, fold = kernel.flat.split(frozenset(at))[0], _Jets(at)
    found = fold.scalar(varying.exponent)
    for base, e in varying.powers.items():
        if isinstance(base, GammaFunction):
            log = fold.applied(sympy.loggamma, fold.scalar(base.argument))
        elif isinstance(base, Factor):
            raise _no_derivatives()
        else:
            log = fold.scalar(base).log()
        found = found.plus(log.scaled(arb(e)) if isinstance(e, fmpq) else log.times(fold.scalar(e)))
    return found


def _no_derivatives() -> UnsolvedError:
    return UnsolvedError("No formula is known for the derivatives of one of its factors.")


@cache
def _derivatives(function: type) -> tuple[Scalar, ...]:
    return tuple(from_sympy(sympy.diff(function(_T), _T, order)) for order in range(3))


class _Jets(ScalarFold[Jet]):
    def __init__(self, at: Mapping[Symbol, arb]) -> None:
        self.at, n = at, len(at)
        self.zeros = arb_mat(n, 1), arb_mat(n, n)

    def line(self, constant: fmpq, slopes: Mapping[Symbol, fmpq]) -> Jet:
        value = sum((self.at[x] * c for x, c in slopes.items()), arb(constant))
        return Jet(value, arb_mat([[slopes.get(x, 0)] for x in self.at]), self.zeros[1])

    def symbol(self, x: Symbol) -> Jet:
        return self.line(fmpq(), {x: fmpq(1)})

    def scalar(self, s: Scalar) -> Jet:
        if isinstance(s, Poly) and s.slopes:
            return self.line(constant_term(s), s.slopes)
        return super().scalar(s)

    def function(self, g: Expr) -> Jet:
        if not g.free_symbols:
            return Jet(balls.ball(from_sympy(g)), *self.zeros)
        if len(g.args) != 1:
            raise _no_derivatives()
        inner = self.scalar(from_sympy(g.args[0]))
        return inner.exp() if isinstance(g, sympy.exp) else self.applied(g.func, inner)

    def applied(self, function: type, inner: Jet) -> Jet:
        return inner.through(*(balls.ball(s, {_T: inner.value}) for s in _derivatives(function)))

    def add(self, terms: Sequence[Jet]) -> Jet:
        return reduce(Jet.plus, terms)

    def multiply(self, coefficient: fmpq, factors: Sequence[Jet]) -> Jet:
        if not factors:
            return Jet(arb(coefficient), *self.zeros)
        found = reduce(Jet.times, factors)
        return found if coefficient == 1 else found.scaled(arb(coefficient))

    def whole_power(self, base: Jet, n: int) -> Jet:
        powers = [balls.whole_power(base.value, n - k) for k in range(3)]
        return base.through(powers[0], n * powers[1], n * (n - 1) * powers[2])

    def power(self, base: Jet, exponent: Jet) -> Jet:
        return base.log().times(exponent).exp()
