"""Kernels whose antiderivative has an inverse in closed form, as in a table of quantiles."""

from collections.abc import Callable
from typing import NamedTuple

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import Kernel, exponential, power
from symbayes.algebra.regions import Region
from symbayes.algebra.signs import sign_on
from symbayes.exact.factoring import cancel, real_power, tidy
from symbayes.exact.polynomials import coefficients, linear, substitute
from symbayes.exact.scalars import (
    HALF,
    PI,
    Expr,
    Poly,
    Scalar,
    Symbol,
    apply,
    from_sympy,
    symbols_of,
    to_sympy,
    variable,
)

_0, _1 = fmpq(0), fmpq(1)
_LONGEST = 200  # digits of a power at an end of the range


class Antiderivative(NamedTuple):
    """A function G whose derivative is a constant times the kernel, and the inverse of G.

    `at` gives None where the value is too long to be of use. `limits` are those at −∞ and ∞.
    """

    at: Callable[[Scalar], Scalar | None]
    inverse: Callable[[Scalar], Scalar]
    limits: tuple[Scalar, Scalar] = (_0, _0)


class Span(NamedTuple):
    """The factors that hold x, on a range whose ends may hold the symbols of `region`."""

    kernel: Kernel
    x: Symbol
    lower: Scalar | None
    upper: Scalar | None
    region: Region


class Inversion(NamedTuple):
    """The value at which `formula`, the antiderivative in x, equals `target`."""

    value: Scalar
    formula: Scalar | None
    ends: tuple[Scalar, Scalar]
    target: Scalar


def invert(span: Span, share: Scalar) -> Inversion | None:
    """The point with this share of the span's area to its left, if it has a closed form."""
    if any(
        not isinstance(b, Poly) or span.x in symbols_of(e) for b, e in span.kernel.powers.items()
    ):
        return None
    forms = (form(span) for form in (_power, _exponential, _normal, _cauchy, _logistic, _arcsine))
    found = next(filter(None, forms), None)
    if found is None:
        return None
    ends = zip((span.lower, span.upper), found.limits, strict=True)
    start, stop = (limit if end is None else found.at(end) for end, limit in ends)
    if start is None or stop is None:
        return None
    target = cancel(start + share * (stop - start))
    return Inversion(
        cancel(found.inverse(target)), found.at(variable(span.x)), (start, stop), target
    )


def _raised(base: Scalar, e: Scalar) -> Scalar | None:
    return _0 if base == 0 else short_value(power(base, e), _LONGEST)


def _power(span: Span) -> Antiderivative | None:
    """(a + bx)^p: uniform, triangular, power and Pareto densities."""
    powers = span.kernel.powers or {variable(span.x): _0}
    if span.kernel.exponent != 0 or len(powers) > 1:
        return None
    ((base, p),) = powers.items()
    if not isinstance(base, Poly) or (line := linear(base, span.x)) is None:
        return None
    a, b = line
    if p == 0:
        return Antiderivative(lambda t: t, lambda g: g)
    if not symbols_of(p) and not symbols_of(a + b) and sign_on(base, span.region) != 1:
        return None
    if p == -1:
        return Antiderivative(
            lambda t: apply(sympy.log, a + b * t), lambda g: (apply(sympy.exp, g) - a) / b
        )
    return Antiderivative(
        lambda t: _raised(cancel(a + b * t), p + 1),
        lambda g: (real_power(g, cancel(1 / (p + 1))) - a) / b,
    )


def _exponential(span: Span) -> Antiderivative | None:
    """x^(m − 1) exp(k x^m): exponential, Laplace and Weibull densities."""
    x, powers = variable(span.x), coefficients(span.kernel.exponent, span.x)
    if powers is None or len(powers) != 1:
        return None
    ((m, k),) = powers.items()
    if span.kernel.powers != power(x, m - 1).powers or (m != 1 and sign_on(x, span.region) != 1):
        return None
    # Measured from an end, the formula holds no exponential that only cancels.
    origin = next((end for end in (span.lower, span.upper) if end is not None and m == 1), _0)

    def at(t: Scalar) -> Scalar:
        return _0 if m < 0 and t == 0 else exponential(k * (t - origin) ** m).exact

    return Antiderivative(
        at,
        lambda g: origin + real_power(cancel(_log(g) / k), fmpq(1, m)),
        (_0, _1 if m < 0 else _0),
    )


def _log(s: Scalar) -> Scalar:
    if isinstance(s, fmpq) and s < 1:
        return -apply(sympy.log, 1 / s)
    return apply(sympy.log, s)


def completed_square(s: Scalar, x: Symbol) -> tuple[Scalar, Scalar, Scalar] | None:
    """(a, m, c), if the scalar is a (x − m)² + c."""
    powers = coefficients(s, x)
    if powers is None or 2 not in powers or not powers.keys() <= {0, 1, 2}:
        return None
    a, m = powers[2], cancel(-powers.get(1, _0) / (2 * powers[2]))
    return a, m, cancel(powers.get(0, _0) - a * m * m)


