import pytest
import sympy
from sympy import E, Rational, acos, atan, cos, erf, erfc, exp, gamma, log, pi, sin, sqrt, tan, tanh

from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import as_kernel, power
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import HALF, from_sympy, variable
from symbayes.numerics.asymptotics.ends import limit
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail

x = sympy.Symbol("x")
tiny = Rational(1, 10**200)


def limit_of(formula, end, side):
    (term,) = terms_of_expression(formula)
    found = limit(term.kernel, x, None if end is None else from_sympy(sympy.S(end)), side)
    return sympy.oo if found is None else expression(found)


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        (x**x, 1),
        (exp(x * log(x)), 1),
        (sin(x) / x, 1),
        ((1 - exp(-x)) / x, 1),
        (-1 / log(x), 0),
        (x ** (1 / log(x)), E),
        (1 + x ** (1 / (log(x) - 1)), 1 + E),
        ((1 - log(x)) / (2 - 3 * log(x)), Rational(1, 3)),
        ((1 + x) ** (1 / x), E),
        (cos(x) ** (1 / x**2), exp(-Rational(1, 2))),
        ((sin(tan(x)) - tan(sin(x))) / x**7, Rational(-1, 30)),
        (x * sin(1 / x), 0),
        (atan(1 / x), pi / 2),
        (acos(1 - x) / sqrt(x), sqrt(2)),
        (x * gamma(x), 1),
        (erf(x) / x, 2 / sqrt(pi)),
        (erfc(1 / x) * exp(1 / x**2) / x, 1 / sqrt(pi)),
        (log(-log(x)), sympy.oo),
        (log(-log(x)) * x**tiny, 0),
        (exp(-tiny / x) / x**1000, 0),
        (exp(1 / x - tiny / x**2), 0),
        (exp(tiny / x**2 - 1 / x), sympy.oo),
    ],
)
def test_limits_at_zero(formula, value):
    assert limit_of(formula, 0, -1) == value


@pytest.mark.parametrize(
    ("formula", "end", "side", "value"),
    [
        (sin(x) / (pi - x), pi, 1, 1),
        ((2**x - 2) / (x - 1), 1, -1, 2 * log(2)),
        (1 / (1 + exp(1 / x)), 0, 1, 1),
        (1 / (1 + exp(1 / x)), 0, -1, 0),
        (gamma(x + 1) * exp(x) / x**x / sqrt(x), None, 1, sqrt(2 * pi)),
        (sqrt(x * x + x) - x, None, 1, Rational(1, 2)),
        (exp(exp(x) - exp(x + exp(-x))), None, 1, 1 / E),
        (2 + tanh(x), None, -1, 1),
    ],
)
def test_limits_elsewhere(formula, end, side, value):
    assert limit_of(formula, end, side) == value


def test_tails_are_expanded_at_their_ends():
    t, zero = variable(x), from_sympy(sympy.S.Zero)
    for tail, order, end, value in [
        (as_kernel(GammaCdf(zero + 30, t)), -30, zero, 1 / sympy.factorial(30)),
        (as_kernel(BetaCdf(t, HALF, HALF)), -HALF, zero, 2 / pi),
        (as_kernel(GammaTail(HALF, t)) * from_sympy(exp(x)), HALF, None, 1 / sqrt(pi)),
    ]:
        assert expression(limit(tail * power(t, order), x, end, 1 if end is None else -1)) == value


@pytest.mark.parametrize(
    "formula", [2 + sin(1 / x), exp(cos(log(x))), sympy.Function("exp")(x) / x]
)
def test_what_has_no_limit_is_refused(formula):
    with pytest.raises(UnsolvedError):
        limit_of(formula, 0, -1)
