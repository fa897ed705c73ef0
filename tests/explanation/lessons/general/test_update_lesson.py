"""The lesson in letters, against the textbook formulas (Gelman et al., chapters 2 and 3)."""

import pickle
import unicodedata
from dataclasses import replace

import pytest
import sympy
from flint import fmpq
from sympy import exp, oo

import symbayes as sb
from symbayes.algebra.kernel import exponential, power, product
from symbayes.distributions.families.family import Family
from symbayes.errors import VerificationError
from symbayes.explanation.letters.legend import Legend

theta, lam, mu, v, sigma, a, b, n, y = sympy.symbols("theta lambda mu v sigma a b n y")
COUNTS, LENGTHS = [3, 5, 2, 4, 6], [5.1, 6.2, 5.8, 5.5, 6.0]
WINGS = [1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08]  # Hoff, section 5.3
FLAT = sb.Improper(1, (mu, -oo, oo))


class Rayleigh(Family):
    def __init__(self, rate):
        self.rate = self.read_positive("rate", rate)

    def support(self):
        return fmpq(0), None

    def kernel(self, data):
        values = product(power(x, count) for x, count in data.items)
        return values * power(2 * self.rate, data.size) * exponential(-self.rate * data.squares)


def counts():
    return sb.Model(sb.Poisson(lam).likelihood(COUNTS), sb.Gamma(2, rate=1))


def wings():
    prior = {mu: sb.Normal(1.9, variance=v), v: sb.InverseGamma(0.5, scale=0.005)}
    return sb.Model(sb.Normal(mu, variance=v).likelihood(WINGS), prior)


def model(likelihood, prior):
    return lambda: sb.Model(likelihood, prior)


NORMAL = sb.Normal(mu, sd=0.5).likelihood(LENGTHS)
POSTERIORS = {
    "poisson": (
        counts,
        None,
        ["aₙ = a + Σyᵢ", "bₙ = b + n", "adds a to Σyᵢ", "Gamma(22, rate 6)"],
    ),
    "normal": (
        model(NORMAL, sb.Normal(6.5, sd=0.4)),
        None,
        ["1/τₙ² = 1/τ₀² + n/σ²", "μₙ = τₙ²(μ₀/τ₀² + nȳ/σ²)", "ȳ = 5.72", "5.906", "0.1952"],
    ),
    "uniform": (
        model(sb.Uniform(0, theta).likelihood([3, 7, 5]), sb.Pareto(2, minimum=4)),
        None,
        ["θ ≥ max yᵢ", "aₙ = a + n", "Pareto(5, minimum 7)"],
    ),
    "normal with both unknown": (
        wings,
        mu,
        ["μₙ = (κ₀μ₀ + nȳ)/κₙ", "bₙ = b + (n − 1)s²/2 + κ₀n(ȳ − μ₀)²/(2κₙ)", "df 10", "1.814"],
    ),
    "a standard deviation as parameter": (
        model(
            sb.Normal(mu, sd=sigma).likelihood(WINGS),
            {mu: FLAT, sigma: sb.Improper(1 / sigma, (sigma, 0, oo))},
        ),
        mu,
        ["νₙ = n − 1", "τₙ² = s²/n", "df 8"],
    ),
    "a known mean": (
        model(sb.Normal(1, variance=v).likelihood([-7, 3, 10]), sb.InverseGamma(3, scale=20)),
        None,
        ["bₙ = b + Σ(yᵢ − μ)²/2", "Σ(yᵢ − μ)² = 149", "μ = 1"],
    ),
    "known errors": (
        model(sb.Normal(mu, sd=[1, 2]).likelihood([1, 6]), FLAT),
        None,
        ["ŷ for the weighted mean", "ŷ = 2", "Σ(1/σᵢ²) = 1.25"],
    ),
    "a statistic about a known centre": (
        model(sb.Laplace(2, lam).likelihood([1, 6]), sb.InverseGamma(3, scale=1)),
        None,
        ["bₙ = b + Σ|", "InverseGamma(5, scale 6)"],
    ),
    "a mean alone": (
        model(sb.Normal(mu, sd=10).likelihood_from_summary(n=4, mean=110), sb.Normal(100, sd=5)),
        None,
        ["Normal(μ, variance σ²/n)", "Normal(105, variance 25/2)"],
    ),
    "a total alone": (
        model(sb.Poisson(lam).likelihood_from_summary(n=4, total=11), sb.Gamma(2, rate=1)),
        None,
        ["only the total Σyᵢ is given", "Gamma(13, rate 5)"],
    ),
    "a logistic curve": (
        model(
            sb.Binomial(5, 1 / (1 + exp(-mu * y))).likelihood([1, 2, 4], given={y: [-1, 0, 2]}),
            sb.Normal(0, sd=2),
        ),
        None,
        ["πᵢ = 1/(1 + exp(−μyᵢ))", "(1 − πᵢ)^(N − xᵢ)"],
    ),
    "a truncated sampling model": (  # MacKay, section 3.1
        model(
            sb.Exponential(scale=lam).truncate(1, 20).likelihood([1.5, 2, 3, 4, 5, 12]),
            sb.Uniform(1, 100),
        ),
        None,
        ["exp(−1/λ) − exp(−20/λ)", "Σyᵢ = 27.5"],
    ),
    "a parameter that is fixed": (
        model(
            sb.Normal(mu, variance=v).likelihood([1, 2, 6]),
            {mu: sb.PointMass(2), v: sb.InverseGamma(1, scale=1)},
        ),
        v,
        ["fixes μ = 2", "InverseGamma(5/2, scale 19/2)"],
    ),
    "a prior in cases": (
        model(sb.Binomial(60, theta).likelihood(25), sb.Triangular(0, "1/2", 1)),
        None,
        ["Triangular(", "4θ if θ < 1/2", "θ^y (1 − θ)^(n − y)"],
    ),
    "truncated": (
        model(sb.Binomial(40, theta).likelihood(13), sb.Beta(2, 2).truncate(0, "1/2")),
        None,
        ["b + n − y", "Beta(15, 29) truncated to (0, 1/2)"],
    ),
    "bare": (
        model(lam**20 * exp(-5 * lam), sb.Gamma(2, rate=1)),
        None,
        ["a + k", "k = 20", "Gamma(22, rate 6)"],
    ),
    "a user's family": (
        model(Rayleigh(lam).likelihood([1, 2, 2]), sb.Gamma(2, rate=1)),
        None,
        ["bₙ = b + Σyᵢ²", "Gamma(5, rate 10)"],
    ),
    "no family": (
        model(sb.Laplace(mu, 1).likelihood([1.2, -0.4, 2.5]), sb.Cauchy(0, 2)),
        None,
        ["Σᵢ |yᵢ − μ|/σ", "not the kernel of one of the usual"],
    ),
    "half-normal": (
        model(sb.Exponential(scale=lam).likelihood([7, 2]), sb.Normal(0, sd=5).truncate(0, None)),
        None,
        ["Normal(0, sd τ₀) truncated to (0, ∞)"],
    ),
    "mixture": (
        model(sb.Binomial(10, theta).likelihood(3), sb.Mixture([sb.Beta(10, 20), sb.Beta(20, 10)])),
        None,
        ["Beta(13, 27) with weight 115/129"],  # Diaconis and Ylvisaker's spun coin
    ),
    "the user has taken our letters": (
        model(sb.Poisson(a).likelihood(COUNTS), {a: sb.Gamma(n, rate=y)}),
        None,
        ["N = 5", "Σxᵢ = 20"],
    ),
}


