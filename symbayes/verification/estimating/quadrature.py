"""Integrals and sums of one variable, in logarithms and around the peaks of the integrand.

The range is mapped onto the whole line, which turns singular ends and heavy tails into
exponential decay. There the peaks are found, and the trapezoidal rule is applied under a sinh
map that is centred on the highest: a double-exponential rule. An error is the change made by the
last halving of the step, which is an estimate and no bound.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from flint import fmpq

from symbayes.verification.estimating.arithmetic import (
    SIZE_ONLY,
    ZERO,
    Arithmetic,
    Plain,
    Real,
    Scaled,
    negated,
)

ScaledIntegrand: TypeAlias = Callable[[Real], Scaled]

_SPLIT_DEPTH = 12  # times over that a range is cut in two where the rule does not settle
_PLATEAU = 60  # a peak further than this along the line is out of the reach of one sinh map
_VAST = math.exp(_PLATEAU - 10)  # ends in a greater ratio are integrated between in log x
_WINDOW = 100  # terms of a long sum that are added one by one on each side of a peak or an end
_DIRECT_SUM = 2000  # fewer terms are quicker to add up than to search for peaks


class FloatRangeMap:
    """A map from the whole line onto the range from a to b, of which an infinite end is None.

    `blur` holds the errors of the two ends.
    """

    def __init__(self, a: Real | None, b: Real | None, m: Arithmetic, blur: Plain = (0, 0)) -> None:
        self.a, self.b, self.m = a, b, m
        ends = [abs(end) for end in (a, b) if end is not None]
        self.unit = b - a if a is not None and b is not None else max([m.real(1), *ends])
        self.log_unit = m.log(self.unit)
        self.limits = self._limit(a, blur[0]), self._limit(b, blur[1])
        """How far u may go down and up before x can no longer be told from an end."""

    def _limit(self, end: Real | None, blur: Real) -> Real:
        m = self.m
        end = max(abs(end or 0), blur / m.eps / 4)
        nearest = m.run.effort.closeness * m.log(m.eps)
        return min(m.far, self.log_unit - m.log(end) - nearest) if end else m.far

    def __call__(self, u: Real) -> tuple[Real, Real]:
        """x and the logarithm of dx/du."""
        a, b, m = self.a, self.b, self.m
        if a is not None and b is not None:
            t = m.exp(-abs(u))
            gap = self.unit * t / (1 + t)
            return a + gap if u < 0 else b - gap, m.log(gap / (1 + t))
        if a is not None:
            return a + self.unit * m.exp(u), self.log_unit + u
        if b is not None:
            return b - self.unit * m.exp(-u), self.log_unit - u
        t = m.exp(u)
        return (t - 1 / t) / 2, m.log((t + 1 / t) / 2)

    def inverse(self, x: Real) -> Real:
        a, b, log = self.a, self.b, self.m.log
        if a is None and b is None:
            return log(abs(x) + (x * x + 1) ** 0.5) * (1 if x > 0 else -1)
        return log(self.unit if a is None else x - a) - log(self.unit if b is None else b - x)

    def holds(self, x: Real) -> bool:
        return bool((self.a is None or self.a < x) and (self.b is None or x < self.b))


class _LocalMaximum(NamedTuple):
    height: Real
    u: Real
    width: Real


class MappedIntegrand:
    """The integrand as a function of the mapped variable, with the Jacobian."""

    def __init__(self, f: ScaledIntegrand, range_map: FloatRangeMap) -> None:
        self.f, self.range_map, self.m = f, range_map, range_map.m
        self.low, self.high = -range_map.limits[0], range_map.limits[1]
        self.tails: dict[int, tuple[Real, Scaled, Real, Real]] = {}

    def __call__(self, u: Real) -> Scaled:
        if not self.low <= u <= self.high:
            return self._beyond(u)
        x, slope = self.range_map(u)
        scale, value, error = self.f(x)
        return scale + slope, value, error

    def tail(self, side: int) -> tuple[Real, Scaled, Real, Real]:
        """The last place with a sound value, that value, its rate of decay and the rate's error."""
        if side not in self.tails:
            edge = self.m.real(self.high if side > 0 else self.low)
            last = self(edge)
            for _ in range(4):
                if last[2] > 0.002 * abs(last[1]) > 0 and abs(edge) > 10:
                    edge -= 3 * side
                    last = self(edge)
            near, inner = self(edge - side), self(edge - 2 * side)
            if not (last[1] and near[1] and inner[1]):
                self.tails[side] = edge, (last[0], 0, abs(last[1]) + last[2]), 1, 0
            else:
                a, b, c = (x[0] + self.m.log(abs(x[1])) for x in (last, near, inner))
                rate, bend, noise = b - a, abs(a - 2 * b + c), 2 * last[2] / abs(last[1])
                # A slow tail reaches 1/rate further, and its rate goes on changing all the way, as
                # that of 1/(x log² x) does.
                drift = max(bend - 2 * noise, 0) / rate if 0 < rate < 1 else 0
                self.tails[side] = edge, last, rate, bend + noise + drift
        return self.tails[side]

    def _beyond(self, u: Real) -> Scaled:
        """Next to an end the integrand is a power of the distance, so its logarithm is linear."""
        edge, (scale, value, error), rate, doubt = self.tail(1 if u > 0 else -1)
        distance = abs(u - edge)
        if rate <= doubt:
            return (scale + 10 * abs(rate), 0, SIZE_ONLY) if distance < 50 else ZERO
        drift = self.m.exp(-doubt * distance)
        return scale - (rate - doubt) * distance, value * drift, error + abs(value) * (1 - drift)

    def sliver(self, side: int, width: Real) -> Scaled:
        """The integral over a short way beside an end, as an error; zero in a slight tail."""
        if not width or side not in self.tails:
            return ZERO
        scale, value, error = self(side * (self.range_map.log_unit - self.m.log(width)))
        return scale, 0, (abs(value) + error) / max(self.tails[side][2], 1e-6)

    def peaks(self, hints: Sequence[Real], depth: Real) -> list[_LocalMaximum]:
        """The peaks that come within exp(−depth) of the highest, which is first."""
        m, density = self.m, self.m.run.effort.density
        grid = [m.real(1.5) * k / density for k in range(-2 * density, 2 * density + 1)]
        grid += (self.range_map.inverse(x) for x in hints if self.range_map.holds(x))
        scan = [(u, self(u)[0]) for u in sorted(set(grid)) if self.low < u < self.high]
        for side, limit in ((-1, self.low), (1, self.high)):
            scan.reverse()
            top = max(height for _, height in scan)
            # However low it is, a curve that still rises may have a peak beside the end.
            while (u := scan[-1][0]) != limit and scan[-1][1] > min(top - 8 * density, scan[-2][1]):
                u = side * min(abs(u) * (1 + 1 / density), abs(limit))
                scan.append((m.real(u), self(m.real(u))[0]))
                top = max(top, scan[-1][1])
        padded = [(scan[0][0] - 1, -math.inf), *scan, (scan[-1][0] + 1, -math.inf)]
        found = [
            self._climb(*padded[i - 1 : i + 2])
            if 1 < i < len(scan)
            else _LocalMaximum(padded[i][1], padded[i][0], m.real(1))
            for i in range(1, len(scan) + 1)
            if padded[i - 1][1] < padded[i][1] >= padded[i + 1][1]
        ]
        found.sort(reverse=True)
        return [peak for peak in found if peak.height > found[0].height - depth]

    def _climb(self, *bracket: tuple[Real, Real]) -> _LocalMaximum:
        """Narrow a bracket until the integrand changes little across it."""
        left, best, right = bracket
        noise = 64 * self.m.eps
        for _ in range(300):
            level = best[1] - min(left[1], right[1]) < 2 + noise * abs(best[1])
            if level or right[0] - left[0] < noise * (1 + abs(best[0])):
                break
            leftward = best[0] - left[0] > right[0] - best[0]
            u = (best[0] + (left if leftward else right)[0]) / 2
            new = u, self(u)[0]
            if new[1] > best[1]:
                left, best, right = (left, new, best) if leftward else (best, new, right)
            else:
                left, right = (new, right) if leftward else (left, new)
        return _LocalMaximum(best[1], best[0], right[0] - left[0])


