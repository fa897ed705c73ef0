"""Users' collections of numbers: lists, generators, arrays and the columns of data frames."""

from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from itertools import islice
from typing import Any

from symbayes import limits
from symbayes.data.reading import capital, place, read_scalar, shown
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import Scalar


def is_collection(values: object) -> bool:
    """Whether something holds several values, rather than being one."""
    if type(values) in (list, tuple):
        return True
    if isinstance(values, (str, bytes)) or getattr(type(values), "_sympy_", None):
        return False
    several = isinstance(values, Iterable) or hasattr(values, "__array__") or is_frame(values)
    return several and getattr(values, "ndim", 1) != 0


def is_frame(values: object) -> bool:
    return hasattr(type(values), "columns")


def read_column(values: Any, what: str) -> Any:
    """A private copy of a flat collection, items unread: a tuple, or a numeric NumPy array."""
    if type(values) in (list, tuple):
        return tuple(values)
    if not is_collection(values):
        raise InputTypeError(f"{capital(what)} must be a list of numbers, not {shown(values)}.")
    if is_frame(values):
        raise InputTypeError(
            f'{capital(what)} came as a whole data frame. Give one column, as in frame["y"], '
            'and any frequencies as the next argument, as in frame["count"].'
        )
    if isinstance(values, Mapping):
        raise InputTypeError(
            f"{capital(what)} came as a mapping. Give its values as a list in the order that you "
            "mean, as in [d[k] for k in sorted(d)]; for data with frequencies, give list(d) and "
            "counts=d."
        )
    if isinstance(values, Set) and not hasattr(values, "mapping"):  # a dict's keys have an order
        raise InputTypeError(
            f"{capital(what)} came as a set, which loses order and repeated values. Give a list."
        )
    if hasattr(values, "__array__"):
        return _read_array(values, what)
    remedy = "Give the distinct values with their counts, or a NumPy array."
    if isinstance(values, range):
        length = (values.stop - values.start) // values.step
        limits.require(length, limits.GENERATED, "values", remedy)
    items = tuple(islice(values, None if isinstance(values, Sized) else limits.GENERATED + 1))
    if not isinstance(values, Sized):
        limits.require(len(items), limits.GENERATED, "values or more", remedy)
    return items


def _read_array(values: Any, what: str) -> Any:
    import numpy

    array = numpy.asanyarray(values)
    if array.ndim != 1:
        raise InputTypeError(
            f"{capital(what)} came as an array of shape {array.shape}. Give one column, "
            "as in a[:, 0], or all the entries with a.ravel()."
        )
    if array.dtype.names:
        raise InputTypeError(
            f"{capital(what)} came as an array of records. Give one field, as in "
            f"a[{array.dtype.names[0]!r}]."
        )
    if array.dtype.kind in "biuf" and not (hasattr(array, "mask") and array.mask.any()):
        return numpy.array(array)
    return tuple(array.tolist() if array.dtype.kind == "U" else array)


def items_of(column: Any) -> Any:
    """The items of a column; as Python numbers, which are read faster, where that loses nothing."""
    plain = isinstance(column, Sequence) or (column.dtype.kind == "f" and column.itemsize != 8)
    return column if plain else column.tolist()


def float_array(column: Any) -> Any:
    """A column of finite floats as an array; None for any other. Among them may be whole numbers
    that a float holds exactly."""
    listed = isinstance(column, Sequence)
    if listed and not {float} <= set(map(type, column)) <= {float, int}:
        return None
    import numpy

    try:
        xs = numpy.fromiter(column, float, len(column)) if listed else numpy.asarray(column)
    except OverflowError:
        return None
    bound = 2.0**53 if listed else numpy.inf
    return xs if xs.dtype in ("f4", "f8") and xs.size and abs(xs).max() < bound else None


def read_items(items: Any, what: str) -> tuple[Scalar, ...]:
    """Each item as a scalar. An error names the position of the first that is none."""
    found: list[Scalar] = []
    try:
        for item in items:
            found.append(read_scalar(item, what))
    except (InputError, InputTypeError):
        pass  # read again below, so that only the one bad item pays for naming its position
    rest = range(len(found), len(items))
    return (*found, *(read_scalar(items[i], f"item {place(i)} of {what}") for i in rest))
