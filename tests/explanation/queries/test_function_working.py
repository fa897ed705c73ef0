"""The working of functions of parameters and of conditionals has nothing idle, missing or false."""

import math

import pytest
import scipy.stats
from sympy import Eq, Max, Min, Rational, log, oo, pi, symbols

import symbayes as sb
from symbayes.errors import InputError
from symbayes.limits import GENERATIONS

a, b, n, p, t, x, y, theta = symbols("a b n p t x y theta")
UNIT = sb.Uniform(0, 1)
BETAS = sb.Joint({a: sb.Beta(3, 5), b: sb.Beta(4, 4)})


def working(item):
    assert item.derivation.verify()
    assert item.derivation.to_latex()
    return " ".join(str(item.derivation).split())


def test_a_point_mass_prints_as_typed():
    assert str(sb.PointMass((b - a) / a)) == "PointMass((b − a)/a)"


def test_an_uplift_is_averaged_by_linearity():
    uplift = BETAS.expectation((b - a) / a)
    assert uplift == Rational(7, 2) * Rational(1, 2) - 1
    assert "E[1/a] E[b] − 1" in working(uplift) and "∫" not in working(uplift)


def test_each_term_of_a_sum_keeps_its_formula():
    chance = sb.Beta(4, 18).expectation(1 - (1 - p) ** 3)
    assert chance == 1 - Rational(18 * 19 * 20, 22 * 23 * 24)
    assert "1 − b(b + 1)(b + 2)/" in working(chance)


def test_a_certain_event_needs_no_integral():
    assert "∫" not in working(BETAS.probability(a * b < 1))
    assert "∫" not in working(BETAS.expectation(a, given=a - b < 1))
    assert "∫" in working(BETAS.probability(a + b < Rational(199, 100)))


def test_a_condition_stays_out_of_the_order_of_two_betas():
    text = working(BETAS.expectation(b / a, given=b > a))
    assert "P(a < b; 2, 5, 5, 4)" in text and "P(a < b | b > a" not in text


def test_a_given_letter_is_not_taken_again():
    pair = sb.Joint({x: sb.Exponential(rate=1), y: sb.Exponential(rate=x)})
    assert "given value t" not in working(pair.marginal(x, given={y: t}).cdf(2))


def test_a_given_variable_is_not_summed_out():
    pair = sb.Joint({x: sb.Exponential(rate=1), y: sb.Exponential(rate=1)})
    text = working(pair.marginal(x**2 + y, given={y: t}))
    assert "Σ" not in text and "PointMass" not in text


def test_the_top_of_a_bounded_sum_is_a_limit_from_the_left():
    pair = sb.Joint({n: sb.Binomial(3, "1/2"), x: UNIT})
    assert [pair.expectation(n, given={n + x: s}) for s in (0, 3, 4)] == [0, 3, 3]
    with pytest.raises(InputError, match="density is 0"):
        pair.marginal(n, given={n + x: 5})


def test_arms_with_a_mixture_are_named():
    data = sb.Binomial(10, a).likelihood(3) * sb.Binomial(10, b).likelihood(5)
    robust = sb.Mixture([sb.Beta(1, 1), sb.Beta(10, 10)], ["1/2", "1/2"])
    text = working(sb.Model(data, {a: robust, b: sb.Beta(1, 1)}).posterior())
    assert "Beta(13, 17)" in text and "usual families" not in text


def test_a_gamma_given_a_total_is_a_stretched_beta():
    pair = sb.Joint({x: sb.Gamma(2, rate=1), y: sb.Gamma(3, rate=1)})
    assert "x/10 ~ Beta(2, 3)" in working(pair.marginal(x, given={x + y: 10}))


def test_linear_functions_of_normals_need_no_jacobian_and_no_integral():
    assert "Jacobian" not in working(sb.Normal(20, sd=5).marginal(2 * x + 32))
    pair = sb.Joint({(x, y): sb.MultivariateNormal([5, 8], [[4, 3], [3, 9]])})
    assert pair.marginal(x - 2 * y) == sb.Normal(-11, variance=4 + 36 - 12)
    assert "∫" not in working(pair.marginal(x - 2 * y))
    apart = sb.Joint({x: sb.Normal(1, sd=3), y: sb.Normal(2, sd=4)}).probability(x > y)
    assert float(apart) == pytest.approx(scipy.stats.norm.cdf(-1 / 5))
    assert "∫" not in working(apart)


def test_extremes_in_letters_multiply_their_tails():
    first = sb.Joint({x: sb.Exponential(rate=a), y: sb.Exponential(rate=b)}).marginal(Min(x, y))
    assert "P(x > t) P(y > t)" in working(first)
    last = sb.Joint({x: sb.Uniform(0, theta), y: sb.Uniform(0, theta)}).marginal(Max(x, y))
    assert "P(x ≤ t) P(y ≤ t) = t²/θ²" in working(last)
    assert str(last).count("density") == 1 and "2M/θ²" in str(last)


def test_short_integrals_are_one_chain():
    curved = sb.Joint({x: UNIT, y: UNIT}).probability(x * y < Rational(1, 2))
    assert float(curved) == pytest.approx((1 + math.log(2)) / 2)
    assert "length of the interval" not in working(curved)
    total = sb.Joint({x: UNIT, y: sb.Uniform(0, 2)}).marginal(x + y).cdf("3/2")
    assert total == Rational(1, 2) and "beta" not in working(total)


