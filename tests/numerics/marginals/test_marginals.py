"""Marginals with a mesh, against mixtures and grids that SciPy computes in floating point."""

import pickle
from functools import cache, reduce
from operator import mul

import numpy as np
import pytest
from flint import arb
from scipy import optimize, special, stats
from sympy import Rational, exp, oo, symbols

from symbayes import (
    Beta,
    Binomial,
    Cauchy,
    Exponential,
    Gamma,
    Improper,
    InverseGamma,
    Model,
    Normal,
    Poisson,
    Uniform,
)
from symbayes.exact import balls

mu, tau, a, b = symbols("mu tau a b")
EFFECTS, ERRORS = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]


def flat(x, lower=-oo):
    return Improper(1, (x, lower, oo))


def joined(likelihoods):
    return reduce(mul, likelihoods)


def log_grid(lower=-30, upper=14, size=1500):
    """Nodes and weights of the trapezoid rule in log x, which converges geometrically."""
    nodes = np.exp(np.linspace(lower, upper, size))
    return nodes, nodes


class Reference:
    """A mixture of SciPy's distributions, with a log weight for each."""

    def __init__(self, components, log_weights):
        weights = np.exp(log_weights - log_weights.max())
        self.components, self.weights = components, weights / weights.sum()

    def cdf(self, x):
        return self.weights @ self.components.cdf(x)

    def pdf(self, x):
        return self.weights @ self.components.pdf(x)

    def quantile(self, q):
        ends = self.components.ppf(q)[self.weights > 1e-9]
        return optimize.brentq(lambda x: self.cdf(x) - q, ends.min(), ends.max(), xtol=1e-15)

    def mode(self):
        points = np.linspace(self.quantile(0.001), self.quantile(0.999), 200)
        i, h = np.argmax([*map(self.pdf, points)]), (points[1] - points[0]) * 1e-3
        return optimize.brentq(lambda x: self.pdf(x + h) - self.pdf(x - h), *points[[i - 1, i + 1]])


def normal_groups(prior, log_prior, y=EFFECTS, sd=ERRORS, group=0):
    thetas = symbols(f"theta1:{len(y) + 1}")
    priors = {mu: flat(mu), tau: prior, **dict.fromkeys(thetas, Normal(mu, sd=tau))}
    model = Model(Normal(thetas, sd=sd).likelihood(y), priors)
    (t, dt), y, s2 = log_grid(), np.array(y), np.array(sd) ** 2
    v = s2 + t[:, None] ** 2
    spread = 1 / (1 / v).sum(1)
    centre = (y / v).sum(1) * spread
    log = (np.log(spread) - (np.log(v) + (y - centre[:, None]) ** 2 / v).sum(1)) / 2
    log += np.log(dt) + log_prior(t)
    if group is None:
        return model.posterior(mu), Reference(stats.norm(centre, np.sqrt(spread)), log)
    shrink = s2[group] / v[:, group]
    variance = t**2 * shrink + shrink**2 * spread
    conditional = stats.norm(y[group] + shrink * (centre - y[group]), np.sqrt(variance))
    return model.posterior(thetas[group]), Reference(conditional, log)


def many_groups(count):
    rng = np.random.default_rng(1)
    sd = rng.integers(8, 30, count)
    y = rng.normal(8, np.hypot(sd, 8)).round().astype(int)
    return normal_groups(flat(tau, 0), np.zeros_like, y.tolist(), sd.tolist())


def pumps(shape="9/5", counts=(5, 1, 14, 22), times=(94, 16, 126, 10)):
    rates = symbols("lam1:5")
    data = joined(
        Poisson(r * t).likelihood([k]) for r, t, k in zip(rates, times, counts, strict=True)
    )
    model = Model(data, {b: Exponential(rate=1), **dict.fromkeys(rates, Gamma(shape, rate=b))})
    (t, dt), s = log_grid(upper=6), float(Rational(shape))
    log = sum(s * np.log(t) - (s + k) * np.log(t + e) for k, e in zip(counts, times, strict=True))
    conditional = stats.gamma(s + counts[0], scale=1 / (t + times[0]))
    return model.posterior(rates[0]), Reference(conditional, log - t + np.log(dt))


