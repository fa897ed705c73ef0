"""Wherever its conditions hold, a formula is the answer to the same problem posed in numbers."""

import inspect
import pickle
from functools import cache

import pytest
import sympy
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from sympy import Abs, Eq, Max, Ne, Piecewise, Rational, exp, floor, oo, symbols

from symbayes import (
    Bernoulli,
    Beta,
    BetaBinomial,
    Binomial,
    Categorical,
    Cauchy,
    Density,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Histogram,
    Hypergeometric,
    Improper,
    InverseGamma,
    Laplace,
    Logistic,
    Mixture,
    Model,
    Multinomial,
    NegativeBinomial,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    StudentT,
    SymbayesError,
    Triangular,
    Uniform,
    bayes_factor,
    compare,
    grid,
)

x, y, z = symbols("x y z")
a, b, k, n = symbols("a b k n")
VALUES = [Rational(v, 12) for v in (6, 12, 24, 0, 36, 4, 9, 60, 30, -12, -6, -24)]


def model(sampling, data, prior):
    return Model(sampling.likelihood(data), {x: prior})


def summarised(n, sd, prior):
    return Model(Normal(x, sd=sd).likelihood_from_summary(n=n, mean=1, sample_sd=2), {x: prior})


def trials(n, k, prior):
    return model(Binomial(n, x), k, prior)


def success(chance, priors):
    return Model(Bernoulli(chance).likelihood(1), priors)


def alone(sampling, data):
    return Model(sampling.likelihood(data), {}).marginal_likelihood()


def first_of(models, odds):
    return compare(models, odds).probability(models[0])


