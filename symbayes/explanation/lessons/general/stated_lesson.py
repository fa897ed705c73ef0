"""The lesson whose likelihood is in letters, and whose working is in numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Self

from symbayes.algebra.regions import Condition, Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show_named
from symbayes.derivation.tree import Step, step
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.scalars import NO_SYMBOLS, Symbol
from symbayes.explanation.in_numbers.integral_steps import assuming
from symbayes.explanation.in_numbers.model_steps import normalising
from symbayes.explanation.lessons.general.counted import Counted
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.statement_steps import (
    COUNTED,
    FORMULA,
    FURTHER,
    counts_step,
    expression_step,
    likelihood_step,
    power_steps,
    values_step,
    vectors_step,
)
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettering import apart, subscripted, tags
from symbayes.explanation.letters.rows import (
    LetteredRows,
    lettered_rows,
    lettered_sample,
    weighted_rows,
)
from symbayes.explanation.naming import few_values, names
from symbayes.explanation.structure import Rows, Sampled, Structure, Vectors, Weighted
from symbayes.explanation.tabulating import is_by_cases, mass_step
from symbayes.integration.univariate import Univariate
from symbayes.runtime.lazy import cached_property

_MOST_BLOCKS = 4  # of unlike observations, each of which takes a step


class StatedLesson(Lesson):
    """A constructor raises `UnsolvedError` for a model that the lesson does not suit."""

    weighs = False
    """Whether its wording allows for rows whose likelihood is raised to a power."""
    counted: Counted | None = None
    """The `rest`, if it has a letter for the count of each category."""

    def __init__(self, structure: Structure, suffix: str) -> None:
        self.structure = structure
        self.fixed = {
            x: axis.values[0]
            for part in structure.priors
            for x, axis in part.terms[0].region.axes.items()
            if len(part.terms) == 1 and isinstance(axis, Points) and len(axis.values) == 1
        }
        self.legend = legend = Legend(structure.symbols)
        legend.assume(*structure.evidence.conditions, *self._ranges)
        self.blocks, self.rest = self._lettered()

    def _lettered(self) -> tuple[tuple[LetteredRows, ...], Term | None]:
        """The observations in letters, and any further factor of the likelihood."""
        structure, variables = self.structure, frozenset(self.structure.variables)
        found = [block for rows in structure.rows for block in apart(rows, variables)]
        if len(found) > _MOST_BLOCKS or len(structure.rest or ()) > 1:
            raise UnsolvedError("The likelihood has too many formulas.")
        if isinstance(structure.sampled, Sampled) and not found:
            return (lettered_sample(structure.sampled, self.legend),), None
        if self.weighs and isinstance(structure.sampled, Weighted):
            return self._with_weights(structure.sampled, found), None
        marks = tags([rows.named.symbols & variables for rows in found])
        blocks = (lettered_rows(r, self.legend, tag) for r, tag in zip(found, marks, strict=True))
        return tuple(blocks), structure.rest[0] if structure.rest else None

    def _with_weights(self, raised: Weighted, found: Sequence[Rows]) -> tuple[LetteredRows, ...]:
        """Data whose likelihood is raised come first. Beside others, theirs is the subscript 0."""
        variables, legend = frozenset(self.structure.variables), self.legend
        pairs = [(own, w) for rows, w in raised.blocks for own in apart(rows, variables)]
        if len(pairs) + len(found) > _MOST_BLOCKS:
            raise UnsolvedError("The likelihood has too many formulas.")
        every = [*(rows for rows, _ in pairs), *found]
        marks = tags([rows.named.symbols & variables for rows in every])
        marks = ["0", ""] if len(pairs) == len(found) == 1 else marks
        order = sorted(range(len(every)), key=marks.__getitem__)  # y is taken before y₀
        lettered = {i: lettered_rows(every[i], legend, marks[i]) for i in order}
        blocks = [lettered[i] for i in range(len(every))]
        powers = {w: w for _, w in pairs}
        for w, mark in zip(powers, tags([NO_SYMBOLS] * len(powers)), strict=True):
            powers[w] = legend.given(w, *(subscripted(s, mark) for s in ("w", "delta", "gamma")))
        raising = (weighted_rows(b, powers[w]) for b, (_, w) in zip(blocks, pairs, strict=False))
        return *raising, *blocks[len(pairs) :]

    @classmethod
    def plan(cls, structure: Structure, suffix: str = "") -> Self | None:
        try:
            return cls(structure, suffix)
        except SymbayesError:
            return None

    def model_steps(self) -> list[Step]:
        return self._model_steps

    @cached_property
    def _model_steps(self) -> list[Step]:
        variables = self.structure.variables
        steps = [likelihood_step(block, variables, self.legend) for block in self.blocks]
        if self.counted is not None:
            steps += self.counted.steps(variables)
        elif self.rest is not None:
            seen = self.structure.observed
            counts = counts_step(seen[0]) if not steps and len(seen) == 1 and seen[0] else None
            opening = COUNTED if counts else FURTHER if steps else FORMULA
            if isinstance(data := self.structure.sampled, Vectors):
                one = len(data.counts) == 1 and data.counts[0] == 1
                seen_as = "This is one observation" if one else "These are independent observations"
                counts = vectors_step(data, (f"{seen_as} from ", show_named(*data.named), "."))
                what = "probabilit" if data.named.family == "Multinomial" else "densit"
                opening = f"The likelihood is its {what}y." if one else f"Multiply their {what}ies."
            elif self.structure.raised:
                steps += power_steps(self.structure.raised, variables)
                opening = FURTHER if self.blocks else "That gives the likelihood."
            steps += filter(None, [counts])
            steps.append(expression_step(self.rest, variables, self.legend, opening, self.blocks))
        return steps

    @property
    def _ranges(self) -> tuple[Condition, ...]:
        regions = (part.terms[0].region for part in self.structure.priors if not part.terms[1:])
        axes = {
            x: a for region in regions for x, a in region.axes.items() if not isinstance(a, Points)
        }
        return Region(axes).facts()

    def prior_steps(self) -> list[Step]:
        """The prior in numbers, with a table for each finite one that has no parent."""
        steps = [step(("Before the data, ", *self.structure.description, "."), detail="brief")]
        for part in self.structure.priors if self.structure.priors[1:] else ():
            dist = Univariate(part.variables[0], part.terms)
            if any(is_by_cases(term.kernel) for term in part.terms):
                continue  # each cell would be a formula in cases
            if len(part.variables) == 1 and part.named is None and not few_values(dist):
                words = ("This is the prior of ", *names(part.variables), ".")
                steps += filter(None, [mass_step(words, dist)])
        return [*self.structure.provenance(), *steps]

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        if x is not None:
            return None
        structure = self.structure
        working = normalising(structure.variables, structure.evidence)
        return chain(self.stated_steps(), assuming(working, structure.evidence))

    def stated_steps(self) -> Iterator[Step]:
        """The likelihood, the prior and the data."""
        structure = self.structure
        stated = self.blocks or structure.raised or isinstance(structure.sampled, Vectors)
        yield from self.model_steps() if stated else ()
        yield from self.prior_steps()
        yield from self.values_steps()

    def values_steps(self) -> Iterator[Step]:
        """The data, and the numbers of the letters in the likelihood."""
        free = frozenset(self.structure.variables)
        shown = [
            y
            for rows in self.blocks
            for y in rows.shape(free).symbols.union(*(c.symbols for c in rows.support))
        ]
        yield from values_step(self.blocks, frozenset(shown), self.legend)
