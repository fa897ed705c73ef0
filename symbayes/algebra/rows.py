"""A product over rows of data, written in sufficient statistics.

A formula for one row holds an `Entry` for each column. Its product over the rows is a kernel in
`Statistic`s, which the engine takes as it takes any other symbols.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import sympy
from flint import fmpq, fmpz

from symbayes.algebra.expressions import BRANCHING, terms_of_expression
from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import (
    ONE,
    Base,
    Factor,
    Kernel,
    base_symbols,
    exponential,
    power,
    product,
)
from symbayes.algebra.regions import Condition
from symbayes.exact import balls
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.columns import Column
from symbayes.exact.polynomials import collect_by, split, substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Generator,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    as_constant,
    as_integer,
    content,
    from_sympy,
    from_terms,
    is_radical,
    symbols_of,
    terms_of,
    to_sympy,
    variable,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

Reduction: TypeAlias = Literal["sum", "product", "mean", "max", "min"]
_SIGNS = {"sum": "Σ", "product": "Π", "mean": "mean ", "max": "max ", "min": "min "}

_0, _1 = fmpq(0), fmpq(1)
_SEPARATE_TERMS = 8  # irrational ones in a sum, that are still kept apart
_WRITTEN_TERMS = 200  # and that its exact value still lists
_MULTIPLIED_TERMS = 10**4  # plain logarithms, that still become that of a product
_REDUCED_BITS = 10**5  # past this, the greatest common divisor costs more than all the rest


class Described(sympy.Symbol):  # type: ignore[misc]
    """A symbol that is rebuilt from, and told apart by, its `description`."""

    description: tuple[Any, ...]

    @classmethod
    def _named(cls, name: str, *description: Any) -> Any:
        symbol = sympy.Symbol.__xnew__(cls, name)
        symbol.description = description
        return symbol

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, *self.description

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self), self.description


class Entry(Described):
    """The entry of a column in one row, such as yᵢ."""

    def __new__(cls, column: str, index: str = "i") -> Entry:
        stem = column.rstrip("0123456789")
        below = column if "_" in column else f"{stem}_{column[len(stem) :]}"
        entry: Entry = cls._named(below + index, column, index)
        return entry

    @property
    def column(self) -> str:
        return str(self.description[0])

    @property
    def index(self) -> str:
        return str(self.description[1])


class Statistic(Described):
    """A formula in entries, reduced over `size` rows: Σyᵢ, Πyᵢ!, ȳ or max yᵢ."""

    def __new__(cls, reduction: Reduction, body: Expr, size: Expr) -> Statistic:
        name = _SIGNS[reduction] + str(body)
        if reduction == "mean" and isinstance(body, Entry):
            stem, _, below = body.name.removesuffix(body.index).partition("_")
            name = f"{stem}bar_{below}".rstrip("_")
        statistic: Statistic = cls._named(name, reduction, body, size)
        return statistic

    @property
    def reduction(self) -> Reduction:
        found: Reduction = self.description[0]
        return found

    @property
    def body(self) -> Expr:
        return self.description[1]

    @property
    def size(self) -> Expr:
        return self.description[2]

    @property
    def one_row(self) -> Kernel:
        """The body as a kernel: in factors, unless it has cases."""
        if self.body.has(*BRANCHING):
            return power(from_sympy(self.body), 1)
        return terms_of_expression(self.body)[0].kernel


class Squared(Described):
    """A variance, which is one symbol to the engine and is printed as the square of a letter."""

    def __new__(cls, root: str) -> Squared:
        squared: Squared = cls._named(f"{root}²", root)
        return squared

    @property
    def root(self) -> str:
        return str(self.description[0])


def entries_of(symbols: frozenset[Symbol]) -> frozenset[Entry]:
    return frozenset(x for x in symbols if isinstance(x, Entry))


def _is_data(g: Generator | Kernel) -> bool:
    """Whether it holds entries, and no other symbol."""
    symbols = g.symbols if isinstance(g, Kernel) else g.free_symbols
    return bool(symbols) and all(isinstance(x, Entry) for x in symbols)


def statistic(reduction: Reduction, body: Scalar, size: Scalar) -> Poly:
    return variable(Statistic(reduction, to_sympy(body), to_sympy(size)))


def summed(s: Scalar, size: Scalar) -> tuple[Scalar, Scalar]:
    """Σᵢ s in statistics, and the terms of s that tie an entry to another symbol inseparably."""
    totals, rest = [], []
    for monomial, coefficient in collect_by(s, _is_data).items():
        data = from_terms({monomial: fmpq(1)})
        tied, free = split(coefficient, entries_of(symbols_of(coefficient)))
        totals.append(free * (statistic("sum", data, size) if monomial else size))
        rest.append(tied * data)
    return add(totals), add(rest)


def over_rows(
    kernel: Kernel, size: Scalar, signed: Container[Symbol] = ()
) -> tuple[Kernel, Kernel]:
    """Πᵢ kernel in statistics, and the factors that have none, still for one row.

    The entries that may be negative are `signed`: (xᵢλ)^yᵢ is taken apart only if xᵢ is not one.
    """
    exponent, left = summed(kernel.exponent, size)
    whole, rest = [power(kernel.coefficient, size), exponential(exponent)], [exponential(left)]
    for base, e in (pair for item in kernel.powers.items() for pair in _apart(*item, signed)):
        symbols = base_symbols(base)
        if not entries_of(symbols):
            exponent, left = summed(e, size)
            whole.append(power(base, exponent))
        elif entries_of(symbols) == symbols:
            left, own = split(e, symbols_of(e) - entries_of(symbols_of(e)))
            whole.append(_multiplied(base, own, size))
            if not isinstance(base, Factor) and left:
                exponent, tied = summed(left * apply(sympy.log, base), size)
                whole.append(exponential(exponent))
                rest.append(exponential(tied))
                continue
        else:
            left = e
        rest.append(power(base, left))
    return product(whole), product(rest)


def _apart(base: Base, e: Scalar, signed: Container[Symbol]) -> Iterator[tuple[Base, Scalar]]:
    """A power of a product, as powers of its entries and of the rest."""
    if isinstance(base, Poly) and len(parts := collect_by(base, _is_data)) == 1:
        ((monomial, rest),) = parts.items()
        data = from_terms({monomial: fmpq(1)})
        if monomial and rest != 1 and not any(x in signed for x in symbols_of(data)):
            yield from ((data, e), (rest, e))
            return
    yield base, e


def _multiplied(base: Base, e: Scalar, size: Scalar) -> Kernel:
    """Πᵢ base^e, for a base and an exponent of data alone."""
    if not e:
        return ONE
    outside = e if isinstance(e, fmpq) else fmpq(1)
    body = expression(power(base, e / outside))
    return power(variable(Statistic("product", body, to_sympy(size))), outside)


def centred(kernel: Kernel, datum: Entry, size: Scalar, centre: Scalar | None = None) -> Kernel:
    """The kernel with Σyᵢ² written through Σ(yᵢ − c)², for a known centre or else for ȳ."""
    y, n = variable(datum), to_sympy(size)
    total, squares = (Statistic("sum", datum**k, n) for k in (1, 2))
    if squares not in kernel.symbols:
        return kernel
    if centre is not None:
        about = variable(Statistic("sum", (datum - to_sympy(centre)) ** 2, n))
        return kernel.subs({squares: about + 2 * centre * variable(total) - size * centre**2})
    mean = statistic("mean", y, size)
    return kernel.subs({total: size * mean, squares: deviations(datum, size) + size * mean**2})


def deviations(datum: Entry, size: Scalar) -> Poly:
    """Σ(yᵢ − ȳ)²."""
    n = to_sympy(size)
    return variable(Statistic("sum", (datum - Statistic("mean", datum, n)) ** 2, n))


def in_every_row(condition: Condition, size: Scalar) -> Condition | None:
    """That it holds in all rows, as θ ≥ max yᵢ says θ ≥ yᵢ; None if no one statistic says so."""
    data, rest = split(condition.scalar, entries_of(condition.symbols))
    if isinstance(data, fmpq):
        return condition
    if not _is_data(data) or condition.relation == "==":
        return None
    scale = content(data) * (-1 if all(c < 0 for c in data.terms.values()) else 1)
    extreme = statistic("min" if scale > 0 else "max", data / scale, size)
    return Condition(rest + scale * extreme, condition.relation)


def powers_of(items: Iterable[tuple[Scalar, Scalar]], e: Scalar) -> Kernel:
    """Π x^(e·count), with the rationals of each count multiplied into one base."""
    kernels = []
    groups: dict[int, list[fmpq]] = {}
    for x, count in items if e != 0 else ():
        if isinstance(x, fmpq) and x and (n := as_integer(count)) is not None:
            groups.setdefault(n, []).append(x)
        else:
            kernels.append(power(x, e * count))
    for n, values in groups.items():
        top = balanced(operator.mul, (x.p for x in values), fmpz(1))
        bottom = balanced(operator.mul, (x.q for x in values), fmpz(1))
        if min(top.bit_length(), bottom.bit_length()) < _REDUCED_BITS or top == bottom:
            kernels.append(power(fmpq(top, bottom), e * n))
        else:
            kernels.append(Kernel(_1, {fmpq(top): e * n, fmpq(bottom): -e * n}))
    return product(kernels)


def _logarithm(kernel: Kernel) -> Scalar:
    """That of a product of powers of positive rationals."""
    powers = ((kernel.coefficient, _1), *kernel.powers.items())
    return add(e * apply(sympy.log, base) for base, e in powers if isinstance(base, fmpq))


@record
class Frame:
    """Columns of equal length. With `counts`, each row stands for so many observations."""

    columns: Mapping[Entry, Sequence[Scalar]]
    counts: Sequence[Scalar] | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @cached_property
    def _columns(self) -> dict[Entry, Column]:
        return {entry: Column.of(column) for entry, column in self.columns.items()}

    @cached_property
    def _counts(self) -> Column:
        return Column([1] * len(self), 1) if self.counts is None else Column.of(self.counts)

    @cached_property
    def size(self) -> Scalar:
        return fmpq(len(self)) if self.counts is None else add(self.counts)

    @cached_property
    def signed(self) -> frozenset[Entry]:
        """The columns that may hold a negative value."""
        return frozenset(entry for entry, column in self._columns.items() if column.signed)

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """Those that its columns hold."""
        return NO_SYMBOLS.union(*(column.symbols for column in self._columns.values()))

    def column(self, entry: Entry) -> Column:
        return self._columns[entry]

    def row(self, i: int) -> dict[Symbol, Scalar]:
        return {entry: column[i] for entry, column in self.columns.items()}

    def rows(self) -> Iterator[tuple[dict[Symbol, Scalar], Scalar]]:
        """The entries of each row, and its count."""
        return ((self.row(i), self._counts[i]) for i in progress(range(len(self)), "rows"))

    def renamed(self, names: Mapping[Entry, Entry]) -> Frame:
        return Frame({names.get(x, x): column for x, column in self._columns.items()}, self.counts)

    def select(self, rows: Sequence[int]) -> Frame:
        counts = None if self.counts is None else self._counts.at(rows)
        return Frame({x: column.at(rows) for x, column in self._columns.items()}, counts)

    def groups(self, symbols: Container[Symbol]) -> list[list[int]]:
        """The rows, in groups that agree in the entries among some symbols."""
        keys = [column.keys for x, column in self._columns.items() if x in symbols]
        found: dict[tuple[Any, ...], list[int]] = {}
        for i, key in enumerate(zip(*keys, strict=True) if keys else [()] * len(self)):
            found.setdefault(key, []).append(i)
        return list(found.values())

    @cached_property
    def _entries(self) -> frozenset[Entry]:
        return frozenset(self.columns)

    def _terms(self, s: Scalar) -> Iterator[tuple[Scalar, Column, Scalar]]:
        """Each term as a coefficient, its powers of rational columns multiplied out in whole
        numbers, and its other factors that hold entries."""
        for monomial, c in collect_by(s, lambda g: bool(g.free_symbols & self._entries)).items():
            numerators: Sequence[int] | None = None
            denominator, others = 1, set()
            for g, k in monomial:
                column = self._columns[g] if isinstance(g, Entry) and k > 0 else None
                if column is None or column.denominator is None:
                    others.add((g, k))
                    continue
                denominator *= column.denominator**k
                for _ in range(k):
                    keys = column.keys
                    numerators = [*map(operator.mul, numerators, keys)] if numerators else keys
            whole = Column(numerators or [1] * len(self), denominator)
            yield c, whole, from_terms({frozenset(others): _1})

    def values(self, s: Scalar) -> Column:
        """A formula in each row."""
        terms = list(self._terms(s))
        plain = [
            (c / (whole.denominator or 1), whole.keys)
            for c, whole, rest in terms
            if isinstance(c, fmpq) and rest == 1
        ]
        if len(plain) < len(terms):
            found: list[Scalar] = [_0] * len(self)
            for rows in progress(self.groups(symbols_of(s)), "rows"):
                value = substitute(s, self.row(rows[0]))
                for i in rows:
                    found[i] = value
            return Column.of(found)
        common, totals = math.lcm(*(int(c.q) for c, _ in plain)), [0] * len(self)
        for c, numerators in plain:
            scale = int((c * common).p)
            totals = [total + scale * p for total, p in zip(totals, numerators, strict=True)]
        return Column(totals, common)

    def _counted(self, column: Column) -> Column:
        """Each value times the count of its row."""
        if self.counts is None:
            return column
        if column.denominator and self._counts.denominator == 1:
            return Column([*map(operator.mul, column.keys, self._counts.keys)], column.denominator)
        return Column.of(map(operator.mul, column, self.counts))

    def total(self, s: Scalar) -> Scalar:
        """Σᵢ s, by a dot product for each term. What is no polynomial is worked out once for each
        of its values, and many logarithms become that of a product."""
        totals, parts = [], collect_by(s, lambda g: bool(g.free_symbols & self._entries))
        for monomial, c in parts.items():
            term = from_terms({monomial: _1})
            if (constant := self._long_sum(term)) is not None:
                totals.append(c * constant)
                continue
            ((_, whole, rest),) = self._terms(term)
            weights = self._counted(whole)
            if rest == 1:
                totals.append(c * weights.total())
                continue
            groups = self.groups(symbols_of(rest))
            items = ((rows[0], weights.total(rows)) for rows in progress(groups, "rows"))
            inside = self._under_logarithm(rest) if len(groups) > _SEPARATE_TERMS else None
            if inside is None:
                terms = (substitute(rest, self.row(i)) * weight for i, weight in items)
                found = balanced(operator.add, terms, _0)
            else:
                found = _logarithm(powers_of(((inside[i], w) for i, w in items), _1))
            long = len(terms_of(found)) > _SEPARATE_TERMS
            totals.append(c * (as_constant(found) if long else found))
        return add(totals)

    def _long_sum(self, s: Scalar) -> Scalar | None:
        """A sum of very many irrational terms as one constant, which is the same in any order of
        the rows. None for a few, or if it holds symbols."""
        calls = [g for g in s.generators if type(g) is not Entry] if isinstance(s, Poly) else []
        logarithm = len(calls) == 1 and isinstance(calls[0], sympy.log)
        plain = logarithm and all((calls[0], 1) in monomial for monomial in terms_of(s))
        most = _MULTIPLIED_TERMS if plain else _WRITTEN_TERMS
        irrational = any(is_radical(g) or isinstance(g, sympy.log | sympy.exp) for g in calls)
        if len(self) <= most or not irrational or not symbols_of(s) <= self._entries:
            return None
        entries, weights = sorted(entries_of(symbols_of(s)), key=str), self._counts
        columns = [self._columns[x] for x in entries]
        if not all(column.denominator for column in (*columns, weights)):
            return None
        tally: dict[tuple[int, ...], int] = {}
        keys = zip(*(column.keys for column in columns), strict=True)
        for key, weight in zip(keys, weights.keys, strict=True):
            tally[key] = tally.get(key, 0) + weight
        if len(tally) <= most:
            return None
        from symbayes.algebra.data_sums import DataSum  # which imports NumPy

        rows, names = sorted(tally), [Entry("y")] if len(entries) == 1 else entries
        table: dict[Symbol, Column] = {
            x: Column([row[j] for row in rows], columns[j].denominator) for j, x in enumerate(names)
        }
        body = substitute(s, dict(zip(entries, map(variable, names), strict=True)))
        found = DataSum(body, table, Column([tally[row] for row in rows], weights.denominator))
        with balls.working(64):  # or else the terms themselves show what has no value
            return as_constant(variable(found)) if found.enclose().is_finite() else None

    def _under_logarithm(self, s: Scalar) -> Column | None:
        """The positive rationals of which a formula is the logarithm, if it is."""
        g = s.lone_generator if isinstance(s, Poly) else None
        column = self.values(from_sympy(g.args[0])) if isinstance(g, sympy.log) else None
        return column if column and column.denominator and min(column.keys) > 0 else None

    def product(self, kernel: Kernel) -> Kernel:
        """Πᵢ kernel, with one factor for each different value of a base."""
        parts = [power(kernel.coefficient, self.size), exponential(self.total(kernel.exponent))]
        for item in kernel.powers.items():
            parts += (self._power(base, e) for base, e in _apart(*item, self.signed))
        return product(parts)

    def _power(self, base: Base, e: Scalar) -> Kernel:
        if self._entries.isdisjoint(base_symbols(base)):
            return power(base, self.total(e))
        each, shared = (_1, e) if self._entries.isdisjoint(symbols_of(e)) else (e, _1)
        counts = self._counted(self.values(each))
        groups = self.groups(base_symbols(base))
        items = ((rows[0], counts.total(rows)) for rows in progress(groups, "rows"))
        if isinstance(base, Factor):
            return product(power(base, n * shared).subs(self.row(i)) for i, n in items)
        bases = self.values(base)
        return powers_of(((bases[i], n) for i, n in items), shared)

    def value(self, of: Statistic) -> Kernel:
        """A statistic of these rows, multiplied out unless it is a product."""
        inner = {x: self.value(x).exact for x in of.body.free_symbols if isinstance(x, Statistic)}
        if of.reduction == "product":
            return self.product(of.one_row.subs(inner))
        body = substitute(from_sympy(of.body), inner)
        if of.reduction in ("max", "min"):
            column, greatest = self.values(body), of.reduction == "max"
            if column.extreme_rows:
                return power(column[column.extreme_rows[greatest]], 1)
            return power(apply(sympy.Max if greatest else sympy.Min, *set(column)), 1)
        total = self.total(body)
        return power(total / self.size if of.reduction == "mean" else total, 1)
