"""Exact products of gamma functions, arranged so that no more is computed than survives."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import sympy
from flint import fmpq, fmpz

from symbayes.exact.binary_splitting import rising
from symbayes.exact.scalars import HALF, PI, Scalar, constant_term, digits_of, to_sympy, variable

_SYMBOLIC_RUN = 12  # Γ(a + n)/Γ(a) is written out as a product up to this n


class LazyPower(NamedTuple):
    """One factor, `compute()`^`exponent`, of about `digits` digits before it is raised."""

    compute: Callable[[], Scalar]
    digits: float
    exponent: Scalar


def known_power(base: Scalar, exponent: Scalar) -> LazyPower:
    return LazyPower(partial(_same, base), digits_of(base), exponent)


def _same(s: Scalar) -> Scalar:
    return s


def gamma_product(powers: Iterable[tuple[Scalar, int]]) -> Iterator[LazyPower]:
    """The factors of Π Γ(a)^k. Arguments that differ by whole numbers cancel against each other."""
    factorials: dict[int, int] = defaultdict(int)
    classes: dict[Scalar, dict[int, int]] = {}
    for a, k in powers:
        shift = int(constant_term(a).floor())
        fraction = a - shift
        if not fraction:
            factorials[shift - 1] += k
        elif fraction == HALF and shift >= 0:  # Legendre's duplication formula
            factorials[2 * shift] += k
            factorials[shift] -= k
            yield known_power(fmpq(2), fmpq(-2 * shift * k))
            yield known_power(PI, fmpq(k, 2))
        else:
            classes.setdefault(fraction, {})[shift] = k
    yield from _factorials({n: k for n, k in factorials.items() if k and n > 1})
    for fraction, shifts in classes.items():
        if isinstance(fraction, fmpq):
            yield from _fractional(fraction, shifts)
        else:
            yield from _symbolic(fraction, shifts)


def _rising(a: fmpq, n: int, k: int) -> LazyPower:
    """(a(a + 1)···(a + n − 1))^k."""
    return LazyPower(partial(rising, a, n), n * digits_of(abs(a) + n), fmpq(k))


def _factorials(powers: dict[int, int]) -> Iterator[LazyPower]:
    # Near neighbours above and below the line leave a short run of integers.
    order = sorted(powers)
    pairs = [(b - a, a, b) for i, a in enumerate(order) for b in order[i + 1 : i + 5]]
    for gap, a, b in sorted([pair for pair in pairs if pair[0] * pair[2].bit_length() < pair[1]]):
        if powers[a] * powers[b] < 0:
            k = min(powers[a], powers[b], key=abs)
            k = k if k * powers[b] > 0 else -k
            powers[a], powers[b] = powers[a] + k, powers[b] - k
            yield _rising(fmpq(a + 1), gap, k)
    # The rest merge by m! n! = (m + n)!/C(m + n, m), as a binomial is far shorter than a factorial.
    totals = {1: 0, -1: 0}
    for n in order:
        side, times = (1 if powers[n] > 0 else -1), abs(powers[n])
        if times > 2:
            yield _rising(fmpq(1), n, powers[n])
            continue
        for _ in range(times):
            if m := totals[side]:
                digits = m * math.log10(1 + n / m) + n * math.log10(1 + m / n)
                yield LazyPower(partial(_binomial, m + n, n), digits, fmpq(-side))
            totals[side] += n
    low, high = sorted(totals.values())
    if high > low:
        yield _rising(fmpq(low + 1), high - low, 1 if totals[1] == high else -1)


def _binomial(n: int, k: int) -> fmpq:
    return fmpq(fmpz.bin_uiui(n, k))


def _gamma(a: Scalar, k: int) -> LazyPower:
    return known_power(variable(sympy.gamma(to_sympy(a), evaluate=False)), fmpq(k))


def _fractional(fraction: fmpq, shifts: dict[int, int]) -> Iterator[LazyPower]:
    order, k = sorted(shifts, reverse=True), 0
    for upper, lower in zip(order, [*order[1:], None], strict=True):
        k += shifts[upper]
        if k and lower is not None:
            yield _rising(fraction + lower, upper - lower, k)
    if k:
        # One base for each class, so that sums of such products collect.
        lowest = order[-1]
        yield _rising(fraction + min(lowest, 0), abs(lowest), k if lowest > 0 else -k)
        yield known_power(PI, fmpq(k, 2)) if fraction == HALF else _gamma(fraction, k)


def _symbolic(fraction: Scalar, shifts: dict[int, int]) -> Iterator[LazyPower]:
    order, k = sorted(shifts, reverse=True), 0
    for upper, lower in zip(order, [*order[1:], None], strict=True):
        k += shifts[upper]
        if k and lower is not None and upper - lower <= _SYMBOLIC_RUN:
            yield from (known_power(fraction + j, fmpq(k)) for j in range(lower, upper))
        elif k:
            yield _gamma(fraction + upper, k)
            k = 0
