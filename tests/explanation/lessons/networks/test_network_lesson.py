"""The working on networks, chains and totals: what it says, its length, and that it is verified."""

import itertools
import math
import pickle
import random
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction

import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Eq, Max, Min, Or, Piecewise, Symbol, symbols

from symbayes import (
    Bernoulli,
    Binomial,
    Conditional,
    Discrete,
    DiscreteUniform,
    Joint,
    Model,
    Normal,
    PointMass,
    Poisson,
)
from symbayes.derivation import tree
from symbayes.derivation.display import quoted
from symbayes.errors import InputError, VerificationError
from symbayes.results.derivation import Derivation

a, b, c, n, p, s = symbols("a b c n p s")
cloud, rain, hose, grass, path = symbols("cloud rain hose grass path")
WEATHER = {"rain": {"rain": 0.7, "dry": 0.3}, "dry": {"rain": 0.3, "dry": 0.7}}
UMBRELLA = {"rain": {"seen": 0.9, "unseen": 0.1}, "dry": {"seen": 0.2, "unseen": 0.8}}


def chance(yes):
    return {"yes": yes, "no": 1 - Fraction(yes)}


def garden():
    wet = zip(itertools.product(("yes", "no"), repeat=2), ("0.99", "0.9", "0.9", "0"), strict=True)
    return Joint(
        {
            cloud: Discrete(["yes", "no"]),
            rain: Conditional(cloud, {"yes": chance("0.8"), "no": chance("0.2")}),
            hose: Conditional(cloud, {"yes": chance("0.1"), "no": chance("0.5")}),
            grass: Conditional((rain, hose), {key: chance(yes) for key, yes in wet}),
            path: Conditional(grass, {"yes": chance("0.7"), "no": chance("0.1")}),
        }
    )


def hidden(seen, emission=UMBRELLA):
    days = symbols(f"r:{len(seen) + 1}")
    prior = {days[0]: Discrete(["rain", "dry"])}
    prior |= {today: Conditional(before, WEATHER) for before, today in itertools.pairwise(days)}
    data = (Conditional(day, emission).likelihood([y]) for day, y in zip(days[1:], seen))  # noqa: B905
    return Model(math.prod(data), prior)


def day(t):
    return Symbol(f"r{t}")


def rolls(count):
    return symbols(f"d1:{count + 1}")


def dice(count, **more):
    parts = {die: DiscreteUniform(1, 6) for die in rolls(count)}
    return Joint(parts | {Symbol(name): part for name, part in more.items()})


def nested():
    prior = {a: DiscreteUniform(1, 3), b: DiscreteUniform(0, a), c: Bernoulli(b / 4)}
    return Model(Binomial(5, (a + b) / 8).likelihood(3), prior)


def population():
    prior = {n: Poisson(6), a: Binomial(n, "1/2"), b: Poisson(3), c: Binomial(a + b, "1/2")}
    return Model(Binomial(a + b, "1/3").likelihood(2) * Poisson(c + 1).likelihood(3), prior)


def lines(result):
    return [" ".join(line.split()) for line in str(result.derivation).splitlines()]


def words(result):
    return " ".join(lines(result))


