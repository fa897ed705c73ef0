"""Groups with no closed form, in models that are written by hand."""

import math

import numpy as np
import pytest
import sympy

from symbayes import Improper, InverseGamma, Model, Normal, bayes_factor
from symbayes.errors import SymbayesError

mu, v = sympy.symbols("mu v")
gs, effects = sympy.symbols("g:3"), sympy.symbols("e:3")
MIXING = InverseGamma("1/2", scale="1/8")


def test_an_analysis_of_variance_with_its_effects_written_out():
    """Tooth lengths; the value is mpmath's."""
    rows = [[15.2, 21.5, 17.6], [19.7, 23.3, 23.6], [25.5, 26.4, 22.4]]
    rows += [[4.2, 11.5, 7.3], [16.5, 16.5, 15.2], [23.6, 18.5, 33.9]]
    a, b, c = effects
    first = [a / sympy.sqrt(2), -a / sympy.sqrt(2)]
    second = [k * b / sympy.sqrt(2) + j * c / sympy.sqrt(6) for k, j in ((1, 1), (-1, 1), (0, -2))]
    nuisance = {mu: Improper(1, (mu, None, None)), v: Improper(1 / v, (v, 0, None))}

    def data(means):
        return math.prod(
            Normal(m, variance=v).likelihood(y) for m, y in zip(means, rows, strict=True)
        )

    priors = {x: Normal(0, variance=g * v) for x, g in ((a, gs[0]), (b, gs[1]), (c, gs[1]))}
    priors |= nuisance | dict.fromkeys(gs[:2], MIXING)
    full = Model(data([mu + p + q for p in first for q in second]), priors)
    found = bayes_factor(full, Model(data([mu] * 6), nuisance))
    assert str(found.evalf(20)) == "27.500484561573175666"


@pytest.fixture(scope="module")
def model():
    data = math.prod(
        Normal(0, variance=v * (1 + g)).likelihood([k, 1]) for k, g in enumerate(gs, start=1)
    )
    return Model(data, {v: InverseGamma(2, scale=3), **dict.fromkeys(gs, MIXING)})


def test_the_posterior_of_the_shared_scale(model):
    """Against Gauss's rule in floats, with each g as 1/(2z)² for a half-normal z."""
    t, w = np.polynomial.legendre.leggauss(300)
    z = 4 * (t + 1)

    def area(lower, upper):
        x = np.exp(lower + (upper - lower) * (t + 1) / 2)[:, None]
        variance = x * (1 + 1 / (2 * z) ** 2)
        groups = (
            np.exp(-z * z / 2 - (k * k + 1) / (2 * variance)) / variance @ w for k in (1, 2, 3)
        )
        return (upper - lower) * w @ (math.prod(groups) * (np.exp(-3 / x) / x**2)[:, 0])

    median = model.posterior(v).median()
    assert area(-8, math.log(median.evalf(9))) / area(-8, 12) == pytest.approx(0.5, 1e-7)
    assert model.posterior(v).mean().check()
    assert model.marginal_likelihood().derivation.verify()


def test_a_divergent_moment_has_no_digits(model):
    with pytest.raises(SymbayesError):
        model.posterior().expectation(gs[0] ** 2).evalf(4)
