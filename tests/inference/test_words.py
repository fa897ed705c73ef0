"""Textbook problems stated in words. Each expected value is worked by hand beside it."""

import math
import pickle
import re
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sympy import Eq, Max, Piecewise, exp, symbols
from sympy import Rational as R

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Conditional,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Joint,
    Model,
    Multinomial,
    Normal,
    PointMass,
    Poisson,
    Uniform,
    event,
)

a, b, c, p, q, r, x, status = symbols("a b c p q r x status")
TEST = Conditional(status, {"ill": {"+": 0.9, "-": 0.1}, "well": {"+": 0.2, "-": 0.8}})
CHILD = Discrete(["boy", "girl"])
FLIPS = list("HHTH")
SURVEY = {("m", "smoker"): 20, ("m", "non"): 30, ("f", "smoker"): 10, ("f", "non"): 40}
PEOPLE = pd.DataFrame([*Counter(SURVEY).elements()], columns=["sex", "habit"])


def holds(result, expected):
    assert result.value == expected
    assert result.derivation.verify()


@pytest.mark.parametrize("table", [dict, pd.Series])
@pytest.mark.parametrize("prior", [Discrete, dict, pd.Series, lambda own: {status: own}])
def test_a_screening_test(table, prior):
    model = Model(table({"ill": 0.98, "well": 0.02}), prior({"well": 0.995, "ill": 0.005}))
    holds(model.posterior().pmf("ill"), R(98 * 5, 98 * 5 + 2 * 995))


def test_a_second_test_multiplies_the_odds():
    once = Model(TEST.likelihood("+"), {"ill": 1, "well": 99})
    holds(once.posterior().predictive(TEST).pmf("+"), R(1, 23) * R(9, 10) + R(22, 23) * R(1, 5))
    for twice in (
        once.update(TEST.likelihood("+")),
        once.update({"ill": 0.9, "well": 0.2}),
        Model(TEST.likelihood("+"), once.posterior()),
        Model(TEST.likelihood({"+": 2}), once.prior()),
    ):
        holds(twice.posterior().odds("ill"), R(1, 99) * R(9, 2) ** 2)


def test_three_doors():
    doors = ["A", "B", "C"]
    opens = {(i, j): Discrete(set(doors) - {i, j}) for i in doors for j in doors}
    game = Joint({a: Discrete(doors), b: Discrete(doors), c: Conditional((a, b), opens)})
    holds(game.probability({a: "B"}, given={b: "A", c: "C"}), R(2, 3))
    holds(game.probability(Eq(a, b), given={"c": "C"}), R(1, 3))


def test_events_in_words_join_like_relations():
    children, first, second = Joint({a: CHILD, b: CHILD}), event({a: "boy"}), event({b: "boy"})
    holds(children.probability(first & second, given=first | second), R(1, 3))
    holds(children.odds(~(first & second)), 3)
    holds(children.expectation(Piecewise((10, first), (3, second), (0, True))), 5 + R(3, 4))


def test_a_key_may_be_a_formula_and_a_value_a_list():
    dice = Joint({a: DiscreteUniform(1, 6), b: DiscreteUniform(1, 6)})
    holds(dice.probability({a: [4, 6]}, given={a + b: 10}), R(2, 3))
    holds(dice.odds({Max(a, b): range(1, 4)}), R(9, 27))


@pytest.mark.parametrize(
    "data",
    [
        FLIPS,
        np.array(FLIPS),
        pd.Series(FLIPS),
        pd.Series(FLIPS, dtype="category"),
        pl.Series(FLIPS),
        pl.Series(FLIPS, dtype=pl.Categorical),
        Counter(FLIPS),
        pd.Series(FLIPS).value_counts(),
        pd.Series(pd.Categorical(FLIPS, ["edge", "T", "H"])).value_counts(),
        pl.Series(FLIPS).value_counts(),
        pl.DataFrame({"flip": FLIPS}).group_by("flip").len(),
    ],
    ids=lambda data: type(data).__name__,
)
def test_labelled_data_as_people_hold_them(data):
    coin = Discrete({"H": p, "T": 1 - p})
    assert Model(coin.likelihood(data), Uniform(0, 1)).posterior() == Beta(4, 2)


