"""`Conditional`: a table with a distribution for each value of some parents."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import short_fraction
from symbayes.algebra.kernel import ONE, ZERO, Kernel, as_kernel, total
from symbayes.algebra.lookups import Cell, Lookup, place_of
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.sorting import sorted_values
from symbayes.algebra.terms import Term
from symbayes.data.assignments import Assignment, require_mapping
from symbayes.data.categorical import (
    amounts_by_label,
    read_labelled,
    read_labels,
    read_value,
    unknown_label,
)
from symbayes.data.columns import is_collection, is_frame, items_of, read_column, read_items
from symbayes.data.grids import Grid
from symbayes.data.labels import by_row, listed, require_observations
from symbayes.data.reading import place, require_distinct_names, shown
from symbayes.data.samples import Tally
from symbayes.data.symbolic_samples import Sample
from symbayes.derivation.compact import filled
from symbayes.derivation.display import quoted
from symbayes.derivation.tree import Prose, Table
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.finite import Discrete
from symbayes.distributions.families.mixtures import labels_of_all, read_distribution
from symbayes.distributions.likelihood import Likelihood, Source
from symbayes.errors import InputError, InputTypeError, OutsideSupportError
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.categories import category, label_of
from symbayes.exact.scalars import NO_SYMBOLS, Scalar, Symbol, symbols_of
from symbayes.explanation import naming
from symbayes.integration.rules.discrete.finite import finite_points
from symbayes.integration.rules.wording import table_rows
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

Key: TypeAlias = tuple[Scalar, ...]
Levels: TypeAlias = tuple[tuple[Scalar, ...], ...]

_MOST_TABULATED = 200  # values of a family, past which its formula is the cheaper cell
_MOST_COLUMNS = 8


class Conditional(Distribution):
    """A distribution for each value of a parent, or for each tuple of values of a tuple of parents.
    A mapping of weights stands for a `Discrete`.

    >>> from sympy import Symbol
    >>> status = Symbol("status")
    >>> test = Conditional(status, {"ill": {"+": 0.9, "-": 0.1}, "well": {"+": 0.2, "-": 0.8}})
    >>> test.likelihood(["+", "+"]).at("ill").value
    81/100
    """

    parents: tuple[Symbol, ...]
    levels: Levels
    """The values of each parent."""
    rows: Mapping[Key, Distribution]
    """By the parents' values, of which the last changes fastest."""

    def __init__(self, parents: Any, table: Any) -> None:
        self.parents = _read_parents(parents)
        self.levels, given = read_table(self.parents, table, "Conditional")
        self.rows = {key: self._read_row(key, row) for key, row in given.items()}
        rows = self.rows.values()
        self.labels = labels_of_all(rows, "rows of a Conditional")
        self.letters = next(iter(rows)).letters
        self.parameters = frozenset(self.parents).union(*(row.parameters for row in rows))
        require_distinct_names(self.parameters)
        self.requirements = tuple({r: None for row in rows for r in row.requirements})
        self.grids = tuple(grid for row in rows for grid in row.grids)
        self.averaged = NO_SYMBOLS.union(*(row.averaged for row in rows))
        self.generation = max(row.generation for row in rows)

    def _read_row(self, key: Key, given: Any) -> Distribution:
        try:
            weights = not isinstance(given, Distribution) and amounts_by_label(given, "the row")
            row = Discrete(*weights) if weights else read_distribution(given)
            row.require_proper()
            if not row.parameters.isdisjoint(self.parents):
                own = zip(self.parents, key, strict=True)
                row = row.subs({x: value for x, value in own if x in row.parameters})
        except (InputError, InputTypeError) as error:
            raise type(error)(f"In the row for {written_key(self.parents, key)}: {error}") from None
        return row

    def at(self, values: Mapping[Symbol, Scalar]) -> Distribution:
        """The row at some values of the parents, or the table of the rows that agree with them."""
        kept = {}
        for x, own in zip(self.parents, self.levels, strict=True):
            if x not in values:
                kept[x] = own
            elif (i := place_of(values[x], own)) is not None:
                kept[x] = (own[i],)
            else:
                raise _no_row(x, values[x], own)
        left = [i for i, x in enumerate(self.parents) if x not in values]
        rows = {tuple(k[i] for i in left): self.rows[k] for k in itertools.product(*kept.values())}
        return Conditional(tuple(self.parents[i] for i in left), rows) if left else rows[()]

    def subs(self, values: Mapping[Any, Any]) -> Distribution:
        """The distribution with values for some of its parents or letters."""
        require_mapping(values)
        own = {x: read_value(values[x], f"the value of {x}") for x in self.parents if x in values}
        if not (fixed := {x: s for x, s in own.items() if not symbols_of(s)}):
            return super().subs(values)
        found, rest = self.at(fixed), {x: v for x, v in values.items() if x not in fixed}
        found = found.subs(rest) if rest else found
        return found if self.anonymous else found.bound(self.variables, self.role)

    def assigned(self, assignment: Assignment) -> Distribution:
        parents = [getattr(assignment.letters.get(x), "lone_generator", x) for x in self.parents]
        rows = {
            k: row.assigned(assignment) if row.parameters else row for k, row in self.rows.items()
        }
        found = Conditional(tuple(parents), rows)
        return found if self.anonymous else found.bound(self.variables, self.role)

    @cached_property
    def masses(self) -> tuple[tuple[Scalar, ...], tuple[Cell, ...]] | None:
        """If all rows are finite: the values, and the probability of each, row after row."""
        found = []
        for row in self.rows.values():
            if (masses := _masses(row)) is None:
                return None
            found.append(masses)
        if self.labels:
            values = tuple(map(category, self.labels[0]))
        else:
            values = tuple(sorted_values({value for masses in found for value in masses}))
        return values, tuple(masses.get(value, fmpq()) for masses in found for value in values)

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        child = variables[0] if len(variables) == 1 else None
        given = tuple(r.condition for r in self.requirements)
        if self.masses is not None:
            values, cells = self.masses
            table = Lookup((*self.parents, variables[0]), (*self.levels, values), cells, child)
            axis = Points(values, (fmpq(1),) * len(values))
            return (Term(as_kernel(table), Region({variables[0]: axis}, given=given)),)
        groups: dict[object, tuple[Region, list[list[Kernel]]]] = {}  # the rows on each region
        for i, row in enumerate(self.rows.values()):
            for term in row.terms_for(variables):
                region = replace(term.region, given=given)
                key = tuple(region.axes.items()), region.conditions, region.simplices
                if key not in groups:
                    groups[key] = region, [[] for _ in self.rows]
                groups[key][1][i].append(term.kernel)
        return tuple(
            Term(lookup(self.parents, self.levels, map(total, kernels), child), region)
            for region, kernels in groups.values()
        )

    def likelihood(self, data: Any, counts: Any = None, *, given: Any = None) -> Likelihood:
        """The likelihood of observations that are independent given the parents. `counts` gives
        each value's frequency, and `given` a column of values for some parents or letters."""
        if isinstance(data, Sample):
            raise InputTypeError(
                "A Conditional takes observed data, and no Sample in letters. Give the data, or "
                "symbols for their counts."
            )
        if given is not None:
            return self._likelihood_by_row(data, counts, given)
        sample = self.read_data(data, counts)
        found = {k: _likelihood_or_none(row, sample) for k, row in self.rows.items()}
        possible = [each for each in found.values() if each]
        if not possible:
            self._refuse(sample)
        cells = [ZERO if each is None else each.kernel for each in found.values()]
        return Likelihood(
            (Term(lookup(self.parents, self.levels, self._with_spikes_first(cells, sample))),),
            (Source(self.parameters, sample=sample, law=self),),
            requirements=tuple({r: None for each in possible for r in each.requirements}),
            averaged=NO_SYMBOLS.union(*(each.averaged for each in possible)),
        )

    def _with_spikes_first(self, cells: list[Kernel], sample: Tally) -> list[Kernel]:
        """As in a mixture, a value that some row gives probability is not one for a density."""
        if self.masses is not None:
            return cells
        dists = [row.univariate for row in self.rows.values()]
        if not (any(d.discrete for d in dists) and any(d.continuous for d in dists)):
            return cells
        for value, _ in sample.items:
            spikes = [d.discrete and bool(d.at(value).value.flat.coefficient) for d in dists]
            cells = [
                c if on or not any(spikes) else ZERO for c, on in zip(cells, spikes, strict=True)
            ]
        return cells

    def _refuse(self, sample: Tally) -> None:
        def is_impossible(value: Scalar) -> bool:
            return not any(_likelihood_or_none(row, Tally.of(value)) for row in self.rows.values())

        if found := sample.first(is_impossible):
            raise OutsideSupportError(
                f"Observation {place(found[0])} is {shown(found[1])}, which no row of this "
                "Conditional can produce. Check the data, or the table."
            )
        raise OutsideSupportError(
            f"No one value of {listed(self.parents)} can produce all these data. If it differs "
            f"between observations, give its column, as given={{{self.parents[0]}: column}}."
        )

    def _likelihood_by_row(self, data: Any, counts: Any, given: Any) -> Likelihood:
        """The product, over the values in the parents' columns, of that row's own likelihood."""
        if not isinstance(given, Mapping) or not given.keys() <= self.parameters:
            raise InputTypeError(
                f"given must map some of the symbols {listed(sorted(self.parameters, key=str))} to "
                f"their columns, as in given={{{self.parents[0]}: column}}."
            )
        if counts is None:
            require_observations(data)
        values = items_of(read_column(data, "the data")) if is_collection(data) else (data,)
        self.read_data(values, None)  # so that a message gives the place among all the data
        columns = {x: _beside(data, len(values), c, f"the column of {x}") for x, c in given.items()}
        if counts is not None:
            counts = _beside(data, len(values), counts, "the counts")
        known = {
            x: _read_levels(x, columns.pop(x), own)
            for x, own in zip(self.parents, self.levels, strict=True)
            if x in columns
        }
        if not known:
            return super().likelihood(data, counts, given=given) if given else self.likelihood(data)
        groups: dict[Key, list[int]] = {}
        for i, key in enumerate(zip(*known.values(), strict=True)):
            groups.setdefault(key, []).append(i)
        found = []
        for key, places in groups.items():
            row = self.at(dict(zip(known, key, strict=True)))
            rest = {x: [c[i] for i in places] for x, c in columns.items() if x in row.parameters}
            times = None if counts is None else [counts[i] for i in places]
            try:
                found.append(row.likelihood([values[i] for i in places], times, given=rest or None))
            except InputError as error:
                where = written_key(tuple(known), key)
                raise type(error)(f"Among the observations with {where}: {error}") from None
        whole = balanced(Likelihood.__mul__, found, Likelihood((Term(ONE),), ()))
        return replaced(whole, parameters=self.parameters.difference(given) | whole.parameters)

    @cached_property
    def form(self) -> None:
        """It is no named family."""

    def description(self) -> Prose:
        return ("a distribution for each value of ", *naming.names(self.parents))

    def table(self) -> Table:
        """A row for each value of the parents: its probabilities if they are few, else its name."""
        keys = table_rows(list(self.rows))
        header: tuple[Prose, ...] = tuple(naming.names([x]) for x in self.parents)
        if self.masses is None or len(self.masses[0]) > _MOST_COLUMNS or self._is_of_families:
            header += (("distribution",),)
            cells = tuple(key and (self.rows[key].description(),) for key in keys)
        else:
            values, flat = self.masses
            header += tuple((quoted(value),) for value in values)
            starts = {key: i * len(values) for i, key in enumerate(self.rows)}
            cells = filled(
                [key and [as_kernel(c) for c in flat[starts[key] :][: len(values)]] for key in keys]
            )
        rows = (
            (*((quoted(value),) for value in key), *own) if key and own else None
            for key, own in zip(keys, cells, strict=True)
        )
        return Table(header, tuple(rows))

    @property
    def _is_of_families(self) -> bool:
        return not any(isinstance(row, Discrete) for row in self.rows.values())


