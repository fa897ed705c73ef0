"""A marginal on (0, 1) that is Σ cₖ xᵏ (1 − x)^(n − k) with cₖ ≥ 0, and too long to multiply out.

It is E b(K) for K ~ Binomial(n, x) and b(k) = cₖ/C(n, k). Its derivative is the same mean of the
differences of b, times n, and its integral from 0 that of the partial sums, over n + 1. Such a mean
rises with x if b rises with k, which gives bounds on any range from values at its ends.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import mul, truediv

from flint import arb, arb_poly, fmpq, fmpz

from symbayes.algebra.kernel import Kernel
from symbayes.exact import balls
from symbayes.numerics.marginals.marginal import GUARD_BITS, Hill, Marginal
from symbayes.runtime.lazy import cached_property

_WIDE = 2.0**-32  # the radius of a ball on which Horner's rule overestimates too much


def _binomials(n: int) -> list[arb]:
    return [*accumulate(range(n), lambda c, k: c * (n - k) / (k + 1), initial=arb(1))]


class _BinomialMean:
    """E b(K), by Horner's rule in the odds."""

    def __init__(self, b: Sequence[arb]) -> None:
        self.b, self.n = b, len(b) - 1
        weighted = [*map(mul, b, _binomials(self.n))]
        self._from_ends = arb_poly(weighted), arb_poly(weighted[::-1])

    def at(self, x: arb) -> arb:
        late = x.mid() > 0.5
        near, far = (1 - x, x) if late else (x, 1 - x)
        return self._from_ends[late](near / far) * far**self.n

    def on(self, x: arb) -> arb:
        """On any ball, as the difference of two means that rise."""
        if x.rad() < _WIDE:
            return self.at(x)
        up, down = self._rising
        low, high = x.lower().max(0), x.upper().min(1)
        return (up.at(low) - down.at(high)).union(up.at(high) - down.at(low))

    @cached_property
    def _rising(self) -> tuple["_BinomialMean", "_BinomialMean"]:
        falls = [*accumulate(((p - q).upper().max(0) for p, q in pairwise(self.b)), initial=arb())]
        return _BinomialMean([p + q for p, q in zip(self.b, falls, strict=True)]), _BinomialMean(
            falls
        )

    @cached_property
    def derivative(self) -> "_BinomialMean":
        return _BinomialMean([(q - p) * self.n for p, q in pairwise(self.b)] or [arb()])

    @cached_property
    def integral(self) -> "_BinomialMean":
        return _BinomialMean([c / (self.n + 1) for c in accumulate(self.b, initial=arb())])


class Bernstein(Marginal):
    """A positive constant times the sum with these whole coefficients."""

    def __init__(self, scale: Kernel, coefficients: Sequence[fmpz | int]) -> None:
        self.scale, self.coefficients = scale, coefficients
        self._known: tuple[int, _BinomialMean] | None = None

    def _mean(self) -> _BinomialMean:
        if self._known is None or self._known[0] < balls.precision():
            weights = map(self.scale.ball().__mul__, self.coefficients)
            b = map(truediv, weights, _binomials(len(self.coefficients) - 1))
            self._known = balls.precision(), _BinomialMean([*b])
        return self._known[1]

    def below(self, x: arb | None, bits: int) -> arb:
        with balls.working(bits + GUARD_BITS):
            return self._mean().integral.on(arb(1) if x is None else x)

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        with balls.working(bits + GUARD_BITS):
            means = accumulate(range(order), lambda f, _: f.derivative, initial=self._mean())
            return [f.on(arb(x)) for f in means]

    def estimate(self, x: float) -> arb:
        return self.density(arb(x), 0)[0].mid()

    @property
    def has_ceiling(self) -> bool:
        return True

    def ceiling(self, x: fmpq, side: int, bits: int) -> arb:
        with balls.working(bits + GUARD_BITS):
            highest = [*accumulate(self._mean().b[::-side], arb.max)][::-side]
            return _BinomialMean(highest).at(arb(x)).upper()

    @cached_property
    def hill(self) -> Hill:
        with balls.working(GUARD_BITS):
            sums = self._mean().integral.b
            low, middle, high = (sum(s < sums[-1] * k / 4 for s in sums) for k in (1, 2, 3))
        return Hill(fmpq(middle, len(sums)), fmpq(high - low + 1, 2 * len(sums)))
