"""The regularised incomplete gamma functions and the normal distribution function: certified at
any size, and exact where they can be."""

import math
from functools import partial
from typing import ClassVar

import sympy
from flint import acb, arb, fmpq

from symbayes.algebra.factors import Function, Tail
from symbayes.algebra.kernel import ONE, ZERO, Kernel, as_kernel, exponential, gamma, power
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.complex_boxes import NAN, is_accurate
from symbayes.exact.factoring import real_power, tidy
from symbayes.exact.functions import FUNCTIONS
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import (
    HALF,
    PI,
    Scalar,
    Symbol,
    as_integer,
    digits_of,
    from_sympy,
    is_radical,
    symbols_of,
    terms_of,
    variable,
)
from symbayes.runtime.records import record
from symbayes.special import tails

_TERMS_A_BIT = 12  # of a continued fraction; past this, quadrature is quicker
_SHORT_GAMMA = 100  # digits of a Γ(a) that is written out, so that it can cancel


@record
class NormalCdf(Tail):
    """Φ(z), the probability that a standard normal variable is below z."""

    name = "normal_cdf"
    z: Scalar

    @property
    def positive(self) -> bool:
        return True

    def unfold(self) -> Kernel | None:
        return as_kernel(HALF) if self.z == 0 else None

    def complement(self) -> Function:
        return NormalCdf(-self.z)

    def derivative(self, x: Symbol) -> Kernel:
        return exponential(-self.z * self.z / 2) * power(2 * PI, -HALF) * derivative(self.z, x)

    def ball(self, at: Point) -> Ball:
        with balls.working(balls.precision() + tails.guard_bits(balls.ball(self.z, at))):
            x = -balls.ball(self.z, at) / arb(2).sqrt()
            return FUNCTIONS["erfc"].ball(x.real if tails.sharp(x) else x) / 2

    def of_balls(self, *arguments: arb) -> arb:
        return FUNCTIONS["erfc"].ball(-arguments[0] / arb(2).sqrt()).real / 2

    def exact(self) -> Scalar:
        # erfc alone, not erf: a far tail keeps its digits in SymPy, and Φ(z) + Φ(−z) collects to 1.
        z = self.z
        if self.symbols or not all(is_radical(g) for m in terms_of(z) for g, _ in m):
            return from_sympy(sympy.erfc(tidy(-z * real_power(HALF, HALF)))) / 2
        side = balls.sign(z)  # SymPy has only this sign to take out, and is slow to find that
        tail = variable(sympy.erfc(tidy(z * side * real_power(HALF, HALF)), evaluate=False)) / 2
        return 1 - tail if side > 0 else tail

    def digits(self) -> float:
        return 1 + digits_of(self.z)


@record
class _IncompleteGamma(Tail):
    upper: ClassVar[bool]
    a: Scalar
    x: Scalar

    @property
    def positive(self) -> bool:
        return self.above_zero(self.a) and (self.upper or self.above_zero(self.x))

    def unfold(self) -> Kernel | None:
        if self.a == 0:  # a Poisson tail of all the terms
            return ZERO if self.upper else ONE
        if self.x == 0:
            return ONE if self.upper else ZERO
        return exponential(-self.x) if self.upper and self.a == 1 else None

    def complement(self) -> Function:
        return (GammaCdf if self.upper else GammaTail)(self.a, self.x)

    def derivative(self, x: Symbol) -> Kernel | None:
        a, t = self.arguments
        if x in symbols_of(a):
            return None
        density = power(t, a - 1) * exponential(-t) * gamma(a, -1) * derivative(t, x)
        return -density if self.upper else density

    def ball(self, at: Point) -> Ball:
        guard = tails.guard_bits(*(balls.ball(s, at) for s in self.arguments))
        with balls.working(balls.precision() + guard):
            a, x = (balls.ball(s, at) for s in self.arguments)
            if not a.real > 0 or not (x.imag == 0 or x.real > 0):  # the cut starts at 0
                return NAN if isinstance(a + x, acb) else NAN.real
            if not tails.sharp(a):
                if isinstance(a, arb) and isinstance(x, arb):
                    return (x.gamma_upper if self.upper else x.gamma_lower)(a, regularized=1)
                return (acb.gamma_upper if self.upper else acb.gamma_lower)(acb(x), a, 1)
            tail = partial(share, self.upper, a.real)
            if x.imag == 0:
                return tails.monotone(tail, x.real)
            return tails.centred(tail, partial(self._slope, a.real), x)

    def of_balls(self, *arguments: arb) -> arb:
        a, x = arguments
        if a == 0:
            return arb(not self.upper)
        return share(self.upper, a, x) if a > 0 and x >= 0 and tails.sharp(x) else NAN.real

    def increment(self, x: Symbol) -> tuple[int, Kernel] | None:
        """Q(s + 1, t) − Q(s, t) = t^s e^(−t) / Γ(s + 1)."""
        a, t = self.arguments
        side = as_integer(substitute(a, {x: variable(x) + 1}) - a)
        if x in symbols_of(t) or side not in (1, -1):
            return None
        side, s = (side, a) if self.upper else (-side, a - 1)
        return side, power(t, s) * exponential(-t) * gamma(s + 1, -1)

    def _slope(self, a: arb, x: acb) -> Ball:
        log = tails.centred(lambda t: (a - 1) * t.log() - t, lambda t: (a - 1) / t - 1, x)
        return (log - a.lgamma()).exp() * (-1 if self.upper else 1)

    def _terms(self) -> int | None:
        """The length of the finite sum that gives an elementary form, if there is one."""
        twice = as_integer(self.a * 2)
        return twice // 2 if twice is not None and tails.worth_writing(twice // 2, self.x) else None

    def digits(self) -> float:
        count = self._terms()
        if count is None:
            return 10
        return 1 + min(count, 10**18) * (digits_of(self.x) + math.log10(count + 1))

    def exact(self) -> Scalar:
        a, x, count = self.a, self.x, self._terms()
        if count is None:
            function = sympy.uppergamma if self.upper else sympy.lowergamma
            part = variable(function(tidy(a), tidy(x), evaluate=False))
            if (whole := gamma(a, -1)).digits <= _SHORT_GAMMA:
                return part * whole.exact
            return part / variable(sympy.gamma(tidy(a), evaluate=False))
        # Q(s + 1, x) = Q(s, x) + x^s e^(−x) / Γ(s + 1), from Q(0, x) = 0 or Q(1/2, x) = erfc √x.
        s = HALF if as_integer(a) is None else fmpq()
        first = power(x, s) * exponential(-x) * gamma(s + 1, -1)
        tail = first.exact * tails.finite_series(x, fmpq(), s + 1, count)
        if s != 0:
            tail += from_sympy(sympy.erfc(tidy(real_power(x, HALF))))
        return tail if self.upper else 1 - tail


