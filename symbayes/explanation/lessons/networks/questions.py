"""A probability, odds or an expectation on a network, with the sums that it needs."""

from __future__ import annotations

import itertools
from collections.abc import Generator, Iterator, Sequence

import sympy
from sympy.logic.boolalg import Boolean

from symbayes.algebra.kernel import Kernel, as_kernel, product
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import closing
from symbayes.derivation.display import quoted_expression
from symbayes.derivation.formulas import less, number, sum_of
from symbayes.derivation.tree import (
    Fraction,
    Label,
    Leaf,
    Node,
    Product,
    Prose,
    Step,
    Table,
)
from symbayes.exact.scalars import Expr, from_sympy
from symbayes.explanation.in_numbers.bayes_table import entries
from symbayes.explanation.lessons.networks.answers import Ending
from symbayes.explanation.lessons.networks.elimination import Elimination
from symbayes.explanation.lessons.networks.network import Network
from symbayes.explanation.lessons.networks.potentials import (
    Message,
    Potential,
    added,
    size,
)
from symbayes.explanation.lessons.networks.totals import with_totals
from symbayes.integration.rules.wording import MOST_ROWS, not_shown, table_rows

_MOST_KEPT = 250  # joint values of the variables of an event, that are tabulated


def event_steps(
    network: Network, odds: bool, asked: Sequence[Boolean], label: Label, value: Kernel
) -> Iterator[Step]:
    steps, network, (event, *conditions) = with_totals(network, asked)
    yield from steps
    given = sympy.And(*conditions, network.restriction)
    whole = Elimination(network, event.free_symbols, given, rescaled=True)
    if not whole.targets:
        words = "The condition fixes every variable of the event, and so settles it."
        yield closing(words if whole.observed else "The event is settled.", label, value=value)
        return
    count = size({x: whole.levels[x] for x in whole.targets})
    if whole.is_conditional:  # one sum then serves for the event and for the condition
        summed_over = count > _MOST_KEPT
    else:
        summed_over = count > MOST_ROWS or isinstance(event, sympy.And)
    if whole.targets[1:] and summed_over:
        yield from _ratio(network, event, given, label, value, odds)
        return
    ending = Ending(whole)
    own, others = ending.split(network.indicator(event))
    yield from ending.steps
    if not _is_tabulated(ending, steps):
        only = own if ending.is_long else None
        yield ending.table_step(shares=len(ending.levels) == 1 and not (odds or only), only=only)
    if not odds:
        yield ending.probability_step(own, label, value)
        return
    reason = "The odds are the weight of the event over that of the other rows."
    yield closing(reason, label, Fraction(ending.added(own), ending.added(others)), value=value)


def _ratio(
    network: Network,
    event: Boolean,
    given: Boolean,
    label: Label,
    value: Kernel,
    odds: bool,
) -> Iterator[Step]:
    """An event in many variables is summed over as evidence is."""
    numbers, data = itertools.count(1), ("data",) * bool(network.data)
    conditional = bool(data) or given is not sympy.true
    opposite = isinstance(event, sympy.Or)
    inside = sympy.Not(event).to_nnf(simplify=False) if opposite else event
    if not (conditional or opposite or odds):
        yield from mass_steps(network, event, label, value)
        return
    found: list[Node] = []
    for part in (sympy.And(inside, given), given)[: 1 + conditional]:
        said = (Leaf(part), ", ") * (part is not sympy.true) + data
        name = Label("P", arguments=said if data else said[:-1])
        found.append((yield from _found(network, part, name, bool(found), numbers)))
    part, whole = found[0], found[1] if conditional else number(1)
    sides = (less(whole, part), part) if opposite else (part, less(whole, part))
    words = "The first sum is over the event's complement. " * opposite
    if odds:
        words += "The odds are the weight of the event over that of its complement."
        yield closing(words, label, Fraction(*sides), value=value)
    else:
        words += "Divide by the weight of all that is given." * conditional
        written = Fraction(sides[0], whole) if conditional else sides[0]
        yield closing(words.strip(), label, written, value=value)


def mass_steps(
    network: Network,
    event: Boolean,
    label: Label,
    value: Kernel | None,
    lead: Prose = (),
    numbers: Iterator[int] | None = None,
) -> Iterator[Step]:
    """The sum of prior × likelihood over an event. The last step holds its value."""
    whole = Elimination(network, (), event, rescaled=False, numbers=numbers)
    if all(len(f.levels) < 2 for f in whole.factors) and len(whole.free) != 1:
        yield from whole.opening(lead)
        yield _independent(whole, label, value)
        return
    ending = Ending(whole, lead)
    yield from ending.steps
    total = ending.total if value is None else value
    if not ending.rows:
        yield closing("Every case has a factor of 0.", label, value=total)
    elif whole.chain and whole.chain.has_totals:
        yield closing("Take the total in the last row.", label, value=total)
    else:
        yield from (ending.table_step(), closing("Take the total.", label, value=total))


