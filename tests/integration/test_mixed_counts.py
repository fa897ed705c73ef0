"""Counts whose parameter has no conjugate density, against tables from SciPy's quadrature."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sympy import Symbol

import symbayes as sb

x = Symbol("x")
CUT = sb.Beta(3, 2).truncate(0.25, 0.75)


def table(law, lower, upper, sampling, size):
    nodes, weights = np.polynomial.legendre.leggauss(400)
    places = lower + (upper - lower) * (nodes + 1) / 2
    weights = weights * law.pdf(places)
    return sampling(np.arange(size)[:, None], places) @ weights / weights.sum()


def poisson(exposure):
    return lambda k, t: stats.poisson.pmf(k, exposure * t)


def binomial(n):
    return lambda k, t: stats.binom.pmf(k, n, t)


@pytest.mark.parametrize(
    ("prior", "sampling", "reference"),
    [
        (CUT, sb.Poisson(x), (stats.beta(3, 2), 0.25, 0.75, poisson(1), 30)),
        (CUT, sb.Poisson(1000 * x), (stats.beta(3, 2), 0.25, 0.75, poisson(1000), 1000)),
        (CUT, sb.Binomial(300, x), (stats.beta(3, 2), 0.25, 0.75, binomial(300), 301)),
        (sb.Beta(1, 3), sb.Poisson(40 * x), (stats.beta(1, 3), 0, 1, poisson(40), 120)),
        (sb.Uniform(2, 9), sb.Poisson(x), (stats.uniform(2, 7), 2, 9, poisson(1), 60)),
        (
            sb.LogNormal(2, sd=0.5),
            sb.Poisson(x),
            (stats.lognorm(0.5, scale=np.exp(2)), 0, 200, poisson(1), 300),
        ),
        # Two peaks, so that no search may stop at the first.
        (
            sb.Beta("1/2", "1/3").truncate(0.01, 0.99),
            sb.Poisson(30 * x),
            (stats.beta(1 / 2, 1 / 3), 0.01, 0.99, poisson(30), 100),
        ),
    ],
)
def test_quantiles_and_the_most_probable_values(prior, sampling, reference):
    d, p = prior.predictive(sampling), table(*reference)
    for q in (0.05, 0.5):
        assert d.quantile(q).value == np.searchsorted(p.cumsum(), q)
    assert d.mode().value == p.argmax()
    order = np.argsort(-p)
    expected = sorted(order[: np.searchsorted(p[order].cumsum(), 0.8) + 1])
    assert [k for a, b in d.hdi(0.8) for k in range(a.value, b.value + 1)] == expected


def test_a_density_that_vanishes_inside_has_two_peaks():
    d = sb.Density((x - 20) ** 2, (x, 1, 42)).predictive(sb.Poisson(x))
    p = table(SimpleNamespace(pdf=lambda t: (t - 20) ** 2), 1, 42, poisson(1), 120)
    assert d.mode().value == p.argmax()
    assert len(d.hdi(0.5)) == 2


def test_both_ends_of_a_symmetric_run_are_kept():
    d = sb.Beta(5, 5).truncate(0.25, 0.75).predictive(sb.Binomial(301, x))
    p = table(stats.beta(5, 5), 0.25, 0.75, binomial(301), 302)
    first = max(k for k in range(151) if p[k : 302 - k].sum() >= 0.5)
    assert [(a.value, b.value) for a, b in d.hdi(0.5)] == [(first, 301 - first)]


def test_a_median_that_is_all_but_a_tie():
    # P(y ≤ 499) is E[min(Z, 500)]/1000 for a Poisson Z of mean 1000, and so just short of 1/2.
    assert sb.Uniform(0, 1000).predictive(sb.Poisson(x)).median().value == 500
