import itertools
import math
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from flint import fmpq, fmpz
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Eq, Float, Piecewise, Rational, Symbol, oo

from symbayes.data.grids import read_values
from symbayes.data.labels import read_sequence
from symbayes.data.reading import read_count, read_end, read_expression, read_scalar
from symbayes.errors import InputError, LimitError, SymbayesError
from symbayes.exact.scalars import to_sympy

theta = Symbol("theta")


class Tenth:
    def _sympy_(self):
        return Rational(1, 10)


@pytest.mark.parametrize(
    "value",
    [
        *(0.1, 0.3 - 0.2, 1 - 0.9, np.float16(0.1), np.float32(0.1), np.float64(0.1)),
        *(np.longdouble(0.1), np.longdouble("0.1"), np.array(0.1), np.array(0.1, dtype="f4")),
        *(Fraction(1, 10), Decimal("0.10"), fmpq(1, 10), mpmath.mpf("0.1"), Tenth()),
        *(Rational(1, 10), Float(0.1), Float("0.1", 50), Float("0.1", 3), Float(np.float32(0.1))),
        *("0.1", " .1 ", "+1e-1", "1/10", "1 / 10", "0.5/5", "1E−1", np.str_("0.1")),
    ],
    ids=lambda x: type(x).__name__,
)
def test_every_way_to_write_a_tenth(value):
    assert read_scalar(value, "x") == fmpq(1, 10)


@pytest.mark.parametrize(
    "value",
    [1, True, 1.0, np.int8(1), np.uint64(1), np.True_, fmpz(1), sympy.true, "1."],
    ids=lambda x: type(x).__name__,
)
def test_every_way_to_write_one(value):
    assert read_scalar(value, "x") == 1


