"""What follows the sums: the Bayes table of the variables that are left, and the answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel
from symbayes.derivation.claims import closing
from symbayes.derivation.display import quoted
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.tree import Equation, Fraction, Label, Node, Product, Prose, Step
from symbayes.exact.scalars import Symbol
from symbayes.explanation.in_numbers.bayes_table import entries
from symbayes.explanation.lessons.networks import tabulating
from symbayes.explanation.lessons.networks.elimination import Elimination
from symbayes.explanation.lessons.networks.potentials import (
    Case,
    Message,
    Potential,
    added,
    cases,
    named,
)
from symbayes.explanation.lessons.networks.statement import names
from symbayes.integration.rules.wording import MOST_ROWS, not_shown, table_rows
from symbayes.printing import text

_MOST_COLUMNS = 3  # of factors
_WIDEST = 42  # characters in their headings, beside which the other columns fit
_MOST_ADDED = 6


class Ending:
    """The `products` of the factors that an elimination leaves, and the `steps` that lead there.

    Where one factor is left, the last sum and the table of products are one step.
    """

    def __init__(self, elimination: Elimination, lead: Prose = ()) -> None:
        self.elimination = elimination
        sums, self.factors = elimination.summed()
        self.factors = self.factors or [Potential(Label("1"), {}, [fmpq(1)])]
        first, *others = self.factors
        defined = [s.equations[0].sides[0] for s in sums[-1:] if s.equations]
        lone = not others and defined == [first.node]
        self.last = first if lone and isinstance(first, Message) else None
        self.steps = [*elimination.opening(lead), *sums[: -1 if lone else None]]
        held = {x for f in self.factors for x in f.levels}
        self.levels = {x: own for x, own in elimination.free.items() if x in held}
        self.products = Message(Label("", arguments=("product",)), self.factors, self.levels)
        self.rows = [*cases(self.levels)]
        if len(self.levels) > 1 or len(self.rows) > MOST_ROWS:
            cells = zip(self.rows, self.products.cells.flat, strict=True)
            self.rows = [row for row, cell in cells if cell != 0]
        self.total = added(self.products.cells.flat)
        self.rescaled = elimination.is_conditional and self.total != ONE

    @property
    def is_long(self) -> bool:
        return len(self.rows) > MOST_ROWS

    def _cell(self, row: Case) -> Kernel:
        return as_kernel(self.products.at(row))

    def _quoted(self, values: Sequence[Kernel]) -> list[Node]:
        return tabulating.quoted_from(self.products, values)

    def added(self, rows: Sequence[Case]) -> Node:
        """The products of a few rows, or the total of many."""
        each = [self._cell(row) for row in rows if self.products.at(row) != 0]
        few = len(each) <= _MOST_ADDED and not (self.is_long and len(each) > 1)
        return sum_of(self._quoted(each if few else [added(map(self.products.at, rows))]))

    def table_step(
        self,
        *,
        shares: bool = False,
        only: Sequence[Case] | None = None,
        quantity: Potential | None = None,
    ) -> Step:
        """The products, perhaps with their `shares` of the total or the value of a `quantity`; or
        `only` those of the rows in an event."""
        products, listed = self.products, only or self.rows
        rows = table_rows(only) if only else self._telling()
        shown, variables = [*filter(None, rows)], names([*self.levels])
        words, chains, columns = self._multiplied(
            shown, (shares and self.rescaled) + bool(quantity)
        )
        worked = len(columns) == 1 and (self.last or self.factors[1:])
        cites = tabulating.unwritten(self.last or products, columns[0][1]) if worked else ()
        if only:
            words += (" The table has only the values of ", *variables, " in the event.")
        footer = [(self.added(only),) if only else tabulating.total_cell(products)]
        if shares and self.rescaled:
            each = "product" if self.factors[1:] else "entry"
            words += (f" The posterior is each {each} over their total.",)
            columns.append((("posterior",), tabulating.shares(products, shown)))
            footer.append((quoted(1),))
        if quantity is not None:
            columns.append(((quantity.label,), tabulating.values(quantity, shown)))
            footer.append(())
        words += (not_shown(rows, len(listed)),)
        table = tabulating.table_of(rows, columns, footer)
        return Step(words, chains, table, "brief", claims=(products.definition,), cites=cites)

    def _multiplied(
        self, rows: Sequence[Case], beside: int
    ) -> tuple[Prose, tuple[Equation, ...], list[tabulating.Column]]:
        """The words, the equation and the columns that give the products."""
        first, *others = self.factors
        columns: list[tabulating.Column]
        weights = self.rescaled or not self.elimination.targets
        name: Prose = ("product",) if others else (first.label,)
        name = name if weights or self.last else ("probability",)
        if self.last:
            words: Prose = ("Sum out ", *names([*self.last.summed]), ".")
            if not weights:
                words += (" That leaves the distribution of ", *names([*self.levels]), ".")
            return (
                words,
                (self.last.definition,),
                [(name, tabulating.worked(self.last, rows, beside))],
            )
        if not others:
            lead = (
                "That leaves these weights for " if weights else "That gives the distribution of "
            )
            columns = [(name, tabulating.values(self.products, rows))]
            return (lead, *names([*self.levels]), "."), (), columns
        headings = sum(len(text.inline(f.label)) for f in self.factors)
        if len(self.levels) > 1 or len(self.factors) > _MOST_COLUMNS or headings > _WIDEST:
            columns = [(name, tabulating.worked(self.products, rows, beside))]
        else:
            columns = [((f.label,), tabulating.values(f, rows)) for f in self.factors]
            columns.append((name, tabulating.values(self.products, rows)))
        if len(self.levels) > 1:
            return ("Multiply the factors for each case that can occur.",), (), columns
        return ("Multiply the factors for each value of ", *names([*self.levels]), "."), (), columns

    def _telling(self) -> list[Case | None]:
        """All of a few rows, or else the ends and the heaviest part."""
        rows, cells = self.rows, [*map(self._cell, self.rows)]
        if not self.is_long or any(cell.flat.symbols for cell in cells):
            return table_rows(rows)
        peak = max(range(len(rows)), key=lambda i: cells[i].ball().mid())
        kept = {0, len(rows) - 1, *range(peak - 2, peak + 3)}
        marked = [row if i in kept else None for i, row in enumerate(rows)]
        return [row for i, row in enumerate(marked) if row or marked[i - 1]]

    def marginal(self, x: Symbol) -> Message:
        return Message(named("P", "", [x]), [self.products], {x: self.levels[x]})

    def marginal_steps(self, x: Symbol) -> Iterator[Step]:
        """They end on the table of one variable."""
        yield self.table_step(shares=len(self.levels) == 1)
        if len(self.levels) == 1:
            return
        own = self.marginal(x)
        rows = [*cases(own.levels)]
        columns = [(("sum" if self.rescaled else "probability",), tabulating.values(own, rows))]
        columns += [(("posterior",), tabulating.shares(own, rows))] if self.rescaled else []
        words: Prose = ("Add the rows for each value of ", *names([x]))
        words += (", and divide by the total." if self.rescaled else ".",)
        table = tabulating.table_of(rows, columns)
        yield Step(words, table=table, detail="brief", claims=(own.definition,))

    def split(self, test: Potential) -> tuple[list[Case], list[Case]]:
        """The rows where a test holds, and the others."""
        sides: tuple[list[Case], list[Case]] = [], []
        for row in self.rows:
            sides[test.at({**self.elimination.fixed, **row}) == 0].append(row)
        return sides

    def probability_step(self, rows: Sequence[Case], label: Label, value: Kernel) -> Step:
        if not rows:
            return closing("No case that can occur is in the event.", label, value=value)
        if not self.rescaled:
            words = "Add the rows in the event." if rows[1:] else "One row is in the event."
            written = [self.added(rows)] * (1 < len(rows) <= _MOST_ADDED and not self.is_long)
            return closing(words, label, *written, value=value)
        words = "Add the rows in the event, and divide" if rows[1:] else "Divide the event's row"
        fraction = Fraction(self.added(rows), *self._quoted([self.total]))
        words += (
            f" by the total of all {len(self.rows):,} rows." if self.is_long else " by the total."
        )
        return closing(words, label, fraction, value=value)

    def weighed(self, quantity: Potential) -> list[tuple[Kernel, Kernel]]:
        """Each value of a quantity with its row's product, unless either is 0."""
        pairs = ((quantity.at(row), self.products.at(row)) for row in self.rows)
        return [(as_kernel(a), as_kernel(b)) for a, b in pairs if a != 0 and b != 0]

    def expectation_step(self, quantity: Potential, label: Label, value: Kernel) -> Step:
        pairs = self.weighed(quantity)
        if len(pairs) > _MOST_ADDED:
            (top,) = self._quoted([added(a * b for a, b in pairs)])
        else:
            factors = entries([a for a, _ in pairs]), self._quoted([b for _, b in pairs])
            top = sum_of([Product(pair, dotted=True) for pair in zip(*factors, strict=True)])
        if not self.rescaled:
            written = [top] * (len(pairs) <= _MOST_ADDED)
            words = "Weight each value by its probability, and add."
            return closing(words, label, *written, value=value)
        words = "Weight each value by its row, add, and divide by the total."
        return closing(words, label, Fraction(top, *self._quoted([self.total])), value=value)
