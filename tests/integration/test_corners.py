"""Branches of the rules that ordinary problems seldom reach, against mpmath or worked by hand."""

import math

import mpmath
import pytest
import scipy.integrate
import scipy.stats
import sympy
from answers import assert_close, assert_closed_form, assert_digits
from sympy import Piecewise, Poly, Rational, binomial, exp, lambdify, log, oo, sqrt, symbols

import symbayes as sb
from symbayes import (
    Bernoulli,
    Beta,
    Density,
    Dirichlet,
    Exponential,
    Gamma,
    Geometric,
    Histogram,
    Improper,
    Mixture,
    Model,
    Normal,
    Pareto,
    Poisson,
    Uniform,
    bayes_factor,
)
from symbayes.errors import DivergenceError

t, u, v, s = symbols("t u v s")


def joint(priors):
    return Model(1, priors).prior()


def test_a_stretch_of_a_beta_kernels_upper_tail():
    with mpmath.workdps(30):
        expected = mpmath.betainc(1.25, mpmath.mpf(7) / 3, 0.75, 0.875, regularized=True)
        expected = mpmath.nstr(expected, 30)
    assert_digits(Beta("5/4", "7/3").probability((t > 0.75) & (t < 0.875)), expected)


def test_a_polynomial_may_make_a_beta_prime_kernel_diverge():
    with pytest.raises(DivergenceError, match="infinity"):
        Density(sqrt(t) / (1 + t) ** Rational(8, 3), (t, 0, oo)).expectation(t**2 + 2)


def test_a_simple_pole_inside_the_range_diverges_whatever_the_symbols():
    with pytest.raises(DivergenceError, match="at 0"):
        Uniform(-1, 1).expectation(1 / t)
    with pytest.raises(DivergenceError, match="at 0"):
        Normal(s, sd=1).expectation(1 / t)


def test_a_moment_beside_an_order_of_betas():
    # ∫ (1 + u) 20 u^19 P(t < u) du, with P(t < u) = u^(3/2).
    both = joint({t: Beta("3/2", 1), u: Beta(20, 1)})
    assert both.expectation(Piecewise((1 + u, t < u), (0, True))).value == (
        20 / Rational(43, 2) + 20 / Rational(45, 2)
    )


def test_a_power_of_the_total_of_two_gammas():
    both = joint({t: Gamma("4/3", rate=1), u: Gamma("5/3", rate=1)})  # the total is Gamma(3)
    assert both.expectation(1 / (t + u)).value == Rational(1, 2)


def test_a_power_of_the_total_of_two_shares():
    shares = joint({(t, u, v): Dirichlet(["3/2", "3/2", 2])})  # t + u is Beta(3, 2), whoever leads
    assert shares.expectation(Piecewise((1 / (t + u), t < u), (0, True))).value == 1


def test_a_contrast_of_normals_keeps_its_sign_in_the_working():
    chance = joint({t: Normal(1, sd=1), u: Normal(0, sd=1)}).probability(t > u)
    assert "E[δ] = 1 − 0 = 1" in chance.derivation.to_text()  # the mean of t − u


def test_a_series_that_starts_at_its_last_term():
    term = Piecewise((binomial(5, t), t >= 5), (0, True))
    assert Geometric("1/2", of="failures").expectation(term).value == Rational(1, 64)


def test_a_cancelling_closed_form_beside_a_quadrature():
    counts = Poisson(t + 2).likelihood([2], counts=[100])
    near, far = Normal(-4, variance="1/2").truncate(0, None), Pareto("7/3", minimum="7/3")

    def ratio(x):  # the likelihood, over its value at 0
        return (1 + x / 2) ** 200 * mpmath.exp(-100 * x)

    with mpmath.workdps(40):
        start = mpmath.mpf(7) / 3
        top = mpmath.quad(lambda x: ratio(x) * mpmath.exp(-8 * x - x * x), [0, 0.2, 0.5, 1, 4])
        top *= 2 * mpmath.exp(-16) / mpmath.sqrt(mpmath.pi) / mpmath.erfc(4)
        bottom = mpmath.quad(
            lambda x: ratio(x) / ratio(start) * (start / x) ** (start + 1), [start, 2.5, 3, 6]
        )
        expected = top / bottom / ratio(start)
    assert_close(bayes_factor(Model(counts, near), Model(counts, far)).evalf(), expected, 12)


