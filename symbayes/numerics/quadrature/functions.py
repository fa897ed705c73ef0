"""The functions that quadrature knows: their real values, and their derivatives on complex boxes.

Most come from the table of functions. The others are compositions that would cancel if taken apart.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import compress, repeat
from operator import add, mul, not_, sub, truediv
from typing import Literal, NamedTuple

from flint import acb, arb, arb_poly, fmpq, fmpq_poly

from symbayes.exact import parabolic_cylinder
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


def _trigamma_slope(z: acb) -> acb:
    """By the mean value theorem, with |ψ‴(z)| ≤ ψ‴(x) < 2/x³ + 6/x⁴ for Re z ≥ x > 0."""
    low, centre = z.real.lower(), acb(z.real.mid())
    if not low > 0:
        return NAN
    return centre.polygamma(2) + disc((z - centre).abs_upper() * (2 * low + 6) / low**4)


class AnalyticFunction(NamedTuple):
    """`slope` is NaN on a box, symmetric about the real axis, where it may not be analytic."""

    at: Callable[[arb], arb]
    slope: Callable[[acb], acb]
    domain: Literal["real", "positive", "other"] = "real"
    keeps_sign: bool = False
    cost: int = 8
    """About how many multiplications a value takes."""
    softplus: tuple[int, arb] | None = None
    """k and a ball, if its value at each u is k·softplus(u + δ) for some δ in that ball."""
    asymptote: Callable[[int], tuple[arb | fmpq, arb]] | None = None
    """For u of a given sign, balls k and c such that its value lies in ku + c."""
    growth: tuple[arb, arb] | None = None
    """k and c, if its modulus is at most exp(k|u| + c), and it is at least 1 for u ≥ 0."""
    cylinder: tuple[fmpq, bool] | None = None
    """The arguments of `log_cylinder`, if it is that."""


def tabled(name: str, *parameters: arb) -> AnalyticFunction | None:
    """A function of the table in its last argument, if the table has its derivative."""
    if name == "polygamma" and parameters[0] == 1:
        return TRIGAMMA
    f = FUNCTIONS.get(name)
    if f is None or f.real is None or f.slope is None:
        return None
    at = partial(f.real, *parameters) if parameters else f.real
    slope = partial(f.slope, *parameters) if parameters else f.slope
    return AnalyticFunction(at, slope, f.domain, f.keeps_sign, f.cost)


LOG, LOG_GAMMA, ERF, SIN, COS, ATAN = filter(
    None, map(tabled, ("log", "loggamma", "erf", "sin", "cos", "atan"))
)
SOFTPLUS = AnalyticFunction(lambda u: u.exp().log1p(), _logistic, softplus=(1, arb()))
EXPM1 = AnalyticFunction(arb.expm1, exp, keeps_sign=True)
TRIGAMMA = AnalyticFunction(
    lambda u: acb(u).polygamma(1).real, _trigamma_slope, "positive", cost=40
)
LOG_ERFC = AnalyticFunction(lambda u: u.erfc().log(), _log_erfc_slope, cost=40)


def log_cylinder(p: fmpq, scaled: bool) -> AnalyticFunction:
    """log G(p, z), for the parabolic cylinder function G; less z²/2 if it is `scaled`."""

    def at(z: arb) -> arb:
        found = parabolic_cylinder.log_value(p, z)
        return found - z * z / 2 if scaled else found

    slope = partial(parabolic_cylinder.log_slope, p, scaled=scaled)
    return AnalyticFunction(at, slope, cost=40, cylinder=(p, scaled))


def log_linears(counts: Mapping[fmpq, int]) -> AnalyticFunction:
    """T(u) = Σ c·log(1 + a·eᵘ) over a table of positive a and c: the rising factorials of many
    groups, all at once. A bound costs two values of T′, however long the table is.

    Each term's slope is the logistic σ(x + iy) = ½ + (sinh x + i sin y) / (2 (cosh x + cos y)). As
    σ′(x) = 1 / (2 (cosh x + 1)), it differs from σ(x) by at most 2 tan(y/2) σ′(x) in its imaginary
    part, and by (1 − cos y) σ′(x) in its real part, over sin y if y > π/2. Since |T‴| ≤ T″, on an
    interval of width w the greatest T″ is at most the rise of T′ over 1 − e^(−w).

    By Jensen's inequality for log(1 + x) and for log(1 + eˣ), T is at most Σc times the term at
    the arithmetic mean of the a, and at least that at their geometric mean.
    """
    size, largest = sum(counts.values()), max(counts)
    first = sum(a * c for a, c in counts.items())
    above, below = fmpq_poly(), fmpq_poly([1])
    digits = [below] * max(counts.values()).bit_length()  # the factors with each binary digit of c
    for a, c in counts.items():
        line = fmpq_poly([1, a])
        above, below = above * line + below * fmpq_poly([0, a * c]), below * line
        digits = [p * line if c >> k & 1 else p for k, p in enumerate(digits)]
    top, bottom, highest, *lower = map(arb_poly, (above, below, *reversed(digits)))

    def at(u: arb) -> arb:
        w = u.exp()
        value = highest(w)
        for p in lower:
            value = value * value * p(w)
        return value.log()

    def slope(u: acb) -> acb:
        low, high, y = u.real.lower(), u.real.upper(), u.imag.abs_upper()
        small, large = low.exp(), high.exp()
        if not y < 2.5:
            return disc(large * first / (1 - large * largest)) if large * largest < 1 else NAN
        least, most = top(small) / bottom(small), top(large) / bottom(large)
        real = least.union(most)
        if y.is_zero():
            return acb(real)
        bend = most.min((most - least) / (1 - small / large)) if high > low else most
        drift = (1 - y.cos()) / (1 if y < 1.57 else y.sin())
        spread = PLUS_MINUS_ONE * bend
        return acb(real + spread * drift, spread * 2 * (y / 2).tan())

    geometric = sum((arb(a).log() * c for a, c in counts.items()), arb()) / size
    shift = geometric.union(arb(first / size).log())
    return AnalyticFunction(at, slope, cost=8 + len(counts) // 2, softplus=(size, shift))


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
