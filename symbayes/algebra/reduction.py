"""A formula in which roots, powers, exponentials and gamma functions have cancelled.

Each is written in a few canonical generators, as (u/v)^(3/2) = u √u / (v √v), b^(a + 1) = b·bᵃ and
Γ(a + 2) = (a + 1) a Γ(a) are. Polynomial arithmetic and factorisation then do the cancelling.
"""

import math

import sympy
from flint import fmpq

from symbayes.algebra.inequalities import NEGATIVE, NOT_NEGATIVE, POSITIVE, Facts, Sign, every
from symbayes.algebra.kernel import Factor, Kernel, exponential, power, product
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, factor, real_power, tidy
from symbayes.exact.polynomials import has_sum_below
from symbayes.exact.scalars import (
    UNIT,
    Expr,
    Poly,
    Scalar,
    add,
    apply,
    as_integer,
    constant_term,
    digits_of,
    from_sympy,
    from_terms,
    raised,
    terms_of,
    to_sympy,
    variable,
)

_MOST_EXPANDED = 12  # whole multiples and shifts that are multiplied out, to cancel
_E = variable(sympy.E)


def reduced(formula: Expr, facts: Facts) -> Kernel:
    """A formula without cases as a product of irreducible factors, equal where it is real."""
    formula = formula.replace(sympy.factorial, lambda n: sympy.gamma(n + 1))
    roots = (p for p in formula.atoms(sympy.Pow) if p.exp.is_Rational and p.exp.q > 1)
    real = every(
        Sign(from_sympy(p.base), NOT_NEGATIVE) for p in sympy.ordered(roots) if p.free_symbols
    )
    found = _Canonicaliser(formula, facts.given(facts.simplified(real))).kernel(formula, fmpq(1))
    powers = (power(base, cancel(e)) for base, e in found.powers.items())
    return product(powers) * exponential(found.exponent) * found.coefficient


class _Canonicaliser:
    def __init__(self, formula: Expr, facts: Facts) -> None:
        self.facts = facts
        self.gammas = [from_sympy(g.args[0]) for g in formula.atoms(sympy.gamma)]

    def kernel(self, expr: Expr, e: Scalar) -> Kernel:
        """expr^e."""
        if expr.is_Mul and as_integer(e) is not None:
            return product(self.kernel(part, e) for part in expr.args)
        if self._opens(expr, e):
            base, inner = expr.as_base_exp()
            e = cancel(e * self.scalar(inner))
            return exponential(e) if base is sympy.E else self.kernel(base, e)
        if expr.is_number:
            return power(from_sympy(expr), e)
        scale, powers = factor(self.scalar(expr))
        parts: list[Kernel] = []
        unknown: dict[Poly, int] = {}
        for f, k in powers.items():
            signs = self.facts.signs(f)
            if signs & NEGATIVE and signs & POSITIVE and as_integer(e) is None:
                unknown[f] = k
                continue
            mostly_minus = sum(map(balls.sign, f.terms.values())) < 0
            if signs & NEGATIVE and (not signs & POSITIVE or mostly_minus):
                f, scale = -f, scale * (-1) ** (k % 2)
            opens = f.lone_generator is not None and self._opens(f.lone_generator, k * e)
            parts.append(self.kernel(f.lone_generator, k * e) if opens else power(f, k * e))
        parts += (power(f * f, k * e / 2) for f, k in unknown.items() if k % 2 == 0)
        if odd := {f: k for f, k in unknown.items() if k % 2}:
            # The base is not negative, so the factors of unknown sign have that of the rest.
            shared = next(iter(odd.values())) if len(odd) == 1 else 1
            rest = math.prod((raised(f, k // shared) for f, k in odd.items()), start=fmpq(1))
            parts.append(power(rest * balls.sign(scale), shared * e))
            scale = abs(scale)
        return product((power(scale, e), *parts))

    def _opens(self, expr: Expr, e: Scalar) -> bool:
        """Whether expr is a power bᵏ for which (bᵏ)^e is b^(ke)."""
        if isinstance(expr, sympy.exp) or not expr.is_Pow or expr.is_number:
            return isinstance(expr, sympy.exp)
        return as_integer(e) is not None or not self.facts.signs(self.scalar(expr.base)) & NEGATIVE

    def scalar(self, expr: Expr) -> Scalar:
        if expr.is_Symbol or (expr.is_number and not expr.has(sympy.exp)):
            return from_sympy(expr)
        if expr.is_Add:
            parts = [self.kernel(part, fmpq(1)) for part in expr.args]
            # Fractions have no canonical terms, so such exponents are measured from one of them.
            rates = [part.exponent for part in parts]
            origin = min(rates, key=digits_of) if any(map(has_sum_below, rates)) else fmpq()
            rest = add(_multiplied_out(part * exponential(-origin)) for part in parts)
            return rest * _power(_E, origin)
        if expr.is_Mul or self._opens(expr, fmpq(1)):
            return _multiplied_out(self.kernel(expr, fmpq(1)))
        if isinstance(expr, sympy.gamma):
            a = from_sympy(expr.args[0])
            gaps = (n for other in self.gammas if (n := as_integer(a - other)) is not None)
            n = max((n for n in gaps if n <= _MOST_EXPANDED), default=0)
            return math.prod((a - 1 - j for j in range(n)), start=apply(sympy.gamma, a - n))
        return from_sympy(expr)


def _multiplied_out(kernel: Kernel) -> Scalar:
    powers = [(b, e) for b, e in kernel.powers.items() if not isinstance(b, Factor)]
    parts = (_power(base, e) for base, e in (*powers, (_E, kernel.exponent)))
    return math.prod(parts, start=kernel.coefficient)


def _power(base: Scalar, e: Scalar) -> Scalar:
    """base^e, with a generator for the root and one for each symbolic term of the exponent."""
    if isinstance(base, fmpq) and 0 < base < 1:
        base, e = 1 / base, -e
    if has_sum_below(e := cancel(e)):
        c = factor(e)[0]
        return raised(from_sympy(to_sympy(base) ** tidy(e * balls.sign(c))), balls.sign(c))
    c = constant_term(e)
    n = int(c.floor())
    found = apply(sympy.exp, c) if base == _E else raised(base, n) * real_power(base, c - n)
    for monomial, c in terms_of(e).items():
        if monomial != UNIT:
            k = int(c.p) if abs(c.p) <= _MOST_EXPANDED else balls.sign(c)
            found *= raised(apply(sympy.Pow, base, from_terms({monomial: c / k})), k)
    return found
