"""A formula in letters at many points, as correctly rounded floats."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy
from flint import arb

from symbayes import limits
from symbayes.algebra.inequalities import Junction, parts_of
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.sorting import sorted_values
from symbayes.algebra.sweeps import BATCH, Array, Sweep
from symbayes.data.assignments import require_declared
from symbayes.data.columns import is_collection, items_of, read_items
from symbayes.data.labels import by_row, is_series
from symbayes.data.reading import shown
from symbayes.errors import InputError, InputTypeError, SymbayesError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.results import formatting
from symbayes.results.provisos import Provisos
from symbayes.runtime.progress import progress

Point: TypeAlias = dict[Symbol, Scalar]

_BITS = 112, 448  # the first rounds nearly every point, and the second is for sums that cancel


class Grid:
    """Arrays that broadcast: the different values of each symbol, and which is at each point."""

    def __init__(self, arrays: Mapping[Symbol, Any]) -> None:
        series = {x: values for x, values in arrays.items() if is_series(values)}
        first: Any = next(iter(series.values()), None)
        paired = {
            x: by_row(first, values, f"the values of {x.name}")
            for x, values in series.items()
            if not values.index.equals(first.index)
        }
        read = {x: _distinct(x, values) for x, values in {**arrays, **paired}.items()}
        self.values = {x: values for x, (values, _) in read.items()}
        try:
            self.shape = numpy.broadcast_shapes(*(places.shape for _, places in read.values()))
        except ValueError:
            shapes = ", ".join(f"{places.shape} for {x.name}" for x, (_, places) in read.items())
            raise InputError(
                f"The arrays do not broadcast: their shapes are {shapes}. Give them one shape, or "
                "for every pair of values give one as a column, as in a[:, None]."
            ) from None
        self.size = int(numpy.prod(self.shape, dtype=object))
        limits.require(self.size, limits.POINTS, "points", "Evaluate it on fewer at a time.")
        places = {x: numpy.broadcast_to(p, self.shape).ravel() for x, (_, p) in read.items()}
        self.points = Sweep(self.values, places, self.size)


def _distinct(x: Symbol, values: Any) -> tuple[Array, Array]:
    """The different values in increasing order, and the place of each item among them."""
    what = f"the values of {x.name}"
    if hasattr(values, "__array__"):
        array = numpy.asanyarray(values)
    else:
        array = numpy.array([*values] if is_collection(values) else values, dtype=object)
    items = array.ravel()
    plain = array.dtype.kind in "biuf" and not numpy.ma.is_masked(array)
    if plain := plain and numpy.isfinite(items).all():
        items, places = numpy.unique(numpy.asarray(items), return_inverse=True)
    found = read_items(items_of(items) if plain else items, what)
    for value in found:
        if symbols_of(value):
            raise InputTypeError(
                f"Among {what} is {shown(value)}, which has no digits. Give numbers, or put "
                "formulas in with .subs."
            )
        require_declared(x, value)
    if not plain:
        rank = {value: i for i, value in enumerate(sorted_values([*{*found}]))}
        found, places = tuple(rank), numpy.array([rank[value] for value in found], numpy.intp)
    return numpy.fromiter(found, object), places.reshape(array.shape)


def floats(provisos: Provisos, grid: Grid, exact: Callable[[Point], Kernel]) -> Array:
    """The value at each point: from one ball if that rounds, and else from the `exact` value,
    which also refuses a point that breaks a condition."""
    found, points = numpy.full(grid.size, numpy.nan), grid.points
    stated = (s for s in parts_of(provisos.valid) if s.symbols <= grid.values.keys())

    def settle(where: Array) -> None:
        for i in progress(numpy.flatnonzero(where).tolist(), "points"):
            try:
                found[i] = formatting.to_float(exact(points.point(i)), underflow=True)
            except SymbayesError as error:
                index = ", ".join(map(str, numpy.unravel_index(i, grid.shape)))
                raise type(error)(f"At index [{index}]: {error}" if index else error) from None

    with balls.working(_BITS[0]):
        valid = points.holds(Junction(True, tuple(stated)))
    settle(~valid)
    for bits in _BITS[: 1 + provisos.kernel.closed]:
        left = numpy.flatnonzero(numpy.isnan(found))
        for start in progress(range(0, left.size, BATCH), "batches of points"):
            rows = left[start : start + BATCH]
            with balls.working(bits):
                found[rows] = _certain(points.at(rows).kernel(provisos.kernel))
    settle(numpy.isnan(found))
    return found.reshape(grid.shape)


def _certain(enclosures: Array) -> Array:
    """For each ball, the finite float to which all of it rounds, or NaN if there is none."""
    ends = [[*map(end, enclosures)] for end in (arb.lower, arb.upper)]
    below, above = rounded = numpy.array([[*map(float, end)] for end in ends])
    for side, i in numpy.argwhere(abs(rounded) < sys.float_info.min).tolist():
        rounded[side, i] = formatting.nearest_float(ends[side][i])
    return numpy.where((below == above) & numpy.isfinite(above), above, numpy.nan)
