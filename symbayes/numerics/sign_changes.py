"""Where a function of one variable is positive, when its zeros have no closed form."""

from functools import lru_cache

from flint import arb, fmpq

from symbayes.algebra.evaluation import compare
from symbayes.algebra.kernel import Kernel, as_kernel, exponential
from symbayes.algebra.regions import Interval
from symbayes.exact import balls
from symbayes.exact.polynomials import split, substitute
from symbayes.exact.scalars import Poly, Scalar, Symbol, content
from symbayes.numerics import level_sets
from symbayes.numerics.asymptotics.ends import limit
from symbayes.numerics.extrema import Knot, MonotoneInterval, monotone_intervals
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.roots import ROOT_BITS, Bracket, IsolatedRoot, Residuals, solve
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared


def positive_on(s: Scalar, x: Symbol, axis: Interval) -> list[Interval]:
    """The parts of an axis, from left to right. It crosses 0 once at most between two turns.

    It must be continuous inside. `UnsolvedError` if its turns are not certified.
    """
    f, constant = split(s, frozenset({x}))
    if isinstance(f, Poly):  # so that every level shares one curve, of moderate height
        unit = abs(content(f))
        s, f, constant = s / unit, f / unit, constant / unit
    level, intervals = exponential(-constant), _intervals(f, x, axis.lower, axis.upper)
    knots = {knot for one in intervals for knot in (one.left, one.right)}
    sides = {knot: _side(knot, level) for knot in knots}
    spans = level_sets.above(intervals, sides, 0)
    zeros = {one: Zero(s * one.sign, x, one.domain) for one in level_sets.crossed(spans)}
    roots = {one: IsolatedRoot(zero, zero.rough).exact() for one, zero in zeros.items()}
    return [Interval(*ends) for ends in level_sets.placed(spans, roots)]


@lru_cache(maxsize=16)
def _intervals(
    f: Scalar, x: Symbol, lower: Scalar | None, upper: Scalar | None
) -> list[MonotoneInterval]:
    """They serve every level of a search. No tail is low enough to pass over."""
    return monotone_intervals([(lower, upper, (exponential(f),))], x, fmpq())


def _side(knot: Knot, level: Kernel) -> int:
    curve = knot.curve
    if knot.side:
        height = limit(curve.kernel, curve.x, knot.place, knot.side)
    else:
        height = curve.kernel.subs({curve.x: knot.place})  # type: ignore[dict-item]
    return 1 if height is None else compare(height, level)


@compared
class Zero:
    """The one point in a range at which a scalar passes from negative to positive."""

    scalar: Scalar
    x: Symbol
    domain: RangeMap

    @cached_property
    def rough(self) -> Bracket:
        return self.solved(ROOT_BITS)

    @cached_property
    def name(self) -> str:
        with balls.working(ROOT_BITS):
            return f"{self.x.name} near {arb(self.rough.middle).str(4, radius=False)}"

    def _at(self, t: fmpq) -> arb:
        with balls.working(max(balls.precision(), t.height_bits()) + 32):
            found: arb = balls.ball(self.scalar, {self.x: arb(t)})
        return found.asinh()

    def solved(self, bits: int, known: Bracket | None = None) -> Bracket:
        return solve(self._at, self.domain, bits, known and known.coordinates(self.domain))

    def residuals(self, near: fmpq) -> Residuals:
        return ((exponential(substitute(self.scalar, {self.x: near})), as_kernel(1)),)

    def linearised(self, near: Scalar, box: arb) -> None:
        """Its short roots are not sought."""
