"""Figures of the data beside the fitted model, from draws of its posterior. It imports NumPy."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.rows import Entry, Frame, entries_of
from symbayes.derivation.tree import Leaf, Prose
from symbayes.distributions.families.family import Family
from symbayes.distributions.sampling import conditional_family, from_family
from symbayes.documents.blocks import CaptionedPanel
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Poly, Scalar, Symbol, symbols_of
from symbayes.explanation.structure import Rows
from symbayes.inference.model import Model
from symbayes.numerics.floating.importance import log_terms, resampled
from symbayes.numerics.floating.logarithms import (
    Array,
    Columns,
    formula,
    log_kernel,
    to_float,
)
from symbayes.plotting import data_plots
from symbayes.plotting.data_plots import Band

CURVE = "fitted curve"
"""The scale of such a panel."""

_DRAWS, _PLACES = 4000, 120
_NARROW = 12  # groups that fit half a line
_FEWEST_OBSERVED = 5  # that make a histogram
_MOST_WEIGHED, _MOST_DRAWN = 500, 2000  # rows: in importance sampling, and as points
_VISIBLE = 0.01  # the share of a predictive's greatest height to which it is drawn


def fit(model: Model) -> Iterator[CaptionedPanel]:
    """The fitted curve of a regression, or else the predictive of a new observation, if the data
    are of one form and there is a quick way to draw from the posterior."""
    if (rows := _plain_rows(model)) is None or rows.frame is None:
        return
    if len(rows.frame.columns) > 1:
        yield from _regression(model, rows, rows.frame)
    elif rows.named.family != "Bernoulli":
        yield from _predictive(model, rows.datum, rows.frame, Family.of(rows.named))


def curve(model: Model, compared: Sequence[Model]) -> Iterator[CaptionedPanel]:
    """The fitted curve. With no covariate, it is level along that of a compared model."""
    if (rows := _plain_rows(model)) is None or rows.frame is None:
        return
    frames = (r.frame for r in map(_plain_rows, (model, *compared)) if r and r.datum == rows.datum)
    if frame := next((own for own in frames if own and len(own.columns) > 1), None):
        yield from _regression(model, rows, frame)


def _plain_rows(model: Model) -> Rows | None:
    """The data, if they are numbers of one form."""
    structure = model.structure
    if len(structure.rows) != 1 or structure.rest or not (frame := structure.rows[0].frame):
        return None
    lettered = any(symbols_of(v) for column in frame.columns.values() for v in column[:50])
    return None if lettered else structure.rows[0]


def _draws(model: Model, rows: int) -> Columns | None:
    try:
        drawn = model.posterior().sample(_DRAWS, seed=0).astype(float).reshape(_DRAWS, -1)
    except SymbayesError:
        return resampled(model.evidence.terms, _DRAWS) if rows <= _MOST_WEIGHED else None
    return dict(zip(model.parameters, drawn.T, strict=True))


def simulated_intervals(model: Model, like: Sequence[Symbol]) -> Array | None:
    """The mean and the 95% interval of each of many parameters that share a few others, as rows."""
    (term, *others), families = model.evidence.terms, []
    for x in like:
        if others or (found := conditional_family(term, x)) is None:
            return None
        families.append(found[0])
        term = found[1]
    shared = resampled([term], _DRAWS) if term.region.axes else {}
    if shared is None:
        return None
    rng = np.random.default_rng(0)
    draws = np.array([from_family(named, shared, _DRAWS, rng) for named in families])
    return np.array([draws.mean(axis=1), *np.quantile(draws, [0.025, 0.975], axis=1)]).T


def shrinkage(
    intervals: Sequence[Sequence[float]] | Array, observed: Sequence[Scalar] | None, letter: str
) -> CaptionedPanel:
    """Each group's mean and interval, and its own estimate."""
    middle, lower, upper = np.array(intervals).T
    band = Band(np.arange(1.0, len(middle) + 1), middle, lower, upper)
    seen = None if observed is None else _floats(observed)
    beside = ", beside the estimate from its own data" * (seen is not None)
    return CaptionedPanel(
        partial(data_plots.shrinkage, seen, band, ("group", letter)),
        (f"The posterior mean and 95% interval in each group{beside}",),
        wide=len(middle) > _NARROW,
    )


def _floats(column: Sequence[Scalar], stride: int = 1) -> Array:
    return np.array([to_float(column[i]) for i in range(0, len(column), stride)])


def _centre(rows: Rows, family: Family) -> tuple[Kernel, str] | None:
    """What is fitted, and its name: the location, the probability of a trial, or the mean."""
    for key, name in (("mean", "mean"), ("location", "centre"), ("p", "probability")):
        own = key != "p" or rows.named.family in ("Bernoulli", "Binomial")
        if own and isinstance(value := rows.named.arguments.get(key), Poly):
            return as_kernel(value), name
    try:
        return family.mean().kernel, "mean"
    except SymbayesError:
        return None


