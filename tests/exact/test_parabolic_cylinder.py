"""G(p, z) against mpmath: its defining integral, and its parabolic cylinder function."""

import random

import mpmath
import pytest
from flint import acb, arb, fmpq

from symbayes.exact import balls
from symbayes.exact.parabolic_cylinder import log_slope, log_value, mean, variance


def _log_integral(p, z):
    a = mpmath.mpf(int(p.p)) / int(p.q) + 1
    c = (z + mpmath.sqrt(z * z + 4 * a)) / 2
    width = 1 / mpmath.sqrt(a + c * c)

    def log(x):
        u = c * mpmath.exp(x)
        return a * mpmath.log(u) - u * u / 2 + z * u

    cuts = sorted({-200 / a - 40 * width, *(k * width for k in (-40, -12, -4, 0, 4, 16))})
    return log(0) + mpmath.log(mpmath.quad(lambda x: mpmath.exp(log(x) - log(0)), cuts))


@pytest.mark.parametrize("p", [fmpq(-1, 2), fmpq(9), fmpq(241, 2), fmpq(400), fmpq(100_000)])
@pytest.mark.parametrize("z", [-3000, -9, 0.25, 40])
def test_values_keep_their_digits(p, z):
    with balls.working(128), mpmath.workdps(42):
        found = log_value(p, arb(z))
        assert found.rad() < 1e-25
        assert abs(found - arb(str(_log_integral(p, mpmath.mpf(z))))) < 1e-24


def test_slopes_on_boxes_hold_the_true_ones():
    rng, finite = random.Random(3), 0
    for _ in range(150):
        p = rng.choice([fmpq(-3, 4), fmpq(0), fmpq(1, 2), fmpq(1), fmpq(9), fmpq(60)])
        x, r, y = rng.uniform(-1, 1) * rng.choice([2, 30]), rng.random(), rng.expovariate(0.7)
        scaled = rng.random() < 0.5
        with balls.working(100):
            box = log_slope(p, acb(arb(x, r), arb(0, y)), scaled=scaled)
        if box.is_finite():
            finite += 1
            z, a = mpmath.mpc(x + rng.choice([-r, r]), y), float(p) + 1
            true = a * mpmath.pcfd(-a - 1, -z) / mpmath.pcfd(-a, -z) - z * scaled
            assert box.contains(acb(complex(true))), (p, z, scaled)
    assert finite > 90


def test_the_mean_and_variance_at_zero_are_those_of_chi():
    with balls.working(100):
        assert mean(fmpq(1), arb()).overlaps((arb.pi() / 2).sqrt())
        assert variance(fmpq(1), arb()).overlaps(2 - arb.pi() / 2)


@pytest.mark.parametrize("p", [fmpq(-99, 100), fmpq(0), fmpq(7, 2), fmpq(399)])
@pytest.mark.parametrize("bits", [53, 128])
def test_tabled_values_hold_the_true_ones_across_each_step(p, bits):
    for z in (-31.0078125, -12.5, -1, -0.0078125, 0.9921875, 7.25, 31.9921875):
        with mpmath.workdps(60):
            a = mpmath.mpf(int(p.p)) / int(p.q) + 1
            true = mpmath.loggamma(a) + mpmath.mpf(z) ** 2 / 4 + mpmath.log(mpmath.pcfd(-a, -z))
            with balls.working(200):
                expected = arb(str(true))
        with balls.working(bits):
            found = log_value(p, arb(z))
        assert found.overlaps(expected) and found.rad() < 2.0 ** (30 - bits), z
