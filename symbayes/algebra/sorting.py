"""Constant scalars, sorted and searched by exact comparison."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any

from flint import fmpq

from symbayes.algebra.cuts import in_order
from symbayes.algebra.regions import Axis, Points
from symbayes.exact.scalars import Scalar


def outermost(ends: Iterable[Scalar | None], side: int) -> Scalar | None:
    """The least (−1) or the greatest (1) of some ends, where None is infinite."""
    listed = list(ends)
    finite = [end for end in listed if end is not None]
    if len(finite) < len(listed):
        return None
    extreme: Scalar = (max if side > 0 else min)(finite, key=in_order)
    return extreme


def left_to_right(axis: Axis) -> tuple[bool, Any]:
    """A key that sorts axes by their constant lower ends, with −∞ first."""
    return axis.lower is not None, in_order(axis.lower or fmpq())


def sorted_values(values: Iterable[Scalar]) -> list[Scalar]:
    """Constant scalars in order, each once."""
    listed = list(values)
    listed.sort(key=None if all(isinstance(v, fmpq) for v in listed) else in_order)
    return [v for i, v in enumerate(listed) if not i or v != listed[i - 1]]


def place_among(points: Points, value: Scalar) -> int | None:
    """Where a constant is among them. Numbers are in order, and labels as they were given."""
    if points.labelled:
        return points.values.index(value) if value in points.values else None
    i = position(points.values, value)
    return i if points.values[i : i + 1] == (value,) else None


def position(values: Sequence[Scalar], value: Scalar) -> int:
    """How many of some constants, which are in order, lie below a value."""
    return bisect_left(values, in_order(value), key=in_order)
