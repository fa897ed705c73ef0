"""A query's derivation goes on in the letters of its distribution."""

import pickle
import re
import unicodedata

import mpmath
import pytest
from scipy import stats
from sympy import Rational, Symbol, exp, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Cauchy,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Histogram,
    InverseGamma,
    Mixture,
    Model,
    Normal,
    Pareto,
    Poisson,
    Sample,
    StudentT,
    Uniform,
    Weibull,
)

theta, lam, mu, v, x, y, a, b, c, k, m, n, N = symbols("theta lambda mu v x y a b c k m n N")
t1, t2 = symbols("theta1 theta2")
WINGS = [1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08]
FLASHES = [1.2, 3.4, 2.2, -0.5]


def posterior(likelihood, prior):
    return Model(likelihood, prior).posterior()


def counts():
    return posterior(Poisson(lam).likelihood([3, 5, 2, 4, 6]), Gamma(2, rate=1))


def heights():
    return posterior(Normal(mu, sd=0.5).likelihood([5.1, 6.2, 5.8, 5.5, 6.0]), Normal(6.5, sd=0.4))


def coin(prior=None):
    return posterior(Binomial(30, theta).likelihood(11), prior or Beta(2, 3))


def taxis():
    return posterior(Uniform(0, theta).likelihood([3, 7, 5]), Pareto(2, minimum=4))


def lifetimes():
    return posterior(Exponential(rate=lam).likelihood([1.2, 0.7, 3.1]), Gamma(3, rate=2))


def wings():
    prior = {mu: Normal(1.9, variance=v), v: InverseGamma(0.5, scale=0.005)}
    return Model(Normal(mu, variance=v).likelihood(WINGS), prior)


def lighthouse():
    return posterior(Cauchy(mu, 1).likelihood(FLASHES), Normal(0, sd=10))


def two_coins():
    data = Binomial(10, t1).likelihood(3) * Binomial(12, t2).likelihood(8)
    return posterior(data, {t1: Beta(1, 1), t2: Beta(2, 2)})


def flash(g, lower=-mpmath.inf):
    def q(t):
        return mpmath.exp(-t * t / 200) / mpmath.fprod(1 + (t - f) ** 2 for f in FLASHES)

    part = mpmath.quad(lambda t: g(t) * q(t), [lower, 2, 4, mpmath.inf])
    return float(part / mpmath.quad(q, [-mpmath.inf, 0, 2, 4, mpmath.inf]))


def words(derivation):
    return unicodedata.normalize("NFC", " ".join(derivation.to_text().split()))


MEAN, VARIANCE = 2067 / 350, 4 / 105
NORMAL, GAMMA = stats.norm(MEAN, VARIANCE**0.5), stats.gamma(22, scale=1 / 6)
STUDENT, CUT = stats.t(10, 1.814, 0.0015324**0.5), stats.gamma(3, scale=1 / 2)

