"""The probability of an event, and the height of a density or the probability of one value."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cuts import fold, in_order, slices
from symbayes.algebra.expressions import cases
from symbayes.algebra.factors import Function
from symbayes.algebra.regions import Axis, Condition, Integers, Points, Region, bounds
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.compact import in_fractions
from symbayes.derivation.display import (
    decimal,
    quoted,
    quoted_expression,
    show,
    show_arranged,
    show_value,
)
from symbayes.derivation.formulas import less, listed, number, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.parts import functions_in
from symbayes.derivation.shortest_forms import length
from symbayes.derivation.tree import (
    Call,
    Fraction,
    Label,
    Leaf,
    Node,
    Prose,
    Quantity,
    Step,
    equation,
    step,
)
from symbayes.errors import SymbayesError
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Scalar, as_integer, symbols_of
from symbayes.explanation import naming
from symbayes.explanation.in_numbers.moment_steps import is_certain
from symbayes.explanation.letters.formulas import TABULATED, Formula, looked_up
from symbayes.explanation.queries.density import Answer, Case, LetteredDensity, like
from symbayes.explanation.queries.shares import Ends, Shares, is_remote

_MOST_RANGES = 3  # of an event, each of which takes a difference of two shares
_MOST_COMPARED = 3  # parameters of an event whose integral is worked step by step
_MOST_ADDED = 6  # probabilities that are written side by side


def of_event(
    d: LetteredDensity, answer: Answer, event: Boolean, given: Boolean | None = None
) -> list[Step] | None:
    if given is None:
        found = probability(d, answer, cases(event))
        return found and restated(d, event, found)
    return probability(d, answer, cases(event & given), cases(given))


def restated(d: LetteredDensity, asked: sympy.Basic, steps: list[Step]) -> list[Step]:
    """Some working, after the bound on the variable for which an inequality such as 1/λ < 200
    stands."""
    relations = asked.atoms(sympy.Rel)
    if len(relations) != 1 or d.axis is None or d.axis.discrete or d.variables[1:]:
        return steps
    (relation,) = relations
    if d.x in relation.args or relation.free_symbols != {d.x} or relation.rel_op in ("==", "!="):
        return steps
    ranges = _ranges(d, d.axis, cases(relation), ())
    if not ranges or ranges[1:] or ranges == _ranges(d, d.axis, [()], ()):
        return steps
    (axis,), strict = ranges, "=" not in relation.rel_op
    ends = (axis.lower, d.axis.lower), (axis.upper, d.axis.upper)
    low, high = ([] if end is None or end == own else [quoted(end)] for end, own in ends)
    below, above = (" < ", " > ") if strict else (" ≤ ", " ≥ ")
    bound: Prose = (Leaf(d.x), above, *low)
    if high:
        bound = (*low, *[below] * bool(low), Leaf(d.x), below, *high)
    words = ("Here ", quoted_expression(relation), " means ", Label("", arguments=bound), ".")
    return [step(words), *steps]


def probability(
    d: LetteredDensity, answer: Answer, event: Sequence[Case], given: Sequence[Case] | None = None
) -> list[Step] | None:
    """Of an event's cases, which lie within those that are `given`."""
    if d.is_by_hand or len(d.terms) > 1:
        return None
    if given is None and is_certain(answer.kernel, [d.in_numbers]):
        return None
    if d.axis is not None and (steps := _by_shares(d, d.axis, answer, event, given)):
        return steps
    top = d.integral(cases=event)
    if top == number(0) or any(c.symbols - d.in_numbers.symbols for case in event for c in case):
        return None
    cells = (cell for case in event for cell in fold(d.in_numbers.region.where(case)))
    if d.axis is not None and given is None and any(map(_is_unsolved, cells)):
        return None  # the rules show where the event holds
    if len(d.variables) > 1 and given is None and answer.kernel.closed:
        return _of_several(d, answer, event)
    if given is None and len(d.variables) == 2 and _are_independent_families(d.in_numbers):
        return None  # one's distribution function is averaged over the other
    exact = answer.kernel.closed and not answer.kernel.flat.symbols
    if exact and given is None and 1 < len(d.in_numbers.region.axes) <= _MOST_COMPARED:
        return None  # the rules show how it is found, as for P(θ₁ > θ₂)
    subject = "The probability" if given is None else "The conditional probability"
    return [
        *d.definitions(),
        d.ratio(subject, answer, top, d.integral(cases=given) if given else None),
    ]


