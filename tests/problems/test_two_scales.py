"""Models that leave two dimensions to quadrature, against grids of SciPy's densities."""

import math

import numpy as np
import pytest
import sympy
from scipy import special, stats
from sympy import Rational, exp, oo

import symbayes as sb

mu, s, a, b, sigma, tau = sympy.symbols("mu s a b sigma tau")
TUMOURS = [0] * 14 + [1] * 8 + [2] * 9 + [1, 5, 2, 5, 3, 2, 7, 7, 3, 3, 2, 9, 10] + [4] * 7
TUMOURS += [10, 4, 4, 4, 5, 11, 12, 5, 5, 6, 5, 6, 6, 6, 6, 16, 15, 15, 9, 4]
RATS = [20] * 7 + [19] * 4 + [18, 18, 17] + [20] * 4 + [19, 19, 18, 18, 25, 24, 23] + [20] * 6
RATS += [10, 49, 19, 46, 27, 17, 49, 47, 20, 20, 13, 48, 50] + [20] * 7
RATS += [48, 19, 19, 19, 22, 46, 49, 20, 20, 23, 19, 22, 20, 20, 20, 52, 46, 47, 24, 14]
FLASHES = [4.73, 0.45, -1.73, 1.09, 2.19, 0.12, 1.31, 1.0, 1.32, 1.07, 0.86, 1.0, -57.2]


def half(distribution):
    return distribution.truncate(0, None)


def flat(x, lower=-oo):
    return sb.Improper(1, (x, lower, oo))


def mean(quantity, log_density):
    weights = np.exp(log_density - log_density.max())
    return (quantity * weights).sum() / weights.sum()


def assert_digits(result, expected):
    assert float(result.evalf(6)) == pytest.approx(expected, rel=5e-6)


def test_rat_tumours_in_both_forms():
    """Bayesian Data Analysis, section 5.3."""
    m, size = special.expit(np.arange(-3.5, 0, 0.04))[:, None], np.exp(np.arange(-1, 13, 0.1))
    log = np.log(m * (1 - m) / np.sqrt(size))
    for n, y in zip(RATS, TUMOURS, strict=True):
        log = log + stats.betabinom.logpmf(y, n, m * size, (1 - m) * size)
    chances = sympy.symbols("theta1:72")
    data = sb.Binomial(RATS, chances).likelihood(TUMOURS)
    prior = {mu: sb.Uniform(0, 1), s: sb.Improper(s ** Rational(-3, 2), (s, 0, oo))}
    model = sb.Model(data, prior | dict.fromkeys(chances, sb.Beta(mu * s, (1 - mu) * s)))
    assert_digits(model.posterior(mu).mean(), mean(m, log))
    prior = {a: flat(a, 0), b: sb.Improper((a + b) ** Rational(-5, 2), (b, 0, oo))}
    model = sb.Model(data, prior | dict.fromkeys(chances, sb.Beta(a, b)))
    assert_digits(model.posterior(chances[-1]).mean(), mean((m * size + 4) / (size + 14), log))


@pytest.mark.parametrize(
    ("groups", "centre", "width", "spread", "density"),
    [
        ([[1, 2, 4], [3, 5, 6], [2, 2, 5]], 0, 10, half(sb.Cauchy(0, 2)), stats.cauchy(0, 2)),
        (
            [[62], [63, 67, 71], [68, 66], [56, 62, 60, 61]],
            60,
            20,
            half(sb.Normal(0, sd=9)),
            stats.norm(0, 9),
        ),
        ([[62, 60], [63, 67, 71], [68, 66], [56, 62, 60, 61]], 60, 20, None, stats.uniform(0, 1e9)),
    ],
    ids=["half-Cauchy", "half-normal", "flat"],
)
def test_normal_groups_with_both_spreads_unknown(groups, centre, width, spread, density):
    within, between = np.exp(np.arange(-3, 8, 0.1))[:, None], np.exp(np.arange(-18, 12, 0.1))
    log = density.logpdf(within) + density.logpdf(between) + np.log(within * between)
    averages, variances = (
        [np.mean(y) for y in groups],
        [between**2 + within**2 / len(y) for y in groups],
    )
    precision = width**-2.0 + sum(1 / v for v in variances)
    pooled = (
        centre / width**2 + sum(y / v for y, v in zip(averages, variances, strict=True))
    ) / precision
    log += stats.norm.logpdf(pooled, centre, width) - np.log(precision) / 2
    for y, average, v in zip(groups, averages, variances, strict=True):
        log += stats.norm.logpdf(average, pooled, np.sqrt(v))
        log -= len(y) * np.var(y) / (2 * within**2) + (len(y) - 1) * np.log(within)
    shrunk = pooled + (averages[-1] - pooled) * between**2 / variances[-1]
    means = sympy.symbols(f"m:{len(groups)}")
    data = math.prod(
        sb.Normal(m, sd=sigma).likelihood(y) for m, y in zip(means, groups, strict=True)
    )
    prior = {mu: sb.Normal(centre, sd=width)} | {x: spread or flat(x, 0) for x in (sigma, tau)}
    model = sb.Model(data, prior | dict.fromkeys(means, sb.Normal(mu, sd=tau)))
    assert_digits(model.posterior(means[-1]).mean(), mean(shrunk, log))


