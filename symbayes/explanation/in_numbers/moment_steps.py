"""The steps that explain a probability or a moment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import sympy
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term, times
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import reduced
from symbayes.derivation.display import quoted, settled, show, show_value
from symbayes.derivation.formulas import listed, symbol_order
from symbayes.derivation.integral_display import posed_as, show_integral
from symbayes.derivation.tree import (
    Call,
    Equation,
    Explanation,
    Label,
    Leaf,
    Negative,
    Node,
    Power,
    Quantity,
    Step,
    Sum,
    equation,
    step,
)
from symbayes.exact.scalars import Poly, Symbol, variable
from symbayes.explanation.in_numbers.distribution_steps import as_shifted
from symbayes.explanation.in_numbers.integral_steps import assuming, divided, working
from symbayes.explanation.in_numbers.iterated import by_iteration, by_pieces
from symbayes.explanation.letters.formulas import ending, figure
from symbayes.integration.engine import Worked
from symbayes.special.incomplete_gamma import NormalCdf

_CERTAIN_DIGITS = 1000  # of a probability that is multiplied out to see whether it is 1
_MOST_STEPS_TO_QUADRATURE = 8  # more algebra that ends in digits all the same teaches nothing
_NUMERICALLY = "This integral is found numerically, to certified digits."


class Earlier(Protocol):
    """An earlier result, as a later one's steps use it."""

    kernel: Kernel
    label: Node | None
    explanation: Explanation


def expectation_steps(
    variables: Sequence[Symbol],
    weights: Sequence[Term],
    quantity: Sequence[Term],
    worked: Worked,
    label: Label,
) -> Iterator[Step]:
    """A series that is added numerically is posed in the usual formula of its family."""
    usual = None if worked.kernel.closed else as_shifted(variables, weights)
    posed = [cell for term in times(quantity, usual) for cell in cells(term)] if usual else ()
    return integral_steps(worked, label, "expectation", posed)


def is_certain(chance: Kernel, terms: Sequence[Term]) -> bool:
    """Whether an event with this probability covers the whole region of a joint density."""
    axes = [axis for term in terms for axis in term.region.axes.values()]
    joint = len(axes) > len(terms) and not any(axis.discrete for axis in axes)
    return joint and not chance.flat.symbols and short_value(chance, _CERTAIN_DIGITS) == 1


def integral_steps(
    worked: Worked, label: Label, what: str, posed: Sequence[Term] = ()
) -> Iterator[Step]:
    terms = [*posed] or [reduced(part.term) for part in worked.parts]
    axes = [axis for term in terms for axis in term.region.axes.values()]
    if not axes:
        reason = (
            "Put the value into the formula."
            if terms
            else "No part of the distribution lies there."
        )
        yield from assuming([closing(reason, label, value=worked.kernel)], worked)
        return
    if what == "probability" and is_certain(worked.kernel, terms):
        names = listed(map(Leaf, sorted(terms[0].region.axes, key=symbol_order)))
        words = ("The event covers all of the range in which ", *names, " can lie.")
        chain = Equation((label, show(1)), posed=posed_as(terms), value=worked.kernel)
        yield Step(words, (chain,), detail="brief")
        return
    verb = "sum" if all(axis.discrete for axis in axes) else "integral"
    reason = {
        "probability": f"The probability is the {verb} of the distribution over the event.",
        "expectation": f"An expectation is the {verb} of the quantity times the distribution.",
        "density": "Put the value in, and integrate out the other parameters.",
    }[what]
    if short := by_iteration((reason,), worked, label) or by_pieces((reason,), worked, label):
        yield short
        return
    opening = step(reason, label, show_integral(terms, worked.value), detail="brief")
    own = [*working(worked, label, "the normalising constant")]
    numerical = not (worked.kernel.closed or worked.symbols or any(a.discrete for a in axes))
    if numerical and len(own) > _MOST_STEPS_TO_QUADRATURE:
        own = [closing(_NUMERICALLY, label, value=worked.kernel)]
    if what == "probability" and own and _is_normal_tail(worked, terms):
        yield from (replace(own[0], claims=(*opening.equations, *own[0].claims)), *own[1:])
    else:
        yield from (*assuming([opening], worked), *own)


def _is_normal_tail(worked: Worked, terms: Sequence[Term]) -> bool:
    """Whether it is about one linear function of normal variables, which needs no integral."""
    if len(terms) != 1 or len(terms[0].region.axes) < 2 or worked.symbols:
        return False
    term = worked.parts[0].term
    cuts = term.region.conditions
    whole = all(axis == Interval() for axis in term.region.axes.values())
    straight = len(cuts) == 1 and isinstance(cuts[0].scalar, Poly) and bool(cuts[0].scalar.slopes)
    return whole and straight and any(isinstance(b, NormalCdf) for b in worked.kernel.flat.powers)


def area_steps(terms: Sequence[Term], label: Label, value: Kernel) -> Iterator[Step]:
    posed = show_integral([*map(reduced, terms)], value)
    reason = "The probability is the integral of the distribution over the event."
    yield step(reason, label, posed, detail="brief")
    yield closing(_NUMERICALLY, label, value=value)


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


def conditional_steps(
    both: Earlier, condition: Earlier, label: Label, value: Kernel
) -> Iterator[Step]:
    yield from condition.explanation()
    yield from both.explanation()
    reason = "Divide the probability of both events by that of the condition."
    yield closing(reason, label, *divided(both.kernel, condition.kernel), value=value)


def _as_found(value: Kernel) -> Node:
    """A value that an earlier step ended on: its digits, if it has no short exact form."""
    return quoted(value, settled(value)[0])


def variance_steps(first: Earlier, second: Earlier, label: Label, value: Kernel) -> Iterator[Step]:
    steps = list(first.explanation())
    yield from steps
    yield from (s for s in second.explanation() if s not in steps)
    square, mean = (_as_found(moment.kernel) for moment in (second, first))
    written = Sum((square, Negative(Power(mean, show(2)))))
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
