"""`Jeffreys`: the prior whose density is the root of the determinant of the Fisher information."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

from symbayes.data.reading import shown
from symbayes.derivation.tree import Prose, Step
from symbayes.distributions.distribution import Derived, Distribution
from symbayes.errors import InputTypeError
from symbayes.exact.scalars import Symbol
from symbayes.explanation import naming
from symbayes.runtime.lazy import DeferredModule
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from symbayes.distributions.queries import invariant_prior
else:
    invariant_prior = DeferredModule("symbayes.distributions.queries.invariant_prior")


class Jeffreys(Derived):
    """The Jeffreys prior of a sampling model, p ∝ √det I, wherever the model is defined.

    It is the prior of the symbols that are named, or else of all that are not whole numbers. Any
    others are taken as known.

    >>> from sympy import Symbol
    >>> from symbayes import Bernoulli, Beta
    >>> Jeffreys(Bernoulli(Symbol("theta"))) == Beta(0.5, 0.5)
    True
    """

    def __init__(self, family: Any, *symbols: Any) -> None:
        if not isinstance(family, Distribution):
            raise InputTypeError(
                "Jeffreys needs a sampling model without data, such as Binomial(10, theta), and "
                f"not {shown(family)}."
            )
        self._rule = rule = invariant_prior.JeffreysRule(family, symbols)
        super().__init__(rule.variables, rule.terms, rule.steps, "prior", rule.requirements)
        self.proper = rule.total is not None

    def bound(self, variables: Sequence[Symbol], role: str | None = None) -> Self:
        """Its own symbols are matched by name, in whatever order they are given."""
        return super().bound(self._own if set(variables) == set(self._own) else variables, role)

    def provenance(self) -> Iterator[Step]:
        """Where it comes from, in the one step that a model's working gives to that."""
        if self.variables == self._own and self._own[0] == self._rule.variables[0]:
            yield self._rule.summary()

    def separated(self) -> list[Distribution]:
        """Its factors, if it is a product, which a lesson can then take one at a time."""
        factors = self._rule.factors() if self.variables == self._rule.variables else []
        stale = "terms", "univariate", "derivation", "form"
        return [
            replaced(self, *stale, variables=own, _own=own, _terms=(term,), _origin=None)
            for term in factors
            for own in [tuple(term.region.axes)]
        ] or [self]

    def _formula(self) -> Prose:
        return super().description() if self.proper else naming.formula(self.variables, self.terms)

    def description(self) -> Prose:
        part = "a factor of " * (self._own != self._rule.variables)
        return (*self._formula(), f" ({'improper: ' * (not self.proper)}{part}the Jeffreys prior)")
