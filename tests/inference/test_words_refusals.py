"""Bad input in words: each error names the value and the remedy."""

import itertools
import re

import pandas as pd
import pytest
from sympy import Eq, Piecewise, Symbol, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Conditional,
    Discrete,
    Joint,
    Mixture,
    Model,
    Normal,
    Poisson,
    SymbayesError,
    event,
)
from symbayes.errors import LimitError

a, b, p, x, status = symbols("a b p x status")
HEALTH = Discrete({"ill": 1, "well": 3})
TEST = Conditional(status, {"ill": {"+": 0.9, "-": 0.1}, "well": {"+": 0.2, "-": 0.8}})
JOINT = Joint({status: HEALTH, x: TEST})
COIN = Discrete({"H": p, "T": 1 - p})


def if_status(label):
    return Piecewise((0.9, event({status: label})), (0.1, True))


REFUSALS = {
    "Observation 2 .*'h'.*'H', 'T'. Did you mean 'H'": lambda: COIN.likelihood(["H", "h"]),
    "Observation 2 .* missing.* label": lambda: COIN.likelihood(pd.Series(["H", None])),
    "'Ill'.*'ill', 'well'. Did you mean 'ill'": lambda: HEALTH.pmf("Ill"),
    "status is 'sick'.*'ill', 'well'": lambda: JOINT.probability({status: "sick"}),
    "status is 1, .*'ill', 'well'": lambda: JOINT.odds({x: "+"}, given={status: 1}),
    "status is 'il'.*Did you mean": lambda: Model(if_status("il"), HEALTH),
    "'wel'.*Did you mean 'well'": lambda: Model({"ill": 0.9, "wel": 0.1}, HEALTH),
    "no row for H = 'well'.*Add that row": lambda: Model({"ill": 0.9}, HEALTH),
    "no row for status = 'x'": lambda: Joint({status: Discrete(["ill", "well", "x"]), x: TEST}),
    "no row for a = 0, b = 1": lambda: Conditional((a, b), {(0, 0): COIN, (1, 1): COIN}),
    "no row for a = .*Keep": lambda: Joint({a: Poisson(1), b: Conditional(a, {0: HEALTH})}),
    "status, which has no distribution": lambda: Joint({x: TEST}),
    "labels 'ill', 'well', and .* gives numbers": lambda: Model(TEST.likelihood("+"), Beta(1, 1)),
    "compares status with the label 'ill'": lambda: Model(if_status("ill"), Bernoulli(0.5)),
    "circle of parents": lambda: Joint(
        {x: TEST, status: Conditional(x, {"+": HEALTH, "-": HEALTH})}
    ),
    "status = 'ill' and status = 'well' has probability zero": lambda: JOINT.probability(
        {x: "+"}, given=event({status: "ill"}) & event({status: "well"})
    ),
    "data are impossible": lambda: Model({"ill": 0, "well": 0}, HEALTH).posterior(),
    "certain, so its odds are infinite": lambda: HEALTH.odds(["ill", "well"]),
    "'ill', 'well'.*no mean.*probability": HEALTH.mean,
    "no quantiles": HEALTH.median,
    "cannot stand in status > 0": lambda: JOINT.probability(status > 0),
    "distribution of x uses it as one": lambda: Joint({status: HEALTH, x: Normal(status, sd=1)}),
    "likelihood uses it as one": lambda: Model(Binomial(status, 0.5).likelihood(1), HEALTH),
    "'0,5'.*decimal point": lambda: Discrete(["0,5", 1]),
    "label '3\\+' with the number '1'": lambda: Discrete(["1", "2", "3+"]),
    "others give numbers": lambda: Mixture([HEALTH, Bernoulli(0.5)]),
    "turned on its side": lambda: Conditional(
        status, {"ill": {"+": 0.9, "-": 0.2}, "well": {"+": 0.1, "-": 0.8}}
    ),
    "Add the other values": lambda: Conditional(status, {"ill": {"+": 0.9}, "well": {"+": 0.2}}),
    r"row for a = 1: .*Bernoulli\(0.9\)": lambda: Conditional(a, {1: 0.9, 0: 0.1}),
    r"Discrete\(\['A', 'B'\]\)": lambda: Joint({a: ["A", "B"]}),
    r"Symbol\('a'\)": lambda: Joint({"a": HEALTH}),
    r"Joint\(\{\(a, b\)": lambda: Discrete({("m", "tall"): 1, ("f", "tall"): 2}),
    "whole distribution.*Conditional": lambda: Model({"ill": COIN, "well": COIN}, HEALTH),
    r"list\('HT'\)": lambda: Discrete("HT"),
    "'height'.*heading": lambda: Normal(p, sd=1).likelihood(["height", "1.2"]),
    "which variable": lambda: JOINT.probability("ill"),
    r"event\(\{status: 'ill'\}\)": lambda: JOINT.probability(Eq(status, Symbol("ill"))),
    r"\| event": lambda: JOINT.probability([{status: "ill"}, {x: "+"}]),
    "event needs a mapping": lambda: event("ill"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_the_error_names_the_value_and_the_remedy(message):
    with pytest.raises(SymbayesError, match=message):
        REFUSALS[message]()


@pytest.mark.parametrize("text", ["HHTH", "THHH", "H H T H", "H, H, T, H"])
def test_the_hints_for_a_string_of_flips_work_when_followed(text):
    with pytest.raises(SymbayesError) as numeric:
        Bernoulli(p).likelihood(text)
    with pytest.raises(SymbayesError) as labelled:
        COIN.likelihood(text)
    hints = re.search(r"use (.*), or (.*)\.$", str(numeric.value)).groups()
    split = re.search(r"write (.*)\.$", str(labelled.value))[1]
    for code in (*hints, f"COIN.likelihood({split})"):
        assert Model(eval(code), Beta(1, 1)).posterior() == Beta(4, 2)


def test_a_network_too_dense_to_eliminate():
    causes = symbols("v:26")
    rows = {key: {"y": 1 + i, "n": 2} for i, key in enumerate(itertools.product("yn", repeat=2))}
    effects = {
        Symbol(f"{u}_{v}"): Conditional((u, v), rows) for u, v in itertools.combinations(causes, 2)
    }
    joint = Joint(dict.fromkeys(causes, Discrete(["y", "n"])) | effects)
    with pytest.raises(LimitError, match="too densely tied"):
        joint.probability({causes[0]: "y"}, given=dict.fromkeys(effects, "y"))