def integrate(
    f: ScaledIntegrand,
    a: Real | None,
    b: Real | None,
    m: Arithmetic,
    hints: Sequence[Real] = (),
    floor: Real = -math.inf,
    blur: Plain = (0, 0),
    splits: int = _SPLIT_DEPTH,
) -> Scaled:
    """∫ f from a up to b. `hints` are where peaks may hide; errors below exp(floor) are ignored."""
    assert m.tolerance is not None
    if a and b and 0 < a * _VAST < b:  # the map would bend at both ends of a long plateau

        def in_logarithm(t: Real) -> Scaled:
            scale, value, error = f(m.exp(t))
            return scale + t, value, error

        ends, marks = (m.log(a), m.log(b)), [m.log(x) for x in hints if x > 0]
        return integrate(in_logarithm, *ends, m, marks, floor, (blur[0] / a, blur[1] / b), splits)
    range_map = FloatRangeMap(a, b, m, blur)
    if min(range_map.limits) < 3:  # so short that it holds few numbers
        scale, value, error = f(range_map(m.real(0))[0])
        return scale + range_map.log_unit, value, 1000 * (error + abs(value))
    line = MappedIntegrand(f, range_map)
    peaks = line.peaks(hints, 10 - math.log(m.tolerance))
    if not peaks:
        return ZERO
    if peaks[0].height + 10 < floor:
        return peaks[0].height + 10, 0, 1
    found, trouble = _trapezoids(line, peaks, floor)
    if trouble is None or not splits or not line.low + 3 < trouble < line.high - 3:
        # What lies within an end's error of that end may or may not belong to the range.
        doubts = (line.sliver(side, error) for side, error in zip((-1, 1), blur, strict=True))
        return m.add([found, *(doubt for doubt in doubts if doubt is not ZERO)])
    cut = range_map(trouble)[0]
    hints = [*hints, *(range_map(peak.u)[0] for peak in peaks)]
    floor = max(floor, peaks[0].height + m.log(peaks[0].width * m.tolerance / 8))
    halves = (a, cut, (blur[0], 0)), (cut, b, (0, blur[1]))
    return m.add([integrate(f, p, q, m, hints, floor, ends, splits - 1) for p, q, ends in halves])


