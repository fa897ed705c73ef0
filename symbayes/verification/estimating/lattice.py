"""The trapezoidal rule on arrays, over two or three variables that do not separate.

Each range is mapped onto the whole line, and scans close in on the box that holds the mass.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from symbayes.verification.estimating.arithmetic import Arithmetic, NoEstimate, Scaled
from symbayes.verification.estimating.formulas import (
    Formula,
    LinearCombination,
    PowerProduct,
    Powers,
    ScaledFunction,
    Variable,
    powers_of,
    product,
    times,
)
from symbayes.verification.estimating.integrals import Axes, RangeAxis
from symbayes.verification.estimating.quadrature import FloatRangeMap
from symbayes.verification.estimating.transcendental import Exp, Log

_REACH, _SCAN, _SCANS = 70, 40, 12  # of the mapped variables; the points along an axis; the most
_DEPTH = 26  # below the highest logarithm of the integrand, at which a range ends
_NODES = {2: (40, 60, 90, 135, 200, 300, 450), 3: (90, 112)}  # along each axis, rule by rule


def on_lattice(
    factors: Powers, axes: Axes, nest: Callable[[Powers], Formula] | None = None
) -> Formula | None:
    """The integral over a box, if NumPy can evaluate its factors.

    Where `nest` gives a nested quadrature, the lattice is only the first look. Else the variables
    must be scales, for which it is the best that there is.
    """
    ranges = {x: r for x, r in axes.items() if isinstance(r, RangeAxis) and not r.whole}
    if len(ranges) < len(axes) or any(end.variables for r in axes.values() for end in r.parts):
        return None
    if not nest and not all(r.lower and not r.upper for r in ranges.values()):
        return None
    body = product([(f, e) for f, e in factors if f.variables or e.variables])
    tied = any(f.variables == axes.keys() for f, _ in factors)
    if not (tied and body.variables == axes.keys() and _is_elementary(body)):
        return None
    outside = product([(f, e) for f, e in factors if not (f.variables or e.variables)])
    return times(outside, _Lattice(body, ranges, nest and nest(powers_of(body))))


def _is_elementary(f: Formula) -> bool:
    known = isinstance(f, Variable | LinearCombination | PowerProduct | Exp | Log)
    return not f.variables or (known and all(map(_is_elementary, f.parts)))


def _values(f: Formula, at: Mapping[Variable, Any], m: Arithmetic) -> Any:
    if not f.variables:
        return f.plain(m)({})[0]
    if isinstance(f, Variable):
        return at[f]
    if isinstance(f, LinearCombination):
        return sum(float(c) * _values(term, at, m) for c, term in f.terms)
    if isinstance(f, PowerProduct):
        return math.prod(_values(base, at, m) ** _values(e, at, m) for base, e in f.powers)
    if isinstance(f, Exp):
        return np.exp(_values(f.parts[0], at, m))
    logs, signs = _logs(f.parts[0], at, m)
    return np.where(signs > 0, logs, np.nan)


def _logs(f: Formula, at: Mapping[Variable, Any], m: Arithmetic) -> tuple[Any, Any]:
    """The logarithm of the size, and the sign."""
    if isinstance(f, Exp):
        return _values(f.parts[0], at, m), 1.0
    if not isinstance(f, PowerProduct):
        y = _values(f, at, m)
        return np.log(abs(y)), np.sign(y) if np.any(y < 0) else 1.0
    total, signs = 0.0, 1.0
    for base, exponent in f.powers:
        (logs, sign), e = _logs(base, at, m), _values(exponent, at, m)
        total, signs = total + e * logs, signs * np.power(sign, e)
    return total, signs


class _Lattice(Formula):
    """Its error is the change from a rule of fewer nodes, and the mass at the box's sides."""

    wide = True

    def __init__(
        self,
        body: Formula,
        ranges: Mapping[Variable, RangeAxis],
        nested: Formula | None,
    ) -> None:
        super().__init__()
        self.body, self.ranges, self.nested = body, ranges, nested
        self.dimensions = 2  # three cost and give about as much as nested quadrature in two

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        effort = m.run.effort
        if effort.floats and (effort.density == 1 or not self.nested):
            goal = effort.tolerances[1]
            with np.errstate(all="ignore"), suppress(ArithmeticError, ValueError):
                found = self._integral(Arithmetic(m.run, floats=True, tolerance=goal), goal)
                if found[2] < (goal if self.nested else 1):
                    return lambda at: m.converted(found)
        if not self.nested:
            raise NoEstimate("the integral has 3 dimensions that do not separate")
        return self.nested.scaled(m)

    def _integral(self, m: Arithmetic, goal: float) -> Scaled:
        ends = (
            (end.plain(m)({})[0] if end else None for end in r[:2]) for r in self.ranges.values()
        )
        maps = [FloatRangeMap(a, b, m) for a, b in ends]

        def heights(places: Sequence[Any]) -> tuple[Any, Any]:
            rules = (
                zip(*map(f, us.tolist()), strict=True) for f, us in zip(maps, places, strict=True)
            )
            xs, slopes = (np.ix_(*columns) for columns in zip(*rules, strict=True))
            logs, signs = _logs(self.body, dict(zip(self.ranges, xs, strict=True)), m)
            return logs + sum(slopes), signs

        box, top = _mass(lambda places: heights(places)[0], len(maps))
        before = math.inf
        for nodes in _NODES[len(maps)]:
            logs, signs = heights([np.linspace(a, b, nodes) for a, b in box])
            terms = np.exp(logs - top) * math.prod((b - a) / (nodes - 1) for a, b in box)
            total, size = (signs * terms).sum(), terms.sum()
            edges = size - terms[(slice(1, -1),) * len(maps)].sum()
            error = (4 * abs(total - before) + 20 * abs(edges)) / size + 2.0**-44 * (1 + abs(top))
            if not (error > goal and edges < 1e-3 * size):  # no finer rule would mend that
                break
            before = total
        return float(top + np.log(size)), float(total / size), float(error)


def _mass(heights: Callable[[Sequence[Any]], Any], count: int) -> tuple[Any, float]:
    """The ends of a box outside which the integrand seems negligible, and its highest logarithm."""
    box = np.array([[-_REACH, _REACH]] * count, float)
    for _ in range(_SCANS):
        scan = heights([np.linspace(a, b, _SCAN) for a, b in box])
        scan = np.nan_to_num(scan, nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
        held = np.array([(k.min(), k.max()) for k in np.nonzero(scan >= scan.max() - _DEPTH)])
        # A box that cuts the mass grows. No side lies on a scanned point, which may be a zero.
        margin = np.where(held == [0, _SCAN - 1], _SCAN / 2, 1.5) * [-1, 1]
        width = np.diff(box)
        box = np.clip(box[:, :1] + (held + margin) * width / (_SCAN - 1), -_REACH, _REACH)
        if np.all((width / 2 < np.diff(box)) & (np.diff(box) <= width * 1.05)):
            break
    return box, scan.max()
