import pickle
from fractions import Fraction

import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sympy import Rational, log, sqrt

import symbayes as sb
from symbayes.errors import InputError, InputTypeError

theta, mu, s, a, b = sympy.symbols("theta mu s a b")

FAMILIES = [
    (sb.Beta(18, 92), stats.beta(18, 92)),
    (sb.Beta(0.5, 0.5), stats.beta(0.5, 0.5)),
    (sb.Beta(3 * 10**7, 7 * 10**7), stats.beta(3e7, 7e7)),
    (sb.Gamma(3.5, rate=2), stats.gamma(3.5, scale=0.5)),
    (sb.InverseGamma(1, scale=2), stats.invgamma(1, scale=2)),
    (sb.Normal(1, sd=2), stats.norm(1, 2)),
    (sb.Normal(0, sd=1).truncate(30, None), stats.truncnorm(30, float("inf"))),
    (sb.StudentT(5, 1, 2), stats.t(5, 1, 2)),
    (sb.Cauchy(1, 2), stats.cauchy(1, 2)),
    (sb.Laplace(1, 2), stats.laplace(1, 2)),
    (sb.Logistic(1, 2), stats.logistic(1, 2)),
    (sb.Pareto(3, minimum=2), stats.pareto(3, scale=2)),
    (sb.Triangular(0, 1, 3), stats.triang(1 / 3, 0, 3)),
    (sb.Binomial(40, 0.3), stats.binom(40, 0.3)),
    (sb.Poisson(1000), stats.poisson(1000)),
    (sb.Geometric(0.001, of="trials"), stats.geom(0.001)),
]


@pytest.mark.parametrize(("ours", "theirs"), FAMILIES)
def test_against_scipy(ours, theirs):
    for q in (0.001, 0.5, 0.975):
        assert float(ours.quantile(q)) == pytest.approx(theirs.ppf(q), rel=1e-9)


@given(st.integers(1, 400), st.integers(1, 400), st.integers(1, 99))
def test_the_cdf_at_a_beta_quantile(i, j, percent):
    value = sb.Beta(Rational(i, 8), Rational(j, 8)).quantile(Rational(percent, 100)).evalf(40)
    with mpmath.workdps(50):
        area = mpmath.betainc(mpmath.mpf(i) / 8, mpmath.mpf(j) / 8, 0, value, regularized=True)
        assert abs(area * 100 - percent) < 1e-20


@pytest.mark.parametrize(
    ("distribution", "q", "value"),
    [
        (sb.Uniform(1, 3), 0.3, Rational(8, 5)),
        (sb.Exponential(rate=2), 0.9, log(10) / 2),
        (sb.Triangular(0, 1, 3), 0.9, 3 - sqrt(15) / 5),
        (sb.Logistic(1, 2), 0.975, 1 + 2 * log(39)),
        (sb.Beta(2, 2), "5/32", Rational(1, 4)),
        (sb.Beta("1/3", "1/3"), 0.5, Rational(1, 2)),
        (sb.Laplace(mu, s), 0.975, mu + s * log(20)),
        (sb.Exponential(rate=a), 0.5, log(2) / a),
        (sb.Binomial(11, 0.5), 0.5, 5),
        (sb.Mixture([sb.Uniform(0, 1), sb.Uniform(2, 3)], [1, 1]), 0.5, 1),
        (sb.Mixture([sb.PointMass(0.5), sb.Uniform(0, 1)], [1, 1]), 0.25, Rational(1, 2)),
        (sb.Mixture([sb.PointMass(0.5), sb.Uniform(0, 1)], [1, 1]), 0.9, Rational(4, 5)),
        (sb.Mixture([sb.PointMass(5), sb.Uniform(0, 1)], [1, 1]), 0.5, 1),
        (sb.Model(theta * (1 - theta), sb.Discrete(sb.grid(0, 1, 0.25))).posterior(), 1, 0.75),
        (sb.Gamma(2, rate=1), 0, 0),
    ],
)
def test_closed_forms(distribution, q, value):
    found = distribution.quantile(q)
    assert sympy.expand(found.value - sympy.nsimplify(value, rational=True)) == 0
    assert not found.derivation.verify().unchecked
    assert found.check().agrees


def test_a_hair_past_a_jump_is_the_next_value():
    assert sb.Binomial(11, 0.5).quantile(Fraction(1, 2) + Fraction(1, 10**60)).value == 6


def test_far_tails():
    with mpmath.workdps(40):
        low = sb.Beta(3, 5).quantile("1e-30").evalf(30)
        assert abs(mpmath.betainc(3, 5, 0, low, regularized=True) * 10**30 - 1) < 1e-25
        high = sb.Gamma(2.5, rate=1).quantile(1 - Fraction(1, 10**30)).evalf(30)
        assert abs(mpmath.gammainc(2.5, high, regularized=True) * 10**30 - 1) < 1e-25


def test_a_root_closer_to_an_end_than_floats_can_tell_is_checked():
    assert sb.Beta(0.01, 0.02).quantile(0.999).check().agrees


def test_a_sharp_component_far_away():
    mixture = sb.Mixture([sb.Normal(0, sd=1), sb.Normal(10**6, sd=0.001)], [1, 3])
    expected = stats.norm(0, 0.001).ppf(0.35 / 0.75)
    assert float(mixture.quantile(0.6) - 10**6) == pytest.approx(expected)


def test_a_constant_from_quadrature():
    posterior = sb.Model(sb.Normal(mu, sd=1).likelihood([1, 2]), sb.Cauchy(0, 1)).posterior()

    def area(t):
        return mpmath.quad(lambda m: mpmath.exp(-((m - 1.5) ** 2)) / (1 + m * m), [-9, 0, t])

    whole = area(9)
    expected = optimize.brentq(lambda t: float(area(t) / whole) - 0.9, 1, 3)
    assert float(posterior.quantile(0.9)) == pytest.approx(expected)


def test_a_root_is_a_sympy_number():
    found = sb.Beta(18, 92).quantile(0.975)  # Bayes Rules!, ch. 8
    value = pickle.loads(pickle.dumps(found.value))
    assert value == found.value != sb.Beta(18, 91).quantile(0.975).value
    assert str(value) == "Root(97.5% quantile of x)"
    assert str((2 * value).evalf(18)) == "0.475857124084446504"
    assert found.check().agrees
    assert not found.derivation.verify().unchecked


def test_refusals():
    with pytest.raises(InputError, match="no upper end"):
        sb.Poisson(3).quantile(1)
    with pytest.raises(InputTypeError, match="Put a number in place of a, b"):
        sb.Beta(a, b).median()