PROBLEMS = [
    # Each family
    lambda a: Bernoulli(a).variance(),
    lambda n, a, k: Binomial(n, a).pmf(k),
    lambda n, a: Binomial(n, a).variance(),
    lambda a, k: Binomial(3, a).cdf(k),
    lambda n, a, b: BetaBinomial(n, a, b).mean(),
    lambda n, a, k: BetaBinomial(n, a, 2).pmf(k),
    lambda a, k: Poisson(a).pmf(k),
    lambda a, k: Poisson(a).cdf(k),
    lambda a, k: Geometric(a, of="trials").cdf(k),
    lambda a, k: Geometric(a, of="failures").probability(x > k),
    lambda n, a, k: NegativeBinomial(n, a, of="trials").pmf(k),
    lambda n, a: NegativeBinomial(n, a, of="failures").variance(),
    lambda n, k, a: Hypergeometric(n, k, a).mean(),
    lambda n, k: Hypergeometric(n, k, 2).pmf(1),
    lambda a, b: DiscreteUniform(a, b).variance(),
    lambda a, b, k: DiscreteUniform(a, b).cdf(k),
    lambda a, b: Categorical([a, b, 1]).mean(),
    lambda a, b: Categorical([a, 2 * b]).pmf(1),
    lambda n, a, k: Multinomial(n, [a, 1 - a]).pmf([k, 1]),
    lambda a, b: Dirichlet([a, 2]).pdf([b, 1 - b]),
    lambda a, b, c: Uniform(a, b).cdf(c),
    lambda a, b: Uniform(a, b).quantile("1/4"),
    lambda a, b: Uniform(a, b).std(),
    lambda a, b, c: Triangular(a, c, b).mean(),
    lambda a, c: Triangular(0, c, 1).pdf(a),
    lambda a, c: Triangular(0, c, 1).cdf(a),
    lambda a, b, c: Beta(a, b).pdf(c),
    lambda a, b: Beta(a, b).mode(),
    lambda a: Beta(a, 1).median(),
    lambda a, b: Beta.from_mean(a, b).variance(),
    lambda a, b: Beta.from_mode(a, b).mean(),
    lambda a, b, c: Histogram([0, 1, 3], [a, b]).cdf(c),
    lambda a, b, c: Gamma(a, rate=b).pdf(c),
    lambda a, b: Gamma(a, scale=b).mode(),
    lambda a, b, k: Gamma(a, rate=b).expectation(x**k),
    lambda a, b: Gamma(2, rate=a).expectation(exp(b * x)),
    lambda a: Exponential(rate=a).quantile("3/4"),
    lambda a, b: InverseGamma(a, scale=b).variance(),
    lambda a, b: InverseGamma(a, scale=1).pdf(b),
    lambda a, b: Pareto(a, minimum=b).median(),
    lambda a, b, c: Pareto(a, minimum=b).cdf(c),
    lambda a, b, c: Normal(a, sd=b).cdf(c),
    lambda a, b: Normal(a, variance=b).std(),
    lambda a, b: Normal(a, sd=b).median(),
    lambda n, a: StudentT(n, 1, a).variance(),
    lambda a, b, c: Cauchy(a, b).pdf(c),
    lambda a, b, c: Laplace(a, b).cdf(c),
    lambda a, b, c: Logistic(a, b).pdf(c),
    lambda a, b, w: Discrete([a, b], [w, 1]).variance(),
    lambda a, b: PointMass(a).cdf(b),
    # Mixtures and truncations
    lambda a, b, c: Mixture([Normal(1, sd=c), Uniform(0, 1)], [a, b]).mean(),
    lambda w, a: Mixture([PointMass(0), Poisson(a)], [w, 1 - w]).probability(x > 1, given=x > 0),
    lambda w: trials(2, 1, Mixture([PointMass(0), Beta(2, 2)], [w, 1 - w])).posterior().mean(),
    lambda a, b: Exponential(rate=1).truncate(a, b).mean(),
    lambda a, b: Normal(0, sd=1).truncate(a, b).mean(),
    lambda a, b: Beta(2, 2).truncate(a, b).pdf("1/2"),
    lambda a, b: Uniform(0, a).truncate(b, None).mean(),
    lambda a, k: Poisson(a).truncate(k, None).pmf(3),
    lambda a: Poisson(a).truncate(1, None).mean(),
    lambda a: Binomial(3, a).truncate(1, 2).mean(),
    lambda a, b: Improper(1 / x, (x, 0, oo)).truncate(a, b).mean(),
    lambda a, b: Uniform(0, 1).probability(x > a, given=x < b),
    # Formulas that are 0/0 somewhere
    lambda a: Density(x**-a, (x, 1, 2)).mean(),
    lambda a: Density(x**-a, (x, 1, oo)).mean(),
    lambda a, b: Density(x**a, (x, 1, b)).pdf(2),
    lambda a, b: Density(exp(-a * x), (x, 0, 1)).cdf(b),
    lambda a: Density(exp(a * x), (x, 0, 1)).variance(),
    lambda a: Density(1 + a * x, (x, -1, 1)).mean(),
    lambda a: Density(1 + a * x**2, (x, -1, 1)).variance(),
    lambda a: success(a * x * (1 - x), {x: Uniform(0, 1)}).marginal_likelihood(),
    lambda a, b: Model(a + b * x + x**2, {x: Exponential(rate=1)}).marginal_likelihood(),
    lambda a, b: Density(x, (x, a, b)).mean(),
    lambda b, k: Uniform(1, b).expectation(x**k),
    lambda b: Uniform(1, b).expectation(1 / x),
    lambda a, n: DiscreteUniform(0, n).expectation(a**x),
    lambda a, b: Geometric(a, of="failures").expectation(b**x),
    lambda a, n: Geometric(a, of="trials").truncate(None, n).mean(),
    lambda a: Model(1, {x: Uniform(-1, 2), y: Uniform(0, 1)}).prior().probability(x > a * y),
    lambda a: Model(1, {x: Uniform(0, 1), y: Uniform(-1, 2)}).prior().probability(x * y >= a),
    lambda a: Poisson(1).probability(x > a),
    # Ranges that a prior must keep to
    lambda a, b: model(Bernoulli(x), [1, 0], Uniform(a, b)).posterior().mean(),
    lambda a, b: model(Bernoulli(x), [1, 1], Uniform(a, b)).marginal_likelihood(),
    lambda a, b, w: model(Bernoulli(x), [1, 0], Discrete([a, b], [w, 1])).posterior().mean(),
    lambda a: model(Bernoulli(a * x), [1], Beta(2, 2)).posterior().mean(),
    lambda a: model(Bernoulli(a * x**2), [0], Uniform(0, 2)).marginal_likelihood(),
    lambda a: model(Bernoulli(exp(-a * x)), [1], Exponential(rate=3)).posterior().mean(),
    lambda a, b: model(Bernoulli(a * x + b * (1 - x)), [1], Uniform(0, 1)).posterior().mean(),
    lambda a, b: model(Poisson(x), [1], Uniform(a, b)).marginal_likelihood(),
    lambda a, b: model(Bernoulli(x), [1], Uniform(0, 3).truncate(a, b)).marginal_likelihood(),
    lambda a, k: model(Poisson(a * x), k, Gamma(2, rate=1)).posterior().mean(),
    lambda a, b: model(Uniform(0, x), [1], Uniform(a, b)).posterior().mean(),
    lambda a, b: model(Uniform(0, x), [b], Pareto(a, minimum=1)).posterior().mean(),
    lambda n: model(Binomial(x, "1/2"), [2], DiscreteUniform(0, n)).marginal_likelihood(),
    lambda a: model(Binomial(x, a), [1], Discrete([1, 2, 3])).posterior().mean(),
    lambda a, b: model(Binomial(x, a), [1], Poisson(b)).posterior().mean(),
    lambda a, b: Model(x * (1 - x), {x: Uniform(a, b)}).marginal_likelihood(),
    lambda a, b: Model(x, {y: Uniform(a, b), x: Uniform(0, y)}).marginal_likelihood(),
    lambda a: success(x, {y: Uniform(0, a), x: Uniform(0, y)}).marginal_likelihood(),
    lambda a: success(a * (x + y), {(x, y, z): Dirichlet([1, 1, 1])}).marginal_likelihood(),
    lambda a: model(Bernoulli(x), [1], Uniform(0, 1)).restrict(x > a).marginal_likelihood(),
    lambda a, b: Uniform(a, b).predictive(Binomial(2, x)).pmf(1),
    lambda n, a: Beta(a, 1).predictive(Binomial(n, x)).variance(),
    lambda a, b: success(Piecewise((a, x > 0), (b, True)), {x: Bernoulli(0.2)}).posterior().mean(),
    lambda a: Poisson(Max(a, 1)).mean(),
    lambda a: Normal(0, sd=Abs(a)).pdf(0),
    lambda a, b, c: Uniform(a, b).predictive(Uniform(0, x)).pdf(c),
    lambda a, b: Uniform(0, a).predictive(Uniform(x, x + 1)).cdf(b),
    lambda a, k: Uniform(0, 1).predictive(Poisson(a * x)).pmf(k),
    lambda a, b: Gamma(a, rate=b).predictive(Exponential(rate=x)).median(),
    lambda a, b: Gamma(a, rate=1).predictive(Poisson(b * x)).pmf(2),
    lambda a, b: trials(1, 1, trials(2, 1, Uniform(a, b)).posterior()).posterior().mean(),
    lambda a: trials(1, 0, success(a * x, {x: Beta(1, 1)}).posterior()).posterior().mean(),
    lambda a, b: success(x * y, {x: Uniform(0, a), y: Beta(b, 1)}).posterior(y).mean(),
    lambda a: success(a * x, {x: Discrete(grid(0, 2, "1/20"))}).posterior().mean(),
    lambda a: success(x / (x + a), {x: Discrete([1, 2])}).marginal_likelihood(),
    lambda a, b: model(Laplace(x, 1), [0], Uniform(a, b)).posterior().probability(x > 0),
    lambda a, b: model(Normal(0, variance=x + a), [1], Discrete([1, b])).posterior().mean(),
    lambda n: model(Binomial(n + x, "1/2"), [1], Bernoulli("1/2")).posterior().mean(),
    lambda n: model(DiscreteUniform(1, x), [3], DiscreteUniform(1, n)).posterior().pmf(3),
    lambda a, b: Model(x**a * (1 - x) ** b, {x: Uniform(0, 1)}).posterior().mean(),
    lambda a, b: Model(exp(-a * x), {x: Exponential(rate=b)}).marginal_likelihood(),
    lambda a, b: model(Exponential(rate=x), [a], Improper(x**b, (x, 0, oo))).posterior().mean(),
    lambda a, b: alone(Exponential(rate=a).truncate(None, b), [1]),
    lambda a, b: alone(Density(exp(a * y), (y, 0, 1)), [b]),
    lambda k: alone(Poisson(2).truncate(1, None), [k]),
    # Conjugate pairs, comparisons, likelihoods and arithmetic
    lambda n, k, a: trials(n, k, Beta(a, 2)).marginal_likelihood(),
    lambda n, k, a: trials(n, k, Beta(a, 1)).posterior().mode(),
    lambda n, k: Model(Bernoulli(x).likelihood([1, 0], [k, n - k]), Beta(1, 1)).posterior().mean(),
    lambda n, a, b: summarised(n, a, Normal(0, sd=b)).posterior().variance(),
    lambda n, a: summarised(n, 2, Normal(a, sd=1)).marginal_likelihood(),
    lambda n, a: summarised(n, a, Improper(1, (x, -oo, oo))).posterior().std(),
    lambda a, b, c: model(Gamma(c, rate=x), b, Gamma(a, rate=1)).posterior().mean(),
    lambda n, k, a: bayes_factor(trials(n, k, Beta(1, 1)), trials(n, k, PointMass(a))),
    lambda a, b: bayes_factor(trials(3, 1, Beta(1, 1)), trials(3, 1, Uniform(a, b))),
    lambda a, w: first_of([trials(2, 1, Beta(1, 1)), trials(2, 1, PointMass(a))], [w, 1]),
    lambda n, k, a: Binomial(n, x).likelihood(k).at({x: a}),
    lambda a, b: Normal(b, sd=x).likelihood([1, 2]).at({x: a}),
    lambda n, k: Bernoulli(x).likelihood([1, 0], [k, n - k]).mle(),
    lambda a, b: Exponential(rate=x).likelihood([a, b]).mle(),
    lambda a, b: Poisson(a).mean() / Normal(b, sd=1).mean(),
    lambda a, b: 1 / Uniform(a, b).mean(),
    lambda a, b: Uniform(a, b).mean().log(),
    lambda a, b: Uniform(a, b).mean() ** "1/2",
    lambda a: Binomial(2, a).pmf(1) / Binomial(2, a).pmf(2),
    lambda a: Poisson(a).mean() / Poisson(a).variance(),
    lambda a, b: Bernoulli(a).mean() - Beta(b, 1).mean(),
]  # fmt: skip


