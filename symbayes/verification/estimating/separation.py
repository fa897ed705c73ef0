"""A sum or integral over several variables, as products of the fewest dimensions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias, TypeVar

from flint import fmpq

from symbayes.verification.estimating.cubature import cubature
from symbayes.verification.estimating.formulas import (
    NOUGHT,
    UNIT,
    Cases,
    Constant,
    Formula,
    LinearCombination,
    Powers,
    Variable,
    plus,
    powers_of,
    product,
    times,
    whole,
)
from symbayes.verification.estimating.integrals import (
    Axes,
    AxisIntegral,
    PointAxis,
    RangeAxis,
    nesting,
)
from symbayes.verification.estimating.rescaling import rescaled
from symbayes.verification.estimating.transcendental import Exp

T = TypeVar("T")
_Groups: TypeAlias = dict[frozenset[Variable] | None, list[T]]

_MIXTURE_PARTS = 64  # of a product of mixtures, each of which costs a quadrature


def _separated(powers: Powers) -> Powers:
    """The factors, with exp(u + v) as exp(u)·exp(v) where u and v hold different variables."""
    found: list[tuple[Formula, Formula]] = []
    for base, e in powers:
        if type(base) is Exp and isinstance(
            exponent := _distributed(base.parts[0]), LinearCombination
        ):
            groups: dict[frozenset[Variable], list[tuple[fmpq, Formula]]] = {}
            for term in exponent.terms:
                groups.setdefault(term[1].variables, []).append(term)
            found += [(Exp(LinearCombination(terms)), e) for terms in groups.values()]
        else:
            found.append((base, e))
    return found


def _distributed(f: Formula) -> Formula:
    """t(x + y + z) as tx + ty + tz, for a sum of three variables or more."""
    powers = powers_of(f)
    for i, (base, e) in enumerate(powers):
        if isinstance(base, LinearCombination) and whole(e) == 1 and len(base.variables) > 2:
            rest = product([*powers[:i], *powers[i + 1 :]])
            return (
                f
                if base is f
                else LinearCombination([(c, times(term, rest)) for c, term in base.terms])
            )
    return f


def _mixture(body: Formula, axes: Axes) -> list[Formula]:
    """The body as a sum. Each part of a mixture has a peak of its own, which the rest may hide."""
    ranges = {x for x, axis in axes.items() if isinstance(axis, RangeAxis)}
    parts: list[Formula] = [UNIT]
    others = []
    for base, e in powers_of(body):
        terms = (
            base.terms
            if isinstance(base, LinearCombination) and base.wide and whole(e) == 1
            else ()
        )
        pieces = [times(Constant(c), part) for c, f in terms for part in _mixture(f, axes)]
        # The parts of a difference may diverge though it does not.
        signed = any(
            isinstance(b, Constant) and b.value < 0 for f in pieces for b, _ in powers_of(f)
        )
        few = len(parts) == 1 or len(parts) * len(pieces) <= _MIXTURE_PARTS
        if pieces and few and not signed and ranges & base.variables:
            parts = [times(part, piece) for part in parts for piece in pieces]
        else:
            others.append((base, e))
    return [times(part, product(others)) for part in parts]


def integral(body: Formula, axes: Axes, conditions: Sequence[Cases] = ()) -> Formula:
    """The sum or integral of the body over all the axes, where no condition is zero."""
    return plus(*(_product(part, axes, conditions) for part in _mixture(body, axes)))


def _product(body: Formula, axes: Axes, conditions: Sequence[Cases]) -> Formula:
    """The integral as a product of one for each group of variables that are tied together."""
    factors = []
    for f, e in _separated(powers_of(body)):
        if isinstance(f, Cases) and e is UNIT and {*f.parts[1:]} == {NOUGHT, UNIT}:
            conditions = [*conditions, f]
        else:
            factors.append((f, e))
    links = [f.variables | e.variables for f, e in factors] + [c.variables for c in conditions]
    links += (frozenset({x}).union(*(p.variables for p in axis.parts)) for x, axis in axes.items())
    group = {x: frozenset({x}) for x in axes}
    for link in links:
        tied = frozenset().union(*{group[x] for x in link if x in axes})
        group |= dict.fromkeys(tied, tied)

    def by_group(items: Iterable[T], links: Iterable[frozenset[Variable]]) -> _Groups[T]:
        found: _Groups[T] = defaultdict(list)
        for item, link in zip(items, links, strict=False):
            found[next((group[x] for x in link if x in axes), None)].append(item)
        return found

    held, bounds = by_group(factors, links), by_group(conditions, links[len(factors) :])
    integrals = []
    for key, xs in by_group(axes, group.values()).items():
        own = {x: axes[x] for x in xs}
        nested = _nested(held[key], own, bounds[key])
        hard = nested.dimensions > 2 and len(own) > 2 and not bounds[key]
        integrals.append((hard and cubature(held[key], own)) or nested)
    # The other factors need not be defined where a condition or an integral is zero.
    return times(*bounds[None], *integrals, product(held[None]))


def _nested(factors: Powers, axes: Axes, conditions: Sequence[Cases]) -> Formula:
    """One variable at a time, over the factors that hold it; the least entangled goes first."""
    left = dict(axes)

    def plan(x: Variable) -> tuple[tuple[object, ...], Formula]:
        """The integral over x, after a key that is least for the best to take first."""
        axis = left[x]
        body = product([(f, e) for f, e in factors if x in f.variables or x in e.variables])
        own = [c for c in conditions if x in c.variables]
        waited_for = any(x in p.variables for other in left.values() for p in other.parts)
        ties = len(body.variables.union(*(c.variables for c in own)) & left.keys())
        key = waited_for, ties, nesting(body), 2 if isinstance(axis, PointAxis) else axis.whole
        # A lone integral is left to plain quadrature, which assumes nothing of its form.
        inner = len(left) > 1 or len(body.variables) > 2
        if inner and not own and not waited_for and (found := rescaled(x, axis, body)):
            return (0, found.rank, key), found.formula
        return (1, key), AxisIntegral(x, axis, own, body)

    plans: dict[Variable, tuple[tuple[object, ...], Formula]] = {}
    while left:
        plans = {x: plans.get(x) or plan(x) for x in left}
        x = min(left, key=lambda x: plans[x][0])
        inner = plans[x][1]
        touched = inner.variables.union(*(p.variables for p in left.pop(x).parts))
        plans = {y: p for y, p in plans.items() if y not in touched and len(left) > 1}
        rest = [(f, e) for f, e in factors if x not in f.variables and x not in e.variables]
        factors = [*powers_of(inner), *rest]
        conditions = [c for c in conditions if x not in c.variables]
    return product(factors)
