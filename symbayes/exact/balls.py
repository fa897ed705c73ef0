"""Arb balls: rigorous enclosures of scalars. This module alone sets FLINT's precision."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias, overload

import sympy
from flint import acb, arb, ctx, fmpq, fmpq_poly

from symbayes.errors import InputTypeError, UnsolvedError
from symbayes.exact.factoring import cancel, real_root_balls
from symbayes.exact.functions import sympy_name, unknown_function
from symbayes.exact.scalars import (
    Generator,
    Poly,
    Scalar,
    Symbol,
    digits_of,
    raised_rational,
    to_sympy,
)

Ball: TypeAlias = arb | acb
"""An `arb`, or an `acb` wherever a symbol was given a complex ball."""

Point: TypeAlias = Mapping[Symbol, Ball]
RealPoint: TypeAlias = Mapping[Symbol, arb]
NOWHERE: RealPoint = {}


_LOCK = threading.RLock()
_NARROW = 40  # bits of a ball on which a Taylor series falls quickly
_MOST_ORDER = 64


@contextmanager
def working(bits: int) -> Iterator[None]:
    """Work at this precision. FLINT shares its precision between threads, hence the lock."""
    with _LOCK:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        except GeneratorExit:  # an interrupt left it open, and an outer block may have ended since
            before = before if ctx.prec == bits else ctx.prec
            raise
        finally:
            ctx.prec = before


def precision() -> int:
    """The bits of the enclosing `working` block."""
    return int(ctx.prec)


@overload
def power(base: arb, exponent: arb) -> arb: ...
@overload
def power(base: Ball, exponent: Ball) -> Ball: ...
def power(base: Ball, exponent: Ball) -> Ball:
    """A real power. A complex ball that touches the branch cut gives NaN, never a wrong ball."""
    if isinstance(base, acb) or isinstance(exponent, acb):
        return acb(base).pow(exponent, analytic=True)
    if base.contains(0) and exponent > 0:
        return base if base.is_zero() else arb(0).union(base.abs_upper() ** exponent)
    return base**exponent


@overload
def whole_power(base: arb, n: int) -> arb: ...
@overload
def whole_power(base: Ball, n: int) -> Ball: ...
def whole_power(base: Ball, n: int) -> Ball:
    """An integer power, which Arb leaves undefined on a real ball around zero."""
    if n > 0 and isinstance(base, arb) and base.contains(0):
        top = base.abs_upper() ** n
        return top.union(-top if n % 2 else 0)
    return base**n


@overload
def log(x: arb) -> arb: ...
@overload
def log(x: Ball) -> Ball: ...
def log(x: Ball) -> Ball:
    return x.log(analytic=True) if isinstance(x, acb) else x.log()


def integral(f: Callable[[acb], Ball], start: Ball, stop: Ball, **options: Any) -> arb:
    """Arb's integral of a real function, which must give NaN wherever it may not be analytic."""
    # FLINT's own threads would call f, and crash. Each of Python's threads has its own count.
    if (threads := ctx.threads) > 1:
        ctx.threads = 1
    try:
        return acb.integral(lambda z, _: acb(f(z)), start, stop, **options).real
    except SystemError as error:  # how FLINT passes on what its callback raised, such as Ctrl-C
        cause: BaseException = error
        while isinstance(cause, SystemError) and cause.__cause__:
            cause = cause.__cause__
        raise cause from None
    finally:
        if threads > 1:
            ctx.threads = threads


def _real_only(name: str, analytic: Callable[[Ball], bool]) -> Callable[..., Ball]:
    """A function with branch cuts in its last argument, which is evaluated on complex balls only
    where it is `analytic` in that one."""

    def value(*arguments: Ball) -> Ball:
        real = all(isinstance(z, arb) for z in arguments)
        *others, x = arguments if real else map(acb, arguments)
        return getattr(x, name)(*others) if real or analytic(x) else acb("nan")

    return value