@pytest.mark.parametrize(
    ("value", "meant"),
    [
        (0.5500000000000002, "11/20"),
        (0.44999999999999996, "9/20"),
        (1 - 0.9999, "1/10000"),
        (1 / 3, "1/3"),
        (-682 / 925, "-682/925"),
        (1e-20, "1e-20"),
        (1 - 1e-12, "0.999999999999"),
        (1 - 1e-15, "0.999999999999999"),
        (2.0**53 - 1, "9007199254740991"),
        (1700000000123456.5, "1700000000123456.5"),
        (1e23, "1e23"),
        (5e-324, "5e-324"),
        (1.7976931348623157e308, "1.7976931348623157e308"),
        (math.pi, "3.141592653589793"),
        (np.float32(1 / 3), "0.33333334"),
        (Float("1e-400"), "1e-400"),
        (Float("0.12345678901234567890123", 30), "0.12345678901234567890123"),
        (Rational(1, 3).evalf(40), "1/3"),
        ("−2.5", "-2.5"),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_float_means_what_its_writer_meant(value, meant):
    assert read_scalar(value, "x") == fmpq(*Fraction(meant).as_integer_ratio())


@settings(max_examples=300)
@given(st.integers(-9999, 9999), st.integers(1, 9999))
def test_small_fractions_come_back(p, q):
    assert read_scalar(p / q, "x") == fmpq(p, q)


@settings(max_examples=300)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_reading_moves_a_float_by_rounding_error_only(x):
    found = read_scalar(x, "x")
    gap = abs(Fraction(int(found.p), int(found.q)) - Fraction(x))
    assert gap <= max(5 * math.ulp(x), 2**-51 if abs(x) > 9e-7 else 0)


def test_long_numbers_are_read_past_the_printing_limit():
    assert read_scalar("1" + "0" * 5000, "x") == 10**5000


@pytest.mark.parametrize(
    ("value", "message"),
    [
        *((v, "missing") for v in (None, math.nan, pd.NA, pd.NaT, np.ma.masked, sympy.nan, "NA")),
        *((v, "missing") for v in (np.float32("nan"), np.datetime64("NaT"), Decimal("NaN"), "")),
        *((v, "infinite") for v in (math.inf, -oo, "inf", Decimal("-Infinity"), mpmath.inf)),
        *((v, "complex") for v in (1j, np.complex64(1), mpmath.mpc(1, 2), sympy.asin(2))),
        *((v, "finite real") for v in (sympy.I, sympy.zoo, theta + sympy.I)),
        *((v, "never evaluated") for v in ("len([1])", "1+1", "1/2/3", "1_0", ".", "0x10")),
        (theta + oo, "infinity"),
        ("0,5", "decimal comma"),
        ("5%", "proportion"),
        ("H", "a label can only be"),
        ("1/0", "divides by zero"),
        ("1e999999999", "exponent"),
        (Decimal("1e-999999999"), "exponent"),
        (Float(10) ** 10**9, "limit"),
        (theta > 0, "relation"),
        (sympy.pi.evalf() * theta, "Rational"),
        (np.timedelta64(3, "D"), "duration"),
        ([1, 2], "one value at a time"),
        (np.array([1.0]), "one value at a time"),
        (object(), "number or SymPy"),
    ],
    ids=lambda v: type(v).__name__,
)
def test_bad_scalars_name_the_cause(value, message):
    with pytest.raises(SymbayesError, match=message) as caught:
        read_scalar(value, "the rate")
    assert "he rate" in str(caught.value) or message == "limit"


def test_expressions_are_scalars():
    assert to_sympy(read_scalar(0.25 * theta + sympy.sqrt(2), "x")) == theta / 4 + sympy.sqrt(2)


def test_an_end_takes_the_infinity_of_its_own_side():
    assert [read_end(v, "end", 1) for v in (oo, math.inf, np.inf, "inf", None)] == [None] * 5
    assert [read_end(v, "end", -1) for v in (-oo, -math.inf, "−∞", 0.5)] == [
        *[None] * 3,
        fmpq(1, 2),
    ]
    with pytest.raises(InputError, match="no range"):
        read_end(oo, "the lower end", -1)
    with pytest.raises(InputError, match="missing"):
        read_end(math.nan, "the lower end", -1)


def test_counts():
    assert [read_count(v, "n") for v in (0, 3.0, "4", np.int8(5), 1e20)] == [0, 3, 4, 5, 10**20]
    for bad in (-1, 2.5, theta, -(10**5000)):
        with pytest.raises(InputError, match="whole number"):
            read_count(bad, "n")


def test_an_expression_without_floats_is_left_alone():
    expr = sympy.Mul(2, 1 - theta, evaluate=False)
    assert read_expression(expr, strict=True) is expr


@pytest.mark.parametrize(
    ("expr", "exact"),
    [
        (theta**0.5 * (1 - theta) ** 2.0, sympy.sqrt(theta) * (1 - theta) ** 2),
        (0.95 * theta + 0.9 * (1 - theta), theta / 20 + Rational(9, 10)),
        (theta ** (1 / 3), theta ** Rational(1, 3)),
        ((theta > 0.75) & (theta < oo), (theta > Rational(3, 4)) & (theta < oo)),
        (
            Piecewise((0.95, Eq(theta, 1.0)), (0.0, True)),
            Piecewise((Rational(19, 20), Eq(theta, 1)), (0, True)),
        ),
        (0.1, Rational(1, 10)),
        (Tenth(), Rational(1, 10)),
    ],
)
def test_floats_in_expressions_become_exact(expr, exact):
    assert read_expression(expr, strict=True) == exact


def test_a_rounded_float_is_refused_in_a_formula_and_kept_in_an_event():
    for rounded in ((0.95 * theta) ** 30, (0.3 * theta) ** 1000, theta / math.sqrt(2 * math.pi)):
        with pytest.raises(InputError, match="Rational"):
            read_expression(rounded, strict=True)
    event = read_expression(theta < 1 - 1e-12, strict=False)
    assert event == (theta < 1 - Rational(1, 10**12))


@pytest.mark.parametrize(
    ("expr", "message"),
    [
        ("theta**2", "never evaluated"),
        (theta == 0.5, "Eq"),
        (theta / 0, "zoo"),
        (oo, "finite"),
        (theta * Symbol("theta", positive=True), "both named theta"),
    ],
)
def test_bad_expressions(expr, message):
    with pytest.raises(SymbayesError, match=message):
        read_expression(expr, strict=True)


def test_depth_is_limited_without_recursion():
    expr = theta
    for _ in range(5000):
        expr = sympy.Basic.__new__(sympy.Add, expr, expr)
    with pytest.raises(LimitError, match="nesting"):
        read_expression(expr, strict=True)


def steps(start, step, n):
    first, gap = (fmpq(*Fraction(x).as_integer_ratio()) for x in (start, step))
    return tuple(first + k * gap for k in range(n))


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, list, pd.Series, pl.Series])
def test_drifting_grids_are_exact(dtype, form):
    for array, exact in [
        (np.arange(0.05, 1, 0.1, dtype=dtype), steps("0.05", "0.1", 10)),
        (np.linspace(0.05, 0.95, 10, dtype=dtype), steps("0.05", "0.1", 10)),
        (np.arange(-3, 3.005, 0.01, dtype=dtype), steps("-3", "0.01", 601)),
        (np.arange(-1, 1, 0.1, dtype=dtype)[10:], steps("0", "0.1", 10)),
        (np.arange(-1, 1, 0.1, dtype=dtype)[::-1], steps("0.9", "-0.1", 20)),
        (np.arange(1, 5.1, 1 / 3, dtype=dtype), steps("1", "1/3", 13)),
        (np.arange(100, 110, 0.01, dtype=dtype), steps("100", "0.01", 1000)),
        (np.linspace(0.001, 0.999, 1000, dtype=dtype), steps("0.001", "499/499500", 1000)),
    ]:
        assert read_values(form(array), "the values") == exact


def test_a_running_sum_is_a_progression():
    assert read_values(itertools.accumulate([0.001] * 1000), "v") == steps("0.001", "0.001", 1000)


@settings(max_examples=100)
@given(st.integers(-5000, 5000), st.integers(1, 999), st.integers(3, 300), st.integers(0, 4))
def test_any_decimal_arange_is_exact(start, step, n, places):
    a, h = Fraction(start, 10**places), Fraction(step, 10**places)
    array = np.arange(float(a), float(a + (n - Fraction(1, 2)) * h), float(h))
    assert read_values(array, "v") == steps(a, h, n)


@pytest.mark.parametrize(
    "values",
    [[1e-20, 0.5, 1.0], [0, 0.5, 1 - 1e-12], [0.1, 0.2, 0.3000001], [0.5] * 3, [], [theta]],
)
def test_other_values_are_read_one_by_one(values):
    assert read_values(values, "v") == tuple(read_scalar(x, "x") for x in values)


def test_a_sequence_is_never_straightened():
    drifted = [-0.1, 2.7755575615628914e-17, 0.1]
    assert read_values(drifted, "v")[1] == 0
    assert read_sequence(drifted, "v")[1] == fmpq(27755575615628914, 10**33)


def test_bad_values():
    with pytest.raises(InputError, match=r"Item 2 \(index 1\) of the weights is missing"):
        read_values([0.1, math.nan, 0.3], "the weights")
    with pytest.raises(SymbayesError, match="must be a list"):
        read_values(0.5, "the weights")
    with pytest.raises(LimitError):
        read_values(range(10**30), "the values")
