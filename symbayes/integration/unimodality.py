"""Proofs that a function of several variables has a density with one peak."""

from typing import NamedTuple

import sympy

from symbayes.algebra.cells import cells, independent_groups
from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Interval
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import split, substitute
from symbayes.exact.scalars import (
    Expr,
    Scalar,
    Symbol,
    from_sympy,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.integration.inversion import inverted
from symbayes.numerics.concavity import is_affine, is_jointly_log_concave, is_log_concave
from symbayes.numerics.curves import centre
from symbayes.numerics.derivatives import rational_log_slope


class Scale(NamedTuple):
    """x itself; or the logarithm of its distance from an `origin`."""

    origin: Scalar | None


def concave_scale(value: Scalar, term: Term) -> Scale | None:
    """A scale on which the logarithm of the value's density is concave.

    A linear function of a log-concave distribution is log-concave (Prékopa). So a sum of
    independent log-concave parts is; and a product is on the log scale if each factor is.
    """
    if is_affine(value) and is_jointly_log_concave(term):
        return Scale(None)
    alone = _independent(term)
    if alone is None:
        return None
    varying, origin = split(value, term.region.variables)
    if _is_log_concave_sum(_summands(to_sympy(varying), alone), alone):
        return Scale(None)
    factors = _factors(to_sympy(varying), alone)
    logs = factors and {u: _logarithm(f) for u, f in factors.items()}
    return Scale(origin) if _is_log_concave_sum(logs, alone) else None


def _independent(term: Term) -> dict[Symbol, Term] | None:
    groups = independent_groups(term)[1]
    plain = all(len(g.region.axes) == 1 and not g.region.conditions for g in groups)
    return {u: g for g in groups for u in g.region.axes} if plain else None


def _factors(expr: Expr, alone: dict[Symbol, Term]) -> dict[Symbol, Expr] | None:
    """A factor in each variable, without its sign, if that never changes."""
    found = sympy.separatevars(sympy.factor(expr), symbols=list(expr.free_symbols), dict=True)
    if found is None:
        return None
    signs = {u: sign_on(from_sympy(found[u]), alone[u].region) for u in expr.free_symbols}
    return {u: side * found[u] for u, side in signs.items()} if all(signs.values()) else None


def _logarithm(f: Expr) -> Expr:
    base, e = f.as_base_exp()
    return e * sympy.log(base) if base.is_Symbol or base == sympy.E else sympy.log(f)


def _summands(expr: Expr, alone: dict[Symbol, Term]) -> dict[Symbol, Expr] | None:
    """A part in each variable, whose sum differs from the expression by a constant."""
    found = dict.fromkeys(expr.free_symbols, sympy.S.Zero)
    for part in sympy.Add.make_args(expr):
        c, f = part.as_independent(*found, as_Add=False)
        if len(f.free_symbols) == 1:
            found[next(iter(f.free_symbols))] += part
        elif isinstance(f, sympy.log) and (factors := _factors(f.args[0], alone)):
            for u, inner in factors.items():
                found[u] += c * _logarithm(inner)
        else:
            return None
    return found


def _is_log_concave_sum(parts: dict[Symbol, Expr] | None, alone: dict[Symbol, Term]) -> bool:
    w = sympy.Dummy("w")
    for u, part in (parts or {}).items():
        change = inverted(w, from_sympy(part), alone[u])
        found = [cell for branch in change[1] for cell in cells(branch.term)] if change else []
        if len(found) != 1 or found[0].region.conditions:
            return False
        axis = found[0].region.axes[w]
        if not (isinstance(axis, Interval) and is_log_concave(found[0].kernel, {w: axis})):
            return False
    return parts is not None


def mirror(value: Scalar, term: Term) -> Scalar | None:
    """The centre of the value, if swapping two like variables reflects it."""
    u, *others = symbols_of(value)
    if len(others) != 1 or term.region.axes[u] != term.region.axes[others[0]]:
        return None
    swap = {u: variable(others[0]), others[0]: variable(u)}
    twice = cancel(value + substitute(value, swap))
    conditions = {*term.region.conditions}
    alike = (term.kernel.subs(swap) / term.kernel).flat == ONE
    alike = alike and {c.subs(swap) for c in conditions} == conditions
    return twice / 2 if alike and not symbols_of(twice) else None


def symmetric_peak(value: Scalar, term: Term) -> Scalar | None:
    """The centre of a linear function of independent variables that each fall away from their own
    centre alike on both sides. Its density then does so too (Wintner)."""
    alone = _independent(term) if is_affine(value) else None
    if alone is None:
        return None
    centres = {u: _peak(u, alone[u]) for u in symbols_of(value)}
    known = {u: c for u, c in centres.items() if c is not None}
    return substitute(value, known) if len(known) == len(centres) else None


def _peak(u: Symbol, term: Term) -> Scalar | None:
    axis, dlog = term.region.axes[u], rational_log_slope(term.kernel, u)
    middle = centre([(axis.lower, axis.upper, (term.kernel,))], u)
    if middle is None or dlog is None or not dlog:
        return None
    return (
        middle if sign_on(dlog, term.region.along(u, Interval(middle, axis.upper))) == -1 else None
    )
