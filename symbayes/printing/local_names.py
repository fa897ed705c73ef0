"""Names for the letters of identities and substitutions, apart from all others that are printed."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import sympy

from symbayes.algebra.rows import Entry, Squared, Statistic
from symbayes.derivation import tree
from symbayes.derivation.identities import Local
from symbayes.derivation.parts import Part, mapped, walk
from symbayes.derivation.tree import Node, rebuilt
from symbayes.exact.functions import FUNCTIONS
from symbayes.exact.scalars import Symbol
from symbayes.printing import letters
from symbayes.runtime.records import replaced

P = TypeVar("P", bound=Part)

# What a book would use next. The letters of one scope move along these rows together.
_INSTEAD = {
    "a": "alpha r g",
    "b": "beta s h",
    "c": "u x w",
    "d": "kappa w k",
    "j": "i k l",
    "k": "j i l",
    "m": "r h l",
    "n": "r h l",
    "t": "u s w v",
    "u": "t s w v",
    "y": "x w u",
    "z": "u w t v",
    "delta": "eta zeta omega",
    "mu": "m c xi",
    "sigma": "s omega rho",
    "alpha": "a r beta",
    "w": "h g kappa",
    "p": "q r k",
}
_OTHERWISE = "r q h"
_BINDING = tree.Integral, tree.Summation, tree.Evaluated


def named_apart(parts: Sequence[P]) -> list[P]:
    """The parts, with a name for each `Local` letter that nothing else in them has."""
    spellings: set[str] = set()
    scopes: dict[str, dict[Local, None]] = {}
    nodes = [node for node in walk(tuple(parts)) if not isinstance(node, tree.Number)]
    for x in dict.fromkeys(x for node in nodes for x in _symbols(node)):
        if isinstance(x, Local):
            scopes.setdefault(x.scope, {})[x] = None
        else:
            spellings.update(_spellings(x))
    if not scopes and "p" not in spellings:
        return [*parts]
    taken = set(map(letters.parts, spellings.union(*map(_heads, nodes))))
    if "p" in spellings and "f" not in spellings:
        parts = [mapped(part, _density_as_f) for part in parts]
        taken.add(letters.parts("f"))
    names: dict[Symbol, Symbol] = {}
    waiting = [list(scope) for scope in scopes.values()]
    for insist in (False, True):  # a scope that can keep its own letters does
        for scope in (scope for scope in waiting if scope[0] not in names):
            for choice in _choices(scope) if insist else [[x.name for x in scope]]:
                spelt = set(map(letters.parts, choice))
                if len(spelt) == len(scope) and taken.isdisjoint(spelt):
                    taken |= spelt
                    names.update(zip(scope, map(sympy.Symbol, choice), strict=True))
                    break
    return [mapped(part, lambda node: _renamed(node, names)) for part in parts]


def _density_as_f(node: Node) -> Node:
    """Beside a parameter p, a density is f: p(p | data) would give one letter two meanings."""
    node = rebuilt(node, _density_as_f)
    return replaced(node, head="f") if isinstance(node, tree.Label) and node.head == "p" else node


def _choices(scope: Sequence[Local]) -> Iterator[Sequence[str]]:
    rows = []
    for x in scope:
        stem = x.name.rstrip("0123456789")
        others = _INSTEAD.get(stem, _OTHERWISE).split()
        rows.append([name + x.name[len(stem) :] for name in others])
    yield from zip(*rows, strict=False)
    if len(scope) <= 4:
        yield from itertools.product(*([x.name, *row] for x, row in zip(scope, rows, strict=True)))
    yield from ([x.name + "'" * k for x in scope] for k in itertools.count(1))


def _symbols(node: Node) -> Sequence[Symbol]:
    if isinstance(node, tree.Leaf):
        expr = node.expr
        return [expr] if isinstance(expr, sympy.Symbol) else _by_name(expr.atoms(sympy.Symbol))
    if isinstance(node, _BINDING):
        return [node.variable]
    return _by_name(node.variables) if isinstance(node, tree.Over) else ()


def _by_name(symbols: Iterable[Symbol]) -> list[Symbol]:
    return sorted(symbols, key=lambda x: x.name)


def _heads(node: Node) -> list[str]:
    """The letter of a label or of a function."""
    if isinstance(node, tree.Label) and node.head:
        return [f"{node.head}_{node.subscript}".rstrip("_")]
    known = FUNCTIONS.get(node.name) if isinstance(node, tree.Call) else None
    return [known.printed] if known and known.printed else []


def _spellings(x: Symbol) -> Iterator[str]:
    """The letters that a reader sees in a symbol: y and i in Σyᵢ, and σ in σ²."""
    if isinstance(x, Statistic):
        yield from (name for inner in x.body.free_symbols for name in _spellings(inner))
    elif isinstance(x, Entry):
        yield from (x.column, x.index)
    yield x.root if isinstance(x, Squared) else x.name


def _renamed(node: Node, names: Mapping[Symbol, Symbol]) -> Node:
    if isinstance(node, tree.Leaf):
        own = {x: names[x] for x in _symbols(node) if x in names}
        return tree.Leaf(node.expr.xreplace(own)) if own else node
    node = rebuilt(node, lambda inner: _renamed(inner, names))
    if isinstance(node, _BINDING):
        return replaced(node, variable=names.get(node.variable, node.variable))
    return node
