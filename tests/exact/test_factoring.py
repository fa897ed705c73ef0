"""The short cuts of factoring and cancelling, against SymPy."""

import pytest
import sympy
from sympy import Rational as R
from sympy import sqrt

from symbayes.exact import balls
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.scalars import from_sympy, to_sympy

x, y = sympy.symbols("x y")


@pytest.mark.parametrize(
    "p", [x**2 + 1, x**2 - 2, x**2 - R(9, 4), 6 * x**2 - 5 * x + 1, (x - R(1, 3)) ** 2, x**2 - y**2]
)
@pytest.mark.parametrize("multiple", [1, -1, R(-3, 7)])
def test_a_multiple_keeps_the_irreducible_factors(p, multiple):
    s = from_sympy(sympy.expand(p))
    factor(s)
    scale, powers = factor(s * from_sympy(sympy.S(multiple)))
    found = to_sympy(scale) * sympy.Mul(*(to_sympy(f) ** k for f, k in powers.items()))
    assert sympy.expand(found - multiple * p) == 0
    assert sorted(powers.values()) == sorted(k for _, k in sympy.factor_list(p)[1])


@pytest.mark.parametrize(
    ("ratio", "lowest"),
    [
        (x / (x**2 + x), 1 / (x + 1)),
        (y / (x + 1), y / (x + 1)),
        (1 / (x - 1) / (1 - x), -1 / (1 - x) ** 2),
        (1 / (1 + 1 / x), x / (1 + x)),
    ],
)
def test_one_term_is_cancelled_too(ratio, lowest):
    assert cancel(from_sympy(ratio)) == from_sympy(lowest)


@pytest.mark.parametrize(
    "number", [sqrt(2) / 2, -sympy.pi / sqrt(3), sympy.log(R(1, 2)) * sqrt(5), -sympy.cos(2)]
)
def test_the_sign_of_one_term(number):
    assert balls.sign(from_sympy(number)) == sympy.sign(number)
