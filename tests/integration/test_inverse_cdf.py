"""Quantiles in closed form, against SciPy's quantile functions and the textbook formulas."""

import math
import pickle

import pytest
import sympy
from scipy import stats
from sympy import Rational as R
from sympy import erfinv, exp, log, oo, pi, sqrt, tan

from symbayes import Cauchy, Density, Exponential, Gamma, Logistic, Normal, Pareto, StudentT

x, m = sympy.symbols("x m")
s, k, c = sympy.symbols("s k c", positive=True)
Q = R(9, 10)

KERNELS = {
    "weibull": (sqrt(x) * exp(-((x / 2) ** R(3, 2))), 0, oo, stats.weibull_min(1.5, scale=2)),
    "frechet": (exp(-1 / x**2) / x**3, 0, oo, stats.invweibull(2)),
    "rayleigh": ((x - 1) * exp(-((x - 1) ** 2) / 8), 1, oo, stats.rayleigh(1, 2)),
    "mirrored rayleigh": ((3 - x) * exp(-((3 - x) ** 2)), -oo, 3, stats.weibull_max(2, 3)),
    "log-normal": (exp(-((log(x) - 1) ** 2) / 8) / x, 0, oo, stats.lognorm(2, scale=math.e)),
    "gumbel": (exp(-x - exp(-x)), -oo, oo, stats.gumbel_r()),
    "chi-square": (exp(-x / 2) / sqrt(x), 0, oo, stats.chi2(1)),
    "levy": (exp(-1 / (2 * x)) / x ** R(3, 2), 0, oo, stats.levy()),
    "dagum": (sqrt(x) / (1 + x) ** R(5, 2), 0, oo, stats.betaprime(1.5, 1)),
    "log-logistic": (x**3 / (1 + x**4) ** 2, 0, oo, stats.fisk(4)),
    "arcsine": (1 / sqrt((x + 1) * (3 - x)), -1, 3, stats.arcsine(-1, 4)),
    "student": ((2 + (x - 1) ** 2) ** R(-3, 2), -oo, oo, stats.t(2, 1)),
    "power of a half": (2**-x, 0, oo, stats.expon(scale=1 / math.log(2))),
}


@pytest.mark.parametrize("truncated", [False, True])
@pytest.mark.parametrize("name", KERNELS)
def test_a_formula_that_agrees_with_scipy_and_verifies(name, truncated):
    kernel, lower, upper, oracle = KERNELS[name]
    if truncated:
        lower, upper = R(3, 2), R(5, 2)
    start, stop = oracle.cdf(float(lower)), oracle.cdf(float(upper))
    expected = oracle.ppf(start + float(Q) * (stop - start))
    found = Density(kernel, (x, lower, upper)).quantile(Q)
    assert found.kernel.closed
    assert float(found) == pytest.approx(expected, rel=1e-10)
    assert float(pickle.loads(pickle.dumps(found))) == float(found)
    assert found.derivation.verify()


WEIBULL = x ** (k - 1) * exp(-((x / s) ** k))
RAYLEIGH = x * exp(-(x**2) / (2 * s**2))
LOG_NORMAL = exp(-((log(x) - m) ** 2) / (2 * s**2)) / x
Z = sqrt(2) * erfinv(2 * Q - 1)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda: Density(WEIBULL, (x, 0, oo)), s * log(10) ** (1 / k)),
        (lambda: Density(WEIBULL, (x, c, oo)), (c**k + s**k * log(10)) ** (1 / k)),
        (lambda: Density(RAYLEIGH, (x, 0, oo)), s * sqrt(2 * log(10))),
        (lambda: Density(RAYLEIGH, (x, c, oo)), sqrt(c**2 + 2 * s**2 * log(10))),
        (lambda: Density(LOG_NORMAL, (x, 0, oo)), exp(m + s * Z)),
        (lambda: Exponential(rate=s).truncate(c, None), c + log(10) / s),
        (lambda: Pareto(k, minimum=s), s * 10 ** (1 / k)),
        (lambda: Cauchy(m, s), m + s * tan(pi * (Q - R(1, 2)))),
        (lambda: Logistic(m, s), m + s * log(9)),
        (lambda: Normal(m, sd=s), m + s * Z),
        (lambda: Gamma(R(1, 2), rate=s), erfinv(Q) ** 2 / s),
        (lambda: StudentT(2, m, s), m + s * (2 * Q - 1) / sqrt(2 * Q * (1 - Q))),
    ],
)
def test_the_textbook_formula_in_letters(build, expected):
    found = build().quantile(Q)
    assert sympy.simplify(found.value - expected) == 0
    assert found.derivation.verify()


