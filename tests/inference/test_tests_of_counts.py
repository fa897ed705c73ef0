"""The test of a proportion, and the designs of a table that fix no total or both margins."""

import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy
from matplotlib.figure import Figure
from scipy import integrate, special, stats

import symbayes as sb
from symbayes.errors import InputError, LimitError

TABLE = [[50, 48], [21, 41]]


def weight(y, n, p, scale):
    """The likelihood ratio times the prior, on the log odds."""
    prior = stats.logistic(special.logit(p), scale)
    ratio = lambda t: stats.binom.pmf(y, n, t) / stats.binom.pmf(y, n, p)  # noqa: E731
    return lambda w: ratio(special.expit(w)) * prior.pdf(w)


def area(f, lower=-30, upper=30):
    return integrate.quad(f, lower, upper, epsabs=0, epsrel=1e-11, limit=200)[0]


@pytest.mark.parametrize(
    ("y", "n", "p", "scale"),
    [(15, 25, 0.5, 0.5), (0, 9, 0.3, 0.37), (7, 7, 0.9, 0.25), (15, 25, 0.1, 0.1)],
)
def test_a_proportion_agrees_with_quadrature(y, n, p, scale):
    f, null = weight(y, n, p, scale), special.logit(p)
    below, above = area(f, upper=null), area(f, null)
    for side, expected in (
        ("two-sided", below + above),
        ("less", 2 * below),
        ("greater", 2 * above),
    ):
        test = sb.proportion_test(y, n, p=p, scale=scale, alternative=side)
        assert float(test) == pytest.approx(expected, rel=1e-9)
    report = test.derivation.verify()
    assert report and "not checked" not in str(report) and test.check()


@pytest.mark.parametrize(
    ("arguments", "options", "logarithm"),
    [  # mpmath, at 30 digits
        ((50_000_000, 10**8), {"alternative": "less"}, -8.291401876),
        ((10**5, 10**5), {"p": 0.3, "scale": 0.25}, 120351.0177),
        ((0, 3000), {"p": 0.999, "alternative": "greater"}, -8.005367624),
        ((43, 200), {"p": 1e-4, "scale": 0.25, "alternative": "greater"}, 261.8182024),
    ],
)
def test_many_trials_and_extreme_nulls(arguments, options, logarithm):
    assert float(sb.proportion_test(*arguments, **options).log()) == pytest.approx(logarithm, 1e-9)


@pytest.mark.parametrize(
    ("options", "ranges"),
    [
        ({"interval": (0.4, 0.6)}, [(0.4, 0.6)]),
        ({"interval": (0.4, 0.6), "outside": True}, [(1e-12, 0.4), (0.6, 1 - 1e-12)]),
        ({"interval": (0, 0.6), "alternative": "greater"}, [(0.3, 0.6)]),
    ],
)
def test_an_interval_cuts_the_prior(options, ranges):
    test = sb.proportion_test(15, 25, p=0.3, scale="wide", **options)
    weights = weight(15, 25, 0.3, 0.5**0.5), weight(0, 0, 0.3, 0.5**0.5)
    top, bottom = (sum(area(f, *special.logit(ends)) for ends in ranges) for f in weights)
    assert float(test) == pytest.approx(top / bottom, rel=1e-9)
    for report in (test.derivation.verify(), test.effect.mean().derivation.verify()):
        assert report and "not checked" not in str(report)


def test_closed_forms_are_exact():
    # At scale 1 about 1/2 the prior is uniform, so m₁ = 1/(n + 1).
    expected = sympy.Rational(2**25, 26 * math.comb(25, 15))
    assert sb.proportion_test(15, 25, scale="ultrawide").value == expected
    assert sb.proportion_test(15, 25).value.has(sympy.pi)
    assert sb.proportion_test(1, 1).value == 1  # by symmetry


