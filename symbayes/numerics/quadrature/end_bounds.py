"""A kernel all the way to one end of its range: its sign there, and a bound on its size."""

from functools import partial

from flint import acb, arb, fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval, Region
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.numerics.quadrature import tail_bounds
from symbayes.numerics.quadrature.boxes import Box
from symbayes.numerics.quadrature.compiler import Writer
from symbayes.numerics.quadrature.forms import with_rising_factorials
from symbayes.numerics.quadrature.half_ranges import in_factors
from symbayes.numerics.quadrature.nodes import Product, cost
from symbayes.numerics.range_map import RangeMap
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import spend

_MOST_BOXES = 1000  # for all the bounds that are asked of one approach
_BOX_COST, _TAIL_COST = 30, 100  # in evaluations at a point
_NARROWEST = 2.0**-60


class Approach:
    """The way from an origin to an end, as an arm. An infinite end lies in the direction of
    `step`, which sets the scale. The answers hold from a point on the way to the end."""

    def __init__(
        self, kernel: Kernel, x: Symbol, origin: fmpq, step: fmpq, end: Scalar | None
    ) -> None:
        self.kernel, self.x = kernel, x
        self.axis = Interval(origin, end) if step > 0 else Interval(end, origin)
        behind = origin - step if end is None else 2 * origin - end  # so the halves meet at origin
        ends = (behind, end) if step > 0 else (end, behind)
        self.half = RangeMap(*ends, abs(step)).halves[step > 0]
        self.boxes = _MOST_BOXES

    @cached_property
    def _f(self) -> Product:
        writer = Writer({self.x: self.half}, partial(in_factors, Region({self.x: self.axis})))
        return writer.kernel(with_rising_factorials(self.kernel.flat))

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
        spend(_TAIL_COST * self._cost)
        corner = self._time(point).floor()
        return tail_bounds.sign(self._f, corner) if corner > 0 else 0

    def is_below_from(self, point: fmpq, level: arb) -> bool:
        """Whether its size is proved to stay below a level: box by box, until a tail takes over."""
        t, width, ceiling, corner = self._time(point), arb(0.25), level.log(), arb()
        while self.boxes and width > _NARROWEST:
            self.boxes -= 1
            spend(_BOX_COST * self._cost)
            if t.floor() > corner and tail_bounds.greatest(self._f, corner := t.floor()) < level:
                return True
            span = t.union(stop := (t + width).mid())
            box = Box([span.mid()], [acb(arb(0, span.rad()))])
            if box.log_bound(self._f) < ceiling:
                t, width = stop, width * 1.5
            elif Box(box.centre).log_bound(self._f) > ceiling:
                return False
            else:
                width /= 2
        return False
