"""Adaptive Gauss–Legendre quadrature with a rigorous error.

If |f| ≤ M inside the ellipse with foci ±1 whose half-axes total ρ, the n-point rule on (−1, 1) is
out by at most 64 M / (15 (ρ² − 1) ρ^(2n − 2)) (Trefethen, Approximation Theory and Approximation
Practice, theorem 19.3). On a rectangle the errors along the two axes add.

The range is covered by cells, and each ends in one of three ways. A panel has such an M from
`boxes`, which also proves f analytic in the ellipse, or a closer one from `interpolants`. A
negligible cell adds volume × max |f| to the radius. An unbounded cell adds its `tail_bound` to the
radius. Any other cell is cut.

Floats only steer the work: every value and every bound that enters the result is a ball.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter, lt, mul
from typing import NamedTuple, TypeAlias, TypeVar

from flint import acb, arb

from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.numerics.quadrature import nodes
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.interpolants import LogInterpolant, size_for
from symbayes.numerics.quadrature.nodes import BOX_COST, TAIL_COST, HalfRangeIntegrand, ProductNode
from symbayes.numerics.quadrature.points import Abscissae, Column, GridEvaluator
from symbayes.numerics.quadrature.tail_bounds import Span, tail_bound, uncorrelated
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import bounded, progress, spend

Value = TypeVar("Value")

_RHO = 3  # each point then gains about a digit, on an ellipse not twice as long as its span
_FLAT_RHO = 16  # tried first on a cell where f hardly varies
_WIDE_RHO, _NARROW_RHO = (
    6,
    2,
)  # an interpolant leads from the first to _RHO, or from that to the second
_CLOSE = 3.0  # the error of an interpolant of log |f| that costs about one more point
_REPAYING = 200  # points that an interpolant must promise to save
_FEW_CUTS = 4  # a bound that overshoots by less than this factor comes down in a cut or two
_WILD = 10**4  # a spread of slopes that says little of which axis is to blame
_LOG_EXCESS = 50.0  # of M over the level of the integral; beyond it a cut is cheaper than points
_MOST_CELLS = {1: 10_000, 2: 30_000}  # by dimension; a cover that needs more is not converging
_MARGIN_BITS = {1: 1, 2: 4}  # for the errors of many panels together
_LAST_TAIL = 2**30  # a tail that is not negligible by this t hardly falls at all
_NARROW_CELL = 2.0**-5
_NARROWEST_CELL = 2.0**-92  # cuts that go on past this are closing in on a singularity
_FLOAT_LIMIT = 1e300  # stands for an infinite logarithm, so that differences stay numbers
_TABLED_BITS, _TABLED_SPANS = 256, 256
_SCAN = [*map(arb, (0.5, 1.25, 2, 2.75, 3.5, 5, 7, 10))]  # the t at which a peak is first sought
_ELLIPSES = {
    r: acb(PLUS_MINUS_ONE * (r * r + 1), PLUS_MINUS_ONE * (r * r - 1)) / (2 * r)
    for r in (1, _RHO, _WIDE_RHO, _FLAT_RHO)
}


def _tabled(centre: arb, half: arb) -> tuple[float, float, int] | None:
    """The key under which a span's nodes and boxes are kept, if they are small. All meshes cut at
    the same dyadic points, so nearly every span of one integral is also a span of the next."""
    key = c, h, bits = float(centre), float(half), balls.precision()
    return key if bits <= _TABLED_BITS and centre == c and half == h else None


@lru_cache(maxsize=_TABLED_SPANS)
def _line_box(centre: float, half: float, _: int, rho: int, root: int) -> ComplexBox:
    return ComplexBox([arb(centre)], [_ELLIPSES[rho] * half], root)


def _box(cell: "Cell", axis: int, rho: int) -> ComplexBox:
    if len(cell.spans) == 1 and (key := _tabled(cell.centre[0], cell.halves[0])):
        return _line_box(*key, rho, cell.integrand.root).copy()
    offsets = [_ELLIPSES[rho if i == axis else 1] * half for i, half in enumerate(cell.halves)]
    return ComplexBox(cell.centre, offsets, cell.integrand.root)


class _Forms:
    """An integrand's evaluator, and the ways to split it that its cells share."""

    def __init__(self, integrand: HalfRangeIntegrand, dimension: int) -> None:
        self.integrand, self.at = integrand, GridEvaluator(integrand, dimension)
        self.summit: tuple[float, Sequence[arb]] = -math.inf, ()
        """The highest value of log |f| that a coarse scan has seen, and where."""
        self.box = lru_cache(maxsize=4)(_box) if dimension == 2 else _box
        """A box keeps its logarithm, from which both a bound and a spread are read."""

    @cached_property
    def separated(self) -> list[tuple[ProductNode, ProductNode]]:
        return [nodes.separated(self.integrand.f, axis) for axis in (0, 1)]

    @cached_property
    def without_zeros(self) -> tuple[ProductNode, GridEvaluator, ProductNode]:
        smooth, signed = nodes.without_zeros(self.integrand.f)
        return smooth, GridEvaluator(self.integrand._replace(f=smooth), 2), signed


