"""Printed mathematics reads as what the tree means."""

import fractions
import math
import random
import re
from decimal import Decimal as Exact

import pytest
import sympy
from flint import fmpq, fmpz
from hypothesis import given
from hypothesis import strategies as st

from symbayes.derivation.tree import (
    Call,
    Decimal,
    Equation,
    Evaluated,
    Fraction,
    Integral,
    Label,
    Leaf,
    Negative,
    Number,
    Power,
    Product,
    Quantity,
    Sum,
    Summation,
)
from symbayes.exact.rounding import Digits
from symbayes.printing import latex, numerals, text
from symbayes.printing.tex import TeX
from symbayes.printing.text import PlainText

x, k = sympy.symbols("x k")
X, K, THETA = Leaf(x), Leaf(k), Leaf(sympy.Symbol("theta"))
R = sympy.Rational


def n(p, q=1):
    return Number(fmpq(p, q))


def digits(mantissa, exponent, exact=False):
    return Decimal(Digits(fmpz(mantissa), exponent, exact))


@pytest.mark.parametrize(
    ("node", "linear", "tex"),
    [
        (Product((n(2), n(1, 3))), "2 · 1/3", r"2 \cdot \frac{1}{3}"),
        (Product((n(2), Fraction(X, n(3)))), "2 · x/3", r"2 \cdot \frac{x}{3}"),
        (Product((n(2), Power(n(3), n(4)))), "2 · 3⁴", r"2 \cdot 3^4"),
        (Product((n(1, 2), THETA)), "1/2 · θ", r"\frac{1}{2} \theta"),
        (Product((X, n(-2))), "x · (−2)", r"x \cdot (-2)"),
        (Fraction(n(1), Product((n(2), THETA))), "1/(2θ)", r"\frac{1}{2\theta}"),
        (Power(n(-3), n(2)), "(−3)²", "(-3)^2"),
        (Power(Power(X, n(2)), n(3)), "(x²)³", "(x^2)^3"),
        (Power(digits(5, -9, True), n(2)), "(5 × 10⁻⁹)²", r"(5 \times 10^{-9})^2"),
        (Power(Call("exp", (X,)), n(2)), "exp(x)²", "(e^x)^2"),
        (Power(X, n(1, 3)), "x^(1/3)", "x^{1/3}"),
        (Fraction(n(1, 64), n(5, 112)), "(1/64)/(5/112)", r"\frac{1/64}{5/112}"),
        (Sum((X, Negative(Sum((K, n(-1)))))), "x − (k − 1)", "x - (k - 1)"),
        (Sum((X, Negative(n(-1)))), "x − (−1)", "x - (-1)"),
        (Call("factorial", (Sum((X, n(1))),)), "(x + 1)!", "(x + 1)!"),
        (Product((n(2), Call("factorial", (n(3),)))), "2 · 3!", r"2 \cdot 3!"),
        (Product((Call("sqrt", (n(2),)), X)), "√2 · x", r"\sqrt{2}\,x"),
        (
            Sum((Summation(K, k, n(0), X), n(1))),
            "(Σ[k = 0 to x] k) + 1",
            r"\left(\sum_{k=0}^x k\right) + 1",
        ),
        (
            Integral(Sum((X, n(1))), x, n(0), Leaf(sympy.oo)),
            "∫[0 to ∞] (x + 1) dx",
            r"\int_0^{\infty} (x + 1)\,dx",
        ),
        (Evaluated(X, x, n(0), n(1)), "[x] (x from 0 to 1)", r"\Bigl[x\Bigr]_0^1"),
        (Label("B", "01"), "B₀₁", "B_{01}"),
        (Label("P", arguments=(Leaf(x > 1), " | data")), "P(x > 1 | data)", None),
        (Leaf((x > 0) & (x <= R(1, 2))), "0 < x ≤ 1/2", None),
        (Leaf(sympy.Dummy("u")), "u", "u"),
        (Leaf(sympy.Symbol("lambda1")), "λ₁", r"\lambda_1"),
        (Leaf(sympy.Symbol("θ₁")), "θ₁", r"\theta_1"),
        (Leaf(sympy.Symbol("xbar")), "x̄", r"\bar{x}"),
        (Product((n(2), Leaf(sympy.Symbol("3")))), "2 '3'", None),
        (Leaf(sympy.uppergamma(R(1, 3), x)), "Γ(1/3, x)", None),
        (Leaf(sympy.Piecewise((1, x > 0), (0, True))), "𝟙[x > 0]", r"\mathbf{1}[x > 0]"),
        (Leaf(sympy.CRootOf(x**5 - x - 1, 0)), "root₁(x⁵ − x − 1)", None),
        (Label("", arguments=(X, " < ", n(1))), "x < 1", "x < 1"),
        (Power(Leaf(sympy.Symbol("x'")), n(2)), "x'²", "{x'}^2"),
        (Label("P′′"), "P′′", "{P''}"),
        (Fraction(Product((n(2), n(3))), n(4)), "(2 · 3)/4", r"\frac{2 \cdot 3}{4}"),
        (Leaf(-sympy.oo), "−∞", r"-\infty"),
    ],
)
def test_written_as_by_hand(node, linear, tex):
    assert PlainText(70, unicode=True).write(node).text == linear
    assert tex is None or TeX(55).write(node).text == tex


