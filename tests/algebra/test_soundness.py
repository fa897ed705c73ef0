"""Corners in which a plausible shortcut gives a wrong number. Each value is worked by hand."""

import pickle

import pytest
from answers import assert_closed_form, assert_fraction
from sympy import Eq, Rational, floor, log, lowergamma, oo, sqrt, symbols

from symbayes import (
    Bernoulli,
    Binomial,
    Density,
    Discrete,
    DiscreteUniform,
    Gamma,
    Geometric,
    Improper,
    Mixture,
    Model,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    Uniform,
    bayes_factor,
)
from symbayes.errors import DivergenceError, InputError, UnsolvedError

t, u, s = symbols("t u s")
GRID = Discrete([0, "1/2", 1])


@pytest.mark.parametrize(
    ("data", "prior", "quantity", "expected"),
    [
        ([1], GRID, 1 / t, "4/3"),
        ([1], GRID, 1 / t**2, "2"),
        ([1, 0], GRID, t / (1 - t), "1"),
        ([1], Mixture([PointMass(0), Uniform(0, 1)]), 1 / t, "2"),
    ],
)
def test_a_value_that_the_data_rule_out_adds_nothing_at_a_pole(data, prior, quantity, expected):
    posterior = Model(Bernoulli(t).likelihood(data), prior).posterior()
    assert_fraction(posterior.expectation(quantity), expected)


def test_nor_does_a_count_that_they_rule_out():
    posterior = Model(Poisson(t).likelihood([1]), Poisson(2)).posterior()  # 1 + Poisson(2/e)
    assert_closed_form(posterior.expectation(1 / t), "0.7079198141018837868813867")


@pytest.mark.parametrize(
    ("inner", "outer"),
    [
        (Density(1, (t, 0, u)), Uniform(-1, 1)),
        (Uniform(0, u), Uniform(-1, 1)),
        (Density(t ** (u - 1), (t, 0, 1)), Uniform(-1, 1)),
        (Density(1 + u * t, (t, 0, 1)), Discrete([-5, 1])),
        (Improper(1 / t**2, (t, 0, oo)).truncate(u, None), Uniform(-1, 1)),
    ],
)
def test_a_density_must_be_one_at_every_value_of_its_parameter(inner, outer):
    with pytest.raises(InputError):
        Model(1 / (1 + t), {t: inner, u: outer})


def test_a_root_or_a_logarithm_of_a_negative_number_may_be_left_out_of_an_event():
    assert_fraction(Uniform(-1, 1).probability((t > 0) & (log(t) < 0)), "1/2")
    assert_fraction(Uniform(-1, 1).probability((t >= 0) & (sqrt(t) < Rational(1, 2))), "1/8")


@pytest.mark.parametrize("event", [Eq(floor(t), 0), Eq(sqrt(t**2), t)])
def test_an_equality_that_holds_on_an_interval_is_not_called_impossible(event):
    with pytest.raises(UnsolvedError):
        Uniform(-1, 1).probability(event)


def test_a_symbolic_end_is_assumed_to_keep_away_from_a_pole():
    data = Uniform(0, t).likelihood([s])
    m = Model(data, {t: Improper(1 / t, (t, 0, oo))}).marginal_likelihood()
    assert m.value.subs(s, 4) == Rational(1, 4)
    assert m.conditions == (s > 0,)
    assert m.derivation.verify()
    with pytest.raises(DivergenceError):
        Model(data, {t: Improper(1, (t, 0, oo))}).marginal_likelihood()


def test_a_certain_count_has_no_weight_elsewhere():
    assert Binomial(3, 1).expectation(1 / t).value == Rational(1, 3)


@pytest.mark.parametrize("inner", [Poisson(1).truncate(u, None), DiscreteUniform(u, u + 2)])
def test_the_end_of_a_count_must_be_whole(inner):
    assert Model(t, {t: inner, u: DiscreteUniform(0, 1)}).marginal_likelihood() > 1
    with pytest.raises(InputError, match="whole number"):
        Model(t, {t: inner, u: Discrete(["1/2", "3/2"])})


def test_a_formula_for_a_count_says_that_its_end_is_whole():
    assert Eq(s, floor(s)) in Poisson(s).probability(t > s).conditions


def test_a_wait_that_may_never_end_has_no_predictive():
    wait = Geometric(t, of="trials")
    with pytest.raises(InputError, match="above 0"):
        GRID.predictive(wait)
    assert Model(wait.likelihood([1]), GRID).posterior().predictive(wait).mean() == Rational(4, 3)


def test_half_of_a_flat_prior_is_another_improper_prior():
    flat = Model(Normal(t, sd=1).likelihood([1]), Improper(1, (t, -oo, oo)))
    with pytest.raises(InputError, match="improper"):
        bayes_factor(flat.restrict(t > 0), flat)


def test_a_pickle_holds_no_function_that_loading_would_expand():
    data = Pareto(t, minimum="1/5").likelihood([2], counts=[10**5])
    chance = Model(data, Gamma(5, rate=3)).posterior().cdf("0.434")
    assert chance.value.has(lowergamma) and chance.derivation.steps
    assert b"lowergamma" not in pickle.dumps(chance)


def test_a_range_that_one_prior_needs_is_still_imposed_by_the_prior_above():
    chain = {t: Uniform(u, s), s: Uniform(u, 2), u: Uniform(0, 1)}
    assert_fraction(Model(t, chain).marginal_likelihood(), "7/8", checkable=False)
    chain = {t: Gamma(1, scale=s - u), s: Uniform(u, 2), u: Uniform(0, 1)}
    assert Model(t, chain).marginal_likelihood().value == Rational(3, 4)


def test_a_count_cut_to_one_value_is_a_point_mass():
    assert "PointMass(3)" in str(Binomial(3, "1/10").truncate(3, None))


def test_a_pole_does_not_revive_a_point_that_earlier_data_ruled_out():
    p = symbols("p")
    earlier = Model(p, Discrete([0, "1/2", 1])).posterior()  # weights 0, 1/3 and 2/3
    assert Model(1 / p, earlier).marginal_likelihood() == Rational(4, 3)


def test_a_density_must_not_be_negative_for_any_parameter_that_the_prior_allows():
    slope, y = symbols("slope y")
    data = Density(1 + slope * y, (y, -1, 1)).likelihood([0.5])
    assert Model(data, Uniform(0, 1)).marginal_likelihood() == Rational(5, 8)
    with pytest.raises(InputError, match="negative"):
        Model(data, Uniform(0, 2))


def test_a_geometric_sum_in_letters_states_that_its_ratio_is_not_one():
    z, k, n = symbols("z k n")
    total = Model(z**k, {k: DiscreteUniform(1, n)}).marginal_likelihood()
    assert total.value.subs({z: 2, n: 3}) == Rational(14, 3)
    assert not all(c.subs({z: 1, n: 3}) for c in total.conditions)


@pytest.mark.parametrize(
    ("count", "mean", "variance"),
    [(DiscreteUniform(3, 12), "15/2", "33/4"), (Binomial(10, "1/4"), "5/2", "15/8")],
)
def test_a_formula_for_a_count_is_verified_at_whole_ends(count, mean, variance):
    assert_fraction(count.mean(), mean)
    assert_fraction(count.variance(), variance)
