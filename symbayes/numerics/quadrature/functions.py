"""The functions that quadrature knows: their real values, and their derivatives on complex boxes.

Most come from the table of functions. The others are compositions that would cancel if taken apart.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import compress, repeat
from operator import add, mul, not_, sub, truediv
from typing import Literal, NamedTuple

from flint import acb, arb

from symbayes.exact.complex_boxes import (
    NAN,
    PLUS_MINUS_ONE,
    disc,
    erf_slope,
    exp,
    reciprocal,
)
from symbayes.exact.functions import FUNCTIONS

_HALF_DISC = acb(arb(0.5, 0.5), arb(0, 0.5))


def _logistic(u: acb) -> acb:
    """1/(1 + e^(−u)), which maps a strip |Im u| ≤ y < π into a lens with its tips at 0 and 1."""
    rising, y = u.real.mid() > 0, u.imag.abs_upper()
    value = reciprocal(1 + exp(-u if rising else u))
    if value.real.rad() < 0.5 or not y < 3:
        return value if rising else 1 - value
    width, height = 1 if y < 1.57 else 1 / y.sin(), (y / 2).tan()
    return (1 + acb(PLUS_MINUS_ONE * width, PLUS_MINUS_ONE * height)) / 2


def _log_erfc_slope(u: acb) -> acb:
    low, high, y = u.real.lower(), u.real.upper(), u.imag.abs_upper()
    if y < 0.7 and high < 2**20:
        # On the real line the slope g falls, with g′ ≥ −2. Off it, g(x)/g(x + iy) is the
        # characteristic function at −2y of a truncated normal, whose mean is g′/2g and whose
        # variance is at most 1/2 and at most the square of the mean.
        first, last = (-(-x * x).exp() / x.erfc() * 2 / arb.pi().sqrt() for x in (low, high))
        drift = (2 * y + 1.5 * y * y).min(-last * (2 + y * y))
        return first.union(last) + disc(drift / (1 - y * y))
    if not low > 0.5:
        centre, slope = u.real.mid(), erf_slope(u)
        return -slope * reciprocal(centre.erfc() - slope * (u - centre))
    # Laplace's continued fraction, whose kth remainder lies in the disc on (0, k / (2 Re u)).
    depth = 2 + int(10 / float(low))
    rest = _HALF_DISC * ((depth + 1) / (2 * low))
    for k in range(depth, 0, -1):
        rest = reciprocal(u + rest) * (k / 2)
    return -2 * (u + rest)


class AnalyticFunction(NamedTuple):
    """`slope` is NaN on a box, symmetric about the real axis, where it may not be analytic."""

    at: Callable[[arb], arb]
    slope: Callable[[acb], acb]
    domain: Literal["real", "positive", "other"] = "real"
    keeps_sign: bool = False
    cost: int = 8
    """About how many multiplications a value takes."""


def tabled(name: str, *parameters: arb) -> AnalyticFunction | None:
    """A function of the table in its last argument, if the table has its derivative."""
    f = FUNCTIONS.get(name)
    if f is None or f.real is None or f.slope is None:
        return None
    at = partial(f.real, *parameters) if parameters else f.real
    slope = partial(f.slope, *parameters) if parameters else f.slope
    return AnalyticFunction(at, slope, f.domain, f.keeps_sign, f.cost)


LOG, LOG_GAMMA, ERF, SIN, COS, ATAN = filter(
    None, map(tabled, ("log", "loggamma", "erf", "sin", "cos", "atan"))
)
SOFTPLUS = AnalyticFunction(lambda u: u.exp().log1p(), _logistic)
EXPM1 = AnalyticFunction(arb.expm1, exp, keeps_sign=True)
LOG_ERFC = AnalyticFunction(lambda u: u.erfc().log(), _log_erfc_slope, cost=40)


def log_quadratics(centres: Sequence[arb], floors: Sequence[arb]) -> AnalyticFunction:
    """Σ log((s − centre)² + floor) for positive floors: Cauchy or Student data, all at once."""

    def quadratics(s: arb) -> tuple[list[arb], list[arb]]:
        gaps = [*map(sub, repeat(s), centres)]
        return gaps, [*map(add, map(mul, gaps, gaps), floors)]

    def slope(z: acb) -> acb:
        """Each term is 1/(z − r) + 1/(z − r̄), which has a short series if the root r is far."""
        middle = z.real.mid()
        step, (gaps, squares) = z - middle, quadratics(middle)
        radius = step.abs_upper()
        far = [*map((1.25 * radius * radius).__lt__, squares)]
        if not (all(far) or step.imag.is_zero()):
            return NAN
        near = PLUS_MINUS_ONE * sum(map(arb.rsqrt, compress(floors, map(not_, far))))
        squares = [*compress(squares, far)]
        shares = [*map(truediv, compress(gaps, far), squares)]
        weights = [*map(truediv, repeat(arb(2)), squares)]
        bend = sum(weights) - 4 * sum(map(mul, shares, shares))
        rest = sum(map(truediv, weights, map(sub, map(arb.sqrt, squares), repeat(radius))))
        return near + 2 * sum(shares) + bend * step + disc(rest * radius * radius)

    return AnalyticFunction(
        lambda s: reduce(mul, quadratics(s)[1]).log(), slope, cost=4 * len(centres)
    )
