import re
from xml.etree import ElementTree

import numpy
import pandas
import polars
import pytest
from scipy import integrate, stats
from sympy import Symbol, oo, symbols

from symbayes import (
    Beta,
    Binomial,
    Conditional,
    Density,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Improper,
    InverseGamma,
    Mixture,
    Multinomial,
    Normal,
    Pareto,
    Poisson,
    StudentT,
    SymbayesError,
    Uniform,
    exercise_sheet,
    exercise_sheets,
    grid,
)
from symbayes.algebra.evaluation import enclosure
from symbayes.documents.citing import Working
from symbayes.documents.keys import Numerical, OfFamily
from symbayes.documents.questions import Exercise, separate

lam, mu, theta, h, x = symbols("lambda mu theta h x")
GAMMA, COUNTS, FLAT = Gamma(2, rate=1), Poisson(lam), Improper(1 / lam, (lam, 0, oo))
URNS = Conditional(h, {"a & b": {"red": 1, "blue": 3}, "c": {"red": 3, "blue": 1}})
LINKAGE = Multinomial(20, [(2 + theta) / 4, (1 - theta) / 4, (1 - theta) / 4, theta / 4])
MODELS = {
    "counts": (GAMMA, [[3, 5, 2], 2], COUNTS),
    "mean": (Normal(0, sd=1000), [4, 1], Normal(mu, sd=0.01)),
    "variance": (InverseGamma(2, scale=2), [2, 3], Normal(0, variance=theta)),
    "waiting": (stats.gamma(2), [2, 2, 60], Exponential(rate=lam)),
    "truncated": (Beta(2, 2).truncate("1/4", 1), [3, 4], Binomial(10, theta)),
    "grid": (grid(0.1, 0.9, 0.1), [3, 4], Geometric(theta, of="trials")),
    "bound": (Pareto(2, minimum=4), [3, 4], Uniform(0, theta)),
    "robust": (Normal(0, sd=3), [2, 2], StudentT(4, mu, 1)),
    "density": (Uniform(-1, 1), [2, 2], Density(1 + theta * x, (x, -1, 1))),
    "labels": (["a & b", "c"], [3, 4], URNS),
    "die": ([4, 6, 8, 12, 20], [2, 3], DiscreteUniform(1, Symbol("N"))),
    "mixture": (Mixture([GAMMA, Gamma(20, rate=2)]), [3, 3], COUNTS),
    "improper": (FLAT, [[3, 1], [2]], COUNTS),
    "fine grid": (grid(-2, 2, 0.01), [2, 1], Normal(mu, sd=1)),
    "lone": (GAMMA, [1, 1], Exponential(rate=lam)),
    "rows": (Beta(1, 1), [[[12, 3, 2, 3]], [[10, 4, 3, 3], [9, 5, 3, 3]]], LINKAGE),
}


def sheet_on(name, seed=1):
    prior, batches, sampling = MODELS[name]
    return exercise_sheet(prior, batches, sampling=sampling, seed=seed)


def words(document):
    return " ".join(str(document).split())


def answers(sheet):
    """Each question's numbers."""

    def numbers(key):
        if isinstance(key, OfFamily):
            return key.arguments.values()
        return [key.value] if isinstance(key, Numerical) else []

    questions = (item for item in sheet.content if isinstance(item, Exercise))
    return [[float(enclosure(k, 40)) for key in q.keys for k in numbers(key)] for q in questions]


@pytest.mark.parametrize("name", MODELS)
def test_every_step_verifies_and_the_student_sees_no_answer(name):
    sheet = sheet_on(name)
    questions = [item for item in sheet.content if isinstance(item, Exercise)]
    assert len(questions) == 5 + len(MODELS[name][1])
    workings = [w for question in questions for w in question.answer if isinstance(w, Working)]
    reports = [d.verify() for working in workings for d in working.derivations]
    assert any(reports) and not any(report.unchecked for report in reports)
    assert not re.search(r"Solution|\[figure\]|true value|seed|≈|\| data|coin", words(sheet))
    simulated = any(isinstance(batch, int) for batch in MODELS[name][1])
    assert ("true value" in words(sheet.with_solutions())) == simulated


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["waiting", "labels", "die", "improper"])
def test_the_solutions_compile(name, compiled, tmp_path):
    pages = compiled(sheet_on(name).save(tmp_path / "key.tex", solutions=True))
    assert "Solution 7" in " ".join(pages)


def test_a_conjugate_sheet_derives_its_formulas_once():
    sheet = exercise_sheet(GAMMA, [[3, 5, 2], [4, 6]], sampling=COUNTS, event=lam > 4)
    key, last = words(sheet.with_solutions()), stats.gamma(22, scale=1 / 6)
    assert sheet.title == "The rate of a Poisson distribution"
    assert key.count("By Bayes' theorem") == key.count("The integral of that kernel") == 1
    assert "From Question 5, λ | data ~ Gamma(22, rate 6)" in key

    def evidence(data, prior):
        return prior.expect(lambda rate: stats.poisson(rate).pmf(data).prod())

    expected = [
        [],
        [10],
        [],
        [12, 4, evidence([3, 5, 2], stats.gamma(2))],
        [22, 6, evidence([4, 6], stats.gamma(12, scale=1 / 4))],
        [last.mean(), last.std(), last.median()],
        [last.sf(4)],
    ]
    assert answers(sheet) == [pytest.approx(row, rel=1e-5) for row in expected]


