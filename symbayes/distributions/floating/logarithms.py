"""Kernels on NumPy arrays, as logarithms, so that nothing overflows. These are for draws, plots
and first guesses; no printed digit comes from here."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy
from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import (
    Base,
    Factor,
    Gamma,
    Kernel,
    Total,
    as_kernel,
    base_symbols,
    exponential,
)
from symbayes.distributions.locating.inverses import completed_square
from symbayes.exact import balls
from symbayes.exact.scalars import (
    Generator,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_sympy,
    linear,
    variable,
)

Array: TypeAlias = Any
Columns: TypeAlias = Mapping[Symbol, Array]

_IN_NUMPY = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "atan": np.arctan,
    "Abs": np.abs,
}
_log_gamma = np.frompyfunc(lambda z: math.lgamma(z) if 0 < z < 1e300 else math.inf, 1, 1)


class Signed(NamedTuple):
    """The numbers sign × exp(log)."""

    log: Array
    sign: Array

    @property
    def plain(self) -> Array:
        return self.sign * np.exp(self.log)


def to_float(s: Scalar) -> float:
    """The nearest float to a constant."""
    if isinstance(s, fmpq) and s.height_bits() < 1000:
        return int(s.p) / int(s.q)
    return float(balls.enclosure(s, 60))


def log_constant(kernel: Kernel) -> Signed:
    """The logarithm of a kernel that has no symbols."""
    if not kernel.powers and kernel.exponent == 0 and 0 < kernel.coefficient.height_bits() < 1000:
        return _signed(to_float(kernel.coefficient))
    return Signed(*_log_ball(enclosure(kernel, 50)))


def _log_ball(x: arb) -> tuple[float, int]:
    with balls.working(64):
        return -math.inf if x.is_zero() else float(abs(x).log()), -1 if x < 0 else 1


def _signed(x: Array) -> Signed:
    with np.errstate(divide="ignore"):
        return Signed(np.log(np.abs(x)), np.sign(x))


def log_sum(parts: Iterable[Signed]) -> Signed:
    listed = list(parts)
    if len(listed) == 1:
        return listed[0]
    top = np.nan_to_num(np.max(np.broadcast_arrays(*(part.log for part in listed)), axis=0))
    log, sign = _signed(sum(part.sign * np.exp(part.log - top) for part in listed))
    return Signed(log + top, sign)


def log_kernel(kernel: Kernel, at: Columns) -> Signed:
    """A kernel at each row of the columns; NaN where it has no value."""
    varying, constant = kernel.flat.split(frozenset(at))
    # The top of a parabola may be huge, and cancel against the constant: do that exactly.
    square = completed_square(varying.exponent, next(iter(at)))
    top = square[2] if square and len(at) == 1 else fmpq()
    with np.errstate(all="ignore"):
        log, sign = log_constant(constant * exponential(top))
        log = log + values(varying.exponent - top, at) + np.zeros(np.shape(next(iter(at.values()))))
        for base, e in varying.powers.items():
            inner, power = _log_base(base, at), values(e, at)
            log = log + np.where(power == 0, 0, power * inner.log)
            if (n := as_integer(e)) is None:
                sign = sign * np.where(inner.sign < 0, np.cos(np.pi * power), 1)
            elif n % 2:
                sign = sign * inner.sign
    return Signed(log, sign)


def values(s: Scalar, at: Columns) -> Array:
    """A scalar at each row of the columns."""
    if not isinstance(s, Poly) or not s.free_symbols:
        return to_float(s)
    if (short := _short_polynomial(s, at)) is not None:
        return short
    plain = {g: at[g] if g in at else _log_generator(g, at).plain for g in s.generators}
    return sum(to_float(c) * math.prod(plain[g] ** k for g, k in m) for m, c in s.terms.items())


def _short_polynomial(s: Poly, at: Columns) -> Array | None:
    """A quadratic as a completed square, whose terms do not cancel however sharp the peak."""
    (x, *others) = s.free_symbols
    if not others and (line := linear(s, x)):
        return to_float(line[0]) + to_float(line[1]) * at[x]
    if not others and (square := completed_square(s, x)):
        a, centre, top = map(to_float, square)
        return a * (at[x] - centre) ** 2 + top
    return None


def _log_base(base: Base, at: Columns) -> Signed:
    if not base_symbols(base):
        return log_constant(as_kernel(base))
    if isinstance(base, Total):
        return log_sum(log_kernel(part, at) for part in base.parts)
    if isinstance(base, Gamma):
        return Signed(np.asarray(_log_gamma(values(base.argument, at)), float), 1)
    if isinstance(base, Factor):
        return _by_balls(as_kernel(base), at)
    assert isinstance(base, Poly)
    if (short := _short_polynomial(base, at)) is not None:
        return _signed(short)
    if not all(map(_is_elementary, base.generators)):  # 1 + erf(x) needs more than 53 bits
        return _by_balls(as_kernel(base), at)
    logs = {g: _log_generator(g, at) for g in base.generators}
    terms = []
    for monomial, c in base.terms.items():
        log, sign = log_constant(as_kernel(c))
        for g, k in monomial:
            log, sign = log + k * logs[g].log, sign * logs[g].sign ** (k % 2)
        terms.append(Signed(log, sign))
    return log_sum(terms)


def _is_elementary(g: Generator) -> bool:
    if isinstance(g, Poly) or g.is_Symbol or g.is_Pow or not g.free_symbols:
        return True
    return isinstance(g, sympy.exp | sympy.log) or type(g).__name__ in _IN_NUMPY


def _log_generator(g: Generator, at: Columns) -> Signed:
    if isinstance(g, Poly):
        return _log_base(g, at)
    if g.is_Symbol:
        return _signed(at[g])
    if not g.free_symbols:
        return log_constant(as_kernel(variable(g)))
    if not _is_elementary(g):
        return _by_balls(as_kernel(variable(g)), at)
    first = from_sympy(g.args[0])
    if g.is_Pow:
        return Signed(_log_base(first, at).log * values(from_sympy(g.exp), at), 1)
    if isinstance(g, sympy.exp):
        return Signed(values(first, at), 1)
    if isinstance(g, sympy.log):
        return _signed(_log_base(first, at).log)
    return _signed(_IN_NUMPY[type(g).__name__](values(first, at)))


def _by_balls(kernel: Kernel, at: Columns) -> Signed:
    """For functions that NumPy lacks: Arb, a point at a time."""

    def one(*row: float) -> tuple[float, int]:
        for bits in (64, 256, 1024) if all(map(math.isfinite, row)) else ():
            with balls.working(bits):
                x = kernel.ball({y: arb(float(v)) for y, v in zip(at, row, strict=True)})
            if x.is_zero() or x.rel_accuracy_bits() > 24:
                return _log_ball(x)
        return math.nan, 1

    return Signed(*(np.asarray(a, float) for a in np.frompyfunc(one, len(at), 2)(*at.values())))
