"""An inequality in two independent variables, as an average of one's distribution function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sympy
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cells import cells
from symbayes.algebra.expressions import cases
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import closing
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import less, product_of
from symbayes.derivation.integral_display import posed_as, show_over
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import Abbreviation, Explanation, Label, Leaf, Node, Quantity, Step
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Symbol, variable
from symbayes.explanation import naming
from symbayes.printing.letters import GREEK, parts

_MOST_STEPS = 8  # in which the rules may work an exact answer out


def steps(
    otherwise: Explanation,
    terms: Sequence[Term],
    event: Boolean,
    label: Label,
    value: Kernel,
    given_data: bool,
) -> Iterator[Step]:
    """One integral, where the rules' own working is long or only poses a double one."""
    own = [*otherwise()]
    plain = value.flat.symbols or (value.closed and len(own) <= _MOST_STEPS)
    yield from own if plain else _averaged(terms, event, label, value, given_data) or own


def _averaged(
    terms: Sequence[Term], event: Boolean, label: Label, value: Kernel, given_data: bool
) -> list[Step] | None:
    if not isinstance(event, sympy.Rel) or event.rel_op in ("==", "!="):
        return None
    forms = {
        name.expr: form
        for (name, *above), form in naming.factorise(terms) or ()
        if isinstance(name, Leaf) and name.expr in event.free_symbols and not above
    }
    if len(forms) != 2 or forms.keys() != event.free_symbols or terms[0].region.axes.keys() - forms:
        return None
    pieces = {x: [c for t in form.usual([x]) or () for c in cells(t)] for x, form in forms.items()}
    if any(len(own) != 1 or own[0].region.axes[x].discrete for x, own in pieces.items()):
        return None
    laws = {x: own[0] for x, own in pieces.items()}
    whole = Region({x: law.region.axes[x] for x, law in laws.items()})
    # Where the event has cases, as a ratio has for the sign of its denominator, one must be left.
    found = [c for case in cases(event) for c in cells(Term(value, whole.where(case)))]
    edges = {c for cell in found for c in cell.region.conditions}
    if len(found) != 1 or len(edges) != 1:
        return None
    (edge,) = edges
    for u, v in ([*laws][::-1], [*laws]):
        line = linear(edge.scalar, u)
        free = found[0].region.axes[u] == whole.axes[u]
        if not (free and line and (side := sign_on(line[1], found[0].region))):
            continue
        end = cancel(-line[0] / line[1])
        bound, data = quoted(end, arranged(end)), (" | data",) * given_data
        name = Label("G" if {u.name, v.name} & {"F"} else "F", _mark(u))
        below = Term(laws[u].kernel, laws[u].region.where([Condition(end - variable(u))]))
        chance: Node = Abbreviation(Label(name.head, name.subscript, (bound,)), posed_as([below]))
        chance = less(show(1), chance) if side > 0 else chance
        weight = Quantity(
            Label(naming.density_head([u, v]), _mark(v), (Leaf(v), *data)), laws[v].kernel
        )
        words = (
            *("With ", Leaf(v), " fixed, the event is "),
            Label("", arguments=(Leaf(u), " > " if side > 0 else " < ", bound)),
            *(". Its probability comes from ", name, ", the distribution function of "),
            *(*forms[u].description(), ". Average that over ", Leaf(v), " ~ "),
            *(*forms[v].description(), ", which is independent of ", Leaf(u), ". The integral is "),
            "found exactly." if value.closed else "found numerically, to certified digits.",
        )
        average = show_over(product_of([weight, chance]), v, found[0].region.axes[v])
        return [closing(words, label, average, value=value)]
    return None


def _mark(x: Symbol) -> str:
    own = parts(x.name)
    return GREEK.get(own.stem, own.stem) + own.subscript