def _right_half(z: Ball) -> bool:
    return bool(z.real > 0)


def _method(name: str) -> Callable[[Ball], Ball]:
    return lambda x: getattr(x, name)()


def _erfc(x: Ball) -> Ball:
    """From the ends of a real ball, as Arb's own bound on a radius swamps a far tail."""
    far = isinstance(x, arb) and x > 100
    return x.lower().erfc().union(x.upper().erfc()) if far else x.erfc()


def _polygamma(n: arb, x: Ball) -> Ball:
    value = acb(x).polygamma(n)
    return value.real if isinstance(x, arb) else value


def _zeta(s: Ball, a: Ball = 1) -> Ball:
    if isinstance(s + a, arb):
        return s.zeta(a)
    return acb(s).zeta(a) if _right_half(a) else acb("nan")


def _beta_between(a: Ball, b: Ball, x: Ball, y: Ball) -> Ball:
    if isinstance(a + b + x + y, acb):
        if not all(z == 0 or 0 < z.real < 1 for z in (x, y)):
            return acb("nan")
        x, y = acb(x), acb(y)
    return y.beta_lower(a, b, regularized=True) - x.beta_lower(a, b, regularized=True)


_MEROMORPHIC = "exp sin cos tan cot sec csc sinh cosh tanh coth sech sinc erf gamma"
_FUNCTIONS: dict[str, Callable[..., Ball]] = {
    **{name: _method(name) for name in _MEROMORPHIC.split()},
    "log": log,
    "erfc": _erfc,
    "atan": _real_only("atan", lambda z: not z.real.contains(0) or abs(z.imag) < 1),
    "asinh": _real_only("asinh", lambda z: not z.real.contains(0) or abs(z.imag) < 1),
    "asin": _real_only("asin", lambda z: abs(z.real) < 1),
    "acos": _real_only("acos", lambda z: abs(z.real) < 1),
    "atanh": _real_only("atanh", lambda z: abs(z.real) < 1),
    "loggamma": _real_only("lgamma", _right_half),
    "erfinv": _real_only("erfinv", lambda z: False),
    "erfcinv": _real_only("erfcinv", lambda z: False),
    "Abs": lambda x: x.real_abs(analytic=True) if isinstance(x, acb) else abs(x),
    "factorial": lambda x: (x + 1).gamma(),
    "binomial": lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
    "beta": lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
    "polygamma": lambda n, x: x.digamma() if n == 0 else _polygamma(n, x),
    "zeta": _zeta,
    "uppergamma": _real_only("gamma_upper", _right_half),
    "lowergamma": _real_only("gamma_lower", _right_half),
    "betainc_regularized": _beta_between,
    "Si": _method("si"),
    "Ci": _real_only("ci", _right_half),
    "Ei": _real_only("ei", lambda z: not z.real.contains(0)),
    "erfi": _method("erfi"),
    "acosh": _real_only("acosh", lambda z: z.real > 1),
    "fresnels": _method("fresnel_s"),
    "fresnelc": _method("fresnel_c"),
    "besseli": _real_only("bessel_i", _right_half),
    "besselj": _real_only("bessel_j", _right_half),
    "besselk": _real_only("bessel_k", _right_half),
    "Catalan": arb.const_catalan,
    "UnevaluatedExpr": lambda x: x,
    "Pi": arb.pi,
    "Exp1": arb.const_e,
    "EulerGamma": arb.const_euler,
}


@overload
def ball(s: Scalar, at: RealPoint = NOWHERE) -> arb: ...
@overload
def ball(s: Scalar, at: Point) -> Ball: ...
def ball(s: Scalar, at: Point = NOWHERE) -> Ball:
    """An enclosure of a scalar at the working precision, with balls put in for its symbols."""
    if isinstance(s, fmpq):
        return arb(s)
    values = {g: _generator(g, at) for g in s.generators}
    if s.dense is not None and (x := values[s.generators[0]]).rel_accuracy_bits() > _NARROW:
        return _without_cancellation(s.dense, x)
    total: Ball = 0
    for monomial, coefficient in s.terms.items():
        term: Ball = arb(coefficient)
        for g, k in monomial:
            term *= values[g] if k == 1 else whole_power(values[g], k)
        total += term
    return total


