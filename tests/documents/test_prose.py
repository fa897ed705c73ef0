"""Numbers, data, distributions and models in a sentence, and mathematics typed as LaTeX."""

import datetime
import html
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sympy import Interval, Rational, cos, oo, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Conditional,
    Density,
    Discrete,
    Document,
    Gamma,
    Histogram,
    Joint,
    Mixture,
    Model,
    Normal,
    PointMass,
    Poisson,
    Uniform,
    grid,
    tex,
)
from symbayes.errors import InputError, LimitError

theta, mu, lam, x, y, sky, road = symbols("theta mu lambda x y sky road")
ROAD = Conditional(sky, {"rain": {"wet": 1}, "sun": {"wet": 0.1, "dry": 0.9}})
FLIPS = Bernoulli(theta).likelihood([1, 0, 1])
COUNTS = Model(Poisson(lam).likelihood([3, 4]), Gamma(2, rate=1))
ARMS = Binomial(10, x).likelihood(3) * Binomial(12, y).likelihood(3)

SAID = [
    (Discrete(grid(0.1, 0.9, 0.1)), "uniform on 0.1, 0.2, …, 0.9"),
    (Discrete([1, 2, 4, 8, 16, 32]), "uniform on 1, 2, 4, 8, 16 and 32"),
    (Discrete({0.2: 3, 0.8: 7}), "0.2 with probability 0.3 and 0.8 with probability 0.7"),
    (
        Discrete(range(1, 6), [1, 2, 3, 2, 1]),
        "distributed over 1, 2, 3, 4 and 5, with probabilities 1/9, 2/9, 1/3, 2/9 and 1/9",
    ),
    (  # 1/(1 + 8/e)
        Model(Poisson(lam).likelihood([3]), Discrete([1, 2])).posterior(),
        "1 with probability about 0.2536 and 2 with probability about 0.7464",
    ),
    (Normal(mu, sd=0.5), "Normal(μ, sd 0.5)"),
    (Beta("1/2", Rational(1, 2)), "Beta(1/2, 1/2)"),
    (Normal(0, sd=1).truncate(0.5, oo), "Normal(0, sd 1) truncated to (0.5, ∞)"),
    (stats.norm(1.5, 0.5), "Normal(1.5, sd 0.5)"),
    (
        Mixture([Beta(2, 2), PointMass(0.5)], [1, 3]),
        "a mixture of Beta(2, 2) with weight 0.25 and a point mass at 0.5 with weight 0.75",
    ),
    (
        Histogram([0, 0.5, 1], [1, 3]),
        "a histogram with the edges 0, 0.5, 1 and the probabilities 0.25 and 0.75",
    ),
    (Density(1 + cos(x), (x, 0, 1)), "proportional to cos(x) + 1 for x in (0, 1)"),
    (ROAD, "wet if sky = rain; wet with probability 0.1 and dry with probability 0.9 if sky = sun"),
    (
        Joint({mu: Normal(0, sd=1), x: Normal(mu, sd=0.5)}),
        "such that μ ~ Normal(0, sd 1) and x ~ Normal(μ, sd 0.5)",
    ),
    (
        Joint({(x, y): {(0, 0): 0.1, (0, 1): 0.2, (1, 0): 0.3, (1, 1): 0.4}}),
        "such that (x, y) is (0, 0) with probability 0.1, (0, 1) with probability 0.2, "
        "(1, 0) with probability 0.3 and (1, 1) with probability 0.4",
    ),
    (COUNTS, "yᵢ ~ Poisson(λ), with the prior λ ~ Gamma(2, rate 1)"),
    (
        Model(FLIPS, Discrete([0.25, 0.5])),
        "yᵢ ~ Bernoulli(θ), where before the data θ is uniform on 0.25 and 0.5",
    ),
    (
        Model(ARMS, {x: Beta(1, 1), y: Beta(1, 1)}),
        "z₁ ~ Binomial(10, x) and z₂ ~ Binomial(12, y), with the priors x, y ~ Beta(1, 1) "
        "independently",
    ),
    (Model(theta**5, Uniform("1/2", 1)), "L(θ) = θ⁵, with the prior θ ~ Uniform(1/2, 1)"),
    (FLIPS, "θ²(1 − θ)"),
    (Uniform(0, 1).interval(), "(0.025, 0.975)"),
    ((theta > 0.25) & (theta <= Rational(1, 2)), "0.25 < θ ≤ 1/2"),
    (Interval.Lopen(0, 0.5), "(0, 0.5]"),
    ({sky: "rain", road: "wet"}, "sky = rain and road = wet"),
    ([np.float32(0.1), np.int8(-3), Fraction(-1, 3), Decimal("2.50")], "0.1, −3, −1/3, 2.50"),
    ([1 - 0.07, -0.0, -2.5e-30, float("inf")], "0.93, 0.0, −2.5 × 10⁻³⁰, ∞"),
    (np.True_, "true"),
    (np.array([True, False]), "1, 0"),
    (np.array([[1, 2], [3, 4]]), "(1, 2), (3, 4)"),
    (pd.Series([1.5, -2.0], index=[7, 3]), "1.5, −2.0"),
    (pl.Series([0.1, 0.2], dtype=pl.Float32), "0.1, 0.2"),
    (["H", "T"], "H, T"),
    (datetime.date(2027, 3, 1), "1 March 2027"),
]


