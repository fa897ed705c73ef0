"""Inner integrals that a linear change of variable frees from every other variable.

What is left is a constant, whose quadrature is done once and not at each point of the outer ones.
No beta, gamma or Gaussian integral is taken from a formula. Nested quadrature stops at three
dimensions, and each of the three changes of variable brings some model within that: the shares of
a Dirichlet prior, a hierarchy of rates, and a hierarchy of normal means.
"""

import math
from typing import NamedTuple

from flint import fmpq

from symbayes.verification.estimating.cubature import at_random
from symbayes.verification.estimating.formulas import (
    MINUS_ONE,
    NOUGHT,
    ONE_HALF,
    UNIT,
    Coefficients,
    Constant,
    Formula,
    Variable,
    minus,
    number,
    plus,
    power,
    powers_of,
    product,
    times,
    whole,
)
from symbayes.verification.estimating.integrals import AxisIntegral, PointAxis, RangeAxis
from symbayes.verification.estimating.transcendental import Exp, Log

_MOMENT_ORDER = 4  # of the polynomial before a bell: enough for a kurtosis


class Rescaled(NamedTuple):
    """An integral as factors. The fewer variables its scale holds, the less it entangles."""

    rank: tuple[int, bool]
    formula: Formula


class _BellHeight(Exp):
    """A bell's height. Its coefficients are differences, too rough to take another scale from."""


def rescaled(x: Variable, axis: RangeAxis | PointAxis, body: Formula) -> Rescaled | None:
    """The integral of the body over x with its other variables outside, if it has such a form."""
    if not isinstance(axis, RangeAxis) or axis.whole or len(body.variables) < 2:
        return None
    if axis.upper is None:
        return _decaying(x, axis, body)
    return None if axis.lower is None else _between_roots(x, axis.lower, axis.upper, body)


def _between_roots(x: Variable, a: Formula, b: Formula, body: Formula) -> Rescaled | None:
    """∫ (x − a)^p (b − x)^q from a up to b, as for a share of what other shares leave."""
    length, powers = minus(b, a), powers_of(body)
    if not length.variables or any(x in e.variables for _, e in powers):
        return None
    try:
        below, above, *shapes = at_random([minus(x, a), minus(b, x), *(f for f, _ in powers)], x)
    except ValueError:
        return None
    if any(p not in (below, above) for p in shapes):
        return None
    bases = (x if p == below else minus(UNIT, x) for p in shapes)
    unit = [(base, e) for base, (_, e) in zip(bases, powers, strict=True)]
    constant = AxisIntegral(x, RangeAxis(NOUGHT, UNIT), (), product(unit))
    scale = power(length, plus(UNIT, *(e for _, e in powers)))
    return Rescaled((len(length.variables), False), times(constant, scale))


def _decaying(x: Variable, axis: RangeAxis, body: Formula) -> Rescaled | None:
    """∫ x^p exp(−b x^k) over x > 0, or a polynomial times a bell over the whole line."""
    factors = [(f, e) for f, e in powers_of(body) if type(f) is not Exp]
    exponents = (times(e, *f.parts) for f, e in powers_of(body) if type(f) is Exp)
    c = plus(*exponents).polynomial(x) or {}
    if not (k := max(c.keys() - {0}, default=0)):
        return None
    # The logarithm fails where b is not positive, which is where the integral diverges.
    log_scale = times(Constant(fmpq(-1, k)), Log(times(MINUS_ONE, c[k])))

    def moment(p: Formula) -> Formula:
        decay = Exp(times(MINUS_ONE, power(x, number(k))))
        constant = AxisIntegral(x, axis, (), times(power(x, p), decay))
        return times(constant, Exp(times(plus(p, UNIT), log_scale)))

    if axis.lower is not None:
        if whole(axis.lower) != 0 or c.keys() - {0} != {k}:
            return None
        degrees: list[Formula] = [NOUGHT]
        outside: list[Formula] = [Exp(c.get(0, NOUGHT))]
        for f, e in factors:
            if e.variables or len(monomial := f.polynomial(x) or {}) != 1:
                return None
            ((j, coefficient),) = monomial.items()
            degrees.append(times(number(j), e))
            outside.append(power(coefficient, e))
        return Rescaled((len(c[k].variables), False), times(moment(plus(*degrees)), *outside))
    front = product(factors).polynomial(x)
    if k != 2 or min(c) < 0 or not front or not 0 <= min(front) <= max(front) <= _MOMENT_ORDER:
        return None
    centre = times(Constant(fmpq(-1, 2)), c.get(1, NOUGHT), power(c[2], MINUS_ONE))
    height = plus(c.get(0, NOUGHT), times(ONE_HALF, c.get(1, NOUGHT), centre))
    even = range(0, max(front) + 1, 2)
    area = plus(*(times(_about(front, centre, j), moment(number(j))) for j in even))
    return Rescaled((len(c[k].variables), True), times(area, _BellHeight(height)))


def _about(polynomial: Coefficients, centre: Formula, j: int) -> Formula:
    """The coefficient of (x − centre)^j."""
    terms = (
        times(number(math.comb(n, j)), c, power(centre, number(n - j)))
        for n, c in polynomial.items()
        if n >= j
    )
    return plus(*terms)
