"""The values that have probability of their own: their order, and their probabilities."""

from collections.abc import Callable

from flint import fmpq

from symbayes.algebra.kernel import Kernel, total
from symbayes.algebra.regions import Integers, Points
from symbayes.errors import LimitError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, as_integer
from symbayes.integration.marginals import outermost, position, sorted_values
from symbayes.integration.univariate import Univariate

_MOST_BITS = 256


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
            i = position(axis.values, value)
            if axis.values[i : i + 1] == (value,):
                found.append(part.kernel.subs({dist.x: value}) * axis.weights[i])
        elif axis.discrete and as_integer(value) is not None:
            ends = ((axis.lower, 1), (axis.upper, -1))
            if all(end is None or balls.sign(value - end) * side >= 0 for end, side in ends):
                found.append(part.kernel.subs({dist.x: value}))
    return total(found)


def first(holds: Callable[[int], bool], start: int, least: int | None, most: int | None) -> int:
    """The least whole number at which a monotone test holds, or `most` + 1 if there is none.

    Strides double outwards from `start`, so a good guess needs two tests.
    """

    def test(k: int) -> bool:
        if least is not None and k < least:
            return False
        return (most is not None and k > most) or holds(k)

    start = start if least is None else max(start, least)
    start = start if most is None else min(start, most)
    passes = test(start)
    stride = -1 if passes else 1
    while test(start + stride) == passes:
        start, stride = start + stride, stride * 2
        if stride.bit_length() > _MOST_BITS:
            raise LimitError("The answer is a count of over 10^77. Use a continuous distribution.")
    low, high = sorted((start, start + stride))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if test(middle) else (middle, high)
    return high


def neighbours(dist: Univariate, value: Scalar, each_side: int) -> list[Scalar]:
    """A value with the nearest few on either side that may have probability."""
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
