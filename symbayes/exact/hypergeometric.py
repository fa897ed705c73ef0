"""Enclosures of ₁F₁(a; c; z) and ₂F₁(a, b; c; z) that stay finite on wide balls, as Arb's do not.

With positive parameters the series gives |F(z)| ≤ F(|z|). If c also exceeds an upper parameter,
Euler's integral (DLMF 13.4.1, 15.6.1) gives |F(z)| ≤ F(Re z), and F rises wherever it is real.
The derivative is a multiple of F with each parameter raised by 1, so the same holds of it.
"""

import math
from collections.abc import Sequence

from flint import acb, arb

from symbayes.exact.complex_boxes import disc

_POINT_RADIUS = 2.0**-30  # Arb's own bound serves a ball this narrow


def real_pfq(*arguments: arb) -> arb:
    """From its values at the ends of a wide ball, if it rises between them."""
    *parameters, z = arguments
    if z.rad() > _POINT_RADIUS and _is_positive(parameters) and (z >= 0 or _is_euler(parameters)):
        return _at(parameters, z.lower()).union(_at(parameters, z.upper()))
    value = complex_pfq(*map(acb, arguments))
    return value.real if len(parameters) == 2 or z < 1 or value.imag == 0 else arb("nan")


def complex_pfq(*arguments: acb) -> acb:
    """On a wide box, by the mean value theorem with the derivative bounded as above."""
    *given, z = arguments
    parameters = [p.real for p in given]
    if z.rad() > _POINT_RADIUS and all(p.imag == 0 for p in given) and _is_positive(parameters):
        reach = z.real.upper() if _is_euler(parameters) else z.abs_upper()
        if len(parameters) == 2 or reach < 1:
            centre, scale = z.real.mid(), math.prod(parameters[:-1]) / parameters[-1]
            steepest = scale * _at([p + 1 for p in parameters], reach)
            return _at(parameters, centre) + disc(steepest * (z - centre).abs_upper())
    a, b, *c = given
    return z.hypgeom_2f1(a, b, c[0]) if c else z.hypgeom_1f1(a, b)


def _is_positive(parameters: Sequence[arb]) -> bool:
    return all(p > 0 for p in parameters)


def _is_euler(parameters: Sequence[arb]) -> bool:
    return any(p < parameters[-1] for p in parameters[:-1])


def _at(p: Sequence[arb], x: arb) -> arb:
    return x.hypgeom_1f1(p[0], p[1]) if len(p) == 2 else x.hypgeom_2f1(p[0], p[1], p[2])
