"""A term of one variable in floating point, as cells on which its logarithm is a straight line."""

import math
from collections.abc import Callable

import numpy as np
from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Integers, Interval, Points
from symbayes.algebra.terms import Term
from symbayes.distributions.floating.logarithms import Array, log_constant, log_kernel, to_float
from symbayes.distributions.sections import Section
from symbayes.exact.lazy import cached_property
from symbayes.exact.records import record
from symbayes.exact.scalars import Scalar, Symbol, variable

_NOTHING = -1e300  # stands for log 0, so that differences stay numbers
_TOLERANCE = 1e-7  # the share of the mass that one cell may misplace
_COSTLY_TOLERANCE = 1e-4  # where every height is an integral
_ROUNDS = 80
_MOST_NODES = 20_000
_FARTHEST_COUNT = 44  # as a power of two; beyond it log Γ has no digits after the point


@record
class Atoms:
    """Values in order, with the logarithms of their probabilities."""

    places: Array
    log_masses: Array

    def place(self, cells: Array, shares: Array) -> Array:
        return self.places[cells]

    def shares_below(self, value: float) -> Array:
        return self.places <= value


@record
class Arm:
    """Cells along x = origin + side · e^u; or, for whole numbers, along x = u rounded down."""

    nodes: Array
    heights: Array
    origin: float = 0
    side: int = 0

    @cached_property
    def _rises(self) -> Array:
        rises = np.diff(self.heights)
        return np.where(rises == 0, 1e-200, rises)

    @cached_property
    def log_masses(self) -> Array:
        widths, drops = np.diff(self.nodes), np.abs(self._rises)
        top, slope = np.maximum(self.heights[:-1], self.heights[1:]), drops / widths
        if not self.side:  # a geometric sum, which leaves out the node on the right
            top = np.where(self._rises > 0, top - slope, top)
            slope = -np.expm1(-slope)
        return top + np.log(-np.expm1(-drops)) - np.log(slope)

    def _x(self, u: Array) -> Array:
        with np.errstate(over="ignore"):
            return self.origin + self.side * np.exp(u) if self.side else np.floor(u)

    @property
    def places(self) -> Array:
        return self._x(self.nodes)

    def place(self, cells: Array, shares: Array) -> Array:
        """The point that has such a share of each cell between it and the cell's higher end."""
        rises, start, stop = self._rises[cells], self.nodes[cells], self.nodes[cells + 1]
        way = np.log1p(shares * np.expm1(-np.abs(rises))) / -np.abs(rises) * (stop - start)
        u = np.where(rises > 0, stop - way, start + way)
        return self._x(u if self.side else np.clip(u, start, stop - 1))

    def shares_below(self, value: float) -> Array:
        """The share of each cell that lies at or below a value."""
        distance = (value - self.origin) * self.side
        u = np.floor(value) + 1 if not self.side else math.log(distance) if distance > 0 else -1e300
        way = np.clip(u - self.nodes[:-1], 0, np.diff(self.nodes)) / np.diff(self.nodes)
        rising, drops = self._rises > 0, np.abs(self._rises)
        share = np.expm1(-drops * np.where(rising, 1 - way, way)) / np.expm1(-drops)
        return np.where(rising != (self.side < 0), 1 - share, share)


def meshes(x: Symbol, term: Term) -> list[Atoms | Arm]:
    """Cells that together carry a term whose only axis is x."""
    axis, kernel = term.region.axes[x], term.kernel
    if isinstance(axis, Points):
        places = np.array([to_float(value) for value in axis.values])
        weights = [_log_weight(weight) for weight in axis.weights]
        return [Atoms(places, _heights(kernel, x, places) + weights)]
    if isinstance(axis, Integers):
        return [_counts(x, kernel, axis)]
    return [_arm(x, kernel, *arm) for arm in _arms(axis)]


def _log_weight(weight: Scalar) -> float:
    if isinstance(weight, fmpq):
        return math.log(int(weight.p)) - math.log(int(weight.q))
    return float(log_constant(as_kernel(weight)).log)


def _heights(kernel: Kernel, x: Symbol, points: Array) -> Array:
    log, sign = log_kernel(kernel, {x: points})
    return np.where(np.isfinite(log) & (sign > 0), np.maximum(log, _NOTHING), _NOTHING)


def _is_costly(kernel: Kernel) -> bool:
    return any(isinstance(base, Section) for base in kernel.powers)


