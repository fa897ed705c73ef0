"""Samples of a curve's slope that isolate its turns, so that no peak is missed, however narrow.

The samples come with three proofs:

1. At each, the sign of the slope is certain.
2. Between neighbours, the slope changes sign at most once. So there is exactly one turn between
   samples of opposite signs, and none between samples of the same sign.
3. From the outermost sample to each end, either the slope keeps its sign, or the curve stays
   below a `TailBound`. A caller must show that such a bound is too low to matter.

A rational slope has them from exact root isolation. Any other has them from ball arithmetic on
whole intervals, which are split until each is settled; where that fails, so does the search.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq, fmpq_poly

from symbayes import limits
from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import factor
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import HALF, Scalar, Symbol, univariate
from symbayes.numerics.asymptotics.ends import EndBounds
from symbayes.numerics.concavity import is_log_concave
from symbayes.numerics.curves import Curve
from symbayes.numerics.marginals.marginal import Marginal
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.roots import ROOT_BITS, side_of
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import spend

_ISOLATED_DEGREE = 3000  # past which the Taylor shifts of Descartes' method cost more than boxes
_SHORT_PRODUCT = 6  # factors; the cost of a second derivative by the product rule is their cube
_SHORT_SLOPE = 100  # digits of a slope that is quick to factorise
_SLOPE_BOX_COST = 400  # operations for each factor
_MOST_STRIDES = 100  # towards an end or a peak; each doubles or halves the distance
_SLOPE_STRIDES = 4  # before a short formula's end may be bounded: a slope's sign is the cheaper
_STUBBORN_BOXES = 100  # after which the bounds on the tails are brought inwards
_MOST_AROUND_PEAK = 8  # samples, to find about how high it is
_SLOPE_BITS = 24  # of a marginal, at its peak
_CLIFF = 2.0**-64  # a fall from the level that matters, within one stride
_TAYLOR_ORDER = 12  # the highest order of a zero that is recognised at an end
_OFF_CENTRE = (fmpq(33, 64), fmpq(27, 64), fmpq(41, 64))  # as a turn may be at the very middle


class SlopeSample(NamedTuple):
    """A point, with the proved sign of the slope there, which is never 0."""

    x: fmpq
    sign: int


class TailBound(NamedTuple):
    """From this place to an end the curve stays below the ceiling, whichever way it goes."""

    place: fmpq
    ceiling: Kernel


TailBounds: TypeAlias = dict[int, TailBound]
"""By the side of the end, −1 or 1."""


def by_descartes(dlog: Scalar, x: Symbol, domain: RangeMap) -> list[SlopeSample] | None:
    """For a ratio of rational polynomials on a rational range; None for any other.

    This is the Vincent–Collins–Akritas method: bisect until Descartes' rule of signs allows each
    interval at most one root of the square-free product of all the factors.
    """
    lower, upper = domain.lower, domain.upper
    scale, powers = factor(dlog)
    factors = [univariate(f, x) for f in powers]
    a, b = domain.inner_ends()
    if (a, b) != (lower, upper) or any(f is None for f in factors):
        return None
    whole = math.prod((f for f in factors if f is not None), start=fmpq_poly([scale]))
    if whole.degree() > _ISOLATED_DEGREE:
        return None
    samples: list[SlopeSample] = []
    waiting = [(a, b, _signs(whole, a, b))]
    while waiting:
        a, b, signs = waiting.pop()
        if samples and len(signs) <= 1 + (a != lower and b != upper):
            continue
        samples.append(
            sample := _between(lambda t: balls.sign(whole(t)), x, a, b, (HALF, *_OFF_CENTRE))
        )
        t, sign = sample
        if signs[2:]:
            waiting += (a, t, _signs(whole, a, t)), (t, b, _signs(whole, t, b))
        else:  # with one root at most, the sign at t tells on which side it lies
            waiting.append((a, t, signs) if sign != signs[0] else (t, b, signs))
    # A zero of even order is no turn, but is kept apart from them so that it cannot pass for one.
    pairs = zip(factors, powers.values(), strict=True)
    even = math.prod((f for f, k in pairs if f is not None and k % 2 == 0), start=fmpq_poly([1]))
    return sorted(SlopeSample(t, sign * balls.sign(even(t))) for t, sign in samples)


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


def by_subdivision(
    curve: Curve, domain: RangeMap, share: fmpq
) -> tuple[list[SlopeSample], TailBounds]:
    """For any curve. An end that stays below this share of some height gets a bound instead."""
    marginal = curve.marginal
    if marginal is None and curve.kernel.costly:
        raise _no_formula(curve.x)
    with balls.working(ROOT_BITS):
        search = (
            _MarginalSubdivision(curve, domain, share, marginal)
            if marginal
            else _Subdivision(curve, domain, share)
        )
        return search.refined(search.spread()), search.tail_bounds


class _TaylorModel:
    """A scalar with its derivatives, which bound it closely even where its terms cancel."""

    def __init__(self, s: Scalar, x: Symbol) -> None:
        self.x, self._known = x, [s]

    def _coefficients(self) -> Iterator[Scalar]:
        for k in range(_TAYLOR_ORDER):
            if k == len(self._known):
                self._known.append(derivative(self._known[-1], self.x) / k)
            yield self._known[k]

    def has_no_zero(self, box: arb) -> bool:
        """By Taylor's formula about the middle, with Lagrange's remainder."""
        head, step = arb(), arb(1)
        with suppress(SymbayesError):
            for c in self._coefficients():
                values = head + balls.ball(c, {self.x: box}) * step
                if not values.is_finite() or not values.contains(0):
                    return bool(values.is_finite())
                head += balls.ball(c, {self.x: box.mid()}) * step
                step *= arb(0, box.rad())
                if head.contains(0):
                    break
        return False

    def has_no_zero_beside(self, end: Scalar, box: arb) -> bool:
        """Whether it has none in a box, except perhaps at this end. By Rolle's theorem that holds
        if it is zero at the end, and the same is true of its derivative."""
        with suppress(SymbayesError):
            for c in self._coefficients():
                values = balls.ball(c, {self.x: box})
                if not values.is_finite() or not values.contains(0):
                    return bool(values.is_finite())
                if balls.sign(substitute(c, {self.x: end})):
                    break
        return False


class _Subdivision:
    """First `spread` settles both ends, and then `refined` settles all that lies between."""

    stubborn = _STUBBORN_BOXES

    def __init__(self, curve: Curve, domain: RangeMap, share: fmpq) -> None:
        self.curve, self.shape, self.share = curve, curve.unscaled, share
        self.ends = {-1: domain.lower, 1: domain.upper}
        axis = Interval(domain.lower, domain.upper)
        self.log_concave = len(curve.kernels) == 1 and is_log_concave(curve.kernel, {curve.x: axis})
        self.patience = _SLOPE_STRIDES if _is_short(self.shape) else 0
        self.inner = dict(zip(self.ends, domain.inner_ends(), strict=True))
        self.tail_bounds: TailBounds = {}
        self.levels: dict[int, arb] = {}  # their ceilings, on the scale of the shape
        self.cancels = False  # whether the slope's terms cancel at an end

    def sample(
        self, a: fmpq | None, b: fmpq | None, shares: tuple[fmpq, ...] = _OFF_CENTRE
    ) -> SlopeSample:
        return _between(self.sign_at, self.curve.x, a, b, shares)

    def sign_at(self, t: fmpq) -> int:
        return side_of(self.shape.dlog_at(t))

    def spread(self) -> list[SlopeSample]:
        """Climb to a peak, if there is one, and walk from there until both ends are settled."""
        start = self.sample(self.inner[-1], self.inner[1])
        step, uphill = 2 + 2 * abs(start.x), [start]
        for sample in self.walk(start, step * start.sign):
            if sample.sign != start.sign:
                start, step = self.peak(*sorted((uphill[-1], sample)))
                uphill = [start, *self.walk(start, step * start.sign)]
                break
            uphill.append(sample)
        return sorted([*uphill, *self.walk(start, -step * start.sign)])

    def peak(self, a: SlopeSample, b: SlopeSample) -> tuple[SlopeSample, fmpq]:
        """A point near a peak between two samples, and about the width of that peak."""
        for _ in range(_MOST_STRIDES):
            if (self.shape.dlog_at(a.x) - self.shape.dlog_at(b.x)) * (b.x - a.x) < 2:
                break
            middle = self.sample(a.x, b.x)
            a, b = (middle, b) if middle.sign > 0 else (a, middle)
        with balls.working(8):
            return a, balls.midpoint(arb(b.x - a.x))

    def walk(self, sample: SlopeSample, step: fmpq) -> Iterator[SlopeSample]:
        """Ever longer steps, until beyond the last sample the slope keeps its sign or the curve
        stays low. `EndBounds` proves either, all the way to the end."""
        shape, side = self.shape, balls.sign(step)
        end, near, top = self.ends[side], self.inner[side], sample.x
        slopes, heights = (
            EndBounds(kernel, shape.x, sample.x, step, end)
            for kernel in (shape.scaled_derivative, shape.kernel)
        )
        level = shape.height(top) * self.share
        for count in range(_MOST_STRIDES):
            falls = sample.sign == -side
            if (falls and self.log_concave) or self.is_monotone_to(sample, end):
                return
            if (height := shape.height(sample.x)) * self.share > level:
                top, level = sample.x, height * self.share
            low = falls and count >= self.patience and height < level
            if low and heights.is_below_from(sample.x, level):
                self.tail_bounds[side] = TailBound(sample.x, self.curve.at(top) * self.share)
                self.levels[side] = level
                return
            if slopes.sign_from(sample.x) == sample.sign:
                return
            if count and end is not None and self.is_monotone_beside(sample, end):
                return
            far = sample.x + step * 2**count
            far = far if near is None or (near - far) * side > 0 else near
            yield (sample := self.sample(far, sample.x, tuple(s / 8 for s in _OFF_CENTRE)))
        raise _uncertain(shape.x)

    def is_monotone_to(self, sample: SlopeSample, end: Scalar | None) -> bool:
        """Whether one box shows that there is no turn between a sample and an end."""
        if end is None:
            return False
        most = _most_turns(self.shape, arb(sample.x).union(balls.ball(end)))
        return most == 0 or (most == 1 and self.shape.is_stationary_at(end))

    def is_monotone_beside(self, sample: SlopeSample, end: Scalar) -> bool:
        """The same where the slope's formula is 0/0 at the end, so that no box can hold it."""
        box, factors = arb(sample.x).union(balls.ball(end)), self.slope_factors
        if not factors or not all(f.has_no_zero_beside(end, box) for f in factors):
            return False
        self.cancels = True
        return True

    @cached_property
    def slope_factors(self) -> list[_TaylorModel]:
        """Empty, unless the slope is a short formula."""
        if not _is_short(self.shape):
            return []
        scaled = short_value(self.shape.scaled_derivative, _SHORT_SLOPE)
        factors = () if scaled is None else factor(scaled)[1]
        return [_TaylorModel(f, self.curve.x) for f in factors if f.free_symbols]

    def has_one_turn_at_most(self, box: arb) -> bool:
        if self.log_concave or _most_turns(self.shape, box) < 2:
            return True
        return self.cancels and all(f.has_no_zero(box) for f in self.slope_factors)

    @cached_property
    def height(self) -> Callable[[fmpq], arb]:
        return self.shape.height

    def enclosed(self, box: arb) -> arb:
        spend(_SLOPE_BOX_COST * self.shape.size)
        found: arb = self.shape.kernel.ball({self.shape.x: box})
        return found

    def trimmed(self, samples: list[SlopeSample], side: int) -> list[SlopeSample]:
        """Without the last few, if a tail's bound holds from further in. Where terms cancel, a low
        curve is far easier to bound than its slope is to sign."""
        if (level := self.levels.get(side)) is None:
            return samples
        for _ in range(limits.SLOPE_BOXES):
            if not samples[1:] or samples[-2].sign != -side:
                break
            inner, outer = samples[-2:]
            if self.enclosed(arb(inner.x).union(arb(outer.x))) < level:
                samples.pop()
            elif self.height(outer.x) * 2 < level:
                samples.insert(-1, self.sample(inner.x, outer.x))
            else:
                break
        self.tail_bounds[side] = self.tail_bounds[side]._replace(place=samples[-1].x)
        return samples

    def refined(self, samples: list[SlopeSample]) -> list[SlopeSample]:
        """With more samples between them, until neighbours have at most one turn between them."""
        done, waiting = samples[:1], samples[:0:-1]
        for count in range(limits.SLOPE_BOXES):
            if count == self.stubborn and self.levels:
                samples = self.trimmed(self.trimmed([*done, *waiting[::-1]], 1)[::-1], -1)[::-1]
                done, waiting = samples[:1], samples[:0:-1]
            if not waiting:
                return done
            a, b = done[-1].x, waiting[-1].x
            with balls.working(ROOT_BITS + max(a.height_bits(), b.height_bits())):
                if self.has_one_turn_at_most(arb(a).union(arb(b))):
                    done.append(waiting.pop())
                    continue
            if (b - a) * 2**ROOT_BITS < max(abs(a), abs(b)):
                break
            waiting.append(self.sample(a, b))
        raise _uncertain(self.curve.x)


