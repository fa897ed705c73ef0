"""Each summand's bounds, and the series' balls, against mpmath."""

import mpmath
import pytest
from flint import arb, fmpq

from symbayes.exact import balls
from symbayes.numerics.convolution import summands
from symbayes.numerics.convolution.series import IndependentSum

HALF = fmpq(1, 2)


def beta_cdf(a, b, x):
    return mpmath.betainc(a, b, 0, x, regularized=True)


def gamma_cdf(a, x):
    return mpmath.gammainc(a, 0, x, regularized=True)


def student_cdf(t):
    return 0.5 + mpmath.sign(t) * beta_cdf(0.5, 8, t * t / (16 + t * t)) / 2


CASES = {
    "normal": (summands.Gaussian(), mpmath.ncdf, [-3, 0.5]),
    "Student": (summands.Student(fmpq(16)), student_cdf, [-4, 1.5]),
    "gamma": (summands.GammaVariable(30 + HALF), lambda x: gamma_cdf(30.5, x), [15, 40]),
    "log-gamma": (summands.LogGamma(HALF), lambda y: gamma_cdf(0.5, mpmath.exp(y)), [-9, 1]),
    "beta": (summands.BetaVariable(fmpq(40), 25 + HALF), lambda x: beta_cdf(40, 25.5, x), [0.5]),
    "skewed beta": (
        summands.BetaVariable(fmpq(90), fmpq(14)),
        lambda x: beta_cdf(90, 14, x),
        [0.8],
    ),
    "rare beta": (
        summands.BetaVariable(fmpq(20), fmpq(30000)),
        lambda x: beta_cdf(20, 30000, x),
        [2.0**-11],
    ),
    "log-beta": (
        summands.LogBeta(fmpq(5), 40 + HALF),
        lambda y: beta_cdf(5, 40.5, mpmath.exp(y)),
        [-4, -1.5],
    ),
}
each = pytest.mark.parametrize(("y", "cdf", "points"), CASES.values(), ids=CASES)


def holds(ball, value):
    return ball.contains(arb(mpmath.nstr(value, 40)))


@each
@pytest.mark.parametrize("bits", [16, 48])
def test_the_balls_hold_the_cdf_and_the_density(y, cdf, points, bits):
    series = IndependentSum(((fmpq(-2), y),), True).series(bits)
    with mpmath.workdps(50), balls.working(200):
        for t in map(mpmath.mpf, points):
            above, height = series.below(arb(-2 * float(t))), series.density(arb(-2 * float(t)))
            assert holds(above, 1 - cdf(t))
            assert above.rad() < 2.0 ** (3 - bits)
            assert holds(height, mpmath.diff(cdf, t) / 2)


@each
def test_a_tail_is_as_small_as_promised(y, cdf, points):
    with mpmath.workdps(50), balls.working(100):
        low, high = (mpmath.mpf(float(y.end(side, arb(20)))) for side in (-1, 1))
        assert max(cdf(low), 1 - cdf(high)) < mpmath.exp(-20)


@each
def test_the_transform_stays_under_its_envelope(y, cdf, points):
    with balls.working(400):
        for u in map(arb, (1, 3, 30)):
            height, power = y.envelope(u)
            ratios = [arb(r) for r in (1, 1.5, 4)]
            values = y.transform([u * r for r in ratios], 10**8)
            assert not any(abs(v) > height / r**power for v, r in zip(values, ratios, strict=True))


def test_a_transform_that_falls_slowly_has_no_series():
    uniform = summands.BetaVariable(fmpq(1), fmpq(1))
    assert IndependentSum(((fmpq(1), uniform),) * 2, False).series(48) is None
