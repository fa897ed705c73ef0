"""Piecewise, Max, Min and Abs as branches of scalars, so that numbers can choose one without SymPy,
whose constructors take hundreds of microseconds."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import sympy
from sympy.logic.boolalg import Boolean, BooleanAtom

from symbayes.errors import DivisionError
from symbayes.exact.scalars import Expr, Scalar, from_sympy

SignOf: TypeAlias = Callable[[Scalar], int | None]
Test: TypeAlias = Callable[[SignOf], bool | None]
"""The truth of a condition, from the signs of its gaps; None if they leave it open."""

_ACCEPTED = {"==": {0}, "!=": {-1, 1}, ">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}}


class Branch(NamedTuple):
    value: Scalar
    test: Test


@lru_cache(maxsize=4096)
def branches_of(g: Expr) -> tuple[Branch, ...]:
    """Branches, of which the first that holds gives the value; none for any other function."""
    try:
        if isinstance(g, sympy.Piecewise):
            return tuple(Branch(from_sympy(value), _test(where)) for value, where in g.args)
        if isinstance(g, sympy.Abs):
            values = [u := from_sympy(g.args[0]), -u]
        elif isinstance(g, sympy.Max | sympy.Min):
            values = list(map(from_sympy, g.args))
        else:
            return ()
    except DivisionError:  # an infinite value
        return ()
    accepted = _ACCEPTED["<=" if isinstance(g, sympy.Min) else ">="]
    return tuple(
        Branch(u, _joined([_signed(u - v, accepted) for v in values[i + 1 :]], deciding=False))
        for i, u in enumerate(values)
    )


def _test(condition: Boolean) -> Test:
    if isinstance(condition, BooleanAtom):
        return _joined([], deciding=not condition)
    if isinstance(condition, sympy.And | sympy.Or):
        return _joined(list(map(_test, condition.args)), isinstance(condition, sympy.Or))
    if condition.is_Relational and all(isinstance(side, sympy.Expr) for side in condition.args):
        left, right = map(from_sympy, condition.args)
        return _signed(left - right, _ACCEPTED[condition.rel_op])
    if isinstance(condition, sympy.Not | sympy.Xor | sympy.ITE):
        plain = condition.to_nnf(simplify=False)
        if not isinstance(plain, sympy.Not):
            return _test(plain)
    return lambda sign: None


def _signed(gap: Scalar, accepted: set[int]) -> Test:
    return lambda sign: None if (side := sign(gap)) is None else side in accepted


def _joined(tests: list[Test], deciding: bool) -> Test:
    """Their disjunction if one true test is `deciding`, and else their conjunction."""

    def truth(sign: SignOf) -> bool | None:
        found: bool | None = not deciding
        for test in tests:
            if (one := test(sign)) is deciding:
                return deciding
            found = None if one is None else found
        return found

    return truth
