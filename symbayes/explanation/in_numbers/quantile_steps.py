"""The steps that explain a quantile."""

from collections.abc import Iterator
from functools import cache

from flint import fmpq

from symbayes.algebra.evaluation import compare, enclosure, short_value, significant
from symbayes.algebra.kernel import Kernel, as_kernel, exponential
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import closing, evaluation
from symbayes.derivation.compact import filled
from symbayes.derivation.display import decimal, quoted, quoted_end, show, show_value
from symbayes.derivation.integral_display import posed_as, show_over
from symbayes.derivation.tree import (
    IT,
    Call,
    Claimed,
    Decimal,
    Equation,
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Prose,
    Quantity,
    Step,
    Sum,
    Table,
    equation,
    step,
)
from symbayes.exact.rounding import Digits
from symbayes.exact.scalars import HALF, Scalar, Symbol, digits_of, unused_symbols, variable
from symbayes.explanation.brevity import is_long
from symbayes.explanation.in_numbers.integral_steps import show_cells
from symbayes.explanation.tabulating import marked
from symbayes.integration import atoms
from symbayes.integration.inverse_cdf import Inversion
from symbayes.integration.rule import Integrand
from symbayes.integration.univariate import Univariate

_TIE_BITS = 30  # as the table's nine digits need
_TABLE_DIGITS = 7  # of a number in a table, which is compared by eye


def label(q: fmpq) -> Label:
    """The median, the 97.5% quantile, or the 1/3 quantile."""
    if q == HALF:
        return Label("median")
    if (q * 10**6).q == 1:
        return Label(f"{int(q * 10**6) / 10**4:g}% quantile")
    return Label(f"{q} quantile" if q.height_bits() < 40 else "quantile")


def _chance(q: fmpq) -> Node:
    from symbayes.explanation.letters.formulas import chance  # a value alone loads no letters

    return chance(q)


def _letter(dist: Univariate) -> Leaf:
    """A letter for the quantile, which the distribution does not use."""
    return Leaf(unused_symbols(["t"], {x.name for term in dist.terms for x in term.symbols})[0])


def _cdf(x: Symbol, at: Node, relation: str = " ≤ ", given_data: bool = False) -> Label:
    return Label("P", arguments=(Leaf(x), relation, at, *[" | data"] * given_data))


def _answer(reason: str | Prose, q: fmpq, value: Scalar) -> Step:
    return closing(reason, label(q), value=as_kernel(value))


def _definition(x: Symbol, q: fmpq, t: Node, given_data: bool = False) -> Prose:
    return (
        f"The {label(q).head} is the least ",
        t,
        " at which ",
        _cdf(x, t, given_data=given_data),
        " reaches ",
        _chance(q),
    )


def end(q: fmpq, value: Scalar) -> Iterator[Step]:
    yield _answer(f"This quantile is the {'upper' if q else 'lower'} end of the support.", q, value)


def only(q: fmpq, value: Scalar) -> Iterator[Step]:
    yield _answer("All the weight is on one value, so every quantile is that value.", q, value)


def symmetry(middle: Scalar) -> Iterator[Step]:
    reason = (
        "The density is symmetric about ",
        quoted(middle),
        ", so half of it lies either side.",
    )
    yield _answer(reason, HALF, middle)


def symmetric_gap(middle: Scalar, start: Scalar) -> Iterator[Step]:
    reason = (
        *("The density is symmetric about ", quoted(middle), ", and is zero from ", quoted(start)),
        *(" up to there. So the probability reaches one half at ", quoted(start), "."),
    )
    yield _answer(reason, HALF, start)


def _figure(kernel: Kernel) -> Node:
    """A number to be compared by eye: a decimal, unless it is a very short fraction."""
    value = short_value(kernel, 400)
    short = isinstance(value, fmpq) and digits_of(value) <= 8
    return show_value(kernel) if short else decimal(kernel, _TABLE_DIGITS)


