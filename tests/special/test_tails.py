"""Incomplete gamma and beta functions at large shapes, and on complex balls."""

import mpmath
import pytest
import sympy
from flint import acb, arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import as_kernel
from symbayes.exact import balls
from symbayes.exact.scalars import variable
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail, NormalCdf, share

z = sympy.Symbol("z")
THIRD = fmpq(1, 3)


def real(q):
    return mpmath.mpf(int(q.p)) / int(q.q)


def logarithm(factor):
    with balls.working(200):
        return real(balls.midpoint(enclosure(as_kernel(factor), 60).log()))


def log_area(log_density, start, step, end):
    """The logarithm of a tail's area, on pieces that double in length away from its start."""
    points = [start + step * (2**k - 1) for k in range(12)]
    inside = [p for p in points if (end - p) * step > 0]
    top = log_density(start)
    area = mpmath.quad(lambda t: mpmath.exp(log_density(t) - top), [*inside, end][:12])
    return top + mpmath.log(abs(area))


@pytest.mark.parametrize("shape", [40, 1000, 10**8, 10**12])
@pytest.mark.parametrize("deviations", [-5, 0, 300])
def test_gamma_tails(shape, deviations):
    a = shape + THIRD
    x = fmpq(shape + deviations * int(shape**0.5))
    with mpmath.workdps(35):
        s, constant = real(a), mpmath.loggamma(real(a))

        def log_density(t):
            return (s - 1) * mpmath.log(t) - t - constant

        step = real(x) / (abs(real(x) - s) + mpmath.sqrt(s))
        upper = deviations > 0
        expected = log_area(log_density, real(x), *((step, mpmath.inf) if upper else (-step, 0)))
        small, large = (GammaTail, GammaCdf) if upper else (GammaCdf, GammaTail)
        assert abs(logarithm(small(a, x)) - expected) < 1e-15
        assert abs(logarithm(large(a, x)) - mpmath.log1p(-mpmath.exp(expected))) < 1e-15


@pytest.mark.parametrize(
    ("a", "b"), [(900, 900), (10**12, 10**12), (10**12, 3), (10**9, 1000), (50, 10**12)]
)
@pytest.mark.parametrize("deviations", [-6, 0])
def test_beta_tails(a, b, deviations):
    a, b = a + THIRD, fmpq(b)
    with mpmath.workdps(45):
        p, q = real(a), real(b)
        sd = mpmath.sqrt(p * q / (p + q) ** 3)
        x = fmpq(int((p / (p + q) + deviations * sd) * 10**25), 10**25)
        constant = mpmath.loggamma(p) + mpmath.loggamma(q) - mpmath.loggamma(p + q)

        def log_density(t):
            return (p - 1) * mpmath.log(t) + (q - 1) * mpmath.log1p(-t) - constant

        expected = log_area(log_density, real(x), -sd / (1 - deviations), 0)
        assert abs(logarithm(BetaCdf(x, a, b)) - expected) < 1e-15
        assert abs(logarithm(BetaCdf(1 - x, b, a)) - mpmath.log1p(-mpmath.exp(expected))) < 1e-15


@pytest.mark.parametrize("deviations", [50, 10**6, 10**12])
def test_normal_tails(deviations):
    with mpmath.workdps(60):
        expected = mpmath.log(mpmath.erfc(deviations / mpmath.sqrt(2)) / 2)
        assert abs(logarithm(NormalCdf(fmpq(-deviations))) - expected) < 1e-15


@pytest.mark.parametrize("x", [fmpq(1, 10**7), fmpq(1, 10**4)])
def test_a_tiny_shape_beside_a_large_one(x):
    a, b = fmpq(1, 1000), 10**4 + THIRD
    with mpmath.workdps(30):
        expected = mpmath.log(mpmath.betainc(real(a), real(b), 0, real(x), regularized=True))
        assert abs(logarithm(BetaCdf(x, a, b)) - expected) < 1e-15


FUNCTIONS = [
    (GammaCdf(7 * THIRD, variable(z)), lambda t: mpmath.gammainc(7 / 3, 0, t, regularized=True)),
    (GammaTail(7 * THIRD, variable(z)), lambda t: mpmath.gammainc(7 / 3, t, regularized=True)),
    (GammaTail(variable(z), fmpq(2)), lambda t: mpmath.gammainc(t, 2, regularized=True)),
    (BetaCdf(variable(z), 7 * THIRD, fmpq(5, 2)), lambda t: mpmath.betainc(7 / 3, 2.5, 0, t, True)),
    (BetaCdf(2 * THIRD, variable(z), fmpq(3, 2)), lambda t: mpmath.betainc(t, 1.5, 0, 2 / 3, True)),
    (NormalCdf(variable(z)), lambda t: mpmath.erfc(-t / mpmath.sqrt(2)) / 2),
]


@pytest.mark.parametrize(("function", "oracle"), FUNCTIONS)
@pytest.mark.parametrize("centre", [0.25, 0.75])
def test_a_box_encloses_the_values_at_its_corners(function, oracle, centre):
    radius = 1 / 64
    with balls.working(64):
        box = acb(function.ball({z: acb(arb(centre, radius), arb(0, radius))}))
        line = function.ball({z: arb(centre, radius)})
        assert box.is_finite()
        assert line.is_finite()
        for step in (-radius * 0.99, radius * 0.99):
            assert box.contains(acb(complex(oracle(centre + step + 1j * step))))
            assert line.contains(arb(float(oracle(centre + step))))


@pytest.mark.parametrize("function", [FUNCTIONS[0][0], FUNCTIONS[1][0], FUNCTIONS[3][0]])
def test_a_box_on_a_branch_cut_has_no_value(function):
    with balls.working(64):
        assert not function.ball({z: acb(arb(0, 0.1), arb(0, 0.1))}).is_finite()


@pytest.mark.parametrize("shape", ["60", "402.5", "3000"])
@pytest.mark.parametrize("score", [-7, -2, 0, 0.1, 3, 40])
def test_a_gamma_tail_of_a_large_shape(shape, score):
    x = round(float(shape) + score * float(shape) ** 0.5)
    with mpmath.workdps(60), balls.working(150):
        ends = (x, mpmath.inf) if score > 0 else (0, x)
        expected = arb(str(mpmath.gammainc(shape, *ends, regularized=True)))
        found = share(score > 0, arb(shape), arb(x))
        assert found.overlaps(expected) and found.rel_accuracy_bits() > 120
