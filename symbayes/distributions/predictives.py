"""The terms of a predictive distribution, and the choice of its working."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import sympy

from symbayes.algebra.masses import as_mass, has_masses
from symbayes.algebra.regions import Integers
from symbayes.algebra.terms import Term, bound_in, times
from symbayes.derivation.tree import Step
from symbayes.distributions.conditionable import Conditionable
from symbayes.distributions.from_terms import FromTerms
from symbayes.distributions.requirements import Requirement
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Expr, Symbol
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.in_numbers import distribution_steps
from symbayes.integration.engine import marginalise
from symbayes.integration.univariate import Univariate

if TYPE_CHECKING:
    from symbayes.explanation.letters.lettered import Lettered, Sequel
    from symbayes.explanation.queries.density import LetteredDensity
    from symbayes.explanation.queries.mixtures import Components
    from symbayes.explanation.queries.predictive import Prediction

_DATUM, NEW_DATUM = sympy.symbols("y ytilde")


class Average(FromTerms):
    """A sampling model, averaged over the distribution of its parameters; see `predictive`."""

    anonymous = True

    def __init__(
        self,
        source: Conditionable,
        sampling: Conditionable,
        variables: tuple[Symbol, ...],
        role: str,
        requirements: tuple[Requirement, ...],
    ) -> None:
        self._source, self._sampling = source, sampling
        terms, _ = marginalise(self._joint(variables), frozenset(variables))
        if has_latent_counts(terms):
            marked = source.terms if any(map(has_masses, source.terms)) else source._marked_terms()
            law, *others = sampling.terms_for(variables)
            if marked and not others and len(law.region.axes) == 1:
                terms = times([as_mass(law)], marked)
        super().__init__(variables, terms, None, role, requirements)
        self._descend_from(source)

    def _joint(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        return times(self._sampling.terms_for(variables), self._source.terms)

    def _in_own_letters(self, expr: Expr) -> Expr:
        """In a question, y is the new observation. It is printed as ỹ, apart from the data."""
        marked = self.variables == (NEW_DATUM,) and _DATUM not in self.parameters
        return expr.xreplace({_DATUM: NEW_DATUM}) if marked and self.anonymous else expr

    @property
    def _given(self) -> Conditionable:
        """The source, in letters that are none of the question's."""
        source = self._source.avoiding(self.reserved.union(self.variables) - {NEW_DATUM})
        unknown = self._sampling.parameters.intersection(source.variables)
        if source.dimension > 1 and len(unknown) == 1:
            (x,) = unknown
            if Univariate(x, source.terms).points():  # then only its own table matters
                return source.marginal(x)
        return source

    @property
    def _shown(self) -> tuple[Symbol, ...]:
        """Its variables, unless a question has named one as a parameter is named."""
        return self.variables if self._latent_names.isdisjoint(self.variables) else self._own

    @property
    def _latent_names(self) -> frozenset[Symbol]:
        return bound_in(self._source.terms)

    def _prediction(self) -> Prediction | Sequel | None:
        from symbayes.explanation.queries.predictive import Prediction

        given, form = self._given, self._sampling.form
        plain = isinstance(self._sampling, Catalogued) and self.dimension == 1
        if form is None or not plain or self._shown != self.variables:
            return None
        lesson = given._lesson if isinstance(given, FromTerms) and given.margin is None else None
        if lesson and (sequel := lesson.prediction(form.named, self.variables[0])):
            return sequel
        if (source := given.lettered) is None:
            return None
        try:
            return Prediction(source, form.named, self.variables[0], self._kind)
        except SymbayesError:
            return None

    def _by_values(self) -> Components | None:
        """The sampling model at each value of its one unknown, if that has finitely many."""
        from symbayes.explanation.queries.mixtures import Components

        given = self._given
        if given.dimension > 1 or self.dimension > 1 or self._shown != self.variables:
            return None
        return Components.of_values(given.univariate, self._sampling.terms_for(self.variables))

    def _components(self) -> Components | None:
        """A small table of its probabilities leaves no need for the parts of a mixture."""
        points = self.univariate.points() if self.dimension == 1 else None
        tabulated = points and len(points.values) <= naming.MOST_TABULATED
        return self._by_values() or (None if tabulated else super()._components())

    def _density(self) -> LetteredDensity | None:
        return None if self._prediction() is None and self._by_values() else super()._density()

    @property
    def _kind(self) -> str:
        return predictive_role(self._source.role)

    def _by_lesson(self) -> list[Step] | None:
        given, (new, *others) = self._given, self._shown
        if others or not isinstance(given, FromTerms) or given.margin is not None:
            return None
        lesson = given._lesson if given.variables == given._own else None
        terms, words = self._sampling.terms_for(self._shown), self._sampling.description()
        return lesson.predictive_steps(new, terms, words) if lesson else None

    def _grounds(self) -> Iterator[Step]:
        """A weighted sum needs the weights and the sampling model, and not the whole predictive."""
        if self._prediction() or not self._by_values():
            yield from self.origin()
            return
        yield from self._given.origin()
        sampling = self._sampling
        yield distribution_steps.new_observation(
            self._shown, sampling.description(), sampling._by_cases()
        )

    def origin(self) -> Iterator[Step]:
        if not self._prediction() and (components := self._by_values()):
            yield from self._grounds()
            yield from components.averaged(self.univariate, self._kind)
            return
        if steps := self._by_lesson():
            yield from steps
            return
        yield from self._given.origin()
        if prediction := self._prediction():
            yield from prediction.steps(self.terms)
            return
        new, model = self._shown, self._sampling.description()
        joint = self._joint(new)
        terms, moves = marginalise(joint, frozenset(new))
        yield from distribution_steps.predictive_steps(joint, model, new, terms, moves, self._kind)

    @property
    def lettered(self) -> Lettered | None:
        prediction = self._prediction()
        return prediction.lettered if prediction else None


def predictive_role(role: str) -> str:
    kind = "posterior predictive" if "posterior" in role else "prior predictive"
    return "approximate " * role.startswith("approximate") + kind


def has_latent_counts(terms: Sequence[Term]) -> bool:
    """Whether a marginal is still a sum over several variables, with no end to some."""
    rows = [term.region.axes.values() for term in terms if len(term.region.axes) > 2]
    endless = any(isinstance(a, Integers) and a.upper is None for row in rows for a in row)
    return endless and all(axis.discrete for row in rows for axis in row)