def cell(kernel: Kernel) -> Prose:
    return marked(quoted(kernel, _figure(kernel)))


def jump(
    dist: Univariate, q: fmpq, value: Scalar, t: Node | None = None, given_data: bool = False
) -> Iterator[Step]:
    t = t or _letter(dist)
    rows = []
    below = None
    for v in atoms.neighbours(dist, value, 2):
        own = atoms.probability(dist, v)
        below = dist.between(None, v) if below is None or dist.continuous else below + own
        rows.append([as_kernel(v), own, below])
    header = ((t,), *((_cdf(dist.x, t, sign, given_data),) for sign in (" = ", " ≤ ")))
    words = (*_definition(dist.x, q, t, given_data), ". Add up the probabilities from the left.")
    if dist.between(None, rows[0][0].exact, short=True).flat.coefficient:
        words += (" Only the nearest values are shown, and the totals include all below them.",)
    yield Step(words, table=Table(header, filled(rows)))
    at, before = quoted(value), cell(dist.between(None, value, short=True))
    reason = (
        *("Just before ", at, " the total is ", *before, ", which is short of ", _chance(q)),
        *(". At ", at, " it is ", *cell(dist.between(None, value)), ", which is not."),
    )
    yield _answer(reason, q, value)


def _equation(dist: Univariate, q: fmpq, t: Node) -> Prose:
    words = (*_definition(dist.x, q, t), ".")
    if q <= HALF:
        return words
    return (*words, " That leaves ", _cdf(dist.x, t, " > "), " = ", _chance(1 - q), " above it.")


def proved(dist: Univariate, q: fmpq, value: Scalar) -> Iterator[Step]:
    t, gap = _letter(dist), value - variable(dist.x)
    words = (*_equation(dist, q, t), " Try ", t, " = ", quoted(value), ".")
    area = dist.mass([Condition(-gap, ">") if q > HALF and not dist.discrete else Condition(gap)])
    posed = show_cells(area)
    if not dist.symbols and any(is_long(term.kernel, dist.x) for term in dist.terms):
        relation = " > " if q > HALF and not dist.discrete else " ≤ "
        posed = Quantity(_cdf(dist.x, quoted(value), relation), area.kernel)
    given = tuple(c.expression() for term in dist.terms for c in term.region.given)
    yield Step(words, (evaluation(posed, value=area.kernel),), assuming=given)
    yield _answer("That is enough, and at any smaller value the probability falls short.", q, value)


def by_survival(dist: Univariate, q: fmpq, exponent: Scalar, value: Scalar) -> Iterator[Step]:
    """Where the upper tail is the exponential of a quadratic."""
    t = _letter(dist)
    power = as_kernel(exponent).subs({dist.x: variable(t.expr)}).exact
    beyond = Condition(variable(dist.x) - variable(t.expr))
    inside = Region({t.expr: Interval(dist.pieces[0].lower, None)}).facts()
    posed = posed_as([Term(part.kernel, part.region.where([beyond])) for part in dist.parts])
    tail = Equation(
        (_cdf(dist.x, t, " > "), show(exponential(power))), posed=posed, assuming=inside
    )
    yield Step((*_equation(dist, q, t), " With the formulas,"), (tail,), detail="brief")
    sides = show(-power), Negative(Call("log", (_chance(1 - q),)))
    quadratic = Equation(sides, where=((t.expr, show(value)),))
    words = ("Set that equal to ", _chance(1 - q), ", and take logarithms.")
    yield Step(words, (quadratic,), detail="brief")
    yield _answer("Solve the quadratic, and take its larger root.", q, value)


def _less(node: Node, s: Scalar) -> Node:
    return Sum((node, show(-s) if isinstance(s, fmpq) else Negative(show(s))))


