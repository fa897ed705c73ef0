"""A model's joint density as it was stated. Its conditionals need no marginal likelihood."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.terms import Term, free_in, times
from symbayes.data.assignments import Assignment, require_mapping
from symbayes.derivation.display import show_arranged
from symbayes.derivation.tree import Prose, Step, step
from symbayes.distributions.distribution import Derived, Distribution
from symbayes.distributions.requirements import Requirement
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import NO_SYMBOLS, Symbol
from symbayes.explanation import naming
from symbayes.explanation.letters.lettering import shape
from symbayes.explanation.queries import conditioning
from symbayes.explanation.queries.givens import node_of
from symbayes.explanation.structure import Structure
from symbayes.inference.priors import Prior
from symbayes.integration.conditioning import Conditioned
from symbayes.integration.engine import Worked, integrate
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from symbayes.explanation.lessons.lesson import Lesson


class Unnormalised(Derived):
    """Likelihood × prior, or the prior alone. It is only ever asked for a conditional."""

    def __init__(
        self,
        prior: Prior,
        role: str,
        requirements: tuple[Requirement, ...],
        likelihood: tuple[Term, ...] = (Term(ONE),),
        structure: Callable[[Worked], Structure] | None = None,
    ) -> None:
        self._prior, self._likelihood, self._structure = prior, likelihood, structure
        terms = times(likelihood, prior.terms)
        super().__init__(prior.variables, terms, self._statement, role, requirements)
        self.labels, self.grids, self.averaged = prior.labels, prior.grids, prior.averaged

    def _statement(self) -> Iterator[Step]:
        from symbayes.explanation.lessons.general.plain_rows import rows_steps
        from symbayes.explanation.lessons.general.stated_lesson import StatedLesson

        if self._structure and (lesson := StatedLesson.plan(self._structure(integrate(())))):
            yield from lesson.model_steps()
            yield from lesson.prior_steps()
            yield from lesson.values_steps()
        else:
            yield from rows_steps(self._structure(integrate(())).rows) if self._structure else ()
            opening = "Before the data, " if self.role else "Here "
            yield step((opening, *self._prior.description(), "."), detail="brief")
        if self._structure:
            yield step("The joint density is the likelihood times the prior.", detail="brief")

    @property
    def _factors(self) -> list[Kernel]:
        sums = (self._likelihood, *(part.terms for part in self._prior.parts))
        return [term.kernel for terms in sums for term in terms] if len(self.terms) == 1 else []

    def _from(self, found: Conditioned) -> Distribution:
        try:
            made = super()._from(found)
        except UnsolvedError as error:
            if not found.given.letters:
                raise
            return PendingConditional(self, found, str(error))
        return replaced(made, lesson=_Planner(self, found))

    def stated(self, total: Worked) -> Structure:
        if self._structure:
            return self._structure(total)
        prior, own = self._prior, self.parameters.union(self.variables)
        parts = prior.stated(), prior.description(), prior.terms, prior.event
        return Structure((), None, self._likelihood, *parts, total, own)


class _Planner:
    """Finds the lesson once, when a derivation first asks for it."""

    def __init__(self, joint: Unnormalised, found: Conditioned) -> None:
        self.joint, self.found = joint, found

    def __call__(self) -> Lesson | None:
        return self._lesson

    @cached_property
    def _lesson(self) -> Lesson | None:
        from symbayes.explanation.lessons.general.gibbs_lesson import GibbsLesson

        whole = self.joint.stated(self.found.total)
        return GibbsLesson.of(whole, self.found, self.joint.role == "posterior")


class PendingConditional(Distribution):
    """A full conditional whose total has no formula in its letters. It shows its kernel, and `subs`
    gives the conditional at their values. Every other question is refused."""

    anonymous = False

    def __init__(self, joint: Unnormalised, found: Conditioned, cause: str) -> None:
        self._joint, self._found, self._cause = joint, found, cause
        self.variables, self.role = found.variables, joint.role
        self.givens = (node_of(found.given.parts),)
        self.parameters = NO_SYMBOLS.union(found.given.letters, free_in(found.terms))

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        raise UnsolvedError(f"{self._cause} Its .subs takes a value for each given variable.")

    def _margin(self, symbol: Symbol) -> Distribution:
        return replaced(self, variables=(symbol,))

    def subs(self, values: Mapping[Any, Any]) -> Distribution:
        require_mapping(values)
        given = self._found.given
        others = Assignment.read(values, self.parameters).letters.keys() - set(given.letters)
        if others:
            self.terms_for(self.variables)
        known = dict(values)
        named = {str(key) for key in known}
        left = [x for x in given.letters if x.name not in named]
        everything = [*left, known, *given.equations, *[given.event] * bool(given.event.args)]
        found = self._joint._conditional(everything, *self.variables)
        return found.marginal(*self.variables) if len(self.variables) == 1 else found

    def origin(self) -> Iterator[Step]:
        yield from self._joint.origin()
        yield from conditioning.kernel_step(self._found, self.role, self._joint._factors)
        yield step("Its total has no formula in the letters, so it is left up to a constant.")

    def description(self) -> Prose:
        term, *others = self._found.terms
        if others or term.region.variables != set(self.variables):
            return ("a distribution that waits for the values of its letters",)
        kernel = show_arranged(shape(term.kernel, term.region.variables))
        return ("a distribution proportional to ", kernel, *naming.where(term))

    __hash__ = object.__hash__

    def table(self) -> None:
        return None
