"""The working of an interval, and of the quantiles of a function of several variables."""

import math

import pytest
from scipy import integrate, stats
from sympy import Min, symbols

from symbayes import Beta, Binomial, Exponential, InverseGamma, Joint, Model, Normal, Weibull

a, b, c, rate = symbols("a b c lambda")


def words(result):
    """Its working on one line, once every step has been checked."""
    assert "not checked" not in str(result.derivation.verify())
    return " ".join(result.derivation.to_text().split())


def two_arms(n, k, m, j):
    data = Binomial(n, a).likelihood(k) * Binomial(m, b).likelihood(j)
    return Model(data, {a: Beta(1, 1), b: Beta(1, 1)})


def test_an_interval_has_one_working_for_both_ends():
    text = words(Normal(1, sd=2).interval())
    assert text.count("Standardise") == 1 and text.count("Undo the standardisation") == 2
    assert text.endswith("So the interval runs from about −2.920 to about 4.920.")


def test_a_proviso_closes_the_working_of_an_interval():
    text = words(Exponential(rate=rate).interval())
    assert text.count("provided") == 1 and text.endswith("provided that λ > 0.")


def test_the_interval_of_a_difference_goes_straight_to_one_integral():
    text = words(two_arms(10, 3, 12, 7).posterior(b - a).interval())
    assert text.count("P(δ ≤ t | data) = ∫[0 to 1] p_a(a | data) F_b(a + t | data) da") == 1
    assert "Jacobian" not in text and "p(δ" not in text and "reaches 0.025" in text


@pytest.mark.parametrize(
    ("quantity", "event"),
    [(1 - b / a, "b ≥ a(1 − t)"), (b * (1 - a) / (a * (1 - b)), "for t in (0, ∞)")],
)
def test_a_quantile_of_a_ratio_needs_no_density(quantity, event):
    text = words(two_arms(150, 21, 140, 9).posterior(quantity).quantile(0.9))
    assert event in text and "Jacobian" not in text


def test_a_quantile_that_is_near_a_surd_by_chance_is_found():
    """It is within 10⁻¹⁰ of (√8069 − 110)/139."""
    t = float(two_arms(150, 21, 140, 9).posterior(b - a).quantile(0.025))
    first, second = stats.beta(22, 130), stats.beta(10, 132)
    below = integrate.quad(lambda u: first.pdf(u) * second.cdf(u + t), -t, 0.6)[0]
    assert below == pytest.approx(0.025, rel=1e-7)


def test_the_first_of_several_failures_solves_a_quadratic():
    lives = Joint({a: Weibull(2, scale=10), b: Weibull(2, scale=15), c: Exponential(scale=40)})
    median = lives.marginal(Min(a, b, c)).median()
    t = float(median)
    assert t**2 / 100 + t**2 / 225 + t / 40 == pytest.approx(math.log(2))
    text = words(median)
    assert "t/40 + 13t²/900 = −log(1/2)" in text and "Its density" not in text


def test_a_root_that_is_a_short_decimal_is_bracketed_from_both_sides():
    """The difference of two Student variables is symmetric about that of their centres, 1.25."""
    m, n, v, w = symbols("m n v w")
    prior = {m: Normal(2, variance=v), n: Normal(0.75, variance=w)}
    prior |= {v: InverseGamma(40, scale=3), w: InverseGamma(30, scale=2)}
    median = Joint(prior).marginal(m - n).median()
    assert f"{median:.5f}" == "1.25000"
    assert "1.249999" in words(median) and "1.250001" in words(median)
