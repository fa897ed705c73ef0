"""The Moodle bank, imported and marked by a reader that follows Moodle's own."""

import pickle
import re
from dataclasses import replace

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy
from documents.moodle_reader import formulas, read
from hypothesis import example, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from sympy import Piecewise, Rational, symbols

import symbayes as sb
from symbayes import Discrete, Document, Gamma, Model, Normal, Poisson, tex
from symbayes.documents import answer_table
from symbayes.documents.formats import moodle
from symbayes.errors import DocumentError

lam, mu, theta = symbols("lambda mu theta")
GAMMA, NORMAL = "Gamma(shape, rate)", "Normal(mean, variance)"


def imported(*documents):
    return read(moodle.bank([moodle.variant(d._manuscript) for d in documents]))


def asking(answer, **options):
    (question,) = imported(Document("Quiz").question("Find it.", answer, **options))
    return question


def counts(calls):
    posterior = Model(Poisson(lam).likelihood(calls), Gamma(3, rate=2)).posterior()
    return (
        Document("Counts")
        .question(["Calls ", tex(r"y_1, \dots, y_n"), " are ", Poisson(lam), "."])
        .part("Find the posterior.", posterior, marks=4)
        .part("Find its mean.", posterior.mean(), marks=1)
        .part("Find its 95% interval.", posterior.interval(), marks=2)
        .part("Find the chance of no call.", posterior.predictive(Poisson(lam)).pmf(0), marks=3)
    )


def decision(losses):
    return Normal(0, sd=1).decide(losses)


def most_probable(label):
    return Discrete({label: 0.9, "the other": 0.1}).mode()


def test_parts_are_embedded_answers_that_keep_their_marks(tmp_path):
    (question,) = read(counts([4, 7, 2, 6, 5]).save(tmp_path / "bank.xml").read_bytes())
    assert (question.kind, question.marks) == ("cloze", 10)
    assert question.category == ("Counts", "Question 1 (10 marks)")
    posterior = stats.gamma(27, scale=1 / 7)
    numbers = [27 / 7, *posterior.interval(0.95), (7 / 8) ** 27]
    right = [GAMMA, 27, 7, *(f"{x:.3g}" for x in numbers)]
    assert question.mark(*right) == 10
    wrong = ["Beta(a, b)", 27.1, 1 / 7, *(1.011 * x for x in numbers)]
    lost = [10 - question.mark(*right[:i], w, *right[i + 1 :]) for i, w in enumerate(wrong)]
    assert lost == [2, 1, 1, 1, 1, 1, 3]
    for box, x in zip(question.boxes[3:], numbers, strict=True):
        assert float(box.answers[0][0]) == float(f"{x:.7g}")
    assert "third significant digit" in question.asked.text
    assert re.findall(r"Part \((\w)\)", question.feedback.text) == [*"abcd"]
    assert any("Gamma}(27" in formula for formula in formulas(question.feedback.source))


def test_a_normal_mean_and_a_decision():
    posterior = Model(Normal(mu, sd=0.5).likelihood([24.8, 25.3]), Normal(25.2, sd=0.4)).posterior()
    losses = {"ship": Piecewise((900, mu < 25), (0, True)), "refill": 200}
    paper = Document().question("Sacks.").part("Posterior?", posterior, marks=3)
    (question,) = imported(paper.part("Ship?", posterior.decide(losses), marks=2))
    variance = 1 / (1 / 0.16 + 2 / 0.25)
    mean = variance * (25.2 / 0.16 + 50.1 / 0.25)
    assert 900 * stats.norm(mean, variance**0.5).cdf(25) > 200
    assert question.mark(NORMAL, mean, variance, "refill") == 5
    assert question.mark(NORMAL, mean, variance**0.5, "ship") == 2


