"""A condition on one variable that has no solution in closed form, as x·exp(−x) < 1/5 has none."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Self

import sympy

from symbayes.algebra.continuity import is_continuous
from symbayes.algebra.curved_cuts import curved_slices
from symbayes.algebra.regions import Axis, Condition, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted
from symbayes.derivation.tree import Prose
from symbayes.errors import DivisionError, UnsolvedError
from symbayes.exact.scalars import Symbol, to_sympy, variable
from symbayes.integration.rules.multivariate.change_of_variables import JointChange
from symbayes.runtime.records import record

_HIGHEST_POWER = 250  # the bounds at an end multiply powers out


@record
class Crossings(JointChange):
    """The condition becomes ranges of x, whose ends are exact or are certified roots."""

    term: Term
    condition: Condition
    x: Symbol
    ranges: tuple[Axis, ...]
    is_exact: bool

    @staticmethod
    def dimensions(variables: int) -> int:
        return 1

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region = term.region
        for c in region.conditions:
            x, *others = c.symbols
            axis = region.axes.get(x)
            if others or c.relation == "==" or not isinstance(axis, Interval):
                continue
            if any(x in shares for shares in region.simplices):
                continue
            if (solved := curved_slices(Region({x: axis}, (c,)), x)) is not None:
                return cls(term, c, x, tuple(part for part, _ in solved), True)
            if not _is_searchable(c, x, axis):
                continue
            from symbayes.numerics.sign_changes import positive_on  # slow to import

            with suppress(UnsolvedError, DivisionError):
                return cls(term, c, x, tuple(positive_on(c.scalar, x, axis)), False)
        return None

    @property
    def before(self) -> Term:
        return self.term

    def changed(self) -> Iterator[Term]:
        region = self.term.region
        rest = replace(
            region, conditions=tuple(c for c in region.conditions if c != self.condition)
        )
        return (Term(self.term.kernel, rest.along(self.x, axis)) for axis in self.ranges)

    @property
    def reason(self) -> Prose:
        x = quoted(variable(self.x))
        if self.ranges == (self.term.region.axes[self.x],):
            return ("The condition holds throughout the range of ", x, ".")
        if self.is_exact:
            return ("Solve the condition for ", x, ", and take its ends as limits.")
        gap = quoted(self.condition.scalar)
        return (
            *("Between one turning point and the next, ", gap, " can cross zero only once. "),
            "Find each crossing numerically, and take them as limits.",
        )


def _is_searchable(condition: Condition, x: Symbol, axis: Interval) -> bool:
    """Whether it has no power too high to bound, and no jump or pole inside the axis, across
    which its sign could change."""
    powers = (p.exp for p in to_sympy(condition.scalar).atoms(sympy.Pow) if p.has(x))
    if any(e.is_Number and abs(e) > _HIGHEST_POWER for e in powers):
        return False
    return is_continuous(condition.scalar, x, Region({x: axis}))
