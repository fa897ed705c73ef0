"""The correlation test, against mpmath's quadrature of Hotelling's density and against R."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Rational

from symbayes import (
    Model,
    PointMass,
    Uniform,
    bayes_factor,
    correlation_test,
    correlation_test_from_statistic,
)
from symbayes.errors import InputError

FIRST = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2]
SECOND = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
RHO, HALF = sympy.Symbol("rho"), Rational(1, 2)


def area(r, n, alpha, lower=-1, upper=1, k=0):
    """Of ρᵏ times the likelihood ratio times the prior before any cut."""

    def ratio(p):
        return (1 - p * r) ** (1.5 - n) * mpmath.hyp2f1(0.5, 0.5, n - 0.5, (1 + p * r) / 2)

    def height(p):
        return p**k * (1 - p * p) ** (alpha + (n - 3) / 2) * ratio(p)

    with mpmath.workdps(17):
        return float(mpmath.quad(height, [lower, upper]) / ratio(0) / mpmath.beta(0.5, alpha))


@pytest.mark.parametrize(
    ("alternative", "expected"),
    [
        ("two-sided", 6.2784147634934369),  # R's BayesFactor
        ("greater", 12.316869460853916),
        ("less", 2 * 6.2784147634934369 - 12.316869460853916),
    ],
)
def test_the_sleep_data(alternative, expected):
    test = correlation_test(FIRST, SECOND, alternative=alternative)
    assert float(test) == pytest.approx(expected, rel=1e-13)
    assert test.derivation.verify()
    assert "{}_{2}F_{1}" in test.derivation.to_latex().replace("_2", "_{2}").replace("_1", "_{1}")
    assert float(pickle.loads(pickle.dumps(test))) == float(test)


@pytest.mark.parametrize(
    ("r", "n", "scale", "alternative", "log"),
    [  # from mpmath's quadrature in Fisher's z, at 28 digits
        ("0.8", 5000, "medium", "two-sided", 2546.64000290346),
        ("-0.939", 5000, "wide", "less", 5327.9265526671884),
        ("0.793", 10**6, "wide", "greater", 495564.77306009747),
        ("0.564", 5000, "1/1000", "less", -4.3703365020119951),
        ("-0.99999", 5, 2, "two-sided", 10.531904789741713),
        ("-0.99999", 41, 1, "greater", -3.6779647999773185),
        ("0.822", 5, 1, "less", -1.2957014634406791),
        (0, 3, 1, "less", -0.40546510810816438),
    ],
)
def test_large_samples_extreme_correlations_and_the_wrong_side(r, n, scale, alternative, log):
    test = correlation_test_from_statistic(r, n, scale=scale, alternative=alternative)
    assert float(test.log()) == pytest.approx(log, rel=1e-14)


def test_a_large_sample_is_checked_and_verified():
    test = correlation_test_from_statistic(0.8, 5000, alternative="less")
    assert test.check() and test.derivation.verify()


def test_the_posterior_of_the_correlation():
    effect, whole = correlation_test_from_statistic(0.6, 12).effect, area(0.6, 12, 3)
    assert float(effect.mean()) == pytest.approx(area(0.6, 12, 3, k=1) / whole)
    assert float(effect.expectation(RHO**2)) == pytest.approx(area(0.6, 12, 3, k=2) / whole)
    assert area(0.6, 12, 3, upper=float(effect.quantile(0.1))) / whole == pytest.approx(0.1)
    assert effect.mean().derivation.verify()
    assert "F" not in str(effect.summary())


@pytest.mark.parametrize(
    ("r", "options", "ranges"),
    [
        (0.6, {"interval": (-0.1, 0.2)}, [(-0.1, 0.2)]),
        (0.6, {"interval": (-0.1, 0.2), "outside": True}, [(-1, -0.1), (0.2, 1)]),
        (0.6, {"interval": (0, 1)}, [(0, 1)]),
        (0.6, {"interval": (-0.5, 0.3), "alternative": "less"}, [(-0.5, 0)]),
        (0, {"interval": (0.3, None)}, [(0.3, 1)]),
    ],
)
def test_an_interval(r, options, ranges):
    test = correlation_test_from_statistic(r, 12, scale=1, **options)
    mass = sum(upper - lower for lower, upper in ranges) / 2
    assert float(test) == pytest.approx(sum(area(r, 12, 1, *ends) for ends in ranges) / mass)
    assert test.derivation.verify()


def test_an_interval_that_leaves_no_correlation():
    with pytest.raises(InputError, match="No correlation lies outside"):
        correlation_test(FIRST, SECOND, interval=(-1, 1), outside=True)


def test_the_same_model_by_hand():
    n, r = 12, Rational(3, 5)
    data = (1 - RHO**2) ** ((n - 1) * HALF) * (1 - r * RHO) ** (3 * HALF - n)
    data *= sympy.hyper([HALF, HALF], [n - HALF], (1 + r * RHO) / 2)
    by_hand = bayes_factor(Model(data, Uniform(-1, 1)), Model(data, PointMass(0)))
    test = correlation_test_from_statistic(r, n).at_scale("ultrawide")
    assert by_hand.evalf(20) == test.evalf(20) == sympy.Float("2.39774970654884152750", 20)
    assert by_hand.kernel.closed and by_hand.derivation.verify()


def test_long_floats_give_the_correlation_of_numpy():
    x, noise = np.random.default_rng(0).normal(size=(2, 30))
    r = np.corrcoef(x, x + noise)[0, 1]
    assert float(correlation_test(x, x + noise)) == pytest.approx(area(r, 30, 3))


@pytest.mark.parametrize(
    ("x", "y", "words"),
    [
        ([1, 2, 3, 4], [5, 5, 5, 5], "y is constant"),
        ([1, 2, 3], [7, 5, 3], "straight line"),
        (
            [2**0.5, 3**0.5, 5**0.5],
            [2**0.5 / 7, 3**0.5 / 7, 5**0.5 / 7],
            "line in x up to rounding",
        ),
        ([1, 2], [3, 5], "at least 3 pairs"),
        ([1, None, 3], [1, 2, 4], "of x is missing"),
        ([1, 2, 3], [1, 2], "y has 2 entries"),
    ],
)
def test_bad_columns(x, y, words):
    with pytest.raises(InputError, match=words):
        correlation_test(x, y)


@pytest.mark.parametrize("r", [1, -1, 1.2, sympy.Symbol("r")])
def test_a_bad_statistic(r):
    with pytest.raises(InputError, match="strictly between"):
        correlation_test_from_statistic(r, 10)
