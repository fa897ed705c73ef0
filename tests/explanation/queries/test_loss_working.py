"""The working of expected losses, with their values against SciPy."""

import math

import pytest
from scipy import integrate, stats
from sympy import Abs, Max, Min, exp, symbols

import symbayes as sb

a, b, c, d, x = symbols("a b c d x")


def working(result):
    assert result.derivation.verify()
    result.derivation.to_latex()
    return " ".join(str(result.derivation).split())


@pytest.mark.parametrize(
    ("law", "reference", "loss", "said"),
    [
        (sb.Normal(1, sd=2), stats.norm(1, 2), 100 * Max(-x, 0), "φ(−μ/σ)"),
        (sb.Normal(1, sd=2), stats.norm(1, 2), Min(Max(x, 0), 2), "φ((2 − μ)/σ)"),
        (sb.StudentT(6, 2, 1.5), stats.t(6, 2, 1.5), Abs(x - 1), "(ν + z²)/(ν − 1)"),
        (sb.Beta(3, 17), stats.beta(3, 17), Min(1000 * x, 120), "(4, 17)"),
        (sb.Gamma(12, rate=4), stats.gamma(12, scale=0.25), Max(x - 2, 0), "Q(13, 8)"),
        (sb.Beta(3, 17), stats.beta(3, 17), 150 - 5000 * x, "150 − 5000 E[x]"),
        (sb.Beta(4, 8), stats.beta(4, 8), 3 * (1 - 2 * x) ** 2 / 4, "E[loss of act]"),
        (sb.Beta(4, 8), stats.beta(4, 8), 3 * (2 - x) ** 2, "Var(x) + (E[x] − 2)²"),
    ],
)
def test_a_loss_is_worked_by_its_shape(law, reference, loss, said):
    found = law.decide({"act": loss}).expected_loss("act")
    cuts = [reference.ppf(1e-13), *(p for p in (0, 0.12, 1, 2) if 0 < reference.cdf(p) < 1)]
    ranges = zip(cuts, [*cuts[1:], reference.isf(1e-13)], strict=True)
    parts = (integrate.quad(lambda t: loss.subs(x, t) * reference.pdf(t), *r)[0] for r in ranges)
    assert float(found) == pytest.approx(sum(parts), rel=1e-7)
    assert said in working(found)


def test_two_normal_arms_go_by_their_difference():
    joint = sb.Joint({a: sb.Normal(5, sd=1), b: sb.Normal(6, sd=2)})
    s = math.sqrt(5)
    gain = stats.norm.cdf(1 / s) + s * stats.norm.pdf(1 / s)
    for quantity, value in (
        (Max(a, b), 5 + gain),
        (Min(a, b), 6 - gain),
        (Max(b - a, 0), gain),
        (Max(a - b, 0), gain - 1),
        (b - Min(a, b), gain),
    ):
        found = joint.expectation(quantity)
        assert float(found) == pytest.approx(value)
        assert "Φ(m/s)" in (steps := working(found)) and "∫" not in steps


def test_like_actions_give_their_reasons_once():
    joint = sb.Joint({a: sb.Beta(13, 89), b: sb.Beta(19, 93), c: sb.Beta(16, 76)})
    steps = working(joint.decide({str(arm): Max(a, b, c) - arm for arm in (a, b, c)}))
    assert steps.count("The shortfall is") == 1 and steps.count("In the same way") == 2


def test_a_mixture_is_updated_once_for_all_actions():
    prior = sb.Mixture([sb.Beta(2, 5), sb.Beta(1, 1)], [0.7, 0.3])
    data = sb.Binomial(20, a).likelihood(4) * sb.Binomial(25, b).likelihood(9)
    posterior = sb.Model(data, {a: prior, b: prior}).posterior()
    steps = working(posterior.decide({"A": Max(b - a, 0), "B": Max(a - b, 0)}))
    assert steps.count("rescale the products") == 1


def test_linex_under_a_gamma_is_a_multiple_of_a_logarithm():
    found = sb.Gamma(12, rate=4).bayes_estimate(exp(d - x) - (d - x) - 1, d)
    assert float(found) == pytest.approx(12 * math.log(5 / 4))
    assert "12 log((4 + 1)/4)" in working(found)


def test_the_least_of_exponentials_shows_its_integrand():
    joint = sb.Joint({v: sb.Exponential(rate=k) for k, v in enumerate((a, b, c), 1)})
    assert "∫[0 to ∞] exp(−6t) dt = 1/6" in working(joint.probability(a < Min(b, c)))
