"""Where a curve turns: exactly if that is a short equation, and else as certified roots."""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from flint import arb, fmpq

from symbayes.algebra.cuts import point_between, roots_within
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval
from symbayes.errors import LimitError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import coefficients, substitute
from symbayes.exact.scalars import Poly, Scalar, Symbol
from symbayes.numerics.curves import Curve, Formula
from symbayes.numerics.derivatives import rational_log_slope
from symbayes.numerics.root_factors import Open, Residuals
from symbayes.numerics.roots import (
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
from symbayes.numerics.slope_samples import Lows, isolated, searched
from symbayes.runtime.records import compared

MOST_DEGREE = 12  # of an equation that is solved exactly


class Turns(NamedTuple):
    """The sign of the slope at the lower end, and each point at which it changes.

    Turns within the `lows` are not sought.
    """

    way: int
    places: list[Scalar]
    lows: Lows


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

    def linearised(self, near: Scalar, box: arb) -> tuple[Kernel, arb]:
        curve = self.curve
        return curve.derivative.subs({curve.x: near}), curve.second_derivative.ball({curve.x: box})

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


def turns(curve: Curve, lower: Scalar | None, upper: Scalar | None, share: fmpq) -> Turns:
    """Next to an end, a part that stays below this share of the highest may be passed over."""
    rate = rational_log_slope(curve.kernel, curve.x) if len(curve.kernels) == 1 else None
    if rate is not None and all(is_short(f, curve.x) for f in factor(rate)[1]):
        places = roots_within(rate, curve.x, Interval(lower, upper))
        if places is not None:
            ranges = (rationals(*ends) for ends in pairwise([lower, *places, upper]))
            ways = [_sign_at(rate, curve.x, point_between(*ends)) for ends in ranges]
            changes = zip(places, pairwise(ways), strict=True)
            return Turns(ways[0], [place for place, (way, after) in changes if way != after], {})
    exact = None if rate is None else isolated(rate, curve.x, lower, upper)
    marks, lows = (exact, {}) if exact else searched(curve, lower, upper, share)
    pairs = ((a, b) for a, b in pairwise(marks) if a.way != b.way)
    places = [Turn(curve.unscaled, Chart(a.t, b.t), b.way).place() for a, b in pairs]
    return Turns(marks[0].way, places, lows)


def is_short(p: Poly, x: Symbol) -> bool:
    """Whether it is a polynomial whose roots are worth writing down."""
    powers = coefficients(p, x)
    return powers is not None and max(powers) <= MOST_DEGREE


def _sign_at(rate: Scalar, x: Symbol, t: Scalar) -> int:
    return balls.sign(cancel(substitute(rate, {x: t})))
