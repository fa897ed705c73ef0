"""Beta-prime kernels, on a half line or part of one, times a polynomial."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import ONE, Kernel, power
from symbayes.algebra.regions import Condition, Interval
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import Fraction, Power, Product, Step, equation
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.scalars import Poly, Scalar, variable
from symbayes.integration.antiderivative import Antiderivative
from symbayes.integration.rule import Integrand, Linear, Named
from symbayes.integration.rules.continuous.beta import StandardBeta
from symbayes.integration.rules.continuous.matching import (
    MAX_ELEMENTARY_POWER,
    HalfLine,
    Powers,
    at,
    converging,
    is_polynomial,
    polynomial_about,
    ray,
    short_power,
    strength,
)
from symbayes.integration.rules.continuous.pearson import (
    Continuation,
    PearsonRule,
    StandardKernel,
    StatedTail,
    incomplete,
)
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import (
    MOST_SHOWN,
    above_zero,
    identity,
    over,
    recognised,
    scaled,
    substitution,
)
from symbayes.runtime.records import record
from symbayes.special.incomplete_beta import BetaCdf

_0, _1 = fmpq(0), fmpq(1)


@record
class StandardBetaPrime(StandardKernel):
    """u^(a−1) (u + d)^(−a−b), a beta kernel in u/(u + d)."""

    support = (_0, None)

    a: Scalar
    b: Scalar
    d: Scalar

    def at(self, u: Scalar) -> Kernel:
        return power(u, self.a - 1) * power(cancel(u + self.d), -self.a - self.b)

    def sigma_and_tau(self) -> tuple[Powers, Powers]:
        return {1: self.d, 2: _1}, {0: self.a * self.d, 1: 1 - self.b}

    def boundary(self, t: Scalar) -> Kernel:
        return StandardBetaPrime(self.a + 1, self.b - 2, self.d).at(t)

    def whole(self) -> Kernel:
        return power(self.d, -self.b) * BetaFunction(self.a, self.b)

    def below(self, t: Scalar) -> BetaCdf:
        return BetaCdf(cancel(t / (t + self.d)), self.a, self.b)

    def above(self, t: Scalar) -> BetaCdf:
        return BetaCdf(cancel(self.d / (t + self.d)), self.b, self.a)

    def is_late(self, start: Scalar, stop: Scalar, integrand: Integrand) -> bool:
        """By the mean of u/(u + d), since u itself may have none."""
        return integrand.sign(start * self.b - self.a * self.d) == 1

    def antiderivative(self, limits: Limits) -> Antiderivative | None:
        """That for b = 1, as of a Dagum density. For a = 1 the kernel is a power law."""
        if self.b != 1:
            return None
        return limits.antiderivative(
            lambda u: short_power(cancel(u / (u + self.d)), self.a),
            lambda g: self.d / (real_power(1 / g, cancel(1 / self.a)) - 1),
            (_0, _1),
        )


@record
class BetaPrimeKernel(PearsonRule[StandardBetaPrime]):
    """∫ u^(a−1) (u + d)^(−a−b) du = B(a, b) I_t(a, b) / d^b, where t = u/(u + d) and u is the
    distance along a ray."""

    letter, kind = "u", "a beta integral of the second kind"

    ray: HalfLine
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        if not isinstance(integrand.axis, Interval) or integrand.kernel.exponent != 0:
            return None
        pair = sorted(integrand.linears, key=strength)[-2:]
        if len(pair) < 2 or is_polynomial(pair[1]):
            return None
        return cls.between(integrand, *pair) or cls.between(integrand, *pair[::-1])

    @classmethod
    def between(cls, integrand: Integrand, near: Linear, far: Linear) -> Self | None:
        """The rule in which these two factors are the powers of u and of u + d."""
        along = ray(integrand, near.root)
        if along is None or is_polynomial(far):
            return None
        whole = bool(along.near and along.far)
        if is_polynomial(near) and not whole and strength(near)[1] <= MAX_ELEMENTARY_POWER:
            return None
        d = cancel((near.root - far.root) * along.side)
        # Only where the kernel could mean nothing else is the sign of d taken on trust.
        if (side := integrand.sign(d)) != 1 and (side is not None or not along.far):
            return None
        powers = polynomial_about(integrand, along.root, along.side, near.base, far.base)
        slopes = [
            along.slope_conditions(near),
            along.slope_conditions(far),
            integrand.assume_positive(d),
        ]
        if not powers or None in slopes:
            return None
        least = min(powers)
        a = near.exponent + 1 + least
        b, powers = -far.exponent - a, {j - least: c for j, c in powers.items()}
        needs = converging(integrand, (a, along.near), (b - max(powers), along.far))
        if needs is None:
            return None
        assumed = needs + tuple(c for some in slopes for c in some or ())
        standard, scale = StandardBetaPrime(a, b, d), along.scale(near) * along.scale(far)
        return cls(integrand, standard, scale, powers, along.start, along.stop, along, assumed)

    @property
    def frame(self) -> tuple[Scalar, Scalar]:
        return self.ray.root, fmpq(self.ray.side)

    @property
    def named(self) -> Named | None:
        if not (self.ray.plain and self.limits.whole and self.powers.keys() == {0}):
            return None
        own = self.standard
        return Named(
            "BetaPrime", {"a": own.a, "b": own.b, **({"scale": own.d} if own.d != 1 else {})}
        )

    def recognition(self) -> Iterator[Step]:
        (a, b, d), own = local("beta prime", "a", "b", "d"), self.standard
        scale = [("scale", d, own.d)] * (own.d != 1)
        kernel = show(StandardBetaPrime(a, b, d if scale else _1).at(variable(self.integrand.x)))
        shapes = ("", a, own.a), ("", b, own.b)
        yield recognised("a beta prime", kernel, self.integrand, *shapes, *scale)

    def change(self, t: Poly) -> Continuation | None:
        if len(self.powers) > MOST_SHOWN or (self.direct and self.scale == ONE):
            return None
        own = self.standard
        front = power(t, own.a - 1) * at(self.powers, t)
        body = Fraction(show(front), Power(show(t + own.d), show(own.a + own.b)))
        axis = Interval(self.start, self.stop)
        changed = scaled(self.scale, show_over(body, t.lone_generator, axis))
        if self.direct:
            return Continuation("Take the constants outside.", (changed,))
        image, new = quoted(self.ray.distance), scaled(self.scale, body)
        return Continuation(
            ("Substitute ", *substitution(self.integrand, t, image, new), "."), (changed,)
        )

    def identity(self, t: Poly) -> Step:
        a, b, d = local("beta prime", "a", "b", "d")
        (share,) = local("beta prime", "t")
        general, beta = StandardBetaPrime(a, b, d), StandardBeta(a, b).at(share)
        changed = Product((show(power(d, -b)), over(beta, share, _0, _1)))
        area = equation(over(general.at(t), t, _0, None), changed, show(general.whole()))
        reason = (
            *("The substitution ", show(share), " = ", Fraction(show(t), show(t + d))),
            " turns this kind of kernel into a beta kernel, whose integral is the beta function.",
        )
        return identity(reason, area, assuming=above_zero(a, b, d))

    def tail(self, c: Poly) -> StatedTail:
        general = StandardBetaPrime(*local("beta prime", "a", "b", "d"))
        share = general.above(c) if self.limits.upper else general.below(c)
        return incomplete("beta", c, self.limits.upper, general.whole(), share)

    def application(self, t: Poly) -> Continuation:
        own, reason = self.standard, self.recognising
        if len(self.powers) > 1:
            reason = f"Each term of the remaining polynomial gives {self.kind}."
        if len(self.powers) > MOST_SHOWN:
            return Continuation(reason, ())
        areas = [
            show(StandardBetaPrime(own.a + j, own.b - j, own.d).area(self.limits) * c)
            for j, c in self.powers.items()
        ]
        return Continuation(reason, (scaled(self.scale, sum_of(areas)),))
