"""The rules of last resort: certified quadrature, and a zero by symmetry."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from symbayes.algebra.kernel import ZERO, Kernel, as_kernel
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal, quoted, show
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import Scalar, Symbol, variable
from symbayes.integration.rule import MultivariateRule
from symbayes.numerics.quadrature.symmetry import odd_centre
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from symbayes.integration.sympy_integrator import GeneralIntegral


def _intervals(term: Term, keep: frozenset[Symbol]) -> dict[Symbol, Interval] | None:
    """The axes, if the region is a plain interval or rectangle and no other symbol remains."""
    region = term.region
    axes = {x: axis for x, axis in region.axes.items() if isinstance(axis, Interval)}
    plain = not (region.conditions or region.simplices or keep & region.variables)
    return axes if plain and term.symbols == axes.keys() and 1 <= len(axes) <= 2 else None


@record
class Quadrature(MultivariateRule):
    """∫ f lies in a ball: Gauss's rule with a bound on its error, and bounds on the tails."""

    integral: GeneralIntegral
    odd: tuple[Symbol, Scalar] | None
    """A variable in which the integrand is odd, and the centre: the integral is then zero."""

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        from symbayes.integration.sympy_integrator import GeneralIntegral  # slow to import

        axes = _intervals(term, keep)
        if axes is None or not (integral := GeneralIntegral(term.kernel, axes)).exists():
            return None
        if integral.positive:
            return cls(integral, None)
        centres = ((x, odd_centre(term.kernel.flat, x, axis)) for x, axis in axes.items())
        return cls(integral, next(((x, c) for x, c in centres if c is not None), None))

    @property
    def value(self) -> Kernel:
        return ZERO if self.odd else as_kernel(self.integral)

    def steps(self) -> Iterator[Step]:
        posed = show_integral(self.integral.terms)
        if self.odd:
            x, centre = show(variable(self.odd[0])), quoted(self.odd[1])
            reason = ("The integrand changes sign when ", x, " is reflected about ", centre)
            yield step((*reason, ", and the integral converges, so it is zero."), posed, show(0))
        elif self.integral.finding.value is not None:
            yield from self.integral.finding.steps(posed, self.integral.node())
        else:
            yield step(
                "This integral is found numerically, to certified digits.",
                posed,
                decimal(self.value),
            )
