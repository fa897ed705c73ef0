"""x = g(u, v, …) where g is a function of one sum of independent variables; see `separation`."""

from __future__ import annotations

import math
from typing import Self

import sympy
from flint import arb, fmpq

from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.exact import balls
from symbayes.exact.factoring import factor
from symbayes.exact.polynomials import derivative, linear
from symbayes.exact.scalars import Poly, Scalar, apply, from_sympy, symbols_of, variable
from symbayes.integration.inversion import one_logarithm
from symbayes.integration.separation import Separation, separated, standardised
from symbayes.numerics.roots import side_of
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_X, _Y = sympy.Dummy("x"), sympy.Dummy("y")
_SPARE_BITS = 8  # for a tail, whose share of the absolute error is larger


@record
class Summed:
    """g ≤ x where side × numerator × denominator is positive; the first of those is in y(x).

    There is a `denominator` only if it changes sign. A value is None if it is not to be had so.
    """

    y: Scalar
    side: int
    numerator: Separation
    denominator: Separation | None

    @classmethod
    def of(cls, value: Scalar, source: Term) -> Self | None:
        if (variables := standardised(source)) is None:
            return None
        value, y, side = _without_logarithm(one_logarithm(value, source.region))
        scale, powers = factor(variable(_Y) - value)
        own = [f for f in powers if _Y in f.free_symbols]
        signs = {f: sign_on(f, source.region) for f, k in powers.items() if f not in own and k % 2}
        side *= balls.sign(scale) * math.prod(filter(None, signs.values()))
        found = [separated(f, variables) for f in (*own, *(f for f in signs if not signs[f]))]
        parts = [*filter(None, found)]
        if len(own) != 1 or len(found) > min(2, len(parts)):
            return None
        first, pole = parts[0], parts[1] if parts[1:] else None
        return cls(y, side, first, pole) if pole is None or pole.total == first.total else None

    def _at(self, x: fmpq) -> dict[sympy.Symbol, arb]:
        return {_Y: balls.ball(self.y, {_X: arb(x)})}

    def below(self, x: fmpq, bits: int) -> arb | None:
        if (series := self.numerator.total.series(bits + _SPARE_BITS)) is None:
            return None
        with balls.working(bits + 96):
            at, side = self._at(x), self.side
            side *= side_of(balls.ball(self.numerator.weight, at))
            negative = self.numerator.below(series, at)
            if pole := self.denominator:
                side *= balls.sign(pole.weight)
                negative = abs(negative - pole.below(series, at))
            return (
                (negative if side < 0 else 1 - negative) if side and negative.is_finite() else None
            )

    def density(self, x: fmpq, bits: int) -> arb | None:
        """To about so many bits of its own size."""
        if not self.numerator.total.unimodal:
            return None
        if (series := self.numerator.total.series(bits + 2 * _SPARE_BITS)) is None:
            return None
        with balls.working(bits + 96):
            at, level = self._at(x), self.numerator.level
            stretch = balls.ball(self._slopes[0], at) * balls.ball(self._slopes[1], {_X: arb(x)})
            stretch /= balls.ball(level, at) if self.numerator.logarithmic else 1
            found: arb = series.density(self.numerator.place(at)) * abs(stretch)
        return found if found.is_finite() and found.rel_accuracy_bits() >= bits - 4 else None

    @cached_property
    def _slopes(self) -> tuple[Scalar, Scalar]:
        return derivative(self.numerator.level, _Y), derivative(self.y, _X)


def _without_logarithm(value: Scalar) -> tuple[Scalar, Scalar, int]:
    """h, y(x) and a sign, such that x − value has that sign times the sign of y − h."""
    varying = [g for g in value.generators if g.free_symbols] if isinstance(value, Poly) else []
    if len(varying) == 1 and isinstance(g := varying[0], sympy.log):
        line = linear(value, g)
        if line and not any(map(symbols_of, line)):
            y = apply(sympy.exp, (variable(_X) - line[0]) / line[1])
            return from_sympy(g.args[0]), y, balls.sign(line[1])
    return value, variable(_X), 1
