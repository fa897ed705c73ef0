"""Entropies and divergences, against SciPy and formulas from textbooks."""

import math

import pytest
from answers import assert_digits, assert_explained
from scipy import integrate, stats
from sympy import Integral, Rational, log, simplify, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Cauchy,
    Dirichlet,
    Discrete,
    Exponential,
    Gamma,
    InverseGamma,
    Joint,
    Laplace,
    Mixture,
    Normal,
    PointMass,
    Poisson,
    StudentT,
    Triangular,
    Uniform,
)
from symbayes.errors import DivergenceError, InputError, SymbayesError

a, b, p, q, x, y = symbols("a b p q x y")
STANDARD = Normal(0, sd=1)
CHAIN = Joint({x: STANDARD, y: Normal(x, sd=1)})
SPIKE = Mixture([PointMass(0), STANDARD], [0.5, 0.5])


@pytest.mark.parametrize(
    ("dist", "peer"),
    [
        (Beta(2, 3), stats.beta(2, 3)),
        (Gamma(2.5, rate=3), stats.gamma(2.5, scale=1 / 3)),
        (InverseGamma(3, scale=2), stats.invgamma(3, scale=2)),
        (Normal(1, sd=2), stats.norm(1, 2)),
        (Cauchy(1, 2), stats.cauchy(1, 2)),
        (StudentT(5, 0, 1), stats.t(5)),
        (Laplace(1, 2), stats.laplace(1, 2)),
        (Triangular(0, 1, 4), stats.triang(0.25, 0, 4)),
        (STANDARD.truncate(0, 1), stats.truncnorm(0, 1)),
        (Binomial(10, 0.3), stats.binom(10, 0.3)),
        (Discrete({"a": 1, "b": 1, "c": 2}), stats.multinomial(1, [0.25, 0.25, 0.5])),
        (Dirichlet([2, 3, 4]), stats.dirichlet([2, 3, 4])),
        (CHAIN, stats.multivariate_normal([0, 0], [[1, 1], [1, 2]])),
    ],
)
def test_an_entropy_in_closed_form(dist, peer):
    found = dist.entropy()
    assert_digits(found, float(peer.entropy()), 10)
    assert not found.value.has(Integral)


def test_the_logarithm_of_a_density_has_an_expectation():
    density = Beta(2, 3).pdf(x).value
    assert_digits(Beta(2, 3).expectation(-log(density)), stats.beta(2, 3).entropy(), 12)
    with pytest.raises(SymbayesError):
        STANDARD.expectation(log(density))


def test_a_certified_entropy():
    def density(t):
        return (stats.norm.pdf(t) + stats.norm.pdf(t, 3)) / 2

    expected = integrate.quad(lambda t: -density(t) * math.log(density(t)), -12, 15)[0]
    assert_digits(Mixture([STANDARD, Normal(3, sd=1)], [0.5, 0.5]).entropy(), expected, 9)
    assert_digits(Binomial(200, 0.3).entropy(), stats.binom(200, 0.3).entropy(), 10)
    assert_digits(Poisson(3).entropy(), stats.poisson(3).entropy(), 10)


@pytest.mark.parametrize(
    ("first", "second", "own", "other"),
    [
        (Beta(15, 7), Beta(2, 2), stats.beta(15, 7), stats.beta(2, 2)),
        (STANDARD, Normal(1, sd=2), stats.norm(), stats.norm(1, 2)),
        (STANDARD, Cauchy(0, 1), stats.norm(), stats.cauchy()),
        (Exponential(rate=2), STANDARD, stats.expon(scale=0.5), stats.norm()),
        (Laplace(0, 1), Laplace(1, 2), stats.laplace(), stats.laplace(1, 2)),
        (Uniform(0, 1), Uniform(0, 2), stats.uniform(), stats.uniform(0, 2)),
    ],
)
def test_a_divergence_of_densities(first, second, own, other):
    ends = max(own.support()[0], -35), min(own.support()[1], 35)
    expected, _ = integrate.quad(
        lambda t: own.pdf(t) * (own.logpdf(t) - other.logpdf(t)), *ends, points=[0, 1]
    )
    assert_digits(first.kl_divergence(second), expected, 8)


