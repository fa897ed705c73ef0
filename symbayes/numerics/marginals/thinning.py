"""Fewer nodes for a function that is far smoother than the weight beside it.

A panel's rule Σ mᵢⱼ h(yᵢⱼ) needs its many points for the weight alone. Put in place of h its
interpolant at the k roots of T_k on each axis: the sum becomes one over those roots, with masses
that may be negative, and it moves by at most Σ |mᵢⱼ| times the error of the interpolant.

If |h| ≤ K in the ellipse E_ρ, its Chebyshev coefficients are at most 2K/ρᵐ, and at those roots each
T_m with m ≥ k agrees with 0 or with some ±T_j. So that error is at most 4K/(ρᵏ (1 − 1/ρ)). In two
variables h − I₁I₂h = (h − I₁h) + I₁(h − I₂h), and the norm of I₁ is at most 1 + log k (Trefethen,
Approximation Theory and Approximation Practice, theorems 8.1 and 15.2).
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from flint import arb, arb_mat, fmpq

from symbayes.exact import balls
from symbayes.numerics.quadrature.gauss_legendre import Cell, Margin, legendre
from symbayes.numerics.quadrature.interpolants import CHEBYSHEV_BITS, chebyshev
from symbayes.numerics.quadrature.points import Column

_RHOS = (3, 6, 16)
_FEW = 3  # points, which a wider ellipse would hardly make fewer


def thinned(
    cell: Cell, places: Sequence[Column], masses: Column, margin: Margin, allowed: arb
) -> tuple[list[Column], Column, arb]:
    """The nodes and masses of a rule on a rectangle, and how far it may be from the given one,
    which is about `allowed` at most. `margin` bounds log |h|."""
    size = sum(map(abs, masses), arb())
    table, error = arb_mat(len(places[0]), len(places[1]), masses), arb()
    depth, thin, norm = float((size / allowed).log()), [*places], arb(1)
    for axis, n in enumerate(map(len, places)):
        if math.isfinite(depth) and (found := fewest_points(partial(margin, cell, axis), depth, n)):
            k, bound = found
            table = _lagrange(k, n) * table
            thin[axis] = [cell.centre[axis] + cell.halves[axis] * x for x in chebyshev(k)[0]]
            error, norm = error + norm * bound, 1 + arb(k).log()
        table = table.transpose()
    return thin, table.entries(), size * error


def fewest_points(margin: Callable[[int], arb], depth: float, n: int) -> tuple[int, arb] | None:
    """Fewer than n points that interpolate h to about exp(−depth), and their error."""
    found, last = None, math.inf
    for rho in _RHOS:
        bound = margin(rho) + arb(fmpq(4 * rho, rho - 1)).log()
        if not bound.is_finite() or (points := (float(bound) + depth) / math.log(rho)) > last:
            break
        if (k := max(1, math.ceil(last := points))) < n:
            found = k, bound.exp() / rho**k
        if k <= _FEW:
            break
    return found


@lru_cache(maxsize=1024)
def _lagrange(k: int, n: int) -> arb_mat:
    """The Lagrange polynomial of each root of T_k, at each node of the n-point rule."""
    with balls.working(CHEBYSHEV_BITS):
        nodes = legendre(n, CHEBYSHEV_BITS)[0]
        values = arb_mat([[x.chebyshev_t(j) for x in nodes] for j in range(k)])
        return chebyshev(k)[1].transpose() * values