@cache
def in_letters(problem):
    letters = symbols(list(inspect.signature(problem).parameters))
    return letters, problem(*letters)


def holds(result, point):
    return all(condition.subs(point) for condition in result.conditions)


def agrees(problem, values):
    """Whether the problem is valid in these numbers, and the formula gives its answer."""
    letters, result = in_letters(problem)
    try:
        expected = problem(*values).evalf(20)
    except SymbayesError:
        return False
    found = sympy.N(result.value.subs(dict(zip(letters, values, strict=True))), 25)
    return bool(found.is_real and abs(found - expected) <= abs(expected) / 1e15 + 1e-30)


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem.__code__.co_firstlineno)
@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_formula_is_right_wherever_its_conditions_hold(problem, data):
    letters, result = in_letters(problem)
    point = {}
    for letter in letters:  # each from the values that the conditions have not yet ruled out
        left = [condition.subs(point) for condition in result.conditions]
        allowed = [v for v in VALUES if all(r.subs(letter, v) is not sympy.false for r in left)]
        point[letter] = data.draw(st.sampled_from(allowed or VALUES), label=letter.name)
    assume(holds(result, point))
    assert agrees(problem, list(point.values()))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (lambda: trials(2, 1, Uniform(a, b)).posterior().mean(), {a >= 0, a < b, b <= 1}),
        (lambda: success(a * x, {x: Beta(2, 2)}).posterior().mean(), {a > 0, a <= 1}),
        (lambda: success(a * x**2, {x: Uniform(0, 2)}).marginal_likelihood(), {a >= 0, 4 * a <= 1}),
        (lambda: Mixture([Beta(1, 2), Beta(2, 1)], [a, b]).mean(), {a >= 0, b >= 0, a + b > 0}),
        (lambda: Exponential(rate=1).truncate(a, b).mean(), {b > 0, a < b}),
        (lambda: Beta(2, 2).truncate(a, b).pdf("1/2"), {a < 1, b > 0, a < b}),
        (lambda: Density(x**-a, (x, 1, 2)).mean(), {Ne(a, 1), Ne(a, 2)}),
        (lambda: Density(exp(-b * x), (x, 0, 1)).mean(), {Ne(b, 0)}),
        (lambda: DiscreteUniform(0, n).expectation(a**x), {Ne(a, 1), n >= 0, Eq(n, floor(n))}),
        (lambda: Gamma(a, rate=1).pdf(b), {a > 0, (a >= 1) | Ne(b, 0)}),
        (lambda: Triangular(0, a, 1).cdf(b), {a >= 0, a <= 1}),
        (lambda: Cauchy(a, b).pdf(k), {b > 0}),
        (lambda: Poisson(a).mean() / Poisson(a).variance(), {a > 0}),
        (lambda: Gamma(a, rate=b).predictive(Exponential(rate=x)).median(), {a > 0, b > 0}),
    ],
)
def test_conditions_are_no_stricter_or_longer_than_they_need_be(question, expected):
    def plain(condition):
        if isinstance(condition, sympy.Or):
            return condition
        turned = condition.reversed if condition.rel_op in "<=" else condition
        return turned.rel_op, (turned.lhs - turned.rhs).primitive()[1]

    conditions = question().conditions
    assert len(conditions) == len(expected)
    assert set(map(plain, conditions)) == set(map(plain, expected))


def test_what_a_symbol_declares_is_not_repeated():
    rate, size = sympy.Symbol("rate", positive=True), sympy.Symbol("size", integer=True)
    assert Exponential(rate=rate).mean().conditions == ()
    assert Binomial(size, "1/2").mean().conditions == (size >= 0,)


def test_conditions_survive_pickling():
    mean = trials(2, 1, Uniform(a, b)).posterior().mean()
    assert pickle.loads(pickle.dumps(mean)).conditions == mean.conditions != ()


def test_a_later_prior_is_held_to_the_conditions_of_a_posterior():
    posterior = trials(2, 1, Uniform(0, b)).posterior()
    with pytest.raises(SymbayesError, match="between 0 and 1"):
        Model(1, {x: posterior, b: Discrete([1, 2])})
