"""The working of problems from a second course, read as a lecturer would."""

import math

import pytest
import scipy.stats
from sympy import Max, Piecewise, Rational, exp, log, symbols

import symbayes as sb

a, b, k, mu, s, tau, theta, v, x, y = symbols("a b k mu s tau theta v x y")


def working(item):
    assert item.derivation.verify()
    return " ".join(str(item.derivation).split())


def test_a_loss_that_is_zero_in_the_middle_goes_range_by_range():
    loss = Piecewise((90 - theta, theta < 90), (0, theta <= 110), (theta - 110, True))
    law = scipy.stats.norm(110, 8)
    expected = law.expect(lambda t: 90 - t, ub=90) + law.expect(lambda t: t - 110, lb=110)
    result = sb.Normal(110, sd=8).expectation(loss)
    assert float(result) == pytest.approx(expected)
    assert "∫[−∞ to 90] (90 − θ) p(θ) dθ + ∫[110 to ∞] (θ − 110) p(θ) dθ" in working(result)


def test_a_precision_is_written_as_one():
    model = sb.Model(sb.Normal(3, precision=tau).likelihood([1, 4, 5]), sb.Gamma(2, rate=1))
    assert "precision τ" in working(model.posterior())


def test_a_power_is_stated_under_a_finite_prior():
    data = sb.Binomial(10, theta).likelihood(3) ** 0.5 * sb.Binomial(5, theta).likelihood(4)
    assert "to the power w" in working(sb.Model(data, sb.Discrete([0.2, 0.5, 0.8])).posterior())


@pytest.mark.parametrize("earlier", [[5, 3, 2], [4, 4, 2]])
def test_a_power_is_stated_under_a_dirichlet_prior(earlier):
    shares = symbols("theta1:4")
    old, new = (sb.Multinomial(sum(row), shares).likelihood(row) for row in (earlier, [1, 2, 3]))
    model = sb.Model(old**0.5 * new, sb.Dirichlet([1, 1, 1]))
    assert model.posterior(shares[0]).mean() == (2 + Rational(earlier[0], 2)) / 14
    assert "to the power 1/2" in working(model.posterior())
    assert "to the power 1/2" in working(model.marginal_likelihood())


def test_multinomial_counts_are_shown():
    chances = [(2 + theta) / 4, (1 - theta) / 4, (1 - theta) / 4, theta / 4]
    data = sb.Multinomial(197, chances).likelihood([125, 18, 20, 34])
    assert "125 18 20 34" in working(sb.Model(data, sb.Uniform(0, 1)).posterior())


def test_a_joint_mle_is_worked_in_letters():
    found = sb.Normal(mu, variance=v).likelihood([4.2, 5.1, 3.8, 4.9]).mle()
    assert "MLE(v) = (1 − 1/n)s²" in working(found)
    lives = sb.Weibull(k, scale=s).likelihood([105, 230, 310, 480]).mle()
    assert "n/k" in working(lives) and "105^k" not in working(lives)


def test_a_mode_on_the_edge_of_a_restriction_is_named():
    data = sb.Normal(a, sd=1).likelihood(2) * sb.Normal(b, sd=1).likelihood(1)
    model = sb.Model(data, dict.fromkeys((a, b), sb.Normal(0, sd=3))).restrict(a < b)
    with pytest.raises(sb.SymbayesError, match=r"boundary of its range, where (a = b|b = a)"):
        model.laplace()


def test_a_divergence_from_a_scipy_distribution():
    with pytest.raises(sb.SymbayesError, match=r"Model\(1, that\)\.prior\(\)"):
        sb.Normal(0, sd=1).kl_divergence(scipy.stats.norm(1, 2))
    found = sb.Normal(0, sd=1).kl_divergence(sb.Model(1, scipy.stats.norm(1, 2)).prior())
    assert found == log(2) - Rational(1, 4)


def test_a_long_sum_of_squares_needs_no_proviso():
    means = symbols("theta1:13")
    prior = dict.fromkeys(means, sb.Normal(mu, variance=v))
    prior |= {mu: sb.Normal(0, sd=10), v: sb.InverseGamma(1, scale=1)}
    mean = sb.Joint(prior).marginal(v, given=[mu, *means]).mean()
    assert not mean.conditions and "Γ" not in str(mean)
    assert mean.subs({mu: 0, **dict.fromkeys(means, 1)}) == Rational(7, 6)


def test_a_decision_tabulates_its_arms_once():
    arms = symbols("p1:4")
    joint = sb.Joint({p: sb.Beta(2.5 + i, 9) for i, p in enumerate(arms)})
    decision = joint.decide({p.name: Max(*arms) - p for p in arms})
    assert str(decision.derivation).count("on its range") == 1


