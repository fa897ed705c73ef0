"""Interval bisection: a proof that a cell's conditions hold nowhere, or a point at which they do.

Each variable is measured from the nearer end of its axis, so that it can come as close as it likes.
"""

import heapq
import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq

from symbayes.algebra.regions import Axis, Points, Region
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, terms_of, variable

_BITS = 384
_MOST_TERMS = 4000  # in all the boxes of one search
_MOST_CORNERS = 32
_DIVE = 1 / 16
_FARTHEST = 2**18  # the binary exponent of a distance from an end

Point: TypeAlias = dict[Symbol, Scalar]
Range: TypeAlias = tuple[arb, arb]


class _Half(NamedTuple):
    """x = origin + side·d, for 0 ≤ d ≤ reach; None is no bound."""

    origin: Scalar
    side: int
    reach: Scalar | None
    whole: bool


def bisected(cell: Region) -> tuple[bool, Point | None]:
    """Whether the conditions are proved to hold nowhere; and a point where they hold, if found."""
    xs = sorted({x for c in cell.conditions for x in c.symbols}, key=str)
    halves = [list(_halves(cell.axes[x])) for x in xs]
    shares = any(x in simplex for simplex in cell.simplices for x in xs)
    if shares or not xs or not 0 < (count := math.prod(map(len, halves))) <= _MOST_CORNERS:
        return False, None
    effort = _MOST_TERMS // (count * sum(len(terms_of(c.scalar)) for c in cell.conditions))
    empty = True
    for corner in itertools.product(*halves):
        try:
            with balls.working(_BITS):
                cleared, point = _Corner(cell, dict(zip(xs, corner, strict=True))).search(effort)
        except SymbayesError:  # a pole at a listed value, or a function that has no balls
            cleared, point = False, None
        if point is not None:
            return False, point
        empty = empty and cleared
    return empty, None


def _halves(axis: Axis) -> Iterator[_Half]:
    if isinstance(axis, Points):
        yield from (_Half(value, 0, fmpq(), False) for value in axis.values[: _MOST_CORNERS + 1])
    elif not symbols_of(axis.lower) | symbols_of(axis.upper):
        ends = [(e, side) for e, side in ((axis.lower, 1), (axis.upper, -1)) if e is not None]
        reach = (ends[1][0] - ends[0][0]) / 2 if ends[1:] else None
        for origin, side in ends or [(fmpq(), 1), (fmpq(), -1)]:
            yield _Half(origin, side, reach, axis.discrete)


class _Corner:
    """The conditions in the distances d, which keep the names of their variables."""

    def __init__(self, cell: Region, halves: dict[Symbol, _Half]) -> None:
        self.halves, self.conditions = halves, cell.conditions
        moved = {x: h.origin + variable(x) * h.side for x, h in halves.items()}
        self.scalars = [substitute(c.scalar, moved) for c in cell.conditions]
        self.slopes = [{x: derivative(s, x) for x in symbols_of(s)} for s in self.scalars]

    def search(self, effort: int) -> tuple[bool, Point | None]:
        """Shallow boxes go first, but the half whose middle comes nearer to a witness counts as
        hardly deeper than its whole, and a distance far from 1 counts as depth."""
        halves = list(self.halves.values())
        tops = (arb("inf") if h.reach is None else balls.ball(h.reach).upper() for h in halves)
        order, empty = itertools.count(), True
        waiting = [(0.0, next(order), 0, [(arb(), top) for top in tops])]
        for _ in range(effort):
            if not waiting:
                return empty, None
            depth, _, turn, box = heapq.heappop(waiting)
            if self.excludes(box):
                continue
            cuts = self.middle(box)
            if self.margin(cuts) > 0:
                pairs = zip(self.halves.items(), cuts, strict=True)
                return False, {x: h.origin + h.side * balls.midpoint(d) for (x, h), d in pairs}
            if not (wide := [i for i, (a, b) in enumerate(box) if a <= cuts[i] < b]):
                empty = False
                continue
            i = wide[turn % len(wide)]
            spans = (box[i][0], cuts[i]), (cuts[i] + halves[i].whole, box[i][1])
            parts = [[*box[:i], span, *box[i + 1 :]] for span in spans]
            parts.sort(key=lambda part: -self.margin(self.middle(part)).mid())
            for part, step in zip(parts, (_DIVE, 1), strict=True):
                if _is_outermost(box[i]):
                    step = _DIVE if _is_outermost(part[i]) else abs(float(cuts[i].log_base(2)))
                heapq.heappush(waiting, (depth + step, next(order), turn + 1, part))
        return False, None

    def middle(self, box: list[Range]) -> list[arb]:
        return [_cut(*span, h.whole) for span, h in zip(box, self.halves.values(), strict=True)]

    def excludes(self, box: list[Range]) -> bool:
        """Whether a condition fails throughout, by its ball or by the mean value theorem."""
        at = {x: a.union(b) for x, (a, b) in zip(self.halves, box, strict=True)}
        if not all(d.is_finite() for d in at.values()):
            return False
        for c, s, slopes in zip(self.conditions, self.scalars, self.slopes, strict=True):
            values = balls.ball(s, at)
            if values.is_finite() and values.contains(0):
                with suppress(SymbayesError):
                    centred = balls.ball(s, {x: d.mid() for x, d in at.items()})
                    centred += sum(balls.ball(slopes[x], at) * arb(0, at[x].rad()) for x in slopes)
                    values = values if centred.contains(0) else centred
            possible = {-1: not values >= 0, 0: values.contains(0), 1: not values <= 0}
            if values.is_finite() and not any(c.accepts(k) for k, may in possible.items() if may):
                return True
        return False

    def margin(self, distances: list[arb]) -> arb:
        """By how much the conditions hold at a point; below zero if one fails."""
        at = dict(zip(self.halves, distances, strict=True))
        pairs = zip(self.conditions, self.scalars, strict=True)
        sides = ((c, balls.ball(s, at)) for c, s in pairs)
        margins: list[arb] = [value if c.accepts(1) else -abs(value) for c, value in sides]
        return reduce(arb.min, margins)


def _is_outermost(span: Range) -> bool:
    return span[0] == 0 or not span[1].is_finite()


def _cut(a: arb, b: arb, whole: bool) -> arb:
    """The middle of a range, on a logarithmic scale if it is wide. Ends are neared by squaring."""
    if not b.is_finite():
        cut = a * a if a > 1 else arb(2)
    elif a == 0:
        cut = b * b if b < 0.5 else (b / 2).min(1)
    else:
        cut = (a * b).sqrt() if b > 4 * a else (a + b) / 2
    if not abs(cut.log_base(2)) <= _FARTHEST:
        return b if b.is_finite() else arb("nan")
    return cut.mid().floor() if whole else cut.mid()
