"""Conditional distributions, against results worked by hand and SciPy."""

import pickle

import pytest
import sympy
from answers import assert_digits, assert_explained, assert_fraction
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from sympy import Eq, Max, Piecewise, Rational, exp, log, prod, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Conditional,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Improper,
    InverseGamma,
    Joint,
    Mixture,
    Model,
    Normal,
    PointMass,
    Poisson,
    Sample,
    Uniform,
)
from symbayes.errors import InputError, UnsolvedError

a, b, k, mu, n, p, s, v, x, y, z = symbols("a b k mu n p s v x y z")
STANDARD = Normal(0, sd=1)
WAITS = Joint({x: Exponential(rate=1), y: Exponential(rate=1)})
SQUARE = Joint({x: Uniform(0, 1), y: Uniform(0, 1)})
SPIKE = Joint({x: Mixture([PointMass(0), STANDARD], [0.5, 0.5]), y: Normal(x, sd=1)})
ROAD = Conditional(a, {"rain": {"wet": 1}, "sun": {"wet": 1, "dry": 9}})
WEATHER = Joint({a: Discrete({"rain": 1, "sun": 4}), b: ROAD})
PRIORS = {mu: Normal(0, sd=10), v: InverseGamma(2, scale=1)}
NORMAL = Model(Normal(mu, variance=v).likelihood([1, 2, 4]), PRIORS)


def assert_is(found, expected):
    assert found == expected
    assert found.derivation.verify() and found.derivation.to_latex()


@pytest.mark.parametrize(
    ("joint", "known", "expected"),
    [
        (WAITS, {x + y: 3}, Uniform(0, 3)),
        (WAITS, {x + y: s}, Uniform(0, s)),
        (WAITS, {x - y: 0}, Exponential(rate=2)),
        (WAITS, {x / y: 1}, Gamma(2, rate=2)),
        (WAITS, [Eq(x + y, 3), y > 1], Uniform(0, 2)),
        (SQUARE, {x + y: 1}, Uniform(0, 1)),
        (Joint({x: STANDARD, y: Normal(1, sd=2)}), {x + y: 0}, Normal(-0.2, variance=0.8)),
        (Joint({x: Poisson(2), y: Poisson(3)}), {x + y: 10}, Binomial(10, 0.4)),
        (Joint({x: Beta(2, 2), k: Binomial(10, x)}), {k: 3}, Beta(5, 9)),
        (Joint({x: Beta(2, 2), k: Binomial(10, x)}), "k", Beta(k + 2, 12 - k)),
        (Joint({x: STANDARD, y: STANDARD, s: PointMass(x + y)}), {s: 1}, Normal(0.5, variance=0.5)),
        (STANDARD, {x**2: 4}, Discrete([-2, 2])),
        (
            Joint({x: STANDARD, y: STANDARD, z: STANDARD}),
            {x + y: 1, y + z: 2},
            Normal(0, variance="1/3"),
        ),
    ],
)
def test_a_conditional_is_the_textbook_family(joint, known, expected):
    assert_is(joint.marginal(x, given=known), expected)


def test_queries_take_a_value():
    pair = Model(1, {mu: Normal(0, sd=2), x: Normal(2 * mu, sd=3)}).prior()
    found = pair.probability(mu > 0, given=Eq(x, 4))
    assert_digits(found, stats.norm.cdf(1.28 / 1.2), 12)
    assert str(found).startswith("P(μ > 0 | x = 4)")
    assert_fraction(WAITS.odds(x > 1, given={x + y: 3}), 2)
    assert_fraction(WAITS.expectation(x * y, given={x: 3}), 3)
    assert_fraction(SQUARE.expectation(x, given={Max(x, y): 0.5}), "3/8")
    assert_fraction(SQUARE.expectation(x, given={Max(x, y) + x: 0.5}), "1/6")


def test_queries_take_an_event():
    tosses = Joint({n: Poisson(3), k: Binomial(n, "1/2")})
    assert_fraction(tosses.expectation(n, given={k: 2}), "7/2")
    assert_fraction(Exponential(rate=1).expectation(x, given=x > 2), 3)
    assert_fraction(WEATHER.marginal(a, given={b: "wet"}).pmf("rain"), "5/7")
    assert_fraction(SQUARE.probability(x > 0.75, given=[x > 0.5, y > 0.5]), "1/2")


def test_the_remedy_for_a_logarithm_works():
    with pytest.raises(InputError, match="given=x > 0"):
        STANDARD.marginal(log(x))
    median = STANDARD.marginal(log(x), given=x > 0).median()
    assert_digits(median, sympy.log(stats.halfnorm.median()), 12)


