"""An integral as a factor of a kernel: whether it exists, and a ball that holds its value."""

from dataclasses import field
from itertools import pairwise
from typing import Any

from flint import arb

from symbayes import limits
from symbayes.algebra.cuts import roots_within
from symbayes.algebra.kernel import Factor, Kernel, exponential
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError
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
from symbayes.numerics.quadrature.forms import extreme_peak, with_rising_factorials
from symbayes.numerics.quadrature.half_ranges import arms
from symbayes.numerics.quadrature.nodes import HalfRangeIntegrand
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared

_SPARE_BITS = 19  # of the working precision, that the result need not have
_GUARD_BITS = 40  # for a logarithm of the order of 10^12, and for cancellation
_LEAST_BITS = {1: 87, 2: 0}  # on a line a sign costs nearly as much as the 15 digits that follow
_USUAL_BITS = 256  # the constants of nodes are made so precise that they seldom need making again
_FAR_OUT = (64, 4096)  # values of t from which the ends are examined
_FEWEST_EVALUATIONS = 10_000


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
        return all(nodes.sign(arm.f) > 0 for arm in self._arms)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_arms"}

    def exists(self) -> bool:
        """Whether it can be shown to be finite; `DivergenceError` if it is shown not to be."""
        with balls.working(128):
            dimension = len(self.axes)
            ends = [_converges(arm, dimension) for arm in self._arms]
            if False in ends:
                raise DivergenceError(
                    f"the integral over {' and '.join(map(str, self.axes))} diverges"
                )
            if dimension == 1 and None in ends:
                return False
            if dimension == 1 and all(arm.is_regular for arm in self._arms):
                return True
            return gauss_legendre.is_finite(self._arms, dimension, self._budget() / 10)

    def ball(self, at: Point) -> arb:
        bits = max(balls.precision(), _LEAST_BITS[len(self.axes)])
        with balls.working(bits + _GUARD_BITS):
            made = self._arms if balls.precision() <= _USUAL_BITS else self._written()
            found = gauss_legendre.integrate(
                made, len(self.axes), bits - _SPARE_BITS, self._budget()
            )
        height = self._peak[1]
        with balls.working(bits + int(4 * digits_of(height))):
            return found * balls.ball(height).exp()

    @cached_property
    def _peak(self) -> tuple[Scalar | None, Scalar]:
        return extreme_peak(self.kernel.flat.exponent, self.axes)

    def ball_once(self) -> arb:
        """The last ball serves again if it happens to be as good as a new one need be."""
        found: arb | None = self.__dict__.get("_ball", (0, None))[1]
        if found is not None and found.rel_accuracy_bits() >= balls.precision() - _SPARE_BITS - 3:
            return found
        return super().ball_once()

    @cached_property
    def _arms(self) -> list[HalfRangeIntegrand]:
        with balls.working(_USUAL_BITS):
            return self._written()

    def _written(self) -> list[HalfRangeIntegrand]:
        peak, height = self._peak
        kernel = with_rising_factorials(self.kernel.flat * exponential(-height))
        if len(self.axes) > 1:
            return arms(kernel, self.axes)
        ((x, axis),) = self.axes.items()
        pieces = (
            [axis] if peak is None else [Interval(axis.lower, peak), Interval(peak, axis.upper)]
        )
        whole = [arm for p in pieces for arm in arms(kernel, {x: p})]
        if all(arm.is_regular for arm in whole):
            return whole
        # A singularity inside is made the end of two arms.
        singular = (b for b, e in kernel.powers.items() if (as_integer(e) or -1) < 0)
        for base in (b for b in singular if isinstance(b, Poly)):
            ends = ([p.lower, *(roots_within(base, x, p) or ()), p.upper] for p in pieces)
            pieces = [Interval(a, b) for row in ends for a, b in pairwise(row)]
        return [arm for p in pieces for arm in arms(kernel, {x: p})] if pieces[1:] else whole

    def _budget(self) -> float:
        """How many times the integrand may be evaluated."""
        slowness = max(1, balls.precision() / _USUAL_BITS) ** 1.5
        cost = nodes.cost(self._arms[0].f)
        return float(max(limits.QUADRATURE_OPERATIONS / cost, _FEWEST_EVALUATIONS) / slowness)


def _converges(arm: HalfRangeIntegrand, dimension: int) -> bool | None:
    if arm.root:
        return True
    verdicts = (tail_bounds.converges(arm.f, [(arb(t), None)] * dimension) for t in _FAR_OUT)
    return next((verdict for verdict in verdicts if verdict is not None), None)
