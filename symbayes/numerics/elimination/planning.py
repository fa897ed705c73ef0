"""The order of elimination, chosen greedily and sized before any arithmetic.

Variables and tables are numbers here. A *link* is a table that only says that its last variable is
a function of its others, so that variable adds nothing to the size of a product.
"""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from symbayes import limits
from symbayes.runtime.progress import tick

Scope: TypeAlias = tuple[int, ...]

_MOST_HOLDERS = 24  # a variable in more tables waits, as sizing it after each step would be slow
_WIDENINGS = 2  # times that a bucket with links takes in their other arguments
_REMEDY = (
    "The variables are too densely tied to be summed out one at a time. Give them fewer parents "
    "or fewer values, or fix some of them as evidence."
)


class Bucket(NamedTuple):
    """Tables that are multiplied, and summed over all but `scope` to give the next table."""

    size: int
    members: tuple[int, ...]
    summed: Scope
    scope: Scope
    convolved: bool = False


def plan(
    scopes: Sequence[Scope], sizes: Sequence[int], keep: Scope, links: Mapping[int, bool]
) -> list[Bucket]:
    """Buckets that end in one table over `keep`. The cheapest is always taken next.

    `links` says of each link whether it is a sum of two variables, which convolution serves.
    """
    graph = _Hypergraph(scopes, sizes, keep, links)
    latest = {x: graph.bucket(x) for x in graph.holders if x not in keep}
    queue = [(bucket.size if bucket else math.inf, x) for x, bucket in latest.items()]
    heapq.heapify(queue)
    buckets = []
    while queue:
        tick()
        size, x = heapq.heappop(queue)
        if x not in latest or size != (bucket.size if (bucket := latest[x]) else math.inf):
            continue
        buckets.append(graph.eliminate(graph.full_bucket(x)))
        for y in buckets[-1].summed:
            del latest[y]
        for y in buckets[-1].scope:
            if y in latest:
                latest[y] = bucket = graph.bucket(y)
                heapq.heappush(queue, (bucket.size if bucket else math.inf, y))
    buckets.append(graph.eliminate(graph.sized(set(graph.scopes), (), keep)))
    work = sum(bucket.size for bucket in buckets)
    limits.require(work, limits.TABLE_OPERATIONS, "cells in all its tables", _REMEDY)
    return buckets


class _Hypergraph:
    """The tables that are left, and which of them hold each variable."""

    def __init__(
        self, scopes: Sequence[Scope], sizes: Sequence[int], keep: Scope, links: Mapping[int, bool]
    ) -> None:
        self.scopes, self.count = dict(enumerate(scopes)), len(scopes)
        self.sizes, self.keep, self.links = sizes, keep, links
        self.holders: dict[int, set[int]] = {x: set() for scope in (*scopes, keep) for x in scope}
        for i, scope in enumerate(scopes):
            for x in scope:
                self.holders[x].add(i)

    def bucket(self, x: int) -> Bucket | None:
        return None if len(self.holders[x]) > _MOST_HOLDERS else self.full_bucket(x)

    def full_bucket(self, x: int) -> Bucket:
        """The cheapest way to sum x out."""
        if convolution := self._convolution(x):
            return convolution
        best = bucket = self._around({x})
        # Alone, one argument of a link leaves a table that is nearly all zeros.
        for _ in range(_WIDENINGS):
            results = self._results(bucket.members)
            others = {y for y in bucket.scope if results and self._feeds_link(y)}
            if not (others := others.difference(self.keep, results)):
                break
            bucket = self._around(others.union(bucket.summed))
            best = min(best, bucket)
        return best

    def _feeds_link(self, x: int) -> bool:
        own = self.holders[x]
        return len(own) <= _MOST_HOLDERS and any(
            i in self.links and self.scopes[i][-1] != x for i in own
        )

    def _results(self, members: Iterable[int]) -> set[int]:
        return {self.scopes[i][-1] for i in members if i in self.links}

    def _around(self, seeds: set[int]) -> Bucket:
        """The tables that hold some variables. A neighbour that they surround is summed too."""
        scopes, holders = self.scopes, self.holders
        members = set().union(*(holders[x] for x in seeds))
        met = {y for i in members for y in scopes[i]}
        summed = sorted(seeds)
        for y in met.difference(seeds, self.keep):
            near = len(own := holders[y]) <= len(members) + _MOST_HOLDERS
            if near and all(met.issuperset(scopes[i]) for i in own):
                summed.append(y)
                members |= own
        return self.sized(members, tuple(summed), tuple(sorted(met.difference(summed))))

    def sized(self, members: set[int], summed: Scope, scope: Scope) -> Bucket:
        determined = self._results(members)
        joint = math.prod([self.sizes[y] for y in (*summed, *scope) if y not in determined])
        size = max(joint, math.prod([self.sizes[y] for y in scope]))
        return Bucket(size, tuple(sorted(members)), summed, scope)

    def _convolution(self, x: int) -> Bucket | None:
        """Where x and one other variable of a sum are tied to nothing else."""
        if (link := self._only_tie(x)) is None or not self.links.get(link):
            return None
        scope = self.scopes[link]
        for y in scope:
            if y != x and y not in self.keep and self._only_tie(y) is not None:
                members = tuple(sorted(self.holders[x] | self.holders[y]))
                rest = tuple(z for z in scope if z not in (x, y))
                return Bucket(sum(self.sizes[z] for z in scope), members, (x, y), rest, True)
        return None

    def _only_tie(self, x: int) -> int | None:
        ties = (i for i in self.holders[x] if len(self.scopes[i]) > 1)
        first = next(ties, None)
        return first if next(ties, None) is None else None

    def eliminate(self, bucket: Bucket) -> Bucket:
        limits.require(bucket.size, limits.TABLE_CELLS, "cells in one table", _REMEDY)
        for i in bucket.members:
            for x in self.scopes.pop(i):
                self.holders[x].discard(i)
        self.scopes[self.count] = bucket.scope
        for x in bucket.scope:
            self.holders[x].add(self.count)
        self.count += 1
        return bucket
