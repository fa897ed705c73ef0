"""Sums over whole numbers, against term-by-term addition and mpmath."""

import pickle

import mpmath
import pytest
import sympy as sp
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import binomial, factorial, gamma

from symbayes.algebra.evaluation import significant
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.formulas import expression
from symbayes.algebra.regions import Condition, Integers, Interval, Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Label
from symbayes.errors import DivergenceError
from symbayes.exact.scalars import digits_of, from_sympy
from symbayes.explanation.in_numbers.integral_steps import working
from symbayes.integration.engine import ENGINE, integrate, marginalise
from symbayes.integration.rule import Integrand
from symbayes.verification.verifier import verify

R = sp.Rational
k, n, p = sp.symbols("k n p")
polynomials = st.sampled_from([1, k, k**2, (k + 2) * (2 * k + 1), k**3 + 1])
finite_terms = st.sampled_from(
    [
        sp.S.One,
        R(3, 2) ** k,
        R(7, 2) ** k / factorial(k),
        R(7, 2) ** k / factorial(k) / (k + 1),
        gamma(k + R(5, 2)) / factorial(k) * R(2, 3) ** k,
        binomial(40, k) * R(3, 7) ** k,
        binomial(40, k) * gamma(k + R(3, 2)) * gamma(43 - k),
        binomial(40, k) * binomial(50, 45 - k),
        binomial(43 - k, 3),
        1 / binomial(k + 5, 5),
        1 / ((2 * k + 1) * (2 * k + 3)),
    ]
)


def axis(lower, upper=None):
    return Integers(fmpq(lower), None if upper is None else fmpq(upper))


def solve(expr, region):
    region = region if isinstance(region, Region) else Region({k: region})
    return integrate(Term(t.kernel, region) for t in terms_of_expression(sp.S(expr)))


def agrees(worked, expected):
    found = significant(worked.kernel, 18)
    digits = mpmath.mpf(int(found.mantissa)) * mpmath.mpf(10) ** found.exponent
    return abs(digits / mpmath.mpf(expected) - 1) < 1e-12


def verifies(worked):
    report = verify(working(worked, Label("m")))
    return report.entries and not report.unchecked


@settings(max_examples=80)
@given(
    finite_terms, polynomials, st.sampled_from([0, 0, 1, 2, 18]), st.sampled_from([40, 40, 39, 30])
)
def test_finite_sums_equal_their_terms_added(term, polynomial, lower, upper):
    expected = sum((term * polynomial).subs(k, i) for i in range(lower, upper + 1))
    worked = solve(term * polynomial, axis(lower, upper))
    assert agrees(worked, expected.evalf(20))
    assert sp.expand(expression(worked.kernel) - expected) == 0
    assert verifies(worked)


@settings(max_examples=50)
@given(
    st.sampled_from(
        [
            R(2, 3) ** k,
            sp.exp(-k),
            R(7, 2) ** k / factorial(k),
            gamma(k + R(5, 2)) / factorial(k) * R(2, 3) ** k,
            3**k / factorial(k) ** 2,
            R(1, 2) ** k / sp.sqrt(k + 1),
            sp.exp(-((k - 5) ** 2) / 8),
            binomial(2 * k, k) / 7**k,
            R(1, 2) ** k * sp.exp(-3 / k) / (k**2 + 1),
        ]
    ),
    polynomials,
    st.sampled_from([1, 2, 9]),
)
def test_quickly_falling_series(term, polynomial, lower):
    f = sp.lambdify(k, term * polynomial, "mpmath")
    worked = solve(term * polynomial, axis(lower))
    assert agrees(worked, mpmath.fsum(f(mpmath.mpf(i)) for i in range(lower, 200)))
    assert verifies(worked)


@pytest.mark.parametrize(
    ("term", "lower", "expected", "closed"),
    [
        (1 / k**2, 1, sp.pi**2 / 6, True),
        ((k - 1) / k**4, 1, sp.zeta(3) - sp.pi**4 / 90, True),
        (1 / (2 * k + 1) ** 2, 0, sp.pi**2 / 8, True),
        (1 / (k * (k + 1)), 1, sp.S.One, True),
        (k**-1000, 2, R(1, 2**1000), True),  # the other terms are below 10^-170 of it
        (gamma(k + R(1, 2)) ** 2 / (factorial(k) * factorial(k + 1)), 0, sp.S(4), True),
        (1 / (k**2 + 1), 0, (1 + sp.pi * sp.coth(sp.pi)) / 2, False),
        (1 / (k**2 * (k + 1) ** 2), 1, sp.pi**2 / 3 - 3, False),
    ],
)
def test_slowly_falling_series(term, lower, expected, closed):
    worked = solve(term, axis(lower))
    assert agrees(worked, expected.evalf(20))
    assert pickle.loads(pickle.dumps(worked)).kernel.closed == closed
    assert expression(worked.kernel).has(sp.Sum) != closed
    assert verifies(worked)


