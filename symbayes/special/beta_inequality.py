"""P(X < Y) for independent beta variables: certified at any size, and exact where it can be.

Write g(a, b, c, d) for it, with X ~ Beta(a, b) and Y ~ Beta(c, d). A unit step in any shape
changes g by a ratio of gamma functions, so g is a hypergeometric sum away from a known value.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import sympy
from flint import arb, fmpq

from symbayes import limits
from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import Factor, Kernel, as_kernel, gamma, power, product, total
from symbayes.algebra.regions import UNIT_INTERVAL, Condition, Region
from symbayes.algebra.terms import Term
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.binary_splitting import ratio_series
from symbayes.exact.scalars import HALF, Scalar, Symbol, digits_of, to_sympy, variable
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared

_0, _1 = fmpq(0), fmpq(1)
_TERMS_PER_ROUNDING = 12  # terms that are summed in integers between two roundings


class Shapes(NamedTuple):
    a: fmpq
    b: fmpq
    c: fmpq
    d: fmpq

    @property
    def swapped(self) -> Shapes:
        """Those of Y < X, which has the remaining probability."""
        return Shapes(self.c, self.d, self.a, self.b)

    @property
    def mirrored(self) -> Shapes:
        """Those of 1 − Y < 1 − X, which is the same event."""
        return Shapes(self.d, self.c, self.b, self.a)

    def in_units(self) -> tuple[int, ...]:
        """The common denominator, then the numerators."""
        unit = math.lcm(*(int(s.q) for s in self))
        return unit, *(int((s * unit).p) for s in self)

    def rise(self) -> Kernel:
        """g(a, b, c + 1, d) − g(a, b, c, d) = B(a + c, b + d) / (c B(a, b) B(c, d))."""
        a, b, c, d = self
        above = map(gamma, (a + c, b + d, a + b, c + d))
        return product((*above, *(gamma(s, -1) for s in (a + b + c + d, a, b, c + 1, d))))


class ShapeWalk(NamedTuple):
    """sign × (g(a, b, c + count, d) − g(a, b, c, d))."""

    sign: int
    start: Shapes
    length: int

    @classmethod
    def between(cls, sign: int, c: fmpq, end: Shapes) -> ShapeWalk:
        """sign × (g at `end` − g with c in its third place)."""
        start = end._replace(c=min(c, end.c))
        return cls(sign if end.c > c else -sign, start, abs(int((end.c - c).p)))

    def exact(self) -> Scalar:
        u, a, b, c, d = self.start.in_units()
        whole = a + b + c + d

        def ratio(j: int) -> tuple[int, int]:
            j *= u
            return (a + c + j) * (c + d + j), (whole + j) * (c + u + j)

        return self.start.rise().exact * fmpq(*ratio_series(ratio, self.length)) * self.sign

    def digits(self) -> float:
        u, *shapes = self.start.in_units()
        each = 2 * digits_of(fmpq(sum(shapes) + u * self.length))
        # Unreduced, the sum is held to a few times the length of an exact value.
        return self.start.rise().digits + self.length * each / 4


class Route(NamedTuple):
    """g = known + the runs. `known` is 0 or 1 at a shape of zero, and 1/2 by symmetry."""

    known: fmpq
    runs: tuple[ShapeWalk, ...]


def _routes(s: Shapes) -> Iterator[Route]:
    for known, sign, t in ((_0, 1, s), (_1, -1, s.swapped)):
        for end in (t, t.mirrored):
            if end.c.q == 1:
                yield Route(known, (ShapeWalk.between(sign, _0, end),))
    if (s.a - s.c).q == (s.b - s.d).q == 1:  # from X and Y alike
        middle = s._replace(c=s.a).swapped.mirrored
        yield _route(ShapeWalk.between(-1, s.b, middle), ShapeWalk.between(1, s.a, s))
    if (s.a - s.b).q == (s.c - s.d).q == 1:  # from X and Y both symmetric about 1/2
        middle = s._replace(c=s.d).mirrored
        yield _route(ShapeWalk.between(1, s.a, middle), ShapeWalk.between(1, s.d, s))


def _route(*runs: ShapeWalk) -> Route:
    return Route(HALF, tuple(run for run in runs if run.length))


@compared
class BetaBelow(Factor):
    """P(x < y), for independent x ~ Beta(a, b) and y ~ Beta(c, d)."""

    x: Symbol
    y: Symbol
    shapes: Shapes

    @cached_property
    def route(self) -> Route | None:
        """The shortest finite sum that gives the probability, if there is one."""
        routes = _routes(self.shapes)
        return min(routes, key=lambda route: sum(r.length for r in route.runs), default=None)

    @property
    def positive(self) -> bool:
        return True

    @property
    def closed(self) -> bool:
        return self.route is not None

    @property
    def remark(self) -> str:
        return "No closed form is known for the order of two betas with these fractional shapes."

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining integral, for the floating-point check."""
        x, y, (a, b, c, d) = variable(self.x), variable(self.y), self.shapes
        powers = map(power, (x, 1 - x, y, 1 - y), (s - 1 for s in self.shapes))
        region = Region(dict.fromkeys((self.x, self.y), UNIT_INTERVAL), (Condition(y - x, ">"),))
        return (Term(product(powers) / BetaFunction(a, b) / BetaFunction(c, d), region),)

    def unfold(self) -> Kernel | None:
        return as_kernel(HALF) if self.route == (HALF, ()) else None

    def complement(self) -> Factor:
        return BetaBelow(self.y, self.x, self.shapes.swapped)

    def ball(self, at: Point) -> Ball:
        a, b, c, d = self.shapes
        return _tail(self.shapes) if a * d >= b * c else 1 - _tail(self.shapes.swapped)

    def digits(self) -> float:
        return sum(run.digits() for run in self.route.runs) if self.route else 10

    def exact(self) -> Scalar:
        if self.route is not None:
            return total(
                map(as_kernel, (self.route.known, *map(ShapeWalk.exact, self.route.runs)))
            ).exact
        a, b, c, d = map(to_sympy, self.shapes)
        x, y = self.x, self.y
        body = x ** (a - 1) * (1 - x) ** (b - 1) * y ** (c - 1) * (1 - y) ** (d - 1)
        area = variable(sympy.Integral(body, (x, 0, y), (y, 0, 1)))
        return area * next(iter(self.terms)).kernel.split(frozenset({x, y}))[1].exact


