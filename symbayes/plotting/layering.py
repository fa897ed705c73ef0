"""The layout of a directed acyclic graph in layers, by the method of Sugiyama, Tagawa and Toda."""

from collections.abc import Hashable, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import combinations, pairwise
from statistics import fmean
from typing import NamedTuple, TypeAlias

Parents: TypeAlias = Mapping[Hashable, Sequence[Hashable]]
_SWEEPS = 6


class Bend(NamedTuple):
    """The slot that a long edge takes in a layer that it crosses, so that it meets no node."""

    parent: Hashable
    child: Hashable
    depth: int


def layers_of(parents: Parents) -> list[list[Hashable]]:
    """Each node one layer below its lowest parent; a root just above its highest child."""
    depth: dict[Hashable, int] = {}
    below: dict[Hashable, list[int]] = {x: [] for x in parents}
    for x in TopologicalSorter(parents).static_order():
        depth[x] = max((depth[p] + 1 for p in parents[x]), default=0)
        for p in parents[x]:
            below[p].append(depth[x])
    layers: list[list[Hashable]] = [[] for _ in range(max(depth.values()) + 1)]
    for x in parents:
        layers[depth[x] if parents[x] else min(below[x], default=1) - 1].append(x)
    return layers


class Layering:
    """The `layers` in an order with few crossings, and the `paths` of the edges through them."""

    def __init__(self, parents: Parents) -> None:
        self.layers = layers_of(parents)
        depth = {x: k for k, layer in enumerate(self.layers) for x in layer}
        self.paths: list[list[Hashable]] = []
        for x, above in parents.items():
            for p in above:
                bends = [Bend(p, x, k) for k in range(depth[p] + 1, depth[x])]
                self.paths.append([p, *bends, x])
                for bend in bends:
                    self.layers[bend.depth].append(bend)
        self.up: dict[Hashable, list[Hashable]] = {x: [] for own in self.layers for x in own}
        self.down: dict[Hashable, list[Hashable]] = {x: [] for x in self.up}
        for a, b in (pair for path in self.paths for pair in pairwise(path)):
            self.down[a].append(b)
            self.up[b].append(a)
        orders = [self.layers]
        for sweep in range(2 * _SWEEPS):
            orders.append(self._swept(orders[-1], downwards=sweep % 2 == 0))
        self.layers = min(orders, key=self._crossings)

    def _swept(self, layers: list[list[Hashable]], downwards: bool) -> list[list[Hashable]]:
        """Each layer in the order of the barycentres of its neighbours in the one before."""
        near, way = (self.up, 1) if downwards else (self.down, -1)
        rank: dict[Hashable, float] = {}
        found = []
        for layer in layers[::way]:
            own = {x: (i + 0.5) / len(layer) for i, x in enumerate(layer)}
            centre = {x: fmean([rank[y] for y in near[x]] or [own[x]]) for x in layer}
            found.append(sorted(layer, key=centre.__getitem__))
            rank |= {x: (i + 0.5) / len(layer) for i, x in enumerate(found[-1])}
        return found[::way]

    def _crossings(self, layers: list[list[Hashable]]) -> int:
        rank = {x: i for layer in layers for i, x in enumerate(layer)}
        gaps = ([(rank[x], rank[y]) for x in layer for y in self.down[x]] for layer in layers)
        return sum((a - c) * (b - d) < 0 for own in gaps for (a, b), (c, d) in combinations(own, 2))

    def places(self, breadths: Mapping[Hashable, float], gap: float) -> dict[Hashable, float]:
        """The centre of each node along its layer: near its neighbours, and clear of the others."""
        at = dict.fromkeys(self.up, 0.0)
        for near, way in [(self.up, 1), (self.down, -1)] * _SWEEPS:
            for layer in self.layers[::way]:
                wanted = [
                    fmean([at[y] for y in near[x] or self.up[x] or self.down[x]] or [at[x]])
                    for x in layer
                ]
                sizes = [breadths.get(x, 0) + gap for x in layer]
                at |= zip(layer, _apart(wanted, sizes), strict=True)
        return at


def _apart(wanted: Sequence[float], sizes: Sequence[float]) -> list[float]:
    """The nearest centres, in least squares, at which neighbours do not overlap. This is isotonic
    regression, by pooling adjacent violators."""
    offsets = [sum(sizes[:i]) + size / 2 for i, size in enumerate(sizes)]
    pools: list[list[float]] = []
    for place, offset in zip(wanted, offsets, strict=True):
        pools.append([place - offset])
        while pools[1:] and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    starts = (fmean(pool) for pool in pools for _ in pool)
    return [start + offset for start, offset in zip(starts, offsets, strict=True)]
