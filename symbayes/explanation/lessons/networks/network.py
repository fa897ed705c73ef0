"""A model as a Bayesian network: each variable given its parents, and the data, read as tables."""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.kernel import ONE, as_kernel, total
from symbayes.algebra.lookups import Cell, Lookup
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.sorting import sorted_values
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted
from symbayes.derivation.formulas import clauses
from symbayes.derivation.tree import Label, Leaf, Prose, Table
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Expr, Scalar, Symbol, from_sympy, symbols_of, to_sympy
from symbayes.explanation.lessons.networks.potentials import (
    Case,
    Levels,
    Potential,
    as_cell,
    cases,
    named,
    size,
)
from symbayes.integration.events import within
from symbayes.integration.univariate import Univariate
from symbayes.numerics.elimination.factor_graph import defined_as
from symbayes.numerics.series.finite import finite_range
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

_MOST_FILLED, _MOST_TESTED = 3000, 20_000  # cells of a table from a formula, and from an event


@record
class Part:
    """The distribution of a variable, or the likelihood of some `observed` values."""

    terms: tuple[Term, ...]
    parents: frozenset[Symbol]
    description: Callable[[], Prose]
    observed: Prose = ()
    cases: Callable[[], Table] | None = None
    """The distribution at each value of the parents, if it was stated so."""

    def formula(self, x: Symbol) -> Expr | None:
        """What the variable equals, if it is a function of its parents."""
        (term, *others), axis = self.terms, self.terms[0].region.axes[x]
        plain = not others and term.kernel == ONE and not term.region.conditions
        return to_sympy(value) if plain and (value := defined_as(axis)) is not None else None


