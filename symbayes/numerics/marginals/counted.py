"""g(x) = Σ w(k) p(x | k) over many values of k, as a mixture of far fewer components.

The values are cut into blocks. One of slight weight is left out. On a long one, p is replaced by
its Chebyshev interpolant in k, so the components are those at the roots of T_n (see `thinning`).
The family's bounds at complex k give one error for every event, and one for the density.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise, repeat
from operator import mul, sub, truediv
from typing import Any, NamedTuple

from flint import acb, arb, arb_poly, arb_series, fmpq

from symbayes.algebra.evaluation import AccuracyError, enclosure
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Integers, Points, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.numerics.asymptotics.ends import limit
from symbayes.numerics.derivatives import slope
from symbayes.numerics.marginals.marginal import GUARD_BITS, Hill
from symbayes.numerics.marginals.mixture import Component, Family, FiniteMixture, Nodes
from symbayes.numerics.marginals.thinning import fewest_points
from symbayes.numerics.roots import side_of
from symbayes.numerics.series.finite import finite_range
from symbayes.numerics.series.terms import heights
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress

_SHORT_BLOCK = 16  # values, which no interpolant would make fewer
_BLOCK_BITS = 6  # each block may be out by this share of the whole error
_MOST_DOUBLINGS = 17  # of the values that are taken from a series
_RUNS = 8  # in a block, each of which has one bound for the peaks of its components
_BOUND_BITS = 8
_TAYLOR_TERMS = 10  # FLINT's usual cap
_SLIGHT = 2.0**-28  # of a height: a component that needs no series
_ROOM = 1 + 2.0**-16  # so that no value is at the very end of an interpolant's range


class _Block(NamedTuple):
    """Consecutive values, and the size of the rule that stands for them."""

    start: int
    stop: int
    points: int
    error: arb
    steepness: arb

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)


def _relative(component: Component, x: Any) -> arb_series:
    """The series of its density about a point, over the density at that point."""
    dlog: Any = component.dlog(x)
    found: arb_series = dlog.integral().exp()
    return found


class _CountedNodes(Nodes):
    def __init__(self, mixture: "CountedMixture", bits: int) -> None:
        self.mixture, self.family, self.k = mixture, mixture.family, mixture.k
        self.values, self.masses, self.tail = mixture.weighed(bits)
        self.allowed = sum(self.masses, arb()) * arb(2) ** -(bits + _BLOCK_BITS)
        self._gentlest = min(self._steepness(arb(self.values[i])) for i in (0, -1))
        self.blocks = list(self._cut(self._block(0, len(self.values))))
        rows = [row for block in progress(self.blocks, "blocks") for row in self._rule(block)]
        error = sum((block.error for block in self.blocks), self.tail(ONE))
        components = [self._component(place) for place, _ in rows]
        super().__init__(bits, arb(1), [mass for _, mass in rows], components, error)

    def _component(self, k: arb) -> Component:
        first, second = (balls.ball(s, {self.k: k}) for s in self.family.parameters[:2])
        return self.family.component(first, second)

    def _steepness(self, k: arb) -> arb:
        found: arb = self.family.steepness.ball({self.k: k}).abs_upper()
        return found

    def _hull(self, start: int, stop: int) -> arb:
        return arb(self.values[start]).union(arb(self.values[stop - 1]))

    def _block(self, start: int, stop: int) -> _Block:
        mass, hull = sum(map(abs, self.masses[start:stop]), arb()), self._hull(start, stop)
        # The errors in the slope of a steep block are to be no more than those of a gentle one.
        size, kappa = stop - start, self._steepness(hull)
        excess = mass * (kappa / self._gentlest) ** 3 / self.allowed
        if excess < 1:
            return _Block(start, stop, 0, mass, kappa)
        bounds: list[arb] = []

        def margin(rho: int) -> arb:
            unit = PLUS_MINUS_ONE * hull.rad() * _ROOM / (2 * rho)
            box = {self.k: acb(hull.mid() + unit * (rho * rho + 1), unit * (rho * rho - 1))}
            parameters = (acb(balls.ball(s, box)) for s in self.family.parameters)
            loss, kappa = self.family.growth(*parameters)
            if not (loss.is_finite() and kappa.is_finite()):
                return arb.nan()
            bounds.append(kappa.upper())
            return loss.upper()

        long = size > _SHORT_BLOCK and excess.is_finite() and excess > 1
        if long and (found := fewest_points(margin, float(excess.log()), size - 1)):
            points = found[0] + found[0] % 2  # so that no root is rational, as the values are
            return _Block(start, stop, points, mass * found[1], max(bounds))
        return _Block(start, stop, size, arb(), arb())

    def _cut(self, block: _Block) -> Iterator[_Block]:
        """In halves, until an interpolant has no more points than those of its halves."""
        start, stop, points, *_ = block
        if not points or stop - start <= _SHORT_BLOCK:
            yield block
            return
        halves = [self._block(*ends) for ends in pairwise((start, (start + stop) // 2, stop))]
        if points < stop - start and points <= min(sum(h.points for h in halves), 4 * self._depth):
            yield block
        else:
            yield from (part for half in halves for part in self._cut(half))

    @cached_property
    def _depth(self) -> float:
        return float((sum(self.masses, arb()) / self.allowed).log())

    def _rule(self, block: _Block) -> Iterator[tuple[arb, arb]]:
        """A root r of T_n has the mass Σ w(t) T_n(t)/((t − r) T_n′(r)), by Lagrange's formula."""
        n, places, masses = block.points, map(arb, self.values[block.span]), self.masses[block.span]
        if n in (0, len(masses)):
            yield from zip(places, masses, strict=True) if n else ()
            return
        hull = self._hull(block.start, block.stop)
        centre, half = hull.mid(), hull.rad() * _ROOM
        ts = [(place - centre) / half for place in places]
        tops = [mass * (t.acos() * n).cos() for mass, t in zip(masses, ts, strict=True)]
        for i in progress(range(n), "points"):
            sine, root = arb.sin_cos_pi_fmpq(fmpq(2 * i + 1, 2 * n))
            mass = sum(map(truediv, tops, map(sub, ts, repeat(root))), arb())
            yield centre + half * root, mass * sine * (-1) ** i / n

    def derivatives(self, x: arb, order: int, *, wide: bool) -> list[arb]:
        """On a wide ball the slopes of the components cancel, so their Taylor series are added
        first. The last coefficient is Lagrange's remainder."""
        if not wide or order < 2:
            return super().derivatives(x, order, wide=wide)
        middle, step = x.mid(), x - x.mid()
        heights = [*map(mul, self.weights, (c.pdf(middle) for c in self.components))]
        slight, rest = sum(map(abs, heights), arb()) * _SLIGHT, [arb()] * 3
        near, whole = (arb_series([at, 1], prec=_TAYLOR_TERMS) for at in (middle, x))
        head = last = near * 0
        for component, height in zip(self.components, heights, strict=True):
            dlog = component.dlog(x)
            most = height * (dlog * step).exp()
            if not most.is_finite():  # the ball reaches a pole, where there is no series
                return [arb.nan()] * 3
            if abs(most) < slight:
                bend = most * (dlog * dlog + component.d2log(x))
                rest = [rest[0] + most, rest[1] + most * dlog, rest[2] + bend]
            else:
                head += _relative(component, near) * height
                last += _relative(component, whole) * most
        n = min(head.prec, last.prec) - 1
        taylor = arb_poly([*(head[i] for i in range(n)), last[n]])
        each = accumulate(range(2), lambda p, _: p.derivative(), initial=taylor)
        return [p(step) + more for p, more in zip(each, rest, strict=True)]

    @cached_property
    def density_errors(self) -> list[arb]:
        tails = {m: self.tail(self.family.steepness**m) for m in (1, 2, 3)}
        errors = (sum((b.error * b.steepness**m for b in self.blocks), tails[m]) for m in tails)
        return [PLUS_MINUS_ONE * error for error in errors]

    @cached_property
    def peaks(self) -> tuple[list[tuple[Component, arb]], arb]:
        """Runs of components, each with the most that it adds to g; and the most for the tail."""
        peak, found = self.family.peak, []
        if peak is None or any(mass < 0 for mass in self.masses):
            return [], arb.nan()
        for start, stop, *_ in self.blocks:
            cuts = sorted({start + (stop - start) * i // _RUNS for i in range(_RUNS + 1)})
            for a, b in pairwise(cuts):
                run = self._component(hull := self._hull(a, b))
                most, width = peak.ball({self.k: hull}).abs_upper(), run.hill()[1]
                most = most.min(1 / width.lower()) if width > 0 else most
                found.append((run, sum(self.masses[a:b], arb()) * most))
        return found, self.tail(peak)


class CountedMixture(FiniteMixture[_CountedNodes]):
    """`joint` is w(k) p(x | k), and `weights` is w on the axis of k. `total` sums a term."""

    guesses = True

    def __init__(
        self,
        x: Symbol,
        joint: Kernel,
        weights: Term,
        family: Family,
        total: Callable[[Term], Kernel],
    ) -> None:
        super().__init__(x, family)
        self.joint, self.weight, self.total = joint, weights.kernel, total
        ((self.k, self.axis),) = weights.region.axes.items()

    def _made(self, bits: int) -> _CountedNodes:
        with balls.working(bits + GUARD_BITS):
            return _CountedNodes(self, bits)

    def _values(self, bits: int) -> Sequence[Any] | None:
        """All of them; or, of a series, those before its terms look slight."""
        if isinstance(self.axis, Points):
            return self.axis.values
        if (whole := finite_range(self.axis)) or not isinstance(self.axis.lower, fmpq):
            return whole
        start, top = int(self.axis.lower.ceil()), arb()
        for size in (2**i for i in range(_MOST_DOUBLINGS if self.axis.upper is None else 0)):
            (last,) = heights(self.weight, self.k, [fmpq(start + size)])
            if last * size * 2 ** (bits + _BLOCK_BITS) < (top := top.max(last)):
                return range(start, start + size)
        return None

    def weighed(self, bits: int) -> tuple[Sequence[int | fmpq], list[arb], Callable[[Kernel], arb]]:
        """The values with their weights, and a bound on the sum of w·h over those that are left."""
        if (values := self._values(bits)) is None:
            raise AccuracyError(
                f"These digits of the distribution of {self.x} could not be certified, as the tail "
                f"of {self.k} is too long. Truncate its prior."
            )
        masses, cut = heights(self.weight, self.k, values), self.axis.upper is None
        if isinstance(self.axis, Points):
            masses = [*map(mul, masses, map(balls.ball, self.axis.weights))]

        def tail(h: Kernel) -> arb:
            rest = Region({self.k: Integers(values[-1] + fmpq(1))})
            with suppress(UnsolvedError, DivergenceError):
                return enclosure(self.total(Term(self.weight * h, rest)), _BOUND_BITS).abs_upper()
            return arb.nan()

        return values, masses, tail if cut else lambda _: arb()

    @property
    def is_within_reach(self) -> bool:
        """Whether a series is cut off soon enough, with a slight remainder."""
        with suppress(AccuracyError):
            return bool(self._roughest.total.rel_accuracy_bits() >= self._roughest.bits - 4)
        return False

    def ceiling(self, x: fmpq, side: int, bits: int) -> arb:
        found = self._at(bits)
        with balls.working(found.precision):
            runs, rest = found.peaks
            ahead = (most for run, most in runs if not run.dlog(arb(x)) * side < 0)
            return sum(ahead, rest + self.density(x, bits)[0]).upper()

    def sign_beside(self, x: fmpq, end: Scalar, bits: int) -> int:
        """Term by term, as the errors of the blocks have no bound at an end."""
        if self.axis.upper is None or not (values := self._values(bits)):
            return 0
        weights = self.axis.weights if isinstance(self.axis, Points) else [fmpq(1)] * len(values)
        with balls.working(bits + GUARD_BITS):
            box, found, near = arb(x).union(balls.ball(end)), arb(), self.slope(x, bits)
            at = {self.x: balls.ball(end)}
            alive = (i for i in (0, -1) if self.joint.ball(at | {self.k: arb(values[i])}) > 0)
            if (first := next(alive, None)) is None:
                return 0
            for k, weight in progress([*zip(values, weights, strict=True)][:: first or 1], "terms"):
                own = self._slope.ball({self.x: box, self.k: arb(k)})
                if not own.is_finite():  # as k·xᵏ⁻¹ is, at k = 0
                    own = slope(self.joint.subs({self.k: fmpq(k)}), self.x).ball({self.x: box})
                found += own * balls.ball(weight)
                if not found.rad() < abs(near):
                    return 0
            return side_of(found)

    def is_bounded_at(self, end: Scalar, side: int) -> bool | None:
        """The power of x in a component rises or falls with k, so the outermost two decide."""
        if not (values := self._values(0)) or self.axis.upper is None or not self._is_linear:
            return None
        if not all(mass > 0 for mass in self._roughest.masses):
            return None
        outermost = (self.joint.subs({self.k: fmpq(values[i])}) for i in (0, -1))
        return all(limit(kernel, self.x, end, side) is not None for kernel in outermost)

    @property
    def _is_linear(self) -> bool:
        return all(linear(s, self.k) for s in self.family.parameters[:2] if symbols_of(s))

    @cached_property
    def _slope(self) -> Kernel:
        return slope(self.joint, self.x)

    @cached_property
    def hill(self) -> Hill:
        """That of the middle component."""
        with balls.working(64):
            return Hill(*map(balls.midpoint, self._sample[len(self._sample) // 2].hill()))
