"""An integrand compiled for many real points at once: a tree of `map`s, whose loops run in C."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from operator import add, itemgetter, mul, truediv
from typing import Any

from flint import arb

from symbayes.exact.balls import precision, whole_power
from symbayes.numerics.quadrature.functions import SOFTPLUS
from symbayes.numerics.quadrature.nodes import (
    STRICT,
    Base,
    CallNode,
    CdfNode,
    HalfRangeIntegrand,
    LocationScaleNode,
    LogCoordinate,
    ProductNode,
    Rational,
    SumNode,
    Terms,
    alone,
    as_multiple,
    collected,
    exponential,
    scaled,
    sign,
)

Column = list[arb]

Values = tuple[int, Callable[[list[Column]], Iterable[arb]]]
"""The axes on which something depends, as bits, and what gives its values along only those axes.

That takes the two columns of coordinates, followed by the powers of s that the integrand shares.
"""

_FIRST, _SECOND, _BOTH = 1, 2, 3
_AXES = itemgetter(0)
_COMMON_POWER = 4  # of s; a higher numerator or denominator comes from the data, and is not kept


class Abscissae(Column):
    """The nodes of a rule, which keep the powers of s that every integrand asks for."""

    def __init__(self, nodes: Iterable[arb]) -> None:
        super().__init__(nodes)
        self.powers: dict[tuple[int, ...], Column] = {}


class GridEvaluator:
    """An integrand on a grid of one or two axes, with the last varying fastest."""

    def __init__(self, part: HalfRangeIntegrand, dimension: int) -> None:
        self._root = part.root
        self._powers: dict[tuple[int, int, int], Values] = {}
        self._shared: list[tuple[int, tuple[int, ...], Values]] = []
        self._values = _spread(self._product(part.f), _FIRST if dimension == 1 else _BOTH)

    def __call__(self, axes: Sequence[Column]) -> Column:
        columns = [axes[0], axes[-1]]
        for axis, name, (_, shared) in self._shared:
            if name and isinstance(nodes := columns[axis], Abscissae):
                if (key := (precision(), *name)) not in nodes.powers:
                    nodes.powers[key] = list(shared(columns))
                columns.append(nodes.powers[key])
            else:
                columns.append(list(shared(columns)))
        return list(self._values[1](columns))

    def _total(self, terms: Terms) -> Values:
        return _fold(add, [*map(self._product, terms)] or [_constant(arb())])

    def _product(self, p: ProductNode) -> Values:
        coefficient, rates, powers, exponent = p
        parts = []
        for axis, rate in enumerate(rates):
            if rate:
                parts.append(self._power_of_s(axis, *_ratio(rate)))
        if powers or exponent:
            parts += self._factors(p)
        if not parts or coefficient != 1:
            parts.append(_constant(arb(coefficient)))
        return _fold(mul, parts) if len(parts) > 1 else parts[0]

    def _factors(self, p: ProductNode) -> list[Values]:
        # Bases under one power, as in a likelihood, are multiplied before they are raised.
        groups: dict[tuple[int, int], list[Values]] = {}
        signed = set()
        for base, e in p.powers:
            groups.setdefault(ratio := _ratio(e), []).append(self._base(base))
            if ratio[1] == 1 and ratio[0] > 2 and abs(sign(alone(base))) != STRICT:
                signed.add(ratio)
        # What is on one axis alone is exponentiated once for a whole row or column.
        summands: dict[int, list[Values]] = {}
        left: list[ProductNode] = []
        for q in p.exponent:
            if found := as_multiple(q, SOFTPLUS):  # (1 + e^(v + w))ᵏ = e^(kw) (e^v + e^(−w))ᵏ
                k, u = found
                w = tuple(term for term in u if term.rates[1])
                v = tuple(term for term in u if not term.rates[1])
                values = self._total((exponential(v), exponential(scaled(w, -1))))
                groups.setdefault(_ratio(k), []).append(values)
                left += scaled(w, k)
            else:
                left.append(q)
        for values in map(self._product, collected(left) if len(left) > 1 else left):
            summands.setdefault(values[0] or _FIRST, []).append(values)
        parts = groups.pop((1, 1), [])
        for group in summands.values():
            parts.append(_mapped(arb.exp, _fold(add, group)))
        for ratio, group in groups.items():
            parts.append(_raised(_fold(mul, group), *ratio, signed=ratio in signed))
        return parts

    def _power_of_s(self, axis: int, numerator: int, denominator: int) -> Values:
        key = axis, numerator, denominator
        if key not in self._powers:
            coordinate = 1 << axis, itemgetter(axis)
            if self._root:
                values = _raised(coordinate, numerator * self._root // denominator, 1)
            elif numerator == -denominator:
                values = _mapped(arb.exp, coordinate)
            else:
                values = _raised(self._power_of_s(axis, -1, 1), -numerator, denominator)
            self._powers[key] = 1 << axis, itemgetter(2 + len(self._shared))
            common = abs(numerator) <= _COMMON_POWER >= denominator
            self._shared.append((axis, (self._root, numerator, denominator) * common, values))
        return self._powers[key]

    def _base(self, base: Base) -> Values:
        if isinstance(base, SumNode):
            return self._total(base.terms)
        if isinstance(base, CallNode):
            return _mapped(base.function.at, self._total(base.argument))
        if isinstance(base, LogCoordinate):
            return 1 << base.axis, itemgetter(base.axis)
        if isinstance(base, LocationScaleNode):
            squares = _mapped(base.table.squares, self._total(base.location))
            return _paired(base.table.at, squares, _raised(self._total(base.scale), 2, 1))
        if isinstance(base, CdfNode):
            return _paired(base.at, self._total(base.argument), self._total(base.complement))
        parts = [*map(self._total, base.arguments)]
        return _paired(base.real, *parts) if parts[1:] else _mapped(base.real, *parts)


def _ratio(number: Rational) -> tuple[int, int]:
    return (number, 1) if isinstance(number, int) else (int(number.p), int(number.q))


def _constant(value: arb) -> Values:
    endless = repeat(value)
    return 0, lambda _: endless


def _mapped(function: Callable[..., Any], values: Values) -> Values:
    axes, of = values
    return axes, lambda columns: map(function, of(columns))


def _paired(function: Callable[..., arb], a: Values, b: Values) -> Values:
    axes = a[0] | b[0]
    if a[0] and b[0] and a[0] != b[0]:
        a, b = _spread(a, axes), _spread(b, axes)
    left, right = a[1], b[1]
    if not a[0]:  # a constant's iterator has no end, so one serves for every call
        first = left([])
        return axes, lambda columns: map(function, first, right(columns))
    if not b[0]:
        second = right([])
        return axes, lambda columns: map(function, left(columns), second)
    return axes, lambda columns: map(function, left(columns), right(columns))


def _spread(values: Values, axes: int) -> Values:
    """The same values, repeated along further axes."""
    held, of = values
    if held == axes:
        return values
    if held == _FIRST:
        return axes, lambda c: chain.from_iterable(map(repeat, of(c), repeat(len(c[1]))))
    if held == _SECOND:
        return axes, lambda c: list(of(c)) * len(c[0])
    return _spread(_paired(lambda value, _: value, values, (_FIRST, itemgetter(0))), axes)


def _fold(operation: Callable[[arb, arb], arb], parts: list[Values]) -> Values:
    """Parts on the same axes are combined first, and in halves, to keep the tree shallow."""
    if len(parts) < 3:
        return _paired(operation, *parts) if len(parts) == 2 else parts[0]
    parts.sort(key=_AXES)
    cut = bisect_left(parts, parts[-1][0], key=_AXES) or len(parts) // 2
    return _paired(operation, _fold(operation, parts[:cut]), _fold(operation, parts[cut:]))


def _raised(values: Values, numerator: int, denominator: int, *, signed: bool = False) -> Values:
    if denominator != 1:
        return _paired(pow, values, _constant(arb(numerator) / denominator))
    if abs(numerator) == 1:
        return values if numerator == 1 else _paired(truediv, _constant(arb(1)), values)
    if numerator == 2:
        return _mapped(lambda x: x * x, values)
    if numerator > 0 and signed:  # Arb's own power is NaN on a ball around 0
        return _mapped(lambda x: whole_power(x, numerator), values)
    return _paired(pow, values, _constant(arb(numerator)))
