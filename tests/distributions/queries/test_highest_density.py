import pickle

import numpy as np
import pytest
import sympy
from scipy import stats
from sympy import Rational, erfinv, log, sqrt

import symbayes as sb
from symbayes.errors import InputError


def values(region):
    return [tuple(end.value for end in bounds) for bounds in region]


@pytest.mark.parametrize(
    ("ours", "parts", "mass", "count"),
    [
        (sb.Beta(3, 5), [(1, stats.beta(3, 5))], 0.95, 1),
        (sb.Beta(3 * 10**7, 7 * 10**7), [(1, stats.beta(3e7, 7e7))], 0.95, 1),
        (sb.Beta(0.5, 0.7), [(1, stats.beta(0.5, 0.7))], 0.9, 2),
        (sb.Gamma(3, rate=2), [(1, stats.gamma(3, scale=0.5))], 0.999999, 1),
        (
            sb.Mixture([sb.Normal(0, sd=1), sb.Normal(4, sd=0.5)], [1, 1]),
            [(0.5, stats.norm()), (0.5, stats.norm(4, 0.5))],
            0.9,
            2,
        ),
        (
            sb.Mixture([sb.Beta(2, 8), sb.Beta(8, 2)], [3, 1]),
            [(0.75, stats.beta(2, 8)), (0.25, stats.beta(8, 2))],
            0.5,
            1,
        ),
    ],
)
def test_equal_heights_and_the_right_mass(ours, parts, mass, count):
    ends = np.array([[float(end) for end in bounds] for bounds in ours.hdi(mass)])
    assert len(ends) == count
    assert sum(w * np.diff(d.cdf(ends)).sum() for w, d in parts) == pytest.approx(mass, 1e-9)
    heights = sum(w * d.pdf(ends.ravel()) for w, d in parts)
    heights = heights[np.isfinite(heights)]
    assert heights == pytest.approx(heights[0], 1e-6)
    assert (sum(w * d.pdf(ends.mean(axis=1)) for w, d in parts) > heights[0]).all()


def test_kruschke_figure_6_4():
    theta = sympy.Symbol("theta")
    model = sb.Model(theta**17 * (1 - theta) ** 3, sb.Beta(18.25, 6.75))
    lower = pickle.loads(pickle.dumps(model.posterior().hdi(0.95)[0].lower))
    assert str(lower.evalf(60)).startswith("0.6629077868642096944")
    assert lower.check().agrees
    assert not lower.derivation.verify().unchecked


def test_a_large_sample_whose_constant_is_a_long_sum():
    t = sympy.Symbol("t")
    data = sb.Bernoulli(Rational(1, 5) + t / 2).likelihood([1, 0], counts=[333_333, 333_333])
    (region,) = sb.Model(data, sb.Beta(1, 12)).posterior().hdi(0.5)
    x = np.linspace(0.59, 0.61, 2_000_001)
    logs = 333_333 * np.log((0.2 + x / 2) * (0.8 - x / 2)) + 11 * np.log1p(-x)
    order = np.argsort(-logs)
    running = np.exp(logs[order] - logs.max()).cumsum()
    kept = x[order[running < running[-1] / 2]]
    assert [float(end) for end in region] == pytest.approx([kept.min(), kept.max()], abs=3e-8)


def test_closed_forms():
    reach = sqrt(2) * erfinv(Rational(19, 20))
    assert values(sb.Normal(0, sd=1).hdi(0.95)) == [(-reach, reach)]
    assert values(sb.Exponential(rate=2).hdi(0.95)) == [(0, log(20) / 2)]
    assert values(sb.Triangular(0, 1, 3).hdi(0.95)) == [(sqrt(5) / 10, 3 - sqrt(5) / 5)]
    assert values(sb.Histogram([0, 1, 2, 3], [6, 1, 3]).hdi(0.9)) == [(0, 1), (2, 3)]
    assert values(sb.Beta(2, 3).hdi(1)) == [(0, 1)]


def test_a_spike_comes_first():
    mixture = sb.Mixture([sb.PointMass(-1), sb.Beta(2, 1)], [1, 1])
    assert values(mixture.hdi(0.4)) == [(-1, -1)]
    assert values(mixture.hdi("7/8")) == [(-1, -1), (Rational(1, 2), 1)]


def test_discrete_runs_include_ties():
    assert values(sb.Binomial(10, 0.5).hdi(0.9)) == [(2, 8)]
    assert values(sb.Discrete([1, 2, 5, 7], [4, 1, 3, 2]).hdi(0.7)) == [(1, 1), (5, 5)]
    assert values(sb.Discrete([1, 2, 5, 7], [4, 1, 3, 2]).hdi(0.71)) == [(1, 1), (5, 7)]
    pmf = stats.poisson(70.5).pmf(np.arange(300))
    order = np.argsort(-pmf)
    kept = order[: np.searchsorted(pmf[order].cumsum(), 0.95) + 1]
    assert values(sb.Poisson(70.5).hdi(0.95)) == [(kept.min(), kept.max())]


@pytest.mark.parametrize(
    ("distribution", "mass", "words"),
    [
        (sb.Uniform(0, 1), 0.95, "not unique"),
        (sb.Histogram([0, 1, 2, 3], [1, 6, 3]), 0.8, "from 2 to 3"),
        (sb.Normal(0, sd=1), 1, "infinite end"),
        (sb.Beta(2, 2), 0, "empty"),
    ],
)
def test_refusals(distribution, mass, words):
    with pytest.raises(InputError, match=words):
        distribution.hdi(mass)
