"""The average of log p, or of log(p/q), under p.

The logarithm of a kernel is a constant plus multiples of a few statistics, such as log x and x,
whose expectations the engine finds. Finite variables are taken one value at a time.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, TypeAlias

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import fold, slices
from symbayes.algebra.evaluation import enclosure, sign
from symbayes.algebra.factors import Logarithm, SolvedIntegral
from symbayes.algebra.kernel import (
    ONE,
    ZERO,
    Base,
    Factor,
    GammaFunction,
    Kernel,
    as_kernel,
    exponential,
    power,
    total,
)
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.regions import Condition, Interval, Points, Region, size_of
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term, possible
from symbayes.data.reading import shown
from symbayes.errors import DivergenceError, InputError, UnsolvedError
from symbayes.exact.factoring import cancel, completed_square
from symbayes.exact.polynomials import collect_by, derivative, substitute
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    from_terms,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.integration.conditioning import at_value
from symbayes.integration.convergence import expectation
from symbayes.integration.engine import Dimensions, integrate, listing, marginalise
from symbayes.integration.marginals import written_out
from symbayes.integration.rules.continuous.logarithms import logarithm
from symbayes.integration.univariate import Univariate
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record
from symbayes.special.parabolic_cylinder import ParabolicCylinder

Point: TypeAlias = tuple[tuple[Symbol, Scalar], ...]

_TABULATED = 12  # values of a count, up to which they are taken one at a time
_SUPPORT = "Give the second weight wherever the first has some, or swap the two."


class Statistic(NamedTuple):
    """A term of the logarithm, with the integral of the `quantity` times p."""

    coefficient: Scalar
    quantity: Kernel
    mean: Kernel
    conditions: tuple[Condition, ...]


@record
class Piece:
    """At a `point` of the finite variables, and on the region of p, log(p/q) has one formula."""

    point: Point
    p: Term
    q: Kernel
    mass: Kernel
    scale: Kernel
    """The constant factor of p/q."""
    constant: Kernel
    """Its logarithm."""
    statistics: tuple[Statistic, ...]

    @property
    def value(self) -> Kernel:
        means = (s.mean * s.coefficient for s in self.statistics)
        return total((self.mass * self.constant, *means))


@record
class LogAverage:
    pieces: tuple[Piece, ...]
    assumed: tuple[Condition, ...]

    @property
    def value(self) -> Kernel:
        return total(piece.value for piece in self.pieces)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        means = (s for piece in self.pieces for s in piece.statistics)
        return tuple(dict.fromkeys((*self.assumed, *(c for m in means for c in m.conditions))))


def log_average(
    variables: Sequence[Symbol], p: Sequence[Term], q: Sequence[Term] | None = None
) -> LogAverage:
    """Densities are against counting measure at atoms, and against length elsewhere."""
    p, q = possible(p), q and possible(q)
    if q is None and len({_atomic(term, variables) for term in p}) > 1:
        raise InputError(
            "This distribution has both point masses and a density, and their logarithms have no "
            "common scale, so it has no entropy. Ask for that of each part, or for a divergence."
        )
    found: list[tuple[Point, Term, Kernel]] = []
    assumed: list[Condition] = []
    for kind in dict.fromkeys(_atomic(term, variables) for term in p):
        own, other = (
            [term for term in terms or () if _atomic(term, variables) == kind] for terms in (p, q)
        )
        if q is not None and not other:
            raise _singular(variables, kind, _atomic(q[0], variables))
        listed = [x for x in variables if x in kind and _is_listed(x, own, other)]
        rest = [x for x in variables if x not in listed]
        for point, here, there in _by_point(listed, own, other):
            for piece in _disjoint(rest, here):
                if q is None:
                    found.append((point, piece, ONE))
                    continue
                covers = _disjoint(rest, there)
                assumed += (needs := _require_covered(point, piece, covers))
                piece *= Term(ONE, Region(given=needs))
                for cover in covers:
                    found += ((point, part, cover.kernel) for part in _overlap(piece, cover))
    pieces = (_piece(*each, whole=len(found) == 1) for each in progress(found, "pieces"))
    return LogAverage(tuple(pieces), tuple(assumed))


def _atomic(term: Term, variables: Sequence[Symbol]) -> frozenset[Symbol]:
    """The variables that are discrete in a term."""
    region = term.region
    for x in variables:
        values = axis.values if isinstance(axis := region.axes[x], Points) else ()
        held = (y for value in values for y in symbols_of(value))
        smooth = {y for y in held if isinstance(region.axes.get(y), Interval)}
        if smooth & set(variables):
            raise InputError(
                f"{x} is a function of {listing(smooth)}, so together they have no density. Ask "
                "the distribution of those that are free."
            )
        if smooth:
            raise _no_formula([x])
    return frozenset(x for x in variables if region.axes[x].discrete)


def _no_formula(variables: Sequence[Symbol]) -> UnsolvedError:
    return UnsolvedError(
        f"The distribution of {listing(variables)} has no formula, only an integral, so the "
        "average of its logarithm cannot be certified. Ask the joint distribution instead."
    )


def _singular(
    variables: Sequence[Symbol], kind: frozenset[Symbol], other: frozenset[Symbol]
) -> DivergenceError:
    x = next(x for x in variables if x in kind ^ other)
    first, second = ("discrete", "continuous") if x in kind else ("continuous", "discrete")
    return DivergenceError(
        f"The divergence is infinite: {x} is {first} under the first distribution, or a part of "
        f"it, and {second} under the second. Compare masses with masses, and densities with "
        "densities."
    )


def _is_listed(x: Symbol, p: Sequence[Term], q: Sequence[Term]) -> bool:
    """Whether a discrete variable is taken one value at a time."""
    both = (*p, *q)
    tables = (b for term in both for b in term.kernel.powers if isinstance(b, Lookup))
    if any(isinstance(t.region.axes[x], Points) for t in both) or any(
        x in b.symbols for b in tables
    ):
        return True
    sizes = [size_of(cell.axes[x]) for term in p for cell in fold(term.region)]
    if not all(sizes):
        return False
    plain = len(p) == 1 and len(q) < 2 and len(p[0].region.axes) == 1
    return not plain or (max(sizes, default=0) <= _TABULATED and p[0].symbols == {x})


def _by_point(
    listed: Sequence[Symbol], p: Sequence[Term], q: Sequence[Term]
) -> Iterator[tuple[Point, Sequence[Term], Sequence[Term]]]:
    levels = {}
    for x in listed:
        if (points := Univariate(x, tuple(p)).points()) is None:
            if Univariate(x, tuple(q)).points() and not Univariate(x, tuple(p)).symbols:
                raise DivergenceError(
                    f"The divergence is infinite: {x} has more values under the first distribution "
                    f"than under the second. {_SUPPORT}"
                )
            raise UnsolvedError(
                f"The values of {x} cannot be listed, which the average of the logarithm needs. "
                "Put numbers in for any letters, or truncate the count."
            )
        levels[x] = points.values
    remedy = "Ask the distribution of fewer variables."
    limits.require(math.prod(map(len, levels.values())), limits.CASES, "cases", remedy)
    return _cases(levels, (), p, q)


def _cases(
    levels: Mapping[Symbol, Sequence[Scalar]], point: Point, p: Sequence[Term], q: Sequence[Term]
) -> Iterator[tuple[Point, Sequence[Term], Sequence[Term]]]:
    if len(point) == len(levels):
        yield point, p, q
        return
    x = list(levels)[len(point)]
    for value in levels[x]:
        here, there = ([new for t in terms for new in at_value(t, x, value)] for terms in (p, q))
        yield from _cases(levels, (*point, (x, value)), here, there) if here else ()


def _disjoint(variables: Sequence[Symbol], terms: Sequence[Term]) -> list[Term]:
    """The terms in these variables alone, as one formula on each of some regions."""
    if not variables:
        plain = all(not term.region.axes and not term.region.conditions for term in terms)
        mass = total(t.kernel for t in terms) if plain else integrate(terms).kernel
        zero = not mass.flat.coefficient or (not mass.flat.symbols and sign(mass) == 0)
        return [] if zero else [Term(mass, Region(given=terms[0].region.given))]
    own = frozenset(variables)
    if any(term.region.variables != own for term in terms):
        terms = marginalise(terms, own)[0]
    if len(own) == 1 and any(term.region.variables != own for term in terms):
        terms = [*written_out(Univariate(variables[0], tuple(terms)).parts, variables[0])]
    regions: list[Region] = []
    kernels: list[list[Kernel]] = []
    for cell in (cell for term in terms for cell in cells(term)):
        if cell.region.variables != own or not cell.kernel.split(own)[0].closed:
            raise _no_formula(variables)
        if cell.region not in regions:
            regions.append(cell.region)
            kernels.append([])
        kernels[regions.index(cell.region)].append(cell.kernel)
    found = [Term(total(some), region) for some, region in zip(kernels, regions, strict=True)]
    if not any(_overlap(a, b) for a, b in combinations(found, 2)):
        return found
    if len(own) > 1 or any(r.conditions or r.axes[variables[0]].discrete for r in regions):
        raise UnsolvedError(
            "The parts of this distribution overlap on ranges that cannot be ordered. Put numbers "
            "in for any letters, or ask the distribution of one variable."
        )
    x, given = variables[0], regions[0].given
    pieces = Univariate(x, tuple(found)).pieces
    return [Term(total(k), Region({x: Interval(a, b)}, given=given)) for a, b, k in pieces]


def _bounds(region: Region) -> tuple[Condition, ...]:
    return replace(region, given=(), simplices=()).facts()


def _overlap(piece: Term, cover: Term) -> list[Term]:
    inside = piece.region.where(_bounds(cover.region)) & Region(given=cover.region.given)
    if (piece.region.axes, piece.region.conditions) == (cover.region.axes, cover.region.conditions):
        return [Term(piece.kernel, replace(piece.region, given=inside.given))]
    return [Term(piece.kernel, cell) for cell in fold(inside)]


def _require_covered(point: Point, piece: Term, covers: Sequence[Term]) -> tuple[Condition, ...]:
    """That q has weight wherever p has. Of letters, it gives what they must then satisfy."""
    left = [piece.region]
    for cover in covers:
        if cover.region.simplices != piece.region.simplices:
            raise DivergenceError(
                "The divergence is infinite: only one of the two distributions is of shares that "
                "total 1. Compare two distributions of the same shares."
            )
        facts, known = _bounds(cover.region), Region(given=cover.region.given)
        outside = [(*facts[:i], no) for i, fact in enumerate(facts) for no in fact.complement()]
        left = [
            cell for region in left for case in outside for cell in fold(region.where(case) & known)
        ]
    if not left:
        return ()
    mass = integrate(Term(piece.kernel, region) for region in left).kernel
    if not mass.flat.coefficient or (not mass.flat.symbols and sign(mass) == 0):
        return ()
    if len(covers) == 1 and (needs := _ends_within(piece.region, covers[0].region)):
        return needs
    places = [f"{x} = {shown(to_sympy(value))}" for x, value in point]
    places += [shown(c.expression()) for c in left[0].conditions or _bounds(left[0])]
    raise DivergenceError(
        f"The divergence is infinite: where {' and '.join(places)}, the first distribution has "
        f"weight and the second has none. {_SUPPORT}"
    )


def _ends_within(inner: Region, outer: Region) -> tuple[Condition, ...]:
    """That one range lies within another, if that is a matter of letters alone."""
    if len(inner.axes) != 1:
        return ()
    (x,) = inner.axes
    own, other = slices(inner, x) or [], slices(outer, x) or []
    if len(own) != 1 or len(other) != 1:
        return ()
    (a, _), (b, _), needs = own[0], other[0], []
    for end, limit, side in ((a.lower, b.lower, 1), (a.upper, b.upper, -1)):
        if limit is None:
            continue
        if end is None or not ((c := Condition((end - limit) * side)).symbols or c.holds()):
            return ()
        needs += [c] * bool(c.symbols)
    return tuple(needs)


def _piece(point: Point, p: Term, q: Kernel, *, whole: bool) -> Piece:
    variables, region = p.region.variables, p.region
    ratio, squares = p.kernel / q, dict[Kernel, Scalar]()
    for kernel, side in ((p.kernel, 1), (q, -1)) if len(variables) == 1 else ():
        square = completed_square(kernel.flat.exponent, x := min(variables))
        if square and all(x not in symbols_of(part) for part in square):
            quantity = Kernel(fmpq(1), {variable(x) - square[1]: fmpq(2)})
            squares[quantity] = squares.get(quantity, fmpq()) + square[0] * side
            ratio *= exponential(-side * square[0] * (variable(x) - square[1]) ** 2)
    ratio = Kernel(ratio.coefficient, ratio.powers, cancel(ratio.exponent))
    varying, constant = ratio.split(variables)  # the constant stays as it was posed, for the check
    varying, more = varying.flat.split(variables)
    # The exact form of a parabolic cylinder function cancels, so its logarithm stays a factor.
    kept = {b: e for b, e in varying.powers.items() if isinstance(b, ParabolicCylinder)}
    logs = (_log_size(base, region) * e for base, e in varying.powers.items() if base not in kept)
    groups = collect_by(add((varying.exponent, *logs)), lambda g: bool(g.free_symbols & variables))
    mass = p.kernel if not variables else ONE if whole else integrate([p]).kernel
    extra = groups.pop(frozenset(), fmpq())
    terms = sorted(((from_terms({m: fmpq(1)}), c) for m, c in groups.items()), key=_simplest)
    multiples = [*((as_kernel(s), c) for s, c in terms), *squares.items()]
    multiples += ((as_kernel(Logarithm(as_kernel(base))), e) for base, e in kept.items())
    statistics = _statistics([(s, cancel(c)) for s, c in multiples if cancel(c)], p, mass, q != ONE)
    scale = constant * more * exponential(extra)
    return Piece(point, p, q, mass, scale, _log_constant(scale, region), statistics)


def _simplest(term: tuple[Scalar, Scalar]) -> tuple[int, str]:
    return len(text := str(to_sympy(term[0]))), text


def _statistics(
    multiples: Sequence[tuple[Kernel, Scalar]], p: Term, mass: Kernel, ratio: bool
) -> tuple[Statistic, ...]:
    found, infinite, together = [], [], list[Scalar]()
    for quantity, c in multiples:
        try:
            found.append(Statistic(c, quantity, *_mean(quantity, p, mass)))
        except DivergenceError as error:
            infinite.append((to_sympy(quantity.exact), error))
            together.append(quantity.exact * c)
    if infinite[1:]:  # as in log Γ(y + 1) − log Γ(y + 3), they may cancel
        with suppress(UnsolvedError, DivergenceError):
            whole = as_kernel(add(together))
            return (*found, Statistic(fmpq(1), whole, *_mean(whole, p, mass)))
    if not infinite:
        return tuple(found)
    what, (term, cause) = "divergence" if ratio else "entropy", infinite[-1]
    if infinite[1:] and not all(each.is_rational_function() for each, _ in infinite):
        raise UnsolvedError(
            f"Whether the {what} is finite is undecided: several terms of the log density have no "
            f"mean, such as {shown(term)}, and they may cancel. Truncate the distribution."
        )
    remedy = "Give the second distribution heavier tails, or swap the two."
    raise DivergenceError(
        f"The {what} is infinite: the log density holds {shown(term)}, which has no mean, as "
        f"{cause}. {remedy if ratio else 'Truncate the distribution.'}"
    )


def _mean(quantity: Kernel, p: Term, mass: Kernel) -> tuple[Kernel, tuple[Condition, ...]]:
    held = quantity.symbols & p.region.variables
    weights = marginalise([p], held)[0] if held < p.region.variables else (p,)
    try:
        worked = expectation([Term(quantity)], weights)
    except UnsolvedError:
        if found := _by_exponent(quantity, p, mass):
            return found
        raise
    found = None if worked.kernel.closed else _by_exponent(quantity, p, mass)
    return found or (worked.kernel, worked.conditions)


def _by_exponent(
    quantity: Kernel, p: Term, mass: Kernel
) -> tuple[Kernel, tuple[Condition, ...]] | None:
    """∫ p log s is the slope at t = 0 of ∫ p sᵗ, which is a kernel of the same family if s is one
    of its bases, as for Student's t."""
    region, t = p.region, sympy.Dummy("t")
    bases = (b for b in p.kernel.flat.powers if isinstance(b, Poly) and sign_on(b, region) == 1)
    if (base := next((b for b in bases if as_kernel(logarithm(b)) == quantity), None)) is None:
        return None
    try:
        moment = integrate([p * power(base, variable(t))], Dimensions.NONE)
    except (UnsolvedError, DivergenceError):
        return None
    varying = moment.value.flat.split(frozenset({t}))[0]
    needs = [c.subs({t: fmpq()}) for c in moment.conditions]
    inside = all(c.relation == ">" for c in moment.conditions if t in c.symbols)
    if not all(isinstance(b, fmpq | Poly | GammaFunction) for b in varying.powers):
        return None
    if not inside or not all(c.symbols or c.holds() for c in needs):
        return None
    slopes = [derivative(varying.exponent, t)]
    for b, e in varying.powers.items():
        if isinstance(b, Poly) and t in b.free_symbols:
            slopes.append(e * derivative(b, t) / b)
            if t in symbols_of(e):
                return None
        else:
            slopes.append(derivative(_log_size(b, region) * e, t))
    slope = substitute(add(slopes), {t: fmpq()})
    value = SolvedIntegral((p * quantity,), mass * cancel(slope))
    return as_kernel(value), tuple(c for c in needs if c.symbols)


