"""Steps that a reader of these workings would miss, and those that they would skip."""

import math

import pytest
from scipy import integrate, stats
from sympy import Max, Min, Piecewise, exp, symbols

from symbayes import (
    Beta,
    Binomial,
    Cauchy,
    Discrete,
    Exponential,
    Gamma,
    Joint,
    LogNormal,
    Model,
    Multinomial,
    MultivariateNormal,
    Normal,
    Poisson,
    Uniform,
    grid,
)

a, b, c, mu, theta = symbols("a b c mu theta")


def working(result):
    assert result.derivation.verify()
    return " ".join(str(result.derivation).split())


def test_a_short_convolution_is_printed_and_used():
    total = Joint({a: Exponential(rate=2), b: Exponential(rate=5)}).marginal(a + b)
    assert "10 exp(−2S)/3 − 10 exp(−5S)/3" in " ".join(str(total).split())
    assert "Put the value into that formula" in working(height := total.pdf(1))
    assert float(height) == pytest.approx(10 * (math.exp(-2) - math.exp(-5)) / 3)


def test_a_long_closed_form_stays_out_of_the_headline():
    ratio = Joint({a: Normal(1, sd=1), b: Normal(5, sd=1)}).marginal(a / b)
    assert "Φ" not in str(ratio)


def test_a_sample_range_ends_on_its_formula():
    waits = Joint(dict.fromkeys((a, b, c), Exponential(rate=1)))
    last = working(waits.marginal(Max(a, b, c) - Min(a, b, c))).rpartition("p(φ) =")[2]
    assert "exp(−φ)" in last and "∫" not in last


def test_a_contest_of_two_solves_its_event():
    result = Joint({a: Beta(22, 40), b: Beta(10, 50)}).probability(1 - b / a > 0.3)
    assert "The event is b < 0.7a." in working(result)
    area = integrate.quad(
        lambda u: stats.beta.pdf(u, 22, 40) * stats.beta.cdf(0.7 * u, 10, 50), 0, 1
    )
    assert float(result) == pytest.approx(area[0])


def test_the_complement_of_a_product_has_its_numbers():
    loads = Joint({a: Normal(52, sd=3), b: Normal(55, sd=4), c: Normal(50, sd=6)})
    numbers = " · ".join(f"{z:.5f}" for z in stats.norm.cdf([8 / 3, 5 / 4, 10 / 6]))
    assert f"1 − {numbers}" in working(loads.probability(Max(a, b, c) > 60))


def test_a_quantile_of_the_least_needs_no_density():
    rates = Joint({a: Gamma(10, rate=5), b: Gamma(8, rate=6), c: Gamma(9, rate=4)})
    text = working(found := rates.marginal(Min(a, b, c)).quantile(0.9))
    assert "Put M = min(a, b, c)" in text and "density" not in text
    tails = stats.gamma([10, 8, 9], scale=[1 / 5, 1 / 6, 1 / 4]).sf(float(found))
    assert tails.prod() == pytest.approx(0.1)


def test_a_long_polynomial_is_not_said_to_have_no_closed_form():
    arms = [Beta(113, 4889), Beta(132, 4920), Beta(99, 4883)]
    printed = str(Joint(dict(zip((a, b, c), arms, strict=True))).probability(a > Max(b, c)))
    assert "too large" in printed and "is known" not in printed


@pytest.mark.parametrize(
    ("event", "bound"),
    [(1 / theta < 2, "θ > 1/2"), (1 / theta >= 2, "θ ≤ 1/2"), (theta**2 < 4, "θ < 2")],
)
def test_an_inequality_is_solved_before_it_is_used(event, bound):
    rate = Gamma(5, rate=3)
    assert f"means {bound}." in working(rate.probability(event))
    assert f"means {bound}." in working(rate.expectation(Piecewise((500, event), (0, True))))
    assert "means" not in working(rate.probability(theta > 2))


