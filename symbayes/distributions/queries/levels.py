"""The level at which the part of a density that stands above it has a given mass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel
from symbayes.distributions.queries.incremental_cdf import IncrementalCdf
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar
from symbayes.integration.univariate import Intervals, Univariate
from symbayes.numerics.extrema import Knot, MonotoneInterval
from symbayes.numerics.root_factors import Residuals
from symbayes.numerics.roots import Bracket, Chart, Start, solve
from symbayes.runtime.records import compared

End: TypeAlias = Scalar | MonotoneInterval | None
"""An end of an interval: a number, infinite, or wherever the level crosses a stretch."""

Spans: TypeAlias = list[tuple[End, End]]
Crossings: TypeAlias = dict[MonotoneInterval, Bracket]


def above(
    course: Sequence[MonotoneInterval], rank: Mapping[Knot, int], level: float, flats: bool = False
) -> Spans:
    """The intervals on which the density exceeds a level; with `flats`, or stays at it.

    The level is given on the scale of the ranks of the knots' heights.
    """
    spans: Spans = []
    for s in course:
        if rank[s.top] > level or (flats and not s.way and rank[s.top] == level):
            crossed = rank[s.bottom] < level
            left = s if crossed and s.way > 0 else s.left.place
            right = s if crossed and s.way < 0 else s.right.place
            spans.append((spans.pop()[0] if spans and spans[-1][1] == left else left, right))
    return spans


def crossed(spans: Spans) -> list[MonotoneInterval]:
    return [end for span in spans for end in span if isinstance(end, MonotoneInterval)]


def placed(spans: Spans, places: Mapping[MonotoneInterval, Scalar]) -> Intervals:
    """The intervals, with these places for their crossings."""

    def place(end: End) -> Scalar | None:
        return places[end] if isinstance(end, MonotoneInterval) else end

    return [(place(lower), place(upper)) for lower, upper in spans]


def mass(dist: Univariate, spans: Spans, places: Mapping[MonotoneInterval, Scalar]) -> Kernel:
    return dist.within(placed(spans, places))


def crossing(
    stretch: MonotoneInterval, height: arb, bits: int, start: Start | None = None
) -> Bracket:
    """Where the density passes a height that lies strictly between those at its ends."""

    def excess(t: fmpq) -> arb:
        ratio = stretch.curve.height(t) / height
        return (ratio.log().asinh() if ratio > 0 else ratio - 1) * stretch.way

    return solve(excess, stretch.chart, bits, start)


def area(gauge: IncrementalCdf, spans: Spans, found: Crossings, bits: int) -> arb:
    """The probability of the intervals, wherever in its bracket each crossing lies."""
    ball = gauge.at(placed(spans, {s: bracket.middle for s, bracket in found.items()}), bits)
    for s, bracket in found.items():
        highest = s.curve.height(bracket.high if s.way > 0 else bracket.low)
        ball += arb(0, (highest * arb(bracket.high - bracket.low)).abs_upper())
    return ball


class Solved(NamedTuple):
    level: Bracket
    ends: Crossings


@compared
class Level:
    """Equal heights at the crossed ends of some intervals, whose probability is `target`.

    The level lies on the `chart`, between two heights at which the intervals change in kind.
    """

    univariate: Univariate
    target: Kernel
    spans: Spans = field(compare=False)
    chart: Chart = field(compare=False)

    def solved(self, bits: int, known: Solved | None = None) -> Solved:
        stretches, gauge = crossed(self.spans), IncrementalCdf(self.univariate)
        target = enclosure(self.target, bits + 8)
        tried = {known.level.middle: known.ends} if known else {}

        def start(s: MonotoneInterval, level: fmpq) -> Start | None:
            if not tried:
                return None
            nearest = min(tried, key=lambda other: abs(level - other))
            place, spread = tried[nearest][s].start
            return Start(place, spread + min(abs(level / nearest - 1), fmpq(1)))

        def excess(level: fmpq) -> arb:
            tried[level] = {
                s: crossing(s, arb(level), bits + 8, start(s, level)) for s in stretches
            }
            inside = area(gauge, self.spans, tried[level], bits + 8)
            if not (inside > 0 and inside < 1 and target < 1):
                return target - inside
            return (target * (1 - inside) / (inside * (1 - target))).log()

        level = solve(excess, self.chart, bits, known.level.start if known else self._guess(target))
        low, high = tried[level.low], tried[level.high]
        return Solved(level, {s: low[s].joined(high[s]) for s in stretches})

    @staticmethod
    def _guess(target: arb) -> Start:
        """About the log odds of a normal density's level, as a share of its peak."""
        with balls.working(64):
            odds = fmpq(9, 7) - (target / (1 - target)).log()
            return Start(balls.midpoint(odds), fmpq(1, 4)) if odds.is_finite() else Start()


def residuals(
    dist: Univariate, target: Kernel, spans: Spans, places: Mapping[MonotoneInterval, Scalar]
) -> Residuals:
    """The mass against its target, and the height at each crossing against that at the first."""
    heights = [s.curve.kernel.subs({dist.x: t}) for s, t in places.items()]
    return ((mass(dist, spans, places), target), *((h, heights[0]) for h in heights[1:]))


@compared
class RegionEnd:
    """One of the crossed ends, counted from the left. All the ends are solved for together."""

    level: Level
    index: int
    known: Solved = field(compare=False)

    @property
    def name(self) -> str:
        return f"end {self.index + 1} of the highest-density region of {self.level.univariate.x}"

    def solved(self, bits: int, start: Start) -> Bracket:
        return list(self.level.solved(bits, self.known).ends.values())[self.index]

    def residuals(self, near: fmpq) -> Residuals:
        places = {s: end.middle for s, end in self.known.ends.items()}
        return residuals(self.level.univariate, self.level.target, self.level.spans, places)

    def linearised(self, near: Scalar, box: arb) -> None:
        """The ends depend on one another."""
