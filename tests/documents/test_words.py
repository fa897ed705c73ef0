"""Handouts of models in words: odds, trees, networks, and labels that stay text."""

import html
import pickle
import re
from fractions import Fraction
from itertools import pairwise

import pytest
from sympy import Eq, Piecewise, prod, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Conditional,
    Discrete,
    Document,
    Joint,
    Model,
    Normal,
    PointMass,
    SymbayesError,
    Uniform,
    handout,
    t_test,
)
from symbayes.documents.blocks import Drawing

status, result, theta = symbols("status result theta")
cloud, rain, hose, grass = symbols("cloud rain hose grass")
BEFORE = Discrete({"ill": 0.005, "well": 0.995})
TEST = Conditional(status, {"ill": {"+": 0.98, "-": 0.02}, "well": {"+": 0.02, "-": 0.98}})
SCREENING = Joint({status: BEFORE, result: TEST})
ODD = ["$5 & 10% #1", "a_b^c {x} ~y", r"\alpha <b>|*x*|", "café Ångström", "on and " * 11 + "on"]


def chance(p):
    return {"yes": p, "no": 1 - Fraction(p)}


GARDEN = {
    cloud: Discrete(["yes", "no"]),
    rain: Conditional(cloud, {"yes": chance("0.8"), "no": chance("0.2")}),
    hose: Conditional(cloud, {"yes": chance("0.1"), "no": chance("0.5")}),
}
WET = Conditional(
    (rain, hose),
    {
        ("yes", "yes"): chance("0.99"),
        ("yes", "no"): chance("0.9"),
        ("no", "yes"): chance("0.9"),
        ("no", "no"): chance("0"),
    },
)


def flat(document):
    return " ".join(document.to_text().split())


def diagrams(document):
    drawings = (block for block in document.content if isinstance(block, Drawing) and block.inches)
    return [drawing.panels[0].args[0] for drawing in drawings]


def boxes(document):
    (diagram,) = diagrams(document)
    return [(box.heading, box.words, box.shaded) for box, _ in diagram.boxes]


def odd_model():
    table = {label: {ODD[0]: i + 1, ODD[2]: 9 - i} for i, label in enumerate(ODD)}
    return Model(Conditional(status, table).likelihood(ODD[2]), {status: Discrete(ODD)})


def named(likelihood):
    return [Model(*likelihood(name, p), name=name) for name, p in [("ill", 0.98), ("well", 0.02)]]


ODDS = {"ill": 0.005, "well": 0.995}
SCREENINGS = {
    "numbers": lambda: handout(named(lambda _, p: (p, {})), prior=ODDS),
    "trials": lambda: handout(named(lambda _, p: (Bernoulli(p).likelihood(1), {})), prior=[1, 199]),
    "rows": lambda: handout(
        named(lambda name, _: (TEST.likelihood("+"), {status: PointMass(name)})), prior=ODDS
    ),
    "renamed": lambda: handout(Model(0.98, {}), Model(0.02, {}), names=[*ODDS], prior=ODDS),
    "mapping": lambda: handout(Model({"ill": 0.98, "well": 0.02}, BEFORE)),
    "table": lambda: handout(Model(TEST.likelihood("+"), {status: BEFORE})),
    "evidence": lambda: handout(Model(1, SCREENING).restrict({result: "+"})),
}


@pytest.mark.parametrize("name", SCREENINGS)
def test_the_screening_test_ends_on_its_answer(name):
    working, conclusion = flat(SCREENINGS[name]()).split("Conclusion")
    assert "ill goes from 0.005 to 49/248 ≈ 0.1976" in conclusion
    assert name == "evidence" or "1/199 · 49 = 49/199" in working
    assert "equally probable" not in conclusion


def test_a_standard_test_takes_prior_odds():
    test = t_test([1, 3, 2, 5, 4])
    conclusion = flat(handout(test, prior=[1, 4])).split("Conclusion")[1]
    assert f"{float(test) / (float(test) + 4):.4f}" in conclusion


@pytest.mark.parametrize(
    "call",
    [
        lambda: handout(Model(0.98, {}), prior=[1]),
        lambda: handout(Model(0.98, {}), Model(0.02, {}), prior=[1, 2, 3]),
        lambda: handout(SCREENING, sections=["likelihood"]),
        lambda: handout(SCREENING, SCREENING),
    ],
)
def test_refusals(call):
    with pytest.raises(SymbayesError):
        call()


