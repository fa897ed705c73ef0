"""Boxes joined by arrows: a network as its graph, and a tree of natural frequencies."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

from symbayes.derivation.tree import Leaf
from symbayes.exact.scalars import Symbol
from symbayes.plotting.layering import Bend, Layering, layers_of
from symbayes.plotting.measuring import folded, width_of
from symbayes.printing import text

Point: TypeAlias = tuple[float, float]

# All lengths are in points, at the full size of the type.
TYPE, _LINE, PADDING = 9, 11, 4
_BESIDE, _BETWEEN, _MARGIN = 9, 24, 3  # two nodes of a layer; two layers; the whole
_ROOM = 430, 330  # of a figure on a page
_LETTERS, _LINES = 18, 3  # of the words in a box
_LEAST_SCALE = 0.85  # at which a tree is still drawn upright
_MOST_NODES, _MOST_LAYERS = 45, 12
_FIRST, _LAST = 4, 2  # of the layers, or of the nodes of one, that an abridged graph keeps


class Vertex(NamedTuple):
    """A box. The `words` are a user's, under a `heading` that is not; a `symbol` is lettered as
    mathematics."""

    words: str
    parents: Sequence[Hashable] = ()
    shaded: bool = False
    heading: str = ""
    symbol: bool = False
    boxed: bool = True

    @classmethod
    def of(cls, variables: Sequence[Symbol], parents: Sequence[Hashable], shaded: bool) -> Vertex:
        name = ", ".join(text.inline(Leaf(x)) for x in variables)
        return cls(name, parents, shaded, symbol=re.search("[A-Za-z]{2}", name) is None)

    @property
    def lines(self) -> list[str]:
        return [*filter(None, [self.heading]), *folded(self.words, _LETTERS, _LINES)]

    @property
    def size(self) -> Point:
        width = TYPE * max(map(width_of, self.lines), default=0)
        return max(width, _LINE) + 2 * PADDING, _LINE * len(self.lines) + 2 * PADDING


Graph: TypeAlias = Mapping[Hashable, Vertex]


class Diagram(NamedTuple):
    """Each box with its centre, and the corners of each arrow. The second axis points down."""

    boxes: Sequence[tuple[Vertex, Point]]
    arrows: Sequence[Sequence[Point]]

    @property
    def bounds(self) -> tuple[Point, Point]:
        """The least and the greatest place, along each axis."""
        points = [point for arrow in self.arrows for point in arrow]
        for vertex, (x, y) in self.boxes:
            points += [(x + s * vertex.size[0], y + s * vertex.size[1]) for s in (-0.5, 0.5)]
        across, down = ((min(v) - _MARGIN, max(v) + _MARGIN) for v in zip(*points, strict=True))
        return across, down

    @property
    def size(self) -> Point:
        (left, right), (top, bottom) = self.bounds
        return right - left, bottom - top

    def scale(self, room: Point = _ROOM) -> float:
        """How much it must shrink to fit."""
        return min(1, room[0] / self.size[0], room[1] / self.size[1])


def laid_out(graph: Graph, sideways: bool) -> Diagram:
    """Layers from the top down, or from the left. An arrow slants only between two layers."""
    layering, turn = Layering({x: v.parents for x, v in graph.items()}), -1 if sideways else 1
    sizes = {x: vertex.size[::turn] for x, vertex in graph.items()}
    along = layering.places({x: size[0] for x, size in sizes.items()}, _BESIDE)
    depths = [max(sizes[x][1] for x in layer if x in sizes) for layer in layering.layers]
    reach = [
        max((abs(along[x] - along[y]) for x in layer for y in layering.down[x]), default=0)
        for layer in layering.layers
    ]
    steps = (depth + max(_BETWEEN, far / 4) for depth, far in zip(depths, reach, strict=True))
    slabs = zip(layering.layers, accumulate(steps, initial=0.0), depths, strict=False)
    slab = {x: (start, depth) for layer, start, depth in slabs for x in layer}

    def point(across: float, down: float) -> Point:
        return (down, across) if sideways else (across, down)

    def port(x: Hashable, other: Hashable, side: int) -> Iterator[Point]:
        """From where an arrow touches a node to the edge of its layer."""
        start, depth = slab[x]
        near = sorted((layering.down if side > 0 else layering.up)[x], key=along.__getitem__)
        breadth, own = sizes.get(x, (0, depth))
        across = along[x] + 0.8 * breadth * ((near.index(other) + 0.5) / len(near) - 0.5)
        for half in dict.fromkeys((own / 2, depth / 2)):
            yield point(across, start + depth / 2 + side * half)

    arrows = []
    for path in layering.paths:
        corners: list[Point] = []
        for a, b in pairwise(path):
            corners += [*port(a, b, 1), *[*port(b, a, -1)][::-1]]
        arrows.append(corners)
    boxes = [(v, point(along[x], slab[x][0] + slab[x][1] / 2)) for x, v in graph.items()]
    return Diagram(boxes, arrows)


def network(graph: Graph) -> Diagram:
    """The graph, the way round that suits a page. A large one has dots for its middle."""
    layers = layers_of({x: vertex.parents for x, vertex in graph.items()})
    if len(graph) > _MOST_NODES or len(layers) > _MOST_LAYERS:
        graph = _abridged(graph, layers)
    down, across = laid_out(graph, False), laid_out(graph, True)
    tall = down.size[1] > max(_ROOM[1] / 2, 1.5 * down.size[0])
    return across if (across.scale(), tall) > (down.scale(), False) else down


def tree(graph: Graph) -> Diagram:
    """From the top down, unless the leaves have no room side by side."""
    down = laid_out(graph, False)
    return down if down.scale() > _LEAST_SCALE else laid_out(graph, True)


def _abridged(graph: Graph, layers: Sequence[Sequence[Hashable]]) -> Graph:
    """With one node for the middle layers, and one for the middle of each wide layer."""
    merged: dict[Hashable, Hashable] = {}
    for k, layer in enumerate(layers):
        if len(layers) > _FIRST + _LAST + 1 and _FIRST <= k < len(layers) - _LAST:
            merged |= dict.fromkeys(layer, Bend(None, None, _FIRST))
        elif len(layer) > _FIRST + _LAST + 1:
            merged |= dict.fromkeys(layer[_FIRST:-_LAST], Bend(None, None, k))
    parents: dict[Hashable, dict[Hashable, None]] = {}
    for x, vertex in graph.items():
        own = merged.get(x, x)
        above = (merged.get(p, p) for p in vertex.parents)
        parents.setdefault(own, {}).update((p, None) for p in above if p != own)
    return {
        x: graph.get(x, Vertex("…", boxed=False))._replace(parents=[*own])
        for x, own in parents.items()
    }
