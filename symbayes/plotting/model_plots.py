"""Plots of a model, and of a Bayes factor. It imports NumPy, so it is imported on use."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes

from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Interval, Points, Region
from symbayes.algebra.terms import Term, times
from symbayes.derivation.display import decimal, settled
from symbayes.derivation.tree import Equation, Label
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.integration.engine import Worked
from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.logarithms import Array, log_constant
from symbayes.plotting import label_plots, marks, style
from symbayes.plotting.distribution_plots import bring_out, frame, name_of
from symbayes.plotting.label_plots import Series, labels_of, log_heights
from symbayes.plotting.style import scaled
from symbayes.plotting.traces import Trace
from symbayes.plotting.windows import Window, mass_window, rounded_off, support, with_surroundings
from symbayes.printing import text

_WIDENING = 4  # times the range of the posterior
_TALLEST = 3  # times the height of the posterior, above which the likelihood runs off the plot
_LEAST_RATIO = 5  # of two heights, at which the lower curve is magnified
_NAMES_ON_A_LINE = 10  # letters of two names together, for a title of one line


class PlottedPrior(Protocol):
    """What a plot needs of a prior."""

    @property
    def proper(self) -> bool: ...

    @property
    def univariate(self) -> Univariate: ...


def _windows(
    prior: PlottedPrior | None, likelihood: Sequence[Term] | None, posterior: Univariate
) -> tuple[Window, Window]:
    """The range to show, with as much of the likelihood and the prior as leaves the posterior
    visible; and the posterior's own."""
    window = focus = mass_window(posterior)
    if not focus.width:
        window = focus = with_surroundings(posterior, focus)
    others = []
    if likelihood and (posterior.continuous or not support(posterior).width):
        others.append(_around(_over_reals(likelihood, posterior), focus))
    if prior is not None and prior.proper:
        others += [
            Window(*prior.univariate.rough_quantiles((0.05, 0.95))),
            mass_window(prior.univariate),
        ]
    for other in others:
        if (window | other).width <= _WIDENING * focus.width:
            window |= other
    return window, focus


def _around(likelihood: Univariate, focus: Window) -> Window:
    """The focus, widened on each side where the likelihood goes on."""
    reach = focus.width * (_WIDENING - 1) / 2.1
    x = np.linspace(focus.lower - reach, focus.upper + reach, 301)
    logs = likelihood.floating.log(x)
    visible = x[np.isfinite(logs) & (logs > logs[np.isfinite(logs)].max(initial=-math.inf) - 5)]
    window = Window(visible.min(initial=focus.lower), visible.max(initial=focus.upper))
    whole = support(likelihood)
    return rounded_off(window, whole) | focus if whole.width <= _WIDENING * focus.width else window


def _near(window: Window, allowed: Window, whole: Window) -> Window:
    """The window, cut a little past each end of the prior's range where the likelihood has none."""
    margin = min(window.width, allowed.width) / 10
    lower = window.lower if math.isfinite(whole.lower) else allowed.lower - margin
    upper = window.upper if math.isfinite(whole.upper) else allowed.upper + margin
    return Window(max(lower, window.lower), min(upper, window.upper))


def _likelihood_trace(
    terms: Sequence[Term], like: Trace, dist: Univariate, window: Window, focus: Window
) -> Trace:
    """The likelihood as a curve, or at the single values where the distribution has only those."""
    if dist.continuous or len(like.values) == 1:
        return Trace.of(_over_reals(terms, dist), window, focus)
    heights = _over_reals(terms, dist).floating.log(like.values)
    return like._replace(log_masses=np.where(np.isfinite(like.log_masses), heights, -np.inf))


def _over_reals(terms: Sequence[Term], dist: Univariate) -> Univariate:
    return Univariate(dist.x, times(terms, [Term(ONE, Region({dist.x: Interval()}))]))


