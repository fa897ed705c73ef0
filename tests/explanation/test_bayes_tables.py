"""The working for one finite unknown: its Bayes table, the queries from it, and the odds form."""

import pickle
from dataclasses import replace
from fractions import Fraction as F
from functools import reduce
from operator import mul

import pytest
import sympy
from sympy import Piecewise, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Conditional,
    Discrete,
    DiscreteUniform,
    Exponential,
    Joint,
    Model,
    Normal,
    PointMass,
    Poisson,
    Uniform,
    compare,
)
from symbayes.derivation.tree import Number, Quantity
from symbayes.errors import VerificationError
from symbayes.exact.scalars import from_sympy
from symbayes.results.derivation import Derivation

status, car, urn, kind, N, theta, p, s, k, mu, a, b = sympy.symbols(
    "status car urn kind N theta p s k mu a b"
)
TEST = Conditional(status, {"ill": {"+": 0.98, "-": 0.02}, "well": {"+": 0.02, "-": 0.98}})
BASE_RATE = Discrete({"ill": 0.005, "well": 0.995})


def printed(thing):
    return " ".join(str(thing).split())


def worked(result):
    """Its derivation as one line, once every step has been checked."""
    report = result.derivation.verify()
    assert report and "not checked" not in str(report), str(report)
    text = printed(result.derivation)
    assert not any(word in text for word in ("g(", "piece", "PointMass", "otherwise)"))
    return text


def screened(*results):
    return Model(TEST.likelihood(list(results)), {status: BASE_RATE}).posterior()


def dice():
    return Model(DiscreteUniform(1, N).likelihood([5, 7]), Discrete([4, 6, 8, 12, 20])).posterior()


def coin():
    return Model(Binomial(6, theta).likelihood(5), Discrete([0.25, 0.5, 0.75])).posterior()


CHOSEN, RED = {"C": 3, "A": 2, "B": 1}, {"C": 1, "A": 2, "B": 4}  # each out of 6
URNS = {u: F(CHOSEN[u], 6) * F(r, 6) ** 2 * F(6 - r, 6) for u, r in RED.items()}


def urns():
    draw = Conditional(urn, {u: {"red": r, "blue": 6 - r} for u, r in RED.items()})
    return Model(draw.likelihood(["red", "red", "blue"]), {urn: Discrete(CHOSEN)}).posterior()


def change_point():
    counts = enumerate([4, 5, 4, 1, 0, 1])
    data = [Poisson(Piecewise((a, t < s), (b, True))).likelihood(y) for t, y in counts]
    rate = Exponential(rate=1)
    return Model(reduce(mul, data), {s: DiscreteUniform(1, 5), a: rate, b: rate})


def test_a_screening_test_is_one_table_and_one_line():
    found = screened("+").pmf("ill")
    text = worked(found)
    assert "prior likelihood of + product posterior" in text
    assert "ill 0.005 0.98 0.0049 0.1976 well 0.995 0.02 0.0199 0.8024" in text
    assert text.endswith("= 0.0049/0.0248 = 49/248 ≈ 0.1976")
    assert len(found.derivation.steps) == 3


def test_repeats_are_powers():
    text = worked(screened("+", "-", "+").pmf("ill"))
    assert "The data are +, - and +." in text
    assert "0.98² · 0.02 = 0.019208" in text


def test_three_doors_keep_the_door_that_is_ruled_out():
    opened = {"left": "1/2", "middle": 1, "right": 0}
    text = worked(Model(opened, Discrete(list(opened))).posterior().pmf("middle"))
    assert "right 1/3 0 0 0" in text and "= (1/3)/(1/2) = 2/3" in text


def test_a_condition_divides_by_the_products_that_it_leaves():
    found = urns().probability("A", given={urn: ["A", "B"]})
    assert found.value == URNS["A"] / (URNS["A"] + URNS["B"])
    assert "by the total of those for A and B" in worked(found)


def test_a_class_with_normal_data_names_each_distribution():
    height = Conditional(kind, {"man": Normal(178, sd=7), "woman": Normal(165, sd=6)})
    model = Model(height.likelihood([172, 175]), {kind: Discrete(["man", "woman"])})
    text = worked(model.posterior().pmf("man"))
    assert "man Normal(178, sd 7) woman Normal(165, sd 6)" in text and "172 and 175" in text


def test_an_entry_with_a_beta_prior_is_averaged_over():
    test = Conditional(status, {"ill": {"+": p, "-": 1 - p}, "well": {"+": 0.02, "-": 0.98}})
    model = Model(test.likelihood(["+", "+"]), {status: BASE_RATE, p: Beta(9, 1)})
    found = model.posterior().probability({status: "ill"})
    ill, well = F(1, 200) * F(9, 11), F(199, 200) * F(1, 50) ** 2
    assert found.value == ill / (ill + well)
    text = worked(found)
    assert "= 9/11" in text and "Divide the product for ill by the total." in text


