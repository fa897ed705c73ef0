"""Proofs that a curve only rises, or only falls, from some point to an end of its range."""

import sympy
from flint import arb, fmpq

from symbayes.algebra.kernel import Base, Factor, Gamma, Kernel, Total, base_symbols
from symbayes.algebra.regions import Region
from symbayes.algebra.signs import sign_on
from symbayes.distributions.locating.curves import Curve, Formula
from symbayes.distributions.locating.roots import side_of
from symbayes.distributions.locating.slopes import log_slope, log_slope_terms, plain_log_slope
from symbayes.exact import balls
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    as_integer,
    coefficients,
    derivative,
    from_sympy,
    linear,
    substitute,
)
from symbayes.integration.special.incomplete_beta import BetaCdf
from symbayes.integration.special.incomplete_gamma import GammaCdf


def keeps_its_way(
    curve: Curve, t: fmpq, way: int, side: int, box: arb | None, zone: Region, depth: int = 1
) -> bool:
    """Whether the slope, whose sign at t is `way`, keeps that sign from t to the end on one `side`.

    It does if one of its terms outweighs all that may oppose it. That stretch is the `zone`, and
    if it is finite also the `box`.
    """
    x = curve.x
    if depth and way == -side and is_log_concave(curve):
        return True
    smooth = depth and len(curve.kernels) == 1 and _is_smooth(curve.kernels[0].flat, zone)
    if smooth and _sign(curve.bends[0], zone) in (0, way * side):
        return True  # the slope only moves further from zero
    terms: list[tuple[Kernel, int | None]] = []
    for kernel in curve.kernels:
        rate, share = plain_log_slope(kernel, x), kernel / curve.kernels[0]
        if rate is not None and (found := sign_on(rate, zone)) is not None:
            terms += [(share * rate, found)] * abs(found)
        else:
            terms += ((share * r, _sign(r, zone)) for r in log_slope_terms(kernel, x))
    against = [kernel for kernel, found in terms if found != way]
    leaders = [kernel for kernel, found in terms if found == way]
    if not against or not leaders:
        return not against

    def most(ratio: Kernel, size: arb) -> arb:
        """A bound on a ratio in the zone: by intervals, or its size at t if it only shrinks."""
        if box is not None and (on_box := abs(ratio.ball({x: box}))) < 1:
            return on_box  # type: ignore[no-any-return]
        shrinks = _trend(ratio, x, zone) in (0, -side) or (
            depth and keeps_its_way(Curve((ratio,), x), t, -side, side, box, zone, depth - 1)
        )
        return size if shrinks else arb(1)

    leaders.sort(key=lambda kernel: -abs(Formula(kernel, x)(t)).mid())
    for leader in leaders[:2]:
        ratios = [(kernel / leader).flat for kernel in against]
        sizes = [abs(Formula(ratio, x)(t)) for ratio in ratios]
        if sum(sizes, arb(0)) < 1 and sum(map(most, ratios, sizes), arb(0)) < 1:
            return True
    return False


def is_log_concave(curve: Curve) -> bool:
    """Whether it is a beta cdf times other factors that show a strictly concave logarithm."""
    kernel = curve.kernels[0].flat.split(frozenset({curve.x}))[0]
    tails = sum(isinstance(base, BetaCdf) for base in kernel.powers)
    return (
        len(curve.kernels) == 1
        and 0 < tails < len(kernel.powers)
        and linear(kernel.exponent, curve.x) is not None
        and all(_is_log_concave(base, e, curve.x) for base, e in kernel.powers.items())
    )


def _is_log_concave(base: Base, e: Scalar, x: Symbol) -> bool:
    """For a positive power of a linear factor, or of a beta cdf with shapes of 1 or more."""
    if isinstance(base, BetaCdf) and all(isinstance(s, fmpq) and s >= 1 for s in (base.a, base.b)):
        base = base.x
    return isinstance(e, fmpq) and e > 0 and isinstance(base, Poly) and linear(base, x) is not None


def _is_smooth(kernel: Kernel, zone: Region) -> bool:
    (x,) = zone.axes
    powers = coefficients(kernel.exponent, x)
    bases = (base for base in kernel.powers if x in base_symbols(base))
    if powers is None or min(powers, default=0) < 0:
        return False
    return all(_never_zero(base, zone) for base in bases)


def _never_zero(base: Base, zone: Region) -> bool:
    """Whether the form shows no zero or pole inside the zone, where the slope would jump."""
    (x,) = zone.axes
    if isinstance(base, Gamma):
        return _never_zero(base.argument, zone) and sign_on(base.argument, zone) == 1
    if not isinstance(base, Poly):
        return isinstance(base, Factor) and base.positive
    if linear(base, x):
        return sign_on(base, zone) is not None
    exponentials = all(
        isinstance(g, sympy.exp) and linear(from_sympy(g.exp), x) for g in base.generators
    )
    return exponentials and min(base.terms.values()) > 0


def _trend(kernel: Kernel, x: Symbol, zone: Region) -> int | None:
    """1 if |kernel| is proved never to fall in the zone, −1 never to rise, and 0 if constant."""
    found = _sign(log_slope(kernel, x), zone)
    if found is None and (rate := plain_log_slope(kernel, x)) is not None:
        return sign_on(rate, zone)
    return found


def _sign(kernel: Kernel, zone: Region) -> int | None:
    """As `sign_on`, for a kernel."""
    flat = kernel.flat
    side = balls.sign(flat.coefficient)
    for base, e in flat.powers.items():
        if (as_integer(e) or 0) % 2 == 0:
            continue
        if isinstance(base, Total):
            sides = {_sign(part, zone) for part in base.parts} - {0}
            found = sides.pop() if len(sides) == 1 else None
        elif isinstance(base, Factor):
            found = 1 if base.positive or isinstance(base, BetaCdf | GammaCdf) else None
        else:
            found = sign_on(base, zone) or _sign_of_function(base, zone)
        if found is None:
            return None
        side *= found
    return side


def _sign_of_function(s: Scalar, zone: Region) -> int | None:
    """The sign of the trigamma function, and of what is monotone from a zero at an end."""
    ((x, axis),) = zone.axes.items()
    g = s.lone_generator if isinstance(s, Poly) else None
    if isinstance(g, sympy.polygamma):
        return 1 if g.args[0] == 1 and sign_on(from_sympy(g.args[1]), zone) == 1 else None
    if axis.lower is None or axis.upper is None:
        return None
    way = side_of(
        balls.ball(derivative(s, x), {x: balls.ball(axis.lower).union(balls.ball(axis.upper))})
    )
    for end, inward in ((axis.lower, 1), (axis.upper, -1)) if way else ():
        if substitute(s, {x: end}) == 0:
            return way * inward
    return None
