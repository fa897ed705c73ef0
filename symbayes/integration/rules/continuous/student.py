"""Student-t kernels, whole or truncated, times a polynomial."""

from collections.abc import Iterator
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.factors import BetaFunction, indicator
from symbayes.algebra.kernel import ONE, ZERO, Kernel, as_kernel, power, total
from symbayes.algebra.regions import Condition, Interval
from symbayes.derivation.claims import aside
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.formulas import product_of, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    Fraction,
    Negative,
    Node,
    Power,
    Product,
    Step,
    Sum,
    equation,
    step,
)
from symbayes.exact.balls import floor
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.polynomials import coefficients
from symbayes.exact.scalars import HALF, PI, Poly, Scalar, apply, as_integer, symbols_of, variable
from symbayes.integration.rule import Integrand, LineRule, Named, letters
from symbayes.integration.rules.continuous.pearson import (
    Powers,
    at,
    by_parts,
    converging,
    polynomial_about,
    power_of,
    stretch_about,
)
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import (
    MOST_SHOWN,
    Fit,
    above_zero,
    bracket,
    gap,
    here,
    recognised,
    scaled,
    show_scalar_value,
    substitution,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record
from symbayes.special.incomplete_beta import BetaCdf

_0, _1 = fmpq(0), fmpq(1)
# Whole degrees of freedom up to which the antiderivative is written out. Where an end may lie on
# either side of the centre it is worth more terms, as it holds on both.
_ELEMENTARY, _ELEMENTARY_ON_EITHER_SIDE = 5, 30


@record
class StudentKernel(LineRule):
    """∫ (1 + z²/w)^(−p) dz = √w B(1/2, p − 1/2) over the whole line, where z = x − centre.

    The integrand is height^(−p) times that kernel times a polynomial in z. The degrees of freedom
    are 2p − 1, and w is that many times the square of the scale.
    """

    integrand: Integrand
    quadratic: Poly
    centre: Scalar
    height: Scalar
    w: Scalar
    p: Scalar
    powers: Powers
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis, x, kernel = integrand.axis, integrand.x, integrand.kernel
        if not isinstance(axis, Interval) or kernel.exponent != 0:
            return None
        base, e = next((f for f in kernel.powers.items() if (as_integer(f[1]) or 0) < 1), (_0, _0))
        if not isinstance(base, Poly) or x in symbols_of(e):
            return None
        c = coefficients(base, x)
        if not c or c.keys() - {1} != {0, 2}:
            return None
        centre = cancel(c.get(1, _0) / c[2] / -2)
        height = cancel(c[0] + c.get(1, _0) * centre / 2)
        infinite = axis.lower is None or axis.upper is None
        if not infinite and None in (integrand.sign(height), integrand.sign(c[2])):
            return None
        shape = integrand.assume_positive(height, c[2])
        powers = None if shape is None else polynomial_about(integrand, centre, 1, base)
        if shape is None or not powers:
            return None
        # On a finite range the polynomial's degree matters only to symbolic degrees of freedom.
        degree = max(powers) if infinite or symbols_of(e) else 0
        needs = converging(integrand, (e * -2 - 1 - degree, "at infinity" if infinite else None))
        if needs is None:
            return None
        w = cancel(height / c[2])
        found = cls(integrand, base, centre, height, w, -e, powers, shape + needs)
        return found if found._reduced[0].keys() <= {0, 1} else None

    @property
    def df(self) -> Scalar:
        return self.p * 2 - 1

    @property
    def named(self) -> Named | None:
        if len(self.integrand.kernel.powers) > 1:
            return None
        if self.df == 1:
            return Named("Cauchy", {"location": self.centre, "scale": self._scale})
        return Named("StudentT", {"df": self.df, "location": self.centre, "scale": self._scale})

    @cached_property
    def _scale(self) -> Scalar:
        return real_power(cancel(self.w / self.df), HALF)

    @cached_property
    def _stretch(self) -> Limits:
        return stretch_about(self.integrand, self.centre)

    @cached_property
    def _reduced(self) -> tuple[Powers, Powers]:
        """What integration by parts leaves. Under a Cauchy kernel it cannot remove z itself."""
        return by_parts(self.powers, {0: self.w, 2: _1}, {1: (1 - self.p) * 2})

    @cached_property
    def _elementary(self) -> bool:
        sides = [self.integrand.sign(z) for z in self._stretch[:2] if z is not None]
        most = _ELEMENTARY_ON_EITHER_SIDE if None in sides else _ELEMENTARY
        return not self._stretch.whole and (as_integer(self.df) or most + 1) <= most

    @cached_property
    def _whole_area(self) -> Kernel:
        return power_of(self.integrand, self.w, HALF) * BetaFunction(HALF, self.df / 2)

    def _central(self, z: Scalar) -> list[Kernel]:
        """The terms of the probability from the centre to z; two degrees of freedom add one."""
        df, t = floor(self.df), z * real_power(cancel(1 / self.w), HALF)
        square = cancel(1 + z * z / self.w)
        first = as_kernel(apply(sympy.atan, t) / PI) if df % 2 else power(square, -HALF) * t / 2
        more = (
            power(square, fmpq(-k - 1, 2)) * t / (as_kernel(BetaFunction(HALF, fmpq(k, 2))) * k)
            for k in range(2 - df % 2, df, 2)
        )
        return [part.flat for part in (first, *more)]

    def _above(self, z: Scalar) -> Kernel:
        if self._elementary:
            return HALF - total(self._central(z))
        tail = as_kernel(BetaCdf(cancel(self.w / (self.w + z * z)), self.df / 2, HALF)) / 2
        if (side := self.integrand.sign(z)) is not None:
            return 1 - tail if side < 0 else tail
        return indicator((Condition(z),)) * tail + indicator((Condition(-z, ">"),)) * (1 - tail)

    @cached_property
    def _area(self) -> Kernel:
        """The integral of the kernel alone, from tails that do not cancel."""
        start, stop, _ = self._stretch
        if start is None or (stop is not None and self.integrand.sign(stop) in (0, -1)):
            start, stop = (None if end is None else -end for end in (stop, start))
        share = ONE if start is None else self._above(start)
        return self._whole_area * (share if stop is None else share - self._above(stop))

    def _integrated(self, z: Scalar) -> Kernel:
        """The terms that integration by parts leaves at an end."""
        left, ends = self._reduced
        log = apply(sympy.log, cancel(1 + z * z / self.w)) * left[1] / 2 if 1 in left else _0
        height = power(cancel(1 + z * z / self.w), 1 - self.p) if ends else ZERO
        return (height * cancel(at(ends, z)) + log) * self.w

    @cached_property
    def value(self) -> Kernel:
        parts = [
            self._area * self._reduced[0].get(0, _0),
            *self._stretch.rise(self._integrated),
        ]
        return power_of(self.integrand, self.height, -self.p) * total(parts)

    def _square(self) -> Iterator[Step]:
        if self.centre == 0 and self.height == 1:
            return
        x = variable(self.integrand.x)
        bracketed = _bell(gap(x, self.centre), show_scalar_value(self.w))
        reason = "Take out the least value of the quadratic."
        if self.centre != 0:
            reason = "Complete the square in the quadratic, and take out its least value."
        yield step(reason, show(self.quadratic), scaled(as_kernel(self.height), bracketed))

    def recognition(self) -> Iterator[Step]:
        yield from self._square()
        nu, mu, s = letters(self.integrand, "nu", "mu", "s")
        distance = gap(variable(self.integrand.x), mu)
        place = (("location", mu, self.centre), ("scale", s, self._scale))
        if self.df == 1:
            yield recognised(
                "Cauchy", Fraction(show(1), _bell(distance, show(s * s))), self.integrand, *place
            )
            return
        exponent = Negative(Fraction(show(nu + 1), show(2)))
        kernel = Power(_bell(distance, show(nu * s * s)), exponent)
        yield recognised(
            "StudentT", kernel, self.integrand, ("degrees of freedom", nu, self.df), *place
        )

    def steps(self) -> Iterator[Step]:
        yield from self._square()
        integrand, outside = self.integrand, power_of(self.integrand, self.height, -self.p)
        z = variable(integrand.x) if self.centre == 0 else letters(integrand, "z")[0]
        (start, stop, _), (left, ends) = self._stretch, self._reduced
        kernel = Power(_bell(show(z), show_scalar_value(self.w)), show(-self.p))

        def integral(*factors: Node) -> Node:
            body = product_of([*factors, kernel])
            return show_over(body, z.lone_generator, Interval(start, stop))

        posed, plain = integrand.posed(), len(integrand.kernel.powers) == 1
        if len(self.powers) <= MOST_SHOWN and (self.centre != 0 or outside != ONE):
            changed = scaled(outside, integral() if plain else integral(show(at(self.powers, z))))
            x = variable(integrand.x)
            image = quoted(x - self.centre, gap(x, self.centre))
            new = scaled(outside, Product((show(at(self.powers, z)), kernel)))
            change = ("Substitute ", *substitution(integrand, z, image, new), ".")
            yield step("Take the constant outside." if self.centre == 0 else change, posed, changed)
            posed = changed
        if not plain:
            parts = [scaled(as_kernel(left[0]), integral())] if 0 in left else []
            reason = "Integration by parts lowers each power by two, until none is left."
            if self._stretch.whole:
                reason += " The terms at the limits vanish, and odd powers give 0."
            else:
                reason += " The first power gives a logarithm." if 1 in left else ""
                parts.insert(0, bracket(show(self._integrated(z)), z, start, stop))
            if 0 not in left:
                yield step(reason, posed, scaled(outside, sum_of(parts)), show_value(self.value))
                return
            shown = (scaled(outside, sum_of(parts)),) if len(ends) <= 2 * MOST_SHOWN else ()
            yield step(reason, *((posed, *shown) if shown else ()))
        yield from map(aside, self._area_steps(z, integral()))
        if not plain or outside != ONE:
            reason = "Multiply by the constant outside." if plain else "Put this value in."
            yield step(reason, posed, show_value(self.value))

    def _area_steps(self, z: Poly, posed: Node) -> Iterator[Step]:
        if self._elementary:
            antiderivative = sum_of([show_value(self._whole_area * k) for k in self._central(z)])
            reason = "A Cauchy kernel integrates to an arctangent."
            if self.df != 1:
                reason = (
                    "With whole degrees of freedom, integration by parts gives a Student-t kernel "
                    "an elementary antiderivative."
                )
            between = bracket(antiderivative, z, *self._stretch[:2])
            yield step(reason, posed, between, show_value(self._area))
            return
        w, p, c, t = letters(self.integrand, "w", "p", "c", "t")
        kernel = Power(_bell(show(z), show(w)), show(-p))
        whole = show(power(w, HALF) * BetaFunction(HALF, p - HALF))
        rows = [equation(show_over(kernel, z.lone_generator, Interval()), whole)]
        words: tuple[str | Node, ...] = (
            *("The substitution ", show(t), " = ", Fraction(show(w), quoted(w + z * z))),
            " turns each half of a Student-t kernel into a beta kernel, whose integral is the "
            "beta function.",
        )
        if not self._stretch.whole:
            tail = show(as_kernel(BetaCdf(w / (w + c * c), p - HALF, HALF)) / 2)
            above = show_over(kernel, z.lone_generator, Interval(c, None))
            rows.append(equation(above, Product((whole, tail), dotted=True)))
            words += (" The share beyond a distance ", show(c), " from the centre, on either side,")
            words += (" is half a regularised incomplete beta function.",)
        yield Step(words, tuple(rows), assuming=above_zero(w, p - HALF, c))
        actual = Power(_bell(show(z), show(self.w)), show(-self.p))
        words = here((w, p), (self.w, self.p), Fit(kernel, actual, z.lone_generator, Interval()))
        yield step(words, posed, show(self._area), show_value(self._area))


def _bell(distance: Node, w: Node) -> Node:
    square = Power(distance, show(2))
    return Sum((show(1), square if w == show(1) else Fraction(square, w)))
