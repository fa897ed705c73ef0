"""Terms cut to an event, which must be true or false wherever they have weight.

A relation is neither where a side divides by zero, or is not real. Another relation may still
settle the event there, as in (y > 0) & (x/y > 1).
"""

from collections.abc import Iterator, Sequence

import sympy
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symbayes.algebra.evaluation import sign
from symbayes.algebra.expressions import BRANCHING, cases, flag, terms_of_expression
from symbayes.algebra.kernel import ONE, as_kernel
from symbayes.algebra.regions import Condition, Region, are_many, not_zero, size_of
from symbayes.algebra.terms import Term, times
from symbayes.data.reading import shown
from symbayes.errors import DivergenceError, InputError
from symbayes.exact.scalars import Expr, from_sympy
from symbayes.integration.engine import integrate


def within(terms: Sequence[Term], event: Boolean) -> tuple[Term, ...]:
    """The terms where an event holds; refused if it has no truth value on a part with weight."""
    variables = {x for term in terms for x in term.region.axes}
    faults = {r: list(_faults(r)) for r in event.atoms(Relational)}
    listed = sorted({fault for some in faults.values() for fault in some}, key=str)
    live = [f for f in listed if f.free_symbols & variables and _has_weight(terms, f)]
    if live:
        undefined = {r: sympy.Or(*(f for f in some if f in live)) for r, some in faults.items()}
        nnf = event.to_nnf(simplify=False)
        may, must = (_completed(nnf, undefined, truth) for truth in (True, False))
        for fault in live:
            if _has_weight(terms, fault, may, sympy.Not(must)):
                raise InputError(
                    f"The event {shown(event)} is neither true nor false where {shown(fault)}, "
                    "which has probability: a side divides by zero there, or is not real. Settle "
                    f"those values, as in ({shown(~fault)}) & ({shown(event)})."
                )
        event = must
    # With no value to go by, a free symbol is taken to keep the event defined.
    free = (cases(~f) for f in listed if f.is_Relational and not f.free_symbols & variables)
    given = tuple(_either_sign(found) for found in free if found and all(found))
    return _cut(terms, event, given)


def singular_event(terms: Sequence[Term], expr: Expr) -> Boolean | None:
    """An event with weight on which an expression has no real value, if there is one."""
    variables = {x for term in terms for x in term.region.axes}
    faults = (fault for fault, _ in _singularities(expr) if fault.free_symbols & variables)
    return next((fault for fault in faults if _has_weight(terms, fault)), None)


def require_denominators(terms: Sequence[Term], expr: Expr) -> None:
    """Refuse 0/0 in several counts. Summed one at a time, y/(x + y) would cancel to 1 at x = 0."""
    counts = {x for term in terms for x, axis in term.region.axes.items() if axis.discrete}
    for fault, logarithm in _singularities(expr) if len(counts) > 1 else ():
        held = (zero.free_symbols for zero in fault.atoms(sympy.Eq))
        shared = not logarithm and any(len(some) > 1 and some <= counts for some in held)
        if shared and _has_weight(terms, fault):
            raise DivergenceError(f"it divides by zero where {shown(fault)}")


def require_settled_branches(terms: Sequence[Term], expr: Expr) -> None:
    """Refuse an expression that chooses a branch by an event with no truth value."""
    if not isinstance(expr, sympy.Piecewise):
        for argument in expr.args:
            require_settled_branches(terms, argument)
        return
    untaken = sympy.true
    for value, condition in expr.args:
        require_settled_branches(within(terms, untaken & condition), value)
        untaken &= ~condition


def _either_sign(found: list[tuple[Condition, ...]]) -> Condition:
    """One condition for the case s ≥ 0 or s > 0, or for the two cases s > 0 and s < 0."""
    first = found[0][0]
    return first if len(found) == 1 else not_zero(first.scalar)


def _cut(
    terms: Sequence[Term], event: Boolean, given: tuple[Condition, ...] = ()
) -> tuple[Term, ...]:
    """What has several cases in finite variables stays one condition, for a table to be made of."""
    parts = [part for part in sympy.And.make_args(event) if _has_cases(part)]
    whole = [part for part in parts if _finite_sizes(terms, part) is not None]
    kept: tuple[Condition, ...] = ()
    if whole and is_tabulated(terms, sympy.Tuple(*whole)):
        kept = tuple(map(_as_one_condition, whole))
        event = sympy.And(*(part for part in sympy.And.make_args(event) if part not in whole))
    event = sympy.And(*map(_as_band, sympy.And.make_args(event)))
    regions = (Region(conditions=case + kept, given=given) for case in cases(event))
    return times(terms, [Term(ONE, region) for region in regions])


