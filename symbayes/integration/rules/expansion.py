"""Sums of exponentials, logarithms or long powers are multiplied out and taken term by term."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import (
    ONE,
    Base,
    Kernel,
    Total,
    as_kernel,
    base_symbols,
    power,
    product,
    total,
)
from symbayes.algebra.regions import HALF_LINE, Points
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show, show_value
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, as_integer, variable
from symbayes.integration.rule import MultivariateRule
from symbayes.integration.rules.continuous.logarithms import logarithm
from symbayes.numerics.series.finite import finite_range
from symbayes.runtime.records import record
from symbayes.special.parabolic_cylinder import ParabolicCylinder

_MOST_INTEGRALS = 500  # one for each term of the product
_MOST_UNCOLLECTED = 20 * _MOST_INTEGRALS  # terms, before like ones are added
_SUMMANDS_SHOWN = 6
_MANY_VARIABLES = 4  # finite ones in a sum; fewer are quick to enumerate


@record
class Expansion(MultivariateRule):
    """∫ f (g + h)^n = Σ C(n, k) ∫ f g^k h^(n − k)."""

    term: Term
    parts: tuple[Kernel, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        kernel, variables = term.kernel.flat, term.region.variables
        sums = [b for b, e in kernel.powers.items() if base_symbols(b) & variables and _opens(b, e)]
        # Most rules take a polynomial whole, so it is multiplied out only beside a logarithm.
        others = [base for base in sums if not is_polynomial(base)]
        varying = filter(base_symbols, kernel.powers)
        plain = len(variables) == 1 and all(map(is_polynomial, varying))
        return cls.of(term, kernel, others if others or plain else sums)

    @classmethod
    def of(cls, term: Term, kernel: Kernel, bases: Sequence[Base]) -> Self | None:
        """The term's kernel with the powers of these bases multiplied out, if that is short."""
        sums = {base: (as_integer(kernel.powers[base]) or 0, summands_of(base)) for base in bases}
        if not sums or not all(0 < n < _MOST_INTEGRALS for n, _ in sums.values()):
            return None
        # No terms collect between sums in different symbols.
        apart = {base_symbols(b): n + 1 for b, (n, _) in sums.items() if is_polynomial(b)}
        if math.prod(n for own, n in apart.items() if len(own) == 1) > _MOST_INTEGRALS:
            return None
        if _is_far_too_long([summands for _, summands in sums.values()]):
            return None
        rest = {base: e for base, e in kernel.powers.items() if base not in sums}
        parts = [ONE]
        for n, summands in sums.values():
            if len(parts) * math.comb(n + len(summands) - 1, n) > _MOST_UNCOLLECTED:
                return None
            terms = list(_multinomial(summands, n))
            parts = _collected(a * b for a in parts for b in terms)
            if len(parts) > _MOST_INTEGRALS:
                return None
        outside = Kernel(kernel.coefficient, rest, kernel.exponent)
        return cls(term, tuple(_collected(outside * part for part in parts)))

    @property
    def remainder(self) -> tuple[Term, ...]:
        return tuple(Term(part, self.term.region) for part in self.parts)

    def steps(self) -> Iterator[Step]:
        if len(self.parts) > _SUMMANDS_SHOWN:
            yield step(f"Multiply out the integrand, which gives {len(self.parts)} terms.")
        else:
            yield step(
                "Multiply out the integrand.", show(self.term.kernel), show(total(self.parts))
            )


class Linearity(Expansion):
    """A sum of many finite variables is opened, where it has too many values to tabulate."""

    only_for = "sums"

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        axes = term.region.axes
        if len(axes) < _MANY_VARIABLES or term.region.conditions or keep:
            return None
        finite = {x for x, axis in axes.items() if isinstance(axis, Points) or finite_range(axis)}
        sums = (base for base in term.kernel.powers if isinstance(base, Poly) and base.slopes)
        wide = [base for base in sums if len(base.free_symbols & finite) >= _MANY_VARIABLES]
        return cls.of(term, term.kernel, wide)


@record
class Frullani(MultivariateRule):
    """∫₀^∞ Σ c exp(−bx)/x dx = −Σ c log b, where the c total 0. Each term alone diverges."""

    expansion: Expansion
    rates: tuple[tuple[Scalar, fmpq], ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        (x, axis), *others = term.region.axes.items()
        if others or axis != HALF_LINE or term.symbols != {x} or term.region.conditions:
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


def _is_far_too_long(sums: Sequence[Sequence[Kernel]]) -> bool:
    """Judged by the exponents alone, as the constants of a mixture are slow to multiply out."""
    exponents: set[Scalar] = {fmpq()}
    for summands in sums:
        varying = {part.split(part.symbols)[0].exponent for part in summands}
        exponents = {a + b for a in exponents for b in varying}
        if len(exponents) > _MOST_INTEGRALS:
            return True
    return False


def _opens(base: Base, e: Scalar) -> bool:
    return (as_integer(e) or 0) > 0 and bool(summands_of(base))


def is_polynomial(base: Base) -> bool:
    return isinstance(base, Poly) and all(
        k > 0 and not isinstance(g, Poly) and (g.is_Symbol or not g.free_symbols)
        for monomial in base.terms
        for g, k in monomial
    )


def summands_of(base: Base) -> tuple[Kernel, ...]:
    """The terms of a base that is a sum; none if it is not."""
    if isinstance(base, Total):
        return base.parts
    if isinstance(base, ParabolicCylinder):  # its exact form is slow to write, and holds Φ at best
        return ()
    if isinstance(base, Function) and base.digits() < _MOST_INTEGRALS:
        # A tail of whole shape is a finite sum of powers and exponentials.
        if any(isinstance(s, fmpq) and s.q > 1 for s in base.arguments):
            return ()
        written = base.exact_once
        plain = (sympy.Symbol, sympy.exp)
        if isinstance(written, Poly) and all(isinstance(g, plain) for g in written.generators):
            return summands_of(written)
    if not isinstance(base, Poly) or len(base.terms) == 1:
        return ()
    return tuple(
        product((as_kernel(c), *(power(variable(g), k) for g, k in monomial)))
        for monomial, c in base.terms.items()
    )


def _multinomial(summands: tuple[Kernel, ...], n: int) -> Iterator[Kernel]:
    for chosen in combinations_with_replacement(range(len(summands)), n):
        counts = Counter(chosen)
        ways = math.factorial(n) // math.prod(map(math.factorial, counts.values()))
        yield product(summands[i] ** k for i, k in counts.items()) * ways


def _collected(kernels: Iterator[Kernel]) -> list[Kernel]:
    """Like terms added together, with plain constants multiplied out."""
    sums: dict[tuple[Kernel, object], Kernel] = {}
    for kernel in kernels:
        varying, constant = kernel.split(kernel.symbols)
        key = varying, varying.exponent
        sums[key] = as_kernel(constant.exact + (sums[key].exact if key in sums else 0))
    return [varying * c for (varying, _), c in sums.items() if c.coefficient]
