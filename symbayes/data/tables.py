"""Users' tables of numbers: lists of rows, arrays and data frames, with or without labels."""

import math
import numbers
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from symbayes.data.columns import is_collection, is_frame, read_column
from symbayes.data.labels import (
    by_key,
    entries,
    has_keys,
    is_named,
    is_series,
    is_tally,
    labels_of,
    listed,
)
from symbayes.data.reading import place, shown
from symbayes.errors import InputError, InputTypeError

_TOTALS = frozenset({"all", "total", "totals", "sum", "grand total"})
_ROUNDING = 0.02  # of a total, by which rounded figures may miss it
_FREQUENCIES = frozenset({"count", "len", "size", "freq", "frequency"})
_PLAIN = "If they are counts like the rest, give the table as a plain array, as with to_numpy()."


class Rows(NamedTuple):
    """Rows of unread entries, with the labels of the `columns` and their own `names`, if any."""

    cells: Sequence[Any]
    columns: Sequence[Any] | None = None
    names: Sequence[Any] | None = None


def keys_of(row: Any) -> list[Any] | None:
    """The labels of a row, unless they may be row numbers."""
    return labels_of(row) if has_keys(row) or is_tally(row) else None


def _rows(table: Any, what: str) -> Rows:
    if is_frame(table) and hasattr(table, "to_numpy"):
        axes = table.columns, getattr(table, "index", None)
        columns, index = (None if a is None or _is_bare(a) else list(a) for a in axes)
        return Rows(table.to_numpy().tolist(), columns, index)
    if fields := getattr(getattr(table, "dtype", None), "names", None):
        return Rows(table.tolist(), fields)
    plain = table.tolist() if getattr(table, "ndim", 1) == 2 and hasattr(table, "tolist") else table
    return Rows(read_column(plain, what))


def _is_bare(axis: Any) -> bool:
    """Whether it holds only positions or row numbers."""
    return hasattr(axis, "names") and not is_named(axis) and axis.dtype.kind in "iu"


def read_rows(data: Any, categories: Sequence[Any] | None) -> Sequence[Any]:
    """One row, or several, as a list. Labelled entries are put in the order of the `categories`."""
    lone = isinstance(data, Mapping) or (is_series(data) and data.dtype.kind != "O")
    rows, columns, _ = Rows([data]) if lone else _rows(data, "the data")
    if len(rows) and not is_collection(rows[0]):
        rows = [data if is_series(data) else rows]
    if categories is not None and columns is not None:
        rows = [dict(zip(columns, row, strict=True)) for row in rows]
    if set(map(type, rows)) <= {list, tuple}:
        return rows
    keys = [keys_of(row) for row in rows]
    if categories is not None:
        return [
            row if own is None else by_key(categories, row, f"observation {place(i)}")
            for i, (row, own) in enumerate(zip(rows, keys, strict=True))
        ]
    if len(orders := list(dict.fromkeys(map(tuple, filter(None, keys))))) > 1:
        raise InputError(
            f"One observation has the labels {listed(orders[0])} and another {listed(orders[1])}. "
            "Give each as a list in the order of the categories."
        )
    return rows


def _by_keys(rows: Sequence[Any]) -> Rows:
    """Rows that have labels, such as dicts, with their entries in one order."""
    rows = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
    every = [labels_of(row) for row in rows]
    first = every[0] if every else None
    shuffled = None not in every and any(
        own != first and set(own or ()) & set(first or ()) for own in every
    )
    keys = [*filter(None, every if shuffled else map(keys_of, rows))]
    if not keys:
        return Rows(rows)
    if len(keys) < len(rows):
        raise InputError("Some rows have labels, and others have none. Give all in one form.")
    columns = list(dict.fromkeys(chain.from_iterable(keys)))
    return Rows([by_key(columns, row, f"row {i}") for i, row in enumerate(rows, 1)], columns)


def read_table(table: Any) -> Rows:
    """A two-way table, each of whose rows is a tuple. A column of row labels is refused."""
    if isinstance(table, Mapping) or (is_series(table) and table.index.nlevels > 1):
        raise InputTypeError(
            "The table came as a mapping, or as a Series with an entry for each cell, so it does "
            "not say which are its rows. Give list(d.values()) for a dict of rows, "
            "s.unstack(fill_value=0) for a Series, or a list of rows."
        )
    rows = _rows(table, "the table") if is_collection(table) else Rows([table])
    if not all(map(is_collection, rows.cells)):
        raise InputTypeError("The table must be a list of rows of counts, as in [[5, 3], [2, 7]].")
    rows = _by_keys(rows.cells) if rows.columns is rows.names is None else rows
    cells = [entries(row, f"row {i}") for i, row in enumerate(rows.cells, 1)]
    if rows.columns and cells:
        _require_only_counts(rows.columns, [*zip(*cells, strict=True)], rows.names is not None)
    return rows._replace(cells=cells)


