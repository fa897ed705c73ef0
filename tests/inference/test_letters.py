"""Every conjugate pair in letters, against its textbook formulas and the same model in numbers."""

import math
import pickle
from functools import cache
from typing import NamedTuple

import pytest
import sympy
from scipy import stats
from sympy import Max, Product, Rational, Sum, beta, binomial, exp, factorial, gamma, log, pi, sqrt

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Exponential,
    Gamma,
    Geometric,
    InverseGamma,
    Model,
    NegativeBinomial,
    Normal,
    Pareto,
    Poisson,
    Sample,
    StudentT,
    Uniform,
)

a, b, c, i, k, m, n, r, s, v, mu, theta = sympy.symbols("a b c i k m n r s v mu theta")
y = Sample("y", n)
T, MEAN, S = y.total, y.mean, y.sum_of_squares
COUNTS, LENGTHS = [3, 5, 2, 4, 6], [Rational(x, 10) for x in (51, 62, 58, 55, 60)]
VALUES = {a: 3, b: 2, c: Rational(3, 2), k: 2, m: 7, r: 4, s: Rational(1, 2)}


def over(kind, body):
    return kind(body, (i, 1, n))


class Pair(NamedTuple):
    sampling: object
    prior: dict
    data: list
    posterior: object
    mean: object
    variance: object
    evidence: object
    ahead: object
    """The predictive height at 3, from SciPy."""


def with_beta(sampling, data, ways, successes, failures, ahead):
    p, q = a + successes, b + failures
    moments = p / (p + q), p * q / ((p + q) ** 2 * (p + q + 1))
    evidence = ways * beta(p, q) / beta(a, b)
    return Pair(sampling, {theta: Beta(a, b)}, data, Beta(p, q), *moments, evidence, ahead)


def with_gamma(sampling, data, constant, events, exposure, ahead):
    p, q = a + events, b + exposure
    evidence = constant * b**a * gamma(p) / (gamma(a) * q**p)
    prior = {theta: Gamma(a, rate=b)}
    return Pair(sampling, prior, data, Gamma(p, rate=q), p / q, p / q**2, evidence, ahead)


def known_sd():
    variance = 1 / (1 / b**2 + n / s**2)
    mean = variance * (a / b**2 + T / s**2)
    spread = s**2 + n * b**2
    height = exp(-S / (2 * s**2) - n * (MEAN - a) ** 2 / (2 * spread))
    evidence = s * height / ((2 * pi) ** (n / 2) * s**n * sqrt(spread))
    ahead = stats.norm((3 / 4 + 28.6 * 4) / 20.25, math.sqrt(1 / 20.25 + 1 / 4)).pdf(3)
    posterior, prior = Normal(mean, variance=variance), {mu: Normal(a, sd=b)}
    return Pair(Normal(mu, sd=s), prior, LENGTHS, posterior, mean, variance, evidence, ahead)


SQUARES = over(Sum, (y[i] - m) ** 2)
AROUND_SEVEN = stats.t(11, 7, math.sqrt((2 + 8.94 / 2) / 5.5)).pdf(3)


def known_mean():
    p, q = a + n / 2, b + SQUARES / 2
    moments = q / (p - 1), q**2 / ((p - 1) ** 2 * (p - 2))
    evidence = b**a * gamma(p) / (gamma(a) * q**p * (2 * pi) ** (n / 2))
    prior, posterior = {v: InverseGamma(a, scale=b)}, InverseGamma(p, scale=q)
    return Pair(Normal(m, variance=v), prior, LENGTHS, posterior, *moments, evidence, AROUND_SEVEN)


