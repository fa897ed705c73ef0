"""The formulas that are not arithmetic: exponentials, logarithms, special functions and limits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from symbayes.exact.functions import FunctionRecord
from symbayes.verification.estimating.arithmetic import (
    SIZE_ONLY,
    ZERO,
    Arithmetic,
    Plain,
    Real,
    Scaled,
)
from symbayes.verification.estimating.formulas import (
    NOUGHT,
    At,
    Formula,
    PlainFunction,
    ScaledFunction,
    Variable,
)
from symbayes.verification.estimating.hypergeometric import hypergeometric

_LARGEST_ARGUMENT = 1e100  # by here, a function that levels off has reached its limit
_WHOLE_ERROR = 1e-6  # an argument with more may truly lie on either side of a step
_TAIL_LEVEL = -2  # of log y, below which 1 − y loses a digit


class Exp(Formula):
    wide = True

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        f, exp = self.parts[0].plain(m), m.exp

        def value(at: At) -> Scaled:
            x, error = f(at)
            if not abs(x) < math.inf:
                raise OverflowError("a number is too large for a float")
            return (x + error, exp(-error), 1) if error > 0.5 else (x, 1, error * (1 + error))

        return value


class Log(Formula):
    def _plain(self, m: Arithmetic) -> PlainFunction:
        f = self.parts[0].scaled(m)

        def value(at: At) -> Plain:
            scale, x, error = f(at)
            if x <= error:
                raise ValueError("a logarithm is not a real number")
            return scale + m.log(x), error / (x - error) + m.eps * (1 + abs(scale))

        return value


class ReciprocalGamma(Formula):
    """1/Γ(x), which is zero at the poles of Γ."""

    wide = True

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        f, mp = self.parts[0].plain(m), m.run.mp

        def value(at: At) -> Scaled:
            x, error = f(at)
            if x > error:
                scale = -m.log_gamma(x)
                slope = 1 / x + abs(m.log(x))
                return scale, 1, min(SIZE_ONLY, 2 * error * slope + 8 * m.eps * (1 + abs(scale)))
            gap = abs(x - mp.nint(x))
            if gap <= error:
                return ZERO
            y = mp.rgamma(x)
            return m.converted(m.run.precise.scaled((y, abs(y) * error * (20 + 2 / gap))))

        return value


class InverseErfc(Formula):
    """The z at which log erfc z is the argument. erfinv(1 − y) would lose the digits of a tail."""

    def _plain(self, m: Arithmetic) -> PlainFunction:
        f, mp = self.parts[0].plain(m), m.run.mp

        def inverse(level: Real) -> Real:
            if level > _TAIL_LEVEL:
                return mp.erfinv(1 - mp.exp(level))
            return mp.findroot(lambda z: mp.ln(mp.erfc(z)) / level - 1, (-level) ** 0.5)

        def value(at: At) -> Plain:
            m.run.precise.spend(200)
            level, error = f(at)
            if level + 4 * (error + m.eps) > mp.ln(2):
                raise ValueError("an argument of erfcinv cannot be told from 2")
            z, error = _nudged(inverse, [(level, error)], m.eps)
            return m.real(z), m.real(error) + 4 * m.eps

        return value


class MpmathCall(Formula):
    """A function of mpmath's. Its error is found by nudging each argument."""

    wide = True

    def __init__(self, function: FunctionRecord, *arguments: Formula) -> None:
        super().__init__(*arguments)
        self.function, self.name = function, function.mpmath

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        arguments = [a.plain(m) for a in self.parts]
        precise = m.run.precise
        slow = getattr(m.run.mp, self.name)
        if self.function.orders:
            slow = partial(hypergeometric, m.run.mp, self.function.orders[0])
        quick = getattr(math, self.name, None) if m.floats and len(arguments) == 1 else None

        def value(at: At) -> Scaled:
            given = [f(at) for f in arguments]
            if quick and abs(given[0][0]) < 25:  # beyond, erfc and sinh leave a float's range
                return m.scaled(_nudged(quick, given, m.eps))
            precise.spend(20)
            if any(abs(x) > _LARGEST_ARGUMENT for x, _ in given):
                if self.name in ("sin", "cos"):
                    return 0, 0, 1
                if not self.function.levels_off:
                    raise OverflowError(f"an argument of {self.name} is too large")
                given = [
                    (
                        m.real(_LARGEST_ARGUMENT if x > 0 else -_LARGEST_ARGUMENT),
                        _LARGEST_ARGUMENT / 2,
                    )
                    for x, _ in given
                ]
            y, error = _nudged(slow, given, m.eps)
            if y.imag:
                raise ValueError(f"a value of {self.name} is not a real number")
            return m.converted(precise.scaled((y.real, error)))

        return value


class Floor(MpmathCall):
    """An argument within its error of a whole number is taken to be that number, as x/3 + y/3 may
    be. A condition reads a difference within its error of zero in the same way."""

    def __init__(self, argument: Formula) -> None:
        super().__init__(FunctionRecord(mpmath="floor"), argument)

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        f = self.parts[0].plain(m)

        def value(at: At) -> Scaled:
            x, error = f(at)
            slack = 2 * error + 4 * m.eps * abs(x)
            below = m.real(m.run.mp.floor(x + slack))
            return m.scaled((below, slack + 1 if slack > _WHOLE_ERROR else 0))

        return value


def _nudged(function: Callable[..., Real], given: Sequence[Plain], eps: Real) -> Plain:
    point = [x for x, _ in given]
    y = function(*point)
    errors = 4 * eps * abs(y)
    for i, (x, error) in enumerate(given):
        if error:
            nudge = (error + eps * abs(x)) * (-1 if x > 0 else 1)
            errors += 2 * abs(function(*point[:i], x + nudge, *point[i + 1 :]) - y)
    return y, errors


class Limit(Formula):
    """The body as x nears `end` from below (`side` 1) or above (−1); None is an infinite end."""

    wide = True

    def __init__(self, body: Formula, x: Variable, end: Formula | None, side: int) -> None:
        super().__init__(body, end or NOUGHT)
        self.variables -= {x}
        self.x, self.end, self.side = x, end, side

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        body, end = self.parts[0].scaled(m), self.parts[1].plain(m)

        def approach(at: At, points: Iterable[Real]) -> Scaled:
            near, nearer = (body({**at, self.x: (x, 0)}) for x in points)
            scale, gap, error = m.add([near, (nearer[0], -nearer[1], nearer[2])])
            return m.add([nearer, (scale, 0, abs(gap) + error)])

        def value(at: At) -> Scaled:
            far = [m.exp(m.real(m.far) / k) for k in (2, 1)]
            if self.end is None:
                return approach(at, (self.side * x for x in far))
            try:
                return body({**at, self.x: end(at)})
            except (ZeroDivisionError, ValueError):  # such as x log x at 0
                x = end(at)[0]
                gaps = [abs(x) * m.eps**p for p in (0.5, 0.6)] if x else [1 / x for x in far]
                return approach(at, (x - self.side * gap for gap in gaps))

        return value

    def kinks(self) -> list[Formula]:
        return [kink for kink in super().kinks() if self.x not in kink.variables]