def test_a_tree_counts_ten_thousand_people():
    assert boxes(SCREENINGS["table"]()) == [
        ("10,000", "cases", False),
        ("50", "ill", False),
        ("49", "data = +", True),
        ("1", "data = -", False),
        ("9,950", "well", False),
        ("199", "data = +", True),
        ("9,751", "data = -", False),
    ]


def test_three_doors_have_a_tree_of_three_hundred_games():
    host = Conditional(status, {"A": {"B": 1, "C": 1}, "B": {"C": 1}, "C": {"B": 1}})
    notes = handout(Model(host.likelihood("C"), {status: Discrete(list("ABC"))}))
    assert [count for count, _, shaded in boxes(notes) if shaded] == ["50", "100", "0"]
    assert "P(status = B | data) = 100/150" in flat(notes)


def test_a_piecewise_is_stated_as_its_table():
    sign = Bernoulli(Piecewise((0.9, Eq(status, 1)), (0.05, True)))
    joint = handout(Joint({status: Bernoulli(0.01), result: sign}))
    model = handout(Model(sign.likelihood(1), {status: Bernoulli(0.01)}))
    assert "otherwise" not in flat(joint) + flat(model)
    assert [box[0] for box in boxes(joint)] == [box[0] for box in boxes(model)]
    assert [count for count, _, shaded in boxes(model) if shaded] == ["495", "90"]


def test_a_density_is_no_share_of_cases():
    length = Conditional(status, {"ill": Uniform(0, 2), "well": Uniform(0, 4)})
    assert not diagrams(handout(Model(length.likelihood(1), {status: BEFORE})))
    assert not diagrams(handout(Model({"ill": 3, "well": 1}, BEFORE)))


def test_a_network_has_its_graph_and_its_marginals():
    notes = handout(Model(WET.likelihood("yes"), GARDEN))
    assert [words for _, words, _ in boxes(notes)] == ["cloud", "rain", "hose", "yes"]
    assert len(diagrams(notes)[0].arrows) == 4
    assert f"rain yes 0.5 {509 / 719:.4f}" in flat(notes)
    joint = Joint(GARDEN | {grass: WET})
    assert "grass yes 0.6471" in flat(handout(joint))
    assert f"rain yes 0.5 {509 / 719:.4f}" in flat(
        handout(Model(1, joint).restrict({grass: "yes"}))
    )
    assert diagrams(Document().add(joint))
    asked = handout(joint).add(joint.probability({rain: "yes"}, given={grass: "yes"}))
    assert flat(asked).count("The joint distribution is the product") == 1


def test_a_chain_states_each_table_once():
    days = symbols("day:31")
    step = {"rain": {"rain": 0.7, "dry": 0.3}, "dry": {"rain": 0.3, "dry": 0.7}}
    prior = {days[0]: Discrete(["rain", "dry"])}
    prior |= {days[i + 1]: Conditional(days[i], step) for i in range(30)}
    seen = {"rain": {"wet": 0.9, "fine": 0.1}, "dry": {"wet": 0.2, "fine": 0.8}}
    notes = handout(Model(prod(Conditional(d, seen).likelihood("wet") for d in days[1:]), prior))
    assert flat(notes).count("This is the distribution of") == 3
    assert len(boxes(notes)) < 12
    p = 0.5
    for _ in days[1:]:
        ahead = 0.3 + 0.4 * p
        p = 0.9 * ahead / (0.9 * ahead + 0.2 * (1 - ahead))
    assert f"{p:.4f}" in flat(notes).split("Conclusion")[1]


def test_flips_in_letters_are_listed():
    coin = Discrete({"H": theta, "T": 1 - theta})
    written = flat(handout(Model(coin.likelihood(list("HHTH")), Uniform(0, 1))))
    assert "The data are H, H, T and H." in written
    assert "θ | data ~ Beta(4, 2)" in written


def test_labels_get_probabilities_and_numbers_get_summaries():
    flip = Conditional(status, {"fair": Bernoulli(0.5), "bent": Bernoulli(theta)})
    prior = {status: Discrete(["fair", "bent"]), theta: Beta(1, 1)}
    results = flat(handout(Model(flip.likelihood([1, 1, 0, 1]), prior))).split("Results")[1]
    assert "status fair 1/2 5/9" in results  # 1/16 against 1/20
    assert f"θ {5 / 9 / 2 + 4 / 9 * 2 / 3:.4f}" in results
    assert "not unique" not in results


