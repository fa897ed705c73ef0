"""What a user puts in for letters: numbers, formulas, and data for a `Sample`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Condition
from symbayes.algebra.rows import Entry, Frame, Statistic, deviations, entries_of
from symbayes.algebra.statistics import Observed, columns_of, has_slots, row_products, statistics_of
from symbayes.data.labels import by_row, is_series
from symbayes.data.reading import read_scalar, require_distinct_names, shown
from symbayes.data.samples import Tally, read_sample
from symbayes.data.symbolic_samples import Sample
from symbayes.errors import DivisionError, InputError, InputTypeError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import linear, substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_sympy,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.runtime.records import record

_DATA_KEYS = Sample | sympy.IndexedBase


@record
class Assignment:
    """Values of `letters`, statistics among them, and the `data` of some columns.

    All are put in at once, so one letter's value may hold another.
    """

    letters: Mapping[Symbol, Scalar]
    data: Mapping[Entry, Tally]
    _found: dict[Symbol, Scalar] = field(default_factory=dict)

    @classmethod
    def read(cls, values: Any, symbols: frozenset[Symbol]) -> Assignment:
        """A user's mapping, for something that holds these symbols."""
        require_mapping(values)
        letters: dict[Symbol, Scalar] = {}
        for key, value in values.items():
            for x, s in () if isinstance(key, _DATA_KEYS) else _read_letter(key, value):
                _set(letters, x, s)
        columns = {k: v for k, v in values.items() if isinstance(k, _DATA_KEYS)}
        data = dict(zip(map(_entry, columns), _read_data(columns, symbols), strict=True))
        for key in columns:
            for size in _sizes(key, symbols):
                y = _entry(key)
                _set_size(letters, size, data[y].size, f"The data for {y.column}")
        for of in statistics_of(letters):  # an earlier substitution may have set the size
            for other in statistics_of(symbols):
                if other.size != of.size and columns_of(other) == columns_of(of):
                    for n in symbols.intersection(of.size.free_symbols):
                        letters.setdefault(n, variable(n))
                    size = substitute(from_sympy(other.size), letters)
                    _set_size(letters, from_sympy(of.size), size, "The data in this answer")
        plain = {x: s for x, s in letters.items() if not isinstance(x, Statistic)}
        held = symbols.union(plain, *map(symbols_of, letters.values()))
        require_distinct_names(x for x in held if not isinstance(x, Statistic))
        for x, s in plain.items():
            require_declared(x, s)
        totals: dict[Symbol, Scalar] = {}
        for of in statistics_of(letters):
            if not columns_of(of).isdisjoint(data):
                raise InputError(f"Both {of} and its data are given. Give one or the other.")
            for x, s in _with_mean(_resized(of, plain), letters[of]):
                _set(totals, x, s)
        for x, s in [*_sums_of_squares(totals)]:
            _set(totals, x, s)
        return cls(plain | totals, data)

    @property
    def summaries(self) -> list[Condition]:
        """That the statistics have the values given, to which later data are held."""
        given = (of for of in statistics_of(self.letters) if of.reduction != "mean")
        return [Condition(variable(of) - self.letters[of], "==") for of in given]

    @property
    def brought(self) -> frozenset[Symbol]:
        """The symbols in the values and in the data."""
        data = (sample.symbols for sample in self.data.values())
        return NO_SYMBOLS.union(*map(symbols_of, self.letters.values()), *data)

    def require_apart(self, variables: Iterable[Symbol]) -> None:
        """Refuse a distribution's own variable, as a key or in a value."""
        if own := self.brought.union(self.letters).intersection(variables):
            raise InputError(
                f"{min(map(str, own))} is a variable of this distribution, so it can neither take "
                "a value nor stand in one. For the height at a point, use .pdf or .pmf."
            )

    def values(self, symbols: Iterable[Symbol]) -> dict[Symbol, Scalar]:
        """What to substitute in a formula that holds these symbols."""
        for of in statistics_of(symbols):
            if of not in self._found:
                self._found[of] = self._statistic(of)
        known = {**self.letters, **self._found}
        return {x: known[x] for x in symbols if x in known and known[x] != variable(x)}

    def into(self, kernel: Kernel, bound: frozenset[Symbol] = NO_SYMBOLS) -> Kernel:
        """A kernel with the values in it, but for its `bound` variables. A product over rows of
        data stays in factors."""
        kernel = kernel.rewritten(
            (base, self.frame(entries_of(one.symbols)).product(one) ** e)
            for base, one, e in row_products(kernel)
            if self.observes(one.symbols)
        )
        return kernel.subs(self.values(kernel.symbols - bound))

    def _statistic(self, of: Statistic) -> Scalar:
        if not self.observes([of]):
            resized = _resized(of, self.letters)
            return self.letters.get(resized, variable(resized))
        frame = self.frame(columns_of(of))
        try:
            return variable(Observed.of(of, frame)) if has_slots(of) else frame.value(of).exact
        except DivisionError:
            raise InputError(f"With these data, {of} has no finite value. Check them.") from None

    def observes(self, symbols: Iterable[Symbol]) -> bool:
        """Whether it has data for any of the entries or statistics among some symbols."""
        return not _columns(symbols).isdisjoint(self.data)

    def summarises(self, symbols: Iterable[Symbol]) -> bool:
        """Whether it has, in the place of their data, a statistic of any of some entries."""
        return not _columns(self.letters).isdisjoint(symbols)

    def settles(self, symbols: frozenset[Symbol]) -> bool:
        """Whether what was known of some symbols is about data that are letters no longer."""
        return self.observes(symbols) or self.summarises(symbols)

    def frame(self, entries: Iterable[Entry]) -> Frame:
        """The rows of some columns that belong together."""
        columns = sorted(entries, key=str)
        names = " and ".join(x.column for x in columns)
        if any(x not in self.data for x in columns):
            raise InputError(f"The samples {names} share their rows. Give data for them together.")
        samples = {x: self.data[x] for x in columns}
        if all(sample.ordered for sample in samples.values()):
            return Frame({x: sample.observations or () for x, sample in samples.items()})
        if columns[1:]:
            raise InputError(f"Counts do not say how {names} are paired. Give each as a list.")
        values, counts = zip(*samples[columns[0]].items, strict=True)
        return Frame({columns[0]: values}, counts)


