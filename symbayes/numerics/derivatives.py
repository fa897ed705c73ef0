"""Derivatives of kernels in one symbol, as kernels."""

from collections.abc import Iterator

import sympy

from symbayes.algebra.kernel import (
    Base,
    Factor,
    Kernel,
    Total,
    as_kernel,
    base_symbols,
    power,
    product,
    total,
)
from symbayes.algebra.rising_factorials import without_gammas
from symbayes.errors import UnsolvedError
from symbayes.exact.factoring import as_fraction
from symbayes.exact.polynomials import derivative
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    symbols_of,
    terms_of,
)

_LONG_DENOMINATOR = 8  # polynomials
_LONGEST_RISE = 200  # of a rising factorial, whose factors each add a fraction to a slope
_MOST_SLOPE_FACTORS = 12  # of a kernel whose slope is put over one denominator


def log_slope_terms(kernel: Kernel, x: Symbol) -> Iterator[Kernel]:
    """Kernels whose sum is the derivative of log(kernel): one for each factor that varies."""
    flat = kernel.flat
    if (slope := derivative(flat.exponent, x)) != 0:
        yield _over_one_denominator(slope)
    for base, e in flat.powers.items():
        if x in base_symbols(base):
            yield (_slope(base, x) * e / base).flat
        if x in symbols_of(e):
            if isinstance(base, Factor):
                raise _no_derivative(x)
            yield as_kernel(apply(sympy.log, base) * derivative(e, x))


def _over_one_denominator(s: Scalar) -> Kernel:
    """A long denominator is taken out, so that it is evaluated once and not for each term."""
    if not _has_long_fraction(s):
        return as_kernel(s)
    scale, powers = as_fraction(s)
    return product(power(f, k) for f, k in powers.items()) * scale


def _has_long_fraction(s: Scalar) -> bool:
    """Whether a term has many polynomials below the line, which balls on a box cannot bound."""
    counts = (sum(isinstance(g, Poly) for g, _ in monomial) for monomial in terms_of(s))
    return any(count > _LONG_DENOMINATOR for count in counts)


def log_slope(kernel: Kernel, x: Symbol) -> Kernel:
    """The derivative of log(kernel)."""
    return total(log_slope_terms(kernel, x))


def slope(kernel: Kernel, x: Symbol) -> Kernel:
    """The derivative of a kernel, by the product rule."""
    return total(term * kernel.flat for term in log_slope_terms(kernel, x))


def _slope(base: Base, x: Symbol) -> Kernel:
    if isinstance(base, Total):
        return total(slope(part, x) for part in base.parts)
    if not isinstance(base, Factor):
        return as_kernel(derivative(base, x))
    if (found := base.derivative(x)) is None:
        raise _no_derivative(x)
    return found


def _no_derivative(x: Symbol) -> UnsolvedError:
    return UnsolvedError(
        f"No formula is known for the slope of the density of {x}, so its peaks cannot be "
        "certified. Use the mean, the median or .interval, which need none."
    )


def plain_log_slope(kernel: Kernel, x: Symbol) -> Scalar | None:
    """The derivative of log(kernel) as a scalar, if the factors that vary are powers of scalars."""
    varying = kernel.flat.split(frozenset({x}))[0]
    many = len(varying.powers) > _MOST_SLOPE_FACTORS and not _has_long_fraction(varying.exponent)
    if many or any(isinstance(b, Factor) for b in varying.powers):
        return None
    return add(term.exact for term in log_slope_terms(varying, x))


def elementary_log_slope(kernel: Kernel, x: Symbol) -> Scalar | None:
    """The same however long it is, and also where gamma functions cancel to linear factors."""
    varying = without_gammas(kernel.flat.split(frozenset({x}))[0], _LONGEST_RISE)
    if varying is None or any(isinstance(b, Factor) for b in varying.powers):
        return None
    return add(term.exact for term in log_slope_terms(varying, x))


def rational_log_slope(kernel: Kernel, x: Symbol) -> Scalar | None:
    """The same, if it is a ratio of polynomials in x."""
    rate = plain_log_slope(kernel, x)
    return rate if rate is not None and _is_rational(rate, x) else None


def _is_rational(s: Scalar, x: Symbol) -> bool:
    generators = s.generators if isinstance(s, Poly) else ()
    others = (g for g in generators if x in g.free_symbols and g != x)
    return all(isinstance(g, Poly) and _is_rational(g, x) for g in others)
