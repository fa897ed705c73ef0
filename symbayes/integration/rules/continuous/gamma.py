"""Gamma kernels, whole or truncated, in either direction, times a polynomial."""

import math
from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, exponential, gamma, power, total
from symbayes.algebra.regions import Condition, Integers, Interval
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.formulas import raised, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    Call,
    Fraction,
    Minor,
    Node,
    Power,
    Product,
    Prose,
    Step,
    equation,
    step,
)
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.scalars import HALF, Poly, Scalar, as_integer, symbols_of, variable
from symbayes.integration.rule import Integrand, Linear, LineRule, Named, letters
from symbayes.integration.rules.continuous.pearson import (
    Powers,
    Ray,
    at,
    by_parts,
    converging,
    exp_of,
    polynomial_about,
    ray,
    strength,
)
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import (
    MOST_SHOWN,
    above_zero,
    assignments,
    fit,
    fit_exponential,
    here,
    over,
    recognised,
    scaled,
    show_scalar_value,
    substitution,
    with_tail,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail

_0, _1 = fmpq(0), fmpq(1)
_LOW_POWER = 10  # up to this, an antiderivative is plainer than a shifted incomplete gamma function
_MOST_SYMBOLIC_DEGREE = 40  # of a polynomial whose integral keeps a symbol in a limit
_MOST_CANCELLING = 600  # the same, where the shifted terms would alternate in sign
_MOST_BESIDE_SYMBOLS = 50  # the degree beside a shape and a rate that hold several symbols


@record
class GammaKernel(LineRule):
    """∫ t^(a−1) e^(−bt) dt = Γ(a) P(a, bt) / b^a, where t = u^q and u is the distance along a ray.

    The integral is scale · Σ c ∫ t^(a−1) e^(−bt) dt from `start` to `stop`, over the pairs (c, a)
    of `terms`, which begin with the least shape.
    """

    ray: Ray
    q: Scalar
    rate: Scalar
    scale: Kernel
    terms: tuple[tuple[Scalar, Scalar], ...]
    start: Scalar
    stop: Scalar | None
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        if not isinstance(integrand.axis, Interval) or integrand.kernel.exponent == 0:
            return None
        for factor in sorted(integrand.linears, key=strength, reverse=True):
            found = cls.about(integrand, factor)
            if found and not _better_elementary(found, factor):
                return found
        return None

    @classmethod
    def about(cls, integrand: Integrand, factor: Linear) -> Self | None:
        """The rule in which this factor is the power of u, under a linear exponent."""
        exponent = integrand.exponent
        if not exponent or exponent.keys() != {1} or not (along := ray(integrand, factor.root)):
            return None
        outside = exp_of(exponent[1] * along.root)
        return cls.along(along, factor, _1, cancel(-exponent[1] * along.side), outside)

    @classmethod
    def along(
        cls, ray: Ray, factor: Linear | None, q: Scalar, rate: Scalar, outside: Kernel
    ) -> Self | None:
        """The rule for outside · factor · polynomial · exp(−rate · u^q); q has a known sign."""
        integrand, taken = ray.integrand, [factor.base] if factor else []
        powers = polynomial_about(integrand, ray.root, ray.side, *taken)
        assumed = ray.slope_conditions(factor) if factor else ()
        if not powers or assumed is None or rate == 0:
            return None
        direction = -1 if integrand.sign(q) == -1 else 1
        p = factor.exponent if factor else _0
        several = symbols_of(p) and len(symbols_of(p) | symbols_of(rate)) > 1
        if several and max(powers) > _MOST_BESIDE_SYMBOLS:
            return None
        terms = tuple((c, cancel((p + 1 + j) / q)) for j, c in powers.items())[::direction]
        # t = 0 and t = ∞ are reached at the root and at infinity, in the order that q says.
        at_zero, at_infinity = (ray.near, ray.far)[::direction]
        if (needs := converging(integrand, (terms[0][1], at_zero), (rate, at_infinity))) is None:
            return None
        start, stop = (ray.start, ray.stop)[::direction]
        start = _0 if start is None or start == 0 else real_power(start, q)
        stop = None if stop is None or stop == 0 else real_power(stop, q)
        scale = outside * (ray.scale(factor) if factor else ONE) / (q * direction)
        return cls(ray, q, rate, scale, terms, start, stop, assumed + needs)

    @property
    def shape(self) -> Scalar:
        return self.terms[0][1]

    @property
    def named(self) -> Named | None:
        plain = self.ray.plain and len(self.terms) == 1
        return Named("Gamma", {"shape": self.shape, "rate": self.rate}) if plain else None

    @cached_property
    def stretch(self) -> Limits:
        start, stop, sign = self.start, self.stop, self.ray.integrand.sign
        late = start != 0 and stop is not None and sign(start * self.rate - self.shape) == 1
        return Limits(None if start == 0 else start, stop, late)

    def share(self, a: Scalar) -> Kernel:
        """The probability of the range under Gamma(a, rate)."""
        b, stretch = self.rate, self.stretch
        if a == 1 and stretch.stop is not None:
            return exp_of(-b * self.start) - exp_of(-b * stretch.stop)
        return stretch.share(
            lambda t: GammaCdf(a, cancel(b * t)),
            lambda t: exp_of(-b * t) if a == 1 else GammaTail(a, cancel(b * t)),
        )

    @cached_property
    def value(self) -> Kernel:
        # Shapes that differ by whole numbers are lowered, by parts, to the least of them.
        classes: dict[Scalar, Powers] = {}
        for c, shape in self.terms:
            a = next((a for a in classes if as_integer(shape - a) is not None), shape)
            classes.setdefault(a, {})[as_integer(shape - a) or 0] = c
        return self.scale * total(
            p for a, powers in classes.items() for p in self._parts(a, powers)
        )

    def _parts(self, a: Scalar, powers: Powers) -> Iterator[Kernel]:
        b = self.rate
        left, ends = by_parts(powers, {1: _1}, {0: a, 1: -b})
        yield gamma(a) * power(b, -a) * self.share(a) * left.get(0, _0)
        if ends:
            yield from self.stretch.rise(
                lambda t: power(t, a) * exp_of(-b * t) * cancel(at(ends, t))
            )

    def kernel(self, t: Poly, a: Scalar, b: Scalar) -> Kernel:
        """The kernel in which the identity is stated."""
        return power(t, a - 1) * exponential(-b * t)

    def recognition(self) -> Iterator[Step]:
        a, b = letters(self.ray.integrand, "a", "b")
        kernel = show(self.kernel(variable(self.ray.integrand.x), a, b))
        yield recognised(
            "Gamma", kernel, self.ray.integrand, ("shape", a, self.shape), ("rate", b, self.rate)
        )

    @property
    def direct(self) -> bool:
        """Whether the identity applies with no substitution."""
        return self.ray.plain and self.q == 1

    def steps(self) -> Iterator[Step]:
        integrand, posed = self.ray.integrand, self.ray.integrand.posed()
        t = variable(integrand.x) if self.direct else letters(integrand, "t")[0]
        image = power(self.ray.distance, self.q)
        jacobian = image / self.ray.distance
        if not self.direct:
            powers = total(power(t, a - 1) * c for c, a in self.terms)
            body = powers * exponential(-self.rate * t)
            changed = scaled(self.scale, over(body, t, self.start, self.stop))
            rate = self.q * (-1 if integrand.sign(self.q) == -1 else 1)
            new = Product((show(body), show(self.scale * jacobian * rate)))
            change = substitution(integrand, t, quoted(image), new)
            yield step(("Substitute ", *change, ", to get a gamma kernel."), posed, changed)
            posed = changed
        yield self.identity(t)
        yield from self._finite_sum()
        a, b = letters(integrand, "a", "b")
        if len(self.terms) == 1:
            general = put_in(show(self.kernel(t, a, b)), {t.lone_generator: show(image)})
            reason = here((a, b), (self.shape, self.rate), fit(general, integrand, jacobian))
            yield step(reason, posed, *self._arithmetic(), show_value(self.value))
            return
        decay = Call("exp", (Product((show(-b), show(image))),))
        reason = (
            f"Multiply out the polynomial. Each of its {len(self.terms)} terms gives an integral "
            "of this kind, with ",
            *(*assignments((b,), (self.rate,), fit_exponential(decay, integrand)), "."),
        )
        shown = self.terms if len(self.terms) <= MOST_SHOWN else ()
        areas = [scaled(as_kernel(c), self._area(Call("gamma", (show(a),)), a)) for c, a in shown]
        middle = (scaled(self.scale, sum_of(areas)),) if areas else ()
        yield step(reason, posed, *middle, show_value(self.value))

    def identity(self, t: Poly) -> Step:
        a, b = letters(self.ray.integrand, "a", "b")
        reason = ("The whole integral of a gamma kernel is given by the gamma function.",)
        return self.stated(reason, t, (self.kernel(t, a, b), t))

    def stated(self, reason: Prose, t: Poly, *kernels: tuple[Kernel, Poly]) -> Step:
        """The identity for kernels of equal area, each with its variable, and the first's tail."""
        a, b = letters(self.ray.integrand, "a", "b")
        whole = show(gamma(a) * power(b, -a))
        area = equation(*(over(kernel, u, _0, None) for kernel, u in kernels), whole)
        identity = Step(reason, (area,), assuming=above_zero(a, b))
        if self.stretch.whole:
            return identity
        (c,) = letters(self.ray.integrand, "c")
        inverse, upper = self.direct and self.q == -1, self.stretch.upper
        tail = (GammaTail if upper else GammaCdf)(a, b / c if inverse else b * c)
        return with_tail(identity, whole, c, upper != inverse, as_kernel(tail), "gamma")

    def _finite_sum(self) -> Iterator[Step]:
        """Why a tail is elementary, where the value will show it."""
        if (
            self.stretch.whole
            or as_integer(self.shape * 2) is None
            or self.share(self.shape).digits > 100
        ):
            return
        n, y, k = letters(self.ray.integrand, "n", "y", "k")
        s = _0 if as_integer(self.shape) else HALF
        each = Fraction(Power(show(y), show(k + s)), Call("factorial", (show(k),)))
        if s:
            each = Fraction(each.numerator, Call("gamma", (show(k + s + 1),)))
        series = show_over(each, k.lone_generator, Integers(_0, n - 1))
        tail = [Product((show(exponential(-y)), series))]
        start = [Call("erfc", (Call("sqrt", (show(y),)),))] if s else []
        sides = [show(as_kernel(GammaTail(n + s, y))), sum_of([*start, *tail])]
        if not self.stretch.upper:
            sides.insert(0, show(1 - as_kernel(GammaCdf(n + s, y))))
        kind = "half a whole number" if s else "a whole number"
        yield Step(
            (f"When the shape is {kind}, integration by parts makes the tail a finite sum.",),
            (equation(*sides),),
            assuming=above_zero(n, y),
        )

    def _area(self, top: Node, a: Scalar, bottom: Node | None = None) -> Node:
        rate = show_scalar_value(self.rate)
        bottom = bottom or (raised(rate, a) if isinstance(a, fmpq) else Power(rate, show(a)))
        whole = top if self.rate == 1 else Fraction(top, bottom)
        return whole if self.stretch.whole else Product((whole, show(self.share(a))))

    def _arithmetic(self) -> Iterator[Node]:
        (c, a), n = self.terms[0], as_integer(self.shape)
        scale = self.scale * c
        yield scaled(scale, self._area(Call("gamma", (show(a),)), a))
        if n is not None and n > 2 and self.stretch.whole:
            yield scaled(scale, self._area(Call("factorial", (show(n - 1),)), a))
            if n <= 13 and isinstance(self.rate, fmpq):
                top, bottom = show(math.factorial(n - 1)), show_value(power(self.rate, n))
                yield Minor(scaled(scale, self._area(top, a, bottom)))


def _better_elementary(found: GammaKernel, factor: Linear) -> bool:
    along, integrand = found.ray, found.ray.integrand
    if found.stretch.whole or integrand.polynomial() is None:
        return False
    # Limits that hold another parameter should leave exponentials for the next rule.
    dependent = (symbols_of(along.start) | symbols_of(along.stop)) & integrand.region.variables
    if dependent or (along.stop is not None and integrand.sign(found.rate) is None):
        most = _MOST_CANCELLING if dependent and found.terms[1:] else _MOST_SYMBOLIC_DEGREE
        return integrand.degree(integrand.kernel) <= most
    return not along.plain and strength(factor)[1] <= _LOW_POWER
