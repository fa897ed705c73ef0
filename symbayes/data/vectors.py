"""Users' columns, read into exact values."""

from typing import Any

import sympy
from flint import fmpq

from symbayes.data import floats
from symbayes.data.columns import float_array, items_of, read_column, read_items
from symbayes.data.reading import read_expression, read_scalar
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.columns import Column
from symbayes.exact.scalars import Scalar, add


def read_vector(values: Any, what: str) -> Column:
    """A flat collection of numbers or expressions. Floats are read as data are, in formulas too."""
    if isinstance(values, Column):
        return values
    column = read_column(values, what)
    if (xs := float_array(column)) is not None and (found := _read_floats(xs)) is not None:
        return found
    items = items_of(column)
    if set(map(type, items)) <= {int}:
        return Column(items, 1)
    return Column.of(read_items([*map(_without_floats, items)], what))


def spread(formula: Any) -> Any:
    """A list for a formula that holds whole arrays, as SymPy's exp(a * column) does."""
    if not isinstance(formula, sympy.Basic) or formula.is_Atom:
        return formula
    arrays = formula.atoms(sympy.NDimArray)
    if len(shapes := {array.shape for array in arrays}) != 1 or len(shape := shapes.pop()) != 1:
        return formula
    return [formula.xreplace({array: array[i] for array in arrays}) for i in range(shape[0])]


def _read_floats(xs: Any) -> Column | None:
    """An array of finite floats; None if they have no short common denominator."""
    import numpy

    digits, places, doubtful = floats.decimals(xs)
    places[doubtful] = 0
    most = int(places.max())
    if places.min() == most and not doubtful.any():
        return Column(digits.tolist(), 10**most)
    few = Column.of([*read_items(items_of(xs[doubtful]), "the values"), fmpq(1, 10**most)])
    if (common := few.denominator) is None:
        return None
    scales = numpy.array([common // 10**k for k in range(most + 1)], object)
    numerators = digits.astype(object) * scales[places]
    numerators[doubtful] = numpy.array(few.keys[:-1], object)
    return Column(numerators.tolist(), common)


def _without_floats(item: Any) -> Any:
    try:
        if not (isinstance(item, sympy.Expr) and item.args):
            return item
        line = _linear(item)
        return read_expression(item, strict=False) if line is None else line
    except (InputError, InputTypeError):
        return item  # `read_items` refuses it, and names its row


def _linear(item: sympy.Expr) -> Scalar | None:
    """A sum of multiples of symbols, as `a + b * x` gives for each row, with no new SymPy sum."""
    terms = [term.as_coeff_Mul() for term in sympy.Add.make_args(item)]
    names = {x.name for _, x in terms if type(x) is sympy.Symbol}
    if len(names) + sum(x is sympy.S.One for _, x in terms) < len(terms):
        return None
    return add(read_scalar(c, "a coefficient") * read_scalar(x, "a symbol") for c, x in terms)
