"""Priors from a mean, from quantiles, from a joint formula, from earlier data and from SciPy."""

import math
import pickle
import re

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from sympy import Rational, oo

import symbayes as sb

a, b, mu, n, theta, v, w, x, y = sympy.symbols("a b mu n theta v w x y")


def sound(answer):
    report = answer.derivation.verify()
    return report and not report.unchecked


@pytest.mark.parametrize("family", [sb.Beta, sb.Gamma, sb.LogNormal])
@pytest.mark.parametrize("spread", [{"sd": 0.1}, {"variance": 0.01}])
def test_from_a_mean_and_a_spread(family, spread):
    prior = family.from_mean(0.3, **spread)
    assert float(prior.mean()) == pytest.approx(0.3) and float(prior.std()) == pytest.approx(0.1)
    assert "Solve the two equations" in str(prior.derivation) and sound(prior)


def test_a_mean_and_a_spread_in_letters():
    prior = sb.Beta.from_mean(mu, sd=w)
    assert prior.subs({mu: 0.3, w: 0.1}) == sb.Beta(6, 14)
    with pytest.raises(sb.SymbayesError):
        prior.subs({mu: 0.3, w: 0.5})


ORACLES = {
    sb.Beta: stats.beta,
    sb.Gamma: lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    sb.Normal: stats.norm,
    sb.LogNormal: lambda mean, sd: stats.lognorm(sd, scale=math.exp(mean)),
}


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from(list(ORACLES)), st.integers(3, 300), st.integers(3, 60))
def test_quantiles_give_back_the_member_that_has_them(family, first, second):
    arguments = Rational(first, 10), Rational(second, 10)
    points = ORACLES[family](*map(float, arguments)).ppf([0.2, 0.7])
    found = family.from_quantiles(dict(zip([0.2, 0.7], points, strict=True)))
    assert [str(s) for s in found.named.arguments.values()] == [str(s) for s in arguments]


def test_every_digit_is_that_of_the_root():
    def misses(p, q):
        pairs = ("0.3", "0.5"), ("0.5", "0.9")
        return [mpmath.betainc(p, q, 0, t, regularized=True) - mpmath.mpf(s) for t, s in pairs]

    with mpmath.workdps(40):
        roots = [mpmath.nstr(root, 25) for root in mpmath.findroot(misses, (3, 7))]
    assert sb.Beta.from_quantiles({0.9: 0.5, 0.5: 0.3}, digits=25) == sb.Beta(*roots)


@pytest.mark.parametrize("family", ORACLES)
def test_the_working_of_quantiles(family):
    prior = pickle.loads(pickle.dumps(family.from_quantiles({0.05: 0.1, 0.5: 0.3})))
    assert "Round" in str(prior.mean().derivation) and sound(prior.mean())


def test_rounding_does_not_spoil_a_narrow_prior():
    prior = sb.Normal.from_quantiles({0.1: 100000.1, 0.8: 100000.3})
    assert float(prior.cdf(100000.3)) == pytest.approx(0.8, abs=0.01)
    assert sb.Beta.from_quantiles({0.25: 0.25, 0.5: 0.5, 0.75: 0.75}) == sb.Beta(1, 1)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: sb.Beta.from_mean(0.3, sd=0.5), "below .* 0.4583"),
        (lambda: sb.Beta.from_mean(0.5, variance=0.25), "No beta"),
        (lambda: sb.Beta.from_mean(30, sd=5), "between 0 and 1"),
        (lambda: sb.Beta.from_mean(0.3, 10, sd=0.1), "exactly one"),
        (lambda: sb.Gamma.from_mean(3, 2), "by name"),
        (lambda: sb.Gamma.from_mean(3, sd=-2), "sd must be above 0"),
        (lambda: sb.Gamma.from_quantiles({0.5: 10, 0.9: 5}), "rise with the probability"),
        (lambda: sb.Gamma.from_quantiles({0.5: 0, 0.9: 5}), "above 0"),
        (lambda: sb.Beta.from_quantiles({0.5: 0.3, 0.9: 1.2}), "between 0 and 1"),
        (lambda: sb.Beta.from_quantiles({0.5: 0.3, 1: 0.9}), "end of the range"),
        (lambda: sb.Beta.from_quantiles({0.5: 0.3}), "two quantiles"),
        (lambda: sb.Normal.from_quantiles({0.1: 0, 0.5: 1, 0.9: 5}), "at 2.5, and not at 1"),
        (lambda: sb.Normal.from_quantiles([1, 2]), "mapping"),
        (lambda: sb.Normal.from_quantiles({0.1: 0, 0.9: x}), "Give a number"),
        (lambda: sb.Normal.from_quantiles({0.1: 0, 0.9: 1}, digits=0), "1 or more"),
        (lambda: sb.Density(x, (x, 0, 1), (x, 0, 2)), "two ranges"),
        (lambda: sb.Density(x, (x, 0, x)), "x itself"),
        (lambda: sb.Density(x * y, [(x, 0, 1), (y, 0, 2)]), "one after another"),
        (lambda: sb.Density(x * y, (x, 0, y), (y, 0, oo)), "cannot be normalised"),
        (lambda: sb.Poisson(theta).likelihood(3) ** -1, "discount"),
        (lambda: sb.Joint({x: stats.gumbel_r()}), "gumbel_r is not one of the families"),
        (lambda: sb.Joint({x: stats.gamma}), "whole family"),
        (lambda: sb.Joint({x: stats.norm(0, -1)}), "scale .* above 0"),
    ],
)
def test_refusals(build, words):
    with pytest.raises(sb.SymbayesError, match=words):
        build()


