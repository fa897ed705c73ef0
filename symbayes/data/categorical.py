"""Users' values that may be labels. A string that is a number stays a number."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from symbayes.data.columns import is_collection, is_frame, items_of, read_column
from symbayes.data.labels import TALLIES, by_value, entries, is_series, labels_of, listed
from symbayes.data.reading import (
    as_several,
    capital,
    is_missing,
    is_number,
    missing,
    place,
    read_scalar,
    resembles_number,
    shown,
)
from symbayes.data.samples import Tally, read_counts
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.categories import category, label_of
from symbayes.exact.scalars import Poly, Scalar

Labels = tuple[str, ...]

_MOST_LISTED = 12


def as_label(value: Any) -> str | None:
    """The text of a value that is a label: any string but a number or a blank."""
    if not isinstance(value, str):
        return label_of(value) if isinstance(value, Poly) else None
    text = str.__str__(value)  # of a NumPy string or an enumeration's member too
    return text if text.strip() and not is_number(text) else None


def read_value(value: Any, what: str) -> Scalar:
    """A label, a number or an expression."""
    text = as_label(value) if isinstance(value, str) else None
    return read_scalar(value, what) if text is None else category(text)


def read_labels(values: Sequence[Any], what: str) -> Labels | None:
    """The values if they are labels, and None if they are meant for numbers.

    "NA" and "5%" are labels only in the company of one that could be nothing else.
    """
    if not any(issubclass(kind, str | Poly) for kind in set(map(type, values))):
        return None
    texts = [as_label(value) for value in values]
    word = next((text for text in texts if text and not resembles_number(text)), None)
    if word is None:
        return None
    if None in texts:
        i = texts.index(None)
        if is_missing(values[i]):
            raise missing(values[i], f"item {place(i)} of {what}", "label")
        read_scalar(values[i], f"item {place(i)} of {what}")  # refuses what is no number either
        raise InputError(
            f"{capital(what)} mix the label {shown(word)} with the number {shown(values[i])}. Make "
            'them all numbers or all labels. A string that is a number, such as "2", counts as '
            'that number: as a label, write "two" or "2 children".'
        )
    return tuple(filter(None, texts))


def amounts_by_label(values: Any, what: str) -> tuple[Sequence[Any], Sequence[Any]] | None:
    """The keys and the amounts of a mapping, of a Series of numbers with labels for its index, or
    of the frame that `value_counts()` or a count by groups gives."""
    if isinstance(values, Mapping):
        return list(values), list(values.values())
    names = list(values.columns) if is_frame(values) and hasattr(values, "shape") else []
    if len(names) > 1 and names[-1] in (*TALLIES, "len", "size"):
        *keys, amounts = (entries(values[name], what) for name in names)
        return [*zip(*keys, strict=True)] if keys[1:] else keys[0], amounts
    keyed = is_series(values) and values.index.dtype.kind == "O" and values.dtype.kind in "iuf"
    index = (labels_of(values) or []) if keyed else []
    if index and (isinstance(index[0], tuple) or read_labels(index, f"the labels of {what}")):
        return index, entries(values, what)
    return None


def unknown_label(
    subject: str, value: Any, labels: Labels, remedy: str = "Use one of those.", data: bool = False
) -> InputError:
    """`subject` leads up to the value, as "Observation 2 is" does. Only `data` may run together."""
    from difflib import get_close_matches

    text = as_label(value)
    folded = {label.casefold().strip(): label for label in labels}
    if data and text and (split := as_several(text, set(labels).issuperset)):
        remedy = f"A string is one label. For several, write {split[1]}."
    elif near := get_close_matches(str(text or shown(value)).casefold().strip(), folded, 1):
        remedy = f"Did you mean {folded[near[0]]!r}?"
    return InputError(
        f"{subject} {shown(text or value)}, which is not one of the labels "
        f"{listed(labels, _MOST_LISTED)}. {remedy}"
    )


def read_labelled(column: Sequence[Any], labels: Labels, what: str) -> tuple[Poly, ...]:
    """A column whose items must be among some labels. `what` names an item, before its place."""
    known: dict[Any, Poly] = {label: category(label) for label in labels}
    known |= {s: s for s in known.values()}
    try:
        return tuple(map(known.__getitem__, column))
    except (KeyError, TypeError):
        i, bad = next(
            (i, x) for i, x in enumerate(column) if not (isinstance(x, str | Poly) and x in known)
        )
    subject = f"{capital(what)} {place(i)} is"
    if is_collection(bad):
        raise InputTypeError(f"{subject} itself a collection, {shown(bad)}. Give one flat list.")
    if is_missing(bad):
        raise missing(bad, f"{what} {place(i)}", "label")
    raise unknown_label(subject, bad, labels, data=True)


def as_categories(data: Any, labels: Labels) -> Any:
    """A column of labels as scalars. A Series keeps its index, which pairs it with others."""
    column = items_of(read_column(data, "the data")) if is_collection(data) else (data,)
    values = read_labelled(column, labels, "observation")
    return type(data)(values, index=data.index, dtype=object) if is_series(data) else values


def read_labelled_sample(data: Any, counts: Any, labels: Labels) -> Tally:
    """One label or a flat collection of them, with `counts` or not; or labels with their counts."""
    if isinstance(data, Tally) and counts is None:
        return data
    if counts is None and (tallied := amounts_by_label(data, "the data")):
        # A column of categories also counts those that it never holds.
        used = [i for i, n in enumerate(tallied[1]) if not (isinstance(n, Integral) and n == 0)]
        data, counts = ([column[i] for i in used] for column in tallied)
    elif is_frame(counts) and (tallied := amounts_by_label(counts, "the counts")):
        counts = dict(zip(*tallied, strict=True))
    column = items_of(read_column(data, "the data")) if is_collection(data) else (data,)
    values = read_labelled(column, labels, "observation")
    if counts is None:
        seen = Counter(column)
        return Tally.of_pairs(
            zip(read_labelled([*seen], labels, ""), seen.values(), strict=True), values, True
        )
    counts = by_value(data if is_series(data) else column, counts, "the counts")
    return Tally.of_pairs(zip(values, read_counts(counts, len(values)), strict=True), values, False)