def test_weights_and_sensitivities_may_be_letters():
    test = Conditional(status, {"ill": {"+": a, "-": 1 - a}, "well": {"+": b, "-": 1 - b}})
    model = Model(test.likelihood("+"), {status: Discrete({"ill": p, "well": 1 - p})})
    assert "ill p a ap" in worked(model.posterior().pmf("ill"))
    assert "p/(1 − p) · a/b" in worked(model.posterior().odds("ill"))


def test_a_change_point_shows_its_data_and_prints_as_a_table():
    found = change_point().posterior(s)
    assert "a discrete distribution on 5 values" in printed(found)
    assert "Poisson(a) where s > tᵢ" in worked(found)
    assert worked(found.mode()).endswith("in the table is 0.6254. mode = 3")


def test_a_prediction_is_one_weighted_sum():
    text = worked(dice().predictive(DiscreteUniform(1, N)).pmf(8))
    assert "1/8 · 225/361 + 1/12 · 100/361 + 1/20 · 36/361 = 4591/43320" in text
    assert text.count("total probability") == 1 and "mixture" not in text
    assert "0.98 · 0.1976 + 0.02 · 0.8024" in worked(screened("+").predictive(TEST).pmf("+"))


def test_a_small_predictive_prints_as_its_table():
    found = coin().predictive(Binomial(2, theta))
    both = sum(w * F(i, 4) ** 2 for i, w in enumerate((3, 64, 243), 1)) / 310
    assert printed(found).endswith(f"2 {both}") and worked(found).endswith(f"9/16 {both}")


def test_a_marginal_with_an_integral_in_it_prints_as_its_table():
    model = Model(Normal(mu, sd=1).likelihood(2), {k: Discrete([0, 2]), mu: Normal(k, sd=1)})
    assert printed(model.posterior(k)).endswith("0 0.2689 2 0.7311")  # 1/(1 + e) and e/(1 + e)


def test_labels_keep_their_stated_order():
    assert [line.split()[0] for line in str(urns()).splitlines()[-3:]] == ["C", "A", "B"]


def test_among_many_labels_the_most_probable_are_shown():
    names = [f"site{i}" for i in range(40)]
    found = Model({name: F(1, 1 + abs(i - 30)) for i, name in enumerate(names)}, Discrete(names))
    text = worked(found.posterior().pmf("site2"))
    assert "site30" in text and "35 are not shown" in text


def test_two_finite_variables_print_with_their_margins():
    text = printed(Joint({status: BASE_RATE, k: TEST}))
    assert "ill 0.0049 0.0001 0.005" in text and text.endswith("total 0.0248 0.9752 1")


def test_moments_are_sums_in_a_line():
    text = worked(coin().variance())
    assert "E[θ | data] = 1/4 · 3/310 + 1/2 · 32/155 + 3/4 · 243/310 = 43/62" in text
    assert "Rescaling" not in text and "Rescaling" in worked(coin())


def test_the_odds_form():
    text = worked(screened("+").odds("ill"))
    assert "0.005/0.995 = 1/199" in text and "0.98/0.02 = 49" in text
    assert "1/199 · 49 = 49/199" in text
    assert text.endswith("by 49, but it is still less probable than status = well.")
    assert "by 2401, and it is now more probable" in worked(screened("+", "+").odds("ill"))
    assert "divide the odds on status = ill by 49, and" in worked(screened("-").odds("ill"))


def test_the_odds_of_a_compound_hypothesis_average_its_likelihoods():
    found = urns().odds({urn: ["A", "B"]})
    assert found.value == (URNS["A"] + URNS["B"]) / URNS["C"]
    assert f"= {(URNS['A'] + URNS['B']) * 2} " in worked(found)


def test_the_odds_on_a_range_of_a_continuous_parameter():
    found = Model(Binomial(6, theta).likelihood(5), Uniform(0, 1)).posterior().odds(theta > 0.5)
    assert "multiply the odds on θ > 1/2 by 15, and it is now more probable" in worked(found)


def test_odds_with_no_data_claim_no_evidence():
    text = worked(Beta(2, 1).odds(theta > 0.5))
    assert text.endswith("(3/4)/(1 − 3/4) = 3") and "ratio" not in text


def models():
    data = Binomial(6, theta).likelihood(5)
    priors = {"H1": Uniform("1/2", 1), "H0": PointMass("1/2"), "H2": Uniform(0, 1)}
    return [Model(data, prior, name=name) for name, prior in priors.items()]


def test_two_models_are_compared_in_odds():
    found = compare(models()[:2], [1, 9])
    assert found.derivation.verify()
    text = printed(found.derivation)
    assert "1/9 · 20/7 = 20/63" in text and "P(H₁ | data) = 20/(20 + 63) = 20/83" in text
    assert "but it is still less probable than H₀" in text


