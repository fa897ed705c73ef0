"""A symbol's SymPy assumptions, held against the distribution that it is the variable of.

SymPy simplifies by them before anything arrives here: of a positive w, `w > 0` is plain truth and
`Abs(w)` is w. So they must hold wherever there is weight.
"""

from collections.abc import Iterable, Iterator, Sequence

import sympy

from symbayes.algebra.cuts import fold
from symbayes.algebra.emptiness import occupied
from symbayes.algebra.regions import Axis, Condition, Points, Relation
from symbayes.algebra.terms import Term, possible
from symbayes.algebra.witnesses import witness
from symbayes.data.reading import shown
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.scalars import Expr, Symbol, symbols_of, to_sympy, variable

_SIDES = {0: "at 0", -1: "below 0", 1: "above 0"}
_SIGNS = ("positive", "negative", "zero", "nonnegative", "nonpositive", "nonzero")
_KINDS = ("prime", "composite", "even", "odd", "integer", "rational", "algebraic", "real", "finite")
_RUN = 300  # of whole numbers; below 10⁹, each kind and its opposite occur in any run so long


def require_assumptions(variables: Iterable[Symbol], terms: Sequence[Term]) -> None:
    """Refuse a distribution with weight where one of its variables is declared not to be."""
    for x in variables:
        declared = x.assumptions0
        if len(declared) > 1 and (fault := next(_faults(x, declared, terms), None)):
            fact, place = fault
            raise InputError(
                f"The symbol {x} is declared with {fact}={declared[fact]}, but its distribution "
                f"allows weight {place}. SymPy simplifies events and formulas by assumptions, so "
                f'answers would be wrong. Make the symbol without them: Symbol("{x.name}").'
            )


def require_undecided(variables: Iterable[Symbol], terms: Sequence[Term], event: Expr) -> None:
    """Refuse an event that SymPy has decided, and whose symbol is therefore unknown, unless a
    positive symbol would be right for the distribution."""
    if any(_has_weight(x, side, terms) for x in variables for side in (0, -1)):
        raise InputError(
            f"The event arrived as plain {event}, so its symbol is lost. SymPy decides w > 0 from "
            "assumptions such as positive=True, and this distribution has weight at or below 0. "
            'Use a symbol without assumptions, such as Symbol("w"). For an event that is '
            f"{event} whatever w is, ask Model(1, {{w: distribution}}).prior()."
        )


def _faults(
    x: Symbol, declared: dict[str, bool], terms: Sequence[Term]
) -> Iterator[tuple[str, str]]:
    """Each assumption that fails, and where."""
    for side, place in _SIDES.items():
        fact = _denied(sympy.Integer(side), _SIGNS, declared)
        if fact and _has_weight(x, side, terms):
            yield fact, place
    kinds = [kind for kind in _KINDS if kind in declared]
    if all(declared[kind] and kind in ("real", "finite") for kind in kinds):
        return
    for axis in (cell.axes[x] for term in possible(terms) for cell in fold(term.region)):
        if not axis.discrete:  # almost every real number is like π
            if fact := _denied(sympy.pi, kinds, declared):
                yield fact, "on a continuous range"
            continue
        for value in _values(axis):
            if fact := _denied(value, kinds, declared):
                yield fact, f"at {shown(value)}"


def _denied(value: Expr, facts: Iterable[str], declared: dict[str, bool]) -> str | None:
    """The first declared fact that is not known to hold of a value; one that says yes, if any."""
    failed = [f for f in facts if f in declared and getattr(value, f"is_{f}") is not declared[f]]
    return min(failed, key=lambda fact: not declared[fact], default=None)


def _values(axis: Axis) -> Iterator[Expr]:
    if isinstance(axis, Points):
        return map(to_sympy, axis.values)
    last = None if axis.upper is None else balls.floor(axis.upper)
    first = (last or 0) - _RUN + 1 if axis.lower is None else balls.floor(axis.lower)
    return (sympy.Integer(k) for k in range(first, first + _RUN) if last is None or k <= last)


def _has_weight(x: Symbol, side: int, terms: Sequence[Term]) -> bool:
    """Whether x may have this sign, at some values of any symbols that have no prior."""
    relation: Relation = ">" if side else "=="
    for term in terms:
        axis = term.region.axes[x]
        end = axis.upper if side > 0 else axis.lower
        beyond = end is not None and balls.sign(end) * (side or -1) < (1 if side else 0)
        if beyond or not (side or axis.discrete):
            continue
        (weighted,) = possible([term])
        moving = isinstance(axis, Points) and any(map(symbols_of, axis.values))
        for value in axis.values if isinstance(axis, Points) and moving else (variable(x),):
            region = weighted.region.where([Condition(value * (side or 1), relation)])
            if (found := occupied(region)) or (found is None and witness(region) is not None):
                return True
    return False
