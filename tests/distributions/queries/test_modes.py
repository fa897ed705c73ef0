import math

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sympy import Rational, exp, log, sin, sqrt

import symbayes as sb
from symbayes.errors import InputError

theta, x, a, b, n = sympy.symbols("theta x a b n")


def normals(*rows):
    return sb.Mixture([sb.Normal(m, sd=s) for m, s, _ in rows], [w for *_, w in rows])


def posterior(likelihood, prior):
    return sb.Model(likelihood, prior).posterior()


@pytest.mark.parametrize(
    ("distribution", "value"),
    [
        (sb.Beta(3, 5), Rational(1, 3)),
        (sb.Beta(a, b), (a - 1) / (a + b - 2)),
        (sb.Beta(3, 5).truncate(0.5, 1), Rational(1, 2)),
        (posterior(theta**3, sb.Beta(0.5, 0.5)), 1),
        (
            posterior((2 + theta) ** 125 * (1 - theta) ** 38 * theta**34, sb.Uniform(0, 1)),
            (15 + sqrt(53809)) / 394,
        ),
        (sb.InverseGamma(3, scale=2), Rational(1, 2)),
        (sb.Triangular(0, 1, 3), 1),
        (sb.Logistic(1, 2), 1),
        (sb.Density(-log(x), (x, 0, 1)), 0),
        (normals((-0.5, 1, 1), (0.5, 1, 1)), 0),
        (sb.Poisson(4.5), 4),
        (sb.Mixture([sb.Poisson(3.5), sb.Poisson(100.5)], [1, 9]), 100),
        (sb.Mixture([sb.PointMass(0.9), sb.Beta(2, 3)], [1, 100]), Rational(9, 10)),
    ],
)
def test_exact_modes(distribution, value):
    found = distribution.mode()
    assert sympy.cancel(found.value - value) == 0
    assert not found.derivation.verify().unchecked
    assert found.check().agrees


def test_large_samples():
    assert sb.Binomial(10**8, 0.3).mode().value == 3 * 10**7
    assert sb.Beta(3 * 10**7 + 1, 7 * 10**7 + 1).mode().value == Rational(3, 10)


def test_hoff_exercise_3_4():
    prior = sb.Mixture([sb.Beta(2, 8), sb.Beta(8, 2)], [0.75, 0.25])
    found = posterior(sb.Binomial(43, theta).likelihood(15), prior).mode()
    assert f"{found:.15f}" == "0.314085902495941"


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 4)), min_size=2, max_size=3))
def test_no_point_of_a_mixture_is_higher(shapes):
    rows = [(m, s, w) for (m, s), w in zip(shapes, (7, 11, 13), strict=False)]

    def density(t):
        return sum(w * stats.norm.pdf(t, m, s) for m, s, w in rows)

    peak = density(float(normals(*rows).mode()))
    assert peak >= density(np.linspace(-10, 10, 20_001)).max() * (1 - 1e-12)


def test_the_middle_one_of_three_ordered_rates():
    counts = {a: 5, theta: 9, b: 12}
    data = math.prod(sb.Binomial(20, p).likelihood(k) for p, k in counts.items())
    model = sb.Model(data, dict.fromkeys(counts, sb.Beta(1, 1))).restrict((a < theta) & (theta < b))
    low, high = stats.beta(6, 16), stats.beta(13, 9)
    expected = optimize.brentq(
        lambda t: 9 / t - 11 / (1 - t) + low.pdf(t) / low.cdf(t) - high.pdf(t) / high.sf(t),
        0.2,
        0.8,
    )
    assert float(model.posterior(theta).mode()) == pytest.approx(expected, 1e-10)


def test_a_needle_is_not_missed():
    assert float(normals((0, 1, 1000), (1000, 1e-6, 1)).mode()) == 1000


def test_a_peak_a_hair_from_zero_has_digits():
    # Near 0 the slope is −2x + 50 exp(−1250), to first order.
    found = normals((0, 1, 2), (50, 1, 1)).mode()
    assert float(found.log()) == pytest.approx(np.log(25) - 1250)


def test_kernels_that_are_not_algebraic():
    data = sb.Bernoulli(1 / (1 + exp(-x))).likelihood([1, 1, 0, 1])
    expected = optimize.brentq(lambda t: 3 - 4 * special.expit(t) - 2 * t / (1 + t * t), 0, 1)
    found = posterior(data, sb.Cauchy(0, 1)).mode()
    assert float(found) == pytest.approx(expected)
    assert found.check().agrees
    expected = optimize.brentq(lambda t: np.tan(t) + 2 * t, 4.72, 5)
    assert float(sb.Density(x * sin(x) ** 2, (x, 0, 7)).mode()) == pytest.approx(expected)


def test_a_peak_beyond_a_zero_of_the_density():
    expected = optimize.brentq(lambda t: 2 / np.tan(t) - 1 / 10, 1, 2)
    density = sb.Density(exp(-x / 10) * sin(x) ** 2, (x, 0, 7))
    assert float(density.mode()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("distribution", "words"),
    [
        (sb.Beta(0.5, 0.5), "x = 0 and 1 tie"),
        (sb.Poisson(4), "x = 3 and 4 tie"),
        (sb.DiscreteUniform(1, 10**9), "1, 2, 3, 4, 5, 6 and others"),
        (normals((0, 1, 1), (4, 1, 1)), "0.00134865 and about 3.99865"),
        (sb.Histogram([0, 1, 2], [1, 2]), "flat at its highest, for x from 1 to 2"),
    ],
)
def test_ties_are_named(distribution, words):
    with pytest.raises(InputError, match=words):
        distribution.mode()


@pytest.mark.parametrize(
    ("likelihood", "value"),
    [
        (theta**4 * (1 - theta) ** 2, Rational(2, 3)),
        (theta**4, 1),
        (theta**4 * exp(-3 * theta), Rational(4, 3)),
        (sb.Binomial(20, theta).likelihood(a), a / 20),
        (sb.Binomial(n, 0.3).likelihood(7), 23),
        (sb.Uniform(0, theta).likelihood([1, 3, 2]), 3),
        (sb.Laplace(theta, 1).likelihood([1, 3, 2.5]), Rational(5, 2)),
    ],
)
def test_maximum_likelihood(likelihood, value):
    found = sb.Likelihood.read(likelihood).mle()
    assert found.value == value
    assert not found.derivation.verify().unchecked


def test_the_shape_of_a_gamma():
    expected = stats.gamma.fit([1, 3, 2], floc=0, fscale=1)[0]
    assert float(sb.Gamma(a, rate=1).likelihood([1, 3, 2]).mle()) == pytest.approx(expected, 1e-4)


def test_no_maximum():
    with pytest.raises(InputError, match="keeps rising"):
        sb.Geometric(1 / (1 + exp(-x)), of="trials").likelihood([1, 1]).mle()
