"""An endless count that a condition ties to one other variable, as in kt > 1."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import sympy
from flint import arb, fmpq

from symbayes import limits
from symbayes.algebra.formulas import expression
from symbayes.algebra.inequalities import FALSE, Facts, Sign, every
from symbayes.algebra.kernel import ZERO, Base, Factor, Gamma, Kernel, as_kernel
from symbayes.algebra.projection import somewhere
from symbayes.algebra.regions import Condition, Integers, Points, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal, show
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.errors import DivergenceError, DivisionError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import Expr, Scalar, Symbol, as_integer, to_sympy, variable
from symbayes.integration.rule import JointRule
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

_MOST_FIBRES = 4000
_USUAL_BITS = 128
_REMEDY = "Give the count an upper limit, or ask for fewer digits."


@record
class Fibres(JointRule):
    """Σₖ ∫ f over a region is the terms before K, plus at most Σ from K of ∫ |f| over all of t."""

    series: _Series
    empty: bool = False

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region = term.region
        if keep or not region.conditions or term.symbols != region.variables:
            return None
        if len(region.axes) != 2 or any(isinstance(a, Points) for a in region.axes.values()):
            return None
        if not all(
            _keeps_sign(b, e, Region(region.axes)) for b, e in term.kernel.flat.powers.items()
        ):
            return None
        for k, axis in region.axes.items():
            lower = as_integer(axis.lower)
            if isinstance(axis, Integers) and axis.upper is None and lower is not None:
                series = _Series(term, k, lower)
                if _is_empty(region):
                    return cls(series, empty=True)
                if series.is_feasible():
                    return cls(series)
        return None

    @property
    def value(self) -> Kernel:
        return ZERO if self.empty else as_kernel(self.series)

    def steps(self) -> Iterator[Step]:
        if self.empty:
            yield step(
                "No values meet all the conditions.", show_integral(self.series.terms), show(0)
            )
            return
        reason = (
            *("No closed form is known. Take the first values of ", show(variable(self.series.k))),
            " in turn. The others cannot give more than they would without the condition, and "
            "that bound certifies the digits.",
        )
        yield step(reason, show_integral(self.series.terms), decimal(self.value))


def _is_empty(region: Region) -> bool:
    """Whether that is proved. No count of terms could show that a sum is exactly zero."""
    met = every(map(Sign.of, region.conditions))
    try:
        return somewhere(met, region, Facts(), weighted=False) == FALSE
    except UnsolvedError:
        return False


def _keeps_sign(base: Base, e: Scalar, region: Region) -> bool:
    n = as_integer(e)
    if n is not None and n % 2 == 0:
        return True
    if isinstance(base, Factor):
        return sign_on(base.argument, region) == 1 if isinstance(base, Gamma) else base.positive
    return sign_on(base, region) in ((1,) if n is None else (1, -1))


def _gate(condition: Condition) -> Expr:
    """Its indicator. SymPy would take a `Piecewise` outside the integral that binds its symbols."""
    s = to_sympy(condition.scalar)
    if condition.relation == "==":
        return sympy.KroneckerDelta(s, 0)
    return sympy.Heaviside(s, int(condition.accepts(0)))


def _integral(term: Term | None) -> Kernel:
    from symbayes.integration.engine import integrate  # which lists this rule

    return ZERO if term is None else integrate([term]).kernel


@record
class _Series(Factor):
    term: Term
    k: Symbol
    lower: int

    @property
    def closed(self) -> bool:
        return False

    @property
    def remark(self) -> str:
        return "No closed form is known for this series."

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining sum, for the floating-point check."""
        return (self.term,)

    def exact(self) -> Scalar:
        found = expression(self.term.kernel) * math.prod(map(_gate, self.term.region.conditions))
        for x, axis in sorted(self.term.region.axes.items(), key=lambda item: item[0] == self.k):
            ends = ((axis.lower, -sympy.oo), (axis.upper, sympy.oo))
            span = (x, *(far if end is None else to_sympy(end) for end, far in ends))
            found = (sympy.Sum if axis.discrete else sympy.Integral)(found, span)
        return variable(found)

    def is_feasible(self) -> bool:
        """Whether the first terms have values, and the rest falls fast enough for digits."""
        try:
            self._fibre(self.lower + 1)
            whole, rest = self._bound(self.lower), self._bound(self.lower + _MOST_FIBRES // 2)
        except (UnsolvedError, DivergenceError, DivisionError):
            return False
        with balls.working(64):
            return bool(abs(rest.ball()) < abs(whole.ball()) * arb(2) ** -_USUAL_BITS)

    @cached_property
    def _fibres(self) -> dict[int, Kernel]:
        return {}

    def _fibre(self, k: int) -> Kernel:
        if k not in self._fibres:
            self._fibres[k] = _integral(self.term.subs({self.k: fmpq(k)})).flat
        return self._fibres[k]

    def _bound(self, start: int) -> Kernel:
        region = replace(self.term.region, conditions=()).along(self.k, Integers(fmpq(start)))
        return _integral(Term(self.term.kernel, region))

    def ball(self, at: Point) -> Ball:
        found, stop, tiny = arb(), self.lower, arb(2) ** -balls.precision()
        # The region may be empty, and no count of terms gives a zero any relative accuracy.
        unseen = self._bound(self.lower).ball().abs_lower() * tiny
        while True:
            start, stop = stop, stop + 8 + (stop - self.lower) // 3
            limits.require(stop - self.lower, _MOST_FIBRES, "terms of a series", _REMEDY)
            found += sum(self._fibre(k).ball() for k in progress(range(start, stop), "terms"))
            rest = self._bound(stop).ball().abs_upper()
            if rest <= max(found.rad(), tiny * (unseen if found.is_zero() else found.abs_lower())):
                return found + rest.union(-rest)
