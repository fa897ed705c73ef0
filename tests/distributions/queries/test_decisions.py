import pickle

import pandas
import polars
import pytest
from scipy import integrate, stats
from sympy import Max, Rational, symbols

from symbayes import Beta, Conditional, Discrete, Document, Gamma, Joint, Model, Poisson
from symbayes.errors import DivergenceError, InputError, InputTypeError

x, y, a, b, c, theta = symbols("x y a b c theta")
PATIENT = Model({"ill": 0.98, "well": 0.02}, Discrete({"ill": 0.005, "well": 0.995})).posterior()
TABLE = {"treat": {"ill": 1, "well": 5}, "wait": {"ill": 100, "well": 0}}


def verified(decision):
    assert "not checked" not in str(decision.derivation.verify())
    return decision


def test_formulas_and_numbers():
    decision = verified(Beta(3, 17).decide({"ship": 1000 * theta, "scrap": 120}))
    assert decision.best == "scrap"
    assert decision.expected_loss("ship") == 150
    assert (
        pickle.loads(pickle.dumps(decision)).derivation.to_text() == decision.derivation.to_text()
    )


@pytest.mark.parametrize("losses", [TABLE, pandas.DataFrame(TABLE)])
def test_a_loss_table(losses):
    decision = verified(PATIENT.decide(losses))
    assert decision.expected_loss("treat") == Rational(49 + 5 * 199, 248)
    assert decision.expected_loss("wait") == Rational(4900, 248)


def test_tables_on_a_joint_distribution():
    wet = Conditional(a, {"yes": {"wet": 8, "dry": 2}, "no": {"wet": 1, "dry": 9}})
    cases = {("yes", "wet"): 1, ("yes", "dry"): 2, ("no", "wet"): 3, ("no", "dry"): 4}
    joint = Joint({a: Discrete(["yes", "no"]), b: wet})
    decision = verified(joint.decide({"both": cases, "one": {"wet": 10, "dry": 0}}))
    assert decision.expected_loss("both") == Rational(8 + 4 + 3 + 36, 20)
    assert decision.expected_loss("one") == Rational(9, 2)


def test_two_arms():
    decision = Joint({a: Beta(3, 9), b: Beta(5, 7)}).decide(
        {"A": Max(b - a, 0), "B": Max(a - b, 0)}
    )
    expected = integrate.quad(lambda t: stats.beta.cdf(t, 3, 9) * stats.beta.sf(t, 5, 7), 0, 1)[0]
    assert float(decision.expected_loss("A")) == pytest.approx(expected)
    assert verified(decision).best == "B"


def test_stock_under_a_predictive():
    demand = Model(Poisson(theta).likelihood([3, 5]), Gamma(2, rate=1)).posterior()
    losses = {k: 2 * Max(y - k, 0) + Max(k - y, 0) for k in range(2, 7)}
    decision = demand.predictive(Poisson(theta)).decide(losses)
    assert decision.best == stats.nbinom.ppf(2 / 3, 10, 3 / 4)
    assert decision.derivation.to_text().count("independent observations") == 1


def test_a_tie_is_said():
    decision = Beta(2, 2).decide({"left": x, "right": 1 - x, "stay": 1})
    assert decision.optimal == ("left", "right")
    assert "tie" in str(decision)
    with pytest.raises(InputError, match="'left' and 'right' tie"):
        _ = decision.best


def test_letters():
    decision = verified(Beta(a, b).decide({"risk": c * x, "insure": c}))
    assert decision.expected_loss("risk") == a * c / (a + b)
    assert decision.expected_loss("insure") == c
    with pytest.raises(InputTypeError, match="depends on their letters"):
        _ = decision.best


def test_actions_stay_text(tmp_path):
    decision = Beta(2, 3).decide({r"5% off_$ \input{x}": x, "none": 1})
    for detail in ("normal", None):
        saved = Document("Prices").add(decision, detail=detail).save(tmp_path / "prices.tex")
        assert r"\input{x}" not in saved.read_text()
    assert r"5\% off" in decision.to_latex()


@pytest.mark.parametrize(
    ("dist", "losses", "error", "words"),
    [
        (PATIENT, {}, InputTypeError, "dict from each action"),
        (PATIENT, {"treat": [1, 5]}, InputTypeError, "by its state"),
        (PATIENT, {"treat": {"ill": 1}}, InputError, "leaves out the state 'well'"),
        (PATIENT, {"treat": {"sick": 1, "well": 0}}, InputError, "names the state 'sick'"),
        (Beta(2, 2), {"go": {"ill": 1}}, InputError, "finitely many states"),
        (Beta(1, 2), {"go": 1 / x}, DivergenceError, "'go' has no finite expected loss"),
    ],
)
def test_refusals(dist, losses, error, words):
    with pytest.raises(error, match=words):
        dist.decide(losses)


def test_each_state_of_a_frame_is_named_once():
    beliefs = Discrete({"ill": 1, "well": 3})
    table = {"state": ["well", "ill"], "treat": [1, 5]}
    assert beliefs.decide(polars.DataFrame(table)).expected_loss("treat") == 2
    with pytest.raises(InputError, match="twice"):
        beliefs.decide(pandas.DataFrame({"treat": [1, 2, 3]}, index=["ill", "well", "well"]))
