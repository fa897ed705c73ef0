"""Models as analysts write them, one factor an observation, against mpmath's quadrature."""

import math

import mpmath
import numpy as np
import pytest
import sympy
from scipy import integrate, stats

import symbayes as sb

t, s, m = sympy.symbols("t s m")
rng = np.random.default_rng(5)


def mean_of(height, lower, upper):
    points = mpmath.linspace(lower, upper, 21)
    return float(mpmath.quad(lambda x: x * height(x), points) / mpmath.quad(height, points))


@pytest.mark.parametrize("n", [3, 9, 40])
@pytest.mark.parametrize(
    ("components", "densities", "draw"),
    [
        (
            [sb.Poisson(2), sb.Poisson(9)],
            [stats.poisson(2).pmf, stats.poisson(9).pmf],
            lambda n: rng.poisson(4, n),
        ),
        (
            [sb.Normal(0, sd=1), sb.Normal(2, sd=1)],
            [stats.norm(0).pdf, stats.norm(2).pdf],
            lambda n: rng.normal(1, 1, n).round(2),
        ),
    ],
)
def test_the_weight_of_two_known_components(components, densities, draw, n):
    data = draw(n)
    first, second = (density(data) / densities[0](data) for density in densities)
    expected = mean_of(lambda w: np.prod(float(w) * first + float(1 - w) * second), 0, 1)
    model = sb.Model(sb.Mixture(components, [t, 1 - t]).likelihood(data), sb.Uniform(0, 1))
    assert float(model.posterior().mean()) == pytest.approx(expected, rel=1e-10)


def test_a_mean_direction_from_many_angles():
    angles = [sympy.Rational(k * 37 % 23, 10) for k in range(40)]
    model = sb.Model(sympy.exp(sum(sympy.cos(t - a) for a in angles)), sb.Uniform(0, 2 * sympy.pi))
    length = abs(sum(mpmath.expj(float(a)) for a in angles))
    assert float(model.marginal_likelihood()) == pytest.approx(float(mpmath.besseli(0, length)))


def test_a_change_point_in_a_rate():
    counts = [1, 0, 2, 1, 5, 7, 4, 6]
    rates = (sympy.Piecewise((s, t > i), (m, True)) for i in range(8))
    data = math.prod(sb.Poisson(r).likelihood(k) for r, k in zip(rates, counts, strict=True))
    priors = {t: sb.DiscreteUniform(1, 7), s: sb.Gamma(1, rate=1), m: sb.Gamma(1, rate=1)}

    def area(part):
        return sympy.factorial(sum(part)) / sympy.Integer(len(part) + 1) ** (sum(part) + 1)

    weights = [area(counts[:k]) * area(counts[k:]) for k in range(1, 8)]
    assert sb.Model(data, priors).posterior(t).pmf(4).value == weights[3] / sum(weights)


def test_a_rate_by_cases_must_not_be_negative():
    data = sb.Poisson(sympy.Piecewise((s, t > 1), (1, True))).likelihood(2)
    with pytest.raises(sb.SymbayesError, match="must be 0 or more"):
        sb.Model(data, {t: sb.Uniform(0, 2), s: sb.Uniform(-1, 1)})


def test_a_normal_mean_whose_prior_variance_is_unknown():
    priors = {t: sb.Normal(1, variance=s), s: sb.Gamma("1/2", scale=3)}
    found = sb.Model(sb.Normal(t, sd=1).likelihood([3, 2]), priors).marginal_likelihood()

    def height(v):
        return stats.multivariate_normal([1, 1], np.eye(2) + v).pdf([3, 2])

    assert float(found) == pytest.approx(stats.gamma(0.5, scale=3).expect(height), rel=1e-7)
    assert found.derivation.verify().consistent  # the double integral is too singular to estimate


def test_two_unknown_variances():
    data = sb.Normal(t, variance=m).likelihood([3, 2, 5])
    priors = {t: sb.Normal(1, variance=s), s: sb.Uniform(0, 2), m: sb.Uniform(0, 3)}

    def height(v, w):  # the data have mean 10/3, and squared distances from it that total 14/3
        exponent = -7 / (3 * w) - 3 * (7 / 3) ** 2 / (2 * (w + 3 * v))
        return math.exp(exponent) / w / math.sqrt((2 * math.pi) ** 3 * (w + 3 * v)) / 6

    expected = integrate.dblquad(height, 0, 3, 0, 2)[0]
    assert float(sb.Model(data, priors).marginal_likelihood()) == pytest.approx(expected, rel=1e-6)


def test_a_long_decimal_as_the_power_of_a_long_product():
    data = 1 + rng.exponential(2, 12).round(3)
    posterior = sb.Model(sb.Pareto(t, minimum=1).likelihood(data), sb.Gamma(2, rate=1)).posterior()
    theirs = stats.gamma(14, scale=1 / (1 + np.log(data).sum()))
    for ours, expected in ((posterior.cdf, theirs.cdf), (posterior.pdf, theirs.pdf)):
        result = ours("1.234567891234567")
        assert float(result.value) == pytest.approx(expected(1.234567891234567))
        assert result.derivation.verify()


def test_the_weight_of_a_mixture_keeps_its_closed_form_for_eight_observations():
    data = [0.1, 0.7, 1.9, 2.3, -1.13, 3.01, 0.52, 1.27]
    mixture = sb.Mixture([sb.Normal(0, sd=1), sb.Normal(2, sd=1)], [t, 1 - t])
    value = sb.Model(mixture.likelihood(data), sb.Uniform(0, 1)).marginal_likelihood().value
    near, far = stats.norm.pdf(data), stats.norm.pdf(data, 2)
    expected, _ = integrate.quad(lambda w: np.prod(w * near + (1 - w) * far), 0, 1)
    assert not value.has(sympy.Integral) and float(value) == pytest.approx(expected, rel=1e-10)


def test_a_large_count_with_a_background_under_a_symbolic_shape():
    value = sb.Model(sb.Poisson(t + 2).likelihood(45), sb.Gamma(s, rate=1)).marginal_likelihood()
    signal = np.arange(46)
    expected = stats.nbinom.pmf(signal, 3, 0.5) @ stats.poisson.pmf(45 - signal, 2)
    assert float(value.value.subs(s, 3)) == pytest.approx(expected, rel=1e-10)


def test_a_constant_of_exponentials_is_written_without_two_minus_signs():
    model = sb.Model(sb.Laplace(t, 1).likelihood([-1, -2], counts=[3, 3]), sb.Uniform(-4, 5))
    assert "6/(8 exp(−3) − " in str(model.posterior())


def test_the_check_finds_a_sharp_peak_that_an_event_cuts_in_two():
    data = sb.Cauchy(t, 0.5).likelihood([2, -4], counts=[500_000] * 2)
    assert sb.Model(data, sb.Normal(5, variance=0.5)).posterior().cdf(1.9577).check().agrees


def test_the_check_agrees_where_two_poles_cancel():
    seen = sympy.exp(-t) - sympy.exp(-3 * t)
    evidence = sb.Model(seen, sb.Improper(1 / t, (t, 0, sympy.oo))).marginal_likelihood()
    assert evidence.value == sympy.log(3) and evidence.check().agrees
