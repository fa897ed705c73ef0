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
from symbayes.derivation.identities import local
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
from symbayes.exact.scalars import (
    HALF,
    PI,
    Poly,
    Scalar,
    apply,
    as_integer,
    from_sympy,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.integration.antiderivative import Antiderivative
from symbayes.integration.rule import Integrand, Named
from symbayes.integration.rules.continuous.matching import (
    Powers,
    at,
    converging,
    limits_about,
    polynomial_about,
    power_of,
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
class StandardStudent(StandardKernel):
    """(1 + z²/w)^(−p). The degrees of freedom are 2p − 1, and w is that many times the square of
    the scale. The integrand knows the signs of the symbols."""

    w: Scalar
    p: Scalar
    elementary: bool
    """Whether its tails are written without the incomplete beta function."""
    integrand: Integrand

    @property
    def df(self) -> Scalar:
        return self.p * 2 - 1

    def sigma_and_tau(self) -> tuple[Powers, Powers]:
        return {0: self.w, 2: _1}, {1: (1 - self.p) * 2}

    def integrated(self, left: Powers, ends: Powers, t: Scalar) -> Kernel:
        """Under a Cauchy kernel, integration by parts cannot remove z, which gives a logarithm."""
        square = cancel(1 + t * t / self.w)
        log = apply(sympy.log, square) * left[1] / 2 if 1 in left else _0
        height = power(square, 1 - self.p) if ends else ZERO
        return (height * cancel(at(ends, t)) + log) * self.w

    def whole(self) -> Kernel:
        return power_of(self.integrand, self.w, HALF) * BetaFunction(HALF, self.df / 2)

    def central(self, z: Scalar) -> list[Kernel]:
        """The terms of the probability from the centre to z; two degrees of freedom add one."""
        df, t = floor(self.df), z * real_power(cancel(1 / self.w), HALF)
        square = cancel(1 + z * z / self.w)
        first = as_kernel(apply(sympy.atan, t) / PI) if df % 2 else power(square, -HALF) * t / 2
        more = (
            power(square, fmpq(-k - 1, 2)) * t / (as_kernel(BetaFunction(HALF, fmpq(k, 2))) * k)
            for k in range(2 - df % 2, df, 2)
        )
        return [part.flat for part in (first, *more)]

    def above(self, t: Scalar) -> Kernel:
        if self.elementary:
            return HALF - total(self.central(t))
        tail = as_kernel(BetaCdf(cancel(self.w / (self.w + t * t)), self.df / 2, HALF)) / 2
        if (side := self.integrand.sign(t)) is not None:
            return 1 - tail if side < 0 else tail
        return indicator((Condition(t),)) * tail + indicator((Condition(-t, ">"),)) * (1 - tail)

    def is_late(self, start: Scalar, stop: Scalar, integrand: Integrand) -> bool:
        """Unless it is known to end below the centre: `above` is the tail that is stated."""
        return integrand.sign(stop) not in (0, -1)

    def antiderivative(self, limits: Limits) -> Antiderivative | None:
        """That for one degree of freedom, a Cauchy density, and for two."""
        if self.df == 2:
            return limits.antiderivative(
                lambda z: z / real_power(cancel(self.w + z * z), HALF),
                lambda g: g * power_of(self.integrand, cancel(self.w / (1 - g * g)), HALF).exact,
                (-_1, _1),
            )
        if self.df != 1:
            return None
        scale = power_of(self.integrand, self.w, HALF).exact
        return limits.antiderivative(
            lambda z: apply(sympy.atan, z / scale), lambda g: scale * _tan(g), (-PI / 2, PI / 2)
        )


def _tan(angle: Scalar) -> Scalar:
    """SymPy writes tan(19π/40) in nested square roots, which no table does."""
    turn = angle / PI
    simple = not isinstance(turn, fmpq) or turn.q in (1, 2, 3, 4, 6)
    return from_sympy(sympy.tan(to_sympy(angle), evaluate=simple))


@record
class StudentKernel(PearsonRule[StandardStudent]):
    """∫ (1 + z²/w)^(−p) dz = √w B(1/2, p − 1/2) over the whole line, where z = x − centre.

    The integrand's `quadratic` is height · (1 + z²/w).
    """

    letter, kind = "z", "a Student-t integral"

    quadratic: Poly
    centre: Scalar
    height: Scalar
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
        ends, whole_df = limits_about(integrand, centre), as_integer(e * -2 - 1)
        sides = [integrand.sign(z) for z in ends if z is not None]
        most = _ELEMENTARY_ON_EITHER_SIDE if None in sides else _ELEMENTARY
        elementary = bool(sides and whole_df and whole_df <= most)
        if whole_df and whole_df > 1 and whole_df % 2:
            # The tail is an arctangent less nearly equal terms, which quadrature cannot bound.
            elementary &= all(symbols_of(z).isdisjoint(integrand.region.axes) for z in ends)
        standard = StandardStudent(cancel(height / c[2]), -e, elementary, integrand)
        if standard.by_parts(powers)[0].keys() - {0, 1}:
            return None
        scale = power_of(integrand, height, e)
        return cls(integrand, standard, scale, powers, *ends, base, centre, height, shape + needs)

    @property
    def frame(self) -> tuple[Scalar, Scalar]:
        return self.centre, _1

    @property
    def named(self) -> Named | None:
        if not self._plain:
            return None
        if self.standard.df == 1:
            return Named("Cauchy", {"location": self.centre, "scale": self._spread})
        return Named(
            "StudentT", {"df": self.standard.df, "location": self.centre, "scale": self._spread}
        )

    @property
    def _plain(self) -> bool:
        return len(self.integrand.kernel.powers) == 1

    @cached_property
    def _spread(self) -> Scalar:
        """The family's scale."""
        return real_power(cancel(self.standard.w / self.standard.df), HALF)

    def rewriting(self) -> Iterator[Step]:
        numeric = symbols_of(self.quadratic) == {self.integrand.x}  # and so printed as a square
        if (self.centre == 0 and self.height == 1) or numeric:
            return
        x = variable(self.integrand.x)
        bracketed = _bell(gap(x, self.centre), show_scalar_value(self.standard.w))
        reason = "Take out the least value of the quadratic."
        if self.centre != 0:
            reason = "Complete the square in the quadratic, and take out its least value."
        yield step(reason, show(self.quadratic), scaled(as_kernel(self.height), bracketed))

    def recognition(self) -> Iterator[Step]:
        yield from self.rewriting()
        nu, mu, s = local("student", "nu", "mu", "s")
        distance = gap(variable(self.integrand.x), mu)
        place = (("location", mu, self.centre), ("scale", s, self._spread))
        if self.standard.df == 1:
            yield recognised(
                "a Cauchy", Fraction(show(1), _bell(distance, show(s * s))), self.integrand, *place
            )
            return
        exponent = Negative(Fraction(show(nu + 1), show(2)))
        kernel = Power(_bell(distance, show(nu * s * s)), exponent)
        yield recognised(
            "a Student-t",
            kernel,
            self.integrand,
            ("degrees of freedom", nu, self.standard.df),
            *place,
        )

    def change(self, t: Poly) -> Continuation | None:
        if len(self.powers) > MOST_SHOWN or (self.direct and self.scale == ONE):
            return None
        x, beside = variable(self.integrand.x), show(at(self.powers, t))
        changed = scaled(self.scale, self._integral(t, *[beside] * (not self._plain)))
        if self.direct:
            return Continuation("Take the constant outside.", (changed,))
        image = quoted(self.image(x), gap(x, self.centre))
        new = scaled(self.scale, Product((beside, self._kernel(t))))
        return Continuation(
            ("Substitute ", *substitution(self.integrand, t, image, new), "."), (changed,)
        )

    def _kernel(self, z: Poly) -> Node:
        return Power(_bell(show(z), show_scalar_value(self.standard.w)), show(-self.standard.p))

    def _integral(self, z: Poly, *factors: Node) -> Node:
        body = product_of([*factors, self._kernel(z)])
        return show_over(body, z.lone_generator, Interval(self.start, self.stop))

    def evaluation(self, t: Poly, posed: Node) -> Iterator[Step]:
        if not self._plain:
            left, ends = self.standard.by_parts(self.powers)
            parts = [scaled(as_kernel(left[0]), self._integral(t))] if 0 in left else []
            reason = "Integration by parts lowers each power by two, until none is left."
            if self.limits.whole:
                reason += " The terms at the limits vanish, and odd powers give 0."
            else:
                reason += " The first power gives a logarithm." if 1 in left else ""
                integrated = show(self.standard.integrated(left, ends, t))
                parts.insert(0, bracket(integrated, t, self.start, self.stop))
            lowered = scaled(self.scale, sum_of(parts))
            if 0 not in left:
                yield step(reason, posed, lowered, show_value(self.value))
                return
            yield step(reason, *((posed, lowered) if len(ends) <= 2 * MOST_SHOWN else ()))
        yield from map(aside, self._area_steps(t))
        if not self._plain or self.scale != ONE:
            reason = "Multiply by the constant outside." if self._plain else "Put this value in."
            yield step(reason, posed, show_value(self.value))

    def _area_steps(self, z: Poly) -> Iterator[Step]:
        """The integral of the kernel alone."""
        own, posed, area = self.standard, self._integral(z), self.standard.area(self.limits)
        if own.elementary:
            antiderivative = sum_of([show_value(own.whole() * k) for k in own.central(z)])
            reason = "A Cauchy kernel integrates to an arctangent."
            if self.standard.df != 1:
                reason = (
                    "With whole degrees of freedom, integration by parts gives a Student-t kernel "
                    "an elementary antiderivative."
                )
            between = bracket(antiderivative, z, self.start, self.stop)
            yield step(reason, posed, between, show_value(area))
            return
        yield from self.identities(z)
        yield step(self.recognising, posed, show(area), show_value(area))

    def identity(self, t: Poly) -> Step:
        w, p, share = local("student", "w", "p", "t")
        area = equation(show_over(_written(t, w, p), t.lone_generator, Interval()), _whole(w, p))
        reason = (
            *("The substitution ", show(share), " = ", Fraction(show(w), quoted(w + t * t))),
            " turns each half of a Student-t kernel into a beta kernel, whose integral is the "
            "beta function.",
        )
        return identity(reason, area, assuming=above_zero(w, p - HALF))

    def tail(self, c: Poly) -> StatedTail:
        w, p = local("student", "w", "p")
        share = show(as_kernel(BetaCdf(w / (w + c * c), p - HALF, HALF)) / 2)
        words = (
            *(
                "The share of a Student-t integral beyond a distance ",
                show(c),
                " from the centre, on either side,",
            ),
            " is half a regularised incomplete beta function.",
        )
        return StatedTail(True, Product((_whole(w, p), share), dotted=True), words, above_zero(c))


def _written(z: Poly, w: Scalar, p: Scalar) -> Node:
    return Power(_bell(show(z), show(w)), show(-p))


def _whole(w: Poly, p: Poly) -> Node:
    return show(power(w, HALF) * BetaFunction(HALF, p - HALF))


def _bell(distance: Node, w: Node) -> Node:
    square = Power(distance, show(2))
    return Sum((show(1), square if w == show(1) else Fraction(square, w)))
