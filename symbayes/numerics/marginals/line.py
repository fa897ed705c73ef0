"""The areas under a formula in one variable, from one mesh of its whole integral."""

from bisect import bisect_left
from itertools import accumulate
from operator import mul

from flint import arb, fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.scalars import Symbol
from symbayes.numerics.marginals.marginal import GUARD_BITS, Marginal
from symbayes.numerics.marginals.projection import coordinate_of, place_of, rises
from symbayes.numerics.quadrature import gauss_legendre
from symbayes.numerics.quadrature.forms import with_rising_factorials
from symbayes.numerics.quadrature.gauss_legendre import CellTree, Panel
from symbayes.numerics.quadrature.half_ranges import budget, half_range_integrands
from symbayes.numerics.range_map import RangeMap
from symbayes.runtime.progress import progress


class Line(Marginal):
    """There is nothing to integrate out. An area takes one rule, on the panel that is cut."""

    def __init__(self, kernel: Kernel, x: Symbol, axis: Interval) -> None:
        self.kernel, self.x, self.axis = with_rising_factorials(kernel.flat), x, axis
        self._bits, self._left_out = 0, arb()
        self._panels: list[tuple[Panel, list[int], arb]] = []
        self._nodes: list[tuple[arb, arb]] = []

    def _refine(self, bits: int) -> None:
        if self._bits >= bits:
            return
        with balls.working(bits + 2 * GUARD_BITS):
            parts = half_range_integrands(self.kernel, {self.x: self.axis})
        if not all(part.is_regular for part in parts):
            raise UnsolvedError("The density may be singular inside its range.")
        with balls.working(bits + GUARD_BITS):
            mesh, panels, nodes = CellTree(parts, 1).mesh(bits, budget(parts)), [], []
            for panel, degrees in progress(mesh.rules, "panels"):
                (places,), (weights,), error = gauss_legendre.grid(panel, degrees)
                masses, part = [*map(mul, weights, panel.cell.at([places]))], panel.cell.integrand
                panels.append((panel, degrees, sum(masses, PLUS_MINUS_ONE * error)))
                for t, mass in zip(places, masses, strict=True):
                    nodes.append((place_of(part.halves[self.x], part.root, t).mid(), mass.mid()))
            self._left_out = PLUS_MINUS_ONE * sum((mass for _, mass in mesh.neglected), arb())
        self._bits, self._panels, self._nodes = bits, panels, sorted(nodes)

    def below(self, x: arb | None, bits: int) -> arb:
        self._refine(bits)
        with balls.working(self._bits + GUARD_BITS):
            found = self._left_out
            for panel, degrees, area in self._panels:
                found += area if x is None else self._part_below(x, panel, degrees, area)
            return found

    def _part_below(self, x: arb, panel: Panel, degrees: list[int], area: arb) -> arb:
        part, ((a, b),) = panel.cell.integrand, panel.cell.spans
        assert b is not None
        chart = part.halves[self.x], part.root
        cut, rising = coordinate_of(*chart, x), rises(*chart)
        if cut <= a or cut >= b:
            return area * ((cut >= b) == rising)
        cut = cut.max(a).min(b)
        return gauss_legendre.gauss(panel, degrees, [(a, cut) if rising else (cut, b)])

    def near_quantile(self, q: fmpq, domain: RangeMap, bits: int) -> arb:
        """Between the nodes on either side of that at which their weights reach q."""
        self._refine(bits)
        with balls.working(64):
            running = [total.mid() for total in accumulate(mass for _, mass in self._nodes)]
            i = bisect_left(running, (running[-1] * q).mid())
        low, high = (self._nodes[min(max(k, 0), len(running) - 1)][0] for k in (i - 1, i + 1))
        with balls.working(self._bits + GUARD_BITS):
            return low.union(high)
