"""The derivation of the Bayes factor for association in a table of counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self, TypeAlias

from flint import fmpq

from symbayes.algebra.kernel import Kernel, power
from symbayes.algebra.regions import Condition
from symbayes.algebra.rows import Entry, Frame
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import elided, product_of
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Indexed,
    Label,
    Leaf,
    Node,
    Prose,
    Quantity,
    Step,
    Table,
)
from symbayes.exact.scalars import Scalar, Symbol, add, symbols_of, variable
from symbayes.explanation.lessons.groups.legend import cell, shown_rows
from symbayes.explanation.lessons.groups.shares_lesson import Shares, average_in_gammas
from symbayes.explanation.lessons.standard_tests.wording import Wording
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.tabulating import figure
from symbayes.runtime.records import record

_H0, _H1 = Label("H", "0"), Label("H", "1")
_MOST_COLUMNS, _MOST_SETS = 10, 8


Stated: TypeAlias = tuple[str, tuple[Symbol, ...], Scalar, Sequence[Scalar]]
"""The name of some counts of the table, their shares, the concentration of each, and the counts."""


@record
class _Counts:
    name: str
    shares: Shares

    @classmethod
    def of(cls, stated: Stated) -> Self:
        name, shares, a, counts = stated
        return cls(name, Shares(shares, (a,) * len(shares), tuple(counts)))


def association_steps(
    table: Sequence[Sequence[Scalar]],
    fixed: str,
    associated: Sequence[Stated],
    independent: Sequence[Stated],
    label: Label,
    value: Kernel,
) -> Iterator[Step]:
    """The design `fixed` the total, or those of the rows or columns. Each hypothesis has its own
    sets of shares."""
    free, margins = ([*map(_Counts.of, sets)] for sets in (associated, independent))
    yield _table_step(table, fixed)
    line, other = ("row", "column") if fixed != "columns" else ("column", "row")
    cells, *sums = (quoted(own.shares.alphas[0]) for own in (free[0], *margins))
    if fixed == "total":
        words: Prose = (
            *(_H1, " is association: every cell has a share of its own, and the shares have a "),
            *("Dirichlet prior with the parameter ", cells, " for each. ", _H0, " is "),
            "independence: the share of a cell is that of its row times that of its column. The "
            "shares of the rows have a Dirichlet prior with the parameter ",
            *(sums[0], " for each, and those of the columns another, with ", sums[1], "."),
        )
    else:
        words = (
            *(
                _H1,
                f" is association: each {line} has shares of its own for the {other}s, under a ",
            ),
            *(
                "Dirichlet prior with the parameter ",
                cells,
                " for each. ",
                _H0,
                " is independence: ",
            ),
            *(f"all the {line}s have the same shares, under a Dirichlet prior with the ",),
            *("parameter ", sums[0], " for each."),
        )
    yield Step(words, detail="brief")
    legend = Legend(symbols_of(free[0].shares.alphas[0]))
    alpha, size, n = (variable(legend.letter(*w)) for w in (("alpha", "a"), ("K", "J"), ("n", "N")))
    y, share = Entry(legend.name("y", "x"), "j"), Entry("p", "j")

    def average(own: Shares) -> Equation:
        frame = Frame({y: own.counts, share: [*map(variable, own.symbols)]})
        values = own.alphas[0], fmpq(len(own.counts)), add(own.counts)
        where = (
            (min(s.free_symbols), show(v)) for s, v in zip((alpha, size, n), values, strict=True)
        )
        formula = average_in_gammas(alpha, size * alpha, y, n, frame)
        known = [Condition(own.alphas[0], ">")] * bool(symbols_of(own.alphas[0]))
        return Equation(
            (Label("D"), formula), posed=own.posed, where=tuple(where), assuming=tuple(known)
        )

    powers = Indexed("product", show(power(variable(share), variable(y))), Frame({y: ()}))
    words = (
        *("Under either, the likelihood is one multinomial constant times a factor ", powers),
        *(" for each set of shares ", Leaf(share), ", whose counts are ", Leaf(y), ". Take a set "),
        *("of ", show(size), " shares with the prior parameter ", show(alpha), ", whose counts "),
        *("total ", show(n), ". The prior mean of its factor is a ratio of gamma functions."),
    )
    yield Step(words, (average(margins[-1].shares),), detail="brief")
    sets = [*free, *margins]
    kept, hidden = shown_rows(len(sets))
    rows = (None if i is None else _row(sets[i]) for i in kept)
    header = (("counts",), (show(size),), (show(n),), (show(alpha),), (Label("D"),))
    claims = (
        replace(chain, sides=(chain.sides[1], show(own.shares.average)), posed=None)
        for own in sets
        for chain in [average(own.shares)]
    )
    yield Step(
        ("Work that out for each set." + hidden,),
        table=Table(header, tuple(rows)),
        claims=tuple(claims),
    )
    names, numbers = (
        Fraction(*(product_of(elided(side, shown, _MOST_SETS)) for side in (free, margins)))
        for shown in (_named, _valued)
    )
    words = ("The Bayes factor is the ratio of the marginal likelihoods of ", _H1, " and ", _H0)
    sides = [names, numbers] * (len(free) <= _MOST_SETS)
    last = replace(evaluation(label, *sides, value=value), posed=None)
    yield Step((*words, ", from which the constant cancels."), (last,), detail="brief")


def _named(own: _Counts) -> Node:
    return Quantity(Label("D", arguments=(own.name,)), own.shares.average)


def _valued(own: _Counts) -> Node:
    return quoted(own.shares.average, figure(own.shares.average))


def _row(own: _Counts) -> tuple[Prose, ...]:
    counts = own.shares.counts
    values = fmpq(len(counts)), add(counts), own.shares.alphas[0], own.shares.average
    return ((own.name,), *map(cell, values))


def _table_step(table: Sequence[Sequence[Scalar]], fixed: str) -> Step:
    design = "the total, so the counts are multinomial"
    if fixed != "total":
        design = f"the totals of the {fixed}, so the counts in each {fixed[:-1]} are multinomial"
    words = (
        f"The table has {len(table)} rows and {len(table[0])} columns. The design fixed {design}."
    )
    if len(table[0]) > _MOST_COLUMNS:
        return Step((words + " It is too wide to be shown here.",), detail="brief")
    kept, hidden = shown_rows(len(table))
    rows = (
        None if i is None else ((f"row {i + 1}",), *map(cell, (*table[i], add(table[i]))))
        for i in kept
    )
    header = ((), *((f"column {j + 1}",) for j in range(len(table[0]))), ("total",))
    totals = [add(column) for column in zip(*table, strict=True)]
    footer = (("total",), *map(cell, (*totals, add(totals))))
    return Step((words + hidden,), table=Table(header, tuple(rows), footer), detail="brief")


def wording(counts: Sequence[Sequence[Scalar]], fixed: str, concentration: Scalar) -> Wording:
    size = f"a {len(counts)} × {len(counts[0])} table with the {fixed} fixed, "
    return Wording(
        ("test of association",),
        (size, Label("N"), " = ", quoted(add(n for row in counts for n in row))),
        ("a Dirichlet prior of concentration ", quoted(concentration)),
        ("an association",),
        ("independence",),
        "Are the rows and the columns of a table associated?",
    )
