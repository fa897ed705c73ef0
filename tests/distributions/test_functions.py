"""The distribution of a function of the variables, against textbook results and SciPy."""

import math
import pickle

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import xlogy
from sympy import Abs, Min, Rational, exp, log, sqrt, symbols

from symbayes import (
    Beta,
    Binomial,
    Cauchy,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    InverseGamma,
    Joint,
    Model,
    Normal,
    PointMass,
    Poisson,
    Uniform,
)
from symbayes.errors import InputError, UnsolvedError

a, b, t, x, y = symbols("a b t x y")
STANDARD = Normal(0, sd=1)


@pytest.mark.parametrize(
    ("parts", "expr", "expected"),
    [
        ({x: Gamma(3, rate=2)}, 1 / x, InverseGamma(3, scale=2)),
        ({x: Beta(3, 4)}, 1 - x, Beta(4, 3)),
        ({x: Uniform(0, 1)}, -log(x) / 2, Exponential(rate=2)),
        ({x: Uniform(0, 1)}, x**2, Beta(0.5, 1)),
        ({x: Exponential(rate=3)}, exp(-x), Beta(3, 1)),
        ({x: STANDARD}, x**2, Gamma(0.5, rate=0.5)),
        ({x: Normal(1, sd=2), y: Normal(3, sd=1)}, x - 2 * y + 1, Normal(-4, variance=8)),
        ({x: Gamma(2, rate=3), y: Gamma(3.5, rate=3)}, x + y, Gamma(5.5, rate=3)),
        ({x: Gamma(2, rate=3), y: Gamma(3.5, rate=3)}, x / (x + y), Beta(2, 3.5)),
        ({x: STANDARD, y: STANDARD}, x / y, Cauchy(0, 1)),
        ({x: Poisson(2), y: Poisson(3)}, x + y, Poisson(5)),
        ({x: Exponential(rate=1), y: Exponential(rate=2)}, Min(x, y), Exponential(rate=3)),
    ],
)
def test_a_family_is_named_and_its_working_is_checked(parts, expr, expected):
    found = Joint(parts).marginal(expr)
    assert found == expected
    assert type(expected).__name__ in str(found)
    assert "not checked" not in str(found.derivation.verify())


BASES = [
    (Beta(3, 4), stats.beta(3, 4)),
    (Gamma(2.5, rate=2), stats.gamma(2.5, scale=0.5)),
    (Uniform(0.25, 2), stats.uniform(0.25, 1.75)),
    (InverseGamma(4, scale=3), stats.invgamma(4, scale=3)),
]
ONE = [
    *(log(x), exp(-x), sqrt(x), x / (1 + x), 1 / x**2, 3 - 2 * x, (x - Rational(1, 2)) ** 2),
    *(Abs(x - Rational(1, 2)), log(1 + x**3), 2**x, x ** Rational(-1, 3), 1 / (1 + exp(-x))),
]


def agrees(dist, draws, q):
    """The share of the draws below a quantile, and below a short number beside it."""
    margin, end = 4.5 * math.sqrt(q * (1 - q) / len(draws)), float(dist.quantile(q).evalf(4))
    assert np.mean(draws <= end) == pytest.approx(q, abs=margin + 2e-3)
    assert float(dist.cdf(end).evalf(4)) == pytest.approx(np.mean(draws <= end), abs=margin)


@given(st.sampled_from(BASES), st.sampled_from(ONE), st.sampled_from([0.1, 0.5, 0.8]))
def test_a_function_of_one_variable_against_draws(base, expr, q):
    draws = sympy.lambdify(x, expr)(base[1].rvs(100_000, random_state=1))
    agrees(base[0].marginal(expr), draws, q)


@given(
    st.sampled_from(BASES[:3]),
    st.sampled_from(BASES[:3]),
    st.sampled_from([x - y, x / y, x * y, log(x / y), 2 * x + y, x / (x + y)]),
    st.sampled_from([0.1, 0.7]),
)
def test_a_function_of_two_variables_against_draws(first, second, expr, q):
    columns = (base[1].rvs(100_000, random_state=seed) for seed, base in enumerate((first, second)))
    draws = sympy.lambdify((x, y), expr)(*columns)
    agrees(Joint({x: first[0], y: second[0]}).marginal(expr), draws, q)


def test_densities_in_closed_form():
    square = Joint({x: Uniform(0, 1), y: Uniform(0, 1)})
    assert square.marginal(x * y).pdf(Rational(1, 3)) == log(3)
    assert square.marginal(x + y).pdf(1.25) == Rational(3, 4)
    assert float(Normal(1, sd=2).marginal(exp(x)).pdf(3)) == pytest.approx(
        stats.lognorm.pdf(3, 2, scale=math.e)
    )
    assert float(Normal(1, sd=2).marginal(x**2).pdf(3)) == pytest.approx(
        stats.ncx2.pdf(3, 1, 0.25, scale=4)
    )


