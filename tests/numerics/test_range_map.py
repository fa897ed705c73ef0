"""The map of a range onto the line, against its formulas in floating point."""

import math

import pytest
import sympy
from flint import arb, fmpq

from symbayes.errors import LimitError
from symbayes.exact import balls
from symbayes.exact.scalars import from_sympy
from symbayes.numerics.range_map import RangeMap

ROOT = from_sympy(sympy.sqrt(2))
MAPS = [
    (RangeMap(fmpq(1), fmpq(5)), lambda u: 1 + 4 / (1 + math.exp(-u))),
    (RangeMap(fmpq(3), None, fmpq(4)), lambda u: 3 + 4 * math.exp(u)),
    (RangeMap(None, ROOT), lambda u: math.sqrt(2) - math.exp(-u)),
    (RangeMap(), math.sinh),
]


@pytest.mark.parametrize(("range_map", "formula"), MAPS)
@pytest.mark.parametrize("u", [-20, -0.5, 0, 0.25, 20])
def test_the_map_and_its_inverse(range_map, formula, u):
    with balls.working(128):
        x = range_map.at(arb(u))
        assert float(x) == pytest.approx(formula(u), rel=1e-14)
        assert float(range_map.coordinate(arb(x))) == pytest.approx(u, abs=1e-14)


def test_a_point_stays_inside_a_narrow_range_with_irrational_ends():
    narrow = RangeMap(ROOT, ROOT + fmpq(1, 10**60))
    with balls.working(64):
        for x in (narrow.at(arb(-100)), narrow.at(arb(100)), *narrow.inner_ends()):
            assert (x - fmpq(1, 10**60)) ** 2 < 2 < x**2


def test_a_point_too_far_out_is_refused():
    with pytest.raises(LimitError, match="less far out"):
        RangeMap(fmpq(), None).at(arb(10**6))


def test_the_rays_of_each_kind_of_range():
    assert [m.rays for m, _ in MAPS] == [
        [(1, 1, 2), (5, -1, 2)],
        [(3, 1, None)],
        [(ROOT, -1, None)],
        [(0, -1, None), (0, 1, None)],
    ]
