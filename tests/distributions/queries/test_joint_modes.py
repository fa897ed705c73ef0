import pickle

import mpmath
import numpy as np
import pytest
from scipy import optimize, stats
from sympy import Piecewise, Rational, exp, sqrt, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Cauchy,
    Conditional,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Gamma,
    InverseGamma,
    Joint,
    Model,
    Multinomial,
    Normal,
    Poisson,
    Uniform,
    Weibull,
)
from symbayes.errors import InputError, SymbayesError, UnsolvedError

a, b, c, x, mu, v = symbols("a b c x mu v")
DATA = [5.1, 6.2, 5.8, 5.5, 6.0]


def checked(found):
    assert "not checked" not in str(found.derivation.verify())
    assert all(result.check() for result in found.results())
    return [*found.values()]


def floats(found):
    return [*map(float, checked(found))]


def logistic(outcomes, doses):
    return Bernoulli(1 / (1 + exp(-a - b * x))).likelihood(outcomes, given={x: doses})


def test_normal_mean_and_spread():
    assert checked(Normal(a, sd=b).likelihood([1, 2, 6]).mle()) == [3, sqrt(Rational(14, 3))]
    prior = {mu: Normal(5, variance=v), v: InverseGamma(2, scale=1)}
    found = Model(Normal(mu, variance=v).likelihood(DATA), prior).posterior().mode()
    assert checked(found) == [5.6, 0.265]
    assert "2bₙ/(2aₙ + 3)" in found.derivation.to_text()


def test_the_higher_of_two_peaks():
    prior = {mu: Normal(0, sd=1), v: InverseGamma(1, scale=0.01)}
    found = Model(Normal(mu, variance=v).likelihood([5.9, 6, 6.1]), prior).posterior().mode()
    means = np.linspace(-1, 7, 800_001)
    squares = 0.02 + 3 * (means - 6) ** 2 + 0.02
    best = means[np.argmax(-3.5 * np.log(squares) - means**2 / 2)]
    assert float(found[mu]) == pytest.approx(best, abs=1e-4)


def test_linear_regression():
    found = Normal(a + b * x, variance=v).likelihood(DATA, given={x: range(5)}).mle()
    (slope, intercept), (squares,), *_ = np.polyfit(range(5), DATA, 1, full=True)
    assert floats(found) == pytest.approx([intercept, slope, squares / 5])


def test_shares_and_ends():
    assert checked(Dirichlet([1, 3, 4]).mode()) == [0, 0.4, 0.6]
    assert checked(Multinomial(10, [a, b, c]).likelihood([2, 3, 5]).mle()) == [0.2, 0.3, 0.5]
    assert checked(Uniform(a, b).likelihood(DATA).mle()) == [5.1, 6.2]
    assert checked(Dirichlet([a, b, c]).mode())[0] == (a - 1) / (a + b + c - 3)
    assert checked(Joint({a: Beta(3, 4), b: Gamma(3, rate=4)}).mode()) == [0.4, 0.5]


def test_a_table_whose_mode_is_not_that_of_its_margins():
    given = Conditional(a, {"one": {"p": 1, "q": 1}, "two": {"r": 1}})
    assert Joint({a: Discrete({"one": 6, "two": 4}), b: given}).mode() == {a: "two", b: "r"}


def test_logistic_regression_to_forty_digits():
    doses, outcomes = [1, 2, 3, 4, 5], [0, 1, 0, 1, 1]
    found = pickle.loads(pickle.dumps(logistic(outcomes, doses).mle()))
    checked(found)
    with mpmath.workdps(60):

        def scores(p, q):
            gaps = [y - mpmath.sigmoid(p + q * t) for t, y in zip(doses, outcomes, strict=True)]
            return sum(gaps), mpmath.fdot(gaps, doses)

        slope = mpmath.findroot(scores, (-2, 1))[1]
        assert abs(mpmath.mpf(found[b].evalf(45)) - slope) < 1e-40