def test_a_mode_that_solves_a_quadratic_shows_it():
    linkage = Model((2 + theta) ** 125 * (1 - theta) ** 38 * theta**34, Uniform(0, 1))
    text = working(linkage.posterior().mode())
    assert "68 + 15θ − 197θ² = 0" in text and "numerically" not in text


def test_a_slope_has_no_idle_brackets():
    model = Model(Poisson(theta).likelihood([2, 4, 3, 5]), LogNormal(1, sd=0.5))
    assert "+ ((" not in working(model.posterior().mode())


@pytest.mark.parametrize(("rate", "centre"), [(theta, "μ₀"), (mu, "ξ₀")])
def test_the_centre_of_a_log_normal_is_not_named_after_its_variable(rate, centre):
    model = Model(Poisson(rate).likelihood([2, 4, 3, 5]), LogNormal(1, sd=0.5))
    assert f"LogNormal({centre}, " in working(model.posterior())


def test_a_normal_posterior_has_one_logarithm_in_its_entropy_and_a_decimal_spread():
    posterior = Model(Normal(mu, sd=2).likelihood([4.2, 5.1, 3.8]), Normal(4, sd=1)).posterior()
    text = working(posterior.entropy())
    assert "H(μ | data) = log(√(2π) · τₙ) + 1/2" in text
    assert f"standard deviation is {math.sqrt(4 / 7):.4f}" in text


def test_a_product_of_exponential_tails_is_multiplied_out():
    parts = Joint({x: Exponential(rate=k) for k, x in enumerate((a, b, c), 1)})
    life = parts.expectation(Max(a, b, c))
    assert float(life) == pytest.approx(1 + 1 / 2 + 1 / 3 - 1 / 3 - 1 / 4 - 1 / 5 + 1 / 6)
    assert "exp(−6t)" in working(life) and "(−exp" not in working(life)


def test_normal_arms_go_by_their_standard_deviations():
    links = Joint({a: Normal(50, sd=4), b: Normal(52, sd=5), c: Normal(55, sd=6)})
    assert "variance" not in working(links.probability(Min(a, b, c) < 45))


def test_two_tails_are_standardised_once():
    loss = Normal(50, sd=2).expectation(Piecewise((100, abs(mu - 49) > 3), (0, True)))
    assert working(loss).count("Standardise") == 1


def test_a_decision_names_a_tabulated_function_once():
    losses = {"a": 10 * Max(theta - 3, 0), "b": Piecewise((8, theta > 2), (0, True))}
    assert working(Gamma(5, rate=2).decide(losses)).count("incomplete gamma") == 1


def test_a_normal_given_its_partner_needs_no_density():
    pair = Joint({(a, b): MultivariateNormal([170, 68], [[64, 36], [36, 81]])})
    assert "exp" not in working(pair.probability(b > 80, given={a: 180}))


def test_a_divergence_from_the_prior_keeps_its_letters():
    model = Model(Normal(mu, sd=3).likelihood([11, 14, 9, 12]), Normal(10, sd=2))
    assert "q, is its prior, Normal(μ₀" in working(model.posterior().kl_divergence(model.prior()))
    assert "its prior" not in working(model.posterior().kl_divergence(Normal(10, sd=3)))


def test_a_table_of_totals_says_where_it_starts_late():
    assert "Only the nearest values" in working(Poisson(9).median())
    assert "Only the nearest values" not in working(Poisson(1).median())


def test_a_posterior_quantile_is_given_the_data():
    data = Binomial(60, a).likelihood(51) * Binomial(55, b).likelihood(39)
    gap = Model(data, {a: Beta(1, 1), b: Beta(1, 1)}).posterior(a - b)
    assert "P(δ ≤ t)" not in (text := working(gap.quantile(0.05)))
    assert "P(δ ≤ t | data) reaches" in text


def test_the_logarithm_of_a_power_is_a_multiple():
    linex = exp(2 * (c - theta)) - 2 * (c - theta) - 1
    assert "5 log(7/6)/2" in str(Gamma(5, rate=12).bayes_estimate(linex, c))


