"""A polynomial bound on a formula in several counts: |g| ≤ C Π (1 + xᵢ)ᵈ wherever they range."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sympy
from flint import arb, fmpq

from symbayes.algebra.kernel import Base, Factor, Kernel, Total
from symbayes.algebra.regions import Integers, Region
from symbayes.algebra.signs import sign_on
from symbayes.exact import balls
from symbayes.exact.functions import FUNCTIONS, call_of
from symbayes.exact.scalars import (
    Generator,
    Poly,
    Scalar,
    Symbol,
    apply,
    constant_term,
    from_sympy,
    symbols_of,
    terms_of,
    variable,
)


class Majorant(NamedTuple):
    """C and d. Where none is known, C is NaN."""

    scale: arb
    degree: int = 0


_UNKNOWN = Majorant(arb.nan())


def _product(parts: Iterable[Majorant]) -> Majorant:
    scales, degrees = zip(Majorant(arb(1)), *parts, strict=True)
    return Majorant(math.prod(scales, start=arb(1)), sum(degrees))


def _sum(parts: Iterable[Majorant]) -> Majorant:
    scales, degrees = zip(Majorant(arb()), *parts, strict=True)
    return Majorant(sum(scales, arb()), max(degrees))


class PolynomialGrowth:
    """For variables that are at least their `starts`, none of which is negative."""

    def __init__(self, starts: Mapping[Symbol, fmpq]) -> None:
        self.starts = starts

    def kernel(self, kernel: Kernel) -> Majorant:
        flat = kernel.flat
        powers = (self._raised(base, e) for base, e in flat.powers.items())
        return _product([Majorant(abs(arb(flat.coefficient))), self._exp(flat.exponent), *powers])

    def _exp(self, s: Scalar) -> Majorant:
        if (most := -self._least(-s)).is_finite():
            return Majorant(most.exp())
        size = self._base(s)
        return _UNKNOWN if size.degree else Majorant(size.scale.exp())

    def _raised(self, base: Base, e: Scalar) -> Majorant:
        if symbols_of(e):
            if isinstance(base, Factor) or base == 0 or not self._least(base) > 0:
                return _UNKNOWN
            return self._exp(e * apply(sympy.log, base))
        if balls.sign(e) > 0:
            scale, degree = self._base(base)
            return Majorant(scale.upper() ** balls.ball(e), -balls.floor(-e * degree))
        if isinstance(base, Factor):
            return _UNKNOWN if base.symbols else Majorant(abs(base.ball_once()) ** balls.ball(e))
        least = self._least(base)
        return Majorant(least ** balls.ball(e)) if least > 0 else _UNKNOWN

    def _base(self, base: Base) -> Majorant:
        if isinstance(base, Total):
            return _sum(map(self.kernel, base.parts))
        if isinstance(base, Factor):
            return _UNKNOWN if base.symbols else Majorant(abs(base.ball_once()))
        return _sum(
            _product([Majorant(abs(arb(c))), *(self._power(g, k) for g, k in monomial)])
            for monomial, c in terms_of(base).items()
        )

    def _power(self, g: Generator, k: int) -> Majorant:
        if k != 1 or isinstance(g, Poly):
            return self._raised(g if isinstance(g, Poly) else variable(g), fmpq(k))
        if not g.free_symbols:
            return Majorant(abs(balls.ball(variable(g))))
        if g.is_Symbol:
            return Majorant(arb(1), 1)
        if g.is_Pow:
            return self._raised(from_sympy(g.base), from_sympy(g.exp))
        if len(g.args) != 1:
            return _UNKNOWN
        name, inner = call_of(g)[0], from_sympy(g.args[0])
        if name == "exp":
            return self._exp(inner)
        if name in ("log", "loggamma"):  # |log v| ≤ v + 1/v, and |log Γ(v)| ≤ v² + 1/v
            square = self._raised(inner, fmpq(1 + (name == "loggamma")))
            return _sum([square, self._raised(inner, fmpq(-1))])
        function = FUNCTIONS.get(name)
        if function is None or not function.is_bounded:
            return _UNKNOWN
        return _sum(self._base(end) for end in function.bounds if end is not None)

    def _least(self, s: Scalar) -> arb:
        """A constant that it never falls below, or NaN."""
        found = arb()
        for monomial, c in terms_of(s).items():
            fixed = (balls.ball(variable(g)) ** k for g, k in monomial if not g.free_symbols)
            scale = math.prod(fixed, start=arb(c))
            floors = [self._floor(g, k) for g, k in monomial if g.free_symbols]
            known = not floors or (scale > 0 and all(floor >= 0 for floor in floors))
            found += math.prod(floors, start=scale) if known else arb.nan()
        region = Region({x: Integers(start) for x, start in self.starts.items()})
        if not found.is_finite() and sign_on(s - constant_term(s), region) == 1:
            return arb(constant_term(s))
        return found.lower()

    def _floor(self, g: Generator, k: int) -> arb:
        if isinstance(g, Poly):
            least = self._least(g)
        elif g.is_Symbol:
            least = arb(self.starts[g])
        elif isinstance(g, sympy.exp):
            return arb()
        elif isinstance(g, sympy.log):
            least = self._least(from_sympy(g.args[0])).log().lower()
        elif g.is_Pow and g.exp.is_Rational and g.exp > 0:
            least = self._least(from_sympy(g.base))
            least = least if least.is_zero() else (least ** balls.ball(from_sympy(g.exp))).lower()
        else:
            return arb.nan()
        return arb.nan() if not least >= 0 else (least**k).lower() if k > 0 else arb()
