"""A piecewise function cut into intervals, on each of which it rises, falls, or is flat.

It can change direction only at an end of a piece, at a zero of a factor, or where its slope
changes sign, and `slope_samples` isolates every such change. So the supremum is the height at one
of these knots, and a level is crossed at most once between neighbours.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from flint import arb, fmpq

from symbayes.algebra.cuts import point_between, roots_within
from symbayes.algebra.kernel import ZERO, Kernel, total
from symbayes.algebra.regions import Interval
from symbayes.errors import DivergenceError, InputError, LimitError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Poly, Scalar, Symbol
from symbayes.numerics.asymptotics.ends import limit
from symbayes.numerics.curves import Curve, Pieces, is_short_polynomial, smooth_pieces
from symbayes.numerics.derivatives import rational_log_slope
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.ranking import compare_heights, ranks
from symbayes.numerics.roots import (
    ROOT_BITS,
    Bracket,
    CostlyRoot,
    IsolatedRoot,
    RealFunction,
    Residuals,
    algebraic_guess,
    nearby,
    side_of,
    solve,
)
from symbayes.numerics.slope_samples import TailBound, TailBounds, by_descartes, by_subdivision
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared, record


@record
class Knot:
    """An end of a monotone interval. `side` is that of the end of a piece, or 0 at a turn.

    Where there is a `bound`, the interval is monotone only as far as any higher level can tell.
    An end that `fades` is infinite and the curve falls towards it: to 0, if it is integrable.
    A marginal's also fades under a bound, where its limit is not known and no level can tell.
    """

    curve: Curve
    place: Scalar | None
    side: int = 0
    bound: TailBound | None = None
    fades: bool = False

    @cached_property
    def height(self) -> Kernel | None:
        """The limit of the curve from within the interval; None if it is infinite."""
        if self.fades:
            return ZERO
        if not self.side and isinstance(self.place, Poly):
            return self.curve.at(self.place)
        if (marginal := self.curve.marginal) and self.place is not None:
            if marginal.pole and self.side == marginal.direction:
                return None
            try:
                return self.curve.kernel.subs({self.curve.x: self.place})
            except DivergenceError:  # as at the centre of a horseshoe
                return None
        limits = [limit(k, self.curve.x, self.place, self.side or 1) for k in self.curve.kernels]
        return None if None in limits else total(k for k in limits if k is not None)


@record
class MonotoneInterval:
    """`sign` is 1 if the curve rises from `left` to `right`, −1 if it falls, and 0 if flat."""

    left: Knot
    right: Knot
    sign: int

    @property
    def top(self) -> Knot:
        finite_right = not self.sign and self.left.place is None
        return self.right if self.sign > 0 or finite_right else self.left

    @property
    def bottom(self) -> Knot:
        return self.left if self.sign > 0 else self.right

    @cached_property
    def domain(self) -> RangeMap:
        """The range. At an irrational turn it stops just short, at a rational."""
        inner = RangeMap(self.left.place, self.right.place).inner_ends(
            self.curve.bits if self.curve.marginal else 2 * ROOT_BITS
        )
        pairs = zip((self.left, self.right), inner, strict=True)
        lower, upper = (knot.place if knot.side else near for knot, near in pairs)
        return RangeMap(lower, upper)

    @property
    def curve(self) -> Curve:
        return self.left.curve


def monotone_intervals(pieces: Pieces, x: Symbol, share: fmpq) -> list[MonotoneInterval]:
    """From left to right. Neighbours may go the same way, where two pieces meet.

    Next to an end, a part that stays below this share of the greatest height may be passed over.
    """
    found: list[MonotoneInterval] = []
    for curve, domain in smooth_pieces(pieces, x):
        sign, places, bounds = _turning_points(curve, domain, share)
        ends = (domain.lower, -1, sign), (domain.upper, 1, sign * (-1) ** len(places))
        first, last = (
            Knot(curve, t, s, bounds.get(s), w == -s and (t is None or _hidden(curve, s, bounds)))
            for t, s, w in ends
        )
        knots = pairwise([first, *(Knot(curve, t) for t in places), last])
        found += (MonotoneInterval(a, b, sign * (-1) ** i) for i, (a, b) in enumerate(knots))
    return found


def _hidden(curve: Curve, side: int, bounds: TailBounds) -> bool:
    """Whether the height at an end is not to be had, and no level that matters is below it."""
    return curve.marginal is not None and side in bounds


def tail_bounds(intervals: Sequence[MonotoneInterval]) -> list[TailBound]:
    return [knot.bound for s in intervals for knot in (s.left, s.right) if knot.bound]


def highest(intervals: Sequence[MonotoneInterval]) -> list[MonotoneInterval]:
    """Those whose tops are as high as any, as far as certified digits can tell."""
    knots = list(dict.fromkeys(s.top for s in intervals))
    rank = dict(zip(knots, ranks([k.height for k in knots]) if knots[1:] else [0], strict=True))
    best = max(rank.values())
    return [s for s in intervals if rank[s.top] == best]


def limit_at(pieces: Pieces, x: Symbol, value: Scalar) -> Kernel | None:
    """The function's limit; None if it is infinite. Where pieces meet, the right one gives it."""
    lower, upper, kernels = [p for p in pieces if p[0] is None or balls.sign(value - p[0]) >= 0][-1]
    sides = [s for s, end in ((-1, upper), (1, lower)) if end is None or balls.sign(value - end)]
    first, *others = (Knot(Curve(kernels, x), value, side).height for side in sides)
    if any(compare_heights(first, other, may_tie=False) for other in others):
        raise InputError(
            f"The density jumps at {x} = {value}, where its formula has no value. Ask for it "
            "a little to one side, or truncate the range there."
        )
    return first


