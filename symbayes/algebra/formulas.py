"""A kernel's exact value in SymPy, in the form that a person would write."""

from itertools import combinations

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.piecewise import by_cases
from symbayes.exact.factoring import cancel, factor, tidy
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    apply,
    as_integer,
    constant_term,
    from_sympy,
    symbols_of,
    to_sympy,
)


def expression(kernel: Kernel) -> Expr:
    flat = kernel.flat
    if not flat.symbols:
        return tidy(kernel.exact)
    symbolic, constant = flat.split(flat.symbols)
    scale = constant.exact
    powers: dict[Scalar, Scalar] = {}
    turned = []
    for base, e in symbolic.exact_powers():
        n = as_integer(e)
        c, factors = (fmpq(1), {base: 1}) if n is None else factor(base)
        scale *= c ** (n or 1)
        turned += [f for f, k in factors.items() if c < 0 and k == len(factors) == 1]
        for f, k in factors.items():
            powers[f] = powers.get(f, fmpq()) + k * e
    for f in turned:  # x − a stays as it came, and does not become a − x
        if (n := as_integer(powers.get(f))) is not None and -f not in powers:
            powers[-f], scale = powers.pop(f), -scale if n % 2 else scale
    _gather_factorials(powers)
    if isinstance(scale, fmpq) and scale < 0 and (gap := _difference(powers)) is not None:
        powers[-gap], scale = powers.pop(gap), -scale  # 1/(b − a), not −1/(a − b)
    parts = (_base(base) ** to_sympy(e) for base, e in powers.items())
    value = sympy.Mul(tidy(scale), *parts, sympy.exp(tidy(symbolic.exponent)))
    if value.has(sympy.Piecewise) and not (value := by_cases(value)).has(sympy.Piecewise):
        return expression(as_kernel(from_sympy(value)))  # the cases agreed, and it may factorise
    return value.replace(sympy.Mul, _merged_powers)


def _base(base: Scalar) -> Expr:
    return tidy(base) if symbols_of(base) else to_sympy(base)


def _merged_powers(*factors: Expr) -> Expr:
    """b^a · b^(−a − 1) as 1/b, which SymPy leaves apart."""
    exponents: dict[Expr, Expr] = {}
    for base, e in (f.as_base_exp() for f in factors):
        exponents[base] = exponents.get(base, 0) + e
    if len(exponents) == len(factors):
        return sympy.Mul(*factors)
    return sympy.Mul(*(base**e for base, e in exponents.items()))


def _difference(powers: dict[Scalar, Scalar]) -> Poly | None:
    """A factor with terms of both signs, under an odd power."""
    for base, e in powers.items():
        odd = (as_integer(e) or 0) % 2 and -base not in powers
        if odd and isinstance(base, Poly) and len({c > 0 for c in base.terms.values()}) == 2:
            return base
    return None


def _gather_factorials(powers: dict[Scalar, Scalar]) -> None:
    """Write Γ(n + 1) as n!, and n!/(k! (n − k)!) as a binomial coefficient."""
    factorials: dict[Scalar, Scalar] = {}
    for base in list(powers):
        g = base.lone_generator if isinstance(base, Poly) else None
        if isinstance(g, sympy.gamma) and constant_term(a := from_sympy(g.args[0])) == 1:
            factorials[a - 1] = powers.pop(base)
    for k, rest in combinations(sorted(factorials, key=lambda s: len(str(s))), 2):
        if factorials.get(k + rest) == 1 and factorials.get(k) == factorials.get(rest) == -1:
            powers[apply(sympy.binomial, k + rest, k)] = factorials.pop(k + rest)
            del factorials[k], factorials[rest]
    powers.update({apply(sympy.factorial, n): e for n, e in factorials.items()})


def same_formula(a: Kernel, b: Kernel) -> bool:
    """Whether two symbolic kernels reduce to the same thing."""
    return a.flat == b.flat or expression(a) == expression(b) or cancel(a.exact - b.exact) == 0
