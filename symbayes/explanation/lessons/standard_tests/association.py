"""The derivation of the Bayes factor for association in a table of counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self, TypeAlias

from flint import fmpq

from symbayes.algebra.kernel import Kernel, exponential, gamma, power
from symbayes.algebra.regions import HALF_LINE, Condition
from symbayes.algebra.rows import Entry, Frame
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import elided, product_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Indexed,
    Label,
    Leaf,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
    Table,
)
from symbayes.exact.scalars import Scalar, Symbol, add, symbols_of, variable
from symbayes.explanation.lessons.groups.legend import cell, shown_rows
from symbayes.explanation.lessons.groups.shares_lesson import Shares, average_in_gammas
from symbayes.explanation.lessons.standard_tests.wording import H0, H1, Wording
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.tabulating import figure
from symbayes.runtime.records import record

_MOST_COLUMNS, _MOST_SETS = 10, 8
_DESIGNS = {
    "none": ("no total", "the counts are Poisson. Given their total, they are multinomial"),
    "total": ("the total", "the counts are multinomial"),
    "rows": ("the totals of the rows", "the counts in each row are multinomial"),
    "columns": ("the totals of the columns", "the counts in each column are multinomial"),
    "both": ("the totals of the rows and of the columns", "one count determines the others"),
}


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
    """The design `fixed` nothing, the total, or those of the rows or columns. Each hypothesis has
    its own sets of shares."""
    free, margins = ([*map(_Counts.of, sets)] for sets in (associated, independent))
    line, other = ("row", "column") if fixed != "columns" else ("column", "row")
    cells, *sums = (quoted(own.shares.alphas[0]) for own in (free[0], *margins))
    if fixed in ("total", "none"):
        words: Prose = (
            *(H1, " is association: every cell has a share of its own, and the shares have a "),
            *("Dirichlet prior with the parameter ", cells, " for each. ", H0, " is "),
            "independence: the share of a cell is that of its row times that of its column. The "
            "shares of the rows have a Dirichlet prior with the parameter ",
            *(sums[0], " for each, and those of the columns another, with ", sums[1], "."),
        )
    else:
        words = (
            *(
                H1,
                f" is association: each {line} has shares of its own for the {other}s, under a ",
            ),
            *(
                "Dirichlet prior with the parameter ",
                cells,
                " for each. ",
                H0,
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
        *("Under either, the likelihood", " of the shares" * (fixed == "none")),
        *(" is one multinomial constant times a factor ", powers),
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
    words = ("The Bayes factor is the ratio of the marginal likelihoods of ", H1, " and ", H0)
    sides: list[Node] = [names, numbers] * (len(free) <= _MOST_SETS)
    if fixed == "none":
        steps, name, figures = _total_steps(table, free[0].shares.alphas[0])
        yield from steps
        sides = [Product((name, names), dotted=True), Product((figures, numbers), dotted=True)]
    last = replace(evaluation(label, *sides, value=value), posed=None)
    yield Step((*words, ", from which the constant cancels."), (last,), detail="brief")


def _total_steps(
    table: Sequence[Sequence[Scalar]], concentration: Scalar
) -> tuple[list[Step], Node, Node]:
    """The steps to the Bayes factor from a Poisson total alone, its name, and its figure."""
    height, width, whole = len(table), len(table[0]), add(map(add, table))
    legend = Legend(symbols_of(concentration))
    shapes = height * width * concentration, fmpq((height - 1) * (width - 1))
    mean, s = legend.letter("lambda", "mu"), variable(legend.letter("s", "t"))
    n, b = variable(legend.letter("N", "M")), variable(legend.letter("b", "d"))

    def average(shape: Scalar, size: Scalar, rate: Scalar) -> Kernel:
        decay = power(rate, shape) * power(1 + rate, -shape - size)
        return gamma(shape + size) / gamma(shape) * decay

    x, ends = variable(mean), (shapes[0], shapes[0] - shapes[1])
    words: Prose = (
        *("The total ", quoted(whole), " is Poisson. Its mean ", Leaf(mean), " has a gamma prior "),
        *("with the shape ", show(s), " and the rate ", show(b), " = "),
        *(quoted(shapes[0] / whole), ". Under ", H1, " the shape is the sum of the cells' "),
        *(
            "parameters, ",
            quoted(ends[0]),
            ", so that the prior mean is the observed total. Under ",
        ),
        *(H0, " it is less by the table's degrees of freedom, which leaves ", quoted(ends[1])),
        *(". Apart from a constant, the probability of a total ", show(n), " is"),
    )
    density = power(b, s) / gamma(s) * power(x, s - 1) * exponential(-b * x)
    posed = show_over(
        Product((show(power(x, n) * exponential(-x)), show(density))), mean, HALF_LINE
    )
    own = Label("G", arguments=(show(s),))
    known = (Condition(v, ">") for v in (s, n, b))
    chain = Equation((own, posed, show(average(s, n, b))), posed=posed, assuming=tuple(known))
    values = [average(shape, whole, shapes[0] / whole) for shape in ends]
    named = (Label("G", arguments=(quoted(shape),)) for shape in ends)
    ratio, value = Fraction(*map(Quantity, named, values)), values[0] / values[1]
    return [Step(words, (chain,), detail="brief")], ratio, quoted(value, figure(value))


def _named(own: _Counts) -> Node:
    return Quantity(Label("D", arguments=(own.name,)), own.shares.average)


def _valued(own: _Counts) -> Node:
    return quoted(own.shares.average, figure(own.shares.average))


def _row(own: _Counts) -> tuple[Prose, ...]:
    counts = own.shares.counts
    values = fmpq(len(counts)), add(counts), own.shares.alphas[0], own.shares.average
    return ((own.name,), *map(cell, values))


def table_step(
    table: Sequence[Sequence[Scalar]], fixed: str, names: Sequence[str], columns: Sequence[str]
) -> Step:
    design = ", so ".join(_DESIGNS[fixed])
    words = (
        f"The table has {len(table)} rows and {len(table[0])} columns. The design fixed {design}."
    )
    if len(table[0]) > _MOST_COLUMNS:
        return Step((words + " It is too wide to be shown here.",), detail="brief")
    kept, hidden = shown_rows(len(table))
    rows = (
        None if i is None else ((names[i],), *map(cell, (*table[i], add(table[i])))) for i in kept
    )
    header = ((), *((name,) for name in columns), ("total",))
    totals = [add(column) for column in zip(*table, strict=True)]
    footer = (("total",), *map(cell, (*totals, add(totals))))
    return Step((words + hidden,), table=Table(header, tuple(rows), footer), detail="brief")


def wording(counts: Sequence[Sequence[Scalar]], fixed: str, concentration: Scalar) -> Wording:
    design = {"none": "no total", "total": "the total", "both": "both margins"}.get(
        fixed, f"the {fixed[:-1]} totals"
    )
    size = f"a {len(counts)} × {len(counts[0])} table with {design} fixed, "
    prior = "a gamma prior of shape " if fixed == "none" else "a Dirichlet prior of concentration "
    return Wording(
        ("test of association",),
        (size, Label("N"), " = ", quoted(add(n for row in counts for n in row))),
        (prior, quoted(concentration), " on each cell's Poisson mean" * (fixed == "none")),
        ("an association",),
        ("independence",),
        "Are the rows and the columns of a table associated?",
        "the log odds ratio",
    )