def test_quantiles_carry_over_a_monotone_function():
    model = Model(Poisson(x).likelihood([3, 5, 2]), Gamma(2, rate=1))
    lower = model.posterior(exp(-x)).quantile(0.025)
    assert float(lower) == pytest.approx(math.exp(-stats.gamma.ppf(0.975, 12, scale=0.25)))
    assert "falls with" in str(lower.derivation) and lower.derivation.verify() and lower.check()
    assert pickle.loads(pickle.dumps(lower)).evalf(20) == lower.evalf(20)
    assert Poisson(2.5).marginal(2 * x + 1).interval() == (1, 13)
    assert Poisson(2.5).marginal(2 * x + 1).mode() == 5


def test_a_function_that_falls_keeps_the_side_of_a_jump():
    assert DiscreteUniform(1, 4).marginal(1 / x).median() == Rational(1, 3)


def test_a_pole_inside_the_range_is_not_monotone():
    found = Normal(1, sd=1).marginal(1 / x).quantile(0.1)
    assert float(found) == pytest.approx(1 / stats.norm.ppf(stats.norm.cdf(0, 1) - 0.1, 1))


def test_a_question_may_use_the_old_letters_or_a_new_one():
    data = Binomial(10, a).likelihood(3) * Binomial(12, b).likelihood(7)
    model = Model(data, {a: Beta(1, 1), b: Beta(1, 1)})
    uplift, chance = model.posterior(b - a), model.posterior().probability(b > a)
    assert uplift.probability(t > 0) == uplift.probability(b - a > 0) == chance
    assert uplift.probability(b > a) == chance
    assert uplift.mean() == Rational(8, 14) - Rational(4, 12)
    assert uplift.variance() == Rational(8 * 6, 14**2 * 15) + Rational(4 * 8, 12**2 * 13)
    assert model.posterior().predictive(PointMass(b - a)) == uplift
    assert model.posterior("a") == Beta(4, 8)


def test_what_has_no_meaning_is_refused():
    with pytest.raises(InputError, match="no real value where x <= 0"):
        STANDARD.marginal(log(x))
    with pytest.raises(InputError, match="no real value"):
        Poisson(2).marginal(1 / x)
    with pytest.raises(InputError, match="or that function itself"):
        Beta(3, 4).marginal(x / (1 - x)).probability(x > 1)
    with pytest.raises(InputError, match="not in a string"):
        Joint({a: STANDARD, b: STANDARD}).marginal("b - a")


def by_quadrature(first, second, inverse, jacobian):
    """The density and the cdf of x, where the second variable is inverse(x, the first)."""
    ends = first.ppf([1e-13, 1 - 1e-13])

    def average(f):
        return integrate.quad(lambda u: first.pdf(u) * f(u), *ends, epsabs=1e-13, limit=200)[0]

    return (
        lambda x: average(lambda u: second.pdf(inverse(x, u)) * jacobian(x, u)),
        lambda x: average(lambda u: second.cdf(inverse(x, u))),
    )


@pytest.mark.parametrize(
    ("expr", "inverse", "jacobian"),
    [
        (b - a, lambda x, u: u + x, lambda x, u: 1),
        ((b - a) / a, lambda x, u: u * (1 + x), lambda x, u: u),
        (
            log(b / (1 - b)) - log(a / (1 - a)),
            lambda x, u: 1 / (1 + np.exp(-x) * (1 - u) / u),
            lambda x, u: 1 / (2 + 2 * np.cosh(x + np.log(u / (1 - u)))),
        ),
    ],
)
def test_two_large_arms_against_quadrature(expr, inverse, jacobian):
    found = Joint({a: Beta(55, 1147), b: Beta(79, 1103)}).marginal(expr)
    pdf, cdf = by_quadrature(stats.beta(55, 1147), stats.beta(79, 1103), inverse, jacobian)
    assert cdf(float(found.quantile(0.025).evalf(10))) == pytest.approx(0.025, rel=1e-7)
    ((lower, upper),) = [[float(end.evalf(6)) for end in pair] for pair in found.hdi(0.9)]
    assert cdf(upper) - cdf(lower) == pytest.approx(0.9, rel=1e-5)
    assert pdf(upper) == pytest.approx(pdf(lower), rel=1e-4)
    peak, step = float(found.mode().evalf(8)), (upper - lower) / 10**4
    assert pdf(peak - step) < pdf(peak) > pdf(peak + step)


def test_like_arms_peak_at_no_difference():
    found = Joint({a: Beta(30, 70), b: Beta(30, 70)}).marginal(b - a)
    assert found.mode() == 0 == found.median()


def test_no_peak_is_claimed_without_a_proof():
    found = Joint({a: Beta(0.5, 0.5), b: Beta(60.5, 40.5)}).marginal(b - a)  # it has two
    with pytest.raises(UnsolvedError, match="could not be certified"):
        found.mode()


def words(result):
    return " ".join(str(result.derivation).split())


