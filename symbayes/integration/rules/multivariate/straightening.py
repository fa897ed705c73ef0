"""A region of two variables with a slanting edge, made into rectangles for quadrature."""

from collections.abc import Iterator
from typing import NamedTuple, Self

from flint import fmpq

from symbayes.algebra.cuts import slices
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Axis, Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import Scalar, Symbol, unused_symbols, variable
from symbayes.integration.rule import JointRule
from symbayes.runtime.records import record


class _Change(NamedTuple):
    image: Scalar
    jacobian: Scalar
    axis: Interval


def _change(axis: Axis, u: Scalar) -> _Change:
    """The substitution that gives a range constant ends."""
    zero, one = fmpq(0), fmpq(1)
    if axis.lower is None:
        if axis.upper is None:
            return _Change(u, one, Interval())
        return _Change(axis.upper - u, one, Interval(zero))
    if axis.upper is None:
        return _Change(axis.lower + u, one, Interval(zero))
    width = axis.upper - axis.lower
    return _Change(axis.lower + width * u, width, Interval(zero, one))


def _sharpness(term: Term, x: Symbol) -> fmpq:
    """The total of the powers that hold x. Rescaling a sharp peak makes it a slanting ridge."""
    powers = term.kernel.split(frozenset({x}))[0].powers.values()
    return sum((abs(e) for e in powers if isinstance(e, fmpq)), fmpq())


@record
class Straightening(JointRule):
    """∫ f(x) dx from a(y) to b(y) = (b − a) ∫₀¹ f(a + (b − a) u) du."""

    term: Term
    x: Symbol
    images: tuple[Scalar, ...]
    rectangles: tuple[Term, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region = term.region
        smooth = all(isinstance(axis, Interval) for axis in region.axes.values())
        slanting = any(len(c.symbols) == 2 for c in region.conditions)
        if keep or region.simplices or term.symbols != region.variables:
            return None
        if not (smooth and slanting and len(region.axes) == 2):
            return None
        (u,) = unused_symbols(["u"], {x.name for x in region.axes})
        options = ((x, ranges) for x in region.axes if (ranges := slices(region, x)))
        for x, ranges in sorted(options, key=lambda o: (len(o[1]), _sharpness(term, o[0])))[:1]:
            changes = [_change(axis, variable(u)) for axis, _ in ranges]
            rectangles = tuple(
                Term(term.kernel.subs({x: c.image}) * c.jacobian, rest.along(u, c.axis))
                for c, (_, rest) in zip(changes, ranges, strict=True)
            )
            return cls(term, x, tuple(c.image for c in changes), rectangles)
        return None

    @property
    def value(self) -> Kernel:
        return ONE

    @property
    def remainder(self) -> tuple[Term, ...]:
        return self.rectangles

    def steps(self) -> Iterator[Step]:
        x = show(variable(self.x))
        if len(self.images) > 1:
            yield step(
                ("Cut the region into pieces, and rescale ", x, " to constant limits in each.")
            )
        else:
            reason = (
                "Put ",
                quoted(self.images[0]),
                " for ",
                x,
                ", so that the limits are constants.",
            )
            yield step(reason, show_integral([self.term]), show_integral(self.rectangles))
