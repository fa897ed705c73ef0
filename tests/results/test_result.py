import math
from decimal import ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, Symbol, log, pi

from symbayes import Bernoulli, Beta, Gamma, Model, Normal, PointMass, SymbayesError, Uniform

theta, a = Symbol("theta"), Symbol("a")
M1 = Model(theta**5 * (1 - theta), Uniform(0.5, 1)).marginal_likelihood()


def exactly(value):
    return PointMass(value).mean()


def power_of_a_half(n):
    return Model(Bernoulli(theta).likelihood(1, counts=n), PointMass(0.5)).marginal_likelihood()


@given(st.fractions(-(10**6), 10**6, max_denominator=4000), st.integers(1, 30))
def test_digits_are_correctly_rounded(x, digits):
    expected = Context(digits, ROUND_HALF_EVEN).divide(Decimal(x.numerator), Decimal(x.denominator))
    assert Decimal(format(exactly(x), f".{digits - 1}e")) == expected
    assert float(exactly(x)) == float(x)


@pytest.mark.parametrize("spec", [".3f", ".0f", "10.2e", "+.4g", ".1%", ",.2f", ">12.3", "f", "g"])
@pytest.mark.parametrize("x", [0.125, 2.5, -1234.5, 0.0, 2**-20])
def test_format_agrees_with_floats_that_are_exact(x, spec):
    assert format(exactly(Fraction(x)), spec) == format(x, spec)


@pytest.mark.parametrize(
    ("probability", "tail"),
    [
        (lambda: Normal(0, sd=1).cdf(400), lambda: mpmath.ncdf(-400)),
        (lambda: Normal(0, sd=1).cdf(401) - Normal(0, sd=1).cdf(-400), lambda: mpmath.ncdf(-400)),
        (lambda: Normal(0, sd=1).truncate(0, None).cdf(400), lambda: 2 * mpmath.ncdf(-400)),
        (lambda: Gamma(1, rate=1).cdf(10**6), lambda: mpmath.exp(-(10**6))),
        (lambda: Gamma(2, rate=1).cdf(10**6), lambda: (10**6 + 1) * mpmath.exp(-(10**6))),
        (lambda: Beta(2, 10**6).cdf(0.5), lambda: mpmath.ldexp(500_001, -(10**6))),
    ],
)
def test_the_logarithm_of_a_near_certainty_is_minus_its_tail(probability, tail):
    assert abs(probability().log().evalf() / -tail() - 1) < 1e-9


def test_digits_beyond_a_float():
    assert f"{M1:.30f}" == "0.044642857142857142857142857143"
    assert f"{power_of_a_half(2000):.3e}" == "8.710e-603"
    assert round(M1, 3) == 0.045


def test_a_value_out_of_float_range_points_to_the_logarithm():
    tiny = power_of_a_half(10**12)
    with pytest.raises(OverflowError, match=r"\.log\(\)"):
        float(tiny)
    with pytest.raises(SymbayesError, match="limit"):
        _ = tiny.value
    assert float(tiny.log()) == pytest.approx(-(10**12) * math.log(2), rel=1e-15)
    assert 0 < tiny < power_of_a_half(10**12 - 1)
    assert len(str(tiny)) < 200


def test_arithmetic_is_exact_and_explained():
    result = (1 - M1 * 2) / M1 + M1**2
    assert result.value == Rational(102, 5) + Rational(25, 12544)
    assert result.derivation.verify()
    assert M1.log().value == log(Rational(5, 112))
    assert (theta * M1).subs(theta, 112) == 5
    assert np.float64(2) * M1 == Rational(5, 56)


def test_comparisons_are_exact():
    assert Rational(5, 112) == M1 == Fraction(5, 112)
    assert exactly(Rational(9, 20)) >= 0.45
    assert exactly(pi) > Rational(3141592653589793238462643383279, 10**30)
    assert -math.inf < M1 < math.inf
    assert M1 != "a word"
    assert hash(M1) == hash(Fraction(5, 112))


def test_an_exact_zero_is_found_as_zero():
    tails = Beta(2.5, 1.5).cdf(0.5) + Beta(1.5, 2.5).cdf(0.5) - 1
    assert tails == 0
    assert float(tails) == 0
    with pytest.raises(ZeroDivisionError):
        M1 / tails


def test_a_long_fraction_is_visibly_abbreviated():
    printed = str(power_of_a_half(20_000))
    assert "6,021 digits" in printed
    assert len(printed) < 200


def test_a_symbolic_result_has_no_digits():
    with pytest.raises(TypeError, match="formula in a"):
        float(Beta(a, 2).mean())


@pytest.mark.parametrize(
    ("ask", "printed"),
    [  # the digits are SciPy's
        (lambda: Normal(100, sd=15).probability(theta > 130), "P(θ > 130) = Φ(−2) ≈ 0.02275013"),
        (lambda: Normal(0, sd=1).probability(abs(theta) < 2), "= 2 Φ(2) − 1 ≈ 0.9544997"),
        (lambda: Normal(0, sd=1).quantile(0.9), "90% quantile ≈ 1.281552"),
        (lambda: Normal(0, sd=1).interval(), "quantile ≈ −1.959964, 97.5% quantile ≈ 1.959964]"),
    ],
)
def test_a_normal_answer_is_printed_as_a_statistician_writes_it(ask, printed):
    assert str(ask()).endswith(printed)
