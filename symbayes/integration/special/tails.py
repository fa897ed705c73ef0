"""Certified tail probabilities at shapes where Arb's own series are slow, or give no digits."""

from collections.abc import Callable
from typing import TypeAlias

from flint import acb, arb

from symbayes.exact import balls
from symbayes.exact.balls import Ball

Curve: TypeAlias = Callable[[Ball], Ball]

NAN = acb("nan")

MOST_IRRATIONAL_TERMS = 60
"""Terms of a finite sum for a tail that are written out where they are not all fractions."""

_MOST_SIZE_BITS = 2048


def guard_bits(*sizes: Ball) -> int:
    """The bits that cancel in the logarithm of a density, when its arguments are so large."""
    size = sum((s.abs_upper() for s in sizes), arb(2))
    if not size.is_finite():
        return 0
    mantissa, exponent = size.mid().man_exp()
    return 16 + 2 * min(int(mantissa.bit_length() + exponent), _MOST_SIZE_BITS)


def sharp(z: Ball) -> bool:
    """Whether a ball is a real number, known to a good many digits."""
    return bool(z.imag == 0 and z.real.rel_accuracy_bits() > 40)


def accurate(x: arb) -> bool:
    """Whether a ball has most of the working precision."""
    return bool(x.is_finite() and x.rel_accuracy_bits() > balls.precision() * 2 // 3)


def centred(f: Curve, slope: Curve, z: Ball) -> Ball:
    """f on a wide ball, by the mean value theorem, in which large terms of f do not pile up."""
    middle = z.real.mid()
    return f(middle) + slope(z.union(middle)) * (z - middle)


def falling_area(g: Curve, slope: Curve, width: arb) -> arb:
    """∫₀^∞ exp(g(u)) du, for a concave g that falls from g(0) = 0 over about this width."""
    bits = balls.precision()
    end = width = width.mid()
    while (height := g(end)).mid() > -bits * 0.7:
        end *= 2

    def integrand(u: acb) -> Ball:
        return acb(centred(g, slope, u) if u.rad() * 2**20 > width else g(u)).exp()

    tolerance = arb(2) ** (16 - bits)
    area = balls.integral(integrand, 0, end, rel_tol=tolerance, abs_tol=width * tolerance)
    beyond: arb = height.exp() / -slope(end)  # a concave curve lies below its tangent
    return area + beyond.union(0)


def monotone(cdf: Callable[[arb], arb], x: arb) -> arb:
    """A monotone function of x ≥ 0, on a real ball of any width."""
    if not x.is_finite():
        return arb("nan")
    if sharp(x) and x > 0:
        return cdf(x)
    return cdf(max(x.lower(), arb(0))).union(cdf(max(x.upper(), arb(0))))