class _MarginalSubdivision(_Subdivision):
    """The same for an integral over other variables, whose mesh gives the bounds."""

    stubborn = _STUBBORN_BOXES // 10

    def __init__(self, curve: Curve, domain: RangeMap, share: fmpq, marginal: Marginal) -> None:
        super().__init__(curve, domain, share)
        self.marginal, self.log_concave = marginal, marginal.log_concave
        self.bits = _SLOPE_BITS + 2 * (share.q.bit_length() - share.p.bit_length())

    def sign_at(self, t: fmpq) -> int:
        return side_of(self.marginal.slope(t, self.bits))

    def spread(self) -> list[SlopeSample]:
        marginal = self.marginal
        if marginal.direction:
            return [SlopeSample(marginal.hill.centre, marginal.direction)]
        if not (self.log_concave or marginal.has_ceiling):
            raise _no_formula(self.curve.x)
        centre, width = marginal.hill
        samples = [self.towards(centre, width / 8)]
        for side in (samples[0].sign, -samples[0].sign):
            samples += self.outwards(samples, side * width * (1 - self.share / 2))
        return sorted(samples)

    def towards(self, start: fmpq, step: fmpq) -> SlopeSample:
        """A sample up to about a step away; nearer, where the curve is too low to show a sign."""
        near, far = self.inner[balls.sign(step)], start + 2 * step
        far = far if near is None or (near - far) * step > 0 else near
        shares = (fmpq(3, 4) if far == near else _OFF_CENTRE[0], fmpq(1, 7), fmpq(1, 61))
        return self.sample(start, far, shares)

    def outwards(self, known: list[SlopeSample], step: fmpq) -> list[SlopeSample]:
        """Ever longer steps, until the curve falls for good or stays low."""
        side, marginal, found = balls.sign(step), self.marginal, known[:1]
        end = self.ends[side]
        for _ in range(_MOST_STRIDES):
            x, sign = found[-1]
            if self.log_concave:
                if sign == -side or (isinstance(end, fmpq) and self.sign_at(end) == side):
                    return found[1:]
            elif end is not None and self.keeps_sign_to(found[-1], end):
                return found[1:]
            elif sign == -side:
                top = max((s.x for s in known + found), key=lambda t: self.height(t).mid())
                if marginal.ceiling(x, side, self.bits) < (level := self.height(top) * self.share):
                    self.retreat(found, side, level)
                    self.tail_bounds[side] = TailBound(found[-1].x, self.curve.at(top) * self.share)
                    self.levels[side] = level
                    return found[1:]
            found.append(self.towards(x, step))
            if (sign, found[-1].sign) == (side, -side) and not self.log_concave:
                found[-2:] = self.around_peak(*found[-2:])
            step *= fmpq(3, 2)
        raise _uncertain(self.curve.x)

    def around_peak(self, a: SlopeSample, b: SlopeSample) -> list[SlopeSample]:
        """With more between them, where a stride has passed far over the top."""
        before, after = [a], [b]
        while len(before + after) < _MOST_AROUND_PEAK:
            low, high = sorted(self.height(s.x).mid() for s in (before[-1], after[-1]))
            if low * 2 > high:
                break
            middle = self.sample(before[-1].x, after[-1].x)
            (before if middle.sign == a.sign else after).append(middle)
        return before + after[::-1]

    def retreat(self, found: list[SlopeSample], side: int, level: arb) -> None:
        """Bring the last sample back from the foot of a cliff, which would take many boxes."""
        for _ in range(_MOST_STRIDES if found[1:] else 0):
            if not self.marginal.ceiling(found[-1].x, side, self.bits) < level * _CLIFF:
                return
            nearer = self.sample(found[-2].x, found[-1].x)
            if nearer.sign == -side and self.marginal.ceiling(nearer.x, side, self.bits) < level:
                found[-1] = nearer
            else:
                found.insert(-1, nearer)

    def keeps_sign_to(self, sample: SlopeSample, end: Scalar) -> bool:
        box = arb(sample.x).union(balls.ball(end))
        sign = side_of(self.marginal.density(box, self.bits, 1)[1])
        return (sign or self.marginal.sign_beside(sample.x, end, self.bits)) == sample.sign

    @cached_property
    def height(self) -> Callable[[fmpq], arb]:
        return cache(lambda t: self.marginal.density(t, self.bits)[0])

    def enclosed(self, box: arb) -> arb:
        return self.marginal.density(box, self.bits)[0]

    def has_one_turn_at_most(self, box: arb) -> bool:
        if self.log_concave:
            return True
        _, first, second = self.marginal.density(box, self.bits, 2)
        if side_of(first) or side_of(second):
            return True
        at_middle = self.marginal.density(box.mid(), self.bits, 1)[1]
        return bool(side_of(at_middle + second * (box - box.mid())))


