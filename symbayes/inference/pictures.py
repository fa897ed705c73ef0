"""Pictures of one model. It imports NumPy, so it is imported on use."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term, times
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.figures import (
    Outline,
    Window,
    frame,
    mass_window,
    name_of,
    scaled,
)
from symbayes.distributions.floating.curves import log_density
from symbayes.distributions.line import Line
from symbayes.plotting import marks, style
from symbayes.render import text
from symbayes.results.result import Result
from symbayes.steps.display import settled
from symbayes.steps.tree import Equation, Label, Node

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _windows(prior: Distribution | None, posterior: Line) -> tuple[Window, Window]:
    """The range to show, with the prior's if the posterior stays visible; and the peak's."""
    focus = mass_window(posterior)
    wide = focus | mass_window(prior.line) if prior is not None and prior.proper else focus
    if not focus.width:
        wide = focus = Window(*(focus.lower + side * (abs(focus.lower) or 1) for side in (-1, 1)))
    return wide if wide.width <= 8 * focus.width else focus, focus


def _likelihood_outline(
    terms: Sequence[Term], like: Outline, line: Line, window: Window, focus: Window
) -> Outline:
    """The likelihood as a curve, or at the single values where the distribution has only those."""
    if line.continuous or len(like.values) == 1:
        return Outline.of(_as_line(terms, line), window, focus)
    heights = log_density(_as_line(terms, line), like.values)
    return like._replace(log_masses=heights)


def _as_line(terms: Sequence[Term], line: Line) -> Line:
    return Line(line.x, times(terms, [Term(ONE, Region({line.x: Interval()}))]))


def updating(
    prior: Distribution | None, likelihood: Sequence[Term] | None, posterior: Line, ax: Axes | None
) -> Axes:
    """The prior, the likelihood where it depends on this parameter alone, and the posterior."""
    posterior.require_numbers("the plot")
    window, focus = _windows(prior, posterior)
    after = Outline.of(posterior, window, focus)
    ax = style.canvas(ax)
    slots = 3 if likelihood else 2
    if prior is not None:
        Outline.of(prior.line, window).draw(ax, style.PRIOR, "prior", opacity=0.15, slot=(0, slots))
    if likelihood:
        data = _likelihood_outline(likelihood, after, posterior, window, focus)
        log_scale = data.log_top - after.log_top + math.log(1.15)  # apart from the posterior
        label = "likelihood (rescaled)"
        data.draw(ax, style.LIKELIHOOD, label, log_scale=log_scale, opacity=0, slot=(1, slots))
    after.draw(ax, style.POSTERIOR, "posterior", slot=(slots - 1, slots))
    marks.make_room(ax, 1.25 * math.exp(after.log_top))
    frame(ax, window, after)
    return style.finish(ax, name_of(posterior), after.noun())


def integrand(
    prior: Distribution,
    likelihood: Sequence[Term] | None,
    product: Line,
    evidence: Result,
    ax: Axes | None,
) -> Axes:
    """Likelihood × prior, shaded, and the likelihood itself if it is given."""
    product.require_numbers("the plot")
    window, focus = _windows(prior, product)
    if likelihood:
        window |= _around(likelihood, product, focus)
    outline = Outline.of(product, window, focus)
    data = _likelihood_outline(likelihood, outline, product, window, focus) if likelihood else None
    top = max(outline.log_top, data.log_top if data else -math.inf)
    noun, log_scale = scaled("height" if data else "likelihood × prior", top)
    ax = style.canvas(ax)
    size = Label("area" if product.continuous else "total")
    label = "likelihood × prior" if data else text.inline(Equation((size, *_brief(evidence))))
    outline.draw(ax, style.POSTERIOR, label, log_scale=log_scale, slot=(1, 2) if data else (0, 1))
    if data:
        data.draw(ax, style.LIKELIHOOD, "likelihood", log_scale=log_scale, opacity=0, slot=(0, 2))
    marks.make_room(ax, 1.2 * math.exp(top - log_scale))
    frame(ax, window, outline)
    return style.finish(ax, name_of(product), noun)


def _brief(evidence: Result) -> tuple[Node, ...]:
    *exact, digits = settled(evidence.kernel)
    return (*[side for side in exact if len(text.inline(side)) < 16], digits)


def _around(likelihood: Sequence[Term], product: Line, focus: Window) -> Window:
    """The focus, widened by as much again on each side where the likelihood goes on."""
    x = np.linspace(focus.lower - focus.width, focus.upper + focus.width, 301)
    logs = log_density(_as_line(likelihood, product), x)
    visible = x[np.isfinite(logs) & (logs > logs[100:201].max() - 7)]
    return Window(visible.min(initial=focus.lower), visible.max(initial=focus.upper))
