"""A variable whose values are formulas in finite variables, as a step of a random walk is, gets
the list of all that it can reach, and a table of their probabilities."""

import graphlib
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from flint import fmpq

from symbayes import limits
from symbayes.algebra.kernel import Kernel, as_kernel, product
from symbayes.algebra.lookups import Cell, Lookup
from symbayes.algebra.regions import Axis, Points
from symbayes.algebra.terms import Term
from symbayes.errors import DivisionError
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.numerics.series.finite import finite_range
from symbayes.runtime.progress import progress

_FEW_MOVING = 3  # are as quick to take value by value


def with_fixed_points(term: Term, few: int = _FEW_MOVING) -> Term:
    """The same sum, with constant values for each such variable, if they are more than `few`."""
    axes = dict(term.region.axes)
    moving = {x: a for x, a in axes.items() if isinstance(a, Points) and _is_moving(a)}
    if sum(len(axis.values) > 1 for axis in moving.values()) <= few:
        return term
    tables = []
    order = graphlib.TopologicalSorter({x: sorted(a.symbols, key=str) for x, a in moving.items()})
    for x in progress([*filter(moving.__contains__, order.static_order())], "variables"):
        if found := _tabulated(x, moving[x], axes):
            axes[x], table = found
            tables.append(table)
    return Term(product((term.kernel, *tables)), replace(term.region, axes=axes))


def _is_moving(axis: Points) -> bool:
    return bool(axis.symbols) and any(map(symbols_of, axis.values))


def _constants(axis: Axis | None) -> Sequence[Scalar]:
    if isinstance(axis, Points):
        return () if _is_moving(axis) else axis.values
    return [*map(fmpq, (axis and finite_range(axis)) or ())]


def _tabulated(
    x: Symbol, axis: Points, axes: Mapping[Symbol, Axis]
) -> tuple[Points, Kernel] | None:
    """None unless its values hold only finite variables, and then are fractions."""
    held = frozenset().union(*map(symbols_of, axis.values))
    levels = {y: tuple(_constants(axes.get(y))) for y in sorted(axis.symbols, key=str)}
    levels = {y: own for y, own in levels.items() if own or y in held}
    if not 0 < math.prod(map(len, levels.values())) <= limits.CASES:
        return None
    rows = []
    for case in itertools.product(*levels.values()):
        at = dict(zip(levels, case, strict=True))
        row: dict[Scalar, Scalar] = {}
        for formula, weight in zip(axis.values, axis.weights, strict=True):
            try:
                value = substitute(formula, at)
                row[value] = row.get(value, fmpq()) + substitute(weight, at)
            except DivisionError:  # at values that another factor may rule out
                return None
        rows.append({value: w for value, w in row.items() if w != 0})
    reached = {value for row in rows for value in row}
    values = tuple(sorted(value for value in reached if isinstance(value, fmpq)))
    if not 0 < len(values) == len(reached) or len(rows) * len(values) > limits.TABLE_CELLS:
        return None
    places: dict[Scalar, int] = {v: i for i, v in enumerate(values)}
    cells: list[Cell] = [fmpq()] * (len(rows) * len(values))
    for start, row in zip(itertools.count(0, len(values)), rows, strict=False):
        for value, w in row.items():
            cells[start + places[value]] = w if isinstance(w, fmpq) else as_kernel(w)
    table = Lookup((*levels, x), (*levels.values(), values), tuple(cells), x)
    return Points.unweighted(values), as_kernel(table)
