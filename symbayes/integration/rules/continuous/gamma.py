"""Gamma kernels, whole or truncated, in either direction, times a polynomial."""

import math
from collections.abc import Iterator
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.kernel import (
    ONE,
    Kernel,
    Operand,
    as_kernel,
    exponential,
    gamma,
    power,
    total,
)
from symbayes.algebra.regions import Condition, Integers, Interval
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.formulas import raised, sum_of
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    Call,
    Fraction,
    Minor,
    Node,
    Power,
    Product,
    Step,
    equation,
)
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.scalars import HALF, Poly, Scalar, apply, as_integer, symbols_of, variable
from symbayes.integration.antiderivative import Antiderivative, inverse_erfc
from symbayes.integration.rule import Integrand, Linear, Named
from symbayes.integration.rules.continuous.logarithms import logarithm
from symbayes.integration.rules.continuous.matching import (
    MAX_ELEMENTARY_POWER,
    MAX_SHIFTED_DEGREE,
    MAX_SYMBOLIC_SHIFTED_DEGREE,
    HalfLine,
    Powers,
    converging,
    exp_of,
    polynomial_about,
    ray,
    short_exp,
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
    MAX_WRITTEN_FACTORIAL,
    MOST_SHOWN,
    above_zero,
    identity,
    over,
    recognised,
    scaled,
    show_scalar_value,
    substitution,
)
from symbayes.runtime.records import record
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail

_0, _1 = fmpq(0), fmpq(1)
_MAX_DEGREE_BESIDE_SYMBOLS = 50  # several in the shape and the rate swell each step by parts
_MAX_FINITE_SUM_DIGITS = 100  # a longer tail is printed as an incomplete gamma function


@record
class StandardGamma(StandardKernel):
    """t^(shape−1) e^(−rate·t)."""

    support = (_0, None)

    shape: Scalar
    rate: Scalar

    def at(self, t: Scalar) -> Kernel:
        return power(t, self.shape - 1) * exponential(-self.rate * t)

    def sigma_and_tau(self) -> tuple[Powers, Powers]:
        return {1: _1}, {0: self.shape, 1: -self.rate}

    def boundary(self, t: Scalar) -> Kernel:
        return power(t, self.shape) * exp_of(-self.rate * t)

    def whole(self) -> Kernel:
        return gamma(self.shape) * power(self.rate, -self.shape)

    def below(self, t: Scalar) -> Operand:
        return GammaCdf(self.shape, cancel(self.rate * t))

    def above(self, t: Scalar) -> Operand:
        if self.shape == 1:
            return exp_of(-self.rate * t)
        return GammaTail(self.shape, cancel(self.rate * t))

    def share(self, limits: Limits) -> Kernel:
        if self.shape == 1 and limits.stop is not None:  # both tails are exponentials
            limits = Limits(limits.start or _0, limits.stop, late=True)
        return super().share(limits)

    def antiderivative(self, limits: Limits) -> Antiderivative | None:
        """That for shape 1, as of Weibull and Fréchet densities, and for shape 1/2, as of χ² with
        one degree of freedom and the Lévy density."""
        if self.shape == HALF:
            return limits.antiderivative(
                lambda t: apply(sympy.erfc, real_power(cancel(self.rate * t), HALF)),
                lambda g: inverse_erfc(g) ** 2 / self.rate,
                (_1, _0),
            )
        if self.shape != 1:
            return None

        def inverse(g: Scalar) -> Scalar:
            k = as_kernel(g)  # log(c·exp(y)) = log c + y, as above a lower limit
            log = logarithm(g) if k.powers else logarithm(k.coefficient) + k.exponent
            return cancel(-log / self.rate)

        return limits.antiderivative(lambda t: short_exp(-self.rate * t), inverse, (_1, _0))


