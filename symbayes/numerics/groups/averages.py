"""h = ∫ L(u) p(u) du for one likelihood L and many densities p, on one tree of spans.

The method is that of `quadrature/gauss_legendre.py`. On a panel |Lp| ≤ M inside the ellipse with
ρ = 3, so the n-point rule is out by at most 8 M / (15 · 9ⁿ⁻¹) on (−1, 1). A negligible span adds
its length times max |Lp| to the radius, and an unbounded one max |L| times its probability. Each M
is a bound for L times one for p, so what is found of L serves every p, and the reverse.

On complex boxes of parameters |h| ≤ C ∫ |L| p′, where C p′ is the density's majorant. It holds
uniformly, so h is analytic there. For a quadrature over the shared parameter, h is thus a function
with narrow balls at real points, and discs around 0 elsewhere.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from operator import mul
from typing import NamedTuple

import sympy
from flint import acb, arb, fmpq

from symbayes.algebra.kernel import Kernel, power
from symbayes.algebra.regions import HALF_LINE, Interval
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.complex_boxes import NAN, PLUS_MINUS_ONE, disc, exp
from symbayes.exact.scalars import Scalar, Symbol, apply, variable
from symbayes.numerics.groups.densities import Density
from symbayes.numerics.quadrature import nodes, tail_bounds
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.compiler import BoundedFunction, Compiler
from symbayes.numerics.quadrature.gauss_legendre import legendre
from symbayes.numerics.quadrature.half_ranges import factoriser
from symbayes.numerics.quadrature.nodes import HalfRangeIntegrand, ProductNode
from symbayes.numerics.quadrature.points import Column, GridEvaluator
from symbayes.numerics.range_map import HalfRange
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import spend
from symbayes.runtime.records import compared

_FORGONE_BITS, _FEWEST_BITS = 48, 32  # of the working precision, that a value need not have
_BOUND_BITS, _BOUND_PRECISION = 6, 128  # for the integral of a majorant
_LOG_EXCESS = 16.0  # of M over the level of the integral; beyond it a cut is cheaper than points
_DEEPEST = 8  # times the precision: a value this many e-folds below max |L| is only bounded
_MOST_SPANS = 6  # for each bit of precision; what is left then goes into the radius
_PEAK_SPANS, _PEAK_SLACK = 400, 0.25  # in the search for max |L|, and in its logarithm
_MOST_BOXES = 10  # of the shared variable, for each bit; a mesh that needs more is given up
_LAST_TAIL = 2**10
_CUT_HALF = 2.0**-3  # of a span that is cut at any point
_CUT_GUARD_BITS = 16  # that such a point forgoes, so that the span has an exact centre
_DEGREE_STEP = 8  # few degrees, so that groups share the values of p
_NARROW = 2.0**-36  # a ball that is taken as a point, beside the density's own scale
_SPAN_COST = 40  # operations
_ELLIPSE = acb(PLUS_MINUS_ONE * 5, PLUS_MINUS_ONE * 4) / 3
_LOG_9 = math.log(9)
_TOO_MANY_BOXES = (
    "No closed form is known for the integral over these groups, and quadrature could not certify "
    "its digits in a reasonable time. Check that the groups' prior is not far narrower than their "
    "data allow, or use a conjugate one."
)


class Chart(NamedTuple):
    """u = θ − centre on the whole line, or u = sign·log θ on the half line."""

    centre: Scalar = fmpq()
    sign: int = 0

    def coordinate(self, x: arb) -> arb:
        return x.log() * self.sign if self.sign else x - balls.ball(self.centre)

    def half(self, side: int) -> HalfRange:
        """That on which u is side·(eᵗ − 1), or side·t."""
        if self.sign:
            return HalfRange(fmpq(), 1, fmpq(1), -side * self.sign)
        return HalfRange(self.centre - side, side, fmpq(1), -1)


class _Span:
    """From t = a to b or without end, on one side of u = 0."""

    def __init__(self, logarithmic: bool, side: int, a: arb, b: arb | None) -> None:
        self.logarithmic, self.side, self.a, self.b = logarithmic, side, a, b
        self.start = self._place(a)
        self._rules: dict[int, tuple[Column, Column, Column]] = {}
        if b is not None:
            self.centre, self.half = (a + b) / 2, (b - a) / 2
            self.offsets = acb(PLUS_MINUS_ONE * self.half), _ELLIPSE * self.half
            wide = self.offsets[1] + self.centre
            wide = wide if logarithmic else exp(wide) - 1 if self.half > 2**-8 else _expm1(wide)
            self.boxes = acb(self.start.union(self._place(b))), wide * side
            reaches = (self.centre + d.real.abs_upper() for d in self.offsets)
            self.log_lengths = [(b - a).log() + (0 if logarithmic else t) for t in reaches]
            """Its length in t, times the most that |du/dt| is on each box."""

    def _place(self, t: arb) -> arb:
        return (t if self.logarithmic else t.expm1()) * self.side

    @cached_property
    def parts(self) -> tuple[_Span, ...]:
        a, b = self.a, self.b
        if b is None:
            cut = a + max(1, int(float(a)) // 2)
        else:  # near the centre, with few digits even if an end has many
            cut = _rounded(self.centre, 3 - math.frexp(float(self.half))[1])
        if not (a < cut < (_LAST_TAIL if b is None else b)):
            return ()
        return tuple(_Span(self.logarithmic, self.side, *ends) for ends in ((a, cut), (cut, b)))

    def within(self, t: arb, *, inner: bool) -> list[_Span]:
        """Spans that cover its part before t, or else after t. Most are spans of the tree."""
        a, b = self.a, self.b
        if t <= a or (b is not None and t >= b):
            return [self] * ((t <= a) != inner)
        if self.parts and (b is None or self.half > _CUT_HALF):
            return [span for part in self.parts for span in part.within(t, inner=inner)]
        return [_Span(self.logarithmic, self.side, *((a, t) if inner else (t, b)))]

    def rule(self, n: int) -> tuple[Column, Column, Column]:
        """The nodes in t and in u, and the weights. With one node, it is the midpoint rule."""
        if n not in self._rules:
            places, weights = legendre(n, balls.precision()) if n > 1 else ([arb()], [arb(2)])
            times = [self.centre + self.half * x for x in places]
            weights = [self.half * w for w in weights]
            if not self.logarithmic:
                weights = [*map(mul, weights, map(arb.exp, times))]
            self._rules[n] = times, [*map(self._place, times)], weights
        return self._rules[n]


def _expm1(t: acb) -> acb:
    """By the mean value theorem, which keeps a box near 0 narrow."""
    centre = t.real.mid()
    return centre.expm1() + exp(t) * (t - centre)


@lru_cache(maxsize=8)
def _roots(logarithmic: bool, _: int) -> list[_Span]:
    ends = (arb(), arb(1)), (arb(1), None)
    return [_Span(logarithmic, side, a, b) for side in (-1, 1) for a, b in ends]


class _Table:
    """A function's bounds and values on the spans that have been asked for."""

    def __init__(self) -> None:
        self._bounds: dict[tuple[_Span, bool], tuple[float, arb]] = {}
        self._values: dict[tuple[_Span, int], Column] = {}

    def bound(self, span: _Span, wide: bool = False) -> tuple[float, arb]:
        """For its logarithm on the span or in the ellipse: as a float, and exactly."""
        if (found := self._bounds.get((span, wide))) is None:
            log = self._bound(span, wide).upper()
            steer = max(float(log), -1e300) if log.is_finite() else math.inf
            found = self._bounds[span, wide] = steer, log
        return found

    def values(self, span: _Span, n: int) -> Column:
        if (found := self._values.get((span, n))) is None:
            found = self._values[span, n] = self._at(*span.rule(n))
        return found

    def _bound(self, span: _Span, wide: bool) -> arb:
        raise NotImplementedError

    def _at(self, times: Column, places: Column, weights: Column) -> Column:
        raise NotImplementedError


