"""What the plots draw, held against SciPy and against sums done by hand."""

import io
import itertools
import math

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sympy import Eq, Piecewise, Symbol, exp

import symbayes as sb

theta, mu = Symbol("theta"), Symbol("mu")
TASTE = sb.Bernoulli(theta).likelihood([1, 1, 1, 1, 1, 0])
MILLION = sb.Bernoulli(theta).likelihood([1, 0], counts=[501_000, 499_000])
GUESS = sb.Model(TASTE, sb.PointMass(0.5), name="H0")
SKILL = sb.Model(TASTE, sb.Uniform(0.5, 1), name="H1")
SPIKE_AND_SLAB = sb.Model(TASTE, sb.Mixture([sb.PointMass(0.5), sb.Beta(1, 1)]))


def against_a_beta(a):
    return sb.bayes_factor(sb.Model(TASTE, sb.Beta(a, a), name="H1"), GUESS)


@pytest.fixture
def ax():
    """Axes as small as a panel of a handout."""
    return Figure((3.7, 2.75)).subplots()


def labelled(ax, label):
    (line,) = (line for line in ax.lines if line.get_label().startswith(label))
    return line.get_xydata().T


def legend(ax):
    return [entry.get_text() for entry in ax.get_legend().get_texts()]


def bars(container):
    return np.array([(bar.get_center()[0], bar.get_height()) for bar in container]).T


def apart(artists):
    boxes = [artist.get_window_extent() for artist in artists]
    return not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (sb.Beta(3, 7), stats.beta(3, 7)),
        (sb.Gamma(2, rate=0.1), stats.gamma(2, scale=10)),
        (sb.Normal(-40, sd=0.01), stats.norm(-40, 0.01)),
        (sb.Cauchy(1, 2), stats.cauchy(1, 2)),
        (sb.Uniform(2, 5), stats.uniform(2, 3)),
    ],
)
def test_a_density(ours, theirs, ax):
    x, y = ours.plot(ax).lines[0].get_xydata().T
    assert y == pytest.approx(theirs.pdf(x), rel=1e-8)
    assert theirs.cdf(x[-1]) - theirs.cdf(x[0]) > 0.95
    assert 0.8 < y.max() / ax.get_ylim()[1] < 1


def test_bars_and_an_event_among_them(ax):
    posterior = sb.Model(TASTE, sb.Discrete(sb.grid(0.05, 0.95, 0.1))).posterior()
    posterior.plot(ax, event=(theta >= 0.45) & (theta <= 0.55))
    (x, y), event = map(bars, ax.containers)
    weights = stats.binom.pmf(5, 6, np.linspace(0.05, 0.95, 10))
    assert y == pytest.approx(weights / weights.sum())
    assert event == pytest.approx(np.array([x[4:6], y[4:6]]))
    assert legend(ax) == [f"probability {y[4:6].sum():.3f}"]


def test_a_shaded_interval(ax):
    prior = sb.Beta(3, 7)
    x, y = prior.plot(ax, event=prior.interval(0.9)).collections[-1].get_paths()[0].vertices.T
    assert (x[y > 0].min(), x[y > 0].max()) == pytest.approx(stats.beta(3, 7).interval(0.9))


def test_an_event_on_a_point_mass_is_a_spike(ax):
    GUESS.prior().plot(ax, event=Eq(theta, 0.5))
    assert not ax.patches
    assert labelled(ax, "probability 1").tolist() == [[0.5], [1]]


def test_half_of_the_unit_interval_shows_as_half(ax):
    x, y = SKILL.prior().plot(ax).lines[0].get_xydata().T
    assert (x[0], x[-1]) == (0, 1)
    assert y == pytest.approx(stats.uniform(0.5, 0.5).pdf(x))


@pytest.mark.parametrize("data", [TASTE, sb.Likelihood.read(theta**5 * (1 - theta))])
def test_the_likelihood_with_its_marks(data, ax):
    x, y = data.plot(ax, null=0.5).lines[0].get_xydata().T
    assert (x[0], x[-1]) == (0, 1)
    assert y == pytest.approx(stats.binom.pmf(5, 6, x) / 6)
    assert labelled(ax, "maximum").ravel() == pytest.approx([5 / 6, 5**5 / 6**6])
    assert labelled(ax, "null value").ravel() == pytest.approx([1 / 2, 1 / 64])


