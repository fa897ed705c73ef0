"""Which values of a distribution a table shows, and how."""

from bisect import bisect_left

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Points
from symbayes.derivation.compact import filled
from symbayes.derivation.display import decimal, show_value
from symbayes.derivation.tree import Decimal, Node, Prose, Quantity, Step, Table
from symbayes.exact.scalars import digits_of
from symbayes.explanation.naming import names
from symbayes.integration.rules.wording import not_shown, table_rows
from symbayes.integration.univariate import Univariate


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
    return ("≈ ", node) if isinstance(shown, Decimal) and not shown.digits.exact else (node,)


def telling_rows(dist: Univariate, points: Points) -> list[int | None]:
    """Which rows a table of the points shows: all of a few, else its ends and its heaviest part."""
    count = len(points.values)
    if None not in (rows := table_rows(range(count))) or dist.symbols or not dist.terms:
        return rows
    from symbayes.numerics.floating.logarithms import to_float

    middle = bisect_left(points.values, dist.rough_quantiles([0.5])[0], key=to_float)
    start = max(0, min(middle - 2, count - 5))
    rows = []
    for i in sorted({0, *range(start, start + 5), count - 1}):
        rows += [i] if i == 0 or rows[-1] == i - 1 else [None, i]
    return rows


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
        for i in telling_rows(dist, points)
    ]
    return Table((names([dist.x]), ("probability",)), filled(rows))
