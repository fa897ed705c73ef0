"""Pictures of a distribution and of a likelihood. It imports NumPy, so it is imported on use."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq
from matplotlib.axes import Axes

from symbayes.derivation.tree import Leaf
from symbayes.exact.scalars import Scalar
from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.logarithms import Array, to_float
from symbayes.plotting import abscissae, marks, style
from symbayes.plotting.densities import log_density
from symbayes.plotting.style import Pen
from symbayes.plotting.windows import (
    Window,
    beyond_floats,
    height_window,
    log_faintest,
    mass_window,
    with_surroundings,
)
from symbayes.printing import text

_MOST_DOCUMENTS, _MOST_SPIKES = 3, 30
_HIGHEST = 100  # logarithm of a height that is off any plot
_FLATTENED = 100  # times lower than the plot
_STEEPEST = 10**14  # power whose logarithm a float can still follow


class Outline(NamedTuple):
    """A line's heights in a window, as logarithms: its density, and its single values."""

    x: Array
    log_curve: Array
    log_curve_top: float
    """The greatest height worth showing: next to a pole, the curve runs off the plot."""
    values: Array
    log_masses: Array
    complete: bool = True
    """Whether the values are all that there are, and not a selection of whole numbers."""

    @classmethod
    def of(cls, dist: Univariate, window: Window, focus: Window | None = None) -> Outline:
        """`focus` is a narrow range that needs points of its own."""
        varying = (part.kernel.split(frozenset({dist.x}))[0] for part in dist.parts)
        powers = (e for kernel in varying for e in kernel.powers.values() if isinstance(e, fmpq))
        if not math.isfinite(window.width) or any(abs(e) > _STEEPEST for e in powers):
            raise beyond_floats(dist)
        nothing = np.array([])
        x, logs, top = nothing, nothing, -math.inf
        if dist.continuous:
            x, logs, top = abscissae.curve(dist, window, focus)
        values, complete = abscissae.single_values(dist, window)
        return cls(x, logs, top, values, log_density(dist, values, discrete=True), complete)

    @classmethod
    def at(cls, values: Array, log_masses: Array) -> Outline:
        return cls(np.array([]), np.array([]), -math.inf, values, log_masses)

    @property
    def log_top(self) -> float:
        return float(max(self.log_curve_top, self.log_masses.max(initial=-math.inf)))

    def heights(self, log_scale: float) -> tuple[Array, Array]:
        ceiling = min(self.log_top + 3, log_scale + _HIGHEST)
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
    ) -> None:
        """Draw the heights divided by exp(`log_scale`), and make room for up to exp(`most`)."""
        curve, masses = self.heights(log_scale)
        if len(self.x):
            marks.curve(ax, self.x, curve, pen, label)
            marks.shade(ax, self.x, curve, pen, opacity=opacity)
        if self.spiky:
            most_notes = _MOST_DOCUMENTS if len(self.x) or slot[1] == 1 else 1
            notes = [f"{mass:.3g}" for mass in masses] * (len(masses) <= most_notes)
            side = 1 if slot[0] == slot[1] - 1 else -1  # only the last to be drawn is on the right
            marks.spikes(ax, self.values, masses, pen, None if len(self.x) else label, notes, side)
        elif len(self.values):
            marks.bars(ax, self.values, masses, pen, label, self.gap, slot, self.complete)
        marks.make_room(ax, math.exp(min(self.log_top - log_scale, most)))

    @property
    def spiky(self) -> bool:
        """Whether there are single values, to be drawn as spikes and not as bars."""
        if len(self.x) or len(self.values) < 2:
            return bool(len(self.values))
        return len(self.values) <= _MOST_SPIKES and marks.too_thin(self.values, self.gap)

    @property
    def gap(self) -> float:
        return float(np.diff(self.values).min()) if len(self.values) > 1 else 1

    def noun(self) -> str:
        if len(self.x) and len(self.values):
            return "density or probability"
        return "density" if len(self.x) else "probability"


def name_of(dist: Univariate) -> str:
    return text.inline(Leaf(dist.x))


