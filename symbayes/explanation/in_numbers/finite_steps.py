"""The queries of a distribution on finitely many values, worked from its table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from sympy.logic.boolalg import Boolean

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Integers, Points
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import filled
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import listed, sum_of
from symbayes.derivation.tree import (
    Annotated,
    Explanation,
    Fraction,
    Group,
    Label,
    Leaf,
    Node,
    Product,
    Prose,
    Step,
    Sum,
    Table,
)
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation.in_numbers.bayes_table import BayesTable, entries, entries_added
from symbayes.explanation.in_numbers.moment_steps import Earlier
from symbayes.explanation.naming import MOST_TABULATED, show_density
from symbayes.explanation.tabulating import telling_rows
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.events import within
from symbayes.integration.rules.wording import not_shown
from symbayes.integration.univariate import Univariate
from symbayes.runtime.records import record

_MOST_IN_LINE = 6  # terms that are added without a table


@record
class Finite:
    """A distribution of one variable, with the Bayes table that it comes from, if any."""

    dist: Univariate
    table: BayesTable | None

    def is_plain(self, dist: Univariate) -> bool:
        """Whether the probabilities of these values need no working of their own."""
        whole = self.dist.points()
        tabulated = self.table or (whole and len(whole.values) <= MOST_TABULATED)
        return dist.points() is not None and bool(tabulated or dist.is_one_kernel)

    def part(self, terms: Sequence[Term]) -> Univariate | None:
        """What an event leaves of the distribution, if it takes each value or leaves it."""
        x, regions = self.dist.x, [term.region for term in terms]
        undecided = (c.symbols - r.variables for r in regions for c in r.conditions)
        if any(x not in r.axes for r in regions) or any(undecided):
            return None
        part = Univariate(x, tuple(terms))
        return part if self.is_plain(part) else None


def explained(
    source: tuple[Symbol, tuple[Term, ...], Callable[[], BayesTable | None]],
    query: Callable[..., list[Step] | None],
    asked: Sequence[Any],
    result: Earlier,
) -> Iterator[Step]:
    """A query of this file, or else the result's own steps. The `source` is the variable, its
    terms and what finds its Bayes table."""
    x, terms, table = source
    discrete = all(term.region.axes[x].discrete for term in terms)
    finite = Finite(Univariate(x, terms), table()) if discrete else None
    steps = finite and query(finite, result.label, result.kernel, *asked)
    given = (c for t in terms for c in t.region.given if c.symbols.isdisjoint(t.region.variables))
    held = result.kernel.symbols.union(*(t.symbols for t in terms))
    known = tuple(c.expression() for c in dict.fromkeys(given) if c.symbols & held)
    yield from (replace(s, assuming=known) for s in steps) if steps else result.explanation()


def _few(part: Univariate | None) -> dict[Scalar, Kernel] | None:
    """The values in an event with their probabilities, if a line can hold them."""
    points = part.points() if part else None
    if part is None or points is None or len(points.values) > MOST_TABULATED:
        return None
    chances = {v: part.probability_of(points, i) for i, v in enumerate(points.values)}
    chances = {v: p for v, p in chances.items() if p.flat.coefficient} or chances
    return chances if len(chances) <= _MOST_IN_LINE else None


def probability(finite: Finite, label: Label, value: Kernel, worked: Worked) -> list[Step] | None:
    part = finite.part([part.term for part in worked.parts])
    if part is None:
        return None
    x, chances = part.x, _few(part)
    if chances is None:
        return [*_listed(part), closing("Add the last column.", label, value=value)]
    if finite.table and (share := finite.table.share(label, [*chances], value)):
        return [share]
    if len(chances) > 1:
        words = ("Add the probabilities of ", *listed(map(quoted, chances)), ".")
        return [closing(words, label, entries_added([*chances.values()]), value=value)]
    (only,) = chances
    term = part.terms[0]
    counted = isinstance(term.region.axes[x], Integers)
    if counted and part.is_one_kernel and finite.dist.is_one_kernel and x in term.kernel.symbols:
        words = ("Put ", Leaf(x), " = ", quoted(only), " into the formula.")
        return [closing(words, label, put_in(show_density(term), {x: show(only)}), value=value)]
    return [closing(("Read off the probability of ", quoted(only), "."), label, value=value)]


def conditional(
    finite: Finite, label: Label, value: Kernel, event: Boolean, given: Boolean
) -> list[Step] | None:
    top, bottom = (_few(finite.part(within(finite.dist.posed, e))) for e in (event & given, given))
    if not top or not bottom:
        return None
    if finite.table and (share := finite.table.share(label, [*top], value, [*bottom])):
        return [share]
    words = (
        *("The condition leaves ", *listed(map(quoted, bottom)), ". Take the share of "),
        *(*listed(map(quoted, top)), " in what is left."),
    )
    fraction = Fraction(*(entries_added([*some.values()]) for some in (top, bottom)))
    return [closing(words, label, fraction, value=value)]


def expectation(
    finite: Finite, label: Label, value: Kernel, subject: Node, quantity: Sequence[Term]
) -> list[Step] | None:
    dist = finite.dist
    points = dist.points()
    if points is None or not finite.is_plain(dist):
        return None

    def height(at: Scalar) -> Kernel:
        return integrate(filter(None, (t.subs({dist.x: at}) for t in quantity))).kernel

    rows = _rows(dist, points)
    possible = [row for row in rows if row is None or row[1].flat.coefficient]
    if len(possible) > _MOST_IN_LINE or None in rows:
        header = ((Leaf(dist.x),), ("probability",), (_bracketed(subject), " × probability"))
        cells = filled([r and (as_kernel(r[0]), r[1], height(r[0]) * r[1]) for r in possible])
        words = "Weight each value by its probability." + not_shown(rows, len(points.values))
        table = Step((words,), table=Table(header, cells))
        return [table, closing("Add the last column.", label, value=value)]
    values, chances = zip(*filter(None, possible), strict=True)
    pairs = zip(entries([*map(height, values)]), entries(chances), strict=True)
    products = sum_of([Product(pair, dotted=True) for pair in pairs])
    reason = ("Weight each value of ", subject, " by its probability, and add.")
    return [closing(reason, label, products, value=value)]


def _listed(part: Univariate) -> Iterator[Step]:
    points = part.points()
    assert points is not None
    rows = _rows(part, points)
    cells = filled([row and (as_kernel(row[0]), row[1]) for row in rows])
    words = "List the values in the event." + not_shown(rows, len(points.values))
    yield Step((words,), table=Table(((Leaf(part.x),), ("probability",)), cells))


def _rows(dist: Univariate, points: Points) -> list[tuple[Scalar, Kernel] | None]:
    shown = telling_rows(dist, points)
    return [
        None if i is None else (points.values[i], dist.probability_of(points, i)) for i in shown
    ]


def _bracketed(node: Node) -> Node:
    shown = node.shown if isinstance(node, Annotated) else node
    return Group(node) if isinstance(shown, Sum) else node


def mode(
    origin: Explanation, dist: Univariate, label: Node, value: Kernel, otherwise: Explanation
) -> Iterator[Step]:
    """Read off the table that the `origin` has ended on, if that has every value."""
    points = dist.points()
    table = [*origin()][-1].table if points and not dist.symbols else None
    if (
        points is None
        or table is None
        or None in table.rows
        or len(table.rows) < len(points.values)
    ):
        yield from otherwise()
        return
    highest = dist.probability_of(points, points.values.index(value.exact))
    words: Prose = ("The highest probability in the table is ", *entries([highest]), ".")
    yield closing(words, label, value=value)
