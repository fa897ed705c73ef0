"""Adaptive meshes for the logarithm of a function of one variable, in floating point.

`refined` is the one loop; draws, rough quantiles and plots differ in which cells they cut.
`discretise` makes a term piecewise exponential, so that its cdf and the inverse are closed in each
cell. Errors are estimated, not bounded: no printed digit comes from here.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Integers, Points
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Symbol, variable
from symbayes.numerics.floating.logarithms import Array, log_formula, log_weight, to_float
from symbayes.numerics.floating.peaks import (
    LOG_ZERO,
    Indices,
    LogFunction,
    float_range,
    hidden_peaks,
)
from symbayes.numerics.range_map import RangeMap, Ray
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_COSTLY_TOLERANCE = 1e-4  # where every height is an integral
_REFINEMENTS = 80  # halvings that take any cell below the spacing of floats
_NODE_BUDGET = 20_000  # a density that oscillates for ever would take any number
_FARTHEST_COUNT = 44  # as a power of two; beyond it log Γ has no digits after the point
_NOISE_DROP = 1e4  # below the peak, past which the logarithm at a count may be noise
_TAIL_DROP = 40  # e^−40 is below the rounding error of a total


class Mesh(NamedTuple):
    """A logarithm at increasing nodes."""

    nodes: Array
    logs: Array
    errors: Array
    """For each cell, half the error of linear interpolation when it was cut off; at most 1."""


def refined(f: LogFunction, nodes: Array, new_nodes: Callable[[Mesh], Array]) -> Mesh:
    """The mesh of f, with `new_nodes` inserted until there are none. They come in order, and lie
    strictly inside cells."""
    logs, errors = f(nodes), np.ones(len(nodes) - 1)
    for _ in range(_REFINEMENTS):
        if not len(points := new_nodes(Mesh(nodes, logs, errors))):
            break
        cells, found = np.searchsorted(nodes, points) - 1, f(points)
        with np.errstate(invalid="ignore"):
            shares = (points - nodes[cells]) / (nodes[cells + 1] - nodes[cells])
            chords = logs[cells] + (logs[cells + 1] - logs[cells]) * shares
            errors[cells] = np.minimum(np.abs(found - chords) / 2, 1)
        copies = np.bincount(cells, minlength=len(nodes)) + 1
        nodes, logs, errors = nodes.repeat(copies), logs.repeat(copies), errors.repeat(copies[:-1])
        new = cells + np.arange(1, len(points) + 1)
        nodes[new], logs[new] = points, found
    return Mesh(nodes, logs, errors)


@record
class PointMasses:
    """Values in order, with the logarithms of their probabilities. Each is a cell."""

    places: Array
    log_masses: Array

    @property
    def cells(self) -> Array:
        return np.array([self.places, self.places, self.log_masses, self.log_masses])

    def invert(self, cells: Indices, shares: Array) -> Array:
        return self.places[cells]

    def cdf(self, values: Array, running: Array) -> Array:
        return running[np.searchsorted(self.places, values, side="right")]


@record
class PiecewiseExponential:
    """A density in u whose logarithm is linear between the nodes, where x = origin + side · e^u;
    or, with no side, probabilities of whole numbers x = ⌊u⌋ that are geometric between them."""

    nodes: Array
    logs: Array
    origin: float = 0
    side: int = 0

    @cached_property
    def _rises(self) -> Array:
        rises = np.diff(self.logs)
        return np.where(rises == 0, 1e-200, rises)

    @cached_property
    def log_masses(self) -> Array:
        widths, drops = np.diff(self.nodes), np.abs(self._rises)
        with np.errstate(over="ignore"):  # a cell that drops to nothing has no mass
            top, slope = np.maximum(self.logs[:-1], self.logs[1:]), drops / widths
        if not self.side:  # a geometric sum, which leaves out the node on the right
            top = np.where(self._rises > 0, top - slope, top)
            slope = -np.expm1(-slope)
        masses: Array = top + np.log(-np.expm1(-drops)) - np.log(slope)
        return masses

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
        logs = self.logs - self.nodes * abs(self.side)
        return np.array([*np.nan_to_num(ends), self.log_masses, (logs[:-1] + logs[1:]) / 2])

    def invert(self, cells: Indices, shares: Array) -> Array:
        """The point that has such a share of each cell between it and the cell's higher end."""
        rises, start, stop = self._rises[cells], self.nodes[cells], self.nodes[cells + 1]
        offset = np.log1p(shares * np.expm1(-np.abs(rises))) / -np.abs(rises) * (stop - start)
        u = np.where(rises > 0, stop - offset, start + offset)
        return self._x(u if self.side else np.clip(u, start, stop - 1))

    def cdf(self, values: Array, running: Array) -> Array:
        """The mass at or below each value, from the running total of the cells' masses."""
        with np.errstate(divide="ignore", over="ignore"):
            distances = np.maximum((values - self.origin) * self.side, 0)
            u = np.log(distances) if self.side else np.floor(values) + 1
        u = u.clip(self.nodes[0], self.nodes[-1])
        i = np.searchsorted(self.nodes[1:-1], u)
        t = (u - self.nodes[i]) / (self.nodes[i + 1] - self.nodes[i])
        rising, drops = self._rises[i] > 0, np.abs(self._rises[i])
        share = np.expm1(-drops * np.where(rising, 1 - t, t)) / np.expm1(-drops)
        mass: Array = running[i] + (running[i + 1] - running[i]) * np.where(
            rising, 1 - share, share
        )
        return np.subtract(running[-1], mass) if self.side < 0 else mass


