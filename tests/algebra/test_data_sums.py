"""Long sums of logarithms and roots of data, against mpmath."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy

from symbayes import Gamma, InverseGamma, LogNormal, Model, Normal, Weibull

v, theta = sympy.symbols("v theta")
DATA = np.random.default_rng(1).gamma(2, 2, 600).round(2).tolist()
WEIBULL = Weibull(1.5, scale=theta ** sympy.Rational(-2, 3))


def total(f):
    return mpmath.fsum(f(mpmath.mpf(str(y))) for y in DATA)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (
            lambda y: Model(LogNormal(0, variance=v).likelihood(y), InverseGamma(1, scale=1)),
            lambda: (1 + total(lambda y: mpmath.log(y) ** 2) / 2) / 300,
        ),
        (
            lambda y: Model(
                Weibull(1.5, scale=theta ** sympy.Rational(-2, 3)).likelihood(y), Gamma(1, rate=1)
            ),
            lambda: 601 / (1 + total(lambda y: y**1.5)),
        ),
    ],
)
def test_a_posterior_mean_has_its_digits(model, expected):
    mean = model(DATA).posterior().mean()
    with mpmath.workdps(90):
        assert abs(mpmath.mpf(mean.evalf(80)) / expected() - 1) < 1e-78
        assert abs(mpmath.mpf(mean.value.evalf(30)) / expected() - 1) < 1e-28
    assert "DataSum" in str(mean.value) and mean.check() and mean.derivation.verify()
    assert mean == model(DATA[::-1]).posterior().mean() == pickle.loads(pickle.dumps(mean))


def test_very_many_logarithms():
    data = np.random.default_rng(2).gamma(2, 2, 12_000)
    mean = Model(LogNormal(theta, sd=1).likelihood(data), Normal(0, sd=1)).posterior().mean()
    assert float(mean) == pytest.approx(np.log(data).sum() / 12_001, rel=1e-13)