def gauss(*cuts):
    """The nodes of a composite Gauss rule, and the logarithms of its weights."""
    places, weights = special.roots_legendre(40)
    lows, widths = np.array(cuts[:-1])[:, None], np.diff(cuts)[:, None]
    return (lows + widths * (places + 1) / 2).ravel(), np.log(widths * weights).ravel()


def test_the_lighthouse_with_a_distance_that_reaches_zero():
    (place, across), (distance, along) = gauss(-10, -3, 0, 1, 2, 4, 10), gauss(0, 0.3, 1, 3, 10)
    log = (
        across[:, None]
        + along
        + sum(stats.cauchy.logpdf(y, place[:, None], distance) for y in FLASHES)
    )
    prior = {a: sb.Uniform(-10, 10), b: sb.Uniform(0, 10)}
    model = sb.Model(sb.Cauchy(a, b).likelihood(FLASHES), prior)
    assert_digits(model.posterior(b).mean(), mean(distance, log))


@pytest.mark.parametrize(
    ("family", "standard"),
    [(sb.Laplace(mu, sigma), stats.laplace()), (sb.StudentT(4, mu, sigma), stats.t(4))],
    ids=["Laplace", "Student"],
)
def test_a_half_cauchy_scale_beside_a_normal_location(family, standard):
    data = FLASHES[:4]
    place, across = gauss(-80, -15, *sorted(data), 15, 80)
    place, scale = place[:, None], np.exp(np.arange(-5, 9, 0.1))
    log = across[:, None] + stats.norm.logpdf(place, 0, 10) + stats.cauchy.logpdf(scale, 0, 5)
    log += sum(standard.logpdf((y - place) / scale) for y in data) - 3 * np.log(scale)
    model = sb.Model(
        family.likelihood(data), {mu: sb.Normal(0, sd=10), sigma: half(sb.Cauchy(0, 5))}
    )
    assert_digits(model.posterior(mu).mean(), mean(place, log))


def test_a_poisson_regression_under_normal_priors():
    counts = [2, 3, 6, 7, 12]
    level, slope = np.arange(-5, 4, 0.05)[:, None], np.arange(-1, 2.5, 0.02)
    log = sum(stats.poisson.logpmf(y, np.exp(level + slope * x)) for x, y in enumerate(counts))
    data = math.prod(sb.Poisson(exp(a + b * x)).likelihood(y) for x, y in enumerate(counts))
    model = sb.Model(data, dict.fromkeys((a, b), sb.Normal(0, sd=10)))
    assert_digits(model.posterior(b).mean(), mean(slope, log - (level**2 + slope**2) / 200))


@pytest.mark.parametrize(("tested", "positive"), [(1000, 15), (3330, 50)])
def test_prevalence_with_an_imperfect_test(tested, positive):
    """Over the prevalence, the survey's likelihood integrates to a difference of beta cdfs."""
    (hit, across), (false, along) = gauss(0.5, 0.8, 1), gauss(0, 0.01, 0.02, 0.1)
    hit, shapes = hit[:, None], (positive + 1, tested - positive + 1)
    log = (
        across[:, None]
        + along
        + stats.binom.logpmf(103, 122, hit)
        + stats.binom.logpmf(2, 401, false)
    )
    mass = stats.beta.sf(false, *shapes)
    rate = stats.beta.sf(false, shapes[0] + 1, shapes[1]) * shapes[0] / sum(shapes) / mass
    theta, sens, spec = sympy.symbols("theta sens spec")
    survey = sb.Binomial(tested, theta * sens + (1 - theta) * (1 - spec)).likelihood(positive)
    controls = sb.Binomial(122, sens).likelihood(103) * sb.Binomial(401, spec).likelihood(399)
    model = sb.Model(survey * controls, dict.fromkeys((theta, sens, spec), sb.Uniform(0, 1)))
    expected = mean((rate - false) / (hit - false), log + np.log(mass / (hit - false)))
    assert_digits(model.posterior(theta).mean(), expected)
    if tested > 1000:  # the density is then too long to multiply out
        for end, share in zip(model.posterior(theta).interval(0.95), (0.025, 0.975), strict=True):
            beyond = stats.beta.sf(false + float(end.evalf(10)) * (hit - false), *shapes) / mass
            assert 1 - mean(beyond, log + np.log(mass / (hit - false))) == pytest.approx(share)
