"""The checker's own reading of gamma functions that cancel."""

from sympy import Rational, symbols

from symbayes.algebra.kernel import ONE, gamma
from symbayes.exact.scalars import from_sympy
from symbayes.verification.estimating.gamma_ratios import linear_factors

a, b = (from_sympy(x) for x in symbols("a b"))
HALF = from_sympy(Rational(1, 2))


def test_each_factor_has_the_power_of_the_gammas_above_it():
    kernel = gamma(a + 3) * gamma(a + 1) / gamma(a) ** 2 * gamma(b - HALF) / gamma(b + HALF)
    rest, lines = linear_factors(kernel)
    assert rest == ONE
    assert dict(lines) == {a: 2, a + 1: 1, a + 2: 1, b - HALF: -1}


def test_gammas_that_do_not_all_cancel_are_left_alone():
    kernel = gamma(a + 2) / gamma(a) * gamma(b + HALF) / gamma(b)
    assert linear_factors(kernel) == (kernel, [])
