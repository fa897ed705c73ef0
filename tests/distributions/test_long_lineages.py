"""Distributions at the end of a long line, each made from the one before."""

import pickle
from functools import reduce

import numpy as np
import pytest
from scipy import stats
from sympy import Rational, Symbol

import symbayes as sb

theta, mu = Symbol("theta"), Symbol("mu")


def test_truncations():
    d = reduce(lambda d, i: d.truncate(Rational(i, 400), 1), range(201), sb.Beta(2, 1))
    assert pickle.loads(pickle.dumps(d)).mean().value == Rational(7, 9)
    assert d.mean().derivation.verify()


def test_predictives():
    d = reduce(lambda d, _: d.predictive(sb.Normal(mu, sd=1)), range(199), sb.Normal(3, sd=1))
    assert pickle.loads(pickle.dumps(d)) == sb.Normal(3, variance=200)


def test_a_kalman_filter():
    d, mean, variance = sb.Normal(0, sd=1), Rational(0), Rational(1)
    for y in [1, 0, 2] * 50:
        d = sb.Model(sb.Normal(mu, sd=1).likelihood([y]), d.predictive(sb.Normal(mu, sd=1)))
        d = d.posterior()
        variance = (variance + 1) / (variance + 2)
        mean += variance * (y - mean)
    assert (d.mean().value, d.variance().value) == (mean, variance)


def test_a_filter_whose_spreads_are_fractions():
    d, mean, variance = sb.Normal(0, sd=10), Rational(0), Rational(100)
    for y in [1, 0, 2] * 50:
        d = sb.Model(sb.Normal(mu, sd=1).likelihood(y), d.predictive(sb.Normal(mu, sd="1/2")))
        d = d.posterior()
        variance = 1 / (1 + 1 / (variance + Rational(1, 4)))
        mean += variance * (y - mean)
    assert (d.mean().value, d.variance().value) == (mean, variance)


def test_a_hidden_chain_whose_weights_are_no_fractions():
    d, forward = sb.Bernoulli("1/2"), np.array([0.5, 0.5])
    for y in [1, 7, 3, 4] * 35:
        step = d.predictive(sb.Bernoulli(0.3 + 0.4 * theta))
        d = sb.Model(sb.Poisson(2 + 4 * theta).likelihood(y), step).posterior()
        forward = forward @ [[0.7, 0.3], [0.3, 0.7]] * stats.poisson.pmf(y, [2, 6])
        forward /= forward.sum()
    assert float(pickle.loads(pickle.dumps(d)).mean()) == pytest.approx(forward[1], rel=1e-12)
    assert f"{forward[1]:.4f}" in str(d)


def test_a_filter_that_starts_from_a_mixture():
    d = sb.Mixture([sb.Normal(0, sd=1), sb.Normal(3, sd=2)])
    weights, means, variances = np.ones(2), np.array([0.0, 3.0]), np.array([1.0, 4.0])
    for y in [1, 0, 2] * 20:
        step = d.predictive(sb.Normal(mu, sd=0.1))
        d = sb.Model(sb.Normal(mu, sd=5).likelihood(y), step).posterior()
        variances = variances + 0.01
        weights = weights * stats.norm.pdf(y, means, np.sqrt(variances + 25))
        gains = variances / (variances + 25)
        means, variances = means + gains * (y - means), 25 * gains
    assert float(d.mean()) == pytest.approx(weights @ means / weights.sum(), rel=1e-12)
    assert d.mean().derivation.verify()


def test_updates_between_truncations():
    d = sb.Uniform(0, 1)
    for _ in range(100):
        d = sb.Model(sb.Bernoulli(theta).likelihood([1]), d).posterior().truncate(0, "1/2")
    assert d.mean().value == Rational(101, 102) / 2


def test_mixtures_of_mixtures():
    d = reduce(lambda d, _: sb.Mixture([d, sb.Uniform(0, 2)]), range(400), sb.Uniform(0, 1))
    assert d.mean().value == 1 - Rational(1, 2**401)
