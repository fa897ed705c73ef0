"""The expectation of a quantity that has a formula of its own on each of a few ranges."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import in_order
from symbayes.algebra.kernel import Kernel, total
from symbayes.algebra.regions import Axis, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted
from symbayes.derivation.formulas import product_of, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import Label, Leaf, Negative, Product, Prose, Quantity, Step
from symbayes.explanation.letters.formulas import figure
from symbayes.explanation.queries.density import Answer, LetteredDensity
from symbayes.explanation.queries.probabilities import probability
from symbayes.integration.engine import integrate

_MOST_RANGES = 4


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
    for axis in sorted(found, key=lambda a: (a.lower is not None, in_order(a.lower or fmpq()))):
        part = total(found[axis])
        shown = [Quantity(arranged(part.exact), part), Quantity(d.label, d.kernel)]
        posed.append(show_over(product_of(shown[part.exact == 1 :]), d.x, axis))
        worked = integrate([Term(part * law.kernel, law.region.along(d.x, axis))])
        values.append(figure(worked.kernel))
        if not part.symbols and part.coefficient and axis != whole[0]:
            mass, level = worked.kernel / part, [figure(part)] * (part.exact != 1)
            chance = Quantity(label := _chance(d, axis, whole[0]), mass)
            asked.append((_Part(mass, label), Region({d.x: axis}).facts()))
            chances.append(Negative(chance) if part.exact == -1 else product_of([*level, chance]))
            products.append(Product((*level, figure(mass)), dotted=True) if level else figure(mass))
    if len(chances) == len(posed):
        reason = "Weight each value of the quantity by the probability of its range."
        before = (s for own, case in asked for s in probability(d, own, [case]) or ())
        return [*before, d.closing((reason,), answer, sum_of(chances), sum_of(products))]
    words = (
        f"Take the {d.noun} range by range, wherever the quantity is not 0. ",
        f"Each part is found {d.how(answer)}." if posed[1:] else f"It is found {d.how(answer)}.",
    )
    return [d.closing(words, answer, sum_of(posed), *[sum_of(values)] * (len(values) > 1))]


def _chance(d: LetteredDensity, axis: Axis, whole: Axis) -> Label:
    """The probability of a range, without an end that it shares with the support."""
    x = Leaf(d.x)
    lower = [quoted(axis.lower)] if axis.lower is not None and axis.lower != whole.lower else []
    upper = [quoted(axis.upper)] if axis.upper is not None and axis.upper != whole.upper else []
    event: Prose = (x, " ≥ ", *lower) if lower else (x, " ≤ ", *upper)
    if lower and upper:
        event = (x, " = ", *lower) if lower == upper else (*lower, " ≤ ", x, " ≤ ", *upper)
    return Label("P", arguments=(*event, *[" | data"] * d.given_data))
