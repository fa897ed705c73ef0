"""Where a formula of one variable changes sign, by bisection between its turning points."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

from symbayes.verification.estimating.arithmetic import Arithmetic, Plain, Real
from symbayes.verification.estimating.formulas import ROOTED_DEGREE, At, Formula, Variable
from symbayes.verification.estimating.quadrature import FloatRangeMap

Finder: TypeAlias = Callable[[At, Real | None, Real | None], list[Plain]]
"""Gives the roots between two ends, each with its error, and perhaps some outside them."""

_Function: TypeAlias = Callable[[Real], Plain]


def root_finder(formula: Formula, x: Variable, m: Arithmetic) -> Finder:
    powers = formula.polynomial(x)
    if powers is None or max(powers) - min(powers) > ROOTED_DEGREE:
        f = formula.plain(m)
        return lambda at, a, b: _scanned(lambda t: f({**at, x: (t, m.eps * abs(t))}), a, b, m)
    lowest = min(powers)
    compiled = [powers[k].plain(m) if k in powers else None for k in range(lowest, max(powers) + 1)]
    origin: list[Plain] = [(m.real(0), 0)] if lowest else []
    return lambda at, a, b: origin + _roots([c(at) if c else (0, 0) for c in compiled], m)


def _roots(coefficients: Sequence[Plain], m: Arithmetic) -> list[Plain]:
    """The real roots of a polynomial, which those of its derivative separate."""
    *lower, (leading, doubt) = coefficients
    if not lower:
        return []
    if abs(leading) <= doubt:
        return _roots(lower, m)
    if len(lower) == 1:
        root = -lower[0][0] / leading
        doubt += 0 if abs(leading) == 1 else m.eps * abs(leading)
        return [(root, (lower[0][1] + abs(root) * doubt) / abs(leading))]

    def horner(t: Real) -> Plain:
        m.spend(len(coefficients))
        total: Real = 0
        errors: Real = 0
        for c, error in reversed(coefficients):
            total = total * t + c
            errors = errors * abs(t) + error + 2 * m.eps * (abs(total) + abs(c))
        return total, errors

    bound = 2 + 2 * max(abs(c / leading) for c, _ in lower)
    turns = _roots([(k * c, k * error) for k, (c, error) in enumerate(coefficients)][1:], m)
    double = [turn for turn in turns if abs((y := horner(turn[0]))[0]) <= y[1]]
    return double + _crossings(horner, sorted([-bound, bound, *(t for t, _ in turns)]), m)


def _scanned(f: _Function, a: Real | None, b: Real | None, m: Arithmetic) -> list[Plain]:
    """The roots that a scan finds, with a closer look wherever the formula turns back."""

    def defined(t: Real) -> Plain:
        m.spend(30)
        try:
            return f(t)
        except (ZeroDivisionError, ValueError, OverflowError):
            return m.real(math.nan), 0

    stretch, count = FloatRangeMap(a, b, m), 32 * m.run.effort.density
    grid = [m.real(4) * k / count for k in range(-count, count + 1)]
    grid += (side * m.real(1.5) ** k for side in (-1, 1) for k in range(4, 13))
    points = [stretch(u)[0] for u in sorted(grid) if -stretch.limits[0] < u < stretch.limits[1]]
    scan = [(t, y) for t in points if (y := defined(t)[0]) == y]
    points = [t for t, _ in scan]
    for (p, before), (_, y), (q, after) in zip(scan, scan[1:], scan[2:], strict=False):
        if min(before * y, after * y) > y * y > 0:
            for _ in range(60):
                left, right = (2 * p + q) / 3, (p + 2 * q) / 3
                p, q = (p, right) if defined(left)[0] * y < defined(right)[0] * y else (left, q)
            points.append(p)
    return _crossings(defined, sorted(points), m)


def _crossings(f: _Function, points: Sequence[Real], m: Arithmetic) -> list[Plain]:
    """Bisect each change of sign. A root's error is the width within which the sign is in doubt."""
    found: list[Plain] = []
    for (p, before), (q, after) in pairwise((t, f(t)[0] > 0) for t in points):
        if before == after:
            continue
        for _ in range(2 * m.run.effort.bits):
            middle = (p + q) / 2
            y, error = f(middle)
            if abs(y) <= error or not p < middle < q:
                break
            p, q = (middle, q) if (y > 0) == before else (p, middle)
        doubt = m.eps * (abs(middle) or q - p)
        while doubt < q - p and abs((near := f(middle + doubt))[0]) <= near[1]:
            doubt *= 4
        found.append((middle, 2 * doubt))
    return found
