"""Linear regression, against R's BayesFactor 0.9.12 and against sums over a grid of g."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import stats

from symbayes import (
    Improper,
    InverseGamma,
    Model,
    MultivariateNormal,
    Normal,
    bayes_factor,
    regression,
)
from symbayes.errors import InputError, LimitError

RATING = [43, 63, 71, 61, 81, 43, 58, 71, 72, 67]
COLUMNS = {
    "x1": [51, 64, 70, 63, 78, 55, 67, 75, 82, 61],
    "x2": [39, 54, 69, 47, 66, 44, 56, 55, 67, 47],
}
FIT = regression(RATING, COLUMNS)
b = sympy.Symbol("b")


def simulated(n, p, effect=0.4):
    rng = np.random.default_rng(n + p)
    x = rng.normal(3, 2, size=(n, p))
    return effect * x[:, 0] + rng.normal(size=n), x


def named(x):
    return {f"x{j}": column for j, column in enumerate(x.T)}


class Grid:
    """The textbook's formulas in floats, with the trapezium rule in log g."""

    def __init__(self, y, x, scale=2**0.5 / 4):
        (n, p), self.means, self.mean = x.shape, x.mean(axis=0), y.mean()
        x, y, a = x - self.means, y - self.mean, n * scale**2 / 2
        self.n, self.inverse = n, np.linalg.inv(x.T @ x)
        self.slopes = self.inverse @ x.T @ y
        left = np.sum((y - x @ self.slopes) ** 2) / (y @ y)
        logs, width = np.linspace(-15, 70, 8001, retstep=True)
        g = np.exp(logs)
        logs = (n - 1 - p) / 2 * np.log1p(g) - (n - 1) / 2 * np.log1p(g * left) - logs / 2 - a / g
        weights = np.exp(logs - logs.max())
        self.log_factor = logs.max() + np.log(weights.sum() * width * np.sqrt(a / np.pi))
        self.weights, self.shrinkage = weights / weights.sum(), g / (1 + g)
        self.variance = y @ y * (1 + g * left) / (1 + g) / (n - 1)

    def cdf(self, at, d, start=0, noise=0):
        spread = (noise + self.shrinkage * (d @ self.inverse @ d)) * self.variance
        centre = start + self.shrinkage * (d @ self.slopes)
        return self.weights @ stats.t.cdf(float(at), self.n - 1, centre, np.sqrt(spread))


def test_the_values_that_r_gives():
    assert float(FIT.bayes_factor()) == pytest.approx(9.9755004797194311928, rel=1e-14)
    assert float(FIT.inclusion_probability("x2")) == pytest.approx(0.3798498062497776, rel=1e-14)
    assert float(FIT.coefficient("x1").mean()) == pytest.approx(0.728572968958628, rel=1e-14)


def test_a_fixed_g_gives_an_exact_factor():
    y, x = [1, 3, 2, 5, 4], {"x": [1, 2, 3, 4, 5]}  # R² = 16/25
    expected = sympy.Integer(4) ** sympy.Rational(3, 2) / (1 + sympy.Rational(27, 25)) ** 2
    fit = regression(y, x, g=3)
    assert fit.bayes_factor().value == expected
    assert fit.inclusion_probability("x").value == expected / (1 + expected)
    assert fit.coefficient("x").mean().value == sympy.Rational(3, 4) * sympy.Rational(4, 5)


@pytest.mark.parametrize(("n", "p", "effect"), [(3, 1, 1), (7, 5, 0), (60, 4, 0.4), (5000, 2, 20)])
def test_factors_coefficients_and_predictions_agree_with_a_grid(n, p, effect):
    y, x = simulated(n, p, effect)
    fit, grid, row = regression(y, named(x)), Grid(y, x), x[0] + 1
    assert float(fit.bayes_factor().log()) == pytest.approx(grid.log_factor, rel=1e-9)
    end = fit.coefficient("x0").interval()[0]
    assert grid.cdf(end, np.eye(p)[0]) == pytest.approx(0.025, abs=1e-9)
    end = fit.coefficient("intercept").median()
    assert grid.cdf(end, -grid.means, grid.mean, 1 / n) == pytest.approx(0.5, abs=1e-9)
    end = fit.predictive(named(row[None])).quantile(0.999)
    assert grid.cdf(end, row - grid.means, grid.mean, 1 + 1 / n) == pytest.approx(0.999, abs=1e-9)


def test_the_table_from_letters_agrees_with_each_model():
    y, x = simulated(20, 4)
    fit = regression(y, named(x), scale="wide")
    table = pd.DataFrame(fit.table())
    assert len(table) == 16 and table.posterior.sum() == pytest.approx(1)
    for name, factor, _ in table.values[:5]:
        places = [int(term[1]) for term in name.split(" + ")]
        assert np.log(factor) == pytest.approx(Grid(y, x[:, places], 0.5).log_factor)
        models = fit.model(name.split(" + ")), fit.model(())
        assert float(bayes_factor(*models)) == pytest.approx(factor, rel=1e-14)


