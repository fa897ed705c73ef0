"""Gaussian kernels, whole or truncated, times a polynomial."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, exponential, power, product
from symbayes.algebra.regions import Condition, Interval, whole_number
from symbayes.derivation.claims import as_derivative, aside
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.formulas import product_of, sum_of
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    IT,
    Call,
    Claimed,
    Equation,
    Fraction,
    Leaf,
    Negative,
    Node,
    Number,
    Power,
    Product,
    Step,
    Sum,
    equation,
    step,
)
from symbayes.exact.factoring import cancel, cancelled_product, real_power
from symbayes.exact.scalars import HALF, PI, Expr, Poly, Scalar, apply, variable
from symbayes.integration.antiderivative import Antiderivative, inverse_erf, inverse_erfc
from symbayes.integration.rule import Factored, Integrand, Named
from symbayes.integration.rules.continuous.gamma import StandardGamma
from symbayes.integration.rules.continuous.matching import (
    Powers,
    at,
    converging,
    limits_about,
    polynomial_about,
    power_of,
    ray,
)
from symbayes.integration.rules.continuous.pearson import (
    Continuation,
    PearsonRule,
    StandardKernel,
    StatedTail,
)
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import (
    MOST_SHOWN,
    above_zero,
    bracket,
    gap,
    identity,
    over,
    recognised,
    scaled,
    show_scalar_value,
    substitution,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record
from symbayes.special.incomplete_gamma import NormalCdf

_0, _1 = fmpq(0), fmpq(1)


@record
class StandardGaussian(StandardKernel):
    """exp(−precision·z²/2). The integrand knows the signs of its symbols."""

    precision: Scalar
    variance: Scalar
    integrand: Integrand

    def sigma_and_tau(self) -> tuple[Powers, Powers]:
        return {0: _1}, {1: -self.precision}

    def boundary(self, t: Scalar) -> Kernel:
        """The kernel itself, as σ = 1."""
        return exponential(cancel(-t * t * self.precision / 2))

    def whole(self) -> Kernel:
        root = power_of(self.integrand, self.variance, HALF)
        return product((power(2, HALF), power(PI, HALF), root))

    def above(self, t: Scalar) -> NormalCdf:
        return NormalCdf(t and -t * real_power(self.precision, HALF))

    def is_late(self, start: Scalar, stop: Scalar, integrand: Integrand) -> bool:
        return integrand.sign(start) == 1

    def antiderivative(self, limits: Limits) -> Antiderivative | None:
        """erf on the whole line; else the tail on the range's own side, which does not cancel."""
        w = power_of(self.integrand, cancel(self.variance * 2), HALF).exact
        if limits.whole:
            return limits.antiderivative(
                lambda z: apply(sympy.erf, z / w), lambda g: w * inverse_erf(g), (-_1, _1)
            )
        side = -1 if limits.stop is not None and self.integrand.sign(-limits.stop) == 1 else 1
        return limits.antiderivative(
            lambda z: apply(sympy.erfc, z * side / w),
            lambda g: w * side * inverse_erfc(g),
            (_1 + side, _1 - side),
        )


