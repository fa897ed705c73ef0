"""Models with many groups: hierarchies, and orders among three or more parameters."""

import itertools
import math
from functools import reduce
from operator import mul

import mpmath
import pytest
import sympy as sp
from answers import assert_close, assert_digits
from hypothesis import given, settings
from hypothesis import strategies as st

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Dirichlet,
    DiscreteUniform,
    Gamma,
    InverseGamma,
    Model,
    Normal,
    Poisson,
    Uniform,
)

R = sp.Rational
mu, tau = sp.symbols("mu tau")
xs = sp.symbols("x:60")
SCHOOLS = [(28, 15), (8, 10), (-3, 16), (7, 11), (-1, 9), (1, 11), (18, 10), (12, 18)]


def joint(priors):
    return Model(1, priors).prior()


def rising(variables):
    return sp.And(*(a < b for a, b in itertools.pairwise(variables)))


def schools(data, priors, spread):
    groups = (Normal(x, sd=sd).likelihood(y) for x, (y, sd) in zip(xs, data, strict=False))
    own = dict.fromkeys(xs[: len(data)], Normal(mu, sd=spread))
    return Model(reduce(mul, groups), priors | own)


def test_the_common_mean_of_many_groups_is_a_weighted_average():
    data = [(i % 7, 1 + i % 3) for i in range(60)]
    weights = [R(1, sd**2 + 4) for _, sd in data]
    expected = sum(w * y for w, (y, _) in zip(weights, data, strict=True)) / (sum(weights) + 1)
    mean = schools(data, {mu: Normal(0, sd=1)}, 2).posterior(mu).mean()
    assert mean.value == expected


def test_eight_schools_with_an_unknown_spread():
    def height(t):  # of the marginal posterior of tau, apart from a constant
        weights = [1 / (sd**2 + t**2) for _, sd in SCHOOLS]
        precision = sum(weights) + mpmath.mpf(1) / 400
        pull = sum(w * y for w, (y, _) in zip(weights, SCHOOLS, strict=True))
        squares = sum(w * y * y for w, (y, _) in zip(weights, SCHOOLS, strict=True))
        scale = mpmath.sqrt(math.prod(weights) / precision)
        return scale * mpmath.exp((pull**2 / precision - squares) / 2)

    expected = mpmath.quad(lambda t: t * height(t), [0, 10, 30]) / mpmath.quad(height, [0, 10, 30])
    model = schools(SCHOOLS, {mu: Normal(0, sd=20), tau: Uniform(0, 30)}, tau)
    assert float(model.posterior(tau).mean()) == pytest.approx(float(expected), rel=1e-10)


def test_one_of_many_poisson_rates_borrows_from_the_others():
    data = [(5, 94), (1, 16), (5, 63), (14, 126), (3, 5), (19, 31), (1, 1), (4, 2), (22, 10)]

    def height(b):
        return mpmath.exp(-b) * math.prod(b**2 / (b + time) ** (2 + y) for y, time in data)

    with mpmath.workdps(30):
        cuts = [0, 1, 2, 4, 8, 20, mpmath.inf]
        scale = height(mpmath.mpf(2))
        top = mpmath.quad(lambda b: height(b) / scale * 7 / (b + 94), cuts)
        expected = mpmath.nstr(top / mpmath.quad(lambda b: height(b) / scale, cuts), 25)
    pumps = (Poisson(time * x).likelihood(y) for x, (y, time) in zip(xs, data, strict=False))
    priors = {tau: Gamma(1, rate=1)} | dict.fromkeys(xs[: len(data)], Gamma(2, rate=tau))
    mean = Model(reduce(mul, pumps), priors).posterior(xs[0]).mean()
    assert_digits(mean, expected, checkable=False)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(3, 7), st.integers(3, 7)), min_size=4, max_size=4))
def test_a_zigzag_of_betas(shapes):
    a, b, c, d = xs[:4]
    t = sp.Symbol("t")
    heights = [
        sp.Poly(t ** (p - 1) * (1 - t) ** (q - 1) / sp.beta(p, q).rewrite(sp.gamma), t)
        for p, q in shapes
    ]
    second = (heights[1] * heights[0].integrate()).integrate()
    third = heights[2] * (second.eval(1) - second) * (1 - heights[3].integrate())
    prior = joint({x: Beta(*pair) for x, pair in zip(xs, shapes, strict=False)})
    assert prior.probability((a < b) & (b > c) & (c < d)).value == third.integrate().eval(1)


@pytest.mark.parametrize("prior", [Beta(40, 70), Gamma(30, rate="2/3")])
def test_every_order_of_like_variables_is_as_likely(prior):
    five = joint(dict.fromkeys(xs[:5], prior))
    assert five.probability(rising(xs[:5])).value == R(1, 120)
    assert five.probability(sp.And(*(xs[0] > x for x in xs[1:5]))).value == R(1, 5)


def test_the_order_of_gammas_with_different_rates():
    def density(x):
        return mpmath.mpf(1.5) ** 8 * x**7 * mpmath.exp(-1.5 * x) / mpmath.factorial(7)

    def between(x):
        below = mpmath.gammainc(9, 0, 2 * x, regularized=True)
        return density(x) * below * mpmath.gammainc(5, x * 2 / 3, regularized=True)

    priors = [Gamma(9, rate=2), Gamma(8, rate="3/2"), Gamma(5, rate="2/3")]
    chance = joint(dict(zip(xs, priors, strict=False))).probability(rising(xs[:3]))
    assert chance.value.is_Rational
    assert_close(chance.evalf(), mpmath.quad(between, [0, 5, 15, 60]), 10)


