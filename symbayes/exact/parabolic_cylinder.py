"""Enclosures of G(p, z) = ∫₀^∞ uᵖ exp(−u²/2 + zu) du = Γ(p + 1) e^(z²/4) D₋ₚ₋₁(−z), for p > −1.

G is a moment generating function, so m = G′/G is the mean of u, and m′ is its variance. With
a = p + 1, integration by parts gives G(p + 2) = z G(p + 1) + a G(p), and so m′ = a + zm − m².
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

from flint import acb, arb, arb_poly, fmpq, fmpq_poly

from symbayes.exact import balls
from symbayes.exact.complex_boxes import NAN, PLUS_MINUS_ONE, POINT_RADIUS, disc

_HALF = fmpq(1, 2)
_TAU, _ROOM = fmpq_poly([0, 1]), fmpq_poly([1, 0, -1])  # τ and 1 − τ²
_MOST_TERMS = 40  # of the expansion for large p
_MOST_LOST_BITS = 1000  # to cancellation between Kummer's series, before Tricomi's is the quicker
_TABLED = 32  # the greatest |z| with a Taylor polynomial
_MOST_TAYLOR_TERMS = 1000
_MOST_TABLED_BITS = 320
_MOST_TABLED_POWER = 400
_SLACK_BITS = 24  # that one of Arb's own values may lack


def peak(a: arb | fmpq, z: arb) -> arb:
    """The positive root of u² = zu + a, without cancellation."""
    root = (z * z + 4 * a).sqrt()
    return (z + root) / 2 if z > 0 else 2 * a / (root - z)


@cache
def _correction(k: int) -> fmpq_poly:
    """Uₖ of `_Expansion`, from equating powers of ε in Riccati's equation."""
    if k == 0:
        return -_TAU / 2
    w = _ROOM * _correction(k - 1)
    square = sum((_correction(i) * _correction(k - 1 - i) for i in range(k)), fmpq_poly())
    return -_TAU * w - _ROOM * (w.derivative() + square)


def _norm(p: fmpq_poly) -> fmpq:
    """A bound for |p| on [−1, 1]."""
    return fmpq(sum(map(abs, p.numer().coeffs()))) / p.denom()


@cache
def _correction_bits(k: int) -> float:
    size = _norm(_correction(k))
    return math.log2(int(size.p)) - math.log2(int(size.q))


class _Expansion(NamedTuple):
    """The Liouville–Green expansion of log G for large p, uniform in z (compare DLMF 12.10.vi).

    Put A = p + 1/2, S = √(z² + 4A), τ = z/S and ε = 1/(4A). Then w = m − z/2 is positive and solves
    w′ + w² = S²/4. Take w̃ = S/2 + U/S, with U = Σ εᵏUₖ(τ), and let R be its residual. The gap
    d = w − w̃ vanishes at −∞ and solves d′ + (w + w̃)d = −R, so ∫|d| ≤ ∫|R| / min w̃. That bounds
    the error of log G, which is anchored by G ~ Γ(p + 1) |z|^(−p−1) at −∞.
    """

    order: arb
    series: arb_poly

    def log(self, z: arb) -> arb:
        order = self.order
        root = (z * z + 4 * order).sqrt()
        u = (z + root) / 2 if z > 0 else 2 * order / (root - z)
        return (z * u - root.log()) / 2 + order * u.log() + self.series(z / root)


@lru_cache(maxsize=2048)
def _expansion(p: fmpq, bits: int) -> _Expansion | None:
    """None if p is too small for so many bits."""
    if 2 * p < bits:
        return None
    order = p + _HALF
    epsilon, gain = 1 / (4 * order), math.log2(int(4 * p))
    enough = (k for k in range(2, _MOST_TERMS) if k * gain - _correction_bits(k) > bits)
    if (needed := next(enough, None)) is None:
        return None
    u = fmpq_poly()
    for k in reversed(range(needed)):
        u = u * epsilon + _correction(k)
    w = _HALF + epsilon * _ROOM * u
    residual = _TAU * w + _ROOM * (w.derivative() + epsilon * u * u) + u
    # The divisions are exact, as (1 − τ²)ᵏ divides Uₖ; and dz = 2√A (1 − τ²)^(−3/2) dτ.
    error = 2 * _norm(residual / _ROOM**2) / (_HALF - epsilon * _norm(u))
    series = ((u - _correction(0)) / _ROOM).integral()
    with balls.working(bits + int(gain)):
        start = arb(p + 1).lgamma() + order / 2 - order * arb(order).log() - series(-1)
        return _Expansion(arb(order), arb_poly(series) + (start + PLUS_MINUS_ONE * error))


