"""Families whose density has cases. Their likelihoods have one piece for each gap in the data."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

from flint import fmpq

from symbayes import limits
from symbayes.algebra.cuts import in_order
from symbayes.algebra.kernel import Kernel, as_kernel, exponential, power, product
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.rows import powers_of
from symbayes.algebra.terms import Term, times
from symbayes.data.grids import Grid, snapped_datum
from symbayes.data.reading import place, shown
from symbayes.data.samples import Tally
from symbayes.derivation.compact import filled
from symbayes.derivation.display import quoted
from symbayes.derivation.tree import Label, Prose, Table
from symbayes.distributions.families.continuous import LocationScale
from symbayes.distributions.families.family import Family
from symbayes.distributions.families.finite import read_weights
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, symbols_of
from symbayes.integration.rules.wording import table_rows

Items: TypeAlias = Sequence[tuple[Scalar, Scalar]]

_0, _1 = fmpq(0), fmpq(1)
_MOST_SPLIT_PRODUCTS = 500  # a triangle's pieces each hold a product over all the data


def _runs(data: Tally) -> list[Items]:
    """The values with their counts, in runs whose order is known: constants, and each other."""
    if not data.irrational:
        return [data.items]
    constants = [item for item in data.items if not symbols_of(item[0])]
    constants.sort(key=lambda item: in_order(item[0]))
    return [*([constants] if constants else []), *([i] for i in data.items if symbols_of(i[0]))]


def _splits(run: Items, point: Scalar) -> Iterator[tuple[int, Region]]:
    """Each number of values that may lie below a point, with the conditions under which they do."""
    if not symbols_of(run[0][0] - point):
        yield bisect_left(run, 0, key=lambda item: balls.sign(item[0] - point)), Region()
        return
    _require_few(len(run) + 1)
    for k in range(len(run) + 1):
        below = (Condition(point - x, ">") for x, _ in run[max(k - 1, 0) : k])
        above = (Condition(x - point) for x, _ in run[k : k + 1])
        yield k, Region(conditions=(*below, *above))


def _over_runs(data: Tally, pieces: Callable[[Items], Iterator[Term]]) -> tuple[Term, ...]:
    def both(left: tuple[Term, ...], right: tuple[Term, ...]) -> tuple[Term, ...]:
        _require_few(len(left) * len(right))
        return times(left, right)

    return reduce(both, (tuple(pieces(run)) for run in _runs(data)))


def _require_few(count: int, limit: int = limits.PIECES) -> None:
    limits.require(count, limit, "pieces", "Round the data to fewer distinct values.")


class Laplace(LocationScale):
    """Density e^(−|x − location|/s) / (2s)."""

    def pieces(self, data: Tally) -> tuple[Term, ...]:
        height = power(2 * self.scale, -data.size)
        return tuple(term * height for term in _over_runs(data, self._decays))

    def _decays(self, run: Items) -> Iterator[Term]:
        sizes = list(accumulate((count for _, count in run), initial=_0))
        totals = list(accumulate((x * count for x, count in run), initial=_0))
        for k, region in _splits(run, self.location):
            distance = totals[-1] - 2 * totals[k] - (sizes[-1] - 2 * sizes[k]) * self.location
            yield Term(exponential(-distance / self.scale), region)


class Triangular(Family):
    """A density that rises in a line from 0 at `lower` to 2/(upper − lower) at `mode`, and falls
    in a line to 0 at `upper`. The mode may be at either end."""

    def __init__(self, lower: Any, mode: Any, upper: Any) -> None:
        self.lower = self.read_argument("lower", lower)
        self.peak = self.read_argument("mode", mode)
        self.upper = self.read_argument("upper", upper)
        self.require(self.upper - self.lower, ">", "upper", "be above its lower end")
        for gap in (self.peak - self.lower, self.upper - self.peak):
            self.require(gap, ">=", "mode", "lie between its ends, as in (lower, mode, upper)")

    def support(self) -> tuple[Scalar, Scalar]:
        return self.lower, self.upper

    def pieces(self, data: Tally) -> tuple[Term, ...]:
        height = power((self.upper - self.lower) / 2, -data.size)
        return tuple(term * height for term in _over_runs(data, self._slopes))

    def _slopes(self, run: Items) -> Iterator[Term]:
        if self.peak in (self.lower, self.upper):
            splits = [(0 if self.peak == self.lower else len(run), Region())]
        else:
            splits = list(_splits(run, self.peak))
        _require_few(len(splits), _MOST_SPLIT_PRODUCTS)
        for k, region in splits:
            rising, falling = (
                self._slope(run[:k], self.lower, 1),
                self._slope(run[k:], self.upper, -1),
            )
            yield Term(rising * falling, region)

    def _slope(self, items: Items, end: Scalar, side: int) -> Kernel:
        heights = powers_of((((x - end) * side, count) for x, count in items), _1)
        return heights * power((self.peak - end) * side, -sum((count for _, count in items), _0))


class Histogram(Family):
    """A density that is flat between neighbouring edges. A weight is a bin's probability, not its
    height, and the weights are rescaled to total 1. A bin holds its left edge; the last, both.

    >>> Histogram([0, 1, 3], [1, 1]).pdf(2).value
    1/4
    """

    def __init__(self, edges: Any, weights: Any) -> None:
        self.grids = (Grid.read(edges, "Histogram's edges"),)
        self.edges = self.grids[0].values
        for i, (left, right) in enumerate(pairwise(self.edges), 1):
            if symbols_of(left) or symbols_of(right) or balls.sign(right - left) <= 0:
                raise InputError(
                    f"Edge {place(i)} of the Histogram is {shown(right)}, after {shown(left)}. "
                    "Give numbers in increasing order."
                )
        bins = max(len(self.edges) - 1, 0)
        limits.require(bins, limits.PIECES, "bins", "Use wider bins.")
        self.weights, self.requirements = read_weights(weights, bins, "bins between the edges")
        self._record("edges", self.edges)
        self._record("weights", self.weights)

    def description(self) -> Prose:
        ends = quoted(self.edges[0]), " to ", quoted(self.edges[-1])
        bins = f"{len(self.weights):,} bin{'s' * (len(self.weights) > 1)} from "
        return (Label("Histogram", arguments=(bins, *ends)),)

    def table(self) -> Table:
        bins = list(zip(self.edges, self.edges[1:], self.weights, strict=False))
        rows = [row and list(map(as_kernel, row)) for row in table_rows(bins)]
        return Table((("from",), ("to",), ("probability",)), filled(rows))

    def support(self) -> tuple[Scalar, Scalar]:
        return self.edges[0], self.edges[-1]

    def margins(self, x: Scalar) -> list[Scalar]:
        return super().margins(snapped_datum(x, self.grids))

    def pieces(self, data: Tally) -> tuple[Term, ...]:
        return _over_runs(data, self._bins)

    def _bins(self, run: Items) -> Iterator[Term]:
        edges, last = self.edges, len(self.weights) - 1
        x, count = run[0]
        if symbols_of(x):
            for i in (i for i, weight in enumerate(self.weights) if weight != 0):
                ends = (
                    Condition(x - edges[i]),
                    Condition(edges[i + 1] - x, ">" if i < last else ">="),
                )
                yield Term(self._height(i, count), Region(conditions=ends))
            return
        run = [(snapped_datum(value, self.grids), n) for value, n in run]
        starts = [bisect_left(run, 0, key=lambda item: balls.sign(item[0] - e)) for e in edges[:-1]]
        counts = (sum((n for _, n in run[a:b]), _0) for a, b in pairwise([*starts, len(run)]))
        yield Term(product(self._height(i, n) for i, n in enumerate(counts)))

    def _height(self, i: int, count: Scalar) -> Kernel:
        return power(self.weights[i] / (self.edges[i + 1] - self.edges[i]), count)
