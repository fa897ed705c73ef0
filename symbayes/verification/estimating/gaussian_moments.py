"""∫₀^∞ uᵖ exp(−u²/2 + zu) du by the trapezoidal rule. mpmath's series fail at large p, and the
general quadrature is too slow to stand inside another."""

import math
from collections.abc import Callable

from symbayes.verification.estimating.arithmetic import Arithmetic, NoEstimate, Real, Scaled
from symbayes.verification.estimating.formulas import At, Formula, ScaledFunction

_MOST_HALVINGS = 10
_POINTS_PER_NODE = 2  # that take as long as a node of a formula


class GaussianMoment(Formula):
    """With a = p + 1 and u = c·eˣ, where c² = zc + a, the integrand in x is its peak times
    exp(−a(eˣ − 1 − x) − c²(eˣ − 1)²/2). Then x = width · sinh s makes both tails fall quickly."""

    wide = True

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        power, tilt = (part.plain(m) for part in self.parts)
        # As in any integral, the integrand is in floats at the first efforts.
        inner = Arithmetic(m.run, floats=m.run.effort.floats, tolerance=m.tolerance)
        expm1 = math.expm1 if inner.floats else getattr(m.run.mp, "expm1")  # noqa: B009

        def value(at: At) -> Scaled:
            (p, p_error), (z, z_error) = power(at), tilt(at)
            if not (a := p + 1) > 0:
                raise ValueError("a power times a Gaussian diverges at 0")
            root = (z * z + 4 * a) ** 0.5
            c = (z + root) / 2 if z > 0 else 2 * a / (root - z)
            width = min(1, (a + c * c) ** -0.5)

            def height(s: Real) -> Real:
                rise = inner.exp(s)
                x = unit * (rise - 1 / rise) / 2
                gap = expm1(x)
                return inner.exp(-shape * (gap - x) - (peak * gap) ** 2 / 2) * (rise + 1 / rise) / 2

            shape, peak, unit = map(inner.real, (a, c, width))
            area, error = _trapezoids(height, inner)
            log = m.log(c)
            scale = a * log + c * (z - c / 2) + m.log(width * area)
            if not abs(scale) < math.inf:
                raise OverflowError("a number is too large for a float")
            rounding = 4 * m.eps * (abs(scale) + a * (1 + abs(log))) + 4 * inner.eps * a**0.5
            error += rounding + c * z_error + (abs(log) + 1 / a) * p_error
            return (scale + error, m.exp(-error), 1) if error > 0.5 else (scale, 1, 2 * error)

        return value


def _trapezoids(f: Callable[[Real], Real], m: Arithmetic) -> tuple[Real, Real]:
    """The area under a bell of height 1 at 0, and its relative error. Halving the step about
    squares that error."""

    def outwards(start: Real, step: Real) -> Real:
        total, count = m.real(0), 0
        for side in (1, -1):
            s = start
            while (y := f(side * s)) > m.eps:
                total, s, count = total + y, s + step, count + 1
        m.spend(count // _POINTS_PER_NODE)
        return total

    step = m.real(0.25)
    area = step * (1 + outwards(step, step))
    for _ in range(_MOST_HALVINGS):
        before, area = area, (area + step * outwards(step / 2, step)) / 2
        step /= 2
        if (error := abs(1 - before / area) ** 1.6) < 100 * m.eps:
            return area, error + 20 * m.eps
    raise NoEstimate("the trapezoidal rule did not settle")