class _Masses(_Table):
    """A density times the weights, and bounds that are multiplied by the span's length."""

    def __init__(self, density: Density) -> None:
        super().__init__()
        self.density = density

    def _bound(self, span: _Span, wide: bool) -> arb:
        if span.b is None:
            return self.density.log_tail(span.start, span.side)
        return self.density.log_bound(span.boxes[wide]) + span.log_lengths[wide]

    def _at(self, times: Column, places: Column, weights: Column) -> Column:
        return [*map(mul, self.density.at(places), weights)]


class _Likelihood(_Table):
    def __init__(self, kernel: Kernel, x: Symbol, chart: Chart) -> None:
        super().__init__()
        factored = factoriser({x: HALF_LINE if chart.sign else Interval()})
        self.roots = _roots(bool(chart.sign), balls.precision())
        self.forms: dict[int, ProductNode] = {}
        self.integrals: dict[Hashable, arb] = {}
        self._evaluators = {}
        for side in (-1, 1):
            halves = {x: chart.half(side)}
            f = self.forms[side] = Compiler(halves, factored).kernel(kernel)
            self._evaluators[side] = GridEvaluator(HalfRangeIntegrand(f, 0, False, halves), 1)
        self.signs = {side: nodes.sign(f) for side, f in self.forms.items()}

    def _bound(self, span: _Span, wide: bool) -> arb:
        f = self.forms[span.side]
        if span.b is None:
            return tail_bounds.greatest(f, span.a).upper().log()
        return ComplexBox([span.centre], [span.offsets[wide]]).log_bound(f)

    def values(self, span: _Span, n: int) -> Column:
        if (found := self._values.get((span, n))) is None:
            found = self._values[span, n] = self._evaluators[span.side]([span.rule(n)[0]])
        return found

    @cached_property
    def log_peak(self) -> float:
        """An upper bound for log |L|, by branch and bound; it is infinite if none is found."""
        count, seen = itertools.count(), -math.inf
        waiting = sorted((-self.bound(span)[0], next(count), span) for span in self.roots)
        for _ in range(_PEAK_SPANS):
            top, _, span = waiting[0]
            if -top < seen + _PEAK_SLACK or not span.parts:
                break
            heapq.heappop(waiting)
            for part in span.parts:
                heapq.heappush(waiting, (-self.bound(part)[0], next(count), part))
                if part.b is not None:
                    seen = max(seen, _log(self.values(part, 1)[0]))
        return math.nextafter(-waiting[0][0], math.inf)


