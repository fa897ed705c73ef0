"""A kernel at one end of its range: its exact limit, and bounds that hold on the way there.

These are two kinds of statement, and neither gives the other. `limit` expands the kernel as a
transseries, whose coefficients are exact and whose remainder is O(m) with an unknown constant, so
it says nothing of any finite point. `EndBounds` uses quadrature's tail bounds, which hold from a
stated point on, but whose coefficients are balls, so they never prove that a limit equals a number.
"""

from contextlib import suppress
from functools import partial

from flint import acb, arb, fmpq

from symbayes.algebra.kernel import Kernel, exponential, power, product
from symbayes.algebra.regions import Interval, Region
from symbayes.errors import DivisionError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.numerics.asymptotics.expansions import CONTINUITY_BITS, AsymptoticExpansion
from symbayes.numerics.asymptotics.transseries import T, Transseries, UndecidedOrderError
from symbayes.numerics.quadrature import tail_bounds
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.compiler import Compiler
from symbayes.numerics.quadrature.forms import in_factors, with_rising_factorials
from symbayes.numerics.quadrature.nodes import BOX_COST, TAIL_COST, ProductNode, cost
from symbayes.numerics.range_map import RangeMap
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import spend

_LENGTHS = (2, 5, 12)  # terms that are kept, in turn, until a cancellation is seen through
_MOST_END_BOXES = 1000  # for all the bounds at one end, as the caller can also ask from further out
_NARROWEST_BOX = 2.0**-60  # in t, of which the start is known to 64 bits


def limit(kernel: Kernel, x: Symbol, end: Scalar | None, side: int) -> Kernel | None:
    """The limit at a lower (−1) or an upper (1) end, which None puts at infinity. It is None if it
    is infinite, and refused if it is not proved to exist."""
    varying, constant = kernel.flat.split(frozenset({x}))
    if end is not None:
        if _around(varying, x, end).is_finite():
            return kernel.subs({x: end}).flat
        factors = [exponential(varying.exponent), *(power(*p) for p in varying.powers.items())]
        steady = product(f for f in factors if 0 < abs(_around(f, x, end)) < arb("inf"))
        varying, constant = varying / steady, constant * steady.subs({x: end}).flat
    for length in _LENGTHS:
        far = Transseries(length, ((T, fmpq(side)),))
        with suppress(UndecidedOrderError, UnsolvedError, DivisionError):
            found = AsymptoticExpansion(x, far if end is None else -(far ** fmpq(-1)) + end).limit(
                varying
            )
            return None if found is None else found * constant
    place = f"{'minus ' * (side < 0)}infinity" if end is None else end
    raise UnsolvedError(
        f"The curve could not be proved to have a limit as {x} nears {place}. "
        "Truncate its range a little short of there."
    )


def _around(kernel: Kernel, x: Symbol, point: Scalar) -> arb:
    """Its values near a point. Where that ball is finite, the kernel is continuous."""
    with balls.working(CONTINUITY_BITS):
        near = {x: balls.ball(point) + arb(0, 2.0**-CONTINUITY_BITS)}
        found: arb = kernel.ball(near)
        return found


class EndBounds:
    """A kernel on the half range from an origin to an end. An infinite end lies in the direction
    of `step`, which sets the scale. Each answer holds from a given point all the way to the end."""

    def __init__(
        self, kernel: Kernel, x: Symbol, origin: fmpq, step: fmpq, end: Scalar | None
    ) -> None:
        self.kernel, self.x = kernel, x
        self.axis = Interval(origin, end) if step > 0 else Interval(end, origin)
        behind = origin - step if end is None else 2 * origin - end  # so the halves meet at origin
        lower, upper = (behind, end) if step > 0 else (end, behind)
        self.half = RangeMap(lower, upper, abs(step)).halves[step > 0]
        self.boxes = _MOST_END_BOXES

    @cached_property
    def _f(self) -> ProductNode:
        compiler = Compiler({self.x: self.half}, partial(in_factors, Region({self.x: self.axis})))
        return compiler.kernel(with_rising_factorials(self.kernel.flat))

    @cached_property
    def _cost(self) -> int:
        return cost(self._f)

    def _time(self, point: fmpq) -> arb:
        """An exact t that comes no later than the point."""
        half = self.half
        ratio = balls.enclosure(point - half.origin, 64) / balls.enclosure(half.step, 64)
        return (ratio.log() * -half.rate).lower()

    def sign_from(self, point: fmpq) -> int:
        """The sign that the kernel is proved to keep, or else 0."""
        spend(2 * TAIL_COST * self._cost)  # with the compiling
        corner = self._time(point).floor()
        return tail_bounds.sign(self._f, corner) if corner > 0 else 0

    def is_below_from(self, point: fmpq, level: arb) -> bool:
        """Whether its size is proved to stay below a level: box by box, until a tail takes over."""
        t, width, ceiling, corner = self._time(point), arb(0.25), level.log(), arb()
        while self.boxes and width > _NARROWEST_BOX:
            self.boxes -= 1
            spend(3 * BOX_COST * self._cost)  # two boxes, and at times a tail
            if t.floor() > corner and tail_bounds.greatest(self._f, corner := t.floor()) < level:
                return True
            span = t.union(stop := (t + width).mid())
            box = ComplexBox([span.mid()], [acb(arb(0, span.rad()))])
            if box.log_bound(self._f) < ceiling:
                t, width = stop, width * 1.5
            elif ComplexBox(box.centre).log_bound(self._f) > ceiling:
                return False
            else:
                width /= 2
        return False
