"""Where a sum of kernels turns, by interval arithmetic: no peak, however narrow, is missed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from flint import arb, fmpq

from symbayes.algebra.regions import Interval, Region
from symbayes.distributions.locating.answers import Open, Residuals
from symbayes.distributions.locating.curves import Curve, ball_at
from symbayes.distributions.locating.roots import (
    BITS,
    Bracket,
    Chart,
    Start,
    algebraic_guess,
    nearby,
    rationals,
    side_of,
    solve,
)
from symbayes.distributions.locating.trends import is_log_concave, keeps_its_way
from symbayes.errors import LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.records import compared
from symbayes.exact.scalars import (
    Scalar,
    Symbol,
)

_FEW = 6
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
        return solve(self._excess, self.chart, bits, start)

    def _excess(self, t: fmpq) -> arb:
        if self.after > 0:  # in a trough the curve may be zero, and its logarithm infinite
            return ball_at(self.curve.derivative, self.curve.x, t)
        return -self.curve.rate(t)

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
            side = side_of(self._excess(fmpq()))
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
    one_peak = is_log_concave(curve)
    with balls.working(BITS):
        start = _point(curve, lower, upper)
        points = [*_outwards(curve, start, lower, -1)][::-1]
        points += [start, *_outwards(curve, start, upper, 1)]
        done, waiting = [points[0]], points[:0:-1]
        for _ in range(_MOST_BOXES):
            if not waiting:
                break
            a, b = done[-1][0], waiting[-1][0]
            with balls.working(BITS + max(a.height_bits(), b.height_bits())):
                if one_peak or _most_turns(curve, arb(a).union(arb(b))) < 2:
                    done.append(waiting.pop())
                    continue
            if (b - a) * 2**BITS < max(abs(a), abs(b)):
                break
            waiting.append(_point(curve, a, b))
    if waiting:
        raise _uncertain(curve.x)
    changes = ((a, b) for a, b in pairwise(done) if a[1] != b[1])
    return done[0][1], [Turn(curve, Chart(a[0], b[0]), b[1]).place() for a, b in changes]


def _most_turns(curve: Curve, box: arb) -> int:
    """0 or 1, if there are proved to be no more turns than that in the box; else 2."""
    at = {curve.x: box}
    rates = [rate.ball(at) for rate in curve.rates]
    if all(r > 0 for r in rates) or all(r < 0 for r in rates):
        return 0
    if not all(r.is_finite() for r in rates):
        # The product rule is cubic in the factors; with many, a smaller box costs less.
        few = all(len(k.flat.split(frozenset(at))[0].powers) <= _FEW for k in curve.kernels)
        if not few:
            return 2
        return (
            0
            if side_of(curve.derivative.ball(at))
            else 1
            if side_of(curve.second_derivative.ball(at))
            else 2
        )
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
) -> tuple[fmpq, int]:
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


def _outwards(
    curve: Curve, start: tuple[fmpq, int], end: Scalar | None, side: int
) -> Iterator[tuple[fmpq, int]]:
    """Points towards an end, until the slope is proved to keep its sign beyond the last."""
    shares = (
        tuple(s / 8 if side < 0 else 1 - s / 8 for s in _SPLITS) if end is not None else _SPLITS
    )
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
