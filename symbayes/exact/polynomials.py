"""A scalar as a function of its symbols: coefficients, substitution and derivatives."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Set
from functools import partial

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.errors import DivisionError
from symbayes.exact.branches import ANY_SIGN, branches_of, chosen
from symbayes.exact.scalars import (
    DIGITS_PER_BIT,
    UNIT,
    Expr,
    Generator,
    Monomial,
    Poly,
    Scalar,
    Symbol,
    add,
    digits_of,
    evaluated,
    from_sympy,
    from_terms,
    monomial_symbols,
    raised,
    symbols_in,
    terms_of,
    to_sympy,
    univariate,
    variable,
)

_0 = fmpq(0)
_MANY_DENOMINATORS = 8  # past so many, a derivative is shorter over one denominator


def split(s: Scalar, symbols: frozenset[Symbol]) -> tuple[Scalar, Scalar]:
    """The terms that hold any of `symbols`, and the other terms."""
    if isinstance(s, fmpq) or symbols.isdisjoint(s.free_symbols):
        return _0, s
    rest = {m: c for m, c in s.terms.items() if symbols.isdisjoint(monomial_symbols(m))}
    if not rest:
        return s, _0
    return Poly({m: c for m, c in s.terms.items() if m not in rest}), from_terms(rest)


def collect(s: Scalar, g: Generator) -> dict[int, Scalar]:
    """The coefficient of each power of a generator."""
    groups: dict[int, dict[Monomial, fmpq]] = {}
    for monomial, c in terms_of(s).items():
        powers = dict(monomial)
        k = powers.pop(g, 0)
        groups.setdefault(k, {})[frozenset(powers.items())] = c
    return {k: from_terms(terms) for k, terms in groups.items()}


def collect_by(s: Scalar, chosen: Callable[[Generator], bool]) -> dict[Monomial, Scalar]:
    """The coefficient of each product of powers of the chosen generators."""
    groups: dict[Monomial, dict[Monomial, fmpq]] = {}
    for monomial, c in terms_of(s).items():
        powers = frozenset(item for item in monomial if chosen(item[0]))
        groups.setdefault(powers, {})[monomial - powers] = c
    return {powers: from_terms(terms) for powers, terms in groups.items()}


def multiplied_out(s: Scalar, symbols: frozenset[Symbol]) -> Scalar:
    """A polynomial in the symbols, without the long powers that `**` leaves as generators.

    `collect` would take such a power for a constant.
    """

    def is_long(g: Generator) -> bool:
        return isinstance(g, Poly) and not symbols.isdisjoint(g.free_symbols)

    def opened(g: Generator, n: int) -> Scalar:
        assert isinstance(g, Poly) and n > 0
        return multiplied_out(g ** (n // 2), symbols) * multiplied_out(g ** (n - n // 2), symbols)

    if not (isinstance(s, Poly) and any(map(is_long, s.generators))):
        return s
    parts = collect_by(s, is_long).items()
    return add(math.prod((opened(g, n) for g, n in powers), start=c) for powers, c in parts)


def coefficients(s: Scalar, x: Symbol) -> dict[int, Scalar] | None:
    """The coefficient of each power of x, negative ones too; None if x also enters otherwise."""
    if not isinstance(s, Poly):
        return {0: s} if s else {}
    if s.slopes and len(s.slopes) == 1 and (slope := s.slopes.get(x)) is not None:
        return {0: s.terms[UNIT], 1: slope} if len(s.terms) == 2 else {1: slope}
    for g in s.generators:
        if type(g) is not type(x) and x in symbols_in(g):  # a symbol holds no other symbol
            return None
    return collect(s, x)


def linear(s: Scalar, x: Symbol) -> tuple[Scalar, Scalar] | None:
    """(intercept, slope), if the scalar is intercept + slope·x."""
    powers = coefficients(s, x)
    if powers is None or not powers.keys() <= {0, 1}:
        return None
    return powers.get(0, _0), powers.get(1, _0)


def is_integer_valued(s: Scalar, is_whole: Callable[[Generator], bool]) -> bool:
    """Whether s is a polynomial with whole coefficients in generators that are whole."""
    return all(
        c.q == 1 and all(k > 0 and is_whole(g) for g, k in monomial)
        for monomial, c in terms_of(s).items()
    )


def substitute(s: Scalar, values: Mapping[Symbol, Scalar]) -> Scalar:
    """The scalar with values put in for symbols."""
    if isinstance(s, fmpq) or values.keys().isdisjoint(s.free_symbols):
        return s
    if s.slopes:
        parts = [(values[x] if x in values else variable(x)) * c for x, c in s.slopes.items()]
        return add([*parts, s.terms.get(UNIT, _0)])
    if (lone := s.lone_generator) is not None:
        return _image(lone, values)
    images = {g: _image(g, values) for g in s.generators}
    x = s.generators[0]
    if s.dense is not None and (inner := univariate(images[x], x)) is not None and len(inner) == 2:
        own = s.dense.numer().height_bits() * DIGITS_PER_BIT
        height = own + len(s.dense) * digits_of(images[x])
        remedy = "Use shorter numbers, or a polynomial of lower degree."
        limits.require(len(s.dense) * height, limits.POLYNOMIAL_DIGITS, "digits", remedy)
        powers = enumerate(s.dense(inner).coeffs())
        return from_terms({frozenset({(x, k)}) if k else UNIT: c for k, c in powers})
    return add(
        math.prod((raised(images[g], k) for g, k in monomial), start=c)
        for monomial, c in s.terms.items()
    )


def _image(g: Generator, values: Mapping[Symbol, Scalar]) -> Scalar:
    if isinstance(g, Poly):
        return substitute(g, values)
    if g in values:
        return values[g]
    if g.args and (value := chosen(branches_of(g), partial(_signs_at, values))) is not None:
        return substitute(value, values)
    used = {x: to_sympy(values[x]) for x in symbols_in(g) if x in values}
    return from_sympy(_replaced(g, used)) if used else variable(g)


def _signs_at(values: Mapping[Symbol, Scalar], gap: Scalar) -> Set[int]:
    try:
        at = substitute(gap, values)
    except DivisionError:
        return ANY_SIGN
    return {(at > 0) - (at < 0)} if isinstance(at, fmpq) else ANY_SIGN


def _replaced(expr: Expr, values: Mapping[Symbol, Expr]) -> Expr:
    """SymPy's `xreplace`, which multiplies out 2^(10^12) unless `evaluated` refuses it first."""
    if not expr.args:
        return values.get(expr, expr)
    arguments = [_replaced(argument, values) for argument in expr.args]
    if all(new is old for new, old in zip(arguments, expr.args, strict=True)):
        return expr
    pole = any(a in (sympy.zoo, sympy.nan) for a in arguments) and isinstance(expr, sympy.Expr)
    return sympy.nan if pole else evaluated(expr.func, *arguments)  # SymPy takes 1/(1/0) for 0


