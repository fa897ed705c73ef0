"""The trapezoidal rule in the logarithm of each variable, with a rigorous relative error.

If ∫ |f| ≤ M on every line of a strip of half-width θ, the rule of step h is out by at most
2M/(e^(2πθ/h) − 1) (Trefethen and Weideman, The exponentially convergent trapezoidal rule,
theorem 5.1). `scales` gives M = K ∫ f along each axis, so the relative errors of the axes compound.
Each infinite sum is cut where a bound on the slope makes the rest a geometric series.

A level's nodes are the same at all outer points, and so are all its factors but one exponential.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import mul
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq

from symbayes import limits
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.scalars import NO_SYMBOLS, Symbol
from symbayes.numerics.nested.scales import Decay, Level, Scales, monomial_at
from symbayes.runtime.progress import bounded, spend

Place: TypeAlias = Mapping[Symbol, int]
"""A node of each outer variable, by its number."""

_ANGLES = [0.97, 0.9, *(0.8 * 0.75**k for k in range(36))]  # shares of the widest strip
_LONGEST_JUMP = 1000  # nodes that one bound covers
_NODE_COST = 12  # multiplications, or their equivalent
_SHARE = 2  # of the work that a quadrature is allowed, so that three dimensions can have 15 digits
_UP_TO_ONE = arb(0).union(1)


def strip(level: Level, bits: float) -> tuple[arb, arb]:
    """The half-width θ that allows the longest step for so many bits, and log K on it."""
    best, longest = (arb(), arb()), 0.0
    for share in _ANGLES:
        angle = arb(share * math.pi / 2 / level.degree)
        growth = level.log_growth(angle).max(0).upper()
        if (step := float(angle) / (float(growth) + bits * math.log(2))) < longest:
            break
        best, longest = (angle, growth), step
    return best


class Row(NamedTuple):
    """The terms of one sum that count, by their nodes, and a ball around all the others."""

    values: dict[int, arb]
    lost: arb

    @property
    def total(self) -> arb:
        return sum(self.values.values(), self.lost)


class Axis:
    """The sums over one variable."""

    def __init__(self, lattice: Lattice, level: Level, step: arb, angle: arb, growth: arb) -> None:
        self.lattice, self.level, self.step = lattice, level, step
        self.angle, self.growth = angle, growth
        self.children = [lattice.axes[child.x] for child in level.children]
        self.sums = [(b, arb(e)) for b, e in level.sums if level.is_own(b)]
        self.decays: dict[tuple[tuple[Symbol, int], ...], list[Decay]] = {(): []}
        """Its own, by the monomial in outer variables that is taken out of them."""
        for t in filter(level.is_own, level.decays):
            outer = tuple((y, k) for y, k in t.monomial.items() if y != level.x)
            own = {y: k for y, k in t.monomial.items() if y == level.x}
            self.decays.setdefault(outer, []).append(t._replace(monomial=own))
        below = (b for group in self.decays.values() for t in group for b in t.below)
        self.held = NO_SYMBOLS.union(*(b.symbols for b in (*below, *(b for b, _ in self.sums))))
        self._nodes: dict[int, arb] = {}
        self._tables: dict[tuple[int, ...], dict[int, Sequence[arb]]] = {}
        self._peak: int | None = None

    def node(self, j: int) -> arb:
        if j not in self._nodes:
            self._nodes[j] = (self.step * j).exp()
        return self._nodes[j]

    def _entry(self, j: int, outer: Mapping[Symbol, arb]) -> list[arb]:
        """The factors that all outer points share, and what multiplies each outer monomial."""
        at = {**outer, self.level.x: self.node(j)}
        fixed, *shapes = (
            -sum((t.value(at) for t in group), arb()) for group in self.decays.values()
        )
        logs = sum((e * b.value(at).log() for b, e in self.sums), self.step * j * self.level.power)
        return [self.step * (logs + fixed).exp(), *shapes]

    def prior(self, j: int) -> arb:
        """The step times the factors, where they hold no other variable."""
        table = self._tables.setdefault((), {})
        return (table.get(j) or table.setdefault(j, self._entry(j, {})))[0]

    def allowance(self, height: arb) -> arb:
        """The size of the terms that are left out of a row with this peak."""
        return height * self.lattice.tolerance

    def tail(self, outer: Mapping[Symbol, arb], j: int, side: int) -> tuple[arb, arb]:
        """The most by which the logarithm rises at each node beyond j; and if that is negative,
        a ball around the sum of those terms over the term at j."""
        rise = self.step * self.level.slope({**outer, self.level.x: self.node(j)}, side)
        return rise, _UP_TO_ONE * (1 / (-rise).expm1()).upper()

    def terms(self, place: Place, outer: Mapping[Symbol, arb]) -> Callable[[int], arb]:
        table = self._tables.setdefault(tuple(j for x, j in place.items() if x in self.held), {})
        scales = [monomial_at(dict(m), outer, arb(1)) for m in self.decays if m]
        x, children, entry = self.level.x, self.children, self._entry

        def leaf(j: int) -> arb:
            weight, shape = table.get(j) or table.setdefault(j, entry(j, outer))
            return weight * (scales[0] * shape).exp()

        def general(j: int) -> arb:
            weight, *shapes = table.get(j) or table.setdefault(j, entry(j, outer))
            own = weight * sum(map(mul, scales, shapes), arb()).exp()
            return math.prod((child.row({**place, x: j}).total for child in children), start=own)

        return leaf if len(scales) == 1 and not children else general

    def row(self, place: Place) -> Row:
        outer = self.lattice.point(place)
        term = self.terms(place, outer)
        self._peak, height = _climbed(
            term, self._guess(outer) if self._peak is None else self._peak
        )
        values, lost = {self._peak: height}, arb()
        for side in (1, -1):
            lost += sum(self.march(term, outer, values, self._peak, side))
        self.lattice.spend(len(values))
        return Row(values, lost)

    def _guess(self, outer: Mapping[Symbol, arb]) -> int:
        """About where the power balances the decays."""
        x, at = self.level.x, dict.fromkeys(self.level.inner | {self.level.x}, arb(1)) | dict(outer)
        decays = [t for t in self.level.decays if x in t.monomial]
        if not decays:
            return 0
        size = sum((t.value(at) for t in decays), arb()) / max(abs(self.level.power), fmpq(1))
        return round(float(-size.log() / decays[0].monomial[x] / self.step))

    def march(
        self,
        term: Callable[[int], arb],
        outer: Mapping[Symbol, arb],
        values: dict[int, arb],
        j: int,
        side: int,
    ) -> Iterator[arb]:
        """Put in the values on one side of a node, and give balls around the runs left out."""
        allowed = threshold = self.allowance(values[j]).upper()
        start = j
        while True:
            for _ in range(_LONGEST_JUMP):
                j += side
                if (value := values.setdefault(j, term(j))) < threshold:
                    break
            else:
                self.lattice.spend(_LONGEST_JUMP)
                continue
            rise, ratio = self.tail(outer, j, side)
            if rise < 0:
                if (error := value.upper() * ratio.rad()) < 4 * allowed:
                    yield value * ratio
                    return
                threshold = (value * (2 * allowed / error).max(1e-4).sqrt()).upper()
                continue
            # No term further on is yet known to be lower, but the next few cannot be much higher.
            room = float((allowed / _LONGEST_JUMP / value.upper()).log() / rise.max(1e-9))
            jump = int(min(room, _LONGEST_JUMP, abs(j - start))) if room > 0 else 0
            yield _UP_TO_ONE * (value * jump * (rise.max(0) * jump).exp()).upper()
            self.lattice.spend(10)
            j += side * jump


def _climbed(term: Callable[[int], arb], j: int) -> tuple[int, arb]:
    """A node near a peak, and its term."""
    height, stride = term(j), 2
    while abs(stride) > 1:
        for move in (stride, -stride):
            if (other := term(j + move)) > height:
                j, height, stride = j + move, other, 2 * move
                break
        else:
            stride //= 4 if abs(stride) > 4 else 2
    return j, height


class Lattice:
    """The nodes of a tree, for a relative error of about 2^−bits, at the working precision.

    `steering` is another tree in the same variables and more, whose strips are to be used.
    One variable may be `doubled`, to twice as many nodes.
    """

    axis_type = Axis

    def __init__(
        self,
        root: Level,
        bits: int,
        steering: Mapping[Symbol, Level] | None = None,
        doubled: Symbol | None = None,
    ) -> None:
        levels = [*root.walk()]
        self.bits = bits + 2 + math.log2(len(levels))
        self.tolerance = arb(2) ** -math.ceil(self.bits)
        slowness = max(1, balls.precision() / 256) ** 1.5
        self.budget = _SHARE * limits.QUADRATURE_OPERATIONS / slowness
        self.error = arb(1)
        """A ball around the sum over the whole lattice, divided by the integral."""
        self.axes: dict[Symbol, Axis] = {}
        for level in reversed(levels):
            angle, growth = strip(steering[level.x] if steering else level, self.bits)
            step = 2 * arb.pi() * angle / (growth + (self.bits + 1) * math.log(2))
            step = arb(float(step) / (1 + (level.x == doubled)))
            miss = 2 * growth.exp() / (2 * arb.pi() * angle / step).expm1()
            self.error *= 1 + PLUS_MINUS_ONE * miss
            self.axes[level.x] = self.axis_type(self, level, step, angle, growth)
        self.root = self.axes[root.x]

    def integral(self, damping: Kernel = ONE) -> arb:
        """With a factor between 0 and 1, the tails' error is a share of the integral without it."""
        if damping.symbols:
            found, lost = self.masses(damping.symbols)
            values = self.values(damping, [place for place, _ in found])
            return sum(map(mul, values, (m for _, m in found)), _UP_TO_ONE * lost) / self.error
        with bounded("quadrature"):
            return self.root.row({}).total / self.error

    def point(self, place: Place) -> dict[Symbol, arb]:
        return {x: self.axes[x].node(j) for x, j in place.items()}

    def masses(self, variables: frozenset[Symbol]) -> tuple[list[tuple[Place, arb]], arb]:
        """The terms of the whole sum by the nodes of these variables and those outside them, and a
        bound for the terms left out. The variables lie on one branch."""
        found: list[tuple[Place, arb]] = [({}, arb(1))]
        lost, axes = arb(), [self.root]
        with bounded("quadrature"):
            while axes:
                rows = [(place, mass, axes[0].row(place)) for place, mass in found]
                found, x = [], axes[0].level.x
                for place, mass, row in rows:
                    share = mass / row.total if place else mass
                    lost += share * row.lost
                    found += [({**place, x: j}, share * value) for j, value in row.values.items()]
                slight = sum(mass for _, mass in found) * self.tolerance / len(found)
                lost += sum(mass for _, mass in found if mass < slight)
                found = [pair for pair in found if not pair[1] < slight]
                axes = [a for a in axes[0].children if variables & (a.level.inner | {a.level.x})]
        return found, lost.upper()

    def values(self, kernel: Kernel, places: Sequence[Place]) -> list[arb]:
        """A kernel at many places, with each factor worked out once for each of its own."""
        found = [arb(1)] * len(places)
        parts = [Kernel(fmpq(1), {base: e}) for base, e in kernel.powers.items()]
        for part in (*parts, Kernel(kernel.coefficient, {}, kernel.exponent)):
            held = [*part.symbols]
            keys = [tuple(map(place.__getitem__, held)) for place in places]
            known = {k: part.ball(self.point(dict(zip(held, k, strict=True)))) for k in {*keys}}
            found = [*map(mul, found, map(known.__getitem__, keys))]
        return found

    def spend(self, nodes: int) -> None:
        spend(nodes * _NODE_COST)
        self.budget -= nodes * _NODE_COST
        if self.budget < 0:
            raise UnsolvedError(
                "No closed form is known for this integral, and nested quadrature could not "
                "certify its digits in a reasonable time. Ask for fewer digits."
            )


def integral(tree: Scales, bits: int) -> arb:
    return Lattice(tree.root, bits, tree.strips).integral(tree.damping) * tree.constant.ball()
