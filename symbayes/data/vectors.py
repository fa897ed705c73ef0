"""Users' columns, read into exact values."""

from collections.abc import Sequence
from typing import Any

import sympy

from symbayes.data import floats
from symbayes.data.columns import items_of, read_column, read_items
from symbayes.data.reading import read_expression
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.columns import Column

_EXACT_WHOLE = 2.0**53
_POWERS = [10**k for k in range(24)]


def read_vector(values: Any, what: str) -> Column:
    """A flat collection of numbers or expressions. Floats are read as data are, in formulas too."""
    if isinstance(values, Column):
        return values
    column = read_column(values, what)
    items = items_of(column)
    kinds = set(map(type, items))
    if kinds <= {int}:
        return Column(items, 1)
    if kinds <= {int, float} and (found := _read_floats(items)) is not None:
        return found
    return Column.of(read_items([*map(_without_floats, items)], what))


def _read_floats(items: Sequence[float]) -> Column | None:
    """What `floats.meant` reads in each, with most of the work done on the whole array; None if
    some are not finite, or may be whole numbers that no float holds."""
    import numpy

    if not items or not -_EXACT_WHOLE < min(items) <= max(items) < _EXACT_WHOLE:
        return None
    if numpy.isnan(xs := numpy.array(items, dtype=float)).any():
        return None
    if short := floats.short_decimals(xs):
        return Column(*short)
    ratios = []
    for x, doubtful in zip(xs.tolist(), floats.may_be_simple(xs).tolist(), strict=True):
        if doubtful:
            ratios.append(floats.meant(x))
        else:
            whole, _, places = repr(x).partition(".")
            ratios.append((int(whole + places), _POWERS[len(places)]))
    return Column.of_ratios(ratios)


def _without_floats(item: Any) -> Any:
    try:
        formula = isinstance(item, sympy.Expr) and item.args
        return read_expression(item, strict=False) if formula else item
    except (InputError, InputTypeError):
        return item  # `read_items` refuses it, and names its row
