"""Requirements are kept in a long chain, where each is tested near its own symbols."""

from math import prod

import pytest
from sympy import Eq, Piecewise, Symbol, symbols

from symbayes import Bernoulli, Binomial, Model, Normal, Poisson, Uniform
from symbayes.errors import InputError

x = symbols("x:201")


def chain(odd=None):
    """A Markov chain, whose step 150 may have an `odd` probability."""
    chances = {old: Piecewise((0.7, Eq(old, 1)), (0.3, True)) for old in x[:-1]}
    chances[x[149]] = chances[x[149]] if odd is None else odd
    return {x[0]: Bernoulli(0.5)} | {x[i + 1]: Bernoulli(chances[x[i]]) for i in range(200)}


@pytest.mark.parametrize(
    "odd", [Piecewise((1.2, Eq(x[149], 1)), (0.3, True)), 2 * x[149], x[149] + x[3]]
)
def test_one_bad_step_is_named(odd):
    with pytest.raises(InputError, match=r"between 0 and 1, but the prior allows .*x149 = 1"):
        Model(1, chain(odd))


def test_a_branch_that_is_never_reached_asks_nothing():
    assert Model(1, chain(Piecewise((7, x[149] > 1), (0.3, True)))).parameters == x


def test_one_bad_observation_is_named():
    data = [Poisson(1 + day).likelihood(2) for day in x]
    data[70] = Normal(0, sd=Piecewise((1, Eq(x[70], 1)), (0, True))).likelihood(2)
    with pytest.raises(InputError, match="above 0, but the prior allows x70 = 0"):
        Model(prod(data), chain())


def test_a_requirement_that_only_distant_ancestors_keep():
    shrinking = {x[0]: Uniform(0, 1)} | {x[i + 1]: Uniform(0, x[i]) for i in range(4)}
    assert Model(1, shrinking | {x[5]: Bernoulli(x[4])}).prior(x[5]).mean().value * 32 == 1
    with pytest.raises(InputError, match="between 0 and 1"):
        Model(1, shrinking | {x[0]: Uniform(0, 2), x[5]: Bernoulli(x[4])})


def test_a_fraction_in_one_branch_is_no_count():
    with pytest.raises(InputError, match="whole number"):
        Model(Binomial(Piecewise((2.5, Eq(x[9], 1)), (3, True)), 0.5).likelihood(1), chain())


def test_a_declared_sign_is_held_against_its_own_prior():
    with pytest.raises(InputError, match="positive=True"):
        Model(1, chain() | {Symbol("w", positive=True): Poisson(1 + x[200])})
