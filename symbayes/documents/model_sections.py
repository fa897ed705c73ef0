"""The parts of a handout that concern one model: its prior and its marginal likelihood."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Interval
from symbayes.derivation.compact import reduced
from symbayes.derivation.display import settled, show
from symbayes.derivation.formulas import between, elided, sum_of
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import (
    Detail,
    Group,
    Label,
    Leaf,
    Negative,
    Node,
    Product,
    Prose,
    Sum,
    equation,
)
from symbayes.distributions.families.finite import PointMass
from symbayes.documents.blocks import Block, say, worked
from symbayes.documents.pictures import Drawing, Panel
from symbayes.documents.wording import figure_of
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation import naming, tabulating
from symbayes.explanation.integral_steps import multiplied
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.integration.engine import Worked, integrate
from symbayes.printing import text
from symbayes.results.result import Result
from symbayes.verification import report

MOST_PLOTTED = 4
"""Parameters, or hypotheses, that get a figure each."""

_MOST_CHECKED = 2  # dimensions


def numeric(model: Model) -> bool:
    """Whether every symbol has a prior, so that there are curves and digits."""
    held = model.likelihood.symbols.union(*(part.parameters for part in model.joint_prior.parts))
    return held <= set(model.parameters)


def is_possible(model: Model) -> bool:
    return bool(model.evidence.symbols) or sign(model.evidence.kernel) != 0


def finite_values(model: Model) -> Sequence[Scalar]:
    """The values of the one parameter, if its prior is on finitely many."""
    points = model.prior().univariate.points() if len(model.parameters) == 1 else None
    return points.values if points else ()


def side_by_side(panels: Sequence[Panel], caption: Prose, aligned: bool = False) -> Iterator[Block]:
    """Figures of two panels each, with the caption under the last."""
    for start in range(0, len(panels), 2):
        yield Drawing(
            caption * (start + 2 >= len(panels)), tuple(panels[start : start + 2]), aligned
        )


def prior(model: Model, name: Prose = ()) -> Iterator[Block]:
    """What the prior is, and the sum or integral that shows a total of 1."""
    joint, values = model.joint_prior, finite_values(model)
    under = ("Under ", *name, ", the") if name else ("The",)
    if not model.parameters:
        yield say(*under, " model has no free parameter, so it needs no prior.")
        return
    if len(values) == 1:
        words = (*naming.names(model.parameters), " = ", show(values[0]))
        yield say(
            *under, " prior puts all its mass on ", *words, ". One term makes the total of 1:"
        )
        yield equation(Label("P", arguments=words), show(1))
        return
    when = ("Under ", *name, ", ") if name else ("Before the data, ",)
    opening: Prose = (*when, *joint.description())
    if joint.improper:
        yield say(*opening, ". An improper prior is not scaled to a total of 1.")
        return
    if values:
        line = model.prior().univariate
        points = line.points()
        assert points is not None
        shares = elided(
            range(len(values)), lambda i: tabulating.figure(line.probability_of(points, i))
        )
        listed = between(", ", elided(values, figure_of))
        yield say(*opening, ". The probabilities of ", *listed, " total 1:")
        yield equation(sum_of(shares), *settled(integrate(joint.terms).kernel))
        return
    whole = integrate(joint.terms)
    terms = [reduced(part.term) for part in whole.parts]
    if len(terms) == len(model.parameters) == len(terms[0].region.axes) == 1:
        kind = "probability" if terms[0].region.axes[model.parameters[0]].discrete else "density"
        if isinstance(model.prior().description()[0], Label):
            opening += (f", with {kind} ", show(terms[0].kernel), *naming.where(terms[0]))
    yield say(*opening, ". This prior totals 1:")
    yield equation(show_integral(terms, whole.value), *_area(whole), *settled(whole.kernel))


def _area(whole: Worked) -> Sequence[Node]:
    """Height times width for a flat density; otherwise the constant times the kernel's integral."""
    if len(whole.parts) != 1 or len(whole.parts[0].stages) != 1:
        return ()
    (part,) = whole.parts
    term = reduced(part.term)
    x, axis = next(iter(term.region.axes.items()))
    flat = len(term.region.axes) == 1 and x not in term.kernel.symbols
    if flat and isinstance(axis, Interval) and axis.lower is not None and axis.upper is not None:
        width = Group(Sum((show(axis.upper), Negative(show(axis.lower)))))
        return [Product((show(term.kernel), width), dotted=True)]
    if part.constant.exponent != 0 and isinstance(axis, Interval):
        return ()  # a square would be shown multiplied out, with large factors that cancel
    return multiplied([part.constant, part.stages[0].value])[:1] if part.constant != ONE else ()


