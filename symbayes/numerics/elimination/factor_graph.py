"""A term as pieces over few variables each, and their sum in whole numbers, scalars or balls."""

from __future__ import annotations

import graphlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

from flint import arb, fmpq

from symbayes.algebra.kernel import GammaFunction, Kernel, as_kernel, product
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.regions import Axis, Points
from symbayes.algebra.terms import Term
from symbayes.errors import LimitError
from symbayes.exact import balls
from symbayes.exact.scalars import (
    DIGITS_PER_BIT,
    Poly,
    Scalar,
    Symbol,
    as_integer,
)
from symbayes.numerics.elimination import tables
from symbayes.numerics.elimination.pieces import Bound, Piece, pieces_of
from symbayes.numerics.elimination.planning import Bucket, plan
from symbayes.numerics.elimination.tables import BALLS, SCALARS, WHOLE, Array, Ring, objects
from symbayes.numerics.elimination.variables import Variables
from symbayes.numerics.series.finite import finite_range, over_one_denominator
from symbayes.runtime.lazy import cached_property

_MOST_LOG_TERMS = 40  # the logarithm of a number of terms that is past every limit
_SHORT_FORMULA = 100  # digits of a cell that is multiplied out to see whether its row totals 1


def defined_as(axis: Axis) -> Poly | None:
    """What a variable equals, if it is a function of others."""
    value = axis.values[0] if isinstance(axis, Points) and len(axis.values) == 1 else None
    return value if isinstance(value, Poly) and value.free_symbols else None