@record
class GaussianKernel(PearsonRule[StandardGaussian]):
    """∫ exp(−z²/(2s²)) dz = √(2πs²) Φ(z/s), where z = x − mean.

    The integrand's exponent is slope·x − precision·x²/2, and the scale is its exp at the mean.
    """

    letter, kind = "z", "a normal integral"

    slope: Scalar
    mean: Scalar
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis = integrand.axis
        exponent = integrand.exponent if isinstance(axis, Interval) else None
        if not exponent or exponent.keys() - {1} != {2}:
            return None
        if (polynomial := integrand.polynomial()) is None:
            return None
        precision, slope = cancel(exponent[2] * -2), exponent.get(1, _0)
        if precision == 0:
            return None
        if slope == 0 and integrand.degree(polynomial) > 2 and ray(integrand, _0):
            return None  # a gamma kernel in x², which needs no expansion
        infinite = axis.lower is None or axis.upper is None
        assumed = converging(integrand, (precision, "at infinity" if infinite else None))
        variance = cancel(1 / precision)
        mean = cancelled_product(slope, variance)
        powers = polynomial_about(integrand, mean, 1)
        if assumed is None or powers is None:
            return None
        standard = StandardGaussian(precision, variance, integrand)
        scale, ends = exponential(_peak(slope, variance)), limits_about(integrand, mean)
        return cls(integrand, standard, scale, powers, *ends, slope, mean, assumed)

    @property
    def frame(self) -> tuple[Scalar, Scalar]:
        return self.mean, _1

    @property
    def variance(self) -> Scalar:
        return self.standard.variance

    @property
    def named(self) -> Named | None:
        plain = not self.integrand.kernel.powers
        return Named("Normal", {"mean": self.mean, "variance": self.variance}) if plain else None

    @property
    def antiderivative(self) -> Antiderivative | None:
        if self.powers.keys() != {1} or (along := ray(self.integrand, self.mean)) is None:
            return super().antiderivative
        # A Rayleigh density is an exponential one in z².
        squares = Limits(along.start**2, along.stop and along.stop**2)
        found = StandardGamma(_1, self.standard.precision / 2).antiderivative(squares)
        return found and found.through(
            lambda x: self.image(x) ** 2,
            lambda t: self.preimage(real_power(t, HALF) * along.side),
            along.side,
        )

    @cached_property
    def _letters(self) -> tuple[Poly, Poly]:
        """μ and σ²."""
        mean, sd = local("normal", "mu", "sigma")
        variance = sd * sd
        assert isinstance(variance, Poly)
        return mean, variance

    def factored(self) -> Factored | None:
        if self.scale == ONE or self.scale.symbols:
            return None
        square = replace(self.integrand, kernel=self.integrand.kernel / self.scale)
        centred = replace(self, integrand=square, scale=ONE)
        return Factored(self.scale, square.posed(), centred.value, centred.steps())

    def rewriting(self) -> Iterator[Step]:
        if self.scale == ONE:
            return
        x = variable(self.integrand.x)
        square, line = (show_scalar_value(s) for s in (self.standard.precision / 2, self.slope))
        terms = (_times(square, Power(show(x), show(2))), _times(line, show(x)))
        factored = Negative(_times(square, Power(gap(x, self.mean), show(2))))
        yield step(
            ("Complete the square in ", show(x), " in the exponent."),
            Sum((Negative(terms[0]), terms[1])),
            Sum((factored, show_scalar_value(_peak(self.slope, self.variance)))),
        )

    def recognition(self) -> Iterator[Step]:
        yield from self.rewriting()
        m, v = self._letters
        bell = _written_bell(gap(variable(self.integrand.x), m), show(v))
        yield recognised(
            "a normal", bell, self.integrand, ("mean", m, self.mean), ("variance", v, self.variance)
        )

    def change(self, t: Poly) -> Continuation | None:
        integrand, x = self.integrand, variable(self.integrand.x)
        if self.direct or not integrand.kernel.powers:
            return None
        unexpanded = Kernel(_1, integrand.kernel.powers).subs({integrand.x: self.preimage(t)})
        beside = at(self.powers, t) if len(self.powers) <= MOST_SHOWN else unexpanded
        body = Product((show(beside), show(self.standard.boundary(t))))
        image = quoted(self.image(x), gap(x, self.mean))
        change = substitution(integrand, t, image, scaled(self.scale, body))
        axis = Interval(self.start, self.stop)
        centred = scaled(self.scale, show_over(body, t.lone_generator, axis))
        return Continuation(("Measure from the mean: substitute ", *change, "."), (centred,))

    def evaluation(self, t: Poly, posed: Node) -> Iterator[Step]:
        if not self.integrand.kernel.powers:
            return super().evaluation(t, posed)
        return self._by_moments(t, posed) if self.limits.whole else self._by_parts(t, posed)

    def identity(self, t: Poly) -> Step:
        x, (m, v) = self.integrand.x, self._letters
        bell = _written_bell(gap(variable(x), m), show(v))
        area = equation(show_over(bell, x, Interval()), _written_width(show(v)))
        reason = (
            *("The kernel of a normal density, with mean ", show(m), " and variance ", quoted(v)),
            ", integrates to that density's normalising constant.",
        )
        return identity(reason, area, assuming=_spread(v))

    def tail(self, c: Poly) -> StatedTail:
        (m, v), upper = self._letters, self.limits.upper
        z = Fraction(gap(m, c) if upper else gap(c, m), show(variable(v.generators[0])))
        words = (
            f"The share of a normal integral that lies {'above' if upper else 'below'} ",
            *(show(c), " is given by Φ, the standard normal distribution function."),
        )
        return StatedTail(
            upper, Product((_written_width(show(v)), Call("normal_cdf", (z,)))), words
        )

    def application(self, t: Poly) -> Continuation:
        area = scaled(self.scale, self._written_area())
        if self.scale == ONE:
            return Continuation(self.recognising, (area,))
        x, axis = self.integrand.x, self.integrand.axis
        bell = _written_bell(gap(variable(x), self.mean), show_scalar_value(self.variance))
        completed = scaled(self.scale, show_over(bell, x, axis))
        reason = f"The rest of the exponent comes outside, and leaves {self.kind}."
        return Continuation(reason, (completed, area))

    def _written_area(self) -> Node:
        width = _written_width(show_scalar_value(self.variance))
        share = self.standard.share(self.limits)
        return width if share == ONE else Product((width, show(share)))

    def _by_moments(self, z: Poly, posed: Node) -> Iterator[Step]:
        w, (k,) = self._letters[1], local("normal", "k")
        yield _moments(z, w, k, max(self.powers))
        moments = [
            _times(show_scalar_value(c), _moment(j, show_scalar_value(self.variance)))
            for j, c in self.powers.items()
            if j % 2 == 0
        ]
        shown = Product((self._written_area(), sum_of(moments)), dotted=True)
        middle = (scaled(self.scale, shown),) if len(self.powers) <= MOST_SHOWN and moments else ()
        reason = "Put in the variance, and add the terms."
        yield step(reason, posed, *middle, show_value(self.value))

    def _by_parts(self, z: Poly, posed: Node) -> Iterator[Step]:
        (left, ends), bell = self.standard.by_parts(self.powers), self.standard.boundary(z)
        remaining = over(bell, z, self.start, self.stop)
        parts = [bracket(show(bell * at(ends, z)), z, self.start, self.stop)]
        if left:
            parts.append(scaled(as_kernel(left[0]), remaining))
        slope = quoted(bell * (-z * self.standard.precision))
        reason = (
            *("The derivative of ", quoted(bell), " is "),
            as_derivative(slope, quoted(bell), z.lone_generator),
            ", so integration by parts lowers each power by two, until none is left.",
        )
        lowered = (scaled(self.scale, sum_of(parts)),) if len(ends) <= 2 * MOST_SHOWN else ()
        if not left:
            yield step(reason, posed, *lowered, show_value(self.value))
            return
        yield step(reason, posed, *lowered)
        words = (
            "What is left is a normal kernel. Its integral is the normalising constant times a "
            "probability, which is given by Φ, the standard normal distribution function."
        )
        yield aside(step(words, remaining, self._written_area()))
        yield step("Put in the limits, and add.", posed, show_value(self.value))


