import pytest
from flint import fmpq
from sympy import Symbol, atan, cos, exp, floor, log, sqrt, tan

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
