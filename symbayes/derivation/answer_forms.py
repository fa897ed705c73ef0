"""An answer in letters as a book prints it, as a node and as far as SymPy keeps a form."""

from collections.abc import Iterator

import sympy

from symbayes.algebra.rows import Statistic
from symbayes.derivation.formulas import product_of, show_expression, sum_of
from symbayes.derivation.shortest_forms import abbreviated, arranged, length
from symbayes.derivation.tree import (
    Call,
    Fraction,
    Leaf,
    Negative,
    Node,
    Number,
    Power,
    Product,
    Sum,
)
from symbayes.exact.functions import sympy_function
from symbayes.exact.scalars import Expr, from_sympy, to_sympy

_WORTHWHILE = 0.85  # of its length, below which a regrouped sum is worth the change of form
_MOST_NODES = 600  # of a formula; a longer one is not read, however it is arranged
_MOST_SPLIT = 60  # operations in a formula that is split by its logarithms
_OPAQUE = (sympy.Integral, sympy.Sum, sympy.Piecewise, sympy.UnevaluatedExpr)


def show_answer(expr: Expr) -> Node:
    """With its sums regrouped, and a power such as (b + n)^(−a − k) below the line."""
    node = _as_one_product(expr)
    apart = _by_logarithms(expr)
    return apart if apart and length(apart) < length(node) else node


def _by_logarithms(expr: Expr) -> Node | None:
    """A formula that is linear in logarithms, as a divergence is, with a term for each."""
    logs = sorted(expr.atoms(sympy.log), key=sympy.default_sort_key)
    if not logs or not expr.free_symbols or expr.has(*_OPAQUE):
        return None
    letters = {log: sympy.Dummy() for log in logs}
    line = expr.xreplace(letters)
    if not line.is_rational_function() or sympy.count_ops(line) > _MOST_SPLIT:
        return None
    arguments: dict[Expr, Expr] = {}  # by coefficient, so that log a − log b is log(a/b)
    for log, x in letters.items():
        if (c := sympy.factor(line.diff(x))).has(*letters.values()):
            return None
        c, side = (-c, -1) if -c in arguments else (c, 1)
        arguments[c] = arguments.get(c, 1) * log.args[0] ** side
    terms = []
    for c, inner in arguments.items():
        c, inner = (-c, 1 / inner) if c.could_extract_minus_sign() else (c, inner)
        if inner.as_numer_denom()[0] == 1:
            c, inner = -c, 1 / inner
        terms.append(show_expression(c * sympy.log(inner, evaluate=False)))
    rest = sympy.cancel(line.xreplace(dict.fromkeys(letters.values(), sympy.S.Zero)))
    if rest != 0:
        node = min(show_expression(sympy.expand(rest)), arranged(from_sympy(rest)), key=length)
        terms += node.terms if isinstance(node, Sum) else [node]
    return sum_of(sorted(terms, key=lambda term: isinstance(term, Negative)))


def _as_one_product(expr: Expr) -> Node:
    parts = dict(_regrouped(expr))
    if expr.is_Mul and expr.as_coeff_Mul()[0] < 0:  # one of its sums may take the minus sign
        parts |= {-part: arranged(from_sympy(-part)) for part in parts if part in expr.args}
    shorter = {show_expression(part): node for part, node in parts.items()}
    for e in (e for e in expr.atoms(sympy.exp) if e.exp in parts):  # shown with its sign in front
        shorter[show_expression(e)] = Call("exp", (parts[e.exp],))
    factors = sympy.Mul.make_args(expr)
    falling = [f for f in factors if f.is_Pow and _is_negative(f.exp) and not f.exp.is_number]
    if not falling:
        return abbreviated(show_expression(expr), shorter)
    kept = [f for f in factors if f not in falling]
    under = [f for f in kept if f.is_Pow and f.exp.is_negative]
    scale, top = sympy.Mul(*(f for f in kept if f not in under)).as_coeff_Mul()
    top = sympy.Mul(abs(scale.p), top, evaluate=abs(scale.p) == 1 or not top.is_Add)
    shared: dict[Expr, list[Expr]] = {}  # 2^(n/2) π^(n/2) is (2π)^(n/2)
    for f in falling:
        shared.setdefault(f.exp if f.base.is_number else f, []).append(f)
    below = [show_expression(1 / f) for f in (sympy.Rational(1, scale.q), *under) if f != 1]
    for powers in shared.values():
        base = sympy.Mul(*(f.base for f in powers))
        below.append(Power(show_expression(base), show_expression(-powers[0].exp)))
    node = abbreviated(Fraction(show_expression(top), product_of(below)), shorter)
    return Negative(node) if scale < 0 else node


