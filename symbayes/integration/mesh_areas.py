"""Probabilities of intervals, from the meshes of a density that is an integral at each point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self, TypeAlias

from flint import arb

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Factor, Kernel
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.integration.engine import integrate
from symbayes.numerics.marginals.marginal import GUARD_BITS, Marginal, marginal_in
from symbayes.runtime.records import record

Intervals: TypeAlias = Sequence[tuple[Scalar | None, Scalar | None]]

_FORGONE_BITS = 20  # of the working precision, that an area need not have


@record
class MeshCdf:
    """A sum of multiples of marginals. Its error is a share of the whole, however small a part."""

    x: Symbol
    parts: tuple[Term, ...]

    @classmethod
    def of(cls, x: Symbol, parts: tuple[Term, ...]) -> Self | None:
        meshed = parts and all(marginal_in(part.kernel, x) for part in parts)
        return cls(x, parts) if meshed else None

    @property
    def is_planar(self) -> bool:
        return any(marginal.is_planar for marginal in self.marginals)

    @property
    def marginals(self) -> list[Marginal]:
        return [*filter(None, (marginal_in(part.kernel, self.x) for part in self.parts))]

    @property
    def _constants(self) -> list[Kernel]:
        return [part.kernel.split(frozenset({self.x}))[1] for part in self.parts]

    def at(self, intervals: Intervals, bits: int) -> arb:
        """The area over intervals that do not overlap."""
        return self._area([enclosure(c, bits - 4) for c in self._constants], intervals, bits)

    def share(self, intervals: Intervals, bits: int) -> arb:
        """The same over the whole area, which spares the quadrature of a normalising constant."""
        weights = [enclosure((c / self._constants[0]).flat, bits) for c in self._constants]
        return self._area(weights, intervals, bits) / self._area(weights, [(None, None)], bits)

    def _area(self, weights: list[arb], intervals: Intervals, bits: int) -> arb:
        found = arb()
        for weight, part, marginal in zip(weights, self.parts, self.marginals, strict=True):
            axis = part.region.axes[self.x]
            assert isinstance(axis, Interval)
            for lower, upper in intervals:
                start = arb() if lower is None else _below(marginal, axis, lower, bits)
                found += weight * (_below(marginal, axis, upper, bits) - start)
        return found


def _below(marginal: Marginal, axis: Interval, end: Scalar | None, bits: int) -> arb:
    if end is None or (axis.upper is not None and balls.sign(end - axis.upper) >= 0):
        return marginal.below(None, bits)
    if axis.lower is not None and balls.sign(end - axis.lower) <= 0:
        return arb()
    return marginal.below(balls.enclosure(end, bits + GUARD_BITS), bits)


@record
class MeshArea(Factor):
    """The integral of some `terms`, which is the area of a `MeshCdf` over some intervals."""

    terms: tuple[Term, ...]
    cdf: MeshCdf
    intervals: Intervals

    @property
    def closed(self) -> bool:
        return False

    def ball(self, at: Point) -> arb:
        return self.cdf.at(self.intervals, balls.precision() - _FORGONE_BITS)

    def exact(self) -> Scalar:
        return integrate(self.terms).kernel.exact
