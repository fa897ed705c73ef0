"""The letters of a lesson with an index, some of which have a value in each group."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.cells import factorised
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.rows import Entry, Frame, Statistic
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import listed
from symbayes.derivation.indexed import spelt_out
from symbayes.derivation.tree import Equation, Label, Leaf, Prose, Table
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    from_sympy,
    symbols_of,
    variable,
)
from symbayes.explanation.letters.legend import Legend, is_decimal
from symbayes.explanation.tabulating import figure
from symbayes.integration.rule import Named
from symbayes.printing.letters import parts

_MOST_ROWS, _FIRST_ROWS, _LAST_ROWS = 20, 6, 3  # of a table with a row for each group


class GroupLegend(Legend):
    """An `Entry` is one of the `columns`, or is defined by them, as a weight wⱼ is."""

    def __init__(self, own: Iterable[Symbol], tags: Sequence[str]) -> None:
        super().__init__(own)
        self.tags = tags
        """What the index is in each group."""
        self.index = self.name("j", "k", "l", "i")
        self.columns: dict[Entry, Sequence[Scalar]] = {}
        self.unlisted: set[Entry] = set()
        """The columns that no table shows, since no posterior depends on them."""
        self.sums: list[Statistic] = []
        """Those over the groups."""
        self.size = self.given(fmpq(len(tags)), self.index.upper(), "K", "G")

    def entry(self, *wishes: str) -> Entry:
        """A letter with the index, on a stem that has no other use."""
        used = {name.stem for name in self.own}
        stem = self.name(*(wish for wish in wishes if parts(wish).stem not in used), "u", "r")
        return Entry(stem, self.index)

    def column(self, values: Sequence[Scalar], *wishes: str) -> Entry:
        self.columns[entry := self.entry(*wishes)] = values
        return entry

    def define_each(self, formula: Scalar, *wishes: str) -> Poly:
        """A new letter for a formula that has a value in each group."""
        self.formulas[entry := self.entry(*wishes)] = formula
        return self.set(entry, self.value(formula))

    @property
    def frame(self) -> Frame:
        return Frame(self.columns)

    def entries(self, named: Named) -> list[Entry]:
        """The columns that a family's arguments hold, outside their sums over the groups."""
        formulas = (self.written_out(variable(x)) for x in named.symbols)
        held = NO_SYMBOLS.union(*map(symbols_of, formulas))
        return [x for x in self.columns if x in held]

    def showing(self, x: Symbol, kernel: Kernel) -> Kernel:
        """The kernel with its formula in place of each letter that hides x."""
        for letter, formula in reversed(self.formulas.items()):
            if letter in kernel.symbols and x in self.held([letter]):
                kernel = kernel.subs({letter: formula})
        return self.tidied(kernel)

    def tidied(self, kernel: Kernel) -> Kernel:
        return tidied(kernel, self.facts)

    def held(self, symbols: Iterable[Symbol]) -> frozenset[Symbol]:
        """Some symbols, and all that they depend on through definitions and sums."""
        return self.behind(self.behind(symbols))

    def varying(self, kernel: Kernel, variables: Iterable[Symbol]) -> frozenset[Symbol]:
        """The symbols of a kernel that change with some variables."""
        moving = frozenset(variables)
        return frozenset(x for x in kernel.symbols if self.held([x]) & moving)

    def over_groups(self, chain: Equation, *more: Statistic) -> Equation:
        """A chain that is true of these data, with its products and sums over the groups."""
        defined = [(x, show(f)) for x, f in reversed(self.formulas.items())]
        sums = [(x, spelt_out(x, self.frame)) for x in dict.fromkeys((*self.sums, *more))]
        given = {x: v for x, v in self.values.items() if x not in self.formulas}
        known = (self.opened(c).subs(given) for c in (*self.facts, *chain.assuming))
        plain = (c for c in known if not any(isinstance(x, Entry | Statistic) for x in c.symbols))
        return replace(
            chain,
            where=(*defined, *sums, *defined, *((x, show(v)) for x, v in given.items())),
            assuming=tuple(dict.fromkeys(c for c in plain if c.symbols)),
        )

    def in_group(self, s: Scalar, j: int) -> Scalar:
        """The value of a formula in one group."""
        s = self.written_out(s)
        values: dict[Symbol, Scalar] = {x: column[j] for x, column in self.columns.items()}
        values |= {x: self.total(x) for x in symbols_of(s) if isinstance(x, Statistic)}
        return cancel(substitute(s, self.values | values))

    def total(self, of: Statistic) -> Scalar:
        terms = (self.in_group(from_sympy(of.body), j) for j in range(len(self.tags)))
        return cancel(balanced(operator.add, terms, fmpq()))

    def at(self, j: int, needed: Iterable[Symbol]) -> Legend:
        """An ordinary legend, in which the letters that are `needed` have one group's numbers."""
        legend = self.copy()
        for x in sorted(self.behind(needed), key=str):
            if isinstance(x, Entry | Statistic) or x in self.formulas:
                legend.set(x, self.in_group(from_sympy(x), j))
        return legend

    def listing_in(self, j: int, entries: Sequence[Entry]) -> Prose:
        """y₁ = 28 and σ₁ = 15."""
        own = (Leaf(Entry(x.column, self.tags[j])) for x in entries)
        pairs = zip(own, (quoted(self.columns[x][j]) for x in entries), strict=True)
        return listed(Label("", arguments=(x, " = ", value)) for x, value in pairs)

    @property
    def from_decimals(self) -> bool:
        firsts = (v for column in self.columns.values() for v in column[:_MOST_ROWS])
        return super().from_decimals or any(map(is_decimal, firsts))

    def table(self, columns: Sequence[tuple[Prose, Iterable[Scalar]]]) -> tuple[Table, str]:
        """A row for each group that is shown, and the sentence that says which are not."""
        rows, hidden = shown_rows(len(self.tags))
        cells = zip(*(map(cell, column) for _, column in columns), strict=True)
        lines = (None if j is None else ((self.tags[j],), *next(cells)) for j in rows)
        header = ((Leaf(Symbol(self.index)),), *(name for name, _ in columns))
        return Table(header, tuple(lines)), hidden

    def down(self, s: Scalar) -> Iterator[Scalar]:
        """A formula's values in the rows that a table shows."""
        return (self.in_group(s, j) for j in shown_rows(len(self.tags))[0] if j is not None)


