"""A paper and a key for each student, and the table of their answers."""

import csv
import hashlib
import re
import runpy
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from documents import moodle_reader
from scipy import stats
from sympy import Symbol

from symbayes import Beta, Document, Gamma, Model, Poisson, SymbayesError, exam
from symbayes.derivation.formulas import number
from symbayes.derivation.tree import Equation, Step
from symbayes.results.derivation import Derivation

lam = Symbol("lambda")
EXAMPLE = Path(__file__).parents[2] / "worked_examples" / "exam.py"


def numbered(rng):
    n = int(rng.integers(10**9))
    return Document("Test").question(f"Halve {2 * n}.", answer=n, marks=1)


def table(folder, stem="test"):
    with open(folder / "solutions" / f"{stem}-answers.csv", encoding="utf-8-sig", newline="") as f:
        return {row["student"]: row for row in csv.DictReader(f)}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.md")}


def pdf_text(path):
    found = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, check=True)
    return " ".join(found.stdout.decode().split())


def test_the_worked_example_compiles_and_its_answers_are_scipys(tmp_path):
    build = runpy.run_path(str(EXAMPLE))["build"]
    saved = exam(build, ["Ada", "Bo"], tmp_path / "test.pdf")
    for student, (paper, key) in saved.items():
        asked, solved, row = pdf_text(paper), pdf_text(key), table(tmp_path)[student]
        assert student in asked and "Total: 25 marks" in asked and "Solution" not in asked
        assert "costs $900" in asked and "From part (a)" in solved

        ill, hit, alarm = (float(x) / 100 for x in re.findall(r"([\d.]+)%", asked)[:3])
        positive = ill * hit + (1 - ill) * alarm
        twice = ill * hit**2 / (ill * hit**2 + (1 - ill) * alarm**2)
        calls = [*map(int, re.findall(r"\d+", re.search(r", are (.*?)\. They", asked)[1]))]
        shape = int(re.search(r"Gamma\((\d+)", asked)[1]) + sum(calls)
        rate = stats.gamma(shape, scale=1 / 7)
        weights = [*map(float, re.findall(r"\d+\.\d", re.search(r"weigh (.*?) kg", asked)[1]))]
        mean = stats.norm((25.2 * 6.25 + 4 * sum(weights)) / 26.25, 26.25**-0.5)
        expected = {
            "1(a)": positive,
            "1(b)": ill * hit / positive,
            "1(c)": twice,
            "2(b)": rate.mean(),
            "2(c) lower end": rate.ppf(0.025),
            "2(c) upper end": rate.ppf(0.975),
            "2(d)": stats.nbinom.pmf(0, shape, 7 / 8),
            "3(b)": mean.cdf(25),
        }
        assert {k: float(row[k]) for k in expected} == pytest.approx(expected, rel=1e-5)
        assert row["2(a)"] == f"Gamma({shape}, rate 7)"
        assert row["3(c)"] == ("ship" if 900 * mean.cdf(25) < 200 else "refill")


def test_the_worked_examples_bank_gives_full_marks_to_the_answers_of_its_table(tmp_path):
    exam(runpy.run_path(str(EXAMPLE))["build"], ["Ada", "Bo & <Co>"], tmp_path / "bank.xml")
    questions = moodle_reader.read((tmp_path / "bank.xml").read_bytes())
    assert [q.category[-1] for q in questions[::2]] == [
        f"Question {n} ({marks} marks)" for n, marks in enumerate((7, 10, 8), 1)
    ]
    for i, row in enumerate(table(tmp_path, "bank").values()):
        screening, counts, weights = questions[i::2]
        cells = [*row.values()][1:]
        gamma, normal = (re.findall(r"[\d.]+", row[part]) for part in ("2(a)", "3(a)"))
        assert screening.mark(*cells[:3]) == 7
        assert counts.mark("Gamma(shape, rate)", *gamma, *cells[4:8]) == 10
        assert weights.mark("Normal(mean, variance)", *normal, *cells[9:]) == 8
        assert screening.mark(0.5, 0.01, 0.01) == 0


def test_a_late_enrolment_changes_nobodys_paper_but_a_seed_does(tmp_path):
    exam(numbered, ["Ada", "Bo"], tmp_path / "a/test.md")
    exam(numbered, ["Cy", "Bo", "Ada"], tmp_path / "b/test.md")
    exam(numbered, ["Ada", "Bo"], tmp_path / "c/test.md", seed="resit")
    first = contents(tmp_path / "a")
    assert len(first) == 4 and first.items() < contents(tmp_path / "b").items()
    assert not first.items() & contents(tmp_path / "c").items()
    assert len({row["1"] for row in table(tmp_path / "b").values()}) == 3


def test_a_variant_is_the_same_on_every_machine(tmp_path):
    entropy = int(hashlib.sha256("7\0Zoë".encode()).hexdigest(), 16)
    paper, _ = exam(numbered, ["Zoe\u0308 "], tmp_path / "test.md", seed=7)["Zoe\u0308 "]
    assert f"Halve {2 * np.random.default_rng(entropy).integers(10**9)}." in paper.read_text()


@pytest.mark.parametrize(
    "students",
    [
        ["1001", " 1002"],
        np.array([1001.0, 1002.0]),
        pd.Series([1001, 1002]),
        pl.Series([1001, 1002]),
    ],
)
def test_student_numbers_in_any_form_give_the_same_papers(students, tmp_path):
    exam(numbered, range(1001, 1003), tmp_path / "a/test.md")
    exam(numbered, students, tmp_path / "b/test.md")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@pytest.mark.parametrize("suffix", ["tex", "md", "qmd", "html"])
