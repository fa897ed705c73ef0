"""A term of one variable in floating point, as cells on which its logarithm is a straight line."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Integers, Interval, Points
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Scalar, Symbol, variable
from symbayes.integration.marginals import is_costly
from symbayes.numerics.floating.logarithms import Array, log_formula, log_weight, to_float
from symbayes.numerics.floating.peaks import hidden_peaks
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_NOTHING = -1e300  # stands for log 0, so that differences stay numbers
_ROUGH_TOLERANCE = 1e-5
_COSTLY_TOLERANCE = 1e-4  # where every height is an integral
_ROUNDS = 80
_WAYS = 64  # into which a search for a quantile cuts its range at each step
_STEPS = np.linspace(0, 1, _WAYS + 1)
_MOST_NODES = 20_000
_FARTHEST_COUNT = 44  # as a power of two; beyond it log Γ has no digits after the point


@record
class Atoms:
    """Values in order, with the logarithms of their probabilities."""

    places: Array
    log_masses: Array

    def place(self, cells: Array, shares: Array) -> Array:
        return self.places[cells]

    @property
    def cells(self) -> Array:
        return np.array([self.places, self.places, self.log_masses, self.log_masses])

    def below(self, values: Array, running: Array) -> Array:
        return running[np.searchsorted(self.places, values, side="right")]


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

    @property
    def cells(self) -> Array:
        """Four rows: each cell's two ends in x, and the logarithms of its mass and its height."""
        ends = np.sort([self.places[:-1], self.places[1:] - (not self.side)], axis=0)
        heights = self.heights - self.nodes * abs(self.side)
        return np.array([*np.nan_to_num(ends), self.log_masses, (heights[:-1] + heights[1:]) / 2])

    def place(self, cells: Array, shares: Array) -> Array:
        """The point that has such a share of each cell between it and the cell's higher end."""
        rises, start, stop = self._rises[cells], self.nodes[cells], self.nodes[cells + 1]
        way = np.log1p(shares * np.expm1(-np.abs(rises))) / -np.abs(rises) * (stop - start)
        u = np.where(rises > 0, stop - way, start + way)
        return self._x(u if self.side else np.clip(u, start, stop - 1))

    def below(self, values: Array, running: Array) -> Array:
        """The mass at or below each value, from the running total of the cells' masses."""
        with np.errstate(divide="ignore", over="ignore"):
            distances = np.maximum((values - self.origin) * self.side, 0)
            u = np.log(distances) if self.side else np.floor(values) + 1
        u = u.clip(self.nodes[0], self.nodes[-1])
        i = np.searchsorted(self.nodes[1:-1], u)
        way = (u - self.nodes[i]) / (self.nodes[i + 1] - self.nodes[i])
        rising, drops = self._rises[i] > 0, np.abs(self._rises[i])
        share = np.expm1(-drops * np.where(rising, 1 - way, way)) / np.expm1(-drops)
        mass = running[i] + (running[i + 1] - running[i]) * np.where(rising, 1 - share, share)
        return running[-1] - mass if self.side < 0 else mass


class Hill(NamedTuple):
    """An atom, or the stretch of a term between two valleys."""

    quantiles: list[float]
    mass: float
    log_height: float
    """At its median, which is finite even beside a pole."""
    atom: bool


