"""Π ((x − yᵢ)² + w²) over a table of yᵢ: Cauchy or Student data of unknown location and scale."""

import math
from collections.abc import Sequence
from itertools import compress, repeat
from operator import add, mul, not_, sub, truediv

from flint import acb, arb, fmpq

from symbayes.exact.complex_boxes import NAN, disc, reciprocal

Column = list[arb]

_0 = arb()


class LocationScale:
    """The product for distinct yᵢ, at points, on complex boxes and on wide real ranges."""

    def __init__(self, data: Sequence[fmpq]) -> None:
        ordered = sorted(data)
        self.data = [*map(arb, ordered)]
        # Wherever x is, its j nearest data lie within a window no shorter than the shortest of j.
        self._nearest = [_0]
        while (j := len(self._nearest)) < len(data):
            shortest = min(map(sub, ordered[j:], ordered))
            self._nearest += repeat(arb(shortest / 2).lower(), min(1 + j // 4, len(data) - j))

    def squares(self, x: arb) -> Column:
        gaps = [*map(x.__sub__, self.data)]
        return [*map(mul, gaps, gaps)]

    @staticmethod
    def at(squares: Column, floor: arb) -> arb:
        """The product from the `squares` at x, and w²."""
        return math.prod(map(floor.__add__, squares), start=arb(1))

    def distances(self, x: arb) -> tuple[Column, Column]:
        """Lower bounds for the sorted |x − yᵢ| on a real ball, and upper bounds in any order."""
        gaps = [*map(x.__sub__, self.data)]
        least = map(max, sorted(map(arb.abs_lower, gaps)), self._nearest)
        return [*least], [*map(arb.abs_upper, gaps)]

    def logarithm(self, x: acb, w: acb) -> tuple[acb, acb, acb]:
        """The logarithm and its derivatives in x and w, on boxes symmetric about the real axis.

        With F(z) = Σ 1/(z − yᵢ) these are F(x + iw) + F(x − iw) and i (F(x + iw) − F(x − iw)), and
        the box of x − iw is the mirror image of that of x + iw.
        """
        if not (w.real > 0 and (above := self._poles(x + acb(0, 1) * w)).is_finite()):
            return NAN, NAN, NAN
        below = above.conjugate()
        along, across = above + below, (above - below) * acb(0, 1)
        if x.imag.is_zero() and w.imag.is_zero():
            ends = zip(self.distances(x.real), (w.real.lower(), w.real.upper()), strict=True)
            low, high = (self.at([*map(mul, gaps, gaps)], v * v).log() for gaps, v in ends)
            return acb(low.union(high)), acb(along.real), acb(across.real)
        centre, scale = x.real.mid(), w.real.mid()
        middle = self.at(self.squares(centre), scale * scale).log()
        return middle + along * (x - centre) + across * (w - scale), along, across

    def _poles(self, z: acb) -> acb:
        """F on a box; NaN if it holds a yᵢ. At a distance D from the centre, a term differs from
        its tangent by at most r²/(D² (D − r)). Nearer terms are taken one by one."""
        middle = z.mid()
        radius = (z - middle).abs_upper()
        gaps = [*map(middle.__sub__, self.data)]
        sizes = [*map(acb.abs_lower, gaps)]
        far = [*map((1.5 * radius).__lt__, sizes)]
        total = sum((_inverse(z - y) for y in compress(self.data, map(not_, far))), acb())
        inverses = [*map(truediv, repeat(acb(1)), compress(gaps, far))]
        sizes = [*compress(sizes, far)]
        cubes = map(mul, map(mul, sizes, sizes), map(add, sizes, repeat(-radius)))
        rest = sum(map((radius * radius).__truediv__, cubes), _0)
        return total + sum(inverses) - sum(map(mul, inverses, inverses)) * (z - middle) + disc(rest)


def _inverse(z: acb) -> acb:
    """1/z on any box that keeps clear of one of the axes."""
    if z.real.abs_lower() >= z.imag.abs_lower():
        return reciprocal(z)
    return reciprocal(z * acb(0, 1)) * acb(0, 1)
