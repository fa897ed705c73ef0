"""The range of a variable that a plot shows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from symbayes.errors import UnsolvedError
from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.densities import Hill
from symbayes.numerics.floating.logarithms import Array, to_float

RESOLUTION = 1e-13
"""The least width that floats can draw, relative to its place."""

_QUANTILES = (0.0002, 0.1, 0.9, 0.9998)  # nearly all the mass, and its bulk
_LEAST_MASS, _LEAST_HEIGHT = 5e-5, 0.005  # a hill with either, as a share of the whole, is shown
_NOTABLE, _FAR = 0.1, 5  # a hill's share of the mass; its distance, in widths of the heaviest
_HEAVY = 100  # the middle 80% of the mass against the 10% below it, in width
_LEAST_SHARE = 0.2  # of the unit interval, for all of that to be shown


class Window(NamedTuple):
    """The range of a plot's horizontal axis."""

    lower: float
    upper: float

    def __or__(self, other: Window) -> Window:
        return Window(min(self.lower, other.lower), max(self.upper, other.upper))

    @property
    def width(self) -> float:
        return self.upper - self.lower

    def inside(self, places: Array) -> Array:
        return places[(places >= self.lower) & (places <= self.upper)]


def support(dist: Univariate) -> Window:
    """From the least value to the greatest."""
    ends = ((dist.end(side), side * math.inf) for side in (-1, 1))
    return Window(*(infinite if end is None else to_float(end) for end, infinite in ends))


def rounded_off(window: Window, whole: Window) -> Window:
    """The window, reaching to each end of the support that is not far off."""
    reach = 3 * window.width if math.isfinite(whole.width) else window.width / 2
    lower = whole.lower if window.lower - whole.lower <= reach else window.lower
    upper = whole.upper if whole.upper - window.upper <= reach else window.upper
    if math.isfinite(whole.width) and (lower, upper) != whole:
        return Window(max(whole.lower, window.lower), min(whole.upper, window.upper))
    return Window(lower, upper)


def mass_window(dist: Univariate) -> Window:
    """Where nearly all the mass lies, with heavy tails cut short, and every hill that matters."""
    whole = support(dist)
    points = dist.points()
    if points is not None and len(points.values) <= 30:
        return whole
    least, low, high, most = dist.rough_quantiles(_QUANTILES)
    if not dist.discrete and most - least <= RESOLUTION * abs(most):
        raise beyond_floats(dist)
    window = _bulk(least, low, high, most)
    half_line = math.isfinite(whole.lower) and whole.upper == math.inf
    if high - low > _HEAVY * (low - least) and half_line and not dist.discrete:
        # So heavy a tail has its mass where there is nothing to see; the peak is what shows.
        places = whole.lower + np.logspace(-300, 300, 6001)
        if summit := int(dist.floating.log(places).argmax()):
            window = peak_window(dist, float(places[summit]))
    for hill in _hills(dist):
        if _is_outside(hill, window):
            window |= _bulk(*hill.quantiles)
    return rounded_off(window, whole)


def _hills(dist: Univariate) -> list[Hill]:
    hills = dist.floating.hills(_QUANTILES, _LEAST_MASS, _LEAST_HEIGHT)
    return hills if len(hills) > 1 else []


def _is_outside(hill: Hill, window: Window) -> bool:
    return not window.lower <= hill.quantiles[1] <= hill.quantiles[2] <= window.upper


def log_faintest(dist: Univariate) -> float:
    """The logarithm of the height of the lowest hill that is heavy, or far from the rest."""
    hills = [hill for hill in _hills(dist) if not hill.atom]
    if not hills:
        return math.inf
    _, low, high, _ = max(hills, key=lambda hill: hill.mass).quantiles
    main = Window(low - _FAR * (high - low), high + _FAR * (high - low))
    notable = (h for h in hills if h.mass > _NOTABLE or _is_outside(h, main))
    return min((hill.log_height for hill in notable), default=math.inf)


def _bulk(least: float, low: float, high: float, most: float) -> Window:
    """The range to show, from the quantiles at `_QUANTILES`."""
    piled = high - low <= RESOLUTION * (most - least)  # on a spike, or at a pole
    reach = most - least if piled else 2 * (high - low)
    return Window(max(least, low - reach), min(most, high + reach))


def beyond_floats(dist: Univariate) -> UnsolvedError:
    return UnsolvedError(
        f"The range of {dist.x} is too narrow or too far out for a plot in floating point. "
        "Shift or rescale the data."
    )


def with_surroundings(dist: Univariate, window: Window) -> Window:
    """The window with some of what lies outside the support, so that an edge shows as an edge.

    A distribution within [0, 1] is most likely that of a probability, and gets all of that range.
    """
    whole = support(dist)
    if not dist.continuous and whole.width:
        return window
    if whole.lower >= 0 and whole.upper <= 1 and window.width >= _LEAST_SHARE:
        return Window(0, 1)
    if not whole.width:
        place = whole.lower
        reach = abs(place) or 1
        return Window(0, 1) if 0 < place < 1 else Window(place - reach, place + reach)
    margin = window.width / 6
    lower = window.lower - margin * (window.lower == whole.lower)
    upper = window.upper + margin * (window.upper == whole.upper)
    return Window(max(lower, 0) if whole.lower >= 0 else lower, upper)


def peak_window(dist: Univariate, peak: float) -> Window:
    """Where a curve, whose area may be infinite, is not far below its peak."""
    whole, discrete = support(dist), not dist.continuous
    steps = np.exp2(np.arange(0 if discrete else -60, 60, 0.25)) * (
        1 if discrete else abs(peak) or 1
    )
    top = dist.floating.log(np.array([peak]), discrete=discrete)[0]
    ends = []
    for side in (-1, 1):
        places = np.round(peak + side * steps) if discrete else peak + side * steps
        drop = top - dist.floating.log(places, discrete=discrete)
        near, far = (steps[drop > level].min(initial=math.inf) for level in (0.7, 7))
        distance = min(far, 8 * near)
        ends.append(peak + side * (distance if math.isfinite(distance) else abs(peak) or 1))
    return rounded_off(Window(max(ends[0], whole.lower), min(ends[1], whole.upper)), whole)


def height_window(dist: Univariate, highest: float | None) -> Window:
    """Around the peaks that show on a curve whose area may be infinite. With none, the support,
    cut to a width of about 10 where it has no end."""
    whole, discrete = support(dist), not dist.continuous
    found = map(dist.floating.peaks, range(len(dist.parts)))
    places = np.concatenate([[] if highest is None else [highest], *found])
    places = np.round(places) if discrete else places
    logs = dist.floating.log(places, discrete=discrete)
    places, logs = places[np.isfinite(logs)], logs[np.isfinite(logs)]
    if len(places) and (highest is not None or not math.isfinite(whole.width)):
        shown = places[logs >= logs.max() + math.log(_LEAST_HEIGHT)]
        window = peak_window(dist, places[logs.argmax()] if highest is None else highest)
        for place in shown.min(), shown.max():
            window |= window if window.lower < place < window.upper else peak_window(dist, place)
        return window
    lower = whole.lower if math.isfinite(whole.lower) else min(whole.upper - 10, -5)
    return Window(lower, whole.upper if math.isfinite(whole.upper) else lower + 10)
