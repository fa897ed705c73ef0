"""The labels of a collection, and which of its entries goes with which entry of another.

Labels are a mapping's keys, or the index of a pandas Series. An index may hold row numbers, which
mean nothing, or say what each entry belongs to, as that of `value_counts()` does. Where the two
readings differ and nothing tells them apart, we refuse.
"""

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from symbayes.data.columns import is_collection, items_of, read_column, read_items
from symbayes.data.reading import capital, read_scalar, shown
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import Scalar

TALLIES = ("count", "proportion")  # the names that value_counts() gives
_UNITS = r"(?i)(.*[ _.])?(id|row|subject|site)|year|season|quarter|month|week|date|day|hour"
_LABELS_SHOWN = 5  # enough to recognise them in a message


def is_series(values: object) -> bool:
    return hasattr(getattr(values, "index", None), "names") and getattr(values, "ndim", 0) == 1


def labels_of(values: Any) -> list[Any] | None:
    """The keys or the index, if there is one."""
    if isinstance(values, Mapping):
        return list(values)
    if not is_series(values):
        return None
    return [x[0] if isinstance(x, tuple) and len(x) == 1 else x for x in values.index]


def listed(labels: Iterable[Any], most: int = _LABELS_SHOWN) -> str:
    """The first few labels, for a message."""
    few = [*map(shown, islice(labels, most + 1))]
    return ", ".join(few[:most] + ["..."] * (len(few) > most))


def is_named(index: Any) -> bool:
    return any(name is not None for name in index.names)


def _is_default(index: Any) -> bool:
    """Whether it is the 0, 1, 2, … that pandas gives where there are no labels."""
    counting = getattr(index, "start", None) == 0 and getattr(index, "step", None) == 1
    return counting and not is_named(index)


def has_keys(values: Any) -> bool:
    """Whether there are labels that cannot be row numbers."""
    if not is_series(values):
        return isinstance(values, Mapping)
    return is_named(values.index) or values.index.dtype.kind not in "iu"


def _is_column(series: Any) -> bool:
    """Whether it was taken straight from a frame, and so is a view of a table."""
    return getattr(series.to_numpy().base, "ndim", 1) == 2


def _has_units(values: Any) -> bool:
    """Whether an index says when or on whom each entry was observed, as "year" or "id" does."""
    if not is_series(values):
        return False
    return values.index.dtype.kind == "M" or bool(re.fullmatch(_UNITS, str(values.index.name)))


def _has_row_numbers(values: Any) -> bool:
    """Whether an index surely holds row numbers."""
    if not is_series(values) or has_keys(values):
        return False
    return _is_default(values.index) or _is_column(values)


def is_tally(values: Any) -> bool:
    """Whether a Series looks like the work of `value_counts()` or `groupby()`."""
    if not is_series(values):
        return False
    return is_named(values.index) or (_is_counted(values) and not _has_row_numbers(values))


def _may_be_keyed(values: Any) -> bool:
    """Whether a Series is a tally, or has whole numbers for labels and no name, as one made from a
    Counter has. A frame's columns all have names."""
    nameless = is_series(values) and values.name is None
    return is_tally(values) or (nameless and not has_keys(values) and not _has_row_numbers(values))


def _is_counted(series: Any) -> bool:
    return isinstance(series.name, str) and series.name in TALLIES


def _are_numbers(values: Any) -> bool:
    """Whether all the labels are numbers."""
    return all(isinstance(x, numbers.Number) for x in labels_of(values) or ())


def read_sequence(values: Any, what: str) -> tuple[Scalar, ...]:
    """A flat collection of numbers or expressions, by position: so a tally must be in order."""
    plain = type(values) in (list, tuple)
    if not plain and _may_be_keyed(values) and not values.index.is_monotonic_increasing:
        raise InputError(
            f"{capital(what)} came as a Series with the labels {listed(values.index)}, which are "
            "out of order, as value_counts() leaves them. Entries are read by position: give "
            "s.sort_index(), or s.to_numpy() if this is the order that you mean."
        )
    return read_items(items_of(read_column(values, what)), what)


def _is_filtered(series: Any) -> bool:
    """Whether its labels are what is left of row numbers. A tally has a range for its index, or
    holds a 0, only if it was filled out, and its values then run from 0 or 1 without a gap."""
    index = series.index
    if has_keys(series) or not (hasattr(index, "step") or (series == 0).any()):
        return False
    return bool(index.max() > len(index))


def require_observations(data: Any) -> None:
    """Refuse what may be the frequencies of the observations, in place of the observations."""
    if not is_tally(data) or data.empty or _has_units(data) or not data.index.is_unique:
        return
    grouped = data.name in (None, data.index.name) and data.dtype.kind == "i"
    if (_is_counted(data) or grouped) and _are_numbers(data) and not _is_filtered(data):
        raise InputError(
            f"The data came as a Series that looks like a tally of the values "
            f"{listed(data.index)}, as from value_counts(). If it is one, give the observations "
            "themselves, or use likelihood(s.index, counts=s). If its entries are the "
            "observations, give s.to_numpy()."
        )


