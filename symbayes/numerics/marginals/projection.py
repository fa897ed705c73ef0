"""g(x) = ∫ f(x, y) dy for any f, from the mesh of its integral over the plane.

The area to the left of a point is that of the panels on that side, and of parts of those that the
point cuts. A part keeps its panel's bound, so no cell is ever bounded again. A height of g is a
quadrature along its own line.
"""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate
from operator import mul
from typing import NamedTuple, TypeVar

from flint import arb, fmpq

from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Interval
from symbayes.errors import DivisionError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.scalars import Symbol
from symbayes.numerics.concavity import is_log_concave
from symbayes.numerics.derivatives import log_slope
from symbayes.numerics.marginals.marginal import GUARD_BITS, Hill, Marginal
from symbayes.numerics.quadrature import gauss_legendre
from symbayes.numerics.quadrature.atlas import Atlas, plane_bits
from symbayes.numerics.quadrature.forms import with_rising_factorials
from symbayes.numerics.quadrature.gauss_legendre import Cell, Panel
from symbayes.numerics.quadrature.half_ranges import budget, half_range_integrands
from symbayes.numerics.range_map import HalfRange, RangeMap
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress

T = TypeVar("T")

_FEWEST_BITS = 26  # enough for four digits
_ROUGH_BITS = 12  # enough for a plot


def coordinate_of(half: HalfRange, root: int, at: arb) -> arb:
    """The u or the t of a point; past either end of the half range, so is its coordinate."""
    ratio = (at - balls.ball(half.origin)) / balls.ball(half.step)
    if ratio <= 0:
        return arb("inf") if (half.rate > 0) != bool(root) else -arb("inf")
    t = ratio.log() * -half.rate
    return (-t / root).exp() if root else t


def place_of(half: HalfRange, root: int, coordinate: arb) -> arb:
    s = coordinate**root if root else (-coordinate).exp()
    return balls.ball(half.origin) + balls.ball(half.step) * s**half.rate


def rises(half: HalfRange, root: int) -> bool:
    """Whether x grows with its coordinate."""
    return (half.side * half.rate > 0) == bool(root)


class _Summed(NamedTuple):
    """A panel with its rule along y; and across that, the x and the area of each strip."""

    panel: Panel
    degrees: list[int]
    nodes: list[arb]
    weights: list[arb]
    places: list[arb]
    strips: list[arb]
    area: arb


def _summed(panel: Panel, degrees: list[int], x: Symbol, axis: int) -> _Summed:
    axes, masses, error = gauss_legendre.masses(panel, degrees)
    size, part = len(axes[1]), panel.cell.integrand
    lines = (
        masses[i::size] if axis else masses[i * size : (i + 1) * size]
        for i in range(len(axes[axis]))
    )
    strips = [sum(line, arb()) for line in lines]
    places = [place_of(part.halves[x], part.root, coordinate) for coordinate in axes[axis]]
    nodes, weights, _ = gauss_legendre.grid(panel, degrees)
    area = sum(strips, PLUS_MINUS_ONE * error)
    return _Summed(panel, degrees, nodes[1 - axis], weights[1 - axis], places, strips, area)