def test_the_working_where_there_is_no_formula():
    arms = Joint({a: Beta(55, 1147), b: Beta(79, 1103)})
    assert "∫[0 to 1] p_a(a) F_b(a + t) da" in words(peak := arms.marginal(b - a).mode())
    assert "one peak" in words(peak) and peak.derivation.verify()
    assert "(1 − F_a(b(1 − t))) db" in words(arms.marginal(1 - a / b))
    assert "Root" not in str(arms.marginal(log(b / a)).median())


def test_the_working_of_finite_variables_lists_the_cases():
    gap = Joint(dict.fromkeys((x, y), DiscreteUniform(1, 3))).marginal(Abs(x - y))
    assert "1 0 1 2 2 1 0 1 3 2 1 0" in words(gap) and gap.derivation.verify()
    square = Binomial(3, 0.5).marginal((x - 1) ** 2)
    assert "add the probabilities" in words(square) and square.pmf(1) == Rational(1, 2)


def test_too_many_dimensions_are_refused_with_what_still_works():
    parts = {a: Beta(55, 1147), b: Beta(79, 1103), x: Gamma(55, rate=2701), y: Gamma(79, rate=3401)}
    with pytest.raises(UnsolvedError, match=r"Use \.mean\(\), \.std\(\) or \.sample\(\)"):
        Joint(parts).marginal(b / y - a / x + a * b).median()
    gain = Joint(parts).marginal(b / y - a / x)
    with pytest.raises(UnsolvedError, match=r"estimate it from \.sample\(\)"):
        gain.pdf(1)
    assert gain.mean() == Rational(79 * 3401, 1182 * 78) - Rational(55 * 2701, 1202 * 54)
    assert gain.sample(10_000, seed=1).std() == pytest.approx(float(gain.std()), rel=0.05)


@pytest.mark.parametrize(
    ("source", "function"),
    [(Uniform(0, 3), sympy.tan(x)), (Normal(1, sd=1), sympy.atan(1 / x))],
)
def test_no_quantile_is_carried_across_a_pole_or_a_jump(source, function):
    with pytest.raises(UnsolvedError):
        source.marginal(function).median()


@pytest.mark.parametrize("query", ["median", "mode"])
@pytest.mark.parametrize(
    ("source", "function"), [(Exponential(rate=b), x * exp(-x)), (Poisson(b), x**2)]
)
def test_a_function_in_letters_is_not_taken_for_a_constant(source, function, query):
    with pytest.raises(TypeError, match="Put a number in place of b"):
        getattr(source.marginal(function), query)()


def test_circular_functions_of_a_uniform_angle():
    angle = Uniform(-sympy.pi / 2, sympy.pi / 2)
    lighthouse = angle.marginal(1 + 2 * sympy.tan(x))
    assert lighthouse == Cauchy(1, 2) and lighthouse.derivation.verify()
    height = angle.marginal(sympy.sin(x)).pdf(0.3)
    assert float(height) == pytest.approx(stats.arcsine(-1, 2).pdf(0.3))
    assert float(Uniform(0, 1).marginal(sympy.cos(x)).cdf(0.8)) == pytest.approx(1 - math.acos(0.8))


def test_the_peak_of_a_log_concave_sum_whose_formula_cancels():
    def density(s):
        return integrate.quad(lambda u: stats.gamma.pdf(s - u, 3) * 12 * u * (1 - u) ** 2, 0, 1)[0]

    total = Joint({x: Gamma(3, rate=1), y: Beta(2, 3)}).marginal(x + y)
    mode, ((low, high),) = total.mode(), total.hdi(0.5)
    assert density(float(mode) - 1e-3) == pytest.approx(density(float(mode) + 1e-3), rel=1e-9)
    assert density(float(low)) == pytest.approx(density(float(high)))
    assert integrate.quad(density, float(low), float(high))[0] == pytest.approx(0.5)
    assert mode.derivation.verify()


def test_a_function_that_falls_of_an_endless_count():
    assert Poisson(3).marginal(10 - 2 * x).interval() == tuple(
        10 - 2 * int(k) for k in stats.poisson.ppf([0.975, 0.025], 3)
    )
    # P(x ≥ 2) is exactly 1/2, so the median of x, which is 1, does not carry over.
    with pytest.raises(UnsolvedError, match="exactly 1/2 at 1"):
        Geometric(0.5, of="trials").marginal(-x).median()


def test_each_part_of_a_sum_has_its_own_zero_log_zero():
    k = np.arange(11)
    exact = stats.binom.pmf(k, 10, 0.3) @ (xlogy(k, k / 10) + xlogy(10 - k, 1 - k / 10))
    found = Binomial(10, 0.3).expectation(x * log(x / 10) + (10 - x) * log(1 - x / 10))
    assert float(found) == pytest.approx(exact)


def test_letters_that_cancel_leave_digits():
    assert float(Normal(a, sd=2).variance()) == 4
