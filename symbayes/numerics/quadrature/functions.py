"""The functions that quadrature knows: their real values, and their derivatives on complex boxes.

Arb's own enclosures assume a narrow ball, so those that must serve on wide boxes are made here.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import compress, repeat
from operator import add, mul, not_, sub, truediv
from typing import Literal, NamedTuple

from flint import acb, arb

NAN = acb("nan")
_UNIT = arb(0, 1)
_HALF_DISC = acb(arb(0.5, 0.5), arb(0, 0.5))


def disc(radius: arb) -> acb:
    """A box that holds every complex number up to this size."""
    side = _UNIT * radius
    return acb(side, side)


def exp(z: acb) -> acb:
    """e^z, in a box whose real part stays positive for as long as the true one does."""
    x, y = z.real, z.imag.abs_upper()
    high = x.upper().exp()
    if not y < 1.5:
        return disc(high) if y.is_finite() else NAN
    sine, cosine = y.sin_cos()
    return acb((x.lower().exp() * cosine).union(high), _UNIT * (high * sine))


def square(z: acb) -> acb:
    x, y = z.real, z.imag
    low, high, height = x.abs_lower(), x.abs_upper(), y.abs_upper()
    return acb((low * low - height * height).union(high * high), 2 * x * y)


def reciprocal(z: acb) -> acb:
    """1/z, from its least modulus and its greatest angle where the box is wide."""
    x, y = z.real, z.imag.abs_upper()
    low, high = x.abs_lower(), x.abs_upper()
    if not low > 0:
        return NAN
    # x/(x² + y²) is least at a corner, and y/(x² + y²) is at most 1/(2x).
    near, far = low * low + y * y, high * high + y * y
    real = (low / near).min(high / far).union(1 / low)
    return acb(real if x > 0 else -real, _UNIT * (y / near if y < low else 0.5 / low))


def _logistic(u: acb) -> acb:
    """1/(1 + e^(−u)), which maps a strip |Im u| ≤ y < π into a lens with its tips at 0 and 1."""
    rising, y = u.real.mid() > 0, u.imag.abs_upper()
    value = reciprocal(1 + exp(-u if rising else u))
    if value.real.rad() < 0.5 or not y < 3:
        return value if rising else 1 - value
    return (1 + acb(_UNIT if y < 1.57 else _UNIT / y.sin(), _UNIT * (y / 2).tan())) / 2


def _erf_slope(u: acb) -> acb:
    return exp(-square(u)) * (2 / arb.pi().sqrt())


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
        centre, slope = u.real.mid(), _erf_slope(u)
        return -slope * reciprocal(centre.erfc() - slope * (u - centre))
    # Laplace's continued fraction, whose kth remainder lies in the disc on (0, k / (2 Re u)).
    depth = 2 + int(10 / float(low))
    rest = _HALF_DISC * ((depth + 1) / (2 * low))
    for k in range(depth, 0, -1):
        rest = reciprocal(u + rest) * (k / 2)
    return -2 * (u + rest)


def _digamma(z: acb) -> acb:
    low, centre = z.real.lower(), z.real.mid()
    if not low > 0:
        return NAN
    return centre.digamma() + disc((z - centre).abs_upper() * (low + 1) / (low * low))


def _arcsine_slope(z: acb) -> acb:
    return (1 - square(z)).rsqrt(analytic=True)


class Function(NamedTuple):
    """`slope` is NaN on a box, symmetric about the real axis, where it may not be analytic."""

    at: Callable[[arb], arb]
    slope: Callable[[acb], acb]
    domain: Literal["real", "positive", "other"] = "real"
    keeps_sign: bool = False
    cost: int = 8
    """About how many multiplications a value takes."""


LOG = Function(arb.log, lambda z: reciprocal(z) if z.real > 0 else NAN, "positive")
LOG_GAMMA = Function(arb.lgamma, _digamma, "positive", cost=40)
SOFTPLUS = Function(lambda u: u.exp().log1p(), _logistic)
EXPM1 = Function(arb.expm1, exp, keeps_sign=True)
LOG_ERFC = Function(lambda u: u.erfc().log(), _log_erfc_slope, cost=40)
ERF = Function(arb.erf, _erf_slope, keeps_sign=True, cost=40)
SIN = Function(arb.sin, acb.cos)
COS = Function(arb.cos, lambda z: -z.sin())
ATAN = Function(arb.atan, lambda z: reciprocal(1 + square(z)), keeps_sign=True)
ASIN = Function(arb.asin, _arcsine_slope, "other", keeps_sign=True)
ACOS = Function(arb.acos, lambda z: -_arcsine_slope(z), "other")


def log_quadratics(centres: Sequence[arb], floors: Sequence[arb]) -> Function:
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
        near = _UNIT * sum(map(arb.rsqrt, compress(floors, map(not_, far))))
        squares = [*compress(squares, far)]
        shares = [*map(truediv, compress(gaps, far), squares)]
        weights = [*map(truediv, repeat(arb(2)), squares)]
        bend = sum(weights) - 4 * sum(map(mul, shares, shares))
        rest = sum(map(truediv, weights, map(sub, map(arb.sqrt, squares), repeat(radius))))
        return near + 2 * sum(shares) + bend * step + disc(rest * radius * radius)

    return Function(lambda s: reduce(mul, quadratics(s)[1]).log(), slope, cost=4 * len(centres))
