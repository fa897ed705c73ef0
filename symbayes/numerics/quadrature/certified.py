"""An integral that is known by its certified digits, and by a closed form if SymPy has one."""

from __future__ import annotations

from dataclasses import field
from itertools import pairwise
from typing import Any

import sympy
from flint import arb, fmpq

from symbayes import limits
from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import roots_within
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import Factor, Kernel, as_kernel, exponential, total
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Node
from symbayes.errors import DivergenceError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    digits_of,
    from_sympy,
    to_sympy,
    variable,
)
from symbayes.integration.sympy_integrator import NONE_KNOWN, TOO_SLOW, Finding, ask, foregone
from symbayes.numerics.quadrature import gauss_legendre, nodes, tail_bounds
from symbayes.numerics.quadrature.forms import extreme_peak, with_rising_factorials
from symbayes.numerics.quadrature.half_ranges import arms
from symbayes.numerics.quadrature.nodes import HalfRangeIntegrand
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared

_SPARE_BITS = 19  # of the working precision, that the result need not have
_GUARD_BITS = 40  # for a logarithm of the order of 10^12, and for cancellation
_LEAST_BITS = {1: 87, 2: 0}  # on a line a sign costs nearly as much as the 15 digits that follow
_USUAL_BITS = 256  # the constants of nodes are made so precise that they seldom need making again
_FAR_OUT = (64, 4096)  # values of t from which the ends are examined
_FEWEST_EVALUATIONS = 10_000
_SHORT_DIGITS = 200


@compared
class Certified(Factor):
    """The integral of a kernel over one or two intervals, with no other symbol in it."""

    kernel: Kernel
    axes: dict[Symbol, Interval] = field(hash=False)

    @property
    def terms(self) -> tuple[Term, ...]:
        return (Term(self.kernel, Region(self.axes)),)

    @property
    def closed(self) -> bool:
        return False

    @cached_property
    def positive(self) -> bool:
        return all(nodes.sign(arm.f) > 0 for arm in self._arms)

    @property
    def remark(self) -> str:
        return self.finding.remark

    def give_up(self) -> None:
        vars(self).setdefault("finding", foregone(self.kernel.flat) or TOO_SLOW)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_arms"}

    def exists(self) -> bool:
        """Whether it can be shown to be finite; `DivergenceError` if it is shown not to be."""
        with balls.working(128):
            dimension = len(self.axes)
            ends = [_converges(arm, dimension) for arm in self._arms]
            if False in ends:
                raise DivergenceError(
                    f"the integral over {' and '.join(map(str, self.axes))} diverges"
                )
            if dimension == 1 and None in ends:
                return False
            if dimension == 1 and all(arm.is_regular for arm in self._arms):
                return True
            return gauss_legendre.is_finite(self._arms, dimension, self._budget() / 10)

    def ball(self, at: Point) -> Ball:
        bits = max(balls.precision(), _LEAST_BITS[len(self.axes)])
        with balls.working(bits + _GUARD_BITS):
            made = self._arms if balls.precision() <= _USUAL_BITS else self._written()
            found = gauss_legendre.integrate(
                made, len(self.axes), bits - _SPARE_BITS, self._budget()
            )
        height = self._peak[1]
        with balls.working(bits + int(4 * digits_of(height))):
            return found * balls.ball(height).exp()

    @cached_property
    def _peak(self) -> tuple[Scalar | None, Scalar]:
        return extreme_peak(self.kernel.flat.exponent, self.axes)

    def ball_once(self) -> Ball:
        """The last ball serves again if it happens to be as good as a new one need be."""
        _, found = self.__dict__.get("_ball", (0, None))
        if found is not None and found.rel_accuracy_bits() >= balls.precision() - _SPARE_BITS - 3:
            return found
        return super().ball_once()

    @cached_property
    def _arms(self) -> list[HalfRangeIntegrand]:
        with balls.working(_USUAL_BITS):
            return self._written()

    def _written(self) -> list[HalfRangeIntegrand]:
        peak, height = self._peak
        kernel = with_rising_factorials(self.kernel.flat * exponential(-height))
        if len(self.axes) > 1:
            return arms(kernel, self.axes)
        ((x, axis),) = self.axes.items()
        pieces = (
            [axis] if peak is None else [Interval(axis.lower, peak), Interval(peak, axis.upper)]
        )
        whole = [arm for p in pieces for arm in arms(kernel, {x: p})]
        if all(arm.is_regular for arm in whole):
            return whole
        # A singularity inside is made the end of two arms.
        singular = (b for b, e in kernel.powers.items() if (as_integer(e) or -1) < 0)
        for base in (b for b in singular if isinstance(b, Poly)):
            ends = ([p.lower, *(roots_within(base, x, p) or ()), p.upper] for p in pieces)
            pieces = [Interval(a, b) for row in ends for a, b in pairwise(row)]
        return [arm for p in pieces for arm in arms(kernel, {x: p})] if pieces[1:] else whole

    def _budget(self) -> float:
        """How many times the integrand may be evaluated."""
        slowness = max(1, balls.precision() / _USUAL_BITS) ** 1.5
        cost = nodes.cost(self._arms[0].f)
        return float(max(limits.QUADRATURE_OPERATIONS / cost, _FEWEST_EVALUATIONS) / slowness)

    @cached_property
    def finding(self) -> Finding:
        """What SymPy's general integrator makes of it."""
        plain = NONE_KNOWN if len(self.axes) > 1 else foregone(self.kernel.flat)
        return plain or ask(self.posed.function, self.posed.limits[0], as_kernel(self))

    @cached_property
    def posed(self) -> Integral:
        ranges = [(x, _end(a.lower, -1), _end(a.upper, 1)) for x, a in self.axes.items()]
        integral = Integral(expression(self.kernel), *ranges)
        integral.kernel = as_kernel(self)
        return integral

    def exact(self) -> Scalar:
        value = self.finding.value
        return variable(self.posed) if value is None else value

    def digits(self) -> float:
        return 1 + len(self.kernel.powers)

    def node(self) -> Node:
        value = self.finding.value
        short = value is not None and digits_of(value) < _SHORT_DIGITS
        return show(value) if value is not None and short else show_integral(self.terms)


def _converges(arm: HalfRangeIntegrand, dimension: int) -> bool | None:
    if arm.root:
        return True
    verdicts = (tail_bounds.converges(arm.f, [(arb(t), None)] * dimension) for t in _FAR_OUT)
    return next((verdict for verdict in verdicts if verdict is not None), None)


def _end(end: Scalar | None, side: int) -> Expr:
    return side * sympy.oo if end is None else to_sympy(end)


class Integral(sympy.Integral):  # type: ignore[misc]
    """SymPy's unevaluated integral, whose digits come from certified quadrature."""

    @cached_property
    def kernel(self) -> Kernel:
        """Read from the expression, where SymPy or pickle has made a copy."""
        axes = {
            x: Interval(*(None if end.is_infinite else from_sympy(end) for end in ends))
            for x, *ends in self.limits
        }
        terms = (
            Term(t.kernel, t.region & Region(axes)) for t in terms_of_expression(self.function)
        )
        pieces = (cell for term in terms for cell in cells(term))
        return total(as_kernel(Certified(p.kernel, dict(p.region.axes))) for p in pieces)

    def enclose(self) -> Ball:
        return self.kernel.ball()

    def _eval_evalf(self, prec: int) -> Expr | None:
        if self.free_symbols:
            return None
        middle: fmpq = balls.midpoint(enclosure(self.kernel, prec))
        return sympy.Float(to_sympy(middle), precision=prec)
