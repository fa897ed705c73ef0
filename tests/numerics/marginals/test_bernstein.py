"""A polynomial marginal in balls, against the same polynomial multiplied out."""

import pytest
from flint import arb, fmpq, fmpq_poly

from symbayes.algebra.kernel import as_kernel
from symbayes.exact import balls
from symbayes.numerics.marginals.bernstein import Bernstein

COEFFICIENTS = [3, 90, 0, 0, 7, 4000, 1, 0]
X = fmpq_poly([0, 1])
POLYNOMIAL = sum(c * X**k * (1 - X) ** (7 - k) for k, c in enumerate(COEFFICIENTS)) / 3
MARGINAL = Bernstein(as_kernel(fmpq(1, 3)), COEFFICIENTS)


@pytest.mark.parametrize("x", [fmpq(0), fmpq(1, 8), fmpq(3, 4), fmpq(1)], ids=str)
def test_areas_heights_and_ceilings(x):
    slope = POLYNOMIAL.derivative()
    with balls.working(200):
        found = [MARGINAL.below(arb(x), 60), *MARGINAL.density(x, 60, 2)]
        truths = POLYNOMIAL.integral(), POLYNOMIAL, slope, slope.derivative()
        for ball, p in zip(found, truths, strict=True):
            assert ball.contains(p(x)) and ball.rad() < 2**-60
        for t in (fmpq(k, 32) for k in range(33)):
            assert not MARGINAL.ceiling(x, 1 if t > x else -1, 60) < POLYNOMIAL(t)
            if abs(t - x) < fmpq(1, 8):
                wide = MARGINAL.density(arb(x) + arb(0, 0.125), 60, 2)
                assert all(ball.contains(p(t)) for ball, p in zip(wide, truths[1:], strict=True))
