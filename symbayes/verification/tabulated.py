"""An equality of tables, such as f(a) = Σ P(b) P(a | b), as one of numbers for each case."""

import itertools
import math
from collections.abc import Iterator, Mapping

from flint import fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.derivation import tree
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.runtime.progress import tick

_CELL = tree.Label("", arguments=("a cell",))


def holds_table(node: tree.Node) -> bool:
    return any(_tables(node))


def _tables(node: tree.Node) -> Iterator[tree.Tabulated]:
    if isinstance(node, tree.Tabulated):
        yield node
    elif isinstance(node, tree.Abbreviation):
        yield from _tables(node.formula)
    elif isinstance(node, tree.Sum | tree.Product | tree.Fraction | tree.Over):
        for part in tree.subnodes(node):
            yield from _tables(part)


def by_cases(left: tree.Node, right: tree.Node) -> Iterator[tuple[tree.Node, tree.Node]]:
    """The sides in each case. Of the cases whose fractions agree, the last stands for all."""
    cases = _Cases([*_tables(left), *_tables(right)])
    free = [x for x in cases.levels if _is_free(x, left) or _is_free(x, right)]
    agreed = []
    for at in cases.over(free, {}):
        a, b = cases.value(left, at), cases.value(right, at)
        if isinstance(a, tree.Number) and a == b:
            agreed = [(tree.Group(a), b)]
        else:
            yield (b, a) if isinstance(a, tree.Decimal) else (a, b)
    yield from agreed


def _is_free(x: Symbol, node: tree.Node) -> bool:
    if isinstance(node, tree.Tabulated):
        return any(x in getattr(key, "free_symbols", ()) for key in node.keys)
    bound = isinstance(node, tree.Over) and x in node.variables
    return not bound and any(_is_free(x, part) for part in tree.subnodes(node))


class _Cases:
    """A variable runs over the levels of every table that has it as a key."""

    def __init__(self, tables: list[tree.Tabulated]) -> None:
        self.levels: dict[Symbol, dict[Scalar, None]] = {}
        self.places = {}
        for node in tables:
            levels = node.table.levels
            self.places[id(node)] = [{v: i for i, v in enumerate(own)} for own in levels]
            for key, own in zip(node.keys, levels, strict=True):
                if getattr(x := getattr(key, "lone_generator", None), "is_Symbol", False):
                    self.levels.setdefault(x, {}).update(dict.fromkeys(own))

    def over(
        self, variables: list[Symbol], at: Mapping[Symbol, Scalar]
    ) -> Iterator[dict[Symbol, Scalar]]:
        for case in itertools.product(*(self.levels.get(x, ()) for x in variables)):
            tick()
            yield {**at, **dict(zip(variables, case, strict=True))}

    def value(self, node: tree.Node, at: Mapping[Symbol, Scalar]) -> tree.Node:
        match node:
            case tree.Tabulated():
                cell = self._cell(node, at)
                return tree.Number(cell) if isinstance(cell, fmpq) else tree.Quantity(_CELL, cell)
            case tree.Abbreviation(_, formula):
                return self.value(formula, at)
            case tree.Over(body, variables):
                terms = (self.value(body, case) for case in self.over([*variables], at))
                return _folded(tree.Sum(tuple(terms)))
            case tree.Sum() | tree.Product() | tree.Fraction():
                return _folded(tree.rebuilt(node, lambda part: self.value(part, at)))
        return node

    def _cell(self, node: tree.Tabulated, at: Mapping[Symbol, Scalar]) -> fmpq | Kernel:
        place = 0
        for key, places in zip(node.keys, self.places[id(node)], strict=True):
            x = getattr(key, "lone_generator", None)
            if (i := places.get(at[x] if x in at else substitute(key, at))) is None:
                return fmpq()
            place = place * len(places) + i
        return node.table.cells[place]


def _folded(node: tree.Node) -> tree.Node:
    parts = tree.subnodes(node)
    values = [part.value for part in parts if isinstance(part, tree.Number)]
    if len(values) < len(parts) or isinstance(node, tree.Fraction):
        return node
    add = isinstance(node, tree.Sum)
    return tree.Number(sum(values, fmpq()) if add else math.prod(values, start=fmpq(1)))
