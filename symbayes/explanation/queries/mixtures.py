"""A probability or an expectation by the law of total probability: over the components of a
mixture, or over the values of a finite parameter."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import ONE, Kernel, as_kernel
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import filled, in_fractions
from symbayes.derivation.display import decimal, quoted
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.tree import (
    Explanation,
    Label,
    Leaf,
    Node,
    Over,
    Product,
    Prose,
    Quantity,
    Step,
    Table,
    step,
)
from symbayes.exact.scalars import NO_SYMBOLS, Symbol, symbols_of
from symbayes.explanation import naming
from symbayes.explanation.in_numbers.distribution_steps import conclusion
from symbayes.explanation.letters.formulas import figure
from symbayes.explanation.tabulating import telling_rows
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.univariate import Univariate
from symbayes.printing.constants import is_long
from symbayes.runtime.records import record

_MOST_COMPONENTS = 12  # each takes a row
_MOST_COLUMNS = 3  # values of a parameter, beside which a predictive's table fits a page
_MOST_IN_LINE = 6  # products that are added without a table

Query: TypeAlias = Callable[[tuple[Term, ...]], Worked]
"""Asks the question of some terms."""


class Component(NamedTuple):
    """Its `terms` total 1."""

    name: Prose
    weight: Kernel
    terms: tuple[Term, ...]


@record
class Components:
    """None stands for those left out. They may be the values of a `parameter`."""

    heading: Prose
    each: Prose
    rows: Sequence[Component | None]
    parameter: Symbol | None = None

    @property
    def symbols(self) -> frozenset[Symbol]:
        """The letters in its weights and its components."""
        rows = [row for row in self.rows if row]
        held = (t.symbols - t.region.variables for row in rows for t in row.terms)
        return NO_SYMBOLS.union(*held, *(row.weight.flat.symbols for row in rows))

    @classmethod
    def of_mixture(cls, x: Symbol, terms: Sequence[Term]) -> Components | None:
        """Where each piece is a family. Pieces of one family go by their ranges."""
        if len(terms) == 1 or any(term.symbols - {x} for term in terms):
            return None
        found = [cell for term in terms for cell in cells(term)]
        forms = [naming.recognise([x], [cell]) for cell in found[:_MOST_COMPONENTS]]
        known = [form for form in forms if form]
        if len(known) < max(2, len(found)) or {f.named.family for f in known} == {"PointMass"}:
            return None
        ranges = [form.cut for form in known if form.cut and form.named == known[0].named]
        by_range = len(ranges) == len(known) and not ranges[0].discrete
        names = (
            [(naming.show_range(a.lower, a.upper),) for a in ranges]
            if by_range
            else [form.description() for form in known]
        )
        weights = [integrate([cell]).kernel for cell in found]
        rows = zip(names, weights, found, strict=True)
        kept = [Component(name, w, (cell * w**-1,)) for name, w, cell in rows if sign(w)]
        if not by_range:  # a marginal has each component once for each of another variable's
            alike: dict[int, Component] = {}
            for i, row in enumerate(kept):
                j = next((j for j in alike if alike[j].name == row.name), i)
                alike[j] = row._replace(weight=row.weight + alike[j].weight) if j < i else row
            if len(alike) == 1 < len(kept):
                return None
            kept = [*alike.values()]
        return (
            cls(("range of ", Leaf(x)), ("within each range",), kept)
            if by_range
            else cls(("component",), ("under each component",), kept)
        )

    @classmethod
    def of_values(cls, source: Univariate, sampling: Sequence[Term]) -> Components | None:
        """A sampling model at each value of its parameter, if that has finitely many."""
        points = source.points()
        if points is None or any(map(symbols_of, points.values)):
            return None
        rows: list[Component | None] = []
        for i in telling_rows(source, points):
            if i is None:
                rows.append(None)
            elif (weight := source.probability_of(points, i)).flat.symbols or sign(weight):
                there = filter(None, (term.subs({source.x: points.values[i]}) for term in sampling))
                rows.append(Component((quoted(points.values[i]),), weight, tuple(there)))
        return cls((Leaf(source.x),), ("at each value of ", Leaf(source.x)), rows, source.x)

    def averaged(self, predictive: Univariate, role: str) -> Iterator[Step]:
        """The whole predictive distribution, from the sampling model at each value."""
        x, new, points = self.parameter, predictive.x, predictive.points()
        assert x is not None
        data = (" | data",) * role.startswith("posterior")
        head = "P" if predictive.discrete else "p"
        own = Label(head, arguments=(Leaf(new), " | ", Leaf(x)))
        weight = Label("P", arguments=(Leaf(x), *data))
        label = Label(head, arguments=(Leaf(new), *data))
        words = (
            *("By the law of total probability, ", label, " is the sum over ", Leaf(x), " of "),
            *(own, " times ", weight, "."),
        )
        if points is None or len(points.values) > naming.MOST_TABULATED:
            yield step(words, detail="brief")
            yield from conclusion([new], predictive.posed, role)
            return
        rows = [row for row in self.rows if row]
        rows *= len(self.rows) <= _MOST_COLUMNS and not predictive.symbols
        each = [Univariate(new, row.terms) for row in rows]
        cells = filled(
            [
                (
                    as_kernel(v),
                    *(d.at(v).kernel for d in each),
                    predictive.probability_of(points, i),
                )
                for i, v in enumerate(points.values)
            ]
        )
        given = (("given ", Leaf(x), " = ", *row.name) for row in rows)
        yield Step(words, table=Table(((Leaf(new),), *given, (label,)), cells), detail="brief")


def _as_tabulated(weights: Sequence[Kernel]) -> list[Node]:
    """All in fractions or all in decimals, as the column that they come from is."""
    if any(w.flat.symbols for w in weights):
        return [*map(figure, weights)]
    short = in_fractions(weights) and not any(is_long(w.exact) for w in weights)  # type: ignore[arg-type]
    return [figure(w) if short else Quantity(decimal(w), w) for w in weights]


def by_components(
    find: Callable[[], Components | None],
    query: Query,
    label: Label,
    subject: Prose,
    value: Kernel,
    otherwise: Explanation,
) -> Iterator[Step]:
    """The `subject` is the event or the quantity in the label."""
    found = find()
    if found and value.flat.symbols and not value.flat.symbols <= found.symbols:
        found = None  # the question has letters of its own
    if found is None:
        yield from otherwise()
        return
    rows = [row and (row.name, query(row.terms).kernel, row.weight) for row in found.rows]
    law = "probability" if label.head == "P" else "expectation"
    own: Prose = (Label(label.head, "", subject, label.brackets), " there")
    weight: Prose = ("weight",)
    if (x := found.parameter) is not None:
        given = label.arguments[len(subject) :]
        own = (Label(label.head, "", (*subject, " | ", Leaf(x)), label.brackets),)
        weight = (Label("P", arguments=(Leaf(x), *given)),)
    words = (f"By the law of total {law}, weight the {law} ", *found.each, ", and add.")
    if x is not None and len(rows) <= _MOST_IN_LINE and None not in rows:
        body = Product(tuple(w for w in (*own, *weight) if isinstance(w, Label)))
        _, heights, weights = zip(*filter(None, rows), strict=True)
        pairs = zip(map(figure, heights), _as_tabulated(weights), strict=True)
        products = [Product(pair, dotted=True) for pair in pairs]
        posed = Quantity(Over(body, (x,), discrete=True), value)
        yield closing(words, label, posed, sum_of(products), value=value)
        return
    *body_cells, totals = filled(
        [*(row and [row[2], row[1], row[1] * row[2]] for row in rows), [ONE, value, value]]
    )
    assert totals is not None
    shown = tuple(
        row and (row[0], *(line or ())) for row, line in zip(rows, body_cells, strict=True)
    )
    table = Table(
        (found.heading, weight, own, ("product",)), shown, (("total",), totals[0], (), totals[2])
    )
    yield Step(words, table=table, detail="brief")
    yield closing("The answer is the total of the products.", label, value=value)
