"""Endless counts that are tied together, or to many finite variables, with no closed form."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Self

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, base_symbols
from symbayes.algebra.masses import has_masses
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import NO_SYMBOLS
from symbayes.integration.rule import JointProblem, MultivariateRule
from symbayes.integration.rules.expansion import Expansion, is_polynomial
from symbayes.numerics.series.finite import finite_sizes
from symbayes.runtime.records import record

_SHORT_CHAIN = 8  # finite variables beside the counts, whose sum may be a short formula in those
_MOST_SUMMANDS = 16  # of a polynomial in several counts, each of which is then a sum of its own


@record
class LatentCounts(MultivariateRule):
    """Σ over all values = Σ over a table of each count's first values + a bounded rest."""

    term: Term
    total: Kernel = ONE
    expansion: Expansion | None = None

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        return None if has_masses(problem.term) else cls._bounded(problem)

    @classmethod
    def _bounded(cls, problem: JointProblem) -> Self | None:
        term, region = problem.term, problem.term.region
        if problem.wanted or term.symbols != region.variables:
            return None
        if not all(axis.discrete for axis in region.axes.values()):
            return None
        from symbayes.numerics.elimination.tails import cut_sum

        if (series := cut_sum(term, problem.engine.value)) is not None:
            return cls(term, as_kernel(series))
        sums = [b for b in term.kernel.powers if is_polynomial(b) and len(base_symbols(b)) > 1]
        found = None if has_masses(term) else Expansion.of(term, term.kernel, sums)
        return cls(term, ONE, found) if found and len(found.parts) <= _MOST_SUMMANDS else None

    @staticmethod
    def dimensions(variables: int) -> int:
        return min(variables, 2)

    @property
    def value(self) -> Kernel:
        return self.total

    @property
    def remainder(self) -> tuple[Term, ...] | None:
        return self.expansion.remainder if self.expansion else None

    def steps(self) -> Iterator[Step]:
        if self.expansion:
            yield from self.expansion.steps()
            return
        reason = (
            "No closed form is known for this sum. Cut each count off far out in its tail, and sum "
            "out one variable at a time. What is cut off is bounded through the prior's tail, and "
            "that bound certifies the digits."
        )
        yield step(reason, show_integral([self.term]), decimal(self.total))


class LatentChain(LatentCounts):
    """The same rule, tried first where no other can serve: the search for a closed form has failed
    already, or it would have to take many finite variables value by value."""

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        term, axes = problem.term, problem.term.region.axes
        counts = {x for x, axis in axes.items() if axis.discrete and axis.upper is None}
        if not has_masses(term):
            if len(axes) <= _SHORT_CHAIN or not (counts := counts - finite_sizes(axes).keys()):
                return None
            held = (own for own in map(base_symbols, term.kernel.powers) if own & counts)
            if len(NO_SYMBOLS.union(*held) - counts) <= _SHORT_CHAIN:
                return None
        return cls._bounded(problem)
