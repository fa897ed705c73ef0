"""Users' own numbers and data as a question gives them: as they were typed, and none left out."""

import datetime
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal as PythonDecimal
from typing import Any

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.data.columns import is_collection, is_frame, items_of, read_column
from symbayes.data.reading import read_expression, read_scalar, shown
from symbayes.derivation.display import show
from symbayes.derivation.formulas import show_expression
from symbayes.derivation.tree import Leaf, Node, Power, Prose, Table, Verbatim
from symbayes.documents.blocks import COLUMN_GAP, column_width, side_by_side
from symbayes.documents.wording import figure_of
from symbayes.errors import InputError, InputTypeError
from symbayes.printing.constants import ends
from symbayes.printing.leaves import phrase
from symbayes.results.printable import Passage

_LONGEST_TYPED = 10**60  # a longer whole number is abbreviated
_NOISE = re.compile(r"\.\d*(?:0{10}|9{10})\d{1,3}(?:e|$)")  # as in 0.1 + 0.2
_WIDTH = 62  # of a table, in digits
_FEWEST_LINES = 6  # of a table whose rows stand in blocks side by side


def is_number(value: object) -> bool:
    """Of Python or of NumPy."""
    return isinstance(value, numbers.Real | PythonDecimal) and not isinstance(value, sympy.Basic)


def is_boolean(value: object) -> bool:
    return type(value).__name__ in ("bool", "bool_")


def in_full(date: datetime.date) -> str:
    return f"{date.day} {date:%B %Y}"


def require_listable(count: int) -> None:
    remedy = "Give a summary, or hand the values out in a file."
    limits.require(count, limits.LISTED_VALUES, "values written out", remedy)


def datum(value: Any) -> str | Node:
    """One value. A boolean is 1 or 0, as a likelihood reads it."""
    if isinstance(value, str | Verbatim):
        return value
    if isinstance(value, sympy.Basic):
        return formula(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        raise _missing(value)
    if isinstance(value, datetime.date):
        return in_full(value)
    if is_boolean(value):
        return str(int(value))
    if isinstance(value, numbers.Integral) and abs(int(value)) <= _LONGEST_TYPED:
        return str(value).replace("-", "−")
    if isinstance(value, numbers.Rational | fmpq):
        return show(read_scalar(value, "the number"))
    if is_number(value):
        return _decimal(value)
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        return datum(value.item())
    raise InputTypeError(
        "Prose is made of text, numbers, data, SymPy expressions, results, distributions and "
        f"models, and this is a {type(value).__name__}. Put a table or a figure in with .add()."
    )


def _missing(value: object) -> InputError:
    return InputError(f"A value is missing: it is {shown(value)}. Drop it, or put text there.")


def _decimal(value: Any) -> str | Node:
    if math.isnan(value):
        raise _missing(value)
    if value in (math.inf, -math.inf):
        return Leaf(sympy.oo if value > 0 else -sympy.oo)
    typed = str(value if value else abs(value)).lower()
    if not isinstance(value, PythonDecimal) and _NOISE.search(typed):
        typed = f"{value:.15g}"
    digits, _, tens = typed.partition("e")
    if not tens:
        return typed.replace("-", "−")
    power = Power(show(10), show(int(tens)))
    return phrase(figure_of(read_scalar(digits, "the number")), " × ", power)


def formula(expr: sympy.Basic) -> Node:
    """With the decimals that it was typed with, as in θ > 0.75."""
    if isinstance(expr, sympy.Interval):
        left, right = "[("[bool(expr.left_open)], "])"[bool(expr.right_open)]
        return phrase(left, formula(expr.start), ", ", formula(expr.end), right)
    exact = read_expression(expr, strict=False)
    floats = (read_scalar(x, "the number") for x in expr.atoms(sympy.Float))
    typed = [isinstance(value, fmpq) and ends(value) for value in floats]
    return show_expression(expr if typed and all(typed) else exact)


def values_of(data: Any, what: str = "the data") -> Sequence[Any]:
    """The items of a collection. Those of an array of several dimensions are its rows."""
    if hasattr(data, "to_list"):  # a series, whose own types an array would lose
        single = str(getattr(data, "dtype", "")).lower() == "float32"
        found = list(data.to_numpy()) if single else data.to_list()
    else:
        found = list(data) if getattr(data, "ndim", 1) > 1 else items_of(read_column(data, what))
    require_listable(len(found))
    return found


def is_table(data: object) -> bool:
    """Whether it is a data frame, or a dict of columns."""
    if isinstance(data, Mapping):
        return bool(data) and all(map(is_collection, data.values()))
    return is_frame(data) and not isinstance(data, sympy.Basic | Passage)


def table(data: Any) -> Table:
    """Across the page if that fits, and else down it, in blocks side by side."""
    named: list[tuple[Any, Any]]
    if isinstance(data, Mapping):
        named = [*data.items()]
    elif hasattr(data, "iloc"):  # pandas, whose index says something if it has a name or labels
        named, index = [*data.items()], data.index
        if index.names != [None] or index.dtype.kind not in "iu":
            levels = map(index.get_level_values, range(index.nlevels))
            named = [*((level.name or "", level) for level in levels), *named]
    else:
        named = [(name, data[name]) for name in data.columns]
    values = [values_of(column, f"the column {shown(name)}") for name, column in named]
    if len(sizes := {len(column) for column in values}) != 1 or sizes == {0}:
        raise InputError(
            f"A table needs columns of one length, with some rows. These have {sorted(sizes)}."
        )
    (size,) = sizes
    require_listable(size * len(values))
    columns = [
        [_cell(name), *map(_cell, own)] for (name, _), own in zip(named, values, strict=True)
    ]
    header, *rows = zip(*columns, strict=True)
    if size > len(columns) > 1 and sum(map(column_width, (header, *rows))) <= _WIDTH:
        first, *others = map(tuple, columns)
        return Table(first, tuple(others))
    wide = sum(map(column_width, columns)) + COLUMN_GAP
    blocks = max(1, min(int(_WIDTH / wide), size // _FEWEST_LINES))
    return side_by_side(header, rows, blocks)


def _cell(value: object) -> Prose:
    try:
        return (", ".join(map(str, value)) if isinstance(value, tuple) else datum(value),)
    except InputTypeError:
        raise InputTypeError(f"A table holds numbers and text, not {shown(value)}.") from None
    except InputError:
        return ("–",)  # it is missing
