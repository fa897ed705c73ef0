"""The sections of a handout on priors, marginal likelihoods and Bayes factors."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cmp_to_key, partial

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import compare, sign
from symbayes.algebra.kernel import ONE, as_kernel, total
from symbayes.algebra.regions import Interval
from symbayes.derivation.compact import column, reduced
from symbayes.derivation.display import settled, show
from symbayes.derivation.formulas import between, clauses, elided, sum_of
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
)
from symbayes.distributions.distribution import Distribution
from symbayes.documents.blocks import (
    CONCLUSION,
    Block,
    Drawing,
    Heading,
    Panel,
    say,
    shortened,
    worked,
)
from symbayes.documents.meanings import claim
from symbayes.documents.wording import answer, figure_of, valued
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import Scalar
from symbayes.explanation import naming, tabulating
from symbayes.explanation.in_numbers.integral_steps import multiplied
from symbayes.inference.comparison import BayesFactor, Comparison, ratio_steps, show_name
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.integration.engine import Worked, integrate
from symbayes.printing import text
from symbayes.printing.letters import parts
from symbayes.printing.number_style import Numbers
from symbayes.verification import report

MOST_PLOTTED = 4
"""Parameters, or hypotheses, that get a figure each."""

_LISTED_LETTERS, _MOST_TABLED = 3, 11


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
    """Up to three panels in a row, or else two rows, with the caption under the last."""
    if len(panels) > 3:
        yield Drawing((), tuple(panels[:2]), aligned)
        panels = panels[2:]
    yield from [Drawing(caption, tuple(panels), aligned)] * bool(panels)


def priors_in_numbers(model: Model, unless_in: str | None = None) -> Prose:
    """The priors, with like ones together. After some text, only the families that it has in
    letters."""
    statements: list[Prose] = []
    alike: dict[object, list[Distribution]] = {}
    for part in model.joint_prior.parts:
        indexed = part.dimension == 1 and part.form and parts(part.variables[0].name).stem
        alike.setdefault((indexed, part.description()) if indexed else id(part), []).append(part)
    for first, *others in alike.values():
        letters = [x for part in (first, *others) for x in part.variables]
        subject = between(", ", elided(letters, Leaf, _LISTED_LETTERS))
        subject = ("(", *subject, ")") if first.dimension > 1 else subject
        described = Prior((first,)).description()[len(naming.names(first.variables)) + 1 :]
        above = naming.names([x for x in model.parameters if x in first.parameters])
        given = (" | ", *above) if above and described[0] == " ~ " else ()
        lettered = first.proper and described[0] == " ~ "
        if unless_in is None or (lettered and text.prose(first.description()) not in unless_in):
            formula = (*subject, *given, *described)
            clause = (Label("", arguments=formula),) if given else formula
            statements.append((*clause, " independently") if others else clause)
    return clauses(statements) if statements else ()


def prior(model: Model) -> Iterator[Block]:
    """What the prior is, where no lesson says so. Finitely many values stand in a table."""
    joint, values = model.joint_prior, finite_values(model)
    if not model.parameters:
        yield say("The model has no free parameter, so it needs no prior.")
        return
    marginal = model.prior().univariate if len(values) > 1 else None
    points, letter = marginal and marginal.points(), naming.names(model.parameters)
    shares = (
        [marginal.probability_of(points, i) for i in range(len(values))]
        if marginal and points
        else []
    )
    if shares and all(share == shares[0] for share in shares):
        listed = between(", ", elided(values, figure_of, _MOST_TABLED))
        each = (" has probability ", *valued(shares[0], 4), ".")
        yield say("Before the data, each of the values ", *listed, " of ", *letter, *each)
    elif 0 < len(shares) <= _MOST_TABLED:
        yield say("Before the data, ", *letter, " has these probabilities:")
        yield Table((letter, *((figure_of(v),) for v in values)), ((("prior",), *column(shares)),))
    else:
        cut = () if joint.event is None else (", restricted to ", Leaf(joint.event))
        yield say("Before the data, ", *priors_in_numbers(model), *cut, ".")


def prior_and_total(model: Model, name: Prose = ()) -> Iterator[Block]:
    """What the prior is, and the sum or integral that shows a total of 1."""
    joint, values = model.joint_prior, finite_values(model)
    under = ("Under ", *name, ", the") if name else ("The",)
    if not model.parameters:
        yield say(*under, " model has no free parameter, so it needs no prior.")
        return
    if len(values) == 1:
        words = (*naming.names(model.parameters), " = ", show(values[0]))
        yield say(*under, " prior puts all its mass on ", *words, ", so it totals 1:")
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


def evidence_check(model: Model, label: Label) -> Iterator[Block]:
    """What follows an integral by hand: the floating-point check, and the integrand."""
    if not model.parameters or len(finite_values(model)) == 1 or not is_possible(model):
        return
    axes = [axis for part in model.evidence.parts for axis in part.term.region.axes.values()]
    kinds = {axis.discrete for axis in axes}
    yield from _check(model.evidence, "sum" if kinds == {True} else "integral")
    if numeric(model):
        size = "heights add up to" if kinds == {True} else "area is"
        size = "area and spikes add up to" if len(kinds) > 1 else size
        caption = (
            *(f"On the left, likelihood times prior, whose {size} ", label),
            ". On the right, that product and the likelihood are drawn together.",
        )
        yield Drawing(
            caption, (model.plot_integrand, partial(model.plot_integrand, likelihood=True))
        )


def _check(whole: Worked, what: str) -> Iterator[Block]:
    kernel, subject = whole.kernel, f"the same {what} in floating point"
    check = None if kernel.flat.symbols else report.check(kernel, rough=True)
    if check is None or check.agrees is None:
        return
    figures = ((check.estimate, 12), (check.error, 2), (check.difference, 2))
    estimate, error, gap = (Leaf(sympy.Float(x, digits)) if x else show(0) for x, digits in figures)
    yield say(
        *(f"As a numerical check, {subject} gives ", estimate),
        *(", with an error estimate of ", error),
        *(". Its difference from the exact value is ", gap),
        ", so the two agree." if check.agrees else ", so the two do NOT agree.",
    )


def bayes_factors(
    models: Sequence[Model], names: Sequence[str], detail: Detail, ratio: Sequence[Step] = ()
) -> Iterator[Block]:
    """Two models in the order given; of more, a table and then the best against the next best.

    `ratio` is the working of the factor, if that is not a division of two numbers.
    """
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
    steps = ratio or [s for s in ratio_steps(factor.models, factor.names) if s.equations]
    yield from (block for block in worked(steps, detail) if not isinstance(block, Heading))
    if not numeric:
        return
    yield CONCLUSION
    best, other = factor.models if factor > 1 else factor.models[::-1]
    yield from conclusion(factor, models, claim(best, other))


def prior_probabilities(comparison: Comparison) -> Iterator[Block]:
    yield say("Before the data, the hypotheses have these probabilities:")
    cells = column([as_kernel(p) for p in comparison.prior])
    rows = shortened([*zip(map(show_name, comparison.names), cells, strict=True)])
    yield Table((("hypothesis",), ("prior probability",)), tuple(rows))


def weighed(
    comparison: Comparison, detail: Detail, ratio: Sequence[Step], numbers: Numbers
) -> Iterator[Block]:
    """From the marginal likelihoods to the probabilities of models that have prior ones."""
    models, names = comparison.models, comparison.names
    if len(models) == 2 and is_possible(models[1]):
        yield from _definition(BayesFactor((models[0], models[1]), names))
    steps = [*ratio, *comparison.odds_steps(with_factor=not ratio)]
    blocks = [*worked(steps, detail)]
    yield from blocks[isinstance(blocks[0], Heading) :]
    yield from posterior_conclusion(comparison, numbers)


def posterior_conclusion(comparison: Comparison, numbers: Numbers) -> Iterator[Block]:
    """What the data say of the two most probable models, and how probable those now are."""
    models, names = comparison.models, comparison.names
    shares = [comparison.probability(model).kernel for model in models]
    if any(share.flat.symbols for share in shares):
        return
    by_value = cmp_to_key(compare)
    order = list(range(len(models)))
    with suppress(UnsolvedError):  # digits cannot prove a tie
        order = sorted(order, key=lambda i: by_value(shares[i]), reverse=True)
    i, j = order[1::-1]
    yield CONCLUSION
    yield say(*BayesFactor((models[i], models[j]), (names[i], names[j])).reading())
    changes = (
        (
            *("that of " if k else "The probability of ", *show_name(names[own])),
            *(" goes from ", *valued(as_kernel(comparison.prior[own]), 4)),
            *(" to ", *answer(shares[own], numbers)),
        )
        for k, own in enumerate(sorted((i, j)))
    )
    verdict: Prose = (" The two are now equally probable.",)
    try:
        if compare(shares[j], shares[i]):
            most = "more" if len(models) == 2 else "most"
            verdict = (" So ", *show_name(names[j]), f" is the {most} probable.")
    except UnsolvedError:
        verdict = ()
    yield say(*next(changes), ", and ", *next(changes), ".", *verdict)


def conclusion(factor: BayesFactor, models: Sequence[Model], stated: Prose) -> Iterator[Block]:
    """The factor in words, and the probability of the better of its two among all the models.
    That one says what is `stated`."""
    yield say(*factor.reading())
    if factor != 1:
        best, other = (0, 1) if factor > 1 else (1, 0)
        share = factor.models[best].evidence.kernel / total(m.evidence.kernel for m in models)
        nearly_sure = is_possible(factor.models[other]) and compare(share, fmpq(999, 1000)) > 0
        chance = ("above 0.999",) if nearly_sure else valued(share)
        opening = "If the hypotheses were equally probable beforehand, the probability of "
        name = show_name(factor.names[best])
        says = ("The favoured hypothesis, ", *name, ", says that ", *stated, ". ") * bool(stated)
        yield say(*says, opening, *name, " is now ", *chance, ".")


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
