import mpmath
import pytest
from flint import fmpq
from sympy import Si, Symbol, atan, cos, erfi, exp, floor, fresnelc, log, sqrt, tan

from symbayes import Beta, Model
from symbayes.algebra.continuity import is_continuous
from symbayes.algebra.regions import Interval, Region
from symbayes.exact.scalars import from_sympy

x = Symbol("x")


@pytest.mark.parametrize(
    ("expr", "ends", "expected"),
    [
        (1 / (1 + exp(-x)), (None, None), True),
        (log(1 - exp(-x)), (0, None), True),
        (x + sqrt(1 + x**2), (None, None), True),
        (1 / x, (None, 0), True),
        (tan(x), (0, 1), True),
        (tan(x), (0, 3), False),
        (atan(1 / x), (-1, 1), False),
        (x**-2, (-1, 1), False),
        (log(x**2), (-1, 1), False),
        (1 / (1 - cos(x)), (1, 7), False),
        (x + floor(x), (0, 3), False),
    ],
)
def test_jumps_and_poles_inside_a_range(expr, ends, expected):
    axis = Interval(*(None if end is None else fmpq(end) for end in ends))
    assert is_continuous(from_sympy(expr), x, Region({x: axis})) == expected


@pytest.mark.parametrize(
    ("function", "reference"), [(Si, mpmath.si), (erfi, mpmath.erfi), (fresnelc, mpmath.fresnelc)]
)
def test_an_event_in_any_function_that_the_table_calls_continuous(function, reference):
    edge = mpmath.findroot(lambda t: reference(t) - 0.25, 0.3)
    found = Model(1, {x: Beta(2, 3)}).prior().probability(4 * function(x) > 1)
    assert float(found) == pytest.approx(float(mpmath.betainc(2, 3, edge, 1, regularized=True)))
