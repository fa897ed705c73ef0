"""An endless count that a condition ties to one other variable, as in kt > 1."""

from collections.abc import Iterator
from typing import Self

from symbayes.algebra.inequalities import FALSE, Facts, Sign, every
from symbayes.algebra.kernel import ZERO, Kernel, as_kernel
from symbayes.algebra.projection import somewhere
from symbayes.algebra.regions import Integers, Points, Region
from symbayes.derivation.display import decimal, show
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import as_integer, variable
from symbayes.integration.rule import JointProblem, MultivariateRule
from symbayes.numerics.series.infinite import DominatedSeries, keeps_sign
from symbayes.runtime.records import record


@record
class Fibres(MultivariateRule):
    """Σₖ ∫ f over a region is the terms before K, plus at most Σ from K of ∫ |f| over all of t."""

    series: DominatedSeries
    empty: bool = False

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        term, region = problem.term, problem.term.region
        if problem.keep or not region.conditions or term.symbols != region.variables:
            return None
        if len(region.axes) != 2 or any(isinstance(a, Points) for a in region.axes.values()):
            return None
        if not keeps_sign(term.kernel, Region(region.axes)):
            return None
        for k, axis in region.axes.items():
            lower = as_integer(axis.lower)
            if isinstance(axis, Integers) and axis.upper is None and lower is not None:
                series = DominatedSeries(term, k, lower, problem.engine.value)
                if _is_empty(region):
                    return cls(series, empty=True)
                if series.is_feasible():
                    return cls(series)
        return None

    @property
    def value(self) -> Kernel:
        return ZERO if self.empty else as_kernel(self.series)

    def steps(self) -> Iterator[Step]:
        if self.empty:
            yield step(
                "No values meet all the conditions.", show_integral(self.series.terms), show(0)
            )
            return
        reason = (
            *("No closed form is known. Take the first values of ", show(variable(self.series.k))),
            " in turn. The others cannot give more than they would without the condition, and "
            "that bound certifies the digits.",
        )
        yield step(reason, show_integral(self.series.terms), decimal(self.value))


def _is_empty(region: Region) -> bool:
    """Whether that is proved. No count of terms could show that a sum is exactly zero."""
    met = every(map(Sign.of, region.conditions))
    try:
        return somewhere(met, region, Facts(), weighted=False) == FALSE
    except UnsolvedError:
        return False
