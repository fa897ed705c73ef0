"""A handout ends on its answer, in words, and its figures can be read."""

from itertools import pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sympy import exp, oo, symbols

import symbayes as sb
from symbayes import Model, handout
from symbayes.documents.blocks import Drawing, Heading
from symbayes.documents.meanings import meanings
from symbayes.plotting.lettering import ROMAN, letter
from symbayes.printing import text

a, b, x, theta, N = symbols("a b x theta N")
FLAT = {c: sb.Improper(1, (c, -oo, oo)) for c in (a, b)}
COUNTS = Model(sb.Poisson(theta).likelihood([12, 9, 12, 14, 13]), sb.Gamma(120, rate=10))
DICE = Model(sb.DiscreteUniform(1, N).likelihood([5, 7]), sb.Discrete([4, 6, 8, 12, 20]))


def words(document):
    return " ".join(str(document).split())


def ending(document):
    return words(document).split("Conclusion ========== ")[1]


def headings(document):
    return [h.words[0] for h in document.content if isinstance(h, Heading)]


def drawings(document):
    return [block for block in document.content if isinstance(block, Drawing)]


def drawn(panel):
    ax = Figure().subplots()
    panel(ax=ax)
    return ax


def test_the_conclusion_follows_an_added_section_and_gives_its_answer():
    notes = handout(COUNTS).section("Above 12?").add(COUNTS.posterior().probability(theta > 12))
    assert headings(notes)[-2:] == ["Above 12?", "Conclusion"]
    chance = stats.gamma(180, scale=1 / 15).sf(12)
    assert ending(notes).endswith(f"probability that θ > 12 is about {chance:.4f}.")
    exercises = notes.section("Exercises").question("Why?")
    assert headings(exercises)[-3:] == ["Above 12?", "Conclusion", "Exercises"]
    own = handout(COUNTS).section("Conclusion").text("Done.")
    assert headings(own).count("Conclusion") == 1 and ending(own).endswith("Done.")


def test_a_comparison_with_posteriors_has_one_conclusion():
    other = Model(COUNTS.likelihood, sb.Gamma(2, rate=1))
    found = headings(handout(COUNTS, other, sections=["bayes_factor", "posterior"]))
    assert found.index("Conclusion") == len(found) - 1


def test_the_slope_is_explained_first():
    at, seen = [1, 2, 3, 4], [9, 7, 4, 2]
    said = ending(handout(Model(sb.Normal(a + b * x, sd=1).likelihood(seen, given={x: at}), FLAT)))
    lower, upper = stats.norm(stats.linregress(at, seen).slope, 5**-0.5).interval(0.95)
    assert said.startswith("The slope b is the change in the mean of y for each unit of x.")
    assert f"between −{-lower:.3f} and −{-upper:.3f}" in said and "falls with x" in said
    assert "The intercept a is the mean of y at x = 0." in said


@pytest.mark.parametrize(
    ("family", "gloss"),
    [
        (sb.Bernoulli(1 / (1 + exp(-a - b * x))), "the change in the log odds for each unit of x"),
        (
            sb.Poisson(exp(a + b * x)),
            "the change in the logarithm of the mean of y for each unit of x",
        ),
        (sb.Poisson(b * x), "the mean of y per unit of x"),
        (sb.Normal(a + b * x + b * x**2, sd=1), ""),
        (sb.Normal(a * b + b * x, sd=1), ""),
    ],
)
def test_a_coefficient_is_read_through_its_link(family, gloss):
    data = family.likelihood([0, 1, 0, 1], given={x: [1, 2, 3, 4]})
    model = Model(data, dict.fromkeys(data.parameters, sb.Gamma(2, rate=1)))
    assert text.prose(meanings(model)[b].gloss) == gloss


def test_a_few_hypotheses_have_no_summary_and_their_own_ticks():
    notes = handout(DICE)
    assert "interval" not in words(notes) and "value of N is 8, with" in ending(notes)
    assert list(drawn(drawings(notes)[0].panels[0]).get_xticks()) == [4, 6, 8, 12, 20]


def test_a_discrete_interval_has_its_true_probability():
    said = ending(handout(Model(sb.Binomial(N, 0.3).likelihood(7), sb.Poisson(20))))
    held = stats.poisson(14).pmf(np.arange(7, 23)).sum()
    assert f"14 and 29, inclusive, with probability about {held:.3f}" in said


@pytest.mark.parametrize(
    ("heads", "stated"), [(5, "says that θ = 1/2."), (10, "Uniform(0, 1), in place of θ = 1/2.")]
)
def test_the_favoured_hypothesis_is_stated(heads, stated):
    data = sb.Binomial(10, theta).likelihood(heads)
    notes = handout(Model(data, sb.PointMass("1/2")), Model(data, sb.Uniform(0, 1)))
    assert stated in ending(notes) and "success" not in words(notes)


def test_a_t_test_says_whether_there_is_an_effect():
    assert "for an effect rather than no effect" in ending(handout(sb.t_test_from_statistic(4, 20)))


def test_both_lines_of_a_comparison_are_drawn():
    seen, prior = [8, 10, 11], sb.Normal(0, sd=1)
    sloping = sb.Normal(a + b * x, sd=1).likelihood(seen, given={x: [-8, -2, 6]})
    notes = handout(
        Model(sb.Normal(a, sd=1).likelihood(seen), prior), Model(sloping, {a: prior, b: prior})
    )
    level, _ = drawings(notes)[0].panels
    assert drawn(level).lines[0].get_ydata() == pytest.approx(29 / 4, abs=0.05)
    assert "the mean of y does not change with x" in ending(notes)
    assert "The prior pulls the fit" in words(notes)


def test_the_range_covers_groups_that_the_table_lacks():
    rates, counts = symbols("lambda1:31"), [3, 40, 0, *[3] * 27]
    model = Model(sb.Poisson(rates).likelihood(counts), dict.fromkeys(rates, sb.Gamma(2, rate=1)))
    said = ending(handout(model))
    assert "from 0 to 40." in said and "λ₃ and λ₂ have the posterior means 1 and 21." in said


def test_the_prior_has_its_numbers_once_and_the_predictive_is_defined():
    said = words(handout(COUNTS))
    assert said.count("a = 120") == 1 and "Gamma(120" not in said
    assert "averaged over the posterior" in said


def test_the_axis_stays_near_the_range_of_the_prior():
    model = Model(sb.Uniform(0, theta).likelihood([0.25, 0.1, 0.5]), sb.Uniform(0, 1))
    assert 1 < drawn(model.plot).get_xlim()[1] < 1.2


def test_negative_ticks_have_room_on_a_narrow_panel():
    ax = Figure((1.7, 2)).subplots()
    sb.Uniform(-5, 5).bound([x]).plot(ax=ax)
    letter(ax, ROMAN)
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert min(right.x0 - left.x1 for left, right in pairwise(boxes)) > 6


def test_a_missing_moment_is_explained():
    model = Model(sb.Exponential(scale=theta).likelihood(2), sb.InverseGamma(0.5, scale=1))
    assert "does not exist where a tail is so heavy" in words(handout(model))


def test_no_figure_floats(tmp_path):
    source = handout(COUNTS).save(tmp_path / "notes.tex").read_text()
    assert "includegraphics" in source and r"\begin{figure}" not in source
