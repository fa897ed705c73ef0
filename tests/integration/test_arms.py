"""The largest and the least of independent parameters, against SciPy's quadrature."""

import math
import pickle
from itertools import pairwise

import numpy as np
import pytest
import sympy
from scipy import integrate, optimize, stats
from sympy import Eq, Max, Min, Rational

import symbayes as sb
from symbayes.errors import DivergenceError

a, b, c, d = RATES = sympy.symbols("a b c d")

FAMILIES = {
    "betas": (
        [sb.Beta(10, 92), sb.Beta(12, 90), sb.Beta(14, 88)],
        [stats.beta(10, 92), stats.beta(12, 90), stats.beta(14, 88)],
    ),
    "large betas": (
        [sb.Beta(k + 0.5, 20000.5 - k) for k in (2000, 2030, 2050)],
        [stats.beta(k + 0.5, 20000.5 - k) for k in (2000, 2030, 2050)],
    ),
    "gammas": (
        [sb.Gamma(k + 0.5, rate=40) for k in (20, 24, 25)],
        [stats.gamma(k + 0.5, scale=1 / 40) for k in (20, 24, 25)],
    ),
    "normals": (
        [sb.Normal(m, sd=s) for m, s in ((-1, 2), (0, 1), (0.5, 3))],
        [stats.norm(m, s) for m, s in ((-1, 2), (0, 1), (0.5, 3))],
    ),
    "students": (
        [sb.StudentT(n, m, 1) for n, m in ((9, 0), (12, 1), (14, 0.5))],
        [stats.t(n, m) for n, m in ((9, 0), (12, 1), (14, 0.5))],
    ),
    "mixed and truncated": (
        [sb.Beta(8, 9).truncate(0.25, 0.75), sb.Normal(1, sd=1).truncate(0, 2), sb.Uniform(0, 1)],
        [
            stats.truncate(stats.make_distribution(stats.beta)(a=8, b=9), 0.25, 0.75),
            stats.truncnorm(-1, 1, 1),
            stats.uniform(),
        ],
    ),
}


def joint(*laws):
    return sb.Joint(dict(zip(RATES, laws, strict=False)))


def area(f, laws):
    shares = np.array([1e-14, 1e-6, 0.5, 1 - 1e-6, 1 - 1e-14])
    cuts = np.unique([(x.ppf if hasattr(x, "ppf") else x.icdf)(shares) for x in laws])
    return sum(integrate.quad(f, *ends, epsabs=1e-11)[0] for ends in pairwise(cuts))


def largest_density(laws, t):
    return sum(x.pdf(t) * math.prod(y.cdf(t) for y in laws if y is not x) for x in laws)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_best_arm_and_its_expected_loss(name):
    ours, (x, y, z) = joint(*FAMILIES[name][0]), (laws := FAMILIES[name][1])
    best = ours.probability(c > Max(a, b) + Rational(1, 1000))
    expected = area(lambda t: z.pdf(t) * x.cdf(t - 0.001) * y.cdf(t - 0.001), laws)
    assert float(best) == pytest.approx(expected, rel=1e-7)
    loss = ours.expectation(Max(a, b, c) - a)
    expected = area(lambda t: t * largest_density(laws, t), laws) - x.mean()
    assert float(loss) == pytest.approx(expected, rel=1e-7)
    assert best.check() and loss.check() and loss.derivation.verify()


@pytest.mark.parametrize("name", ["large betas", "normals", "students"])
def test_the_distribution_of_the_largest(name):
    largest, laws = joint(*FAMILIES[name][0]).marginal(Max(a, b, c)), FAMILIES[name][1]
    low, high = map(float, largest.interval(0.9))
    assert math.prod(x.cdf(high) for x in laws) == pytest.approx(0.95)
    assert float(largest.cdf(low)) == pytest.approx(0.05)
    assert float(largest.pdf(low)) == pytest.approx(largest_density(laws, low))
    peak = optimize.minimize_scalar(
        lambda t: -largest_density(laws, t), bounds=(low, high), options={"xatol": 1e-10}
    )
    assert float(largest.mode()) == pytest.approx(peak.x, rel=1e-6)
    fit = stats.kstest(largest.sample(500, seed=1), lambda t: math.prod(x.cdf(t) for x in laws))
    assert fit.pvalue > 0.001
    assert largest.median().derivation.verify()


def test_the_higher_of_two_peaks_is_found():
    largest = joint(sb.Normal(0, sd=5), sb.Normal(-6, sd=0.01)).marginal(Max(a, b))
    assert float(largest.mode()) == pytest.approx(-6, abs=0.01)


def test_the_spread_of_the_least():
    least = joint(*FAMILIES["gammas"][0]).marginal(Min(a, b, c))
    laws = FAMILIES["gammas"][1]
    first, second = (
        integrate.quad(lambda t, k=k: k * t ** (k - 1) * math.prod(x.sf(t) for x in laws), 0, 3)[0]
        for k in (1, 2)
    )
    assert float(least.std()) == pytest.approx(math.sqrt(second - first**2))
    assert least.std().derivation.verify()


