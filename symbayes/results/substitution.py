"""Values in the place of letters: in the conditions of an answer, and in its kernel."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.factors import Logarithm, SolvedIntegral, indicator
from symbayes.algebra.formulas import expression
from symbayes.algebra.inequalities import FALSE, TRUE, Facts, Sign, Statement, every, settle
from symbayes.algebra.kernel import (
    ONE,
    Base,
    Kernel,
    Total,
    Values,
    as_kernel,
    product,
    total,
    value_power,
)
from symbayes.algebra.regions import Points
from symbayes.algebra.rows import Statistic, entries_of
from symbayes.algebra.sorting import sorted_values
from symbayes.algebra.statistics import has_slots
from symbayes.algebra.terms import Term, free_in
from symbayes.data.assignments import Assignment
from symbayes.data.reading import place, shown
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.compact import show_given
from symbayes.derivation.display import quoted
from symbayes.derivation.tree import Label, Leaf, Node
from symbayes.errors import DivisionError, InputError
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.printing import text
from symbayes.results.provisos import Implied, Premise, Provisos

_POSED_VALUES = 1000  # of a sample; statistics that cancel are not worked out for more


def symbols_in(provisos: Provisos) -> frozenset[Symbol]:
    return provisos.kernel.symbols.union(*(s.symbols for s in provisos.statements))


def remaining(provisos: Provisos, assignment: Assignment) -> tuple[Premise, ...]:
    """What is still asked of the letters that stay. Values that break a condition are refused."""
    # A condition on each row comes first, as a statistic of data that break it may have no value.
    stated = sorted(provisos.statements, key=lambda s: not entries_of(s.symbols))
    found = [s for part in stated for s in _still_open(part, assignment)]
    facts: list[Sign] = []
    for fact in provisos.implied:
        still = [s for s in _still_open(fact, assignment) if isinstance(s, Sign)]
        facts += () if assignment.observes(fact.symbols) else still
    if Facts().refutes(left := every((*found, *facts))):
        raise InputError(
            f"With these values, the letters that stay cannot satisfy {_written(left)}. "
            "Give values that meet the .conditions."
        )
    return (*found, *map(Implied, (*facts, *map(Sign.of, assignment.summaries))))


def _still_open(statement: Statement, assignment: Assignment) -> Iterator[Statement]:
    entries = entries_of(statement.symbols)
    if entries and assignment.summarises(entries):
        return
    if not (entries and assignment.observes(entries)):
        yield from _tested(statement, assignment.values(statement.symbols), "These values")
        return
    values, frame = assignment.values(statement.symbols), assignment.frame(entries)
    for i, *_ in frame.groups(entries):
        where = "The data" if frame.counts else f"The data, in observation {place(i)},"
        yield from _tested(statement, values | frame.row(i), where)


def _tested(statement: Statement, values: Values, subject: str) -> Iterator[Statement]:
    if (left := settle(statement, values)) == FALSE:
        own = sorted(statement.symbols & values.keys(), key=str)
        point = ", ".join(f"{text.inline(Leaf(x))} = {shown(values[x])}" for x in own)
        raise InputError(
            f"{subject} break a condition of this answer, that {_written(statement)}: they have "
            f"{point}. Give values that meet its .conditions."
        )
    if left != TRUE:
        yield left


def _written(statement: Statement) -> str:
    return text.inline(Leaf(statement.expression()))


def substituted(kernel: Kernel, assignment: Assignment, known: Facts) -> Kernel:
    """The kernel at values that meet what is `known`, where it has a value even if a part of it,
    which cancels or belongs to another case, has none."""
    try:
        return assignment.into(kernel.flat)
    except (DivisionError, InputError):
        formula = expression(kernel, known)
        values = assignment.values(formula.free_symbols)
        cases = (case.subs(values) for case in terms_of_expression(formula))
        return total(t.kernel * indicator(t.region.conditions) for t in cases if t)


def with_integrals(kernel: Kernel, assignment: Assignment) -> Kernel | None:
    """The same with its integrals still posed, for the checker; None if they would hold letters."""
    if any(sample.distinct > _POSED_VALUES for sample in assignment.data.values()):
        return None
    try:
        found = _posed(kernel, assignment)
    except (DivisionError, InputError):
        return None
    return None if found.symbols else found


def _posed(kernel: Kernel, assignment: Assignment) -> Kernel:
    nested: dict[Base, Scalar] = {
        base: e
        for base, e in kernel.powers.items()
        if isinstance(base, SolvedIntegral | Total | Logarithm) and isinstance(e, fmpq)
    }
    plain = kernel / Kernel(fmpq(1), nested)
    parts = (value_power(_posed_factor(base, assignment), e) for base, e in nested.items())
    return product((assignment.into(plain), *parts))


def _posed_factor(base: Base, assignment: Assignment) -> Kernel:
    if isinstance(base, Total):
        return total(_posed(part, assignment) for part in base.parts)
    if isinstance(base, Logarithm):
        return as_kernel(Logarithm(_posed(base.argument, assignment)))
    assert isinstance(base, SolvedIntegral)
    value = assignment.into(base.value)
    terms = [term_at(term, assignment) for term in base.terms]
    posed = tuple(filter(None, terms))
    if value.symbols or free_in(posed):
        return value
    return as_kernel(SolvedIntegral(posed, value)) if value.coefficient else value


def term_at(term: Term, assignment: Assignment) -> Term | None:
    """A term with values for the symbols that are not its variables; None where it is 0."""
    region = term.region
    given = (c for c in region.given if not assignment.settles(c.symbols))
    region = replace(region, given=tuple(given))
    symbols = region.symbols.union(*(c.symbols for c in region.given)) - region.variables
    found = Term(ONE, region).subs(assignment.values(symbols))
    if found is None or not (kernel := assignment.into(term.kernel, region.variables)).coefficient:
        return None
    axes = {x: _in_order(a) if isinstance(a, Points) else a for x, a in found.region.axes.items()}
    if any(isinstance(axis, Points) and not axis.values for axis in axes.values()):
        return None
    return Term(kernel, replace(found.region, axes=axes))


def _in_order(points: Points) -> Points:
    """Without the values that have come to coincide, or to have no weight."""
    weights: dict[Scalar, Scalar] = {}
    for value, weight in zip(points.values, points.weights, strict=True):
        weights[value] = cancel(weights.get(value, fmpq()) + weight)
    values = [value for value, weight in weights.items() if weight != 0]
    values = values if any(map(symbols_of, values)) else sorted_values(values)
    return Points(tuple(values), tuple(weights[value] for value in values))


def label_with(label: Node, values: Mapping[Symbol, Scalar]) -> Node:
    """P(x ≤ k) as P(x ≤ 3), and E[x | k] as E[x | k = 3]."""
    letters = {x: s for x, s in values.items() if not isinstance(x, Statistic) or not has_slots(x)}
    found = put_in(label, {x: quoted(s, show_given(s)) for x, s in letters.items()})
    if not (isinstance(label, Label) and isinstance(found, Label) and " | " in label.arguments):
        return found
    pairs = zip(label.arguments, found.arguments, strict=True)
    bar = label.arguments.index(" | ")
    words = (
        given_with(old, letters) if i > bar and isinstance(old, Label) and not old.head else new
        for i, (old, new) in enumerate(pairs)
    )
    return replace(found, arguments=tuple(words))


def given_with(given: Label, values: Mapping[Symbol, Scalar]) -> Label:
    """What stands behind a bar, with k = 3 in the place of k."""

    def known(word: Node) -> Node:
        found = label_with(word, values)
        named = isinstance(word, Leaf) and word.expr in values
        return Label("", arguments=(word, " = ", found)) if named else found

    return Label(
        "", arguments=tuple(w if isinstance(w, str) else known(w) for w in given.arguments)
    )
