"""The Student components of a mixture, and the bounds on which its digits rest."""

import mpmath
import numpy as np
import pytest
from flint import acb, arb, fmpq
from scipy import stats

from symbayes.algebra.regions import Region
from symbayes.exact import balls
from symbayes.integration.conditionals import StudentConditional


def family(df):
    return StudentConditional(fmpq(df), fmpq(), fmpq(1), Region())


@pytest.mark.parametrize("df", [1, 2, 29, 10**5])
@pytest.mark.parametrize("slack", [1e-4, 1e-14])
def test_the_cdf_of_a_component_is_within_its_slack(df, slack):
    with balls.working(90):
        component = family(df).component(arb(1), arb(4 * df))
        for t in (-300, -9, -2.5, -0.3, 0, 0.01, 1, 6, 40):
            found = component.cdf(arb(1 + 2 * t), arb(slack))
            assert found.rad() < slack
            assert abs(found.mid() - stats.t.cdf(t, df)) < found.rad() + 1e-13


@pytest.mark.parametrize("df", [1, 5, 200])
@pytest.mark.parametrize(("shift", "turn"), [(0, 0), (0.1, 0), (0.6, 0.5), (0, 3)])
def test_the_bounds_hold_at_complex_parameters(df, shift, turn):
    m, w = 1j * shift * df**0.5, df * (1 + 1j * turn)
    log_k, kappa = (float(bound.upper()) for bound in family(df).growth(acb(m), acb(w)))
    x = np.linspace(-60, 60, 48001)
    # Both powers are principal: w + (x − m)² keeps a positive real part.
    logs = df / 2 * np.log(w) - (df + 1) / 2 * np.log(w + (x - m) ** 2)
    density = np.exp(logs) / float(mpmath.beta(df / 2, 0.5))
    assert np.log(np.trapezoid(abs(density), x)) <= log_k
    for order in range(3):
        assert np.log(abs(density).max()) <= log_k + (order + 1) * np.log(kappa)
        density = np.gradient(density, x)
