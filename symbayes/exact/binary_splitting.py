"""Long exact sums and products, by binary splitting so that the time is nearly linear."""

import operator
from collections.abc import Callable, Iterable
from typing import TypeVar

from flint import fmpq, fmpz

T = TypeVar("T")

_LEAF_TERMS = 32  # up to about so many, Python's own integers are quicker than FLINT's


def balanced(combine: Callable[[T, T], T], items: Iterable[T], empty: T) -> T:
    """Fold an associative operation as a balanced tree, keeping the order of the items."""
    stack: list[T] = []
    for count, item in enumerate(items, 1):
        while count % 2 == 0:
            item, count = combine(stack.pop(), item), count // 2
        stack.append(item)
    result = stack.pop() if stack else empty
    while stack:
        result = combine(stack.pop(), result)
    return result


def rising(a: fmpq, n: int) -> fmpq:
    """The rising factorial a(a + 1)···(a + n − 1)."""
    if a.q == 1:
        return fmpq(a.p.rising(n))
    steps = (a.p + k * a.q for k in range(n))
    return fmpq(balanced(operator.mul, steps, fmpz(1)), a.q**n)


def ratio_series(ratios: Callable[[int], tuple[int, int]], count: int) -> tuple[fmpz, fmpz]:
    """1 + r(0) + r(0)r(1) + ··· to `count` terms, as a numerator and denominator, unreduced.

    `ratios(j)` gives the numerator and the denominator of r(j), the ratio of term j + 1 to term j.
    """

    def split(start: int, stop: int, last: bool) -> tuple[fmpz, fmpz, fmpz]:
        if stop - start <= _LEAF_TERMS:
            top, bottom, total = 1, 1, 0
            for p, q in map(ratios, range(start, stop)):
                top *= p
                bottom *= q
                total = total * q + top
            return fmpz(top), fmpz(bottom), fmpz(total)
        middle = (start + stop) // 2
        p1, q1, t1 = split(start, middle, False)
        p2, q2, t2 = split(middle, stop, last)
        return p1 if last else p1 * p2, q1 * q2, t1 * q2 + p1 * t2  # the last product is unused

    if count <= 0:
        return fmpz(0), fmpz(1)
    _, bottom, total = split(0, count - 1, True)
    return bottom + total, bottom
