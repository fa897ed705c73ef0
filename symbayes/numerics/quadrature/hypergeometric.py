"""Hypergeometric functions for quadrature, with bounds up to the ends of their ranges.

Where Euler's integral holds, F is a mean over a beta variable t, and its logarithm is bounded on a
complex box through the distribution of t tilted by the integrand at the real part.
"""

from collections.abc import Sequence
from functools import cache

from flint import acb, arb, fmpq

from symbayes.exact import balls
from symbayes.exact.complex_boxes import NAN, disc, is_accurate
from symbayes.exact.hypergeometric import at_point, complex_pfq, derivative, real_pfq
from symbayes.exact.hypergeometric_series import Real, Series
from symbayes.numerics.quadrature.functions import AnalyticFunction

_COST = 40
_KEPT_TERMS = 400  # a longer series is slower than Arb's transformations
_SLACK = fmpq(1, 16)  # the power that stands in for a logarithm, or for a power of k in a series
_FARTHEST = 2000  # of log(1 − z) below 0, each unit of which costs a bit and a half


def log_gauss(a: Real, b: Real, c: Real) -> AnalyticFunction:
    """G(u) = log ₂F₁(a, b; c; 1 − eᵘ), for 0 < b < c.

    F = E(1 − t + teᵘ)^(−a), with t ~ Beta(b, c − b). Put σ = teˣ/(1 − t + teˣ), and
    ω = 1 + σ(e^(iy) − 1), whose modulus is at least κ = cos(y/2). Under the tilted distribution,
    −G′(x + iy) = a E[σ e^(iy) ω^(−a−1)] / E[ω^(−a)]. At y = 0 that is m = a E[σ] ≤ a. In y, the
    denominator has a slope of at most m κ^(−a−1), and the numerator one of max(1, a) m κ^(−a−2).
    F′/F rises with z, since F is log-convex. For a < 0 the same bounds hold of |a|, and G′ rises.
    """
    series = Series((a, b), (c,), _KEPT_TERMS)
    raised = Series((a + 1, b + 1), (c + 1,), _KEPT_TERMS)
    first, most = arb(a) * b / c, abs(arb(a)).upper()

    def value(kept: Series, u: arb) -> arb:
        z = -u.expm1()
        if z > -0.25 and (found := kept(z)) is not None and is_accurate(found):
            return found
        if not u > -_FARTHEST:
            return NAN.real
        with balls.working(balls.precision() + 16 + int(1.5 * max(-float(u), 0))):
            centre = at_point(kept.upper, kept.lower, -u.mid().expm1())
        return centre * (arb(0, u.rad()) * kept.upper[0]).exp()  # as |G′| ≤ |a|

    def at(u: arb) -> arb:
        if u.rad() > 2**-20:
            return at(u.lower()).union(at(u.upper())) if u.is_finite() else NAN.real
        return value(series, u).log()

    @cache
    def rate(u: arb) -> arb:
        return first * value(raised, u) / value(series, u)

    def slope(u: acb) -> acb:
        low, high, y = u.real.lower(), u.real.upper(), u.imag.abs_upper()
        if not (y < 3 and u.is_finite()):
            return NAN
        side, near, far = (1, high, low) if first > 0 else (-1, low, high)
        least, m = low.exp() * rate(near) * side, (high.exp() * rate(far) * side).upper()
        least, m = least.lower() if least > 0 else arb(), m if m < most else most
        kappa = (y / 2).cos()
        drift = y * m * kappa ** (-most - 1)
        if not drift < 1:
            return NAN
        return least.union(m) * -side + disc(drift * (most.max(1) / kappa + m) / (1 - drift))

    def at_one(a: Real) -> arb:
        logs = [arb(s).lgamma() for s in (c, c - a - b, c - a, c - b)]
        return logs[0] + logs[1] - logs[2] - logs[3]

    def asymptote(side: int) -> tuple[arb | fmpq, arb]:
        """Below 0, 1 − t + teᵘ exceeds eᵘ and 1 − t. Above, it exceeds 1 and teᵘ."""
        room = b if side > 0 else c - b  # the mean of a power below this is finite
        if arb(room - a) > 0:
            power, lost = a, None
        else:
            power = room * (1 - _SLACK) if arb(room) < 1 else room - _SLACK
            lost = arb(a - power).union(0)
        if side < 0:
            return fmpq() if lost is None else -lost, at_one(power).union(0)
        logs = [arb(s).lgamma() for s in (b - power, c, b, c - power)]
        return -a if lost is None else lost - a, (logs[0] + logs[1] - logs[2] - logs[3]).union(0)

    return AnalyticFunction(at, slope, cost=_COST, asymptote=asymptote)


