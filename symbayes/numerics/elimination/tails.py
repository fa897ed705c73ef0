"""Sums over endless counts: each count is cut to a table, the tables are eliminated in balls, and
what was cut off goes into the radius. The cuts move out until the ball is narrow enough."""

from __future__ import annotations

import graphlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from flint import arb, fmpq

from symbayes import limits
from symbayes.algebra.cuts import fold
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import ONE, Factor, Kernel, exponential, power, product
from symbayes.algebra.masses import Mass, has_masses
from symbayes.algebra.regions import Axis, Integers, Points, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, DivisionError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.scalars import Scalar, Symbol, as_integer, symbols_of, variable
from symbayes.numerics.elimination.factor_graph import FactorGraph
from symbayes.numerics.elimination.growth import Majorant, PolynomialGrowth
from symbayes.numerics.elimination.variables import SMALL_TABLE
from symbayes.numerics.series.columns import Column
from symbayes.numerics.series.decay import Decay
from symbayes.numerics.series.finite import finite_sizes
from symbayes.numerics.series.infinite import keeps_sign, unevaluated_sum
from symbayes.numerics.series.terms import height, heights
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

_FORGONE_BITS = 20  # of the working precision, which has more than that to spare
_MOST_ROUNDS = 7  # a sum that is 0 never gets narrow
_FAR = 10**9  # a count at which a bound on the ratio of terms has settled


def endless(region: Region) -> dict[Symbol, int]:
    """The counts that have no upper end, each with its first value."""
    found = {x: a for x, a in region.axes.items() if isinstance(a, Integers) and a.upper is None}
    return {x: start for x, a in found.items() if (start := as_integer(a.lower)) is not None}


def cut_sum(term: Term, value: Callable[[Term], Kernel]) -> CutSum | None:
    """None unless some variables are endless counts, the rest are finite, and a bound is known."""
    region = term.region
    if not (counts := endless(region).keys()) or term.symbols != region.variables:
        return None
    if counts | finite_sizes(region.axes).keys() != region.variables:
        return None
    kinds = (PriorTails,) if has_masses(term) else (LumpedTails, MomentTails)
    return next((found for kind in kinds if (found := kind(term, value)).is_feasible()), None)


@record
class CutSum(Factor):
    """The sum of a term whose variables are all finite, or endless counts."""

    term: Term
    value: Callable[[Term], Kernel]
    """Finds the sums that a bound needs."""

    @property
    def closed(self) -> bool:
        return False

    @property
    def remark(self) -> str:
        return "This sum is found numerically."

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining sum, for the floating-point check."""
        return (self.term,)

    def exact(self) -> Scalar:
        if any(isinstance(axis, Points) for axis in self.term.region.axes.values()):
            raise UnsolvedError(f"{self.remark} Ask for its digits, with .evalf().")
        return unevaluated_sum(self.term)

    def ball(self, at: Point) -> arb:
        return self.column(()).cells[0]

    def column(self, keep: tuple[Symbol, ...]) -> Column:
        """The sum at each value of at most one variable, whose total is as narrow as the working
        precision asks. The weights of that variable's own axis are included."""
        wanted = max(balls.precision() - _FORGONE_BITS, 4)
        depth = self._first_depth(wanted)
        for _ in progress(range(_MOST_ROUNDS), "cuts"):
            found = self._enclosed(depth, keep)
            whole = sum(found.cells, found.rest.union(-found.rest))
            if balls.is_sharp(whole, wanted):
                break
            known = whole.rel_accuracy_bits() if whole.is_finite() else -depth
            depth = self._next_depth(depth, max(known, -8 * depth), wanted)
        return found

    def is_feasible(self) -> bool:
        raise NotImplementedError

    def _first_depth(self, wanted: int) -> int:
        raise NotImplementedError

    def _next_depth(self, depth: int, known: int, wanted: int) -> int:
        raise NotImplementedError

    def _enclosed(self, depth: int, keep: tuple[Symbol, ...]) -> Column:
        """With each count cut where about 2^−depth of its weight is left."""
        raise NotImplementedError

    def _cut(self, region: Region, stops: Mapping[Symbol, int]) -> Region:
        """With at least one value left to each count."""
        axes = dict(region.axes)
        for x, start in endless(region).items():
            axes[x] = Integers(fmpq(start), fmpq(max(start, stops[x])))
        return replace(region, axes=axes)


