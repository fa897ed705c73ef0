"""Scalars and SymPy expressions as display nodes, in the order that a person writes them."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key, lru_cache
from typing import TypeAlias, TypeGuard, TypeVar

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import significant
from symbayes.algebra.factors import Root
from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.rows import Statistic
from symbayes.derivation.tree import (
    ELLIPSIS,
    Call,
    Decimal,
    Fraction,
    Leaf,
    Negative,
    Node,
    Number,
    Power,
    Product,
    Prose,
    Quantity,
    Sum,
)
from symbayes.exact.functions import FUNCTIONS, call_of
from symbayes.exact.scalars import (
    HALF,
    Expr,
    Generator,
    Indeterminate,
    LongConstant,
    Poly,
    Scalar,
    content,
    digits_of,
    is_radical,
    to_sympy,
    variable,
    written,
)

T = TypeVar("T")
_Powers: TypeAlias = Iterable[tuple[Generator, int]]
_Term: TypeAlias = tuple[_Powers, fmpq]

MOST_TERMS = 24
"""Terms or factors that are written out; of more, only the ends are."""

LONGEST = 40
"""Digits of a whole number that is printed in full."""

_BULKY, _MOST_BULKY_TERMS = 140, 6  # characters in the coefficients of a sum that no one would read
_ROOT_OF_PI = sympy.sqrt(sympy.pi)
_COUNT = re.compile(r"(?:[kmn]|kappa|nu)(?![a-zA-Z])")  # or a prior's worth in observations


def number(value: fmpq | int) -> Number:
    return Number(fmpq(value))


def unwieldy(value: fmpq) -> bool:
    """Whether a fraction is too long to read inside a formula, as those made from floats are."""
    return 39 < value.height_bits() < 2000 and bool(min(abs(value.p), value.q) > 10**12)


def sum_of(terms: Sequence[Node]) -> Node:
    """A `Sum`, unless there are fewer than two terms."""
    if len(terms) > 1:
        return Sum(tuple(map(_sign_outside, terms)))
    return terms[0] if terms else number(0)


def _sign_outside(term: Node) -> Node:
    """−(b + n) for (−b − n)."""
    if not isinstance(term, Sum):
        return term
    sizes = [t.operand for t in term.terms if isinstance(t, Negative)]
    sizes += [Number(-t.value) for t in term.terms if isinstance(t, Number) and t.value < 0]
    return Negative(Sum(tuple(sizes))) if len(sizes) == len(term.terms) else term


def less(first: Node, *others: Node) -> Node:
    """A difference."""
    return sum_of([first, *map(Negative, others)])


def product_of(factors: Sequence[Node], *, dotted: bool = False) -> Node:
    """A `Product`, unless there are fewer than two factors."""
    if len(factors) > 1:
        return Product(tuple(factors), dotted)
    return factors[0] if factors else number(1)


def quotient(coefficient: fmpq, above: Sequence[Node], below: Sequence[Node]) -> Node:
    """coefficient · Π above / Π below, over one line and with its sign in front."""
    if not above and not below:
        return Number(coefficient)
    if unwieldy(coefficient):  # kept in one piece, which printers shorten
        node: Node = Product((Number(abs(coefficient)), quotient(fmpq(1), above, below)))
        return Negative(node) if coefficient < 0 else node
    p, q = abs(coefficient.p), coefficient.q
    top = product_of([Number(fmpq(p)), *above] if p != 1 else above)
    bottom = [Number(fmpq(q)), *below] if q != 1 else below
    node = Fraction(top, product_of(bottom)) if bottom else top
    return Negative(node) if coefficient < 0 else node


def scaled(coefficient: fmpq, nodes: Sequence[Node]) -> Node:
    """A coefficient before some factors, with every minus sign brought to the front."""
    flat: list[Node] = []
    for node in nodes:
        if isinstance(node, Negative):
            coefficient, node = -coefficient, node.operand
        if node != number(1):
            flat += node.factors if isinstance(node, Product) else (node,)
    if not flat:
        return Number(coefficient)
    whole = product_of(flat if abs(coefficient) == 1 else [Number(abs(coefficient)), *flat])
    return Negative(whole) if coefficient < 0 else whole


def raised(base: Node, exponent: fmpq | int) -> Node:
    if exponent == HALF:
        return Call("sqrt", (base,))
    return base if exponent == 1 else Power(base, number(exponent))


def elided(items: Sequence[T], show: Callable[[T], Node], most: int = MOST_TERMS) -> list[Node]:
    """Every item shown, or if there are too many, the ends with an ellipsis between them."""
    if len(items) <= most:
        return [show(item) for item in items]
    return [show(items[0]), show(items[1]), ELLIPSIS, show(items[-1])]


def between(separator: str, nodes: Iterable[Node]) -> Prose:
    return tuple(word for node in nodes for word in (separator, node))[1:]


def symbol_order(symbol: Expr) -> tuple[str, int, str]:
    """Alphabetical, with x2 before x10."""
    name: str = symbol.name
    return name.rstrip("0123456789"), len(name), name


def in_a_row(symbols: Sequence[Expr]) -> bool:
    """Whether they are like x₃, x₄, x₅, so that an ellipsis says which are left out."""
    stem = symbols[0].name.rstrip("0123456789")
    first = symbols[0].name[len(stem) :]
    return bool(first) and all(x.name == f"{stem}{k}" for k, x in enumerate(symbols, int(first)))


def place_in_product(g: Expr) -> int:
    """Counts come before other letters, as in κ₀n and nλ, and a sum over the data after them."""
    if isinstance(g, Statistic):
        return int(g.reduction != "mean")
    return -1 if g.is_Symbol and _COUNT.match(g.name) else 0


def is_indicator(expr: sympy.Piecewise) -> bool:
    """Whether it is 1 where its first condition holds, and 0 elsewhere."""
    return [case.expr for case in expr.args] == [1, 0] and expr.args[1].cond is sympy.true


def is_certified_root(expr: Expr) -> bool:
    """Whether it is a number that has digits, but no formula."""
    return isinstance(getattr(expr, "root", None), Root)


def show_scalar(s: Scalar) -> Node:
    """A rational or a polynomial, term by term."""
    if isinstance(s, fmpq):
        return Number(s)
    below = {item for item in frozenset.intersection(*s.terms) if isinstance(item[0], Poly)}
    if below and len(s.terms) > 2:  # a shared denominator is written once
        scale = content(s)
        above = Poly({monomial - below: c / scale for monomial, c in s.terms.items()})
        return _monomial(([(above, 1), *below], scale))
    functions = sum(not isinstance(g, sympy.Symbol) for monomial in s.terms for g, _ in monomial)
    most = MOST_TERMS if digits_of(s) + 5 * functions < _BULKY else _MOST_BULKY_TERMS
    node = _polynomial(list(s.terms.items()), most)
    return node if len(s.terms) <= most else Quantity(node, as_kernel(s))


def show_expression(expr: Expr) -> Node:
    """SymPy's arithmetic and the table's functions as nodes; anything else stays a `Leaf`."""
    if not isinstance(expr, sympy.Expr) or expr.is_Symbol:
        return Leaf(expr)
    if expr.is_Rational:
        return Number(fmpq(expr.p, expr.q))
    if expr.is_Add or expr.is_Mul:
        return _polynomial([_term(term) for term in sympy.Add.make_args(expr)], len(expr.args))
    if expr.is_Pow:
        if expr.base.is_Rational and expr.base.p == 1 and expr.exp.could_extract_minus_sign():
            return Power(number(expr.base.q), show_expression(-expr.exp))  # not (1/10)^(−1/a)
        base = show_expression(expr.base)
        if not expr.exp.is_Rational:
            return Power(base, show_expression(expr.exp))
        e = fmpq(expr.exp.p, expr.exp.q)
        return raised(base, e) if e >= 0 else Fraction(number(1), raised(base, -e))
    if isinstance(expr, LongConstant) or is_certified_root(expr):
        value = as_kernel(variable(expr))
        return Quantity(Decimal(significant(value, 7), value), value)
    if isinstance(expr, sympy.UnevaluatedExpr):
        return show_expression(expr.args[0])
    if isinstance(expr, sympy.exp) and expr.exp.is_Mul:  # not exp(b(1 − a − s))
        powers, c = _term(expr.exp)
        if c > 0 and (turned := _without_double_negative(powers, -c))[1] > 0:
            return Call("exp", (Negative(_monomial(turned)),))
    name, arguments = call_of(expr)
    if arguments and name in FUNCTIONS and FUNCTIONS[name].mpmath:
        return show_call(name, tuple(map(show_expression, arguments)))
    return Leaf(expr)


def show_call(name: str, arguments: tuple[Node, ...]) -> Call:
    if name == "polygamma" and arguments[0] == number(0):
        return Call("digamma", arguments[1:])
    return Call(name, arguments)


def _term(expr: Expr) -> _Term:
    coefficient, powers = fmpq(1), []
    for factor in sympy.Mul.make_args(expr):
        if factor.is_Rational:
            coefficient *= fmpq(factor.p, factor.q)
        elif factor.is_Pow and factor.exp.is_Integer:
            powers.append((factor.base, factor.exp.p))
        elif factor.is_Pow and factor.exp.is_Rational and factor.exp.p < 0:
            powers.append((sympy.Pow(factor.base, -factor.exp, evaluate=False), -1))
        else:
            powers.append((factor, 1))
    return powers, coefficient


def _generator_order(g: Generator) -> tuple[object, ...]:
    """By rank, and only in a tie by the text, which is slow to write. A set's order would vary."""
    return _rank(g), cmp_to_key(_compare_texts)(g)


