"""Partial fractions in several variables, for denominators that are linear in one of them."""

import math
from collections import Counter

from flint import fmpq

from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import collect, collect_by, linear, substitute
from symbayes.exact.scalars import Generator, Poly, Scalar, Symbol, add, raised, terms_of

_MOST_POLES = 64


def in_partial_fractions(s: Scalar) -> Scalar:
    """The same scalar, with each sum in a denominator under a numerator that lacks one of its
    variables: g/(1 + g) becomes 1 − 1/(1 + g). What does not go so stays as it is."""
    parts = collect_by(s, lambda g: isinstance(g, Poly))
    s = add(c * math.prod(_split(g, k) for g, k in below) for below, c in parts.items())
    done: list[Scalar] = []
    for _ in range(_MOST_POLES):
        generators = s.generators if isinstance(s, Poly) else ()
        poles = [g for g in generators if isinstance(g, Poly) and g.free_symbols]
        uses = Counter(x for pole in poles for x in pole.free_symbols)
        lines = [
            (pole, x, line)
            for pole in poles
            for x in sorted(pole.free_symbols, key=str)
            if (line := linear(pole, x)) and len(terms_of(line[1])) == 1
        ]
        if not lines:
            break
        # Best is a variable that no other denominator holds, and that the others leave a monomial.
        pole, x, (intercept, slope) = min(lines, key=lambda c: (uses[c[1]], _is_below(s, c[1])))
        powers = collect(s, pole)
        rest = powers.pop(0, fmpq())
        whole = cancel(add(c * raised(pole, k + 1) for k, c in powers.items()))
        if isinstance(whole, Poly) and pole in whole.generators:  # a pole of higher order
            break
        residue = cancel(substitute(whole, {x: -intercept / slope}))
        done.append(residue / pole)
        s = rest + cancel((whole - residue) / pole)
    return add((s, *done))


def _is_below(s: Scalar, x: Symbol) -> bool:
    """Whether x divides every term that has a sum below it, as a shared variance does."""
    terms = [dict(m) for m in terms_of(s) if any(isinstance(g, Poly) for g, _ in m)]
    return all(m.get(x, 0) < 0 for m in terms)


def _split(g: Generator, k: int) -> Scalar:
    assert isinstance(g, Poly)
    constant, factors = factor(g)
    return math.prod((raised(p, j * k) for p, j in factors.items()), start=raised(constant, k))
