"""Arithmetic on arrays of numbers with errors, and formulas as straight-line programs in it.

NaN stands where a formula has no value. A product with an exact zero is zero all the same.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from symbayes.runtime.graphs import postorder
from symbayes.verification.estimating.arithmetic import Arithmetic
from symbayes.verification.estimating.formulas import (
    At,
    Cases,
    Constant,
    Formula,
    LinearCombination,
    Maximum,
    PowerProduct,
    Powers,
    Table,
    Variable,
    number,
    power,
    powers_of,
    product,
    times,
    whole,
)
from symbayes.verification.estimating.transcendental import (
    Exp,
    Floor,
    Log,
    MpmathCall,
    ReciprocalGamma,
)

EPS = 2.0**-52
_PLAIN_FACTORS = 12  # a longer product could leave the range of a float
_PLAIN_SCALE = 50  # the logarithm of the largest constant that is held without a scale


class Column(NamedTuple):
    """(value ± error)·exp(scale), as arrays that broadcast. Whole numbers stay exact where there
    is no scale."""

    value: Any
    error: Any = 0.0
    scale: Any = None

    def plain(self) -> Column:
        if self.scale is None:
            return self
        unit = np.exp(self.scale)
        return Column(self.value * unit, (self.error + EPS * abs(self.value)) * unit)

    def scaled(self) -> Column:
        """With its whole size in the scale, which is −∞ at an exact zero."""
        size = abs(self.value) + self.error
        zero, logs = size == 0, np.log(size)
        unit = size + zero
        rounding = np.where(zero, 0, EPS * (1 + abs(logs)))
        if self.scale is not None:
            logs = np.where(zero, logs, logs + self.scale)
        return Column(self.value / unit, self.error / unit + rounding, logs)

    def map(self, f: Callable[[Any], Any]) -> Column:
        """With `f` applied to each array; a scalar stays as it is."""
        return Column(*(f(x) if getattr(x, "ndim", 0) else x for x in self))


def add(a: Column, b: Column) -> Column:
    if a.scale is None and b.scale is None:
        total = a.value + b.value
        error = a.error + b.error + EPS * abs(total)
        live = abs(total) > error  # as 0.1 + 0.2 − 0.3 is meant to be zero
        return Column(total * live, error * live)
    a, b = a.scaled(), b.scaled()
    top = np.maximum(np.maximum(a.scale, b.scale), -1e300)
    p, q = np.exp(a.scale - top), np.exp(b.scale - top)
    return Column(a.value * p + b.value * q, a.error * p + b.error * q + EPS * (p + q), top)


def multiply(a: Column, b: Column) -> Column:
    value = a.value * b.value
    error = a.error * (abs(b.value) + b.error) + b.error * abs(a.value) + EPS * abs(value)
    if np.isnan(value).any():
        zero = (abs(a.value) + a.error == 0) | (abs(b.value) + b.error == 0)
        value, error = np.where(zero, 0, value), np.where(zero, 0, error)
    if a.scale is None or b.scale is None:
        return Column(value, error, b.scale if a.scale is None else a.scale)
    scale = a.scale + b.scale
    return Column(value, error + abs(value) * EPS * np.fmin(abs(scale), 1e15), scale)


def _power(base: Column, exponent: Column) -> Column:
    e, doubt, _ = exponent.plain()
    size = abs(base.value)
    zero = size <= base.error
    size = np.where(zero, 1, size)
    logs = np.log(size) if base.scale is None else np.where(zero, 0, np.log(size) + base.scale)
    value = np.where(zero, 0.0, np.sign(base.value)) ** e
    value = np.where(np.isinf(value), np.nan, value)
    slack = np.where(e == 0, 0, abs(e) * (base.error / size + EPS * abs(logs)) + doubt * abs(logs))
    return Column(value, abs(value) * (slack + EPS), np.where(e == 0, 0, e * logs))


def _exp(x: Column) -> Column:
    value, error, _ = x.plain()
    return Column(1 + 0 * value, error, value)


def _log(x: Column) -> Column:
    logs = np.log(x.value) + (0 if x.scale is None else x.scale)
    return Column(logs, x.error / x.value + EPS * abs(logs))


def _floor(x: Column) -> Column:
    value, error, _ = x.plain()
    return Column(np.floor(value + 2 * error + 4 * EPS * abs(value)))


def _choose(index: Any, options: Sequence[Column]) -> Column:
    plain = all(c.scale is None for c in options)
    fields = [[0.0 if x is None else x for x in field] for field in zip(*options, strict=True)]

    def pick(field: list[Any]) -> Any:
        if not any(getattr(x, "ndim", 0) for x in field):
            return np.array(field)[index]
        return sum(np.where(index == i, x, 0.0) for i, x in enumerate(field))

    return Column(*map(pick, fields[: 2 if plain else 3]))


def _cases(test: Column, *branches: Column) -> Column:
    side = 1 + (test.value > test.error) * 1 - (test.value < -test.error)
    return _choose(side + 2 * np.isnan(test.value), (*branches, Column(math.nan)))


def _greater(a: Column, b: Column) -> Column:
    return _cases(add(a, b._replace(value=-b.value)), b, a, a)


def _look_up(shape: tuple[int, ...], *parts: Column) -> Column:
    """`parts` are the keys, the levels of each in turn, and the cells."""
    rest = iter(parts[len(shape) :])
    index, found = 0, True
    for key, n in zip(parts, shape, strict=False):
        x, error, _ = key.plain().map(lambda x: x[..., None])
        levels = np.array([next(rest).plain()[:2] for _ in range(n)])
        met = abs(x - levels[:, 0]) <= error + levels[:, 1]
        index, found = index * n + met.argmax(-1), found & met.any(-1)
    return _choose(np.where(found, index, -1), (*rest, Column(0.0)))


def cost(cells: int) -> int:
    """Of one operation on an array, in nodes of a formula in floats."""
    return 20 + cells // 40


def distinct(arrays: Sequence[Any], count: int) -> tuple[Any, Any]:
    """One row of each kind, and each row's kind, by a 64-bit hash that ignores the last digits."""
    key = np.zeros(count, np.uint64)
    for x in arrays:
        if getattr(x, "ndim", 0):
            key ^= ((x + 0.0).view(np.uint64) + np.uint64(32)) >> np.uint64(6)
            for odd in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # those of SplitMix64
                key = (key ^ (key >> np.uint64(31))) * np.uint64(odd)
    kinds, kind = np.unique(key, return_inverse=True)
    rows = np.empty(len(kinds), np.intp)
    rows[kind] = np.arange(count)
    return rows, kind