def test_a_spike_is_an_event_and_its_slab_a_density():
    assert SPIKE.marginal(y, given={x: 0}) == STANDARD
    assert SPIKE.marginal(y, given={x: 1}) == Normal(1, sd=1)
    spike, slab = stats.norm.pdf(1), stats.norm.pdf(1, scale=2**0.5)
    assert_digits(SPIKE.probability(Eq(x, 0), given={y: 1}), spike / (spike + slab), 12)


@given(st.integers(1, 5), st.integers(1, 5), st.integers(1, 3), st.integers(1, 8))
def test_a_mean_given_a_sum_agrees_with_scipy(first, second, rate, total):
    joint = Joint({x: Gamma(first, rate=1), y: Gamma(second, rate=rate)})

    def moment(order):
        def weight(t):
            return stats.gamma.pdf(t, first) * stats.gamma.pdf(total - t, second, scale=1 / rate)

        return integrate.fixed_quad(lambda t: t**order * weight(t), 0, total, n=40)[0]

    assert float(joint.expectation(x, given={x + y: total})) == pytest.approx(moment(1) / moment(0))


def test_shares_given_a_share():
    shares = Model(1, {(x, y, z): Dirichlet([6, 4, 3])})
    assert_is(shares.prior(x / (1 - z), given=z), Beta(6, 4))
    rest = shares.prior(given={z: 0.2})
    assert rest.variables == (x, y)
    assert_fraction(rest.marginal(y).mean(), Rational(4, 5) * Rational(4, 10))


def test_the_conditionals_of_a_normal_sample():
    found = NORMAL.posterior(mu, given=v)
    assert_is(found, Normal(700 / (v + 300), variance=100 * v / (v + 300)))
    assert "only the factors that hold μ" in str(found.derivation)
    assert found == NORMAL.posterior().marginal(mu, given=v) == NORMAL.posterior(given=v)
    squares = sum((value - mu) ** 2 for value in (1, 2, 4))
    assert_is(NORMAL.posterior(v, given=mu), InverseGamma(3.5, scale=1 + squares / 2))
    for mean in (found.mean().subs({v: 3}), found.subs({v: 3}).mean()):
        assert str(mean).startswith("E[μ | v = 3, data] = 700/303")
        assert_explained(pickle.loads(pickle.dumps(mean)))
    with pytest.raises(InputError, match="v > 0"):
        found.mean().subs({v: -3})


def test_data_in_letters():
    data = Sample("y", n)
    model = Model(Normal(mu, variance=v).likelihood(data), PRIORS)
    for found in (model.posterior(mu, given=v), model.posterior().marginal(mu, given=v)):
        assert found.derivation.verify()
        assert found.subs({data: [1, 2, 4], v: 3}).mean() == Rational(700, 303)


def test_a_hierarchy_needs_no_marginal_likelihood():
    rates = symbols("lambda1:4")
    rows = zip(rates, [94, 15, 62], [5, 1, 5], strict=True)
    data = prod(Poisson(rate * time).likelihood(count) for rate, time, count in rows)
    priors = {**dict.fromkeys(rates, Gamma(a, rate=b)), a: Gamma(2, rate=1), b: Gamma(1, rate=1)}
    model = Model(data, priors)
    assert_is(model.posterior(b, given=[a, *rates]), Gamma(3 * a + 1, rate=1 + sum(rates)))
    assert_is(model.posterior(rates[1], given=[a, b]), Gamma(a + 1, rate=b + 15))


def test_observed_coefficients_keep_their_letters():
    line = Normal(a + b * x, variance=v).likelihood([1, 2, 4], given={x: [1, 2, 3]})
    wide = Normal(0, variance=100 * v)
    model = Model(line, {a: wide, b: wide, v: InverseGamma(1, scale=1)})
    squares = sum((y - a - b * x) ** 2 for x, y in ((1, 1), (2, 2), (3, 4))) + (a**2 + b**2) / 100
    assert_is(model.posterior(v, given=[a, b]), InverseGamma(3.5, scale=1 + squares / 2))
    slope = Normal((17 - 6 * a) / Rational(1401, 100), variance=v / Rational(1401, 100))
    assert_is(model.posterior(b, given=[a, v]), slope)


def test_an_improper_prior():
    flat = {mu: Improper(1, (mu, -sympy.oo, sympy.oo)), v: Improper(1 / v, (v, 0, sympy.oo))}
    model = Model(NORMAL.likelihood, flat)
    assert_is(model.posterior(mu, given=v), Normal("7/3", variance=v / 3))


def test_a_change_point_goes_by_cases():
    counts = enumerate([4, 5, 4, 1, 0, 1], 1)
    data = prod(Poisson(Piecewise((a, k >= i), (b, True))).likelihood(y) for i, y in counts)
    rate = Gamma(1, rate=1)
    found = Model(data, {a: rate, b: rate, k: DiscreteUniform(1, 5)}).posterior(a, given=[k, b])
    assert found.subs({k: 3}) == Gamma(14, rate=4)
    assert found.mean().subs({k: 2}) == Rational(10, 3)
    assert found.derivation.verify()


