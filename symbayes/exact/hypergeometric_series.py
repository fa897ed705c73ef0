"""The series of ₚF_q, with a bound on its tail that holds at large parameters and up to |z| = 1.

Its coefficients have the ratio P(k)/Q(k), where P = Π(aᵢ + k) and Q = (k + 1) Π(bᵢ + k). Write both
in powers of k − N. If Q's coefficients are positive, then from N on, |P|/Q is at most the greatest
ratio of like coefficients, which bounds the tail by a geometric series. Near |z| = 1, Kummer's test
does so: if k − (k + 1)|P|/Q ≥ δ > 0 from N on, the tail is at most N/δ times its first term.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

from flint import arb, arb_poly, ctx, fmpq

from symbayes.exact.complex_boxes import PLUS_MINUS_ONE

Real: TypeAlias = fmpq | arb

_RESCALE = 2.0**200  # keeps the terms within the range of a float


def survey(
    upper: Sequence[Real], lower: Sequence[Real], size: float, bits: int, most: int
) -> tuple[int, float] | None:
    """About how many terms give so many bits at |z| = size, and log₂ of the largest term; None if
    that is more than `most`. These are floats, and only guide the work."""
    above, below = [*map(float, upper)], [1.0, *map(float, lower)]
    start, term, peak, shift = -min(below), 1.0, 1.0, 0.0
    small, steps = 2.0 ** -min(bits, 600), max(1.0, bits / 600)
    for k in range(most):
        ratio = size
        for a in above:
            ratio *= a + k
        for b in below:
            ratio /= (b + k) or 1
        if (term := abs(term * ratio)) > peak:
            peak = term
            if peak > _RESCALE:
                term, peak, shift = 1.0, 1.0, shift + math.log2(peak)
        elif term < small * peak * max(1 - abs(ratio), 1 / (k + 1)) and k >= start:
            if (steps := steps - 1) <= 0:
                return k + 2, shift + math.log2(peak)
            term, small = peak, 2.0 ** (-600 * min(steps, 1))
    return None


class Series:
    """At one working precision. The coefficients are the same at every z, so they are kept."""

    def __init__(self, upper: Sequence[Real], lower: Sequence[Real], most: int) -> None:
        self.upper, self.lower, self.most = upper, lower, most
        self.requests = 0
        self._coefficients = [arb(1)]
        self._sums: dict[float, tuple[arb_poly, int, arb] | None] = {}

    def __call__(self, z: arb) -> arb | None:
        """The sum; None if it takes too many terms."""
        size = z.abs_upper()
        reach = self._reach(float(size))
        if not size <= reach:
            return None
        if reach not in self._sums:
            self._sums[reach] = self._partial_sum(reach)
        if (found := self._sums[reach]) is None:
            return None
        head, count, tail = found
        return head(z) + tail * size**count

    def _reach(self, size: float) -> float:
        """A round number above the size, so that near points share one partial sum."""
        if not size < _RESCALE:
            return 0
        near_one = len(self.upper) > len(self.lower) and 0.5 < size <= 1
        if near_one and size > 1 - 2**-20:
            return 1
        mantissa, exponent = math.frexp(1 - size if near_one else max(size, 2**-20))
        if near_one:
            return 1 - math.ldexp(math.floor(mantissa * 8 - 0.01), exponent - 3)
        return math.ldexp(math.ceil(mantissa * 8 + 0.01), exponent - 3)

    def _ratio(self, start: int) -> tuple[arb_poly, arb_poly]:
        rows = self.upper, (fmpq(1), *self.lower)
        top, bottom = (
            math.prod((arb_poly([p + start, 1]) for p in row), start=arb_poly([1])) for row in rows
        )
        return top, bottom

    def _partial_sum(self, reach: float) -> tuple[arb_poly, int, arb] | None:
        excess = sum(self.lower, arb()) - sum(self.upper, arb())
        if reach == 1 and len(self.upper) > len(self.lower) and not excess > 0:
            return None  # it diverges at 1
        if (found := survey(self.upper, self.lower, reach, ctx.prec, self.most)) is None:
            return None
        count, known = found[0], self._coefficients
        while not (weight := self._tail_weight(count, reach)).is_finite():
            if (count := 2 * count) > self.most:
                return None
        top, bottom = self._ratio(0)
        for k in range(len(known) - 1, count):
            known.append(known[-1] * top(k) / bottom(k))
        return arb_poly(known[:count]), count, known[count] * weight * PLUS_MINUS_ONE

    def _tail_weight(self, count: int, reach: float) -> arb:
        """The tail from this term on is at most so many times that term; or NaN."""
        top, bottom = self._ratio(count)
        top, below = arb_poly([abs(c) for c in top.coeffs()]), bottom.coeffs()
        if top.degree() > bottom.degree() or not all(c > 0 for c in below):
            return arb.nan()
        gap = min((1 - reach * top[i] / c).lower() for i, c in enumerate(below))
        if gap > 0:
            return 1 / gap
        if reach > 1 or top.degree() < bottom.degree():
            return arb.nan()
        # Both products are monic, so their leading terms cancel.
        rest = arb_poly([count, 1]) * bottom - arb_poly([count + 1, 1]) * top
        gap = min((rest[i] / c).lower() for i, c in enumerate(below))
        return count / gap if gap > 0 else arb.nan()
