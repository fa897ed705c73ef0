"""Enclosures on wide complex boxes that are symmetric about the real axis.

Arb's own assume a narrow ball. Each of these is NaN where its function may not be analytic.
"""

from flint import acb, arb, ctx

NAN = acb("nan")
PLUS_MINUS_ONE = arb(0, 1)
POINT_RADIUS = 2.0**-30  # Arb's own bound serves a ball this narrow


def is_accurate(x: arb) -> bool:
    """Whether a ball has most of the working precision."""
    return bool(x.is_finite() and x.rel_accuracy_bits() > ctx.prec * 2 // 3)


def disc(radius: arb) -> acb:
    """A box that holds every complex number up to this size."""
    side = PLUS_MINUS_ONE * radius
    return acb(side, side)


def exp(z: acb) -> acb:
    """e^z, in a box whose real part stays positive for as long as the true one does."""
    x, y = z.real, z.imag.abs_upper()
    high = x.upper().exp()
    if not y < 1.5:
        return disc(high) if y.is_finite() else NAN
    sine, cosine = y.sin_cos()
    return acb((x.lower().exp() * cosine).union(high), PLUS_MINUS_ONE * (high * sine))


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
    return acb(real if x > 0 else -real, PLUS_MINUS_ONE * (y / near if y < low else 0.5 / low))


def erf_slope(u: acb) -> acb:
    return exp(-square(u)) * (2 / arb.pi().sqrt())


def digamma(z: acb) -> acb:
    """By the mean value theorem, with |ψ′(z)| ≤ ψ′(x) < 1/x + 1/x² for Re z ≥ x > 0."""
    low, centre = z.real.lower(), z.real.mid()
    if not low > 0:
        return NAN
    return centre.digamma() + disc((z - centre).abs_upper() * (low + 1) / (low * low))


def arcsine_slope(z: acb) -> acb:
    return (1 - square(z)).rsqrt(analytic=True)