def test_the_effect_is_the_proportion():
    test, f = sb.proportion_test(15, 25, p=0.3, scale="wide"), weight(15, 25, 0.3, 0.5**0.5)
    mean = area(lambda w: special.expit(w) * f(w)) / area(f)
    assert float(test.effect.mean()) == pytest.approx(mean, rel=1e-9)
    quartile = special.expit(special.logit(0.3) + 0.5**0.5 * math.log(3))
    assert float(test.effect_prior.quantile(0.75)) == pytest.approx(quartile, rel=1e-12)
    assert float(test.at_scale(2)) == pytest.approx(area(weight(15, 25, 0.3, 2)), rel=1e-9)
    assert float(sb.bayes_factor(*test.models)) == float(pickle.loads(pickle.dumps(test)))


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, lambda x: [*map(float, x)]])
def test_sets_of_trials_are_pooled(kind):
    test = sb.proportion_test(kind([3, 12]), kind([10, 15]))
    assert test.value == sb.proportion_test(15, 25).value and "pool" in str(test.derivation)


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((26, 25), {}, "26 successes in 25 trials"),
        (([1, 5], [2, 4]), {}, "5 successes in 4 trials in set"),
        (([1, 2], [3]), {}, "2 counts of successes and 1 of trials"),
        (([1, 0, 1], 3), {}, "is a list"),
        ((0, 0), {}, "no trials"),
        ((0.6, 25), {}, "number of successes"),
        ((1, 2), {"p": 1}, "above 0 and below 1"),
        ((1, 2), {"interval": (40, 60)}, "from 0 to 1"),
        ((1, 2), {"interval": (0, 1), "outside": True}, "No proportion lies outside"),
        ((1, 2), {"interval": (0.1, 0.5), "alternative": "greater"}, "above 1/2 lies in"),
        ((1, 2), {"scale": 0}, "scale"),
    ],
)
def test_bad_counts_are_named(arguments, options, words):
    with pytest.raises(InputError, match=words):
        sb.proportion_test(*arguments, **options)


def poisson_factor(table, a):
    """Gunel and Dickey's, from the marginal likelihoods of independent gamma means."""
    y = np.array(table)
    (rows, columns), n = y.shape, y.sum()
    b, shape = y.size * a / n, y.size * a - (rows - 1) * (columns - 1)

    def gamma(count, s):
        return special.gammaln(s + count) - special.gammaln(s) + s * np.log(b / (1 + b))

    def dirichlet(counts, s):
        top = (special.gammaln(counts + s) - special.gammaln(s)).sum()
        return top + special.gammaln(len(counts) * s) - special.gammaln(len(counts) * s + n)

    shares = dirichlet(y.sum(1), columns * (a - 1) + 1) + dirichlet(y.sum(0), rows * (a - 1) + 1)
    return math.exp(gamma(y, a).sum() - gamma(n, shape) - shares)


@pytest.mark.parametrize(("table", "a"), [(TABLE, 1), ([[2, 20, 5], [4, 0, 10], [7, 3, 5]], 1.5)])
def test_poisson_counts(table, a):
    test = sb.contingency_test(table, fixed="none", concentration=a)
    assert float(test) == pytest.approx(poisson_factor(table, a), rel=1e-11)
    report = test.derivation.verify()
    assert report and "not checked" not in str(report) and "no total fixed" in str(test.sentence())


def hypergeometric_factor(table, a):
    (y, u), (z, v) = table

    def ways(x):
        cells = x, y + u - x, y + z - x, v - y + x
        return math.prod(
            Fraction(math.prod(a + i for i in range(k))) / math.factorial(k) for k in cells
        )

    share = ways(y) / sum(map(ways, range(max(0, y - v), y + min(u, z) + 1)))
    chance = Fraction(math.comb(y + u, y) * math.comb(z + v, z), math.comb(y + u + z + v, y + z))
    return share / chance


@pytest.mark.parametrize("table", [[[3, 1], [1, 3]], [[0, 0], [3, 4]], [[20, 8], [11, 30]]])
@pytest.mark.parametrize("a", [1, 2, Fraction(3, 2)])
def test_both_margins_fixed(table, a):
    test = sb.contingency_test(table, fixed="both", concentration=a)
    assert test.value == hypergeometric_factor(table, a) == sb.bayes_factor(*test.models).value
    report = test.derivation.verify()
    assert report and "not checked" not in str(report)


@pytest.mark.parametrize("k", [40, 14_000, 10**6])
def test_both_margins_of_large_counts(k):
    """At a = 2 each cell's weight is its count plus 1, which SymPy sums in closed form."""
    y, u, z, v = (count * k for row in TABLE for count in row)
    x = sympy.Symbol("x")
    ways = sympy.prod(cell + 1 for cell in (x, y + u - x, y + z - x, v - y + x))
    share = ways.subs(x, y) / sympy.summation(ways.expand(), (x, y - v, y + z))
    with mpmath.workdps(30):
        chance = mpmath.binomial(y + u, y) * mpmath.binomial(z + v, z)
        expected = mpmath.log(share * mpmath.binomial(y + u + z + v, y + z) / chance)
    test = sb.contingency_test([[y, u], [z, v]], fixed="both", concentration=2)
    assert float(test.log()) == pytest.approx(float(expected), rel=1e-14)


