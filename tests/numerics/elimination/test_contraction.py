"""Totals, extremes and chains of many finite variables, against plain loops over fractions."""

import itertools
from collections import Counter
from fractions import Fraction
from math import comb, prod

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Eq, Max, Min, Piecewise, Rational, symbols

from symbayes import Bernoulli, Discrete, DiscreteUniform, Joint, Model
from symbayes.errors import LimitError


def dice(count):
    names = symbols(f"d:{count}")
    return names, Joint(dict.fromkeys(names, DiscreteUniform(1, 6)))


def test_a_hundred_dice_by_inclusion_and_exclusion():
    names, joint = dice(100)
    at_most = sum((-1) ** k * comb(100, k) * comb(399 - 6 * k, 100) for k in range(50))
    assert joint.probability(sum(names) >= 400) == 1 - Fraction(at_most, 6**100)


def test_the_total_without_the_least_of_twenty():
    names, joint = dice(20)
    least = sum(Fraction(k, 6) ** 20 for k in range(1, 7))
    assert joint.expectation(sum(names) - Min(*names)) == 70 - least


def test_a_count_of_sixes():
    names, joint = dice(30)
    sixes = sum(Piecewise((1, Eq(d, 6)), (0, True)) for d in names)
    assert joint.probability(Eq(sixes, 5)) == Fraction(comb(30, 5) * 5**25, 6**30)


def test_a_total_given_a_maximum():
    names, joint = dice(12)
    totals = Counter({0: 1})
    for _ in names:
        totals = sum((Counter({t + k: w for t, w in totals.items()}) for k in (1, 2, 3)), Counter())
    expected = Fraction(sum(w for t, w in totals.items() if t > 25), 3**12)
    assert joint.probability(sum(names) > 25, given=Max(*names) <= 3) == expected


TABLES = st.dictionaries(st.integers(-3, 5), st.integers(1, 4), min_size=1, max_size=3)
SHAPES = [
    lambda v, most, least: sum(v),
    lambda v, most, least: v[0] - 2 * v[1] + 3 * sum(v[2:]),
    lambda v, most, least: most(*v) - least(*v),
    lambda v, most, least: prod(v),
    lambda v, most, least: most(v[0] + v[1], sum(v[2:])),
    lambda v, most, least: sum(x * y for x, y in itertools.pairwise(v)),
]


@given(st.lists(TABLES, min_size=6, max_size=7), st.sampled_from(SHAPES), st.integers(-2, 9))
def test_functions_of_many_variables(tables, shape, level):
    names = symbols(f"v:{len(tables)}")
    joint = Joint({x: Discrete(table) for x, table in zip(names, tables, strict=True)})
    weights = Counter()
    for row in itertools.product(*tables):
        weight = prod(Fraction(t[v], sum(t.values())) for t, v in zip(tables, row, strict=True))
        weights[shape(row, max, min)] += weight
    quantity = shape(names, Max, Min)
    assert joint.probability(quantity > level) == sum(w for v, w in weights.items() if v > level)
    assert joint.expectation(quantity) == sum(v * w for v, w in weights.items())


def test_a_long_chain_is_filtered_exactly():
    days, seen = symbols("r:201"), [i % 3 != 2 for i in range(200)]

    def chance(day, wet, dry):
        return Bernoulli(Piecewise((Rational(wet, 10), Eq(day, 1)), (Rational(dry, 10), True)))

    prior = {days[0]: Bernoulli(0.5)}
    prior |= {new: chance(old, 7, 3) for old, new in itertools.pairwise(days)}
    data = prod(chance(day, 9, 2).likelihood(u) for day, u in zip(days[1:], seen, strict=True))
    wet = dry = 1
    for u in seen:
        wet, dry = (7 * wet + 3 * dry) * (9 if u else 1), (3 * wet + 7 * dry) * (2 if u else 8)
    assert Model(data, prior).posterior(days[-1]).mean() == Fraction(wet, wet + dry)


def test_a_dense_network_is_refused():
    causes = symbols("c:40")
    ties = (Bernoulli((1 + x + y) / 4).likelihood(1) for x, y in itertools.combinations(causes, 2))
    with pytest.raises(LimitError, match="table"):
        Model(prod(ties), dict.fromkeys(causes, Bernoulli(0.5))).posterior()
