"""The integral of independent densities over bounds on one sum, as a factor of a kernel."""

from collections.abc import Callable
from typing import Self

from flint import arb

from symbayes.algebra.kernel import Factor, Kernel
from symbayes.algebra.regions import Region
from symbayes.algebra.terms import Term
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.integration.separation import Separation, separated, standardised
from symbayes.numerics.convolution.pairs import PairSum
from symbayes.runtime.records import record

_FORGONE_BITS = 16  # of the working precision, that the result need not have
_LEAST_BITS = 48  # that the series must be able to give


def _whole(term: Term) -> Term:
    return Term(term.kernel, Region(term.region.axes, (), term.region.simplices))


def _bounds(term: Term) -> tuple[Separation, ...]:
    """Its conditions, if they all bound one sum."""
    conditions = term.region.conditions
    if not conditions or any(c.relation == "==" for c in conditions):
        return ()
    if (variables := standardised(_whole(term))) is None:
        return ()
    bounds = tuple(filter(None, (separated(c.scalar, variables) for c in conditions)))
    if len(bounds) < len(conditions):
        return ()
    sums = {(b.total, c.symbols) for b, c in zip(bounds, conditions, strict=True)}
    return bounds if len(sums) == 1 else ()


def bounds_a_pair(term: Term) -> bool:
    return any(isinstance(bound.total, PairSum) for bound in _bounds(term))


@record
class ConvolvedIntegral(Factor):
    """The integral of one term: its `whole` without the conditions, times their probability."""

    terms: tuple[Term, ...]
    whole: Kernel
    bounds: tuple[Separation, ...]

    @classmethod
    def of(cls, term: Term, value: Callable[[Term], Kernel]) -> Self | None:
        """If its conditions bound one sum. `value` integrates independent variables."""
        bounds = _bounds(term)
        if not bounds or bounds[0].total.series(_LEAST_BITS) is None:
            return None
        return cls((term,), value(_whole(term)), bounds)

    @property
    def closed(self) -> bool:
        return False

    def ball(self, at: Point) -> arb:
        """The series' error is absolute, so a small probability takes a longer one."""
        bits = wanted = balls.precision() - _FORGONE_BITS
        found = None
        while (series := self.bounds[0].total.series(bits)) is not None:
            with balls.working(bits + 96):
                low, high = arb(), arb(1)
                for bound in self.bounds:
                    share = bound.below(series, {})
                    above = balls.sign(bound.weight) > 0
                    low, high = (low.max(share), high) if above else (low, high.min(share))
                found = (high - low).max(arb())
            if found.rel_accuracy_bits() >= wanted - 4 or bits > wanted + 1000:
                break
            bits += max(wanted - found.rel_accuracy_bits(), 16) if found > 0 else bits
        if found is None:
            raise UnsolvedError(
                "This probability is an integral over three or more variables, and so many of its "
                "digits could not be certified. Ask for fewer digits."
            )
        return found * self.whole.ball()
