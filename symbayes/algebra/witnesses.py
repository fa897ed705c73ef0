"""A search for a point of a region, to show that something fails there."""

import random

from flint import fmpq

from symbayes.algebra.bisection import bisected
from symbayes.algebra.cuts import fold, point_between
from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Axis, Points, Region
from symbayes.algebra.terms import Term
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, Symbol, terms_of

_TRIALS, _TERMS = 120, 4000  # a long condition gets fewer points


def witness(region: Region) -> dict[Symbol, Scalar] | None:
    """Values, with weight around them, that meet all the conditions; None if none is found.

    The search is complete for polynomial conditions on one variable and for finite axes. Otherwise
    it bisects, and where that leaves the matter open, it tries a fixed set of points.
    """
    asked = frozenset[Symbol]().union(*(c.symbols for c in region.conditions))
    choices = random.Random(0)
    for cell in fold(region):
        if any(c.symbols - cell.variables for c in cell.conditions):
            continue
        empty, enclosed = bisected(cell)
        if empty:
            continue
        size = sum(len(terms_of(c.scalar)) for c in cell.conditions)
        for _ in range(min(_TRIALS, 4 + _TERMS // size) if size else 1):
            try:
                point = _attempt(cell, asked & cell.variables, choices)
            except SymbayesError:  # a pole, or a point where a side is not real
                continue
            if point is not None:
                return point
        if enclosed is not None:
            return {x: _value(cell.axes[x], None) for x in asked & cell.variables} | enclosed
    return None


def _attempt(
    region: Region, asked: frozenset[Symbol], choices: random.Random
) -> dict[Symbol, Scalar] | None:
    point: dict[Symbol, Scalar] = {}
    for shares in region.simplices:
        weights = [choices.choice((1, 10, 100, 1000)) for _ in shares]
        point |= {x: fmpq(w, sum(weights)) for x, w in zip(shares, weights, strict=True)}
    waiting = [x for x in region.axes if x in asked and x not in point]
    choices.shuffle(waiting)
    while True:
        # Each value that is put in lets the conditions cut the axes that remain.
        if point:
            term = Term(ONE, Region(region.axes, region.conditions)).subs(point)
            if term is None or not (cells := fold(term.region)):
                return None
            region = choices.choice(cells)
        if not waiting:
            return None if region.conditions else {x: point[x] for x in point if x in asked}
        x = waiting.pop()
        point[x] = _value(region.axes[x], choices if region.conditions else None)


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