def test_a_condition_on_dice_lists_its_cases():
    die = sb.Discrete([1, 2, 3, 4, 5, 6])
    mean = sb.Joint({x: die, y: die}).expectation(x, given=Eq(x + y, 9))
    assert mean == Rational(3 + 4 + 5 + 6, 4)
    assert "(3, 6), (4, 5), (5, 4) or (6, 3)" in working(mean) and "𝟙" not in working(mean)


def test_formulas_are_in_their_plain_forms():
    assert "π√φ" not in str(sb.Uniform(1, 3).marginal(pi * x**2))
    assert "exp(2φ)" not in working(UNIT.marginal(log(x / (1 - x))))


def test_a_ratio_of_gammas_is_a_share_of_a_beta():
    rates = sb.Joint({a: sb.Gamma(9, rate=2215), b: sb.Gamma(163, rate=2223)})
    efficacy = rates.marginal(1 - a / b)
    chance = efficacy.probability(x > Rational(9, 10))
    assert float(chance) == pytest.approx(scipy.stats.betaprime.cdf(221.5 / 2223, 9, 163))
    assert "Beta(9, 163)" in working(chance) and "∫" not in working(chance)
    assert "× 10" not in working(efficacy)


def test_a_moment_of_a_cut_family_is_an_average_over_the_variable():
    time = sb.Uniform(40, 60).marginal(120 / x).mean()
    assert float(time) == pytest.approx(6 * math.log(1.5)) and "Pareto" not in working(time)


def test_independent_pairs_drop_out_of_a_covariance():
    counts = sb.Joint({a: sb.Poisson(1), b: sb.Poisson(2), n: sb.Poisson(3)})
    assert "Cov(a + b, b + n) = Var(b) = 2" in working(counts.covariance(a + b, b + n))
    assert "Cov(a + b, n) = 0" in working(counts.covariance(a + b, n))


def test_a_factor_keeps_its_positive_sign():
    assert "− 1]" not in working(BETAS.expectation(1 - (1 - a) * (1 - b)))


def test_a_band_is_not_cut_along_its_middle():
    meeting = sb.Joint({x: UNIT, y: UNIT}).probability(abs(x - y) < Rational(1, 4))
    assert meeting == 1 - Rational(3, 4) ** 2 and "3 parts" in working(meeting)


def test_a_full_conditional_shows_the_centre_of_its_square():
    data = sb.Normal(a, precision=t).likelihood([2.2, 3.1, 1.8, 2.7])
    model = sb.Model(data, {a: sb.Normal(0, sd=10), t: sb.Gamma(1, rate=1)})
    assert "Gamma(3, rate 2(2.45 − a)² + 1.485)" in working(model.posterior(t, given=a))


def test_a_reason_is_not_given_twice_in_a_row():
    words = working(sb.Density(x + y, (x, 0, 1), (y, 0, 1)).covariance(x, y))
    assert words.count("An expectation is") == 1 and words.count("In the same way,") == 2


def test_a_known_argument_that_the_information_lacks_is_not_put_in():
    assert working(sb.Pareto(a, minimum=2).fisher_information(a)).count("I(a) = 1/a²") == 1


def test_a_bound_on_one_gamma_leaves_no_share_of_a_beta():
    rates = sb.Joint({a: sb.Gamma(9, rate=3), b: sb.Gamma(12, rate=7)})
    first, second = scipy.stats.gamma(9, scale=1 / 3), scipy.stats.gamma(12, scale=1 / 7)
    chance = rates.probability((a < 2 * b) & (b > 1))
    assert float(chance) == pytest.approx(second.expect(lambda v: first.cdf(2 * v), lb=1))
    assert "Beta(9, 12)" not in working(chance)


@pytest.mark.parametrize(
    "flat",
    [
        sb.Improper(1, (x, 0, 1), (y, 0, oo)),
        sb.Joint({x: UNIT, y: sb.Improper(1, (y, 0, oo))}),
    ],
)
def test_an_improper_mass_of_one_is_no_certainty(flat):
    mean = flat.expectation(y, given=y < 1)
    assert mean == Rational(1, 2) and "certain" not in working(mean)


def test_a_long_lineage_keeps_its_condition():
    pair = sb.Joint({x: sb.Exponential(rate=1), y: sb.Exponential(rate=x)})
    cut = pair.marginal(x, given={y: 2})
    for end in range(GENERATIONS + 2, 0, -1):
        cut = cut.truncate(0, end)
    assert str(cut.mean()).startswith("E[x | y = 2] = ")


def test_beside_a_letter_p_a_density_is_f():
    words = working(sb.Bernoulli(p).kl_divergence(sb.Bernoulli(t)))
    assert "f(x) = p^x" in words and "p(x)" not in words and "|" not in words


def test_no_fraction_stands_between_decimals():
    losses = {"wait": {"dry": 15, "wet": 0}, "go": {"dry": 0, "wet": 25}}
    assert "0.7 · 15 + 0.3 · 0 = 10.5" in working(
        sb.Discrete({"dry": 0.7, "wet": 0.3}).decide(losses)
    )
