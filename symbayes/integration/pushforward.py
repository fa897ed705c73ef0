"""A variable that is a function of other parameters, as in PointMass(2*x), on its own range."""

import math
from collections.abc import Iterator

from flint import fmpq

from symbayes.algebra.cuts import fold
from symbayes.algebra.kernel import power
from symbayes.algebra.regions import Condition, Interval, Points, Region
from symbayes.algebra.signs import may_vanish
from symbayes.algebra.terms import Term, possible
from symbayes.errors import DivisionError
from symbayes.exact.factoring import factor
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import NO_SYMBOLS, Scalar, Symbol, symbols_of, variable
from symbayes.integration.rules.discrete.finite import finite_points

_ENUMERATED_VALUES = 2000  # of the finite parameters, each of which gives a term


def sources(x: Symbol, term: Term) -> frozenset[Symbol]:
    """The other variables that the values or weights of x are written in."""
    axis = term.region.axes[x]
    return axis.symbols & term.region.variables if isinstance(axis, Points) else NO_SYMBOLS


def pushforward(x: Symbol, term: Term) -> Iterator[Term]:
    """Terms that give x the same distribution, and have no `sources` if that can be arranged."""
    axis = term.region.axes[x]
    if not (isinstance(axis, Points) and sources(x, term)):
        yield term
        return
    for value, weight in zip(axis.values, axis.weights, strict=True):
        one = Term(term.kernel * weight, term.region.along(x, Points((value,), (fmpq(1),))))
        for cell in _enumerated(x, one):
            yield from _inverted(x, cell) or [cell]


def _enumerated(x: Symbol, term: Term) -> list[Term]:
    """A term for each joint value of the finite sources."""
    axes = ((k, finite_points(a)) for k, a in term.region.axes.items() if k in sources(x, term))
    finite = {k: points for k, points in axes if points is not None}
    if (
        not finite
        or math.prod(len(points.values) for points in finite.values()) > _ENUMERATED_VALUES
    ):
        return [term]
    k, points = finite.popitem()
    (alive,) = possible([term])
    try:
        pairs = zip(points.values, points.weights, strict=True)
        found = [t * weight for value, weight in pairs if (t := alive.subs({k: value}))]
    except DivisionError:
        return [term]
    return [cell for t in found if t.kernel.coefficient for cell in _enumerated(x, t)]


def _inverted(x: Symbol, term: Term) -> list[Term] | None:
    """The density of x = (a + bu)/(c + du), by a change of variable from a continuous source u."""
    region, axis = term.region, term.region.axes[x]
    assert isinstance(axis, Points)
    gap = factor(variable(x) - axis.values[0])[1]
    numerator = next(f for f in gap if x in symbols_of(f))
    for u, own in region.axes.items():
        line = linear(numerator, u) if isinstance(own, Interval) else None
        if line is None or not line[1] or any(u in shares for shares in region.simplices):
            continue
        (p0, p1), (q0, q1) = (_coefficients(s, x) for s in line)
        if may_vanish(determinant := p0 * q1 - p1 * q0, region):
            continue
        inside = region.where(Region({u: own}).facts()).along(x, Interval())
        if (moved := Term(term.kernel, inside).subs({u: -line[0] / line[1]})) is None:
            continue
        jacobians = (
            Term(power(line[1], -2) * d, Region(conditions=(Condition(d, ">"),)))
            for d in (determinant, -determinant)
        )
        signed = (moved * jacobian for jacobian in jacobians)
        return [Term(t.kernel, cell) for t in signed for cell in fold(t.region)]
    return None


def _coefficients(s: Scalar, x: Symbol) -> tuple[Scalar, Scalar]:
    line = linear(s, x)
    assert line is not None
    return line
