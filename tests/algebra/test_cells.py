"""Terms that split: Piecewise, Abs, Min and Max as arguments, and C(n, k) outside 0 ≤ k ≤ n."""

import math
from itertools import product

import pytest
from scipy import integrate, stats
from sympy import Abs, Eq, Max, Min, Piecewise, binomial, prod, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Laplace,
    Mixture,
    Model,
    Normal,
    Poisson,
    SymbayesError,
    Uniform,
)
from tests.answers import assert_digits, assert_fraction

a, b, t, theta = symbols("a b t theta")
PARENT = Bernoulli(0.3)


def table(no, yes, parent=a):
    return Piecewise((yes, Eq(parent, 1)), (no, True))


def test_a_table_of_chances():
    model = Model(Bernoulli(table(0.8, 0.03)).likelihood(1), {a: PARENT})
    assert_fraction(model.posterior().probability(Eq(a, 1)), "9/569")


@pytest.mark.parametrize(
    ("family", "density", "no", "yes", "data"),
    [
        (Poisson, stats.poisson.pmf, 1, 4, [2, 3]),
        (lambda n: Binomial(n, 0.5), lambda k, n: stats.binom.pmf(k, n, 0.5), 2, 5, [2, 1]),
        (lambda u: Uniform(0, u), lambda x, u: stats.uniform.pdf(x, 0, u), 2, 5, [1, 3]),
        (lambda s: Beta(s, 2), lambda x, s: stats.beta.pdf(x, s, 2), 2, 5, [0.2, 0.5]),
        (lambda s: Normal(0, sd=s), lambda x, s: stats.norm.pdf(x, 0, s), 1, 3, [1, -2]),
        (lambda m: Laplace(m, 1), stats.laplace.pdf, 0, 0.8, [0.5, 1]),
        (lambda p: Categorical([1 - p, p]), stats.bernoulli.pmf, 0.2, 0.9, [0, 1]),
        (
            lambda w: Mixture([Poisson(1), Poisson(3)], [w, 1 - w]),
            lambda k, w: w * stats.poisson.pmf(k, 1) + (1 - w) * stats.poisson.pmf(k, 3),
            0.2,
            0.9,
            [0, 2],
        ),
    ],
)
def test_any_argument_of_any_family(family, density, no, yes, data):
    off, on = (math.prod(density(x, value) for x in data) for value in (no, yes))
    posterior = Model(family(table(no, yes)).likelihood(data), {a: PARENT}).posterior()
    assert_digits(posterior.mean(), 0.3 * on / (0.3 * on + 0.7 * off), 12)


def test_two_parents_and_a_table_in_a_prior():
    alarm = Piecewise((0.95, Eq(a, 1) & Eq(b, 1)), (0.5, Eq(a, 1) | Eq(b, 1)), (0.01, True))
    model = Model(Bernoulli(alarm).likelihood(1), {a: PARENT, b: Bernoulli(table(0.1, 0.6))})
    on, off = 0.3 * (0.6 * 0.95 + 0.4 * 0.5), 0.7 * (0.1 * 0.5 + 0.9 * 0.01)
    assert_digits(model.posterior(a).mean(), on / (on + off), 12)


def test_independent_tables_are_not_multiplied_out():
    parents = symbols("z0:20")
    data = prod(Bernoulli(table(0.8, 0.03, z)).likelihood(1) for z in parents)
    posterior = Model(data, dict.fromkeys(parents, PARENT)).posterior(parents[0])
    assert posterior.mean() == "9/569"


def test_a_chain_of_tables():
    z = symbols("z0:6")
    priors = {z[0]: PARENT} | {z[i]: Bernoulli(table(0.8, 0.1, z[i - 1])) for i in range(1, 5)}
    model = Model(Bernoulli(table(0.8, 0.1, z[4])).likelihood(1), priors)
    expected = 0
    for path in product((0, 1), repeat=5):
        steps = (
            stats.bernoulli.pmf(y, (0.8, 0.1)[x]) for x, y in zip(path, (*path[1:], 1), strict=True)
        )
        expected += (0.7, 0.3)[path[0]] * math.prod(steps)
    assert float(model.marginal_likelihood()) == pytest.approx(expected, 1e-12)


