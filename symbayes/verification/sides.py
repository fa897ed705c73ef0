"""Printed mathematics in floating point, for the equalities that exact arithmetic cannot prove."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

import sympy
from flint import fmpq, fmpz

from symbayes.algebra.regions import whole_number
from symbayes.derivation import tree
from symbayes.exact.rounding import Digits
from symbayes.exact.scalars import HALF, Expr, Symbol, variable
from symbayes.printing import text
from symbayes.verification.estimating import formulas as fm
from symbayes.verification.estimating.arithmetic import NoEstimate
from symbayes.verification.estimating.estimates import Claim, compare
from symbayes.verification.estimating.formulas import Formula, Number, Variable, number
from symbayes.verification.estimating.functions import call
from symbayes.verification.estimating.integrals import Range
from symbayes.verification.estimating.samples import samples
from symbayes.verification.estimating.separation import integral
from symbayes.verification.estimating.transcendental import Limit
from symbayes.verification.estimating.translation import COUNTING, Translator
from symbayes.verification.report import residuals

_LENGTH = 200
_0 = fmpq(0)


def compare_sides(
    left: tree.Node,
    right: tree.Node,
    up_to_constant_in: Sequence[Symbol],
    assuming: Sequence[Expr],
    constants: dict[Hashable, Formula],
) -> tuple[bool | None, str]:
    """Whether two sides are equal, or None if that is not known; and where not, or why not known.

    They are compared at the first few values of their symbols at which both are defined.
    `constants` keeps what has been estimated from one equality to the next.
    """
    reader = Translator(constants=constants)
    try:
        a, b = _formula(left, reader), _formula(right, reader)
        allowance: Formula = fm.NOUGHT
        if isinstance(right, tree.Decimal) and is_rounded(right):
            b, allowance = (_decimal(q, right.digits) for q in (right.digits.mantissa, HALF))
        given = [reader.expression(r) for r in assuming if not _says_whole(r)]
        floors = (f for relation in assuming for f in relation.atoms(sympy.floor))
        reader.counted.update(*(f.free_symbols for f in floors))  # as in a = ⌊a⌋
        others = {x: Variable() for x in up_to_constant_in}
        if others:
            elsewhere = reader.within(others)
            a, b = fm.times(a, _formula(right, elsewhere)), fm.times(b, _formula(left, elsewhere))
            given += (elsewhere.expression(r) for r in assuming if not _says_whole(r))
    except NoEstimate as error:
        return None, str(error)
    symbols = {v: x for x, v in (*reader.free.items(), *others.items())}
    used = a.variables | b.variables
    moved = [(x, v) for x, v in others.items() if v in used]
    points = samples(symbols if used else {}, given + reader.given, reader.counted)
    equal, reason, claim, estimates = compare(
        Claim(a, b, sample, allowance)
        for sample in points
        if not moved or any(sample.get(v) != sample.get(reader.free.get(x, v)) for x, v in moved)
    )
    if equal is False and claim and estimates:
        at = "".join(f"{symbols[v]} = {q}, " for v, q in claim.sample.items() if v in used)
        values = " against ".join(str(sympy.Float(x.value, 15)) for x in estimates)
        return False, f" ({at and 'at '}{at}{values})"
    if equal and (failed := next((c for c in residuals(reader) if not c.equal), None)):
        unsolved = " (the root does not solve its equation)"
        return failed.equal, failed.reason if failed.equal is None else unsolved
    return equal, reason


def _says_whole(relation: Expr) -> bool:
    """Whether it is a = ⌊a⌋, which the samples meet without a search for its steps."""
    return any(relation == whole_number(variable(x)).expression() for x in relation.free_symbols)


def is_rounded(node: tree.Node) -> bool:
    return isinstance(node, tree.Decimal) and not node.digits.exact


def _formula(node: tree.Node, reader: Translator) -> Formula:
    if isinstance(node, tree.Call | tree.Integral | tree.Summation):
        return reader.once(node, lambda: _new_formula(node, reader))
    return _new_formula(node, reader)


def _new_formula(node: tree.Node, reader: Translator) -> Formula:
    def read(part: tree.Node) -> Formula:
        return _formula(part, reader)

    match node:
        case tree.Number(value):
            return number(value)
        case tree.Decimal(digits):
            return _decimal(digits.mantissa, digits, fmpq(not digits.exact, 2))
        case tree.Leaf(expr):
            return reader.expression(expr)
        case tree.Group(inner) | tree.Minor(inner) | tree.Claimed(inner):
            return read(inner)
        case tree.Negative(operand):
            return fm.times(fm.MINUS_ONE, read(operand))
        case tree.Sum(terms):
            return fm.plus(*map(read, terms))
        case tree.Product(factors):
            return fm.times(*map(read, factors))
        case tree.Fraction(top, bottom):
            below = fm.powers_of(read(bottom))
            return fm.times(read(top), fm.product([(b, _negated(e)) for b, e in below]))
        case tree.Power(base, exponent):
            return fm.power(read(base), read(exponent))
        case tree.Quantity(_, meaning):
            return reader.kernel(meaning)
        case tree.Call(name, arguments):
            infinite = [_infinity(argument) for argument in arguments]
            x = Variable()
            parts = [x if side else read(a) for a, side in zip(arguments, infinite, strict=True)]
            if name in COUNTING:
                _count(parts, reader)
            found = call(name, *parts)
            return Limit(found, x, None, sum(infinite)) if any(infinite) else found
        case tree.Evaluated(body, symbol, lower, upper):
            x = Variable()
            inside = _formula(body, reader.within({symbol: x}))
            at_upper, at_lower = (
                Limit(inside, x, _end(limit, reader), _infinity(limit) or side)
                for limit, side in ((upper, 1), (lower, -1))
            )
            return fm.minus(at_upper, at_lower)
        case tree.Integral(body, symbol, lower, upper) | tree.Summation(body, symbol, lower, upper):
            if _is_upward(node):
                return _signs_in_a_row(node, reader)
            return fm.times(fm.MINUS_ONE, read(type(node)(body, symbol, upper, lower)))
    raise NoEstimate(f"{describe(node)} has no value")


def _signs_in_a_row(outermost: tree.Integral | tree.Summation, reader: Translator) -> Formula:
    """One integral over all their variables, which may then be taken in a better order."""
    axes: dict[Variable, Range] = {}
    conditions = []
    fixed: dict[
        tree.Node, tree.Integral | tree.Summation
    ] = {}  # the variables that run up between two numbers
    node: tree.Node = outermost
    while isinstance(node, tree.Integral | tree.Summation):
        whole = isinstance(node, tree.Summation)
        if axes and (whole or not _is_upward(node)):
            break
        x, sign = Variable(), node
        # From y to the end of y's own range is that whole range, under an order of the two.
        if (outer := fixed.get(node.lower)) and outer.upper == node.upper:
            conditions.append(fm.condition(fm.minus(x, _formula(node.lower, reader)), ">"))
            sign = replace(node, lower=outer.lower)
        elif (outer := fixed.get(node.upper)) and outer.lower == node.lower:
            conditions.append(fm.condition(fm.minus(x, _formula(node.upper, reader)), "<"))
            sign = replace(node, upper=outer.upper)
        axes[x] = Range(_end(sign.lower, reader), _end(sign.upper, reader), whole)
        if whole:
            _count(axes[x].parts, reader)
        elif _position(sign.lower) < _position(sign.upper):
            fixed[tree.Leaf(node.variable)] = sign
        reader, node = reader.within({node.variable: x}), node.body
    return integral(_formula(node, reader), axes, conditions)


def _end(node: tree.Node, reader: Translator) -> Formula | None:
    return None if _infinity(node) else _formula(node, reader)


def _position(end: tree.Node) -> float:
    """Where a rational or infinite end lies; NaN, which is in no order, for any other."""
    if isinstance(end, tree.Number) and end.value.height_bits() < 1000:
        return float(end.value)
    return _infinity(end) * math.inf


def _is_upward(node: tree.Integral | tree.Summation) -> bool:
    return _infinity(node.lower) <= 0 <= _infinity(node.upper)


def _negated(e: Formula) -> Formula:
    return number(-e.value) if isinstance(e, Number) and not e.radius else fm.times(fm.MINUS_ONE, e)


def _count(parts: Sequence[Formula], reader: Translator) -> None:
    reader.counted.update(x for x, v in reader.free.items() if any(v in p.variables for p in parts))


def _decimal(units: fmpq | fmpz, digits: Digits, radius: fmpq = _0) -> Formula:
    """So many units of a decimal's last place."""
    unit = fm.power(number(10), number(digits.exponent))
    return fm.times(Number(fmpq(units), radius), unit)


def _infinity(node: tree.Node) -> int:
    """1 for ∞, −1 for −∞, and 0 for anything else."""
    match node:
        case tree.Leaf(expr):
            return int(expr is sympy.oo) - int(expr is sympy.S.NegativeInfinity)
        case tree.Negative(operand):
            return -_infinity(operand)
        case tree.Group(inner):
            return _infinity(inner)
    return 0


def describe(node: tree.Node) -> str:
    """A side in a line of plain text, for a message."""
    line = text.inline(node)
    return line if len(line) <= _LENGTH else f"{line[:_LENGTH]}..."
