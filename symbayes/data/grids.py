"""The values of a finite prior, and the floats that stand for them wherever they meet it again.

`arange(-3, 3, 0.1)[40]` is 1.0000000000000036, which the prior reads as 1, and so must an event.
There is no tolerance: any other float, however close, keeps its own value.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import repeat
from typing import Any

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.data import floats
from symbayes.data.columns import items_of, read_column, read_items
from symbayes.data.reading import read_expression, read_scalar
from symbayes.exact.scalars import HALF, Scalar, to_sympy
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_FLOAT_RANGE = fmpq(10**300)  # beyond it, computing a point in floats might overflow


@record
class Grid:
    """The values of a finite prior, or a histogram's edges, and the column they were read from."""

    values: tuple[Scalar, ...]
    column: Any

    @classmethod
    def read(cls, values: Any, what: str) -> "Grid":
        column = read_column(values, what)
        return cls(read_values(column, what), column)

    def value_of(self, x: float) -> Scalar | None:
        """The value that was given as this float, or that the float is a computed copy of."""
        if x in self._given:
            return self._given[x]
        first, last, n = self.values[0], self.values[-1], len(self.values) - 1
        if not (isinstance(first, fmpq) and isinstance(last, fmpq)) or first == last:
            return None
        step = (last - first) / n
        k = int(((fmpq(*x.as_integer_ratio()) - first) / step + HALF).floor())
        if not 0 <= k <= n or self.values[k] != first + k * step:
            return None
        in_range = max(abs(first), abs(last)) < _FLOAT_RANGE
        return self.values[k] if in_range and x in _computed(first, step, n, k) else None

    @cached_property
    def _given(self) -> dict[float, Scalar]:
        pairs = zip(items_of(self.column), self.values, strict=True)
        return {float(item): value for item, value in pairs if _is_float(item)}

    @cached_property
    def readings(self) -> dict[Scalar, Scalar]:
        """The value for each float that would by itself be read as something else."""
        pairs = zip(items_of(self.column), self.values, strict=True)
        alone = ((read_scalar(item, "a value"), value) for item, value in pairs if _is_float(item))
        return {reading: value for reading, value in alone if reading != value}


def read_values(values: Any, what: str) -> tuple[Scalar, ...]:
    """The values of a prior. Floats evenly spaced up to rounding drift are that exact progression.

    >>> read_values([-0.2, -0.1, -2.7755575615628914e-17, 0.09999999999999998], "the values")
    (-1/5, -1/10, 0, 1/10)
    """
    items = items_of(read_column(values, what))
    steps = len(items) - 1  # a grid of a million steps has both its ends
    limits.require(steps, limits.POINTS, "points", "Use fewer values, or a continuous prior.")
    kinds = {kind.__name__ for kind in set(map(type, items))}
    if kinds - {"int"} and kinds <= {"int", "float", "float64", "float32"}:
        xs = [float(x) for x in items if type(x) is not int or abs(x) < 2**53]
        if len(xs) == len(items) and all(map(math.isfinite, xs)):
            exact = floats.progression(xs)
            if exact is not None:
                return tuple(exact)
    return read_items(items, what)


def _computed(first: fmpq, step: fmpq, n: int, k: int) -> Iterator[float]:
    """Point k as a product gives it, and as `arange`, `linspace` and a running total do."""
    start, gap, end = (int(q.p) / int(q.q) for q in (first, step, first + n * step))
    for each in (gap, (start + gap) - start, (end - start) / n):
        yield start + k * each
    yield reduce(operator.add, repeat(gap, k), start)


def _is_float(x: Any) -> bool:
    """Whether it is a float of Python, NumPy or SymPy, whose bits a Python float holds."""
    if isinstance(x, sympy.Float):
        return bool(x._prec <= 53)
    if getattr(x, "shape", None) == () and hasattr(x, "dtype"):
        return bool(x.dtype.kind == "f" and x.itemsize <= 8)
    return isinstance(x, float)


def snapped(x: Any, grids: Sequence[Grid]) -> Any:
    """A user's number, expression or event, with each float of a grid as its exact value."""
    if not grids:
        return x
    if _is_float(x):
        # SymPy writes mu - x as mu + (-x), so the sign may have been turned.
        signs = (1, -1) if math.isfinite(x) else ()
        found = ((side, grid.value_of(side * float(x))) for side in signs for grid in grids)
        return next((to_sympy(side * value) for side, value in found if value is not None), x)
    if not isinstance(x, sympy.Basic) or not x.args:
        return x
    read_expression(x, strict=False)  # refuses what is too deep to search
    return x.xreplace({number: snapped(number, grids) for number in x.atoms(sympy.Float)})


def snapped_datum(value: Scalar, grids: Sequence[Grid]) -> Scalar:
    """The same for an observation, which has been read as the decimal of its float."""
    drifted = (grid.readings for grid in grids if grid.readings)
    return next((readings[value] for readings in drifted if value in readings), value)
