"""Labelled data give what plain lists give, or a refusal whose remedy works."""

import io
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sympy import Rational, Symbol

from symbayes import (
    Bernoulli,
    Beta,
    Categorical,
    Dirichlet,
    Discrete,
    Gamma,
    Histogram,
    Mixture,
    Model,
    Multinomial,
    PointMass,
    Poisson,
    SymbayesError,
    compare,
    contingency_test,
    exercise_sheet,
    t_test,
)

theta = Symbol("theta")
FLIPS = pd.Series([1, 1, 1, 1, 1, 0])
NAMED = pd.DataFrame({"flip": FLIPS, "n": 1})
TALLY = pd.DataFrame({"flip": [0, 1], "count": [1, 5]})
SORTED = TALLY.sort_values("count", ascending=False)
TURNED = pd.DataFrame({"flip": [1, 0], "count": [5, 1]})
LONGER = pd.DataFrame({"flip": [7, 1, 7, 0], "count": [9, 5, 9, 1]})
POLARS = pl.Series("flip", FLIPS.tolist()).value_counts()


def bias(data, counts=None):
    return Model(Bernoulli(theta).likelihood(data, counts), Beta(1, 1)).posterior().mean().value


def rate(data):
    return Model(Poisson(theta).likelihood(data), Gamma(1, rate=1)).posterior().mean().value


@pytest.mark.parametrize(
    ("data", "counts"),
    [
        ([0, 1], NAMED.flip.value_counts()),
        ([1, 0], NAMED.flip.value_counts().sort_index()),
        ([1, 0], NAMED.groupby("flip").size()),
        ([1, 0], NAMED.groupby("flip").n.sum()),
        ([0, 1], NAMED[["flip"]].value_counts()),
        ([0, 1], (FLIPS == 1).value_counts()),
        ([0, 1], FLIPS.astype(float).value_counts()),
        ([0, 1], FLIPS.astype(str).value_counts()),
        ([0, 1], FLIPS.astype("category").value_counts()),
        ([1, 0], FLIPS.value_counts()),
        (FLIPS.value_counts().index, FLIPS.value_counts()),
        (pd.Series([0, 1]), NAMED.flip.value_counts()),
        (iter([0, 1]), Counter(FLIPS)),
        ([0, 1], FLIPS.value_counts().to_dict()),
        (SORTED.flip, SORTED["count"]),
        (SORTED.flip.tolist(), SORTED["count"]),
        (TURNED.flip, TURNED["count"]),
        (TURNED.sort_values("count").flip.to_numpy(), TURNED.sort_values("count")["count"]),
        (LONGER[LONGER.flip < 2].flip, LONGER.loc[LONGER.flip < 2, "count"]),
        (TURNED.rename_axis("id").flip, TURNED.rename_axis("id")["count"]),
        (TURNED.rename_axis("id").flip, TURNED.rename_axis("id")["count"][::-1]),
        (POLARS["flip"], POLARS["count"]),
    ],
)
def test_five_heads_and_a_tail(data, counts):
    assert bias(data, counts) == Rational(3, 4)


def test_a_value_that_a_tally_omits_was_not_seen():
    assert bias([0, 1], pd.Series([1, 1]).value_counts()) == Rational(3, 4)


@pytest.mark.parametrize(
    ("data", "counts", "words"),
    [
        ([0, 1], FLIPS.value_counts(), r"to_dict\(\)"),
        (pd.Series([1, 0]), (1 - FLIPS).value_counts(), r"to_dict\(\)"),
        ([0, 1], FLIPS.map({0: "T", 1: "H"}).value_counts(), "'H', 'T'"),
        ([0, 1], (FLIPS + 1).value_counts(), "do not match"),
        ([0, 1], NAMED.flip.value_counts(normalize=True), "whole number"),
        (FLIPS, Counter(FLIPS), "listed once"),
        (TALLY.flip, SORTED["count"], "align"),
        (POLARS, None, "next argument"),
        (Counter(FLIPS), None, "mapping"),
        ({0, 1}, [1, 5], "set"),
        (TALLY.to_records(index=False), None, r"a\['flip'\]"),
        ([0, 1], np.ma.array([1, 5], mask=[0, 1]), "missing"),
    ],
)
def test_counts_that_cannot_be_matched(data, counts, words):
    with pytest.raises(SymbayesError, match=words):
        bias(data, counts)


GOALS = pd.Series([2, 0, 2, 5, 2, 0])


@pytest.mark.parametrize(
    "tally",
    [
        GOALS.value_counts(),
        GOALS.value_counts().sort_index(),
        GOALS.rename("goals").value_counts(normalize=True),
        GOALS.to_frame("goals").groupby("goals").size(),
    ],
)
def test_a_tally_is_not_taken_for_the_data_or_the_values(tally):
    for call in (rate, t_test, lambda s: exercise_sheet(Beta(1, 1), s)):
        with pytest.raises(SymbayesError, match="tally of the values"):
            call(tally)
    with pytest.raises(SymbayesError, match="to_dict"):
        Discrete(tally)
    for prior in Discrete(tally.to_dict()), Discrete(tally.index, tally):
        assert prior.mean().value == Rational(11, 6)