def _peak(slope: Scalar, variance: Scalar) -> Scalar:
    """The exponent at the mean."""
    return cancelled_product(slope, slope, variance, HALF)


def _spread(variance: Poly) -> tuple[Expr, ...]:
    return above_zero(variable(variance.generators[0]))


def _times(coefficient: Node, node: Node) -> Node:
    if isinstance(coefficient, Negative):
        return Negative(_times(coefficient.operand, node))
    if isinstance(coefficient, Number) and coefficient.value < 0:
        return Negative(_times(Number(-coefficient.value), node))
    return product_of([n for n in (coefficient, node) if n != show(1)])


def _written_bell(distance: Node, variance: Node) -> Node:
    twice = product_of([show(2), variance] if variance != show(1) else [show(2)])
    return Call("exp", (Negative(Fraction(Power(distance, show(2)), twice)),))


def _written_width(variance: Node) -> Node:
    return Call("sqrt", (_times(show(PI * 2), variance),))


def _moment(j: int, variance: Node) -> Node:
    """The central moment of even order j."""
    if j <= 2:
        return variance if j else show(1)
    return _times(show(math.prod(range(1, j, 2))), Power(variance, show(j // 2)))


def _moments(z: Poly, w: Poly, k: Poly, degree: int) -> Step:
    bell, width = _written_bell(show(z), show(w)), _written_width(show(w))

    def integral(j: Scalar) -> Node:
        return show_over(_times(show(power(z, j)), bell), z.lone_generator, Interval())

    rows = [
        equation(integral(fmpq(j)), _times(_moment(j, show(w)), width))
        for j in range(0, min(degree, 4) + 1, 2)
    ]
    reason = (
        *("Take the integral term by term, against a normal kernel of any variance ", quoted(w)),
        ". Odd powers give 0, by symmetry",
    )
    if degree < 6:
        return identity((*reason, "."), *rows, assuming=_spread(w))
    even = (whole_number(k / 2), Condition(k - 2), Condition(variable(w.generators[0]), ">"))
    ratio = Claimed(
        show(w * (k - 1)),
        Equation((integral(k), Product((Leaf(IT), integral(k - 2)))), assuming=even),
    )
    rule = ("; each even power ", show(k), " gives ", ratio, " times the one before.")
    return identity((*reason, *rule), *rows, assuming=_spread(w))
