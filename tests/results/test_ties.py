import math

import mpmath
import pytest
import sympy
from sympy import Rational, cos, erf, exp, log, sqrt, tanh

import symbayes as sb
from symbayes.errors import UnsolvedError

x, y = sympy.symbols("x y")
eighth, speck = Rational(1, 8), exp(-(10**6))


def constant(value):
    return sb.PointMass(value).mean()


def normal(mean, sd):
    return sb.Normal(mean, sd=sd)


def order_of_betas():
    low, high = sb.Beta("3000.3", "90000.2"), sb.Beta("90000.7", "3000.6")
    return sb.Model(1, {x: low, y: high}).prior().probability(x < y)


def grid_mean():
    flips = sb.Binomial(8 * 10**8, x).likelihood(10**8)
    return sb.Model(flips, sb.Discrete([eighth, 0.5])).posterior().mean()


def far_mixture():
    return sb.Mixture([normal(eighth, 1), normal(1000, 1)], [2, 1])


@pytest.mark.parametrize(
    ("result", "side"),
    [
        (lambda: normal("0.125", "0.005").truncate(0, None).mean(), 1),
        (lambda: normal(eighth, "1e-12").truncate(None, 1).mean(), -1),
        (lambda: normal(eighth, "1e-5").truncate(0, 0.25).mean(), 0),
        (lambda: normal(eighth, "1e-5").truncate(0, None).median(), 1),
        (lambda: normal(10**4, eighth).truncate(0, None).std(), -1),
        (lambda: sb.Beta(10**7, 7 * 10**7).truncate(0.01, None).mean(), 1),
        (lambda: sb.Gamma(10**6, rate=8 * 10**6).truncate(None, 1).mean(), -1),
        (lambda: sb.Binomial(10**8, 0.5).cdf(9 * 10**7) / 8, -1),
        (lambda: normal(0, 1).cdf(2000).log() + eighth, -1),
        (lambda: order_of_betas() / 8, -1),
        (grid_mean, 1),
        (lambda: far_mixture().mode(), 1),
        (lambda: far_mixture().quantile(Rational(1, 3)), -1),
        (lambda: constant(eighth + speck), 1),
        (lambda: constant(eighth + log(1 - speck)), -1),
        (lambda: constant(sqrt(eighth**2 + speck)), 1),
        (lambda: constant(eighth / cos(speck)), 1),
        (lambda: constant(eighth * erf(1000)), -1),
        (lambda: constant(eighth / tanh(10**6)), 1),
    ],
)
def test_every_route_rounds_to_the_true_side_of_a_tie(result, side):
    r, rounded = result(), "0.13" if side > 0 else "0.12"
    assert (r > eighth, r == eighth, r < eighth) == (side > 0, side == 0, side < 0)
    assert format(r, ".2f") == format(r, ".2g") == str(r.evalf(2)) == str(round(r, 2)) == rounded
    assert format(-3 * r, ".2f") == ("-0.37" if side < 0 else "-0.38")


def test_the_small_part_has_its_own_digits():
    with mpmath.workdps(40):
        excess = mpmath.npdf(12500) / 10**5  # of a truncated normal's mean, by Mills' ratio
        expected = mpmath.nstr(excess, 10, strip_zeros=False)
    assert format(normal(eighth, "1e-5").truncate(0, None).mean() - eighth, ".9e") == expected


def test_an_exponent_of_thirty_digits():
    with mpmath.workdps(60):
        assert format(constant(exp(-(10**30))), ".3e") == mpmath.nstr(mpmath.exp(-(10**30)), 4)


def test_floats_round_to_nearest():
    tie = 1 + Rational(1, 2**53)
    assert [float(constant(tie + k * speck)) for k in (-1, 0, 1)] == [1, 1, 1 + 2**-52]
    assert float(constant(Rational(3, 2**1075) - speck)) == 2**-1074


def test_whole_numbers_beside_a_value():
    r = normal(0, 1).cdf(2000)
    assert (int(r), math.floor(r), math.ceil(r), math.trunc(-r), round(r * 1.5)) == (0, 0, 1, 0, 1)


def test_a_tie_with_no_closed_form_gives_no_uncertain_digit():
    half = sb.Density(exp(cos(x)), (x, -1, 1)).cdf(0)
    with pytest.raises(UnsolvedError, match="more digits"):
        format(half / 4, ".2f")
    assert format(half / 4, ".3f") == "0.125"
    assert format(half - 0.5, ".4f") == "0.0000" and int(half) == 0
    assert "0.12345675" in str(half * "0.2469135")
