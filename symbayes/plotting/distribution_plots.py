"""Pictures of a distribution and of a likelihood. It imports NumPy, so it is imported on use."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from symbayes.derivation.tree import Leaf
from symbayes.exact.scalars import Scalar
from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.logarithms import to_float
from symbayes.plotting import label_plots, marks, style
from symbayes.plotting.label_plots import Series, labels_of, log_heights
from symbayes.plotting.style import Pen, scaled
from symbayes.plotting.traces import Trace
from symbayes.plotting.windows import (
    Window,
    beyond_floats,
    height_window,
    log_faintest,
    mass_window,
    with_surroundings,
)
from symbayes.printing import text

_FLATTENED = 100  # times lower than the plot, at which a hill cannot be seen


def name_of(dist: Univariate) -> str:
    return text.inline(Leaf(dist.x))


def bring_out(ax: Axes, dist: Univariate, log_scale: float = 0) -> None:
    """Make the vertical axis logarithmic where a linear one would flatten a hill of the density."""
    lowest = log_faintest(dist) - log_scale
    if lowest < math.log(ax.get_ylim()[1] / _FLATTENED):
        marks.logarithmic_above(ax, math.floor(lowest / math.log(10)))


def frame(
    ax: Axes, dist: Univariate, window: Window, trace: Trace, noun: str, title: str = ""
) -> Axes:
    """Set the horizontal range, with room for the outermost bar or spike, and the labels."""
    barred = len(trace.values) > 1 and not trace.spiky
    margin = max(trace.gap * 0.7 * barred, window.width * 0.03) or max(abs(window.lower), 0.5)
    ax.set_xlim(window.lower - margin, window.upper + margin)
    whole = barred and bool((trace.values % 1 == 0).all())
    values = () if len(trace.x) else trace.values.tolist()
    return style.finish(ax, name_of(dist), noun, title, whole=whole, values=values)


def distribution(
    dist: Univariate,
    title: str,
    proper: bool,
    event: tuple[Univariate, str] | None,
    ax: Axes | None,
) -> Axes:
    """`event` is the part to emphasise, and its legend."""
    dist.require_numbers("the plot")
    pen = style.PRIOR if title.startswith("prior") else style.POSTERIOR
    if labels := labels_of(dist):
        series = [Series(log_heights(dist, labels), pen)]
        if event is not None:
            series.append(Series(log_heights(event[0], labels), style.EMPHASIS, event[1], True))
        names = name_of(dist), "probability"
        return label_plots.bars(labels, series, names, title.capitalize(), ax)
    window = with_surroundings(dist, mass_window(dist)) if proper else height_window(dist, None)
    trace = Trace.of(dist, window)
    if not math.isfinite(trace.log_top):
        raise beyond_floats(dist)
    noun, log_scale = scaled(trace.noun() if proper else "height (improper)", trace.log_top)
    ax = style.canvas(ax)
    trace.draw(ax, Pen(pen.colour, "-"), log_scale=log_scale)
    if event is not None:
        part = Trace.of(event[0], window)
        curve, masses = part.heights(log_scale)
        if len(part.x) or not len(part.values):
            marks.shade(ax, part.x, curve, style.EVENT, event[1], opacity=1)
        label = None if len(part.x) else event[1]
        if len(part.values) and trace.spiky:
            marks.spikes(ax, part.values, masses, style.EMPHASIS, label)
        elif len(part.values):
            marks.bars(
                ax,
                part.values,
                masses,
                style.EMPHASIS,
                label,
                trace.gap,
                complete=trace.complete,
            )
    if proper:
        bring_out(ax, dist, log_scale)
    return frame(ax, dist, window, trace, noun, title.capitalize())


def shade_between(ax: Axes, lower: float, upper: float) -> None:
    """Emphasise part of the density that some axes show."""
    x, heights = np.asarray(ax.lines[0].get_xydata()).T
    places = np.concatenate([[lower], x[(lower < x) & (x < upper)], [upper]])
    marks.shade(ax, places, np.interp(places, x, heights), style.POSTERIOR, opacity=0.4)


def likelihood(
    dist: Univariate,
    peak: float | None,
    null: Scalar | None,
    at: Sequence[Scalar] | None,
    ax: Axes | None,
) -> Axes:
    """The curve, or bars at some values, with the `peak` and the `null` value marked."""
    dist.require_numbers("the plot")
    if labels := labels_of(dist):
        labels = at or labels
        series = [Series(log_heights(dist, labels), style.LIKELIHOOD)]
        if null is not None:
            logs = np.where([value == null for value in labels], series[0].logs, -math.inf)
            series.append(Series(logs, style.EMPHASIS, "null value", True))
        return label_plots.bars(labels, series, (name_of(dist), "likelihood"), "Likelihood", ax)
    discrete = not dist.continuous
    marked = [] if peak is None or at else [(peak, "maximum", style.POSTERIOR, "o")]
    marked += [] if null is None else [(to_float(null), "null value", style.EMPHASIS, "s")]
    if at:
        values = np.unique([to_float(value) for value in at])
        window = Window(values[0], values[-1])
        trace = Trace.at(values, dist.floating.log(values, discrete=discrete))
    else:
        window = focus = height_window(dist, peak)
        for place, *_ in marked:
            window |= Window(place, place)
        trace = Trace.of(dist, window, focus)
    noun, log_scale = scaled("likelihood", trace.log_top)
    ax = style.canvas(ax)
    trace.draw(ax, Pen(style.LIKELIHOOD.colour, "-"), log_scale=log_scale, opacity=0)
    for place, words, pen, marker in marked:
        height = math.exp(dist.floating.log(np.array([place]), discrete=discrete)[0] - log_scale)
        digits = 3 + max(0, math.ceil(math.log10((abs(place) or 1) / (window.width or 1))))
        marks.point(
            ax, place, height, pen, f"{words}, {name_of(dist)} = {place:.{digits}g}", marker
        )
    return frame(ax, dist, window, trace, noun, "Likelihood")
