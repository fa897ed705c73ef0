"""The checker's integrals under one inequality, such as a difference of two revenues."""

import pytest
from flint import fmpq
from sympy import Max, symbols

import symbayes as sb
from symbayes.verification.estimating.arithmetic import Budget
from symbayes.verification.estimating.estimates import SampledEquality, compare
from symbayes.verification.estimating.formulas import (
    MINUS_ONE,
    NOUGHT,
    Constant,
    Variable,
    condition,
    minus,
    number,
    power,
    times,
)
from symbayes.verification.estimating.integrals import RangeAxis
from symbayes.verification.estimating.separation import integral
from symbayes.verification.estimating.transcendental import Exp

a, b, s, t = symbols("a b s t")
RATES = {a: sb.Beta(41, 961), b: sb.Beta(56, 946)}


@pytest.mark.parametrize(
    "values",
    [
        {s: sb.Gamma(40, rate=1), t: sb.Gamma(55, rate=1.5)},
        {s: sb.InverseGamma(6, scale=167), t: sb.InverseGamma(7, scale=228)},
    ],
)
def test_a_difference_of_revenues_is_checked(values):
    joint = sb.Joint(RATES | values)
    chance = joint.probability(b * t - a * s > 0.2)
    assert chance.derivation.verify() and chance.check().agrees
    assert joint.marginal(b * t - a * s).quantile(0.025).derivation.verify()


def test_a_shortfall_in_revenue_is_checked():
    laws = {a: sb.Beta(4, 9), b: sb.Beta(5, 8), s: sb.Gamma(4, rate=1), t: sb.Gamma(5, rate=1)}
    assert sb.Joint(laws).expectation(Max(a * s - b * t, 0)).check().agrees


@pytest.mark.parametrize(("claimed", "true"), [(fmpq(1, 2), True), (fmpq(500001, 10**6), False)])
def test_two_like_products_are_as_likely_either_way(claimed, true):
    xs = [Variable() for _ in range(4)]
    density = times(*(times(power(x, number(5)), Exp(times(MINUS_ONE, x))) for x in xs))
    axes = dict.fromkeys(xs, RangeAxis(NOUGHT, None))
    found = integral(density, axes, [condition(minus(times(*xs[:2]), times(*xs[2:])), ">")])
    assert compare([SampledEquality(found, Constant(claimed * 120**4), {})], Budget()).equal is true
