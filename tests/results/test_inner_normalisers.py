"""A normaliser inside an integral asks nothing of the parameters that are integrated out."""

import pytest
from sympy import Rational, symbols

from symbayes import Density, Discrete, Exponential, Model, Normal, Poisson, Uniform

a, b, y = symbols("a b y")
TWO = Discrete([1, 2])


@pytest.mark.parametrize(
    ("sampling_model", "datum", "prior", "expected"),
    [
        (Density(y**a, (y, 0, 1)), b, Uniform(0, 1), {b > 0, b < 1}),
        (Density(y ** (a + b), (y, 0, 1)), Rational(1, 2), TWO, {b > -2}),
        (Exponential(rate=a).truncate(0, 1), b, TWO, {b >= 0, b <= 1}),
        (Poisson(a * b).truncate(1, None), 2, TWO, {b > 0}),
        (Normal(a, sd=b).truncate(0, None), 2, TWO, {b > 0}),
        (Normal(b, sd=a).truncate(0, None), 2, TWO, set()),
    ],
    ids=range(6),
)
def test_conditions_hold_only_the_symbols_that_stay(sampling_model, datum, prior, expected):
    model = Model(sampling_model.likelihood([datum]), {a: prior})
    assert set(model.marginal_likelihood().conditions) == expected
    assert all(c.free_symbols == {b} for c in model.posterior().mean().conditions)


def test_a_hierarchical_prior_asks_nothing_of_its_own_variables():
    prior = Model(1, {a: Uniform(0, b), y: Density(y**a, (y, 0, 1))}).prior()
    assert prior.expectation(y).conditions == (b > 0,)
