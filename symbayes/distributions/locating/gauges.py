"""A probability whose ends move a little at a time, as they do in the search for a root."""

from collections.abc import Callable, Sequence

from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel
from symbayes.distributions.locating.curves import Curve

_SPARE_BITS = 8
_FORMULA, _QUADRATURE = 10, 200  # what a whole probability costs, in evaluations of the density


class Gauge:
    """It adds the strips between the last ends and the new ones, where that is the quicker way.

    For each end, `edges` has the density there, and 1 if it is an upper end or −1 if a lower one.
    """

    def __init__(
        self, mass: Callable[[Sequence[fmpq]], Kernel], edges: Sequence[tuple[Curve, int]]
    ) -> None:
        self.mass, self.edges = mass, edges
        self.last: tuple[Sequence[fmpq], arb] | None = None
        self.effort = _FORMULA

    def at(self, ends: Sequence[fmpq], bits: int) -> arb:
        found = arb("nan")
        if self.last is not None:
            before, found = self.last
            for (curve, side), strip in zip(
                self.edges, zip(before, ends, strict=True), strict=True
            ):
                if found.rel_accuracy_bits() >= bits:
                    found += side * curve.area(strip, found, bits + _SPARE_BITS, self.effort)
        if found.rel_accuracy_bits() < bits:
            kernel = self.mass(ends)
            found = enclosure(kernel, bits + _SPARE_BITS)
            self.effort = _FORMULA if kernel.closed else _QUADRATURE
        self.last = ends, found
        return found
