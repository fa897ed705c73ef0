"""Derivatives of kernels, and the symmetry of a density."""

from collections.abc import Iterator
from contextlib import suppress

import sympy
from flint import arb, fmpq

from symbayes.algebra.cells import factorised
from symbayes.algebra.evaluation import compare
from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import (
    Base,
    Factor,
    Gamma,
    Kernel,
    Total,
    as_kernel,
    base_symbols,
    exponential,
    gamma,
    power,
    total,
)
from symbayes.algebra.regions import Interval, Region
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import derivative, linear, substitute
from symbayes.exact.scalars import HALF, PI, Poly, Scalar, Symbol, add, apply, symbols_of, variable
from symbayes.integration.univariate import Piece, Univariate
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail, NormalCdf

_MOST_ORDER = 12  # of a zero at an end
_MOST_FACTORS = 12  # of a kernel whose slope is put over one denominator


def log_slope_terms(kernel: Kernel, x: Symbol) -> Iterator[Kernel]:
    """Kernels whose sum is the derivative of log(kernel): one for each factor that varies."""
    flat = kernel.flat
    if (slope := derivative(flat.exponent, x)) != 0:
        yield as_kernel(slope)
    for base, e in flat.powers.items():
        if x in base_symbols(base):
            yield (_slope(base, x) * e / base).flat
        if x in symbols_of(e):
            if isinstance(base, Factor):
                raise _no_derivative(x)
            yield as_kernel(apply(sympy.log, base) * derivative(e, x))


def log_slope(kernel: Kernel, x: Symbol) -> Kernel:
    """The derivative of log(kernel)."""
    return total(log_slope_terms(kernel, x))


def slope(kernel: Kernel, x: Symbol) -> Kernel:
    """The derivative of a kernel, by the product rule."""
    return total(term * kernel.flat for term in log_slope_terms(kernel, x))


def _slope(base: Base, x: Symbol) -> Kernel:
    match base:
        case Total(parts):
            return total(slope(part, x) for part in parts)
        case Gamma(argument):
            return gamma(argument) * apply(sympy.digamma, argument) * derivative(argument, x)
        case NormalCdf(z):
            return exponential(-z * z / 2) * power(2 * PI, -HALF) * derivative(z, x)
        case BetaCdf(t, a, b) if x not in symbols_of(a) | symbols_of(b):
            return power(t, a - 1) * power(1 - t, b - 1) / BetaFunction(a, b) * derivative(t, x)
        case GammaCdf(a, t) | GammaTail(a, t) if x not in symbols_of(a):
            density = power(t, a - 1) * exponential(-t) * gamma(a, -1) * derivative(t, x)
            return -density if isinstance(base, GammaTail) else density
        case Factor():
            raise _no_derivative(x)
    return as_kernel(derivative(base, x))


def _no_derivative(x: Symbol) -> UnsolvedError:
    return UnsolvedError(
        f"No formula is known for the slope of the density of {x}, so its peaks cannot be "
        "certified. Use the mean, the median or .interval, which need none."
    )


def plain_log_slope(kernel: Kernel, x: Symbol) -> Scalar | None:
    """The derivative of log(kernel) as a scalar, if the factors that vary are powers of scalars."""
    varying = kernel.flat.split(frozenset({x}))[0]
    if len(varying.powers) > _MOST_FACTORS or any(isinstance(b, Factor) for b in varying.powers):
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