class LumpedTails(CutSum):
    """All the values of a count from K on are one cell of its tables.

    There the factors in that count alone give their sum w, and every other factor an interval that
    holds all its values. Since w's terms have one sign, Σ w(x) f(x) lies in w times f's interval.
    """

    def is_feasible(self) -> bool:
        """Whether every factor has such an interval."""
        starts, graph = endless(self.term.region), self._least_graph
        bounded = [p for p in graph.pieces if not p.is_weight and starts.keys() & p.scope]
        # Alone, a weight is the very sum that no rule has found.
        signed = not all(keeps_sign(w, _beyond(x, _FAR)) for x, w in self._weights.items())
        if signed or not bounded:
            return False
        try:
            with balls.working(32):
                for piece in bounded:
                    piece.balls({x: partial(_require_bound, x) for x in starts})
            for x, weight in self._weights.items():
                self.value(Term(weight, _beyond(x, starts[x])))
        except (UnsolvedError, DivergenceError, DivisionError):
            return False
        return True

    @property
    def _least_graph(self) -> FactorGraph:
        return self._graph({x: start + 1 for x, start in endless(self.term.region).items()})

    @cached_property
    def _weights(self) -> dict[Symbol, Kernel]:
        found = {p.scope[0]: p.kernel for p in self._least_graph.pieces if p.is_weight}
        return {x: found.get(x, ONE) for x in endless(self.term.region)}

    def _graph(self, stops: Mapping[Symbol, int], keep: tuple[Symbol, ...] = ()) -> FactorGraph:
        term = Term(self.term.kernel, self._cut(self.term.region, stops))
        return FactorGraph(term, keep, frozenset(stops))

    def _tail(self, x: Symbol, stop: int, weight: Kernel) -> arb:
        region = _beyond(x, stop)
        return self.value(Term(weight, region)).ball() if keeps_sign(weight, region) else arb("nan")

    def _first_depth(self, wanted: int) -> int:
        return 8 + wanted // 4  # the other factors fall too, and only their width counts

    def _next_depth(self, depth: int, known: int, wanted: int) -> int:
        return 2 + int(depth * min(2, wanted / max(known, 1)))

    def _enclosed(self, depth: int, keep: tuple[Symbol, ...]) -> Column:
        axes = self.term.region.axes
        stops = {x: _stop(w, x, axes[x], depth) + 1 for x, w in self._weights.items()}
        bounds = {x: partial(_bound, x, stop) for x, stop in stops.items()}
        sums = {x: partial(self._tail, x, stop) for x, stop in stops.items()}
        graph = self._graph(stops, keep)
        values, cells = _values(graph), graph.balls(bounds, sums)
        if stops.keys().isdisjoint(keep):
            return Column(values, tuple(cells), arb())
        return Column(values[:-1], tuple(cells[:-1]), cells[-1].abs_upper())


def _values(graph: FactorGraph) -> tuple[Scalar, ...]:
    return tuple(value for x in graph.keep for value in graph.variables.values(x))


def _beyond(x: Symbol, stop: int) -> Region:
    return Region({x: Integers(fmpq(stop))})


def _bound(x: Symbol, stop: int, kernel: Kernel) -> arb:
    """Where no term is larger than the one before, the first bounds them all."""
    decay = Decay.of(kernel, x)
    if decay is None or stop < decay.regular or not decay.most_ratio(stop) <= 1:
        return arb("nan")
    first = height(kernel, x, fmpq(stop)).ball()
    return first.union(-first)


def _require_bound(x: Symbol, kernel: Kernel) -> arb:
    decay = Decay.of(kernel, x)
    if decay is None or not decay.most_ratio(max(_FAR, decay.regular)) <= 1:
        raise UnsolvedError(f"No bound is known on a factor in {x}.")
    return arb(1)


