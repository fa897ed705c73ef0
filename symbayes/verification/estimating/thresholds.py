"""Several variables that only one inequality ties together, as in a difference of two products.

The inequality is a threshold on one variable, whose integral up to any point is tabulated once.
What is left is smooth, and the trapezoidal rule sums it on a grid of the other variables.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from symbayes.verification.estimating.arithmetic import Arithmetic, NoEstimate, Real, Scaled
from symbayes.verification.estimating.formulas import (
    NOUGHT,
    UNIT,
    Cases,
    Coefficients,
    Constant,
    Formula,
    LinearCombination,
    PowerProduct,
    Powers,
    ScaledFunction,
    Variable,
    product,
    whole,
)
from symbayes.verification.estimating.integrals import Axes, RangeAxis
from symbayes.verification.estimating.quadrature import FloatRangeMap, MappedIntegrand

_MOST_DIMENSIONS = 5
_GRID_POINTS = 500_000  # of the finer rule, at the first effort
_MOST_NODES = 120  # on one axis of it
_SETTLED = 1e-6  # a relative error that nested quadrature would not better
_TRIAL = 0.4  # of its nodes on an axis, with which each variable is tried for the threshold
_COARSER = 0.8  # the ratio of the nodes of two rules
_TABLE = 600  # places at which the inner integral is tabulated, for each node of an axis
_DEPTH = 30  # a range ends where the integrand has fallen by exp(−this)
_NOISE = 1e-11  # what that and rounding leave, as a share of the integral with no inequality


class _Threshold(NamedTuple):
    """The inequality's test and the factors that hold several variables, in powers of x."""

    x: Variable
    test: Coefficients
    weight: Coefficients


def _is_rational(f: Formula) -> bool:
    if isinstance(f, PowerProduct):
        return all(whole(e) is not None and _is_rational(base) for base, e in f.powers)
    if isinstance(f, LinearCombination):
        return all(map(_is_rational, f.parts))
    return isinstance(f, Variable) or (isinstance(f, Constant) and not f.radius)


def _value(f: Formula, at: Mapping[Variable, Any]) -> Any:
    """Of a rational function, on arrays."""
    if isinstance(f, PowerProduct):
        return math.prod(_value(base, at) ** whole(e) for base, e in f.powers)
    if isinstance(f, LinearCombination):
        return sum(float(c) * _value(term, at) for c, term in f.terms)
    return float(f.value) if isinstance(f, Constant) else at[f]  # type: ignore[index]


def by_threshold(
    factors: Powers, axes: Axes, conditions: Sequence[Cases], nested: Formula
) -> Formula | None:
    """None unless there is one inequality, which is linear in some variable. The same integral
    as it is `nested` is slower, and is kept for where the grid does not settle."""
    ranges = {x: r for x, r in axes.items() if isinstance(r, RangeAxis) and not r.whole}
    if len(conditions) != 1 or not len(axes) == len(ranges) <= _MOST_DIMENSIONS:
        return None
    (case,) = conditions
    held = [base.variables | e.variables for base, e in factors]
    weight = product([pair for pair, own in zip(factors, held, strict=True) if len(own) > 1])
    if (
        {case.parts[1], case.parts[3]} != {NOUGHT, UNIT}
        or not case.variables.union(*held) <= axes.keys()
        or any(end.variables for axis in ranges.values() for end in axis.parts)
        or not (_is_rational(case.test) and _is_rational(weight))
    ):
        return None
    choices = [
        _Threshold(x, test, powers)
        for x in ranges
        if (test := case.test.polynomial(x)) and test.keys() == {0, 1}
        if (powers := weight.polynomial(x))
    ]
    alone = {
        x: product([pair for pair, own in zip(factors, held, strict=True) if own == {x}])
        for x in ranges
    }
    side = 1 if case.parts[3] is UNIT else -1
    return _ThresholdIntegral(alone, ranges, choices, side, nested) if choices else None


