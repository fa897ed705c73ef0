"""What a lesson on a model offers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Equation, Label, Prose, Step
from symbayes.exact.scalars import Expr, Scalar, Symbol
from symbayes.explanation.in_numbers.bayes_table import BayesTable
from symbayes.explanation.letters.lettered import Lettered, Sequel
from symbayes.explanation.structure import Structure
from symbayes.integration.rule import Named


class Lesson:
    """A model worked in letters. A method that gives None leaves the working to the numbers."""

    structure: Structure

    @classmethod
    def plan(cls, structure: Structure, suffix: str = "") -> Self | None:
        """The lesson, if this kind suits the model. A `suffix` marks the letters of the prior as
        those of one hypothesis among several."""
        raise NotImplementedError

    def avoiding(self, symbols: frozenset[Symbol]) -> Self | None:
        """The same lesson, with none of these symbols of a question among its letters."""
        return self.plan(replace(self.structure, symbols=self.structure.symbols | symbols))

    def model_steps(self) -> list[Step]:
        """The sampling model and its likelihood. The other derivations begin with these steps."""
        raise NotImplementedError

    def prior_steps(self) -> list[Step]:
        """Every prior. The other derivations go on with these."""
        raise NotImplementedError

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        """The whole derivation of the joint posterior, or of the marginal of x."""
        raise NotImplementedError

    def remarks(self) -> list[Step]:
        """What follows the joint posterior where no query does."""
        return []

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        """What those steps end on."""
        return None

    def table(self, x: Symbol | None = None) -> BayesTable | None:
        """The Bayes table that those steps end on, if they do."""
        return None

    def marginal_claims(self, x: Symbol, terms: Sequence[Term]) -> Iterator[Equation]:
        """For the verifier: that a table on which the steps for x end is that of these terms."""
        return iter(())

    def answer(
        self, query: str, asked: Sequence[Expr], label: Label, value: Kernel
    ) -> list[Step] | None:
        """The whole derivation of a probability, of odds or of an expectation, if this kind of
        lesson has a shorter way to it than through the joint posterior."""
        return None

    def combination(self, s: Scalar) -> Sequel | None:
        """The posterior of a sum of multiples of several parameters."""
        return None

    def prediction(self, sampling: Named, new: Symbol) -> Sequel | None:
        """The posterior predictive, if this kind of lesson has its own way to it."""
        return None

    def predictive_steps(
        self, new: Symbol, terms: Sequence[Term], description: Prose
    ) -> list[Step] | None:
        """The whole derivation of the table of a new observation, whose sampling model has these
        terms, if this kind of lesson has a way to it in numbers."""
        return None

    def evidence_steps(self, label: Label) -> Iterator[Step] | None:
        """The whole derivation of the marginal likelihood."""
        return None
