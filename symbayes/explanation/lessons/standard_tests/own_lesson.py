"""A lesson of a standard test's own, for the questions that its readers ask."""

from collections.abc import Iterator
from typing import Self

from symbayes.derivation.tree import Label, Step
from symbayes.exact.scalars import Symbol
from symbayes.explanation.lessons import order
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.structure import Structure
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced


class OwnLesson(Lesson):
    """What a subclass does not answer has the `usual` lesson of its model."""

    def on(self, structure: Structure) -> Self:
        raise NotImplementedError

    @cached_property
    def usual(self) -> Lesson | None:
        return order.plan(self.structure)

    def avoiding(self, symbols: frozenset[Symbol]) -> Self:
        return self.on(replaced(self.structure, symbols=self.structure.symbols | symbols))

    def model_steps(self) -> list[Step]:
        return self.usual.model_steps() if self.usual else []

    def prior_steps(self) -> list[Step]:
        return self.usual.prior_steps() if self.usual else []

    def evidence_steps(self, label: Label) -> Iterator[Step] | None:
        return self.usual.evidence_steps(label) if self.usual else None

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        return self.usual.posterior_steps(x) if self.usual else None

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        return self.usual.posterior(x) if self.usual else None