class Network:
    """Tables are read when a question needs them. `UnsolvedError` says that one cannot be."""

    def __init__(
        self,
        parts: Mapping[Symbol, Part],
        data: Sequence[Part],
        symbols: Iterable[Symbol],
        restriction: Boolean = sympy.true,
    ) -> None:
        self.parts, self.data, self.restriction = parts, data, restriction
        self.observed = {x for part in data for x in part.parents} | restriction.free_symbols
        self.place = {x: i for i, x in enumerate(parts)}
        self.taken = {x.name for x in (*parts, *symbols)}
        self.levels: dict[Symbol, tuple[Scalar, ...]] = {}
        self._tables: dict[Symbol, Potential] = {}

    def changed(
        self,
        parts: Mapping[Symbol, Part] | None = None,
        *,
        data: Sequence[Part] | None = None,
        symbols: Iterable[Symbol] = (),
        restriction: Boolean | None = None,
    ) -> Network:
        """It keeps the names that are taken, and the tables of the parts that stay."""
        found = Network(
            parts or self.parts,
            self.data if data is None else data,
            symbols,
            self.restriction if restriction is None else restriction,
        )
        found.taken |= self.taken
        for x, table in self._tables.items():
            if all(found.parts.get(y) is self.parts[y] for y in table.levels):
                found.adopt(x, table)
        return found

    def letter(self, choices: str) -> str:
        """The first that is no symbol's name, nor the stem of one."""
        stems = self._stems
        spare = (c * n for n in itertools.count(1) for c in choices)
        return next(c for c in spare if c not in stems)

    @cached_property
    def _stems(self) -> set[str]:
        return {name.partition("_")[0].rstrip("0123456789") for name in self.taken}

    def ordered(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        """The variables among them, as they were stated."""
        return sorted(filter(self.place.__contains__, set(symbols)), key=self.place.__getitem__)

    def ancestry(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        """Some variables and all above them."""
        found, waiting = set(), self.ordered(symbols)
        while waiting:
            if (x := waiting.pop()) not in found:
                found.add(x)
                waiting += self.parts[x].parents
        return self.ordered(found)

    def tables(self, symbols: Iterable[Symbol]) -> dict[Symbol, Potential]:
        """Those of the ancestry of some variables."""
        above = self.ancestry(symbols)
        for x in self._unread(above):
            self.adopt(x, self._read(x))
        return {x: self._tables[x] for x in above}

    def readable(self, symbols: Iterable[Symbol]) -> dict[Symbol, Potential]:
        """The same, without those that cannot be read."""
        above = self.ancestry(symbols)
        for x in self._unread(above):
            with suppress(SymbayesError):
                if self.parts[x].parents <= self._tables.keys():
                    self.adopt(x, self._read(x))
        return {x: self._tables[x] for x in above if x in self._tables}

    def _unread(self, variables: Sequence[Symbol]) -> Iterator[Symbol]:
        """Parents first."""
        new = {x: self.parts[x].parents for x in variables if x not in self._tables}
        order = [x for x in graphlib.TopologicalSorter(new).static_order() if x in new]
        return iter(progress(order, "tables"))

    def adopt(self, x: Symbol, table: Potential) -> None:
        """Take a table that is known already."""
        self._tables[x], self.levels[x] = table, table.levels[x]

    def levels_of(self, symbols: Iterable[Symbol]) -> Levels:
        found = self.ordered(symbols)
        if not self.levels.keys() >= set(found):
            self.tables(found)
        return {x: self.levels[x] for x in found}

    def _read(self, x: Symbol) -> Potential:
        """Without the values that no row allows."""
        part = self.parts[x]
        above = self.levels_of(part.parents)
        rows = _rows_of_table(part.terms, x, above) or [*_rows_of_formula(part.terms, x, above)]
        values = [*dict.fromkeys(v for row in rows for v, p in row.items() if p != 0)]
        if not values or any(map(symbols_of, values)):
            raise UnsolvedError("The values are not known.")
        if label_of(values[0]) is None:
            values = sorted_values(values)
        else:
            values = sorted(values, key=[*dict.fromkeys(itertools.chain(*rows))].index)
        cells = [row.get(v, fmpq()) for row in rows for v in values]
        return Potential(self.label(x, {}), {**above, x: tuple(values)}, cells, x)

    def label(self, x: Symbol, fixed: Case) -> Label:
        """P(x | its parents), with the values of those that are fixed."""
        own, *parents = (said(y, fixed) for y in (x, *self.ordered(self.parts[x].parents)))
        given = (" | ", *clauses(parents, ", ")) if parents else ()
        return Label("P", arguments=(*own, *given))

    @cached_property
    def likelihoods(self) -> list[Potential]:
        return [
            self.tabulated(self.likelihood_label(i), part.terms, part.parents)
            for i, part in enumerate(progress(self.data, "tables"))
        ]

    def likelihood_label(self, i: int) -> Label:
        number = str(i + 1) * bool(self.data[1:])
        return named(self.letter("LΛ"), number, self.ordered(self.data[i].parents))

    def tabulated(self, label: Label, terms: Sequence[Term], held: Iterable[Symbol]) -> Potential:
        levels = self.levels_of(held)
        if table := _lone_table(terms, levels):
            return Potential(label, levels, [*map(table.at, cases(levels))])
        cells = []
        plain = all(term.kernel == ONE for term in terms)
        for case in _few_cases(levels, _MOST_TESTED if plain else _MOST_FILLED):
            there = [*filter(None, (term.subs(case) for term in terms))]
            if any(c.symbols for term in there for c in term.region.conditions):
                raise UnsolvedError("A case depends on a letter.")
            cells.append(as_cell(total(term.kernel for term in there)))
        return Potential(label, levels, cells)

    def indicator(self, event: Boolean) -> Potential:
        """1 where the event holds, and 0 elsewhere."""
        label = Label("𝟙", arguments=(Leaf(event),), brackets="[]")
        if isinstance(event, sympy.Eq) and event.lhs in self.place and event.rhs.is_Atom:
            levels, value = self.levels_of([event.lhs]), from_sympy(event.rhs)
            if value in (own := levels[event.lhs]):
                return Potential(label, levels, [fmpq(int(v == value)) for v in own])
        _few_cases(levels := self.levels_of(event.free_symbols), _MOST_TESTED)
        # Known to be finite, many variables are not split into the event's branches.
        axes = {x: Points.unweighted(own) for x, own in levels.items()}
        return self.tabulated(label, within([Term(ONE, Region(axes))], event), event.free_symbols)


def said(x: Symbol, fixed: Case) -> Prose:
    return (Leaf(x), " = ", quoted(fixed[x])) if x in fixed else (Leaf(x),)


def _few_cases(levels: Levels, most: int = _MOST_FILLED) -> Iterator[Case]:
    if size(levels) > most:
        raise UnsolvedError("The table is too large.")
    return cases(levels)


def _lone_table(terms: Sequence[Term], levels: Levels) -> Potential | None:
    """The terms, if they are one table that has all these levels and no other variable."""
    kernel = terms[0].kernel if len(terms) == 1 and not terms[0].region.conditions else ONE
    table = next(iter(kernel.powers), None)
    if not isinstance(table, Lookup) or kernel != as_kernel(table):
        return None
    own = dict(zip(table.variables, table.levels, strict=True))
    if own.keys() != levels.keys() or not table.inner_symbols.isdisjoint(own):
        return None
    if any(values != own[x] and not set(values) <= set(own[x]) for x, values in levels.items()):
        return None
    return Potential(Label(""), own, [*map(as_cell, table.cells)])


def _rows_of_table(
    terms: Sequence[Term], x: Symbol, above: Levels
) -> list[dict[Scalar, Cell]] | None:
    axis = terms[0].region.axes[x]
    if not isinstance(axis, Points) or any(w != 1 for w in axis.weights):
        return None
    if (table := _lone_table(terms, {**above, x: axis.values})) is None:
        return None
    return [{v: table.at({**case, x: v}) for v in axis.values} for case in cases(above)]


def _rows_of_formula(
    terms: Sequence[Term], x: Symbol, above: Levels
) -> Iterator[dict[Scalar, Cell]]:
    if any(len(finite_range(t.region.axes[x]) or ()) > _MOST_FILLED for t in terms):
        raise UnsolvedError("A variable has too many values.")
    for case in _few_cases(above):
        dist = Univariate(x, tuple(filter(None, (term.subs(case) for term in terms))))
        if (points := dist.points()) is None:
            raise UnsolvedError("A variable is not finite.")
        _few_cases({**above, x: points.values})
        yield {v: as_cell(dist.probability_of(points, i)) for i, v in enumerate(points.values)}
