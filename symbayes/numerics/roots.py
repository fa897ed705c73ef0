"""Roots of monotone functions: found by the secant method, and certified by a change of sign."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq, fmpz_mat

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.errors import LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Poly, Scalar
from symbayes.runtime.records import compared

BITS = 88
"""The precision at which a root is first found; it serves for fifteen digits."""

Excess: TypeAlias = Callable[[fmpq], arb]
"""A function that is below zero before its root and above zero after it, as a ball."""

_FARTHEST = 2**18  # in the logarithm of the distance to an end
_MOST_STEPS = 400


class Start(NamedTuple):
    """Where on a chart a search starts, and how far from there the root may lie."""

    place: fmpq = fmpq(1, 7)  # off the round values, where roots are
    spread: fmpq = HALF


class Bracket(NamedTuple):
    """Rationals on either side of a root, and the start for a closer search."""

    low: fmpq
    high: fmpq
    start: Start

    @property
    def middle(self) -> fmpq:
        return (self.low + self.high) / 2

    def ball(self) -> arb:
        return arb(self.low).union(arb(self.high))

    def joined(self, other: Bracket) -> Bracket:
        """The least bracket that holds both."""
        place, spread = self.start
        start = Start(place, spread + abs(place - other.start.place))
        return Bracket(min(self.low, other.low), max(self.high, other.high), start)


@compared
class Chart:
    """A range laid along the whole line, on a logarithmic scale towards each end."""

    lower: Scalar | None = None
    upper: Scalar | None = None

    def at(self, u: arb) -> fmpq:
        if abs(u) > _FARTHEST:
            raise LimitError(
                "The answer lies within 10^-100000 of an end of the range, or beyond 10^100000. "
                "Ask for a point less far out in the tail."
            )
        if self.lower is None and self.upper is None:
            return balls.midpoint(u.sinh())
        side = 1 if self.upper is None or (self.lower is not None and u < 0) else -1
        distance = (u * side).exp()
        if self.lower is not None and self.upper is not None:
            width = self.upper - self.lower  # irrational ends may cancel
            sharp = width if isinstance(width, fmpq) else balls.enclosure(width, balls.precision())
            distance *= sharp / (1 + distance)
        end = self.lower if side > 0 else self.upper
        assert end is not None
        if not isinstance(end, fmpq):
            extra = 64 * int(1 + abs(float(u)) / 32) + _shared_bits(self.lower, self.upper)
            end = balls.midpoint(balls.enclosure(end, balls.precision() + extra))
        return end + side * balls.midpoint(distance)

    def around(self, *values: float) -> Start:
        """The start between two floats that are thought to lie on either side of a root."""
        with balls.working(64):
            a, b = (self._place(arb(value)) for value in values)
            return Start(*map(balls.midpoint, ((a + b) / 2, (b - a) / 2))) if b > a else Start()

    def _place(self, x: arb) -> arb:
        if self.lower is None and self.upper is None:
            return x.asinh()
        above = 1 if self.lower is None else x - balls.ball(self.lower)
        below = 1 if self.upper is None else balls.ball(self.upper) - x
        return arb(above / below).log()


def solve(excess: Excess, chart: Chart, bits: int, start: Start | None = None) -> Bracket:
    """The root to about so many bits, or as closely as that precision can tell the sign."""
    with balls.working(bits + 16):
        search = _Search(excess, chart, bits)
        search.surround(start or Start())
        return search.close_in()


def side_of(x: arb) -> int:
    """The sign of a ball; 0 if it holds zero."""
    return int(x > 0) - int(x < 0)


class _Probe(NamedTuple):
    u: arb
    x: fmpq
    y: arb


class _Search:
    """The nearest points on either side whose signs are proved, and the points tried."""

    def __init__(self, excess: Excess, chart: Chart, bits: int) -> None:
        self.excess, self.chart, self.bits = excess, chart, bits
        self.sides: dict[int, _Probe] = {}
        self.tried: list[_Probe] = []

    def probe(self, u: arb) -> int:
        if len(self.tried) > _MOST_STEPS + 2 * self.bits:
            raise UnsolvedError(
                "The root could not be certified, as the sign of its equation stays in doubt. "
                "Write the model with fewer terms that cancel."
            )
        u = u.mid()
        x = self.chart.at(u)
        y = self.excess(x)
        side = side_of(y)
        self.tried.append(_Probe(u, x, y.mid()))
        if side and (side not in self.sides or (self.sides[side].u - u) * side > 0):
            self.sides[side] = self.tried[-1]
        return side

    def surround(self, start: Start) -> None:
        """Step outwards from a point until there is a proved sign on each side."""
        u = arb(start.place).mid()
        self.probe(u)
        for side in (-1, 1):
            distance = arb(start.spread)
            while side not in self.sides:
                self.probe(u + side * distance)
                distance *= 3 if distance > 0.1 else 8

    def close_in(self) -> Bracket:
        last = before = (self.sides[1].u - self.sides[-1].u) * 4
        while True:
            a, b = self.sides[-1], self.sides[1]
            # Near 0 on the whole line, the chart is linear, and accuracy must be relative.
            scale = arb(1) if self.chart != Chart() else min(arb(1), max(abs(a.u), abs(b.u)))
            tolerance = arb(2) ** -self.bits * max(scale, arb(2) ** -self.bits)
            if b.u - a.u < 4 * tolerance:
                break
            u, best = self._interpolated()
            step = abs(u - best)
            if not (a.u <= u <= b.u and step < before / 2):
                u, step = (a.u + b.u) / 2, (b.u - a.u) / 2
            before, last = last, step
            # The next error is at most about the product of the last two.
            settled = step < tolerance or step * before < tolerance * scale / 2**10
            if (settled or not self.probe(u)) and self._pinch(u, tolerance):
                break
        a, b = self.sides[-1], self.sides[1]
        return Bracket(a.x, b.x, Start(*map(balls.midpoint, ((a.u + b.u) / 2, b.u - a.u))))

    def _interpolated(self) -> tuple[arb, arb]:
        """Inverse interpolation through the best three points; and the best point."""
        best = sorted((p for p in self.tried if p.y.is_finite()), key=lambda p: abs(p.y))[:3]
        if len(best) < 2:
            return arb("nan"), arb(0)
        u = best[0].u
        for p in best[1:]:
            weight = arb(1)
            for other in best:
                weight *= 1 if other is p else other.y / (other.y - p.y)
            u += weight * (p.u - best[0].u)
        return u.mid() if u.is_finite() else u, best[0].u

    def _pinch(self, u: arb, tolerance: arb) -> bool:
        """Prove a sign just to either side; False if the root turns out to lie further off."""
        for side in (-1, 1):
            distance = tolerance
            while (self.sides[side].u - u) * side > distance:
                found = self.probe(u + side * distance)
                if found == -side:
                    return False
                if found == side:
                    break
                distance *= 64
        return True


def algebraic_guess(bracket: Bracket) -> Scalar | None:
    """A short rational or quadratic number in the bracket. It is a guess, to be proved."""
    if bracket.low <= 0 <= bracket.high:
        return fmpq()
    middle, width = bracket.middle, bracket.high - bracket.low
    if abs(middle).height_bits() > 4 * BITS:
        return None
    scale = int((max(fmpq(1), abs(middle)) ** -1 / width).floor())
    for degree in (1, 2):
        rows = [
            [*(int(j == k) for j in range(degree + 1)), int((middle**k * scale).floor())]
            for k in range(degree + 1)
        ]
        c = [fmpq(entry) for entry in fmpz_mat(rows).lll().tolist()[0][:-1]]
        if not c[-1] or max(map(abs, c)) ** (degree + 1) * 2**12 > scale:
            continue
        found: list[Scalar] = [-c[0] / c[1]] if degree == 1 else []
        if degree == 2 and (gap := (c[1] / c[2] / 2) ** 2 - c[0] / c[2]) > 0:
            found = [-c[1] / c[2] / 2 + side * real_power(gap, HALF) for side in (-1, 1)]
        for value in found:
            if balls.sign(value - bracket.low) >= 0 >= balls.sign(value - bracket.high):
                return value
    return None


def nearby(value: Scalar | Kernel, bits: int = BITS) -> fmpq:
    """A constant if it is a rational, and otherwise a rational close to it."""
    return value if isinstance(value, fmpq) else balls.midpoint(enclosure(as_kernel(value), bits))


def rationals(
    lower: Scalar | None, upper: Scalar | None, bits: int = 400
) -> tuple[fmpq | None, fmpq | None]:
    """The ends of a range, with a rational just inside in place of an irrational one."""

    def inside(end: Scalar | None, edge: Callable[[arb], arb]) -> fmpq | None:
        if not isinstance(end, Poly):
            return end
        needed = bits + _shared_bits(lower, upper)
        with balls.working(needed):
            return balls.midpoint(edge(enclosure(as_kernel(end), needed)))

    return inside(lower, arb.upper), inside(upper, arb.lower)


def _shared_bits(lower: Scalar | None, upper: Scalar | None) -> int:
    """The leading bits in which the ends of a narrow range agree."""
    if lower is None or upper is None:
        return 0
    ratio = balls.enclosure(lower, 8) / balls.enclosure(upper - lower, 8)
    mantissa, exponent = ratio.mid().man_exp()
    return max(0, int(mantissa.bit_length() + exponent))
