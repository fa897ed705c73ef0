"""An integral as a factor of a kernel: whether it exists, and a ball that holds its value."""

from contextlib import suppress
from dataclasses import field
from itertools import pairwise
from typing import Any

from flint import arb

from symbayes.algebra.cuts import roots_within
from symbayes.algebra.kernel import ONE, Factor, Kernel, exponential
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    as_integer,
    digits_of,
)
from symbayes.numerics.quadrature import gauss_legendre, nodes, tail_bounds
from symbayes.numerics.quadrature.atlas import Atlas
from symbayes.numerics.quadrature.forms import (
    exponent_peak,
    with_rising_factorials,
)
from symbayes.numerics.quadrature.gauss_legendre import CellTree
from symbayes.numerics.quadrature.half_ranges import COMPILED_BITS, budget, half_range_integrands
from symbayes.numerics.quadrature.nodes import HalfRangeIntegrand, ProductNode, times
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared

_FORGONE_BITS = 19  # of the working precision, that the result need not have
_SHARED_LOSS = 5  # bits that a moment may lack beside its weight, on the mesh of that weight
_LOG_GUARD_BITS = 40  # for a logarithm of the order of 10^12, and for cancellation
_FEWEST_BITS = {1: 87, 2: 0}  # on a line, a sign costs nearly as much as 15 digits
_FAR_OUT = (64, 4096)  # the t from which convergence is tried; the second for slow tails


@compared
class CertifiedIntegral(Factor):
    """The integral of a kernel over one or two intervals, with no other symbol in it."""

    kernel: Kernel
    axes: dict[Symbol, Interval] = field(hash=False)

    @property
    def terms(self) -> tuple[Term, ...]:
        return (Term(self.kernel, Region(self.axes)),)

    @property
    def closed(self) -> bool:
        return False

    @cached_property
    def positive(self) -> bool:
        if self._shared and self._shared[0].is_positive(self._shared[1]):
            return True
        return all(nodes.sign(part.f) > 0 for part in self._parts)

    def __getstate__(self) -> dict[str, Any]:
        dropped = "_parts", "_shared", "_own"
        return {name: x for name, x in super().__getstate__().items() if name not in dropped}

    @cached_property
    def _shared(self) -> tuple[Atlas, Kernel] | None:
        """On a rectangle, the atlas of a weight that this is a moment of, which is tried first."""
        if len(self.axes) == 1:
            return None
        return next(Atlas.near(self.kernel, self.axes), None) or self._own

    @cached_property
    def _own(self) -> tuple[Atlas, Kernel]:
        return Atlas.of(self.kernel, self.axes)

    def exists(self) -> bool:
        """Whether it can be shown to be finite; `DivergenceError` if it is shown not to be."""
        with balls.working(128):
            if (shared := self._shared) and shared[1].symbols and shared[0].is_finite(shared[1]):
                return True
            dimension = len(self.axes)
            ends = [_converges(part, dimension) for part in self._parts]
            if False in ends:
                raise DivergenceError(
                    f"the integral over {' and '.join(map(str, self.axes))} diverges"
                )
            if dimension == 2:
                return self._own[0].is_finite(ONE)
            if None in ends:
                return False
            if all(part.is_regular for part in self._parts):
                return True
            return CellTree(self._parts, 1).bounded_cells(budget(self._parts) / 10) is not None

    def ball(self, at: Point) -> arb:
        """Its radius is relative to ∫ |f|, so where f cancels the precision must be raised."""
        bits = max(balls.precision(), _FEWEST_BITS[len(self.axes)])
        with balls.working(bits + _LOG_GUARD_BITS):
            if self._shared:
                return self._on_rectangle(*self._shared, bits - _FORGONE_BITS)
            made = self._parts if balls.precision() <= COMPILED_BITS else self._compiled()
            found = gauss_legendre.integrate(made, 1, bits - _FORGONE_BITS, budget(self._parts))
        height = self._peak[1]
        with balls.working(bits + int(4 * digits_of(height))):
            return found * balls.ball(height).exp()

    def _on_rectangle(self, atlas: Atlas, h: Kernel, bits: int) -> arb:
        if h.symbols and atlas.precision >= balls.precision():
            with suppress(UnsolvedError):
                if balls.is_sharp(found := atlas.integral(h, bits), bits - _SHARED_LOSS):
                    return found
        fine = self._own[0].precision >= balls.precision()
        atlas, h = self._own if fine else Atlas.of(self.kernel, self.axes)
        return atlas.integral(h, bits)

    @cached_property
    def _peak(self) -> tuple[Scalar | None, Scalar]:
        return exponent_peak(self.kernel.flat.exponent, self.axes)

    def ball_once(self) -> arb:
        """The last ball serves again if it happens to be as good as a new one need be."""
        found: arb | None = self.__dict__.get("_ball", (0, None))[1]
        if found is not None and found.rel_accuracy_bits() >= balls.precision() - _FORGONE_BITS - 3:
            return found
        return super().ball_once()

    @cached_property
    def _parts(self) -> list[HalfRangeIntegrand]:
        with balls.working(COMPILED_BITS):
            if len(self.axes) == 1:
                return self._compiled()
            atlas, constant = self._own
            scale = ProductNode(constant.ball())
            return [part._replace(f=times((scale, part.f))) for part in atlas.parts]

    def _compiled(self) -> list[HalfRangeIntegrand]:
        peak, height = self._peak
        kernel = with_rising_factorials(self.kernel.flat * exponential(-height))
        ((x, axis),) = self.axes.items()
        pieces = (
            [axis] if peak is None else [Interval(axis.lower, peak), Interval(peak, axis.upper)]
        )
        whole = [part for p in pieces for part in half_range_integrands(kernel, {x: p})]
        if all(part.is_regular for part in whole):
            return whole
        # A singularity inside is made the end of two half ranges.
        singular = (b for b, e in kernel.powers.items() if (as_integer(e) or -1) < 0)
        for base in (b for b in singular if isinstance(b, Poly)):
            ends = ([p.lower, *(roots_within(base, x, p) or ()), p.upper] for p in pieces)
            pieces = [Interval(a, b) for row in ends for a, b in pairwise(row)]
        if not pieces[1:]:
            return whole
        return [part for p in pieces for part in half_range_integrands(kernel, {x: p})]


def _converges(part: HalfRangeIntegrand, dimension: int) -> bool | None:
    if part.root:
        return True
    verdicts = (tail_bounds.converges(part.f, [(arb(t), None)] * dimension) for t in _FAR_OUT)
    return next((verdict for verdict in verdicts if verdict is not None), None)
