"""A sum or integral over one variable as a formula, cut where it is not smooth."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise, permutations
from typing import NamedTuple, TypeAlias

from flint import fmpq

from symbayes.verification.estimating.arithmetic import (
    ZERO,
    Arithmetic,
    NoEstimate,
    Plain,
    Real,
    Scaled,
    negated,
)
from symbayes.verification.estimating.formulas import (
    MINUS_ONE,
    At,
    Cases,
    Constant,
    Formula,
    LinearCombination,
    PowerProduct,
    ScaledFunction,
    Variable,
    minus,
    number,
    plus,
    power,
    times,
)
from symbayes.verification.estimating.quadrature import FloatRangeMap, add_up, flat_area, integrate
from symbayes.verification.estimating.roots import root_finder
from symbayes.verification.estimating.transcendental import Floor

_MOST_HINTS = 40  # vertices at which a peak is sought; many data make one broad peak
_FEW_PIECES = 6  # so few are likely to be wide
_EASY_POINTS = 55  # that the quadrature takes for an easy integral


class RangeAxis(NamedTuple):
    """The real or the whole numbers between two ends; None is an infinite end."""

    lower: Formula | None
    upper: Formula | None
    whole: bool = False

    @property
    def parts(self) -> list[Formula]:
        return [end for end in (self.lower, self.upper) if end is not None]

    @property
    def discrete(self) -> bool:
        return self.whole


class PointAxis(NamedTuple):
    """Finitely many values, each with its weight."""

    values: Sequence[Formula]
    weights: Sequence[Formula]

    @property
    def parts(self) -> list[Formula]:
        return [*self.values, *self.weights]

    @property
    def discrete(self) -> bool:
        return True


Axes: TypeAlias = Mapping[Variable, RangeAxis | PointAxis]


class AxisIntegral(Formula):
    """A sum or integral of `body` over x, where every one of `conditions` is not zero."""

    wide = True

    def __init__(
        self, x: Variable, axis: RangeAxis | PointAxis, conditions: Sequence[Cases], body: Formula
    ) -> None:
        super().__init__(body, *conditions, *axis.parts)
        self.x, self.axis, self.conditions, self.body = x, axis, conditions, body
        self.variables -= {x}
        self.size = 1
        # An integral that is a constant here is found once, and so adds no dimension.
        self.dimensions = nesting(body) + isinstance(axis, RangeAxis)

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        if m.tolerance is not None:
            return self._nested(m)
        effort = m.run.effort
        too_many = f"the integral has {self.dimensions} dimensions that do not separate"
        if self.dimensions > len(effort.tolerances):
            raise NoEstimate(too_many)
        tolerance = effort.tolerances[self.dimensions - 1] if self.dimensions else 0
        inner = Arithmetic(m.run, floats=effort.floats, tolerance=tolerance)
        if not inner.affords(work(self)):
            raise NoEstimate(too_many if self.dimensions > 2 else "the formula is too long")
        f = self._nested(inner)

        def narrowed(x: Real, error: Real) -> Plain:
            return inner.real(x), inner.real(error + abs(inner.real(x) - x))

        def total(at: At) -> Scaled:
            found = f({x: narrowed(*at[x]) for x in self.variables})
            if inner.floats and found[2] > 1:  # even its size is in doubt
                raise FloatingPointError("the integrand is too sharp for floats")
            return m.converted(found)

        return total

    def _nested(self, m: Arithmetic) -> ScaledFunction:
        if isinstance(self.axis, RangeAxis):
            return self._over_range(self.axis, m)
        x, cost = self.x, 5 + self.body.size
        body = times(*self.conditions, self.body).scaled(m)
        weights = {weight: weight.scaled(m) for weight in self.axis.weights}
        atoms = [(v.plain(m), weights[w]) for v, w in zip(*self.axis, strict=True)]

        def total(at: At) -> Scaled:
            m.spend(cost * len(atoms))
            terms = []
            for value, weight in atoms:
                at[x] = value(at)
                (s, v, e), (t, w, d) = body(at), weight(at)
                terms.append((s + t, v * w, e * (abs(w) + d) + d * abs(v)))
            return m.add(terms)

        return total

    def _over_range(self, axis: RangeAxis, m: Arithmetic) -> ScaledFunction:
        x, cost, eps, spend = self.x, 10 + self.body.size, m.eps, m.spend
        body = self.body.scaled(m)
        lower, upper = (None if end is None else end.plain(m) for end in axis[:2])
        # On the whole numbers a condition may switch at every step, unless it is a polynomial's.
        erratic = [c for c in self.conditions if axis.whole and c.test.polynomial(x) is None]
        stepwise = bool(erratic) or _stepwise(self.body, x)
        steady = [c for c in self.conditions if c not in erratic]
        allowed, kept = times(*steady).scaled(m), times(*erratic).scaled(m)
        kinks = dict.fromkeys(k for f in (self.body, *steady) for k in f.kinks())
        finders = [root_finder(kink, x, m) for kink in kinks if x in kink.variables]
        vertices = [vertex.plain(m) for vertex in _vertices(self.body, x)[:_MOST_HINTS]]

        def total(at: At) -> Scaled:
            def f(t: Real) -> Scaled:
                spend(cost)
                at[x] = t, 0 if axis.whole else eps * abs(t)
                return body(at)

            def holds(t: Real) -> bool:
                return bool(allowed({**at, x: (t, 0)})[1])

            def keep(t: Real) -> bool:
                return bool(kept({**at, x: (t, 0)})[1])

            a, b = (None if end is None else end(at) for end in (lower, upper))
            if flipped := bool(a and b and a[0] >= b[0] and not axis.whole):
                a, b = b, a
            low, high = (None if end is None else end[0] for end in (a, b))
            hints = [vertex(at)[0] for vertex in vertices]
            empty = low is not None and high is not None and low >= high
            cuts = [] if empty else [r for find in finders for r in find(at, low, high)]
            if axis.whole:
                runs = _runs(a, b, cuts, holds, m)
                return m.add([add_up(f, *r, m, hints, keep if stepwise else None) for r in runs])
            if empty:
                if a and b and a[1] + b[1] and not any(end.variables for end in axis.parts):
                    raise FloatingPointError("the ends of the range cannot be told apart")
                return ZERO
            nudge = eps**0.7 * (1 if low is None or high is None else high - low)

            def g(t: Real) -> Scaled:
                try:
                    return f(t)
                except ZeroDivisionError:  # one point, such as 0 in sin(x)/x, has no weight
                    return f(t + nudge)

            found = _by_pieces(g, _pieces(a, b, cuts), holds, hints, m)
            return negated(found) if flipped else found

        return total

    def kinks(self) -> list[Formula]:
        """Those of the body, and wherever two of the boundaries in x meet, or one is infinite."""
        x, inner = self.x, super().kinks()
        found = [kink for kink in inner if x not in kink.variables]
        whole = [p for kink in inner if x in kink.variables and (p := kink.polynomial(x))]
        shapes = [{k - min(p): c for k, c in p.items()} for p in whole]
        ends = self.axis.parts if isinstance(self.axis, RangeAxis) else self.axis.values
        ends = [*ends, *[number(0)] * any(map(min, whole))]  # a factor x is a boundary at 0
        for shape in shapes:
            found += (
                plus(*(times(c, power(end, number(k))) for k, c in shape.items())) for end in ends
            )
            found.append(shape[max(shape)])
            if max(shape) == 2:  # where its two roots meet
                b = shape.get(1, number(0))
                found.append(minus(times(b, b), times(number(4), shape[0], shape[2])))
        for p, q in permutations(shapes, 2):  # the resultant, with a line p
            if max(p) == 1 and (max(q) > 1 or shapes.index(p) < shapes.index(q)):
                top, n = times(MINUS_ONE, p[0]), max(q)
                parts = (
                    (c, power(top, number(k)), power(p[1], number(n - k))) for k, c in q.items()
                )
                found.append(plus(*(times(*part) for part in parts)))
        return [kink for kink in found if kink.variables]


def nesting(f: Formula) -> int:
    if not f.variables or isinstance(f, AxisIntegral):
        return f.dimensions if f.variables else 0
    return max(map(nesting, f.parts), default=0)


def work(f: Formula) -> int:
    """About the fewest nodes that one evaluation visits."""
    if not isinstance(f, AxisIntegral):
        return 1 + sum(work(part) for part in f.parts if part.variables)
    points = _EASY_POINTS if isinstance(f.axis, RangeAxis) else len(f.axis.values)
    return points * (10 + work(f.body))


def _stepwise(f: Formula, x: Variable) -> bool:
    """Whether a formula may jump between one whole value of x and the next."""
    if x not in f.variables:
        return False
    if isinstance(f, AxisIntegral) and isinstance(f.axis, RangeAxis) and f.axis.whole:
        limits = (*f.conditions, *f.axis.parts)
        if any(x in limit.variables for limit in limits):
            return True
    alternates = isinstance(f, PowerProduct) and any(
        x in e.variables and isinstance(base, Constant) and base.value < 0 for base, e in f.powers
    )
    jumps = isinstance(f, Floor)
    return alternates or jumps or any(_stepwise(part, x) for part in f.parts)


def _vertices(f: Formula, x: Variable) -> list[Formula]:
    """Where quadratics turn. A narrow peak there, such as a Cauchy's, may not show from afar."""
    if x not in f.variables or isinstance(f, AxisIntegral):
        return []
    shape = f.polynomial(x) if isinstance(f, LinearCombination) else None
    if shape is None:
        return [vertex for part in f.parts for vertex in _vertices(part, x)]
    if max(shape) != 2 or 1 not in shape or shape[2].variables:
        return []
    return [times(Constant(fmpq(-1, 2)), shape[1], power(shape[2], MINUS_ONE))]


