"""Points that keep the turns of a curve apart, so that no peak is missed, however narrow."""

import math
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq, fmpq_poly

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import Kernel
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import factor
from symbayes.exact.scalars import HALF, Scalar, Symbol, univariate
from symbayes.numerics.curves import Curve
from symbayes.numerics.derivatives import TaylorModel, is_log_concave
from symbayes.numerics.quadrature.end_bounds import Approach
from symbayes.numerics.roots import BITS, rationals, side_of
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import spend

_MOST_DEGREE = 3000  # of a polynomial whose roots are isolated exactly
_FEW = 6  # factors
_SHORT_SLOPE = 100  # digits of a slope that is factorised
_MOST_BOXES = 3000
_BOX_COST = 400  # operations for each factor
_MOST_STEPS = 100  # towards an end, or towards a peak
_FIRST_STEPS = 4  # in which only its slope may settle a short formula, for a plainer lesson
_SPLITS = (fmpq(33, 64), fmpq(27, 64), fmpq(41, 64))  # off the middle, where a turn may be


class SlopeSample(NamedTuple):
    """A point, with the sign of the slope there. Between neighbours there is at most one turn."""

    t: fmpq
    way: int


class Low(NamedTuple):
    """From this place to an end the curve stays below the ceiling, whichever way it goes."""

    place: fmpq
    ceiling: Kernel


Lows: TypeAlias = dict[int, Low]
"""By the side of the end, −1 or 1."""


def isolated(
    rate: Scalar, x: Symbol, lower: Scalar | None, upper: Scalar | None
) -> list[SlopeSample] | None:
    """For a ratio of rational polynomials on a rational range, by Descartes' rule of signs."""
    scale, powers = factor(rate)
    factors = [univariate(f, x) for f in powers]
    a, b = rationals(lower, upper)
    if (a, b) != (lower, upper) or any(f is None for f in factors):
        return None
    whole = math.prod((f for f in factors if f is not None), start=fmpq_poly([scale]))
    if whole.degree() > _MOST_DEGREE:
        return None
    marks: list[SlopeSample] = []
    waiting = [(a, b, _signs(whole, a, b))]
    while waiting:
        a, b, signs = waiting.pop()
        if marks and len(signs) <= 1 + (a != lower and b != upper):
            continue
        marks.append(mark := _between(lambda t: balls.sign(whole(t)), x, a, b, (HALF, *_SPLITS)))
        t, way = mark
        if signs[2:]:
            waiting += (a, t, _signs(whole, a, t)), (t, b, _signs(whole, t, b))
        else:  # with one root at most, the sign at t tells on which side it lies
            waiting.append((a, t, signs) if way != signs[0] else (t, b, signs))
    # A zero of even order is no turn, but is kept apart from them so that it cannot pass for one.
    pairs = zip(factors, powers.values(), strict=True)
    even = math.prod((f for f, k in pairs if f is not None and k % 2 == 0), start=fmpq_poly([1]))
    return sorted(SlopeSample(t, way * balls.sign(even(t))) for t, way in marks)


def _signs(p: fmpq_poly, a: fmpq | None, b: fmpq | None) -> list[int]:
    """The runs of signs in the coefficients, once the range is mapped to the positive numbers.

    They start and finish as p does, and change at least as often.
    """
    if a is not None and b is not None:
        p = fmpq_poly(p(fmpq_poly([b, a - b])).numer().coeffs()[::-1])(fmpq_poly([1, 1]))
    elif a is not None:
        p = p(fmpq_poly([a, 1]))
    elif b is not None:
        p = p(fmpq_poly([b, -1]))
    else:
        return [0, 0, 0]  # unknown, so that the line is split
    runs = [side for side, _ in groupby(1 if c > 0 else -1 for c in p.numer().coeffs() if c)]
    return runs[::-1] if a is None else runs


def searched(
    curve: Curve, lower: Scalar | None, upper: Scalar | None, share: fmpq
) -> tuple[list[SlopeSample], Lows]:
    """By interval arithmetic. An end that stays below this share of some height is a `Low`."""
    with balls.working(BITS):
        search = _Search(curve, {-1: lower, 1: upper}, share)
        return search.refined(search.spread()), search.lows


