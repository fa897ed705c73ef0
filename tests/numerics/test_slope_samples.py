"""Posteriors whose slope has no plain sign near the ends, against SciPy on a fine grid."""

import math

import numpy as np
import pytest
import sympy
from flint import fmpq
from scipy import special, stats
from sympy import Rational, exp, sin

import symbayes as sb
from symbayes.algebra.kernel import exponential, power
from symbayes.algebra.regions import Interval
from symbayes.exact.scalars import variable
from symbayes.numerics.concavity import is_log_concave
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import NormalCdf

t, s = sympy.symbols("t s")
X = variable(t)
UNIFORM = sb.Uniform(0, 1)


def truncated_poisson(n):
    y = 1 + np.arange(n) % 5
    model = sb.Model(sb.Poisson(t).truncate(1).likelihood(y), sb.Gamma(2, rate=1))
    return model, lambda x: (y.sum() + 1) * np.log(x) - x - n * np.log(np.expm1(x)), (0, 12)


def poisson_regression(n):
    rows = [(Rational(i % 7 - 3, 4), i % 4) for i in range(n)]
    data = math.prod(sb.Poisson(exp(t * z)).likelihood(y) for z, y in rows if z)

    def log_density(x):
        return sum(y * x * float(z) - np.exp(x * float(z)) for z, y in rows) - x * x / 2

    return sb.Model(data, sb.Normal(0, sd=1)), log_density, (-6, 6)


def truncated_normal(n):
    y = (1 + np.arange(n) % 6) / 4
    model = sb.Model(sb.Normal(t, sd=1).truncate(0).likelihood(y), sb.Normal(0, sd=3))
    return model, lambda x: x * y.sum() - (n + 1 / 9) * x * x / 2 - n * special.log_ndtr(x), (-9, 4)


def gamma_shape(n):
    y = (1 + np.arange(n) % 6) / 2
    priors = {t: sb.Exponential(rate=1), s: sb.Exponential(rate=1)}

    def log_density(x):
        rate = special.gammaln(n * x + 1) - n * x * np.log(1 + y.sum())
        return x * (np.log(y).sum() - 1) - n * special.gammaln(x) + rate

    return sb.Model(sb.Gamma(t, rate=s).likelihood(y), priors), log_density, (0, 20)


def beta_binomial(n):
    y = 3 + np.arange(n) % 4
    model = sb.Model(sb.BetaBinomial(9, 4 * t, 4 * (1 - t)).likelihood(y), UNIFORM)
    return model, lambda x: stats.betabinom.logpmf(y[:, None], 9, 4 * x, 4 - 4 * x).sum(0), (0, 1)


def signal_and_background(n):
    data = sb.Poisson(t + s).likelihood(3 * n) * sb.Poisson(2 * s).likelihood(2 * n)
    k = np.arange(3 * n + 1)[:, None]  # of the counts, those that are signal
    weights = special.gammaln(5 * n - k + 1) + k * np.log(3.1)
    weights -= special.gammaln(k + 1) + special.gammaln(3 * n - k + 1)
    model = sb.Model(data, dict.fromkeys((t, s), sb.Exponential(rate=0.1)))
    return model, lambda x: special.logsumexp(weights + k * np.log(x), 0) - 1.1 * x, (0, 200)


def binomial_mixture(n):
    y = 3 + np.arange(n) % 6
    parts = sb.Mixture([sb.Binomial(10, 0.3), sb.Binomial(10, t)], [s, 1 - s])

    def log_density(x):
        nodes, weights = special.roots_sh_legendre(n)
        own, other = (stats.binom.pmf(y[:, None], 10, p) for p in (0.3, x))
        products = ((w * own + (1 - w) * other).prod(0) for w in nodes)
        return np.log(sum(map(np.multiply, weights, products)))

    return sb.Model(parts.likelihood(y), {t: UNIFORM, s: UNIFORM}), log_density, (0, 1)


@pytest.mark.parametrize("n", [8, 40])
@pytest.mark.parametrize(
    "problem",
    [
        truncated_poisson,
        poisson_regression,
        truncated_normal,
        gamma_shape,
        beta_binomial,
        signal_and_background,
        binomial_mixture,
    ],
)
def test_applied_posteriors(problem, n):
    model, log_density, ends = problem(n)
    posterior = model.posterior(t)
    x, step = np.linspace(*ends, 20_001, retstep=True)
    x = x[1:] - step / 2
    logs = log_density(x)
    assert float(posterior.mode()) == pytest.approx(x[logs.argmax()], abs=step)

    masses, order = special.softmax(logs), np.argsort(-logs)
    kept = x[order[masses[order].cumsum() < 0.9]]
    (region,) = np.array(posterior.hdi(0.9), float)
    assert region == pytest.approx([kept.min(), kept.max()], abs=2 * step)
    assert np.ptp(log_density(region)) < 1e-9

    draws = posterior.sample(2000, seed=1)
    assert stats.kstest(draws, lambda v: np.interp(v, x, masses.cumsum())).pvalue > 1e-3