def _quotient_rule(above: Scalar, below: Monomial, x: Symbol) -> Scalar:
    """The derivative of above·Π gᵏ over one denominator, where each g would add a fraction."""
    whole: Scalar = fmpq(1)
    slope: Scalar = _0
    for g, k in below:
        assert isinstance(g, Poly)
        whole, slope = whole * g, slope * g + whole * (derivative(g, x) * k)
    raised_once = from_terms({frozenset((g, k - 1) for g, k in below if k != 1): fmpq(1)})
    return (derivative(above, x) * whole + above * slope) * raised_once


def _real_slope(g: Expr, x: Symbol) -> Expr:
    """Every symbol is real, though SymPy writes the slope of |x| for a complex one."""
    if not g.has(sympy.Abs):
        return g.diff(x)
    real = {y: sympy.Dummy(real=True) for y in g.free_symbols if not y.is_real}
    return g.xreplace(real).diff(real.get(x, x)).xreplace({new: y for y, new in real.items()})


def derivative(s: Scalar, x: Symbol) -> Scalar:
    if isinstance(s, fmpq):
        return fmpq()
    below = {g for g in s.generators if isinstance(g, Poly) and x in g.free_symbols}
    if len(below) > _MANY_DENOMINATORS:
        return add(_quotient_rule(c, m, x) for m, c in collect_by(s, below.__contains__).items())
    parts: list[Scalar] = []
    for g in s.generators:
        if x in g.free_symbols:
            if isinstance(g, Poly):
                inner = derivative(g, x)
            else:
                inner = fmpq(1) if g == x else from_sympy(_real_slope(g, x))
            parts += (c * k * variable(g) ** (k - 1) * inner for k, c in collect(s, g).items() if k)
    return add(parts)


def has_denominator(s: Scalar) -> bool:
    """Whether any generator has a negative power, as in 1/x or 1/(x + 1)."""
    return any(k < 0 for monomial in terms_of(s) for _, k in monomial)


def has_sum_below(s: Scalar) -> bool:
    """Whether it divides by a polynomial, as 1/(x + 1) does and 1/x does not."""
    return isinstance(s, Poly) and any(isinstance(g, Poly) for g in s.generators)
