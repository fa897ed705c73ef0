"""The labels of a collection: a mapping's keys, or the index of a pandas Series.

An index may hold row numbers, which mean nothing, or say what each entry belongs to, as that of
`value_counts()` does. Where the two readings differ and nothing tells them apart, we refuse.
"""

import numbers
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from symbayes.data.reading import capital, shown
from symbayes.errors import InputError

_TALLIES = ("count", "proportion")  # the names that value_counts() gives
_UNITS = r"(?i)(.*[ _.])?(id|row|subject|site)|year|season|quarter|month|week|date|day|hour"
_MOST_SHOWN = 5


def is_series(values: object) -> bool:
    return hasattr(getattr(values, "index", None), "names") and getattr(values, "ndim", 0) == 1


def labels_of(values: Any) -> list[Any] | None:
    """The keys or the index, if there is one."""
    if isinstance(values, Mapping):
        return list(values)
    if not is_series(values):
        return None
    return [x[0] if isinstance(x, tuple) and len(x) == 1 else x for x in values.index]


def listed(labels: Iterable[Any]) -> str:
    """The first few labels, for a message."""
    few = [*map(shown, islice(labels, _MOST_SHOWN + 1))]
    return ", ".join(few[:_MOST_SHOWN] + ["..."] * (len(few) > _MOST_SHOWN))


def is_named(index: Any) -> bool:
    return any(name is not None for name in index.names)


def is_default(index: Any) -> bool:
    """Whether it is the 0, 1, 2, … that pandas gives where there are no labels."""
    counting = getattr(index, "start", None) == 0 and getattr(index, "step", None) == 1
    return counting and not is_named(index)


def has_keys(values: Any) -> bool:
    """Whether there are labels that cannot be row numbers."""
    if not is_series(values):
        return isinstance(values, Mapping)
    return is_named(values.index) or values.index.dtype.kind not in "iu"


def is_column(series: Any) -> bool:
    """Whether it was taken straight from a frame, and so is a view of a table."""
    return getattr(series.to_numpy().base, "ndim", 1) == 2


def has_units(values: Any) -> bool:
    """Whether an index says when or on whom each entry was observed, as "year" or "id" does."""
    if not is_series(values):
        return False
    return values.index.dtype.kind == "M" or bool(re.fullmatch(_UNITS, str(values.index.name)))


def has_row_numbers(values: Any) -> bool:
    """Whether an index surely holds row numbers."""
    if not is_series(values) or has_keys(values):
        return False
    return is_default(values.index) or is_column(values)


def is_tally(values: Any) -> bool:
    """Whether a Series looks like the work of `value_counts()` or `groupby()`."""
    if not is_series(values):
        return False
    return is_named(values.index) or (is_counted(values) and not has_row_numbers(values))


def may_be_keyed(values: Any) -> bool:
    """Whether a Series is a tally, or has whole numbers for labels and no name, as one made from a
    Counter has. A frame's columns all have names."""
    nameless = is_series(values) and values.name is None
    return is_tally(values) or (nameless and not has_keys(values) and not has_row_numbers(values))


def is_counted(series: Any) -> bool:
    return isinstance(series.name, str) and series.name in _TALLIES


def are_numbers(values: Any) -> bool:
    """Whether all the labels are numbers."""
    return all(isinstance(x, numbers.Number) for x in labels_of(values) or ())


def require_label_order(values: Any, what: str) -> None:
    """Refuse a tally that is to be read by position, and is not in the order of its labels."""
    if may_be_keyed(values) and not values.index.is_monotonic_increasing:
        raise InputError(
            f"{capital(what)} came as a Series with the labels {listed(values.index)}, which are "
            "out of order, as value_counts() leaves them. Entries are read by position: give "
            "s.sort_index(), or s.to_numpy() if this is the order that you mean."
        )


def _is_filtered(series: Any) -> bool:
    """Whether its labels are what is left of row numbers. A tally has a range for its index, or
    holds a 0, only if it was filled out, and its values then run from 0 or 1 without a gap."""
    index = series.index
    if has_keys(series) or not (hasattr(index, "step") or (series == 0).any()):
        return False
    return bool(index.max() > len(index))


def require_observations(data: Any) -> None:
    """Refuse what may be the frequencies of the observations, in place of the observations."""
    if not is_tally(data) or data.empty or has_units(data) or not data.index.is_unique:
        return
    grouped = data.name in (None, data.index.name) and data.dtype.kind == "i"
    if (is_counted(data) or grouped) and are_numbers(data) and not _is_filtered(data):
        raise InputError(
            f"The data came as a Series that looks like a tally of the values "
            f"{listed(data.index)}, as from value_counts(). If it is one, give the observations "
            "themselves, or use likelihood(s.index, counts=s). If its entries are the "
            "observations, give s.to_numpy()."
        )


def require_values(values: Any) -> None:
    """Refuse what may be the weights of its labels, in place of the values of a prior."""
    if is_series(values) and (is_tally(values) or has_keys(values)) and are_numbers(values):
        raise InputError(
            f"The values came as a Series with the labels {listed(values.index)}. If its entries "
            "are the weights of those, give Discrete(s.to_dict()). If its entries are the "
            "values, give s.to_numpy()."
        )
