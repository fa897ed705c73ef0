"""Polynomials in fewer terms, by using that shares total 1.

Bases arrive multiplied out. This finds s·a³(1 − a) again in s·a³ − s·a⁴, with a letter for 1 − a.
"""

from collections.abc import Sequence
from typing import TypeAlias

from flint import fmpq

from symbayes.exact.scalars import (
    Monomial,
    Poly,
    Scalar,
    Symbol,
    add,
    from_flint,
    from_terms,
    terms_of,
    to_flint,
    variable,
)

Simplex: TypeAlias = tuple[Symbol, ...]

_GROWTH = 4  # a homogenised form that has grown this much on the way will not end shorter


def sparse(p: Scalar, simplices: Sequence[Simplex]) -> Scalar:
    """A polynomial that equals p wherever each simplex totals 1, and has no more terms."""
    if not isinstance(p, Poly) or len(p.terms) == 1:
        return p
    held = [shares for shares in simplices if not p.free_symbols.isdisjoint(shares)]
    forms = [(_homogenised(p, shares), shares) for shares in held]
    best, shares = min(forms, key=lambda form: len(terms_of(form[0])), default=(p, ()))
    if best is not p:  # a mixing weight comes first, and parts the components
        others = [s for s in held if s != shares]
        parts = _collected(best, shares, inside=True).items()
        return add(from_terms({m: fmpq(1)}) * sparse(c, others) for m, c in parts)
    for shares in held:
        parts = _collected(p, shares, inside=False).items()
        p = add(from_terms({m: fmpq(1)}) * _homogenised(c, shares) for m, c in parts)
    return p


def _collected(p: Scalar, shares: Simplex, *, inside: bool) -> dict[Monomial, Scalar]:
    """The coefficient of each monomial in the shares, or of each in the other generators."""
    groups: dict[Monomial, dict[Monomial, fmpq]] = {}
    for monomial, c in terms_of(p).items():
        key = frozenset(f for f in monomial if (f[0] in shares) == inside)
        groups.setdefault(key, {})[monomial - key] = c
    return {key: from_terms(terms) for key, terms in groups.items()}


def _homogenised(p: Scalar, shares: Simplex) -> Scalar:
    """Each term raised to the highest degree by powers of Σ shares, if that is shorter."""
    by_degree: dict[int, dict[Monomial, fmpq]] = {}
    for monomial, c in terms_of(p).items():
        by_degree.setdefault(sum(k for g, k in monomial if g in shares), {})[monomial] = c
    if len(by_degree) < 2 or not isinstance(p, Poly):
        return p
    if any(k < 0 for monomial in p.terms for _, k in monomial):
        return p
    generators = tuple(dict.fromkeys((*shares, *p.generators)))
    one, found = to_flint(add(map(variable, shares)), generators), to_flint(fmpq(), generators)
    for degree in range(min(by_degree), max(by_degree) + 1):
        found = found * one + to_flint(from_terms(by_degree.get(degree, {})), generators)
        if len(found) > _GROWTH * len(p.terms):
            return p
    return from_flint(found, generators) if len(found) < len(p.terms) else p
