"""SymPy expressions and events, as terms and conditions."""

from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from typing import TypeAlias

import sympy
from sympy.logic.boolalg import Boolean

from symbayes import limits
from symbayes.algebra.factors import BetaFunction, Choose, Factorial
from symbayes.algebra.hypergeometric import pfq
from symbayes.algebra.kernel import (
    Kernel,
    as_kernel,
    exponential,
    gamma,
    power,
    product,
    total,
    value_power,
)
from symbayes.algebra.regions import Condition, Region, Relation
from symbayes.algebra.terms import Term
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.factoring import real_power
from symbayes.exact.functions import call_of, record_of
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    apply,
    from_sympy,
    is_radical,
    piecewise_as_written,
    raised,
    symbols_of,
    to_sympy,
    variable,
    written,
)
from symbayes.runtime.progress import tick

Case: TypeAlias = tuple[Condition, ...]
"""Conditions that all hold. An event is a list of disjoint cases."""

BRANCHING = (sympy.Piecewise, sympy.Abs, sympy.Min, sympy.Max, sympy.Heaviside, sympy.sign)
_FUNCTIONS = {sympy.binomial: Choose, sympy.factorial: Factorial, sympy.beta: BetaFunction}
_HIGH_POWER = 30  # a sum that holds such a power is kept as a sum of kernels, not multiplied out


def terms_of_expression(expr: Expr) -> tuple[Term, ...]:
    """An exact expression as terms with disjoint conditions and no axes."""
    terms = (Term(_kernel(piece), Region(conditions=case)) for piece, case in pieces(expr))
    return tuple(term for term in terms if term.kernel.coefficient)


def _kernel(expr: Expr) -> Kernel:
    return product(map(_factor, sympy.Mul.make_args(expr)))


def _factor(expr: Expr) -> Kernel:
    if expr.is_Rational:
        return as_kernel(from_sympy(expr))
    base, exponent = expr.as_base_exp()
    e = from_sympy(exponent)
    if base is sympy.E:
        return exponential(e)
    if isinstance(base, sympy.gamma):
        return gamma(from_sympy(base.args[0]), e)
    if type(base) in _FUNCTIONS:
        return power(_FUNCTIONS[type(base)](*map(from_sympy, base.args)), e)
    if type(base) is sympy.hyper and (orders := record_of(base).orders):
        *parameters, z = map(from_sympy, call_of(base)[1])
        return value_power(pfq(parameters[: orders[0]], parameters[orders[0] :], z), e)
    if base.is_Add and e == 1 and any(map(_has_high_power, base.args)):
        return total(map(_kernel, base.args))
    return power(from_sympy(base), e)


def _has_high_power(expr: Expr) -> bool:
    powers = (factor.exp for factor in sympy.Mul.make_args(expr) if factor.is_Pow)
    return any(e.is_Integer and abs(e.p) > _HIGH_POWER for e in powers)


def pieces(expr: Expr) -> Iterator[tuple[Expr, Case]]:
    """The expression's branches, each with the conditions under which it is taken."""
    stack: list[tuple[Expr, Case]] = [(expr, ())]
    count = 0
    while stack:
        expr, case = stack.pop()
        node = _branching_node(expr)
        if node is None:
            count += 1
            _require_few(count)
            yield expr, case
            continue
        for value, more in reversed(list(_branches(node))):
            if (both := _possible(case + more)) is not None:
                stack.append((expr.xreplace({node: value}), both))


def _branching_node(expr: Expr) -> Expr | None:
    if isinstance(expr, BRANCHING):
        return expr
    return next((node for node in map(_branching_node, expr.args) if node is not None), None)


