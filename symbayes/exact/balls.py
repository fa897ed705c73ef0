"""Arb balls: rigorous enclosures of scalars. This module alone sets FLINT's precision."""

import math
import operator
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, Protocol, TypeAlias, overload, runtime_checkable

import sympy
from flint import acb, arb, ctx, fmpq, fmpq_poly

from symbayes import limits
from symbayes.errors import InputTypeError, UnsolvedError
from symbayes.exact.factoring import cancel, real_root_balls
from symbayes.exact.fold import ScalarFold
from symbayes.exact.functions import FUNCTIONS, call_of, unknown_function
from symbayes.exact.scalars import (
    Expr,
    Generator,
    Poly,
    Scalar,
    Symbol,
    digits_of,
    is_radical,
    raised_rational,
    to_sympy,
)

Ball: TypeAlias = arb | acb
"""An `arb`, or an `acb` wherever a symbol was given a complex ball."""

Point: TypeAlias = Mapping[Symbol, Ball]
RealPoint: TypeAlias = Mapping[Symbol, arb]
NOWHERE: RealPoint = {}


_LOCK = threading.RLock()
_NARROW_BITS = 40  # accuracy of a ball on which a Taylor series falls quickly
_MOST_TAYLOR_TERMS = 64  # the last is taken on the whole ball, as a remainder
_MOST_EXTRA_BITS = 8 * limits.EXACT_DIGITS  # the last try covers the longest exact value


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


def integral(f: Callable[[acb], Ball], start: arb, stop: arb, **options: Any) -> arb:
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


@overload
def ball(s: Scalar, at: RealPoint = NOWHERE) -> arb: ...
@overload
def ball(s: Scalar, at: Point) -> Ball: ...
def ball(s: Scalar, at: Point = NOWHERE) -> Ball:
    """An enclosure of a scalar at the working precision, with balls put in for its symbols."""
    return arb(s) if isinstance(s, fmpq) else ScalarBalls(at).scalar(s)


@runtime_checkable
class Enclosed(Protocol):
    """A SymPy object of ours that knows its own digits: a root, or an integral."""

    def enclose(self) -> Ball: ...


class ScalarBalls(ScalarFold[Ball]):
    """Ball arithmetic, with balls put in for the symbols."""

    def __init__(self, at: Point) -> None:
        self.at = at

    def symbol(self, x: Symbol) -> Ball:
        try:
            return self.at[x]
        except KeyError:
            raise InputTypeError(
                f"This depends on the symbol {x}, so it has no digits. Put a number in place of "
                f"{x}, or read the formula in .value."
            ) from None

    def function(self, g: Expr) -> Ball:
        name, arguments = call_of(g)
        if (f := FUNCTIONS.get(name)) is not None and f.real is not None:
            exact = f.orders is not None
            return f.ball(
                *[
                    fmpq(a.p, a.q) if exact and a.is_Rational else self.generator(a)
                    for a in arguments
                ]
            )
        if isinstance(g, sympy.CRootOf):
            poly = fmpq_poly([int(c) for c in reversed(g.poly.all_coeffs())])
            return real_root_balls(poly)[int(g.index)]
        if isinstance(g, Enclosed):
            return g.enclose()
        raise unknown_function(g)

    def add(self, terms: Sequence[Ball]) -> Ball:
        return reduce(operator.add, terms)

    def multiply(self, coefficient: fmpq, factors: Sequence[Ball]) -> Ball:
        return math.prod(factors, start=arb(coefficient))

    def whole_power(self, base: Ball, n: int) -> Ball:
        return whole_power(base, n)

    def power(self, base: Ball, exponent: Ball) -> Ball:
        return power(base, exponent)

    def scalar(self, s: Scalar) -> Ball:
        if isinstance(s, fmpq):
            return arb(s)
        if s.lone_generator is not None:
            return self.generator(s.lone_generator)
        if (
            s.dense is not None
            and (x := self.symbol(s.generators[0])).rel_accuracy_bits() > _NARROW_BITS
        ):
            return _without_cancellation(s.dense, x)
        return ScalarFold.scalar(self, s)


def _without_cancellation(p: fmpq_poly, x: Ball) -> Ball:
    """Taylor's formula about the centre of a narrow ball, at a precision that covers the size of
    the coefficients. Otherwise their cancellation would magnify the radius."""
    q = p.numer()
    with working(precision() + q.height_bits() + q.degree()):
        centre = x.mid()
        known: Ball = arb()
        weight: Ball = arb(1)
        for k in range(1, _MOST_TAYLOR_TERMS):
            rest = q(x) * weight
            if x.is_exact() or rest.rad() <= known.rad() or k == _MOST_TAYLOR_TERMS - 1:
                break
            known += q(centre) * weight
            q, weight = q.derivative(), weight * (x - centre) / k
    return (known + rest) / p.denom()


def is_sharp(x: arb, bits: int) -> bool:
    return x.is_finite() and (x.is_zero() or x.rel_accuracy_bits() >= bits)


def sharpened(enclose: Callable[[], arb], bits: int, digits: float, extra: int = 16) -> arb | None:
    """A sum's ball at ever more `extra` bits, until it has `bits` of relative accuracy, or None.

    Cancellation between terms costs no more than the `digits` that their coefficients have.
    """
    while extra <= min(4 * (4096 + 8 * digits), _MOST_EXTRA_BITS):
        with working(bits + extra):
            if is_sharp(x := enclose(), bits):
                return x
        extra *= 4
    return None


def enclosure(s: Scalar, bits: int) -> arb:
    """A ball with `bits` of relative accuracy around a constant scalar, or an exact zero."""
    if (x := sharpened(lambda: ball(s), bits, digits_of(s))) is not None:
        return x
    if cancel(s) == 0 or sympy.expand(to_sympy(s)) == 0:
        return arb(0)
    raise UnsolvedError(
        "This value is not a real number, or it cannot be told from zero. "
        "Write the numbers that it comes from in a simpler form."
    )


def sign(s: Scalar) -> int:
    """The exact sign, −1, 0 or 1, of a scalar that has no symbols."""
    if isinstance(s, Poly) and len(s.terms) == 1:
        ((monomial, c),) = s.terms.items()
        s = c if all(_is_positive(g) for g, _ in monomial) else s
    x = s.p if isinstance(s, fmpq) else enclosure(s, 2)
    return 1 if x > 0 else -1 if x < 0 else 0


def _is_positive(g: Generator) -> bool:
    """Whether it is π or a root of a positive rational, which need no ball."""
    return g is sympy.pi or (is_radical(g) and g.base.is_Rational and g.base.p > 0)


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
