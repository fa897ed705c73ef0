"""The probability of an event, and the height of a density or the probability of one value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cuts import fold, in_order, slices
from symbayes.algebra.expressions import cases
from symbayes.algebra.regions import Axis, Integers, Points, Region, bounds
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.arranging import show_arranged
from symbayes.derivation.compact import in_fractions
from symbayes.derivation.display import decimal, quoted, show, show_value
from symbayes.derivation.formulas import number, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import Fraction, Leaf, Negative, Node, Prose, Quantity, Step, Sum
from symbayes.errors import SymbayesError
from symbayes.exact.polynomials import coefficients
from symbayes.exact.scalars import Poly, Scalar, as_integer, symbols_of
from symbayes.explanation.queries.density import Answer, Case, LetteredDensity
from symbayes.explanation.queries.shares import Shares
from symbayes.runtime.records import record

_MOST_RANGES = 3  # of an event, each of which takes a difference of two shares
_MOST_ADDED = 6  # probabilities that are written side by side
_BOARD_TERMS, _BOARD_DEGREE = 3, 8  # of a polynomial that is integrated by hand


def is_short_polynomial(terms: Sequence[Term]) -> bool:
    """Whether a density is a polynomial that a student would rather integrate than look up."""
    if len(terms) > 1 or len(terms[0].region.axes) > 1 or terms[0].region.conditions:
        return False
    ((x, axis),) = terms[0].region.axes.items()
    kernel = terms[0].kernel.flat.split(frozenset({x}))[0]
    powers = [as_integer(e) or 0 if isinstance(b, Poly) else 0 for b, e in kernel.powers.items()]
    if axis.discrete or kernel.exponent != 0 or min(powers, default=0) < 1:
        return False
    found = coefficients(kernel.exact, x) if sum(powers) <= _BOARD_DEGREE else None
    return found is not None and len(found) <= _BOARD_TERMS and kernel.symbols == {x}


def of_event(
    d: LetteredDensity, answer: Answer, event: Boolean, given: Boolean | None = None
) -> Iterator[Step] | None:
    if given is None:
        return probability(d, answer, cases(event))
    return probability(d, answer, cases(event & given), cases(given))


def probability(
    d: LetteredDensity, answer: Answer, event: Sequence[Case], given: Sequence[Case] | None = None
) -> Iterator[Step] | None:
    """Of an event's cases, which lie within those that are `given`."""
    if d.family and len(d.variables) == 1:
        return _of_family(d, answer, event, given)
    if not event or any(c.symbols - d.in_numbers.symbols for case in event for c in case):
        return None
    subject = "The probability" if given is None else "The conditional probability"
    top = d.integral(cases=event)
    if top == number(0):
        return None
    return iter(
        [*d.definitions(), d.ratio(subject, answer, top, given and d.integral(cases=given))]
    )


@record
class _Share:
    """The probability of some ranges before any cut: in letters first, and in numbers last."""

    stages: list[Node]
    words: Prose = ()


def _of_family(
    d: LetteredDensity, answer: Answer, event: Sequence[Case], given: Sequence[Case] | None
) -> Iterator[Step] | None:
    if d.axis is None or len(d.terms) > 1 or is_short_polynomial([d.in_numbers]):
        return None
    ranges, whole = _ranges(d, event), _ranges(d, given or [()])
    if not ranges or not whole or ranges == whole:
        return None
    shares = Shares.of(d)
    if len(ranges) == 1 and _count(ranges) == 1 and not given:
        shares = None
    if shares is None and not d.axis.discrete:
        top, bottom = d.integral(cases=event), given and d.integral(cases=given)
        return iter([*d.definitions(), d.ratio("The probability", answer, top, bottom)])
    parts = [ranges, *[whole] * bool(given or d.lettered.cut)]
    found = [
        _Share(shares.stages([*map(shares.ends, p)])) if shares else _summed(d, p) for p in parts
    ]
    sides = found[0].stages
    words = found[0].words or ("Take the probability from the distribution function.",)
    if found[1:]:
        pairs = [[share.stages[i] for share in found] for i in (0, -1)]
        sides = [Fraction(*pair) for pair in pairs]
        kept = "the condition" if given else "the cut"
        words = (f"The probability is a ratio of two shares: that of the event within {kept}, ",)
        words += (f"over all that {kept} keeps.",)
    if answer.kernel.flat.symbols:
        sides = [sides[0], *d.substituted(sides[0], answer.kernel)]
    return iter([*(shares.definitions() if shares else ()), d.closing(words, answer, *sides)])