@pytest.mark.parametrize("weights", [[1, 2, 1], [0, 1, 0], [p, 1, 1]])
def test_several_models_are_compared_in_a_bayes_table(weights):
    derivation = compare(models(), weights).derivation
    assert derivation.verify() and "prior marginal likelihood product" in printed(derivation)


def test_a_model_that_the_prior_rules_out_has_no_odds():
    assert "odds" not in printed(compare(models()[:2], [1, 0]).derivation)


def test_a_model_of_one_hypothesis_cites_no_formula():
    each = [Model(TEST.likelihood("+"), {status: PointMass(h)}, name=h) for h in ("ill", "well")]
    derivation = compare(each, [0.005, 0.995]).derivation
    text = printed(derivation)
    assert derivation.verify() and "g(" not in text
    assert "49/248 ≈ 0.1976 " in text and text.endswith("199/248 ≈ 0.8024")


def test_a_rate_beside_a_change_point_is_a_mixture():
    text = worked(change_point().posterior(a).mean())
    assert "a mixture of 5 Gamma distributions" in text and "the same way" not in text


def test_the_weights_of_a_prediction_are_written_alike():
    seen = DiscreteUniform(1, N).likelihood([3, 6, 2])
    found = Model(seen, Discrete([4, 6, 8, 12, 20])).posterior().predictive(DiscreteUniform(1, N))
    assert "7/2 · 0.6354 + 9/2 · 0.2680 + 13/2 · 0.07942" in worked(found.mean())


def test_a_prediction_shows_the_table_that_it_weights():
    assert "ill 0.98 0.02 well 0.02 0.98" in worked(screened("+").predictive(TEST).pmf("+"))


def test_a_sign_in_a_label_is_no_relation():
    found = Model({"<18": 0.2, "18+": 0.5}, Discrete(["<18", "18+"])).posterior().pmf("<18")
    assert r"= {<}\text{18} \mid" in found.derivation.to_latex()


TAMPERED = {
    "urns": lambda: urns().pmf("A"),
    "dice": lambda: dice().predictive(DiscreteUniform(1, N)),
    "change point": lambda: change_point().posterior(s),
    "models": lambda: compare(models()),
}


@pytest.mark.parametrize("name", TAMPERED)
@pytest.mark.parametrize("column", [1, 2, 3, 4])
def test_a_tampered_cell_is_caught(name, column):
    steps = list(TAMPERED[name]().derivation.steps)
    i = max(i for i, step in enumerate(steps) if step.table)
    *rows, last = steps[i].table.rows
    wrong = Quantity(Number(from_sympy(sympy.Rational(1, 7919))), last[column][-1].meaning)
    last = (*last[:column], (wrong,), *last[column + 1 :])
    steps[i] = replace(steps[i], table=replace(steps[i].table, rows=(*rows, last)))
    with pytest.raises(VerificationError):
        Derivation(steps[i : i + 1]).verify()


def test_the_working_survives_a_pickle():
    for found in (screened("+").odds("ill"), coin().mean(), screened("+").mode()):
        assert str(pickle.loads(pickle.dumps(found)).derivation) == str(found.derivation)


def test_naive_bayes_states_the_distribution_of_each_observation():
    kind, a, b = symbols("kind a b")
    word = Conditional(kind, {"spam": {"yes": a, "no": 1 - a}, "ham": {"yes": b, "no": 1 - b}})
    coin = Conditional(kind, {"spam": Bernoulli(a), "ham": Bernoulli(b)})
    prior = {kind: {"spam": 2, "ham": 3}, a: Beta(1, 1), b: Beta(1, 1)}
    for law, (yes, no), ham in (
        (word, ("yes", "no"), "P(yes) = b, P(no) = 1 − b"),
        (coin, (1, 0), "Bernoulli(b)"),
    ):
        known = law.likelihood([yes, yes, no, no], given={kind: ["spam", "spam", "ham", "ham"]})
        derivation = Model(known * law.likelihood(yes), prior).posterior(kind).derivation
        lines = " ".join(str(derivation).split())
        assert f"{no} and {no} {ham}" in lines
        assert f"{ham} if kind = ham" in lines
        assert "not checked" not in str(derivation.verify())


def test_a_few_densities_are_multiplied_in_the_table():
    kind = symbols("kind")
    law = Conditional(kind, {"small": Normal(5, sd=0.4), "large": Normal(6.5, sd=0.6)})
    model = Model(law.likelihood([5.6, 5.9]), {kind: {"small": 1, "large": 2}})
    derivation = model.posterior().probability("small").derivation
    assert "0.3238 · 0.07935" in str(derivation)  # φ(1.5)/0.4 and φ(2.25)/0.4
    assert "not checked" not in str(derivation.verify())


def test_short_odds_stay_fractions():
    model = Model({"A": 0.02, "B": 0.03, "C": 0.05}, Discrete({"A": 0.5, "B": 0.3, "C": 0.2}))
    assert "= 1/4 · 40/19 = 10/19" in str(model.posterior().odds("C").derivation)