def test_what_is_seen_before_answering_does_not_depend_on_the_answer():
    def seen(*answers):
        paper = Document().question("Find them.")
        for answer in answers:
            paper = paper.part("This.", answer, marks=3)
        (q,) = imported(paper.with_solutions())
        boxes = [b.options if b.kind == "multichoice" else b.width for b in q.boxes]
        return q.asked, q.name, q.category, boxes

    first = seen(Gamma(3, rate=2), 7, 0, decision({"a": 1, "b": 2}))
    assert first == seen(Normal(0.123, sd=4), -1 / 3, 1e-30, decision({"a": 2, "b": 1}))


def test_the_formulas_are_valid_tex(katex):
    (question,) = imported(counts([4, 7, 2]))
    found = formulas(question.asked.source) + formulas(question.feedback.source)
    assert len(found) > 10
    katex("\n\n".join(f"$$\n{formula}\n$$" for formula in found))


def test_a_category_for_each_question_and_a_variant_for_each_student():
    def paper(student, n):
        first = Document("Test", student=student).question("Half?", Rational(n, 2), marks=n)
        return first.question("Why?", "Because.", marks=2) if n > 1 else first

    variants = [moodle.variant(paper(*own)._manuscript) for own in [("Al", 1), ("Bo", 3)]]
    questions = read(moodle.bank(pickle.loads(pickle.dumps(variants))))
    assert [(q.category, q.name, q.kind, q.marks) for q in questions] == [
        (("Test", "Question 1"), "Question 1: Al", "numerical", 1),
        (("Test", "Question 1"), "Question 1: Bo", "numerical", 3),
        (("Test", "Question 2 (2 marks)"), "Question 2: Bo", "essay", 2),
    ]
    assert [q.mark(1.5) for q in questions[:2]] == [0, 3]


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        (Rational(1, 3), "0.333 0.334 0.33333", "0.33 0.332 0.335"),
        (Rational(-1, 8), "-0.125 -0.124 -0.126", "0.125 -0.127 -0.13"),
        (0, "0 0.0", "1e-20 0.001"),
        (103, "103 103.0", "102 104 103.4"),
        (123456, "123456", "123000 123457"),
        (2**40, "1099511627776 1.10e12", "1.08e12"),
        (0.9996, "0.9996 0.999 1.00", "0.998 0.99"),
        (1 - sympy.exp(-30), "1 0.9995", "0.998 0.99"),
        (1 + sympy.exp(-30), "1 1.005", "1.02"),
        (sympy.exp(-40), "4.25e-18", "0 4.27e-18"),
        (sympy.exp(-70), "3.98e-31 3.97545E-31 3.98x10^-31", "0 3.98e-32 4.00e-31 3.98e31"),
        (Rational(1, 10**350), "1e-350 1.00e-350 9.99e-351", "0 1e-351 1.02e-350 -1e-350"),
        (-sympy.exp(1000), "-1.97e434 -1.970e+434", "1.97e434 -1.97e-434 -1.97e1434 -2e434"),
    ],
)
def test_a_number_may_be_out_by_one_in_its_third_digit(answer, right, wrong):
    question = asking(answer)
    assert [r for r in right.split() if not question.mark(r)] == []
    assert [w for w in wrong.split() if question.mark(w)] == []


@settings(max_examples=60)
@given(st.integers(-(10**9), 10**9).filter(bool), st.integers(-400, 400) | st.integers(-30, 9))
@example(301, 299)
def test_any_number_is_right_to_three_digits_or_more(numerator, exponent):
    value = Rational(numerator, 7) * Rational(10) ** exponent + Rational(10) ** (exponent - 3) / 3
    question, exact = asking(value), mpmath.mpf(value.p) / value.q
    for digits in (3, 4, 9):
        assert question.mark(mpmath.nstr(exact, digits, min_fixed=0, max_fixed=0)) == 1
    assert question.mark(mpmath.nstr(exact * 1.03, 6, min_fixed=0, max_fixed=0)) == 0


