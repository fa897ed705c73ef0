"""The lesson that goes on from a distribution in letters, to the same with values in them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Protocol, Self

from symbayes.algebra.terms import Term, free_in
from symbayes.data.assignments import Assignment
from symbayes.derivation.display import show
from symbayes.derivation.integral_display import throughout
from symbayes.derivation.tree import Equation, Prose, Step
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import NO_SYMBOLS, Symbol
from symbayes.explanation import naming
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.substitution_steps import filled_in, legend_with, values_steps
from symbayes.explanation.letters.lettered import Lettered
from symbayes.runtime.records import record


class General(Protocol):
    """What is used here of a `Distribution`."""

    role: str

    @property
    def variables(self) -> tuple[Symbol, ...]: ...
    @property
    def terms(self) -> tuple[Term, ...]: ...
    @property
    def lettered(self) -> Lettered | None: ...
    @property
    def form(self) -> naming.Form | None: ...
    def origin(self) -> Iterator[Step]: ...
    def description(self) -> Prose: ...
    def avoiding(self, symbols: frozenset[Symbol]) -> General: ...
    def marginal(self, symbol: Symbol) -> General: ...
    def assigned(self, assignment: Assignment) -> General: ...


@record
class SubstitutionLesson(Lesson):
    """The derivation of a `general` distribution, and one step that puts the values in."""

    general: General
    assignment: Assignment

    def avoiding(self, symbols: frozenset[Symbol]) -> Self:
        return replace(self, general=self.general.avoiding(symbols))

    def _general(self, x: Symbol | None) -> General | None:
        with suppress(SymbayesError):
            return self.general if x is None else self.general.marginal(x)
        return None

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        general = self._general(x)
        return None if general is None else self._steps(general, self.posterior(x))

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        general = self._general(x)
        if general is None or (lettered := general.lettered) is None:
            return None
        symbols = _letters(lettered) - lettered.term.region.variables
        legend = legend_with(lettered.legend, symbols, self.assignment)
        return None if legend is None else replace(lettered, legend=legend)

    def _steps(self, general: General, lettered: Lettered | None) -> Iterator[Step]:
        yield from general.origin()
        particular, assignment = general.assigned(self.assignment), self.assignment
        shapes = [Term(t.kernel.split(t.region.variables)[0], t.region) for t in general.terms]
        whole = shapes if len(shapes) == 1 else general.terms
        symbols = free_in(whole)
        chains = lettered.legend.evaluations(_letters(lettered)) if lettered else []
        claims = [*particular.form.claims()] if particular.form else []
        if len(shapes) == len(particular.terms) == 1:
            (term,), own = particular.terms, tuple(shapes[0].region.axes)
            sides = filled_in(show(shapes[0].kernel), assignment), show(term.kernel)
            claims.append(Equation(sides, own, assuming=throughout(term.region)))
        subject = (*naming.names(general.variables), *[" | data"] * general.role.startswith("post"))
        joint = ("So the distribution is ", *particular.description())
        single = ("So ", *subject, *naming.distributed(particular.description()))
        *steps, last = values_steps(symbols, assignment, chains)
        words = (*(joint if general.variables[1:] else single), ".")
        if chains:
            steps += last, Step(words, detail="brief", claims=tuple(claims))
        else:
            steps.append(
                replace(last, reason=(*last.reason, " ", *words), claims=(*last.claims, *claims))
            )
        yield from steps


def _letters(lettered: Lettered) -> frozenset[Symbol]:
    arguments = lettered.named.symbols if lettered.named else NO_SYMBOLS
    return lettered.legend.behind(lettered.term.symbols | arguments)
