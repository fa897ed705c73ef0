"""A formula that holds indicators, written as one `Piecewise`."""

from itertools import pairwise, product

import sympy
from sympy.core.relational import Relational

from symbayes.algebra.cuts import in_order, point_between
from symbayes.algebra.regions import Condition
from symbayes.exact.scalars import Expr, from_sympy, to_sympy

_MOST_TESTS = 4
_MOST = 60  # indicators; each case looks at all of them


def by_cases(formula: Expr) -> Expr:
    """One case for each range of a symbol, from left to right, with zero as the last resort."""
    gates = formula.atoms(sympy.Piecewise)
    relations = {r for gate in gates for r in gate.atoms(Relational)}
    if (same := _in_every_case(formula, relations)) is not None:
        return same
    found = [Condition(from_sympy(r.lhs - r.rhs)).bound for r in relations]
    bounds = [bound for bound in found if bound is not None]
    if len(bounds) < len(found) or len({x for x, _, _ in bounds}) != 1 or len(gates) > _MOST:
        return sympy.piecewise_fold(formula) if len(gates) <= 2 else formula  # it is exponential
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


def _in_every_case(formula: Expr, relations: set[Expr]) -> Expr | None:
    """The formula without its indicators, if it is the same whichever relations hold."""
    tests = {min(r, r.negated, key=sympy.default_sort_key) for r in relations}
    if len(tests) > _MOST_TESTS:
        return None
    values = set()
    for truths in product((sympy.true, sympy.false), repeat=len(tests)):
        pairs = list(zip(tests, truths, strict=True))
        values.add(formula.xreplace(dict(pairs) | {r.negated: ~holds for r, holds in pairs}))
        if len(values) > 1:
            return None
    return values.pop()


def _agree(a: Expr, b: Expr, at: dict[Expr, Expr]) -> bool:
    return bool(a == b or sympy.expand((a - b).xreplace(at)) == 0)
