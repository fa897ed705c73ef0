"""Sums over many tied variables, which the checker takes by dynamic programming."""

import itertools
import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Eq, Max, Min, Mod, Or, Piecewise, Rational, floor, prod, symbols

import symbayes as sb
from symbayes.algebra.factors import SolvedIntegral
from symbayes.algebra.kernel import as_kernel
from symbayes.errors import VerificationError
from symbayes.exact.scalars import from_sympy
from symbayes.numerics.elimination.contraction import Contraction
from symbayes.verification.report import check

theta, phi, a, b = symbols("theta phi a b")
d = symbols("d:200")


def dice(n):
    return sb.Joint(dict.fromkeys(d[:n], sb.DiscreteUniform(1, 6)))


def choice(x, yes, no):
    return Piecewise((yes, Eq(x, 1)), (no, True))


def chain(n, stay="0.7", enter="0.3", first=None):
    chances = [Rational(p) if isinstance(p, str) else p for p in (stay, enter)]
    steps = {y: sb.Bernoulli(choice(x, *chances)) for x, y in itertools.pairwise(d[:n])}
    return (first or {}) | {d[0]: sb.Bernoulli("1/2")} | steps


def evidence(data, prior):
    return sb.Model(prod(data[1:], data[0]), prior).marginal_likelihood()


def umbrellas(n):
    return [sb.Bernoulli(choice(x, 0.9, 0.2)).likelihood(i % 3 != 2) for i, x in enumerate(d[:n])]


def population():
    prior, data, alive = {a: sb.Poisson(40)}, [], a
    for stay, come, seen in zip(d[:3], d[3:], (15, 21, 12), strict=False):
        prior |= {stay: sb.Binomial(alive, "0.3"), come: sb.Poisson(70)}
        alive = stay + come
        data.append(sb.Binomial(alive, "0.2").likelihood(seen))
    return evidence(data, prior)


QUESTIONS = {
    "total": lambda: dice(100).probability(sum(d[:100]) >= 400),
    "far tail": lambda: dice(200).probability(sum(d) >= 1199),
    "tenths": lambda: dice(12).probability(Eq(sum(x / 10 for x in d[:12]), Rational(42, 10))),
    "range": lambda: dice(20).probability(Max(*d[:20]) - Min(*d[:20]) <= 4),
    "remainder": lambda: dice(12).probability(Eq(Mod(sum(d[:12]), 7), 2)),
    "thirds": lambda: dice(12).probability(Eq(floor(sum(d[:12]) / 3), 14)),
    "sixes": lambda: dice(30).probability(sum(choice(x, 1, 0) for x in d[:30]) >= 9),
    "neighbours": lambda: dice(10).probability(Or(*map(Eq, d[:9], d[1:10]))),
    "noisy total": lambda: evidence(
        [sb.Normal(sum(d[:10]), sd=3).likelihood([41])],
        dict.fromkeys(d[:10], sb.DiscreteUniform(1, 6)),
    ),
    "chain": lambda: evidence(umbrellas(200), chain(200)),
    "days in a state": lambda: sb.Joint(chain(30)).probability(sum(d[:30]) >= 20),
    "unknown transition": lambda: evidence(
        umbrellas(12), chain(12, theta, first={theta: sb.Beta("1/2", 2)})
    ),
    "two unknown transitions": lambda: evidence(
        umbrellas(6), chain(6, theta, phi, {theta: sb.Beta(2, 2), phi: sb.Beta(1, 3)})
    ),
    "normal data": lambda: evidence(
        [sb.Normal(2 * x, sd=1).likelihood([i % 3]) for i, x in enumerate(d[:20])], chain(20)
    ),
    "population": population,
    "two counts": lambda: evidence(
        [sb.Mixture([sb.Poisson(a / 4), sb.Poisson(b / 4)]).likelihood([*range(8)] * 3)],
        dict.fromkeys((a, b), sb.Geometric("0.2", of="failures")),
    ),
}


def claimed(result, value):
    """The sums that define a result, beside another value."""
    (posed,) = (f for f in result.kernel.powers if result.kernel.powers[f] == 1)
    return check(result.kernel / posed * SolvedIntegral(posed.terms, value(as_kernel(posed))))


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_right_value_agrees_and_one_wrong_in_its_sixth_digit_does_not(name):
    result = QUESTIONS[name]()
    found = result.check()
    assert found.agrees and found.error < 1e-6 * found.estimate
    wrong = claimed(result, lambda value: value * from_sympy(Rational(100_002, 100_000)))
    assert wrong.agrees is False


def test_steps_at_whole_numbers_do_not_make_a_short_sum_disagree():
    assert dice(2).probability(Eq(floor(d[0] / 3 + d[1] / 3), 2)).check()
    assert dice(2).probability(Eq(Mod(d[0] + d[1], 3), 2)).check()


@pytest.mark.parametrize("unknown", [False, True])
def test_a_wrong_table_for_a_marginal_is_refuted(unknown, monkeypatch):
    def filtered():
        prior = chain(12, theta, first={theta: sb.Beta(2, 2)}) if unknown else chain(12)
        first, *later = umbrellas(12)
        return sb.Model(prod(later, first), prior).posterior(d[11]).mean()

    def reversed_cells(self):
        return right(self)[::-1]

    answer = filtered()
    assert answer.derivation.verify()
    right = vars(Contraction)["cells"].func
    monkeypatch.setattr(Contraction, "cells", property(reversed_cells))
    wrong = filtered()
    assert wrong.value != answer.value
    with pytest.raises(VerificationError):
        wrong.derivation.verify()


def test_a_chain_in_a_free_symbol_is_checked_at_samples():
    found = sb.Joint(chain(10, theta)).probability(Eq(d[9], 1)).check()
    assert found.agrees and found.at


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.randoms(use_true_random=False))
def test_the_estimate_for_a_random_network_is_that_of_plain_enumeration(random):
    names, parents, rows, nodes = d[:7], {}, {}, {}
    for i, x in enumerate(names):
        parents[x] = random.sample(range(i), min(i, random.randint(1, 3)))
        cells = itertools.product("uvw", repeat=len(parents[x]))
        rows[x] = {c: {s: random.randint(s == "u", 5) for s in "uvw"} for c in cells}
        tables = {c: sb.Discrete(row) for c, row in rows[x].items()}
        nodes[x] = sb.Conditional(tuple(d[j] for j in parents[x]), tables) if i else tables[()]

    def mass(states):
        own = [rows[x][tuple(states[j] for j in parents[x])] for x in names]
        return math.prod(Fraction(r[s], sum(r.values())) for r, s in zip(own, states, strict=True))

    expected = sum(mass((*s, "u", "u")) for s in itertools.product("uvw", repeat=5))
    found = sb.Joint(nodes).probability({d[5]: "u", d[6]: "u"}).check()
    assert found.agrees and float(found.estimate) == pytest.approx(float(expected), rel=1e-10)
