"""Proofs that two printed sides are equal, by reading both as exact rational functions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra import factors
from symbayes.algebra.kernel import Factor, Kernel
from symbayes.algebra.regions import Axis, Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation import tree
from symbayes.exact.functions import call_of
from symbayes.exact.rounding import Digits
from symbayes.exact.scalars import Expr, Scalar, Symbol
from symbayes.verification.fold import TreeFold
from symbayes.verification.rational_functions import (
    PROVED_DIGITS,
    PROVED_TERMS,
    NoProof,
    Ratio,
    RationalFunctions,
    constant,
)

_MOST_AXES = 50  # each is read by recursion

Known: TypeAlias = dict[Hashable, Ratio | None]
"""The constant sums and integrals of earlier equalities, since a table may hold one in every row:
a rational, or None for one that was out of reach."""


def prove(
    left: tree.Node, right: tree.Node, up_to_constant_in: Sequence[Symbol], known: Known
) -> bool | None:
    """Whether two sides are equal, or None if exact arithmetic cannot tell.

    Only `right` may be a rounded decimal, and then it must be the rounding of `left`.
    """
    field = RationalFunctions()
    prover = _Prover(field, known, {})
    try:
        a = prover.node(left)
        if isinstance(right, tree.Decimal) and not right.digits.exact:
            if a.rational is None or abs(right.digits.exponent) > PROVED_DIGITS:
                return None
            units = a.rational / fmpq(10) ** right.digits.exponent
            return bool(2 * abs(units - right.digits.mantissa) <= 1)
        b = prover.node(right)
        if up_to_constant_in and a != b:
            if (a.rational == 0) != (b.rational == 0):
                return False
            # f(x) ∝ g(x) says that f(x) g(y) = f(y) g(x).
            elsewhere = prover.within(
                {x: field.unknown((x, "elsewhere")) for x in up_to_constant_in}
            )
            a, b = field.times(a, elsewhere.node(right)), field.times(b, elsewhere.node(left))
        gap = field.minus(a, b).rational
    except NoProof:
        return None
    return None if gap is None else gap == 0


class _Prover(TreeFold[Ratio]):
    """Reads mathematics exactly, with the values that `scope` gives to bound variables."""

    def __init__(
        self, field: RationalFunctions, known: Known, scope: Mapping[Symbol, Ratio]
    ) -> None:
        self.field, self.known, self.scope = field, known, scope

    def within(self, values: Mapping[Symbol, Ratio]) -> _Prover:
        return _Prover(self.field, self.known, {**self.scope, **values})

    def symbol(self, x: Symbol) -> Ratio:
        return self.scope.get(x) or self.field.unknown(x)

    def function(self, g: Expr) -> Ratio:
        if g.is_NumberSymbol:
            return self.field.unknown(g)
        if not isinstance(g, sympy.Function):
            raise NoProof
        name, arguments = call_of(g)
        parts = map(self.generator, arguments)
        return self.call(name, *parts) if name else self.field.unknown(g.func, *parts)

    def add(self, terms: Iterable[Ratio]) -> Ratio:
        return self.field.add(terms)

    def multiply(self, coefficient: fmpq, factors: Sequence[Ratio]) -> Ratio:
        return self.field.times(constant(coefficient), *factors)

    def whole_power(self, base: Ratio, n: int) -> Ratio:
        return self.field.power(base, constant(n))

    def power(self, base: Ratio, exponent: Ratio) -> Ratio:
        return self.field.power(base, exponent)

    def exp(self, exponent: Scalar) -> Ratio:
        return self.call("exp", self.scalar(exponent))

    def call(self, name: str, *arguments: Ratio) -> Ratio:
        return self.field.call(name, *arguments)

    def decimal(self, digits: Digits) -> Ratio:
        if not digits.exact:
            raise NoProof
        unit = self.whole_power(constant(10), digits.exponent)
        return self.field.times(constant(digits.mantissa), unit)

    def valueless(self, part: tree.Node | Factor) -> Ratio:
        raise NoProof

    def bounded(self, node: tree.Integral | tree.Summation | tree.Evaluated) -> Ratio:
        def body(x: Ratio) -> Ratio:
            return self.within({node.variable: x}).node(node.body)

        lower, upper = self.node(node.lower), self.node(node.upper)
        if isinstance(node, tree.Evaluated):
            return self.field.minus(body(upper), body(lower))
        if isinstance(node, tree.Integral):
            return self.field.integral(body, lower, upper)
        return self._once(node, lambda: self._sum(body, lower, upper))

    def posed(self, factor: factors.SolvedIntegral) -> Ratio:
        return self._once(factor, lambda: self._terms(factor.terms))

    def _once(self, source: Hashable, find: Callable[[], Ratio]) -> Ratio:
        if self.scope:
            return find()
        if source not in self.known:
            self.known[source] = None  # which stays if the value is out of reach
            found = self.known[source] = find()
            if found.rational is None:  # its unknowns are those of this equality alone
                del self.known[source]
            return found
        if (earlier := self.known[source]) is None:
            raise NoProof
        return earlier

    def _terms(self, terms: Sequence[Term]) -> Ratio:
        if any(term.region.conditions or term.region.simplices for term in terms):
            raise NoProof
        if any(len(term.region.axes) > _MOST_AXES for term in terms):
            raise NoProof
        return self.add(self._over(t.kernel, [*t.region.axes.items()]) for t in terms)

    def _over(self, kernel: Kernel, axes: Sequence[tuple[Symbol, Axis]]) -> Ratio:
        if not axes:
            return self.kernel(kernel)
        (x, axis), *later = axes
        own, rest = kernel.split(frozenset({x}))
        if later and own.symbols.isdisjoint(dict(later)) and x not in Region(dict(later)).symbols:
            return self.field.times(self._over(own, axes[:1]), self._over(rest, later))

        def body(value: Ratio) -> Ratio:
            return self.within({x: value})._over(kernel, later)

        if isinstance(axis, Points):
            if len(axis.values) > PROVED_TERMS or axis.symbols:
                raise NoProof
            return self.add(
                self.field.times(self.scalar(w), body(self.scalar(v)))
                for v, w in zip(axis.values, axis.weights, strict=True)
            )
        if axis.lower is None or axis.upper is None:
            raise NoProof
        ends = self.scalar(axis.lower), self.scalar(axis.upper)
        return (self._sum if axis.discrete else self.field.integral)(body, *ends)

    def _sum(self, body: Callable[[Ratio], Ratio], lower: Ratio, upper: Ratio) -> Ratio:
        first, last = lower.whole, upper.whole
        if first is None or last is None or last - first >= PROVED_TERMS:
            raise NoProof
        return self.add(body(constant(k)) for k in range(first, last + 1))
