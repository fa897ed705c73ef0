"""An antiderivative passes through a change of variable."""

import mpmath
import pytest
import sympy
from sympy import Rational, exp, log, oo

from symbayes import Density
from symbayes.algebra.cells import cells
from symbayes.exact.scalars import from_sympy, to_sympy
from symbayes.integration.engine import ENGINE
from symbayes.integration.rules.continuous.substitution import Substitution

x = sympy.Symbol("x")


@pytest.mark.parametrize(
    ("f", "lower", "upper", "point"),
    [
        (exp(x - exp(x)), -oo, oo, Rational(1, 3)),
        (exp(-2 * x - exp(-2 * x)), -oo, oo, Rational(1, 3)),
        (1 / (x * log(x) ** 2), 2, 9, Rational(3)),
        (log(x) ** -2 / x, Rational(1, 9), Rational(1, 2), Rational(1, 3)),
        (x**3 / (1 + x**4) ** 2, 0, oo, Rational(2)),
        (-(x**3) / (1 + x**4) ** 2, -oo, 0, Rational(-2)),
        (2**-x, 0, oo, Rational(3)),
    ],
)
def test_it_gives_the_cdf_and_its_inverse(f, lower, upper, point):
    (term,) = (cell for term in Density(f, (x, lower, upper)).terms for cell in cells(term))
    (solution,) = ENGINE.line_move(term, x).solutions
    assert isinstance(solution, Substitution)
    found = solution.antiderivative
    start, stop = map(to_sympy, found.ends)
    value = found.at(from_sympy(point))
    density = sympy.lambdify(x, f, "mpmath")
    far = 40 if f.has(exp) else mpmath.inf  # exp(exp(x)) is slow further out
    a, t, b = max(float(lower), -far), float(point), min(float(upper), far)
    below, above = mpmath.quad(density, [a, t]), mpmath.quad(density, [t, b])
    share = (to_sympy(value) - start) / (stop - start)
    assert float(share) == pytest.approx(float(below / (below + above)), rel=1e-8)
    assert float(to_sympy(found.inverse(value))) == pytest.approx(float(point))
