"""Adaptive Gauss–Legendre quadrature with a rigorous error.

If |f| ≤ M inside the ellipse with foci ±1 whose half-axes total ρ, the n-point rule on (−1, 1) is
out by at most 64 M / (15 (ρ² − 1) ρ^(2n − 2)) (Trefethen, Approximation Theory and Approximation
Practice, theorem 19.3). On a rectangle the errors along the two axes add.

The range is covered by cells, and each ends in one of three ways. A panel has such an M from
`boxes`, which also proves f analytic in the ellipse. A negligible cell adds volume × max |f| to
the radius. An unbounded cell adds its `tail_bound` to the radius. Any other cell is cut.

Floats only steer the work: every value and every bound that enters the result is a ball.
"""

import heapq
import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from operator import mul
from typing import NamedTuple, TypeVar

from flint import acb, arb, fmpq

from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.nodes import BOX_COST, TAIL_COST, HalfRangeIntegrand, cost
from symbayes.numerics.quadrature.points import Column, GridEvaluator
from symbayes.numerics.quadrature.tail_bounds import Span, tail_bound
from symbayes.runtime.progress import bounded, progress, spend

Value = TypeVar("Value")

_RHO = 3  # each point then gains about a digit, on an ellipse not twice as long as its span
_FLAT_RHO = 16  # tried first on a cell where f hardly varies
_LOG_EXCESS = 50.0  # of M over the level of the integral; beyond it a cut is cheaper than points
_MOST_CELLS = {1: 10_000, 2: 30_000}  # by dimension; a cover that needs more is not converging
_MARGIN_BITS = {1: 1, 2: 4}  # for the errors of many panels together
_LAST_TAIL = 2**30  # a tail that is not negligible by this t hardly falls at all
_NARROWEST_CELL = 2.0**-92  # cuts that go on past this are closing in on a singularity
_FLOAT_LIMIT = 1e300  # stands for an infinite logarithm, so that differences stay numbers
_ELLIPSES = {
    r: acb(PLUS_MINUS_ONE * (r * r + 1), PLUS_MINUS_ONE * (r * r - 1)) / (2 * r)
    for r in (_RHO, _FLAT_RHO)
}


