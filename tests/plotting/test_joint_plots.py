import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sympy import exp, symbols

from symbayes import Bernoulli, Beta, Dirichlet, Joint, Model, Normal, Poisson
from symbayes.errors import InputError

a, b, x = symbols("a b x")


def drawn(dist, **options):
    return dist.plot(Figure().subplots(), **options)


@pytest.mark.parametrize("slope", [0, 50])
def test_contours_of_a_normal_are_its_ellipses(slope):
    ax = drawn(Joint({a: Normal(3, sd=2), b: Normal(slope * a, sd=1)}))
    for mass, path in zip((0.95, 0.8, 0.5), ax.collections[1].get_paths(), strict=True):
        u, v = path.vertices.T
        masses = stats.chi2.cdf(((u - 3) / 2) ** 2 + (v - slope * u) ** 2, 2)
        assert masses == pytest.approx(mass, abs=0.015)


def test_a_density_that_cannot_be_sampled():
    outcomes = Bernoulli(1 / (1 + exp(-a - b * x))).likelihood([0, 1, 0, 1], given={x: range(4)})
    posterior = Model(outcomes, {a: Normal(0, sd=2), b: Normal(0, sd=2)}).posterior()
    u, v = np.meshgrid(*[np.linspace(-9, 9, 300)] * 2)
    density = np.exp(-(u**2 + v**2) / 8)
    for k, y in enumerate([0, 1, 0, 1]):
        density /= 1 + np.exp((1 - 2 * y) * (u + k * v))
    half = drawn(posterior).collections[1].get_paths()[2]
    inside = half.contains_points(np.column_stack([u.ravel(), v.ravel()]))
    assert density.ravel()[inside].sum() / density.sum() == pytest.approx(0.5, abs=0.02)


def test_shares_and_events():
    assert drawn(Dirichlet([2, 3, 4])).get_title() == "p₃ = 1 − p₁ − p₂"
    legend = drawn(Joint({a: Beta(2, 2), b: Beta(2, 2)}), event=a < b).get_legend()
    assert [t.get_text() for t in legend.get_texts()] == ["50%", "80%", "95%", "probability 0.5"]


def test_a_heat_map():
    table = {("yes", "wet"): 4, ("yes", "dry"): 1, ("no", "wet"): 2, ("no", "dry"): 3}
    ax = drawn(Joint({(a, b): table}))
    assert np.asarray(ax.images[0].get_array()) == pytest.approx(np.array([[0.4, 0.2], [0.1, 0.3]]))
    assert [t.get_text() for t in ax.get_yticklabels()] == ["wet", "dry"]


def test_what_has_no_picture():
    mixed = Model(Poisson(a + b).likelihood(2), {a: Beta(2, 2), b: Poisson(1)}).posterior()
    for dist in (Dirichlet([2, 3, 4, 5]), mixed):
        with pytest.raises(InputError, match="marginal"):
            drawn(dist)