def both_unknown():
    p, q = a + n / 2, b + S / 2 + k * n * (MEAN - m) ** 2 / (2 * (k + n))
    mean = (k * m + T) / (k + n)
    posterior = StudentT(2 * p, mean, sqrt(q / (p * (k + n))))
    evidence = sqrt(k / (k + n)) * b**a * gamma(p) / (gamma(a) * q**p * (2 * pi) ** (n / 2))
    prior = {mu: Normal(m, variance=v / k), v: InverseGamma(a, scale=b)}
    scale = 2 + 0.748 / 2 + 10 * 1.28**2 / 14
    ahead = stats.t(11, 42.6 / 7, math.sqrt(scale * 8 / (5.5 * 7))).pdf(3)
    variance = q / ((p - 1) * (k + n))
    return Pair(Normal(mu, variance=v), prior, LENGTHS, posterior, mean, variance, evidence, ahead)


def uniform():
    p, top = a + n, Max(b, y.maximum)
    moments = p * top / (p - 1), p * top**2 / ((p - 1) ** 2 * (p - 2))
    prior, evidence = {theta: Pareto(a, minimum=b)}, a * b**a / (p * top**p)
    posterior = Pareto(p, minimum=top)
    return Pair(Uniform(0, theta), prior, COUNTS, posterior, *moments, evidence, 8 / 9 / 6)


LOGS = 2 + math.log(720 / 1.5**5)
PAIRS = {
    "Bernoulli": lambda: with_beta(Bernoulli(theta), [1, 0, 1, 1], 1, T, n - T, 0),
    "binomial": lambda: with_beta(
        Binomial(m, theta),
        *(COUNTS, over(Product, binomial(m, y[i])), T, m * n - T),
        stats.betabinom(7, 23, 17).pmf(3),
    ),
    "geometric": lambda: with_beta(
        Geometric(theta, of="trials"), COUNTS, 1, n, T - n, stats.betanbinom(1, 8, 17).pmf(2)
    ),
    "negative binomial": lambda: with_beta(
        NegativeBinomial(r, theta, of="failures"),
        *(COUNTS, over(Product, binomial(y[i] + r - 1, y[i])), n * r, T),
        stats.betanbinom(4, 23, 22).pmf(3),
    ),
    "Poisson": lambda: with_gamma(
        Poisson(theta),
        *(COUNTS, 1 / over(Product, factorial(y[i])), T, n),
        stats.nbinom(23, 7 / 8).pmf(3),
    ),
    "exponential": lambda: with_gamma(
        Exponential(rate=theta), LENGTHS, 1, n, T, stats.lomax(8, scale=30.6).pdf(3)
    ),
    "gamma": lambda: with_gamma(
        Gamma(r, rate=theta),
        *(LENGTHS, over(Product, y[i]) ** (r - 1) / gamma(r) ** n, n * r, T),
        stats.betaprime(4, 23, scale=30.6).pdf(3),
    ),
    "Pareto": lambda: with_gamma(
        Pareto(theta, minimum=c),
        *(COUNTS, 1 / over(Product, y[i]), n, over(Sum, log(y[i] / c))),
        stats.lomax(8, scale=LOGS).pdf(math.log(2)) / 3,
    ),
    "precision": lambda: with_gamma(
        Normal(m, variance=1 / theta),
        *(LENGTHS, (2 * pi) ** (-n / 2), n / 2, SQUARES / 2, AROUND_SEVEN),
    ),
    "known sd": known_sd,
    "known mean": known_mean,
    "both unknown": both_unknown,
    "uniform": uniform,
}
each_pair = pytest.mark.parametrize("name", PAIRS)


@cache
def solved(name):
    pair = PAIRS[name]()
    model = Model(pair.sampling.likelihood(y), pair.prior)
    posterior = model.posterior(next(iter(pair.prior)))
    results = posterior.mean(), posterior.variance(), model.marginal_likelihood()
    return pair, model, posterior, results


def by_sympy(formula, data):
    """A formula's value, with no help from the package."""
    formula = formula.subs(y.maximum, max(data)).subs({**VALUES, n: len(data)})
    formula = formula.replace(lambda e: isinstance(e, Sum | Product), lambda e: e.doit(deep=False))
    return float(formula.xreplace({y[j]: sympy.S(x) for j, x in enumerate(data, 1)}))


