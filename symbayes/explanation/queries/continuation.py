"""A query's derivation: the steps that show its distribution, and then its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from symbayes.algebra.kernel import Kernel
from symbayes.derivation.tree import Explanation, Node, Step
from symbayes.explanation.queries.density import Answer, LetteredDensity
from symbayes.runtime.records import record

InLetters: TypeAlias = Callable[[LetteredDensity, Answer], Iterable[Step] | None]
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
        by_hand = d and d.lettered.cut and d.is_by_hand  # as a cut adds shares to every formula
        steps = self.in_letters(d, self) if d and self.in_letters and not by_hand else None
        if d is None or steps is None:
            yield from self.in_numbers()
        else:
            yield from d.opening
            yield from steps
