"""An inequality in two independent variables, as an average of one's distribution function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cells import cells
from symbayes.algebra.expressions import cases
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import HALF_LINE, Axis, Condition, Region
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
from symbayes.explanation.brevity import has_long_sum
from symbayes.explanation.letters.formulas import TABULATED, how_integrated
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
    long = has_long_sum(own)
    plain = value.flat.symbols or (value.closed and len(own) <= _MOST_STEPS and not long)
    if own[1:] and not value.flat.symbols and (share := _by_share(terms, event, label, value)):
        yield share
    elif not plain and (averaged := _averaged(terms, event, label, value, given_data)):
        yield from averaged
    else:
        yield from _as_posed(own, label, value) if long and own[1:] else own


def _as_posed(own: list[Step], label: Label, value: Kernel) -> list[Step]:
    """The integral and its value, without the long polynomials between them."""
    if value.flat.symbols or not any(chain.sides[0] == label for chain in own[0].equations):
        return own
    words = (
        "Integrate over one variable at a time. The formulas on the way are too long to be worth "
        f"writing out, and the result is found {how_integrated(value)}."
    )
    return [own[0], closing(words, label, value=value)]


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
    if event.has(sympy.Eq, sympy.Ne):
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
    for u, v in [*laws][::-1], [*laws]:
        bands = _bands(found, u, v, whole)
        if not bands or len(bands) > _MOST_CASES:
            continue
        name, data = (
            Label("G" if "F" in (u.name, v.name) else "F", _mark(u)),
            [" | data"] * given_data,
        )
        density = Label("p", _mark(v), (Leaf(v), *data))
        sums, said = [], list[Prose]()
        for axis, *ends in bands:
            low, high = (None if end is None else _below(name, laws[u], u, end) for end in ends)
            chance = less(high or show(1), low) if low else high or show(1)
            sums.append(show_over(product_of([Quantity(density, laws[v].kernel), chance]), v, axis))
            place = naming.where(Term(ONE, Region({v: axis}))) if axis != whole.axes[v] else ()
            said.append((_between(u, *ends), *place))
        words = (
            *(
                "With ",
                Leaf(v),
                " fixed, the event is ",
                *clauses(said, ", and " if len({b.axis for b in bands}) > 1 else ", or "),
            ),
            *(". Its probability comes from ", name, ", the distribution function of "),
            *(*forms[u].description(), ". Average that over ", Leaf(v), " ~ "),
            *(*forms[v].description(), ", which is independent of ", Leaf(u), ". That is "),
            "found exactly." if value.closed else "found numerically, to certified digits.",
        )
        return [closing(words, label, sum_of(sums), value=value)]
    return None


class _Band(NamedTuple):
    """Where one variable lies, while the other is on the `axis`. None is no bound."""

    axis: Axis
    lower: Scalar | None
    upper: Scalar | None


def _bands(regions: Sequence[Region], u: Symbol, v: Symbol, whole: Region) -> list[_Band] | None:
    """Each region as bounds on u, with those that touch joined."""
    found: list[_Band] = []
    for region in regions:
        plain, ends = Region(region.axes), dict[int, Scalar]()
        for condition in region.conditions:
            if (edge := _edge(plain.where([condition]), u, whole)) is None:
                return None
            end, side = edge
            tighter = sign_on(cancel(end - ends[side]), plain) if side in ends else side
            if not tighter:
                return None
            ends[side] = end if tighter == side else ends[side]
        if not ends:
            return None
        band = _Band(region.axes[v], ends.get(1), ends.get(-1))
        for other in [other for other in found if other.axis == band.axis]:
            if other.upper is not None and other.upper == band.lower:
                band = band._replace(lower=other.lower)
                found.remove(other)
            elif other.lower is not None and other.lower == band.upper:
                band = band._replace(upper=other.upper)
                found.remove(other)
        found.append(band)
    return None if any(b.lower is None and b.upper is None for b in found) else found


def _below(name: Label, law: Term, u: Symbol, end: Scalar) -> Node:
    """The distribution function of u at a bound."""
    part = Term(law.kernel, law.region.where([Condition(end - variable(u))]))
    return Abbreviation(replace(name, arguments=(quoted(end, arranged(end)),)), posed_as([part]))


def _between(u: Symbol, lower: Scalar | None, upper: Scalar | None) -> Label:
    low, high = ([] if end is None else [quoted(end, arranged(end))] for end in (lower, upper))
    if low and high:
        return Label("", arguments=(*low, " < ", Leaf(u), " < ", *high))
    return Label("", arguments=(Leaf(u), " > " if low else " < ", *low, *high))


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
