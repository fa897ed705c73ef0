"""Samples: observations as an exact multiset, with the statistics that likelihoods need."""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any, TypeAlias

import sympy
from flint import fmpq

from symbayes.data import floats
from symbayes.data.columns import is_collection, items_of, read_column
from symbayes.data.labels import by_value, is_series, read_sequence, require_observations
from symbayes.data.reading import (
    as_several,
    is_missing,
    is_number,
    place,
    read_scalar,
    resembles_number,
    shown,
)
from symbayes.errors import InputError, InputTypeError
from symbayes.exact import balls
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.columns import Column
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Scalar, Symbol, add, apply, symbols_of
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import replaced

# Python's integers hash and add many times faster than FLINT's rationals do.
Key: TypeAlias = floats.Ratio | Poly
Count: TypeAlias = int | Poly

_UNFOLLOWED_VALUES = 1000  # are read in milliseconds, and need no progress


def _key(value: Any, what: str = "an observation") -> Key:
    if type(value) is int:
        return value, 1
    if type(value) is float and math.isfinite(value):
        return floats.meant(value)
    s = read_scalar(value, what)
    return s if isinstance(s, Poly) else (int(s.p), int(s.q))


def _scalar(key: Key) -> Scalar:
    return key if isinstance(key, Poly) else fmpq(*key)


def _tallied(pairs: Iterable[tuple[Key, Count]]) -> dict[Key, Count]:
    tally: dict[Key, Count] = {}
    for key, count in pairs:
        if key in tally:
            total = tally[key] + count
            tally[key] = int(total.p) if isinstance(total, fmpq) else total
        else:
            tally[key] = count
    return tally


