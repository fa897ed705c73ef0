"""A likelihood on its own, in letters, for the working of its maximum."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from symbayes.algebra.cells import cells
from symbayes.algebra.kernel import Kernel, Values, product
from symbayes.algebra.regions import Region
from symbayes.algebra.rows import Statistic
from symbayes.algebra.signs import essential
from symbayes.algebra.statistics import in_power_sums
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Explanation, Step
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.scalars import Symbol, is_function
from symbayes.explanation.in_numbers.mode_steps import LIKELIHOOD, after_letters
from symbayes.explanation.lessons.general.counted import Counted
from symbayes.explanation.lessons.statement_steps import (
    FURTHER,
    expression_step,
    likelihood_step,
    values_step,
)
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.letters.lettering import apart, lettered_expression, shape, tags
from symbayes.explanation.letters.rows import lettered_rows, lettered_sample
from symbayes.explanation.queries import corner_peaks, joint_peaks
from symbayes.explanation.queries.density import LetteredDensity
from symbayes.explanation.structure import Data, Sampled
from symbayes.numerics.profiles import without_equalities
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_MOST_BLOCKS = 4  # of unlike observations, each of which takes a step


def _with_values(term: Term, values: Values) -> Term:
    return term.subs(values) or term


def _is_laplace(data: Data) -> bool:
    families = () if isinstance(data.rows, Sampled) else [r.named.family for r in data.rows]
    return families == ["Laplace"] and not data.rest


class LikelihoodLesson:
    """`terms` are the likelihood in numbers, on the range of its `variables`."""

    def __init__(
        self,
        data: Data,
        variables: Sequence[Symbol],
        terms: Sequence[Term],
        taken: frozenset[Symbol],
    ) -> None:
        self.variables, self.terms, own = tuple(variables), terms, frozenset(variables)
        self.legend = legend = Legend(taken)
        whole = terms[0]
        if data.counts:  # shares that total 1 have no volume, and would leave no cell
            whole = without_equalities(whole)[0]
        cell, *others = [c for term in (whole, *terms[1:]) for c in cells(term)] or [whole, whole]
        self.in_pieces = bool(others)
        if data.rest[1:] or (others and not _is_laplace(data)):
            raise UnsolvedError("The likelihood has several formulas.")
        if others:  # they are one formula in |yᵢ − μ|, on the whole of the range
            cell = Term(cell.kernel, Region(whole.region.axes))
        self.cell, rows = cell, data.rows
        legend.assume(*Region(cell.region.axes).facts(), *cell.region.given)
        if isinstance(rows, Sampled):
            self.blocks = [lettered_sample(rows, legend)]
        else:
            marks = tags([block.named.symbols & own for block in rows])
            self.blocks = [lettered_rows(r, legend, t) for r, t in zip(rows, marks, strict=True)]
        self.rest = self.counted = None
        if data.counts:
            ranges = Region({**terms[0].region.axes, **cell.region.axes}, cell.region.conditions)
            self.counted = Counted.of(data.counts, data.rest[0], ranges, legend)
            if self.counted is None:
                raise UnsolvedError("The probabilities have no factors of known sign.")
            self.rest = self.counted.term
        elif data.rest:
            (rest,) = data.rest
            # A letter for the power of erfc(…), say, would lead to no formula.
            inner = (
                g for b in rest.kernel.split(own)[0].powers for g in getattr(b, "generators", ())
            )
            self.rest = (
                rest if any(map(is_function, inner)) else lettered_expression(rest, own, legend)
            )
        shapes = [block.shape(own) for block in self.blocks]
        shapes += [shape(self.rest.kernel, own)] if self.rest else []
        self.bounds = tuple(c for b in self.blocks for c in b.support if c.symbols & own)
        region = Region(cell.region.axes, cell.region.conditions, given=legend.facts_without(own))
        if self.bounds:  # the data's own, in letters, in the place of their numbers
            stated, numbers = terms[0].region, {c.subs(legend.values) for c in self.bounds}
            kept = (c for c in essential(stated.conditions) if c not in numbers)
            region = Region(stated.axes, (*kept, *self.bounds), given=region.given)
        self.lettered = Lettered(self.variables, Term(product(shapes), region), legend)

    @classmethod
    def plan(
        cls,
        data: Data,
        variables: Sequence[Symbol],
        terms: Sequence[Term],
        taken: frozenset[Symbol],
    ) -> LikelihoodLesson | None:
        """None unless a few families, one other distribution or some counts give one formula."""
        if not isinstance(data.rows, Sampled) and not data.counts:
            rows = [block for each in data.rows for block in apart(each, frozenset(variables))]
            if not 0 < len(rows) <= _MOST_BLOCKS:
                return None
            data = replace(data, rows=tuple(rows))
        try:
            return cls(data, variables, terms, taken)
        except SymbayesError:
            return None

    def stated(self) -> Iterator[Step]:
        """The likelihood."""
        yield from (likelihood_step(block, self.variables, self.legend) for block in self.blocks)
        if self.counted:
            yield from self.counted.steps(self.variables)
        elif self.rest:
            yield expression_step(self.rest, self.variables, self.legend, FURTHER, self.blocks)

    def steps(self, working: Sequence[Step] = ()) -> Iterator[Step]:
        """The likelihood, some working in its letters, and then their numbers."""
        held = self.lettered.term.kernel.symbols.union(*(c.symbols for c in self.bounds))
        values = values_step(self.blocks, self.legend.behind(held), self.legend)
        actual: Sequence[Term] = () if self.in_pieces else self.terms
        lettered = self.lettered
        if any(isinstance(x, Statistic) for term in actual for x in term.symbols):
            # Data in letters may be summed about their mean on one side only.
            sums = in_power_sums(lettered.term.symbols.union(*(t.symbols for t in actual)))
            lettered = replace(lettered, term=_with_values(lettered.term, sums))
            actual = [_with_values(term, sums) for term in actual]
        return lettered.held_to(actual, [*self.stated(), *working, *values])


@record
class Maximised:
    """A likelihood on the range of its `variables`."""

    variables: tuple[Symbol, ...]
    terms: tuple[Term, ...]
    data: Callable[[], Data]
    taken: frozenset[Symbol]

    @cached_property
    def _lesson(self) -> LikelihoodLesson | None:
        return LikelihoodLesson.plan(self.data(), self.variables, self.terms, self.taken)

    def lettered(self) -> LetteredDensity | None:
        return LetteredDensity(self._lesson.lettered) if self._lesson else None

    def origin(self) -> Iterator[Step]:
        yield from self._lesson.steps() if self._lesson else ()
        yield from joint_peaks.sought(self.variables, self.terms, written=self._lesson is None)

    def joint(self, peak: joint_peaks.Peak, at: Mapping[Symbol, Kernel]) -> Iterator[Step]:
        """The steps to the maximum in several variables."""
        lesson, d = self._lesson, self.lettered()
        if lesson and lesson.counted and lesson.counted.are_free(self.variables):
            counted, legend = lesson.counted, lesson.legend.copy()
            reason, n = counted.lagrange(self.variables, legend)
            yield from (*lesson.stated(), reason)
            yield from values_step((), frozenset(legend.values), legend)
            yield counted.proportions(n, at, legend)
        elif lesson and d and (found := joint_peaks.in_letters(d, LIKELIHOOD, peak, at)):
            yield from lesson.steps(found[:-1])
            yield found[-1]
        else:
            yield from joint_peaks.steps(self.origin, self.lettered, LIKELIHOOD, peak, at)

    def single(self, at: Kernel, otherwise: Explanation) -> Iterator[Step]:
        """The steps to the maximum in one variable."""
        lesson, d = self._lesson, self.lettered()
        if not (lesson and d):
            yield from otherwise()
        elif found := (
            corner_peaks.by_median(d, at)
            if lesson.in_pieces
            else joint_peaks.single(d, LIKELIHOOD, lesson.cell, at)
            or corner_peaks.by_ratio(d, lesson.cell.region, at)
        ):
            yield from lesson.steps(found[:-1])
            yield found[-1]
        else:
            score = [] if lesson.in_pieces else joint_peaks.score_steps(d)
            yield from lesson.steps(score)
            yield from after_letters(otherwise()) if score else otherwise()