def written(span: Span) -> Kernel:
    """The span's kernel, with a square in its exponent completed."""
    square = completed_square(span.kernel.exponent, span.x)
    return span.kernel if square is None else span.kernel * exponential(-square[2])


def _root(s: Scalar, region: Region) -> Scalar:
    """The square root, with √(s²) = s for symbols that are known to be positive."""
    known = (y for y in symbols_of(s) if sign_on(variable(y), region) == 1)
    stand_ins = {y: sympy.Dummy(positive=True) for y in known}
    root: Expr = (
        sympy.sqrt(tidy(s).xreplace(stand_ins)) if stand_ins else to_sympy(real_power(s, HALF))
    )
    return from_sympy(root.xreplace({new: old for old, new in stand_ins.items()}))


def _normal(span: Span) -> Antiderivative | None:
    """exp(−(x − m)²/w²), by the tail on the side where the range lies, which does not cancel."""
    square = completed_square(span.kernel.exponent, span.x)
    if span.kernel.powers or square is None or sign_on(square[0], span.region) == 1:
        return None
    m, w = square[1], _root(cancel(-1 / square[0]), span.region)
    if span.lower is None and span.upper is None:
        return Antiderivative(
            lambda t: apply(sympy.erf, (t - m) / w), lambda g: m + w * _erfinv(g), (-_1, _1)
        )
    side = -1 if span.upper is not None and sign_on(m - span.upper, span.region) == 1 else 1
    return Antiderivative(
        lambda t: apply(sympy.erfc, (t - m) * side / w),
        lambda g: (
            m + w * side * variable(sympy.erfcinv(to_sympy(g), evaluate=False))
            if not isinstance(g, fmpq)
            else m + w * side * _erfinv(1 - g)
        ),
        (_1 + side, _1 - side),
    )


def _erfinv(g: Scalar) -> Scalar:
    if not isinstance(g, fmpq):
        return apply(sympy.erfinv, g)
    if g < 0:
        return -_erfinv(-g)
    return apply(sympy.erfinv, g) if 1 - g > fmpq(1, 10**6) else apply(sympy.erfcinv, 1 - g)


def _cauchy(span: Span) -> Antiderivative | None:
    """1 / ((x − m)² + w²)."""
    powers = span.kernel.powers
    if span.kernel.exponent != 0 or list(powers.values()) != [-1]:
        return None
    (base,) = powers
    square = completed_square(base, span.x) if isinstance(base, Poly) else None
    if square is None or sign_on(ratio := cancel(square[2] / square[0]), span.region) != 1:
        return None
    m, w = square[1], _root(ratio, span.region)
    return Antiderivative(
        lambda t: apply(sympy.atan, (t - m) / w), lambda g: m + w * _tan(g), (-PI / 2, PI / 2)
    )


def _tan(angle: Scalar) -> Scalar:
    """SymPy writes tan(19π/40) in nested square roots, which no table does."""
    turn = angle / PI
    simple = isinstance(turn, fmpq) and turn.q <= 6 and turn.q != 5
    return from_sympy(sympy.tan(to_sympy(angle), evaluate=simple or not isinstance(turn, fmpq)))


def _logistic(span: Span) -> Antiderivative | None:
    """e^u / (1 + e^u)², with u linear in x."""
    powers, x = span.kernel.powers, span.x
    if list(powers.values()) != [-2]:
        return None
    (base,) = powers
    grown = base - 1 if isinstance(base, Poly) else None
    inner = power(grown, 1) if isinstance(grown, Poly) and len(grown.terms) == 1 else None
    if inner is None or inner.powers or inner.coefficient != 1:
        return None
    line, outer = linear(inner.exponent, x), linear(span.kernel.exponent, x)
    side = line and sign_on(line[1], span.region)
    if line is None or outer is None or outer[1] != line[1] or not side:
        return None
    return Antiderivative(
        lambda t: 1 / (1 + apply(sympy.exp, substitute(inner.exponent, {x: t}))),
        lambda g: (_log(cancel(1 / g - 1)) - line[0]) / line[1],
        (_1, _0) if side > 0 else (_0, _1),
    )


def _arcsine(span: Span) -> Antiderivative | None:
    """1 / √(x (1 − x)), Jeffreys' prior for a proportion."""
    x = variable(span.x)
    if span.kernel != power(x, -HALF) * power(1 - x, -HALF):
        return None
    return Antiderivative(
        lambda t: apply(sympy.asin, real_power(t, HALF)),
        lambda g: from_sympy(sympy.sin(to_sympy(g), evaluate=g in (PI / 3, PI / 4, PI / 6))) ** 2,
    )