def test_coefficients_that_are_exactly_zero():
    assert logistic([0, 1, 0, 1], [-2, -1, 1, 2]).mle()[a] == 0
    assert logistic([0, 1, 1, 1, 1, 0], [0, 0, 0, 1, 1, 1]).mle()[b] == 0


def test_gamma_and_beta_fits():
    data = [0.2, 0.5, 0.35, 0.7]
    shape, _, scale = stats.gamma.fit(data, floc=0)
    assert floats(Gamma(a, scale=b).likelihood(data).mle()) == pytest.approx([shape, scale])
    assert floats(Gamma(a, rate=b).likelihood(data).mle()) == pytest.approx([shape, 1 / scale])
    expected = stats.beta.fit(data, floc=0, fscale=1)[:2]
    assert floats(Beta(a, b).likelihood(data).mle()) == pytest.approx(expected, rel=1e-5)


def test_a_peak_on_an_edge():
    counts = Poisson(exp(a + b * x)).likelihood([0, 1, 3, 9], given={x: [1, 2, 3, 4]})
    prior = {a: Normal(0, sd=2).truncate(0), b: Normal(0, sd=2)}
    slope = optimize.brentq(
        lambda t: 47 - sum(k * np.exp(k * t) for k in range(1, 5)) - t / 4, 0, 2
    )
    assert floats(Model(counts, prior).posterior().mode()) == pytest.approx([0, slope])


def test_gene_frequencies():
    blood = (a**2 + 2 * a * c) ** 182 * (b**2 + 2 * b * c) ** 60 * (a * b) ** 17 * c**352

    def f(shares):
        p, q, r = *shares, 1 - sum(shares)
        chances = [p * p + 2 * p * r, q * q + 2 * q * r, p * q, r * r]
        return -np.log(chances) @ [182, 60, 17, 176]

    p, q = optimize.fmin(f, [0.3, 0.1], xtol=1e-9, ftol=1e-12, disp=False)
    found = Model(blood, {(a, b, c): Dirichlet([1, 1, 1])}).posterior().mode()
    assert floats(found) == pytest.approx([p, q, 1 - p - q], abs=1e-6)


@pytest.mark.parametrize(
    ("ask", "error", "words"),
    [
        (logistic([0, 0, 1, 1], [1, 2, 3, 4]).mle, UnsolvedError, "separates the outcomes"),
        (Cauchy(a, scale=b).likelihood([1, 2, 5, 9]).mle, UnsolvedError, "not known to be concave"),
        (Normal(a, sd=b).likelihood([1, 1]).mle, InputError, "fits the data exactly"),
        (Normal(a + b, sd=1).likelihood([1, 2]).mle, InputError, "not unique"),
        (Binomial(9, a * b).likelihood(3).mle, SymbayesError, "highest|unique"),
        (Dirichlet([0.5, 2, 3]).mode, InputError, "infinite wherever"),
        (Dirichlet([1, 1, 1]).mode, InputError, "not unique"),
        (Multinomial(3, [0.5, 0.5]).mode, InputError, r"\(1, 2\) and at \(2, 1\)"),
    ],
)
def test_refusals(ask, error, words):
    with pytest.raises(error, match=words):
        ask()


def test_weibull():
    data = [1.2, 3.4, 2.2, 0.7]
    shape, _, scale = stats.weibull_min.fit(data, floc=0)
    found = Weibull(a, scale=b).likelihood(data).mle()
    assert floats(found) == pytest.approx([shape, scale], rel=1e-4)


def test_a_change_point():
    counts = [5, 6, 4, 1, 0, 1]
    rate = Piecewise((a, x <= c), (b, True))
    prior = {a: Gamma(2, rate=1), b: Gamma(2, rate=1), c: DiscreteUniform(1, 5)}
    found = (
        Model(Poisson(rate).likelihood(counts, given={x: range(1, 7)}), prior).posterior().mode()
    )
    checked(found)
    assert found == {a: Rational(15 + 1, 3 + 1), b: Rational(2 + 1, 3 + 1), c: 3}
