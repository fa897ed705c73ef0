"""The size of a formula from some point on: e^(rz) z^p (log z)^q times a ball.

The ball holds the quotient at each real z ≥ K, or at each z with Re z ≥ K and |arg z| ≤ π/3, where
a finite ball also proves that the formula continues analytically. A ball that excludes 0 bounds the
size from below too. Γ enters through Stirling's formula, whose main terms cancel exactly.
"""

from __future__ import annotations

from functools import cmp_to_key
from typing import NamedTuple

import sympy
from flint import arb, fmpq

from symbayes.algebra.kernel import Base, Factor, GammaFunction, Kernel, Total, base_symbols
from symbayes.exact import balls
from symbayes.exact.balls import Ball
from symbayes.exact.complex_boxes import disc
from symbayes.exact.functions import FUNCTIONS, call_of
from symbayes.exact.polynomials import linear, substitute
from symbayes.exact.scalars import (
    HALF,
    PI,
    Generator,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    as_integer,
    from_sympy,
    symbols_of,
    terms_of,
    variable,
)
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail, NormalCdf

LEAST_START = 4  # so that 1 < |log z| < |z|
_GAMMAS = (sympy.gamma, sympy.factorial, sympy.binomial, sympy.beta)
_0, _1 = fmpq(0), fmpq(1)


class Order(NamedTuple):
    """e^(rate·z) z^degree (log z)^logs."""

    rate: Scalar = _0
    degree: Scalar = _0
    logs: Scalar = _0

    def plus(self, other: Order, times: Scalar | int = 1) -> Order:
        return Order(*(a + b * times for a, b in zip(self, other, strict=True)))

    @property
    def trend(self) -> int:
        """1 if it grows, −1 if it falls, and 0 if it is constant."""
        return next(filter(None, map(balls.sign, self)), 0)

    @property
    def is_summable(self) -> bool:
        return self.plus(Order(_0, _1, _1)).trend < 0


class Envelope(NamedTuple):
    order: Order
    ball: Ball


class _UnboundedError(Exception):
    """No envelope is known from this start."""


def envelope(kernel: Kernel, x: Symbol, start: int, *, real: bool = True) -> Envelope | None:
    """Of a kernel in x alone."""
    try:
        found = _Envelopes(x, start, real).kernel(kernel) if start >= LEAST_START else None
    except _UnboundedError:
        return None
    return found if found and found.ball.is_finite() else None


