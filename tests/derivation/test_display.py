import random
from dataclasses import dataclass

import pytest
import sympy
from flint import arb, fmpq

from symbayes.algebra import factors
from symbayes.algebra.kernel import Factor, as_kernel, exponential, gamma, power, product, total
from symbayes.algebra.regions import Condition, Integers, Interval, Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import settled, show, show_named, show_value
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Quantity
from symbayes.exact.scalars import HALF, PI, from_sympy, variable
from symbayes.printing.text import PlainText

THETA, X, Y, Z = sympy.symbols("theta x y z")
theta, x, y, z, a, b, n, k = map(variable, (THETA, X, Y, Z, *sympy.symbols("a b n k")))
UNIT = Interval(fmpq(0), fmpq(1))
R = sympy.Rational


def written(node):
    return PlainText(200, unicode=True).write(node).text


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (as_kernel(1 - theta) * power(theta, 5) * 2, "2θ⁵(1 − θ)"),
        (-(theta**6) + theta**5, "θ⁵ − θ⁶"),
        (theta**2 - 1, "θ² − 1"),
        (n - k + b, "b + n − k"),
        (-1 + k + a, "a + k − 1"),
        (power(HALF, 5), "(1/2)⁵"),
        (-power(theta, -2) * 3, "−3/θ²"),
        (power(theta, 2) / factors.BetaFunction(fmpq(3), fmpq(1)), "1/B(3, 1) · θ²"),
        (power(2 * PI, -HALF) * exponential(-((x - 3) ** 2) / 2), "1/√(2π) · exp(−(x − 3)²/2)"),
        (exponential(-b * theta - 3 * theta), "exp(−(b + 3)θ)"),
        (power(2, HALF) * power(17, HALF) * 3, "3√34"),
        (from_sympy(sympy.sqrt(2)) * from_sympy(sympy.sqrt(17)) + 1, "1 + √34"),
        (gamma(fmpq(1, 3)), "Γ(1/3)"),
        (1 - power(HALF, 3), "1 − (1/2)³"),
        (from_sympy(R(21, 1024) + 7 / (120 * sympy.pi)), "21/1024 + 7/(120π)"),
        (from_sympy(sympy.erfc(sympy.sqrt(2)) / 2), "erfc(√2)/2"),
        (variable(sympy.Pow(sympy.UnevaluatedExpr(5), R(1, 300))), "5^(1/300)"),
        ((1 + x) ** 40, "1 + 40x + ⋯ + x⁴⁰"),
    ],
)
def test_as_a_lecturer_writes(value, expected):
    assert written(show(value)) == expected


@pytest.mark.parametrize("seed", range(40))
def test_what_is_shown_has_the_value_of_the_kernel(seed):
    rng = random.Random(seed)
    bases = [fmpq(2), fmpq(2, 3), PI, x, y, 1 + x, x + 3 * y, 1 + x**2, factors.Factorial(x)]
    exponents = [fmpq(1), fmpq(-1), fmpq(3), fmpq(-3), HALF, -HALF, fmpq(5, 2), y, -y, 1 - y]
    inside = [fmpq(0), -x, -((2 * x - 3) ** 2) / 5, -((x - y) ** 2) / (2 * y), x * y + 2 * x]

    def kernel():
        powers = (power(base, rng.choice(exponents)) for base in rng.sample(bases, 4))
        return product(powers) * exponential(rng.choice(inside)) * fmpq(rng.randint(-3, 4), 2)

    whole = kernel() * (kernel() + kernel())
    values = {X: fmpq(3, 7), Y: fmpq(5, 3)}
    filled = put_in(show(whole), {s: show(value) for s, value in values.items()})
    text = PlainText(10**4, unicode=False).write(filled).text.replace("^", "**")
    printed = sympy.parse_expr(text).evalf(30)
    assert float(printed) == pytest.approx(float(whole.subs(values).ball()), rel=1e-9)


def test_the_last_sides_of_a_chain():
    def sides(kernel):
        return [written(side) for side in settled(kernel)]

    assert sides(power(HALF, 6)) == ["1/64", "0.015625"]
    assert sides(power(2, 6)) == ["64"]
    assert sides(power(10, -(10**9)) * 3) == ["3.000000 × 10⁻¹⁰⁰⁰⁰⁰⁰⁰⁰⁰"]
    assert sides(gamma(a + 1) / gamma(a)) == ["a"]
    assert written(show_value(power(3, 10**9))) == "3¹⁰⁰⁰⁰⁰⁰⁰⁰⁰"


@dataclass(frozen=True)
class Third(Factor):
    size: int

    def ball(self, at):
        return arb(1) / 3

    def digits(self):
        return self.size

    def exact(self):
        assert self.size < 100, "a long exact value was computed"
        return fmpq(1, 3)


def test_an_unknown_factor_is_its_short_value_or_its_digits():
    assert written(show(as_kernel(Third(2)))) == "1/3"
    long = show(as_kernel(Third(10**6)))
    assert (written(long), long.meaning) == ("0.3333333", as_kernel(Third(10**6)))


def test_what_is_elided_keeps_its_meaning():
    for kernel in (
        total(power(x, i) for i in range(1, 500)),
        product(power(x + i, 2) for i in range(500)),
    ):
        node = show(kernel)
        assert node.meaning == kernel
        assert "⋯" in written(node)


@pytest.mark.parametrize(
    ("region", "expected"),
    [
        (Region({X: Interval(HALF, None)}), "∫[1/2 to ∞] x²y dx"),
        (Region({X: Integers(fmpq(1), fmpq(9))}), "Σ[x = 1 to 9] x²y"),
        (Region({X: Points((fmpq(2), fmpq(3)), (HALF, HALF))}), "1/2 · 2²y + 1/2 · 3²y"),
        (Region({X: UNIT, Y: UNIT}, (Condition(x - y),)), "∫[0 to 1] ∫[0 to x] x²y dy dx"),
        (
            Region({X: UNIT, Y: UNIT}, (Condition(2 * x - y),)),  # 2x may pass the upper end
            "∫[0 to 1] ∫[0 to 1] x²y 𝟙[y ≤ 2x] dy dx",
        ),
        (
            Region({Z: UNIT, X: UNIT, Y: UNIT}, simplices=((Z, X, Y),)),
            "∫[0 to 1] ∫[0 to 1 − z] x²(1 − x − z) dx dz",
        ),
    ],
)
def test_integrals_as_posed(region, expected):
    assert written(show_integral([Term(power(x, 2) * y, region)])) == expected


def test_a_sum_over_many_points_is_a_quantity():
    points = Points(tuple(map(fmpq, range(100))), (fmpq(1, 100),) * 100)
    terms = (Term(power(x, 2), Region({X: points})),)
    node = show_integral(terms)
    assert isinstance(node, Quantity)
    assert written(node) == "Σ[x] 1/100 · x²"
    assert [base.terms for base in node.meaning.powers] == [terms]


def test_a_family_names_the_arguments_that_books_disagree_on():
    assert written(show_named("Beta", {"a": a + k, "b": b + n - k})) == "Beta(a + k, b + n − k)"
    assert written(show_named("Gamma", {"shape": fmpq(3), "rate": HALF})) == "Gamma(3, rate 1/2)"