@each_pair
def test_the_formulas_are_the_textbooks(name):
    pair, _, posterior, results = solved(name)
    assert posterior == pair.posterior
    assert results[0] == pair.mean and results[1] == pair.variance
    for result, formula in zip(results, (pair.mean, pair.variance, pair.evidence), strict=True):
        expected = pytest.approx(by_sympy(formula, pair.data), rel=1e-12, abs=0)
        assert by_sympy(result.value, pair.data) == expected
        assert float(result.subs({y: pair.data, **VALUES})) == expected


@each_pair
def test_values_are_plain_sympy_and_read_back(name):
    for result in solved(name)[3]:
        for expr in (result.value, *result.conditions):
            kinds = {type(part).__module__ or "" for part in sympy.preorder_traversal(expr)}
            assert not any(kind.startswith("symbayes") for kind in kinds)
        assert result == result.value


@each_pair
def test_letters_then_numbers_are_the_model_in_numbers(name):
    pair, model, posterior, results = solved(name)
    values, sampling = {y: pair.data, **VALUES}, pair.sampling.subs(VALUES)
    prior = {x: part.subs(VALUES) for x, part in pair.prior.items()}
    direct = Model(sampling.likelihood(pair.data), prior)
    known = direct.posterior(next(iter(prior)))
    assert posterior.subs(values) == known
    expected = known.mean(), known.variance(), direct.marginal_likelihood()
    for result, number in zip(results, expected, strict=True):
        assert result.subs(values).evalf(40) == number.evalf(40)

    def height(predictive):
        return predictive.pmf(3) if pair.sampling.discrete else predictive.pdf(3)

    ahead, expected = model.posterior().predictive(pair.sampling), pytest.approx(pair.ahead)
    assert float(height(ahead.subs(values))) == expected
    assert float(height(ahead).subs(values)) == expected


@each_pair
def test_the_derivations_verify_and_pickle(name):
    pair, _, posterior, (mean, _, evidence) = solved(name)
    values = {y: pair.data, **VALUES}
    for answer in (mean.subs(values), evidence.subs(values), posterior.subs(values).mean()):
        assert pickle.loads(pickle.dumps(answer)).derivation.verify()


@pytest.mark.parametrize(
    "name, which, printed",
    [
        ("Poisson", 0, "(a + Σyᵢ)/(b + n)"),
        ("Poisson", 2, "Γ(a) (b + n)^(a + Σyᵢ))"),
        ("gamma", 2, "(Πyᵢ)^(r − 1)"),
        ("known mean", 0, "n(ȳ − m)²"),
        ("known sd", 2, "exp(−Σ(yᵢ − ȳ)²/(2s²) − n(ȳ − a)²/(2(s² + nb²)))"),
        ("both unknown", 2, "(ȳ − m)²/(k + n)"),
        ("uniform", 0, "(a + n) max(b, max yᵢ)/(a + n − 1)"),
    ],
)
def test_answers_are_printed_as_books_print_them(name, which, printed):
    assert printed in str(solved(name)[3][which])


def test_names_and_values_keep_their_squares():
    _, _, posterior, (_, _, evidence) = solved("both unknown")
    assert "(ȳ − m)²" in str(posterior)
    assert evidence.value.has((MEAN - m) ** 2)
    assert InverseGamma(a, scale=s).mean().value == s / (a - 1)


def test_the_conditions_are_those_of_the_families_and_the_support():
    mean = solved("Poisson")[3][0]
    assert {a > 0, b > 0, n >= 1, y[i] >= 0, T >= 0} <= set(mean.conditions)
    assert "yᵢ is a whole number" in str(mean) and "Σyᵢ ≥ 0" not in str(mean)
    assert (m >= y.maximum) in solved("binomial")[2].conditions
