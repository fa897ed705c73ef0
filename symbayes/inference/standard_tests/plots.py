"""The two figures of a standard test: its effect, and its factor against the prior's scale."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from flint import fmpq

from symbayes.distributions.distribution import Distribution
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar
from symbayes.inference.bayes_factor_plots import plot_sensitivity
from symbayes.inference.comparison import BayesFactor
from symbayes.plotting import model_plots
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCALES, _WIDEST = 12, 1.5  # at which the factor is drawn: how many, and up to what at least
_WHOLE_SCALES = 6


def effect(prior: Distribution, posterior: Distribution, null: Scalar, ax: Axes | None) -> Axes:
    if posterior.univariate.discrete:
        return model_plots.updating(prior, None, posterior.univariate, ax)
    place = float(balls.enclosure(null, 53))
    return model_plots.heights_at(place, prior.univariate, posterior.univariate, ax)


def scales_near(scale: Scalar, least: Scalar, *, whole: bool) -> list[Scalar]:
    """Above the `least`, closer together near it, where the factor moves fastest; or, if they are
    to be `whole`, the first few."""
    if whole:
        return [*map(fmpq, range(1, _WHOLE_SCALES + 1))]
    span = fmpq(math.ceil(max(_WIDEST, 2 * float(balls.enclosure(scale, 53))) * 10), 10)
    return [least + span * fmpq(k, _SCALES) ** 2 for k in range(2, _SCALES + 1)]


def sensitivity(
    scale: Scalar,
    others: list[Scalar],
    at: Callable[[Any], BayesFactor],
    name: str,
    ax: Axes | None,
) -> Axes:
    def factor(width: Scalar) -> BayesFactor:
        return replaced(at(width), names=("H1", "H0"))  # longer ones do not fit beside a panel

    scales = [*dict.fromkeys([*others, scale])]
    ax = plot_sensitivity(scales, factor, ax, label=f"{name} of the prior")
    model_plots.mark_place(ax, float(balls.enclosure(scale, 53)))
    return ax
