"""Arguments that differ from row to row."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from flint import fmpq
from matplotlib.figure import Figure
from scipy import stats
from sympy import Rational, exp, oo

import symbayes as sb
from symbayes.algebra.kernel import exponential, power, product
from symbayes.distributions.families.family import Family
from symbayes.errors import InputError, InputTypeError

a, b, c, s, v, x, theta = sympy.symbols("a b c s v x theta")
T = np.array([0.5, 1, 1, 2.5, 4])
N = np.array([4, 7, 7, 5, 9])
REAL, SHARES, COUNTS = [1.2, 0.7, 1.9, 3.2, 2.8], [0.2, 0.7, 0.7, 0.4, 0.9], [0, 1, 3, 4, 2]
AT = 0.8

# Each builds the family from a parameter and two columns, and gives SciPy's for those.
FAMILIES = {
    "normal": (
        lambda p, t, n: sb.Normal(1 + p * t + n * t**2 / 50, sd=t),
        lambda p, t, n: stats.norm(1 + p * t + n * t**2 / 50, t),
        REAL,
    ),
    "variance": (
        lambda p, t, n: sb.Normal(p, variance=p * t + n),
        lambda p, t, n: stats.norm(p, np.sqrt(p * t + n)),
        REAL,
    ),
    "uniform": (
        lambda p, t, n: sb.Uniform(-t, p * n),
        lambda p, t, n: stats.uniform(-t, p * n + t),
        REAL,
    ),
    "beta": (lambda p, t, n: sb.Beta(p * t, n), lambda p, t, n: stats.beta(p * t, n), SHARES),
    "gamma": (
        lambda p, t, n: sb.Gamma(p * n, rate=t),
        lambda p, t, n: stats.gamma(p * n, scale=1 / t),
        REAL,
    ),
    "exponential": (
        lambda p, t, n: sb.Exponential(scale=p * t),
        lambda p, t, n: stats.expon(scale=p * t),
        REAL,
    ),
    "inverse gamma": (
        lambda p, t, n: sb.InverseGamma(n, scale=p + t),
        lambda p, t, n: stats.invgamma(n, scale=p + t),
        REAL,
    ),
    "pareto": (
        lambda p, t, n: sb.Pareto(p * n, minimum=t / 2),
        lambda p, t, n: stats.pareto(p * n, scale=t / 2),
        REAL,
    ),
    "student": (
        lambda p, t, n: sb.StudentT(n, p * t, 2),
        lambda p, t, n: stats.t(n, p * t, 2),
        REAL,
    ),
    "cauchy": (lambda p, t, n: sb.Cauchy(p, t), lambda p, t, n: stats.cauchy(p, t), REAL),
    "logistic": (
        lambda p, t, n: sb.Logistic(p * t, n),
        lambda p, t, n: stats.logistic(p * t, n),
        REAL,
    ),
    "laplace": (
        lambda p, t, n: sb.Laplace(p * t, n),
        lambda p, t, n: stats.laplace(p * t, n),
        REAL,
    ),
    "triangular": (
        lambda p, t, n: sb.Triangular(0, p * t, n),
        lambda p, t, n: stats.triang(p * t / n, 0, n),
        REAL,
    ),
    "bernoulli": (
        lambda p, t, n: sb.Bernoulli(p * t / 4),
        lambda p, t, n: stats.bernoulli(p * t / 4),
        [0, 1, 1, 0, 1],
    ),
    "binomial": (lambda p, t, n: sb.Binomial(n, p), lambda p, t, n: stats.binom(n, p), COUNTS),
    "poisson": (
        lambda p, t, n: sb.Poisson(p * t + n),
        lambda p, t, n: stats.poisson(p * t + n),
        COUNTS,
    ),
    "geometric": (
        lambda p, t, n: sb.Geometric(p / n, of="failures"),
        lambda p, t, n: stats.nbinom(1, p / n),
        COUNTS,
    ),
    "negative binomial": (
        lambda p, t, n: sb.NegativeBinomial(t, p, of="failures"),
        lambda p, t, n: stats.nbinom(t, p),
        COUNTS,
    ),
    "hypergeometric": (
        lambda p, t, n: sb.Hypergeometric(25 * p, 6, n),
        lambda p, t, n: stats.hypergeom(20, 6, n),
        COUNTS,
    ),
    "discrete uniform": (
        lambda p, t, n: sb.DiscreteUniform(-n, 5 * p),
        lambda p, t, n: stats.randint(-n, 5),
        COUNTS,
    ),
    "beta-binomial": (
        lambda p, t, n: sb.BetaBinomial(n, p, t),
        lambda p, t, n: stats.betabinom(n, p, t),
        COUNTS,
    ),
}


def heights(oracle, data):
    return oracle.pmf(data) if hasattr(oracle, "pmf") else oracle.pdf(data)


@pytest.mark.parametrize("counts", [None, [2, 1, 0, 3, 1]], ids=["once", "counted"])
@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_agrees_with_scipy(name, counts):
    ours, theirs, data = FAMILIES[name]
    expected = (heights(theirs(AT, T, N), data) ** np.array(counts or 1)).prod()
    by_columns = ours(theta, T, N).likelihood(data, counts)
    general = ours(theta, x, c)
    given = {key: column for key, column in {x: T, c: N}.items() if key in general.parameters}
    by_symbols = general.likelihood(data, counts, given=given)
    for likelihood in (by_columns, pickle.loads(pickle.dumps(by_symbols))):
        assert likelihood.parameters == {theta}
        assert float(likelihood.at(AT)) == pytest.approx(expected, rel=1e-11, abs=0)


class Rayleigh(Family):
    def __init__(self, scale):
        self.scale = self.read_positive("scale", scale)

    def support(self):
        return fmpq(0), None

    def kernel(self, data):
        values = product(power(y, count) for y, count in data.items)
        decay = exponential(-data.squares / (2 * self.scale**2))
        return values * power(self.scale, -2 * data.size) * decay


def test_a_users_own_family_takes_columns():
    found = Rayleigh(theta * T).likelihood(REAL).at(AT)
    assert float(found) == pytest.approx(stats.rayleigh(scale=AT * T).pdf(REAL).prod(), rel=1e-12)


def test_a_multinomial_takes_a_total_for_each_row():
    found = sb.Multinomial([3, 4], [theta, 1 - theta]).likelihood([[1, 2], [2, 2]])
    assert found.expr == 18 * theta**3 * (1 - theta) ** 4


def test_formulas_of_no_one_form_are_a_column_too():
    found = sb.Binomial(3, [theta, theta**2, 1 / (1 + theta)]).likelihood([1, 2, 0]).at(AT)
    expected = stats.binom(3, [AT, AT**2, 1 / (1 + AT)]).pmf([1, 2, 0]).prod()
    assert float(found) == pytest.approx(expected, rel=1e-12)


def test_a_row_with_no_exposure_or_a_certain_outcome():
    assert sb.Poisson(theta * np.array([0, 2])).likelihood([0, 1]).expr == 2 * theta * exp(
        -2 * theta
    )
    assert sb.Bernoulli([1, theta, 0]).likelihood([1, 1, 0]).expr == theta
    assert sb.Poisson(theta * np.array([0, 2])).likelihood([1, 1]).expr == 0


def test_airline_fatalities_by_passenger_miles():
    """Bayesian Data Analysis, exercise 2.13: the posterior is Gamma(Σy, rate Σmiles)."""
    miles = np.array([3.863, 4.3, 5.027, 5.481, 5.814, 6.033, 5.877, 6.223, 7.433, 7.107])
    data = sb.Poisson(theta * miles).likelihood([24, 25, 31, 31, 22, 21, 26, 20, 16, 22])
    mean = sb.Model(data, sb.Improper(1 / theta, (theta, 0, oo))).posterior().mean()
    assert mean.value == Rational(238_000, 57_158) and mean.derivation.verify()


def test_a_large_regression_is_least_squares():
    rng = np.random.default_rng(1)
    t, u = rng.normal(size=(2, 20_000))
    y = 1 + 2 * t - u + rng.normal(size=20_000)
    data = sb.Normal(a + b * x + c * s, variance=v).likelihood(y, given={x: t, s: u.round(2)})
    prior = {z: sb.Improper(1, (z, -oo, oo)) for z in (a, b, c)}
    slope = sb.Model(data, prior | {v: sb.Improper(1 / v, (v, 0, oo))}).posterior(b).mean()
    expected = np.linalg.lstsq(np.column_stack([t**0, t, u.round(2)]), y)[0][1]
    assert float(slope) == pytest.approx(expected, rel=1e-12)


def test_every_row_bounds_the_parameter():
    data = sb.Uniform(0, theta * T).likelihood(REAL)
    posterior = sb.Model(data, sb.Pareto(2, minimum=1)).posterior()
    assert posterior == sb.Pareto(7, minimum=Rational(12, 5))


@pytest.mark.parametrize(
    ("p", "columns"),
    [(theta * x, {x: T}), (theta * x * c, {x: T, c: N / 9}), (theta * x**2, {x: T / 2})],
)
def test_a_prior_must_keep_every_row_in_range(p, columns):
    data = sb.Bernoulli(p).likelihood([0, 1, 1, 0, 1], given=columns)
    sb.Model(data, sb.Uniform(0, "1/4"))
    with pytest.raises(InputError, match=r"0 and 1 in row 5 \(index 4\), .* the prior allows"):
        sb.Model(data, sb.Uniform(0, "0.26"))


FRAME = pd.DataFrame({"x": T, "y": REAL})
REFUSALS = {
    "3 in the data, and 2 in Binomial's n": lambda: sb.Binomial([10, 12], theta).likelihood(
        [3, 4, 5]
    ),
    "2 in Normal's sd, and 5 in Normal's mean": lambda: sb.Normal(a * T, sd=[1, 2]),
    r"in row 2 \(index 1\) it is 25/2": lambda: sb.Binomial([10, 12.5], theta),
    r"in row 3 \(index 2\) it is 0": lambda: sb.Normal(a, sd=[1, 2, 0]),
    r"in row 2 \(index 1\) it does not: x = -1": lambda: sb.Normal(a, sd=x).likelihood(
        [1, 2], given={x: [1, -1]}
    ),
    r"Row 1 \(index 0\) has x = -1, where log\(x\) is not": lambda: sb.Poisson(
        exp(a + b * sympy.log(x))
    ).likelihood([1, 2], given={x: [-1, 2]}),
    r"Row 2 \(index 1\) has x = 0, where 1/x is not": lambda: sb.Normal(a / x, sd=1).likelihood(
        [1, 2], given={x: [1, 0]}
    ),
    r"Observation 2 \(index 1\) is 14.* to 12": lambda: sb.Binomial([20, 12, 5], theta).likelihood(
        [15, 14, 2]
    ),
    r"Observation 2 \(index 1\) is 3/2": lambda: sb.Poisson(theta * N[:3]).likelihood([1, 1.5, 2]),
    r"Observation 3 \(index 2\) is 0, an end": lambda: sb.Gamma([2, 3, 0.5], rate=b).likelihood(
        [0, 1, 0]
    ),
    r"In row 2 \(index 1\).* must total 4": lambda: sb.Multinomial([3, 4], [a, 1 - a]).likelihood(
        [[1, 2], [2, 3]]
    ),
    "To pair them by label": lambda: sb.Normal(a * FRAME.x[::-1], sd=1).likelihood(FRAME.y),
    "not one distribution. Call its .likelihood": lambda: sb.Poisson(T).mean(),
    "Beta's a is a column": lambda: sb.Model(theta, sb.Beta([1, 2], 1)),
    "Poisson's rate is a column": lambda: sb.Poisson(theta * T).likelihood_from_summary(
        n=5, total=3
    ),
    "Normal's mean is a column": lambda: sb.Normal(a * T, sd=1).truncate(0, None),
    "the key 'x', which is not a symbol": lambda: sb.Poisson(a * x).likelihood(
        [1], given={"x": [1]}
    ),
    "Give a dict": lambda: sb.Poisson(a * x).likelihood(REAL, given=FRAME),
    "an empty column": lambda: sb.Poisson([]),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_the_cause(message):
    with pytest.raises((InputError, InputTypeError), match=message):
        REFUSALS[message]()


def test_labelled_columns_are_paired_by_label():
    trials, wins = pd.Series({"Ann": 10, "Bob": 3}), pd.Series({"Bob": 1, "Ann": 7})
    assert sb.Binomial(trials, theta).likelihood(wins).expr == 360 * theta**8 * (1 - theta) ** 5


def test_a_truncated_family_takes_given_columns():
    cut = sb.Exponential(rate=theta * x).truncate(0, 4)
    expected = stats.truncexpon(4 * AT * T, scale=1 / (AT * T)).pdf(REAL).prod()
    assert float(cut.likelihood(REAL, given={x: T}).at(AT)) == pytest.approx(expected, rel=1e-12)


def test_a_flat_slope_has_the_same_role_only_with_the_same_covariate():
    def model(t, sd, *, by_hand=False):
        rows = (sb.Normal(b * u, sd=sd).likelihood(y) for u, y in zip(t, REAL, strict=True))
        data = math.prod(rows) if by_hand else sb.Normal(b * t, sd=sd).likelihood(REAL)
        return sb.Model(data, sb.Improper(1, (b, -oo, oo)))

    residual = np.linalg.lstsq(T[:, None], REAL)[1][0]
    found = sb.bayes_factor(model(T, 1), model(T, 2, by_hand=True))
    assert float(found) == pytest.approx(16 * math.exp(-3 * residual / 8), rel=1e-12)
    with pytest.raises(InputError, match="improper"):
        sb.bayes_factor(model(T, 1), model(N, 1))


def test_a_sequential_bayes_factor_takes_the_rows_in_turn():
    data = sb.Binomial(N, theta).likelihood(COUNTS)
    models = (sb.Model(data, prior) for prior in (sb.Beta(1, 1), sb.PointMass(0.5)))
    curve = sb.plot_sequential(*models, Figure().subplots()).lines[0].get_ydata()
    steps = stats.betabinom(N[0], 1, 1).pmf(COUNTS[0]) / stats.binom(N[0], 0.5).pmf(COUNTS[0])
    assert len(curve) == 6 and curve[1] == pytest.approx(math.log10(steps))


def test_a_row_that_the_prior_puts_out_of_range_is_named():
    rate, t = sympy.symbols("rate t")
    likelihood = sb.Poisson(rate * t).likelihood([1, 2, 3], given={t: [2, -1, 3]})
    with pytest.raises(InputError, match=r"0 or more in row 2 \(index 1\), which has t = -1"):
        sb.Model(likelihood, sb.Gamma(1, rate=1))