def log_kummer(a: Real, c: Real) -> AnalyticFunction:
    """G(z) = log ₁F₁(a; c; z), for 0 < a < c: the cumulant function of t ~ Beta(a, c − a).

    With the tilted mean μ = G′(x), which rises, and the variance v ≤ μ(1 − μ), the derivative at
    x + iy is μ + E[(t − μ) e^(iy(t − μ))] / E[e^(iy(t − μ))], which is within yv/(1 − y²v/2) of μ.
    If both shapes are at least 1, the Brascamp–Lieb inequality gives v ≤ 1/(c − 2) too.
    """

    def at(z: arb) -> arb:
        if z.rad() > 2**-20:
            return at(z.lower()).union(at(z.upper())) if z.is_finite() else NAN.real
        return at_point((a,), (c,), z).log()

    @cache
    def mean(x: arb) -> arb:
        return derivative((a,), (c,), x) / at_point((a,), (c,), x)

    concave = arb(a) >= 1 and arb(c - a) >= 1 and arb(c) > 6
    widest = 1 / arb(c - 2) if concave else arb(0.25)

    def slope(z: acb) -> acb:
        low, high, y = mean(z.real.lower()), mean(z.real.upper()), z.imag.abs_upper()
        v = (high * (1 - low)).min(widest)
        room = 1 - y * y * v / 2
        return low.union(high) + disc(y * v / room) if room > 0 else NAN

    def asymptote(side: int) -> tuple[arb, arb]:
        """By Jensen's inequality, and as t lies between 0 and 1."""
        return arb(a / c).union(int(side > 0)), arb()

    return AnalyticFunction(at, slope, cost=_COST, asymptote=asymptote)


def entire(upper: Sequence[Real], lower: Sequence[Real]) -> AnalyticFunction:
    """ₚF_q itself, for positive parameters and p ≤ q.

    The coefficient of zᵏ/k! is Π(aᵢ)ₖ/Π(bᵢ)ₖ, and |F(z)| ≤ C e^(λ|z|) if that is at most Cλᵏ. Each
    (a)ₖ/(b)ₖ is at most (a)ₖ/k! ≤ μᵏ/(1 − 1/μ)^a times k!/(b)ₖ, which is at most 1 if b ≥ 1, and
    else k/b ≤ μᵏ/(b log μ). A lower parameter with no partner adds 1/(b)ₖ ≤ (k!/(b)ₖ) εᵏ e^(1/ε).
    """
    p, mu = len(upper), arb(1 + _SLACK / 2)
    small = [b for b in lower if not arb(b) >= 1]
    log = -(1 - 1 / mu).log() * sum(upper, arb()) + (len(lower) - p) / _SLACK
    log += sum((-(b * mu.log()).log().min(0) for b in small), arb())
    rate = mu ** (p + len(small)) * _SLACK ** (len(lower) - p)

    def slope(z: acb) -> acb:
        scale = derivative(upper, lower, arb())
        return scale * complex_pfq(p, *(s + 1 for s in (*upper, *lower)), z)

    return AnalyticFunction(
        lambda z: real_pfq(p, *upper, *lower, z), slope, cost=_COST, growth=(rate, log)
    )
