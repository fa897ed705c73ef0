"""Real roots: found by a safeguarded secant method, and certified by a change of sign.

A `Bracket` holds two rationals at which balls prove that a function has opposite signs. That is
the whole certificate: interpolation only chooses where to look. An `IsolatedRoot` is the number
itself, as a factor of a kernel, and narrows its bracket whenever more digits are asked for.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import NamedTuple, Protocol, Self, TypeAlias

import sympy
from flint import arb, fmpq, fmpz_mat
from sympy.printing.latex import latex_escape

from symbayes import limits
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.factors import Root
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.errors import LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Expr, Scalar, variable
from symbayes.numerics.range_map import RangeMap
from symbayes.runtime.lazy import cached_property

ROOT_BITS = 88
"""The precision at which a root is first found; it serves for fifteen digits."""

RealFunction: TypeAlias = Callable[[fmpq], arb]
"""A function of rationals, whose values are balls at the working precision."""

Residuals: TypeAlias = tuple[tuple[Kernel, Kernel], ...]
"""Pairs of constants that must agree, for the floating-point check."""

COSTLY_BITS = 36
"""The same, where each value of the equation takes a mesh; it serves for six digits."""

_PRINTED_BITS = 52  # so that one search serves all that is printed by default
_MOST_PROBES = 400  # to find a bracket; bisection may take two more for each bit


class Bracket(NamedTuple):
    """Rationals on either side of a root."""

    low: fmpq
    high: fmpq

    @property
    def middle(self) -> fmpq:
        return (self.low + self.high) / 2

    def ball(self) -> arb:
        return arb(self.low).union(arb(self.high))

    def joined(self, other: Bracket) -> Bracket:
        """The least bracket that holds both."""
        return Bracket(min(self.low, other.low), max(self.high, other.high))

    def coordinates(self, domain: RangeMap) -> arb:
        """A ball around both ends in the map's coordinate, as the start of a closer search."""
        with balls.working(max(end.p.bit_length() for end in self) + ROOT_BITS):
            return domain.coordinate(arb(self.low)).union(domain.coordinate(arb(self.high)))


def solve(f: RealFunction, domain: RangeMap, bits: int, start: arb | None = None) -> Bracket:
    """The one point at which f passes from negative to positive, by a method like Brent's.

    The search runs in the map's coordinate, so the distance to a nearby end gets `bits` too, or
    as many as that precision can tell the sign of f. `start` is a ball of coordinates that is
    thought to hold the root; a wrong one costs only time.
    """
    if start is None or not start.is_finite():
        start = arb(1 / 7, 1 / 2)  # off the round values, where a root would leave f no sign
    with balls.working(bits + 16):
        search = _BracketSearch(f, domain, bits)
        search.surround(start)
        return search.close_in()


def side_of(x: arb) -> int:
    """The sign of a ball; 0 if it holds zero."""
    return int(x > 0) - int(x < 0)


class _Probe(NamedTuple):
    u: arb
    x: fmpq
    y: arb


class _BracketSearch:
    """The nearest points on either side whose signs are proved, and the points tried."""

    def __init__(self, f: RealFunction, domain: RangeMap, bits: int) -> None:
        self.f, self.domain, self.bits = f, domain, bits
        self.sides: dict[int, _Probe] = {}
        self.tried: list[_Probe] = []

    def probe(self, u: arb) -> int:
        if len(self.tried) > _MOST_PROBES + 2 * self.bits:
            raise UnsolvedError(
                "The root could not be certified, as the sign of its equation stays in doubt. "
                "Write the model with fewer terms that cancel."
            )
        u = u.mid()
        x = self.domain.at(u)
        y = self.f(x)
        side = side_of(y)
        self.tried.append(_Probe(u, x, y.mid()))
        if side and (side not in self.sides or (self.sides[side].u - u) * side > 0):
            self.sides[side] = self.tried[-1]
        return side

    def surround(self, start: arb) -> None:
        """Step outwards from a point until there is a proved sign on each side."""
        u = start.mid()
        self.probe(u)
        for side in (-1, 1):
            distance = start.rad()
            while side not in self.sides:
                self.probe(u + side * distance)
                distance *= 3 if distance > 0.1 else 8

    def close_in(self) -> Bracket:
        """Interpolate; but bisect if that leaves the bracket, or fails to halve in two steps."""
        last = before = (self.sides[1].u - self.sides[-1].u) * 4
        while True:
            a, b = self.sides[-1], self.sides[1]
            # Near 0 on the whole line, the map is linear, and accuracy must be relative.
            scale = min(arb(1), max(abs(a.u), abs(b.u))) if self.domain.is_whole_line else arb(1)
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
        return Bracket(self.sides[-1].x, self.sides[1].x)

    def _interpolated(self) -> tuple[arb, arb]:
        """Inverse quadratic interpolation through the best three points; and the best point."""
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
                distance *= min(2 * distance / tolerance, arb(64))
        return True


def least_integer(
    holds: Callable[[int], bool], start: int, least: int | None, most: int | None
) -> int:
    """The least whole number at which a monotone test holds, or `most` + 1 if there is none.

    Exponential search: strides double outwards from `start`, so a good guess needs two tests.
    """

    def test(k: int) -> bool:
        if least is not None and k < least:
            return False
        return (most is not None and k > most) or holds(k)

    start = start if least is None else max(start, least)
    start = start if most is None else min(start, most)
    passes = test(start)
    stride = -1 if passes else 1
    while test(start + stride) == passes:
        start, stride = start + stride, stride * 2
        if stride.bit_length() > limits.COUNT_BITS:
            raise LimitError("The answer is a count of over 10^77. Use a continuous distribution.")
    low, high = sorted((start, start + stride))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if test(middle) else (middle, high)
    return high


