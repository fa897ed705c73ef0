"""Exact maxima in several variables: shares of a whole, and one variable at a time.

The maximum of f(x, y) is that of its profile f(x̂(y), y), where x̂(y) is the best x for each y.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import sympy
from flint import fmpq

from symbayes.algebra.cells import factorised
from symbayes.algebra.cuts import slices
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.signs import may_vanish, sign_on
from symbayes.algebra.terms import Term
from symbayes.errors import DivisionError
from symbayes.exact.factoring import cancel, factor, real_power
from symbayes.exact.polynomials import coefficients, linear, substitute
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    digits_of,
    from_sympy,
    is_radical,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.numerics.derivatives import plain_log_slope


class Stage(NamedTuple):
    """The best x for each value of the other variables, and the profile that is `left`."""

    term: Term
    x: Symbol
    slope: Scalar
    best: Scalar
    side: int
    """That of the end at which x is best, or 0 for a turn."""
    left: Term
    assumed: tuple[Condition, ...]
    pivot: Scalar
    """Where it is 0, the slope is 0 for every x."""


def stages(term: Term) -> Iterator[Stage]:
    """Of as many variables as have a formula for their best value. Locations go before scales,
    whose formulas are then plainly positive."""
    while True:
        axes = term.region.axes
        order = sorted(axes, key=lambda x: (axes[x].lower, axes[x].upper) != (None, None))
        if (found := next(filter(None, (stage(term, x) for x in order)), None)) is None:
            return
        yield found
        term = found.left


def stage(term: Term, x: Symbol, *, proving: bool = True) -> Stage | None:
    """Where the slope keeps its sign, or has that of c − bxᵏ with b > 0. Unless it is `proving`,
    signs that depend on other variables are taken on trust."""
    if term.region.axes[x].discrete or not (ranges := slices(term.region, x)) or len(ranges) > 1:
        return None
    if not (slope := plain_log_slope(term.kernel, x)):
        return None
    axis, rest = ranges[0]
    scale, powers = factor(slope)
    top: Scalar = scale
    pivot: Scalar = fmpq(1)
    for f, k in powers.items():
        if k > 0 and x not in f.free_symbols:
            pivot *= f
        side = sign_on(f, term.region)
        if side is None and k < 0 and x in f.free_symbols:
            return None
        top *= (side or f) if k % 2 else 1
    assert isinstance(axis, Interval)
    if (found := _best(top, x, axis, term.region)) is None:
        return None
    best, side, demands = found
    assumed = [_assumption(s, rest) for s in demands]
    if None in assumed and proving:
        return None
    pivot *= demands[0]
    if proving and may_vanish(pivot, rest):
        return None
    with suppress(DivisionError):
        kernel = term.kernel.subs({x: best})
        kernel = Kernel(kernel.coefficient, kernel.powers, cancel(kernel.exponent))
        known = tuple(c for conditions in assumed for c in conditions or ())
        region = Region(rest.axes, rest.conditions, rest.simplices, rest.given + known)
        left = Term(factorised(kernel, region), region)
        if kernel.coefficient:
            return Stage(term, x, slope, best, side, left, known, pivot)
    return None


def _best(
    top: Scalar, x: Symbol, axis: Interval, region: Region
) -> tuple[Scalar, int, list[Scalar]] | None:
    """The place and its side, for a slope with the sign of `top`; and what must be positive."""
    if x not in symbols_of(top):
        side = sign_on(top, region)
        end = axis.upper if side == 1 else axis.lower if side == -1 else None
        return None if end is None or side is None else (end, side, [top * side])
    by_power = coefficients(top, x) or {}
    k = max(by_power, default=0)
    positive = axis.lower is not None and sign_on(axis.lower, region) in (0, 1)
    if k < 1 or by_power.keys() - {0, k} or (k > 1 and not positive):
        return None
    c, b = by_power.get(0, fmpq()), -by_power[k]
    ends = ((axis.lower, 1), (axis.upper, -1))
    demands = [b, *((c - b * end**k) * side for end, side in ends if end is not None)]
    if any(sign_on(s, region) in (0, -1) for s in demands):
        return None
    return real_power(cancel(c / b), fmpq(1, k)), 0, demands


def _assumption(s: Scalar, region: Region) -> tuple[Condition, ...] | None:
    """What the letters must satisfy for s > 0; None if that depends on the variables."""
    if sign_on(s, region) == 1 and not region.variables.isdisjoint(symbols_of(s)):
        return ()
    scale, powers = factor(s)
    left: Scalar = scale
    for f, k in powers.items():
        if region.variables.isdisjoint(f.free_symbols):
            left *= f ** abs(k)
        elif k % 2:
            if not (side := sign_on(f, region)):
                return None
            left *= side
    if not symbols_of(left):
        return () if sign_on(left, region) == 1 else None
    return (Condition(left, ">"),)


def solution(found: Sequence[Stage], rest: Mapping[Symbol, Scalar]) -> dict[Symbol, Scalar]:
    """Substitute back, from the values of the variables that the stages left."""
    values = dict(rest)
    for each in reversed(found):
        value = cancel(substitute(each.best, values))
        if not symbols_of(value) and any(map(_is_surd, values.values())):
            value = from_sympy(sympy.radsimp(to_sympy(value)))
        values[each.x] = value
    return values


def _is_surd(s: Scalar) -> bool:
    return isinstance(s, Poly) and all(map(is_radical, s.generators)) and digits_of(s) < 60


def shares(term: Term) -> dict[Scalar, Scalar] | None:
    """The exponent of each share, if a term is Π pᵢ^eᵢ on all the shares of one whole. The last
    may be written as 1 less the others."""
    region, kernel = term.region, term.kernel
    parts: list[Scalar] = [*map(variable, region.axes)]
    if not all(a.lower == 0 and a.upper in (fmpq(1), None) for a in region.axes.values()):
        return None
    if not region.simplices:
        parts.append(1 - add(parts))
    if (
        [c.scalar for c in region.conditions] != parts[len(region.axes) :]
        or any(len(own) != len(parts) for own in region.simplices)
        or any(a.discrete for a in region.axes.values())
        or kernel.exponent
        or not all(isinstance(base, Poly) and base in parts for base in kernel.powers)
        or any(symbols_of(e) & region.variables for e in kernel.powers.values())
    ):
        return None
    return {p: kernel.powers.get(p, fmpq()) for p in parts}


def without_equalities(term: Term) -> tuple[Term, dict[Symbol, Scalar]]:
    """The term with the last share of each simplex, and a variable of each linear equation,
    written in the others; and their formulas."""
    region, formulas = term.region, dict[Symbol, Scalar]()
    sums = (Condition(1 - add(map(variable, own)), "==") for own in region.simplices)
    term = Term(term.kernel, Region(region.axes, (*region.conditions, *sums), (), region.given))
    while True:
        region = term.region
        lines = (
            (x, line)
            for c in region.conditions
            for x, axis in reversed([*region.axes.items()])
            if c.relation == "==" and not axis.discrete and (line := linear(c.scalar, x))
            if isinstance(line[1], fmpq) and line[1]
        )
        if (found := next(lines, None)) is None:
            return term, formulas
        x, (c, b) = found
        bounded = region.where(Region({x: region.axes[x]}).facts())
        if (left := Term(term.kernel, bounded).subs({x: -c / b})) is None:
            return term, formulas
        formulas = {y: substitute(v, {x: -c / b}) for y, v in formulas.items()} | {x: -c / b}
        term = left
