"""A sum or integral over several variables, as products of the fewest dimensions.

Nested quadrature stops at three. Variables that nothing ties together give a product. A linear
change of variable frees an inner beta, gamma or Gaussian integral from the outer variables, which
brings Dirichlet priors and hierarchies within reach. What is left of it is a constant, which is
found once, by quadrature and not from a formula. Gaussian variables that are all tied together
go at once, in `bells.py`. Many tied sums are left to a sweep.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

from flint import fmpq

from symbayes.verification.estimating.bells import without_bells
from symbayes.verification.estimating.cubature import at_random, cubature
from symbayes.verification.estimating.formulas import (
    MINUS_ONE,
    NOUGHT,
    ONE_HALF,
    UNIT,
    Cases,
    Coefficients,
    Constant,
    Formula,
    LinearCombination,
    Powers,
    Variable,
    minus,
    number,
    plus,
    power,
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
    work,
)
from symbayes.verification.estimating.rewriting import CASE_AXES
from symbayes.verification.estimating.thresholds import by_threshold
from symbayes.verification.estimating.transcendental import Exp, Log

T = TypeVar("T")
_Groups: TypeAlias = dict[frozenset[Variable] | None, list[T]]

_MIXTURE_PARTS = 64  # of a product of mixtures, each of which costs a quadrature
_MIXTURE_AXES = 8  # with more sums than this, each part of a mixture would cost a long sweep
_NESTED_AXES = 24  # more sums than this are never nested
_NESTED_WORK = 20_000  # nodes of nested sums, which unlike a sweep can be had to any precision
_MOMENT_ORDER = 4  # of the polynomial before a bell: enough for a kurtosis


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
    many = sum(axis.discrete for axis in axes.values()) > _MIXTURE_AXES
    parts = [body] if many else _mixture(body, axes)
    return plus(*(_product(part, axes, conditions) for part in parts))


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
        integrals.append(_tied(held[key], {x: axes[x] for x in xs}, bounds[key]))
    # The other factors need not be defined where a condition or an integral is zero.
    return times(*bounds[None], *integrals, product(held[None]))


def _tied(factors: Powers, axes: Axes, conditions: Sequence[Cases]) -> Formula:
    """The integral over variables that do not separate, by whichever method can afford it."""
    sums = sum(axis.discrete for axis in axes.values())
    nested = _nested(factors, axes, conditions) if sums < 2 or len(axes) <= _NESTED_AXES else None
    if not sums and nested and nested.dimensions > 1:
        with suppress(ValueError):
            held = frozenset().union(*(c.variables for c in conditions))
            rest, left = without_bells(factors, axes, held)
            if (fewer := _product(product(rest), left, conditions)).dimensions < nested.dimensions:
                return fewer
    if not sums and nested and nested.dimensions > 2:
        # A shared scale or location that is rescaled away ties the groups that it kept apart.
        other = _nested(factors, axes, conditions, most_ties=3)
        nested = other if other.dimensions <= min(3, nested.dimensions - 1) else nested
    if not sums and nested and nested.dimensions > 2:
        nested = by_threshold(factors, axes, conditions, nested) or nested
    if not sums and not conditions and nested and nested.dimensions == 3:
        other = _nested(factors, axes, (), together=3)
        nested = other if other.dimensions < 3 else nested
    if nested:
        mixed = sums < len(axes)
        quick = nested.dimensions <= 1 + mixed and work(nested) <= _NESTED_WORK * 100**mixed
        if sums < 2 or quick or (mixed and len(axes) <= CASE_AXES):
            hard = nested.dimensions > 2 and len(axes) > 2 and not conditions
            return (hard and cubature(factors, axes)) or nested
    from symbayes.verification.estimating.sweep import Sweep  # which imports NumPy

    return Sweep([*((c, UNIT) for c in conditions), *factors], axes, nested)


def _nested(
    factors: Powers,
    axes: Axes,
    conditions: Sequence[Cases],
    *,
    most_ties: float = math.inf,
    together: int = 2,
) -> Formula:
    """One variable at a time, over the factors that hold it; the least entangled goes first.

    No variable is rescaled whose factors hold more than `most_ties`. The last two or three
    may go `together`, on a lattice.
    """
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
        inner &= ties <= most_ties
        if inner and not own and not waited_for and (found := _rescaled(x, axis, body)):
            return (0, found.rank, key), found.formula
        return (1, key), AxisIntegral(x, axis, own, body)

    plans: dict[Variable, tuple[tuple[object, ...], Formula]] = {}
    while left:
        plans = {x: plans.get(x) or plan(x) for x in left}
        x = min(left, key=lambda x: plans[x][0])
        inner = plans[x][1]
        if len(left) == together and not conditions and (together > 2 or plans[x][0][0]):
            from symbayes.verification.estimating.lattice import on_lattice  # which imports NumPy

            nest = partial(_nested, axes=left, conditions=(), most_ties=most_ties, together=0)
            if rest_at_once := on_lattice(factors, left, nest if together == 2 else None):
                return rest_at_once
        touched = inner.variables.union(*(p.variables for p in left.pop(x).parts))
        plans = {y: p for y, p in plans.items() if y not in touched and len(left) > 1}
        rest = [(f, e) for f, e in factors if x not in f.variables and x not in e.variables]
        factors = [*powers_of(inner), *rest]
        conditions = [c for c in conditions if x not in c.variables]
    return product(factors)


class _Rescaled(NamedTuple):
    """An integral as factors. The fewer variables its scale holds, the less it entangles."""

    rank: tuple[int, bool]
    formula: Formula


class _BellHeight(Exp):
    """A bell's height. Its coefficients are differences, too rough to take another scale from."""


