"""Whether two distributions in the same variables are the same, and what they are hashed by.

Both are cut into the same cells. They are equal if their formulas are proved to cancel on each, and
differ if they have certifiably different heights at a point inside one.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise, product, starmap
from typing import TypeAlias

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.cells import cells, factorised
from symbayes.algebra.evaluation import short_fraction, sign, significant
from symbayes.algebra.feasibility import occupied, witness
from symbayes.algebra.identity import cancels
from symbayes.algebra.kernel import ONE, ZERO, Kernel, as_kernel, total
from symbayes.algebra.regions import (
    Axis,
    Condition,
    Integers,
    Interval,
    Points,
    Region,
    assumed_range,
)
from symbayes.algebra.sorting import outermost, place_among, position, sorted_values
from symbayes.algebra.statistics import in_power_sums
from symbayes.algebra.terms import Term, bound_in, free_in, possible
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    add,
    as_integer,
    content,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.explanation.naming import Form
from symbayes.integration.engine import ENGINE
from symbayes.integration.pushforward import sources
from symbayes.integration.rules.multivariate.long_mixtures import components
from symbayes.integration.univariate import Univariate
from symbayes.numerics.series.finite import finite_range
from symbayes.runtime.progress import progress

Terms: TypeAlias = Sequence[Term]
Piece: TypeAlias = tuple[Axis, Scalar]
Cell: TypeAlias = tuple[Region, list[Kernel]]
"""A region, and the kernels whose sum is the difference of the two distributions there."""

_SMALLER = "Compare their marginals instead."
_GENERIC_SHARES = tuple(fmpq(k, 10007) for k in (3821, 1009, 8713, 11))
"""Parts of a range at which no density is likely to jump."""
_HASHED_MARGINALS = 4  # each costs an integral
_HASHED_DIGITS = 12  # enough to tell apart, and cheap to certify


def _marginal_cells(x: Symbol, terms: Sequence[Term]) -> tuple[Term, ...]:
    """The density or probabilities of x, as cells whose only axis is its own."""
    dist = Univariate(x, tuple(part for term in terms for part in components(term, x, ENGINE)))
    if any(sources(x, term) for term in dist.terms):
        raise UnsolvedError(f"{x} is a function of other variables that could not be inverted.")
    return dist.parts


def _point_inside(axis: Axis, share: fmpq) -> Scalar:
    if axis.lower is None:
        return share if axis.upper is None else axis.upper - 1 / share
    return axis.lower + share * (1 if axis.upper is None else axis.upper - axis.lower)


def same_form(first: Form | None, second: Form | None) -> bool:
    """Whether two whole families have the same arguments. That is quick to see, even in letters
    or where one has log 6 for log 2 + log 3."""
    if not (first and second) or first.cut or second.cut:
        return False
    (family, own), (kind, other) = first.named, second.named
    if family != kind or own.keys() != other.keys():
        return False
    for name, a in own.items():
        if not (isinstance(a, Poly) and isinstance(b := other[name], Poly)):
            gap: Scalar = fmpq(a != other[name])
        else:
            gap = a * a - b * b if name in ("scale", "sd") else a - b  # a spread is often a root
        gap = cancel(substitute(gap, in_power_sums(symbols_of(gap))))
        if gap != 0 and (symbols_of(gap) or sympy.logcombine(to_sympy(gap)).doit() != 0):
            return False
    return True


def same_terms(variables: Sequence[Symbol], first: Terms, second: Terms, *, proper: bool) -> bool:
    """The answer, or a refusal if neither is proved. `proper` says that both total 1."""
    if first == second:
        return True
    free = free_in([*first, *second])
    allowed = _parameter_space(free, [*first, *second])
    if occupied(allowed) is False:
        return False
    for a, b in _formulas(variables, possible(first), possible(second)):
        scale = -_scale(a, b) if proper else -ONE
        unproved = _unproved([*a, *(term * scale for term in b)])
        if (cell := next(unproved, None)) is None:
            return True
        heights = not free and all(_is_height(term, variables) for term in a + b)
        if heights and any(map(_differs, chain([cell], unproved))):
            return False
    for kept, *pair in _special_cases(variables, first, second, allowed):
        with suppress(SymbayesError):
            if not same_terms(kept, *pair, proper=proper):
                return False
    raise UnsolvedError(
        "These distributions could not be proved equal, and no difference between them was found. "
        "Compare what matters to you, such as their means, or their cdfs at a point."
    )


def _is_height(term: Term, variables: Sequence[Symbol]) -> bool:
    """Whether its kernel is the density itself: no variable is latent or a function of others."""
    axes = term.region.axes.values()
    values = (value for axis in axes if isinstance(axis, Points) for value in axis.values)
    return len(axes) == len(variables) and not any(map(symbols_of, values))


def _parameter_space(free: frozenset[Symbol], terms: Terms) -> Region:
    """The values that the free symbols may take. One that bounds a count is a whole number."""
    given = {c for term in terms for c in term.region.given if c.symbols <= free}
    counted = (
        c.symbols
        for region in (term.region for term in terms)
        for c in region.conditions
        if any(isinstance(region.axes.get(x), Integers) for x in c.symbols)
    )
    whole = NO_SYMBOLS.union(*counted, *(c.symbols for c in given if c.relation == "=="))
    axes: dict[Symbol, Axis] = {
        x: (Integers if x in whole else Interval)(*assumed_range(x)) for x in sorted(free, key=str)
    }
    return Region(axes, tuple(sorted(given, key=lambda c: str(c.scalar))))


def parameter_values(terms: Terms) -> Iterator[dict[Symbol, Scalar]]:
    """A few values of the free symbols that meet what the terms assume; one empty set if none."""
    free = free_in(terms)
    return _points(_parameter_space(free, terms)) if free else iter([{}])


def _special_cases(
    variables: Sequence[Symbol], first: Terms, second: Terms, allowed: Region
) -> Iterator[tuple[Sequence[Symbol], Terms, Terms]]:
    """Simpler pairs, which are equal if these are: at values of the free symbols, or marginals."""
    if allowed.axes:
        for values in _points(allowed):
            a, b = ([t for term in side if (t := term.subs(values))] for side in (first, second))
            yield variables, a, b
    elif len(variables) > 1:
        yield from (([x], first, second) for x in variables)


def _formulas(variables: Sequence[Symbol], *sides: Terms) -> Iterator[list[list[Term]]]:
    """Both as cells: as they stand, and then with what is latent integrated out."""
    latent = [sorted(bound_in(side) - set(variables), key=str) for side in sides]
    if len(latent[0]) == len(latent[1]) and (latent[0] or len(variables) != 1):
        shared = [sympy.Dummy() for _ in latent[0]]
        names = (dict(zip(own, shared, strict=True)) for own in latent)
        yield [
            [cell for term in side for cell in cells(term.renamed(new))]
            for side, new in zip(sides, names, strict=True)
        ]
    if len(variables) == 1:
        with suppress(UnsolvedError):
            yield [list(_marginal_cells(variables[0], side)) for side in sides]


def _scale(first: Terms, second: Terms) -> Kernel:
    """What makes the second side's first constant the other's, if quadrature normalised them. No
    such constants can be proved equal, but two that total 1 need only be proportional."""
    if first and second:
        (shape, a), (other, b) = (
            side[0].kernel.flat.split(side[0].region.variables) for side in (first, second)
        )
        if shape == other and not (a.closed and b.closed):
            return a / b
    return ONE


def _unproved(terms: Terms) -> Iterator[Cell]:
    """The cells on which a sum of terms is not proved to be zero."""
    given = tuple(dict.fromkeys(c for term in terms for c in term.region.given))
    free = Region({x: Interval(*assumed_range(x)) for x in free_in(terms)}, given=given)
    ends = _ends(terms)
    boxes: dict[Hashable, list[tuple[Term, Sequence[Piece]]]] = defaultdict(list)
    for term in terms:
        options = [_pieces(axis, ends[x, axis.discrete]) for x, axis in term.region.axes.items()]
        limits.require(math.prod(map(len, options)), limits.POINTS, "cells", _SMALLER)
        axes, simplices = term.region.axes, frozenset(map(frozenset, term.region.simplices))
        for choice in product(*options):
            box = frozenset(zip(axes, (axis for axis, _ in choice), strict=True))
            boxes[box, simplices].append((term, choice))
    for cut in progress(boxes.values(), "cells"):  # one at a time, since the first often differs
        if not (parts := [*filter(None, starmap(_on_box, cut))]):
            continue
        for region, kernels in _by_signs(parts, given):
            values = [None if k.flat.symbols else short_fraction(k) for k in kernels]
            if None not in values and add(filter(None, values)) == 0:  # as tables' cells are
                continue
            last = {s[0]: 1 - add(map(variable, s[1:])) for s in region.simplices}
            proved = cancels(
                (factorised(k.subs(last).flat, free) for k in kernels), region.variables
            )
            if not proved and occupied(region) is not False:
                yield from _point_by_point(region, kernels)


def _on_box(term: Term, pieces: Sequence[Piece]) -> Term | None:
    """A term on one piece of each of its axes, unless it is zero there."""
    box = dict(zip(term.region.axes, (axis for axis, _ in pieces), strict=True))
    values = {x: axis.values[0] for x, axis in box.items() if isinstance(axis, Points)}
    kernel = term.kernel * math.prod(weight for _, weight in pieces)
    found = Term(kernel, replace(term.region, axes=box)).subs(values)
    return found if found and found.kernel.coefficient else None


def _point_by_point(region: Region, kernels: list[Kernel]) -> Iterator[Cell]:
    """Formulas that are not identical may still agree on the few whole numbers of a cell."""
    for x, axis in region.axes.items():
        if (values := finite_range(axis)) is not None and len(values) <= limits.PIECES:
            for value in values:
                at = (Term(kernel, region).subs({x: fmpq(value)}) for kernel in kernels)
                yield from _unproved([term for term in at if term])
            return
    yield region, kernels


def _ends(terms: Terms) -> dict[tuple[Symbol, bool], list[Scalar]]:
    """For each variable, where its ranges, and its runs of whole numbers, start or stop."""
    ends: dict[tuple[Symbol, bool], list[Scalar]] = defaultdict(list)
    counted = {x for t in terms for x, axis in t.region.axes.items() if isinstance(axis, Integers)}
    for x, axis in (item for term in terms for item in term.region.axes.items()):
        own = ends[x, axis.discrete]
        if not isinstance(axis, Points):
            stop = None if axis.upper is None else axis.upper + int(axis.discrete)
            own += (end for end in (axis.lower, stop) if end is not None)
        elif x in counted:
            own += (v + j for v in axis.values if as_integer(v) is not None for j in (0, 1))
    return {key: sorted_values(own) for key, own in ends.items()}


def _pieces(axis: Axis, ends: list[Scalar]) -> list[Piece]:
    """An axis cut at all the ends, each piece with its weight. A lone value becomes `Points`."""
    if isinstance(axis, Points):
        return [(_lone(v), weight) for v, weight in zip(axis.values, axis.weights, strict=True)]
    stop = None if axis.upper is None else axis.upper + int(axis.discrete)
    first = 0 if axis.lower is None else position(ends, axis.lower) + 1
    inner = ends[first : len(ends) if stop is None else position(ends, stop)]
    pieces: list[Axis] = []
    for a, b in pairwise([axis.lower, *inner, stop]):
        if not axis.discrete:
            pieces.append(Interval(a, b))
        else:
            last = None if b is None else b - 1
            pieces.append(_lone(a) if a is not None and a == last else Integers(a, last))
    return [(piece, fmpq(1)) for piece in pieces]


def _lone(value: Scalar) -> Points:
    return Points((value,), (fmpq(1),))


def _by_signs(terms: Terms, given: tuple[Condition, ...]) -> Iterator[Cell]:
    """Terms on the same axes, on each cell where every condition's scalar has one sign."""
    axes, simplices = terms[0].region.axes, terms[0].region.simplices
    signs: dict[Scalar, tuple[int, ...]] = {}
    for c in (c for term in terms for c in term.region.conditions):
        s = _primitive(c.scalar)
        thin = any(isinstance(axes.get(x), Interval) for x in c.symbols)
        signs.setdefault(-s if -s in signs else s, (1, -1) if thin else (1, 0, -1))
    limits.require(math.prod(map(len, signs.values())), limits.PIECES, "cells", _SMALLER)
    for choice in product(*signs.values()):
        side = dict(zip(signs, choice, strict=True))
        side |= {-s: -k for s, k in side.items()}
        present = (
            t
            for t in terms
            if all(c.accepts(side[_primitive(c.scalar)]) for c in t.region.conditions)
        )
        if kernels := [term.kernel for term in present]:
            where = (Condition(s * (side[s] or 1), ">" if side[s] else "==") for s in signs)
            yield Region(axes, tuple(where), simplices, given), kernels


