"""The regularised incomplete beta function: certified at any size, and exact where it can be."""

import math
from collections import Counter
from functools import lru_cache, partial
from typing import TypeAlias

import sympy
from flint import acb, arb, arb_poly, fmpq
from sympy.functions.special.beta_functions import betainc_regularized

from symbayes.algebra.factors import BetaFunction, Function, Tail
from symbayes.algebra.kernel import ONE, ZERO, Kernel, as_kernel, gamma, power, product
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.complex_boxes import NAN, is_accurate
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import (
    HALF,
    PI,
    Scalar,
    Symbol,
    apply,
    as_integer,
    digits_of,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.runtime.records import record
from symbayes.special import tails

_MOST_SERIES_TERMS = 4000  # past this, quadrature is quicker
_MOST_POLYNOMIAL_TERMS = 100  # of a tail that Arb sums in microseconds
_MOST_LOST_NATS = 600  # the natural logarithm of what 1 less the other tail may lose
_VISITS = 3  # to a range, after which its Taylor polynomial is likely to repay its making
_LEAST_FLOAT, _LEAST_GAP = 1e-100, 2.0**-10  # nearer to 1, x has lost digits that 1 − x has

_Range: TypeAlias = tuple[float, float, int]
"""Its centre and its width, and the precision."""


@record
class BetaCdf(Tail):
    """I_x(a, b) = ∫₀ˣ t^(a−1) (1 − t)^(b−1) dt / B(a, b), for 0 ≤ x ≤ 1 and a, b > 0."""

    name = "beta_cdf"
    x: Scalar
    a: Scalar
    b: Scalar

    @property
    def positive(self) -> bool:
        return self.above_zero(self.x, self.a, self.b)

    def unfold(self) -> Kernel | None:
        if self.a == 0 or self.b == 0:  # a binomial tail of all the terms, or of none
            return ONE if self.a == 0 else ZERO
        if self.x == 0 or self.x == 1:
            return ONE if self.x == 1 else ZERO
        if self.b == 1:
            return power(self.x, self.a)
        return as_kernel(HALF) if self.x == HALF and self.a == self.b else None

    def complement(self) -> Function:
        return BetaCdf(1 - self.x, self.b, self.a)

    def derivative(self, x: Symbol) -> Kernel | None:
        t, a, b = self.arguments
        if x in symbols_of(a) | symbols_of(b):
            return None
        return power(t, a - 1) * power(1 - t, b - 1) / BetaFunction(a, b) * derivative(t, x)

    def ball(self, at: Point) -> Ball:
        guard = tails.guard_bits(balls.ball(self.a, at), balls.ball(self.b, at))
        with balls.working(balls.precision() + guard):
            x, y, a, b = (balls.ball(s, at) for s in (self.x, cancel(1 - self.x), self.a, self.b))
            inside = x.imag == 0 or (x.real > 0 and y.real > 0)  # the cuts start at 0 and at 1
            if not (inside and a.real > 0 and b.real > 0):
                return NAN if isinstance(x + a + b, acb) else NAN.real
            upper = x.real.mid() > 0.5  # a number near 1 is known by its distance from 1
            x, a, b = (y, b, a) if upper else (x, a, b)
            if not (tails.sharp(a) and tails.sharp(b)):
                if isinstance(x, arb) and isinstance(a, arb) and isinstance(b, arb):
                    below: Ball = x.beta_lower(a, b, regularized=True)
                else:
                    below = acb(x).beta_lower(a, b, regularized=True)
                return 1 - below if upper else below
            tail = partial(share, upper, a.real, b.real)
            if x.imag == 0:
                return tails.monotone(tail, x.real)
            return tails.centred(tail, partial(_slope, upper, a.real, b.real), x)

    def of_balls(self, *arguments: arb) -> arb:
        x, a, b = arguments
        if not (a > 0 and b > 0 and (0 < x < 1 or x == 0 or x == 1)):
            return arb(a == 0) if a * b == 0 and a + b > 0 else NAN.real
        if a.is_integer() and b.is_integer() and a + b < _MOST_POLYNOMIAL_TERMS:
            return x.beta_lower(a, b, regularized=True)
        return share(False, a, b, x)

    def increment(self, x: Symbol) -> tuple[int, Kernel] | None:
        """By parts, where a falls by 1, or b rises by 1, or both."""
        t, a, b = self.arguments
        for side in () if x in symbols_of(t) else (1, -1):
            i, j = (substitute(s, {x: variable(x) + side}) - s for s in (a, b))
            if (as_integer(i), as_integer(j)) in ((-1, 1), (0, 1), (-1, 0)):
                ways = gamma(a + b + j - 1) * gamma(a, -1) * gamma(b + j, -1)
                return side, ways * power(t, a + i) * power(1 - t, b)
        return None

    def _terms(self) -> int | None:
        """The length of the finite sum that gives an elementary form, if there is one."""
        whole = [n for n in map(as_integer, (self.a, self.b)) if n is not None]
        halves = [as_integer(s - HALF) for s in (self.a, self.b)]
        if not whole and None in halves:
            return None
        count = min(whole) if whole else sum(filter(None, halves))
        return count if tails.worth_writing(count, *self.arguments) else None

    def digits(self) -> float:
        count = self._terms()
        if count is None or symbols_of(self.a + self.b):
            return 10
        size = min(balls.floor(self.a + self.b), 10**18)
        fractional = as_integer(self.a) is None or as_integer(self.b) is None
        growth = (1 + digits_of(self.a) + digits_of(self.b)) * count if fractional else 0
        return size * (digits_of(self.x) + math.log10(2)) + growth

    def exact(self) -> Scalar:
        x, a, b, count = self.x, self.a, self.b, self._terms()
        if count is None:
            return apply(betainc_regularized, a, b, fmpq(), x)
        if b == count and as_integer(b) is not None:
            return _rise(x, a, fmpq(), count)
        if a == count and as_integer(a) is not None:
            return 1 - _rise(1 - x, b, fmpq(), count)
        steps_a, steps_b = balls.floor(a), balls.floor(b)
        return _arcsine(x) - _rise(1 - x, HALF, HALF, steps_a) + _rise(x, a, HALF, steps_b)


def _arcsine(x: Scalar) -> Scalar:
    """I_x(1/2, 1/2) = 2 asin(√x)/π."""
    if not isinstance(x, fmpq):
        return 2 * apply(sympy.asin, real_power(x, HALF)) / PI
    if (quarters := as_integer(4 * x)) is not None:  # by Niven's theorem, no other angle is known
        return fmpq((0, 2, 3, 4, 6)[quarters], 6)
    return 2 * variable(sympy.asin(to_sympy(real_power(x, HALF)), evaluate=False)) / PI


def _rise(x: Scalar, a: Scalar, b: fmpq, count: int) -> Scalar:
    """I_x(a, b + count) − I_x(a, b), where I_x(a, 0) = 0: a finite hypergeometric sum."""
    first = product((power(x, a), power(1 - x, b), gamma(a + b), gamma(a, -1), gamma(b + 1, -1)))
    return first.exact * tails.finite_series((a + b) * (1 - x), 1 - x, b + 1, count)


def _log_beta(a: arb, b: arb) -> arb:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def share(upper: bool, a: arb, b: arb, x: arb) -> arb:
    """The probability above or below x. The tail that does not hold the mean is computed."""
    if x.is_zero() or x >= 1:
        return arb(upper == x.is_zero())
    beyond = bool((x * (a + b) - a).mid() > 0)
    x, y, a, b = (1 - x, x, b, a) if beyond else (x, 1 - x, a, b)
    tail = (_kept(a, b, balls.precision()) if a.is_exact() and b.is_exact() else LowerTail(a, b))(
        x, y
    )
    tail = arb("nan") if tail is None else tail
    if not is_accurate(tail) and (a if x < 0.5 else a + b) < 16 * balls.precision():
        tail = x.beta_lower(a, b, regularized=True)
    if not is_accurate(tail):  # integrate over u, the fall in the log odds
        area = tails.falling_area(
            lambda u: -a * u - (a + b) * (x * (-u).expm1()).log1p(),
            lambda u: b - (a + b) * y / (y + x * (-u).exp()),
            1 / (abs(a * y - b * x) + ((a + b) * x * y).sqrt() + 1),
        )
        tail = area * (a * x.log() + b * y.log() - _log_beta(a, b)).exp()
    return tail if upper == beyond else 1 - tail


@lru_cache(maxsize=32)
def _kept(a: arb, b: arb, precision: int) -> "LowerTail":
    """A search asks for the same few tails at many points."""
    return LowerTail(a, b)


def _slope(upper: bool, a: arb, b: arb, x: acb) -> Ball:
    log = tails.centred(
        lambda t: (a - 1) * t.log() + (b - 1) * (-t).log1p(),
        lambda t: (a - 1) / t - (b - 1) / (1 - t),
        x,
    )
    return (log - _log_beta(a, b)).exp() * (-1 if upper else 1)


class LowerTail:
    """I_x(a, b) below the mean, to at most the precision at which it was made.

    It is x^a (1 − x)^(b − 1) / (a B(a, b)) times F(1 − b, 1; a + 1; −w), in the odds w. The
    coefficients of that series are the same at every x, so they are kept. A quadrature asks for
    many points close together, so a short range that has had a few gets a Taylor polynomial.
    """

    def __init__(self, a: arb, b: arb) -> None:
        self.a, self.b = a, b
        self._scale = (a + b).gamma() * a.rgamma() * b.rgamma()
        self._bits, self._coefficients = balls.precision(), [arb(1)]
        self._polynomials: dict[int, arb_poly] = {}
        self._floats = float(a), float(b)
        self._sizes = {0: 0.0}  # the logarithms of some coefficients
        self._visits: Counter[_Range] = Counter()
        self._taylors: dict[_Range, tuple[arb, arb, arb_poly] | None] = {}

    def __call__(self, x: arb, y: arb) -> arb | None:
        """The value at x, where y = 1 − x; None if no quick way is known."""
        if (near := self._range(float(x))) and (found := self._taylor(near)):
            centre, reach, polynomial = found
            if abs(step := x - centre) < reach:
                return polynomial(step)
        return self._alone(x, y)

    def _range(self, x: float) -> _Range | None:
        """One that holds x, over which the density changes little."""
        a, b = self._floats
        if not (_LEAST_FLOAT < x < 1 - _LEAST_GAP and a + b < 1 / _LEAST_FLOAT):
            return None
        u, v = (a + 1) / x, (b + 1) / (1 - x)
        rate = max(abs(u - v) / 2, 2 * math.sqrt(u / x + v / (1 - x)), 16 / x, 16 / (1 - x))
        width = math.ldexp(1, -math.frexp(rate)[1])
        return (x // width + 0.5) * width, width, balls.precision()

    def _taylor(self, near: _Range) -> tuple[arb, arb, arb_poly] | None:
        if near not in self._taylors:
            self._visits[near] += 1
            if self._visits[near] < _VISITS:
                return None
            self._taylors[near] = self._expanded(arb(near[0]), arb(near[1]))
        return self._taylors[near]

    def _expanded(self, c: arb, width: arb) -> tuple[arb, arb, arb_poly] | None:
        """The density f has x(1 − x) f′ = (a − 1 − (a + b − 2)x) f, which gives its coefficients.
        Cauchy's estimate on a wider disc bounds the rest."""
        p, q, d, reach, disc = self.a - 1, self.b - 1, 1 - c, width * 9 / 16, width * 8
        if not (disc < c and disc < d) or (value := self._alone(c, d)) is None:
            return None
        bend = abs(p) / (c - disc) ** 2 + abs(q) / (d - disc) ** 2
        rise, ratio = (abs(p / c - q / d) + bend * disc / 2) * disc, reach / disc
        count = int(float((rise + balls.precision() * math.log(2)) / -ratio.log())) + 1
        f, before = [self._scale * c**p * d**q], arb()
        lead, tilt, spread, size = p * d - q * c, d - c, c * d, p + q + 1
        for k in range(count - 1):
            f.append(((lead - tilt * k) * f[k] + (k - size) * before) / (spread * (k + 1)))
            before = f[k]
        rest = f[0] * rise.exp() * reach * ratio**count / (1 - ratio) / count
        return c, reach, arb_poly(f).integral() + (value + rest * arb(0, 1))

    def _alone(self, x: arb, y: arb) -> arb | None:
        a, b = self.a, self.b
        if not (x > 0 and y > 0):
            return None
        height = self._scale * x**a * y ** (b - 1)
        if (series := self._series(x / y)) is not None:
            return height * series / a
        if not (a * y + b < _MOST_LOST_NATS and y < 0.75):
            return None
        # The centre of y is exact, so only the arithmetic needs the bits that cancel.
        with balls.working(balls.precision() + 16 + int(6 * float(a * y + b))):
            centre = 1 - y.mid().beta_lower(b, a, regularized=True)
        if centre.rel_accuracy_bits() < balls.precision():
            return None
        return centre + height / x * arb(0, y.rad())

    def _series(self, w: arb) -> arb | None:
        """Its terms fall faster and faster until they alternate, and from then on, by Euler's
        integral, the remainder is less than the first term left out."""
        a, b, known = self.a, self.b, self._coefficients
        odds, above, below = float(w), self._floats[1] - 1, self._floats[0] + 1
        fall = math.log(odds) if 0 < odds < math.inf else float(w.log())
        small, count = -balls.precision() * math.log(2), 0  # floats only guide the length
        while not self._sizes[count] + count * fall < small:
            if count > _MOST_SERIES_TERMS or not odds * abs(above - count) < below + count:
                return None
            count += 4 + count // 6
            if count not in self._sizes:
                with balls.working(self._bits):  # a rough call may come before a fine one
                    for k in range(len(known), count + 1):
                        known.append(known[-1] * (b - k) / (a + k))
                size = known[count].abs_upper()
                self._sizes[count] = float(size.log()) if size > 0 else -math.inf
        term = known[count] * w**count
        if count not in self._polynomials:
            self._polynomials[count] = arb_poly(known[:count])
        gap = 1 - (w * (b - count - 1) / (a + count + 1)).max(arb())
        return self._polynomials[count](w) + term * arb(0, 1) / gap if gap > 0 else None
