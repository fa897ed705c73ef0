"""The order in which a sweep takes its variables, so that it has few to remember at once."""

from __future__ import annotations

import math
from collections.abc import Sequence

from symbayes.runtime.graphs import postorder
from symbayes.verification.estimating.formulas import Formula, Variable, whole
from symbayes.verification.estimating.integrals import Axes, PointAxis, RangeAxis

_WIDEST_TIE = 8  # a formula in more variables is taken to be a running total of its parts
_UNKNOWN_SIZE = 100  # values of an endless count, or nodes of a quadrature
_FEW_ROWS = 5000  # too few to be worth a search for a better order
_STARTS = 12


def size(axis: RangeAxis | PointAxis) -> int | None:
    """The number of values on an axis, if that is fixed and finite."""
    if isinstance(axis, PointAxis):
        return len(axis.values)
    a, b = (None if end is None else whole(end) for end in axis[:2])
    return max(b - a + 1, 1) if axis.whole and a is not None and b is not None else None


def sweep_order(factors: Sequence[Formula], axes: Axes) -> list[Variable]:
    """The order given, or else the best of a few greedy ones."""
    graph = _Graph(factors, axes)
    best = graph.walk([], greedy=False)
    wide = [x for x, axis in axes.items() if size(axis) is None]
    for first in (wide, *([x] for x in graph.given[:: len(axes) // _STARTS + 1])):
        if best[0] > math.log(_FEW_ROWS):
            best = min(best, graph.walk(first, greedy=True), key=lambda found: found[0])
    return best[1]


class _Graph:
    """Which variables share a factor, and which must wait for which."""

    def __init__(self, factors: Sequence[Formula], axes: Axes) -> None:
        inner = frozenset(axes)
        self.cost = {x: math.log(size(axis) or _UNKNOWN_SIZE) for x, axis in axes.items()}
        self.after = {x: {y for p in a.parts for y in p.variables & inner} for x, a in axes.items()}
        ties = [own | {x} for x, own in self.after.items()]

        def parts(f: Formula) -> Sequence[Formula]:
            return f.parts if len(f.variables & inner) > _WIDEST_TIE else ()

        for f in (f for factor in factors for f in postorder(factor, parts)):
            if not parts(f):
                ties.append({*f.variables & inner})
        self.near: dict[Variable, set[Variable]] = {x: set() for x in axes}
        for tie in ties:
            for x in tie:
                self.near[x] |= tie - {x}
        place = {x: i for i, x in enumerate(axes)}
        for x, axis in axes.items():  # a count is cut where its prior falls off, given its parents
            if isinstance(axis, RangeAxis) and axis.whole and axis.upper is None:
                earlier = (y for y in self.near[x] if place[y] < place[x])
                self.after[x].update(y for y in earlier if not self.after[y] & {x})
        self.given = list(axes)

    def walk(self, first: Sequence[Variable], *, greedy: bool) -> tuple[float, list[Variable]]:
        """The logarithm of the most rows that an order may need, and that order."""
        left = {x: i for i, x in enumerate(self.given)}
        missing = {x: set(own) for x, own in self.near.items()}
        live: dict[Variable, int] = {}
        order: list[Variable] = []
        worst = 0.0

        def growth(x: Variable) -> tuple[float, int, int]:
            met = [y for y in self.near[x] if y in live]
            freed = sum(self.cost[y] for y in met if len(missing[y]) == 1)
            return self.cost[x] * bool(missing[x]) - freed, -max(map(live.get, met)), left[x]  # type: ignore[type-var, operator]

        def ready(x: Variable) -> bool:
            return x in left and left.keys().isdisjoint(self.after[x])

        while left:
            beside = {x for y in live for x in missing[y] if ready(x)} if greedy else ()
            x = next(filter(ready, first), None) or min(beside, key=growth, default=None)
            x = x or next(filter(ready, left), None) or next(iter(left))
            del left[x]
            live[x] = len(order)
            order.append(x)
            worst = max(worst, sum(map(self.cost.__getitem__, live)))
            for y in self.near[x]:
                missing[y].discard(x)
            live = {y: i for y, i in live.items() if missing[y]}
        return worst, order
