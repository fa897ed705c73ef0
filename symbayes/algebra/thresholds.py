"""Many Piecewise that compare one variable with constants, as at a change point, settled by
bisection.

A cut at the median threshold settles half of them on each side, and those are put in once for all
the cells there. So n thresholds take time n log n, where cutting at one after another takes n².
"""

import math
from collections.abc import Iterable, Iterator, Set
from functools import partial
from typing import NamedTuple

from flint import fmpq

from symbayes import limits
from symbayes.algebra.cuts import fold
from symbayes.algebra.kernel import Values
from symbayes.algebra.regions import Condition, Points, Region
from symbayes.exact.branches import Branch, branches_of, chosen
from symbayes.exact.scalars import Expr, Poly, Scalar, Symbol, constant_term, variable

_FEW = 8  # Piecewise on a variable, or thresholds of it, that are as quick to take one by one
_SAMPLED = 10  # switches, whose median threshold is near enough to that of all
_MOST_CELLS = 4 * limits.PIECES  # in the grid of thresholds, of which an order leaves a part


class _Threshold(NamedTuple):
    x: Symbol
    root: fmpq
    side: int

    def signs(self, region: Region) -> Set[int]:
        """Those that the gap has where the axis has weight."""
        axis, root = region.axes[self.x], self.root
        lower, upper = axis.lower, axis.upper
        assert not isinstance(lower, Poly) and not isinstance(upper, Poly)
        below, above = lower is None or lower < root, upper is None or root < upper
        found = {-self.side} if below else set()
        if above:
            found.add(self.side)
        if axis.discrete and (below or lower == root) and (above or upper == root):
            found.add(0)
        return found

    def cut(self, accepted: Set[int], region: Region) -> Iterator[Region]:
        """Cells, from left to right, on each of which the gap's sign is accepted or is not."""
        gap = variable(self.x) - self.root
        below, at, above = ((sign * self.side) in accepted for sign in (-1, 0, 1))
        parts = [Condition(-gap, ">=" if at == below else ">")]
        parts += [Condition(gap, "==")] * (below != at != above)
        parts += [Condition(gap, ">=" if at == above else ">")]
        return (cell for part in parts for cell in fold(region.where([part])))


class Switch(NamedTuple):
    """A generator whose branch depends only on which side of some thresholds variables lie."""

    whole: Poly
    branches: tuple[Branch, ...]
    thresholds: dict[Scalar, _Threshold]
    """By the gap that is compared."""

    def signs(self, region: Region, gap: Scalar) -> Set[int]:
        return self.thresholds[gap].signs(region)

    def undecided(self, region: Region) -> list[tuple[_Threshold, Set[int]]]:
        """The open comparisons of the first branch that may be taken."""
        signs = partial(self.signs, region)
        tests = [test for _, test in self.branches if test.truth(signs) is None][:1]
        found = (c for test in tests for c in test.comparisons() if c.truth(signs) is None)
        return [(self.thresholds[gap], accepted) for gap, accepted in found]


def switches(generators: Iterable[Expr], region: Region) -> list[Switch]:
    """The generators that are worth settling by bisection."""
    distinct = dict.fromkeys(generators)
    found = [s for g in distinct if (s := _switch(g, region))] if len(distinct) > _FEW else []
    roots: dict[Symbol, set[tuple[int, int]]] = {}
    users: dict[Symbol, set[int]] = {}
    for i, switch in enumerate(found):
        for x, root, _ in switch.thresholds.values():
            roots.setdefault(x, set()).add((int(root.p), int(root.q)))
            users.setdefault(x, set()).add(i)
    busy = {x for x in roots if min(len(roots[x]), len(users[x])) > _FEW}
    if math.prod(len(roots[x]) + 1 for x in busy) > _MOST_CELLS:
        return []
    return [s for s in found if all(t.x in busy for t in s.thresholds.values())]


def _switch(g: Expr, region: Region) -> Switch | None:
    branches, thresholds = branches_of(g), dict[Scalar, _Threshold]()
    for gap, _ in (c for _, test in branches for c in test.comparisons()):
        if not (isinstance(gap, Poly) and gap.slopes and len(gap.slopes) == 1):
            return None
        ((x, slope),) = gap.slopes.items()
        if not _has_rational_ends(x, region):
            return None
        root, side = -constant_term(gap) / slope, 1 if slope > 0 else -1
        thresholds[gap] = _Threshold(x, root, side)
    complete = thresholds and not any(branches[-1].test.comparisons())
    return Switch(variable(g), branches, thresholds) if complete else None


def _has_rational_ends(x: Symbol, region: Region) -> bool:
    """Whether x has an axis of its own, which keeps rational ends wherever it is cut."""
    if (axis := region.axes.get(x)) is None or any(x in shares for shares in region.simplices):
        return False
    ends = axis.values if isinstance(axis, Points) else (axis.lower, axis.upper)
    return Poly not in map(type, ends)


def bisected(
    switches: list[Switch], region: Region
) -> Iterator[tuple[Values, Region, list[Switch]]]:
    """The sides of a cut at a median threshold. Each comes with what to substitute there, and with
    the switches that it leaves open."""
    cuts: dict[Symbol, list[tuple[_Threshold, Set[int]]]] = {}
    sample = switches[:: 1 + len(switches) // _SAMPLED]
    for cut in (cut for switch in sample for cut in switch.undecided(region)):
        cuts.setdefault(cut[0].x, []).append(cut)
    cells = [region]
    if cuts:
        most = max(cuts.values(), key=len)
        most.sort(key=lambda cut: cut[0].root)
        median, accepted = most[len(most) // 2]
        cells = list(median.cut(accepted, region))
    # A substitution looks for its symbols.
    same = {t.x: variable(t.x) for switch in switches for t in switch.thresholds.values()}
    for cell in cells:
        values: dict[Symbol, Scalar] = dict(same)
        left = []
        for switch in switches:
            value = chosen(switch.branches, partial(switch.signs, cell))
            values[switch.whole.lone_generator] = switch.whole if value is None else value
            left += [switch] * (value is None)
        yield values, cell, left
