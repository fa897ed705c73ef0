"""The rules for one continuous variable, against mpmath's quadrature and textbook values."""

import pickle
import re
from itertools import pairwise

import mpmath
import pytest
import sympy
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from sympy import EulerGamma, atan, erfc, exp, gamma, log, oo, pi, sqrt
from sympy import Rational as R

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import significant
from symbayes.algebra.expressions import cases, terms_of_expression
from symbayes.algebra.formulas import expression
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Label
from symbayes.errors import DivergenceError
from symbayes.exact.scalars import from_sympy, to_sympy
from symbayes.explanation.in_numbers.integral_steps import working
from symbayes.integration.engine import ENGINE, integrate
from symbayes.integration.rule import Integrand
from symbayes.results.derivation import Derivation
from symbayes.verification.verifier import verify

x, y, mu, v = sympy.symbols("x y mu v")
a, b, g = sympy.symbols("a b g", positive=True)
HALF = R(1, 2)


def axis(lower, upper):
    return Interval(*(None if abs(e) == oo else from_sympy(sympy.S(e)) for e in (lower, upper)))


def terms(f, axes, event=sympy.true):
    pieces = terms_of_expression(f)
    return [Term(t.kernel, t.region & Region(axes, c)) for t in pieces for c in cases(event)]


def solve(f, lower, upper, event=sympy.true):
    return integrate(terms(f, {x: axis(lower, upper)}, event))


def digits(kernel):
    found = significant(kernel, 20)
    return mpmath.mpf(int(found.mantissa)) * mpmath.mpf(10) ** int(found.exponent)


def quadrature(f, lower, upper):
    """The integral, and that of the absolute value as a scale for its error."""
    function = sympy.lambdify(x, f, "mpmath")
    inner = [k for k in (-8, -3, -1, 0, 1, 3, 8, 30) if lower < k < upper]
    points = [mpmath.mpf(sympy.S(p)._to_mpmath(130)) for p in (lower, *inner, upper)]
    middles = [p + (q - p) / 3 for p, q in pairwise(points)]
    size = sum(abs(function(p)) for p in middles if mpmath.isfinite(p))
    return mpmath.quad(function, points), size


def holds(f, lower, upper):
    """The digits, the exact value and every step are right."""
    worked = solve(f, lower, upper)
    assert worked.kernel.closed
    with mpmath.workdps(30):
        expected, size = quadrature(f, lower, upper)
        exact = mpmath.mpmathify(sympy.N(expression(worked.kernel), 25, maxn=500))
        for found in (digits(worked.kernel), exact):
            assert abs(found - expected) <= 1e-9 * abs(expected) + 1e-22 * size
    steps = tuple(working(worked, Label("m")))
    report = verify(steps)
    assert report.proved + report.consistent > 0
    assert len(Derivation(steps).to_text().splitlines()) < 70


def fractions(lowest, highest):
    return st.sampled_from([1, 2, 3]).flatmap(
        lambda q: st.integers(int(lowest * q + 1), int(highest * q)).map(lambda p: R(p, q))
    )


@st.composite
def polynomials(draw):
    roots = draw(st.lists(fractions(-3, 3), max_size=3))
    return sympy.Mul(*(x - r for r in roots))


@st.composite
def ranges(draw, least, most=oo):
    """All of the range between two ends, or a part of it."""
    first = draw(fractions(-4, 3) if least == -oo else fractions(0, 3).map(lambda s: s + least))
    second = first + draw(fractions(0, 4))
    return draw(st.sampled_from([least, first])), draw(st.sampled_from([most, second]))


def mirrored(f, ends, flip):
    return (f.subs(x, -x), -ends[1], -ends[0]) if flip else (f, *ends)


few = settings(max_examples=10, phases=[Phase.generate])  # shrinking takes minutes


@few
@given(fractions(-3, 3), fractions(0, 4), polynomials(), ranges(-oo))
def test_gaussian(mean, variance, polynomial, ends):
    holds(polynomial * exp(-((x - mean) ** 2) / (2 * variance)), *ends)


@few
@given(fractions(HALF, 8), fractions(0, 3), fractions(-2, 2), polynomials(), st.data())
def test_gamma(shape, rate, root, polynomial, data):
    f = polynomial * (x - root) ** (shape - 1) * exp(-rate * x)
    holds(*mirrored(f, data.draw(ranges(root)), data.draw(st.booleans())))