class MomentTails(CutSum):
    """For a term g × Π wᵢ(xᵢ), where each weight keeps its sign and |g| ≤ C Π (1 + xᵢ)ᵈ.

    What is cut off has some count past its cut. So it is at most C times the sum, over the counts,
    of that count's tail of w (1 + x)ᵈ times the whole of each other's.
    """

    def is_feasible(self) -> bool:
        axes = self.term.region.axes
        if len(axes) < 2 or not all(
            isinstance(a.lower, fmpq) and a.lower >= 0 for a in axes.values()
        ):
            return False
        with balls.working(64):
            if not self._majorant().scale.is_finite():
                return False
        decays = (Decay.of(self._moments[x], x) for x in endless(self.term.region))
        if not all(decay and decay.geometric for decay in decays):
            return False
        try:
            return bool(self._wholes)
        except (UnsolvedError, DivergenceError, DivisionError):
            return False

    @cached_property
    def _weights(self) -> dict[Symbol, Kernel]:
        flat, found = self.term.kernel.flat, {}
        for x, axis in self.term.region.axes.items():
            own = flat.split(frozenset({x}))[0].split(self.term.region.variables - {x})[1]
            factors = (exponential(own.exponent), *(power(*p) for p in own.powers.items()))
            steady = (f for f in factors if f.symbols and keeps_sign(f, Region({x: axis})))
            found[x] = product(f for f in steady if Decay.of(f, x))
        return found

    def _majorant(self) -> Majorant:
        starts = {x: a.lower for x, a in self.term.region.axes.items() if isinstance(a.lower, fmpq)}
        return PolynomialGrowth(starts).kernel(
            self.term.kernel.flat / product(self._weights.values())
        )

    @cached_property
    def _moments(self) -> dict[Symbol, Kernel]:
        with balls.working(64):
            degree = self._majorant().degree
        return {x: w * power(1 + variable(x), degree) for x, w in self._weights.items()}

    @cached_property
    def _wholes(self) -> dict[Symbol, Kernel]:
        axes = self.term.region.axes
        return {x: self.value(Term(w, Region({x: axes[x]}))) for x, w in self._moments.items()}

    def _first_depth(self, wanted: int) -> int:
        return wanted + 20

    def _next_depth(self, depth: int, known: int, wanted: int) -> int:
        return depth + wanted - known + 8

    def _enclosed(self, depth: int, keep: tuple[Symbol, ...]) -> Column:
        region, moments = self.term.region, self._moments
        stops = {
            x: max(_stop(moments[x], x, region.axes[x], depth), start)
            for x, start in endless(region).items()
        }
        graph = FactorGraph(Term(self.term.kernel, self._cut(region, stops)), keep)
        with balls.working(64):
            wholes = {x: enclosure(whole, 8).abs_upper() for x, whole in self._wholes.items()}
            error = arb()
            for x, stop in stops.items():
                tail = enclosure(self.value(Term(moments[x], _beyond(x, stop + 1))), 8)
                error += math.prod((w for y, w in wholes.items() if y != x), start=abs(tail))
            error = (error * self._majorant().scale).abs_upper()
        cells = tuple(cell + error.union(-error) for cell in graph.balls({}, {}))
        return Column(_values(graph), cells, error if keep else arb())


