"""Truncated transseries in a variable T → ∞: sums of exact multiples of monomials, with an O term.

A monomial is the exponential of a sum of multiples of larger-than-constant monomials, so T² is
exp(2 log T) and T^T is exp(T log T). Any two compare by the leading term of the logarithm of their
ratio. Every operation carries its remainder along, so a leading term that it returns is proved.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cmp_to_key, reduce
from itertools import count, groupby, islice
from typing import TypeAlias

import sympy
from flint import fmpq

from symbayes.exact import balls
from symbayes.exact.factoring import cancel, collected, real_power
from symbayes.exact.scalars import Scalar, add, apply
from symbayes.runtime.records import record

Terms: TypeAlias = tuple[tuple["Monomial", Scalar], ...]
"""Monomials in falling order, with coefficients that are not zero."""

Monomial: TypeAlias = Terms
"""The terms of its logarithm. Among those, `UNIT` stands for the innermost of the logarithms."""

UNIT: Monomial = ()
_1 = fmpq(1)
_LOGARITHMS = 6  # how often the logarithm of T can be taken
T: Monomial = reduce(lambda m, _: ((m, _1),), range(_LOGARITHMS + 1), UNIT)


class UndecidedOrderError(Exception):
    """The terms that were kept, or the expansions that are known, do not settle it."""


def order(a: Monomial, b: Monomial = UNIT) -> int:
    """1 if a/b tends to infinity, −1 if it tends to zero, and 0 if it is 1."""
    for (m, c), (n, d) in zip(a, b, strict=False) if a is not b else ():
        side = order(m, n)
        if side := balls.sign(c if side > 0 else -d if side else c - d):
            return side
    if len(a) == len(b):
        return 0
    return balls.sign(a[len(b)][1] if len(a) > len(b) else -b[len(a)][1])


_BY_GROWTH = cmp_to_key(order)


def _sum(terms: Iterable[tuple[Monomial, Scalar]]) -> Terms:
    falling = sorted(((_BY_GROWTH(m), m, c) for m, c in terms), key=lambda t: t[0], reverse=True)
    groups = (list(group) for _, group in groupby(falling, key=lambda t: t[0]))
    sums = ((group[0][1], collected(cancel(add(c for *_, c in group)))) for group in groups)
    return tuple((m, c) for m, c in sums if balls.sign(c))


def _scaled(terms: Terms, by: Scalar) -> Terms:
    return tuple((m, c * by) for m, c in terms) if by else ()


def _times(a: Monomial, b: Monomial) -> Monomial:
    return _sum((*a, *b)) if a and b else a or b


@record
class Transseries:
    """Σ terms + O(remainder); with no remainder it is exact. At most `length` terms are kept."""

    length: int
    terms: Terms = ()
    remainder: Monomial | None = None

    def like(
        self, terms: Iterable[tuple[Monomial, Scalar]], *remainders: Monomial | None
    ) -> Transseries:
        """A series of the same length, from terms in any order."""
        rest = max((m for m in remainders if m is not None), key=_BY_GROWTH, default=None)
        kept = _sum((m, c) for m, c in terms if rest is None or order(m, rest) > 0)
        if len(kept) > self.length:
            return Transseries(self.length, kept[: self.length], kept[self.length][0])
        return Transseries(self.length, kept, rest)

    def constant(self, c: Scalar) -> Transseries:
        return self.like([(UNIT, c)])

    @property
    def size(self) -> Monomial | None:
        """A monomial m such that the series is O(m); None for an exact zero."""
        return self.terms[0][0] if self.terms else self.remainder

    @property
    def sign(self) -> int:
        """The sign that it ends up with."""
        return 0 if self.size is None else balls.sign(self.factored()[0])

    def limit(self) -> Scalar | None:
        """None if it is infinite."""
        growth = -1 if self.size is None else order(self.size)
        if growth < 0:
            return fmpq()
        coefficient = self.factored()[0]
        return None if growth else coefficient

    def factored(self) -> tuple[Scalar, Monomial, Transseries]:
        """c, m and a series u that tends to zero, for which this one is c·m·(1 + u)."""
        if not self.terms:
            raise UndecidedOrderError
        (m, c), rest = self.terms[0], self.like(self.terms[1:], self.remainder)
        return c, m, rest * self.like([(_scaled(m, -_1), 1 / c)])

    def __add__(self, other: Transseries | Scalar) -> Transseries:
        other = other if isinstance(other, Transseries) else self.constant(other)
        return self.like((*self.terms, *other.terms), self.remainder, other.remainder)

    def __neg__(self) -> Transseries:
        return self * -_1

    def __mul__(self, other: Transseries | Scalar) -> Transseries:
        other = other if isinstance(other, Transseries) else self.constant(other)
        pairs = (self.remainder, other.size), (other.remainder, self.size)
        return self.like(
            ((_times(m, n), c * d) for m, c in self.terms for n, d in other.terms),
            *(_times(m, n) for m, n in pairs if m is not None and n is not None),
        )

    def __pow__(self, e: Scalar) -> Transseries:
        if not self.terms and balls.sign(e) > 0:
            return self.like((), self.remainder and _scaled(self.remainder, e))
        c, m, small = self.factored()
        return small.series(binomials(e)) * self.like([(_scaled(m, e), real_power(c, e))])

    def series(self, coefficients: Iterable[Scalar]) -> Transseries:
        """Σ cₖ·selfᵏ, convergent or asymptotic, of a series that tends to zero."""
        *kept, last = first = list(islice(coefficients, self.length + 1))
        found = self.constant(last) if len(first) <= self.length else self.like((), UNIT)
        for c in reversed(kept):
            found = found * self + c
        return found

    def exp(self) -> Transseries:
        large = tuple((m, c) for m, c in self.terms if order(m) > 0)
        if self.remainder == UNIT:
            return self.like((), large)
        if self.remainder is not None and order(self.remainder) > 0:
            if self.sign > 0:
                raise UndecidedOrderError
            return self.like((), _scaled(large[:1], _1 / 2))
        rest = self.like(self.terms[len(large) :], self.remainder)
        c = rest.limit() or fmpq()
        small = (rest + -c).series(fmpq(1, math.factorial(k)) for k in count())
        return small * self.like([(large, apply(sympy.exp, c))])

    def log(self) -> Transseries:
        c, m, small = self.factored()
        if balls.sign(c) < 0 or any(inner == UNIT for inner, _ in m):
            raise UndecidedOrderError
        rest = small.series(fmpq(-((-1) ** k), k) if k else fmpq() for k in count())
        return self.like(m) + apply(sympy.log, c) + rest


def binomials(e: Scalar) -> Iterator[Scalar]:
    """The coefficients of (1 + u)^e, which end if e is a whole number from 0 up."""
    c: Scalar = _1
    for k in count():
        yield c
        if not (c := c * (e - k) / (k + 1)):
            return
