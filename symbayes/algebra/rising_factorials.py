"""Gamma functions whose arguments differ by a whole number cancel to linear factors."""

import math
from itertools import permutations

from symbayes.algebra.factors import BetaFunction, Choose, Factorial
from symbayes.algebra.kernel import GammaFunction, Kernel, as_kernel, gamma, product
from symbayes.exact.scalars import as_integer, constant_term

_OF_GAMMAS = (GammaFunction, BetaFunction, Choose, Factorial)


def count_gammas(kernel: Kernel) -> int:
    """How many factors are gamma functions of symbols, or are made of them."""
    return sum(isinstance(b, _OF_GAMMAS) and bool(b.symbols) for b in kernel.powers)


def without_gammas(kernel: Kernel, longest: int, room: float = math.inf) -> Kernel | None:
    """By Γ(a + n)/Γ(a) = a(a + 1)···(a + n − 1). No n is past the `longest`. None if some
    are left, or if the factors would outnumber the `room`."""
    kernel = kernel.flat
    gammas = [b for b in kernel.powers if isinstance(b, GammaFunction) and b.symbols]
    forms = [(b.argument - (c := constant_term(b.argument)), c, b) for b in gammas]
    pairs = ((d - c, a, b) for (y, c, a), (z, d, b) in permutations(forms, 2) if y == z)
    gaps = [(int(gap), a, b) for gap, a, b in pairs if 0 < gap <= longest and gap.q == 1]
    for n, low, high in sorted(gaps, key=lambda gap: -gap[0]):  # each goes down to the lowest
        if (e := as_integer(kernel.powers.get(high))) is None:
            continue
        if (room := room - n * abs(e)) < 0:
            return None
        rising = product(as_kernel(low.argument + i) for i in range(n))
        kernel *= (rising * gamma(low.argument) / gamma(high.argument)) ** e
    return None if count_gammas(kernel) else kernel
