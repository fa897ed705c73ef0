"""Gaussian kernels, whole or truncated, times a polynomial."""

import math
from collections.abc import Iterator
from typing import Self, cast

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, exponential, power, product, total
from symbayes.algebra.regions import Condition, Interval, whole_number
from symbayes.derivation.claims import as_derivative, aside
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.formulas import product_of, sum_of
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
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.scalars import HALF, PI, Expr, Poly, Scalar, variable
from symbayes.integration.rule import Integrand, LineRule, Named, letters
from symbayes.integration.rules.continuous.pearson import (
    Powers,
    at,
    by_parts,
    converging,
    polynomial_about,
    power_of,
    ray,
    stretch_about,
)
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import (
    MOST_SHOWN,
    Fit,
    above_zero,
    bracket,
    fit_exponential,
    gap,
    here,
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
class GaussianKernel(LineRule):
    """∫ exp(−(x − m)²/(2s²)) dx = √(2πs²) Φ((x − m)/s).

    The integrand is exp(slope·x − precision·x²/2) times a polynomial, given in powers of x − m.
    """

    integrand: Integrand
    precision: Scalar
    variance: Scalar
    slope: Scalar
    powers: Powers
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
        mean = _0 if polynomial == ONE else cancel(slope * variance)
        powers = polynomial_about(integrand, mean, 1)
        if assumed is None or powers is None:
            return None
        return cls(integrand, precision, variance, slope, powers, assumed)

    @cached_property
    def mean(self) -> Scalar:
        return cancel(self.slope * self.variance)

    @cached_property
    def peak(self) -> Scalar:
        """The exponent at the mean."""
        return cancel(self.slope * self.slope * self.variance / 2)

    @property
    def named(self) -> Named | None:
        plain = not self.integrand.kernel.powers
        return Named("Normal", {"mean": self.mean, "variance": self.variance}) if plain else None

    @cached_property
    def _stretch(self) -> Limits:
        return stretch_about(self.integrand, self.mean)

    @cached_property
    def share(self) -> Kernel:
        """The normal probability of the range."""

        def below(z: Scalar) -> NormalCdf:
            return NormalCdf(z and z * real_power(self.precision, HALF))

        return self._stretch.share(below, lambda z: below(-z))

    @cached_property
    def _width(self) -> Kernel:
        root = power_of(self.integrand, self.variance, HALF)
        return product((power(2, HALF), power(PI, HALF), root))

    @cached_property
    def _reduced(self) -> tuple[Scalar, Powers]:
        left, ends = by_parts(self.powers, {0: _1}, {1: -self.precision})
        return left.get(0, _0), ends

    @cached_property
    def value(self) -> Kernel:
        weight, ends = self._reduced
        parts = [self._width * self.share * weight]
        if ends:
            parts += self._stretch.rise(lambda z: self._bell(z) * cancel(at(ends, z)))
        return exponential(self.peak) * total(parts)

    def _bell(self, z: Scalar) -> Kernel:
        return exponential(cancel(-z * z * self.precision / 2))

    @cached_property
    def _letters(self) -> tuple[Poly, Poly]:
        """μ and σ²."""
        mean, sd = letters(self.integrand, "mu", "sigma")
        return mean, cast(Poly, sd * sd)

    def _square(self) -> Iterator[Step]:
        if self.slope == 0:
            return
        x = variable(self.integrand.x)
        square, line = (show_scalar_value(s) for s in (self.precision / 2, self.slope))
        terms = (_times(square, Power(show(x), show(2))), _times(line, show(x)))
        factored = Negative(_times(square, Power(gap(x, self.mean), show(2))))
        yield step(
            ("Complete the square in ", show(x), " in the exponent."),
            Sum((Negative(terms[0]), terms[1])),
            Sum((factored, show_scalar_value(self.peak))),
        )

    def recognition(self) -> Iterator[Step]:
        yield from self._square()
        m, v = self._letters
        bell = _written_bell(gap(variable(self.integrand.x), m), show(v))
        yield recognised(
            "Normal", bell, self.integrand, ("mean", m, self.mean), ("variance", v, self.variance)
        )

    def steps(self) -> Iterator[Step]:
        yield from self._square()
        integrand, outside = self.integrand, exponential(self.peak)
        if integrand.kernel.powers:
            yield from self._polynomial_steps()
            return
        *values, _ = here(self._letters, (self.mean, self.variance), self._fit(self._letters[0]))
        yield self._identity()
        bell = _written_bell(
            gap(variable(integrand.x), self.mean), show_scalar_value(self.variance)
        )
        completed = scaled(outside, show_over(bell, integrand.x, integrand.axis))
        yield step(
            (*values, "." if self.peak == 0 else "; the rest of the exponent comes outside."),
            integrand.posed(),
            *(() if self.slope == 0 else (completed,)),
            scaled(outside, self._written_area()),
            show_value(self.value),
        )

    def _fit(self, mean: Scalar) -> Fit:
        bell = _written_bell(gap(variable(self.integrand.x), mean), show(self._letters[1]))
        return fit_exponential(bell, self.integrand)

    def _identity(self) -> Step:
        x = variable(self.integrand.x)
        (m, v), (c,) = self._letters, letters(self.integrand, "c")
        bell, whole = _written_bell(gap(x, m), show(v)), _written_width(show(v))
        area = equation(show_over(bell, x.lone_generator, Interval()), whole)
        reason = (
            *("The kernel of a normal density, with mean ", show(m), " and variance ", quoted(v)),
            ", integrates to that density's normalising constant.",
        )
        if self.share == ONE:
            return Step(reason, (area,), assuming=_spread(v))
        upper = self._stretch.upper
        z = Fraction(gap(m, c) if upper else gap(c, m), show(variable(v.generators[0])))
        ends = Interval(c, None) if upper else Interval(None, c)
        part = show_over(bell, x.lone_generator, ends), Product((whole, Call("normal_cdf", (z,))))
        more = (
            f" The share that lies {'above' if upper else 'below'} ",
            *(show(c), " is given by Φ, the standard normal distribution function."),
        )
        return Step((*reason, *more), (area, equation(*part)), assuming=_spread(v))

    def _written_area(self) -> Node:
        width = _written_width(show_scalar_value(self.variance))
        return width if self.share == ONE else Product((width, show(self.share)))

    def _polynomial_steps(self) -> Iterator[Step]:
        integrand, outside = self.integrand, exponential(self.peak)
        z = variable(integrand.x) if self.mean == 0 else letters(integrand, "z")[0]
        start, stop, _ = self._stretch
        posed, short = integrand.posed(), len(self.powers) <= MOST_SHOWN
        if self.mean != 0:
            x = integrand.x
            unexpanded = Kernel(_1, integrand.kernel.powers).subs({x: z + self.mean})
            body = self._bell(z) * (at(self.powers, z) if short else unexpanded)
            centred = scaled(outside, over(body, z, start, stop))
            image = quoted(variable(x) - self.mean, gap(variable(x), self.mean))
            change = substitution(integrand, z, image, scaled(outside, show(body)))
            yield step(("Measure from the mean: substitute ", *change, "."), posed, centred)
            posed = centred
        w, (k,) = self._letters[1], letters(integrand, "k")
        if self.share == ONE:
            yield _moments(z, w, k, max(self.powers))
            moments = [
                _times(show_scalar_value(c), _moment(j, show_scalar_value(self.variance)))
                for j, c in self.powers.items()
                if j % 2 == 0
            ]
            shown = Product((self._written_area(), sum_of(moments)), dotted=True)
            middle = (scaled(outside, shown),) if short and moments else ()
            reason = here((w,), (self.variance,), self._fit(self.mean))
            yield step(reason, posed, *middle, show_value(self.value))
            return
        weight, ends = self._reduced
        parts = [bracket(show(self._bell(z) * at(ends, z)), z, start, stop)]
        if weight != 0:
            parts.append(scaled(as_kernel(weight), over(self._bell(z), z, start, stop)))
        bell = quoted(self._bell(z))
        slope = quoted(self._bell(z) * (-z * self.precision))
        reason = (
            *("The derivative of ", bell, " is "),
            as_derivative(slope, bell, z.lone_generator),
            ", so integration by parts lowers each power by two, until none is left.",
        )
        lowered = (scaled(outside, sum_of(parts)),) if len(ends) <= 2 * MOST_SHOWN else ()
        if weight == 0:
            yield step(reason, posed, *lowered, show_value(self.value))
            return
        yield step(reason, posed, *lowered)
        area = Product((_written_width(show_scalar_value(self.variance)), show(self.share)))
        words = (
            "What is left is a normal kernel. Its integral is the normalising constant times a "
            "probability, which is given by Φ, the standard normal distribution function."
        )
        yield aside(step(words, over(self._bell(z), z, start, stop), area))
        yield step("Put in the limits, and add.", posed, show_value(self.value))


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
        *("Take the integral term by term, against a normal kernel of variance ", quoted(w)),
        ". Odd powers give 0, by symmetry",
    )
    if degree < 6:
        return Step((*reason, "."), tuple(rows), assuming=_spread(w))
    even = (whole_number(k / 2), Condition(k - 2), Condition(variable(w.generators[0]), ">"))
    ratio = Claimed(
        show(w * (k - 1)),
        Equation((integral(k), Product((Leaf(IT), integral(k - 2)))), assuming=even),
    )
    rule = ("; each even power ", show(k), " gives ", ratio, " times the one before.")
    return Step((*reason, *rule), tuple(rows), assuming=_spread(w))