def require_mapping(values: Any) -> None:
    if not isinstance(values, Mapping):
        raise InputTypeError(
            f"The values came as a {type(values).__name__}. Give a dict from each symbol to its "
            "value, as in {a: 2, b: 1}."
        )


def is_data_key(key: Any) -> bool:
    return isinstance(key, _DATA_KEYS)


def require_declared(x: Symbol, value: Scalar) -> None:
    """Refuse a value against its symbol's assumptions, by which SymPy has already simplified."""
    if len(declared := x.assumptions0) > 1:
        found = to_sympy(value)
        for fact in sorted(declared, key=lambda fact: (not declared[fact], len(fact), fact)):
            if getattr(found, f"is_{fact}") is (not declared[fact]):
                raise InputError(
                    f"The symbol {x} is declared with {fact}={declared[fact]}, and its value is "
                    f'{shown(value)}. Check the value, or build the model on Symbol("{x.name}").'
                )


def _columns(symbols: Iterable[Symbol]) -> frozenset[Entry]:
    held = frozenset(symbols)
    return entries_of(held).union(*map(columns_of, statistics_of(held)))


def _entry(key: Any) -> Entry:
    return key.entry if isinstance(key, Sample) else Entry(str(key.label))


def _read_letter(key: Any, value: Any) -> Iterator[tuple[Symbol, Scalar]]:
    """A symbol, or a statistic as SymPy writes it, with its value."""
    s = read_scalar(key, "a key") if isinstance(key, sympy.Expr) else None
    if isinstance(s, Poly):
        lone, found = s.lone_generator, statistics_of(s.free_symbols)
        given = read_scalar(value, f"the value of {shown(key)}")
        if isinstance(lone, sympy.Symbol):
            yield lone, given
            return
        if found and s == variable(of := found[0]) / from_sympy(of.size) and of.reduction == "sum":
            yield Statistic("mean", of.body, of.size), given
            return
    hint = " Give the SymPy symbol itself, not its name." * isinstance(key, str)
    raise InputTypeError(
        f"The key {shown(key)} is no symbol, Sample or statistic of a sample.{hint}"
    )


