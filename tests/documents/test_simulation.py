import math
import random
from collections import Counter

import pytest
from scipy import stats
from sympy import Piecewise, Rational, Symbol

from symbayes import (
    Density,
    Discrete,
    Exponential,
    Gamma,
    Mixture,
    Normal,
    PointMass,
    Poisson,
    StudentT,
    Uniform,
)
from symbayes.documents.simulation import Simulation

theta, x = Symbol("theta"), Symbol("x")


def floats(values):
    return [float(value) for value in values]


@pytest.mark.parametrize(
    ("sampling", "reference", "places"),
    [
        (Poisson(theta), stats.poisson, 0),
        (Normal(theta, sd=2), lambda t: stats.norm(t, 2), 1),
        (StudentT(2, theta, 0.1), lambda t: stats.t(2, t, 0.1), 2),
    ],
)
def test_draws_are_rounded_quantiles_of_pythons_stream(sampling, reference, places):
    stream = random.Random("sheet 5")
    first, *shares = (stream.random() for _ in range(61))
    truth = round(stats.gamma(2).ppf(first), 2)
    simulation = Simulation(Gamma(2, rate=1), sampling, theta, 5)
    assert float(simulation.truth) == truth
    seen = [y for size in (1, 9, 50) for y in simulation.observe(size)]
    assert floats(seen) == [round(y, places) for y in reference(truth).ppf(shares).tolist()]


GAPPED = Density(Piecewise((0, (x > 1) & (x < 2)), (1, True)), (x, 0, theta))


@pytest.mark.parametrize(
    ("sampling", "possible"),
    [
        (Exponential(rate=theta), lambda y: y > 0),
        (Uniform(0, theta), lambda y: 0 < y < math.pi),
        (Gamma("0.2", rate=theta), lambda y: y > 0),
        (GAPPED, lambda y: 0 < y < 1 or 2 < y < math.pi),
    ],
)
def test_rounding_gives_no_impossible_value_however_the_batches_are_divided(sampling, possible):
    whole, divided = (Simulation(PointMass(math.pi), sampling, theta, 1) for _ in range(2))
    seen = whole.observe(200)
    assert all(map(possible, floats(seen)))
    assert seen == [y for size in (1, 1, 18, 180) for y in divided.observe(size)]


def test_the_true_value_follows_the_prior_and_an_atom_stays_exact():
    def truths(prior):
        return Counter(str(Simulation(prior, Poisson(theta), theta, k).truth) for k in range(100))

    spiked = truths(Mixture([PointMass(Rational(1, 3)), Uniform(0, 1)], [3, 1]))
    assert 60 < spiked["1/3"] < 90 and len(spiked) > 10
    finite = truths(Discrete([1, 2, 3], [1, 0, 3]))
    assert finite.keys() == {"1", "3"} and 60 < finite["3"] < 90
