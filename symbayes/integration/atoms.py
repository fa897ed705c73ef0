"""The values that have probability of their own: their order, and their probabilities."""

from collections.abc import Iterator

from flint import fmpq

from symbayes.algebra.kernel import ZERO, Kernel, total
from symbayes.algebra.regions import Integers, Points
from symbayes.algebra.sorting import outermost, place_among, position, sorted_values
from symbayes.algebra.terms import Term
from symbayes.exact import balls
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Scalar, as_integer
from symbayes.integration import mixed_counts
from symbayes.integration.engine import integrate
from symbayes.integration.univariate import Univariate
from symbayes.numerics.ranking import Ranked, ranked, ranks


def listed(dist: Univariate) -> list[Scalar]:
    """The values of all the finite sets, in order."""
    axes = (part.region.axes[dist.x] for part in dist.parts)
    return sorted_values(v for axis in axes if isinstance(axis, Points) for v in axis.values)


def counted(dist: Univariate) -> Integers | None:
    """The least range that holds all the ranges of whole numbers."""
    axes = [a for part in dist.parts if isinstance(a := part.region.axes[dist.x], Integers)]
    if not axes:
        return None
    return Integers(outermost((a.lower for a in axes), -1), outermost((a.upper for a in axes), 1))


def probability(dist: Univariate, value: Scalar) -> Kernel:
    """P(x = value), with no pass over the other values."""
    found = []
    for part in dist.parts:
        axis = part.region.axes[dist.x]
        if isinstance(axis, Points):
            if (i := place_among(axis, value)) is not None:
                found.append(part.kernel.subs({dist.x: value}) * axis.weights[i])
        elif axis.discrete and as_integer(value) is not None:
            ends = ((axis.lower, 1), (axis.upper, -1))
            if all(end is None or balls.sign(value - end) * side >= 0 for end, side in ends):
                found.append(part.kernel.subs({dist.x: value}))
    return total(found)


def neighbours(dist: Univariate, value: Scalar, each_side: int) -> list[Scalar]:
    """A value with the nearest few on either side that may have probability."""
    if points := label_of(value) and dist.points():  # labels have no order but that of their list
        i = points.values.index(value)
        return [*points.values[max(i - each_side, 0) : i + each_side + 1]]
    values, whole = listed(dist), counted(dist)
    i = position(values, value)
    near = values[max(i - each_side, 0) : i + each_side + 1]
    if whole is not None:
        k = balls.floor(value)
        counts = (fmpq(j) for j in range(k - each_side, k + each_side + 1))
        near += (j for j in counts if probability(dist, j).flat.coefficient)
    near = sorted_values([*near, value])
    i = near.index(value)
    return near[max(i - each_side, 0) : i + each_side + 1]


def by_probability(dist: Univariate, peaks: int = 0) -> Iterator[Ranked]:
    """The values from the most probable down, as far as balls tell: see `ranked`."""

    def summed(term: Term) -> Kernel:
        """Where each weight is itself a sum, the probability of the whole range bounds them."""
        if not (term.kernel.costly or mixed_counts.is_mixed(dist)):
            return integrate([term]).kernel
        axis = term.region.axes[dist.x]
        before = ZERO if axis.lower is None else dist.between(None, axis.lower, short=True)
        return dist.between(None, axis.upper) - before

    own = [Univariate(dist.x, (t,)) for t in dist.terms] if mixed_counts.is_mixed(dist) else []
    if own and all(len(one.parts) == 1 for one in own):
        summits = [*map(mixed_counts.summit, own)]
        return ranked([one.parts[0] for one in own], dist.x, summed, peaks, summits)
    return ranked(dist.parts, dist.x, summed, peaks)


def in_exact_order(dist: Univariate, values: list[Scalar]) -> list[list[Scalar]]:
    """Values in groups of equal probability, the most probable group first."""
    groups: dict[int, list[Scalar]] = {}
    for rank, value in zip(ranks([probability(dist, v) for v in values]), values, strict=True):
        groups.setdefault(rank, []).append(value)
    return [sorted_values(groups[rank]) for rank in sorted(groups, reverse=True)]
