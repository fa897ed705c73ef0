"""The likelihood of observations that each have their own row of arguments."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, ClassVar, Protocol, Self

from symbayes import limits
from symbayes.algebra.feasibility import occupied
from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.rows import Entry, Frame
from symbayes.algebra.terms import Term, times
from symbayes.data.columns import is_collection
from symbayes.data.labels import require_observations
from symbayes.data.reading import place, require_distinct_names
from symbayes.data.samples import Tally, read_counts, read_sample
from symbayes.distributions.columns import Columns, fresh_entries, own_letter, tightest
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import Requirement, of_sample
from symbayes.distributions.sources import Source
from symbayes.errors import InputError
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.columns import Column
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import NO_SYMBOLS, Scalar, Symbol, as_integer, symbols_of, variable
from symbayes.integration.rule import Named
from symbayes.runtime.progress import progress
from symbayes.runtime.records import replaced


class Observable(Protocol):
    def likelihood(self, data: Any, counts: Any = None) -> Likelihood: ...


class SamplingModel(Observable, Protocol):
    """What is used here of a `Family`."""

    discrete: ClassVar[bool]
    columns: Columns | None
    parameters: frozenset[Symbol]

    @property
    def named(self) -> Named: ...
    @property
    def sampling_requirements(self) -> tuple[Requirement, ...]: ...
    @classmethod
    def of(cls, named: Named) -> Self: ...
    def margins(self, x: Scalar) -> list[Scalar]: ...
    def pieces(self, data: Tally) -> tuple[Term, ...]: ...


class _Observation(Tally):
    """One observation, which a message names by its row."""

    row = 0

    def first(self, test: Callable[[Scalar], bool]) -> tuple[int, Scalar] | None:
        return self.row, self.total


def _with_given(family: SamplingModel, given: Any) -> tuple[Named, Columns, frozenset[Symbol]]:
    """The family in entries, their columns, and the parameters that are left."""
    columns = family.columns or Columns()
    values, columns = columns.with_given({} if given is None else given, family.parameters)
    entries = dict(columns.entries)
    for entry, column in columns.entries.items():
        if not column.symbols.isdisjoint(values):  # formulas of no one form
            frame = columns.frame
            filled = ({x: substitute(s, row) for x, s in values.items()} for row, _ in frame.rows())
            entries[entry] = Column.of(map(substitute, column, filled))
    columns = replace(columns, entries=entries)
    parameters = family.parameters.difference(values) | columns.inside(frozenset(entries))
    require_distinct_names(parameters)
    columns.require_real(named := family.named.subs(values))
    return named, columns, parameters


def _observed(columns: Columns, data: Any, counts: Any) -> tuple[Column, Column | None, Columns]:
    """The observations and their frequencies, row for row with the other columns."""
    if counts is None:
        require_observations(data)
    values, columns = columns.read(data if is_collection(data) else [data], "the data")
    if counts is None:
        return values, None, columns
    frequencies, _ = columns.read(counts if is_collection(counts) else [counts], "the counts")
    read_counts(frequencies, len(values))
    return values, frequencies, columns


def likelihood_of_rows(family: SamplingModel, data: Any, counts: Any, given: Any) -> Likelihood:
    """One kernel in entries, multiplied over the rows."""
    named, columns, parameters = _with_given(family, given)
    if columns.length is None:
        return family.likelihood(data, counts)
    values, frequencies, columns = _observed(columns, data, counts)
    taken = (*(x.name for x in parameters), *(x.column for x in columns.entries))
    (datum,) = fresh_entries({Entry("y"): own_letter(data) or "y"}, taken).values()
    columns = replace(columns, entries={**columns.entries, datum: values})
    frame = Frame(columns.entries, frequencies)
    general = family.of(named)
    needs = [r for each in general.sampling_requirements for r in columns.in_each_row(each)]
    if frame.counts is not None and 0 in frame.counts:
        seen = [i for i, count in enumerate(frame.counts) if count != 0]
        frame = frame.select(seen)
    else:
        seen = list(range(len(frame)))
    sample = Tally.of_column(frame.column(datum), frame.counts)
    source = Source(parameters, named, sample, frame=frame, datum=datum)
    needs += of_sample(sample, whole=family.discrete)
    if not sample:
        return Likelihood((Term(ONE),), (source,), (), tuple(needs))

    def refuse(i: int) -> None:
        """Has one row's own family say what is wrong with its observation, if anything is."""
        lone = replaced(_Observation.of(frame.columns[datum][i]), row=seen[i])
        family.of(named.subs(frame.row(i))).likelihood(lone)

    support = _support(general, Columns({x: frame.column(x) for x in frame.columns}), datum, refuse)
    terms = general.pieces(Tally.of(variable(datum)))
    if len(terms) == 1 and not terms[0].region.conditions:
        terms = (Term(frame.product(terms[0].kernel)),)
    else:
        terms = _in_cases(family, named, frame, datum, terms)
    return Likelihood(terms, (source,), support, tuple(dict.fromkeys(needs)))


