"""Users' collections of numbers: lists, generators, arrays and the columns of data frames."""

import math
from collections.abc import Iterable, Mapping, Set, Sized
from itertools import islice
from typing import Any

from symbayes import limits
from symbayes.data import floats, labels
from symbayes.data.reading import capital, place, read_scalar, shown
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import Scalar


def is_collection(values: object) -> bool:
    """Whether something holds several values, rather than being one."""
    if isinstance(values, str | bytes) or getattr(type(values), "_sympy_", None):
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
    plain = isinstance(column, tuple) or (column.dtype.kind == "f" and column.itemsize != 8)
    return column if plain else column.tolist()


def _read_items(items: Any, what: str) -> tuple[Scalar, ...]:
    found: list[Scalar] = []
    try:
        for item in items:
            found.append(read_scalar(item, what))
    except (InputError, InputTypeError):
        pass  # read again below, so that only the one bad item pays for naming its position
    rest = range(len(found), len(items))
    return (*found, *(read_scalar(items[i], f"item {place(i)} of {what}") for i in rest))


def read_sequence(values: Any, what: str) -> tuple[Scalar, ...]:
    """A flat collection of numbers or expressions, each read by itself, and by position."""
    if type(values) not in (list, tuple):
        labels.require_label_order(values, what)
    return _read_items(items_of(read_column(values, what)), what)


def read_values(values: Any, what: str) -> tuple[Scalar, ...]:
    """The values of a prior. Floats evenly spaced up to rounding drift are that exact progression.

    >>> read_values([-0.2, -0.1, -2.7755575615628914e-17, 0.09999999999999998], "the values")
    (-1/5, -1/10, 0, 1/10)
    """
    items = items_of(read_column(values, what))
    steps = len(items) - 1  # a grid of a million steps has both its ends
    limits.require(steps, limits.POINTS, "points", "Use fewer values, or a continuous prior.")
    kinds = {kind.__name__ for kind in set(map(type, items))}
    if kinds - {"int"} and kinds <= {"int", "float", "float64", "float32"}:
        xs = [float(x) for x in items if type(x) is not int or abs(x) < 2**53]
        if len(xs) == len(items) and all(map(math.isfinite, xs)):
            exact = floats.progression(xs)
            if exact is not None:
                return tuple(exact)
    return _read_items(items, what)
