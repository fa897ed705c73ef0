"""Certified order: of a few heights, and of the weights on a finite or countable set."""

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cmp_to_key
from itertools import pairwise
from typing import NamedTuple

from flint import arb, fmpq

from symbayes import limits
from symbayes.algebra.cuts import roots_within
from symbayes.algebra.evaluation import compare, enclosure, short_value
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Integers, Interval, Points, Region
from symbayes.algebra.sorting import position, sorted_values
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, InputError, SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Scalar, Symbol, as_integer, variable
from symbayes.numerics.derivatives import plain_log_slope
from symbayes.numerics.quadrature.integral import CertifiedIntegral
from symbayes.numerics.quadrature.symmetry import are_mirror_images
from symbayes.numerics.roots import COSTLY_BITS, ROOT_BITS
from symbayes.numerics.series.columns import Column, Tabulated

RANKING_BITS = 128  # enough that balls rarely leave a tie for exact arithmetic to settle
_COLUMN_BITS = 36  # about as many as the cells of a column have
_SHORT_RUN = 256  # values that are quicker tried one by one than bounded by their sum


def ranks(heights: Sequence[Kernel | None]) -> list[int]:
    """For each height, the number of different ones below it. None is infinite.

    Heights that no precision tells apart share a rank; `are_equal` says whether that is proved.
    """
    costly = any(height.costly for height in heights if height is not None)
    # As a region will need of any integral in them.
    with balls.working(COSTLY_BITS + 20 if costly else ROOT_BITS + 48):
        rough = [arb("inf") if height is None else height.ball() for height in heights]

    negligible = max((h.lower() for h in rough if h.is_finite()), default=arb()) * 2**-64

    def order(i: int, j: int) -> int:
        side = int(rough[i] > rough[j]) - int(rough[i] < rough[j])
        return side or compare_heights(
            heights[i], heights[j], (rough[i] - rough[j]).rad() < negligible
        )

    found, rising = [0] * len(heights), sorted(range(len(heights)), key=cmp_to_key(order))
    for i, j in pairwise(rising):
        found[j] = found[i] + bool(order(i, j))
    return found


def are_equal(heights: Sequence[Kernel | None]) -> bool:
    """Whether they are proved to be."""
    try:
        return not any(compare_heights(a, b, may_tie=False) for a, b in pairwise(heights))
    except UnsolvedError:
        return False


def compare_heights(a: Kernel | None, b: Kernel | None, may_tie: bool = True) -> int:
    """The sign of a − b; with `may_tie`, 0 also if no precision tells them apart."""
    if a is None or b is None:
        return (a is None) - (b is None)
    try:
        return compare(*_without_mirror_images(a, b))
    except UnsolvedError:
        if may_tie:
            return 0
        raise


def _without_mirror_images(a: Kernel, b: Kernel) -> tuple[Kernel, Kernel]:
    """Less a positive integral in each, if reflecting its variable turns one into the other."""
    first, second = (
        [f for f, e in k.flat.powers.items() if isinstance(f, CertifiedIntegral) and e == 1]
        for k in (a, b)
    )
    for f, g in zip(first, second, strict=False):
        if f.axes == g.axes and f.positive and are_mirror_images(f.kernel, g.kernel, f.axes):
            return a / f, b / g
    return a, b


class Ranked(NamedTuple):
    """A value and its weight, with a number that no later value's weight exceeds."""

    value: Scalar
    ball: arb
    ceiling: arb


class _MonotoneRun(NamedTuple):
    """Whole numbers on which a kernel rises (1), falls (−1), is flat (0), or none is known."""

    kernel: Kernel
    lower: int | None
    upper: int | None
    sign: int | None


