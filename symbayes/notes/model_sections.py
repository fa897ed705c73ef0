"""The parts of a handout that concern one model: its prior, marginal likelihood and posterior."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import sympy

from symbayes.algebra.evaluation import sign, significant
from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Interval
from symbayes.distributions import naming
from symbayes.distributions.distribution import Distribution, summarised
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.inference.model import Model
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.working import multiplied
from symbayes.notes.blocks import Block, say, worked
from symbayes.notes.pictures import Drawing, Panel
from symbayes.notes.wording import tabulated, valued
from symbayes.results.result import Bounds, Result
from symbayes.steps.display import decimal, settled, show, show_integral
from symbayes.steps.formulas import elided, sum_of
from symbayes.steps.tree import (
    Detail,
    Group,
    Label,
    Leaf,
    Negative,
    Node,
    Product,
    Prose,
    Step,
    Sum,
    Table,
    equation,
    step,
)

MOST_PLOTTED = 4
"""Parameters, or hypotheses, that get a figure each."""


def numeric(model: Model) -> bool:
    """Whether every symbol has a prior, so that there are curves and digits."""
    held = model.likelihood.symbols.union(*(part.parameters for part in model.joint_prior.parts))
    return held <= set(model.parameters)


def possible(model: Model) -> bool:
    return bool(model.evidence.symbols) or sign(model.evidence.kernel) != 0


def finite_values(model: Model) -> Sequence[Scalar]:
    """The values of the one parameter, if its prior is on finitely many."""
    points = model.prior().line.points() if len(model.parameters) == 1 else None
    return points.values if points else ()


def side_by_side(panels: Sequence[Panel], caption: Prose, aligned: bool = False) -> Iterator[Block]:
    """Figures of two panels each, with the caption under the last."""
    for start in range(0, len(panels), 2):
        yield Drawing(
            caption * (start + 2 >= len(panels)), tuple(panels[start : start + 2]), aligned
        )


def prior(model: Model, subject: Prose) -> Iterator[Block]:
    """What the prior is, and the sum or integral that shows a total of 1."""
    joint, values = model.joint_prior, finite_values(model)
    if not model.parameters:
        yield say(*subject, " leaves no parameter free, so it needs no prior.")
        return
    letters = naming.names(model.parameters)
    if len(values) == 1:
        words = (*letters, " = ", show(values[0]))
        yield say(
            *subject,
            " puts all the probability on ",
            *words,
            ", so the sum that totals 1 has a single term:",
        )
        yield equation(Label("P", arguments=words), show(1))
        return
    opening: Prose = (*subject, " has ", *joint.description())
    if joint.improper:
        yield say(*opening, ". This prior is improper: its total is infinite, and not 1.")
        return
    if values:
        line = model.prior().line
        points = line.points()
        assert points is not None
        shares = elided(range(len(values)), lambda i: tabulated(line.probability_of(points, i)))
        yield say(*opening, ". The probabilities total 1:")
        yield equation(sum_of(shares), *settled(integrate(joint.terms).kernel))
        return
    whole = integrate(joint.terms)
    terms = [naming.reduced(part.term) for part in whole.parts]
    if len(terms) == len(model.parameters) == len(terms[0].region.axes) == 1:
        kind = "probability" if terms[0].region.axes[model.parameters[0]].discrete else "density"
        if isinstance(model.prior().description()[0], Label):
            opening += (f", with {kind} ", show(terms[0].kernel), *naming.where(terms[0]))
    yield say(*opening, ". The total probability is 1:")
    yield equation(show_integral(terms, whole.value), *_area(whole), *settled(whole.kernel))


def _area(whole: Worked) -> Sequence[Node]:
    """Height times width for a flat density; otherwise the constant times the kernel's integral."""
    if len(whole.parts) != 1 or len(whole.parts[0].stages) != 1:
        return ()
    (part,) = whole.parts
    term = naming.reduced(part.term)
    x, axis = next(iter(term.region.axes.items()))
    flat = len(term.region.axes) == 1 and x not in term.kernel.symbols
    if flat and isinstance(axis, Interval) and axis.lower is not None and axis.upper is not None:
        width = Group(Sum((show(axis.upper), Negative(show(axis.lower)))))
        return [Product((show(term.kernel), width), dotted=True)]
    return multiplied([part.constant, part.stages[0].value])[:1] if part.constant != ONE else ()


def prior_panels(model: Model, title: str) -> list[Panel]:
    if not numeric(model):
        return []
    improper = {x for part in model.joint_prior.improper for x in part.variables}
    shown = [x for x in model.parameters if x not in improper][:MOST_PLOTTED]
    return [partial(_prior_panel, model, x, title) for x in shown]


def _prior_panel(model: Model, x: Symbol, title: str, ax: Any) -> None:
    model.prior(x).plot(ax=ax)
    ax.set_title(title, fontsize="medium", parse_math=False, usetex=False)


