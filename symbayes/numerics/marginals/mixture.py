"""g(x) = ∫ w(y) p(x | y) dy as a finite mixture: one component at each node of a mesh in y.

The error of Gauss's rule needs a bound on the integrand at complex y. There the component is no
longer a distribution, but its family bounds ∫ |p| dx by some K. With K in the bound of each panel,
one error holds for the probability of every event in x, and a second bound gives one for the
density and its derivatives at every x. On a cell that is left out, y is real and K = 1.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import compress, product, starmap
from operator import mul
from typing import NamedTuple, Protocol

from flint import acb, arb, fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval, Region
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.numerics.marginals.cell_bounds import beside, in_time, is_power_series
from symbayes.numerics.marginals.marginal import GUARD_BITS, ROUGH_BITS, Hill, Marginal
from symbayes.numerics.quadrature import gauss_legendre, nodes
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.compiler import Compiler
from symbayes.numerics.quadrature.forms import in_factors, with_rising_factorials
from symbayes.numerics.quadrature.gauss_legendre import Cell
from symbayes.numerics.quadrature.integral import budget, half_range_integrands
from symbayes.numerics.quadrature.nodes import HalfRangeIntegrand, ProductNode
from symbayes.numerics.quadrature.points import GridEvaluator
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress, spend

# By dimension: enough for a table, so that one mesh serves it; on a plane, first a rough one.
_FEWEST_BITS = {1: (44,), 2: (ROUGH_BITS, 28, 44)}
_SPARE_BITS = {1: 8, 2: 4}  # in a finer mesh, so that the next request may not need another
_COMPONENT_COST = 40  # multiplications, for the probability or the density of one
_MOST_CUTS = 3  # of a panel, to tell on which side of a point its components peak
_NARROW = 2.0**-24  # of a hill's width: a ball that plain arithmetic encloses well


class Component(Protocol):
    """A distribution with one peak, at real balls for its parameters."""

    def cdf(self, x: arb) -> arb: ...
    def pdf(self, x: arb) -> arb: ...
    def dlog(self, x: arb) -> arb: ...
    def d2log(self, x: arb) -> arb: ...

    def hill(self) -> tuple[arb, arb]:
        """A point near its middle, and about its width."""


class Family(Protocol):
    """The distribution of x given y. For k ≤ 2, |p⁽ᵏ⁾(x)| ≤ K·(κ/`room`(x))ᵏ⁺¹."""

    @property
    def parameters(self) -> Sequence[Scalar]:
        """As functions of y."""

    @property
    def steepness(self) -> Kernel:
        """κ, at real y."""

    @property
    def peak(self) -> Kernel | None:
        """A bound for p at every x, if it has one at every real y."""

    @property
    def centre(self) -> Scalar | None:
        """The point about which every component is symmetric, if there is one."""

    @property
    def course(self) -> tuple[int, bool]:
        """The way that every component goes, or 0; and whether they then grow without bound."""

    def component(self, *parameters: arb) -> Component: ...
    def room(self, x: arb) -> arb: ...

    def growth(self, *parameters: acb) -> tuple[arb, arb]:
        """log K and κ on boxes of parameters; NaN unless p is analytic there."""


class _Part:
    """The weight on one half range of each axis, with the parameters in the same coordinates."""

    def __init__(self, weight: HalfRangeIntegrand, family: Family, compiler: Compiler) -> None:
        self.family, self.compiler = family, compiler
        self.parameters = [_compiled(s, compiler) for s in family.parameters]
        if weight.root and not all(is_power_series(p, weight.root) for p in self.parameters):
            weight = weight._replace(f=in_time(weight), root=0)
        self.weight = weight._replace(margin=self._margin)
        self.steepest: dict[tuple[float, ...], arb] = {}
        """κ on the ellipses of the cell with this centre."""

    def _margin(self, centre: Sequence[arb], offsets: Sequence[acb]) -> arb:
        box = ComplexBox(centre, offsets, self.weight.root)
        growth, steepness = self.family.growth(*map(box.value, self.parameters))
        if not (growth.is_finite() and steepness.is_finite()):
            return arb.nan()
        key = tuple(map(float, centre))
        self.steepest[key] = steepness.max(self.steepest.get(key, arb())).upper()
        return growth

    @cached_property
    def evaluators(self) -> list[GridEvaluator]:
        dimension = len(self.weight.halves)
        return [GridEvaluator(self.weight._replace(f=p), dimension) for p in self.parameters]

    def falls_from(
        self, x: arb, side: int, centre: Sequence[arb], halves: Sequence[arb], cuts: int
    ) -> bool:
        """Whether every component of a cell is proved to be past its peak at x."""
        box = ComplexBox(centre, [acb(PLUS_MINUS_ONE * half) for half in halves], self.weight.root)
        components = self.family.component(*(box.value(p).real for p in self.parameters))
        if components.dlog(x) * side < 0:
            return True
        parts = product(*((c - h / 2, c + h / 2) for c, h in zip(centre, halves, strict=True)))
        smaller = [half / 2 for half in halves]
        return cuts > 0 and all(self.falls_from(x, side, c, smaller, cuts - 1) for c in parts)


def _compiled(s: Scalar, compiler: Compiler) -> ProductNode:
    """On a rectangle, in factors if each keeps its sign, so that their growth cancels exactly."""
    if len(compiler.halves) > 1 and nodes.sign(factors := compiler.kernel(compiler.factored(s))):
        return factors
    return nodes.gathered(compiler.scalar(s))


class _Patch(NamedTuple):
    """A cell, with bounds for its mass and for the error of its rule."""

    part: _Part
    cell: Cell
    mass: arb
    error: arb


class _Nodes:
    """The components and their weights, at one accuracy."""

    def __init__(
        self, weight: Kernel, axes: dict[Symbol, Interval], family: Family, bits: int
    ) -> None:
        self.bits, self.family = bits, family
        factored = cache(partial(in_factors, Region(axes)))
        halves = half_range_integrands(with_rising_factorials(weight.flat), axes)
        self.parts = [_Part(half, family, Compiler(half.halves, factored)) for half in halves]
        weights = [part.weight for part in self.parts]
        mesh = gauss_legendre.mesh(weights, len(axes), bits, budget(weights) / 4)
        owner = {id(part.weight): part for part in self.parts}
        self.weights: list[arb] = []
        self.components: list[Component] = []
        self.panels: list[_Patch] = []
        for panel, degrees in progress(mesh.rules, "panels"):
            cell, part = panel.cell, owner[id(panel.cell.integrand)]
            places, rules, error = gauss_legendre.grid(panel, degrees)
            masses = [*map(mul, cell.at(places), map(math.prod, product(*rules)))]
            whole = sum(masses, error).abs_upper()
            slight = error / len(masses)  # such nodes add no more than the rule's own error
            kept = [not abs(mass) < slight for mass in masses]
            rows = zip(*(at(places) for at in part.evaluators), strict=True)
            self.weights += compress(masses, kept)
            self.components += starmap(family.component, compress(rows, kept))
            self.panels.append(_Patch(part, cell, whole, 2 * error))
        self.left_out = [_Patch(owner[id(c.integrand)], c, m, m) for c, m in mesh.neglected]
        self.error = PLUS_MINUS_ONE * sum((p.error for p in self.panels + self.left_out), arb())
        self.total = sum(self.weights, self.error)
        self._last: tuple[arb, arb] | None = None
        self._taylor: tuple[arb, ...] | None = None

    def derivatives(self, x: arb, order: int, *, wide: bool) -> list[arb]:
        """Of the finite mixture. On a wide ball, by the mean value form of each logarithm."""
        each, middle = self.components, x.mid() if wide else x
        heights = [*map(mul, self.weights, (c.pdf(middle) for c in each))]
        slopes = [c.dlog(x) for c in each] if order or wide else []
        if wide:
            step = x - middle
            heights = [h * (slope * step).exp() for h, slope in zip(heights, slopes, strict=True)]
        bends = (slope * slope + c.d2log(x) for slope, c in zip(slopes, each, strict=True))
        rows = iter(heights), map(mul, heights, slopes), map(mul, heights, bends)
        return [sum(row, arb()) for row in rows[: order + 1]]

    def below(self, x: arb, width: fmpq) -> arb:
        """Of the finite mixture. A search closes in on one point, and a density costs far less than
        an incomplete Γ, so near the last point it is Taylor's formula with its remainder."""
        reach = (arb(width) * 2.0 ** -(self.bits / 4 + 1)).upper()
        if self._last and abs(step := x - self._last[0]) < reach:
            centre, area = self._last
            if self._taylor is None:
                around = self.derivatives(centre + PLUS_MINUS_ONE * reach, 2, wide=True)[2]
                self._taylor = *self.derivatives(centre, 1, wide=False), around
            height, slope, bend = self._taylor
            added = step * (height + step * (slope + step * bend / 3) / 2)
            if added.rad() < self.error.rad():
                return area + added
        area = sum(map(mul, self.weights, (c.cdf(x) for c in self.components)), arb())
        self._last, self._taylor = (x, area), None
        return area

    def _left_out(self, h: Kernel) -> arb:
        compiled = {part: part.compiler.kernel(h) for part in self.parts}
        return sum((beside(compiled[p], cell, m) for p, cell, m, _ in self.left_out), arb())

    @cached_property
    def density_errors(self) -> list[arb]:
        """For each order k, the error times `room`ᵏ⁺¹."""
        steep = [(p.error, p.part.steepest[tuple(map(float, p.cell.centre))]) for p in self.panels]
        return [
            PLUS_MINUS_ONE
            * sum((e * kappa**k for e, kappa in steep), self._left_out(self.family.steepness**k))
            for k in (1, 2, 3)
        ]

    @cached_property
    def peaks(self) -> tuple[list[arb], arb]:
        """The most that each panel adds to g, and the most that the other cells add."""
        peak = self.family.peak
        if peak is None or not all(nodes.sign(part.weight.f) > 0 for part in self.parts):
            return [], arb.nan()
        compiled = {part: part.compiler.kernel(peak) for part in self.parts}
        found = [beside(compiled[p], c, m) for p, c, m, _ in self.panels]
        return found, self._left_out(peak)


