"""Users' columns, read into exact values."""

import operator
from collections.abc import Sequence
from typing import Any

import sympy

from symbayes.data import floats
from symbayes.data.columns import items_of, read_column, read_items
from symbayes.data.reading import read_expression, read_scalar
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.columns import Column
from symbayes.exact.scalars import Scalar, add

_EXACT_WHOLE = 2.0**53


def read_vector(values: Any, what: str) -> Column:
    """A flat collection of numbers or expressions. Floats are read as data are, in formulas too."""
    if isinstance(values, Column):
        return values
    column = read_column(values, what)
    doubles = not isinstance(column, tuple) and column.dtype == float
    if doubles and (found := _read_floats(column)) is not None:
        return found
    items = items_of(column)
    kinds = set(map(type, items))
    if kinds <= {int}:
        return Column(items, 1)
    plain = not doubles and kinds <= {int, float} and max(map(abs, items)) < _EXACT_WHOLE
    if plain and (found := _read_floats(items)) is not None:
        return found
    return Column.of(read_items([*map(_without_floats, items)], what))


def spread(formula: Any) -> Any:
    """A list for a formula that holds whole arrays, as SymPy's exp(a * column) does."""
    if not isinstance(formula, sympy.Basic) or formula.is_Atom:
        return formula
    arrays = formula.atoms(sympy.NDimArray)
    if len(shapes := {array.shape for array in arrays}) != 1 or len(shape := shapes.pop()) != 1:
        return formula
    return [formula.xreplace({array: array[i] for array in arrays}) for i in range(shape[0])]


def _read_floats(items: Sequence[float]) -> Column | None:
    """What `floats.meant` reads in each, with most of the work done on the whole array; None if
    some are not finite or are huge, or if they have no short common denominator."""
    import numpy

    xs = numpy.array(items, dtype=float)
    if not xs.size or not abs(xs).max() < _EXACT_WHOLE:
        return None
    if short := floats.short_decimals(xs):
        return Column(*short)
    doubtful = floats.may_be_simple(xs)
    rows, few = doubtful.nonzero()[0].tolist(), xs[doubtful].tolist()
    xs[doubtful] = 0
    texts = [*map(repr, xs.tolist())]
    places = [len(text) - text.index(".") - 1 for text in texts]
    meant = Column.of_ratios([*map(floats.meant, few), (1, 10 ** max(places))])
    if (common := meant.denominator) is None:
        return None
    scales = [common // 10**k for k in range(max(places) + 1)]
    digits = map(int, " ".join(texts).replace(".", "").split())
    numerators = [*map(operator.mul, digits, map(scales.__getitem__, places))]
    for i, numerator in zip(rows, meant.keys, strict=False):
        numerators[i] = numerator
    return Column(numerators, common)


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
