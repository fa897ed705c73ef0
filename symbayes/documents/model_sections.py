"""The sections of a handout on its models: prior, marginal likelihood, Bayes factor, posterior."""

from collections.abc import Iterator, Sequence
from functools import cmp_to_key, partial
from typing import TYPE_CHECKING

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import compare, short_fraction, sign, significant
from symbayes.algebra.kernel import ONE, Kernel, total
from symbayes.algebra.regions import Interval
from symbayes.derivation.compact import both_forms, reduced
from symbayes.derivation.display import decimal, settled, show
from symbayes.derivation.formulas import between, elided, sum_of
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import (
    Detail,
    Fraction,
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
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.finite import PointMass
from symbayes.distributions.queries.summaries import LEFT_OUT, Column, column, summarised
from symbayes.documents.blocks import Block, Drawing, Heading, Panel, say, shortened, worked
from symbayes.documents.wording import figure_of, valued
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation import naming, tabulating
from symbayes.explanation.integral_steps import multiplied
from symbayes.inference.comparison import BayesFactor, Comparison, ratio_steps, show_name
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.integration.engine import Worked, integrate
from symbayes.printing import text
from symbayes.results.result import Bounds, Result
from symbayes.runtime.progress import as_extra
from symbayes.verification import report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PLOTTED = 4
"""Parameters, or hypotheses, that get a figure each."""

_CHECKED_DIMENSIONS = 2  # in more, a check takes seconds
_SHORT_DENOMINATOR = 10**4  # of an end of an interval that is given as a fraction
_END_DIGITS = 15  # of an end that is rounded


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
        marginal = model.prior().univariate
        points = marginal.points()
        assert points is not None
        shares = elided(
            range(len(values)), lambda i: tabulating.figure(marginal.probability_of(points, i))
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


def _prior_panel(joint: Prior, x: Symbol, title: str, ax: "Axes") -> None:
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
    if any(len(part.term.region.axes) > _CHECKED_DIMENSIONS for part in whole.parts):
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


def bayes_factors(models: Sequence[Model], names: Sequence[str], detail: Detail) -> Iterator[Block]:
    """Two models in the order given; of more, a table and then the best against the next best."""
    if not any(map(is_possible, models)):
        yield say("The data are impossible under every hypothesis, so none can be preferred.")
        return
    evidence = [model.evidence.kernel for model in models]
    numeric = not any(m.flat.symbols for m in evidence)
    order = list(range(len(models)))
    if len(models) > 2 and numeric:
        by_value = cmp_to_key(compare)
        order.sort(key=lambda i: by_value(evidence[i]), reverse=True)
    i, j = order[:2] if is_possible(models[order[1]]) else order[1::-1]
    factor = BayesFactor((models[i], models[j]), (names[i], names[j]))
    if len(models) > 2:
        yield from _ranking(models, names, order, numeric)
    yield from _definition(factor)
    steps = [s for s in ratio_steps(factor.models, factor.names) if s.equations]
    yield from (block for block in worked(steps, detail) if not isinstance(block, Heading))
    if not numeric:
        return
    yield Heading(("Conclusion",), minor=True)
    yield say(*factor.reading())
    best, other = (i, j) if factor >= 1 else (j, i)
    if factor != 1:
        share = evidence[best] / total(evidence)
        nearly_sure = is_possible(models[other]) and compare(share, fmpq(999, 1000)) > 0
        chance = ("above 0.999",) if nearly_sure else valued(share)
        opening = "If the hypotheses were equally probable beforehand, the probability of "
        yield say(opening, *show_name(names[best]), " is now ", *chance, ".")


def _ranking(
    models: Sequence[Model], names: Sequence[str], order: Sequence[int], numeric: bool
) -> Iterator[Block]:
    base = next(i for i in order if is_possible(models[i]))
    yield say(
        *("The table divides each marginal likelihood by that of ", *show_name(names[base])),
        ", which is the greatest" * numeric + ", to give a Bayes factor. With equal prior "
        "probabilities, the posterior probability of a hypothesis is its share of the total of the "
        "marginal likelihoods.",
    )
    equal = [fmpq(1, len(models))] * len(models)
    table = Comparison([models[i] for i in order], [names[i] for i in order], equal).table
    yield Table(table.header, tuple(shortened(table.rows)))
    yield say("The first two are now compared in detail.")


def _definition(factor: BayesFactor) -> Iterator[Block]:
    first, second = map(show_name, factor.names)
    assert factor.label is not None
    yield say("The Bayes factor of ", *first, " against ", *second, " is defined as")
    chances = (Label("p", arguments=("data | ", *name)) for name in (first, second))
    yield equation(factor.label, Fraction(*chances))
    yield say(
        *("It says how many times as probable the data are under ", *first, " as under ", *second),
        *(". A value above 1 favours ", *first, ", and one below 1 favours ", *second),
        ". It is also the factor that turns the prior odds into the posterior odds.",
    )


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
    return not any(part.kernel.costly for part in marginal.univariate.parts)


def _reading(marginal: Distribution, interval: Bounds) -> Prose:
    letter = naming.names(marginal.variables)
    lower, upper = (end.kernel for end in interval)
    chance = "at least 95%" if marginal.univariate.discrete else "95%"
    opening = f"Given the data, the probability is {chance} that "
    if interval.lower == interval.upper:
        return (opening, *letter, " is ", *both_forms(lower), ".")
    ends = _end(lower, upper - lower), " and ", _end(upper, upper - lower)
    discrete = marginal.univariate.discrete
    if discrete and None in (_short(lower), _short(upper)):  # rounding may cut an atom off
        return (opening, *letter, " lies between about ", *ends, ".")
    return (opening, *letter, " lies between ", *ends, ", inclusive" * discrete + ".")


def _short(end: Kernel) -> fmpq | None:
    value = short_fraction(end)
    return value if value is not None and value.q <= _SHORT_DENOMINATOR else None


def _end(end: Kernel, width: Kernel) -> Node:
    """A short fraction as it is, since it may have probability of its own; otherwise rounded to
    the place of the width's third digit, or to a whole number."""
    if (value := _short(end)) is not None:
        return figure_of(value)
    place = min(significant(width, 1).magnitude - 2, 0)
    return decimal(end, min(max(significant(end, 6).magnitude - place + 1, 2), _END_DIGITS))
