import mpmath
import pytest
import sympy
from answers import assert_close
from flint import fmpq
from sympy import Rational, atan, exp, log, sin, sqrt

import symbayes as sb
from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, InputError, UnsolvedError
from symbayes.exact.scalars import from_sympy
from symbayes.integration.univariate import Univariate
from symbayes.numerics.extrema import limit_at

x = sympy.Symbol("x")
half, tiny = Rational(1, 2), Rational(1, 10**200)


def density(formula, lower, upper):
    return sb.Density(formula, (x, lower, upper))


def posterior(likelihood, prior):
    return sb.Model(likelihood, prior).posterior()


def logit_normal(mean):
    return sb.Normal(mean, sd=1).predictive(sb.Binomial(3, 1 / (1 + exp(-x))))


@pytest.mark.parametrize(
    ("formula", "lower", "upper", "mode"),
    [
        (exp(x * log(x)), 0, half, 0),
        (x**x, 0, 2, 2),
        (1 + x * log(x), 0, half, 0),
        (-1 / log(x), 0, half, half),
        (sin(x) / x, -3, 3, 0),
        ((1 - exp(-x)) / x, 0, 3, 0),
        (x / (exp(x) - 1), 0, sympy.oo, 0),
        (log(x) / (x - 1), half, 2, half),
        (exp(-(((x - sqrt(2)) / tiny) ** 2)), sqrt(2) - tiny, sqrt(2) + 2 * tiny, sqrt(2)),
    ],
)
def test_modes_beside_removable_points(formula, lower, upper, mode):
    found = density(formula, lower, upper).mode()
    assert found.value == mode and found.check().agrees is not False


@pytest.mark.parametrize(
    ("formula", "lower", "upper", "height"),
    [(exp(x * log(x)), 0, half, 1), (sin(x) / x, -1, 2, 1), (atan(1 / x), 0, 1, sympy.pi / 2)],
)
def test_the_density_at_zero_is_its_limit(formula, lower, upper, height):
    with mpmath.workdps(30):
        area = mpmath.quad(sympy.lambdify(x, formula, "mpmath"), sorted({lower, 0, upper}))
        assert_close(density(formula, lower, upper).pdf(0).evalf(20), float(height) / area, 14)


def test_a_slope_that_cancels_to_a_high_order():
    assert sb.Beta(3, 3).predictive(sb.Exponential(rate=x)).mode() == 0


def test_a_slowly_growing_density_is_infinite():
    with pytest.raises(DivergenceError, match="infinite at 0"):
        density(log(-log(x)), 0, Rational(1, 10)).pdf(0)


def test_a_jump_inside_a_formula_has_no_density():
    region = Region({x: Interval(fmpq(-1), fmpq(1))})
    dist = Univariate(x, (Term(as_kernel(from_sympy(2 + atan(1 / x))), region),))
    with pytest.raises(InputError, match="jumps at x = 0"):
        limit_at(dist.pieces, x, fmpq(0))


def test_a_region_that_reaches_two_removable_ends():
    (a, b), (c, d) = ([float(end) for end in pair] for pair in density(x**x, 0, 1).hdi(0.5))
    mass = [mpmath.quad(lambda t: t**t, ends) for ends in ([a, b], [c, d], [0, 1])]
    assert (a, d) == (0, 1) and b**b == pytest.approx(c**c)
    assert mass[0] + mass[1] == pytest.approx(mass[2] / 2)


def test_a_likelihood_that_rises_to_less_than_its_peak():
    def mle(top):
        return sb.Bernoulli(top / (1 + x**2) ** 2 / 4).likelihood([1]).mle()

    assert mle(2 + x**4) == 0
    with pytest.raises(InputError, match="keeps rising"):
        mle(1 + 2 * x**4)


def test_the_most_probable_of_many_near_rivals():
    assert sb.Discrete(range(100), [1 - i * tiny for i in range(100)]).mode() == 0
    assert sb.Binomial(10**60, half).mode() == 10**60 // 2
    assert posterior(1 + tiny * x, sb.DiscreteUniform(1, 1000)).mode() == 1000
    assert posterior(exp(x - sin(x)), sb.DiscreteUniform(0, 20)).mode() == 20


def test_a_tie_is_stated_only_if_it_is_proved():
    pair = [sb.Normal(0, sd=1), sb.Normal(3, sd=1)]
    for tied in (sb.Mixture(pair), logit_normal(0)):
        with pytest.raises(InputError, match="not unique:"):
            tied.mode()
    for close in (sb.Mixture(pair, [1, 1 + tiny]), logit_normal(tiny)):
        with pytest.raises(InputError, match="as far as certified digits can tell"):
            close.mode()


def test_a_discrete_region_takes_both_of_two_values_only_if_it_must():
    assert logit_normal(0).hdi(0.2) == logit_normal(tiny).hdi(0.5) == ((1, 2),)
    with pytest.raises(UnsolvedError, match="could not be ranked"):
        logit_normal(tiny).hdi(0.2)


@pytest.mark.parametrize("far", [60, 4000])
def test_a_median_between_far_components(far):
    # The tails balance where the two standard scores are opposite.
    median = sb.Mixture([sb.Normal(0, sd=1), sb.Normal(far, sd=2)]).median()
    assert_close(median.evalf(20), (sympy.S(far) / 3).evalf(25), 19)
