"""Walks of acyclic graphs that may be deeper than Python's stack."""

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
