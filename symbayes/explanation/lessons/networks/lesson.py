"""The lesson on several finite variables: each question takes only the tables that it needs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import sympy

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted
from symbayes.derivation.tree import (
    Detail,
    Equation,
    Fraction,
    Label,
    Prose,
    Step,
    Tabulated,
)
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Expr, Symbol
from symbayes.explanation.in_numbers.bayes_table import BayesTable, Row
from symbayes.explanation.in_numbers.distribution_steps import new_observation
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.networks import (
    conditioning,
    counts,
    questions,
    statement,
    tabulating,
)
from symbayes.explanation.lessons.networks.answers import Ending
from symbayes.explanation.lessons.networks.elimination import Elimination
from symbayes.explanation.lessons.networks.network import Network, Part, said
from symbayes.explanation.lessons.networks.potentials import (
    size,
)
from symbayes.explanation.lessons.networks.totals import with_totals
from symbayes.integration.rules.wording import MOST_ROWS, table_rows
from symbayes.integration.univariate import Univariate

_MOST_LINES = 56  # within which the tables are shown whose entries no arithmetic has


def _children(s: Step) -> list[Symbol]:
    """The variables whose tables a step cites."""
    return [node.table.child for node in s.cites if isinstance(node, Tabulated)]


def _lines(s: Step) -> int:
    """About as many as it takes in text."""
    return (
        3
        + 2 * len(s.equations)
        + (len(s.table.rows) + 2 + len(s.table.footer[:2]) if s.table else 0)
    )


class NetworkLesson(Lesson):
    """`evidence` is the marginal likelihood that the engine has found. Only the variables that
    a question depends on need be finite."""

    def __init__(self, network: Network, evidence: Kernel) -> None:
        self.network, self.evidence = network, evidence
        self._endings: dict[Symbol, tuple[list[Step], Ending]] = {}

    def avoiding(self, symbols: frozenset[Symbol]) -> Self:
        if {x.name for x in symbols} <= self.network.taken:
            return self
        return type(self)(self.network.changed(symbols=symbols), self.evidence)

    def model_steps(self) -> list[Step]:
        return [*statement.data_steps(self.network)]

    def prior_steps(self) -> list[Step]:
        return self._stated(self.network.parts, "normal")

    def _stated(self, asked: Iterable[Symbol], detail: Detail) -> list[Step]:
        """The product, and at that `detail` the tables that some variables and the data need."""
        network = self.network
        asked = [*asked, *network.observed]
        tables = network.readable(asked)
        typed = statement.from_decimals(network, tables)
        joint = replace(statement.joint_step(network), from_decimals=typed)
        others = [x for x in network.ancestry(asked) if x not in tables]
        laws = statement.law_steps(network, others)
        return [joint, *statement.table_steps(network, tables, detail), *laws]

    def _whole(self, steps: Iterable[Step], asked: Iterable[Symbol] = ()) -> list[Step] | None:
        """The model, and then some steps; None if they cannot be worked in tables."""
        try:
            own = [*steps]
        except SymbayesError:
            return None
        model, (joint, *tables) = self.model_steps(), self._stated(asked, "full")
        cited = {x for s in own for x in _children(s)}
        needed = [s for s in tables if not cited.isdisjoint(_children(s))]
        if sum(map(_lines, (*model, joint, *needed, *own))) <= _MOST_LINES:
            tables = [replace(s, detail="normal") if s in needed else s for s in tables]
        return [*model, joint, *tables, *own]

    def _ending(self, x: Symbol) -> tuple[list[Step], Ending]:
        """The sums that leave one variable, after the steps for any totals."""
        if x not in self._endings:
            steps, network, _ = with_totals(self.network, [x])
            elimination = Elimination(network, [x], network.restriction, rescaled=True)
            self._endings[x] = steps, Ending(elimination)
        return self._endings[x]

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        network = self.network
        if x is None and not network.data:
            return iter(self.prior_steps()) if network.restriction is sympy.true else None
        steps = self._whole(self._joint() if x is None else self._marginal(x), [x] if x else ())
        if steps is None and counts.is_cut(self.evidence):
            steps = self._whole([counts.posterior_step(network, x)])
        return None if steps is None else iter(steps)

    def _marginal(self, x: Symbol) -> Iterator[Step]:
        totals, ending = self._ending(x)
        if x not in ending.levels:
            yield Step(("Only ", *said(x, ending.elimination.fixed), " can occur."), detail="brief")
            return
        yield from (*totals, *ending.steps, *ending.marginal_steps(x))

    def _joint(self) -> Iterator[Step]:
        network = self.network
        if size(network.levels_of(network.parts)) <= MOST_ROWS:
            whole = Elimination(network, network.parts, network.restriction, rescaled=False)
            if whole.free:
                ending = Ending(whole)
                yield from (*ending.steps, ending.table_step(shares=True))
                return
        plain = network.restriction is sympy.true
        label = Label(network.letter("mZ" if plain else "Z"))
        lead = ("The posterior is the prior times the likelihood, over their total ", label, ".")
        value = self.evidence if plain else None
        yield from questions.mass_steps(network, network.restriction, label, value, lead)

    def table(self, x: Symbol | None = None) -> BayesTable | None:
        """Where the variable has no parents, its own table is the prior of a Bayes table."""
        network = self.network
        if x is None or network.parts[x].parents or not network.data:
            return None
        try:
            ending = self._ending(x)[1]
        except SymbayesError:
            return None
        prior, rows = ending.elimination.network.tables([x])[x], []
        if [*ending.levels] != [x] or ending.is_long or ending.elimination.cancelled:
            return None
        if prior not in ending.factors or network.restriction is not sympy.true:
            return None
        for case in ending.rows:
            weight = as_kernel(prior.at(case))
            rows.append(Row.of(case[x], weight, as_kernel(ending.products.at(case)) / weight))
        return BayesTable(x, rows, ending.total)

    def marginal_claims(self, x: Symbol, terms: Sequence[Term]) -> Iterator[Equation]:
        dist = Univariate(x, tuple(terms))
        if x not in self._endings or x not in self._endings[x][1].levels:
            return
        if (points := dist.points()) is None:
            return
        own = self._endings[x][1].marginal(x)
        for i in (i for i in table_rows(range(len(points.values))) if i is not None):
            share = Fraction(own.node_at({x: points.values[i]}), tabulating.total(own)[1])
            yield Equation((share, quoted(dist.probability_of(points, i), Label("probability"))))

    def evidence_steps(self, label: Label) -> Iterator[Step] | None:
        steps = self._whole(questions.evidence_steps(self.network, label, self.evidence))
        if steps is None and counts.is_cut(self.evidence):
            steps = self._whole([counts.evidence_step(self.network, label, self.evidence)])
        return None if steps is None else iter(steps)

    def answer(
        self, query: str, asked: Sequence[Expr], label: Label, value: Kernel
    ) -> list[Step] | None:
        network, held = self.network, {x for e in asked for x in e.free_symbols}
        if query == "expectation":
            steps = questions.expectation_steps(network, asked[0], label, value)
        else:
            steps = questions.event_steps(network, query == "odds", asked, label, value)
        if (found := self._whole(steps, held)) is None and counts.is_cut(value):
            return self._whole(counts.answer_steps(network, query, asked, label, value), held)
        return found or self._whole(
            conditioning.answer_steps(network, query, asked, label, value), held
        )

    def predictive_steps(
        self, new: Symbol, terms: Sequence[Term], description: Prose
    ) -> list[Step] | None:
        """The new observation is one more variable."""
        network = self.network
        parents = frozenset(network.ordered(x for term in terms for x in term.symbols))
        part = Part(tuple(terms), parents, partial(tuple, description))
        extended = type(self)(network.changed({**network.parts, new: part}), self.evidence)
        words = (*new_observation([new], description).reason, " Its table is one more factor.")
        steps = itertools.chain([Step(words, detail="brief")], extended._marginal(new))
        return None if new in network.parts else self._whole(steps, parents)
