"""Regions: what each parameter ranges over, and the conditions that tie parameters together."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import field
from functools import cmp_to_key, lru_cache
from operator import attrgetter
from typing import ClassVar, Literal, TypeAlias

import sympy
from flint import fmpq

from symbayes.errors import DivisionError
from symbayes.exact import balls
from symbayes.exact.categories import label_of
from symbayes.exact.polynomials import linear, substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Poly,
    Scalar,
    Symbol,
    apply,
    as_integer,
    from_terms,
    symbols_of,
    terms_of,
    to_sympy,
    variable,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared

Relation: TypeAlias = Literal[">", ">=", "=="]
Feature: TypeAlias = Literal["sums", "conditions", "shares"]
Range: TypeAlias = tuple[Scalar | None, Scalar | None]


@lru_cache(maxsize=256)
def assumed_range(x: Symbol) -> Range:
    """What a symbol's own SymPy assumptions say of its sign."""
    known = x.assumptions0  # asking is_nonnegative of a fresh symbol starts SymPy's deductions
    lower = fmpq() if known.get("nonnegative") else None
    return lower, fmpq() if known.get("nonpositive") else None


@compared
class Condition:
    """scalar > 0, scalar ≥ 0 or scalar = 0.

    A ratio has the sign of numerator × denominator, and so counts as 0 at a pole.
    """

    scalar: Scalar
    relation: Relation = ">="

    @property
    def symbols(self) -> frozenset[Symbol]:
        return symbols_of(self.scalar)

    @cached_property
    def bound(self) -> tuple[Symbol, Scalar, int] | None:
        """(x, end, 1) if it says that x is above a constant end, and (x, end, −1) if below."""
        if len(self.symbols) != 1 or not (line := linear(self.scalar, x := min(self.symbols))):
            return None
        return x, -line[0] / line[1], balls.sign(line[1])

    def accepts(self, sign: int) -> bool:
        """Whether it holds where the scalar has this sign."""
        return self.relation != ">" if sign == 0 else sign > 0 and self.relation != "=="

    def holds(self) -> bool:
        """Whether a condition with no symbols is true."""
        return self.accepts(balls.sign(self.scalar))

    def subs(self, values: Mapping[Symbol, Scalar]) -> Condition:
        try:
            return Condition(substitute(self.scalar, values), self.relation)
        except DivisionError:
            return Condition(fmpq(), self.relation)

    def complement(self) -> tuple[Condition, ...]:
        """The disjoint conditions under which this one fails."""
        # Two halves of a region may each be hard to integrate, and labels have no order.
        if self.relation == "==" and (len(self.symbols) > 1 or any(map(label_of, self.sides()))):
            return (not_zero(self.scalar),)
        if self.relation == "==":
            return Condition(self.scalar, ">"), Condition(-self.scalar, ">")
        return (Condition(-self.scalar, ">" if self.relation == ">=" else ">="),)

    def sides(self) -> tuple[Scalar, Scalar]:
        """(left, right) with left − right the scalar, and no minus sign on either side."""
        left = from_terms({m: c for m, c in terms_of(self.scalar).items() if c > 0})
        return left, left - self.scalar

    @property
    def compared(self) -> tuple[Scalar, Scalar] | None:
        """The two sides, if it says that they are equal or that they are not."""
        if self.relation == "==":
            return self.sides()
        s = self.scalar
        gap = next(iter(s.generators)) if isinstance(s, Poly) and len(s.generators) == 1 else None
        return Condition(gap).sides() if isinstance(gap, Poly) and self == not_zero(gap) else None

    @lru_cache(maxsize=512)  # noqa: B019  SymPy tries to decide each relation that it builds
    def expression(self) -> Expr:
        if self.relation == ">" and (pair := self.compared) and any(map(label_of, pair)):
            return sympy.Ne(*map(to_sympy, pair[::-1] if label_of(pair[0]) else pair))
        left, right = map(to_sympy, self.sides())
        relation = sympy.Rel(left, right, self.relation)
        return relation.reversed if relation.is_Relational and left.is_number else relation


def not_zero(s: Scalar) -> Condition:
    """That s² > 0, with the square left as it is."""
    if isinstance(s, fmpq) or len(s.terms) == 1:
        return Condition(s * s, ">")
    return Condition(from_terms({frozenset({(s, 2)}): fmpq(1)}), ">")


