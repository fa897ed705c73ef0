"""The shape of a loss as a function of the estimate d: separable, or convex in the error."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import sympy
from flint import fmpq

from symbayes.algebra import continuity
from symbayes.algebra.cuts import fold
from symbayes.algebra.expressions import BRANCHING, pieces
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.sorting import sorted_values
from symbayes.errors import DivisionError
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import derivative, linear, split, substitute
from symbayes.exact.scalars import (
    Expr,
    Scalar,
    Symbol,
    from_sympy,
    symbols_of,
    to_sympy,
    variable,
)

ERROR = sympy.Dummy("t", real=True)
"""How far the estimate is above what it estimates."""


def apart(loss: Expr, d: Symbol, region: Region) -> tuple[Expr, tuple[Condition, ...]]:
    """The loss with its logarithms and powers split into a part in d and a part in the
    variables, and what d must satisfy for it to be defined: d > 0 for log(d/θ). The
    denominators d and 1 − d mark a size and a share; at any other pole, both sides count."""
    limits: list[Condition] = [Condition(variable(d), ">")] * bool(d.is_nonnegative)

    def opened(node: Expr) -> Expr:
        rest, own = node.args[0].as_independent(d, as_Add=False)
        if own.has(*region.variables, *BRANCHING) or (node.is_Pow and node.exp.has(d)):
            return node
        if node.is_Pow and node.exp.is_integer:
            factors = factor(from_sympy(own))[1] if node.exp.is_negative else ()
            sides = (f * side for f in factors for side in (1, -1))
            limits.extend(Condition(s, ">") for s in sides if s in (variable(d), 1 - variable(d)))
            return node
        if (side := sign_on(from_sympy(rest), region)) is None and not rest.has(*region.variables):
            side = 1
        if not side:
            return node
        base, k = (own * side).as_base_exp()
        if not (k.is_integer and k.is_even):
            limits.append(Condition(from_sympy(base), ">"))
        elif base == d:
            return node
        if node.is_Pow:
            return (rest * side) ** node.exp * base ** (k * node.exp)
        return sympy.log(rest * side) + k * sympy.log(base)

    def holds_d(node: Expr) -> bool:
        return bool((node.is_Pow or isinstance(node, sympy.log)) and node.args[0].has(d))

    found = loss.replace(holds_d, opened)
    return found, tuple(
        c for c in dict.fromkeys(limits) if sign_on(c.scalar, Region()) != 1 or d.is_nonnegative
    )


def separated(loss: Expr, d: Symbol, variables: frozenset[Symbol]) -> dict[Expr, Expr] | None:
    """The coefficient a(d) of each g(θ), if the loss is Σ a(d) g(θ)."""
    hyperbolic = loss.replace(
        lambda e: isinstance(e, sympy.cosh | sympy.sinh), lambda e: e.rewrite(sympy.exp)
    )
    kept = {e: sympy.Dummy() for e in hyperbolic.atoms(*BRANCHING) if not e.has(d)}
    held = {*variables, *(letter for e, letter in kept.items() if e.has(*variables))}
    back = {letter: e for e, letter in kept.items()}
    found: dict[Expr, Expr] = {}
    for term in sympy.Add.make_args(_expanded(hyperbolic.xreplace(kept), d)):
        a, g = term.as_independent(*held, as_Add=False)
        if g.has(d) or a.has(*BRANCHING):
            return None
        g = g.xreplace(back)
        found[g] = found.get(g, 0) + a.xreplace(back)
    return found


def _expanded(expr: Expr, d: Symbol) -> Expr:
    """Multiplied out, with what is free of d kept whole, as a weight 1/(θ(1 − θ)) should be."""
    if not expr.has(d):
        return expr
    whole: dict[Expr, Expr] = {}

    def hidden(e: Expr) -> Expr:
        if not e.has(d):
            return whole.setdefault(e, sympy.Dummy()) if e.args else e
        if e.is_Add:
            rest, own = e.as_independent(d, as_Add=True)
            return hidden(rest) + sympy.Add(*map(hidden, sympy.Add.make_args(own)))
        if isinstance(e, sympy.exp):
            rest, own = sympy.expand(e.args[0]).as_independent(d, as_Add=True)
            return hidden(sympy.exp(rest)) * sympy.exp(own)
        if e.is_Pow and e.exp.is_Integer:
            return hidden(e.base) ** e.exp
        return sympy.Mul(*map(hidden, e.args)) if e.is_Mul else e

    terms = sympy.Add.make_args(sympy.expand(hidden(expr), log=False, power_exp=False))
    back = {letter: e for e, letter in whole.items()}
    return sympy.Add(*(term.xreplace(back) for term in terms), evaluate=False)


class Branch(NamedTuple):
    """The loss on a range of the `ERROR`."""

    axis: Interval
    loss: Scalar

    @property
    def slope(self) -> Scalar:
        return cancel(derivative(self.loss, ERROR))


def in_error(loss: Expr, d: Symbol, region: Region) -> tuple[Scalar, list[Branch]] | None:
    """g(θ) and the branches from left to right, if they change only at fixed values of d − g."""
    cases = list(pieces(loss))
    switches = (f for _, case in cases for c in case for f in factor(c.scalar)[1])
    lines = [line for f in switches if d in f.free_symbols and (line := linear(f, d))]
    g: Scalar = cancel(-lines[0][0] / lines[0][1]) if lines else fmpq()
    g -= split(g, region.variables)[1]
    at, found = {d: g + variable(ERROR)}, dict[Scalar | None, Branch]()
    for formula, case in cases:
        conditions = tuple(_in_error(c.subs(at), region) for c in case)
        if any(c.symbols - {ERROR} for c in conditions):
            return None
        for cell in fold(Region({ERROR: Interval()}, conditions)):
            axis = cell.axes[ERROR]
            if cell.conditions or not isinstance(axis, Interval):
                return None
            found[axis.lower] = Branch(axis, substitute(from_sympy(formula), at))
    ends = sorted_values(end for end in found if end is not None)
    branches = [found[None]]
    for new in map(found.__getitem__, ends):
        if new.loss == branches[-1].loss:
            new = Branch(Interval(branches.pop().axis.lower, new.axis.upper), new.loss)
        branches.append(new)
    return g, branches


def _in_error(condition: Condition, region: Region) -> Condition:
    """Without the factors whose sign is known."""
    scale, powers = factor(cancel(condition.scalar))
    left: Scalar = scale
    for f, k in powers.items():
        side = None if ERROR in symbols_of(f) else sign_on(f, region)
        left *= (side or f) ** abs(k)
    return Condition(left, condition.relation)


def is_continuous(branches: list[Branch]) -> bool:
    return all(_jump(a.loss, b.loss, b) == 0 for a, b in pairwise(branches))


def is_convex(branches: list[Branch], region: Region) -> bool:
    """Each branch bends upwards, and where two meet they agree and the slope does not fall."""

    def rises(branch: Branch) -> bool:
        bend, where = derivative(branch.slope, ERROR), region.along(ERROR, branch.axis)
        if not continuity.is_continuous(branch.loss, ERROR, where):
            return False
        if (side := sign_on(cancel(bend), where)) is None:  # as 1 − tanh² is 1/cosh²
            hyperbolic = to_sympy(bend).has(sympy.cosh, sympy.tanh)
            plain = from_sympy(to_sympy(bend).rewrite(sympy.exp).expand()) if hyperbolic else None
            side = None if plain is None else sign_on(cancel(plain), where)
        return side in (0, 1)

    kinks = (_jump(a.slope, b.slope, b) for a, b in pairwise(branches))
    return (
        is_continuous(branches)
        and all(kink is not None and sign_on(kink, region) in (0, 1) for kink in kinks)
        and all(map(rises, branches))
    )


def _jump(before: Scalar, after: Scalar, branch: Branch) -> Scalar | None:
    """By how much a function rises where a branch starts; None if that is not finite."""
    assert branch.axis.lower is not None
    try:
        return cancel(substitute(after - before, {ERROR: branch.axis.lower}))
    except DivisionError:
        place, sides = to_sympy(branch.axis.lower), ((after, "+"), (before, "-"))
        right, left = (sympy.limit(to_sympy(s), ERROR, place, side) for s, side in sides)
        infinite = (right - left).has(sympy.oo, -sympy.oo, sympy.zoo, sympy.nan, sympy.Limit)
        return None if infinite else cancel(from_sympy(right - left))
