"""Piecewise, Max, Min and Abs as branches of scalars, so that signs can choose one without SymPy,
whose constructors take hundreds of microseconds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from typing import NamedTuple, TypeAlias

import sympy
from sympy.logic.boolalg import Boolean, BooleanAtom

from symbayes.errors import DivisionError
from symbayes.exact.scalars import Expr, Scalar, from_sympy
from symbayes.runtime.lazy import kept_on_argument

Signs: TypeAlias = Callable[[Scalar], Set[int]]
"""The signs that a scalar may have."""

ANY_SIGN = frozenset({-1, 0, 1})
_ACCEPTED = {"==": {0}, "!=": {-1, 1}, ">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}}


class Comparison(NamedTuple):
    """That a gap has one of some signs."""

    gap: Scalar
    accepted: Set[int]

    def truth(self, signs: Signs) -> bool | None:
        possible = signs(self.gap)
        return possible <= self.accepted or (False if possible.isdisjoint(self.accepted) else None)

    def comparisons(self) -> Iterator[Comparison]:
        yield self


class _Junction(NamedTuple):
    """A disjunction if one true part is `deciding`, and else a conjunction."""

    parts: tuple[Test, ...]
    deciding: bool

    def truth(self, signs: Signs) -> bool | None:
        found: bool | None = not self.deciding
        for part in self.parts:
            if (one := part.truth(signs)) is self.deciding:
                return one
            found = None if one is None else found
        return found

    def comparisons(self) -> Iterator[Comparison]:
        return (c for part in self.parts for c in part.comparisons())


Test: TypeAlias = Comparison | _Junction


class Branch(NamedTuple):
    value: Scalar
    test: Test


class _UnreadError(Exception):
    """A condition that is not made of comparisons of numbers."""


@kept_on_argument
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
    except (DivisionError, _UnreadError):  # the first, of an infinite value
        return ()
    accepted = _ACCEPTED["<=" if isinstance(g, sympy.Min) else ">="]
    return tuple(
        Branch(u, _Junction(tuple(Comparison(u - v, accepted) for v in values[i + 1 :]), False))
        for i, u in enumerate(values)
    )


def chosen(branches: tuple[Branch, ...], signs: Signs) -> Scalar | None:
    """The value of the branch that is taken, if the signs settle that."""
    for value, test in branches:
        if (holds := test.truth(signs)) is not False:
            return value if holds else None
    return None


def _test(condition: Boolean) -> Test:
    if isinstance(condition, sympy.Not | sympy.Xor | sympy.ITE | sympy.Implies | sympy.Equivalent):
        condition = condition.to_nnf(simplify=False)
    if isinstance(condition, BooleanAtom):
        return _Junction((), not condition)
    if isinstance(condition, sympy.And | sympy.Or):
        return _Junction(tuple(map(_test, condition.args)), isinstance(condition, sympy.Or))
    if condition.is_Relational and all(isinstance(side, sympy.Expr) for side in condition.args):
        left, right = map(from_sympy, condition.args)
        return Comparison(left - right, _ACCEPTED[condition.rel_op])
    raise _UnreadError
