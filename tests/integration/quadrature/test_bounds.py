"""The bounds by themselves. A faulty one would hide below the last digit of an integral."""

import math
from functools import partial

import mpmath
import pytest
import sympy
from flint import acb, arb, fmpq
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational as R
from sympy import atan, cos, erf, erfc, exp, gamma, log, sin

from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.regions import Interval
from symbayes.exact import balls
from symbayes.integration.quadrature.arms import arms
from symbayes.integration.quadrature.boxes import Box
from symbayes.integration.quadrature.forms import without_cancellation
from symbayes.integration.quadrature.tails import tail_bound
from symbayes.integration.special.beta_series import LowerTail

x, y = sympy.symbols("x y")
mp = mpmath.mp.clone()
mp.dps = 30
NAMES = {n: getattr(mp, n) for n in "exp log erf erfc gamma sin cos atan sqrt mpf".split()}  # noqa: SIM905

INTEGRANDS = [
    x ** R(-1, 2) * exp(-x / 5) / (1 + (x - 3) ** 2) ** R(5, 2),
    exp(-1 / x) * x ** R(-3, 2) * (1 + 9 * x) ** 20 / (2 + 5 * x) ** 21,
    exp(3 * x) / (1 + exp(x - 2)) ** 4,
    erfc(x / 5 - 1) ** 3 * (2 + erf(3 - x)),
    (erf(x / 4 + 1) - erf(x / 4)) * log(x) ** 2,
    (1 - exp(-x)) ** 2 * x ** R(-5, 2) * atan(x),
    x ** (2 * x) * exp(-3 * x) / gamma(x) ** 2,
    gamma(x + 3) / gamma(x) * (2 + sin(x)) * cos(1 / (1 + x)) / (1 + x**5),
    exp(x - exp(x / 9)) * log(1 + x) / x,
    exp(-(log(x) ** 2)) * (1 + 4 / x) ** (-x),
]


def in_time(function, sides, *ts):
    return function(*(mp.exp(side * t) for side, t in zip(sides, ts, strict=True)))


def on_arms(f, *variables):
    """Each arm of (0, ∞) beside the same function of t in mpmath."""
    kernel = without_cancellation(terms_of_expression(f)[0].kernel.flat)
    function = sympy.lambdify(variables, f * math.prod(variables), [NAMES, "mpmath"])
    sides = [(-1,), (1,)] if len(variables) == 1 else [(-1, -1), (-1, 1), (1, -1), (1, 1)]
    written = arms(kernel, dict.fromkeys(variables, Interval(fmpq(0))))
    for arm, side in zip(written, sides, strict=True):
        yield arm, partial(in_time, function, side)


@pytest.mark.parametrize("f", INTEGRANDS, ids=str)
def test_a_tail_bound_exceeds_the_tail(f):
    with balls.working(128):
        for arm, function in on_arms(f, x):
            bounds = {start: tail_bound(arm, [(start, math.inf)]) for start in (1, 2, 3, 4, 64)}
            assert bounds.pop(64).is_finite()
            for start, bound in bounds.items():
                part = sum(abs(function(start + (k + 0.5) / 32)) for k in range(64)) / 32
                assert not bound < arb(str(part * 0.999))


@pytest.mark.parametrize("f", INTEGRANDS, ids=str)
def test_a_box_bound_exceeds_the_function(f):
    finite = 0
    with balls.working(128):
        for arm, function in on_arms(f, x):
            for centre, r in [(c, r) for c in (0, 1, 2.5) for r in (2**-10, 0.125, 0.5)]:
                bound = Box([arb(centre)], [acb(arb(0, r), arb(0, r))]).log_bound(arm)
                finite += bound.is_finite()
                edge = (mp.mpc(centre + i * r, j * r) for i in (-1, 0, 1) for j in (0, 1))
                assert not bound < arb(str(mp.log(max(abs(function(t)) for t in edge))))
    assert finite >= 12


def test_bounds_in_two_dimensions():
    f = (1 + x) ** 3 * y**2 * exp(-x - y) / (2 + y) ** 4 / (y**2 + (x - 2) ** 2)
    with balls.working(128):
        for arm, function in on_arms(f, x, y):
            for first in ((2, math.inf), (0.5, 1)):
                width = 2 if first[1] == math.inf else 0.5
                grid = [(k + 0.5) / 16 for k in range(16)]
                part = sum(function(first[0] + width * i, 2 + j) for i in grid for j in grid)
                assert not tail_bound(arm, [first, (2, math.inf)]) < arb(str(part * width / 260))
            box = Box([arb(2), arb(1)], [acb(arb(0, 2**-20)), acb()])
            assert float(box.log_bound(arm)) == pytest.approx(mp.log(function(2, 1)), abs=1e-4)


@given(st.integers(1, 600), st.integers(1, 90), st.integers(1, 99))
def test_the_beta_series_agrees_with_mpmath(a, b, percent):
    point = fmpq(a * percent, (a + b) * 100)
    with mp.workdps(60), balls.working(100):
        found = LowerTail(arb(a) / 2, arb(b) / 2)(arb(point), arb(1 - point))
        truth = mp.betainc(a / 2, b / 2, 0, mp.mpf(int(point.p)) / int(point.q), regularized=True)
        assert found is None or (found.overlaps(arb(str(truth))) and found.rel_accuracy_bits() > 60)
