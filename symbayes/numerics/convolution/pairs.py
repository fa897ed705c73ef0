"""The cdf of a product of independent variables plus another product, or plus a sum.

With eˢ for the first and h(T) for the second, P(h(T) < p + q·eˢ) is one integral, of the density of
S times the cdf of T. Each is within a known distance of its Fourier series, which is entire, so
the Gauss–Legendre rule has a bounded error on the product of the two series.
"""

import math
from typing import NamedTuple

from flint import arb

from symbayes.exact import balls
from symbayes.exact.scalars import Scalar
from symbayes.numerics.convolution.series import GUARD_BITS, FourierSeries, IndependentSum
from symbayes.runtime.progress import spend
from symbayes.runtime.records import compared

_SPARE_BITS = 8  # for the errors of all the panels
_MOST_TERMS = 2000  # of both series; the work grows as the square
_ELLIPSES = (2, 3, 5, 9, 17)
_NODES_STEP = 4  # so that few rules are needed


@compared
class PairSum:
    """exp(S) + weight·T; or, if `logarithmic`, exp(S) + weight·exp(T). S has one peak."""

    first: IndependentSum
    weight: Scalar
    second: IndependentSum
    logarithmic: bool

    @property
    def unimodal(self) -> bool:
        """Nothing proves it."""
        return False

    def series(self, bits: int) -> "PairSeries | None":
        first = self.first.series(bits + _SPARE_BITS)
        second = first and self.second.series(bits + _SPARE_BITS)
        if first is None or second is None or first.count + second.count > _MOST_TERMS:
            return None
        return PairSeries(self, first, second)


class _Cut(NamedTuple):
    """A value of S, the bound that it puts on T, and the cdf of each there."""

    s: arb
    place: arb
    first: arb
    second: arb


class PairSeries(NamedTuple):
    total: PairSum
    first: FourierSeries
    second: FourierSeries

    def below(self, t: arb) -> arb:
        with balls.working(self.first.bits + GUARD_BITS):
            weight = balls.ball(self.total.weight)
            found = _UnderCurve(self, t / weight, -1 / weight).probability()
            return found if balls.sign(self.total.weight) > 0 else 1 - found

    def density(self, t: arb) -> arb:
        return arb.nan()


class _UnderCurve:
    """The event h(T) < p + q·eˢ."""

    def __init__(self, pair: PairSeries, p: arb, q: arb) -> None:
        self.first, self.second, self.logarithmic = pair.first, pair.second, pair.total.logarithmic
        self.p, self.q = p, q
        self.tolerance = 16 * self.first.outside  # above the error of a difference of cdfs

    def probability(self) -> arb:
        found = arb(0, self.first.outside)
        panels = [(self._cut(self.first.low), self._cut(self.first.high))]
        while panels:
            a, b = panels.pop()
            mass = b.first - a.first
            if abs(mass.mid() * (b.second.mid() - a.second.mid())) < self.tolerance:
                found += mass * a.second.union(b.second)  # as the curve is monotone
            elif (area := self._by_gauss(a, b)) is not None:
                found += area
            else:
                middle = self._cut(((a.s + b.s) / 2).mid())
                panels += [(a, middle), (middle, b)]
        return found

    def _place(self, s: arb) -> arb:
        level = self.p + self.q * s.exp()
        return level.max((self.second.low - 1).exp()).log() if self.logarithmic else level

    def _cut(self, s: arb) -> _Cut:
        spend(self.first.count + self.second.count)
        place = self._place(s)
        share = self.second.below(place) if place.is_finite() else arb(0.5, 0.5)
        return _Cut(s, place, self.first.below(s), share)

    def _by_gauss(self, a: _Cut, b: _Cut) -> arb | None:
        """None if the panel leaves the range of T's series, or would take too many nodes."""
        from symbayes.numerics.quadrature.gauss_legendre import legendre  # slow to import

        first, second = self.first, self.second
        if not all(second.low < cut.place < second.high for cut in (a, b)):
            return None
        centre, half = (a.s + b.s) / 2, (b.s - a.s) / 2
        rules = filter(None, (self._rule(centre, half, rho) for rho in _ELLIPSES))
        n, error = min(rules, key=lambda rule: rule[0], default=(0, arb()))
        if not 0 < n <= first.bits:
            return None
        spend(n * (first.count + second.count))
        found = arb()
        for x, weight in zip(*legendre(n, balls.precision()), strict=True):
            s = centre + half * x
            found += weight * first.height(s) * second.area(self._place(s))
        # |fF − f̃F̃| ≤ |f − f̃| (1 + |F − F̃|) + f |F − F̃|
        error += 2 * half * first.height_error * (1 + second.area_error) + second.area_error
        return found * half + arb(0, error.upper())

    def _rule(self, centre: arb, half: arb, rho: int) -> tuple[int, arb] | None:
        """The number of nodes that this Bernstein ellipse calls for, and the error with them."""
        reach, y = half * (rho * rho + 1) / (2 * rho), half * (rho * rho - 1) / (2 * rho)
        if (rise := self._rise(centre - reach, centre + reach, y)) is None:
            return None
        most = self.first.greatest_height(y) * self.second.greatest_area(rise)
        scale = half * most * 64 * rho**2 / (15 * (rho**2 - 1))
        nodes = float((scale / self.tolerance).log()) / (2 * math.log(rho))
        if not math.isfinite(nodes):
            return None
        n = max(math.ceil(nodes / _NODES_STEP), 1) * _NODES_STEP
        return n, scale / arb(rho) ** (2 * n)

    def _rise(self, left: arb, right: arb, y: arb) -> arb | None:
        """A bound for the imaginary part of the place, on a box; None unless it is analytic."""
        if not self.logarithmic:
            return abs(self.q) * right.exp() * y
        if not y < 1.5:
            return None
        # The real part of p + q·eˢ, over |eˢ|, is monotone in Re s and in cos Im s.
        corners = [self.p * (-x).exp() + self.q * c for x in (left, right) for c in (1, y.cos())]
        least = min(corner.lower() for corner in corners)
        return (abs(self.q) * y.sin() / least).atan() if least > 0 else None