class FactorGraph:
    """A term's pieces, and the plan that sums them over all the variables but those to `keep`.

    The last value of an `open_ended` count stands for all from there on.
    """

    def __init__(
        self,
        term: Term,
        keep: tuple[Symbol, ...],
        open_ended: frozenset[Symbol] = frozenset(),
        chained: bool = False,
    ) -> None:
        self.variables, self.keep = Variables(chained), keep
        weights = self._read_axes(term.region.axes)
        kernel = product((term.kernel, *weights)) if weights else term.kernel
        self.pieces = pieces_of(kernel, term.region.conditions, self.variables, open_ended)
        self._open_ended = open_ended

    def _read_axes(self, axes: Mapping[Symbol, Axis]) -> list[Kernel]:
        """Each variable's values; and the weights of those that have any, as factors."""
        weights, defined = [], {}
        for x, axis in axes.items():
            if (value := defined_as(axis)) is not None:
                defined[x] = value
                weights.append(as_kernel(axis.weights[0]))  # type: ignore[union-attr]
            elif isinstance(axis, Points):
                self.variables.add(x, axis.values)
                if axis.weights.count(1) < len(axis.weights):
                    cells = tuple(w if isinstance(w, fmpq) else as_kernel(w) for w in axis.weights)
                    weights.append(as_kernel(Lookup((x,), (axis.values,), cells)))
            else:
                self.variables.add(x, finite_range(axis) or ())

        parents = {x: defined.keys() & value.free_symbols for x, value in defined.items()}
        for x in graphlib.TopologicalSorter(parents).static_order() if defined else ():
            self.variables.define(x, defined[x])
        return weights

    def refuse_poles(self) -> None:
        for piece in (piece for piece in self.pieces if not piece.is_table):
            if not piece.is_long:
                piece.cells  # noqa: B018
            elif any(_may_be_pole(b, e) for b, e in piece.kernel.powers.items()):
                with balls.working(32):
                    piece.balls({})

    @cached_property
    def _pruned(self) -> tuple[list[Piece], fmpq]:
        """The pieces that matter, and the sum of the rest. A variable is *barren* if one piece
        holds it, and has the same sum over it for all values of the others."""
        variables, endless = self.variables, self._open_ended
        linked = {x for link in variables.links for x in link.scope}
        holders: dict[Symbol, set[int]] = {
            x: set() for x, i in variables.numbers.items() if i not in linked and x not in self.keep
        }
        for i, piece in enumerate(self.pieces):
            for x in filter(holders.__contains__, piece.scope):
                holders[x].add(i)
        left, waiting, scale = dict(enumerate(self.pieces)), list(holders), fmpq(1)
        while waiting:
            if len(holders.get(x := waiting.pop(), ())) == 1:
                piece = left[i := min(holders[x])]
                total = _row_total(piece, x) if endless.isdisjoint(piece.scope) else None
                if total is not None:
                    scale *= total
                    del left[i], holders[x]
                    for y in filter(holders.__contains__, piece.scope):
                        holders[y].discard(i)
                    waiting += piece.scope
        counted = variables.shape(x for x, own in holders.items() if not own)
        return list(left.values()), scale * math.prod(counted)

    @property
    def relevant(self) -> list[Piece]:
        return self._pruned[0]

    @cached_property
    def _scopes(self) -> list[tuple[int, ...]]:
        """A variable with one value ties nothing together."""
        numbers = self.variables.numbers
        return [
            tuple(numbers[x] for x, n in zip(piece.scope, piece.shape, strict=True) if n > 1)
            for piece in self.relevant
        ]

    @cached_property
    def buckets(self) -> list[Bucket]:
        links, variables = self.variables.links, self.variables
        scopes = [link.scope for link in links] + self._scopes
        keep = tuple(variables.numbers[x] for x in self.keep)
        sizes = [*map(len, variables.domains)]
        return plan(scopes, sizes, keep, {i: bool(link.slopes) for i, link in enumerate(links)})

    @cached_property
    def work(self) -> float:
        """The cells of all its tables; infinite if one is past the limit."""
        try:
            return sum(bucket.size for bucket in self.buckets)
        except LimitError:
            return math.inf

    def _eliminated(self, arrays: Sequence[Array], ring: Ring) -> list[Any]:
        variables = self.variables
        shaped = [
            (scope, array.reshape([len(variables.domains[x]) for x in scope]))
            for scope, array in zip(self._scopes, arrays, strict=True)
        ]
        found = tables.eliminate(self.buckets, [*variables.links, *shaped], variables.domains, ring)
        return found.ravel().tolist()

    def balls(self, bounds: Mapping[Symbol, Bound], own: Mapping[Symbol, Bound]) -> list[arb]:
        """At the working precision. The weight of an open-ended count ends on its `own` sum."""
        arrays = [piece.balls(own if piece.is_weight else bounds) for piece in self.relevant]
        return [ball * self._pruned[1] for ball in self._eliminated(arrays, BALLS)]

    @cached_property
    def exact(self) -> list[Scalar]:
        """In whole numbers over one denominator, where all cells are fractions."""
        rows = [[c if isinstance(c, fmpq) else c.exact for c in p.cells] for p in self.relevant]
        if not all(type(cell) is fmpq for row in rows for cell in row):
            return [s * self._pruned[1] for s in self._eliminated([*map(objects, rows)], SCALARS)]
        whole = [*map(over_one_denominator, rows)]
        found = self._eliminated([objects(numerators) for numerators, _ in whole], WHOLE)
        scale = self._pruned[1] / math.prod(denominator for _, denominator in whole)
        return [scale * numerator for numerator in found]

    @cached_property
    def is_rational(self) -> bool:
        """Whether that is seen without further work."""
        return all(not p.is_long and all(type(c) is fmpq for c in p.cells) for p in self.relevant)

    @cached_property
    def digits(self) -> float:
        """Of one exact cell. It has a term for each product of the cells' irrational parts."""
        each, kinds, count = 0.0, set(), 0
        for piece in self.relevant:
            fractions = [c for c in piece.sample if isinstance(c, fmpq)]
            others = [c.flat for c in piece.sample if isinstance(c, Kernel)]
            bits = math.lcm(*{int(c.q) for c in fractions}).bit_length()
            bits += max(map(fmpq.height_bits, fractions), default=0)
            each += bits * DIGITS_PER_BIT + max((c.digits for c in others), default=0)
            own = {kind for c in others if (kind := _irrational_part(c))}
            if piece.is_long and len(own) > 1:
                own = {(id(piece), k) for k in range(math.prod(piece.shape))}
            kinds |= own
            count += bool(own)
        cases = sum(math.log(len(domain)) for domain in self.variables.domains)
        products = math.comb(count + len(kinds), min(count, len(kinds), _MOST_LOG_TERMS))
        return (1 + each) * math.exp(min(math.log(products), cases, _MOST_LOG_TERMS))


def _irrational_part(cell: Kernel) -> Any:
    powers = frozenset(
        (base, e - e.floor() if isinstance(base, fmpq) and isinstance(e, fmpq) else e)
        for base, e in cell.powers.items()
        if as_integer(e) is None or not isinstance(base, fmpq | GammaFunction)
    )
    return (cell.exponent, powers) if cell.exponent or powers else None


def _may_be_pole(base: object, e: Scalar) -> bool:
    return isinstance(base, Poly) and not (isinstance(e, fmpq) and e > 0 and base.slopes)


def _row_total(piece: Piece, x: Symbol) -> fmpq | None:
    """A piece's sum over x, if that is one fraction for all values of its other variables."""
    if piece.is_distribution_of(x):
        return fmpq(1)
    if piece.is_long or not all(type(c) is fmpq or _is_short_formula(c) for c in piece.cells):
        return None
    table = objects([c if isinstance(c, fmpq) else c.exact for c in piece.cells], piece.shape)
    sums = table.sum(axis=piece.scope.index(x), keepdims=True).ravel().tolist()
    return sums[0] if isinstance(sums[0], fmpq) and sums.count(sums[0]) == len(sums) else None


def _is_short_formula(cell: Any) -> bool:
    plain = cell.symbols and not cell.flat.exponent and cell.closed
    return bool(plain) and cell.digits < _SHORT_FORMULA
