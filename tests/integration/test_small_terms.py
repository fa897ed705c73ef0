import pytest
import sympy
from sympy import exp, log, oo, pi, sin

import symbayes as sb

x = sympy.Symbol("x")


@pytest.mark.parametrize("small", [sympy.Rational(1, 10**50), exp(-200)])
def test_a_closed_form_is_right_in_its_smallest_term(small):
    # By parts, the second term gives log 2 + π/2.
    likelihood = exp(-x) * (1 + sin(x)) + small * log(1 + x**2) / x**2
    value = sb.Model(likelihood, sb.Improper(1, (x, 1, oo))).marginal_likelihood().value
    assert sympy.expand(value).coeff(pi) == small / 2