def proportions():
    chances, y, n = symbols("p1:5"), np.array([3, 7, 2, 9]), np.array([10, 12, 9, 14])
    priors = {mu: Uniform(0, 1), **dict.fromkeys(chances, Beta(10 * mu, 10 * (1 - mu)))}
    model = Model(Binomial(n, chances).likelihood(y), priors)
    m, dm = special.roots_sh_legendre(200)
    first, second = 10 * m[:, None], 10 * (1 - m[:, None])
    log = (special.betaln(first + y, second + n - y) - special.betaln(first, second)).sum(1)
    conditional = stats.beta(10 * m + y[0], 10 * (1 - m) + n[0] - y[0])
    return model.posterior(chances[0]), Reference(conditional, log + np.log(dm))


def variances():
    own, y = symbols("v1:5"), [1, -3, 2, 5]
    data = joined(Normal(0, variance=v).likelihood([k, 1]) for v, k in zip(own, y, strict=True))
    model = Model(data, {b: Exponential(rate=1), **dict.fromkeys(own, InverseGamma(3, scale=b))})
    t, dt = log_grid(upper=6)
    log = sum(3 * np.log(t) - 4 * np.log(t + (k * k + 1) / 2) for k in y) - t + np.log(dt)
    return model.posterior(own[0]), Reference(stats.invgamma(4, scale=t + 1), log)


def with_half_cauchy(**more):
    return normal_groups(Cauchy(0, 25).truncate(0), lambda t: -np.log1p((t / 25) ** 2), **more)


MIXTURES = {
    "schools": lambda: normal_groups(flat(tau, 0), np.zeros_like),
    "their mean": lambda: normal_groups(flat(tau, 0), np.zeros_like, group=None),
    "half-normal": lambda: normal_groups(Normal(0, sd=10).truncate(0), lambda t: -t * t / 200),
    "half-Cauchy": with_half_cauchy,
    "far from zero": lambda: with_half_cauchy(y=[10**4 + k for k in EFFECTS]),
    "forty groups": lambda: many_groups(40),
    "gamma": pumps,
    "inverse gamma": variances,
    "beta": proportions,
}


@cache
def mixture(name):
    return MIXTURES[name]()


@pytest.mark.parametrize("name", MIXTURES)
def test_quantiles(name):
    posterior, reference = mixture(name)
    for q in (0.001, 0.5, 0.975):
        assert float(posterior.quantile(q).evalf(11)) == pytest.approx(reference.quantile(q), 1e-9)


@pytest.mark.parametrize("name", MIXTURES)
def test_mode(name):
    posterior, reference = mixture(name)
    assert float(posterior.mode().evalf(8)) == pytest.approx(reference.mode(), 1e-7)


@pytest.mark.parametrize("name", ["schools", "gamma", "beta"])
def test_a_region_has_its_mass_and_level_ends(name):
    posterior, reference = mixture(name)
    (region,) = posterior.hdi(0.9)
    lower, upper = (float(end.evalf(8)) for end in region)
    assert reference.cdf(upper) - reference.cdf(lower) == pytest.approx(0.9, 1e-7)
    assert reference.pdf(lower) == pytest.approx(reference.pdf(upper), 1e-6)


@pytest.mark.parametrize("name", ["schools", "their mean", "gamma", "inverse gamma", "beta"])
def test_the_bounds_of_a_coarse_mesh_hold(name, monkeypatch):
    """At so few bits the error of the rule is far above that of the arithmetic."""
    posterior, reference = MIXTURES[name]()
    (marginal,) = posterior.univariate.mesh_cdf.marginals
    with balls.working(100):
        points = [balls.midpoint(arb(reference.quantile(q))) for q in (1e-4, 0.1, 0.5, 0.99)]

        def values(bits):
            rows = ([marginal.below(arb(x), bits), *marginal.density(x, bits, 2)] for x in points)
            return [value for row in rows for value in row]

        sharp = values(50)
        coarse = marginal._made(6)
        monkeypatch.setattr(marginal, "_at", lambda bits: coarse)
        for rough, exact in zip(values(6), sharp, strict=True):
            assert rough.is_finite() and rough.contains(exact)
        whole = float(marginal.below(None, 50))
        for x in points[:2]:
            assert float(marginal.ceiling(x, 1, 50)) / whole >= reference.pdf(reference.mode())


