"""Proofs that a function has no jump or pole, across which its slope says nothing."""

import sympy
from flint import fmpq

from symbayes.algebra.regions import Region
from symbayes.algebra.signs import sign_on
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.functions import record_of
from symbayes.exact.polynomials import derivative
from symbayes.exact.scalars import Expr, Poly, Scalar, Symbol, constant_term, from_sympy, to_sympy

_ON_POSITIVES = (sympy.log, sympy.gamma, sympy.loggamma, sympy.polygamma)
_WITHIN = {sympy.tan: sympy.pi / 2, sympy.asin: 1, sympy.acos: 1, sympy.atanh: 1, sympy.erfinv: 1}


def is_continuous(s: Scalar, x: Symbol, region: Region) -> bool:
    """Whether it is proved continuous in x, strictly inside a region."""
    parts = sympy.preorder_traversal(to_sympy(s))
    return all(_keeps_continuity(part, x, region) for part in parts if part.has(x))


def _keeps_continuity(part: Expr, x: Symbol, region: Region) -> bool:
    if part.is_Add or part.is_Mul or part.is_Symbol or record_of(part).continuous:
        return True
    if part.is_Pow and part.exp.is_Integer and part.exp > 0:
        return True
    if part.is_Pow:
        side = _strict_sign(part.base, x, region)
        return side == 1 or bool(side and part.exp.is_Integer)
    if isinstance(part, _ON_POSITIVES):
        return _strict_sign(part.args[-1], x, region) == 1
    if (edge := _WITHIN.get(part.func)) is None:
        return False
    return all(_strict_sign(edge + side * part.args[0], x, region) == 1 for side in (1, -1))


def _strict_sign(expr: Expr, x: Symbol, region: Region) -> int | None:
    """Unlike `sign_on`, it allows no zero inside, such as that of x² or of 1 − cos x."""
    s = from_sympy(expr)
    held = (f for f in factor(s)[1] if x in f.free_symbols)
    return sign_on(s, region) if all(_has_no_zero(f, x, region) for f in held) else None


def _has_no_zero(f: Poly, x: Symbol, region: Region) -> bool:
    """A factor of one sign could touch 0 only where it turns, at a double root."""
    if not (side := sign_on(f, region)):
        return False
    return bool(
        [*f.generators] == [x]
        or isinstance(f.lone_generator, sympy.exp | sympy.cosh)
        or sign_on(cancel(derivative(f, x)), region)
        or sign_on(f - side * (abs(constant_term(f)) or fmpq(1)) / 1024, region) == side
    )
