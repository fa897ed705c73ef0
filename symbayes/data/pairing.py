"""Which entry of one collection belongs with which of another: by position, or by its label."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from symbayes.data import labels
from symbayes.data.columns import is_collection, items_of, read_column
from symbayes.data.labels import has_keys, is_series, labels_of, listed
from symbayes.data.reading import capital, read_scalar, shown
from symbayes.errors import InputError, InputTypeError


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
    if labels.has_row_numbers(amounts) or (alike and labels.is_named(amounts.index)):
        return by_row(values, amounts, what)
    wanted = entries(values, "the values") if is_collection(values) else (values,)
    found = _looked_up([*map(_number, wanted)], [*map(_number, keys)], given)
    rows = labels.has_units(amounts) and labels.is_column(amounts)  # as in set_index("id")["n"]
    sure = isinstance(amounts, Mapping) or (labels.may_be_keyed(amounts) and not rows)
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
    if labels_of(probabilities) is None or not labels.are_numbers(probabilities):
        return probabilities
    return by_value(range(len(probabilities)), probabilities, what)


def _number(label: Any) -> Any:
    """One key for 1, 1.0, True and "1"; a label that is no number stays as it is."""
    if is_collection(label):
        return tuple(map(_number, label))
    with suppress(InputError, InputTypeError):
        return read_scalar(label, "a label")
    return shown(label)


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
    if first.name is None and labels.is_counted(second) and labels.is_default(first.index):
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
    may_omit = labels.is_tally(row) or hasattr(row, "most_common")
    if found is None or (len(own) < len(keys) and not may_omit):
        raise InputError(
            f"{capital(what)} has the labels {listed(own)}, and the categories are "
            f"{listed(keys)}. Give it one entry for each category, with 0 for one that is empty."
        )
    return found
