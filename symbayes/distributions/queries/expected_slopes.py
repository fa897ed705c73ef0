"""The minimum of an expected loss that falls and then rises, as the root of its slope."""

from __future__ import annotations

from contextlib import suppress

import sympy
from flint import arb, fmpq

from symbayes.algebra.cuts import point_between
from symbayes.algebra.evaluation import enclosure, sign
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Interval
from symbayes.distributions.queries.decisions import Beliefs
from symbayes.errors import (
    InputError,
    SymbayesError,
    UnsolvedError,
)
from symbayes.exact import balls
from symbayes.exact.scalars import (
    Expr,
    Scalar,
    Symbol,
    from_sympy,
    to_sympy,
)
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.roots import (
    COSTLY_BITS,
    ROOT_BITS,
    Bracket,
    CostlyRoot,
    IsolatedRoot,
    Residuals,
    algebraic_guess,
    nearby,
    side_of,
    solve,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record, replaced

_FARTHEST = 14  # steps, each eight times the last, in the search for a change of sign


def no_minimum(d: Symbol, why: str, *, or_many: bool = False) -> InputError:
    return InputError(
        f"The expected loss has no minimum{', or many' * or_many}: {why}. Use a loss that grows "
        f"as {d} moves away from the truth on either side."
    )


def many_minima(d: Symbol, where: str) -> InputError:
    return InputError(
        f"The Bayes estimate is not unique: the expected loss is least for every {d} {where}. "
        "Take any of them, or use a strictly convex loss such as the squared error."
    )


@record
class LevelSlope:
    """The d at which the expected slope of a convex loss changes sign, as a `RootProblem`."""

    beliefs: Beliefs
    slope: Expr
    d: Symbol
    domain: RangeMap

    @classmethod
    def of(cls, beliefs: Beliefs, slope: Expr, d: Symbol, axis: Interval) -> LevelSlope:
        """With a domain at whose ends the slope has opposite signs."""
        whole = cls(beliefs, slope, d, RangeMap(axis.lower, axis.upper))
        start, ends = nearby(point_between(axis.lower, axis.upper)), {}
        with balls.working(COSTLY_BITS):
            ends[side_of(whole.at(start))] = start
            for side, end in ((-1, axis.lower), (1, axis.upper)):
                for k in range(_FARTHEST * (side not in ends)):
                    far = start + side * 8**k
                    t = far if end is None else nearby(end) + (start - nearby(end)) / 8 ** (k + 1)
                    ends[side_of(whole.at(t))] = t
                    if side in ends:
                        break
                if side not in ends:
                    way = "increases" if side > 0 else "decreases"
                    raise no_minimum(d, f"it was not seen to rise again as {d} {way}", or_many=True)
        width = ends[1] - ends[-1]
        lower, upper = (
            ends[side] + side * width if end is None else end
            for side, end in ((-1, axis.lower), (1, axis.upper))
        )
        return cls(beliefs, slope, d, RangeMap(lower, upper))

    @property
    def name(self) -> str:
        return "the Bayes estimate"

    def expected(self, t: Scalar) -> Kernel:
        expr = self.slope.xreplace({self.d: to_sympy(t)})
        if not expr.has(*self.beliefs.variables):
            return as_kernel(from_sympy(expr))
        return self.beliefs.expectation(expr).kernel

    def at(self, t: fmpq) -> arb:
        kernel = self.expected(t)
        found: arb = kernel.ball()
        if kernel.closed and found.rel_accuracy_bits() < 8:
            with suppress(UnsolvedError):
                return enclosure(kernel, 30)
        return found

    def solved(self, bits: int, known: Bracket | None = None) -> Bracket:
        return solve(self.at, self.domain, bits, known and known.coordinates(self.domain))

    def residuals(self, near: fmpq) -> Residuals:
        return ((self.expected(near) + self._scale, self._scale),)

    @cached_property
    def _scale(self) -> Kernel:
        """A size that the slope reaches, as a residual of 0 has no digits to compare."""
        assert self.domain.lower is not None and self.domain.upper is not None
        a, b = nearby(self.domain.lower), nearby(self.domain.upper)
        slopes = (nearby(self.expected(t), 8) for t in ((3 * a + b) / 4, (a + 3 * b) / 4))
        return as_kernel(1 + int(max(map(abs, slopes)).ceil()))

    def linearised(self, near: Scalar, box: arb) -> tuple[Kernel, arb] | None:
        return None

    def place(self) -> Kernel:
        """All the minima lie in a bracket, so one that will not narrow shows a level stretch."""
        assert self.domain.lower is not None and self.domain.upper is not None
        closed = self.expected(point_between(self.domain.lower, self.domain.upper)).closed
        bits = ROOT_BITS if closed else COSTLY_BITS
        bracket = self.solved(bits)
        if bracket.high - bracket.low > nearby(self.domain.upper - self.domain.lower) / 2 ** (
            bits // 2
        ):
            raise many_minima(self.d, "in a range, as far as certified digits can tell")
        if closed and (guess := algebraic_guess(bracket)) is not None:
            with suppress(SymbayesError):
                if self._is_minimum(guess):
                    return as_kernel(guess)
        return as_kernel((IsolatedRoot if closed else CostlyRoot)(self, bracket))

    def _is_minimum(self, t: Scalar) -> bool:
        """Whether the slopes from the left and from the right have 0 between them."""
        from_left = replaced(
            self, slope=self.slope.replace(sympy.Lt, sympy.Le).replace(sympy.Gt, sympy.Ge)
        )
        return sign(from_left.expected(t)) <= 0 <= sign(self.expected(t))


class LevelEnds(LevelSlope):
    """The same for the chance of missing an interval, whose two ends stand as the `slope`."""

    def expected(self, t: Scalar) -> Kernel:
        lower, upper = (
            self.beliefs.univariate.density(from_sympy(end.xreplace({self.d: to_sympy(t)}))).kernel
            for end in self.slope
        )
        return lower - upper