def _support(
    general: SamplingModel, columns: Columns, datum: Entry, refuse: Callable[[int], None]
) -> tuple[Condition, ...]:
    """What the data ask of the parameters. `refuse` sees each row that is or may be impossible."""
    values = columns.entries[datum]
    if general.discrete and not values.whole:
        for i, y in enumerate(values):
            if not symbols_of(y) and as_integer(y) is None:
                refuse(i)
    found = []
    for margin in general.margins(variable(datum)):
        for i, s in columns.deciding_rows(margin):
            if symbols_of(s):
                found.append(s)
            elif not Condition(s).holds():
                refuse(i)
            elif s == 0 and not general.discrete:  # at an end, a density may have no value
                gaps = columns.frame.values(margin)
                for rows in columns.frame.groups(columns.entries):
                    if gaps[rows[0]] == 0:
                        refuse(rows[0])
    for i in values.extreme_rows or ():
        refuse(i)
    return tuple(map(Condition, tightest(found)))


def _in_cases(
    family: SamplingModel, named: Named, frame: Frame, datum: Entry, cases: Sequence[Term]
) -> tuple[Term, ...]:
    """For a formula with cases: the product over the rows that share their arguments."""
    cuts = {c.scalar for term in cases for c in term.region.conditions}
    cutting = NO_SYMBOLS.union(*map(symbols_of, cuts))
    dimension = len(cutting - frame.columns.keys())
    if dimension > 1:  # so many planes cut a space into at most so many cells
        planes = len(frame.groups(cutting))
        cells = sum(math.comb(planes, k) for k in range(dimension + 1))
        remedy = "Use fewer rows, or a family with one formula, such as StudentT."
        limits.require(cells, limits.CROSSED_PIECES, "pieces", remedy)

    def factors() -> Iterator[tuple[Term, ...]]:
        for rows in progress(frame.groups(frame.columns.keys() - {datum}), "rows"):
            own, member = frame.select(rows), family.of(named.subs(frame.row(rows[0])))
            yield member.pieces(read_sample(own.columns[datum], own.counts))

    return reduce(_possible_products, factors())


def _possible_products(left: Sequence[Term], right: Sequence[Term]) -> tuple[Term, ...]:
    limits.require(len(left) * len(right), limits.PIECES, "pieces", "Use fewer distinct rows.")
    if 1 in (len(left), len(right)):
        return times(left, right)
    both = (Term(t.kernel, _without_slack(t.region)) for t in times(left, right))
    return tuple(term for term in both if _may_hold(term.region.conditions))


def _without_slack(region: Region) -> Region:
    kept = set(tightest(c.scalar for c in region.conditions if c.relation != "=="))
    needed = (c for c in region.conditions if c.relation == "==" or c.scalar in kept)
    return Region(conditions=tuple(needed))


def _may_hold(conditions: tuple[Condition, ...]) -> bool:
    symbols = sorted(NO_SYMBOLS.union(*(c.symbols for c in conditions)), key=str)
    region = Region(dict.fromkeys(symbols, Interval()), conditions)
    return occupied(region) is not False


def likelihood_of_vectors(
    family: SamplingModel, rows: Sequence[Any], counts: Iterable[Any], given: Any
) -> Likelihood:
    """For a family whose observations are no single numbers."""
    named, columns, _ = _with_given(family, given)
    columns.require_length(len(rows), "the data")
    return _by_member(lambda i: family.of(columns.member(named, i)), rows, counts)


def likelihood_given(
    member: Callable[[dict[Symbol, Scalar]], Observable],
    parameters: frozenset[Symbol],
    data: Any,
    counts: Any,
    given: Any,
) -> Likelihood:
    """For a distribution that is no family, which has a `member` for any values of its symbols."""
    entries, columns = Columns().with_given(given, parameters)
    values, frequencies, columns = _observed(columns, data, counts)

    def of_row(i: int) -> Observable:
        return member({x: substitute(s, columns.frame.row(i)) for x, s in entries.items()})

    return _by_member(of_row, values, frequencies or [1] * len(values))


def _by_member(
    member: Callable[[int], Observable], observations: Sequence[Any], counts: Iterable[Any]
) -> Likelihood:
    """The product of each row's own likelihood."""
    found = []
    for i, (seen, count) in enumerate(zip(progress(observations, "rows"), counts, strict=True)):
        try:
            found.append(member(i).likelihood([seen], None if count == 1 else [count]))
        except InputError as error:
            message = str(error).replace(f"Observation {place(0)}", "The observation")
            raise InputError(f"In row {place(i)}: {message}") from None
    return balanced(Likelihood.__mul__, found, Likelihood((Term(ONE),), ()))