def _tail(s: Shapes) -> arb:
    """g, where x is the likelier to be the greater: positive terms, and a bound on what is left."""
    u, a, b, c, d = s.in_units()
    first = (s.rise() * s.c * (sum(s, _0) - 1) / (s.a * s.d)).ball()
    small = (s.rise() * s.c / s.a).ball() * arb(2) ** -balls.precision()

    # Moving a count from b and c to a and d is Fisher's hypergeometric tail, which falls fastest.
    def moved(j: int) -> Shapes:
        return Shapes(s.a + j, s.b - j, s.c - j, s.d + j)

    most = int(min(s.b, s.c).ceil()) - 1
    count = _enough(moved, small, most)
    found: arb = first * _sum(
        lambda j: ((b - (k := j * u + u)) * (c - k), (a + k) * (d + k)),
        count,
    )
    s = moved(count)
    u, a, b, c, d = s.in_units()

    # Then a and d rise in turn, which never runs out of counts.
    def raised(j: int) -> Shapes:
        return s._replace(a=s.a + (j + 1) // 2, d=s.d + j // 2)

    def ratio(j: int) -> tuple[int, int]:
        k, whole = j // 2 * u, a + b + c + d + j * u
        if j % 2:
            return (b + d + k) * (c + d + k), whole * (a + k + u)
        return (a + c + k) * (a + b + k), whole * (d + k)

    count = _enough(raised, small, math.inf)
    more: arb = (s.rise() * s.c / s.a).ball() * _sum(ratio, count)
    return arb(found + more + _bound(raised(count)).union(0))


def _bound(s: Shapes) -> arb:
    """Chernoff's bound on g: the least mean of (odds of y / odds of x)^t."""
    a, b, c, d = s
    t = max((a * d - b * c) / (a + b + c + d), _0)
    shifts = zip(s, (-t, t, t, -t), strict=True)
    return sum((arb(x + h).lgamma() - arb(x).lgamma() for x, h in shifts), arb()).exp()


def _enough(walk: Callable[[int], Shapes], small: arb, most: float) -> int:
    """A number of steps, up to `most`, after which what is left of g is `small`."""
    count = 0
    while count < most and _bound(walk(count)) > small:
        count += 8 + count // 8
        remedy = "Use normal likelihoods, which are as good at this size."
        limits.require(min(count, most), limits.SERIES_TERMS, "terms of a series", remedy)
    return int(min(count, most))


def _sum(ratio: Callable[[int], tuple[int, int]], count: int) -> arb:
    """1 + r(0) + r(0)r(1) + ··· to `count` terms, by Horner's rule."""
    found = arb()
    for stop in range(count, 0, -_TERMS_PER_ROUNDING):
        start, slope, under = 0, 1, 1
        for p, q in map(ratio, range(stop - 1, max(stop - _TERMS_PER_ROUNDING, 0) - 1, -1)):
            under *= q
            start, slope = under + p * start, p * slope
        found = (found * slope + start) / under
    return found
