"""Tables as pandas and polars read them, and the mass of a summary's interval."""

import math
import pickle

import pandas as pd
import polars as pl
import pytest
import sympy
from scipy import stats

import symbayes as sb
from symbayes.errors import InputError, InputTypeError

theta, a, h, x = sympy.symbols("theta a h x")
HEALTH = sb.Discrete({"ill": 1, "well": 3})


def coin(prior, name=None, tosses=10):
    return sb.Model(sb.Binomial(tosses, theta).likelihood(7), prior, name=name)


@pytest.fixture(params=["pandas", "polars"])
def columns(request):
    if request.param == "pandas":
        return lambda table: pd.DataFrame(table).to_dict("list")
    return lambda table: pl.DataFrame(table).to_dict(as_series=False)


def test_a_summary_holds_the_nearest_floats(columns):
    found = columns(pickle.loads(pickle.dumps(coin(sb.Beta(1, 1)).posterior().summary(0.9))))
    assert found["posterior"][3:] == ["mode", "5% quantile", "95% quantile"]
    mean, sd, median, mode, *ends = found["theta"]
    assert (mean, sd, mode) == (2 / 3, float(sympy.sqrt(sympy.Rational(2, 117)).evalf(30)), 0.7)
    assert [median, *ends] == pytest.approx(stats.beta(8, 4).ppf([0.5, 0.05, 0.95]), rel=1e-14)


def test_a_cell_with_no_number_is_nan(columns):
    found = columns(sb.Cauchy(-3, 1).summary(mass="1/2"))
    assert all(map(math.isnan, found["x"][:2])) and found["x"][2:] == [-3, -3, -4, -2]
    assert found["quantity"][-1] == "75% quantile"


def test_labels_and_formulas_are_text(columns):
    assert columns(sb.Joint({h: HEALTH}).summary()).popitem() == ("probability", [0.25, 0.75])
    names, labels, _ = columns(sb.Joint({h: HEALTH, x: HEALTH}).summary()).values()
    assert (names, labels) == (["h", "h", "x", "x"], ["ill", "well"] * 2)
    mixed = columns(sb.Joint({h: HEALTH, x: sb.Normal(-2, sd=1)}).summary())
    assert mixed["h"][-2:] == [0.25, 0.75] and mixed["x"][:2] == [-2, 1]
    assert columns(sb.Normal(a, sd=1).summary())["x"][:2] == ["a", "1"]


def test_a_comparison_keeps_its_names_as_typed(columns):
    found = columns(sb.compare([coin(sb.Beta(1, 1), "H1"), coin(sb.PointMass(0.5), "fair_$")]))
    assert found["model"] == ["H1", "fair_$"] and found["prior"] == [0.5, 0.5]
    assert found["marginal likelihood"] == [1 / 11, 120 / 1024]
    assert found["Bayes factor vs H1"] == [1, 1320 / 1024]


def test_values_beyond_a_float_round_to_zero_or_infinity(columns):
    models = [coin(prior, tosses=5000) for prior in (sb.PointMass(0.5), sb.Beta(1, 1))]
    found = columns(sb.compare(models))
    assert found["marginal likelihood"] == [0, 1 / 5001]
    assert found["Bayes factor vs M1"] == [1, math.inf]


def test_decisions_and_laplace(columns):
    model = coin(sb.Beta(1, 1))
    decision = model.posterior().decide({"go": 1 - theta, "stop": theta - 5})
    assert columns(decision) == {"action": ["go", "stop"], "expected loss": [1 / 3, -13 / 3]}
    first = {name: column[0] for name, column in columns(model.laplace()).items()}
    assert [*first.values()] == ["mean of theta", 0.7, 2 / 3, 1 / 30]
    with pytest.raises(InputTypeError, match="in letters"):
        columns(sb.Model(sb.Normal(theta, sd=1).likelihood([a]), sb.Normal(0, sd=1)).laplace())


def test_submodels(columns):
    rating = [43, 63, 71, 61, 81, 43, 58, 71, 72, 67]
    x1, x2 = [51, 64, 70, 63, 78, 55, 67, 75, 82, 61], [39, 54, 69, 47, 66, 44, 56, 55, 67, 47]
    analysis = sb.regression(rating, {"x1": x1, "x2": x2})
    names, factors, _ = columns(analysis.table()).values()
    assert factors[names.index("x1 + x2")] == 9.9755004797194311928  # R, recomputed with mpmath
    assert columns(analysis.inclusion_table())["posterior"][1] == 0.379849806249777570151853
    assert columns(analysis) == columns(analysis.table())


@pytest.mark.parametrize("mass", [0, 1, 95, a])
def test_a_mass_is_between_0_and_1(mass):
    with pytest.raises(InputError, match="between 0 and 1"):
        sb.Beta(2, 2).summary(mass)
