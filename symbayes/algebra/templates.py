"""The one form of a column of formulas, by anti-unification: a + 2b and a + 5b are a + bxᵢ."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

import sympy
from flint import fmpq

from symbayes.algebra.rows import Entry
from symbayes.exact.columns import Column
from symbayes.exact.polynomials import collect_by, substitute
from symbayes.exact.scalars import (
    Generator,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    from_sympy,
    symbols_of,
    variable,
)
from symbayes.runtime.progress import progress

_0 = fmpq(0)


class _Unlike(Exception):
    """The formulas have no common form."""


class Template:
    """Finds formulas in entries, and gathers their `columns`. Equal columns share one entry."""

    def __init__(self, columns: dict[Entry, Column] | None = None) -> None:
        self.columns = dict(columns or {})

    def entry(self, values: Sequence[Scalar]) -> Scalar:
        """An entry with these values; or the value itself, if all are the same."""
        column = Column.of(values)
        if all(key == column.keys[0] for key in column.keys):
            return column[0]
        found = next((x for x, known in self.columns.items() if known == column), None)
        if found is None:
            self.columns[found := Entry(f"column{len(self.columns)}")] = column
        return variable(found)

    def formula(self, values: Sequence[Scalar]) -> Scalar | None:
        """What gives each of the values in its own row, with columns of numbers and columns of
        symbols; None if they are not of one form."""
        column, before = Column.of(values), dict(self.columns)
        if not column.symbols:
            return self.entry(column)
        try:
            return self._sum(self._indexed(list(column)), nested=False)
        except _Unlike:
            self.columns = before
            return None

    def _indexed(self, values: list[Scalar]) -> list[Scalar]:
        """The values, with one entry for any symbols of which each row holds exactly one."""
        for members in _alternatives(values):
            held = [symbols_of(s) & members for s in values]
            if all(len(own) == 1 for own in held):
                entry = self.entry([variable(x) for (x,) in held])
                values = [substitute(s, {x: entry}) for s, (x,) in zip(values, held, strict=True)]
        return values

    def _sum(self, values: Sequence[Scalar], *, nested: bool) -> Scalar:
        if all(s == values[0] for s in values):
            return values[0]
        rows = [_by_shape(s) for s in progress(values, "rows")]
        shapes = sorted({shape for row in rows for shape in row}, key=_in_order)
        if len(shapes) > 1 and not any(all(s in row for row in rows if row) for s in shapes):
            raise _Unlike
        weights = {s: Column.of(row[s][0] if s in row else _0 for row in rows) for s in shapes}
        fixed = [w[0] for s, w in weights.items() if s and all(c == w[0] for c in w)]
        # In exp(−a − bx) the minus sign belongs to the formula, and not to the column.
        falling = nested and bool(fixed) and all(isinstance(c, fmpq) and c < 0 for c in fixed)
        terms = []
        for shape, weight in weights.items():
            some = next(row[shape][1] for row in rows if shape in row)
            factors = [row[shape][1] if shape in row else some for row in rows]
            rest = (self._generator([own[key] for own in factors]) ** key[1] for key in some)
            minus = bool(shape) and (falling or all(isinstance(c, fmpq) and c <= 0 for c in weight))
            scale = -self.entry([-c for c in weight]) if minus else self.entry(weight)
            terms.append(math.prod(rest, start=scale))
        return add(terms)

    def _generator(self, found: Sequence[Generator]) -> Scalar:
        first = found[0]
        if all(g == first for g in found):
            return variable(first)
        if isinstance(first, Poly):
            return self._sum([g for g in found if isinstance(g, Poly)], nested=True)
        calls = [g.args for g in found if not isinstance(g, Poly)]
        if not all(isinstance(a, sympy.Expr) for arguments in calls for a in arguments):
            raise _Unlike
        places = zip(*calls, strict=True)
        return apply(first.func, *(self._sum([*map(from_sympy, a)], nested=True) for a in places))


def _alternatives(values: Sequence[Scalar]) -> Iterator[frozenset[Symbol]]:
    """Sets of symbols that may stand for each other: those of one stem, and then all others."""
    seen = Counter(x for s in values for x in symbols_of(s))
    partial = [x for x, count in seen.items() if count < len(values)]
    stems: dict[str, list[Symbol]] = defaultdict(list)
    for x in partial:
        stems[x.name.partition("_")[0].rstrip("0123456789")].append(x)
    yield from (frozenset(group) for group in stems.values() if group[1:])
    if (others := [group[0] for group in stems.values() if not group[1:]])[1:]:
        yield frozenset(others)


_Factors = dict[tuple[Hashable, int], Generator]


def _by_shape(s: Scalar) -> dict[frozenset[tuple[Hashable, int]], tuple[Scalar, _Factors]]:
    """The coefficient and the factors of each term, by what is left of it without its numbers."""
    found = {}
    for monomial, c in collect_by(s, lambda g: bool(g.free_symbols)).items():
        factors: _Factors = {(_shape(g), k): g for g, k in monomial}
        if len(factors) < len(monomial) or frozenset(factors) in found:
            raise _Unlike
        found[frozenset(factors)] = c, factors
    return found


def _in_order(shape: frozenset[tuple[Hashable, int]]) -> list[str]:
    return sorted(map(str, shape))


def _shape(g: Generator) -> Hashable:
    return Poly if isinstance(g, Poly) else (g.func, len(g.args)) if g.args else g
