"""A sum of terms as a product of sums, as independent mixtures are once they are multiplied out."""

from __future__ import annotations

import math
from collections.abc import Sequence

from symbayes.algebra.cells import independent_groups
from symbayes.algebra.kernel import ONE, Kernel, product
from symbayes.algebra.terms import Term


def independent_parts(terms: Sequence[Term]) -> list[list[Term]] | None:
    """For each group of variables, terms to whose sum its distribution is proportional.

    None unless every choice of one component from each group occurs once, with a constant that is
    the product of one for each component.
    """
    split = [independent_groups(term) for term in terms]
    components: dict[frozenset[object], list[Term]] = {g.region.variables: [] for g in split[0][1]}
    constants: dict[tuple[int, ...], Kernel] = {}
    for constant, groups in split:
        own: dict[frozenset[object], Term] = {g.region.variables: g for g in groups}
        if own.keys() != components.keys():
            return None
        constants[tuple(_place(own[key], known) for key, known in components.items())] = constant
    sizes = [*map(len, components.values())]
    if not len(terms) == len(constants) == math.prod(sizes):
        return None
    corner = (0,) * len(sizes)
    first = constants[corner]
    if not first.coefficient:
        return None
    ratios = [
        [ONE, *(constants[(*corner[:i], k, *corner[i + 1 :])] / first for k in range(1, size))]
        for i, size in enumerate(sizes)
    ]
    for place, constant in constants.items():
        expected = product(row[k] for row, k in zip(ratios, place, strict=True))
        if any(place) and constant / first != expected:
            return None
    pairs = zip(components.values(), ratios, strict=True)
    return [[t * c for t, c in zip(known, row, strict=True)] for known, row in pairs]


def _place(term: Term, known: list[Term]) -> int:
    """Among the components so far, which it joins if it is new."""
    for i, other in enumerate(known):
        if other.kernel == term.kernel and other.region == term.region:
            return i
    known.append(term)
    return len(known) - 1