class Projection(Marginal):
    """The kernel is on two intervals, of which x has the first."""

    is_planar = True

    def __init__(self, kernel: Kernel, axes: dict[Symbol, Interval]) -> None:
        self.kernel, self.axes = kernel.flat, axes
        self.x, self.y = axes
        self._bits = self._precision = self._axis = 0
        self._scale = arb(1)
        self._panels: list[_Summed] = []
        self._left_out: list[tuple[Cell, arb]] = []

    @cached_property
    def log_concave(self) -> bool:  # type: ignore[override]
        """A marginal of a log-concave function is log-concave (Prékopa)."""
        return is_log_concave(self.kernel, self.axes)

    def _refine(self, bits: int) -> None:
        if self._bits >= max(bits, 1):
            return
        bits, precision = plane_bits(max(bits, _FEWEST_BITS))
        with balls.working(precision):
            self._atlas, scale = Atlas.of(self.kernel, self.axes, turn=False)
            mesh, axis = self._atlas.mesh(bits), [*self._atlas.axes].index(self.x)
            self._panels = [_summed(*rule, self.x, axis) for rule in progress(mesh.rules, "panels")]
            self._left_out, self._scale, self._axis = mesh.neglected, scale.ball(), axis
        self._bits, self._precision = bits, precision

    def below(self, x: arb | None, bits: int) -> arb:
        self._refine(bits)
        with balls.working(self._precision):
            areas = (p.area for p in self._panels) if x is None else self._areas_below(x)
            rest = PLUS_MINUS_ONE * sum((mass for _, mass in self._left_out), arb())
            return sum(areas, rest) * self._scale

    def _ordered(self, across: T, along: T) -> list[T]:
        """In the order of the atlas's axes; or, from that order, in this one."""
        return [along, across] if self._axis else [across, along]

    def _areas_below(self, x: arb) -> Iterator[arb]:
        coordinate = cache(lambda half, root: coordinate_of(half, root, x))
        for panel, degrees, *_, area in progress(self._panels, "panels"):
            part, ((a, b), (c, d)) = panel.cell.integrand, self._ordered(*panel.cell.spans)
            assert b is not None and d is not None
            chart = part.halves[self.x], part.root
            cut, rising = coordinate(*chart), rises(*chart)
            if cut <= a or cut >= b:
                yield area * ((cut >= b) == rising)
            else:
                cut = cut.max(a).min(b)
                yield gauss_legendre.gauss(
                    panel, degrees, self._ordered((a, cut) if rising else (cut, b), (c, d))
                )

    @cached_property
    def _dlog(self) -> Kernel:
        return log_slope(self.kernel, self.x)

    def _along(self, factor: Kernel, x: fmpq, bits: int) -> arb:
        """∫ f·factor dy at one x, to so many bits of the integral of its size; or NaN."""
        with balls.working(bits + GUARD_BITS):
            try:
                line = (self.kernel * factor).subs({self.x: x}).flat
                if not line.coefficient:
                    return arb()
                axes = {self.y: self.axes[self.y]}
                parts = half_range_integrands(with_rising_factorials(line), axes)
                return gauss_legendre.integrate(parts, 1, bits, budget(parts))
            except (DivisionError, UnsolvedError):
                return arb.nan()

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        """On a ball, only g itself is known, and only if it is log-concave: it is then at least
        its lesser value at the ends, and its logarithm lies under each of its tangents."""
        if isinstance(x, arb) and x.is_exact():
            x = balls.midpoint(x)
        if isinstance(x, fmpq) and order < 2:
            factors = (ONE, self._dlog) if order else (ONE,)
            return [self._along(factor, x, bits) for factor in factors]
        if isinstance(x, fmpq) or order or not self.log_concave:
            return [arb.nan()] * (order + 1)
        with balls.working(bits + GUARD_BITS):
            low, high = x.lower(), x.upper()
            height, slope = self.density(low, bits, 1)
            most = height * ((slope / height).max(0) * (high - low)).exp()
            return [height.union(most).union(self.density(high, bits)[0])]

    def slope(self, x: fmpq, bits: int) -> arb:
        return self._along(self._dlog, x, bits)

    def estimate(self, x: float) -> arb:
        """Along the panels that the line crosses, unless the plane has no mesh."""
        if not self._has_mesh:
            return self.density(arb(x), _ROUGH_BITS)[0].mid()
        found = arb()
        with balls.working(self._precision):
            coordinate = cache(lambda half, root: coordinate_of(half, root, arb(x)).mid())
            for panel, _, nodes, weights, *_ in self._panels:
                part, (a, b) = panel.cell.integrand, panel.cell.spans[self._axis]
                assert b is not None
                half, root = part.halves[self.x], part.root
                cut = coordinate(half, root)
                if (a <= cut < b) if rises(half, root) else (a < cut <= b):
                    speed = abs(x - balls.ball(half.origin)) * (root / cut if root else 1)
                    found += (
                        sum(map(mul, weights, panel.cell.at(self._ordered([cut], nodes)))) / speed
                    )
        return (found * self._scale).mid() if found.is_finite() else arb()

    @cached_property
    def _has_mesh(self) -> bool:
        with suppress(UnsolvedError):
            self._refine(0)
        return bool(self._panels)

    def _places(self, *shares: fmpq) -> list[fmpq]:
        """The nodes at which their weights reach these shares."""
        pairs = (pair for p in self._panels for pair in zip(p.places, p.strips, strict=True))
        with balls.working(64):
            rows = sorted((x.mid(), abs(strip).mid()) for x, strip in pairs)
            running = [total.mid() for total in accumulate(strip for _, strip in rows)]
            found = (bisect_left(running, (running[-1] * share).mid()) for share in shares)
            return [balls.midpoint(rows[i][0]) for i in found]

    def near_quantile(self, q: fmpq, domain: RangeMap, bits: int) -> arb | None:
        self._refine(bits)
        margin = min(q, 1 - q) / 4
        low, high = self._places(q - margin, q + margin)
        return arb(low).union(high) if low < high else None

    @cached_property
    def hill(self) -> Hill:
        """From the quartiles of the nodes."""
        self._refine(0)
        low, centre, high = self._places(*(fmpq(k, 4) for k in (1, 2, 3)))
        return Hill(centre, (high - low) * 3 / 4)