def evidence_steps(network: Network, label: Label, value: Kernel) -> Iterator[Step]:
    totals, network, _ = with_totals(network, [])
    yield from totals
    if (event := network.restriction) is sympy.true:
        yield from mass_steps(network, event, label, value)
        return
    names = [Label("P", arguments=(Leaf(event), *more)) for more in ((", data",), ())]
    numbers, found = itertools.count(1), list[Node]()
    for own, name in zip((network, network.changed(data=())), names, strict=True):
        found.append((yield from _found(own, event, name, bool(found), numbers)))
    words = "Divide, since the restricted prior is the whole one over the event's probability."
    yield closing(words, label, Fraction(*found), value=value)


def _found(
    network: Network, event: Boolean, name: Label, later: bool, numbers: Iterator[int]
) -> Generator[Step, None, Node]:
    """The steps of one sum on the way to an answer, and then its value."""
    lead: Prose = ("Then find " if later else "First find ", name, ".")
    steps = [*mass_steps(network, event, name, None, lead, numbers)]
    yield from steps
    value = steps[-1].equations[0].value
    assert value is not None
    return entries([value])[0]


def expectation_steps(network: Network, expr: Expr, label: Label, value: Kernel) -> Iterator[Step]:
    terms = sympy.Add.make_args(expr)
    linear = terms[1:] and not any(isinstance(t, sympy.Max | sympy.Min) for t in terms)
    if linear and size(network.levels_of(expr.free_symbols)) > MOST_ROWS:
        yield from _by_linearity(network, terms, label, value)
        return
    steps, network, (expr,) = with_totals(network, [expr])
    ending, quantity = _weighed(network, expr)
    if not ending.elimination.targets:
        yield closing("Each variable in it has only one possible value.", label, value=value)
        return
    yield from (*steps, *ending.steps)
    plain = expr in ending.levels
    if not (plain and _is_tabulated(ending, steps)):
        yield ending.table_step(quantity=None if plain else quantity)
    yield ending.expectation_step(quantity, label, value)


def _by_linearity(
    network: Network, terms: Sequence[Expr], label: Label, value: Kernel
) -> Iterator[Step]:
    terms = sorted(terms, key=lambda t: [network.place[x] for x in network.ordered(t.free_symbols)])
    shown = table_rows(terms)
    means = [_mean(network, term) for term in filter(None, shown)]
    cells = iter(entries(means))
    rows = tuple(None if t is None else ((quoted_expression(t),), (next(cells),)) for t in shown)
    words = (
        "The expectation of a sum is the sum of the expectations, whether or not the terms are "
        "independent. For each term, sum out the variables that it does not hold, and weight "
        f"its values by their {'posterior ' * bool(network.data)}probabilities."
    )
    table = Table((("term",), ("expectation",)), rows)
    yield Step((words + not_shown(shown, len(terms)),), table=table, detail="brief")
    written = [sum_of(entries(means))] * (None not in shown)
    yield closing("Add them.", label, *written, value=value)


def _is_tabulated(ending: Ending, steps: Sequence[Step]) -> bool:
    """Whether the steps of a maximum or a minimum end on the very table that is wanted."""
    table = steps[-1].table if steps else None
    alone = not (ending.factors[1:] or ending.last or ending.elimination.is_conditional)
    return table is not None and None not in table.rows and alone


def _weighed(network: Network, expr: Expr) -> tuple[Ending, Potential]:
    """The sums that an expectation needs, and the value of the expression in each case."""
    elimination = Elimination(network, expr.free_symbols, network.restriction, rescaled=True)
    label = Label("", arguments=(quoted_expression(expr),))
    heights = network.tabulated(label, [Term(as_kernel(from_sympy(expr)))], expr.free_symbols)
    return Ending(elimination), heights.within(elimination.levels, label)


def _mean(network: Network, expr: Expr) -> Kernel:
    if not network.ordered(expr.free_symbols):
        return as_kernel(from_sympy(expr))
    ending, quantity = _weighed(network, expr)
    return added(a * b for a, b in ending.weighed(quantity)) / ending.total


def _independent(whole: Elimination, label: Label, value: Kernel | None) -> Step:
    """No factor ties two variables, so the sum is a product of sums."""
    groups: dict[object, list[Potential]] = {}
    for f in whole.factors:
        groups.setdefault(next(iter(f.levels), f), []).append(f)
    sums = [as_kernel(Message(Label(""), some, {}).at({})) for some in groups.values()]
    words = "Multiply these entries."
    if whole.free:
        words = "No factor ties two variables, so sum over each variable alone, and multiply."
    written = [Product(tuple(entries(sums)), dotted=True)] * (1 < len(sums) <= MOST_ROWS)
    return closing(words, label, *written, value=product(sums) if value is None else value)
