import array
import itertools
import math
import pickle
from collections import Counter, deque
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

from symbayes.data.samples import Tally, read_sample
from symbayes.errors import LimitError, SymbayesError
from symbayes.exact.scalars import to_sympy, variable

FLIPS = [1, 1, 0, 1, 1, 1]
HEIGHTS = [1.64, 1.7, 0.1, 1.7]
x, y, n, k = sympy.symbols("x y n k")


@pytest.mark.parametrize(
    "form",
    [
        *(list, tuple, iter, deque, np.ma.array, pd.Series, pd.Index, pd.Categorical, pl.Series),
        *(
            lambda d, t=t: np.array(d, dtype=t)
            for t in ("?", "i1", "u8", "f2", "f4", "g", "O", "U")
        ),
        *(lambda d, t=t: pd.Series(d, dtype=t) for t in ("Int8", "boolean", "Float32", "string")),
        *(lambda d, t=t: pl.Series(d).cast(t) for t in (pl.Boolean, pl.Decimal(5, 2), pl.String)),
        *(lambda d, f=f: map(f, d) for f in (bool, float, Fraction, Decimal, sympy.S, np.array)),
        lambda d: pl.Series(list(map(str, d)), dtype=pl.Categorical),
        lambda d: pd.Series(d, index=range(50, 56)),
        lambda d: array.array("b", d),
        lambda d: dict(enumerate(d)).values(),
        lambda d: ["1", 1.0, " 0", True, np.int8(1), "2/2"],
    ],
)
def test_every_form_gives_the_same_sample(form):
    sample = read_sample(form(FLIPS))
    assert sample.items == ((0, 1), (1, 5))
    assert sample.observations == tuple(FLIPS)
    assert sample == read_sample(FLIPS)


@pytest.mark.parametrize(
    "data",
    [
        np.array(HEIGHTS, dtype="f4"),
        list(np.array(HEIGHTS, dtype="f4")),
        pd.Series(HEIGHTS, dtype="Float32"),
        pd.Series(HEIGHTS, dtype="float32").astype("category"),
        pl.Series(HEIGHTS, dtype=pl.Float32),
    ],
)
def test_a_float32_is_its_own_shortest_decimal(data):
    assert read_sample(data).observations == (fmpq(41, 25), fmpq(17, 10), fmpq(1, 10), fmpq(17, 10))


def test_small_integer_types_do_not_wrap():
    sample = read_sample(np.full(1000, 127, dtype="i1"))
    assert (sample.total, sample.squares) == (127_000, 16_129_000)
    assert read_sample(np.int8([100]), counts=np.int8([100])).total == 10_000


def test_one_observation_and_none():
    assert read_sample("2.5") == read_sample(np.array(2.5)) == Tally.of(fmpq(5, 2))
    for nothing in ([], np.array([]), pd.Series([], dtype=object), pl.Series([]), range(0)):
        empty = read_sample(nothing)
        assert not empty
        assert (empty.size, empty.total, empty.items, empty.observations) == (0, 0, (), ())


@given(st.lists(st.fractions(-50, 50, max_denominator=12), min_size=1), st.integers(0, 5))
def test_statistics_agree_with_fractions(values, cut):
    def exact(f):
        return fmpq(*Fraction(f).as_integer_ratio())

    sample = read_sample(values[:cut]) + read_sample(list(map(float, values[cut:])))
    assert sample == read_sample(values[::-1])
    assert hash(sample) == hash(read_sample(values[::-1]))
    assert sample.size == len(values)
    assert sample.total == exact(sum(values))
    assert sample.squares == exact(sum(v * v for v in values))
    assert (sample.minimum, sample.maximum) == (exact(min(values)), exact(max(values)))
    assert sample.items == tuple((exact(v), c) for v, c in sorted(Counter(values).items()))
    assert sample.observations == tuple(map(exact, values))
    assert sample.whole == all(v.denominator == 1 for v in values)


