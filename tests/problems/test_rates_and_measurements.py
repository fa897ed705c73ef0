"""Rates, waiting times and normal measurements under conjugate priors.

A problem from the literature names its source. Other decimals are from mpmath.
"""

from answers import assert_closed_form, assert_digits, assert_fraction
from sympy import Piecewise, Rational, exp, prod, symbols

from symbayes import (
    Beta,
    DiscreteUniform,
    Exponential,
    Gamma,
    InverseGamma,
    Model,
    Normal,
    Pareto,
    Poisson,
    Uniform,
)

theta, lam, lam1, lam2, mu, v, x, y, k = symbols("theta lambda lambda1 lambda2 mu v x y k")


def test_germany_exponential():
    """Downey, Think Bayes 2, ch. 18."""
    result = (
        Model(Exponential(rate=lam).likelihood(["11/90", "12/90"]), Gamma(1.4, rate=1))
        .posterior()
        .mean()
    )
    assert_fraction(result, "306/113")


def test_bda_asthma_tail():
    """Gelman et al., Bayesian Data Analysis, sec. 2.6."""
    result = (
        Model(Poisson(20 * theta).likelihood(30), Gamma(3, rate=5))
        .posterior()
        .probability(theta > 1)
    )
    assert_closed_form(result, "0.92854396875994140773")


def test_hoff_birth_rates():
    """Hoff, A First Course in Bayesian Statistical Methods, sec. 4.2."""
    likelihood = lam1**217 * exp(-111 * lam1) * lam2**66 * exp(-44 * lam2)
    result = (
        Model(likelihood, {lam1: Gamma(2, rate=1), lam2: Gamma(2, rate=1)})
        .posterior()
        .probability(lam1 > lam2)
    )
    assert_closed_form(result, "0.97256005540037521076")


def test_hippocampus_variance():
    """Johnson, Ott and Dogucu, Bayes Rules!, sec. 5.3."""
    result = Model(Normal(mu, sd=0.1).likelihood(5.735), Normal(6.5, sd=0.4)).posterior().variance()
    assert_fraction(result, "4/425")


def test_midge_nig_quantile():
    """Hoff, A First Course in Bayesian Statistical Methods, sec. 5.3."""
    data = Normal(mu, variance=v).likelihood([1.64, 1.7, 1.72, 1.74, 1.82, 1.82, 1.82, 1.9, 2.08])
    model = Model(data, {mu: Normal(1.9, variance=v), v: InverseGamma(0.5, scale=0.005)})
    result = model.posterior(mu).quantile(0.975)
    assert_digits(result, "1.9012224583722159639")


def test_pareto_prior_predictive():
    """Cprior tests."""
    result = Model(Uniform(0, theta).likelihood(10), Pareto(3, minimum=5)).marginal_likelihood()
    assert_fraction(result, "3/320")


def test_one_woman_has_more_children_than_another():
    """Hoff, A First Course in Bayesian Statistical Methods, ch. 4."""
    counts = {
        x: Gamma(219, rate=112).predictive(Poisson(lam)),
        y: Gamma(68, rate=45).predictive(Poisson(lam)),
    }
    assert_digits(Model(1, counts).prior().probability(x > y), "0.4820894684841174027165")


def test_joint_posterior_as_prior():
    """The midges of Hoff, sec. 5.3, and two more: (10 · 1.814 + 3.75)/12."""
    wing = Normal(mu, variance=v)
    data = wing.likelihood([1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08])
    first = Model(data, {mu: Normal(1.9, variance=v), v: InverseGamma(0.5, scale=0.005)})
    second = Model(wing.likelihood([1.8, 1.95]), first.posterior())
    assert second.posterior(mu).mean() == Rational(2189, 1200)


def test_vague_gamma_prior():
    model = Model(Poisson(lam).likelihood([3, 4]), Gamma(0.001, rate=0.001))
    assert_closed_form(model.marginal_likelihood(), "0.00003872601725210078189958")


def test_predictive_tail_under_a_bounded_rate():
    posterior = Model(Poisson(lam).likelihood(2), Uniform(0, 4)).posterior()
    tail = posterior.predictive(Poisson(lam)).probability(x > 3)
    assert_closed_form(tail, "0.2150867990354249177331")


def test_shape_of_a_beta():
    model = Model(Beta(theta, 1).likelihood([0.5, 0.25]), Exponential(rate=1))
    assert_closed_form(model.posterior().probability(theta > 1), "0.4056294657180576236698")


def test_change_point():
    rates = (Piecewise((lam1, k >= i), (lam2, True)) for i in range(1, 7))
    data = prod(Poisson(r).likelihood(c) for r, c in zip(rates, [4, 5, 4, 1, 0, 1], strict=True))
    prior = {k: DiscreteUniform(1, 5), lam1: Exponential(rate=1), lam2: Exponential(rate=1)}
    assert_closed_form(Model(data, prior).posterior(k).pmf(3), "0.6254332817926573098412")
