"""A log-concave curve from its heights alone: a chord's slope bounds the slopes beyond its ends."""

from collections.abc import Callable

from flint import arb, fmpq

from symbayes.exact import balls
from symbayes.exact.scalars import Scalar
from symbayes.runtime.records import record

Heights = Callable[[fmpq, int], arb]
"""The curve at a rational, to so many bits."""


@record
class Chords:
    """log g is concave in x; or, if there is an `origin`, in the logarithm of the distance to it.

    Either way g has one peak at most. `width` is about that of the peak.
    """

    height: Heights
    origin: Scalar | None
    width: fmpq

    def _coordinate(self, x: fmpq | arb) -> arb:
        """It rises with x."""
        if self.origin is None:
            return arb(x)
        gap = x - balls.ball(self.origin)
        return gap.log() if gap > 0 else -(-gap).log()

    def _chord(self, start: fmpq, stop: fmpq, bits: int) -> arb:
        rise = (self.height(stop, bits) / self.height(start, bits)).log()
        return rise / (self._coordinate(stop) - self._coordinate(start))

    def slope(self, x: fmpq, bits: int) -> arb:
        """Between the slopes of short chords to either side."""
        step, fine = self.width / 2**bits, 2 * bits + 8
        with balls.working(fine + 32):
            slopes = self._chord(x - step, x, fine).union(self._chord(x, x + step, fine))
            stretch = 1 if self.origin is None else 1 / abs(x - balls.ball(self.origin))
            return slopes * stretch * self.height(x, fine)

    def on(self, x: arb, bits: int) -> arb:
        """At least the lesser height at the ends, and under the line of the chord before them."""
        with balls.working(bits + 32):
            low, high = balls.midpoint(x.lower()), balls.midpoint(x.upper())
            length = self._coordinate(high) - self._coordinate(low)
            rise = (self._chord(2 * low - high, low, bits) * length).max(arb())
            start = self.height(low, bits)
            return start.union(start * rise.exp()).union(self.height(high, bits))
