"""The points at which a plot takes the heights of a line, so that it misses no feature."""

import math

import numpy as np

from symbayes.algebra.regions import Integers, Points
from symbayes.integration.marginals import is_costly
from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.logarithms import Array, to_float
from symbayes.numerics.floating.peaks import peaks, summits
from symbayes.plotting.densities import log_density
from symbayes.plotting.windows import Window

_FINE, _COARSE = 500, 100  # points of a curve, before it is refined
_MOST_ADDED = 20_000
_MOST_WHOLE_VALUES = 2000
_CUTS = np.linspace(0, 1, 9)[1:-1]
_FINEST = 1e-13  # the least width of a cell, relative to its place
_NEAR_POLE = 0.01  # of the window, within which a curve may run off the plot
_FAN = np.unique(np.floor(2 ** np.arange(0, 50, 1 / 16)))


def curve(dist: Univariate, window: Window, focus: Window | None) -> tuple[Array, Array, float]:
    """Points in order, the logarithm of the density at each, and the greatest that is worth
    showing. Cells are cut until the curve takes no long step, and each of its peaks is round."""
    parts = [(p.kernel, axis) for p in dist.parts if not (axis := p.region.axes[dist.x]).discrete]
    costly = any(is_costly(kernel) for kernel, _ in parts)
    even = [np.linspace(*w, _COARSE if costly else _FINE) for w in (window, focus or window)]
    ends = np.unique([to_float(e) for _, a in parts for e in (a.lower, a.upper) if e is not None])
    margin = _NEAR_POLE * window.width
    ends = _inside(ends, Window(window.lower - margin, window.upper + margin))
    beside = 1e-9 * window.width if costly else _beside(ends)
    found = (_inside(peaks(kernel, dist.x, axis), window) for kernel, axis in parts)
    x = np.unique(np.concatenate([*even, ends - beside, ends + beside, *found]).clip(*window))
    logs, most = log_density(dist, x), len(x) + (3 * _COARSE if costly else _MOST_ADDED)
    poles = _poles(dist, ends, beside)
    while True:
        top = _top(x, logs, poles, window)
        steps = np.abs(np.diff(np.exp(np.minimum(logs - top, 0)))) if top > -np.inf else x[1:] * 0
        rough, tops = steps > (0.3 if costly else 0.04), summits(logs, 0.1 if costly else 0.01)
        rough[tops] = rough[tops - 1] = True
        rough &= np.diff(x) > np.maximum(_FINEST * np.abs(x[1:]), 1e-30 * window.width)
        rough &= np.searchsorted(ends, x[:-1]) == np.searchsorted(ends, x[1:], "right")  # a jump
        added = (x[:-1][rough, None] + np.diff(x)[rough, None] * _CUTS).ravel()
        if not len(added) or len(x) + len(added) > most:
            break
        order = np.argsort(x := np.append(x, added))
        x, logs = x[order], np.append(logs, log_density(dist, added))[order]
    sharp = summits(logs, 0.01)
    poles = np.append(poles, [] if costly else _poles(dist, x[sharp], x[sharp + 1] - x[sharp - 1]))
    return x, logs, _top(x, logs, poles, window)


def _inside(places: Array, window: Window) -> Array:
    return places[(places >= window.lower) & (places <= window.upper)]


def _beside(places: Array) -> Array:
    return np.maximum(np.abs(places) * _FINEST / 4, 1e-100)


def _poles(dist: Univariate, places: Array, distances: Array) -> Array:
    """Those of the places towards which the curve still rises, at so small a distance."""
    if not len(places):
        return places
    points = places + np.array([-1, 1, -16, 16])[:, None] * distances
    near, far = log_density(dist, points.ravel()).reshape(2, 2, -1).max(axis=1)
    return places[(near > far + 0.005) & np.isfinite(far)]


def _top(x: Array, logs: Array, poles: Array, window: Window) -> float:
    shown = np.isfinite(logs)
    for pole in poles:
        shown &= np.abs(x - pole) > _NEAR_POLE * window.width
    return float(logs[shown if shown.any() else np.isfinite(logs)].max(initial=-math.inf))


def single_values(dist: Univariate, window: Window) -> tuple[Array, bool]:
    """The values that may have probability, and whether that is all of them. Of very many whole
    numbers, those far from a peak, an end and a listed value are thinned out."""
    axes = [(part.kernel, part.region.axes[dist.x]) for part in dist.parts]
    listed = [to_float(v) for _, axis in axes if isinstance(axis, Points) for v in axis.values]
    found, complete = [np.array(listed)], True
    for kernel, axis in axes:
        if isinstance(axis, Integers):
            lower = window.lower if axis.lower is None else max(window.lower, to_float(axis.lower))
            upper = window.upper if axis.upper is None else min(window.upper, to_float(axis.upper))
            first, last = math.ceil(lower), math.floor(upper)
            stride = max(1, (last - first) // _MOST_WHOLE_VALUES)
            values = np.arange(first, last + 1, stride, dtype=float)
            if stride > 1:
                marks = np.round([first, last, *peaks(kernel, dist.x, axis), *listed[:100]])
                steps = _FAN[16 * stride > _FAN]
                near = np.add.outer(marks, np.concatenate([-steps, [0], steps]))
                values, complete = np.append(values, near.clip(first - 1, last + 1)), False
            found.append(values)
    return _inside(np.unique(np.concatenate(found)), window), complete
