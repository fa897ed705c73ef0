"""`evaluate` along runs of counts, against exact fractions and mpmath."""

import runpy
from fractions import Fraction
from math import comb
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy
from scipy import stats

from symbayes import Beta, Binomial, Gamma, Joint, Model, Normal, Poisson
from symbayes.errors import InputError

theta, n, k, a, b, x, y = sympy.symbols("theta n k a b x y")


def posterior(prior):
    return Model(Binomial(n, theta).likelihood(k), {theta: prior}).posterior()


def binomial_cdf(k, n, p):
    return sum(comb(n, j) * p**j * (1 - p) ** (n - j) for j in range(k + 1))


def rounded(f, *arrays):
    with mpmath.workdps(60):
        return np.vectorize(lambda *z: float(f(*(mpmath.mpf(str(u)) for u in z))))(*arrays).tolist()


@pytest.mark.parametrize("threshold", [Fraction(3, 10), Fraction(1, 2)])  # the second has ties
def test_every_outcome_of_a_trial_is_correctly_rounded(threshold):
    points = [(i, j) for i in (0, 1, 2, 3, 54, 55, 56) for j in range(i + 1)]
    sizes, counts = np.array(points).T
    found = posterior(Beta(1, 1)).probability(theta > threshold).evaluate({n: sizes, k: counts})
    assert found.tolist() == [float(binomial_cdf(j, i + 1, threshold)) for i, j in points]


@pytest.mark.parametrize(
    ("sizes", "counts"),
    [(400, range(0, 401, 40)), (range(30, 40), 7), (20, [5, 3, 4, 4, "6", 9, 10, 0, 20])],
)
def test_both_tails_along_runs_and_across_gaps(sizes, counts):
    dist, values = posterior(Beta(0.7, 0.5)), {n: sizes, k: counts}

    def below(n, k):
        return mpmath.betainc(k + mpmath.mpf("0.7"), n - k + 0.5, 0, "0.3", regularized=True)

    def above(n, k):
        return mpmath.betainc(n - k + 0.5, k + mpmath.mpf("0.7"), 0, "0.7", regularized=True)

    assert dist.probability(theta < 0.3).evaluate(values).tolist() == rounded(below, sizes, counts)
    assert dist.probability(theta > 0.3).evaluate(values).tolist() == rounded(above, sizes, counts)


@pytest.mark.parametrize("shape", [a + 0.5, 30 - a])
def test_gamma_tails(shape):
    shapes, ends = np.arange(12)[:, None], [0, 0.1, 7, 90]
    s, dist = sympy.lambdify(a, shape), Gamma(shape, rate=1)
    expected = rounded(lambda a, x: mpmath.gammainc(s(a), 0, x, regularized=True), shapes, ends)
    assert dist.cdf(x).evaluate({a: shapes, x: ends}).tolist() == expected
    above = Joint({y: dist}).probability(y > x).evaluate({a: shapes, x: ends})
    expected = rounded(lambda a, x: mpmath.gammainc(s(a), x, regularized=True), shapes, ends)
    assert above.tolist() == expected


def test_tails_of_counts_up_to_and_past_their_ends():
    counts, chances = np.arange(-2, 9), [Fraction(0), Fraction(1, 3), Fraction(1)]
    found = Binomial(n, a).cdf(k).evaluate({n: 6, k: counts[:, None], a: chances})
    expected = [[float(binomial_cdf(min(j, 6), 6, p)) for p in chances] for j in counts.tolist()]
    assert found.tolist() == expected
    found = Poisson(a).cdf(k).evaluate({k: counts[:, None], a: [0, 2.5]})
    assert found == pytest.approx(stats.poisson.cdf(counts[:, None], [0, 2.5]), rel=1e-13)


def test_a_sum_that_cancels_keeps_its_digits():
    found = (1 - Normal(0, sd=1).cdf(x)).evaluate({x: [0, 10, 30]})
    assert found.tolist() == rounded(lambda z: mpmath.ncdf(-z), [0, 10, 30])


@pytest.mark.parametrize("counts", [[1, 6], [1, -1], [1, 2.5], [1, sympy.sqrt(2)]])
def test_an_impossible_outcome_is_refused(counts):
    with pytest.raises(InputError, match=r"At index \[1\].*condition"):
        posterior(Beta(1, 1)).mean().evaluate({n: 5, k: counts})


def test_the_trial_example_agrees_with_scipy():
    trial = runpy.run_path(str(Path(__file__).parents[2] / "worked_examples" / "trial_design.py"))
    counts, seen = np.arange(41), np.arange(21)
    needed = (stats.beta.sf(0.3, counts + 1, 41 - counts) > 0.95).argmax()
    power = stats.binom.sf(needed - 1, 40, [0.3, 0.5])
    assert trial["chance_of_success"](40, [0.3, 0.5]) == pytest.approx(power, rel=1e-12)
    predictive = stats.betabinom.sf(needed - seen - 1, 20, seen + 1, 21 - seen)
    assert trial["predictive"] == pytest.approx(predictive, abs=1e-12)
