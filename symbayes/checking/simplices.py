"""Shares that total 1 as independent fractions, by breaking a stick in two again and again."""

from __future__ import annotations

from collections.abc import Sequence

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Base, Kernel, base_symbols, power, product
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    from_terms,
    lowest_monomial,
    substitute,
    symbols_of,
    variable,
)


def break_sticks(term: Term) -> tuple[Term, dict[Symbol, Scalar]]:
    """The term over fractions v in (0, 1), and what the symbols that have no axis now stand for.

    A length L that is shared by j + k shares breaks into L·v and L·(1 − v), with the Jacobian
    v^(j−1) (1 − v)^(k−1). Shares that are tied together break off as one piece, so that the
    others separate, however many they are.
    """
    region = term.region
    if not region.simplices:
        return term, {}
    axes = dict(region.axes)
    shares: dict[Symbol, Scalar] = {}
    rests: dict[Symbol, Scalar] = {}  # 1 − v keeps a name of its own, so nothing is multiplied out
    jacobian: list[Kernel] = []
    conditions = list(region.conditions)
    tied = _tied(term)

    def share_out(length: Scalar, group: Sequence[Symbol]) -> None:
        if len(group) == 1:
            shares[group[0]] = length
            return
        j = sum(x in tied for x in group) % len(group) or len(group) // 2
        v, rest = sympy.Dummy(), sympy.Dummy()
        axes[v], rests[rest] = Interval(fmpq(0), fmpq(1)), 1 - variable(v)
        jacobian.extend((power(variable(v), j - 1), power(variable(rest), len(group) - j - 1)))
        share_out(length * variable(v), group[:j])
        share_out(length * variable(rest), group[j:])

    for simplex in region.simplices:
        group = sorted((x for x in simplex if x in axes), key=lambda x: x not in tied)
        length: Scalar = 1 - sum((variable(x) for x in simplex if x not in axes), fmpq(0))
        if isinstance(length, Poly):
            left = sympy.Dummy()
            conditions.append(Condition(length, ">"))
            rests[left], length = length, variable(left)
            jacobian.append(power(length, len(group) - 1))
        for x in group:
            whole = Interval(fmpq(0), fmpq(1))
            if (axis := axes.pop(x)) != whole and axis.lower is not None and axis.upper is not None:
                conditions += (
                    Condition(variable(x) - axis.lower),
                    Condition(axis.upper - variable(x)),
                )
        share_out(length, group)

    def broken(s: Scalar) -> tuple[list[tuple[Poly, int]], Scalar]:
        """The fractions that divide a scalar, with their powers, and the quotient."""
        image = substitute(s, shares)
        if image is s or not isinstance(image, Poly):
            return [], image
        common = [(g, k) for g, k in lowest_monomial(image) if g in rests or g in fractions]
        quotient = image * from_terms({frozenset((g, -k) for g, k in common): fmpq(1)})
        return [(variable(g), k) for g, k in common], quotient

    fractions = axes.keys() - region.axes.keys()
    others: dict[Base, Scalar] = {}
    for base, e in term.kernel.powers.items():
        if isinstance(base, Poly):
            common, quotient = broken(base)
            jacobian += (Kernel(fmpq(1), {b: k * e}) for b, k in (*common, (quotient, 1)) if b != 1)
        else:
            others[base] = e
    kernel = product((Kernel(term.kernel.coefficient, others, term.kernel.exponent), *jacobian))
    cut = tuple(Condition(broken(c.scalar)[1], c.relation) for c in conditions)
    aliases = rests | {x: substitute(shares[x], rests) for x in tied & shares.keys()}
    return Term(kernel, Region(axes, cut, (), region.given)), aliases


def _tied(term: Term) -> frozenset[Symbol]:
    """The symbols that enter the term other than as a power of their own."""
    tied = symbols_of(term.kernel.exponent).union(*(c.symbols for c in term.region.conditions))
    for base, e in term.kernel.powers.items():
        if not (isinstance(base, Poly) and isinstance(base.lone_generator, sympy.Symbol)):
            tied |= base_symbols(base)
        tied |= symbols_of(e)
    points = term.region.axes.values()
    return tied.union(*(getattr(axis, "symbols", ()) for axis in points))