def test_counts_that_are_the_data():
    frame = pd.DataFrame({"spray": list("abaab"), "count": [3, 9, 2, 1, 9]})
    days = pd.Series(["mon", "mon", "mon", "tue", "tue", "wed"])
    for data in frame[frame.spray == "a"]["count"], days.value_counts():
        assert rate(data) == Rational(7, 4)


EVENTS = pd.DataFrame({"year": [2001, 2001, 2001, 2002, 2002, 2004], "count": [9, 9, 9, 3, 2, 1]})
SPRAYED = pd.DataFrame({"spray": list("abbcac"), "count": [4, 9, 9, 0, 9, 2]})


@pytest.mark.parametrize(
    "data",
    [
        EVENTS.groupby("year").size(),
        EVENTS.year.value_counts(),
        EVENTS.loc[EVENTS["count"] < 9, "count"],
        EVENTS.set_index("year")["count"].tail(3),
        EVENTS.rename_axis("site_id")["count"].tail(3),
        pd.concat([pd.Series([3, 2], name="count"), pd.Series([1], name="count")]),
        SPRAYED.loc[SPRAYED["count"] < 9, "count"],
    ],
)
def test_counts_by_period_or_by_row_are_the_data(data):
    assert rate(data) == Rational(7, 4)


def test_a_filter_that_leaves_no_counts_gives_the_prior_back():
    assert rate(SPRAYED.loc[SPRAYED.spray == "z", "count"]) == rate([])


def test_a_tally_that_was_filled_out_or_is_named_by_its_values_is_refused():
    filled = (GOALS + 1).value_counts().reindex(range(1, 7), fill_value=0)
    for tally in filled, GOALS.to_frame("goals").groupby("goals").goals.count():
        with pytest.raises(SymbayesError, match="tally of the values"):
            rate(tally)


def test_the_labels_of_rows_are_not_taken_for_values():
    frame = pd.DataFrame({"flip": [1, 0], "count": [5, 1]})
    with pytest.raises(SymbayesError, match="to_numpy"):
        bias([1, 0], frame.rename_axis("id")["count"])
    dated = frame.set_index(pd.date_range("2020", periods=2))
    assert bias([1, 0], dated["count"]) == Rational(3, 4)
    moved = frame.set_axis([7, 3])
    assert bias(moved.flip.rename(None), moved["count"]) == Rational(3, 4)


def test_weights_and_probabilities_follow_their_labels():
    shares = NAMED.flip.value_counts(normalize=True)
    for found in Discrete([0, 1], shares), Categorical(shares), Categorical({1: 5, 0: 1}):
        assert found.mean().value == Rational(5, 6)
    assert Categorical(TURNED.sort_values("flip")["count"]).mean().value == Rational(5, 6)
    with pytest.raises(SymbayesError, match="do not match"):
        Categorical((FLIPS + 1).value_counts().sort_index())


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda s: Mixture([PointMass(0), PointMass(1)], s).mean(), "5/6"),
        (lambda s: Histogram([0, 1, 2], s).cdf(1), "1/6"),
        (lambda s: Dirichlet(s).pdf([0, 1]), "5"),
        (lambda s: Multinomial(1, s).pmf([0, 1]), "5/6"),
        (lambda s: Multinomial(6, [1, 2]).pmf(s), "64/243"),
        (lambda s: Multinomial(6, [1 - theta, theta]).likelihood(s).at("2/3"), "64/243"),
    ],
)
def test_a_tally_that_is_read_by_position_must_be_in_order(call, expected):
    bins = pd.cut(FLIPS + 0.5, [0, 1, 2])
    for tally in FLIPS.value_counts(), bins.value_counts(), pd.Series(Counter(FLIPS)):
        with pytest.raises(SymbayesError, match="sort_index"):
            call(tally)
        assert call(tally.sort_index()).value == Rational(expected)


def test_rows_follow_the_labels_of_the_probabilities():
    draws = Multinomial(3, pd.Series({"red": theta, "blue": 1 - theta}))
    reds = pd.Series(["red"] * 3).value_counts()
    for rows in (
        [{"blue": 1, "red": 2}, reds],
        pd.DataFrame({"blue": [1, 0], "red": [2, 3]}),
        pl.DataFrame({"blue": [1, 0], "red": [2, 3]}),
    ):
        assert draws.likelihood(rows).at("1/3").value == Rational(2, 9) / 27
    with pytest.raises(SymbayesError, match="order of the categories"):
        Multinomial(3, [1, 2]).likelihood(
            [pd.Series({"a": 1, "b": 2}), pd.Series({"b": 1, "a": 2})]
        )


def test_rows_with_a_tally_of_them():
    rows = pd.DataFrame([[2, 0], [1, 1], [1, 1]]).value_counts()
    found = Multinomial(2, [theta, 1 - theta]).likelihood([[2, 0], [1, 1]], rows)
    assert found.at("1/3").value == Rational(1, 9) * Rational(4, 9) ** 2


