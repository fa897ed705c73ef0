"""The densities that tie a group's parameter to the shared one, and the bounds that they give.

Each is a density in u, which is the parameter or its logarithm, and has a `location` and a
`spread`. At any complex parameters in two boxes, |p| is at most C times the density at other, real
parameters, for all u at once. That is its `majorant`, and C tends to 1 as the boxes shrink.
"""

from typing import Self

from flint import acb, arb

from symbayes.numerics.quadrature.points import Column


class Density:
    """The shape is the same for all values of the shared parameter."""

    def __init__(self, shape: arb, location: arb, spread: arb) -> None:
        self.shape, self.location, self.spread = shape, location, spread

    @classmethod
    def majorant(cls, shape: arb, location: acb, spread: acb) -> tuple[arb, Self] | None:
        """log C and that density; None unless p is analytic in the parameters throughout."""
        raise NotImplementedError

    def at(self, points: Column) -> Column:
        raise NotImplementedError

    def log_bound(self, u: acb) -> arb:
        """A ball whose upper end bounds log |p| on a box; NaN unless p is analytic there."""
        raise NotImplementedError

    def log_tail(self, u: arb, side: int) -> arb:
        """Likewise, for the probability beyond u on this side."""
        raise NotImplementedError

    def log_growth(self) -> arb:
        """Likewise, for the root mean square of 1 + u²."""
        return arb.nan()


class NormalDensity(Density):
    """The spread is the precision q.

    Let x + iy = u − m. For 0 < ε < Re q, Re q(x + iy)² ≥ (Re q − ε)x² − (Re q + (Im q)²/ε)y². If x
    is within r of d, then x²/V ≥ d²/(V + s²) − r²/s² for any s, by Cauchy–Schwarz.
    """

    def __init__(self, shape: arb, location: arb, spread: arb) -> None:
        super().__init__(shape, location, spread)
        self.rate, self.log_top = -spread / 2, (spread / (2 * arb.pi())).log() / 2

    @classmethod
    def majorant(cls, shape: arb, location: acb, spread: acb) -> tuple[arb, Self] | None:
        least, turn = spread.real.lower(), spread.imag.abs_upper()
        if not least > 0:
            return None
        r, y = location.real.rad(), location.imag.abs_upper()
        loss = spread.real.upper() * y * y
        if turn > 0 and y > 0:
            epsilon = (least / 2).min(turn * y * least.sqrt()).mid()
            least, loss = least - epsilon, loss + (turn * y) ** 2 / epsilon
        variance = 1 / least
        if r > 0:
            widening = (r * (r / 4 + variance.sqrt())).mid()
            variance, loss = variance + widening, loss + r * r / widening
        loss += (spread.abs_upper() * variance).log()
        return loss / 2, cls(shape, location.real.mid(), 1 / variance)

    def at(self, points: Column) -> Column:
        m, rate, top = self.location, self.rate, self.log_top
        return [((z := u - m) * z * rate + top).exp() for u in points]

    def log_bound(self, u: acb) -> arb:
        x, y = (u.real - self.location).abs_lower(), u.imag.abs_upper()
        return (x * x - y * y) * self.rate + self.log_top

    def log_tail(self, u: arb, side: int) -> arb:
        z = ((u - self.location) * side).lower()
        return z * z * self.rate if z > 0 else arb()

    def log_growth(self) -> arb:
        """By Peetre's inequality, 1 + u² ≤ 2(1 + m²)(1 + (u − m)²)."""
        return (2 * (1 + self.location * self.location) * (1 + 3 / self.spread)).log()


class StudentDensity(Density):
    """p ∝ w^(ν/2) (w + (u − m)²)^(−(ν + 1)/2), where the shape is ν and the spread is w.

    With W = Re w − (Im m)², |w + (u − m)²| ≥ W + x², and W + d² ≤ (1 + ρ + ρ²)(W + x²) if x is
    within ρ√W of d.
    """

    def __init__(self, shape: arb, location: arb, spread: arb) -> None:
        super().__init__(shape, location, spread)
        self.power = (shape + 1) / -2
        ratio = (-self.power).lgamma() - (shape / 2).lgamma() - arb.const_sqrt_pi().log()
        self.log_scale = ratio + spread.log() * shape / 2

    @classmethod
    def majorant(cls, shape: arb, location: acb, spread: acb) -> tuple[arb, Self] | None:
        y = location.imag.abs_upper()
        if not (least := (spread.real.lower() - y * y).lower()) > 0:
            return None
        rho = location.real.rad() * least.rsqrt()
        loss = (spread.abs_upper() / least).log() * shape + (rho + rho * rho).log1p() * (shape + 1)
        return loss / 2, cls(shape, location.real.mid(), least)

    def at(self, points: Column) -> Column:
        m, w, power, scale = self.location, self.spread, self.power, self.log_scale.exp()
        return [((z := u - m) * z + w) ** power * scale for u in points]

    def log_bound(self, u: acb) -> arb:
        x, y = (u.real - self.location).abs_lower(), u.imag.abs_upper()
        return (x * x - y * y + self.spread).log() * self.power + self.log_scale

    def log_tail(self, u: arb, side: int) -> arb:
        z = ((u - self.location) * side).lower()
        if not z > 0:
            return arb()
        return (self.log_scale - z.log() * self.shape - self.shape.log()).min(0)


class GammaDensity(Density):
    """Of u = ±log θ, where z = b·eᵘ is gamma with this shape a, and the spread is b.

    Its tails are bounded as Chernoff did, by (z/a)ᵃ exp(a − z).
    """

    def __init__(self, shape: arb, location: arb, spread: arb) -> None:
        super().__init__(shape, location, spread)
        self.log_scale = shape * spread.log() - shape.lgamma()

    @classmethod
    def majorant(cls, shape: arb, location: acb, spread: acb) -> tuple[arb, Self] | None:
        if not (least := spread.real.lower()) > 0:
            return None
        return (spread.abs_upper() / least).log() * shape, cls(shape, arb(), least)

    def at(self, points: Column) -> Column:
        a, b, scale = self.shape, self.spread, self.log_scale
        return [(a * u - b * u.exp() + scale).exp() for u in points]

    def log_bound(self, u: acb) -> arb:
        x, y = u.real, u.imag.abs_upper()
        least = x.lower().exp() * y.cos() if y < 1.5 else -x.upper().exp()
        return self.shape * x.upper() - self.spread * least + self.log_scale

    def log_tail(self, u: arb, side: int) -> arb:
        a, z = self.shape, self.spread * u.exp()
        return a * (z / a).log() + a - z if (z - a) * side > 0 else arb()
