"""Conditions turned into the ends of axes.

`fold` cuts an axis at the exact roots of each condition on it alone. `slices` is a step of
Fourier–Motzkin elimination that keeps the limits of integration, with a cell for each choice of the
greatest lower bound and the least upper bound.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cmp_to_key
from itertools import pairwise
from typing import NamedTuple

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.lookups import place_of
from symbayes.algebra.regions import (
    Axis,
    Condition,
    Integers,
    Interval,
    Points,
    Region,
    Relation,
    whole_number,
)
from symbayes.algebra.signs import coefficients_in, may_vanish, sign_on, without_last_shares
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, factor, real_roots
from symbayes.exact.polynomials import collect_by, is_integer_valued, linear, substitute
from symbayes.exact.scalars import (
    Generator,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_sympy,
    symbols_of,
    to_sympy,
    univariate,
    variable,
)

_FARTHEST_CROSSING = 10**4  # past which the powers are too long to compare


def _order(a: Scalar, b: Scalar) -> int:
    return balls.sign(a - b)


in_order = cmp_to_key(_order)
"""A sort key for constant scalars."""


def fold(region: Region) -> list[Region]:
    """The region as disjoint cells. A condition on one variable becomes the ends of its axis;
    one that always holds is dropped; the others remain."""
    if not region.conditions:
        return [region]
    # What is given of a variable holds only thanks to the conditions, so it cannot stand for one.
    free = tuple(c for c in region.given if c.symbols.isdisjoint(region.variables))
    cells = _impose_all(Region(region.axes, (), region.simplices, free), region.conditions)
    return cells if free == region.given else [replace(c, given=region.given) for c in cells]


def _impose_all(region: Region, conditions: Iterable[Condition]) -> list[Region]:
    cells = [region]
    for condition in sorted(conditions, key=lambda c: len(c.symbols)):
        cells = [smaller for cell in cells for smaller in _impose(cell, condition)]
    return cells


def _impose(region: Region, condition: Condition) -> list[Region]:
    symbols = condition.symbols
    if not symbols:
        return [region] if condition.holds() else []
    x = next(iter(symbols))
    if len(symbols) == 1 and x in region.axes and not any(x in s for s in region.simplices):
        runs = _cut(region.axes[x], x, condition)
        if runs is not None:
            return [region.along(x, axis) for axis in runs]
    side = sign_on(condition.scalar, region)
    if side == 0 or (side is not None and condition.accepts(side) == condition.accepts(0)):
        return [region] if condition.accepts(side) else []
    s, equation = condition.scalar, condition.relation == "=="
    axes = {x: region.axes[x] for x in symbols if x in region.axes}
    smooth = frozenset(x for x, axis in axes.items() if not axis.discrete)
    # Unlike a rational function, floor(x) and √(x²) − x are zero on whole intervals.
    thin = not smooth or to_sympy(s).is_rational_function(*smooth) if equation else side
    if thin and not may_vanish(s, region, free=True):
        return [region] if side and condition.accepts(side) else []
    if axes and all(isinstance(axis, Points) for axis in axes.values()):
        return [region.where((condition,))]
    scale, powers = factor(s)
    if not axes and min(powers.values(), default=0) > 0:
        return [region.where((condition,))]
    if list(powers.values()) != [1]:
        return _impose_product(region, balls.sign(scale), list(powers.items()), condition.relation)
    (f,) = powers
    parts = coefficients_in(without_last_shares(f, region), smooth) if equation and thin else [f]
    if parts != [f]:
        # A polynomial is zero with any weight only where all its coefficients are.
        return _impose_all(region, [Condition(c, "==") for c in parts])
    plain = Condition(f * balls.sign(scale), condition.relation)
    return [region.where((plain if len(axes) == len(symbols) else condition,))]


def _impose_product(
    region: Region, sign: int, powers: list[tuple[Poly, int]], relation: Relation
) -> list[Region]:
    """The cells where sign × Π f^k meets a relation, by the sign of one factor after another."""
    powers = sorted(powers, key=lambda pair: (pair[1] % 2, len(pair[0].free_symbols)))
    last = powers.pop()[0] if powers and powers[-1][1] % 2 else fmpq(1)
    found: list[Region] = []
    open_cells = [(sign, region)]
    for f, k in powers:
        split = [(s * side ** abs(k), c) for s, cell in open_cells for side, c in _by_sign(f, cell)]
        found += (cell for side, cell in split if side == 0 and relation != ">")
        open_cells = [(side, cell) for side, cell in split if side]
        limits.require(len(open_cells), limits.PIECES, "cases", "Use fewer factors in the event.")
    return found + [
        c for s, cell in open_cells for c in _impose(cell, Condition(s * last, relation))
    ]


def _by_sign(s: Scalar, region: Region) -> list[tuple[int, Region]]:
    """Disjoint cells, each with the strict sign that s has almost everywhere in it."""
    side = sign_on(s, region)
    if side == 0 or (side and not may_vanish(s, region, free=True)):
        return [(side, region)]
    tests = {1: Condition(s, ">"), -1: Condition(-s, ">"), 0: Condition(s, "==")}
    return [(side, cell) for side, test in tests.items() for cell in _impose(region, test)]


def _cut(axis: Axis, x: Symbol, condition: Condition) -> list[Axis] | None:
    """The parts of an axis where a condition holds; None if they cannot be found."""
    if isinstance(axis, Points):
        if any(map(symbols_of, axis.values)):
            return None
        if condition.relation == "==" and condition.bound:
            i = place_of(condition.bound[1], axis.values)
            return [] if i is None else [Points((axis.values[i],), (axis.weights[i],))]
        pairs = zip(axis.values, axis.weights, strict=True)
        kept = [pair for pair in pairs if condition.subs({x: pair[0]}).holds()]
        return [Points(*zip(*kept, strict=True))] if kept else []
    if isinstance(axis, Integers) and (runs_left := _bounded(axis, condition)) is not None:
        return runs_left
    breaks = roots_within(condition.scalar, x, axis)
    whole = isinstance(axis, Integers)
    if breaks is None and (not whole or (breaks := _near_crossing(condition.scalar, x)) is None):
        return None
    if whole:  # each root is the start of a run, and so is the integer after it
        starts = {balls.floor(b) + j for b in breaks for j in (0, 1)}
        breaks = [fmpq(k) for k in sorted(starts) if _inside(fmpq(k), axis, closed=True)]
        breaks = breaks[1:] if breaks[:1] == [axis.lower] else breaks
    last = axis.upper + 1 if whole and axis.upper is not None else axis.upper
    runs: list[tuple[Scalar | None, Scalar | None]] = []
    for lower, upper in pairwise([axis.lower, *breaks, last]):
        test = lower if whole and lower is not None else point_between(lower, upper)
        side = balls.sign(condition.subs({x: test}).scalar)
        if not (whole or side):
            return None  # a factor of one sign touches zero just there, as 1 − cos x does at 0
        if condition.accepts(side):
            runs.append((runs.pop()[0] if runs and runs[-1][1] == lower else lower, upper))
    return [type(axis)(a, b - 1 if whole and b is not None else b) for a, b in runs]


def _near_crossing(s: Scalar, x: Symbol) -> list[Scalar] | None:
    """Whole numbers around the one zero that a·rˣ + b·tˣ may have; None for any other form."""
    parts = collect_by(s, lambda g: x in g.free_symbols)
    if len(parts) > 2 or not all(_is_exponential(g, x) for monomial in parts for g, _ in monomial):
        return None
    terms = [Poly({monomial: fmpq(1)}) * c if monomial else c for monomial, c in parts.items()]
    starts, nexts = ([substitute(t, {x: fmpq(k)}) for t in terms] for k in (0, 1))
    if len(set(map(balls.sign, starts))) == 1:
        return []
    with balls.working(64):
        at_0, at_1 = ((-balls.ball(u) / balls.ball(v)).log() for u, v in (starts, nexts))
        root = at_0 / (at_0 - at_1)
        if not (abs(root) < _FARTHEST_CROSSING and root.rad() < 1):
            return None
    near = balls.midpoint(root).floor()
    return [fmpq(near + k) for k in (-1, 0, 1)]


def _is_exponential(g: Generator, x: Symbol) -> bool:
    if isinstance(g, Poly):
        return False
    base, exponent = g.as_base_exp()
    return bool(base.is_number and base.is_positive and linear(from_sympy(exponent), x))


def _bounded(axis: Integers, condition: Condition) -> list[Axis] | None:
    """The same for a rational bound on a count, which needs no search for roots."""
    _, end, side = condition.bound or (None, None, 0)
    lower, upper = axis.lower, axis.upper
    if not (side and isinstance(end, fmpq)) or isinstance(lower, Poly) or isinstance(upper, Poly):
        return None
    at, equal = condition.accepts(0), condition.relation == "=="
    if side > 0 or equal:
        least = fmpq(end.ceil() if at else end.floor() + 1)
        lower = least if lower is None else max(lower, least)
    if side < 0 or equal:
        most = fmpq(end.floor() if at else end.ceil() - 1)
        upper = most if upper is None else min(upper, most)
    return [Integers(lower, upper)] if lower is None or upper is None or lower <= upper else []


def point_between(lower: Scalar | None, upper: Scalar | None) -> Scalar:
    if lower is None:
        return fmpq() if upper is None else upper - 1
    return lower + 1 if upper is None else (lower + upper) / 2


def _inside(value: Scalar, axis: Axis, *, closed: bool) -> bool:
    least = 0 if closed else 1
    return (axis.lower is None or balls.sign(value - axis.lower) >= least) and (
        axis.upper is None or balls.sign(axis.upper - value) >= least
    )


def roots_within(s: Scalar, x: Symbol, axis: Interval | Integers) -> list[Scalar] | None:
    """The zeros and poles of a rational function of x alone that lie inside an axis, in order."""
    roots: list[Scalar] = []
    for f in [s] if linear(s, x) else factor(s)[1]:
        if x not in symbols_of(f):
            continue
        if line := linear(f, x):
            roots.append(cancel(-line[0] / line[1]))
        elif (p := univariate(f, x)) is not None:
            roots += real_roots(p)
        elif sign_on(f, Region({x: axis})) is None or isinstance(axis, Integers):
            return None
    closed = isinstance(axis, Integers)
    return sorted({r for r in roots if _inside(r, axis, closed=closed)}, key=in_order)


def slices(region: Region, x: Symbol) -> list[tuple[Axis, Region]] | None:
    """The ranges of x as the other symbols vary, each with the region in which it applies.

    The ends of a range may hold those symbols. None if a condition cannot be solved for x.
    """
    axis, rest = region.axes[x], region.without(frozenset({x}))
    conditions = [c for c in region.conditions if x in c.symbols]
    if not conditions:
        return [(axis, rest)]
    lines = [(c, line) for c in conditions if (line := linear(c.scalar, x))]
    if isinstance(axis, Points) or len(lines) < len(conditions):
        return None
    # Dividing by a slope needs its sign. Where it is 0, the condition is on the other symbols.
    cases: list[tuple[list[_Bound], Region]] = [([], rest)]
    for c, (intercept, slope) in lines:
        signed = [(bounds, *pair) for bounds, cell in cases for pair in _by_sign(slope, cell)]
        cases = []
        for bounds, side, cell in signed:
            if side:
                cases.append(([*bounds, _Bound(c, cancel(-intercept / slope), side)], cell))
            else:
                cases += (
                    (bounds, part) for part in _impose(cell, Condition(intercept, c.relation))
                )
    found: list[tuple[Axis, Region]] = []
    for bounds, cell in cases:
        if (ranges := _between(x, axis, bounds, cell)) is None:
            return None
        found += ranges
    return found


class _Bound(NamedTuple):
    """A condition solved for a variable, which lies above (1) or below (−1) an end."""

    condition: Condition
    end: Scalar
    side: int


def _between(
    x: Symbol, axis: Interval | Integers, bounds: list[_Bound], rest: Region
) -> list[tuple[Axis, Region]] | None:
    whole = isinstance(axis, Integers)
    ends = {1: [axis.lower], -1: [axis.upper]}
    for c, end, side in bounds:
        if c.relation == "==" and not whole:
            return None
        if whole and not is_whole(end, rest):
            return None
        ends[side].append(end + side if whole and c.relation == ">" else end)
        if c.relation == "==":  # one point, wherever it meets the other conditions
            inside = [Condition((end - e) * s) for s in ends for e in ends[s][:1] if e is not None]
            inside += (other.subs({x: end}) for other, _, _ in bounds if other is not c)
            return [(Integers(end, end), cell) for cell in fold(rest.where(inside))]
    own, *others = ends[1]
    counts = [end for end in others if end is not None and symbols_of(end) & rest.variables]
    if whole and own is not None and any(sign_on(end - own, rest) == 1 for end in counts):
        ends[1] = others  # n ≥ k ≥ 0 needs no case of its own for k = 0
    found: list[tuple[Axis, Region]] = []
    for lower, is_greatest in _binding(ends[1], 1):
        for upper, is_least in _binding(ends[-1], -1):
            where = [*is_greatest, *is_least]
            if lower is not None and upper is not None:
                where.append(Condition(upper - lower, ">=" if whole else ">"))
            found += ((type(axis)(lower, upper), cell) for cell in fold(rest.where(where)))
    return found


def taken_as_whole(region: Region) -> tuple[Condition, ...]:
    """What `slices` assumes of the free symbols that bound a count with too many values to list."""
    free: set[Symbol] = set()
    for c in region.conditions:
        for x in c.symbols if c.symbols - region.variables else ():
            axis = region.axes.get(x)
            if not isinstance(axis, Integers) or not (line := linear(c.scalar, x)):
                continue
            lower, upper = map(as_integer, (axis.lower, axis.upper))
            listed = lower is not None and upper is not None and upper - lower < limits.POINTS
            if not listed and line[1] and is_whole(end := cancel(line[0] / line[1]), region):
                free |= symbols_of(end) - region.variables
    return tuple(c for x in sorted(free, key=str) if (c := whole_number(variable(x))).symbols)


def is_whole(s: Scalar, region: Region) -> bool:
    """Whether a scalar is a whole number; a free symbol that bounds a count is taken to be one."""
    others = {x for x, axis in region.axes.items() if not isinstance(axis, Integers)}
    return is_integer_valued(s, lambda g: isinstance(g, sympy.Symbol) and g not in others)


def _binding(
    candidates: list[Scalar | None], side: int
) -> Iterator[tuple[Scalar | None, list[Condition]]]:
    """Each end, with the conditions under which it is the first of the tightest."""
    ends = [end for end in dict.fromkeys(candidates) if end is not None]
    if not ends:
        yield None, []
    for i, end in enumerate(ends):
        gaps = enumerate((end - other) * side for other in ends)
        yield end, [Condition(gap, ">" if j < i else ">=") for j, gap in gaps if j != i]
