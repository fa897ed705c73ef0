"""Questions whose working no topic's own tests reach: each prints, verifies and checks."""

import pickle

import pytest
import sympy
from sympy import Eq, Max, Piecewise, Rational, exp, log, oo

import symbayes as sb

x, y, z, d = sympy.symbols("x y z d")
HALF = Rational(1, 2)
LENGTHS = [15.2, 21.5, 17.6, 19.7, 23.3, 23.6, 25.5, 26.4, 22.4]


def joint(priors):
    return sb.Model(1, priors).prior()


def largest():
    """Of three uniform variables, which is Beta(3, 1)."""
    return joint(dict.fromkeys((x, y, z), sb.Beta(1, 1))).marginal(Max(x, y, z))


def total():
    """Of two uniform variables, which is triangular on (0, 2)."""
    return joint(dict.fromkeys((x, y), sb.Beta(1, 1))).marginal(x + y)


def own(distribution):
    return distribution.variables[0]


def posterior(likelihood, prior):
    return sb.Model(likelihood, sb.Improper(prior, (x, 0, oo))).posterior()


def guess():
    loss = Piecewise((0, Eq(d, x)), (1, True))
    return joint({x: sb.Poisson(Rational(7, 2))}).bayes_estimate(loss, d)


def dose():
    return sb.anova(LENGTHS, {"dose": list("lllmmmhhh")})


RESULTS = {
    "variance of the largest": (lambda: largest().variance(), Rational(3, 80)),
    "moment of the largest": (lambda: (m := largest()).expectation(own(m) ** 2), Rational(3, 5)),
    "odds on the largest": (lambda: (m := largest()).odds(own(m) > HALF), 7),
    "odds on a sum": (lambda: (s := total()).odds(own(s) > HALF), 7),
    "function of a sum": (lambda: (s := total()).marginal(2 * own(s)).mean(), 2),
    "mode of one point": (lambda: sb.PointMass(3).mode(), 3),
    "median of one point": (lambda: sb.PointMass(3).median(), 3),
    "size of a result": (lambda: abs(sb.Normal(-1, sd=1).mean()), 1),
    "all-or-nothing loss": (guess, 3),
    "beta prime kernel": (lambda: posterior(x**2 / (1 + x) ** 7, 1).mean(), 1),
    "log-normal kernel": (lambda: posterior(exp(-(log(x) ** 2) / 2), 1 / x).median(), 1),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result(name):
    build, expected = RESULTS[name]
    result = build()
    assert result.value == expected and result.check()
    assert result.derivation.to_latex() and result.derivation.verify()


def test_the_working_of_an_effect_in_an_analysis_of_variance():
    derivation = dose().effect("dose", "h").derivation
    assert "average of that normal" in " ".join(str(derivation).split()) and derivation.verify()


def test_the_working_of_a_laplace_posterior():
    found = sb.Model(sb.Binomial(20, x).likelihood(6), sb.Beta(2, 2)).laplace().posterior
    assert found.mean().value == Rational(7, 22) and found.derivation.verify()


@pytest.mark.parametrize(
    ("build", "words"),
    [(dose, "dose"), (lambda: sb.correlation_test(range(9), LENGTHS), "correlation")],
    ids=["anova", "correlation"],
)
def test_the_handout_of_a_standard_test(build, words):
    assert words in sb.handout(build()).to_text()


def test_the_largest_of_many_pickles_after_it_has_been_used():
    used = joint({x: sb.Beta(2, 3), y: sb.Beta(3, 2), z: sb.Beta(2, 2)}).marginal(Max(x, y, z))
    assert used.mean().value < 1 and used.variance().value > 0
    assert pickle.loads(pickle.dumps(used)).cdf(HALF).value == Rational(11 * 5 * 8, 16**3)
