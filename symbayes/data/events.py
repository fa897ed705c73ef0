"""Events in words: a mapping from variables to their values, or the labels of one variable."""

from collections.abc import Mapping, Sequence, Set
from typing import Any

import sympy
from sympy.logic.boolalg import Boolean, BooleanAtom

from symbayes.data.categorical import as_label, read_value
from symbayes.data.columns import is_collection, items_of, read_column
from symbayes.data.grids import Grid, snapped
from symbayes.data.labels import is_series, listed
from symbayes.data.reading import read_event, read_formula, shown
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import Expr, Symbol, to_sympy

_MOST_WRITTEN = 8


def event(values: Any) -> Boolean:
    """A mapping from variables to their values as a SymPy relation, which joins others by &, | and
    ~, and may be a condition of a `Piecewise`. SymPy's own `Eq` takes no label.

    >>> from sympy import symbols
    >>> from symbayes import Discrete, Joint
    >>> a, b = symbols("a b")
    >>> children = Joint({a: Discrete(["boy", "girl"]), b: Discrete(["boy", "girl"])})
    >>> a_boy = event({a: "boy"}) | event({b: "boy"})
    >>> children.probability({a: "boy", b: "boy"}, given=a_boy).value
    1/3
    """
    if not isinstance(values, Mapping) or any(isinstance(key, str) for key in values):
        raise InputTypeError(
            f"event needs a mapping from SymPy symbols to their values, as in "
            f"event({{Symbol('status'): 'ill'}}), not {shown(values)}."
        )
    return sympy.And(*in_words(values, (), ()).values())


def written_event(condition: Boolean) -> str:
    """An event for a message, with its equations as "x = 'ill'"."""
    if isinstance(condition, sympy.Eq | sympy.Ne):
        sign = "=" if isinstance(condition, sympy.Eq) else "≠"
        return f" {sign} ".join(map(shown, condition.args))
    if not isinstance(condition, sympy.And | sympy.Or):
        return shown(condition)
    parts = [
        f"({written_event(part)})"
        if isinstance(part, sympy.And | sympy.Or)
        else written_event(part)
        for part in condition.args[:_MOST_WRITTEN]
    ]
    joint = " and " if isinstance(condition, sympy.And) else " or "
    return joint.join(parts + ["..."] * (len(condition.args) > _MOST_WRITTEN))


def in_words(event: Any, variables: Sequence[Symbol], grids: Sequence[Grid]) -> dict[Expr, Boolean]:
    """For a mapping or labels: what the event says of each key. For any other event: nothing."""
    if is_series(event) and event.index.dtype.kind == "O":  # a row of a frame
        event = event.to_dict()
    if not isinstance(event, Mapping):
        values = _values(event)
        if not any(isinstance(value, str) and as_label(value) for value in values):
            return {}
        if len(variables) != 1:
            raise InputError(
                f"The event {shown(event)} does not say which variable it is about. Give a mapping "
                f"from one of {listed(variables)} to its value, as in "
                f"{{{variables[0] if variables else 'x'}: {shown(event)}}}."
            )
        event = {variables[0]: values}
    found: dict[Expr, Boolean] = {}
    for key, value in event.items():
        x = _key(key, variables)
        what = f"the value of {shown(x)}"
        if isinstance(value, Boolean) and not isinstance(value, sympy.Symbol | BooleanAtom):
            raise InputTypeError(
                f"The event gives {shown(x)} the relation {shown(value)} for a value. Join the "
                f"relation to the rest, as in event({{...}}) & ({shown(value)})."
            )
        sides = (to_sympy(read_value(snapped(v, grids), what)) for v in _values(value))
        either = sympy.Or(*(sympy.Eq(x, side, evaluate=False) for side in sides))
        found[x] = found[x] & either if x in found else either
    return found or {sympy.S.One: sympy.true}


def read_any_event(event: Any, said: Mapping[Expr, Boolean], grids: Sequence[Grid]) -> Boolean:
    """The event as a SymPy relation, given what `in_words` has found in it."""
    return sympy.And(*said.values()) if said else read_event(snapped(event, grids))


def _values(value: Any) -> Sequence[Any]:
    if isinstance(value, Set):
        return sorted(value, key=str)
    return items_of(read_column(value, "the values")) if is_collection(value) else (value,)


def _key(key: Any, variables: Sequence[Symbol]) -> Expr:
    if isinstance(key, sympy.Symbol):
        return key
    if isinstance(key, str) and (named := [x for x in variables if x.name == key]):
        return named[0]
    if not isinstance(key, sympy.Expr) or not key.free_symbols:
        raise InputTypeError(
            f"The event has the key {shown(key)}, which is no variable here. Key each value by one "
            f"of {listed(variables) or 'the symbols'}, or by a formula in those."
        )
    return read_formula(key, "the key")