class _Search:
    def __init__(self, curve: Curve, ends: dict[int, Scalar | None], share: fmpq) -> None:
        self.curve, self.shape, self.ends, self.share = curve, curve.unscaled, ends, share
        self.one_peak = len(curve.kernels) == 1 and is_log_concave(curve.kernel, curve.x)
        self.patience = _FIRST_STEPS if _is_short(self.shape) else 0
        self.inner = dict(zip(ends, rationals(ends[-1], ends[1]), strict=True))
        self.lows: Lows = {}
        self.cancels = False  # whether an end needed `leaves`

    def mark(
        self, a: fmpq | None, b: fmpq | None, shares: tuple[fmpq, ...] = _SPLITS
    ) -> SlopeSample:
        return _between(lambda t: side_of(self.shape.rate(t)), self.curve.x, a, b, shares)

    def spread(self) -> list[SlopeSample]:
        """Climb to a peak, if there is one, and walk from there until both ends are settled."""
        start = self.mark(self.inner[-1], self.inner[1])
        step, uphill = 2 + 2 * abs(start.t), [start]
        for mark in self.walk(start, step * start.way):
            if mark.way != start.way:
                start, step = self.peak(*sorted((uphill[-1], mark)))
                uphill = [start, *self.walk(start, step * start.way)]
                break
            uphill.append(mark)
        return sorted([*uphill, *self.walk(start, -step * start.way)])

    def peak(self, a: SlopeSample, b: SlopeSample) -> tuple[SlopeSample, fmpq]:
        """A point near a peak between two marks, and about the width of that peak."""
        for _ in range(_MOST_STEPS):
            if (self.shape.rate(a.t) - self.shape.rate(b.t)) * (b.t - a.t) < 2:
                break
            middle = self.mark(a.t, b.t)
            a, b = (middle, b) if middle.way > 0 else (a, middle)
        with balls.working(8):
            return a, balls.midpoint(arb(b.t - a.t))

    def walk(self, mark: SlopeSample, step: fmpq) -> Iterator[SlopeSample]:
        """Ever longer steps, until from the last mark on the slope keeps its sign or the curve
        stays low. The bounds that quadrature has for tails prove either."""
        shape, side = self.shape, balls.sign(step)
        end, near, top = self.ends[side], self.inner[side], mark.t
        slopes, heights = (
            Approach(kernel, shape.x, mark.t, step, end) for kernel in (shape.tilt, shape.kernel)
        )
        level = shape.height(top) * self.share
        for count in range(_MOST_STEPS):
            falls = mark.way == -side
            if (falls and self.one_peak) or self.reaches(mark, end):
                return
            if (height := shape.height(mark.t)) * self.share > level:
                top, level = mark.t, height * self.share
            low = falls and count >= self.patience and height < level
            if low and heights.is_below_from(mark.t, level):
                self.lows[side] = Low(mark.t, self.curve.at(top) * self.share)
                return
            if slopes.sign_from(mark.t) == mark.way:
                return
            if count and end is not None and self.leaves(mark, end):
                return
            far = mark.t + step * 2**count
            far = far if near is None or (near - far) * side > 0 else near
            yield (mark := self.mark(far, mark.t, tuple(s / 8 for s in _SPLITS)))
        raise _uncertain(shape.x)

    def reaches(self, mark: SlopeSample, end: Scalar | None) -> bool:
        """Whether one box shows that there is no turn between a mark and an end."""
        if end is None:
            return False
        most = _most_turns(self.shape, arb(mark.t).union(balls.ball(end)))
        return most == 0 or (most == 1 and self.shape.is_level_at(end))

    def leaves(self, mark: SlopeSample, end: Scalar) -> bool:
        """The same where the slope's formula is 0/0 at the end, so that no box can hold it."""
        box, factors = arb(mark.t).union(balls.ball(end)), self.slope_factors
        if not factors or not all(f.has_no_zero_beside(end, box) for f in factors):
            return False
        self.cancels = True
        return True

    @cached_property
    def slope_factors(self) -> list[TaylorModel]:
        """Empty, unless the slope is a short formula."""
        tilt = short_value(self.shape.tilt, _SHORT_SLOPE) if _is_short(self.shape) else None
        factors = () if tilt is None else factor(tilt)[1]
        return [TaylorModel(f, self.curve.x) for f in factors if f.free_symbols]

    def is_simple(self, box: arb) -> bool:
        """Whether there is at most one turn in it."""
        if self.one_peak or _most_turns(self.shape, box) < 2:
            return True
        return self.cancels and all(f.has_no_zero(box) for f in self.slope_factors)

    def refined(self, marks: list[SlopeSample]) -> list[SlopeSample]:
        """With more marks between them, until neighbours have at most one turn between them."""
        done, waiting = marks[:1], marks[:0:-1]
        for _ in range(_MOST_BOXES):
            if not waiting:
                return done
            a, b = done[-1].t, waiting[-1].t
            with balls.working(BITS + max(a.height_bits(), b.height_bits())):
                if self.is_simple(arb(a).union(arb(b))):
                    done.append(waiting.pop())
                    continue
            if (b - a) * 2**BITS < max(abs(a), abs(b)):
                break
            waiting.append(self.mark(a, b))
        raise _uncertain(self.curve.x)


def _is_short(curve: Curve) -> bool:
    return all(len(k.flat.split(frozenset({curve.x}))[0].powers) <= _FEW for k in curve.kernels)


def _most_turns(curve: Curve, box: arb) -> int:
    """0 or 1, if there are proved to be no more turns than that in the box; else 2."""
    spend(_BOX_COST * curve.size)
    at = {curve.x: box}
    rates = [rate.ball(at) for rate in curve.rates]
    if all(r > 0 for r in rates) or all(r < 0 for r in rates):
        return 0
    if not all(r.is_finite() for r in rates):
        # The product rule is cubic in the factors; with many, a smaller box costs less.
        if not _is_short(curve):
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
    if side_of(first) or side_of(second):
        return 0 if side_of(first) else 1
    at_middle = curve.weighted_rates(balls.midpoint(box), weights) / weights[top]
    return 0 if side_of(at_middle + second * (box - box.mid())) else 2


def _between(
    way: Callable[[fmpq], int],
    x: Symbol,
    a: fmpq | None,
    b: fmpq | None,
    shares: tuple[fmpq, ...] = _SPLITS,
) -> SlopeSample:
    """A rational some share of the way from a to b, at which the slope is not zero."""
    for share in shares:
        if a is not None and b is not None:
            t = a + (b - a) * share
        elif a is not None:
            t = a + (1 + abs(a)) * 4 * share
        else:
            t = share if b is None else b - (1 + abs(b)) * 4 * share
        if side := way(t):
            return SlopeSample(t, side)
    raise _uncertain(x)


def _uncertain(x: Symbol) -> UnsolvedError:
    return UnsolvedError(
        f"Where the curve in {x} rises and where it falls could not be certified: it may have a "
        "flat peak, or peaks without end. Truncate its range, or use the median or .interval."
    )
