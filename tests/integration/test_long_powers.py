"""A power too long for `**` to multiply out is still integrated as the polynomial that it is."""

import pytest
import sympy
from sympy import Rational, log

from symbayes import Beta, DiscreteUniform, Exponential, Model, Uniform, limits
from symbayes.errors import LimitError

x, y, z, n = sympy.symbols("x y z n")
POWER = (1 + x + x * y + z) ** 4
SOMEWHERE = {y: Rational(2, 3), z: 5, n: 20}


@pytest.fixture
def few_terms(monkeypatch):
    """Makes a short power behave as a long one does."""
    monkeypatch.setattr(limits, "EXPANDED_TERMS", 10)


def evidence(likelihood, prior):
    value = Model(likelihood, {x: prior}).marginal_likelihood().value
    assert x not in value.free_symbols
    return value.subs(SOMEWHERE)


@pytest.mark.usefixtures("few_terms")
@pytest.mark.parametrize(
    ("prior", "moment"),
    [
        (Uniform(0, 1), lambda k: Rational(1, k + 1)),
        (Beta("3/2", "5/2"), lambda k: sympy.rf(Rational(3, 2), k) / sympy.rf(4, k)),
        (DiscreteUniform(1, n), lambda k: Rational(sum(j**k for j in range(1, 21)), 20)),
    ],
    ids=["polynomial", "beta kernel", "telescoping sum"],
)
def test_against_the_moments_of_the_prior(prior, moment):
    terms = sympy.Poly(POWER.subs(SOMEWHERE), x).terms()
    assert evidence(POWER, prior) == sum(c * moment(k) for (k,), c in terms)


@pytest.mark.usefixtures("few_terms")
def test_a_power_of_a_logarithm():
    # E log x = −γ, and the next two cumulants are ζ(2) and −2ζ(3).
    mean = 1 + SOMEWHERE[y] + SOMEWHERE[z] - sympy.EulerGamma
    expected = mean**3 + 3 * mean * sympy.zeta(2) - 2 * sympy.zeta(3)
    found = evidence((log(x) + 1 + y + z) ** 3, Exponential(rate=1))
    assert float(found) == pytest.approx(float(expected), rel=1e-14)


def test_one_that_is_far_too_long_is_refused():
    with pytest.raises(LimitError, match="Give some symbols values"):
        evidence((x * y + (1 - x) * (1 - z) + x * x) ** 60, Uniform(0, 1))
