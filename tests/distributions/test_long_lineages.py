"""Distributions at the end of a long line, each made from the one before."""

import pickle
from functools import reduce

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


def test_updates_between_truncations():
    d = sb.Uniform(0, 1)
    for _ in range(100):
        d = sb.Model(sb.Bernoulli(theta).likelihood([1]), d).posterior().truncate(0, "1/2")
    assert d.mean().value == Rational(101, 102) / 2


def test_mixtures_of_mixtures():
    d = reduce(lambda d, _: sb.Mixture([d, sb.Uniform(0, 2)]), range(400), sb.Uniform(0, 1))
    assert d.mean().value == 1 - Rational(1, 2**401)