def flat(document):
    return " ".join(str(document).split())


@pytest.mark.parametrize(("thing", "words"), SAID, ids=[words[:30] for _, words in SAID])
def test_a_thing_reads_as_a_lecturer_writes_it(thing, words):
    assert flat(Document().text("It is ", thing, ".")) == f"It is {words}."
    assert flat(Document().text(["It is ", thing, "."])) == f"It is {words}."


def test_every_such_thing_is_typeset(compiled, read_everywhere, tmp_path):
    document = Document().text(*(piece for thing, _ in SAID for piece in ("\n\nIt is ", thing)))
    compiled(document.save(tmp_path / "a.tex"))
    read_everywhere(*(document.save(tmp_path / n).read_text("utf-8") for n in ("a.qmd", "a.md")))


def test_data_are_whole_or_refused():
    assert re.findall(r"\d+", str(Document().text(np.arange(2000)))) == [*map(str, range(2000))]
    with pytest.raises(LimitError, match="2,000"):
        Document().text(np.arange(2001))
    for gappy in ([1, None], np.array([1, np.nan]), pd.Series([1, None], dtype="Int64")):
        with pytest.raises(InputError, match="missing"):
            Document().text("They are ", gappy)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("size", [3, 101])
def test_a_table_of_data_has_every_value_once(kind, size):
    columns = {"dose": [*range(1000, 1000 + size)], "a & b": [*range(2000, 2000 + size)]}
    for document in (Document().add(kind(columns)), Document().question(["Here:", kind(columns)])):
        found = sorted(map(int, re.findall(r"\d{4}", str(document))))
        assert found == columns["dose"] + columns["a & b"]
        assert "a & b" in str(document)


def test_a_table_keeps_its_labels_and_marks_a_gap():
    frame = pd.DataFrame({"x": [1, 2], "y": [0.5, None]}, index=["Ada", "Bo"])
    assert flat(Document().add(frame)).endswith("Ada 1 0.5 Bo 2 –")
    with pytest.raises(InputError, match="one length"):
        Document().add({"x": [1, 2], "y": [1]})


def test_a_network_and_a_long_prior_are_given_in_full():
    weather = Joint({sky: Discrete({"rain": 1, "sun": 4}), road: ROAD})
    said = flat(Document().question("The weather is this.").add(weather))
    assert "probability 0.2 0.8" in said and "sun 0.1 0.9" in said
    assert "uniform on 0.01, 0.02, …, 0.99" in flat(
        Document().add(Discrete(grid(0.01, 0.99, 0.01)))
    )


TYPED = [r"y_1, \dots, y_n", r"\bar{x}_n^{*} < a_*", r"\{a\,b\}", r"5\%", r"|a|\;[0,1](b)", r"\$3"]


def typed():
    document = Document()
    for source in TYPED:
        maths = tex(source)
        document = document.section(["On ", maths]).text(
            "For $5 (", maths, "), ", maths, "th or $6."
        )
    return document.add(Beta(2, 2).plot(), caption=["With ", tex(r"\alpha_0"), ", at $7."])


def test_typed_mathematics_passes_through_latex(compiled, tmp_path):
    for layout in ("article", "slides"):
        path = typed().save(tmp_path / "a.tex", layout=layout)
        assert all(path.read_text().count(f"${source}$") == 3 for source in TYPED)
        assert " ".join(compiled(path)).count("For $5") == len(TYPED)


def test_typed_mathematics_passes_through_markdown(github, pandoc, tmp_path):
    expected = [source for source in TYPED for _ in range(3)] + [r"\alpha_0"]
    page = github(typed().save(tmp_path / "a.md").read_text())
    assert [*map(html.unescape, re.findall(r"\$<code>(.*?)</code>\$", page))] == expected
    page = pandoc(typed().save(tmp_path / "a.qmd").read_text(), "--mathjax", "--wrap=none")
    assert [*map(html.unescape, re.findall(r'inline">\\\((.*?)\\\)<', page))] == expected
    assert re.sub("<[^>]*>", "", page).count("For $5") == len(TYPED)
    assert all(f"${source}$" in typed().to_markdown() for source in TYPED)


@pytest.mark.parametrize("source", ["", "{a", "a}{", "a$b", "5%", "a\\", "\theta", "\nu", "a & b"])
def test_what_is_not_one_formula_is_refused(source):
    with pytest.raises(InputError, match="raw string"):
        tex(source)