class RoughCdf:
    """The distribution function of some terms whose only axis is x. They need not total 1."""

    def __init__(self, x: Symbol, terms: Sequence[Term]) -> None:
        # The normalising constant may cost a quadrature, and changes nothing.
        constant = terms[0].kernel.flat.split(frozenset({x}))[1]
        costly = {b: -e for b, e in constant.powers.items() if not as_kernel(b).closed}
        scaled = (Term(term.kernel.flat * Kernel(fmpq(1), costly), term.region) for term in terms)
        self.by_term = [meshes(x, term, _ROUGH_TOLERANCE) for term in scaled]
        found = [mesh for own in self.by_term for mesh in own]
        top = max(mesh.log_masses.max() for mesh in found)
        self.parts = [(m, np.append(0, np.exp(m.log_masses - top).cumsum())) for m in found]
        self.total = sum(running[-1] for _, running in self.parts)
        places = [np.nan_to_num(mesh.places) for mesh in found]
        self.ranges = [(own.min(), own.max()) for own in places]
        self.places = np.unique(np.concatenate(places))

    def _count_below(self, rising: Array, share: float) -> int:
        """How many of some values, the last apart, have less than this share at or below them."""
        mass = np.zeros(len(rising))
        for (mesh, running), (least, most) in zip(self.parts, self.ranges, strict=True):
            if rising[-1] >= least:
                mass += running[-1] if rising[0] >= most else mesh.below(rising, running)
        return int(np.sum(mass[:-1] < share * self.total))

    def quantile(self, share: float) -> float:
        values = self.places
        while len(values) > _WAYS:
            stride = len(values) // _WAYS + 1
            i = stride * self._count_below(np.append(values[::stride], values[-1]), share)
            values = values[max(i - stride, 0) : i + 1]
        for _ in range(6):
            i = self._count_below(values, share)
            left, right = values[max(i - 1, 0)], values[i]
            values = left * _STEPS[::-1] + right * _STEPS
        return float(right)

    def hills(self, shares: Sequence[float], least_mass: float, least_height: float) -> list[Hill]:
        """The hills that have this share of the total mass or of the greatest height."""
        terms = [np.concatenate([mesh.cells for mesh in own], axis=1) for own in self.by_term]
        whole = np.logaddexp.reduce(np.concatenate([masses for _, _, masses, _ in terms]))
        top = max(heights.max() for *_, heights in terms)
        found = []
        for cells, own in zip(terms, self.by_term, strict=True):
            left, right, masses, heights = cells[:, np.lexsort(cells[1::-1])]
            masses, rises = np.exp(masses - whole), np.diff(heights.round(3))
            (turns,) = np.nonzero(rises)
            valleys = turns[1:][(rises[turns[:-1]] < 0) & (rises[turns[1:]] > 0)]
            atoms = isinstance(own[0], Atoms)
            starts = np.arange(len(left)) if atoms else np.append(0, valleys)
            heavy = np.add.reduceat(masses, starts) >= least_mass
            shown = heavy | (np.maximum.reduceat(heights, starts) >= top + np.log(least_height))
            for a, b in zip(starts[shown], np.append(starts[1:], len(left))[shown], strict=True):
                running = masses[a:b].cumsum()
                *i, median = a + np.searchsorted(running, np.append(shares, 0.5) * running[-1])
                quantiles = np.where(np.less(shares, 0.5), left[i], right[i]).tolist()
                found.append(Hill(quantiles, running[-1], heights[median] - whole, atoms))
        return found


def meshes(x: Symbol, term: Term, tolerance: float) -> list[Atoms | Arm]:
    """Cells that carry a term whose only axis is x. Each may misplace that share of the mass."""
    axis, kernel = term.region.axes[x], term.kernel
    if isinstance(axis, Points):
        places = np.array([to_float(value) for value in axis.values])
        weights = [log_weight(weight) for weight in axis.weights]
        return [Atoms(places, _heights(kernel, x)(places) + weights)]
    tolerance = _COSTLY_TOLERANCE if is_costly(kernel) else tolerance
    marks = hidden_peaks(kernel, x, axis)
    if isinstance(axis, Integers):
        return [_counts(x, kernel, axis, tolerance, marks)]
    return [_arm(x, kernel, tolerance, marks, *arm) for arm in _arms(axis)]


def _heights(kernel: Kernel, x: Symbol) -> Callable[[Array], Array]:
    at = log_formula(kernel, x)

    def heights(points: Array) -> Array:
        log, sign = at(points)
        return np.where(np.isfinite(log) & (sign > 0), np.maximum(log, _NOTHING), _NOTHING)

    return heights