def _are_independent_families(term: Term) -> bool:
    factors = naming.factorise([term]) if len(term.region.axes) == 2 else None
    return factors is not None and [len(name) for name, _ in factors] == [1, 1]


def _is_unsolved(cell: Region) -> bool:
    smooth = len(cell.axes) == 1 and not any(axis.discrete for axis in cell.axes.values())
    return smooth and any(c.symbols == cell.variables for c in cell.conditions)


def _of_several(d: LetteredDensity, answer: Answer, event: Sequence[Case]) -> list[Step] | None:
    """An event on several variables, if it has a formula. If not, its rule has the lesson."""
    (term,) = d.terms
    parts = [Term(term.kernel, term.region.where(case)) for case in event]
    if (found := d.solved(parts, () if d.family else d.terms)) is None:
        return None
    tabulated = functions_in(found.node) & TABULATED.keys()
    how = f"is given by {TABULATED[min(tabulated)]}" if tabulated else "has a formula"
    posed = d.normalised(d.integral(cases=event))
    return [*d.definitions(), d.by_formula((f"The probability {how}.",), answer, posed, found.node)]


def _by_shares(
    d: LetteredDensity,
    own: Axis,
    answer: Answer,
    event: Sequence[Case],
    given: Sequence[Case] | None,
) -> list[Step] | None:
    """From the distribution function, or by adding a family's probabilities."""
    inside = _ends_inside(d, own, [*event, *(given or ())])
    ranges, whole = (_ranges(d, own, cases, inside) for cases in (event, given or [()]))
    if ranges is None or not whole:
        return None
    if ranges in ([], whole) and not inside:
        place = " can lie under the condition." if given else " can lie."
        words: Prose = (
            f"The event covers {'all' if ranges else 'none'} of the range in which ",
            Leaf(d.x),
            place,
        )
        return [d.closing(words, answer)]
    if not ranges:
        return None
    remote = not answer.kernel.flat.symbols and is_remote(answer.kernel)
    shares = None if _count(d, ranges) == 1 and not given else Shares.of(d)
    if shares is None and not (own.discrete and d.family):
        return None
    plain = not (given or inside or d.lettered.cut or ranges[1:])
    if shares and plain and (tail := _upper_tail(shares, answer, event, shares.ends(ranges[0]))):
        return [tail]
    if shares:
        words = _from_distribution_function(d, [*map(shares.ends, ranges)])
        sides, below = (shares.stages([*map(shares.ends, part)]) for part in (ranges, whole))
    else:
        (words, sides), (_, below) = _summed(d, ranges, remote), _summed(d, whole, remote)
    if given or d.lettered.cut:
        kept = "the condition" if given else "the cut"
        words = (f"Divide the share of the event within {kept} by the share that {kept} keeps.",)
        sides = [Fraction(sides[i], below[i]) for i in (0, -1)]
    opening = list(shares.definitions()) if shares else []
    if not inside:
        if answer.kernel.flat.symbols:
            sides = [sides[0], *d.substituted(sides[0], answer.kernel)]
        return [*opening, d.closing(words, answer, *sides)]
    assert answer.label is not None
    part = replace(equation(answer.label, sides[0], sides[-1]), assuming=inside)
    words += (" Where ", *listed(Leaf(c.expression()) for c in inside), ",")
    beyond = step("Outside that range, it has its value at the nearer end.", detail="brief")
    return [*opening, Step(words, (d.legend.in_numbers(part),), detail="brief"), beyond]


def _upper_tail(shares: Shares, answer: Answer, event: Sequence[Case], ends: Ends) -> Step | None:
    """A tail that is itself the tabulated function, so that 1 − (1 − Q) would be a detour."""
    (lower, upper), d, above = ends, shares.d, shares.above
    if lower is None or upper is not None or above is None or not isinstance(above.node, Call):
        return None
    if shares.standard or above.node.name not in TABULATED or not d.family or d.noun == "sum":
        return None
    words = (
        *("The probability that ", Leaf(d.x), " is above ", quoted(lower)),
        *(" is the upper tail of ", *d.name, f", which is given by {TABULATED[above.node.name]}."),
    )
    bases = [*above.kernel.subs({shares.t: lower}).powers]
    if above.expr is not None or len(bases) != 1 or not isinstance(bases[0], Function):
        return None
    formula = looked_up(bases[0], d.facts)
    return d.by_formula(words, answer, d.normalised(d.integral(cases=event)), formula)


