"""Proofs that a kernel is log-concave, by the closure rules.

Products and positive powers of log-concave functions are log-concave, and so is one of them taken
at an affine function of the variables. Such a curve turns once at most, and once it falls it falls
to the end.
"""

from collections.abc import Mapping
from itertools import takewhile

import sympy
from flint import fmpq

from symbayes.algebra.cells import factorised
from symbayes.algebra.cuts import roots_within
from symbayes.algebra.kernel import Base, GammaFunction, Kernel, Values, power
from symbayes.algebra.quadratics import pivots, square
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.exact import balls
from symbayes.exact.polynomials import collect_by, derivative, linear
from symbayes.exact.scalars import (
    Generator,
    Monomial,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    from_sympy,
    from_terms,
    symbols_of,
    variable,
)
from symbayes.numerics.derivatives import slope
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail, NormalCdf

Axes = Mapping[Symbol, Interval]


def is_log_concave(kernel: Kernel, axes: Axes) -> bool:
    """On an interval or a box."""
    varying = kernel.flat.split(frozenset(axes))[0]
    factors = (_is_log_concave_power(base, e, axes) for base, e in varying.powers.items())
    return _is_concave(varying.exponent, axes) and all(factors)


def concave_coordinates(term: Term) -> Values | None:
    """A one-to-one change of the variables, perhaps an empty one, after which a term is
    log-concave on a convex region. Those tried give the natural parameters of scale families."""
    axes = _intervals(term.region)
    if is_jointly_log_concave(term):
        return {}
    scales = [x for x, a in axes.items() if a.lower == 0 and a.upper is None]
    lines = [x for x, a in axes.items() if (a.lower, a.upper) == (None, None)]
    for s in () if term.region.conditions else scales:
        t = variable(s)
        changes: list[tuple[Values, Axes]] = [({s: 1 / t}, axes)]
        changes += [({s: 1 / t} | {x: variable(x) / t for x in lines}, axes)] * bool(lines)
        for x in (x for x in scales if x != s):
            changes.append(({x: apply(sympy.exp, variable(x) / t)}, {**axes, x: Interval()}))
        for change, new in changes:
            kernel = factorised(term.kernel.subs(change), Region(new))
            if is_jointly_log_concave(Term(kernel, Region(new))):
                return change
    return None


def _intervals(region: Region) -> Axes:
    return {x: axis for x, axis in region.axes.items() if isinstance(axis, Interval)}


def is_jointly_log_concave(term: Term) -> bool:
    """On a convex region. Γ(u), Γ(u)/wᵘ and Π Γ(uᵢ)/Γ(Σuᵢ) are log-convex in positive affine u and
    w, by Hölder's inequality, as each is the integral of a log-linear function."""
    region, axes = term.region, _intervals(term.region)
    if not all(is_affine(c.scalar) and c.relation != "==" for c in region.conditions):
        return False
    varying = term.kernel.flat.split(frozenset(axes))[0]
    gammas: dict[Scalar, fmpq] = {}
    rates: list[Scalar] = []
    rest: dict[Base, Scalar] = {}
    for base, e in varying.powers.items():
        inner = base.argument if isinstance(base, GammaFunction) else base
        side = isinstance(inner, Poly) and is_affine(inner) and sign_on(inner, region)
        if side and inner is base and isinstance(e, fmpq) and e > 0:
            continue
        if not (side == 1 and isinstance(inner, Poly) and inner.free_symbols):
            rest[base] = e
        elif isinstance(base, GammaFunction) and isinstance(e, fmpq):
            gammas[inner] = e
        elif isinstance(base, GammaFunction):
            return False
        else:
            rates.append(e)
    for whole, count in [(u, e) for u, e in gammas.items() if e > 0]:
        parts = [u for u, e in gammas.items() if e <= -count and symbols_of(u) <= symbols_of(whole)]
        if add(parts) != whole:
            return False
        gammas |= {u: gammas[u] + count for u in parts} | {whole: fmpq()}
    for e in rates:
        for u, count in gammas.items():
            if count < 0 and isinstance(spare := e + count * u, fmpq) and spare >= 0:
                gammas[u] = fmpq()
                break
        else:
            return False
    return is_log_concave(Kernel(fmpq(1), rest, varying.exponent), axes)