def test_an_expression_in_pieces_stops_where_it_would_be_negative(ax):
    tent = sb.Likelihood.read(Piecewise((theta, theta < 0.5), (1 - theta, True)))
    x, y = tent.plot(ax).lines[0].get_xydata().T
    assert y == pytest.approx(np.minimum(x, 1 - x))
    assert tent.mle() == 0.5


@pytest.mark.parametrize(
    ("formula", "prior", "height", "ends"),
    [
        (theta**5 * (1 - theta), sb.Uniform(0.5, 1), lambda x: x**5 * (1 - x), (0, 1)),
        (theta**4, sb.Uniform(0, 2), lambda x: x**4, (0, 2)),
        (theta**2 * exp(-(theta**2)), sb.Uniform(-2, 2), lambda x: x**2 / np.exp(x**2), (-2, 2)),
    ],
)
def test_an_expression_is_drawn_wherever_its_prior_is(formula, prior, height, ends, ax):
    sb.Model(formula, prior).plot_integrand(ax, likelihood=True)
    x, y = ax.lines[1].get_xydata().T
    assert (x[0], x[-1]) == ends
    assert y == pytest.approx(height(x))


def test_the_integrand_has_the_area_that_it_states(ax):
    x, y = labelled(SKILL.plot_integrand(ax), "area = 5/112 ≈ 0.04464")
    assert np.diff(x) @ (y[1:] + y[:-1]) / 2 == pytest.approx(5 / 112, rel=1e-4)


def test_an_integrand_under_a_wide_prior_is_magnified_and_says_so(ax):
    model = sb.Model(sb.Normal(mu, sd=1).likelihood([1]), sb.Normal(0, sd=100))
    x, y = labelled(model.plot_integrand(ax, likelihood=True), "100 × likelihood × prior")
    assert y == pytest.approx(100 * stats.norm.pdf(1, x) * stats.norm.pdf(x, 0, 100))


def test_updating_shows_a_likelihood_that_is_far_from_the_prior(ax):
    sb.Model(sb.Binomial(10, theta).likelihood(9), sb.Beta(100, 100)).plot(ax)
    for label, theirs in (("prior", stats.beta(100, 100)), ("posterior", stats.beta(109, 101))):
        x, y = labelled(ax, label)
        assert y == pytest.approx(theirs.pdf(x), rel=1e-8)
    x, y = labelled(ax, "likelihood")
    assert x[y.argmax()] == pytest.approx(0.9, abs=0.003)


def test_the_notes_on_two_spikes_keep_apart(ax):
    SPIKE_AND_SLAB.plot(ax).figure.draw_without_rendering()
    assert [note.get_text() for note in ax.texts] == ["0.5", "0.396"]  # 1/64 against 1/42
    assert apart(ax.texts)


@pytest.mark.parametrize(
    "plot",
    [
        MILLION.plot,
        sb.Model(MILLION, sb.Beta(2, 2)).plot,
        sb.Model(MILLION, sb.Uniform(0.5, 1)).plot_integrand,
        lambda ax: sb.Model(MILLION, sb.Beta(2, 2)).plot_integrand(ax, likelihood=True),
    ],
)
def test_a_million_trials(plot, ax):
    plot(ax).figure.draw_without_rendering()
    assert all(np.isfinite(line.get_xydata()).all() for line in ax.lines)
    curves = (line.get_xydata() for line in ax.lines if len(line.get_xdata()) > 2)
    x, y = max(curves, key=lambda xy: xy[:, 1].max()).T
    assert x[y.argmax()] == pytest.approx(0.501, abs=1e-5)
    assert (y > y.max() / 2).sum() > 50
    assert apart(ax.get_xticklabels())
    assert ax.transData.transform((0.501, y.max()))[1] < ax.get_legend().get_window_extent().y0


