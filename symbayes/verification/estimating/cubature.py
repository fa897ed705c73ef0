"""Tensor Gauss–Legendre cubature, for products of polynomials in three or more dimensions."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from flint import fmpq, fmpq_poly

from symbayes.verification.estimating.arithmetic import Arithmetic, NoEstimate, Scaled
from symbayes.verification.estimating.formulas import (
    Constant,
    Formula,
    LinearCombination,
    PowerProduct,
    Powers,
    ScaledFunction,
    Variable,
    whole,
)
from symbayes.verification.estimating.integrals import Axes, RangeAxis

_POWER_IN_BASE = 32  # a higher one is too long to multiply out
_NODES_PER_AXIS = 400  # NumPy takes cubic time to find them
_CUBATURE_POINTS = 10**7  # about a second
_MOST_DIMENSIONS = 8  # past this, the points allow too few nodes for an axis
_FINER = 1.2  # the ratio of the nodes of two rules


def _value(f: Formula, at: Mapping[Variable, Any], lift: Callable[[fmpq], Any]) -> Any:
    """A polynomial's value in any arithmetic; a `ValueError` for any other formula."""
    if isinstance(f, Variable):
        return at[f]
    if isinstance(f, Constant) and not f.radius:
        return lift(f.value)
    if isinstance(f, LinearCombination):
        return sum(lift(c) * _value(term, at, lift) for c, term in f.terms)
    if isinstance(f, PowerProduct) and all(
        0 < (whole(e) or 0) <= _POWER_IN_BASE for _, e in f.powers
    ):
        return math.prod(_value(base, at, lift) ** whole(e) for base, e in f.powers)
    raise ValueError("not a polynomial")


def at_random(formulas: Sequence[Formula], x: Variable) -> list[fmpq_poly]:
    """Polynomials in x, with random 64-bit values for their other variables.

    That tells their degrees, and which are the same, without multiplying them out in full.
    """
    generator = random.Random(0)
    at = {y: fmpq_poly([generator.getrandbits(64)]) for f in formulas for y in f.variables}
    at[x] = fmpq_poly([0, 1])
    return [_value(f, at, lambda q: fmpq_poly([q])) for f in formulas]


def cubature(factors: Powers, axes: Axes) -> Formula | None:
    """The integral of a product of polynomials, if few enough points will do.

    The ends of a range are polynomials in the variables before it. A factor in one variable may
    have a fractional power, as a beta prior's do.
    """
    ranges = {x: r for x, r in axes.items() if isinstance(r, RangeAxis) and not r.whole}
    powers = [(base, e.value) for base, e in factors if isinstance(e, Constant) and not e.radius]
    ends = [end for r in ranges.values() for end in r.parts]
    if len(ends) < 2 * len(axes) or len(powers) < len(factors) or len(axes) > _MOST_DIMENSIONS:
        return None
    if any(e < -fmpq(1, 2) or (e.q > 1 and len(base.variables) > 1) for base, e in powers):
        return None
    order = list(ranges)
    if any(not end.variables <= {*order[: i // 2]} for i, end in enumerate(ends)):
        return None
    formulas = [*(base for base, _ in powers), *reversed(ends)]
    if any(not f.variables <= axes.keys() for f in formulas):
        return None
    weights = [float(abs(e)) for _, e in powers]
    degrees: list[float] = []
    for x in reversed(order):
        try:
            shapes = at_random(formulas, x)
        except ValueError:
            return None
        degree = sum(w * max(p.degree(), 0) for w, p in zip(weights, shapes, strict=False))
        degrees.insert(0, degree)
        weights += [degree + 1] * 2  # its two ends pass its degree on to their own variables
    found = _Cubature(powers, ranges, degrees)
    return found if found.affords(found.nodes(_FINER)) else None


class _Cubature(Formula):
    """A tensor product of Gauss–Legendre rules. Its error is the change from one of fewer nodes.

    A degree d needs d/2 + 1 nodes for the rule to be exact. Far fewer do for high powers of short
    polynomials, whose peaks are about 1/√d wide.
    """

    wide = True

    def __init__(
        self,
        powers: Sequence[tuple[Formula, fmpq]],
        ranges: Mapping[Variable, RangeAxis],
        degrees: Sequence[float],
    ) -> None:
        super().__init__()
        self.powers, self.ranges, self.degrees = powers, ranges, degrees
        self.dimensions = 2  # it costs and gives about as much as nested quadrature in two
        self.singular = {x for base, e in powers if e.q > 1 for x in base.variables}

    def nodes(self, spare: float) -> list[int]:
        needed = (
            10 + 5 * d**0.5 if x in self.singular else 1 + min(d // 2, 3.3 * d**0.5)
            for x, d in zip(self.ranges, self.degrees, strict=True)
        )
        return [math.ceil(spare * n) for n in needed]

    def affords(self, nodes: Sequence[int]) -> bool:
        return max(nodes) <= _NODES_PER_AXIS and math.prod(nodes) <= _CUBATURE_POINTS

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        spare = m.run.effort.density ** (1 / 8)
        if not (m.run.effort.floats and self.affords(self.nodes(_FINER * spare))):
            raise NoEstimate("the integral is too large for more nodes or more digits")
        s, rough, _ = self._rule(self.nodes(spare), m)
        scale, value, error = self._rule(self.nodes(_FINER * spare), m)
        found = scale, value, error + 4 * abs(value - rough * m.exp(s - scale))
        return lambda at: found

    def _rule(self, nodes: Sequence[int], m: Arithmetic) -> Scaled:
        import numpy as np

        rules = []
        for x, n in zip(self.ranges, nodes, strict=True):
            t, w = np.polynomial.legendre.leggauss(n)
            if x in self.singular:  # t = sin θ makes half-integer powers smooth at both ends
                t, w = np.sin(t * np.pi / 2), w * np.cos(t * np.pi / 2) * np.pi / 2
            rules.append(((t + 1) / 2, w / 2))
        inner = [np.ix_(*column) for column in zip(*rules[1:], strict=True)]
        rounding = 2.0**-48 * (sum(nodes) + sum(self.degrees))
        slices = []
        for outer in zip(*rules[0], strict=True):  # a slice at a time, to spare memory
            at: dict[Variable, Any] = {}
            weight: Any = 1
            grid = zip((outer[0], *inner[0]), (outer[1], *inner[1]), strict=True)
            for (x, axis), (t, w) in zip(self.ranges.items(), grid, strict=True):
                a, b = (_value(end, at, float) for end in axis.parts)
                at[x], weight = a + (b - a) * t, weight * w * (b - a)
            logs: Any = 0
            with np.errstate(all="raise", under="ignore"):
                for base, e in self.powers:
                    y = _value(base, at, float)
                    logs = logs + float(e) * np.log(np.maximum(abs(y), 1e-300))
                    weight = weight * np.sign(y) ** float(e) if np.min(y) < 0 else weight
                terms = weight * np.exp(logs - (top := np.max(logs)))
                size = abs(terms).sum()
                part = top + np.log(size), terms.sum() / size, rounding + 2.0**-50 * abs(top)
            slices.append(m.converted(part))
        return m.add(slices)
