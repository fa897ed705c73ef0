"""`Conditional`: a table with a distribution for each value of some parents."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import short_fraction
from symbayes.algebra.kernel import ONE, ZERO, Kernel, as_kernel, total
from symbayes.algebra.lookups import Cell, Lookup
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.sorting import sorted_values
from symbayes.algebra.terms import Term
from symbayes.data.assignments import Assignment
from symbayes.data.categorical import (
    read_labelled,
)
from symbayes.data.columns import is_collection, items_of, read_column, read_items
from symbayes.data.labels import by_row, listed, require_observations
from symbayes.data.reading import place, read_scalar, require_distinct_names, shown
from symbayes.data.samples import Tally
from symbayes.data.symbolic_samples import Sample
from symbayes.derivation.compact import filled, in_decimals
from symbayes.derivation.display import quoted
from symbayes.derivation.tree import Prose, Table
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.finite import Discrete
from symbayes.distributions.families.mixtures import labels_of_all, read_distribution
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.queries.moments import Question
from symbayes.distributions.sources import Source
from symbayes.distributions.table_rows import (
    Key,
    Levels,
    labels_among,
    lookup,
    read_level,
    read_table,
    written_key,
)
from symbayes.errors import InputError, InputTypeError, OutsideSupportError
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.categories import category
from symbayes.exact.scalars import NO_SYMBOLS, Scalar, Symbol, add, symbols_of, to_sympy
from symbayes.explanation import naming
from symbayes.integration.rules.discrete.finite import finite_points
from symbayes.integration.rules.wording import table_rows
from symbayes.results.result import Result
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

_MOST_TABULATED = 200  # values of a family, past which its formula is the cheaper cell
_MOST_COLUMNS = 8
_SLACK = fmpq(1, 50)  # what rounding a row's probabilities may cost its total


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
        _require_whole_rows(self.parents, given)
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
            row = read_distribution(given)
            row.require_proper()
            if not row.parameters.isdisjoint(self.parents):
                own = zip(self.parents, key, strict=True)
                row = row.subs({x: value for x, value in own if x in row.parameters})
        except (InputError, InputTypeError) as error:
            raise type(error)(f"In the row for {written_key(self.parents, key)}: {error}") from None
        return row

    def at(self, values: Mapping[Symbol, Scalar]) -> Distribution:
        """The row at some values of the parents, or the table of the rows that agree with them."""
        kept = (
            (read_level(x, values[x], own),) if x in values else own
            for x, own in zip(self.parents, self.levels, strict=True)
        )
        left = [i for i, x in enumerate(self.parents) if x not in values]
        rows = {tuple(k[i] for i in left): self.rows[k] for k in itertools.product(*kept)}
        return Conditional(tuple(self.parents[i] for i in left), rows) if left else rows[()]

    def assigned(self, assignment: Assignment) -> Distribution:
        given = {x: s for x, s in assignment.letters.items() if x in self.parents}
        found = self.at({x: s for x, s in given.items() if not symbols_of(s)})
        if isinstance(found, Conditional):
            parents = (to_sympy(given[x]) if x in given else x for x in found.parents)
            rows = {k: r.assigned(assignment) if r.parameters else r for k, r in found.rows.items()}
            found = Conditional(tuple(parents), rows)
        elif found.parameters:
            found = found.assigned(assignment)
        return found if self.anonymous else found.bound(self.variables, self.role)

    @property
    def _question(self) -> Question:
        if any(map(labels_among, self.levels)):
            row = ", ".join(
                f"{x}: {shown(s[0])}" for x, s in zip(self.parents, self.levels, strict=True)
            )
            raise InputError(
                f"This is a distribution for each value of {listed(self.parents)}. Ask one of "
                f"them, as with .subs({{{row}}}), or give {listed(self.parents)} a distribution in "
                "a Joint."
            )
        return super()._question

    def _row_given(self, given: Any) -> Distribution | None:
        fixes = isinstance(given, Mapping) and given.keys() == set(self.parents)
        return self.subs(given) if fixes else None

    def probability(self, event: Any, given: Any = None) -> Result:
        """P(event), or P(event | given), where `given` may be the values of the parents."""
        row = self._row_given(given)
        return row.probability(event) if row else super().probability(event, given)

    def odds(self, event: Any, given: Any = None) -> Result:
        """P(event) / P(not event), where `given` may be the values of the parents."""
        row = self._row_given(given)
        return row.odds(event) if row else super().odds(event, given)

    @cached_property
    def masses(self) -> tuple[tuple[Scalar, ...], tuple[Cell, ...]] | None:
        """If all rows are finite: the values, and the probability of each, row after row."""
        found = []
        for row in self.rows.values():
            if (masses := _masses(row)) is None:
                return None
            found.append(masses)
        if self.labels:
            values: Key = tuple(map(category, self.labels[0]))
        else:
            values = tuple(sorted_values({value for masses in found for value in masses}))
        return values, tuple(masses.get(value, fmpq()) for masses in found for value in values)

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        child = variables[0] if len(variables) == 1 else None
        given = tuple(r.condition for r in self.requirements)
        if self.masses is not None:
            values, cells = self.masses
            table = Lookup((*self.parents, variables[0]), (*self.levels, values), cells, child)
            axis = Points.unweighted(values)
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
        if self.dimension > 1 and not given:
            return self._likelihood_of_vectors(data, counts)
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

    def _likelihood_of_vectors(self, data: Any, counts: Any) -> Likelihood:
        found: list[Likelihood] = []
        for key, row in self.rows.items():
            try:
                found.append(row.likelihood(data, counts))
            except InputError as error:
                raise type(error)(f"With {written_key(self.parents, key)}: {error}") from None
        return Likelihood(
            (Term(lookup(self.parents, self.levels, (each.kernel for each in found))),),
            tuple(replaced(s, parameters=self.parameters, named=None) for s in found[0].sources),
            requirements=tuple({r: None for each in found for r in each.requirements}),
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
        if self.dimension > 1:
            raise InputTypeError(
                "Each observation is a row of numbers, so given takes no columns. Multiply the "
                f"likelihoods of the groups, each from .subs({{{self.parents[0]}: value}})."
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
            if given:
                return super().likelihood(data, counts, given=given)
            return self.likelihood(data, counts)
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
        keys = table_rows([*self.rows]) if len(self.rows) > naming.MOST_TABULATED else [*self.rows]
        header: tuple[Prose, ...] = tuple(naming.names([x]) for x in self.parents)
        if self.masses is None or len(self.masses[0]) > _MOST_COLUMNS or self._is_of_families:
            header += (("distribution",),)
            cells: Sequence[tuple[Prose, ...] | None] = [
                (self.rows[key].description(),) if key else None for key in keys
            ]
        else:
            values, flat = self.masses
            header += tuple((quoted(value),) for value in values)
            kernels = map(as_kernel, flat)
            masses = {key: [*itertools.islice(kernels, len(values))] for key in self.rows}
            chances = [masses[key] if key else None for key in keys]
            cells = filled(chances)
            if _are_decimals(flat):  # column by column, some would be fractions
                cells = [None if row is None else tuple(map(in_decimals, row)) for row in chances]
        rows = (
            (*((quoted(value),) for value in key), *own) if key and own else None
            for key, own in zip(keys, cells, strict=True)
        )
        return Table(header, tuple(rows))

    def _by_cases(self) -> Table:
        return self.table()

    @property
    def _is_of_families(self) -> bool:
        return not any(isinstance(row, Discrete) for row in self.rows.values())


def _are_decimals(cells: Sequence[Cell]) -> bool:
    """Whether all are decimals of a few places, and some are more than halves and quarters."""
    denominators = [c.q for c in cells if isinstance(c, fmpq) and 10**4 % c.q == 0]
    return len(denominators) == len(cells) and any(q % 10 == 0 for q in denominators)


def _require_whole_rows(parents: Sequence[Symbol], given: Mapping[Key, Any]) -> None:
    """Rows are rescaled to total 1, which would hide two slips: a table turned on its side, and
    one that has only the probability of what was observed."""
    rows = []
    for row in given.values():
        if not isinstance(row, Mapping):
            return
        rows.append({value: read_scalar(w, "a weight") for value, w in row.items()})
        if len(rows) == 1 and not all(isinstance(w, fmpq) and w <= 1 for w in rows[0].values()):
            return
    totals = [add(row.values()) for row in rows]
    odd = (
        i for i, t in enumerate(totals) if isinstance(t, fmpq) and t.q > 1 and abs(t - 1) > _SLACK
    )
    if (i := next(odd, None)) is None or any(row.keys() != rows[0].keys() for row in rows):
        return
    fault = f"The row for {written_key(parents, [*given][i])} totals {totals[i]}, not 1"
    if len(rows[0]) == 1:
        raise InputError(
            f"{fault}, and no row has a value but {listed(rows[0])}. Add the other values, each "
            "with its probability."
        )
    if all(add(row[value] for row in rows) == 1 for value in rows[0]):
        raise InputError(
            f"{fault}, while each column does, so the table seems to be turned on its side. Key "
            f"it by the values of {listed(parents)}, with a whole distribution for each."
        )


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


def _read_levels(x: Symbol, column: Sequence[Any], levels: Key) -> Sequence[Scalar]:
    if labels := labels_among(levels):
        return read_labelled(column, labels, f"the value of {x} in row")
    return read_items(column, f"the column of {x}")


def _beside(data: Any, length: int, column: Any, what: str) -> Sequence[Any]:
    """Another column, row for row with the data."""
    if not is_collection(column):
        return [column] * length
    items: Sequence[Any] = items_of(read_column(by_row(data, column, what), what))
    if len(items) != length:
        raise InputError(
            f"The columns differ in length: {len(items):,} in {what}, and {length:,} in the data. "
            "Give each one entry for each observation."
        )
    return items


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