def is_affine(s: Scalar) -> bool:
    return all(_degree(monomial) in (0, 1) for monomial in _by_variables(s))


def _by_variables(s: Scalar) -> dict[Monomial, Scalar]:
    return collect_by(s, lambda g: bool(g.free_symbols))


def _degree(monomial: Monomial) -> int | None:
    plain = all(isinstance(g, sympy.Symbol) and k > 0 for g, k in monomial)
    return sum(k for _, k in monomial) if plain else None


def _is_exponential(g: Generator) -> bool:
    """Whether it is exp(u) for an affine u, however it is written."""
    if isinstance(g, sympy.Pow) and isinstance(g.base, sympy.exp):
        return is_affine(from_sympy(g.base.args[0] * g.exp))
    if isinstance(g, sympy.Pow) and g.base.is_Rational and g.base > 0:
        return is_affine(from_sympy(g.exp))
    return isinstance(g, sympy.exp) and is_affine(from_sympy(g.args[0]))


def _is_concave(s: Scalar, axes: Axes) -> bool:
    """A quadratic whose Hessian is negative semidefinite, less exponentials of affine functions."""
    quadratic = []
    for monomial, c in _by_variables(s).items():
        if _degree(monomial) in (0, 1, 2):
            quadratic.append(c * from_terms({monomial: fmpq(1)}))
        elif balls.sign(c) > 0 or not all(_is_exponential(g) for g, _ in monomial):
            return False
    hessian = [derivative(derivative(add(quadratic), x), y) for x in axes for y in axes]
    found = takewhile(lambda pivot: pivot == 0 or balls.sign(pivot) < 0, pivots(square(hessian)))
    return len([*found]) == len(axes)


def _is_log_concave_power(base: Base, e: Scalar, axes: Axes) -> bool:
    if not isinstance(e, fmpq):
        return isinstance(base, fmpq) and base > 0 and is_affine(e)
    if e < 0:  # a sum of exponentials is log-convex
        terms = _by_variables(base).items() if isinstance(base, Poly) else None
        return terms is not None and all(
            balls.sign(c) > 0 and all(_is_exponential(g) for g, _ in m) for m, c in terms
        )
    if isinstance(base, NormalCdf):
        return is_affine(*base.arguments)
    if isinstance(base, BetaCdf | GammaCdf | GammaTail):  # the tail of a log-concave integrand
        x, *others = axes
        affine = not others and all(map(is_affine, base.arguments))
        return affine and is_log_concave(slope(power(base, 1), x), axes)
    if not isinstance(base, Poly):
        return False
    return _is_line(base, axes) or _is_normal_tail(base) or _is_concave_and_positive(base, axes)


def _is_concave_and_positive(p: Poly, axes: Axes) -> bool:
    """As 1 − exp(t) is for t < 0; or the same with its sign changed."""
    side = sign_on(p, Region(axes))
    return bool(side) and _is_concave(p * (side or 0), axes)


def _is_line(p: Poly, axes: Axes) -> bool:
    """Whether it is affine, with no zero inside."""
    if not is_affine(p):
        return False
    x, *others = p.free_symbols
    return bool(sign_on(p, Region(axes))) if others else not roots_within(p, x, axes[x])


def _is_normal_tail(p: Poly) -> bool:
    """Whether it is a multiple of erfc(±u), for an affine u."""
    g, *others = (g for g in p.generators if g.free_symbols)
    if others or not isinstance(g, sympy.erf | sympy.erfc) or (line := linear(p, g)) is None:
        return False
    a, b = line if isinstance(g, sympy.erf) else (line[0] + line[1], line[1])
    return not symbols_of(a) and a in (b, -b) and is_affine(from_sympy(g.args[0]))
