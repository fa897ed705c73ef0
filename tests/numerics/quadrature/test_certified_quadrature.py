"""Certified quadrature against mpmath at higher precision, and against closed forms."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sympy import Rational as R
from sympy import asin, atan, cos, erf, erfc, exp, gamma, log, oo, pi, sech, sin, sqrt

from symbayes import limits
from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.kernel import ZERO, Kernel, power, product
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.scalars import from_sympy, variable
from symbayes.integration.engine import integrate
from symbayes.integration.rules.quadrature import Quadrature
from symbayes.numerics.quadrature.forms import peak_scale
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail

x, y = sympy.symbols("x y")
X = variable(x)
LINE, HALF_LINE, UNIT = (-oo, oo), (0, oo), (0, 1)
mp = mpmath.mp.clone()
mp.dps = 30


def match(f, *ranges):
    kernel = f if isinstance(f, Kernel) else terms_of_expression(f)[0].kernel
    axes = {
        v: Interval(*(None if abs(e) == oo else from_sympy(sympy.S(e)) for e in ends))
        for v, ends in zip((x, y), ranges, strict=False)
    }
    (cell,) = cells(Term(kernel, Region(axes)))
    return Quadrature.match(cell, frozenset())


def assert_encloses(f, ranges, truth, bits=56, known=80):
    """The ball has the bits that were asked for, and holds a truth that is `known` to more."""
    found = enclosure(match(f, *ranges).value, bits)
    text = str(sympy.N(truth, bits // 3 + 20) if isinstance(truth, sympy.Expr) else truth)
    with balls.working(bits + 100):
        assert found.rel_accuracy_bits() >= bits
        assert found.overlaps(arb(text) * arb(1, arb(2) ** -known)), (found, text)


def by_mpmath(f, points):
    names = ("exp", "log", "erf", "erfc", "gamma", "atan", "sqrt", "mpf")
    function = sympy.lambdify(x, f, [{name: getattr(mp, name) for name in names}, "mpmath"])
    scale = max(abs(function(mp.mpf(p))) for p in points[1:-1])
    return scale * mp.quad(lambda t: function(t) / scale, points)


@pytest.mark.parametrize(
    ("f", "span", "truth"),
    [
        (exp(-(x**2)) / (1 + x**2), LINE, pi * sympy.E * erfc(1)),
        (1 / (1 + x**2) / (1 + (x - 10**6) ** 2), LINE, 2 * pi / (4 + 10**12)),
        (x ** R(-999, 1000) * (1 - x) ** R(-1, 3), UNIT, sympy.beta(R(1, 1000), R(2, 3))),
        (x ** R(-1, 2) * log(x) ** 2 / (1 + x), HALF_LINE, pi**3),
        (x ** R(-3, 2) * exp(-1 / x - x), HALF_LINE, sqrt(pi) * exp(-2)),
        (x / (exp(x) - 1), HALF_LINE, pi**2 / 6),
        (sympy.loggamma(x + 1), UNIT, log(2 * pi) / 2 - 1),
        ((1 - exp(-x)) * x ** R(-3, 2), HALF_LINE, 2 * sqrt(pi)),
        (1 / sqrt(sin(pi * x)), UNIT, sympy.beta(R(1, 4), R(1, 2)) / pi),
        (exp(5 * cos(x)), (-pi, pi), 2 * pi * sympy.besseli(0, 5)),
        (exp(5 * x - 3 * exp(x)), LINE, R(24, 243)),
        (exp(-(log(x) ** 2) / 2) / x / (1 + x), HALF_LINE, sqrt(2 * pi) / 2),
        (exp(x) / (1 + exp(x)) / (1 + x**2), LINE, pi / 2),
        (erfc(x) / (1 + x**2), LINE, pi),
        ((1 + erf(x)) ** 7 * (1 - erf(x)) ** 3 * exp(-(x**2)), LINE, 1024 * sqrt(pi) / 1320),
        (erf(x + 1) - erf(x), LINE, sympy.S(2)),
        (x**2 * sech(x) ** 2, LINE, pi**2 / 6),
        (cos(10 * x) * exp(-(x**2)), LINE, sqrt(pi) * exp(-25)),
        (sqrt(x) / (1 + x) ** 3, HALF_LINE, pi / 8),
        (x ** R(-3, 4) * (1 - x) ** R(2, 3), UNIT, sympy.beta(R(1, 4), R(5, 3))),
        (1 / (1 + (20 * x - 90) ** 4), LINE, pi / sqrt(800)),
        (1 / (R(1, 10**40) + (x - R(1, 2)) ** 2), UNIT, 2 * 10**20 * atan(5 * 10**19)),
        (1 / (R(1, 10**20) + (x - 10**6) ** 2), LINE, 10**10 * pi),
        (1 / gamma(x), HALF_LINE, "2.80777024202851936522150118655777"),  # Fransén–Robinson
        (x**-x, UNIT, "1.29128599706266354040728259059560"),  # the sophomore's dream
        (exp(-(x**2)), (30, oo), sqrt(pi) * erfc(30) / 2),
        (((x - 1) ** 2) ** R(-1, 3), (0, 1), sympy.S(3)),
        (exp(-(10**6) * (x - 10**6) ** 2), LINE, sqrt(pi) / 1000),
        (x ** (6 * 10**7) * (1 - x) ** (4 * 10**7), UNIT, mp.beta(6 * 10**7 + 1, 4 * 10**7 + 1)),
        (exp(7 * 10**7 * x) / (1 + exp(x)) ** 10**8, LINE, mp.beta(7 * 10**7, 3 * 10**7)),
    ],
    ids=str,
)
def test_known_integrals(f, span, truth):
    assert_encloses(f, [span], truth, known=68)


def test_three_hundred_digits():
    assert_encloses(exp(-(x**2)) / (1 + x**2), [LINE], pi * sympy.E * erfc(1), 1000, 1010)


def test_a_narrow_second_peak_is_found():
    peaks = exp(-(x**2)) + 1000 * exp(-(10**6) * (x - R(1234567, 1000)) ** 2)
    assert_encloses(peaks, [LINE], 2 * sqrt(pi))


@pytest.mark.parametrize(
    ("a", "b"), [(fmpq(5, 2), fmpq(1, 3)), (fmpq(200), fmpq(1, 2)), (fmpq(301, 3), fmpq(401, 2))]
)
def test_a_beta_variable_is_the_greatest_of_three_a_third_of_the_time(a, b):
    f = product((power(X, a - 1), power(1 - X, b - 1), power(BetaCdf(X, a, b), 2)))
    assert_encloses(
        f, [UNIT], mp.beta(mp.mpf(int(a.p)) / int(a.q), mp.mpf(int(b.p)) / int(b.q)) / 3
    )


def test_gamma_tails():
    a = fmpq(7, 3)
    assert_encloses(power(GammaTail(a, X), 1), [HALF_LINE], R(7, 3))  # the mean
    # By parts, ∫ P(a, x) / x² dx is the mean of 1/x.
    assert_encloses(power(GammaCdf(a, X), 1) / X**2, [HALF_LINE], R(3, 4))


@pytest.mark.parametrize(("far", "span"), [(0, LINE), (10**6, LINE), (0, (-12, 16))])
def test_a_likelihood_of_many_factors(far, span):
    data = [R((37 * i) % 101 - 40, 7) + far * (i % 2) for i in range(60)]
    f = product(power(1 + (X - from_sympy(d)) ** 2, -1) for d in data)
    with mp.workdps(300):  # by partial fractions, whose terms cancel
        roots = [mp.mpc(mp.mpf(d.p) / d.q, side) for d in data for side in (1, -1)]
        upper = (r for r in roots if r.imag > 0)
        truth = 2 * sum(
            (1j * mp.pi if span == LINE else mp.log(span[1] - r) - mp.log(span[0] - r))
            / mp.fprod(r - other for other in roots if other != r)
            for r in upper
        )
    assert_encloses(f, [span], truth.real)


fractions = st.builds(R, st.integers(-30, 30), st.sampled_from([7, 10]))
scales = st.builds(R, st.integers(4, 20), st.just(10))
counts = st.integers(1, 12)
located = st.builds(lambda m, s: (x - m) / s, fractions, scales)
likelihoods = st.one_of(
    st.builds(lambda z: exp(-(z**2) / 2), located),
    st.builds(lambda z, n: (1 + z**2 / n) ** R(-n - 1, 2), located, counts),
    st.builds(lambda z, k, m: (1 + exp(-z)) ** -k * (1 + exp(z)) ** -m, located, counts, counts),
    st.builds(lambda z, k: (1 + erf(z)) ** k * erfc(z), located, counts),
    st.builds(lambda z, k: (1 + exp(z)) ** -k, located, counts),
    st.builds(lambda z: atan(z) + 1, located),
)
priors = st.one_of(
    st.builds(lambda z: 1 / (1 + z**2), located),
    st.builds(lambda z: exp(-(z**2)) * z, located),
    st.builds(lambda z: exp(z) / (1 + exp(z)) ** 2, located),
)


@settings(max_examples=8)
@given(likelihoods, priors, st.one_of(st.just(oo), fractions))
def test_random_models_on_the_line(likelihood, prior, upper):
    points = [p for p in (-60, -20, -8, *range(-4, 5), 8, 20, 60) if p < upper]
    end = mp.inf if upper == oo else mp.mpf(upper.p) / upper.q
    f = likelihood * prior
    if match(f, (-oo, upper)).value != ZERO:
        assert_encloses(f, [(-oo, upper)], by_mpmath(f, [-mp.inf, *points, end]), known=70)


shapes = st.builds(R, st.integers(1, 40), st.just(6))
positive_factors = st.one_of(
    st.builds(lambda a, c: (1 + c * x) ** -a, shapes, scales),
    st.builds(lambda c: exp(-c / x), scales),
    st.builds(lambda n, c: c ** (n * x) / gamma(x) ** n, counts, scales),
    st.builds(lambda c, n: ((1 + c * x) / (3 + x)) ** (5 * n), scales, counts),
    st.builds(lambda c, n: (1 - exp(-c * x)) ** n, scales, counts),
    st.builds(lambda c: log(c * x), scales),
)


@settings(max_examples=8)
@given(shapes, scales, positive_factors, positive_factors)
def test_random_models_on_the_half_line(shape, rate, first, second):
    f = x ** (shape - 1) * exp(-rate * x) * first * second
    smooth = 6 * x**5 * f.subs(x, x**6)  # so that mpmath meets no singular power
    points = [0, *(mp.mpf(k) / 6 for k in range(2, 13)), 2.5, 3, 4]
    assert_encloses(f, [HALF_LINE], by_mpmath(smooth, points), known=70)


@pytest.mark.parametrize(
    ("f", "span"),
    [
        (x / (1 + x**2), LINE),
        (exp(x) / (1 + exp(x)), LINE),
        (erfc(x), LINE),
        (exp(-x) / x / (1 + x), HALF_LINE),
        (exp(-x) / (1 - exp(-x)), HALF_LINE),
        (exp(x) / (x - 1) ** 2, (0, 3)),
        (1 / sin(pi * x), UNIT),
        (exp(-x) * gamma(x + 1), HALF_LINE),
    ],
    ids=str,
)
def test_divergence_is_proved(f, span):
    with pytest.raises(DivergenceError):
        match(f, span)


@pytest.mark.parametrize(
    ("f", "span"),
    [(sin(x) / x, HALF_LINE), (1 / cos(x), (0, 3)), (sqrt(cos(x)), (0, 3)), (exp(x * y), UNIT)],
    ids=str,
)
def test_what_cannot_be_shown_to_exist_is_not_matched(f, span):
    assert match(f, span) is None


def test_endless_oscillation_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "QUADRATURE_OPERATIONS", 10**5)
    with pytest.raises(UnsolvedError, match="could not certify"):
        enclosure(match(sin(x) ** 2 / (1 + x**2), HALF_LINE).value, 56)


@pytest.mark.parametrize(
    ("f", "span"),
    [
        (x * exp(-(x**2) - x) / (1 + exp(-x)) ** 2, LINE),
        ((x - 3) / (1 + (x - 2) ** 2) / (1 + (x - 4) ** 2), LINE),
        ((1 - 2 * x) * exp(x * (1 - x)), UNIT),
    ],
    ids=str,
)
def test_odd_integrands_give_exactly_zero(f, span):
    assert match(f, span).value == ZERO


def test_nearly_odd_is_not_zero():
    assert match(x * exp(-(x**2) + x / 10**9) / (1 + x**2), LINE).value != ZERO
    assert match(x * exp(-(x**2)) / (1 + x**2), (-1, 2)).value != ZERO


def test_only_plainly_positive_integrands_say_so():
    assert match(exp(-(x**2)) / (1 + x**2), LINE).integral.positive
    assert not match((x - 1) * exp(-(x**2)) / (1 + x**2), LINE).integral.positive


@pytest.mark.parametrize(
    ("f", "ranges", "truth"),
    [
        (1 / (1 + x * y), [UNIT, UNIT], pi**2 / 12),
        (exp(-(x**2) - y**2) / (1 + exp(x + 2 * y)), [LINE, LINE], pi / 2),
        (
            exp(-(x**2) - y**2) * erfc(x + y) * erfc(x - 2 * y),
            [LINE, LINE],
            pi - 2 * asin(1 / (3 * sqrt(2))),
        ),
        (1 / sqrt(x) / (2 + x + y) ** 2, [UNIT, UNIT], sqrt(2) * atan(1 / sqrt(2)) - pi / sqrt(27)),
        (y**x * exp(-x - y) / gamma(x + 1), [HALF_LINE, HALF_LINE], sympy.S.One),
        (y**-5 * exp(-(1 + (x - 2) ** 2) / y**2), [LINE, HALF_LINE], pi / 4),
    ],
    ids=str,
)
def test_two_dimensions(f, ranges, truth):
    assert_encloses(f, ranges, truth, bits=30)


def test_a_value_pickles_after_its_digits_were_found():
    value = match(exp(-(x**2)) / (1 + x**2), LINE).value
    digits = enclosure(value, 56)
    copy = pickle.loads(pickle.dumps(value))
    assert copy == value
    assert enclosure(copy, 56).overlaps(digits)


def test_the_exact_value_is_an_integral_that_knows_its_digits():
    value = match(exp(-(x**2)) / (1 + x**2), LINE).value.exact.lone_generator
    assert isinstance(value, sympy.Integral)
    for integral in (value, pickle.loads(pickle.dumps(value))):
        assert abs((2 * integral).evalf(30) / (2 * pi * sympy.E * erfc(1)).evalf(30) - 1) < 1e-28


def test_a_slanting_edge():
    # Two variables with the same distribution are in either order equally often.
    f = exp(-(x**2) - y**2) / (1 + x**2) / (1 + y**2)
    region = Region({x: Interval(), y: Interval()}, (Condition(X - variable(y), ">"),))
    found = enclosure(integrate([Term(terms_of_expression(f)[0].kernel, region)]).kernel, 24)
    assert float(found) == pytest.approx(float((pi * sympy.E * erfc(1)) ** 2 / 2), rel=1e-7)


@pytest.mark.parametrize(("centre", "scale"), [(1000, 1), (0, R(1, 10**20))])
def test_extreme_units_in_a_quartic_exponent(centre, scale):
    z = (x - centre) / scale
    standard = by_mpmath(exp(-(x**4) - x**2) / (1 + x**2), [-4, -2, -1, 0, 1, 2, 4])
    assert_encloses(exp(-(z**4) - z**2) / (1 + z**2) / scale, [LINE], standard)


@pytest.mark.parametrize(
    ("f", "peak"),
    [
        (x**3 * exp(-x / 10**24 - y**2), 3e24),
        (x**-3 * exp(-(10**24) / x - log(x) ** 2), 1e24 / 3),
        (x**2 * exp(-((10**6 * x) ** 2) - x), 1e-6),
        (x**3 * exp(-x / 10**24 - 3 * x * y), 1),
        (x**2 * exp(-x / 1000 - exp(x)), 1),
    ],
)
def test_a_half_line_is_cut_near_its_peak(f, peak):
    cut = peak_scale(terms_of_expression(f)[0].kernel, x, Interval(fmpq()))
    assert peak / 8 < float(cut) < peak * 8


@pytest.mark.parametrize(("centre", "sd"), [(10**9, R(1, 10**6)), (0, R(1, 10**20))])
def test_extreme_units(centre, sd):
    z = (x - centre) / sd
    f = exp(-(z**2)) / (1 + z**2)
    assert_encloses(f, [LINE], sd * pi * sympy.E * erfc(1))
    assert_encloses(f, [(centre, oo)], sd * pi * sympy.E * erfc(1) / 2)


@pytest.mark.parametrize(
    ("link", "in_floats"),
    [
        (lambda u: 1 / (1 + exp(-u)), special.expit),
        (lambda u: erfc(-u) / 2, lambda u: special.erfc(-u) / 2),
    ],
    ids=["logit", "probit"],
)
def test_a_binary_regression_under_flat_priors(link, in_floats):
    """No term has one sign where the intercept and the slope have opposite signs."""
    rows = [(1, -1), (2, 1), (3, -1), (4, 1)]
    f = sympy.prod(link(side * (x + y * dose)) for dose, side in rows)
    a, b = np.meshgrid(np.arange(-120, 120, 0.25), np.arange(-50, 50, 0.1))
    trapezium = (
        np.prod([in_floats(side * (a + b * dose)) for dose, side in rows], axis=0).sum() / 40
    )
    assert_encloses(f, [LINE, LINE], trapezium, bits=12, known=20)


def test_a_log_gamma_on_a_half_line():
    truth = mp.quad(lambda t: mp.loggamma(t + 8) * mp.exp(-t), [0, 5, 20, 90, mp.inf])
    assert_encloses(sympy.loggamma(x + 8) * exp(-x), [HALF_LINE], truth)


@pytest.mark.parametrize("bits", [56, 170, 57, 300, 56])
def test_integrals_that_share_nodes_and_boxes_keep_their_own_values(bits):
    for a in (1, 2, R(1, 3)):
        truth = 2 * sqrt(a) * sympy.besselk(1, 2 * sqrt(a))
        assert_encloses(exp(-x - a / x), [HALF_LINE], truth, bits, bits + 20)
        assert_encloses((x - a) ** 5 * exp(-x), [UNIT], _by_parts((x - a) ** 5), bits, bits + 20)


def _by_parts(p):
    """∫₀¹ p(x) e⁻ˣ dx."""
    whole = sum(p.diff(x, k) for k in range(sympy.degree(p, x) + 1))
    return whole.subs(x, 0) - whole.subs(x, 1) / sympy.E


@pytest.mark.parametrize("b", [R(1, 10**6), R(1, 50), R(1, 4), 3, 10**7])
def test_a_cut_where_the_exponential_begins_to_fall(b):
    truth = mp.exp(mp.mpf(b)) * mp.e1(mp.mpf(b))
    for f in (exp(-b * x) / (1 + x), exp(-b / x) / x / (1 + x)):
        assert_encloses(f, [HALF_LINE], truth)
    cut = peak_scale(terms_of_expression(f)[0].kernel, x, Interval(fmpq()))
    assert cut == 1 if b < R(1, 64) else b / 2 < R(int(cut.p), int(cut.q)) <= b
