"""The lazy product against SymPy's own arithmetic."""

from fractions import Fraction

import pytest
import sympy
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

from symbayes import Binomial, Model, Triangular
from symbayes.algebra.evaluation import significant
from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import gamma, product
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.signs import sign_on
from symbayes.exact.factoring import factor, real_power, tidy
from symbayes.exact.scalars import from_sympy

x, y = sympy.symbols("x y")

arguments = st.builds(Fraction, st.integers(1, 300), st.sampled_from([1, 1, 2, 3]))
formulas = st.recursive(
    st.sampled_from([x, y, 1 - x]) | st.integers(-3, 3).map(sympy.Integer),
    lambda inner: st.one_of(
        st.builds(sympy.Add, inner, inner),
        st.builds(sympy.Mul, inner, inner),
        st.builds(lambda top, under: top / (1 + under**2), inner, inner),
    ),
    max_leaves=6,
)


@given(st.lists(st.tuples(arguments, st.integers(-3, 3)), max_size=6))
def test_products_of_gamma_functions(powers):
    kernel = product(gamma(fmpq(a.numerator, a.denominator), k) for a, k in powers)
    expected = sympy.prod(sympy.gamma(sympy.Rational(a)) ** k for a, k in powers)
    assert abs((expression(kernel) / expected).evalf(30) - 1) < 1e-25
    digits = significant(kernel, 12)
    assert (
        abs(int(digits.mantissa) - (expected / sympy.Integer(10) ** digits.exponent).evalf(30))
        <= 0.5
    )


def test_huge_gamma_functions_cancel_without_being_computed():
    assert expression(gamma(fmpq(10**15 + 2)) / gamma(fmpq(10**15))) == 10**15 * (10**15 + 1)


@given(formulas)
def test_a_formula_survives_the_round_trip(formula):
    at = {x: sympy.Rational(3, 7), y: sympy.Rational(-5, 11)}
    assert tidy(from_sympy(formula)).subs(at) == formula.subs(at)


@given(formulas)
def test_a_proved_sign_holds_throughout(formula):
    region = Region({x: Interval(fmpq(0), fmpq(1)), y: Interval(fmpq(0), None)})
    side = sign_on(from_sympy(formula), region)
    points = ({x: sympy.Rational(i, 5), y: j} for i in range(6) for j in (0, 1, 7))
    signs = {sympy.sign(formula.subs(point)) for point in points}
    assert side is None or signs <= {0, side}


def test_equal_values_are_compared_without_their_shared_factor():
    # The heights on the two sides of the kink are equal, and share a costly normalising constant.
    data = Binomial(10**5, x).likelihood(57_000)
    (region,) = Model(data, Triangular(0, 0.4, 1)).posterior().hdi(0.9)
    assert float(region.lower) == pytest.approx(
        0.57 - 1.645 * (0.57 * 0.43 / 10**5) ** 0.5, abs=2e-5
    )


@given(st.integers(1, 2**32), st.integers(1, 2**32), st.integers(1, 40))
def test_a_square_root_is_written_as_sympy_writes_it(p, q, square):
    for top, bottom in ((p, q), (p % 1000 * square**2 + square**2, q % 1000 + 1)):
        root = real_power(fmpq(top, bottom), fmpq(1, 2))
        assert root == from_sympy(sympy.sqrt(sympy.Rational(top, bottom)))


@given(st.lists(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1, max_size=3), max_size=3))
def test_factors_are_irreducible(shapes):
    sums = (sum(c * x**i * y**j for c, i, j in shape) for shape in shapes)
    expr = sympy.expand(sympy.Mul(*sums))
    theirs = sorted(k for _, k in sympy.factor_list(expr, x, y)[1])
    assert sorted(factor(from_sympy(expr))[1].values()) == theirs


def test_a_long_product_keeps_its_negative_powers():
    left = sum((k + 1) * x ** (k - 5) * y ** (k % 3) for k in range(15))
    right = sum((k - 20) * x ** (-k) * sympy.sqrt(2) ** (k % 2) / y for k in range(15))
    assert from_sympy(left) * from_sympy(right) == from_sympy(sympy.expand(left * right))