@few
@given(fractions(-3, 3), polynomials(), fractions(-3, 3), fractions(0, 3))
def test_exponential(k, polynomial, lower, width):
    holds(polynomial * exp(k * x), lower, lower + width)


@few
@given(
    st.sampled_from([-2, -1, -HALF, HALF, R(3, 2), 2, 3]),
    fractions(1, 4),
    fractions(0, 3),
    st.sampled_from([1, 1 + x, (2 - x) ** 2]),
    ranges(0),
)
def test_gamma_in_a_power(q, shape, rate, polynomial, ends):
    p = shape * q - 1 - (2 if q < 0 else 0)
    holds(polynomial * x**p * exp(-rate * x**q), *ends)


@few
@given(
    fractions(-5, 2),
    fractions(-2, 2),
    polynomials(),
    fractions(0, 2),
    fractions(0, 3),
    st.booleans(),
)
def test_power_law(p, root, polynomial, gap, width, flip):
    holds(*mirrored(polynomial * (x - root) ** p, (root + gap, root + gap + width), flip))


@few
@given(
    fractions(HALF, 4), fractions(3, 7), fractions(0, 3), polynomials(), ranges(0), st.booleans()
)
def test_beta_prime(first, second, d, polynomial, ends, flip):
    f = polynomial * x ** (first - 1) * (2 * x + d) ** (-first - second - HALF)
    holds(*mirrored(f, ends, flip))


@few
@given(fractions(0, 9), fractions(-2, 2), fractions(0, 4), polynomials(), ranges(-oo))
def test_student(df, centre, w, polynomial, ends):
    p = (df + 1 + HALF + sympy.degree(polynomial, x)) / 2
    holds(polynomial * (w + (x - centre) ** 2) ** -(p if df.q > 1 else p + R(1, 4)), *ends)


@few
@given(fractions(0, 3), st.integers(1, 4), ranges(0), st.sampled_from([1, x - 2]))
def test_power_of_a_logarithm(p, k, ends, polynomial):
    assume(ends[1] != oo)
    holds(polynomial * x**p * log(x) ** k, *ends)


@few
@given(
    fractions(HALF, 5),
    fractions(HALF, 5),
    st.sampled_from([log(x), log(2 - 2 * x), log(x / (1 - x)) ** 2, log(x) * log(1 - x)]),
)
def test_logarithms_under_a_beta_kernel(first, second, logs):
    holds(x ** (first - 1) * (1 - x) ** (second - 1) * logs, 0, 1)


@few
@given(st.sampled_from([1, -1, 2]), fractions(HALF, 5), fractions(0, 3), st.integers(1, 3))
def test_logarithms_under_a_gamma_kernel(q, shape, rate, k):
    holds(x ** (shape * q - 1) * exp(-rate * x**q) * log(x / 2) ** k, 0, oo)


@few
@given(fractions(-2, 2), fractions(0, 2), st.integers(0, 2), ranges(0))
def test_log_normal(mean, variance, k, ends):
    holds(x ** (k - 1) * exp(-((log(x) - mean) ** 2) / (2 * variance)), *ends)


@few
@given(fractions(-2, 2), fractions(0, 2), st.integers(1, 3), st.integers(1, 3), ranges(-oo))
def test_logistic(location, scale, successes, failures, ends):
    z = (x - location) / scale
    holds((1 + exp(-z)) ** -successes * (1 + exp(z)) ** -failures, *ends)


