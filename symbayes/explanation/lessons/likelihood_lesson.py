"""A likelihood on its own, in letters, for the working of its maximum."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import mul

from symbayes.algebra.cells import cells
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Region
from symbayes.algebra.signs import essential
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Explanation, Step
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Symbol
from symbayes.explanation.in_numbers.mode_steps import LIKELIHOOD
from symbayes.explanation.lessons.statement_steps import likelihood_step, values_step
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.letters.lettering import apart, tags
from symbayes.explanation.letters.rows import lettered_rows, lettered_sample
from symbayes.explanation.queries.density import LetteredDensity
from symbayes.explanation.queries.joint_peaks import single, sought
from symbayes.explanation.structure import Rows, Sampled
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_MOST_BLOCKS = 4  # of unlike observations, each of which takes a step


class LikelihoodLesson:
    """`terms` are the likelihood in numbers, on the range of its `variables`."""

    def __init__(
        self,
        rows: Sequence[Rows] | Sampled,
        variables: Sequence[Symbol],
        terms: Sequence[Term],
        taken: frozenset[Symbol],
    ) -> None:
        self.variables, self.terms, own = tuple(variables), terms, frozenset(variables)
        self.legend = legend = Legend(taken)
        (cell,) = cells(terms[0])
        self.cell = cell
        legend.assume(*Region(cell.region.axes).facts(), *cell.region.given)
        if isinstance(rows, Sampled):
            self.blocks = [lettered_sample(rows, legend)]
        else:
            marks = tags([block.named.symbols & own for block in rows])
            self.blocks = [lettered_rows(r, legend, t) for r, t in zip(rows, marks, strict=True)]
        shape = reduce(mul, (block.shape(own) for block in self.blocks))
        self.bounds = tuple(c for b in self.blocks for c in b.support if c.symbols & own)
        region = Region(cell.region.axes, cell.region.conditions, given=legend.facts_without(own))
        if self.bounds:  # the data's own, in letters, in the place of their numbers
            whole, numbers = terms[0].region, {c.subs(legend.values) for c in self.bounds}
            kept = (c for c in essential(whole.conditions) if c not in numbers)
            region = Region(whole.axes, (*kept, *self.bounds), given=region.given)
        self.lettered = Lettered(self.variables, Term(shape, region), legend)

    @classmethod
    def plan(
        cls,
        rows: Sequence[Rows] | Sampled,
        variables: Sequence[Symbol],
        terms: Sequence[Term],
        taken: frozenset[Symbol],
    ) -> LikelihoodLesson | None:
        """None unless a few families, or one other distribution, give one formula."""
        if not isinstance(rows, Sampled):
            rows = [block for each in rows for block in apart(each, frozenset(variables))]
            if not 0 < len(rows) <= _MOST_BLOCKS:
                return None
        if len([c for t in terms for c in cells(t)]) != 1:
            return None
        try:
            return cls(rows, variables, terms, taken)
        except SymbayesError:
            return None

    def steps(self) -> Iterator[Step]:
        """The likelihood, and then the numbers of its letters."""
        stated = [likelihood_step(block, self.variables, self.legend) for block in self.blocks]
        needed = self.legend.behind(
            self.lettered.term.kernel.symbols.union(*(c.symbols for c in self.bounds))
        )
        stated += values_step(self.blocks, needed, self.legend)
        return self.lettered.held_to(self.terms, stated)


@record
class Maximised:
    """A likelihood on the range of its `variables`. It has `rows` if families give all of it."""

    variables: tuple[Symbol, ...]
    terms: tuple[Term, ...]
    rows: Callable[[], Sequence[Rows] | Sampled]
    taken: frozenset[Symbol]

    @cached_property
    def _lesson(self) -> LikelihoodLesson | None:
        return LikelihoodLesson.plan(self.rows(), self.variables, self.terms, self.taken)

    def lettered(self) -> LetteredDensity | None:
        return LetteredDensity(self._lesson.lettered) if self._lesson else None

    def origin(self) -> Iterator[Step]:
        yield from self._lesson.steps() if self._lesson else ()
        yield from sought(self.variables, self.terms, written=self._lesson is None)

    def single(self, at: Kernel, otherwise: Explanation) -> Iterator[Step]:
        """The steps to the maximum in one variable."""
        lesson, d = self._lesson, self.lettered()
        found = lesson and d and single(d, LIKELIHOOD, lesson.cell, at)
        yield from lesson.steps() if lesson else ()
        yield from found or otherwise()
