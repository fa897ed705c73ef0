"""A formula that holds indicators, written as one `Piecewise`."""

from itertools import pairwise

import sympy
from sympy.core.relational import Relational

from symbayes.algebra.cuts import in_order, point_between
from symbayes.algebra.inequalities import (
    TRUE,
    ZERO,
    Facts,
    Sign,
    Statement,
    every,
    parts_of,
    some,
    statement_of,
)
from symbayes.algebra.regions import Condition
from symbayes.errors import DivisionError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Expr, Poly, Scalar, Symbol, from_sympy, to_sympy, variable

_MOST_TESTS = 60  # made in all, as the cases may double with each
_MOST = 60  # indicators; each case looks at all of them


def by_cases(formula: Expr, known: Facts) -> Expr:
    """One case for each range of a symbol, from left to right, with zero as the last resort."""
    gates = formula.atoms(sympy.Piecewise)
    relations = {r for gate in gates for r in gate.atoms(Relational)}
    found = [Condition(from_sympy(r.lhs - r.rhs)).bound for r in relations]
    bounds = [bound for bound in found if bound is not None]
    if len(bounds) < len(found) or len({x for x, _, _ in bounds}) != 1 or len(gates) > _MOST:
        return _by_tests(formula, known) if len(gates) <= _MOST else formula
    x, ends = bounds[0][0], sorted({end for _, end, _ in bounds}, key=in_order)

    def near(point: Expr) -> Expr:
        return formula.xreplace({gate: gate.xreplace({x: point}) for gate in gates})

    ranges = [near(to_sympy(point_between(*pair))) for pair in pairwise([None, *ends, None])]
    cases, lower = [], sympy.true
    for end, (left, right) in zip(map(to_sympy, ends), pairwise(ranges), strict=True):
        here = near(end)
        on_right, on_left = (_agree(here, side, {x: end}) for side in (right, left))
        if left == right and on_left:
            continue
        on_left = on_left and not (on_right and (right != 0 or left == 0))
        cases.append((left, lower & (x <= end if on_left else x < end)))
        if not (on_left or on_right):
            cases.append((here, sympy.Eq(x, end)))
        lower = x >= end if on_right and not on_left else x > end
    cases.append((ranges[-1], lower))
    return sympy.Piecewise(*(case for case in cases if case[0] != 0), (0, True))


def _by_tests(formula: Expr, known: Facts) -> Expr:
    """One case for each outcome of the tests that the indicators make, if there are few."""
    found: dict[Expr, list[Statement]] = {}
    waiting: list[tuple[Expr, Statement]] = [(formula, TRUE)]
    for _ in range(_MOST_TESTS):
        if not waiting:
            break
        value, case = waiting.pop()
        tests = sympy.ordered(c for gate in value.atoms(sympy.Piecewise) for _, c in gate.args[:1])
        if (test := next(tests, None)) is None:
            found.setdefault(value, []).append(case)
            continue
        holds = statement_of(test)
        for truth, outcome in ((False, ~holds), (True, holds)):
            if not known.refutes(narrower := known.simplified(every((case, outcome)))):
                waiting.append((_settled(value, test, truth), narrower))
    if waiting or not found:
        return formula
    found = _merged(found)
    if len(found) == 1:
        return next(iter(found))
    cases = [(v, known.simplified(some(ways)).expression()) for v, ways in found.items() if v != 0]
    rest = 0 if 0 in found else cases.pop()[0]  # the cases leave nothing out
    return sympy.Piecewise(*cases, (rest, True))


def _merged(found: dict[Expr, list[Statement]]) -> dict[Expr, list[Statement]]:
    """Each case under the first value that agrees with it, those on boundaries coming last."""
    cases = [(value, case, _boundary(case)) for value, ways in found.items() for case in ways]
    merged: dict[Expr, list[Statement]] = {}
    for value, case, at in sorted(cases, key=lambda item: len(item[2])):
        same = next((other for other in merged if _equal_at(other, value, at)), value)
        merged.setdefault(same, []).append(case)
    return merged


def _boundary(case: Statement) -> dict[Symbol, Scalar]:
    """The symbols that a case's linear equations fix."""
    at: dict[Symbol, Scalar] = {}
    for part in parts_of(case):
        s = substitute(part.scalar, at) if isinstance(part, Sign) and part.signs == ZERO else None
        if isinstance(s, Poly) and s.slopes:
            x = min(s.slopes, key=str)
            root = {x: variable(x) - s / s.slopes[x]}
            at = {y: substitute(value, root) for y, value in at.items()} | root
    return at


def _equal_at(a: Expr, b: Expr, at: dict[Symbol, Scalar]) -> bool:
    try:
        left, right = (substitute(cancel(from_sympy(side)), at) for side in (a, b))
    except DivisionError:
        return False
    return cancel(left - right) == 0


def _settled(formula: Expr, test: Expr, truth: bool) -> Expr:
    gates = (gate for gate in formula.atoms(sympy.Piecewise) if gate.args[0].cond == test)
    return formula.xreplace(
        {g: sympy.Piecewise((g.args[0].expr, truth), *g.args[1:]) for g in gates}
    )


def _agree(a: Expr, b: Expr, at: dict[Expr, Expr]) -> bool:
    return bool(a == b or sympy.expand((a - b).xreplace(at)) == 0)
