"""A week's notes: what is nested in them, their front matter, and how they lie on the page."""

import datetime
import html
import re
import subprocess

import numpy as np
import pytest
from sympy import symbols

from symbayes import Discrete, Document, Gamma, Model, Normal, Poisson, exercise_sheet, handout

lam, mu, a, b = symbols("lambda mu a b")


def counts(data):
    return Model(Poisson(lam).likelihood(data), Gamma(2, rate=1))


def line(y):
    data = Normal(a + b * np.arange(len(y)), sd=1).likelihood(y)
    return Model(data, {a: Normal(0, sd=9), b: Normal(0, sd=9)})


CALLS, FAULTS = counts([3, 5, 2]), counts([9, 1, 4])


@pytest.fixture(scope="module")
def week():
    inner = Document("Extras").add(handout(FAULTS, title="Faults")).question("Why?", "So.")
    return (
        Document("Week three", author="Dr Ö & Co", date=datetime.date(2027, 3, 12))
        .question("Ready?", "Yes.")
        .add(handout(CALLS, title="Calls"))
        .section("More")
        .add(inner)
        .add(exercise_sheet(Discrete([0.25, 0.5]), [[0, 1], [1]]))
    )


def numbers(word, text):
    return [int(n) for n in re.findall(rf"{word}\s(\d+)", text)]


def test_an_article_has_one_numbering(week, compiled, tmp_path):
    text = " ".join(" ".join(compiled(week.save(tmp_path / "a.tex"))).split())
    for words in ("Dr O", "12 March 2027", "1 Calls 1.1 Problem", "2 More 2.1 Extras 2.1.1 Faults"):
        assert words in text.replace("Ö", "O").replace("O\u0308", "O")
    assert numbers("Figure", text) == [1, 2]
    assert numbers("Question", text) == [*range(1, 10)]


@pytest.mark.parametrize("layout", ["fragment", "slides"])
def test_other_layouts_keep_every_title_and_question(week, layout, compiled, tmp_path):
    text = " ".join(compiled(week.save(tmp_path / "a.tex", layout=layout)))
    assert re.search(r"& Co.*12 March 2027.*Calls.*More.*Extras.*Faults", text, re.DOTALL)
    assert numbers("Question", text) == [*range(1, 10)]


def test_markdown_and_text_nest_their_headings(week, tmp_path):
    for name in ("a.md", "a.qmd"):
        source = week.save(tmp_path / name).read_text("utf-8")
        headings = re.findall(r"^(#+) (Calls|More|Extras|Faults|Problem)$", source, re.MULTILINE)
        assert [len(marks) for marks, _ in headings] == [2, 3, 2, 3, 4, 5]
        assert numbers("Question", source) == numbers("Question", str(week)) == [*range(1, 10)]
    assert "Dr Ö & Co\n12 March 2027" in str(week)


def test_a_handout_does_not_go_under_the_sections_of_an_untitled_one():
    notes = Document().add(handout(CALLS, title="")).add(handout(FAULTS, title="Faults"))
    assert "\n## Faults\n" in notes.to_markdown()


def added(notes, item):
    return str(notes.add(item))[len(str(notes)) :]


def test_a_result_goes_on_from_the_handout_of_its_own_data():
    notes = Document().add(handout(CALLS, title="Calls")).add(handout(FAULTS, title="Faults"))
    calls, faults, other = (
        added(notes, model.posterior().probability(lam > 3))
        for model in (CALLS, FAULTS, counts([1, 1, 7]))
    )
    assert "goes on from “Calls”" in calls and "goes on" not in faults + other
    assert "Bayes' theorem" in other and "Bayes' theorem" not in calls + faults


def test_data_in_another_table_are_other_data():
    notes = Document().add(handout(line([1, 2, 3, 4, 5, 7])))
    other = line([2, 2, 3, 4, 5, 9]).posterior(b).mean()
    assert added(notes, other).strip() == str(Document().add(other))
    assert "Bayes' theorem" not in added(notes, line([1, 2, 3, 4, 5, 7]).posterior(b).variance())