def _log_size(base: Base, region: Region) -> Scalar:
    """log |base|."""
    if isinstance(base, GammaFunction):
        return apply(sympy.loggamma, base.argument)
    if isinstance(base, Factor):  # a sum of densities, say
        return logarithm(base.exact())
    if isinstance(base, fmpq):
        return logarithm(abs(base))
    side = sign_on(base, region)
    return logarithm(base * side if side else apply(sympy.Abs, base))


def _log_constant(constant: Kernel, region: Region) -> Kernel:
    """In letters, a product is taken apart as far as its factors are known to be positive."""
    flat = constant.flat
    if not flat.symbols:
        size = constant if constant.positive or sign(constant) > 0 else -constant
        if flat == ONE:
            return ZERO
        small = enclosure(size, 32) < 1
        return -as_kernel(Logarithm(size**-1)) if small else as_kernel(Logarithm(size))
    if flat.coefficient < 0 or not all(_is_positive(base, region) for base in flat.powers):
        return as_kernel(Logarithm(constant))
    logs = (_log_size(base, region) * e for base, e in flat.powers.items())
    return as_kernel(add((logarithm(flat.coefficient), flat.exponent, *logs)))


def _is_positive(base: Base, region: Region) -> bool:
    inner = base.argument if isinstance(base, GammaFunction) else base
    return isinstance(inner, fmpq | Poly) and sign_on(inner, region) == 1
