"""Printed mathematics as exact rational functions, so that an equality can be proved.

Whatever is not a short rational function, such as Γ(a) or θ^(10^8), becomes an unknown. Sides that
are equal whatever the unknowns may be are equal.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz

from symbayes.algebra import factors
from symbayes.algebra.kernel import Base, Gamma, Kernel, Total
from symbayes.algebra.regions import Axis, Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation import tree
from symbayes.exact.functions import sympy_name
from symbayes.exact.scalars import Expr, Poly, Scalar, Symbol

_DIGITS = 50_000
_TERMS = 3000
_DEGREE = 200
_FACTORIAL = 5000
_WORK = 4_000_000  # about 50 ms, in units of one term's addition
_CALL, _PAIR = 100, 10  # the work of a call from Python, and of the product of two short terms
_RING = fmpq_mpoly_ctx.get(("x", 48))
_GENERATORS = _RING.gens()
_ONE = _RING.constant(1)


class _NoProof(Exception):
    """The exact value is out of reach, so the sides are left to floating point."""


class _Ratio(NamedTuple):
    """A quotient of polynomials, of which the one below has the leading coefficient 1."""

    top: fmpq_mpoly
    bottom: fmpq_mpoly = _ONE

    @property
    def rational(self) -> fmpq | None:
        constant = self.top.is_constant() and self.bottom.is_one()
        return self.top.leading_coefficient() if constant else None

    @property
    def whole(self) -> int | None:
        q = self.rational
        return int(q.p) if q is not None and q.q == 1 else None


_Scope: TypeAlias = Mapping[Symbol, _Ratio]
_Body: TypeAlias = Callable[[_Scope], _Ratio]
Known: TypeAlias = dict[Hashable, _Ratio | None]
"""The constant sums and integrals of earlier equalities, since a table may hold one in every row:
a rational, or None for one that was out of reach."""


def _number(q: fmpq | fmpz | int) -> _Ratio:
    return _Ratio(_RING.constant(q))


_0, _1, _MINUS_ONE = map(_number, (0, 1, -1))


def prove(
    left: tree.Node, right: tree.Node, up_to_constant_in: Sequence[Symbol], known: Known
) -> bool | None:
    """Whether two sides are equal, or None if exact arithmetic cannot tell.

    Only `right` may be a rounded decimal, and then it must be the rounding of `left`.
    """
    prover = _Prover(known)
    try:
        a = prover.value(left, {})
        if isinstance(right, tree.Decimal) and not right.digits.exact:
            if a.rational is None or abs(right.digits.exponent) > _DIGITS:
                return None
            units = a.rational / fmpq(10) ** right.digits.exponent
            return bool(2 * abs(units - right.digits.mantissa) <= 1)
        b = prover.value(right, {})
        if up_to_constant_in and a != b:
            if (a == _0) != (b == _0):
                return False
            # f(x) ∝ g(x) says that f(x) g(y) = f(y) g(x).
            elsewhere = {x: prover.unknown((x, "elsewhere")) for x in up_to_constant_in}
            a = prover.times(a, prover.value(right, elsewhere))
            b = prover.times(b, prover.value(left, elsewhere))
        gap = prover.minus(a, b).rational
    except _NoProof:
        return None
    return None if gap is None else gap == 0


class _Prover:
    """Does the arithmetic of one equality, within a limit of work."""

    def __init__(self, known: Known) -> None:
        self.known = known
        self.unknowns: dict[Hashable, int] = {}
        self.depends_on: list[set[int]] = []
        self.work = _WORK
        self.depth = 0

    def value(self, node: tree.Node, scope: _Scope) -> _Ratio:
        def read(part: tree.Node) -> _Ratio:
            return self.value(part, scope)

        match node:
            case tree.Number(value):
                return _number(value)
            case tree.Leaf(expr):
                return self._expression(expr, scope)
            case tree.Decimal(digits) if digits.exact:
                unit = self._power(_number(10), _number(digits.exponent))
                return self.times(_number(digits.mantissa), unit)
            case tree.Group(inner) | tree.Minor(inner) | tree.Claimed(inner):
                return read(inner)
            case tree.Negative(operand):
                return self.minus(_0, read(operand))
            case tree.Sum(terms):
                return self._add(map(read, terms))
            case tree.Product(factors):
                return self.times(*map(read, factors))
            case tree.Fraction(top, bottom):
                return self.times(read(top), self._power(read(bottom), _MINUS_ONE))
            case tree.Power(base, exponent):
                return self._power(read(base), read(exponent))
            case tree.Call(name, arguments):
                return self._call(name, *map(read, arguments))
            case tree.Evaluated(body, x, lower, upper):
                return self.minus(
                    *(self.value(body, {**scope, x: read(e)}) for e in (upper, lower))
                )
            case tree.Summation(body, x, lower, upper):
                added = partial(self._sum, partial(self.value, body), x, read(lower), read(upper))
                return self._once(node, added, scope)
            case tree.Integral(body, x, lower, upper):
                return self._integral(partial(self.value, body), x, read(lower), read(upper), scope)
            case tree.Quantity(_, meaning):
                return self._kernel(meaning, scope)
        raise _NoProof

    def _once(self, source: Hashable, body: _Body, scope: _Scope) -> _Ratio:
        if scope:
            return body(scope)
        if source not in self.known:
            self.known[source] = None  # which stays if the body is out of reach
            found = self.known[source] = body(scope)
            if found.rational is None:  # its unknowns are those of this equality alone
                del self.known[source]
            return found
        if (earlier := self.known[source]) is None:
            raise _NoProof
        return earlier

    def _kernel(self, kernel: Kernel, scope: _Scope) -> _Ratio:
        """By the definitions of its factors: the value that a rule found is never read."""
        powers = [
            self._power(self._base(base, scope), self._scalar(e, scope))
            for base, e in kernel.powers.items()
        ]
        if kernel.exponent != 0:
            powers.append(self._call("exp", self._scalar(kernel.exponent, scope)))
        return self.times(_number(kernel.coefficient), *powers)

    def _scalar(self, s: Scalar, scope: _Scope) -> _Ratio:
        if isinstance(s, fmpq):
            return _number(s)
        bases = {
            g: self._scalar(g, scope) if isinstance(g, Poly) else self._expression(g, scope)
            for g in s.generators
        }
        return self._add(
            self.times(_number(c), *(self._power(bases[g], _number(k)) for g, k in monomial))
            for monomial, c in s.terms.items()
        )

    def _base(self, base: Base, scope: _Scope) -> _Ratio:
        match base:
            case fmpq() | Poly():
                return self._scalar(base, scope)
            case factors.Integral(terms):
                return self._once(base, partial(self._terms, terms), scope)
            case Total(parts):
                return self._add(self._kernel(part, scope) for part in parts)
            case Gamma(argument):
                return self._call("gamma", self._scalar(argument, scope))
            case factors.Function():
                return self._call(base.name, *(self._scalar(a, scope) for a in base.arguments))
        if isinstance(base, factors.Root) or (unfolded := base.unfold()) is None:
            raise _NoProof
        return self._kernel(unfolded, scope)

    def _terms(self, terms: Sequence[Term], scope: _Scope) -> _Ratio:
        if any(term.region.conditions or term.region.simplices for term in terms):
            raise _NoProof
        return self._add(self._over(t.kernel, [*t.region.axes.items()], scope) for t in terms)

    def _over(self, kernel: Kernel, axes: Sequence[tuple[Symbol, Axis]], scope: _Scope) -> _Ratio:
        if not axes:
            return self._kernel(kernel, scope)
        (x, axis), *later = axes
        own, rest = kernel.split(frozenset({x}))
        if later and own.symbols.isdisjoint(dict(later)) and x not in Region(dict(later)).symbols:
            return self.times(self._over(own, axes[:1], scope), self._over(rest, later, scope))
        body = partial(self._over, kernel, later)
        if isinstance(axis, Points):
            if len(axis.values) > _TERMS or axis.symbols:
                raise _NoProof
            return self._add(
                self.times(self._scalar(w, scope), body({**scope, x: self._scalar(v, scope)}))
                for v, w in zip(axis.values, axis.weights, strict=True)
            )
        if axis.lower is None or axis.upper is None:
            raise _NoProof
        ends = self._scalar(axis.lower, scope), self._scalar(axis.upper, scope)
        return (self._sum if axis.discrete else self._integral)(body, x, *ends, scope)

    def _sum(self, body: _Body, x: Symbol, lower: _Ratio, upper: _Ratio, scope: _Scope) -> _Ratio:
        first, last = lower.whole, upper.whole
        if first is None or last is None or last - first >= _TERMS:
            raise _NoProof
        return self._add(body({**scope, x: _number(k)}) for k in range(first, last + 1))

    def unknown(self, name: Hashable, *arguments: _Ratio) -> _Ratio:
        """The generator that stands for a symbol, or for a function at some arguments."""
        parts = [p for argument in arguments for p in argument]
        self._spend(sum(_CALL * len(p) * _words(p) for p in parts) // 10)
        i = self.unknowns.setdefault((name, *map(str, parts)), len(self.unknowns))
        if i == len(_GENERATORS):
            raise _NoProof
        if i == len(self.depends_on):
            self.depends_on.append({i}.union(*(self.depends_on[j] for j in _used(parts))))
        return _Ratio(_GENERATORS[i])

    def times(self, *ratios: _Ratio) -> _Ratio:
        top = bottom = _ONE
        for ratio in ratios:
            top, bottom = self._product(top, ratio.top), self._product(bottom, ratio.bottom)
        return _reduced(top, bottom)

    def minus(self, a: _Ratio, b: _Ratio) -> _Ratio:
        return self._add((a, _Ratio(-b.top, b.bottom)))

    def _add(self, terms: Iterable[_Ratio]) -> _Ratio:
        (top, bottom), constant = _0, fmpq()
        for term in terms:
            above, below = term
            if (q := term.rational) is not None:  # as a polynomial it would cost a long gcd
                self._spend(_CALL + constant.height_bits() * _words(above) // 512)
                constant += q
                continue
            self._spend(_CALL + len(top) + _words(top) * _words(above) // 8)
            if below == bottom:
                top += above
            else:
                top = self._product(top, below) + self._product(above, bottom)
                top, bottom = _reduced(top, self._product(bottom, below))
        return _reduced(top + constant * bottom, bottom)

    def _product(self, p: fmpq_mpoly, q: fmpq_mpoly) -> fmpq_mpoly:
        if p.is_one() or q.is_one():
            return p if q.is_one() else q
        self._spend(_CALL + len(p) * len(q) * (_PAIR + _words(p) * _words(q) // 8))
        return p * q

    def _spend(self, work: int) -> None:
        self.work -= work
        if self.work < 0:
            raise _NoProof

    def _expression(self, e: Expr, scope: _Scope) -> _Ratio:
        if e.is_Symbol or e.is_NumberSymbol:
            return scope.get(e) or self.unknown(e)
        if e.is_Rational:
            return _number(fmpq(e.p, e.q))
        if not (e.is_Add or e.is_Mul or e.is_Pow or isinstance(e, sympy.Function)):
            raise _NoProof
        parts = [self._expression(argument, scope) for argument in e.args]
        if e.is_Add or e.is_Mul:
            return self._add(parts) if e.is_Add else self.times(*parts)
        if e.is_Pow:
            return self._power(*parts)
        return self._call(name, *parts) if (name := sympy_name(e)) else self.unknown(e.func, *parts)

    def _power(self, base: _Ratio, exponent: _Ratio) -> _Ratio:
        if base == _1 or exponent == _0:
            return _1
        if base == _0:
            if (exponent.rational or 0) > 0:
                return base
            raise _NoProof
        if (n := exponent.whole) is not None and _is_short(base, abs(n)):
            return self._raised(base, n)
        # b^(u + v) = b^u b^v, which keeps θ^(a + 1) and θ·θ^a alike.
        powers = []
        for monomial, c in exponent.top.terms():
            unit = _Ratio(_RING.from_dict({monomial: 1}), exponent.bottom)
            root = base if unit == _1 else self.unknown("power", base, unit)
            n = int(c.floor()) if _is_short(root, abs(int(c.floor()))) else 0
            powers.append(self._raised(root, n))
            if c != n:
                powers.append(self.unknown("power", base, self.times(unit, _number(c - n))))
        return self.times(*powers)

    def _raised(self, base: _Ratio, n: int) -> _Ratio:
        top, bottom = (p ** abs(n) for p in (base if n > 0 else reversed(base)))
        self._spend(_CALL + 10 * (len(top) * _words(top) + len(bottom) * _words(bottom)))
        return _reduced(top, bottom)

    def _call(self, name: str, *arguments: _Ratio) -> _Ratio:
        match name, arguments:
            case "sqrt", (x,):
                return self._power(x, _number(fmpq(1, 2)))
            case "exp", (x,):
                return self._power(self.unknown(sympy.E), x)
            case "factorial", (n,):
                return self._call("gamma", self._add((n, _1)))
            case "gamma", (a,) if (k := a.whole) is not None and k < _FACTORIAL:
                if k <= 0:
                    raise _NoProof
                return _number(fmpz.fac_ui(fmpz(k - 1)))
            case "binomial", (n, j):
                above = self._add((n, _1))
                return self._gammas([above], [self._add((j, _1)), self.minus(above, j)])
            case "beta", shapes:
                return self._gammas(shapes, [self._add(shapes)])
        return self.unknown(name, *arguments)

    def _gammas(self, above: Sequence[_Ratio], below: Sequence[_Ratio]) -> _Ratio:
        top, bottom = (self.times(*(self._call("gamma", a) for a in row)) for row in (above, below))
        return self.times(top, self._raised(bottom, -1))

    def _integral(
        self, body: _Body, x: Symbol, lower: _Ratio, upper: _Ratio, scope: _Scope
    ) -> _Ratio:
        """Of a polynomial in x, by the power rule."""
        self.depth += 1
        t = self.unknown(self.depth)
        top, bottom = body({**scope, x: t})
        self.depth -= 1
        (i,) = _used(t)
        others = (_used([top]) - {i}) | _used([bottom])
        if any(i in self.depends_on[j] for j in others) or top.degrees()[i] > _TERMS:
            raise _NoProof
        antiderivative = top.integral(i)

        def at(end: _Ratio) -> _Ratio:
            if (q := end.rational) is not None:
                self._spend(len(top) * (1 + top.degrees()[i] * q.height_bits() // 64))
                return _Ratio(antiderivative.subs({i: q}))
            found, power, rest = _0, _1, antiderivative
            while rest:
                self._spend(2 * len(rest))
                rest, coefficient = divmod(rest, t.top)
                found = self._add((found, self.times(_Ratio(coefficient), power)))
                power = self.times(power, end)
            return found

        return self.times(self.minus(at(upper), at(lower)), _Ratio(_ONE, bottom))


def _used(polynomials: Iterable[fmpq_mpoly]) -> set[int]:
    """The indices of the generators that they hold."""
    return {i for p in polynomials if not p.is_constant() for i, k in enumerate(p.degrees()) if k}


def _words(p: fmpq_mpoly) -> int:
    """About how many machine words a coefficient takes."""
    return 1 + p.leading_coefficient().height_bits() // 64


def _reduced(top: fmpq_mpoly, bottom: fmpq_mpoly) -> _Ratio:
    """In lowest terms, unless the greatest common divisor could take long to find."""
    if bottom.is_one() or top.is_zero():
        return _Ratio(top)
    if len(bottom) == 1 or all(len(p) <= 100 and p.total_degree() <= 40 for p in (top, bottom)):
        common = top.gcd(bottom)
        top, bottom = top / common, bottom / common
    leading = bottom.leading_coefficient()
    return _Ratio(top / leading, bottom / leading)


def _is_short(base: _Ratio, n: int) -> bool:
    """Whether base^n is quick to multiply out."""
    if n <= 1 or base == _MINUS_ONE:
        return True
    count = max(map(len, base))
    if count > 1 and (n > _DEGREE or math.comb(n + count - 1, n) > _TERMS):
        return False
    bits = max(c.height_bits() for p in base for c in p.coeffs())
    return n * (bits - 1) <= 3 * _DIGITS