def prior_panels(model: Model, name: str) -> list[Panel]:
    """The marginal priors, the likelihood's own parameters first. One that is proper only given
    improper parameters is drawn with those at 1, as if in their units."""
    joint = model.joint_prior
    panels: list[Panel] = []
    fixed = [x for part in joint.improper for x in part.variables]
    free = [x for x in model.parameters if x not in fixed] if numeric(model) else []
    for x in sorted(free, key=lambda x: x not in model.likelihood.parameters):
        if joint.has_marginal(x):
            panels.append(partial(_prior_panel, joint, x, name))
        elif (given := _at_one(joint)) is not None:
            above = [y for y in fixed if any(y in part.parameters for part in joint.parts)]
            words = f"given {text.prose(naming.names(above))} = 1"
            panels.append(partial(_prior_panel, given, x, ", ".join(filter(None, (name, words)))))
    return panels


def _at_one(joint: Prior) -> Prior | None:
    """The prior with its improper parameters fixed at 1, if they may be and it is then proper."""
    if joint.event is not None and any(joint.event.has(*p.variables) for p in joint.improper):
        return None
    if not all(
        p.dimension == 1 and p.univariate.density(fmpq(1)).value.coefficient for p in joint.improper
    ):
        return None
    parts = (p if p.proper else PointMass(1).bound(p.variables) for p in joint.parts)
    return Prior(tuple(parts), joint.event)


def _prior_panel(joint: Prior, x: Symbol, title: str, ax: Any) -> None:
    from symbayes.plotting.style import entitle

    entitle(joint.distribution(x).plot(ax=ax), title)


def evidence(model: Model, label: Label, detail: Detail) -> Iterator[Block]:
    """The steps, the floating-point check, and the integrand."""
    result = Result(
        model.evidence.kernel,
        label,
        partial(model.evidence_steps, label),
        model.assumed,
    )
    yield from worked(result.derivation.steps, detail)
    if not model.parameters or len(finite_values(model)) == 1 or not is_possible(model):
        return
    axes = [axis for part in model.evidence.parts for axis in part.term.region.axes.values()]
    kinds = {axis.discrete for axis in axes}
    yield from _check(model.evidence, "sum" if kinds == {True} else "integral")
    if len(model.parameters) == 1 and numeric(model):
        size = "heights add up to" if kinds == {True} else "area is"
        size = "area and spikes add up to" if len(kinds) > 1 else size
        caption = (
            *(f"Left: likelihood times prior, whose {size} ", label),
            ". Right: the same, against the likelihood.",
        )
        yield Drawing(
            caption, (model.plot_integrand, partial(model.plot_integrand, likelihood=True))
        )


def _check(whole: Worked, what: str) -> Iterator[Block]:
    """In many dimensions a check takes seconds, so there it covers only a numerical last step."""
    kernel, subject = whole.kernel, f"the same {what} in floating point"
    if any(len(part.term.region.axes) > _MOST_CHECKED for part in whole.parts):
        if whole.kernel.closed:
            return
        kernel, subject = whole.value, "taking the last integral in floating point"
    check = None if kernel.flat.symbols else report.check(kernel, rough=True)
    if check is None or check.agrees is None:
        return
    figures = ((check.estimate, 12), (check.error, 2), (check.difference, 2))
    estimate, error, gap = (Leaf(sympy.Float(x, digits)) if x else show(0) for x, digits in figures)
    reference = "exact" if kernel.closed else "certified"
    yield say(
        *(f"As a numerical check, {subject} gives ", estimate),
        *(", with an error estimate of ", error),
        *(f". Its difference from the {reference} value is ", gap),
        ", so the two agree." if check.agrees else ", so the two do NOT agree.",
    )