@pytest.mark.parametrize(
    ("distribution", "responses"),
    [
        (Gamma(3, scale=4), [GAMMA, 3, 0.25]),
        (Normal(1, sd=3), [NORMAL, 1, 9]),
        (Normal(1, precision=4), [NORMAL, 1, 0.25]),
        (sb.Exponential(scale=5), ["Exponential(rate)", 0.2]),
        (sb.LogNormal(0, sd=2), ["LogNormal(mean, variance), both of the logarithm", 0, 4]),
        (sb.BetaPrime(2, 3), ["BetaPrime(a, b, scale)", 2, 3, 1]),
        (sb.BetaBinomial(9, 2, 3), ["BetaBinomial(n, a, b)", 9, 2, 3]),
        (sb.Geometric(0.2, of="trials"), ["Geometric(p), counting trials", 0.2]),
        (
            Gamma(3, rate=4).predictive(Poisson(lam)),
            ["NegativeBinomial(successes, p), counting failures", 3, 0.8],
        ),
    ],
)
def test_a_family_is_chosen_and_its_parameters_are_in_the_convention_shown(distribution, responses):
    question = asking(distribution)
    assert question.mark(*responses) == question.marks == len(responses)
    family = question.boxes[0]
    assert family.drop_down and len(family.options) >= 5
    assert sum(map(family.mark, family.options)) == 1


def test_no_other_name_of_the_same_distribution_is_offered_as_wrong():
    assert "Uniform(lower, upper)" in asking(sb.Beta(1, 2)).boxes[0].options
    assert "Uniform(lower, upper)" not in asking(sb.Beta(1, 1)).boxes[0].options
    assert "Beta(a, b)" not in asking(sb.Uniform(0, 1)).boxes[0].options


def test_each_of_tied_actions_is_right():
    tied = decision({"stay": 1, "go": 1, "wait": 2})
    alone, (part,) = asking(tied), imported(Document().question("Act.").part("How?", tied))
    assert (alone.kind, part.kind) == ("multichoice", "cloze")
    for question in (alone, part):
        assert [question.mark(action) for action in ("stay", "go", "wait")] == [1, 1, 0]
        assert "significant" not in question.asked.text


def test_a_label_that_is_certain_is_asked_for_by_name():
    question = asking(Discrete({"ill": 1, "well": 0}))
    assert (question.mark("ill"), question.mark("well")) == (1, 0)


@pytest.mark.parametrize("labels", [(" ", "b"), ("a b", "a  b")])
def test_options_that_cannot_be_told_apart_make_an_essay(labels):
    assert asking(decision(dict(zip(labels, (1, 2), strict=True)))).kind == "essay"


def test_capitals_count_only_where_the_question_tells_names_apart_by_them():
    assert asking(most_probable("ill")).mark("Ill") == 1
    (question,) = imported(Document().question("Is it AA, Aa or aa?", most_probable("Aa")))
    assert [question.mark(genotype) for genotype in ("AA", "Aa", "aa")] == [0, 1, 0]


@pytest.mark.parametrize(
    ("total", "marks", "weights"),
    [
        (None, (2, 4), [2, 2, 2]),
        (None, (1, 3), [1, 2, 1]),
        (None, (1.5, 2), [3, 2, 2]),
        (None, (3, 1), [6, 1, 1]),
        (None, (0.5, 0), [1, 0, 0]),
        (None, (0, 2), [0, 1, 1]),
        (None, (0, 0), [1, 1, 1]),
        (None, (None, None), [1, 1, 1]),
        (6, (None, None), [2, 2, 2]),
    ],
)
def test_weights_are_the_marks_or_their_proportions(total, marks, weights):
    paper = Document().question("Find.", marks=total).part("One.", 1, marks=marks[0])
    (question,) = imported(paper.part("Two.", [2, 3], marks=marks[1]))
    assert [box.weight for box in question.boxes] == weights


@pytest.mark.parametrize("marks", [0, 0.25, 1.5, 100])
def test_a_lone_answer_has_its_marks(marks):
    assert asking(1, marks=marks).marks == marks


