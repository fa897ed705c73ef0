"""Sums of exponentials, logarithms or long powers are multiplied out and taken term by term."""

import math
from collections.abc import Iterator
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import (
    Base,
    Kernel,
    Total,
    as_kernel,
    base_symbols,
    power,
    product,
    total,
)
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.exact.records import record
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, as_integer, variable
from symbayes.integration.continuous.logarithms import logarithm
from symbayes.integration.rule import JointRule
from symbayes.steps.display import show, show_value
from symbayes.steps.posing import show_integral
from symbayes.steps.tree import Step, step

_MOST_TERMS = 500
_MOST_SHOWN = 6


@record
class Expansion(JointRule):
    """∫ f (g + h)^n = Σ C(n, k) ∫ f g^k h^(n − k)."""

    term: Term
    parts: tuple[Kernel, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        kernel = term.kernel.flat
        sums = {
            base: (n, summands)
            for base, e in kernel.powers.items()
            if (n := as_integer(e) or 0) > 0
            and base_symbols(base) & term.region.variables
            and (summands := _summands(base))
        }
        # Most rules take a polynomial whole, so it is multiplied out only beside a logarithm.
        others = {b: s for b, s in sums.items() if not _is_polynomial(b)}
        plain = len(term.region.axes) == 1 and all(map(_is_polynomial, _varying(kernel)))
        sums = others if others or plain else sums
        if not sums or any(n >= _MOST_TERMS for n, _ in sums.values()):
            return None
        rest = {base: e for base, e in kernel.powers.items() if base not in sums}
        parts = [Kernel(kernel.coefficient, rest, kernel.exponent)]
        for n, summands in sums.values():
            if len(parts) * math.comb(n + len(summands) - 1, n) > 20 * _MOST_TERMS:
                return None
            parts = _collected(a * b for a in parts for b in _multinomial(summands, n))
            if len(parts) > _MOST_TERMS:
                return None
        return cls(term, tuple(parts))

    @property
    def remainder(self) -> tuple[Term, ...]:
        return tuple(Term(part, self.term.region) for part in self.parts)

    def steps(self) -> Iterator[Step]:
        if len(self.parts) > _MOST_SHOWN:
            yield step(f"Multiply out the integrand, which gives {len(self.parts)} terms.")
        else:
            yield step(
                "Multiply out the integrand.", show(self.term.kernel), show(total(self.parts))
            )


@record
class Frullani(JointRule):
    """∫₀^∞ Σ c exp(−bx)/x dx = −Σ c log b, where the c total 0. Each term alone diverges."""

    expansion: Expansion
    rates: tuple[tuple[Scalar, fmpq], ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        (x, axis), *others = term.region.axes.items()
        if (
            others
            or axis != Interval(fmpq(), None)
            or term.symbols != {x}
            or term.region.conditions
        ):
            return None
        if term.kernel.powers.get(variable(x)) != -1 or not (found := Expansion.match(term, keep)):
            return None
        rates = []
        for part in found.parts:
            varying, constant = (part * variable(x)).split(frozenset({x}))
            rate = -varying.exponent / variable(x)
            if varying.powers or not isinstance(rate, fmpq) or rate <= 0:
                return None
            rates.append((constant.exact, rate))
        return cls(found, tuple(rates)) if add(c for c, _ in rates) == 0 else None

    @property
    def value(self) -> Kernel:
        return as_kernel(add(-c * logarithm(rate) for c, rate in self.rates))

    def steps(self) -> Iterator[Step]:
        yield from self.expansion.steps()
        reason = (
            "The coefficients total 0, so the poles at 0 cancel. By Frullani's integral, each term "
            "then gives its coefficient times minus the logarithm of its rate."
        )
        yield step(reason, show_integral([self.expansion.term]), show_value(self.value))


def _varying(kernel: Kernel) -> Iterator[Base]:
    return filter(base_symbols, kernel.powers)


def _is_polynomial(base: Base) -> bool:
    return isinstance(base, Poly) and all(
        k > 0 and not isinstance(g, Poly) and (g.is_Symbol or not g.free_symbols)
        for monomial in base.terms
        for g, k in monomial
    )


def _summands(base: Base) -> tuple[Kernel, ...]:
    if isinstance(base, Total):
        return base.parts
    if isinstance(base, Function) and base.digits() < _MOST_TERMS:
        # A tail of whole shape is a finite sum of powers and exponentials.
        written = base.exact_once
        plain = (sympy.Symbol, sympy.exp)
        if isinstance(written, Poly) and all(isinstance(g, plain) for g in written.generators):
            return _summands(written)
    if not isinstance(base, Poly) or len(base.terms) == 1:
        return ()
    return tuple(
        product((as_kernel(c), *(power(variable(g), k) for g, k in monomial)))
        for monomial, c in base.terms.items()
    )


def _multinomial(summands: tuple[Kernel, ...], n: int) -> list[Kernel]:
    first, *others = summands
    if not others or n == 0:
        return [first**n]
    return [
        first**k * rest * math.comb(n, k)
        for k in range(n, -1, -1)
        for rest in _multinomial(tuple(others), n - k)
    ]


def _collected(kernels: Iterator[Kernel]) -> list[Kernel]:
    """Like terms added together, with plain constants multiplied out."""
    sums: dict[tuple[Kernel, object], Kernel] = {}
    for kernel in kernels:
        varying, constant = kernel.split(kernel.symbols)
        key = varying, varying.exponent
        sums[key] = as_kernel(constant.exact + (sums[key].exact if key in sums else 0))
    return [varying * c for (varying, _), c in sums.items() if c.coefficient]
