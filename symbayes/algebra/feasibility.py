"""Whether a region has weight, and a point of it that shows so.

`occupied` decides linear conditions by elimination. `witness` searches for a point under any
conditions, by interval branch and bound and then by seeded trials. A point is returned only if the
conditions are proved to hold there, and a search that finds none proves nothing.
"""

import heapq
import itertools
import math
import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from typing import NamedTuple, TypeAlias

import sympy
from flint import arb, fmpq

from symbayes.algebra.cuts import fold, is_whole, point_between, slices
from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Axis, Condition, Points, Region, size_of
from symbayes.algebra.terms import Term
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.polynomials import coefficients, derivative, substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    PI,
    Expr,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    symbols_of,
    terms_of,
    variable,
)

# The effort is counted in terms evaluated, so that it is the same on every machine.
_SEARCH_TERMS = 4000  # in all the boxes of a cell, and again in all its trials
_MOST_TRIALS = 120  # however short the conditions are
_MOST_UNFOLDINGS = 24  # choices among the values of variables that are formulas in others
_TRIED_COUNTS = 64  # at which a formula that is no polynomial is tested for being whole
_MOST_CORNERS = 32  # five variables; more would leave each corner too few boxes
_SWAMPED_BITS = 128
_BISECTION_BITS = 384  # as many digits cancel near a narrow dip
_DIVE = 1 / 16  # the depth that the more promising half of a box adds, where the other adds 1
_MOST_OCTAVES = 2**18  # of a distance from an end, so that a witness can be written down

Point: TypeAlias = dict[Symbol, Scalar]
_Span: TypeAlias = tuple[arb, arb]


def occupied(region: Region) -> bool | None:
    """Whether a region has weight, for some values of its free symbols.

    Its variables are sliced away in turn; None if a condition cannot be solved for one of them.
    """
    cells = fold(region)
    tied = NO_SYMBOLS.union(*(c.symbols for cell in cells for c in cell.conditions))
    for x in (x for x in region.axes if x in tied):
        found = [slices(cell, x) for cell in cells]
        if None in found:
            return None
        cells = [rest for ranges in found for _, rest in ranges or ()]
    return bool(cells)


def witness(region: Region) -> Point | None:
    """Values, with weight around them, that meet all the conditions; None if none is found.

    The search is complete for polynomial conditions on one variable and for finite axes. Otherwise
    it bisects, and where that leaves the matter open, it tries a fixed set of points.
    """
    if _next_formula(region) is None:
        return _witness(region)
    choices, tried = random.Random(0), set()
    for _ in range(_MOST_UNFOLDINGS):
        cell, formulas = _unfolded(region, choices)
        if cell is not None and cell.conditions not in tried:
            tried.add(cell.conditions)
            if (point := _witness(cell)) is not None:
                return point | {x: substitute(s, point) for x, s in formulas.items()}
        if len(tried) == 1 and all(size_of(region.axes[x]) == 1 for x in formulas):
            break
    return None


def _next_formula(region: Region) -> tuple[Symbol, Points] | None:
    """A variable of the conditions whose values are formulas in other variables."""
    held = NO_SYMBOLS.union(*(c.symbols for c in region.conditions))
    for x, axis in reversed([*region.axes.items()]) if region.point_symbols else ():
        if x not in held or not isinstance(axis, Points):
            continue
        if any(symbols_of(value) & region.variables for value in axis.values):
            return x, axis
    return None


def _unfolded(region: Region, choices: random.Random) -> tuple[Region | None, Point]:
    """The region with one formula, of weight above 0, put in for each such variable."""
    formulas: Point = {}
    while found := _next_formula(region):
        x, axis = found
        value, weight = choices.choice([*zip(axis.values, axis.weights, strict=True)])
        if symbols_of(weight) <= region.variables:
            region = region.where([Condition(weight, ">")])
        formulas = {y: substitute(s, {x: value}) for y, s in formulas.items()} | {x: value}
        if (term := Term(ONE, region).subs({x: value})) is None:
            return None, formulas
        region = term.region
    return region, formulas


