"""The columns of a family whose arguments differ from one observation to the next."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field, replace
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.regions import EVERYWHERE, Condition
from symbayes.algebra.rows import Entry, Frame
from symbayes.algebra.signs import sign_on
from symbayes.algebra.templates import Template
from symbayes.data.labels import by_row, is_series
from symbayes.data.reading import capital, place, require_distinct_names, shown
from symbayes.data.vectors import read_vector
from symbayes.distributions.requirements import Requirement
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.columns import Column
from symbayes.exact.polynomials import collect_by, linear, substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    UNIT,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    constant_term,
    content,
    from_terms,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.integration.rule import Named
from symbayes.printing.letters import parts
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

_FIELD_LETTERS = {
    ("Binomial", "n"): "n",
    ("BetaBinomial", "n"): "n",
    ("Multinomial", "n"): "n",
    ("Hypergeometric", "draws"): "n",
    ("Hypergeometric", "successes"): "K",
    ("Hypergeometric", "population"): "N",
    ("NegativeBinomial", "successes"): "r",
    ("Normal", "sd"): "sigma",
    ("Normal", "variance"): "v",
    ("LogNormal", "sd"): "sigma",
    ("LogNormal", "variance"): "v",
}
_ARGUMENT_LETTERS = {"scale": "s", "shape": "k", "df": "nu", "lower": "l", "upper": "u"}


def column_letter(family: str, argument: str, formula: Scalar, entry: Entry, column: Column) -> str:
    """The letter that books give to a column in some argument of a family."""
    if column.symbols:
        stems = {x.name.partition("_")[0].rstrip("0123456789") for x in column.symbols}
        plain = all(isinstance(s, Poly) and s.lone_generator in column.symbols for s in column)
        return stems.pop() if len(stems) == 1 and plain else "theta"
    if formula == variable(entry):
        return _FIELD_LETTERS.get((family, argument)) or _ARGUMENT_LETTERS.get(argument, "x")
    proportional = entry not in symbols_of(formula / variable(entry))
    if proportional and family == "Poisson":
        return "t"
    return "c" if proportional and argument in ("sd", "variance") else "x"


def fresh_entries(wishes: Mapping[Entry, str], taken: Iterable[str]) -> dict[Entry, Entry]:
    """An entry for each wish. Those that wish alike are numbered, and none has a `taken` name."""
    used, found = {parts(name) for name in taken}, dict[Entry, Entry]()
    for wish in dict.fromkeys(wishes.values()):
        alike = [x for x, own in wishes.items() if own == wish]
        for stem in (wish, *"xzwuvcdghkmqrs", *(f"{wish}{'x' * k}" for k in range(1, 99))):
            names = [f"{stem}{k}" for k in range(1, len(alike) + 1)] if alike[1:] else [stem]
            if used.isdisjoint(map(parts, names)) and (stem == wish or stem not in wishes.values()):
                break
        used.update(map(parts, names))
        found |= {x: Entry(name) for x, name in zip(alike, names, strict=True)}
    return found


def own_letter(values: Any) -> str | None:
    """The name of a Series, if it is a plain letter."""
    name = getattr(values, "name", None)
    if isinstance(name, str) and len(stem := parts(name).stem) == 1 and stem.isalpha():
        return name if len(parts(name).subscript) < 3 else None
    return None


@record
class Columns:
    """Columns of one `length`, by their entries. The `first` says what set that length, and the
    rows are in the order of the `labelled` one, if any is a Series."""

    entries: Mapping[Entry, Column] = field(default_factory=dict)
    length: int | None = None
    first: str = ""
    labelled: Any = None

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.entries)

    def vary(self, s: Scalar) -> bool:
        """Whether a formula holds any of the entries."""
        return not symbols_of(s).isdisjoint(self.entries)

    def inside(self, symbols: frozenset[Symbol]) -> frozenset[Symbol]:
        """Some symbols, with those of its column in the place of each entry."""
        held = (self.entries[x].symbols if x in self.entries else {x} for x in symbols)
        return NO_SYMBOLS.union(*held)

    def member(self, named: Named, i: int) -> Named:
        """The family of one row."""
        return named.subs({x: column[i] for x, column in self.entries.items()})

    def read(self, values: Any, what: str) -> tuple[Column, Columns]:
        """One more column, row for row with the others."""
        labelled = self.labelled
        if is_series(values) and labelled is None:
            labelled = values.copy()
        elif is_series(values) and not values.index.equals(labelled.index):
            self.require_length(len(values), what)
            values = by_row(labelled, values, what)
        column = read_vector(values, what)
        self.require_length(len(column), what)
        first = self.first or what
        return column, replace(self, length=len(column), first=first, labelled=labelled)

    def require_length(self, length: int, what: str) -> None:
        if self.length not in (None, length):
            raise InputError(
                f"The columns differ in length: {length:,} in {what}, and {self.length:,} in "
                f"{self.first}. Give each one entry for each observation."
            )

    def with_argument(self, values: Any, what: str) -> tuple[Scalar, Columns]:
        """An argument that came as a column, as one formula in entries."""
        column, columns = self.read(values, what)
        if not column:
            raise InputError(f"{capital(what)} is an empty column. Give an entry for each row.")
        require_distinct_names(column.symbols)
        template = Template(dict(self.entries))
        if (formula := template.formula(column)) is None:
            formula = template.entry(column)
        new = {x: c for x, c in template.columns.items() if x not in self.entries}
        family, _, argument = what.partition("'s ")
        wishes = {x: column_letter(family, argument, formula, x, c) for x, c in new.items()}
        numbers = [x for x, c in new.items() if not c.symbols]
        if len(numbers) == 1 and (letter := own_letter(values)):
            wishes[numbers[0]] = letter
        own = (x.name for x in symbols_of(formula) if not isinstance(x, Entry))
        names = fresh_entries(wishes, (*own, *(x.column for x in self.entries)))
        formula = substitute(formula, {old: variable(x) for old, x in names.items()})
        entries = {**self.entries, **{names[x]: c for x, c in new.items()}}
        return formula, replace(columns, entries=entries)

    def with_given(
        self, given: Any, parameters: frozenset[Symbol]
    ) -> tuple[dict[Symbol, Scalar], Columns]:
        """What takes the place of each symbol that is `given` a column."""
        if not isinstance(given, Mapping):
            raise InputTypeError(
                f"given= came as a {type(given).__name__}. Give a dict from each symbol to its "
                'column, as in given={x: frame["x"]}.'
            )
        values, columns = dict[Symbol, Scalar](), self
        for x, entries in given.items():
            if not isinstance(x, sympy.Symbol) or x not in parameters:
                require_distinct_names([*parameters, *[x] * isinstance(x, sympy.Symbol)])
                names = ", ".join(sorted(map(str, parameters))) or "none"
                raise InputError(
                    f"given= has the key {shown(x)}, which is not a symbol of the sampling model. "
                    f"That has {names}. Key the columns by the SymPy symbols themselves."
                )
            column, columns = columns.read(entries, f"the column of {x}")
            wish = x.column if isinstance(x, Entry) else x.name
            (entry,) = fresh_entries({x: wish}, (e.column for e in columns.entries)).values()
            values[x] = variable(entry)
            columns = replace(columns, entries={**columns.entries, entry: column})
        return values, columns

    def require_real(self, named: Named) -> None:
        """Refuse a row in which an argument takes the logarithm of 0, or the like."""
        arguments = (a if isinstance(a, tuple) else (a,) for a in named.arguments.values())
        formulas = (to_sympy(s) for row in arguments for s in row if isinstance(s, Poly))
        for part in (p for f in formulas for p in sympy.postorder_traversal(f)):
            risky = part.is_Function or (part.is_Pow and not (part.exp.is_Integer and part.exp > 0))
            if not (risky and part.free_symbols and part.free_symbols <= self.entries.keys()):
                continue
            for rows in progress(self.frame.groups(part.free_symbols), "rows"):
                row = {x: to_sympy(self.entries[x][rows[0]]) for x in part.free_symbols}
                value = part.xreplace(row)
                if value.is_number and not value.is_real:
                    names = {x: sympy.Symbol(x.column) for x in row}
                    at = ", ".join(f"{x.column} = {shown(v)}" for x, v in row.items())
                    raise InputError(
                        f"Row {place(rows[0])} has {at}, where {shown(part.xreplace(names))} is "
                        "not a finite real number. Correct that row, or leave it out."
                    )

    def in_each_row(self, needs: Requirement, argument: Any = None) -> tuple[Requirement, ...]:
        """What a requirement on entries asks of the parameters. A row that fails is refused."""
        if not self.vary(needs.scalar):
            return (needs,)
        if needs.relation == ">=" and not needs.whole and sign_on(needs.scalar, EVERYWHERE) == 1:
            return ()
        found: dict[Scalar, int] = {}
        for i, s in self.deciding_rows(needs.scalar, every=needs.whole or needs.relation == "=="):
            side = sign_on(s, EVERYWHERE)
            refuted = side is not None and not Condition(s, needs.relation).accepts(side)
            if refuted or (needs.whole and not symbols_of(s) and as_integer(s) is None):
                if isinstance(argument, Poly | fmpq):
                    fault = f"it is {shown(substitute(argument, self.frame.row(i)))}"
                else:
                    fault = f"it does not: {self._entries_in(needs.scalar, i)}"
                raise InputError(
                    f"{needs.demand}, and in row {place(i)} {fault}. Correct that row."
                )
            if symbols_of(s):
                found.setdefault(s, i)
        kept = []
        for s in found if needs.whole or needs.relation == "==" else tightest(found):
            row = f" in row {place(found[s])}, which has {self._entries_in(needs.scalar, found[s])}"
            if not needs.whole and isinstance(s, Poly) and len(s.terms) == 1:
                s /= content(s)  # 5θ/2 ≥ 0 is θ ≥ 0
            kept.append(replace(needs, scalar=s, demand=needs.demand + row))
        return tuple(kept)

    def _entries_in(self, s: Scalar, i: int) -> str:
        held = (x for x in self.entries if x in symbols_of(s))
        return ", ".join(f"{x.column} = {shown(self.entries[x][i])}" for x in held)

    def deciding_rows(self, s: Scalar, *, every: bool = False) -> Iterator[tuple[int, Scalar]]:
        """Rows, with the values that s has there, among which it is least whatever the parameters
        are; or with `every`, one for each value."""
        frame, entries = self.frame, symbols_of(s).intersection(self.entries)
        rows: Iterable[int] | None = None
        if entries == symbols_of(s):
            values = frame.values(s)
            if values.extreme_rows and (values.whole or not every):
                rows = values.extreme_rows
        elif not every and len(entries) == 1 and linear(s, min(entries)):
            rows = frame.column(min(entries)).extreme_rows
        elif not every:
            rows = self._least_ratios(s)
        if rows is None:
            rows = progress([group[0] for group in frame.groups(entries)], "rows")
        return ((i, substitute(s, frame.row(i))) for i in rows)

    def _least_ratios(self, s: Scalar) -> list[int] | None:
        """For uᵢ f + wᵢ, with one f in all rows: where wᵢ/|uᵢ| is least, for each sign of uᵢ."""
        terms = collect_by(s, lambda g: not g.free_symbols <= self.entries.keys())
        constant = terms.pop(UNIT, fmpq())
        if len(terms) != 1 or self.vary(from_terms(dict.fromkeys(terms, fmpq(1)))):
            return None
        u, w = (self.frame.values(part) for part in (*terms.values(), constant))
        if u.denominator is None or w.denominator is None:
            return None
        least: dict[int, tuple[int, int, int]] = {}
        for i, (slope, top) in enumerate(zip(u.keys, w.keys, strict=True)):
            side, bottom = (slope > 0) - (slope < 0), abs(slope) or 1
            if side not in least or top * least[side][2] < least[side][1] * bottom:
                least[side] = i, top, bottom
        return [i for i, _, _ in least.values()]

    def not_one_distribution(self, family: str) -> InputError:
        return InputError(
            f"{capital(self.first)} is a column, so this {family} is a sampling model with a row "
            f"for each of {self.length:,} observations, and not one distribution. Call its "
            ".likelihood(data). For a prior, a predictive or a query, give one row's arguments. "
            "To truncate or mix it, write a symbol x for the column, and end with "
            ".likelihood(data, given={x: column})."
        )


def tightest(margins: Iterable[Scalar]) -> list[Scalar]:
    """Of those that are alike but for a positive factor and a constant, the least."""
    least: dict[Scalar, tuple[fmpq, Scalar]] = {}
    for s in margins:
        varying = s - constant_term(s)
        scale = content(varying) if isinstance(varying, Poly) else fmpq(1)
        key, offset = varying / scale, constant_term(s) / scale
        if key not in least or offset < least[key][0]:
            least[key] = offset, s
    return [s for _, s in least.values()]