def test_the_higher_of_two_peaks_and_a_region_in_two_parts():
    y, sd = [30, 0, 0, 0, 0, 0, 0, 0], [7, 1, 1, 1, 1, 1, 1, 1]
    prior = Improper(1 + tau**6 / 2000, (tau, 0, 30))
    posterior, _ = normal_groups(prior, np.zeros_like, y, sd)
    t, dt = special.roots_sh_legendre(600)
    t, v = 30 * t, np.array(sd) ** 2 + (30 * t[:, None]) ** 2
    spread = 1 / (1 / v).sum(1)
    centre, shrink = (y / v).sum(1) * spread, 49 / v[:, 0]
    log = (np.log(spread) - (np.log(v) + (y - centre[:, None]) ** 2 / v).sum(1)) / 2
    conditional = stats.norm(
        30 + shrink * (centre - 30), np.sqrt(t**2 * shrink + shrink**2 * spread)
    )
    reference = Reference(conditional, log + np.log(dt * (1 + t**6 / 2000)))
    points = np.linspace(-5, 50, 1101)
    heights = np.array([*map(reference.pdf, points)])
    assert (np.diff(np.sign(np.diff(heights))) < 0).sum() == 2
    assert float(posterior.mode().evalf(6)) == pytest.approx(points[heights.argmax()], abs=0.05)
    ends = [float(end.evalf(7)) for pair in posterior.hdi(0.93) for end in pair]
    assert len(ends) == 4
    assert np.diff([*map(reference.cdf, ends)])[::2].sum() == pytest.approx(0.93, 1e-5)
    assert [*map(reference.pdf, ends)] == pytest.approx([reference.pdf(ends[0])] * 4, 1e-4)


@pytest.mark.parametrize("shape", ["1/2", "1"])
def test_a_density_that_only_falls(shape):
    posterior, reference = pumps(shape, counts=(0, 1, 14, 22))
    assert posterior.mode().value == 0
    ((lower, upper),) = posterior.hdi()
    assert lower.value == 0
    assert float(upper.evalf(9)) == pytest.approx(reference.quantile(0.95), 1e-8)


def test_a_symmetric_mixture_has_an_exact_centre():
    prior = Model(1, {tau: Gamma(3, rate=1), a: Normal(2, variance=1 + tau**2)}).prior(a)
    assert prior.median().value == prior.mode().value == 2


def test_the_region_of_a_horseshoe_whose_peak_is_infinite():
    prior = Model(1, {tau: Cauchy(0, 1).truncate(0), a: Normal(0, sd=tau)}).prior(a)
    t, dt = log_grid(upper=30)
    reference = Reference(stats.norm(0, t), np.log(dt / (1 + t * t)))
    ((_, upper),) = prior.hdi(0.5)
    assert reference.cdf(float(upper.evalf(9))) == pytest.approx(0.75, 1e-8)


DOSES, DEATHS = ["-0.86", "-0.30", "-0.05", "0.73"], [0, 1, 3, 5]


@cache
def bioassay():
    chances = (1 / (1 + exp(-a - b * Rational(x))) for x in DOSES)
    data = joined(Binomial(5, p).likelihood([k]) for p, k in zip(chances, DEATHS, strict=True))
    return Model(data, {a: flat(a), b: flat(b)}).posterior(b)


def slope_density(slope):
    intercepts = np.linspace(-30, 90, 1201)[:, None]
    eta = intercepts + slope * np.array(DOSES, float)
    return np.exp((DEATHS * eta - 5 * np.logaddexp(0, eta)).sum(1)).sum()


