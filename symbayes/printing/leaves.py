"""A SymPy leaf, opened one level into nodes that are only for printing.

SymPy's own printers are slow, reorder terms and fail on long integers, so none is used.
"""

from collections.abc import Sequence

import sympy
from flint import fmpz

from symbayes.algebra.rows import Statistic
from symbayes.derivation import tree
from symbayes.derivation.formulas import (
    MOST_TERMS,
    between,
    elided,
    in_a_row,
    is_indicator,
    symbol_order,
)
from symbayes.derivation.formulas import show_expression as shown
from symbayes.derivation.tree import Call, Label, Leaf, Node
from symbayes.exact.categories import Category
from symbayes.exact.functions import sympy_name
from symbayes.exact.rounding import Digits
from symbayes.exact.scalars import Expr

_MOST_ALIKE = 6
_RELATIONS = {"==": " = ", "!=": " ≠ ", "<": " < ", "<=": " ≤ ", ">": " > ", ">=": " ≥ "}
_CONSTANTS = {
    sympy.pi: Label("π"),
    sympy.E: Label("e"),
    sympy.I: Label("i"),
    sympy.EulerGamma: Label("γ"),
    sympy.S.NegativeInfinity: tree.Negative(Leaf(sympy.oo)),
    sympy.true: Label("always"),
    sympy.false: Label("never"),
}


def phrase(*words: str | Node) -> Node:
    """Mathematics with words or relations in it, and no brackets of its own."""
    return Label("", arguments=words)


def opened(expr: Expr) -> Node:
    """Nodes for any SymPy object other than a symbol or ∞."""
    if expr.is_Atom and expr in _CONSTANTS:
        return _CONSTANTS[expr]
    if isinstance(expr, Category):
        return phrase(expr.text)
    if (node := _side(expr)) != Leaf(expr):
        return node
    if isinstance(expr, sympy.Eq) and expr.rhs == sympy.floor(expr.lhs, evaluate=False):
        return phrase(shown(expr.lhs), " is a whole number")
    if expr.is_Relational:
        return phrase(_side(expr.lhs), _RELATIONS[expr.rel_op], _side(expr.rhs))
    if isinstance(expr, sympy.And | sympy.Or | sympy.Not):
        return _logic(expr)
    if isinstance(expr, sympy.Piecewise):
        return _piecewise(expr)
    if isinstance(expr, sympy.Integral | sympy.Sum):
        node = shown(expr.function)
        sign = tree.Integral if isinstance(expr, sympy.Integral) else tree.Summation
        for x, *ends in expr.limits:
            node = sign(node, x, *map(shown, ends)) if len(ends) == 2 else tree.Over(node, (x,))
        return node
    if isinstance(expr, sympy.CRootOf):
        return Label("root", str(expr.index + 1), (shown(expr.expr),))
    if expr.is_Float:
        mantissa, _, tens = str(expr).partition("e")
        before, _, after = mantissa.partition(".")
        exponent = int(tens or 0) - len(after)
        return tree.Decimal(Digits(fmpz(before + after), exponent, exact=not tens))
    if not expr.args:
        return Label(str(expr))
    if name := sympy_name(expr):
        return _function(name, expr.args)
    return Label(type(expr).__name__, arguments=between(", ", map(shown, expr.args)))


def _side(expr: Expr) -> Node:
    """A long sum of like terms, as of a hundred dice, by its ends."""
    node = shown(expr)
    if not isinstance(node, tree.Sum) or len(node.terms) <= _MOST_ALIKE or not _alike(expr.args):
        return node
    return tree.Sum(tuple(elided(node.terms, lambda term: term, _MOST_ALIKE)))


def _alike(parts: Sequence[Expr]) -> bool:
    """Whether they differ only in a variable, and those variables are numbered in a row."""
    if any(len(part.free_symbols) != 1 for part in parts):
        return False
    held = [min(part.free_symbols) for part in parts]
    same = {part.xreplace({x: held[0]}) for part, x in zip(parts, held, strict=True)}
    return len(same) == 1 and in_a_row(sorted(held, key=symbol_order))


def _function(name: str, arguments: tuple[Expr, ...]) -> Node:
    nodes = tuple(map(shown, arguments))
    if name == "betainc_regularized":
        below, upto = (Call("beta_cdf", (end, *nodes[:2])) for end in nodes[2:])
        return upto if arguments[2] == 0 else tree.Sum((upto, tree.Negative(below)))
    if name == "Tuple":
        return tree.Group(phrase(*between(", ", nodes)))
    if name in ("Min", "Max"):  # max(c, max yᵢ)
        ordered = sorted(arguments, key=lambda argument: argument.has(Statistic))
        if len(ordered) > _MOST_ALIKE and _alike(ordered):
            ordered.sort(key=lambda part: symbol_order(min(part.free_symbols)))
            return Call(name.lower(), tuple(elided(ordered, shown, _MOST_ALIKE)))
        return Call(name.lower(), tuple(map(shown, ordered)))
    return Call(name, nodes)


def _logic(expr: Expr) -> Node:
    if isinstance(expr, sympy.And) and (chain := _double_inequality(expr.args)) is not None:
        return chain
    parts = sorted(expr.args, key=lambda part: sorted(map(symbol_order, part.free_symbols)))
    nodes: list[Node] = [
        Leaf(part) if part.is_Relational else tree.Group(Leaf(part)) for part in parts
    ]
    if isinstance(expr, sympy.Not):
        return phrase("not ", *nodes)
    if len(nodes) > MOST_TERMS:
        nodes[3:] = [phrase(f"{len(nodes) - 3:,} more conditions")]
    return phrase(*between(" and " if isinstance(expr, sympy.And) else " or ", nodes))


def _double_inequality(parts: tuple[Expr, ...]) -> Node | None:
    """a < x ≤ b."""
    if len(parts) != 2 or not all(hasattr(part, "lts") for part in parts):
        return None
    for low, high in (parts, parts[::-1]):
        if low.gts == high.lts and low.gts.free_symbols:
            first, second = (" ≤ " if "=" in part.rel_op else " < " for part in (low, high))
            return phrase(shown(low.lts), first, shown(low.gts), second, shown(high.gts))
    return None


def _piecewise(expr: sympy.Piecewise) -> Node:
    if is_indicator(expr):
        return Label("𝟙", arguments=(Leaf(expr.args[0].cond),), brackets="[]")
    cases = (
        phrase(shown(value), *((" otherwise",) if when is sympy.true else (" if ", Leaf(when))))
        for value, when in expr.args
    )
    return tree.Group(phrase(*between("; ", cases)))
