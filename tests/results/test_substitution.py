"""Samples in letters, sums and products over an index, `subs` and `evaluate`."""

import pickle
from collections import Counter
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy
from flint import fmpq
from sympy import Abs, Piecewise, Product, Rational, Sum, exp, factorial, oo, sqrt

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Cauchy,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Histogram,
    Improper,
    InverseGamma,
    Laplace,
    Mixture,
    Model,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    Sample,
    StudentT,
    SymbayesError,
    Triangular,
    Uniform,
    bayes_factor,
)
from symbayes.algebra import kernel
from symbayes.distributions.families.family import Family

a, b, c, i, j, m, n, s, v, x, lam, mu, theta = sympy.symbols("a b c i j m n s v x lam mu theta")
y, t, k = Sample("y", n), Sample("t", n), sympy.IndexedBase("k")
COUNTS, RATE = [3, 5, 2, 4, 6], {lam: Gamma(a, rate=b)}
POSTERIOR = Model(Poisson(lam).likelihood(y), RATE).posterior()
MEAN = POSTERIOR.mean()
EXPOSED = Model(Poisson(lam * x).likelihood(y, given={x: t}), RATE).posterior().mean()
NUMBERS = {y: COUNTS, a: 2, b: 1}
SQUARES = Sum(y[i] ** 2, (i, 1, n))
counted = Poisson(lam).likelihood


def evidence():
    return Model(counted(y), RATE).marginal_likelihood()


def student():
    prior = {mu: Improper(1, (mu, -oo, oo)), v: Improper(1 / v, (v, 0, oo))}
    return Model(Normal(mu, variance=v).likelihood(y), prior).posterior(mu)


def test_a_normal_mean():
    posterior = Model(Normal(mu, sd=s).likelihood(y), {mu: Normal(a, sd=b)}).posterior()
    values = {y: [5.1, 6.2, 5.8, 5.5, 6.0], s: 0.5, a: 6.5, b: 0.4}
    assert posterior.subs(values).mean().value == Rational(2067, 350)


def test_the_wing_lengths_of_hoff():
    prior = {mu: Normal(m, variance=v / c), v: InverseGamma(a, scale=b)}
    model = Model(Normal(mu, variance=v).likelihood(y), prior)
    wings = [1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08]
    values, expected = {y: wings, m: 1.9, c: 1, a: 0.5, b: 0.005}, (10, 1.814, sqrt(38310) / 5000)
    assert model.posterior(mu).subs(values) == StudentT(*expected)
    marginal = model.posterior().subs(values).marginal(mu)
    assert marginal == StudentT(*expected) and marginal.derivation.verify()


@pytest.mark.parametrize(
    "data",
    [
        tuple(COUNTS),
        np.array(COUNTS, dtype=float),
        pd.Series(COUNTS),
        [str(count) for count in COUNTS],
        Counter([4, 4, 4, 4, 4]),
        range(2, 7),
    ],
)
def test_data_in_any_form(data):
    assert MEAN.subs({**NUMBERS, y: data}).value == Rational(11, 3)


def test_partial_substitution_in_any_order():
    assert MEAN.subs({y: COUNTS}).value == (a + 20) / (b + 5)
    assert MEAN.subs({y: COUNTS}).conditions == (a > 0, b > 0)
    assert MEAN.subs({n: 5}).value == (a + Sum(y[i], (i, 1, 5))) / (b + 5)
    stepwise = MEAN.subs({n: 5}).subs({a: 2 * b}).subs({y: COUNTS}).subs({b: 1})
    assert stepwise.value == Rational(11, 3) and stepwise.derivation.verify()
    assert MEAN.subs({a: b, b: a}).value == (b + y.total) / (a + n)


@pytest.mark.parametrize("statistic, value", [(y.total, 20), (y.mean, 4)])
def test_a_statistic_in_the_place_of_data(statistic, value):
    found = MEAN.subs({statistic: value, n: 5, a: 2, b: 1})
    assert found.value == Rational(11, 3) and not found.conditions


