"""Differences, ratios and products of independent variables, against SciPy and known families."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
import sympy
from scipy import integrate, stats
from sympy import log, symbols

import symbayes as sb

a, b, c, d = symbols("a b c d")
FIRST, SECOND = stats.beta(55, 1147), stats.beta(79, 1103)
ARMS = sb.Joint({a: sb.Beta(55, 1147), b: sb.Beta(79, 1103)})


def averaged(f, dist):
    return integrate.quad(lambda x: f(x) * dist.pdf(x), *dist.ppf([1e-15, 1 - 1e-15]))[0]


UPLIFTS = {
    b - a: lambda x, t: x + t,
    b / a: lambda x, t: x * t,
    (b - a) / a: lambda x, t: x * (1 + t),
    log(b / a): lambda x, t: x * np.exp(t),
    b * (1 - a) / (a * (1 - b)): lambda x, t: t * x / (1 - x + t * x),
    (1 - a) / (1 - b): lambda x, t: 1 - (1 - x) / t,
    b / (a + b): lambda x, t: x * t / (1 - t),
}


@pytest.mark.parametrize("uplift", UPLIFTS, ids=str)
def test_the_interval_of_an_uplift(uplift):
    for end, share in zip(ARMS.marginal(uplift).interval(), (0.025, 0.975), strict=True):
        t = float(end.evalf(10))
        found = averaged(lambda x, t=t: SECOND.cdf(UPLIFTS[uplift](x, t)), FIRST)
        assert found == pytest.approx(share, abs=1e-8)


@pytest.mark.parametrize("q", [0.001, 0.3, 0.95])
def test_a_denominator_that_changes_sign(q):
    t = float(ARMS.marginal(1 / (b - a)).quantile(q).evalf(10))
    between = averaged(lambda x: SECOND.cdf(x) - SECOND.cdf(x + 1 / t), FIRST)
    assert between + (t > 0) == pytest.approx(q, abs=1e-7)


def test_the_behrens_fisher_problem():
    joint = sb.Joint({a: sb.StudentT(9, 1, 1), b: sb.StudentT(14, 3, 2)})
    t = float(joint.marginal(b - a).quantile(0.05).evalf(6))
    found = integrate.quad(lambda x: stats.t.pdf(x, 9, 1) * stats.t.cdf(x + t, 14, 3, 2), -200, 200)
    assert found[0] == pytest.approx(0.05, abs=1e-6)


CHAIN = sb.Joint({a: sb.Beta(20.5, 10.5), b: sb.Beta(31, 10.5), c: sb.Beta(41.5, 10)})
PRODUCT = stats.beta(20.5, 31)  # as each first shape is the total of the two before


def test_a_product_of_three_has_its_quantiles_and_peak():
    product = CHAIN.marginal(a * b * c)
    assert float(product.quantile(0.1)) == pytest.approx(PRODUCT.ppf(0.1), rel=1e-12)
    assert float(product.mode().evalf(7)) == pytest.approx(19.5 / 49.5, rel=1e-6)


def test_two_bounds_and_a_far_tail():
    inside = CHAIN.probability((a * b * c > 0.3) & (a * b * c < 0.5))
    assert float(inside) == pytest.approx(PRODUCT.cdf(0.5) - PRODUCT.cdf(0.3), rel=1e-12)
    far = CHAIN.probability(a * b * c < 0.05).evalf(6)
    assert float(far) == pytest.approx(PRODUCT.cdf(0.05), rel=1e-5)


def test_revenue_per_visitor():
    rates = {c: sb.Gamma(55, rate=2701), d: sb.Gamma(79, rate=3401)}
    joint = sb.Joint({a: sb.Beta(55, 1147), b: sb.Beta(79, 1103), **rates})
    nodes, weights = np.polynomial.legendre.leggauss(120)
    x = 0.08 + 0.07 * nodes
    first, second = (0.07 * weights * arm.pdf(x) for arm in (FIRST, SECOND))
    expected = first @ stats.betaprime(79, 55, scale=2701 / 3401).cdf(x / x[:, None]) @ second
    result = pickle.loads(pickle.dumps(joint.probability(b / d > a / c)))
    assert float(result) == pytest.approx(expected, rel=1e-9)
    copy = result.value.xreplace({i: i.func(*i.args) for i in result.value.atoms(sympy.Integral)})
    assert float(copy.evalf(8)) == pytest.approx(expected, rel=1e-7)


def test_a_predictive_value():
    joint = sb.Joint({a: sb.Beta(90, 10), b: sb.Beta(95, 5), c: sb.Beta(3, 97)})
    t = float(joint.marginal(a * c / (a * c + (1 - b) * (1 - c))).median().evalf(9))
    nodes, weights = np.polynomial.legendre.leggauss(200)
    x, y = 0.75 + nodes / 4, 0.25 + nodes / 4  # a, and 1 − b
    odds = t / (1 - t) * y / x[:, None]
    first, second = weights / 4 * stats.beta.pdf(x, 90, 10), weights / 4 * stats.beta.pdf(y, 5, 95)
    assert first @ stats.beta.cdf(odds / (1 + odds), 3, 97) @ second == pytest.approx(0.5, abs=1e-8)


def test_the_peak_of_a_logit_normal():
    peak = float(sb.Normal(1, sd=0.5).marginal(1 / (1 + sympy.exp(-a))).mode())
    assert np.log(peak / (1 - peak)) == pytest.approx(1 + (2 * peak - 1) / 4, rel=1e-12)


def test_the_peak_of_a_difference_of_counts():
    difference = sb.Joint({a: sb.Poisson(3), b: sb.Poisson(2)}).marginal(a - b)
    assert difference.mode().value == np.argmax(stats.skellam.pmf(range(9), 3, 2))


@pytest.mark.parametrize(("m", "n"), [(3, 3), (5, 5), (7, 7), (2, 5), (6.5, 7.5), (10.5, 12)])
def test_few_degrees_of_freedom(m, n):
    joint = sb.Joint({a: sb.StudentT(m, 1, 1), b: sb.StudentT(n, 3, 2)})

    def below(t):
        def f(x):
            return stats.t.pdf(x, m, 1) * stats.t.cdf(x + t, n, 3, 2)

        return integrate.quad(f, -np.inf, np.inf, epsabs=1e-11)[0]

    t = float(joint.marginal(b - a).quantile(0.05).evalf(6))
    assert below(t) == pytest.approx(0.05, abs=1e-6)
    if m % 1:
        chance = joint.probability(b < a)
        assert float(chance) == pytest.approx(below(0), abs=1e-9)
        assert chance.check() and chance.derivation.verify()


def scores(dist, n=48):
    """A Gauss–Hermite rule in the normal scores of a distribution."""
    z, weights = np.polynomial.hermite_e.hermegauss(n)
    tails = stats.norm.cdf(-abs(z))
    return np.where(z < 0, dist.ppf(tails), dist.isf(tails)), weights / weights.sum()


def mean_over(f, *dists):
    nodes, weights = zip(*map(scores, dists), strict=True)
    values = f(*np.meshgrid(*nodes, indexing="ij"))
    for row in reversed(weights):
        values = values @ row
    return values


SPENDS = {
    "inverse gamma": (sb.InverseGamma(55, scale=2701), sb.InverseGamma(79, scale=3401), 1),
    "gamma": (sb.Gamma(55, rate=1), sb.Gamma(79, rate=2), 1),
    "rate": (sb.Gamma(55, rate=2701), sb.Gamma(79, rate=3401), -1),
}


@pytest.mark.parametrize("kind", SPENDS)
def test_the_difference_of_two_revenues(kind):
    first, second, power = SPENDS[kind]
    joint = sb.Joint({a: sb.Beta(55, 1147), b: sb.Beta(79, 1103), c: first, d: second})
    spends = stats.invgamma(55, scale=2701), stats.invgamma(79, scale=3401)
    if kind == "gamma":
        spends = stats.gamma(55), stats.gamma(79, scale=1 / 2)

    def below(t):
        return mean_over(lambda x, y, z: SECOND.cdf((t + x * y) / z), FIRST, *spends)

    gain = b * d**power - a * c**power
    for end, share in zip(joint.marginal(gain).interval(), (0.025, 0.975), strict=True):
        assert below(float(end.evalf(10))) == pytest.approx(share, abs=1e-8)
    between = joint.probability((gain > -0.5) & (gain < 1))
    assert float(between) == pytest.approx(below(1) - below(-0.5), abs=1e-9)
    assert "two independent parts" in str(between.derivation)
    assert float(pickle.loads(pickle.dumps(between))) == float(between)


@pytest.mark.parametrize("t", [-3, 0.25, 25])
@pytest.mark.parametrize("shape", [0.5, 2, 3000])
def test_products_that_are_gammas(shape, t):
    """Beta(k, n) × Gamma(k + n) is Gamma(k), so these have a cdf that is one integral."""
    first = {a: sb.Beta(shape, 40), c: sb.Gamma(shape + 40, rate=shape)}
    joint = sb.Joint({**first, b: sb.Beta(3, 60), d: sb.Gamma(63, rate=1)})
    own = stats.gamma(shape, scale=1 / shape)
    for side in (1, -1) if t > 1 else (-1,):

        def tail(x, side=side):
            return stats.gamma.sf(t - side * x, 3) * own.pdf(x)

        cuts = sorted({0, abs(t), *own.ppf([1e-12, 0.5]), own.isf(1e-40)})
        expected = sum(integrate.quad(tail, *ends, epsabs=1e-28)[0] for ends in pairwise(cuts))
        found = float(joint.probability(b * d + side * a * c > t))
        assert found == pytest.approx(expected, rel=1e-7, abs=0)


def test_a_product_plus_a_sum():
    laws = {c: sb.Normal(3, sd=0.5), d: sb.Normal(1, sd=0.25), b: sb.Gamma(30, rate=1)}
    joint = sb.Joint({a: sb.Beta(55, 1147), **laws})
    t = float(joint.marginal(7 - 3 * a * b + c - 2 * d).quantile(0.1).evalf(10))
    rest = stats.norm(8, np.sqrt(0.5))
    found = mean_over(lambda x, y: rest.cdf(t + 3 * x * y), FIRST, stats.gamma(30))
    assert found == pytest.approx(0.1, abs=1e-8)
