"""A condition on several endless counts, such as xy > 3, that is settled once all are large."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.cuts import fold
from symbayes.algebra.regions import Condition, Integers, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import Poly, Symbol, as_integer
from symbayes.integration.rule import MultivariateRule
from symbayes.runtime.records import record

# The least that serves is best, as each value below it is a case of its own.
_THRESHOLDS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256)


@record
class Threshold(MultivariateRule):
    """Σₓ Σᵧ = Σ over x < K, plus Σ over x ≥ K and y < K, plus Σ over x ≥ K and y ≥ K.

    Each part but the last has a finite count, and the last has lost the condition.
    """

    only_for = "conditions"

    term: Term
    parts: tuple[Region, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region = term.region
        for condition in region.conditions:
            starts = {
                x: start
                for x, axis in region.axes.items()
                if x in condition.symbols and isinstance(axis, Integers) and axis.upper is None
                if (start := as_integer(axis.lower)) is not None
            }
            if len(starts) < 2 or _is_solvable(condition):
                continue
            for threshold in _THRESHOLDS:
                parts = _parts(region, starts, threshold)
                far = Region(parts[-1].axes, (condition,), region.simplices, region.given)
                if parts[1:] and not any(cell.conditions for cell in fold(far)):
                    return cls(term, parts)
        return None

    @property
    def remainder(self) -> tuple[Term, ...]:
        return tuple(Term(self.term.kernel, part) for part in self.parts)

    def steps(self) -> Iterator[Step]:
        reason = "The condition is settled where the counts are large, so take small values apart."
        yield step(reason, show_integral([self.term]), show_integral(self.remainder))


def _is_solvable(condition: Condition) -> bool:
    """Whether it is linear with slopes of ±1, and so gives any of its counts whole ends."""
    slopes = condition.scalar.slopes if isinstance(condition.scalar, Poly) else None
    return slopes is not None and all(abs(slope) == 1 for slope in slopes.values())


def _parts(region: Region, starts: dict[Symbol, int], threshold: int) -> tuple[Region, ...]:
    parts = []
    for x, start in starts.items():
        if start < threshold:
            parts.append(region.along(x, Integers(fmpq(start), fmpq(threshold - 1))))
            region = region.along(x, Integers(fmpq(threshold), None))
    return (*parts, region)
