"""The verifier against seeded faults: in each rule's value, and in each kind of printed number."""

import random
from collections import Counter
from dataclasses import fields, replace

import pytest
from flint import fmpq
from rule_problems import PROBLEMS
from sympy import Rational, oo, symbols

import symbayes as sb
from symbayes.derivation import tree
from symbayes.distributions import distribution, predictives
from symbayes.distributions.queries import moments
from symbayes.errors import VerificationError
from symbayes.exact.scalars import variable
from symbayes.integration.engine import marginalise
from symbayes.integration.events import within
from symbayes.integration.rule import Named
from symbayes.integration.rules.order import BetaKernel

theta, mu, v, n, a, b, c = symbols("theta mu v n a b c")
HALF = Rational(1, 2)
TRIALS = sb.Bernoulli(theta).likelihood([1, 1, 1, 1, 1, 0])
COUNTS = sb.Poisson(theta).likelihood([3, 5, 2])
MEASURED = sb.Normal(mu, variance=v).likelihood(["5.1", "6.2", "5.8", 4])


def posterior(prior, data=TRIALS):
    return sb.Model(data, prior).posterior()


def taste_test():
    guess = sb.Model(TRIALS, sb.PointMass("1/2"), name="H0")
    return sb.bayes_factor(guess, sb.Model(TRIALS, sb.Uniform("1/2", 1), name="H1"))


def normal_model():
    return posterior({mu: sb.Normal(5, variance=v), v: sb.InverseGamma(2, scale=1)}, MEASURED)


def shares():
    return posterior(sb.Dirichlet([1, 1, 2]), sb.Multinomial(6, [a, b, c]).likelihood([1, 2, 3]))


QUESTIONS = {
    "taste test": taste_test,
    "grid mean": lambda: posterior(sb.Discrete(sb.grid("0.05", "0.95", "0.1"))).mean(),
    "finite median": lambda: posterior(sb.Discrete(["1/4", "1/2", "3/4"])).median(),
    "finite region": lambda: posterior(sb.Discrete(["1/4", "1/2", "3/4"])).hdi("0.7")[0].lower,
    "standard deviation": lambda: posterior(sb.Beta(2, 3)).std(),
    "mode": lambda: posterior(sb.Beta(2, 3)).mode(),
    "quantile": lambda: posterior(sb.Beta(2, 3)).quantile("0.9"),
    "region": lambda: posterior(sb.Beta(2, 3)).hdi()[0].upper,
    "in letters": lambda: posterior(sb.Beta(a, b)).mean(),
    "predictive": lambda: posterior(sb.Beta(2, 3)).predictive(sb.Binomial(5, theta)).pmf(2),
    "spike and slab": lambda: posterior(sb.Mixture([sb.PointMass("1/2"), sb.Beta(2, 2)])).mean(),
    "histogram": lambda: posterior(sb.Histogram([0, "0.3", "0.6", 1], [1, 2, 1])).median(),
    "conditional": lambda: posterior(sb.Beta(2, 2)).probability(theta > 0.7, given=theta > 0.5),
    "gamma tail": lambda: posterior(sb.Gamma(2, rate=1), COUNTS).probability(theta > 3),
    "count": lambda: posterior(sb.Gamma(2, rate=1), COUNTS).predictive(sb.Poisson(theta)).cdf(3),
    "student marginal": lambda: normal_model().marginal(mu).cdf(6),
    "normal quantile": lambda: sb.Normal(3, sd=2).quantile("0.025"),
    "truncated normal": lambda: sb.Normal(1, sd=2).truncate(0, 3).variance(),
    "inverted cdf": lambda: posterior(
        sb.Pareto(2, minimum=4), sb.Uniform(0, theta).likelihood([3, 7, 5])
    ).median(),
    "quadrature": lambda: posterior(sb.Normal(0, sd=3), sb.Cauchy(mu, 1).likelihood([1, 4])).mode(),
    "share": lambda: shares().marginal(a).mean(),
    "unknown count": lambda: posterior(sb.Poisson(5), sb.Binomial(n, "0.3").likelihood(3)).mean(),
    "arithmetic": lambda: (sb.Beta(2, 3).mean() * 3 - sb.Gamma(2, rate=3).variance() + 1).log(),
    "many trials": lambda: sb.Model(
        sb.Binomial(10**6, theta).likelihood(500_500), sb.Uniform("1/2", 1)
    ).marginal_likelihood(),
}


