"""A probability whose ends move a little at a time, as they do in the search for a root."""

from collections.abc import Sequence
from typing import TypeAlias

from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel, Total, total
from symbayes.distributions.line import Line
from symbayes.distributions.locating.curves import Curve
from symbayes.distributions.sections import position
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import Scalar
from symbayes.integration.quadrature.certified import Certified

_SPARE_BITS = 8
# What a whole probability is worth in evaluations of the density, by the dimensions of quadrature.
_EFFORT = (10, 200, 200)


Intervals: TypeAlias = Sequence[tuple[Scalar | None, Scalar | None]]


class Gauge:
    """It adds the strips between the last ends and the new ones, where that is the quicker way.

    An end that moves must be rational, and stay within one piece of the density.
    """

    def __init__(self, line: Line) -> None:
        self.line = line
        self.starts = [piece.lower for piece in line.pieces[1:] if piece.lower is not None]
        self.curves = [Curve(piece.kernels, line.x) for piece in line.pieces]
        self.intervals: Intervals = ()
        self.found, self.dimensions = arb("nan"), 0

    def at(self, intervals: Intervals, bits: int) -> arb:
        for before, after in zip(self.intervals, intervals, strict=False):
            for side, old, new in zip((-1, 1), before, after, strict=True):
                if old != new and self.found.rel_accuracy_bits() >= bits:
                    assert isinstance(old, fmpq) and isinstance(new, fmpq)
                    self.found += side * self._strip(old, new, bits)
        if self.found.rel_accuracy_bits() < bits:
            kernel = total(self.line.between(*ends) for ends in intervals)
            self.found, self.dimensions = enclosure(kernel, bits + _SPARE_BITS), _dimensions(kernel)
        self.intervals = intervals
        return self.found

    def _strip(self, old: fmpq, new: fmpq, bits: int) -> arb:
        curve = self.curves[position(self.starts, (old + new) / 2)]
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