def test_families_are_named():
    assert joint(*[sb.Uniform(0, 1)] * 4).marginal(Max(*RATES)) == sb.Beta(4, 1)
    lives = joint(*(sb.Exponential(rate=k) for k in (1, 2, 3)))
    assert "Exponential(rate 6)" in str(lives.marginal(Min(a, b, c)))


def test_fractions_and_closed_forms_stay_exact():
    uniforms = joint(*[sb.Uniform(0, 1)] * 4)
    assert uniforms.expectation(Max(*RATES) - Min(*RATES)).value == Rational(3, 5)
    assert uniforms.probability(d > Max(a, b, c) + Rational(1, 2)).value == Rational(1, 64)
    assert uniforms.probability(Eq(a, Min(*RATES))).value == Rational(1, 4)
    assert uniforms.expectation(Max(a - b, 0)).value == Rational(1, 6)
    assert uniforms.expectation(Max(a, b, Rational(1, 2))).value == Rational(17, 24)
    assert joint(*[sb.Exponential(rate=1)] * 4).expectation(Max(*RATES)).value == Rational(25, 12)
    assert joint(*[sb.Normal(0, sd=1)] * 2).expectation(Max(a, b)).value == 1 / sympy.sqrt(sympy.pi)


def test_every_way_of_writing_it_agrees():
    arms = joint(*FAMILIES["betas"][0])
    best = arms.probability(c > Max(a, b)).value
    assert arms.probability((c > a) & (b < c)).value == best
    assert arms.probability(c - Max(a, b, c) >= 0).value == best
    assert arms.probability((c < a) | (c < b)).value == 1 - best
    loss = arms.expectation(Max(a, b, c) - c).value
    assert arms.expectation(Max(a - c, b - c, 0)).value == loss
    assert arms.expectation(Max(Max(a, b) - c, 0)).value == loss
    assert arms.expectation(Max(a, b, c)).value == loss + Rational(14, 102)


def test_a_clear_winner_keeps_its_digits():
    arms = joint(sb.Normal(0, sd=1), sb.Normal(0, sd=1), sb.Normal(40, sd=1))
    # Both rivals can hardly win at once, so each adds its own chance.
    assert float(arms.probability(c < Max(a, b))) == pytest.approx(
        2 * stats.norm.sf(40 / math.sqrt(2)), rel=1e-9, abs=0
    )


def test_the_working_verifies_where_ranges_differ():
    arms = joint(sb.Beta(3.5, 7), sb.Beta(4, 6.5), sb.Normal(0.5, sd=1))
    assert arms.probability(c > Max(a, b)).derivation.verify()


def test_the_best_of_one_group_against_that_of_another():
    arms = joint(*[sb.Beta(500.5, 4500)] * 4)
    assert float(arms.probability(Max(a, b) > Max(c, d))) == pytest.approx(0.5, rel=1e-12)


def test_an_ellipsis_never_hides_the_arm_that_is_left_out():
    rates = sympy.symbols("r1:8")
    arms = sb.Joint(dict.fromkeys(rates, sb.Uniform(0, 1)))
    assert "max(r₁, r₂, r₄, r₅, r₆, r₇)" in str(arms.expectation(Max(*rates) - rates[2]).derivation)
    assert "F₁(t) F₂(t) ⋯ F₆(t)" in str(
        arms.expectation(Max(*rates) - rates[6]).derivation
    ).replace(" ·", "")


def test_a_mean_that_does_not_exist_is_refused():
    with pytest.raises(DivergenceError):
        joint(sb.Pareto(1, minimum=1), sb.Pareto(2, minimum=1)).expectation(Max(a, b))


def test_the_working_is_a_product_of_cdfs():
    result = joint(*FAMILIES["betas"][0]).probability(c > Max(a, b))
    text = str(pickle.loads(pickle.dumps(result)).derivation)
    assert "P(max(a, b) ≤ t) = F_a(t) F_b(t)" in text
    assert "∫[0 to 1] f_c(t) F_a(t) F_b(t) dt" in text


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("counts", [(2000, 2050, 2030, 2050, 1990), (2000, 2600, 2030, 1400, 2010)])
def test_the_losses_of_a_decision_keep_their_digits(counts, side):
    rates = sympy.symbols("p1:6")
    joint = sb.Joint({p: sb.Beta(k, 20000 - k) for p, k in zip(rates, counts, strict=True)})
    best = Max(*rates) if side > 0 else Min(*rates)
    decision = joint.decide({i: side * (best - p) for i, p in enumerate(rates)})
    arms = [stats.beta(k, 20000 - k) for k in counts]
    t = np.linspace(0.04, 0.17, 2001)
    near = [arm.cdf(t) if side > 0 else arm.sf(t) for arm in arms]
    far = [arm.sf(t) if side > 0 else arm.cdf(t) for arm in arms]
    for i in range(5):
        with np.errstate(divide="ignore"):
            beaten = -np.expm1(sum(np.log1p(-far[j]) for j in range(5) if j != i))
        expected = (near[i] * beaten).sum() * (t[1] - t[0])
        assert float(decision.expected_loss(i)) == pytest.approx(expected, rel=1e-8, abs=0)
    top = max(side * k for k in counts)
    assert decision.optimal == tuple(i for i, k in enumerate(counts) if side * k == top)