WORKED = {
    "mean": (lambda: counts().mean(), 11 / 3, "The mean of Gamma(aₙ, rate bₙ) is aₙ/bₙ. That is"),
    "mean as an argument": (lambda: heights().mean(), MEAN, "E[μ | data] = μₙ = w · ȳ"),
    "upper tail": (lambda: counts().probability(lam > 4), GAMMA.sf(4), "above 4 is the upper tail"),
    "lower tail": (lambda: counts().probability(lam < 4), GAMMA.cdf(4), "at most a given value t"),
    "weighted counts": (lambda: counts().mean(), 11 / 3, "w · Σyᵢ/n + (1 − w) · a/b = 5/6 · 4"),
    "weighted heights": (lambda: heights().mean(), MEAN, "w · ȳ + (1 − w) · μ₀"),
    "weighted coin": (lambda: coin().mean(), 13 / 35, "w · y/n + (1 − w) · a/(a + b)"),
    "weighted lifetimes": (lambda: lifetimes().mean(), 6 / 7, "w · n/(Σyᵢ) + (1 − w) · a/b"),
    "weighted marginal": (lambda: wings().posterior(mu).mean(), 1.814, "w = n/κₙ"),
    "std": (lambda: counts().std(), GAMMA.std(), "aₙ/bₙ² = 22/6²"),
    "mode": (lambda: counts().mode(), 3.5, "mode = (aₙ − 1)/bₙ"),
    "mode at an end": (lambda: taxis().mode(), 7, "lower end of its range. mode = cₙ = 7"),
    "gamma tail": (lambda: counts().probability(lam > 4), GAMMA.sf(4), "Q(aₙ, 4bₙ) = Q(22, 4 · 6)"),
    "normal tail": (lambda: heights().probability(mu > 6), NORMAL.sf(6), "1 − Φ((6 − μₙ)/τₙ)"),
    "far tail": (lambda: heights().probability(mu > 8), NORMAL.sf(8), "= Φ(−(8 − μₙ)/τₙ)"),
    "conditional": (
        lambda: heights().probability(mu > 6, given=mu > 5.8),
        NORMAL.sf(6) / NORMAL.sf(5.8),
        "(1 − Φ((6 − μₙ)/τₙ))/(1 − Φ((5.8 − μₙ)/τₙ))",
    ),
    "Student tail": (
        lambda: wings().posterior(mu).probability(mu > 1.8),
        STUDENT.sf(1.8),
        "1 − T_νₙ((1.8 − μₙ)/τₙ)",
    ),
    "Pareto tail": (lambda: taxis().probability(theta > 10), 0.7**5, "(cₙ/10)^aₙ"),
    "normal quantile": (lambda: heights().interval().lower, NORMAL.ppf(0.025), "− 1.960 · 0.1952"),
    "Student quantile": (
        lambda: wings().posterior(mu).quantile(0.975),
        STUDENT.ppf(0.975),
        "2.228",
    ),
    "beta quantile": (
        lambda: coin().quantile(0.9),
        stats.beta.ppf(0.9, 13, 22),
        "I_t(13, 22) = 0.9",
    ),
    "inverse": (lambda: taxis().quantile(0.9), 7 * 10**0.2, "10^(1/aₙ) cₙ"),
    "central region": (lambda: heights().hdi()[0].upper, NORMAL.ppf(0.975), "central interval"),
    "one-sided region": (lambda: taxis().hdi()[0].upper, 7 * 20**0.2, "1 − (cₙ/u)^aₙ = 0.95"),
    "density": (lambda: counts().pdf(3), GAMMA.pdf(3), "exp(−3bₙ)"),
    "expectation": (lambda: counts().expectation(exp(-lam)), (6 / 7) ** 22, "(bₙ/(bₙ + 1))^aₙ"),
    "plain family": (lambda: Beta(2, 3).mean(), 0.4, "Beta(a, b), with a = 2 and b = 3"),
    "by hand": (lambda: Beta(2, 3).probability(x > 0.5), 5 / 16, "x²/2 − 2x³/3 + x⁴/4"),
    "complement": (lambda: Poisson(3).probability(x >= 1), stats.poisson.sf(0, 3), "1 − exp(−λ)"),
    "few counts": (
        lambda: Binomial(10, 0.3).cdf(3),
        stats.binom.cdf(3, 10, 0.3),
        "0.1211 + 0.2335",
    ),
    "waiting": (lambda: Geometric(0.2, of="trials").probability(x > 5), 0.8**5, "(1 − θ)⁵"),
    "cut": (
        lambda: Gamma(3, rate=2).truncate(1, 4).probability(x > 2),
        (CUT.sf(2) - CUT.sf(4)) / (CUT.sf(1) - CUT.sf(4)),
        "(Q(a, 2b) − Q(a, 4b))/(Q(a, b) − Q(a, 4b))",
    ),
    "cut mean": (
        lambda: Gamma(3, rate=2).truncate(1, 4).mean(),
        CUT.expect(lb=1, ub=4, conditional=True),
        "a/b · (Q(a + 1, b) − Q(a + 1, 4b))",
    ),
    "cut normal": (
        lambda: Normal(1, sd=2).truncate(0, None).mean(),
        stats.truncnorm.mean(-0.5, float("inf"), 1, 2),
        "g(−μ/σ)/(1 − Φ(−μ/σ))",
    ),
    "unnamed mean": (lambda: lighthouse().mean(), flash(lambda t: t), "μ q(μ) dμ)/(∫"),
    "unnamed tail": (
        lambda: lighthouse().probability(mu > 2),
        flash(lambda t: 1, lower=2),
        "found numerically, to certified digits",
    ),
    "unnamed predictive": (
        lambda: lighthouse().predictive(Normal(mu, sd=1)).variance(),
        1 + flash(lambda t: t * t) - flash(lambda t: t) ** 2,
        "the variance of ỹ is σ²",
    ),
    "new count": (
        lambda: counts().predictive(Poisson(lam)).probability(y >= 1),
        stats.nbinom.sf(0, 22, 6 / 7),
        "P(ỹ ≥ 1 | data) = 1 − (bₙ/(bₙ + 1))^aₙ",
    ),
    "new height": (
        lambda: heights().predictive(Normal(mu, sd=0.5)).quantile(0.9),
        stats.norm.ppf(0.9, MEAN, (VARIANCE + 0.25) ** 0.5),
        "Normal(μₙ, variance τₙ² + σ²). Variances add",
    ),
    "new heads": (
        lambda: coin().predictive(Binomial(10, theta)).probability(k >= 8),
        stats.betabinom.sf(7, 10, 13, 22),
        "BetaBinomial(10, 13, 22)",
    ),
    "new wing": (
        lambda: wings().posterior().predictive(Normal(mu, variance=v)).cdf(2),
        stats.t.cdf(2, 10, 1.814, (0.07662 * 11 / 50) ** 0.5),
        "bₙ(κₙ + 1)/(κₙaₙ)",
    ),
    "new lifetime": (
        lambda: lifetimes().predictive(Exponential(rate=lam)).probability(y > 2),
        stats.lomax.sf(2, 6, scale=7),
        "(bₙ/(bₙ + 2))^aₙ",
    ),
    "next throw": (
        lambda: (
            posterior(DiscreteUniform(1, N).likelihood([5, 7]), Discrete([4, 6, 8, 12, 20]))
            .predictive(DiscreteUniform(1, N))
            .pmf(8)
        ),
        4591 / 43320,
        "1/8 · 225/361 + 1/12 · 100/361 + 1/20 · 36/361",
    ),
    "mixture": (
        lambda: Mixture([Beta(2, 8), Beta(6, 4)], [1, 3]).mean(),
        0.5,
        "law of total expectation",
    ),
    "histogram": (lambda: Histogram([0, 1, 3], [1, 3]).mean(), 13 / 8, "law of total expectation"),
    "difference": (lambda: two_coins().expectation(t2 - t1), 7 / 24, "= 5/8 − 1/3"),
    "ratio": (lambda: two_coins().expectation(t1 / t2), 5 / 9, "independent factors"),
}