def require_values(values: Any) -> None:
    """Refuse what may be the weights of its labels, in place of the values of a prior."""
    if is_series(values) and (is_tally(values) or has_keys(values)) and _are_numbers(values):
        raise InputError(
            f"The values came as a Series with the labels {listed(values.index)}. If its entries "
            "are the weights of those, give Discrete(s.to_dict()). If its entries are the "
            "values, give s.to_numpy()."
        )


def entries(values: Any, what: str) -> tuple[Any, ...]:
    """The entries in the order given, without their labels."""
    column = values.values() if isinstance(values, Mapping) else values
    return tuple(items_of(read_column(column, what)))


def by_value(values: Any, amounts: Any, what: str) -> Any:
    """The counts or weights of some values, in their order. A value that a tally omits has 0."""
    if (keys := labels_of(amounts)) is None:
        return amounts
    given = entries(amounts, what)
    if _of_one_frame(values, amounts):
        return given
    alike = is_series(values) and is_series(amounts) and values.index.names == amounts.index.names
    if _has_row_numbers(amounts) or (alike and is_named(amounts.index)):
        return by_row(values, amounts, what)
    wanted = entries(values, "the values") if is_collection(values) else (values,)
    found = _looked_up([*map(_number, wanted)], [*map(_number, keys)], given)
    rows = _has_units(amounts) and _is_column(amounts)  # as in set_index("id")["n"]
    sure = isinstance(amounts, Mapping) or (_may_be_keyed(amounts) and not rows)
    if found is None:
        if sure:
            raise InputError(
                f"{capital(what)} have the labels {listed(keys)}, which do not match the values "
                f"{listed(wanted)} one to one. Label them by those values, with each value listed "
                "once, or give them as a plain list in the order of the values."
            )
        return by_row(values, amounts, what)
    if (has_keys(amounts) and not rows) or len(given) != len(found) or given == found:
        return found
    raise InputError(
        f"{capital(what)} came as a Series with the index {listed(keys)}, and the values are "
        f"{listed(wanted)}. If the index holds the values, as that of value_counts() does, give "
        "s.to_dict(). If it holds row numbers, give s.to_numpy()."
    )


def by_category(probabilities: Any, what: str) -> Any:
    """Probabilities in the order of the categories 0, 1, …, if they are labelled by numbers."""
    if labels_of(probabilities) is None or not _are_numbers(probabilities):
        return probabilities
    return by_value(range(len(probabilities)), probabilities, what)


def _number(label: Any) -> Any:
    """One key for 1, 1.0, True and "1"; a label that is no number stays as it is."""
    if is_collection(label):
        return tuple(map(_number, label))
    with suppress(InputError, InputTypeError):
        return read_scalar(label, "a label")
    return str.__str__(label) if isinstance(label, str) else shown(label)


def _looked_up(
    wanted: Sequence[Any], keys: Sequence[Any], given: Sequence[Any]
) -> tuple[Any, ...] | None:
    """The entry for each wanted key, or 0; None unless every entry is then used just once."""
    table, places = dict(zip(keys, given, strict=True)), set(wanted)
    if len(table) < len(keys) or len(places) < len(wanted) or not table.keys() <= places:
        return None
    return tuple(table.get(key, 0) for key in wanted)


def _of_one_frame(first: Any, second: Any) -> bool:
    if not (is_series(first) and is_series(second)):
        return False
    if first.name is None and _is_counted(second) and _is_default(first.index):
        return False  # a frame's columns all have names
    return bool(first.index.names == second.index.names and first.index.equals(second.index))


def by_row(first: Any, second: Any, what: str) -> Any:
    """The second of two columns, in the order of the first. Labels count where they share some."""
    own, other = labels_of(first), labels_of(second)
    if own is None or other is None:
        return entries(second, what) if is_series(second) else second
    given = entries(second, what)
    if own == other or set(own).isdisjoint(other) or _of_one_frame(first, second):
        return given
    keyed = has_keys(first) and has_keys(second) and len(own) == len(other)
    if keyed and (found := _looked_up(own, other, given)) is not None:
        return found
    i = next((i for i, (a, b) in enumerate(zip(own, other, strict=False)) if a != b), 0)
    raise InputError(
        f"The labels of {what} differ from those of the column that goes with it: "
        f"{listed(other[i:])} against {listed(own[i:])}. To pair them by label, give the two "
        'Series from a.align(b, join="inner"). To pair them by position, give b.to_numpy().'
    )


def by_key(keys: Sequence[Any], row: Any, what: str) -> tuple[Any, ...]:
    """A labelled row's entries for these keys. Only a tally may leave a key out, for 0."""
    own = labels_of(row) or []
    found = _looked_up(keys, own, entries(row, what))
    may_omit = is_tally(row) or hasattr(row, "most_common")
    if found is None or (len(own) < len(keys) and not may_omit):
        raise InputError(
            f"{capital(what)} has the labels {listed(own)}, and the categories are "
            f"{listed(keys)}. Give it one entry for each category, with 0 for one that is empty."
        )
    return found