def _as_band(event: Boolean) -> Boolean:
    """|x − y| < c as −c < x − y < c, which needs no case for each sign."""
    if not isinstance(event, sympy.Lt | sympy.Le) or not isinstance(event.lhs, sympy.Abs):
        return event
    (gap,), limit = event.lhs.args, event.rhs
    plain = len(gap.free_symbols) > 1 and limit.is_Rational
    return event.func(gap, limit) & event.func(-gap, limit) if plain else event


def _has_cases(event: Boolean) -> bool:
    return not event.is_Relational or event.rel_op == "!=" or event.has(*BRANCHING)


def _as_one_condition(event: Boolean) -> Condition:
    if not event.is_Relational or event.rel_op == "!=":
        return Condition(from_sympy(flag(event)), ">")
    gap = from_sympy(event.lhs) - from_sympy(event.rhs)
    return Condition(-gap if "<" in event.rel_op else gap, event.rel_op.replace("<", ">"))


def _finite_sizes(terms: Sequence[Term], expr: Expr) -> list[int] | None:
    """How many values each of an expression's symbols has, if all are finite variables."""
    held = expr.free_symbols
    sizes = [[size_of(t.region.axes[x]) if x in t.region.axes else 0 for x in held] for t in terms]
    return sizes[0] if sizes and all(map(all, sizes)) else None


def is_tabulated(terms: Sequence[Term], expr: Expr) -> bool:
    """Whether an expression holds so many finite variables that it is not split into branches."""
    sizes = _finite_sizes(terms, expr)
    return sizes is not None and are_many(sizes)


def on_support(terms: Sequence[Term], expr: Expr) -> Expr:
    """A logarithm or a reciprocal of a density, without the branch 0 that is never taken."""
    if not expr.has(sympy.Piecewise):
        return expr
    poles = (p for p in expr.atoms(sympy.Pow) if p.exp.is_negative)
    found = {}
    for node in (n for f in (*expr.atoms(sympy.log), *poles) for n in f.atoms(sympy.Piecewise)):
        *others, (last, _) = node.args
        if last == 0 and not _has_weight(terms, *(~condition for _, condition in others)):
            found[node] = sympy.Piecewise(*others[:-1], (others[-1].expr, True))
    return expr.xreplace(found)


def quantity_terms(terms: Sequence[Term], expr: Expr) -> tuple[Term, ...]:
    """An expression whose expectation is wanted, as terms."""
    if expr.has(*BRANCHING) and is_tabulated(terms, expr):
        return (Term(as_kernel(from_sympy(expr))),)
    return terms_of_expression(expr)


def _has_weight(terms: Sequence[Term], *events: Boolean) -> bool:
    try:
        mass = integrate(_cut(terms, sympy.And(*events))).kernel
    except DivergenceError:  # an improper prior
        return True
    return bool(mass.flat.coefficient) and bool(mass.symbols or sign(mass))


def _faults(relation: Relational) -> Iterator[Boolean]:
    """The events on which a side of a relation has no real value."""
    for side in relation.args:
        for fault, logarithm in _singularities(side):
            # log 0 lies below every number, which serves if the logarithm can be undone.
            undone = logarithm is not None and not any(
                logarithm in c.expression().atoms(sympy.log)
                for case in cases(relation)
                for c in case
            )
            yield fault.replace(sympy.Le, sympy.Lt) if undone else fault


def _singularities(expr: Expr) -> Iterator[tuple[Boolean, Expr | None]]:
    """Each event on which an expression has no real value, with the logarithm at fault if any."""
    if not expr.args or not expr.free_symbols:
        return
    if isinstance(expr, sympy.Piecewise):
        untaken = sympy.true
        for value, condition in expr.args:
            yield from ((untaken & f, g) for f, g in _singularities(condition))
            yield from ((untaken & condition & f, g) for f, g in _singularities(value))
            untaken &= ~condition
        return
    for argument in expr.args:
        yield from _singularities(argument)
    inner = expr.args[0]
    if isinstance(expr, sympy.log):
        yield inner <= 0, expr
    elif expr.is_Pow:
        if not expr.exp.is_nonnegative:
            yield sympy.Eq(inner, 0) & (expr.exp < 0), None
        if expr.exp.is_number and not expr.exp.is_integer:
            yield inner < 0, None


def _completed(event: Boolean, undefined: dict[Relational, Boolean], truth: bool) -> Boolean:
    """An event of & and | alone, with each relation given a truth value where it has none."""
    if isinstance(event, sympy.And | sympy.Or):
        return event.func(*(_completed(part, undefined, truth) for part in event.args))
    if not event.is_Relational:
        return event
    where = undefined.get(event, undefined.get(event.negated, sympy.false))
    if where is sympy.false:
        return event
    # As a branch, the test for a value comes before the relation itself.
    tested = sympy.Piecewise((int(truth), where), (1, event), (0, True), evaluate=False)
    return sympy.Gt(tested, 0, evaluate=False)
