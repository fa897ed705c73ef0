"""The bounds by themselves. A faulty one would hide below the last digit of an integral."""

import math
from functools import partial
from itertools import product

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
from symbayes.numerics.quadrature import functions
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.forms import with_rising_factorials
from symbayes.numerics.quadrature.half_ranges import half_range_integrands
from symbayes.numerics.quadrature.tail_bounds import tail_bound
from symbayes.special.incomplete_beta import LowerTail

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
    math.prod((1 + (x - R(d, 3)) ** 2) ** R(-3, 2) for d in (-7, 1, 2, 3, 9, 40)) * exp(-x),
    math.prod(1 / (d + (x - d) ** 2) for d in range(1, 6)) * x ** R(1, 3) * (x - 2),
    (1 + 9 * x) ** R(41, 2) / (2 + 5 * x) ** 23 * x ** R(1, 7),
    exp(-x / 9) / (1 + exp(4 - 3 * x)) ** 9 / (1 + exp(2 * x - 7)) ** 5,
]


def on_halves(f, *variables):
    """Each half range of (0, ∞) beside the same function of its coordinates in mpmath."""
    kernel = with_rising_factorials(terms_of_expression(f)[0].kernel.flat)
    function = sympy.lambdify(variables, f * math.prod(variables), [NAMES, "mpmath"])

    def along(root, sides, units, *places):
        ts = [-root * mp.log(u) for u in places] if root else places
        value = function(*(u * mp.exp(s * t) for s, u, t in zip(sides, units, ts, strict=True)))
        return value * math.prod(root / u for u in places if root)

    written = half_range_integrands(kernel, dict.fromkeys(variables, Interval(fmpq(0))))
    for half, sides in zip(written, product((-1, 1), repeat=len(variables)), strict=True):
        units = [mp.mpf(int(h.scale.p)) / int(h.scale.q) for h in half.halves.values()]
        yield half, partial(along, half.root, sides, units)


def log_of(value):
    return arb(str(mp.log(abs(value))), 1e-25) if value else arb("nan")


@pytest.mark.parametrize("f", INTEGRANDS, ids=str)
def test_a_tail_bound_exceeds_the_tail(f):
    with balls.working(128):
        for half, function in (pair for pair in on_halves(f, x) if not pair[0].root):
            bounds = {t: tail_bound(half.f, [(arb(t), None)]) for t in (1, 2, 3, 4, 64)}
            assert bounds.pop(64).is_finite()
            for start, bound in bounds.items():
                part = sum(abs(function(start + (k + 0.5) / 16)) for k in range(32)) / 16
                assert not bound < arb(str(part * 0.995))


@pytest.mark.parametrize("f", INTEGRANDS, ids=str)
def test_a_box_bound_exceeds_the_function(f):
    finite = 0
    with balls.working(128):
        for half, function in on_halves(f, x):
            centres = (0.25, 0.5625, 0.875) if half.root else (0, 1, 2.5)
            radii = (2**-10, 1 / 32, 0.1875) if half.root else (2**-10, 0.125, 0.5)
            for centre, r, tall in product(centres, radii, (0, 1)):
                box = ComplexBox([arb(centre)], [acb(arb(0, r), arb(0, r * tall))], half.root)
                logs = [log_of(function(mp.mpf(centre + i * r / 2))) for i in (-1, 0, 1)]
                edge = (mp.mpc(centre + i * r, j * r) for i in (-1, 0, 1) for j in {0, tall})
                top = log_of(max(abs(function(t)) for t in edge))
                for bound in (box.log_bound(half.f), box.log_bound(half.f, ([arb(r / 2)], logs))):
                    finite += bound.is_finite()
                    assert not bound < top
    assert finite >= 48


@given(st.floats(-9, 9), st.floats(0, 4), st.floats(0, 3.5), st.floats(-1, 1), st.floats(-1, 1))
def test_slopes_on_wide_boxes_hold_the_derivative(centre, width, height, across, up):
    roots = [(-3, 1), (0, 2), (0.25, 0.5), (8, 9)]
    derivatives = {
        functions.SOFTPLUS: lambda z: 1 / (1 + (-z).exp()),
        functions.LOG_ERFC: lambda z: -2 * (-z * z).exp() / arb.pi().sqrt() / z.erfc(),
        functions.LOG_GAMMA: acb.digamma,
        functions.log_quadratics(*([arb(r[i]) for r in roots] for i in (0, 1))): lambda z: sum(
            2 * (z - m) / ((z - m) ** 2 + w) for m, w in roots
        ),
    }
    with balls.working(128):
        box = acb(arb(centre, width), arb(0, height))
        z = acb(centre + arb(width) * across, arb(height) * up)
        for function, derivative in derivatives.items():
            slope = function.slope(box)
            assert not slope.is_finite() or slope.overlaps(derivative(z))


def test_a_tail_bound_covers_the_ridge_of_a_gamma_likelihood():
    with balls.working(128):
        half, _ = list(on_halves(y**x * exp(-x - y) / gamma(x + 1), x, y))[-1]
        bound = tail_bound(half.f, [(arb(9), None)] * 2)
    # Over y this is a gamma density, with over half of its weight above e⁹ where x > e⁹.
    assert -math.exp(9) - 1 < bound.log() < 0


def test_bounds_in_two_dimensions():
    f = (1 + x) ** 3 * y**2 * exp(-x - y) / (2 + y) ** 4 / (y**2 + (x - 2) ** 2)
    with balls.working(128):
        for half, function in on_halves(f, x, y):
            for first in ((2, None), (0.5, arb(1))):
                width = 2 if first[1] is None else 0.5
                spans = [(arb(first[0]), first[1]), (arb(2), None)]
                grid = [(k + 0.5) / 16 for k in range(16)]
                part = sum(function(first[0] + width * i, 2 + j) for i in grid for j in grid)
                assert half.root or not tail_bound(half.f, spans) < arb(str(part * width / 260))
            box = ComplexBox([arb(2), arb(1)], [acb(arb(0, 2**-20)), acb()], half.root)
            assert float(box.log_bound(half.f)) == pytest.approx(mp.log(function(2, 1)), abs=1e-4)


@given(st.integers(1, 600), st.integers(1, 90), st.integers(1, 99))
def test_the_beta_series_agrees_with_mpmath(a, b, percent):
    point = fmpq(a * percent, (a + b) * 100)
    with mp.workdps(60), balls.working(100):
        found = LowerTail(arb(a) / 2, arb(b) / 2)(arb(point), arb(1 - point))
        truth = mp.betainc(a / 2, b / 2, 0, mp.mpf(int(point.p)) / int(point.q), regularized=True)
        assert found is None or (found.overlaps(arb(str(truth))) and found.rel_accuracy_bits() > 60)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (3, 0.25), (30, 70), (400.5, 9000), (900, 4)])
def test_a_tail_at_many_close_points(a, b):
    mean = a / (a + b)
    with balls.working(90), mpmath.workdps(50):
        tail = LowerTail(arb(a), arb(b))
        for start in (mean * 0.999, mean * 0.7, mean / 1000):
            for x in (start * (1 - i / 2**13) for i in range(12)):
                found = tail(arb(x), 1 - arb(x))
                true = arb(str(mpmath.betainc(a, b, 0, x, regularized=True)))
                assert found.overlaps(true) and found.rel_accuracy_bits() > 66