def test_a_second_batch_with_no_family_has_the_ratio_of_two_marginal_likelihoods():
    def evidence(data):
        joint = lambda m: stats.t.pdf(data, 4, m).prod() * stats.norm.pdf(m, 0, 3)  # noqa: E731
        return integrate.quad(joint, -20, 20, points=[2])[0]

    sheet = exercise_sheet(Normal(0, sd=3), [[1.2, 3.1], [0.4]], sampling=StudentT(4, mu, 1))
    ratio = evidence([1.2, 3.1, 0.4]) / evidence([1.2, 3.1])
    assert answers(sheet)[4] == pytest.approx([ratio], rel=1e-5)
    assert f"≈ {ratio:.4g}" in words(sheet.with_solutions())


def test_moments_that_do_not_exist_are_said_not_to():
    sheet = exercise_sheet(InverseGamma("1/4", scale=1), [[2]], sampling=Normal(0, variance=theta))
    key = words(sheet.with_solutions())
    assert "The mean does not exist" in key and "The standard deviation does not exist" in key
    assert answers(sheet)[4] == pytest.approx([stats.invgamma(0.75, scale=3).median()])


def test_a_tie_of_labels_is_an_answer():
    sheet = exercise_sheet(["a & b", "c"], [["red"], ["blue"]], sampling=URNS, event="c")
    assert "a & b and c tie, with probability 1/2" in words(sheet.with_solutions())


def test_a_seed_gives_the_same_data_for_good():
    """SciPy's quantiles give these too; see the tests of the simulation."""
    assert "4 observations: 4.7, 1.5, −3.0, 1.1." in words(
        exercise_sheet(Normal(0, sd=3), [4, 6], sampling=Normal(mu, sd=2), seed=1)
    )


@pytest.mark.parametrize(("data", "event"), [([2, 1], "λ > 2"), ([30, 32], "λ > 24")])
def test_the_default_event_is_one_that_the_data_leave_open(data, event):
    sheet = exercise_sheet(GAMMA, [data], sampling=COUNTS)
    assert words(sheet).endswith(f"that {event}.") and 0.01 < answers(sheet)[-1][0] < 0.99


def test_batches_come_in_any_container():
    clean = words(exercise_sheet(GAMMA, [[1, 2], [3, 4]], sampling=COUNTS).with_solutions())
    for batches in (
        numpy.array([[1.0, 2], [3, 4]]),
        [pandas.Series([1, 2]), polars.Series([3, 4])],
        polars.Series([[1, 2], [3, 4]]),
        [["1", "2"], iter([3, 4])],
    ):
        assert words(exercise_sheet(GAMMA, batches, sampling=COUNTS).with_solutions()) == clean


@pytest.mark.parametrize("sampling", [None, Binomial(1, theta)])
def test_each_question_of_a_bank_has_its_prior_and_data(sampling, tmp_path):
    options = {"sampling": sampling, "event": theta > 0.5}
    batches = [[0, 1], [1, 1, 0]]
    sheet = exercise_sheet(Beta(2, 3), batches, **options)
    for question in separate(sheet.content)[4:]:
        scene = words(type(sheet)("", tuple(question.parts[0].prompt)))
        assert "Beta(2, 3)" in scene and "0, 1." in scene and "1, 1, 0." in scene
    assert answers(sheet)[-1] == pytest.approx([stats.beta(5, 5).sf(0.5)])
    saved = exercise_sheets(Beta(2, 3), [2], ["Ada", "Bo"], tmp_path / "bank.xml", **options)
    assert {path for pair in saved.values() for path in pair} == {*tmp_path.iterdir()}
    kinds = [q.get("type") for q in ElementTree.parse(tmp_path / "bank.xml").getroot()]
    assert len(kinds) == 6 * 3 and kinds[-3:] == ["category", "numerical", "numerical"]


@pytest.mark.parametrize(
    ("prior", "batches", "sampling", "event", "message"),
    [
        (GAMMA, [2], Poisson(2), None, "no unknown parameter. Put a symbol"),
        (GAMMA, [2], Normal(mu, sd=lam), None, "lambda, mu, and a sheet is on one"),
        (GAMMA, [2], Poisson, None, "distribution of one observation"),
        (Normal(9, sd=1), [2], COUNTS, None, "keeps lambda in range"),
        (GAMMA, [[1.5]], COUNTS, None, "only whole numbers"),
        ([4, 6], [[3], [7]], DiscreteUniform(1, theta), None, "data are impossible"),
        (GAMMA, [2], COUNTS, mu > 1, "parameter lambda alone"),
        (FLAT, [2], COUNTS, None, "improper prior. Use a proper"),
        (FLAT, [[0], [3]], COUNTS, None, "cannot be normalised"),
        (Gamma("0.001", rate="0.001"), [2], COUNTS, None, "narrower prior"),
        (Beta(1, 1), [2], LINKAGE, None, "list of rows"),
        (GAMMA, [[]], COUNTS, None, "at least one observation"),
        (GAMMA, [1.5, 2.5], COUNTS, None, "each a list of observations"),
        (GAMMA, [10**6], COUNTS, None, "Ask for fewer"),
        (GAMMA, pandas.DataFrame({"y": [1]}), COUNTS, None, "whole data frame"),
    ],
)
def test_mistakes_are_named(prior, batches, sampling, event, message):
    with pytest.raises(SymbayesError, match=message):
        exercise_sheet(prior, batches, sampling=sampling, event=event, seed=1)


def test_a_bank_says_how_to_flip_the_coin_and_which_number_is_wanted(tmp_path):
    path = exercise_sheet(grid(0.05, 0.95, 0.1), [2, 8], seed=1).save(tmp_path / "coin.xml")
    update = ElementTree.parse(path).findall("question/questiontext/text")[4].text
    assert re.search(r"HiddenCoin\(1\).*flip\(2\).*flip\(8\)", update, re.DOTALL)
    assert re.search(r"The marginal likelihood: \{1:NUMERICAL", update)