class _Envelopes:
    def __init__(self, x: Symbol, start: int, real: bool) -> None:
        self.x, self.start, self.real = x, arb(start), real
        self.log_x = sympy.log(x, evaluate=False)
        self.remainders: dict[Symbol, Ball] = {}

    def _require(self, truth: object) -> None:
        if not truth:
            raise _UnboundedError

    def _within(self, radius: arb) -> Ball:
        return arb(0, radius.upper()) if self.real else disc(radius)

    def _small(self, order: Order) -> Ball:
        """All the values of a monomial that does not grow."""
        if not order.trend:
            return arb(1)
        rate, degree, logs = map(balls.ball, order)
        log = self.start.log()
        if order.rate != 0:  # |log z| ≤ |z|, and e^(−cr) r^d peaks at d/c
            d, rate = degree + logs.max(arb()), rate if self.real else rate / 2
            peak = (d / -rate).max(self.start)
            most = (rate * peak + d * peak.log()).exp()
        elif balls.sign(order.logs) <= 0:
            most = (degree * log).exp() * log**logs
        else:  # |log z| ≤ log |z| + 2, and that product peaks where this is q/|d|
            peak = (logs / -degree).max(log + 2)
            most = (degree * (peak - 2)).exp() * peak**logs
        return most.union(arb()) if self.real else disc(most)

    def _as(self, e: Envelope, order: Order) -> Ball:
        """The ball of an envelope, when it is measured by an order that is no lower."""
        gap = e.order.plus(order, -1)
        self._require(gap.trend <= 0)
        return e.ball * self._small(gap)

    def _sum(self, parts: list[Envelope]) -> Envelope:
        higher = cmp_to_key(lambda a, b: a.plus(b, -1).trend)  # type: ignore[attr-defined]
        top = max((part.order for part in parts), key=higher, default=Order())
        return Envelope(top, sum((self._as(part, top) for part in parts), arb()))

    def _product(self, parts: list[Envelope]) -> Envelope:
        order, ball = Order(), arb(1)
        for part in parts:
            order, ball = order.plus(part.order), ball * part.ball  # type: ignore[assignment]
        return Envelope(order, ball)

    def _power(self, e: Envelope, k: Scalar) -> Envelope:
        if (n := as_integer(k)) is not None:
            ball = balls.whole_power(e.ball if n > 0 else 1 / e.ball, abs(n))
        elif self.real and not e.ball.real > 0 and balls.sign(k) > 0:  # a base is never negative
            ball = (e.ball.abs_upper() ** balls.ball(k)).union(arb())
        else:
            self._require(e.ball.real > 0)
            ball = (e.ball.log() * balls.ball(k)).exp()
        self._require(ball.is_finite())
        return Envelope(Order().plus(e.order, k), ball)

    def _log(self, e: Envelope) -> Envelope:
        self._require(e.ball.real > 0)
        parts = [Envelope(Order(), e.ball.log())]
        log = self.start.log()
        # |log log z| / |log z| is at most (log L + 2)/L for L = |log z|, which falls.
        slight = self._within((log.log() + 2) / log)
        orders = Order(_0, _1), Order(_0, _0, _1), Order(_0, _0, _1)
        for c, order, unit in zip(e.order, orders, (1, 1, slight), strict=True):
            parts += [Envelope(order, balls.ball(c) * unit)] * (c != 0)
        return self._sum(parts)

    def _exp(self, s: Scalar) -> Envelope:
        s, exact = self._stirling(s), []
        for g in (variable(self.x), variable(self.log_x)):
            own = {m: c for m, c in terms_of(s).items() if not symbols_of(Poly({m: c}) / g)}
            exact.append(Poly(own) / g if own else _0)
            s -= exact[-1] * g
        order, e = Order(*exact), self.scalar(s)
        if e.order.trend <= 0:
            return Envelope(order, self._as(e, Order()).exp())
        self._require(self.real and balls.sign(e.order.rate) >= 0)
        unit = arb(1).union(arb())
        if not e.ball.real < 0:  # at most a multiple of x
            slope = self._as(e, Order(_0, _1)).real.upper()
            return Envelope(order.plus(Order(balls.midpoint(slope))), unit)
        if min(map(balls.sign, e.order)) < 0 or e.order.degree == 0:
            return Envelope(order, unit)
        # −c·xᵖ lies below its tangent in log x.
        p = balls.ball(e.order.degree)
        fall = -e.ball.real.upper() * self.start**p
        steepness = balls.midpoint((fall * p).lower().floor())
        height = (steepness * self.start.log() - fall).exp()
        return Envelope(order.plus(Order(_0, -steepness)), unit * height)

    def _log_gamma(self, w: Scalar) -> Scalar:
        """log Γ(mz + a) = (mz + a − ½) log mz − mz + ½ log 2π + ε, with a new symbol for ε.

        With u = a/mz and |u| ≤ ½, log(1 + u) is within |u|² of u; and Stirling's own remainder is
        at most 1/(6|w|) in the right half-plane (DLMF 5.11(ii)).
        """
        line = linear(w, self.x)
        if line is None or balls.sign(line[1]) <= 0:
            raise _UnboundedError
        (a, m), far = line, balls.ball(line[1]) * self.start
        u, gap = abs(balls.ball(a)) / far, abs(balls.ball(a - HALF))
        self._require(u <= 0.5)
        error = u * (gap + abs(balls.ball(a)) + gap * u) + 1 / (3 * far)
        remainder = sympy.Dummy()
        self.remainders[remainder] = self._within(error) + balls.ball(2 * PI).log() / 2
        log = variable(self.log_x) + apply(sympy.log, m)
        return (w - HALF) * log - (w - a) + variable(remainder)

    def _stirling(self, s: Scalar) -> Scalar:
        generators = s.generators if isinstance(s, Poly) else ()
        values = {}
        for g in (g for g in generators if not isinstance(g, Poly) and self.x in g.free_symbols):
            if isinstance(g, sympy.loggamma):
                values[g] = self._log_gamma(from_sympy(g.args[0]))
            elif isinstance(g, sympy.log) and g.has(*_GAMMAS):
                values[g] = self._log_by_factors(g.args[0])
        return substitute(s, {self.x: variable(self.x), **values}) if values else s

    def _log_by_factors(self, e: sympy.Expr) -> Scalar:
        """Each factor's logarithm has an envelope only if that factor is positive."""
        if e.is_Mul:
            return add(map(self._log_by_factors, e.args))
        if e.is_Pow or isinstance(e, sympy.exp):
            base, exponent = e.as_base_exp()
            return self._log_by_factors(base) * from_sympy(exponent)
        if isinstance(e, sympy.gamma):
            z = from_sympy(e.args[0])
            return self._log_gamma(z) if symbols_of(z) else apply(sympy.loggamma, z)
        if isinstance(e, _GAMMAS) and (spelt := e.rewrite(sympy.gamma)) != e:
            return self._log_by_factors(spelt)
        self._require(not e.has(*_GAMMAS) and (e.free_symbols or e.is_positive))
        return apply(sympy.log, from_sympy(e))

    def scalar(self, s: Scalar) -> Envelope:
        parts = []
        for monomial, c in terms_of(self._stirling(s)).items():
            powers = [self._power(self._generator(g), fmpq(k)) for g, k in monomial]
            parts.append(self._product([Envelope(Order(), arb(c)), *powers]))
        return self._sum(parts)

    def _generator(self, g: Generator) -> Envelope:
        if isinstance(g, Poly):
            return self.scalar(g)
        if g in self.remainders:
            return Envelope(Order(), self.remainders[g])
        if not g.free_symbols:
            return Envelope(Order(), balls.ball(variable(g)))
        if g == self.x:
            return Envelope(Order(_0, _1), arb(1))
        if g.is_Pow:
            return self._raised(from_sympy(g.base), from_sympy(g.exp))
        name, arguments = call_of(g)
        if name == "polygamma" and arguments[0] == 0:
            name, arguments = "digamma", arguments[1:]
        self._require(len(arguments) == 1)
        inner = from_sympy(arguments[0])
        if name == "exp":
            return self._exp(inner)
        if name in ("gamma", "factorial"):
            return self._exp(self._log_gamma(inner + int(name == "factorial")))
        e, function = self.scalar(inner), FUNCTIONS.get(name)
        if name == "log":
            return self._log(e)
        if function is None:
            raise _UnboundedError
        if e.order.trend <= 0:
            return Envelope(Order(), function.ball(self._as(e, Order())))
        if name == "digamma":  # log w − 1/w < ψ(w) < log w
            self._require(self.real)
            return self._sum([self._log(e), self._product([self._power(e, -_1), _ANY_SHARE])])
        if name == "atan" and e.ball.real > 0:  # π/2 − arctan(1/w)
            inverse = self._as(self._power(e, -_1), Order())
            return Envelope(Order(), arb.pi() / 2 - function.ball(inverse))
        self._require(self.real and function.is_bounded)
        low, high = (balls.ball(end) for end in function.bounds if end is not None)
        return Envelope(Order(), low.union(high))

    def _raised(self, base: Base, e: Scalar) -> Envelope:
        if not symbols_of(e):
            return self._power(self._base(base), e)
        if isinstance(base, Factor):
            raise _UnboundedError
        if not symbols_of(base) and balls.sign(base) < 0:
            self._require(self.real)
            return self._product([self._raised(-base, e), _ANY_SHARE])
        self._require(base != 0)
        return self._exp(e * apply(sympy.log, base))

    def _base(self, base: Base) -> Envelope:
        if not isinstance(base, Factor):
            return self.scalar(base)
        if not base.symbols:
            return Envelope(Order(), base.ball_once())
        if isinstance(base, Total):
            return self._sum([*map(self.kernel, base.parts)])
        self._require(self.real and isinstance(base, BetaCdf | GammaCdf | GammaTail | NormalCdf))
        return Envelope(Order(), arb(1).union(arb()))

    def kernel(self, kernel: Kernel) -> Envelope:
        flat = kernel.flat
        parts, exponent = [Envelope(Order(), arb(flat.coefficient))], flat.exponent
        for base, e in flat.powers.items():
            if isinstance(base, GammaFunction) and base_symbols(base):
                exponent += self._log_gamma(base.argument) * e
            else:
                parts.append(self._raised(base, e))
        return self._product([*parts, self._exp(exponent)])


_ANY_SHARE = Envelope(Order(), arb(0, 1))