def _require_only_counts(names: Sequence[Any], columns: Sequence[Any], indexed: bool) -> None:
    last = str(names[-1]).lower()
    if not indexed and (last in _FREQUENCIES or (last == "n" and len(names) > 2)):
        raise InputError(
            f"The table's last column is {shown(names[-1])}, so it seems to list cells, or totals, "
            f"beside their frequencies. Give a cross-tabulation, as from pivot(). {_PLAIN}"
        )
    for j, (name, column) in enumerate(zip(names, columns, strict=True)):
        words = all(isinstance(x, str) and not x.strip()[:1].isdigit() for x in column)
        if words or (j == 0 and not indexed and len(names) > 2 and _are_codes(names, column)):
            raise InputError(
                f"The table's column {shown(name)} holds {listed(column)}, which look like the "
                f"labels of its rows. Take it out, as with pandas' set_index({shown(name)}) or "
                f"polars' drop({shown(name)})." + f" {_PLAIN}" * (not words)
            )


def _are_codes(names: Sequence[Any], first: Sequence[Any]) -> bool:
    """Whether the first column numbers the rows, or is the only one that is named by a word."""
    if not all(isinstance(x, numbers.Real) for x in first):
        return False
    numbering = any(set(first) == set(range(k, k + len(first))) for k in (0, 1))
    coded = [str(name).lower() in ("true", "false") or str(name)[:1].isdigit() for name in names]
    return numbering or (not coded[0] and all(coded[1:]))


def without_margins(rows: Rows) -> Rows:
    """A labelled table of counts, less a row and a column of totals that are named as such."""
    if rows.columns is None and rows.names is None:
        return rows
    shared = [x for x in rows.names or () if x in (rows.columns or ())]
    lines, columns = _without_total(
        [*zip(*rows.cells, strict=True)], rows.columns, shared, "column"
    )
    cells, names = _without_total([*zip(*lines, strict=True)], rows.names, shared, "row")
    return Rows(cells, columns, names)


def require_no_margins(rows: Mapping[Any, Mapping[Any, Any]], what: str) -> None:
    """Refuse a frame of weights that ends on a row or a column of totals. "all" may be a label like
    any other, so it must also add up, if only as rounded figures do."""
    columns = [*next(iter(rows.values()), {})]
    cells = [[*row.values()] for row in rows.values()]
    if not columns or not all(isinstance(x, numbers.Real) for row in cells for x in row):
        return
    ends = [*rows][-1], columns[-1]
    sides = [_ends_on_totals(lines) for lines in (cells, [*zip(*cells, strict=True)])]
    both = all(sides) and ends[0] == ends[1] and min(len(rows), len(columns)) > 2
    for kind, name, adds_up in zip(("row", "column"), ends, sides, strict=True):
        word = name[0] if isinstance(name, tuple) else name
        if adds_up and isinstance(word, str) and (both or word.strip().lower() in _TOTALS):
            raise InputError(
                f"{what} ends on the {kind} {shown(word)}, which is the sum of the others, so it "
                "seems to hold margins. Leave those out, as with margins=False. If it is a value "
                "like the rest, give the table as a mapping."
            )


def _ends_on_totals(lines: Sequence[Sequence[Any]]) -> bool:
    across = zip(*lines, strict=True)
    return all(math.isclose(sum(parts), last, rel_tol=_ROUNDING) for *parts, last in across)


def _without_total(
    lines: list[Sequence[Any]], names: Sequence[Any] | None, shared: Sequence[Any], kind: str
) -> tuple[list[Sequence[Any]], Sequence[Any] | None]:
    totals = [sum(across) for across in zip(*lines, strict=True)]
    for i, line in enumerate(lines):
        name = None if names is None else names[i]
        words = [x for x in (name if isinstance(name, tuple) else [name]) if isinstance(x, str)]
        adds_up = any(line) and [2 * n for n in line] == totals
        titled = any(word.strip().lower() in _TOTALS for word in words)
        if titled and adds_up:
            return lines[:i] + lines[i + 1 :], names and [*names[:i], *names[i + 1 :]]
        placed = (i == len(lines) - 1 or name in shared) and (name is None or bool(words))
        if titled or (adds_up and placed and len(lines) > 2):
            subject = f"last {kind}" if name is None else f"{kind} {shown(name)}"
            fact = "is the sum of the others" if adds_up else "is named as a total"
            raise InputError(
                f"The table's {subject} {fact}, so it seems to hold margins. Leave those out, as "
                f"with margins=False. {_PLAIN}"
            )
    return lines, names