@record
class GammaCdf(_IncompleteGamma):
    """P(a, x) = ∫₀ˣ t^(a−1) e^(−t) dt / Γ(a), for a > 0 and x ≥ 0."""

    name = "gamma_cdf"
    upper = False


@record
class GammaTail(_IncompleteGamma):
    """Q(a, x) = 1 − P(a, x)."""

    name = "gamma_tail"
    upper = True


def share(upper: bool, a: arb, x: arb) -> arb:
    """Q or P. The tail that does not hold the mean is computed, and the other follows."""
    if x.is_zero():
        return arb(upper)
    side = 1 if (x - a).mid() > 0 else -1
    if side > 0 and x > (a + 1) * 2 ** (balls.precision() - 8):  # exp(−x) has no digits left
        far = ((a - 1) * x.log() - x - a.lgamma()).upper().exp() * arb(1, 1)
        return far if upper else 1 - far
    ends = [arb("nan")]
    if side < 0 and a < 50:  # past that, Arb's lower tail is slow
        ends = [x.gamma_lower(a, regularized=1)]
    elif (fraction := _continued_fraction(side, a, x)) is not None:
        tail = fraction * (a * x.log() - x - a.lgamma()).exp()
        return tail if upper == (side > 0) else 1 - tail
    elif side > 0 and a < 16 * balls.precision():
        # Arb may take 1 − P, which loses half the bits and magnifies a radius. Q is monotone.
        with balls.working(2 * balls.precision()):
            corners = (x.lower(), a.upper()), (x.upper(), a.lower())
            ends = [point.gamma_upper(shape, regularized=1) for point, shape in corners]
    tail = ends[0].union(ends[-1])
    if not all(map(is_accurate, ends)):  # integrate over u = |log(t/x)|
        area = tails.falling_area(
            lambda u: a * side * u - x * (side * u).expm1(),
            lambda u: (a - x * (side * u).exp()) * side,
            1 / (abs(x - a) + x.sqrt() + 1),
        )
        tail = area * (a * x.log() - x - a.lgamma()).exp()
    return tail if upper == (side > 0) else 1 - tail


def _continued_fraction(side: int, a: arb, x: arb) -> arb | None:
    """The tail beyond x over xᵃe⁻ˣ/Γ(a), if few terms give it: of the order of ∛a beside the mean.

    It is M₀, where Mₙ is ∫₀¹ tⁿ (1 − t)ᵃ⁻¹ eˣᵗ dt below and ∫₀^∞ tⁿ (1 + t)ᵃ⁻¹⁻ⁿ e⁻ˣᵗ dt above. By
    parts, rₙ = Mₙ/Mₙ₋₁ is n/(cₙ + eₙ rₙ₊₁), with c and e linear in n, and 1/M₀ is c₀ + e₀ r₁.
    Ratios of moments rise, so where e ≥ 0, rₙ is at most the root of eₙ r² + cₙ r = n. That
    brackets the last one, and each step back narrows the bracket.
    """
    c, dc, e, de = (x + 1 - a, 2, a - 1, -1) if side > 0 else (a - x, 1, x, 0)
    gap, size, depth, nats = float(c), float(e), 0, 0.0
    while nats < 0.7 * (bits := balls.precision()):
        depth += (stride := 2 + depth // 8)
        if depth > _TERMS_A_BIT * bits or size + de * (depth + 2) <= 0 or not gap + size < 1e100:
            return None
        n = depth - stride // 2
        nats += 2 * stride * math.asinh((gap + dc * n) / (2 * math.sqrt(n * (size + de * n))))

    def most(n: int) -> arb:
        middle = c + dc * n
        return 2 * n / (middle + (middle * middle + 4 * n * (e + de * n)).sqrt())

    if not e + de * (depth + 1) > 0:
        return None
    ratio = most(depth).union(depth / (c + dc * depth + (e + de * depth) * most(depth + 1)))
    for n in range(depth - 1, 0, -1):
        ratio = n / (c + dc * n + (e - n if de else e) * ratio)
    found: arb = 1 / (c + e * ratio)
    return found if tails.sharp(found) or is_accurate(found) else None