def ranked(
    terms: Sequence[Term],
    x: Symbol,
    summed: Callable[[Term], Kernel],
    peaks: int = 0,
    summits: Sequence[int | None] = (),
) -> Iterator[Ranked]:
    """The values on the terms' discrete axes, in order of the upper ends of their weights' balls.

    Branch and bound: a heap holds single values, and ranges under a bound on each of their weights.
    That is the weight at one end of a monotone range, and else the total, which `summed` gives.
    A range that comes to the top is bisected, so a value that does outweighs all that are left.
    Use it inside `working(RANKING_BITS)`.

    With `peaks`, a range that only rises or falls gives just its top, and a flat one so many.
    `summits` has, for each term that is known to have one peak, where it stops rising.
    """
    if len(terms) == 1 and (found := _column_in(terms[0].kernel, x)):
        yield from _by_column(*found, x)
        return
    parts = [(term.kernel, term.region.axes[x]) for term in terms]
    runs = [
        run
        for (kernel, axis), summit in zip(parts, summits or [None] * len(parts), strict=True)
        if isinstance(axis, Integers)
        for run in _runs(kernel, x, axis, summit)
    ]
    heap: list[tuple[arb, int, Scalar | tuple[int | None, int | None], arb]] = []
    order = itertools.count(0, -1)  # among equals the latest goes first, so ties come in order

    def counted(k: int) -> arb:
        return sum((_ball(r.kernel, x, fmpq(k)) for r in runs if _overlap(r, k, k)), arb(0))

    def push(a: int | None, b: int | None) -> None:
        if a is not None and a == b:
            if listed[(i := position(listed, fmpq(a))) : i + 1] != [a]:
                offer(fmpq(a), counted(a))
        elif not (bound := sum((_bound(r, x, a, b, summed) for r in runs), arb(0))).is_zero():
            heapq.heappush(heap, (-bound.upper(), next(order), (a, b), bound))

    def offer(value: Scalar, ball: arb) -> None:
        if not ball.is_zero():
            heapq.heappush(heap, (-ball.upper(), next(order), value, ball))

    listed = sorted_values(v for _, axis in parts if isinstance(axis, Points) for v in axis.values)
    places = {value: i for i, value in enumerate(listed)}
    weights = [counted(k) if runs and (k := as_integer(v)) is not None else arb(0) for v in listed]
    for kernel, axis in parts:
        if isinstance(axis, Points):
            varying, constant = kernel.split(frozenset({x}))
            scale = enclosure(constant, RANKING_BITS - 24)
            for value, weight in zip(axis.values, axis.weights, strict=True):
                i = places[value] if value in places else position(listed, value)
                weights[i] += scale * _ball(varying, x, value) * balls.ball(weight)
    for value, ball in zip(listed, weights, strict=True):
        offer(value, ball)
    starts = {r.lower for r in runs} | {None if r.upper is None else r.upper + 1 for r in runs}
    for a, b in itertools.pairwise([None, *sorted(k for k in starts if k is not None), None]):
        last = None if b is None else b - 1
        push(*(_top(runs, a, last, peaks) if peaks else (a, last)))
    splits = 0
    while heap:
        _, _, item, ball = heapq.heappop(heap)
        if not isinstance(item, tuple):
            yield Ranked(item, ball, -heap[0][0] if heap else arb(0))
            continue
        a, b = item
        middle = _middle(a, b)
        if (
            splits := splits + 1
        ) > limits.RANKING_SPLITS or middle.bit_length() > limits.COUNT_BITS:
            raise _unranked(x)
        push(middle + 1, b)
        push(a, middle)


def _column_in(kernel: Kernel, x: Symbol) -> tuple[Column, arb] | None:
    """The column that a kernel is a constant multiple of, with that constant."""
    varying, constant = kernel.split(frozenset({x}))
    (base, e), *others = varying.powers.items() or [(None, None)]
    column = base.column if isinstance(base, Tabulated) and e == 1 and not others else None
    return (column, enclosure(constant, _COLUMN_BITS)) if column and not varying.exponent else None


def _by_column(column: Column, scale: arb, x: Symbol) -> Iterator[Ranked]:
    pairs = sorted(zip(column.values, column.cells, strict=True), key=lambda pair: -pair[1].upper())
    for (value, cell), (_, following) in itertools.pairwise(pairs):
        if not cell > column.rest:
            break
        yield Ranked(value, cell * scale, (following.max(column.rest) * scale).upper())
    raise _unranked(x)


