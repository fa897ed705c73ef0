"""What free symbols must satisfy for a statement to hold somewhere in a region.

Finite variables are taken value by value, and the others go by Fourier–Motzkin elimination. Unlike
`cuts.slices`, it keeps no limits, so one statement holds all pairs of bounds and no cell is split.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from symbayes.algebra.cuts import fold
from symbayes.algebra.inequalities import (
    FALSE,
    NEGATIVE,
    NOT_NEGATIVE,
    NOT_ZERO,
    POSITIVE,
    ZERO,
    Facts,
    Junction,
    Sign,
    Statement,
    every,
    parts_of,
    some,
    whole,
)
from symbayes.algebra.regions import Axis, Points, Region
from symbayes.errors import UnsolvedError
from symbayes.exact.factoring import factor
from symbayes.exact.polynomials import coefficients, collect_by, derivative, linear
from symbayes.exact.scalars import (
    Scalar,
    Symbol,
    add,
    symbols_of,
    variable,
)

_FEW_POINTS = (
    12  # of a finite axis that are all tried; of more, a subset that keeps the result sound
)
_MOST_PROJECTED = 300  # cases, whose number multiplies with each variable
_SIGNS = (NEGATIVE, ZERO, POSITIVE)


def ties(symbols: frozenset[Symbol], region: Region) -> frozenset[Symbol]:
    """The symbols, and all on which the ranges of the variables among them depend."""
    links = [c.symbols for c in region.conditions] + [frozenset(s) for s in region.simplices]
    size = 0
    while size < (size := len(symbols)):
        held = symbols & region.variables
        values = (v for x in held if isinstance(a := region.axes[x], Points) for v in a.values)
        symbols = symbols.union(*(link for link in links if link & held), *map(symbols_of, values))
    return symbols


def somewhere(statement: Statement, region: Region, facts: Facts, *, weighted: bool) -> Statement:
    """That the statement holds on a part of the region that has weight.

    If `weighted`, a point of weight 0 does not count, and the result may be only sufficient; if
    not, it may be only necessary. It raises `UnsolvedError` where a variable cannot be eliminated.
    """
    tied = region.variables if weighted else ties(statement.symbols, region) & region.variables
    parts = [statement, *(Sign.of(c) for c in region.conditions if weighted or c.symbols & tied)]
    axes = {x: axis for x, axis in region.axes.items() if x in tied}
    statement = every(parts)
    for last, *others in (shares for shares in region.simplices if shares[0] in tied):
        rest = 1 - add(map(variable, others))
        statement = every((statement.subs({last: rest}), Sign(rest, POSITIVE)))
        del axes[last]
    return _Projection(weighted).of(statement, axes, facts)


class _Projection:
    def __init__(self, weighted: bool) -> None:
        self.weighted, self.cases = weighted, 0

    def of(self, statement: Statement, axes: Mapping[Symbol, Axis], facts: Facts) -> Statement:
        self.cases += 1
        if self.cases > _MOST_PROJECTED:
            raise UnsolvedError("There are too many cases.")
        finite = {x: axis for x, axis in axes.items() if isinstance(axis, Points)}
        for x, points in finite.items():
            if not any(x in other.symbols for other in finite.values()):
                rest = {y: axis for y, axis in axes.items() if y != x}
                return some(self.of(s, rest, facts) for s in self._at(statement, x, points))
        counts = (whole(variable(x)) for x, axis in axes.items() if axis.discrete)
        inside = facts.given(*map(Sign.of, Region(axes).facts()), *counts)
        statement = inside.simplified(statement)
        if (x := next((x for x in axes if x in statement.symbols), None)) is None:
            return statement
        rest = {y: axis for y, axis in axes.items() if y != x}
        cases = (self._without(case, x, axes[x], inside) for case in _cases(statement, x))
        return some(self.of(case, rest, facts) for case in cases)

    def _at(self, statement: Statement, x: Symbol, points: Points) -> Iterator[Statement]:
        pairs = list(zip(points.values, points.weights, strict=True))
        if x not in statement.symbols and not (self.weighted and points.symbols):
            pairs = pairs[:1]
        elif len(pairs) > _FEW_POINTS and not points.symbols:
            if self.weighted:
                pairs = [*pairs[:2], pairs[len(pairs) // 2], *pairs[-2:]]
            elif isinstance(statement, Sign) and linear(statement.scalar, x):
                pairs = [pairs[0], pairs[-1]]  # a line is greatest and least at the ends
        for value, weight in pairs:
            yield every((statement.subs({x: value}), *[Sign(weight, NOT_ZERO)] * self.weighted))

    def _without(self, case: Sequence[Statement], x: Symbol, axis: Axis, facts: Facts) -> Statement:
        """That some x on its axis meets all the parts, of which those that hold x are plain."""
        kept = [part for part in case if x not in part.symbols]
        ends: dict[int, list[tuple[Scalar, Scalar]]] = {POSITIVE: [], NEGATIVE: []}
        curved, unsure = [], []
        own = [part for part in case if isinstance(part, Sign) and x in part.symbols]
        for part in (*own, *map(Sign.of, Region({x: axis}).facts())):
            s, relation = part.condition.scalar, part.condition.relation
            if relation == "==" and not axis.discrete:  # a root has no weight
                kept.append(_vanishes(s, x) if part.signs == ZERO else ~_vanishes(s, x))
                continue
            if relation == "==":
                sides = [[Sign(s, NOT_NEGATIVE), Sign(-s, NOT_NEGATIVE)]]
                if part.signs == NOT_ZERO:
                    sides = [[Sign(s, POSITIVE)], [Sign(-s, POSITIVE)]]
                others = [other for other in case if other != part]
                return some(self._without([*others, *side], x, axis, facts) for side in sides)
            if axis.discrete and relation == ">" and facts.is_whole(s):
                s, relation = s - 1, ">="
            if (line := linear(s, x)) is None:
                curved.append(part)
            elif (side := facts.signs(line[1])) not in _SIGNS:
                unsure.append((part, line[1], side))
            elif side == ZERO:
                kept.append(Sign(line[0], POSITIVE if relation == ">" else NOT_NEGATIVE))
            else:
                ends[side].append(line)
                exact = relation == ">=" and line[1] in (1, -1) and facts.is_whole(s)
                if axis.discrete and self.weighted and not exact:
                    raise UnsolvedError("A range may hold no whole number.")
        if len(unsure) == 1 and all(ends.values()) and not (curved or axis.discrete):
            curved = [unsure[0][0]]  # a line is monotone, whatever its slope
        elif unsure:
            _, slope, side = unsure[0]
            options = (Sign(slope, signs) for signs in _SIGNS if signs & side)
            return some(every((s, self._without(case, x, axis, facts.given(s)))) for s in options)
        room = NOT_NEGATIVE if axis.discrete else POSITIVE
        pairs = list(product(ends[POSITIVE], ends[NEGATIVE]))
        kept += (Sign(c * b - a * d, room) for (a, b), (c, d) in pairs)
        if not curved:
            return every(kept)
        return self._curved(case, curved, x, axis, facts, kept, ends)

    def _curved(
        self,
        case: Sequence[Statement],
        curved: Sequence[Sign],
        x: Symbol,
        axis: Axis,
        facts: Facts,
        kept: Sequence[Statement],
        ends: Mapping[int, Sequence[tuple[Scalar, Scalar]]],
    ) -> Statement:
        """The same, where a part is not linear in x: by its factors, its roots or its ends."""
        first, others = curved[0], [part for part in case if part != curved[0]]
        powers = factor(first.scalar)[1]
        if len(powers) > 1:
            options = (
                list(map(Sign, powers, signs)) for signs in product(_SIGNS, repeat=len(powers))
            )
            return some(
                self._without([*others, *option], x, axis, facts)
                for option in options
                if Facts(option).signs(first.scalar) & first.signs
            )
        cut = fold(Region({x: axis}, (first.condition,)))
        if first.symbols == {x} and not any(cell.conditions for cell in cut):
            return some(self._without(others, x, cell.axes[x], facts) for cell in cut)
        slope = factor(derivative(first.scalar, x))[1]
        turns = [f for f in slope if x in f.free_symbols and facts.signs(f) not in _SIGNS]
        if len(curved) > 1 or axis.discrete or (turns and not linear(turns[0], x)):
            raise UnsolvedError(f"{x} cannot be eliminated.")
        if turns:
            halves = (Sign(turns[0], side) for side in (NEGATIVE, POSITIVE))
            return some(self._without([*case, h], x, axis, facts.given(h)) for h in halves)
        # A monotone part holds somewhere if it holds at the tightest end on either side.
        strict = Sign(first.condition.scalar, POSITIVE)
        found = [_vanishes(first.scalar, x)] if first.signs & ZERO else []
        for side, lines in ends.items():
            found += [] if lines else [_eventually(strict.scalar, x, -1 if side == POSITIVE else 1)]
            places = [-a / b for a, b in lines]
            for place in places:
                gaps = (Sign(place - other, side | ZERO) for other in places)
                found.append(every((*gaps, strict.subs({x: place}))))
        return every((*kept, some(found)))


def _eventually(s: Scalar, x: Symbol, direction: int) -> Statement:
    """That a polynomial is above 0 as x goes to infinity, or to minus infinity."""
    if (powers := coefficients(s, x)) is None:
        raise UnsolvedError(f"{x} cannot be eliminated.")
    found: Statement = FALSE
    for k, c in sorted(powers.items()):
        found = some((Sign(c * direction ** (k % 2), POSITIVE), every((Sign(c, ZERO), found))))
    return found


def _vanishes(s: Scalar, x: Symbol) -> Statement:
    """That s is 0 for every x: so is the coefficient of each function of x that it holds."""
    parts = collect_by(s, lambda g: x in g.free_symbols).values()
    return every(Sign(coefficient, ZERO) for coefficient in parts)


def _cases(statement: Statement, x: Symbol) -> Iterator[tuple[Statement, ...]]:
    """The statement as alternatives, in each of which x stands only in plain parts."""
    for option in parts_of(statement, conjunctive=False):
        parts = parts_of(option)
        nested = next((p for p in parts if isinstance(p, Junction) and x in p.symbols), None)
        if nested is None:
            yield parts
            continue
        others = [part for part in parts if part is not nested]
        yield from _cases(some(every((*others, part)) for part in nested.parts), x)