def test_the_leader_of_a_poll():
    def ahead(x):
        others = (mpmath.gammainc(a, 0, x, regularized=True) for a in (29, 23, 21))
        return x**30 * mpmath.exp(-x) / mpmath.factorial(30) * math.prod(others)

    shares = joint({xs[:4]: Dirichlet([31, 29, 23, 21])})
    chance = shares.probability(sp.And(*(xs[0] > x for x in xs[1:4])))
    assert_close(chance.evalf(), mpmath.quad(ahead, [0, 20, 35, 60, 200]), 10)
    assert "gamma variables" in chance.derivation.to_text()


def test_many_latent_classes_are_summed_one_at_a_time():
    counts, share = [i % 9 for i in range(20)], sp.Symbol("share")
    groups = (Binomial(10, R(1, 5) + x / 2).likelihood(k) for x, k in zip(xs, counts, strict=False))
    priors = {share: Uniform(0, 1)} | dict.fromkeys(xs[:20], Bernoulli(share))
    model = Model(reduce(mul, groups), priors)
    high = [sp.Poly(share * 7**k * 3 ** (10 - k), share) for k in counts]
    either = [h + (1 - share) * 2**k * 8 ** (10 - k) for h, k in zip(high, counts, strict=True)]
    first, whole = (math.prod(either[1:], start=p[0]).integrate().eval(1) for p in (high, either))
    assert model.posterior(xs[0]).mean().value == first / whole


def test_the_total_of_many_dice():
    dice, total = joint(dict.fromkeys(xs[:10], DiscreteUniform(1, 6))), sum(xs[:10])
    assert dice.expectation(total**2).value == 10 * R(35, 12) + 35**2
    ways = sum((-1) ** k * math.comb(10, k) * math.comb(30 - 6 * k, 10) for k in range(4))
    assert dice.probability(total > 30).value == 1 - R(ways, 6**10)  # de Moivre's formula


def test_a_gap_between_parameters_that_are_in_order():
    x, y, z = xs[:3]
    model = Model(1, dict.fromkeys((x, y, z), Uniform(0, 1))).restrict(rising((x, y, z)))
    assert model.prior().expectation(z - x).value == R(1, 2)  # order statistics: 3/4 − 1/4


@settings(max_examples=20, deadline=None)
@given(st.lists(st.sampled_from([0, 1, R(1, 2), R(1, 5)]), min_size=8, max_size=8))
def test_a_network_with_certain_links_against_its_full_table(chances):
    root, *children = xs[:5]
    links = zip(children, chances[:4], chances[4:], strict=True)
    p = {root: R(1, 3)} | {x: off + (on - off) * root for x, off, on in links}
    weight = (1 + root) * sp.prod(1 + x for x in children)
    expected = 0
    for values in itertools.product((0, 1), repeat=5):
        row = sp.prod(p[x] if value else 1 - p[x] for x, value in zip(p, values, strict=True))
        expected += (row * weight).subs(dict(zip(p, values, strict=True)))
    model = Model(weight, {x: Bernoulli(chance) for x, chance in p.items()})
    assert model.marginal_likelihood().value == expected


def test_groups_whose_shared_count_may_be_zero():
    priors = dict.fromkeys(xs[:3], Uniform(0, 1)) | {tau: DiscreteUniform(0, 20)}
    model = Model(sp.exp(-tau * sum(xs[:3])), priors)
    total = 1 + sum((math.expm1(-k) / -k) ** 3 for k in range(1, 21))
    assert float(model.marginal_likelihood()) == pytest.approx(total / 21, rel=1e-12)
    median = model.posterior(tau).median()  # the weight at 0 is 1, of a total below 2
    assert median.value == 0 and median.derivation.verify()


def test_a_few_groups_keep_the_closed_form_of_another_order():
    priors = dict.fromkeys(xs[:3], Uniform(0, 1)) | {tau: Gamma(1, rate=1)}
    value = Model(sp.exp(-tau * sum(xs[:3])), priors).marginal_likelihood().value
    expected = mpmath.quad(lambda t: (mpmath.expm1(-t) / -t) ** 3 * mpmath.exp(-t), [0, 5, 60])
    assert not value.has(sp.Integral) and float(value) == pytest.approx(float(expected))


def test_conjugate_groups_have_a_posterior_of_named_factors():
    data = reduce(mul, (Normal(x, variance=tau).likelihood([1, 5]) for x in xs[:3]))
    priors = dict.fromkeys(xs[:3], Normal(0, variance=tau)) | {tau: InverseGamma(2, scale=1)}
    words = " ".join(str(Model(data, priors).posterior()).split())
    assert "x₂ | τ ~ Normal(2, variance τ/3), τ ~ InverseGamma(5, scale 22)" in words


def test_the_chance_behind_several_latent_coins_has_a_density_at_its_ends():
    """Each report has the chance 1/5 + p/2, so the density is proportional to (2 + 5p)³."""
    data = reduce(mul, (Bernoulli(R(1, 5) + x / 2).likelihood(1) for x in xs[:3]))
    priors = dict.fromkeys(xs[:3], Bernoulli(mu)) | {mu: Uniform(0, 1)}
    posterior = Model(data, priors).posterior(mu)
    assert posterior.pdf(1).value == R(20 * 7**3, 7**4 - 2**4)
    assert posterior.mode().value == 1
    mixed = data * Bernoulli(R(1, 5) + xs[3] / 2).likelihood(0)  # and so a factor 8 − 5p
    twice = mixed * Bernoulli(R(1, 5) + xs[4] / 2).likelihood(0)
    peak = Model(twice, priors | dict.fromkeys(xs[3:5], Bernoulli(mu))).posterior(mu).mode()
    assert peak.value == R(4, 5)  # where 1/5 + p/2 is the share 3/5 of the reports