def test_a_paper_is_the_same_whatever_its_answers(suffix, tmp_path):
    def build(answers):
        def paper(rng):
            return Document("Test").question("Counts.").part("Posterior?", answers(), marks=2)

        return paper

    posterior = Model(Poisson(lam).likelihood([3, 5]), Gamma(2, rate=1)).posterior()
    exam(build(lambda: [posterior, posterior.plot()]), ["Ada"], tmp_path / f"a/test.{suffix}")
    exam(build(lambda: "No."), ["Ada"], tmp_path / f"b/test.{suffix}")
    one, other = ({p.name: p.read_bytes() for p in (tmp_path / d).glob("*.*")} for d in "ab")
    assert one == other and len(one) == 1


def test_a_failed_variant_names_its_student_and_loses_no_other(tmp_path):
    turns = iter(range(3))

    def build(rng):
        return Beta(-1, 1) if next(turns) == 1 else numbered(rng)

    with pytest.raises(SymbayesError, match=r"(?s)1 student\. The other 2 are saved.*Bo.*Beta"):
        exam(build, ["Ada", "Bo", "Cy"], tmp_path / "test.md")
    assert sorted(p.name for p in tmp_path.glob("*.md")) == ["test-Ada.md", "test-Cy.md"]
    rows = table(tmp_path)
    assert rows["Bo"]["1"] == "failed" and float(rows["Cy"]["1"]) > 0


def test_a_paper_that_does_not_compile_loses_no_other_and_an_old_one_is_pointed_out(tmp_path):
    exam(numbered, ["Ada", "Bo"], tmp_path / "test.pdf")
    sources = iter([r"\nosuchcommand", "Fine."])
    with pytest.raises(SymbayesError, match=r"(?s)Ada.*Undefined.*Do not hand out.*Ada"):
        exam(lambda rng: numbered(rng).latex(next(sources)), ["Ada", "Bo"], tmp_path / "test.pdf")
    assert "Fine." in pdf_text(tmp_path / "test-Bo.pdf")


def test_a_false_step_fails_the_variant(tmp_path):
    steps = Beta(2, 3).mean().derivation.steps
    false = Derivation(
        [*steps, replace(Step(("So",)), equations=(Equation((number(2), number(3))),))]
    )
    with pytest.raises(SymbayesError, match="is false"):
        exam(lambda rng: Document().question("A.", false), ["Ada"], tmp_path / "test.md")
    assert not [*tmp_path.iterdir()]


def test_names_stay_text_in_files_and_in_the_table(tmp_path):
    names = ['=HYPERLINK("x")', "../Ó'Neil <b>&", "李雷", "-1", "@{#~}\\", "A,B\nC"]
    saved = exam(lambda rng: Document().question("A.", "=1+1"), names, tmp_path / "test.tex")
    assert {paper.parent for paper, _ in saved.values()} == {tmp_path}
    assert saved["李雷"][0].name == "test-李雷.tex"
    assert saved["../Ó'Neil <b>&"][0].name == "test-Ó-Neil-b.tex"
    rows = table(tmp_path)
    assert [*rows] == ["'" + names[0], names[1], "李雷", "'-1", "'@{#~}\\", "A,B C"]
    assert {row["1"] for row in rows.values()} == {"'=1+1"}


@pytest.mark.parametrize(
    ("students", "message"),
    [
        (["Ada", "Ann Lee", "ann/lee"], "would share one file"),
        (["Ada", "Zoë", "Zoe\u0308"], "given twice"),
        (["Ada", None], "student 2"),
        (pd.Series(["Ada", np.nan]), "student 2"),
        (["Ada", " "], "student 2"),
        ("Ada", "list of names"),
        (30, "list of names"),
        (pd.DataFrame({"name": ["Ada"]}), "one column"),
        ([], "no students"),
        (range(10**9), "limit"),
    ],
)
def test_a_bad_roster_is_refused_before_anything_is_written(students, message, tmp_path):
    with pytest.raises(SymbayesError, match=message):
        exam(numbered, students, tmp_path / "test.md")
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (Document(), "needs a function"),
        (lambda rng: None, "return the Document"),
        (lambda rng: Document().text("A."), "no question"),
        (lambda rng: numbered(rng).with_solutions(), "would show its solutions"),
    ],
)
def test_a_bad_function_is_named(build, message, tmp_path):
    with pytest.raises(SymbayesError, match=message):
        exam(build, ["Ada"], tmp_path / "test.md")


def test_the_table_holds_whole_numbers_in_full_and_others_to_six_digits(tmp_path):
    answers = [123456789, 0, -2.5, Beta(1, 2).mean(), Beta(1, 2000).probability(lam > 0.5)]
    exam(lambda rng: Document().question("A.", answers), ["Ada"], tmp_path / "test.md")
    _, *cells = table(tmp_path)["Ada"].values()
    assert cells == ["123456789", "0", "-2.5", "0.333333", "8.70981e-603"]  # 2⁻²⁰⁰⁰


def test_the_figures_that_a_variant_opens_are_closed(tmp_path):
    from matplotlib import pyplot

    def drawing(rng):
        return Document().question("Draw it.", answer=Beta(2, 3).plot())

    own, before = pyplot.figure(), pyplot.get_fignums()
    exam(drawing, ["Ada"], tmp_path / "test.md")
    assert pyplot.get_fignums() == before and [*(tmp_path / "solutions").glob("*.png")]
    pyplot.close(own)