def is_refuted(derivation):
    try:
        derivation.verify()
    except VerificationError:
        return True
    return False


def is_caught(derivation):
    """A change may also leave a side with no value, which cannot be checked."""
    try:
        return not derivation.verify()
    except VerificationError:
        return True


def inflate(rule, monkeypatch):
    """Make a rule's value a tenth too large."""
    inherited = next(vars(kind)["value"] for kind in rule.__mro__ if "value" in vars(kind))
    compute = getattr(inherited, "fget", None) or inherited.func
    wrong = property(lambda self: compute(self) * fmpq(11, 10))
    monkeypatch.setattr(rule, "value", wrong, raising=False)


@pytest.mark.parametrize("rule", PROBLEMS, ids=lambda rule: rule.__name__)
def test_a_wrong_value_from_any_rule_is_refuted(rule, monkeypatch):
    assert PROBLEMS[rule].build().derivation.verify()
    inflate(rule, monkeypatch)
    assert is_refuted(PROBLEMS[rule].build().derivation)


@pytest.mark.parametrize("name", QUESTIONS)
def test_no_rule_changes_an_answer_unnoticed(name):
    right = QUESTIONS[name]()
    assert right.derivation.verify()
    for rule in PROBLEMS:
        with pytest.MonkeyPatch.context() as monkeypatch:
            inflate(rule, monkeypatch)
            try:
                found = QUESTIONS[name]()
                changed = str(found) != str(right)
                derivation = found.derivation if changed else None
            except sb.SymbayesError:
                continue  # such as a search for a quantile of what is no distribution
            assert not changed or is_refuted(derivation), rule.__name__


def numbers(part, path=(), kind=None, wanted=tree.Number | tree.Decimal):
    """The path to each printed number, with the kind of place that it stands in."""
    if isinstance(part, wanted):
        yield path, (kind, type(part).__name__)
    elif isinstance(part, tuple):
        for i, item in enumerate(part):
            yield from numbers(item, (*path, i), kind, wanted)
    elif isinstance(part, tree.Node | tree.Step | tree.Equation | tree.Table):
        places = {"reason": "sentence", "heading": "sentence", "table": "cell", "sides": "chain"}
        for field in (field for field in fields(part) if field.compare):
            place = "label" if isinstance(part, tree.Label) else places.get(field.name, kind)
            yield from numbers(getattr(part, field.name), (*path, field.name), place, wanted)


def mutated(part, path):
    """The tree with one number changed by about as little as could be printed, or one letter
    squared."""
    if isinstance(part, tree.Number):
        p, q = part.value.p, part.value.q
        step = -1 if 2 < p + 1 == q else 1  # a probability stays below 1, where erfinv has a value
        return tree.Number(fmpq(p + step, q))
    if isinstance(part, tree.Leaf):
        return tree.Power(part, tree.Number(fmpq(2)))
    if isinstance(part, tree.Decimal):
        return tree.Decimal(replace(part.digits, mantissa=part.digits.mantissa + 1))
    key, *rest = path
    if isinstance(part, tuple):
        return (*part[:key], mutated(part[key], rest), *part[key + 1 :])
    return replace(part, **{key: mutated(getattr(part, key), rest)})


@pytest.mark.parametrize("name", QUESTIONS)
def test_every_change_to_the_answer_is_refuted(name):
    steps = QUESTIONS[name]().derivation.steps
    answers = [
        (i, "equations", j, "sides", len(chain.sides) - k)
        for i, step in enumerate(steps)
        for j, chain in enumerate(step.equations)
        for k in (1, 2)
        if chain.value is not None and isinstance(chain.sides[0], tree.Label)
    ]
    paths = [path for path, _ in numbers(steps) if path[:5] in answers[-2:]]
    assert paths
    assert all(is_refuted(sb.Derivation(mutated(steps, path))) for path in paths)