def _set(letters: dict[Symbol, Scalar], x: Symbol, value: Scalar) -> None:
    if (other := letters.setdefault(x, value)) != value:
        raise InputError(
            f"These values make {x} both {shown(other)} and {shown(value)}. Give it only once."
        )


def _with_mean(of: Statistic, value: Scalar) -> Iterator[tuple[Symbol, Scalar]]:
    """A total gives the mean too, and a mean the total."""
    yield of, value
    if of.reduction == "sum":
        yield Statistic("mean", of.body, of.size), value / from_sympy(of.size)
    elif of.reduction == "mean":
        yield Statistic("sum", of.body, of.size), value * from_sympy(of.size)


def _sums_of_squares(totals: Mapping[Symbol, Scalar]) -> Iterator[tuple[Symbol, Scalar]]:
    """Beside ȳ, each of Σyᵢ² and Σ(yᵢ − ȳ)² gives the other."""
    for mean in statistics_of(totals):
        if mean.reduction == "mean" and isinstance(y := mean.body, Entry):
            size = from_sympy(mean.size)
            plain, (centred,) = Statistic("sum", y**2, mean.size), symbols_of(deviations(y, size))
            for known, other, sign in ((plain, centred, -1), (centred, plain, 1)):
                if known in totals:
                    yield other, cancel(totals[known] + sign * size * totals[mean] ** 2)


def _resized(of: Statistic, letters: Mapping[Symbol, Scalar]) -> Statistic:
    size = substitute(from_sympy(of.size), letters)
    if not symbols_of(size) and (as_integer(size) or 0) < 1:
        raise InputError(
            f"These values give a sample the size {of.size} = {shown(size)}. Give a whole number, "
            "1 or more."
        )
    inner = {x: _resized(x, letters) for x in statistics_of(of.body.free_symbols)}
    return Statistic(of.reduction, of.body.xreplace(inner), to_sympy(size))


def _read_data(columns: Mapping[Any, Any], symbols: frozenset[Symbol]) -> Iterator[Tally]:
    together = [found for of in statistics_of(symbols) if len(found := columns_of(of)) > 1]
    paired, first = NO_SYMBOLS.union(*together), None
    for key, data in columns.items():
        name = _entry(key).column
        if any(x.name == name and not isinstance(x, Entry) for x in _bases(symbols)):
            raise InputError(
                f"This holds {name} under an index that does not simply run from 1 to n. Put its "
                "data in with SymPy, through .value.doit()."
            )
        if isinstance(data, Mapping) and not isinstance(data, Counter):
            raise InputTypeError(
                f"The data for {name} came as a mapping. Give its values as a list; or, if it "
                "says how often each value was seen, give collections.Counter(d)."
            )
        if is_series(data) and _entry(key) in paired:
            first = data if first is None else first
            data = by_row(first, data, f"the data for {name}")
        sample = read_sample(list(data), data) if isinstance(data, Counter) else read_sample(data)
        if not sample:
            raise InputError(f"The data for {name} are empty. Give at least one observation.")
        yield sample


def _bases(symbols: frozenset[Symbol]) -> Iterator[Any]:
    return (x.base for x in symbols if isinstance(x, sympy.Indexed))


def _sizes(key: Any, symbols: frozenset[Symbol]) -> list[Scalar]:
    own = (from_sympy(of.size) for of in statistics_of(symbols) if _entry(key) in columns_of(of))
    return [*dict.fromkeys([*([key.size] if isinstance(key, Sample) else []), *own])]


def _set_size(letters: dict[Symbol, Scalar], size: Scalar, found: Scalar, what: str) -> None:
    if len(unknown := symbols_of(size).difference(letters)) == 1:
        (n,) = unknown
        if (line := linear(size, n)) and isinstance(slope := line[1], fmpq):
            letters[n] = (found - substitute(line[0], letters)) / slope
    if (wanted := substitute(size, letters)) != found:
        named = f"{size} = " * (wanted != size)
        raise InputError(
            f"{what} have {shown(found)} observation{'s' * (found != 1)}, and its size is "
            f"{named}{shown(wanted)}. Give values that agree; samples that differ in size each "
            "need a size of their own."
        )
