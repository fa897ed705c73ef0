"""What a handout says of the likelihood is true of its own priors."""

import pytest
from sympy import Symbol, exp, pi

import symbayes as sb
from symbayes import Discrete, Model, PointMass

N = Symbol("N")
DIE = sb.DiscreteUniform(1, N).likelihood([5, 7])
COIN = sb.Bernoulli(N).likelihood([1, 0])


def said(data, *priors, section="likelihood"):
    notes = sb.handout([Model(data, prior) for prior in priors], sections=[section])
    return " ".join(str(notes).split())


@pytest.mark.parametrize(
    ("priors", "words"),
    [
        ([Discrete([4, 6, 8, 12, 20])], "prior allows, the data are most probable at N = 8, "),
        ([PointMass(6), Discrete([12, 20]), PointMass(10)], "most probable at N = 10, "),
        ([PointMass(k) for k in (20, 19, 18, 17, 9)], "most probable at N = 9, "),
        ([sb.Mixture([PointMass(4), sb.DiscreteUniform(11, 13)])], "most probable at N = 11, "),
        ([sb.DiscreteUniform(9, 500)], "at N = 7, which is not among the values"),
        ([PointMass(8)], "at N = 7, which is not among the values"),
        ([Discrete([4, 6])], "is 0 at every value"),
        ([sb.DiscreteUniform(1, 500)], "The data are most probable at N = 7, "),
    ],
)
def test_the_best_value_is_one_that_a_prior_allows(priors, words):
    assert words in said(DIE, *priors)


def test_a_tie_and_a_maximum_outside_a_range():
    assert "at N = 2/5 = 0.4 and N = 3/5 = 0.6," in said(COIN, Discrete([0.1, 0.4, 0.6]))
    assert "not among the values" in said(COIN, sb.Uniform(0.6, 1))


def test_only_a_lone_point_hypothesis_is_the_null():
    assert "null value N = 1/5" in said(COIN, PointMass(0.2), sb.Beta(1, 1))
    assert "null" not in said(COIN, PointMass(0.2), PointMass(0.3)) + said(COIN, PointMass(0.2))


def test_counts_of_0_and_1_do_not_make_the_total_the_whole_story():
    words = said(sb.Poisson(N).likelihood([0, 1, 1]), sb.Gamma(1, rate=1), section="model")
    assert "∝ N^(Σyᵢ)" in words


def test_an_improper_prior_may_have_a_finite_total():
    assert "infinite" not in said(COIN, sb.Improper(exp(-N), (N, 0, 1)), section="hypotheses")


def test_rounded_atoms_are_not_said_to_be_included():
    words = said(COIN, Discrete([k / (13 * pi) for k in range(1, 41)]), section="posterior")
    assert "between about 0.09794 and 0.9060 " in words  # k = 4 and 37, by summing the weights


def test_a_statistic_is_not_told_as_invented_data():
    notes = sb.handout(sb.t_test_from_statistic(2.3, 23, 30), sections=["problem"])
    assert "23 and 30 observations with the statistic t = 2.3." in " ".join(str(notes).split())


def test_differences_are_not_called_the_data():
    for paired, words in (
        (True, "differences within pairs, are 2, 1 and 4."),
        (False, "1 3, 5, 9 2 1, 4, 5"),
    ):
        factor = sb.t_test([3, 5, 9], [1, 4, 5], paired=paired)
        assert words in " ".join(str(sb.handout(factor, sections=["problem"])).split())
