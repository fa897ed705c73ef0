"""The expectation of a quantity that has a formula of its own on each of a few ranges."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import sympy
from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.algebra.regions import Axis, Integers, Region
from symbayes.algebra.sorting import left_to_right
from symbayes.algebra.terms import Term, times
from symbayes.derivation.display import quoted, show_end
from symbayes.derivation.formulas import product_of, scaled, show_expression, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.parts import walk
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Evaluated,
    Label,
    Leaf,
    Negative,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
)
from symbayes.exact.scalars import Symbol, as_integer, to_sympy, univariate
from symbayes.explanation.letters.formulas import figure
from symbayes.explanation.queries.density import Answer, LetteredDensity
from symbayes.explanation.queries.probabilities import probability
from symbayes.integration.engine import integrate

_MOST_RANGES = 4
_SIGHT_DEGREE, _SIGHT_DIGITS = 2, 40  # of a polynomial that is integrated at sight
_MOST_ADDED = 6  # probabilities that are written side by side
_MOST_VISITED = 200  # that are added one by one


class _Part(NamedTuple):
    """An answer on the way to another."""

    kernel: Kernel
    label: Label


def by_ranges(d: LetteredDensity, answer: Answer, quantity: Sequence[Term]) -> list[Step] | None:
    """Under a whole family, with numbers for all its arguments."""
    if not d.is_family or d.terms[1:] or d.variables[1:] or answer.kernel.flat.symbols:
        return None
    law = d.terms[0].subs(d.legend.values)
    assert law is not None
    found: dict[Axis, list[Kernel]] = {}
    for term in quantity:
        for cell in cells(Term(term.kernel, term.region & law.region)):
            if cell.region.conditions or cell.kernel.symbols - {d.x}:
                return None
            found.setdefault(cell.region.axes[d.x], []).append(cell.kernel)
    whole = [cell.region.axes[d.x] for cell in cells(law)]
    if not 0 < len(found) <= _MOST_RANGES or [*found] == whole:
        return None
    posed, values, chances, products, asked = [], [], [], [], []
    ranges = sorted(found, key=left_to_right)
    for axis in ranges:
        part = total(found[axis])
        shown = [Quantity(arranged(part.exact), part), Quantity(d.label, d.kernel)]
        posed.append(show_over(product_of(shown[part.exact == 1 :]), d.x, axis))
        worked = integrate([Term(part * law.kernel, law.region.along(d.x, axis))])
        values.append(figure(worked.kernel))
        if not part.symbols and part.coefficient and axis != whole[0]:
            mass, level = worked.kernel / part, [figure(part)] * (part.exact != 1)
            chance = Quantity(label := _chance(d, axis, whole[0], answer.label), mass)
            asked.append((_Part(mass, label), Region({d.x: axis}).facts()))
            chances.append(Negative(chance) if part.exact == -1 else product_of([*level, chance]))
            products.append(Product((*level, figure(mass)), dotted=True) if level else figure(mass))
    if len(chances) == len(posed):
        reason = "Weight each value of the quantity by the probability of its range."
        each = [s for own, case in asked for s in probability(d, own, [case]) or ()]
        before = (s for i, s in enumerate(each) if s not in each[:i])
        return [*before, d.closing((reason,), answer, sum_of(chances), sum_of(products))]
    if whole[0].discrete and (added := _term_by_term(d, answer, law, found)):
        return added
    opening = f"Take the {d.noun} range by range, wherever the quantity is not 0. "
    if answer.kernel.closed and (formula := d.solved(times(quantity, d.terms))):
        waiting = d.lettered.named and d.lettered.named.family == "Exponential"
        by_parts = waiting and all(_polynomial(total(parts), d.x) for parts in found.values())
        said = (f"{opening}Put in the formula of ", *d.name)
        said += (", and integrate by parts." if by_parts else ".",)
        return [d.by_formula(said, answer, sum_of(posed), formula.node)]
    bodies = [_polynomial(total(found[axis]) * law.kernel, d.x) for axis in ranges]
    if not whole[0].discrete and all(bodies):
        reason = f"{opening}Put in the density with its numbers, and integrate term by term."
        sides = [sum_of(posed), sum_of([*map(_bracket, bodies, ranges)])]
        return [d.closing((reason,), answer, *sides, *[sum_of(values)] * (len(values) > 1))]
    words = (
        opening,
        f"Each part is found {d.how(answer)}." if posed[1:] else f"It is found {d.how(answer)}.",
    )
    return [d.closing(words, answer, sum_of(posed), *[sum_of(values)] * (len(values) > 1))]


def _polynomial(body: Kernel, x: Symbol) -> sympy.Poly | None:
    """As a polynomial in fractions, if it is one that is integrated at sight."""
    if not body.closed or body.digits > _SIGHT_DIGITS or body.symbols - {x}:
        return None
    own = to_sympy(body.exact).as_poly(x)
    plain = own is not None and (own.domain.is_ZZ or own.domain.is_QQ)
    return own if plain and own.degree() <= _SIGHT_DEGREE else None


def _bracket(body: sympy.Poly, axis: Axis) -> Node:
    """Its antiderivative, between the ends of a range."""
    ends = show_end(axis.lower, -1), show_end(axis.upper, 1)
    return Evaluated(show_expression(body.integrate().as_expr()), body.gen, *ends)


def _term_by_term(
    d: LetteredDensity,
    answer: Answer,
    law: Term,
    found: Mapping[Axis, Sequence[Kernel]],
) -> list[Step] | None:
    """Over counts. A long range is the whole support, less the few values that it leaves out."""
    (support,) = (cell.region.axes[d.x] for cell in cells(law))
    parts = {axis: total(kernels) for axis, kernels in found.items()}
    widest = max(parts, key=_size)
    base = parts[widest] if _size(widest) > _MOST_ADDED else as_kernel(0)
    ranges = [*parts]
    if base.coefficient:
        if not isinstance(line := base.exact, fmpq) and univariate(line, d.x) is None:
            return None
        ranges = []
        if widest.lower is not None and widest.lower != support.lower:
            ranges.append(Integers(support.lower, widest.lower - 1))
        if widest.upper is not None and widest.upper != support.upper:
            ranges.append(Integers(widest.upper + 1, support.upper))
    if sum(map(_size, ranges)) > _MOST_VISITED:
        return None
    gaps = {}
    for k in sorted(k for axis in ranges for k in _values(axis)):
        here = total(part for a, part in parts.items() if _holds(a, d.x, k))
        if (gap := (here - base).subs({d.x: k}).exact) != 0:
            gaps[k] = gap
    if not gaps or not all(isinstance(gap, fmpq) for gap in gaps.values()):
        return None
    data = [" | data"] * d.given_data
    masses = {k: law.kernel.subs({d.x: k}) for k in gaps}
    named = {k: Quantity(Label("p", arguments=(quoted(k), *data)), masses[k]) for k in gaps}
    weighted = [scaled(cast(fmpq, gaps[k]), [named[k]]) for k in gaps]
    if len(gaps) > _MOST_ADDED:
        if parts.keys() != {widest} or not base.coefficient or ranges[1:]:
            return None
        less = Quantity(arranged((-base).exact), -base)
        weighted = [show_over(product_of([less, Quantity(d.label, d.kernel)]), d.x, ranges[0])]
        numbers = [figure(total(masses[k] * gaps[k] for k in gaps))]
    else:
        numbers = [scaled(cast(fmpq, gaps[k]), [figure(masses[k])]) for k in gaps]
    if not base.coefficient:
        reason = "Weight each value of the quantity that is not 0 by its probability."
        return [d.closing((reason,), answer, sum_of(weighted), sum_of(numbers))]
    mean = integrate([law * base]).kernel
    formula = quoted(base, arranged(base.exact))
    whole = Quantity(Label("E", arguments=(formula, *data), brackets="[]"), mean)
    words = (
        *(
            "The quantity is ",
            formula,
            " at all but " + f"{len(gaps)} value{'s' * (len(gaps) > 1)}",
        ),
        *(" of ", Leaf(d.x), f". So start from {'its mean' if base.symbols else 'that'}, "),
        "and add the difference at ",
        f"{'each of those values' if len(gaps) > 1 else 'that value'}, times its probability.",
    )
    first = whole if base.symbols else formula
    sides = sum_of([first, *weighted]), sum_of([figure(mean), *numbers])
    return [d.closing(words, answer, *sides)]


def _size(axis: Axis) -> float:
    ends = [None if end is None else as_integer(end) for end in (axis.lower, axis.upper)]
    return math.inf if ends[0] is None or ends[1] is None else ends[1] - ends[0] + 1


def _holds(axis: Axis, x: Symbol, k: fmpq) -> bool:
    ends = Region({x: axis}).facts()
    return all(end.subs({x: k}).holds() for end in ends)


def _values(axis: Axis) -> list[fmpq]:
    """Of a short run of counts."""
    return [cast(fmpq, axis.lower) + k for k in range(int(_size(axis)))]


def _chance(d: LetteredDensity, axis: Axis, whole: Axis, asked: Node | None) -> Label:
    """The probability of a range, without an end that it shares with the support. Where an end
    makes no difference, it is left out if the question leaves it out."""
    x, leaves = Leaf(d.x), (node.expr for node in walk(asked or ()) if isinstance(node, Leaf))
    strict = not axis.discrete and any(e.has(sympy.StrictLessThan) for e in leaves)
    lower = [quoted(axis.lower)] if axis.lower is not None and axis.lower != whole.lower else []
    upper = [quoted(axis.upper)] if axis.upper is not None and axis.upper != whole.upper else []
    above, below = " ≥ " if axis.discrete else " > ", " < " if strict else " ≤ "
    event: Prose = (x, above, *lower) if lower else (x, below, *upper)
    if lower and upper:
        event = (x, " = ", *lower) if lower == upper else (*lower, " ≤ ", x, " ≤ ", *upper)
    return Label("P", arguments=(*event, *[" | data"] * d.given_data))
