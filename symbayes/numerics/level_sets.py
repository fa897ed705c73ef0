"""Superlevel sets: the intervals on which a curve stands above a level."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from flint import arb, fmpq

from symbayes.exact.scalars import Scalar
from symbayes.numerics.extrema import Knot, MonotoneInterval
from symbayes.numerics.roots import Bracket, solve

End: TypeAlias = Scalar | MonotoneInterval | None
"""An end of an interval: a number, infinite, or wherever the level crosses a monotone interval."""

Spans: TypeAlias = list[tuple[End, End]]
Crossings: TypeAlias = dict[MonotoneInterval, Bracket]


def above(
    intervals: Sequence[MonotoneInterval],
    rank: Mapping[Knot, int],
    level: float,
    flats: bool = False,
) -> Spans:
    """The intervals on which the curve exceeds a level; with `flats`, or stays at it.

    The level is given on the scale of the ranks of the knots' heights.
    """
    spans: Spans = []
    for s in intervals:
        if rank[s.top] > level or (flats and not s.sign and rank[s.top] == level):
            crossed = rank[s.bottom] < level
            left = s if crossed and s.sign > 0 else s.left.place
            right = s if crossed and s.sign < 0 else s.right.place
            spans.append((spans.pop()[0] if spans and spans[-1][1] == left else left, right))
    return spans


def crossed(spans: Spans) -> list[MonotoneInterval]:
    return [end for span in spans for end in span if isinstance(end, MonotoneInterval)]


def placed(
    spans: Spans, places: Mapping[MonotoneInterval, Scalar]
) -> list[tuple[Scalar | None, Scalar | None]]:
    """The intervals, with these places for their crossings."""

    def place(end: End) -> Scalar | None:
        return places[end] if isinstance(end, MonotoneInterval) else end

    return [(place(lower), place(upper)) for lower, upper in spans]


def crossing(
    interval: MonotoneInterval, height: arb, bits: int, start: arb | None = None
) -> Bracket:
    """Where the curve passes a height that lies strictly between those at its ends."""

    def excess(t: fmpq) -> arb:  # on a scale that keeps a steep tail nearly straight
        ratio = interval.curve.height(t) / height
        return (ratio.log().asinh() if ratio > 0 else ratio - 1) * interval.sign

    return solve(excess, interval.domain, bits, start)