@pytest.mark.parametrize(
    "table",
    [
        SURVEY,
        PEOPLE.value_counts(),
        pd.crosstab(PEOPLE.sex, PEOPLE.habit),
        pl.DataFrame(PEOPLE.to_dict("list")).group_by("sex", "habit").len(),
    ],
    ids=lambda table: type(table).__name__,
)
def test_a_joint_table(table):
    holds(Joint({(a, b): table}).probability({a: "m"}, given={b: "smoker"}), R(20, 30))


def test_what_a_joint_table_lacks_is_impossible():
    joint = Joint({(a, b, c): {(0, "u", 1): 1, (1, "v", 1): 2, (1, "v", 3): 3}})
    assert joint.probability({a: 0, b: "v"}).value == 0
    assert joint.expectation(a * c).value == R(2 + 9, 6)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"+": [9, 2], "-": [1, 8]}, index=["ill", "well"]),
        pl.DataFrame({"status": ["ill", "well"], "+": [9, 2], "-": [1, 8]}),
    ],
    ids=["pandas", "polars"],
)
def test_a_frame_is_a_conditional_table(frame):
    assert Conditional(status, frame).probability("+", given={status: "well"}).value == R(1, 5)


def test_a_class_with_normal_data():
    height = Conditional(a, {"boy": Normal(2, sd=1), "girl": Normal(0, sd=1)})
    holds(Model(height.likelihood([1, 2]), CHILD).posterior().odds("boy"), exp(2))
    joint = Joint({a: CHILD, x: height})
    assert joint.probability(event({a: "boy"}) & (x > 2)).value == R(1, 4)
    assert "probability of boy" in str(joint.summary())


def test_a_hypothesis_chooses_the_prior():
    bias = Conditional(a, {"fair": PointMass(0.5), "bent": Beta(1, 1)})
    model = Model(Binomial(10, p).likelihood(8), {a: Discrete(["fair", "bent"]), p: bias})
    holds(model.posterior(a).odds("fair"), R(45, 1024) / R(1, 11))


def test_entries_with_priors_learn_from_their_own_rows():
    outcome = Conditional(a, {"old": {"ok": p, "bad": 1 - p}, "new": {"ok": q, "bad": 1 - q}})
    arms = pd.Series(["old", "old", "new", "new", "new"], dtype="category")
    data = outcome.likelihood(["ok", "bad", "ok", "ok", "ok"], given={a: arms})
    model = Model(data, {p: Beta(1, 1), q: Beta(1, 1)})
    assert (model.posterior(p), model.posterior(q)) == (Beta(2, 2), Beta(4, 1))


def test_labels_with_dirichlet_shares():
    colour = Discrete({"red": p, "green": q, "blue": r})
    model = Model(colour.likelihood({"red": 2, "blue": 1}), {(p, q, r): Dirichlet([1, 1, 1])})
    holds(model.posterior().predictive(colour).pmf("red"), R(3, 6))


TWO_OR_ONE = Piecewise((2, event({a: "boy"})), (1, True))


@pytest.mark.parametrize(
    ("likelihood", "odds"),
    [
        (TWO_OR_ONE / 10, 2),
        (Uniform(0, TWO_OR_ONE).likelihood(0.5), R(1, 2)),
        (Binomial(TWO_OR_ONE, 0.5).likelihood(0), R(1, 2)),
        (Poisson(TWO_OR_ONE).likelihood(3), 8 * exp(-1)),
        (Discrete({"H": TWO_OR_ONE, "T": 1}).likelihood("H"), R(4, 3)),
    ],
    ids=range(5),
)
def test_a_piecewise_may_go_by_labels(likelihood, odds):
    assert Model(likelihood, CHILD).posterior().odds("boy").value == odds


