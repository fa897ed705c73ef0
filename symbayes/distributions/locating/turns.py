"""Where a curve turns: exactly if that is a short equation, and else as certified roots."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import TypeAlias

from flint import arb, fmpq, fmpq_poly

from symbayes.algebra.cuts import point_between, roots_within
from symbayes.algebra.regions import Interval, Region
from symbayes.distributions.locating.answers import Open, Residuals
from symbayes.distributions.locating.curves import Curve, Formula
from symbayes.distributions.locating.roots import (
    BITS,
    Bracket,
    Chart,
    Excess,
    Start,
    algebraic_guess,
    nearby,
    rationals,
    side_of,
    solve,
)
from symbayes.distributions.locating.slopes import plain_log_slope
from symbayes.distributions.locating.trends import is_log_concave, keeps_its_way
from symbayes.errors import LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, factor, real_root_balls
from symbayes.exact.records import compared
from symbayes.exact.scalars import Poly, Scalar, Symbol, coefficients, substitute, univariate

Mark: TypeAlias = tuple[fmpq, int]
"""A point, with the sign of the slope there. Between neighbours there is at most one turn."""

MOST_DEGREE = 12  # of an equation that is solved exactly
_MOST_ISOLATED = 300  # degree of a polynomial whose roots are quicker isolated than searched for
_FEW = 6  # factors
_MOST_BOXES = 3000
_MOST_ZONES = 40  # attempts to settle the part next to an end
_SPLITS = (fmpq(33, 64), fmpq(27, 64), fmpq(41, 64))  # off the middle, where a turn may be


@compared
class Turn:
    """The one point between two rationals at which the slope changes to the sign `after`."""

    curve: Curve
    chart: Chart
    after: int

    @property
    def name(self) -> str:
        return f"{'trough' if self.after > 0 else 'peak'} of {self.curve.x}"

    def solved(self, bits: int, start: Start | None = None) -> Bracket:
        return solve(self._excess(), self.chart, bits, start)

    def _excess(self) -> Excess:
        if self.after > 0:  # in a trough the curve may be zero, and its logarithm infinite
            return Formula(self.curve.derivative, self.curve.x)
        return lambda t: -self.curve.rate(t)

    def residuals(self, near: fmpq) -> Residuals:
        return level_sides(self.curve, near, self.chart)

    def place(self) -> Scalar:
        bracket = self.solved(BITS)
        guess = algebraic_guess(bracket)
        if guess is not None and self.curve.is_level_at(guess):
            return guess
        if (bracket.high - bracket.low) * 2**60 > abs(bracket.middle):
            with suppress(LimitError):
                if (turn := self._beside_zero()) is not None:
                    return Open(turn, turn.solved(BITS)).exact()
        return Open(self, bracket).exact()

    def _beside_zero(self) -> "Turn | None":
        """A far component moves a peak from 0 by next to nothing; a log scale has its digits."""
        lower, upper = self.chart.lower, self.chart.upper
        with balls.working(BITS):
            side = side_of(self._excess()(fmpq()))
        if not side or lower is None or upper is None or balls.sign(lower * upper) >= 0:
            return None
        return replace(self, chart=Chart(lower, fmpq()) if side > 0 else Chart(fmpq(), upper))


def level_sides(curve: Curve, t: fmpq, within: Chart) -> Residuals:
    """A smooth peak is equally high a little way to either side: a test that needs no slope."""
    ends = (abs(t - nearby(e)) for e in (within.lower, within.upper) if e is not None)
    way = min(ends, default=max(abs(t), fmpq(1))) / 2**16
    with balls.working(BITS):
        top = curve.height(t)
        while abs(curve.height(t + way) / top - 1) > 1e-10:
            way /= 4
    return ((curve.kernel.subs({curve.x: t - way}), curve.kernel.subs({curve.x: t + way})),)


def turns(curve: Curve, lower: Scalar | None, upper: Scalar | None) -> tuple[int, list[Scalar]]:
    """The sign of the slope at the lower end, and each point at which it changes."""
    rate = plain_log_slope(curve.kernel, curve.x) if len(curve.kernels) == 1 else None
    if rate is not None and all(is_short(f, curve.x) for f in factor(rate)[1]):
        places = roots_within(rate, curve.x, Interval(lower, upper))
        if places is not None:
            ranges = pairwise(rationals(lower, *places, upper))
            ways = [_sign_at(rate, curve.x, point_between(*ends)) for ends in ranges]
            changes = zip(places, pairwise(ways), strict=True)
            return ways[0], [place for place, (way, after) in changes if way != after]
    with balls.working(BITS):
        marks = _isolated(rate, curve.x, lower, upper) or _searched(curve, lower, upper)
    pairs = ((a, b) for a, b in pairwise(marks) if a[1] != b[1])
    return marks[0][1], [Turn(curve, Chart(a[0], b[0]), b[1]).place() for a, b in pairs]


def is_short(p: Poly, x: Symbol) -> bool:
    """Whether it is a polynomial whose roots are worth writing down."""
    powers = coefficients(p, x)
    return powers is not None and max(powers) <= MOST_DEGREE


def _sign_at(rate: Scalar, x: Symbol, t: Scalar) -> int:
    return balls.sign(cancel(substitute(rate, {x: t})))


def _isolated(
    rate: Scalar | None, x: Symbol, lower: Scalar | None, upper: Scalar | None
) -> list[Mark] | None:
    """Marks between the zeros and poles of a rate, if it is a ratio of rational polynomials."""
    factors = [None] if rate is None else [univariate(f, x) for f in factor(rate)[1]]
    if rate is None or any(f is None for f in factors):
        return None
    whole = math.prod((f for f in factors if f is not None), start=fmpq_poly([1]))
    if whole.degree() > _MOST_ISOLATED:
        return None
    a, b = rationals(lower, upper)
    ends = [end for end in (a, b) if end is not None]
    edges = [a]
    for root in real_root_balls(whole):
        if (a is None or root > a) and (b is None or root < b):
            edges += (balls.midpoint(root) + side * balls.midpoint(root.rad()) for side in (-1, 1))
        elif any(root.overlaps(arb(end)) and whole(end) != 0 for end in ends):
            return None
    edges.append(b)
    points = (nearby(point_between(*pair)) for pair in zip(edges[::2], edges[1::2], strict=True))
    return [(t, _sign_at(rate, x, t)) for t in points]


def _searched(curve: Curve, lower: Scalar | None, upper: Scalar | None) -> list[Mark]:
    """Marks by interval arithmetic, which misses no peak, however narrow."""
    one_peak, start = is_log_concave(curve), _point(curve, lower, upper)
    points = [*_outwards(curve, start, lower, -1)][::-1]
    points += [start, *_outwards(curve, start, upper, 1)]
    done, waiting = [points[0]], points[:0:-1]
    for _ in range(_MOST_BOXES):
        if not waiting:
            return done
        a, b = done[-1][0], waiting[-1][0]
        with balls.working(BITS + max(a.height_bits(), b.height_bits())):
            if one_peak or _most_turns(curve, arb(a).union(arb(b))) < 2:
                done.append(waiting.pop())
                continue
        if (b - a) * 2**BITS < max(abs(a), abs(b)):
            break
        waiting.append(_point(curve, a, b))
    raise _uncertain(curve.x)


def _most_turns(curve: Curve, box: arb) -> int:
    """0 or 1, if there are proved to be no more turns than that in the box; else 2."""
    at = {curve.x: box}
    rates = [rate.ball(at) for rate in curve.rates]
    if all(r > 0 for r in rates) or all(r < 0 for r in rates):
        return 0
    if not all(r.is_finite() for r in rates):
        # The product rule is cubic in the factors; with many, a smaller box costs less.
        if any(len(k.flat.split(frozenset(at))[0].powers) > _FEW for k in curve.kernels):
            return 2
        if side_of(curve.derivative.ball(at)):
            return 0
        return 1 if side_of(curve.second_derivative.ball(at)) else 2
    # Each kernel relative to the largest, by the mean value theorem for its logarithm.
    weights = curve.weights(balls.midpoint(box))
    top = max(range(len(weights)), key=lambda i: weights[i].mid())
    first, second = rates[top], curve.bends[top].ball(at)
    for i, (weight, rate) in enumerate(zip(weights, rates, strict=True)):
        if i != top:
            gap = rate - rates[top]
            share = weight / weights[top] * (gap * (box - box.mid())).exp()
            first += share * rate
            second += share * (curve.bends[i].ball(at) + rate * gap)
    return 0 if side_of(first) else 1 if side_of(second) else 2


def _uncertain(x: Symbol) -> UnsolvedError:
    return UnsolvedError(
        f"Where the curve in {x} rises and where it falls could not be certified: it may have a "
        "flat peak, or peaks without end. Truncate its range, or use the median or .interval."
    )


def _point(
    curve: Curve, lower: Scalar | None, upper: Scalar | None, shares: tuple[fmpq, ...] = _SPLITS
) -> Mark:
    """A rational in a range, with the sign of the slope there, which is not zero."""
    a, b = rationals(lower, upper)
    for share in shares:
        if a is not None and b is not None:
            t = a + (b - a) * share
        elif a is not None:
            t = a + (1 + abs(a)) * 4 * share
        else:
            t = share if b is None else b - (1 + abs(b)) * 4 * share
        if side := side_of(curve.rate(t)):
            return t, side
    raise _uncertain(curve.x)


def _outwards(curve: Curve, start: Mark, end: Scalar | None, side: int) -> Iterator[Mark]:
    """Points towards an end, until the slope is proved to keep its sign beyond the last."""
    shares = _SPLITS if end is None else tuple(s / 8 if side < 0 else 1 - s / 8 for s in _SPLITS)
    for _ in range(_MOST_ZONES):
        ends = (start[0], end)[::side]
        box = None if end is None else arb(start[0]).union(balls.ball(end))
        most = 2 if box is None else _most_turns(curve, box)
        if most == 0 or (most == 1 and end is not None and curve.is_level_at(end)):
            return
        if keeps_its_way(curve, *start, side, box, Region({curve.x: Interval(*ends)})):
            return
        yield (start := _point(curve, ends[0], ends[1], shares))
    raise _uncertain(curve.x)
