"""A distribution in floating point: its height, and where its mass lies.

This module imports NumPy, so others import it inside their functions.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.regions import Points
from symbayes.distributions.floating.logarithms import (
    Array,
    Signed,
    log_constant,
    log_kernel,
    log_sum,
    to_float,
)
from symbayes.distributions.floating.meshes import meshes
from symbayes.distributions.line import Line


def log_density(line: Line, points: Array, *, discrete: bool = False) -> Array:
    """The logarithm of the density at each point, or of the probability if `discrete`.

    It is −∞ outside the support, and finite inside it at any sample size. Where two pieces of a
    density meet, the right one gives it.
    """
    line.require_numbers("the curve")
    points = np.asarray(points, float)
    axes = [part.region.axes[line.x] for part in line.parts]
    starts = {axis.lower for axis in axes if not axis.discrete}
    found = [Signed(np.full(points.shape, -np.inf), 1)]
    for part, axis in zip(line.parts, axes, strict=True):
        if axis.discrete != discrete:
            continue
        inside, weights = np.isfinite(points), np.zeros(points.shape)
        if axis.lower is not None:
            inside &= points >= to_float(axis.lower)
        if axis.upper is not None:
            within = np.less if axis.upper in starts and not discrete else np.less_equal
            inside &= within(points, to_float(axis.upper))
        if isinstance(axis, Points):
            places = np.array([to_float(value) for value in axis.values])
            index = np.minimum(np.searchsorted(places, points), len(places) - 1)
            inside &= places[index] == points
            weights[inside] = [log_constant(as_kernel(axis.weights[i])).log for i in index[inside]]
        elif discrete:
            inside &= points == np.floor(points)
        log, sign = np.full(points.shape, -np.inf), np.ones(points.shape)
        log[inside], sign[inside] = log_kernel(part.kernel, {line.x: points[inside]})
        found.append(Signed(np.where(np.isnan(log), -np.inf, log + weights), sign))
    with np.errstate(all="ignore"):
        return log_sum(found).log


def rough_quantiles(line: Line, shares: Sequence[float]) -> list[float]:
    """Where the mass lies: the points with about these shares of it at or below them.

    The terms need not total 1. For a range to plot, ask for shares such as 0.001 and 0.999.
    """
    line.require_numbers("the curve")
    cells = [mesh for part in line.parts for mesh in meshes(line.x, part)]
    top = max(mesh.log_masses.max() for mesh in cells)
    masses = [np.exp(mesh.log_masses - top) for mesh in cells]
    total = sum(mass.sum() for mass in masses)
    places = np.unique(np.nan_to_num(np.concatenate([mesh.places for mesh in cells])))

    def below(value: float) -> float:
        parts = (m @ mesh.shares_below(value) for mesh, m in zip(cells, masses, strict=True))
        return float(sum(parts) / total)

    def quantile(share: float) -> float:
        i = min(bisect_left(places, share, key=below), len(places) - 1)
        left, right = float(places[max(i - 1, 0)]), float(places[i])
        for _ in range(30):
            middle = left / 2 + right / 2
            left, right = (middle, right) if below(middle) < share else (left, middle)
        return right

    return [quantile(share) for share in shares]
