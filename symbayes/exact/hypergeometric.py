"""Enclosures of ₚF_q that stay finite at large parameters and on wide balls, as Arb's do not.

With positive parameters the series gives |F(z)| ≤ F(|z|). If the one lower parameter of ₁F₁ or ₂F₁
also exceeds an upper one, Euler's integral (DLMF 13.4.1, 15.6.1) gives |F(z)| ≤ F(Re z), and F
rises wherever it is real. The derivative is a multiple of F with each parameter raised by 1, so the
same holds of it.
"""

import math
from collections.abc import Hashable, Sequence
from typing import TypeAlias

from flint import acb, arb, ctx, fmpq

from symbayes.exact.complex_boxes import NAN, POINT_RADIUS, disc, is_accurate
from symbayes.exact.hypergeometric_series import Real, Series, survey

Parameter: TypeAlias = fmpq | arb | acb
Row: TypeAlias = Sequence[Parameter]

_SMALL = 40  # up to so large a parameter, Arb's own bounds serve
_LARGE = 10**4  # past this, Arb may take minutes to fail
_MOST_TERMS = 10**5
_QUICK_TERMS = 600
_FEW_POINTS, _QUICK_ARGUMENT = 8, 0.95  # more points, below that, repay a table of coefficients
_KEPT: dict[Hashable, Series] = {}


def real_pfq(p: int, *arguments: Parameter) -> arb:
    """Of p upper parameters. On a wide ball where it rises, from its values at the ends."""
    upper, lower, z = arguments[:p], arguments[p:-1], acb(arguments[-1]).real
    if p > len(lower) and not z <= 1:
        value = _by_arb(upper, lower, z) if z.rad() < POINT_RADIUS and z > 1 else NAN
        return value.real if value.imag == 0 else NAN.real  # past 1, only a polynomial is real
    if z.rad() < POINT_RADIUS:
        return at_point(upper, lower, z)
    if _are_positive(arguments[:-1]) and (z >= 0 or _is_euler(upper, lower)):
        return at_point(upper, lower, z.lower()).union(at_point(upper, lower, z.upper()))
    return complex_pfq(p, *arguments).real


def complex_pfq(p: int, *arguments: Parameter) -> acb:
    """On a wide box, by the mean value theorem with the derivative bounded as above."""
    upper, lower, z = arguments[:p], arguments[p:-1], acb(arguments[-1])
    if z.rad() > POINT_RADIUS and _are_positive(arguments[:-1]):
        reach = z.real.upper() if _is_euler(upper, lower) else z.abs_upper()
        if p <= len(lower) or reach < 1:
            steepest, centre = derivative(upper, lower, reach), z.real.mid()
            return at_point(upper, lower, centre) + disc((steepest * (z - centre)).abs_upper())
    if all(acb(a).imag == 0 for a in arguments) and (p <= len(lower) or z.real <= 1):
        return acb(at_point(upper, lower, z.real))
    return _by_arb(upper, lower, z)


def derivative(upper: Row, lower: Row, z: arb) -> arb:
    above, below = _reals(upper), _reals(lower)
    scale = math.prod(above, start=arb(1)) / math.prod(below, start=arb(1))
    return scale * at_point([a + 1 for a in above], [b + 1 for b in below], z)


def at_point(upper: Row, lower: Row, z: arb) -> arb:
    """At real parameters, on a narrow ball where it is real."""
    above, below = _reals(upper), _reals(lower)
    size, found = max(abs(float(a)) for a in (*above, *below)), NAN.real
    if not z.is_finite() or not math.isfinite(size):
        return found
    if size <= _SMALL:
        series = _series(above, below)
        series.requests += 1
        kept = series(z) if series.requests > _FEW_POINTS and 0 < z < _QUICK_ARGUMENT else None
        if kept is not None and is_accurate(kept):
            return kept
        found = _by_arb(above, below, z).real
        if is_accurate(found) or len(above) == len(below) == 1:  # there Arb has the best method
            return found
    above, scale, w = _transformed(above, below, z)
    if (summed := _series(above, below)(w)) is not None and is_accurate(summed):
        return scale * summed
    if size <= _LARGE and (again := scale * _by_arb(above, below, w).real).is_finite():
        found = again if not found.rad() <= again.rad() else found
    elif len(above) == 1:  # Arb's expansion for a large argument is quick at any size
        found = scale * _by_arb(above, below, w).real
    return found if summed is None or found.rad() < (scale * summed).rad() else scale * summed


