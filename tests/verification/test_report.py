"""The check, on integrals whose values are known by hand; no rule is involved."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import mpmath
import pytest
import scipy.special
import sympy
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st

from symbayes.algebra.factors import BetaFunction, Logarithm, Root, SolvedIntegral
from symbayes.algebra.kernel import ONE, ZERO, Factor, as_kernel, exponential, gamma, power, product
from symbayes.algebra.regions import Condition, Integers, Interval, Points, Region
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import HALF, PI, apply, variable
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.verification.report import check

X, Y, Z, N = sympy.symbols("x y z n")
x, y, z, n = map(variable, (X, Y, Z, N))
q = fmpq
UNIT, POSITIVE, LINE = Interval(q(0), q(1)), Interval(q(0), None), Interval()
BIG = 10**8


def posed(kernel, axes, value, *conditions, simplices=(), given=()):
    conditions = tuple(c if isinstance(c, Condition) else Condition(c) for c in conditions)
    region = Region(axes, conditions, simplices, given)
    return as_kernel(SolvedIntegral((Term(as_kernel(kernel), region),), as_kernel(value)))


def beta_kernel(t, a, b):
    return power(t, a - 1) * power(1 - t, b - 1)


def beta(a, b):
    return as_kernel(BetaFunction(a + q(0), b + q(0)))


def dirichlet(alphas, share, conditions=lambda p: ()):
    names = sympy.symbols(f"p:{len(alphas)}")
    p = list(map(variable, names))
    kernel = product(power(s, a - 1) for s, a in zip(p, alphas, strict=True))
    value = product(gamma(q(a)) for a in alphas) / gamma(q(sum(alphas))) * share
    return kernel, dict.fromkeys(names, UNIT), value, *conditions(p), names


ROOT_PI = power(PI, HALF)
TINY = q(1, 100)
ONE_DIMENSION = {
    "taste test": (2 * beta_kernel(x, 6, 2), {X: Interval(HALF, q(1))}, q(5, 112)),
    "sharp peak": (beta_kernel(x, BIG, 2 * BIG), {X: UNIT}, beta(BIG, 2 * BIG)),
    "sharper peak": (beta_kernel(x, 10**14, 7), {X: UNIT}, beta(10**14, 7)),
    "far tail": (power(1 - x, BIG - 1), {X: Interval(HALF, q(1))}, power(HALF, BIG) / BIG),
    "singular ends": (beta_kernel(x, TINY, TINY), {X: UNIT}, beta(TINY, TINY)),
    "singular logarithm": (power(x, TINY - 1) * apply(sympy.log, x), {X: UNIT}, -(10**4)),
    "gamma": (power(x, BIG) * exponential(-x), {X: POSITIVE}, gamma(q(BIG + 1))),
    "heavy tail": (power(x, -1 - TINY), {X: Interval(q(1), None)}, 100),
    "cauchy": (power(1 + x**2, -1), {X: LINE}, PI),
    "distant cauchy": (power(1 + (1000 * x - 10**6) ** 2, -1), {X: LINE}, PI / 1000),
    "distant normal": (exponential(-((x - BIG) ** 2)), {X: LINE}, ROOT_PI),
    "narrow normal": (exponential(-((10**20 * x) ** 2)), {X: LINE}, ROOT_PI / 10**20),
    "left half": (exponential(-(x**2)), {X: Interval(None, q(0))}, ROOT_PI / 2),
    "two peaks": (
        beta_kernel(x, 10**5, 10**6) + beta_kernel(x, 10**6, 10**5),
        {X: UNIT},
        2 * beta(10**5, 10**6),
    ),
    "hidden peak": (
        beta_kernel(x, 7000, 40) / beta(7000, 40)
        + beta_kernel(x, 37600, 904) / beta(37600, 904)
        + 1,
        {X: UNIT},
        3,
    ),
    "signed": (exponential(-(x**2)) * (x - 1), {X: LINE}, -ROOT_PI),
    "waves": (exponential(-x) * apply(sympy.sin, 10 * x), {X: POSITIVE}, q(10, 101)),
    "kink": (exponential(-apply(sympy.Abs, x - q(1, 3))), {X: LINE}, 2),
    "logistic": (exponential(x) * power(1 + apply(sympy.exp, x), -2), {X: LINE}, 1),
    "probit": (exponential(-(x**2)) * apply(sympy.erfc, x), {X: LINE}, ROOT_PI),
    "small region": (ONE, {X: UNIT}, q(2, 10**4), q(1, BIG) - (x - q(1, 3)) ** 2),
    "logarithmic bound": (ONE, {X: POSITIVE}, exponential(q(2)), 2 - apply(sympy.log, x)),
    "points": (
        power(x, 1000) * (1 - x),
        {X: Points((HALF, q(1)), (q(2), q(1)))},
        power(HALF, 1000),
    ),
    "one point": (
        x,
        {X: Points((q(1, 3), HALF), (q(1), q(1)))},
        q(1, 3),
        Condition(3 * x - 1, "=="),
    ),
    "open ends": (x, {X: Integers(q(0), q(10))}, 9, Condition(x - 3, ">"), 5 - x),
    "basel": (power(x, -2), {X: Integers(q(1), None)}, PI**2 / 6),
    "long sum": (x, {X: Integers(q(1), q(BIG))}, BIG * (BIG + 1) // 2),
    "poisson": (power(3, x) / gamma(x + 1), {X: Integers(q(0), None)}, exponential(q(3))),
    "wide poisson": (power(BIG, x) / gamma(x + 1), {X: Integers(q(0), None)}, exponential(q(BIG))),
    "geometric": (power(q(999, 1000), x), {X: Integers(q(0), None)}, 1000),
    "alternating": (power(q(-1, 2), x), {X: Integers(q(0), None)}, q(2, 3)),
    "separate": (x * y**2 * exponential(-z), {X: UNIT, Y: UNIT, Z: POSITIVE}, q(1, 6)),
}
ARMS = beta_kernel(x, 10**5, 10**5) * beta_kernel(y, 10**5, 10**5)
TWO_DIMENSIONS = {
    "order": (x * y**2, {X: UNIT, Y: UNIT}, q(1, 10), y - x),
    "sharp order": (ARMS, {X: UNIT, Y: UNIT}, beta(10**5, 10**5) ** 2 / 2, y - x),
    "singular order": (
        beta_kernel(x, HALF, HALF) * beta_kernel(y, HALF, HALF),
        {X: UNIT, Y: UNIT},
        PI**2 / 2,
        y - x,
    ),
    "singular edge": (
        product(power(s, -HALF) for s in (x, y, 1 - x - y)),
        {X: UNIT, Y: UNIT},
        2 * PI,
        1 - x - y,
    ),
    "unequal ranges": (ONE, {X: Interval(q(1, 4), HALF), Y: UNIT}, q(5, 32), y - x),
    "chain": (ONE, {X: UNIT, Y: UNIT, Z: UNIT}, q(1, 6), y - x, z - y),
    "disc": (ONE, {X: LINE, Y: LINE}, PI, 1 - x**2 - y**2),
    "normal-inverse-gamma": (
        power(y, q(-7, 2)) * exponential(-((x - 2) ** 2 + 1) / y),
        {X: LINE, Y: POSITIVE},
        ROOT_PI,
    ),
    "count and rate": (
        power(y, x) * exponential(-2 * y) / gamma(x + 1),
        {X: Integers(q(0), None), Y: POSITIVE},
        1,
    ),
    "equal counts": (
        power(q(1, 2), x + y),
        {X: Integers(q(0), None), Y: Integers(q(0), None)},
        q(4, 3),
        Condition(x - y, "=="),
    ),
    "points that move": (x, {X: Points((y, 1 + y), (q(1), y)), Y: UNIT}, q(4, 3)),
}


@pytest.mark.parametrize("name", [*ONE_DIMENSION, *TWO_DIMENSIONS])
def test_a_right_value_agrees_and_a_wrong_one_does_not(name):
    kernel, axes, value, *conditions = (ONE_DIMENSION | TWO_DIMENSIONS)[name]
    found = check(posed(kernel, axes, value, *conditions))
    assert found.agrees is True
    assert abs(found.difference) <= 8 * found.error
    if name in ONE_DIMENSION.keys() - {"waves", "distant cauchy", "wide poisson"} | {
        "order",
        "sharp order",
    }:
        off = 1 + (q(1, 10**8) if name in ONE_DIMENSION else q(1, 10**5))
        assert check(posed(kernel, axes, value * off, *conditions)).agrees is False


@pytest.mark.parametrize(
    ("alphas", "share", "conditions"),
    [
        ([3, 1, 4, 1, 5, 9, 2, 6, 5, 3], 1, lambda p: ()),
        (list(range(1, 101)), 1, lambda p: ()),
        ([700, 30, 700, 5, 8], HALF, lambda p: (p[0] - p[2],)),
        ([1, 2, 3, 4, 1, 1], HALF, lambda p: (p[0] + p[2] + p[4] + p[5] - HALF,)),
        ([2, 1, 3], q(1, 32), lambda p: (p[1] - HALF,)),
        ([1, 1, 1], q(1, 6), lambda p: (p[0] - p[1], p[1] - p[2])),
    ],
)
def test_shares(alphas, share, conditions):
    *problem, names = dirichlet(alphas, share, conditions)
    assert check(posed(*problem, simplices=(names,))).agrees is True


@given(st.integers(1, 10**9), st.integers(1, 10**9), st.sampled_from([1, 3, 1000, 10**7]))
def test_beta_integrals_of_any_size(j, k, scale):
    a, b = q(j, scale) + TINY, q(k, 1000) + TINY
    assert check(posed(beta_kernel(x, a, b), {X: UNIT}, beta(a, b))).agrees is True


@pytest.mark.parametrize("digits", [20, 60])
def test_an_end_that_is_nearly_a_singular_point(digits):
    kernel, near = power(1 - x, q(-19, 20)), 1 - q(1, 10**digits)
    beyond = 20 * power(10, q(-digits, 20))
    if digits == 20:
        assert check(posed(kernel, {X: UNIT}, 20 - beyond, near - x)).agrees is True
    assert check(posed(kernel, {X: UNIT}, beyond, x - near)).agrees is True


@pytest.mark.parametrize(("slip", "agrees"), [(q(1), True), (q(10001, 10000), False)])
def test_a_moment_of_a_normal_inverse_gamma(slip, agrees):
    """By hand: ∫ x² e^(−(x − 3)²/y) dx = √(πy) (9 + y/2), and ∫ y^(−a − 1) e^(−1/y) dy = Γ(a)."""
    kernel = x**2 * exponential(-((x - 3) ** 2 + 1) / y) * power(y, q(-9, 2))
    value = ROOT_PI * (q(37, 2) * slip)
    assert check(posed(kernel, {X: LINE, Y: POSITIVE}, value)).agrees is agrees


def test_a_mean_of_zero():
    assert check(posed(exponential(-(x**2)) * x, {X: LINE}, ZERO)).agrees is True
    assert check(posed(exponential(-(x**2)) * (x + q(1, BIG)), {X: LINE}, ZERO)).agrees is False


def test_a_variance_survives_cancellation():
    def moment(k, off=1):
        return posed(beta_kernel(x, BIG + k, BIG), {X: UNIT}, beta(BIG + k, BIG) * off)

    mass = moment(0)
    found = check(moment(2) / mass - (moment(1) / mass) ** 2)
    assert found.agrees is True
    assert abs(found.estimate * 4 * (2 * BIG + 1) - 1) < 1e-10
    assert check(moment(2, 1 + q(1, 10**15)) / mass - (moment(1) / mass) ** 2).agrees is False


def test_a_wrong_constant_inside_a_term_is_found():
    def mean(mass):
        return posed(power(x, 2) / posed(x, {X: UNIT}, mass), {X: UNIT}, 1 / (3 * mass))

    assert check(as_kernel(Logarithm(mean(HALF)))).agrees is True
    assert check(mean(q(1, 3))).agrees is False


def test_symbols_take_values_that_meet_their_conditions():
    def pareto(value):
        return posed(
            power(x, 20 - n), {X: Interval(q(1), None)}, value, given=(Condition(n - 21, ">"),)
        )

    found = check(pareto(power(n - 21, -1)))
    assert found.agrees is True
    assert dict(found.at)[N] > 21
    assert check(pareto(power(n - 20, -1))).agrees is False


def test_three_dimensions_are_checked_and_four_only_if_they_separate():
    three, four = dict.fromkeys((X, Y, Z), POSITIVE), dict.fromkeys((X, Y, Z, N), UNIT)
    assert check(posed(power(1 + x + y + z, -10), three, q(1, 9 * 8 * 7))).agrees is True
    assert check(posed(power(x + y + z + n, 2), four, q(13, 3))).agrees is True
    found = check(posed(power(x + y + z + n, HALF), four, 2))
    assert found.agrees is None
    assert "4 dimensions" in str(found)


def _beta_moment(a, b, k):
    return math.prod((q(a + i) / (a + b + i) for i in range(k)), start=q(1))


@pytest.mark.parametrize("shape", [q(1), HALF, q(23, 10)])
def test_a_high_power_in_three_dimensions(shape):
    """The binomial theorem turns (xy + (1 − x)z)^n into a sum of products of beta moments."""
    kernel = power(x * y + (1 - x) * z, 300) * beta_kernel(y, shape, 2) / beta(shape, 2)
    value = sum((_beta_moment(shape, 2, k) / (301 * (301 - k)) for k in range(301)), q(0))
    cube = dict.fromkeys((X, Y, Z), UNIT)
    assert check(posed(kernel, cube, value)).agrees is True
    assert check(posed(kernel, cube, value * q(100001, 100000))).agrees is False


def test_a_polynomial_whose_terms_cancel():
    multiplied_out = (x - x**2) ** 150
    assert check(posed(multiplied_out, {X: UNIT}, beta(151, 151))).agrees is True
    assert check(posed(multiplied_out, {X: UNIT}, beta(151, 151) * (1 + q(1, BIG)))).agrees is False


def test_a_range_of_hundreds_of_orders_of_magnitude():
    """With t = 1/x this is Γ(a, ε), which is Γ(a) − ε^a/a to 300 digits."""
    a, axes = q(1, 1000), {X: Interval(q(0), q(10**300))}
    kernel, value = power(x, -1 - a) * exponential(-1 / x), gamma(a) - power(10, -300 * a) / a
    assert check(posed(kernel, axes, value)).agrees is True
    assert check(posed(kernel, axes, value * (1 + q(1, BIG)))).agrees is False


def test_no_verdict_without_convergence():
    found = check(posed(power(x, -1), {X: UNIT}, 1))
    assert found.agrees is None
    assert "converge" in str(found)


@dataclass(frozen=True)
class Median(Root):
    """Claims to be the median of the density 3x²."""

    value: fmpq

    def ball(self, at):
        return arb(self.value)

    def residuals(self):
        return ((posed(3 * x**2, {X: Interval(q(0), self.value)}, HALF), as_kernel(HALF)),)


def test_a_root_is_checked_by_its_residual():
    found = check(as_kernel(Median(q(7937005259840997373758528, 10**25))))
    assert found.agrees is True
    assert found.residual < 1e-12
    assert check(as_kernel(Median(q(79370053, 10**8)))).agrees is False


def test_an_unknown_factor_gets_no_verdict():
    class Mystery(Factor):
        pass

    assert "Mystery" in check(as_kernel(Mystery())).reason


def test_threads_pickles_and_the_users_precision():
    kernels = [posed(*ONE_DIMENSION[name]) for name in ("sharp peak", "gamma", "far tail")] * 2
    with mpmath.workdps(5), ThreadPoolExecutor(3) as pool:
        found = list(pool.map(check, kernels))
        assert mpmath.mp.dps == 5
    assert found == list(map(check, kernels))
    assert pickle.loads(pickle.dumps(found)) == found
    assert "e-30103008" in str(found[2])


def test_a_kink_for_each_of_many_observations():
    places = [q(k * k % 41, 10) for k in range(20)]
    decay = exponential(-sum(apply(sympy.Abs, x - place) for place in places))
    ends = [-mpmath.inf, *sorted(map(float, set(places))), mpmath.inf]
    area = mpmath.quad(lambda t: mpmath.exp(20 - sum(abs(t - float(p)) for p in places)), ends)
    found = check(posed(decay, {X: LINE}, ONE))
    assert found.agrees is False
    assert float(found.estimate) == pytest.approx(float(area) * math.exp(-20), rel=1e-9, abs=0)


@pytest.mark.parametrize("centre", [q(0), q(3), q(9, 2), q(-300)])
def test_two_variables_with_a_factor_that_changes_sign(centre):
    """A bivariate t with 20 degrees of freedom has area 2π, and its mean is at its centre."""
    u, v = x - centre, y - x / 2
    student = power(1 + (u * u + v * v) / 20, -11)
    axes = dict.fromkeys((X, Y), LINE)
    assert check(posed(student * (x + q(1, 10)), axes, 2 * PI * (centre + q(1, 10)))).agrees
    assert check(posed(student, axes, 2 * PI * q(100_001, 100_000))).agrees is False


def test_many_normal_variables_around_a_shared_one():
    names = sympy.symbols("u:40")
    squares = x * x + sum((variable(u) - x) ** 2 for u in names)
    kernel = exponential(-z * squares - z) * power(z, q(41, 2))
    axes = dict.fromkeys((X, *names), LINE) | {Z: POSITIVE}
    assert check(posed(kernel, axes, power(PI, q(41, 2)))).agrees


@pytest.mark.parametrize("shapes", [(q(1, 50), q(3, 2)), (q(61), q(141)), (q(10**5), q(7, 3))])
@pytest.mark.parametrize("place", [q(1, 1000), q(3, 10), q(99_998, 10**5)])
def test_an_incomplete_beta_function_in_either_tail(shapes, place):
    found = check(as_kernel(BetaCdf(place, *shapes)))
    assert found.agrees is True
    expected = scipy.special.betainc(*map(float, (*shapes, place)))
    assert float(found.estimate) == pytest.approx(expected, rel=1e-9, abs=1e-300)