@pytest.mark.parametrize("answer", ["It shrinks.", theta**2, Normal(mu, sd=1), None])
def test_what_moodle_cannot_mark_is_an_essay(answer):
    paper = Document().question("Think.").part("How many?", 4321, marks=1)
    (question,) = imported(paper.part("Explain.", answer, marks=2.5))
    assert (question.kind, question.marks) == ("essay", 3.5)
    assert "How many?" in question.asked.text and "4321" not in question.asked.source
    assert "4321" in question.feedback.text and question.for_grader == question.feedback


def test_each_figure_is_in_the_file_with_the_passage_that_shows_it():
    def figure(height):
        drawn = Figure(figsize=(1, 1))
        drawn.add_subplot().bar([0, 1], [1, height])
        return drawn

    paper = Document().question("Look.").add(figure(2)).part("Read it.", [2, figure(3)])
    (cloze,), (essay,) = imported(paper), imported(paper.part("Sketch it.", figure(4)))
    assert (cloze.kind, essay.kind) == ("cloze", "essay")
    for question, count in ((cloze, 1), (essay, 2)):
        (asked,), solved = question.asked.files.values(), {*question.feedback.files.values()}
        assert asked.startswith(b"\x89PNG") and asked not in solved and len(solved) == count
    assert essay.for_grader.files == essay.feedback.files


def test_a_document_with_no_question_is_refused(tmp_path):
    with pytest.raises(DocumentError, match=r"has none. Add one with \.question"):
        Document("Notes").text("Words.").save(tmp_path / "bank.xml")
    assert not [*tmp_path.iterdir()]


