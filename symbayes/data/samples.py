"""Samples: observations as an exact multiset, with the statistics that likelihoods need."""

from __future__ import annotations

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple, TypeAlias

import sympy
from flint import fmpq, fmpz

from symbayes.data import floats
from symbayes.data.columns import float_array, is_collection, items_of, read_column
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
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    quick_hash,
    symbols_of,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress

# Python's integers hash and add many times faster than FLINT's rationals do.
Key: TypeAlias = floats.Ratio | Poly
Count: TypeAlias = int | Poly

_UNFOLLOWED_VALUES = 1000  # are read in milliseconds, and need no progress
_LEAF_FACTORS = 16  # which Python multiplies sooner than FLINT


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


class Batch(NamedTuple):
    """Different rationals over one denominator, which need not be their lowest, seen as often."""

    denominator: int
    times: Count
    numerators: list[int]


def _power_sum(numerators: list[int], k: int) -> int:
    if k == 2:  # at twice the speed of `pow`
        return sum(map(operator.mul, numerators, numerators))
    return sum(numerators if k == 1 else map(pow, numerators, repeat(k)))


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

    def __init__(
        self,
        listed: Mapping[Key, Count],
        columns: tuple[Any, ...],
        ordered: bool,
        bulk: tuple[Batch, ...] = (),
    ) -> None:
        self._listed, self._bulk = listed, bulk  # no value is in both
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
        seen: defaultdict[int, list[int]] = defaultdict(list)
        for p, n in Counter(column.keys).items():
            seen[n].append(p)
        bulk = tuple([Batch(q, n, numerators) for n, numerators in seen.items()])
        return cls({}, (column,), True, bulk)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally, (self._listed, self._columns, self.ordered, self._bulk)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tally) and (self is other or self._tally == other._tally)

    def __hash__(self) -> int:
        return hash(frozenset(map(quick_hash, self.extremes)))

    def __bool__(self) -> bool:
        return bool(self._listed or self._bulk)

    def __repr__(self) -> str:
        return f"Tally(size={shown(self.size)}, distinct={self.distinct})"

    def __add__(self, other: Tally) -> Tally:
        tally = _tallied(chain(self._tally.items(), other._tally.items()))
        return Tally(tally, self._columns + other._columns, self.ordered and other.ordered)

    @property
    def distinct(self) -> int:
        """The number of different values."""
        return len(self._listed) + sum(len(batch.numerators) for batch in self._bulk)

    @cached_property
    def _tally(self) -> Mapping[Key, Count]:
        """The count of each value, in lowest terms."""
        found = dict(self._listed)
        for q, count, numerators in self._bulk:
            found.update({(p // (g := math.gcd(p, q)), q // g): count for p in numerators})
        return found

    @cached_property
    def _batches(self) -> tuple[Batch, ...]:
        """All the rational values."""
        found: dict[tuple[int, Count], list[int]] = {}
        for key, count in self._listed.items():
            if not isinstance(key, Poly):
                found.setdefault((key[1], count), []).append(key[0])
        return (*[Batch(q, n, numerators) for (q, n), numerators in found.items()], *self._bulk)

    @cached_property
    def irrational(self) -> tuple[Poly, ...]:
        """The different values that are not rational numbers, symbolic ones among them."""
        return tuple([key for key in self._listed if isinstance(key, Poly)])

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """The symbols in the values and in the counts."""
        counts = (count for count in self._listed.values() if isinstance(count, Poly))
        return NO_SYMBOLS.union(*map(symbols_of, chain(self.irrational, counts)))

    def power_sum(self, k: int) -> Scalar:
        """Σ x^k over the observations, for k ≥ 0."""
        sums: dict[int, Any] = {}
        for q, count, numerators in self._batches:
            sums[q] = sums.get(q, 0) + _power_sum(numerators, k) * count
        parts = [top * fmpq(1, q**k) for q, top in sums.items()]
        total: Scalar = balanced(operator.add, parts, fmpq())
        others = [x**k * self._listed[x] for x in self.irrational]
        return add((total, *others)) if others else total

    @cached_property
    def size(self) -> Scalar:
        """The number of observations, n."""
        bulk = (batch.times * len(batch.numerators) for batch in self._bulk)
        return fmpq() + sum(chain(self._listed.values(), bulk))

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
        if not self._batches:
            return self.irrational
        ends = [fmpq(end(ps), q) for q, _, ps in self._batches for end in (min, max)]
        least, greatest = min(ends), max(ends)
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
        return not any(p % q for q, _, ps in self._batches if q > 1 for p in ps) and all(
            map(symbols_of, self.irrational)
        )

    @cached_property
    def items(self) -> tuple[tuple[Scalar, Scalar], ...]:
        """Each different value with its count: rationals in increasing order, then the others."""
        pairs: list[tuple[Any, Count]] = [
            (fmpq(p, q), count) for q, count, ps in self._batches for p in sorted(ps)
        ]
        pairs.sort(key=operator.itemgetter(0))
        pairs += ((x, self._listed[x]) for x in self.irrational)
        return tuple((x, n if isinstance(n, Poly) else fmpq(n)) for x, n in pairs)

    @cached_property
    def columns(self) -> tuple[Column, Column]:
        """The different values, in no order, and their counts."""
        units = Column.of_ratios([(1, batch.denominator) for batch in self._batches])
        if self.irrational or self.symbols or units.denominator is None:
            values, counts = zip(*self.items, strict=True)
            return Column.of(values), Column.of(counts)
        scaled = zip(self._batches, units.keys, strict=True)
        numerators = [p * unit for batch, unit in scaled for p in batch.numerators]
        times = [batch.times for batch in self._batches for _ in batch.numerators]
        return Column(numerators, units.denominator), Column(times, 1)

    @cached_property
    def factors(self) -> tuple[tuple[Scalar, Scalar], ...]:
        """Bases with exponents, whose product is that of the observations."""
        found = [*Tally(self._listed, (), False).items]
        for q, count, numerators in progress(self._bulk, "batches of values"):
            ps, n = [*filter(None, numerators)], fmpq() + count
            leaves = (ps[i : i + _LEAF_FACTORS] for i in range(0, len(ps), _LEAF_FACTORS))
            top = balanced(operator.mul, map(fmpz, map(math.prod, leaves)), fmpz(1))
            found += [(fmpq(top), n), (1 / fmpq(q) ** len(ps), n)]
            found += [(fmpq(), n)] * (len(ps) < len(numerators))
        return tuple(found)

    def count(self, value: Scalar | int) -> Scalar:
        """How often a value was observed."""
        key = _key(value)
        if isinstance(key, tuple):
            for q, count, numerators in self._bulk:
                if q % key[1] == 0 and key[0] * (q // key[1]) in numerators:
                    return fmpq() + count
        return fmpq() + self._listed.get(key, 0)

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
    bulk: tuple[Batch, ...] = ()
    xs = float_array(column) if len(column) > _UNFOLLOWED_VALUES else None
    if xs is None and isinstance(column, Sequence):
        seen = Counter(column)
        values, times = seen.keys(), seen.values()
    else:
        import numpy

        distinct, frequencies = numpy.unique(column if xs is None else xs, return_counts=True)
        if (xs is not None or distinct.dtype.kind == "i") and distinct.size > _UNFOLLOWED_VALUES:
            bulk, left = _in_bulk(distinct, frequencies)
            distinct, frequencies = distinct[left], frequencies[left]
        values, times = items_of(distinct), frequencies.tolist()
    keys = map(
        _key, progress(values, "distinct values") if len(values) > _UNFOLLOWED_VALUES else values
    )
    return Tally(_tallied(zip(keys, times, strict=True)), (column,), True, bulk)


def _in_bulk(distinct: Any, frequencies: Any) -> tuple[tuple[Batch, ...], Any]:
    """Different numbers in batches, and the mask of those that are left to read one by one."""
    import numpy

    digits, places, left = floats.decimals(distinct)
    kinds = (frequencies * (stride := int(places.max()) + 1) + places)[~left]
    order = kinds.argsort(kind="stable")
    kinds, digits = kinds[order], digits[~left][order]
    cuts = [*numpy.flatnonzero(numpy.diff(kinds, prepend=0)).tolist(), kinds.size]
    runs = ((*divmod(int(kinds[i]), stride), digits[i:j].tolist()) for i, j in pairwise(cuts))
    return tuple([Batch(10**k, count, numerators) for count, k, numerators in runs]), left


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
