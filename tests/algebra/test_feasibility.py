import pytest
import sympy
from sympy import Rational, cos, exp, log, sin

import symbayes as sb
from symbayes.errors import InputError

x, y = sympy.symbols("x y")
c, unit = Rational(3, 10), sb.Uniform(0, 1)


@pytest.mark.parametrize(
    ("likelihood", "prior"),
    [
        (1 - 2 * exp(-(10**40) * (x - c) ** 2), sb.Normal(0, sd=1)),
        (1 - 2 * exp(-((x - 10**6) ** 2)), sb.Cauchy(0, 1)),
        (1 - 2 * exp(-((x - 10**6) ** 2)), sb.Geometric(0.5, of="trials")),
        (exp(x) - 1 - x - Rational(1, 10**50), sb.Uniform(-1, 2)),
        (log(1 - x) + 1000, unit),
        (10**5 - log(x), sb.Pareto(2, minimum=1)),
        (cos(x) + 1 - Rational(1, 10**12), sb.Uniform(0, 4)),
        ((x - c) ** 2 + (y - c) ** 2 - Rational(1, 10**12), {x: unit, y: unit}),
    ],
)
def test_a_narrow_or_distant_dip_below_zero_is_found(likelihood, prior):
    with pytest.raises(InputError, match="negative at x = "):
        sb.Model(likelihood, prior)


def test_a_chance_may_touch_one_but_not_pass_it():
    def model(scale):
        return sb.Model(sb.Bernoulli(scale * x * exp(1 - x)).likelihood([1]), sb.Uniform(0, 2))

    assert float(model(1).marginal_likelihood()) == pytest.approx(float(sympy.E - 3 / sympy.E) / 2)
    with pytest.raises(InputError, match="between 0 and 1"):
        model(1 + Rational(1, 10**12))


def test_a_likelihood_may_touch_zero():
    found = sb.Model(x - sin(x), unit).marginal_likelihood()
    assert float(found) == pytest.approx(float(cos(1)) - 0.5)


def test_an_event_whose_sides_touch_at_the_middle_of_the_range():
    prior = sb.Uniform(-1, 1)
    events = 1 - cos(x) > 0, cos(x) >= 1, sympy.cosh(x) > 1
    assert [prior.probability(event) for event in events] == [1, 0, 1]


@pytest.mark.parametrize(
    ("n", "prior"),
    [
        (x * y / 2, {x: sb.Discrete([1, 3]), y: sb.Discrete([3, 5])}),
        ((x - 1) * (x - 2) / 4 + 5, sb.DiscreteUniform(1, 9)),
        (12 / x, sb.DiscreteUniform(1, 5)),
        (997 * x, sb.Uniform(1, 5)),
    ],
)
def test_a_count_that_is_whole_only_at_its_first_values(n, prior):
    with pytest.raises(InputError, match="whole number"):
        sb.Model(sb.Binomial(n, 0.5).likelihood(1), prior)
