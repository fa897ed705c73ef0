"""A distribution's heights in a window, taken where no feature is missed, and their drawing."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from flint import fmpq
from matplotlib.axes import Axes

from symbayes.algebra.regions import Integers, Points
from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.densities import FloatDensity
from symbayes.numerics.floating.logarithms import Array, to_float
from symbayes.numerics.floating.meshes import Mesh, refined
from symbayes.numerics.floating.peaks import float_range, local_maxima
from symbayes.plotting import marks
from symbayes.plotting.style import Pen
from symbayes.plotting.windows import RESOLUTION, Window, beyond_floats

_LABELLED_SPIKES = 3  # more labels would collide
_DISTINCT_SPIKES = 30  # more are drawn as a silhouette
_OFF_THE_PLOT = 100  # the logarithm of a height
_STEEPEST_POWER = 10**14  # whose logarithm a float can still follow
_DRAWN_INTEGERS = 2000  # more than the dots across a plot
_NEAR_POLE = 0.01  # of the window, within which a curve may run off the plot
_EIGHTHS = np.linspace(0, 1, 9)[1:-1]
_FAN = np.unique(np.floor(2 ** np.arange(0, 50, 1 / 16)))  # whole distances in a geometric series


class _Fineness(NamedTuple):
    """Of the mesh of a curve."""

    first_nodes: int
    added_nodes: int
    step: float
    """The greatest between neighbouring nodes, as a share of the plot's height."""
    peak_fall: float
    """The greatest from a peak to a neighbouring node, in the logarithm."""


_FINE = _Fineness(500, 20_000, 0.04, 0.01)
_COARSE = _Fineness(100, 300, 0.3, 0.1)  # where every height is an integral


class Trace(NamedTuple):
    """A distribution's heights in a window, as logarithms: its density, and its single values."""

    x: Array
    log_curve: Array
    log_curve_top: float
    """The greatest height worth showing: next to a pole, the curve runs off the plot."""
    values: Array
    log_masses: Array
    complete: bool = True
    """Whether the values are all that there are, and not a selection of whole numbers."""

    @classmethod
    def of(cls, dist: Univariate, window: Window, focus: Window | None = None) -> Trace:
        """`focus` is a narrow range that needs points of its own."""
        varying = (part.kernel.split(frozenset({dist.x}))[0] for part in dist.parts)
        powers = (e for kernel in varying for e in kernel.powers.values() if isinstance(e, fmpq))
        if not math.isfinite(window.width) or any(abs(e) > _STEEPEST_POWER for e in powers):
            raise beyond_floats(dist)
        nothing = np.array([])
        x, logs, top = nothing, nothing, -math.inf
        if dist.continuous:
            x, logs, top = _curve(dist.floating, window, focus or window)
        values, complete = _atoms(dist.floating, window)
        return cls(x, logs, top, values, dist.floating.log(values, discrete=True), complete)

    @classmethod
    def at(cls, values: Array, log_masses: Array) -> Trace:
        return cls(np.array([]), np.array([]), -math.inf, values, log_masses)

    @property
    def log_top(self) -> float:
        return float(max(self.log_curve_top, self.log_masses.max(initial=-math.inf)))

    def heights(self, log_scale: float) -> tuple[Array, Array]:
        ceiling = min(self.log_top + 3, log_scale + _OFF_THE_PLOT)
        curve, masses = (np.minimum(logs, ceiling) for logs in (self.log_curve, self.log_masses))
        return np.exp(curve - log_scale), np.exp(masses - log_scale)

    def draw(
        self,
        ax: Axes,
        pen: Pen,
        label: str | None = None,
        *,
        log_scale: float = 0,
        opacity: float = 0.25,
        slot: tuple[int, int] = (0, 1),
        most: float = math.inf,
        gap: float | None = None,
    ) -> None:
        """Draw the heights divided by exp(`log_scale`), and make room for up to exp(`most`).
        Bars that stand beside others take their `gap`."""
        curve, masses = self.heights(log_scale)
        if len(self.x):
            marks.curve(ax, self.x, curve, pen, label)
            marks.shade(ax, self.x, curve, pen, opacity=opacity)
        if self.spiky:
            most_notes = _LABELLED_SPIKES if len(self.x) or slot[1] == 1 else 1
            notes = [f"{mass:.3g}" for mass in masses] * (len(masses) <= most_notes)
            side = 1 if slot[0] == slot[1] - 1 else -1  # only the last to be drawn is on the right
            marks.spikes(ax, self.values, masses, pen, None if len(self.x) else label, notes, side)
        elif len(self.values):
            marks.bars(ax, self.values, masses, pen, label, gap or self.gap, slot, self.complete)
        marks.make_room(ax, math.exp(min(self.log_top - log_scale, most)))

    @property
    def spiky(self) -> bool:
        """Whether there are single values, to be drawn as spikes and not as bars."""
        if len(self.x) or len(self.values) < 2:
            return bool(len(self.values))
        return len(self.values) <= _DISTINCT_SPIKES and marks.too_thin(self.values, self.gap)

    @property
    def gap(self) -> float:
        return float(np.diff(self.values).min()) if len(self.values) > 1 else 1

    def noun(self) -> str:
        if len(self.x) and len(self.values):
            return "density or probability"
        return "density" if len(self.x) else "probability"


