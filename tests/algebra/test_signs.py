"""Each way of proving a sign, or of eliminating a variable, on a question that needs it."""

import pytest
from sympy import Rational, cos, symbols

import symbayes as sb
from symbayes.errors import InputError

a, b, c, x, y, z = symbols("a b c x y z")
unit, normal = sb.Uniform(0, 1), sb.Normal(0, sd=1)


@pytest.mark.parametrize(
    ("event", "prior"),
    [
        pytest.param(cos(x) > x / 3, unit, id="interval arithmetic"),
        pytest.param(x**2 + y**2 >= x * y, normal, id="discriminant"),
        pytest.param(x**4 - 3 * x + 3 + y**4 > 0, normal, id="real roots"),
    ],
)
def test_an_event_that_always_holds_is_certain(event, prior):
    assert sb.Model(1, {x: prior, y: prior}).prior().probability(event) == 1


def test_a_constant_outweighs_high_powers():
    found = sb.Model(1 - x**5000 / 2 - x**3000 / 3, unit).marginal_likelihood()
    assert found.value == 1 - Rational(1, 2 * 5001) - Rational(1, 3 * 3001)


def test_a_likelihood_that_is_negative_on_a_simplex_is_refused():
    with pytest.raises(InputError, match="negative at x = "):
        sb.Model(x + y - Rational(1, 10), {(x, y, z): sb.Dirichlet([1, 1, 1])})


def test_conditions_leave_out_what_follows_from_the_others():
    waits = sb.Mixture([sb.Exponential(rate=b), sb.Exponential(rate=c)], [a, 1 - a])
    assert set(waits.mean().log().conditions) == {a >= 0, a <= 1, b > 0, c > 0}
    assert sb.Beta(a * b, 1).mean().conditions == (a * b > 0,)
    assert normal.cdf(a).log().conditions == ()


def test_a_rate_must_stay_positive_in_the_priors_tail():
    counts = sb.Exponential(rate=1).predictive(sb.Poisson(1 + a * x**3))
    assert counts.mean().conditions == (a >= 0,)


def test_a_polynomial_covers_its_curved_boundaries():
    assert sb.Triangular(a, c**2, b).mean().value == (a + b + c**2) / 3
