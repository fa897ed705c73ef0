"""A probability whose ends move a little at a time, as they do in the search for a root."""

from collections.abc import Callable, Sequence

from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel, Total
from symbayes.distributions.line import Line
from symbayes.distributions.locating.curves import Curve
from symbayes.errors import UnsolvedError
from symbayes.integration.quadrature.certified import Certified

_SPARE_BITS = 8
# What a whole probability is worth in evaluations of the density, by the dimensions of quadrature.
_EFFORT = (10, 200, 200)


class Gauge:
    """It adds the strips between the last ends and the new ones, where that is the quicker way.

    For each end, `edges` has the density there, and 1 if it is an upper end or −1 if a lower one.
    """

    def __init__(
        self,
        line: Line,
        mass: Callable[[Sequence[fmpq]], Kernel],
        edges: Sequence[tuple[Curve, int]],
    ) -> None:
        self.line, self.mass, self.edges = line, mass, edges
        self.ends: Sequence[fmpq] = ()
        self.found, self.dimensions = arb("nan"), 0

    def at(self, ends: Sequence[fmpq], bits: int) -> arb:
        for (curve, side), old, new in zip(self.edges, self.ends, ends, strict=False):
            if self.found.rel_accuracy_bits() >= bits:
                self.found += side * self._strip(curve, old, new, bits)
        if self.found.rel_accuracy_bits() < bits:
            kernel = self.mass(ends)
            self.found = enclosure(kernel, bits + _SPARE_BITS)
            self.dimensions = _dimensions(kernel)
        self.ends = ends
        return self.found

    def _strip(self, curve: Curve, old: fmpq, new: fmpq, bits: int) -> arb:
        error = self.found.abs_upper() * arb(2) ** -(bits + _SPARE_BITS)
        area = curve.area(old, new, error, _EFFORT[self.dimensions])
        if self.dimensions < 2 or area.rad() < error * 2**_SPARE_BITS:
            return area
        # The density is itself an integral. The thinner the strip, the fewer digits it needs.
        try:
            needed = float((curve.height((old + new) / 2) * abs(new - old) / error).log_base(2))
            strip = self.line.between(*sorted((old, new)))
            size = enclosure(strip, int(min(bits + _SPARE_BITS, max(8, needed))))
        except UnsolvedError:  # too thin for quadrature
            return area
        return size if new > old else -size


def _dimensions(kernel: Kernel) -> int:
    """The most dimensions that any integral in a kernel leaves to quadrature."""
    bases = kernel.flat.powers
    inner = (_dimensions(part) for base in bases if isinstance(base, Total) for part in base.parts)
    return max([0, *inner, *(len(base.axes) for base in bases if isinstance(base, Certified))])
