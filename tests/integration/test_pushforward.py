"""A variable that is a function of other parameters. The values are worked by hand."""

import pytest
from answers import assert_fraction
from sympy import Rational, exp, symbols

from symbayes import Bernoulli, Beta, Discrete, Model, Normal, PointMass, Poisson, Uniform
from symbayes.errors import InputError, UnsolvedError

x, y, z, k = symbols("x y z k")
UNIT = Uniform(0, 1)


def marginal(value, priors):
    return Model(1, priors | {y: PointMass(value)}).prior(y)


@pytest.mark.parametrize(("value", "median"), [(2 * x, 1), (3 - 2 * x, 2)])
def test_a_linear_function_has_a_density(value, median):
    stretched = marginal(value, {x: UNIT})
    assert_fraction(stretched.pdf("3/2"), "1/2")
    assert stretched.pdf(4).value == 0
    assert_fraction(stretched.median(), median)
    with pytest.raises(InputError, match="is continuous"):
        stretched.pmf(1)


def test_the_odds_of_a_beta_are_a_beta_prime():
    odds = Beta(2, 3).predictive(PointMass(x / (1 - x)))  # the density is 12y/(1 + y)⁵
    assert odds.pdf(1).value == Rational(12, 32)
    assert odds.mode().value == Rational(1, 4)


def test_the_sum_of_two_uniforms_is_triangular():
    total = marginal(x + z, {x: UNIT, z: UNIT})
    assert total.mode().value == 1
    ((lower, upper),) = total.hdi("3/4")
    assert (lower.value, upper.value) == (Rational(1, 2), Rational(3, 2))
    assert total.plot().lines


def test_a_switch_gives_a_spike_and_a_slab():
    effect = marginal(k * x, {x: UNIT, k: Bernoulli("3/4")})
    assert effect.pmf(0).value == Rational(1, 4)
    assert effect.pdf("1/2").value == Rational(3, 4)
    assert effect.median().value == Rational(1, 3)


def test_values_or_weights_in_other_parameters_stay_discrete():
    assert Discrete([-2, 1, 2], [2, 3, 2]).predictive(PointMass(k**2)).mode().value == 4
    either = Beta(1, 2).predictive(Discrete([0, 5], [x, 1 - x]))
    assert either.median().value == 5
    with pytest.raises(InputError, match="is discrete"):
        either.pdf(0)


def test_a_function_that_is_not_inverted_says_so():
    hump = UNIT.predictive(PointMass(x - x**3))
    assert hump.mean().value == Rational(1, 4)
    for query in (hump.mode, hump.hdi):
        with pytest.raises(UnsolvedError, match="Use the mean, the median"):
            query()
    for query in (hump.plot, lambda: hump.pdf("1/4")):
        with pytest.raises(UnsolvedError, match="is a function of x"):
            query()
    assert Normal(0, sd=1).predictive(PointMass(exp(x))).mean().value == exp(Rational(1, 2))
    assert Poisson(2).predictive(PointMass(2 * k)).pmf(2).value == 2 * exp(-2)
