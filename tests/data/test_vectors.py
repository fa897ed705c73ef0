"""A column is read as each of its values alone would be."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from flint import fmpq

from symbayes.data.reading import read_scalar
from symbayes.data.samples import read_sample
from symbayes.data.vectors import read_vector
from symbayes.errors import InputError
from symbayes.exact.scalars import variable

RNG = np.random.default_rng(5)
RAW = RNG.normal(size=3000)
POWERS = 2.0 ** np.arange(-60, 60)
FLOATS = {
    "unrounded": RAW,
    "rounded": RAW.round(3),
    "of every size": RAW * 10.0 ** RNG.integers(-12, 14, size=3000),
    "fractions": RNG.integers(1, 999, size=3000) / RNG.integers(1, 30, size=3000),
    "a few ulps from decimals": RAW.round(2) + RNG.normal(size=3000).round(1),
    "complements": 1 - (1 - abs(RAW) / 1e4).round(6),
    "eleven digits": (RAW * 100).round(9),
    "ends": np.array([0.0, -0.0, 1e-320, 1e300, 2.0**53, 0.1]),
    "ties in the last digit": RAW.astype("float32").astype(float),
    "near powers of two and ten": np.nextafter([*POWERS, 1e-5, 1e9], [[0], [1e99]]).ravel(),
    "powers of two": POWERS,
    "tiny": RAW * 10.0 ** RNG.integers(-130, -5, size=3000),
    "rounded single precision": (RAW * 1000).round(1).astype("float32"),
    "single precision": RAW.astype("float32"),
}


@pytest.mark.parametrize("name", FLOATS)
def test_floats_mean_in_a_column_what_they_mean_alone(name):
    assert list(read_vector(FLOATS[name], "x")) == [read_scalar(x, "x") for x in FLOATS[name]]


@pytest.mark.parametrize("name", FLOATS)
def test_floats_mean_in_a_sample_what_they_mean_alone(name):
    data = np.concatenate([FLOATS[name], FLOATS[name][:900], FLOATS[name][:1] * 0])
    exact = [read_scalar(x, "x") for x in data]
    for sample in map(read_sample, (data, [*data] if data.itemsize < 8 else data.tolist())):
        assert sample == read_sample(exact) and hash(sample) == hash(read_sample(exact))
        assert sample.items == tuple(sorted(Counter(exact).items()))
        assert (sample.size, sample.distinct) == (len(exact), len(set(exact)))
        assert (sample.total, sample.squares) == (sum(exact), sum(x * x for x in exact))
        assert sample.extremes == (min(exact), max(exact)) and not sample.whole
        assert [*map(sample.count, exact[-2:])] == [*map(exact.count, exact[-2:])]


@pytest.mark.parametrize("data", [abs(RAW[:1200]), np.arange(1200) / 8, np.arange(1200) % 1100])
def test_the_factors_of_a_sample_have_its_product(data):
    powers = [x**n.p for x, n in read_sample(data).factors]
    exact = [read_scalar(x, "x") for x in data]
    assert math.prod(filter(None, powers)) == math.prod(filter(None, exact))
    assert (0 in powers) == (0 in exact)


@pytest.mark.parametrize(
    "values",
    [
        [1, 0, 1],
        (True, False, True),
        ["1", "0", "1.0"],
        iter([1.0, 0, 1]),
        np.array([True, False, True]),
        pd.Series([1, 0, 1], dtype="Int64"),
        pl.Series([1.0, 0.0, 1.0]),
    ],
    ids=lambda values: type(values).__name__,
)
def test_data_as_people_hold_them(values):
    assert list(read_vector(values, "x")) == [1, 0, 1]


def test_a_long_whole_number_beside_a_float_keeps_its_digits():
    assert list(read_vector([10**400 + 1, 0.5], "x")) == [10**400 + 1, fmpq(1, 2)]


def test_a_rounded_float_in_a_formula_is_its_shortest_decimal():
    theta = sympy.Symbol("theta")
    (found,) = read_vector(theta * np.array([0.12345678901234568]), "x")
    assert found == variable(theta) * fmpq(12345678901234568, 10**17)


@pytest.mark.parametrize("gap", [np.nan, None, np.inf, np.nan * sympy.Symbol("theta")])
@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_gap_is_named_by_its_row(gap, row):
    values = [1.5, 2.5]
    values.insert(row, gap)
    with pytest.raises(InputError, match=rf"Item {row + 1} \(index {row}\) of the dose"):
        read_vector(values, "the dose")
