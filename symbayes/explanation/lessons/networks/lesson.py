"""The lesson on several finite variables: each question takes only the tables that it needs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import sympy
from sympy.logic.boolalg import Boolean

from symbayes.algebra.kernel import Kernel, as_kernel, product
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import closing
from symbayes.derivation.display import quoted, quoted_expression
from symbayes.derivation.formulas import less, number, sum_of
from symbayes.derivation.tree import (
    Detail,
    Equation,
    Fraction,
    Label,
    Leaf,
    Node,
    Product,
    Prose,
    Step,
    Table,
)
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.scalars import Expr, Symbol, from_sympy
from symbayes.explanation.in_numbers.bayes_table import BayesTable, Row, entries
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.networks import statement, tabulating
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
from symbayes.integration.univariate import Univariate


class NetworkLesson(Lesson):
    """`evidence` is the marginal likelihood that the engine has found."""

    def __init__(self, network: Network, evidence: Kernel) -> None:
        self.network, self.evidence = network, evidence
        self._endings: dict[Symbol, Ending] = {}

    def avoiding(self, symbols: frozenset[Symbol]) -> Self:
        old = self.network
        if {x.name for x in symbols} <= old.taken:
            return self
        taken = (*map(sympy.Symbol, old.taken), *symbols)
        return type(self)(Network(old.parts, old.data, taken), self.evidence)

    def model_steps(self) -> list[Step]:
        return [*statement.data_steps(self.network)]

    def prior_steps(self) -> list[Step]:
        return self._stated(self.network.parts, "normal")

    def _stated(self, asked: Iterable[Symbol], detail: Detail) -> list[Step]:
        """The product, and at that `detail` the tables that some variables and the data need."""
        network = self.network
        tables = network.tables([*asked, *(x for part in network.data for x in part.parents)])
        typed = statement.from_decimals([*tables.values()], network.likelihoods)
        joint = replace(statement.joint_step(network), from_decimals=typed)
        return [joint, *statement.table_steps(network, tables, detail)]

    def _whole(self, steps: Iterable[Step], asked: Iterable[Symbol] = ()) -> list[Step] | None:
        """The model, and then some steps; None if they cannot be worked in tables."""
        try:
            own = [*steps]
        except SymbayesError:
            return None
        return [*self.model_steps(), *self._stated(asked, "full"), *own]

    def _ending(self, x: Symbol) -> Ending:
        if x not in self._endings:
            elimination = Elimination(self.network, [x], rescaled=True)
            if not elimination.targets:
                raise UnsolvedError("The variable has one value.")
            self._endings[x] = Ending(elimination)
        return self._endings[x]

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        if x is None and not self.network.data:
            return iter(self.prior_steps())
        steps = self._whole(self._joint() if x is None else self._marginal(x), [x] if x else ())
        return None if steps is None else iter(steps)

    def _marginal(self, x: Symbol) -> Iterator[Step]:
        yield from self._ending(x).steps
        yield from self._ending(x).marginal_steps(x)

    def _joint(self) -> Iterator[Step]:
        network = self.network
        if size(network.levels_of(network.parts)) <= MOST_ROWS:
            ending = Ending(Elimination(network, network.parts, rescaled=False))
            yield from (*ending.steps, ending.table_step(shares=True))
            return
        label = Label(network.letter("mZ"))
        lead = ("The posterior is the prior times the likelihood, over their total ", label, ".")
        yield from self._mass(network, sympy.true, label, self.evidence, lead)

    def table(self, x: Symbol | None = None) -> BayesTable | None:
        """Where the variable has no parents, its own table is the prior of a Bayes table."""
        if x is None or self.network.parts[x].parents or not self.network.data:
            return None
        try:
            ending = self._ending(x)
        except SymbayesError:
            return None
        if len(ending.levels) > 1 or ending.is_long or ending.elimination.cancelled:
            return None
        prior, rows = self.network.tables([x])[x], []
        if prior not in ending.factors:
            return None
        for case in ending.rows:
            weight = as_kernel(prior.at(case))
            rows.append(Row.of(case[x], weight, as_kernel(ending.products.at(case)) / weight))
        return BayesTable(x, rows, ending.total)

    def marginal_claims(self, x: Symbol, terms: Sequence[Term]) -> Iterator[Equation]:
        ending, dist = self._ending(x), Univariate(x, tuple(terms))
        own, points = ending.marginal(x), dist.points()
        assert points is not None
        for i in (i for i in table_rows(range(len(points.values))) if i is not None):
            share = Fraction(own.node_at({x: points.values[i]}), tabulating.total(own)[1])
            yield Equation((share, quoted(dist.probability_of(points, i), Label("probability"))))

    def evidence_steps(self, label: Label) -> Iterator[Step] | None:
        steps = self._whole(self._mass(self.network, sympy.true, label, self.evidence))
        return None if steps is None else iter(steps)

    def answer(
        self, query: str, asked: Sequence[Expr], label: Label, value: Kernel
    ) -> list[Step] | None:
        held = {x for e in asked for x in e.free_symbols}
        if query == "expectation":
            return self._whole(self._expectation(asked[0], label, value), held)
        return self._whole(self._event(query == "odds", asked, label, value), held)

    def _event(
        self, odds: bool, asked: Sequence[Boolean], label: Label, value: Kernel
    ) -> Iterator[Step]:
        steps, network, (event, *conditions) = with_totals(self.network, asked)
        yield from steps
        given = sympy.And(*conditions)
        whole = Elimination(network, event.free_symbols, given, rescaled=True)
        if not whole.targets:
            raise UnsolvedError("The condition settles the event.")
        several = size({x: whole.levels[x] for x in whole.targets}) > MOST_ROWS
        if whole.targets[1:] and (
            several or (event.func is sympy.And and not whole.is_conditional)
        ):
            yield from self._ratio(network, event, given, label, value, odds)
            return
        ending = Ending(whole)
        own, others = ending.split(network.indicator(event))
        yield from ending.steps
        if not _is_tabulated(ending, steps):
            only = own if ending.is_long and not (ending.rescaled or odds) else None
            yield ending.table_step(shares=len(ending.levels) == 1 and not odds, only=only)
        if not odds:
            yield ending.probability_step(own, label, value)
            return
        reason = "The odds are the rows in the event over the other rows."
        yield closing(reason, label, Fraction(ending.added(own), ending.added(others)), value=value)

    def _ratio(
        self,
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
            yield from self._mass(network, event, label, value)
            return
        found: list[Node] = []
        for part in (sympy.And(inside, given), given)[: 1 + conditional]:
            said = (Leaf(part), ", ") * (part is not sympy.true) + data
            name = Label("P", arguments=said if data else said[:-1])
            lead: Prose = ("Then find " if found else "First find ", name, ".")
            *steps, last = self._mass(network, part, name, None, lead, numbers)
            yield from (*steps, last)
            assert last.equations[0].value is not None
            found += entries([last.equations[0].value])
        part, whole = found[0], found[1] if conditional else number(1)
        sides = (less(whole, part), part) if opposite else (part, less(whole, part))
        words = "The event is the complement of the first one. " * opposite
        if odds:
            words += "The odds are the weight of the event over that of its complement."
            yield closing(words, label, Fraction(*sides), value=value)
        else:
            words += "Divide by the weight of all that is given." * conditional
            written = Fraction(sides[0], whole) if conditional else sides[0]
            yield closing(words.strip(), label, written, value=value)

    def _mass(
        self,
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
        yield from (*ending.steps, ending.table_step(), ending.total_step(label, value))

    def _expectation(self, expr: Expr, label: Label, value: Kernel) -> Iterator[Step]:
        network, terms = self.network, sympy.Add.make_args(expr)
        linear = terms[1:] and not any(isinstance(t, sympy.Max | sympy.Min) for t in terms)
        if linear and size(network.levels_of(expr.free_symbols)) > MOST_ROWS:
            yield from self._by_linearity(terms, label, value)
            return
        steps, network, (expr,) = with_totals(network, [expr])
        ending, quantity = _weighed(network, expr)
        yield from (*steps, *ending.steps)
        plain = expr in ending.levels
        if not (plain and _is_tabulated(ending, steps)):
            yield ending.table_step(quantity=None if plain else quantity)
        yield ending.expectation_step(quantity, label, value)

    def _by_linearity(self, terms: Sequence[Expr], label: Label, value: Kernel) -> Iterator[Step]:
        network = self.network
        terms = sorted(
            terms, key=lambda t: [network.place[x] for x in network.ordered(t.free_symbols)]
        )
        shown = table_rows(terms)
        means = [_mean(network, term) for term in filter(None, shown)]
        cells = iter(entries(means))
        rows = tuple(
            None if t is None else ((quoted_expression(t),), (next(cells),)) for t in shown
        )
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
    elimination = Elimination(network, expr.free_symbols, rescaled=True)
    if not elimination.targets:
        raise UnsolvedError("The expression has one value.")
    label = Label("", arguments=(quoted_expression(expr),))
    heights = network.tabulated(label, [Term(as_kernel(from_sympy(expr)))], expr.free_symbols)
    return Ending(elimination), heights.within({}, label)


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