@record
class GammaKernel(PearsonRule[StandardGamma]):
    """∫ t^(a−1) e^(−bt) dt = Γ(a) P(a, bt) / b^a, where t = u^q and u is the distance along a ray.

    A polynomial in u is Σ c t^(a−1) with the kernel's own power, over the pairs (c, a) of `terms`,
    which begin with the least shape. `powers` holds those whose shapes are whole steps above it.
    """

    kind = "a gamma integral"

    ray: HalfLine
    q: Scalar
    terms: tuple[tuple[Scalar, Scalar], ...]
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        if not isinstance(integrand.axis, Interval) or integrand.kernel.exponent == 0:
            return None
        for factor in sorted(integrand.linears, key=strength, reverse=True):
            found = cls.about(integrand, factor)
            if found and not _needs_exponentials(found, factor):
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
        cls, ray: HalfLine, factor: Linear | None, q: Scalar, rate: Scalar, outside: Kernel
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
        if several and max(powers) > _MAX_DEGREE_BESIDE_SYMBOLS:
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
        least, own = next(iter(_by_fractional_shape(terms).items()))
        standard = StandardGamma(least, rate)
        return cls(integrand, standard, scale, own, start, stop, ray, q, terms, assumed + needs)

    @property
    def frame(self) -> tuple[Scalar, Scalar]:
        return self.ray.root, fmpq(self.ray.side)

    def image(self, x: Scalar) -> Scalar:
        return real_power(super().image(x), self.q)

    def preimage(self, t: Scalar) -> Scalar:
        return super().preimage(real_power(t, cancel(1 / self.q)))

    @property
    def direction(self) -> int:
        return self.ray.side * (-1 if self.integrand.sign(self.q) == -1 else 1)

    @property
    def direct(self) -> bool:
        return self.ray.plain and self.q == 1

    @property
    def named(self) -> Named | None:
        plain, own = self.ray.plain and len(self.terms) == 1, self.standard
        return Named("Gamma", {"shape": own.shape, "rate": own.rate}) if plain else None

    def parts(self) -> Iterator[Kernel]:
        for shape, powers in _by_fractional_shape(self.terms).items():
            yield from StandardGamma(shape, self.standard.rate).integral(powers, self.limits)

    @property
    def antiderivative(self) -> Antiderivative | None:
        return super().antiderivative if len(self.terms) == 1 else None

    def recognition(self) -> Iterator[Step]:
        (a, b), own = local("gamma", "a", "b"), self.standard
        kernel = show(StandardGamma(a, b).at(variable(self.integrand.x)))
        yield recognised(
            "a gamma", kernel, self.integrand, ("shape", a, own.shape), ("rate", b, own.rate)
        )

    def change(self, t: Poly) -> Continuation | None:
        if self.direct:
            return None
        powers = total(power(t, a - 1) * c for c, a in self.terms)
        body, image = (
            powers * exponential(-self.standard.rate * t),
            power(self.ray.distance, self.q),
        )
        jacobian = image / self.ray.distance * (self.q * self.direction * self.ray.side)
        new = Product((show(body), show(self.scale * jacobian)))
        change = substitution(self.integrand, t, quoted(image), new)
        changed = scaled(self.scale, over(body, t, self.start, self.stop))
        return Continuation(("Substitute ", *change, ", to get a gamma kernel."), (changed,))

    def identities(self, t: Poly) -> Iterator[Step]:
        yield from super().identities(t)
        yield from self._finite_sum()

    def identity(self, t: Poly) -> Step:
        a, b = local("gamma", "a", "b")
        general = StandardGamma(a, b)
        area = equation(over(general.at(t), t, _0, None), show(general.whole()))
        reason = "The whole integral of a gamma kernel is given by the gamma function."
        return identity(reason, area, assuming=above_zero(a, b))

    def tail(self, c: Poly) -> StatedTail:
        general, upper = StandardGamma(*local("gamma", "a", "b")), self.limits.upper
        inverse = self.direct and self.q == -1  # the identity is then stated in 1/t
        share = (general.above if upper else general.below)(1 / c if inverse else c)
        return incomplete("gamma", c, upper != inverse, general.whole(), share)

    def application(self, t: Poly) -> Continuation:
        if len(self.terms) == 1:
            return Continuation(self.recognising, tuple(self._arithmetic()))
        reason = (
            f"Multiply out the polynomial. Each of its {len(self.terms)} terms gives {self.kind}."
        )
        if len(self.terms) > MOST_SHOWN:
            return Continuation(reason, ())
        areas = [
            scaled(as_kernel(c), self._area(Call("gamma", (show(a),)), a)) for c, a in self.terms
        ]
        return Continuation(reason, (scaled(self.scale, sum_of(areas)),))

    def _finite_sum(self) -> Iterator[Step]:
        """Why a tail is elementary, where the value will show it."""
        if (
            self.limits.whole
            or not 0 < (as_integer(self.standard.shape * 2) or 0) <= 2 * MAX_WRITTEN_FACTORIAL
            or self.standard.share(self.limits).digits > _MAX_FINITE_SUM_DIGITS
        ):
            return
        n, y, k = local("finite tail", "n", "y", "k")
        s = _0 if as_integer(self.standard.shape) else HALF
        each = Fraction(Power(show(y), show(k + s)), Call("factorial", (show(k),)))
        if s:
            each = Fraction(each.numerator, Call("gamma", (show(k + s + 1),)))
        series = show_over(each, k.lone_generator, Integers(_0, n - 1))
        tail = [Product((show(exponential(-y)), series))]
        start = [Call("erfc", (Call("sqrt", (show(y),)),))] if s else []
        sides = [show(as_kernel(GammaTail(n + s, y))), sum_of([*start, *tail])]
        if not self.limits.upper:
            sides.insert(0, show(1 - as_kernel(GammaCdf(n + s, y))))
        kind = "half a whole number" if s else "a whole number"
        yield identity(
            f"When the shape is {kind}, integration by parts makes the tail a finite sum.",
            equation(*sides),
            assuming=above_zero(n, y),
        )

    def _area(self, top: Node, a: Scalar, bottom: Node | None = None) -> Node:
        rate = show_scalar_value(self.standard.rate)
        bottom = bottom or (raised(rate, a) if isinstance(a, fmpq) else Power(rate, show(a)))
        whole = top if self.standard.rate == 1 else Fraction(top, bottom)
        share = StandardGamma(a, self.standard.rate).share(self.limits)
        return whole if self.limits.whole else Product((whole, show(share)))

    def _arithmetic(self) -> Iterator[Node]:
        (c, a), n = self.terms[0], as_integer(self.standard.shape)
        scale = self.scale * c
        yield scaled(scale, self._area(Call("gamma", (show(a),)), a))
        if n is not None and 2 < n <= MAX_WRITTEN_FACTORIAL + 1 and self.limits.whole:
            yield scaled(scale, self._area(Call("factorial", (show(n - 1),)), a))
            if isinstance(self.standard.rate, fmpq):
                top, bottom = show(math.factorial(n - 1)), show_value(power(self.standard.rate, n))
                yield Minor(scaled(scale, self._area(top, a, bottom)))