def _regression(model: Model, rows: Rows, frame: Frame) -> Iterator[CaptionedPanel]:
    centre = _centre(rows, Family.of(rows.named))
    if centre is None or (draws := _draws(model, len(frame))) is None:
        return
    kernel, noun = centre
    stride = len(frame) // _MOST_DRAWN + 1
    columns: dict[Symbol, Array] = {x: _floats(c, stride) for x, c in frame.columns.items()}
    y, name = columns[rows.datum], rows.datum.column
    if rows.named.family == "Binomial":
        trials = rows.named.arguments["n"]
        assert not isinstance(trials, str | tuple)
        with np.errstate(invalid="ignore"):
            y, name = y / formula(trials)(columns), "proportion"
    covariates = sorted(entries_of(kernel.symbols), key=str)
    if not covariates and len(columns) == 2:
        covariates = [x for x in frame.columns if x != rows.datum]
    seen = "The observed proportions" if name == "proportion" else "The data"
    seen += f" (one row in {stride})" * (stride > 1)

    def values(at: Columns) -> Array:
        both = {**{x: column[:, None] for x, column in draws.items()}, **at}
        with np.errstate(all="ignore"):
            return log_kernel(kernel, frozenset(both))(both).plain

    if len(covariates) == 1:
        x = columns[covariates[0]]
        places = np.linspace(x.min(), x.max(), _PLACES)
        curves = values({covariates[0]: places}) + 0 * places
        band = Band(places, curves.mean(axis=0), *np.quantile(curves, [0.025, 0.975], axis=0))
        names = covariates[0].column, name
        panel = partial(data_plots.fitted_curve, x, y, band, names)
        remark = f"The band is a pointwise 95% interval for the {noun}."
        # Least squares with an intercept would leave residuals of both signs.
        residuals = y - np.interp(x, places, band.middle)
        one_sided = stride == 1 and residuals.min() * residuals.max() > 0
        if one_sided and rows.named.family == "Normal" and values({covariates[0]: 0 * x}).any():
            remark += " The prior pulls the fit away from the data."
        yield CaptionedPanel(panel, (f"{seen} and the fitted {noun}",), remark, scale=CURVE)
    elif covariates:
        panel = partial(data_plots.fitted_values, y, values(columns).mean(axis=0), name)
        yield CaptionedPanel(panel, (f"{seen} against the fitted {noun}; on the line they agree",))


def _predictive(
    model: Model, datum: Entry, frame: Frame, family: Family
) -> Iterator[CaptionedPanel]:
    data = _floats(frame.columns[datum])
    counts = np.ones(len(data)) if frame.counts is None else _floats(frame.counts)
    lone = counts.sum() == 1 and family.discrete
    if not lone and counts.sum() < _FEWEST_OBSERVED:
        return
    if (draws := _draws(model, len(frame))) is None:
        return
    terms = family.terms_for((datum,))
    given = {x: column[:, None] for x, column in draws.items()}

    def density(lower: float, upper: float) -> tuple[Array, Array]:
        x = np.linspace(lower, upper, _PLACES)
        x = np.unique(np.round(x)) if family.discrete else x
        logs = log_terms(terms, {**given, datum: x})
        return x, np.zeros(len(x)) if logs is None else np.exp(logs).mean(axis=0)

    reach = np.ptp(data) or abs(data[0])
    reach = max(reach, 6 * np.sqrt(abs(data).max() + 1)) if family.discrete else reach
    window = data.min() - reach, data.max() + reach
    for _ in range(3):  # each pass closes in on where the curve shows
        x, heights = density(*window)
        if not 0 < heights.max() < np.inf:
            return
        shown = np.append(x[heights > _VISIBLE * heights.max()], data)
        gap = np.diff(x).max(initial=0) * (not family.discrete or np.ptp(x) >= _PLACES)
        window = max(shown.min() - gap, x[0]), min(shown.max() + gap, x[-1])
    x, heights = x[heights > 0], heights[heights > 0]
    if lone and np.ptp(x) >= _PLACES:  # so many values are drawn as a curve, which needs data
        return
    what: Prose = (
        ("The predictive distribution of ", Leaf(Symbol(datum.column)), " in a repeat of the study")
        if lone
        else ("The predictive distribution of a new observation, beside the data",)
    )
    panel = partial(data_plots.predictive, data, counts, x, heights, family.discrete, datum.column)
    remark = "The predictive distribution is that of the model, averaged over the posterior."
    yield CaptionedPanel(panel, what, remark)