@lru_cache(maxsize=2048)
def _at_zero(p: fmpq, bits: int) -> tuple[arb, arb]:
    """G(p, 0) and its slope."""
    with balls.working(bits):
        value, slope = (arb(2) ** (h - 1) * arb(h).gamma() for h in ((p + 1) / 2, p / 2 + 1))
    return value, slope


def _by_kummer(p: fmpq, z: arb, bits: int) -> arb:
    """The even and the odd part (DLMF 12.4.1), which cancel for z < 0."""
    value, slope = _at_zero(p, -(-bits // 64) * 64)
    x, h = z * z / 2, (p + 1) / 2
    return value * x.hypgeom_1f1(h, _HALF) + slope * z * x.hypgeom_1f1(h + _HALF, 3 * _HALF)


def _by_recurrence(p: fmpq, z: arb, bits: int) -> arb:
    """Upwards from a power of at most 0. Every term is positive for z > 0."""
    steps = int(p.ceil())
    a = p - steps + 1
    value, following = _by_kummer(a - 1, z, bits), _by_kummer(a, z, bits)
    for k in range(steps):
        value, following = following, z * following + (a + k) * value
    return value


def _at_point(p: fmpq, z: arb, bits: int) -> arb:
    """G at an exact z."""
    if z >= 0:
        found = _by_kummer(p, z, bits)
        inherent = 3 * float((1 + z).log())  # e^(z²/2) loses the bits of z², by any method
        sharp = found.rel_accuracy_bits() > bits - _SLACK_BITS - inherent
        return found if sharp else _by_recurrence(p, z, bits)
    lost = z * (z - 3 * math.sqrt(int(p) + 2))
    if lost < _MOST_LOST_BITS:
        with balls.working(more := bits + int(float(lost))):
            found = _by_kummer(p, z, more)
        if found.rel_accuracy_bits() > bits - _SLACK_BITS:
            return found
    h = (p + 1) / 2  # DLMF 12.7.14
    return arb(p + 1).gamma() * arb(2) ** -h * (z * z / 2).hypgeom_u(h, _HALF)


@lru_cache(maxsize=8192)
def _taylor(above: int, below: int, start: int, bits: int) -> arb_poly:
    """G(p, start + h) = Σ G(p + k, start) hᵏ/k! for |h| ≤ 1, where p = above/below.

    Coefficient k + 1 is coefficient k times m/(k + 1), where m is below the peak for p + k + 1.
    With p raised to 0 that bound falls, so once it is below 1/2 the remainder is at most twice
    its first term.
    """
    p = fmpq(above, below)
    lost = -start * int(40 + 3 * math.sqrt(int(p) + 1)) // 8 if start < 0 else 0
    with balls.working(more := bits + lost):  # the recurrence cancels for start < 0
        z, a = arb(start), arb(p + 1)
        terms = [_at_point(p, z, more), _at_point(p + 1, z, more)]
        negligible = terms[0] * arb(2) ** -bits
        for k in range(1, _MOST_TAYLOR_TERMS):
            if terms[k].mid() < negligible and 2 * peak(a.max(1) + k, z) < k + 1:
                return arb_poly([terms[0] + PLUS_MINUS_ONE * 2 * terms[k], *terms[1:k]])
            terms.append((z * k * terms[k] + (a + (k - 1)) * terms[k - 1]) / (k * (k + 1)))
    return arb_poly([arb.nan()])


def _tabled(p: fmpq, z: arb, bits: int) -> arb | None:
    """G from the whole number below z, whose polynomial serves many nodes of a quadrature."""
    if bits > _MOST_TABLED_BITS or p > _MOST_TABLED_POWER or not abs(x := float(z)) < _TABLED:
        return None
    step = z - (start := math.floor(x))
    if not step.abs_upper() <= 1:
        return None
    found = _taylor(int(p.p), int(p.q), start, -(-bits // 32) * 32)(step)
    wanted = min(bits, z.rel_one_accuracy_bits()) - _SLACK_BITS
    return found if found > 0 and found.rel_accuracy_bits() > wanted else None


def log_value(p: fmpq, z: arb) -> arb:
    """log G on a real ball. It rises, with a slope below `peak`, since m′ > 0."""
    if not z.is_finite():
        return arb.nan()
    if z.rad() > POINT_RADIUS and z.rel_accuracy_bits() < 30:
        return log_value(p, z.lower()).union(log_value(p, z.upper()))
    bits = balls.precision()
    if (found := _tabled(p, z, bits)) is not None:
        return found.log()
    if expansion := _expansion(p, bits):
        return expansion.log(z)
    drift = z.rad() * peak(p + 1, z).upper()
    return _at_point(p, z.mid(), bits).log() + PLUS_MINUS_ONE * drift


def mean(p: fmpq, z: arb) -> arb:
    """m on a real ball. It rises."""
    if z.rad() > POINT_RADIUS and z.rel_accuracy_bits() < 30:
        return mean(p, z.lower()).union(mean(p, z.upper()))
    return (log_value(p + 1, z) - log_value(p, z)).exp()


def variance(p: fmpq, z: arb) -> arb:
    """m′ on a real ball. For p ≥ 0 it is below 1, by the inequality of Brascamp and Lieb."""
    m = mean(p, z)
    found = p + 1 + m * (z - m)
    if not found.is_finite():
        return found
    return found.intersection(arb().union(1 if p >= 0 else found.upper()))


def _peaks(a: fmpq, low: arb, high: arb) -> arb:
    if a == 0:
        return low.max(0).union(high.max(0))
    return peak(a, low).union(peak(a, high))


def log_slope(p: fmpq, z: acb, *, scaled: bool = False) -> acb:
    """m, or m − z if `scaled`, on a wide box that is symmetric about the real axis; NaN unless G
    is proved to have no zero there.

    On the real line and for p ≥ 0, 0 < m′ < 1 puts m between the peaks for p and for p + 1. The
    peak u(z) for a has u(z) − z = u(−z), and |u′| ≤ 1 wherever y² ≤ x² + 2a.
    """
    low, high, y, a = z.real.lower(), z.real.upper(), z.imag.abs_upper(), p + 1
    ends = (-high, -low) if scaled else (low, high)
    if p < 0:
        real = mean(p, low).union(mean(p, high)) - z.real * int(scaled)
    else:
        real = _peaks(p, *ends).union(_peaks(a, *ends))
    if y.is_zero():
        return acb(real)
    if (gap := _gap_to_peak(a, low, high, y)) is not None:
        near = ends[1] * ends[1] + 4 * a - y * y
        steepest = (2 * a / near).min(1) if ends[1] <= 0 else 1
        return _peaks(a, *ends) + disc(gap + y * steepest)
    # G(x + iy)/G(x) is a characteristic function, which its variance keeps near 1.
    spread = arb(1) if p >= 0 else variance(p, z.real).upper()
    least = 1 - y * y * spread / 2
    return real + disc(y * spread / least + y * int(scaled)) if least > 0.25 else NAN


def _gap_to_peak(a: fmpq, low: arb, high: arb, y: arb) -> arb | None:
    """A bound for |m − u| on a box, where u is the peak.

    With S = √(z² + 4a), the gap solves d′ = −Sd − d² − u′. Along a path of direction e on which
    Re(Se) ≥ σ and |u′| ≤ L, |d| cannot rise past the lesser root of D² − σD + L. The path comes
    level from −∞, where d vanishes; or, far to the right, straight from the real point low/2,
    where |d| < 1/σ. Along that one, Se is within 41° of the real axis.
    """
    damping, push = arb(), arb(1)
    if a >= 1 and low > 4 * y:
        damping = 0.75 * (low * low / 4 + 4 * a).sqrt()
    if not damping > 2.5:
        left = high.min(0)
        if not y * y < left * left + 2 * a:
            return None
        damping = (left * left + 4 * a - y * y).sqrt()
        push = (2 * a / (damping * damping)).min(1) if high <= 0 else push
    room = damping * damping - 4 * push
    return 2 * push / (damping + room.sqrt()) if room > 0 else None
