"""A formula in letters at many points, as correctly rounded floats."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy
import sympy

from symbayes import limits
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.inequalities import TRUE, Sign, Statement, every
from symbayes.algebra.kernel import ZERO, Kernel
from symbayes.data.assignments import require_declared
from symbayes.data.columns import is_collection, read_items
from symbayes.data.labels import by_row, is_series
from symbayes.data.reading import shown
from symbayes.errors import InputError, InputTypeError, SymbayesError
from symbayes.exact import balls
from symbayes.exact.functions import record_of
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.results import formatting
from symbayes.results.provisos import Provisos
from symbayes.results.substitution import settle
from symbayes.runtime.progress import progress

Array: TypeAlias = numpy.ndarray[Any, Any]
Point: TypeAlias = dict[Symbol, Scalar]

_BITS = 96  # enough to round nearly every point at the first try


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
        self.places = {x: numpy.broadcast_to(p, self.shape).ravel() for x, (_, p) in read.items()}

    def point(self, i: int) -> Point:
        return {x: values[self.places[x][i]] for x, values in self.values.items()}

    def holds(self, statement: Statement) -> Array:
        """Where a statement is true. It is tested once for each set of values of its symbols."""
        own = [places for x, places in self.places.items() if x in statement.symbols]
        keys = numpy.vstack([numpy.zeros(self.size, numpy.intp), *own])
        _, first, where = numpy.unique(keys, axis=1, return_index=True, return_inverse=True)
        points = map(self.point, progress(first.tolist(), "points"))
        truths = numpy.array([settle(statement, point) == TRUE for point in points], dtype=bool)
        return truths[where.ravel()]


def _distinct(x: Symbol, values: Any) -> tuple[Sequence[Scalar], Array]:
    what = f"the values of {x.name}"
    if hasattr(values, "__array__"):
        array = numpy.asanyarray(values)
    else:
        array = numpy.array([*values] if is_collection(values) else values, dtype=object)
    items = array.ravel()
    if array.dtype.kind in "biuf" and not numpy.ma.is_masked(array) and numpy.isfinite(items).all():
        items, places = numpy.unique(numpy.asarray(items), return_inverse=True)
    else:
        places = numpy.arange(array.size)
    found = read_items(items.tolist() if items.dtype == float else items, what)
    for value in found:
        if symbols_of(value):
            raise InputTypeError(
                f"Among {what} is {shown(value)}, which has no digits. Give numbers, or put "
                "formulas in with .subs."
            )
        require_declared(x, value)
    return found, places.reshape(array.shape)


def floats(provisos: Provisos, grid: Grid, exact: Callable[[Point], Kernel]) -> Array:
    """The value at each point: from one ball if that rounds, and else from the `exact` value,
    which also refuses a point that breaks a condition."""
    found = numpy.full(grid.size, numpy.nan)
    valid = numpy.ones(grid.size, dtype=bool)
    for statement in (*provisos.statements, *provisos.implied):
        valid &= grid.holds(statement) if statement.symbols <= grid.values.keys() else True
    if valid.all():
        with balls.working(_BITS):
            enclosed = {x: [*map(balls.ball, values)] for x, values in grid.values.items()}
        for kernel, case in _cases(provisos):
            for i in progress(numpy.flatnonzero(grid.holds(case)).tolist(), "points"):
                with balls.working(_BITS), suppress(SymbayesError):
                    at = {x: values[grid.places[x][i]] for x, values in enclosed.items()}
                    found[i] = formatting.certain_float(kernel.ball(at))
    left = numpy.flatnonzero(numpy.isnan(found) if valid.all() else ~valid)
    for i in progress(left.tolist(), "points"):
        try:
            found[i] = formatting.to_float(exact(grid.point(i)), underflow=True)
        except SymbayesError as error:
            index = ", ".join(map(str, numpy.unravel_index(i, grid.shape)))
            raise type(error)(f"At index [{index}]: {error}" if index else error) from None
    return found.reshape(grid.shape)


def _cases(provisos: Provisos) -> list[tuple[Kernel, Statement]]:
    """The reduced formula in each case, where it has balls; it is far quicker than the kernel."""
    if provisos.is_short:
        formula = provisos.formula
        calls = formula.atoms(sympy.Function) - formula.atoms(sympy.Piecewise)
        if all(record_of(g).real for g in calls):
            terms = terms_of_expression(formula)
            cases = [(t.kernel, every(map(Sign.of, t.region.conditions))) for t in terms]
            return [*cases, (ZERO, every(~case for _, case in cases))]
    return [(provisos.kernel, TRUE)]
