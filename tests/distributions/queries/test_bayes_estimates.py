import math
import pickle

import pytest
import sympy
from scipy import integrate, optimize, stats
from sympy import Abs, Eq, Max, Ne, Piecewise, Symbol, cosh, exp, log, sqrt, symbols

from symbayes import Beta, Cauchy, Discrete, DiscreteUniform, Gamma, Joint, Normal, Uniform
from symbayes.errors import DivergenceError, InputError, UnsolvedError

x, d, a, b, c = symbols("x d a b c")
FINITE = Discrete({1: 0.2, 2: 0.5, 5: 0.3})


@pytest.mark.parametrize(
    "loss",
    [
        (d - x) ** 2,
        (d / x - 1) ** 2,
        (d - x) ** 2 / d,
        (log(d) - log(x)) ** 2,
        (sqrt(d) - sqrt(x)) ** 2,
        (d - exp(-x)) ** 2,
        (d - x) ** 4,
        exp(2 * (d - x)) - 2 * (d - x) - 1,
        d / x - log(d / x) - 1,
        Abs(d - x),
        Abs(log(d / x)),
        Max(3 * (x - d), d - x),
        Abs(d - x) / x,
        Abs(d - x) ** 3,
        Abs(d - x) ** 1.5,
        log(cosh(d - x)),
        Piecewise((3 * (d - x) ** 2, d < x), ((d - x) ** 2, True)),
        Piecewise(((d - x) ** 2 / 2, Abs(d - x) <= 1), (Abs(d - x) - 0.5, True)),
        Piecewise((0, Abs(d - x) < 0.5), (1, True)),
    ],
    ids=str,
)
def test_against_a_numerical_minimum(loss):
    f = sympy.lambdify((x, d), loss, "math")

    def risk(t):
        kinks = [k for k in (t - 1, t - 0.5, t, t + 0.5, t + 1) if k > 0]
        return integrate.quad(lambda u: f(u, t) * u**4 * math.exp(-2 * u), 0, 30, points=kinks)[0]

    expected = optimize.minimize_scalar(risk, bounds=(0.05, 5), options={"xatol": 1e-7}).x
    found = Gamma(5, rate=2).bayes_estimate(loss, d)
    assert float(found) == pytest.approx(expected, abs=2e-5)
    assert found.check()
    assert "not checked" not in str(found.derivation.verify())
    assert pickle.loads(pickle.dumps(found)).evalf(20) == found.evalf(20)


def test_the_working_names_the_estimate():
    words = lambda loss: " ".join(Beta(3, 4).bayes_estimate(loss, d).derivation.to_text().split())  # noqa: E731
    assert "is the mean of x" in words((d - x) ** 2)
    assert "That is the median" in words(Abs(d - x))
    assert "3/(3 + 1) = 3/4" in words(Piecewise((3 * (x - d), x > d), (d - x, True)))


def test_letters():
    weighted = Beta(a, b).bayes_estimate((d - x) ** 2 / (x * (1 - x)), d)
    assert weighted == (a - 1) / (a + b - 2)
    assert set(weighted.conditions) == {a > 1, b > 1}
    linex = Normal(a, sd=b).bayes_estimate(exp(c * (d - x)) - c * (d - x) - 1, d)
    assert linex == a - c * b**2 / 2


def test_a_function_of_two_parameters():
    joint = Joint({a: Normal(1, sd=3), b: Normal(2, sd=4)})
    found = joint.bayes_estimate(Max(9 * (b - a - d), d - b + a), d)
    assert float(found) == pytest.approx(stats.norm.ppf(0.9, 1, 5))


def test_finite_variables():
    zero_one = Piecewise((0, Eq(x, d)), (1, True))
    assert FINITE.bayes_estimate(zero_one, d) == 2
    assert Discrete({"rain": 1, "sun": 2}).bayes_estimate(zero_one, d) == "sun"
    assert FINITE.bayes_estimate(Piecewise((x, Ne(x, d)), (0, True)), d) == 5
    assert FINITE.bayes_estimate(Abs(d - x) / x**3, d) == 1


def test_a_whole_number():
    k = Symbol("k", integer=True)
    assert Gamma(22, rate=6).bayes_estimate((k - x) ** 2, k) == 4


@pytest.mark.parametrize(
    ("dist", "loss", "error", "words"),
    [
        (Beta(3, 4), d * x, InputError, "no minimum"),
        (Beta(3, 4), -((d - x) ** 2), InputError, "no minimum"),
        (Beta(3, 4), (d - x) ** 3, InputError, "no minimum"),
        (Beta(3, 4), exp(d - x), InputError, "no minimum"),
        (Normal(0, sd=1), Max(d - x, 0), InputError, "no minimum"),
        (Beta(3, 4), Max(d - x, 0), InputError, "nothing is lost"),
        (Cauchy(0, scale=1), Abs(d - x), DivergenceError, "not finite"),
        (DiscreteUniform(1, 6), Abs(d - x), InputError, "not unique"),
        (Normal(0, sd=1), (d**2 - x**2) ** 2, InputError, "not unique"),
        (Uniform(0, 1), Max(Abs(d - x) - 2, 0), InputError, "not unique"),
        (Beta(3, 4), Piecewise((0, Eq(x, d)), (1, True)), InputError, "is continuous"),
        (Beta(3, 4), x**2, InputError, "does not depend on d"),
    ],
)
def test_refusals(dist, loss, error, words):
    with pytest.raises(error, match=words):
        dist.bayes_estimate(loss, d)


def test_both_sides_of_a_pole_are_searched():
    best = optimize.minimize_scalar(lambda t: (t - 1.5) ** 2 + (t - 5) ** -2, bounds=(0, 4)).x
    found = Uniform(1, 2).bayes_estimate((d - x) ** 2 + (d - 5) ** -2, d)
    assert float(found) == pytest.approx(best, rel=1e-4)
    assert Uniform(1, 2).bayes_estimate((1 / (d - 3) + x) ** 2, d) == sympy.Rational(7, 3)


def test_a_loss_that_bends_upwards_between_poles_is_not_convex():
    with pytest.raises(UnsolvedError, match="not known to be convex"):
        Uniform(0, 1).bayes_estimate((sympy.tan(d) - x) ** 2, d)


@pytest.mark.parametrize(
    ("declared", "best"), [({"nonnegative": True}, 0), ({"positive": True, "integer": True}, 1)]
)
def test_the_least_allowed_value_may_be_best(declared, best):
    own = Symbol("d", **declared)
    found = Normal(-2, sd=1).bayes_estimate((own - x) ** 2, own)
    assert found == best and found.derivation.verify()


@pytest.mark.parametrize("declared", ["negative", "even"])
def test_no_declared_range_is_ignored(declared):
    own = Symbol("d", **{declared: True})
    with pytest.raises(InputError, match="may be declared"):
        Normal(3, sd=1).bayes_estimate((own - x) ** 2, own)


def test_the_part_of_a_linear_loss_without_the_estimate_must_be_finite():
    with pytest.raises(DivergenceError):
        Normal(0, sd=1).bayes_estimate(Abs(d - x) + x**-2, d)