class Cell:
    """A span on each axis of a half range, with log |f| at the ends and the middle of each.

    It keeps its bounds, its values and the two `parts` that it is cut into, for later meshes.
    """

    parts: Sequence["Cell"] = ()
    rule: tuple[int, Sequence[int], list[Column], Column] | None = None
    """The precision, the degrees, the nodes and their masses, of the finest rule so far."""

    def __init__(self, forms: _Forms, spans: Sequence[Span], logs: Column) -> None:
        self.forms, self.integrand, self.at = forms, forms.integrand, forms.at
        self.spans, self.logs, self.heights = spans, logs, [*map(_float, logs)]
        self.top, self.middle = max(self.heights), self.heights[len(logs) // 2]
        self.centre: Column = []
        self.halves: Column = []
        self.log_volume = 0.0
        for a, b in spans:
            if b is not None:
                self.centre.append((a + b) / 2)
                self.halves.append(half := (b - a) / 2)
                self.log_volume += _float((2 * half).log())
        self.bounds: dict[tuple[int, int], arb] = {}
        self.spreads: dict[tuple[int, int], arb] = {}
        self.interpolants: dict[tuple[int, int], LogInterpolant] = {}

    def box(self, axis: int = 0, rho: int = 1) -> ComplexBox:
        """Around the ellipse on one span and the other span itself; for ρ = 1, the cell."""
        return self.forms.box(self, axis, rho)

    def log_bound(self, axis: int = 0, rho: int = 1) -> arb:
        """For log |f| on that box."""
        if (axis, rho) not in self.bounds:
            box = self.box(axis, rho)
            self.bounds[axis, rho] = box.log_bound(self.integrand.f, (self.halves, self.logs))
        return self.bounds[axis, rho]

    def spread(self, axis: int, rho: int) -> arb:
        """Of the slope on that box, for the factors that keep their sign; in half-widths."""
        if (axis, rho) not in self.spreads:
            found = self.box(axis, rho).slope_spread(self.forms.without_zeros[0], axis)
            self.spreads[axis, rho] = found * self.halves[axis]
        return self.spreads[axis, rho]

    @cached_property
    def own_tail(self) -> arb:
        return self.tail_bound()

    def tail_bound(self, beside: ProductNode = nodes.EMPTY_PRODUCT) -> arb:
        """An upper bound for ∫ |f| times what is beside it, or NaN."""
        if (bound := self._tail_bound(beside)).is_finite():
            return bound
        apart = uncorrelated(self.integrand.f)
        return tail_bound(nodes.times((apart, beside)), self.spans) if apart else bound

    def _tail_bound(self, beside: ProductNode) -> arb:
        """On a strip, the factors that vary only across it are bounded apart, more closely."""
        if self.halves:
            axis = int(self.spans[0][1] is None)
            across, along = self.forms.separated[axis]
            offsets = [_ELLIPSES[1] * self.halves[0] * (i == axis) for i in (0, 1)]
            if (most := ComplexBox(self.centre * 2, offsets).log_bound(across)).is_finite():
                return (most.exp() * tail_bound(nodes.times((along, beside)), self.spans)).upper()
        return tail_bound(nodes.times((self.integrand.f, beside)), self.spans)


Margin: TypeAlias = Callable[[Cell, int, int], arb]
"""A bound for log |h| on a cell's box (by axis and ρ), for every h that may be put beside f."""


class Ellipse(NamedTuple):
    """An ellipse around one span of a cell, and a bound for log |f| inside it."""

    rho: int
    bound: arb


class Panel(NamedTuple):
    """A cell, with an ellipse around each of its spans."""

    cell: Cell
    ellipses: list[Ellipse]


class Mesh(NamedTuple):
    """Panels with the number of points along each axis, and the cells that were left out, each
    with a bound for the integral of |f| over it."""

    rules: list[tuple[Panel, list[int]]]
    neglected: list[tuple[Cell, arb]]

    def integral(self) -> arb:
        rest = PLUS_MINUS_ONE * sum((bound for _, bound in self.neglected), arb())
        with bounded("quadrature"):
            return sum((gauss(*rule) for rule in progress(self.rules, "panels")), rest)


class CellTree:
    """Half ranges with the cells that they have been cut into, from which any mesh starts."""

    def __init__(self, integrands: Sequence[HalfRangeIntegrand], dimension: int) -> None:
        self.integrands, self.dimension = integrands, dimension
        self.roots: list[Cell] = []

    def mesh(self, bits: int, budget: float, margin: Margin | None = None) -> Mesh:
        """A mesh for the sum of the integrals, to about `bits` relative to the integral of |f|.

        It is refused if it would take more than `budget` evaluations of an integrand.
        """
        cover = _Cover(self.dimension, bits, budget, margin)
        with bounded("quadrature"):
            cover.refine(self)
        rules = [(panel, cover.degrees(panel)) for panel in cover.panels]
        # On a rectangle, most of the arithmetic is shared by a whole row or column of points.
        cover.spend(sum(math.prod(degrees) for _, degrees in rules) / self.dimension**3)
        return Mesh(rules, cover.neglected)

    def bounded_cells(self, budget: float) -> list[tuple[Cell, arb]] | None:
        """Cells that cover the range, each with a bound for the integral of |f|; if it has such."""
        cover = _Cover(self.dimension, 0, budget, None)
        cover.level = math.inf  # so that any finite bound settles a cell
        try:
            cover.refine(CellTree(self.integrands, self.dimension))  # its cuts suit no other mesh
        except UnsolvedError:
            return None
        return cover.neglected


def integrate(
    integrands: Sequence[HalfRangeIntegrand], dimension: int, bits: int, budget: float
) -> arb:
    """The sum of the integrals, over a mesh that serves nothing else."""
    return CellTree(integrands, dimension).mesh(bits, budget).integral()


class _Cover:
    """Cuts half ranges into panels that Gauss's rule can take, and cells too small to matter."""

    def __init__(self, dimension: int, bits: int, budget: float, margin: Margin | None) -> None:
        self.dimension, self.budget, self.margin, self.cost = dimension, budget, margin, 0
        self.depth = (bits + _MARGIN_BITS[dimension]) * math.log(2)
        self.level = -math.inf  # the logarithm of the largest panel's integral, roughly
        self.panels: list[Panel] = []
        self.neglected: list[tuple[Cell, arb]] = []
        self._waiting: list[tuple[float, float, int, Cell]] = []
        self._count = itertools.count()

    def spend(self, work: float) -> None:
        spend(work * self.cost)
        self.budget -= work
        if self.budget < 0:
            raise _refusal()

    def refine(self, tree: CellTree) -> None:
        """Highest cells first, so that the level is known before much is spent on low ones."""
        self.cost = nodes.cost(tree.integrands[0].f)
        tree.roots = tree.roots or [*map(self._root, tree.integrands)]
        for cell in tree.roots:
            self._add(cell)
        while self._waiting:
            cell = heapq.heappop(self._waiting)[-1]
            finite = len(cell.halves) == self.dimension
            axis = self._settle_bounded(cell) if finite else self._settle_tail(cell)
            if axis is not None:
                cell.parts = cell.parts or [*self._cut(cell, axis)]
                for part in cell.parts:
                    self._add(part)

    def _root(self, integrand: HalfRangeIntegrand) -> Cell:
        forms = _Forms(integrand, self.dimension)
        if self.dimension == 2 and not integrand.root and self.level < math.inf:
            heights = map(_float, self._logs(forms.at, [_SCAN, _SCAN]))
            scan = zip(heights, itertools.product(_SCAN, _SCAN), strict=True)
            forms.summit = max(scan, key=itemgetter(0))
        spans = [(arb(), arb(1) if integrand.root else None)] * self.dimension
        return Cell(forms, spans, self._logs(forms.at, [*map(_samples, spans)]))

    def _add(self, cell: Cell) -> None:
        count = next(self._count)
        if count > _MOST_CELLS[self.dimension]:
            raise _refusal()
        top, (height, place) = cell.top, cell.forms.summit
        if height > top:
            spans = zip(place, cell.spans, strict=True)
            top = height if all(a <= t and (b is None or t <= b) for t, (a, b) in spans) else top
        heapq.heappush(self._waiting, (-top, -cell.log_volume, count, cell))

    def _logs(self, at: GridEvaluator, samples: Sequence[Column]) -> Column:
        values = at(samples)
        self.spend(len(values))
        return [*map(arb.log, map(arb.abs_upper, values))]

    def _cut(self, cell: Cell, axis: int) -> Iterator[Cell]:
        """The two parts of a cell, which keep the samples that it has."""
        a, b = cell.spans[axis]
        samples = [*map(_samples, cell.spans)]
        old = _lines(cell.logs, len(samples[axis]), axis)
        cut = a + max(2, int(float(a)) // (2 * self.dimension)) if b is None else (a + b) / 2
        narrowest = _NARROWEST_CELL * cut if cell.integrand.root else _NARROWEST_CELL
        if not (cut.is_exact() and cut < _LAST_TAIL and cut - a > narrowest):
            raise _refusal()
        samples[axis] = [(a + cut) / 2, cut if b is None else (cut + b) / 2]
        low, high = _lines(self._logs(cell.at, samples), 2, axis)
        lines = [old[0], low, high] if b is None else [old[0], low, old[1], high, old[2]]
        for span, part in (((a, cut), lines[:3]), ((cut, b), lines[2:])):
            logs = [*itertools.chain(*(zip(*part, strict=True) if axis else part))]
            spans = *cell.spans[:axis], span, *cell.spans[axis + 1 :]
            yield Cell(cell.forms, spans, logs)

    def _neglect(self, cell: Cell, bound: arb) -> bool:
        """Leave out a cell whose integral is at most this, if that is small enough."""
        small = bound.is_finite() and _float(bound.log()) < self.level - self.depth
        if small:
            self.neglected.append((cell, bound))
        return small

    def _looks_small(self, cell: Cell, by: float = 0) -> bool:
        return cell.top + cell.log_volume + by < self.level - self.depth

    def _settle_tail(self, cell: Cell) -> int | None:
        """None if the cell is dealt with, else the axis along which to cut it."""
        spans = cell.spans
        start, nearest = min((float(a), i) for i, (a, b) in enumerate(spans) if b is None)
        if not (start and self._looks_small(cell)):
            return nearest
        self.spend(TAIL_COST)
        if self._neglect(cell, cell.own_tail):
            return None
        # A strip is made narrower as it is pushed out, since either may be what it needs.
        wide = (i for i, (a, b) in enumerate(spans) if b is not None and b - a > 4 / start)
        axis = next(wide, nearest)
        return axis if axis == nearest or not self._rises(cell, nearest) else nearest

    def _rises(self, strip: Cell, axis: int) -> bool:
        """Whether f still grows along a strip. Its parts would each have to find the same peak."""
        samples = [*map(_samples, strip.spans)]
        samples[axis] = [samples[axis][0] + _NARROW_CELL]
        return max(map(_float, self._logs(strip.at, samples))) > strip.top

    def _settle_bounded(self, cell: Cell) -> int | None:
        if self._looks_small(cell):
            if self._neglect_bounded(cell):
                return None
            if self._looks_small(cell, by=_LOG_EXCESS / 4) and not self._may_cancel(cell):
                return 0 if cell.parts else self._loosest(cell)
        level = max(self.level, cell.middle + cell.log_volume - 2)
        allowed = level - cell.log_volume + _LOG_EXCESS + self.depth / 8
        if cell.top > allowed:
            return _roughest(cell)
        for rho in (_FLAT_RHO, _RHO) if cell.top - min(cell.heights) < 1 else (_RHO,):
            self.spend(BOX_COST * self.dimension)
            bounds = [cell.log_bound(axis, rho) for axis in range(self.dimension)]
            if not all(bound.is_finite() for bound in bounds):
                continue
            ellipses = [Ellipse(rho, bound) for bound in bounds]
            if rho == _RHO and self.dimension == 2:
                ellipses = self._closer(cell, ellipses, level - self.depth - cell.log_volume)
            if self.margin and all(float(e.bound) <= allowed for e in ellipses):
                ellipses = [
                    Ellipse(e.rho, (e.bound + self.margin(cell, axis, rho)).upper())
                    for axis, e in enumerate(ellipses)
                ]
            bounds = [e.bound for e in ellipses]
            if all(bound.is_finite() and float(bound) <= allowed for bound in bounds):
                self.level = level
                self.panels.append(Panel(cell, ellipses))
                return None
        return _worst(cell, bounds)

    def _may_cancel(self, cell: Cell) -> bool:
        """Where a sum cancels, a cut only halves the bound, so a narrow cell is integrated."""
        narrow = self.dimension == 1 and cell.halves[0] < _NARROW_CELL
        return narrow and bool(cell.forms.without_zeros[2].powers)

    def _neglect_bounded(self, cell: Cell) -> bool:
        self.spend(BOX_COST)
        volume = math.prod(cell.halves, start=arb(2**self.dimension))
        bound = cell.log_bound()
        if self._neglect(cell, (bound.exp() * volume).upper()):
            return True
        gap = self.level - self.depth - cell.log_volume - cell.top
        if self.dimension == 1 or not _FEW_CUTS * gap < float(bound) - cell.top < math.inf:
            return False
        self.spend(BOX_COST * 2)
        found = self._interpolated(cell, _RHO, 1, gap / 2)
        if found is None:
            return False
        bound = found.bound(0, 1) + cell.box().log_bound(cell.forms.without_zeros[2])
        return self._neglect(cell, (bound.exp() * volume).upper())

    def _closer(self, cell: Cell, ellipses: list[Ellipse], room: float) -> list[Ellipse]:
        """Ellipses that need fewer points, from an interpolant, where that repays its own."""
        best = Ellipse(_RHO, arb(cell.top + _CLOSE))
        if math.prod(_degree(e, room) for e in ellipses) < _degree(best, room) ** 2 + _REPAYING:
            return ellipses
        self.spend(BOX_COST * 2)
        for outer, rho in ((_WIDE_RHO, _RHO), (_RHO, _NARROW_RHO)):
            if found := self._interpolated(cell, outer, rho, _CLOSE):
                signed = cell.forms.without_zeros[2]
                bounds = (found.bound(i, rho) + cell.box(i, _RHO).log_bound(signed) for i in (0, 1))
                closer = (Ellipse(rho, bound.upper()) for bound in bounds)
                return [
                    min(pair, key=lambda e: _degree(e, room))
                    for pair in zip(ellipses, closer, strict=True)
                ]
        return ellipses

    def _interpolated(
        self, cell: Cell, outer: int, inner: int, tolerance: float
    ) -> LogInterpolant | None:
        """The factors that keep their sign, if a few points fix their logarithm so closely."""
        size = None
        spreads: list[arb] = []
        for axis in (0, 1):
            spreads.append(cell.spread(axis, outer))
            if (size := size_for(spreads, outer, inner, tolerance)) is None:
                return None
        assert size is not None
        self.spend(size * size / 4)
        if (outer, size) not in cell.interpolants:
            at, spans = cell.forms.without_zeros[1], [*zip(cell.centre, cell.halves, strict=True)]
            cell.interpolants[outer, size] = LogInterpolant(at, spans, spreads, outer, size)
        return cell.interpolants[outer, size]

    def _loosest(self, cell: Cell) -> int:
        """The axis whose width does most to spoil a bound."""
        if self.dimension == 1:
            return 0
        box = cell.box()
        spreads = [box.slope_spread(cell.integrand.f, i) * h for i, h in enumerate(cell.halves)]
        if all(spread < _WILD for spread in spreads):
            return _worst(cell, spreads)
        self.spend(BOX_COST * 4)
        first, second = box.offsets
        lines = [first, acb()], [acb(), second]
        boxes = (ComplexBox(cell.centre, line, cell.integrand.root) for line in lines)
        return _worst(cell, [line.log_bound(cell.integrand.f) for line in boxes])

    def degrees(self, panel: Panel) -> list[int]:
        """The number of points along each axis."""
        room = self.level - self.depth - panel.cell.log_volume
        return [_rounded_up(math.ceil(_degree(e, room))) for e in panel.ellipses]


def _degree(ellipse: Ellipse, room: float) -> float:
    """About how many points bring the error of the mean of f down to exp(room)."""
    rho, bound = ellipse
    if not bound.is_finite():
        return math.inf
    return 1 + max(_float(bound) - room - math.log(rho**2 / 2), 0) / (2 * math.log(rho))


def _samples(span: Span) -> Column:
    a, b = span
    return [a] if b is None else [a, (a + b) / 2, b]


def _lines(grid: list[Value], count: int, axis: int) -> list[list[Value]]:
    """The values on a grid, in one list for each of its `count` places along an axis."""
    size = len(grid) // count
    return [grid[i::count] if axis else grid[i * size : (i + 1) * size] for i in range(count)]


def _worst(cell: Cell, bounds: Sequence[arb]) -> int:
    """The axis with the highest bound."""
    heights = [float(m) if m.is_finite() else math.inf for m in bounds]
    return _roughest(cell) if min(heights) == math.inf else heights.index(max(heights))


def _roughest(cell: Cell) -> int:
    """The axis along which log |f| varies most, or else the wider one."""
    scores = []
    for axis, half in enumerate(cell.halves):
        lines = zip(*_lines(cell.heights, 3, axis), strict=True)
        change = max(abs(p - q) + abs(q - r) for p, q, r in lines)
        scores.append((change if change < _FLOAT_LIMIT else 0) + 8 * float(half))
    return scores.index(max(scores))


def _rounded_up(n: int) -> int:
    """One of a few degrees, so that their nodes are shared."""
    step = max(2, 2 ** (n.bit_length() - 4))
    return -(-n // step) * step


def _float(x: arb) -> float:
    """A logarithm as a float. NaN, which the logarithm of zero gives, counts as very low."""
    value = float(x)
    return value if abs(value) < _FLOAT_LIMIT else _FLOAT_LIMIT if value > 0 else -_FLOAT_LIMIT


def _refusal() -> UnsolvedError:
    return UnsolvedError(
        "No closed form is known for this integral, and quadrature could not certify its digits "
        "in a reasonable time. Ask for fewer digits, or use a conjugate or finite prior for a "
        "parameter; if the integrand has a singularity or oscillates, restrict the range."
    )


def grid(
    panel: Panel, degrees: Sequence[int], spans: Sequence[tuple[arb, arb]] = ()
) -> tuple[list[Column], list[Column], arb]:
    """The nodes and the weights along each axis, and a bound for the rule's error.

    It may be put on `spans` inside the panel's, as their ellipses lie inside the panel's too.
    """
    cell = panel.cell
    centres = [(a + b) / 2 for a, b in spans] or cell.centre
    halves = [(b - a) / 2 for a, b in spans] or cell.halves
    axes, weights = [], []
    for centre, half, n in zip(centres, halves, degrees, strict=True):
        key = _tabled(centre, half)
        places, own = _tabled_rule(*key, n) if key else _rule(centre, half, n)
        axes.append(places)
        weights.append(own)
    return axes, weights, _error(panel, degrees, halves)


def _rule(centre: arb, half: arb, n: int) -> tuple[Column, Column]:
    places, weights = legendre(n, -(-balls.precision() // 64) * 64)
    return [centre + half * x for x in places], [half * w for w in weights]


@lru_cache(maxsize=_TABLED_SPANS)
def _tabled_rule(centre: float, half: float, _: int, n: int) -> tuple[Column, Column]:
    places, weights = _rule(arb(centre), arb(half), n)
    return Abscissae(places), weights


def _error(panel: Panel, degrees: Sequence[int], halves: Sequence[arb]) -> arb:
    error = arb()
    for n, (rho, bound) in zip(degrees, panel.ellipses, strict=True):
        error += bound.exp() * 64 / (15 * (rho**2 - 1) * rho ** (2 * n - 2))
    return math.prod(halves, start=error * 2 ** (len(halves) - 1))


def masses(panel: Panel, degrees: Sequence[int]) -> tuple[list[Column], Column, arb]:
    """The nodes along each axis, f times the weight at each point of their grid, and a bound for
    the rule's error. The cell keeps them, so they may be of higher degrees than are asked for."""
    cell = panel.cell
    precision, known, axes, found = cell.rule or (0, degrees, [], [])
    if precision < balls.precision() or any(map(lt, known, degrees)):
        known = [*map(max, known, degrees)]
        axes, weights, _ = grid(panel, known)
        found = [
            *map(
                mul,
                cell.at(axes),
                itertools.starmap(mul, itertools.product(*weights)) if weights[1:] else weights[0],
            )
        ]
        cell.rule = balls.precision(), known, axes, found
    return axes, found, _error(panel, known, cell.halves)


def gauss(panel: Panel, degrees: Sequence[int], spans: Sequence[tuple[arb, arb]] = ()) -> arb:
    """The integral over a panel, or over spans inside it."""
    if len(degrees) == 2 and not spans:
        _, found, error = masses(panel, degrees)
        return sum(found, PLUS_MINUS_ONE * error)
    axes, weights, error = grid(panel, degrees, spans)
    values = panel.cell.at(axes)
    for row in weights[1:]:
        starts = range(0, len(values), len(row))
        values = [sum(map(mul, row, values[i : i + len(row)]), arb()) for i in starts]
    return sum(map(mul, weights[0], values), PLUS_MINUS_ONE * error)


@lru_cache(maxsize=128)
def legendre(n: int, bits: int) -> tuple[Column, Column]:
    """The nodes and weights on (−1, 1) for an even n: constants, which Arb too keeps in a table."""
    with balls.working(bits):
        pairs = [arb.legendre_p_root(n, k, weight=True) for k in range(n // 2)]
        return [x * side for x, _ in pairs for side in (1, -1)], [w for _, w in pairs for _ in "+-"]
