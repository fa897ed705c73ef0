"""Numbers choose the branch that SymPy would."""

from itertools import product

import pytest
from flint import fmpq
from sympy import Abs, Eq, Max, Min, Ne, Piecewise, Xor, oo, sqrt, symbols

from symbayes.errors import DivisionError
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import from_sympy, to_sympy

x, y, z = symbols("x y z")


@pytest.mark.parametrize(
    "expr",
    [
        Piecewise((1, Eq(x, 1) & Ne(y, 0)), (z, (x < y) | (y >= 2)), (x * y, True)),
        Piecewise((3, Xor(x > 0, y > 0)), (4, ~((x <= 1) & (y < 1))), (5, True)),
        Piecewise((1 / x, x > 0), (Piecewise((y, y > 0), (0, True)), True)),
        Piecewise((1, x > sqrt(2)), (2, y > z), (3, True)),
        Piecewise((1, (x < oo) & (y > 0)), (2, True)),
        Max(x, y, 1) - 2 * Min(x + y, x * y, 0) ** 2,
        Max(x, y, z),
        Abs(x - y) * Max(Abs(x), y),
    ],
)
def test_substitution_agrees_with_sympy(expr):
    for i, j in product(range(-1, 3), repeat=2):
        found = to_sympy(substitute(from_sympy(expr), {x: fmpq(i), y: fmpq(j)}))
        for k in (-5, 0, 5):
            assert found.subs(z, k) == expr.subs({x: i, y: j, z: k})


def test_a_value_with_no_branch_is_undefined():
    with pytest.raises(DivisionError):
        substitute(from_sympy(Piecewise((1, x > 0))), {x: fmpq(0)})
