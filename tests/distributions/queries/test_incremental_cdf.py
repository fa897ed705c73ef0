"""Roots of probabilities that come from quadrature, against mpmath."""

import pickle

import mpmath
import numpy as np
from scipy import integrate, optimize, stats
from sympy import Symbol, polygamma

from symbayes import Beta, Binomial, Cauchy, Density, Model, Normal, t_test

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


def test_a_quantile_whose_digits_are_not_yet_found_pickles_and_checks():
    posterior = Model(Normal(mu, sd=1).likelihood([1, 3]), Cauchy(0, 1)).posterior()
    point = pickle.loads(pickle.dumps(posterior.quantile(0.75)))
    assert point.check().agrees
    share = mp.quad(height, [-mp.inf, 0, float(point)]) / mp.quad(height, [-mp.inf, 0, 2, mp.inf])
    assert abs(share - 0.75) < 1e-15


def test_a_density_with_a_trigamma_function():
    t = Symbol("t")  # its integral is the digamma function, and ψ(5) − ψ(1) = 25/12
    point = Density(polygamma(1, t), (t, 1, 5)).quantile(0.3).evalf(30)
    assert abs((mp.digamma(mp.mpf(str(point))) + mp.euler) * 8 - 5) < 1e-27


def test_the_mode_of_one_of_two_ordered_rates_at_a_large_size():
    a, b = Symbol("a"), Symbol("b")
    data = Binomial(10_000, a).likelihood(5700) * Binomial(10_000, b).likelihood(5710)
    model = Model(data, {a: Beta(1, 1), b: Beta(1, 1)}).restrict(a < b)
    best = optimize.minimize_scalar(
        lambda t: -stats.beta.logpdf(t, 5701, 4301) - stats.beta.logsf(t, 5711, 4291),
        bounds=(0.55, 0.59),
        options={"xatol": 1e-10},
    )
    assert abs(float(model.posterior(a).mode()) - best.x) < 1e-7


def test_a_region_of_one_of_two_ordered_rates():
    a, b = Symbol("a"), Symbol("b")
    data = Binomial(300, a).likelihood(170) * Binomial(300, b).likelihood(173)
    model = Model(data, {a: Beta(1, 1), b: Beta(1, 1)}).restrict(a < b)
    lower, upper = map(float, model.posterior(a).hdi(0.9)[0])

    def density(t):
        return stats.beta.pdf(t, 171, 131) * stats.beta.sf(t, 174, 128)

    whole = integrate.quad(density, 0.3, 0.8, epsabs=1e-13)[0]
    assert abs(integrate.quad(density, lower, upper)[0] / whole - 0.9) < 1e-10
    assert abs(density(lower) / density(upper) - 1) < 1e-10


def test_a_marginal_whose_density_is_itself_an_integral():
    data, v = np.array([1, 3, 2, 5, 4, 2]), Symbol("v")
    variance = t_test(data, scale=1).models[0].posterior(v)

    def density(g, v):  # with the effect integrated out by hand
        spread = v * (1 + 6 * g)
        squares = 6 * data.var() / v + 6 * data.mean() ** 2 / spread + 1 / g
        return v**-3.5 * spread**-0.5 * g**-1.5 * np.exp(-squares / 2)

    below, whole = (
        integrate.dblquad(density, 0, end, 0, np.inf, epsabs=1e-13)[0]
        for end in (round(variance.median(), 6), np.inf)
    )
    assert abs(below / whole - 0.5) < 1e-6
    assert variance.univariate.floating.log(np.array([0.0]))[0] == -np.inf
