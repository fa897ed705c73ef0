"""An expectation is given only if it converges absolutely. Each verdict is worked by hand."""

import pytest
import sympy
from answers import assert_fraction
from sympy import Max, Rational, oo, symbols

from symbayes import (
    Beta,
    Cauchy,
    Dirichlet,
    Discrete,
    Exponential,
    Gamma,
    Geometric,
    Improper,
    InverseGamma,
    Logistic,
    Model,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    StudentT,
    Uniform,
)
from symbayes.errors import DivergenceError, UnsolvedError

x, y, z, s, k, m, a = symbols("x y z s k m a")
HALF_CAUCHY = Cauchy(0, 1).truncate(0, None)
NORMAL, UNIT = Normal(0, sd=1), Uniform(0, 1)
SPREAD_ABOUT_THREE = [
    Normal(3, sd=s),
    StudentT("3/2", 3, s),
    Uniform(3 - s, 3 + s),
    Discrete([3 - s, 3 + s]),
]


def tail(index):
    """Its moments exist below this order."""
    return Pareto(index, minimum=1)


def expectation(quantity, priors):
    return Model(1, priors).prior().expectation(quantity)


@pytest.mark.parametrize("sampling_model", SPREAD_ABOUT_THREE, ids=lambda d: type(d).__name__)
def test_a_scale_mixture_has_a_mean_just_if_the_scale_has(sampling_model):
    with pytest.raises(DivergenceError, match=r"mean does not exist.* over s "):
        HALF_CAUCHY.predictive(sampling_model).mean()
    assert tail("3/2").predictive(sampling_model).mean().value == 3


def test_the_summary_of_a_horseshoe_says_that_it_has_no_mean():
    summary = tail(1).predictive(Normal(3, sd=s)).summary()
    assert "mean does not exist" in " ".join(str(summary).split())


def test_a_heavy_variance_leaves_a_mean_and_no_third_moment():
    predictive = HALF_CAUCHY.predictive(Normal(3, variance=s))
    assert_fraction(predictive.mean(), 3, checkable=False)
    with pytest.raises(DivergenceError):
        predictive.expectation((y - 3) ** 3)


@pytest.mark.parametrize(
    ("quantity", "priors"),
    [
        (x * y + 1, {x: NORMAL, y: HALF_CAUCHY}),
        (x / y + 1, {x: NORMAL, y: UNIT}),
        (x - y, {s: HALF_CAUCHY, x: Normal(0, sd=s), y: Normal(0, sd=s)}),
        (x - y, {s: HALF_CAUCHY, x: Exponential(scale=s), y: Exponential(scale=s)}),
        (x - 2 * s, {s: HALF_CAUCHY, x: Gamma(2, scale=s)}),
        (y**2 - s**2, {s: tail(2), y: Normal(0, sd=s)}),
        (y, {s: HALF_CAUCHY, m: Normal(0, sd=s), y: Normal(m, sd=1)}),
        (y, {s: InverseGamma("1/2", scale=1), y: Normal(3, variance=s)}),
        (y, {s: Uniform(1, 2), y: StudentT(s, 0, 1)}),  # E|y| is of the order of 1/(s − 1)
        ((x - y) / (x + y) ** 3, {x: UNIT, y: UNIT}),  # 1/2 in one order, and −1/2 in the other
        ((x**2 - y**2) / (x**2 + y**2) ** 2, {x: UNIT, y: UNIT}),
        ((x - y) / (x + y) ** 3, {(x, y, z): Dirichlet([1, 1, 1])}),
        ((-3) ** k, {s: Exponential(rate=1), k: Poisson(s)}),
        (k * (-1) ** k, {s: UNIT, k: Geometric(s, of="trials")}),
    ],
    ids=str,
)
def test_infinite_parts_do_not_cancel(quantity, priors):
    with pytest.raises(DivergenceError, match="does not exist"):
        expectation(quantity, priors)


@pytest.mark.parametrize(
    ("quantity", "priors", "expected"),
    [
        (x * y + 1, {x: NORMAL, y: tail("3/2")}, 1),
        (x * y, {x: PointMass(0), y: HALF_CAUCHY}, 0),
        (x - y, {m: Cauchy(0, 1), x: Normal(m + 1, sd=1), y: Normal(m, sd=1)}, 1),
        (x - y, {s: tail("3/2"), x: Exponential(scale=2 * s), y: Exponential(scale=s)}, 3),
        (y, {s: tail("3/2"), y: Logistic(2, s)}, 2),
        (y, {s: Uniform(2, 3), y: StudentT(s, 5, 1)}, 5),
        (y, {s: tail("3/2"), z: tail("3/2"), y: Normal(1, sd=s * z)}, 1),
        (k - s + 1, {s: tail("3/4"), k: Poisson(s)}, 1),  # E|k − s| is at most √s
        (1 + (x - y) / (x + y) ** 2, {x: UNIT, y: UNIT}, 1),
        ((-1) ** k, {s: Exponential(rate=1), k: Poisson(s)}, Rational(1, 3)),
        (
            x + y + z - s,
            {x: StudentT(2, 1, 1), y: NORMAL, z: tail(2), s: Beta(1, 3)},
            Rational(11, 4),
        ),
        # With two degrees of freedom E|t| = √2, and the maximum gains half of that.
        (Max(y, m), {s: tail(2), m: Normal(1, sd=s), y: StudentT(2, m, s)}, 1 + sympy.sqrt(2)),
    ],
    ids=str,
)
def test_what_exists_is_given(quantity, priors, expected):
    assert expectation(quantity, priors).value == expected