def random_tree(rng, depth):
    """A tree of arithmetic, and its value at x = 7/3."""
    kind = rng.randrange(8 if depth else 2)
    if kind == 0:
        return X, fractions.Fraction(7, 3)
    if kind == 1:
        p, q = rng.choice([-5, -1, 2, 3, 11]), rng.choice([1, 1, 2, 7])
        return n(p, q), fractions.Fraction(p, q)
    (a, u), (b, v), (c, w) = (random_tree(rng, depth - 1) for _ in range(3))
    if kind == 2 and v:
        return Fraction(a, b), u / v
    if kind == 3 and u:
        e = rng.choice([-2, 2, 3])
        return Power(a, n(e)), u**e
    if kind == 4:
        return Negative(a), -u
    if kind == 5:
        return Product((a, b, c)), u * v * w
    return Sum((a, Negative(b), c)), u - v + w


def read(source):
    """Read as a person does: side by side binds before a slash, and 2 1/3 is a mixed number."""
    source = re.sub(r"[⁻⁰¹²³]+", lambda m: f"^{{{m[0]}}}", source)
    source = source.translate(str.maketrans("⁻⁰¹²³−·", "-0123-*")).replace(r"\cdot", "*")
    source = re.sub(r"\\(left|right|biggl|biggr|,)", "", source)
    tokens = [*re.findall(r"\d+|\\frac|\S", source), ""]

    def atom():
        head = tokens.pop(0)
        if head == r"\frac":
            return atom() / atom()
        if head in ("(", "{"):
            value = total()
            assert tokens.pop(0) in (")", "}")
            return value
        return fractions.Fraction(7, 3) if head == "x" else fractions.Fraction(int(head))

    def power():
        value = atom()
        return value ** (tokens.pop(0) and atom()) if tokens[0] == "^" else value

    def beside():
        value = power()
        while tokens[0] in ("x", "("):  # never a digit or a fraction
            value *= power()
        return value

    def term():
        value = beside()
        while tokens[0] in ("*", "/"):
            value = value * beside() if tokens.pop(0) == "*" else value / beside()
        return value

    def total():
        value = 0 if tokens[0] == "-" else term()
        while tokens[0] in ("+", "-"):
            value = value + term() if tokens.pop(0) == "+" else value - term()
        return value

    value = total()
    assert tokens == [""]
    return value


@pytest.mark.parametrize(
    "notation",
    [
        PlainText(70, unicode=True),
        PlainText(20, unicode=False),
        TeX(55),
        TeX(15),
        TeX(55, flat=True),
    ],
)
def test_any_arithmetic_reads_back_as_its_value(notation):
    rng = random.Random(1)
    for _ in range(300):
        node, value = random_tree(rng, 3)
        assert read(notation.write(node).text) == value


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (digits(3500000, -7, True), "0.35"),
        (digits(3500000, -7), "0.3500000"),
        (digits(4464286, -8), "0.04464286"),
        (digits(-1234567, 0), "−1234567"),
        (digits(1234567, 1), "1.234567 × 10⁷"),
        (digits(1200000, 1, True), "12000000"),
        (digits(1146058, -48), "1.146058 × 10⁻⁴²"),
        (digits(1000000, 394, True), "1 × 10⁴⁰⁰"),
        (digits(0, 0, True), "0"),
        (digits(0, -3), "0.000"),
    ],
)
def test_decimals(node, expected):
    assert PlainText(70, unicode=True).write(node).text == expected


@given(st.integers(1, 10**12), st.integers(-30, 30), st.booleans())
def test_a_decimal_keeps_its_value(mantissa, exponent, exact):
    shown, tens = numerals.unsigned(Digits(fmpz(mantissa), exponent, exact))
    assert Exact(shown).scaleb(tens or 0) == Exact(mantissa).scaleb(exponent)


@pytest.mark.parametrize("length", [39, 40, 41, 42, 43, 44, 100, 4000])
def test_long_numbers_keep_their_ends_and_their_length(length):
    for value in (10 ** (length - 1), 10**length - 1, 10**length // 7):
        full = str(value)
        expected = full if length <= 40 else (full[:6], full[-6:], length)
        assert numerals.whole(fmpz(value), 40) == expected


def test_a_million_digits_inside_a_sympy_leaf():
    e = 3_400_000
    head = int(10 ** (5 + e * math.log10(2) % 1))
    shown = PlainText(70, unicode=True).write(Leaf(x > sympy.Integer(1 << e))).text
    assert shown == f"x > {head}…{pow(2, e, 10**6):06} (1,023,502 digits)"


def test_relations_say_what_is_exact():
    third, rounded = n(1, 3), digits(333, -3)
    assert latex.maths(Equation((n(1, 2), digits(5, -1, True)))) == r"1/2 = 0.5"
    assert latex.maths(Equation((third, rounded))) == r"1/3 \approx 0.333"
    hidden = Product((n(3), Quantity(rounded, None)))
    assert latex.maths(Equation((X, hidden, n(1)))) == r"x \approx 3 \cdot 0.333 \approx 1"
    assert latex.maths(Equation((Product((n(2), X)), X), (x,))) == r"2x \propto x"


def test_text_follows_sympys_setting():
    chain = Equation((Label("m", "1"), Product((n(2), Power(THETA, n(5)))), digits(25, -20)))
    before = sympy.pprint_use_unicode(False)
    try:
        assert text.inline(chain) == "m_1 = 2*theta^5 ~= 2.5*10^(-19)"
        sympy.pprint_use_unicode(True)
        assert text.inline(chain) == "m₁ = 2θ⁵ ≈ 2.5 × 10⁻¹⁹"
    finally:
        sympy.pprint_use_unicode(before)
