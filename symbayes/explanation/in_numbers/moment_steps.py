"""The steps that explain a probability or a moment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import sympy
from sympy.logic.boolalg import Boolean

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Integers, Points
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import filled, in_fractions, reduced
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.integral_display import posed_as, show_integral
from symbayes.derivation.tree import (
    Call,
    Equation,
    Explanation,
    Group,
    Label,
    Negative,
    Node,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    Table,
    equation,
    step,
)
from symbayes.exact.scalars import variable
from symbayes.explanation.in_numbers.integral_steps import added, assuming, divided, working
from symbayes.explanation.letters.formulas import ending, figure
from symbayes.explanation.naming import names, show_density
from symbayes.explanation.tabulating import telling_rows
from symbayes.integration.engine import Worked
from symbayes.integration.rules.wording import not_shown
from symbayes.integration.univariate import Univariate


class Earlier(Protocol):
    """An earlier result, as a later one's steps use it."""

    kernel: Kernel
    label: Node | None
    explanation: Explanation


def integral_steps(worked: Worked, label: Label, what: str) -> Iterator[Step]:
    terms = [reduced(part.term) for part in worked.parts]
    axes = [axis for term in terms for axis in term.region.axes.values()]
    if not axes:
        reason = (
            "Put the value into the formula."
            if terms
            else "No part of the distribution lies there."
        )
        yield from assuming([closing(reason, label, value=worked.kernel)], worked)
        return
    if len(terms) == len(axes) == 1 and what == "probability":
        dist = Univariate(min(terms[0].region.axes), tuple(terms))
        if points := dist.points():
            yield from _finite_steps(worked, label, dist, points, None)
            return
    verb = "sum" if all(axis.discrete for axis in axes) else "integral"
    reason = {
        "probability": f"The probability is the {verb} of the distribution over the event.",
        "expectation": f"An expectation is the {verb} of the quantity times the distribution.",
        "density": "Put the value in, and integrate out the other parameters.",
    }[what]
    yield from assuming(
        [step(reason, label, show_integral(terms, worked.value), detail="brief")], worked
    )
    yield from working(worked, label, "the normalising constant")


def area_steps(terms: Sequence[Term], label: Label, value: Kernel) -> Iterator[Step]:
    posed = show_integral([*map(reduced, terms)], value)
    reason = "The probability is the integral of the distribution over the event."
    yield step(reason, label, posed, detail="brief")
    yield closing("This integral is found numerically, to certified digits.", label, value=value)


def event_steps(
    explanation: Explanation, terms: Sequence[Term], event: Boolean, value: Kernel
) -> Iterator[Step]:
    """The steps of a probability, held to the event as it was written, and not as it was cut."""
    *steps, last = explanation()
    yield from steps
    # Of several relations, one with a root or a logarithm need not be defined everywhere.
    gaps = (r.lhs - r.rhs for r in event.atoms(sympy.Rel))
    defined = event.is_Relational or all(gap.is_rational_function() for gap in gaps)
    if defined and all(len(term.region.axes) == 1 for term in terms):
        inside = as_kernel(variable(sympy.Piecewise((1, event), (0, True))))
        sides = posed_as([term * inside for term in terms]), show_value(value)
        last = replace(last, claims=(*last.claims, equation(*sides)))
    yield last


def expectation_steps(
    worked: Worked, label: Label, dist: Univariate, quantity: Kernel
) -> Iterator[Step]:
    points = dist.points()
    if points is None:
        return integral_steps(worked, label, "expectation")
    return _finite_steps(worked, label, dist, points, quantity)


def _finite_steps(
    worked: Worked, label: Label, dist: Univariate, points: Points, quantity: Kernel | None
) -> Iterator[Step]:
    """A table of the values with their probabilities, and its total."""
    rows: list[list[Kernel] | None] = []
    claims, terms = [], []
    for i in telling_rows(dist, points):
        if i is None:
            rows.append(None)
            continue
        value, chance = points.values[i], dist.probability_of(points, i)
        terms.append(chance if quantity is None else chance * quantity.subs({dist.x: value}))
        rows.append([as_kernel(value), chance, *terms[-1:] * (quantity is not None)])
        if quantity is not None:
            written = Product((put_in(show(quantity), {dist.x: show(value)}), show_value(chance)))
            claims.append(equation(written, show_value(terms[-1])))
    if len(rows) == 1 and quantity is None and _has_formula(dist):
        at = {dist.x: show(points.values[0])}
        words = ("Put ", *names([dist.x]), " = ", quoted(points.values[0]), " into the formula.")
        formula = put_in(show_density(dist.terms[0]), at)
        yield from assuming([closing(words, label, formula, value=worked.kernel)], worked)
        return
    if len(rows) == 1 and quantity is None:
        reason = (
            "The only value in the event is ",
            quoted(points.values[0]),
            ": read off its probability.",
        )
        yield closing(reason, label, value=worked.kernel)
        return
    header: list[Prose] = [names([dist.x]), ("probability",)]
    if quantity is not None:
        shown = show(quantity)
        bracketed = Group(shown) if isinstance(shown, Sum) else shown
        header.append((quoted(quantity, bracketed), " × probability"))
    reason_text = (
        "List the values in the event."
        if quantity is None
        else "Weight each value by its probability."
    )
    reason_text += not_shown(rows, len(points.values))
    table = Step((reason_text,), table=Table(tuple(header), filled(rows)), claims=tuple(claims))
    short = len(rows) <= 4 and (bool(worked.symbols) or in_fractions(terms))
    sides = added([t if t.flat.symbols else as_kernel(t.exact) for t in terms]) if short else ()
    last = closing("Add the last column.", label, *sides, value=worked.kernel)
    yield from assuming([table, last], worked)


def _has_formula(dist: Univariate) -> bool:
    (term, *others) = dist.terms
    counted = isinstance(term.region.axes[dist.x], Integers)
    return counted and not others and dist.x in term.kernel.symbols


def conditional_steps(
    both: Earlier, condition: Earlier, label: Label, value: Kernel
) -> Iterator[Step]:
    yield from condition.explanation()
    yield from both.explanation()
    reason = "Divide the probability of both events by that of the condition."
    yield closing(reason, label, *divided(both.kernel, condition.kernel), value=value)


def variance_steps(first: Earlier, second: Earlier, label: Label, value: Kernel) -> Iterator[Step]:
    steps = list(first.explanation())
    yield from steps
    yield from (s for s in second.explanation() if s not in steps)
    written = Sum((show_value(second.kernel), Negative(Power(show_value(first.kernel), show(2)))))
    reason = "The variance is the mean of the square less the square of the mean."
    yield closing(reason, label, written, value=value)


def root_steps(
    steps: Explanation, variance: Earlier, label: Label, value: Kernel
) -> Iterator[Step]:
    """The `steps` of the variance, and its square root."""
    yield from steps()
    assert variance.label is not None
    inside = Quantity(variance.label, variance.kernel), figure(variance.kernel)
    roots = (Call("sqrt", (node,)) for node in inside)
    chain = Equation((label, *roots, *ending(value)), value=value)
    reason = "The standard deviation is the square root of the variance."
    yield Step((reason,), (chain,), detail="brief")
