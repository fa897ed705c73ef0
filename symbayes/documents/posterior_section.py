"""The part of a handout that derives, draws and summarises a posterior."""

from collections.abc import Iterator, Sequence
from functools import partial

from flint import fmpq

from symbayes.algebra.evaluation import short_fraction, significant
from symbayes.algebra.kernel import Kernel
from symbayes.derivation.compact import both_forms
from symbayes.derivation.display import decimal, settled
from symbayes.derivation.tree import Detail, Label, Node, Prose, Step, step
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.queries.summaries import LEFT_OUT, Column, column, summarised
from symbayes.documents.blocks import Block, Heading, say, worked
from symbayes.documents.model_sections import (
    MOST_PLOTTED,
    finite_values,
    is_possible,
    numeric,
    side_by_side,
)
from symbayes.documents.pictures import Drawing
from symbayes.documents.wording import figure_of
from symbayes.errors import SymbayesError
from symbayes.explanation import naming
from symbayes.inference.model import Model
from symbayes.integration.marginals import is_costly
from symbayes.results.result import Bounds
from symbayes.runtime.progress import as_extra

_SHORT = 10**4
_MOST_DIGITS = 15


def posterior(model: Model, detail: Detail, after_evidence: bool) -> Iterator[Block]:
    """The derivation, the figures, the summaries, and a sentence that reads them."""
    if not is_possible(model):
        yield say("The data are impossible under this model, so there is no posterior.")
        return
    steps = model.posterior().derivation.steps
    yield from worked(not_yet_worked(steps, model) if after_evidence else steps, detail)
    marginals = list(_marginals(model)) if numeric(model) and len(finite_values(model)) != 1 else []
    if not marginals:
        return
    columns = [*map(_as_extra if len(model.parameters) > 1 else column, marginals)]
    pairs = list(zip(marginals, columns, strict=True))
    drawn = [(m, c.interval) for m, c in pairs if LEFT_OUT not in c.cells or _has_formula(m)]
    shaded = [partial(m.plot, event=interval) for m, interval in drawn]
    shading = ", with the central 95% interval marked." if all(i for _, i in drawn) else "."
    if len(model.parameters) == 1:
        start = "likelihood" if model.joint_prior.improper else "prior"
        caption = f"Left: from {start} to posterior. Right: the posterior"
        yield Drawing((caption + shading,), (model.plot, shaded[0]))
    else:
        for marginal in filter(lambda m: m.form, marginals):
            letter = naming.names(marginal.variables)
            yield say("The marginal posterior of ", *letter, " is ", *marginal.description(), ".")
        yield from side_by_side(shaded, ("The marginal posteriors" + shading,))
    yield summarised(marginals, columns).table
    if any(LEFT_OUT in c.cells for c in columns):
        yield say("What is left out needs a long numerical computation.")
    readings = [_reading(m, c.interval) for m, c in pairs if c.interval]
    if readings:
        yield Heading(("Conclusion",), minor=True)
        yield from (say(*reading) for reading in readings)


def not_yet_worked(steps: Sequence[Step], model: Model) -> tuple[Step, ...]:
    """A posterior's steps, with the marginal likelihood quoted in place of its working."""
    done = [(s.equations, s.table) for s in model.evidence_steps(Label("m"))]
    repeats = [
        i
        for i, s in enumerate(steps)
        if i and (s.equations or s.table) and (s.equations, s.table) in done
    ]
    if not repeats:
        return tuple(steps)
    if steps[repeats[0]].table:
        start, reason = (
            repeats[0],
            "The total of the products is the marginal likelihood, found above.",
        )
    else:  # the step before the first repeat poses the integral, unless it is the opening
        start = max(1, repeats[0] - 1)
        reason = "The constant to divide by is the marginal likelihood, found above."
    quoted = step(reason, Label("m"), *settled(model.evidence.kernel), detail="brief")
    return (*steps[:start], quoted, *steps[repeats[-1] + 1 :])


def _marginals(model: Model) -> Iterator[Distribution]:
    for x in model.parameters[:MOST_PLOTTED]:
        try:
            yield model.posterior(x)
        except SymbayesError:
            continue  # the joint posterior has been given all the same


def _as_extra(marginal: Distribution) -> Column:
    """Beside other parameters, a quantile may take a double integral at every step."""
    with as_extra():
        return column(marginal)


def _has_formula(marginal: Distribution) -> bool:
    return not any(is_costly(part.kernel) for part in marginal.univariate.parts)


def _reading(marginal: Distribution, interval: Bounds) -> Prose:
    letter = naming.names(marginal.variables)
    lower, upper = (end.kernel for end in interval)
    chance = "at least 95%" if marginal.univariate.discrete else "95%"
    opening = f"Given the data, the probability is {chance} that "
    if interval.lower == interval.upper:
        return (opening, *letter, " is ", *both_forms(lower), ".")
    ends = _end(lower, upper - lower), " and ", _end(upper, upper - lower)
    if marginal.univariate.discrete and None in (_short(lower), _short(upper)):
        return (
            opening,
            *letter,
            " lies between about ",
            *ends,
            ".",
        )  # rounding may cut an atom off
    return (
        opening,
        *letter,
        " lies between ",
        *ends,
        ", inclusive" * marginal.univariate.discrete + ".",
    )


def _short(end: Kernel) -> fmpq | None:
    value = short_fraction(end)
    return value if value is not None and value.q <= _SHORT else None


def _end(end: Kernel, width: Kernel) -> Node:
    """A short fraction as it is, since it may have probability of its own; otherwise rounded to
    the place of the width's third digit, or to a whole number."""
    if (value := _short(end)) is not None:
        return figure_of(value)
    place = min(significant(width, 1).magnitude - 2, 0)
    return decimal(end, min(max(significant(end, 6).magnitude - place + 1, 2), _MOST_DIGITS))
