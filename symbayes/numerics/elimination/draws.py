"""Joint draws of finite variables, by forward filtering and backward sampling, in logarithms.

A network with no evidence needs no filtering, and this is then ancestral sampling.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from symbayes import limits
from symbayes.algebra.terms import Term
from symbayes.exact import balls
from symbayes.exact.scalars import Symbol
from symbayes.numerics.elimination.factor_graph import FactorGraph
from symbayes.numerics.elimination.planning import Scope, plan
from symbayes.numerics.elimination.tables import Array
from symbayes.numerics.floating.logarithms import to_float
from symbayes.runtime.progress import progress

_FLAT = 1e-12  # the spread of the logarithms of row totals that rounding alone explains


class _Stage(NamedTuple):
    """Log weights, with a row for each value of `given` and a column for each of `drawn`."""

    given: Scope
    drawn: Scope
    logs: Array

    @property
    def totals(self) -> Array:
        return np.asarray(np.logaddexp.reduce(self.logs, axis=1))

    def columns(self, rows: Array, rng: Generator) -> Array:
        """One search serves all rows, as row i's cdf is shifted to run from i to i + 1."""
        with np.errstate(invalid="ignore"):  # a row of zeros is never drawn
            running = np.cumsum(np.exp(self.logs - self.totals[:, None]), axis=1)
            cdf = np.nan_to_num(running / running[:, -1:]) + np.arange(len(running))[:, None]
        uniform = np.minimum(rows + rng.random(len(rows)), np.nextafter(rows + 1.0, 0))
        return np.asarray(np.searchsorted(cdf.ravel(), uniform, "right") - rows * cdf.shape[1])


def draws(term: Term, size: int, rng: Generator) -> dict[Symbol, Array]:
    """For a term whose axes are all finite."""
    graph = FactorGraph(term, ())
    sizes = [*map(len, graph.variables.domains)]
    places: dict[int, Array] = {}
    for stage in progress([*_stages([*_log_tables(graph, sizes)], sizes)][::-1], "variables"):
        rows = np.zeros(size, int)
        for x in stage.given:
            rows = rows * sizes[x] + places[x]
        found = np.unravel_index(stage.columns(rows, rng), [sizes[x] for x in stage.drawn])
        places |= zip(stage.drawn, found, strict=True)
    values = {x: np.array([*map(to_float, graph.variables.values(x))]) for x in term.region.axes}
    return {x: own[places[graph.variables.numbers[x]]] for x, own in values.items()}


def _log_tables(graph: FactorGraph, sizes: Sequence[int]) -> Iterator[tuple[Scope, Array]]:
    held: set[int] = set()
    for piece in graph.pieces:
        with balls.working(64):
            cells = piece.balls({}).ravel().tolist()
            logs = [float(cell.mid().log()) if cell.mid() > 0 else -math.inf for cell in cells]
        held.update(scope := tuple(graph.variables.numbers[x] for x in piece.scope))
        yield scope, np.reshape(logs, piece.shape)
    for link in graph.variables.links:
        cases = math.prod(sizes[x] for x in link.scope)
        limits.require(cases, limits.TABLE_CELLS, "cells in one table", "Draw fewer variables.")
        held.update(link.scope)
        met = link.places[..., None] == np.arange(sizes[link.scope[-1]])
        yield link.scope, np.where(met, 0.0, -math.inf)
    yield from (((x,), np.zeros(n)) for x, n in enumerate(sizes) if x not in held)


def _stage(
    tables: Sequence[tuple[Scope, Array]], given: Scope, drawn: Scope, sizes: Sequence[int]
) -> _Stage:
    shape = [sizes[x] for x in given + drawn]
    places = dict(zip(given + drawn, np.indices(shape, sparse=True), strict=True))
    logs = sum((table[tuple(places[x] for x in scope)] for scope, table in tables), np.zeros(shape))
    return _Stage(given, drawn, logs.reshape(math.prod(shape[: len(given)]), -1))


def _stages(tables: list[tuple[Scope, Array]], sizes: Sequence[int]) -> Iterator[_Stage]:
    """In the order of elimination. Barren variables go first, as they leave no table behind."""
    left = {i: table for i, table in enumerate(tables) if table[0]}
    holders: list[set[int]] = [set() for _ in sizes]
    for i, (scope, _) in left.items():
        for x in scope:
            holders[x].add(i)
    waiting, done = [*range(len(sizes))], set()
    while waiting:
        if len(holders[x := waiting.pop()]) == 1:
            scope = left[i := min(holders[x])][0]
            stage = _stage([left[i]], tuple(y for y in scope if y != x), (x,), sizes)
            if np.isfinite(stage.totals).all() and np.ptp(stage.totals) < _FLAT:
                yield stage
                del left[i]
                done.add(x)
                for y in scope:
                    holders[y].discard(i)
                waiting += stage.given
    bare = (x for x, own in enumerate(holders) if not own and x not in done)
    tables = [*left.values(), *(((x,), np.zeros(sizes[x])) for x in bare)]
    for bucket in plan([scope for scope, _ in tables], sizes, (), {})[:-1]:
        stage = _stage([tables[i] for i in bucket.members], bucket.scope, bucket.summed, sizes)
        tables.append((bucket.scope, stage.totals.reshape([sizes[x] for x in bucket.scope])))
        yield stage
