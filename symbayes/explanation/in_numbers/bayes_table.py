"""The Bayes table: prior, likelihood, product and posterior for each of finitely many values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cmp_to_key, reduce

from flint import fmpq

from symbayes.algebra.evaluation import compare, sign
from symbayes.algebra.kernel import ONE, Kernel, as_kernel
from symbayes.derivation.claims import answering, closing
from symbayes.derivation.compact import column, compact, filled, in_fractions
from symbayes.derivation.display import decimal, quoted, settled, show
from symbayes.derivation.formulas import between, clauses, sum_of
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Label,
    Leaf,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
    Table,
    equation,
    step,
)
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation import naming
from symbayes.explanation.in_numbers.integral_steps import added, board_fractions
from symbayes.integration.rules.wording import not_shown
from symbayes.runtime.records import record

_MOST_ADDED = 4  # products that are written out on the way to their total


@record
class Row:
    """One hypothesis. The verifier holds its likelihood to a `written` formula, and its cell shows
    the `factors` that give it."""

    name: Prose
    prior: Kernel
    likelihood: Kernel
    value: Scalar | None = None
    written: Node | None = None
    factors: Node | None = None

    @classmethod
    def of(cls, value: Scalar, prior: Kernel, likelihood: Kernel) -> Row:
        """The hypothesis that the variable has this value."""
        return cls((quoted(value),), prior, likelihood, value)

    @property
    def product(self) -> Kernel:
        return self.prior * self.likelihood


def entries(kernels: Sequence[Kernel]) -> list[Node]:
    """Numbers that are quoted from a table, as its cells hold them."""
    return [node for cell in column(kernels) for node in cell if isinstance(node, Node)]


def entries_added(kernels: Sequence[Kernel]) -> Node:
    return sum_of(entries(kernels))


class BayesTable:
    """The rows for the values of `x`, or for models if that is None. A row that is None stands for
    some that are left out, of `count` in all. The products of all of them add up to the `total`."""

    def __init__(
        self,
        x: Symbol | None,
        rows: Sequence[Row | None],
        total: Kernel,
        likelihood: Prose = ("likelihood",),
        count: int | None = None,
    ) -> None:
        self.x, self.rows, self.total, self.likelihood = x, rows, total, likelihood
        self.count = count or len(rows)
        self.shown = [row for row in rows if row]

    @property
    def complete(self) -> bool:
        return None not in self.rows

    def row(self, value: Scalar) -> Row | None:
        return next((row for row in self.shown if row.value == value), None)

    def step(self, reason: Prose, from_decimals: bool = False) -> Step:
        """The table. It has no posterior if the data are impossible."""
        width = 4 if self.total.symbols or sign(self.total) != 0 else 3
        scale = self.total**-1 if width == 4 else ONE
        numbers = [
            None if r is None else [r.prior, r.likelihood, r.product, r.product * scale]
            for r in self.rows
        ]
        *cells, totals = filled([*numbers, [ONE, ONE, self.total, ONE]])
        assert totals is not None
        for i, (row, line) in enumerate(zip(self.rows, cells, strict=True)):
            if row and line and row.factors:
                worked = (Quantity(row.factors, row.likelihood), " = ", *line[1])
                cells[i] = (line[0], worked, *line[2:])
        values = [row.value for row in self.shown if row.value is not None]
        names = iter(column([*map(as_kernel, values)]) or [row.name for row in self.shown])
        header = (("prior",), self.likelihood, ("product",), ("posterior",))
        table = Table(
            (("model",) if self.x is None else naming.names([self.x]), *header[:width]),
            tuple(line and (next(names), *line[:width]) for line in cells),
            (("total",), totals[0], (), *totals[2:width]),
        )
        hidden = not_shown(self.rows, self.count)
        claims = tuple(self._claims())
        return Step(
            (*reason, hidden), (), table, "brief", claims=claims, from_decimals=from_decimals
        )

    def _claims(self) -> Iterator[Equation]:
        """That each likelihood is as it was written, and that the columns have their totals."""
        for row in self.shown:
            if row.written is not None:
                yield equation(row.written, quoted(row.likelihood, compact(row.likelihood)))
        if self.complete:
            for parts, whole in (
                ([row.prior for row in self.shown], ONE),
                ([row.product for row in self.shown], self.total),
            ):
                terms = [Quantity(Label("cell"), part) for part in parts]
                yield Equation((sum_of(terms), Quantity(Label("total"), whole)))

    def total_step(self, label: Label, name: str = "marginal likelihood") -> Step:
        products = [row.product for row in self.shown]
        few = len(self.rows) <= _MOST_ADDED and in_fractions([*products, self.total])
        sides = added(products) if few else ()
        return closing(f"The {name} is the total of the products.", label, *sides, value=self.total)

    def share(
        self,
        label: Label,
        values: Sequence[Scalar],
        value: Kernel,
        within: Sequence[Scalar] | None = None,
    ) -> Step | None:
        """The posterior probability of some values, perhaps given that x is `within` some others.
        None if the table has no row for one of them."""
        top, bottom = ([*filter(None, map(self.row, some))] for some in (values, within or ()))
        if len(top) + len(bottom) < len(values) + len(within or ()):
            return None
        several = len(top) > 1
        words: Prose = ("Add the products for " if several else "Divide the product for ",)
        words += (*self._names(top), ", and divide by " if several else " by ")
        words += (
            ("the total of those for ", *self._names(bottom), ".") if bottom else ("the total.",)
        )
        under = entries_added([row.product for row in bottom] or [self.total])
        fraction = Fraction(entries_added([row.product for row in top]), under)
        return closing(words, label, fraction, value=value)

    def _names(self, rows: Sequence[Row]) -> Prose:
        """A label speaks for itself, and a number needs its letter."""
        plain = self.x is None or label_of(rows[0].value) is not None
        return (*(() if plain else (Leaf(self.x), " = ")), *clauses(row.name for row in rows))

    def two_routes(self) -> Iterator[Step]:
        """Bayes' theorem and plain rescaling, side by side at one value."""
        assert self.x is not None
        whole, shown = self.total, self.shown
        yield self.total_step(Label("m"))
        row = shown[len(shown) // 2]
        if not whole.symbols:
            row = max(shown, key=lambda r: cmp_to_key(compare)(r.product))
        label = Label("P", arguments=(*naming.names([self.x]), " = ", *row.name, " | data"))
        posterior = row.product / whole
        ending = settled(posterior)
        plain = whole.symbols or in_fractions([row.prior, row.likelihood, whole])
        own, like, under = (
            compact(k) if plain or in_fractions([k]) else Quantity(decimal(k, 6), k)
            for k in (row.prior, row.likelihood, whole)
        )
        bayes = Fraction(Product((own, like), dotted=True), under)
        ending = ending if plain or in_fractions([posterior]) else ending[-1:]
        reason = (
            "Bayes' theorem gives the last column: prior times likelihood, over the marginal "
            "likelihood. For example,"
        )
        yield from answering(
            [step(reason, label, bayes, *ending, detail="brief")], label, posterior
        )
        weights = [r.product for r in shown]
        readable = self.complete and in_fractions([w / whole for w in weights])
        products = board_fractions(weights) if readable else None
        words = (
            "Rescaling the products to total 1 gives the same, because their total is the "
            "marginal likelihood."
        )
        if products is None:
            yield replace(step(words), abridged=())
            return
        unit = reduce(fmpq.gcd, products)
        shares = [show(product / unit) for product in products]
        claimed = (quoted(w / unit, share) for w, share in zip(weights, shares, strict=True))
        ratio = (" They are in the ratio ", *between(" : ", claimed), ".")
        share = Fraction(shares[shown.index(row)], show(sum(products) / unit))
        yield replace(step((words, *ratio), label, share, *ending), abridged=())

    def remarks(self) -> Iterator[Step]:
        """What follows the table when the posterior itself was asked for, and no query needs."""
        return iter(())