class _Pointwise(NamedTuple):
    """A formula with no form for arrays, found once for each distinct row of its arguments."""

    formula: Formula
    arguments: tuple[Variable, ...]

    def __call__(self, m: Arithmetic, at: At, *columns: Column) -> Column:
        f = self.formula.scaled(m)
        arrays = np.broadcast_arrays(*(x for c in columns for x in c.plain()[:2]), 0.0)[:-1]
        flat = [x.ravel() for x in arrays]
        rows, kind = distinct(flat[::2], arrays[0].size if flat else 1)
        m.spend(len(rows) * (5 + min(self.formula.size, 1000)))

        def value(*row: float) -> tuple[float, float, float]:
            given = zip(self.arguments, zip(row[::2], row[1::2], strict=True), strict=True)
            try:
                scale, x, error = f({**at, **dict(given)})
            except (ValueError, ZeroDivisionError):
                return math.nan, 0, 0
            return x, error, scale

        found = np.array([*map(value, *(x[rows].tolist() for x in flat))] if flat else [value()])
        column = Column(*found.T)
        if np.all(abs(column.scale[column.value != 0]) < _PLAIN_SCALE):
            column = column.plain()
        return column.map(lambda x: x[kind].reshape(arrays[0].shape) if flat else x[0])


class Program:
    """Formulas as operations on numbered slots, each at the first stage that has its variables.

    Variable i comes at stage i, and has slot i. A sum, product or maximum is folded in that
    order, so all that a later stage needs of its early terms is one running total.
    """

    def __init__(self, order: Sequence[Variable]) -> None:
        self.variables = frozenset(order)
        self.slots: dict[Hashable, int] = {x: i for i, x in enumerate(order)}
        self.stage = list(range(len(order)))
        self.last_use = list(self.stage)
        self.summands: dict[Formula, list[Formula]] = {}
        self.operations: dict[int, list[tuple[int, Any, tuple[int, ...]]]] = {}

    def slot(self, formula: Formula, until: int = 0) -> int:
        """Where a formula's value will be, from its own stage and at least `until` another."""
        for f in postorder(formula, lambda f: (p for p in self._inputs(f) if p not in self.slots)):
            if f not in self.slots:
                self.slots[f] = self._compile(f, [self.slots[p] for p in self._inputs(f)])
        found = self.slots[formula]
        self.last_use[found] = max(self.last_use[found], until)
        return found

    def run(self, stage: int, values: dict[int, Column], m: Arithmetic, at: At) -> None:
        """Stage −1 holds what none of the variables enters."""
        for slot, f, inputs in self.operations.get(stage, ()):
            columns = [values[i] for i in inputs]
            values[slot] = f(m, at, *columns) if isinstance(f, _Pointwise) else f(*columns)
            m.spend(cost(getattr(values[slot].value, "size", 1)))

    def horner(self, terms: Iterable[tuple[fmpq, Formula]]) -> list[Formula]:
        """The terms of a sum, with those that share their latest variable as one: xz + yz is
        (x + y)z, in which x and y need not be remembered apart."""
        groups: dict[tuple[Formula, int | None], list[tuple[fmpq, Powers]]] = {}
        for c, f in terms:
            powers = [*powers_of(f)]
            plain = [p for p in powers if p[0] in self.variables and whole(p[1])]
            if plain:
                powers.remove(last := max(plain, key=lambda p: self.slots[p[0]]))
                groups.setdefault((last[0], whole(last[1])), []).append((c, powers))
            else:
                groups.setdefault((f, None), []).append((c, []))
        found = []
        for (f, n), group in groups.items():
            if len(group) == 1:
                rest = times(number(group[0][0]), product(group[0][1]))
            else:
                rest = LinearCombination((c, product(powers)) for c, powers in group)
            found.append(times(rest, f if n is None else power(f, number(n))))
        return found

    def _inputs(self, f: Formula) -> Sequence[Formula]:
        if isinstance(f, Variable) or self.variables.isdisjoint(f.variables):
            return ()
        if type(f) is LinearCombination:
            if f not in self.summands:
                self.summands[f] = self.horner(f.terms)
            return self.summands[f]
        return f.parts if type(f) in _OPENED else list(f.variables & self.variables)

    def _emit(self, f: Any, *inputs: int) -> int:
        if (f, inputs) not in self.slots:
            slot, stage = len(self.stage), max((self.stage[i] for i in inputs), default=-1)
            self.slots[f, inputs] = slot
            self.stage.append(stage)
            self.last_use.append(stage)
            for i in inputs:
                self.last_use[i] = max(self.last_use[i], stage)
            self.operations.setdefault(stage, []).append((slot, f, inputs))
        return self.slots[f, inputs]

    def _fold(self, f: Any, slots: Sequence[int]) -> int:
        return reduce(lambda a, b: self._emit(f, a, b), sorted(slots, key=self.stage.__getitem__))

    def _compile(self, f: Formula, parts: list[int]) -> int:
        if isinstance(f, Constant) and not f.radius and f.value.height_bits() < _PLAIN_SCALE:
            x = int(f.value.p) / int(f.value.q)
            return self._emit(_Literal(x, 0.0 if f.value.q == 1 else EPS * abs(x)))
        if not parts or type(f) not in _OPENED:
            return self._emit(_Pointwise(f, tuple(self._inputs(f))), *parts)  # type: ignore[arg-type]
        if isinstance(f, LinearCombination):
            return self._fold(add, parts)
        if isinstance(f, Maximum):
            return self._fold(_greater, parts)
        if isinstance(f, PowerProduct):
            factors = []
            for (_, e), base, exponent in zip(f.powers, parts[::2], parts[1::2], strict=True):
                n = whole(e) or 0
                factors += [base] * n if 0 < n <= 4 else [self._emit(_power, base, exponent)]
            if len(factors) > _PLAIN_FACTORS:
                factors = [self._emit(Column.scaled, i) for i in factors]
            return self._fold(multiply, factors)
        if isinstance(f, Table):
            return self._emit(_LookUp(f.shape), *parts)
        if type(f) in (MpmathCall, ReciprocalGamma):
            call, arguments = copy.copy(f), tuple(Variable() for _ in parts)
            Formula.__init__(call, *arguments)
            return self._emit(_Pointwise(call, arguments), *parts)
        return self._emit(_FUNCTIONS[type(f)], *parts)


def terms_of(f: Formula) -> Sequence[tuple[fmpq, Formula]]:
    return f.terms if type(f) is LinearCombination else [(fmpq(1), f)]


class _Literal(NamedTuple):
    value: float
    error: float

    def __call__(self) -> Column:
        return Column(np.float64(self.value), self.error)


class _LookUp(NamedTuple):
    shape: tuple[int, ...]

    def __call__(self, *parts: Column) -> Column:
        return _look_up(self.shape, *parts)


_FUNCTIONS: Mapping[type, Callable[..., Column]] = {
    Floor: _floor,
    Cases: _cases,
    Exp: _exp,
    Log: _log,
}
_OPENED = {
    *_FUNCTIONS,
    LinearCombination,
    Maximum,
    PowerProduct,
    Table,
    MpmathCall,
    ReciprocalGamma,
}