@pytest.mark.parametrize(
    ("build", "kernel", "lower", "upper"),
    [
        (lambda: sb.Beta(0, 0), 1 / (x * (1 - x)), 0, 1),
        (lambda: sb.Uniform(-oo, oo), 1, -oo, oo),
        (lambda: sb.Uniform(0, math.inf), 1, 0, oo),
        (lambda: sb.Gamma(0, rate=0), 1 / x, 0, oo),
        (lambda: sb.Gamma(0.5, scale=oo), 1 / sympy.sqrt(x), 0, oo),
        (lambda: sb.InverseGamma(0, scale=0), 1 / x, 0, oo),
        (lambda: sb.Normal(0, sd=oo), 1, -oo, oo),
        (lambda: sb.Normal(0, precision=0), 1, -oo, oo),
        (lambda: sb.LogNormal(0, variance=oo), 1 / x, 0, oo),
    ],
)
def test_a_limit_points_to_a_call_that_works(build, kernel, lower, upper):
    with pytest.raises(sb.SymbayesError) as refusal:
        build()
    (call,) = re.findall(r"write (Improper.*), with", str(refusal.value))
    found = eval(call, {"Improper": sb.Improper, "x": x, "oo": oo})
    assert found == sb.Improper(kernel, (x, lower, upper))


def test_other_faults_keep_their_own_message():
    for build in (lambda: sb.Beta(-1, 0), lambda: sb.Normal(0, sd=0), lambda: sb.Gamma(1, scale=0)):
        with pytest.raises(sb.SymbayesError, match="must be above 0"):
            build()


def test_a_joint_density():
    joint = sb.Density(x + y, (x, 0, 1), (y, 0, 1))
    assert joint.marginal(x).mean() == Rational(7, 12)
    assert joint.probability(x > 2 * y) == Rational(5, 24)
    assert sb.Density(1, (x, 0, y), (y, 0, 1)).marginal(x) == sb.Beta(1, 2)


def test_draws_from_a_joint_density():
    first, second = sb.Density(2 - x - y, (x, 0, 1), (y, 0, 1)).sample(20000, seed=0).T
    assert stats.kstest(first, lambda t: (3 - t) * t / 2).pvalue > 0.01
    assert np.mean(first * second) == pytest.approx(1 / 6, abs=0.005)


@pytest.mark.parametrize("formula", [x, x * (1 + x * y)])
def test_a_key_of_its_own_symbols_is_read_by_name(formula):
    prior = sb.Density(formula, (x, 0, 1), (y, 0, 2))
    expected = prior.marginal(x)
    assert sb.Joint({(y, x): prior}).marginal(x) == expected
    assert sb.Joint({(a, b): prior}).marginal(a) == expected


def test_a_product_need_not_have_factors_that_are_priors():
    negative = sb.Density(x * y, (x, -1, 0), (y, -1, 0))
    assert sb.Joint({(x, y): negative}).marginal(x).mean() == Rational(-2, 3)
    square = sb.Density(1, (a, 0, 1), (b, 0, 1))
    assert sb.Model(sb.Bernoulli(a).likelihood(1), square).posterior(b) == sb.Uniform(0, 1)


def test_a_joint_improper_prior_of_a_normal():
    prior = sb.Improper(1 / v, (mu, -oo, oo), (v, 0, oo))
    found = sb.Model(sb.Normal(mu, variance=v).likelihood([1, 2, 3, 6]), prior).posterior(mu)
    assert found == sb.StudentT(3, 3, sympy.sqrt(Rational(7, 6))) and sound(found)


def test_a_power_prior():
    earlier, now = sb.Binomial(100, theta).likelihood(30), sb.Binomial(20, theta).likelihood(9)
    model = sb.Model(earlier**0.5 * now, sb.Beta(1, 1))
    assert model.posterior() == sb.Beta(25, 47)
    assert "wy₀" in str(model.posterior().derivation) and sound(model.posterior().mean())
    pmf = stats.binom.pmf
    area = integrate.quad(lambda t: pmf(30, 100, t) ** 0.5 * pmf(9, 20, t), 0, 1)[0]
    assert float(model.marginal_likelihood()) == pytest.approx(area)
    assert "raised to the power" in sb.handout(model).to_markdown()
    assert sb.Model(earlier**0 * now, sb.Beta(1, 1)).posterior() == sb.Beta(10, 12)