def closed_form(
    q: fmpq, span: Integrand, masses: tuple[Scalar, Scalar], share: Scalar, found: Inversion
) -> Iterator[Step]:
    x = span.x
    taken = {
        y.name for y in span.kernel.symbols | span.region.symbols | as_kernel(found.value).symbols
    }
    t = Leaf(unused_symbols(["t"], taken | {x.name})[0])
    given = tuple(c.expression() for c in span.region.given)
    words = (*_definition(x, q, t), ".")
    if masses != (fmpq(0), fmpq(1)):
        words += (
            *(" From ", quoted_end(span.axis.lower, -1), " to ", quoted_end(span.axis.upper, 1)),
            *(
                " that probability rises from ",
                quoted(masses[0]),
                " to ",
                quoted(masses[1]),
                ", so ",
            ),
            *(t, " has the share ", quoted(share), " of the area of this piece to its left."),
        )
    yield step(words)
    if found.formula is not None:
        start, stop = found.ends
        formula = put_in(show(found.formula), {x: t})
        rise = formula if start == 0 else _less(formula, start)
        if stop - start == -1:
            rise = Negative(formula) if start == 0 else Sum((show(start), Negative(formula)))
        elif stop - start != 1:
            rise = Fraction(rise, show(stop - start))
        axis, body = Interval(span.axis.lower, span.axis.upper), show(found.kernel)
        whole = show_over(body, x, axis)
        part = show_over(body, x, Interval(span.axis.lower, variable(t.expr)))
        inside = (c.subs({x: variable(t.expr)}) for c in span.region.facts())
        yield Step(
            ("Integrate the kernel, for the share of its area that lies to the left of ", t, "."),
            (equation(Fraction(part, whole), rise),),
            assuming=tuple(c.expression() for c in inside),
        )
        root = {t.expr: show(found.value)}
        reached = Claimed(show(share), Equation((put_in(rise, root), Leaf(IT))))
        target = Claimed(show(found.target), Equation((put_in(formula, root), Leaf(IT))))
        written_formula = quoted(as_kernel(found.formula).subs({x: variable(t.expr)}), formula)
        reason: Prose = (
            *("Set this equal to ", reached, ", which gives ", written_formula, " = "),
            *(target, ", and solve for ", t, "."),
        )
    else:
        reason = ("Integrate the kernel, and solve for ", t, ".")
    answer = evaluation(label(q), value=as_kernel(found.value))
    yield Step(reason, (answer,), detail="brief", assuming=given)


def search(dist: Univariate, q: fmpq, value: Kernel) -> Iterator[Step]:
    t = _letter(dist)
    yield step(_equation(dist, q, t))
    target = min(q, 1 - q)
    rows = []
    near = significant(value, _TABLE_DIGITS)
    unit = fmpq(10) ** near.exponent

    @cache
    def tail(mantissa: int) -> Kernel:
        end = unit * mantissa
        ends = (end, None) if q > HALF else (None, end)
        return (dist.mesh_cdf and dist.area([ends])) or dist.between(*ends)

    if enclosure(tail(near.mantissa), _TIE_BITS).contains(target):  # it may be the root itself
        around = near.mantissa - 1, near.mantissa + 1
    else:
        past = (compare(tail(near.mantissa), target) > 0) == (q <= HALF)
        around = near.mantissa - past, near.mantissa - past + 1
    for mantissa in around:
        shown, area = Decimal(Digits(mantissa, near.exponent, True)), tail(mantissa)
        side = "more than " if compare(area, target) > 0 else "less than "
        place, reached = quoted(unit * mantissa, shown), quoted(area, decimal(area, 9))
        rows.append(((place,), ("≈ ", reached), (side, _chance(target))))
    header = ((t,), (_cdf(dist.x, t, " > " if q > HALF else " ≤ "),), ("which is",))
    reason = (
        "No formula for the root was found, so close in on it from both sides. "
        "The probability passes its target between these two values."
    )
    yield Step((reason,), table=Table(header, tuple(rows)))
    yield closing("The root lies between them.", label(q), value=value)
