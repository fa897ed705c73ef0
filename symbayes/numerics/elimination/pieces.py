"""A term's factors, gathered by the variables that they hold, and their values as arrays."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from flint import arb, fmpq

from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import (
    ONE,
    Base,
    Factor,
    GammaFunction,
    Kernel,
    Total,
    as_kernel,
    base_symbols,
    exponential,
    gamma,
    power,
    product,
)
from symbayes.algebra.lookups import Cell, Lookup, place_of
from symbayes.algebra.regions import Condition
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.scalars import (
    Monomial,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    constant_term,
    from_terms,
    monomial_symbols,
    symbols_of,
    terms_of,
)
from symbayes.numerics.elimination.tables import Array, objects
from symbayes.numerics.elimination.variables import SMALL_TABLE, Variables
from symbayes.numerics.series.terms import heights
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

Bound: TypeAlias = Callable[[Kernel], arb]
"""Encloses a kernel in one count, at all the values from that count's last on."""

_0, _1 = fmpq(0), fmpq(1)
_SHORT_CELL = 300  # digits of a cell that is multiplied out at once
_SAMPLED_CELLS = 8


def atoms(kernel: Kernel) -> Iterator[tuple[frozenset[Symbol], Kernel]]:
    """The factors with their symbols. A number to the power of a sum is a factor for each term."""
    if kernel.coefficient != 1:
        yield frozenset(), as_kernel(kernel.coefficient)
    for base, e in kernel.powers.items():
        held = base_symbols(base)
        if isinstance(e, fmpq) or held or (isinstance(base, fmpq) and base <= 0):
            yield held | symbols_of(e), Kernel(_1, {base: e})
        else:
            yield from ((own, power(base, part)) for own, part in _by_symbols(e))
    yield from ((own, exponential(part)) for own, part in _by_symbols(kernel.exponent))


def _by_symbols(s: Scalar) -> Iterator[tuple[frozenset[Symbol], Scalar]]:
    groups: dict[frozenset[Symbol], dict[Monomial, fmpq]] = defaultdict(dict)
    for monomial, c in terms_of(s).items():
        groups[monomial_symbols(monomial)][monomial] = c
    return ((held, from_terms(terms)) for held, terms in groups.items())


def pieces_of(
    kernel: Kernel, conditions: Sequence[Condition], variables: Variables, whole: frozenset[Symbol]
) -> list[Piece]:
    """A piece for each set of variables. A factor that holds many gets new ones in their place,
    unless one of them is to be left `whole`."""
    if not whole and variables.is_wide(symbols_of(kernel.exponent)):
        kernel = Kernel(
            kernel.coefficient, kernel.powers, variables.with_powers_named(kernel.exponent)
        )
    kernels: dict[tuple[Symbol, ...], list[Kernel]] = defaultdict(list)
    weights: dict[tuple[Symbol, ...], list[Kernel]] = defaultdict(list)
    tests: dict[tuple[Symbol, ...], list[Condition]] = defaultdict(list)
    items: list[tuple[frozenset[Symbol], Kernel | Condition]] = [*atoms(kernel)]
    items[:0] = [(c.symbols, c) for c in conditions]
    # Short sums first, so that longer ones are built on them.
    for held, item in sorted(items, key=lambda pair: len(pair[0])):
        wide = (
            len(held) > 1
            and held.isdisjoint(whole)
            and not _is_lookup(item)
            and variables.is_wide(held)
        )
        if isinstance(item, Condition):
            test = Condition(variables.narrowed(item.scalar), item.relation) if wide else item
            tests[variables.among(test.symbols)].append(test)
        else:
            for own, part in atoms(_narrowed(item, variables)) if wide else [(held, item)]:
                scope = variables.among(own)
                if len(scope) == 1 and scope[0] in whole and not _sum_in(part):
                    weights[scope].append(part)
                else:
                    kernels[scope].append(part)
    return [Piece(variables, x, _product(own), is_weight=True) for x, own in weights.items()] + [
        Piece(variables, scope, _product(kernels.get(scope, ())), tuple(tests.get(scope, ())))
        for scope in kernels | tests
    ]


def _is_lookup(item: Kernel | Condition) -> bool:
    return isinstance(item, Kernel) and any(isinstance(base, Lookup) for base in item.powers)


def _product(kernels: Sequence[Kernel]) -> Kernel:
    return kernels[0] if len(kernels) == 1 else product(kernels)


def _narrowed(atom: Kernel, variables: Variables) -> Kernel:
    narrowed = variables.narrowed
    if atom.exponent:
        return exponential(narrowed(atom.exponent))
    ((base, e),) = atom.powers.items()
    if isinstance(base, Function) and base.unfolded is not None:
        return product(_narrowed(a, variables) if own else a for own, a in atoms(atom.flat))
    if isinstance(base, GammaFunction):
        return gamma(narrowed(base.argument), narrowed(e))
    if isinstance(base, Function):
        base = type(base)(*map(narrowed, base.arguments))
    return power(base if isinstance(base, Factor) else narrowed(base), narrowed(e))