def tidied(kernel: Kernel, facts: tuple[Condition, ...]) -> Kernel:
    """A kernel in letters with its bases factorised, and whatever then cancels gone."""
    found = factorised(kernel, Region(dict.fromkeys(kernel.symbols, Interval()), given=facts))
    return Kernel(found.coefficient, found.powers, cancel(found.exponent))


def indexed_by(parameters: Sequence[Symbol], own: frozenset[Symbol]) -> tuple[GroupLegend, Entry]:
    """A legend with a group for each parameter, and the entry that stands for them. The index runs
    over their subscripts, if they are built on one letter."""
    names = [parts(x.name) for x in parameters]
    stem = names[0].stem
    if all(name.stem == stem and name.subscript and not name.accent for name in names):
        legend = GroupLegend(own, [name.subscript for name in names])
        return legend, Entry(stem, legend.index)
    legend = GroupLegend(own, [str(j + 1) for j in range(len(names))])
    return legend, legend.entry("theta", "phi", "psi")


def shown_rows(count: int) -> tuple[list[int | None], str]:
    """The rows that a table shows, and the sentence that says how many it does not."""
    if count <= _MOST_ROWS:
        return list(range(count)), ""
    hidden = f" Of its {count:,} rows, {count - _FIRST_ROWS - _LAST_ROWS:,} are not shown."
    return [*range(_FIRST_ROWS), None, *range(count - _LAST_ROWS, count)], hidden


def cell(value: Kernel | Scalar) -> Prose:
    return (quoted(value, figure(as_kernel(value))),)
