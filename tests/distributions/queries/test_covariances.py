"""Covariances and correlations, against formulas from textbooks and NumPy."""

import itertools

import numpy as np
import pytest
from answers import assert_digits, assert_fraction
from sympy import Max, Rational, simplify, sqrt, symbols

from symbayes import Beta, Cauchy, Dirichlet, DiscreteUniform, Joint, Normal, PointMass, Uniform
from symbayes.errors import DivergenceError, InputError

s, t, x, y, z = symbols("s t x y z")
SHARES = Joint({(x, y, z): Dirichlet([6, 4, 3])})
PAIR = Joint({x: Normal(0, sd=1), y: Normal(2 * x, sd=3)})


def test_covariances():
    assert_fraction(SHARES.covariance(x, "y"), Rational(-6 * 4, 13**2 * 14))
    assert_fraction(PAIR.covariance(x + y, x - y), 1 - 13)
    assert_fraction(PAIR.covariance(x, x), 1)
    assert_fraction(Uniform(0, 1).covariance(t, t**2), "1/12")


def test_correlations():
    assert_digits(PAIR.correlation(x, y), (2 / sqrt(13)).evalf(30))
    assert_fraction(PAIR.correlation(x, -2 * x), -1)
    rolls = np.array([*itertools.product(range(1, 7), repeat=2)])
    dice = Joint({x: DiscreteUniform(1, 6), y: DiscreteUniform(1, 6)})
    expected = np.corrcoef(rolls[:, 0], rolls.max(axis=1))[0, 1]
    assert_digits(dice.correlation(x, Max(x, y)), expected, 12)


def test_in_letters():
    found = Joint({x: Normal(0, sd=t), y: Normal(x, sd=s)}).correlation(x, y)
    assert simplify(found.value - t / sqrt(s**2 + t**2)) == 0
    assert found.derivation.verify()


def test_independence_is_said():
    apart = Joint({x: Beta(4, 18), y: Beta(8, 14)})
    for found, value in ((apart.covariance(x, y), 0), (apart.marginal(y - x).variance(), "2/121")):
        assert_fraction(found, value)
        assert "independent" in str(found.derivation)


def test_the_variance_of_a_difference_goes_through_the_covariance():
    found = SHARES.marginal(x - y).variance()
    assert_fraction(found, Rational(6 * 7 + 4 * 9 + 2 * 6 * 4, 13**2 * 14))
    assert "Var(x) + Var(y) − 2 Cov(x, y)" in str(found.derivation)


def test_refusals():
    with pytest.raises(DivergenceError, match="covariance of x and y does not exist"):
        Joint({x: Normal(0, sd=1), y: Cauchy(0, 1)}).covariance(x, y)
    with pytest.raises(InputError, match="y has variance 0"):
        Joint({x: Normal(0, sd=1), y: PointMass(1)}).correlation(x, y)