def _no_formula(x: Symbol) -> UnsolvedError:
    return UnsolvedError(
        f"The density of {x} is an integral with no formula, and its peaks could not be "
        "certified. Use the mean, the median or .interval, which need none."
    )


def _is_short(curve: Curve) -> bool:
    return all(
        len(k.flat.split(frozenset({curve.x}))[0].powers) <= _SHORT_PRODUCT for k in curve.kernels
    )


def _most_turns(curve: Curve, box: arb) -> int:
    """0 or 1, if there are proved to be no more turns than that in the box; else 2.

    For f = Σ fᵢ with lᵢ = (log fᵢ)′, and any one term f₀, the slope has the sign of
    g = Σ (fᵢ/f₀) lᵢ, whose derivative is Σ (fᵢ/f₀) (lᵢ′ + lᵢ (lᵢ − l₀)). There is no turn if the
    ball of g, or its centred form, excludes 0; and by Rolle's theorem at most one if that of g′
    does. Ratios and logarithms keep the balls narrow where f spans many orders of magnitude.
    """
    spend(_SLOPE_BOX_COST * curve.size)
    at = {curve.x: box}
    dlogs = [dlog.ball(at) for dlog in curve.dlog]
    if all(r > 0 for r in dlogs) or all(r < 0 for r in dlogs):
        return 0
    if not all(r.is_finite() for r in dlogs):
        # The product rule is cubic in the factors; with many, a smaller box costs less.
        if not _is_short(curve):
            return 2
        if side_of(curve.derivative.ball(at)):
            return 0
        return 1 if side_of(curve.second_derivative.ball(at)) else 2
    # Each kernel relative to the largest, by the mean value theorem for its logarithm.
    weights = curve.weights(balls.midpoint(box))
    top = max(range(len(weights)), key=lambda i: weights[i].mid())
    first, second = dlogs[top], curve.d2log[top].ball(at)
    for i, (weight, dlog) in enumerate(zip(weights, dlogs, strict=True)):
        if i != top:
            gap = dlog - dlogs[top]
            share = weight / weights[top] * (gap * (box - box.mid())).exp()
            first += share * dlog
            second += share * (curve.d2log[i].ball(at) + dlog * gap)
    if side_of(first) or side_of(second):
        return 0 if side_of(first) else 1
    at_middle = curve.weighted_dlog(balls.midpoint(box), weights) / weights[top]
    return 0 if side_of(at_middle + second * (box - box.mid())) else 2


def _between(
    sign_at: Callable[[fmpq], int],
    x: Symbol,
    a: fmpq | None,
    b: fmpq | None,
    shares: tuple[fmpq, ...] = _OFF_CENTRE,
) -> SlopeSample:
    """A rational some share of the way from a to b, at which the slope is not zero."""
    for share in shares:
        if a is not None and b is not None:
            t = a + (b - a) * share
        elif a is not None:
            t = a + (1 + abs(a)) * 4 * share
        else:
            t = share if b is None else b - (1 + abs(b)) * 4 * share
        if side := sign_at(t):
            return SlopeSample(t, side)
    raise _uncertain(x)


def _uncertain(x: Symbol) -> UnsolvedError:
    return UnsolvedError(
        f"Where the curve in {x} rises and where it falls could not be certified: it may have a "
        "flat peak, or peaks without end. Truncate its range, or use the median or .interval."
    )
