"""The posterior of a `Sample` whose integral has no closed form, which waits for its data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import mul
from typing import Any

from symbayes.algebra.rows import Statistic, entries_of
from symbayes.algebra.terms import Term, times
from symbayes.data.assignments import Assignment
from symbayes.derivation.tree import Prose
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.sources import Source
from symbayes.errors import InputError, UnsolvedError
from symbayes.exact.scalars import Symbol
from symbayes.explanation import naming
from symbayes.inference.priors import Prior
from symbayes.runtime.records import replaced


class PendingPosterior(Distribution):
    """It shows its kernel, and `subs` gives the posterior of the model with the values in it.
    Every other question gets the `refusal`."""

    anonymous, role = False, "posterior"
    conditional: Callable[[Any, Any], Distribution] | None = None
    """Its model's, which needs no marginal likelihood."""

    def __init__(
        self,
        likelihood: Likelihood,
        prior: Prior,
        solve: Callable[[Likelihood, Prior], Distribution],
        refusal: str,
    ) -> None:
        self._likelihood, self._prior, self._solve, self._refusal = (
            likelihood,
            prior,
            solve,
            refusal,
        )
        self.variables = prior.variables
        held = likelihood.symbols.union(*(part.parameters for part in prior.parts))
        self.parameters = held.difference(prior.variables)

    @staticmethod
    def suits(likelihood: Likelihood, prior: Prior) -> bool:
        """Whether the model can be built again from its families."""
        sources = likelihood.sources
        return prior.event is None and all(s.named and s.size is not None for s in sources)

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        raise UnsolvedError(self._refusal)

    def marginal(self, symbol: Any, given: Any = None) -> Distribution:
        if given is not None and self.conditional:
            return self.conditional(symbol, given)
        if symbol not in self.variables or not self.variables[1:]:
            return super().marginal(symbol, given)
        return replaced(self, variables=(symbol,))

    def subs(self, values: Mapping[Any, Any]) -> Distribution:
        assignment = Assignment.read(values, self.parameters)
        assignment.require_apart(self._prior.variables)
        likelihood = reduce(mul, (_observed(s, assignment) for s in self._likelihood.sources))
        letters = {x: s for x, s in assignment.letters.items() if not isinstance(x, Statistic)}
        parts = {part.variables: part.subs(letters) for part in self._prior.parts}
        found = self._solve(likelihood, Prior.read(parts, likelihood))
        return found.marginal(*self.variables) if len(self.variables) == 1 else found

    def description(self) -> Prose:
        from symbayes.derivation.display import show_arranged
        from symbayes.explanation.letters.lettering import shape

        variables = frozenset(self._prior.variables)
        term, *others = times(self._likelihood.terms_given(variables), self._prior.terms)
        if others or variables != set(self.variables):
            return ("a distribution that waits for its data",)
        kernel = show_arranged(shape(term.kernel, variables))
        return ("a distribution proportional to ", kernel, *naming.where(term))

    __hash__ = object.__hash__

    def table(self) -> None:
        return None


def _observed(source: Source, assignment: Assignment) -> Likelihood:
    assert source.named is not None and source.datum is not None
    family = Family.of(source.named.subs(assignment.values(source.parameters)))
    if source.datum not in assignment.data:
        raise InputError(
            f"This posterior has no formula in letters. Give the data for {source.datum.column} "
            "too, and a number for every letter."
        )
    entries = entries_of(source.named.symbols)
    frame = assignment.frame({source.datum, *entries})
    given = {x: frame.columns[x] for x in entries} or None
    return family.likelihood(frame.columns[source.datum], frame.counts, given=given)
