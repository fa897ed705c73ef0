"""Exam problems on estimates, information and stated priors: their answers, and how they read."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from sympy import Piecewise, Rational, exp, oo, symbols

from symbayes import (
    Beta,
    BetaBinomial,
    Binomial,
    Density,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Improper,
    InverseGamma,
    Jeffreys,
    Joint,
    LogNormal,
    Model,
    MultivariateNormal,
    NegativeBinomial,
    Normal,
    Pareto,
    Poisson,
    Uniform,
    Weibull,
)
from symbayes.explanation.lessons.general.update_lesson import UpdateLesson
from symbayes.runtime.records import replaced
from symbayes.verification.verifier import verify

a, b, d, k, p, s, x, mu, sigma, theta = symbols("a b d k p s x mu sigma theta")


def working(answer):
    report = answer.derivation.verify()
    assert "not checked" not in str(report)
    return " ".join(str(answer.derivation).split())


def test_a_joint_prior_is_worked_in_letters():
    sizes, seen = [8, 9, 7], [0, 2, 5]
    prior = Improper((a + b) ** Rational(-5, 2), (a, 0, oo), (b, 0, oo))
    model = Model(BetaBinomial(sizes, a, b).likelihood(seen), {(a, b): prior})
    mean = model.posterior(a / (a + b)).mean()
    logit, log_size = np.meshgrid(np.linspace(-14, 14, 200), np.linspace(-25, 22, 300))
    m, size = special.expit(logit), np.exp(log_size)
    weight = m * (1 - m) / np.sqrt(size)
    for n, y in zip(sizes, seen, strict=True):
        weight *= special.poch(m * size, y) * special.poch((1 - m) * size, n - y)
        weight /= special.poch(size, n)
    assert float(mean) == pytest.approx((m * weight).sum() / weight.sum(), rel=1e-4)
    assert "improper joint prior" in working(mean)
    assert "q(a, b)" in str(mean.derivation)


@pytest.mark.parametrize("censored", [0, 2])
@pytest.mark.parametrize("bounded", [False, True])
def test_a_weibull_with_a_gamma_prior_on_its_scale(bounded, censored):
    lives, family = [2, 3, 3, 5], Weibull(k, scale=s)
    data = family.likelihood(lives) * (1 - family.cdf(6).value) ** censored
    prior = {k: Uniform(0.5, 8) if bounded else Gamma(2, rate=1), s: Gamma(2, rate=0.5)}
    nodes, weights = np.polynomial.legendre.leggauss(500)
    lower, upper = (0.5, 8) if bounded else (0, 20)
    shape, scale = np.meshgrid(lower + (upper - lower) * (nodes + 1) / 2, 25 * (nodes + 1))
    log = sum(stats.weibull_min.logpdf(y, shape, scale=scale) for y in lives)
    log += stats.gamma.logpdf(scale, 2, scale=2) - censored * (6 / scale) ** shape
    weight = np.outer(weights, weights) * np.exp(log) * (1 if bounded else shape * np.exp(-shape))
    expected = (shape * weight).sum() / weight.sum()
    assert float(Model(data, prior).posterior(k).mean()) == pytest.approx(expected, rel=1e-5)


def test_both_arguments_of_a_negative_binomial():
    counts, family = [0, 1, 1, 2, 7, 0, 3, 12, 4, 0], NegativeBinomial(k, p, of="failures")
    found = family.likelihood(counts).mle()
    best = optimize.minimize_scalar(
        lambda r: -stats.nbinom.logpmf(counts, r, r / (r + 3)).sum(), bracket=(0.3, 0.7, 5)
    )
    assert float(found[k]) == pytest.approx(best.x, rel=1e-6)
    assert float(found[p]) == pytest.approx(best.x / (best.x + 3), rel=1e-6)
    working(found)
    with pytest.raises(ValueError, match="keeps rising as k goes to infinity"):
        family.likelihood([1, 2, 3, 2, 2]).mle()


def test_a_log_normal_is_fitted_in_letters():
    sizes = [12, 30, 7, 55, 21, 18]
    found = LogNormal(mu, sd=sigma).likelihood(sizes).mle()
    assert float(found[sigma]) == pytest.approx(np.log(sizes).std())
    assert "MLE(μ) = Σlog(yᵢ)/n" in working(found)
    assert "log(55)" not in str(found) + working(found)
    assert "log(55)" in found[mu].to_text(numbers="exact")


def test_a_bayes_estimate_is_found_in_letters():
    data = Exponential(rate=theta).likelihood([1.2, 0.7, 2.5, 0.9, 1.7])
    posterior = Model(data, Gamma(3, rate=2)).posterior()
    estimate = posterior.bayes_estimate((d / theta - 1) ** 2, d)
    assert "Bayes estimate = (aₙ − 2)/bₙ = (8 − 2)/9 = 2/3" in working(estimate)


def test_a_jeffreys_prior_states_its_density_and_is_stated_once():
    family = Density(x / theta * exp(-(x**2) / (2 * theta)), (x, 0, oo))
    prior = Jeffreys(family)
    assert "from the density y/θ · exp(−y²/(2θ)) for y in (0, ∞)" in working(prior)
    assert working(Model(family.likelihood([1, 2]), prior).posterior()).count("p(θ) ∝") == 1


def test_a_divergence_has_a_term_for_each_logarithm():
    found = Exponential(rate=a).kl_divergence(Exponential(rate=b))
    assert str(found).startswith("KL(p ‖ q) = log(a/b) + b/a − 1")


def test_a_closed_form_that_would_be_cut_short_gives_way_to_its_digits():
    found = Gamma(6.904, rate=4.538).predictive(Poisson(x)).pmf(0)
    assert str(found).endswith(f") ≈ {(4.538 / 5.538) ** 6.904:.7f}")
    assert "…" not in str(found)


def test_a_rounded_float_in_a_censored_term_has_a_remedy():
    family = Weibull(1.5, scale=theta ** (-1 / 1.5))
    with pytest.raises(ValueError, match=r"1 - family\.cdf\(t\)\.value"):
        family.likelihood([12]) * exp(-theta * 50**1.5)
    for factor in (1 - family.cdf(50).value, exp(-theta * 50 ** Rational("1.5"))):
        mean = Model(family.likelihood([12]) * factor, Gamma(1, rate=100)).posterior().mean()
        assert float(mean) == pytest.approx(2 / (100 + 12**1.5 + 50**1.5))


@pytest.mark.parametrize("covariance", [-1, 1.8])
def test_a_poisson_regression_under_a_correlated_prior(covariance):
    counts, matrix = [2, 5, 9], [[4, covariance], [covariance, 1]]
    data = Poisson(exp(a + b * x)).likelihood(counts, given={x: [0, 1, 2]})
    mean = Model(data, {(a, b): MultivariateNormal([1, 1], matrix)}).posterior(b).mean()
    level, slope = np.meshgrid(np.linspace(-5, 5, 200), np.linspace(-3, 4, 200))
    weight = stats.multivariate_normal([1, 1], matrix).pdf(np.dstack([level, slope]))
    for t, y in enumerate(counts):
        weight *= stats.poisson.pmf(y, np.exp(level + slope * t))
    assert float(mean) == pytest.approx((slope * weight).sum() / weight.sum(), rel=1e-7)
    assert "a and b are jointly MultivariateNormal" in working(mean)


def test_a_loss_in_steps_is_weighted_by_probabilities():
    choice = Beta(13, 35).decide({"launch": Piecewise((50, x < 0.2), (0, True)), "wait": 9})
    assert float(choice.expected_loss("launch")) == pytest.approx(50 * stats.beta.cdf(0.2, 13, 35))
    assert "50 P(x < " in working(choice)


def test_a_fit_that_the_data_bound_is_worked_in_letters():
    sizes = np.array([3, 5, 4, 12, 7])
    found = Pareto(a, minimum=b).likelihood(sizes).mle()
    assert float(found[a]) == pytest.approx(5 / np.log(sizes / 3).sum())
    assert "MLE(b) = min yᵢ = 3" in working(found)
    assert "max yᵢ = 12 and min yᵢ = 3" in working(Uniform(a, b).likelihood(sizes).mle())


@pytest.mark.parametrize("first", [[3], [3, 4.5, 1]])
def test_separate_normal_samples_under_a_correlated_prior(first):
    matrix = [[4, 3], [3, 4]]
    data = Normal(b, sd=1).likelihood(1) * Normal(a, sd=2).likelihood(first)
    mean = Model(data, {(a, b): MultivariateNormal([0, 0], matrix)}).posterior(a).mean()
    precision = np.linalg.inv(matrix) + np.diag([len(first) / 4, 1])
    assert float(mean) == pytest.approx(np.linalg.solve(precision, [sum(first) / 4, 1])[0])
    assert "Vₙ = (V₀⁻¹ + C⁻¹)⁻¹" in working(mean)


def test_a_kernel_is_named_only_with_the_factors_that_stood_outside_the_integral():
    # The integral over s is 1/x, which is no gamma kernel until x² exp(−2x) multiplies it.
    joint = Density(x**2 * exp(-x * s - 2 * x), (x, 0, oo), (s, 0, oo))
    assert "p(x) ∝ x exp(−2x) 14. This is the kernel of a gamma" in working(joint.marginal(x))
    thinned = Joint({k: Poisson(6), x: Binomial(k, 0.25)}).marginal(x)
    assert "Collect all the factors that hold x. As a function of x," in working(thinned)


def test_a_sum_with_no_formula_in_letters_shows_its_series():
    answer = Geometric(0.25, of="trials").expectation(1 / x)
    assert float(answer) == pytest.approx(stats.geom(0.25).expect(lambda n: 1 / n))
    assert "the series for the logarithm" in working(answer)


def test_a_full_conditional_shows_its_square_over_no_denominator():
    data = Normal(mu, variance=s).likelihood([1.2, 2.9, 2.2, 3.3])  # mean 2.4, squares 2.54
    model = Model(data, {mu: Normal(0, sd=10), s: InverseGamma(2, scale=1)})
    assert "InverseGamma(4, scale 2(μ − 2.4)² + 2.27)" in working(model.posterior(s, given=mu))


def test_a_total_probability_of_three_betas_is_one_numerical_integral():
    u, v, w = symbols("u v w")
    rates = Joint({u: Beta(5, 45), v: Beta(46, 4), w: Beta(3, 57)})
    found = rates.probability(u * v + (1 - u) * w < 0.13)
    assert f"{found:.7f}" == "0.4740931"  # by Gauss's rule over SciPy's beta distribution
    assert len(found.derivation.steps) == 3


def test_ranges_that_meet_are_one_and_the_normal_cdf_is_explained_once():
    working = " ".join(str(Normal(0, sd=1).probability(abs(symbols("x")) < 2).derivation).split())
    assert "between −2 and 2" in working
    assert working.count("distribution function is Φ") == 1 and "Here Φ" not in working


def test_the_variance_of_a_contrast_shows_its_covariance():
    u, v = symbols("u v")
    pair = Joint({(u, v): MultivariateNormal([1, 2], [[4, 1], [1, 2]])})
    working = pair.probability(u > v).derivation
    assert "4 + 2 − 2 · 1 = 4" in str(working) and working.verify()


@pytest.mark.parametrize(
    ("prior", "stated"),
    [
        (Uniform(1, 8).truncate(2, 5), "t ~ Uniform(2, 5)"),
        (Uniform(1, 8).truncate(None, 5), "truncated to (1, 5)"),
        (DiscreteUniform(1, 100).truncate(3, 50), "t ~ DiscreteUniform(3, 50)"),
        (Pareto(3, minimum=1).truncate(2, None), "c = 2"),
    ],
)
def test_a_cut_prior_that_stays_in_its_family_is_stated_with_its_new_ends(prior, stated):
    t = symbols("t")
    working = Model(Poisson(t).likelihood([4, 2]), prior).posterior().mean().derivation
    assert stated in " ".join(str(working).split()) and working.verify()


def test_a_lesson_on_the_wrong_range_does_not_verify():
    t = symbols("t")
    model, other = (Model(Poisson(t).likelihood([4, 2]), Uniform(1, end)) for end in (5, 8))
    wrong = UpdateLesson(replaced(other.structure, evidence=model.evidence), "")
    with pytest.raises(ArithmeticError, match="is not equal to"):
        verify(wrong.posterior_steps())
