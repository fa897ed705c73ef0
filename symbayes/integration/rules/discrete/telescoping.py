"""Sums that telescope: a polynomial alone, times z^k, or times a ratio of two gamma functions."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, gamma, power, product
from symbayes.algebra.regions import Condition
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, show, show_named, show_value
from symbayes.derivation.tree import Label, Negative, Quantity, Step, Sum, equation, step
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import collect, multiplied_out
from symbayes.exact.scalars import Scalar, add, symbols_of, variable
from symbayes.integration.rule import Integrand, Named, UnivariateRule, letters
from symbayes.integration.rules.discrete.hypergeometric import Summand
from symbayes.integration.rules.wording import MOST_SHOWN
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0, _1 = fmpq(0), fmpq(1)


@record
class Telescoping(UnivariateRule):
    """Σ t(k) = T(upper + 1) − T(lower), where t(k) = T(k + 1) − T(k).

    The core's ratio is z·after(k)/before(k + 1), and T = R × before × core for a polynomial R.
    """

    only_for = "sums"

    summand: Summand
    after: Scalar
    before: Scalar
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        summand = Summand.of(integrand)
        if summand is None:
            return None
        k, z, endless = variable(integrand.x), summand.z, summand.upper is None
        if not any(summand.shape):
            if endless or z == 0:
                return None
            if z == 1:
                return cls(summand, k + 1, k, ())
            side = integrand.sign(1 - z)
            if side is None and symbols_of(z) & integrand.region.variables:
                return None
            return cls(summand, _1, _1, integrand.assume_positive((1 - z) * (side or 1 - z)) or ())
        if z != 1 or summand.shape not in ((1, 1, 0, 0), (0, 0, 1, 1)):
            return None
        (a,), (b,) = summand.rising if summand.shape[0] else summand.falling
        after, before = (k + a, k + b - 1) if summand.shape[0] else (k + 1 - b, k - a)
        orders = [after - before + m for m in range(integrand.degree(summand.polynomial) + 1)]
        assumed = integrand.assume_positive(-orders[-1]) if endless else ()
        if assumed is None or 0 in orders:  # an order of zero makes a harmonic sum
            return None
        return cls(summand, after, before, assumed)

    @cached_property
    def multiplier(self) -> Scalar:
        """R, found from its highest power down."""
        x, z = self.summand.integrand.x, self.summand.z
        k, found = variable(x), []
        left = multiplied_out(self.summand.polynomial.exact, frozenset({x}))
        for m in range(max(collect(left, x)), -1, -1):
            image = z * self.after * (k + 1) ** m - self.before * k**m
            c = cancel(collect(left, x).get(m, _0) / collect(image, x)[m])
            found.append(c * k**m)
            left = add(s * k**i for i, s in collect(left - c * image, x).items() if i < m)
        return add(found)

    @cached_property
    def antidifference(self) -> Kernel:
        summand, x = self.summand, self.summand.integrand.x
        k, core = variable(x), summand.core * self.before
        if any(summand.shape):  # Γ takes the extra factor in, so that no end gives 0 × ∞
            slope = 1 if summand.shape[0] else -1
            (a,), (b,) = summand.rising if slope == 1 else summand.falling
            moved = (
                gamma(a + k) / gamma(b - 1 + k) if slope == 1 else -gamma(a + 1 - k) / gamma(b - k)
            )
            core = summand.scale * moved
        constant, factors = factor(self.multiplier)
        parts = [core, as_kernel(constant)]
        for f, n in factors.items():  # k − 1, not −(1 − k)
            side = -1 if summand.integrand.sign(f) == -1 else 1
            parts.append(power(f * side, n) * side ** abs(n))
        return product(parts)

    def _at(self, k: Scalar) -> Kernel:
        return self.antidifference.subs({self.summand.integrand.x: k})

    @cached_property
    def value(self) -> Kernel:
        lower, upper = self.summand.lower, self.summand.upper
        if upper is None:
            return -self._at(lower)
        difference = self._at(upper + 1) - self._at(lower)
        polynomial = not any(self.summand.shape) and self.summand.z == 1
        return as_kernel(difference.exact) if polynomial and difference.closed else difference

    @property
    def named(self) -> Named | None:
        summand = self.summand
        if summand.integrand.x in summand.integrand.kernel.flat.symbols or summand.upper is None:
            return None
        return Named("DiscreteUniform", {"lower": summand.lower, "upper": summand.upper})

    def recognition(self) -> Iterator[Step]:
        if (named := self.named) is not None:
            yield step(("Every value has the same weight, so this is ", show_named(*named), "."))

    def steps(self) -> Iterator[Step]:
        summand, integrand = self.summand, self.summand.integrand
        if self.named is not None and integrand.kernel == ONE:
            yield step("Every term is 1, so count them.", integrand.posed(), show_value(self.value))
            return
        x, k = integrand.x, variable(integrand.x)
        name = str(letters(integrand, "T")[0])
        written = show(self.antidifference)
        next_one, this = (
            Quantity(Label(name, arguments=(quoted(s),)), self.antidifference.subs({x: s}))
            for s in (k + 1, k)
        )
        difference = Sum((put_in(written, {x: show(k + 1)}), Negative(written)))
        checked = [difference] * (integrand.degree(summand.polynomial) <= MOST_SHOWN)
        inside = (
            Condition(k - summand.lower),
            *([] if summand.upper is None else [Condition(summand.upper - k)]),
        )
        reason = "Write each term as the difference between neighbouring values of "
        yield Step(
            (reason, this, " = ", quoted(self.antidifference, written), "."),
            (equation(show(integrand.kernel), *checked, Sum((next_one, Negative(this)))),),
            assuming=tuple(c.expression() for c in inside),
        )
        first = Negative(put_in(written, {x: show(summand.lower)}))
        if summand.upper is None:
            reason = "The sum telescopes: all but the ends cancel, and the upper end tends to 0."
            yield step(reason, integrand.posed(), first, show_value(self.value))
        else:
            ends = Sum((put_in(written, {x: show(summand.upper + 1)}), first))
            reason = "The sum telescopes: all but the two ends cancel."
            yield step(reason, integrand.posed(), ends, show_value(self.value))
