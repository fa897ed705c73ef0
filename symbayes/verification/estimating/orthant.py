"""The trapezoidal rule in the logarithms of three positive variables that do not separate."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from symbayes.verification.estimating.arithmetic import Arithmetic, NoEstimate
from symbayes.verification.estimating.formulas import (
    Formula,
    LinearCombination,
    PowerProduct,
    Powers,
    ScaledFunction,
    Variable,
    product,
    times,
    whole,
)
from symbayes.verification.estimating.integrals import Axes, RangeAxis
from symbayes.verification.estimating.transcendental import Exp, Log

_REACH, _SCAN = 70, 2  # of the logarithms that are scanned for the mass, and the step
_DEPTH = 24  # below the highest logarithm of the integrand, at which a range ends
_NODES, _FINER = 90, 1.25  # along each axis, and the ratio of the nodes of two rules


def over_orthant(factors: Powers, axes: Axes) -> Formula | None:
    """The integral, if one factor holds all three variables, and NumPy can evaluate them all."""
    positive = (
        isinstance(a, RangeAxis)
        and not a.whole
        and a.upper is None
        and a.lower
        and whole(a.lower) == 0
        for a in axes.values()
    )
    if len(axes) != 3 or not all(positive):
        return None
    body = product([(f, e) for f, e in factors if f.variables or e.variables])
    tied = any(f.variables == axes.keys() for f, _ in factors)
    if not (tied and body.variables == axes.keys() and _is_elementary(body)):
        return None
    outside = product([(f, e) for f, e in factors if not (f.variables or e.variables)])
    return times(outside, _Orthant(body, [*axes]))


def _is_elementary(f: Formula) -> bool:
    known = isinstance(f, Variable | LinearCombination | PowerProduct | Exp | Log)
    return not f.variables or (known and all(map(_is_elementary, f.parts)))


def _values(f: Formula, at: Mapping[Variable, Any], m: Arithmetic) -> Any:
    import numpy as np

    if not f.variables:
        return f.plain(m)({})[0]
    if isinstance(f, Variable):
        return at[f]
    if isinstance(f, LinearCombination):
        return sum(float(c) * _values(term, at, m) for c, term in f.terms)
    if isinstance(f, PowerProduct):
        return math.prod(_values(base, at, m) ** _values(e, at, m) for base, e in f.powers)
    return _logs(f.parts[0], at, m) if isinstance(f, Log) else np.exp(_logs(f, at, m))


def _logs(f: Formula, at: Mapping[Variable, Any], m: Arithmetic) -> Any:
    import numpy as np

    if isinstance(f, Exp):
        return _values(f.parts[0], at, m)
    if isinstance(f, PowerProduct):
        plain = [(b, e) for b, e in f.powers if whole(e) in (1, -1) and not isinstance(b, Exp)]
        others = (_values(e, at, m) * _logs(b, at, m) for b, e in f.powers if (b, e) not in plain)
        # Two of those may be negative.
        return sum(others, np.log(math.prod(_values(b, at, m) ** whole(e) for b, e in plain)))
    return np.log(_values(f, at, m))


class _Orthant(Formula):
    """Its error is the change from a rule of fewer nodes, and the mass at the ranges' ends."""

    wide = True

    def __init__(self, body: Formula, variables: Sequence[Variable]) -> None:
        super().__init__()
        self.body, self.axes = body, variables
        self.dimensions = 2  # it costs and gives about as much as nested quadrature in two

    def _heights(self, places: Sequence[Any], m: Arithmetic) -> Any:
        import numpy as np

        us = np.ix_(*places)
        with np.errstate(all="ignore"):
            return _logs(self.body, dict(zip(self.axes, map(np.exp, us), strict=True)), m) + sum(us)

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        import numpy as np

        if not m.run.effort.floats:
            raise NoEstimate("the integral is too large for more digits")
        floats, scan = (
            Arithmetic(m.run, floats=True, tolerance=0),
            np.arange(-_REACH, _REACH, _SCAN),
        )
        heights = np.nan_to_num(self._heights([scan] * 3, floats), nan=-np.inf, posinf=-np.inf)
        ranges = [
            (scan[k.min()] - _SCAN, scan[k.max()] + _SCAN)
            for k in np.nonzero(heights >= heights.max() - _DEPTH)
        ]
        totals, top = [], heights.max()
        for nodes in (_NODES, round(_NODES * _FINER)):
            places = [np.linspace(*ends, nodes) for ends in ranges]
            terms = np.exp(self._heights(places, floats) - top) * math.prod(
                u[1] - u[0] for u in places
            )
            totals.append(terms.sum())
        edges = totals[1] - terms[1:-1, 1:-1, 1:-1].sum()
        error = (4 * abs(totals[1] - totals[0]) + 20 * abs(edges)) / totals[1] + 2.0**-44 * abs(top)
        if not error < 1:
            raise NoEstimate("the integral has 3 dimensions that do not separate")
        found = m.converted((float(top + np.log(totals[1])), 1.0, float(error)))
        return lambda at: found
