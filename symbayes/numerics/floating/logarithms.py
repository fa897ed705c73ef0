"""Kernels on NumPy arrays, as logarithms, so that nothing overflows. These are for draws, plots
and first guesses; no printed digit comes from here.

Each formula is taken apart once, into a function that is then called for many arrays.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy
from flint import arb, fmpq
from numpy.typing import NDArray

from symbayes.algebra.evaluation import enclosure, scaled_for_floats
from symbayes.algebra.kernel import (
    Base,
    Factor,
    GammaFunction,
    Kernel,
    KernelFold,
    Total,
    as_kernel,
    exponential,
)
from symbayes.algebra.regions import Condition
from symbayes.exact import balls
from symbayes.exact.factoring import completed_square
from symbayes.exact.functions import record_of
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import (
    Expr,
    Generator,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_sympy,
    variable,
)
from symbayes.numerics.marginals.marginal import Marginal, Meshed
from symbayes.numerics.series.columns import Column, Tabulated
from symbayes.runtime.progress import progress

Array: TypeAlias = NDArray[np.float64]
Columns: TypeAlias = Mapping[Symbol, Array]

_FLOAT_RANGE_BITS = 1000  # a numerator and a denominator this long are within the range of floats
_log_gamma = np.frompyfunc(lambda z: math.lgamma(z) if 0 < z < 1e300 else math.inf, 1, 1)


class Signed(NamedTuple):
    """The numbers sign × exp(log)."""

    log: Array
    sign: Array | float

    @property
    def plain(self) -> Array:
        return self.sign * np.exp(self.log)


Formula: TypeAlias = Callable[[Columns], Array]
LogFormula: TypeAlias = Callable[[Columns], Signed]


def to_float(s: Scalar) -> float:
    """The nearest float to a constant."""
    if isinstance(s, fmpq) and s.height_bits() < _FLOAT_RANGE_BITS:
        return int(s.p) / int(s.q)
    return float(balls.enclosure(s, 60))


def log_constant(constant: Kernel | Base) -> Signed:
    """The logarithm of a value that has no symbols."""
    kernel = as_kernel(constant)
    if (
        not kernel.powers
        and kernel.exponent == 0
        and 0 < kernel.coefficient.height_bits() < _FLOAT_RANGE_BITS
    ):
        return _signed(np.asarray(to_float(kernel.coefficient)))
    log, sign = _log_ball(enclosure(kernel, 50 if kernel.closed else 30))
    return Signed(np.asarray(log), sign)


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
    log, sign = _signed(reduce(np.add, (part.sign * np.exp(part.log - top) for part in listed)))
    return Signed(log + top, sign)


def log_formula(kernel: Kernel, x: Symbol) -> Callable[[Array], Signed]:
    """A kernel as a function of the values of x; NaN where it has none."""
    whole = log_kernel(kernel, frozenset({x}))

    def at(points: Array) -> Signed:
        with np.errstate(all="ignore"):
            log, sign = whole({x: points})
        return Signed(log + np.zeros(np.shape(points)), sign)

    return at


def log_kernel(kernel: Kernel, symbols: frozenset[Symbol]) -> LogFormula:
    """A kernel as a function of columns of values, which broadcast."""
    return _Logarithms(symbols).kernel(kernel)


def formula(s: Scalar) -> Formula:
    """A scalar as a function of columns of values."""
    if not isinstance(s, Poly) or not s.free_symbols:
        value = np.asarray(to_float(s))
        return lambda _: value
    if (short := _short_polynomial(s)) is not None:
        return short
    logs = {g: _Logarithms(s.free_symbols).generator(g) for g in s.generators}
    terms = [(to_float(c), monomial) for monomial, c in s.terms.items()]

    def at(columns: Columns) -> Array:
        plain = {g: columns[g] if g in columns else log(columns).plain for g, log in logs.items()}
        return np.asarray(sum(c * math.prod(plain[g] ** k for g, k in m) for c, m in terms))

    return at


def holds(condition: Condition, at: Columns) -> NDArray[np.bool_]:
    """Where a condition is met. It fails where its scalar has no value."""
    signs = np.sign(formula(condition.scalar)(at))
    return np.isin(signs, [s for s in (-1, 0, 1) if condition.accepts(s)])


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


class _Logarithms(KernelFold[LogFormula]):
    """Functions of columns whose values are signed logarithms."""

    def __init__(self, symbols: frozenset[Symbol]) -> None:
        self.symbols = symbols

    def symbol(self, x: Symbol) -> LogFormula:
        return lambda columns: _signed(columns[x])

    def function(self, g: Expr) -> LogFormula:
        if not (name := record_of(g).numpy):
            return partial(_by_balls, as_kernel(variable(g)))
        inner = from_sympy(g.args[0])
        if name == "exp":
            return self.exp(inner)
        if name == "log":
            base = self.scalar(inner)
            return lambda columns: _signed(base(columns).log)
        function, argument = getattr(np, name), formula(inner)
        return lambda columns: _signed(function(argument(columns)))

    def exp(self, exponent: Scalar) -> LogFormula:
        log = formula(exponent)
        return lambda columns: Signed(log(columns), 1)

    def add(self, terms: Sequence[LogFormula]) -> LogFormula:
        return lambda columns: log_sum(term(columns) for term in terms)

    def multiply(self, coefficient: fmpq, factors: Sequence[LogFormula]) -> LogFormula:
        parts = [*factors, _fixed(coefficient)] if coefficient != 1 or not factors else factors
        return partial(_product, parts)

    def whole_power(self, base: LogFormula, n: int) -> LogFormula:
        def at(columns: Columns) -> Signed:
            log, sign = base(columns)
            return Signed(n * log, sign if n % 2 else 1)

        return at

    def raised(self, base: LogFormula, e: Scalar) -> LogFormula:
        if n := as_integer(e):
            return base if n == 1 else self.whole_power(base, n)
        exponent = formula(e)

        def at(columns: Columns) -> Signed:
            (log, sign), k = base(columns), exponent(columns)
            return Signed(np.where(k == 0, 0, k * log), np.where(sign < 0, np.cos(np.pi * k), 1))

        return at

    def factor(self, factor: Factor) -> LogFormula:
        if not factor.symbols:
            return _fixed(factor)
        if isinstance(factor, Total):
            return self.add([self.kernel(part) for part in factor.parts])
        if isinstance(factor, GammaFunction):
            argument = formula(factor.argument)
            return lambda columns: Signed(np.asarray(_log_gamma(argument(columns)), float), 1)
        if isinstance(factor, Meshed) and factor.marginal:
            return partial(_by_estimates, factor.marginal)
        if isinstance(factor, Tabulated) and factor.column:
            return partial(_by_column, factor.column)
        return partial(_by_balls, as_kernel(factor))

    def generator(self, g: Expr | Poly) -> LogFormula:
        if not isinstance(g, Poly) and not g.free_symbols:
            return _fixed(variable(g))
        if isinstance(g, sympy.Pow):
            base, k = self.scalar(from_sympy(g.base)), formula(from_sympy(g.exp))
            return lambda columns: Signed(base(columns).log * k(columns), 1)
        return super().generator(g)

    def scalar(self, s: Scalar) -> LogFormula:
        if isinstance(s, fmpq) or not s.free_symbols:
            return _fixed(s)
        if (short := _short_polynomial(s)) is not None:
            return lambda columns: _signed(short(columns))
        # Even 1 + erf(x) needs more than 53 bits, and so does a long polynomial of mixed signs.
        if s.dense or not all(map(_is_elementary, s.generators)):
            return partial(_by_balls, as_kernel(s))
        return super().scalar(s)

    def kernel(self, kernel: Kernel) -> LogFormula:
        kernel = scaled_for_floats(kernel)
        varying, constant = kernel.flat.split(self.symbols)
        # The top of a parabola may be huge, and cancel against the constant: do that exactly.
        square = len(self.symbols) == 1 and completed_square(varying.exponent, *self.symbols)
        top = square[2] if square else fmpq()
        factors = [_fixed(constant * exponential(top)), self.exp(varying.exponent - top)]
        factors += (self.raised(self.base(b), e) for b, e in varying.powers.items())
        return partial(_product, factors)


def _product(factors: Sequence[LogFormula], columns: Columns) -> Signed:
    log, sign = factors[0](columns)
    for factor in factors[1:]:
        found = factor(columns)
        log, sign = log + found.log, sign * found.sign
    return Signed(log, sign)


def _fixed(constant: Kernel | Base) -> LogFormula:
    value = log_constant(constant)
    return lambda _: value


def _is_elementary(g: Generator) -> bool:
    arithmetic = isinstance(g, Poly) or g.is_Symbol or g.is_Pow
    return arithmetic or not g.free_symbols or bool(record_of(g).numpy)


def _by_estimates(marginal: Marginal, at: Columns) -> Signed:
    (points,) = at.values()
    found = [
        marginal.estimate(float(x)) if math.isfinite(x) else arb.nan()
        for x in progress(points.flat, "points", points.size)
    ]
    return Signed(np.array([_log_ball(height)[0] for height in found]).reshape(points.shape), 1)


def _by_column(column: Column, at: Columns) -> Signed:
    (points,) = at.values()
    pairs = zip(map(to_float, column.values), column.cells, strict=True)
    logs = {value: _log_ball(cell)[0] for value, cell in pairs if cell > 0}
    return Signed(np.array([logs.get(x, -np.inf) for x in points.flat]).reshape(points.shape), 1)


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