def _from_distribution_function(d: LetteredDensity, ranges: Sequence[Ends]) -> Prose:
    """What the probability of some ranges has to do with the distribution function."""
    lower, upper = (None if end is None else quoted(end) for end in ranges[0])
    if ranges[1:] or not (lower or upper):
        return ("Take the probability of each range from the distribution function, and add.",)
    opening = ("The probability that ", Leaf(d.x), " is ")
    if lower and upper:
        rise = " is the difference of the distribution function at the two ends."
        if d.noun == "sum":
            return (*opening, "above ", lower, " and at most ", upper, rise)
        return (*opening, "between ", lower, " and ", upper, rise)
    if lower:
        tail = " is the upper tail, which is 1 minus the distribution function there."
        return (*opening, "above ", lower, tail)
    assert upper is not None
    return (*opening, "at most ", upper, " is the distribution function there.")


def _ends_inside(d: LetteredDensity, own: Axis, event: Sequence[Case]) -> tuple[Condition, ...]:
    """That each end of an event which is a letter lies within a density's range."""
    lines = (linear(c.scalar, d.x) for case in event for c in case)
    ends = (-line[0] / line[1] for line in lines if line and isinstance(line[1], fmpq) and line[1])
    facts = Region({d.x: like(own, d.value(own.lower), d.value(own.upper))}).facts()
    found = (c.subs({d.x: end}) for end in ends if symbols_of(end) for c in facts)
    return () if own.discrete else tuple(dict.fromkeys(found))


def _ranges(
    d: LetteredDensity, own: Axis, event: Sequence[Case], known: Sequence[Condition]
) -> list[Axis] | None:
    """Where an event holds, from left to right. An end of the distribution's own stays a letter."""
    letters = {d.value(end): end for end in (own.lower, own.upper)}
    inside = bounds(d.x, d.value(own.lower), d.value(own.upper))
    whole = Region({d.x: like(own, None, None)}, inside, given=(*d.in_numbers.region.given, *known))
    found: list[Axis] = []
    for cell in (cell for case in event for cell in fold(whole.where(case))):
        ranges = slices(cell, d.x)
        if ranges is None or any(rest.conditions for _, rest in ranges):
            return None
        for axis, _ in ranges:
            if isinstance(axis, Points) and not own.discrete:
                return None
            found += (Integers(v, v) for v in axis.values) if isinstance(axis, Points) else [axis]
    if not any(symbols_of(axis.lower) for axis in found):
        found.sort(key=lambda a: (a.lower is not None, a.lower is not None and in_order(a.lower)))
    for i in reversed(range(1, len(found))):  # |x| < 2 comes as two ranges that meet at 0
        left, right = found[i - 1 : i + 1]
        if not own.discrete and left.upper is not None and left.upper == right.lower:
            found[i - 1 : i + 1] = [like(own, left.lower, right.upper)]
    lettered = [
        like(own, letters.get(a.lower, a.lower), letters.get(a.upper, a.upper)) for a in found
    ]
    return lettered if len(found) <= _MOST_RANGES else None


def _count(d: LetteredDensity, ranges: Sequence[Axis]) -> float:
    """How many values some ranges hold."""
    finite = [
        a.upper - a.lower
        for a in ranges
        if a.discrete and a.lower is not None and a.upper is not None
    ]
    sizes = [k + 1 for gap in finite if (k := as_integer(d.legend.value(gap))) is not None]
    return sum(sizes) if len(sizes) == len(ranges) else math.inf