def _turning_points(
    curve: Curve, domain: RangeMap, share: fmpq
) -> tuple[int, list[Scalar], TailBounds]:
    """The sign of the slope at the lower end, and each point outside the bounded tails at which
    it changes: exactly if that is a short equation, and else as a certified root."""
    x, lower, upper = curve.x, domain.lower, domain.upper
    if curve.marginal and (middle := curve.marginal.centre) is not None:
        return 1, [middle], {}
    dlog = rational_log_slope(curve.kernel, x) if len(curve.kernels) == 1 else None
    if dlog is not None and all(is_short_polynomial(f, x) for f in factor(dlog)[1]):
        places = roots_within(dlog, x, Interval(lower, upper))
        if places is not None:
            ranges = (RangeMap(*ends).inner_ends() for ends in pairwise([lower, *places, upper]))
            signs = [balls.sign(cancel(substitute(dlog, {x: point_between(*r)}))) for r in ranges]
            changes = zip(places, pairwise(signs), strict=True)
            return signs[0], [place for place, (before, after) in changes if before != after], {}
    exact = None if dlog is None else by_descartes(dlog, x, domain)
    samples, bounds = (exact, {}) if exact else by_subdivision(curve, domain, share)
    pairs = ((a, b) for a, b in pairwise(samples) if a.sign != b.sign)
    places = [TurningPoint(curve.unscaled, RangeMap(a.x, b.x), b.sign).place() for a, b in pairs]
    return samples[0].sign, places, bounds


@compared
class TurningPoint:
    """The one point between two rationals at which the slope changes to the sign `after`."""

    curve: Curve
    domain: RangeMap
    after: int

    @property
    def name(self) -> str:
        return f"{'trough' if self.after > 0 else 'peak'} of {self.curve.x}"

    def solved(self, bits: int, known: Bracket | None = None) -> Bracket:
        return solve(
            self._slope(), self.domain, bits, known.coordinates(self.domain) if known else None
        )

    def _slope(self) -> RealFunction:
        """A function that passes from negative to positive at the turn."""
        if self.after > 0:  # in a trough the curve may be zero, and its logarithm infinite
            return self.curve.slope_at
        slope = self.curve.slope_at if self.curve.marginal else self.curve.dlog_at
        return lambda t: -slope(t)

    def residuals(self, near: fmpq) -> Residuals:
        return peak_residuals(self.curve, near, self.domain)

    def linearised(self, near: Scalar, box: arb) -> tuple[Kernel, arb]:
        curve = self.curve
        return curve.derivative.subs({curve.x: near}), curve.second_derivative.ball({curve.x: box})

    def place(self) -> Scalar:
        """A short algebraic number, if one is proved to be the turn; else a certified root."""
        if self.curve.marginal:
            return CostlyRoot(self, None).exact()
        bracket = self.solved(ROOT_BITS)
        guess = algebraic_guess(bracket)
        if guess is not None and self.curve.is_stationary_at(guess):
            return guess
        if (bracket.high - bracket.low) * 2**60 > abs(bracket.middle):
            with suppress(LimitError):
                if (turn := self._beside_zero()) is not None:
                    return IsolatedRoot(turn, turn.solved(ROOT_BITS)).exact()
        return IsolatedRoot(self, bracket).exact()

    def _beside_zero(self) -> "TurningPoint | None":
        """A far component moves a peak from 0 by next to nothing; a log scale has its digits."""
        lower, upper = self.domain.lower, self.domain.upper
        with balls.working(ROOT_BITS):
            side = side_of(self._slope()(fmpq()))
        if not side or lower is None or upper is None or balls.sign(lower * upper) >= 0:
            return None
        return replace(
            self, domain=RangeMap(lower, fmpq()) if side > 0 else RangeMap(fmpq(), upper)
        )


def peak_residuals(curve: Curve, t: fmpq, within: RangeMap) -> Residuals:
    """A smooth peak is equally high a little way to either side: a test that needs no slope."""
    ends = (abs(t - nearby(e)) for e in (within.lower, within.upper) if e is not None)
    offset = min(ends, default=max(abs(t), fmpq(1))) / 2**16
    with balls.working(min(curve.bits + 20, ROOT_BITS)):
        top = curve.height(t)
        while abs(curve.height(t + offset) / top - 1) > 1e-10:
            offset /= 4
    return ((curve.kernel.subs({curve.x: t - offset}), curve.kernel.subs({curve.x: t + offset})),)
