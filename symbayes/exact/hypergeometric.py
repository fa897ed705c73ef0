"""Enclosures of ₁F₁(a; c; z) and ₂F₁(a, b; c; z) that stay finite on wide balls, as Arb's do not.

With positive parameters the series gives |F(z)| ≤ F(|z|). If c also exceeds an upper parameter,
Euler's integral (DLMF 13.4.1, 15.6.1) gives |F(z)| ≤ F(Re z), and F rises wherever it is real.
The derivative is a multiple of F with each parameter raised by 1, so the same holds of it.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

from flint import acb, arb, fmpq

from symbayes.exact.complex_boxes import NAN, POINT_RADIUS, disc

Parameter: TypeAlias = fmpq | arb | acb


def real_pfq(*arguments: Parameter) -> arb:
    """On a wide ball where it rises, from its values at the ends."""
    parameters, z = arguments[:-1], acb(arguments[-1]).real
    if len(parameters) == 3 and not z <= 1:
        value = _by_arb(parameters, z) if z.rad() < POINT_RADIUS else NAN
        return value.real if value.imag == 0 else NAN.real  # past 1, only a polynomial is real
    if z.rad() > POINT_RADIUS and _are_positive(parameters) and (z >= 0 or _is_euler(parameters)):
        return _by_arb(parameters, z.lower()).real.union(_by_arb(parameters, z.upper()).real)
    return complex_pfq(*arguments).real


def complex_pfq(*arguments: Parameter) -> acb:
    """On a wide box, by the mean value theorem with the derivative bounded as above."""
    parameters, z = arguments[:-1], acb(arguments[-1])
    if z.rad() > POINT_RADIUS and _are_positive(parameters):
        reach = z.real.upper() if _is_euler(parameters) else z.abs_upper()
        if len(parameters) == 2 or reach < 1:
            *upper, c = map(acb, parameters)
            steepest = math.prod(upper, start=1 / c) * _by_arb([p + 1 for p in parameters], reach)
            centre = z.real.mid()
            return _by_arb(parameters, centre) + disc((steepest * (z - centre)).abs_upper())
    return _by_arb(parameters, z)


def _are_positive(parameters: Sequence[Parameter]) -> bool:
    return all(p.imag == 0 and p.real > 0 for p in map(acb, parameters))


def _is_euler(parameters: Sequence[Parameter]) -> bool:
    *upper, c = (acb(p).real for p in parameters)
    return any(p < c for p in upper)


def _by_arb(parameters: Sequence[Parameter], z: arb | acb) -> acb:
    if len(parameters) == 2:
        return acb(z).hypgeom_1f1(parameters[0], parameters[1])
    a, b, c = parameters
    # Balls cannot show that a difference is whole, and Arb would then integrate, slowly.
    ab, ac, bc, abc = (isinstance(d, fmpq) and d.q == 1 for d in (a - b, a - c, b - c, a + b - c))
    return acb(z).hypgeom_2f1(a, b, c, ab=ab, ac=ac, bc=bc, abc=abc)
