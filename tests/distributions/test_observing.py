"""Several observations of a predictive may share its parameter or not, so the user must say."""

import pytest
import sympy
from sympy import Rational

import symbayes as sb

theta, phi, y, n = sympy.symbols("theta phi y n")
AFTER = sb.Model(sb.Bernoulli(theta).likelihood([1]), sb.Uniform(0, 1)).posterior()
NEXT = AFTER.predictive(sb.Bernoulli(theta))
NESTED = sb.Model(1, {theta: sb.Beta(2, 1), phi: sb.Uniform(0, theta)})


def chance(likelihood):
    return sb.Model(likelihood, {}).marginal_likelihood()


@pytest.mark.parametrize(
    "call",
    [
        lambda: NEXT.likelihood([1, 1]),
        lambda: NEXT.likelihood([1], counts=[2]),
        lambda: NEXT.likelihood([1], counts=[n]),
        lambda: NEXT.likelihood([1]) * NEXT.likelihood([0]),
        lambda: NEXT.likelihood(1) * 2 * AFTER.predictive(sb.Binomial(3, theta)).likelihood(2),
        lambda: sb.Model(NEXT.likelihood([1]), {}).update(NEXT.likelihood([1])),
        lambda: AFTER.predictive(sb.Binomial(3, theta)).truncate(1).likelihood([1, 2]),
        lambda: sb.Mixture([NEXT, sb.PointMass(0)]).likelihood([1, 1]),
        lambda: NEXT.predictive(sb.Normal(y, sd=1)).likelihood([1, 1]),
        lambda: sb.Model(1, {theta: AFTER, y: sb.Bernoulli(theta)}).prior(y).likelihood([1, 1]),
        lambda: (
            NESTED.prior(phi).predictive(sb.Bernoulli(phi)).likelihood(1)
            * NESTED.prior(theta).predictive(sb.Bernoulli(theta)).likelihood(1)
        ),
    ],
)
def test_both_readings_are_named(call):
    with pytest.raises(sb.SymbayesError, match=r"share one unknown.*theta.*\.independent\(\)"):
        call()


def test_each_reading_has_its_call():
    shared = sb.Model(sb.Bernoulli(theta).likelihood([1, 1]), AFTER)
    assert shared.marginal_likelihood() == Rational(1, 2)
    apart = NEXT.independent()
    assert chance(apart.likelihood([1, 1])) == Rational(4, 9)
    assert chance(apart.likelihood([1]) * apart.likelihood([0])) == Rational(2, 9)


def test_what_has_one_reading_is_answered():
    assert chance(NEXT.likelihood([1]) * NEXT.likelihood([])) == Rational(2, 3)
    known = sb.PointMass(0.5).predictive(sb.Bernoulli(theta))
    assert chance(known.likelihood([1, 1])) == Rational(1, 4)
    assert chance(AFTER.likelihood([0.5, 0.25])) == Rational(1, 2)
    arms = sb.Model(theta * phi, {theta: sb.Beta(1, 1), phi: sb.Beta(1, 1)})
    a, b = (arms.posterior(x).predictive(sb.Bernoulli(x)).likelihood(1) for x in (theta, phi))
    assert chance(a * b) == Rational(4, 9)