def _log(x: arb) -> float:
    log = float(x.abs_upper().log())
    return log if math.isfinite(log) else -math.inf


@lru_cache(maxsize=128)
def _likelihood(kernel: Kernel, x: Symbol, chart: Chart, _: int) -> _Likelihood:
    return _Likelihood(kernel, x, chart)


@lru_cache(maxsize=256)
def _masses(kind: Callable[[arb, arb, arb], Density], shape: fmpq, _: int, *parts: arb) -> _Masses:
    """Groups that share a density ask for it in turn. Balls have no hash, but their parts do."""
    location, spread = (mid + PLUS_MINUS_ONE * rad for mid, rad in (parts[:2], parts[2:]))
    return _Masses(kind(arb(shape), location, spread))


def _parts(location: arb, spread: arb) -> tuple[arb, ...]:
    return location.mid(), location.rad(), spread.mid(), spread.rad()


def log_peak(kernel: Kernel, x: Symbol, chart: Chart, order: int = 0) -> float:
    """An upper bound for the logarithm of |L|/(1 + u²)^order, or infinity."""
    with balls.working(_BOUND_PRECISION):
        return _likelihood(_tamed(kernel, x, chart, order), x, chart, _BOUND_PRECISION).log_peak


def _tamed(kernel: Kernel, x: Symbol, chart: Chart, order: int) -> Kernel:
    u = apply(sympy.log, variable(x)) if chart.sign else variable(x) - chart.centre
    return kernel * power(1 + u * u, -order) if order else kernel


@compared
class Average(BoundedFunction):
    """The integral over x of a likelihood times a density, whose parameters are the `arguments`.

    The likelihood is bounded, or with `grows` it is at most a multiple of 1 + u².
    """

    likelihood: Kernel
    x: Symbol
    chart: Chart
    kind: type[Density]
    shape: fmpq
    arguments: tuple[Scalar, Scalar]
    ceiling: Kernel
    grows: bool = False

    @cached_property
    def positive(self) -> bool:
        with balls.working(_BOUND_PRECISION):
            return min(self._tables(_BOUND_PRECISION)[0].signs.values()) > 0

    @cached_property
    def _boxes(self) -> Iterator[int]:
        return itertools.count()

    def at(self, *values: arb | acb) -> arb | acb:
        location, spread = values
        if not (location.is_finite() and spread.is_finite()):
            return NAN
        if isinstance(location, arb) and isinstance(spread, arb):
            scale = spread.sqrt()
            if location.rad() < _NARROW * scale.min(1 / scale) and spread.rad() < _NARROW * spread:
                bits = max(balls.precision() - _FORGONE_BITS, _FEWEST_BITS)
                return self._integral(_parts(location, spread), bits, absolute=False)
        found = self.kind.majorant(arb(self.shape), acb(location), acb(spread))
        if found is None:
            return NAN
        loss, density = found
        return disc(loss.upper().exp() * self.under(density, _BOUND_BITS))

    def under(self, density: Density, bits: int) -> arb:
        """An upper bound for ∫ |L| p, which is within these bits if L keeps its sign."""
        return self._integral(_parts(density.location, density.spread), bits, absolute=True)

    def below(self, x: arb, densities: Sequence[Density], bits: int) -> Iterator[arb]:
        """The integral over the values below a ball, for a positive likelihood and each density."""
        sign, precision = self.chart.sign, _precision()
        with balls.working(precision):
            u = self.chart.coordinate(x)
            t = abs(u) if sign else abs(u).log1p()
            side, cut = 1 if u.mid() > 0 else -1, _rounded(t, precision - _CUT_GUARD_BITS)
            inner = side == (sign or 1)  # whether the values below reach the other side
            f, tame = self._tables(precision)
            spans = [s for r in f.roots if r.side == side for s in r.within(cut, inner=inner)]
            spans += [root for root in f.roots if root.side != side] * inner
            gap = u.union(_Span(bool(sign), side, cut, None).start)
            sliver = 2 * gap.rad() * arb(f.log_peak).exp() * PLUS_MINUS_ONE
        for density in densities:
            with balls.working(precision):
                found = _integral(f, tame, _Masses(density), spans, bits, absolute=False)
                found += sliver * density.log_bound(acb(gap)).upper().exp()
            yield found

    def density(self, point: Point) -> Density:
        return self.kind(arb(self.shape), *(balls.ball(s, point).real for s in self.arguments))

    def _tables(self, precision: int) -> tuple[_Likelihood, _Likelihood]:
        """Of the likelihood, and of the part of it that is bounded."""
        own = vars(self).setdefault("_known", {})
        if precision not in own:
            kernels = self.likelihood, _tamed(self.likelihood, self.x, self.chart, self.grows)
            own[precision] = tuple(_likelihood(k, self.x, self.chart, precision) for k in kernels)
        tables: tuple[_Likelihood, _Likelihood] = own[precision]
        return tables

    def _integral(self, parts: tuple[arb, ...], bits: int, *, absolute: bool) -> arb:
        with balls.working(precision := _precision()):
            tables = self._tables(precision)
            known = tables[0].integrals
            key = self.kind, self.shape, bits, absolute, *parts
            if key not in known:
                if absolute and next(self._boxes) > _MOST_BOXES * precision:
                    raise UnsolvedError(_TOO_MANY_BOXES)
                kind: Callable[[arb, arb, arb], Density] = self.kind
                masses = _masses(kind, self.shape, precision, *parts)
                known[key] = _integral(*tables, masses, tables[0].roots, bits, absolute)
            found: arb = known[key]
        return found


