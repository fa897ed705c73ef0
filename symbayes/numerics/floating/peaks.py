"""Where a formula has its peaks, in floating point.

However narrow a peak is, its logarithm rises towards it from afar, unless another summand covers
that. So each summand is searched by itself.
"""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from symbayes.algebra.kernel import Kernel, Total, base_symbols, power, product
from symbayes.algebra.regions import Axis
from symbayes.exact.scalars import Poly, Symbol, variable
from symbayes.numerics.floating.logarithms import Array, log_formula, to_float
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.series.finite import WeightedSum

Indices: TypeAlias = NDArray[np.intp]
LogFunction: TypeAlias = Callable[[Array], Array]

LOG_ZERO = -1e300
"""Stands for log 0, so that differences stay numbers."""

_SEARCHED_SUMMANDS = 200  # each costs a search of its own
_KEPT_PEAKS = 100  # the highest; a plot could not tell more apart
_DISTANCES = np.exp(np.sinh(np.linspace(-4.5, 4.5, 73)))  # from an end: 10⁻²⁰ to 10²⁰
_ZOOM = np.linspace(0, 1, 17)
_RESOLVED = 1e-3  # the fall in the logarithm, from a point to its neighbours, that ends a search


def float_range(axis: Axis) -> tuple[float, float]:
    """The ends of an axis, which may be infinite."""
    lower = -math.inf if axis.lower is None else to_float(axis.lower)
    return lower, math.inf if axis.upper is None else to_float(axis.upper)


def local_maxima(logs: Array, least_fall: float) -> Indices:
    """The indices of the highest inner local maxima that stand so far above a neighbour."""
    with np.errstate(invalid="ignore"):
        left, right = logs[1:-1] - logs[:-2], logs[1:-1] - logs[2:]
        (found,) = np.nonzero((left > 0) & (right >= 0) & (np.maximum(left, right) > least_fall))
    return found[np.argsort(-logs[found + 1])[:_KEPT_PEAKS]] + 1


def peaks(kernel: Kernel, x: Symbol, axis: Axis) -> Array:
    """Places at or near the peaks of a kernel inside an axis."""
    if x not in kernel.symbols or kernel.costly:
        return np.array([])
    return np.union1d(_search(kernel, x, axis), hidden_peaks(kernel, x, axis))


def hidden_peaks(kernel: Kernel, x: Symbol, axis: Axis) -> Array:
    """The peaks of the summands and the denominators of a kernel, which the whole may not show."""
    parts = islice(dict.fromkeys(_parts(kernel, x)), _SEARCHED_SUMMANDS)
    return np.unique(np.concatenate([[], *(_search(part, x, axis) for part in parts)]))


def _parts(kernel: Kernel, x: Symbol) -> Iterator[Kernel]:
    varying = {b: e for b, e in kernel.flat.powers.items() if x in base_symbols(b)}
    for base, e in varying.items():
        summands: list[Kernel] = []
        if isinstance(base, Total):
            summands = list(base.parts)
        elif isinstance(base, WeightedSum):
            summands = [base.term(i) for i in range(min(len(base.values), _SEARCHED_SUMMANDS))]
        elif isinstance(base, Poly) and any(
            g != x and x in g.free_symbols for g in base.generators
        ):
            summands = [product(power(_scalar(g), k) for g, k in m) for m in base.terms]
        elif isinstance(base, Poly) and len(base.terms) > 2 and kernel != power(base, e):
            yield power(base, e)
        for summand in summands if len(summands) > 1 else ():
            if x in summand.symbols:
                yield summand
                yield from _parts(summand, x)


def _scalar(generator: Symbol | Poly) -> Poly:
    return generator if isinstance(generator, Poly) else variable(generator)


def _search(kernel: Kernel, x: Symbol, axis: Axis) -> Array:
    lower, upper = float_range(axis)
    origins = [to_float(ray.origin) for ray in RangeMap(axis.lower, axis.upper).rays]
    grid = np.add.outer(origins, np.concatenate([_DISTANCES, -_DISTANCES])).ravel()
    grid = np.union1d(grid, np.linspace(origins[0], origins[-1], 65))
    formula = log_formula(kernel, x)

    def height(points: Array) -> Array:
        return np.nan_to_num(formula(points).log, nan=-np.inf).clip(LOG_ZERO, -LOG_ZERO)

    return _zoomed(height, grid[(lower <= grid) & (grid <= upper)])


def _zoomed(height: LogFunction, grid: Array) -> Array:
    """Each local maximum on a grid, found by cutting the two cells beside it again and again."""
    logs = height(grid).round(6)
    changes = np.append(True, logs[1:] != logs[:-1])[: len(grid)]  # a plateau is one point
    grid, tops = grid[changes], local_maxima(logs[changes], 0)
    places: Array = grid[tops]
    left, right, rows = grid[tops - 1], grid[tops + 1], np.arange(len(tops))
    for _ in range(20 if len(tops) else 0):
        points = left[:, None] + (right - left)[:, None] * _ZOOM
        logs = height(points)
        best = logs[:, 1:-1].argmax(axis=1) + 1
        left, places, right = (points[rows, best + k] for k in (-1, 0, 1))
        if (
            np.minimum(logs[rows, best - 1], logs[rows, best + 1]) + _RESOLVED > logs[rows, best]
        ).all():
            break
    return places
