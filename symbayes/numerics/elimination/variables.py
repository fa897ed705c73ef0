"""The finite variables of a sum, and new ones for what its factors hold of many of them at once.

A total, maximum or count of many variables is built up in pairs, each with a variable of its own.
So every table stays small, and independent parts meet only in a convolution.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.cuts import in_order
from symbayes.algebra.expressions import flag
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.categories import label_of
from symbayes.exact.factoring import factor
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import (
    Expr,
    Monomial,
    Poly,
    Scalar,
    Symbol,
    content,
    from_sympy,
    from_terms,
    monomial_symbols,
    symbols_of,
    terms_of,
    to_sympy,
    variable,
)
from symbayes.numerics.elimination.tables import Array, Domain, Link, generating_function
from symbayes.runtime.progress import progress

T = TypeVar("T")

SMALL_TABLE = 64
"""Cells of a table that is quicker to fill than to take apart."""

_MOST_GAPS = 20  # whole numbers to each value, past which a generating function is too sparse
_MANY_TERMS = 32  # of a polynomial, past which its factors are worth finding
_FEWER = "Give the variables fewer values, or tie fewer of them together."


class Variables:
    """The `domains` of the variables, by the `numbers` that a plan knows them by.

    Parts are paired in a balanced tree, or if `chained`, one after another. That is slower, but
    keeps the steps of several totals of the same variables side by side.
    """

    def __init__(self, chained: bool = False) -> None:
        self._chained = chained
        self.numbers: dict[Symbol, int] = {}
        self.domains: list[Domain] = []
        self.links: list[Link] = []
        self._named: dict[Scalar, Symbol] = {}

    def add(self, x: Symbol, values: Sequence[Scalar] | range) -> Symbol:
        self.numbers[x] = len(self.domains)
        if isinstance(values, range):
            self.domains.append(values)
        else:
            whole = [int(v.p) for v in values if type(v) is fmpq and v.q == 1]
            self.domains.append(whole if len(whole) == len(values) else values)
        return x

    def define(self, x: Symbol, s: Scalar) -> None:
        """Add x, as a function of the others."""
        source = self.named(s)
        self.numbers[x] = self.numbers.pop(self._tabulated((source,), [*self.values(source)]))

    def domain(self, x: Symbol) -> Domain:
        return self.domains[self.numbers[x]]

    def values(self, x: Symbol) -> Sequence[Scalar]:
        domain: Any = self.domain(x)
        return [*map(fmpq, domain)] if type(domain[0]) is int else domain

    def among(self, symbols: Iterable[Symbol]) -> tuple[Symbol, ...]:
        """Those that are variables, in their order."""
        return tuple(
            sorted(filter(self.numbers.__contains__, symbols), key=self.numbers.__getitem__)
        )

    def shape(self, scope: Iterable[Symbol]) -> list[int]:
        return [len(self.domain(x)) for x in scope]

    def is_wide(self, symbols: Iterable[Symbol]) -> bool:
        sizes = [n for n in self.shape(self.among(symbols)) if n > 1]
        return len(sizes) > 1 and math.prod(sizes) > SMALL_TABLE

    def grid(self, scope: Sequence[Symbol]) -> Iterator[dict[Symbol, Scalar]]:
        """Each joint value, in the order of a table's cells."""
        count = math.prod(self.shape(scope))
        limits.require(count, limits.CASES, "cases", _FEWER)
        rows = itertools.product(*map(self.values, scope))
        return (dict(zip(scope, row, strict=True)) for row in progress(rows, "cases", count))

    def narrowed(self, s: Scalar) -> Scalar:
        """The same number, in fewer variables if it holds many."""
        if isinstance(s, fmpq) or not self.is_wide(s.free_symbols):
            return s
        if not s.slopes and (found := self._as_product(s)) is not None:
            return found
        if not s.slopes and not self.is_wide(symbols_of(s := self.with_powers_named(s))):
            return s
        assert isinstance(s, Poly)
        if len(s.terms) == 1:
            ((monomial, c),) = s.terms.items()
            return math.prod((self._narrowed_generator(g) ** k for g, k in monomial), start=c)
        own = from_terms({m: c for m, c in s.terms.items() if m and self._holds_all(m)})
        return s if isinstance(own, fmpq) else s - own + self._as_variable(own)

    def _as_product(self, s: Poly) -> Scalar | None:
        """A multiplied-out product of many factors, plus a constant, as a noisy "or" is."""
        if len(s.terms) <= _MANY_TERMS or not s.free_symbols <= self.numbers.keys():
            return None
        # In (a + bx)(c + dy), the constant is the coefficient of x times that of y over that of xy.
        x, y = (frozenset({(v, 1)}) for v in self.among(s.free_symbols)[:2])
        of_1, of_x, of_y, of_xy = (s.terms.get(m, fmpq()) for m in (frozenset(), x, y, x | y))
        shift = of_1 - of_x * of_y / of_xy if of_xy else of_1
        scale, powers = factor(s - shift)
        if len(powers) <= 2 or min(powers.values()) < 0:
            return None
        parts = (f**k for f, k in powers.items())
        return shift + scale * variable(self._folded(operator.mul, parts, (s - shift) / scale))

    def with_powers_named(self, s: Scalar) -> Scalar:
        """With each multiplied-out power of a sum, as in a normal density, a power again."""
        by_degree: dict[int, dict[Monomial, fmpq]] = defaultdict(dict)
        for monomial, c in terms_of(s).items():
            if all(k > 0 and g in self.numbers for g, k in monomial):
                by_degree[sum(k for _, k in monomial)][monomial] = c
        for n, terms in sorted(by_degree.items(), reverse=True):
            part = from_terms(terms)
            if n > 1 and self.is_wide(symbols_of(part)) and (root := self._root(terms, n)):
                s = s - part + root[0] * self._as_variable(root[1]) ** n
        return s

    def _root(self, terms: dict[Monomial, fmpq], n: int) -> tuple[fmpq, Poly] | None:
        """(c, l) where the terms are c lⁿ for a linear l."""
        x, *others = self.among({g for monomial in terms for g, _ in monomial})
        if (c := terms.get(frozenset({(x, n)}))) is None or len(terms) != math.comb(
            len(others) + n, n
        ):
            return None
        slopes = {y: terms[frozenset({(x, n - 1), (y, 1)})] / (n * c) for y in others}
        line = Poly({frozenset({(y, 1)}): a for y, a in {x: fmpq(1), **slopes}.items()})
        return (c, line) if c * line**n == Poly(terms) else None

    def _holds_all(self, monomial: Monomial) -> bool:
        held = monomial_symbols(monomial)
        return bool(held) and held <= self.numbers.keys()

    def _narrowed_generator(self, g: Any) -> Scalar:
        return self.narrowed(g) if isinstance(g, Poly) else from_sympy(self._narrowed_expression(g))

    def _narrowed_expression(self, e: Expr) -> Expr:
        if not e.args or not self.is_wide(e.free_symbols):
            return e
        if e.is_Add:
            return to_sympy(self.narrowed(from_sympy(e)))
        if e.free_symbols <= self.numbers.keys():
            if isinstance(e, sympy.Max | sympy.Min):
                choose = partial(max if isinstance(e, sympy.Max) else min, key=in_order)
                return self._folded(choose, map(from_sympy, e.args), variable(e))
            if isinstance(e, sympy.And | sympy.Or):
                flags = (from_sympy(flag(part)) for part in e.args)
                found = self._folded(max if isinstance(e, sympy.Or) else min, flags, e)
                return sympy.Gt(found, 0, evaluate=False)
        parts = map(self._narrowed_expression, e.args)
        plain = isinstance(e, sympy.Piecewise) or e.is_Relational
        return e.func(*parts, evaluate=False) if plain else e.func(*parts)

    def _as_variable(self, s: Poly) -> Scalar:
        """A multiple of one variable. Sums that are multiples of each other share it."""
        if len(s.terms) == 1:
            return variable(self.named(s))
        if s.slopes:  # in whole numbers, which convolve
            s = Poly(dict(self._in_units(x, slope) for x, slope in s.slopes.items()))
        scale = content(s)
        scale = -scale if s / -scale in self._named else scale
        return scale * variable(self.named(s / scale))

    def _in_units(self, x: Symbol, slope: fmpq) -> tuple[Monomial, fmpq]:
        """A term, in a multiple of x that is whole if x lies on a grid."""
        unit = math.lcm(*{int(v.q) for v in self.domain(x) if isinstance(v, fmpq)})
        whole = x if unit == 1 else self.named(variable(x) * unit)
        return frozenset({(whole, 1)}), slope / unit

    def named(self, s: Scalar) -> Symbol:
        """A variable that is equal to a scalar in the variables."""
        if isinstance(s, Poly) and s.lone_generator in self.numbers:
            return s.lone_generator
        if s not in self._named:
            self._named[s] = self._new(s)
        return self._named[s]

    def _new(self, s: Scalar) -> Symbol:
        if isinstance(s, Poly) and len(s.terms) > 1 and len(s.free_symbols) > 1:
            if len(summands := self._summands(s)) > 1:
                return self._fold(self._sum, summands)[1]
        elif isinstance(s, Poly) and self.is_wide(s.free_symbols):
            ((monomial, c),) = s.terms.items()
            if len(monomial) > 1:
                factors = (variable(g) ** k for g, k in monomial)
                s = c * variable(self._folded(operator.mul, factors, s / c))
            else:
                s = self.narrowed(s)
        if isinstance(s, Poly) and s.lone_generator in self.numbers:
            return s.lone_generator
        scope = self.among(symbols_of(s))
        return self._tabulated(scope, [substitute(s, point) for point in self.grid(scope)])

    def _fold(self, combine: Callable[[T, T], T], parts: list[T]) -> T:
        return reduce(combine, parts) if self._chained else balanced(combine, parts, parts[0])

    def _summands(self, s: Poly) -> list[tuple[int, Symbol]]:
        """Whole multiples of variables that add up to s. A sum that is named already is one."""
        for known, x in [*self._named.items()][::-1]:
            if isinstance(known, Poly) and 1 < len(known.terms) < len(s.terms):
                ratios = [s.terms.get(m, 0) / c for m, c in known.terms.items()]
                if ratios[0] and ratios.count(ratios[0]) == len(ratios):
                    s = from_terms({m: c for m, c in s.terms.items() if m not in known.terms})  # type: ignore[assignment]
                    s = s + ratios[0] * variable(x)  # type: ignore[assignment]
        groups: dict[frozenset[Symbol], dict[Monomial, fmpq]] = defaultdict(dict)
        for monomial, c in s.terms.items():
            groups[monomial_symbols(monomial)][monomial] = c
        if len(groups) == 1:
            groups = {frozenset({i}): {m: c} for i, (m, c) in enumerate(s.terms.items())}
        found = []
        for terms in groups.values():
            (monomial, c), *others = terms.items()
            simple = not others and c.q == 1 and monomial
            part = from_terms({monomial: fmpq(1)} if simple else terms)
            last = sorted(map(self.numbers.__getitem__, symbols_of(part)), reverse=True)
            found.append((last, int(c) if simple else 1, self.named(part)))
        return [(c, x) for _, c, x in sorted(found, key=operator.itemgetter(0))]

    def _sum(self, left: tuple[int, Symbol], right: tuple[int, Symbol]) -> tuple[int, Symbol]:
        (a, x), (b, y) = left, right
        first: Any = self.domain(x)
        second: Any = self.domain(y)
        whole = type(first[0]) is type(second[0]) is int and x != y
        span = whole and abs(a) * (first[-1] - first[0]) + abs(b) * (second[-1] - second[0])
        if not whole or span > _MOST_GAPS * len(first) * len(second):
            return 1, self._paired(lambda u, v: a * u + b * v, x, y)
        limits.require(span, limits.POINTS, "values of a sum", _FEWER)
        least = min(a * first[0], a * first[-1]) + min(b * second[0], b * second[-1])
        sums: Any = range(least, least + span + 1)
        if len(first) + len(second) - 1 < len(sums):  # else both run in steps of 1
            ways = generating_function(first, a)[0] * generating_function(second, b)[0]
            sums = [*map(fmpq, itertools.compress(sums, ways.coeffs()))]
        z = self.add(sympy.Dummy(), sums)
        find = partial(_places_of_sums, (a, b), first, second, self.domain(z))
        self.links.append(Link(tuple(self.numbers[v] for v in (x, y, z)), find, (a, b)))
        return 1, z

    def _folded(
        self, combine: Callable[[Any, Any], Scalar], parts: Iterable[Scalar], whole: Any
    ) -> Symbol:
        """A variable for the `whole`, which an associative operation makes of its parts."""

        if whole not in self._named:
            ordered = sorted(
                parts, key=lambda s: [*map(self.numbers.get, self.among(symbols_of(s)))]
            )
            held = [*map(self.named, ordered)]
            self._named[whole] = self._fold(partial(self._paired, combine), held)
        return self._named[whole]

    def _paired(self, combine: Callable[[Any, Any], Scalar], x: Symbol, y: Symbol) -> Symbol:
        scope = self.among({x, y})
        return self._tabulated(scope, [combine(point[x], point[y]) for point in self.grid(scope)])

    def _tabulated(self, scope: tuple[Symbol, ...], results: list[Scalar]) -> Symbol:
        keys = [(s.p, s.q) if isinstance(s, fmpq) else s for s in results]  # quicker to hash
        distinct = dict(zip(keys, results, strict=True))
        rational = all(isinstance(s, fmpq) for s in distinct.values())
        rank: Any = distinct if rational else {k: in_order(s) for k, s in distinct.items()}
        order = [*rank] if label_of(results[0]) is not None else sorted(rank, key=rank.__getitem__)
        place = {key: i for i, key in enumerate(order)}
        places = np.array([place[key] for key in keys]).reshape(self.shape(scope))
        z = self.add(sympy.Dummy(), [distinct[key] for key in order])
        self.links.append(
            Link(tuple(self.numbers[v] for v in (*scope, z)), partial(np.asarray, places))
        )
        return z


def _places_of_sums(slopes: tuple[int, int], first: Any, second: Any, sums: Any) -> Array:
    left, right = (
        np.array([slope * (value - own[0]) for value in own])  # offsets fit a machine word
        for slope, own in zip(slopes, (first, second), strict=True)
    )
    start = slopes[0] * first[0] + slopes[1] * second[0]
    offsets = np.array([value - start for value in sums])
    return np.asarray(offsets.searchsorted(np.add.outer(left, right)))