class Mixture(Marginal):
    """The weight is a kernel on one or two intervals. It is refused at once if it has no mesh."""

    def __init__(self, weight: Kernel, axes: dict[Symbol, Interval], family: Family) -> None:
        self.weight, self.axes, self.family = weight, axes, family
        self.centre, (self.direction, self.pole) = family.centre, family.course
        self.has_rough_mesh = len(axes) > 1
        self._meshes: dict[int, _Nodes] = {}
        self._roughest = self._at(0)

    def _made(self, bits: int) -> _Nodes:
        with balls.working(bits + GUARD_BITS):
            return _Nodes(self.weight, self.axes, self.family, bits)

    def _at(self, bits: int) -> _Nodes:
        """The coarsest mesh that is fine enough."""
        dimension = len(self.axes)
        enough = [b for b in (*_FEWEST_BITS[dimension], *self._meshes) if b >= bits]
        bits = min(enough, default=bits + _SPARE_BITS[dimension])
        if bits not in self._meshes:
            self._meshes[bits] = self._made(bits)
        found = self._meshes[bits]
        spend(_COMPONENT_COST * len(found.weights))
        return found

    def below(self, x: arb | None, bits: int) -> arb:
        found = self._at(bits)
        with balls.working(found.bits + GUARD_BITS):
            return found.total if x is None else found.below(x, self.hill.width) + found.error

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        found = self._at(bits)
        with balls.working(found.bits + GUARD_BITS):
            x = arb(x)
            if not (room := self.family.room(x).lower()) > 0:
                return [arb.nan()] * (order + 1)
            sums = found.derivatives(x, order, wide=x.rad() > arb(self.hill.width) * _NARROW)
            return [g + found.density_errors[k] / room ** (k + 1) for k, g in enumerate(sums)]

    def estimate(self, x: float) -> arb:
        found, at = self._at(0), arb(x)
        with balls.working(64):
            heights = (component.pdf(at) for component in found.components)
            return sum(map(mul, found.weights, heights), arb()).mid()

    def ceiling(self, x: fmpq, side: int, bits: int) -> arb:
        """A component that peaks before x is lower beyond it than at x; any other is counted at
        its peak."""
        found = self._at(bits)
        with balls.working(found.bits + GUARD_BITS):
            peaks, rest = found.peaks
            height = self.density(x, bits)[0]
            slight = height / (16 * len(peaks))  # such a panel is not worth a proof
            for (part, cell, *_), peak in zip(found.panels, peaks, strict=True):
                if peak < slight or not part.falls_from(
                    arb(x), side, cell.centre, cell.halves, _MOST_CUTS
                ):
                    rest += peak
            return (height + rest).upper()

    @cached_property
    def has_ceiling(self) -> bool:
        found = self._roughest
        with balls.working(found.bits + GUARD_BITS):
            bounds = found.peaks[1], *found.density_errors
        return all(bound.is_finite() for bound in bounds)

    @cached_property
    def hill(self) -> Hill:
        """That of the heaviest component."""
        pairs = zip(self._roughest.weights, self._roughest.components, strict=True)
        heaviest = max(pairs, key=lambda pair: pair[0].mid())[1]
        with balls.working(64):
            return Hill(*map(balls.midpoint, heaviest.hill()))