class PriorTails(CutSum):
    """For a term g × L × P, where P is a distribution of all the variables and 0 ≤ L ≤ 1.

    With q = 1 − P(the tables), what is cut off is at most q where g = 1, and else √(q E[g²]), by
    the Cauchy–Schwarz inequality. The counts may depend on each other.
    """

    def is_feasible(self) -> bool:
        laws, variables = self._laws, self.term.region.variables
        if laws.keys() != variables or not all(t.symbols <= variables for t in laws.values()):
            return False
        try:
            return self._square is not None
        except (UnsolvedError, DivergenceError):
            return False

    @cached_property
    def _masses(self) -> list[Mass]:
        return [b for b, e in self.term.kernel.powers.items() if isinstance(b, Mass) and e == 1]

    @cached_property
    def _laws(self) -> dict[Symbol, Term]:
        return {x: mass.term for mass in self._masses for x in mass.term.region.axes}

    @cached_property
    def _prior(self) -> Term:
        laws = self._laws.values()
        conditions = tuple(c for law in laws for c in law.region.conditions)
        axes = {x: self._laws[x].region.axes[x] for x in self.term.region.axes}
        return Term(product(law.kernel for law in laws), Region(axes, conditions))

    @cached_property
    def _quantity(self) -> Kernel:
        return self.term.kernel.rewritten((mass, ONE) for mass in self._masses)

    @cached_property
    def _square(self) -> Kernel:
        """E[g²], which needs only the ancestors of g's variables."""
        held, waiting = set(), list(self._quantity.symbols)
        while waiting:
            held.add(x := waiting.pop())
            waiting += self._laws[x].symbols - held
        laws = (self._laws[x] for x in self._laws if x in held)
        return self.value(math.prod(laws, start=Term(self._quantity**2)))

    def _first_depth(self, wanted: int) -> int:
        return (wanted + 32) * (1 + bool(self._quantity.symbols))

    def _next_depth(self, depth: int, known: int, wanted: int) -> int:
        return depth + (wanted - known + 8) * (1 + bool(self._quantity.symbols))

    def _enclosed(self, depth: int, keep: tuple[Symbol, ...]) -> Column:
        stops = self._stops(depth)
        kernel = self.term.kernel.rewritten((mass, mass.term.kernel) for mass in self._masses)
        # The data may have cut a count from above or below, and q must be for the same tables.
        stops |= {x: max(stops[x], start) for x, start in endless(self.term.region).items()}
        graph = FactorGraph(Term(kernel, self._cut(self.term.region, stops)), keep)
        for x in stops.keys() - endless(self.term.region).keys():
            stops[x] = max(stops[x], balls.floor(self.term.region.axes[x].upper or fmpq()))
        with balls.working(depth + 32):
            prior = Term(self._prior.kernel, self._cut(self._prior.region, stops))
            rest = (1 - FactorGraph(prior, ()).balls({}, {})[0]).abs_upper()
        square = self._square.ball().abs_upper()
        error = (rest * square).sqrt() if self._quantity.symbols else rest * square.sqrt()
        cells = tuple(cell + error.union(-error) for cell in graph.balls({}, {}))
        return Column(_values(graph), cells, error if keep else arb())

    def _stops(self, depth: int) -> dict[Symbol, int]:
        """Far enough out for each count, at the extreme values of its parents."""
        laws, stops = self._laws, {}
        starts, axes = endless(self._prior.region), dict(self._prior.region.axes)
        parents = {x: law.symbols - {x} for x, law in laws.items()}
        for x in filter(starts.__contains__, graphlib.TopologicalSorter(parents).static_order()):
            given = filter(None, map(laws[x].subs, _corners({y: axes[y] for y in parents[x]})))
            ends = (_stop(t.kernel, x, r.axes[x], depth) for t in given for r in fold(t.region))
            stops[x] = max(ends, default=starts[x])
            axes[x] = Integers(fmpq(starts[x]), fmpq(stops[x]))
        return stops


def _corners(axes: Mapping[Symbol, Axis]) -> Iterator[dict[Symbol, Scalar]]:
    """Every listed value, with the other variables at their ends, all at the same one if many."""
    ends = [a.values if isinstance(a, Points) else (a.lower, a.upper) for a in axes.values()]
    few = math.prod(map(len, ends)) <= SMALL_TABLE
    rows = itertools.product(*ends) if few else ([own[i] for own in ends] for i in (0, -1))
    found = (dict(zip(axes, row, strict=True)) for row in rows)
    return (point for point in found if not any(map(symbols_of, point.values())))  # type: ignore[misc]


def _stop(kernel: Kernel, x: Symbol, axis: Axis, depth: int) -> int:
    """A value past which about 2^−depth of a kernel's sum is left. This only guides the cut."""
    start, last = as_integer(axis.lower) or 0, as_integer(axis.upper)
    column: list[arb] = []
    with balls.working(32):
        while True:
            stop = start + max(2 * len(column), 32)
            remedy = "Give the count an upper limit, or a prior whose tail falls faster."
            limits.require(stop - start, limits.CASES, f"values of {x.name}", remedy)
            stop = stop if last is None else min(stop, last + 1)
            column += (h.abs_upper() for h in heights(kernel, x, range(start + len(column), stop)))
            least = sum(column, arb()) * arb(2) ** -depth
            if stop - 1 == last or (least > 0 and column[-1] * len(column) < least):
                break
        left = itertools.accumulate(reversed(column))
        return stop - 1 - sum(1 for _ in itertools.takewhile(least.__gt__, left))
