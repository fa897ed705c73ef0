"""Probabilities of intervals, from the meshes of a density that is an integral at each point."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self, TypeAlias

from flint import arb

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Factor, Kernel, as_kernel
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.errors import LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.scalars import Scalar, Symbol, add, variable
from symbayes.integration.engine import integrate
from symbayes.numerics.marginals.marginal import GUARD_BITS, Marginal, marginal_in
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

Intervals: TypeAlias = Sequence[tuple[Scalar | None, Scalar | None]]

_TAIL_BITS = 12  # below 1, of the least probability that the mesh is asked for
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


@record
class LineCdf(MeshCdf):
    """The same for parts that are formulas. It serves only the search for a quantile."""

    def __getstate__(self) -> dict[str, Any]:
        return {"x": self.x, "parts": self.parts}  # balls do not pickle

    @cached_property
    def marginals(self) -> list[Marginal]:
        from symbayes.numerics.marginals.line import Line  # slow to import

        x = self.x
        own = ((part.kernel.split(frozenset({x}))[0], part.region.axes[x]) for part in self.parts)
        return [Line(kernel, x, axis) for kernel, axis in own if isinstance(axis, Interval)]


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
        """The mesh's error is a share of the whole, so a far tail is integrated by itself."""
        bits = balls.precision() - _FORGONE_BITS
        if not self._is_far or self._worked is None:
            return self.cdf.at(self.intervals, bits)
        found: arb = self._worked.ball()
        return found

    @cached_property
    def _is_far(self) -> bool:
        with balls.working(64):
            return not self.cdf.share(self.intervals, _TAIL_BITS + 8) > 2.0**-_TAIL_BITS

    @cached_property
    def _worked(self) -> Kernel | None:
        with suppress(UnsolvedError, LimitError):
            return integrate(self.terms).kernel
        return None

    @property
    def remark(self) -> str:
        """It stands in a printout for a hierarchy's integral, which is long and slow to pose."""
        deep = any(len(term.region.axes) > 2 for term in self.terms)
        return "No closed form was found: this is an integral, to certified digits." * deep

    def exact(self) -> Scalar:
        if self._worked is not None:
            return self._worked.exact
        from symbayes.integration.sympy_integrator import unevaluated  # slow to import

        # Each piece takes its digits from the mesh, unless several terms share their ranges.
        pieces, found = [cell for term in self.terms for cell in cells(term)], []
        if len(pieces) != len(self.intervals) or len(self.cdf.parts) > 1:
            return integrate(self.terms).kernel.exact
        for piece, ends in zip(pieces, self.intervals, strict=True):
            own = as_kernel(MeshArea((piece,), self.cdf, [ends]))
            found.append(variable(unevaluated(piece, own)))
        return add(found)
