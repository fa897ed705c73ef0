"""Kernels that are polynomial, or homogeneous, in several variables."""

import math
from collections.abc import Iterable
from typing import TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Base, Kernel, Total, base_symbols
from symbayes.algebra.regions import Condition
from symbayes.exact.polynomials import collect
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_sympy,
    symbols_of,
    terms_of,
)

Monomials: TypeAlias = dict[tuple[int, ...], Scalar]
"""The coefficient of each product of powers of the variables."""

_MOST_SUMMED_DEGREE = 500  # of a term of a lazy sum, which must be multiplied out


def polynomial_base(base: Base, e: Scalar, variables: frozenset[Symbol]) -> Scalar | None:
    """The base as a polynomial in the variables, if it is one and its exponent is a count."""
    if (as_integer(e) or 0) <= 0:
        return None
    if isinstance(base, Total) and all(_is_moderate(part, variables) for part in base.parts):
        base = base.exact_once
    if not isinstance(base, Poly):
        return base if isinstance(base, fmpq) else None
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


def scalar_degree(s: Scalar, symbols: frozenset[Symbol]) -> int | None:
    """d, if multiplying each of the symbols by t multiplies the scalar by t^d."""
    degrees = set()
    for term in terms_of(s):
        degree = 0
        for g, k in term:
            if symbols.isdisjoint(g.free_symbols):
                continue
            if isinstance(g, Poly):
                own = scalar_degree(g, symbols)
            elif isinstance(g, sympy.log):
                own = 0 if scalar_degree(from_sympy(g.args[0]), symbols) == 0 else None
            else:
                own = 1 if g.is_Symbol else None
            if own is None:
                return None
            degree += own * k
        degrees.add(degree)
    return None if len(degrees) > 1 else max(degrees, default=0)


def homogeneous_degree(
    kernel: Kernel, conditions: Iterable[Condition], symbols: frozenset[Symbol]
) -> Scalar | None:
    """The same for a kernel, if scaling leaves the conditions as they are."""
    if any(scalar_degree(c.scalar, symbols) is None for c in conditions):
        return None
    inside = kernel.split(symbols)[0]
    degree: Scalar = fmpq()
    for base, e in inside.powers.items():
        own = scalar_degree(base, symbols) if isinstance(base, Poly) else None
        if own is None or not symbols.isdisjoint(symbols_of(e)):
            return None
        degree += own * e
    return degree if scalar_degree(inside.exponent, symbols) == 0 else None