def flat_area(
    f: ScaledIntegrand, a: Plain, b: Plain, m: Arithmetic, hints: Sequence[Real]
) -> Scaled | None:
    """∫ f over a short range, if two Gauss–Legendre rules agree. Only a first look takes it."""
    if not m.floats or m.run.effort.density > 1 or any(a[0] < x < b[0] for x in hints):
        return None
    middle, half = (a[0] + b[0]) / 2, (b[0] - a[0]) / 2

    def term(x: Real, weight: Real) -> Scaled:
        scale, value, error = f(middle + half * x)
        return scale + m.log(weight * half), value, error

    rough, fine = (m.add([*map(term, *_gauss_rule(n))]) for n in (7, 10))
    scale, change, _ = m.add([fine, negated(rough)])
    if abs(change) > (m.tolerance or 0):
        return None
    return m.add([fine, (scale + m.log(abs(change) + m.eps + (a[1] + b[1]) / half), 0, 1)])


@cache
def _gauss_rule(n: int) -> list[list[float]]:
    from numpy.polynomial.legendre import leggauss

    return [column.tolist() for column in leggauss(n)]


def _trapezoids(
    line: MappedIntegrand, peaks: Sequence[_LocalMaximum], floor: Real
) -> tuple[Scaled, Real | None]:
    """The integral; and, if it has not settled, the place at which to split the range."""
    m, (top, centre, width) = line.m, peaks[0]
    exp, tolerance = m.exp, m.tolerance or 0
    unknown = top, 0, SIZE_ONLY
    if abs(centre) > _PLATEAU and line(m.real(0))[0] > top + math.log(tolerance):
        _, value, error = line(centre)
        if abs(value) > error:  # else the height is only that of terms that cancel
            return unknown, centre  # the range's map bends too far from it for one rule
    if width > max(6, abs(centre) / 4):  # so broad a peak that the map's own bend is sharper
        centre = m.real(0)
    width = min(width, 3)
    # The longest step that cannot pass over a lower peak.
    longest, other = min((p.width / (2 * width + 2 * abs(p.u - centre)), p.u) for p in peaks)
    if longest < 1 / 32:
        return unknown, (centre + other) / 2

    def sample(t: Real) -> tuple[Real, Real, Real, Real]:
        """u, and the term's value, error and size."""
        grown = exp(t)
        u = centre + width * (grown - 1 / grown) / 2
        scale, value, error = line(u)
        size = exp(min(scale - top, 100)) * (grown + 1 / grown) / 2
        return u, value * size, error * size, size

    step = m.real(0.5)
    samples, first = [sample(0 * step)], 0
    for side in (1, -1):
        reach, k = max(side * peak.u for peak in peaks), 0
        while k < 200 and (
            not k or side * samples[-1][0] < reach or samples[-1][3] > tolerance / 8
        ):
            k += 1
            samples.append(sample(side * k * step))
        samples.reverse()
        first = -k
    cut_off = samples[0][3] + samples[-1][3]
    total = step * sum(s[1] for s in samples)
    allowed = exp(min(floor - top, 100)) / width
    for _ in range(5 if m.floats else 7):
        between = [sample((first + i + 0.5) * step) for i in range(len(samples) - 1)]
        samples = [*(s for pair in zip(samples, between, strict=False) for s in pair), samples[-1]]
        step, first, before = step / 2, 2 * first, total
        _, total, noise, size = (step * sum(column) for column in zip(*samples, strict=True))
        if size > 1e10:  # a higher peak, which the scan missed
            return unknown, max(samples, key=lambda s: s[3])[0]
        change = abs(total - before)
        rounding = m.eps * (16 + abs(top) + (1 + abs(centre)) / width)
        found = (
            top + m.log(width * size),
            total / size,
            (change + noise + cut_off) / size + rounding,
        )
        if step <= longest and change <= (tolerance + rounding) * size + noise + allowed:
            return found, None
    bends = [s[1] for s in samples]
    for _ in range(6):
        bends = [q - p for p, q in pairwise(bends)]
    return found, samples[3 + max(range(len(bends)), key=lambda i: abs(bends[i]))][0]


