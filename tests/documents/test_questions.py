"""Parts, marks, and solutions that cite each other."""

import pickle
import re

import pytest
from sympy import Piecewise, oo, symbols

from symbayes import (
    Beta,
    Binomial,
    Conditional,
    Discrete,
    Document,
    Gamma,
    InverseGamma,
    Joint,
    Model,
    Normal,
    Pareto,
    Poisson,
    SymbayesError,
    Uniform,
    exercise_sheet,
    handout,
    t_test,
)

lam, mu, theta = symbols("lambda mu theta")


def counts(data=(3, 5, 2, 4, 6), shape=2):
    return Model(Poisson(lam).likelihood(data), Gamma(shape, rate=1))


def key(document):
    return " ".join(str(document.with_solutions()).split())


def test_parts_are_lettered_and_marks_are_totalled():
    paper = Document().question("A.").part("B.", marks=1).part("C.", marks=2.5)
    paper = paper.question("D.", marks="4").question("E.", "F.", marks=1).part("G.", marks=2)
    printed = " ".join(str(paper).split())
    for words in ("Question 1 (3.5 marks)", "(a) B. [1 mark]", "(b) C. [2.5 marks]"):
        assert words in printed
    assert "Question 2 (4 marks)" in printed and "Question 3 (3 marks)" in printed
    assert printed.endswith("E. [1 mark] (a) G. [2 marks] [Total: 10.5 marks]")


def test_marks_on_a_stem_are_the_total():
    paper = Document().question("A.", marks=3).part("B.", marks=1)
    assert "Question 1 (3 marks)" in str(paper.part("C.", marks=2))
    with pytest.raises(SymbayesError, match="has 3 marks, but its parts have 1 mark"):
        str(paper)


@pytest.mark.parametrize("marks", [-1, True, "many", float("nan"), 1 / 3, theta])
def test_bad_marks_are_refused(marks):
    with pytest.raises(SymbayesError, match="marks"):
        Document().question("A.", marks=marks)


def test_a_part_needs_a_question():
    with pytest.raises(SymbayesError, match=r"Call \.question"):
        Document().text("A.").part("B.")


def test_a_posterior_is_derived_once_and_then_cited_in_its_letters():
    posterior = counts().posterior()
    paper = Document().question("Counts.").part("Posterior?", posterior)
    paper = paper.part("Mean?", posterior.mean()).part("Interval?", posterior.interval())
    printed = key(paper)
    assert printed.count("By Bayes' theorem") == printed.count("The data are") == 1
    assert (
        printed.count("From part (a), λ | data ~ Gamma(22, rate 6), with aₙ = 22 and bₙ = 6.") == 2
    )
    assert printed.count("incomplete gamma function") == 1
    assert printed.endswith("from about 2.298 to about 5.350.")  # SciPy's quantiles
    assert "Gamma(22" not in str(paper)
    assert key(pickle.loads(pickle.dumps(paper))) == printed


def test_a_later_question_cites_only_one_on_the_same_data_and_prior():
    paper = Document().question("A.", counts().posterior())
    assert "From Question 1, λ | data" in key(paper.question("B.", counts().posterior().mean()))
    for other in (counts(data=(1, 1)), counts(shape=3)):
        printed = key(paper.question("B.", other.posterior().mean()))
        assert "From" not in printed and printed.count("By Bayes' theorem") == 2


def test_a_part_with_another_prior_cites_the_formula_and_not_the_numbers():
    paper = Document().question("Counts.").part("A.", counts().posterior())
    other = counts(shape=5).posterior()
    printed = key(paper.part("B.", other).part("C.", other.mean()))
    second = printed[printed.index("Solution 1(b)") :]
    assert "From part (a), λ | data ~ Gamma(aₙ, rate bₙ), with aₙ = a + Σyᵢ" in second
    assert "From part (b), λ | data ~ Gamma(25, rate 6)" in second and "22" not in second


def test_a_decision_cites_the_probability_that_it_rests_on():
    data = Normal(mu, sd=0.5).likelihood([5.1, 6.2, 5.8, 5.5, 6.0])
    posterior = Model(data, Normal(6.5, sd=0.4)).posterior()
    decision = posterior.decide({"ship": Piecewise((10, mu < 5.8), (0, True)), "hold": 2})
    paper = Document().question("A.").part("B.", posterior.probability(mu < 5.8))
    printed = key(paper.part("C.", decision))
    assert "From part (a), P(μ < 5.8 | data) ≈ 0.2940." in printed  # SciPy's norm.cdf
    assert printed.count("Standardise") == 1 and "The best action is “hold”" in printed