def test_a_kernel_with_no_total_waits_for_values():
    data = Bernoulli(1 / (1 + exp(-a - b * x))).likelihood([0, 1], given={x: [1, 2]})
    found = Model(data, {a: STANDARD, b: STANDARD}).posterior(a, given=b)
    assert "proportional to" in str(found) and found.derivation.verify()
    with pytest.raises(UnsolvedError, match="subs"):
        found.mean()

    def moment(order):
        def weight(t):
            return special.expit(-t - 1) * special.expit(t + 2) * stats.norm.pdf(t)

        return integrate.quad(lambda t: t**order * weight(t), -12, 12)[0]

    assert_digits(found.subs({b: 1}).mean(), moment(1) / moment(0), 9)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: WAITS.marginal(x, given=Eq(x, y)), r"ambiguous.*\{x - y: 0\}.*\{x/y: 1\}"),
        (lambda: WAITS.probability(x > 1, given={x: y}), "ambiguous"),
        (lambda: WAITS.marginal(x, given={x + y: -1}), "density is 0"),
        (lambda: WAITS.marginal(x, given=[{y: 3}, y > 3]), "density is 0"),
        (lambda: Joint({x: STANDARD, p: Beta(2, 2)}).marginal(x, given={p: 1}), "density is 0"),
        (lambda: NORMAL.posterior(mu, given={v: 0}), "no finite value"),
        (lambda: WAITS.expectation(x, given=y < 0), "probability zero"),
        (lambda: NORMAL.posterior(mu, given=mu), "mu is given"),
        (lambda: NORMAL.posterior(mu, given=z), "no variable here"),
        (lambda: NORMAL.posterior(given=[mu, v]), "Every variable is given"),
        (lambda: WAITS.marginal(x, given=x + y), "Only a variable"),
        (lambda: WEATHER.marginal(b, given=a), "takes labels"),
        (lambda: SPIKE.marginal(y, given=x), "both point masses and a density"),
    ],
)
def test_a_bad_condition_is_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask()


def test_given_a_variable_that_is_a_function_with_cases():
    censored = Joint({x: STANDARD, y: PointMass(Max(x, 0)), z: Normal(x, sd=1)})
    below = stats.truncnorm(-float("inf"), 0).mean()
    assert float(censored.expectation(z, given={y: 0})) == pytest.approx(below)
    assert censored.expectation(z, given={y: 2}) == 2


def test_a_key_is_never_solved_for_a_letter():
    pair = Joint({x: STANDARD, y: Normal(x, sd=1)})
    assert pair.expectation(x, given=[y, {x + y: 1}]).value == 1 - y


@pytest.mark.parametrize("key", [y + x / 2, y - sympy.sqrt(x) + 2, y + 6 / (x + 1) - 1, y + 2 * x])
def test_a_count_lies_only_where_the_other_is_whole(key):
    found = Joint({x: Binomial(6, "1/3"), y: Binomial(5, "1/2")}).marginal(x, given={key: 3})
    weights = [
        stats.binom.pmf(i, 6, 1 / 3)
        * sum(stats.binom.pmf(j, 5, 1 / 2) for j in range(6) if key.subs({x: i, y: j}) == 3)
        for i in range(7)
    ]
    expected = [w / sum(weights) for w in weights]
    assert [float(found.pmf(i)) for i in range(7)] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("noise", "expected"),
    [
        (Uniform(0, 1), [0, 0, 1]),
        (Uniform(0, 2), [0, 1, 1]),
        (Exponential(rate=1), [stats.poisson.pmf(i, 2) * stats.expon.pdf(2 - i) for i in range(3)]),
    ],
)
def test_a_sum_whose_density_jumps_is_taken_from_the_right(noise, expected):
    found = Joint({x: Poisson(2), y: noise}).marginal(x, given={x + y: 2})
    shares = [w / sum(expected) for w in expected]
    assert [float(found.pmf(i)) for i in range(3)] == pytest.approx(shares)
    assert found.derivation.verify()


def test_a_symbolic_value_of_an_independent_variable_keeps_its_range():
    t = symbols("t")
    mean = Joint({x: Poisson(2), y: Uniform(0, 1)}).expectation(x, given={y: t})
    assert mean.value == 2 and set(mean.conditions) == {t >= 0, t <= 1}
    assert mean.derivation.verify()
    with pytest.raises(ValueError, match="t ≤ 1"):
        mean.subs({t: 3})


def test_a_count_plus_a_uniform_has_density_at_a_whole_number():
    height = Joint({x: Poisson(2), y: Uniform(0, 1)}).marginal(x + y).pdf(3)
    assert float(height) == pytest.approx(stats.poisson.pmf(3, 2))
    assert height.derivation.verify()