def _by_fractional_shape(terms: tuple[tuple[Scalar, Scalar], ...]) -> dict[Scalar, Powers]:
    """Terms whose shapes differ by whole numbers, as a polynomial beside the least of them."""
    classes: dict[Scalar, Powers] = {}
    for c, shape in terms:
        a = next((a for a in classes if as_integer(shape - a) is not None), shape)
        classes.setdefault(a, {})[as_integer(shape - a) or 0] = c
    return classes


def _needs_exponentials(found: GammaKernel, factor: Linear) -> bool:
    """Whether the value should be left to `ExponentialKernel`, which needs no shift of origin, no
    sign of the rate, and no incomplete gamma function."""
    along, integrand = found.ray, found.integrand
    if found.limits.whole or integrand.polynomial() is None:
        return False
    # Limits that hold another parameter should leave exponentials for the next rule.
    dependent = (symbols_of(along.start) | symbols_of(along.stop)) & integrand.region.variables
    if dependent or (along.stop is not None and integrand.sign(found.standard.rate) is None):
        alternating = dependent and found.terms[1:]  # shifted terms, which would cancel
        most = MAX_SHIFTED_DEGREE if alternating else MAX_SYMBOLIC_SHIFTED_DEGREE
        return integrand.degree(integrand.kernel) <= most
    return not along.plain and strength(factor)[1] <= MAX_ELEMENTARY_POWER
