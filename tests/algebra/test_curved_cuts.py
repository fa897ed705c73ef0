"""Events with a curved edge, against geometry and SciPy."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from sympy import Rational, exp, log, pi, sqrt, symbols

import symbayes as sb
from symbayes.errors import UnsolvedError

x, y, z = symbols("x y z")
SIDE, UNIT, NORMAL = sb.Uniform(-1, 1), sb.Uniform(0, 1), sb.Normal(0, sd=1)


def joint(*priors):
    return sb.Joint(dict(zip((x, y, z), priors, strict=False)))


@pytest.mark.parametrize(
    ("priors", "event", "expected"),
    [
        ((SIDE, SIDE), x**2 + y**2 <= 1, pi / 4),
        ((UNIT, UNIT), x**2 + y**2 > 1, 1 - pi / 4),
        ((SIDE, UNIT), x**2 + 4 * y**2 < 1, pi / 8),
        ((SIDE, SIDE), x**2 + x * y + y**2 < 0.5, pi / sqrt(48)),
        ((SIDE, SIDE), (x**2 + y**2 < 1) & (x**2 + y**2 > 0.25), 3 * pi / 16),
        ((SIDE, SIDE), (x**2 + y**2 < 1) & (x > y), pi / 8),
        ((SIDE, SIDE), (x**2 + y**2 < 1) & (x > 0.5), pi / 12 - sqrt(3) / 16),
        ((SIDE, SIDE), x**2 + y**2 < Rational(4, 3), pi / 9 + 1 / sqrt(3)),
        ((SIDE, SIDE), x**3 + y**3 < 0, Rational(1, 2)),
        ((SIDE, SIDE, SIDE), x**2 + y**2 + z**2 < 1, pi / 6),
        ((UNIT, UNIT), sqrt(x) + sqrt(y) < 1, Rational(1, 6)),
        ((UNIT, UNIT), log(x) + log(y) > -1, 1 - 2 / exp(1)),
        ((NORMAL, NORMAL), x**2 + y**2 < 2, 1 - exp(-1)),
    ],
    ids=str,
)
def test_areas(priors, event, expected):
    result = joint(*priors).probability(event)
    assert float(result) == pytest.approx(float(expected), rel=1e-13)
    assert priors[2:] or result.derivation.verify()  # three dimensions take seconds


def test_a_disc_off_the_centre_of_a_normal():
    found = joint(sb.Normal(1, sd=1), NORMAL).probability(x**2 + y**2 < 2)
    assert float(found) == pytest.approx(stats.ncx2.cdf(2, 2, 1), rel=1e-12)
    assert "from −√(2 − y²) to √(2 − y²)" in " ".join(str(found.derivation).split())


def test_a_disc_under_sharp_betas():
    def strip(v):
        half = np.sqrt(0.01 - (v - 0.3) ** 2)
        ends = stats.beta.cdf([0.5 - half, 0.5 + half], 55, 45)
        return (ends[1] - ends[0]) * stats.beta.pdf(v, 30, 70)

    found = joint(sb.Beta(55, 45), sb.Beta(30, 70)).probability(
        (x - 0.5) ** 2 + (y - 0.3) ** 2 < 0.01
    )
    assert float(found) == pytest.approx(integrate.quad(strip, 0.2, 0.4)[0], rel=1e-7)


def test_edges_with_exponentials():
    def expected(below, top):
        return integrate.quad(lambda v: below(v) * stats.norm.pdf(v), -12, top)[0]

    found = joint(NORMAL, NORMAL).probability(exp(x) + exp(-y) < 3)
    assert float(found) == pytest.approx(
        expected(lambda v: stats.norm.cdf(np.log(3 - np.exp(v))), np.log(3)), rel=1e-7
    )
    found = joint(sb.Gamma(2.5, rate=2), NORMAL).probability(x * exp(y) < 2)
    assert float(found) == pytest.approx(
        expected(lambda v: stats.gamma.cdf(4 * np.exp(-v), 2.5), 12), rel=1e-7
    )


def test_the_length_of_a_normal_vector_is_named():
    assert joint(NORMAL, NORMAL).marginal(sqrt(x**2 + y**2)) == sb.Weibull(2, scale=sqrt(2))
    assert joint(NORMAL, NORMAL, NORMAL).marginal(x**2 + y**2 + z**2) == sb.Gamma(1.5, rate=0.5)


def test_a_function_with_no_inverse():
    def cdf(t):
        low, high = (optimize.brentq(lambda v: v * np.exp(-v) - t, *e) for e in ((0, 1), (1, 50)))
        return stats.gamma.cdf(2 * low, 2.5) + stats.gamma.sf(2 * high, 2.5)

    hump = sb.Gamma(2.5, rate=2).marginal(x * exp(-x))
    assert float(hump.cdf(0.2)) == pytest.approx(cdf(0.2), rel=1e-10)
    assert [hump.cdf(t).value for t in (-1, 0.4)] == [0, 1]
    for q in (0.025, 0.3, 0.975):  # a search that steps outside the support comes back
        assert cdf(float(hump.quantile(q).evalf(12))) == pytest.approx(q, abs=1e-7)
    assert hump.cdf(0.2).derivation.verify()


def test_a_function_that_levels_off():
    low, high = (optimize.brentq(lambda v: v * np.exp(-v * v) - 1e-3, *e) for e in ((0, 1), (1, 9)))
    found = NORMAL.probability(x * exp(-(x**2)) > 0.001)
    assert float(found) == pytest.approx(stats.norm.cdf(high) - stats.norm.cdf(low), rel=1e-10)


def test_an_edge_that_cannot_be_solved_is_refused():
    with pytest.raises(UnsolvedError, match="solved for one variable"):
        joint(UNIT, UNIT).probability(x**3 + x * y + y**3 < 1)


def test_a_pole_is_no_crossing():
    root = optimize.brentq(lambda v: np.exp(v) / (v - 1) + 2, 0, 0.9)
    found = sb.Uniform(0, 2).probability(exp(x) / (x - 1) < -2)
    assert float(found) == pytest.approx((1 - root) / 2, rel=1e-10)