def _branches(node: Expr) -> Iterator[tuple[Expr, Case]]:
    if isinstance(node, sympy.Piecewise):
        options = [tuple(pair) for pair in node.args]
    elif isinstance(node, sympy.Min | sympy.Max):
        # Each argument is compared with the others, and they not with each other. A tie goes to
        # the first.
        op = "<" if isinstance(node, sympy.Min) else ">"
        for i, a in enumerate(node.args):
            rivals = ((b, op + "=" * (j > i)) for j, b in enumerate(node.args) if j != i)
            wins = [cases(sympy.Rel(a, b, how, evaluate=False)) for b, how in rivals]
            yield from ((a, case) for case in _all(wins))
        return
    else:
        u = node.args[0]
        above, below = sympy.Gt(u, 0, evaluate=False), sympy.Lt(u, 0, evaluate=False)
        options = [(-u, below), (u, sympy.true)]
        if not isinstance(node, sympy.Abs):
            values = [node.func(k, *node.args[1:]) for k in (-1, 1, 0)]
            options = list(zip(values, (below, above, sympy.true), strict=True))
    untaken: list[Case] = [()]
    for value, condition in options:
        yield from ((value, case) for case in _both(untaken, cases(condition)))
        untaken = _both(untaken, cases(condition, False))
    yield from ((sympy.S.Zero, case) for case in untaken)


def flag(event: Boolean) -> Expr:
    """1 where an event holds, and 0 elsewhere."""
    if event is sympy.false:
        return sympy.S.Zero
    return piecewise_as_written([(sympy.S.One, event), (sympy.S.Zero, sympy.true)])


def cases(event: Boolean, truth: bool = True) -> list[Case]:
    """The disjoint cases in which an exact event holds, or in which it fails."""
    if event in (sympy.true, sympy.false):
        return [()] if bool(event) == truth else []
    if isinstance(event, sympy.Not):
        return cases(event.args[0], not truth)
    if isinstance(event, sympy.And | sympy.Or):
        # One argument of the value `deciding` settles the matter, whatever follows it.
        deciding = isinstance(event, sympy.Or)
        if truth != deciding:
            return _all([cases(part, truth) for part in event.args])
        decided: list[Case] = []
        undecided: list[Case] = [()]
        for part in event.args:
            decided += _both(undecided, cases(part, deciding))
            undecided = _both(undecided, cases(part, not deciding))
        return decided
    if event.is_Relational:
        return _relation_cases(event if truth else event.negated)
    if isinstance(event, sympy.Xor | sympy.Implies | sympy.Equivalent | sympy.ITE):
        return cases(event.to_nnf(simplify=False), truth)
    remedy = f" For a variable that is true or false, write Eq({written(event)}, 1)."
    raise InputError(
        f"{written(event)} is not understood as an event. Use relations joined by &, | and ~."
        + remedy * event.is_Symbol
    )


def _relation_cases(relation: Boolean) -> list[Case]:
    if not relation.is_Relational:
        return cases(relation)
    left, right, op = relation.lhs, relation.rhs, relation.rel_op
    if {left, right} & {sympy.oo, -sympy.oo}:
        finite = (side if side.is_infinite else 0 for side in (left, right))
        return cases(relation.func(*finite))
    if op in ("<", "<="):
        left, right, op = right, left, op.replace("<", ">")
    if op[0] == ">" and isinstance(left, sympy.Max | sympy.Min) and right.func is left.func:
        # Whichever argument is the extreme of them all is then compared with each other one.
        found: list[Case] = []
        for value, case in _branches(left if (largest := left.func is sympy.Max) else right):
            sides = (value, right) if largest else (left, value)
            found += _both([case], cases(sympy.Rel(*sides, op, evaluate=False)))
        return found
    if op[0] == ">" and (parts := _by_argument(left, right, op)) is not None:
        return cases(parts)
    left, right = _rooted(left, right)
    found = []
    for sides, case in pieces(sympy.Tuple(left, right)):
        gap = from_sympy(sides[0]) - from_sympy(sides[1])
        tests = Condition(gap, "==").complement() if op == "!=" else (Condition(gap, op),)
        found += _both([case], [c for test in tests for c in _inverted(test.scalar, test.relation)])
    return found


