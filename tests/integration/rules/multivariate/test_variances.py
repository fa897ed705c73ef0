"""Which of several normal samples has the larger spread, against the F distribution."""

import math

import pytest
import sympy
from answers import assert_close
from scipy import integrate, stats
from sympy import oo, symbols

from symbayes import Improper, Model, Normal
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.integration.rules.expansion import Expansion

means, spreads = symbols("m1:4"), symbols("v1:4")
v1, v2, v3 = spreads
SPREADS = {  # how the parameter enters, and the power of the variance that it is
    "variance": (lambda v: {"variance": v}, 1),
    "sd": (lambda v: {"sd": v}, 1 / 2),
    "precision": (lambda v: {"variance": 1 / v}, -1),
}


def posterior(samples, kind="variance", mean_prior=None):
    likelihoods, priors = [], {}
    for (n, sd), m, v in zip(samples, means, spreads, strict=False):
        model = Normal(m, **SPREADS[kind][0](v))
        likelihoods.append(model.likelihood_from_summary(n=n, mean=1, sample_sd=sd))
        priors |= {m: mean_prior or Improper(1, (m, -oo, oo)), v: Improper(1 / v, (v, 0, oo))}
    return Model(math.prod(likelihoods[1:], start=likelihoods[0]), priors).posterior()


def test_thirty_observations_each():
    chance = posterior([(30, 2), (30, 3)]).probability(v1 > v2)
    assert_close(chance.evalf(22), "0.0163234341595067797116134", 20)


@pytest.mark.parametrize("kind", SPREADS)
@pytest.mark.parametrize(
    ("n1", "n2", "times"), [(2, 2, 1), (30, 31, 2), (10**5, 7, 3), (10**5, 10**5, 1)]
)
def test_one_spread_against_a_multiple_of_another(kind, n1, n2, times):
    chance = posterior([(n1, 2), (n2, 2.01)], kind).probability(v1 > times * v2)
    power = SPREADS[kind][1]
    ratio = stats.f(n2 - 1, n1 - 1, scale=(2 / 2.01) ** 2)  # of the variances
    expected = (ratio.sf if power > 0 else ratio.cdf)(times ** (1 / power))
    assert chance.kernel.closed and float(chance) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("kind", ["variance", "sd"])
def test_three_spreads_in_order(kind):
    samples = [(30, 3), (200, 2.5), (31, 2)]
    a, b, c = (stats.invgamma((n - 1) / 2, scale=(n - 1) * sd**2 / 2) for n, sd in samples)
    expected, _ = integrate.quad(lambda v: a.sf(v) * b.pdf(v) * c.cdf(v), 2, 20, points=[6])
    chance = posterior(samples, kind).probability((v1 > v2) & (v2 > v3))
    assert float(chance) == pytest.approx(expected, rel=1e-7)


def test_wide_normal_priors_on_the_means_are_nearly_flat():
    chance = posterior([(10**4, 2), (7, 3)], mean_prior=Normal(1, sd=1000)).probability(v1 > v2)
    assert float(chance) == pytest.approx(stats.f(6, 10**4 - 1).sf(9 / 4), rel=1e-4)


def test_a_sum_of_hundreds_of_terms_is_multiplied_out():
    (term,) = terms_of_expression(sympy.Add(*(sympy.exp(v1 / j) for j in range(1, 500))))
    found = Expansion.match(Term(term.kernel, Region({v1: Interval()})), frozenset())
    assert len(found.parts) == 499
