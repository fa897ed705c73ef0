"""A symbol's SymPy assumptions must hold wherever its distribution has weight."""

import pytest
import sympy
from sympy import Abs, Eq, Rational, Symbol, exp, oo

import symbayes as sb

w, u, v = Symbol("w", positive=True), Symbol("u"), Symbol("v")
SLAB = sb.Mixture([sb.PointMass(0), sb.Uniform(0, 1)])

CONTRADICTIONS = [
    ({"positive": True}, SLAB, "positive=True.*at 0"),
    ({"positive": True}, sb.Poisson(2), "at 0"),
    ({"positive": True}, sb.Discrete([0, 1]), "at 0"),
    ({"positive": True}, sb.Normal(5, sd=1), "below 0"),
    ({"nonnegative": True}, sb.Uniform("-1e-30", 1), "below 0"),
    ({"negative": True}, sb.Beta(2, 2), "above 0"),
    ({"nonpositive": True}, sb.Bernoulli(0.5), "above 0"),
    ({"nonzero": True}, sb.DiscreteUniform(-3, 3), "at 0"),
    ({"zero": False}, SLAB, "at 0"),
    ({"positive": False}, sb.Beta(2, 2), "above 0"),
    ({"integer": True}, sb.Gamma(2, rate=1), "integer=True.*continuous"),
    ({"integer": True}, sb.Discrete([1, 1.5]), "at 3/2"),
    ({"integer": False}, sb.Discrete([1, 1.5]), "at 1"),
    ({"even": True}, sb.Poisson(1), "at 1"),
    ({"prime": True}, sb.DiscreteUniform(2, 4), "at 4"),
    ({"rational": True}, sb.Discrete([1, sympy.sqrt(2)]), "at sqrt"),
]


@pytest.mark.parametrize(("facts", "prior", "message"), CONTRADICTIONS)
def test_a_contradiction_is_refused_wherever_the_two_meet(facts, prior, message):
    x = Symbol("w", **facts)
    for call in (
        lambda: sb.Model(1, {x: prior}),
        lambda: sb.Model(1, {u: sb.Beta(1, 1), x: prior}),
        lambda: prior.expectation(x),
        lambda: prior.probability(sympy.Gt(x, 1, evaluate=False)),
        lambda: prior.predictive(sb.Normal(x, sd=1)),
    ):
        with pytest.raises(sb.SymbayesError, match=message):
            call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: sb.Density(exp(-Abs(w)), (w, -1, 2)),
        lambda: sb.Improper(1, (w, -oo, oo)),
        lambda: sb.Model(1, {u: sb.Beta(1, 1), w: sb.Uniform(u - Rational(1, 10**9), 1)}),
        lambda: sb.Model(1, {u: sb.Bernoulli(0.5), w: sb.PointMass(u)}),
        lambda: sb.Model(1, {u: sb.Beta(1, 1), w: sb.Binomial(3, u)}),
        lambda: sb.Model(w**2, sb.Uniform(u, 1)),
        lambda: sb.Normal(0, sd=1).plot(event=w < 1),
    ],
)
def test_ranges_and_dependent_priors_are_held_to_the_assumptions(call):
    with pytest.raises(sb.SymbayesError, match="The symbol w is declared with positive=True"):
        call()


@pytest.mark.parametrize("prior", [sb.Normal(0, sd=1), sb.Poisson(1), SLAB, sb.Uniform(u, 1)])
def test_an_event_that_has_lost_its_symbol_is_refused(prior):
    for call in (
        lambda: prior.probability(w > 0),
        lambda: prior.probability(Eq(w, 0)),
        lambda: prior.probability(v < 1, given=w > 0),
        lambda: prior.expectation(v, given=w > 0),
        lambda: prior.plot(event=w > 0),
    ):
        with pytest.raises(sb.SymbayesError, match="its symbol is lost"):
            call()


def test_a_decided_event_is_refused_where_an_atom_is_no_integer():
    k, half = Symbol("k", integer=True), Rational(1, 2)
    for prior in (sb.PointMass(half), sb.Mixture([sb.PointMass(half), sb.Uniform(1, 2)])):
        for event in (Eq(k, half), ~Eq(k, half)):
            with pytest.raises(sb.SymbayesError, match=r"integer=True, .* has weight at 1/2"):
                prior.probability(event)
    assert sb.PointMass(half).probability(Eq(Symbol("w"), half)) == 1
    assert sb.PointMass(2).probability(Eq(k, half)) == 0


def test_assumptions_that_hold_are_welcome():
    n, a = Symbol("n", integer=True, positive=True), Symbol("a", positive=True)
    assert sb.Gamma(2, rate=1).probability(w > 0) == 1
    assert sb.Model(sb.Poisson(w).likelihood([3]), sb.Gamma(2, rate=1)).posterior().mean() == 2.5
    assert sb.Poisson(1).truncate(1).expectation(n) == 1 / (1 - exp(-1))
    assert sb.Binomial(3, 1).expectation(n) == 3
    assert sb.Normal(0, sd=1).probability(Symbol("z", nonzero=True) > 0) == 0.5
    assert sb.Model(w, {w: sb.Uniform(a, 2 * a)}).marginal_likelihood() == 3 * a / 2
    assert sb.Model(w, {w: sb.PointMass(a)}).marginal_likelihood() == a
    chain = {u: sb.Uniform(0, 1), v: sb.Uniform(u, u + 1), w: sb.Uniform(v, v + 1)}
    assert sb.Model(w, chain).marginal_likelihood() == 1.5
    assert sb.Laplace(0, 1).pdf(w) == exp(-w) / 2  # a point, which need not cover the range


def test_the_remedy_gives_the_answer():
    model = sb.Model(sb.Bernoulli(u).likelihood([0]), SLAB)
    assert model.restrict(u > 0).marginal_likelihood() == Rational(1, 2)
    assert sb.Model(1, {u: SLAB}).prior().probability((u > 0) | (u <= 0)) == 1
