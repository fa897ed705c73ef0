"""Laplace's method, against mpmath's roots and numerical derivatives."""

import pickle

import mpmath
import numpy
import pytest
import sympy
from sympy import Rational, exp, oo, pi, sqrt

import symbayes as sb
from symbayes import Model, SymbayesError

t, a, b, x, n, mu, s, p1, p2, p3 = sympy.symbols("theta a b x n mu sigma p1 p2 p3")
COIN = sb.Binomial(20, t).likelihood(6)
FLAT = sb.Improper(1, (t, -oo, oo))


def by_mpmath(height, start):
    """The marginal likelihood, the mode and the covariance."""
    d = len(start)

    def derivative(point, *places):
        orders = tuple(places.count(i) for i in range(d))
        return mpmath.diff(lambda *u: mpmath.log(height(*u)), tuple(point), orders)

    mode = list(mpmath.findroot(lambda *u: [derivative(u, i) for i in range(d)], tuple(start)))
    curvature = -mpmath.matrix([[derivative(mode, i, j) for j in range(d)] for i in range(d)])
    volume = mpmath.sqrt((2 * mpmath.pi) ** d / mpmath.det(curvature))
    return height(*mode) * volume, mode, curvature**-1


def logistic(u, v):
    rows = zip([-1, 0, 1, 2], [-1, 1, -1, 1], strict=True)
    fit = mpmath.fprod(1 / (1 + mpmath.exp(-y * (u + v * x))) for x, y in rows)
    return fit * mpmath.npdf(u, 0, 2) * mpmath.npdf(v, 0, 2)


@pytest.mark.parametrize(
    ("model", "height", "start"),
    [
        (Model(COIN, sb.Beta(2, 2)), lambda u: 38760 * 6 * u**7 * (1 - u) ** 15, [0.3]),
        (
            Model(sb.Poisson(exp(t)).likelihood([3, 2]), sb.Normal(0, sd=1)),
            lambda u: mpmath.exp(5 * u - 2 * mpmath.exp(u)) / 12 * mpmath.npdf(u),
            [0.7],
        ),
        (
            Model(sb.Normal(t, sd=1).likelihood([3]), sb.Laplace(0, 1)),
            lambda u: mpmath.npdf(3 - u) * mpmath.exp(-abs(u)) / 2,
            [1.9],
        ),
        (
            Model(sb.Multinomial(4, [p1, p2, p3]).likelihood([1, 1, 2]), sb.Dirichlet([1, 1, 1])),
            lambda u, v: 24 * u * v * (1 - u - v) ** 2,
            [0.26, 0.24],
        ),
        (
            Model(
                sb.Bernoulli(1 / (1 + exp(-a - b * x))).likelihood(
                    [0, 1, 0, 1], given={x: [-1, 0, 1, 2]}
                ),
                {a: sb.Normal(0, sd=2), b: sb.Normal(0, sd=2)},
            ),
            logistic,
            [-0.2, 0.6],
        ),
    ],
    ids=["coin", "root", "beside a kink", "shares", "logistic"],
)
def test_digits_agree_with_mpmath(model, height, start):
    found = model.laplace()
    with mpmath.workdps(40):
        evidence, mode, covariance = by_mpmath(height, start)
        assert abs(found.marginal_likelihood.evalf(30) / evidence - 1) < 1e-25
    for i, variable in enumerate(found.posterior.variables):
        marginal = found.posterior.marginal(variable)
        assert float(marginal.mean()) == pytest.approx(mode[i], rel=1e-12)
        assert float(marginal.variance()) == pytest.approx(covariance[i, i], rel=1e-12)
    assert found.derivation.verify()
    assert found.marginal_likelihood.check()


