"""The level at which the part of a density that stands above it has a given mass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.algebra.regions import Condition
from symbayes.distributions.line import Line
from symbayes.distributions.locating.answers import Residuals, precise
from symbayes.distributions.locating.gauges import Gauge
from symbayes.distributions.locating.roots import Bracket, Chart, ball_at, solve
from symbayes.distributions.locating.stretches import Stretch, higher
from symbayes.exact import balls
from symbayes.exact.records import compared
from symbayes.exact.scalars import Scalar, variable

End: TypeAlias = Scalar | Stretch | None
"""An end of an interval: a number, infinite, or wherever the level crosses a stretch."""

Spans: TypeAlias = list[tuple[End, End]]
Crossings: TypeAlias = dict[Stretch, Bracket]


def above(found: Sequence[Stretch], level: Kernel, *, flats: bool = False) -> Spans:
    """The intervals on which the density exceeds a level; with `flats`, or stays at it."""
    spans: Spans = []
    for s in found:
        if higher(s.top.height, level) < (0 if flats and not s.way else 1):
            continue
        crossed = s.way and higher(s.bottom.height, level) < 0
        left = s if crossed and s.way > 0 else s.left.place
        right = s if crossed and s.way < 0 else s.right.place
        spans.append((spans.pop()[0] if spans and spans[-1][1] == left else left, right))
    return spans


def crossed(spans: Spans) -> list[Stretch]:
    return [end for span in spans for end in span if isinstance(end, Stretch)]


def mass(line: Line, spans: Spans, places: dict[Stretch, Scalar]) -> Kernel:
    """The probability of the intervals, with these places for their crossings."""
    x, parts = variable(line.x), []
    for span in spans:
        ends = (places[end] if isinstance(end, Stretch) else end for end in span)
        inside = [
            Condition((x - end) * side)
            for end, side in zip(ends, (1, -1), strict=True)
            if end is not None
        ]
        parts.append(line.mass(inside).kernel)
    return total(parts)


def crossing(stretch: Stretch, level: Kernel, bits: int, near: Bracket | None = None) -> Bracket:
    """Where the density passes a level that lies strictly between its heights at the ends."""
    height = enclosure(level, bits + 16)

    def excess(t: fmpq) -> arb:
        ratio = ball_at(stretch.kernel, stretch.left.x, t) / height
        return (ratio.log().asinh() if ratio > 0 else ratio - 1) * stretch.way

    return solve(excess, stretch.chart, bits, near)


def gauge_of(line: Line, spans: Spans) -> Gauge:
    """The probability of the intervals, as their crossings move."""
    stretches = crossed(spans)
    return Gauge(
        line,
        lambda ends: mass(line, spans, dict(zip(stretches, ends, strict=True))),
        [-s.way for s in stretches],
    )


def mass_ball(
    line: Line, spans: Spans, found: Crossings, bits: int, gauge: Gauge | None = None
) -> arb:
    """The probability of the intervals, wherever in its bracket each crossing lies."""
    ball = (gauge or gauge_of(line, spans)).at([found[s].middle for s in crossed(spans)], bits)
    for s, bracket in found.items():
        highest = ball_at(s.kernel, line.x, bracket.high if s.way > 0 else bracket.low)
        ball += arb(0, (highest * arb(bracket.high - bracket.low)).abs_upper())
    return ball


class Solved(NamedTuple):
    level: Bracket
    ends: tuple[Bracket, ...]


@compared
class Level:
    """Equal heights at the crossed ends of some intervals, whose probability is `target`.

    The level lies on the `chart`, between two heights at which the intervals change in kind.
    """

    line: Line
    target: Kernel
    spans: Spans = field(compare=False)
    chart: Chart = field(compare=False)
    known: Solved | None = field(default=None, compare=False)

    def solved(self, bits: int) -> Solved:
        stretches = crossed(self.spans)
        tried: dict[fmpq, Crossings] = {}
        gauge = gauge_of(self.line, self.spans)
        last = None
        if self.known is not None:
            last = self.known.level.middle, dict(zip(stretches, self.known.ends, strict=True))

        def excess(level: fmpq) -> arb:
            nonlocal last
            found = {}
            for s in stretches:
                near = None
                if last is not None:
                    moved = min(abs(level / last[0] - 1), fmpq(1))
                    near = last[1][s]._replace(spread=moved + last[1][s].spread)
                found[s] = crossing(s, as_kernel(level), bits + 8, near)
            tried[level], last = found, (level, found)
            inside, target = (
                mass_ball(self.line, self.spans, found, bits + 8, gauge),
                enclosure(self.target, bits + 8),
            )
            if not (inside > 0 and inside < 1 and target < 1):
                return target - inside
            return (target * (1 - inside) / (inside * (1 - target))).log()

        level = solve(excess, self.chart, bits, self.known and self.known.level)
        ends = []
        for s in stretches:
            a, b = tried[level.low][s], tried[level.high][s]
            ends.append(
                Bracket(
                    min(a.low, b.low),
                    max(a.high, b.high),
                    a.place,
                    a.spread + abs(a.place - b.place),
                )
            )
        return Solved(level, tuple(ends))

    def known_to(self, bits: int) -> Level:
        return replace(self, known=self.solved(bits))


def residuals(line: Line, target: Kernel, spans: Spans, places: dict[Stretch, Scalar]) -> Residuals:
    """The mass against its target, and the height at each crossing against that at the first."""
    heights = [s.kernel.subs({line.x: t}) for s, t in places.items()]
    return ((mass(line, spans, places), target), *((h, heights[0]) for h in heights[1:]))


@compared
class RegionEnd:
    """One of the crossed ends, counted from the left."""

    level: Level
    index: int

    @property
    def name(self) -> str:
        return f"end {self.index + 1} of the highest-density region of {self.level.line.x}"

    def enclose(self) -> arb:
        known = self.level.known
        if known is not None and precise(ball := known.ends[self.index].ball()):
            return ball
        return self.level.solved(balls.precision()).ends[self.index].ball()

    def residuals(self) -> Residuals:
        level = self.level
        assert level.known is not None
        ends = zip(crossed(level.spans), level.known.ends, strict=True)
        return residuals(level.line, level.target, level.spans, {s: b.middle for s, b in ends})
