"""The range of a variable that a plot shows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from symbayes.distributions.floating.curves import log_density
from symbayes.distributions.floating.logarithms import to_float
from symbayes.distributions.line import Line
from symbayes.errors import UnsolvedError

_HEAVY = 100  # the middle 80% of the mass against the 10% below it, in width
_FINEST = 1e-13  # the least relative width that floats can draw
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


def support(line: Line) -> Window:
    """From the least value to the greatest."""
    ends = ((line.end(side), side * math.inf) for side in (-1, 1))
    return Window(*(infinite if end is None else to_float(end) for end, infinite in ends))


def rounded_off(window: Window, whole: Window) -> Window:
    """The window, reaching to each end of the support that is not far off."""
    reach = 3 * window.width if math.isfinite(whole.width) else window.width / 2
    lower = whole.lower if window.lower - whole.lower <= reach else window.lower
    upper = whole.upper if whole.upper - window.upper <= reach else window.upper
    if math.isfinite(whole.width) and (lower, upper) != whole:
        return Window(max(whole.lower, window.lower), min(whole.upper, window.upper))
    return Window(lower, upper)


def mass_window(line: Line) -> Window:
    """Where nearly all the mass lies, with heavy tails cut short."""
    whole = support(line)
    points = line.points()
    if points is not None and len(points.values) <= 30:
        return whole
    least, low, high, most = line.rough_quantiles((0.0002, 0.1, 0.9, 0.9998))
    if not line.discrete and most - least <= _FINEST * abs(most):
        raise beyond_floats(line)
    half_line = math.isfinite(whole.lower) and whole.upper == math.inf
    if high - low > _HEAVY * (low - least) and half_line and not line.discrete:
        # So heavy a tail has its mass where there is nothing to see; the peak is what shows.
        places = whole.lower + np.logspace(-300, 300, 6001)
        summit = int(log_density(line, places).argmax())
        if summit:
            return peak_window(line, float(places[summit]))
    piled = high - low <= _FINEST * (most - least)  # on a spike, or at a pole
    reach = most - least if piled else 2 * (high - low)
    return rounded_off(Window(max(least, low - reach), min(most, high + reach)), whole)


def beyond_floats(line: Line) -> UnsolvedError:
    return UnsolvedError(
        f"The range of {line.x} is too narrow or too far out for a plot in floating point. "
        "Shift or rescale the data."
    )


def with_surroundings(line: Line, window: Window) -> Window:
    """The window with some of what lies outside the support, so that an edge shows as an edge.

    A distribution within [0, 1] is most likely that of a probability, and gets all of that range.
    """
    whole = support(line)
    if not line.continuous and whole.width:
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


def peak_window(line: Line, peak: float) -> Window:
    """Where a curve, whose area may be infinite, is not far below its peak."""
    whole, discrete = support(line), not line.continuous
    steps = np.exp2(np.arange(0 if discrete else -60, 60, 0.25)) * (
        1 if discrete else abs(peak) or 1
    )
    top = log_density(line, np.array([peak]), discrete=discrete)[0]
    ends = []
    for side in (-1, 1):
        places = np.round(peak + side * steps) if discrete else peak + side * steps
        drop = top - log_density(line, places, discrete=discrete)
        near, far = (steps[drop > level].min(initial=math.inf) for level in (0.7, 7))
        distance = min(far, 8 * near)
        ends.append(peak + side * (distance if math.isfinite(distance) else abs(peak) or 1))
    return rounded_off(Window(max(ends[0], whole.lower), min(ends[1], whole.upper)), whole)


def improper_window(line: Line) -> Window:
    """The support, cut to a width of about 10 where it has no end."""
    whole = support(line)
    lower = whole.lower if math.isfinite(whole.lower) else min(whole.upper - 10, -5)
    return Window(lower, whole.upper if math.isfinite(whole.upper) else lower + 10)
