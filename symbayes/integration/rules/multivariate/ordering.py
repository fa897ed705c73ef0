"""Three or more beta, gamma or Dirichlet variables of whole shapes, in a given order."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self, TypeAlias

from flint import fmpq, fmpq_poly, fmpz

from symbayes.algebra.kernel import Factor, Kernel, as_kernel, gamma
from symbayes.algebra.regions import Axis, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show_value
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.exact import balls, factoring
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import Poly, Scalar, Symbol, as_integer, constant_term, univariate
from symbayes.integration.rule import JointRule
from symbayes.runtime.records import record

Curve: TypeAlias = dict[fmpq, fmpq_poly]
"""Σ p(x) exp(−rx): the polynomial p for each rate r."""

_0, _1 = fmpq(0), fmpq(1)
_HALF_LINE = Interval(_0, None)
_BOARD_DEGREE = 12  # up to this, the steps for one variable after another are the better lesson
_MOST_WORK = 10**8  # the square of the degree, times the number of rates


class _Height(NamedTuple):
    """Π p(x)^n exp(−rate·x), for one variable."""

    powers: list[tuple[Poly, int]]
    rate: fmpq

    def curve(self) -> Curve:
        factors = ((univariate(p, *p.generators) or fmpq_poly()) ** n for p, n in self.powers)
        return {self.rate: math.prod(factors, start=fmpq_poly([1]))}


@record
class Ordering(JointRule):
    """Where conditions x < y join the variables as a tree, a leaf integrates to a function of its
    one neighbour, which becomes a leaf in turn. So only functions of one variable ever appear.

    Shares of a simplex are in the order of gamma variables that are divided by their total.
    """

    term: Term
    area: "_Area"

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region = term.region
        if len(region.axes) < 3 or keep & region.variables or not (leaves := _leaves(region)):
            return None
        shares = [len(s) for s in region.simplices] == [len(region.axes)]
        axis, *others = {_HALF_LINE} if shares else set(region.axes.values())
        heights = _heights(term, _1 if shares else _0)
        if others or heights is None or (region.simplices and not shares):
            return None
        rates = [height.rate for height in heights.values()]
        bounded = isinstance(axis.lower, fmpq) and isinstance(axis.upper, fmpq)
        converges = min(rates) > 0 if axis == _HALF_LINE else bounded and not any(rates)
        if axis.discrete or not converges:
            return None
        powers = [power for height in heights.values() for power in height.powers]
        if shares and (term.kernel.exponent != 0 or any(len(p.terms) > 1 for p, _ in powers)):
            return None
        degree = sum(n * factoring.degree(p) for p, n in powers)
        sums = math.prod([n + 1 for rate, n in Counter(rates).items() if rate], start=1.0)
        if degree <= _BOARD_DEGREE or degree**2 * sums > _MOST_WORK:
            return None
        return cls(term, _Area(term, heights, leaves, axis, degree))

    @property
    def value(self) -> Kernel:
        return as_kernel(self.area)

    def steps(self) -> Iterator[Step]:
        region = self.term.region
        if region.simplices:
            yield step(
                "Dirichlet shares are independent gamma variables, each divided by their total. "
                "So they come in the same order as those do."
            )
        kind = "a polynomial"
        if region.simplices or self.term.kernel.exponent != 0:
            kind = "a sum of polynomials times exponentials"
        reason = (
            "Take a variable that is compared with only one other, and integrate it as far as "
            f"that one. This gives {kind} in the other, which joins its kernel. Go on in the "
            "same way until one variable is left, and integrate that over its whole range."
        )
        yield step(reason, show_integral([self.term]), show_value(self.value))


def _leaves(region: Region) -> list[tuple[Symbol, Symbol, bool]] | None:
    """Each leaf in turn, its neighbour, and whether it is the lower; None if there is no tree."""
    sides: dict[Symbol, dict[Symbol, bool]] = {x: {} for x in region.axes}
    for c in region.conditions:
        slopes = c.scalar.slopes if isinstance(c.scalar, Poly) and c.relation != "==" else None
        if not slopes or len(slopes) != 2 or sum(slopes.values(), _0) or constant_term(c.scalar):
            return None
        x, y = sorted(slopes, key=slopes.__getitem__)
        if not c.symbols <= region.variables or y in sides[x]:
            return None
        sides[x][y], sides[y][x] = True, False
    leaves = []
    while leaf := next((x for x, met in sides.items() if len(met) == 1), None):
        ((neighbour, lower),) = sides.pop(leaf).items()
        del sides[neighbour][leaf]
        leaves.append((leaf, neighbour, lower))
    return None if any(sides.values()) else leaves


def _heights(term: Term, rate: fmpq) -> dict[Symbol, _Height] | None:
    """The factors of each variable, with `rate` added to its own, if they are of that form."""
    exponent = term.kernel.exponent
    slopes = exponent.slopes if isinstance(exponent, Poly) else {}
    if slopes is None or not term.kernel.symbols <= term.region.variables:
        return None
    heights = {x: _Height([], rate - slopes.get(x, _0)) for x in term.region.axes}
    for base, e in term.kernel.powers.items():
        n = as_integer(e) or 0
        x = base.generators[0] if isinstance(base, Poly) else None
        if n < 1 or not isinstance(base, Poly) or x not in heights or univariate(base, x) is None:
            return None
        heights[x].powers.append((base, n))
    return heights


@record
class _Area(Factor):
    term: Term
    heights: Mapping[Symbol, _Height]
    leaves: list[tuple[Symbol, Symbol, bool]]
    axis: Axis
    degree: int

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining integral, for the floating-point check."""
        return (self.term,)

    def ball(self, at: Point) -> Ball:
        return balls.ball(self.exact_once)

    def digits(self) -> float:
        return self.degree * len(self.heights)

    def exact(self) -> Scalar:
        curves = {x: height.curve() for x, height in self.heights.items()}
        for leaf, neighbour, lower in self.leaves:
            rising = _antiderivative(curves.pop(leaf))
            end = _at(rising, self.axis.lower if lower else self.axis.upper)
            rising[_0] = rising.get(_0, fmpq_poly()) - end
            curves[neighbour] = _times(curves[neighbour], rising, 1 if lower else -1)
        roots = map(_antiderivative, curves.values())
        area = math.prod(_at(r, self.axis.upper) - _at(r, self.axis.lower) for r in roots)
        totals = gamma(fmpq(self.degree + len(self.heights)), -len(self.term.region.simplices))
        return totals.exact * area


def _times(left: Curve, right: Curve, sign: int) -> Curve:
    found: Curve = {}
    for r, p in left.items():
        for s, q in right.items():
            if q:
                found[r + s] = p * q * sign + found.get(r + s, 0)
    return found


def _antiderivative(curve: Curve) -> Curve:
    return {r: _by_parts(p, r.p, r.q) if r else p.integral() for r, p in curve.items()}


def _by_parts(p: fmpq_poly, a: fmpz, b: fmpz) -> fmpq_poly:
    """q with q′ − (a/b) q = p, from the top down, over one denominator."""
    scale, last, found = a ** (p.degree() + 1), fmpz(), []
    for j, c in reversed(list(enumerate(p.numer().coeffs()))):
        last = (last * (j + 1) - c * scale) * b // a
        found.append(last)
    return fmpq_poly(found[::-1]) / (scale * p.denom())


def _at(curve: Curve, x: Scalar | None) -> fmpq:
    """The value at an end of the axis, where each exponential is 1 or else 0."""
    return sum((p(x) for p in curve.values() if isinstance(x, fmpq)), _0)
