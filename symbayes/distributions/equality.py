"""Whether two distributions in the same variables are the same."""

from collections.abc import Sequence
from itertools import pairwise

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import compare
from symbayes.algebra.formulas import same_formula
from symbayes.algebra.kernel import Kernel, total
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.distributions.sections import position, sorted_values
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.integration.sums.finite import finite_points


def same_terms(first: Sequence[Term], second: Sequence[Term]) -> bool:
    """Whether they have the same constant beside each kernel on each cell."""
    if first == second:
        return True
    sides = [[cell for term in terms for cell in cells(term)] for terms in (first, second)]
    ends = _ends([cell for side in sides for cell in side])
    a, b = (_constants([p for cell in side for p in _pieces(cell, ends)]) for side in sides)
    return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)


def _equal(a: Kernel, b: Kernel) -> bool:
    return same_formula(a, b) if a.symbols or b.symbols else compare(a, b) == 0


def _ends(found: Sequence[Term]) -> dict[Symbol, list[Scalar]]:
    """For each continuous variable, the ends of all its ranges in order."""
    ends: dict[Symbol, list[Scalar]] = {}
    for x, axis in (item for cell in found for item in cell.region.axes.items()):
        if not axis.discrete:
            ends.setdefault(x, []).extend(e for e in (axis.lower, axis.upper) if e is not None)
    return {x: sorted_values(own) for x, own in ends.items()}


def _pieces(cell: Term, ends: dict[Symbol, list[Scalar]]) -> list[Term]:
    """A cell cut at all the ends, so that a density matches itself in other pieces."""
    regions = [cell.region]
    for x, axis in cell.region.axes.items():
        if not axis.discrete:
            own = ends[x]
            start = 0 if axis.lower is None else position(own, axis.lower) + 1
            stop = len(own) if axis.upper is None else position(own, axis.upper)
            ranges = list(pairwise([axis.lower, *own[start:stop], axis.upper]))
            regions = [r.along(x, Interval(*pair)) for r in regions for pair in ranges]
    return [Term(cell.kernel, region) for region in regions]


def _constants(terms: Sequence[Term]) -> dict[object, Kernel]:
    found: dict[object, list[Kernel]] = {}
    waiting: list[tuple[Term, tuple[object, ...]]] = [(term, ()) for term in terms]
    while waiting:
        term, fixed = waiting.pop()
        region = term.region
        finite = [(x, p) for x, axis in region.axes.items() if (p := finite_points(axis))]
        if finite:
            x, points = finite[0]
            for value, weight in zip(points.values, points.weights, strict=True):
                if (point := term.subs({x: value})) is not None:
                    waiting.append((point * weight, (*fixed, (x, value))))
        elif term.kernel.flat.coefficient:
            varying, constant = term.kernel.flat.split(region.variables)
            place = frozenset((*fixed, *region.axes.items(), *region.conditions))
            found.setdefault((place, varying, varying.exponent), []).append(constant)
    return {key: total(constants) for key, constants in found.items()}
