"""A sum or integral over several variables, as products of the fewest dimensions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from flint import fmpq

from symbayes.checking.estimating.formulas import (
    UNIT,
    Cases,
    Formula,
    Number,
    Powers,
    Sum,
    Variable,
    plus,
    powers_of,
    product,
    times,
    whole,
)
from symbayes.checking.estimating.integrals import Atoms, Over, Range, nesting
from symbayes.checking.estimating.standard import standardised
from symbayes.checking.estimating.transcendental import Exponential

_MOST_PARTS = 64


def _separated(powers: Powers) -> Powers:
    """The factors, with exp(u + v) as exp(u)·exp(v) where u and v hold different variables."""
    found: list[tuple[Formula, Formula]] = []
    for base, e in powers:
        if type(base) is Exponential and isinstance(base.parts[0], Sum):
            groups: dict[frozenset[Variable], list[tuple[fmpq, Formula]]] = {}
            for term in base.parts[0].terms:
                groups.setdefault(term[1].variables, []).append(term)
            found += [(Exponential(Sum(terms)), e) for terms in groups.values()]
        else:
            found.append((base, e))
    return found


def _mixture(body: Formula, axes: Mapping[Variable, Range | Atoms]) -> list[Formula]:
    """The body as a sum. Each part of a mixture has a peak of its own, which the rest may hide."""
    ranges = {x for x, axis in axes.items() if isinstance(axis, Range)}
    parts: list[Formula] = [UNIT]
    others = []
    for base, e in powers_of(body):
        terms = base.terms if isinstance(base, Sum) and base.wide and whole(e) == 1 else ()
        pieces = [times(Number(c), part) for c, f in terms for part in _mixture(f, axes)]
        # The parts of a difference may diverge though it does not.
        signed = any(isinstance(b, Number) and b.value < 0 for f in pieces for b, _ in powers_of(f))
        few = len(parts) == 1 or len(parts) * len(pieces) <= _MOST_PARTS
        if pieces and few and not signed and ranges & base.variables:
            parts = [times(part, piece) for part in parts for piece in pieces]
        else:
            others.append((base, e))
    return [times(part, product(others)) for part in parts]


def integral(
    body: Formula, axes: Mapping[Variable, Range | Atoms], conditions: Sequence[Cases] = ()
) -> Formula:
    """The sum or integral of the body over all the axes, where no condition is zero."""
    return plus(*(_nested(part, axes, conditions) for part in _mixture(body, axes)))


def _nested(
    body: Formula, axes: Mapping[Variable, Range | Atoms], conditions: Sequence[Cases]
) -> Formula:
    """One variable at a time, over the factors that hold it; the least entangled goes first."""
    factors, left, open_conditions = _separated(powers_of(body)), dict(axes), list(conditions)

    def entanglement(x: Variable) -> tuple[bool, int, int, int]:
        waited_for = any(x in part.variables for axis in left.values() for part in axis.parts)
        links = [f.variables | e.variables for f, e in factors]
        links += (c.variables for c in open_conditions)
        others = {y for link in links if x in link for y in link if y in left}
        axis = left[x]
        depth = max((nesting(f) for f, _ in factors if x in f.variables), default=0)
        return waited_for, len(others), depth, 2 if isinstance(axis, Atoms) else axis.whole

    def inside(x: Variable) -> Formula:
        return product([(f, e) for f, e in factors if x in f.variables | e.variables])

    while left:
        bounds = (*open_conditions, *(part for axis in left.values() for part in axis.parts))
        free = (x for x in left if not any(x in b.variables for b in bounds))
        # A lone integral is left to plain quadrature, which assumes nothing of its form.
        nested = (x for x in free if len(left) > 1 or len(inside(x).variables) > 2)
        standard = {x: found for x in nested if (found := standardised(x, left[x], inside(x)))}
        if standard:
            x = min(standard, key=lambda x: (standard[x].rank, entanglement(x)))
            inner = standard[x].formula
        else:
            x = min(left, key=entanglement) if len(left) > 1 else next(iter(left))
            inner = Over(x, left[x], [c for c in open_conditions if x in c.variables], inside(x))
        del left[x]
        # It comes first, because the other factors need not be defined where it is zero.
        factors = [
            *powers_of(inner),
            *((f, e) for f, e in factors if x not in f.variables | e.variables),
        ]
        open_conditions = [c for c in open_conditions if x not in c.variables]
    return times(*open_conditions, product(factors))