def regrouped(expr: Expr) -> Expr:
    """The same formula, with b + n(ȳ − m)²/2 in the place of all its terms."""
    return expr.xreplace({part: _expression(node) for part, node in _regrouped(expr)})


def with_one_product(expr: Expr) -> Expr:
    """exp(a Σ log yᵢ)/Πyᵢ as (Πyᵢ)^(a − 1). It is for answers only: to the verifier of a step, the
    two statistics are unrelated."""
    powers = expr.as_powers_dict() if expr.is_Mul else {}
    for of in (x for x in powers if isinstance(x, Statistic) and x.reduction == "product"):
        logs = Statistic("sum", sympy.log(of.body), of.size)
        if logs in sympy.Mul.make_args(e := powers.get(sympy.E, 0)):
            return expr / sympy.exp(e) / of ** powers[of] * of ** (powers[of] + e / logs)
    return expr


def _is_negative(exponent: Expr) -> bool:
    return all(term.as_coeff_Mul()[0] < 0 for term in sympy.Add.make_args(exponent))


def _regrouped(expr: Expr) -> Iterator[tuple[Expr, Node]]:
    if expr.free_symbols and sum(1 for _ in sympy.preorder_traversal(expr)) <= _MOST_NODES:
        yield from _parts(expr, whole=False)


def _parts(expr: Expr, whole: bool) -> Iterator[tuple[Expr, Node]]:
    """Each sum that has a shorter form, or the `whole` of a base or an argument if it has."""
    if not expr.args or isinstance(expr, _OPAQUE) or not isinstance(expr, sympy.Expr):
        return
    plain = not expr.has(*_OPAQUE) and expr.is_rational_function()
    if plain and expr.free_symbols and (expr.is_Add or (whole and expr.is_Mul)):
        node = arranged(from_sympy(expr))
        if length(node) < _WORTHWHILE * length(show_expression(expr)):
            yield expr, node
            return
    inside = expr.is_Function or (expr.is_Pow and not expr.exp.is_Integer)
    for part in expr.args:
        yield from _parts(part, whole=inside)


def _expression(node: Node) -> Expr:
    match node:
        case Number(value):
            return to_sympy(value)
        case Leaf(expr):
            return expr
        case Sum(terms):
            return sympy.Add(*map(_expression, terms))
        case Product() | Fraction() | Negative():
            return sympy.Mul(*_factors(node, 1))
        case Power(base, exponent):
            return _expression(base) ** _expression(exponent)
        case Call(name, arguments):
            return sympy_function(name)(*map(_expression, arguments))
    return to_sympy(node.meaning.exact)  # type: ignore[attr-defined]  # a sum too long to show


def _factors(node: Node, power: int) -> Iterator[Expr]:
    """All at once, as SymPy would multiply out 2(a + b) on its own."""
    match node:
        case Product(factors):
            yield from (f for part in factors for f in _factors(part, power))
        case Fraction(top, bottom):
            yield from (*_factors(top, power), *_factors(bottom, -power))
        case Negative(operand):
            yield from (sympy.S.NegativeOne, *_factors(operand, power))
        case _:
            yield _expression(node) ** power
