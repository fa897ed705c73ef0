"""The named columns of a study, row for row: measurements, and factors of labels."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from symbayes.data.categorical import as_label
from symbayes.data.columns import is_collection, is_frame, items_of, read_column
from symbayes.data.labels import by_row, is_series, listed
from symbayes.data.reading import capital, is_missing, place, read_scalar, shown
from symbayes.data.vectors import read_vector
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.columns import Column
from symbayes.exact.scalars import Scalar

_CATEGORICAL = "category", "Categorical", "Enum"  # the dtypes of pandas and of polars
_FOR_GROUPS = (
    "For a column of groups, use anova, or give a column of 0 and 1 for each group but one."
)


class Factor(NamedTuple):
    """The `levels` that occur, and each row's place among them."""

    levels: tuple[str, ...]
    codes: list[int]


def named_columns(columns: Any, what: str) -> dict[str, Any]:
    """The columns of a data frame or a mapping, unread. A named Series is one column."""
    if hasattr(type(columns), "collect"):
        raise InputTypeError(f"{capital(what)} came as a lazy frame. Give its .collect().")
    if is_frame(columns):
        names = list(columns.columns)
    elif isinstance(columns, Mapping):
        names = list(columns)
    elif isinstance(name := getattr(columns, "name", None), str) and name:
        return {name: columns}
    else:
        raise InputTypeError(
            f"{capital(what)} must be a data frame, or a dict from names to columns, as in "
            "{'dose': dose}."
        )
    if not names or len({*map(str, names)} - {""}) < len(names):
        raise InputError(
            f"{capital(what)} have the names [{listed(names)}]. Give at least one column, and "
            "each a name of its own."
        )
    return {str(name): columns[name] for name in names}


def leading(*columns: Any) -> Any:
    """The first column whose rows have labels, which the others must match; or None."""
    return next(filter(is_series, columns), None)


def _beside(first: Any, values: Any, what: str) -> Any:
    """A column in the order of the first one's rows."""
    if is_frame(values):
        raise InputTypeError(
            f'{capital(what)} came as a whole data frame. Give one column, as in frame["y"].'
        )
    if is_series(first) and is_series(values) and not values.index.equals(first.index):
        _require_rows(len(first), len(values), what)
        return by_row(first, values, what)
    return values


def _require_rows(rows: int | None, length: int, what: str) -> None:
    if rows not in (None, length):
        raise InputError(
            f"{capital(what)} has {length:,} entries, where there are {rows:,} rows. Give each "
            "column one entry for each row."
        )


def _is_gap(item: Any) -> bool:
    """The word "none" names a group, as that with no treatment, and so do "Na" and "Nat"."""
    word = item.strip() if isinstance(item, str) else ""
    named = word.lower() in ("none", "null") or (word.isalpha() and word.istitle())
    return not named and is_missing(str(item))


def _missing(i: int, what: str) -> InputError:
    return InputError(
        f"Row {place(i)} of {what} is missing. No row is dropped for you: drop it from every "
        "column, as frame.dropna() does, or fill it in."
    )


def read_measurements(values: Any, what: str, first: Any = None, rows: int | None = None) -> Column:
    """A column of numbers. It has so many `rows`, and goes with the `first` column as given."""
    if str(getattr(values, "dtype", "")).startswith(_CATEGORICAL):
        raise InputError(
            f"{capital(what)} is categorical, where numbers are needed. {_FOR_GROUPS} If its "
            "labels are measurements, convert it to numbers."
        )
    items = read_column(_beside(first, values, what), what)
    _require_rows(rows, len(items), what)
    try:
        column = read_vector(items, what)
    except (InputError, InputTypeError):
        for i, item in enumerate(items_of(items)):
            if _is_gap(item):
                raise _missing(i, what) from None
            if as_label(item):
                raise InputError(
                    f"Row {place(i)} of {what} is the label {shown(item)}, where a number is "
                    f"needed. {_FOR_GROUPS}"
                ) from None
        raise
    if column.symbols:
        raise InputError(f"{capital(what)} holds {min(column.symbols, key=str)}. Give numbers.")
    return column


def read_factor(values: Any, what: str, first: Any = None, rows: int | None = None) -> Factor:
    """A column of labels or numbers, of which 1, 1.0, True and "1" are one level."""
    items = items_of(read_column(_beside(first, values, what), what))
    _require_rows(rows, len(items), what)
    try:
        codes = dict.fromkeys(items, 0)
    except TypeError:
        raise InputTypeError(f"{capital(what)} holds lists. Give one label for each row.") from None
    if any(map(_is_gap, codes)):
        raise _missing(next(i for i, x in enumerate(items) if _is_gap(x)), what)
    levels: dict[str, int] = {}
    for item in _in_order([*codes], values):
        codes[item] = levels.setdefault(level_name(item), len(levels))
    if len(levels) < 2:
        raise InputError(
            f"{capital(what)} has {'only the level ' + listed(levels) if levels else 'no rows'}, "
            "so it has no effect to test. Leave it out, or give rows at two levels or more."
        )
    return Factor(tuple(levels), [*map(codes.__getitem__, items)])


def _in_order(items: list[Any], column: Any) -> list[Any]:
    """That of a column's stated categories, or of numbers; or else as they first occur."""
    dtype = getattr(column, "dtype", None)
    if type(dtype).__name__ in ("CategoricalDtype", "Enum"):
        places = {level_name(x): i for i, x in enumerate(getattr(dtype, "categories", ()))}
        return sorted(items, key=lambda item: places.get(level_name(item), len(places)))
    try:
        return sorted(items, key=float)
    except (TypeError, ValueError, OverflowError):
        return items


def level_name(item: Any) -> str:
    try:
        return as_label(item) or str(read_scalar(item, "a level"))
    except (InputError, InputTypeError):  # a date, or an interval from pandas.cut
        return str(item)


def read_point(row: Any, names: Sequence[str]) -> list[Scalar]:
    """A number for each name, from a mapping, a Series or a data frame of one row. A data frame
    or a Series may hold other columns too."""
    if not (is_frame(row) or is_series(row) or isinstance(row, Mapping)):
        raise InputTypeError(
            f"Give a dict from each predictor to its value, as in {{{names[0]!r}: 1}}."
        )
    cells = named_columns(row, "the values") if is_frame(row) else row
    given = {str(name): [*x] if is_collection(x) else [x] for name, x in cells.items()}
    if absent := [name for name in names if all(map(_is_gap, given.get(name, ())))]:
        raise InputError(f"There is no value for {listed(absent, 20)}. Give each predictor one.")
    if isinstance(row, Mapping) and (others := [name for name in given if name not in names]):
        raise InputError(
            f"There is no predictor {listed(others)}. The predictors are {listed(names, 20)}."
        )
    point = []
    for name in names:
        column = read_measurements(given[name], f"the value of {name!r}")
        if len(column) != 1:
            raise InputError(
                f"There are {len(column):,} values of {name!r}. Ask for one row at a time."
            )
        point.append(column[0])
    return point
