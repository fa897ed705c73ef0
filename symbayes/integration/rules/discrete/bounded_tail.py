"""An endless sum with no closed form: its first terms, and a rigorous bound on the rest."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Integers
from symbayes.derivation.display import decimal
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import as_integer
from symbayes.integration.rule import Integrand, UnivariateRule
from symbayes.numerics.series.infinite import RatioSeries
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from symbayes.numerics.series.enveloped import EnvelopedSeries


@record
class BoundedTail(UnivariateRule):
    """Σ t(k) = the terms before K, and a rest that is known as closely as the digits need."""

    only_for = "sums"

    integrand: Integrand
    series: "RatioSeries | EnvelopedSeries"

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis, kernel, k = integrand.axis, integrand.kernel, integrand.x
        if not isinstance(axis, Integers) or axis.upper is not None or kernel.symbols - {k}:
            return None
        lower = as_integer(axis.lower)
        if lower is None:
            return None
        if (series := RatioSeries.of(kernel, k, lower)) is not None:
            return cls(integrand, series)
        from symbayes.numerics.series.enveloped import EnvelopedSeries

        other = EnvelopedSeries.of(kernel, k, lower)
        return None if other is None else cls(integrand, other)

    @property
    def value(self) -> Kernel:
        return as_kernel(self.series)

    def steps(self) -> Iterator[Step]:
        reason = (
            f"No closed form is known for this sum. Add its first terms. Far enough out, "
            f"{self._why}; that certifies the digits."
        )
        yield step(reason, self.integrand.posed(), decimal(self.value))

    @property
    def _why(self) -> str:
        if not isinstance(self.series, RatioSeries):
            if self.series.geometric:
                return "the terms lie below those of a geometric series, which bounds the rest"
            return "the terms lie below a falling power, whose integral bounds the rest"
        if self.series.decay.geometric:
            return (
                "each term is at most a fixed fraction of the one before, so a geometric series "
                "bounds the rest"
            )
        return (
            "the terms are, within a known error, the differences of a sequence that tends to 0, "
            "so the rest telescopes"
        )
