"""A function of a distribution's variables: its letter, its terms, and what carries over to it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import cast

import sympy
from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.continuity import is_continuous
from symbayes.algebra.evaluation import compare
from symbayes.algebra.expressions import BRANCHING
from symbayes.algebra.factors import Root
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.algebra.regions import Axis, Interval, Points, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.sorting import left_to_right
from symbayes.algebra.terms import Term
from symbayes.data.reading import shown
from symbayes.distributions.queries.answers import Applied
from symbayes.errors import InputError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import derivative
from symbayes.exact.scalars import (
    Expr,
    Scalar,
    Symbol,
    add,
    from_sympy,
    symbols_of,
    to_sympy,
)
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.integration.engine import marginalise
from symbayes.integration.events import singular_event
from symbayes.integration.implicit import concave_part, is_tangled, solved
from symbayes.integration.inversion import one_logarithm
from symbayes.integration.pushforward import is_implicit
from symbayes.integration.rule import Named
from symbayes.integration.univariate import Univariate
from symbayes.numerics.roots import Residuals
from symbayes.printing.letters import parts
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_INNER = sympy.Dummy("u")


def letter_for(expr: Expr, variables: frozenset[Symbol], taken: Iterable[Symbol]) -> Symbol:
    """δ for a difference, S for a sum, ρ for a ratio, M for a maximum, and else φ."""
    held, wishes = expr.free_symbols & variables, ["phi", "psi", "eta", "zeta", "omega", "chi"]
    signs = sorted(expr.coeff(x) for x in held if expr.is_Add and expr.coeff(x).is_Rational)
    if len(held) > 1 and signs == [-1, 1]:
        wishes.insert(0, "delta")
    elif len(held) > 1 and signs == [1] * len(held):
        wishes.insert(0, "S")
    elif len(held) == 2 and all(side.is_Symbol for side in expr.as_numer_denom()):
        wishes.insert(0, "rho")
    elif isinstance(expr, sympy.Max | sympy.Min):
        wishes.insert(0, "M")
    stems = {parts(x.name).stem for x in taken}
    free = (name for name in wishes if parts(name).stem not in stems)
    return sympy.Symbol(next(free, "phi_new"))


def posed(x: Symbol, expr: Expr, terms: Sequence[Term]) -> tuple[Term, ...]:
    """The terms with x = expr as one more axis. It must be a real number wherever they weigh."""
    if (fault := singular_event(terms, expr)) is not None:
        raise InputError(
            f"{shown(expr)} has no real value where {shown(fault)}, which has probability. Leave "
            f"those values out, with given={shown(~fault)}, or give it one there with a Piecewise."
        )
    axis = Points((from_sympy(expr),), (fmpq(1),))
    return tuple(Term(term.kernel, term.region.along(x, axis)) for term in terms)


def pushed(x: Symbol, terms: Sequence[Term]) -> tuple[Term, ...]:
    """Terms in x alone if there is a closed form, and else with few variables beside its own."""
    keep = frozenset({x})
    left = alone = marginalise(terms, keep)[0]
    if any(len(t.region.axes) > 1 for t in left) and (moved := solved(x, left)) is not None:
        alone = marginalise(moved, keep)[0]
    implicit = all(is_implicit(x, term) for term in left)
    if any(len(t.region.axes) > 1 or (implicit and is_tangled(x, t.kernel)) for t in alone):
        return left
    return _collected(x, alone)


def binomial_sum(x: Symbol, expr: Expr, joint: Sequence[Term]) -> tuple[Term, ...] | None:
    """Independent counts of successes with one chance add up to a binomial, and to no table."""
    axes = joint[0].region.axes
    if joint[1:] or not expr.is_Add or {*expr.args} != axes.keys():
        return None
    if not all(axis.discrete for axis in axes.values()):
        return None
    named = [
        form.named
        for (_, *more), form in naming.factorise(joint) or ()
        if not more and not form.cut
    ]
    if len(named) < len(axes) or any(n.family not in ("Binomial", "Bernoulli") for n in named):
        return None
    if len(chances := {n.arguments["p"] for n in named}) > 1:
        return None
    trials = add(cast(Scalar, n.arguments.get("n", fmpq(1))) for n in named)
    return Catalogued.of(Named("Binomial", {"n": trials, "p": chances.pop()})).terms_for([x])


def _collected(x: Symbol, terms: Sequence[Term]) -> tuple[Term, ...]:
    """Like terms are added, as those of x and −x are for the square of a normal variable."""
    found: dict[tuple[Axis, Kernel], list[Term]] = {}
    for cell in (cell for term in terms for cell in cells(term)):
        if cell.region.conditions or isinstance(axis := cell.region.axes[x], Points):
            return tuple(terms)
        found.setdefault((axis, cell.kernel.flat.split(frozenset({x}))[0]), []).append(cell)
    rows = [*found.items()]
    if not any(symbols_of(axis.lower) for axis, _ in found):
        rows.sort(key=lambda row: left_to_right(row[0][0]))
    return tuple(
        Term(shape * total(t.kernel.flat / shape for t in like), like[0].region)
        if like[1:]
        else like[0]
        for (_, shape), like in rows
    )


class OnePeak(Univariate):
    """For a log-concave density whose formula cancels too much for its slope to be signed."""

    @cached_property
    def parts(self) -> tuple[Term, ...]:
        part = concave_part(self.x, self.posed)
        return () if part is None else (part,)


def plainest(expr: Expr, terms: Sequence[Term]) -> Expr:
    """With a sum of logarithms as one, which an inequality can undo."""
    value = from_sympy(expr)
    return expr if (one := one_logarithm(value, terms[0].region)) is value else to_sympy(one)


def inner_function(expr: Expr, terms: Sequence[Term]) -> tuple[Expr, Expr] | None:
    """A simpler function, and this one written in a dummy for that. It is the only variable, or
    what a logarithm, an exponential or a root holds."""
    variables = terms[0].region.variables
    if expr.has(*BRANCHING):
        return None
    if len(held := expr.free_symbols & variables) == 1:
        return (u := held.pop()), expr.xreplace({u: _INNER})
    whole = plainest(expr, terms)
    for part in sympy.preorder_traversal(whole):
        if isinstance(part, sympy.log | sympy.exp) or (part.is_Pow and not part.exp.is_Integer):
            inner = max(part.args, key=lambda a: len(a.free_symbols))
            outer = whole.xreplace({inner: _INNER})
            return (inner, outer) if outer.free_symbols == {_INNER} else None
    return None


@record
class Monotone:
    """x = `value`, which rises (1) or falls (−1) strictly with u, wherever u has weight."""

    u: Symbol
    value: Scalar
    direction: int

    def at(self, point: Kernel) -> Kernel:
        return as_kernel(Applied(self.value, ((self.u, point),), partial(_equations, point)))


def monotone(outer: Expr, inner: Univariate) -> Monotone | None:
    """A function that falls swaps the sides of a gap in a density, so there must be none."""
    value = from_sympy(outer.xreplace({_INNER: (u := inner.x)}))
    if symbols_of(value) != {u}:
        return None
    line = Region({u: Interval(inner.end(-1), inner.end(1))})
    if not is_continuous(value, u, line):
        return None
    if not (direction := sign_on(cancel(derivative(value, u)), line)):
        return None
    if direction < 0 and inner.continuous and (inner.discrete or not _is_unbroken(inner)):
        return None
    return Monotone(u, value, direction)


def is_at_a_step(dist: Univariate, point: Kernel, q: fmpq) -> bool:
    """Whether a count's cdf is exactly q there, so that its upper quantile is the next value."""
    return dist.discrete and compare(dist.between(None, point.exact), q) == 0


def _is_unbroken(dist: Univariate) -> bool:
    pieces = dist.pieces
    return all(a.upper == b.lower for a, b in pairwise(pieces))


def _equations(point: Kernel) -> Residuals:
    """A function of a quantile or a mode is checked by that number's own equations."""
    roots = (base for base in point.powers if isinstance(base, Root))
    return tuple(pair for root in roots for pair in root.residuals())