@pytest.mark.parametrize(
    "term", [sp.S.One, 1 / k, 2**k / k, factorial(k) / 5**k, k / (k**2 + 1), 1 / (k - 3) ** 2]
)
def test_divergent_series(term):
    with pytest.raises(DivergenceError):
        solve(term, axis(1))


def test_huge_and_symbolic_ends():
    assert solve(k, axis(1, 10**9)).kernel.exact == 10**9 * (10**9 + 1) // 2
    assert agrees(solve(1 / k, axis(1, 10**9)), mpmath.harmonic(10**9))
    size = 10**8
    pmf = binomial(size, k) * R(3, 10) ** k * R(7, 10) ** (size - k)
    assert solve(pmf * (k - 3 * size // 10) ** 2, axis(0, size)).kernel.exact == 21 * size // 100
    bounded = Region({k: axis(0)}, (Condition(from_sympy(n - k)),))
    mean = solve(k * binomial(n, k) * p**k * (1 - p) ** (n - k), bounded)
    assert expression(mean.kernel).subs({n: 7, p: R(1, 3)}) == R(7, 3)


def test_a_poisson_number_of_trials_with_a_uniform_chance():
    """Thinning leaves a Poisson(3p) count."""
    joint = sp.exp(-3) * 3**k / factorial(k) * binomial(k, 2) * p**2 * (1 - p) ** (k - 2)
    expected = mpmath.quad(lambda t: mpmath.exp(-3 * t) * (3 * t) ** 2 / 2, [0, 1])
    assert agrees(solve(joint, Region({k: axis(2), p: Interval(fmpq(0), fmpq(1))})), expected)


def test_a_tail_that_starts_at_another_count():
    """Two independent Poisson(2) counts: P(k ≥ n) is (1 + P(k = n))/2."""
    joint = 2**k / factorial(k) * 2**n / factorial(n)
    region = Region({n: axis(0, 40), k: axis(0)}, (Condition(from_sympy(k - n)),))
    assert agrees(solve(joint, region), (mpmath.exp(4) + mpmath.besseli(0, 4)) / 2)


def test_a_thinned_poisson_count_is_poisson():
    (joint,) = terms_of_expression(4**n / factorial(n) * binomial(n, k) / 2**n)
    region = Region({n: axis(0), k: axis(0)}, (Condition(from_sympy(n - k)),))
    (marginal,), _ = marginalise([Term(joint.kernel, region)], frozenset({k}))
    for count in (0, 1, 5):
        assert expression(marginal.kernel).subs(k, count) == sp.exp(2) * 2**count / factorial(count)


@pytest.mark.parametrize(
    ("term", "ends", "family", "arguments"),
    [
        (3**k / factorial(k), (0,), "Poisson", [3]),
        (4**-k, (0,), "Geometric", [fmpq(3, 4), "failures"]),
        (gamma(k + 3) / factorial(k) / 4**k, (0,), "NegativeBinomial", [3, fmpq(3, 4), "failures"]),
        (binomial(5, k) * 3**k, (0, 5), "Binomial", [5, fmpq(3, 4)]),
        (sp.beta(k + 2, 4 - k), (0, 1), "Bernoulli", [fmpq(2, 5)]),
        (binomial(5, k) * sp.beta(k + 2, 8 - k), (0, 5), "BetaBinomial", [5, 2, 3]),
        (binomial(50, k) * sp.beta(k + 1, 53 - k), (0, 50), "BetaBinomial", [50, 1, 3]),
        (binomial(5, k) * sp.beta(k + 1, 6 - k), (0, 5), "DiscreteUniform", [0, 5]),
    ],
)
def test_kernels_are_named(term, ends, family, arguments):
    kernel = terms_of_expression(term)[0].kernel.flat.split(frozenset({k}))[0]
    integrand = Integrand(kernel, k, axis(*ends), Region({k: axis(*ends)}))
    solution = next(s for s in ENGINE.solutions(integrand) if s.named)
    assert (solution.named.family, list(solution.named.arguments.values())) == (family, arguments)
    assert list(solution.recognition())


def test_a_long_grid_has_the_digits_of_its_exact_sum():
    size = 5000
    grid = Points(tuple(fmpq(i, size) for i in range(size)), (fmpq(1),) * size)
    expected = R(sum(i**600 * (size - i) ** 400 for i in range(size)), size**1000)
    worked = solve(k**600 * (1 - k) ** 400, grid)
    assert agrees(worked, expected.evalf(20))
    assert expression(worked.kernel) == expected


def test_the_size_estimate_allows_for_unlike_denominators():
    grid = Points(tuple(fmpq(1, i) for i in range(300, 0, -1)), (fmpq(1),) * 300)
    kernel = solve(k**20, grid).kernel
    assert kernel.digits >= digits_of(kernel.exact)


def test_a_sum_by_ratios_pickles():
    worked = solve(binomial(k - 20, 7) / binomial(k, 10), axis(27, 400))
    assert expression(worked.kernel) == sum(
        binomial(i - 20, 7) / binomial(i, 10) for i in range(27, 401)
    )
    assert pickle.loads(pickle.dumps(worked)).kernel.exact == worked.kernel.exact
