"""Exact values of printed mathematics, so that an equality can be proved.

Whatever is not a short rational function, such as Γ(a) or θ^(10^8), becomes an unknown. Sides that
are equal whatever the unknowns may be are equal.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

import sympy
from flint import fmpq, fmpz

from symbayes.exact import scalars
from symbayes.exact.factoring import cancel
from symbayes.exact.records import record
from symbayes.exact.scalars import (
    HALF,
    Expr,
    Poly,
    Scalar,
    Symbol,
    add,
    as_integer,
    digits_of,
    terms_of,
    variable,
)
from symbayes.steps import tree

_DIGITS = 50_000
_TERMS = 2000
_DEGREE = 200
_FACTORIAL = 5000
_WORK = 50_000
_1 = fmpq(1)


class NoProof(Exception):
    """The exact value is out of reach, so the sides are left to floating point."""


@dataclass
class _Unknowns:
    by_meaning: dict[Hashable, Symbol] = field(default_factory=dict)
    depends_on: dict[Symbol, set[Symbol]] = field(default_factory=dict)
    work: int = _WORK


@record
class Prover:
    """Reads nodes as exact scalars, with `values` put in for symbols."""

    values: Mapping[Symbol, Scalar] = field(default_factory=dict)
    unknowns: _Unknowns = field(default_factory=_Unknowns)

    def within(self, values: Mapping[Symbol, Scalar]) -> Prover:
        return replace(self, values={**self.values, **values})

    def value(self, node: tree.Node) -> Scalar:
        self._spend(1)
        match node:
            case tree.Number(value):
                return value
            case tree.Decimal(digits) if digits.exact:
                return self.times(
                    fmpq(digits.mantissa), self._power(fmpq(10), fmpq(digits.exponent))
                )
            case tree.Leaf(expr):
                return self._expression(expr)
            case tree.Group(inner) | tree.Minor(inner):
                return self.value(inner)
            case tree.Negative(operand):
                return -self.value(operand)
            case tree.Sum(terms):
                return add(map(self.value, terms))
            case tree.Product(factors):
                return self.times(*map(self.value, factors))
            case tree.Fraction(top, bottom):
                return self.times(self.value(top), self._power(self.value(bottom), -_1))
            case tree.Power(base, exponent):
                return self._power(self.value(base), self.value(exponent))
            case tree.Call(name, arguments):
                return self._call(name, *map(self.value, arguments))
            case tree.Evaluated(body, x, lower, upper):
                a, b = (self.within({x: self.value(end)}).value(body) for end in (lower, upper))
                return b - a
            case tree.Summation(body, x, lower, upper):
                first, last = (as_integer(self.value(end)) for end in (lower, upper))
                if first is not None and last is not None and last - first < _TERMS:
                    counts = map(fmpq, range(first, last + 1))
                    return add(self.within({x: k}).value(body) for k in counts)
            case tree.Integral(body, x, lower, upper):
                return self._integral(body, x, self.value(lower), self.value(upper))
        raise NoProof

    def is_zero(self, s: Scalar) -> bool:
        if isinstance(s, Poly) and len(s.terms) <= 100 and _degree(s) <= 40:
            s = cancel(s)
        return bool(s == 0)

    def times(self, *factors: Scalar) -> Scalar:
        found: Scalar = _1
        for factor in factors:
            self._spend(len(terms_of(found)) * len(terms_of(factor)))
            found *= factor
        return found

    def _spend(self, work: int) -> None:
        self.unknowns.work -= work
        if self.unknowns.work < 0:
            raise NoProof

    def _unknown(self, name: Hashable, *arguments: Scalar) -> Poly:
        known = self.unknowns
        if (meaning := (name, *arguments)) not in known.by_meaning:
            x = known.by_meaning[meaning] = sympy.Dummy()
            known.depends_on[x] = set().union(*map(self._symbols, arguments))
        return variable(known.by_meaning[meaning])

    def _symbols(self, s: Scalar) -> set[Symbol]:
        found = scalars.symbols_of(s)
        return set(found).union(*(self.unknowns.depends_on.get(x, ()) for x in found))

    def _expression(self, e: Expr) -> Scalar:
        if e.is_Symbol:
            return self.values[e] if e in self.values else variable(e)
        if e.is_Rational:
            return fmpq(e.p, e.q)
        if e.is_NumberSymbol:
            return self._unknown(e)
        if not (e.is_Add or e.is_Mul or e.is_Pow or isinstance(e, sympy.Function)):
            raise NoProof
        parts = [self._expression(argument) for argument in e.args]
        if e.is_Add or e.is_Mul:
            return add(parts) if e.is_Add else self.times(*parts)
        return self._power(*parts) if e.is_Pow else self._call(type(e).__name__, *parts)

    def _power(self, base: Scalar, exponent: Scalar) -> Scalar:
        if base == 1 or exponent == 0:
            return _1
        if base == 0:
            if isinstance(exponent, fmpq) and exponent > 0:
                return base
            raise NoProof
        n = as_integer(exponent)
        if n is not None and _is_short(base, abs(n)):
            return scalars.raised(base, n)
        # b^(u + v) = b^u b^v, which keeps θ^(a + 1) and θ·θ^a alike.
        factors: list[Scalar] = []
        for monomial, c in terms_of(exponent).items():
            whole = c.floor() if monomial or _is_short(base, abs(int(c.floor()))) else fmpz(0)
            unit = scalars.from_terms({monomial: _1})
            if whole:
                root = self._unknown("power", base, unit) if monomial else base
                factors.append(scalars.raised(root, int(whole)))
            if c != whole:
                factors.append(self._unknown("power", base, unit * (c - whole)))
        return self.times(*factors)

    def _call(self, name: str, *arguments: Scalar) -> Scalar:
        match name, arguments:
            case "sqrt", (x,):
                return self._power(x, HALF)
            case "exp", (x,):
                return self._power(self._unknown(sympy.E), x)
            case "factorial", (n,):
                return self._call("gamma", n + 1)
            case "gamma", (a,) if (k := as_integer(a)) is not None and k < _FACTORIAL:
                if k <= 0:
                    raise NoProof
                return fmpq(fmpz(1).rising(k - 1))
            case "binomial", (n, j):
                return self._gammas([n + 1], [j + 1, n - j + 1])
            case "beta", shapes:
                return self._gammas(list(shapes), [add(shapes)])
        return self._unknown(name, *arguments)

    def _gammas(self, above: list[Scalar], below: list[Scalar]) -> Scalar:
        top, bottom = (self.times(*(self._call("gamma", a) for a in row)) for row in (above, below))
        return top / bottom

    def _integral(self, body: tree.Node, x: Symbol, lower: Scalar, upper: Scalar) -> Scalar:
        t = sympy.Dummy()
        powers = scalars.coefficients(self.within({x: variable(t)}).value(body), t)
        if powers is None or any(k < 0 or t in self._symbols(c) for k, c in powers.items()):
            raise NoProof
        return add(
            self.times(c, self._power(upper, fmpq(k + 1)) - self._power(lower, fmpq(k + 1)))
            / (k + 1)
            for k, c in powers.items()
        )


def _degree(p: Poly) -> int:
    return max(
        sum(abs(k) * (_degree(g) if isinstance(g, Poly) else 1) for g, k in monomial)
        for monomial in p.terms
    )


def _is_short(base: Scalar, n: int) -> bool:
    """Whether base^n is quick to multiply out."""
    if n <= 1 or base == -1:
        return True
    if n > _DIGITS or n * digits_of(base) > _DIGITS:
        return False
    count = len(terms_of(base))
    return count == 1 or (n <= _DEGREE and math.comb(n + count - 1, count - 1) <= _TERMS)
