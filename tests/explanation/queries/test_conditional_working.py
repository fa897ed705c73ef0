"""The working of conditionals, of double integrals and of functions, read as a lecturer would."""

import math
import pickle

import pytest
import scipy.stats
from sympy import Abs, Max, Piecewise, Rational, exp, prod, symbols

import symbayes as sb

a, b, k, n, p, x, y = symbols("a b k n p x y")


def working(item):
    assert pickle.loads(pickle.dumps(item)).derivation.verify()
    return " ".join(str(item.derivation).split())


def test_a_count_given_a_total_needs_no_double_sum():
    calls = sb.Joint({x: sb.Poisson(2), y: sb.Poisson(5)})
    result = calls.probability(x >= 3, given={x + y: 8})
    assert float(result) == pytest.approx(scipy.stats.binom.sf(2, 8, 2 / 7))
    assert "y = 8 − x" in working(result) and "x ~ Binomial(8, 2/7)" in working(result)


def test_a_count_given_a_total_is_tabulated_where_it_can_lie():
    found = sb.Joint({x: sb.Binomial(4, p), y: sb.Binomial(7, p)}).marginal(y, given={x + y: 3})
    assert float(found.pmf(2)) == pytest.approx(scipy.stats.hypergeom.pmf(2, 11, 7, 3))
    assert "x = 3 − y" in working(found) and found.pmf(4) == 0


def test_a_shifted_count_is_named():
    posterior = sb.Model(sb.Binomial(n, "1/4").likelihood(4), sb.Poisson(12)).posterior()
    assert "n − 4 ~ Poisson(9)" in working(posterior)
    eggs = sb.Joint({n: sb.Poisson(6), x: sb.Binomial(n, "1/3")})
    assert eggs.marginal(n - x, given={x: 3}) == sb.Poisson(4)
    assert "n − 3 ~ Poisson(4)" in working(eggs.marginal(n, given={x: 3}))


def test_a_tail_expectation_stays_in_the_letters_of_its_family():
    result = sb.BetaPrime(2, 9, scale=13.7).expectation(y, given=y > 10)
    law = scipy.stats.betaprime(2, 9, scale=13.7)
    assert float(result) == pytest.approx(law.expect(lb=10, conditional=True))
    assert "BetaPrime(a + 1, b − 1, scale β)" in working(result)


@pytest.mark.parametrize(("event", "side"), [(x + y > 5, "lb"), (2 * x + 2 * y < 10, "ub")])
def test_an_expectation_given_an_event_goes_through_their_one_sum(event, side):
    pair = sb.Joint({x: sb.Normal(3, sd=1), y: sb.Normal(1, sd=2)})
    result = pair.expectation(x + y, given=event)
    expected = scipy.stats.norm(4, math.sqrt(5)).expect(conditional=True, **{side: 5})
    assert float(result) == pytest.approx(expected)
    assert "S ~ Normal(4, variance 5)" in working(result) and "dy dx" not in working(result)


def test_the_probability_of_a_condition_is_not_labelled_as_given_it():
    pair = sb.Joint({x: sb.Normal(3, sd=1), y: sb.Normal(1, sd=2)})
    before, _, after = working(pair.expectation(x, given=x + y > 5)).partition("Divide by")
    assert "| x + y > 5" not in before and "| x + y > 5" in after


def test_a_double_integral_of_a_polynomial_is_one_step():
    result = sb.Density(x + y, (x, 0, 1), (y, 0, 1)).covariance(x, y)
    assert result == Rational(-1, 144) and len(result.derivation.steps) <= 6
    assert "dy dx = ∫[0 to 1] (x + 1/2) dx = 1" in working(result)
    meeting = sb.Joint(dict.fromkeys((x, y), sb.Uniform(0, 60))).probability(Abs(x - y) < 15)
    assert meeting == Rational(7, 16) and "3 parts" in working(meeting)


def test_shrinkage_ends_the_posterior_and_precedes_no_query():
    data = sb.Binomial([40, 45], (a, b)).likelihood([12, 24])
    model = sb.Model(data, dict.fromkeys((a, b), sb.Beta(1, 1)))
    assert "shrinkage" in working(model.posterior())
    assert "shrinkage" not in working(model.posterior(b - a).mean())
    assert "2 b 25 22" in working(model.posterior())