@pytest.mark.parametrize("name", WORKED)
def test_the_formula_is_in_letters_and_every_step_verifies(name):
    ask, expected, formula = WORKED[name]
    result = pickle.loads(pickle.dumps(ask()))
    assert float(result) == pytest.approx(expected, rel=1e-9)
    text = words(result.derivation)
    assert formula in text
    assert not re.search(r"(?<![.\d])\d{7}", text)
    assert result.derivation.verify()


def test_a_mean_that_is_no_compromise_is_not_called_one():
    assert "weighted average" not in words(taxis().mean().derivation)
    flat = posterior(Bernoulli(theta).likelihood([1, 0, 1]), Beta(1, 1).truncate(0, 0.9))
    assert "weighted average" not in words(flat.mean().derivation)


def test_an_unnamed_posterior_is_written_once():
    text = words(lighthouse().std().derivation)
    assert text.count("Write q(μ)") == 1 and "marginal likelihood" not in text


@pytest.mark.parametrize("query", ["median", "mode", "hdi"])
def test_a_root_is_held_to_its_equation(query):
    for distribution in (counts(), lighthouse()):
        found = getattr(distribution, query)()
        assert (found[0].lower if query == "hdi" else found).derivation.verify()


def test_letters_of_the_user_need_no_substitution():
    general = posterior(Poisson(lam).likelihood(Sample("y", n)), Gamma(a, rate=b))
    derivation = general.mean().derivation
    assert "w = n/(b + n)" in words(derivation) and derivation.verify()
    new = posterior(Binomial(n, theta).likelihood(k), {theta: Beta(a, b)}).predictive(
        Binomial(m, theta)
    )
    assert "BetaBinomial(m, a + k, b + n − k)" in words(new.derivation) and new.derivation.verify()


@pytest.mark.parametrize("distribution", [counts, lambda: Gamma(22, rate=6)])
def test_a_symbol_of_the_question_is_not_taken_for_a_number(distribution):
    derivation = distribution().cdf(a).derivation
    assert not re.search(r"\ba = \d", words(derivation)) and "Q(22, 6a)" in words(derivation)
    assert derivation.verify()


def test_a_new_observation_shares_no_letter_with_the_data():
    new = coin().predictive(Binomial(30, theta))
    assert new.probability(y > 12) == new.probability(Symbol("z") > 12)
    text = words(new.probability(y > 12).derivation)
    assert "P(ỹ > 12 | data)" in text and "y = 11" in text and "ñ = 30" in text
    assert not re.search(r"\bn = 30", words(new.probability(n > 12).derivation))


def test_a_formula_is_not_used_outside_its_conditions():
    derivation = Beta(Rational(1, 2), 2).mode().derivation
    assert "lower end" in words(derivation) and derivation.verify()
    for result in (Uniform(a, b).pdf(1), Pareto(3, minimum=2).pdf(1), StudentT(4, 1, 2).cdf(c)):
        assert result.derivation.verify()


def test_a_predictive_of_no_family_ends_on_its_density():
    derivation = lifetimes().predictive(Weibull(2, scale=lam**-0.5)).derivation
    assert "so that the total is 1. p(ỹ | data) =" in words(derivation) and derivation.verify()


def test_queries_share_their_opening_steps():
    distribution = counts()
    own = [list(r.explanation.own()) for r in (distribution.cdf(3), distribution.median())]
    assert own[0][0] == own[1][0]
    assert distribution.cdf(3).derivation.steps[: -len(own[0])] == distribution.derivation.steps
