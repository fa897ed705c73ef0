"""The part of a standard kernel's range that a sum or an integral covers."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from symbayes.algebra.kernel import ONE, Kernel, Operand, as_kernel
from symbayes.exact.scalars import Scalar
from symbayes.integration.antiderivative import Antiderivative

Curve: TypeAlias = Callable[[Scalar], Operand]


class Limits(NamedTuple):
    """From `start` to `stop`, where None is the kernel's own end.

    It is `late` if it is known to start above the mean.
    """

    start: Scalar | None
    stop: Scalar | None
    late: bool = False

    @property
    def whole(self) -> bool:
        return self.start is None and self.stop is None

    @property
    def upper(self) -> bool:
        """Whether it is measured by upper tails, so that large tails do not cancel."""
        return self.start is not None and (self.stop is None or self.late)

    def share(self, below: Curve, above: Curve) -> Kernel:
        """Its probability, from the probabilities below and above a point."""
        start, stop, _ = self
        tail, near, far = (above, start, stop) if self.upper else (below, stop, start)
        if near is None:
            return ONE
        return as_kernel(tail(near)) - (0 if far is None else tail(far))

    def antiderivative(
        self,
        at: Callable[[Scalar], Scalar | None],
        inverse: Callable[[Scalar], Scalar],
        extremes: tuple[Scalar, Scalar],
    ) -> Antiderivative | None:
        """The antiderivative that tends to these extremes at the kernel's own ends; None if it is
        too long at a limit."""
        ends = zip((self.start, self.stop), extremes, strict=True)
        start, stop = (extreme if end is None else at(end) for end, extreme in ends)
        return None if start is None or stop is None else Antiderivative(at, inverse, (start, stop))

    def rise(self, curve: Curve) -> list[Kernel]:
        """The terms of curve(stop) − curve(start), for a curve that is 0 at the kernel's ends."""
        ends = ((self.stop, 1), (self.start, -1))
        return [as_kernel(curve(end)) * side for end, side in ends if end is not None]