def test_the_derivation_is_that_in_letters_and_one_more_step():
    *steps, last = MEAN.subs(NUMBERS).derivation.steps
    assert tuple(steps) == MEAN.derivation.steps
    text = " ".join(str(MEAN.subs(NUMBERS).derivation).split())
    assert "The data are 3, 5, 2, 4 and 6. Here a = 2, b = 1, n = 5 and Σyᵢ = 20." in text
    assert "(2 + 20)/(1 + 5) = 11/3" in text and last.particular
    assert MEAN.subs(NUMBERS).check().agrees


def test_a_value_goes_into_the_question_too():
    chance = Poisson(lam).cdf(m).subs({lam: 2, m: 3})
    assert str(chance).startswith("P(x ≤ 3)")
    assert chance.value == 19 * exp(-2) / 3 and chance.derivation.verify()


def test_queries_go_on_from_a_substituted_distribution():
    chance = POSTERIOR.subs(NUMBERS).probability(lam > 4)
    assert chance == Gamma(22, rate=6).probability(lam > 4)
    assert "a + Σyᵢ" in str(chance.derivation) and chance.derivation.verify()


@pytest.mark.parametrize(
    "general, values, expected",
    [
        (Beta(a, b), {a: 2, b: x}, Beta(2, x)),
        (Beta(a, b).truncate(c, None), {a: 2, b: 2, c: 0.5}, Beta(2, 2).truncate(0.5, None)),
        (Discrete({a: 1, b: 2, 0: c}), {a: 3, b: 3, c: 0}, PointMass(3)),
        (Discrete({a: 1, b: 2}), {a: 3, b: 1}, Discrete({1: 2, 3: 1})),
    ],
)
def test_any_distribution_takes_values(general, values, expected):
    assert general.subs(values) == expected


def test_a_case_that_is_not_taken_may_have_a_pole():
    assert Uniform(a, b).cdf(x).subs({a: 0, b: 2, x: 3}).value == 1
    assert Gamma(a, rate=1).pdf(x).subs({a: 0.5, x: -1}).value == 0


def binomial_mean():
    return Model(Binomial(m, theta).likelihood(y), {theta: Beta(a, b)}).posterior().mean()


def test_a_constant_with_no_statistic():
    mean = binomial_mean()
    assert mean.check().agrees and (m >= 6) in mean.subs({y: COUNTS}).conditions
    assert pickle.loads(pickle.dumps(mean)).subs({y: COUNTS, m: 7, a: 1, b: 1}) == Fraction(21, 37)


positive = sympy.Symbol("w", positive=True)