def _without_cancellation(p: fmpq_poly, x: Ball) -> Ball:
    """Taylor's formula about the centre of a narrow ball, at a precision that covers the size of
    the coefficients. Otherwise their cancellation would magnify the radius."""
    q: Any = p.numer()
    with working(precision() + q.height_bits() + q.degree()):
        centre, known, weight = x.mid(), arb(), arb(1)
        for k in range(1, _MOST_ORDER):
            rest = q(x) * weight
            if x.is_exact() or rest.rad() <= known.rad() or k == _MOST_ORDER - 1:
                break
            known += q(centre) * weight
            q, weight = q.derivative(), weight * (x - centre) / k
    return (known + rest) / p.denom()


def _generator(g: Generator, at: Point) -> Ball:
    if isinstance(g, Poly):
        return ball(g, at)
    if g.is_Symbol:
        if g not in at:
            raise InputTypeError(
                f"This depends on the symbol {g}, so it has no digits. Put a number in place of "
                f"{g}, or read the formula in .value."
            )
        return at[g]
    if g.is_Rational:
        return arb(fmpq(g.p, g.q))
    if isinstance(g, sympy.CRootOf):
        poly = fmpq_poly([int(c) for c in reversed(g.poly.all_coeffs())])
        return real_root_balls(poly)[g.index]
    if hasattr(g, "enclose"):  # a SymPy object of ours, which knows its own digits
        return g.enclose()
    name = sympy_name(g)
    if not (g.is_Add or g.is_Mul or g.is_Pow or name in _FUNCTIONS):
        raise unknown_function(g)
    first, *others = [_generator(argument, at) for argument in g.args] or [None]
    if g.is_Pow:
        return whole_power(first, int(g.exp)) if g.exp.is_Integer else power(first, others[0])
    if g.is_Add or g.is_Mul:
        for other in others:
            first = first + other if g.is_Add else first * other
        return first
    return _FUNCTIONS[name](first, *others) if g.args else _FUNCTIONS[name]()


def enclosure(s: Scalar, bits: int) -> arb:
    """A ball with `bits` of relative accuracy around a constant scalar, or an exact zero."""
    # Cancellation between terms costs no more digits than their coefficients have.
    extra, most = 16, 4096 + 8 * int(digits_of(s))
    while extra <= 4 * most:
        with working(bits + extra):
            x: arb = ball(s)
        if x.is_finite() and (x.is_zero() or x.rel_accuracy_bits() >= bits):
            return x
        extra *= 4
    if cancel(s) == 0 or sympy.expand(to_sympy(s)) == 0:
        return arb(0)
    raise UnsolvedError(
        "This value is not a real number, or it cannot be told from zero. "
        "Write the numbers that it comes from in a simpler form."
    )


def sign(s: Scalar) -> int:
    """The exact sign, −1, 0 or 1, of a scalar that has no symbols."""
    x = s.p if isinstance(s, fmpq) else enclosure(s, 2)
    return 1 if x > 0 else -1 if x < 0 else 0


def midpoint(x: arb) -> fmpq:
    """The centre of a ball, as an exact rational."""
    mantissa, exponent = x.mid().man_exp()
    return fmpq(mantissa) * raised_rational(fmpq(2), int(exponent))


def floor(s: Scalar) -> int:
    """The greatest integer that is at most a scalar with no symbols."""
    if isinstance(s, fmpq):
        return int(s.floor())
    guess = int((midpoint(enclosure(s, 64 + 4 * int(digits_of(s)))) + fmpq(1, 2)).floor())
    return guess if sign(s - guess) >= 0 else guess - 1
