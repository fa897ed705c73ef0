"""Whole models that rest on one device of the checker each, and have no verdict without it."""

import pickle
import subprocess
import sys

import pytest
from sympy import Ne, log, oo, symbols

from symbayes import (
    Binomial,
    Density,
    Dirichlet,
    Discrete,
    Exponential,
    Gamma,
    Geometric,
    Model,
    Multinomial,
    Normal,
)

w, x, y, z = symbols("w x y z")


def test_five_shares_are_rescaled_to_the_unit_interval():
    data = Multinomial(10, symbols("p:5")).likelihood([1, 2, 3, 4, 0])
    assert Model(data, Dirichlet([0.5] * 5)).marginal_likelihood().derivation.verify()


def test_a_hierarchy_of_rates_is_rescaled_to_rate_one():
    prior = dict.fromkeys((w, x), Exponential(rate=1))
    prior |= {y: Gamma(1, rate=w + x + 1), z: Gamma(2, rate=w + y)}
    assert Model(1, prior).prior().expectation(1 / z).check().agrees


def test_crossed_normal_effects_are_centred():
    data = Normal(w + x + y + z, sd=1).likelihood([1, 3])
    model = Model(data, dict.fromkeys((w, x, y, z), Normal(0, sd=1)))
    assert model.marginal_likelihood().check().agrees


def test_a_short_polynomial_is_multiplied_out():
    """The sum is Gamma(8, 1), whose second moment is 8 · 9."""
    prior = Model(1, dict.fromkeys((w, x, y, z), Gamma(2, rate=1))).prior()
    moment = prior.expectation((w + x + y + z) ** 2)
    assert moment == 72 and moment.check().agrees


def test_a_series_that_an_event_cuts_is_summed_last():
    prior = Model(1, {x: Normal(0, sd=2), y: Geometric(0.5, of="failures")}).prior()
    assert prior.probability(x * y <= 2).derivation.verify()


@pytest.mark.parametrize(
    ("kernel", "lower", "upper"),
    [(1 / (x * log(x) ** 2), 2, oo), (1 / (x * (1 - log(x)) ** 2), 0, 1)],
)
def test_a_logarithmic_tail_is_not_taken_for_a_power(kernel, lower, upper):
    median = Density(kernel, (x, lower, upper)).median()
    assert median.check().agrees is not False
    assert median.derivation.verify().consistent  # it raises at a step that it finds false


def test_each_piece_of_a_marginal_is_sampled_in_its_own_range():
    model = Model(1, {x: Binomial(4, 0.25), y: Discrete([-2, -0.5, 3])})
    assert model.restrict(Ne(x * y, 1)).prior(x).cdf(1).derivation.verify()


def test_a_pickled_derivation_verifies_in_another_process():
    mean = Model(Normal(x, sd=1).likelihood([5, 6]), Normal(0, sd=2)).posterior().mean()
    program = "import pickle, sys; assert pickle.load(sys.stdin.buffer).verify()"
    subprocess.run([sys.executable, "-c", program], input=pickle.dumps(mean.derivation), check=True)
