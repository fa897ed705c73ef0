"""Bayesian t-tests.

A problem from the literature names its source. Other decimals are from mpmath.
"""

from answers import assert_digits, assert_near
from sympy import oo, symbols

from symbayes import (
    Improper,
    InverseGamma,
    Model,
    Normal,
    bayes_factor,
    t_test,
    t_test_from_statistic,
)

mu, v, g = symbols("mu v g")


def test_sleep_jzs():
    """BayesFactor's ttestBF on Student's sleep data."""
    result = t_test(
        [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
        [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
        paired=True,
    )
    assert_digits(result, "17.258880267773949192")


def test_sleep_jzs_as_models():
    """The same test, written out as two models."""
    y = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]
    jeffreys = Improper(1 / v, (v, 0, oo))
    effect = Model(
        Normal(mu, variance=v).likelihood(y),
        {mu: Normal(0, variance=g * v), g: InverseGamma(0.5, scale=0.25), v: jeffreys},
    )
    result = bayes_factor(effect, Model(Normal(0, variance=v).likelihood(y), {v: jeffreys}))
    assert_digits(result, "17.258880267773949192")


def test_pingouin_jzs_two_sample():
    """Pingouin tests."""
    result = t_test_from_statistic(3.5, 20, 20, scale=0.707)
    assert_digits(result, "26.742659231690202338")


def test_jasp_one_sided_t():
    """JASP summary statistics tests."""
    assert (
        abs(
            float(t_test_from_statistic(2.3, 23, scale=0.707, alternative="greater").log())
            - 1.3245067064142777
        )
        < 1e-13
    )


def test_one_sided_t_test_against_the_data():
    result = t_test_from_statistic(-1.7, 12, 15, alternative="greater")
    assert_near(result, "0.159216025233", 11)
    assert result.check().agrees


def test_t_test_of_two_observations():
    result = t_test_from_statistic(0.5, 2)
    assert_near(result, "0.5862590832321225845")
    assert result.derivation.verify().unchecked == 0
