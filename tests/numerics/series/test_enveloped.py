"""Expectations of logarithms, roots and the like under endless counts, against mpmath."""

import mpmath
import pytest
import sympy
from flint import acb, arb
from sympy import Rational, atan, exp, log, loggamma, sqrt

import symbayes as sb
from symbayes.algebra.expressions import terms_of_expression
from symbayes.errors import DivergenceError
from symbayes.exact import balls
from symbayes.numerics.series.envelopes import envelope

x, y, z, theta = sympy.symbols("x y z theta")
HALF = Rational(1, 2)
QUANTITIES = [
    log(1 + x),
    loggamma(x + HALF),
    exp(-sqrt(x)),
    log(1 + x) ** 2 / (2 + sqrt(x)),
    atan(x - 3),
    1 / (1 + exp(2 - x)),
    log(log(3 + x)),
]
IN_GAMMAS = [sympy.digamma(x + 1), log(sympy.binomial(x + 3, x)), log(4**x / sympy.factorial(x))]


def waiting(a, b):
    """Failures before a success whose chance is Beta(a, b), which fall as a power."""
    prior = sb.Model(1, {theta: sb.Beta(a, b)}).prior()
    return prior.predictive(sb.Geometric(theta, of="failures"))


def assert_digits(result, expected, digits):
    assert abs(mpmath.mpf(str(result.evalf(digits + 3))) / expected - 1) < 10.0**-digits


@pytest.mark.parametrize(
    "g", [*QUANTITIES, exp(sqrt(x)) * log(2 + x), sympy.sin(x), *IN_GAMMAS], ids=str
)
@mpmath.workdps(40)
def test_a_geometric_tail(g):
    f = sympy.lambdify(x, g, "mpmath")
    chances = (k + 1 for k in range(400))
    expected = mpmath.fsum(c * f(mpmath.mpf(k)) / 2 ** (k + 2) for k, c in enumerate(chances))
    assert_digits(sb.NegativeBinomial(2, HALF, of="failures").expectation(g), expected, 30)


@pytest.mark.parametrize("g", QUANTITIES, ids=str)
@mpmath.workdps(50)
def test_a_heavy_tail(g):
    f, a, b = sympy.lambdify(x, g, "mpmath"), mpmath.mpf(2.5), mpmath.mpf(1.5)

    def term(k):
        with mpmath.extradps(100):
            return f(mpmath.mpf(k)) * mpmath.beta(a + 1, b + k) / mpmath.beta(a, b)

    # Euler and Maclaurin's formula, with its integral in log k.
    far = mpmath.quad(lambda t: term(500 * mpmath.exp(t)) * 500 * mpmath.exp(t), [0, 1, 3, 9, 50])
    ends = term(500) / 2 - mpmath.diff(term, 500) / 12 + mpmath.diff(term, 500, 3) / 720
    expected = mpmath.fsum(map(term, range(500))) + far + ends
    assert_digits(waiting(2.5, 1.5).expectation(g), expected, 17)


@pytest.mark.parametrize("g", QUANTITIES, ids=str)
def test_an_envelope_holds_its_formula(g):
    (term,) = terms_of_expression(g * sympy.gamma(x + HALF) / sympy.gamma(x + 4))
    with balls.working(200):
        for real, points in ((True, [20, 21, 1000]), (False, [20 + 30j, 20, 900 - 900j])):
            if (found := envelope(term.kernel, x, 20, real=real)) is None:
                assert not real and g == exp(-sqrt(x))
                continue
            rate, degree, logs = map(balls.ball, found.order)
            for at in map(arb if real else acb, points):
                size = (rate * at).exp() * at**degree * at.log() ** logs
                assert acb(found.ball).contains(acb(term.kernel.ball({x: at}) / size))


@pytest.mark.parametrize(
    "g", [x * log(1 + x), loggamma(1 + x), x / log(2 + x), exp(x / 9)], ids=str
)
def test_divergence_is_refused(g):
    with pytest.raises(DivergenceError):
        waiting(1, 1).expectation(g)


def test_the_working_verifies():
    result = sb.Poisson(4).expectation(log(1 + x))
    assert result.check() and result.derivation.verify()


@mpmath.workdps(30)
def test_the_entropy_of_a_count_with_no_mean():
    expected = mpmath.nsum(
        lambda k: mpmath.log((k + 1) * (k + 2)) / ((k + 1) * (k + 2)), [0, mpmath.inf], method="e"
    )
    assert_digits(waiting(1, 1).entropy(), expected, 12)


@pytest.mark.parametrize(
    "g", [sqrt(1 + x * y), 1 / (1 + x * y), log(1 + x + y), 1 / (1 + (x - y) ** 2)], ids=str
)
@mpmath.workdps(30)
def test_two_counts(g):
    f = sympy.lambdify((x, y), g, "mpmath")
    chances = [mpmath.exp(-1) / mpmath.factorial(k) for k in range(30)]
    pairs = ((i, j, p * q) for i, p in enumerate(chances) for j, q in enumerate(chances))
    expected = mpmath.fsum(f(mpmath.mpf(i), mpmath.mpf(j)) * w for i, j, w in pairs)
    assert_digits(sb.Joint({x: sb.Poisson(1), y: sb.Poisson(1)}).expectation(g), expected, 20)


def test_a_bare_likelihood_of_three_counts():
    model = sb.Model(1 / (1 + x + y + z), dict.fromkeys((x, y, z), sb.Poisson(1)))
    # The total is Poisson(3), and E 1/(1 + N) = (1 − e^(−λ))/λ.
    assert float(model.marginal_likelihood()) == pytest.approx(float((1 - exp(-3)) / 3), rel=1e-13)
