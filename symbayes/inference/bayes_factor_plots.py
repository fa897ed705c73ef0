"""How a Bayes factor moves: as the data arrive, and as a prior changes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from symbayes.algebra.evaluation import enclosure
from symbayes.data.columns import items_of, read_column
from symbayes.data.reading import read_scalar
from symbayes.data.samples import Tally
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.sources import Source
from symbayes.errors import DivergenceError, DivisionError, InputError, InputTypeError
from symbayes.exact import balls
from symbayes.inference.comparison import BayesFactor, bayes_factor, show_name
from symbayes.inference.model import Model
from symbayes.printing import text
from symbayes.runtime.progress import progress, watched

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STAGES = 100  # each costs two marginal likelihoods


@watched
def plot_sequential(a: Model, b: Model, ax: Axes | None = None) -> Axes:
    """The Bayes factor of a against b after each observation, or at 100 even stages of many."""
    from symbayes.plotting import model_plots

    final = bayes_factor(a, b)
    sizes, logs = [], []
    for (size, first), (_, second) in progress(zip(*map(_growing, (a, b)), strict=True), "stages"):
        models = Model(first, a.joint_prior), Model(second, b.joint_prior)
        try:
            logs.append(_log10(BayesFactor(models, final.names)))
        except (DivergenceError, DivisionError):  # too few data for a shared improper prior
            continue
        sizes.append(size)
    return model_plots.bayes_factors(sizes, logs, _names(final), "number of observations", ax)


def _growing(model: Model) -> Iterator[tuple[int, Likelihood]]:
    """The likelihood of the first n observations, for a rising series of n."""
    groups = [
        (Family.of(s.named), s.sample, s)
        for s in model.likelihood.sources
        if s.named and s.sample is not None and s.sample.ordered
    ]
    if len(groups) < len(model.likelihood.sources):
        raise InputError(
            "The order of the data is unknown. Build both likelihoods from a family and a list of "
            "observations, as in Bernoulli(theta).likelihood([1, 0, 1]), without counts."
        )
    *starts, total = accumulate((balls.floor(sample.size) for _, sample, _ in groups), initial=0)
    seen = [sample.part(0, 0) for _, sample, _ in groups]
    stages = min(total, _MOST_STAGES)
    for done, size in pairwise([0, *(total * k // (stages or 1) for k in range(stages + 1))]):
        for i, start in enumerate(starts):
            seen[i] += groups[i][1].part(done - start, size - start)
        parts = (
            _of_first_rows(family, own, source)
            for (family, _, source), own in zip(groups, seen, strict=True)
        )
        yield size, reduce(Likelihood.__mul__, parts)


def _of_first_rows(family: Family, seen: Tally, source: Source) -> Likelihood:
    if source.frame is None or source.datum is None:
        return family.likelihood(seen)
    columns = dict(source.frame.select(range(balls.floor(seen.size))).columns)
    return family.likelihood(columns.pop(source.datum), given=columns)


@watched
def plot_sensitivity(
    values: Any,
    bayes_factor_of: Callable[[Any], BayesFactor],
    ax: Axes | None = None,
    *,
    label: str = "width of the prior",
) -> Axes:
    """The Bayes factor `bayes_factor_of(value)` against each value, such as a prior's width."""
    from symbayes.plotting import model_plots

    if not isinstance(label, str):
        raise InputTypeError(f"The label is text, and this is a {type(label).__name__}.")
    given = list(items_of(read_column(values, "the values")))
    factors = (
        [*map(bayes_factor_of, progress(given, "models"))] if callable(bayes_factor_of) else []
    )
    if not factors or not all(isinstance(factor, BayesFactor) for factor in factors):
        raise InputTypeError(
            "Give some values, and a function that returns bayes_factor(a, b) or a standard test "
            "for each, so that the plot can say which way round the factor is."
        )
    places = [float(balls.enclosure(read_scalar(value, "a value"), 53)) for value in given]
    heights = map(_log10, progress(factors, "Bayes factors"))
    x, logs = zip(*sorted(zip(places, heights, strict=True)), strict=True)
    return model_plots.sensitivity(x, logs, _names(factors[0]), label, ax)


def _log10(factor: BayesFactor) -> float:
    x = enclosure(factor.kernel, 16)
    with balls.working(64):
        return math.nan if x.is_zero() else float(x.log_base(10))


def _names(factor: BayesFactor) -> list[str]:
    return [text.prose(show_name(name)) for name in factor.names]