def test_counts():
    sample = read_sample([1, 0, 7, 1.0], counts=[2, 1, 0, 3])
    assert sample == read_sample(FLIPS) != read_sample([1, 0])
    assert sample.observations is None
    assert (sample.count(1), sample.count(7)) == (5, 0)
    assert read_sample(3, counts=10**30).total == 3 * 10**30


def test_symbolic_values_and_counts():
    flips = read_sample([1, 0], counts=[k, n - k])
    assert (to_sympy(flips.size), to_sympy(flips.total), flips.symbols) == (n, k, {n, k})
    assert flips + read_sample([1], counts=[3 - k]) == read_sample([0, 1], counts=[n - k, 3])
    pair = read_sample([x, y, 2, x])
    assert to_sympy(pair.squares) == 2 * x**2 + y**2 + 4
    assert to_sympy(pair.maximum) == sympy.Max(2, x, y)
    assert Tally.of(variable(x)).minimum == variable(x)
    assert to_sympy(read_sample([3, sympy.pi, sympy.sqrt(2)]).maximum) == sympy.pi


def test_first_position():
    sample = read_sample(np.array([1, 0, 3, 2, 3]))
    assert sample.first(lambda v: v > 1) == (2, 3)
    assert sample.first(lambda v: v < 0) is None


def test_a_sample_is_a_snapshot_and_pickles():
    data = np.array(FLIPS)
    sample = read_sample(data)
    data[:] = 0
    copy = pickle.loads(pickle.dumps(sample))
    assert copy == sample
    assert copy.observations == tuple(FLIPS)


@pytest.mark.parametrize(
    "data",
    [
        [1, 1, None, 0],
        [1, 1, math.nan, 0],
        ["1", "1", "", "0"],
        np.array([1, 1, np.nan, 0], dtype="f4"),
        np.ma.array([1, 1, 1, 0], mask=[0, 0, 1, 0]),
        pd.Series([1, 1, None, 0], dtype="Int64"),
        pd.Series([True, True, None, False], dtype="boolean"),
        pd.Series([1, 1, None, 0], dtype="category"),
        pl.Series([1, 1, None, 0]),
        pl.Series([True, True, None, False]),
    ],
)
def test_a_missing_value_is_named_with_its_position(data):
    with pytest.raises(SymbayesError, match=r"Observation 3 \(index 2\) is missing"):
        read_sample(data)


@pytest.mark.parametrize(
    ("data", "counts", "message"),
    [
        (["H", "T"], None, "label 'H'.*x == 'H' for x in data"),
        (pd.Series(["heads"], dtype="category"), None, "Discrete..'heads': p"),
        (["1,5"], None, "decimal comma"),
        ("1 0 1", None, "as a list"),
        ([1, math.inf], None, "Observation 2 .* infinite"),
        (pd.DataFrame({"y": FLIPS}), None, "one column"),
        (pl.DataFrame({"y": FLIPS}), None, "one column"),
        (pl.LazyFrame({"y": FLIPS}), None, "one column"),
        (np.ones((3, 2)), None, r"shape \(3, 2\)"),
        ([[1, 0], [1, 1]], None, "flat list"),
        ([(1, 0)], None, "flat list"),
        (pd.Series(pd.to_timedelta([1], unit="D")), None, "duration"),
        ({0, 1}, None, "set"),
        ({1: 5, 0: 1}, None, "counts="),
        ([1, 0], [5], "one count for each"),
        ([1, 0], [5, -1], r"Count 2 \(index 1\) is -1"),
        ([1, 0], [0.5, 1], "whole number"),
        ([1, 0], [5, None], "counts is missing"),
        ([1, None], [5, 0], "Observation 2"),
    ],
    ids=lambda v: v if isinstance(v, str) else "",
)
def test_bad_data_name_cause_and_remedy(data, counts, message):
    with pytest.raises(SymbayesError, match=message):
        read_sample(data, counts)


def test_an_endless_generator_is_refused():
    with pytest.raises(LimitError, match="counts"):
        read_sample(itertools.repeat(1))
