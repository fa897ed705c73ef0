"""Problems in words whose plain statement ties many variables together. Each is held against
enumeration, or a formula of its own."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import mpmath
import pandas as pd
import polars as pl
import pytest
from sympy import Eq, Min, Or, Piecewise, Rational, exp, prod, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Conditional,
    Discrete,
    DiscreteUniform,
    Geometric,
    Joint,
    Model,
    PointMass,
    Poisson,
)
from symbayes.errors import InputError

a, b, c, p = symbols("a b c p")
HALF = Rational(1, 2)
PAIRS = pd.DataFrame({"a": list("yyynnnn"), "b": list("yynnnnn")})


def count(events):
    return sum(Piecewise((1, event), (0, True)) for event in events)


def chain(first, step, length):
    xs = symbols(f"x:{length}")
    return xs[-1], Joint({xs[0]: first} | {new: step(old) for old, new in itertools.pairwise(xs)})


def test_a_random_walk_stated_by_its_next_values():
    last, walk = chain(PointMass(0), lambda x: Discrete({x - 1: 1, x + 1: 2}), 31)
    found = walk.probability({last: 4})
    assert found.value == Rational(math.comb(30, 17) * 2**17, 3**30)


def test_a_walk_whose_next_values_may_coincide():
    last, walk = chain(PointMass(1), lambda x: Discrete([x + 1, 2 * x, 0]), 7)
    ends = [1]
    for _ in range(6):
        ends = [new for x in ends for new in (x + 1, 2 * x, 0)]
    found = walk.probability(last > 2)
    assert found.value == Rational(sum(x > 2 for x in ends), len(ends))
    assert found.derivation.verify()


def test_values_that_coincide_share_a_row_of_the_working():
    joint = Joint({a: Discrete([-1, 0, 2]), b: Discrete([a, a + 1, 0]), c: Bernoulli(HALF)})
    found = joint.probability(Eq(b, 0), given=a + c <= 0)
    assert found.value == Rational(2, 3)
    assert found.derivation.verify()


def test_a_walk_that_its_weights_keep_within_walls():
    last, urn = chain(PointMass(0), lambda x: Discrete({x + 1: 1 - x / 6, x - 1: x / 6}), 13)
    assert urn.marginal(last).mean().value == 3 * (1 - Rational(2, 3) ** 12)
    with pytest.raises(InputError, match="must not be negative"):
        chain(PointMass(0), lambda x: Discrete({x + 1: 1 - x / 3, x + 2: x / 3}), 6)


@pytest.mark.parametrize(
    ("formula", "child"),
    [
        (PointMass(a - b), Poisson(c)),
        (PointMass(a + b), Bernoulli(c / 11)),
        (Discrete([a, a + b]), Bernoulli(c / 11)),
    ],
)
def test_a_named_formula_is_held_to_the_range_of_an_argument(formula, child):
    prior = {a: DiscreteUniform(1, 6), b: DiscreteUniform(1, 6), c: formula}
    with pytest.raises(InputError, match=r"the prior allows a = \d, b = \d, c = "):
        Joint(prior | {p: child})
    with pytest.raises(InputError, match="the prior allows"):
        Model(child.likelihood(0), prior)


def test_a_counter_moved_by_a_die():
    last, board = chain(PointMass(0), lambda x: DiscreteUniform(x + 1, x + 6), 13)
    ways = sum((-1) ** k * math.comb(12, k) * math.comb(39 - 6 * k, 11) for k in range(5))
    assert board.probability({last: 40}).value == Rational(ways, 6**12)


def test_survivors_of_survivors():
    last, herd = chain(PointMass(10), lambda x: Binomial(x, HALF), 15)
    assert herd.marginal(last).pmf(0).value == (1 - HALF**14) ** 10


def test_a_mixture_with_a_class_for_each_observation():
    classes, seen = symbols("z:24"), [1, 1, 0] * 8
    rows = {"keen": Bernoulli(0.9), "idle": Bernoulli(0.2)}
    data = prod(Conditional(z, rows).likelihood(y) for z, y in zip(classes, seen, strict=True))
    prior = {z: Discrete({"keen": p, "idle": 1 - p}) for z in classes} | {p: Beta(1, 1)}

    def moment(k):
        return mpmath.quad(lambda t: t**k * (2 + 7 * t) ** 16 * (8 - 7 * t) ** 8, [0, 0.5, 1])

    found = Model(data, prior).posterior(p).mean()
    assert float(found) == pytest.approx(float(moment(1) / moment(0)), rel=1e-12)


@pytest.mark.parametrize(
    ("size", "missed"),
    [(8, lambda xs: prod(1 - x / 2 for x in xs)), (30, lambda xs: HALF ** sum(xs))],
)
def test_a_noisy_or(size, missed):
    causes = symbols(f"x:{size}")
    joint = Joint({x: Bernoulli(0.1) for x in causes} | {a: Bernoulli(1 - missed(causes))})
    quiet = Rational(19, 20)
    expected = (1 - quiet ** (size - 1) / 2) / (1 - quiet**size) / 10
    found = joint.probability({causes[0]: 1}, given={a: 1})
    assert found.value == expected
    assert str(found.derivation)


def test_three_of_a_kind_and_the_best_dice():
    dice = symbols("d:4")
    joint = Joint({d: DiscreteUniform(1, 6) for d in dice})
    throws = list(itertools.product(range(1, 7), repeat=4))
    alike = joint.probability(Or(*(count(Eq(d, k) for d in dice) >= 3 for k in range(1, 7))))
    assert alike.value == Fraction(sum(max(Counter(t).values()) >= 3 for t in throws), 6**4)
    best = joint.probability(sum(dice) - Min(*dice) >= 15)
    assert best.value == Fraction(sum(sum(t) - min(t) >= 15 for t in throws), 6**4)
    assert str(alike.derivation)
    assert best.derivation.verify()


def test_the_working_of_a_count_of_repeats():
    dice = symbols("d:20")
    joint = Joint({d: DiscreteUniform(1, 6) for d in dice})
    found = joint.probability(count(Eq(*pair) for pair in itertools.pairwise(dice)) <= 1)
    assert found.value == Rational(5**19 + 19 * 5**18, 6**19)
    assert found.derivation.verify()


def test_detection_that_grows_with_a_count():
    data = Bernoulli(1 - HALF**b).likelihood(1) * Binomial(a + b, 0.3).likelihood(0)
    posterior = Model(data, {a: Geometric(0.7, of="failures"), b: Poisson(4)}).posterior()
    expected = (2.8 * math.exp(2.8) - 1.4 * math.exp(1.4)) / (math.exp(2.8) - math.exp(1.4))
    assert float(posterior.expectation(b)) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("bound", "least"), [(Rational(1, 8), 4), (Rational(1, 9), 4), (2, 0)])
def test_a_power_of_a_count_against_a_bound(bound, least):
    found = Joint({a: Geometric(HALF, of="failures")}).probability(HALF**a < bound)
    assert found.value == HALF**least


def test_detection_with_an_unknown_chance():
    def weight(n):  # u = (1 − p)ⁿ is Beta(1/n, 1)
        return 4**n / mpmath.factorial(n) * mpmath.beta(2 + mpmath.mpf(1) / n, 4) / n

    model = Model(Binomial(5, 1 - (1 - p) ** a).likelihood(3), {a: Poisson(4), p: Beta(1, 1)})
    expected = sum(n * weight(n) for n in range(1, 60)) / sum(map(weight, range(1, 60)))
    assert float(model.posterior(a).mean()) == pytest.approx(float(expected), rel=1e-12)


def test_a_total_of_counts_with_a_letter():
    found = Joint({a: Poisson(p), b: Poisson(3), c: Poisson(1)}).probability(a + b + c > 2)
    assert (found.value.subs(p, 2) - (1 - 25 * exp(-6))).expand() == 0


def test_a_weighted_total_of_six_counts():
    counts, ways = symbols("k1:7"), [Fraction(1)]
    for n in range(1, 100):  # Panjer's recursion
        ways.append(sum(3 * i * ways[n - i] for i in range(1, min(n, 6) + 1)) / n)
    total = sum(i * k for i, k in enumerate(counts, 1))
    found = Joint({k: Poisson(3) for k in counts}).probability(total >= 100)
    assert found.value == 1 - Rational(sum(ways)) * exp(-18)


@pytest.mark.parametrize(
    "table",
    [
        pd.crosstab(PAIRS.a, PAIRS.b),
        PAIRS.value_counts(),
        PAIRS.value_counts().reset_index(),
        pl.DataFrame(PAIRS.to_dict("list")).group_by("a", "b").len(),
    ],
)
def test_a_table_that_names_its_variables_is_read_by_name(table):
    for order in ((a, b), (b, a)):
        assert Joint({order: table}).probability({a: "y"}).value == Rational(3, 7)
    with pytest.raises(InputError, match="in another order"):
        Joint({(b, c): table})


@pytest.mark.parametrize("options", [{}, {"normalize": True}, {"margins_name": "both"}])
def test_margins_are_not_taken_for_a_label(options):
    with pytest.raises(InputError, match="margins=False"):
        Joint({(a, b): pd.crosstab(PAIRS.a, PAIRS.b, margins=True, **options)})


def test_the_rows_of_a_conditional_frame():
    table = pd.crosstab(PAIRS.a, PAIRS.b)
    with pytest.raises(InputError, match="column 'Total'"):
        Conditional(a, table.assign(Total=table.sum(axis=1)))
    with pytest.raises(InputError, match="turned on its side"):
        Conditional(b, table)
    shares = pd.DataFrame({"none": [1, 2], "some": [1, 1], "all": [2, 1]}, index=["y", "n"])
    assert Conditional(a, shares).subs({a: "n"}).pmf("all").value == Rational(1, 4)


def test_a_misspelt_label_is_not_split():
    with pytest.raises(InputError, match="Did you mean 'H'"):
        Discrete(["H", "T"]).probability("HH")