@record
class Piece:
    """A kernel in the variables of `scope`, where some conditions hold, and 0 elsewhere."""

    variables: Variables
    scope: tuple[Symbol, ...]
    kernel: Kernel
    conditions: tuple[Condition, ...] = ()
    is_weight: bool = False
    """Whether it is the product of the plain factors in one open-ended count."""

    @cached_property
    def shape(self) -> list[int]:
        return self.variables.shape(self.scope)

    @cached_property
    def is_long(self) -> bool:
        """Whether its digits are far quicker to find than its cells."""
        return not self.is_table and math.prod(self.shape) > SMALL_TABLE

    @cached_property
    def is_table(self) -> bool:
        return not self.kernel.exponent and all(
            isinstance(base, Lookup) and not base.inner_symbols and (as_integer(e) or 0) > 0
            for base, e in self.kernel.powers.items()
        )

    @cached_property
    def cells(self) -> list[Cell]:
        """Row by row. At a pole it raises `DivisionError`."""
        live = self._live().ravel().tolist() if self.conditions else None
        if not self.is_table:
            points = self.variables.grid(self.scope)
            pairs = zip(points, live or [True] * math.prod(self.shape), strict=True)
            return [_settled(self.kernel.subs(point)) if holds else _0 for point, holds in pairs]
        scale, powers = self.kernel.coefficient, self.kernel.powers.items()
        tables = [self._looked_up(base, as_integer(e) or 1) for base, e in powers]
        tables += [[scale] * math.prod(self.shape)] * (scale != 1 or not tables)
        found = tables[0]
        for table in tables[1:]:
            found = [a * b for a, b in zip(found, table, strict=True)]
        return [c if holds else _0 for c, holds in zip(found, live, strict=True)] if live else found

    def is_distribution_of(self, x: Symbol) -> bool:
        """Whether it is a lone table that totals 1 over x, which is seen without its cells."""
        (table, e), *others = self.kernel.powers.items() or [(None, 0)]
        if others or self.conditions or not self.is_table or not isinstance(table, Lookup):
            return False
        if e != 1 or self.kernel.coefficient != 1 or table.variables[-1] != x:
            return False
        columns = [*map(self.variables.values, table.variables)]
        return (
            table.is_normalised
            and len(columns[-1]) == len(table.levels[-1])
            and all(v in own for c, own in zip(columns, table.levels, strict=True) for v in c)
        )

    def _looked_up(self, table: Any, n: int) -> list[Any]:
        levels = tuple(tuple(self.variables.values(x)) for x in self.scope)
        if (n, self.scope, levels) == (1, table.variables, table.levels):
            return list(table.cells)
        strides, stride = {}, 1
        for x, levels in zip(table.variables[::-1], table.levels[::-1], strict=True):
            strides[x], stride = (stride, levels), stride * len(levels)
        places = [0]
        for x in self.scope:
            (stride, levels), values = strides[x], self.variables.values(x)
            same = tuple(values) == levels
            own = range(len(values)) if same else [place_of(v, levels) for v in values]
            steps = [-len(table.cells) if i is None else i * stride for i in own]
            places = [place + step for place in places for step in steps]
        found = [table.cells[place] if place >= 0 else _0 for place in places]
        return [_settled(as_kernel(c) ** n) for c in found] if n != 1 else found

    def _live(self) -> Array:
        """Where the conditions hold."""
        found = np.ones(self.shape, bool)
        for c in self.conditions:
            sides: Any
            if isinstance(c.scalar, Poly) and c.scalar.slopes:
                terms = (
                    self._along(x, [v * slope for v in self.variables.values(x)])
                    for x, slope in c.scalar.slopes.items()
                )
                start = objects([constant_term(c.scalar)])
                sides = np.broadcast_to(sum(terms, start), self.shape).flat
            else:
                sides = (c.subs(point).scalar for point in self.variables.grid(self.scope))
            found &= np.reshape([c.accepts(balls.sign(s)) for s in sides], self.shape)
        return found

    def _along(self, x: Symbol, column: Sequence[Any]) -> Array:
        return objects(column, [len(column) if y == x else 1 for y in self.scope])

    @cached_property
    def sample(self) -> list[Cell]:
        """Its cells, or if it is long, a few that stand for the size and kind of all."""
        if not self.is_long:
            return self.cells
        columns = {x: self.variables.values(x) for x in self.scope}
        points = (
            {x: own[(len(own) - 1) * k // _SAMPLED_CELLS] for x, own in columns.items()}
            for k in range(_SAMPLED_CELLS + 1)
        )
        live = (p for p in points if all(c.subs(p).holds() for c in self.conditions))
        return [self.kernel.subs(point) for point in live] or [ONE]

    def balls(self, bounds: Mapping[Symbol, Bound]) -> Array:
        """At the working precision. The last value of a count that has `bounds` stands for all
        from there on."""
        open_ended = [x for x in self.scope if x in bounds]
        if not self.is_long and not open_ended:
            found = [arb(c) if isinstance(c, fmpq) else c.ball() for c in self.cells]
            return objects(found, self.shape)
        if not open_ended:
            return np.broadcast_to(self._enclosed(self.kernel, self.conditions, bounds), self.shape)
        table = np.broadcast_to(self._enclosed(self.kernel, (), bounds), self.shape)
        if self.conditions:
            truth = np.where(self._live(), objects([arb(1)]), objects([arb(0)]))
            for x in open_ended:
                np.moveaxis(truth, self.scope.index(x), 0)[-1] = arb(0).union(1)
            table = table * truth
        return table

    def _enclosed(
        self, kernel: Kernel, conditions: Sequence[Condition], bounds: Mapping[Symbol, Bound]
    ) -> Array:
        """Factor by factor and term by term, until each part is a column in one variable."""
        if not all(c.symbols or c.holds() for c in conditions):
            return objects([arb(0)], [1] * len(self.scope))
        conditions = [c for c in conditions if c.symbols]
        held = self.variables.among(kernel.symbols.union(*(c.symbols for c in conditions)))
        if not held:
            return objects([kernel.ball()], [1] * len(self.scope))
        sums = any(isinstance(base, Total) and base.symbols for base in kernel.powers)
        if len(held) == 1 and not (sums and held[0] in bounds):
            return self._along(held[0], self._column(kernel, conditions, held[0], bounds))
        if not conditions:
            groups: dict[Any, list[Kernel]] = defaultdict(list)
            for own, atom in atoms(kernel):
                groups[atom if _sum_in(atom) else own].append(atom)
            if len(groups) > 1:
                parts = (self._enclosed(product(g), (), bounds) for g in groups.values())
                first, *others = sorted(parts, key=np.size)
                return math.prod(others, start=first)
            if (found := _sum_in(kernel)) is not None:
                first, *others = (self._enclosed(part, (), bounds) for part in found[0].parts)
                raised = np.frompyfunc(balls.whole_power, 2, 1)
                return np.asarray(raised(sum(others, first), found[1]))
        if not (finite := [x for x in held if x not in bounds]):
            raise UnsolvedError("No bound is known on a factor that ties endless counts together.")
        x = min(finite, key=lambda y: len(self.variables.domain(y)))
        points = ({x: value} for value in progress(self.variables.values(x), "rows"))
        slices = []
        for point in points:
            own_conditions = [c.subs(point) for c in conditions]
            live = all(c.symbols or c.holds() for c in own_conditions)
            slices.append(
                self._enclosed(kernel.subs(point) if live else ONE, own_conditions, bounds)
            )
        return np.concatenate(np.broadcast_arrays(*slices), self.scope.index(x))

    def _column(
        self,
        kernel: Kernel,
        conditions: Sequence[Condition],
        x: Symbol,
        bounds: Mapping[Symbol, Bound],
    ) -> list[arb]:
        domain = self.variables.domain(x)
        values = domain if isinstance(domain, range) else self.variables.values(x)
        if x in bounds:
            return [*heights(kernel, x, values[:-1]), bounds[x](kernel)]
        if not conditions:
            return heights(kernel, x, values)
        live = np.flatnonzero(Piece(self.variables, (x,), ONE, tuple(conditions))._live()).tolist()
        run = live and live[-1] - live[0] == len(live) - 1
        points = values[live[0] : live[-1] + 1] if run else [fmpq() + values[i] for i in live]
        found = dict(zip(live, heights(kernel, x, points) if live else (), strict=True))
        return [found.get(i, arb(0)) for i in range(len(values))]


def _sum_in(kernel: Kernel) -> tuple[Total, int] | None:
    """The sum and its power, if that is all that a kernel is."""
    powers: list[tuple[Base, Scalar]] = [*kernel.powers.items()]
    if len(powers) != 1 or kernel.exponent or kernel.coefficient != 1:
        return None
    base, n = powers[0][0], as_integer(powers[0][1]) or 0
    return (base, n) if isinstance(base, Total) and base.symbols and n > 0 else None


def _settled(cell: Kernel) -> Cell:
    """A short fraction as itself."""
    if not cell.powers and not cell.exponent:
        return cell.coefficient
    if not cell.flat.coefficient:
        return _0
    if cell.flat.exponent or cell.symbols or not cell.closed or cell.digits > _SHORT_CELL:
        return cell
    return cell.exact if isinstance(cell.exact, fmpq) else cell