def test_a_divergence_of_masses():
    labelled = Discrete({"a": 1, "b": 1}).kl_divergence(Discrete({"b": 3, "a": 1, "c": 1}))
    assert_digits(labelled, stats.entropy([1, 1, 0], [1, 3, 1]), 12)
    own, other = stats.binom(10, 0.3), stats.poisson(3)
    expected = sum(own.pmf(k) * (own.logpmf(k) - other.logpmf(k)) for k in range(11))
    assert_digits(Binomial(10, 0.3).kl_divergence(Poisson(3)), expected, 10)
    wider = Mixture([PointMass(0), Normal(0, sd=2)], [0.5, 0.5])
    assert_digits(SPIKE.kl_divergence(wider), (math.log(2) - 3 / 8) / 2, 12)


def test_variables_are_matched_by_name():
    margins = Joint({y: Normal(0, variance=2), x: STANDARD})
    assert_digits(CHAIN.kl_divergence(margins), math.log(2) / 2, 12)
    assert CHAIN.kl_divergence(CHAIN) == 0
    assert r"\parallel" in CHAIN.kl_divergence(margins).derivation.to_latex()


@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        (lambda: Exponential(rate=a).entropy(), 1 - log(a)),
        (lambda: Bernoulli(p).entropy(), -p * log(p) - (1 - p) * log(1 - p)),
        (lambda: Poisson(p).kl_divergence(Poisson(q)), p * (log(p) - log(q)) + q - p),
        (lambda: Uniform(0, a).kl_divergence(Uniform(0, b)), log(b) - log(a)),
        (lambda: STANDARD.kl_divergence(Normal(x, sd=1)), x**2 / 2),
    ],
)
def test_in_letters(ask, expected):
    found = ask()
    assert simplify(found.value - expected) == 0
    assert found.derivation.verify()


def test_letters_take_values():
    found = Gamma(a, rate=b).entropy().subs({a: Rational(5, 2), b: 3})
    assert float(found) == pytest.approx(stats.gamma(2.5, scale=1 / 3).entropy())
    assert_explained(found)
    with pytest.raises(InputError, match="b ≥ a"):
        Uniform(0, a).kl_divergence(Uniform(0, b)).subs({a: 2, b: 1})


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (STANDARD, Exponential(rate=1), "where x < 0"),
        (Poisson(3), Binomial(10, 0.3), "where x >= 11"),
        (Poisson(3), Discrete([1, 2]), "more values"),
        (Binomial(3, 0.5), Binomial(3, 1), "where x = 0"),
        (Discrete(["a", "b"]), Discrete(["b", "c"]), "where x = 'a'"),
        (STANDARD, Poisson(1), "continuous under the first"),
        (SPIKE, STANDARD, "discrete under the first"),
        (Cauchy(0, 1), STANDARD, "no mean"),
    ],
)
def test_an_infinite_divergence_is_refused(first, second, cause):
    with pytest.raises(DivergenceError, match=f"divergence is infinite.*{cause}"):
        first.kl_divergence(second)


def test_other_refusals():
    with pytest.raises(InputError, match="has no entropy"):
        SPIKE.entropy()
    with pytest.raises(InputError, match="1 variable and the other has 2"):
        STANDARD.kl_divergence(CHAIN)


def test_a_shared_name_is_not_matched_with_another():
    first, second = Joint({a: STANDARD, b: STANDARD}), Joint({b: STANDARD, x: STANDARD})
    with pytest.raises(InputError, match="neither by name nor by place"):
        first.kl_divergence(second)


def test_a_long_sum_whose_tails_are_only_bounded():
    heights = stats.binom(20_000, 0.3).logpmf(range(5000, 7000))
    expected = -math.fsum(h * math.exp(h) for h in heights)
    assert float(Binomial(20_000, 0.3).entropy()) == pytest.approx(expected, rel=1e-9)


def test_an_entropy_in_letters_that_divides_by_a_product():
    found = Cauchy(a, b).marginal(x / (x + b)).entropy()
    assert "b > 0" in str(found)
    # 1/(x + 3) is Cauchy with scale 3/((−2 + 3)² + 3²), and the function is 1 − 3 times it.
    assert float(found.subs({a: -2, b: 3})) == pytest.approx(stats.cauchy(0, 0.9).entropy())
