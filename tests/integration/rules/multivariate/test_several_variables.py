"""Simplices, order events and elimination, against independent computations."""

import itertools
import math
import pickle

import mpmath
import pytest
import sympy as sp
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import betainc

from symbayes.algebra.evaluation import significant
from symbayes.algebra.expressions import cases, terms_of_expression
from symbayes.algebra.formulas import expression
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Label
from symbayes.errors import DivergenceError, LimitError
from symbayes.explanation.in_numbers.integral_steps import working
from symbayes.integration.engine import integrate, marginalise
from symbayes.integration.rules.multivariate.dirichlet import DirichletKernel
from symbayes.integration.rules.multivariate.simplices import simplex
from symbayes.verification.verifier import verify

R = sp.Rational
x, y, s, v = sp.symbols("x y s v")
p = sp.symbols("p:4")
UNIT, POSITIVE = Interval(fmpq(0), fmpq(1)), Interval(fmpq(0), None)
SQUARE, CUBE = Region({x: UNIT, y: UNIT}), Region({s: UNIT, x: UNIT, y: UNIT})
counts = st.integers(0, 6)
shapes = st.builds(R, st.integers(2, 24), st.sampled_from([1, 2, 2, 3])).filter(lambda a: a >= 1)


def terms(expr, region, event=sp.true):
    pieces = terms_of_expression(sp.S(expr))
    return [Term(t.kernel, t.region & region.where(c)) for t in pieces for c in cases(event)]


def solve(expr, region, event=sp.true):
    return integrate(terms(expr, region, event))


def digits(worked):
    found = significant(worked.kernel, 15)
    return mpmath.mpf(int(found.mantissa)) * mpmath.mpf(10) ** found.exponent


def agrees(worked, expected):
    return abs(digits(worked) / expected - 1) < 1e-9


def multivariate_beta(alphas):
    return sp.prod(map(sp.gamma, alphas)) / sp.gamma(sum(alphas))


def monomial(shares, alphas):
    return sp.prod(share ** (alpha - 1) for share, alpha in zip(shares, alphas, strict=True))


def betas(a, b, c, d):
    return monomial((x, 1 - x, y, 1 - y), (a, b, c, d))


def coins(powers):
    n = len(powers) - 1
    cells = (
        s * x ** (n - i) * (1 - x) ** i + (1 - s) * y ** (n - i) * (1 - y) ** i
        for i in range(n + 1)
    )
    return sp.prod(cell**k for cell, k in zip(cells, powers, strict=True))


def latent_classes(table):
    a, b, c, d = (sp.symbols(f"{name}:{len(table)}") for name in "abcd")
    cells = itertools.product(range(len(table)), repeat=2)
    likelihood = sp.prod((s * a[i] * b[j] + (1 - s) * c[i] * d[j]) ** table[i][j] for i, j in cells)
    return likelihood, Region({s: UNIT}) & simplex(a) & simplex(b) & simplex(c) & simplex(d)


@given(st.lists(shapes, min_size=3, max_size=3), st.lists(counts, min_size=2, max_size=2))
def test_polynomials_on_a_simplex_are_sums_of_beta_functions(alphas, powers):
    polynomial = (p[0] + 2 * p[1]) ** powers[0] * (1 - p[0] * p[2]) ** powers[1]
    expected = sum(
        c * multivariate_beta([a + k for a, k in zip(alphas, ks, strict=True)]).evalf(30)
        for ks, c in sp.Poly(polynomial, *p[:3]).terms()
    )
    kernel = monomial((p[0], p[1], 1 - p[0] - p[1]), alphas)
    assert agrees(solve(kernel * polynomial, simplex(p[:3])), expected)


def test_a_dirichlet_kernel_is_named_and_may_be_symbolic():
    (term,) = terms(p[0] ** v * p[1] ** 2, simplex(p[:3]))
    family, arguments = DirichletKernel.match(term, frozenset()).named
    assert (family, arguments["alphas"][1:]) == ("Dirichlet", (3, 1))
    assert expression(integrate([term]).kernel).subs(v, 3) == multivariate_beta([4, 3, 1])
    with pytest.raises(DivergenceError):
        solve(1 / p[0], simplex(p[:3]))


