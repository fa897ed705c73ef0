"""A proportion under a continuous or mixed prior.

A problem from the literature names its source. Other decimals are from mpmath.
"""

import sympy
from answers import assert_closed_form, assert_digits, assert_fraction
from sympy import Eq, Rational, pi, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Density,
    Histogram,
    Mixture,
    Model,
    PointMass,
    Triangular,
    Uniform,
    bayes_factor,
    compare,
    grid,
)

theta = symbols("theta")


def test_wikipedia_bf_115_200():
    """Wikipedia, Bayes factor."""
    data = Binomial(200, theta).likelihood(115)
    result = bayes_factor(Model(data, PointMass(0.5)), Model(data, Uniform(0, 1)))
    assert_closed_form(result, "1.1971343302375441900")


def test_jasp_summary_beta_4_2():
    """JASP summary statistics tests."""
    data = Binomial(100, theta).likelihood(58)
    result = bayes_factor(Model(data, PointMass(0.2)), Model(data, Beta(4, 2)))
    assert_closed_form(result, "4.3233750764242510155e-15")


def test_moma_quantile():
    """Johnson, Ott and Dogucu, Bayes Rules!, ch. 8."""
    result = Model(Binomial(100, theta).likelihood(14), Beta(4, 6)).posterior().interval(0.95).upper
    assert_digits(result, "0.23792856204222325189")


def test_moma_interval_bf():
    """Johnson, Ott and Dogucu, Bayes Rules!, ch. 8."""
    model = Model(Binomial(100, theta).likelihood(14), Beta(4, 6))
    result = bayes_factor(model.restrict(theta < 0.2), model.restrict(theta >= 0.2))
    assert_closed_form(result, "60.022321684677904419")


def test_hoff_3_4_mixture_mode():
    """Hoff, A First Course in Bayesian Statistical Methods, ex. 3.4."""
    result = (
        Model(Binomial(43, theta).likelihood(15), Mixture([Beta(2, 8), Beta(8, 2)], [0.75, 0.25]))
        .posterior()
        .mode()
    )
    assert_digits(result, "0.31408590249594137300")


def test_euro_triangle_evidence():
    """Downey, Think Bayes 2, ch. 18."""
    result = Model(
        Binomial(250, theta).likelihood(140), Triangular(0, 0.5, 1)
    ).marginal_likelihood()
    assert_closed_form(result, "0.0070082927487668148185")


def test_sunny_days_prior_predictive():
    """LearnBayes, vignette on binomial inference."""
    result = Beta(2.95, 10.82).predictive(Binomial(20, theta)).cdf(8)
    assert_closed_form(result, "0.91819622554350609516")


def test_jasp_spike_slab():
    """JASP Learn Bayes tests."""
    result = (
        Model(Binomial(60, theta).likelihood(20), Mixture([PointMass(0.5), Beta(1, 1)], [1, 1]))
        .posterior()
        .probability(Eq(theta, 0.5))
    )
    assert_fraction(result, "255702514854135195/1408624019460982171")


def test_esp_104_million():
    """Jahn, Dunne and Nelson data, in Clyde et al., An Introduction to Bayesian Thinking, ch.
    5."""
    data = Binomial(104490000, theta).likelihood(52263471)
    result = bayes_factor(Model(data, PointMass(0.5)), Model(data, Uniform(0, 1)))
    assert_digits(result, "11.895559606607200941")


def test_kruschke_two_factories():
    """Kruschke, Doing Bayesian Data Analysis, sec. 10.2.1."""
    data = Bernoulli(theta).likelihood([1, 0], counts=[6, 3])
    tails = Model(data, Beta(3.5, 8.5))
    result = compare([tails, Model(data, Beta(8.5, 3.5))]).probability(tails)
    assert_fraction(result, "221/1256")


def test_kruschke_free_throw_hdi():
    """Kruschke, Doing Bayesian Data Analysis, fig. 6.4."""
    result = Model(theta**17 * (1 - theta) ** 3, Beta(18.25, 6.75)).posterior().hdi(0.95)[0].lower
    assert_digits(result, "0.66290778686420969448")


def test_rao_linkage():
    """Rao's genetic linkage data."""
    result = (
        Model((2 + theta) ** 125 * (1 - theta) ** 38 * theta**34, Uniform(0, 1)).posterior().mean()
    )
    assert_closed_form(result, "0.62280613191073059666")


def test_sleep_histogram_prior():
    """Albert, Bayesian Computation with R, ch. 2."""
    result = (
        Model(
            theta**11 * (1 - theta) ** 16,
            Histogram(grid(0, 1, 0.1), [1, 5.2, 8, 7.2, 4.6, 2.1, 0.7, 0.1, 0, 0]),
        )
        .posterior()
        .mean()
    )
    assert_closed_form(result, "0.38262784992818490951")


def test_jeffreys_taste_test():
    """Closed form, checked by quadrature."""
    value = (
        Model(theta**5 * (1 - theta), Beta(0.5, 0.5).truncate(0.5, 1)).marginal_likelihood().value
    )
    assert sympy.expand(value) == Rational(21, 1024) + 7 / (120 * pi)


def test_symbolic_beta_binomial():
    """Rising factorials."""
    a, b, n, k = symbols("a b n k", positive=True)
    value = (
        Model(theta**k * (1 - theta) ** (n - k), {theta: Beta(a, b)}).marginal_likelihood().value
    )
    assert not value.has(sympy.Integral) and sympy.simplify(
        value.subs({a: 3, b: 2, n: 6, k: 5})
    ) == Rational(1, 30)


def test_fewer_than_three_heads():
    """Gelman et al., Bayesian Data Analysis, ex. 2.1."""
    model = Model(Binomial(10, theta).cdf(2), Beta(4, 4))
    assert_closed_form(model.posterior().mean(), "0.3046875000000000000000")


def test_mendel_logistic():
    """BayesFactor manual (proportionBF)."""
    data = Binomial(925, theta).likelihood(682)
    result = bayes_factor(
        Model(data, PointMass(0.75)),
        Model(
            data,
            Density(theta * (1 - theta) / (theta**2 + 9 * (1 - theta) ** 2) ** 2, (theta, 0, 1)),
        ),
    )
    assert_digits(result, "7.2722797128792786673")