def test_a_change_point():
    counts = [4, 5, 3, 0, 1, 0]
    rates = (Piecewise((a, t > i), (b, True)) for i in range(6))
    data = prod(Poisson(rate).likelihood(k) for rate, k in zip(rates, counts, strict=True))
    priors = {t: DiscreteUniform(1, 5), a: Gamma(1, rate=1), b: Gamma(1, rate=1)}

    def evidence(run):
        return math.factorial(sum(run)) / (len(run) + 1) ** (sum(run) + 1)

    weights = [evidence(counts[:k]) * evidence(counts[k:]) for k in range(1, 6)]
    assert_digits(Model(data, priors).posterior(t).pmf(3), weights[2] / sum(weights), 12, False)


@pytest.mark.parametrize(
    ("sampling", "height"),
    [
        (Normal(Abs(a), sd=1), lambda x: stats.norm.pdf(1, abs(x))),
        (Poisson(Max(a, 0)), lambda x: max(x, 0) * math.exp(-x)),
        (Bernoulli(Min(a**2, 1)), lambda x: min(x * x, 1)),
    ],
)
def test_a_continuous_parent(sampling, height):
    area = integrate.quad(height, -1, 2, points=[0, 1])[0] / 3
    assert_digits(Model(sampling.likelihood(1), Uniform(-1, 2)).marginal_likelihood(), area, 10)


def test_a_predictive():
    chance = Piecewise((theta, theta < 0.5), (1, True))
    assert_fraction(Uniform(0, 1).predictive(Bernoulli(chance)).mean(), "5/8")


def test_only_a_branch_that_the_prior_reaches_must_be_in_range():
    data = Bernoulli(Piecewise((0.1, a < 1), (0.2, a < 2), (1.5, True))).likelihood(1)
    assert Model(data, PARENT).marginal_likelihood() == "0.13"
    with pytest.raises(SymbayesError, match="allows a = 2"):
        Model(data, Discrete([0, 2]))


@pytest.mark.parametrize(
    ("sampling", "priors", "message"),
    [
        (Normal(0, sd=Max(a, 0)), Uniform(-1, 2), "above 0, but the prior allows a = -"),
        (Binomial(table(2.5, 5), 0.5), PARENT, "whole number.*allows a = 0"),
        (Bernoulli(Piecewise((0.1, a < 1), (0.5, a < 2))), Exponential(rate=1), "have a branch"),
        (Bernoulli(table(theta, 2 * theta)), {a: PARENT, theta: Beta(1, 1)}, "a = 1, theta = "),
    ],
)
def test_a_fault_in_a_branch_is_located(sampling, priors, message):
    with pytest.raises(SymbayesError, match=message):
        Model(sampling.likelihood(1), priors)


@pytest.mark.parametrize(
    ("n", "k"), [(t - 3, 2), (3 - t, 2), (t / 2 - 3, 3), (t - 3, t - 5), (t - 3, t), (4, t - 2)]
)
@pytest.mark.parametrize(
    ("distribution", "oracle"),
    [
        (Poisson(4), stats.poisson(4)),
        (Geometric("2/3", of="trials"), stats.geom(2 / 3)),
        (DiscreteUniform(-4, 20), stats.randint(-4, 21)),
    ],
)
def test_the_mean_of_a_binomial_coefficient(n, k, distribution, oracle):
    term = binomial(n, k)
    expected = sum(float(term.subs(t, i)) * oracle.pmf(i) for i in range(-4, 50))
    assert float(distribution.expectation(term)) == pytest.approx(expected, rel=1e-10)