def _factor_order(g: Generator) -> tuple[object, ...]:
    return _rank(g)[0], 0 if isinstance(g, Poly) else place_in_product(g), _generator_order(g)


def _compare_texts(a: Generator, b: Generator) -> int:
    """The shorter first; then that with fewer minus signs, as in Γ(y + 4) Γ(9 − y)."""
    return 0 if a == b else (_text_key(a) > _text_key(b)) - (_text_key(a) < _text_key(b))


@lru_cache(maxsize=256)
def _text_key(g: Generator) -> tuple[int, int, str]:
    text = repr(g) if isinstance(g, Poly) else written(g)
    return len(text), text.count("-"), text


def _rank(g: Generator) -> tuple[int, tuple[str, int, str], int]:
    """Roots of numbers, π, symbols, brackets, functions, and exp(·) last."""
    if isinstance(g, Poly):
        return 3, ("", len(g.terms), str(sorted(g.terms.values()))), 0
    if g.is_Symbol:
        return 2, symbol_order(g), 0
    if g.is_Pow:
        kind, name, depth = _rank(g.base)
        return kind, name, depth + 1
    kind = 0 if g.is_Number else 1 if g.is_Atom else 3 if g.is_Add else 4
    inner = min(map(symbol_order, g.free_symbols), default=("", 0, ""))
    if len(g.args) == 1 and (x := g.args[0]).is_Rational:
        inner = "", abs(x.p) // x.q, str(fmpq(x.p, x.q))
    return kind + isinstance(g, sympy.exp), (type(g).__name__ + inner[0], *inner[1:]), 0