def _by_argument(left: Expr, right: Expr, op: str) -> Boolean | None:
    """max(a, b) > c as a > c or b > c, and the like, which does not compare a with b. The maximum
    may have a coefficient, and other terms beside it."""
    for i, side in enumerate((left, right)):
        summands = sympy.Add.make_args(side)
        for summand in summands:
            c, node = summand.as_coeff_Mul()
            if isinstance(node, sympy.Max | sympy.Min):
                rest = sympy.Add(*(s for s in summands if s is not summand))
                pairs = ((left, c * a + rest) if i else (c * a + rest, right) for a in node.args)
                one_will_do = isinstance(node, sympy.Max) == (bool(c > 0) == (i == 0))
                join = sympy.Or if one_will_do else sympy.And
                return join(*(sympy.Rel(*pair, op, evaluate=False) for pair in pairs))
    return None


def _rooted(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    """Sides in the same order, with the root taken if their gap is a + b·uⁿ for a high n."""
    if not any(map(_has_high_power, (*sympy.Add.make_args(left), *sympy.Add.make_args(right)))):
        return left, right
    a, rest = (left - right).as_coeff_Add()
    b, raised_part = rest.as_coeff_Mul()
    u, n = raised_part.as_base_exp()
    if not (n.is_Integer and n > 1):
        return left, right
    root = to_sympy(real_power(from_sympy(abs(a / b)), 1 / from_sympy(n)))
    sides = u if n.is_odd else sympy.Abs(u, evaluate=False), sympy.sign(-a / b) * root
    return sides if b > 0 else sides[::-1]


def _inverted(gap: Scalar, relation: Relation) -> list[Case]:
    """gap > 0 and the like, with a logarithm, an exponential or a root of a symbol undone."""
    varying = [g for g in gap.generators if g.free_symbols] if isinstance(gap, Poly) else []
    g = varying[0] if len(varying) == 1 else None
    if not (isinstance(g, sympy.log | sympy.exp) or is_radical(g)):
        return [(Condition(gap, relation),)]
    if (line := linear(gap, g)) is None or symbols_of(line[0]) or symbols_of(line[1]):
        return [(Condition(gap, relation),)]
    level, side = -line[0] / line[1], balls.sign(line[1])
    inner = from_sympy(g.args[0])
    # A logarithm or a root of a negative number is neither above nor below anything.
    real: list[Case] = [() if isinstance(g, sympy.exp) else (Condition(inner),)]
    if isinstance(g, sympy.log):
        return _both(_inverted(side * (inner - apply(sympy.exp, level)), relation), real)
    if balls.sign(level) < 0 or (level == 0 and isinstance(g, sympy.exp)):
        return real if Condition(variable(g), relation).accepts(side) else []
    bound = apply(sympy.log, level) if isinstance(g, sympy.exp) else raised(level, g.exp.q)
    return _both(_inverted(side * (inner - bound), relation), real)


def _both(first: list[Case], second: list[Case]) -> list[Case]:
    _require_few(len(first) * len(second))
    joined = (_possible(a + b) for a in first for b in second)
    return [case for case in joined if case is not None]


def _all(events: list[list[Case]]) -> list[Case]:
    """A run of events with one case each is joined at once, as it may be long."""
    found: list[Case] = [()]
    for count, group in groupby(events, len):
        run = list(group)
        joined = [[tuple(c for (case,) in run for c in case)]] if count == 1 else run
        found = reduce(_both, joined, found)
    return found


def _possible(case: Case) -> Case | None:
    """The case without its slack bounds, or None if it is plainly contradictory."""
    tick()
    kept: dict[Condition | tuple[Symbol, int], Condition] = {}
    for c in case:
        if not c.symbols:
            if not c.holds():
                return None
        elif c.bound is None or c.relation == "==":
            kept[c] = c
        else:
            x, end, side = c.bound
            bound, old = Condition((variable(x) - end) * side, c.relation), kept.get((x, side))
            slack = -1 if old is None else balls.sign(bound.scalar - old.scalar)
            if slack < 0 or (slack == 0 and c.relation == ">"):
                kept[x, side] = bound
                if opposite := kept.get((x, -side)):
                    strict = ">" in (c.relation, opposite.relation)
                    if balls.sign(bound.scalar + opposite.scalar) < strict:
                        return None
    return tuple(kept.values())


def _require_few(count: int) -> None:
    limits.require(count, limits.PIECES, "pieces", "Write the expression with fewer branches.")