def _at_labels(terms: Sequence[Term], x: Symbol, labels: Sequence[Scalar]) -> Array:
    axis = Points.unweighted(labels)
    return log_heights(Univariate(x, times(terms, [Term(ONE, Region({x: axis}))])), labels)


def _excess(data: Trace, posterior: Trace, likelihood: Univariate) -> float:
    """The logarithm of the factor that makes the likelihood as high as the posterior, where that
    is above zero. Under a flat prior the two then coincide."""
    shown = np.isfinite(posterior.log_curve) & (posterior.log_curve <= posterior.log_curve_top)
    if not shown.any():
        return data.log_top - posterior.log_top
    return float(likelihood.floating.log(posterior.x[shown]).max() - posterior.log_curve_top)


def updating(
    prior: PlottedPrior | None,
    likelihood: Sequence[Term] | None,
    posterior: Univariate,
    ax: Axes | None,
) -> Axes:
    """The prior, the likelihood where it depends on this parameter alone, and the posterior."""
    posterior.require_numbers("the plot")
    if labels := labels_of(prior.univariate if prior else posterior):
        logs = log_heights(posterior, labels)
        series = [Series(logs, style.POSTERIOR, "posterior")]
        if likelihood:
            own = _at_labels(likelihood, posterior.x, labels)
            own += logs.max() - own.max()
            series.insert(0, Series(own, style.LIKELIHOOD, "likelihood (rescaled)"))
        if prior:
            series.insert(0, Series(log_heights(prior.univariate, labels), style.PRIOR, "prior"))
        return label_plots.bars(labels, series, (name_of(posterior), "probability"), "", ax)
    window, focus = _windows(prior, likelihood, posterior)
    if prior is not None and likelihood and posterior.continuous:
        window = _near(
            window, support(prior.univariate), support(_over_reals(likelihood, posterior))
        )
    after = Trace.of(posterior, window, focus)
    ax = style.canvas(ax)
    slots = 3 if likelihood else 2
    before = None if prior is None else Trace.of(prior.univariate, window)
    gap = before.gap if before and len(before.values) > 1 else after.gap
    if before is not None:
        before.draw(ax, style.PRIOR, "prior", opacity=0.15, slot=(0, slots))
    if likelihood:
        data = _likelihood_trace(likelihood, after, posterior, window, focus)
        log_scale = _excess(data, after, _over_reals(likelihood, posterior))
        label, most = "likelihood (rescaled)", after.log_top + math.log(_TALLEST)
        data.draw(
            ax,
            style.LIKELIHOOD,
            label,
            log_scale=log_scale,
            opacity=0,
            slot=(1, slots),
            most=most,
            gap=gap,
        )
    after.draw(ax, style.POSTERIOR, "posterior", slot=(slots - 1, slots), gap=gap)
    bring_out(ax, posterior)
    listed = before if before and not len(before.x) and not len(after.x) else after
    return frame(ax, posterior, window, listed, after.noun())


