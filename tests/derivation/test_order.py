"""The order of factors that rank alike."""

import sympy

from symbayes.derivation.formulas import show_expression
from symbayes.printing import text

a = sympy.Symbol("a")


def test_the_shorter_bracket_comes_first():
    written = text.inline(show_expression((1 - a) ** 3 * (1 + 3 * a + 6 * a**2)))
    assert written == "(1 − a)³(1 + 3a + 6a²)"


def test_of_two_as_long_the_one_without_a_minus_comes_first():
    written = text.inline(show_expression(sympy.gamma(9 - a) * sympy.gamma(a + 4)))
    assert written == "Γ(a + 4) Γ(9 − a)"
