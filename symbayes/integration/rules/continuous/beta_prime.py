"""Beta-prime kernels, on a half line or part of one, times a polynomial."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, total
from symbayes.algebra.regions import Condition, Interval
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import Fraction, Power, Product, Step, equation, step
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Poly, Scalar, variable
from symbayes.integration.rule import Integrand, Linear, LineRule, letters
from symbayes.integration.rules.continuous.pearson import (
    Powers,
    Ray,
    at,
    by_parts,
    converging,
    is_polynomial,
    polynomial_about,
    ray,
    strength,
)
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import (
    MOST_SHOWN,
    above_zero,
    fit,
    here,
    over,
    scaled,
    substitution,
    with_tail,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record
from symbayes.special.incomplete_beta import BetaCdf

_0, _1 = fmpq(0), fmpq(1)
_LOW_POWER = 10  # up to this, multiplying out is plainer than an incomplete beta function


@record
class BetaPrimeKernel(LineRule):
    """∫ u^(a−1) (u + d)^(−a−b) du = B(a, b) I_t(a, b) / d^b, where t = u/(u + d).

    The integrand is scale times that kernel times a polynomial in u, the distance along a ray.
    """

    ray: Ray
    scale: Kernel
    a: Scalar
    b: Scalar
    d: Scalar
    powers: Powers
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
        if is_polynomial(near) and not whole and strength(near)[1] <= _LOW_POWER:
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
        return cls(along, along.scale(near) * along.scale(far), a, b, d, powers, assumed)

    @cached_property
    def stretch(self) -> Limits:
        start, stop, sign = self.ray.start, self.ray.stop, self.ray.integrand.sign
        late = start != 0 and stop is not None and sign(start * self.b - self.a * self.d) == 1
        return Limits(None if start == 0 else start, stop, late)

    def _area(self, j: int) -> Kernel:
        """The integral of u^j times the kernel."""
        a, b, d = self.a + j, self.b - j, self.d
        share = self.stretch.share(
            lambda u: BetaCdf(cancel(u / (u + d)), a, b),
            lambda u: BetaCdf(cancel(d / (u + d)), b, a),
        )
        return power(d, -b) * BetaFunction(a, b) * share

    @cached_property
    def value(self) -> Kernel:
        a, b, d = self.a, self.b, self.d
        left, ends = by_parts(self.powers, {1: d, 2: _1}, {0: a * d, 1: 1 - b})
        parts = [self._area(0) * left.get(0, _0)]
        if ends:
            parts += self.stretch.rise(lambda u: _kernel(u, a + 1, b - 2, d) * cancel(at(ends, u)))
        return self.scale * total(parts)

    def steps(self) -> Iterator[Step]:
        along, integrand = self.ray, self.ray.integrand
        u = variable(integrand.x) if along.plain else letters(integrand, "u")[0]
        posed, short = integrand.posed(), len(self.powers) <= MOST_SHOWN
        if short and (not along.plain or self.scale != ONE):
            front = power(u, self.a - 1) * at(self.powers, u)
            body = Fraction(show(front), Power(show(u + self.d), show(self.a + self.b)))
            axis = Interval(along.start, along.stop)
            changed = scaled(self.scale, show_over(body, u.lone_generator, axis))
            new = scaled(self.scale, body)
            change = ("Substitute ", *substitution(integrand, u, quoted(along.distance), new), ".")
            yield step("Take the constants outside." if along.plain else change, posed, changed)
            posed = changed
        yield self._identity(u)
        a, b, d = letters(integrand, "a", "b", "d")
        general = put_in(show(_kernel(u, a, b, d)), {u.lone_generator: show(along.distance)})
        beside = as_kernel(at(self.powers, along.distance))
        reason = here((a, b, d), (self.a, self.b, self.d), fit(general, integrand, beside))
        if len(self.powers) > 1:
            reason += (" Each term of the remaining polynomial gives an integral of this kind.",)
        areas = [show(self._area(j) * c) for j, c in self.powers.items()] if short else []
        middle = (scaled(self.scale, sum_of(areas)),) if areas else ()
        yield step(reason, posed, *middle, show_value(self.value))

    def _identity(self, u: Poly) -> Step:
        a, b, d = letters(self.ray.integrand, "a", "b", "d")
        c, t = letters(self.ray.integrand, "c", "t")
        kernel, whole = _kernel(u, a, b, d), show(power(d, -b) * BetaFunction(a, b))
        beta = over(power(t, a - 1) * power(1 - t, b - 1), t, _0, _1)
        area = equation(over(kernel, u, _0, None), Product((show(power(d, -b)), beta)), whole)
        reason = (
            *("The substitution ", show(t), " = ", Fraction(show(u), show(u + d))),
            " turns this kind of kernel into a beta kernel, whose integral is the beta function.",
        )
        identity, upper = Step(reason, (area,), assuming=above_zero(a, b, d)), self.stretch.upper
        if self.stretch.whole:
            return identity
        tail = BetaCdf(d / (c + d), b, a) if upper else BetaCdf(c / (c + d), a, b)
        return with_tail(identity, whole, c, upper, as_kernel(tail), "beta")


def _kernel(u: Scalar, a: Scalar, b: Scalar, d: Scalar) -> Kernel:
    return power(u, a - 1) * power(cancel(u + d), -a - b)