def test_everything_says_that_it_is_an_approximation():
    found = Model(COIN, sb.Beta(2, 2)).laplace()
    assert found.posterior == sb.Normal(Rational(7, 22), variance=Rational(105, 10648))
    assert found.occam_factor * COIN.at(Rational(7, 22)) == found.marginal_likelihood
    results = found.marginal_likelihood, found.occam_factor, found.posterior.probability(t > 0.5)
    results += found.marginal_likelihood.log(), found.posterior.marginal(2 * t).median()
    for each in (found, found.posterior, *pickle.loads(pickle.dumps(results))):
        assert "approximat" in each.to_text() and "approximat" in each.to_latex()
    assert "3.1 per cent too high" in " ".join(str(found.marginal_likelihood).split())


def test_it_goes_into_a_document():
    items = Model(COIN, sb.Beta(2, 2)).laplace(), sb.Normal(mu, sd=s).fisher_information()
    page = sb.Document("Theory").add(items).to_markdown()
    assert "Gaussian integral" in page and "0.05929" in page and "Differentiate twice" in page


def test_a_regression_beyond_quadrature():
    rng = numpy.random.default_rng(0)
    design, outcomes = rng.integers(-30, 30, (40, 3)) / 10, rng.integers(0, 2, 40)
    slopes, columns = sympy.symbols("b:3"), sympy.symbols("x:3")
    chance = 1 / (1 + exp(-sum(c * z for c, z in zip(slopes, columns, strict=True))))
    given = dict(zip(columns, design.T, strict=True))
    data = sb.Bernoulli(chance).likelihood(outcomes, given=given)
    found = Model(data, dict.fromkeys(slopes, sb.Normal(0, sd=1))).laplace()
    mode = numpy.zeros(3)
    for _ in range(20):  # Newton's method
        p = 1 / (1 + numpy.exp(-design @ mode))
        curvature = design.T * p * (1 - p) @ design + numpy.eye(3)
        mode += numpy.linalg.solve(curvature, design.T @ (outcomes - p) - mode)
    height = numpy.where(outcomes, p, 1 - p).prod() * numpy.exp(-mode @ mode / 2)
    expected = height / numpy.sqrt(numpy.linalg.det(curvature))
    assert float(found.marginal_likelihood) == pytest.approx(expected, rel=1e-10, abs=0)
    assert "error is not known" in " ".join(str(found.marginal_likelihood).split())


def test_stirlings_formula():
    found = Model(t**n * exp(-t), {t: sb.Improper(1, (t, 0, oo))}).laplace().marginal_likelihood
    assert (found.value - sqrt(2 * pi * n) * (n / sympy.E) ** n).subs(n, 7).simplify() == 0
    assert "arbitrary constant" in " ".join(str(found).split())
    assert found.derivation.verify()


def test_it_is_exact_for_a_normal_mean():
    data = sb.Normal(mu, sd=s).likelihood([3, 5, 2])
    model = Model(data, {mu: sb.Normal(0, sd=9), s: sb.PointMass(2)})
    assert model.laplace().marginal_likelihood == model.marginal_likelihood()
    assert model.laplace().posterior == model.posterior(mu)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Model(sb.Binomial(20, t).likelihood(0), sb.Beta(1, 1)), "boundary"),
        (Model(sb.Binomial(20, t).likelihood(0), sb.Beta(0.5, 1)), "boundary"),
        (Model(sb.Uniform(0, t).likelihood([3, 5]), sb.Pareto(2, minimum=1)), "boundary"),
        (
            Model(sb.Multinomial(4, [p1, p2, p3]).likelihood([2, 2, 0]), sb.Dirichlet([1, 1, 1])),
            "boundary",
        ),
        (Model(sb.Laplace(t, 1).likelihood([1, 2, 5]), sb.Normal(0, sd=5)), "kink"),
        (Model(exp(-(t**4)), FLAT), "flat"),
        (Model(sb.Cauchy(t, 1).likelihood([-5, 5]), FLAT), "tie"),
        (Model(COIN, sb.Discrete([0.2, 0.5])), "single values"),
        (Model(COIN, sb.PointMass(0.5)), "no free parameter"),
        (Model(1 / sqrt(1 + t**2), FLAT), "cannot be normalised"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(model, words):
    with pytest.raises(SymbayesError, match=words):
        model.laplace()