def _with_one_root(powers: _Powers) -> _Powers:
    """√2 · √17 as √34."""
    roots = {g: k for g, k in powers if k == 1 and _is_root_of_integer(g)}
    if len(roots) < 2:
        return powers
    radicand = sympy.Mul(*(g.base for g in roots))
    merged = sympy.Pow(radicand, sympy.S.Half, evaluate=False)
    return [(merged, 1), *(item for item in powers if item not in roots.items())]


def _is_root_of_integer(g: Generator) -> TypeGuard[Indeterminate]:
    return is_radical(g) and g.exp.q == 2 and g.base.is_Integer


def _with_root_of_pi(powers: _Powers, c: fmpq) -> _Term:
    """√2 · √π as √(2π), √2/(2√π) as 1/√(2π), and √π/π as 1/√π."""
    found = dict(powers)
    if found.get(_ROOT_OF_PI) == 1 and found.get(sympy.pi) == -1:
        del found[sympy.pi]
        found[_ROOT_OF_PI] = -1
        powers = [*found.items()]
    root = next((g for g, k in found.items() if k == 1 and _is_root_of_integer(g)), None)
    side = found.get(_ROOT_OF_PI)
    if root is None or not (side == 1 or (side == -1 and c.q % root.base.p == 0)):
        return powers, c
    del found[root], found[_ROOT_OF_PI]
    merged = sympy.Pow(root.base * sympy.pi, sympy.S.Half, evaluate=False)
    return [*found.items(), (merged, side)], c if side == 1 else c * root.base.p


