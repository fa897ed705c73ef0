"""What tail probabilities share: finite sums, and digits where Arb's own series give none."""

import math
from collections.abc import Callable
from typing import TypeAlias

from flint import acb, arb, fmpq, fmpz

from symbayes.exact import balls
from symbayes.exact.balls import Ball
from symbayes.exact.binary_splitting import ratio_series
from symbayes.exact.scalars import Scalar, terms_of

Curve: TypeAlias = Callable[[Ball], Ball]

# A symbolic tail that is longer than this is slower to work with than its name.
_MOST_WRITTEN_DEGREE, _MOST_WRITTEN_TERMS = 60, 500
_MOST_SIZE_BITS = 2048  # keeps the precision finite on the far boxes of an unbounded range


def worth_writing(count: int, *arguments: Scalar) -> bool:
    """Whether a finite sum for a tail, a polynomial of this degree, is better than its name."""
    letters = len({monomial for s in arguments for monomial in terms_of(s) if monomial})
    short = (
        count <= _MOST_WRITTEN_DEGREE
        and math.comb(max(count, 0) + letters, letters) <= _MOST_WRITTEN_TERMS
    )
    return short or not letters


def finite_series(top: Scalar, slope: Scalar, bottom: fmpq, count: int) -> Scalar:
    """1 + r(0) + r(0)r(1) + ··· to `count` terms, where r(j) = (top + slope·j)/(bottom + j)."""
    if not (isinstance(top, fmpq) and isinstance(slope, fmpq)):
        series: Scalar = fmpq()
        for j in reversed(range(count)):
            series = 1 + series * (top + slope * j) / (bottom + j)
        return series
    unit = top.q.lcm(slope.q).lcm(bottom.q)
    p0, p1, q0, q1 = (int(s * unit) for s in (top, slope, bottom, 1))
    above, below = ratio_series(lambda j: (p0 + p1 * j, q0 + q1 * j), count)
    if bottom == 1 and slope and (top / slope).q == 1 and count:
        # The terms are binomial, so the factorial divides out with no gcd.
        return fmpq(above // fmpz.fac_ui(fmpz(count - 1)), unit ** (count - 1))
    return fmpq(above, below)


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


def centred(f: Curve, slope: Curve, z: Ball) -> Ball:
    """f on a wide ball, by the mean value theorem, in which large terms of f do not pile up."""
    middle = z.real.mid()
    return f(middle) + slope(z.union(middle)) * (z - middle)


def falling_area(g: Curve, slope: Curve, width: arb) -> arb:
    """∫₀^∞ exp(g(u)) du, for a concave g that falls from g(0) = 0 over about this width."""
    bits = balls.precision()
    end = width = width.mid()
    while (height := g(end).real).mid() > -bits * 0.7:
        end *= 2

    def integrand(u: acb) -> Ball:
        return acb(centred(g, slope, u) if u.rad() * 2**20 > width else g(u)).exp()

    tolerance = arb(2) ** (16 - bits)
    area = balls.integral(integrand, arb(), end, rel_tol=tolerance, abs_tol=width * tolerance)
    beyond = height.exp() / -slope(end).real  # a concave curve lies below its tangent
    return area + beyond.union(0)


def monotone(cdf: Callable[[arb], arb], x: arb) -> arb:
    """A monotone function of x ≥ 0, on a real ball of any width."""
    if not x.is_finite():
        return arb("nan")
    if sharp(x) and x > 0:
        return cdf(x)
    return cdf(max(x.lower(), arb(0))).union(cdf(max(x.upper(), arb(0))))
