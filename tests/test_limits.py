"""Huge input gets an answer or a refusal. FLINT could abort, so those cases run in a child."""

import itertools
import math
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from scipy import special
from sympy import Rational, Symbol, loggamma, oo, polygamma

import symbayes as sb
from symbayes.runtime import progress

theta = Symbol("theta")
LONG = 10**5000

CAPPED = """
import resource, sys
from sympy import Symbol, exp, factorial, log, sin, sqrt
from symbayes import *
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
x, flat = Symbol("x"), Uniform(0, 1)
jobs = [
    lambda: flat.probability(x ** 10**5 + x > 0.5),
    lambda: flat.probability(x**300 + x > 0.5),
    lambda: flat.probability(x ** 10**9 + x > 0.5),
    lambda: flat.mean().evalf(10**4 + 1),
    lambda: (flat.mean() ** 10**30 + 1).value,
    lambda: flat.sample(10**12),
    lambda: grid(0, 1, 1e-9),
    lambda: Discrete(range(10**30)),
    lambda: PointMass(10**12).expectation(sin(2**x)),
    lambda: PointMass(10**9).expectation(log(factorial(x))),
    lambda: PointMass(10**12).expectation(log(1 + exp(x * log(3)))),
    lambda: PointMass(10**12).expectation(sin((3 * sqrt(2)) ** x)),
    lambda: PointMass(10**12).expectation(1 + (2 * Symbol("a")) ** x),
    lambda: Poisson(3).cdf(exp(10**11)),
    lambda: Binomial(10**12, 0.3).hdi(),
    lambda: Model(Binomial(x, 0.3).likelihood([60, 20]), DiscreteUniform(1, 10**9)).posterior(),
]
for number, job in enumerate(jobs):
    try:
        job()
    except SymbayesError:
        continue
    sys.exit(f"job {number} was not refused")
print(Model((x ** 10**9 + 1) ** 2, flat).marginal_likelihood().value)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps on memory and time need Linux")
def test_past_a_limit_comes_a_refusal_and_no_abort():
    child = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True)
    area = Rational(1, 2 * 10**9 + 1) + Rational(2, 10**9 + 1) + 1
    assert child.stdout.strip() == str(area), child.stderr


@pytest.mark.parametrize(("n", "positives"), [(70, 3), (3330, 50)])
def test_a_prevalence_whose_marginal_is_multiplied_out_or_is_too_long_for_that(n, positives):
    sens, spec = Symbol("sens"), Symbol("spec")
    survey = sb.Binomial(n, theta * sens + (1 - theta) * (1 - spec)).likelihood(positives)
    controls = sb.Binomial(122, sens).likelihood(103) * sb.Binomial(401, spec).likelihood(399)
    model = sb.Model(survey * controls, dict.fromkeys((theta, sens, spec), sb.Uniform(0, 1)))
    (t, u), (s, v), (c, w) = (
        special.roots_sh_jacobi(points, a + b + 1, a + 1)
        for points, a, b in ((300, 0, 0), (30, 103, 19), (120, 399, 2))
    )
    chance = t[:, None, None] * s[:, None] + (1 - t[:, None, None]) * (1 - c)
    heights = chance**positives * (1 - chance) ** (n - positives) @ w @ v * u
    assert float(model.posterior(theta).mean()) == pytest.approx(heights @ t / heights.sum())


def test_a_high_power_in_a_likelihood_is_refused_with_a_remedy_that_works():
    def evidence(n):
        data = sb.Bernoulli(1 - (1 - theta) ** n).likelihood([1])
        return sb.Model(data, sb.Uniform(0, 1)).marginal_likelihood()

    with pytest.raises(sb.SymbayesError, match="Use lower powers"):
        evidence(3000)
    assert evidence(30) == Rational(30, 31)


def test_a_special_function_at_a_huge_whole_number_is_not_unrolled():
    digamma = sb.PointMass(10**8).expectation(polygamma(0, theta) + loggamma(theta))
    assert float(digamma) == pytest.approx(float(mpmath.psi(0, 1e8) + mpmath.loggamma(1e8)))


def test_a_public_call_that_stalls_is_refused_and_can_be_made_again(monkeypatch):
    seconds = itertools.count(1)
    prior = sb.Mixture([sb.Beta(2, 3), sb.Uniform(0, 1)])
    for clock in ("monotonic", "_processor_time"):
        monkeypatch.setattr(progress, clock, lambda: next(seconds))
    with pytest.raises(OverflowError, match="no headway in 10 s"):
        prior.variance()
    with sb.time_limit(math.inf):
        assert prior.variance().value == Rational(77, 1200)


def test_a_huge_power_inside_a_sum():
    n = 10**9
    model = sb.Model(1 - (1 - theta) ** n, sb.Beta(2, 2))
    assert model.marginal_likelihood().value == 1 - Rational(6, (n + 2) * (n + 3))


@pytest.mark.parametrize(
    ("event", "chance"),
    [
        (1 - (1 - theta / 2) ** 365 > 0.5, (2 * 0.5 ** (1 / 365)) / 4),
        (theta**40 < 2, 2 * 2 ** (1 / 40) / 4),
        (3 * theta**41 < -2, (2 - (2 / 3) ** (1 / 41)) / 4),
        (theta**40 > -1, 1),
    ],
)
def test_an_event_with_a_high_power(event, chance):
    assert float(sb.Uniform(-2, 2).probability(event)) == pytest.approx(chance, rel=1e-13)


@pytest.mark.parametrize(
    "call",
    [
        lambda: sb.Beta(2, 3).quantile(LONG),
        lambda: sb.Beta(2, 3).probability(LONG),
        lambda: sb.Beta(2, 3).marginal(LONG),
        lambda: sb.Beta(2, 3).truncate(LONG, LONG + 1),
        lambda: sb.Density(LONG * theta > 1, (theta, 0, 1)),
        lambda: sb.Model(theta, LONG),
    ],
)
def test_a_message_abbreviates_a_long_number(call):
    with pytest.raises(sb.SymbayesError) as refusal:
        call()
    assert len(str(refusal.value)) < 300


def test_rounding_never_gives_infinity():
    with pytest.raises(OverflowError, match="range of a float"):
        round(sb.PointMass(10**400).mean(), 2)


def test_a_light_spike_is_not_taken_for_a_wide_region():
    ((lower, upper),) = sb.Mixture([sb.PointMass(0), sb.Normal(0, sd=1)], [1e-30, 1]).hdi()
    assert [float(lower), float(upper)] == pytest.approx([-1.959963984540054, 1.959963984540054])


def test_a_long_sum_of_results():
    whole = sum(sb.Normal(0, sd=1).pdf(k) for k in range(400))
    assert float(whole) == pytest.approx(math.fsum(mpmath.npdf(k) for k in range(40)), rel=1e-14)
    assert sum([sb.Beta(2, 3).mean()] * 1200).derivation.verify()


def test_points_at_infinity_and_points_that_drifted():
    assert [sb.Normal(0, sd=1).cdf(x).value for x in (-math.inf, oo)] == [0, 1]
    values = np.arange(-1, 1, 0.1)
    assert values[10] != 0
    assert {sb.Discrete(values).pmf(x).value for x in values} == {Rational(1, 20)}
    assert sb.Discrete(values).pmf(1e-20).value == 0


def test_a_result_on_the_left_of_an_event_and_as_an_int():
    uniform = sb.Uniform(0, 5)
    assert uniform.probability(uniform.mean() < theta).value == Rational(1, 2)
    assert [int(r) for r in (uniform.mean(), -uniform.mean(), uniform.quantile(0.58))] == [2, -2, 2]
