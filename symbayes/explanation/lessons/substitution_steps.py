"""The one step that puts values in for the user's own letters, after a derivation in them."""

from collections.abc import Iterator, Sequence

import sympy

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.rows import Entry, Frame, Statistic
from symbayes.algebra.statistics import Inseparable, columns_of, has_slots, statistics_of
from symbayes.data.assignments import Assignment
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import evaluation
from symbayes.derivation.compact import show_given
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import listed, show_expression, symbol_order
from symbayes.derivation.indexed import spelt_out
from symbayes.derivation.parts import letters_of
from symbayes.derivation.tree import (
    Equation,
    Indexed,
    Label,
    Leaf,
    Node,
    Step,
    rebuilt,
    subnodes,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Poly, Scalar, Symbol, symbols_of
from symbayes.explanation.lessons.statement_steps import RECOUNTED_ROWS, data_table, listed_data
from symbayes.explanation.letters.legend import Legend, is_decimal
from symbayes.integration.rules.wording import MOST_ROWS


def result_steps(
    formula: Node | None,
    symbols: frozenset[Symbol],
    assignment: Assignment,
    label: Node | None,
    value: Kernel,
) -> Iterator[Step]:
    """The formula that a derivation in letters ends on, with the values in it."""
    written = formula and filled_in(formula, assignment)
    if written and not _has_meaning(written):
        written = None
    chain = evaluation(*filter(None, (label, written)), value=value)
    return values_steps(symbols, assignment, [chain])


def _has_meaning(node: Node) -> bool:
    """Whether no case of a formula, which may divide by 0 where it is not taken, is left in it."""
    cases = isinstance(node, Leaf) and node.expr.has(sympy.Piecewise, sympy.nan, sympy.zoo)
    return not cases and all(map(_has_meaning, subnodes(node)))


def filled_in(node: Node, assignment: Assignment) -> Node:
    """A formula with values in the places of its letters, and nothing worked out."""

    def over_rows(part: Node) -> Node:
        g = part.expr if isinstance(part, Leaf) else None
        if isinstance(g, Inseparable) and assignment.observes(g.free_symbols):
            of = g.statistic
            body, frame = show_expression(of.body), assignment.frame(columns_of(of))
            return Indexed("sum" if of.reduction == "sum" else "product", body, frame)
        return rebuilt(part, over_rows)

    node = over_rows(node)
    values = assignment.values(letters_of(node, meant=True))
    return put_in(node, {x: show_given(s) for x, s in values.items()})


def values_steps(
    symbols: frozenset[Symbol], assignment: Assignment, chains: Sequence[Equation]
) -> Iterator[Step]:
    """The data, the values of some letters, and what they give."""
    words: list[str | Node] = []
    frames = _frames(symbols, assignment)
    for frame in frames:
        yield from data_table(frame)
        if seen := listed_data(frame):
            several = ("The values of ", *map(Leaf, frame.columns), " are ")
            words += (*(several if frames[1:] else ["The data are "]), *seen, ". ")
    values = {
        x: value
        for x, value in assignment.values(symbols).items()
        if not isinstance(x, Statistic) or _has_value(x, value)
    }
    order = sorted(values, key=lambda x: (isinstance(x, Statistic), symbol_order(x)))
    pairs = (
        Label("", arguments=(Leaf(x), " = ", quoted(values[x], show_given(values[x]))))
        for x in order
    )
    words += ("Here ", *listed(pairs), ".") if order else ("Put these in.",) * bool(frames)
    recounted = [
        Equation((spelt_out(of, frame), show(values[of])))
        for of in statistics_of(values)
        if assignment.observes([of])
        and len(frame := assignment.frame(columns_of(of))) <= RECOUNTED_ROWS
    ]
    typed = (v for frame in frames for column in frame.columns.values() for v in column[:MOST_ROWS])
    yield Step(
        tuple(words or ["These values do not enter the formula."]),
        tuple(chains),
        detail="brief",
        claims=tuple(recounted),
        from_decimals=any(map(is_decimal, (*assignment.letters.values(), *typed))),
        particular=True,
    )


def _has_value(of: Statistic, value: Scalar) -> bool:
    """Whether a statistic got more than a new size."""
    same = isinstance(value, Poly) and getattr(value.lone_generator, "name", "") == of.name
    return not (same or has_slots(of))


def _frames(symbols: frozenset[Symbol], assignment: Assignment) -> list[Frame]:
    """The data behind the statistics among some symbols, with paired columns together."""
    groups: list[frozenset[Entry]] = []
    for own in (columns_of(of) for of in statistics_of(symbols) if assignment.observes([of])):
        met = [group for group in groups if group & own]
        groups = [*(group for group in groups if group not in met), own.union(*met)]
    return [*map(assignment.frame, groups)]


def legend_with(
    legend: Legend, symbols: frozenset[Symbol], assignment: Assignment
) -> Legend | None:
    """A lesson's legend, in which the user's letters have their values. None if those hold the
    letters themselves, which would then have two meanings."""
    held = symbols.union(*map(symbols_of, legend.values.values())) - legend.values.keys()
    values = assignment.values(held)
    if any(not symbols_of(value).isdisjoint(values) for value in values.values()):
        return None
    found = legend.copy()
    found.values = {x: cancel(substitute(s, values)) for x, s in legend.values.items()}
    for x, value in values.items():
        found.set(x, value)
    return found
