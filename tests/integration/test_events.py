"""Events that divide by zero, or are not real, on a part that has probability."""

import pytest
from sympy import Eq, Ne, Piecewise, Rational, exp, log, sqrt, symbols

from symbayes import Discrete, Improper, Mixture, Model, PointMass, Poisson, Uniform

x, y, a = symbols("x y a")
SMALL = Discrete([0, 1, 2])
MODEL = Model(1, {x: SMALL, y: SMALL})
REFUSAL = "neither true nor false"


@pytest.mark.parametrize("below", [SMALL, Poisson(1), Mixture([PointMass(0), Uniform(0, 1)])])
@pytest.mark.parametrize("event", [x / y > 1, x / y <= 1, Eq(x / y, 1), (x / y > 1) | (x > 1)])
def test_a_division_by_an_atom_at_zero_is_refused(below, event):
    model = Model(1, {x: SMALL, y: below})
    indicator = Piecewise((1, event), (0, True))
    for ask in model.prior().probability, model.restrict:
        with pytest.raises(ValueError, match=REFUSAL + r" where Eq\(y, 0\)"):
            ask(event)
    with pytest.raises(ValueError, match=REFUSAL):
        model.prior().expectation(indicator)


@pytest.mark.parametrize(
    ("event", "ninths"),
    [
        (Ne(y, 0) & (x / y > 1), 1),
        (Eq(y, 0) | (x / y <= 1), 8),
        (Eq(y, 0) | (x / y < 1), 6),
        (Ne(x, y) & (x / (x - y) >= 1), 3),
        (Piecewise((x / y, y > 0), (2, True)) > 1, 4),
    ],
)
def test_another_relation_may_settle_it(event, ninths):
    assert MODEL.prior().probability(event) == Rational(ninths, 9)
    assert MODEL.prior().probability(~event) == Rational(9 - ninths, 9)


def test_a_condition_or_the_data_may_remove_the_atom():
    assert MODEL.prior().probability(x / y > 1, given=y > 0) == Rational(1, 6)
    assert MODEL.restrict(y > 0).prior().probability(x / y > 1) == Rational(1, 6)
    assert Model(x * y, {x: SMALL, y: SMALL}).posterior().probability(x / y > 1) == Rational(2, 9)


def test_a_boundary_has_no_weight_under_an_improper_prior():
    model = Model(exp(-x), {x: Improper(1, (x, 0, None))}).restrict(1 / x < 1)
    assert model.posterior().mean() == 2


@pytest.mark.parametrize("event", [log(x) > 0, sqrt(x) > 1])
def test_a_side_that_is_not_real(event):
    with pytest.raises(ValueError, match=REFUSAL + " where x < 0"):
        Uniform(-1, 3).probability(event)
    assert Uniform(-1, 3).probability((x >= 0) & event) == Rational(1, 2)


def test_zero_to_a_power():
    assert MODEL.prior().probability(x**y >= 1) == Rational(7, 9)
    with pytest.raises(ValueError, match=REFUSAL):
        MODEL.prior().probability(x**-y >= 1)


def test_the_logarithm_of_zero_is_below_any_number():
    assert SMALL.probability(log(x) < 0) == Rational(1, 3)


def test_a_free_denominator_is_taken_not_to_be_zero():
    result = Model(1, {x: Uniform(-1, 3)}).prior().probability(x / a > 1)
    holds = [all(c.subs(a, at) for c in result.conditions) for at in (Rational(-1, 2), 0, 1)]
    assert holds == [True, False, True]
    assert result.value.subs(a, Rational(-1, 2)) == Rational(1, 8)
