"""Faults reported against other tools, restated with the right values; and bad input."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from answers import assert_closed_form, assert_digits, assert_fraction
from sympy import erfc, oo, sqrt, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Density,
    Dirichlet,
    Discrete,
    Gamma,
    Improper,
    Model,
    Multinomial,
    Normal,
    PointMass,
    Poisson,
    SymbayesError,
    Uniform,
    bayes_factor,
    grid,
)

theta, lam, mu = symbols("theta lambda mu")


def test_overflow():
    """https://github.com/easystats/bayestestR/issues/624"""
    data = Bernoulli(theta).likelihood([1, 0], counts=[1900, 100])
    result = bayes_factor(Model(data, Beta(1, 1)), Model(data, PointMass(0.5)))
    assert_closed_form(result, "5.23491123255762565236629938628e427")


def test_underflow_on_a_grid():
    """https://github.com/avehtari/BDA_m_demos/issues/1"""
    result = (
        Model(
            Bernoulli(theta).likelihood([1, 0], counts=[1400, 600]), Discrete(grid(0.05, 0.95, 0.1))
        )
        .posterior()
        .mean()
    )
    assert_closed_form(result, "0.667622136656487328271911021823")


def test_one_sided_against_the_data():
    """https://github.com/raphaelvallat/pingouin/issues/427"""
    data = Binomial(1000, theta).likelihood(100)
    result = bayes_factor(Model(data, Uniform(0.5, 1)), Model(data, PointMass(0.5)))
    assert_closed_form(result, "0.00124805209547833288524030657395")


def test_interval_to_minus_infinity():
    """https://github.com/jasp-stats/jasp-issues/issues/2984"""
    model = Model(Normal(mu, variance=0.1).likelihood(-0.2), Normal(0, sd=1))
    result = bayes_factor(model.restrict(mu < -0.1), model.restrict(mu >= -0.1))
    assert_closed_form(result, "1.81145397003347615724400111808")


def test_hdi_of_a_u_shape():
    """https://github.com/jasp-stats/jasp-issues/issues/2620"""
    left, _ = Beta(0.5, 0.5).hdi(0.95)
    result = left.upper
    assert_digits(result, "0.460770452136077527483519877003")


def test_mode_on_the_boundary():
    """https://github.com/bayes-rules/bayesrules/issues/80"""
    result = Model(theta**3, Beta(0.5, 0.5)).posterior().mode()
    assert_fraction(result, "1")


def test_fractional_beta_kernel():
    """https://github.com/sympy/sympy/issues/29751"""
    result = Model(theta * (1 - theta), Beta("1/3", "1/2")).marginal_likelihood()
    assert_fraction(result, "6/55")


def test_censored_normal():
    """https://github.com/sympy/sympy/issues/19846"""
    result = Model(erfc((1 - mu) / sqrt(2)) / 2, Normal(0, sd=1)).marginal_likelihood()
    assert_digits(result, "0.239750061093476731158626673054")


def test_conditional_probability():
    """https://github.com/sympy/sympy/issues/13324"""
    result = Uniform(0, 1).probability(theta > 0.75, given=theta > 0.5)
    assert_fraction(result, "1/2")


def test_lopsided_tail():
    """https://github.com/sympy/sympy/issues/24186"""
    result = (
        Model(Bernoulli(theta).likelihood([1, 0], counts=[127, 1048703]), Uniform(0, 1))
        .posterior()
        .probability(theta > 0.5)
    )
    assert_digits(result, "3.59755554102021266374280275299e-315179")


def test_printing_a_long_fraction():
    """https://github.com/sympy/sympy/issues/24033"""
    data = Binomial(15000, theta).likelihood(7500)
    b = bayes_factor(Model(data, PointMass(0.5)), Model(data, Beta(1, 1)))
    assert "97.7" in str(b) and all(
        len(text) < 8000 for text in (str(b), repr(b), b.derivation.to_latex(), str(b.derivation))
    )


def test_arange_grid():
    """R-help, December 2000."""
    result = (
        Model(theta**7 * (1 - theta) ** 3, Discrete(np.arange(0.05, 1, 0.1)))
        .posterior()
        .probability((theta >= 0.45) & (theta <= 0.55))
    )
    assert_fraction(result, "85009419/320285975")


def test_rate_or_scale():
    """https://github.com/bayes-rules/bayesrules/issues/88"""
    result = Model(Poisson(lam).likelihood([6, 2, 2, 1]), Gamma(10, scale=2)).posterior().mean()
    assert_fraction(result, "14/3")