@given(st.lists(shapes, min_size=4, max_size=4))
def test_events_on_shares_are_beta_tails(alphas):
    a, b, c, d = alphas
    kernel, whole = monomial(p, alphas), multivariate_beta(alphas).evalf(30)
    for event, first, second, cut in (
        (p[0] < R(1, 2), a, b + c + d, R(1, 2)),
        (p[0] + p[1] < R(7, 10), a + b, c + d, R(7, 10)),
        (p[0] < 2 * p[2], a, c, R(2, 3)),
    ):
        share = mpmath.betainc(first, second, 0, cut, regularized=True)
        assert agrees(solve(kernel, simplex(p), event), whole * share)


def test_ratios_orders_and_differences_of_shares():
    kernel = monomial(p, (4, 3, 2, 1))
    whole = multivariate_beta((4, 3, 2, 1))
    assert expression(solve(kernel * p[0] / (p[0] + p[1]), simplex(p)).kernel) == whole * R(4, 7)
    orders = (
        solve(kernel, simplex(p), (a > b) & (b > c)) for a, b, c in itertools.permutations(p[:3])
    )
    assert sum(expression(order.kernel) for order in orders) == whole
    # A triangle with base 9/10 and height 9/20.
    assert expression(solve(1, simplex(p[:3]), p[0] - p[1] > R(1, 10)).kernel) == R(81, 400)


def test_the_marginal_of_a_share_is_a_beta_kernel():
    ((term,), _) = marginalise(terms(monomial(p, (4, 3, 2, 1)), simplex(p)), frozenset({p[1]}))
    assert term.region == Region({p[1]: UNIT})
    expected = multivariate_beta((4, 2, 1)) * p[1] ** 2 * (1 - p[1]) ** 6
    assert sp.expand(expression(term.kernel) - expected) == 0


@given(shapes, shapes, shapes, shapes)
def test_the_order_of_two_betas(a, b, c, d):
    fa, fb, fc, fd = map(float, (a, b, c, d))
    expected, _ = quad(
        lambda t: t ** (fc - 1) * (1 - t) ** (fd - 1) * betainc(fa, fb, t),
        0,
        1,
        epsabs=0,
        epsrel=1e-11,
    )
    expected *= float(mpmath.beta(fa, fb))
    worked = solve(betas(a, b, c, d), SQUARE, x < y)
    assert agrees(worked, expected)
    if worked.kernel.closed:
        assert abs(expression(worked.kernel).evalf(20) / expected - 1) < 1e-9


@pytest.mark.parametrize("successes", [1010, 200, 1900])
def test_large_arms_give_fishers_tail(successes):
    """Altham (1969), Exact Bayesian analysis of a 2×2 contingency table."""
    a, b, c, d = 1000, 1000, successes, 2000 - successes
    ways = sum(math.comb(1999, k) * math.comb(1999, a + c - 1 - k) for k in range(a, a + c))
    expected = R(ways, math.comb(3998, a + c - 1))
    expected *= multivariate_beta((a, b)) * multivariate_beta((c, d))
    worked = solve(betas(a, b, c, d), SQUARE, x < y)
    assert agrees(worked, mpmath.mpf(expected.p) / expected.q)
    assert expression(worked.kernel) == expected


def test_a_polynomial_beside_ordered_betas():
    kernel = betas(3, 5, 6, 2) * (x - y) ** 2
    inner = sp.Poly(kernel, x).integrate().as_expr().subs(x, y)
    expected = sp.Poly(inner, y).integrate().eval(1)
    assert expression(solve(kernel, SQUARE, x < y).kernel) == expected


@settings(max_examples=10)
@given(shapes, shapes, st.integers(1, 4), st.sampled_from([1, -1]))
def test_the_order_of_two_gammas_or_inverse_gammas(a, b, c, way):
    kernel = x ** (way * a - 1) * y ** (way * b - 1) * sp.exp(-2 * x**way - 3 * y**way)
    event = x > c * y if way == 1 else c * x < y
    fa, fb = float(a), float(b)
    expected = mpmath.quad(
        lambda t: t ** (fa - 1) * mpmath.exp(-2 * t) * mpmath.gammainc(fb, 0, 3 * t / c),
        [0, 3, 10, 30, 100],
    )
    assert agrees(solve(kernel, Region({x: POSITIVE, y: POSITIVE}), event), expected / 3**fb)