def _arms(axis: Interval) -> list[tuple[Scalar, int, Scalar | None]]:
    """The origin, direction and length of each half; an end of the range is always an origin."""
    lower, upper = axis.lower, axis.upper
    if lower is None:
        return [(fmpq(), -1, None), (fmpq(), 1, None)] if upper is None else [(upper, -1, None)]
    if upper is None:
        return [(lower, 1, None)]
    return [(lower, 1, (upper - lower) / 2), (upper, -1, (upper - lower) / 2)]


def _arm(x: Symbol, kernel: Kernel, origin: Scalar, side: int, length: Scalar | None) -> Arm:
    start, costly = to_float(origin), _is_costly(kernel)
    # Measured exactly from the end, a singularity there is followed far below one ulp of it.
    moved = kernel if costly else kernel.subs({x: origin + variable(x) * side})

    def height(u: Array) -> Array:
        return u + _heights(moved, x, start + side * np.exp(u) if costly else np.exp(u))

    steps = np.sinh(np.linspace(0, 3.7, 7) if costly else np.linspace(0, 6.5, 27))
    if length is None:
        nodes = np.concatenate([-steps[:0:-1], steps])
    else:
        nodes = _log_weight(length) - steps[::-1]
    nodes, heights = _refined(height, nodes, costly, whole=False)
    # Past the range of floats a tail is a power, which is a straight line here.
    for end, inner in ((0, 1), (-1, -2))[: 1 if length is not None else 2]:
        if 0 < (fall := heights[inner] - heights[end]) < 1e6:
            at = len(nodes) if end else 0
            nodes = np.insert(nodes, at, nodes[end] + (nodes[end] - nodes[inner]) * 40 / fall)
            heights = np.insert(heights, at, heights[end] - 40)
    return Arm(nodes, heights, start, side)


def _counts(x: Symbol, kernel: Kernel, axis: Integers) -> Arm:
    ends = [to_float(end) for end in (axis.lower, axis.upper) if end is not None]
    costly = _is_costly(kernel)
    steps = np.concatenate([[0], 2.0 ** np.arange(16 if costly else _FARTHEST_COUNT + 1)])
    nodes = np.concatenate([end + side * steps for end in ends or [0] for side in (-1, 1)])
    lower = -np.inf if axis.lower is None else ends[0]
    upper = np.inf if axis.upper is None else ends[-1]
    nodes = np.unique(np.clip(nodes, lower, upper))
    nodes, heights = _refined(lambda k: _heights(kernel, x, k), nodes, costly, whole=True)
    return Arm(np.append(nodes, nodes[-1] + 1), np.append(heights, heights[-1]))


def _refined(
    height: Callable[[Array], Array], nodes: Array, costly: bool, whole: bool
) -> tuple[Array, Array]:
    """Halve the cells that may misplace mass, and those beside a peak that is not yet resolved."""
    heights = height(nodes)
    errors = np.ones(len(nodes) - 1)
    for _ in range(_ROUNDS):
        widths = np.diff(nodes)
        middles = np.floor(nodes[:-1] + widths / 2) if whole else nodes[:-1] + widths / 2
        most = np.exp(np.maximum(heights[:-1], heights[1:]) - heights.max()) * widths
        rises = np.diff(heights)
        total = np.sum(most / np.maximum(np.abs(rises), 1))
        peaks = np.concatenate([[False], (rises[:-1] > 0) & (rises[1:] <= 0), [False]])
        steep = peaks & (np.maximum(np.append(0, rises), np.append(-rises, 0)) > 1)
        steep &= heights > heights.max() - (50 if costly else 1e12)
        doubt = most * errors > total * (_COSTLY_TOLERANCE if costly else _TOLERANCE)
        doubt |= (most > total / 16) | steep[:-1] | steep[1:]
        (cells,) = np.nonzero(doubt & (middles > nodes[:-1]) & (middles < nodes[1:]))
        if not len(cells) or len(nodes) > _MOST_NODES:
            break
        found = height(middles[cells])
        line = heights[cells] + rises[cells] * ((middles - nodes[:-1]) / widths)[cells]
        errors[cells] = np.minimum(np.abs(found - line) / 2, 1)
        errors = np.insert(errors, cells, errors[cells])
        nodes, heights = (
            np.insert(nodes, cells + 1, middles[cells]),
            np.insert(heights, cells + 1, found),
        )
    return nodes, heights
