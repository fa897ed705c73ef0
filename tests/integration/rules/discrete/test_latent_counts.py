"""Sums over endless counts, against SciPy's probabilities on a long grid."""

from itertools import pairwise
from math import prod

import numpy as np
import pytest
from scipy import stats
from sympy import Eq, Piecewise, Rational, symbols

from symbayes import (
    Bernoulli,
    Binomial,
    Cauchy,
    Conditional,
    Discrete,
    Gamma,
    Geometric,
    Joint,
    Mixture,
    Model,
    Normal,
    PointMass,
    Poisson,
)

a, b, c, m, n, y = symbols("a b c m n y")
K = np.arange(160)
SEASONS = [(23.6, 4), (42.8, 9), (30.8, 7)]
STAY, COME = symbols("stay:3"), symbols("come:3")
COUNTS = [2, 2, 4, 0, 0, 0, 0, 0, 1, 1, 0, 2, 4, 3, 3, 5, 1, 2, 3, 1, 3, 3, 0, 0, 2, 0, 0, 2, 6, 1]


def close(result, expected):
    return float(result) == pytest.approx(expected, rel=1e-10)


def population():
    size, prior, data = n, {n: Poisson(5.4)}, []
    for stay, come, (rate, seen) in zip(STAY, COME, SEASONS, strict=True):
        prior |= {stay: Binomial(size, 0.26), come: Poisson(rate)}
        size = stay + come
        data.append(Binomial(size, 0.2).likelihood(seen))
    return Model(prod(data), prior), size


def forward(observed):
    """The survivors of the last season, and the joint weights of the first and the last size."""
    joint = np.diag(stats.poisson.pmf(K, 5.4))
    for rate, seen in SEASONS:
        survivors = joint @ stats.binom.pmf(K, K[:, None], 0.26)
        arrivals = stats.poisson.pmf(K - K[:, None], rate)
        if observed:
            arrivals = arrivals * stats.binom.pmf(seen, K, 0.2)
        joint = survivors @ arrivals
    survivors = survivors.sum(0) * arrivals.sum(1)
    return survivors / survivors.sum(), joint / joint.sum()


def median(weights):
    return int(np.searchsorted(np.cumsum(weights), 0.5))


def test_every_count_of_a_population_has_its_posterior():
    (model, size), (survivors, joint) = population(), forward(observed=True)
    assert close(model.posterior().expectation(size), joint.sum(0) @ K)
    for x, weights in ((n, joint.sum(1)), (STAY[-1], survivors)):
        posterior = model.posterior(x)
        assert close(posterior.mean(), weights @ K)
        assert close(posterior.pmf(3), weights[3])
        assert posterior.median() == median(weights)
        assert posterior.mode() == weights.argmax()


def test_a_population_predicts_its_next_census():
    (model, size), (_, joint) = population(), forward(observed=True)
    expected = joint.sum(0) @ stats.binom.pmf(3, K, 0.2)
    assert close(model.posterior().predictive(Binomial(size, 0.2)).pmf(3), expected)


def test_the_prior_of_a_population_keeps_its_exact_mean():
    (model, size), (survivors, joint) = population(), forward(observed=False)
    prior, p = model.prior(STAY[-1]), Rational(26, 100)
    assert prior.mean() == ((Rational(54, 10) * p + Rational(236, 10)) * p + Rational(428, 10)) * p
    assert prior.median() == median(survivors)
    assert close(model.prior().probability(size > 45), joint[:, 46:].sum())


def test_a_chain_of_counts_takes_evidence():
    chain = Joint({n: Poisson(5), m: Binomial(n, 0.5), c: Poisson(m + 1), y: Binomial(c + n, 0.3)})
    i, j, k = np.ix_(K[:60], K[:60], K[:90])
    weights = stats.poisson.pmf(i, 5) * stats.binom.pmf(j, i, 0.5) * stats.poisson.pmf(k, j + 1)
    weights = weights * stats.binom.pmf(2, k + i, 0.3)
    assert close(chain.probability(n > 4, given={y: 2}), weights[5:].sum() / weights.sum())