def _curve(f: FloatDensity, window: Window, focus: Window) -> tuple[Array, Array, float]:
    """Points in order, the logarithm of the density at each, and the greatest that is worth
    showing. Cells are cut until the curve takes no long step, and each of its peaks is round."""
    curves = [i for i, axis in enumerate(f.axes) if not axis.discrete]
    costly = any(f.terms[i].kernel.costly for i in curves)
    fineness, margin = _COARSE if costly else _FINE, _NEAR_POLE * window.width
    ends = np.unique([float_range(f.terms[i].region.axes[f.x]) for i in curves])
    ends = Window(window.lower - margin, window.upper + margin).inside(ends)
    beside = np.maximum(np.abs(ends) * RESOLUTION / 4, 1e-100)
    beside = np.full_like(ends, 1e-9 * window.width) if costly else beside
    even = [np.linspace(*w, fineness.first_nodes) for w in (window, focus)]
    peaks = (window.inside(f.peaks(i)) for i in curves)
    first = np.unique(np.concatenate([*even, ends - beside, ends + beside, *peaks]).clip(*window))
    poles = _poles(f, ends, beside)

    def new_nodes(mesh: Mesh) -> Array:
        x, logs, _ = mesh
        top = _top(x, logs, poles, window)
        steps = np.abs(np.diff(np.exp(np.minimum(logs - top, 0)))) if top > -np.inf else x[1:] * 0
        cut, tops = steps > fineness.step, local_maxima(logs, fineness.peak_fall)
        cut[tops] = cut[tops - 1] = True
        cut &= np.diff(x) > np.maximum(RESOLUTION * np.abs(x[1:]), 1e-30 * window.width)
        cut &= np.searchsorted(ends, x[:-1]) == np.searchsorted(ends, x[1:], "right")  # a jump
        added: Array = (x[:-1][cut, None] + np.diff(x)[cut, None] * _EIGHTHS).ravel()
        return added if len(x) + len(added) <= len(first) + fineness.added_nodes else added[:0]

    x, logs, _ = refined(f.log, first, new_nodes)
    if not costly:
        sharp = local_maxima(logs, fineness.peak_fall)
        poles = np.append(poles, _poles(f, x[sharp], x[sharp + 1] - x[sharp - 1]))
    return x, logs, _top(x, logs, poles, window)


def _poles(f: FloatDensity, places: Array, distances: Array) -> Array:
    """Those of the places towards which the curve still rises, at so small a distance."""
    if not len(places):
        return places
    points = places + np.array([-1, 1, -16, 16])[:, None] * distances
    near, far = f.log(points.ravel()).reshape(2, 2, -1).max(axis=1)
    return places.compress((near > far + 0.005) & np.isfinite(far))


def _top(x: Array, logs: Array, poles: Array, window: Window) -> float:
    shown = np.isfinite(logs)
    for pole in poles:
        shown &= np.abs(x - pole) > _NEAR_POLE * window.width
    return float(logs[shown if shown.any() else np.isfinite(logs)].max(initial=-math.inf))


def _atoms(f: FloatDensity, window: Window) -> tuple[Array, bool]:
    """The values that may have probability, and whether that is all of them. Of very many whole
    numbers, those far from a peak, an end and a listed value are thinned out."""
    listed = [to_float(v) for axis in f.axes if isinstance(axis, Points) for v in axis.values]
    found, complete = [np.array(listed)], True
    for i, axis in enumerate(f.axes):
        if isinstance(axis, Integers):
            lower, upper = float_range(axis)
            first, last = math.ceil(max(window.lower, lower)), math.floor(min(window.upper, upper))
            stride = max(1, (last - first) // _DRAWN_INTEGERS)
            values = np.arange(first, last + 1, stride, dtype=float)
            if stride > 1:
                centres = np.round([first, last, *f.peaks(i), *listed[:100]])
                steps = _FAN[16 * stride > _FAN]
                near = np.add.outer(centres, np.concatenate([-steps, [0], steps]))
                values, complete = np.append(values, near.clip(first - 1, last + 1)), False
            found.append(values)
    return window.inside(np.unique(np.concatenate(found))), complete
