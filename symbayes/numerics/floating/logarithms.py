"""Kernels on NumPy arrays, as logarithms, so that nothing overflows. These are for draws, plots
and first guesses; no printed digit comes from here.

Each formula is taken apart once, into a function that is then called for many arrays.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy
from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Base, Gamma, Kernel, Total, as_kernel, base_symbols, exponential
from symbayes.distributions.queries.inverses import completed_square
from symbayes.exact import balls
from symbayes.exact.functions import sympy_name
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Generator, Poly, Scalar, Symbol, as_integer, from_sympy, variable
from symbayes.runtime.progress import progress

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


Formula: TypeAlias = Callable[[Columns], Array]
LogFormula: TypeAlias = Callable[[Columns], Signed]


def to_float(s: Scalar) -> float:
    """The nearest float to a constant."""
    if isinstance(s, fmpq) and s.height_bits() < 1000:
        return int(s.p) / int(s.q)
    return float(balls.enclosure(s, 60))


def log_constant(constant: Kernel | Base) -> Signed:
    """The logarithm of a value that has no symbols."""
    kernel = as_kernel(constant)
    if not kernel.powers and kernel.exponent == 0 and 0 < kernel.coefficient.height_bits() < 1000:
        return _signed(to_float(kernel.coefficient))
    return Signed(*_log_ball(enclosure(kernel, 50)))


def log_weight(weight: Scalar) -> float:
    """The logarithm of a constant above zero."""
    if isinstance(weight, fmpq):
        return math.log(int(weight.p)) - math.log(int(weight.q))
    return float(log_constant(weight).log)


def _log_ball(x: arb) -> tuple[float, int]:
    with balls.working(64):
        return -math.inf if x.is_zero() else float(abs(x).log()), -1 if x < 0 else 1


def _signed(x: Array) -> Signed:
    with np.errstate(divide="ignore"):
        return Signed(np.log(abs(x)), np.sign(x))


def log_sum(parts: Iterable[Signed]) -> Signed:
    listed = list(parts)
    if len(listed) == 1:
        return listed[0]
    top = np.nan_to_num(np.max(np.broadcast_arrays(*(part.log for part in listed)), axis=0))
    log, sign = _signed(sum(part.sign * np.exp(part.log - top) for part in listed))
    return Signed(log + top, sign)


def log_formula(kernel: Kernel, x: Symbol) -> Callable[[Array], Signed]:
    """A kernel as a function of the values of x; NaN where it has none."""
    whole = _log_kernel(kernel, x)

    def at(points: Array) -> Signed:
        with np.errstate(all="ignore"):
            return whole({x: points})

    return at


def _log_kernel(kernel: Kernel, x: Symbol) -> LogFormula:
    varying, constant = kernel.flat.split(frozenset({x}))
    # The top of a parabola may be huge, and cancel against the constant: do that exactly.
    square = completed_square(varying.exponent, x)
    top = square[2] if square else fmpq()
    scale, exponent = log_constant(constant * exponential(top)), formula(varying.exponent - top)
    powers = [(_log_base(b), formula(e), as_integer(e)) for b, e in varying.powers.items()]

    def at(columns: Columns) -> Signed:
        log, sign = scale.log + exponent(columns) + np.zeros(np.shape(columns[x])), scale.sign
        for base, e, whole in powers:
            inner, power = base(columns), e(columns)
            log += power * inner.log if whole else np.where(power == 0, 0, power * inner.log)
            if whole is None:
                sign = sign * np.where(inner.sign < 0, np.cos(np.pi * power), 1)
            elif whole % 2:
                sign = sign * inner.sign
        return Signed(log, sign)

    return at


def formula(s: Scalar) -> Formula:
    """A scalar as a function of columns of values."""
    if not isinstance(s, Poly) or not s.free_symbols:
        value = to_float(s)
        return lambda _: value
    if (short := _short_polynomial(s)) is not None:
        return short
    logs = {g: _log_generator(g) for g in s.generators}
    terms = [(to_float(c), monomial) for monomial, c in s.terms.items()]

    def at(columns: Columns) -> Array:
        plain = {g: columns[g] if g in columns else log(columns).plain for g, log in logs.items()}
        return sum(c * math.prod(plain[g] ** k for g, k in monomial) for c, monomial in terms)

    return at


def _short_polynomial(s: Poly) -> Formula | None:
    """A quadratic as a completed square, whose terms do not cancel however sharp the peak."""
    (x, *others) = s.free_symbols
    if not others and (line := linear(s, x)):
        intercept, slope = map(to_float, line)
        return lambda columns: intercept + slope * columns[x]
    if not others and (square := completed_square(s, x)):
        a, centre, top = map(to_float, square)
        return lambda columns: a * (columns[x] - centre) ** 2 + top
    return None


def _log_base(base: Base) -> LogFormula:
    if not (symbols := base_symbols(base)):
        value = log_constant(base)
        return lambda _: value
    if isinstance(base, Total):
        parts = [_log_kernel(part, *symbols) for part in base.parts]
        return lambda columns: log_sum(part(columns) for part in parts)
    if isinstance(base, Gamma):
        argument = formula(base.argument)
        return lambda columns: Signed(np.asarray(_log_gamma(argument(columns)), float), 1)
    if isinstance(base, Poly) and (short := _short_polynomial(base)) is not None:
        return lambda columns: _signed(short(columns))
    # Even 1 + erf(x) needs more than 53 bits, and so does a long polynomial of mixed signs.
    if not isinstance(base, Poly) or not all(map(_is_elementary, base.generators)) or base.dense:
        return partial(_by_balls, as_kernel(base))
    logs = {g: _log_generator(g) for g in base.generators}
    terms = [(log_constant(c), monomial) for monomial, c in base.terms.items()]

    def at(columns: Columns) -> Signed:
        found = {g: log(columns) for g, log in logs.items()}
        return log_sum(
            Signed(
                c.log + sum(k * found[g].log for g, k in monomial),
                c.sign * math.prod(found[g].sign for g, k in monomial if k % 2),
            )
            for c, monomial in terms
        )

    return at


def _is_elementary(g: Generator) -> bool:
    if isinstance(g, Poly) or g.is_Symbol or g.is_Pow or not g.free_symbols:
        return True
    return isinstance(g, sympy.exp | sympy.log) or sympy_name(g) in _IN_NUMPY


def _log_generator(g: Generator) -> LogFormula:
    if isinstance(g, Poly):
        return _log_base(g)
    if g.is_Symbol or not g.free_symbols:
        return _log_base(variable(g))
    if not _is_elementary(g):
        return partial(_by_balls, as_kernel(variable(g)))
    first = from_sympy(g.args[0])
    if g.is_Pow:
        base, exponent = _log_base(first), formula(from_sympy(g.exp))
        return lambda columns: Signed(base(columns).log * exponent(columns), 1)
    if isinstance(g, sympy.log):
        base = _log_base(first)
        return lambda columns: _signed(base(columns).log)
    argument = formula(first)
    if isinstance(g, sympy.exp):
        return lambda columns: Signed(argument(columns), 1)
    return lambda columns: _signed(_IN_NUMPY[sympy_name(g)](argument(columns)))


def _by_balls(kernel: Kernel, at: Columns) -> Signed:
    """For functions that NumPy lacks: Arb, a point at a time."""

    def one(*row: float) -> tuple[float, int]:
        for bits in (48, 256, 1024) if all(map(math.isfinite, row)) else ():
            with balls.working(bits):
                x = kernel.ball({y: arb(float(v)) for y, v in zip(at, row, strict=True)})
            if x.is_zero() or x.rel_accuracy_bits() > 24:
                return _log_ball(x)
        return math.nan, 1

    rows = np.broadcast(*at.values())
    found = np.array([one(*row) for row in progress(rows, "points", rows.size)], float)
    return Signed(*(column.reshape(rows.shape) for column in found.reshape(-1, 2).T))
