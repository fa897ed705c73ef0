"""Groups under two hyperparameters, against the trapezoid rule and SciPy's distributions."""

from functools import cache

import mpmath
import numpy as np
import pytest
from flint import acb, arb, fmpq
from scipy import optimize, special, stats
from sympy import Rational, oo, symbols

from symbayes import Beta, Binomial, Improper, Model, Uniform
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.integration.conditionals import _Beta, _beta_loss

mu, s = symbols("mu s")
SPREAD = (0, 1, 9, 15, 2, 18, 6, 0, 12, 3, 17, 8)


@cache
def beta_binomial(successes):
    """Groups of 20, under a prior on the concentration that has a heavy tail."""
    chances = symbols(f"p0:{len(successes)}")
    priors = {mu: Uniform(0, 1), s: Improper((1 + s) ** Rational(-3, 2), (s, 0, oo))}
    groups = dict.fromkeys(chances, Beta(mu * s, (1 - mu) * s))
    data = Binomial([20] * len(chances), chances).likelihood(successes)
    return Model(data, priors | groups), chances


@cache
def grid():
    m, n = np.meshgrid(special.expit(np.linspace(-4, 4, 90)), np.exp(np.linspace(-5, 6, 110)))
    a, b = (m * n).ravel(), (n - m * n).ravel()
    log = sum(stats.betabinom.logpmf(y, 20, a, b) for y in SPREAD)
    weights = np.exp(log) * (m * (1 - m) * n * (1 + n) ** -1.5).ravel()
    return a, b, weights / weights.sum()


def cdf(group, x):
    a, b, weights = grid()
    return weights @ stats.beta.cdf(x, a + SPREAD[group], b + 20 - SPREAD[group])


@pytest.mark.parametrize(("group", "q"), [(0, 0.975), (2, 0.025)])
def test_a_group_s_quantile_mean_and_probability(group, q):
    model, chances = beta_binomial(SPREAD)
    posterior, (a, b, weights) = model.posterior(p := chances[group]), grid()
    root = optimize.brentq(lambda x: cdf(group, x) - q, 1e-9, 0.99)
    mean = weights @ ((a + SPREAD[group]) / (a + b + 20))
    outside = posterior.probability((p < 0.1) | (p > 0.5))
    assert float(posterior.quantile(q).evalf(4)) == pytest.approx(root, 5e-4)
    assert posterior.cdf(1).value == 1
    assert float(posterior.mean().evalf(5)) == pytest.approx(mean, 5e-5)
    assert float(outside.evalf(4)) == pytest.approx(1 + cdf(group, 0.1) - cdf(group, 0.5), 5e-4)


def test_the_bounds_of_a_coarse_thinned_mesh_hold():
    model, chances = beta_binomial(SPREAD)
    (marginal,) = model.posterior(chances[2]).univariate.mesh_cdf.marginals
    coarse = marginal._made(8)
    with balls.working(64):
        for x in (0.2, 0.45, 0.7):
            share = (coarse.below(arb(x), fmpq(1, 10)) + coarse.error) / coarse.total
            assert share.contains(cdf(2, x)) and share.rad() < 0.05


def test_groups_and_hyperparameters_share_their_cells():
    model, chances = beta_binomial(SPREAD)
    first, second, own = (model.posterior(x).univariate.mesh_cdf for x in (*chances[:2], s))
    own.share([(None, fmpq(1))], 20)
    assert first.marginals[0].atlas is second.marginals[0].atlas is own.marginals[0]._atlas


def test_groups_that_may_be_all_alike_are_refused_with_the_cause():
    model, chances = beta_binomial((5, 6, 7, 6))
    with pytest.raises(UnsolvedError, match=r"p0 .* too narrow at some values of mu and s"):
        model.posterior(chances[0]).median().evalf(4)


@pytest.mark.parametrize("size", [3, 40, 10**3, 10**6])
def test_the_growth_of_a_beta_at_complex_shapes(size):
    rng = np.random.default_rng(size)
    with balls.working(80), mpmath.workdps(30):
        for _ in range(30):
            m = complex(rng.uniform(0.2, 0.8), rng.uniform(-0.2, 0.2) / np.sqrt(size))
            n = size * np.exp(1j * rng.uniform(-0.7, 0.7))
            a, b = complex(m * n), complex((1 - m) * n)
            true = mpmath.log(mpmath.beta(a.real, b.real) / abs(mpmath.beta(a, b)))
            bound = _beta_loss(acb(a), acb(b), acb(a) / (acb(a) + acb(b)))
            assert float(true) <= float(bound) < 2


@pytest.mark.parametrize("slack", [0.1, 1e-3, 1e-9])
@pytest.mark.parametrize(("a", "b"), [(0.3, 4.5), (7.25, 2.5), (300.5, 2000.1), (2e5, 9e5)])
def test_a_beta_s_cdf_holds_at_any_slack(a, b, slack):
    with balls.working(64):
        for q in (1e-7, 0.02, 0.5, 0.9):
            found = _Beta(arb(a), arb(b)).cdf(arb(stats.beta.ppf(q, a, b)), arb(slack))
            assert found.overlaps(arb(q, 1e-10)) and found.rad() < 1.01 * slack


def test_a_probability_of_a_prevalence_that_the_rules_refuse():
    theta, sens, spec = symbols("theta sens spec")
    survey = Binomial(3330, theta * sens + (1 - theta) * (1 - spec)).likelihood(50)
    controls = Binomial(122, sens).likelihood(103) * Binomial(401, spec).likelihood(399)
    posterior = Model(survey * controls, dict.fromkeys((theta, sens, spec), Uniform(0, 1)))
    nodes, weights = special.roots_sh_legendre(200)
    hit, false = np.meshgrid(0.5 + nodes / 2, nodes * 0.07)
    prior = (
        np.outer(weights, weights) * stats.beta.pdf(hit, 104, 20) * stats.beta.pdf(false, 3, 400)
    )

    def area(x):
        ends = stats.beta.cdf([false, false + x * (hit - false)], 51, 3281)
        return (prior * (ends[1] - ends[0]) / (hit - false)).sum()

    found = posterior.posterior(theta).cdf(0.01)
    assert float(found.evalf(7)) == pytest.approx(area(0.01) / area(1), 1e-6)
    assert float(found.value.evalf(7)) == pytest.approx(area(0.01) / area(1), 1e-6)
