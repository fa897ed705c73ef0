"""A term rewritten as terms whose variables separate, before it is read as a formula.

Shares that total 1 become independent fractions by stick-breaking. A short discrete axis is taken
case by case, an equality of counts is solved, and a short polynomial that ties variables together
is multiplied out.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeGuard

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Base, Factor, Kernel, power, product
from symbayes.algebra.regions import Condition, Integers, Interval, Points, Region
from symbayes.algebra.terms import Term
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_terms,
    lowest_monomial,
    symbols_of,
    terms_of,
    variable,
)

_0, _1 = fmpq(0), fmpq(1)
_UNIT = Interval(_0, _1)
_FEW_POOLS = 8  # past this, breaking them off one by one makes long products
_SHORT_AXIS = 200  # values, each of which costs a quadrature of its own
CASE_AXES = 4  # the cases of several discrete axes multiply
_MULTIPLIED_TERMS = 400  # each costs a quadrature for every variable


class _Sticks:
    """The breaks so far. 1 − v keeps a symbol of its own, so that nothing is multiplied out."""

    def __init__(self) -> None:
        self.fractions: dict[Symbol, Interval] = {}
        self.rests: dict[Symbol, Scalar] = {}
        self.jacobian: list[Kernel] = []

    def cut(self, length: Scalar, sizes: Sequence[int], *, evenly: bool) -> list[Scalar]:
        """The lengths of pieces that will hold so many shares each.

        A length L for j + k shares breaks into L·v and L·(1 − v), with the Jacobian
        v^(j−1) (1 − v)^(k−1). Breaking `evenly` keeps the products short. Otherwise the last piece
        breaks off first, which leaves the first few with the fewest fractions between them.
        """
        if len(sizes) == 1:
            return [length]
        i = len(sizes) // 2 if evenly else -1
        v, rest = sympy.Dummy(), sympy.Dummy()
        self.fractions[v], self.rests[rest] = _UNIT, 1 - variable(v)
        lengths = []
        for share, part in ((variable(v), sizes[:i]), (variable(rest), sizes[i:])):
            self.jacobian.append(power(share, sum(part) - 1))
            lengths += self.cut(length * share, part, evenly=evenly)
        return lengths

    def factors(self, s: Scalar) -> list[tuple[Scalar, int]]:
        """What is left of a scalar, and then the positive fractions that divide it."""
        lowest = lowest_monomial(s) if isinstance(s, Poly) else ()
        common = [(g, k) for g, k in lowest if g in self.rests or g in self.fractions]
        quotient = s * from_terms({frozenset((g, -k) for g, k in common): _1})
        return [(quotient, 1), *((variable(g), k) for g, k in common)]


def break_sticks(term: Term) -> tuple[Term, dict[Symbol, Scalar]]:
    """The term over fractions in (0, 1), and what the symbols that have no axis now stand for.

    Shares that are tied to others only through their sum break off as one piece, and then
    separate, however many they are.
    """
    region, kernel = term.region, term.kernel
    if not region.simplices:
        return term, {}
    axes, conditions, sticks = dict(region.axes), list(region.conditions), _Sticks()
    shares: dict[Symbol, Scalar] = {}
    pooled: dict[Symbol, Scalar] = {}  # the first share of a pool stands for all of it
    for simplex in region.simplices:
        group = [x for x in simplex if x in axes]
        for x in group:
            if (axis := axes.pop(x)) != _UNIT and axis.lower is not None and axis.upper is not None:
                conditions += map(Condition, (variable(x) - axis.lower, axis.upper - variable(x)))
        length: Scalar = 1 - sum((variable(x) for x in simplex if x not in region.axes), _0)
        if isinstance(length, Poly):
            left = sympy.Dummy()
            conditions.append(Condition(length, ">"))
            sticks.rests[left], length = length, variable(left)
            sticks.jacobian.append(power(length, len(group) - 1))
        pools = _pools(group, term, conditions)
        pieces = sticks.cut(length, list(map(len, pools)), evenly=len(pools) > _FEW_POOLS)
        for pool, piece in zip(pools, pieces, strict=True):
            pooled |= dict.fromkeys(pool, _0) | {pool[0]: piece}
            shares |= zip(pool, sticks.cut(piece, [1] * len(pool), evenly=True), strict=True)
    parts = [Kernel(kernel.coefficient, {}, kernel.exponent), *sticks.jacobian]
    for base, e in kernel.powers.items():
        if isinstance(base, Poly):
            image = substitute(base, shares if _is_symbol(base) else pooled)
            parts += (Kernel(_1, {b: k * e}) for b, k in sticks.factors(image) if b != 1)
        else:
            parts.append(Kernel(_1, {base: e}))
    cuts = tuple(
        Condition(sticks.factors(substitute(c.scalar, pooled))[0][0], c.relation)
        for c in conditions
    )
    axes |= sticks.fractions
    return Term(product(parts), Region(axes, cuts, (), region.given)), sticks.rests | pooled


def _is_symbol(base: Base) -> TypeGuard[Poly]:
    return isinstance(base, Poly) and isinstance(base.lone_generator, sympy.Symbol)


def _pools(
    group: Sequence[Symbol], term: Term, conditions: Sequence[Condition]
) -> list[list[Symbol]]:
    """Sets of shares that, their own powers apart, enter only by their sum; the untied set last."""
    powers = term.kernel.powers
    ties = [base for base in powers if isinstance(base, Poly) and not _is_symbol(base)]
    scalars = [*ties, *powers.values(), term.kernel.exponent, *(c.scalar for c in conditions)]
    holders = (*powers, *term.region.axes.values())
    alone = NO_SYMBOLS.union(*(h.symbols for h in holders if isinstance(h, Factor | Points)))
    tied = alone.union(*map(symbols_of, scalars))

    def add_up(x: Symbol, y: Symbol) -> bool:
        merged = {x: variable(x) + variable(y), y: _0}
        try:
            return alone.isdisjoint((x, y)) and all(substitute(s, merged) == s for s in scalars)
        except ZeroDivisionError:
            return False

    pools: list[list[Symbol]] = []
    for y in (x for x in group if x in tied):
        pool = next((pool for pool in pools if add_up(pool[0], y)), None)
        if pool is None:
            pools.append([y])
        else:
            pool.append(y)
    untied = [x for x in group if x not in tied]
    return [*pools, untied] if untied else pools


def without_tied_count(term: Term) -> list[Term] | None:
    """The term with its value put for a count that an equality gives in other counts. That spares
    a sum only where each of its terms would be an integral."""
    region = term.region
    if all(axis.discrete for axis in region.axes.values()):
        return None
    for tie in region.conditions:
        slopes = (tie.scalar.slopes if isinstance(tie.scalar, Poly) else None) or {}
        counts = all(isinstance(region.axes.get(x), Integers) for x in slopes)
        whole = all(c.q == 1 for c in terms_of(tie.scalar).values())
        if tie.relation == "==" and len(slopes) > 1 and counts and whole:
            for x in reversed(region.axes):
                if slopes.get(x) in (1, -1):
                    found = term.subs({x: variable(x) - tie.scalar * slopes[x]})
                    return [found] if found else []
    return None


def case_by_case(term: Term) -> list[Term]:
    """The term at each value of a short discrete axis, such as a change point's."""
    cases: list[tuple[Scalar, Scalar]]
    for x, axis in term.region.axes.items():
        if isinstance(axis, Integers):
            ends = as_integer(axis.lower), as_integer(axis.upper)
            if ends[0] is None or ends[1] is None or ends[1] - ends[0] >= _SHORT_AXIS:
                continue
            cases = [(fmpq(k), fmpq(1)) for k in range(ends[0], ends[1] + 1)]
        elif isinstance(axis, Points) and len(axis.values) <= _SHORT_AXIS:
            cases = list(zip(axis.values, axis.weights, strict=True))
        else:
            continue
        if len(term.region.axes) <= CASE_AXES:
            return [case * weight for v, weight in cases if (case := term.subs({x: v}))]
    return []


def multiplied_out(term: Term) -> list[Term]:
    """The term as a few that may separate, if a short polynomial ties its variables together."""
    ties = {
        base: n
        for base, e in term.kernel.powers.items()
        if isinstance(base, Poly)
        and len(base.free_symbols & term.region.variables) > 1
        and 0 < (n := as_integer(e) or 0) <= 4
    }
    if not ties or math.prod(len(base.terms) ** n for base, n in ties.items()) > _MULTIPLIED_TERMS:
        return []
    expanded = math.prod((base**n for base, n in ties.items()), start=fmpq(1))
    rest = term.kernel / Kernel(fmpq(1), {base: fmpq(n) for base, n in ties.items()})
    return [Term(rest * from_terms({m: c}), term.region) for m, c in terms_of(expanded).items()]
