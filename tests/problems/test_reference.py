"""The two problems that set the standard of explanation. The values were worked by hand."""

import numpy as np
import pytest
from answers import assert_explained, assert_fraction
from sympy import Rational, Symbol

from symbayes import Bernoulli, Discrete, Model, PointMass, Uniform, bayes_factor, grid

theta = Symbol("theta")
TASTES = Bernoulli(theta).likelihood([1, 1, 1, 1, 1, 0])


@pytest.mark.parametrize("data", [TASTES, theta**5 * (1 - theta)], ids=["flips", "bare"])
def test_taste_test(data):
    guess = Model(data, PointMass("1/2"), name="H0")
    skill = Model(data, Uniform("1/2", 1), name="H1")
    assert_fraction(guess.marginal_likelihood(), "1/64")
    assert_fraction(skill.marginal_likelihood(), "5/112")
    assert_fraction(bayes_factor(guess, skill), "7/20")
    assert_fraction(1 / bayes_factor(guess, skill), "20/7")


def taste_derivation(detail):
    models = Model(TASTES, PointMass("1/2"), name="H0"), Model(TASTES, Uniform(0.5, 1), name="H1")
    return " ".join(bayes_factor(*models).derivation.to_text(detail).split())


def test_full_detail_shows_every_intermediate_fraction_in_order():
    printed = taste_derivation("full")
    for line in [
        "1/32 · 1/2 = 1/64 = 0.015625",
        "θ⁵(1 − θ) = θ⁵ − θ⁶",
        "θ⁶/6 − θ⁷/7",
        "(1/6 − 1/7) − ((1/2)⁶/6 − (1/2)⁷/7)",
        "1/6 − 1/7 = 7/42 − 6/42 = 1/42",
        "1/384 − 1/896",
        "1/42 − 1/672 = 16/672 − 1/672 = 15/672 = 5/224",
        "2 · 5/224 = 10/224 = 5/112 ≈ 0.04464286",
        "(1/64)/(5/112) = 1/64 · 112/5 = 112/320 = 7/20 = 0.35",
        "20/7 ≈ 2.857",
        "about 2.86 times as probable under H₁",
    ]:
        assert line in printed
        printed = printed.partition(line)[2]


def test_the_default_drops_only_the_smallest_arithmetic():
    printed = taste_derivation("normal")
    assert "1/42 − 1/672 = 5/224" in printed
    assert "θ⁵ − θ⁶" in printed
    assert "16/672" not in printed


@pytest.mark.parametrize(
    "values",
    [
        grid(0.05, 0.95, 0.1),
        np.arange(0.05, 1, 0.1),
        np.linspace(0.05, 0.95, 10),
        np.linspace(0.05, 0.95, 10, dtype=np.float32),
    ],
    ids=["grid", "arange", "linspace", "float32"],
)
def test_coin_grid(values):
    first = Model(Bernoulli(theta).likelihood([0, 1]), Discrete(values))
    assert_fraction(first.marginal_likelihood(), "67/400")
    chances = [first.posterior().pmf(value) for value in grid(0.05, 0.95, 0.1)]
    assert chances == [Rational(k, 670) for k in (19, 51, 75, 91, 99, 99, 91, 75, 51, 19)]

    more = Bernoulli(theta).likelihood([0, 0, 1, 1, 1, 1, 1, 1])
    second = Model(more, first.posterior())
    assert_fraction(second.marginal_likelihood(), "1550184119/343040000000")
    posterior = second.posterior()
    assert posterior == first.update(more).posterior()
    assert_fraction(posterior.mean(), "2066129315/3100368238")
    assert posterior.median() == Rational(13, 20)
    assert f"{posterior.std():.6f}" == "0.130536"
    assert_fraction(posterior.probability((theta >= 0.45) & (theta <= 0.55)), "85009419/320285975")


def test_laplaces_births():
    births = Bernoulli(theta).likelihood([1, 0], counts=[251_527, 493_472 - 251_527])
    result = Model(births, Uniform(0, 1)).posterior().probability(theta < 0.5)
    assert str(result.evalf(15)) == "1.14605849015534e-42"
    assert_explained(result)


def test_a_derivation_stays_about_a_page_at_a_million_trials():
    data = Bernoulli(theta).likelihood([1, 0], counts=[500_900, 499_100])
    factor = bayes_factor(Model(data, PointMass(0.5)), Model(data, Uniform(0.5, 1)))
    assert len(str(factor.derivation).splitlines()) < 60
    assert_explained(factor)