def bounds(x: Symbol, lower: Scalar | None, upper: Scalar | None) -> tuple[Condition, ...]:
    """That lower ≤ x ≤ upper, where None is an infinite end."""
    ends = ((lower, 1), (upper, -1))
    return tuple(Condition((variable(x) - end) * side) for end, side in ends if end is not None)


def whole_number(s: Scalar) -> Condition:
    """That a scalar is a whole number, as the rules assume of a symbolic end of a count."""
    return Condition(s - apply(sympy.floor, s), "==")


@compared
class Interval:
    """The real numbers between two ends; None is an infinite end."""

    lower: Scalar | None = None
    upper: Scalar | None = None
    discrete: ClassVar[bool] = False


UNIT_INTERVAL, HALF_LINE = Interval(fmpq(0), fmpq(1)), Interval(fmpq(0))


@compared
class Integers:
    """The whole numbers from `lower` to `upper`, both included; None is an infinite end."""

    lower: Scalar | None = None
    upper: Scalar | None = None
    discrete: ClassVar[bool] = True


def _difference_sign(a: Scalar, b: Scalar) -> int:
    return balls.sign(a - b)


@compared
class Points:
    """Finitely many distinct values, each with a weight above zero. Numbers come in order, and
    labels as they were stated."""

    values: tuple[Scalar, ...]
    weights: tuple[Scalar, ...]
    discrete: ClassVar[bool] = True

    @classmethod
    def unweighted(cls, values: Iterable[Scalar]) -> Points:
        own = tuple(values)
        return cls(own, (fmpq(1),) * len(own))

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        held = (s.free_symbols for s in self.values + self.weights if not isinstance(s, fmpq))
        return NO_SYMBOLS.union(*held)

    @property
    def labelled(self) -> bool:
        return label_of(self.values[0]) is not None

    @property
    def lower(self) -> Scalar | None:
        unordered = self.labelled or (self.symbols and any(map(symbols_of, self.values)))
        return None if unordered else self.values[0]

    @property
    def upper(self) -> Scalar | None:
        return None if self.lower is None else self.values[-1]

    def subs(self, values: Mapping[Symbol, Scalar]) -> Points:
        if self.symbols.isdisjoint(values):
            return self
        own = tuple(substitute(s, values) for s in self.values)
        weights = tuple(substitute(s, values) for s in self.weights)
        if own == self.values or len(own) == 1:
            return Points(own, weights)
        # Formulas may come to the same value, or out of order.
        merged: dict[Scalar, Scalar] = {}
        for value, weight in zip(own, weights, strict=True):
            merged[value] = merged.get(value, fmpq()) + weight
        order = [*merged]
        if not any(symbols_of(s) or label_of(s) for s in order):
            order.sort(key=cmp_to_key(_difference_sign))
        return Points(tuple(order), tuple(map(merged.__getitem__, order)))


Axis: TypeAlias = Interval | Integers | Points

FEW_CASES = 16
"""Joint values of finite variables that are taken one by one, as by hand. More make a table."""


def size_of(axis: Axis) -> int:
    """The number of values of a finite axis, and 0 for any other."""
    if isinstance(axis, Points):
        return len(axis.values)
    lower, upper = as_integer(axis.lower), as_integer(axis.upper)
    return upper - lower + 1 if axis.discrete and lower is not None and upper is not None else 0


def are_many(sizes: Iterable[int]) -> bool:
    """Whether finite variables of these sizes are several, with more than a few joint values."""
    varying = [size for size in sizes if size > 1]
    return len(varying) > 1 and math.prod(varying) > FEW_CASES