def add_up(
    f: ScaledIntegrand,
    a: int | None,
    b: int | None,
    m: Arithmetic,
    hints: Sequence[Real] = (),
    keep: Callable[[Real], bool] | None = None,
) -> Scaled:
    """Σ f over the whole numbers from a to b that `keep` accepts.

    A long sum is added term by term near its ends and its peaks. In between it is smooth, and
    Gregory's formula turns it into an integral. With `keep`, f is taken to be smooth nowhere,
    and what lies in between counts as error.
    """

    def terms(p: int, q: int) -> list[Scaled]:
        return [f(k) for k in map(m.real, range(p, q + 1)) if keep is None or keep(k)]

    if a is not None and b is not None and b - a < _DIRECT_SUM:
        return m.add(terms(a, b))
    low, high = (None if end is None else m.real(end) for end in (a, b))
    range_map = FloatRangeMap(low, high, m)
    curve = f if keep is None else lambda t: f(m.real(m.run.mp.nint(t)))
    peaks = MappedIntegrand(curve, range_map).peaks(hints, 200)
    marks = {int(range_map(peak.u)[0]) for peak in peaks} | {
        end for end in (a, b) if end is not None
    }
    if any(abs(mark) * m.eps > 1e-3 for mark in marks):
        raise OverflowError("the terms of a sum are too many to count")
    reach = _WINDOW * (1 if keep is None else m.run.effort.density**2)
    windows: list[list[int]] = []
    for mark in sorted(marks or {0}):
        p = mark - reach if a is None else max(a, mark - reach)
        q = mark + reach if b is None else min(b, mark + reach)
        if windows and p <= windows[-1][1] + reach:
            windows[-1][1] = q
        else:
            windows.append([p, q])
    near = m.add([term for p, q in windows for term in terms(p, q)])
    gaps: list[tuple[int | None, int | None]] = [(v[1] + 1, w[0] - 1) for v, w in pairwise(windows)]
    gaps += [(None, windows[0][0] - 1)] * (a is None) + [(windows[-1][1] + 1, None)] * (b is None)
    floor = near[0] + math.log(m.tolerance or 1) - 5
    far = m.add([_gregory(curve, start, stop, m, floor) for start, stop in gaps])
    return m.add([near, far if keep is None else (far[0], 0, 1 + far[2])])


def _gregory(
    f: ScaledIntegrand, a: int | None, b: int | None, m: Arithmetic, floor: Real
) -> Scaled:
    """The integral, plus Σ Gⱼ₊₁ Δʲf at each end, where x / log(1 + x) = Σ Gⱼ xʲ."""
    order = 8 if m.floats else 24
    weights = [fmpq(1)]
    for j in range(1, order + 1):
        weights.append(
            sum((w * fmpq(-((-1) ** (j - i)), j - i + 1) for i, w in enumerate(weights)), fmpq())
        )
    start, stop = (None if end is None else m.real(end) for end in (a, b))
    parts = [integrate(f, start, stop, m, floor=floor)]
    for end, inward in ((start, 1), (stop, -1)):
        values = [] if end is None else [f(end + inward * j) for j in range(order)]
        top = max((x[0] for x in values), default=-math.inf)
        if top == -math.inf:
            continue
        row = [value * m.exp(scale - top) for scale, value, _ in values]
        terms = []
        for weight in weights[1:]:
            terms.append(m.rational(weight)[0] * row[0])
            row = [q - p for p, q in pairwise(row)]
        noise = max(x[2] for x in values) * 2**order / order
        parts.append((top, sum(terms), 2 * (abs(terms[-1]) + abs(terms[-2])) + noise))
    return m.add(parts)
