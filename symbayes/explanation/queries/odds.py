"""The odds on an event: prior odds times a likelihood ratio, or plain P/(1 − P) with no data."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import ONE, Kernel, total
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import closing, evaluation
from symbayes.derivation.formulas import less, number
from symbayes.derivation.tree import (
    Fraction,
    Label,
    Leaf,
    Node,
    Prose,
    Quantity,
    Step,
    step,
)
from symbayes.errors import SymbayesError
from symbayes.explanation.in_numbers import odds_form
from symbayes.explanation.in_numbers.bayes_table import BayesTable, Row, entries, entries_added
from symbayes.explanation.in_numbers.moment_steps import Earlier
from symbayes.explanation.queries.continuation import Continuation
from symbayes.integration.engine import integrate
from symbayes.integration.events import within
from symbayes.runtime.records import record

_RATIO = "likelihood ratio"
_MOST_ADDED = 6  # rows that a line adds up


def steps(*asked: Any) -> Iterator[Step]:
    """What follows the derivation of the distribution. The arguments are those of `_Odds`."""
    return _Odds(*asked).steps()


@record
class _Odds:
    """The odds on an event whose probability is the `chance`, and the terms `before` any data."""

    label: Label
    value: Kernel
    event: Boolean
    given: Boolean | None
    chance: Earlier
    given_data: bool
    table: Callable[[], BayesTable | None]
    before: Sequence[Term] | None

    def steps(self) -> Iterator[Step]:
        if sides := self._sides():
            yield from self._from_table(*sides)
            return
        assert isinstance(self.chance.explanation, Continuation)
        yield from self.chance.explanation.own()
        (p,) = entries([self.chance.kernel])
        reason = "The odds are the probability of the event over that of its complement."
        yield closing(reason, self.label, Fraction(p, less(number(1), p)), value=self.value)
        yield from self._since_before()

    def _sides(self) -> tuple[list[Row], list[Row]] | None:
        """The rows of the Bayes table for the event and against it, if the prior allows both."""
        table = self.table()
        if table is None or table.x is None or not table.complete:
            return None
        sides: tuple[list[Row], list[Row]] = [], []
        for row in table.shown:
            assert row.value is not None
            point = Term(ONE, Region({table.x: Points((row.value,), (fmpq(1),))}))
            for side, holds in zip(sides, self._masses([point], self.given), strict=True):
                if holds.flat.symbols:
                    return None
                side += [row] * bool(row.prior.flat.coefficient and sign(holds))
        return sides if all(sides) else None

    def _masses(self, terms: Sequence[Term], given: Boolean | None) -> list[Kernel]:
        """Of the event and of its complement."""
        inside = terms if given is None else within(terms, given)
        return [integrate(within(inside, e)).kernel for e in (self.event, sympy.Not(self.event))]

    def _from_table(self, own: list[Row], others: list[Row]) -> Iterator[Step]:
        subject: Prose = (Leaf(self.event),)
        rival = self._rival(others)
        priors = [total(row.prior for row in side) for side in (own, others)]
        prior = priors[0] / priors[1]
        words = ("The prior odds on ", *subject, " come from the column of priors.")
        written = Fraction(*(_added([row.prior for row in side]) for side in (own, others)))
        yield odds_form.prior_step(words, written, prior)
        labels = [Label("p", arguments=("data | ", *name)) for name in (subject, rival)]
        heights = [
            total(row.product for row in side) / weight
            for side, weight in zip((own, others), priors, strict=True)
        ]
        chains = tuple(
            evaluation(label, Fraction(_added([r.product for r in side]), *entries([w])), value=h)
            for label, side, w, h in zip(labels, (own, others), priors, heights, strict=True)
            if side[1:]
        )
        if chains:
            reason = (
                "The likelihood of a hypothesis that covers several rows is their average, "
                "weighted by the prior: their products over their prior probability."
            )
            yield Step((reason,), chains, detail="brief")
        factor = heights[0] / heights[1]
        named = Fraction(*map(Quantity, labels, heights))
        reason = f"The {_RATIO} compares how well the two predict the data."
        yield closing(reason, named, odds_form.ratio(*heights), value=factor)
        yield odds_form.product_step(prior, factor, _RATIO, self.label, self.value)
        other = ("not",) if others[1:] and self.given is None else rival
        yield from _said(odds_form.meaning(subject, other, prior, factor))

    def _rival(self, rows: list[Row]) -> Prose:
        table = self.table()
        assert table is not None and table.x is not None
        if not rows[1:]:
            return (Leaf(table.x), " = ", *rows[0].name)
        return (Leaf(sympy.Not(self.event) & (sympy.true if self.given is None else self.given)),)

    def _since_before(self) -> Iterator[Step]:
        """The odds before the evidence, and the factor by which it has changed them."""
        terms = self.before if self.given_data or self.given is not None else None
        try:
            masses = terms and self._masses(terms, self.given if self.given_data else None)
            if not masses or not all(mass.flat.symbols or sign(mass) for mass in masses):
                return
        except SymbayesError:  # the answer does not rest on it
            return
        subject, prior = (Leaf(self.event),), masses[0] / masses[1]
        cause = "The data" if self.given_data else "The condition"
        when = "Under the prior" if self.given_data else "Without the condition"
        own, other = entries(masses)
        joint = " along with the condition" * (self.given_data and self.given is not None)
        words: Prose = (f"{when}, the event has probability ", own, " and its complement ", other)
        words += (joint + ".",)
        yield odds_form.prior_step(words, Fraction(own, other), prior)
        factor = self.value / prior
        reason = (
            f"Posterior odds are prior odds times the {_RATIO}, which compares how probable "
            f"{cause.lower()} {'are' if self.given_data else 'is'} under the event and under its "
            "complement. So"
        )
        written = Fraction(entries([self.value])[0], odds_form.as_odds(prior))
        yield closing(reason, Label("", arguments=(_RATIO,)), written, value=factor)
        yield from _said(odds_form.meaning(subject, ("not",), prior, factor, cause))


def _added(kernels: Sequence[Kernel]) -> Node:
    return entries_added(kernels if len(kernels) <= _MOST_ADDED else [total(kernels)])


def _said(words: Prose) -> list[Step]:
    return [step(words, detail="brief")] if words else []