def scaled(noun: str, log_top: float) -> tuple[str, float]:
    """An axis label and the logarithm of the power of ten that brings heights into view."""
    exponent = math.floor(log_top / math.log(10)) if math.isfinite(log_top) else 0
    if abs(exponent) <= 4:
        return noun, 0
    return f"{noun} ÷ {style.power_of_ten(exponent)}", exponent * math.log(10)


def bring_out(ax: Axes, dist: Univariate, log_scale: float = 0) -> None:
    """Make the vertical axis logarithmic where a linear one would flatten a hill of the line."""
    lowest = log_faintest(dist) - log_scale
    if lowest < math.log(ax.get_ylim()[1] / _FLATTENED):
        marks.logarithmic_above(ax, math.floor(lowest / math.log(10)))


def frame(
    ax: Axes, dist: Univariate, window: Window, outline: Outline, noun: str, title: str = ""
) -> Axes:
    """Set the horizontal range, with room for the outermost bar or spike, and the labels."""
    barred = len(outline.values) > 1 and not outline.spiky
    margin = max(outline.gap * 0.7 * barred, window.width * 0.03) or max(abs(window.lower), 0.5)
    ax.set_xlim(window.lower - margin, window.upper + margin)
    whole = barred and bool((outline.values % 1 == 0).all())
    return style.finish(ax, name_of(dist), noun, title, whole=whole)


def distribution(
    dist: Univariate,
    title: str,
    proper: bool,
    event: tuple[Univariate, str] | None,
    ax: Axes | None,
) -> Axes:
    """`event` is the part to emphasise, and its legend."""
    dist.require_numbers("the plot")
    window = with_surroundings(dist, mass_window(dist)) if proper else height_window(dist, None)
    outline = Outline.of(dist, window)
    if not math.isfinite(outline.log_top):
        raise beyond_floats(dist)
    noun, log_scale = scaled(outline.noun() if proper else "height (improper)", outline.log_top)
    ax = style.canvas(ax)
    pen = style.PRIOR if title.startswith("prior") else style.POSTERIOR
    outline.draw(ax, Pen(pen.colour, "-"), log_scale=log_scale)
    if event is not None:
        part = Outline.of(event[0], window)
        curve, masses = part.heights(log_scale)
        if len(part.x) or not len(part.values):
            marks.shade(ax, part.x, curve, style.EVENT, event[1], opacity=1)
        label = None if len(part.x) else event[1]
        if len(part.values) and outline.spiky:
            marks.spikes(ax, part.values, masses, style.EMPHASIS, label)
        elif len(part.values):
            marks.bars(
                ax,
                part.values,
                masses,
                style.EMPHASIS,
                label,
                outline.gap,
                complete=outline.complete,
            )
    if proper:
        bring_out(ax, dist, log_scale)
    return frame(ax, dist, window, outline, noun, title.capitalize())


def likelihood(
    dist: Univariate,
    peak: float | None,
    null: Scalar | None,
    at: Sequence[Scalar] | None,
    ax: Axes | None,
) -> Axes:
    """The curve, or bars at some values, with the `peak` and the `null` value marked."""
    dist.require_numbers("the plot")
    discrete = not dist.continuous
    marked = [] if peak is None or at else [(peak, "maximum", style.POSTERIOR, "o")]
    marked += [] if null is None else [(to_float(null), "null value", style.EMPHASIS, "s")]
    if at:
        values = np.unique([to_float(value) for value in at])
        window = Window(values[0], values[-1])
        outline = Outline.at(values, log_density(dist, values, discrete=discrete))
    else:
        window = focus = height_window(dist, peak)
        for place, *_ in marked:
            window |= Window(place, place)
        outline = Outline.of(dist, window, focus)
    noun, log_scale = scaled("likelihood", outline.log_top)
    ax = style.canvas(ax)
    outline.draw(ax, Pen(style.LIKELIHOOD.colour, "-"), log_scale=log_scale, opacity=0)
    for place, words, pen, marker in marked:
        height = math.exp(log_density(dist, np.array([place]), discrete=discrete)[0] - log_scale)
        digits = 3 + max(0, math.ceil(math.log10((abs(place) or 1) / (window.width or 1))))
        marks.point(
            ax, place, height, pen, f"{words}, {name_of(dist)} = {place:.{digits}g}", marker
        )
    return frame(ax, dist, window, outline, noun, "Likelihood")
