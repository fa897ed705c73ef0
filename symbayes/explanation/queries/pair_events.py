"""An inequality in two independent variables, as an average of one's distribution function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cells import cells
from symbayes.algebra.expressions import cases
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import HALF_LINE, Condition, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import closing, evaluation
from symbayes.derivation.display import quoted, show, show_named
from symbayes.derivation.formulas import clauses, less, product_of, sum_of
from symbayes.derivation.integral_display import posed_as, show_over
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Abbreviation,
    Call,
    Explanation,
    Fraction,
    Label,
    Leaf,
    Node,
    Prose,
    Quantity,
    Step,
    Sum,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Scalar, Symbol, variable
from symbayes.explanation import naming
from symbayes.explanation.letters.formulas import TABULATED
from symbayes.printing.letters import GREEK, parts

_MOST_STEPS = 8  # in which the rules may work an exact answer out
_MOST_CASES = 2  # as for the sign of a denominator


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
    if own[1:] and not value.flat.symbols and (share := _by_share(terms, event, label, value)):
        yield share
    else:
        yield from own if plain else _averaged(terms, event, label, value, given_data) or own


def _by_share(terms: Sequence[Term], event: Boolean, label: Label, value: Kernel) -> Step | None:
    """A bound on the ratio of two independent gamma variables is one on a beta variable."""
    found = [cell for term in terms for cell in cells(term)]
    if len(found) != 1 or [*found[0].region.axes.values()] != [HALF_LINE] * 2:
        return None
    laws = {}
    for (name, *above), form in naming.factorise(terms) or ():
        shape, rate = form.named.arguments.get("shape", fmpq(1)), form.named.arguments.get("rate")
        if above or not isinstance(name, Leaf) or form.named.family not in ("Gamma", "Exponential"):
            return None
        if isinstance(shape, fmpq) and isinstance(rate, fmpq):
            laws[name.expr] = shape, rate, form
    whole = Region(found[0].region.axes)
    regions = [c.region for case in cases(event) for c in cells(Term(ONE, whole.where(case)))]
    if len(laws) != 2 or len(regions) != 1 or regions[0].axes != whole.axes:
        return None
    for u, v in permutations(laws):
        edge = _edge(regions[0], u, whole)
        if edge is None or edge[1] > 0 or not isinstance(c := cancel(edge[0] / variable(v)), fmpq):
            continue
        (a, r, first), (b, s, second) = laws[u], laws[v]
        top, rest = r * variable(u), s * variable(v)
        share = quoted(top / (top + rest), Fraction(show(top), Sum((show(top), show(rest)))))
        point = quoted(c * r / (c * r + s))
        words = (
            *("The event is ", Label("", arguments=(Leaf(u), " < ", quoted(edge[0]))), ". Since "),
            *(Leaf(u), " ~ ", *first.description(), " and ", Leaf(v), " ~ ", *second.description()),
            " are independent, each times its rate is a gamma variable of rate 1, and the ",
            *("share ", share, " follows ", show_named("Beta", {"a": a, "b": b})),
            *(". The event is that this share is below ", point, ", whose probability is given "),
            f"by {TABULATED['beta_cdf']}.",
        )
        chance = Call("beta_cdf", (point, show(a), show(b)))
        claims = (*first.claims(), *second.claims())
        chain = evaluation(label, chance, value=value)
        posed = posed_as([Term(found[0].kernel, regions[0])])
        return Step(words, (replace(chain, posed=posed),), detail="brief", claims=claims)
    return None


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
    found = [c.region for case in cases(event) for c in cells(Term(ONE, whole.where(case)))]
    for u, v in ([*laws][::-1], [*laws]) if 0 < len(found) <= _MOST_CASES else ():
        edges = [*filter(None, (_edge(region, u, whole) for region in found))]
        if len(edges) < len(found):
            continue
        name, data = (
            Label("G" if "F" in (u.name, v.name) else "F", _mark(u)),
            [" | data"] * given_data,
        )
        density = Label("p", _mark(v), (Leaf(v), *data))
        sums, said = [], list[Prose]()
        for region, (end, side) in zip(found, edges, strict=True):
            bound, axis = quoted(end, arranged(end)), region.axes[v]
            below = Term(laws[u].kernel, laws[u].region.where([Condition(end - variable(u))]))
            chance: Node = Abbreviation(replace(name, arguments=(bound,)), posed_as([below]))
            body = [
                Quantity(density, laws[v].kernel),
                less(show(1), chance) if side > 0 else chance,
            ]
            sums.append(show_over(product_of(body), v, axis))
            place = naming.where(Term(ONE, Region({v: axis}))) if axis != whole.axes[v] else ()
            said.append(
                (Label("", arguments=(Leaf(u), " > " if side > 0 else " < ", bound)), *place)
            )
        words = (
            *("With ", Leaf(v), " fixed, the event is ", *clauses(said, ", and ")),
            *(". Its probability comes from ", name, ", the distribution function of "),
            *(*forms[u].description(), ". Average that over ", Leaf(v), " ~ "),
            *(*forms[v].description(), ", which is independent of ", Leaf(u), ". That is "),
            "found exactly." if value.closed else "found numerically, to certified digits.",
        )
        return [closing(words, label, sum_of(sums), value=value)]
    return None


def _edge(region: Region, u: Symbol, whole: Region) -> tuple[Scalar, int] | None:
    """The one bound that a region sets to u, and the side of it on which u lies."""
    if len(region.conditions) != 1 or region.axes[u] != whole.axes[u]:
        return None
    line = linear(region.conditions[0].scalar, u)
    side = line and sign_on(line[1], Region(region.axes))
    return (cancel(-line[0] / line[1]), side) if line and side else None


def _mark(x: Symbol) -> str:
    own = parts(x.name)
    return GREEK.get(own.stem, own.stem) + own.subscript