@pytest.mark.parametrize(
    ("date", "field", "shown"),
    [
        (datetime.date(2027, 3, 2), "date", "2 March 2027"),
        ("2027-03-02", "date", "2027-03-02"),
        ("Week 3: 50%", "subtitle", "Week 3: 50%"),  # which Quarto would take for 1 March 2001
    ],
)
def test_front_matter_reads_back_as_typed(date, field, shown, pandoc, tmp_path):
    author = "A_b *Ö* & <c> $1 $2"
    notes = handout(CALLS, author=author, date=date, sections=["problem"])
    page = pandoc(notes.save(tmp_path / "a.qmd").read_text("utf-8"), "-s", "--wrap=none")
    found = dict(re.findall(r'<p class="(\w+)">(.*)</p>', page))
    read = {key: html.unescape(re.sub("<[^>]*>", "", words)) for key, words in found.items()}
    assert read == {"author": author, field: shown}


@pytest.mark.parametrize("size", ["10pt", "11pt", "12pt,a4paper"])
def test_a_fragment_fits_two_columns(size, taste_test, pdflatex, read_pdf, tmp_path):
    data = np.arange(101, 161) + 0.25
    normal = Model(Normal(mu, sd=1).likelihood(data), Normal(100, sd=20))
    notes = Document("Notes").add([handout(*taste_test), handout(line([1, 2, 4, 4]))])
    notes = notes.add(handout(normal, sections=["problem"]))
    notes = notes.add({"dose": range(1001, 1041), "cost": range(2001, 2041)})
    notes = notes.question("Calls.").part("Find it.", CALLS.posterior().interval(), marks=2)
    notes.save(tmp_path / "a.tex", layout="fragment", solutions=True)
    (tmp_path / "job.tex").write_text(
        rf"\documentclass[twocolumn,{size}]{{article}}\usepackage{{amsmath,booktabs,graphicx}}"
        r"\begin{document}\input{a}\end{document}"
    )
    command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "job.tex"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120, check=True)
    assert "Overfull" not in (tmp_path / "job.log").read_text("latin-1")
    text = " ".join(read_pdf(tmp_path / "job.pdf").split())
    # What is clipped from a figure is still extracted, and may touch a cell.
    assert sorted(re.findall(r"1\d\d\.25", text)) == [*map(str, data)]
    assert sorted(map(int, re.findall(r"\b20[0-4]\d\b", text))) == [*range(2001, 2041)]
    assert "At the top" in text and "On the left" not in text


def test_no_prompt_is_parted_from_its_heading_or_its_solution(compiled, tmp_path):
    paper = Document()
    for n in range(1, 25):
        paper = paper.question(f"Stem{n} " + "word " * (17 * n % 60))
        for part in "ab":
            answer = f"Answer{n}{part} " + "word " * (29 * n % 90)
            paper = paper.part(f"Ask{n}{part} " + "word " * (7 * n % 30), answer, marks=2)
    for solutions in (False, True):
        pages = compiled(paper.save(tmp_path / "a.tex", solutions=solutions))
        assert len(pages) > 2
        for page in pages:
            assert numbers("Question", page) == [*map(int, re.findall(r"Ask(\d+)a", page))]
            if solutions:
                assert re.findall(r"Ask(\w+)", page) == re.findall(r"Answer(\w+)", page)


def test_on_slides_a_part_does_not_trail_the_solution_before_it(compiled, tmp_path):
    paper = Document().question("Stem.").part("First?", "One.").part("Second?", "Two.")
    pages = compiled(paper.save(tmp_path / "a.tex", layout="slides", solutions=True))
    titles = ["Question 1", "Solution 1(a)", "Question 1(b)", "Solution 1(b)"]
    assert [page.splitlines()[0] for page in pages[1:]] == titles
    assert "Second?" in pages[3]
