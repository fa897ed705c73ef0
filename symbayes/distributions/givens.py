"""What a user gives as `given=`: events, values of keys, and variables that stay as letters; and
the conditions that have a shorter working than the general one."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import sympy
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import is_whole
from symbayes.algebra.evaluation import sign
from symbayes.algebra.expressions import BRANCHING
from symbayes.algebra.regions import Condition, Integers, Points, Region, whole_number
from symbayes.algebra.terms import Term
from symbayes.data.reading import require_distinct_names, shown
from symbayes.derivation.tree import Explanation
from symbayes.distributions.queryable import Queryable
from symbayes.distributions.requirements import Requirement
from symbayes.errors import DivergenceError, InputError
from symbayes.exact.polynomials import linear, split
from symbayes.exact.scalars import Expr, Scalar, Symbol, from_sympy, symbols_of, to_sympy, variable
from symbayes.explanation.in_numbers.distribution_steps import shifted_count
from symbayes.explanation.naming import MOST_TABULATED, recognise
from symbayes.explanation.queries.continuation import Continuation, Narrowed
from symbayes.explanation.queries.givens import node_of
from symbayes.integration.conditioning import Conditioned, Given
from symbayes.integration.engine import integrate, marginalise
from symbayes.integration.events import within
from symbayes.integration.univariate import Univariate
from symbayes.results.result import Result
from symbayes.runtime.lazy import DeferredModule
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from symbayes.explanation.queries import conditioning as conditioning_steps
else:
    conditioning_steps = DeferredModule("symbayes.explanation.queries.conditioning")

Made: TypeAlias = tuple[tuple[Symbol, ...], tuple[Term, ...], Explanation]
"""The variables, terms and origin of a new distribution."""
Marginals: TypeAlias = Callable[[Expr], Any]

_STEPS = (*BRANCHING, sympy.floor, sympy.ceiling, sympy.sign)
_MOST_VALUES = 6  # of a finite variable, that a condition still lists


def letters_and_events(
    given: Any, variables: Sequence[Symbol], labelled: bool
) -> tuple[tuple[Symbol, ...], list[Any]]:
    """Text names a variable, unless it may be a label of the only one."""
    names = {} if labelled and len(variables) == 1 else {x.name: x for x in variables}
    items = sorted(given, key=str) if isinstance(given, Set) else given
    if not isinstance(items, list | tuple):
        items = [given]
    items = [names.get(item, item) if isinstance(item, str) else item for item in items]
    if items and all(isinstance(item, str) for item in items):
        return (), [given]
    letters = tuple(dict.fromkeys(x for x in items if isinstance(x, sympy.Symbol)))
    require_distinct_names([*variables, *letters])
    for item in items:
        if isinstance(item, sympy.Symbol) and item not in variables:
            raise InputError(
                f"{item} is given, and it is no variable here. The variables are: "
                f"{', '.join(map(str, variables))}."
            )
        if isinstance(item, sympy.Expr) and item.args and item.free_symbols:
            raise InputError(
                f"Only a variable can stay as a letter, and {shown(item)} is a formula. Give it a "
                f"value, which may be a new symbol, as in given={{{shown(item)}: value}}."
            )
    return letters, [item for item in items if not isinstance(item, sympy.Symbol)]


def read_given(letters: Sequence[Symbol], event: Boolean, terms: Sequence[Term]) -> Given:
    """Equations that have no probability are taken out of an event, as the values of keys."""
    variables = terms[0].region.variables
    counts, values, rest = [], [], []
    for part in sorted(sympy.And.make_args(event), key=str):
        if not isinstance(part, sympy.Eq) or part.lhs == part.rhs:
            rest.append(part)
            continue
        key, value = sorted(part.args, key=lambda side: variables.isdisjoint(side.free_symbols))
        one_sided = variables.isdisjoint(value.free_symbols)
        if _has_no_probability(part, terms):
            if not one_sided:
                raise _ambiguous(key, value)
            values.append((key, value))
        elif one_sided and key in variables and _is_finite_or_count(key, terms):
            counts.append((key, value))
        else:
            rest.append(part)
    if both := [key for key, _ in (*counts, *values) if key in letters]:
        raise InputError(f"{both[0]} is given both as a letter and by its value. Give it once.")
    values.sort(key=lambda pair: not pair[0].is_Symbol)
    return Given(tuple(letters), (*counts, *values), sympy.And(*rest), bool(letters or values))


def _is_finite_or_count(x: Symbol, terms: Sequence[Term]) -> bool:
    return not any(_is_continuous(x, term) for term in terms)


def _is_continuous(x: Symbol, term: Term) -> bool:
    axis = term.region.axes.get(x)
    if isinstance(axis, Points):
        held = (y for value in axis.values for y in symbols_of(value)) if axis.symbols else ()
        return any(_is_continuous(y, term) for y in held)
    return axis is not None and not axis.discrete


def _formulas(terms: Sequence[Term]) -> list[Expr]:
    """Of the variables that are functions of others."""
    axes = (a for term in terms for a in term.region.axes.values() if isinstance(a, Points))
    return [to_sympy(value) for axis in axes if axis.symbols for value in axis.values]


def _has_no_probability(equation: Boolean, terms: Sequence[Term]) -> bool:
    """Whether it is about something continuous, which has no atom there as a spike would be."""
    kinds = {_is_continuous(x, term) for term in terms for x in equation.free_symbols}
    if True not in kinds:
        return False
    if kinds == {True} and not any(e.has(*_STEPS) for e in (equation, *_formulas(terms))):
        return True
    try:
        mass = integrate(within(terms, equation)).kernel
    except DivergenceError:
        return False
    return not mass.flat.coefficient or (not mass.flat.symbols and not sign(mass))


def _ambiguous(left: Expr, right: Expr) -> InputError:
    return InputError(
        f"The condition {shown(left)} = {shown(right)} is ambiguous: it has probability zero, and "
        "what follows from it depends on which quantity was observed (Borel's paradox). Write "
        f"given={{{shown(left - right)}: 0}} for the difference, or "
        f"given={{{shown(left / right)}: 1}} for the ratio."
    )


def tied_count(
    known: Given, terms: Sequence[Term], about: Set[Symbol]
) -> tuple[Symbol, Symbol, Scalar] | None:
    """Of two counts under one equation: the one that is asked about, and the other with its value
    in terms of that, as y = 10 − x, if that is whole for every x."""
    axes = terms[0].region.axes
    counts = len(axes) == 2 and all(isinstance(axis, Integers) for axis in axes.values())
    if known.singular or not counts or len(terms) > 1 or len(known.parts) != 1:
        return None
    if not isinstance(equation := known.parts[0], sympy.Eq):
        return None
    gap = from_sympy(equation.lhs - equation.rhs)
    for x, u in ([*axes], [*axes][::-1]):
        line = linear(gap, u)
        if line and line[1] in (1, -1) and x in about and not (u in about and x in symbols_of(gap)):
            image = -line[0] / line[1]
            if is_whole(split(image, frozenset({x}))[0], terms[0].region):  # unlike 3 − x/2
                return x, u, image
    return None


def one_count(
    joint: Queryable, known: Given, about: Set[Symbol], general: Callable[[], Conditioned]
) -> Made | None:
    """One of two counts given an equation, if that leaves a short table or a family. Only the
    second needs the `general` conditional."""
    tied = joint.dimension == 2 and tied_count(known, joint.terms, about)
    if not tied or tied[1] in about:
        return None
    x, u, image = tied
    terms = _along_line(joint.terms[0], x, u, image) or _as_family(general(), x)
    if terms is None:
        return None
    stated = joint.origin, node_of(known.parts), joint.terms[0], (u, image), x, terms, joint.role
    return (x,), terms, partial(conditioning_steps.count_steps, *stated)


def _as_family(found: Conditioned, x: Symbol) -> tuple[Term, ...] | None:
    terms = marginalise(found.normalised, frozenset({x}))[0]
    one = len([cell for term in terms for cell in cells(term)]) == 1
    return terms if one and (recognise((x,), terms) or shifted_count([x], terms)) else None


def _along_line(joint: Term, x: Symbol, u: Symbol, image: Scalar) -> tuple[Term] | None:
    """The distribution of the count x where u has that value, if it is a short table of numbers."""
    inside = joint.region.where(Region({u: joint.region.axes[u]}).facts())
    there = Term(joint.kernel, inside).subs({u: image})
    found = [*cells(there)] if there else []
    if len(found) != 1 or found[0].region.conditions:
        return None
    shape = Term(found[0].kernel.split(frozenset({x}))[0], Region(found[0].region.axes))
    points = Univariate(x, (shape,)).points() if shape.symbols == {x} else None
    if not points or not 1 < len(points.values) <= MOST_TABULATED:
        return None
    return (shape * integrate([shape]).kernel ** -1,)


def normal_pair(joint: Queryable, known: Given, x: Expr) -> Made | None:
    """A variable and the one whose value is given, if the two are normal together."""
    if len(known.parts) != 1 or not known.fixed or x not in joint.variables or joint.parameters:
        return None
    if x in known.fixed or not (joint.form and joint.form.named.family == "MultivariateNormal"):
        return None
    both = (*known.fixed, x)
    terms = marginalise(joint.terms, frozenset(both))[0]
    if (form := recognise(both, terms)) is None:
        return None
    return both, terms, partial(conditioning_steps.pair_steps, joint.origin, both, form)


def by_combination(
    marginal: Marginals, variables: Sequence[Symbol], found: Result, expr: Expr, known: Given
) -> Result:
    """An expectation given an event, worked in the one sum that both are about, if any."""
    if (single := _one_combination(expr, known, variables)) is None:
        return found
    narrower = partial(_of_combination, marginal, *single)
    return replaced(found, explanation=Narrowed(**vars(_as_a_whole(found)), narrower=narrower))


def _of_combination(
    marginal: Marginals, sum_: Expr, t: Symbol, *asked: Expr
) -> Continuation | None:
    if not (own := marginal(sum_)).form:
        return None
    expr, event = (part.xreplace({t: own.variables[0]}) for part in asked)
    return _as_a_whole(own.expectation(expr, event))


def _as_a_whole(result: Result) -> Continuation:
    """Its steps under its final label, with none set apart as those of its distribution."""
    return Continuation(result.kernel, result.label, tuple, type(None), None, result.explanation)


def _one_combination(
    expr: Expr, known: Given, variables: Sequence[Symbol]
) -> tuple[Expr, Symbol, Expr, Expr] | None:
    """A sum of multiples of several variables, if a quantity and an inequality depend on it alone;
    a symbol for it; and those two in that symbol."""
    event = known.event
    if known.singular or known.values or not event.is_Relational or event.rel_op in ("==", "!="):
        return None
    gap = event.lhs - event.rhs
    held = [x for x in variables if x in gap.free_symbols]
    if len(held) < 2 or not all(gap.diff(x).is_Rational for x in held):
        return None
    whole = expr.as_independent(*held, as_Add=True)[1]
    sum_ = whole if (whole / gap.as_independent(*held)[1]).cancel().is_Rational else gap
    sum_, t = sum_.as_independent(*held)[1], sympy.Dummy("t")
    if not (slope := sum_.diff(held[0])).is_Rational or slope == 0:
        return None
    solved = {held[0]: sympy.expand(held[0] + (t - sum_) / slope)}
    quantity, edge = (sympy.expand(part.xreplace(solved)) for part in (expr, gap))
    if not (quantity.free_symbols | edge.free_symbols).isdisjoint(variables):
        return None
    rate, rest = edge.diff(t), edge.subs(t, 0)
    order = event.func if rate > 0 else event.reversed.func
    return sum_, t, quantity, order(t, -rest / rate)


def requirements_of(found: Conditioned) -> tuple[Requirement, ...]:
    """That each letter, and each symbolic value, is one that its variable can take."""
    needs: list[Requirement] = []
    for x, axis in found.ranges.axes.items():
        demand = f"The given value of {x} must be one that it can take"
        if isinstance(axis, Points) and axis.symbols:
            continue
        conditions = [c for c in found.ranges.facts() if x in c.symbols]
        if isinstance(axis, Points):
            if len(axis.values) <= _MOST_VALUES:
                gaps = sympy.Mul(*(x - to_sympy(value) for value in axis.values))
                conditions = [Condition(from_sympy(gaps), "==")]
        elif axis.discrete:
            conditions.append(whole_number(variable(x)))
        needs += (Requirement(c.scalar, c.relation, demand) for c in conditions)
    for key, value in found.given.values if len(found.terms) == 1 else ():
        demand = f"The given value of {shown(key)} must be one that it can take"
        own = (c for c in found.terms[0].region.given if c.symbols & value.free_symbols)
        needs += (Requirement(c.scalar, c.relation, demand) for c in own if found.given.singular)
    return tuple(needs)
