"""A full conditional, as the update of one prior by the factors that hold its variable."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from flint import fmpq

from symbayes.algebra.rows import Entry, Frame, Statistic
from symbayes.algebra.terms import Term
from symbayes.derivation.formulas import clauses, listed
from symbayes.derivation.tree import Label, Leaf, Node, Prose, Step, rebuilt, step
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Symbol, symbols_of, variable
from symbayes.explanation.lessons.general import update_steps
from symbayes.explanation.lessons.general.update import Update
from symbayes.explanation.lessons.general.update_lesson import UpdateLesson
from symbayes.explanation.lessons.statement_steps import prior_step, values_step
from symbayes.explanation.letters.lettering import apart, with_values
from symbayes.explanation.queries.givens import carried, node_of, with_labels
from symbayes.explanation.structure import Rows, StatedPart, Structure
from symbayes.integration.conditioning import Conditioned


class GibbsLesson(UpdateLesson):
    """The given variables are constants, and those that depend on the rest are observations."""

    def __init__(self, whole: Structure, found: Conditioned, has_data: bool) -> None:
        self.whole, self.found, self.has_data = whole, found, has_data
        own, fixed = frozenset(found.variables), found.given.fixed
        whole = replace(whole, symbols=whole.symbols.union(*map(symbols_of, fixed.values())))
        plain = len(found.terms) == 1 and found.terms[0].region.variables == own
        events = whole.event is not None or found.given.event.free_symbols
        if not plain or events or len(fixed.keys() - own) < len(found.given.values):
            raise UnsolvedError("The condition is more than values and letters.")
        parts = [part for part in whole.priors if not own.isdisjoint(part.variables)]
        self.children = [
            part
            for part in whole.priors
            if part not in parts and any(term.symbols & own for term in part.terms)
        ]
        rows = [*_holding(whole.rows, own, frozenset(whole.variables)), *_as_rows(self.children)]
        rest = whole.rest if any(term.symbols & own for term in whole.rest or ()) else None
        observed = {part.variables[0] for part in self.children}
        structure = replace(
            whole,
            rows=tuple(self._with_values(block) for block in rows),
            rest=rest and self._at_values(rest),
            priors=tuple(map(self._stated, parts)),
            symbols=whole.symbols - observed,
            sampled=whole.sampled if rest and not fixed else None,
            observed=whole.observed if rest and not fixed else (),
        )
        super().__init__(structure, "")
        # An observation keeps its own letter, unless that has gone to something else.
        letters = self.legend.values.keys() - {block.datum for block in self.blocks}
        if not {x.name for x in observed}.isdisjoint(x.name for x in letters):
            super().__init__(replace(structure, symbols=whole.symbols), "")
        if not self.update.factors:
            raise UnsolvedError("It is no family.")

    @classmethod
    def of(cls, whole: Structure, found: Conditioned, has_data: bool) -> Self | None:
        try:
            return cls(whole, found, has_data)
        except SymbayesError:
            return None

    def avoiding(self, symbols: frozenset[Symbol]) -> Self | None:
        whole = replace(self.whole, symbols=self.whole.symbols | symbols)
        return self.of(whole, self.found, self.has_data)

    def _at_values(self, terms: Sequence[Term]) -> tuple[Term, ...]:
        return tuple(filter(None, (term.subs(self.found.given.fixed) for term in terms)))

    def _stated(self, part: StatedPart) -> StatedPart:
        fixed = self.found.given.fixed
        if part.components and any(term.symbols & fixed.keys() for term in part.terms):
            raise UnsolvedError("The prior is a mixture.")
        named = part.named and with_values(part.named, fixed)
        return replace(part, terms=self._at_values(part.terms), named=named)

    def _with_values(self, rows: Rows) -> Rows:
        fixed, frame = self.found.given.fixed, rows.frame
        if fixed and frame:
            columns = {x: [substitute(s, fixed) for s in c] for x, c in frame.columns.items()}
            frame = Frame(columns, frame.counts)
        return replace(rows, named=with_values(rows.named, fixed), frame=frame) if fixed else rows

    def _opening(self, update: Update) -> Iterator[Step]:
        own = listed(map(Leaf, self.found.variables))
        several = len(self.found.variables) > 1
        kinds: list[Prose] = [("their priors" if several else "its prior",)]
        if len(self.structure.rows) > len(_as_rows(self.children)) or self.structure.rest:
            kinds.append(("the likelihood",))
        if self.children:
            below = node_of([part.variables[0] for part in self.children]).arguments
            many = len(self.children) > 1
            counted = "count as observations" if many else "counts as an observation"
            kinds.append((f"the distribution{'s' * many} of ", *below, f", which {counted}"))
        words = ("Of the joint density, only the factors that hold ", *own, " matter: ")
        yield step((*words, *clauses(kinds), ". All else is constant."), detail="brief")
        yield from self.model_steps()
        prior = prior_step(update.priors, update.variables, update.known)
        yield replace(prior, reason=("Under the prior, ", *prior.reason[1:]))
        product = update_steps.product_step(update)
        given = node_of(self.found.given.parts)
        opening = ("Given ", given, ", the density is proportional to the product of those factors")
        yield replace(product, reason=(*opening, *product.reason[1:]))

    def _named(self, update: Update, x: Symbol | None) -> Iterator[Step]:
        """A statistic of given variables is not multiplied out on the way to the answer."""
        legend = self.legend
        letters = legend.behind(update.posterior.symbols)
        held = {
            y for y in letters if isinstance(y, Statistic) and symbols_of(legend.value(variable(y)))
        }
        if x is not None or not held or not self.children[1:]:
            yield from super()._named(update, x)
            return
        yield from update_steps.family_steps(update)
        numbers = frozenset(y for y in letters if held.isdisjoint(legend.behind([y])))
        priors = frozenset(y for prior in update.priors for y in prior.letters)
        yield from values_step(
            update.blocks, numbers, legend, *legend.evaluations(numbers), priors=priors
        )
        words = update_steps.conclusion(update.factors or (), legend)
        yield Step(words, detail="brief", claims=self._agreement(update))

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        if (steps := super().posterior_steps(x)) is None:
            return None
        found = carried(steps, [node_of(self.found.given.parts)])
        return iter(found if self.has_data else [with_labels(s, _without_data) for s in found])


def _holding(
    blocks: Sequence[Rows], own: frozenset[Symbol], variables: frozenset[Symbol]
) -> Iterator[Rows]:
    """The observations whose distribution holds some variables."""
    for rows in blocks:
        if rows.named.symbols & own:
            yield rows
        else:
            yield from (block for block in apart(rows, variables) if block.named.symbols & own)


def _as_rows(children: Sequence[StatedPart]) -> list[Rows]:
    """Variables of one distribution, as a sample from it."""
    groups: list[list[StatedPart]] = []
    for part in children:
        if part.named is None or part.cut or len(part.variables) > 1:
            raise UnsolvedError("A distribution is no family.")
        if group := next((g for g in groups if g[0].named == part.named), None):
            group.append(part)
        else:
            groups.append([part])
    found = []
    for group in groups:
        name, named = group[0].variables[0].name, group[0].named
        assert named is not None
        stem, *others = {part.variables[0].name.rstrip("0123456789_") for part in group}
        entry = Entry(name if not group[1:] else "z" if others or not stem else stem)
        frame = Frame({entry: [variable(part.variables[0]) for part in group]})
        found.append(Rows(named, entry, fmpq(len(group)), frame))
    return found


def _without_data(node: Node) -> Node:
    if isinstance(node, Label) and node.arguments[-2:] == (", ", "data"):
        return replace(node, arguments=node.arguments[:-2])
    return rebuilt(node, _without_data)
