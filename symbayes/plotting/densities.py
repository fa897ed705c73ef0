"""The height of a distribution, in floating point."""

import numpy as np

from symbayes.algebra.regions import Points
from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.logarithms import (
    Array,
    Signed,
    log_formula,
    log_sum,
    log_weight,
    to_float,
)


def log_density(dist: Univariate, points: Array, *, discrete: bool = False) -> Array:
    """The logarithm of the density at each point, or of the probability if `discrete`.

    It is −∞ outside the support, and finite inside it at any sample size. Where two pieces of a
    density meet, the right one gives it.
    """
    dist.require_numbers("the curve")
    points = np.asarray(points, float)
    axes = [part.region.axes[dist.x] for part in dist.parts]
    starts = {axis.lower for axis in axes if not axis.discrete}
    log, sign = np.full(points.shape, -np.inf), np.ones(points.shape)
    for part, axis in zip(dist.parts, axes, strict=True):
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
            weights[inside] = [log_weight(axis.weights[i]) for i in index[inside]]
        elif discrete:
            inside &= points == np.floor(points)
        if not inside.any():
            continue
        own = log_formula(part.kernel, dist.x)(points[inside])
        own = own._replace(log=np.where(np.isnan(own.log), -np.inf, own.log + weights[inside]))
        with np.errstate(all="ignore"):
            log[inside], sign[inside] = log_sum([Signed(log[inside], sign[inside]), own])
    return log
