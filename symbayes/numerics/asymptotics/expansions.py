"""Kernels and special functions as transseries, each with its order of remainder."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, count
from operator import add, mul

import sympy
from flint import acb, arb, fmpq
from sympy.functions.special.beta_functions import betainc_regularized

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.factors import BetaFunction, Indicator
from symbayes.algebra.kernel import (
    ZERO,
    Factor,
    Kernel,
    KernelFold,
    Total,
    as_kernel,
    gamma,
    power,
    product,
)
from symbayes.exact import balls
from symbayes.exact.functions import call_of, record_of, sympy_function
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import (
    HALF,
    PI,
    Expr,
    Generator,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_sympy,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.numerics.asymptotics.transseries import (
    UNIT,
    Transseries,
    UndecidedOrderError,
    binomials,
)
from symbayes.numerics.quadrature.forms import in_simpler_functions
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail

_0, _1 = fmpq(0), fmpq(1)
CONTINUITY_BITS = 128  # of a ball whose being finite shows a formula continuous or analytic
_MOST_SHIFTS = 50  # of Γ, from a pole to the positive numbers; each is a recursive call


class AsymptoticExpansion(KernelFold[Transseries]):
    """Formulas in x, with a transseries put in for x."""

    def __init__(self, x: Symbol, image: Transseries) -> None:
        self.x, self.constant = x, image.constant
        self.known: dict[Generator, Transseries] = {x: image}

    def limit(self, kernel: Kernel) -> Kernel | None:
        """Leading coefficients stay under their exponents, which may be in the millions."""
        scales, rest = [], self.exp(kernel.exponent)
        for base, e in kernel.powers.items():
            series = self.factor(base) if isinstance(base, Factor) else self.scalar(base)
            if series.terms and not symbols_of(e):
                c, m, _ = series.factored()
                scales.append(power(c, e))
                rest *= series.like([(m, _1)]) ** e
            else:
                rest *= self.raised(series, e)
        found = rest.limit()
        return None if found is None else product([as_kernel(found), *scales]) if found else ZERO

    def kernel(self, kernel: Kernel) -> Transseries:
        varying, constant = kernel.flat.split(frozenset({self.x}))
        return super().kernel(varying) * _short(constant)

    def add(self, terms: Sequence[Transseries]) -> Transseries:
        return reduce(add, terms)

    def multiply(self, coefficient: fmpq, factors: Sequence[Transseries]) -> Transseries:
        return reduce(mul, factors, self.constant(coefficient))

    def whole_power(self, base: Transseries, n: int) -> Transseries:
        return base ** fmpq(n)

    def raised(self, base: Transseries, e: Scalar) -> Transseries:
        return (base.log() * self.scalar(e)).exp() if symbols_of(e) else base**e

    def exp(self, exponent: Scalar) -> Transseries:
        return self.scalar(exponent).exp()

    def factor(self, factor: Factor) -> Transseries:
        match factor:
            case Total(parts):
                return reduce(add, map(self.kernel, parts))
            case Indicator(conditions):
                holds = all(c.accepts(self.scalar(c.scalar).sign) for c in conditions)
                return self.constant(fmpq(holds))
            # As finite sums these would cancel to a high order.
            case GammaCdf(a, z) | GammaTail(a, z) if not symbols_of(a):
                f = sympy.uppergamma if factor.upper else sympy.lowergamma
                part = f(to_sympy(a), to_sympy(z), evaluate=False)
                return self.generator(part) * _short(gamma(a, -1))
            case BetaCdf(z, a, b):
                return self.generator(betainc_regularized(*map(to_sympy, (a, b, _0, z))))
        return self.scalar(_short(as_kernel(factor)))

    def scalar(self, s: Scalar) -> Transseries:
        return super().scalar(s) if symbols_of(s) else self.constant(s)

    def generator(self, g: Generator) -> Transseries:
        if g not in self.known:
            self.known[g] = self.scalar(g) if isinstance(g, Poly) else self.function(g)
        return self.known[g]

    def function(self, g: Expr) -> Transseries:
        if not g.free_symbols:
            return self.constant(variable(g))
        name, arguments = call_of(g)
        *others, last = map(from_sympy, arguments)
        if g.is_Pow:
            return self.raised(self.scalar(others[0]), last)
        if name != "gamma" and (simpler := in_simpler_functions(g)) is not None:
            return self.kernel(simpler)
        if any(map(symbols_of, others)) or name == "sinc":
            return self._rewritten(g)
        z = self.scalar(last)
        if name in ("exp", "log", "Abs"):
            return z.exp() if name == "exp" else z.log() if name == "log" else z * fmpq(z.sign)
        try:
            return _special(g.func if arguments == g.args else sympy_function(name), others, z)
        except UndecidedOrderError:
            return self._rewritten(g)

    def _rewritten(self, g: Expr) -> Transseries:
        """In more basic functions; or else as O(1), if it is bounded."""
        known = record_of(g)
        if known.identity is not None:
            return self.scalar(from_sympy(known.identity(*g.args)))
        if not known.is_bounded:
            raise UndecidedOrderError
        return self.constant(_0).like((), UNIT)


def _short(kernel: Kernel) -> Scalar:
    if (value := short_value(kernel)) is None:
        raise UndecidedOrderError
    return value


def _special(f: Callable[..., Expr], parameters: list[Scalar], z: Transseries) -> Transseries:
    """By Taylor's series where f is analytic, and else by its expansion at the singular point
    (DLMF 5.11.1, 8.7.1, 8.11.2 and 8.17.7)."""
    point = z.limit()
    ends = point == 0 and f in (sympy.lowergamma, sympy.uppergamma)  # Taylor's terms may all be 0
    if point is not None and not ends and (taylor := _taylor(f, parameters, point)) is not None:
        return (z + -point).series(taylor)
    if point is None and f is sympy.atan:
        return -_special(f, [], z**-_1) + PI * fmpq(z.sign, 2)
    if point is None and f is sympy.erfc:
        tail = _special(sympy.uppergamma, [HALF], z * z) * _short(power(PI, -HALF))
        return tail if z.sign > 0 else -tail + fmpq(2)
    if f is sympy.gamma and point is None:
        bernoulli = (fmpq.bernoulli(k) / (k * (k - 1)) for k in count(2, 2))
        log = z.log() * (z + -HALF) + -z + (z ** fmpq(-2)).series(bernoulli) * z**-_1
        return log.exp() * _short(power(2 * PI, HALF))
    if f is sympy.gamma and -_MOST_SHIFTS < (as_integer(point) or 0) <= 0 and point is not None:
        return _special(f, [], z + _1) * z**-_1
    if f in (sympy.lowergamma, sympy.uppergamma) and point in (None, 0) and z.sign > 0:
        (a,) = parameters
        if point is None:
            falling = accumulate((a - k for k in count(1)), mul, initial=_1)
            tail = (z**-_1).series(falling) * z ** (a - 1) * (-z).exp()
        else:
            tail = (-z).series(1 / ((a + k) * math.factorial(k)) for k in count()) * z**a
        return tail if (point is None) == (f is sympy.uppergamma) else -tail + _short(gamma(a))
    if f is betainc_regularized and point in (0, 1) and parameters[2] == 0:
        a, b, _ = parameters
        if point == 1:
            return -_special(f, [b, a, _0], -z + _1) + _1
        area = (-z).series(c / (a + k) for k, c in enumerate(binomials(b - 1))) * z**a
        return area * _short(power(BetaFunction(a, b), -1))
    raise UndecidedOrderError


def _taylor(
    f: Callable[..., Expr], parameters: list[Scalar], point: Scalar
) -> Iterator[Scalar] | None:
    """The coefficients at a point, if a finite ball on a disc around it shows f analytic."""
    t = sympy.Dummy(real=True)
    formula = from_sympy(f(*map(to_sympy, parameters), t))
    with balls.working(CONTINUITY_BITS):
        centre = balls.enclosure(point, CONTINUITY_BITS)
        spread = arb(0, 2.0**-64) * (abs(centre).min(1) if point else 1)
        if not balls.ball(formula, {t: acb(centre + spread, spread)}).is_finite():
            return None
    derivatives = accumulate(count(1), lambda s, k: derivative(s, t) / k, initial=formula)
    return (substitute(s, {t: point}) for s in derivatives)
