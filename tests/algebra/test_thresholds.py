"""Change points: many Piecewise on one variable, against sums in plain fractions."""

from fractions import Fraction
from itertools import product
from math import factorial, prod

import pytest
from sympy import Eq, Max, Ne, Piecewise, Rational, symbols

from symbayes import Bernoulli, Discrete, DiscreteUniform, Exponential, Model, Poisson, Uniform

s, u, t, a, b, c = symbols("s u t a b c")
COUNTS = [4, 5, 3, 6, 4, 1, 0, 2, 1, 0, 1, 3, 4, 2]
TIMES = range(len(COUNTS))


def evidence(chosen):
    """Of Poisson counts, each with the rate that `chosen` names, under Exponential(1) priors."""
    found = Fraction(1, prod(map(factorial, COUNTS)))
    for rate in {chosen(i) for i in TIMES}:
        own = [COUNTS[i] for i in TIMES if chosen(i) == rate]
        found *= Fraction(factorial(sum(own)), (len(own) + 1) ** (sum(own) + 1))
    return found


def model(rate, **priors):
    data = prod(Poisson(rate(i)).likelihood(y) for i, y in enumerate(COUNTS))
    rates = {x: Exponential(rate=1) for x in (a, b, c) if x in data.symbols}
    return Model(data, {symbols(name): prior for name, prior in priors.items()} | rates)


@pytest.mark.parametrize(
    "early",
    [
        lambda i: i < s,
        lambda i: i <= s,
        lambda i: 2 * s > i + 3,
        lambda i: s < Rational(i, 2),
        lambda i: Eq(s, i),
        lambda i: Ne(s, i),
        lambda i: (s <= i) & (i < s + 3),
        lambda i: (s > i) | Eq(s, i - 4),
    ],
)
@pytest.mark.parametrize("values", [range(-2, 17), [Rational(k, 2) for k in (1, 4, 5, 12, 20, 27)]])
def test_each_kind_of_threshold(early, values):
    prior = DiscreteUniform(-2, 16) if isinstance(values, range) else Discrete(values)
    found = model(lambda i: Piecewise((a, early(i)), (b, True)), s=prior)
    weights = {k: evidence(lambda i, k=k: bool(early(i).subs(s, k))) for k in values}
    total = sum(weights.values())
    assert found.marginal_likelihood().value == total / len(values)
    assert found.posterior(s).mean().value == sum(k * w for k, w in weights.items()) / total


def test_a_continuous_change_time():
    found = model(lambda i: Piecewise((a, i < s), (b, True)), s=Uniform(0, 13))
    weights = [evidence(lambda i, k=k: i <= k) for k in range(13)]
    mean = sum(w * Fraction(2 * k + 1, 2) for k, w in enumerate(weights)) / sum(weights)
    assert found.posterior(s).mean().value == mean


@pytest.mark.parametrize("ordered", [True, False])
def test_two_change_points(ordered):
    found = model(
        lambda i: Piecewise((a, i < s), (b, i < u), (c, True)),
        s=DiscreteUniform(0, 13),
        u=DiscreteUniform(s if ordered else 0, 13),
    )
    weights = {
        (j, k): evidence(lambda i, j=j, k=k: 0 if i < j else 1 if i < k else 2) / (14 - j * ordered)
        for j, k in product(TIMES, TIMES)
        if j <= k or not ordered
    }
    mean = sum(k * w for (_, k), w in weights.items()) / sum(weights.values())
    assert found.posterior(u).mean().value == mean


def test_times_in_a_column():
    data = Poisson(Piecewise((a, t < s), (b, True))).likelihood(COUNTS, given={t: list(TIMES)})
    prior = {s: DiscreteUniform(0, 13), a: Exponential(rate=1), b: Exponential(rate=1)}
    total = sum(evidence(lambda i, k=k: i < k) for k in TIMES)
    assert Model(data, prior).marginal_likelihood().value == total / 14


def test_a_ramp_whose_branches_hold_the_variable():
    seen = [y > 2 for y in COUNTS]
    data = prod(Bernoulli((1 + Max(0, i - s)) / 16).likelihood(y) for i, y in enumerate(seen))
    chances = ([Fraction(1 + max(0, i - k), 16) for i in TIMES] for k in TIMES)
    total = sum(prod(p if y else 1 - p for p, y in zip(ps, seen, strict=True)) for ps in chances)
    assert Model(data, DiscreteUniform(0, 13)).marginal_likelihood().value == total / 14