def _top(
    runs: list[_MonotoneRun], a: int | None, b: int | None, few: int
) -> tuple[int | None, int | None]:
    signs = {run.sign for run in runs if _overlap(run, a, b)} - {0}
    if not signs and a is not None:
        return a, a + few if b is None else min(a + few, b)
    if signs == {1} and b is not None:
        return b, b
    return (a, a) if signs == {-1} and a is not None else (a, b)


def _unranked(x: Symbol) -> UnsolvedError:
    return UnsolvedError(
        f"The most probable values of {x} could not be certified. Truncate its range."
    )


def _middle(a: int | None, b: int | None) -> int:
    if a is None:
        return 0 if b is None else b - 1 - abs(b)
    return a + abs(a) if b is None else (a + b) // 2


def _overlap(run: _MonotoneRun, a: int | None, b: int | None) -> bool:
    before = b is not None and run.lower is not None and b < run.lower
    return not before and not (a is not None and run.upper is not None and a > run.upper)


def _ball(kernel: Kernel, x: Symbol, value: Scalar) -> arb:
    found: arb = kernel.ball({x: balls.ball(value)})
    if found.rel_accuracy_bits() > RANKING_BITS // 2:
        return found
    return enclosure(kernel.subs({x: value}), RANKING_BITS // 2)


def _bound(
    run: _MonotoneRun, x: Symbol, a: int | None, b: int | None, summed: Callable[[Term], Kernel]
) -> arb:
    """No less than the kernel anywhere from a to b, which lie within the run or outside it."""
    if not _overlap(run, a, b):
        return arb(0)
    if run.sign is not None:
        top = b if run.sign > 0 or (not run.sign and a is None) else a
        if top is None and run.sign:
            raise InputError(
                f"There is no maximum to be found, as the curve rises without end in {x}. "
                f"Put a prior on {x}, or limit its range."
            )
        return _ball(run.kernel, x, fmpq(top or 0))
    if a is not None and b is not None and b - a < _SHORT_RUN:
        return arb("inf")
    axis = Integers(*(None if end is None else fmpq(end) for end in (a, b)))
    try:
        return enclosure(summed(Term(run.kernel, Region({x: axis}))), 10)
    except DivergenceError:
        raise _unranked(x) from None


def _runs(kernel: Kernel, x: Symbol, axis: Integers, summit: int | None) -> list[_MonotoneRun]:
    """The range cut wherever p(k + 1)/p(k) − 1, or the slope, may change sign."""
    lower, upper = as_integer(axis.lower), as_integer(axis.upper)
    if summit is not None:
        falling = [] if summit == upper else [_MonotoneRun(kernel, summit + 1, upper, -1)]
        return [_MonotoneRun(kernel, lower, summit, 1), *falling]
    varying = kernel.split(frozenset({x}))[0]
    try:
        change = plain_log_slope(varying, x)
        if change is None or (roots := roots_within(change, x, Interval())) is None:
            ratio = short_value((varying.subs({x: variable(x) + 1}) / varying).flat, 400)
            change = None if ratio is None else ratio - 1
            roots = None if change is None else roots_within(change, x, Interval())
    except SymbayesError:
        change = roots = None
    if change is None or roots is None:
        return [_MonotoneRun(kernel, lower, upper, None)]
    whole, runs = _MonotoneRun(kernel, lower, upper, None), []
    starts = sorted({balls.floor(root) + j for root in roots for j in (0, 1, 2)})
    inside = [k for k in starts if k != lower and _overlap(whole, k, k)]
    for a, stop in itertools.pairwise([lower, *inside, None if upper is None else upper + 1]):
        b = None if stop is None else stop - 1
        test = fmpq(a if a is not None else 0 if b is None else b - 1)
        sign = 0 if a is not None and a == b else balls.sign(substitute(change, {x: test}))
        touches = not sign and change != 0 and a != b  # as the slope 1 − cos x does at 0
        runs.append(_MonotoneRun(kernel, a, b, None if touches else sign))
    return runs
