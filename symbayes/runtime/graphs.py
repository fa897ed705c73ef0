"""Walks of graphs that may be deeper than Python's stack."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def postorder(root: Vertex, children: Callable[[Vertex], Iterable[Vertex]]) -> Iterator[Vertex]:
    """Each vertex that the root reaches, once and after all its children; the root comes last."""
    seen, path = {root}, [(root, iter(children(root)))]
    while path:
        for child in path[-1][1]:
            if child not in seen:
                seen.add(child)
                path.append((child, iter(children(child))))
                break
        else:
            yield path.pop()[0]


def components(
    vertices: Iterable[Vertex], links: Iterable[Iterable[Vertex]]
) -> list[frozenset[Vertex]]:
    """The connected components, in the order of their first vertices. A link joins those of the
    vertices that it holds. Moving the smaller group into the larger takes time n log n."""
    groups = {x: [x] for x in vertices}
    for link in links:
        joined = None
        for x in link:
            group = groups.get(x, joined)
            if joined is None or group is joined or group is None:
                joined = group
                continue
            smaller, joined = (group, joined) if len(group) < len(joined) else (joined, group)
            joined += smaller
            groups.update(dict.fromkeys(smaller, joined))
    return [frozenset(group) for group in {id(g): g for g in groups.values()}.values()]