def _arms(axis: Interval) -> list[tuple[Scalar, int, Scalar | None]]:
    """The origin, direction and length of each half; an end of the range is always an origin."""
    lower, upper = axis.lower, axis.upper
    if lower is None:
        return [(fmpq(), -1, None), (fmpq(), 1, None)] if upper is None else [(upper, -1, None)]
    if upper is None:
        return [(lower, 1, None)]
    return [(lower, 1, (upper - lower) / 2), (upper, -1, (upper - lower) / 2)]


def _arm(
    x: Symbol,
    kernel: Kernel,
    tolerance: float,
    marks: Array,
    origin: Scalar,
    side: int,
    length: Scalar | None,
) -> Arm:
    start, costly = to_float(origin), is_costly(kernel)
    # Measured exactly from the end, a singularity there is followed far below one ulp of it.
    moved = _heights(kernel if costly else kernel.subs({x: origin + variable(x) * side}), x)

    def height(u: Array) -> Array:
        return u + moved(start + side * np.exp(u) if costly else np.exp(u))

    steps = np.sinh(np.linspace(0, 3.7, 7) if costly else np.linspace(0, 6.5, 27))
    if length is None:
        nodes = np.concatenate([-steps[:0:-1], steps])
    else:
        nodes = log_weight(length) - steps[::-1]
    seen = np.log((marks - start)[(marks - start) * side > 0] * side)
    nodes = np.union1d(nodes, seen[seen < nodes[-1]])
    nodes, heights = _refined(height, nodes, tolerance, whole=False)
    # Past the range of floats a tail is a power, which is a straight line here.
    for end, inner in ((0, 1), (-1, -2))[: 1 if length is not None else 2]:
        if 0 < (fall := heights[inner] - heights[end]) < 1e6:
            at = len(nodes) if end else 0
            nodes = np.insert(nodes, at, nodes[end] + (nodes[end] - nodes[inner]) * 40 / fall)
            heights = np.insert(heights, at, heights[end] - 40)
    return Arm(nodes, heights, start, side)


def _counts(x: Symbol, kernel: Kernel, axis: Integers, tolerance: float, marks: Array) -> Arm:
    ends = [to_float(end) for end in (axis.lower, axis.upper) if end is not None]
    costly = is_costly(kernel)
    steps = np.concatenate([[0], 2.0 ** np.arange(16 if costly else _FARTHEST_COUNT + 1)])
    nodes = np.concatenate([end + side * steps for end in ends or [0] for side in (-1, 1)])
    lower = -np.inf if axis.lower is None else ends[0]
    upper = np.inf if axis.upper is None else ends[-1]
    nodes = np.unique(np.clip(np.append(nodes, marks.round()), lower, upper))
    nodes, heights = _refined(_heights(kernel, x), nodes, tolerance, whole=True)
    return Arm(np.append(nodes, nodes[-1] + 1), np.append(heights, heights[-1]))


def _refined(
    height: Callable[[Array], Array], nodes: Array, tolerance: float, whole: bool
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
        tops = np.concatenate([[False], (rises[:-1] > 0) & (rises[1:] <= 0), [False]])
        steep = tops & (np.maximum(np.append(0, rises), np.append(-rises, 0)) > 1)
        steep &= heights > heights.max() - (50 if tolerance >= _COSTLY_TOLERANCE else 1e12)
        doubt = most * errors > total * tolerance
        doubt |= (most > total / 16) | steep[:-1] | steep[1:]
        (cells,) = np.nonzero(doubt & (middles > nodes[:-1]) & (middles < nodes[1:]))
        if not len(cells) or len(nodes) > _MOST_NODES:
            break
        found = height(middles[cells])
        line = heights[cells] + rises[cells] * ((middles - nodes[:-1]) / widths)[cells]
        errors[cells] = np.minimum(np.abs(found - line) / 2, 1)
        copies = np.ones(len(nodes), int)
        copies[cells] = 2
        errors, nodes, heights = (
            errors.repeat(copies[:-1]),
            nodes.repeat(copies),
            heights.repeat(copies),
        )
        new = cells + np.arange(1, len(cells) + 1)
        nodes[new], heights[new] = middles[cells], found
    return nodes, heights