def algebraic_guess(bracket: Bracket) -> Scalar | None:
    """A short rational or quadratic number in the bracket, by LLL. It is still to be proved."""
    if bracket.low <= 0 <= bracket.high:
        return fmpq()
    middle, width = bracket.middle, bracket.high - bracket.low
    if abs(middle).height_bits() > 4 * ROOT_BITS:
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


def nearby(value: Scalar | Kernel, bits: int = ROOT_BITS) -> fmpq:
    """A constant if it is a rational, and otherwise a rational close to it."""
    return value if isinstance(value, fmpq) else balls.midpoint(enclosure(as_kernel(value), bits))


class RootProblem(Protocol):
    """Equations with one solution. It must pickle, and equal any problem that is posed alike."""

    @property
    def name(self) -> str:
        """What the solution is, such as "the median of theta"."""

    def solved(self, bits: int, known: Bracket | None = None) -> Bracket:
        """A bracket to about so many bits, starting from a looser one if that is known."""

    def residuals(self, near: fmpq) -> Residuals:
        """Both sides of each equation, at a rational that is close to the solution."""

    def linearised(self, near: Scalar, box: arb) -> tuple[Kernel, arb] | None:
        """For one equation f = 0: the value f(near), and a ball around f′ on the box."""


class IsolatedRoot(Root):
    """A root with no closed form. Its copies, and the roots of equal problems, are equal.

    `known` is the closest bracket so far, or None until digits are first asked for.
    """

    _forgone, _fewest, _checked = 16, _PRINTED_BITS, ROOT_BITS - 16

    def __init__(
        self, problem: RootProblem, known: Bracket | None, token: int | None = None
    ) -> None:
        self.problem, self.known, self.token = problem, known, token or uuid.uuid4().int

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, IsolatedRoot):
            return False
        return self.token == other.token or self.problem == other.problem

    def __hash__(self) -> int:
        return hash(self.problem.name)

    def __reduce__(self) -> tuple[object, ...]:
        # Its cached exact value refers back to it.
        return type(self), (self.problem, self.known, self.token)

    @property
    def closed(self) -> bool:
        return False

    @property
    def remark(self) -> str:
        return "No closed form was found: this is the root of an equation, to certified digits."

    def ball(self, at: Point) -> arb:
        return self._bracket(balls.precision() - self._forgone).ball()

    def _bracket(self, bits: int) -> Bracket:
        known = self.known
        if known is None or known.ball().rel_accuracy_bits() < bits:
            self.known = known = self.problem.solved(max(bits + 4, self._fewest), known)
        return known

    def near_exact(self) -> tuple[Scalar, arb] | None:
        """One step of the interval Newton method, from a guess."""
        with balls.working(ROOT_BITS):
            box = self._bracket(ROOT_BITS - 16).ball()
            low, high = balls.midpoint(box.lower()), balls.midpoint(box.upper())
        guess = algebraic_guess(Bracket(low, high))
        found = None if guess is None else self.problem.linearised(guess, box)
        if guess is None or found is None:
            return None
        return guess, -enclosure(found[0], ROOT_BITS) / found[1]

    def exact(self) -> Scalar:
        return variable(CertifiedRoot(self))

    def residuals(self) -> Residuals:
        return self._residuals

    @cached_property
    def _residuals(self) -> Residuals:
        with balls.working(ROOT_BITS):
            near = self._bracket(self._checked).middle
        return self.problem.residuals(near)


class CostlyRoot(IsolatedRoot):
    """One whose equation takes a mesh, so that it has no more bits than are asked for."""

    _forgone, _fewest, _checked = 24, 0, 40

    def _bracket(self, bits: int) -> Bracket:
        """A mesh's error is absolute, so a root near 0 or at a flat place may lack a few bits.
        They are added here, as a caller would triple the guard bits."""
        known = super()._bracket(bits)
        if 0 < (lacking := bits - known.ball().rel_accuracy_bits()) < bits:
            self.known = known = self.problem.solved(bits + lacking + 6, known)
        return known

    def near_exact(self) -> None:
        """No number could be proved to be it."""


class CertifiedRoot(sympy.AtomicExpr):  # type: ignore[misc]
    """An `IsolatedRoot` as an exact real number in SymPy, whose `evalf` gives certified digits."""

    __slots__ = ("name", "root")
    root: IsolatedRoot
    is_number = is_real = is_finite = is_commutative = True

    def __new__(cls, root: IsolatedRoot) -> Self:
        self: Self = super().__new__(cls)
        self.root, self.name = root, root.problem.name
        return self

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return CertifiedRoot, (self.root,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CertifiedRoot) and self.root == other.root

    def __hash__(self) -> int:
        return hash(self.name)

    def _hashable_content(self) -> tuple[str]:
        return (self.name,)

    def enclose(self) -> arb:
        return self.root.ball_once()

    def _eval_evalf(self, bits: int) -> Expr:
        mantissa, exponent = enclosure(as_kernel(self.root), bits + 4).mid().man_exp()
        size = abs(int(mantissa))
        parts = int(mantissa < 0), size, int(exponent), size.bit_length()
        return sympy.Float(parts, precision=bits)

    def _sympystr(self, printer: object) -> str:
        return f"Root({self.name})"

    _sympyrepr = _sympystr

    def _latex(self, printer: object) -> str:
        return rf"\operatorname{{Root}}\left(\text{{{latex_escape(self.name)}}}\right)"