def _ranges(d: LetteredDensity, event: Sequence[Case]) -> list[Axis] | None:
    """Where an event holds, from left to right. An end of the distribution's own stays a letter."""
    own = d.axis
    assert own is not None
    letters = {d.value(end): end for end in (own.lower, own.upper)}
    inside = bounds(d.x, d.value(own.lower), d.value(own.upper))
    line = type(own)()  # type: ignore[call-arg]
    whole = Region({d.x: line}, inside, given=d.in_numbers.region.given)
    found: list[Axis] = []
    for cell in (cell for case in event for cell in fold(whole.where(case))):
        ranges = slices(cell, d.x)
        if ranges is None or any(rest.conditions for _, rest in ranges):
            return None
        for axis, _ in ranges:
            if isinstance(axis, Points):
                if not own.discrete:
                    return None
                found += (Integers(value, value) for value in axis.values)
            else:
                found.append(axis)
    if len(found) > _MOST_RANGES:
        return None
    if not any(symbols_of(axis.lower) for axis in found):
        found.sort(key=lambda a: (a.lower is not None, a.lower is not None and in_order(a.lower)))
    return [type(own)(*(letters.get(e, e) for e in (a.lower, a.upper))) for a in found]  # type: ignore[arg-type]


def _count(ranges: Sequence[Axis], d: LetteredDensity | None = None) -> float:
    """How many whole numbers some ranges hold."""
    gaps = (None if None in (a.lower, a.upper) else a.upper - a.lower for a in ranges)  # type: ignore[operator]
    sizes = [as_integer(d.value(gap) if d else gap) for gap in gaps]
    return sum(float("inf") if k is None or not ranges[0].discrete else k + 1 for k in sizes)


def _summed(d: LetteredDensity, ranges: Sequence[Axis]) -> _Share:
    """A sum of a family's probabilities, or 1 less the others if those are fewer."""
    others = _complement(d, ranges)
    indirect = bool(others) and _count(others, d) < _count(ranges, d)
    chosen = others if indirect else ranges
    formula, count = show_arranged(d.kernel), _count(chosen, d)
    sums = [
        put_in(formula, {d.x: show(axis.lower)})
        if axis.lower is not None and _count([axis], d) == 1
        else show_over(formula, d.x, axis)
        for axis in chosen
    ]
    stages = [sum_of(sums), d.legend.with_numbers(sum_of(sums))]
    kernel = d.legend.kernel_value(d.kernel)
    if 1 < count <= _MOST_ADDED and kernel.symbols == {d.x}:
        starts = [(d.legend.value(a.lower or fmpq()), int(_count([a], d))) for a in chosen]
        terms = [kernel.subs({d.x: start + k}) for start, size in starts for k in range(size)]
        plain = in_fractions(terms)
        stages[1] = sum_of([Quantity(show_value(t) if plain else decimal(t), t) for t in terms])
    if indirect:
        what = "that of the one other value" if count == 1 else "those of the other values"
        words: Prose = (f"The probability is 1 less {what}, by the formula of ", *d.name, ".")
        return _Share([Sum((number(1), Negative(stage))) for stage in stages], words)
    if count == 1:
        return _Share(stages, ("Put the value into the formula of ", *d.name, "."))
    return _Share(stages, ("Add the probabilities of ", *d.name, " over the event."))


def _complement(d: LetteredDensity, ranges: Sequence[Axis]) -> list[Axis]:
    """The counts of the support that lie outside some ranges."""
    support = d.support
    assert support is not None
    starts = [support.lower, *(None if a.upper is None else a.upper + 1 for a in ranges)]
    stops = [*(None if a.lower is None else a.lower - 1 for a in ranges), support.upper]
    gaps = [Integers(*pair) for pair in zip(starts, stops, strict=True)]
    gaps = gaps[ranges[0].lower is None : len(gaps) - (ranges[-1].upper is None)]
    return [gap for gap in gaps if _count([gap], d) > 0]


def height(d: LetteredDensity, answer: Answer, point: Scalar) -> Iterator[Step] | None:
    """The density at a point, or the probability of one count."""
    axis = d.in_numbers.region.axes[d.x]
    everywhere = d.axis is not None and (d.axis.lower, d.axis.upper) == (None, None)
    if (symbols_of(point) and not everywhere) or len(d.terms) > 1:
        return None
    try:
        inside = d.in_numbers.subs({d.x: point})
    except SymbayesError:  # the density is a limit there
        return None
    ends = bounds(d.x, axis.lower, axis.upper)
    if inside is None or not d.allows(c.subs({d.x: point}) for c in ends):
        return None
    if axis.discrete and as_integer(point) is None:
        return None
    if d.is_family:
        formula = put_in(show_arranged(d.kernel), {d.x: show(point)})
        words = ("Put ", Leaf(d.x), " = ", quoted(point), " into the formula of ", *d.name, ".")
        return iter([d.by_formula(words, answer, formula)])
    what = "probability" if axis.discrete else "density"
    posed = d.normalised(d.integral(at={d.x: point}))
    how = "exactly" if answer.kernel.closed else "numerically, to certified digits"
    if len(d.in_numbers.region.axes) > 1:
        return iter([*d.definitions(), d.ratio(f"The {what}", answer, d.integral(at={d.x: point}))])
    words: Prose = (f"The {what} is ", d.label, f" over its {d.noun(False)}, which is found {how}.")
    if d.totals_one:
        words = (f"The {what} there is found {how}.",)
    return iter([*d.definitions(), d.closing(words, answer, posed)])
