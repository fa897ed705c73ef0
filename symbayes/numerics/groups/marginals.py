"""The marginals of a hierarchy whose groups are integrated numerically."""

from bisect import bisect_left
from itertools import accumulate
from operator import mul, truediv
from typing import Self

from flint import arb, fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.scalars import Symbol
from symbayes.numerics.groups.averages import Average
from symbayes.numerics.groups.densities import Density
from symbayes.numerics.marginals.line import Line
from symbayes.numerics.marginals.marginal import GUARD_BITS, Hill, Marginal
from symbayes.numerics.marginals.projection import place_of
from symbayes.numerics.quadrature import gauss_legendre
from symbayes.numerics.quadrature.forms import with_rising_factorials
from symbayes.numerics.quadrature.half_ranges import budget, half_range_integrands
from symbayes.numerics.quadrature.integral import CertifiedIntegral
from symbayes.numerics.range_map import RangeMap
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress

_PLOT_BITS, _PLOT_MESH_BITS = 64, 20
_FEW_NODES, _ROUGH_BITS, _FARTHEST, _MOST_BISECTIONS = 12, 12, 48, 50  # for a first guess
_SPARE_BITS = 6  # for the errors at many nodes together


class _WithoutSlope(Marginal):
    """An `Average` has no derivatives, so no peak is proved."""

    x: Symbol
    domain: RangeMap

    @cached_property
    def hill(self) -> Hill:
        with balls.working(_PLOT_BITS):
            low, high = (
                self.near_quantile(fmpq(k, 6), self.domain, _PLOT_MESH_BITS) for k in (1, 5)
            )
            assert low is not None and high is not None
            both = low.union(high)
            return Hill(balls.midpoint(both), balls.midpoint(both.rad()))

    def _refusal(self) -> UnsolvedError:
        return UnsolvedError(
            f"The density of {self.x} is an integral with no formula, so its shape cannot be "
            "certified. Use the median or .interval, which need none."
        )


class SharedMarginal(Line, _WithoutSlope):
    """The kernel is in the shared variable, with an `Average` for each group."""

    def __init__(self, kernel: Kernel, x: Symbol, axis: Interval) -> None:
        super().__init__(kernel, x, axis)
        self.domain = RangeMap(axis.lower, axis.upper)

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        if order:
            raise self._refusal()
        with balls.working(bits + 2 * GUARD_BITS):
            return [self.kernel.ball({self.x: arb(x)}).real]

    def estimate(self, x: float) -> arb:
        with balls.working(_PLOT_BITS):
            found: arb = self.kernel.ball({self.x: arb(x)}).real
        return found.mid() if found.rel_accuracy_bits() > 0 else arb()