def test_a_tail_with_endless_peaks_is_said_to_stay_low():
    mode = sb.Density(exp(-t) * sin(t) ** 2, (t, 0, sympy.oo)).mode()
    assert float(mode) == pytest.approx(math.atan(2))
    assert "stays below" in str(mode.derivation)
    assert mode.derivation.verify()


def test_a_region_reaches_peaks_that_the_mode_passes_over():
    region = sb.Density(exp(-t) * sin(t) ** 2, (t, 0, sympy.oo)).hdi(0.999)
    ends = np.array(region, float)
    cdf = -np.exp(-ends) * (5 - np.cos(2 * ends) + 2 * np.sin(2 * ends)) / 4
    assert np.diff(cdf).sum() == pytest.approx(0.999)
    heights = np.exp(-ends) * np.sin(ends) ** 2
    assert heights == pytest.approx(heights[0, 0])
    assert len(ends) == math.ceil((math.log(0.8 / heights[0, 0]) - math.atan(2)) / math.pi)


def test_a_needle_in_a_low_tail_is_not_dismissed():
    density = sb.Density(exp(-t) * (1 + 10**6 * exp(-(10**6) * (t - 13) ** 2)), (t, 0, sympy.oo))
    assert float(density.mode()) == pytest.approx(13 - 5e-7, abs=1e-9)


@pytest.mark.parametrize(("lower", "upper"), [(0, sympy.oo), (-sympy.oo, sympy.oo), (-5, 2)])
def test_the_turns_of_a_long_polynomial(lower, upper):
    density = sb.Density(exp(-t * t) * (3 - t**3 + t**20), (t, lower, upper))
    x = np.linspace(float(max(lower, -9)), float(min(upper, 9)), 200_001)
    expected = x[(np.exp(-x * x) * (3 - x**3 + x**20)).argmax()]
    assert float(density.mode()) == pytest.approx(expected, abs=1e-4)


def test_a_log_concave_density_with_a_gamma_tail_needs_no_bound_on_its_ends():
    data = sb.Poisson(t).likelihood(300) * sb.Poisson(s).likelihood(310)
    model = sb.Model(data, dict.fromkeys((t, s), sb.Gamma(2, rate=1))).restrict(t < s)
    mode = model.posterior(t).mode()
    x, step = np.linspace(140, 160, 20_001, retstep=True)
    logs = stats.gamma.logpdf(2 * x, 302) + stats.gamma.logsf(2 * x, 312)
    assert float(mode) == pytest.approx(x[logs.argmax()], abs=step)
    assert "stays below" not in str(mode.derivation)


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (power(X, 3) * exponential(-X * X) * NormalCdf(2 * X - 1), True),
        (power(BetaCdf(X, fmpq(3, 2), fmpq(7, 2)), 2), True),
        (power(BetaCdf(X, fmpq(1, 2), fmpq(1, 3)), 1), False),  # its integrand is U-shaped
        (power(NormalCdf(X * X), 1), False),
        (power(NormalCdf(X), -1), False),
        (exponential(X * X), False),
        (power(2 * X - 1, 2), False),
    ],
)
def test_which_kernels_are_known_to_be_log_concave(kernel, expected):
    assert is_log_concave(kernel, {t: Interval(fmpq(), fmpq(1))}) == expected


def test_a_tail_whose_terms_cancel():
    """The likelihood of t = 2.5 from 20 observations, as two of Kummer's functions."""
    d, half, share = sympy.Symbol("delta", real=True), Rational(1, 2), Rational(250, 101)
    even = sympy.hyper([10], [half], share * d**2)
    odd = 2 * d * sympy.sqrt(share) * sympy.hyper([10 + half], [1 + half], share * d**2)
    likelihood = exp(-10 * d**2) * (even + odd * sympy.gamma(10 + half) / sympy.gamma(10))
    mode = float(sb.Model(likelihood, {d: sb.Cauchy(0, 1)}).posterior().mode())
    grid = np.linspace(0.4, 0.6, 2001)
    heights = stats.nct.pdf(2.5, 19, grid * math.sqrt(20)) * stats.cauchy.pdf(grid)
    assert mode == pytest.approx(grid[heights.argmax()], abs=1e-4)
