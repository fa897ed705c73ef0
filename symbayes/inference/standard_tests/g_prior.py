"""The Bayes factor of a linear model under a g prior, which the engine finds once in letters.

A regression and the default t-test put their numbers into it, and build models only when asked.
"""

from __future__ import annotations

from functools import cache

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel, exponential
from symbayes.algebra.regions import HALF_LINE, Condition, Region
from symbayes.algebra.terms import Term, times
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.continuous import InverseGamma, Normal
from symbayes.exact.scalars import Scalar, variable
from symbayes.explanation.lessons.standard_tests.design import (
    mixing,
    slope,
)
from symbayes.explanation.lessons.standard_tests.t_summary import VARIANCE, G
from symbayes.integration.engine import integrate, marginalise

_SIZE, _COUNT, _SHARE = sympy.symbols("n p R2")


def factor_given_g(rows: int, predictors: int, r_squared: Scalar) -> Kernel:
    """Against the intercept alone, as a function of g."""
    return _in_letters().subs({_SIZE: fmpq(rows), _COUNT: fmpq(predictors), _SHARE: r_squared})


def jzs_prior(size: Scalar, scale: Scalar) -> Distribution:
    """That of g, under which a standardised slope is Cauchy with this scale."""
    return InverseGamma.of(mixing(size, scale)).bound([G])


def averaged(factor: Kernel, prior: Distribution) -> Kernel:
    return integrate(term * factor for term in prior.terms).kernel


@cache
def _in_letters() -> Kernel:
    """On orthonormal axes the centred response has n − 1 independent coordinates. Each of p has a
    slope of its own as its mean, and together they have the share R² of the sum of squares."""
    n, p, share, v = map(variable, (_SIZE, _COUNT, _SHARE, VARIANCE))
    z, beta = sympy.Symbol("z"), slope(0)
    known = tuple(Condition(s, ">") for s in (v, variable(G), n - 1, share, 1 - share))

    def coordinates(density: Kernel, count: Scalar, squares: Scalar) -> Kernel:
        exponent = density.exponent / variable(z) ** 2 * squares
        return density.subs({z: fmpq()}) ** count * exponential(exponent)

    sampling = Normal(beta, variance=VARIANCE).terms_for([z])
    joint = times(sampling, Normal(0, variance=v * variable(G)).terms_for([beta]))
    (fitted,), _ = marginalise(joint, frozenset({z}))
    residual = sampling[0].kernel.subs({beta: fmpq()})
    data = coordinates(fitted.kernel.flat, p, share) * coordinates(residual, n - 1 - p, 1 - share)
    evidence = integrate([Term(data / v, Region({VARIANCE: HALF_LINE}, given=known[1:]))])
    found = evidence.kernel.flat
    return found / found.subs({G: fmpq()})
