"""Marginals that are long mixtures of one family, against the same sums in SciPy."""

import pickle

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats
from sympy import Rational, exp, symbols

from symbayes import (
    Beta,
    Binomial,
    Discrete,
    DiscreteUniform,
    Gamma,
    Joint,
    Mixture,
    Model,
    Normal,
    PointMass,
    Poisson,
)

n, p, rate, theta = symbols("n p lambda theta")
COUNTS = np.array([16, 18, 22, 25, 27])
PRIORS = {p: Beta(1, 1), rate: Gamma(2, rate=1)}


class Reference:
    def __init__(self, log_weights, components):
        self.weights, self.components = special.softmax(log_weights), components

    def cdf(self, x):
        return self.weights @ self.components.cdf(x)

    def pdf(self, x):
        return self.weights @ self.components.pdf(x)


def inflated(zeros, others, total):
    """For each number of structural zeros, a beta and a gamma."""
    k, size = np.arange(zeros + 1), zeros + others
    ways = special.betaln(k + 1, size - k + 1) - special.betaln(k + 1, zeros - k + 1)
    weights = ways - (total + 2) * np.log(size - k + 1)
    gammas = stats.gamma(total + 2, scale=1 / (size - k + 1))
    return Reference(weights, stats.beta(k + 1, size - k + 1)), Reference(weights, gammas)


def unknown_trials(sizes, log_prior=0):
    a, b = COUNTS.sum() + 1, len(COUNTS) * sizes - COUNTS.sum() + 1
    ways = sum(special.gammaln(sizes + 1) - special.gammaln(sizes - y + 1) for y in COUNTS)
    return Reference(ways + special.betaln(a, b) + log_prior, stats.beta(a, b))


def zero_inflated(data):
    return Model(Mixture([PointMass(0), Poisson(rate)], [p, 1 - p]).likelihood(data), PRIORS)


def chance(prior):
    return Model(Binomial(n, theta).likelihood(COUNTS), {n: prior, theta: Beta(1, 1)}).posterior(
        theta
    )


def by_hand():
    zeros = (p + (1 - p) * exp(-rate)) ** 1500
    return Model(zeros * ((1 - p) * exp(-rate)) ** 3000 * rate**6000, PRIORS).posterior(p)


def normal_mean():
    """Given n, the mean is normal around (n + 30)/2 with variance 200."""
    priors = {n: DiscreteUniform(1, 400), theta: Normal(n, sd=20)}
    return Model(Normal(theta, sd=20).likelihood(30), priors).posterior(theta)


DATA, SIZES, MEANS = [0] * 190 + [1, 2, 3, 4] * 80, np.arange(27, 1001), np.arange(1, 401)
CASES = {
    "weight": (lambda: zero_inflated(DATA).posterior(p), inflated(190, 320, 800)[0]),
    "rate": (lambda: zero_inflated(DATA).posterior(rate), inflated(190, 320, 800)[1]),
    "by hand": (by_hand, inflated(1500, 3000, 6000)[0]),
    "uniform": (lambda: chance(DiscreteUniform(1, 1000)), unknown_trials(SIZES)),
    "series": (
        lambda: chance(Poisson(100)),
        unknown_trials(SIZES, stats.poisson.logpmf(SIZES, 100)),
    ),
    "table": (
        lambda: chance(Discrete({k: Rational(1, k * k) for k in range(30, 300, 2)})),
        unknown_trials(np.arange(30, 300, 2), -2 * np.log(np.arange(30, 300, 2))),
    ),
    "normal": (
        normal_mean,
        Reference(-((MEANS - 30) ** 2) / 1600, stats.norm((MEANS + 30) / 2, 200**0.5)),
    ),
}


@pytest.mark.parametrize(("build", "reference"), CASES.values(), ids=CASES)
def test_quantiles_and_mode(build, reference):
    posterior = build()
    for q in (0.025, 0.5):
        assert reference.cdf(float(posterior.quantile(q))) == pytest.approx(q, rel=1e-9)
    mode = float(posterior.mode().evalf(9))
    found = optimize.minimize_scalar(lambda x: -reference.pdf(x), (mode * 0.98, mode, mode * 1.02))
    assert mode == pytest.approx(found.x, rel=1e-6)
    grid = np.geomspace(mode / 20, mode * 20, 200)
    assert max(map(reference.pdf, grid)) <= reference.pdf(mode)


