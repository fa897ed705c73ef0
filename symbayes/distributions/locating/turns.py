"""Where a sum of kernels turns, by interval arithmetic: no peak, however narrow, is missed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import field, replace
from itertools import pairwise

import sympy
from flint import arb, fmpq

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import (
    Base,
    Factor,
    Gamma,
    Kernel,
    Total,
    as_kernel,
    base_symbols,
    total,
)
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.signs import sign_on
from symbayes.distributions.locating.answers import Open, Residuals, precise
from symbayes.distributions.locating.roots import (
    BITS,
    Bracket,
    Chart,
    algebraic_guess,
    ball_at,
    nearby,
    solve,
)
from symbayes.distributions.locating.slopes import (
    log_slope,
    log_slope_terms,
    plain_log_slope,
    slope,
)
from symbayes.errors import LimitError, SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel
from symbayes.exact.lazy import cached_property
from symbayes.exact.records import compared
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    as_integer,
    coefficients,
    derivative,
    from_sympy,
    linear,
    substitute,
)
from symbayes.integration.special.incomplete_beta import BetaCdf
from symbayes.integration.special.incomplete_gamma import GammaCdf

_FEW = 6
_MOST_BOXES = 3000
_MOST_ZONES = 40  # attempts to settle the part next to an end
_SPLITS = (fmpq(33, 64), fmpq(27, 64), fmpq(41, 64))  # off the middle, where a turn may be


def _side(x: arb) -> int:
    return int(x > 0) - int(x < 0)


@compared
class Slope:
    """The slope of Σ kernels, each of which is above zero."""

    kernels: tuple[Kernel, ...]
    x: Symbol

    @cached_property
    def rates(self) -> list[Kernel]:
        return [log_slope(kernel, self.x) for kernel in self.kernels]

    @cached_property
    def bends(self) -> list[Kernel]:
        return [slope(rate, self.x) for rate in self.rates]

    @cached_property
    def whole(self) -> tuple[Kernel, Kernel]:
        """The first and second derivatives, which are finite where a kernel is zero."""
        first = total(slope(kernel, self.x) for kernel in self.kernels)
        return first, slope(first, self.x)

    @cached_property
    def single_peaked(self) -> bool:
        """Whether it is one kernel whose factors show that its logarithm is strictly concave."""
        kernel = self.kernels[0].flat.split(frozenset({self.x}))[0]
        plain = len(self.kernels) == 1 and linear(kernel.exponent, self.x) is not None
        tails = [base for base in kernel.powers if isinstance(base, BetaCdf)]
        concave = (_is_log_concave(base, e, self.x) for base, e in kernel.powers.items())
        return plain and 0 < len(tails) < len(kernel.powers) and all(concave)

    def _weights(self, t: fmpq) -> list[arb]:
        return [ball_at(k, self.x, t) for k in self.kernels] if self.kernels[1:] else [arb(1)]

    def at(self, t: fmpq) -> arb:
        """The derivative of the logarithm."""
        weights = self._weights(t)
        parts = (w * ball_at(r, self.x, t) for w, r in zip(weights, self.rates, strict=True))
        return sum(parts, arb(0)) / sum(weights, arb(0))

    def is_level_at(self, value: Scalar) -> bool:
        """Whether the slope is proved to be exactly zero."""
        first = self.kernels[0]
        scaled = (k / first * rate for k, rate in zip(self.kernels, self.rates, strict=True))
        for kernel in (total(scaled), self.whole[0]):
            try:
                found = short_value(kernel.subs({self.x: value}))
            except SymbayesError:
                continue
            return found is not None and cancel(found) == 0
        return False

    def most_turns(self, box: arb, inside: bool = False) -> int:
        """0 or 1, if there are proved to be no more turns than that in the box; else 2."""
        if self.single_peaked and inside:
            return 1
        at = {self.x: box}
        rates = [rate.ball(at) for rate in self.rates]
        if all(r > 0 for r in rates) or all(r < 0 for r in rates):
            return 0
        if not all(r.is_finite() for r in rates):
            # The product rule is cubic in the factors; with many, a smaller box costs less.
            few = all(len(k.flat.split(frozenset(at))[0].powers) <= _FEW for k in self.kernels)
            return next(
                (n for n, k in enumerate(self.whole if few else ()) if _side(k.ball(at))), 2
            )
        # Each kernel relative to the largest, by the mean value theorem for its logarithm.
        weights = self._weights(balls.midpoint(box))
        top = max(range(len(weights)), key=lambda i: weights[i].mid())
        first, second = rates[top], self.bends[top].ball(at)
        for i, (weight, rate) in enumerate(zip(weights, rates, strict=True)):
            if i != top:
                gap = rate - rates[top]
                share = weight / weights[top] * (gap * (box - box.mid())).exp()
                first += share * rate
                second += share * (self.bends[i].ball(at) + rate * gap)
        return 0 if _side(first) else 1 if _side(second) else 2


@compared
class Turn:
    """The one point between two rationals at which the slope changes to the sign `after`."""

    slope: Slope
    chart: Chart
    after: int
    bracket: Bracket | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return f"{'trough' if self.after > 0 else 'peak'} of {self.slope.x}"

    def solved(self, bits: int) -> Bracket:
        return solve(self._excess, self.chart, bits, self.bracket)

    def _excess(self, t: fmpq) -> arb:
        if self.after > 0:  # in a trough the curve may be zero, and its logarithm infinite
            return ball_at(self.slope.whole[0], self.slope.x, t)
        return -self.slope.at(t)

    def enclose(self) -> arb:
        if self.bracket is not None and precise(ball := self.bracket.ball()):
            return ball
        return self.solved(balls.precision()).ball()

    def residuals(self) -> Residuals:
        middle = (self.bracket or self.solved(BITS)).middle
        return level_sides(total(self.slope.kernels), self.slope.x, middle, self.chart)

    def place(self) -> Scalar:
        bracket = self.solved(BITS)
        guess = algebraic_guess(bracket)
        if guess is not None and self.slope.is_level_at(guess):
            return guess
        turn = replace(self, bracket=bracket)
        if (bracket.high - bracket.low) * 2**60 > abs(bracket.middle):
            with suppress(LimitError):
                turn = self._beside_zero() or turn
        return Open(turn).exact()

    def _beside_zero(self) -> "Turn | None":
        """A far component moves a peak from 0 by next to nothing; a log scale has its digits."""
        lower, upper = self.chart.lower, self.chart.upper
        with balls.working(BITS):
            side = _side(self._excess(fmpq()))
        if not side or lower is None or upper is None or balls.sign(lower * upper) >= 0:
            return None
        turn = replace(self, chart=Chart(lower, fmpq()) if side > 0 else Chart(fmpq(), upper))
        return replace(turn, bracket=turn.solved(BITS))


def level_sides(kernel: Kernel, x: Symbol, t: fmpq, within: Chart) -> Residuals:
    """A smooth peak is equally high a little way to either side: a test that needs no slope."""
    ends = (abs(t - nearby(as_kernel(e))) for e in (within.lower, within.upper) if e is not None)
    way = min(ends, default=max(abs(t), fmpq(1))) / 2**16
    with balls.working(2 * BITS):
        top = ball_at(kernel, x, t)
        while abs(ball_at(kernel, x, t + way) / top - 1) > 1e-10:
            way /= 4
    return ((kernel.subs({x: t - way}), kernel.subs({x: t + way})),)


def turns(curve: Slope, lower: Scalar | None, upper: Scalar | None) -> tuple[int, list[Scalar]]:
    """The sign of the slope at the lower end, and each point at which it changes."""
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
                if curve.most_turns(arb(a).union(arb(b)), inside=True) < 2:
                    done.append(waiting.pop())
                    continue
            if (b - a) * 2**BITS < max(abs(a), abs(b)):
                break
            waiting.append(_point(curve, a, b))
    if waiting:
        raise _uncertain(curve.x)
    changes = ((a, b) for a, b in pairwise(done) if a[1] != b[1])
    return done[0][1], [Turn(curve, Chart(a[0], b[0]), b[1]).place() for a, b in changes]


def _uncertain(x: Symbol) -> UnsolvedError:
    return UnsolvedError(
        f"Where the curve in {x} rises and where it falls could not be certified: it may have a "
        "flat peak, or peaks without end. Truncate its range, or use the median or .interval."
    )


def _point(
    curve: Slope, lower: Scalar | None, upper: Scalar | None, shares: tuple[fmpq, ...] = _SPLITS
) -> tuple[fmpq, int]:
    """A rational in a range, with the sign of the slope there, which is not zero."""
    a, b = (
        e if e is None or isinstance(e, fmpq) else nearby(as_kernel(e), 400) for e in (lower, upper)
    )
    for share in shares:
        if a is not None and b is not None:
            t = a + (b - a) * share
        elif a is not None:
            t = a + (1 + abs(a)) * 4 * share
        else:
            t = share if b is None else b - (1 + abs(b)) * 4 * share
        if side := _side(curve.at(t)):
            return t, side
    raise _uncertain(curve.x)


def _outwards(
    curve: Slope, start: tuple[fmpq, int], end: Scalar | None, side: int
) -> Iterator[tuple[fmpq, int]]:
    """Points towards an end, until the slope is proved to keep its sign beyond the last."""
    shares = (
        tuple(s / 8 if side < 0 else 1 - s / 8 for s in _SPLITS) if end is not None else _SPLITS
    )
    for _ in range(_MOST_ZONES):
        ends = (start[0], end)[::side]
        box = None if end is None else arb(start[0]).union(balls.ball(end))
        most = 2 if box is None else curve.most_turns(box)
        if most == 0 or (most == 1 and end is not None and curve.is_level_at(end)):
            return
        if _dominated(curve, *start, side, box, Region({curve.x: Interval(*ends)})):
            return
        yield (start := _point(curve, ends[0], ends[1], shares))
    raise _uncertain(curve.x)


def _dominated(
    curve: Slope, t: fmpq, way: int, side: int, box: arb | None, zone: Region, depth: int = 1
) -> bool:
    """Whether, from t to an end, one term of the slope outweighs all that may oppose it."""
    x = curve.x
    if depth and way == -side and curve.single_peaked:
        return True
    smooth = depth and len(curve.kernels) == 1 and _is_smooth(curve.kernels[0].flat, zone)
    if smooth and _sign(curve.bends[0], zone) in (0, way * side):
        return True  # the slope only moves further from zero
    terms: list[tuple[Kernel, int | None]] = []
    for kernel in curve.kernels:
        rate = plain_log_slope(kernel, x)
        if rate is not None and (found := sign_on(rate, zone)) is not None:
            terms += [(kernel * rate, found)] * abs(found)
        else:
            terms += ((kernel * r, _sign(r, zone)) for r in log_slope_terms(kernel, x))
    against = [kernel for kernel, found in terms if found != way]
    leaders = [kernel for kernel, found in terms if found == way]
    if not against or not leaders:
        return not against

    def most(ratio: Kernel, size: arb) -> arb:
        """A bound on a ratio in the zone: by intervals, or its size at t if it only shrinks."""
        if box is not None and (on_box := abs(ratio.ball({x: box}))) < 1:
            return on_box  # type: ignore[no-any-return]
        shrinks = _trend(ratio, x, zone) in (0, -side) or (
            depth and _dominated(Slope((ratio,), x), t, -side, side, box, zone, depth - 1)
        )
        return size if shrinks else arb(1)

    leaders.sort(key=lambda kernel: -abs(ball_at(kernel, x, t)).mid())
    for leader in leaders[:2]:
        ratios = [(kernel / leader).flat for kernel in against]
        sizes = [abs(ball_at(ratio, x, t)) for ratio in ratios]
        if sum(sizes, arb(0)) < 1 and sum(map(most, ratios, sizes), arb(0)) < 1:
            return True
    return False


def _is_log_concave(base: Base, e: Scalar, x: Symbol) -> bool:
    """For a positive power of a linear factor, or of a beta cdf with shapes of 1 or more."""
    if isinstance(base, BetaCdf) and all(isinstance(s, fmpq) and s >= 1 for s in (base.a, base.b)):
        base = base.x
    return isinstance(e, fmpq) and e > 0 and isinstance(base, Poly) and linear(base, x) is not None


def _is_smooth(kernel: Kernel, zone: Region) -> bool:
    (x,) = zone.axes
    powers = coefficients(kernel.exponent, x)
    bases = (base for base in kernel.powers if x in base_symbols(base))
    if powers is None or min(powers, default=0) < 0:
        return False
    return all(_never_zero(base, zone) for base in bases)


def _never_zero(base: Base, zone: Region) -> bool:
    """Whether the form shows no zero or pole inside the zone, where the slope would jump."""
    (x,) = zone.axes
    if isinstance(base, Gamma):
        return _never_zero(base.argument, zone) and sign_on(base.argument, zone) == 1
    if not isinstance(base, Poly):
        return isinstance(base, Factor) and base.positive
    if linear(base, x):
        return sign_on(base, zone) is not None
    exponentials = all(
        isinstance(g, sympy.exp) and linear(from_sympy(g.exp), x) for g in base.generators
    )
    return exponentials and min(base.terms.values()) > 0


def _trend(kernel: Kernel, x: Symbol, zone: Region) -> int | None:
    """1 if |kernel| is proved never to fall in the zone, −1 never to rise, and 0 if constant."""
    found = _sign(log_slope(kernel, x), zone)
    if found is None and (rate := plain_log_slope(kernel, x)) is not None:
        return sign_on(rate, zone)
    return found


def _sign(kernel: Kernel, zone: Region) -> int | None:
    """As `sign_on`, for a kernel."""
    flat = kernel.flat
    side = balls.sign(flat.coefficient)
    for base, e in flat.powers.items():
        if (as_integer(e) or 0) % 2 == 0:
            continue
        if isinstance(base, Total):
            sides = {_sign(part, zone) for part in base.parts} - {0}
            found = sides.pop() if len(sides) == 1 else None
        elif isinstance(base, Factor):
            found = 1 if base.positive or isinstance(base, BetaCdf | GammaCdf) else None
        else:
            found = sign_on(base, zone) or _sign_of_function(base, zone)
        if found is None:
            return None
        side *= found
    return side


def _sign_of_function(s: Scalar, zone: Region) -> int | None:
    """The sign of the trigamma function, and of what is monotone from a zero at an end."""
    ((x, axis),) = zone.axes.items()
    g = s.lone_generator if isinstance(s, Poly) else None
    if isinstance(g, sympy.polygamma):
        return 1 if g.args[0] == 1 and sign_on(from_sympy(g.args[1]), zone) == 1 else None
    if axis.lower is None or axis.upper is None:
        return None
    way = _side(
        balls.ball(derivative(s, x), {x: balls.ball(axis.lower).union(balls.ball(axis.upper))})
    )
    for end, inward in ((axis.lower, 1), (axis.upper, -1)) if way else ():
        if substitute(s, {x: end}) == 0:
            return way * inward
    return None
