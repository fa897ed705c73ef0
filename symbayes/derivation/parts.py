"""The nodes that are printed of a step, a chain, a table or a sentence."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from flint import fmpz

from symbayes.derivation.tree import (
    Call,
    Equation,
    Leaf,
    Node,
    Number,
    Prose,
    Quantity,
    Step,
    Table,
    subnodes,
)
from symbayes.exact.scalars import Symbol
from symbayes.runtime.records import replaced

Part: TypeAlias = Step | Equation | Table | Prose

_PRINTED: dict[type, tuple[str, ...]] = {
    Step: ("heading", "reason", "equations", "table"),
    Equation: ("sides",),
    Table: ("header", "rows", "footer"),
}


def nodes_of(part: Any) -> list[Node]:
    """The outermost nodes of a part, or of a tuple of them."""
    if isinstance(part, Node):
        return [part]
    names, found = _PRINTED.get(type(part), ()), []
    for inner in part if isinstance(part, tuple) else [getattr(part, name) for name in names]:
        if isinstance(inner, Node):
            found.append(inner)
        elif not isinstance(inner, str):
            found += nodes_of(inner)
    return found


def walk(part: Any) -> Iterator[Node]:
    """Every node that is printed, at any depth."""
    waiting = nodes_of(part)[::-1]
    while waiting:
        yield (node := waiting.pop())
        if type(node) not in (Number, Leaf):
            waiting += subnodes(node)[::-1]


def letters_of(part: Any, *, meant: bool = False) -> frozenset[Symbol]:
    """The symbols that are printed, and with `meant` those that a `Quantity` stands for too."""
    found: set[Symbol] = set()
    for node in walk(part):
        if isinstance(node, Leaf):
            found |= node.expr.free_symbols
        elif meant and isinstance(node, Quantity):
            found |= node.meaning.symbols
    return frozenset(found)


def functions_in(node: object) -> set[str]:
    return {part.name for part in walk(node) if isinstance(part, Call)}


def is_rearranged(one: Node, other: Node) -> bool:
    """Whether two equal formulas have the same letters and numbers, in whatever order."""
    first, second = (
        Counter(part for part in walk(node) if isinstance(part, Leaf | Number))
        for node in (one, other)
    )
    return first == second and functions_in(one) == functions_in(other)


def mapped(part: Any, change: Callable[[Node], Node]) -> Any:
    """A part with a change made to each of its outermost nodes."""
    if isinstance(part, Node):
        return change(part)
    if isinstance(part, tuple):
        return tuple(mapped(inner, change) for inner in part)
    names = _PRINTED.get(type(part), ())
    changed = {name: mapped(getattr(part, name), change) for name in names}
    return replaced(part, **changed) if names else part


def figures(node: Node) -> int:
    """How many digits its numbers have in all, and two for each function."""
    inside = [*walk(node)]
    values = [n.value for n in inside if isinstance(n, Number)]
    calls = sum(isinstance(n, Call) for n in inside)
    return sum(_length(v.p) + _length(v.q) * (v.q != 1) for v in values) + 2 * calls


def _length(n: fmpz) -> int:
    return len(str(abs(n))) if n.bit_length() < 64 else n.bit_length() * 3 // 10
