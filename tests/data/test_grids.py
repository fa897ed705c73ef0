"""A grid's own floats are its exact values wherever they meet it, and no other float moves."""

import itertools

import numpy as np
import pytest
import sympy
from scipy import stats
from sympy import Eq, Ne, Rational

import symbayes as sb

mu, nu = sympy.symbols("mu nu")
VALUES = np.arange(-3, 3.01, 0.1)
GRIDS = {
    "arange": VALUES,
    "list": VALUES.tolist(),
    "drifted zero": np.arange(-1, 1, 0.1),
    "linspace": np.linspace(-0.7, 2.3, 31),
    "thirds": np.arange(-5, 5, 1 / 3),
    "slice": np.arange(-100, 100, 0.1)[985:1015],
    "running total": list(itertools.accumulate([0.1] * 30, initial=-1.0)),
    "float32": np.arange(-1, 1, 0.1, dtype=np.float32),
    "widened float32": np.arange(-1, 1, 0.1, dtype=np.float32).tolist(),
    "uneven": np.geomspace(0.01, 10, 12, dtype=np.float32),
}


@pytest.mark.parametrize("kind", GRIDS)
def test_every_question_finds_each_point(kind):
    values = GRIDS[kind]
    prior, n = sb.Discrete(values), len(values)
    for k in range(0, n, 5):
        x = values[k]
        assert prior.pmf(x) == prior.probability(Eq(mu, x)) == Rational(1, n)
        assert prior.cdf(x) == prior.probability(mu - x <= 0) == Rational(k + 1, n)
        assert prior.probability(mu < x) == Rational(k, n)
        assert prior.probability(Eq(mu, x), given=mu >= x) == Rational(1, n - k)
        assert prior.truncate(x).pmf(x) == Rational(1, n - k)
        assert prior.truncate(None, x).pmf(x) == Rational(1, k + 1)
        assert prior.likelihood([x]).expr == Rational(1, n)


def test_a_model_keeps_the_grid_of_its_prior():
    model = sb.Model(sb.Normal(mu, sd=1).likelihood([1]), sb.Discrete(VALUES))
    heights = stats.norm.pdf(1, VALUES)
    chance = model.posterior().probability(Eq(mu, VALUES[40]))
    assert float(chance) == pytest.approx(heights[40] / heights.sum())
    assert model.restrict(mu >= VALUES[30]).prior().pmf(VALUES[30]) == Rational(1, 31)
    assert model.restrict(Ne(mu, VALUES[30])).prior().pmf(0) == 0
    assert sb.Model(1, {nu: model.posterior()}).posterior().pmf(VALUES[40]) == chance
    assert model.prior().pmf(np.array(VALUES[30])) == Rational(1, 61)
    assert model.prior().expectation((mu - VALUES[40]) ** 2) == Rational(41, 10)


def test_joint_priors_mixtures_and_predictives():
    other = np.arange(-1, 1, 0.1)
    joint = sb.Model(1, {mu: sb.Discrete(VALUES), nu: sb.Discrete(other)}).prior()
    both = Eq(mu, VALUES[30]) & Eq(nu, other[10])
    assert joint.probability(both) == joint.pmf([VALUES[30], other[10]]) == Rational(1, 61 * 20)
    assert joint.marginal(nu).cdf(other[10]) == Rational(11, 20)
    mixture = sb.Mixture([sb.Discrete(VALUES), sb.Discrete(other)])
    assert mixture.pmf(VALUES[30]) == mixture.pmf(other[10]) == Rational(1, 122) + Rational(1, 40)
    spiked = sb.Mixture([sb.PointMass(VALUES[30]), sb.Discrete(VALUES)])
    assert spiked.pmf(VALUES[30]) == spiked.pmf(0) == Rational(31, 61)
    assert sb.Discrete(other).predictive(sb.PointMass(mu)).pmf(other[10]) == Rational(1, 20)


def test_a_histograms_edge_starts_its_own_bin():
    edges = np.arange(-1, 1.05, 0.1)
    bins = sb.Histogram(edges, range(1, 21))
    for k in range(21):
        height = Rational(10 * min(k + 1, 20), 210)
        assert bins.pdf(edges[k]) == height == bins.likelihood([edges[k]]).expr
        assert bins.cdf(edges[k]) == Rational(k * (k + 1), 420)


def test_a_plot_shades_the_event_that_is_meant():
    ax = sb.Discrete(np.arange(-1, 1, 0.1)).plot(event=mu <= np.arange(-1, 1, 0.1)[10])
    assert any("0.55" in text.get_text() for text in ax.get_legend().get_texts())


def test_an_exact_grid_knows_the_floats_that_numpy_makes_for_it():
    prior = sb.Discrete(sb.grid(-3, 3, 0.1))
    for values in (VALUES, np.linspace(-3, 3, 61), [-3 + k * 0.1 for k in range(61)]):
        assert all(prior.pmf(x) == Rational(1, 61) for x in values)


def test_no_other_float_moves():
    assert sb.Binomial(3, 0.5).cdf(2 - 1e-12) == Rational(1, 2)
    assert sb.Discrete([0, 1]).cdf(-np.finfo(float).eps) == 0
    assert sb.Discrete(range(5000)).cdf(2 - 1e-13) == Rational(2, 5000)
    for values in (VALUES, sb.grid(-3, 3, 0.1)):
        prior = sb.Discrete(values)
        assert prior.cdf(1 - 1e-13) == prior.probability(mu <= 1 - 1e-13) == Rational(40, 61)
        assert prior.pmf(1e-17) == prior.pmf(1 + 1e-13) == 0
    long = np.arange(-100, 100, 0.05)
    assert abs(long[2010] - 0.5) > 1e-12
    assert sb.Discrete(long).cdf(long[2010]) == Rational(2011, 4000)
    assert sb.Discrete(long).cdf(0.5 - 1e-12) == Rational(2010, 4000)