def test_the_mean_of_a_normal_sample_needs_three_observations():
    def mean(data):
        priors = {m: Improper(1, (m, -oo, oo)), s: Improper(1 / s, (s, 0, oo))}
        return Model(Normal(m, variance=s).likelihood(data), priors).posterior().expectation(m)

    assert mean([1, 2, 4]).value == Rational(7, 3)
    with pytest.raises(DivergenceError):
        mean([1, 2])


def test_what_is_not_proved_either_way_is_undecided():
    with pytest.raises(UnsolvedError, match=r"undecided.*truncate"):
        expectation(k - s, {s: tail("1/4"), k: Poisson(s)})
    assert expectation(k - s, {s: tail("1/4").truncate(1, 100), k: Poisson(s)}).value == 0


@pytest.mark.parametrize(
    ("quantity", "priors", "exists", "does_not"),
    [
        (y, {s: tail(a), y: Normal(3, sd=s)}, "1.01", "1"),
        (y**3, {s: tail(a), y: Normal(0, sd=s)}, "3.01", "3"),
        (y, {s: InverseGamma(a, scale=1), y: Normal(3, variance=s)}, "0.51", "0.5"),
        (y, {s: tail(a), y: Uniform(-s, s)}, "1.01", "1"),
        (a**k, {s: Exponential(rate=1), k: Poisson(s)}, "-1.99", "-2"),
        (sympy.exp(-a * y) * (s + a) / s, {s: tail(1), y: Exponential(rate=s)}, "1", "-2"),
    ],
    ids=str,
)
def test_the_conditions_say_when_it_exists(quantity, priors, exists, does_not):
    holds = sympy.And(*expectation(quantity, priors).conditions)
    assert holds.subs(a, Rational(exists))
    assert not holds.subs(a, Rational(does_not))


@pytest.mark.parametrize(
    ("distribution", "quantity"),
    [
        (Geometric("1/2", of="trials"), (-2) ** k / k),
        (Geometric("1/2", of="trials"), (-2) ** k * (2 * k + 1) / (k * (k + 1))),
        (Cauchy(0, 1), x * sympy.sin(x)),
        (Cauchy(0, 1), x**3 / (1 + x**2)),
        (UNIT, sympy.sin(1 / x) / x),
        (Uniform(-1, 1), 1 / x),
    ],
)
def test_a_conditional_or_principal_value_is_no_expectation(distribution, quantity):
    with pytest.raises((DivergenceError, UnsolvedError)):
        distribution.expectation(quantity)


def test_a_sum_with_one_divergent_summand_has_no_expectation():
    priors = {s: HALF_CAUCHY, m: NORMAL, y: Uniform(m - s, m + s)}
    with pytest.raises(DivergenceError, match="in absolute value"):
        expectation(m * y + 1, priors)


def test_two_divergent_summands_may_cancel():
    priors = {x: Cauchy(0, 1), s: UNIT, y: Uniform(x - s, x + s)}
    assert expectation(y - x + 1, priors).value == 1


@pytest.mark.parametrize(
    "quantity",
    [sympy.log(x), 1 + 1 / x, x / sympy.log(1 + x), y * sympy.log(x), y / (x + y)],
    ids=str,
)
def test_a_value_with_probability_is_not_dropped_where_a_quantity_has_none(quantity):
    count = Discrete({0: 1, 1: 1, 2: 2})
    with pytest.raises(DivergenceError):
        Model(1, {x: count, y: count}).prior().expectation(quantity)


def test_what_is_excused_at_zero():
    count = Discrete({0: 1, 1: 1, 2: 2})
    pair = Model(1, {x: count, y: count}).prior()
    assert pair.expectation(x * sympy.log(x)).value == sympy.log(2)
    assert pair.expectation(y / (x + y), given=x + y > 0) == Rational(1, 2)
    guarded = sympy.Piecewise((y / (x + y), x + y > 0), (0, True))
    assert pair.expectation(guarded) == Rational(15, 32)
