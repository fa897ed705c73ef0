"""Columns of exact values. Rationals share one denominator, so that sums are of whole numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

from flint import fmpq

from symbayes.exact import balls
from symbayes.exact.scalars import NO_SYMBOLS, Scalar, Symbol, add, symbols_of
from symbayes.runtime.lazy import cached_property

_DENOMINATOR_BITS = 2000  # past this, a common denominator costs more than it saves


class Column(Sequence[Scalar]):
    """A value for each row. With a `denominator` its `keys` are numerators, and else the values."""

    def __init__(self, keys: Sequence[Any], denominator: int | None = None) -> None:
        self.keys, self.denominator = keys, denominator

    @classmethod
    def of(cls, values: Iterable[Scalar]) -> Column:
        if isinstance(values, Column):
            return values
        items = tuple(values)
        ratios = [(int(x.p), int(x.q)) for x in items if isinstance(x, fmpq)]
        return cls.of_ratios(ratios) if len(ratios) == len(items) else cls(items)

    @classmethod
    def of_ratios(cls, ratios: Sequence[tuple[int, int]]) -> Column:
        common, denominators = 1, {q for _, q in ratios}
        for q in denominators:
            if (common := math.lcm(common, q)).bit_length() > _DENOMINATOR_BITS:
                return cls([fmpq(*ratio) for ratio in ratios])
        scale = {q: common // q for q in denominators}
        return cls([p * scale[q] for p, q in ratios], common)

    def __len__(self) -> int:
        return len(self.keys)

    @overload
    def __getitem__(self, index: int) -> Scalar: ...
    @overload
    def __getitem__(self, index: slice) -> Column: ...
    def __getitem__(self, index: int | slice) -> Scalar | Column:
        if isinstance(index, slice):
            return Column(self.keys[index], self.denominator)
        return self._value(self.keys[index])

    def __iter__(self) -> Iterator[Scalar]:
        return map(self._value, self.keys)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Column | tuple) or len(self) != len(other):
            return False
        return all(x == y for x, y in zip(self, other, strict=True))

    def __hash__(self) -> int:
        return hash(len(self))

    def _value(self, key: Any) -> Scalar:
        return key if self.denominator is None else fmpq(key, self.denominator)

    def at(self, rows: Iterable[int]) -> Column:
        return Column([self.keys[i] for i in rows], self.denominator)

    def total(self, rows: Iterable[int] | None = None) -> Scalar:
        keys = self.keys if rows is None else map(self.keys.__getitem__, rows)
        return add(keys) if self.denominator is None else fmpq(sum(keys), self.denominator)

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return NO_SYMBOLS if self.denominator else NO_SYMBOLS.union(*map(symbols_of, self.keys))

    @cached_property
    def signed(self) -> bool:
        """Whether it may hold a negative value."""
        if self.denominator:
            return min(self.keys, default=0) < 0
        return bool(self.symbols) or any(balls.sign(x) < 0 for x in self)

    @property
    def whole(self) -> bool:
        """Whether it is known to hold only whole numbers."""
        q = self.denominator
        return q is not None and (q == 1 or not any(p % q for p in self.keys))

    @cached_property
    def extreme_rows(self) -> tuple[int, int] | None:
        """The rows of its least and greatest values, if all are rational."""
        if not (self.denominator and self.keys):
            return None
        return self.keys.index(min(self.keys)), self.keys.index(max(self.keys))