def _primitive(s: Scalar) -> Scalar:
    return s / content(s) if isinstance(s, Poly) else s


def _differs(cell: Cell) -> bool:
    """Whether the sum is certainly not zero at a point of the cell."""
    region, kernels = cell
    for point in _points(region):
        with suppress(SymbayesError):
            if sign(total(kernel.subs(point) for kernel in kernels)):
                return True
    return False


def _points(region: Region) -> Iterator[dict[Symbol, Scalar]]:
    """A few points inside a region, away from any round number."""
    shrink = len(region.axes) if region.simplices else 1  # so that the shares can total 1
    for i in range(len(_GENERIC_SHARES)):
        cuts = (
            Condition(
                variable(x)
                - _point_inside(axis, _GENERIC_SHARES[(i + j) % len(_GENERIC_SHARES)] / shrink)
            )
            for j, (x, axis) in enumerate(region.axes.items())
        )
        if (point := witness(region.where(cuts))) is not None:
            yield point


def fingerprint(variables: Sequence[Symbol], terms: Sequence[Term]) -> Hashable:
    """Landmarks of each marginal, in no order, at fixed values of any symbols."""
    if len(variables) > _HASHED_MARGINALS:
        return len(variables)
    values = {x: _stand_in(x) for x in free_in(terms)}
    try:
        numeric = possible(filter(None, (term.subs(values) for term in terms)) if values else terms)
        return len(variables), frozenset(_landmarks(x, numeric) for x in variables)
    except SymbayesError:
        return len(variables)


