"""The steps that explain a mode, or a maximum likelihood estimate."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import sympy
from flint import fmpq, fmpz

from symbayes.algebra.evaluation import compare, significant
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import as_derivative, closing, inside
from symbayes.derivation.display import (
    decimal,
    quoted,
    quoted_end,
    settled,
    show,
    show_end,
    show_value,
)
from symbayes.derivation.formulas import show_expression, sum_of
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Call,
    Decimal,
    Equation,
    Label,
    Leaf,
    Node,
    Prose,
    Quantity,
    Step,
    Table,
    equation,
    step,
)
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import factor, tidy
from symbayes.exact.rounding import Digits
from symbayes.exact.scalars import Poly, Scalar, Symbol, digits_of, to_sympy
from symbayes.explanation.brevity import is_long
from symbayes.explanation.in_numbers.quantile_steps import cell
from symbayes.integration import atoms
from symbayes.integration.rules.wording import table_rows
from symbayes.integration.univariate import Univariate
from symbayes.numerics.concavity import concave_coordinates
from symbayes.numerics.curves import Curve
from symbayes.numerics.derivatives import log_slope_terms, plain_log_slope
from symbayes.numerics.extrema import Knot, MonotoneInterval, tail_bounds
from symbayes.numerics.roots import COSTLY_BITS, ROOT_BITS, nearby

_SLOPE_TERMS = 5  # past which a slope is described and not written out
_LONGEST_TOP = 30  # in letters' worth, of an equation that is solved on the page
_LOGARITHM = (
    "The {} is highest where its logarithm is. The logarithm turns the product into a sum, which "
    "is differentiated term by term."
)


class Objective(NamedTuple):
    """What is being maximised, in words."""

    name: str
    summit: str
    label: Label
    remedy: str


DENSITY = Objective("density", "mode", Label("mode"), "Use the mean or the median instead.")
LIKELIHOOD = Objective(
    "likelihood", "maximum likelihood estimate", Label("MLE"), "Add data, or use a prior."
)


def _answer(reason: str | Prose, objective: Objective, value: Kernel) -> Step:
    return closing(reason, objective.label, value=value)


def only(objective: Objective, value: Scalar) -> Iterator[Step]:
    yield _answer("All the weight is on one value.", objective, as_kernel(value))


def most_probable(dist: Univariate, objective: Objective, value: Scalar) -> Iterator[Step]:
    near = {v: atoms.probability(dist, v) for v in atoms.neighbours(dist, value, 2)}
    what = "probability" if objective == DENSITY else objective.name
    rows = tuple(((quoted(v),), cell(p)) for v, p in near.items())
    table = Table(((Leaf(dist.x),), (what,)), rows)
    reason = f"Compare the {what} of the values. These are the highest and its neighbours."
    if dist.continuous:
        reason = f"A value with probability of its own outranks any density. {reason}"
    yield Step((reason,), table=table)
    yield _answer(f"No other value has so high a {what}.", objective, as_kernel(value))


def _slope(
    objective: Objective, kernel: Kernel, x: Symbol, where: Sequence[Condition]
) -> tuple[Step, Node | None]:
    """The derivative of the logarithm, term by term and over one denominator."""
    words = _LOGARITHM.format(objective.name)
    terms, rate = list(log_slope_terms(kernel, x)), plain_log_slope(kernel, x)
    if len(terms) > _SLOPE_TERMS or (is_long(kernel, x) and kernel.flat.symbols == {x}):
        return step(words), None
    sides = [sum_of([show(term) for term in terms])]
    if rate is not None and len(terms) > 1:
        together = tidy(rate)
        if together.count_ops() < 24 and digits_of(rate) < 80:
            sides.append(show_expression(together))
    logarithm = Call("log", (Call("Abs", (quoted(kernel.flat.split(frozenset({x}))[0]),)),))
    first = as_derivative(sides[0], logarithm, x, where or _positive_bases(kernel))
    chain = Equation((Label("slope"), first, *equation(*sides).sides[1:]))
    return Step((words,), (chain,)), sides[0]


def _positive_bases(kernel: Kernel) -> list[Condition]:
    """Where the logarithm of each factor is real."""
    bases = (base for base in kernel.flat.powers if isinstance(base, Poly))
    return [Condition(base, ">") for base in bases if base.free_symbols]


def monotone(
    objective: Objective,
    kernel: Kernel,
    x: Symbol,
    direction: int,
    end: Scalar,
    where: Sequence[Condition] = (),
) -> Iterator[Step]:
    yield _slope(objective, kernel, x, where)[0]
    sign, verb, which = (
        ("positive", "rises", "upper") if direction > 0 else ("negative", "falls", "lower")
    )
    reason = (
        f"The slope stays {sign}, so the {objective.name} only {verb}: its {which} end is highest."
    )
    yield _answer(reason, objective, as_kernel(end))


def formula(
    objective: Objective,
    kernel: Kernel,
    x: Symbol,
    value: Kernel,
    given: Sequence[Condition] = (),
    where: Sequence[Condition] = (),
) -> Iterator[Step]:
    opening, written = _slope(objective, kernel, x, where)
    yield opening
    shown = settled(value)[0]
    plain = not isinstance(shown, Decimal)
    check = []
    if written and plain:
        level = equation(put_in(written, {x: shown}), show(0))
        check.append(replace(level, posed=put_in(written, {x: show_value(value)})))
    assuming = tuple(c.expression() for c in given)
    solving = cleared_slope(kernel, x, value)
    words = ("Set the slope to zero, and solve for ", Leaf(x), ".")
    yield Step(words, solving, assuming=assuming, claims=tuple(check))
    reason = "The slope is positive before it and negative after it, so this is the peak."
    yield _answer(reason, objective, value)


def cleared_slope(kernel: Kernel, x: Symbol, value: Kernel) -> tuple[Equation, ...]:
    """The factor of the slope that is zero at the peak, if it is short."""
    rate = plain_log_slope(kernel, x)
    above = [f for f, k in factor(rate)[1].items() if k > 0 and x in f.free_symbols] if rate else []
    if not above or length(top := arranged(math.prod(above[1:], start=above[0]))) > _LONGEST_TOP:
        return ()
    return (Equation((top, show(0)), where=((x, show_value(value)),)),)


def after_letters(found: Iterable[Step]) -> Iterator[Step]:
    """The working in numbers, once the likelihood and its slope have been shown in letters."""
    steps, seeking = [*found], tuple[str | Node, ...]()
    searched = any(s.table for s in steps)  # then nothing is read off the slope in numbers
    for s in steps:
        head = s.equations[0].sides[0] if s.equations else None
        if head == Label("L"):
            seeking = (*s.reason, " ")
        elif head == Label("slope") and not searched:
            yield replace(s, reason=(*seeking, "Put the numbers into the slope."))
            seeking = ()
        elif s.reason != (_LOGARITHM.format(LIKELIHOOD.name),):
            yield replace(s, reason=(*seeking, *s.reason))
            seeking = ()


def place_cell(place: Scalar | None, side: int) -> Prose:
    if place is None:
        return (show_end(place, side),)
    vanishing = place != 0
    for bits in (COSTLY_BITS + 16, 4 * ROOT_BITS):
        with balls.working(bits):
            vanishing = vanishing and balls.ball(place).contains(0)
    return ("≈ ", quoted(0)) if vanishing else cell(as_kernel(place))


def height_cell(height: Kernel | None) -> Prose:
    return (show_end(None, 1),) if height is None else cell(height)


def unbounded(objective: Objective, x: Symbol, end: Scalar) -> Iterator[Step]:
    reason = (f"One term of the {objective.name} grows without bound as ", Leaf(x), " nears ")
    yield step((*reason, quoted(end), ", and no term is negative."))
    yield _answer("It is finite everywhere else.", objective, as_kernel(end))


def peak(
    objective: Objective, found: list[MonotoneInterval], top: Knot, value: Kernel
) -> Iterator[Step]:
    x, signs = top.curve.x, [interval.sign for interval in found]
    assert top.place is not None
    where = inside(x, Interval(found[0].left.place, found[0].right.place))
    one = len(top.curve.kernels) == 1 and all(s.curve == top.curve for s in found)
    one = one and not top.curve.marginal
    if objective == LIKELIHOOD:
        ends = quoted_end(found[0].left.place, -1), " to ", quoted_end(found[-1].right.place, 1)
        whole = top.curve.kernel
        varying = whole.split(frozenset({x}))[0] if x in whole.symbols else whole
        sides, posed = (Label("L"), show(varying)), Quantity(Label("L"), whole)
        stated = Equation(sides, (x,) * (varying != whole), posed=posed, assuming=where)
        words = ("Seek the greatest likelihood for ", Leaf(x), " from ", *ends, ".")
        yield Step(words, (stated,) * one)
    plain = one and not tail_bounds(found)
    if plain and len(found) == 1:
        yield from monotone(objective, top.curve.kernel, x, signs[0], top.place, where)
        return
    solved = value.closed and not to_sympy(top.place).has(sympy.CRootOf)
    if plain and signs == [1, -1] and not top.side and solved:
        yield from formula(objective, top.curve.kernel, x, value, where=where)
        return
    if one:
        yield _slope(objective, top.curve.kernel, x, where)[0]
    humped = signs == [1, -1] and not top.side
    if humped and one and tail_bounds(found) and _is_concave(top.curve, found):
        yield step(f"The logarithm is concave, so the {objective.name} has no other peak.")
    elif not humped or tail_bounds(found):
        yield course(objective, found)
    elif one and not solved:
        yield step(f"The slope changes sign only once, so the {objective.name} has one peak.")
    if not top.side and not solved:
        by_heights = top.curve.marginal and not _has_slope(top.curve)
        yield (_three_heights if by_heights else _sign_change)(objective, top, value)
    yield _answer("That is the highest point.", objective, value)


def _is_concave(curve: Curve, found: list[MonotoneInterval]) -> bool:
    region = Region({curve.x: Interval(found[0].left.place, found[-1].right.place)})
    with suppress(UnsolvedError):
        return concave_coordinates(Term(curve.kernel, region)) == {}
    return False


def course(objective: Objective, found: list[MonotoneInterval]) -> Step:
    """A table of where the curve rises and falls."""
    rows = tuple(
        row and (place_cell(row[0], -1), place_cell(row[1], 1), (row[2],), height_cell(row[3]))
        for row in table_rows([row for interval in found for row in _rows(interval)])
    )
    header = (("from",), ("to",), (f"the {objective.name}",), ("at its highest",))
    reason = (
        f"The {objective.name} can turn only where its slope is zero or its formula changes. "
        "Between those points, the sign of the slope tells which way it goes."
    )
    reason += " Where it stays low, a bound on its height is enough." * bool(tail_bounds(found))
    return Step((reason,), table=Table(header, rows))


def _rows(s: MonotoneInterval) -> Iterator[tuple[Scalar | None, Scalar | None, str, Kernel | None]]:
    start, stop = (knot.bound.place if knot.bound else knot.place for knot in (s.left, s.right))
    if s.left.bound:
        yield s.left.place, start, "stays below", s.left.bound.ceiling
    yield start, stop, {1: "rises", 0: "is flat", -1: "falls"}[s.sign], s.top.height
    if s.right.bound:
        yield stop, s.right.place, "stays below", s.right.bound.ceiling


def _has_slope(curve: Curve) -> bool:
    with suppress(UnsolvedError):
        return bool(curve.dlog)
    return False


def _three_heights(objective: Objective, top: Knot, value: Kernel) -> Step:
    """Where the slope has no formula. The points are less than the peak's width apart."""
    curve = top.curve
    assert curve.marginal
    exponent = math.floor(math.log10(float(curve.marginal.hill.width)))
    unit = fmpq(10) ** exponent
    middle = int((nearby(value, COSTLY_BITS) / unit + fmpq(1, 2)).floor())
    heights = {m: curve.kernel.subs({curve.x: unit * m}) for m in range(middle - 1, middle + 2)}
    rows = tuple(
        (
            (quoted(unit * m, Decimal(Digits(fmpz(m), exponent, True))),),
            ("≈ ", quoted(height, decimal(height, 4))),
        )
        for m, height in heights.items()
    )
    reason = f"The {objective.name} has one peak. Compare its heights, and close in on the highest."
    return Step((reason,), table=Table(((Leaf(curve.x),), (objective.name,)), rows))


def _sign_change(objective: Objective, top: Knot, value: Kernel) -> Step:
    near = significant(value, 7)
    unit = fmpq(10) ** near.exponent
    rate = (
        total(k * r for k, r in zip(top.curve.kernels, top.curve.dlog, strict=True))
        / top.curve.kernel
    )
    past = compare(value, unit * near.mantissa) < 0
    sides = (near.mantissa - past, near.mantissa - past + 1)
    slopes = {m: rate.subs({top.curve.x: unit * m}) for m in sides}
    rows = tuple(
        (
            (quoted(unit * m, Decimal(Digits(m, near.exponent, True))),),
            ("≈ ", quoted(slope, decimal(slope, 3))),
        )
        for m, slope in slopes.items()
    )
    reason = "Close in on the peak, where the slope passes from positive to negative."
    header = ((Leaf(top.curve.x),), (f"slope of the log {objective.name}",))
    return Step((reason,), table=Table(header, rows))