def test_the_same_model_by_hand():
    y, x = simulated(25, 5)
    x = x.round().astype(int)
    slopes, columns, (a, v, g) = map(sympy.symbols, ("b:5", "x:5", "a v g"))
    totals = sympy.Matrix(x.sum(axis=0))
    covariance = (sympy.Matrix(x.T @ x) - totals * totals.T / 25).inv() * g * v
    shared = {v: Improper(1 / v, (v, 0, None)), a: Improper(1, (a, None, None))}
    own = {slopes: MultivariateNormal([0] * 5, covariance), g: InverseGamma("1/2", scale="25/16")}
    sampling = Normal(a + np.dot(slopes, columns), variance=v)
    full = Model(sampling.likelihood(y, given=dict(zip(columns, x.T, strict=True))), own | shared)
    factor = bayes_factor(full, Model(Normal(a, variance=v).likelihood(y), shared))
    assert float(factor.log()) == pytest.approx(Grid(y, x).log_factor, rel=1e-10)
    assert factor.check().agrees and factor.derivation.verify()
    assert full.posterior(slopes[0]).mean().derivation.verify()


def test_a_ridge_prior_in_many_variables():
    y, x = simulated(9, 5)
    slopes, columns, g = map(sympy.symbols, ("b:5", "x:5", "g"))
    sampling = Normal(np.dot(slopes, columns), sd=1)
    likelihood = sampling.likelihood(y, given=dict(zip(columns, x.T, strict=True)))
    evidence = Model(likelihood, dict.fromkeys(slopes, Normal(0, variance=g))).marginal_likelihood()
    expected = stats.multivariate_normal(cov=np.eye(9) + 0.3 * x @ x.T).pdf(y)
    assert float(evidence.subs({g: 0.3})) == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("g", [None, 10])
def test_every_derivation_verifies_and_pickles(g):
    fit = regression(RATING, COLUMNS, g=g)
    slope, new = fit.coefficient("x2"), fit.predictive({"x1": 60, "x2": 50})
    for result in (
        *(fit.bayes_factor(), fit.bayes_factor("x1", against="x2"), fit.bayes_factor((), "x1")),
        *(fit.inclusion_probability("x1"), slope.std(), slope.probability(b > 0)),
        *(fit.coefficient("intercept").interval()[0], new.mean()),
    ):
        assert result.derivation.verify()
        assert f"{pickle.loads(pickle.dumps(result)):.6f}" == f"{result:.6f}"


def test_the_working_goes_through_r_squared():
    words = " ".join(str(FIT.bayes_factor().derivation).split())
    assert "n = 10" in words and "p = 2, and least" in words and "x₂ for “x2”" in words
    assert "(1 + g)^((n − p − 1)/2)/(1 + g(1 − R²))^((n − 1)/2)" in words


def test_the_ends_of_a_highest_density_interval():
    slope = FIT.coefficient("x1")
    ((lower, upper),) = slope.hdi(0.9)
    grid, d = Grid(np.array(RATING), pd.DataFrame(COLUMNS).values), np.array([1, 0])
    assert grid.cdf(upper, d) - grid.cdf(lower, d) == pytest.approx(0.9, abs=1e-9)
    heights = [grid.cdf(float(t) + 1e-4, d) - grid.cdf(float(t) - 1e-4, d) for t in (lower, upper)]
    assert heights[0] == pytest.approx(heights[1], rel=1e-6)
    assert lower.derivation.verify()


@pytest.mark.parametrize("g", [None, 50])
def test_long_floats_in_many_columns(g):
    """Their exact cross-products give coefficients far beyond the range of a float."""
    y, x = simulated(50, 12)
    slope = regression(y, named(x), g=g).coefficient("x1")
    assert slope.interval()[0].derivation.verify() and slope.mean().derivation.verify()
    assert slope.plot().get_xlabel() == "the slope of x1"


def test_names_are_only_text():
    fit = regression(RATING, dict(zip(["intercept", "$g_1$ %"], COLUMNS.values(), strict=True)))
    table = pd.DataFrame(fit.coefficients(0.9))
    assert [*table.coefficient] == ["(intercept)", "intercept", "$g_1$ %"]
    assert table["95% quantile"][1] == pytest.approx(float(FIT.coefficient("x1").quantile(0.95)))
    assert r"\$g\_1\$ \%" in fit.bayes_factor().derivation.to_latex()
    assert [label.get_text() for label in fit.plot().get_yticklabels()] == [*fit.terms]


def test_one_predictor_plots_its_line():
    fit = regression(pd.Series(RATING, name="rating"), {"x1": COLUMNS["x1"]}, g=10)
    ax, line = fit.plot(), np.polyfit(COLUMNS["x1"], RATING, 1)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x1", "rating")
    assert np.polyfit(*ax.lines[0].get_data(), 1)[0] == pytest.approx(line[0] * 10 / 11)


def test_another_scale():
    expected = Grid(np.array(RATING), pd.DataFrame(COLUMNS).values, 1).log_factor
    assert float(FIT.at_scale(1).bayes_factor().log()) == pytest.approx(expected)