PIECES = [
    *"<>&/\\{}~#=\"'%*$:é中 a",
    *("]]>", "{1:NUMERICAL:=3}", "{:SA:=", "{#1}", "$$", "\\(", "\\)", "\\[", "\\]", "\\}", "\\#"),
    *("&amp;", "&#125;", "&lt;", "<b>", "%50%", "//", "top", "@@PLUGINFILE@@", "\\begin{x}"),
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map(
    lambda pieces: " ".join("".join(pieces).split())
)


@settings(max_examples=120)
@given(TEXTS.filter(lambda words: words not in ("", "top")))
@example("$$x$$ \\(y\\) \\[z\\]")
@example("{1:NUMERICAL:=3} {#1} {")
@example("/=a~b#c}&/")
def test_text_stays_text(words):
    choice, label = decision({words: 1, "other": 2}), most_probable(words)
    paper = Document(words, student=words).question(words, choice).question(words, label)
    paper = paper.question(words).part(words, choice).part(words, label).part(words, [2, words])
    questions = imported(paper)
    assert [q.kind for q in questions] == ["multichoice", "shortanswer", "cloze"]
    for number, question in enumerate(questions, 1):
        assert question.category == (words, f"Question {number}")
        assert question.name == f"Question {number}: {words}"
        own = question.asked.text.split("This question\n")[-1]
        assert own.startswith(words) and not formulas(question.asked.source)
    chosen, typed, cloze = questions
    assert chosen.boxes[0].options == cloze.boxes[0].options == [words, "other"]
    assert (chosen.mark(words), typed.mark(words), cloze.mark(words, words, 2)) == (1, 1, 3)
    assert (typed.mark(f"{words}z"), cloze.mark("other", f"z{words}", 3)) == (0, 0)
    assert words in cloze.feedback.text


@pytest.mark.parametrize("source", [r"x_{1:SA:=a}", r"\left\{ x<1 \right.", r"a \& b^{:NM:=1}"])
def test_tex_is_not_taken_for_an_embedded_answer(source):
    (question,) = imported(Document().question(tex(source)).part("A", 1).part(tex("x_{2}"), 2))
    assert formulas(question.asked.source) == [source, "x_{2}"] and len(question.boxes) == 2


def test_control_characters_are_shown_and_long_names_are_cut():
    words = "a\0b\x1b\ud800\uffff"
    paper = Document("<" * 300, student=words).question(words, decision({words: 1, "b": 2}))
    (question,) = imported(paper.latex(words))
    visible = "a[U+0000]b[U+001B][U+D800][U+FFFF]"
    assert question.name.endswith(visible) and question.asked.text.count(visible) == 2
    assert question.mark(visible) == 1 and set(question.category[0]) == {"<"}
    assert imported(replace(paper, title="top"))[0].category == ("top.", "Question 1")


def test_no_part_is_labelled_with_an_emoticon():
    paper = Document().question("Count.")
    for n in range(26):
        paper = paper.part("Next.", n)
    (question,) = imported(paper)
    assert "(h)" in question.asked.text
    assert not re.search(r"\([hny]\)", question.asked.source + question.feedback.source)


def test_the_boxes_of_a_posterior_do_not_tell_which_values_the_data_rule_out():
    sides = symbols("N")
    die = sb.DiscreteUniform(1, sides)
    first = Model(die.likelihood([5, 7]), Discrete([4, 6, 8, 12, 20])).posterior()
    assert asking(first).mark(0, 0, 225 / 361, 100 / 361, 36 / 361) == 5
    assert asking(Model(die.likelihood([13]), first).posterior()).mark(0, 0, 0, 0, 1) == 5
    ranged = Model(die.likelihood([3]), sb.DiscreteUniform(1, 4)).posterior()
    assert asking(ranged).mark(0, 0, 4 / 7, 3 / 7) == 4
    urns = Model({"a": 0, "b": 0.5, "c": 0}, Discrete(["a", "b", "c"])).posterior()
    assert asking(urns).mark(0, 1, 0) == 3
    data = die.likelihood([5]) * sb.Bernoulli(theta).likelihood([1])
    both = Model(data, {sides: Discrete([4, 6, 8]), theta: sb.Beta(1, 1)})
    assert asking(both.posterior(sides)).mark(0, 4 / 7, 3 / 7) == 3


def test_a_question_repeats_the_earlier_parts_that_bring_in_its_data():
    posterior = Model(Poisson(lam).likelihood([4, 7]), Gamma(3, rate=2)).posterior()
    paper = (
        Document()
        .question("The prior is gamma.")
        .part("You count 4 and 7. Find the posterior.", posterior)
        .part("Comment.")
        .question("Find its mean.", posterior.mean())
    )
    asked = imported(paper)[1].asked.text
    assert re.search(r"(?s)not to be answered.*is gamma.*4 and 7.*This question\nFind its", asked)
    assert "Comment" not in asked


def test_feedback_has_the_steps_of_a_handout_that_the_student_does_not_see():
    model = Model(Poisson(lam).likelihood([4, 7]), Gamma(3, rate=2))
    notes = Document().add(sb.handout(model, title="Calls")).section("Practice")
    paper = notes.question("Find it.", model.posterior().variance())
    assert "This goes on from “Calls”." in str(paper.with_solutions())
    feedback = imported(paper)[0].feedback.text
    assert "kernel of a gamma" in feedback and "goes on from" not in feedback


def test_arrays_truth_values_and_sentences_are_marked():
    assert asking(np.array([1.5, 2])).mark(1.5, 2) == asking(pd.Series([1.5, 2])).mark(1.5, 2) == 2
    assert [asking(truth).mark("true") for truth in (True, np.True_, False)] == [1, 1, 0]
    sentence = ["The mean of ", lam, " is ", Gamma(3, rate=2).mean(), " calls."]
    assert asking(sentence).mark(1.5) == 1
    solved = Document().question("Find it.", sentence).with_solutions()
    assert str(solved).endswith("The mean of λ is 3/2 calls.")


def test_answers_with_one_label_are_told_apart():
    paper = Document().question("Find both.", [Gamma(a, rate=2).mean() for a in (3, 5)])
    assert dict(answer_table.answers(paper.content)) == {"1 answer 1": "1.5", "1 answer 2": "2.5"}
