"""The rows of a table: read from a user's mapping, and held to the values of its parents."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from symbayes import limits
from symbayes.algebra.feasibility import witness
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.lookups import Lookup, place_of
from symbayes.algebra.regions import Points, not_zero
from symbayes.algebra.terms import Term, possible
from symbayes.data.categorical import (
    Labels,
    amounts_by_label,
    read_labels,
    read_value,
    unknown_label,
)
from symbayes.data.columns import is_frame
from symbayes.data.grids import Grid
from symbayes.data.labels import is_series, listed
from symbayes.data.reading import capital, read_scalar, shown
from symbayes.data.tables import require_no_margins
from symbayes.distributions.label_uses import (
    LabelsOf,
    compared_with_labels,
    is_plain_formula,
    lookups_in,
    require_in_terms,
)
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.categories import category, label_of
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, variable

Key: TypeAlias = tuple[Scalar, ...]
Levels: TypeAlias = tuple[tuple[Scalar, ...], ...]


def read_table(
    parents: Sequence[Symbol], table: Any, what: str, absent: Any = None
) -> tuple[Levels, dict[Key, Any]]:
    """The values of each parent, and a mapping's entry for every combination of them, in order.
    A combination that it lacks is refused, unless there is an entry for the `absent`."""
    pairs, entries = amounts_by_label(table, what), {}
    if pairs is None and is_frame(table) and hasattr(table, "rows_by_key"):
        entries = _by_leading_columns(table, len(parents), what)
    if pairs is None and (is_series(table) or (is_frame(table) and hasattr(table, "index"))):
        entries = table.to_dict() if is_series(table) else table.to_dict("index")
    if entries and is_frame(table):
        _require_parents_in_rows(parents, table, what)
        require_no_margins(entries, what)
    pairs = pairs or amounts_by_label(entries, what)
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
    stated = [*zip(*keys, strict=True)]
    columns = [_read_keys(x, stated[i]) for x, i in _places(parents, table, what).items()]
    given: dict[Key, Any] = {}
    for key, entry in zip(zip(*columns, strict=True), pairs[1], strict=True):
        if key in given:
            raise InputError(f"{what} has two rows for {written_key(parents, key)}. Keep one.")
        given[key] = entry
    levels = tuple(tuple(dict.fromkeys(column)) for column in columns)
    if absent is not None:
        cells = math.prod(map(len, levels))
        limits.require(cells, limits.POINTS, "cells in one table", "Use fewer values or variables.")
    elif math.prod(map(len, levels)) > len(given):
        lacking = next(key for key in itertools.product(*levels) if key not in given)
        known = "; ".join(f"{x}: {_listed(own)}" for x, own in zip(parents, levels, strict=True))
        raise InputError(
            f"{what} has no row for {written_key(parents, lacking)}. Give one for every "
            f"combination of the values in its keys ({known}), and check their spelling."
        )
    return levels, {key: given.get(key, absent) for key in itertools.product(*levels)}


def _key_names(table: Any) -> list[Any]:
    """The names of the columns, where the first of those hold the keys, and else of the index."""
    if is_frame(table) and (not hasattr(table, "index") or amounts_by_label(table, "the table")):
        return list(table.columns)
    return list(table.index.names) if is_series(table) or is_frame(table) else []


def _places(parents: Sequence[Symbol], table: Any, what: str) -> dict[Symbol, int]:
    """Each parent's place in a key: by name if the table names them all, and else in order."""
    names = _key_names(table)[: len(parents)]
    if all(x.name in names for x in parents):
        return {x: names.index(x.name) for x in parents}
    for i, x in enumerate(parents):
        if x.name in names and names.index(x.name) != i:
            raise InputError(
                f"{what} is keyed by {listed(names)}, in another order than {listed(parents)}. "
                "List the symbols in the table's order, or name its keys after them all."
            )
    return {x: i for i, x in enumerate(parents)}


def _require_parents_in_rows(parents: Sequence[Symbol], frame: Any, what: str) -> None:
    across = set(getattr(frame.columns, "names", ())).difference(_key_names(frame))
    if x := next((x.name for x in parents if x.name in across), None):
        raise InputError(
            f"{what} has a column for each value of {x}, so the table seems to be turned on its "
            "side. Give it a row for each, as with frame.T."
        )


def _by_leading_columns(frame: Any, count: int, what: str) -> dict[Any, Any]:
    """A polars frame has no index, so its first columns hold the keys."""
    rows = {
        row[:count]: dict(zip(frame.columns[count:], row[count:], strict=True))
        for row in frame.rows()
    }
    if len(rows) < len(frame):
        raise InputError(f"{what} has two rows that start alike. Give each its own key.")
    return rows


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


def lookup(
    parents: tuple[Symbol, ...],
    levels: Levels,
    cells: Iterable[Kernel],
    child: Symbol | None = None,
) -> Kernel:
    """A table as a kernel, with its plain numbers as rationals."""
    plain = tuple(c if c.powers or c.exponent else c.coefficient for c in cells)
    return as_kernel(Lookup(parents, levels, plain, child))