def read_table(parents: Sequence[Symbol], table: Any, what: str) -> tuple[Levels, dict[Key, Any]]:
    """The values of each parent, and a mapping's entry for every combination of them, in order."""
    pairs = amounts_by_label(table, what)
    if pairs is None and hasattr(table, "to_dict") and hasattr(table, "index"):
        pairs = amounts_by_label(
            table.to_dict("index") if is_frame(table) else table.to_dict(), what
        )
    if not pairs or not pairs[0]:
        raise InputTypeError(
            f"{what} needs a mapping with an entry for each value of {listed(parents)}, and it is "
            f"given {shown(table)}."
        )
    keys = [key if isinstance(key, tuple) else (key,) for key in pairs[0]]
    if (odd := next((key for key in keys if len(key) != len(parents)), None)) is not None:
        raise InputError(
            f"{what} has the key {shown(odd[0] if len(odd) == 1 else odd)}. Each key must hold one "
            f"value for each of {listed(parents)}, in that order."
        )
    columns = list(map(_read_keys, parents, zip(*keys, strict=True)))
    given: dict[Key, Any] = {}
    for key, entry in zip(zip(*columns, strict=True), pairs[1], strict=True):
        if key in given:
            raise InputError(f"{what} has two rows for {written_key(parents, key)}. Keep one.")
        given[key] = entry
    levels = tuple(tuple(dict.fromkeys(column)) for column in columns)
    if math.prod(map(len, levels)) > len(given):
        lacking = next(key for key in itertools.product(*levels) if key not in given)
        known = "; ".join(f"{x}: {_listed(own)}" for x, own in zip(parents, levels, strict=True))
        raise InputError(
            f"{what} has no row for {written_key(parents, lacking)}. Give one for every "
            f"combination of the values in its keys ({known}), and check their spelling."
        )
    return levels, {key: given[key] for key in itertools.product(*levels)}