@given(st.integers(-3, 3), st.integers(1, 3), st.integers(-4, 4))
def test_a_linear_inequality_in_normals(mean, c, cut):
    kernel = sp.exp(-((x - mean) ** 2) / 2 - (y - 1) ** 2 / 8)
    expected = 4 * mpmath.pi * mpmath.ncdf((mean - c - cut) / mpmath.sqrt(1 + 4 * c * c))
    assert agrees(solve(kernel, Region({x: Interval(), y: Interval()}), x - c * y > cut), expected)


def test_normals_with_a_shared_unknown_variance_give_a_student_tail():
    kernel = sp.exp(-((x - 1) ** 2 / 2 + y**2 / 2 + 2) / v) / v**4
    region = Region({x: Interval(), y: Interval(), v: POSITIVE})
    expected = mpmath.quad(
        lambda w: 2 * mpmath.pi * mpmath.exp(-2 / w) / w**3 * mpmath.ncdf(-1 / mpmath.sqrt(2 * w)),
        [0, 1, 10, mpmath.inf],
    )
    assert agrees(solve(kernel, region, x - y > 2), expected)


@given(st.lists(st.integers(1, 3), min_size=3, max_size=3), shapes, st.integers(0, 2))
def test_elimination_agrees_with_full_expansion(powers, a, quarter):
    lower, polynomial = R(quarter, 4), coins(powers)
    factors = (sp.Poly(f, s, x, y) ** n for f, n in polynomial.as_powers_dict().items())
    expected = sum(
        c / (i + a) * (1 - lower ** (j + 1)) / (j + 1) / (k + 1)
        for (i, j, k), c in math.prod(factors).terms()
    )
    region = CUBE.along(x, Interval(fmpq(quarter, 4), fmpq(1)))
    assert expression(solve(polynomial * s ** (a - 1), region).kernel) == expected


def test_the_integrals_of_lin_sturmfels_and_xu():
    small = solve(coins([2] * 5), CUBE)
    assert expression(small.kernel) == R(66364720654753, 59057383987217015339940000)
    assert agrees(pickle.loads(pickle.dumps(small)), 1.12373282008e-12)
    francs = solve(*latent_classes([[4 if i == j else 2 for j in range(4)] for i in range(4)]))
    assert (expression(francs.kernel) * 6**4).p == 4880658573650780124291781908964283370794987
    visits = solve(*latent_classes([[43, 16, 3], [6, 11, 10], [9, 18, 16]]))
    assert agrees(visits, 2.26245421306e-119 / 2**4)


@pytest.mark.parametrize("kept", ["s", "a0"])
def test_the_marginal_of_a_mixture_has_the_same_moments(kept):
    likelihood, region = latent_classes([[2, 1, 0], [1, 2, 1], [0, 1, 2]])
    kept = sp.Symbol(kept)
    marginal, _ = marginalise(terms(likelihood, region), frozenset({kept}))
    assert {term.region.variables for term in marginal} == {frozenset({kept})}
    (square,) = terms_of_expression(kept**2)
    moment = integrate(term * square for term in marginal)
    assert moment.kernel.exact == solve(likelihood * kept**2, region).kernel.exact


def test_an_elimination_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="terms"):
        solve(*latent_classes([[400] * 3] * 3))


@pytest.mark.parametrize(
    ("kernel", "region", "event"),
    [
        (p[0] ** 3 * (p[0] - p[1]), simplex(p[:3]), sp.true),
        (p[0] ** 3 * p[2], simplex(p[:3]), p[0] > p[1]),
        (p[0] ** 3 * p[2], simplex(p[:3]), p[0] + p[1] > R(1, 2)),
        (betas(3, 5, 6, 2), SQUARE, x < y),
        (betas(R(7, 2), R(5, 2), R(3, 2), R(9, 2)), SQUARE, x < y),
        (x * sp.exp(-x - 2 * y), Region({x: POSITIVE, y: POSITIVE}), x > y),
        (sp.exp(-(x**2) - y**2), Region({x: Interval(), y: Interval()}), x - y > 1),
        (coins([2, 2, 1]), CUBE, sp.true),
    ],
)
def test_the_steps_verify(kernel, region, event):
    report = verify(working(solve(kernel, region, event), Label("m")))
    assert report.proved + report.consistent >= 2
    # Floats cannot always follow the jump of a condition across a simplex, in the first step.
    skipped = {entry.step for entry in report.entries if entry.status == "not checked"}
    assert skipped <= ({1} if region.simplices and event is not sp.true else set())
