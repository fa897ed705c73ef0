"""An event about one sum, or one product, of three or more independent variables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.derivation.display import decimal
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.integration.rule import JointProblem, MultivariateRule
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from symbayes.integration.convolved import ConvolvedIntegral


@record
class Convolution(MultivariateRule):
    """The characteristic function of a sum is the product of those of its independent parts."""

    integral: ConvolvedIntegral

    @staticmethod
    def dimensions(variables: int) -> int:
        return 1

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        term, region = problem.term, problem.term.region
        if problem.keep or len(region.axes) < 2 or term.symbols != region.variables:
            return None
        from symbayes.integration.sympy_integrator import ConvolutionIntegral  # slow to import

        found = ConvolutionIntegral.of(term, problem.engine.value)
        return None if found is None else cls(found)

    @property
    def value(self) -> Kernel:
        return as_kernel(self.integral)

    def steps(self) -> Iterator[Step]:
        parts = "logarithms" if self.integral.bounds[0].logarithmic else "terms"
        yield step(
            f"The event bounds a sum of independent {parts}, whose characteristic function is the "
            "product of theirs. Inverting it numerically gives certified digits.",
            show_integral(self.integral.terms),
            decimal(self.value),
        )
