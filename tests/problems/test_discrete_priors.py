"""Finite and countable priors.

A problem from the literature names its source. Other decimals are from mpmath.
"""

from answers import assert_closed_form, assert_fraction
from sympy import Eq, Piecewise, symbols

from symbayes import (
    Bernoulli,
    Binomial,
    Discrete,
    DiscreteUniform,
    Geometric,
    Hypergeometric,
    Model,
    PointMass,
    Poisson,
    bayes_factor,
    grid,
)

theta, lam, M, x = symbols("theta lambda M x")


def test_cookie_bowls():
    """Downey, Think Bayes 2, ch. 3."""
    result = Model(theta**2 * (1 - theta), Discrete(["3/4", "1/2"])).posterior().pmf("3/4")
    assert_fraction(result, "9/17")


def test_euro_grid_bf():
    """Downey, Think Bayes 2, ch. 10."""
    data = Binomial(250, theta).likelihood(140)
    result = bayes_factor(
        Model(data, PointMass(0.5)), Model(data, Discrete([i / 100 for i in range(101) if i != 50]))
    )
    assert_closed_form(result, "2.1425968518013593255")


def test_accidents_discrete_poisson():
    """LearnBayes, vignette on discrete priors."""
    result = (
        Model(
            Poisson(lam).likelihood([24, 25, 31, 31, 22, 21, 26, 20, 16, 22]),
            Discrete(range(20, 31)),
        )
        .posterior()
        .pmf(24)
    )
    assert_closed_form(result, "0.25661963288858267428")


def test_grizzly_recapture():
    """Downey, Think Bayes 2, ch. 15."""
    result = (
        Model(Hypergeometric(M, 23, 19).likelihood(4), DiscreteUniform(50, 500)).posterior().mean()
    )
    assert_closed_form(result, "173.79880627085806348")


def test_locomotive_uniform():
    """Downey, Think Bayes 2, ch. 5."""
    result = (
        Model(DiscreteUniform(1, M).likelihood(60), DiscreteUniform(1, 1000)).posterior().mean()
    )
    assert_closed_form(result, "333.41989326370772804")


def test_rare_condition_test():
    """McElreath, Statistical Rethinking, ch. 3."""
    result = Model(Piecewise((0.95, Eq(x, 1)), (0.01, True)), Bernoulli(0.001)).posterior().pmf(1)
    assert_fraction(result, "95/1094")


def test_cable_cars():
    """Gelman et al., Bayesian Data Analysis, ex. 2.10."""
    model = Model(DiscreteUniform(1, M).likelihood(203), Geometric(0.01, of="trials"))
    assert_closed_form(model.posterior().mean(), "279.0885111183259023324")
    assert_closed_form(model.posterior().std(), "79.96457540367798201939")


def test_two_cable_cars():
    model = Model(DiscreteUniform(1, M).likelihood([20, 13]), Geometric(0.05, of="trials"))
    assert_closed_form(model.posterior().mean(), "28.82046631894780531923")


def test_carrier_of_haemophilia():
    """Gelman et al., Bayesian Data Analysis, sec. 1.4."""
    after_two = Model(Bernoulli(theta / 2).likelihood([0, 0]), Bernoulli(0.5)).posterior()
    assert_fraction(after_two.pmf(1), "1/5")
    assert_fraction(Model(Bernoulli(theta / 2).likelihood(0), after_two).posterior().pmf(1), "1/9")


def test_spread_of_the_locomotives():
    """Downey, Think Bayes 2, ch. 5."""
    model = Model(DiscreteUniform(1, M).likelihood(60), DiscreteUniform(1, 1000))
    assert_closed_form(model.posterior().std(), "256.0150741768594411519")


def test_spread_of_the_euro():
    """Downey, Think Bayes 2, ch. 4."""
    model = Model(Binomial(250, theta).likelihood(140), Discrete(grid(0, 1, 0.01)))
    assert_closed_form(model.posterior().std(), "0.03121118402591447639502")