def words(derivation):
    return unicodedata.normalize("NFC", " ".join(derivation.to_text().split()))


@pytest.mark.parametrize("name", POSTERIORS)
def test_a_posterior_is_derived_in_letters(name):
    build, x, expected = POSTERIORS[name]
    posterior = build().posterior(x)
    printed = words(posterior.derivation)
    assert [part for part in expected if part not in printed] == []
    assert posterior.derivation.verify()
    assert words(pickle.loads(pickle.dumps(posterior)).derivation) == printed


@pytest.mark.parametrize("name", POSTERIORS)
def test_so_is_the_marginal_likelihood(name):
    assert POSTERIORS[name][0]().marginal_likelihood().derivation.verify()


def test_a_summary_has_its_marginal_likelihood_in_letters():
    printed = words(POSTERIORS["a mean alone"][0]().marginal_likelihood().derivation)
    assert "√(τ₀² + σ²/n)" in printed and "(ȳ − μ₀)²" in printed


def test_the_marginal_likelihood_has_its_textbook_formula():
    assert "Γ(aₙ) b^a/(Γ(a) bₙ^aₙ Πyᵢ!)" in words(counts().marginal_likelihood().derivation)


def test_a_posterior_needs_no_marginal_likelihood():
    assert "marginal likelihood" not in words(counts().posterior().mean().derivation)


@pytest.mark.parametrize("letter", ["a", "n", "Σy_i"])
@pytest.mark.parametrize("question", ["posterior", "marginal_likelihood"])
def test_a_wrong_number_for_a_letter_is_refuted(letter, question, monkeypatch):
    right = Legend.set
    monkeypatch.setattr(Legend, "set", lambda self, x, v: right(self, x, v + (x.name == letter)))
    with pytest.raises(VerificationError):
        getattr(counts(), question)().derivation.verify()


def test_a_wrong_definition_is_refuted():
    steps = list(counts().posterior().derivation.steps)
    i = next(i for i, s in enumerate(steps) if len(s.equations) == 2)
    first, second = steps[i].equations
    swapped = replace(first, sides=(first.sides[0], second.sides[1]))
    steps[i] = replace(steps[i], equations=(swapped, second))
    with pytest.raises(VerificationError):
        sb.Derivation(steps).verify()


def test_a_word_as_the_variable_of_an_integral_is_bracketed():
    rate = sympy.Symbol("rate")
    counted = sb.Model(sb.Poisson(rate).likelihood(COUNTS), sb.Gamma(2, rate=1))
    assert "d(rate)" in words(counted.marginal_likelihood().derivation)