def _reads_as_negative(g: Generator, k: int) -> bool:
    """Whether a factor is a sum such as log 2 − log 7, or above the line one such as 1 − a − b."""
    if k % 2 == 0 or not 1 < len(g.terms if isinstance(g, Poly) else g.args) <= _MOST_BULKY_TERMS:
        return False
    if not isinstance(g, Poly) and not g.is_Add:
        return False
    if g.free_symbols:
        scales = g.terms.values() if isinstance(g, Poly) else [t.as_coeff_Mul()[0] for t in g.args]
        return k > 0 and 2 * sum(bool(c < 0) for c in scales) > len(scales)
    expr: Expr = to_sympy(g) if isinstance(g, Poly) else g
    factors = (f for term in sympy.Add.make_args(expr) for f in sympy.Mul.make_args(term))
    return all(map(_is_elementary, factors)) and bool(expr.is_negative)


def _is_elementary(f: Expr) -> bool:
    """Whether SymPy finds the sign of a sum of such constants at once."""
    simple = isinstance(f, sympy.log | sympy.exp | sympy.Pow) and all(a.is_Rational for a in f.args)
    return bool(simple or f.is_Rational or f.is_NumberSymbol)


def _without_double_negative(powers: _Powers, c: fmpq) -> _Term:
    """−(1 − a − b)/n as (a + b − 1)/n."""
    if c > 0:
        return powers, c
    factors: list[tuple[Poly | Expr, int]] = list(powers)
    for i, (g, k) in enumerate(factors):
        if _reads_as_negative(g, k):
            return [*factors[:i], (-g, k), *factors[i + 1 :]], -c
    return factors, c


def _monomial(term: _Term) -> Node:
    above: list[Node] = []
    below: list[Node] = []
    term = _without_double_negative(*_with_root_of_pi(_with_one_root(term[0]), term[1]))
    for g, k in sorted(term[0], key=lambda item: _factor_order(item[0])):
        if isinstance(g, Poly):
            node = raised(show_scalar(g), abs(k))
        elif g.is_Pow and g.exp.is_Rational:
            node = raised(show_expression(g.base), fmpq(g.exp.p, g.exp.q) * abs(k))
        elif isinstance(g, sympy.exp) and g.exp.is_Rational:
            node = show_expression(g ** abs(k))
        else:
            node = raised(show_expression(g), abs(k))
        (above if k > 0 else below).append(node)
    return quotient(term[1], above, below)


def _degree(term: _Term) -> int:
    return sum(abs(k) for g, k in term[0] if g.free_symbols)


def _polynomial(terms: list[_Term], most: int = MOST_TERMS) -> Node:
    """Rising powers, as in θ⁵ − θ⁶; a form with no powers as b + mn − k + 1; no minus sign first
    if a different order avoids it."""
    if len(terms) == 1:
        return _monomial(terms[0])
    terms.sort(key=lambda term: sorted((_generator_order(g), -k) for g, k in term[0]))
    letters = [(g, k) for term in terms for g, k in term[0] if g.free_symbols]
    highest = max(map(_degree, terms))
    if all(isinstance(g, sympy.Symbol) and k == 1 for g, k in letters):
        highest = min(highest, 1)
    if highest == 1:
        terms.sort(key=lambda term: (not _degree(term), term[1] < 0, _degree(term)))
    else:
        terms.sort(key=_degree)
    if terms[0][1] < 0:
        level = highest <= 1 or len({*map(_degree, terms)}) == 1
        if not level and terms[-1][1] > 0:
            terms.sort(key=_degree, reverse=True)
        elif level:
            first = next((i for i, term in enumerate(terms) if term[1] > 0), 0)
            terms.insert(0, terms.pop(first))
    return Sum(tuple(elided(terms, _monomial if len(terms) <= most else _quoted_monomial, most)))


def _quoted_monomial(term: _Term) -> Node:
    return Quantity(
        _monomial(term), as_kernel(Poly({frozenset(term[0]): term[1]}) if term[0] else term[1])
    )


def joined(parts: Iterable[Prose], separator: str) -> Prose:
    return tuple(word for part in parts for word in (separator, *part))[1:]


def clauses(parts: Iterable[Prose], last: str = " and ") -> Prose:
    """a, b and c."""
    *most, final = parts
    return (*joined(most, ", "), *[last] * bool(most), *final)


def listed(items: Iterable[Node | str], last: str = " and ") -> Prose:
    """The same for single nodes, of which there may be none."""
    parts = [(item,) for item in items]
    return clauses(parts, last) if parts else ()