class Tally:
    """An immutable multiset of observations. Build one with `read_sample` or `Tally.of`.

    Values and counts may be symbolic. Two samples are equal if they hold the same values equally
    often, and `a + b` holds the observations of both.

    >>> flips = read_sample([1, 1, 0, 1])
    >>> flips.size, flips.total, flips.items
    (4, 3, ((0, 1), (1, 3)))
    >>> flips == read_sample([0.0, True], counts=[1, 3])
    True
    """

    def __init__(self, tally: Mapping[Key, Count], columns: tuple[Any, ...], ordered: bool) -> None:
        self._tally = tally
        self._columns = columns  # as given, and read again only for an order or a position
        self.ordered = ordered
        """Whether the observations came one by one, rather than as values with counts."""

    @classmethod
    def of(cls, value: Scalar) -> Tally:
        """One observation. The likelihood of one symbol is a density."""
        return cls({_key(value): 1}, ((value,),), True)

    @classmethod
    def of_pairs(
        cls, pairs: Iterable[tuple[Key, Count]], column: Sequence[Any], ordered: bool
    ) -> Tally:
        """The values of a column, each with a count."""
        return cls(_tallied(pair for pair in pairs if pair[1] != 0), (column,), ordered)

    @classmethod
    def of_column(cls, column: Column, counts: Sequence[Scalar] | None = None) -> Tally:
        """Observations that have been read."""
        if counts is not None or (q := column.denominator) is None:
            return _read(tuple(column), counts)
        tally: dict[Key, Count] = {
            (p // (g := math.gcd(p, q)), q // g): n for p, n in Counter(column.keys).items()
        }
        return replaced(cls(tally, (column,), True), symbols=NO_SYMBOLS)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally, (self._tally, self._columns, self.ordered)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tally) and (self is other or self._tally == other._tally)

    def __hash__(self) -> int:
        return hash(frozenset(self._tally))

    def __bool__(self) -> bool:
        return bool(self._tally)

    def __repr__(self) -> str:
        return f"Tally(size={shown(self.size)}, distinct={self.distinct})"

    def __add__(self, other: Tally) -> Tally:
        tally = _tallied(chain(self._tally.items(), other._tally.items()))
        return Tally(tally, self._columns + other._columns, self.ordered and other.ordered)

    @property
    def distinct(self) -> int:
        """The number of different values."""
        return len(self._tally)

    @cached_property
    def _groups(self) -> tuple[dict[int, dict[int, Any]], dict[Poly, Count]]:
        """The count of each numerator, by denominator; and of each value that is not rational."""
        rational: dict[int, dict[int, Count]] = {}
        others: dict[Poly, Count] = {}
        for key, count in self._tally.items():
            if isinstance(key, Poly):
                others[key] = count
            elif key[1] in rational:
                rational[key[1]][key[0]] = count
            else:
                rational[key[1]] = {key[0]: count}
        return rational, others

    @cached_property
    def irrational(self) -> tuple[Poly, ...]:
        """The different values that are not rational numbers, symbolic ones among them."""
        return tuple(self._groups[1])

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """The symbols in the values and in the counts."""
        counts = (count for count in self._tally.values() if isinstance(count, Poly))
        return NO_SYMBOLS.union(*map(symbols_of, chain(self.irrational, counts)))

    def power_sum(self, k: int) -> Scalar:
        """Σ x^k over the observations, for k ≥ 0."""
        rational, others = self._groups
        parts = [
            sum(map(operator.mul, map(pow, group, repeat(k)), group.values())) * fmpq(1, q**k)
            for q, group in rational.items()
        ]
        total: Scalar = balanced(operator.add, parts, fmpq())
        return add((total, *(x**k * count for x, count in others.items()))) if others else total

    @cached_property
    def size(self) -> Scalar:
        """The number of observations, n."""
        return fmpq() + sum(self._tally.values())

    @cached_property
    def total(self) -> Scalar:
        """Σ x."""
        return self.power_sum(1)

    @cached_property
    def squares(self) -> Scalar:
        """Σ x²."""
        return self.power_sum(2)

    @cached_property
    def extremes(self) -> tuple[Scalar, ...]:
        """Values that bound the sample: the least and greatest rational, and all the others."""
        groups = self._groups[0].items()
        if not groups:
            return self.irrational
        least = min(fmpq(min(group), q) for q, group in groups)
        greatest = max(fmpq(max(group), q) for q, group in groups)
        return ((least,) if least == greatest else (least, greatest)) + self.irrational

    @cached_property
    def minimum(self) -> Scalar:
        """The least observation of a sample that is not empty."""
        return self._end(-1)

    @cached_property
    def maximum(self) -> Scalar:
        """The greatest observation of a sample that is not empty."""
        return self._end(1)

    def _end(self, side: int) -> Scalar:
        best, *rest = self.extremes
        if rest and any(map(symbols_of, self.irrational)):
            return apply(sympy.Max if side > 0 else sympy.Min, *self.extremes)
        for x in rest:
            if balls.sign(x - best) == side:
                best = x
        return best

    @property
    def whole(self) -> bool:
        """Whether every value that has no symbol is a whole number."""
        return self._groups[0].keys() <= {1} and all(map(symbols_of, self.irrational))

    @cached_property
    def items(self) -> tuple[tuple[Scalar, Scalar], ...]:
        """Each different value with its count: rationals in increasing order, then the others."""
        rational, others = self._groups
        pairs: list[tuple[Any, Count]] = [
            (fmpq(p, q), group[p]) for q, group in rational.items() for p in sorted(group)
        ]
        pairs.sort(key=operator.itemgetter(0))
        pairs += others.items()
        return tuple((x, n if isinstance(n, Poly) else fmpq(n)) for x, n in pairs)

    def count(self, value: Scalar | int) -> Scalar:
        """How often a value was observed."""
        return fmpq() + self._tally.get(_key(value), 0)

    def _keys(self) -> Iterator[Key]:
        return map(_key, chain.from_iterable(map(items_of, self._columns)))

    @cached_property
    def observations(self) -> tuple[Scalar, ...] | None:
        """The observations in their original order; None if they came with counts."""
        return tuple(map(_scalar, self._keys())) if self.ordered else None

    def part(self, start: int, stop: int) -> Tally:
        """The observations from one index up to another, of a sample that is `ordered`."""
        found = Tally({}, (), True)
        for column in self._columns:
            found += _read(column[max(start, 0) : max(stop, 0)], None)
            start, stop = start - len(column), stop - len(column)
        return found

    def first(self, test: Callable[[Scalar], bool]) -> tuple[int, Scalar] | None:
        """The index and the value of the first observation that passes a test, if any does."""
        passing = {key for key in self._tally if test(_scalar(key))}
        if not passing:
            return None
        return next((i, _scalar(key)) for i, key in enumerate(self._keys()) if key in passing)