def test_a_joint_summary_has_no_gap():
    text = str(zero_inflated(DATA).posterior().summary())
    assert "left out" not in text and "not found" not in text


def test_a_weight_with_no_excess_of_zeros_peaks_at_zero():
    posterior = zero_inflated([0] * 100 + [1] * 200 + [2] * 100).posterior(p)
    ((lower, upper),) = posterior.hdi(0.9)
    assert posterior.mode().value == 0 and lower.value == 0
    assert inflated(100, 300, 400)[0].cdf(float(upper.evalf(8))) == pytest.approx(0.9)


def test_a_prior_with_a_pole_leaves_it_in_the_posterior():
    likelihood = Mixture([PointMass(0), Poisson(rate)], [p, 1 - p]).likelihood(DATA)
    mode = Model(likelihood, PRIORS | {p: Beta(0.5, 0.5)}).posterior(p).mode()
    assert mode.value == 0 and mode.derivation.verify()
    mixed = Joint({n: DiscreteUniform(0, 40), p: Beta(n + Rational(1, 2), 3)}).marginal(p).mode()
    assert mixed.value == 0 and mixed.derivation.verify()


def test_the_bernstein_basis_adds_up_to_a_uniform():
    mixed = Joint({n: DiscreteUniform(0, 40), p: Beta(n + 1, 41 - n)}).marginal(p)
    assert mixed == Beta(1, 1) and mixed != Beta(2, 1)


@pytest.mark.parametrize("zeros", [12, 40])
def test_a_likelihood_by_hand_has_its_working(zeros):
    likelihood = (p + (1 - p) * exp(-rate)) ** zeros * ((1 - p) * exp(-rate)) ** 3 * rate**5
    assert Model(likelihood, PRIORS).marginal_likelihood().derivation.verify()


def test_a_quantile_is_verified_and_pickles():
    median = zero_inflated(DATA).posterior(p).median()
    assert median.derivation.verify() and median.check()
    assert pickle.loads(pickle.dumps(median)).evalf(6) == median.evalf(6)


def small_shapes():
    """A count of 0 doubles each rate, and weighs a shape a by 2⁻ᵃ."""
    priors, shapes = {n: DiscreteUniform(1, 40), rate: Gamma(n / 10, rate=1)}, np.arange(1, 41) / 10
    reference = Reference(-shapes * np.log(2), stats.gamma(shapes, scale=1 / 2))
    return Model(Poisson(rate).likelihood(0), priors).posterior(rate), reference


def test_a_quantile_and_a_region_beside_a_pole():
    posterior, reference = small_shapes()
    assert reference.cdf(float(posterior.quantile(0.01))) == pytest.approx(0.01, rel=1e-9)
    ((lower, upper),) = posterior.hdi(0.8)
    assert lower.value == 0 and reference.cdf(float(upper.evalf(8))) == pytest.approx(0.8)


def test_the_entropy_of_a_long_mixture():
    reference = inflated(40, 27, 54)[0]
    posterior = zero_inflated([0] * 40 + [1, 2, 3] * 9).posterior(p)
    expected = integrate.quad(lambda x: special.entr(reference.pdf(x)), 0, 1)[0]
    assert float(posterior.entropy().evalf(8)) == pytest.approx(expected)


def test_a_sum_of_long_mixtures_has_a_mode():
    counts, k = Mixture([Binomial(40, 0.2), Binomial(40, 0.8)], [1, 2]), np.arange(41)
    weights = stats.binom.pmf(k, 40, 0.2) + 2 * stats.binom.pmf(k, 40, 0.8)
    reference = Reference(np.log(weights), stats.norm(k, 2))
    mode = Joint({n: counts, theta: Normal(n, sd=2)}).marginal(theta).mode()
    found = optimize.minimize_scalar(lambda x: -reference.pdf(x), (30, 32, 34))
    assert float(mode.evalf(9)) == pytest.approx(found.x, rel=1e-6)
