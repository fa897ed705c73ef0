"""Schoolbook arithmetic: putting numbers in for letters, and working with fractions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from flint import fmpq, fmpz

from symbayes.algebra.kernel import as_kernel
from symbayes.derivation.formulas import number, product_of, show_expression, show_scalar, sum_of
from symbayes.derivation.tree import (
    Abbreviation,
    Call,
    Evaluated,
    Fraction,
    Group,
    Indexed,
    Integral,
    Label,
    Leaf,
    Matrix,
    Minor,
    Negative,
    Node,
    Number,
    Over,
    Power,
    Product,
    Quantity,
    Sum,
    Summation,
    equation,
    rebuilt,
)
from symbayes.exact import scalars
from symbayes.exact.factoring import real_power
from symbayes.exact.functions import sympy_function
from symbayes.exact.scalars import Scalar, Symbol


def without_ones(node: Node) -> Node:
    """A formula in numbers without its factors, divisors and powers of 1."""
    one = number(1)
    match node := rebuilt(node, without_ones):
        case Power(base) if base == one:
            return one
        case Fraction(top, bottom) if bottom == one:
            return top
        case Product(factors, dotted) if one in factors:
            kept = tuple(f for f in factors if f != one)
            return Product(kept, dotted) if kept[1:] else product_of(kept)
    return node


def put_in(node: Node, values: Mapping[Symbol, Node]) -> Node:
    """The node with values in place of letters, and nothing evaluated."""

    def put(inner: Node) -> Node:
        return put_in(inner, values)

    match node:
        case Leaf(expr) if expr.is_Symbol:
            return values.get(expr, node)
        case Leaf(expr) if used := expr.free_symbols & values.keys():
            if (opened := show_expression(expr)) != node:
                return put(opened)
            return Leaf(expr.subs({x: scalars.to_sympy(scalar_of(values[x])) for x in used}))
        case Sum(terms):
            return Sum(tuple(map(put, terms)))
        case Product(factors, dotted):
            return Product(tuple(map(put, factors)), dotted)
        case Negative(inner) | Group(inner) | Minor(inner):
            return type(node)(put(inner))
        case Fraction(first, second) | Power(first, second):
            return type(node)(put(first), put(second))
        case Call(name, arguments):
            return Call(name, tuple(map(put, arguments)))
        case Integral() | Summation() | Evaluated():
            free = {x: value for x, value in values.items() if x != node.variable}
            body = put_in(node.body, free)
            return replace(node, body=body, lower=put(node.lower), upper=put(node.upper))
        case Indexed(reduction, body, frame):
            free = {x: value for x, value in values.items() if x not in frame.columns}
            return Indexed(reduction, put_in(body, free), frame)
        case Matrix(entries):
            return replace(node, entries=tuple(map(put, entries)))
        case Over(body, variables):
            free = {x: value for x, value in values.items() if x not in variables}
            return replace(node, body=put_in(body, free))
        case Label(arguments=words):
            # A label has no value, so a number in it must say for itself what it is.
            own = {x: _quoted(value) for x, value in values.items()}
            parts = (w if isinstance(w, str) else put_in(w, own) for w in words)
            return replace(node, arguments=tuple(parts))
        case Abbreviation(shown, formula):
            return Abbreviation(shown, put(formula))
        case Quantity(shown, meaning):
            held = {x: scalar_of(values[x]) for x in meaning.symbols if x in values}
            return Quantity(put(shown), meaning.subs(held))
    return node


def _quoted(node: Node) -> Node:
    return Quantity(node, as_kernel(node.value)) if isinstance(node, Number) else node


def written_out(node: Indexed) -> Node:
    """A sum or product over rows, with a term or a factor for each."""
    parts: list[Node] = []
    for row, count in node.frame.rows():
        part = put_in(node.body, {x: show_scalar(value) for x, value in row.items()})
        if count != 1:
            times = show_scalar(count)
            part = Product((times, part)) if node.reduction == "sum" else Power(part, times)
        parts.append(part)
    return sum_of(parts) if node.reduction == "sum" else product_of(parts)


def scalar_of(node: Node) -> Scalar:
    """The value of a shown scalar, for the places that hold a value and not a node."""
    match node:
        case Number(value):
            return value
        case Leaf(expr):
            return scalars.from_sympy(expr)
        case Sum(terms):
            return scalars.add(map(scalar_of, terms))
        case Product(factors):
            return math.prod(map(scalar_of, factors), start=fmpq(1))
        case Negative(operand):
            return -scalar_of(operand)
        case Fraction(numerator, denominator):
            return scalar_of(numerator) / scalar_of(denominator)
        case Power(base, exponent):
            return real_power(scalar_of(base), scalar_of(exponent))
        case Call(name, arguments):
            return scalars.apply(sympy_function(name), *map(scalar_of, arguments))
        case Group(inner) | Abbreviation(_, inner):
            return scalar_of(inner)
        case Indexed():
            return scalar_of(written_out(node))
        case Quantity(_, meaning):
            return meaning.exact
    raise TypeError(f"A {type(node).__name__} has no scalar value.")


def over(numerator: fmpz, denominator: fmpz) -> Node:
    """A fraction as it stands, which is a `Number` if it is in lowest terms."""
    value = fmpq(numerator, denominator)
    if value.q == denominator or not numerator:
        return Number(value)
    node = Fraction(Number(fmpq(abs(numerator))), Number(fmpq(denominator)))
    return Negative(node) if numerator < 0 else node


def add_fractions(terms: Sequence[fmpq]) -> tuple[Node, ...]:
    """The sides of 1/42 − 1/672 = 16/672 − 1/672 = 15/672 = 5/224. Zero terms are dropped."""
    kept = [term for term in terms if term]
    common = fmpz(1)
    for term in kept:
        common = common.lcm(term.q)
    numerators = [term.p * (common // term.q) for term in kept]
    total = sum(numerators, fmpz(0))
    return equation(
        sum_of([Number(term) for term in kept]),
        Minor(sum_of([over(numerator, common) for numerator in numerators])),
        Minor(over(total, common)),
        Number(fmpq(total, common)),
    ).sides


def multiply_fractions(a: fmpq, b: fmpq) -> tuple[Node, ...]:
    """The sides of 2 · 5/224 = 10/224 = 5/112. A factor of 1 leaves only the result."""
    if a == 1 or b == 1:
        return (Number(a * b),)
    posed = Product((Number(a), Number(b)), dotted=True)
    return equation(posed, Minor(over(a.p * b.p, a.q * b.q)), Number(a * b)).sides


def divide_fractions(a: fmpq, b: fmpq) -> tuple[Node, ...]:
    """The sides of (1/64)/(5/112) = 1/64 · 112/5 = 112/320 = 7/20."""
    result = Number(a * scalars.raised_rational(b, -1))
    posed = Fraction(Number(a), Number(b))
    if b == 1 or (a.q == b.q == 1 and result.value.q == b):
        return (result,)
    if a.q == b.q == 1 or a in (0, b):
        return posed, result
    return (posed, *multiply_fractions(a, 1 / b))
