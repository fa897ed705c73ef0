"""Fisher information and Jeffreys priors, against textbook formulas and mpmath."""

import pickle

import mpmath
import numpy
import pytest
import sympy
from sympy import EulerGamma, Rational, exp, oo, pi, polygamma, sqrt

import symbayes as sb
from symbayes import Jeffreys, Model, SymbayesError

t, a, b, mu, s, w, n, y, p1, p2, p3 = sympy.symbols("theta a b mu sigma w n y p1 p2 p3")
POINT = {t: Rational(2, 7), a: Rational(5, 3), b: Rational(7, 4), s: 3, w: Rational(1, 3), n: 6}
GENOTYPES = sb.Discrete({"AA": t**2, "Aa": 2 * t * (1 - t), "aa": (1 - t) ** 2})


def same(found, expected):
    return abs(sympy.N((found - expected).subs(POINT), 30)) < 1e-25


@pytest.mark.parametrize(
    ("family", "x", "expected"),
    [
        (sb.Binomial(10, t), t, 10 / (t * (1 - t))),
        (sb.Bernoulli(1 / (1 + exp(-t))), t, exp(t) / (1 + exp(t)) ** 2),
        (sb.Poisson(t * w), t, w / t),
        (sb.Geometric(t, of="failures"), t, 1 / (t**2 * (1 - t))),
        (sb.Normal(0, variance=t), t, 1 / (2 * t**2)),
        (sb.Normal(0, sd=exp(t)), t, 2),
        (sb.Normal(t, sd=t), t, 3 / t**2),
        (sb.Gamma(a, rate=2), a, polygamma(1, a)),
        (sb.Beta(a, 2), a, 1 / a**2 + 1 / (a + 1) ** 2),
        (sb.StudentT(4, mu, s), mu, 5 / (7 * s**2)),
        (sb.Laplace(mu, s), mu, 1 / s**2),
        (sb.Triangular(0, t, 1), t, 1 / (t * (1 - t))),
        (sb.LogNormal(mu, sd=s), s, 2 / s**2),
        (sb.Weibull(a, scale=b), a, ((1 - EulerGamma) ** 2 + pi**2 / 6) / a**2),
        (sb.Lomax(a, scale=b), b, a / (b**2 * (a + 2))),
        (sb.Poisson(t).truncate(1), t, (1 - (1 + t) * exp(-t)) / (t * (1 - exp(-t)) ** 2)),
        (sb.Density(y**t, (y, 0, 1)), t, 1 / (t + 1) ** 2),
        (GENOTYPES, t, 2 / (t * (1 - t))),
        (sb.Mixture([sb.Uniform(0, 1), sb.Uniform(0, 2)], [t, 1 - t]), t, 1 / (1 - t**2)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_information_is_the_textbook_formula(family, x, expected):
    found = family.fisher_information(x)
    assert same(found.value, expected)
    assert found.derivation.verify()
    assert found.check()


def test_matrix():
    matrix = sb.Gamma(a, rate=b).fisher_information(a, b)
    assert matrix.value == sympy.Matrix([[polygamma(1, a), -1 / b], [-1 / b, a / b**2]])
    assert matrix[b, a] == matrix[0, 1]
    assert "ψ'(a)" in str(matrix)
    assert matrix.derivation.verify()


def test_last_share_is_fixed_by_the_others():
    matrix = sb.Multinomial(10, [p1, p2, p3]).fisher_information()
    assert sympy.cancel(matrix[p1, p1].value - 10 / p1 - 10 / (1 - p1 - p2)) == 0


def test_digits_at_a_point_where_there_is_no_formula():
    family = sb.Density(1 + t * y, (y, -1, 1))
    with pytest.raises(SymbayesError, match="at="):
        family.fisher_information(t)
    found = family.fisher_information(t, at={t: 0.5})
    assert float(found) == pytest.approx(mpmath.quad(lambda u: u * u / (2 + u), [-1, 1]))


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda: sb.Uniform(0, t).fisher_information(t), "can take depend on theta"),
        (lambda: Jeffreys(sb.Pareto(2, minimum=t)), "can take depend on theta"),
        (lambda: sb.Discrete([0, t]).fisher_information(t), "can take depend on theta"),
        (lambda: sb.Binomial(n, t).fisher_information(n), "whole number"),
        (lambda: sb.Poisson(t).fisher_information(a), "not in this distribution"),
        (lambda: sb.Normal(0, sd=s).fisher_information(s**2), "not a symbol"),
        (lambda: Jeffreys(sb.Poisson(3)), "no unknown parameter"),
        (lambda: Jeffreys(sb.Poisson(t * w)), "cannot tell"),
        (lambda: Jeffreys(sb.Poisson(t).likelihood([1])), "without data"),
        (
            lambda: Jeffreys(sb.Density(sympy.Piecewise((1, y < t), (2, True)), (y, 0, 1))),
            "jumps",
        ),
    ],
)
def test_refusals(ask, words):
    with pytest.raises(SymbayesError, match=words):
        ask()


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        (sb.Binomial(n, t), sb.Beta(0.5, 0.5)),
        (GENOTYPES, sb.Beta(0.5, 0.5)),
        (sb.Multinomial(5, [p1, p2, p3]), sb.Dirichlet([0.5] * 3)),
        (sb.Bernoulli(1 / (1 + exp(-t))), sb.Density(exp(-t / 2) / (1 + exp(-t)), (t, -oo, oo))),
        (sb.Bernoulli(1 - exp(-t)), sb.Density(exp(-t / 2) / sqrt(1 - exp(-t)), (t, 0, oo))),
        (sb.Density(t * y ** (t - 1), (y, 0, 1)), sb.Improper(1 / t, (t, 0, oo))),
        (sb.Weibull(a, scale=b), sb.Improper(1 / b, (a, 0, oo), (b, 0, oo))),
        (sb.Poisson(t), sb.Improper(1 / sqrt(t), (t, 0, oo))),
        (sb.Poisson(t * numpy.array([1, 2, 4])), sb.Improper(1 / sqrt(t), (t, 0, oo))),
        (sb.Normal(0, variance=s**2), sb.Improper(1 / s, (s, 0, oo))),
        (sb.Normal(mu, sd=s), sb.Improper(1 / s**2, (mu, -oo, oo), (s, 0, oo))),
        (sb.Gamma(a, rate=1), sb.Improper(sqrt(polygamma(1, a)), (a, 0, oo))),
    ],
    ids=lambda value: type(value).__name__,
)
def test_jeffreys_prior(family, expected):
    prior = pickle.loads(pickle.dumps(Jeffreys(family)))
    assert prior.proper == expected.proper
    assert prior == expected
    assert prior.derivation.verify()