@pytest.mark.parametrize("fixed", ["none", "total", "rows", "columns", "both"])
def test_the_effect_of_a_square_table_is_its_log_odds_ratio(fixed):
    test = sb.contingency_test([[3, 1], [2, 5]], fixed=fixed).at_scale(2)
    first, second = stats.beta(5, 3), stats.beta(4, 7)

    def cdf(t):
        return area(lambda q: second.pdf(q) * first.cdf(special.expit(t + special.logit(q))), 0, 1)

    assert cdf(float(test.effect.quantile(0.025))) == pytest.approx(0.025, rel=1e-8)
    mean = special.digamma([5, 3, 4, 7]) @ [1, -1, -1, 1]
    assert float(test.effect.mean()) == pytest.approx(mean) and test.effect.derivation.verify()
    assert float(test.effect_prior.variance()) == pytest.approx(4 * special.polygamma(1, 2))
    assert "the log odds ratio" in " ".join(
        str(pickle.loads(pickle.dumps(test)).sentence()).split()
    )


def test_the_odds_ratio_of_dirichlet_shares():
    p = a, b, c, d = sympy.symbols("p1:5")
    model = sb.Model(
        sb.Multinomial(11, list(p)).likelihood([3, 1, 2, 5]), {p: sb.Dirichlet([2] * 4)}
    )
    first, second = stats.beta(5, 3), stats.beta(4, 7)

    def cdf(t):
        return area(lambda q: second.pdf(q) * first.cdf(special.expit(t + special.logit(q))), 0, 1)

    effect = model.posterior(sympy.log(a / b) - sympy.log(c / d))
    assert cdf(float(effect.quantile(0.025))) == pytest.approx(0.025, rel=1e-8)
    assert float(effect.cdf(1)) == pytest.approx(cdf(1), rel=1e-8)
    assert float(model.posterior().probability(a * d < 2 * b * c)) == pytest.approx(
        cdf(math.log(2))
    )
    # By columns, the first cell's shares are Beta(5, 4) and Beta(3, 7).
    gap = float(model.posterior(a / (a + c) - b / (b + d)).median())
    below = area(lambda q: stats.beta.pdf(q, 3, 7) * stats.beta.cdf(q + gap, 5, 4), 0, 1)
    assert below == pytest.approx(0.5)


def test_the_working_under_fixed_margins_is_checked():
    small = sb.contingency_test([[3, 1], [1, 3]], fixed="both").models[0]
    report = small.marginal_likelihood().derivation.verify()
    assert report and "not checked" not in str(report)
    large = sb.contingency_test([[3000, 3000], [3000, 3100]], fixed="both")
    assert "agrees" in str(large.check())


@pytest.mark.parametrize("fixed", ["rows", "both"])
def test_a_cross_tabulation_keeps_its_labels(fixed):
    arms, cured = pd.Series(["5%_dose"] * 3 + ["none"] * 3), pd.Series([1, 1, 0, 0, 0, 1]) == 1
    test = sb.contingency_test(pd.crosstab(arms, cured, margins=True), fixed=fixed).at_scale(2)
    table = " ".join(str(test.derivation).replace("─", "").split())
    assert "False True total 5%_dose 1 2 3 none 2 1 3 total 3 3 6" in table
    assert r"5\%\_dose" in test.derivation.to_latex()


def test_the_plot_of_a_small_table_has_no_false_peak():
    ax = sb.contingency_test([[3, 0], [1, 3]], fixed="both", concentration=2).plot(Figure().gca())
    first, second = stats.beta(5, 2), stats.beta(3, 5)

    def density(t):
        def at(q):
            p = special.expit(t + special.logit(q))
            return second.pdf(q) * first.pdf(p) * p * (1 - p)

        return area(at, 0, 1)

    x, y = next(line for line in ax.lines if line.get_label() == "posterior").get_data()
    assert max(y) == pytest.approx(density(x[np.argmax(y)]), rel=1e-3)


def test_what_a_design_cannot_take():
    with pytest.raises(InputError, match=r"2 × 3.*only 2 × 2"):
        sb.contingency_test([[1, 2, 3], [4, 5, 6]], fixed="both")
    with pytest.raises(LimitError, match="whole concentration"):
        sb.contingency_test(np.array(TABLE) * 10**6, fixed="both", concentration=1.5)
    with pytest.raises(InputError, match="Every count is 0"):
        sb.contingency_test([[0, 0], [0, 0]], fixed="none")
    with pytest.raises(InputError, match="concentration"):
        sb.contingency_test(TABLE, fixed="both", concentration=0)
