"""Adaptive Gauss–Legendre quadrature with a rigorous error.

If |f| ≤ M inside the ellipse with foci ±1 whose half-axes total ρ, the n-point rule on (−1, 1) is
out by at most 64 M / (15 (ρ² − 1) ρ^(2n − 2)) (Trefethen, Approximation Theory and Approximation
Practice, theorem 19.3). On a rectangle the errors along the two axes add.

Floats only steer the work: every value and every bound that enters the result is a ball.
"""

import heapq
import itertools
import math
from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import mul
from typing import NamedTuple

from flint import acb, arb, fmpq

from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.integration.quadrature.boxes import Box
from symbayes.integration.quadrature.nodes import Product
from symbayes.integration.quadrature.points import Column, Compiled
from symbayes.integration.quadrature.tails import Span, tail_bound

_RHO = 3
_SLACK = 40.0  # how far log M may exceed the level of the integral
_MOST_CELLS = {1: 10_000, 2: 30_000}
_MARGIN = 3  # bits, for the errors of many panels together
_FIRST_TAIL = 2.0
_LAST_TAIL = 2.0**30
_NARROWEST = 2.0**-46  # relative to t: below it, floats could not halve a span exactly
_BOX_COST, _TAIL_COST = 25, 150  # in evaluations at a real point
_WIDE = arb(0, 1)


class _Cell(NamedTuple):
    """Spans of t on one arm, with log |f| at the ends and the middle of each."""

    f: Product
    at: Compiled
    spans: tuple[Span, ...]
    heights: list[float]
    middle: arb

    @property
    def log_volume(self) -> float:
        return sum(math.log(b - a) for a, b in self.spans if b < math.inf)


class _Panel(NamedTuple):
    """A cell, with a bound for log |f| on the ellipse around each of its spans."""

    cell: _Cell
    bounds: list[arb]


def integrate(arms: Sequence[Product], dimension: int, bits: int, budget: float) -> arb:
    """The sum of the integrals over t ≥ 0, to about `bits` relative to the integral of |f|.

    It is refused if it would take more than `budget` evaluations of an integrand.
    """
    cover = _Cover(dimension, bits, budget)
    cover.refine(arms)
    rules = [(panel, cover.degrees(panel)) for panel in cover.panels]
    # On a rectangle, most of the arithmetic is shared by a whole row or column of points.
    cover.spend(sum(math.prod(degrees) for _, degrees in rules) / dimension**3)
    return sum((_gauss(*rule) for rule in rules), _WIDE * cover.neglected)


def is_finite(arms: Sequence[Product], dimension: int, budget: float) -> bool:
    """Whether the integral of |f| can be bounded."""
    cover = _Cover(dimension, 0, budget)
    cover.level = math.inf  # so that any finite bound settles a cell
    try:
        cover.refine(arms)
    except UnsolvedError:
        return False
    return True


