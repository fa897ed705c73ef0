"""Endless counts that are tied together, or to many finite variables, with no closed form."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Self

from symbayes.algebra.kernel import ONE, Kernel, Total, as_kernel, base_symbols
from symbayes.algebra.masses import Mass, has_masses
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import NO_SYMBOLS, as_integer, symbols_of
from symbayes.integration.rule import JointProblem, MultivariateRule
from symbayes.integration.rules.expansion import Expansion, is_polynomial
from symbayes.numerics.series.finite import finite_sizes
from symbayes.runtime.records import record

_SHORT_CHAIN = 8  # finite variables, or sums, whose formula in the counts may be short
_MOST_SUMMANDS = 16  # of a polynomial in several counts, each of which is then a sum of its own


@record
class LatentCounts(MultivariateRule):
    """Σ over all values = Σ over a table of each count's first values + a bounded rest."""

    term: Term
    total: Kernel = ONE
    expansion: Expansion | None = None

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        return None if is_long_chain(problem.term) else cls._bounded(problem)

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
            "This sum is found numerically. Cut each count off far out in its tail, and sum out "
            "one variable at a time. What is cut off is bounded through the prior's tail, and that "
            "bound certifies the digits."
        )
        yield step(reason, show_integral([self.term]), decimal(self.total))


class LatentChain(LatentCounts):
    """The same rule, tried first where a closed form is out of reach. For a marginal it leaves the
    term whole, as any variable that was summed out would only make it longer."""

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        marked = problem.wanted and has_masses(problem.term)
        return cls._bounded(problem) if marked or is_long_chain(problem.term) else None

    @classmethod
    def _bounded(cls, problem: JointProblem) -> Self | None:
        found = super()._bounded(JointProblem(problem.term, NO_SYMBOLS, problem.engine))
        if found is None or not problem.wanted:
            return found
        whole = Expansion(problem.term, (problem.term.kernel,))
        return None if found.expansion else cls(problem.term, ONE, whole)


def is_long_chain(term: Term) -> bool:
    """Whether the search for a closed form has failed already, or would have to take many finite
    variables value by value, or to multiply out many sums in several counts."""
    axes = term.region.axes
    if masses := [base.term.region for base in term.kernel.powers if isinstance(base, Mass)]:
        # A moment of the prior is summed from the last count back to the first.
        laws = {x: axis for region in masses for x, axis in region.axes.items()}
        own = {c for region in masses for c in region.conditions}
        return len(masses) > len(laws) or laws != axes or not own.issuperset(term.region.conditions)
    counts = {x for x, axis in axes.items() if axis.discrete and axis.upper is None}
    if not counts or not (counts := counts - finite_sizes(axes).keys()):
        return False
    powers = {b: e for b, e in term.kernel.powers.items() if base_symbols(b) & counts}
    tied = (b for b in powers if isinstance(b, Total) and len(b.symbols & axes.keys()) > 1)
    if sum(as_integer(powers[b]) or 0 for b in tied) > _SHORT_CHAIN:
        return True
    held = NO_SYMBOLS.union(*map(base_symbols, powers), *map(symbols_of, powers.values()))
    return len(held.intersection(axes) - counts) > _SHORT_CHAIN
