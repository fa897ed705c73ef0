"""A kernel's balls at many points, in one walk over NumPy arrays of balls.

Each factor is computed once for each set of values of its own symbols. A tail probability along a
run of counts is a running sum of positive terms, so it costs the same at any n.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, TypeAlias

import numpy
from flint import arb, fmpq

from symbayes.algebra.factors import Indicator, Logarithm, Tail
from symbayes.algebra.inequalities import (
    NEGATIVE,
    POSITIVE,
    TRUE,
    ZERO,
    Sign,
    Statement,
    every,
    settle,
)
from symbayes.algebra.kernel import (
    ONE,
    Base,
    Factor,
    GammaFunction,
    Kernel,
    KernelFold,
    Total,
    base_symbols,
)
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.functions import call_of, record_of
from symbayes.exact.scalars import Expr, Scalar, Symbol, symbols_of
from symbayes.runtime.progress import progress, tick

Array: TypeAlias = numpy.ndarray[Any, Any]

BATCH = 2**16  # points whose balls are worth holding at once
_NAN = arb("nan")


class Sweep(KernelFold[Array]):
    """Points, each of which has a place among the increasing `values` of every symbol. The balls
    are at the working precision, and NaN where a part of a formula has no value."""

    def __init__(
        self, values: Mapping[Symbol, Array], places: Mapping[Symbol, Array], size: int
    ) -> None:
        self.values, self.places, self.size = values, places, size
        self._distinct: dict[frozenset[Symbol], tuple[Sweep, Array]] = {}

    def at(self, rows: Array) -> Sweep:
        return Sweep(self.values, {x: p[rows] for x, p in self.places.items()}, len(rows))

    def point(self, i: int) -> dict[Symbol, Scalar]:
        return {x: self.values[x][places[i]] for x, places in self.places.items()}

    def distinct(self, symbols: frozenset[Symbol]) -> tuple[Sweep, Array]:
        """The different points in some of the symbols, and which of them each point is."""
        if symbols not in self._distinct:
            own = {x: places for x, places in self.places.items() if x in symbols}
            first = numpy.arange(min(self.size, 1))
            which = numpy.zeros(self.size, numpy.int64)
            for x, places in own.items():
                keys = which * len(self.values[x]) + places
                _, first, which = numpy.unique(keys, return_index=True, return_inverse=True)
            fewer = Sweep(self.values, own, self.size).at(first)
            fewer._distinct[symbols] = fewer, numpy.arange(fewer.size)
            self._distinct[symbols] = fewer, which
        return self._distinct[symbols]

    def holds(self, statement: Statement) -> Array:
        """Where a statement is true. Where it has a pole, it fails."""
        if not isinstance(statement, Sign):
            join = numpy.logical_and if statement.conjunctive else numpy.logical_or
            empty = numpy.full(self.size, statement.conjunctive)
            return reduce(join, map(self.holds, statement.parts), empty)
        own, which = self.distinct(statement.symbols)
        signs = numpy.zeros(own.size, int)
        if statement.floored is None:
            found = own.scalar(statement.scalar)
            signs[:] = [
                POSITIVE if z > 0 else ZERO if z == 0 else NEGATIVE * (z < 0) for z in found
            ]
        else:
            signs[:] = [ZERO * z.is_integer() for z in own.scalar(statement.floored)]
        truths: Array = signs & statement.signs > 0
        for i in progress(numpy.flatnonzero(signs == 0).tolist(), "points"):
            truths[i] = settle(statement, own.point(i)) == TRUE
        return truths[which]

    def kernel(self, kernel: Kernel) -> Array:
        tick()
        kernel = kernel.flat
        if cases := [b for b, e in kernel.powers.items() if isinstance(b, Indicator) and e == 1]:
            rows = numpy.flatnonzero(
                self.holds(every(Sign.of(c) for case in cases for c in case.conditions))
            )
            found = numpy.full(self.size, arb(), object)
            if rows.size:
                found[rows] = self.at(rows).kernel(kernel.rewritten((b, ONE) for b in cases))
            return found
        factors = [self._power(base, e) for base, e in kernel.powers.items()]
        factors += [self.exp(kernel.exponent)] if kernel.exponent else []
        return numpy.broadcast_to(self.multiply(kernel.coefficient, factors), self.size)

    def _power(self, base: Base, e: Scalar) -> Array:
        own, which = self.distinct(base_symbols(base) | symbols_of(e))
        return numpy.broadcast_to(own.raised(own.base(base), e), own.size)[which]

    def symbol(self, x: Symbol) -> Array:
        used, which = numpy.unique(self.places[x], return_inverse=True)
        return _array(map(balls.ball, self.values[x][used]))[which]

    def function(self, g: Expr) -> Array:
        record, arguments = record_of(g), call_of(g)[1]
        if g.free_symbols and record.real and not record.orders:
            return _mapped(record.real, *map(self.generator, arguments))
        return self._each(lambda at: balls.ScalarBalls(at).function(g), frozenset(g.free_symbols))

    def add(self, terms: Sequence[Array]) -> Array:
        return reduce(operator.add, terms)

    def multiply(self, coefficient: fmpq, factors: Sequence[Array]) -> Array:
        scale = [] if factors and coefficient == 1 else [_array([arb(coefficient)])]
        return reduce(operator.mul, [*scale, *factors])

    def whole_power(self, base: Array, n: int) -> Array:
        return 1 / base if n == -1 else _array([balls.whole_power(z, n) for z in base])

    def power(self, base: Array, exponent: Array) -> Array:
        return _mapped(balls.power, base, exponent)

    def exp(self, exponent: Scalar) -> Array:
        return _mapped(arb.exp, self.scalar(exponent))

    def factor(self, factor: Factor) -> Array:
        if not factor.symbols:
            return _array([factor.ball_once()])
        if isinstance(factor, Total):
            return self.add([self.kernel(part) for part in progress(factor.parts, "terms")])
        if isinstance(factor, GammaFunction):
            return _mapped(arb.gamma, self.scalar(factor.argument))
        if isinstance(factor, Logarithm):
            return _mapped(arb.log, self.kernel(factor.argument))
        if isinstance(factor, Tail):
            return self._summed(factor)
        return self._each(factor.ball, factor.symbols)

    def _each(self, enclose: Callable[[balls.Point], balls.Ball], held: frozenset[Symbol]) -> Array:
        own, which = self.distinct(held)
        found = numpy.full(own.size, _NAN, object)
        columns = {x: own.symbol(x) for x in own.places}
        for i in progress(range(own.size), "points"):
            try:
                found[i] = enclose({x: column[i] for x, column in columns.items()})
            except SymbayesError:
                continue
        return found[which]

    def _summed(self, f: Tail) -> Array:
        """A function at the start of each run in one symbol, and from there by its increments."""
        order, follows, increment = numpy.arange(self.size), numpy.zeros(self.size, bool), None
        for x in self.places:
            if x in f.symbols and (step := f.increment(x)):
                runs = self._runs(x, step[0])
                if runs[1].sum() > follows.sum():
                    (order, follows), increment = runs, step[1]
        terms = numpy.empty(self.size, object)
        starts = self.at(order[~follows])
        terms[~follows] = _mapped(f.of_balls, *map(starts.scalar, f.arguments))
        if increment is not None:
            terms[follows] = self.at(order[:-1][follows[1:]]).kernel(increment)
            for start, stop in pairwise([*numpy.flatnonzero(~follows), self.size]):
                terms[start:stop] = terms[start:stop].cumsum()
        return terms[order.argsort()]

    def _runs(self, x: Symbol, side: int) -> tuple[Array, Array]:
        """An order of the points, and whether each is the one before it with x + side for x."""
        others = self.distinct(frozenset(self.places) - {x})[1]
        order = numpy.lexsort((self.places[x] * side, others))
        values = self.values[x][self.places[x][order]]
        follows = (numpy.diff(others[order]) == 0) & (numpy.diff(values) == fmpq(side))
        return order, numpy.concatenate([[False], follows])


def _array(items: Iterable[Any]) -> Array:
    return numpy.fromiter(items, object)


def _mapped(f: Callable[..., arb], *arguments: Array) -> Array:
    """A function at each point. Where one argument varies, a count or the like, once for each of
    its values."""
    which: Array | slice = slice(None)
    varying = [a for a in arguments if a.size > 1]
    if len(varying) == 1 and (a := varying[0])[-1].is_exact():
        _, first, places = numpy.unique(a.astype(float), return_index=True, return_inverse=True)
        if (a[first][places] == a).all():  # which only exact balls can be
            arguments, which = tuple(b[first] if b is a else b for b in arguments), places
    columns = numpy.broadcast_arrays(*arguments)
    return _array(progress(map(f, *columns), "points", columns[0].size))[which]