def slope_area(lower, upper, k=0):
    nodes, weights = special.roots_sh_legendre(200)
    heights = [x**k * slope_density(x) for x in lower + (upper - lower) * nodes]
    return (upper - lower) * weights @ heights


def test_the_slope_of_a_bioassay():
    whole, first, second = (slope_area(-10, 20, k) + slope_area(20, 160, k) for k in range(3))
    assert float(bioassay().mean().evalf(7)) == pytest.approx(first / whole, 1e-6)
    variance = second / whole - (first / whole) ** 2
    assert float(bioassay().variance().evalf(7)) == pytest.approx(variance, 1e-6)
    for q in (0.025, 0.5):
        end = float(bioassay().quantile(q).evalf(6))
        assert slope_area(-10, end) / whole == pytest.approx(q, 1e-5)
    peak = optimize.brentq(lambda x: slope_density(x + 1e-4) - slope_density(x - 1e-4), 2, 20)
    assert float(bioassay().mode().evalf(7)) == pytest.approx(peak, 1e-7)


def test_a_mixture_over_two_spreads():
    y, (sigma, *thetas) = [[62, 60, 63, 59], [63, 67, 71, 64], [68, 66, 71, 67]], symbols("s t1:4")
    data = joined(Normal(t, sd=sigma).likelihood(row) for t, row in zip(thetas, y, strict=True))
    priors = {mu: flat(mu), tau: Uniform(1, 8), sigma: Uniform(1, 6)}
    model = Model(data, priors | dict.fromkeys(thetas, Normal(mu, sd=tau)))
    nodes, weights = special.roots_sh_legendre(80)
    t, s = (grid.ravel() for grid in np.meshgrid(1 + 7 * nodes, 1 + 5 * nodes))
    means, v = np.mean(y, 1), t * t + s * s / 4
    log = -9 * np.log(s) - 2 * np.var(y, 1).sum() / s**2 - np.log(v) - 1.5 * means.var() / v
    shrink = s * s / 4 / v
    centre = means[0] + shrink * (means.mean() - means[0])
    conditional = stats.norm(centre, np.sqrt(t * t * shrink + shrink**2 * v / 3))
    reference = Reference(conditional, log + np.log(np.outer(weights, weights).ravel()))
    posterior = model.posterior(thetas[0])
    assert float(posterior.quantile(0.1).evalf(7)) == pytest.approx(reference.quantile(0.1), 2e-7)
    assert float(posterior.mode().evalf(7)) == pytest.approx(reference.mode(), 2e-7)


def test_the_steps_of_a_mode_verify_and_it_pickles():
    mode = mixture("gamma")[0].mode()
    assert mode.derivation.verify()
    assert pickle.loads(pickle.dumps(mode)).evalf(20) == mode.evalf(20)


def test_the_mode_of_the_spread_among_many_groups():
    rng = np.random.default_rng(2)
    sd = rng.integers(8, 40, 60)
    y, thetas = rng.normal(8, np.hypot(sd, 12)).round().astype(int), symbols("theta1:61")
    priors = {mu: flat(mu), tau: flat(tau, 0), **dict.fromkeys(thetas, Normal(mu, sd=tau))}

    def slope(t):
        w = 1 / (sd**2 + t * t)
        return (w * w * (y - w @ y / w.sum()) ** 2).sum() - w.sum() + w @ w / w.sum()

    mode = Model(Normal(thetas, sd=sd).likelihood(y), priors).posterior(tau).mode()
    assert float(mode) == pytest.approx(optimize.brentq(slope, 1, 50, xtol=1e-14), 1e-12)


def test_groups_far_from_zero():
    prior, far = Normal(0, sd=50).truncate(0, None), 10**6
    _, near = normal_groups(prior, lambda t: -(t**2) / 5000, EFFECTS[:4], ERRORS[:4])
    found, _ = normal_groups(prior, np.zeros_like, [far + y for y in EFFECTS[:4]], ERRORS[:4])
    expected = near.weights @ near.components.mean()
    assert float(found.mean().evalf(12) - far) == pytest.approx(expected, abs=1e-5)
