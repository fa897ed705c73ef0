"""Exact arithmetic on quotients of polynomials, within a limit of work.

Whatever is not a short rational function, such as Γ(a) or θ^(10^8), becomes an unknown: a generator
of the ring. Values that are equal whatever the unknowns may be are equal.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz

PROVED_DIGITS = 50_000  # a longer power of a number stays an unknown
PROVED_TERMS = 3000  # of a sum that is added up, or of a power that is multiplied out
_EXPANDED_POWER = 200  # a higher power of a sum stays an unknown
_EXACT_FACTORIAL = 5000  # its factorial has 16,000 digits
_PROOF_WORK = 4_000_000  # about 50 ms, in units of one term's addition
_CALL, _PAIR = 100, 10  # the work of a call from Python, and of the product of two short terms
_RING = fmpq_mpoly_ctx.get(("x", 48))
_GENERATORS = _RING.gens()
_ONE = _RING.constant(1)


class NoProof(Exception):
    """The exact value is out of reach, so the sides are left to floating point."""


class Ratio(NamedTuple):
    """A quotient of polynomials, of which the one below has the leading coefficient 1."""

    top: fmpq_mpoly
    bottom: fmpq_mpoly = _ONE

    @property
    def rational(self) -> fmpq | None:
        is_rational = self.top.is_constant() and self.bottom.is_one()
        return self.top.leading_coefficient() if is_rational else None

    @property
    def whole(self) -> int | None:
        q = self.rational
        return int(q.p) if q is not None and q.q == 1 else None


def constant(q: fmpq | fmpz | int) -> Ratio:
    return Ratio(_RING.constant(q))


_0, _1, _NEGATIVE_ONE = map(constant, (0, 1, -1))


class RationalFunctions:
    """The field of one equality: its unknowns, and the work that is left to spend on it."""

    def __init__(self) -> None:
        self.unknowns: dict[Hashable, int] = {}
        self.depends_on: list[set[int]] = []
        self.work = _PROOF_WORK
        self.depth = 0

    def unknown(self, name: Hashable, *arguments: Ratio) -> Ratio:
        """The generator that stands for a symbol, or for a function at some arguments."""
        parts = [p for argument in arguments for p in argument]
        self._spend(sum(_CALL * len(p) * _words(p) for p in parts) // 10)
        i = self.unknowns.setdefault((name, *map(str, parts)), len(self.unknowns))
        if i == len(_GENERATORS):
            raise NoProof
        if i == len(self.depends_on):
            self.depends_on.append({i}.union(*(self.depends_on[j] for j in _used(parts))))
        return Ratio(_GENERATORS[i])

    def times(self, *ratios: Ratio) -> Ratio:
        top = bottom = _ONE
        for ratio in ratios:
            top, bottom = self._product(top, ratio.top), self._product(bottom, ratio.bottom)
        return _reduced(top, bottom)

    def minus(self, a: Ratio, b: Ratio) -> Ratio:
        return self.add((a, Ratio(-b.top, b.bottom)))

    def add(self, terms: Iterable[Ratio]) -> Ratio:
        (top, bottom), rational = _0, fmpq()
        for term in terms:
            above, below = term
            if (q := term.rational) is not None:  # as a polynomial it would cost a long gcd
                self._spend(_CALL + rational.height_bits() * _words(above) // 512)
                rational += q
                continue
            self._spend(_CALL + len(top) + _words(top) * _words(above) // 8)
            if below == bottom:
                top += above
            else:
                top = self._product(top, below) + self._product(above, bottom)
                top, bottom = _reduced(top, self._product(bottom, below))
        return _reduced(top + rational * bottom, bottom)

    def _product(self, p: fmpq_mpoly, q: fmpq_mpoly) -> fmpq_mpoly:
        if p.is_one() or q.is_one():
            return p if q.is_one() else q
        self._spend(_CALL + len(p) * len(q) * (_PAIR + _words(p) * _words(q) // 8))
        return p * q

    def _spend(self, work: int) -> None:
        self.work -= work
        if self.work < 0:
            raise NoProof

    def power(self, base: Ratio, exponent: Ratio) -> Ratio:
        if base == _1 or exponent == _0:
            return _1
        if base == _0:
            if (exponent.rational or 0) > 0:
                return base
            raise NoProof
        if (n := exponent.whole) is not None and _is_short(base, abs(n)):
            return self._raised(base, n)
        # b^(u + v) = b^u b^v, which keeps θ^(a + 1) and θ·θ^a alike.
        powers = []
        for monomial, c in exponent.top.terms():
            unit = Ratio(_RING.from_dict({monomial: 1}), exponent.bottom)
            root = base if unit == _1 else self.unknown("power", base, unit)
            n = int(c.floor()) if _is_short(root, abs(int(c.floor()))) else 0
            powers.append(self._raised(root, n))
            if c != n:
                powers.append(self.unknown("power", base, self.times(unit, constant(c - n))))
        return self.times(*powers)

    def _raised(self, base: Ratio, n: int) -> Ratio:
        top, bottom = (p ** abs(n) for p in (base if n > 0 else reversed(base)))
        self._spend(_CALL + 10 * (len(top) * _words(top) + len(bottom) * _words(bottom)))
        return _reduced(top, bottom)

    def call(self, name: str, *arguments: Ratio) -> Ratio:
        match name, arguments:
            case "sqrt", (x,):
                return self.power(x, constant(fmpq(1, 2)))
            case "exp", (x,):
                return self.power(self.unknown(sympy.E), x)
            case "factorial", (n,):
                return self.call("gamma", self.add((n, _1)))
            case "gamma", (a,) if (k := a.whole) is not None and k < _EXACT_FACTORIAL:
                if k <= 0:
                    raise NoProof
                return constant(fmpz.fac_ui(fmpz(k - 1)))
            case "binomial", (n, j):
                above = self.add((n, _1))
                return self._gammas([above], [self.add((j, _1)), self.minus(above, j)])
            case "beta", shapes:
                return self._gammas(shapes, [self.add(shapes)])
        return self.unknown(name, *arguments)

    def _gammas(self, above: Sequence[Ratio], below: Sequence[Ratio]) -> Ratio:
        top, bottom = (self.times(*(self.call("gamma", a) for a in row)) for row in (above, below))
        return self.times(top, self._raised(bottom, -1))

    def integral(self, body: Callable[[Ratio], Ratio], lower: Ratio, upper: Ratio) -> Ratio:
        """Of a polynomial, by the power rule."""
        self.depth += 1
        t = self.unknown(self.depth)
        top, bottom = body(t)
        self.depth -= 1
        (i,) = _used(t)
        others = (_used([top]) - {i}) | _used([bottom])
        if any(i in self.depends_on[j] for j in others) or top.degrees()[i] > PROVED_TERMS:
            raise NoProof
        antiderivative = top.integral(i)

        def at(end: Ratio) -> Ratio:
            if (q := end.rational) is not None:
                self._spend(len(top) * (1 + top.degrees()[i] * q.height_bits() // 64))
                return Ratio(antiderivative.subs({i: q}))
            found, power, rest = _0, _1, antiderivative
            while rest:
                self._spend(2 * len(rest))
                rest, coefficient = divmod(rest, t.top)
                found = self.add((found, self.times(Ratio(coefficient), power)))
                power = self.times(power, end)
            return found

        return self.times(self.minus(at(upper), at(lower)), Ratio(_ONE, bottom))


def _used(polynomials: Iterable[fmpq_mpoly]) -> set[int]:
    """The indices of the generators that they hold."""
    return {i for p in polynomials if not p.is_constant() for i, k in enumerate(p.degrees()) if k}


def _words(p: fmpq_mpoly) -> int:
    """About how many machine words a coefficient takes."""
    return 1 + p.leading_coefficient().height_bits() // 64


def _reduced(top: fmpq_mpoly, bottom: fmpq_mpoly) -> Ratio:
    """In lowest terms, unless the greatest common divisor could take long to find."""
    if bottom.is_one() or top.is_zero():
        return Ratio(top)
    if len(bottom) == 1 or all(len(p) <= 100 and p.total_degree() <= 40 for p in (top, bottom)):
        common = top.gcd(bottom)
        top, bottom = top / common, bottom / common
    leading = bottom.leading_coefficient()
    return Ratio(top / leading, bottom / leading)


def _is_short(base: Ratio, n: int) -> bool:
    """Whether base^n is quick to multiply out."""
    if n <= 1 or base == _NEGATIVE_ONE:
        return True
    count = max(map(len, base))
    if count > 1 and (n > _EXPANDED_POWER or math.comb(n + count - 1, n) > PROVED_TERMS):
        return False
    bits = max(c.height_bits() for p in base for c in p.coeffs())
    return n * (bits - 1) <= 3 * PROVED_DIGITS