class _Line:
    """One variable's own factors, in s: its range is mapped onto u = centre + width·sinh s."""

    def __init__(self, x: Variable, body: Formula, axis: RangeAxis, m: Arithmetic) -> None:
        f = body.scaled(m)
        a, b = (None if end is None else end.plain(m)({})[0] for end in axis[:2])
        self.range_map = FloatRangeMap(a, b, m)
        self.curve = MappedIntegrand(lambda t: f({x: (t, 0)}), self.range_map)
        peaks = self.curve.peaks((), _DEPTH)
        if len(peaks) != 1 or (a is not None and b is not None and a >= b):
            raise NoEstimate("a variable of the integral has no one peak")
        self.top, self.centre, self.width = peaks[0]
        self.ends = self._end(-1), self._end(1)

    def _end(self, side: int) -> float:
        for s in (side * k / 4 for k in range(1, 28)):
            if abs(self._point(s)[1]) < math.exp(-_DEPTH):
                return s
        raise NoEstimate("a tail of the integral falls too slowly")

    def _point(self, s: float) -> tuple[Real, Real]:
        u = self.centre + self.width * math.sinh(s)
        scale, value, _ = self.curve(u)
        return self.range_map(u)[0], value * math.exp(scale - self.top) * self.width * math.cosh(s)

    def at(self, places: Any) -> Any:
        """The variable and the integrand."""
        import numpy as np

        return np.array([self._point(float(s)) for s in places]).T

    def rule(self, n: int) -> tuple[Any, Any]:
        import numpy as np

        places, step = np.linspace(*self.ends, n, retstep=True)
        x, height = self.at(places)
        return x, height * step

    def place(self, x: Any) -> Any:
        """The s of each value, which is infinite beyond the range."""
        import numpy as np

        a, b, unit = self.range_map.a, self.range_map.b, self.range_map.unit
        if a is None and b is None:
            u = np.arcsinh(x)
        else:
            above, below = unit if a is None else x - a, unit if b is None else b - x
            with np.errstate(divide="ignore"):
                u = np.log(np.maximum(above, 0)) - np.log(np.maximum(below, 0))
        return np.arcsinh((u - self.centre) / self.width)

    def running(self, k: int, n: int) -> tuple[Any, Any]:
        """Places, and the integral of xᵏ times the factors up to each."""
        import numpy as np

        def height(places: Any) -> Any:
            x, own = self.at(places)
            return x**k * own

        series = np.polynomial.Chebyshev.interpolate(height, 3 * n, self.ends)
        places = np.linspace(*self.ends, _TABLE * n)
        return places, series.integ(lbnd=self.ends[0])(places)


class _ThresholdIntegral(Formula):
    """Where the test has the sign of `side`. Its error is the change from a coarser rule."""

    wide = True

    def __init__(
        self,
        alone: Mapping[Variable, Formula],
        ranges: Mapping[Variable, RangeAxis],
        choices: Sequence[_Threshold],
        side: int,
        nested: Formula,
    ) -> None:
        super().__init__()
        self.alone, self.ranges, self.choices, self.side = alone, ranges, choices, side
        self.nested = nested
        self.dimensions = 2  # it costs and gives about as much as nested quadrature in two

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        can_nest = self.nested.dimensions <= len(m.run.effort.tolerances)
        try:
            found = self._on_grid(m)
        except (NoEstimate, ArithmeticError, ValueError):
            if not can_nest:
                raise
            return self.nested.scaled(m)
        return self.nested.scaled(m) if can_nest and found[2] > _SETTLED else lambda at: found

    def _on_grid(self, m: Arithmetic) -> Scaled:
        effort = m.run.effort
        if not effort.floats:
            raise NoEstimate("the integral is too large for more digits")
        inner = Arithmetic(m.run, floats=True, tolerance=effort.tolerances[0])
        lines = {x: _Line(x, self.alone[x], axis, inner) for x, axis in self.ranges.items()}
        nodes = min(_MOST_NODES, _GRID_POINTS ** (share := 1 / (len(lines) - 1)))
        nodes *= effort.density**share

        @cache
        def estimate(choice: int, n: float) -> Scaled:
            rules = (self._rule(lines, self.choices[choice], round(k)) for k in (n * _COARSER, n))
            (rough, _), (value, size) = rules
            scale = sum(line.top for line in lines.values()) + math.log(size)
            error = 4 * abs(value - rough) / size + _NOISE + 2.0**-48 * abs(scale)
            magnitude = abs(value) / size + error
            return scale + math.log(magnitude), value / size / magnitude, error / magnitude

        # The grid is smoothest where the threshold is on the variable that moves the test most.
        best = min(range(len(self.choices)), key=lambda i: estimate(i, nodes * _TRIAL)[2])
        return m.converted(estimate(best, nodes))

    def _rule(
        self, lines: Mapping[Variable, _Line], choice: _Threshold, n: int
    ) -> tuple[float, float]:
        """The integral, and the size that it would have with no inequality."""
        import numpy as np

        own, others = lines[choice.x], [x for x in lines if x is not choice.x]
        points, weights = (
            np.ix_(*c) for c in zip(*(lines[x].rule(n) for x in others), strict=True)
        )
        at, value, size = dict(zip(others, points, strict=True)), 0.0, 0.0
        with np.errstate(all="raise", under="ignore"):
            start, slope = (_value(choice.test[k], at) for k in (0, 1))
            cut = own.place(-start / slope)
            for k, coefficient in choice.weight.items():
                places, areas = own.running(k, n)
                below = np.interp(cut, places, areas)
                kept = np.where(slope * self.side > 0, areas[-1] - below, below)
                weight = math.prod(weights) * _value(coefficient, at)
                value += float((weight * kept).sum())
                size += float(abs(weight).sum() * abs(areas).max())
        return value, size
