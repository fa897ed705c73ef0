"""How maxima, information, losses and elicited priors read."""

import math

import pytest
from scipy import stats
from sympy import Abs, Piecewise, Rational, exp, log, oo, symbols

from symbayes import (
    Bernoulli,
    Binomial,
    Cauchy,
    Density,
    Discrete,
    Exponential,
    Gamma,
    Jeffreys,
    Model,
    Normal,
    Pareto,
    Poisson,
    Sample,
    Uniform,
    handout,
)

a, b, d, x, lam, mu, theta = symbols("a b d x lambda mu theta")


def working(answer):
    assert "not checked" not in str(answer.derivation.verify())
    return " ".join(str(answer.derivation).split())


@pytest.mark.parametrize(
    ("likelihood", "line"),
    [
        (Uniform(a, b).likelihood([3, 7, 5]), "MLE(a) = min yᵢ = 3 MLE(b) = max yᵢ = 7"),
        (Uniform(-theta, theta).likelihood([-3, 2]), "MLE = −min yᵢ"),
        (Poisson(lam).likelihood([3, 5, 2]), "MLE = Σyᵢ/n = 10/3"),
        (Binomial(20, theta).likelihood(6), "(y − nθ)/(θ(1 − θ))"),
        (
            Density(lam * exp(-lam * (x - mu)), (x, mu, oo)).likelihood([12, 15, 11, 20]),
            "MLE(λ) = n/(Σyᵢ − n min yᵢ) = 4/(58 − 4 · 11) = 2/7",
        ),
    ],
)
def test_a_maximum_likelihood_estimate_is_worked_in_letters(likelihood, line):
    assert line in working(likelihood.mle())


def test_a_density_whose_support_moves_is_updated_in_letters():
    seen = Density(2 * x / theta**2, (x, 0, theta)).likelihood([1, 3])
    posterior = Model(seen, Pareto(2, minimum=2)).posterior()
    assert posterior == Pareto(6, minimum=3)
    assert "aₙ = a + 2n" in working(posterior)


def test_the_chain_rule_keeps_the_letter_of_the_argument():
    text = working(Jeffreys(Bernoulli(1 / (1 + exp(-theta)))))
    assert "I(θ) = 1/(p(1 − p)) · (p(1 − p))²" in text


def test_the_slope_under_a_logit_is_the_count_less_its_mean():
    model = Model(Binomial(12, 1 / (1 + exp(-b))).likelihood(9), Normal(0, sd=2))
    assert "− n/(1 + exp(−b))" in working(model.posterior().mode())


def test_a_difference_of_squares_stays_one():
    text = working(Cauchy(theta, scale=1).fisher_information(theta))
    assert "log((y − θ)² + 1)" in text
    assert "θ + 1)(" not in text


def test_digamma_and_eulers_constant_are_explained_once():
    estimate = Gamma(5, rate=14).bayes_estimate((log(d) - log(x)) ** 2, d)
    assert float(estimate) == pytest.approx(math.exp(25 / 12 - 0.5772156649015329) / 14)
    text = working(estimate)
    assert text.count("digamma") == text.count("Euler's constant") == 1


def test_a_linex_estimate_has_no_logarithm_of_an_exponential():
    estimate = Normal(1, sd=2).bayes_estimate(exp(2 * (d - x)) - 2 * (d - x) - 1, d)
    assert estimate == -3
    assert "Bayes estimate = μ − σ²" in working(estimate)


def test_a_cost_of_one_is_not_written_as_a_factor():
    assert "is P(x ≤ d) − P(x > d)" in working(Exponential(rate=2).bayes_estimate(Abs(d - x), d))


def test_a_table_of_losses_repeats_no_prior_and_drops_no_update():
    losses = {"treat": {"ill": 1, "well": 5}, "wait": {"ill": 100, "well": 0}}
    prior = Discrete({"ill": 0.25, "well": 0.75})
    assert working(prior.decide(losses)).startswith("1. Set out each state")
    posterior = Model({"ill": 0.98, "well": 0.02}, prior).posterior()
    assert "0.98" in working(posterior.decide(losses))


def test_a_posterior_says_where_an_elicited_prior_came_from():
    seen = Poisson(lam).likelihood([7, 9])
    posterior = Model(seen, Gamma.from_mean(5, sd=2)).posterior()
    assert posterior == Gamma(Rational(89, 4), rate=Rational(13, 4))
    assert "chosen to have the mean 5 and the standard deviation 2" in working(posterior)
    posterior = Model(seen, Gamma.from_quantiles({0.5: 5, 0.9: 8})).posterior()
    assert "the probability 0.5 below 5 and 0.9 below 8" in working(posterior)


def test_a_handout_states_a_likelihood_of_hypotheses_and_marks_what_is_rounded():
    model = Model({"ill": 0.98, "well": 0.02}, Discrete({"ill": 0.005, "well": 0.995}))
    text = handout(model).to_markdown()
    assert "$0.98$ under ill and $0.02$ under well" in text
    assert "with probability about $0.8024$" in text


def test_a_loss_in_steps_works_out_its_probability():
    decision = Normal(1, sd=2).decide({"go": Piecewise((10, x < 0), (0, True)), "stay": 4})
    assert float(decision.expected_loss("go")) == pytest.approx(10 * stats.norm.cdf(-0.5))
    assert "Φ" in working(decision)


def test_laplace_in_letters_has_no_hidden_minus_signs():
    n, k = symbols("n k")
    counts = Model(Poisson(lam).likelihood(Sample("y", n)), {lam: Gamma(a, rate=b)})
    text = working(counts.laplace())
    assert "/λ − (b + n)" in text
    assert "exp(−b(a + Σyᵢ − 1)/(b + n))" in text
    coin = Model(Binomial(n, theta).likelihood(k), {theta: Uniform(0, 1)})
    assert "(k − n)" not in working(coin.laplace())


def test_a_finite_distribution_is_introduced_by_its_size():
    assert "The distribution of x has 2 values." in working(Discrete({"r": 1, "d": 3}).entropy())


def test_an_estimate_with_no_formula_still_shows_its_data():
    assert "The data are 1, 2 and 4" in working(Cauchy(theta, scale=3).likelihood([1, 2, 4]).mle())
