"""Hypergeometric functions in mpmath's numbers. Its own ₂F₁ crawls at large parameters."""

from typing import Any

_LARGE, _MOST_TERMS = 30, 20_000


def hypergeometric(mp: Any, p: int, *arguments: Any) -> Any:
    """Of p upper parameters. Large positive ones are summed directly, in Euler's form if that has
    the smaller terms."""
    *parameters, z = map(mp.mpf, arguments)
    upper, lower, scale = parameters[:p], parameters[p:], 1
    if p > len(lower) and z > 1 and not any(map(mp.isnpint, upper)):
        raise ValueError("a hypergeometric function is not real beyond 1")
    if min(parameters) > 0 and max(parameters) > _LARGE and p == 2 == len(lower) + 1 and 0 < z < 1:
        (a, b), (c,) = upper, lower
        if max(a, b) < c < a + b:
            scale, a, b = (1 - z) ** (c - a - b), c - a, c - b
        term = found = mp.one
        for k in range(_MOST_TERMS):
            term *= (a + k) * (b + k) * z / ((c + k) * (k + 1))
            found += term
            if term * (k + 1) < mp.eps * found:
                return scale * found
    return mp.hyper(upper, lower, z)
