"""Questions on a joint distribution that has a finite variable among others."""

import pickle

import pytest
from scipy import stats
from sympy import symbols

from symbayes import Beta, Conditional, Discrete, Joint, Normal, PointMass, Poisson

sex, height, site, n, status, result, theta = symbols("sex height site n status result theta")
BY_SEX = Conditional(sex, {"f": Normal(165, sd=7), "m": Normal(178, sd=8)})
PEOPLE = Joint({sex: Discrete(["f", "m"]), height: BY_SEX})
BY_SITE = Conditional(site, {"a": Poisson(1), "b": Poisson(3), "c": PointMass(0)})
COUNTS = Joint({site: Discrete({"a": 1, "b": 2, "c": 3}), n: BY_SITE})
TEST = Conditional(status, {"ill": {"+": theta, "-": 1 - theta}, "well": {"+": 0.05, "-": 0.95}})
CLINIC = Joint({status: Discrete({"ill": 0.01, "well": 0.99}), theta: Beta(9, 1), result: TEST})
F, M = stats.norm(165, 7).sf, stats.norm(178, 8).sf

QUESTIONS = [
    (
        lambda: PEOPLE.probability({sex: "m"}, given=height > 180),
        M(180) / (F(180) + M(180)),
        "Divide the product for m by the total.",
    ),
    (lambda: PEOPLE.expectation(height), 171.5, "f 1/2 165 165/2"),
    (
        lambda: PEOPLE.probability(height > 190, given=height > 180),
        (F(190) + M(190)) / (F(180) + M(180)),
        "law of total probability",
    ),
    (lambda: PEOPLE.probability(height > 180, given={sex: "m"}), M(180), "leaves no other case"),
    (lambda: PEOPLE.odds(height > 180), (F(180) + M(180)) / (2 - F(180) - M(180)), "complement"),
    (
        lambda: COUNTS.probability(n >= 1),
        stats.poisson(1).sf(0) / 6 + stats.poisson(3).sf(0) / 3,
        "c 1/2 0 0",
    ),
    (lambda: CLINIC.odds({status: "ill"}, given={result: "+"}), 2 / 11, "ill 0.01 0.9 0.009"),
    (lambda: CLINIC.expectation(theta), 0.9, "Nothing that is asked depends on status or result"),
    (lambda: CLINIC.probability(theta > 0.5), 1 - 0.5**9, "Nothing that is asked depends on"),
]


@pytest.mark.parametrize(("ask", "value", "words"), QUESTIONS)
def test_a_question_is_worked_by_cases(ask, value, words):
    answer = ask()
    said = " ".join(str(answer.derivation).split())
    assert float(answer) == pytest.approx(value)
    assert words in said
    assert "All the weight" not in said
    assert "not checked" not in str(answer.derivation.verify())


def test_the_distribution_of_each_case_is_stated():
    for asked in (PEOPLE.expectation(height), PEOPLE.marginal(height)):
        assert "Normal(178, sd 8)" in str(pickle.loads(pickle.dumps(asked)).derivation)