def read_sample(data: Any, counts: Any = None) -> Tally:
    """One observation or a flat collection of them; `counts` gives each value's frequency."""
    if isinstance(data, Tally) and counts is None:
        return data
    column = read_column(data, "the data") if is_collection(data) else (data,)
    if counts is not None:
        counts = by_value(data if is_series(data) else column, counts, "the counts")
    elif type(data) is not list:
        require_observations(data)
    try:
        return _read(column, counts)
    except (TypeError, InputError):
        # Tallying has lost the positions, so read in order until the culprit raises.
        _refuse_labels(items_of(column), alone=isinstance(data, str))
        keys = tuple(_key_at(i, x) for i, x in enumerate(items_of(column)))
    return _read(tuple(map(_scalar, keys)), counts)  # numbers that do not hash, or bad counts


def _read(column: Any, counts: Any) -> Tally:
    if counts is not None:
        pairs = zip(map(_key, items_of(column)), read_counts(counts, len(column)), strict=True)
        return Tally.of_pairs(pairs, column, False)
    if isinstance(column, Sequence):
        seen = Counter(column)
        values, times = seen.keys(), seen.values()
    else:
        import numpy

        distinct, frequencies = numpy.unique(column, return_counts=True)
        values, times = items_of(distinct), frequencies.tolist()
    keys = map(
        _key, progress(values, "distinct values") if len(values) > _UNFOLLOWED_VALUES else values
    )
    return Tally.of_pairs(zip(keys, times, strict=True), column, True)


def _refuse_labels(items: Sequence[Any], *, alone: bool) -> None:
    """Say how to use data that are words, where numbers are needed."""

    def is_word(x: Any) -> bool:
        spelt = isinstance(x, str) and not any(map(str.isdigit, x[:1])) and not is_number(x)
        return spelt and not resembles_number(x)

    if len(items) == 0 or not is_word(items[0]):
        return
    first, data = str(items[0]), "data"
    fault = f"Observation {place(0)} is the label {shown(first)}"
    if alone:
        coded = first.isupper() or len(set(first)) < min(len(first), 3)
        split = as_several(
            first, lambda parts: all(map(is_word, parts)) and (coded or len(parts) < len(first))
        )
        items, data = split or (items, f"[{first!r}]")
        fault = f"The data are the one string {shown(first)}"
    elif not all(is_word(x) or is_missing(x) for x in items):
        raise InputError(f"{fault}, and others are numbers. If it is a heading, leave it out.")
    labels = sorted(dict.fromkeys(str(x) for x in items if is_word(x)), key=_is_no_success)
    first, second, *more = *map(shown, labels), *["'other'"] * (len(labels) == 1)
    weights = f"p, {second}: q, ..." if more else f"p, {second}: 1 - p"
    raise InputError(
        f"{fault}, and this distribution gives numbers. With a symbol p for the probability of "
        f"{first}, use Discrete({{{first}: {weights}}}).likelihood({data}), or "
        f"Bernoulli(p).likelihood([x == {first} for x in {data}])."
    )


def _is_no_success(label: str) -> bool:
    return label.casefold() not in ("h", "head", "heads", "y", "yes", "s", "success", "true", "+")


def _key_at(index: int, value: Any) -> Key:
    try:
        return _key(value)
    except (InputError, InputTypeError):
        pass  # only the one bad observation pays for naming its position
    what = f"Observation {place(index)}"
    if is_collection(value):
        raise InputTypeError(
            f"{what} is itself a collection, {shown(value)}. Give the data as one flat list, "
            "and frequencies as counts=[...]."
        )
    return _key(value, what)


def read_counts(counts: Any, length: int) -> list[Count]:
    """How often each of so many values was observed."""
    found = read_sequence(counts if is_collection(counts) else (counts,), "the counts")
    if len(found) != length:
        raise InputError(
            f"The data list {length} values, and counts lists {len(found)}. "
            "Give one count for each value."
        )
    for i, n in enumerate(found):
        if not symbols_of(n) and (isinstance(n, Poly) or n.q != 1 or n < 0):
            raise InputError(
                f"Count {place(i)} is {shown(n)}. A count says how often its value was observed: "
                "give a whole number, zero or more."
            )
    return [n if isinstance(n, Poly) else int(n.p) for n in found]
