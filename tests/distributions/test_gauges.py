"""Roots of probabilities that come from quadrature, against mpmath."""

import mpmath
from sympy import Symbol

from symbayes import Cauchy, Model, Normal

mu = Symbol("mu")
mp = mpmath.mp.clone()
mp.dps = 40


def height(x):
    return mp.exp(-((x - 2) ** 2)) / (1 + x**2)


def test_a_quantile_and_a_region_with_no_closed_form():
    posterior = Model(Normal(mu, sd=1).likelihood([1, 3]), Cauchy(0, 1)).posterior()
    whole = mp.quad(height, [-mp.inf, 0, 2, mp.inf])
    (region,) = posterior.hdi(0.9)
    point, lower, upper = (mp.mpf(str(x.evalf(30))) for x in (posterior.quantile(0.1), *region))
    assert abs(10 * mp.quad(height, [-mp.inf, 0, point]) / whole - 1) < 1e-27
    assert abs(10 * mp.quad(height, [lower, upper]) / whole - 9) < 1e-27
    assert abs(height(lower) / height(upper) - 1) < 1e-27
