"""A power times a Gaussian on a half line. Decimals are from mpmath."""

import mpmath
import pytest
from answers import assert_closed_form, assert_digits, assert_near
from sympy import Rational, exp, oo, sqrt, symbols

from symbayes import (
    Cauchy,
    Exponential,
    Gamma,
    Improper,
    Model,
    Normal,
    PointMass,
    StudentT,
    bayes_factor,
)
from symbayes.errors import DivergenceError, InputError

b, c, d, p, s, r = symbols("b c d p s r")
SLEEP = [1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]


def area(integrand):
    return Model(integrand, {s: Improper(1, (s, 0, oo))}).marginal_likelihood()


def scale_free(*scales):
    return {x: Improper(1 / x, (x, 0, oo)) for x in scales}


@pytest.mark.parametrize(
    "integrand",
    [
        sqrt(s) * exp(-(s**2) - 3 * s),
        s**-4 * exp(-1 / s**2 - 3 / s),
        s**-20 * exp(-2 / s + 5 / sqrt(s)),
        s**2 * exp(sqrt(s) - s),
    ],
)
def test_in_any_power_of_the_variable(integrand):
    with mpmath.workdps(25):
        cuts = [0, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 4, 20, mpmath.inf]
        expected = str(mpmath.quad(lambda x: integrand.evalf(25, subs={s: x}), cuts))
    assert_closed_form(area(integrand), expected, 15)


def test_letters_stay():
    found = area(s**p * exp(-c * s**2 + b * s))
    assert found.derivation.verify()
    with mpmath.workdps(25):
        expected = mpmath.quad(lambda x: x**0.5 * mpmath.exp(-x * x - x), [0, 1, 3, 9])
    assert_near(found.subs({p: Rational(1, 2), b: -1, c: 1}), str(expected))


def test_divergence():
    with pytest.raises(DivergenceError, match="at infinity"):
        area(exp(-1 / s**2 - 3 / s) / s)


@pytest.mark.parametrize("sd", [s, sqrt(s), 1 / sqrt(s)])
def test_a_standardised_effect_under_one_improper_prior(sd):
    effect = Model(
        Normal(d * sd, sd=sd).likelihood(SLEEP), {d: StudentT(3, 0.35, 0.102), **scale_free(s)}
    )
    null = Model(Normal(0, sd=sd).likelihood(SLEEP), scale_free(s))
    assert_near(bayes_factor(effect, null), "13.182802832252659956")


def test_a_fixed_standardised_effect_leaves_the_scale_its_role():
    def model(mean):
        return Model(Normal(mean, sd=s).likelihood(SLEEP), scale_free(s))

    # Λ(1/2), from Kummer's functions
    with mpmath.workdps(25):
        z = mpmath.mpf("15.8") / mpmath.sqrt("38.58") / 2
        odd = mpmath.sqrt(2) * z * mpmath.gamma(5.5) / 24 * mpmath.hyp1f1(5.5, 1.5, z * z / 2)
        expected = mpmath.exp(-1.25) * (mpmath.hyp1f1(5, 0.5, z * z / 2) + odd)
    assert_near(bayes_factor(model(s / 2), model(0)), str(expected))
    with pytest.raises(InputError, match="same role"):
        bayes_factor(model(s**2), model(0))


def test_two_samples_share_an_effect():
    """From a question to the authors of BayesFactor."""
    data = Normal(d * s, sd=s).likelihood([1, 2, 4]) * Normal(d * r, sd=r).likelihood([-1, 3, 5, 2])
    models = (Model(data, {d: own, **scale_free(s, r)}) for own in (Cauchy(0, 1), PointMass(0)))
    assert_digits(bayes_factor(*models), "3.26540692540712747542612088925")


def test_a_marginal_whose_tail_is_a_power():
    """A half-normal precision leaves the mean with the density G(3/2, −S(d))."""
    prior = {d: Improper(1, (d, -oo, oo)), s: Normal(0, sd=1).truncate(0)}
    mean = Model(Normal(d, precision=s).likelihood([1, 2, 6]), prior).posterior(d)
    # Given s, the variance of d is 1/(3s); and s has the density s·exp(−7s − s²/2).
    with mpmath.workdps(20):
        top, whole = (
            mpmath.quad(lambda x, k=k: x**k * mpmath.exp(-7 * x - x * x / 2), [0, 1, 8])
            for k in (0, 1)
        )
    assert_near(mean.variance(), str(top / whole / 3), 10)


def test_a_marginal_in_the_power_keeps_its_quantiles():
    """A gamma's shape s, under a half-normal rate, has G(4s, −21/2) in its density."""
    prior = {s: Exponential(rate=1), r: Normal(0, sd=1).truncate(0)}
    shape = Model(Gamma(s, rate=r).likelihood([3, 4, 1, 2.5]), prior).posterior(s)

    def density(k):
        return (
            mpmath.exp(33 - k)  # of order 1, as the tolerance of quad is absolute
            * 30**k
            * mpmath.gamma(4 * k + 1)
            * mpmath.pcfd(-4 * k - 1, 10.5)
            / mpmath.gamma(k) ** 4
        )

    with mpmath.workdps(12):
        below = mpmath.quad(density, [0, float(shape.median())], method="gauss-legendre")
        whole = mpmath.quad(density, [0, 3, 8, 25], method="gauss-legendre")
        assert abs(below / whole - 0.5) < 1e-8
