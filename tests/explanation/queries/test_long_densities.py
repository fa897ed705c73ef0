"""A function of parameters is worked as on a board, and never through a long polynomial."""

import math

import pytest
import scipy.stats
from sympy import Abs, Max, Min, Rational, exp, log, symbols

import symbayes as sb

a, b, c, m, n, p, x, y = symbols("a b c m n p x y")
TRIALS = sb.Binomial(25, a).likelihood(17) * sb.Binomial(25, b).likelihood(11)
MODEL = sb.Model(TRIALS, {a: sb.Beta(1, 1), b: sb.Beta(1, 1)})
FIRST, SECOND = scipy.stats.beta(18, 9), scipy.stats.beta(12, 15)


def working(item):
    assert item.derivation.verify()
    assert item.derivation.to_latex()
    return " ".join(str(item.derivation).split())


def is_plain(text):
    return not any(mark in text for mark in ("⋯", "× 10¹", "Γ(", "𝟙"))


@pytest.mark.parametrize("function", [a - b, a / b])
def test_a_long_density_is_left_as_its_integral(function):
    dist = MODEL.posterior(function)
    assert "under a ~ Beta(18, 9), b ~ Beta(12, 15)" in " ".join(str(dist).split())
    for item in (dist, dist.median(), dist.mode(), dist.pdf("1/2")):
        assert is_plain(working(item)) and "too long" in working(item)


def test_a_short_density_is_written_out():
    pair = sb.Joint({a: sb.Beta(2, 1), b: sb.Beta(1, 2)})
    assert "(δ + 1)³" in str(pair.marginal(a - b))


@pytest.mark.parametrize(
    ("event", "chance"),
    [
        (x > 0.1, lambda v: FIRST.sf(v + 0.1)),
        (Abs(x) < 0.1, lambda v: FIRST.cdf(v + 0.1) - FIRST.cdf(v - 0.1)),
        (Abs(x) > 0.1, lambda v: FIRST.sf(v + 0.1) + FIRST.cdf(v - 0.1)),
        ((x > 0.1) & (x < 0.3), lambda v: FIRST.cdf(v + 0.3) - FIRST.cdf(v + 0.1)),
    ],
)
def test_an_event_on_a_difference_is_one_integral_in_the_variables(event, chance):
    found = MODEL.posterior(a - b).probability(event)
    assert float(found) == pytest.approx(SECOND.expect(chance))
    assert is_plain(text := working(found)) and "δ = a − b" in text and "Jacobian" not in text


@pytest.mark.parametrize(
    ("function", "point", "edge"),
    [
        (a - b, "1/5", lambda v: v + 0.2),
        (a * b, "1/5", lambda v: 0.2 / v),
        (a * (1 - b) / (b * (1 - a)), 2, lambda v: 2 * v / (1 + v)),
    ],
)
def test_a_cdf_is_an_average_of_one_variables(function, point, edge):
    found = MODEL.posterior(function).cdf(point)
    assert float(found) == pytest.approx(SECOND.expect(lambda v: FIRST.cdf(edge(v))))
    assert is_plain(working(found))


def test_a_long_sum_of_three_is_not_written_out():
    total = sb.Joint(dict.fromkeys((a, b, c), sb.Beta(3, 3))).marginal(a + b + c)
    assert total.cdf("3/2") == Rational(1, 2) and is_plain(working(total.cdf("3/2")))


def test_a_median_carries_over_a_monotone_function():
    for dist in (sb.LogNormal(1, sd=2), sb.Normal(1, sd=2).marginal(exp(x))):
        text = working(dist.median())
        assert dist.median() == exp(1) and "the median carries over" in text
        assert "Φ" not in text and "Jacobian" not in text


def test_a_quantile_of_a_family_needs_no_change_of_variable():
    upper = sb.Gamma(5, rate=20).marginal(log(2) / x).quantile("0.9")
    assert float(upper) == pytest.approx(math.log(2) / scipy.stats.gamma.ppf(0.1, 5, scale=0.05))
    assert "10% quantile of x" in working(upper) and "Jacobian" not in working(upper)
    text = working(sb.LogNormal(1, variance=4).quantile("0.9"))
    assert "∫" not in text and "√(σ²)" not in text


