"""The density of the largest or the least of independent variables, in time linear in their number.

It is ±G′, where G is the product of their lower or their upper tails, and Leibniz's rule gives the
derivatives of G from those of each tail. On a box, a density is its value in the middle times
exp(slope of its logarithm × distance), and a tail is its value there plus density × distance, both
by the mean value theorem. So the large powers in a density never meet as wide balls.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from flint import arb, fmpq

from symbayes.algebra.kernel import Kernel, total
from symbayes.exact import balls
from symbayes.exact.polynomials import derivative
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.numerics.marginals.marginal import GUARD_BITS, Hill, Marginal

_ROUGH_BITS = 64  # for a plot
_KEPT_POINTS = 16


class Component(NamedTuple):
    """A bounded density whose logarithm has a rational slope, with the tail that G holds."""

    density: Kernel
    dlog: Scalar
    turns: Sequence[Scalar]
    """The zeros of that slope, and the finite ends of the support."""
    tail: Sequence[tuple[Scalar | None, Scalar | None, tuple[Kernel, ...]]]
    """The ends of each range, and the kernels whose sum it is there."""


class ExtremeMarginal(Marginal):
    """Of the largest for `way` 1, and of the least for −1."""

    def __init__(self, x: Symbol, way: int, components: Sequence[Component], hill: Hill) -> None:
        self.x, self.way, self.components, self._hill = x, way, components, hill
        self.d2log = [derivative(c.dlog, x) for c in components]
        self._at = lru_cache(_KEPT_POINTS)(self._at)  # type: ignore[method-assign]

    def _at(self, t: fmpq, precision: int) -> list[tuple[arb, arb]]:
        """Each tail and each density."""
        found = []
        with balls.working(precision):
            at = {self.x: arb(t)}
            for c in self.components:
                piece = next((p for p in c.tail[:-1] if balls.sign(p[1] - t) >= 0), c.tail[-1])  # type: ignore[operator]
                found.append((total(piece[2]).ball(at), c.density.ball(at)))
        return found

    def _derivatives(self, x: arb | fmpq, order: int) -> list[arb]:
        """Of G, from the 0th to this order, which is at most 3."""
        t = x if isinstance(x, fmpq) else balls.midpoint(x)
        at, step = {self.x: arb(x)}, arb() if isinstance(x, fmpq) else x - x.mid()
        found = [arb(1), *[arb()] * order]
        values = self._at(t, balls.precision())
        for c, d2log, (tail, height) in zip(self.components, self.d2log, values, strict=True):
            dlog = balls.ball(c.dlog, at) if order > 1 or not step.is_zero() else arb()
            f = height * (dlog * step).exp() * self.way
            own = [tail + f * step, f, f * dlog]
            own += [f * (dlog * dlog + balls.ball(d2log, at))] if order > 2 else []
            found = [
                sum((math.comb(n, k) * found[k] * own[n - k] for k in range(n + 1)), arb())
                for n in range(order + 1)
            ]
        return found

    def below(self, x: arb | None, bits: int) -> arb:
        if x is None:
            return arb(1)
        with balls.working(bits + GUARD_BITS):
            (product,) = self._derivatives(x, 0)
            return product if self.way > 0 else 1 - product

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        with balls.working(bits + GUARD_BITS):
            return [g * self.way for g in self._derivatives(x, order + 1)[1:]]

    def estimate(self, x: float) -> arb:
        return self.density(balls.midpoint(arb(x)), _ROUGH_BITS - GUARD_BITS)[0].mid()

    @property
    def has_ceiling(self) -> bool:
        return True

    def ceiling(self, x: fmpq, side: int, bits: int) -> arb:
        """A density is highest at x or at a turn beyond it; a tail is highest at x, or below 1."""
        with balls.working(bits + GUARD_BITS):
            product, found = arb(1), arb()
            values = self._at(x, balls.precision())
            for c, (tail, top) in zip(self.components, values, strict=True):
                for turn in (t for t in c.turns if balls.sign(t - x) == side):
                    top = top.max(c.density.subs({self.x: turn}).ball())
                most = arb(1) if side == self.way else tail
                product, found = product * most, found * most + product * top
            return found

    @property
    def hill(self) -> Hill:
        return self._hill