@pytest.mark.parametrize(
    ("f", "lower", "upper", "expected"),
    [
        (exp(-(x**2) / 2), -oo, oo, sqrt(2 * pi)),
        (x**3 * exp(-(x**2) / 2), -oo, oo, 0),
        (x**8 * exp(-(x**2) / 2), -oo, oo, 105 * sqrt(2 * pi)),
        (x**5 * exp(-(x**2)), -oo, 0, -1),
        (exp(-(x**2)), 3, oo, sqrt(pi) * erfc(3) / 2),
        (exp(-(x**4)), -oo, oo, gamma(R(1, 4)) / 2),
        (x**2 * exp(-x), 1, oo, 5 * exp(-1)),
        (exp(-x) / sqrt(x), 4, oo, sqrt(pi) * erfc(2)),
        (x ** (a - 1) * exp(-b * x), 0, oo, gamma(a) / b**a),
        (x ** (-a - 1) * exp(-b / x), 0, oo, gamma(a) / b**a),
        (x ** (a - 1) * exp(-(x**a)), 0, oo, 1 / a),
        (x**-3 * exp(-((2 / x) ** HALF)), 0, oo, 3),
        (x ** (-a - 1), 1, oo, 1 / a),
        (1 / x, 2, 6, log(3)),
        (1 / x, -6, -2, -log(3)),
        (x ** (a - 1) * (1 + x) ** (-a - b), 0, oo, gamma(a) * gamma(b) / gamma(a + b)),
        (1 / (1 + x**2), 2, oo, pi / 2 - atan(2)),
        (x / (1 + x**2), 0, 1, log(2) / 2),
        (1 / (b**2 + (x - y) ** 2), -oo, oo, pi / b),
        (1 / sqrt(-log(x)), 0, 1, sqrt(pi)),
        (log(x) * exp(-x), 0, oo, -EulerGamma),
        (log(x / (1 - x)) ** 2, 0, 1, pi**2 / 3),
        (x**2 * exp(-x) / (1 + exp(-x)) ** 2, -oo, oo, pi**2 / 3),
        (x * exp(-x - exp(-x)), -oo, oo, EulerGamma),
        (x**2 / 3**x, 0, oo, 2 / log(3) ** 3),
        (x * sqrt(1 - x**2), 0, 1, R(1, 3)),
    ],
)
def test_textbook_values(f, lower, upper, expected):
    worked = solve(f, lower, upper)
    assert sympy.expand(expression(worked.kernel) - expected) == 0
    verify(working(worked, Label("m")))
    assert expression(pickle.loads(pickle.dumps(worked.kernel))) == expression(worked.kernel)


@pytest.mark.parametrize(
    ("f", "lower", "upper"),
    [
        (exp(x**2), 0, oo),
        (exp(-(x**2)) / x, -oo, oo),
        (exp(-x), -oo, oo),
        (x * exp(x), 0, oo),
        (exp(-x) / x, 0, 1),
        (exp(-1 / x) / x, 0, oo),
        (exp(1 / x) / x**3, 0, 1),
        (x**-2, 0, oo),
        (x**-2, -1, 1),
        ((1 + x) / x**2, 1, oo),
        (sqrt(x) / (1 + x), 0, oo),
        (x / (1 + x**2), -oo, oo),
        (x**2 / (2 + x**2) ** R(3, 2), 0, oo),
        (log(x) / x, 0, 1),
        (1 / (1 + exp(x)), -oo, 0),
        (x ** (a - 1) * exp(b * x), 0, oo),
    ],
)
def test_divergence(f, lower, upper):
    with pytest.raises(DivergenceError):
        solve(f, lower, upper)


@pytest.mark.parametrize(
    ("f", "lower", "upper"),
    [
        (sympy.sin(x) / x, 0, 1),
        (sqrt(x) * log(x) / (1 - x), 0, 1),
        (exp(-1 / x**2) / x**2, -1, 1),
        ((1 - exp(-x)) / x, 0, 1),
        (x / (1 + x**2), 0, 5),
        (x**2 / sqrt(1 + x**2), 0, 5),
        (exp(x**2), 0, 1),
        (exp(-x) / x, 1, oo),
        ((x**2 - 2) * exp(-x) / (x - sqrt(2)) ** R(3, 2), sqrt(2), 2),
    ],
)
def test_what_converges_is_not_called_divergent(f, lower, upper):
    (term,) = cells(*terms(f, {x: axis(lower, upper)}))
    integrand = Integrand(term.kernel.split(frozenset({x}))[0], x, axis(lower, upper), term.region)
    if found := next(ENGINE.solutions(integrand), None):
        value = found.value * term.kernel.split(frozenset({x}))[1]
        with mpmath.workdps(30):
            assert mpmath.almosteq(digits(value), quadrature(f, lower, upper)[0], 1e-9)


