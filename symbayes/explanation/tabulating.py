"""Which values of a distribution a table shows, and how."""

import itertools
from bisect import bisect_left
from collections.abc import Sequence

import sympy

from symbayes.algebra.evaluation import enclosure, short_value
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.regions import Condition, Points
from symbayes.algebra.terms import Term
from symbayes.derivation.compact import column, filled
from symbayes.derivation.display import decimal, quoted, show_value
from symbayes.derivation.tree import Node, Prose, Quantity, Step, Table, is_rounded
from symbayes.exact.balls import midpoint
from symbayes.exact.scalars import Expr, Poly, Scalar, Symbol, digits_of, is_shallow, variable
from symbayes.explanation.naming import MOST_TABULATED, names, tabulated_axes
from symbayes.integration.engine import integrate
from symbayes.integration.rules.wording import MOST_ROWS, not_shown, table_rows
from symbayes.integration.univariate import Univariate

_HEAVIEST = 5  # rows that a long table shows where most of the probability lies
_MOST_COLUMNS = 6  # of a two-way table that fits a page


def figure(kernel: Kernel, longest: int = 24, digits: int = 6) -> Node:
    """The exact value if it has no more than the `longest` digits, and else certified `digits`."""
    if kernel.flat.symbols:
        return show_value(kernel)
    value = short_value(kernel, 400)
    short = value is not None and digits_of(value) <= longest
    return show_value(kernel) if short else decimal(kernel, digits)


def marked(node: Node) -> Prose:
    """A figure, after "≈" if it was rounded."""
    shown = node.shown if isinstance(node, Quantity) else node
    return ("≈ ", node) if is_rounded(shown) else (node,)


def is_by_cases(kernel: Kernel) -> bool:
    """Whether it chooses among formulas by the value of a variable, and so is best tabulated."""
    if any(isinstance(base, Lookup) for base in kernel.flat.powers):
        return True
    scalars = (kernel.exponent, *kernel.powers, *kernel.powers.values())
    return any(piecewise_in(s) for s in scalars if isinstance(s, Poly))


def piecewise_in(s: Scalar) -> set[Expr]:
    found: set[Expr] = set()
    for g in s.generators if isinstance(s, Poly) else ():
        if isinstance(g, Poly):
            found |= piecewise_in(g)
        elif not is_shallow(g):
            found |= g.atoms(sympy.Piecewise)
    return found


def telling_rows(dist: Univariate, points: Points, most: int = MOST_ROWS) -> list[int | None]:
    """Which rows a table of the points shows: all of a few, else its ends and its heaviest part.
    Labels have no ends, so the most probable are shown."""
    count = len(points.values)
    if count <= (MOST_TABULATED if points.labelled else most):
        return [*range(count)]
    if dist.symbols or not dist.terms:
        return table_rows(range(count))
    kept = _most_probable(dist) if points.labelled else _about_the_median(dist, points)
    rows: list[int | None] = []
    for i in (i for i, value in enumerate(points.values) if value in kept):
        rows += [i] if i == 0 or rows[-1:] == [i - 1] else [None, i]
    return rows if rows[-1] == count - 1 else [*rows, None]


def _most_probable(dist: Univariate) -> Sequence[Scalar]:
    points = dist.points()
    assert points is not None
    sizes = {
        value: midpoint(enclosure(dist.probability_of(points, i), 32))
        for i, value in enumerate(points.values)
    }
    return sorted(sizes, key=lambda value: -sizes[value])[:_HEAVIEST]


def _about_the_median(dist: Univariate, points: Points) -> Sequence[Scalar]:
    from symbayes.numerics.floating.logarithms import to_float

    values = points.values
    middle = bisect_left(values, dist.rough_quantiles([0.5])[0], key=to_float)
    start = max(0, min(middle - _HEAVIEST // 2, len(values) - _HEAVIEST))
    return values[0], *values[start : start + _HEAVIEST], values[-1]


def mass_step(reason: Prose, dist: Univariate) -> Step | None:
    """A step that tabulates a distribution, if it has several values and finitely many."""
    table, points = mass_table(dist), dist.points()
    if table is None or points is None or len(table.rows) < 2:
        return None
    return Step((*reason, not_shown(table.rows, len(points.values))), table=table, detail="brief")


def mass_table(dist: Univariate) -> Table | None:
    points = dist.points()
    if points is None:
        return None
    rows = [
        None if i is None else (as_kernel(points.values[i]), dist.probability_of(points, i))
        for i in telling_rows(dist, points, MOST_TABULATED)
    ]
    return Table((names([dist.x]), ("probability",)), filled(rows))


def joint_table(variables: Sequence[Symbol], terms: Sequence[Term]) -> Table | None:
    """Of a few finite variables: two ways with its margins for two, or else a row for each case
    that can occur."""
    if len(variables) > _MOST_COLUMNS or (found := tabulated_axes(variables, terms)) is None:
        return None
    sizes = [len(points.values) for points in found]
    cases = list(itertools.product(*(points.values for points in found)))
    chances = [probability_of(variables, case, terms) for case in cases]
    if len(sizes) == 2 and min(sizes) <= _MOST_COLUMNS and not any(p.flat.symbols for p in chances):
        return _two_way(variables, found, chances)
    rows = [
        [*map(as_kernel, case), p]
        for case, p in zip(cases, chances, strict=True)
        if p.flat.coefficient
    ]
    return Table(
        (*(names([x]) for x in variables), ("probability",)), filled(rows), keys=len(variables)
    )


def probability_of(
    variables: Sequence[Symbol], case: Sequence[Scalar], terms: Sequence[Term]
) -> Kernel:
    equal = [Condition(variable(x) - v, "==") for x, v in zip(variables, case, strict=True)]
    return integrate(Term(term.kernel, term.region.where(equal)) for term in terms).kernel


def _two_way(
    variables: Sequence[Symbol], axes: Sequence[Points], chances: Sequence[Kernel]
) -> Table:
    (x, y), (down, across) = variables, (points.values for points in axes)
    grid = [list(chances[i : i + len(across)]) for i in range(0, len(chances), len(across))]
    if len(across) > _MOST_COLUMNS:
        x, y, down, across, grid = y, x, across, down, [*map(list, zip(*grid, strict=True))]
    grid = [[*row, total(row)] for row in grid]
    *cells, totals = filled([*grid, [*map(total, zip(*grid, strict=True))]])
    header = (names([x]), *((*names([y]), " = ", quoted(v)) for v in across), ("total",))
    rows = zip(column([*map(as_kernel, down)]), cells, strict=True)
    body = tuple((name, *(row or ())) for name, row in rows)
    return Table(header, body, (("total",), *(totals or ())))
