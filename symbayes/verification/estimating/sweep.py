"""A sum over many tied variables by dynamic programming, as in the forward algorithm.

The variables come in one at a time. A row holds a weight, and the values of just those parts of
the summand that are still needed; rows that agree in them are merged. So a chain keeps its last
state, and dice keep their running total or maximum.

An endless count is cut where its weights fall off, and a continuous variable takes the nodes of
a double-exponential rule. The error is then the change made by a finer pass: an estimate, and no
bound.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from symbayes.runtime.lazy import cached_property
from symbayes.verification.estimating.arithmetic import (
    ZERO,
    Arithmetic,
    NoEstimate,
    Scaled,
    negated,
)
from symbayes.verification.estimating.columns import (
    EPS,
    Column,
    Program,
    cost,
    distinct,
    multiply,
    terms_of,
)
from symbayes.verification.estimating.formulas import (
    UNIT,
    At,
    Constant,
    Formula,
    LinearCombination,
    PowerProduct,
    Powers,
    ScaledFunction,
    Variable,
    power,
    times,
    whole,
)
from symbayes.verification.estimating.integrals import Axes, PointAxis, RangeAxis
from symbayes.verification.estimating.ordering import sweep_order
from symbayes.verification.estimating.transcendental import Exp

_MOST_CELLS = 2 * 10**6  # rows times the values of the next variable
_KEPT_ROWS = 200  # fewer are all kept, however slight
_PASSES = 10
_SETTLED, _ROUGHEST = 1e-9, 1e-5  # relative changes from one pass to the next


def _split(powers: Powers) -> Iterator[Formula]:
    """The factors, each in as few variables as may be: c^(u + v) is c^u c^v.

    In a product within the product, a factor stays with one that has all its variables. The
    n! of a binomial coefficient, taken alone, would mislead the search for where to cut n.
    """
    for base, e in powers:
        if isinstance(base, PowerProduct) and whole(e) == 1:
            groups: dict[frozenset[Variable], list[Formula]] = {}
            for f in sorted(_split(base.powers), key=lambda f: -len(f.variables)):
                held = next((held for held in groups if f.variables <= held), f.variables)
                groups.setdefault(held, []).append(f)
            yield from (times(*group) for group in groups.values())
        elif type(base) is Exp and type(total := base.parts[0]) is LinearCombination:
            yield from (power(Exp(LinearCombination([term])), e) for term in total.terms)
        elif isinstance(base, Constant) and base.value > 0 and type(e) is LinearCombination:
            yield from (power(base, LinearCombination([term])) for term in e.terms)
        else:
            yield power(base, e)


def _is_endless(axis: RangeAxis | PointAxis) -> bool:
    return isinstance(axis, RangeAxis) and axis.whole and len(axis.parts) < 2


class Sweep(Formula):
    """The sum of a product over all the axes. `nested` is the same as nested sums, which serve
    for more digits than a float has, and for tails too heavy to cut."""

    wide = True

    def __init__(self, powers: Powers, axes: Axes, nested: Formula | None) -> None:
        super().__init__()
        self.axes, self.nested = axes, nested
        is_cut = any(map(_is_endless, axes.values()))
        self.factors = [
            *_split(
                powers,
            ),
            UNIT,
        ]
        whole = Formula(*self.factors, *(p for axis in axes.values() for p in axis.parts))
        self.variables = whole.variables.difference(axes)
        self.size = 100 * len(axes)
        self.is_finite = not is_cut and all(axis.discrete for axis in axes.values())
        self.dimensions = max(whole.dimensions, 0 if self.is_finite else 2)

    def kinks(self) -> list[Formula]:
        kinks = (kink for f in self.factors if f.variables & self.variables for kink in f.kinks())
        return [kink for kink in kinks if kink.variables <= self.variables]

    @cached_property
    def _plan(
        self,
    ) -> tuple[Program, list[tuple[RangeAxis | PointAxis, list[int]]], dict[int, list[int]]]:
        """The program; each axis in turn, with the slots of its parts; each stage's factors."""
        order = sweep_order(self.factors, self.axes)
        program = Program(order)
        axes = [self.axes[x] for x in order]
        stages = [(a, [program.slot(p, until=i) for p in a.parts]) for i, a in enumerate(axes)]
        factors: dict[int, list[int]] = {}
        exponents = [f.parts[0] for f in self.factors if type(f) is Exp]
        terms = [t for f in exponents for t in terms_of(f)]
        others = (f for f in self.factors if type(f) is not Exp)
        for slot in map(program.slot, (*others, *map(Exp, program.horner(terms)))):
            factors.setdefault(max(program.stage[slot], 0), []).append(slot)
        return program, stages, factors

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        floats = Arithmetic(m.run, floats=True, tolerance=m.tolerance)

        def total(at: At) -> Scaled:
            try:
                if not m.run.effort.floats:
                    raise NoEstimate("the sum is too large for more digits")
                with np.errstate(all="ignore"):
                    here = {x: (float(at[x][0]), float(at[x][1])) for x in self.variables}
                    return m.converted(self._settled(floats, here))
            except NoEstimate:
                if self.nested is None or self.nested.dimensions > 2:
                    raise
                return self.nested.scaled(m)(at)

        return total

    def _settled(self, m: Arithmetic, at: At) -> Scaled:
        counts: dict[int, int] = {}
        found = _Pass(self, m, at, 0, counts).total()
        if self.is_finite:
            return found
        change, vanishes = math.inf, found is ZERO
        for level in range(1, _PASSES):
            try:
                before, found = found, _Pass(self, m, at, level, counts).total()
            except NoEstimate:
                break
            vanishes &= found is ZERO
            if found is not ZERO:  # else its terms may all lie beyond the cut
                scale, gap, _ = m.add([found, negated(before)])
                change = abs(gap) * math.exp(min(scale - found[0], 100))
            if change <= _SETTLED:
                break
        if vanishes:
            raise NoEstimate("every term that was tried is zero, but the sum has others")
        if change > _ROUGHEST:
            raise NoEstimate("the sum did not settle within its limit of work")
        return found[0], found[1], found[2] + 2 * change


