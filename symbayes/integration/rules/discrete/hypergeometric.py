"""The terms of a sum over whole numbers, read as a polynomial times powers and gamma functions."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra.kernel import (
    ONE,
    Base,
    Factor,
    GammaFunction,
    Kernel,
    base_symbols,
    gamma,
    power,
    product,
)
from symbayes.algebra.regions import Integers
from symbayes.algebra.signs import may_vanish
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.polynomials import collect, linear
from symbayes.exact.scalars import Poly, Scalar, apply, as_integer
from symbayes.integration.rule import Integrand
from symbayes.runtime.records import record

Gammas: TypeAlias = tuple[tuple[Scalar, ...], tuple[Scalar, ...]]
"""The constants in the arguments of the gamma functions above the line, and of those below."""

MAX_SUMMAND_DEGREE = 60  # each power of the polynomial adds a moment, or a zeta function
_MAX_EQUAL_GAMMAS = 2  # no identity has a higher power of one gamma function


@record
class Summand:
    """polynomial(k) × core(k) from k = lower, where the core is

    scale × z^k × Π Γ(a + k) / Π Γ(b + k) × Π Γ(c − k) / Π Γ(d − k).

    `rising` holds the a and the b, and `falling` the c and the d.
    """

    integrand: Integrand
    lower: Scalar
    upper: Scalar | None
    polynomial: Kernel
    core: Kernel
    scale: Kernel
    z: Scalar
    rising: Gammas
    falling: Gammas

    @classmethod
    def of(cls, integrand: Integrand) -> Summand | None:
        axis, k = integrand.axis, integrand.x
        if not isinstance(axis, Integers) or axis.lower is None:
            return None
        flat = integrand.kernel.flat
        inside, scale = flat.split(frozenset({k}))
        rate = linear(inside.exponent, k)
        if rate is None:
            return None
        z = fmpq(1) if rate[1] == 0 else apply(sympy.exp, rate[1])
        polynomial = ONE
        counts: dict[tuple[int, Scalar], int] = {}
        for base, e in inside.powers.items():
            if k not in base_symbols(base):
                line = linear(e, k)
                if line is None or isinstance(base, Factor) or (base == 0 and line[1] != 1):
                    return None
                z *= real_power(base, line[1])
            elif (gammas := _gammas(base, e, integrand)) is not None:
                counts |= {key: counts.get(key, 0) + n for key, n in gammas.items()}
                if isinstance(base, Poly):
                    scale *= power(collect(base, k)[1] * next(iter(gammas))[0], e)
            elif integrand.degree(Kernel(fmpq(1), {base: e})):
                polynomial *= power(base, e)
            else:
                return None
        if integrand.degree(polynomial) > MAX_SUMMAND_DEGREE:
            return None
        if any(abs(n) > _MAX_EQUAL_GAMMAS for n in counts.values()):
            return None
        rising, falling = (_sides(counts, slope) for slope in (1, -1))
        core = flat / polynomial
        found = cls(
            integrand, axis.lower, axis.upper, polynomial, core, scale, cancel(z), rising, falling
        )
        return found if found._is_finite() else None

    def _is_finite(self) -> bool:
        """Whether the gamma functions above the line keep clear of their poles."""
        least = [a + self.lower for a in self.rising[0]]
        if self.upper is not None:
            least += (c - self.upper for c in self.falling[0])
        elif self.falling[0]:
            return False
        return all(self.integrand.sign(s) in (1, None) for s in least)

    @property
    def shape(self) -> tuple[int, ...]:
        """How many there are of a, of b, of c and of d."""
        return tuple(map(len, (*self.rising, *self.falling)))

    def at(self, k: Scalar) -> Kernel:
        """The core at one k."""
        powers = self.core.split(frozenset({self.integrand.x}))[0]
        free = {b: e for b, e in powers.powers.items() if self.integrand.x not in base_symbols(b)}
        gammas = (
            gamma(c + slope * k, side)
            for slope, pair in ((1, self.rising), (-1, self.falling))
            for side, constants in zip((1, -1), pair, strict=True)
            for c in constants
        )
        geometric = Kernel(fmpq(1), free, powers.exponent).subs({self.integrand.x: k})
        return product((self.scale, geometric, *gammas))

    def padded(self, rising: Scalar | None, falling: Scalar | None) -> Summand:
        """The same, with a gamma function that cancels written both above and below the line."""
        pairs = zip((self.rising, self.falling), (rising, falling), strict=True)
        up, down = (((s,), (s,)) if s is not None and g == ((), ()) else g for g, s in pairs)
        return replace(self, rising=up, falling=down)


def _gammas(base: Base, e: Scalar, integrand: Integrand) -> dict[tuple[int, Scalar], int] | None:
    """A factor as powers of Γ(slope·k + constant), where the slope is 1 or −1."""
    n = as_integer(e)
    argument = base.argument if isinstance(base, GammaFunction) else base
    line = linear(argument, integrand.x) if isinstance(argument, Poly) else None
    if n is None or line is None:
        return None
    if isinstance(base, GammaFunction):
        return {(1 if line[1] == 1 else -1, line[0]): n} if line[1] in (1, -1) else None
    slope = integrand.sign(line[1])
    if n > 0 or not slope or may_vanish(line[1], integrand.region):
        return None
    constant = cancel(line[0] / line[1] * slope)
    return {(slope, constant + 1): n, (slope, constant): -n}  # u = Γ(u + 1)/Γ(u)


def _sides(counts: dict[tuple[int, Scalar], int], slope: int) -> Gammas:
    above, below = (
        tuple(c for (s, c), n in counts.items() if s == slope for _ in range(n * side))
        for side in (1, -1)
    )
    return above, below