def is_under_proportion(steps, path):
    """Whether it is a factor of a side of ∝, which stays true whatever that factor is."""
    i, field, *rest = path
    if field != "equations" or not steps[i].equations[rest[0]].up_to_constant_in:
        return False
    return {*rest[3:]} <= {"factors", "numerator", "body", *range(9)}


def test_changes_to_printed_numbers_are_caught(each=4):
    generator, tried, missed = random.Random(1), Counter(), []
    for name, question in QUESTIONS.items():
        steps = question().derivation.steps
        found = list(numbers(steps))
        for kind in sorted({kind for _, kind in found}):
            paths = [path for path, other in found if other == kind]
            for path in generator.sample(paths, min(each, len(paths))):
                tried[kind] += 1
                if not is_caught(sb.Derivation(mutated(steps, path))):
                    missed += [(name, path)] * (not is_under_proportion(steps, path))
    places = ("chain", "sentence", "cell", "label")
    assert tried.keys() == {(place, node) for place in places for node in ("Number", "Decimal")}
    assert len(missed) <= tried.total() / 100, missed


def line():
    flat = {x: sb.Improper(1, (x, -oo, oo)) for x in (a, b)}
    data = sb.Normal(a + b * c, variance=v).likelihood([2, 3, 7, 6], given={c: [2, 3, 4, 6]})
    return posterior({**flat, v: sb.Improper(1 / v, (v, 0, oo))}, data).marginal(b)


def schools():
    prior = {**{x: sb.Normal(mu, sd=5) for x in (a, b, c)}, mu: sb.Improper(1, (mu, -oo, oo))}
    return posterior(prior, sb.Normal((a, b, c), sd=[15, 10, 16]).likelihood([28, 8, -3]))


LESSONS = {
    "normal mean": lambda: posterior(sb.Normal(5, sd=3), sb.Normal(mu, sd=2).likelihood([4, 7, 8])),
    "exposures": lambda: posterior(
        sb.Gamma(2, rate=3), sb.Poisson(theta * c).likelihood([4, 7], given={c: [3, 2]})
    ),
    "summary": lambda: posterior(
        sb.Gamma(2, rate=3), sb.Poisson(theta).likelihood_from_summary(n=4, total=9)
    ),
    "sample": lambda: posterior(
        {theta: sb.Gamma(a, rate=b)}, sb.Poisson(theta).likelihood(sb.Sample("y", n))
    ).subs({sb.Sample("y", n): [3, 5], a: 2, b: 7}),
    "mixture": lambda: posterior(
        sb.Mixture([sb.Beta(2, 8), sb.Beta(8, 3)], [1, 3]), sb.Binomial(10, theta).likelihood(7)
    ),
    "line": line,
    "groups": lambda: schools().marginal(a),
    "shares": shares,
}


@pytest.mark.parametrize("name", LESSONS)
def test_changes_to_the_equalities_and_tables_of_a_lesson_are_caught(name, each=12):
    """A side that follows ∝ may be changed by a constant factor, and is still true."""
    steps = LESSONS[name]().derivation.steps
    assert sb.Derivation(steps).verify()

    def is_equality(path):
        chain = steps[path[0]].equations[path[2]]
        return not chain.up_to_constant_in or path[4] <= chain.equalities

    found = list(numbers(steps, wanted=tree.Number | tree.Decimal | tree.Leaf))
    paths = [p for p, (kind, _) in found if kind == "chain" and is_equality(p)]
    paths += (p for p, (kind, node) in found if kind == "cell" and node != "Leaf")
    likelihood = [path for path in paths if path[0] == 0]
    generator = random.Random(1)
    tried = [p for own in (likelihood, paths) for p in generator.sample(own, min(each, len(own)))]
    assert tried
    assert [path for path in tried if not is_caught(sb.Derivation(mutated(steps, path)))] == []


