"""Answers in letters come out as the tables of conjugate pairs give them."""

import pytest
import sympy
from sympy import exp, sqrt, symbols

from symbayes import (
    Beta,
    Binomial,
    Exponential,
    Gamma,
    Geometric,
    InverseGamma,
    Mixture,
    Model,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    Triangular,
    bayes_factor,
)

a, b, c, k, m, n, s, t, u, v, x, y = symbols("a b c k m n s t u v x y")


def normal(sd, prior, mean=y):
    return Model(Normal(x, sd=sd).likelihood_from_summary(n=n, mean=mean, sample_sd=u), {x: prior})


def waits():
    model = Model(Exponential(rate=x).likelihood([t], [n]), {x: Gamma(a, rate=b)})
    return model.posterior().predictive(Exponential(rate=x))


def unknown_variance():
    data = Normal(x, variance=v).likelihood_from_summary(n=n, mean=y, sample_sd=s)
    return Model(data, {x: Normal(m, variance=v / k), v: InverseGamma(a, scale=b)})


CASES = [
    (lambda: normal(2, Normal(10, sd=1), 11).posterior().mean(), (11 * n + 40) / (n + 4)),
    (lambda: normal(2, Normal(10, sd=1), 11).posterior().std(), 2 / sqrt(n + 4)),
    (
        lambda: normal(2, Normal(10, sd=1), 11).posterior().expectation(exp(x)),
        exp((11 * n + 42) / (n + 4)),
    ),
    (
        lambda: normal(2, Normal(m, sd=t)).posterior().predictive(Normal(x, sd=2)).variance(),
        4 * (n * t**2 + t**2 + 4) / (n * t**2 + 4),
    ),
    (
        lambda: bayes_factor(normal(1, Normal(0, sd=1)), normal(1, PointMass(0))),
        exp(n**2 * y**2 / (2 * n + 2)) / sqrt(n + 1),
    ),
    (lambda: unknown_variance().posterior(x).mean(), (k * m + n * y) / (k + n)),
    (lambda: waits().median(), (b + n * t) * (2 ** (1 / (a + n)) - 1)),
    (
        lambda: Model(Poisson(n * x).likelihood(k), {x: Gamma(a, rate=b)}).posterior().std(),
        sqrt(a + k) / (b + n),
    ),
    (
        lambda: Model(Binomial(n, x).likelihood(k), {x: Beta(a, b)}).posterior().mean(),
        (a + k) / (a + b + n),
    ),
    (lambda: Pareto(a, minimum=m).median(), m * 2 ** (1 / a)),
    (lambda: Triangular(a, c, b).mean(), (a + b + c) / 3),
    (lambda: Triangular(0, c / 4, 1).mean(), c / 12 + sympy.Rational(1, 3)),
]


@pytest.mark.parametrize(("question", "expected"), CASES)
def test_a_formula_is_as_short_as_the_textbooks(question, expected):
    value = question().value
    point = dict(zip((a, b, c, k, m, n, t, y), (2, 7, 3, 4, 5, 6, 8, 9), strict=True))
    assert abs(sympy.N((value / expected).subs(point), 30) - 1) < 1e-25
    assert sympy.count_ops(value) <= sympy.count_ops(expected) + 2


def test_the_printout_is_reduced_too():
    data = Normal(x, sd=2).likelihood_from_summary(n=n, mean=11)
    variance = Model(data, {x: Normal(10, sd=1)}).posterior().variance()
    assert variance.value == 4 / (n + 4)
    assert "= 4/(n + 4)" in str(variance) and "4/(n + 4)" in variance.derivation.to_text()[-200:]
    assert variance.derivation.verify()


def test_a_shared_exponential_cancels_from_a_mixture():
    prior = Mixture([PointMass(0), Normal(0, sd=t)])
    assert u not in normal(1, prior).posterior().mean().value.free_symbols


def test_a_removable_pole_is_removed():
    assert Geometric(a, of="trials").cdf(k).value.subs({a: 1, k: 2}) == 1
