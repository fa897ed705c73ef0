"""Users' columns, read into exact values."""

import math
from typing import Any

import sympy

from symbayes.data import floats
from symbayes.data.columns import items_of, read_column, read_items
from symbayes.data.reading import read_expression
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.columns import Column


def read_vector(values: Any, what: str) -> Column:
    """A flat collection of numbers or expressions. Floats are read as data are, in formulas too."""
    if isinstance(values, Column):
        return values
    column = read_column(values, what)
    items = items_of(column)
    kinds = set(map(type, items))
    if kinds <= {int}:
        return Column(items, 1)
    if kinds <= {int, float} and all(type(x) is int or math.isfinite(x) for x in set(items)):
        known = {x: (x, 1) if type(x) is int else floats.meant(x) for x in set(items)}
        return Column.of_ratios([known[x] for x in items])
    return Column.of(read_items([*map(_without_floats, items)], what))


def _without_floats(item: Any) -> Any:
    try:
        formula = isinstance(item, sympy.Expr) and item.args
        return read_expression(item, strict=False) if formula else item
    except (InputError, InputTypeError):
        return item  # `read_items` refuses it, and names its row
