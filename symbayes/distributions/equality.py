"""Whether two distributions in the same variables are the same."""

from collections.abc import Sequence

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import compare
from symbayes.algebra.formulas import same_formula
from symbayes.algebra.kernel import Kernel, total
from symbayes.algebra.terms import Term
from symbayes.integration.sums.finite import finite_points


def same_terms(first: Sequence[Term], second: Sequence[Term]) -> bool:
    """Whether they have the same constant beside each kernel on each cell."""
    if first == second:
        return True
    a, b = _constants(first), _constants(second)
    return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)


def _equal(a: Kernel, b: Kernel) -> bool:
    return same_formula(a, b) if a.symbols or b.symbols else compare(a, b) == 0


def _constants(terms: Sequence[Term]) -> dict[object, Kernel]:
    found: dict[object, list[Kernel]] = {}
    waiting: list[tuple[Term, tuple[object, ...]]] = [
        (cell, ()) for term in terms for cell in cells(term)
    ]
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
