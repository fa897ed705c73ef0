"""Groups with no closed form, against the trapezoidal rule on SciPy's densities."""

import pickle
from functools import cache

import numpy as np
import pytest
from flint import acb, arb
from scipy import integrate, special, stats
from sympy import exp, oo, symbols

import symbayes as sb
from symbayes.errors import UnsolvedError
from symbayes.explanation.lessons import order
from symbayes.numerics.groups.densities import GammaDensity, NormalDensity, StudentDensity

phi, psi = symbols("phi psi")
thetas = first, second, _ = symbols("theta1:4")
U = np.arange(-40, 40, 1 / 16)  # θ, or its logarithm
LINE, LOGS = np.arange(-30, 30, 1 / 8), np.arange(-14, 4.5, 1 / 16)
TRIALS, SUCCESSES, COUNTS = [10, 12, 9], [0, 7, 4], [0, 7, 7]
BINOMIAL = sb.Binomial(TRIALS, [1 / (1 + exp(-t)) for t in thetas]).likelihood(SUCCESSES)
POISSON = sb.Poisson(list(thetas)).likelihood(COUNTS)


def binomials(u):
    p, q, rows = special.expit(u), special.expit(-u), zip(SUCCESSES, TRIALS, strict=True)
    return [special.comb(n, y) * p**y * q ** (n - y) for y, n in rows]


def poissons(u):
    return [stats.poisson.pmf(y, np.exp(u)) for y in COUNTS]


def hierarchy(data, shared, group):
    return sb.Model(data, {phi: shared, **dict.fromkeys(thetas, group)})


def areas(likelihoods, densities):
    return np.array(likelihoods) @ densities / 16


def located(likelihoods, density, prior):
    """The nodes in φ, their weights, and each group's integral at them."""
    return LINE, prior(LINE) / 8, areas(likelihoods, density(U[:, None] - LINE))


def inverse_gammas():
    b, rates = np.exp(LOGS), np.exp(U)[:, None]
    densities = stats.invgamma.pdf(rates, 2, scale=b) * rates
    return b, stats.gamma.pdf(b, 2) * b / 16, areas(poissons(U), densities)


def scaled():
    """In θ/τ, on a grid that is fine enough for the largest τ that matters."""
    tau, z = np.exp(LOGS), np.arange(-9, 9, 1 / 128)
    found = stats.norm.pdf(z) @ np.array(binomials(z[:, None] * tau - 1)) / 128
    return tau, stats.gamma.pdf(tau, 3, scale=1 / 4) * tau / 16, found


NORMAL, WIDE = sb.Normal(phi, sd=1), sb.Normal(0, sd=2)
CASES = {
    "logits": (
        lambda: hierarchy(BINOMIAL, WIDE, NORMAL),
        lambda: located(binomials(U), stats.norm.pdf, stats.norm(0, 2).pdf),
    ),
    "log rates": (
        lambda: hierarchy(sb.Poisson([*map(exp, thetas)]).likelihood(COUNTS), WIDE, NORMAL),
        lambda: located(poissons(U), stats.norm.pdf, stats.norm(0, 2).pdf),
    ),
    "log-normal rates": (
        lambda: hierarchy(POISSON, sb.Cauchy(0, 1), sb.LogNormal(phi, sd=1)),
        lambda: located(poissons(U), stats.norm.pdf, stats.cauchy.pdf),
    ),
    "inverse gamma rates": (
        lambda: hierarchy(POISSON, sb.Gamma(2, rate=1), sb.InverseGamma(2, scale=phi)),
        inverse_gammas,
    ),
    "student means": (
        lambda: hierarchy(
            sb.Normal(list(thetas), sd=1).likelihood(COUNTS), WIDE, sb.StudentT(3, phi, 1)
        ),
        lambda: located(stats.norm.pdf(U, np.c_[COUNTS]), stats.t(3).pdf, stats.norm(0, 2).pdf),
    ),
    "shared scale": (
        lambda: hierarchy(BINOMIAL, sb.Gamma(3, rate=4), sb.Normal(-1, sd=phi)),
        scaled,
    ),
}


@cache
def case(name):
    model, grid = CASES[name]
    return model(), *grid()


def close(result, expected, tolerance=1e-11):
    return float(result.evalf(13)) == pytest.approx(expected, rel=tolerance, abs=0)


@pytest.mark.parametrize("name", CASES)
def test_the_marginal_likelihood(name):
    model, _, weights, groups = case(name)
    assert close(model.marginal_likelihood(), weights @ groups.prod(0))


