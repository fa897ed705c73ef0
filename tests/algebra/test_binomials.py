"""Binomial coefficients outside 0 ≤ k ≤ n, against SymPy's values added term by term."""

import pytest
from scipy import stats
from sympy import Symbol, binomial

from symbayes import DiscreteUniform, Geometric, Poisson

t = Symbol("t")


@pytest.mark.parametrize(
    ("n", "k"), [(t - 3, 2), (3 - t, 2), (t / 2 - 3, 3), (t - 3, t - 5), (t - 3, t), (4, t - 2)]
)
@pytest.mark.parametrize(
    ("distribution", "oracle"),
    [
        (Poisson(4), stats.poisson(4)),
        (Geometric("2/3", of="trials"), stats.geom(2 / 3)),
        (DiscreteUniform(-4, 20), stats.randint(-4, 21)),
    ],
)
def test_the_mean_of_a_binomial_coefficient(n, k, distribution, oracle):
    term = binomial(n, k)
    expected = sum(float(term.subs(t, i)) * oracle.pmf(i) for i in range(-4, 50))
    assert float(distribution.expectation(term)) == pytest.approx(expected, rel=1e-10)