def test_waits_known_only_to_the_hour_under_the_prior_one_over_rate():
    seen = (exp(-t) - exp(-2 * t)) * (exp(-2 * t) - exp(-3 * t)) ** 2
    evidence = Model(seen, Improper(1 / t, (t, 0, oo))).marginal_likelihood()
    assert evidence.value.has(log)
    assert_closed_form(evidence, mpmath.quad(lambdify(t, seen / t, "mpmath"), [0, 1, 5, 20]), 10)


def test_a_long_polynomial_under_a_symbolic_beta():
    value = Beta(u, v).expectation((2 + t) ** 18).value
    assert value.subs({u: 2, v: 1}) == Poly(2 * t * (2 + t) ** 18).integrate().eval(1)


def test_like_exponentials_and_logarithms_meet_in_a_value():
    assert str(Exponential(rate=1).truncate(1, None).mean()) == "E[x] = 2"
    # Densities of 1/4 and 1/8, against log 2 and log 4.
    assert Histogram([1, 2, 8], [1, 3]).expectation(1 / t).value == log(2) / 2


def test_a_pareto_likelihood_has_one_logarithm():
    model = Model(Pareto(t, minimum="1/5").likelihood([8], counts=[33]), Gamma(2, rate=1))
    assert model.posterior().mean().value == 35 / (1 + 33 * log(40))


def test_a_constant_that_cancels_by_thousands_of_bits_beside_a_root():
    data = Bernoulli(Rational(1, 5) + t / 2).likelihood([1, 0], counts=[333, 500])
    prior = Mixture([Exponential(rate="1/5").truncate(0, 1), Beta(2, 5)], [1, 1])
    posterior = Model(data, {t: prior}).posterior()

    def height(x):
        weight = mpmath.exp(-x / 5) / 5 / (1 - mpmath.exp(-0.2)) + 30 * x * (1 - x) ** 4
        return weight * (0.5 + 1.25 * x) ** 333 * (4 / 3 - x / 1.2) ** 500

    peak = mpmath.findroot(lambda x: mpmath.diff(lambda u: mpmath.log(height(u)), x), 0.4)
    density = height(mpmath.mpf("0.4")) / mpmath.quad(height, mpmath.linspace(0, 1, 21))
    assert f"≈ {float(peak):.7g}" in posterior.mode().derivation.to_text(digits=7)
    assert float(posterior.pdf("0.4")) == pytest.approx(float(density), rel=1e-9)


def test_a_negative_power_is_written_as_one_before_it_is_raised():
    posterior = Model(Uniform(0, t).likelihood([0.25, 0.1, 0.5]), Uniform(0, 1)).posterior()
    printed = " ".join(posterior.derivation.to_text().split())
    assert "Write 1/t³ as t⁻³." in printed
    assert "(−1/(2 · 1²)) − (−1/(2 · 0.5²)) = 1.5" in printed
    assert posterior.derivation.verify()


@pytest.mark.parametrize("first, second", [(3, 1), (5, 2), (5, 3), (9, 4)])
def test_two_student_variables_are_compared_at_odd_degrees_of_freedom(first, second):
    u, v = sympy.symbols("u v")
    pair = sb.Joint({u: sb.StudentT(first, 1, 1), v: sb.StudentT(second, 3, 2)})
    expected, _ = scipy.integrate.quad(
        lambda t: scipy.stats.t.pdf(t, first, 1) * scipy.stats.t.cdf(t, second, 3, 2),
        -math.inf,
        math.inf,
    )
    assert float(pair.probability(v < u)) == pytest.approx(expected, rel=1e-9)