def test_the_bayes_factor_as_the_data_arrive(ax):
    n, logs = sb.plot_sequential(GUESS, SKILL, ax).lines[0].get_xydata().T
    k = np.minimum(n, 5)
    skill = 2 * stats.beta(k + 1, n - k + 1).sf(0.5) / (n + 1)
    assert list(n) == list(range(7))
    assert 10**logs == pytest.approx(stats.binom.pmf(k, n, 0.5) / skill)
    assert ax.get_title() == "Above 1 favours H₀; below 1 favours H₁"
    assert ax.get_ylabel() == "Bayes factor, H₀ against H₁"


def test_the_data_arrive_across_batches_of_any_kind(ax):
    data = sb.Bernoulli(theta).likelihood(np.array([1, 1, 0])) * sb.Bernoulli(theta).likelihood(
        [1, 0]
    )
    sb.plot_sequential(sb.Model(data, sb.Beta(1, 1)), sb.Model(data, sb.PointMass(0.5)), ax)
    heads = enumerate([0, 1, 2, 2, 3, 3])
    expected = [2**n / ((n + 1) * math.comb(n, k)) for n, k in heads]
    assert 10 ** np.array(ax.lines[0].get_ydata()) == pytest.approx(expected, 1e-4)


def test_a_bayes_factor_beyond_any_float(ax):
    data = sb.Bernoulli(theta).likelihood([1] * 1340)
    sb.plot_sequential(sb.Model(data, sb.Beta(1, 1)), sb.Model(data, sb.PointMass(0.5)), ax)
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(1340 * math.log10(2) - math.log10(1341))


def test_the_bayes_factor_against_the_prior(ax):
    a, logs = sb.plot_sensitivity([5, 1, 2], against_a_beta, ax).lines[0].get_xydata().T
    assert list(a) == [1, 2, 5]
    assert 10**logs == pytest.approx(stats.betabinom.pmf(5, 6, a, a) / stats.binom.pmf(5, 6, 0.5))
    assert ax.get_title() == "Above 1 favours H₁; below 1 favours H₀"


@pytest.mark.parametrize(
    "plot",
    [
        GUESS.prior().plot,
        TASTE.plot,
        SKILL.plot,
        SKILL.plot_integrand,
        lambda ax: sb.plot_sequential(GUESS, SKILL, ax=ax),
        lambda ax: sb.plot_sensitivity([1, 200], against_a_beta, ax=ax),
    ],
)
def test_the_axes_come_back_and_the_settings_stay(plot, ax):
    before = matplotlib.rcParams.copy()
    assert plot(ax=ax) is ax
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_a_vague_prior_is_drawn_beyond_its_pole(ax):
    x, y = sb.Gamma(0.001, rate=0.001).plot(ax).lines[0].get_xydata().T
    assert x[-1] > 100
    assert ax.get_ylabel() == "density (units of 10⁻⁵)"
    assert y[20:] == pytest.approx(1e5 * stats.gamma(0.001, scale=1000).pdf(x[20:]))


def test_a_very_heavy_tail_does_not_hide_the_peak(ax):
    x, y = sb.InverseGamma(0.001, scale=0.001).plot(ax).lines[0].get_xydata().T
    assert x[y.argmax()] == pytest.approx(0.001 / 1.001, rel=0.05)


@pytest.mark.parametrize(
    ("plot", "words"),
    [
        (lambda ax: TASTE.plot(ax, null=2), "between 0 and 1"),
        (lambda ax: TASTE.plot(ax, at=[0.5, 3]), "between 0 and 1"),
        (sb.Normal(10**20, sd=1).plot, "floating point"),
        (sb.Beta(10**30, 10**31).plot, "floating point"),
        (sb.Discrete([1, 10**400]).plot, "floating point"),
        (sb.Normal(10**400, sd=1).plot, "floating point"),
    ],
)
def test_what_cannot_be_drawn_is_refused(plot, words, ax):
    with pytest.raises(sb.SymbayesError, match=words):
        plot(ax)


def test_text_is_drawn_as_it_was_typed(ax):
    name, label = r"_a $\nonsense{$ b_c", "$5 or $6"
    factor = sb.bayes_factor(sb.Model(TASTE, sb.Beta(1, 1), name=name), GUESS)
    sb.plot_sensitivity([1], lambda _: factor, ax, label=label)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(stream := io.StringIO(), format="svg")
    assert f">Above 1 favours {name};<" in stream.getvalue()
    assert f">{label}<" in stream.getvalue()
