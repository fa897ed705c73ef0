"""G(p, z) = ∫₀^∞ uᵖ exp(−u²/2 + zu) du, a parabolic cylinder function, and the slopes of log G."""

import sympy
from flint import acb, arb, fmpq

from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import Kernel, as_kernel, exponential, gamma, power
from symbayes.exact import balls, parabolic_cylinder
from symbayes.exact.balls import Ball, Point
from symbayes.exact.complex_boxes import NAN, PLUS_MINUS_ONE
from symbayes.exact.polynomials import derivative, linear
from symbayes.exact.scalars import (
    HALF,
    PI,
    Scalar,
    Symbol,
    as_integer,
    digits_of,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.runtime.records import record
from symbayes.special.incomplete_gamma import NormalCdf

_MOST_ELEMENTARY_POWER = 12  # a higher one is shorter in Kummer's functions than in Φ


@record
class _OfPower(Function):
    p: Scalar
    z: Scalar

    @property
    def positive(self) -> bool:
        return self.above_zero(self.p + 1)

    def derivative(self, x: Symbol) -> Kernel | None:
        slope = None if x in symbols_of(self.p) else self._slope()
        return slope and slope * derivative(self.z, x)

    def _slope(self) -> Kernel | None:
        return None

    def digits(self) -> float:
        size = abs(int(self.p)) if isinstance(self.p, fmpq) else 0
        return 10 + digits_of(self.z) + size * len(str(size))


@record
class ParabolicCylinder(_OfPower):
    """G(p, z), for p > −1. Its digits need a rational p."""

    name = "parabolic_cylinder"

    def unfold(self) -> Kernel | None:
        if self.z == 0:
            return _at_zero(self.p)
        return _bell(self.z) if self.p == 0 else None

    def is_plain_in(self, variables: frozenset[Symbol]) -> bool:
        """Whether it is quicker to integrate over these than the integrand that it came from.

        Quadrature takes no varying power. A curved z, as a sum of squares is, leaves long tails.
        """
        return variables.isdisjoint(symbols_of(self.p)) and all(
            linear(self.z, x) for x in variables & symbols_of(self.z)
        )

    def _slope(self) -> Kernel:
        return as_kernel(self) * TiltedMean(self.p, self.z)

    def ball(self, at: Point) -> Ball:
        p, z = self.p, balls.ball(self.z, at)
        if not isinstance(p, fmpq):
            return balls.ball(self.exact_once, at)
        if isinstance(z, arb):
            return parabolic_cylinder.log_value(p, z).exp()
        centre = z.real.mid()
        slope = parabolic_cylinder.log_slope(p, _about_real_axis(z))
        return (parabolic_cylinder.log_value(p, centre) + slope * (z - centre)).exp()

    def exact(self) -> Scalar:
        p, z, n = self.p, self.z, as_integer(self.p)
        if n is not None and 0 <= n <= _MOST_ELEMENTARY_POWER:
            value = _bell(z).exact
            following = z * value + 1
            for a in range(1, n + 1):
                value, following = following, z * following + a * value
            return value
        x = to_sympy(z * z / 2)
        even, odd = (
            _at_zero(p + k).exact
            * variable(sympy.hyper([to_sympy((p + k + 1) / 2)], [to_sympy(HALF + k)], x))
            for k in (0, 1)
        )
        return even + z * odd


def _at_zero(p: Scalar) -> Kernel:
    return power(2, (p - 1) / 2) * gamma((p + 1) / 2)


def _bell(z: Scalar) -> Kernel:
    return power(2 * PI, HALF) * exponential(z * z / 2) * NormalCdf(z)


def _about_real_axis(z: acb) -> acb:
    return acb(z.real, PLUS_MINUS_ONE * z.imag.abs_upper())


@record
class TiltedMean(_OfPower):
    """G(p + 1, z)/G(p, z), the slope of log G. As a ratio it would have no digits on a box."""

    name = "tilted_mean"

    def _slope(self) -> Kernel:
        return as_kernel(TiltedVariance(self.p, self.z))

    def ball(self, at: Point) -> Ball:
        p, z = self.p, balls.ball(self.z, at)
        if not isinstance(p, fmpq):
            return balls.ball(self.exact_once, at)
        if isinstance(z, arb):
            return parabolic_cylinder.mean(p, z)
        return parabolic_cylinder.log_slope(p, _about_real_axis(z))

    def exact(self) -> Scalar:
        return (as_kernel(ParabolicCylinder(self.p + 1, self.z)) / self._whole).exact

    @property
    def _whole(self) -> ParabolicCylinder:
        return ParabolicCylinder(self.p, self.z)


@record
class TiltedVariance(_OfPower):
    """The slope of the tilted mean."""

    name = "tilted_variance"

    def ball(self, at: Point) -> Ball:
        p, z = self.p, balls.ball(self.z, at)
        if not isinstance(p, fmpq):
            return balls.ball(self.exact_once, at)
        return parabolic_cylinder.variance(p, z) if isinstance(z, arb) else NAN

    def exact(self) -> Scalar:
        mean = TiltedMean(self.p, self.z).exact()
        return self.p + 1 + mean * (self.z - mean)
