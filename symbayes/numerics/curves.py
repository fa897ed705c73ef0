"""A density or a likelihood on one piece of its range, in balls: its height, slope and area."""

from typing import Any

from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure, short_value
from symbayes.algebra.kernel import Factor, Kernel, total
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.terms import Term
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.numerics.derivatives import log_slope, slope
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import spend
from symbayes.runtime.records import compared, record

_FACTOR_COST = 25  # operations, at a complex point


class Formula:
    """A kernel in x, for its balls at rationals. Its constant, which may be a costly integral, is
    enclosed apart and only once."""

    def __init__(self, kernel: Kernel, x: Symbol) -> None:
        self.x = x
        self.varying, self.constant = kernel.flat.split(frozenset({x}))
        self._scale = arb("nan")

    def scale(self, bits: int) -> arb:
        if self._scale.rel_accuracy_bits() < bits:
            self._scale = enclosure(self.constant, bits)
        return self._scale

    def __call__(self, t: fmpq) -> arb:
        """The point may be closer to an end than the working precision tells."""
        bits = balls.precision()
        for extra in (32, 256, 2048):
            with balls.working(max(bits, t.p.bit_length()) + extra):
                found: arb = self.varying.ball({self.x: arb(t)})
            if found.is_zero() or found.rel_accuracy_bits() > bits // 2:
                break
        return found * self.scale(bits)


@record
class Height(Factor):
    """A kernel at an irrational point, which is wanted only for its digits."""

    kernel: Kernel
    x: Symbol
    place: Scalar

    @property
    def closed(self) -> bool:
        return False

    @property
    def terms(self) -> tuple[Term, ...]:
        """The same as a sum over one point, for the floating-point check."""
        return (Term(self.kernel, Region({self.x: Points((self.place,), (fmpq(1),))})),)

    def ball(self, at: Point) -> Ball:
        with balls.working(balls.precision() + 64):
            return self.kernel.ball({self.x: balls.ball(self.place)})


@compared
class Curve:
    """The sum of some kernels in x, each of which is above zero."""

    kernels: tuple[Kernel, ...]
    x: Symbol

    def __reduce__(self) -> tuple[Any, ...]:
        return Curve, (self.kernels, self.x)  # balls do not pickle

    @cached_property
    def kernel(self) -> Kernel:
        return total(self.kernels)

    @cached_property
    def size(self) -> int:
        """The number of factors, as a measure of work."""
        return sum(1 + len(f.varying.powers) for f in self._heights)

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
    def tilt(self) -> Kernel:
        """The derivative over the first kernel, which has its sign and is shorter."""
        pairs = zip(self.kernels, self.rates, strict=True)
        return total(kernel / self.kernels[0] * rate for kernel, rate in pairs)

    @cached_property
    def second_derivative(self) -> Kernel:
        return slope(self.derivative, self.x)

    @cached_property
    def _heights(self) -> list[Formula]:
        return [Formula(kernel, self.x) for kernel in self.kernels]

    @cached_property
    def _rates(self) -> list[Formula]:
        return [Formula(rate, self.x) for rate in self.rates]

    @cached_property
    def unscaled(self) -> "Curve":
        """A multiple without the first kernel's constant, which may be a costly integral."""
        return Curve(tuple((k / self._heights[0].constant).flat for k in self.kernels), self.x)

    def at(self, place: Scalar) -> Kernel:
        """The height at any point, for its digits."""
        return total(f.constant * Height(f.varying, self.x, place) for f in self._heights)

    def height(self, t: fmpq) -> arb:
        return sum((f(t) for f in self._heights), arb(0))

    def weights(self, t: fmpq) -> list[arb]:
        """Numbers in the ratio of the kernels at t."""
        return [f(t) for f in self._heights] if self.kernels[1:] else [arb(1)]

    def rate(self, t: fmpq) -> arb:
        """The derivative of the logarithm of the sum."""
        weights = self.weights(t)
        return self.weighted_rates(t, weights) / sum(weights, arb(0))

    def weighted_rates(self, t: fmpq, weights: list[arb]) -> arb:
        return sum((w * rate(t) for w, rate in zip(weights, self._rates, strict=True)), arb(0))

    def is_level_at(self, value: Scalar) -> bool:
        """Whether the slope is proved to be exactly zero."""
        for whole in (False, True):
            try:
                found = short_value((self.derivative if whole else self.tilt).subs({self.x: value}))
            except SymbayesError:
                continue
            return found is not None and cancel(found) == 0
        return False

    def area(self, start: fmpq, stop: fmpq, error: arb, effort: int) -> arb:
        """The integral to about this error, or a wider ball after `effort` evaluations."""
        bits = balls.precision()
        scaled = [(f.varying, f.scale(bits)) for f in self._heights]

        def height(t: Ball) -> Ball:
            spend(_FACTOR_COST * self.size)
            return sum(varying.ball({self.x: t}) * scale for varying, scale in scaled)

        options = {"abs_tol": error, "eval_limit": effort, "deg_limit": effort}
        with balls.working(max(bits, start.p.bit_length(), stop.p.bit_length()) + 32):
            return balls.integral(height, start, stop, **options)
