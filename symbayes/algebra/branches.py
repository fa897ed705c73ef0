"""A term that holds Piecewise, Abs, Min or Max of its variables, as one term for each branch."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from flint import fmpq

from symbayes import limits
from symbayes.algebra.cuts import fold
from symbayes.algebra.expressions import _BRANCHING, _pieces
from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import Factor, Gamma, Kernel, Total, Values
from symbayes.algebra.regions import Axis, Points, Region
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Poly,
    Symbol,
    as_integer,
    from_sympy,
    variable,
)

_MOST_JOINT_VALUES = 16


def branching(held: Iterable[object], variables: frozenset[Symbol]) -> Iterator[Expr]:
    """The generators, in some scalars, kernels or factors, that branch on any of the variables."""
    for s in held:
        if type(s) is fmpq or (type(s) is Poly and s.slopes):  # nearly all, on every integral
            continue
        if isinstance(s, Poly):
            for g in s.generators:
                if isinstance(g, Poly):
                    yield from branching([g], variables)
                elif g.args and any(variables & node.free_symbols for node in g.atoms(*_BRANCHING)):
                    yield g
        elif isinstance(s, Kernel):
            yield from branching((*s.powers, *s.powers.values(), s.exponent), variables)
        elif not isinstance(s, Factor) or variables.isdisjoint(s.symbols):
            continue
        elif isinstance(s, Function | Total):
            yield from branching(s.parts if isinstance(s, Total) else s.arguments, variables)
        elif isinstance(s, Gamma):
            yield from branching([s.argument], variables)


def branches(generators: Iterable[Expr], region: Region) -> list[tuple[Values, Region]]:
    """Disjoint cells of a region, each with what to substitute for the generators there.

    A branch that the region does not reach is left out, and so is never evaluated.
    """
    found: list[tuple[Values, Region]] = [({}, region)]
    for g in dict.fromkeys(generators):
        same = {x: variable(x) for x in g.free_symbols}  # a substitution looks for its symbols
        options = [({**same, g: from_sympy(value)}, case) for value, case in _pieces(g)]
        found = [
            ({**values, **more}, smaller)
            for values, cell in found
            for more, case in options
            for smaller in fold(cell.where(case))
        ]
        limits.require(len(found), limits.PIECES, "pieces", "Write it with fewer branches.")
    return found


def by_branch(term: Term) -> list[Term] | None:
    """The term on each cell where its branches are settled; None if there are none to settle."""
    region = term.region
    held = [term.kernel, *(c.scalar for c in region.conditions)]
    held += (
        s
        for axis in region.axes.values()
        if isinstance(axis, Points) and axis.symbols
        for s in axis.values + axis.weights
    )
    if not (generators := list(branching(held, region.variables))):
        return None
    # Tables of many finite variables wait for enumeration, which keeps independent ones apart.
    sizes = {x: size for x, axis in region.axes.items() if (size := _size(axis)) > 1}
    tables = [g for g in generators if g.free_symbols & region.variables <= sizes.keys()]
    parents = [sizes[x] for x in NO_SYMBOLS.union(*(g.free_symbols for g in tables)) & sizes.keys()]
    if len(parents) > 1 and math.prod(parents) > _MOST_JOINT_VALUES:
        generators = [g for g in generators if g not in tables]
    if not generators:
        return None
    plain = tuple(c for c in region.conditions if not any(branching([c.scalar], region.variables)))
    terms: list[Term] = []
    for values, cell in branches(generators, replace(region, conditions=plain)):
        settled = replace(
            cell.where(c.subs(values) for c in region.conditions if c not in plain),
            axes={x: a.subs(values) if isinstance(a, Points) else a for x, a in cell.axes.items()},
            given=tuple(c for old in cell.given if (c := old.subs(values)).symbols),
        )
        terms += (Term(term.kernel.subs(values), smaller) for smaller in fold(settled))
    return terms


def _size(axis: Axis) -> int:
    """The number of values of a finite axis, and 0 for any other."""
    if isinstance(axis, Points):
        return len(axis.values)
    lower, upper = as_integer(axis.lower), as_integer(axis.upper)
    return upper - lower + 1 if axis.discrete and lower is not None and upper is not None else 0
