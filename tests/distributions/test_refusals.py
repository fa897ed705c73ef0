"""The engine's refusals name the user's own symbols, and their remedies work."""

import mpmath
import pytest
import sympy
from sympy import Piecewise, Rational, exp, sin, symbols

from symbayes import Cauchy, Discrete, Exponential, Model, Normal, Poisson, Uniform
from symbayes.errors import DivergenceError, UnsolvedError

x, y, z, s, k = symbols("x y z s k")
NORMAL, UNIT = Normal(0, sd=1), Uniform(0, 1)


def test_a_formula_in_a_parameter_asks_for_a_number_and_not_for_a_prior():
    posterior = Model(Cauchy(x, 1).likelihood(0), NORMAL).posterior()
    with pytest.raises(UnsolvedError, match=r"while x stays symbolic\. Put a number in place of x"):
        posterior.cdf(x)
    assert float(posterior.cdf(0)) == pytest.approx(1 / 2)


def test_a_symbolic_point_is_not_the_parameter_that_was_integrated_out():
    predictive = Uniform(1, 2).predictive(Normal(0, sd=s))
    for query in (predictive.pdf, predictive.cdf):
        with pytest.raises(UnsolvedError, match="while s stays symbolic"):
            query(s)


@pytest.mark.parametrize(("prior", "quantity"), [(Exponential(rate=1), x / y), (NORMAL, exp(x**2))])
def test_a_change_of_variable_leaves_no_letter_in_the_message(prior, quantity):
    joint = Model(1, {x: prior, y: prior}).prior()
    with pytest.raises(DivergenceError, match="over x, y diverges"):
        joint.expectation(Piecewise((quantity, x > y), (0, True)))


def test_a_sum_with_no_bound_on_its_tail_can_be_truncated():
    with pytest.raises(UnsolvedError, match=r"the sum over k.*truncate"):
        Poisson(3).expectation(1 / sympy.cos(k))
    terms = (mpmath.mpf(3) ** j / mpmath.factorial(j) / mpmath.cos(j) for j in range(61))
    found = Poisson(3).truncate(0, 60).expectation(1 / sympy.cos(k))
    assert float(found) == pytest.approx(float(mpmath.fsum(terms) * mpmath.exp(-3)))


def test_an_event_that_is_no_polynomial_takes_a_finite_prior():
    with pytest.raises(UnsolvedError, match="polynomial inequalities in x, or use a finite prior"):
        NORMAL.probability(sin(x) > x / 2)
    assert Discrete([-3, -1, 1]).probability(sin(x) > x / 2).value == Rational(2, 3)


def test_a_third_parameter_takes_a_finite_prior():
    with pytest.raises(UnsolvedError, match=r"over x, y, z.*all but one or two"):
        Model(1, {x: UNIT, y: UNIT, z: UNIT}).prior().expectation(sin(x * y * z))
    found = Model(1, {x: UNIT, y: UNIT, z: Discrete([0, 1])}).prior().expectation(sin(x * y * z))
    assert float(found) == pytest.approx(float(mpmath.euler - mpmath.ci(1)) / 2)