Y, X, Z = [1, 3, 2, 5, 4, 7], np.arange(6), np.array([2, 1, 5, 3, 3, 0])


@pytest.mark.parametrize(
    ("y", "columns", "message"),
    [
        (Y, {"x": [1, 2, None, 4, 5, 6]}, "of the predictor 'x' is missing"),
        (Y, {"x": X[1:]}, "'x' has 5 entries, where there are 6 rows"),
        (Y, {"x": X, "c": [2] * 6}, "'c' is the same in every row"),
        (Y, {"x": X, "z": Z, "w": 2 * X + 1}, "'w' is a linear function of 'x', so"),
        (Y, {"x": X**0.5, "z": Z, "w": X**0.5 / 3 + Z}, "of 'x', 'z', up to rounding"),
        (Y, {"x": X, "": Z}, "each a name of its own"),
        (Y, {"x": [*"abcabc"]}, "'x' is the label 'a'"),
        (Y, {"x": pd.Categorical([1, 2, 3] * 2)}, "'x' is categorical"),
        ([2] * 6, {"x": X}, "response is the same in every row"),
        (X - Z, {"x": X, "z": Z}, "The fit is perfect"),
        (Y[:3], {"x": X[:3], "z": Z[:3]}, "3 rows, and a regression on 'x', 'z' needs at least 4"),
    ],
)
def test_bad_data_are_refused_at_once(y, columns, message):
    with pytest.raises(InputError, match=message):
        regression(y, columns)


def test_large_whole_numbers_are_not_taken_for_rounding():
    shifted = regression(Y, {"z": [10**16 + int(z) for z in Z]}, g=6)
    assert shifted.bayes_factor().value == regression(Y, {"z": Z}, g=6).bayes_factor().value


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: FIT.coefficients(1), "The mass is 1"),
        (lambda: FIT.inclusion_probability(["x1"]), "Give one name"),
        (lambda: FIT.coefficient("x3"), "no coefficient 'x3'"),
        (lambda: FIT.bayes_factor("x1 + x2"), "a formula is not read"),
        (lambda: FIT.predictive({"x1": 1, "x2": None}), "no value for 'x2'"),
        (lambda: FIT.predictive({"x1": 1, "x2": 2, "x3": 3}), "no predictor 'x3'"),
        (lambda: FIT.predictive(pd.DataFrame(COLUMNS)), "one row at a time"),
        (lambda: regression(RATING, COLUMNS, g=0), "g is 0"),
        (lambda: regression(RATING, COLUMNS, g=1, scale=1), "not both"),
    ],
)
def test_bad_questions(ask, message):
    with pytest.raises(InputError, match=message):
        ask()


def test_too_many_submodels_leave_single_ones_within_reach():
    y, x = simulated(30, 16)
    fit = regression(y, named(x))
    with pytest.raises(LimitError, match="submodels"):
        fit.table()
    assert float(fit.bayes_factor().log()) == pytest.approx(Grid(y, x).log_factor)


@pytest.mark.parametrize(("shift", "unit"), [(10**9, 1), (0, sympy.Rational(1, 10**60))])
def test_an_interval_follows_the_origin_and_the_unit_of_the_response(shift, unit):
    moved = regression([shift + unit * y for y in RATING], COLUMNS).coefficient("intercept")
    end = float((moved.quantile(0.9) - shift) / unit)
    grid = Grid(np.array(RATING), pd.DataFrame(COLUMNS).values)
    assert grid.cdf(end, -grid.means, grid.mean, 1 / grid.n) == pytest.approx(0.9)


def test_a_narrow_interval_has_the_digits_that_show_it():
    """Least squares gives the slope 1 + 2 × 10⁻⁷, with a standard error near 10⁻⁷."""
    fit = regression([1, 2, 3, 4, "5.000001"], {"x": [1, 2, 3, 4, 5]})
    assert "1.0000002" in str(fit.coefficients())


def test_predictors_are_paired_by_their_labels_where_the_response_has_none():
    frame = pd.DataFrame(COLUMNS, index=[*"abcdefghij"])
    fit = regression(RATING, {"x1": frame.x1, "x2": frame.x2[::-1]})
    assert float(fit.bayes_factor()) == float(FIT.bayes_factor())
    with pytest.raises(InputError, match="labels of the predictor 'z' differ"):
        regression(Y, {"x": pd.Series(X), "z": pd.Series(Z).sort_values()})


def test_collinearity_is_seen_through_the_rounding_of_short_floats():
    x, z = (np.float32(column) / 7 for column in (X, Z))
    with pytest.raises(InputError, match="'w' is a linear function of 'x', 'z', up to rounding"):
        regression(Y, {"x": x, "z": z, "w": x + z})


def test_a_factor_says_which_models_it_compares():
    assert "H₁ is “x2”, and H₀ is “x1”." in " ".join(str(FIT.bayes_factor("x2", "x1")).split())
    assert str(FIT.bayes_factor("x1", "x1").sentence()).endswith("= 1.")
