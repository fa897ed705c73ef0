"""The map of a range onto the whole line that quadrature, root finding and the meshes share."""

from collections.abc import Callable
from typing import NamedTuple

from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import as_kernel
from symbayes.errors import LimitError
from symbayes.exact import balls
from symbayes.exact.scalars import Poly, Scalar
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared

_LARGEST_U = 2**18  # the point there is a rational of some 100,000 digits
_INNER_BITS = 400  # to which a rational stands in for an irrational end
_1 = fmpq(1)


class HalfRange(NamedTuple):
    """x = origin + side · scale · s^rate, where s = e^(−t) falls from 1 to 0 as x nears an end.

    The rate is 1 if the origin is that end, and −1 if the end is infinite. Either way,
    |dx/dt| = scale · s^rate.
    """

    origin: Scalar
    side: int
    scale: Scalar
    rate: int

    @property
    def step(self) -> Scalar:
        return self.scale * self.side


class Ray(NamedTuple):
    """x = origin + side · eᵛ, for eᵛ up to a length or without end."""

    origin: Scalar
    side: int
    length: Scalar | None


@compared
class RangeMap:
    """A range laid along the whole line, on a logarithmic scale towards each end (None if
    infinite). A power of x, or of the distance to an end, is then an exponential.

        range      its two `halves`, for t ≥ 0        the point `at` u
        (a, ∞)     a + unit·e^(∓t)                    a + unit·eᵘ
        (a, b)     a + w·e⁻ᵗ, b − w·e⁻ᵗ; 2w = b − a   a + 2w/(1 + e⁻ᵘ)
        (−∞, ∞)    ∓unit·(eᵗ − 1)                     unit·sinh u

    Quadrature needs the pure exponentials. The secant method needs the join rounded off, as a jump
    in curvature slows it near the middle.
    """

    lower: Scalar | None = None
    upper: Scalar | None = None
    unit: fmpq = _1

    @property
    def is_whole_line(self) -> bool:
        return self.lower is None and self.upper is None

    @cached_property
    def halves(self) -> tuple[HalfRange, HalfRange]:
        lower, upper, unit = self.lower, self.upper, self.unit
        if lower is not None and upper is not None:
            scale = (upper - lower) / 2
            return HalfRange(lower, 1, scale, 1), HalfRange(upper, -1, scale, 1)
        if lower is not None:
            return HalfRange(lower, 1, unit, 1), HalfRange(lower, 1, unit, -1)
        if upper is not None:
            return HalfRange(upper, -1, unit, -1), HalfRange(upper, -1, unit, 1)
        return HalfRange(unit, -1, unit, -1), HalfRange(-unit, 1, unit, -1)

    @property
    def rays(self) -> list[Ray]:
        """The halves as floats need them: those of a half-line joined, and those of the whole line
        measured from 0, where floats are densest."""
        if self.is_whole_line:
            return [Ray(fmpq(), half.side, None) for half in self.halves]
        finite = [half for half in self.halves if half.rate > 0]
        return [Ray(half.origin, half.side, half.scale if finite[1:] else None) for half in finite]

    def at(self, u: arb) -> fmpq:
        """A rational near the point at u, at the right distance from the nearer end."""
        if abs(u) > _LARGEST_U:
            raise LimitError(
                "The answer lies within 10^-100000 of an end of the range, or beyond 10^100000. "
                "Ask for a point less far out in the tail."
            )
        origin, side, scale, rate = self.halves[u > 0]
        if self.is_whole_line:
            return side * balls.midpoint(abs(u).sinh() * self.unit)
        bits = balls.precision()
        if not isinstance(origin, fmpq):
            extra = 64 * int(1 + abs(float(u)) / 32) + self._shared_bits
            origin = balls.midpoint(balls.enclosure(origin, bits + extra))
        # Irrational ends may cancel in the scale.
        sharp = scale if isinstance(scale, fmpq) else balls.enclosure(scale, bits)
        s = (abs(u) * -rate).exp()
        bounded = self.lower is not None and self.upper is not None
        return origin + side * balls.midpoint(sharp * (2 * s / (1 + s) if bounded else s))

    def coordinate(self, x: arb) -> arb:
        """The u of a point, which is not finite outside the range."""
        if self.is_whole_line:
            return (x / self.unit).asinh()
        above = arb(self.unit) if self.lower is None else x - balls.ball(self.lower)
        below = arb(self.unit) if self.upper is None else balls.ball(self.upper) - x
        return (above / below).log()

    def inner_ends(self, bits: int = _INNER_BITS) -> tuple[fmpq | None, fmpq | None]:
        """The ends, with a rational just inside in place of an irrational one."""

        def inside(end: Scalar | None, edge: Callable[[arb], arb]) -> fmpq | None:
            if not isinstance(end, Poly):
                return end
            needed = bits + self._shared_bits
            with balls.working(needed):
                return balls.midpoint(edge(enclosure(as_kernel(end), needed)))

        return inside(self.lower, arb.upper), inside(self.upper, arb.lower)

    @cached_property
    def _shared_bits(self) -> int:
        """The leading bits in which the ends of a narrow range agree."""
        if self.lower is None or self.upper is None:
            return 0
        ratio = balls.enclosure(self.lower, 8) / balls.enclosure(self.upper - self.lower, 8)
        mantissa, exponent = ratio.mid().man_exp()
        return max(0, int(mantissa.bit_length() + exponent))