@pytest.mark.parametrize(
    "attempt, message",
    [
        (lambda: Beta(a, b).mean().subs({a: -1, b: 3}), "that a > 0: they have a = -1"),
        (lambda: Beta(a, b).subs({b: 0}), "b > 0"),
        (lambda: InverseGamma(a, scale=1).mean().subs({a: 1}), "a > 1"),
        (lambda: Uniform(a, b).mean().subs({a: x, b: x - 1}), "break a condition"),
        (lambda: MEAN.subs({a: x, b: -x}), "cannot satisfy"),
        (lambda: MEAN.subs({y: [1, -2, 3]}), r"observation 2 \(index 1\).*yᵢ ≥ 0"),
        (lambda: POSTERIOR.subs({y: [1, 2.5]}), "yᵢ is a whole number"),
        (lambda: MEAN.subs({y.total: -1}), "Σyᵢ ≥ 0"),
        (lambda: binomial_mean().subs({y: COUNTS, m: 5}), "m ≥ max yᵢ"),
        (lambda: MEAN.subs({y: COUNTS, n: 4}), "5 observations, and its size is n = 4"),
        (lambda: MEAN.subs({n: 2.5}), "whole number"),
        (lambda: MEAN.subs({y: []}), "empty"),
        (lambda: MEAN.subs({y: {3: 1}}), "Counter"),
        (lambda: MEAN.subs({y: COUNTS, y.total: 20}), "one or the other"),
        (lambda: MEAN.subs({y.total: 3}).subs({y: [1, 5]}), "Σyᵢ = 3: they have Σyᵢ = 6"),
        (lambda: evidence().subs({y.total: 3, n: 2}).subs({y: [5, 5]}), "they have Σyᵢ = 10"),
        (lambda: student().subs({y.mean: 1}).subs({y: [1, 2, 6]}), "they have n = 3, Σyᵢ = 9"),
        (lambda: MEAN.subs({n: 2}).subs({y.total: 3, n: 4}), "2 observations.*n = 4"),
        (lambda: MEAN.subs({n: n + 1}).subs({y.total: 3}), r"n \+ 1 observations"),
        (lambda: student().subs({y.total: 5, SQUARES: 1, n: 5}), "= -4"),
        (lambda: bayes_factor(*(Model(counted(z), RATE) for z in (y, t))), "y of size n against"),
        (lambda: Model(counted(y) * counted(Sample("y", m)), RATE), "Two samples of one name"),
        (lambda: POSTERIOR.median(), "in place of a, b, n, each observation of y\\."),
        (lambda: MEAN.subs({"a": 2}), "not its name"),
        (lambda: MEAN.subs([(a, 2)]), "Give a dict"),
        (lambda: MEAN.subs({sympy.Symbol("a", positive=True): 2}), "both named a"),
        (lambda: Normal(positive, sd=1).mean().subs({positive: -1}), "positive=True"),
        (lambda: POSTERIOR.subs({lam: 2}), "variable of this distribution"),
        (lambda: EXPOSED.subs({y: [1], t: [-1], b: 5}), "tᵢ ≥ 0"),
        (lambda: Sample([1, 2], 2), "need no Sample"),
        (lambda: Sample("y", 0), "whole number from 1"),
        (lambda: Poisson(lam * x).likelihood(y, given={x: [1, 2]}), "cannot be mixed"),
        (lambda: Poisson(lam * x).likelihood(y, given={x: Sample("t", m)}), "one size"),
        (lambda: Model(Product(lam ** k[i], (i, 0, n - 1)), RATE), "from 1 to n"),
        (
            lambda: Model(Poisson(1).likelihood(y), {n: DiscreteUniform(1, 3)}).posterior(),
            "size of a sample",
        ),
        (lambda: MEAN.evaluate({**NUMBERS, a: [1, -2]}), r"At index \[1\].*a > 0"),
        (lambda: MEAN.evaluate({y: COUNTS, a: [1, 2]}), "No value is given for b"),
        (lambda: MEAN.evaluate({y: COUNTS, a: [1, 2], b: [1, 2, 3]}), "do not broadcast"),
        (lambda: MEAN.evaluate({**NUMBERS, a: np.array([1, np.nan])}), "missing"),
        (lambda: MEAN.evaluate({y.total: [1, -1], n: 2, a: 2, b: 1}), r"At index \[1\]"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(SymbayesError, match=message):
        attempt()


def test_a_statistic_finds_its_sample_once_the_size_is_set():
    assert MEAN.subs({n: 5}).subs({y.total: 20, a: 2, b: 1}) == Rational(22, 6)
    assert evidence().subs({y.total: 3, a: 1, b: 1}).subs({y: [1, 2]}) == Rational(1, 27)


def test_either_sum_of_squares_gives_the_other():
    assert student().subs({y.total: 5, SQUARES: 7, n: 5}) == StudentT(4, 1, 1 / sqrt(10))
    spread = Model(Normal(0, variance=v).likelihood(y), InverseGamma(1, scale=1)).posterior()
    assert spread.subs({y.mean: 1, y.sum_of_squares: 2, n: 4}) == InverseGamma(3, scale=4)


@pytest.mark.parametrize("size, count", [(1, 1), (2, 2), (100, 100), (2 * m, 4), (n + 1, 3)])
def test_a_sample_of_any_size(size, count):
    z = Sample("z", size)
    counts = Model(counted(z), RATE).posterior()
    centre = Model(Normal(mu, sd=1).likelihood(z), Normal(0, sd=1)).posterior()
    assert counts.derivation.verify() and centre.derivation.verify()
    assert counts.subs({z: [2] * count}) == Gamma(a + 2 * count, rate=b + count)


def test_series_of_values_are_paired_by_their_labels():
    shapes, rates = pd.Series({"u": 1, "v": 2}), pd.Series({"v": 1, "u": 3})
    assert MEAN.evaluate({y: [1], a: shapes, b: rates}).tolist() == [2 / 4, 3 / 2]


def test_products_and_sums_over_an_index():
    data = Product(lam ** k[i] * exp(-lam) / factorial(k[i]), (i, 1, n))
    posterior = Model(data, RATE).posterior()
    assert posterior == Gamma(a + Sum(k[j], (j, 1, n)), rate=b + n)
    assert posterior != Gamma(a + Sum(k[j] ** 2, (j, 1, n)), rate=b + n)
    assert posterior.mean().subs({k: COUNTS, a: 2, b: 1}).value == Rational(11, 3)
    bounded = Product(Piecewise((1 / theta, y[i] <= theta), (0, True)), (i, 1, n))
    expected = Pareto(a + n, minimum=sympy.Max(b, y.maximum))
    assert Model(bounded, {theta: Pareto(a, minimum=b)}).posterior() == expected
    assert Poisson(lam).likelihood(Sample("k", n)).expr == (
        lam ** Sum(k[i], (i, 1, n)) * exp(-lam * n) / Product(factorial(k[i]), (i, 1, n))
    )


def test_columns_in_letters():
    assert EXPOSED.value == (a + y.total) / (b + t.total)
    found = EXPOSED.subs({y: [1, 4], t: [0.5, 2], a: 1, b: 1})
    assert found.value == Rational(12, 7) and found.derivation.verify()
    line = Model(Normal(mu * x, sd=1).likelihood(y, given={x: t}), {mu: Normal(0, sd=1)})
    slope = line.posterior().mean()
    assert slope == Sum(t[i] * y[i], (i, 1, n)) / (1 + Sum(t[i] ** 2, (i, 1, n)))
    paired = {y: pd.Series({"p": 1, "q": 4}), t: pd.Series({"q": 2, "p": 1})}
    assert slope.subs(paired).value == Rational(9, 6)
    with pytest.raises(SymbayesError, match="share their rows"):
        slope.subs({y: [1, 4]})


class Rayleigh(Family):
    def __init__(self, variance):
        self.spread = self.read_positive("variance", variance)

    def support(self):
        return fmpq(0), None

    def kernel(self, data):
        values = kernel.product(kernel.power(value, count) for value, count in data.items)
        decay = kernel.exponential(-data.squares / (2 * self.spread))
        return values * kernel.power(self.spread, -data.size) * decay


def total(body):
    return Sum(body, (i, 1, n))


SCALE = {v: InverseGamma(a, scale=b)}


@pytest.mark.parametrize(
    "sampling, prior, expected",
    [
        (Rayleigh(v), SCALE, InverseGamma(a + n, scale=b + total(y[i] ** 2) / 2)),
        (Laplace(m, v), SCALE, InverseGamma(a + n, scale=b + total(Abs(y[i] - m)))),
        (Beta(lam, 1), RATE, Gamma(a + n, rate=b - total(sympy.log(y[i])))),
        (Exponential(rate=lam).truncate(1, None), RATE, Gamma(a + n, rate=b + y.total - n)),
        (
            Uniform(0, theta),
            {theta: Pareto(2, minimum=4)},
            Pareto(2 + n, minimum=sympy.Max(4, y.maximum)),
        ),
    ],
)
def test_other_families(sampling, prior, expected):
    assert Model(sampling.likelihood(y), prior).posterior() == expected


APART = Mixture([Uniform(0, 1), Uniform(2, 3)], [theta, 1 - theta])
FLAT = {theta: Beta(1, 1)}


@pytest.mark.parametrize(
    "sampling, prior, data",
    [
        (Bernoulli(theta), {theta: Uniform(0.5, 1)}, [1, 1, 1, 1, 1, 0]),
        (APART, FLAT, [0.5, 1, 3]),
        (Histogram([0, 1, 3], [theta, 1 - theta]), FLAT, [0.5, 1, 3]),
        (Mixture([Poisson(lam), Poisson(1)], [1, 1]), {lam: Discrete([2, 3])}, COUNTS),
        (Categorical([a, b, c]), {(a, b, c): Dirichlet([1, 2, 1])}, [0, 2, 2]),
        (Cauchy(mu, 1), {mu: Discrete([0, 1])}, COUNTS),
        (Triangular(0, theta, 1), {theta: Discrete([0.25, 0.5])}, [0.1, 0.3, 0.7]),
        (DiscreteUniform(1, m), {m: DiscreteUniform(1, 4)}, [1, 3]),
    ],
)
def test_cases_and_mixtures_agree_with_the_model_in_numbers(sampling, prior, data):
    general, direct = (Model(sampling.likelihood(d), prior) for d in (y, data))
    assert general.marginal_likelihood().subs({y: data}) == direct.marginal_likelihood()
    first = general.parameters[0]
    assert general.posterior(first).mean().subs({y: data}) == direct.posterior(first).mean()


def test_data_in_a_gap_are_refused():
    with pytest.raises(SymbayesError, match="observation 2"):
        Model(APART.likelihood(y), FLAT).marginal_likelihood().subs({y: [0.5, 1.5]})


def test_a_posterior_with_no_sufficient_statistic_waits_for_its_data():
    waiting = Model(Cauchy(mu, s).likelihood(y), {mu: Normal(a, sd=1)}).posterior()
    assert "(yᵢ − μ)²" in str(waiting)
    with pytest.raises(SymbayesError, match="no sufficient statistic"):
        waiting.mean()

    def height(z):
        return mpmath.npdf(z) / mpmath.fprod(1 + (z - count) ** 2 for count in COUNTS)

    top, bottom = (mpmath.quad(lambda z, p=p: z**p * height(z), range(-12, 13)) for p in (1, 0))
    mean = waiting.subs({y: COUNTS, s: 1, a: 0}).mean()
    assert float(mean) == pytest.approx(float(top / bottom), rel=1e-12)


def test_arrays_broadcast_and_are_correctly_rounded():
    shapes, rates = np.arange(1, 31) / 10, [[1], ["1/3"]]
    found = MEAN.evaluate({y: COUNTS, a: shapes, b: rates})
    expected = [
        [float((Fraction(p, 10) + 20) / (q + 5)) for p in range(1, 31)] for q in (1, Fraction(1, 3))
    ]
    assert found.tolist() == expected
    assert MEAN.evaluate({y.total: [1, 2], n: [3, 4], a: 1, b: 1}).tolist() == [0.5, 0.6]
    assert MEAN.evaluate(NUMBERS).shape == () and MEAN.evaluate({**NUMBERS, a: []}).shape == (0,)


def test_arrays_over_cases_tails_and_zeros():
    points = [-1, 0, 0.1, 2.5]
    with mpmath.workdps(50):
        exact = [mpmath.mpf(str(z)) for z in points]
        heights = [float(z**1.5 * mpmath.exp(-z) / mpmath.gamma(2.5)) for z in exact[2:]]
        tails = [float(mpmath.ncdf(z)) for z in (-37, 0, 1)]
    assert Gamma(a, rate=1).pdf(x).evaluate({a: 2.5, x: points}).tolist() == [0, 0, *heights]
    assert Normal(0, sd=1).cdf(x).evaluate({x: [-50, -37, 0, 1]}).tolist() == [0, *tails]
    assert Uniform(a, b).mean().evaluate({a: [-0.1, -0.3], b: 0.1}).tolist() == [0, -0.1]