def _precision() -> int:
    """One of a few, at which tables are kept."""
    return max(_BOUND_PRECISION, -(-balls.precision() // 64) * 64)


def _rounded(t: arb, bits: int) -> arb:
    unit: arb = arb(2) ** bits
    return ((t.mid() * unit).floor() / unit).mid()


def _integral(
    f: _Likelihood, tame: _Likelihood, p: _Masses, spans: list[_Span], bits: int, absolute: bool
) -> arb:
    """∫ fp, to these bits of ∫ |f|p; or if `absolute`, an upper bound for that."""
    depth, level = bits * math.log(2) + 3, tame.log_peak - _DEEPEST * balls.precision()
    count, panels, left = itertools.count(), [], []
    waiting: list[tuple[float, int, _Span, arb, arb]] = []

    def add(span: _Span) -> None:
        if span.b is None and tame is not f:  # by the Cauchy–Schwarz inequality
            (rough, first), (steer, second) = tame.bound(span), p.bound(span)
            second = second / 2 + (growth := p.density.log_growth())
            steer = steer / 2 + float(growth)
        else:
            (rough, first), (steer, second) = f.bound(span), p.bound(span)
        heapq.heappush(waiting, (-rough - steer, next(count), span, first, second))

    for span in spans:
        add(span)
    for _ in range(_MOST_SPANS * balls.precision()):
        if not waiting or -waiting[0][0] < level - depth:
            break
        span = (item := heapq.heappop(waiting))[2]
        if span.b is not None:
            wide = f.bound(span, True)[0] + p.bound(span, True)[0]
            if wide < max(level, -item[0]) + _LOG_EXCESS:
                middle = _log(f.values(span, 1)[0] * p.values(span, 1)[0])
                crude = absolute and not f.signs[span.side]
                if wide < max(level, middle) + (1 if crude else _LOG_EXCESS):
                    level = max(level, middle - 1)
                    (left.append(item) if crude else panels.append((span, wide)))
                    continue
        if not span.parts:
            left.append(item)
        for part in span.parts:
            add(part)
    spend(_SPAN_COST * next(count))
    found, error = arb(), sum(((a + b).exp() for *_, a, b in (*waiting, *left)), arb())
    for span, wide in panels:
        needed = 1 + max(wide - level + depth - 1, 0) / _LOG_9
        n = math.ceil(needed / _DEGREE_STEP) * _DEGREE_STEP
        area = sum(map(mul, f.values(span, n), p.values(span, n)), arb())
        found += abs(area) if absolute else area
        error += (f.bound(span, True)[1] + p.bound(span, True)[1]).exp() * _share(n)
    return (found + error).upper() if absolute else found + PLUS_MINUS_ONE * error


@lru_cache(maxsize=64)
def _share(n: int) -> fmpq:
    """The rule's error, over the span's length times M."""
    return fmpq(4, 15 * 9 ** (n - 1))
