"""A density or a likelihood on one piece of its range, in balls: its height, slope and area."""

from collections.abc import Sequence

from flint import acb, arb, fmpq

from symbayes.algebra.evaluation import enclosure, short_value
from symbayes.algebra.kernel import Factor, Kernel, total
from symbayes.distributions.locating.slopes import log_slope, slope
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.factoring import cancel
from symbayes.exact.lazy import cached_property
from symbayes.exact.records import compared, record
from symbayes.exact.scalars import Scalar, Symbol


def ball_at(kernel: Kernel, x: Symbol, value: fmpq) -> arb:
    """A kernel at a rational, which may be closer to an end than the working precision tells."""
    bits = balls.precision()
    # The constant may be a costly integral, and needs none of the value's extra bits.
    varying, constant = kernel.flat.split(frozenset({x}))
    for extra in (32, 256, 2048):
        with balls.working(max(bits, value.p.bit_length()) + extra):
            found: arb = varying.ball({x: arb(value)})
        if found.is_zero() or found.rel_accuracy_bits() > bits // 2:
            break
    return found * enclosure(constant, bits)


@record
class Height(Factor):
    """A kernel at an irrational point, which is wanted only for its digits."""

    kernel: Kernel
    x: Symbol
    place: Scalar

    @property
    def closed(self) -> bool:
        return False

    def ball(self, at: Point) -> Ball:
        with balls.working(balls.precision() + 64):
            return self.kernel.ball({self.x: balls.ball(self.place)})


@compared
class Curve:
    """The sum of some kernels in x, each of which is above zero."""

    kernels: tuple[Kernel, ...]
    x: Symbol

    @cached_property
    def kernel(self) -> Kernel:
        return total(self.kernels)

    @cached_property
    def rates(self) -> list[Kernel]:
        """The derivative of the logarithm of each kernel."""
        return [log_slope(kernel, self.x) for kernel in self.kernels]

    @cached_property
    def bends(self) -> list[Kernel]:
        """The derivatives of the rates."""
        return [slope(rate, self.x) for rate in self.rates]

    @cached_property
    def derivative(self) -> Kernel:
        """Unlike the rates, it is finite where a kernel is zero."""
        return total(slope(kernel, self.x) for kernel in self.kernels)

    @cached_property
    def second_derivative(self) -> Kernel:
        return slope(self.derivative, self.x)

    @cached_property
    def _parts(self) -> list[tuple[Kernel, Kernel]]:
        return [kernel.flat.split(frozenset({self.x})) for kernel in self.kernels]

    def at(self, place: Scalar) -> Kernel:
        """The height at any point, for its digits."""
        return total(constant * Height(varying, self.x, place) for varying, constant in self._parts)

    def height(self, t: fmpq) -> arb:
        return sum((ball_at(kernel, self.x, t) for kernel in self.kernels), arb(0))

    def weights(self, t: fmpq) -> list[arb]:
        """Numbers in the ratio of the kernels at t."""
        return [ball_at(k, self.x, t) for k in self.kernels] if self.kernels[1:] else [arb(1)]

    def rate(self, t: fmpq) -> arb:
        """The derivative of the logarithm of the sum."""
        weights = self.weights(t)
        parts = (w * ball_at(r, self.x, t) for w, r in zip(weights, self.rates, strict=True))
        return sum(parts, arb(0)) / sum(weights, arb(0))

    def is_level_at(self, value: Scalar) -> bool:
        """Whether the slope is proved to be exactly zero."""
        first = self.kernels[0]
        scaled = total(k / first * rate for k, rate in zip(self.kernels, self.rates, strict=True))
        for whole in (False, True):
            try:
                found = short_value((self.derivative if whole else scaled).subs({self.x: value}))
            except SymbayesError:
                continue
            return found is not None and cancel(found) == 0
        return False

    def area(self, ends: Sequence[fmpq], within: arb, bits: int, effort: int) -> arb:
        """The integral from one rational to another, to about `bits` relative to `within`.

        The ball is wide if that takes more than `effort` evaluations.
        """
        scaled = [(varying, enclosure(constant, bits)) for varying, constant in self._parts]

        def height(t: acb, _: bool) -> acb:
            return acb(sum(varying.ball({self.x: t}) * scale for varying, scale in scaled))

        with balls.working(max(bits, *(end.p.bit_length() for end in ends)) + 32):
            error = abs(within).mid() * arb(2) ** -bits
            return acb.integral(
                height, *ends, abs_tol=error, eval_limit=effort, deg_limit=effort
            ).real