def is_quick(upper: Sequence[Real], lower: Sequence[Real], z: arb, bits: int | None) -> bool:
    """Whether a value costs far less than a quadrature, and no term has more than so many bits."""
    by_arb = bits is None and len(lower) == 1
    if by_arb and all(abs(float(a)) <= _SMALL for a in (*upper, *lower)):
        return True
    above, scale, w = _transformed(upper, lower, z)
    if (found := survey(above, lower, abs(float(w)), 64, _QUICK_TERMS)) is None:
        return False
    return bits is None or found[1] + float(scale.log()) / math.log(2) <= bits


def _transformed(
    upper: Sequence[Real], lower: Sequence[Real], z: arb
) -> tuple[Sequence[Real], arb, arb]:
    """New upper parameters, a factor and a new argument, at which the terms are positive and few:
    by Kummer's transformation (DLMF 13.2.39), or Pfaff's and Euler's (15.8.1)."""
    scale = arb(1)
    if len(lower) != 1 or not _is_euler(upper, lower) or not _are_positive(upper):
        return upper, scale, z
    (c,) = lower
    if len(upper) == 1:
        return ([c - upper[0]], z.exp(), -z) if z < 0 else (upper, scale, z)
    b, a = sorted(upper, key=float)
    if z < 0:
        a, b = (b, a) if arb(c - a) > 0 else (a, b)
        scale, b, z = (1 - z) ** -arb(a), c - b, z / (z - 1)
    if arb(c - a - b) < 0 and arb(c - a) > 0 and arb(c - b) > 0 and z < 1:
        return [c - a, c - b], scale * (1 - z) ** arb(c - a - b), z
    return [a, b], scale, z


def _series(upper: Sequence[Real], lower: Sequence[Real]) -> Series:
    """A search or a plot asks for the same few functions at many points."""
    names = ((a.p, a.q) if isinstance(a, fmpq) else (a.mid(), a.rad(), 0) for a in (*upper, *lower))
    if (series := _KEPT.get(key := (ctx.prec, len(upper), *names))) is None:
        if len(_KEPT) > 32:
            _KEPT.clear()
        series = _KEPT[key] = Series(upper, lower, _MOST_TERMS)
    return series


def _reals(row: Row) -> Sequence[Real]:
    return [a.real if isinstance(a, acb) else a for a in row]


def _are_positive(parameters: Row) -> bool:
    return all(p.imag == 0 and p.real > 0 for p in map(acb, parameters))


def _is_euler(upper: Row, lower: Row) -> bool:
    return len(lower) == 1 and any(acb(a).real < acb(lower[0]).real for a in upper)


def _by_arb(upper: Row, lower: Row, z: arb | acb) -> acb:
    if len(lower) != 1 or not upper:
        return acb(z).hypgeom(list(upper), list(lower))
    if len(upper) == 1:
        return acb(z).hypgeom_1f1(upper[0], lower[0])
    (a, b), (c,) = upper, lower
    # Balls cannot show that a difference is whole, and Arb would then integrate, slowly.
    ab, ac, bc, abc = (isinstance(d, fmpq) and d.q == 1 for d in (a - b, a - c, b - c, a + b - c))
    return acb(z).hypgeom_2f1(a, b, c, ab=ab, ac=ac, bc=bc, abc=abc)
