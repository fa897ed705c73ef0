"""A query's derivation: the steps that show its distribution, and then its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from symbayes.algebra.kernel import Kernel
from symbayes.derivation.tree import Equation, Explanation, Node, Step
from symbayes.errors import SymbayesError
from symbayes.explanation.in_numbers.distribution_steps import normalising_steps
from symbayes.integration.engine import integrate
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from symbayes.explanation.queries.density import Answer, LetteredDensity

InLetters: TypeAlias = Callable[["LetteredDensity", "Answer"], Iterable[Step] | None]
"""Makes a query's steps in letters, or None where the numbers are the lesson. It must pickle."""


@record
class Continuation:
    """The `Explanation` of a result with this kernel and label."""

    kernel: Kernel
    label: Node | None
    origin: Explanation
    density: Callable[[], LetteredDensity | None]
    in_letters: InLetters | None
    in_numbers: Explanation

    def __call__(self) -> Iterator[Step]:
        yield from self.origin()
        yield from self.own()

    def own(self) -> Iterator[Step]:
        """The steps after the distribution's. Those that two queries share are equal."""
        d = self.in_letters and self.density()
        steps = self.in_letters(d, self) if d and self.in_letters else None
        if d is None or steps is None:
            if d and d.lettered.cut and d.is_by_hand and not d.opening:
                yield from _normalising(d)
            yield from self.in_numbers()
        else:
            yield from d.opening
            yield from steps


def _normalising(d: LetteredDensity) -> Iterator[Step]:
    """The constant of a density that its own derivation has only named."""
    total = integrate([d.in_numbers])
    terms = [part.term * total.kernel**-1 for part in total.parts]
    return normalising_steps(d.variables, terms, total, d.role)


@record
class Narrowed(Continuation):
    """Of a question to a joint posterior that concerns one number. Its value comes from the joint
    distribution, and its derivation is that number's own, the `narrower`, if there is one."""

    narrower: Callable[[], Continuation | None]

    def _by_narrower(self) -> list[Step] | None:
        """Its steps, whose answer is also given under the question's own label."""
        try:
            found = self.narrower()
        except SymbayesError:
            return None
        if found is None:
            return None

        def relabelled(chain: Equation) -> Equation:
            answers = chain.sides[0] == found.label != self.label
            return (
                replace(chain, sides=(self.label, *chain.sides))
                if answers and self.label
                else chain
            )

        return [replace(s, equations=tuple(map(relabelled, s.equations))) for s in found()]

    def __call__(self) -> Iterator[Step]:
        steps = self._by_narrower()
        yield from [*self.origin(), *super().own()] if steps is None else steps

    def own(self) -> Iterator[Step]:
        if (steps := self._by_narrower()) is None:
            return super().own()
        shared = list(self.origin())
        return (step for step in steps if step not in shared)