def evidence(model: Model, label: Label, detail: Detail) -> Iterator[Block]:
    """The steps, the floating-point check, and the integrand."""
    result = Result(
        model.evidence.kernel,
        label,
        partial(model.evidence_steps, label),
        model.evidence.conditions,
    )
    yield from worked(result.derivation.steps, detail)
    if result.note() and not result.conditions:
        yield say(*result.note())
    if not model.parameters or len(finite_values(model)) == 1 or not possible(model):
        return
    yield from _check(result, "sum" if finite_values(model) else "integral")
    if len(model.parameters) == 1 and numeric(model):
        area = "whose bars add up to " if finite_values(model) else "whose area is "
        caption = (
            f"Left: likelihood times prior, {area}",
            label,
            ". Right: the same, against the likelihood.",
        )
        yield Drawing(
            caption, (model.plot_integrand, partial(model.plot_integrand, likelihood=True))
        )


def _check(result: Result, what: str) -> Iterator[Block]:
    check = result.check()
    if check.agrees is None or result.symbolic:
        return
    verdict = "agrees with" if check.agrees else "does NOT agree with"
    reference = "exact" if result.kernel.closed else "certified"
    yield say(f"As a check, the same {what} in floating point {verdict} the {reference} value.")
    figures = ((check.estimate, 12), (check.error, 2), (check.difference, 2))
    header = ("numerical value", "error estimate", f"difference from the {reference} value")
    row = tuple((Leaf(sympy.Float(x, digits)) if x else show(0),) for x, digits in figures)
    yield Table(tuple((words,) for words in header), (row,))


def posterior(model: Model, detail: Detail, after_evidence: bool) -> Iterator[Block]:
    """The derivation, the figures, the summaries, and a sentence that reads them."""
    if not possible(model):
        yield say("The data are impossible under this model, so there is no posterior.")
        return
    steps = model.posterior().derivation.steps
    if after_evidence:  # what that section has worked is not worked again
        steps = not_yet_worked(steps, model)
    yield from worked(steps, detail)
    if not numeric(model):
        return
    try:
        marginals = [model.posterior(x) for x in model.parameters[:MOST_PLOTTED]]
    except SymbayesError as error:
        yield say(f"The parameters cannot be taken one at a time here. {error}")
        return
    if len(model.parameters) > 1:
        for marginal in marginals:
            if marginal.form:
                letter = naming.names(marginal.variables)
                yield say(
                    "The marginal posterior of ", *letter, " is ", *marginal.description(), "."
                )
    intervals = [_interval(marginal) for marginal in marginals]
    shaded = [partial(m.plot, event=i) for m, i in zip(marginals, intervals, strict=True)]
    shading = ", with the central 95% interval shaded." if all(intervals) else "."
    if len(model.parameters) == 1:
        caption = "Left: the prior, the likelihood and the posterior. Right: the posterior"
        yield Drawing((caption + shading,), (model.plot, shaded[0]))
    else:
        yield from side_by_side(shaded, ("The marginal posteriors" + shading,))
    yield summarised(marginals).table
    for marginal, interval in zip(marginals, intervals, strict=True):
        if interval:
            yield say(*_reading(marginal, interval))


def not_yet_worked(steps: Sequence[Step], model: Model) -> tuple[Step, ...]:
    """A posterior's steps, with the marginal likelihood quoted in place of its working."""
    done = list(model.evidence_steps(Label("m")))
    repeats = [i for i, s in enumerate(steps) if i and any(_alike(s, other) for other in done)]
    if not repeats:
        return tuple(steps)
    # The step before the first repeat poses the integral, unless it is the opening.
    start = max(1, repeats[0] - (not steps[repeats[0]].table))
    reason = "The constant to divide by is the marginal likelihood, found above."
    quoted = step(reason, Label("m"), *settled(model.evidence.kernel), detail="brief")
    return (*steps[:start], quoted, *steps[repeats[-1] + 1 :])


def _alike(a: Step, b: Step) -> bool:
    return bool(a.equations or a.table) and (a.equations, a.table) == (b.equations, b.table)


def _interval(marginal: Distribution) -> Bounds | None:
    try:
        return marginal.interval()
    except SymbayesError:
        return None


def _reading(marginal: Distribution, interval: Bounds) -> Prose:
    letter = naming.names(marginal.variables)
    lower, upper = (end.kernel for end in interval)
    chance = "at least 95%" if marginal.line.discrete else "95%"
    opening = f"Given the data, the probability is {chance} that "
    if interval.lower == interval.upper:
        return (opening, *letter, " is ", *valued(lower), ".")
    # Enough digits to show two of the interval's width.
    reach = max(significant(end, 1).magnitude for end in (lower, upper) if sign(end))
    digits = max(3, reach - significant(upper - lower, 1).magnitude + 2)
    ends = decimal(lower, digits), " and ", decimal(upper, digits)
    return (opening, *letter, " lies between ", *ends, ".")
