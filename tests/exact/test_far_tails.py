"""A closed form keeps its digits where a far normal tail cancels against a polynomial."""

import mpmath
import pytest
from sympy import Symbol

from symbayes import Gamma, Model, Normal

m = Symbol("m")


@pytest.mark.parametrize("shape", [41, 101])
def test_a_vague_datum_under_a_sharp_gamma_prior(shape):
    def moment(k):
        def height(t):
            return t ** (shape - 1 + k) * mpmath.exp(-t - (t / 10**4 - 1) ** 2 / (2 * 10**6))

        return mpmath.quad(height, mpmath.linspace(0, 400, 21)) / 10 ** (4 * k)

    with mpmath.workdps(30):
        expected = float(moment(1) / moment(0))
    model = Model(Normal(m, sd=1000).likelihood([1]), Gamma(shape, rate=10000))
    assert float(model.posterior().mean()) == pytest.approx(expected, rel=1e-14, abs=0)