def test_a_series_does_not_repeat_its_sum():
    thinned = sb.Joint({y: sb.Poisson(6), x: sb.Binomial(y, "1/4")}).marginal(x)
    assert working(thinned).count("exp(9/2)") == 1


@pytest.mark.parametrize(
    ("rate", "quantity", "shown"),
    [
        (2, Max(0, x - 3), "E[x − 3] + 3 p(0) + 2 p(1) + p(2)"),
        (2, Min(x, 3), "3 − 3 p(0) − 2 p(1) − p(2)"),
        (2, Max(0, 3 - x), "= 3 p(0) + 2 p(1) + p(2)"),
        (2, Abs(x - 1), "E[x − 1] + 2 p(0)"),
        (12, Max(0, x - 15), "E[x − 15] + Σ"),
    ],
)
def test_a_quantity_in_cases_on_counts_is_added_up(rate, quantity, shown):
    mean = sb.Poisson(rate).expectation(quantity)
    terms = (float(quantity.subs(x, k)) * scipy.stats.poisson.pmf(k, rate) for k in range(70))
    assert float(mean) == pytest.approx(sum(terms)) and shown in working(mean)


def test_binomials_with_one_chance_pool_their_trials():
    total = sb.Joint({a: sb.Binomial(4, "0.3"), b: sb.Binomial(6, "0.3")}).marginal(a + b)
    assert "Binomial(10, 0.3)" in str(total) and "in 10 trials" in working(total)
    letters = sb.Joint({a: sb.Binomial(n, p), b: sb.Binomial(m, p)}).marginal(a + b)
    assert "Binomial(m + n, p)" in str(letters)
    unlike = sb.Joint({a: sb.Binomial(3, "0.4"), b: sb.Binomial(2, "0.5")}).marginal(a + b)
    assert "Binomial" not in str(unlike) and unlike.pmf(0) == Rational(3, 5) ** 3 / 4


def test_the_least_of_counts_multiplies_their_tails():
    waits = {a: sb.Geometric("1/5", of="trials"), b: sb.Geometric("3/10", of="trials")}
    first = sb.Joint(waits).marginal(Min(a, b))
    assert first.pmf(1) == 1 - Rational(4, 5) * Rational(7, 10)
    assert "P(a > t) P(b > t)" in working(first)


def test_tied_shares_skip_their_long_polynomials():
    shares = sb.Joint({(a, b, c): sb.Dirichlet([15, 11, 7])})
    lead, total = shares.marginal(a - b).probability(x > 0.1), scipy.stats.beta(26, 7)
    split = scipy.stats.beta(15, 11)
    assert float(lead) == pytest.approx(total.expect(lambda s: split.sf((1 + 0.1 / s) / 2)))
    assert "⋯" not in working(lead) and "too long" in working(lead)


def test_a_range_counts_the_ways_to_choose_its_ends():
    unit = sb.Joint(dict.fromkeys((a, b, c), sb.Uniform(0, 1)))
    assert "∫ 6 g(u) g(u + φ) (G(u + φ) − G(u)) du" in working(
        unit.marginal(Max(a, b, c) - Min(a, b, c))
    )


def test_a_difference_of_counts_is_one_sum():
    tie = sb.Joint({a: sb.Poisson(2), b: sb.Poisson(3)}).marginal(a - b).pmf(0)
    assert float(tie) == pytest.approx(scipy.stats.skellam.pmf(0, 2, 3))
    assert "𝟙" not in working(tie)


def test_an_excess_under_a_density_has_its_formula():
    excess = sb.Exponential(rate=2).expectation(Max(0, x - 3) ** 2)
    assert excess == exp(-6) / 2 and "exp(−3λ)/λ²" in working(excess)