def test_labels_print_as_equal_or_unequal():
    assert "a ≠ boy" in str(Model(TWO_OR_ONE / 10, CHILD))


def test_the_mode_and_the_draws_are_labels():
    posterior = Model({"A": 0.5, "B": 1, "C": 0}, Discrete(["A", "B", "C"])).posterior()
    mode = posterior.mode()
    assert mode == pickle.loads(pickle.dumps(mode)) == "B" and mode.derivation.verify()
    assert TEST.likelihood("-").mle() == "well"
    draws = Counter(posterior.sample(3000, seed=1).tolist())
    assert draws.keys() == {"A", "B"} and abs(draws["A"] - 1000) < 5 * math.sqrt(3000 * 2 / 9)


@pytest.mark.parametrize("order", ["abc", "cba", "bac", "acb"])
def test_the_best_label_is_found_and_shown_in_any_order(order):
    chances = {"a": 0.1, "b": 0.7, "c": 0.3}
    likelihood = Conditional(x, {k: Bernoulli(chances[k]) for k in order}).likelihood(1)
    working = str(likelihood.mle().derivation)
    assert working.endswith("MLE = b") and re.search(r"c +(0\.3|3/10)", working)
    joint = Joint({x: Discrete({k: chances[k] for k in order}), p: Beta(2, 2)})
    assert re.search(r"mode +b +(0\.5|1/2)", str(joint.summary()))


def test_labelled_data_with_a_column_of_covariates():
    data = Discrete({"H": p * x, "T": 1 - p * x}).likelihood(["H", "T"], given={x: [1, 0.5]})
    holds(Model(data, Beta(1, 1)).posterior().mean(), (R(1, 3) - R(1, 8)) / (R(1, 2) - R(1, 6)))


def test_counts_drawn_from_one_of_two_urns():
    urns = {"first": Multinomial(3, [0.2, 0.3, 0.5]), "second": Multinomial(3, [0.5, 0.3, 0.2])}
    model = Model(Conditional(a, urns).likelihood([1, 0, 2]), Discrete([*urns]))
    holds(model.posterior().odds("first"), R(2 * 25, 5 * 4))


def test_the_working_counts_each_label():
    posterior = Model(Discrete({"H": p, "T": 1 - p}).likelihood(FLIPS), Beta(1, 1)).posterior()
    assert re.search(r"H +p +y_H\s+T +1 − p +y_T", str(posterior.derivation))
    assert "y_H = 3 and y_T = 1" in str(posterior.derivation)
    assert posterior.derivation.verify()


def test_draws_of_variables_that_are_certain():
    copy = Bernoulli(Piecewise((0, event({a: "boy"})), (1, True)))
    never = Bernoulli(Piecewise((0, event({a: "girl", b: 1})), (1, True)))
    joint = Joint({a: Discrete({"boy": 0, "girl": 1}), b: copy, c: never})
    assert joint.sample(2, seed=1).tolist() == [["girl", 1, 0]] * 2
    opposite = Bernoulli(Piecewise((0, event({b: 1})), (1, True)))
    assert Joint({b: Bernoulli(0), c: opposite}).sample(2, seed=1).tolist() == [[0, 1]] * 2


def test_tables_show_their_numbers_and_long_joints_stay_short():
    assert str(TEST.likelihood("+")).split()[-4:] == ["ill", "0.9", "well", "0.2"]
    days = symbols("d:200")
    step = {"boy": {"boy": 2, "girl": 1}, "girl": {"boy": 1, "girl": 2}}
    chain = {days[i]: Conditional(days[i - 1], step) for i in range(1, 200)}
    assert len(str(Joint({days[0]: CHILD} | chain))) < 1000
