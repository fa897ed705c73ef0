"""Formulas and steps in the form that a person would write, with nothing idle."""

from math import prod

import pytest
from sympy import Piecewise, exp, log, sqrt, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Density,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Jeffreys,
    Joint,
    LogNormal,
    Mixture,
    Model,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    Weibull,
)
from symbayes.derivation.formulas import show_expression
from symbayes.printing.text import inline

a, b, k, n, s, t, x, y = symbols("a b k n s t x y")


def working(result):
    assert not result.derivation.verify().unchecked
    return " ".join(str(result.derivation).split())


@pytest.mark.parametrize(
    ("expr", "text"),
    [
        (-1 / (b + n) * (1 - a - y), "(a + y − 1)/(b + n)"),
        (-5 / (log(2) - log(7)), "5/(log(7) − log(2))"),
        (-5 / (log(7) - log(2)), "−5/(log(7) − log(2))"),
        (-y / (1 - a - b), "−y/(1 − a − b)"),
    ],
)
def test_a_quotient_has_no_double_negative(expr, text):
    assert inline(show_expression(expr)) == text


def test_an_estimate_is_a_quotient_of_positive_numbers():
    estimate = Pareto(a, minimum=3).likelihood([3, 5, 4, 12, 7]).mle()
    assert "= 5/(log(5040) − 5 log(3))" in str(estimate)


def test_powers_of_an_exponential_are_combined():
    chance = Joint({x: Exponential(rate=1), y: Exponential(rate=2)}).probability(x + y < 1)
    assert "= 1 − 2 exp(−1) + exp(−2) ≈" in str(chance)


def test_a_root_with_no_formula_is_given_by_its_digits():
    chance = Gamma(3, rate=2).probability(exp(-x) + exp(-2 * x) > 1)
    steps = working(chance)
    assert "Root" not in str(chance) + steps
    assert "≈ ∫[0 to 0.4812]" in steps  # the logarithm of the golden ratio


def test_a_triangle_is_stated_by_its_ranges():
    assert "for x in (0, y), y in (0, 1), is" in working(Density(8 * x * y, (x, 0, y), (y, 0, 1)))


def test_the_jeffreys_prior_of_a_log_odds():
    steps = working(Jeffreys(Bernoulli(exp(t) / (1 + exp(t)))))
    assert "exp(t/2)/(π(exp(t) + 1))" in steps
    assert "Bernoulli(p)" in steps
    assert " p(t)" not in steps


def test_a_marginal_with_no_closed_form_names_the_joint_density():
    priors = {k: Gamma(2, rate=1), s: LogNormal(1, sd=1)}
    marginal = Model(Weibull(k, scale=s).likelihood([2, 3, 5]), priors).posterior(k)
    assert "p(k | data) ∝ ∫[0 to ∞] p(k, s | data) ds" in working(marginal)


def test_groups_have_a_constant_only_where_it_is_used():
    data = Poisson(a).likelihood([2, 3, 1]) * Poisson(b).likelihood([5, 4, 6])
    steps = working(Model(data, {a: Gamma(1, rate=1), b: Gamma(2, rate=1)}).posterior())
    assert "cⱼ" not in steps
    assert "p(yⱼ | θⱼ) ∝ θⱼ^tⱼ exp(−nⱼθⱼ)" in steps


def test_a_shifted_count_is_averaged_in_the_formula_of_its_family():
    posterior = Model(Binomial(n, 0.3).likelihood(4), Poisson(12)).posterior()
    assert "8.4^(n − 4) √n/(n − 4)! · exp(−8.4)" in working(posterior.expectation(sqrt(n)))


def test_a_difference_from_a_mixture_is_a_convolution():
    data = Binomial(30, a).likelihood(12) * Binomial(60, b).likelihood(33)
    priors = {a: Mixture([Beta(18, 55), Beta(1, 1)], [0.8, 0.2]), b: Beta(1, 1)}
    steps = working(Model(data, priors).posterior(b - a))
    assert (
        "b ~ Beta(34, 28) and, independently of that, a follows a mixture of Beta(30, 73)" in steps
    )
    assert "convolution" in steps
    assert "× 10" not in steps


def test_the_components_follow_the_change_point():
    rates = [Piecewise((a, k > i), (b, True)) for i in range(4)]
    data = prod(Poisson(r).likelihood(u) for r, u in zip(rates, [4, 5, 1, 0], strict=True))
    priors = {k: DiscreteUniform(1, 3), a: Gamma(2, rate=1), b: Gamma(2, rate=1)}
    text = str(Model(data, priors).posterior(a))
    places = [text.index(f"Gamma({c}, rate {r})") for c, r in [(6, 2), (11, 3), (12, 4)]]
    assert places == sorted(places)


def test_a_point_mass_keeps_the_ratio_that_was_typed():
    uplift = Joint({a: Beta(13, 19), b: Beta(34, 28)}).predictive(PointMass((b - a) / a))
    assert "(b − a)/a" in str(uplift)
    assert "Put φ = (b − a)/a" in working(uplift)


def test_each_normal_contrast_has_its_own_letter():
    u, v, w = symbols("u v w")
    joint = Joint({u: Normal(0, sd=3), v: Discrete([1, 2]), w: Normal(1, sd=3)})
    derivation = joint.probability(u * v + w < 0).derivation
    said = " ".join(str(derivation).split())
    assert "δ = u + w is" in said and "η = u + w/2 is" in said and derivation.verify()