def test_a_document_and_a_plot_say_what_the_distribution_is_of():
    pair = sb.Joint({x: sb.Normal(0, sd=1), y: sb.Normal(x, sd=1)})
    notes = sb.Document("Notes").add(pair.marginal(x, given=y)).add(pair.marginal(x + y))
    assert "of x given y is" in str(notes) and "of S = x + y is" in str(notes)
    assert sb.Gamma(3, rate=1).marginal(exp(-x)).plot().get_xlabel() == "φ = exp(−x)"


def test_an_inequality_in_two_independent_variables_is_one_integral():
    chance = sb.Joint({a: sb.Beta(19, 2), b: sb.Beta(9, 2)}).probability((1 - a) * (1 - b) < 0.01)
    expected = scipy.stats.beta(2, 19).expect(lambda t: scipy.stats.beta.cdf(0.01 / t, 2, 9))
    assert float(chance) == pytest.approx(expected)
    assert "1 − F_b(" in working(chance) and len(chance.derivation.steps) == 2


def test_one_of_a_normal_pair_given_the_other_follows_the_regression_line():
    pair = sb.Joint({(x, y): sb.MultivariateNormal([170, 175], [[49, 21], [21, 36]])})
    assert "175 + 21/49 · (184 − 170) = 181" in working(pair.marginal(y, given={x: 184}))
    assert "36 − 21²/49 = 27" in working(pair.marginal(y, given=x))


def test_a_ratio_of_gammas_is_known_by_its_kernel():
    ratio = sb.Joint({a: sb.Gamma(237, rate=20), b: sb.Gamma(125, rate=14)}).marginal(b / a)
    assert "∝ ρ¹²⁴/(7ρ + 10)³⁶²" in working(ratio)


def test_a_ratio_whose_denominator_changes_sign_takes_two_integrals():
    joint = sb.Joint({a: sb.Normal(1200, sd=400), b: sb.Normal(0.06, sd=0.03)})
    assert "∫[−∞ to 0] p_b(b) (1 − F_a(30000b)) db" in working(joint.probability(a / b < 30000))


def test_the_difference_of_two_student_variables_has_a_cdf_everywhere():
    joint = sb.Joint({a: sb.StudentT(31, 1.013, 0.04243), b: sb.StudentT(35, 1.173, 0.03333)})
    first, second = scipy.stats.t(31, 1.013, 0.04243), scipy.stats.t(35, 1.173, 0.03333)
    expected = first.expect(lambda t: second.cdf(t + 0.05), lb=0, ub=2)
    assert float(joint.marginal(b - a).cdf(0.05)) == pytest.approx(expected)


def test_a_bayes_estimate_may_be_a_function_of_a_series():
    d = symbols("d")
    found = sb.Poisson(3).bayes_estimate((log(x + 1) - log(d)) ** 2, d)
    mean = sum(math.log1p(i) * scipy.stats.poisson.pmf(i, 3) for i in range(60))
    assert float(found) == pytest.approx(math.exp(mean))
    assert found.check().agrees and working(found)


def test_an_estimate_that_is_declared_positive_says_so():
    d = symbols("d", positive=True)
    found = sb.Gamma(6, rate=3000).bayes_estimate(200 / d + 5 * x * d, d)
    assert found**2 == 20000 and "with d > 0," in working(found)


def test_a_normal_pair_has_its_covariance_in_its_matrix():
    found = sb.Joint({a: sb.Normal(1, sd=2), b: sb.Normal(a, sd=3)}).covariance(a, b)
    assert found == 4 and "off the diagonal" in working(found)


def test_a_hierarchy_goes_by_the_law_of_total_expectation():
    found = sb.Joint({theta: sb.Beta(2, 3), x: sb.Binomial(10, theta)}).covariance(x, theta)
    assert found == Rational(2, 5) and "E[10θ²] = 10 Var(θ) + 10 E[θ]²" in working(found)


def test_a_family_given_an_event_is_that_family_cut():
    found = sb.BetaPrime(2, 9, scale=13).expectation(y, given=y > 10)
    law = scipy.stats.betaprime(2, 9, scale=13)
    assert float(found) == pytest.approx(law.expect(lb=10, conditional=True))
    assert "Given y > 10, the distribution is cut to that range" in working(found)


def test_a_decimal_in_an_exponent_is_read_as_typed():
    assert sb.Normal(0, sd=1).expectation(-exp(mu + 0.32)) == -exp(Rational(41, 50))
    with pytest.raises(sb.SymbayesError, match="already rounded"):
        sb.Normal(0, sd=1).expectation(50**1.5 * exp(mu))