def lookup(
    parents: tuple[Symbol, ...],
    levels: Levels,
    cells: Iterable[Kernel],
    child: Symbol | None = None,
) -> Kernel:
    """A table as a kernel, with its plain numbers as rationals."""
    plain = (c.coefficient if not c.powers and c.exponent == 0 else c for c in cells)
    found = tuple(c if isinstance(c, fmpq) else as_kernel(c) for c in plain)
    return as_kernel(Lookup(parents, levels, found, child))


def written_key(parents: Sequence[Symbol], key: Key) -> str:
    return ", ".join(f"{x} = {_listed([value])}" for x, value in zip(parents, key, strict=True))


def _listed(values: Iterable[Scalar]) -> str:
    return listed(label_of(value) or value for value in values)


def _read_parents(parents: Any) -> tuple[Symbol, ...]:
    found = tuple(parents) if isinstance(parents, tuple | list) else (parents,)
    if not found or not all(isinstance(x, sympy.Symbol) for x in found):
        hint = "Give a formula a symbol of its own, with the prior PointMass(formula)."
        if any(isinstance(x, str) for x in found):
            hint = "Give the symbol itself, not its name."
        raise InputTypeError(
            f"A Conditional's parents are a SymPy symbol or a tuple of them, not {shown(parents)}. "
            + hint
        )
    if len(set(found)) < len(found):
        raise InputError(f"The parents {listed(found)} repeat a symbol. List each once.")
    return found


