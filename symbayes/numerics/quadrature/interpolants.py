"""Bounds for |f| around a rectangle, from a Chebyshev interpolant of g = log |f|.

The mean value form of `boxes` is out by n·r², as it adds up the curvatures of n observations that
mostly cancel. But it shows g to be analytic, and so a few values of g fix it closely.

Scale a span to (−1, 1). If g′ stays within K of a constant in the ellipse E_R, its Chebyshev
coefficients are at most 2K/Rᵐ (Trefethen, Approximation Theory and Approximation Practice, theorem
8.1), so those of g are at most K (R + 1/R) / (m Rᵐ) from m = 2 on. At the k roots of T_k, each
later T_m agrees with some ±T_j of lower degree, or with 0. On a smaller ellipse E_ρ both are at
most ρᵐ, so the interpolant is out by at most

    ε(ρ) = 2K (R + 1/R) (ρ/R)ᵏ / (k (1 − ρ/R)).

In two variables g − I₁I₂g = (g − I₁g) + I₁(g − I₂g). Where the first is in E_ρ and the second is
real, that is at most ε₁(ρ) + ε₂(1) Σ 2 cosh(j log ρ), as values at most ε give coefficients at most
2ε. The interpolant itself is at most its constant term plus the moduli of the others.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from operator import mul

from flint import arb, arb_mat, fmpq

from symbayes.exact import balls
from symbayes.numerics.quadrature.points import GridEvaluator

_SIZES = (4, 6, 8, 10, 12, 14)  # on more points, a cut is the cheaper way to a close bound
CHEBYSHEV_BITS = 128  # of the nodes and of the transform


def size_for(spreads: Sequence[arb], outer: int, inner: int, tolerance: float) -> int | None:
    """How many points on each axis bring the error down to about this, if a few do."""
    scale = 4 * float(sum(spreads, arb())) * (outer + 1 / outer) / (1 - inner / outer)
    return next((k for k in _SIZES if scale * (inner / outer) ** k / k <= tolerance), None)


class LogInterpolant:
    """log |f| on `size`² points of a rectangle; `spreads` has each axis's K, and `outer` is R."""

    def __init__(
        self,
        at: GridEvaluator,
        spans: Sequence[tuple[arb, arb]],
        spreads: Sequence[arb],
        outer: int,
        size: int,
    ) -> None:
        """`spans` are a centre and a half-width on each axis."""
        self.spreads, self.outer, self.size = spreads, outer, size
        nodes, transform = chebyshev(size)
        values = at([[centre + half * x for x in nodes] for centre, half in spans])
        logs = arb_mat(size, size, [*map(arb.log, map(abs, values))])
        constant, *others = (transform * logs * transform.transpose()).entries()
        self._moduli = arb_mat(size, size, [constant, *map(abs, others)])

    def bound(self, axis: int, rho: int) -> arb:
        """An upper bound for log |f|, with this variable in E_ρ and the other real; or NaN."""
        k = self.size
        growth = _growth(k, rho)
        ones = arb_mat(k, 1, [*repeat(1, k)])
        moduli = self._moduli.transpose() if axis else self._moduli
        top = sum(map(mul, growth, (moduli * ones).entries()), arb())
        error = self._error(axis, rho) + self._error(1 - axis, 1) * 2 * sum(growth)
        return (top + error).upper()

    def _error(self, axis: int, rho: int) -> arb:
        ratio = fmpq(rho, self.outer)
        scale = (
            2 * (self.outer + fmpq(1, self.outer)) * ratio**self.size / (self.size * (1 - ratio))
        )
        return self.spreads[axis] * scale


@lru_cache
def _growth(size: int, rho: int) -> list[fmpq]:
    """The greatest |T_j| on the ellipse."""
    return [(fmpq(rho) ** j + fmpq(rho) ** -j) / 2 for j in range(size)]


@lru_cache
def chebyshev(size: int) -> tuple[list[arb], arb_mat]:
    """The roots of T_size, and the matrix that takes values there to Chebyshev coefficients."""
    angles = [fmpq(2 * i + 1, 2 * size) for i in range(size)]
    with balls.working(CHEBYSHEV_BITS):
        rows = [
            [arb.cos_pi_fmpq(j * a) * (2 if j else 1) / size for a in angles] for j in range(size)
        ]
        return [*map(arb.cos_pi_fmpq, angles)], arb_mat(rows)