def _rescaled(x: Variable, axis: RangeAxis | PointAxis, body: Formula) -> _Rescaled | None:
    """The integral of the body over x with its other variables outside, if it has such a form."""
    if not isinstance(axis, RangeAxis) or axis.whole or len(body.variables) < 2:
        return None
    if axis.upper is None:
        return _decaying(x, axis, body)
    return None if axis.lower is None else _between_roots(x, axis.lower, axis.upper, body)


def _between_roots(x: Variable, a: Formula, b: Formula, body: Formula) -> _Rescaled | None:
    """∫ (x − a)^p (b − x)^q from a up to b, as for a share of what other shares leave."""
    length, powers = minus(b, a), powers_of(body)
    if not length.variables or any(x in e.variables for _, e in powers):
        return None
    try:
        below, above, *shapes = at_random([minus(x, a), minus(b, x), *(f for f, _ in powers)], x)
    except ValueError:
        return None
    if any(p not in (below, above) for p in shapes):
        return None
    bases = (x if p == below else minus(UNIT, x) for p in shapes)
    unit = [(base, e) for base, (_, e) in zip(bases, powers, strict=True)]
    constant = AxisIntegral(x, RangeAxis(NOUGHT, UNIT), (), product(unit))
    scale = power(length, plus(UNIT, *(e for _, e in powers)))
    return _Rescaled((len(length.variables), False), times(constant, scale))


def _decaying(x: Variable, axis: RangeAxis, body: Formula) -> _Rescaled | None:
    """∫ x^p exp(−b x^k) over x > 0, or a polynomial times a bell over the whole line."""
    factors = [(f, e) for f, e in powers_of(body) if type(f) is not Exp]
    exponents = (times(e, *f.parts) for f, e in powers_of(body) if type(f) is Exp)
    c = plus(*exponents).polynomial(x) or {}
    if not (k := max(c.keys() - {0}, default=0)):
        return None
    # The logarithm fails where b is not positive, which is where the integral diverges.
    log_scale = times(Constant(fmpq(-1, k)), Log(times(MINUS_ONE, c[k])))

    def moment(p: Formula) -> Formula:
        decay = Exp(times(MINUS_ONE, power(x, number(k))))
        constant = AxisIntegral(x, axis, (), times(power(x, p), decay))
        return times(constant, Exp(times(plus(p, UNIT), log_scale)))

    if axis.lower is not None:
        if whole(axis.lower) != 0 or c.keys() - {0} != {k}:
            return None
        degrees: list[Formula] = [NOUGHT]
        outside: list[Formula] = [Exp(c.get(0, NOUGHT))]
        for f, e in factors:
            if e.variables or len(monomial := f.polynomial(x) or {}) != 1:
                return None
            ((j, coefficient),) = monomial.items()
            degrees.append(times(number(j), e))
            outside.append(power(coefficient, e))
        return _Rescaled((len(c[k].variables), False), times(moment(plus(*degrees)), *outside))
    front = product(factors).polynomial(x)
    if k != 2 or min(c) < 0 or not front or not 0 <= min(front) <= max(front) <= _MOMENT_ORDER:
        return None
    centre = times(Constant(fmpq(-1, 2)), c.get(1, NOUGHT), power(c[2], MINUS_ONE))
    height = plus(c.get(0, NOUGHT), times(ONE_HALF, c.get(1, NOUGHT), centre))
    even = range(0, max(front) + 1, 2)
    area = plus(*(times(_about(front, centre, j), moment(number(j))) for j in even))
    return _Rescaled((len(c[k].variables), True), times(area, _BellHeight(height)))


def _about(polynomial: Coefficients, centre: Formula, j: int) -> Formula:
    """The coefficient of (x − centre)^j."""
    terms = (
        times(number(math.comb(n, j)), c, power(centre, number(n - j)))
        for n, c in polynomial.items()
        if n >= j
    )
    return plus(*terms)
