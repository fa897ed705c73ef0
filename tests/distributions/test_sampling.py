import numpy as np
import pytest
import sympy
from scipy import stats

import symbayes as sb

x, mu, v, p1, p2 = sympy.symbols("x mu v p1 p2")
SIZE = 20_000


def fits(draws, cdf):
    return stats.kstest(draws, cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("ours", "cdf"),
    [
        (sb.Beta(2, 3), stats.beta(2, 3).cdf),
        (sb.Gamma(3, scale=2), stats.gamma(3, scale=2).cdf),
        (sb.InverseGamma(3, scale=2), stats.invgamma(3, scale=2).cdf),
        (sb.StudentT(5, 1, 2), stats.t(5, 1, 2).cdf),
        (sb.Pareto(3, minimum=2), stats.pareto(3, scale=2).cdf),
        (sb.Laplace(1, 2), stats.laplace(1, 2).cdf),
        (sb.Logistic(1, 2), stats.logistic(1, 2).cdf),
        (sb.Normal(0, sd=1).truncate(30, None), stats.truncnorm(30, np.inf).cdf),
        (sb.Normal(10**6, sd=0.001).truncate(0, None), stats.norm(1e6, 0.001).cdf),
        (sb.Beta(3 * 10**7, 7 * 10**7).truncate(0.1, 1), stats.beta(3e7, 7e7).cdf),
        (sb.Beta(0.05, 1).truncate(0, 0.5), lambda t: (2 * t) ** 0.05),
        (sb.Cauchy(0, 1).truncate(0, None), stats.halfcauchy.cdf),
        (sb.Density(sympy.sin(x), (x, 0, sympy.pi)), lambda t: (1 - np.cos(t)) / 2),
        (
            sb.Mixture([sb.Normal(0, sd=1), sb.Uniform(5, 6)], [3, 1]),
            lambda t: 0.75 * stats.norm.cdf(t) + 0.25 * stats.uniform.cdf(t, 5),
        ),
    ],
)
def test_densities(ours, cdf):
    assert fits(ours.sample(SIZE, seed=1), cdf)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (sb.Poisson(4), stats.poisson(4)),
        (sb.Poisson(10**6).truncate(10, None), stats.poisson(10**6)),
        (sb.Binomial(30, 0.3), stats.binom(30, 0.3)),
        (sb.Geometric(0.2, of="failures"), stats.geom(0.2, loc=-1)),
        (sb.NegativeBinomial(3, 0.2, of="trials"), stats.nbinom(3, 0.2, loc=3)),
        (sb.Hypergeometric(50, 20, 10), stats.hypergeom(50, 20, 10)),
        (sb.DiscreteUniform(1, 6), stats.randint(1, 7)),
        (sb.Beta(2, 3).predictive(sb.Binomial(10, x)), stats.betabinom(10, 2, 3)),
    ],
)
def test_counts(ours, theirs):
    draws = ours.sample(SIZE, seed=2)
    assert draws.dtype == np.int64
    spread = theirs.cdf(draws) - np.random.default_rng(0).random(SIZE) * theirs.pmf(draws)
    assert fits(spread, "uniform")


def test_a_conditional_prior():
    priors = {mu: sb.Normal(1, variance=v), v: sb.InverseGamma(3, scale=2)}
    joint = sb.Model(sb.Normal(mu, variance=v).likelihood([0]), priors).prior()
    columns = dict(zip(joint.variables, joint.sample(SIZE, seed=3).T, strict=True))
    assert fits(columns[v], stats.invgamma(3, scale=2).cdf)
    assert fits((columns[mu] - 1) / np.sqrt(columns[v]), "norm")


def test_an_order_restriction():
    model = sb.Model(p1 * p2, {p1: sb.Uniform(0, 1), p2: sb.Uniform(0, 1)}).restrict(p1 > p2)
    draws = model.posterior().sample(SIZE, seed=4)
    assert (draws[:, 0] > draws[:, 1]).all()
    assert fits(draws[:, 0], lambda t: t**4)


def test_shares():
    assert fits(sb.Dirichlet([1, 2, 3]).sample(SIZE, seed=5)[:, 1], stats.beta(2, 4).cdf)
    counts = sb.Multinomial(50, [0.2, 0.3, 0.5]).sample(SIZE, seed=6)
    assert (counts.sum(axis=1) == 50).all()
    assert counts.mean(axis=0) == pytest.approx([10, 15, 25], rel=0.01)


def test_seeds_and_sizes():
    spiked = sb.Mixture([sb.PointMass(0.5), sb.Beta(2, 3)], [1, 1])
    assert (spiked.sample(9, seed=7) == spiked.sample(9, seed=7)).all()
    assert (spiked.sample(SIZE, seed=7) == 0.5).mean() == pytest.approx(0.5, abs=0.015)
    for seed in (-1, "seven", 0.5):
        with pytest.raises(sb.SymbayesError, match="not a seed"):
            spiked.sample(3, seed=seed)
    with pytest.raises(sb.SymbayesError, match="depends on mu"):
        sb.Normal(mu, sd=1).sample(3)


def test_values_and_weights_that_depend_on_another_variable():
    x, y = sympy.symbols("x y")
    drawn = sb.Model(1, {x: sb.Uniform(0, 1), y: sb.PointMass(2 * x)}).prior().sample(100, seed=1)
    assert drawn[:, 1] == pytest.approx(2 * drawn[:, 0])
    drawn = sb.Beta(1, 3).predictive(sb.Discrete([0, 5], [x, 1 - x])).sample(10_000, seed=1)
    assert np.mean(drawn == 5) == pytest.approx(3 / 4, abs=0.02)


def test_a_function_in_a_tail_too_far_for_rejection():
    first, second = stats.beta(151, 351), stats.beta(126, 376)
    places = np.linspace(0.05, 0.45, 401)

    def tail(t):
        return first.sf(np.add.outer(t, places)) @ second.pdf(places)

    gap = sb.Joint({p1: sb.Beta(151, 351), p2: sb.Beta(126, 376)}).marginal(p1 - p2)
    draws = gap.truncate(0.25, None).sample(500, seed=1)
    assert fits(draws, lambda t: 1 - tail(t) / tail(0.25))
