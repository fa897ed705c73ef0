"""Questions with a `given=`, and the reading of a quantity in a distribution's variables."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

import sympy
from sympy.logic.boolalg import Boolean

from symbayes.algebra.terms import Term
from symbayes.data.grids import snapped
from symbayes.data.reading import read_formula, require_distinct_names, shown
from symbayes.derivation.tree import Explanation, Label
from symbayes.distributions.label_uses import require_in_expression
from symbayes.distributions.queryable import Queryable, ReadEvent
from symbayes.errors import InputError, SymbayesError
from symbayes.exact.scalars import NO_SYMBOLS, Expr, Symbol
from symbayes.integration.events import quantity_terms
from symbayes.results.result import Result
from symbayes.runtime.lazy import DeferredModule

if TYPE_CHECKING:
    from symbayes.distributions import givens
    from symbayes.distributions.queries import covariances
    from symbayes.explanation.queries import givens as given_steps
    from symbayes.integration import conditioning
else:
    givens = DeferredModule("symbayes.distributions.givens")
    conditioning = DeferredModule("symbayes.integration.conditioning")
    covariances = DeferredModule("symbayes.distributions.queries.covariances")
    given_steps = DeferredModule("symbayes.explanation.queries.givens")


class Conditionable(Queryable):
    """The part of a `Distribution` that answers through its marginals and conditionals.

    Only a `Distribution` can make those, as they are of its own subclasses.
    """

    averaged: frozenset[Symbol] = NO_SYMBOLS
    """The unknowns that it is averaged over, which several observations may or may not share."""
    generation = 0
    """How many distributions, each made from the last, lead to it."""

    def rebased(self) -> Conditionable:
        raise NotImplementedError

    def marginal(self, symbol: Any, given: Any = None) -> Conditionable:
        raise NotImplementedError

    def _margin(self, symbol: Symbol) -> Conditionable:
        raise NotImplementedError

    def _from(self, found: conditioning.Conditioned) -> Conditionable:
        raise NotImplementedError

    def _derived(
        self,
        variables: tuple[Symbol, ...],
        terms: tuple[Term, ...],
        origin: Explanation | None = None,
        **changes: Any,
    ) -> Conditionable:
        raise NotImplementedError

    def _descend_from(self, source: Conditionable) -> None:
        self.generation, self.givens = source.generation + 1, source.givens

    def _quantity(self, value: Any) -> tuple[Self, Expr]:
        """A user's variable or function of variables, and the distribution in its symbols."""
        if isinstance(value, str):
            value = next((x for x in self.variables if x.name == value), value)
        if isinstance(value, sympy.Symbol) and value in self.variables:
            return self, value
        held = value.free_symbols if isinstance(value, sympy.Basic) else NO_SYMBOLS
        require_distinct_names([*self.variables, *held])
        unnamed = self.anonymous and self.dimension == 1 and held - self.parameters
        if not unnamed and held.isdisjoint(self.variables):
            names = ", ".join(map(str, self.variables)) or "none"
            hint = " Write a formula in SymPy symbols, not in a string." * isinstance(value, str)
            raise InputError(
                f"{shown(value)} is not a parameter here, nor a function of any. The parameters "
                f"are: {names}.{hint}"
            )
        expr = self._in_own_letters(read_formula(snapped(value, self.grids), "the quantity"))
        subject = self._about(expr)
        if subject.labels:
            require_in_expression(expr, subject.labelled)
        return subject, expr

    def _read_given(self, given: Any, *asked: Expr) -> tuple[Self, conditioning.Given, ReadEvent]:
        subject = self._about(*asked)
        letters, items = givens.letters_and_events(given, subject.variables, bool(self.labels))
        whole = ReadEvent(sympy.true)
        for item in items:
            self._require_undecided(item)  # the subject has a symbol, and would not object
            subject, (event,) = subject._about_events(read := subject._read(item), any_key=True)
            whole = ReadEvent(whole.relation & event, whole.keys + read.keys)
        return subject, givens.read_given(letters, whole.relation, subject.terms), whole

    def _given_as(self, given: Any, *asked: Expr) -> tuple[Self, conditioning.Given]:
        """A user's condition, and the distribution in its symbols and those of a question."""
        return self._read_given(given, *asked)[:2]

    def _given_that(self, known: conditioning.Given, *asked: Expr) -> Conditionable:
        if not known.parts:
            return self
        about = NO_SYMBOLS.union(*(e.free_symbols for e in asked)).intersection(self.variables)
        source = self._as_stated() if known.singular else self
        found = cache(partial(conditioning.conditioned, self.variables, source.terms, known, about))
        if count := givens.one_count(self, known, about, found):
            own: dict[str, Any] = {"grids": self.grids, "averaged": self.averaged}
            return self._derived(*count, givens=self._and_given(known), **own)
        return source._from(found())

    def _and_given(self, known: conditioning.Given) -> tuple[Label, ...]:
        return (*self.givens, given_steps.node_of(known.parts))

    def _marginal_given(self, expr: Expr, given: Any) -> Conditionable:
        subject, known = self._given_as(given, expr)
        if expr.is_Add and givens.tied_count(known, subject.terms, expr.free_symbols):
            left = expr.xreplace({key: value for key, value in known.values if key.is_Symbol})
            expr = expr if left.free_symbols.isdisjoint(subject.variables) else left
        found = subject._given_that(known, expr)
        if found.dimension > 1 and (pair := givens.normal_pair(subject, known, expr)):
            found = subject._derived(*pair)._given_that(known, expr)
        return found._of_given(expr)

    def _of_given(self, expr: Expr) -> Conditionable:
        if expr.free_symbols.isdisjoint(self.variables):
            raise InputError(
                f"{shown(expr)} is given, so it has no distribution. Leave it out of given=."
            )
        return self.marginal(expr)

    def _as_stated(self) -> Conditionable:
        """What a conditional density is worked from: the factors of its model, if it has one."""
        return self

    def _asked(self, event: Any, given: Any) -> tuple[Queryable, list[Boolean]]:
        """The condition moves to the distribution if it is no event, or if it ties two counts."""
        if given is None:
            return self._events(event)
        _, (asked,) = self._about_events(read := self._read(event), any_key=True)
        subject, known, condition = self._read_given(given, asked)
        if known.singular:
            return subject._given_that(known, asked)._about_events(read)
        own = None
        if subject.dimension == 2 and givens.tied_count(known, subject.terms, asked.free_symbols):
            with suppress(SymbayesError):
                own = subject._given_that(known, asked)
        if own and own.dimension == 1:
            return own._about_events(read)
        if isinstance(given, list | tuple) and self.dimension > 1:
            condition = ReadEvent(sympy.And(*known.parts))
        return subject._about_events(read, condition)

    def expectation(self, expression: Any, given: Any = None) -> Result:
        """E[expression], for a SymPy expression in the variables. `given` is as for `marginal`."""
        if given is None:
            return super().expectation(expression)
        expr = self._in_own_letters(read_formula(snapped(expression, self.grids), "the expression"))
        subject, known = self._given_as(given, expr)
        found = subject._given_that(known, expr).expectation(expr)
        return givens.by_combination(subject.marginal, subject.variables, found, expr, known)

    def _second_moment(self, query: str, *asked: Any) -> Result:
        moments = covariances.SecondMoments(self._question, self._plain_expectation)
        return self._question.after_origin(getattr(moments, query)(*asked))

    def _plain_expectation(self, expr: Expr) -> Result:
        """Its steps go on from this distribution's own."""
        require_in_expression(expr, self.labelled)
        return self._question.expectation(expr, quantity_terms(self.terms, expr))

    def _with_losses(
        self, losses: Sequence[Expr], estimate: frozenset[Symbol] = NO_SYMBOLS
    ) -> tuple[Conditionable, list[Expr]]:
        """The distribution in the one set of symbols that all the losses share, and the losses."""
        self.require_proper()
        own = [*map(self._in_own_letters, losses)]
        held = NO_SYMBOLS.union(*(loss.free_symbols for loss in own))
        subject = self._about(*(held - estimate)).avoiding(estimate)
        return subject.bound(subject.variables) if subject.anonymous else subject, own