class GroupMarginal(_WithoutSlope):
    """Of the variable of one group, whose kernel f has the integral h(φ).

    The area below x is the outer integral with only a part of h. The bounds of an `Average` are
    those of ∫ |f|, so they hold for that part too, and one mesh with its error serves every x.
    """

    def __init__(
        self, outer: Kernel, shared: Symbol, axis: Interval, x: Symbol, own: Kernel, area: Kernel
    ) -> None:
        self.outer, self.shared, self.axis = with_rising_factorials(outer.flat), shared, axis
        self.x, self.own, self.area = x, own, area
        (self.average,) = (base for base in area.powers if isinstance(base, Average))
        self.domain = RangeMap(fmpq() if self.average.chart.sign else None)
        self._bits, self._error, self._total = 0, arb(), arb()
        self._running: list[arb] = []
        self._nodes: list[tuple[Density, arb]] = []
        """At each, the group's density, and the mass over the group's `Average`."""

    @classmethod
    def of(
        cls, outer: Kernel, shared: Symbol, axis: Interval, x: Symbol, own: Kernel, area: Kernel
    ) -> Self | None:
        found = cls(outer, shared, axis, x, own, area)
        return found if found.average.positive and not found.average.grows else None

    def _refine(self, bits: int) -> None:
        if self._bits >= bits:
            return
        with balls.working(bits + 2 * GUARD_BITS):
            parts = half_range_integrands(self.outer, {self.shared: self.axis})
        with balls.working(bits + GUARD_BITS + _SPARE_BITS):
            mesh, nodes = gauss_legendre.CellTree(parts, 1).mesh(bits, budget(parts)), []
            error = sum((mass for _, mass in mesh.neglected), arb())
            for panel, degrees in progress(mesh.rules, "panels"):
                (places,), (weights,), own = gauss_legendre.grid(panel, degrees)
                error, part = error + own, panel.cell.integrand
                for t, mass in zip(places, map(mul, weights, panel.cell.at([places])), strict=True):
                    point = {self.shared: place_of(part.halves[self.shared], part.root, t)}
                    nodes.append((point, mass))
            total = sum((mass for _, mass in nodes), PLUS_MINUS_ONE * error)
            least = total / 2**bits / len(nodes)
            error += sum((abs(mass) for _, mass in nodes if not mass > least), arb())
            h = self.average
            kept = sorted((item for item in nodes if item[1] > least), key=self._place)
            self._nodes = [(h.density(p), mass / h.ball(p).real) for p, mass in kept]
            self._running = [s.mid() for s in accumulate(mass for _, mass in kept)]
            self._bits, self._error, self._total = bits, PLUS_MINUS_ONE * error, total

    def _place(self, node: tuple[dict[Symbol, arb], arb]) -> arb:
        return node[0][self.shared].mid()

    def below(self, x: arb | None, bits: int) -> arb:
        self._refine(bits)
        with balls.working(self._bits + GUARD_BITS + _SPARE_BITS):
            if x is None:
                return self._total
            parts = self.average.below(x, [density for density, _ in self._nodes], bits)
            pairs = zip(progress(self._nodes, "points"), parts, strict=True)
            return sum((weight * part for (_, weight), part in pairs), self._error)

    def near_quantile(self, q: fmpq, domain: RangeMap, bits: int) -> arb:
        """By bisection, on a few nodes that are spread evenly through the mass."""
        self._refine(bits)
        with balls.working(_PLOT_BITS):
            places = (self._total * (i + 0.5) / _FEW_NODES for i in range(_FEW_NODES))
            few = [self._nodes[bisect_left(self._running, p.mid())] for p in places]
            densities = [p for p, _ in few]
            wholes = [self.average.under(p, _ROUGH_BITS) for p in densities]
            ends = [(arb(-_FARTHEST), arb()), (arb(_FARTHEST), arb(1))]
            for _ in range(_MOST_BISECTIONS):
                if ends[1][1] - ends[0][1] < min(q, 1 - q) / 4:
                    break
                u = (ends[0][0] + ends[1][0]) / 2
                parts = self.average.below(arb(domain.at(u)), densities, _ROUGH_BITS)
                share = (sum(map(truediv, parts, wholes), arb()) / _FEW_NODES).mid()
                ends[share > q] = u, share
            return arb(domain.at(ends[0][0])).union(domain.at(ends[1][0]))

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        if order:
            raise self._refusal()
        if isinstance(x, arb) and not x.is_exact():
            return [arb.nan()]
        own = self.own.subs({self.x: balls.midpoint(x) if isinstance(x, arb) else x})
        line = CertifiedIntegral(self.outer / self.area * own, {self.shared: self.axis})
        with balls.working(bits + GUARD_BITS):
            return [line.ball_once()]

    def estimate(self, x: float) -> arb:
        self._refine(_PLOT_MESH_BITS)
        with balls.working(_PLOT_BITS):
            h, at = self.average, arb(x)
            u, height = [h.chart.coordinate(at)], h.likelihood.ball({h.x: at}).real
            mixture = sum((weight * p.at(u)[0] for p, weight in self._nodes), arb())
            found: arb = height * mixture / (at if h.chart.sign else 1)
        return found.mid() if found.is_finite() else arb()
