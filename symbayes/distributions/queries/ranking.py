"""The values of a discrete distribution from the most probable down, by branch and bound."""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from flint import arb, fmpq

from symbayes.algebra.cuts import roots_within
from symbayes.algebra.evaluation import enclosure, short_value
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Integers, Interval, Points, Region
from symbayes.algebra.terms import Term
from symbayes.distributions.queries import atoms
from symbayes.errors import DivergenceError, InputError, SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Scalar, Symbol, as_integer, variable
from symbayes.integration.engine import integrate
from symbayes.integration.marginals import position, sorted_values
from symbayes.integration.univariate import Univariate
from symbayes.numerics.derivatives import plain_log_slope
from symbayes.numerics.extrema import ranks

BITS = 128
_SHORT_RUN = 256  # values that are quicker tried one by one than bounded by their sum
_MOST_SPLITS = 10**6


class Ranked(NamedTuple):
    """A value and its probability, with a number that no later value's probability exceeds."""

    value: Scalar
    ball: arb
    ceiling: arb


class _Run(NamedTuple):
    """Whole numbers on which a kernel rises (1), falls (−1), is flat (0), or none is known."""

    kernel: Kernel
    lower: int | None
    upper: int | None
    way: int | None


def ranked(dist: Univariate, peaks: int = 0) -> Iterator[Ranked]:
    """The values in order of the upper ends of their balls. Use it inside `working(BITS)`.

    With `peaks`, a range that only rises or falls gives just its top, and a flat one so many.
    """
    x = dist.x
    parts = [(part.kernel, part.region.axes[x]) for part in dist.parts]
    runs = [run for k, axis in parts if isinstance(axis, Integers) for run in _runs(k, x, axis)]
    heap: list[tuple[arb, int, Scalar | tuple[int | None, int | None], arb]] = []
    order = itertools.count(0, -1)  # among equals the latest goes first, so ties come in order

    def counted(k: int) -> arb:
        return sum((_ball(r.kernel, x, fmpq(k)) for r in runs if _overlap(r, k, k)), arb(0))

    def push(a: int | None, b: int | None) -> None:
        if a is not None and a == b:
            if listed[(i := position(listed, fmpq(a))) : i + 1] != [a]:
                offer(fmpq(a), counted(a))
        elif not (bound := sum((_bound(r, x, a, b) for r in runs), arb(0))).is_zero():
            heapq.heappush(heap, (-bound.upper(), next(order), (a, b), bound))

    def offer(value: Scalar, ball: arb) -> None:
        if not ball.is_zero():
            heapq.heappush(heap, (-ball.upper(), next(order), value, ball))

    listed = atoms.listed(dist)
    weights = [counted(k) if runs and (k := as_integer(v)) is not None else arb(0) for v in listed]
    for kernel, axis in parts:
        if isinstance(axis, Points):
            varying, constant = kernel.split(frozenset({x}))
            scale, i = enclosure(constant, BITS - 24), 0
            for value, weight in zip(axis.values, axis.weights, strict=True):
                i = i if i < len(listed) and listed[i] == value else position(listed, value)
                weights[i] += scale * _ball(varying, x, value) * balls.ball(weight)
                i += 1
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
        if (splits := splits + 1) > _MOST_SPLITS or middle.bit_length() > 256:
            raise _unranked(x)
        push(middle + 1, b)
        push(a, middle)


def _top(runs: list[_Run], a: int | None, b: int | None, few: int) -> tuple[int | None, int | None]:
    ways = {run.way for run in runs if _overlap(run, a, b)} - {0}
    if not ways and a is not None:
        return a, a + few if b is None else min(a + few, b)
    if ways == {1} and b is not None:
        return b, b
    return (a, a) if ways == {-1} and a is not None else (a, b)


def _unranked(x: Symbol) -> UnsolvedError:
    return UnsolvedError(
        f"The most probable values of {x} could not be certified. Truncate its range."
    )


def _middle(a: int | None, b: int | None) -> int:
    if a is None:
        return 0 if b is None else b - 1 - abs(b)
    return a + abs(a) if b is None else (a + b) // 2


def _overlap(run: _Run, a: int | None, b: int | None) -> bool:
    before = b is not None and run.lower is not None and b < run.lower
    return not before and not (a is not None and run.upper is not None and a > run.upper)


def _ball(kernel: Kernel, x: Symbol, value: Scalar) -> arb:
    found: arb = kernel.ball({x: balls.ball(value)})
    if found.rel_accuracy_bits() > BITS // 2:
        return found
    return enclosure(kernel.subs({x: value}), BITS // 2)


def _bound(run: _Run, x: Symbol, a: int | None, b: int | None) -> arb:
    """No less than the kernel anywhere from a to b, which lie within the run or outside it."""
    if not _overlap(run, a, b):
        return arb(0)
    if run.way is not None:
        top = b if run.way > 0 or (not run.way and a is None) else a
        if top is None and run.way:
            raise InputError(
                f"There is no maximum to be found, as the curve rises without end in {x}. "
                f"Put a prior on {x}, or limit its range."
            )
        return _ball(run.kernel, x, fmpq(top or 0))
    if a is not None and b is not None and b - a < _SHORT_RUN:
        return arb("inf")
    axis = Integers(*(None if end is None else fmpq(end) for end in (a, b)))
    try:
        return enclosure(integrate([Term(run.kernel, Region({x: axis}))]).kernel, 10)
    except DivergenceError:
        raise _unranked(x) from None


def _runs(kernel: Kernel, x: Symbol, axis: Integers) -> list[_Run]:
    """The range cut wherever p(k + 1)/p(k) − 1, or the slope, may change sign."""
    lower, upper = as_integer(axis.lower), as_integer(axis.upper)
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
        return [_Run(kernel, lower, upper, None)]
    whole, runs = _Run(kernel, lower, upper, None), []
    starts = sorted({balls.floor(root) + j for root in roots for j in (0, 1, 2)})
    inside = [k for k in starts if k != lower and _overlap(whole, k, k)]
    for a, stop in itertools.pairwise([lower, *inside, None if upper is None else upper + 1]):
        b = None if stop is None else stop - 1
        test = fmpq(a if a is not None else 0 if b is None else b - 1)
        way = 0 if a is not None and a == b else balls.sign(substitute(change, {x: test}))
        touches = not way and change != 0 and a != b  # as the slope 1 − cos x does at 0
        runs.append(_Run(kernel, a, b, None if touches else way))
    return runs


def in_exact_order(dist: Univariate, values: list[Scalar]) -> list[list[Scalar]]:
    """Values in groups of equal probability, the most probable group first."""
    groups: dict[int, list[Scalar]] = {}
    for rank, value in zip(
        ranks([atoms.probability(dist, v) for v in values]), values, strict=True
    ):
        groups.setdefault(rank, []).append(value)
    return [sorted_values(groups[rank]) for rank in sorted(groups, reverse=True)]
