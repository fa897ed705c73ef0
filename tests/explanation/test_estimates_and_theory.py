"""How maxima, information, losses and elicited priors read."""

import math

import pytest
from scipy import stats
from sympy import Abs, Piecewise, Rational, exp, log, oo, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Cauchy,
    Density,
    Discrete,
    Exponential,
    Gamma,
    Hypergeometric,
    Jeffreys,
    Laplace,
    Model,
    Multinomial,
    Normal,
    Pareto,
    Poisson,
    Sample,
    Uniform,
    Weibull,
    handout,
)
from symbayes.errors import InputError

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


def censored(family, seen, at, count):
    return family.likelihood(seen) * (1 - family.cdf(at).value) ** count


GENOTYPES = Multinomial(100, [theta**2, 2 * theta * (1 - theta), (1 - theta) ** 2])
TABLE = Discrete({0: 2 * theta / 3, 1: theta / 3, 2: 2 * (1 - theta) / 3, 3: (1 - theta) / 3})


@pytest.mark.parametrize(
    ("likelihood", "value", "line"),
    [
        (censored(Exponential(rate=lam), [3, 8, 4, 6], 10, 2), "4/41", "MLE = n/(t + Σyᵢ)"),
        (censored(Exponential(rate=1 / mu), [3, 8], 10, 2), "31/2", "censored observations"),
        (censored(Weibull(2, scale=lam**-0.5), [1, 2, 3], 4, 2), "3/46", "n/(t + Σyᵢ²)"),
        (GENOTYPES.likelihood([30, 50, 20]), "11/20", "(2y₁ + y₂)/(2(y₁ + y₂ + y₃))"),
        (GENOTYPES.likelihood([0, 50, 50]), "1/4", "(2y₁ + y₂) log(θ)"),
        (TABLE.likelihood([3, 0, 2, 1, 3]), "2/5", "θ^(y₀ + y₁) (1 − θ)^(y₂ + y₃)"),
        (Binomial(b, 0.3).likelihood(7), "23", "at least 1 while b ≤ y/c"),
        (Hypergeometric(b, 21, 15).likelihood(4), "78", "at least 1 while b ≤ dr/y"),
        (Laplace(mu, scale=2).likelihood([1, 4, 2, 8, 5]), "4", "median of the data"),
    ],
)
def test_an_estimate_is_derived_before_the_numbers_go_in(likelihood, value, line):
    estimate = likelihood.mle()
    assert estimate == Rational(value)
    assert line in working(estimate)


def test_a_weibull_factor_is_not_called_a_total_time():
    seen = censored(Weibull(2, scale=lam**-0.5), [1, 2, 3], 4, 2)
    assert "further time" not in working(seen.mle())


def test_free_shares_are_the_observed_proportions():
    p1, p2, p3 = symbols("p1:4")
    found = Multinomial(20, [p1, p2, p3]).likelihood([9, 7, 4]).mle()
    assert "MLE(p₃) = y₃/n = 4/20" in working(found[p3])
    found = Categorical([p1, p2, 1 - p1 - p2]).likelihood([0, 0, 1, 0, 1]).mle()
    assert "MLE(p₁) = y₁/n = 3/5" in working(found[p1])


def test_the_linkage_estimate_solves_its_quadratic():
    chances = [(2 + theta) / 4, (1 - theta) / 4, (1 - theta) / 4, theta / 4]
    estimate = Multinomial(197, chances).likelihood([125, 18, 20, 34]).mle()
    assert float(estimate) == pytest.approx((15 + math.sqrt(15**2 + 4 * 197 * 68)) / 394)
    text = working(estimate)
    assert text.index("y₁/(θ + 2)") < text.index("y₁ = 125") < text.index("68 + 15θ − 197θ² = 0")


def test_a_root_with_no_formula_has_its_score_in_letters():
    text = working(Gamma(a, rate=2).likelihood([1, 4, 2]).mle())
    assert "n log(λ) + Σlog(yᵢ) − n ψ(a)" in text
    assert "stays below" not in text
    text = working(Poisson(lam).truncate(1, oo).likelihood([1, 2, 1, 3, 2]).mle())
    assert "n log(1 − exp(−λ))" in text
    assert "P(1, λ)" not in text


def test_symbols_that_are_not_named_are_known():
    n, k, sigma = symbols("n k sigma")
    assert "MLE = k/n" in working(Binomial(n, theta).likelihood(k).mle(theta))
    spread = Normal(mu, sd=sigma).likelihood([1, 2, 4]).mle(sigma)
    assert float(spread.subs({mu: 2})) == pytest.approx(math.sqrt(5 / 3))
    assert "slope in σ" in working(Normal(0, sd=sigma).likelihood(Sample("y", n)).mle())
    with pytest.raises(InputError, match="not a parameter"):
        Poisson(lam).likelihood(3).mle(mu)


def test_a_divergence_of_two_values_has_a_term_for_each():
    found = Bernoulli(0.3).kl_divergence(Bernoulli(0.5))
    assert float(found) == pytest.approx(stats.entropy([0.3, 0.7], [0.5, 0.5]))
    assert "θ log(θ/θ') + (1 − θ) log((1 − θ)/(1 − θ'))" in working(found)


def test_a_full_conditional_does_not_normalise_the_joint_density():
    joint = Density(exp(-x * b - x - b), (x, 0, oo), (b, 0, oo))
    text = working(joint.marginal(x, given=b))
    assert "Exponential(rate b + 1)" in text
    assert "∫" not in text


def test_a_count_of_zero_leaves_no_hidden_signs_or_logarithms():
    assert "+ (y₂ + 2y₃) log(1 − θ)" in working(GENOTYPES.likelihood([100, 0, 0]).mle())
    assert "θ log" not in working(Bernoulli(0).kl_divergence(Bernoulli(0.5)))


def test_a_full_conditional_that_is_a_shifted_count_is_named():
    model = Model(Binomial(b, theta).likelihood(4), {b: Poisson(10), theta: Beta(2, 2)})
    assert str(model.posterior(b, given=theta)).endswith(": 4 + Poisson(10 − 10θ)")
    assert "Poisson(3) truncated" in str(Poisson(3).truncate(1, oo))


def test_counts_of_genotypes_update_a_beta_in_letters():
    posterior = Model(GENOTYPES.likelihood([30, 50, 20]), Beta(1, 1)).posterior()
    assert posterior == Beta(111, 91)
    assert "a' = a + 2y₁ + y₂" in working(posterior)