def written_key(parents: Sequence[Symbol], key: Key) -> str:
    return ", ".join(f"{x} = {_listed([value])}" for x, value in zip(parents, key, strict=True))


def _listed(values: Iterable[Scalar]) -> str:
    return listed(label_of(value) or value for value in values)


def labels_among(levels: Key) -> Labels:
    return tuple(filter(None, map(label_of, levels)))


def levels_in(terms: Iterable[Term]) -> dict[Symbol, Key]:
    """For each symbol that chooses among the rows of a table, the values that have a row."""
    return dict(_keys(terms))


def _keys(terms: Iterable[Term]) -> Iterator[tuple[Symbol, Key]]:
    for term in terms:
        for table in lookups_in([term]):
            pairs = zip(table.variables, table.levels, strict=True)
            yield from (pair for pair in pairs if pair[0] not in term.region.axes)


def read_level(x: Symbol, value: Any, levels: Key | None) -> Scalar:
    """A user's value of x: a formula, or else one of the `levels` of its table, if it has one."""
    labels = labels_among(levels or ())
    found = (read_value if labels else read_scalar)(value, f"the value of {x}")
    if levels is None or symbols_of(found):
        return found
    if (i := place_of(found, levels)) is not None:
        return levels[i]
    if labels:
        raise unknown_label(f"The value of {x} is", value, labels)
    raise InputError(
        f"The table has no row for {written_key([x], (found,))}, but only for {_listed(levels)}. "
        "Add that row, or check the value."
    )


def require_fit(
    terms: Sequence[Term],
    what: str,
    labels: LabelsOf,
    owners: Mapping[Symbol, Sequence[Term]],
    ranges: Callable[[Symbol], Sequence[Term]],
    *,
    closed: bool = False,
) -> None:
    """Refuse terms, those of `what`, that take a label for a number, or that have a table whose
    rows are not for the values of its parents.

    `owners` has each variable's own terms, and `ranges` gives those with its ancestors' ranges. A
    parent with no distribution stays a letter, unless it takes labels or the model is `closed`.
    """
    if labels:
        require_in_terms(terms, labels, what)
    if all(map(is_plain_formula, terms)):
        return
    for x, label in compared_with_labels(terms):
        if x in owners and x not in labels:
            raise InputError(
                f"{capital(what)} compares {x} with the label {shown(label)}, and the distribution "
                f"of {x} gives numbers. Compare it with a number, or give it a Discrete of labels."
            )
    for x, levels in _keys(terms):
        if x not in owners:
            if closed or label_of(levels[0]):
                raise InputError(
                    f"{capital(what)} depends on {x}, which has no distribution. Give it one, "
                    f"such as {{{x}: Discrete([{_listed(levels)}])}}."
                )
            continue
        own = labels.get(x, ())
        if not own and label_of(levels[0]):
            raise InputError(
                f"{capital(what)} has rows for the labels {_listed(levels)}, and the distribution "
                f"of {x} gives numbers. Key the rows by those numbers, or give {x} the "
                f"distribution Discrete([{_listed(levels)}])."
            )
        known = set(own)
        for level in levels if len(own) > 1 else ():  # a point hypothesis picks one of the rows
            if label_of(level) not in known:
                subject = f"{capital(what)} has a row for {x} ="
                remedy = "Remove that row, or give its label a weight, which may be 0."
                raise unknown_label(subject, label_of(level) or level, own, remedy)
        if (value := _lacking(x, levels, owners[x], ranges)) is not None:
            axes = (term.region.axes[x] for term in owners[x])
            finite = all(
                isinstance(a, Points) or (a.discrete and a.upper is not None) for a in axes
            )
            remedy = "Add that row" if finite else f"Keep the distribution of {x} to those values"
            raise InputError(
                f"{capital(what)} has no row for {written_key([x], (value,))}, which the "
                f"distribution of {x} allows. The rows are for {_listed(levels)}. {remedy}."
            )


def _lacking(
    x: Symbol,
    levels: tuple[Scalar, ...],
    own: Sequence[Term],
    ranges: Callable[[Symbol], Sequence[Term]],
) -> Scalar | None:
    """A value that x may take, and that is none of the levels."""
    axes, known = [term.region.axes[x] for term in own], set(levels)
    if all(isinstance(a, Points) and not any(map(symbols_of, a.values)) for a in axes):
        values = (v for axis in axes if isinstance(axis, Points) for v in axis.values)
        return next((v for v in values if v not in known and place_of(v, levels) is None), None)
    for term in possible(ranges(x)):
        axis = term.region.axes[x]
        for value in axis.values if isinstance(axis, Points) else (variable(x),):
            point = witness(term.region.where(not_zero(value - level) for level in levels))
            if point is not None:
                return substitute(value, point)
    return None