def _stand_in(x: Symbol) -> fmpq:
    """A number between 0 and 1, which rises with the name, as the ends a and b of a range do."""
    return _GENERIC_SHARES[0] + fmpq(int.from_bytes(x.name.encode()[:4].ljust(4)), 2**33)


def _landmarks(x: Symbol, terms: Sequence[Term]) -> Hashable:
    """For the continuous part and for the discrete part, its ends and its height at one point."""
    parts = _marginal_cells(x, terms)
    if any(part.kernel.costly or part.region.conditions for part in parts):
        return None
    found: list[Kernel | None] = []
    for discrete in (False, True):
        if own := [part for part in parts if part.region.axes[x].discrete == discrete]:
            lower = outermost((part.region.axes[x].lower for part in own), -1)
            upper = outermost((part.region.axes[x].upper for part in own), 1)
            ends = [end for end in (lower, upper) if end is not None] or [fmpq()]
            at = ends[0] if discrete else _point_inside(Interval(lower, upper), _GENERIC_SHARES[0])
            found += (None if end is None else as_kernel(end) for end in (lower, upper))
            found.append(total(_height(part, x, at) for part in own))
    rounded = (kernel and significant(kernel, _HASHED_DIGITS) for kernel in found)
    return tuple(digits and (int(digits.mantissa), digits.exponent) for digits in rounded)


def _height(part: Term, x: Symbol, at: Scalar) -> Kernel:
    axis = part.region.axes[x]
    ends = ((axis.lower, -1), (axis.upper, 1))
    if any(end is not None and balls.sign(at - end) == side for end, side in ends):
        return ZERO
    if not isinstance(axis, Points):
        return part.kernel.subs({x: at})
    i = place_among(axis, at)
    return ZERO if i is None else part.kernel.subs({x: at}) * axis.weights[i]