def test_a_table_is_cited_and_an_answer_that_was_found_on_the_way_is_stated():
    model = Model({"ill": 0.98, "well": 0.02}, Discrete({"ill": 0.005, "well": 0.995}))
    ill = model.posterior().probability("ill")
    printed = key(Document().question("A.").part("B.", model.posterior()).part("C.", ill))
    assert printed.count("hypothesis, multiply") == 1 and "Use the table in part (a)." in printed
    again = key(Document().question("A.").part("B.", ill).part("C.", ill))
    assert "This was found in part (a). P(H = ill | data) = 49/248" in again


def test_what_only_a_solution_derives_is_not_cited_in_the_students_version():
    posterior = Model(Binomial(10, theta).likelihood(7), Beta(1, 1)).posterior()
    notes = Document().question("A.", posterior).add(posterior.mean())
    assert "By Bayes' theorem" in str(notes) and "From" not in str(notes)


def test_a_question_after_a_handout_goes_on_from_it():
    model = counts()
    printed = key(handout(model).question("Tail?", model.posterior().probability(lam > 4)))
    assert printed.count("By Bayes' theorem") == 1 and "Solution 1" in printed


def test_data_are_put_in_once_though_a_later_part_needs_more_letters():
    v = symbols("v")
    prior = {mu: Normal(5, variance=v), v: InverseGamma(2, scale=1)}
    model = Model(Normal(mu, variance=v).likelihood([4.1, 5.2, 6.3, 5.0]), prior)
    paper = Document().question("A.").part("B.", model.posterior()).part("C.", model.posterior(mu))
    printed = key(paper.part("D.", model.posterior(v).mean()))
    assert printed.count("The data are") == printed.count("aₙ = 2 + 4/2 = 4") == 1
    assert "With the numbers of part (a), νₙ = 2 · 4 = 8" in printed


def parts(*answers, **options):
    paper = Document().question("Stem.")
    for answer in answers:
        paper = paper.part("Find it.", answer, **options)
    return key(paper).split("Find it.")[1:]


def test_a_table_that_was_not_printed_is_not_cited():
    rain, grass = symbols("rain grass")
    wet = {"yes": {"wet": 0.9, "dry": 0.1}, "no": {"wet": 0.2, "dry": 0.8}}
    lawn = Joint({rain: Discrete(["yes", "no"]), grass: Conditional(rain, wet)})
    asked = (lawn.probability({rain: "yes"}, given={grass: state}) for state in ("wet", "dry"))
    assert "Use the table" not in parts(*asked)[1]


def test_a_posterior_is_cited_where_it_was_found_and_not_where_it_was_last_used():
    data = Uniform(0, theta).likelihood([3, 7])
    posterior = Model(data, Pareto(2, minimum=4)).posterior()
    last = parts(posterior, posterior.median(), posterior.probability(theta > 10))[2]
    assert "From part (a), θ | data ~ Pareto(4, minimum 7)" in last


def test_a_formula_from_a_second_part_is_recalled_and_an_idle_prior_is_not():
    x = [0.5, 1.6, 1.4, -0.3]
    _, second, third = parts(t_test(x), t_test(x).effect.pdf(1), t_test(x, interval=(0, oo)))
    assert "InverseGamma" not in second
    assert "From part (b), Λ(δ) =" in third


def test_a_second_sheet_does_not_cite_the_numbers_of_the_first():
    one, two = (
        exercise_sheet(Gamma(shape, rate=1), batches, sampling=Poisson(lam))
        for shape, batches in ((2, [[3, 5], [4]]), (3, [[1, 0], [2]]))
    )
    later = key(Document().add(one).add(two)).split("Solution 12")[1]
    assert "numbers of Question 5" not in later and "405/2048" in later
    assert not re.search(r"[2-9]\. Begin", later)


def test_an_interval_that_is_asked_for_again_is_stated():
    interval = counts().posterior().interval()
    printed = key(Document().question("A.").part("B.", interval).part("C.", interval))
    assert printed.endswith(
        "found in part (a). So the interval runs from about 2.298 to about 5.350."
    )