@compared
class Region:
    """The parameters to sum or integrate over, and where.

    The ends of an axis are constants; an end that holds a symbol is one of the `conditions`.
    Each of `simplices` lists shares that total 1: each has the axis (0, 1), and the integral runs
    over all but one of them. `given` is what is known of symbols that have no axis.
    """

    axes: Mapping[Symbol, Axis] = field(default_factory=dict)
    conditions: tuple[Condition, ...] = ()
    simplices: tuple[tuple[Symbol, ...], ...] = ()
    given: tuple[Condition, ...] = ()

    def __and__(self, other: Region) -> Region:
        if self is EVERYWHERE or other is EVERYWHERE:
            return other if self is EVERYWHERE else self
        return Region(
            {**self.axes, **other.axes},
            _merged(self.conditions, other.conditions),
            self.simplices + other.simplices,
            _merged(self.given, other.given),
        )

    @cached_property
    def variables(self) -> frozenset[Symbol]:
        return frozenset(self.axes)

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """Every symbol that the region depends on, its own variables included."""
        if not (self.conditions or self.point_symbols):
            return self.variables
        return self.variables.union(self.point_symbols, *[c.symbols for c in self.conditions])

    @cached_property
    def point_symbols(self) -> frozenset[Symbol]:
        """The symbols in the values and weights of its finite axes."""
        return NO_SYMBOLS.union(*[a.symbols for a in self.axes.values() if isinstance(a, Points)])

    @cached_property
    def lacking(self) -> list[Feature]:
        """Which of discrete axes, conditions and simplices it has none of."""
        found: list[Feature] = [] if any(a.discrete for a in self.axes.values()) else ["sums"]
        if not self.conditions:
            found.append("conditions")
        return found if self.simplices else [*found, "shares"]

    @cached_property
    def box(self) -> Mapping[Symbol, Range]:
        """Bounds for each symbol, from its axis and from linear conditions on it alone."""
        box = {x: (axis.lower, axis.upper) for x, axis in self.axes.items()}
        for fact in (*self.conditions, *self.given):
            if fact.bound is not None:
                x, end, side = fact.bound
                lower, upper = box.get(x) or assumed_range(x)
                old = lower if side > 0 else upper
                if old is None or (not symbols_of(old) and balls.sign(end - old) == side):
                    box[x] = (end, upper) if side > 0 else (lower, end)
        return box

    def facts(self) -> tuple[Condition, ...]:
        """Inequalities that hold inside the region: its conditions, and the ends of its axes."""
        ends = [
            Condition((variable(x) - end) * side, ">=" if axis.discrete else ">")
            for x, axis in self.axes.items()
            for end, side in ((axis.lower, 1), (axis.upper, -1))
            if end is not None
        ]
        return (*ends, *self.conditions, *self.given)

    def near(self, symbols: frozenset[Symbol]) -> Region:
        """A region that holds this one: the conditions on some symbols, and the axes that those
        involve. Its size does not grow with the rest, and nothing is given."""
        if not (self.conditions or self.simplices) and len(held := symbols & self.variables) < 2:
            same = len(held) == len(self.axes) and not self.given
            return self if same else Region({x: self.axes[x] for x in held})
        listed = sorted(symbols, key=attrgetter("name"))
        conditions = {c: None for x in listed for c in self._conditions_on.get(x, ())}
        simplices = tuple(s for s in self.simplices if not symbols.isdisjoint(s))
        held = symbols.union(*(c.symbols for c in conditions), *simplices) & self.variables
        axes = {x: self.axes[x] for x in sorted(held, key=self._places.__getitem__)}
        return Region(axes, tuple(conditions), simplices)

    @cached_property
    def _places(self) -> dict[Symbol, int]:
        return {x: i for i, x in enumerate(self.axes)}

    @cached_property
    def _conditions_on(self) -> dict[Symbol, list[Condition]]:
        found: dict[Symbol, list[Condition]] = {}
        for condition in self.conditions:
            for x in condition.symbols:
                found.setdefault(x, []).append(condition)
        return found

    def where(self, conditions: Iterable[Condition]) -> Region:
        merged = _merged(self.conditions, tuple(conditions))
        return Region(self.axes, merged, self.simplices, self.given)

    def along(self, x: Symbol, axis: Axis) -> Region:
        return Region({**self.axes, x: axis}, self.conditions, self.simplices, self.given)

    def without(self, variables: frozenset[Symbol]) -> Region:
        """What is left once some variables have been integrated out."""
        return Region(
            {x: axis for x, axis in self.axes.items() if x not in variables},
            tuple([c for c in self.conditions if variables.isdisjoint(c.symbols)]),
            tuple([shares for shares in self.simplices if variables.isdisjoint(shares)]),
            self.given,
        )


def _merged(first: tuple[Condition, ...], second: tuple[Condition, ...]) -> tuple[Condition, ...]:
    return tuple(dict.fromkeys(first + second)) if first and second else first or second


EVERYWHERE = Region()
