"""An exponential times a polynomial, on any range, whatever the sign of the rate."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import Kernel, exponential, total
from symbayes.algebra.regions import Condition, Interval
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.identities import local
from symbayes.derivation.tree import (
    ELLIPSIS,
    Fraction,
    Label,
    Negative,
    Product,
    Prose,
    Step,
    Sum,
    step,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, variable
from symbayes.integration.antiderivative import Antiderivative
from symbayes.integration.rule import Integrand, Named, UnivariateRule
from symbayes.integration.rules.continuous.logarithms import logarithm
from symbayes.integration.rules.continuous.matching import (
    Powers,
    at,
    exp_of,
    nonzero,
    polynomial_about,
    short_exp,
)
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import (
    MOST_SHOWN,
    bracket,
    recognised,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0 = fmpq(0)


@record
class ExponentialKernel(UnivariateRule):
    """∫ P e^(kx) dx = (P/k − P′/k² + P″/k³ − ···) e^(kx), for a polynomial P."""

    integrand: Integrand
    k: Scalar
    powers: Powers
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis = integrand.axis
        exponent = integrand.exponent if isinstance(axis, Interval) else None
        if not exponent or exponent.keys() != {1} or (k := cancel(exponent[1])) == 0:
            return None
        if not (powers := polynomial_about(integrand, _0, 1)):
            return None
        assumed: tuple[Condition, ...] = ()
        if axis.lower is None and axis.upper is None:
            integrand.require_positive(_0, "at infinity or at minus infinity")
        if axis.upper is None:
            assumed = integrand.require_positive(-k, "at infinity")
        if axis.lower is None:
            assumed = integrand.require_positive(k, "at minus infinity")
        return cls(integrand, k, powers, assumed or nonzero(integrand, k))

    @property
    def named(self) -> Named | None:
        integrand, lower = self.integrand, self.integrand.axis.lower
        falls = integrand.axis.upper is None or integrand.sign(self.k) == -1
        if integrand.kernel.powers or not falls or lower is None:
            return None
        return Named("Exponential", {"rate": -self.k}) if integrand.sign(lower) in (0, 1) else None

    @cached_property
    def _factor(self) -> Powers:
        """The polynomial R in the antiderivative R e^(kx), from R′ + kR = P."""
        found: Powers = {}
        for j in range(max(self.powers), -1, -1):
            found[j] = (self.powers.get(j, _0) - found.get(j + 1, _0) * (j + 1)) / self.k
        return found

    def _integrated(self, x: Scalar) -> Kernel:
        return exp_of(self.k * x) * cancel(at(self._factor, x))

    @cached_property
    def value(self) -> Kernel:
        axis = self.integrand.axis
        return total(Limits(axis.lower, axis.upper).rise(self._integrated))

    @property
    def antiderivative(self) -> Antiderivative | None:
        if self.integrand.kernel.powers:
            return None
        k, limits = self.k, Limits(self.integrand.axis.lower, self.integrand.axis.upper)
        # Measured from an end, the formula holds no exponential that only cancels.
        origin = next(end for end in (limits.start, limits.stop) if end is not None)
        return limits.antiderivative(
            lambda x: short_exp(k * (x - origin)),
            lambda g: origin + cancel(logarithm(g) / k),
            (_0, _0),
        )

    def recognition(self) -> Iterator[Step]:
        (b,) = local("exponential", "b")
        kernel = show(exponential(-b * variable(self.integrand.x)))
        yield recognised("an exponential", kernel, self.integrand, ("rate", b, -self.k))

    def steps(self) -> Iterator[Step]:
        integrand, axis = self.integrand, self.integrand.axis
        x, (k,) = variable(integrand.x), local("exponential", "k")
        growth = show(exponential(k * x))
        reason: Prose = ("The integral of ", growth, " is ", Fraction(growth, show(k)))
        if integrand.kernel.powers:
            p0, p1, p2 = (Fraction(Label("f" + "′" * j), quoted(k ** (j + 1))) for j in range(3))
            series = Product((Sum((p0, Negative(p1), p2, Negative(ELLIPSIS))), growth))
            reason = (
                "Integrate by parts until the polynomial is gone. For a polynomial ",
                *(Label("f"), " times ", growth, " this gives ", series),
            )
        reason = (*reason, ".")
        if max(self.powers) > 2 * MOST_SHOWN:
            yield step(reason, integrand.posed(), show_value(self.value))
            return
        between = bracket(show(self._integrated(x)), x, axis.lower, axis.upper)
        yield step(reason, integrand.posed(), between)
        infinite = axis.lower is None or axis.upper is None
        yield step(
            "Put in the limits, upper minus lower."
            + (" At the infinite limit the exponential vanishes." if infinite else ""),
            between,
            show_value(self.value),
        )