@pytest.mark.parametrize(
    ("family", "law"), [(Normal(n + m, sd=0.1), stats.norm), (Cauchy(n + m, 0.1), stats.cauchy)]
)
def test_a_density_above_one_is_bounded_by_its_peak(family, law):
    model = Model(family.likelihood([7.2, 7.1]), {n: Poisson(3), m: Binomial(n, 0.4)})
    i, j = np.ix_(K, K)
    weights = stats.poisson.pmf(i, 3) * stats.binom.pmf(j, i, 0.4)
    weights = weights * law.pdf(7.2, i + j, 0.1) * law.pdf(7.1, i + j, 0.1)
    assert close(model.marginal_likelihood(), weights.sum())
    assert close(model.posterior(n).mean(), weights.sum(1) @ K / weights.sum())


def test_the_rates_of_a_mixture():
    data = Mixture([Poisson(a / 10), Poisson(b / 10)]).likelihood(COUNTS[:12])
    posterior = Model(data, {r: Geometric(0.1, of="failures") for r in (a, b)}).posterior(a)
    i, j = np.ix_(*[np.arange(400)] * 2)
    each = (stats.poisson.pmf(k, i / 10) + stats.poisson.pmf(k, j / 10) for k in COUNTS[:12])
    weights = prod(each, start=0.9 ** (i + j)).sum(1)
    assert close(posterior.mean(), weights @ np.arange(400) / weights.sum())


def test_the_rates_of_a_hidden_markov_model():
    z = symbols("z:30")
    prior = {r: Geometric(0.1, of="failures") for r in (a, b)} | {z[0]: PointMass(1)}
    for old, new in pairwise(z):
        prior[new] = Bernoulli(Piecewise((0.8, Eq(old, 1)), (0.2, True)))
    rates = (Piecewise((a / 10, Eq(state, 0)), (b / 10, True)) for state in z)
    data = prod(Poisson(rate).likelihood(k) for rate, k in zip(rates, COUNTS, strict=True))
    i, j = np.meshgrid(K, K, indexing="ij")
    state = np.stack([0 * i, 0.9 ** (i + j)], -1)
    for k in COUNTS:
        state = state * stats.poisson.pmf(k, np.stack([i, j], -1) / 10) @ [[4, 1], [1, 4]]
    mean = Model(data, prior).posterior(a).mean().evalf(7)
    assert float(mean) == pytest.approx(state.sum((1, 2)) @ K / state.sum(), rel=1e-6)


def test_a_chain_with_a_continuous_rate():
    z, stay = symbols("z:14"), {"on": {"on": 4, "off": 1}, "off": {"on": 1, "off": 4}}
    prior = {a: Gamma(2, rate=2), z[0]: Discrete(["on", "off"])}
    prior |= {new: Conditional(old, stay) for old, new in pairwise(z)}
    laws = (Conditional(state, {"on": Poisson(a), "off": Poisson(2)}) for state in z)
    data = prod(law.likelihood(k) for law, k in zip(laws, COUNTS, strict=False))
    rates, weights = np.polynomial.legendre.leggauss(200)
    rates = 15 * (rates + 1)
    state = np.outer(weights * stats.gamma.pdf(rates, 2, scale=0.5), [1, 1])
    for k in COUNTS[:14]:
        state = state * stats.poisson.pmf(k, np.c_[rates, 0 * rates + 2]) @ [[4, 1], [1, 4]]
    assert close(Model(data, prior).posterior(a).mean(), rates @ state.sum(1) / state.sum())


def test_totals_of_either_sign():
    counts = Joint({a: Poisson(1.4), b: Poisson(1.1), c: Poisson(2)})
    assert close(counts.probability(a + b > c), stats.skellam.sf(0, 2.5, 2))
    assert close(counts.probability(a + b + c > 6), stats.poisson.sf(6, 4.5))