def test_an_exponential_that_hides_a_long_power():
    found = Density(R(999, 1000) ** x, (x, 10**6, oo)).median()
    assert float(found) == pytest.approx(10**6 - math.log(2) / math.log(0.999), rel=1e-13)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (
            lambda: Density(exp(-(log(x) ** 2) / 2) / x, (x, 2, oo)).median(),
            stats.lognorm(1).isf(stats.lognorm(1).sf(2) / 2),
        ),
        (lambda: Gamma(R(1, 2), scale=2).quantile(1 - R(1, 10**12)), stats.chi2(1).isf(1e-12)),
        (lambda: Normal(0, sd=1).truncate(12, None).median(), stats.truncnorm(12, 99).median()),
    ],
)
def test_sympy_has_digits_for_a_value_with_erfcinv(make, expected):
    value = pickle.loads(pickle.dumps(make().value))
    assert value.has(sympy.erfcinv)
    assert float(value) == pytest.approx(expected, rel=1e-12)
    assert float(Normal(value, sd=1).mean()) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("mean", [R(1, 2), 0.5])
def test_a_formula_with_erfcinv_has_digits_once_numbers_are_put_in(mean):
    value = Normal(m, sd=1).truncate(0, None).median().value
    assert value.evalf().has(m)
    assert float(value.subs(m, mean)) == pytest.approx(stats.truncnorm(-0.5, 99, 0.5).median())


@pytest.mark.parametrize(
    ("kernel", "lower", "upper", "expected"),
    [
        (x * exp(x**2), 0, 2, math.sqrt(math.log(0.1 + 0.9 * math.exp(4)))),
        (-x * exp(x**2), -2, 0, -math.sqrt(math.log(0.9 + 0.1 * math.exp(4)))),
        (exp(1 / x) / x**2, 1, oo, 1 / math.log(0.9 + 0.1 * math.e)),
        (exp(-1 / x) / x**2, -oo, -1, -1 / math.log(0.1 + 0.9 * math.e)),
    ],
)
def test_a_rising_exponential_of_a_power_has_a_formula(kernel, lower, upper, expected):
    found = Density(kernel, (x, lower, upper)).quantile(Q)
    assert found.value.has(log) and float(found) == pytest.approx(expected, rel=1e-13)
    assert found.derivation.verify()


def test_a_quantile_in_a_far_tail_is_checked():
    found = Gamma(R(1, 2), rate=1).truncate(10**4, None).median()
    assert float(found) == pytest.approx(10**4 + math.log(2), abs=1e-4)
    assert found.check().agrees and found.derivation.verify()


def test_an_argument_of_erfcinv_beside_2_is_checked():
    found = Normal(0, sd=1).truncate(-60, 1).quantile(R(1, 10**80))
    assert float(found) == pytest.approx(stats.norm.ppf(stats.norm.cdf(1) * 1e-80), rel=1e-12)
    assert found.check().agrees and found.derivation.verify()


@pytest.mark.parametrize(
    ("kernel", "lower", "upper", "expected"),
    [
        # So far out, the first is exponential and the others are powers of x.
        (exp(-x - exp(-x)), 200, oo, 200 + math.log(40)),
        (x * exp(-(x**2)), 0, R(1, 10**150), 0.975**0.5 * 1e-150),
        (x**2 * exp(-(x**3)), 0, R(1, 10**40), 0.975 ** (1 / 3) * 1e-40),
        (sqrt(x) * exp(-(x ** R(3, 2))), 0, R(1, 10**150), 0.975 ** (2 / 3) * 1e-150),
        (exp(-1 / x**2) / x**3, 10**150, oo, 40**0.5 * 1e150),
    ],
)
def test_a_formula_with_the_logarithm_of_nearly_1(kernel, lower, upper, expected):
    found = Density(kernel, (x, lower, upper)).quantile(R(39, 40))
    assert found.kernel.closed and not found.value.has(sympy.I)
    assert float(found) == pytest.approx(expected, rel=1e-13, abs=0)