def _read_keys(x: Symbol, keys: Sequence[Any]) -> Sequence[Scalar]:
    what = f"the values of {x.name}"
    if labels := read_labels(keys, what):
        return [*map(category, labels)]
    distinct = list(dict.fromkeys(keys))
    values = dict(zip(distinct, Grid.read(distinct, what).values, strict=True))
    if symbolic := next((s for s in values.values() if symbols_of(s)), None):
        raise InputError(
            f"A row for {x} has the key {symbolic}, which is no number. Write a label as a string."
        )
    return [values[key] for key in keys]


def _read_levels(x: Symbol, column: Sequence[Any], levels: Key) -> Sequence[Scalar]:
    if labels := tuple(filter(None, map(label_of, levels))):
        return read_labelled(column, labels, f"the value of {x} in row")
    return read_items(column, f"the column of {x}")


def _beside(data: Any, length: int, column: Any, what: str) -> Sequence[Any]:
    """Another column, row for row with the data."""
    items: Sequence[Any] = items_of(read_column(by_row(data, column, what), what))
    if len(items) != length:
        raise InputError(
            f"The columns differ in length: {len(items):,} in {what}, and {length:,} in the data. "
            "Give each one entry for each observation."
        )
    return items


def _no_row(x: Symbol, value: Scalar, levels: Key) -> InputError:
    if labels := tuple(filter(None, map(label_of, levels))):
        return unknown_label(f"{x} is said to be", label_of(value) or value, labels)
    return InputError(
        f"The Conditional has no row for {written_key([x], (value,))}, but only for "
        f"{_listed(levels)}. Add that row, or check the value."
    )


def _masses(row: Distribution) -> dict[Scalar, Cell] | None:
    """The probability of each value, if these are a few constants."""
    points = row.points if isinstance(row, Discrete) else None
    kernel = ONE
    if points is None and row.dimension == 1 and len(row.terms) == 1:
        kernel, region = row.terms[0].kernel, row.terms[0].region
        if len(region.axes) == 1 and not region.conditions:
            points = finite_points(region.axes[row.variables[0]])
        points = points if points and len(points.values) <= _MOST_TABULATED else None
    if points is None or (points.symbols and any(map(symbols_of, points.values))):
        return None
    pairs = zip(points.values, points.weights, strict=True)
    if kernel is ONE:
        return {v: w if isinstance(w, fmpq) else as_kernel(w) for v, w in pairs}
    found = {v: kernel.subs({row.variables[0]: v}) * w for v, w in pairs}
    return {v: p if (p := short_fraction(k)) is not None else k for v, k in found.items()}


def _likelihood_or_none(row: Distribution, sample: Tally) -> Likelihood | None:
    try:
        return row.likelihood(sample)
    except OutsideSupportError:
        return None
