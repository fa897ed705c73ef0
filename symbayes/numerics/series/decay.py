"""How the terms of an endless sum fall, read from the ratio of each term to the one before."""

from __future__ import annotations

import math
from typing import NamedTuple

from flint import arb, fmpq, fmpq_poly

from symbayes.algebra.evaluation import compare, sign
from symbayes.algebra.kernel import GammaFunction, Kernel, base_symbols, exponential, power, product
from symbayes.exact import balls
from symbayes.exact.polynomials import coefficients, linear
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, as_integer, symbols_of, univariate
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0 = fmpq(0)
_MOST_GAMMA_FACTORS = 10**4  # that one Γ may bring to the ratio, as each is listed
_MOST_RATIO_DEGREE = 400  # of a ratio that is multiplied out, for telescoping


class _PolynomialPower(NamedTuple):
    """A factor f(k)^exponent, where no root of f has a real part above `reach`."""

    base: Poly
    degree: int
    exponent: Scalar
    reach: int


@record
class Decay:
    """t(k + 1)/t(k) = z × Π (k + a) / Π (k + b) × Π (f(k + 1)/f(k))^e × exp(g(k + 1) − g(k)).

    `exponent` holds the coefficients of g, apart from that of k, which is in z.
    """

    k: Symbol
    z: Kernel
    above: tuple[Scalar, ...]
    below: tuple[Scalar, ...]
    polynomials: tuple[_PolynomialPower, ...]
    exponent: dict[int, Scalar]

    @classmethod
    def of(cls, kernel: Kernel, k: Symbol) -> Decay | None:
        inside = kernel.flat.split(frozenset({k}))[0]
        exponent = coefficients(inside.exponent, k)
        if exponent is None or max(exponent, default=0) > 2:
            return None
        z = [exponential(exponent.pop(1, _0))]
        shifts: dict[int, list[Scalar]] = {1: [], -1: []}
        polynomials = []
        for base, e in inside.powers.items():
            if k not in base_symbols(base):
                if (line := linear(e, k)) is None or base == 0:
                    return None
                z.append(power(base, line[1]))
            elif isinstance(base, GammaFunction):
                line, n = linear(base.argument, k), as_integer(e)
                m = as_integer(line[1]) if line else None
                if (
                    line is None
                    or n is None
                    or m is None
                    or not 0 < m * abs(n) <= _MOST_GAMMA_FACTORS
                ):
                    return None
                z.append(power(m, m * n))
                shifts[1 if n > 0 else -1] += [(line[0] + i) / m for i in range(m)] * abs(n)
            elif isinstance(base, Poly) and not symbols_of(e) and (f := _polynomial(base, e, k)):
                polynomials.append(f)
            else:
                return None
        above, below = (sorted(shifts[side], key=balls.floor, reverse=True) for side in (1, -1))
        return cls(k, product(z), tuple(above), tuple(below), tuple(polynomials), exponent)

    @cached_property
    def _trend(self) -> int:
        """The sign of log |ratio| for large k."""
        if 2 in self.exponent:
            return balls.sign(self.exponent[2])
        if excess := len(self.above) - len(self.below):
            return 1 if excess > 0 else -1
        return compare(self.z * sign(self.z), 1)

    @property
    def geometric(self) -> bool:
        """Whether the terms fall at least as fast as those of a geometric series."""
        return self._trend < 0

    @property
    def diverges(self) -> bool:
        if self._trend:
            return self._trend > 0
        powers = (f.degree * f.exponent for f in self.polynomials)
        growth = add((*self.above, *powers)) - add(self.below)  # t(k) is of the order of k^growth
        return balls.sign(growth + (sign(self.z) > 0)) >= 0

    @cached_property
    def regular(self) -> int:
        """A k above zero, from which on no factor has a zero or a pole."""
        shifts = (-balls.floor(c) for c in {*self.above, *self.below})
        return 1 + max((0, *shifts, *(f.reach for f in self.polynomials)))

    def most_ratio(self, k: int) -> arb:
        """A bound on |ratio| from a `regular` k on, as the product of a bound on each factor.

        (k + a)/(k + b) goes steadily to 1, and |f(k + 1)/f(k)| ≤ (1 + 1/(k − reach))^degree.
        """
        above, below = ([balls.ball(c + k) for c in row] for row in (self.above, self.below))
        pairs = ((a / b).max(arb(1)) for a, b in zip(above, below, strict=False))
        found: arb = math.prod(pairs, start=abs(self.z.ball())) / math.prod(below[len(above) :])
        for f in self.polynomials:
            found *= (1 + arb(1) / (k - f.reach)) ** (f.degree * balls.ball(f.exponent).max(arb()))
        for i, coefficient in self.exponent.items():
            c = balls.ball(coefficient)
            found *= (c * (2 * k + 1) if i == 2 else abs(c) * -i * arb(k) ** (i - 1)).exp()
        spare = above[len(below) :]
        if spare:  # only a square in the exponent outweighs these, once their product falls
            slope = 2 * balls.ball(self.exponent.get(2, fmpq())) + sum(1 / a for a in spare)
            found *= math.prod(spare) if slope < 0 else arb("inf")
        return found

    @property
    def ratio(self) -> tuple[fmpq_poly, fmpq_poly] | None:
        """The ratio as a quotient of short polynomials in 1/k, if it is one that tends to 1."""
        degree = len(self.above) + sum(
            f.degree * abs(balls.floor(f.exponent)) for f in self.polynomials
        )
        if self._trend or self.exponent or sign(self.z) < 0 or degree > _MOST_RATIO_DEGREE:
            return None
        rows = [[c for c in row if isinstance(c, fmpq)] for row in (self.above, self.below)]
        if any(len(row) < len(self.above) for row in rows):
            return None
        top, bottom = (
            math.prod((fmpq_poly([1, c]) for c in row), start=fmpq_poly([1])) for row in rows
        )
        for f in self.polynomials:
            p, n = univariate(f.base, self.k), as_integer(f.exponent)
            if p is None or n is None:
                return None
            pair = [fmpq_poly(q.coeffs()[::-1]) ** abs(n) for q in (p(fmpq_poly([1, 1])), p)]
            top, bottom = top * pair[n < 0], bottom * pair[n > 0]
        return top, bottom


def _polynomial(base: Poly, e: Scalar, k: Symbol) -> _PolynomialPower | None:
    powers = coefficients(base, k)
    if powers is None or min(powers) < 0:
        return None
    degree = max(powers)
    # Fujiwara's bound: no root is further from 0 than twice the largest of these sizes.
    with balls.working(64):
        lead = balls.ball(powers.pop(degree))
        if degree == 1:
            reach = -balls.ball(powers.get(0, _0)) / lead
        else:
            sizes = (abs(balls.ball(c) / lead).root(degree - i).upper() for i, c in powers.items())
            reach = 2 * max(sizes, default=arb())
        return _PolynomialPower(base, degree, e, int(balls.midpoint(reach.upper()).ceil()))
