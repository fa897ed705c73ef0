"""A probability whose ends move a little at a time, as they do in the search for a root."""

from collections.abc import Iterator
from itertools import chain

from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Base, Factor, Kernel, Total
from symbayes.algebra.sorting import position
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import digits_of
from symbayes.integration.mesh_areas import Intervals
from symbayes.integration.univariate import Univariate
from symbayes.numerics.curves import Curve
from symbayes.numerics.quadrature.integral import CertifiedIntegral

_STRIP_BITS = 8  # for the errors of the strips, which add up
_LEAST_EFFORT, _MOST_EFFORT = 10, 200  # evaluations of the density that a strip may take


class IncrementalCdf:
    """It adds the strips between the last ends and the new ones, where that is the quicker way.

    An end that moves must be rational, and stay within one piece of the density.
    """

    def __init__(self, dist: Univariate) -> None:
        self.univariate = dist
        self.starts = [piece.lower for piece in dist.pieces[1:] if piece.lower is not None]
        self.curves = [Curve(piece.kernels, dist.x) for piece in dist.pieces]
        self.size = 1 + sum(curve.size for curve in self.curves)
        self.intervals: Intervals = ()
        self.found, self.effort, self.planar = arb("nan"), 0, False

    def at(self, intervals: Intervals, bits: int) -> arb:
        for before, after in zip(self.intervals, intervals, strict=False):
            for side, old, new in zip((-1, 1), before, after, strict=True):
                if old != new and self.found.rel_accuracy_bits() >= bits:
                    assert isinstance(old, fmpq) and isinstance(new, fmpq)
                    self.found += side * self._strip(old, new, bits)
        if self.found.rel_accuracy_bits() < bits:
            kernel = self.univariate.within(intervals)
            self.found, bases = enclosure(kernel, bits + _STRIP_BITS), list(_bases(kernel))
            # A strip is worth what the whole costs: a quadrature, or exact work on long sums.
            digits = sum(digits_of(base) for base in bases if not isinstance(base, Factor))
            exact_work = min(
                _LEAST_EFFORT + int(digits) // 100 + 2 * len(bases) // self.size, _MOST_EFFORT
            )
            self.effort = exact_work if kernel.closed else _MOST_EFFORT
            self.planar = any(isinstance(b, CertifiedIntegral) and len(b.axes) > 1 for b in bases)
        self.intervals = intervals
        return self.found

    def is_in_a_valley(self, t: fmpq, bits: int) -> bool:
        """Whether a mixture's density is so low that the last probability cannot place t."""
        curve = self.curves[position(self.starts, t)]
        mixed = len(curve.kernels) > 1 and curve.kernel.closed
        return mixed and bool(curve.height(t) * abs(t) < self.found * arb(2) ** -(bits // 4))

    def _strip(self, old: fmpq, new: fmpq, bits: int) -> arb:
        curve = self.curves[position(self.starts, (old + new) / 2)]
        error = self.found.abs_upper() * arb(2) ** -(bits + _STRIP_BITS)
        area = curve.area(old, new, error, self.effort)
        if not self.planar or area.rad() < error * 2**_STRIP_BITS:
            return area
        # Both are double integrals, but the thinner the strip, the fewer digits it needs.
        try:
            needed = float((curve.height((old + new) / 2) * abs(new - old) / error).log_base(2))
            strip = self.univariate.between(*sorted((old, new)))
            size = enclosure(strip, int(min(bits + _STRIP_BITS, max(8, needed))))
        except UnsolvedError:  # too thin for quadrature
            return area
        return size if new > old else -size


def _bases(kernel: Kernel) -> Iterator[Base]:
    yield kernel.flat.coefficient
    for base in kernel.flat.powers:
        yield from chain(*map(_bases, base.parts)) if isinstance(base, Total) else [base]