def _summed(
    d: LetteredDensity, ranges: Sequence[Axis], remote: bool = False
) -> tuple[Prose, list[Node]]:
    """A sum of a family's probabilities, or 1 less the others if those are fewer: in words, in
    letters and in numbers."""
    others = _complement(d, ranges)
    indirect = bool(others) and not remote and _count(d, others) < _count(d, ranges)
    chosen = others if indirect else ranges
    count = _count(d, chosen)
    letters = sum_of(
        [
            _at(d, axis.lower)
            if axis.lower is not None and _count(d, [axis]) == 1
            else show_over(d.formula, d.x, axis)
            for axis in chosen
        ]
    )
    numbers, kernel = d.legend.with_numbers(letters), d.legend.kernel_value(d.kernel)
    if 1 < count <= _MOST_ADDED and kernel.symbols == {d.x}:
        runs = [(d.legend.value(a.lower or fmpq()), int(_count(d, [a]))) for a in chosen]
        terms = [kernel.subs({d.x: start + k}) for start, size in runs for k in range(size)]
        plain = in_fractions(terms)
        numbers = sum_of([Quantity(show_value(t) if plain else decimal(t), t) for t in terms])
    if indirect:
        what = "probability of the one other value" if count == 1 else "other values' probabilities"
        words: Prose = (f"Take from 1 the {what}, by the formula of ", *d.name, ".")
        return words, [less(number(1), side) for side in (letters, numbers)]
    if count == 1:
        return ("Put the value into the formula of ", *d.name, "."), [letters, numbers]
    return ("Add the probabilities of ", *d.name, " over the event."), [letters, numbers]


def _complement(d: LetteredDensity, ranges: Sequence[Axis]) -> list[Axis]:
    """The counts of the support that lie outside some ranges."""
    assert d.support is not None
    starts = [d.support.lower, *(None if a.upper is None else a.upper + 1 for a in ranges)]
    stops = [*(None if a.lower is None else a.lower - 1 for a in ranges), d.support.upper]
    gaps: list[Axis] = [Integers(*pair) for pair in zip(starts, stops, strict=True)]
    gaps = gaps[ranges[0].lower is None : len(gaps) - (ranges[-1].upper is None)]
    return [gap for gap in gaps if _count(d, [gap]) > 0]


def _at(d: LetteredDensity, point: Scalar) -> Node:
    """A family's formula at a point. At 0 or 1 much of it may fall away, as λ⁰/0! does."""
    there = d.kernel.subs({d.x: point})
    forms = [show_arranged(there)] * (as_integer(point) is not None)
    if point in (0, 1) and (reduced := Formula.of(there, d.known)):
        forms.append(reduced.node)
    return min([*forms, put_in(d.formula, {d.x: show(point)})], key=lambda f: round(length(f)))


def height(d: LetteredDensity, answer: Answer, point: Scalar) -> list[Step] | None:
    """The density at a point, or the probability of one count."""
    axis = d.in_numbers.region.axes[d.x]
    everywhere = d.axis is not None and (d.axis.lower, d.axis.upper) == (None, None)
    if (symbols_of(point) and not everywhere) or len(d.terms) > 1:
        return None
    try:
        there = d.in_numbers.subs({d.x: point})
    except SymbayesError:  # the density is a limit there
        return None
    ends = (c.subs({d.x: point}) for c in bounds(d.x, axis.lower, axis.upper))
    if there is None or any(
        c.symbols.isdisjoint(there.region.axes) for c in there.region.conditions
    ):
        return None
    if not d.allows(ends) or (axis.discrete and as_integer(point) is None):
        return None
    words: Prose = (
        "Put ",
        *naming.names([d.x]),
        " = ",
        quoted(point),
        " into the formula of ",
        *d.name,
    )
    if d.is_family:
        return [d.by_formula((*words, "."), answer, _at(d, point))]
    if d.family and d.axis and (kept := _kept(d, d.axis)):
        opening, (letters, *_, numbers) = kept
        formula = _at(d, point)
        sides = Fraction(formula, letters), Fraction(d.legend.with_numbers(formula), numbers)
        words += (", and divide by the share that the cut keeps.",)
        return [*opening, d.closing(words, answer, *sides)]
    subject, top = (
        f"The {'probability' if axis.discrete else 'density'}",
        d.integral(at={d.x: point}),
    )
    if len(d.in_numbers.region.axes) > 1:
        return [*d.definitions(), d.ratio(subject, answer, top)]
    how = d.how(answer)
    words = (f"{subject} is ", d.label, f" over its {d.noun}, which is found {how}.")
    if d.totals_one:
        words = (f"{subject} there is found {how}.",)
    return [*d.definitions(), d.closing(words, answer, d.normalised(top))]


def _kept(d: LetteredDensity, cut: Axis) -> tuple[Iterator[Step], list[Node]] | None:
    """The share of a family that a cut keeps, and the steps that it rests on."""
    if shares := Shares.of(d):
        return shares.definitions(), shares.stages([shares.ends(cut)])
    return (iter(()), _summed(d, [cut])[1]) if cut.discrete else None