SIXES = sum(Piecewise((1, Eq(die, 6)), (0, True)) for die in rolls(8))
QUESTIONS = {
    "all cases": lambda: garden().probability({rain: "yes"}, given={grass: "yes"}),
    "elimination": lambda: garden().probability({cloud: "yes"}, given={path: "yes"}),
    "odds": lambda: garden().odds({rain: "yes"}, given={path: "no"}),
    "marginal": lambda: garden().marginal(path),
    "one case": lambda: garden().pmf(["yes", "yes", "no", "yes", "no"]),
    "either": lambda: dice(4).probability(Or(*(Eq(die, 6) for die in rolls(4)))),
    "ratio": lambda: dice(3).probability(Eq(*rolls(2)), given=rolls(3)[0] > rolls(3)[2]),
    "two sums": lambda: dice(4).odds(Or(*(die > 4 for die in rolls(4))), given=rolls(1)[0] > 1),
    "impossible": lambda: garden().probability(Eq(rain, hose) & Eq(hose, path) & ~Eq(rain, path)),
    "filter": lambda: hidden(["seen", "seen", "unseen"] * 5).posterior(day(15)).pmf("rain"),
    "smoother": lambda: hidden(["seen", "unseen"] * 3).posterior(day(2)),
    "first state": lambda: hidden(["seen", "unseen"] * 3).posterior(day(0)),
    "chain evidence": lambda: hidden(["seen", "unseen"] * 3).marginal_likelihood(),
    "counts seen": lambda: hidden([2, 0, 4, 1], {"rain": Poisson(3), "dry": Poisson(1)}).posterior(
        day(4)
    ),
    "total": lambda: dice(10).probability(sum(rolls(10)) >= 45),
    "die given total": lambda: dice(5).probability(Eq(rolls(1)[0], 6), given=sum(rolls(5)) > 22),
    "two totals": lambda: dice(6).probability(sum(rolls(3)) > sum(rolls(6)[3:])),
    "named total": lambda: dice(6, s=PointMass(sum(rolls(6)))).marginal(s),
    "greatest": lambda: dice(6).expectation(Max(*rolls(6))),
    "least": lambda: dice(3).probability(Min(*rolls(3)) >= 3),
    "count": lambda: dice(8).probability(SIXES >= 3),
    "linearity": lambda: dice(4).expectation(sum(rolls(4))),
    "expectation": lambda: nested().posterior().expectation(a * b),
    "joint posterior": lambda: nested().posterior(),
    "restricted": lambda: nested().restrict(a > b).marginal_likelihood(),
    "predictive": lambda: nested().posterior().predictive(Binomial(2, (a + b) / 8)).pmf(1),
    "letters": lambda: Joint(
        {a: Bernoulli(p), b: Bernoulli(p), c: Bernoulli((a + b) / 2), s: Bernoulli((a + c) / 3)}
    ).probability(Eq(s, 1)),
    "latent counts": lambda: population().posterior().expectation(c),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_working_is_short_and_verified(name):
    result = QUESTIONS[name]()
    printed = str(result.derivation).splitlines()
    assert len(printed) < 60 and max(map(len, printed)) <= 80
    assert "in turn" not in words(result) and "g(" not in words(result)
    assert result.derivation.verify()


def test_a_few_cases_take_one_table():
    """Murphy's sprinkler: P(grass) = 0.6471 and P(rain | grass) = 0.7079."""
    found = lines(QUESTIONS["all cases"]())
    assert "yes yes yes 0.5 · 0.8 · 0.1 · 0.99 = 0.0396" in found and "total 0.6471" in found
    assert "= (0.0396 + 0.324 + 0.0495 + 0.045)/0.6471 ≈ 0.7079" in found
    said = " ".join(found)
    assert "Fix grass = yes." in said and "Sum out" not in said
    assert "depends on path, so its factor sums to 1 and drops out" in said


def test_each_variable_is_summed_out_with_its_table():
    found = lines(QUESTIONS["marginal"]())
    assert sum("Sum out" in line for line in found) == 4
    assert "f₁(rain, hose) = Σ[cloud] P(cloud) P(rain | cloud) P(hose | cloud)" in found
    assert "yes yes 0.5 · 0.8 · 0.1 + 0.5 · 0.2 · 0.5 = 0.09" in found


def test_a_chain_has_one_recursion_and_a_row_for_each_time():
    """Russell and Norvig filter two umbrellas to 0.818 and 0.883."""
    result = hidden(["seen"] * 300).posterior(day(300))
    found = lines(result)
    assert sum("Σ" in line for line in found) == 1 and len(found) < 50
    assert "1 0.9, 0.2 0.55 0.8182 0.1818" in found and "2 0.9, 0.2 0.3515 0.8834 0.1166" in found
    assert r"\alpha_{t-1}(i)" in result.derivation.to_latex()
    assert "Of the 301 rows, 294 are not shown." in words(result)


def test_a_total_is_a_convolution():
    result = dice(100).probability(sum(rolls(100)) >= 400)
    assert "convolution" in words(result) and len(lines(result)) < 30
    assert lines(result)[-1].startswith("P(d₁ + d₂ + ⋯ + d₁₀₀ ≥ 400)")
    assert "600 1.531 × 10⁻⁷⁸" in lines(result)  # 6 to the power −100


def test_a_large_network_lists_its_order():
    nodes = symbols("x:30")
    parts = {x: Bernoulli("1/2") for x in nodes[:2]}
    parts |= {z: Bernoulli((1 + x + y) / 4) for x, y, z in zip(nodes, nodes[1:], nodes[2:])}  # noqa: B905
    result = Joint(parts).probability(Eq(nodes[0], 1), given=Eq(nodes[-1], 0))
    assert "Sum out 28 variables" in words(result) and len(lines(result)) < 50
    assert result.derivation.verify()


def test_a_continuous_variable_drops_out():
    measured = Conditional(a, {0: Normal(0, sd=1), 1: Normal(1, sd=1)})
    joint = Joint({a: Bernoulli("1/4"), b: Bernoulli((1 + a) / 3), s: measured})
    result = joint.probability(Eq(a, 1), given=Eq(b, 1))
    assert result.value == Fraction(2, 5) and "∫" not in words(result)


def test_no_letter_is_the_users():
    names = symbols("f t i j")
    parts = {Symbol("S"): Bernoulli("1/2")}
    for before, x in itertools.pairwise([*parts, *names]):
        parts[x] = Bernoulli((1 + before) / 3)
    result = Joint(parts).marginal(names[-1])
    assert "α_k(v) = Σ[u] α_{k−1}(u) P(v | u)" in lines(result)
    assert result.derivation.verify()


def test_a_result_is_explained_after_pickling():
    result = QUESTIONS["elimination"]()
    printed = str(result.derivation)
    assert str(pickle.loads(pickle.dumps(result)).derivation) == printed


def places(part, kind, path=()):
    """The paths to each printed node of a kind."""
    if isinstance(part, kind):
        yield path
    if isinstance(part, tuple):
        for i, inner in enumerate(part):
            yield from places(inner, kind, (*path, i))
    elif isinstance(part, tree.Node | tree.Step | tree.Equation | tree.Table):
        for field in (f for f in fields(part) if f.compare):
            yield from places(getattr(part, field.name), kind, (*path, field.name))


def changed(part, path, change):
    if not path:
        return change(part)
    if is_dataclass(part):
        return replace(part, **{path[0]: changed(getattr(part, path[0]), path[1:], change)})
    return (*part[: path[0]], changed(part[path[0]], path[1:], change), *part[path[0] + 1 :])


TAMPERED = ["all cases", "elimination", "marginal", "filter", "smoother", "total", "greatest"]


@pytest.mark.parametrize("name", TAMPERED)
def test_a_changed_cell_is_refuted(name):
    """Even one that is changed together with the value that it quotes."""
    steps = QUESTIONS[name]().derivation.steps
    paths = [path for path in places(steps, tree.Claimed) if "table" in path]
    for path in random.Random(0).sample(paths, 6):
        wrong = changed(steps, path, lambda cell: replace(cell, shown=quoted(fmpq(3, 7))))
        with pytest.raises(VerificationError):
            Derivation(wrong).verify()


@pytest.mark.parametrize("name", ["elimination", "marginal", "filter", "smoother", "total"])
def test_a_sum_that_lacks_a_factor_is_refuted(name):
    steps = QUESTIONS[name]().derivation.steps
    paths = [path for path in places(steps, tree.Product) if path[-1] == "body"]
    assert paths
    for path in paths:
        wrong = changed(steps, path, lambda body: tree.Product(body.factors[1:]))
        with pytest.raises(VerificationError):
            Derivation(wrong).verify()


def test_right_sums_of_another_network_are_refuted():
    """The last table is held to the marginal that is handed on."""
    own, other = (hidden(seen * 3) for seen in (["seen", "unseen"], ["seen", "seen"]))
    vars(own)["lesson"] = other.lesson
    with pytest.raises(VerificationError):
        own.posterior(day(6)).derivation.verify()


@st.composite
def five_variables(draw):
    parts, values = {}, {}
    for x in symbols("v w x y z"):
        own = values[x] = ["a", "b", "c"][: draw(st.integers(2, 3))]
        parents = (
            draw(st.lists(st.sampled_from([*parts]), max_size=3, unique=True)) if parts else []
        )
        weights = st.lists(st.integers(0, 4), min_size=len(own), max_size=len(own)).filter(any)
        keys = itertools.product(*map(values.get, parents))
        rows = {key: dict(zip(own, draw(weights), strict=True)) for key in keys}
        parts[x] = Conditional(tuple(parents), rows) if parents else Discrete(rows[()])
    return Joint(parts), values


@settings(max_examples=40)
@given(five_variables(), st.data())
def test_five_variables_take_under_sixty_lines(network, data):
    joint, values = network
    asked, *seen = data.draw(st.permutations([*values]))[: data.draw(st.integers(1, 4))]
    evidence = {x: data.draw(st.sampled_from(values[x])) for x in seen}
    try:
        result = joint.probability({asked: "a"}, given=evidence or None)
    except InputError:  # the evidence is impossible
        return
    assert len(lines(result)) < 60 and "in turn" not in words(result)
    assert result.derivation.verify()


def hostile():
    first, second = "50% & $x_1$", r"\b{|}*#"
    states = symbols("x:6")
    moves = {first: {first: 2, second: 1}, second: {first: 1, second: 3}}
    parts = {states[0]: Discrete([first, second])}
    parts |= {y: Conditional(x, moves) for x, y in itertools.pairwise(states)}
    return Joint(parts).probability({states[2]: first}, given={states[5]: second})


def test_the_working_compiles(tmp_path, compiled):
    results = [hostile(), *(build() for build in QUESTIONS.values())]
    fragments = [result.derivation.to_latex("full") for result in results]
    opening = r"\documentclass{article}\usepackage{amsmath,booktabs}\begin{document}"
    (tmp_path / "networks.tex").write_text("\n\n".join([opening, *fragments, r"\end{document}"]))
    assert "50% & $x" in "".join(compiled(tmp_path / "networks.tex", boxes="h"))


def test_the_working_is_read_as_markdown(read_everywhere):
    names = "elimination", "smoother", "two totals", "greatest"
    found = [result.derivation for result in (hostile(), *(QUESTIONS[name]() for name in names))]
    read_everywhere(*("\n\n".join(d.to_markdown(github=g) for d in found) for g in (False, True)))
