"""Laws of probability, on random data and priors. The oracles are SciPy and mpmath."""

from fractions import Fraction

import mpmath
import pytest
from answers import assert_explained
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sympy import Rational, Symbol, true

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Discrete,
    Gamma,
    Mixture,
    Model,
    Normal,
    PointMass,
    Poisson,
    Uniform,
    bayes_factor,
)
from symbayes.derivation.display import settled

theta = Symbol("theta")

counts = st.integers(0, 40)
shapes = st.fractions(Fraction(1, 2), 12, max_denominator=4)
inside = st.fractions(Fraction(1, 20), Fraction(19, 20), max_denominator=20)
ranges = st.lists(st.fractions(0, 1, max_denominator=12), min_size=2, max_size=2, unique=True).map(
    sorted
)
betas = st.builds(Beta, shapes, shapes)
priors = st.one_of(
    st.builds(PointMass, inside),
    st.lists(inside, min_size=2, max_size=6).map(Discrete),
    ranges.map(lambda ends: Uniform(*ends)),
    betas,
    st.builds(lambda prior, ends: prior.truncate(*ends), betas, ranges),
    st.builds(lambda at, slab: Mixture([PointMass(at), slab], [1, 2]), inside, betas),
)


def flips(heads, tails):
    return Bernoulli(theta).likelihood([1, 0], counts=[heads, tails])


@given(counts, counts, shapes, shapes, ranges)
def test_marginal_likelihood_matches_floating_point(heads, tails, a, b, ends):
    result = Model(flips(heads, tails), Beta(a, b).truncate(*ends)).marginal_likelihood()
    with mpmath.workdps(90):
        a, b, lower, upper = (mpmath.mpf(x.numerator) / x.denominator for x in (a, b, *ends))
        expected = mpmath.betainc(a + heads, b + tails, lower, upper) / mpmath.betainc(
            a, b, lower, upper
        )
        assert abs(mpmath.mpf(result.evalf(25)) / expected - 1) < 1e-23
        assert abs(mpmath.mpf(result.value.evalf(25, maxn=500)) / expected - 1) < 1e-20


@given(counts, counts, counts, counts, priors)
def test_updating_in_two_batches_equals_updating_once(h1, t1, h2, t2, prior):
    first, once = Model(flips(h1, t1), prior), Model(flips(h1 + h2, t1 + t2), prior)
    second = Model(flips(h2, t2), first.posterior())
    assert second.posterior() == once.posterior() == first.update(flips(h2, t2)).posterior()
    assert first.marginal_likelihood() * second.marginal_likelihood() == once.marginal_likelihood()


@given(counts, counts, priors, inside)
def test_posteriors_total_one(heads, tails, prior, cut):
    posterior = Model(flips(heads, tails), prior).posterior()
    assert posterior.probability(true) == 1
    below, above = posterior.probability(theta < cut), posterior.probability(theta >= cut)
    assert (below + above).evalf(20) == pytest.approx(1, abs=1e-19)


@given(counts, counts, priors, priors)
def test_the_two_directions_multiply_to_one(heads, tails, first, second):
    a, b = Model(flips(heads, tails), first), Model(flips(heads, tails), second)
    assert bayes_factor(a, b) * bayes_factor(b, a) == 1


@given(counts, counts, priors, priors)
def test_every_derivation_verifies_and_ends_in_its_value(heads, tails, first, second):
    a, b = Model(flips(heads, tails), first), Model(flips(heads, tails), second)
    assert_explained(bayes_factor(a, b))
    for result in (a.marginal_likelihood(), a.posterior().mean(), a.posterior().cdf("2/5")):
        assert_explained(result)
        assert result.derivation.steps[-1].equations[-1].sides[-1] == settled(result.kernel)[-1]


@given(counts, counts, betas, inside)
def test_savage_dickey_ratio_is_the_bayes_factor(heads, tails, prior, null):
    free = Model(flips(heads, tails), prior)
    factor = bayes_factor(Model(flips(heads, tails), PointMass(null)), free)
    assert factor == free.posterior().pdf(null) / prior.pdf(null)


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=6), shapes)
def test_savage_dickey_ratio_for_a_normal_mean(values, sd):
    data = Normal(theta, sd=2).likelihood(values)
    free = Model(data, Normal(0, sd=sd))
    assert bayes_factor(Model(data, PointMass(0)), free) == free.posterior().pdf(
        0
    ) / free.prior().pdf(0)


@given(counts, counts, st.integers(1, 6))
def test_one_sided_factors_average_to_the_two_sided_one(heads, tails, shape):
    null, free = (
        Model(flips(heads, tails), PointMass(0.5)),
        Model(flips(heads, tails), Beta(shape, shape)),
    )
    above, below = (bayes_factor(free.restrict(side), null) for side in (theta > 0.5, theta < 0.5))
    assert (above + below) / 2 == bayes_factor(free, null)


@given(counts, counts, priors, st.integers(1, 6))
def test_predictive_probabilities_total_one(heads, tails, prior, trials):
    predictive = Model(flips(heads, tails), prior).posterior().predictive(Binomial(trials, theta))
    total = sum(predictive.pmf(k) for k in range(trials + 1))
    assert abs(total.evalf(20) - 1) < Rational(1, 10**19)


@given(shapes, shapes, st.lists(st.integers(0, 9), max_size=5), st.integers(0, 12))
def test_poisson_gamma_predictive_is_negative_binomial(shape, rate, seen, k):
    posterior = Model(Poisson(theta).likelihood(seen), Gamma(shape, rate=rate)).posterior()
    predictive = posterior.predictive(Poisson(theta))
    oracle = stats.nbinom(
        float(shape + sum(seen)), float((rate + len(seen)) / (rate + len(seen) + 1))
    )
    assert float(predictive.cdf(k)) == pytest.approx(oracle.cdf(k), rel=1e-10)
    assert predictive.probability(Symbol("y") >= 0) == 1
    assert "posterior predictive" in str(predictive)
