"""A condition on one variable that has no solution in closed form, as x·exp(−x) < 1/5 has none."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Self

import sympy

from symbayes.algebra.curved_cuts import curved_slices
from symbayes.algebra.cuts import roots_within
from symbayes.algebra.regions import Axis, Condition, Interval, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted
from symbayes.derivation.tree import Prose
from symbayes.errors import DivisionError, UnsolvedError
from symbayes.exact.scalars import Symbol, from_sympy, to_sympy, variable
from symbayes.integration.rules.multivariate.change_of_variables import JointChange
from symbayes.runtime.records import record

_HIGHEST_POWER = 250  # the bounds at an end multiply powers out
_CONTINUOUS = (sympy.exp, sympy.sin, sympy.cos, sympy.atan, sympy.erf, sympy.erfc, sympy.tanh)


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
            if not _is_continuous(c, x, axis):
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


def _is_continuous(condition: Condition, x: Symbol, axis: Interval) -> bool:
    """Whether it has no jump or pole inside the axis, across which its sign could change, and
    no power too high to bound."""
    region = Region({x: axis})
    for part in sympy.preorder_traversal(to_sympy(condition.scalar)):
        if not part.has(x) or part.is_Add or part.is_Mul or part.is_Symbol:
            continue
        if part.is_Pow and part.exp.is_Number and abs(part.exp) > _HIGHEST_POWER:
            return False
        if isinstance(part, _CONTINUOUS) or (part.is_Pow and part.exp.is_Integer and part.exp > 0):
            continue
        if not (part.is_Pow or isinstance(part, sympy.log)):
            return False
        inner = from_sympy(part.args[0])
        if sign_on(inner, region) != 1:
            return False
        if roots_within(inner, x, axis) != []:
            return False
    return True
