"""What a `Derived` distribution holds, and the lesson that its derivations come from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Self

import sympy

from symbayes.algebra.kernel import Kernel, value_power
from symbayes.algebra.terms import Term, bound_in
from symbayes.derivation.tree import Explanation, Label, Step
from symbayes.distributions.conditionable import Conditionable
from symbayes.distributions.requirements import Requirement
from symbayes.exact.scalars import NO_SYMBOLS, Expr, Symbol
from symbayes.explanation.in_numbers import distribution_steps
from symbayes.explanation.queries.continuation import Continuation, Narrowed
from symbayes.integration.engine import Worked
from symbayes.results.result import Result
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from symbayes.explanation.in_numbers.bayes_table import BayesTable
    from symbayes.explanation.lessons.lesson import Lesson
    from symbayes.explanation.letters.lettered import Lettered


class _Latent(sympy.Dummy):  # type: ignore[misc]
    """What was integrated out, which messages still call by the user's name."""

    def __str__(self) -> str:
        return str(self.name)


class FromTerms(Conditionable):
    """Terms that total 1, and the steps behind them."""

    anonymous = False
    lesson: Callable[[], Lesson | None] | None = None
    """For a model's posterior, or a marginal of it: finds the model's lesson."""
    margin: Symbol | None = None
    """The parameter of that model that this is the marginal posterior of."""
    _joint_terms: tuple[Term, ...] = ()
    """The terms of the joint posterior that it is then a marginal of."""
    _prior_terms: tuple[Term, ...] | None = None
    """Those of that model's prior, if it is proper."""
    _stated: Callable[[], Conditionable] | None = None
    """For a model's joint posterior: finds likelihood × prior."""

    def __init__(
        self,
        variables: tuple[Symbol, ...],
        terms: tuple[Term, ...],
        origin: Explanation | None,
        role: str,
        requirements: tuple[Requirement, ...] = (),
    ) -> None:
        self.variables = self._own = variables
        self._terms, self.role = terms, role
        self._origin = origin
        bound = bound_in(terms)
        self._latent = bound - set(variables)
        self.parameters = NO_SYMBOLS.union(*(term.symbols for term in terms)) - bound
        self.requirements = requirements

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return self._terms if self.variables == self._own else self.terms_for(self.variables)

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        # What was integrated over here is not the parameter of that name in another model.
        names = {x: _Latent(x.name) for x in self._latent}
        names |= {old: new for old, new in zip(self._own, variables, strict=True) if old != new}
        return tuple(term.renamed(names) for term in self._terms) if names else self._terms

    def _usual_terms(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        """As the family that it prints as writes them, if there is one."""
        usual = self.form.usual(variables) if self.proper and self.form else None
        return usual or self.terms_for(variables)

    @property
    def _lesson(self) -> Lesson | None:
        lesson = self.lesson and self.lesson()
        return lesson.avoiding(self.reserved) if lesson and self.reserved else lesson

    def origin(self) -> Iterator[Step]:
        lesson = self._lesson
        if lesson and (steps := lesson.posterior_steps(self.margin)) is not None:
            if self.margin is None:
                return steps
            if marginal := lesson.posterior(self.margin):
                return marginal.held_to(self._terms, steps)
            terms = self._joint_terms, self._terms
            claims = lesson.marginal_claims(self.margin, self._terms)
            return distribution_steps.held_to_joint(steps, *terms, self.margin, claims)
        return super().origin() if self._origin is None else iter(self._origin())

    @property
    def lettered(self) -> Lettered | None:
        lesson = self._lesson
        return lesson.posterior(self.margin) if lesson else None

    @property
    def _before(self) -> tuple[Term, ...] | None:
        updated = self.role == "posterior" and self.variables == self._own
        return self._prior_terms if updated else super()._before

    def _remarks(self) -> list[Step]:
        lesson = self._lesson
        return [*super()._remarks(), *(lesson.remarks() if lesson and not self.margin else ())]

    def _as_stated(self) -> Conditionable:
        whole = self.role == "posterior" and self.variables == self._own
        return self._stated() if self._stated and whole else self

    def _bayes_table(self) -> BayesTable | None:
        lesson = self._lesson
        return lesson.table(self.margin) if lesson else None

    def _narrowed(self, result: Result, query: str, asked: Sequence[Expr]) -> Result:
        steps = result.explanation
        if self.lesson is None or self.dimension == 1 or type(steps) is not Continuation:
            return result
        narrower = partial(self._narrower, query, asked, steps)
        return replaced(result, explanation=Narrowed(**vars(steps), narrower=narrower))

    def _narrower(
        self, query: str, asked: Sequence[Expr], whole: Continuation
    ) -> Continuation | None:
        """The same query to the one number that it is about, if a lesson leads to that."""
        from symbayes.explanation.lessons.combination_lesson import Combination

        lesson, held = self._lesson, NO_SYMBOLS.union(*(part.free_symbols for part in asked))
        if lesson is None or not (held := held.intersection(self.variables)):
            return None
        assert isinstance(whole.label, Label)
        answer = self.variables == self._own and lesson.answer(
            query, asked, whole.label, whole.kernel
        )
        if answer:
            return replaced(whole, origin=tuple, in_letters=None, in_numbers=partial(iter, answer))
        if len(held) == 1:
            found = lesson.posterior(*held)
            unnamed = found is None or (found.named is None and self.lettered is not None)
            if unnamed and lesson.table(*held) is None:
                return None
            subject = self.marginal(*held)
        elif combination := Combination.of(lesson, self._terms, asked[0]):
            asked = [*map(combination.rewritten, asked)]
            if any(not part.free_symbols.isdisjoint(self.variables) for part in asked):
                return None
            own = combination.posterior().variables, combination.terms, None
            subject = self._derived(*own, requirements=(), givens=(), lesson=lambda: combination)
        else:
            return None
        steps = getattr(subject, query)(*asked).explanation
        return steps if isinstance(steps, Continuation) else None

    def bound(self, variables: Sequence[Symbol], role: str | None = None) -> Self:
        clone = super().bound(variables, role)
        if self.role == "posterior" and role == "prior":
            # It leaves its working behind, or each update would carry all the earlier ones.
            terms = tuple(Term(without_working(t.kernel), t.region) for t in self._terms)
            # A symbolic normaliser stays, as the conditions of later results come from it.
            kept = self._terms if self.parameters else terms
            return replaced(
                clone,
                _terms=kept,
                _origin=None,
                lesson=None,
                _prior_terms=None,
                _stated=None,
                givens=(),
            )
        return clone


def without_working(kernel: Kernel) -> Kernel:
    return kernel.rewritten(
        (base, value_power(base.value.flat, e))
        for base, e in kernel.powers.items()
        if isinstance(base, Worked)
    )
