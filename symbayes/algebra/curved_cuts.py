"""Conditions with a curved edge, as the limits of a variable: x² + y² < 1 as |x| < √(1 − y²).

They must be linear in one function v of x that has an inverse on each of its branches. The limits
are chosen in v, so no root or logarithm enters the conditions that are left.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import sympy
from flint import fmpq

from symbayes.algebra.cuts import fold, slices
from symbayes.algebra.regions import HALF_LINE, Axis, Condition, Interval, Region
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.polynomials import coefficients, collect, linear, substitute
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    from_sympy,
    is_radical,
    symbols_of,
    variable,
)

_HIGHEST_SHIFTED = 60  # degree of a polynomial whose origin is moved
_V = sympy.Dummy("v", real=True)


class _Branch(NamedTuple):
    """v rises along its `axis` as x moves to this `side` from the `edge`, or from infinity.

    `gaps` are the scalars of the conditions, in v.
    """

    gaps: list[Scalar]
    edge: Scalar | None
    side: int
    axis: Interval
    forward: Callable[[Scalar], Scalar]
    backward: Callable[[Scalar], Scalar]


def curved_slices(region: Region, x: Symbol) -> list[tuple[Axis, Region]] | None:
    """As `slices`, where some conditions are not linear in x."""
    curved = [c for c in region.conditions if x in c.symbols and not linear(c.scalar, x)]
    if not curved or region.axes[x].discrete or any(c.relation == "==" for c in curved):
        return None
    gaps = [c.scalar for c in curved]
    branches = _of_power(gaps, x) or _of_function(gaps, x)
    others = tuple(c for c in region.conditions if c not in curved)
    straight = branches and slices(Region(region.axes, others, region.simplices, region.given), x)
    if not branches or straight is None:
        return None
    found: list[tuple[Axis, Region]] = []
    for axis, rest in straight:
        for branch in branches:
            for span, cell in _ranges(branch, axis, rest):
                joins = ((s, c) for s, c in found if s.upper == span.lower is not None)
                if (last := next((pair for pair in joins if pair[1] == cell), None)) is not None:
                    found[found.index(last)] = Interval(last[0].lower, span.upper), cell
                else:
                    found.append((span, cell))
    return found


def inside(part: Axis, whole: Axis) -> tuple[Condition, ...]:
    """That the limits of a slice lie within the axis that it was cut from."""
    ends = ((whole.lower, 1), (whole.upper, -1))
    limits = [e for e in (part.lower, part.upper) if e is not None and symbols_of(e)]
    return tuple(Condition((e - end) * s) for e in limits for end, s in ends if end is not None)


def _ranges(branch: _Branch, axis: Axis, rest: Region) -> Iterator[tuple[Interval, Region]]:
    """The parts of a range of x, on one branch, in which the conditions hold."""
    edge, side, v = branch.edge, branch.side, variable(_V)
    near, far = (axis.lower, axis.upper)[::side]
    reached = [] if far is None or edge is None else [Condition((far - edge) * side, ">")]
    starts: list[tuple[Scalar | None, list[Condition]]] = [(near, [])]
    if near is not None and edge is not None:
        gap = (near - edge) * side
        starts = [(near, [Condition(gap, ">")]), (None, [Condition(-gap)])]
    for start, case in starts:
        for cell in fold(rest.where([*reached, *case])):
            ends = [(branch.forward(e), e, s) for e, s in ((start, 1), (far, -1)) if e is not None]
            gaps = [*branch.gaps, *((v - image) * s for image, _, s in ends)]
            known = {branch.axis.lower: edge, None: None} | {image: e for image, e, _ in ends}
            for part in fold(cell.along(_V, branch.axis).where(Condition(s, ">") for s in gaps)):
                for span, left in slices(part, _V) or ():
                    low, high = (
                        known[e] if e is None or e in known else branch.backward(e)
                        for e in (span.lower, span.upper)
                    )
                    yield Interval(*(edge if low is None else low, high)[::side]), left


def centre_of(s: Scalar, x: Symbol) -> tuple[Scalar, int] | None:
    """The mean m of the roots of a polynomial in x, and its degree. If the polynomial is one in
    a power of x − m above the first, it is for that m."""
    if not (powers := coefficients(s, x)) or min(powers) < 0:
        return None
    n = max(powers)
    return cancel(-powers.get(n - 1, fmpq()) / (n * powers[n])), n


def _of_power(gaps: Sequence[Scalar], x: Symbol) -> list[_Branch] | None:
    """Where each is linear in (x − m)ⁿ."""
    if (found := centre_of(gaps[0], x)) is None:
        return None
    centre, n = found
    if centre and n > _HIGHEST_SHIFTED:
        return None
    moved = [coefficients(cancel(substitute(s, {x: variable(x) + centre})), x) for s in gaps]
    lines = [p for p in moved if p and p.keys() <= {0, n}]
    if len(lines) < len(gaps):
        return None
    return [
        _Branch(
            [p.get(0, fmpq()) + p.get(n, fmpq()) * variable(_V) * side**n for p in lines],
            centre,
            side,
            HALF_LINE,
            lambda end, side=side: ((end - centre) * side) ** n,  # type: ignore[misc]
            lambda v, side=side: centre + real_power(v, fmpq(1, n)) * side,  # type: ignore[misc]
        )
        for side in (-1, 1)
    ]


def _of_function(gaps: Sequence[Scalar], x: Symbol) -> list[_Branch] | None:
    """Where each is linear in one power of an exponential, logarithm or root of a + bx."""
    polynomials = (s for s in gaps if isinstance(s, Poly))
    g, *others = {g for s in polynomials for g in s.generators if x in g.free_symbols}
    if (
        others
        or g.free_symbols != {x}
        or not (isinstance(g, sympy.exp | sympy.log) or is_radical(g))
    ):
        return None
    collected = [collect(s, g) for s in gaps]
    degrees = {k for powers in collected for k in powers} - {0}
    line, k = linear(from_sympy(g.args[0]), x), math.gcd(*degrees)  # type: ignore[union-attr]
    if line is None or degrees != {k} or (k > 1 and isinstance(g, sympy.log)):
        return None
    a, b = line
    assert not symbols_of(b)

    def backward(v: Scalar) -> Scalar:
        if isinstance(g, sympy.exp):
            return (apply(sympy.log, v) / k - a) / b
        if isinstance(g, sympy.log):
            return (apply(sympy.exp, v) - a) / b
        return (real_power(v, 1 / (from_sympy(g.exp) * k)) - a) / b  # type: ignore[union-attr]

    in_v = [add(c * variable(_V) ** (j // k) for j, c in p.items()) for p in collected]
    edge = None if isinstance(g, sympy.exp) else -a / b
    axis = Interval() if isinstance(g, sympy.log) else HALF_LINE
    image = variable(g) ** k
    return [_Branch(in_v, edge, balls.sign(b), axis, lambda e: substitute(image, {x: e}), backward)]
