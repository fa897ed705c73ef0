"""A variable that is a function of other parameters, as in PointMass(2*x), on its own range."""

import math
from collections.abc import Iterator
from dataclasses import replace

import sympy
from flint import fmpq

from symbayes.algebra.expressions import BRANCHING
from symbayes.algebra.regions import Interval, Points
from symbayes.algebra.terms import Term, possible
from symbayes.errors import DivisionError
from symbayes.exact.scalars import NO_SYMBOLS, Scalar, Symbol, to_sympy
from symbayes.integration.inversion import from_the_right, inverted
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
            yield from [cell] if (found := _inverted(x, cell)) is None else found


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
    axis = term.region.axes[x]
    assert isinstance(axis, Points)
    value = axis.values[0]
    region = replace(term.region, axes={u: a for u, a in term.region.axes.items() if u != x})
    rest = Term(term.kernel, region).subs({x: value})
    found = rest and inverted(x, value, rest)
    return [from_the_right(branch.term, x) for branch in found[1]] if found else None


def is_implicit(x: Symbol, term: Term) -> bool:
    """Whether x is a smooth function of several continuous variables, or of one that cannot be
    solved for; and there are no others."""
    held, axes = sources(x, term), term.region.axes
    if not held or term.symbols != axes.keys():
        return False
    axis = axes[x]
    assert isinstance(axis, Points)
    smooth = all(isinstance(a, Interval) for u, a in axes.items() if u != x)
    if not smooth or len(axis.values) > 1 or to_sympy(axis.values[0]).has(*BRANCHING):
        return False
    return len(held) > 1 or (_is_analytic(axis.values[0]) and _has_no_inverse(x, term))


def _is_analytic(value: Scalar) -> bool:
    """Unlike floor(u), it takes no value with any probability."""
    calls = (f.func for f in to_sympy(value).atoms(sympy.Function) if f.free_symbols)
    return all(f in (sympy.exp, sympy.log, sympy.sin, sympy.cos, sympy.atan) for f in calls)


def _has_no_inverse(x: Symbol, term: Term) -> bool:
    return any(sources(x, branch) for branch in pushforward(x, term))
