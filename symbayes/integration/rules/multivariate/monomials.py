"""Factors that make a polynomial in several variables."""

import math
from typing import TypeAlias

from flint import fmpq

from symbayes.algebra.kernel import Base, Kernel, Total, base_symbols
from symbayes.exact.polynomials import collect
from symbayes.exact.scalars import Poly, Scalar, Symbol, as_integer, terms_of

Monomials: TypeAlias = dict[tuple[int, ...], Scalar]
"""The coefficient of each product of powers of the variables."""

_MOST_SUMMED_DEGREE = 500


def polynomial_base(base: Base, e: Scalar, variables: frozenset[Symbol]) -> Scalar | None:
    """The base as a polynomial in the variables, if it is one and its exponent is a count."""
    if (as_integer(e) or 0) <= 0:
        return None
    if isinstance(base, Total) and all(_is_moderate(part, variables) for part in base.parts):
        return base.exact_once
    if not isinstance(base, Poly):
        return None
    powers = (f for term in base.terms for f in term if not variables.isdisjoint(f[0].free_symbols))
    return base if all(g in variables and k > 0 for g, k in powers) else None


def _is_moderate(kernel: Kernel, variables: frozenset[Symbol]) -> bool:
    held = [(b, e) for b, e in kernel.powers.items() if base_symbols(b)]
    return (
        kernel.exponent == 0
        and all(isinstance(e, fmpq) for e in kernel.powers.values())
        and all(isinstance(b, Poly) and polynomial_base(b, e, variables) for b, e in held)
        and sum(as_integer(e) or 0 for _, e in held) <= _MOST_SUMMED_DEGREE
    )


def monomials(kernel: Kernel, variables: tuple[Symbol, ...], most: int) -> Monomials | None:
    """A kernel multiplied out, if it is a polynomial in the variables of at most `most` terms."""
    if kernel.exponent != 0:
        return None
    size, expanded = 1, kernel.coefficient
    factors = []
    for base, e in kernel.powers.items():
        p, n = polynomial_base(base, e, frozenset(variables)), as_integer(e) or 0
        if p is None or n > most:
            return None
        size *= math.comb(n + len(terms_of(p)) - 1, n)
        if size > most:
            return None
        factors.append((p, n))
    found: Monomials = {(): math.prod((p**n for p, n in factors), start=expanded)}
    for x in variables:
        found = {(*key, k): c for key, s in found.items() for k, c in collect(s, x).items()}
    return dict(sorted(found.items(), reverse=True))
