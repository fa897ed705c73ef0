"""An integrand compiled for many real points at once: a tree of `map`s, whose loops run in C."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from operator import add, mul, truediv
from typing import Any, NamedTuple

from flint import arb

from symbayes.exact.balls import whole_power
from symbayes.integration.quadrature.functions import FUNCTIONS
from symbayes.integration.quadrature.nodes import (
    UNIT,
    Base,
    Call,
    Cdf,
    Number,
    Product,
    Sum,
    Terms,
    Time,
    exponential,
    softplus_argument,
)

Column = list[arb]

_FIRST, _SECOND, _BOTH = 1, 2, 3


class _Values(NamedTuple):
    """The axes on which something depends, as bits, and its values along only those axes.

    `of` takes the two columns of t, followed by the powers of s that the whole integrand shares.
    """

    axes: int
    of: Callable[[list[Column]], Iterable[Any]]


class Compiled:
    """A sum of products on a grid of one or two axes, with the last varying fastest."""

    def __init__(self, terms: Terms, dimension: int) -> None:
        self._powers: dict[tuple[int, Number], int] = {}
        self._shared: list[_Values] = []
        self._values = _spread(self._total(terms), _FIRST if dimension == 1 else _BOTH)

    def __call__(self, axes: Sequence[Column]) -> Column:
        columns = [axes[0], axes[-1]]
        for shared in self._shared:
            columns.append(list(shared.of(columns)))
        return list(self._values.of(columns))

    def _total(self, terms: Terms) -> _Values:
        return _fold(add, [self._product(p) for p in terms] or [_constant(arb())])

    def _product(self, p: Product) -> _Values:
        coefficient, rates, powers, exponent = p
        parts = [self._power_of_s(axis, rate) for axis, rate in enumerate(rates) if rate]
        bases = [(self._base(base), e) for base, e in powers]
        summands: dict[int, list[_Values]] = {}
        for q in exponent:
            if (u := softplus_argument(q)) is not None:  # exp(k softplus u) = (1 + eᵘ)ᵏ
                bases.append((self._total((UNIT, exponential(u))), q.coefficient))
            else:
                values = self._product(q)
                summands.setdefault(values.axes or _FIRST, []).append(values)
        # What is on one axis alone is exponentiated once for a whole row or column.
        parts += (_mapped(arb.exp, _fold(add, group)) for group in summands.values())
        # Bases under one power, as in a likelihood, are multiplied before they are raised.
        groups: dict[tuple[int, int], list[_Values]] = {}
        for values, e in bases:
            group = parts if e == 1 else groups.setdefault((e.numerator, e.denominator), [])
            group.append(values)
        parts += (_raised(_fold(mul, group), *e) for e, group in groups.items())
        if not parts or coefficient != 1:
            parts.append(_constant(arb(coefficient)))
        return _fold(mul, parts)

    def _power_of_s(self, axis: int, rate: Number) -> _Values:
        if (axis, rate) not in self._powers:
            if rate == 1:
                values = _mapped(arb.exp, _mapped(arb.__neg__, _column(1 << axis, axis)))
            else:
                values = _raised(self._power_of_s(axis, 1), rate.numerator, rate.denominator)
            self._powers[axis, rate] = 2 + len(self._shared)
            self._shared.append(values)
        return _column(1 << axis, self._powers[axis, rate])

    def _base(self, base: Base) -> _Values:
        if isinstance(base, Sum):
            return self._total(base.terms)
        if isinstance(base, Call):
            return _mapped(FUNCTIONS[base.name].at, self._total(base.argument))
        if isinstance(base, Time):
            return _column(1 << base.axis, base.axis)
        arguments = (base.argument, base.complement) if isinstance(base, Cdf) else base.arguments
        parts = [self._total(terms) for terms in arguments]
        return _paired(base.at, *parts) if parts[1:] else _mapped(base.at, *parts)


def _constant(value: Any) -> _Values:
    endless = repeat(value)
    return _Values(0, lambda _: endless)


def _column(axes: int, index: int) -> _Values:
    return _Values(axes, lambda columns: columns[index])


def _mapped(function: Callable[..., arb], values: _Values) -> _Values:
    of = values.of
    return _Values(values.axes, lambda columns: map(function, of(columns)))


def _paired(function: Callable[..., arb], a: _Values, b: _Values) -> _Values:
    axes = a.axes | b.axes
    left, right = (_spread(a, axes) if a.axes else a).of, (_spread(b, axes) if b.axes else b).of
    return _Values(axes, lambda columns: map(function, left(columns), right(columns)))


def _spread(values: _Values, axes: int) -> _Values:
    """The same values, repeated along further axes."""
    held, of = values
    if held == axes:
        return values
    if held == _FIRST:
        return _Values(axes, lambda c: chain.from_iterable(map(repeat, of(c), repeat(len(c[1])))))
    if held == _SECOND:
        return _Values(axes, lambda c: list(of(c)) * len(c[0]))
    return _spread(_paired(lambda value, _: value, values, _column(_FIRST, 0)), axes)


def _fold(operation: Callable[[arb, arb], arb], parts: list[_Values]) -> _Values:
    """Parts on the same axes are combined first, and in halves, to keep the tree shallow."""
    if len(parts) == 1:
        return parts[0]
    parts = sorted(parts, key=lambda part: part.axes)
    cut = sum(part.axes < parts[-1].axes for part in parts) or len(parts) // 2
    return _paired(operation, _fold(operation, parts[:cut]), _fold(operation, parts[cut:]))


def _raised(values: _Values, numerator: Number, denominator: Number) -> _Values:
    if denominator == 2:
        values, numerator = (
            _mapped(arb.sqrt if numerator > 0 else arb.rsqrt, values),
            abs(numerator),
        )
    elif denominator != 1:
        return _paired(pow, values, _constant(arb(numerator) / denominator))
    if abs(numerator) == 1:
        return values if numerator == 1 else _paired(truediv, _constant(arb(1)), values)
    if numerator == 2:
        return _mapped(lambda x: x * x, values)
    if numerator > 0 and denominator == 1:
        return _paired(whole_power, values, _constant(int(numerator)))
    return _paired(pow, values, _constant(arb(numerator)))
