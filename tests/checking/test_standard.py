"""A linear change of variable in the check must tell a right value from a wrong one."""

import pytest
from flint import fmpq
from sympy import exp, sqrt, symbols

from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.factors import Integral
from symbayes.algebra.kernel import power
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.checking.report import check
from symbayes.exact.scalars import HALF, PI

x, v = symbols("x v")


@pytest.mark.parametrize(("slip", "agrees"), [(fmpq(1), True), (fmpq(10001, 10000), False)])
def test_normal_inverse_gamma(slip, agrees):
    """By hand: ∫ x² e^(−(x − 3)²/v) dx = √(πv) (9 + v/2), and ∫ v^(−a − 1) e^(−1/v) dv = Γ(a)."""
    (term,) = terms_of_expression(x**2 * exp(-((x - 3) ** 2 + 1) / v) / (v**4 * sqrt(v)))
    posed = Term(term.kernel, Region({x: Interval(), v: Interval(fmpq(0))}))
    value = power(PI, HALF) * (fmpq(37, 2) * slip)
    assert check(power(Integral((posed,), value), 1)).agrees is agrees