def test_a_power_in_letters():
    earlier = sb.Poisson(theta).likelihood([3, 4, 8]) ** w
    mean = sb.Model(earlier, sb.Gamma(1, rate=1)).posterior().mean()
    assert sympy.cancel(mean.value - (15 * w + 1) / (3 * w + 1)) == 0 and sound(mean)
    with pytest.raises(sb.SymbayesError):
        mean.subs({w: -0.01})


def test_the_root_of_a_square_is_not_negative():
    likelihood = sb.Likelihood.read((theta - Rational(1, 2)) ** 2) ** 0.5
    assert sb.Model(likelihood, sb.Uniform(0, 1)).marginal_likelihood() == Rational(1, 4)


def test_discounted_data_are_other_data():
    data = sb.Binomial(10, theta).likelihood(3)
    with pytest.raises(sb.SymbayesError, match="different data"):
        sb.bayes_factor(sb.Model(data**0.5, sb.Beta(1, 1)), sb.Model(data, sb.PointMass(0.5)))


SCIPY = [
    *(stats.norm(1, 2), stats.t(5, 1, 2), stats.cauchy(1, 2), stats.logistic(scale=2)),
    *(stats.laplace(1), stats.uniform(1, 2), stats.triang(0.25, 1, 4), stats.halfnorm(1, 2)),
    *(stats.truncnorm(-1, np.inf, 2, 3), stats.halfcauchy(scale=2), stats.erlang(2)),
    *(stats.gamma(2, scale=0.5), stats.gamma(2, 1, 3), stats.chi2(df=3), stats.expon(1, 2)),
    *(stats.invgamma(3, scale=2), stats.pareto(3, scale=2), stats.lomax(3, scale=2)),
    *(stats.lognorm(0.5, scale=3), stats.weibull_min(1.5, scale=2), stats.betaprime(2, 3)),
    *(stats.f(4, 6), stats.beta(b=3, a=2), stats.beta(2, 3, loc=1, scale=2)),
    *(stats.bernoulli(0.3), stats.binom(9, 0.3), stats.betabinom(8, 2, 3), stats.poisson(3, 1)),
    *(stats.geom(0.3), stats.nbinom(3, 0.4), stats.hypergeom(20, 12, 11), stats.randint(2, 7)),
]


@pytest.mark.parametrize("law", SCIPY, ids=lambda law: law.dist.name)
def test_scipy_keeps_its_conventions(law):
    prior = sb.Model(1, {theta: law}).prior()
    for point in law.ppf([0.3, 0.8]).round(2):
        assert float(prior.cdf(point)) == pytest.approx(law.cdf(point), rel=1e-9)


def test_other_scipy_objects():
    def read(law):
        return sb.Model(1, {theta: law}).prior()

    assert read(stats.lognorm(0.5, scale=np.exp(1.5))) == sb.LogNormal(1.5, sd=0.5)
    assert read(stats.rv_discrete(values=([1, 2], [0.3, 0.7]))).mean() == Rational(17, 10)
    joint = sb.Joint({(a, b): stats.multivariate_normal([0, 1], [[2, 1], [1, 3]])})
    assert joint.marginal(b) == sb.Normal(1, variance=3)
    if hasattr(stats, "Normal"):
        assert read(stats.Normal(mu=1, sigma=2)) == sb.Normal(1, sd=2)


def test_a_shifted_table_from_scipy():
    table = stats.rv_discrete(values=([1, 4], [0.3, 0.7]))(loc=2)
    assert float(sb.Model(1, {x: table}).prior().mean()) == pytest.approx(table.mean())


def test_an_array_inside_a_question_is_refused():
    with pytest.raises(TypeError, match="whole array"):
        sb.Normal(0, sd=1).expectation(sympy.exp(x * np.array([1, 2])))


def test_an_array_inside_a_link_is_a_column():
    doses, deaths = np.array([1.5, 2, 3]), [0, 1, 1]
    inside = sb.Bernoulli(1 / (1 + sympy.exp(-a * doses))).likelihood(deaths)
    best = sb.Bernoulli(1 / (1 + sympy.exp(-a * x))).likelihood(deaths, given={x: doses}).mle()
    assert float(inside.mle()) == pytest.approx(float(best))


def test_a_bayes_factor_needs_the_same_power_of_the_earlier_data():
    earlier = sb.Binomial(10, theta).likelihood(3)
    models = (sb.Model(earlier**power, sb.Beta(1, 1)) for power in (0.5, 0.25))
    with pytest.raises(ValueError, match=r"to the power 1/2 against .* to the power 1/4"):
        sb.bayes_factor(*models)
