"""Floating-point numbers that carry a bound on their error, in hardware floats or in mpmath."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from flint import fmpq
from mpmath import MPContext

Real: TypeAlias = float
"""A Python float, or an mpf of a private context. mpmath ships no types, and an mpf mixes with
floats as a subclass would, so it is declared as one."""

if TYPE_CHECKING:

    class Mpf(float):
        _mpf_: tuple[int, int, int, int]


class MpContext(Protocol):
    """What is used of an mpmath context, besides the functions that the table names."""

    eps: Mpf

    def mpf(self, x: Real | tuple[int, int], /) -> Mpf: ...
    def exp(self, x: Real, /) -> Mpf: ...
    def ln(self, x: Real, /) -> Mpf: ...
    def loggamma(self, x: Real, /) -> Mpf: ...
    def rgamma(self, x: Real, /) -> Mpf: ...
    def nint(self, x: Real, /) -> Mpf: ...
    def floor(self, x: Real, /) -> Mpf: ...
    def ceil(self, x: Real, /) -> Mpf: ...
    def erfc(self, x: Real, /) -> Mpf: ...
    def erfinv(self, x: Real, /) -> Mpf: ...
    def findroot(self, f: Callable[[Real], Real], start: Real, /) -> Mpf: ...


Plain: TypeAlias = tuple[Real, Real]
"""(value, error)."""

Scaled: TypeAlias = tuple[Real, Real, Real]
"""(scale, value, error), for (value ± error)·exp(scale). A sum has its magnitudes' scale."""

ZERO: Scaled = (-math.inf, 0, 0)
SIZE_ONLY = 1e20
"""The error of a value of which only the rough size is known."""

_EXP_REACH = 1e30  # mpmath's exp needs as many extra digits as its argument has


class NoEstimate(Exception):
    """No amount of precision would give an estimate. The message says why."""


class EffortLevel(NamedTuple):
    """How hard to try. `tolerances` are those of integrals in one, two and three dimensions.

    Constants are found to `bits`, and integrands too unless they are in `floats`. Scans for peaks
    and roots have `density` times their fewest points.
    An integrand is followed to within eps^`closeness` of an end, and is taken for a power beyond.
    """

    bits: int
    floats: bool
    density: int
    tolerances: tuple[float, ...]
    closeness: float = 0.75


EFFORTS = (
    EffortLevel(160, True, 1, (1e-11, 1e-8, 1e-5), closeness=0.55),
    EffortLevel(160, True, 4, (1e-13, 1e-10, 1e-5)),
    EffortLevel(100, False, 1, (1e-11,), closeness=0.5),
    EffortLevel(160, False, 2, (1e-20, 1e-8)),
    EffortLevel(400, False, 8, (1e-45,)),
    EffortLevel(4000, False, 1, ()),
)


class _Contexts(threading.local):
    """mpmath changes a context's precision as it works, so no two threads may share one."""

    def __init__(self) -> None:
        self.by_bits: dict[int, MpContext] = {}

    def at(self, bits: int) -> MpContext:
        if bits not in self.by_bits:
            self.by_bits[bits] = context = MPContext()
            context.prec = bits
        return self.by_bits[bits]


_CONTEXTS = _Contexts()


@dataclass
class Budget:
    """How many more nodes may be evaluated in floats: at first, a few seconds' worth."""

    work: int = 16_000_000


class Attempt:
    """One attempt at one effort."""

    def __init__(self, effort: EffortLevel, budget: Budget) -> None:
        self.effort, self.budget = effort, budget
        self.mp = _CONTEXTS.at(effort.bits)
        self.precise = Arithmetic(self, floats=False, tolerance=None)


class Arithmetic:
    """One kind of number. `tolerance` is that of the enclosing integral, if there is one."""

    def __init__(self, run: Attempt, *, floats: bool, tolerance: float | None) -> None:
        self.run, self.floats, self.tolerance = run, floats, tolerance
        self.real: Callable[[Real], Real] = float if floats else run.mp.mpf
        self.log: Callable[[Real], Real] = math.log if floats else run.mp.ln
        self.exp: Callable[[Real], Real] = math.exp if floats else self._bounded_exp
        self.log_gamma: Callable[[Real], Real] = math.lgamma if floats else run.mp.loggamma
        self.eps: Real = 2.0**-52 if floats else run.mp.mpf(run.mp.eps)
        self.cost = 1 if floats else 30 + run.effort.bits // 5
        self._rationals: dict[tuple[int, int], Plain] = {}
        self.far = 150 if floats else 20_000
        """Variables are followed from exp(−far) to exp(far)."""

    def _bounded_exp(self, x: Real) -> Real:
        if abs(x) < _EXP_REACH:
            return self.run.mp.exp(x)
        if x > 0:
            raise OverflowError("a number is too large")
        return self.real(0)

    def affords(self, nodes: int) -> bool:
        return nodes * self.cost <= self.run.budget.work

    def spend(self, nodes: int) -> None:
        self.run.budget.work -= nodes * self.cost
        if self.run.budget.work < 0:
            raise NoEstimate("the quadrature did not settle within its limit of work")

    def rational(self, q: fmpq) -> Plain:
        key = int(q.p), int(q.q)
        if key not in self._rationals:  # rows repeat them, and mpmath is slow to divide
            self._rationals[key] = self._quotient(*key)
        return self._rationals[key]

    def _quotient(self, top: int, bottom: int) -> Plain:
        # mpmath rounds a (mantissa, exponent) pair at once, but is quadratic in a long integer.
        mpf = self.run.mp.mpf
        value = top / bottom if self.floats else mpf((top, 0)) / mpf((bottom, 0))
        if top and self.floats and abs(value) < 1e-300:
            raise OverflowError("a number is too small for a float")
        exact = bottom & (bottom - 1) == 0 and top.bit_length() < 53
        return value, 0 if exact else 2 * self.eps * abs(value)

    def scaled(self, x: Plain) -> Scaled:
        value, error = x
        size = abs(value) + error
        if not size:
            return ZERO
        if not size < math.inf:
            raise OverflowError("a number is too large for a float")
        scale = self.log(size)
        return scale, value / size, error / size + self.eps * (1 + abs(scale))

    def plain(self, x: Scaled) -> Plain:
        scale, value, error = x
        unit = self.exp(scale)
        return value * unit, (error + self.eps * abs(value)) * unit

    def converted(self, x: Scaled) -> Scaled:
        """A value of another arithmetic in this one."""
        if not (x[1] or x[2]):
            return ZERO
        scale, value, error = map(self.real, x)
        return scale, value, error + self.eps * abs(value) * (1 + abs(scale))

    def add(self, values: Sequence[Scaled]) -> Scaled:
        if len(values) == 1:
            return values[0]
        top = max((x[0] for x in values), default=-math.inf)
        if top == -math.inf:
            return ZERO
        exp = self.exp
        total: Real = 0
        errors = size = total
        for scale, value, error in values:
            unit = exp(scale - top)
            total += value * unit
            errors += error * unit
            size += unit
        rounding = self.eps * (abs(top) + 2 + len(values) ** 0.5)
        return top + self.log(size), total / size, errors / size + rounding


def negated(x: Scaled) -> Scaled:
    return x[0], -x[1], x[2]


def sign(x: Scaled) -> int:
    """The sign; zero where the error covers zero."""
    return 0 if abs(x[1]) <= x[2] else 1 if x[1] > 0 else -1