@pytest.mark.parametrize(
    ("f", "lower", "upper", "family", "arguments"),
    [
        (exp(-2 * x**2 + x), 0, oo, "Normal", {"mean": R(1, 4), "variance": R(1, 4)}),
        (x**3 * exp(-2 * x), 0, 5, "Gamma", {"shape": 4, "rate": 2}),
        (x**3 / 2**x, 0, oo, "Gamma", {"shape": 4, "rate": log(2)}),
        (exp(-2 * x), 0, oo, "Exponential", {"rate": 2}),
        (x**-3 * exp(-2 / x), 0, oo, "InverseGamma", {"shape": 2, "scale": 2}),
        (x**-4, 5, oo, "Pareto", {"shape": 3, "minimum": 5}),
        ((12 + (x - 1) ** 2) ** -2, -oo, oo, "StudentT", {"df": 3, "location": 1, "scale": 2}),
        (1 / (9 + (x + 1) ** 2), 0, oo, "Cauchy", {"location": -1, "scale": 3}),
    ],
)
def test_named(f, lower, upper, family, arguments):
    (found,) = solve(f, lower, upper).parts[0].stages[0].move.solutions
    assert found.named.family == family
    assert {name: to_sympy(s) for name, s in found.named.arguments.items()} == arguments
    steps = tuple(found.recognition())
    verify(steps)
    assert family.lower() in re.sub(r"[-\s]", "", Derivation(steps).to_text().lower())


@pytest.mark.parametrize(
    ("f", "lower"),
    [
        (x * exp(-((x - 1) ** 2)), -oo),
        (x**2 * exp(-x), 0),
        (x ** R(2, 3) * exp(-x), 0),
        (x ** R(-5, 2) * exp(-1 / x), 0),
        (x ** R(2, 3) / (1 + x) ** 4, 0),
        (x**-3, HALF / 2),
        (1 / (2 + (x - 1) ** 2), -oo),
        ((2 + (x - 1) ** 2) ** R(-7, 2), -oo),
        ((2 + (x - 1) ** 2) ** R(-7, 3), -oo),
        (exp(-(log(x) ** 2)), 0),
        (exp(x) / (1 + exp(x)) ** 3, -oo),
    ],
)
def test_a_symbolic_end(f, lower):
    worked = solve(f, lower, oo, x < y)
    verify(working(worked, Label("F")))
    for end in (HALF, sympy.S(3)):
        with mpmath.workdps(30):
            found = digits(worked.kernel.subs({y: from_sympy(end)}))
            assert mpmath.almosteq(found, quadrature(f, lower, end)[0], 1e-12)


def test_a_positive_symbol_keeps_the_range_clear_of_a_pole():
    assert expression(solve(x**-3, 0, oo, x > b).kernel) == 1 / (2 * b**2)


def test_square_roots_of_whole_numbers_merge():
    assert (
        solve(exp(-5 * x**2), -oo, oo).kernel / solve(exp(-20 * x**2), -oo, oo).kernel
    ).exact == 2


def test_a_far_normal_tail_keeps_its_digits():
    with mpmath.workdps(40):
        expected = mpmath.sqrt(mpmath.pi) / 2 * (mpmath.erfc(1000) - mpmath.erfc(1001))
        for ends in ((1000, 1001), (-1001, -1000)):
            assert mpmath.almosteq(digits(solve(exp(-(x**2)), *ends).kernel) / expected, 1, 1e-18)


def test_the_normal_model_leaves_a_plain_kernel_in_g():
    squares = 10 * (mu - 2) ** 2 + 7 + mu**2 / g
    f = v ** R(-13, 2) * exp(-squares / (2 * v)) / sqrt(g)
    worked = integrate(terms(f, {v: axis(0, oo), mu: axis(-oo, oo)}))
    by_hand = sqrt(2 * pi / (10 * g + 1)) * 24 / (R(7, 2) + 20 / (10 * g + 1)) ** 5
    assert sympy.simplify(expression(worked.kernel) / by_hand) == 1
    assert worked.parts[0].stages[0].move.variable == mu
    verify(working(worked, Label("m")))


def test_a_symbolic_rate_is_assumed_positive_only_where_it_must_be():
    assert [c.expression() for c in solve(x * exp(-y * x), 0, oo).conditions] == [y > 0]
    assert [c.expression() for c in solve(x * exp(-y * x), 0, 1).conditions] == [y**2 > 0]
