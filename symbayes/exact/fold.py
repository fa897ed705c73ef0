"""The walk over a scalar, for any kind of number. `algebra.kernel.KernelFold` adds kernels."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from flint import fmpq

from symbayes.exact.scalars import Expr, Poly, Scalar, Symbol

T = TypeVar("T")

_1 = fmpq(1)


class ScalarFold(Generic[T]):
    """A back end defines the first six methods, and overrides a walk where it has a short cut."""

    def symbol(self, x: Symbol) -> T:
        raise NotImplementedError

    def function(self, g: Expr) -> T:
        """Whatever is not arithmetic: a constant such as π, or a call, which `call_of` reads."""
        raise NotImplementedError

    def add(self, terms: Sequence[T]) -> T:
        raise NotImplementedError

    def multiply(self, coefficient: fmpq, factors: Sequence[T]) -> T:
        """With no factors, this is the rational itself."""
        raise NotImplementedError

    def whole_power(self, base: T, n: int) -> T:
        raise NotImplementedError

    def power(self, base: T, exponent: T) -> T:
        raise NotImplementedError

    def scalar(self, s: Scalar) -> T:
        if isinstance(s, fmpq):
            return self.multiply(s, ())
        values = {g: self.generator(g) for g in s.generators}
        terms = []
        for monomial, c in s.terms.items():
            factors = []
            for g, k in monomial:
                factors.append(values[g] if k == 1 else self.whole_power(values[g], k))
            terms.append(self.multiply(c, factors))
        return self.add(terms)

    def generator(self, g: Expr | Poly) -> T:
        """A generator, or any SymPy expression."""
        if isinstance(g, Poly):
            return self.scalar(g)
        if g.is_Symbol:
            return self.symbol(g)
        if g.is_Rational:
            return self.multiply(fmpq(g.p, g.q), ())
        if g.is_Add or g.is_Mul:
            parts = [self.generator(argument) for argument in g.args]
            return self.add(parts) if g.is_Add else self.multiply(_1, parts)
        if not g.is_Pow:
            return self.function(g)
        if g.exp.is_Integer:
            return self.whole_power(self.generator(g.base), g.exp.p)
        return self.power(self.generator(g.base), self.generator(g.exp))