class Cell:
    """A span on each axis of a half range, with log |f| at the ends and the middle of each."""

    def __init__(
        self, integrand: HalfRangeIntegrand, at: GridEvaluator, spans: Sequence[Span], logs: Column
    ) -> None:
        self.integrand, self.at, self.spans, self.logs = integrand, at, spans, logs
        self.heights = [*map(_float, logs)]
        self.top, self.middle = max(self.heights), self.heights[len(logs) // 2]
        self.centre = [(a + b) / 2 for a, b in spans if b is not None]
        self.halves = [(b - a) / 2 for a, b in spans if b is not None]
        self.log_volume = float(math.prod(self.halves, start=arb(2 ** len(self.halves))).log())

    def log_bound(self, offsets: Sequence[acb]) -> arb:
        box = ComplexBox(self.centre, offsets, self.integrand.root)
        return box.log_bound(self.integrand.f, (self.halves, self.logs))

    def panel_bound(self, offsets: Sequence[acb]) -> arb:
        """`log_bound`, with the integrand's margin."""
        margin = self.integrand.margin
        if margin is None:
            return self.log_bound(offsets)
        more = margin(self.centre, offsets)
        return (self.log_bound(offsets) + more).upper() if more.is_finite() else more


class Panel(NamedTuple):
    """A cell, with a bound for log |f| on the ellipse around each of its spans."""

    cell: Cell
    rho: int
    bounds: list[arb]


class Mesh(NamedTuple):
    """Panels with the number of points along each axis, and the cells that were left out, each
    with a bound for the integral of |f| over it."""

    rules: list[tuple[Panel, list[int]]]
    neglected: list[tuple[Cell, arb]]

    def integral(self) -> arb:
        rest = PLUS_MINUS_ONE * sum((bound for _, bound in self.neglected), arb())
        with bounded("quadrature"):
            return sum((gauss(*rule) for rule in progress(self.rules, "panels")), rest)


def mesh(
    integrands: Sequence[HalfRangeIntegrand], dimension: int, bits: int, budget: float
) -> Mesh:
    """A mesh for the sum of the integrals, to about `bits` relative to the integral of |f|.

    It is refused if it would take more than `budget` evaluations of an integrand.
    """
    cover = _Cover(dimension, bits, budget)
    with bounded("quadrature"):
        cover.refine(integrands)
    rules = [(panel, cover.degrees(panel)) for panel in cover.panels]
    # On a rectangle, most of the arithmetic is shared by a whole row or column of points.
    cover.spend(sum(math.prod(degrees) for _, degrees in rules) / dimension**3)
    return Mesh(rules, cover.neglected)


def integrate(
    integrands: Sequence[HalfRangeIntegrand], dimension: int, bits: int, budget: float
) -> arb:
    """The sum of the integrals, over their `mesh`."""
    return mesh(integrands, dimension, bits, budget).integral()


def is_finite(integrands: Sequence[HalfRangeIntegrand], dimension: int, budget: float) -> bool:
    """Whether the integral of |f| can be bounded."""
    cover = _Cover(dimension, 0, budget)
    cover.level = math.inf  # so that any finite bound settles a cell
    try:
        cover.refine(integrands)
    except UnsolvedError:
        return False
    return True


class _Cover:
    """Cuts half ranges into panels that Gauss's rule can take, and cells too small to matter."""

    def __init__(self, dimension: int, bits: int, budget: float) -> None:
        self.dimension, self.budget, self.cost = dimension, budget, 0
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

    def refine(self, integrands: Sequence[HalfRangeIntegrand]) -> None:
        """Highest cells first, so that the level is known before much is spent on low ones."""
        self.cost = cost(integrands[0].f)
        for integrand in integrands:
            at = GridEvaluator(integrand, self.dimension)
            spans = [(arb(), arb(1) if integrand.root else None)] * self.dimension
            self._add(Cell(integrand, at, spans, self._logs(at, [*map(_samples, spans)])))
        while self._waiting:
            cell = heapq.heappop(self._waiting)[-1]
            finite = len(cell.halves) == self.dimension
            axis = self._settle_bounded(cell) if finite else self._settle_tail(cell)
            if axis is not None:
                self._cut(cell, axis)

    def _add(self, cell: Cell) -> None:
        count = next(self._count)
        if count > _MOST_CELLS[self.dimension]:
            raise _refusal()
        heapq.heappush(self._waiting, (-cell.top, -cell.log_volume, count, cell))

    def _logs(self, at: GridEvaluator, samples: Sequence[Column]) -> Column:
        values = at(samples)
        self.spend(len(values))
        return [x.abs_upper().log() for x in values]

    def _cut(self, cell: Cell, axis: int) -> None:
        """Add the two parts of a cell, which keep the samples that it has."""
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
            self._add(Cell(cell.integrand, cell.at, spans, logs))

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
        if self._neglect(cell, tail_bound(cell.integrand.f, spans)):
            return None
        # A strip is made narrower as it is pushed out, since either may be what it needs.
        wide = (i for i, (a, b) in enumerate(spans) if b is not None and b - a > 4 / start)
        return next(wide, nearest)

    def _settle_bounded(self, cell: Cell) -> int | None:
        offsets = [acb(PLUS_MINUS_ONE * half) for half in cell.halves]
        if self._looks_small(cell):
            self.spend(BOX_COST)
            volume = math.prod(cell.halves, start=2**self.dimension)
            if self._neglect(cell, (cell.log_bound(offsets).exp() * volume).upper()):
                return None
            if self._looks_small(cell, by=_LOG_EXCESS / 4):
                return self._loosest(cell, offsets)
        level = max(self.level, cell.middle + cell.log_volume - 2)
        allowed = level - cell.log_volume + _LOG_EXCESS + self.depth / 8
        if cell.top > allowed:
            return _roughest(cell)
        for rho in (_FLAT_RHO, _RHO) if cell.top - min(cell.heights) < 1 else (_RHO,):
            self.spend(BOX_COST * self.dimension)
            bounds = [
                cell.panel_bound([*offsets[:axis], _ELLIPSES[rho] * half, *offsets[axis + 1 :]])
                for axis, half in enumerate(cell.halves)
            ]
            if all(m.is_finite() and float(m) <= allowed for m in bounds):
                self.level = level
                self.panels.append(Panel(cell, rho, bounds))
                return None
        return _worst(cell, bounds)

    def _loosest(self, cell: Cell, offsets: list[acb]) -> int:
        """The axis whose width does most to spoil a bound."""
        if self.dimension == 1:
            return 0
        self.spend(BOX_COST * 4)
        lines = [offsets[0], acb()], [acb(), offsets[1]]
        boxes = (ComplexBox(cell.centre, line, cell.integrand.root) for line in lines)
        return _worst(cell, [box.log_bound(cell.integrand.f) for box in boxes])

    def degrees(self, panel: Panel) -> list[int]:
        """The number of points along each axis."""
        room = self.level - self.depth - panel.cell.log_volume + math.log(panel.rho**2 / 2)
        needed = (max(_float(m) - room, 0) / (2 * math.log(panel.rho)) for m in panel.bounds)
        return [_rounded_up(math.ceil(n) + 1) for n in needed]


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
    cell, rho, bounds = panel
    centres = [(a + b) / 2 for a, b in spans] or cell.centre
    halves = [(b - a) / 2 for a, b in spans] or cell.halves
    axes, weights, error = [], [], arb()
    for centre, half, n, bound in zip(centres, halves, degrees, bounds, strict=True):
        nodes, node_weights = _legendre(n, -(-balls.precision() // 64) * 64)
        axes.append([centre + half * x for x in nodes])
        weights.append([half * w for w in node_weights])
        error += bound.exp() * fmpq(64, 15 * (rho**2 - 1) * rho ** (2 * n - 2))
    return axes, weights, math.prod(halves, start=error * 2 ** (len(axes) - 1))


def gauss(panel: Panel, degrees: Sequence[int], spans: Sequence[tuple[arb, arb]] = ()) -> arb:
    """The integral over a panel, or over spans inside it."""
    axes, weights, error = grid(panel, degrees, spans)
    values = panel.cell.at(axes)
    for row in reversed(weights):
        starts = range(0, len(values), len(row))
        values = [sum(map(mul, row, values[i : i + len(row)]), arb()) for i in starts]
    (total,) = values
    return total + PLUS_MINUS_ONE * error


@lru_cache(maxsize=128)
def _legendre(n: int, bits: int) -> tuple[Column, Column]:
    """The nodes and weights on (−1, 1) for an even n: constants, which Arb too keeps in a table."""
    with balls.working(bits):
        pairs = [arb.legendre_p_root(n, k, weight=True) for k in range(n // 2)]
        return [x * side for x, _ in pairs for side in (1, -1)], [w for _, w in pairs for _ in "+-"]