class _Cover:
    """Cuts the arms into panels that Gauss's rule can take, and cells too small to matter."""

    def __init__(self, dimension: int, bits: int, budget: float) -> None:
        self.dimension, self.budget = dimension, budget
        self.depth = (bits + _MARGIN) * math.log(2)
        self.level = -math.inf  # the logarithm of the largest panel's integral, roughly
        self.panels: list[_Panel] = []
        self.neglected = arb()
        self._waiting: list[tuple[float, float, int, _Cell]] = []
        self._count = itertools.count()

    def spend(self, work: float) -> None:
        self.budget -= work
        if self.budget < 0:
            raise _refusal()

    def refine(self, arms: Sequence[Product]) -> None:
        """Highest cells first, so that the level is known before much is spent on low ones."""
        start = (0.0, _FIRST_TAIL), (_FIRST_TAIL, math.inf)
        for f in arms:
            at = Compiled((f,), self.dimension)
            for spans in itertools.product(start, repeat=self.dimension):
                self._add(f, at, spans)
        while self._waiting:
            cell = heapq.heappop(self._waiting)[-1]
            bounded = all(b < math.inf for _, b in cell.spans)
            axis = self._settle_bounded(cell) if bounded else self._settle_tail(cell)
            if axis is not None:
                a, b = cell.spans[axis]
                cut = a + max(2, a // self.dimension**2) if b == math.inf else (a + b) / 2
                if cut > _LAST_TAIL or cut - a < _NARROWEST * max(cut, _NARROWEST):
                    raise _refusal()
                for span in ((a, cut), (cut, b)):
                    self._add(cell.f, cell.at, (*cell.spans[:axis], span, *cell.spans[axis + 1 :]))

    def _add(self, f: Product, at: Compiled, spans: tuple[Span, ...]) -> None:
        count = next(self._count)
        if count > _MOST_CELLS[self.dimension]:
            raise _refusal()
        samples = [(a, (a + b) / 2, b) if b < math.inf else (a,) for a, b in spans]
        values = at([list(map(arb, ts)) for ts in samples])
        self.spend(len(values) + _BOX_COST / 4)
        heights = [_float(x.abs_upper().log()) for x in values]
        cell = _Cell(f, at, spans, heights, values[len(values) // 2])
        heapq.heappush(self._waiting, (-max(heights), -cell.log_volume, count, cell))

    def _neglect(self, bound: arb) -> bool:
        """Leave out a cell whose integral is at most this, if that is small enough."""
        small = bound.is_finite() and _float(bound.log()) < self.level - self.depth
        if small:
            self.neglected += bound
        return small

    def _looks_small(self, cell: _Cell, by: float = 0) -> bool:
        return max(cell.heights) + cell.log_volume + by < self.level - self.depth

    def _settle_tail(self, cell: _Cell) -> int | None:
        """None if the cell is dealt with, else the axis along which to cut it."""
        spans = cell.spans
        nearest = min(range(self.dimension), key=lambda i: (spans[i][1] < math.inf, spans[i][0]))
        if not self._looks_small(cell):
            return nearest
        self.spend(_TAIL_COST)
        if self._neglect(tail_bound(cell.f, spans)):
            return None
        # A strip is made narrower as it is pushed out, since either may be what it needs.
        wide = (i for i, (a, b) in enumerate(spans) if 4 / spans[nearest][0] < b - a < math.inf)
        return next(wide, nearest)

    def _settle_bounded(self, cell: _Cell) -> int | None:
        centre = [arb((a + b) / 2) for a, b in cell.spans]
        halves = [(b - a) / 2 for a, b in cell.spans]
        offsets = [acb(arb(0, h)) for h in halves]
        if self._looks_small(cell):
            self.spend(_BOX_COST * self.dimension)
            bound = Box(centre, offsets).log_bound(cell.f, cell.middle).exp()
            if self._neglect(reduce(mul, halves, bound * 2**self.dimension).upper()):
                return None
            if self._looks_small(cell, by=_SLACK / 4):
                return self._loosest(cell, centre, offsets)
        middle = cell.heights[len(cell.heights) // 2]
        level = max(self.level, middle + cell.log_volume - 2)
        allowed = level - cell.log_volume + _SLACK + self.depth / 8
        if max(cell.heights) > allowed:
            return _roughest(cell)
        bounds = []
        for axis, half in enumerate(halves):
            self.spend(_BOX_COST * self.dimension)
            h = _WIDE * half / (2 * _RHO)
            around = list(offsets)
            around[axis] = acb(h * (_RHO**2 + 1), h * (_RHO**2 - 1))
            bounds.append(Box(centre, around).log_bound(cell.f, cell.middle))
        if not all(m.is_finite() and float(m) <= allowed for m in bounds):
            return _worst(cell, bounds)
        self.level = level
        self.panels.append(_Panel(cell, bounds))
        return None

    def _loosest(self, cell: _Cell, centre: list[arb], offsets: list[acb]) -> int:
        """The axis whose width does most to spoil a bound."""
        if self.dimension == 1:
            return 0
        self.spend(_BOX_COST * 4)
        slices = [offsets[0], acb()], [acb(), offsets[1]]
        bounds = [Box(centre, line).log_bound(cell.f, cell.middle) for line in slices]
        return _worst(cell, bounds)

    def degrees(self, panel: _Panel) -> list[int]:
        """The number of points along each axis."""
        room = self.level - self.depth - panel.cell.log_volume
        needed = (max(_float(m) - room, 0) / (2 * math.log(_RHO)) for m in panel.bounds)
        return [_rounded_up(math.ceil(n) + 1) for n in needed]


def _worst(cell: _Cell, bounds: Sequence[arb]) -> int:
    """The axis with the highest bound."""
    heights = [float(m) if m.is_finite() else math.inf for m in bounds]
    return _roughest(cell) if min(heights) == math.inf else heights.index(max(heights))


def _roughest(cell: _Cell) -> int:
    """The axis along which log |f| varies most, or else the wider one."""
    if len(cell.spans) == 1:
        return 0
    rows = [cell.heights[3 * i : 3 * i + 3] for i in range(3)]
    scores = []
    for lines, (a, b) in zip((zip(*rows, strict=True), rows), cell.spans, strict=True):
        change = max(abs(p - q) + abs(q - r) for p, q, r in lines)
        scores.append(min(change, 1e300) + 4 * (b - a))
    return int(scores[1] > scores[0])


def _rounded_up(n: int) -> int:
    """One of a few degrees, so that their nodes are shared."""
    step = max(2, 2 ** (n.bit_length() - 4))
    return -(-n // step) * step


def _float(x: arb) -> float:
    """A logarithm as a float. NaN, which the logarithm of zero gives, counts as very low."""
    value = float(x)
    return max(-1e300, min(value, 1e300)) if value == value else -1e300


def _refusal() -> UnsolvedError:
    return UnsolvedError(
        "No closed form is known for this integral, and quadrature could not certify its digits "
        "in a reasonable time. Ask for fewer digits, or use a conjugate or finite prior for a "
        "parameter; if the integrand has a singularity or oscillates, restrict the range."
    )


def _gauss(panel: _Panel, degrees: Sequence[int]) -> arb:
    spans = panel.cell.spans
    axes, weights = [], []
    volume, error = arb(1), arb()
    for (a, b), n, bound in zip(spans, degrees, panel.bounds, strict=True):
        centre, half = arb((a + b) / 2), arb((b - a) / 2)
        nodes, node_weights = _legendre(n, -(-balls.precision() // 64) * 64)
        axes.append([centre + half * x for x in nodes])
        weights.append(node_weights)
        volume *= half
        error += bound.exp() * fmpq(64, 15 * (_RHO**2 - 1)) / arb(_RHO) ** (2 * n - 2)
    values = panel.cell.at(axes)
    for row in reversed(weights):
        starts = range(0, len(values), len(row))
        values = [sum(map(mul, row, values[i : i + len(row)]), arb()) for i in starts]
    (total,) = values
    return volume * (total + _WIDE * error * (1 << len(spans) - 1))


@lru_cache(maxsize=128)
def _legendre(n: int, bits: int) -> tuple[Column, Column]:
    """The nodes and weights on (−1, 1) for an even n: constants, which Arb too keeps in a table."""
    with balls.working(bits):
        pairs = [arb.legendre_p_root(n, k, weight=True) for k in range(n // 2)]
        return [x * side for x, _ in pairs for side in (1, -1)], [w for _, w in pairs for _ in "+-"]
