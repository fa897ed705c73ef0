"""Events in which a slope or a factor is zero with positive probability."""

import math
import random
from itertools import product

import pytest
from flint import fmpq
from sympy import Eq, Ne, Rational, Symbol, exp, floor, log, sqrt, symbols

from symbayes import (
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Exponential,
    Geometric,
    Mixture,
    Model,
    Normal,
    PointMass,
    Poisson,
    Uniform,
)
from symbayes.algebra.cuts import fold, slices
from symbayes.algebra.regions import Condition, Integers, Region
from symbayes.algebra.signs import essential, may_vanish, sign_on
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import add, variable

x, y, z, a = symbols("x y z a")
X0, Y0 = exp(-1), exp(-2)  # the chances of 0
BOTH = (1 - X0) * (1 - Y0)


def joint(*priors):
    return Model(1, dict(zip((x, y, z), priors, strict=False))).prior()


def assert_exact(result, expected):
    assert result.kernel.closed and abs((result.value - expected).evalf(30)) < 1e-25


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (x * y > 0, BOTH),
        (x * y <= 0, 1 - BOTH),
        (x * y >= 0, 1),
        (x * y < 0, 0),
        (Eq(x * y, 0), 1 - BOTH),
        (Ne(x * y, 0), BOTH),
        (x**2 * y > 0, BOTH),
        (x * y > x, (1 - X0) * (1 - 3 * Y0)),
        (Eq(x * y, y), Y0 + (1 - Y0) * X0),
        (x * y > 1, BOTH - 2 * X0 * Y0),
        (Eq(x * y, 2), 3 * X0 * Y0),
        (x**2 + y**2 < 2, 4 * X0 * Y0),
        (x / (y + 1) > 0, 1 - X0),
    ],
)
def test_two_counts(event, expected):
    assert_exact(joint(Poisson(1), Poisson(2)).probability(event), expected)


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (x * y > 0, (1 - X0) * Rational(3, 4)),
        (x * y >= 0, X0 + (1 - X0) * Rational(3, 4)),
        (Eq(x * y, 0), X0),
        (Eq(x * y, x), X0),
        (x * y <= x, X0 + (1 - X0) / 2),
        (x / y > 0, (1 - X0) * Rational(3, 4)),
    ],
)
def test_a_count_and_a_density_on_both_signs(event, expected):
    assert_exact(joint(Poisson(1), Uniform(-1, 3)).probability(event), expected)


def test_three_kinds_of_variable():
    spike = Mixture([PointMass(0), Normal(0, sd=1)])
    prior = joint(Geometric("1/4", of="failures"), spike, Discrete([-1, 0, 2]))
    assert_exact(prior.probability(x * y * z < 0), Rational(3, 4) / 2 * Rational(2, 3) / 2)


def test_a_sum_is_zero_only_where_each_part_is():
    prior = joint(Poisson(1), Poisson(2), Exponential(rate=1))
    assert_exact(prior.probability(x * z + y > 0), 1 - X0 * Y0)
    assert_exact(prior.probability(Eq(x * z, y)), X0 * Y0)


@pytest.mark.parametrize(
    ("function", "integral"),
    [
        (1 / (1 + x * y) ** 2, lambda k: Rational(1, 1 + k)),
        (sqrt(1 + x * y), lambda k: (sqrt(1 + k) ** 3 - 1) * 2 / (3 * k) if k else 1),
        (log(x + y), lambda k: (k + 1) * log(k + 1) - k * log(k or 1) - 1),
    ],
)
def test_one_formula_for_many_values_may_fail_at_zero(function, integral):
    result = joint(DiscreteUniform(0, 200), Uniform(0, 1)).expectation(function)
    assert abs(result.evalf() - sum(float(integral(k)) for k in range(201)) / 201) < 1e-12


def test_a_quadratic_whose_leading_coefficient_is_zero():
    assert joint(PointMass(0), Poisson(2)).probability(2 * x * y**2 > 1) == 0