def test_one_way_multinomial():
    """https://github.com/richarddmorey/BayesFactor/issues/135"""
    p = symbols("p1:4")
    free = Model(Multinomial(100, p).likelihood([30, 20, 50]), {p: Dirichlet([3, 3, 4])})
    result = bayes_factor(
        free, Model(Multinomial(100, [0.3, 0.3, 0.4]).likelihood([30, 20, 50]), {})
    )
    assert_closed_form(result, "1.45487985477227089885934307115")


def test_data_as_pandas_booleans():
    """An ordinary form of the taste-test data."""
    result = Model(
        Bernoulli(theta).likelihood(pd.Series([True] * 5 + [False])), Uniform(0.5, 1)
    ).marginal_likelihood()
    assert_fraction(result, "5/112")


def test_data_as_polars_floats():
    """An ordinary form of the taste-test data."""
    result = Model(
        Bernoulli(theta).likelihood(pl.Series([1.0] * 5 + [0.0])), Uniform(0.5, 1)
    ).marginal_likelihood()
    assert_fraction(result, "5/112")


def test_data_as_strings():
    """An ordinary form of the taste-test data."""
    result = Model(
        Bernoulli(theta).likelihood(["1", "1", "1", " 1", "1.0", "0"]), Uniform(0.5, 1)
    ).marginal_likelihood()
    assert_fraction(result, "5/112")


def test_missing_value():
    with pytest.raises(SymbayesError, match=r"missing"):
        Model(
            Bernoulli(theta).likelihood([1, 1, float("nan"), 0]), Uniform(0.5, 1)
        ).marginal_likelihood()


def test_coded_one_and_two():
    with pytest.raises(SymbayesError, match=r"Observation 2 .* is 2"):
        Model(Bernoulli(theta).likelihood([1, 2, 2, 1]), Uniform(0.5, 1)).marginal_likelihood()


def test_sequence_against_count():
    with pytest.raises(SymbayesError, match=r"different data"):
        bayes_factor(
            Model(Bernoulli(theta).likelihood([1, 1, 1, 1, 1, 0]), PointMass(0.5)),
            Model(Binomial(6, theta).likelihood(5), Uniform(0.5, 1)),
        )


def test_improper_prior_in_a_bayes_factor():
    data = Normal(mu, sd=1).likelihood([1, 2])
    with pytest.raises(SymbayesError, match=r"improper"):
        bayes_factor(Model(data, PointMass(0)), Model(data, Improper(1, (mu, -oo, oo))))


def test_prior_outside_the_domain():
    with pytest.raises(SymbayesError, match=r"between 0 and 1"):
        Model(Bernoulli(theta).likelihood([1, 1, 0]), Normal(0.5, sd=1)).marginal_likelihood()


def test_negative_likelihood():
    with pytest.raises(SymbayesError, match=r"negative"):
        Model(theta**5 * (1 - theta), Uniform(0, 2)).marginal_likelihood()


def test_impossible_data():
    with pytest.raises(SymbayesError, match=r"impossible"):
        Model(theta**5 * (1 - theta), PointMass(1)).posterior().mean()


def test_python_equality_as_an_event():
    with pytest.raises(SymbayesError, match=r"Eq"):
        Discrete([0.25, 0.5]).probability(theta == 0.5)


def test_prior_for_the_wrong_symbol():
    with pytest.raises(SymbayesError, match=r"mu"):
        float(Model(theta**5 * (1 - theta), {mu: Uniform(0, 1)}).marginal_likelihood())


def test_divergent_density():
    with pytest.raises(SymbayesError, match=r"cannot be normalised"):
        Density(1 / theta, (theta, 0, 1)).cdf(0.5)


@pytest.mark.parametrize("text", ["len([1])", "2*x", "pi/4", "theta**2"])
def test_a_string_is_not_code(text):
    with pytest.raises(SymbayesError, match=r"never evaluated"):
        PointMass(text)


@pytest.mark.parametrize("text", ["O+", "A/B", "COVID-19", "rain (heavy)"])
def test_a_label_is_not_taken_for_code(text):
    assert PointMass(text).mode() == text


def test_past_the_size_limit():
    with pytest.raises(SymbayesError, match=r"limit"):
        _ = (
            Model(Bernoulli(theta).likelihood([1, 0], counts=[10**12, 10**12]), PointMass(0.3))
            .marginal_likelihood()
            .value
        )


def test_rounded_before_we_saw_it():
    with pytest.raises(SymbayesError, match=r"Rational"):
        Model((0.95 * theta) ** 30, Uniform(0, 1)).marginal_likelihood()
