"""An event about one sum, or one product, of three or more independent variables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.integration.rule import JointProblem, MultivariateRule
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from symbayes.integration.convolved import ConvolvedIntegral

_HIGH_DEGREE = 40


def _bounds_a_pair(term: Term) -> bool:
    from symbayes.integration.convolved import bounds_a_pair  # slow to import

    return bounds_a_pair(term)


@record
class Convolution(MultivariateRule):
    """The characteristic function of a sum is the product of those of its independent parts."""

    integral: ConvolvedIntegral

    @staticmethod
    def dimensions(variables: int) -> int:
        return 1

    @staticmethod
    def goes_first(term: Term) -> bool:
        """Under a sum of products, each integration multiplies out the powers of the last."""
        if not term.region.conditions:
            return False
        powers = term.kernel.split(term.region.variables)[0].powers.values()
        long = sum(abs(e) for e in powers if isinstance(e, fmpq)) > _HIGH_DEGREE
        return long and _bounds_a_pair(term)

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
        reason = (
            f"The event bounds a sum of independent {parts}, whose characteristic function is the "
            "product of theirs. Inverting it numerically gives certified digits."
        )
        if _bounds_a_pair(self.integral.terms[0]):
            reason = (
                "The event bounds a sum of two independent parts, so its probability is the mean "
                "of one part's cdf over the other. Each part, or its logarithm, has a known "
                "characteristic function, and inverting those numerically gives certified digits."
            )
        yield step(reason, show_integral(self.integral.terms), decimal(self.value))
