"""Each kind of remainder bound, against sums that are known in closed form."""

import pytest
import sympy
from flint import arb

from symbayes.algebra.expressions import terms_of_expression
from symbayes.errors import DivergenceError
from symbayes.exact import balls
from symbayes.numerics.series.infinite import RatioSeries

k = sympy.Symbol("k")


def series(term):
    return RatioSeries.of(terms_of_expression(term)[0].kernel, k, 1)


@pytest.mark.parametrize(
    ("term", "geometric", "truth"),
    [
        (sympy.Rational(99, 100) ** k / k, True, sympy.log(100)),
        (1 / sympy.factorial(k) ** 2, True, sympy.besseli(0, 2) - 1),
        (1 / k**3, False, sympy.zeta(3)),
        (1 / (k**2 + 1), False, (sympy.pi * sympy.coth(sympy.pi) - 1) / 2),
    ],
    ids=str,
)
@pytest.mark.parametrize("bits", [30, 200])
def test_the_ball_is_narrow_and_holds_the_sum(term, geometric, truth, bits):
    assert series(term).decay.geometric == geometric
    with balls.working(bits):
        found = series(term).ball({})
    with balls.working(400):
        assert found.contains(arb(str(truth.evalf(110))))
        assert found.rel_accuracy_bits() > bits - 16


def test_the_harmonic_series_diverges():
    with pytest.raises(DivergenceError):
        series(1 / k)