def test_the_shared_parameter():
    model, b, weights, groups = case("inverse gamma rates")
    masses = weights * groups.prod(0)
    posterior = model.posterior(phi)
    assert close(posterior.mean(), masses @ b / masses.sum())

    def density(b):
        """Each group's integral is a Bessel function."""
        y = np.array(COUNTS)
        own = b ** (1 + y / 2) * special.kv(y - 2, 2 * b**0.5) / special.factorial(y)
        return b * np.exp(-b) * own.prod() * 8 / masses.sum()

    median = float(posterior.median().evalf(8))
    assert integrate.quad(density, 0, median)[0] == pytest.approx(0.5, abs=1e-7)
    assert close(posterior.probability(phi > 3), integrate.quad(density, 3, 80)[0], 1e-8)


def test_a_group_with_no_successes_has_a_mean():
    model, mu, weights, groups = case("logits")
    moment = areas([U * binomials(U)[0]], stats.norm.pdf(U[:, None] - mu))[0]
    expected = weights @ (moment * groups[1] * groups[2]) / (weights @ groups.prod(0))
    assert close(model.posterior(first).mean(), expected)


@pytest.mark.parametrize(
    ("name", "height", "start"),
    [
        ("logits", lambda x, mu: binomials(x)[1] * stats.norm.pdf(x, mu), -15),
        (
            "inverse gamma rates",
            lambda x, b: poissons(np.log(x))[1] * b**2 / x**3 * np.exp(-b / x),
            0,
        ),
    ],
)
def test_the_quantiles_and_density_of_a_group(name, height, start):
    model, shared, weights, groups = case(name)
    others = weights * groups[0] * groups[2] / (weights @ groups.prod(0))
    posterior = model.posterior(second)
    for q in (0.1, 0.75):
        end = float(posterior.quantile(q).evalf(7))
        area = integrate.fixed_quad(
            lambda x: height(x[:, None], shared) @ others, start, end, n=120
        )
        assert area[0] == pytest.approx(q, abs=1e-6)
    assert close(posterior.pdf(2), height(2, shared) @ others, 1e-9)


def test_a_flat_prior_on_the_location():
    model = hierarchy(BINOMIAL, sb.Improper(1, (phi, -oo, oo)), NORMAL)
    masses = case("logits")[3].prod(0)
    assert close(model.posterior(phi).mean(), masses @ LINE / masses.sum())


def test_the_working_verifies_and_the_result_pickles():
    result = case("logits")[0].marginal_likelihood()
    assert "separate" in str(result.derivation)
    assert result.derivation.verify() and result.check()
    assert pickle.loads(pickle.dumps(result)).evalf(8) == result.evalf(8)


def test_the_rules_own_working_verifies(monkeypatch):
    monkeypatch.setattr(order, "LESSONS", ())
    derivation = CASES["log rates"][0]().marginal_likelihood().derivation
    assert "separate" in str(derivation) and derivation.verify()


def test_what_is_out_of_reach_is_refused():
    model = case("logits")[0]
    with pytest.raises(UnsolvedError, match="median"):
        model.posterior(phi).mode()
    with pytest.raises(UnsolvedError, match="finite priors"):
        model.posterior().probability(first < second)
    shared = {phi: WIDE, psi: sb.Gamma(2, rate=1)}
    both = sb.Model(BINOMIAL, shared | dict.fromkeys(thetas, sb.Normal(phi, sd=psi)))
    with pytest.raises(UnsolvedError, match="finite priors"):
        both.marginal_likelihood()


@pytest.mark.parametrize(
    ("kind", "density"),
    [
        (NormalDensity, lambda u, m, q: np.sqrt(q / (2 * np.pi)) * np.exp(-q * (u - m) ** 2 / 2)),
        (StudentDensity, lambda u, m, w: 2 / np.pi * w**1.5 / (w + (u - m) ** 2) ** 2),
        (GammaDensity, lambda u, _, b: b**3 * np.exp(3 * u - b * np.exp(u)) / 2),
    ],
)
def test_a_majorant_lies_above_the_density_at_complex_parameters(kind, density):
    random, u = np.random.default_rng(1), np.linspace(-5, 4, 37)
    for radii in random.uniform(0, 1, (40, 4)) ** 3:
        boxes = acb(arb(1, radii[0]), arb(0, radii[1])), acb(arb(2, radii[2]), arb(0, radii[3]))
        if found := kind.majorant(arb(3), *boxes):
            above = np.array([float(found[0].exp() * p) for p in found[1].at([*map(arb, u)])])
            for a, b, c, d in random.choice([-1, 0, 1], (12, 4)) * radii:
                heights = abs(density(u, complex(1 + a, b), complex(2 + c, d)))
                assert all(heights <= above * (1 + 1e-9))