def _pieces(
    a: Plain | None, b: Plain | None, cuts: Sequence[Plain]
) -> list[tuple[Plain | None, Plain | None]]:
    """The ranges between cuts. A cut that cannot be told from an end leaves that end in doubt."""
    ends = [a]
    for cut in sorted(cuts):
        if _before(ends[-1], cut) and _before(cut, b):
            ends.append(cut)
        elif (last := ends[-1]) and not _before(last, cut) and not _before(cut, last):
            ends[-1] = last[0], max(last[1], cut[1])
        elif b and not _before(cut, b) and not _before(b, cut):
            b = b[0], max(b[1], cut[1])
    return list(pairwise([*ends, b]))


def _before(p: Plain | None, q: Plain | None) -> bool:
    return p is None or q is None or p[0] + p[1] < q[0] - q[1]


def _by_pieces(
    f: Callable[[Real], Scaled],
    pieces: Sequence[tuple[Plain | None, Plain | None]],
    holds: Callable[[Real], bool],
    hints: Sequence[Real],
    m: Arithmetic,
) -> Scaled:
    """The integral over the pieces that meet the conditions.

    Where kinks are many, as one for each observation, most pieces are too short to hold a peak.
    Those are taken first, and their total says what is negligible in the others.
    """
    short, others = [], []
    for p, q in pieces:
        a, b = (None if end is None else end[0] for end in (p, q))
        if not holds(FloatRangeMap(a, b, m)(m.real(0))[0]):
            continue
        if len(pieces) > _FEW_PIECES and p and q and (area := flat_area(f, p, q, m, hints)):
            short.append(area)
        else:
            others.append((a, b, (p[1] if p else 0, q[1] if q else 0)))
    floor = m.add(short)[0] + math.log(m.tolerance or 1) - math.log(len(pieces))
    return m.add(short + [integrate(f, a, b, m, hints, floor, blur) for a, b, blur in others])


def _runs(
    a: Plain | None,
    b: Plain | None,
    cuts: Sequence[Plain],
    holds: Callable[[Real], bool],
    m: Arithmetic,
) -> list[tuple[int | None, int | None]]:
    """The runs of whole numbers that meet the conditions, each with both of its ends."""
    mp = m.run.mp
    if any(end[1] > 0.25 for end in (a, b, *cuts) if end):
        raise OverflowError("an end of a sum is too large to count to")
    low = None if a is None else int(mp.ceil(mp.mpf(a[0]) - a[1]))
    high = None if b is None else int(mp.floor(mp.mpf(b[0]) + b[1]))
    runs: list[tuple[int | None, int | None]] = []
    for k in sorted({int(mp.nint(cut)) for cut, _ in cuts}):
        if (low is None or low <= k) and (high is None or k <= high):
            runs += (low, k - 1), (k, k)
            low = k + 1
    return [
        (p, q)
        for p, q in (*runs, (low, high))
        if (p is None or q is None or p <= q) and holds(m.real(q or 0 if p is None else p))
    ]
