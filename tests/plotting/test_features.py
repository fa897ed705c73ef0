"""Narrow, far and light parts of a distribution stay in its plots and in its draws."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sympy import Symbol, exp

import symbayes as sb
from symbayes import Mixture, Model, PointMass, Uniform

x = Symbol("x")
TASTE = sb.Bernoulli(x).likelihood([1, 1, 1, 1, 1, 0])
PEAK = stats.norm.pdf(0)


def normal(mean, sd):
    return sb.Normal(mean, sd=sd)


def shown_at(ax, place, reach, label=""):
    """The greatest height near a place, which must be in view and stand clear of the axis."""
    lines = [line for line in ax.lines if line.get_label().startswith(label)]
    xs, ys = np.concatenate([line.get_xydata() for line in lines]).T
    height = ys[np.abs(xs - place) <= reach].max()
    across, up = (ax.transData + ax.transAxes.inverted()).transform((place, height))
    dotted = any(line.get_marker() == "o" for line in lines)
    assert 0 < across < 1 and (0 if dotted else 0.005) < up < 1
    return height


FEATURES = [
    # the distribution; a place, a reach, and the height and the mass within it
    (Mixture([normal(0, 0.01), normal(0, 10)]), 0, 0.05, PEAK * 50.05, 0.502),
    (Mixture([normal(3.3, 1e-6), normal(0, 10)], [1, 99]), 3.3, 1e-5, PEAK * 1e4, 0.01),
    (Mixture([normal(0, 1), normal(1000, 1)], [999, 1]), 1000, 5, PEAK / 1000, 0.001),
    (Mixture([normal(0, 0.01), normal(0, 10)], [97, 3]), 15, 5, stats.norm.pdf(1) * 0.003, 0.0041),
    (Mixture([PointMass(500), normal(0, 1)], [1, 99]), 500, 0, 0.01, 0.01),
    (Mixture([sb.Cauchy(0, 1), Uniform(300, 301)], [99, 1]), 300.5, 0.5, 0.01, 0.01),
    (Mixture([sb.Beta(0.5, 0.5), normal(0.3, 0.001)]), 0.3, 0.005, PEAK * 500, 0.5035),
    (Mixture([sb.Beta(10**6, 10**6), Uniform(0, 3)]), 0.5, 0.002, PEAK * 8e6**0.5 / 2, 0.5007),
    (Mixture([Uniform(250, 250.00001), normal(10**5, 1e-4)]), 250, 1e-4, 50_000, 0.5),
    (sb.Histogram([*range(250), 249.001, 400], [1] * 251), 249, 0.001, 1000 / 251, 1 / 251),
    (Mixture([sb.Poisson(3), sb.Poisson(10**6)], [19, 1]), 10**6, 5000, PEAK / 20_000, 0.05),
    (Mixture([PointMass(7), sb.Poisson(10**6)], [1, 99]), 7, 0, 0.01, 0.01),
    (sb.Discrete([*range(99), 5000]), 5000, 0, 0.01, 0.01),
    (sb.Discrete([0, 1, 10**4], [5, 4, 1]), 10**4, 0, 0.1, 0.1),
    (
        sb.Density(49 * exp(-5000 * (x - 100) ** 2) + exp(-5000 * (x - 130) ** 2), (x, None, None)),
        *(130, 0.05, PEAK * 2, 0.02),
    ),
    (
        sb.Discrete([0, 50, 1000], [10, 9, 1]).predictive(normal(x, 0.1)),
        *(1000, 0.5, PEAK / 2, 0.05),
    ),
    (
        Model(sb.Cauchy(x, 0.01).likelihood([40, 45]), Uniform(-1000, 1000)).posterior(),
        *(45, 1, 50 / np.pi, 0.499),
    ),
]


@pytest.mark.parametrize(("distribution", "place", "reach", "height", "mass"), FEATURES)
def test_a_feature_is_drawn_and_sampled(distribution, place, reach, height, mass):
    ax = distribution.plot(Figure().subplots())
    assert shown_at(ax, place, reach) == pytest.approx(height, rel=0.02)
    hits = np.sum(np.abs(distribution.sample(10**5, seed=1) - place) <= reach)
    assert hits == pytest.approx(10**5 * mass, abs=4 * (10**5 * mass) ** 0.5)


def test_a_spike_in_the_pictures_of_a_model():
    model = Model(normal(x, 1).likelihood([0]), Mixture([normal(0, 0.001), normal(0, 3)]))
    evidence = (stats.norm.pdf(0, 0, np.hypot(1, 0.001)) + stats.norm.pdf(0, 0, 10**0.5)) / 2
    prior = PEAK * (1000 + 1 / 3) / 2
    first, second = Figure().subplots(2)
    model.plot(first), model.plot_integrand(second)
    assert shown_at(first, 0, 0.01, "prior") == pytest.approx(prior, rel=0.01)
    assert shown_at(first, 0, 0.01, "post") == pytest.approx(prior * PEAK / evidence, rel=0.01)
    assert shown_at(second, 0, 0.01) == pytest.approx(prior * PEAK, rel=0.01)


def test_both_peaks_of_a_likelihood():
    ax = sb.Cauchy(x, 0.1).likelihood([-30, 45]).plot(Figure().subplots())
    height = stats.cauchy.pdf([0, 75], scale=0.1).prod() * 1e5
    assert ax.get_ylabel() == "likelihood (units of 10⁻⁵)"
    assert [shown_at(ax, place, 1) for place in (-30, 45)] == pytest.approx([height] * 2, rel=0.01)


def test_a_far_value_is_not_drawn_as_a_plateau():
    xs, ys = sb.Discrete([*range(99), 5000]).plot(Figure().subplots()).lines[0].get_xydata().T
    assert ys[np.isin(xs, [99, 4999])].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("data", "prior"),
    [
        (TASTE, Uniform(0, 1)),
        (TASTE, Uniform(0.1, 0.5)),
        (TASTE, Mixture([Uniform(0, 0.2), Uniform(0.4, 0.6)])),
        (sb.Bernoulli(x).likelihood([1] * 4000), Uniform(0, 0.5)),
        (sb.Poisson(x).likelihood([3, 4]), sb.Improper(1, (x, 0, None))),
        (sb.DiscreteUniform(1, x).likelihood([5, 7]), sb.DiscreteUniform(1, 400)),
        (TASTE, sb.Discrete(sb.grid(0, 0.6, 0.005))),
    ],
)
def test_under_a_flat_prior_the_likelihood_is_the_posterior(data, prior):
    ax = Model(data, prior).plot(Figure().subplots())
    curves = {line.get_label(): dict(line.get_xydata()) for line in ax.lines}
    likelihood, posterior = curves["likelihood (rescaled)"], curves["posterior"]
    shared = [place for place in likelihood if posterior.get(place)]
    assert len(shared) > 100
    assert [likelihood[k] for k in shared] == pytest.approx([posterior[k] for k in shared])


def test_under_a_flat_prior_the_bars_are_equal():
    ax = Model(TASTE, sb.Discrete([0.2, 0.4, 0.6])).plot(Figure().subplots())
    weights = stats.binom.pmf(5, 6, [0.2, 0.4, 0.6])
    for bars in ax.containers[1:]:
        assert [bar.get_height() for bar in bars] == pytest.approx(weights / weights.sum())
