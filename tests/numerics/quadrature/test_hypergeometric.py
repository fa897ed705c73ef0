"""Hypergeometric functions in an integrand, against mpmath."""

import mpmath
import pytest
import sympy
from flint import acb, arb, fmpq
from sympy import Rational, exp, hyper, oo

from symbayes import Improper, Model
from symbayes.exact import balls
from symbayes.exact.hypergeometric import at_point
from symbayes.numerics.quadrature.hypergeometric import entire, log_gauss, log_kummer

x, HALF = sympy.Symbol("x"), Rational(1, 2)


@pytest.fixture(autouse=True)
def _precision():
    with balls.working(64), mpmath.workdps(25):
        yield


@pytest.mark.parametrize(
    ("f", "lower", "upper"),
    [
        (hyper([HALF, HALF], [Rational(7, 3)], x) * exp(x), 0, 1),
        (hyper([-HALF, HALF], [Rational(4, 3)], x) * exp(x), 0, 1),
        (hyper([Rational(3, 4), 1], [3 * HALF], x) * (1 - x) * exp(-x), 0, 1),
        (hyper([1, 5 * HALF], [4], -x) / (1 + x), 0, oo),
        (hyper([3 * HALF], [4], x) * exp(-(x**2)), -oo, oo),
        (hyper([5], [HALF], x**2 / 4) * exp(-(x**2)) / (1 + x**2), -oo, oo),
        (hyper([1, 2, 3], [4, 5], x / 2) * exp(x), 0, 1),
    ],
)
def test_an_integral_up_to_its_ends(f, lower, upper):
    found = Model(f, Improper(1, (x, lower, upper))).marginal_likelihood()
    with mpmath.workdps(15):
        expected = mpmath.quad(sympy.lambdify(x, f, "mpmath"), [float(lower), 0.5, float(upper)])
    assert float(found.evalf(11)) == pytest.approx(float(expected), rel=1e-9)


def test_a_sum_that_cancels():
    """It is e^(−x), as the difference of cosh x and sinh x."""
    f = hyper([], [HALF], x**2 / 4) - x * hyper([], [3 * HALF], x**2 / 4)
    found = Model(f * exp(-x), Improper(1, (x, 0, 20))).marginal_likelihood()
    assert float(found.evalf(8)) == pytest.approx(0.5)


def gauss(a, b, c):
    return log_gauss(*map(fmpq, (a, b, c))), lambda u: mpmath.log(
        mpmath.hyp2f1(a, b, c, -mpmath.expm1(u))
    )


FUNCTIONS = {
    "tame": lambda: gauss(1, 2, 9),
    "singular": lambda: gauss(5, 2, 4),
    "falling": lambda: gauss(-3, 2, 4),
    "kummer": lambda: (log_kummer(fmpq(3), fmpq(9)), lambda z: mpmath.log(mpmath.hyp1f1(3, 9, z))),
    "entire": lambda: (entire([fmpq(5)], [fmpq(2)]), lambda z: mpmath.hyp1f1(5, 2, z)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_bounds_hold(name):
    function, oracle = FUNCTIONS[name]()
    for centre in (-6, -0.5, 0.25, 5):
        slope = function.slope(acb(arb(centre, 1 / 16), arb(0, 1 / 16)))
        assert slope.is_finite()
        for corner in (centre - 1 / 16, centre + 1 / 16 + 1j / 16, centre - 1 / 16 + 1j / 16):
            true = complex(mpmath.diff(oracle, corner, h=1e-8))
            assert (slope + acb(arb(0, 1e-9), arb(0, 1e-9))).contains(acb(true))
        value = arb(float(mpmath.re(oracle(centre))))
        assert abs(function.at(arb(centre)) / value - 1) < 1e-12
        if function.asymptote:
            k, level = function.asymptote(1 if centre > 0 else -1)
            assert (k * arb(centre) + level).contains(value)
        else:
            assert abs(value).log() < function.growth[0] * abs(centre) + function.growth[1]


@pytest.mark.parametrize(
    ("upper", "lower", "z"),
    [
        ((0.5, 0.5), (10**6,), 1 - 2**-40),
        ((3.5, 3.5), (90,), 1),
        ((200, 300), (400,), 0.5),
        ((200, 300), (400,), -3),
        ((300,), (700,), -900),
        ((1, 50, 50), (1.5, 53.5), 0.75),
    ],
)
def test_large_parameters(upper, lower, z):
    rows = ([fmpq(*float(a).as_integer_ratio()) for a in row] for row in (upper, lower))
    found = at_point(*rows, arb(z))
    if z > 0:
        term = expected = mpmath.mpf(1)
        for k in range(1500):
            term *= mpmath.fprod(a + k for a in upper) / mpmath.fprod(b + k for b in lower)
            term *= mpmath.mpf(z) / (k + 1)
            expected += term
    else:
        expected = mpmath.hyper(upper, lower, z)
    assert found.rel_accuracy_bits() > 40 and found.overlaps(arb(expected))
