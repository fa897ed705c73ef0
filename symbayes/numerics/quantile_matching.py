"""The two arguments of a distribution function that passes through two given points.

F(x; a, b) must fall with a and rise with b, as for a beta, or a gamma with its rate. For each a,
one b(a) then meets the first point, and it rises with a. Along that curve the member narrows, so
F at the second point rises through its target. It does so once: two densities of either family
cross at most twice, so their distribution functions cross at most once.
"""

from collections.abc import Callable

from flint import arb, fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.roots import Bracket, Residuals, solve
from symbayes.runtime.records import compared

_POSITIVE = RangeMap(fmpq())
_INNER_BITS = 24  # more for b(a) than for a


@compared
class QuantileMatch:
    """A `RootProblem` for a (`which` is 0) or for b (1). `guess` only says where to look."""

    cdf: Callable[[Scalar, Scalar, Scalar], Kernel]
    points: tuple[Scalar, Scalar]
    shares: tuple[fmpq, fmpq]
    guess: tuple[fmpq, fmpq]
    which: int

    @property
    def name(self) -> str:
        return f"the {('first', 'second')[self.which]} argument that gives two quantiles"

    def _miss(self, i: int, a: fmpq, b: fmpq) -> arb:
        found: arb = self.cdf(self.points[i], a, b).ball() - self.shares[i]
        return found

    def _second(self, a: fmpq, bits: int) -> Bracket:
        """b(a)."""
        start = arb(a * self.guess[1] / self.guess[0]).log() + arb(1 / 97, 1 / 8)
        return solve(lambda b: self._miss(0, a, b), _POSITIVE, bits + _INNER_BITS, start)

    def _first(self, bits: int, start: arb | None) -> Bracket:
        def miss(a: fmpq) -> arb:
            low, high = (self._miss(1, a, b) for b in self._second(a, bits))
            return low.union(high)

        start = arb(self.guess[0]).log() + arb(1 / 97, 1 / 4) if start is None else start
        return solve(miss, _POSITIVE, bits, start)

    def solved(self, bits: int, known: Bracket | None = None) -> Bracket:
        with balls.working(bits + _INNER_BITS):
            if self.which == 0:
                return self._first(bits, known.coordinates(_POSITIVE) if known else None)
            low, high = (self._second(a, bits) for a in self._first(bits + 8, None))
            return low.joined(high)

    def residuals(self, near: fmpq) -> Residuals:
        other = QuantileMatch(self.cdf, self.points, self.shares, self.guess, 1 - self.which)
        a, b = (near, other.solved(80).middle)[:: 1 - 2 * self.which]
        pairs = zip(self.points, self.shares, strict=True)
        return tuple((self.cdf(x, a, b), as_kernel(q)) for x, q in pairs)

    def linearised(self, near: Scalar, box: arb) -> None:
        """It is not one equation."""
