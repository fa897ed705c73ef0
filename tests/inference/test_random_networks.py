"""Random networks, held against plain enumeration in fractions."""

import itertools
import math
from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from symbayes import Bernoulli, Conditional, Discrete, Joint, Model, event
from symbayes.errors import InputError

DOMAINS = [("yes", "no"), ("low", "mid", "high"), (0, 1), (2, -1, 5), (Fraction(1, 2), 3)]


def weights(draw, values):
    found = st.lists(st.integers(0, 4), min_size=len(values), max_size=len(values)).filter(any)
    return dict(zip(values, draw(found), strict=True))


@st.composite
def conditions(draw, domains, depth=2):
    """An event as a user writes it, and as a test of one outcome."""
    numeric = [x for x, values in domains.items() if not isinstance(values[0], str)]
    kind = draw(st.sampled_from(["map", *["sum"] * bool(numeric), *["or", "and", "not"] * depth]))
    if kind == "map":
        keys = draw(st.lists(st.sampled_from([*domains]), min_size=1, max_size=3, unique=True))
        chosen = {
            x: draw(st.lists(st.sampled_from(domains[x]), min_size=1, max_size=2)) for x in keys
        }
        written = {x: values if values[1:] else values[0] for x, values in chosen.items()}
        return written, lambda world: all(world[x] in chosen[x] for x in keys)
    if kind == "sum":
        keys = draw(st.lists(st.sampled_from(numeric), min_size=1, max_size=3, unique=True))
        least = draw(st.integers(0, 4))
        return sum(keys) >= least, lambda world: sum(world[x] for x in keys) >= least
    a, first = draw(conditions(domains, depth - 1))
    if kind == "not":
        return ~relation(a), lambda world: not first(world)
    b, second = draw(conditions(domains, depth - 1))
    if kind == "or":
        return relation(a) | relation(b), lambda world: first(world) or second(world)
    return relation(a) & relation(b), lambda world: first(world) and second(world)


def relation(written):
    return event(written) if isinstance(written, dict) else written


@st.composite
def nodes(draw, earlier):
    """A distribution, its values, and its weights as a function of the earlier variables."""
    values = draw(st.sampled_from(DOMAINS))
    parents = draw(st.permutations([*earlier]))[: draw(st.sampled_from([1, 2, 0, 3]))]
    if not parents:
        own = weights(draw, values)
        return Discrete(own), values, lambda world: own
    if draw(st.integers(0, 3)) == 3:
        written, holds = draw(conditions({x: earlier[x] for x in parents}, 1))
        p, q = (Fraction(draw(st.integers(0, 5)), 5) for _ in range(2))
        law = Bernoulli(sympy.Piecewise((p, relation(written)), (q, True)))
        return law, (0, 1), lambda w: {1: p, 0: 1 - p} if holds(w) else {1: q, 0: 1 - q}
    rows = {key: weights(draw, values) for key in itertools.product(*map(earlier.get, parents))}
    return Conditional(tuple(parents), rows), values, lambda w: rows[tuple(map(w.get, parents))]


@st.composite
def networks(draw):
    """The parts in any order, the values of each, and every outcome with its probability."""
    parts, domains, worlds = {}, {}, [({}, Fraction(1))]
    for x in sympy.symbols(f"v:{draw(st.integers(2, 5))}"):
        parts[x], values, row = draw(nodes(dict(domains)))
        domains[x] = values
        worlds = [
            (world | {x: value}, chance * weight / sum(row(world).values()))
            for world, chance in worlds
            for value, weight in row(world).items()
        ]
    return dict(draw(st.permutations([*parts.items()]))), domains, worlds


def chance(worlds, *tests):
    return sum(p for world, p in worlds if all(test(world) for test in tests))


@settings(max_examples=60)
@given(networks(), st.data())
def test_probabilities_and_odds_are_those_of_enumeration(network, data):
    parts, domains, worlds = network
    (asked, holds), (seen, fits) = data.draw(conditions(domains)), data.draw(conditions(domains))
    joint, evidence, both = Joint(parts), chance(worlds, fits), chance(worlds, fits, holds)
    assert joint.probability(asked).value == chance(worlds, holds)
    if evidence == 0:
        with pytest.raises(InputError, match="probability zero"):
            joint.probability(asked, given=seen)
        return
    assert joint.probability(asked, given=seen).value == both / evidence
    if both < evidence:
        assert joint.odds(asked, given=seen).value == both / (evidence - both)


@settings(max_examples=40)
@given(networks(), st.data())
def test_posteriors_and_predictives_are_those_of_enumeration(network, data):
    parts, domains, worlds = network
    law, values, row = data.draw(nodes(domains).filter(lambda node: node[0].parameters))
    seen = data.draw(st.lists(st.sampled_from(values), min_size=1, max_size=3))
    x = data.draw(st.sampled_from([*domains]))

    def likelihood(world, data):
        return math.prod(Fraction(row(world)[y]) / sum(row(world).values()) for y in data)

    used = {y for part in (law, *parts.values()) for y in part.parameters}
    lone = [y for y, part in parts.items() if not part.parameters and y not in used]
    parts = {y: part for y, part in parts.items() if y not in lone}  # a Model refuses these
    x = x if x in parts else next(iter(parts))
    updated = [(world, p * likelihood(world, seen)) for world, p in worlds]
    if (evidence := chance(updated)) == 0:
        with pytest.raises(InputError):
            Model(law.likelihood(seen), parts).posterior()
        return
    model = Model(law.likelihood(seen), parts)
    assert model.marginal_likelihood().value == evidence
    marginal = {v: sum(p for w, p in updated if w[x] == v) / evidence for v in domains[x]}
    assert {v: model.posterior(x).pmf(v).value for v in marginal} == marginal
    assert model.posterior(x) == Discrete(dict(reversed(marginal.items())))
    best, *ties = (v for v in marginal if marginal[v] == max(marginal.values()))
    if ties:
        with pytest.raises(InputError, match="not unique"):
            model.posterior(x).mode()
    else:
        assert model.posterior(x).mode().value == best
    expected = sum(p * likelihood(world, values[:1]) for world, p in updated) / evidence
    assert model.posterior().predictive(law).pmf(values[0]).value == expected


@settings(max_examples=15)
@given(networks())
def test_draws_follow_the_joint_distribution(network):
    parts, _, worlds = network
    draws = [tuple(row) for row in Joint(parts).sample(2000, seed=1).tolist()]
    for world, p in worlds:
        share = draws.count(tuple(world[x] for x in parts)) / len(draws)
        assert abs(share - p) <= 6 * math.sqrt(p * (1 - p) / len(draws)) + 0.002 * (p > 0)