class TaylorModel:
    """A scalar with its derivatives, which bound it closely even where its terms cancel."""

    def __init__(self, s: Scalar, x: Symbol) -> None:
        self.x, self._known = x, [s]

    def _coefficients(self) -> Iterator[Scalar]:
        for k in range(_MOST_ORDER):
            if k == len(self._known):
                self._known.append(derivative(self._known[-1], self.x) / k)
            yield self._known[k]

    def has_no_zero(self, box: arb) -> bool:
        """By Taylor's formula about the middle, with Lagrange's remainder."""
        head, step = arb(), arb(1)
        with suppress(SymbayesError):
            for c in self._coefficients():
                values = head + balls.ball(c, {self.x: box}) * step
                if not values.is_finite() or not values.contains(0):
                    return bool(values.is_finite())
                head += balls.ball(c, {self.x: box.mid()}) * step
                step *= arb(0, box.rad())
                if head.contains(0):
                    break
        return False

    def has_no_zero_beside(self, end: Scalar, box: arb) -> bool:
        """Whether it has none in a box, except perhaps at this end. By Rolle's theorem that holds
        if it is zero at the end, and the same is true of its derivative."""
        with suppress(SymbayesError):
            for c in self._coefficients():
                values = balls.ball(c, {self.x: box})
                if not values.is_finite() or not values.contains(0):
                    return bool(values.is_finite())
                if balls.sign(substitute(c, {self.x: end})):
                    break
        return False


def is_log_concave(kernel: Kernel, x: Symbol) -> bool:
    """Whether it is a beta cdf times other factors that show a strictly concave logarithm."""
    kernel = kernel.flat.split(frozenset({x}))[0]
    return (
        0 < sum(isinstance(base, BetaCdf) for base in kernel.powers) < len(kernel.powers)
        and linear(kernel.exponent, x) is not None
        and all(_is_log_concave(base, e, x) for base, e in kernel.powers.items())
    )


def _is_log_concave(base: Base, e: Scalar, x: Symbol) -> bool:
    """For a positive power of a linear factor, or of a beta cdf with shapes of 1 or more."""
    if isinstance(base, BetaCdf) and all(isinstance(s, fmpq) and s >= 1 for s in (base.a, base.b)):
        base = base.x
    return isinstance(e, fmpq) and e > 0 and isinstance(base, Poly) and linear(base, x) is not None


def centre(dist: Univariate) -> Scalar | None:
    """The point about which a density is symmetric, if its formulas show one."""
    x, pieces = dist.x, dist.pieces
    if dist.discrete or any(not k.closed for p in pieces for k in _varying(p, x)):
        return None
    ends = [end for piece in pieces for end in piece[:2] if end is not None]
    if ends:
        middle = (ends[0] + ends[-1]) / 2
    else:
        peaks = [_only_turn(kernel, x) for kernel in pieces[0].kernels]
        middle = add(peaks) / len(peaks)
    mirrored = (_mirrors(a, b, x, 2 * middle) for a, b in zip(pieces, pieces[::-1], strict=True))
    return middle if all(mirrored) else None


def _varying(piece: Piece, x: Symbol) -> list[Kernel]:
    return [kernel.split(frozenset({x}))[0] for kernel in piece.kernels]


def _only_turn(kernel: Kernel, x: Symbol) -> Scalar:
    """Where a linear factor of the slope vanishes, as a guess at the centre."""
    rate = rational_log_slope(kernel, x)
    factors = factor(rate)[1] if rate is not None else {}
    lines = (linear(f, x) for f, k in factors.items() if k > 0 and x in f.free_symbols)
    return next((cancel(-line[0] / line[1]) for line in lines if line), fmpq())


def _mirrors(piece: Piece, other: Piece, x: Symbol, twice: Scalar) -> bool:
    images = [None if end is None else twice - end for end in (other.upper, other.lower)]
    if images != [piece.lower, piece.upper] or len(piece.kernels) != len(other.kernels):
        return False
    region, left = Region({x: Interval(piece.lower, piece.upper)}), list(piece.kernels)
    for kernel in other.kernels:
        image = factorised(kernel.subs({x: twice - variable(x)}).flat, region)
        match = next((i for i, k in enumerate(left) if _is_one((k / image).flat)), None)
        if match is None:
            return False
        del left[match]
    return True


def _is_one(kernel: Kernel) -> bool:
    try:
        return not kernel.symbols and compare(kernel, 1) == 0
    except UnsolvedError:
        return False
