"""Statistics to and from ordinary SymPy, where they are sums and products over an `IndexedBase`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy

from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.rows import Entry, Statistic
from symbayes.algebra.statistics import Inseparable, as_written, product_over, sum_over
from symbayes.errors import InputError
from symbayes.exact.scalars import Expr, Symbol, from_sympy, to_sympy, unused_symbols, written

# SymPy has no extremes over an index, so they are functions that take the limits of a sum.
_OVER_ROWS = {
    "sum": sympy.Sum,
    "product": sympy.Product,
    "max": sympy.Function("max"),
    "min": sympy.Function("min"),
}
_REDUCTIONS = {kind: name for name, kind in _OVER_ROWS.items()}


def to_indexed(expr: Expr) -> Expr:
    """With Sum(y[i], (i, 1, n)) in the place of Σyᵢ, and y[i] in that of yᵢ."""
    if not any(isinstance(x, Entry | Statistic) for x in expr.free_symbols):
        return expr
    return _indexed(expr, frozenset(map(str, expr.free_symbols)))


def _indexed(expr: Expr, taken: frozenset[str]) -> Expr:
    statistics = {x: x for x in expr.atoms(Statistic)}
    statistics |= {g: g.statistic for g in expr.atoms(Inseparable)}
    taken = taken.union(*(map(str, of.size.free_symbols) for of in statistics.values()))
    index = _index(taken)
    images = {y: sympy.IndexedBase(y.column)[index] for y in expr.atoms(Entry)}
    inner = taken | {index.name} if images else taken
    return expr.xreplace(images | {x: _reduced(of, inner) for x, of in statistics.items()})


def _index(taken: frozenset[str]) -> Symbol:
    return unused_symbols([next((name for name in "ijk" if name not in taken), "i")], taken)[0]


def _reduced(of: Statistic, taken: frozenset[str]) -> Expr:
    body, limits = _indexed(of.body, taken), (_index(taken), 1, of.size)
    if of.reduction == "mean":
        return sympy.Sum(body, limits) / of.size
    return _OVER_ROWS[of.reduction](body, limits)


def is_over_rows(node: Any) -> bool:
    """Whether it is a sum, a product or an extreme of indexed terms."""
    return type(node) in _REDUCTIONS and node.has(sympy.Indexed)


def from_indexed(expr: Expr) -> Expr:
    """The converse of `to_indexed`, which also takes a sum or product of any formula apart."""
    return expr.replace(is_over_rows, _in_statistics)


def _in_statistics(node: Expr) -> Expr:
    reduction, (body, *limits) = _REDUCTIONS[type(node)], node.args
    if len(limits) == 1 and len(limits[0].args) == 3:
        index, first, last = limits[0].args
        own = (y for y in body.atoms(sympy.Indexed) if y.indices == (index,))
        body = body.xreplace({y: Entry(str(y.base.label)) for y in own})
        if first == 1 and not last.is_infinite and not body.has(index):
            return _READERS[reduction](body, last)
    if reduction == "product":
        raise InputError(
            f"{written(node)} is not a product over the rows of a sample. Let one index run from "
            "1 to n, and use it only as in y[i]; a number that grows with i is a column, t[i]."
        )
    return node


def _sum(body: Expr, size: Expr) -> Expr:
    return to_sympy(sum_over(from_sympy(_logarithms_apart(body)), from_sympy(size)))


def _logarithms_apart(body: Expr) -> Expr:
    """log(yᵢ/m) as log yᵢ − log m, in which the data have a statistic of their own."""
    tied = (g for g in body.atoms(sympy.log) if g.has(Entry) and g.args[0].is_Mul)
    return body.xreplace({g: sympy.expand_log(g, force=True) for g in tied})


def _product(body: Expr, size: Expr) -> Expr:
    if not (cases := terms_of_expression(body)):
        return sympy.S.Zero
    term = product_over(cases, from_sympy(size))
    where = sympy.And(*(c.expression() for c in term.region.conditions))
    return sympy.Piecewise((as_written(term.kernel), where), (0, True))


_READERS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "sum": _sum,
    "product": _product,
    "max": partial(Statistic, "max"),
    "min": partial(Statistic, "min"),
}