def integrand(
    prior: PlottedPrior,
    likelihood: Sequence[Term] | None,
    posterior: Univariate,
    evidence: Worked,
    ax: Axes | None,
) -> Axes:
    """Likelihood × prior, shaded, and the likelihood itself if it is given."""
    product = Univariate(posterior.x, evidence.terms)
    product.require_numbers("the plot")
    if labels := labels_of(prior.univariate):
        name = "likelihood × prior" if likelihood else _size(product, evidence)
        series = [Series(log_heights(product, labels), style.POSTERIOR, name)]
        if likelihood:
            own = _at_labels(likelihood, product.x, labels)
            series.insert(0, Series(own, style.LIKELIHOOD, "likelihood"))
        noun = "height" if likelihood else "likelihood × prior"
        return label_plots.bars(labels, series, (name_of(product), noun), "", ax)
    bounded = math.isfinite(support(prior.univariate).width)  # then the limits of the integral show
    window, focus = _windows(prior if bounded else None, likelihood, posterior)
    trace = Trace.of(product, window, focus)
    ax = style.canvas(ax)
    if not likelihood:
        noun, log_scale = scaled("likelihood × prior", trace.log_top)
        trace.draw(ax, style.POSTERIOR, _size(product, evidence), log_scale=log_scale)
        bring_out(ax, posterior, log_scale - float(log_constant(evidence.kernel).log))
        return frame(ax, product, window, trace, noun)
    data = _likelihood_trace(likelihood, trace, product, window, focus)
    top = max(trace.log_top, data.log_top)
    noun, log_scale = scaled("height", top)
    for curve, pen, name, opacity, slot in (
        (trace, style.POSTERIOR, "likelihood × prior", 0.25, 1),
        (data, style.LIKELIHOOD, "likelihood", 0, 0),
    ):
        tens = math.floor((top - curve.log_top + math.log(10 / _LEAST_RATIO)) / math.log(10))
        label = f"{10**tens if tens < 4 else style.power_of_ten(tens)} × {name}" if tens else name
        own_scale = log_scale - tens * math.log(10)
        curve.draw(ax, pen, label, log_scale=own_scale, opacity=opacity, slot=(slot, 2))
    return frame(ax, product, window, trace, noun)


def _size(product: Univariate, evidence: Worked) -> str:
    """The marginal likelihood, as what it is in the picture."""
    name = "total" if product.discrete else "area"
    exact = [side for side in settled(evidence.kernel)[:-1] if len(text.inline(side)) < 10]
    return text.inline(Equation((Label(name), *exact, decimal(evidence.kernel, 4))))


def heights_at(x: float, prior: Univariate, posterior: Univariate, ax: Axes | None) -> Axes:
    """Two densities, each with a dot where it crosses x."""
    focus = mass_window(posterior)
    window = focus | Window(*prior.rough_quantiles((0.25, 0.75))) | Window(x, x)
    ax = style.canvas(ax)
    for dist, pen, name in (prior, style.PRIOR, "prior"), (posterior, style.POSTERIOR, "posterior"):
        trace = Trace.of(dist, window, focus)
        trace.draw(ax, pen, name, opacity=0.15)
        sides = x + np.array([-1e-9, 1e-9]) * window.width  # x may be an end
        if (height := dist.floating.log(sides).max()) > -math.inf:
            marks.point(ax, x, math.exp(height), pen, None)
    return frame(ax, posterior, window, trace, "density")


def mark_place(ax: Axes, x: float) -> None:
    """Of the places on a curve of Bayes factors, keep a dot at one."""
    curve = ax.lines[0]
    curve.set_marker("")
    height = np.interp(x, *np.asarray(curve.get_xydata()).T)
    ax.plot([x], [height], "o", color=style.EMPHASIS.colour)


def bayes_factors(
    x: Sequence[float], log10s: Sequence[float], names: Sequence[str], label: str, ax: Axes | None
) -> Axes:
    """The Bayes factor of the first name against the second, at each x."""
    first, second = names
    ax = style.canvas(ax)
    marks.powers_of_ten(ax, x, log10s, style.POSTERIOR)
    gap = " " if len(first + second) <= _NAMES_ON_A_LINE else "\n"
    noun = f"Bayes factor,{gap}{first} against {second}"
    title = f"Above 1 favours {first};{gap}below 1 favours {second}"
    return style.finish(ax, label, noun, title, whole=all(place % 1 == 0 for place in x))


def sensitivity(
    x: Sequence[float], log10s: Sequence[float], names: Sequence[str], label: str, ax: Axes | None
) -> Axes:
    """`bayes_factors`, on a logarithmic axis if the rising values x span two decades."""
    ax = bayes_factors(x, log10s, names, label, ax)
    if x[0] > 0 and x[-1] >= 100 * x[0]:
        ax.set_xscale("log")
    return ax