@pytest.mark.parametrize("numbers", ["auto", "exact", "decimal"])
def test_no_label_is_printed_as_a_number(numbers):
    height = Conditional(status, {"ill": Normal(39, sd=1), "well": Normal(37, sd=0.5)})
    models = [
        Model(TEST.likelihood(["+", "-", "+"]), {status: BEFORE}),
        Model(height.likelihood(38.1), {status: BEFORE}),
        Model(WET.likelihood("yes"), GARDEN),
    ]
    for item in (*models, SCREENING):
        assert "10¹²" not in flat(handout(item, numbers=numbers))
    for item in (BEFORE, TEST, SCREENING, *(model.posterior().derivation for model in models)):
        assert "10¹²" not in item.to_text(numbers=numbers)


def test_labels_stay_text_in_a_terminal():
    written = handout(odd_model()).to_text()
    assert all(f"\n{label}  " in written for label in ODD[:4])
    assert max(map(len, written.splitlines())) <= 80
    assert re.search(r"prior +likelihood.* product +posterior\n", written)  # still one table


def test_labels_stay_text_in_markdown(github, katex, tmp_path):
    written = handout(odd_model()).save(tmp_path / "odd.md").read_text("utf-8")
    katex(written)
    cells = re.findall(r"<td[^>]*>(.*?)</td>", github(written))
    assert set(ODD) <= {html.unescape(re.sub("</?span>", "", cell)) for cell in cells}


def formulas():
    """Labels inside mathematics, and those that could open a list, a row or an argument."""
    labels = [*ODD, "-", "[a]", "* b", "> c", "two\nlines", "--", "`q`"]
    notes = Document("Labels").add(Discrete(labels))
    for pair in zip(labels[::2], labels[1::2], strict=True):
        posterior = Model(dict(zip(pair, [0.9, 0.2], strict=True)), Discrete(pair)).posterior()
        notes = notes.add([posterior.odds(pair[0]), posterior.pmf(pair[1])])
    return notes


def test_labels_stay_text_in_formulas(compiled, read_everywhere, tmp_path):
    notes = formulas()
    compiled(notes.save(tmp_path / "odd.tex"))
    read_everywhere(
        *(notes.save(tmp_path / f"odd.{end}").read_text("utf-8") for end in ("qmd", "md"))
    )


@pytest.mark.parametrize("layout", ["article", "slides"])
def test_labels_stay_text_in_latex(compiled, tmp_path, layout):
    notes = pickle.loads(pickle.dumps(handout(odd_model())))
    pages = " ".join(compiled(notes.save(tmp_path / "odd.tex", layout=layout)))
    assert "$5 & 10% #1" in pages
    assert r"\alpha <b>|*x*|" in pages


def test_two_tests_are_told_apart():
    other = Conditional(status, {"ill": {"+": 0.9, "-": 0.1}, "well": {"+": 0.3, "-": 0.7}})
    said = flat(handout(Model(TEST.likelihood("+") * other.likelihood("-"), {status: BEFORE})))
    assert "1 status + 2 status -" in said
    assert said.index("in part 1, given") < said.index("0.98") < said.index("in part 2, given")


def test_a_heading_says_whose_value_it_is():
    assert "rain hose grass = yes grass = no" in flat(handout(Joint({**GARDEN, grass: WET})))


def test_a_chain_does_not_state_its_table_again():
    days = symbols("X:6")
    move = {"sun": {"sun": 0.8, "rain": 0.2}, "rain": {"sun": 0.4, "rain": 0.6}}
    prior = {days[0]: Discrete(["sun", "rain"])}
    prior |= {new: Conditional(old, move) for old, new in pairwise(days)}
    data = prod(Conditional(day, move).likelihood("sun") for day in days[:-1])
    assert "This is the table of" not in flat(handout(Model(data, prior)))


def test_an_indicator_is_mathematics_in_latex():
    asked = Joint(GARDEN).probability({cloud: "yes"}, given=Eq(rain, hose))
    source = asked.derivation.to_latex()
    assert "A factor $" in source
    assert "U+" not in source