def random_polynomial(rng):
    letters = [variable(v) for v in (x, y, z)]
    monomials = (math.prod(rng.choices(letters, k=rng.randrange(4))) for _ in range(3))
    return add(m * rng.choice([-2, -1, 0, 1, 1]) for m in monomials)


@pytest.mark.parametrize("seed", range(4))
def test_signs_and_cells_hold_at_every_point_of_a_grid(seed):
    rng = random.Random(seed)
    for _ in range(40):
        ends = {v: sorted(rng.choices([-2, -1, 0, 0, 0, 1, 2], k=2)) for v in (x, y, z)}
        box = Region({v: Integers(*map(fmpq, pair)) for v, pair in ends.items()})
        relations = rng.choices([">", ">=", "=="], k=rng.choice([1, 2]))
        region = box.where(Condition(random_polynomial(rng), r) for r in relations)
        grid = product(*(map(fmpq, range(a, b + 1)) for a, b in ends.values()))
        s, found, ranges = random_polynomial(rng), fold(region), slices(region, x)
        side, vanishes = sign_on(s, region), may_vanish(s, region)
        for point in (dict(zip(ends, values, strict=True)) for values in grid):

            def holds(cell, point=point):
                return all(c.subs(point).holds() for c in cell.facts())

            inside, value = holds(region), substitute(s, point)
            assert sum(map(holds, found)) == inside
            assert ranges is None or sum(holds(r.along(x, axis)) for axis, r in ranges) == inside
            if inside and side is not None:
                assert value * side >= 0 if side else value == 0
            assert value or vanishes or not s or not inside


def test_shares_that_total_one_are_not_free_to_move():
    prior = Model(1, {(x, y, z): Dirichlet([1, 2, 3]), a: Discrete([0, 1, 2])}).prior()
    assert prior.probability(Ne(x + y + z, 1)) == 0
    assert prior.probability(Eq(a * x + y + z, 1)) == Rational(1, 3)
    assert prior.probability(x * (x + y + z - 1) > 0) == 0


def test_densities_on_both_signs():
    prior = joint(Uniform(-1, 1), Uniform(-1, 3))
    assert_exact(prior.probability(x / y > 1), Rational(1, 8))
    assert_exact(joint(Normal(0, sd=1), Normal(1, sd=1)).probability(Ne(x * y, 1)), 1)


@pytest.mark.parametrize(
    ("event", "values"),
    [
        (a * x > 0, [0, 0, 1]),
        (a * x >= 0, [0, 1, 1]),
        (Eq(a * x, 0), [0, 1, 0]),
        (a * x <= 1, [1, 1, Rational(1, 2)]),
    ],
)
def test_a_free_coefficient_may_be_zero_or_negative(event, values):
    result = joint(Uniform(0, 1)).probability(event)
    assert result.conditions == ()
    assert [result.value.subs(a, at) for at in (-2, 0, 2)] == values


def test_a_coefficient_declared_not_negative_may_be_zero():
    c = Symbol("c", nonnegative=True)
    value = joint(Exponential(rate=1)).probability(c * x > 1).value
    assert [value.subs(c, at) for at in (0, 1)] == [0, exp(-1)]


def test_only_a_symbol_that_bounds_a_count_is_taken_to_be_whole():
    assert joint(Poisson(1)).probability(x > a).conditions == (Eq(a, floor(a)),)
    assert joint(Poisson(1)).probability(a * x > 0).conditions == ()


def test_a_continuous_variable_that_bounds_a_count_is_not_whole():
    below = Model(1, {x: Poisson(1), y: Uniform(0, 3)}).restrict(x > y).prior(y)
    area = 3 - (1 + 2 + Rational(5, 2)) * X0  # under the steps P(x > 0), P(x > 1) and P(x > 2)
    assert abs(below.median().evalf() - area / 2 / (1 - X0)) < 1e-13


def test_positive_symbols_do_not_make_an_order_strict():
    u, v = variable(x), variable(y)
    known = [Condition(u, ">"), Condition(v, ">"), Condition(u - v)]
    assert Condition(u - v, ">") in essential([*known, Condition(u - v, ">")])
    assert Condition(u * v, ">") not in essential([*known, Condition(u * v, ">")])