def test_an_event_about_a_function_is_worked_in_a_letter_that_has_been_defined():
    pair = sb.Joint({a: sb.Normal(3, sd=3), b: sb.Normal(1, sd=4)})
    assert "P(δ > 2) =" in working(pair.marginal(a - b).probability(x > 2))
    result = sb.Model(1, {a: sb.Gamma(9, rate=8)}).prior(exp(-a)).probability(x > 0.5)
    assert float(result) == pytest.approx(scipy.stats.gamma.cdf(math.log(2), 9, scale=1 / 8))
    assert "at most log(2)" in working(result)


def test_a_full_conditional_shows_data_of_many_forms():
    rates = (Piecewise((a, k > i), (b, True)) for i in range(6))
    data = prod(sb.Poisson(r).likelihood(c) for r, c in zip(rates, [4, 5, 4, 1, 0, 1], strict=True))
    prior = {k: sb.DiscreteUniform(1, 5), a: sb.Gamma(2, rate=1), b: sb.Gamma(2, rate=1)}
    assert "5 Poisson(" in working(sb.Model(data, prior).posterior(a, given=[{k: 3}, b]))


def test_an_infinite_peak_of_a_product_points_to_the_median():
    product = sb.Joint({x: sb.Normal(1, sd=1), y: sb.Normal(2, sd=1)}).marginal(x * y)
    with pytest.raises(sb.SymbayesError, match=r"may be infinite.*median"):
        product.mode()


def test_a_race_in_letters_is_one_chain():
    race = sb.Joint({x: sb.Exponential(rate=a), y: sb.Exponential(rate=b)})
    assert "a exp(−x(a + b)) dx = a/(a + b)" in working(race.probability(x < y))
    last = race.expectation(Max(x, y))
    assert last.subs({a: 2, b: 3}) == Rational(1, 2) + Rational(1, 3) - Rational(1, 5)
    assert "2 parts" in working(last)


def test_one_normal_given_another_goes_through_their_pair():
    chain = sb.Joint({a: sb.Normal(0, sd=2), x: sb.Normal(a, sd=1), y: sb.Normal(a, sd=1)})
    found = chain.marginal(y, given={x: 3})
    assert found == sb.Normal("12/5", variance="9/5")
    assert "5 − 4²/5" in working(found)


def test_an_exposure_leaves_its_letter_to_the_integral_of_a_maximum():
    data = sb.Poisson([10 * a, 10 * b]).likelihood([7, 4])
    posterior = sb.Model(data, dict.fromkeys((a, b), sb.Gamma(1, rate=1))).posterior()
    steps = working(posterior.expectation(Max(a, b)))
    assert " dt" in steps and "t = 10" not in steps


def test_a_total_may_be_a_letter_and_a_given_factor_may_be_zero():
    calls = sb.Joint({x: sb.Poisson(2), y: sb.Poisson(5)})
    assert "y = n − x" in working(calls.marginal(x, given={x + y: n}))
    assert calls.marginal(x * y, given={y: 0}).mean() == 0


def test_a_count_of_no_family_given_a_total_is_a_table():
    found = sb.Joint({x: sb.Poisson(2), y: sb.Binomial(4, "1/2")}).marginal(x, given={x + y: 3})
    weights = [scipy.stats.poisson.pmf(i, 2) * math.comb(4, 3 - i) for i in range(4)]
    assert float(found.pmf(1)) == pytest.approx(weights[1] / sum(weights))
    assert "divide by the total" in working(found)


def test_a_product_of_log_normals_goes_through_its_logarithm():
    pair = sb.Joint({x: sb.LogNormal(1, sd=3), y: sb.LogNormal(2, sd=2)})
    found = pair.marginal(5 * x / y**2)
    assert float(found.median()) == pytest.approx(5 * math.exp(1 - 4))
    assert "Var(log(φ)) = 9 + 4 · 4 = 25" in working(found)
