"""The cdf and the density of a sum of independent variables, as Fourier series.

With uₖ = (k + ½)h, the series ½ − Σ Im(φ(uₖ) exp(−iuₖt)) / (π(k + ½)) is the mean of a square wave
that agrees with the indicator of S < t while |S − t| < 2π/h (Davies's method). So its error is a
tail probability of S, and that of stopping is bounded by an envelope of |φ|. Its derivative is
Σ (−1)ʲ f(t + 2πj/h). The coefficients serve every t, and any number of variables.
"""

import math
from functools import lru_cache

from flint import acb, acb_poly, arb, arb_poly

from symbayes.exact import balls
from symbayes.exact.scalars import Scalar
from symbayes.numerics.convolution.summands import Summand
from symbayes.runtime.progress import spend
from symbayes.runtime.records import compared

_BLOCK = 32  # terms that share one phase; Horner's rule on a circle loses half a bit for each
GUARD_BITS = 64
_BITS_STEP = 16  # so that nearby precisions share a series
_MARGIN = 8  # the period exceeds the range by one part in so many
_EFFORT = {False: 400_000, True: 12_000_000}  # operations; more if there is no other quick way


@compared
class IndependentSum:
    """Σ cᵢYᵢ, for independent Yᵢ and constants cᵢ. Its errors are absolute."""

    parts: tuple[tuple[Scalar, Summand], ...]
    patient: bool

    @property
    def unimodal(self) -> bool:
        """By Prékopa's theorem, or by Wintner's."""
        kinds = [y for _, y in self.parts]
        return all(y.log_concave for y in kinds) or all(y.symmetric for y in kinds)

    def series(self, bits: int) -> "FourierSeries | None":
        """None where |φ| or the tails fall too slowly for so many bits."""
        return _series(self, -(-bits // _BITS_STEP) * _BITS_STEP)


class FourierSeries:
    """All but `outside` of the probability lies between `low` and `high`."""

    def __init__(self, total: IndependentSum, bits: int) -> None:
        self.total, self.bits = total, bits
        self.parts = [(balls.ball(c), y) for c, y in total.parts]
        self.outside = arb(2) ** -bits
        depth = (2 * len(self.parts) / self.outside).log()
        low, high = (
            sum((c * y.end(side if c > 0 else -side, depth) for c, y in self.parts), arb())
            for side in (-1, 1)
        )
        self.low, self.high = low.lower(), high.upper()
        self.margin = (self.high - self.low) / _MARGIN
        self.step = (2 * arb.pi() / (self.high - self.low + self.margin)).lower()

    def fit(self) -> bool:
        """Find the coefficients, unless there would be too many."""
        count, effort = 12, _EFFORT[self.total.patient or any(y.is_heavy for _, y in self.parts)]
        while not self._is_enough(count):
            count += 1 + count // 5
            if count * 200 > effort:
                return False
        us = [self.step * (k + 0.5) for k in range(count)]
        values = [acb(1)] * count
        for c, y in self.parts:
            if (own := y.transform([u * abs(c) for u in us], effort)) is None:
                return False
            spend(200 * count)
            values = [v * (w if c > 0 else w.conjugate()) for v, w in zip(values, own, strict=True)]
        self.count = count
        self._heights = _blocks(values)
        self._areas = _blocks([v / (k + 0.5) for k, v in enumerate(values)])
        self._moduli = arb_poly([v.abs_upper() for v in values])
        self.area_error = (2 * self.outside + self._area_error).upper()
        # With one peak, f is at most outside/margin past either margin, and falls from there.
        self.height_error = (2 * self.outside / self.margin + self._height_error).upper()
        return True

    def _is_enough(self, count: int) -> bool:
        """Whether later terms are negligible: each is below the integral over the step before."""
        u = self.step * (count - 0.5)
        envelopes = [y.envelope(u * abs(c)) for c, y in self.parts]
        height = math.prod((e.height for e in envelopes), start=1 / arb.pi())
        power = sum((e.power for e in envelopes), arb())
        self._area_error, self._height_error = height / power, height * u / (power - 1)
        return bool(power > 1.5 and self._area_error < self.outside)

    def _sum(self, blocks: list[acb_poly], t: arb) -> acb:
        turn = acb(0, -self.step * t)
        z = turn.exp()
        terms = (p(z) * (turn * (i * _BLOCK + 0.5)).exp() for i, p in enumerate(blocks))
        return sum(terms, acb()) / arb.pi()

    def area(self, t: arb) -> arb:
        """The series for the cdf, which is within `area_error` of it from `low` to `high`."""
        return 0.5 - self._sum(self._areas, t).imag

    def height(self, t: arb) -> arb:
        """Likewise for a density with one peak, and `height_error`."""
        return self._sum(self._heights, t).real * self.step

    def greatest_height(self, y: arb) -> arb:
        """A bound for the continuation of `height` to the strip |Im t| ≤ y."""
        growth = (self.step * y).exp()
        return self._moduli(growth) * growth.sqrt() * self.step / arb.pi()

    def greatest_area(self, y: arb) -> arb:
        """Likewise for `area`, whose terms are those of `height` over at least half a step."""
        return 0.5 + 2 * self.greatest_height(y) / self.step

    def below(self, t: arb) -> arb:
        with balls.working(self.bits + GUARD_BITS):
            return self.area(t.max(self.low).min(self.high)) + arb(0, self.area_error)

    def density(self, t: arb) -> arb:
        if not (self.total.unimodal and self.low < t < self.high):
            return arb.nan()
        with balls.working(self.bits + GUARD_BITS):
            return self.height(t) + arb(0, self.height_error)


def _blocks(values: list[acb]) -> list[acb_poly]:
    return [acb_poly(values[i : i + _BLOCK]) for i in range(0, len(values), _BLOCK)]


@lru_cache(maxsize=32)
def _series(total: IndependentSum, bits: int) -> FourierSeries | None:
    with balls.working(bits + GUARD_BITS):
        found = FourierSeries(total, bits)
        return found if found.fit() else None
