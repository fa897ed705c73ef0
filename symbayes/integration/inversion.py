"""The change of variable from u to x = g(u), where g is made of steps that each have an inverse.

A step is (a + bu)/(c + du), a power, |u|, an exponential, a logarithm, or a circular function of
a uniform angle. Its coefficients may hold other variables, which stay. The innermost step is undone
first, so each maps a range onto a range.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy
from flint import fmpq

from symbayes.algebra.curved_cuts import centre_of
from symbayes.algebra.cuts import fold, is_whole, slices
from symbayes.algebra.expressions import BRANCHING
from symbayes.algebra.kernel import Kernel, as_kernel, exponential, power
from symbayes.algebra.regions import Condition, Integers, Interval, Points, Region
from symbayes.algebra.signs import may_vanish, sign_on
from symbayes.algebra.terms import Term
from symbayes.exact.factoring import cancel, factor, real_power, tidy
from symbayes.exact.polynomials import coefficients, derivative, linear, split, substitute
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    apply,
    constant_term,
    content,
    from_sympy,
    is_radical,
    symbols_of,
    to_sympy,
    variable,
)

_MOST_STEPS = 6  # undoing one function may bring in another without end, as in x + log x
_ARCS = {
    sympy.tan: (sympy.atan, 0, 1),
    sympy.sin: (sympy.asin, 0, 1),
    sympy.cos: (sympy.acos, sympy.pi / 2, -1),
}
"""The inverse, the middle of the principal range, and the direction there."""


class Branch(NamedTuple):
    """A term in x, and the `image` that it has put for the old variable."""

    image: Scalar
    term: Term


def inverted(
    x: Symbol,
    value: Scalar,
    term: Term,
    wanted: frozenset[Symbol] = frozenset(),
    kept: Sequence[Symbol] = (),
) -> tuple[Symbol, list[Branch]] | None:
    """The variable that gives way to x = value, and the term on each branch of the inverse. Those
    that are `wanted` give way last, and those that are `kept` never."""
    region = term.region
    shares = {u for simplex in region.simplices for u in simplex}
    held = [u for u in region.axes if u in symbols_of(value) and u not in {*shares, *kept}]
    smooth = [u for u in held if isinstance(region.axes[u], Interval)]
    for u in sorted(smooth, key=lambda u: (u in wanted, _awkwardness(value, u, region))):
        if (found := _undone(x, one_logarithm(value, region), term, u, _MOST_STEPS)) is not None:
            return u, found
    counts = (u for u in held if isinstance(region.axes[u], Integers))
    for u in sorted(counts, key=lambda u: _awkwardness(value, u, region)):
        line = linear(value, u)
        if line and line[1] in (1, -1) and is_whole(line[0], region):
            image = (variable(x) - line[0]) * line[1]
            return u, list(_moved(term, u, image, Region({x: Integers(None, None)})))
    return None


def from_the_right(term: Term, w: Symbol, direction: int = 1) -> Term:
    """With each edge between w and some counts closed on the left and open on the right. At a whole
    value of a count plus a uniform, open edges would leave no count at all. A `direction` of −1
    turns that round."""
    region = term.region
    if region.axes[w].discrete or not any(axis.discrete for axis in region.axes.values()):
        return term
    kernel = term.kernel.flat.split(frozenset({w}))[0]
    plain = all(
        isinstance(base, Poly) and isinstance(e, fmpq) and e > 0 and to_sympy(base).is_polynomial(w)
        for base, e in kernel.powers.items()
    )
    if not plain or not to_sympy(kernel.exponent).is_polynomial(w):  # it may have no value there
        return term
    conditions = []
    for c in region.conditions:
        axes = [region.axes[x] for x in c.symbols - {w} if x in region.axes]
        counts = all(a.discrete and not (isinstance(a, Points) and a.symbols) for a in axes)
        edge = axes and counts and w in c.symbols and c.relation != "=="
        side = sign_on(cancel(derivative(c.scalar, w)), region) if edge else None
        conditions.append(Condition(c.scalar, ">=" if side == direction else ">") if side else c)
    return Term(term.kernel, replace(region, conditions=tuple(conditions)))


def _awkwardness(value: Scalar, u: Symbol, region: Region) -> int:
    """As on a board, δ = b − a is solved for b, and r = b/a too."""
    falls = sign_on(cancel(derivative(value, u)), region) == -1 if _is_smooth(value) else False
    return 2 * (linear(value, u) is None) + falls


def _is_smooth(value: Scalar) -> bool:
    return not to_sympy(value).has(*BRANCHING)


def _moved(term: Term, u: Symbol, image: Scalar, region: Region) -> Iterator[Branch]:
    """The term with an image for u, whose range becomes conditions, on the cells of a region."""
    inside = term.region.where(Region({u: term.region.axes[u]}).facts())
    if moved := Term(term.kernel, inside).subs({u: image}):
        yield from (Branch(image, Term(moved.kernel, c)) for c in fold(moved.region & region))


def _undone(x: Symbol, value: Scalar, term: Term, u: Symbol, steps: int) -> list[Branch] | None:
    if (g := _function_of(value, u)) is None:
        gap = factor(variable(x) - value)[1]
        numerator = next(f for f in gap if x in symbols_of(f))
        if line := linear(numerator, u):
            return _moebius(x, line, term, u)
    if not steps:
        return None
    v, w = sympy.Dummy("v", real=True), sympy.Dummy("w", real=True)
    if g is None:
        centred = _as_power(numerator, u, x)
        inner = centred and _undone(v, variable(u) - centred[0], term, u, 0)
    else:
        if isinstance(g, BRANCHING) and not isinstance(g, sympy.Abs):
            return None
        held = next(a for a in g.args if a.has(u))
        inner = _undone(v, from_sympy(held), term, u, steps - 1)
    if inner is None:
        return None
    found: list[Branch] = []
    for branch in inner:
        if g is None:
            assert centred
            outer = _by_power(branch.term, v, w, fmpq(centred[1]))
        else:
            outer = _by_function(branch.term, v, w, g.xreplace({held: v}))
        if outer is None:
            return None
        for step in outer:
            image = cancel(substitute(branch.image, {v: step.image}))
            rest = cancel(substitute(value, {u: image} | ({g: variable(w)} if g else {})))
            if (last := _undone(x, rest, step.term, w, steps - 1)) is None:
                return None
            found += (Branch(cancel(substitute(image, {w: b.image})), b.term) for b in last)
    return found


def _function_of(s: Scalar, u: Symbol) -> Expr | None:
    """A function of u among the generators of a scalar, or of its denominators."""
    for g in s.generators if isinstance(s, Poly) else ():
        if isinstance(g, Poly):
            if (found := _function_of(g, u)) is not None:
                return found
        elif g != u and u in g.free_symbols:
            return g
    return None


def one_logarithm(value: Scalar, region: Region) -> Scalar:
    """log a − log b as log(a/b), which has an inverse where both hold the same variable."""
    varying, constant = split(value, region.variables)
    logs = varying.generators if isinstance(varying, Poly) else ()
    if not isinstance(varying, Poly) or len(logs) < 2 or constant_term(varying):
        return value
    unit = content(varying)
    powers = {g: linear(varying, g) if isinstance(g, sympy.log) else None for g in logs}
    slopes = {g: line[1] / unit for g, line in powers.items() if line}
    if len(slopes) < len(logs) or not all(isinstance(k, fmpq) for k in slopes.values()):
        return value
    parts = (real_power(from_sympy(g.args[0]), k) for g, k in slopes.items())  # type: ignore[union-attr]
    inner = tidy(cancel(math.prod(parts, start=fmpq(1))))
    return variable(sympy.log(inner, evaluate=False)) * unit + constant


def _moebius(x: Symbol, line: tuple[Scalar, Scalar], term: Term, u: Symbol) -> list[Branch] | None:
    """Where p + qu = 0, and p and q are linear in x."""
    first, second = (linear(s, x) for s in line)
    assert first is not None and second is not None
    if not line[1] or may_vanish(d := first[0] * second[1] - first[1] * second[0], term.region):
        return None
    found = []
    for size in (d, -d):
        region = Region({x: Interval()}, (Condition(size, ">"),))
        for image, moved in _moved(term, u, -line[0] / line[1], region):
            found.append(Branch(image, moved * power(line[1], -2) * size))
    return found


def _as_power(numerator: Scalar, u: Symbol, x: Symbol) -> tuple[Scalar, int] | None:
    """m and n > 1, if a polynomial in u is one in (u − m)ⁿ, and m is free of x."""
    if (found := centre_of(numerator, u)) is None or x in symbols_of(centre := found[0]):
        return None
    n = math.gcd(*coefficients(substitute(numerator, {u: variable(u) + centre}), u) or ())
    return (centre, n) if n > 1 else None


def _by_function(term: Term, v: Symbol, w: Symbol, g: Expr) -> list[Branch] | None:
    """w = g, which is one function of v."""
    new = variable(w)
    if isinstance(g, sympy.log):
        return _mapped(term, v, w, _Map(g, apply(sympy.exp, new), exponential(new), 1, 0))
    if g.func in _ARCS:
        return _by_arc(term, v, w, g)
    base, e = g.as_base_exp()
    if isinstance(g, sympy.Abs):
        return _by_power(term, v, w, fmpq(1))
    if base == v and e.is_number and e != 1:
        return _by_power(term, v, w, from_sympy(e))
    if e != v or not (base.is_number and base.is_positive):
        return None
    rate = from_sympy(sympy.log(base))
    side = 1 if base > 1 else -1
    slope = as_kernel(new * rate * side) ** -1
    return _mapped(term, v, w, _Map(g, apply(sympy.log, new) / rate, slope, side, None, fmpq()))


def _by_arc(term: Term, v: Symbol, w: Symbol, g: Expr) -> list[Branch] | None:
    """Of a uniform angle on the principal range. Any other density would hold the arc itself."""
    arc, centre, direction = _ARCS[g.func]
    margins = (from_sympy(sympy.pi / 2 + side * (v - centre)) for side in (1, -1))
    if v in term.kernel.symbols or any(sign_on(s, term.region) != 1 for s in margins):
        return None
    new = variable(w)
    slope = power(1 + new**2, -1) if arc is sympy.atan else power(1 - new**2, fmpq(-1, 2))
    return _mapped(term, v, w, _Map(g, apply(arc, new), slope, direction, None))


def _by_power(term: Term, v: Symbol, w: Symbol, n: Scalar) -> list[Branch] | None:
    """w = |v|ⁿ, on each side of 0."""
    side, root = sign_on(n, term.region), real_power(variable(w), 1 / n)
    assert side
    slope = power(variable(w), 1 / n - 1) * (side / n)
    found = []
    for half in (1, -1):
        step = _Map((half * v) ** to_sympy(n), root * half, slope, side * half, 0, fmpq(), half)
        if (branches := _mapped(term, v, w, step)) is None:
            return None
        found += branches
    return found


class _Map(NamedTuple):
    """w = `forward`, which rises (1) or falls (−1), with its inverse and the size of that slope.

    It is for the `half` of the line beyond the `edge`, if there is one; and w is above `least`.
    """

    forward: Expr
    backward: Scalar
    slope: Kernel
    direction: int
    edge: int | None
    least: Scalar | None = None
    half: int = 1


def _mapped(term: Term, v: Symbol, w: Symbol, step: _Map) -> list[Branch] | None:
    beyond = [] if step.edge is None else [Condition(variable(v) * step.half, ">")]
    ranges = [slices(cell, v) for cell in fold(term.region.where(beyond))]
    if None in ranges:
        return None
    found: list[Branch] = []
    for axis, rest in (pair for some in ranges for pair in some or ()):
        olds = (axis.lower, axis.upper)[:: step.direction]
        ends = [_end(step, v, end) for end in olds]
        whole = Region({w: Interval(step.least, None)})
        # An end that holds other variables is compared before its root is taken.
        unrooted = coefficients(step.backward, w) is not None and is_radical(step.forward)
        limits = (
            Condition((step.backward - old) * side * step.direction)
            if unrooted and old is not None and symbols_of(old)
            else Condition((variable(w) - end) * side)
            for old, end, side in zip(olds, ends, (1, -1), strict=True)
            if end is not None
        )
        kernel = _without_exp_log(term.kernel.subs({v: step.backward}), w) * step.slope
        cells = fold((rest & whole).where(limits))
        found += (Branch(step.backward, Term(kernel, cell)) for cell in cells)
    return found


def _without_exp_log(kernel: Kernel, w: Symbol) -> Kernel:
    """exp(k log w) as wᵏ."""
    line = linear(kernel.exponent, sympy.log(w))
    if line is None or any(w in symbols_of(s) for s in line):
        return kernel
    return Kernel(kernel.coefficient, kernel.powers, line[0]) * power(variable(w), line[1])


def _end(step: _Map, v: Symbol, end: Scalar | None) -> Scalar | None:
    """The image of an end. None where it is that end of the whole range of w."""
    if end is None or (step.edge is not None and end == 0):
        return None
    if isinstance(step.forward, sympy.tan) and abs(to_sympy(end)) == sympy.pi / 2:
        return None
    return substitute(from_sympy(step.forward), {v: end})
