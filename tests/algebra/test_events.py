"""Events against a direct count on a grid, and against lengths on an interval."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Abs, And, Eq, Max, Ne, Not, Or, Rational, Rel, Xor, exp, log, oo, sqrt, symbols

from symbayes import Discrete, DiscreteUniform, Model, Uniform

x, y = symbols("x y")

sides = st.sampled_from([x, 2 * x - 1, x**2, x**3 - 4 * x, Abs(x - 1), Max(x, 1 - x)])
relations = st.builds(
    Rel, sides, st.integers(-4, 9), st.sampled_from(["<", "<=", ">", ">=", "==", "!="])
)
events = st.recursive(
    relations,
    lambda inner: st.one_of(
        *(st.builds(join, inner, inner) for join in (And, Or, Xor)), st.builds(Not, inner)
    ),
    max_leaves=4,
)


@given(events)
def test_any_event_counts_the_right_points(event):
    expected = Fraction(sum(bool(event.subs(x, k)) for k in range(-5, 6)), 11)
    for prior in (Discrete(range(-5, 6)), DiscreteUniform(-5, 5)):
        assert Model(1, {x: prior}).prior().probability(event) == expected


@pytest.mark.parametrize(
    ("event", "length"),
    [
        (Abs(x - 0.5) < 0.1, Rational(1, 5)),
        ((x < 0.2) | (x > 0.1), 1),
        (x**2 < 0.5, sqrt(2) / 2),
        (x / (1 - x) > 3, Rational(1, 4)),
        (log(x / (1 - x)) > 0, Rational(1, 2)),
        (exp(x) < 2, log(2)),
        (sqrt(x) > 0.5, Rational(3, 4)),
        (1 / x > 4, Rational(1, 4)),
        (Eq(x, 0.5), 0),
        (Ne(x, 0.5), 1),
        (x < oo, 1),
        (x > 1 / 3, Rational(2, 3)),
    ],
)
def test_lengths(event, length):
    assert Uniform(0, 1).probability(event).value == length


@pytest.mark.parametrize(
    ("event", "area"),
    [
        (x + y < 1, Rational(1, 2)),
        (x - y > 0.5, Rational(1, 8)),
        (x / y > 2, Rational(1, 4)),
        (Abs(x - y) < 0.25, Rational(7, 16)),
        (Max(x, y) < 0.5, Rational(1, 4)),
        (x * y < 0.5, Rational(1, 2) + log(2) / 2),
        (y < x**2, Rational(1, 3)),
    ],
)
def test_areas(event, area):
    square = Model(1, {x: Uniform(0, 1), y: Uniform(0, 1)}).prior()
    result = square.probability(event)
    assert result == area
    assert result.derivation.verify()