def test_the_working_of_another_problem_is_not_accepted():
    own, other = (
        sb.Model(theta**k * (1 - theta), sb.Uniform("1/2", 1))
        .marginal_likelihood()
        .derivation.steps
        for k in (5, 4)
    )
    assert sb.Derivation(own).verify()
    assert not sb.Derivation([own[0], *other[1:-1], own[-1]]).verify()
    assert not sb.Derivation(own[:-1]).verify()
    assert is_refuted(sb.Derivation([*own[:-1], other[-1]]))
    for i in range(2, len(own) - 1):
        assert not sb.Derivation([*own[:i], other[i], *own[i + 1 :]]).verify()


DERIVED = {
    "marginal": lambda: normal_model().marginal(v),
    "count": lambda: posterior(sb.Gamma(2, rate=1), COUNTS).predictive(sb.Poisson(theta)),
    "finite": lambda: posterior({theta: sb.Beta(a, 1), a: sb.Discrete([1, 2, 5])}).marginal(a),
}


@pytest.mark.parametrize("name", DERIVED)
def test_right_moves_that_are_put_together_wrongly_are_refuted(name, monkeypatch):
    def tilted(terms, keep):
        found, moves = marginalise(terms, keep)
        return tuple(term * variable(min(keep)) for term in found), moves

    assert DERIVED[name]().derivation.verify()
    for module in (distribution, predictives):
        monkeypatch.setattr(module, "marginalise", tilted)
    assert is_refuted(DERIVED[name]().derivation)


@pytest.mark.parametrize(
    ("prior", "written", "read"),
    [
        (sb.Beta(2, 3), theta > HALF, theta < HALF),
        (sb.Normal(0, sd=1), theta**2 > 4, theta > 2),
        (sb.Poisson(3), theta > 2, theta >= 2),
        (sb.Discrete([1, 2, 3]), theta <= 2, theta < 2),
    ],
)
def test_an_event_that_is_misread_is_refuted(prior, written, read, monkeypatch):
    assert prior.probability(written).derivation.verify()
    monkeypatch.setattr(moments, "within", lambda terms, _: within(terms, read))
    assert is_refuted(prior.probability(written).derivation)


@pytest.mark.parametrize(
    "build",
    [
        lambda: posterior(sb.Uniform("1/2", 1)),
        lambda: posterior(sb.Mixture([sb.Beta(2, 8), sb.Beta(8, 2)])),
        lambda: posterior(dict.fromkeys((theta, v), sb.Beta(2, 3)), theta**3 * v),
    ],
    ids=["truncated", "mixture", "factorised"],
)
def test_a_wrong_family_in_a_conclusion_is_refuted(build, monkeypatch):
    def swapped(rule, named=BetaKernel.named):
        family, arguments = named.__get__(rule)
        return Named(family, dict(zip(arguments, reversed(arguments.values()), strict=True)))

    assert build().derivation.verify()
    monkeypatch.setattr(BetaKernel, "named", property(swapped))
    assert is_refuted(build().derivation)


@pytest.mark.parametrize(
    "build",
    [
        lambda: posterior(sb.Beta(2, 3)).predictive(sb.Bernoulli(theta)),
        lambda: posterior(sb.Beta(a, b)).predictive(sb.Bernoulli(theta)),
        lambda: (
            posterior(sb.Mixture([sb.Beta(2, 3), sb.Beta(1, 1), sb.PointMass(HALF)]))
            .predictive(sb.Bernoulli(theta))
            .cdf(0)
        ),
        lambda: posterior({theta: sb.Beta(2, 2), v: sb.PointMass(5)}, theta * v),
        lambda: posterior(
            posterior(sb.PointMass(3), sb.Normal(1, variance=theta).likelihood(8)), COUNTS
        ),
        lambda: (
            sb.Model(1, {v: sb.Beta(2, 1), n: sb.DiscreteUniform(1, 3)})
            .restrict(n * v < 1)
            .prior(v)
        ),
        lambda: sb.Beta(2, 3).probability((theta > HALF) ^ (3 * theta > 1)),
        lambda: sb.Normal(0, sd=1).probability((theta < 0) | (theta**HALF > 2)),
    ],
)
def test_a_formula_is_tried_only_where_it_must_hold(build):
    assert build().derivation.verify()