def test_prior_odds_by_name():
    models = [Model(Bernoulli(theta).likelihood([]), Beta(1, 1), name=name) for name in "ab"]
    assert compare(models, pd.Series({"b": 3, "a": 1})).probability("a").value == Rational(1, 4)


def test_pairs():
    x, y = [1, 4, 2, 8], [0, 5, 1, 3]
    expected = t_test([1, -1, 1, 5]).evalf()
    wide = pd.DataFrame({"x": x, "y": y})
    long, by_name = pd.Series(x + y), wide.set_axis(list("abcd"))
    for pair in (
        (long[:4], long[4:]),
        (wide.sort_values("y").x, wide.sort_values("y").y),
        (by_name.x, by_name.y.sort_values()),
        (by_name.x.to_dict(), by_name.y.sort_values().to_dict()),
        wide.x.align(wide.y.sort_values(), join="inner"),
    ):
        assert t_test(*pair, paired=True).evalf() == expected
    for pair in (wide.x, wide.y.sort_values()), (wide.x[:3], wide.y[1:]):
        with pytest.raises(SymbayesError, match="align"):
            t_test(*pair, paired=True)


CASES = pd.DataFrame(
    np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [2, 8, 7, 3], 0), columns=["x", "y"]
)
CROSSED = pd.crosstab(CASES.x, CASES.y)
CSV = "group,yes,no\na,2,8\nb,7,3\n"
WORDS = pd.read_csv(io.StringIO(CSV), index_col=0)


def margins(name):
    return pd.crosstab(CASES.x, CASES.y, margins=True, margins_name=name)


@pytest.mark.parametrize(
    "table",
    [
        CROSSED,
        margins("All"),
        margins("Total").iloc[:2],
        margins("All").iloc[::-1],
        margins("Σ").iloc[:-1, :-1],
        CASES.assign(n=1).pivot_table("n", "x", "y", aggfunc="sum", margins=True),
        CASES.assign(n=1).pivot_table(index="x", columns="y", aggfunc="sum", margins=True),
        CASES.value_counts().unstack(fill_value=0),
        WORDS.assign(total=10),
        pl.read_csv(io.StringIO(CSV)).drop("group"),
        WORDS.to_records(index=False),
        [{"yes": 2, "no": 8}, {"no": 3, "yes": 7}],
        [{1: 2, 2: 8}, {2: 3, 1: 7}],
        [CASES.y[CASES.x == k].value_counts() for k in (0, 1)],
        [Counter(CASES.y[CASES.x == k].sample(frac=1, random_state=k)) for k in (0, 1)],
        np.ma.array([[2, 8], [7, 3]]),
        [pd.Series({1: 8, 0: 2}), pd.Series({0: 7, 1: 3})],
        pd.DataFrame({"y": [2, 7], "n": [8, 3]}),
    ],
)
def test_tables(table):
    """B(3, 9) B(8, 4) / B(10, 12)."""
    assert contingency_test(table, fixed="rows").value == Rational(29393, 5445)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (margins("Gesamt"), "column 'Gesamt' is the sum"),
        (margins("Gesamt").iloc[::-1, ::-1], "'Gesamt' is the sum"),
        (margins("All").iloc[:, 1:], "named as a total"),
        (pl.DataFrame({"yes": [2, 7, 9], "no": [8, 3, 11]}), "last row is the sum"),
        (pd.read_csv(io.StringIO(CSV)), r"set_index\('group'\)"),
        (pl.read_csv(io.StringIO(CSV)), r"drop\('group'\)"),
        (CROSSED.reset_index(), "column 'x'"),
        (CROSSED.set_axis([10, 50]).reset_index(), "column 'index'"),
        (WORDS.reset_index(drop=True).itertuples(), "column 'Index'"),
        (CASES.value_counts().reset_index(), "pivot"),
        (POLARS, "pivot"),
        (CASES.value_counts(), "unstack"),
        (Counter(map(tuple, CASES.to_numpy())), "mapping"),
        ([{"yes": 2, "no": 8}, {"yes": 7, "No": 3}], "one entry for each"),
        ([{"yes": 2, "no": 8}, [7, 3]], "one form"),
        ([{2, 8}, {7, 3}], "set"),
        (np.ma.array([[2, 8], [7, 3]], mask=[[0, 1], [0, 0]]), "row 1, column 2 is missing"),
    ],
)
def test_tables_with_more_than_counts(table, words):
    with pytest.raises(SymbayesError, match=words):
        contingency_test(table, fixed="rows")


def test_a_sum_by_chance_is_no_margin():
    """D(1, 2, 3) D(2, 3, 5) / D(3, 5, 8), where D(y) = 2 Π yᵢ! / (Σ y + 2)!."""
    rows = [[1, 2, 3], [2, 3, 5]]
    crossed = pd.DataFrame(rows).rename_axis(index="x", columns="y")
    for table in rows, pd.DataFrame(rows), crossed:
        assert contingency_test(table, fixed="rows").value == Rational(221, 560)