def _witness(region: Region) -> Point | None:
    asked = NO_SYMBOLS.union(*(c.symbols for c in region.conditions))
    powers = (p for c in region.conditions for p in _powers_in(c.scalar))
    exponents = NO_SYMBOLS.union(*(p.exp.free_symbols for p in powers))
    choices = random.Random(0)
    for cell in fold(region):
        if any(c.symbols - cell.variables for c in cell.conditions):
            continue
        empty, enclosed = _branch_and_bound(cell)
        if empty:
            continue
        size = sum(len(terms_of(c.scalar)) for c in cell.conditions)
        for _ in range(min(_MOST_TRIALS, 4 + _SEARCH_TERMS // size) if size else 1):
            try:
                point = _trial(cell, asked & cell.variables, exponents, choices)
            except SymbayesError:  # a pole, or a point where a side is not real
                continue
            if point is not None:
                return point
        if enclosed is not None:
            return {x: _value(cell.axes[x], None) for x in asked & cell.variables} | enclosed
    return None


def fractional_point(s: Scalar, region: Region) -> Point | None:
    """A point of the region at which s is not a whole number; None if none is found.

    A polynomial of degree d that is whole at d + 1 counts in a row is whole at every count.
    """
    if not symbols_of(s):
        return witness(region) if as_integer(s) is None else None
    if not (xs := sorted(symbols_of(s) & region.variables, key=str)) or is_whole(s, region):
        return None
    x, axis = xs[0], region.axes[xs[0]]
    values: Iterable[Scalar]
    if isinstance(axis, Points):
        values = axis.values
    elif axis.discrete:
        powers = coefficients(s, x)
        count = max(powers) + 1 if powers and min(powers) >= 0 else _TRIED_COUNTS
        start = axis.lower if axis.lower is not None else (axis.upper or fmpq()) - count + 1
        values = (start + k for k in range(count))
    else:
        middle = point_between(axis.lower, axis.upper)
        values = (middle, middle + (point_between(middle, axis.upper) - middle) / PI)
    for value in values:
        if axis.discrete and axis.upper is not None and value == axis.upper + 1:
            break
        at = substitute(s, {x: value})
        term = Term(ONE, region).subs({x: value}) if as_integer(at) is None else None
        if term is not None and (point := fractional_point(at, term.region)) is not None:
            return {x: value} | point
    return None


def _powers_in(s: Scalar) -> Iterator[Expr]:
    for g in s.generators if isinstance(s, Poly) else ():
        yield from _powers_in(g) if isinstance(g, Poly) else g.atoms(sympy.Pow)


def _trial(
    region: Region, asked: frozenset[Symbol], exponents: frozenset[Symbol], choices: random.Random
) -> Point | None:
    point: Point = {}
    for shares in region.simplices:
        weights = [choices.choice((1, 10, 100, 1000)) for _ in shares]
        point |= {x: fmpq(w, sum(weights)) for x, w in zip(shares, weights, strict=True)}
    waiting = [x for x in region.axes if x in asked and x not in point]
    choices.shuffle(waiting)
    # Put in first, a large exponent would leave a polynomial whose roots take minutes.
    waiting.sort(key=lambda x: x not in exponents)
    while True:
        # Each value that is put in lets the conditions cut the axes that remain.
        if point:
            if any(_is_swamped(c.scalar, point) for c in region.conditions):
                return None
            term = Term(ONE, Region(region.axes, region.conditions)).subs(point)
            if term is None or not (cells := fold(term.region)):
                return None
            region = choices.choice(cells)
        if not waiting:
            return None if region.conditions else {x: point[x] for x in point if x in asked}
        x = waiting.pop()
        point[x] = _value(region.axes[x], choices if region.conditions else None)


def _is_swamped(s: Scalar, point: Point) -> bool:
    """Whether hypergeometric functions cancel so far there that a sign would take seconds."""
    costly = isinstance(s, Poly) and any(isinstance(g, sympy.hyper) for g in s.generators)
    if not costly or not symbols_of(s) <= point.keys():
        return False
    with balls.working(_SWAMPED_BITS):
        value = balls.ball(s, {x: balls.ball(point[x]) for x in symbols_of(s)})
    return value.contains(0) and not value.is_zero()


def _value(axis: Axis, choices: random.Random | None) -> Scalar:
    if isinstance(axis, Points):
        return choices.choice(axis.values) if choices else axis.values[0]
    value = point_between(axis.lower, axis.upper)
    if choices:
        scale = fmpq(2) ** choices.randint(-12, 12) * fmpq(choices.randint(8, 15), 8)
        if axis.lower is not None and axis.upper is not None:
            share = choices.choice((scale / (1 + scale), fmpq(choices.randint(1, 996), 997)))
            value = axis.lower + (axis.upper - axis.lower) * share
        elif axis.lower is not None:
            value = axis.lower + scale
        else:
            value = scale * choices.choice((-1, 1)) if axis.upper is None else axis.upper - scale
    return fmpq(balls.floor(value)) if axis.discrete else value


class _HalfAxis(NamedTuple):
    """x = origin + side·d, for 0 ≤ d ≤ reach; None is no bound."""

    origin: Scalar
    side: int
    reach: Scalar | None
    whole: bool


def _branch_and_bound(cell: Region) -> tuple[bool, Point | None]:
    """Whether the conditions are proved to hold nowhere; and a point where they hold, if found.

    Each variable is measured from the nearer end of its axis, so that a ball can lie arbitrarily
    close to that end. A corner is a choice of one end for each variable.
    """
    xs = sorted({x for c in cell.conditions for x in c.symbols}, key=str)
    halves = [list(_halves(cell.axes[x])) for x in xs]
    shares = any(x in simplex for simplex in cell.simplices for x in xs)
    if shares or not xs or not 0 < (count := math.prod(map(len, halves))) <= _MOST_CORNERS:
        return False, None
    effort = _SEARCH_TERMS // (count * sum(len(terms_of(c.scalar)) for c in cell.conditions))
    empty = True
    for corner in itertools.product(*halves):
        try:
            with balls.working(_BISECTION_BITS):
                cleared, point = _Corner(cell, dict(zip(xs, corner, strict=True))).search(effort)
        except SymbayesError:  # a pole at a listed value, or a function that has no balls
            cleared, point = False, None
        if point is not None:
            return False, point
        empty = empty and cleared
    return empty, None


def _halves(axis: Axis) -> Iterator[_HalfAxis]:
    if isinstance(axis, Points):
        yield from (
            _HalfAxis(value, 0, fmpq(), False) for value in axis.values[: _MOST_CORNERS + 1]
        )
    elif not symbols_of(axis.lower) | symbols_of(axis.upper):
        ends = [(e, side) for e, side in ((axis.lower, 1), (axis.upper, -1)) if e is not None]
        reach = (ends[1][0] - ends[0][0]) / 2 if ends[1:] else None
        for origin, side in ends or [(fmpq(), 1), (fmpq(), -1)]:
            yield _HalfAxis(origin, side, reach, axis.discrete)


class _Corner:
    """The conditions in the distances d, which keep the names of their variables."""

    def __init__(self, cell: Region, halves: dict[Symbol, _HalfAxis]) -> None:
        self.halves, self.conditions = halves, cell.conditions
        moved = {x: h.origin + variable(x) * h.side for x, h in halves.items()}
        self.scalars = [substitute(c.scalar, moved) for c in cell.conditions]
        self.slopes = [{x: derivative(s, x) for x in symbols_of(s)} for s in self.scalars]

    def search(self, effort: int) -> tuple[bool, Point | None]:
        """Best-first search of so many boxes, by depth. The half with the greater margin adds
        little depth, and a box split off on the way to 0 or ∞ adds |log₂| of its distance."""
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

    def middle(self, box: list[_Span]) -> list[arb]:
        return [_cut(*span, h.whole) for span, h in zip(box, self.halves.values(), strict=True)]

    def excludes(self, box: list[_Span]) -> bool:
        """Whether a condition fails throughout, by its natural or its mean value enclosure."""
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


def _is_outermost(span: _Span) -> bool:
    return span[0] == 0 or not span[1].is_finite()


def _cut(a: arb, b: arb, whole: bool) -> arb:
    """The middle of a range, on a logarithmic scale if it is wide. Ends are neared by squaring."""
    if not b.is_finite():
        cut = a * a if a > 1 else arb(2)
    elif a == 0:
        cut = b * b if b < 0.5 else (b / 2).min(1)
    else:
        cut = (a * b).sqrt() if b > 4 * a else (a + b) / 2
    if not abs(cut.log_base(2)) <= _MOST_OCTAVES:
        return b if b.is_finite() else arb("nan")
    return cut.mid().floor() if whole else cut.mid()