def test_posterior_says_where_its_prior_came_from():
    waiting = sb.Geometric(t, of="trials")
    model = Model(waiting.likelihood([3, 5, 2]), Jeffreys(waiting))
    assert model.posterior() == sb.Beta(3, 7.5)
    assert "I(θ) = 1/(θ²(1 − θ))" in str(model.posterior().derivation)
    assert model.posterior().derivation.verify()
    assert "Fisher information" in sb.handout(model).to_markdown()


def test_joint_prior_is_matched_to_its_key_by_name():
    normal = sb.Normal(mu, sd=s)
    model = Model(normal.likelihood([3, 5, 2, 7]), {(s, mu): Jeffreys(normal)})
    assert model.posterior(mu) == sb.StudentT(4, 4.25, sqrt(Rational(59, 64)))


def test_posterior_of_a_gamma_shape():
    family = sb.Gamma(a, rate=1)
    mean = Model(family.likelihood([3, 5, 2]), Jeffreys(family)).posterior().mean()

    def moment(k):
        def f(u):
            return u**k * 30**u * mpmath.rgamma(u) ** 3 * mpmath.sqrt(mpmath.psi(1, u))

        return mpmath.quad(f, [0, 2, 5, 30])

    assert float(mean) == pytest.approx(moment(1) / moment(0), rel=1e-10)


def test_a_formula_in_cases_keeps_its_formulas():
    cases = sympy.Piecewise((t**2, t < 1), (1 / t, True))
    assert (sb.Normal(0, sd=1).mean() + cases).value.subs(t, 5) == Rational(1, 5)


def test_arguments_with_kinks_and_jumps():
    information = sb.Normal(abs(a), sd=2).fisher_information(a)
    assert information.subs({a: -3}) == Rational(1, 4)
    with pytest.raises(SymbayesError, match="break a condition"):
        information.subs({a: 0})
    with pytest.raises(SymbayesError, match="jump or a kink"):
        sb.Normal(sympy.floor(a), sd=1).fisher_information(a)


def test_a_known_letter_of_either_sign_is_only_a_constant_in_a_jeffreys_prior():
    family = sb.Normal(a * t, sd=1)
    prior = Jeffreys(family, t)
    assert "the density 1 (improper" in str(prior) and prior.derivation.verify()
    posterior = Model(family.likelihood([1, 2]), {t: prior}).posterior()
    assert "mixture" not in str(posterior)
    assert posterior.mean().subs({a: -3}) == Rational(-1, 2)