def test_a_root_with_no_formula_prints_as_its_decimal():
    estimate = Cauchy(theta, 1).likelihood([1, 2, 4]).mle()
    assert "root₁" not in str(estimate) + working(estimate)
    assert "root₁" in estimate.to_text(numbers="exact")


@pytest.mark.parametrize(("right", "factor"), [(True, "Φ(μ/2 − 3)"), (False, "Φ(3 − μ/2)")])
def test_a_censored_normal_is_written_with_phi(right, factor):
    one = Normal(mu, sd=2)
    censored = 1 - one.cdf(6).value if right else one.cdf(6).value
    text = working(Model(one.likelihood([3, 5]) * censored, Normal(0, sd=10)).posterior().mean())
    assert factor in text and "erfc" not in text


@pytest.mark.parametrize(
    ("law", "how", "value"),
    [
        (Uniform(0, 10), "[θ²/4 − 2θ]", 9),
        (Exponential(rate=1), "integrate by parts", 5 * math.exp(-4)),
    ],
)
def test_a_broken_line_shows_how_it_is_integrated(law, how, value):
    loss = law.expectation(5 * Max(theta - 4, 0))
    assert how in working(loss) and float(loss) == pytest.approx(value)


def test_a_long_integrand_for_quadrature_is_not_written():
    laws = {a: Beta(3, 5), b: Beta(4, 4), c: Gamma(3, rate=2), mu: Gamma(4, rate=2)}
    text = working(Joint(laws).probability(b * mu > a * c))
    assert "too long to be worth writing" in text and "log" not in text


def test_the_information_of_a_multinomial():
    information = Multinomial(10, symbols("p1:4")).fisher_information()
    assert "3 1 − p₁ − p₂" in working(information)
    assert "p₂ > 0" in str(information) and "≥" not in str(information)


def test_a_second_screening_test_stays_in_decimals():
    positive = {"ill": 0.95, "well": 0.06}
    first = Model(positive, {"ill": 0.005, "well": 0.995}).posterior()
    text = working(Model(positive, first).posterior().probability("ill"))
    assert "1289" not in text and "0.07002/0.1256" in text


def test_a_density_that_was_derived_in_full_is_not_normalised_again():
    x = symbols("x")
    derivation = Gamma(10, rate=500).marginal(exp(-20 * x)).pdf(0.7).derivation
    derivation.verify()
    assert "Put the value into that formula" in derivation.to_text()
    assert "q(" not in derivation.to_text()


def test_a_second_moment_on_the_way_comes_from_the_mean_and_variance():
    x, y = symbols("x y")
    derivation = Joint({x: Gamma(3, rate=2), y: Poisson(x)}).covariance(x, y).derivation
    derivation.verify()
    assert "E[x²] = Var(x) + E[x]² = 3/4 + (3/2)² = 3" in derivation.to_text()


def test_a_model_says_how_its_prior_comes_from_a_mean_and_spread():
    x = symbols("x")
    for data, prior, said in (
        (Binomial(40, x).likelihood(11), Beta.from_mean(0.2, sd=0.08), "which is 24,"),
        (Poisson(x).likelihood(3), Gamma.from_mean(0.1, sd=0.05), "the shape is 0.1²/0.05²"),
    ):
        derivation = Model(data, prior).posterior().derivation
        derivation.verify()
        assert said in " ".join(derivation.to_text().split())


def test_a_variance_on_a_long_grid_uses_the_moments_as_they_were_printed():
    x = symbols("x")
    posterior = Model(Binomial(20, x).likelihood(6), Discrete(grid(0, 1, 0.0025))).posterior()
    # Nearly Beta(7, 15), whose moments are 7 · 8/(22 · 23) and 7/22.
    assert "0.110672 − 0.318182²" in posterior.std().derivation.to_text()


def test_a_predictive_is_named_inside_the_mathematics():
    x = symbols("x")
    new = Model(Poisson(x).likelihood([1, 4]), Gamma(1, rate=1)).posterior().predictive(Poisson(x))
    assert r"$\tilde{y} \mid \text{data} \sim \mathrm{Neg" in new.derivation.to_markdown()
