"""Hierarchies and other models that have no conjugate table.

Decimals are from mpmath's quadrature and sums, or in two dimensions from a 1500-point Gauss rule in
NumPy.
"""

import pytest
from answers import assert_closed_form, assert_fraction, assert_near
from sympy import Rational, Symbol, cos, exp, log, oo, pi, prod, symbols, tanh

from symbayes import (
    Beta,
    BetaBinomial,
    Binomial,
    Cauchy,
    Density,
    Exponential,
    Gamma,
    Geometric,
    Improper,
    Model,
    Normal,
    Poisson,
)
from symbayes.integration import sympy_integrator

theta, mu, tau, omega, x, a, b = symbols("theta mu tau omega x a b")


def flat(symbol, lower=-oo):
    return Improper(1, (symbol, lower, oo))


def eight_schools():
    """Gelman et al., Bayesian Data Analysis, section 5.5."""
    schools = zip([28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18], strict=True)
    data = prod(Normal(mu, variance=s * s + tau**2).likelihood([y]) for y, s in schools)
    return Model(data, {mu: flat(mu), tau: flat(tau, 0)})


def test_eight_schools_with_a_known_spread():
    """The data of Gelman et al., sec. 5.5. The first effect shrinks to the weighted mean."""
    effects, seen = symbols("t1:9"), [28, 8, -3, 7, -1, 1, 18, 12]
    schools = list(zip(effects, seen, [15, 10, 16, 11, 9, 11, 10, 18], strict=True))
    data = prod(Normal(t, sd=sd).likelihood(score) for t, score, sd in schools)
    prior = {mu: Improper(1, (mu, -oo, oo)), **dict.fromkeys(effects, Normal(mu, sd=5))}
    weights = {score: Rational(1, sd**2 + 25) for _, score, sd in schools}
    centre = sum(score * w for score, w in weights.items()) / sum(weights.values())
    assert_fraction(Model(data, prior).posterior(effects[0]).mean(), (28 + 9 * centre) / 10)


def test_eight_schools_median_spread():
    assert_near(eight_schools().posterior(tau).median(), "5.238514723140115294", 8)


def test_eight_schools_mean_effect():
    result = eight_schools().posterior(mu).mean()
    assert_near(result, "7.932375018237782996")
    assert result.check().agrees


def test_coin_from_a_mint():
    """Kruschke, Doing Bayesian Data Analysis, ch. 9."""
    prior = {omega: Beta(2, 2), theta: Beta(3 * omega + 1, 3 * (1 - omega) + 1)}
    model = Model(theta**9 * (1 - theta) ** 3, prior)
    assert_closed_form(model.posterior(theta).mean(), "0.6933891002597557289596")


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ({a: flat(a), b: flat(b)}, "11.635556086"),
        ({a: Normal(0, sd=2), b: Normal(10, sd=10)}, "9.9831058950"),
    ],
)
def test_bioassay(prior, expected):
    """Gelman et al., Bayesian Data Analysis, section 3.7."""
    deaths = {"-0.86": 0, "-0.3": 1, "-0.05": 3, "0.73": 5}
    data = prod(
        Binomial(5, 1 / (1 + exp(-a - b * Rational(dose)))).likelihood(k)
        for dose, k in deaths.items()
    )
    assert_near(Model(data, prior).posterior(b).mean(), expected, 4)


def test_thirty_groups_with_an_unknown_concentration():
    groups = [(15 + i % 7, (3 * i * i + i) % 9) for i in range(30)]
    data = prod(BetaBinomial(n, x / 5, 4 * x / 5).likelihood(k) for n, k in groups)
    assert_near(Model(data, Gamma(2, rate=0.1)).posterior().mean(), "14.23226649420132120")


def test_prevalence_with_an_imperfect_test():
    """Joseph, Gyorkos and Coupal (1995), the serology test alone."""
    positive = theta * a + (1 - theta) * (1 - b)
    prior = {theta: Beta(1, 1), a: Beta(21.96, 5.49), b: Beta(4.1, 1.76)}
    model = Model(positive**125 * (1 - positive) ** 37, prior)
    assert_near(model.posterior(theta).mean(), "0.7926422499832417107")


def test_truncated_normal_data():
    data = Normal(mu, sd=1).truncate(0, None).likelihood([0.5, 1.2, 0.3])
    assert_near(Model(data, Normal(0, sd=2)).posterior().mean(), "-0.5144472554938854241")


def test_gamma_shape_and_rate():
    data = Gamma(a, rate=b).likelihood([2.1, 3.4, 1.7])
    model = Model(data, {a: Exponential(rate=0.5), b: Gamma(1, rate=1)})
    assert_near(model.posterior(a).mean(), "3.037497817598294255")


def test_unknown_number_of_trials():
    n = Symbol("n")
    prior = {n: Geometric(0.1, of="trials"), theta: Beta(2, 2)}
    model = Model(Binomial(n, theta).likelihood([4, 6]), prior)
    assert_near(model.posterior(n).mean(), "10.96190099865451882")


def test_damped_wave_in_closed_form():
    """∫ x cos(x) e^(−x) = 0 and ∫ cos(x) e^(−x) = 1/2, by hand."""
    assert Model(1 + cos(x), Exponential(rate=1)).posterior().mean().value == Rational(2, 3)


def test_cauchy_data_and_prior_in_closed_form():
    value = Model(Cauchy(mu, 1).likelihood([-1, 2]), Cauchy(0, 1)).marginal_likelihood().value
    assert (value * pi**2).is_Rational
    assert_near(value, "0.007404240343093914067")


@pytest.mark.parametrize(
    ("data", "prior", "expected"),
    [
        (
            Poisson(x).likelihood([3, 5, 2]),
            Density(exp(-(log(x) ** 2) / 2) / x, (x, 0, oo)),
            "2.985638347986857555",
        ),
        (
            Binomial(20, (1 + tanh(x / 2)) / 2).likelihood(14),
            Normal(0, sd=2),
            "0.8408244659347294343",
        ),
        (Binomial(20, 1 - exp(-exp(x))).likelihood(14), Normal(0, sd=2), "0.1519158634315795309"),
    ],
)
def test_links_do_not_wait_for_sympy(data, prior, expected, monkeypatch):
    monkeypatch.delattr(sympy_integrator, "_run")
    result = Model(data, prior).posterior().mean()
    assert_near(result, expected)
    assert "numerically, to certified" in str(result.derivation)
