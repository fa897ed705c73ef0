"""An event about a total of several endless counts, which is finite or has a finite complement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from flint import fmpq

from symbayes.algebra.regions import Axis, Condition, Integers, Region, size_of
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Leaf, Step, step
from symbayes.exact.scalars import Poly, Symbol, constant_term
from symbayes.integration.rule import MultivariateRule
from symbayes.runtime.records import record

_FEWEST_COUNTS = 3  # the sum over one of two has a closed form for any limit
_MOST_VALUES = 10**4  # of a count that is tabulated


@record
class BoundedTotal(MultivariateRule):
    """Where Σ cᵢxᵢ ≤ t, each count is at most t/cᵢ; and P(Σ cᵢxᵢ > t) = 1 − P(Σ cᵢxᵢ ≤ t)."""

    only_for = "conditions"

    condition: Condition | None
    """None where several conditions each bound a count by earlier ones."""
    parts: tuple[Term, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region = term.region
        conditions = [c for c in region.conditions if c.symbols <= region.variables]
        if chained := _bounded_in_turn(conditions, region):
            return cls(None, (Term(term.kernel, chained),))
        for condition in conditions:
            sides = [condition.scalar, -condition.scalar][: 1 + (condition.relation == "==")]
            for cut in filter(None, (_bounded(s, region) for s in sides)):
                return cls(condition, (Term(term.kernel, replace(region, axes=cut)),))
        for condition in (c for c in conditions if c.relation != "==" and not keep):
            if axes := _bounded(-condition.scalar, region):
                others = tuple(c for c in region.conditions if c != condition)
                whole = replace(region, conditions=others)
                rest = replace(whole, axes=axes).where(condition.complement())
                return cls(condition, (Term(term.kernel, whole), Term(-term.kernel, rest)))
        return None

    @property
    def remainder(self) -> tuple[Term, ...]:
        return self.parts

    def steps(self) -> Iterator[Step]:
        if self.condition is None:
            yield step("Each count is bounded by those before it, so all are finite.")
            return
        event = Leaf(self.condition.expression())
        if len(self.parts) == 1:
            yield step(("Only finitely many values of the counts have ", event, "."))
        else:
            words = " fails at only finitely many values, so take their sum from the whole."
            yield step(("The condition ", event, words))


def _bounded_in_turn(conditions: Sequence[Condition], region: Region) -> Region | None:
    """The region with ends for each count of a chain, as of survivors of survivors, if it has
    several such counts."""
    axes = dict(region.axes)
    endless = {x for x, a in axes.items() if isinstance(a, Integers) and a.upper is None}
    if min(len(endless), len(conditions)) < _FEWEST_COUNTS:
        return None
    forms = (c.scalar for c in conditions if isinstance(c.scalar, Poly) and c.scalar.slopes)
    waiting = [s for s in forms if not endless.isdisjoint(s.free_symbols)]
    while len(left := [s for s in waiting if not _gives_end(s, axes)]) < len(waiting):
        waiting = left[::-1]
    ended = sum(0 < size_of(axes[x]) <= _MOST_VALUES for x in endless)
    return replace(region, axes=axes) if ended >= _FEWEST_COUNTS else None


def _gives_end(s: Poly, axes: dict[Symbol, Axis]) -> bool:
    """Give a count an end that it lacks, where a linear s ≥ 0 and the others' ends imply one."""
    slopes = s.slopes or {}
    best = {x: axes[x].upper if c > 0 else axes[x].lower for x, c in slopes.items()}
    known = {x: slopes[x] * end for x, end in best.items() if isinstance(end, fmpq)}
    for x, c in slopes.items():
        axis, others = axes[x], [most for y, most in known.items() if y != x]
        lacks = (axis.lower if c > 0 else axis.upper) is None
        if lacks and isinstance(axis, Integers) and len(others) == len(slopes) - 1:
            end = -sum(others, constant_term(s)) / c
            end = fmpq(end.ceil() if c > 0 else end.floor())
            other = best[x]
            if isinstance(other, Poly) or (other is not None and (other - end) * c < 0):
                return False
            axes[x] = Integers(end, other) if c > 0 else Integers(other, end)
            return True
    return False


def _bounded(s: fmpq | Poly, region: Region) -> dict[Symbol, Axis] | None:
    """The axes, cut to where a linear s ≥ 0, if that leaves several endless counts finite."""
    slopes = s.slopes if isinstance(s, Poly) else None
    if not slopes or not all(region.axes[x].discrete for x in slopes):
        return None
    best = {x: region.axes[x].upper if c > 0 else region.axes[x].lower for x, c in slopes.items()}
    starts = {x: end for x, end in best.items() if isinstance(end, fmpq)}
    counts = [x for x in slopes if region.axes[x].upper is None]
    if len(starts) < len(best) or len(counts) < _FEWEST_COUNTS:
        return None
    if not all(isinstance(region.axes[x], Integers) for x in counts):
        return None
    slack = max(constant_term(s) + sum(slopes[x] * end for x, end in starts.items()), fmpq())
    lengths = {x: (slack / -slopes[x]).floor() for x in counts}
    if max(lengths.values()) > _MOST_VALUES:
        return None
    return {**region.axes, **{x: Integers(starts[x], starts[x] + n) for x, n in lengths.items()}}