class _Pass:
    """One sweep. Each level has half the step in quadrature, and follows tails further."""

    def __init__(
        self, sweep: Sweep, m: Arithmetic, at: At, level: int, counts: dict[int, int]
    ) -> None:
        self.program, self.stages, self.factors = sweep._plan
        self.m, self.at, density = m, at, m.run.effort.density
        self.depth = math.inf if sweep.is_finite else 40 * density**0.5 * 1.3**level
        self.step = 1 / (3 + density) / 2**level
        self.longest = 256 * density * 2**level
        self.counts = counts
        """How many values of each endless count the passes so far have needed."""
        self.values: dict[int, Column] = {}

    def total(self) -> Scaled:
        program, values = self.program, self.values
        program.run(-1, values, self.m, self.at)
        weights, scale = Column(np.ones((1, 1)), 0.0, np.zeros((1, 1))), []
        live: list[int] = []
        for stage in range(len(self.stages)):
            grown, top = self._grown(stage, weights)
            kept = grown.scale != -math.inf
            if not kept.any():
                return ZERO
            if len(weights.value) > _KEPT_ROWS or kept.shape[1] > _KEPT_ROWS:
                kept &= ~(grown.scale < top - self.depth)
            made = (stage, *(slot for slot, _, _ in program.operations.get(stage, ())))
            for slot in (*live, *made):
                if program.last_use[slot] <= stage:
                    del values[slot]
            live = [slot for slot in (*live, *made) if slot in values]
            weights = self._merged(grown._replace(scale=grown.scale - top), kept, live)
            scale.append(top)
        value, error, rest = (float(x[0, 0]) for x in weights)
        if not math.isfinite(value + error + (logs := math.fsum([*scale, rest]))):
            raise ValueError("a term of the sum has no value")
        return logs, value, error + EPS * (abs(logs) + 4 * len(scale))

    def _grown(self, stage: int, weights: Column) -> tuple[Column, float]:
        """The weight of each row with each value of the next variable, and the greatest scale."""
        (axis, slots), values, rows = self.stages[stage], self.values, len(weights.value)
        parts, count = [values[slot] for slot in slots], self.counts.get(stage, 64)
        factors = self.factors.get(stage, ())
        while True:
            values[stage], own = self._nodes(axis, parts, count, rows)
            shape = rows, values[stage].value.shape[1]
            _afford(rows * shape[1])
            self.m.spend((len(factors) + 8) * cost(rows * shape[1]))
            self.program.run(stage, values, self.m, self.at)
            columns = [own, weights, *(values[slot] for slot in factors)]
            grown = _product(columns, shape)
            top = float(np.max(grown.scale, initial=-math.inf, where=~np.isnan(grown.scale)))
            edge = grown.scale[:, -count // 8 :]
            if not _is_endless(axis) or count >= self.longest or np.all(edge < top - self.depth):
                self.counts[stage] = count
                return grown, top if top > -math.inf else 0
            count += count // 3

    def _nodes(
        self, axis: RangeAxis | PointAxis, parts: Sequence[Column], count: int, rows: int
    ) -> tuple[Column, Column]:
        """The values of a variable, along the second dimension, and their own weights."""
        if isinstance(axis, PointAxis):
            n = len(axis.values)
            return _beside([p.plain() for p in parts[:n]]), _beside([p.scaled() for p in parts[n:]])
        ends = (part.plain() for part in parts)
        a, b = (None if end is None else next(ends) for end in axis[:2])
        if not axis.whole:
            return _double_exponential(a, b, self.step)
        low = None if a is None else np.ceil(a.value - a.error)
        high = None if b is None else np.floor(b.value + b.error)
        if low is not None and high is not None:
            _afford(rows * (length := max(np.max(high - low) + 1, 1)))
            x = low + np.arange(length)[None]
            return Column(x), Column((x <= high) * 1.0)
        k = np.arange(float(count))[None]
        x = low + k if low is not None else (k + 1) // 2 * (-1) ** k if high is None else high - k
        return Column(x), Column(np.float64(1))

    def _merged(self, grown: Column, kept: Any, live: Sequence[int]) -> Column:
        """The weights of the distinct rows, whose values take the place of the old."""
        values, (i, j) = self.values, np.nonzero(kept)

        def flat(x: Any) -> Any:
            return x[i if len(x) > 1 else 0 * i, j if x.shape[1] > 1 else 0]

        columns = [values[slot].map(flat) for slot in live]
        rows, kind = distinct([x for c in columns for x in (c.value, c.scale)], len(i))
        for slot, column in zip(live, columns, strict=True):
            values[slot] = column.map(lambda x: x[rows, None])
        value, error, scale = grown.map(flat)
        top = np.full(len(rows), -math.inf)
        np.maximum.at(top, kind, scale)
        unit = np.exp(scale - top[kind])
        size = np.bincount(kind, unit)
        value, error = (np.bincount(kind, x * unit) / size for x in (value, error))
        rounding = EPS * (abs(top) + np.bincount(kind) ** 0.5)
        return Column(value, error + rounding, top + np.log(size)).map(lambda x: x[:, None])


def _afford(cells: float) -> None:
    if not cells <= _MOST_CELLS:
        raise NoEstimate("the sum ties too many variables together")


def _product(columns: list[Column], shape: tuple[int, int]) -> Column:
    """The small arrays first, so that few operations are on the whole table."""
    found, *rest = sorted(columns, key=lambda c: np.size(c.value))
    for i, column in enumerate(rest):
        found = multiply(found if i % 4 else found.scaled(), column)
    return Column(*(x + np.zeros(shape) for x in found.scaled()))


def _beside(columns: Sequence[Column]) -> Column:
    def joined(field: Sequence[Any]) -> Any:
        if field[0] is None:
            return None
        return np.stack(np.broadcast_arrays(*field), -1).reshape(-1, len(field))

    return Column(*map(joined, zip(*columns, strict=True)))


def _double_exponential(a: Column | None, b: Column | None, step: float) -> tuple[Column, Column]:
    """The tanh-sinh rule, or its kin for an infinite range, as far as floats can follow it."""
    end = a or b
    down, up = 3 if end and np.any(end.value) else 4, 3 if a and b else 4
    t = np.arange(-round(down / step), round(up / step) + 1)[None] * step
    u, du = np.pi * np.sinh(t), np.pi * np.cosh(t) * step
    if a and b:
        share, length = 1 / (1 + np.exp(-u)), b.value - a.value
        x, weight = a.value + length * share, length * du * share / (1 + np.exp(u))
    elif end:
        x, weight = end.value + np.exp(u) * (1 if a else -1), np.exp(u) * du
    else:
        x, weight = np.sinh(u / 2), np.cosh(u / 2) * du / 2
    beyond = np.isin(t, (t.min(), t.max())) / step  # an end term stands for what is left out
    return Column(x, EPS * abs(x)), Column(weight, abs(weight) * (beyond + 64 * EPS))