Discretisation: TypeAlias = PointMasses | PiecewiseExponential


def discretise(x: Symbol, term: Term, tolerance: float) -> list[Discretisation]:
    """Cells that carry a term whose only axis is x. Each may misplace that share of the mass."""
    axis, kernel = term.region.axes[x], term.kernel
    if isinstance(axis, Points):
        places = np.array([to_float(value) for value in axis.values])
        weights = np.array([log_weight(weight) for weight in axis.weights])
        return [PointMasses(places, _finite_log(kernel, x)(places) + weights)]
    tolerance = _COSTLY_TOLERANCE if kernel.costly else tolerance
    peaks = hidden_peaks(kernel, x, axis)
    if isinstance(axis, Integers):
        return [_on_integers(x, kernel, axis, tolerance, peaks)]
    return [
        _on_ray(x, kernel, ray, tolerance, peaks) for ray in RangeMap(axis.lower, axis.upper).rays
    ]


def _finite_log(kernel: Kernel, x: Symbol) -> LogFunction:
    at = log_formula(kernel, x)

    def logs(points: Array) -> Array:
        log, sign = at(points)
        return np.where(np.isfinite(log) & (sign > 0), np.maximum(log, LOG_ZERO), LOG_ZERO)

    return logs


def _on_ray(
    x: Symbol, kernel: Kernel, ray: Ray, tolerance: float, peaks: Array
) -> PiecewiseExponential:
    origin, side, length = ray
    start, costly = to_float(origin), kernel.costly
    # Measured exactly from the end, a singularity there is followed far below one ulp of it.
    moved = _finite_log(kernel if costly else kernel.subs({x: origin + variable(x) * side}), x)

    def log_density(u: Array) -> Array:
        return u + moved(start + side * np.exp(u) if costly else np.exp(u))

    steps = np.sinh(np.linspace(0, 3.7, 7) if costly else np.linspace(0, 6.5, 27))
    if length is None:
        nodes = np.concatenate([-steps[:0:-1], steps])
    else:
        nodes = log_weight(length) - steps[::-1]
    seen = np.log((peaks - start)[(peaks - start) * side > 0] * side)
    nodes = np.union1d(nodes, seen[seen < nodes[-1]])
    nodes, logs, _ = refined(log_density, nodes, partial(_midpoints, tolerance, False))
    # Past the range of floats a tail is a power, which is a straight line here.
    for end, inner in ((0, 1), (-1, -2))[: 1 if length is not None else 2]:
        if 0 < (fall := logs[inner] - logs[end]) < 1e6:
            at, reach = len(nodes) if end else 0, (nodes[end] - nodes[inner]) * _TAIL_DROP / fall
            nodes = np.insert(nodes, at, nodes[end] + reach)
            logs = np.insert(logs, at, logs[end] - _TAIL_DROP)
    return PiecewiseExponential(nodes, logs, start, side)


def _on_integers(
    x: Symbol, kernel: Kernel, axis: Integers, tolerance: float, peaks: Array
) -> PiecewiseExponential:
    ends = [to_float(end) for end in (axis.lower, axis.upper) if end is not None]
    steps = np.append(0, 2.0 ** np.arange(16 if kernel.costly else _FARTHEST_COUNT + 1))
    nodes = np.concatenate([end + side * steps for end in ends or [0] for side in (-1, 1)])
    nodes = np.unique(np.clip(np.append(nodes, peaks.round()), *float_range(axis)))
    nodes, logs, _ = refined(_finite_log(kernel, x), nodes, partial(_midpoints, tolerance, True))
    return PiecewiseExponential(np.append(nodes, nodes[-1] + 1), np.append(logs, logs[-1]))


def _midpoints(tolerance: float, whole: bool, mesh: Mesh) -> Array:
    """Those of the cells that may misplace mass, or lie beside a peak that is not yet resolved."""
    nodes, logs, errors = mesh
    widths, rises = np.diff(nodes), np.diff(logs)
    middles: Array = np.floor(nodes[:-1] + widths / 2) if whole else nodes[:-1] + widths / 2
    most = np.exp(np.maximum(logs[:-1], logs[1:]) - logs.max()) * widths
    total = np.sum(most / np.maximum(np.abs(rises), 1))
    tops = np.concatenate([[False], (rises[:-1] > 0) & (rises[1:] <= 0), [False]])
    steep = tops & (np.maximum(np.append(0, rises), np.append(-rises, 0)) > 1)
    steep &= logs > logs.max() - (50 if tolerance >= _COSTLY_TOLERANCE else 1e12)
    if whole:  # far out, a difference of tails loses its digits and is 0 at every other count
        beside = np.minimum(np.append(0, logs[:-1]), np.append(logs[1:], 0))
        steep &= (beside > LOG_ZERO) | (logs > logs.max() - _NOISE_DROP)
    cut = (most * errors > total * tolerance) | (most > total / 16) | steep[:-1] | steep[1:]
    cut &= (middles > nodes[:-1]) & (middles < nodes[1:]) & (len(nodes) <= _NODE_BUDGET)
    return middles.compress(cut)
